/* Shares a module's globals out among threads.
 *
 * A job is the compiling of one global into a unit, which is its code or data with the fixups that it needs. A worker
 * is one thread's state. Workers only read the module, allocate from arenas of their own, and store each result under
 * its job's number. So they need no locks, and the output does not depend on how many there are.
 *
 * Nor does an error. A worker that fails stops, and the others still finish every earlier job, so the failure that is
 * reported is the first in module order. */
#include "driver/jobs.h"
#include "driver/pipeline.h"
#include "dwarf/debug.h"
#include "settings/settings.h"
#include "support/threads.h"

#include <assert.h>
#include <stdatomic.h>

enum {
    BODY_BYTES_PER_THREAD = 32 << 10, /* a thread costs about as much to start as this much bitcode does to compile */
    JOBS_TAKEN_AT_ONCE = 8,
    SMALL_MODULE_BYTES = 32 << 10,  /* of bodies */
    SMALL_RESULTS_BYTES = 32 << 10, /* the first chunk for the results of such a module */
};

/* The globals to compile, in module order. Workers take them from the front. */
typedef struct Jobs {
    const Module *module;
    const CompileOptions *options;
    const OutputOptions *output;
    IndexVector ids;               /* the global of each job */
    uint64_t body_bytes;           /* of all their bodies in the input */
    Unit **units;                  /* by GlobalId */
    Text *dumps;                   /* of each job; null where the options ask for none */
    DiagnosticVector *diagnostics; /* of each job; null where the module asks for none */
    uint32_t first_unoptimized;    /* from this job on, -optimize-first leaves functions to the fast tier */
    atomic_uint next;              /* the first job that no worker has taken */
    atomic_uint first_failure;     /* later jobs need not run; the number of jobs while none has failed */
} Jobs;

typedef struct Worker {
    Jobs *jobs;
    Trap trap;
    Arena scratch; /* is reset for each job */
    Arena stage;   /* and this between the stages of the optimizing tier */
    Arena results;
    uint32_t job; /* that is running, or that failed */
    bool has_failed;
    Pipeline pipeline;
} Worker;

static void compile_function(Worker *worker, Emitter *emitter, GlobalId id) {
    const Jobs *jobs = worker->jobs;
    Function *function = new_function(&worker->scratch, jobs->module, id);
    worker->trap.function = function->global->name;
    if (worker->job >= jobs->first_unoptimized) function->optimizes = false;
    if (function->optimizes) function->stage_arena = &worker->stage;
    if (jobs->diagnostics) worker->pipeline.diagnostics = &jobs->diagnostics[worker->job];
    run_pipeline(&worker->pipeline, function, emitter);
}

static void run_job(Worker *worker) {
    Jobs *jobs = worker->jobs;
    GlobalId id = jobs->ids.items[worker->job];
    const Global *global = module_global(jobs->module, id);
    assert(!jobs->units[id]);
    arena_reset(&worker->scratch);
    worker->trap.function = (Text){0};
    worker->trap.position = global->position;
    worker->pipeline.dump = (Buffer){.arena = &worker->results};

    Emitter emitter;
    start_unit(&emitter, &worker->scratch, jobs->module, jobs->output, id);
    if (global->kind == GLOBAL_FUNCTION)
        compile_function(worker, &emitter, id);
    else if (global->kind == GLOBAL_UNDEFINED)
        emit_module_assembly(&emitter);
    else if (global->is_intrinsic)
        emit_structors(&emitter);
    else
        emit_variable(&emitter);
    jobs->units[id] = finish_unit(&emitter, &worker->results);
    if (is_traced(&emitter)) jobs->units[id]->debug = summarize_trace(&emitter, &worker->results);
    if (emitter.code) after_pass(&worker->pipeline, PASS_EMIT, emitter.function, emitter.code);
    if (jobs->dumps) jobs->dumps[worker->job] = buffer_text(&worker->pipeline.dump);
}

/* Lowers `first_failure` to this worker's job, unless an earlier one has failed. */
static void note_failure(Worker *worker) {
    worker->has_failed = true;
    unsigned known = worker->jobs->first_failure;
    while (worker->job < known) {
        bool is_stored = atomic_compare_exchange_weak(&worker->jobs->first_failure, &known, worker->job);
        if (is_stored) return;
    }
}

static void *work(void *state) {
    Worker *worker = state;
    Jobs *jobs = worker->jobs;
    if (setjmp(worker->trap.jump)) {
        note_failure(worker);
        return NULL;
    }
    lap(&worker->pipeline.clock);
    for (;;) {
        uint32_t first = atomic_fetch_add(&jobs->next, JOBS_TAKEN_AT_ONCE);
        if (first >= jobs->first_failure) return NULL;
        uint32_t end = MIN(first + JOBS_TAKEN_AT_ONCE, jobs->ids.count);
        for (worker->job = first; worker->job < end; worker->job++) run_job(worker);
    }
}

static bool needs_job(const Global *global) {
    bool is_module_assembly = global->kind == GLOBAL_UNDEFINED;
    if (is_module_assembly || lists_structors(global)) return true;
    return is_emitted(global) && (global->kind == GLOBAL_FUNCTION || global->kind == GLOBAL_VARIABLE);
}

