/* cargo-lathe: runs cargo with lathe as rustc's optimizer and back end.
 *
 * Stable rustc takes no other back end, but under -Clinker-plugin-lto it leaves bitcode where machine code would be.
 * This program replaces that bitcode before anything reads it. It has four roles, and knows which by the path of the
 * link through which it was started:
 *
 *     cargo lathe                   subcommand.c   makes the links, and starts cargo
 *       cargo
 *         lathe-rustc               rustc.c        adds flags; afterwards compiles the bitcode in a library
 *           rustc
 *             lathe-linker/cc       linker.c       compiles a program's bitcode, and becomes the real linker
 *         lathe-rustdoc             rustc.c        adds the same flags, for the examples in documentation
 */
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
    check_environment();
    clean_up_on_signals();
    Words words = words_from(&arena, arguments);
    if (ends_with(arguments[0], arena_format(&arena, LINKER_FOLDER "/%s", base_name(arguments[0])).data))
        return act_as_linker(&arena, words);
    if (ends_with(arguments[0], RUSTDOC_NAME)) return act_as_rustdoc(&arena, words);
    if (ends_with(arguments[0], RUSTC_NAME) && count > 1) return act_as_rustc(&arena, words);
    return act_as_subcommand(&arena, words);
}
