/* Compiles one module, in three stages:
 *
 *   1. One thread reads the skeleton, which is all of the module but its functions' bodies, and prepares it.
 *      With -optimize-ir, several threads then optimize the bodies (optimize/program.c).
 *   2. Several threads compile each global into a unit (jobs.c), a function by way of the passes (pipeline.c).
 *   3. One thread joins the units into an object or an assembly text. */
#include "driver/compile.h"
#include "asm/assembler.h"
#include "combine/combine.h"
#include "driver/jobs.h"
#include "driver/outputs.h"
#include "driver/pipeline.h"
#include "driver/prepare.h"
#include "driver/targets.h"
#include "dwarf/debug.h"
#include "import/read.h"
#include "legalize/legalize.h"
#include "object/object.h"

/* What the three stages share. */
typedef struct Compilation {
    Module *module;
    const CompileOptions *options;
    OutputOptions output;
    Unit **units;         /* by GlobalId */
    GlobalId debug_owner; /* the global whose unit is the debug information, if the module has any */
} Compilation;

/* The first forbidden call is the compilation's failure. The other diagnostics are warnings. */
static void report_diagnostics(Arena *arena, CompileResult *result) {
    FOR_EACH(diagnostic, result->diagnostics) {
        Text place = place_of_diagnostic(arena, diagnostic);
        Text message = describe_diagnostic(arena, diagnostic);
        if (place.size) message = arena_format(arena, "%.*s: %.*s", TEXT_ARG(place), TEXT_ARG(message));
        if (diagnostic->kind == DIAGNOSTIC_FORBIDDEN_CALL) fail(arena->trap, "%.*s", TEXT_ARG(message));
        PUSH(arena, result->warnings, message);
    }
}

static void run_optimizer(Module *module, const CompileOptions *options, CompileResult *result) {
    OptimizerOptions wanted = {
        .read = read_supported_body,
        .legalize = legalize,
        .keeps_loops_scalar = options->keeps_loops_scalar,
        .keeps_scalars_apart = options->keeps_scalars_apart,
        .keeps_loops_rolled = options->keeps_loops_rolled,
        .explains_calls = options->explains_calls,
        .explains_loops = options->explains_loops,
        .threads = options->threads,
        .verifies = options->verify,
        .printed_steps = (unsigned)(options->print_after >> (PASS_COUNT + COMBINE_STEP_COUNT)),
        .first_skipped_step = options->first_skipped_step,
        .dumps = &result->dumps,
        .seconds = options->time_passes ? result->optimizer_seconds : NULL,
    };
    result->program = new_program(module, &wanted);
    optimize_program(result->program);
}

static void add_debug_unit(Compilation *compilation) {
    Module *module = compilation->module;
    GlobalId id = compilation->debug_owner;
    Emitter emitter;
    start_unit(&emitter, module->arena, module, &compilation->output, id);
    emit_debug_information(&emitter, module, compilation->units);
    compilation->units[id] = finish_unit(&emitter, module->arena);
    PUSH(module->arena, module->order, id);
}

static void write_output(Compilation *compilation, CompileResult *result) {
    Module *module = compilation->module;
    const OutputOptions *output = &compilation->output;
    if (output->choices.stack_usage_path) write_stack_usage(output, compilation->units, result);
    if (module->dwarf_version) add_debug_unit(compilation);
    if (compilation->output.as_text) {
        Buffer preamble = {.arena = module->arena};
        put_text(&preamble, output->assembler_extensions);
        if (module->dwarf_version) put_text(&preamble, print_debug_files(module));
        result->output = write_assembly(output, compilation->units, buffer_text(&preamble));
    } else if (module->is_in_memory) {
        Object object = join_units(output, compilation->units, NULL);
        result->object = arena_copy(module->arena, &object, sizeof object);
    } else {
        write_object_files(output, compilation->units, result);
    }
}

void compile_module(Arena *arena, const Source *source, const CompileOptions *options, CompileResult *result) {
    double clock = 0;
    lap(&clock);
    Module *module = NEW(arena, Module);
    result->module = module;
    module->arena = arena;
    module->input = source->input;
    if (source->read)
        source->read(module, source->data, options);
    else
        read_module(module, choose_target, (void *)options);
    result->assembler = module->target == host_target() ? "as" : module->target->platform->gnu_assembler;
    prepare_module(module, options, &result->warnings);
    result->skeleton_seconds = lap(&clock);
    if (module->runs_optimizer) run_optimizer(module, options, result);
    lap(&clock);
    Compilation compilation = {.module = module, .options = options};
    if (module->dwarf_version) compilation.debug_owner = add_global(module);
    compilation.units = NEW_ARRAY(arena, Unit *, module->globals.count + 1);
    compilation.output = (OutputOptions){.as_text = options->output == OUTPUT_ASSEMBLY,
                                         .function_sections = options->function_sections,
                                         .data_sections = options->data_sections};
    if (!module->is_in_memory) compilation.output.choices = options->choices;
    if (compilation.output.as_text)
        compilation.output.assembler_extensions = list_assembler_extensions(module, options);
    plan_sections(module, &compilation.output);
    compilation.output.asm_definitions = read_module_definitions(&compilation.output);
    result->skeleton_seconds += lap(&clock);

    compile_globals(module, options, &compilation.output, compilation.units, result);
    if (!options->leaves_diagnostics) report_diagnostics(arena, result);
    lap(&clock);
    if (options->stop_after != PASS_EMIT) {
        result->output = result->dumps;
        result->dumps = (TextVector){0};
    } else {
        write_output(&compilation, result);
    }
    result->join_seconds = lap(&clock);
}
