/* Clang gives a plugin its flags only when the front end has finished, which is too late to change them. So they are
 * read from /proc. The process is either the driver, which compiles a single source itself, or a "clang -cc1" that
 * the driver has started. */
#include "command.h"
#include "../common/driver_flags.h"
#include "support/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_left_to_llvm;

bool may_write_bitcode(void) { return is_left_to_llvm; }

/* The flags whose value may be an empty word, and the set of those that have one in this command. */
static const char may_be_empty[] =
    "-I -MT -isystem -iquote -idirafter -isysroot -iprefix -iwithprefix -iwithprefixbefore";
static unsigned emptied_flags;

static void note_empty_values(Words words) {
    for (uint32_t at = 1; at < words.count; at++) {
        int index = *words.items[at] ? -1 : word_index(may_be_empty, text_of(words.items[at - 1]));
        if (index >= 0) emptied_flags |= 1U << index;
    }
}

bool has_empty_value(const char *flag) {
    int index = emptied_flags ? word_index(may_be_empty, text_of(flag)) : -1;
    return index >= 0 && emptied_flags >> index & 1;
}

static Words command_of_process(Arena *arena, pid_t process) {
    const char *path = arena_format(arena, "/proc/%d/cmdline", (int)process).data;
    Words command = {0};
    if (access(path, R_OK) != 0) return command;
    for (Text rest = read_file(arena, path).contents; rest.size;) {
        Text word = text_split(&rest, 0);
        PUSH(arena, command, word.data);
    }
    return command;
}

/* The last word that starts so, or null. */
static const char *find_prefixed(Words command, const char *start) {
    const char *found = NULL;
    FOR_EACH(word, command)
        if (after_prefix(*word, start)) found = *word;
    return found;
}

void refuse_command(const char *reason) {
    if (may_fall_back()) {
        fprintf(stderr, "lathe: warning: %s; LLVM compiles this instead\n", reason);
        is_left_to_llvm = true;
        return;
    }
    fprintf(stderr, "error: lathe: %s\n", reason);
    _Exit(1);
}

/* The same job of cc1, but for an object in place of the bitcode that the linker would compile. */
static Words job_without_lto(Arena *arena, Words job) {
    Words changed = {0};
    FOR_EACH(word, job) {
        if (is_word(*word, "-flto") || after_prefix(*word, "-flto=") || is_word(*word, "-ffat-lto-objects")) continue;
        PUSH(arena, changed, is_word(*word, "-emit-llvm-bc") ? "-emit-obj" : *word);
    }
    return changed;
}

static _Noreturn void start_anew(Arena *arena, Words command) {
    PUSH(arena, command, NULL);
    execv("/proc/self/exe", (char *const *)command.items);
    fail(arena->trap, "cannot start clang again without -flto");
}

static void settle(Arena *arena) {
    Words command = command_of_process(arena, getpid());
    if (!command.count) return;
    Words words = expand_response_files(arena, command);
    note_empty_values(words);
    bool is_job = words.count > 1 && is_word(words.items[1], "-cc1");
    Words driver = is_job ? expand_response_files(arena, command_of_process(arena, getppid())) : words;
    if (!driver.count) driver = words;
    is_left_to_llvm = find_flag(driver, "-emit-llvm") != 0;
    if (is_left_to_llvm) return;

    /* As the back end of a distributed ThinLTO build, clang never calls the plugin. With embedded bitcode, the driver
     * leaves the code to a second job that lacks the plugin. */
    const char *bypass = find_prefixed(driver, "-fembed-bitcode");
    if (bypass && (ends_with(bypass, "off") || ends_with(bypass, "marker"))) bypass = NULL;
    if (!bypass) bypass = find_prefixed(words, "-fthinlto-index=");
    if (bypass) refuse_command(arena_format(arena, "the flag '%s' is not supported", bypass).data);
    if (bypass || !asks_for_lto(words)) return;

    const char *whole = find_whole_program_flag(is_job && !asks_for_lto(driver) ? words : driver);
    if (whole) {
        refuse_command(arena_format(arena, "the flag '%s' " NEEDS_WHOLE_PROGRAM, whole).data);
        return;
    }
    start_anew(arena,
               is_job ? job_without_lto(arena, words) : with_last_flags(arena, command, flags_against_lto(arena)));
}

void settle_command(void) {
    static Trap trap;
    static Arena arena = {.trap = &trap};
    if (setjmp(trap.jump)) {
        fprintf(stderr, "lathe: %s\n", trap.message);
        _Exit(1);
    }
    check_environment();
    settle(&arena);
    arena_free(&arena);
}
