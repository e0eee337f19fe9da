/* Branches and offsets beyond one instruction's reach. */
#include "../check.h"

#define TEN(x) x x x x x x x x x x

static volatile unsigned sink;

/* More than 32 KiB lie between the test of a bit and its target. */
__attribute__((noinline)) static void skip_if_odd(int x) {
    if (x & 1) return;
    TEN(TEN(TEN(sink += 1; sink += 2; sink += 3; sink += 4;)))
}

__attribute__((noinline)) static long large_frame(long x) {
    volatile long before = x;
    volatile char middle[5 << 20];
    volatile double after = 2;
    middle[0] = 1;
    middle[sizeof middle - 1] = 3;
    skip_if_odd(1);
    return before + middle[0] + middle[sizeof middle - 1] + (long)after;
}

int main(void) {
    skip_if_odd(3);
    skip_if_odd(2);
    CHECK(sink == 10000 && large_frame(10) == 16);
}
