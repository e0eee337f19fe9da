/* Starts as many threads as are asked for, on Windows. */
#include "support/windows/win32.h"

#include "support/threads.h"

#include <assert.h>
#include <process.h>

enum { STACK_SIZE = 8 << 20 }; /* as on Linux, which the limits on nesting assume */

unsigned usable_cores(void) {
    DWORD_PTR own = 1;
    DWORD_PTR all = 1;
    GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
    return MAX(count_bits(own), 1);
}

typedef struct Job {
    void *(*work)(void *);
    void *state;
    HANDLE thread;
} Job;

static unsigned run_job(void *data) {
    const Job *job = data;
    job->work(job->state);
    return 0;
}

void run_on_threads(void *(*work)(void *), void *states, size_t state_size, unsigned count) {
    Job jobs[MAX_THREADS];
    unsigned started = 1;
    assert(count <= MAX_THREADS);
    for (; started < count; started++) {
        Job *job = &jobs[started];
        *job = (Job){work, (char *)states + started * state_size, NULL};
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number */
        job->thread = (HANDLE)_beginthreadex(NULL, STACK_SIZE, run_job, job, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
        if (!job->thread) break;
    }
    work(states);
    for (unsigned i = 1; i < started; i++) {
        WaitForSingleObject(jobs[i].thread, INFINITE);
        CloseHandle(jobs[i].thread);
    }
}
