/* Stands in for the linker: compiles the bitcode that rustc has just written, and then becomes the user's linker. */
#include "objects.h"
#include "roles.h"
#include "support/buffer.h"
#include "support/file.h"

/* From the 2024 edition on, rustdoc gathers the examples in a library of this name, which no wrapper sees. */
#define EXAMPLES_CRATE "doctest_bundle"

typedef struct Link {
    Converter converter;
    const char *linker;
    Words objects, example_libraries;
} Link;

/* The user's linker gets neither the flags that the wrapper around rustc has added, nor those for the LLVM plugin that
 * rustc expects. */
static bool is_for_users_linker(const char *word) {
    return !after_prefix(word, "--lathe-") && !after_prefix(word, "-Wl,-plugin-opt=") &&
           !after_prefix(word, "-plugin-opt=");
}

static void note_word(Link *link, const char *word) {
    Arena *arena = link->converter.arena;
    if (after_prefix(word, CRATE_FLAG)) link->converter.crate = after_prefix(word, CRATE_FLAG);
    if (after_prefix(word, LEVEL_FLAG)) link->converter.level = after_prefix(word, LEVEL_FLAG);
    if (after_prefix(word, OPTIONS_FLAG)) link->converter.options = after_prefix(word, OPTIONS_FLAG);
    if (after_prefix(word, CACHE_FLAG)) link->converter.cache = after_prefix(word, CACHE_FLAG);
    if (after_prefix(word, LINKER_FLAG)) link->linker = after_prefix(word, LINKER_FLAG);
    if (ends_with(word, ".rcgu.o")) PUSH(arena, link->objects, word);
    if (ends_with(word, ".rlib") && strstr(word, "/lib" EXAMPLES_CRATE)) PUSH(arena, link->example_libraries, word);
}

/* rustc's file of arguments has one on each line, with a backslash before a space or another backslash. */
static const char *argument_in(Arena *arena, Text line) {
    Buffer word = {.arena = arena};
    for (size_t i = 0; i < line.size; i++) {
        if (line.data[i] == '\\' && i + 1 < line.size) i++;
        put_byte(&word, (uint8_t)line.data[i]);
    }
    put_byte(&word, 0);
    return (const char *)word.items;
}

/* Notes the file's words, and leaves in it only those for the user's linker. */
static void filter_argument_file(Link *link, const char *path) {
    Arena *arena = link->converter.arena;
    Buffer kept = {.arena = arena};
    bool has_changed = false;
    for (Text rest = read_file(arena, path).contents; rest.size;) {
        Text line = text_split(&rest, '\n');
        const char *word = argument_in(arena, line);
        note_word(link, word);
        if (is_for_users_linker(word))
            put_format(&kept, "%.*s\n", TEXT_ARG(line));
        else
            has_changed = true;
    }
    if (has_changed) write_file(arena, path, (Text[]){buffer_text(&kept)}, 1);
}

int act_as_linker(Arena *arena, Words words) {
    Link link = {.converter = {.arena = arena, .crate = "the program", .level = "0", .options = ""}, .linker = "cc"};
    Words command = {0};
    PUSH(arena, command, NULL); /* for the linker's name */
    for (uint32_t at = 1; at < words.count; at++) {
        const char *word = words.items[at];
        if (word[0] == '@') filter_argument_file(&link, word + 1);
        note_word(&link, word);
        if (is_for_users_linker(word)) PUSH(arena, command, word);
    }
    command.items[0] = link.linker;
    FOR_EACH(object, link.objects)
        if (!convert_object(&link.converter, *object)) return 1;
    prune_cache(&link.converter);
    link.converter.crate = EXAMPLES_CRATE;
    FOR_EACH(library, link.example_libraries)
        if (!convert_archive(&link.converter, *library, EXAMPLES_CRATE)) return 1;
    become_program(arena, command);
}
