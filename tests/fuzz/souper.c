/* Souper's replacements are read and written again. */
#include "../../tools/lathe-solve/souper.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Trap trap;
    static Arena arena = {.trap = &trap};
    if (!setjmp(trap.jump)) {
        ReplacementVector all = {0};
        Buffer out = {.arena = &arena};
        parse_replacements(&arena, (Text){(const char *)data, size}, &all);
        FOR_EACH(replacement, all) write_replacement(&out, replacement);
    }
    arena_free(&arena);
    return 0;
}
