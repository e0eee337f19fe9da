/* Shares numbered tasks among threads, which take them from one counter. An error stops all, and is passed on. */
#include "commands.h"
#include "support/threads.h"

#include <stdatomic.h>

typedef struct Worker {
    Work *work;
    void *shared, *own;
    atomic_uint *next;
    uint32_t count;
    Trap trap;
    Arena arena;
    bool has_failed;
} Worker;

static void *take_work(void *state) {
    Worker *worker = state;
    if (setjmp(worker->trap.jump)) {
        worker->has_failed = true;
        *worker->next = worker->count;
        return NULL;
    }
    while (true) {
        uint32_t index = atomic_fetch_add(worker->next, 1);
        if (index >= worker->count) break;
        worker->work(worker->shared, &worker->arena, &worker->own, index);
    }
    return NULL;
}

void share_work(Arena *arena, unsigned threads, uint32_t count, Work *work, void *shared) {
    atomic_uint next = 0;
    threads = MAX(MIN(MIN(threads, count), MAX_THREADS), 1);
    Worker *workers = NEW_ARRAY(arena, Worker, threads);
    for (Worker *worker = workers; worker < workers + threads; worker++)
        *worker = (Worker){.work = work, .shared = shared, .next = &next, .count = count, .arena.trap = &worker->trap};
    run_on_threads(take_work, workers, sizeof(Worker), threads);
    for (unsigned i = 0; i < threads; i++)
        if (workers[i].has_failed) pass_on_failure(arena->trap, &workers[i].trap);
}
