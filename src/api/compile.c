/* Verifying, printing and compiling a module, by way of the system's assembler where that is needed. */
#include "api/draft.h"
#include "driver/outputs.h"
#include "driver/prepare.h"
#include "driver/system_assembler.h"
#include "support/buffer.h"

#include <stdio.h>

static const char *terminate(Buffer *text) {
    put_byte(text, 0);
    return (const char *)text->items;
}

static void keep_reports(LatheContext *context, const char *file, bool has_times) {
    const CompileResult *result = &context->result;
    Buffer warnings = {.arena = &context->work};
    Buffer report = {.arena = &context->work};
    FOR_EACH(warning, result->warnings) put_format(&warnings, "%s: warning: %.*s\n", file, TEXT_ARG(*warning));
    if (!context->options.leaves_diagnostics)
        FOR_EACH(warning, context->assembler_warnings)
            put_format(&warnings, "%s: warning: %.*s\n", file, TEXT_ARG(*warning));
    FOR_EACH(dump, result->dumps) put_text(&report, *dump);
    if (has_times) {
        put_format(&report, "%10.3f ms  skeleton\n", result->skeleton_seconds * 1e3);
        for (OptimizerStep step = 0; result->program && step < OPTIMIZER_STEP_COUNT; step++)
            put_format(&report, "%10.3f ms  %.*s\n", result->optimizer_seconds[step] * 1e3,
                       TEXT_ARG(word_at(OPTIMIZER_STEP_NAMES, step)));
        for (Pass pass = 0; pass < PASS_COUNT; pass++)
            put_format(&report, "%10.3f ms  %.*s\n", result->seconds[pass] * 1e3, TEXT_ARG(word_at(PASS_NAMES, pass)));
        put_format(&report, "%10.3f ms  join\n", result->join_seconds * 1e3);
    }
    context->warnings = terminate(&warnings);
    context->report = terminate(&report);
}

static void read_source(Module *read, const void *data, const CompileOptions *options) {
    const LatheModule *module = data;
    if (module->draft)
        read_draft(read, module, options);
    else
        read_module(read, choose_target, (void *)options);
    const LatheContext *context = module->context;
    if (context->destination) context->offer_bodies(context->destination, read);
}

static void compile_once(LatheModule *module, const CompileOptions *options) {
    LatheContext *context = module->context;
    context->warnings = context->report = NULL;
    context->assembler_warnings = (TextVector){0};
    reset_compile_result(&context->result);
    arena_reset(&context->work);
    Source source = {.input = module->input.contents, .read = read_source, .data = module};
    CompileOptions *own = arena_copy(&context->work, options, sizeof *options);
    if (module->draft && !context->is_optimizer_chosen && options->stop_after != PASS_READ) own->optimizes_ir = true;
    compile_module(&context->work, &source, own, &context->result);
    context->trap.position = NULL;
    keep_reports(context, module->name, options->time_passes);
}

static bool has_used_threads(const CompileResult *result) {
    return result->worker_count > 1 || (result->program && count_optimizer_threads(result->program) > 1);
}

/* Several threads need more memory than one. Where they run out of it, one thread starts over. */
void run_compiler(LatheModule *module, const CompileOptions *options) {
    LatheContext *context = module->context;
    jmp_buf outer;
    memcpy(outer, context->trap.jump, sizeof outer);
    if (!setjmp(context->trap.jump)) {
        compile_once(module, options);
        memcpy(context->trap.jump, outer, sizeof outer);
        return;
    }
    memcpy(context->trap.jump, outer, sizeof outer);
    if (!context->trap.lacks_memory || !has_used_threads(&context->result)) longjmp(context->trap.jump, 1);
    arm(context, module->name);
    free_compile_result(&context->result);
    arena_free(&context->work);
    CompileOptions alone = *options;
    alone.threads = 1;
    compile_once(module, &alone);
}

static bool try_compiler(LatheModule *module, const CompileOptions *options) {
    if (setjmp(*arm(module->context, module->name))) return false;
    run_compiler(module, options);
    return true;
}

