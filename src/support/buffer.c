/* Formatted text and variable-length numbers, appended to a buffer. */
#include "support/buffer.h"

#include <stdarg.h>
#include <stdio.h>

/* LEB128 has seven bits of the number in each byte, from the lowest. The top bit says that more bytes follow. */
enum { LEB_BITS = 7, LEB_MASK = 0x7f, LEB_CONTINUES = 0x80 };

/* Where the text does not fit, the first try has measured it, and the second succeeds. */
void put_format(Buffer *buffer, const char *format, ...) {
    enum { USUAL_LENGTH = 128 };
    size_t needed = USUAL_LENGTH;
    for (;;) {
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
    for (; value > LEB_MASK; value >>= LEB_BITS) put_byte(buffer, (value & LEB_MASK) | LEB_CONTINUES);
    put_byte(buffer, (unsigned)value);
}

void put_sleb128(Buffer *buffer, int64_t value) {
    for (; !fits_signed(value, LEB_BITS); value >>= LEB_BITS) put_byte(buffer, (value & LEB_MASK) | LEB_CONTINUES);
    put_byte(buffer, value & LEB_MASK);
}
