/* The passes that turn one function's body into machine code. */
#pragma once
#include "driver/compile.h"
#include "emit/emit.h"
#include "support/clock.h"

/* One thread's way through the passes: where its reports go, and the time that it has spent. */
typedef struct Pipeline {
    const CompileOptions *options;
    const Program *program;        /* what the optimizer has made, or null */
    Arena *results;                /* outlives the function */
    Buffer dump;                   /* what -print-after and -stop-after print of the function */
    DiagnosticVector *diagnostics; /* of the function; null where the module asks for none */
    double clock, seconds[PASS_COUNT], optimizer_seconds[OPTIMIZER_STEP_COUNT];
} Pipeline;

/* Fails where the function asks for something that lathe lacks. */
void read_supported_body(Function *function);

/* Reads the function's body, and takes it through to the emitter or to the pass of -stop-after. */
void run_pipeline(Pipeline *pipeline, Function *function, Emitter *emitter);

/* Times, prints and verifies as the options ask, and returns whether the pipeline goes on. `code` is null before
 * selection. PASS_EMIT is left to the caller of run_pipeline, since it ends only when the unit is finished. */
bool after_pass(Pipeline *pipeline, Pass pass, const Function *function, MachineFunction *code);
