/* Making and freeing contexts, and the messages that they hold. */
#include "api/context.h"

#include <stdarg.h>
#include <stdlib.h>

const char *lathe_version(void) { return LATHE_VERSION; }

LatheContext *lathe_context_create(void) {
    LatheContext *context = calloc(1, sizeof *context);
    if (!context) return NULL;
    pthread_mutex_init(&context->lock.mutex, NULL);
    context->lasting.trap = &context->trap;
    context->work.trap = &context->trap;
    context->options = (CompileOptions){.output = OUTPUT_OBJECT,
                                        .relocation = RELOCATION_PIC,
                                        .optimizes = true,
                                        .threads = 1,
                                        .stop_after = PASS_EMIT};
    return context;
}

void lathe_context_free(LatheContext *context) {
    if (!context) return;
    while (context->owned) context->owned->free(context->owned);
    free_compile_result(&context->result);
    arena_free(&context->work);
    arena_free(&context->lasting);
    free_options(context);
    pthread_mutex_destroy(&context->lock.mutex);
    free(context);
}

void lathe_context_lock(LatheContext *context) {
    if (context) take_lock(&context->lock);
}

void lathe_context_unlock(LatheContext *context) {
    if (context) give_lock(&context->lock);
}

const char *lathe_error(const LatheContext *context) {
    return context ? context->trap.message : "error: there is no context";
}
const char *lathe_warnings(const LatheContext *context) {
    return context && context->warnings ? context->warnings : "";
}
const char *lathe_report(const LatheContext *context) { return context && context->report ? context->report : ""; }

jmp_buf *arm(LatheContext *context, const char *file) {
    reset_trap(&context->trap, file);
    return &context->trap.jump;
}

bool refuse(LatheContext *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    arm(context, NULL);
    write_message(&context->trap, format, arguments);
    va_end(arguments);
    return false;
}
