/* Runs each loop as lathe compiled it and as clang did at -O0, and compares the results and all of the memory. It tries
 * every short trip count, with each array against an unmapped page in turn, and with arrays that overlap. */
#include "kernel.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUARD = 1 << 16, ROOM = 1 << 16, MARGIN = 256, EVERY_COUNT_BELOW = 70, FARTHEST_OVERLAP = 72 };

static unsigned char *room; /* between two guards */
static unsigned char before[ROOM], expected[ROOM];
static char current_case[100];
static uint64_t state = 1;

static uint64_t draw(void) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 33;
}

static void report_fault(int number) {
    _exit(write(STDOUT_FILENO, current_case, strlen(current_case)) < 0 ? 2 : number);
}

static long bytes_of(const Array *array, long n) {
    return n ? (array->stride * (n - 1) + array->last_offset + 1) * array->element_size : 0;
}

/* Integers are often at the ends of their ranges, where narrow lanes would go wrong. */
static void fill(unsigned char *at, const Array *array, long size) {
    static const unsigned char edges[] = {0, 0, 0xff, 0x7f, 0x80, 1};
    for (long i = 0; i < size; i += array->element_size) {
        float narrow = (float)((int)(draw() % 64) - 32) / 4;
        double wide = narrow;
        uint64_t bits = draw() << 40 ^ draw() << 20 ^ draw();
        if (draw() % 4 == 0) {
            memset(&bits, draw() % 2 ? 0xff : 0, sizeof bits);
            ((unsigned char *)&bits)[array->element_size - 1] = edges[draw() % sizeof edges];
        }
        const void *number = array->element_size == sizeof narrow ? (void *)&narrow : (void *)&wide;
        memcpy(at + i, array->is_float ? number : &bits, (size_t)array->element_size);
    }
}

/* Which NaN comes out of an operation on two is not defined. */
static void unify_nans(unsigned char *at, const Array *array, long size) {
    for (long i = 0; array->is_float && i < size; i += array->element_size) {
        float narrow = 0;
        double wide = 0;
        memcpy(array->element_size == sizeof narrow ? (void *)&narrow : (void *)&wide, at + i,
               (size_t)array->element_size);
        if (narrow != narrow || wide != wide) memset(at + i, 0xff, (size_t)array->element_size);
    }
}

typedef struct Case {
    const Kernel *kernel;
    long n, k, starts[ARRAYS];
} Case;

/* Saves an array and the memory near it, restores it, or compares it. */
typedef enum Action { SAVE, RESTORE, COMPARE } Action;
static bool near_arrays(const Case *c, Action action, unsigned char *copy) {
    bool is_equal = true;
    for (int i = 0; i < ARRAYS; i++) {
        long end = c->starts[i] + bytes_of(&c->kernel->arrays[i], c->n) + MARGIN;
        long start = c->starts[i] > MARGIN ? c->starts[i] - MARGIN : 0;
        size_t size = (size_t)((end < ROOM ? end : ROOM) - start);
        if (action == SAVE) memcpy(copy + start, room + start, size);
        if (action == RESTORE) memcpy(room + start, copy + start, size);
        if (action == COMPARE) is_equal &= memcmp(room + start, copy + start, size) == 0;
    }
    return is_equal;
}

static uint64_t call(const Case *c, Loop *loop) {
    uint64_t result = loop(room + c->starts[0], room + c->starts[1], room + c->starts[2], c->n, c->k);
    for (int i = 0; i < ARRAYS; i++)
        unify_nans(room + c->starts[i], &c->kernel->arrays[i], bytes_of(&c->kernel->arrays[i], c->n));
    return result;
}

static bool agrees(Case c) {
    c.k = draw() % 3 ? (long)(draw() % 300) - 20 : (long)(draw() << 33 ^ draw());
    snprintf(current_case, sizeof current_case, "loop%d: n %ld, k %ld, arrays at %ld, %ld and %ld\n",
             (int)(c.kernel - kernels), c.n, c.k, c.starts[0], c.starts[1], c.starts[2]);
    for (int i = 0; i < ARRAYS; i++)
        fill(room + c.starts[i], &c.kernel->arrays[i], bytes_of(&c.kernel->arrays[i], c.n));
    near_arrays(&c, SAVE, before);
    uint64_t wanted = call(&c, c.kernel->reference);
    near_arrays(&c, SAVE, expected);
    near_arrays(&c, RESTORE, before);
    return call(&c, c.kernel->tested) == wanted && near_arrays(&c, COMPARE, expected);
}

static bool agrees_at_guards(const Kernel *kernel, long n) {
    for (int last = 0; last < ARRAYS; last++) {
        Case c = {kernel, n, 0, {ROOM / 2, ROOM / 2, ROOM / 2}};
        c.starts[last] = ROOM - bytes_of(&kernel->arrays[last], n);
        c.starts[(last + 1) % ARRAYS] = 0;
        if (!agrees(c)) return false;
    }
    return true;
}

static bool agrees_with_overlap(const Kernel *kernel, long n) {
    for (int moved = 1; kernel->may_overlap && moved < ARRAYS; moved++) {
        Case c = {kernel, n, 0, {ROOM / 2, 0, 0}};
        long farthest = draw() % 2 ? FARTHEST_OVERLAP : 4;
        long distance = (long)draw() % (2 * farthest + 1) - farthest;
        c.starts[moved] = ROOM / 2 + distance * kernel->arrays[moved].element_size;
        if (!agrees(c)) return false;
    }
    return true;
}

static bool check(const Kernel *kernel) {
    static const long longer[] = {95, 96, 97, 127, 128, 129, 144, 200};
    for (long i = 0; i < EVERY_COUNT_BELOW + (long)(sizeof longer / sizeof *longer); i++) {
        long n = i < EVERY_COUNT_BELOW ? i : longer[i - EVERY_COUNT_BELOW];
        if (kernel->rounds) n = kernel->rounds;
        if (!agrees_at_guards(kernel, n) || !agrees_with_overlap(kernel, n)) return false;
    }
    return true;
}

int main(void) {
    unsigned char *all = mmap(NULL, ROOM + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED || mprotect(all + GUARD, ROOM, PROT_READ | PROT_WRITE)) return 2;
    room = all + GUARD;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_fault}, NULL);
    int failures = 0;
    for (int i = 0; i < kernel_count; i++) {
        if (check(&kernels[i])) continue;
        fputs(current_case, stdout);
        fflush(stdout);
        failures++;
    }
    return failures != 0;
}
