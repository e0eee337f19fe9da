/* cargo-lathe: runs cargo with lathe as rustc's back end. rustc is told to leave bitcode where machine code would be.
 * Through two links, this program is also the wrapper around rustc, which then compiles the bitcode in a library, and
 * the linker, which first compiles that of a program. */
#include "objects.h"
#include "support/buffer.h"
#include "support/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define WRAPPER_NAME "lathe-rustc"
#define LINKER_NAME "lathe-linker"

static const char *setting(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

/* The value of the flag that stands at `at`, after '=' or as the next word; or null for another flag. */
static const char *value_at(Words words, uint32_t at, const char *flag) {
    const char *rest = after_prefix(words.items[at], flag);
    if (rest && !*rest) return at + 1 < words.count ? words.items[at + 1] : NULL;
    return !rest || is_word(flag, "-C") ? rest : *rest == '=' ? rest + 1 : NULL;
}

/* What follows `start` in the last of a flag's values that has it, or null. */
static const char *find_value(Words words, const char *flag, const char *start) {
    for (uint32_t at = words.count; at--;) {
        const char *value = value_at(words, at, flag);
        if (value && after_prefix(value, start)) return after_prefix(value, start);
    }
    return NULL;
}

static void make_folders(Arena *arena, const char *path) {
    for (const char *end = path; end;) {
        end = strchr(end + 1, '/');
        const char *folder = end ? arena_format(arena, "%.*s", (int)(end - path), path).data : path;
        if (mkdir(folder, 0777) && errno != EEXIST)
            fail(arena->trap, "cannot make the folder '%s': %s", folder, strerror(errno));
    }
}

static Converter converter_from_settings(Arena *arena) {
    Converter converter = {
        arena, setting("LATHE_CRATE", "the program"), setting("LATHE_LEVEL", "0"), setting("LATHE_CACHE", NULL), {0}};
    if (converter.cache) make_folders(arena, converter.cache);
    return converter;
}

static void add_linker_word(Converter *converter, Words *command, const char *word) {
    if (ends_with(word, ".rcgu.o") && !convert_object(converter, word)) exit(1);
    if (!after_prefix(word, "-Wl,-plugin-opt=")) PUSH(converter->arena, *command, word);
}

/* rustc's file of arguments has one on each line, with a backslash before a space or another backslash. */
static void filter_argument_file(Converter *converter, const char *path) {
    Arena *arena = converter->arena;
    Buffer kept = {.arena = arena};
    for (Text rest = read_file(arena, path).contents; rest.size;) {
        Text line = text_split(&rest, '\n');
        Buffer word = {.arena = arena};
        for (size_t i = 0; i < line.size; i++)
            put_byte(&word, (uint8_t)line.data[line.data[i] == '\\' && i + 1 < line.size ? ++i : i]);
        put_byte(&word, 0);
        Words passed = {0};
        add_linker_word(converter, &passed, (const char *)word.items);
        if (passed.count) put_format(&kept, "%.*s\n", TEXT_ARG(line));
    }
    write_file(arena, path, (Text[]){buffer_text(&kept)}, 1);
}

static int act_as_linker(Arena *arena, Words words) {
    Converter converter = converter_from_settings(arena);
    Words command = {0};
    PUSH(arena, command, setting("LATHE_LINKER", "cc"));
    for (uint32_t at = 1; at < words.count; at++) {
        if (words.items[at][0] == '@') filter_argument_file(&converter, words.items[at] + 1);
        add_linker_word(&converter, &command, words.items[at]);
    }
    prune_cache(&converter);
    become_program(arena, command);
}

static bool convert_libraries(Arena *arena, Words command, const char *crate) {
    const char *folder = find_value(command, "--out-dir", ""), *extra = find_value(command, "-C", "extra-filename=");
    Converter converter = converter_from_settings(arena);
    for (uint32_t at = 1; at < command.count; at++) {
        const char *type = value_at(command, at, "--crate-type");
        if (!type || !is_word_of("lib rlib staticlib", text_of(type))) continue;
        const char *path = arena_format(arena, "%s/lib%s%s.%s", folder ? folder : ".", crate, extra ? extra : "",
                                        is_word(type, "staticlib") ? "a" : "rlib")
                               .data;
        if (convert_archive(&converter, path)) continue;
        unlink(path);
        return false;
    }
    if (converter.used.count) prune_cache(&converter);
    return true;
}

static int act_as_wrapper(Arena *arena, Words words) {
    Words command = {words.items + 1, words.count - 1, words.count - 1};
    const char *crate = find_value(command, "--crate-name", ""), *emitted = find_value(command, "--emit", ""),
               *lto = find_value(command, "-C", "lto");
    if (!crate || !emitted || !strstr(emitted, "link")) become_program(arena, command);
    if ((lto && !is_word_of("=off =no =n =false", text_of(lto))) || find_value(command, "-C", "linker-plugin-lto")) {
        if (!report_refusal(
                arena_format(arena,
                             "%s: error: link-time optimization is not supported; set lto = \"off\" in the profile",
                             crate)
                    .data))
            return 1;
        become_program(arena, command);
    }
    const char *level = find_value(command, "-C", "opt-level="), *linker = find_value(command, "-C", "linker=");
    const char *incremental = find_value(command, "-C", "incremental="),
               *metadata = find_value(command, "-C", "metadata=");
    setenv("LATHE_CRATE", crate, true);
    setenv("LATHE_LEVEL", level && !is_word(level, "0") ? "2" : "0", true);
    setenv("LATHE_LINKER", linker ? linker : "", true);
    setenv("LATHE_CACHE",
           incremental && metadata ? arena_format(arena, "%s/lathe/%s-%s", incremental, crate, metadata).data : "",
           true);
    PUSH(arena, command, "-Clinker-plugin-lto");
    PUSH(arena, command,
         arena_format(arena, "-Clinker=%.*s" LINKER_NAME, (int)(strlen(words.items[0]) - strlen(WRAPPER_NAME)),
                      words.items[0])
             .data);
    int status = run_program(arena, command, (Surroundings){0});
    return status ? status : !convert_libraries(arena, command, crate);
}

/* Cargo's own folder for its results, from the JSON that describes the workspace. */
static const char *find_target_folder(Arena *arena, Words command) {
    static const char key[] = "\"target_directory\":\"";
    const char *manifest = find_value(command, "--manifest-path", ""), *folder = make_temporary_folder(arena),
               *listing = arena_format(arena, "%s/metadata", folder).data;
    char *const words[] = {
        (char *)command.items[0], "metadata", "--no-deps", "--format-version=1", manifest ? "--manifest-path" : NULL,
        (char *)manifest,         NULL};
    int status = run_program(arena, words_from(arena, words), (Surroundings){.output = listing});
    const char *start = strstr(read_file(arena, listing).contents.data, key);
    remove_folder(folder);
    if (status) exit(status);
    if (!start) fail(arena->trap, "'cargo metadata' names no target directory");
    Buffer path = {.arena = arena};
    for (const char *c = start + strlen(key); *c && *c != '"'; c++) put_byte(&path, (uint8_t) * (*c == '\\' ? ++c : c));
    put_byte(&path, 0);
    return (const char *)path.items;
}

static const char *link_to_self(Arena *arena, const char *folder, const char *name) {
    const char *path = arena_format(arena, "%s/%s", folder, name).data,
               *fresh = arena_format(arena, "%s.%d", path, (int)getpid()).data;
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self) || symlink(self, fresh) || rename(fresh, path))
        fail(arena->trap, "cannot make the link '%s': %s", path, strerror(errno));
    return path;
}

