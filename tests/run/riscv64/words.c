/* What the calling convention asks of words and floats: an unsigned is sign-extended, a float goes in a general
 * register where it is variadic or the others have run out, and a long double takes two, which may be split. */
#include "../check.h"
#include <stdarg.h>

long is_top(unsigned a, unsigned char b, int c, int d, int e, int f, int g, int h, unsigned stacked);
float crowded(float, float, float, float, float, float, float, float, float ninth, double tenth);
long double split(long, long, long, long, long, long, long, long double halved, long double stacked);
long double listed(int count, ...);

#if SIDE == 1
long is_top(unsigned a, unsigned char b, int c, int d, int e, int f, int g, int h, unsigned stacked) {
    return (a == 0x80000000U) + (b == 200) + (stacked == 0xfffffff0U) + c + d + e + f + g + h;
}

float crowded(float a, float b, float c, float d, float e, float f, float g, float h, float ninth, double tenth) {
    return a + b + c + d + e + f + g + h + ninth * (float)tenth;
}

long double split(long a, long b, long c, long d, long e, long f, long g, long double halved, long double stacked) {
    return (long double)(a + b + c + d + e + f + g) + halved / stacked;
}

long double listed(int count, ...) {
    va_list list;
    va_start(list, count);
    long double sum = 0;
    while (count--) {
        sum += va_arg(list, long double);
        sum += va_arg(list, double);
    }
    va_end(list);
    return sum;
}
#else
NO_INLINE static void *caller_frame(void) { return __builtin_frame_address(1); }

int main(void) {
    long wide = 0x1234567880000000;
    HIDE(wide);
    CHECK(is_top((unsigned)wide, (unsigned char)(wide + 200), 0, 0, 0, 0, 0, 0, (unsigned)(wide + 0x7ffffff0)) == 3);
    CHECK(crowded(1, 1, 1, 1, 1, 1, 1, 1, 2.5F, 4) == 18);
    CHECK(split(1, 1, 1, 1, 1, 1, 1, 1, 3) == 7 + 1.0L / 3);
    CHECK(listed(3, 1.0L, 2.0, 4.0L, 8.0, 16.0L, 32.0) == 63);
    CHECK(caller_frame() == __builtin_frame_address(0));
}
#endif
