/* Branches and offsets beyond one instruction's reach. */
#include "../check.h"

/* Each branch over this needs a longer form. The assembly is never run. */
#define SKIP_IF_ZERO(name, bytes)                               \
    NO_INLINE static long name(long x, long rounds) {           \
        long sum = 0;                                           \
        do {                                                    \
            if (x) __asm__ volatile(".space " #bytes ::: "a7"); \
            sum += rounds;                                      \
            HIDE(x);                                            \
        } while (--rounds);                                     \
        return sum;                                             \
    }
SKIP_IF_ZERO(past_compressed, 300)
SKIP_IF_ZERO(past_compressed_jump, 2100)
SKIP_IF_ZERO(past_branch, 4200)
SKIP_IF_ZERO(past_jump, 1100000)

NO_INLINE static long large_frame(long x) {
    volatile long before = x;
    volatile char middle[5 << 20];
    volatile double after = 2;
    middle[0] = 1;
    middle[3000] = 5;
    middle[sizeof middle - 1] = 3;
    return before + middle[0] + middle[3000] + middle[sizeof middle - 1] + (long)after + past_branch(0, 1);
}

int main(void) {
    CHECK(past_compressed(0, 3) == 6 && past_compressed_jump(0, 3) == 6);
    CHECK(past_branch(0, 3) == 6 && past_jump(0, 3) == 6);
    CHECK(large_frame(10) == 22);
}
