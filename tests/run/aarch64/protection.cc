/* Signed returns and marked branch targets, through jump tables, unwinding and setjmp.
 * flags: -mbranch-protection=pac-ret+leaf+bti */
#include "../check.h"

#include <csetjmp>

static std::jmp_buf place;
static volatile int sink;

__attribute__((noinline)) static void *pick(int which) {
    switch (which) {
    case 0: sink = 3; break;
    case 1: sink += 7; break;
    case 2: throw 2;
    case 3: std::longjmp(place, 1); // NOLINT(cert-err52-cpp): it is what is tested
    case 4: sink *= 5; break;
    default: break;
    }
    return __builtin_return_address(0);
}

int main() {
    void *(*volatile indirect)(int) = pick;
    for (int which : (int[]){0, 1, 2, 4}) {
        try {
            CHECK((unsigned long)indirect(which) >> 48 == 0);
        } catch (int thrown) {
            sink += thrown;
        }
    }
    if (!setjmp(place)) indirect(3); // NOLINT(cert-err52-cpp)
    CHECK(sink == 60);
}
