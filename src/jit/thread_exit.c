/* The destructors of thread-locals. The C library would call one when its thread ends even if its module is gone by
 * then, so it is given a record in place of each, which removing the module can cancel. Its user cannot know
 * when a thread ends, so the removal also waits for a destructor that has begun. */
#include "jit/internal.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct ThreadDestructor {
    Owned owned;
    void (*function)(void *object); /* null once it is cancelled, and out of the list */
    void *object, *handle;
    pthread_t thread;
    pid_t running_in; /* 0 until it has begun. The child of a fork lacks the thread that would end it. */
} ThreadDestructor;

/* The lock of shared state guards the list and its records. */
static Owned *pending; /* the latest comes first */

static void run_record(void *data) {
    ThreadDestructor *record = data;
    lock_shared_state();
    void (*function)(void *) = record->function;
    record->running_in = getpid();
    unlock_shared_state();
    if (function) {
        function(record->object);
        lock_shared_state();
        disown(&record->owned);
        unlock_shared_state();
    }
    free(record);
}

int add_thread_destructor(void (*function)(void *), void *object, void *handle) {
    ThreadDestructor *record = malloc(sizeof *record);
    if (!record) return -1;
    *record = (ThreadDestructor){.function = function, .object = object, .handle = handle, .thread = pthread_self()};
    lock_shared_state();
    own(&pending, &record->owned);
    unlock_shared_state();
    return run_at_thread_exit(run_record, record);
}

/* Cancels the module's records up to the latest of this thread's, and returns a copy of that one, or a blank. */
static ThreadDestructor cancel_next(const void *handle) {
    ThreadDestructor found = {0};
    lock_shared_state();
    for (Owned *each = pending, *next; each && !found.function; each = next) {
        next = each->next;
        ThreadDestructor *record = (ThreadDestructor *)each;
        if (record->handle != handle || record->running_in) continue;
        if (pthread_equal(record->thread, pthread_self())) found = *record;
        record->function = NULL;
        disown(each);
    }
    unlock_shared_state();
    return found;
}

/* Whether one of the module's is still to begin, or another thread is in one. */
static bool has_unfinished(const void *handle) {
    bool found = false;
    lock_shared_state();
    for (const Owned *each = pending; each && !found; each = each->next) {
        const ThreadDestructor *record = (const ThreadDestructor *)each;
        if (record->handle != handle) continue;
        found =
            !record->running_in || (record->running_in == getpid() && !pthread_equal(record->thread, pthread_self()));
    }
    unlock_shared_state();
    return found;
}

/* A destructor that is running may add others, so they are cancelled again after each wait. */
void end_thread_destructors(const void *handle) {
    enum { POLL_MICROSECONDS = 100 };
    for (;;) {
        for (ThreadDestructor next = cancel_next(handle); next.function; next = cancel_next(handle))
            next.function(next.object);
        if (!has_unfinished(handle)) return;
        usleep(POLL_MICROSECONDS);
    }
}
