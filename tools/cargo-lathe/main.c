/* cargo-lathe: runs cargo with lathe as rustc's back end. rustc is told to leave bitcode where machine code would be.
 * Through links, this program is also the wrapper around rustc, which then compiles the bitcode in a library; the
 * wrapper around rustdoc; and the linker, which first compiles the bitcode of a program. */
#include "roles.h"
#include "support/leftovers.h"

#include <stdio.h>

int main(int count, char **arguments) {
    static Trap trap;
    static Arena arena = {.trap = &trap};
    if (setjmp(trap.jump)) {
        fprintf(stderr, "lathe: %s\n", trap.message);
        remove_leftovers();
        return 1;
    }
    clean_up_on_signals();
    Words words = words_from(&arena, arguments);
    if (ends_with(arguments[0], LINKER_NAME)) return act_as_linker(&arena, words);
    if (ends_with(arguments[0], RUSTDOC_NAME)) return act_as_rustdoc(&arena, words);
    if (ends_with(arguments[0], RUSTC_NAME) && count > 1) return act_as_rustc(&arena, words);
    return act_as_subcommand(&arena, words);
}