/* `reason` ends the error where the system's assembler cannot run. */
static bool try_system_assembler(LatheModule *module, const CompileOptions *options, const char *reason) {
    LatheContext *context = module->context;
    if (setjmp(*arm(context, module->name))) return false;
    CompileOptions own = *options;
    own.output = OUTPUT_ASSEMBLY;
    run_compiler(module, &own);
    TextVector *output = &context->result.output;
    const char *program = *context->assembler ? context->assembler : context->result.assembler;
    AssemblerSettings settings = context->assembler_settings;
    settings.compresses_debug_sections = options->choices.compresses_debug_sections;
    settings.reason = reason;
    Assembled assembled = run_assembler(&context->work, program, &settings, output);
    if (options->choices.split_dwarf_output)
        split_assembled_object(&options->choices, assembled.object, &context->result);
    output->items[0] = assembled.object;
    output->count = 1;
    context->assembler_warnings = assembled.warnings;
    keep_reports(context, module->name, options->time_passes);
    return true;
}

static bool compile(LatheModule *module) {
    if (!is_sound(module)) return false;
    LatheContext *context = module->context;
    const CompileOptions *options = &context->options;
    if (context->always_uses_assembler && !context->assembler)
        return refuse(context, "-no-integrated-as needs a system assembler");
    if (context->always_uses_assembler && options->output == OUTPUT_OBJECT && options->stop_after == PASS_EMIT)
        return try_system_assembler(module, options, "-no-integrated-as needs it");
    bool is_compiled = try_compiler(module, options);
    if (is_compiled) return true;
    if (!context->trap.needs_assembler || !context->assembler) return false;
    char reason[MESSAGE_SIZE];
    snprintf(reason, sizeof reason, "%s", context->trap.message + context->trap.cause_start);
    return try_system_assembler(module, options, reason);
}

/* Reads every body, which checks it. The output is then the IR as it was read, unless it is OUTPUT_NOTHING. */
static bool read_all(LatheModule *module, OutputKind output) {
    if (!is_sound(module)) return false;
    CompileOptions options = module->context->options;
    options.output = output;
    options.stop_after = PASS_READ;
    options.print_after = 0;
    options.optimizes_ir = false; /* that would skip the bodies that nothing needs */
    return try_compiler(module, &options);
}

static const char *join_output(LatheModule *module, size_t *size) {
    LatheContext *context = module->context;
    if (setjmp(*arm(context, module->name))) return NULL;
    Text joined = arena_join(&context->work, context->result.output);
    if (size) *size = joined.size;
    return joined.data;
}

static bool write_side_files(LatheModule *module) {
    LatheContext *context = module->context;
    if (setjmp(*arm(context, module->name))) return false;
    if (context->options.output != OUTPUT_NOTHING)
        FOR_EACH(file, context->result.side_files)
            write_file(&context->work, file->path, file->chunks.items, file->chunks.count);
    return true;
}

bool lathe_verify(LatheModule *module) { return read_all(module, OUTPUT_NOTHING); }

/* Leaves the context's error as it is, since that may be why the module is printed. */
static const char *print_built(LatheModule *module) {
    LatheContext *context = module->context;
    if (setjmp(*arm(context, module->name))) return NULL;
    context->warnings = context->report = NULL;
    reset_compile_result(&context->result);
    arena_reset(&context->work);
    return print_draft(&context->work, module).data;
}

const char *lathe_print(LatheModule *module) {
    if (module && module->draft) return print_built(module);
    bool is_read = read_all(module, OUTPUT_ASSEMBLY);
    return is_read ? join_output(module, NULL) : NULL;
}

const void *lathe_compile(LatheModule *module, size_t *size) {
    bool is_compiled = compile(module) && write_side_files(module);
    if (!is_compiled) return NULL;
    if (module->context->options.output == OUTPUT_NOTHING) module->context->result.output.count = 0;
    return join_output(module, size);
}

bool lathe_compile_to_file(LatheModule *module, const char *path) {
    bool is_compiled = compile(module) && write_side_files(module);
    if (!is_compiled) return false;
    LatheContext *context = module->context;
    if (setjmp(*arm(context, module->name))) return false;
    if (!path) fail(&context->trap, "the output's path is null");
    if (context->options.output != OUTPUT_NOTHING)
        write_file(&context->work, path, context->result.output.items, context->result.output.count);
    return true;
}
