/* Every variable is initialized and none is a pointer, so at each probe the two tiers must agree on all that they show.
 */
typedef struct Point {
    int x;
    long long y;
    short z;
} Point;

static volatile int sink;

__attribute__((noinline)) void probe(void) { sink++; }

__attribute__((noinline)) void change(int *number) { *number += sink; }

static inline int twice(int half, _Bool rounds) {
    int whole = half * 2 + rounds;
    probe();
    return whole;
}

static inline long long nested(Point point, signed char bias) {
    int first = twice(point.x, bias < 0);
    long long moved = point.y + first;
    probe();
    return moved + twice(point.z, 0) + bias;
}

/* More values than registers live across the calls. */
__attribute__((noinline)) unsigned crowded(unsigned seed, double scale) {
    unsigned a = seed, b = a * 3, c = b ^ 5, d = c + a, e = d * b, f = e - c, g = f | 9, h = g * a;
    unsigned i = h + 1, j = i * d, k = j ^ e, l = k + f, m = l * 7, n = m - g, o = n ^ h, p = o + i;
    for (int round = 0; round < 4; round++) {
        probe();
        a += p, b ^= a, c += b, d ^= c, e += d, f ^= e, g += f, h ^= g;
        if (round & 1) {
            probe();
            i += h, j ^= i, k += j, l ^= k;
        } else {
            m += l, n ^= m, o += n, p ^= o;
            scale *= 1.5;
            probe();
        }
    }
    return a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p + (unsigned)scale;
}

__attribute__((noinline)) int in_memory(int start) {
    int escaped = start, array[3] = {1, 2, 3};
    change(&escaped);
    change(&array[1]);
    probe();
    escaped = 40;
    probe();
    change(&escaped);
    probe();
    return escaped + array[1];
}

__attribute__((noinline)) int chooses(int kind, int unused) {
    int result = -1;
    unsigned char narrow = (unsigned char)(kind * 100);
    long widened = (signed char)narrow;
    switch (kind) {
    case 0: result = twice(kind, 1); break;
    case 1:
        result = 11;
        probe();
        break;
    case 2: return 7;
    case 3: result = twice(narrow, 0) + 1; break;
    case 4:
        probe();
        result = 5;
        break;
    default: probe();
    }
    probe();
    return result + (int)widened;
}

int main(void) {
    Point point = {sink + 1, 1LL << 40, -3};
    long long total = 0;
    for (int kind = 0; kind < 6; kind++) {
        total += chooses(kind, 77);
        probe();
    }
    total += nested(point, -2);
    total += crowded(sink, 2.5);
    total += in_memory(9);
    probe();
    return total == 0;
}
