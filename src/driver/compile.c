#include "driver/compile.h"
#include "combine/combine.h"
#include "driver/prepare.h"
#include "driver/targets.h"
#include "dwarf/debug.h"
#include "emit/emit.h"
#include "finish/finish.h"
#include "frame/frame.h"
#include "import/read.h"
#include "ir/print.h"
#include "legalize/legalize.h"
#include "object/object.h"
#include "regalloc/regalloc.h"
#include "select/select.h"
#include "support/threads.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

/* A thread costs about as much to start as this much bitcode does to compile. */
enum { BODY_BYTES_PER_THREAD = 32 << 10, JOBS_TAKEN_AT_ONCE = 8 };

/* The globals to compile, in module order. Workers take them from the front. */
typedef struct Jobs {
    const Module *module;
    const CompileOptions *options;
    OutputOptions output;
    IndexVector ids;
    Unit **units;
    Text *dumps;
    DiagnosticVector *diagnostics; /* of each job; null where the module asks for none */
    uint32_t first_unoptimized;
    atomic_uint next;
    atomic_uint first_failure; /* later jobs need not run */
} Jobs;

typedef struct Worker {
    Jobs *jobs;
    Trap trap;
    Arena scratch; /* is reset for each job */
    Arena results;
    uint32_t job;
    bool has_failed;
    Buffer dump;
    double clock, seconds[PASS_COUNT];
} Worker;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double lap(double *clock) {
    double before = *clock;
    *clock = now();
    return *clock - before;
}

static void verify_after(Pass pass, const Function *function, MachineFunction *code) {
    switch (pass) {
    case PASS_READ:
    case PASS_LEGALIZE:
    case PASS_COMBINE: verify_function(function); break;
    case PASS_SELECT: verify_machine_function(code); break;
    case PASS_ALLOCATE: check_allocation(code); break;
    case PASS_FINISH:
        verify_final_code(code);
        check_final_code(code);
        break;
    default: break;
    }
}

/* Times, verifies and prints as the options ask. Returns whether the pipeline goes on. */
static bool after_pass(Worker *worker, Pass pass, const Function *function, MachineFunction *code) {
    const CompileOptions *options = worker->jobs->options;
    if (options->time_passes) worker->seconds[pass] += lap(&worker->clock);
    if (options->print_after >> pass & 1 ||
        (options->stop_after == pass && pass != PASS_EMIT && options->output != OUTPUT_NOTHING)) {
        put_format(&worker->dump, "; after %.*s\n", TEXT_ARG(word_at(PASS_NAMES, pass)));
        if (code)
            print_machine_function(&worker->dump, code);
        else
            print_function(&worker->dump, function, operation_name);
    }
    if (options->verify) {
        verify_after(pass, function, code);
        lap(&worker->clock);
    }
    return options->stop_after != pass;
}

static void require_supported_function(Trap *trap, const Global *global) {
    require_supported(trap, &global->attributes->function);
    if (global->refused) fail(trap, "%s is not supported", global->refused);
    if (global->options->refused.size) fail(trap, "%.*s is not supported", TEXT_ARG(global->options->refused));
}

static void compile_function(Worker *worker, Emitter *emitter, GlobalId id) {
    Function *function = new_function(&worker->scratch, worker->jobs->module, id);
    worker->trap.function = function->global->name;
    function->optimizes &= worker->job < worker->jobs->first_unoptimized;
    require_supported_function(&worker->trap, function->global);
    read_body(function);
    if (!after_pass(worker, PASS_READ, function, NULL)) return;
    legalize(function);
    if (!after_pass(worker, PASS_LEGALIZE, function, NULL)) return;
    if (function->optimizes) combine(function, worker->jobs->options->print_after >> PASS_COUNT, &worker->dump);
    if (!after_pass(worker, PASS_COMBINE, function, NULL)) return;
    MachineFunction *code = select_instructions(function);
    if (!after_pass(worker, PASS_SELECT, function, code)) return;
    if (function->optimizes)
        allocate_well(code);
    else
        allocate_fast(code);
    if (!after_pass(worker, PASS_ALLOCATE, function, code)) return;
    if (function->debug) note_allocated(code);
    build_frame(code);
    if (worker->jobs->diagnostics) diagnose_function(code, &worker->results, &worker->jobs->diagnostics[worker->job]);
    if (function->optimizes) finish(code);
    if (!after_pass(worker, PASS_FINISH, function, code)) return;
    emit_function(emitter, code);
}

