/* Frames that need probes or a frame pointer, the registers that Win64 preserves, and jumps that unwind. */
/* flags: -fstack-protector-strong */
#include "../check.h"
#include <setjmp.h>
#include <stdint.h>
#include <string.h>

static jmp_buf place;
static volatile double reals[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};

/* Each of these is the first to reach so deep, so it faults if it steps over the guard page. */
#define DEEP(name, size)                               \
    NO_INLINE static int name(int at) {                \
        char bytes[size];                              \
        char *start = bytes;                           \
        HIDE(start);                                   \
        start[0] = 1;                                  \
        start[at] = 2;                                 \
        start[(size)-1] = 3;                           \
        return start[0] + start[at] + start[(size)-1]; \
    }
DEEP(three_pages, 12400)
DEEP(many_pages, 600000)

NO_INLINE static int aligned_and_dynamic(int size) {
    _Alignas(256) char fixed[40];
    char *first = fixed, *second = __builtin_alloca(size);
    HIDE(first);
    HIDE(second);
    CHECK((uintptr_t)first % 256 == 0);
    second[0] = 2;
    memset(first, 1, sizeof fixed);
    return first[39] + second[0];
}

NO_INLINE static void leave(int value) { longjmp(place, value); }

/* Keeps more values across the call than there are registers that a call may change. */
NO_INLINE static double spoil_and_leave(int size) {
    double a = reals[4], b = reals[5], c = reals[6], d = reals[7], e = reals[8], f = reals[9], g = reals[10];
    char *dynamic = __builtin_alloca(size);
    HIDE(dynamic);
    leave(size);
    return a * reals[0] + b * reals[1] + c * reals[2] + d * reals[3] + e * f * g;
}

NO_INLINE static int return_twice(int size) {
    volatile int rounds = 0;
    char *dynamic = __builtin_alloca(size);
    HIDE(dynamic);
    if (setjmp(place) < 3) spoil_and_leave(++rounds);
    return rounds;
}

NO_INLINE static double keep_across(int size) {
    double a = reals[0], b = reals[1], c = reals[2], d = reals[3], e = reals[11];
    int rounds = return_twice(size);
    return a * rounds + b * rounds + c * rounds + d * rounds + e * rounds;
}

NO_INLINE static void *own_return_address(void) { return __builtin_return_address(0); }

NO_INLINE static __int128 divide(__int128 a, __int128 b, double *real) {
    *real = (double)a;
    return a / b + (__int128)*real % b;
}

int main(void) {
    CHECK(three_pages(9) == 6 && many_pages(300000) == 6 && aligned_and_dynamic(900000) == 3);
    CHECK(keep_across(100) == 66);
    CHECK((uintptr_t)own_return_address() - (uintptr_t)main < 4096);
    double real = 0;
    CHECK(divide((__int128)1 << 100, ((__int128)1 << 70) + 1, &real) == ((__int128)1 << 70) && real == 0x1p100);
}
