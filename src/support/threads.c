#include "support/threads.h"

#include <pthread.h>
#include <sched.h>

unsigned usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
}

void run_on_threads(void *(*work)(void *), void *states, size_t state_size, unsigned count) {
    pthread_t threads[MAX_THREADS];
    unsigned started = 1;
    while (started < count && !pthread_create(&threads[started], NULL, work, (char *)states + started * state_size))
        started++;
    work(states);
    for (unsigned i = 1; i < started; i++) pthread_join(threads[i], NULL);
}