static void run_job(Worker *worker) {
    Jobs *jobs = worker->jobs;
    GlobalId id = jobs->ids.items[worker->job];
    const Global *global = module_global(jobs->module, id);
    Emitter emitter;
    arena_reset(&worker->scratch);
    worker->trap.function = (Text){0};
    worker->trap.position = global->position;
    worker->dump = (Buffer){.arena = &worker->results};
    start_unit(&emitter, &worker->scratch, jobs->module, &jobs->output, id);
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
    if (emitter.code) after_pass(worker, PASS_EMIT, emitter.function, emitter.code);
    if (jobs->dumps) jobs->dumps[worker->job] = buffer_text(&worker->dump);
}

static void *work(void *state) {
    Worker *worker = state;
    Jobs *jobs = worker->jobs;
    if (setjmp(worker->trap.jump)) {
        worker->has_failed = true;
        for (unsigned known = jobs->first_failure;
             worker->job < known && !atomic_compare_exchange_weak(&jobs->first_failure, &known, worker->job);) {
        }
        return NULL;
    }
    worker->clock = now();
    for (uint32_t first; (first = atomic_fetch_add(&jobs->next, JOBS_TAKEN_AT_ONCE)) < jobs->first_failure;)
        for (worker->job = first; worker->job < MIN(first + JOBS_TAKEN_AT_ONCE, jobs->ids.count); worker->job++)
            run_job(worker);
    return NULL;
}

/* Returns how many threads the work is worth. */
static uint64_t list_jobs(Jobs *jobs) {
    const Module *module = jobs->module;
    uint64_t body_bytes = 0;
    unsigned functions = 0;
    jobs->first_unoptimized = UINT32_MAX;
    RESERVE(module->arena, jobs->ids, module->order.count);
    FOR_EACH(id, module->order) {
        const Global *global = module_global(module, *id);
        if (global->kind && !lists_structors(global) && (!is_emitted(global) || global->kind > GLOBAL_VARIABLE))
            continue;
        if (global->kind == GLOBAL_FUNCTION && ++functions == jobs->options->first_unoptimized)
            jobs->first_unoptimized = jobs->ids.count;
        PUSH(module->arena, jobs->ids, *id);
        body_bytes += global->body_size;
    }
    jobs->first_failure = jobs->ids.count;
    return body_bytes / BODY_BYTES_PER_THREAD + 1;
}

static void run_jobs(Jobs *jobs, CompileResult *result) {
    Arena *arena = jobs->module->arena;
    const CompileOptions *options = jobs->options;
    uint64_t worthwhile = list_jobs(jobs);
    unsigned wanted = options->threads ? options->threads : worthwhile > 1 ? usable_cores() : 1;
    unsigned count = (unsigned)MIN(MIN(wanted, worthwhile), MAX_THREADS);
    if (options->print_after || options->stop_after != PASS_EMIT) jobs->dumps = NEW_ARRAY(arena, Text, jobs->ids.count);
    if (asks_for_diagnostics(jobs->module)) jobs->diagnostics = NEW_ARRAY(arena, DiagnosticVector, jobs->ids.count);
    result->workers = NEW_ARRAY(arena, Worker, count);
    for (; result->worker_count < count; result->worker_count++) {
        Worker *worker = &result->workers[result->worker_count];
        worker->jobs = jobs;
        if (!result->worker_count) {
            worker->scratch = result->spare_scratch;
            worker->results = result->spare_results;
            result->spare_scratch = result->spare_results = (Arena){0};
        }
        worker->trap.file = arena->trap->file;
        worker->trap.source = arena->trap->source;
        worker->scratch.trap = worker->results.trap = &worker->trap;
    }
    run_on_threads(work, result->workers, sizeof(Worker), count);
    for (const Worker *worker = result->workers; worker < result->workers + count; worker++) {
        for (Pass pass = 0; pass < PASS_COUNT; pass++) result->seconds[pass] += worker->seconds[pass];
        if (worker->has_failed && worker->job == jobs->first_failure) pass_on_failure(arena->trap, &worker->trap);
    }
    for (uint32_t i = 0; jobs->dumps && i < jobs->ids.count; i++) PUSH(arena, result->dumps, jobs->dumps[i]);
    for (uint32_t i = 0; jobs->diagnostics && i < jobs->ids.count; i++)
        FOR_EACH(diagnostic, jobs->diagnostics[i]) PUSH(arena, result->diagnostics, *diagnostic);
}

