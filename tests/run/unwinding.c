/* A signal may unwind from any instruction, prologues and epilogues included. */
/* flags: -fasynchronous-unwind-tables */
#include "check.h"
#include <signal.h>
#include <sys/time.h>
#include <unwind.h>

static volatile int samples, complete, running;
static void *volatile mark;

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *found) {
    *(int *)found |= _Unwind_GetIP(context) == (_Unwind_Ptr)mark;
    return _URC_NO_REASON;
}

static void sample(int signal) {
    int found = 0;
    if (!running || signal != SIGALRM) return;
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): unwinding from a signal is what is tested */
    _Unwind_Backtrace(visit, &found);
    samples++;
    complete += found;
}

NO_INLINE static long leaf(long a) {
    volatile long room[40];
    room[a & 31] = a;
    return room[a & 31];
}

NO_INLINE static long inner(long a, long b, long c) {
    if (a & 1) return b;
    long x = leaf(a), y = leaf(b), z = leaf(c);
    return x * a + y * b + z * c;
}

NO_INLINE static void outer(void) {
    mark = __builtin_return_address(0);
    running = 1;
    for (long i = 0; samples < 1500; i++) {
        long sum = inner(i, i + 1, i + 2);
        HIDE(sum);
    }
    running = 0;
}

int main(void) {
    signal(SIGALRM, sample);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    outer();
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    CHECK(complete == samples);
}
