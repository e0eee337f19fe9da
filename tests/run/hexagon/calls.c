/* Pairs, structures and variadic lists across calls. */
#include "../check.h"
#include <stdarg.h>

typedef struct {
    char bytes[11];
} Odd;
typedef struct {
    short a, b, c;
} Small;
typedef struct {
    double d;
    int i;
} Mixed;

Mixed pass(int a, long long b, Odd odd, Small small, int c, Odd more, double d, signed char e);
typedef struct {
    _Alignas(64) int value;
} Aligned;

double total(int count, ...);
int last(int count, ...);

#if SIDE == 1
Mixed pass(int a, long long b, Odd odd, Small small, int c, Odd more, double d, signed char e) {
    return (Mixed){d + (double)b, a + odd.bytes[10] + small.c + c + more.bytes[0] + e};
}

double total(int count, ...) {
    va_list list, again;
    va_start(list, count);
    va_copy(again, list);
    double sum = 0;
    while (count--) {
        sum += va_arg(list, int);
        sum += va_arg(list, double);
        sum += va_arg(list, Mixed).i;
    }
    sum += va_arg(again, int);
    va_end(again);
    va_end(list);
    return sum;
}
int last(int count, ...) {
    va_list list;
    va_start(list, count);
    int value = 0;
    while (count--) value = va_arg(list, Aligned).value;
    va_end(list);
    return value;
}
#else
static Aligned aligned = {7};

NO_INLINE static int pass_aligned(void) { return last(2, aligned, aligned); }
int main(void) {
    Mixed m = pass(1, 1LL << 40, (Odd){{[10] = 2}}, (Small){0, 0, 3}, 4, (Odd){{5}}, 0.5, -6);
    CHECK(m.d == 0x1p40 + 0.5 && m.i == 9);
    CHECK(total(3, 1, 0.5, m, 2, 0.25, m, 3, 0.125, m) == 34.875);
    for (int size = 8; size <= 64; size += 8) {
        char below[size], *place = below;
        HIDE(place);
        CHECK(pass_aligned() == 7);
    }
}
#endif