static void list_jobs(Jobs *jobs) {
    const Module *module = jobs->module;
    unsigned functions = 0;
    jobs->first_unoptimized = UINT32_MAX;
    RESERVE(module->arena, jobs->ids, module->order.count);
    FOR_EACH(id, module->order) {
        const Global *global = module_global(module, *id);
        if (!needs_job(global)) continue;
        if (global->kind == GLOBAL_FUNCTION) {
            functions++;
            if (functions == jobs->options->first_unoptimized) jobs->first_unoptimized = jobs->ids.count;
        }
        PUSH(module->arena, jobs->ids, *id);
        jobs->body_bytes += global->body_size;
    }
    jobs->first_failure = jobs->ids.count;
}

static unsigned count_threads(const Jobs *jobs) {
    uint64_t worthwhile = jobs->body_bytes / BODY_BYTES_PER_THREAD + 1;
    if (worthwhile == 1) return 1; /* a small module saves the system call that counts the cores */
    unsigned wanted = jobs->options->threads ? jobs->options->threads : usable_cores();
    return (unsigned)MIN(MIN(wanted, worthwhile), MAX_THREADS);
}

static void make_workers(Jobs *jobs, CompileResult *result) {
    Arena *arena = jobs->module->arena;
    unsigned count = count_threads(jobs);
    assert(count >= 1 && !result->worker_count);
    result->workers = NEW_ARRAY(arena, Worker, count);
    result->worker_count = count;
    result->workers[0].scratch = result->spare_scratch;
    result->workers[0].stage = result->spare_stage;
    result->workers[0].results = result->spare_results;
    result->spare_scratch = result->spare_stage = result->spare_results = (Arena){0};
    for (Worker *worker = result->workers; worker < result->workers + count; worker++) {
        worker->jobs = jobs;
        worker->trap.file = arena->trap->file;
        worker->trap.source = arena->trap->source;
        worker->scratch.trap = worker->stage.trap = worker->results.trap = &worker->trap;
        /* A page that is never used still costs its time. The results take about as many bytes as the bodies did. */
        if (jobs->body_bytes < SMALL_MODULE_BYTES) worker->results.first_size = SMALL_RESULTS_BYTES;
        worker->pipeline.options = jobs->options;
        worker->pipeline.program = result->program;
        worker->pipeline.results = &worker->results;
    }
}

static void gather_reports(const Jobs *jobs, CompileResult *result) {
    Arena *arena = jobs->module->arena;
    for (const Worker *worker = result->workers; worker < result->workers + result->worker_count; worker++) {
        for (Pass pass = 0; pass < PASS_COUNT; pass++) result->seconds[pass] += worker->pipeline.seconds[pass];
        for (OptimizerStep step = 0; step < OPTIMIZER_STEP_COUNT; step++)
            result->optimizer_seconds[step] += worker->pipeline.optimizer_seconds[step];
        if (worker->has_failed && worker->job == jobs->first_failure) pass_on_failure(arena->trap, &worker->trap);
    }
    if (jobs->dumps)
        for (uint32_t job = 0; job < jobs->ids.count; job++) PUSH(arena, result->dumps, jobs->dumps[job]);
    if (jobs->diagnostics)
        for (uint32_t job = 0; job < jobs->ids.count; job++)
            FOR_EACH(diagnostic, jobs->diagnostics[job]) PUSH(arena, result->diagnostics, *diagnostic);
}

void compile_globals(const Module *module, const CompileOptions *options, const OutputOptions *output, Unit **units,
                     CompileResult *result) {
    Arena *arena = module->arena;
    Jobs jobs = {.module = module, .options = options, .output = output, .units = units};
    list_jobs(&jobs);
    if (options->print_after || options->explains_loops || options->stop_after != PASS_EMIT)
        jobs.dumps = NEW_ARRAY(arena, Text, jobs.ids.count);
    if (asks_for_diagnostics(module)) jobs.diagnostics = NEW_ARRAY(arena, DiagnosticVector, jobs.ids.count);
    make_workers(&jobs, result);
    run_on_threads(work, result->workers, sizeof(Worker), result->worker_count);
    gather_reports(&jobs, result);
    /* Joining can reuse pages that have been paid for. A JIT keeps them for its next module instead. */
    if (!module->is_in_memory) arena_take_over(arena, &result->workers[0].scratch);
}

/* The first worker's arenas are kept, so that a run of small modules asks the system for no memory. */
void reset_compile_result(CompileResult *result) {
    if (result->program) free_program(result->program);
    CompileResult kept = {.spare_scratch = result->spare_scratch,
                          .spare_stage = result->spare_stage,
                          .spare_results = result->spare_results};
    if (result->worker_count) {
        arena_reset(&result->workers[0].scratch);
        arena_reset(&result->workers[0].results);
        kept.spare_scratch = result->workers[0].scratch;
        kept.spare_stage = result->workers[0].stage;
        kept.spare_results = result->workers[0].results;
    }
    for (unsigned i = 1; i < result->worker_count; i++) {
        arena_free(&result->workers[i].scratch);
        arena_free(&result->workers[i].stage);
        arena_free(&result->workers[i].results);
    }
    *result = kept;
}

void free_compile_result(CompileResult *result) {
    reset_compile_result(result);
    arena_free(&result->spare_scratch);
    arena_free(&result->spare_stage);
    arena_free(&result->spare_results);
}
