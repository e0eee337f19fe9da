/* COMDATs, weak and common symbols, aliases, constructors and thread-locals, across two objects. */
#include "../check.h"

extern volatile int order;
extern "C" int overridden, second_name();
extern "C" __attribute__((weak)) int only_weak(); /* GNU ld takes a weak definition only for a weak reference */
extern __thread long long shared[4];
int *other_counter(), other_pick(int), throw_other(int);

inline int &counter() noexcept {
    static int count = 40;
    return count;
}

/* It has a jump table, an exception table and unwind tables, which must go with the copy that is dropped. */
NO_INLINE inline int pick(int which) {
    try {
        switch (which) {
        case 0: return throw_other(1);
        case 1: return counter()++;
        case 2: return counter()--;
        case 3: return order;
        case 4: return throw_other(5) + 1;
        default: return -1;
        }
    } catch (int thrown) {
        return thrown * 10;
    }
}

template <int N> struct Once { static int value; };
template <int N> int Once<N>::value = counter()++;

struct Step {
    explicit Step(int digit) noexcept { order = order * 10 + digit; }
};

#if SIDE == 1
volatile int order;
__thread long long shared[4] = {1, 2, 3, 4};
extern "C" {
__attribute__((weak)) int overridden = 1;
int only_weak() { return 9; }
int first_name() { return 7; }
int second_name() __attribute__((alias("first_name")));
}
static Step third(3), fourth(4);
__attribute__((constructor(300))) static void later() { order = order * 10 + 2; }
__attribute__((destructor)) static void farewell() { puts("destructor"); }
int *other_counter() { return &counter(); }
int other_pick(int which) { return pick(which) + Once<1>::value; }
int throw_other(int value) { throw value; }
#else
#include <pthread.h>

int overridden = 2;
extern "C" int absent __attribute__((weak));
extern "C" void absent_function() __attribute__((weak));
static __thread int zeroed;
template <typename T> thread_local T each = 5;
__attribute__((section("entries"), used)) static const int entry = 11;
__attribute__((constructor(200))) static void first() { order = order * 10 + 1; }

static void *in_thread(void *unused) {
    CHECK(shared[2]++ == 3 && zeroed++ == 0 && each<short> ++ == 5);
    return unused;
}

int main() {
    CHECK(order == 1234 && overridden == 2 && second_name() == 7 && only_weak() == 9 && !&absent && !absent_function);
    CHECK(other_counter() == &counter() && counter() == 41 && Once<1>::value == 40);
    CHECK(pick(0) == 10 && other_pick(4) == 90 && pick(3) == 1234 && pick(9) == -1);
    pthread_t thread;
    in_thread(nullptr);
    CHECK(!pthread_create(&thread, nullptr, in_thread, nullptr) && !pthread_join(thread, nullptr));
    CHECK(shared[2] == 4 && zeroed == 1 && each<short> == 6);
}
#endif
