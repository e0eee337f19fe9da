/* Exceptions that pass through frames of both compilers, with live values, cleanups and filters. */
/* flags: -std=c++14 */
#include "check.h"
#include <exception>
#include <stdexcept>

struct Noisy {
    int name; /* NOLINT(misc-non-private-member-variables-in-classes): an aggregate */
    ~Noisy() { printf("~%d\n", name); }
};

template <typename T> NO_INLINE T &shared() {
    static T value;
    return value;
}

long thrower(long kind);
long middle(long kind, long size);
void only_ints(long kind) throw(int);

#if SIDE == 1
long middle(long kind, long size) {
    Noisy noisy{1};
    volatile char buffer[size];
    long a = kind * 3, b = size * 5, step = 0;
    double real = (double)size / 4;
    buffer[0] = 1;
    try {
        step = thrower(0) + a;
        HIDE(step);
        step += thrower(kind);
    } catch (const std::logic_error &) {
        return step + a + b + (long)real + buffer[0];
    }
    shared<int>()++;
    return step;
}

void only_ints(long kind) throw(int) { thrower(kind); }
#else
long thrower(long kind) {
    Noisy noisy{2};
    if (kind == 1) throw std::out_of_range("range");
    if (kind == 2) throw 42;
    return kind;
}

int main() {
    long kept = 77;
    double real = 1.5;
    for (long kind = 0; kind < 4; kind++) {
        HIDE(kept);
        real *= (double)kept;
        try {
            printf("%ld\n", middle(kind, 40));
        } catch (int caught) {
            printf("%d %ld %g\n", caught, kept, real);
        }
    }
    CHECK(shared<int>() == 2);
    std::set_unexpected([] { throw 7; });
    try {
        only_ints(1);
    } catch (int caught) {
        return caught - 7;
    }
    return 1;
}
#endif
