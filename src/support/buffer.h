/* A growing run of bytes in an arena, for both binary and textual output. */
#pragma once
#include "support/arena.h"

typedef struct Buffer {
    uint8_t *items;
    uint32_t count, capacity;
    Arena *arena;
} Buffer;

/* Lengthens the buffer, and returns the new, unset bytes. */
static inline uint8_t *buffer_extend(Buffer *buffer, size_t size) {
    RESERVE(buffer->arena, *buffer, size + 1);
    uint8_t *start = buffer->items + buffer->count;
    buffer->count += (uint32_t)size;
    return start;
}

static inline void put_bytes(Buffer *buffer, const void *data, size_t size) {
    if (size) memcpy(buffer_extend(buffer, size), data, size);
}

static inline void put_byte(Buffer *buffer, unsigned byte) { *buffer_extend(buffer, 1) = (uint8_t)byte; }
static inline void put_zeros(Buffer *buffer, size_t size) { memset(buffer_extend(buffer, size), 0, size); }
static inline void put_text(Buffer *buffer, Text text) { put_bytes(buffer, text.data, text.size); }
static inline void put_string(Buffer *buffer, const char *string) { put_bytes(buffer, string, strlen(string)); }
static inline void put_little(Buffer *buffer, uint64_t value, size_t size) { put_bytes(buffer, &value, size); }
static inline void put_padding(Buffer *buffer, size_t alignment) {
    put_zeros(buffer, -buffer->count & (alignment - 1));
}
static inline Text buffer_text(const Buffer *buffer) { return (Text){(const char *)buffer->items, buffer->count}; }

void put_format(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void put_decimal(Buffer *buffer, int64_t value);
void put_uleb128(Buffer *buffer, uint64_t value);
void put_sleb128(Buffer *buffer, int64_t value);
