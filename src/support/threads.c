/* Starts as many threads as are asked for, or as the limits on the process's memory allow. */
#include "support/threads.h"
#include "support/bits.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

/* Beside its stack, a thread gets a heap of this size from the C library, which keeps it until the process ends. */
enum { HEAP_PER_THREAD = 64 << 20 };
/* Under a limit on memory, the further threads may reserve one part in this many. */
enum { SHARE_OF_LIMIT = 16 };

unsigned usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
}

static rlim_t threads_within_limit(int resource) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY) return MAX_THREADS;
    pthread_attr_t defaults;
    size_t stack_size = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(&defaults, &stack_size);
    pthread_attr_destroy(&defaults);
    return 1 + limit.rlim_cur / SHARE_OF_LIMIT / (stack_size + HEAP_PER_THREAD);
}

void run_on_threads(void *(*work)(void *), void *states, size_t state_size, unsigned count) {
    if (count > 1) {
        rlim_t by_space = threads_within_limit(RLIMIT_AS);
        rlim_t by_data = threads_within_limit(RLIMIT_DATA);
        count = (unsigned)MIN(count, MIN(by_space, by_data));
    }
    pthread_t threads[MAX_THREADS];
    unsigned started = 1;
    assert(count <= MAX_THREADS);
    for (; started < count; started++) {
        int error = pthread_create(&threads[started], NULL, work, (char *)states + started * state_size);
        if (error) break;
    }
    work(states);
    for (unsigned i = 1; i < started; i++) pthread_join(threads[i], NULL);
}
