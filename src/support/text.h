/* A run of bytes that some other object owns. Names from the input may hold any byte, so they are never C strings. */
#pragma once
#include "support/bits.h"

typedef struct Text {
    const char *data;
    size_t size;
} Text;

#define TEXT(literal) ((Text){"" literal, sizeof(literal) - 1})
/* The two arguments of a "%.*s". */
#define TEXT_ARG(text) (int)(text).size, (text).data ? (text).data : ""

static inline Text text_of(const char *string) { return (Text){string, string ? strlen(string) : 0}; }
static inline Text text_between(const char *start, const char *end) { return (Text){start, (size_t)(end - start)}; }
static inline Text text_after(Text text, size_t count) { return (Text){text.data + count, text.size - count}; }
static inline bool text_equal(Text a, Text b) {
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}
static inline bool text_is(Text text, const char *string) { return text_equal(text, text_of(string)); }

static inline bool text_starts_with(Text text, const char *prefix) {
    size_t size = strlen(prefix);
    return text.size >= size && (!size || !memcmp(text.data, prefix, size));
}

/* Removes `prefix` from `text` where it stands there, and says whether it did. */
static inline bool text_strip(Text *text, const char *prefix) {
    if (!text_starts_with(*text, prefix)) return false;
    *text = text_after(*text, strlen(prefix));
    return true;
}

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
static inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/* Returns what stands before the first `separator`, and leaves in `rest` what follows it. */
Text text_split(Text *rest, char separator);
/* The same for a line, which ends in LF, CR or both. */
Text text_take_line(Text *rest);
Text text_trim(Text text);
bool text_contains(Text text, const char *part);

/* The position of `word` among the space-separated words of `list`, or -1. */
int word_index(const char *list, Text word);
static inline bool is_word_of(const char *list, Text word) { return word_index(list, word) >= 0; }
/* The word at that position of such a list. */
Text word_at(const char *list, unsigned index);

/* Reads all of `text` as an unsigned number. Base 0 means C's prefixes. */
bool text_to_number(Text text, int base, uint64_t *number);
