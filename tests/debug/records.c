/* The constructs of C that a debugger shows. */
#include <stdarg.h>
#include <stdbool.h>

typedef enum Colour { RED = -1, GREEN = 5, BLUE } Colour;

typedef struct Shape {
    const char *name;
    Colour colour;
    unsigned sides : 4;
    signed tilt : 5;
    union {
        float radius;
        short box[2];
    };
    struct Shape *next;
} Shape;

static int counter = 3;
_Thread_local long per_thread = 17;
const double table[2][3] = {{1, 2, 3}, {4.5, 5, 6}};

static int sum(int count, ...) {
    va_list numbers;
    va_start(numbers, count);
    int total = 0;
    while (count--) total += va_arg(numbers, int);
    va_end(numbers);
    return total;
}

static long measure(Shape shape, int depth) {
    static int calls;
    long double scale = 1.5L;
    _Alignas(64) char aligned[4] = "abc";
    calls++;
    if (depth) {
        int depth_left = depth - 1;
        return measure(shape, depth_left) + shape.sides;
    }
    return (long)(scale * shape.tilt) + aligned[1] + calls; /* stop */
}

static int classify(int n) {
    int squares[n];
    for (int i = 0; i < n; i++) {
        switch (i) {
        case 0: squares[i] = -1; break;
        default: squares[i] = i * i; break;
        }
        if (i == 1) continue;
        counter++;
    }
    if (n > 1) goto done;
    n = 1;
done:
    return squares[n - 1]; /* stop */
}

int main(void) {
    Shape shape = {"kite", BLUE, 4, -3, .box = {7, 8}};
    bool is_closed = true;
    __int128 wide = (__int128)1 << 100;
    int (*chosen)(int) = classify;
    long size = measure(shape, 2) + sum(2, 5, 6);
    size += chosen(3) + per_thread;
    return !(is_closed && wide && size && table[1][1] > 0); /* stop */
}
/* show: counter; table; per_thread; ptype Shape; ptype sum; whatis table; info scope classify */
