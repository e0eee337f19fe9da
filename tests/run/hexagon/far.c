/* Branches, loops, offsets and frames beyond one instruction's reach. */
#include "../check.h"

#define TEN(x) x x x x x x x x x x

static volatile unsigned sink;

/* More than 64 KiB lie between the loop's ends, and between the test and its target. */
NO_INLINE static void repeat_if_even(int x) {
    if (x & 1) return;
    for (int i = 0; i != x; i++) {
        TEN(TEN(TEN(sink += 100000; sink += 2; sink -= 100000; sink += 8;)))
    }
}

NO_INLINE static long large_frame(int size) {
    volatile long before = size;
    _Alignas(128) volatile char middle[1 << 20];
    volatile char dynamic[size];
    volatile double after = 2;
    middle[0] = dynamic[0] = 1;
    middle[sizeof middle - 1] = dynamic[size - 1] = 3;
    repeat_if_even(1);
    const volatile char *start = middle;
    HIDE(start);
    CHECK((unsigned long)start % 128 == 0);
    return before + middle[0] + middle[sizeof middle - 1] + dynamic[size - 1] + (long)after;
}

int main(void) {
    repeat_if_even(3);
    repeat_if_even(2);
    CHECK(sink == 20000 && large_frame(10) == 19);
}
