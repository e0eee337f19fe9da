/* What random_loops.py tells the driver of each loop that it makes. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { ARRAYS = 3 };

/* In n rounds, the loop touches elements 0 to stride * (n - 1) + last_offset, and no others. */
typedef struct Array {
    int element_size, stride, last_offset;
    bool is_float;
} Array;

typedef uint64_t Loop(void *a, void *b, void *c, long n, long k);

typedef struct Kernel {
    Loop *tested, *reference;
    Array arrays[ARRAYS];
    int rounds; /* where the loop has a constant number of them; otherwise 0 */
    bool may_overlap;
} Kernel;

extern const Kernel kernels[];
extern const int kernel_count;
