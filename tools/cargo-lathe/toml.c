/* A recursive descent that is more lenient than TOML. An error empties the rest of the text, which ends every loop. */
#include "toml.h"
#include "support/buffer.h"

#include <assert.h>

enum { DEEPEST_NESTING = 128 };

typedef struct Reader {
    Arena *arena;
    Text rest; /* is emptied at an error */
    TomlValues values;
} Reader;

static void give_up(Reader *r) { r->rest.size = 0; }

static char peek(const Reader *r) { return r->rest.size ? r->rest.data[0] : '\0'; }

static char take(Reader *r) {
    char c = peek(r);
    if (r->rest.size) r->rest = text_after(r->rest, 1);
    return c;
}

/* Skips spaces, ends of lines and comments. */
static void skip_blanks(Reader *r) {
    while (is_space(peek(r)) || peek(r) == '#') {
        char c = take(r);
        if (c == '#') text_split(&r->rest, '\n');
    }
}

static bool accept(Reader *r, const char *mark) {
    skip_blanks(r);
    return text_strip(&r->rest, mark);
}

static const char *finish_string(Buffer *string) {
    put_byte(string, 0);
    return (const char *)string->items;
}

/* UTF-8: the first byte has a mark for the length and the highest bits. Each that follows has six more bits. */
static void put_code_point(Buffer *string, uint64_t point) {
    enum { BITS_PER_FOLLOWER = 6, FOLLOWER_MARK = 0x80 };
    static const struct {
        uint64_t limit;
        uint8_t mark;
    } forms[] = {{0x80, 0}, {0x800, 0xc0}, {0x10000, 0xe0}, {UINT64_MAX, 0xf0}};
    assert(point <= UINT32_MAX);
    unsigned followers = 0;
    while (point >= forms[followers].limit) followers++;
    put_byte(string, forms[followers].mark | (unsigned)(point >> (BITS_PER_FOLLOWER * followers)));
    for (unsigned left = followers; left > 0; left--) {
        uint64_t bits = point >> (BITS_PER_FOLLOWER * (left - 1));
        put_byte(string, FOLLOWER_MARK | (bits & low_mask(BITS_PER_FOLLOWER)));
    }
}

/* Reads a code point of that many hexadecimal digits. */
static void read_code_point(Reader *r, size_t digits, Buffer *string) {
    uint64_t point = 0;
    if (r->rest.size < digits || !text_to_number((Text){r->rest.data, digits}, 16, &point)) return;
    r->rest = text_after(r->rest, digits);
    put_code_point(string, (uint32_t)point);
}

static void read_escape(Reader *r, Buffer *string) {
    char c = take(r);
    switch (c) {
    case 'b': put_byte(string, '\b'); break;
    case 'e': put_byte(string, '\x1b'); break;
    case 'f': put_byte(string, '\f'); break;
    case 'n': put_byte(string, '\n'); break;
    case 'r': put_byte(string, '\r'); break;
    case 't': put_byte(string, '\t'); break;
    case 'x': read_code_point(r, 2, string); break;
    case 'u': read_code_point(r, 4, string); break;
    case 'U': read_code_point(r, 8, string); break;
    default:
        if (!is_space(c)) {
            put_byte(string, (uint8_t)c);
            break;
        }
        /* A backslash that ends a line joins it to the next word. */
        while (is_space(peek(r))) take(r);
    }
}

/* A string has one quote at each end, or three if it is long. Only double quotes allow escapes. */
static const char *read_quoted(Reader *r) {
    char quote = peek(r);
    char delimiter[] = {quote, quote, quote, 0};
    bool is_long = text_strip(&r->rest, delimiter);
    if (is_long) {
        text_strip(&r->rest, "\r");
        text_strip(&r->rest, "\n");
    } else {
        take(r);
        delimiter[1] = 0;
    }
    Buffer string = {.arena = r->arena};
    while (r->rest.size && !text_starts_with(r->rest, delimiter)) {
        char c = take(r);
        if (c == '\\' && quote == '"')
            read_escape(r, &string);
        else
            put_byte(&string, (uint8_t)c);
    }
    text_strip(&r->rest, delimiter);
    /* A long string may end in quotes of its own, and then the last three are the delimiter. */
    if (is_long)
        while (peek(r) == quote) put_byte(&string, (uint8_t)take(r));
    return finish_string(&string);
}

/* A string in quotes, or a bare word up to a space or one of `ends`. */
static const char *read_word(Reader *r, const char *ends) {
    skip_blanks(r);
    if (peek(r) == '"' || peek(r) == '\'') return read_quoted(r);
    Buffer word = {.arena = r->arena};
    while (!is_space(peek(r)) && !strchr(ends, peek(r))) put_byte(&word, (uint8_t)take(r));
    if (!word.count) give_up(r);
    return finish_string(&word);
}

/* Returns the key after the name of its table, with dots between the parts. A part that holds a dot is quoted. */
static const char *read_key(Reader *r, const char *table) {
    Buffer key = {.arena = r->arena};
    put_string(&key, table);
    do {
        const char *part = read_word(r, ".=]");
        if (key.count) put_byte(&key, '.');
        if (strchr(part, '.'))
            put_format(&key, "'%s'", part);
        else
            put_string(&key, part);
    } while (accept(r, "."));
    return finish_string(&key);
}

static void read_pair(Reader *r, const char *table, unsigned depth);

static void read_value(Reader *r, const char *key, bool is_item, unsigned depth) {
    if (depth > DEEPEST_NESTING) {
        give_up(r);
    } else if (accept(r, "[")) {
        while (r->rest.size && !accept(r, "]")) {
            read_value(r, key, true, depth + 1);
            accept(r, ",");
        }
    } else if (accept(r, "{")) {
        while (r->rest.size && !accept(r, "}")) {
            read_pair(r, key, depth + 1);
            accept(r, ",");
        }
    } else {
        const char *text = read_word(r, ",]}#");
        PUSH(r->arena, r->values, (TomlValue){key, text, is_item});
    }
}

static void read_pair(Reader *r, const char *table, unsigned depth) {
    const char *key = read_key(r, table);
    if (accept(r, "="))
        read_value(r, key, false, depth);
    else
        give_up(r);
}

TomlValues read_toml(Arena *arena, Text text) {
    Reader r = {.arena = arena, .rest = text};
    text_strip(&r.rest, "\xef\xbb\xbf"); /* a byte order mark */
    const char *table = "";
    while (r.rest.size) {
        if (accept(&r, "[")) {
            text_strip(&r.rest, "["); /* an array of tables is read as one table */
            table = read_key(&r, "");
            text_split(&r.rest, '\n');
        } else {
            read_pair(&r, table, 0);
        }
    }
    return r.values;
}

const char *unquote_toml(Arena *arena, Text text) { return read_quoted(&(Reader){.arena = arena, .rest = text}); }

const char *quote_toml(Arena *arena, const char *string) {
    Buffer quoted = {.arena = arena};
    put_byte(&quoted, '"');
    for (const char *c = string; *c; c++) {
        if (*c == '"' || *c == '\\' || (uint8_t)*c < ' ' || *c == '\x7f')
            put_format(&quoted, "\\u%04x", *c);
        else
            put_byte(&quoted, (uint8_t)*c);
    }
    put_byte(&quoted, '"');
    return finish_string(&quoted);
}
