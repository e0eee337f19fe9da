/* Inline assembly: each constraint and modifier, labels, symbols, and what it leaves above an int. */
#include "../check.h"

__attribute__((visibility("hidden"))) long counter = 40;

NO_INLINE static int low_word(long x) {
    int low;
    __asm__("mv %0, %1" : "=r"(low) : "r"(x));
    return low;
}

NO_INLINE static long add_any(long x, long y) {
    __asm__("add%i1 %0, %0, %1\n\tadd%i2 %0, %0, %2\n\tadd %0, %0, %z3" : "+r"(x) : "rI"(y), "rI"(-7), "rJ"(0));
    return x;
}

NO_INLINE static int exchange(int *place, int wanted) {
    int old, failed;
    __asm__ volatile("1: lr.w.aq %0, %2\n\tsc.w.rl %1, %3, %2\n\tbnez %1, 1b\n\tfence rw, w"
                     : "=&r"(old), "=&r"(failed), "+A"(*place)
                     : "r"(wanted));
    return old;
}

NO_INLINE static long by_name(void) {
    long first, second;
    __asm__("1: auipc %0, %%pcrel_hi(counter)\n\tld %0, %%pcrel_lo(1b)(%0)\n\tlla %1, counter\n\tld %1, (%1)"
            : "=r"(first), "=r"(second));
    return first + second;
}

NO_INLINE static int is_above(unsigned long x, unsigned long y) {
    __asm__ goto("bgtu %0, %1, %l2" : : "r"(x), "r"(y) : : above);
    return 0;
above:
    return 1;
}

static long write_out(const char *text, long size) {
    register long a0 __asm__("a0") = 1, a1 __asm__("a1") = (long)text, a2 __asm__("a2") = size, a7 __asm__("a7") = 64;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
    return a0;
}

int main(void) {
    CHECK(low_word(0x123480000005) == (int)0x80000005 && low_word(0x500000007) == 7);
    CHECK(add_any(10, 20) == 23 && by_name() == 80 && is_above(-1, 3) && !is_above(3, 3));
    int word = -3;
    CHECK(exchange(&word, 9) == -3 && word == 9);
    double root, loaded, square = 81;
    long large;
    __asm__("fsqrt.d %0, %2\n\tfld %1, %3" : "=&f"(root), "=f"(loaded) : "f"(square), "m"(square));
    __asm__ volatile("li %0, 0x123456789abcdef0; li s3, 0; fmv.d.x fs2, x0" : "=r"(large) : : "s3", "fs2", "t0", "ra");
    CHECK(root == 9 && loaded == 81 && large == 0x123456789abcdef0);
#if __clang_major__ >= 20
    unsigned __int128 pair = 5;
    long first, second;
    __asm__("addi %0, %0, 1; li %1, %N0; li %2, %N3" : "+R"(pair), "=r"(first), "=r"(second) : "cR"(pair) : "a0");
    CHECK(pair == 6 && first % 2 == 0 && second % 2 == 0 && second > 10 && second < 16);
#endif
    CHECK(write_out("direct\n", 7) == 7);
}
