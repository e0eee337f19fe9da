/* Shares the functions of one wave out among threads. A job reads only what earlier waves have made known, and its own
 * outcome waits until the wave is over. So there are no locks, and the result does not depend on the number of threads.
 * Nor does a failure: the first in the wave's order is reported. */
#include "optimize/program.h"
#include "support/clock.h"
#include "support/threads.h"

#include <stdatomic.h>

enum { BODY_BYTES_PER_THREAD = 8 << 10 }; /* a thread costs about as much to start as this much does to optimize */

typedef struct Wave {
    const IndexVector *functions;
    Job *job;
    Outcome *outcomes;
    Text *dumps;
    atomic_uint next; /* the first job that no thread has taken */
} Wave;

static void *work(void *state) {
    Desk *desk = state;
    Wave *wave = desk->wave;
    if (setjmp(desk->trap.jump)) {
        desk->has_failed = true;
        wave->next = wave->functions->count; /* every earlier job has been taken */
        return NULL;
    }
    for (;;) {
        desk->job = atomic_fetch_add(&wave->next, 1);
        if (desk->job >= wave->functions->count) return NULL;
        GlobalId id = wave->functions->items[desk->job];
        const Global *global = module_global(desk->program->module, id);
        arena_reset(&desk->scratch);
        desk->trap.function = global->name;
        desk->trap.position = global->position;
        desk->dump = (Buffer){.arena = &desk->results};
        if (desk->program->options.seconds) lap(&desk->clock);
        wave->job(desk, id, &wave->outcomes[desk->job]);
        wave->dumps[desk->job] = buffer_text(&desk->dump);
    }
}

static unsigned threads_worth(uint64_t body_bytes, uint64_t most) {
    return (unsigned)MIN(MIN(body_bytes / BODY_BYTES_PER_THREAD + 1, most), MAX_THREADS);
}

static void make_desks(Program *program) {
    Module *module = program->module;
    uint64_t body_bytes = 0;
    FOR_EACH(global, module->globals) body_bytes += (*global)->body_size;
    unsigned count = threads_worth(body_bytes, MAX_THREADS);
    if (count > 1)
        count = threads_worth(body_bytes, program->options.threads ? program->options.threads : usable_cores());
    program->desks = NEW_ARRAY(module->arena, Desk, count);
    program->desk_count = count;
    for (Desk *desk = program->desks; desk < program->desks + count; desk++) {
        desk->program = program;
        desk->trap.file = module->arena->trap->file;
        desk->trap.source = module->arena->trap->source;
        desk->scratch.trap = desk->drafts.trap = desk->results.trap = &desk->trap;
    }
}

static void gather_reports(Program *program, const Wave *wave) {
    Arena *arena = program->module->arena;
    const Desk *failed = NULL;
    for (Desk *desk = program->desks; desk < program->desks + program->desk_count; desk++) {
        if (desk->has_failed && (!failed || desk->job < failed->job)) failed = desk;
        for (OptimizerStep step = 0; program->options.seconds && step < OPTIMIZER_STEP_COUNT; step++) {
            program->options.seconds[step] += desk->seconds[step];
            desk->seconds[step] = 0;
        }
    }
    if (failed) pass_on_failure(arena->trap, &failed->trap);
    for (uint32_t i = 0; i < wave->functions->count; i++)
        if (wave->dumps[i].size) PUSH(arena, *program->options.dumps, wave->dumps[i]);
}

void run_wave(Program *program, const IndexVector *functions, Job *job) {
    Arena *arena = program->module->arena;
    if (!functions->count) return;
    if (!program->desks) make_desks(program);
    Wave wave = {functions, job, NEW_UNSET(arena, Outcome, functions->count), NEW_ARRAY(arena, Text, functions->count),
                 0};
    uint64_t body_bytes = 0;
    for (uint32_t i = 0; i < functions->count; i++) {
        wave.outcomes[i] = entity_of(program, functions->items[i])->known;
        body_bytes += module_global(program->module, functions->items[i])->body_size;
    }
    unsigned count = threads_worth(body_bytes, MIN(program->desk_count, functions->count));
    for (unsigned i = 0; i < count; i++) program->desks[i].wave = &wave;
    run_on_threads(work, program->desks, sizeof(Desk), count);
    gather_reports(program, &wave);
    for (uint32_t i = 0; i < functions->count; i++) entity_of(program, functions->items[i])->known = wave.outcomes[i];
}