/* The first forbidden call is the compilation's failure. The other diagnostics are warnings. */
static void report_diagnostics(Arena *arena, CompileResult *result) {
    FOR_EACH(diagnostic, result->diagnostics) {
        Text place = place_of_diagnostic(arena, diagnostic), message = describe_diagnostic(arena, diagnostic);
        if (place.size) message = arena_format(arena, "%.*s: %.*s", TEXT_ARG(place), TEXT_ARG(message));
        if (diagnostic->kind == DIAGNOSTIC_FORBIDDEN_CALL) fail(arena->trap, "%.*s", TEXT_ARG(message));
        PUSH(arena, result->warnings, message);
    }
}

static void add_debug_unit(Module *module, Jobs *jobs, GlobalId id) {
    Emitter emitter;
    start_unit(&emitter, module->arena, module, &jobs->output, id);
    emit_debug_information(&emitter, jobs->units);
    jobs->units[id] = finish_unit(&emitter, module->arena);
    PUSH(module->arena, module->order, id);
}

static void write_output(Module *module, Jobs *jobs, GlobalId debug_owner, CompileResult *result) {
    if (module->dwarf_version) add_debug_unit(module, jobs, debug_owner);
    if (jobs->output.as_text) {
        Buffer preamble = {.arena = module->arena};
        print_assembler_extensions(&preamble, module, jobs->options);
        if (module->dwarf_version) put_text(&preamble, print_debug_files(module));
        result->output = write_assembly(module, jobs->units, buffer_text(&preamble));
        return;
    }
    Object object = join_units(module, jobs->units);
    if (module->is_in_memory)
        result->object = arena_copy(module->arena, &object, sizeof object);
    else
        result->output = write_object(&object);
}

void compile_module(Arena *arena, const Source *source, const CompileOptions *options, CompileResult *result) {
    double clock = now();
    Module *module = NEW(arena, Module);
    module->arena = arena;
    module->input = source->input;
    if (source->read)
        source->read(module, source->data, options);
    else
        read_module(module, choose_target, (void *)options);
    result->assembler = module->target == host_target() ? "as" : module->target->platform->gnu_assembler;
    prepare_module(module, options, &result->warnings);
    GlobalId debug_owner = module->dwarf_version ? add_global(module) : 0;
    Jobs jobs = {.module = module, .options = options, .units = NEW_ARRAY(arena, Unit *, module->globals.count + 1)};
    jobs.output = (OutputOptions){.as_text = options->output == OUTPUT_ASSEMBLY,
                                  .function_sections = options->function_sections,
                                  .data_sections = options->data_sections};
    plan_sections(module, &jobs.output);
    result->skeleton_seconds = lap(&clock);

    run_jobs(&jobs, result);
    if (!options->leaves_diagnostics) report_diagnostics(arena, result);
    lap(&clock);
    if (options->stop_after != PASS_EMIT) {
        result->output = result->dumps;
        result->dumps = (TextVector){0};
    } else {
        write_output(module, &jobs, debug_owner, result);
    }
    result->join_seconds = lap(&clock);
}

void reset_compile_result(CompileResult *result) {
    CompileResult kept = {.spare_scratch = result->spare_scratch, .spare_results = result->spare_results};
    for (unsigned i = 0; i < result->worker_count; i++) {
        Worker *worker = &result->workers[i];
        (i ? arena_free : arena_reset)(&worker->scratch);
        (i ? arena_free : arena_reset)(&worker->results);
    }
    if (result->worker_count)
        kept = (CompileResult){.spare_scratch = result->workers->scratch, .spare_results = result->workers->results};
    *result = kept;
}

void free_compile_result(CompileResult *result) {
    reset_compile_result(result);
    arena_free(&result->spare_scratch);
    arena_free(&result->spare_results);
}
