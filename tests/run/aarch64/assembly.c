/* Inline and module-level assembly. */
#include "../check.h"

__asm__(".pushsection .text.forty,\"ax\",@progbits\n.globl forty\n.hidden forty\n.type forty,@function\n.align 2\n"
        "forty: mov w0, #40 // a comment\nret\n.size forty, .-forty\n.popsection");
int forty(void);

typedef int Ints __attribute__((vector_size(16)));
static long counter = 5;

static void check_constraints(void) {
    long sum = 5, other = 0;
    __asm__("mov %0, %1; add %0, %0, %2; add %0, %0, %1, lsl #1" : "=&r"(other) : "r"(sum), "I"(7));
    CHECK(other == 22);
    int failed = 0;
    __asm__ volatile("1: ldxr %0, %2\nadd %0, %0, #4\nstxr %w1, %0, %2\ncbnz %w1, 1b"
                     : "=&r"(other), "=&r"(failed), "+Q"(sum));
    CHECK(sum == 9);
    __asm__("str %x1, %0" : "=m"(counter) : "rZ"(0L));
    CHECK(counter == 0);
    register long fixed __asm__("x16") = 6;
    __asm__("and %0, x16, %2" : "=r"(other) : "r"(fixed), "L"(12L) : "x19", "v8", "x30");
    CHECK(other == 4);
}

static void check_vectors(void) {
    double real = 16;
    Ints lanes = {1, 2, 3, 4};
    __asm__("fsqrt %d0, %d1" : "=w"(real) : "w"(real));
    __asm__("add %0.4s, %0.4s, %1.4s" : "+x"(lanes) : "w"(lanes));
    __asm__("saba %0.4s, %0.4s, %0.4s" : "+w"(lanes)); /* only the system's assembler knows this one */
    CHECK(real == 4 && lanes[3] == 8);
#if __clang_major__ > 16
    int is_below = 0;
    __asm__("cmp %w1, %w2" : "=@cclo"(is_below) : "r"(1), "r"(2));
    CHECK(is_below == 1);
#endif
}

static int jumps(int x) {
    __asm__ goto("subs %w0, %w0, #1; b.eq %l[one]; bmi %l[none]" : "+r"(x) : : "cc" : one, none);
    return x + 10;
one:
    return 1;
none:
    return 0;
}

int main(void) {
    check_constraints();
    check_vectors();
    CHECK(forty() == 40 && jumps(0) == 0 && jumps(1) == 1 && jumps(5) == 14);
}
