/* The optimizer, which -optimize-ir turns on. It takes IR as a front end makes it, before any of LLVM's passes. */
#pragma once
#include "ir/function.h"
#include "support/buffer.h"

/* Its passes, as -print-after and -time-passes name them. Some run several times; steps.c gives the order. */
#define OPTIMIZER_STEP_NAMES                                                                                       \
    "import promote number flow arguments inline calls extremes thread tables switches selects rotate invariants " \
    "phis widen "                                                                                                  \
    "loops stores pairs unswitch vectorize pack store-body"
typedef enum OptimizerStep {
    STEP_IMPORT,
    STEP_PROMOTE,
    STEP_NUMBER,
    STEP_FLOW,
    STEP_ARGUMENTS,
    STEP_INLINE,
    STEP_CALLS,
    STEP_EXTREMES,
    STEP_THREAD,
    STEP_TABLES,
    STEP_SWITCHES,
    STEP_SELECTS,
    STEP_ROTATE,
    STEP_INVARIANTS,
    STEP_PHIS,
    STEP_WIDEN,
    STEP_LOOPS,
    STEP_STORES,
    STEP_PAIRS,
    STEP_UNSWITCH,
    STEP_VECTORIZE,
    STEP_PACK,
    STEP_STORE_BODY,
    OPTIMIZER_STEP_COUNT
} OptimizerStep;

typedef struct OptimizerOptions {
    void (*read)(Function *function);     /* reads its body, and fails where lathe cannot compile it */
    void (*legalize)(Function *function); /* shows what code costs */
    bool keeps_loops_scalar, keeps_scalars_apart, keeps_loops_rolled; /* but where a loop itself asks otherwise */
    bool explains_calls, explains_loops;                              /* why they are not inlined, and not vectorized */
    unsigned threads;                                                 /* 0 for the usable cores */
    bool verifies;                                                    /* after each step */
    unsigned printed_steps;                                           /* a set */
    uint64_t first_skipped_step; /* to bisect a fault: counted from 1 over all functions; 0 for none */
    TextVector *dumps;           /* gets what is printed, in the module's arena */
    double *seconds;             /* of each step, summed over threads; null where they are not timed */
} OptimizerOptions;

/* Where one thread's steps report. */
typedef struct StepLog {
    Buffer *dump;
    double *clock, *seconds; /* the second has room for each step */
} StepLog;

typedef struct Program Program;

/* The program lives in the module's arena, but has more memory, which free_program must release before that. */
Program *new_program(Module *module, const OptimizerOptions *options);
void free_program(Program *program);
/* The most threads that it has worked on at a time, or was about to. */
unsigned count_optimizer_threads(const Program *program);

/* Optimizes every function that the module's exports reach. Marks the globals that nothing needs any more as dropped,
 * and may add some. A failure springs the module's trap. */
void optimize_program(Program *program);

/* False for a function that the optimizer left alone, which must be read as usual. */
bool has_optimized_body(const Program *program, GlobalId id);
/* Fills a new function, and takes its last steps, so that it is ready to be legalized. Any thread may call this. */
void load_optimized_body(const Program *program, Function *function, StepLog log);
