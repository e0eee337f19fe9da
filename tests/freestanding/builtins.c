/* What compilers call for arithmetic that a v67 lacks. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the ABI gives these names */
#include "string.h"

#include <stdint.h>

uint64_t __hexagon_udivdi3(uint64_t x, uint64_t y) {
    uint64_t quotient = 0;
    for (int bit = 63; bit >= 0; bit--) {
        if (x >> bit < y) continue;
        x -= y << bit;
        quotient |= (uint64_t)1 << bit;
    }
    return quotient;
}

static uint64_t magnitude(int64_t x) { return x < 0 ? -(uint64_t)x : (uint64_t)x; }

int64_t __hexagon_divdi3(int64_t x, int64_t y) {
    uint64_t quotient = __hexagon_udivdi3(magnitude(x), magnitude(y));
    return (int64_t)((x < 0) != (y < 0) ? -quotient : quotient);
}

uint64_t __hexagon_umoddi3(uint64_t x, uint64_t y) { return x - __hexagon_udivdi3(x, y) * y; }
int64_t __hexagon_moddi3(int64_t x, int64_t y) { return x - __hexagon_divdi3(x, y) * y; }
uint32_t __hexagon_udivsi3(uint32_t x, uint32_t y) { return (uint32_t)__hexagon_udivdi3(x, y); }
uint32_t __hexagon_umodsi3(uint32_t x, uint32_t y) { return (uint32_t)__hexagon_umoddi3(x, y); }
int32_t __hexagon_divsi3(int32_t x, int32_t y) { return (int32_t)__hexagon_divdi3(x, y); }
int32_t __hexagon_modsi3(int32_t x, int32_t y) { return (int32_t)__hexagon_moddi3(x, y); }

void *__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *to, const void *from, size_t size) {
    return memcpy(to, from, size);
}

/* qemu sees changed code by itself. */
void __clear_cache(void *start, void *end) { (void)start, (void)end; }

/* The tests have one thread. C cannot name these, which clang takes for its own. */
void atomic_load(size_t size, void *place, void *to) __asm__("__atomic_load");
void atomic_store(size_t size, void *place, void *from) __asm__("__atomic_store");
_Bool atomic_exchange_if(size_t size, void *place, void *expected, void *from) __asm__("__atomic_compare_exchange");

void atomic_load(size_t size, void *place, void *to) { memcpy(to, place, size); }
void atomic_store(size_t size, void *place, void *from) { memcpy(place, from, size); }

_Bool atomic_exchange_if(size_t size, void *place, void *expected, void *from) {
    _Bool is_equal = memcmp(place, expected, size) == 0;
    memcpy(is_equal ? place : expected, is_equal ? from : place, size);
    return is_equal;
}

/* clang calls this where only equality counts. */
int bcmp(const void *left, const void *right, size_t size) { return memcmp(left, right, size); }
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
