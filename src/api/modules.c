/* Making, compiling and freeing modules. */
#include "api/draft.h"
#include "driver/system_assembler.h"
#include "support/buffer.h"

#include <stdlib.h>

enum { FIRST_MODULE_CHUNK = 16 << 10 };

static void free_module(Owned *owned) { lathe_module_free((LatheModule *)owned); }

void lathe_module_free(LatheModule *module) {
    if (!module) return;
    disown(&module->owned);
    close_file(&module->input);
    arena_free(&module->arena);
    free(module);
}

typedef enum Origin { FROM_NOTHING, FROM_MEMORY, FROM_FILE } Origin;

static void fill_module(LatheModule *module, Origin origin, const char *name, Text data) {
    Arena *arena = &module->arena;
    module->name = arena_format(arena, "%s", origin == FROM_FILE && !strcmp(name, "-") ? "<stdin>" : name).data;
    arena->trap->file = module->name;
    if (origin == FROM_NOTHING) {
        module->draft = NEW(arena, Draft);
    } else if (origin == FROM_FILE) {
        module->input = read_file(arena, name);
    } else {
        if (data.size > SIZE_MAX / 2 || (data.size && !data.data))
            fail(arena->trap, "the input is null, or its size is impossible");
        char *copy = arena_allocate(arena, data.size + INPUT_PADDING);
        if (data.size) memcpy(copy, data.data, data.size);
        memset(copy + data.size, 0, INPUT_PADDING);
        module->input.contents = (Text){copy, data.size};
    }
}

static bool try_to_fill(LatheModule *module, Origin origin, const char *name, Text data) {
    if (setjmp(*arm(module->context, NULL))) return false;
    fill_module(module, origin, name, data);
    return true;
}

static LatheModule *new_module(LatheContext *context, Origin origin, const char *name, Text data) {
    LatheModule *module = context ? malloc(sizeof *module) : NULL;
    if (!module) {
        if (context) refuse(context, "out of memory");
        return NULL;
    }
    *module = (LatheModule){.owned.free = free_module,
                            .context = context,
                            .arena = {.trap = &context->trap, .first_size = FIRST_MODULE_CHUNK}};
    own(&context->owned, &module->owned);
    if (try_to_fill(module, origin, name ? name : "", data)) return module;
    lathe_module_free(module);
    return NULL;
}

LatheModule *lathe_module_create(LatheContext *context, const char *name) {
    return new_module(context, FROM_NOTHING, name, (Text){0});
}
LatheModule *lathe_module_open(LatheContext *context, const char *path) {
    return new_module(context, FROM_FILE, path, (Text){0});
}

LatheModule *lathe_module_load(LatheContext *context, const char *name, const void *data, size_t size) {
    return new_module(context, FROM_MEMORY, name, (Text){data, size});
}

LatheModule *lathe_module_parse(LatheContext *context, const char *name, const void *data, size_t size) {
    LatheModule *module = lathe_module_load(context, name, data, size);
    if (lathe_verify(module)) return module;
    lathe_module_free(module);
    return NULL;
}

bool is_sound(const LatheModule *module) {
    if (module && *module->failure) memcpy(module->context->trap.message, module->failure, MESSAGE_SIZE);
    return module && !*module->failure;
}

static const char *terminate(Buffer *text) {
    put_byte(text, 0);
    return (const char *)text->items;
}

static void keep_reports(LatheContext *context, const char *file, bool has_times) {
    const CompileResult *result = &context->result;
    Buffer warnings = {.arena = &context->work}, report = warnings;
    FOR_EACH(warning, result->warnings) put_format(&warnings, "%s: warning: %.*s\n", file, TEXT_ARG(*warning));
    if (!context->options.leaves_diagnostics)
        FOR_EACH(warning, context->assembler_warnings)
            put_format(&warnings, "%s: warning: %.*s\n", file, TEXT_ARG(*warning));
    FOR_EACH(dump, result->dumps) put_text(&report, *dump);
    if (has_times) {
        put_format(&report, "%10.3f ms  skeleton\n", result->skeleton_seconds * 1e3);
        for (Pass pass = 0; pass < PASS_COUNT; pass++)
            put_format(&report, "%10.3f ms  %.*s\n", result->seconds[pass] * 1e3, TEXT_ARG(word_at(PASS_NAMES, pass)));
        put_format(&report, "%10.3f ms  join\n", result->join_seconds * 1e3);
    }
    context->warnings = terminate(&warnings);
    context->report = terminate(&report);
}

static void compile_once(LatheModule *module, const CompileOptions *options) {
    LatheContext *context = module->context;
    context->warnings = context->report = NULL;
    context->assembler_warnings = (TextVector){0};
    reset_compile_result(&context->result);
    arena_reset(&context->work);
    Source source = {module->input.contents, module->draft ? read_draft : NULL, module};
    compile_module(&context->work, &source, options, &context->result);
    context->trap.position = NULL;
    keep_reports(context, module->name, options->time_passes);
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
    if (!context->trap.lacks_memory || context->result.worker_count < 2) longjmp(context->trap.jump, 1);
    arm(context, module->name);
    free_compile_result(&context->result);
    arena_free(&context->work);
    CompileOptions alone = *options;
    alone.threads = 1;
    compile_once(module, &alone);
}

static bool try_compiler(LatheModule *module, const CompileOptions *options, bool uses_assembler) {
    LatheContext *context = module->context;
    if (setjmp(*arm(context, module->name))) return false;
    CompileOptions own = *options;
    if (uses_assembler) own.output = OUTPUT_ASSEMBLY;
    run_compiler(module, &own);
    TextVector *output = &context->result.output;
    if (!uses_assembler) return true;
    const char *program = *context->assembler ? context->assembler : context->result.assembler;
    Assembled assembled = run_assembler(&context->work, program, &context->assembler_settings, output);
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
        return try_compiler(module, options, true);
    return try_compiler(module, options, false) ||
           (context->trap.needs_assembler && context->assembler && try_compiler(module, options, true));
}

static bool read_all(LatheModule *module, OutputKind output) {
    if (!is_sound(module)) return false;
    CompileOptions options = module->context->options;
    options.output = output;
    options.stop_after = PASS_READ;
    options.print_after = 0;
    return try_compiler(module, &options, false);
}

static const char *join_output(LatheModule *module, size_t *size) {
    LatheContext *context = module->context;
    if (setjmp(*arm(context, module->name))) return NULL;
    Text joined = arena_join(&context->work, context->result.output);
    if (size) *size = joined.size;
    return joined.data;
}

bool lathe_verify(LatheModule *module) { return read_all(module, OUTPUT_NOTHING); }
const char *lathe_print(LatheModule *module) {
    return read_all(module, OUTPUT_ASSEMBLY) ? join_output(module, NULL) : NULL;
}

const void *lathe_compile(LatheModule *module, size_t *size) {
    if (!compile(module)) return NULL;
    if (module->context->options.output == OUTPUT_NOTHING) module->context->result.output.count = 0;
    return join_output(module, size);
}

bool lathe_compile_to_file(LatheModule *module, const char *path) {
    if (!compile(module)) return false;
    LatheContext *context = module->context;
    if (setjmp(*arm(context, module->name))) return false;
    if (!path) fail(&context->trap, "the output's path is null");
    if (context->options.output != OUTPUT_NOTHING)
        write_file(&context->work, path, context->result.output.items, context->result.output.count);
    return true;
}