/* The results go to a folder of their own, since cargo cannot tell which back end made what. */
static int act_as_subcommand(Arena *arena, Words words) {
    uint32_t skipped = words.count > 1 && is_word(words.items[1], "lathe");
    Words command = {words.items + skipped, words.count - skipped, words.count - skipped};
    if (command.count < 2 || command.items[1][0] == '-') {
        puts("usage: cargo lathe build|run|test|bench [cargo's flags]\n\nRuns that command of cargo with lathe as "
             "rustc's back end. The results are in target/lathe.");
        return command.count < 2 || !is_word_of("-h --help", text_of(command.items[1]));
    }
    if (setting("RUSTC_WRAPPER", NULL) && !ends_with(getenv("RUSTC_WRAPPER"), WRAPPER_NAME))
        fail(arena->trap, "cargo lathe needs RUSTC_WRAPPER for itself; unset it");
    command.items[0] = setting("CARGO", "cargo");
    const char *target = arena_format(arena, "%s/lathe", find_target_folder(arena, command)).data,
               *links = arena_format(arena, "%s/wrappers", target).data;
    make_folders(arena, links);
    const char *linker = link_to_self(arena, links, LINKER_NAME);
    setenv("RUSTC_WRAPPER", link_to_self(arena, links, WRAPPER_NAME), true);
    setenv("CARGO_TARGET_DIR", target, true);
    /* rustdoc compiles the examples in documentation itself. Cargo's encoded flags have a separator for each space. */
    char *flags =
        (char *)arena_format(arena, "%s", setting("CARGO_ENCODED_RUSTDOCFLAGS", setting("RUSTDOCFLAGS", ""))).data;
    for (char *c = flags; !getenv("CARGO_ENCODED_RUSTDOCFLAGS") && (c = strchr(c, ' '));) *c = '\x1f';
    setenv("CARGO_ENCODED_RUSTDOCFLAGS",
           arena_format(arena, "%s%s-Clinker-plugin-lto\x1f-Clinker=%s", flags, *flags ? "\x1f" : "", linker).data,
           true);
    become_program(arena, command);
}

int main(int count, char **arguments) {
    static Trap trap;
    static Arena arena = {.trap = &trap};
    if (setjmp(trap.jump)) {
        fprintf(stderr, "lathe: %s\n", trap.message);
        return 1;
    }
    Words words = words_from(&arena, arguments);
    if (ends_with(arguments[0], LINKER_NAME)) return act_as_linker(&arena, words);
    return (ends_with(arguments[0], WRAPPER_NAME) && count > 1 ? act_as_wrapper : act_as_subcommand)(&arena, words);
}
