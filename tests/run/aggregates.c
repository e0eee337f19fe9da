/* Structures as arguments and results, by value and through variadic lists. */
#include "check.h"
#include <stdarg.h>

typedef struct {
    char bytes[3];
} Odd;
typedef struct {
    float x, y, z;
} Floats;
typedef struct {
    double d;
    int i;
} Mixed;
typedef struct {
    long words[9];
} Large;
typedef struct {
    _Alignas(64) int value;
} Aligned;
typedef struct {
    long double a, b;
} Long;

Large pass(Odd odd, Floats floats, Mixed mixed, long a, long b, long c, __int128 wide, Aligned aligned, Large large);
Long swap(Long pair);
Floats scale(Floats floats, _Complex float by);
double total(int count, double first, ...);

#if SIDE == 1
Large pass(Odd odd, Floats floats, Mixed mixed, long a, long b, long c, __int128 wide, Aligned aligned, Large large) {
    large.words[0] = odd.bytes[2] + (long)floats.z + (long)mixed.d + mixed.i + a + b + c + aligned.value;
    large.words[1] = (long)(wide >> 64) + (long)wide;
    return large;
}

Long swap(Long pair) { return (Long){pair.b, pair.a}; }
Floats scale(Floats floats, _Complex float by) {
    return (Floats){floats.x * __real__ by, floats.y * __imag__ by, floats.z};
}

double total(int count, double first, ...) {
    va_list list, again;
    va_start(list, first);
    va_copy(again, list);
    while (count--) {
        Mixed mixed = va_arg(list, Mixed);
        first += mixed.d * mixed.i + (double)va_arg(list, long double) + (double)va_arg(list, Large).words[8];
    }
    first += va_arg(again, Mixed).i;
    va_end(again);
    va_end(list);
    return first;
}
#else
int main(void) {
    Large large = {{[8] = 7}};
    Large result = pass((Odd){{1, 2, 3}}, (Floats){4, 5, 6}, (Mixed){7, 8}, 9, 10, 11, (__int128)5 << 64 | 6,
                        (Aligned){12}, large);
    CHECK(result.words[0] == 66 && result.words[1] == 11 && result.words[8] == 7 && large.words[0] == 0);
    CHECK(swap((Long){1.5L, 2.5L}).a == 2.5L);
    CHECK(scale((Floats){1, 2, 3}, __builtin_complex(2.0F, 4.0F)).y == 8);
    Mixed m = {0.5, 4};
    CHECK(total(7, 1, m, 1.0L, large, m, 1.0L, large, m, 1.0L, large, m, 1.0L, large, m, 1.0L, large, m, 1.0L, large, m,
                1.0L, large) == 75);
}
#endif
