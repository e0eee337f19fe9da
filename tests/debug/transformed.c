/* Variables through each of the optimizer's passes. As in optimized.c, the tiers must agree at each probe. */
typedef struct Pair {
    int low, high;
} Pair;

typedef struct Sums {
    long all, odd, last;
} Sums;

static volatile int sink;

__attribute__((noinline)) void probe(void) { sink++; }
__attribute__((noinline)) int opaque(int number) { return number + sink - sink; }

/* All its statements have one line and column. */
#define SET_TWICE(variable) (variable = 5, probe(), variable = 6, probe())

__attribute__((noinline)) int in_macro(int number) {
    int changed = number;
    SET_TWICE(changed);
    return changed;
}

static inline void look_at(int seen) {
    int next = seen + 1;
    probe();
    sink += next;
}

/* A rotated loop's values are those of its last round's start, which a variable must not show after it. */
__attribute__((noinline)) int rotated(int limit) {
    int round = 0, total = 1, unread = 0;
    for (; round < 3; round++, unread += 2) {
        total += opaque(round);
        look_at(round);
        sink += unread;
    }
    probe();
    int outer = 0, inner = 0;
    while (outer < limit) {
        for (inner = 0; inner < outer; inner++) {
            look_at(inner + outer);
            if (inner == 2) break;
        }
        probe();
        outer++;
    }
    probe();
    return total + round + outer;
}

static inline int find(int key, int *found) {
    if (key & 1) return 0;
    *found = opaque(key);
    probe();
    return opaque(key - 2);
}

/* The test of `status` is skipped where `find` gives a constant. */
__attribute__((noinline)) int threaded(int key) {
    int found = -1;
    int status = find(key, &found);
    if (status) {
        probe();
        found += 2;
    }
    probe();
    return found + status;
}

static inline void bump(Pair *pair, int step) {
    pair->low += step;
    probe();
    if (step > 1) pair->high = 9;
    probe();
}

__attribute__((always_inline, nodebug)) static inline void set_unseen(int *number, int condition) {
    if (condition) *number = opaque(0) ? 3 : 4;
    if (condition > 1) *number = 8, sink++;
}

/* These become values only once the calls are inlined. */
__attribute__((noinline)) int promoted_late(int step) {
    Pair pair = {1, 2};
    int hidden = 7;
    for (int round = 0; round < 2; round++) {
        bump(&pair, step + round);
        probe();
    }
    set_unseen(&hidden, step);
    probe();
    return pair.low + pair.high + hidden;
}

/* The last store to `kept` is dead, but the array stays in memory. */
__attribute__((noinline)) int overwritten(int index) {
    int kept[2] = {0, 0};
    kept[index & 1] = 1;
    int first = kept[0];
    kept[0] = 20;
    probe();
    return first;
}

/* It is built in the caller's memory, and the loop keeps it in registers. */
__attribute__((noinline)) Sums summed(int count) {
    Sums sums = {0, 0, 0};
    for (int i = 0; i < count; i++) {
        sums.all += i;
        probe();
    }
    return sums;
}

__attribute__((noinline)) static int ignores(int unused, int constant, int used) {
    long widened = (signed char)unused;
    probe();
    return used + constant;
}

static inline int crowd_out(int given) {
    int a = sink + given, b = sink + 100, c = sink + 200, d = sink + 300, e = sink + 400, f = sink + 500;
    probe();
    return opaque(opaque(opaque(opaque(opaque(opaque(a) ^ b) ^ c) ^ d) ^ e) ^ f) + 1;
}

/* At the probe only a register of the caller's has the argument, and that register has been saved and reused. */
__attribute__((noinline)) int known_on_entry(int given) { return crowd_out(given); }

int main(void) {
    int total = in_macro(sink) + rotated(5) + rotated(0);
    for (int key = 0; key < 5; key++) total += threaded(key) + ignores(key + 40, 3, key) + known_on_entry(key);
    for (int step = 0; step < 3; step++) total += promoted_late(step) + overwritten(step);
    total += (int)summed(3).all;
    probe();
    return total == 0;
}
