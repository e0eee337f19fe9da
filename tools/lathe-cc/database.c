/* The driver writes the entries itself, but not under -###. It does under -fdriver-only, which runs no job either. So
 * it runs once more with that flag, and the flag is then taken out of the commands that it has recorded. */
#include "database.h"
#include "jobs.h"
#include "support/buffer.h"
#include "support/file.h"

#include <stdio.h>

#define ONLY_FLAG "-fdriver-only"
#define FRAGMENTS_FLAG "-gen-cdb-fragment-path"

enum { DEEPEST_RESPONSE_FILE = 16 };

/* Takes a word of a response file. Quotes hold spaces, and a backslash keeps the next character as it is. */
static const char *take_word(Arena *arena, Text *rest) {
    Buffer word = {.arena = arena};
    char open_quote = 0;
    for (; rest->size && (open_quote || !is_space(rest->data[0])); *rest = text_after(*rest, 1)) {
        char c = rest->data[0];
        if (c == '\\' && rest->size > 1) {
            *rest = text_after(*rest, 1);
            put_byte(&word, (uint8_t)rest->data[0]);
        } else if (open_quote && c == open_quote) {
            open_quote = 0;
        } else if (!open_quote && (c == '"' || c == '\'')) {
            open_quote = c;
        } else {
            put_byte(&word, (uint8_t)c);
        }
    }
    put_byte(&word, 0);
    return (const char *)word.items;
}

/* Adds the word, or for "@FILE" the words of that file. */
static void add_expanded(Arena *arena, Words *words, const char *word, unsigned depth) {
    const char *path = after_prefix(word, "@");
    if (!path || depth == DEEPEST_RESPONSE_FILE || !is_regular_file(path)) {
        PUSH(arena, *words, word);
        return;
    }
    InputFile file = read_file(arena, path);
    Text rest = file.contents;
    text_strip(&rest, "\xef\xbb\xbf"); /* a byte order mark */
    for (rest = text_trim(rest); rest.size; rest = text_trim(rest))
        add_expanded(arena, words, take_word(arena, &rest), depth + 1);
    close_file(&file);
}

/* The value of the last such flag, joined to it or in the next word. Null where there is none. */
static const char *value_of(Words words, const char *flag) {
    const char *value = NULL;
    for (uint32_t at = 1; at < words.count; at++) {
        const char *joined = after_prefix(words.items[at], flag);
        if (joined && *joined) value = joined;
        if (joined && !*joined && at + 1 < words.count) value = words.items[at + 1];
    }
    return value;
}

static void copy_entries(Arena *arena, const char *from, const char *to) {
    InputFile file = read_file(arena, from);
    Buffer kept = {.arena = arena};
    for (Text rest = file.contents; rest.size;) {
        if (text_strip(&rest, ", \"" ONLY_FLAG "\"")) continue;
        put_byte(&kept, (uint8_t)rest.data[0]);
        rest = text_after(rest, 1);
    }
    close_file(&file);
    Text entries = buffer_text(&kept);
    write_file(arena, to, &entries, 1);
}

/* A later flag overrides the user's, so the driver writes to a temporary place. After "--" none could follow. */
static bool record_in(Arena *arena, Words words, const char *flag, const char *place) {
    uint32_t inputs = find_flag(words, "--");
    if (!inputs) inputs = words.count;
    Words command = with_driver_flag(arena, (Words){words.items, inputs, inputs}, ONLY_FLAG);
    PUSH(arena, command, flag);
    PUSH(arena, command, place);
    append_words(arena, &command, words_after(words, inputs));
    /* Its warnings have been printed once already. */
    if (run_program(arena, command, (Surroundings){.errors = "/dev/null"}) == 0) return true;
    fprintf(stderr, "lathe: error: clang cannot write the entries for %s\n", flag);
    return false;
}

bool write_database(Arena *arena, Words command, const char *folder) {
    Words words = {0};
    FOR_EACH(word, command) add_expanded(arena, &words, *word, 0);
    const char *file = value_of(words, "-MJ");
    const char *fragments = value_of(words, FRAGMENTS_FLAG);
    if (!file && !fragments) return true;

    const char *recorded = arena_format(arena, "%s/database", folder).data;
    if (!record_in(arena, words, file ? "-MJ" : FRAGMENTS_FLAG, recorded)) return false;
    if (file) {
        if (is_regular_file(recorded)) copy_entries(arena, recorded, file); /* a mere link has no entries */
        return true;
    }
    Words paths = list_folder(arena, recorded);
    if (paths.count) make_folders(arena, fragments);
    FOR_EACH(path, paths) copy_entries(arena, *path, arena_format(arena, "%s/%s", fragments, base_name(*path)).data);
    return true;
}
