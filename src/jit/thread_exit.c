/* The destructors of thread-locals. The C library would call one when its thread ends even if its module is gone by
 * then, so it is given a record in place of each, which removing the module can cancel. */
#include "jit/internal.h"

#include <stdlib.h>

typedef struct ThreadDestructor {
    Owned owned;
    void (*function)(void *object); /* null once it is cancelled, and out of the list */
    void *object, *handle;
    pthread_t thread;
} ThreadDestructor;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Owned *pending; /* the latest comes first */

static void run_record(void *data) {
    ThreadDestructor *record = data;
    pthread_mutex_lock(&lock);
    ThreadDestructor destructor = *record;
    if (destructor.function) disown(&record->owned);
    pthread_mutex_unlock(&lock);
    free(record);
    if (destructor.function) destructor.function(destructor.object);
}

int add_thread_destructor(void (*function)(void *), void *object, void *handle) {
    ThreadDestructor *record = malloc(sizeof *record);
    if (!record) return -1;
    *record = (ThreadDestructor){.function = function, .object = object, .handle = handle, .thread = pthread_self()};
    pthread_mutex_lock(&lock);
    own(&pending, &record->owned);
    pthread_mutex_unlock(&lock);
    return run_at_thread_exit(run_record, record);
}

/* Cancels the module's records up to the latest of this thread's, and returns a copy of that one, or a blank. */
static ThreadDestructor cancel_next(const void *handle) {
    ThreadDestructor found = {0};
    pthread_mutex_lock(&lock);
    for (Owned *each = pending, *next; each && !found.function; each = next) {
        next = each->next;
        ThreadDestructor *record = (ThreadDestructor *)each;
        if (record->handle != handle) continue;
        if (pthread_equal(record->thread, pthread_self())) found = *record;
        record->function = NULL;
        disown(each);
    }
    pthread_mutex_unlock(&lock);
    return found;
}

void end_thread_destructors(const void *handle) {
    for (ThreadDestructor next = cancel_next(handle); next.function; next = cancel_next(handle))
        next.function(next.object);
}
