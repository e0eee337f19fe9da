/* The order of the passes. Both tiers take the same way, and the optimizing one adds `combine` and `finish` and has its
 * own register allocator. */
#include "driver/pipeline.h"
#include "combine/combine.h"
#include "dwarf/debug.h"
#include "finish/finish.h"
#include "frame/frame.h"
#include "import/read.h"
#include "legalize/legalize.h"
#include "optimize/fast_math.h"
#include "regalloc/regalloc.h"
#include "select/select.h"

void read_supported_body(Function *function) {
    const Global *global = function->global;
    require_supported(function->trap, &global->attributes->function);
    if (global->refused) fail(function->trap, "%s is not supported", global->refused);
    if (global->options->refused.size)
        fail(function->trap, "%.*s is not supported", TEXT_ARG(global->options->refused));
    read_body(function);
}

/* Each stage reuses the memory that the last one worked in, which is likely to be in the cache. */
static void begin_stage(Function *function) {
    if (function->stage_arena != function->arena) arena_reset(function->stage_arena);
}

void run_pipeline(Pipeline *pipeline, Function *function, Emitter *emitter) {
    begin_stage(function);
    if (pipeline->program && has_optimized_body(pipeline->program, function->id))
        load_optimized_body(pipeline->program, function,
                            (StepLog){&pipeline->dump, &pipeline->clock, pipeline->optimizer_seconds});
    else
        read_supported_body(function);
    if (!after_pass(pipeline, PASS_READ, function, NULL)) return;

    if (function->optimizes) relax_floats(function);
    begin_stage(function);
    legalize(function); /* leaves its instructions in the stage's memory, from which the combiner copies them */
    if (!after_pass(pipeline, PASS_LEGALIZE, function, NULL)) return;

    if (function->optimizes)
        combine(function, (unsigned)(pipeline->options->print_after >> PASS_COUNT), &pipeline->dump);
    if (!after_pass(pipeline, PASS_COMBINE, function, NULL)) return;

    MachineFunction *code = select_instructions(function);
    if (!after_pass(pipeline, PASS_SELECT, function, code)) return;

    begin_stage(function);
    if (function->optimizes)
        allocate_well(code);
    else
        allocate_fast(code);
    if (!after_pass(pipeline, PASS_ALLOCATE, function, code)) return;

    begin_stage(function);
    if (function->debug) note_allocated(code);
    build_frame(code);
    if (pipeline->diagnostics) diagnose_function(code, pipeline->results, pipeline->diagnostics);
    if (function->optimizes) finish(code);
    if (!after_pass(pipeline, PASS_FINISH, function, code)) return;

    emit_function(emitter, code);
}
