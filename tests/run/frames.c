/* Over-aligned, dynamic and huge frames, and jumps out of them. */
/* flags: -fstack-protector-strong -fstack-clash-protection */
#include "check.h"
#include <alloca.h>
#include <setjmp.h>
#include <stdint.h>
#include <string.h>

static jmp_buf place;

NO_INLINE static long many(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
    HIDE(j);
    return a + b + c + d + e + f + g + h + i + j;
}

NO_INLINE static long aligned_and_dynamic(int size) {
    _Alignas(256) char fixed[40];
    char *first = fixed, *second = __builtin_alloca_with_align(size, 1024);
    HIDE(first);
    HIDE(second);
    CHECK((uintptr_t)first % 256 == 0 && (uintptr_t)second % 128 == 0);
    memset(first, 1, sizeof fixed);
    memset(second, 2, size);
    long sum = 0;
    for (int round = 1; round < 2000; round++) {
        long scoped[size + round];
        long *end = &scoped[size + round - 1];
        HIDE(end);
        scoped[0] = *end = round;
        sum += many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10) + scoped[0] - *end;
    }
    return sum + first[39] + second[size - 1];
}

NO_INLINE static long huge(long at) {
    volatile char before[70000];
    volatile long words[300000];
    volatile double real = 2;
    before[at] = 1;
    words[0] = words[at] = words[299999] = many(at, 0, 0, 0, 0, 0, 0, 0, 0, 1);
    return words[0] + words[at] + words[299999] + before[at] + (long)real;
}

NO_INLINE static void leave(int value) { longjmp(place, value); }

NO_INLINE static long return_twice(long a, long b) {
    long kept = a * b, also = a - b;
    HIDE(kept);
    volatile int rounds = 0;
    if (setjmp(place) < 3) {
        long other = many(b, b, b, b, b, b, b, b, b, b);
        HIDE(other);
        leave(++rounds + (many(other, a, a, a, a, a, a, a, a, a) == 0));
    }
    return kept + also + rounds;
}

NO_INLINE static int run_threaded(const unsigned char *code) {
    static void *const labels[] = {&&add, &&twice, &&stop};
    static const int offsets[] = {0, &&twice - &&add, &&stop - &&add};
    int value = 0;
    goto *labels[*code++];
add:
    value += 3;
    goto *(&&add + offsets[*code++]);
twice:
    value *= 2;
    goto *labels[*code++];
stop:
    return value;
}

NO_INLINE static long count_down(long left, long sum) {
    if (!left) return sum;
    HIDE(left);
    __attribute__((musttail)) return count_down(left - 1, sum + left);
}

int main(void) {
    CHECK(aligned_and_dynamic(9000) == 1999 * 55 + 3);
    CHECK(huge(40000) == 3 * 40001 + 3);
    CHECK(return_twice(6, 7) == 44);
    CHECK(run_threaded((const unsigned char *)"\0\1\0\1\2") == 18);
    CHECK(count_down(5000000, 0) == 12500002500000);
}
