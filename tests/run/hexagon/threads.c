/* Atomics of every size, and thread-locals. */
#include "../check.h"

#define TLS(model) __thread __attribute__((tls_model(model)))

extern TLS("initial-exec") int initial;
int *other_view(void);

#if SIDE == 1
TLS("initial-exec") int initial;
int *other_view(void) { return &initial; }
#else
static TLS("local-exec") short local[4];
static _Atomic unsigned char bytes[4];
static _Atomic short half;
static _Atomic long long wide;
static int word;

int main(void) {
    for (int i = 0; i < 100; i++) {
        bytes[i % 3] += 11;
        half -= 1;
        wide += 1LL << 31;
        __atomic_fetch_xor(&word, i, __ATOMIC_ACQ_REL);
        local[3] += 2;
        initial++;
    }
    int expected = 1;
    CHECK(!__atomic_compare_exchange_n(&word, &expected, 7, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) && expected == 0);
    CHECK(bytes[0] == 118 && bytes[2] == 107 && bytes[3] == 0 && half == -100 && wide == 100LL << 31);
    CHECK(*other_view() == 100 && local[3] == 200);
}
#endif
