#include "support/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void put_format(Buffer *buffer, const char *format, ...) {
    for (size_t needed = 128;;) {
        RESERVE(buffer->arena, *buffer, needed + 1);
        size_t room = buffer->capacity - buffer->count;
        va_list arguments;
        va_start(arguments, format);
        needed = (size_t)vsnprintf((char *)buffer->items + buffer->count, room, format, arguments);
        va_end(arguments);
        if (needed >= room) continue;
        buffer->count += (uint32_t)needed;
        return;
    }
}

void put_decimal(Buffer *buffer, int64_t value) { put_format(buffer, "%lld", (long long)value); }

void put_uleb128(Buffer *buffer, uint64_t value) {
    for (; value >= 0x80; value >>= 7) put_byte(buffer, (value & 0x7f) | 0x80);
    put_byte(buffer, (unsigned)value);
}

void put_sleb128(Buffer *buffer, int64_t value) {
    for (; !fits_signed(value, 7); value >>= 7) put_byte(buffer, (value & 0x7f) | 0x80);
    put_byte(buffer, value & 0x7f);
}
