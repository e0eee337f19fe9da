/* Thread-locals. The C library makes room only for those of libraries that it loads itself.
 *
 * Each module with thread-locals has a slot, and each thread a table of its copies, by slot. A thread runs code until
 * its very end, in the destructors of its keys, so it cannot free its own copies. Whoever finds that it has ended
 * frees them. */
#include "jit/internal.h"
#include "support/system.h"

#include <stdlib.h>

typedef struct ThreadSlot {
    struct ThreadSlot *next_free;
    size_t index;
} ThreadSlot;

typedef struct Thread {
    Owned owned;
    ThreadLife *life;
    char **copies; /* by the index of a slot; null until this thread uses that module's thread-locals */
    size_t capacity;
} Thread;

/* The lock of shared state guards these, and every change to a thread's table. */
static Owned *threads;
static size_t arrivals_until_sweep; /* as many as the last sweep left, so that sweeps take linear time in all */
static ThreadSlot *free_slots;
static size_t slot_count;

static _Thread_local Thread *own_thread;

static void free_thread(Thread *thread) {
    disown(&thread->owned);
    for (size_t i = 0; i < thread->capacity; i++) free_aligned(thread->copies[i]);
    free(thread->copies);
    free(thread);
}

/* The caller holds the lock. */
static void sweep_dead_threads(void) {
    arrivals_until_sweep = 0;
    for (Owned *each = threads; each;) {
        Thread *thread = (Thread *)each;
        each = each->next;
        bool has_ended = reap_thread(thread->life);
        if (has_ended)
            free_thread(thread);
        else
            arrivals_until_sweep++;
    }
}

void start_thread_block(Trap *trap, ThreadBlock *block) {
    lock_shared_state();
    if (free_slots) {
        block->slot = free_slots;
        free_slots = free_slots->next_free;
    } else {
        block->slot = malloc(sizeof *block->slot);
        if (block->slot) block->slot->index = slot_count++;
    }
    unlock_shared_state();
    if (!block->slot) fail(trap, "out of memory");
}

void end_thread_block(ThreadBlock *block) {
    size_t index = block->slot->index;
    lock_shared_state();
    sweep_dead_threads();
    for (Owned *each = threads; each; each = each->next) {
        Thread *thread = (Thread *)each;
        if (index >= thread->capacity) continue;
        free_aligned(thread->copies[index]);
        thread->copies[index] = NULL;
    }
    block->slot->next_free = free_slots;
    free_slots = block->slot;
    unlock_shared_state();
}

static Thread *enrol_thread(void) {
    Thread *thread = calloc(1, sizeof *thread);
    if (!thread) return NULL;
    thread->life = watch_own_thread();
    if (!thread->life) {
        free(thread);
        return NULL;
    }

    lock_shared_state();
    if (arrivals_until_sweep)
        arrivals_until_sweep--;
    else
        sweep_dead_threads();
    own(&threads, &thread->owned);
    unlock_shared_state();
    return thread;
}

static bool make_room(Thread *thread, size_t index) {
    if (index < thread->capacity) return true;
    size_t capacity = 2 * (index + 1);
    char **copies = realloc(thread->copies, capacity * sizeof *copies);
    if (!copies) return false;
    memset(copies + thread->capacity, 0, (capacity - thread->capacity) * sizeof *copies);
    thread->copies = copies;
    thread->capacity = capacity;
    return true;
}

static char *new_copy(const ThreadBlock *block) {
    if (!own_thread) own_thread = enrol_thread();
    if (!own_thread) return NULL;
    lock_shared_state();
    bool has_room = make_room(own_thread, block->slot->index);
    char *copy = has_room ? allocate_aligned(block->alignment, align_up(block->size, block->alignment)) : NULL;
    if (copy) own_thread->copies[block->slot->index] = memcpy(copy, block->image, block->size);
    unlock_shared_state();
    return copy;
}

void *thread_address(const ThreadVariable *variable) {
    if (!variable->block) return find_in_process(variable->name);
    const Thread *thread = own_thread;
    size_t index = variable->block->slot->index;
    char *copy = thread && index < thread->capacity ? thread->copies[index] : NULL;
    if (!copy) copy = new_copy(variable->block);
    return copy ? copy + variable->offset : NULL;
}
