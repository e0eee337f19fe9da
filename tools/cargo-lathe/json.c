#include "json.h"
#include "toml.h"

/* A token is a string with its quotes, or else one character. Numbers and words may so fall apart. */
static Text take_token(Text *rest) {
    *rest = text_trim(*rest);
    size_t size = MIN(rest->size, 1);
    if (text_starts_with(*rest, "\"")) {
        while (size < rest->size && rest->data[size] != '"') size += rest->data[size] == '\\' ? 2 : 1;
        size = MIN(size + 1, rest->size);
    }
    Text token = {rest->data, size};
    *rest = text_after(*rest, size);
    return token;
}

const char *find_json_string(Arena *arena, Text object, const char *key) {
    Text quoted_key = arena_format(arena, "\"%s\"", key);
    Text previous = {0};
    int depth = 0;
    for (Text token = take_token(&object); token.size; token = take_token(&object)) {
        if (is_word_of("{ [", token)) depth++;
        if (is_word_of("} ]", token)) depth--;
        if (depth == 1 && text_is(token, ":") && text_equal(previous, quoted_key)) {
            Text value = take_token(&object);
            return text_starts_with(value, "\"") ? unquote_toml(arena, value) : NULL;
        }
        previous = token;
    }
    return NULL;
}
