/* Runs each generated case on the operands in a file, and prints the bytes that it wrote. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

enum { PLACE_BYTES = 256, MOST_PLACES = 256, ROUNDS = 24, UNTOUCHED = 0xa5 };

extern void (*const cases[])(const void *in, void *out);

void spoil_registers(void) {
    static char text[128];
    static volatile double noise = 1.5;
    snprintf(text, sizeof text, "%d %d %d %d %a %a %a %a %a %a %a %a", -1, -2, -3, -4, noise, noise, noise, noise,
             noise, noise, noise, noise);
}

/* NOLINTBEGIN(clang-analyzer-valist.Uninitialized): the case that calls this has started the list */
void take_argument(va_list *list, int kind, void *out) {
    if (kind == 'i') *(int32_t *)out = va_arg(*list, int32_t);
    if (kind == 'l') *(int64_t *)out = va_arg(*list, int64_t);
    if (kind == 'd') *(double *)out = va_arg(*list, double);
}
/* NOLINTEND(clang-analyzer-valist.Uninitialized) */

int main(int count, char **arguments) {
    static _Alignas(64) unsigned char in[MOST_PLACES * PLACE_BYTES], out[MOST_PLACES * PLACE_BYTES];
    FILE *operands = count == 2 ? fopen(arguments[1], "rb") : NULL;
    unsigned char places[2];
#ifdef _WIN32
    _setmode(_fileno(stdout), _O_BINARY);
#endif
    for (size_t i = 0; cases[i]; i++) {
        if (!operands || !fread(places, sizeof places, 1, operands)) return 2;
        for (int round = 0; round < ROUNDS; round++) {
            if (fread(in, PLACE_BYTES, places[0], operands) != places[0]) return 2;
            memset(out, UNTOUCHED, (size_t)PLACE_BYTES * places[1]);
            cases[i](in, out);
            fwrite(out, PLACE_BYTES, places[1], stdout);
        }
        fflush(stdout);
    }
    return 0;
}
