/* A line that names a target, and then assembly text, which becomes that of a module. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *end = data + size, *newline = memchr(data, '\n', size);
    char *text = newline && !has_alarm(data, size) ? malloc(3 * size + 100) : NULL, *out = text;
    if (!text) return 0;
    out += sprintf(out, "target triple = \"%.*s-linux-musl\"\nmodule asm \"", (int)(newline - data), data);
    for (data = newline + 1; data < end; data++) out += sprintf(out, "\\%02X", *data);
    *out++ = '"';
    compile_at(TIER_FAST, text, (size_t)(out - text));
    free(text);
    return 0;
}
