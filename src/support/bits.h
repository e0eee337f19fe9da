/* Small integer helpers, shared by the compiler and by the expressions in rule files. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#ifdef _WIN32
#include <stdio.h>
#define PRINTF_LIKE(format_index) __attribute__((format(__MINGW_PRINTF_FORMAT, format_index, (format_index) + 1)))
/* As in glibc. windows/system.c has them. */
void *memmem(const void *whole, size_t whole_size, const void *part, size_t part_size);
void *memrchr(const void *bytes, int byte, size_t size);
#else
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#endif

static inline uint64_t low_mask(uint64_t bits) { return bits >= 64 ? UINT64_MAX : ((uint64_t)1 << bits) - 1; }
static inline bool is_power_of_two(uint64_t x) { return x && !(x & (x - 1)); }
static inline unsigned count_bits(uint64_t x) { return (unsigned)__builtin_popcountll(x); }
/* For 0, the first gives 0 and the second 64. */
static inline unsigned floor_log2(uint64_t x) { return 63 - (unsigned)__builtin_clzll(x | 1); }
static inline unsigned lowest_bit(uint64_t x) { return x ? (unsigned)__builtin_ctzll(x) : 64; }
static inline uint64_t round_up_to_power_of_two(uint64_t x) { return x <= 1 ? 1 : (uint64_t)2 << floor_log2(x - 1); }

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t x, uint64_t alignment) { return (x + alignment - 1) & ~(alignment - 1); }

/* `bits` is at least 1. */
static inline int64_t sign_extend(uint64_t x, uint64_t bits) {
    unsigned unused = bits >= 64 ? 0 : (unsigned)(64 - bits) & 63;
    return (int64_t)(x << unused) >> unused;
}

static inline bool fits_signed(int64_t x, uint64_t bits) { return sign_extend((uint64_t)x, bits) == x; }
static inline bool fits_unsigned(int64_t x, uint64_t bits) { return !((uint64_t)x & ~low_mask(bits)); }
static inline int64_t wrapping_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }
static inline int64_t wrapping_multiply(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }

/* Hosts and targets are all little-endian. `size` is at most 8. */
static inline uint64_t load_little(const void *bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

static inline void store_little(void *bytes, uint64_t value, size_t size) { memcpy(bytes, &value, size); }
