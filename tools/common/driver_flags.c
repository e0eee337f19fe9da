#include "driver_flags.h"
#include "support/buffer.h"
#include "support/file.h"

#include <assert.h>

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

Words expand_response_files(Arena *arena, Words command) {
    Words words = {0};
    FOR_EACH(word, command) add_expanded(arena, &words, *word, 0);
    return words;
}

uint32_t find_flag(Words command, const char *flag) {
    assert(command.count > 0);
    uint32_t at = command.count - 1;
    while (at && !is_word(command.items[at], flag)) at--;
    return at;
}

Words with_last_flags(Arena *arena, Words command, Words flags) {
    uint32_t end = find_flag(command, "--"); /* only inputs follow that */
    if (!end) end = command.count;
    Words longer = {0};
    append_words(arena, &longer, (Words){command.items, end, end});
    append_words(arena, &longer, flags);
    append_words(arena, &longer, words_after(command, end));
    return longer;
}

bool asks_for_lto(Words command) {
    bool asks = false;
    FOR_EACH(word, command) {
        if (is_word(*word, "-flto") || after_prefix(*word, "-flto=")) asks = true;
        if (is_word(*word, "-fno-lto")) asks = false;
    }
    return asks;
}

bool lists_cfi(const char *sanitizers) {
    for (Text rest = text_of(sanitizers); rest.size;)
        if (text_starts_with(text_split(&rest, ','), "cfi")) return true;
    return false;
}

const char *find_whole_program_flag(Words command) {
    if (find_flag(command, "-fwhole-program-vtables") > find_flag(command, "-fno-whole-program-vtables"))
        return "-fwhole-program-vtables";
    if (find_flag(command, "-fvirtual-function-elimination") > find_flag(command, "-fno-virtual-function-elimination"))
        return "-fvirtual-function-elimination";
    const char *checks = NULL;
    FOR_EACH(word, command) {
        if (lists_cfi(after_prefix(*word, "-fsanitize="))) checks = *word;
        if (is_word(*word, "-fno-sanitize=cfi") || is_word(*word, "-fno-sanitize=all")) checks = NULL;
    }
    return checks;
}

Words flags_against_lto(Arena *arena) {
    /* The flags that only adjust link-time optimization are then unused, which must not fail a build with -Werror. */
    Words flags = {0};
    PUSH(arena, flags, "-fno-lto");
    PUSH(arena, flags, "-Wno-unused-command-line-argument");
    return flags;
}
