/* Cuts LLVM's textual IR into tokens. The zeros after the input end every scan, so no loop tests for its end. */
#include "import/lexer.h"

#include <assert.h>

enum { LONGEST_TOKEN_SHOWN = 40, LONGEST_EXACT_NUMBER = 19 };

Trap *trap_at(const Lexer *lexer, const Token *token) {
    lexer->arena->trap->position = token->start;
    return lexer->arena->trap;
}

void unexpected(const Lexer *lexer, const char *what) {
    Trap *trap = trap_at(lexer, &lexer->token);
    if (lexer->token.kind == TOKEN_END) fail(trap, "expected %s, but the input ends here", what);
    Text found = {lexer->token.start, MIN((size_t)(lexer->next - lexer->token.start), LONGEST_TOKEN_SHOWN)};
    fail(trap, "expected %s, but found '%.*s'", what, TEXT_ARG(found));
}

void missing_punctuation(const Lexer *lexer, int kind) {
    unexpected(lexer, arena_format(lexer->arena, "'%c'", kind).data);
}

#define IN_NAME(c)                                                                                           \
    (((c) >= 'a' && (c) <= 'z') || ((c) >= 'A' && (c) <= 'Z') || ((c) >= '0' && (c) <= '9') || (c) == '$' || \
     (c) == '-' || (c) == '.' || (c) == '_')
#define FOUR(c) IN_NAME(c), IN_NAME((c) + 1), IN_NAME((c) + 2), IN_NAME((c) + 3)
#define ROW(c) FOUR(c), FOUR((c) + 4), FOUR((c) + 8), FOUR((c) + 12)

/* This is the lexer's innermost test, so it is a table of IN_NAME for every byte. */
static inline bool is_name_character(char c) {
    static const bool allowed[256] = {ROW(0), ROW(16), ROW(32), ROW(48), ROW(64), ROW(80), ROW(96), ROW(112)};
    return allowed[(uint8_t)c];
}

/* Returns -1 for a character that is not one. */
static int hex_digit(char c) {
    if (is_digit(c)) return c - '0';
    if (c >= 'a' && c <= 'f') return c - 'a' + 10;
    if (c >= 'A' && c <= 'F') return c - 'A' + 10;
    return -1;
}

static const char *closing_quote(const Lexer *lexer, const char *open) {
    const char *close = memchr(open + 1, '"', (size_t)(lexer->end - open - 1));
    if (!close) fail(trap_at(lexer, &(Token){.start = open}), "a string has no closing quote");
    return close;
}

/* Returns where the string ends. A line break within it reads the same with or without a carriage return. */
static const char *read_string(Lexer *lexer, const char *open) {
    const char *close = closing_quote(lexer, open);
    Text raw = text_between(open + 1, close);
    lexer->token.text = raw;
    if (!memchr(raw.data, '\\', raw.size) && !memchr(raw.data, '\r', raw.size)) return close + 1;
    char *out = arena_allocate(lexer->arena, raw.size);
    size_t size = 0;
    for (const char *c = raw.data; c < close; c++) {
        if (*c == '\\' && hex_digit(c[1]) >= 0 && hex_digit(c[2]) >= 0) {
            out[size++] = (char)(hex_digit(c[1]) * 16 + hex_digit(c[2]));
            c += 2;
        } else if (*c != '\r' || c[1] != '\n') {
            out[size++] = *c;
            if (*c == '\\' && c[1] == '\\') c++;
        }
    }
    lexer->token.text = (Text){out, size};
    return close + 1;
}

/* Returns where the name ends. */
static inline const char *read_name(Token *token, const char *start) {
    const char *c = start;
    uint64_t number = 0;
    for (; is_digit(*c); c++) number = number * 10 + (uint64_t)(*c - '0');
    const char *digits_end = c;
    while (is_name_character(*c)) c++;
    token->text = text_between(start, c);
    token->number = number;
    token->is_numbered = c == digits_end && c != start && c - start <= LONGEST_EXACT_NUMBER;
    return c;
}

/* No space need follow the digits in "<8x i8>" and "i16-1". Returns where the token ends: before `next`, or else at
 * `end`. */
static const char *end_at_digits(Token *token, const char *digits, char next, const char *end) {
    size_t count = strspn(digits, "0123456789");
    if (digits[count] != next || count > LONGEST_EXACT_NUMBER) return end;
    token->is_numbered = true;
    return digits + count;
}

static inline const char *read_word_or_number(Token *token, const char *start) {
    bool is_int_type = *start == 'i' && is_digit(start[1]);
    bool has_prefix = is_int_type || *start == '+';
    const char *c = read_name(token, has_prefix ? start + 1 : start);
    if (*c == ':') {
        token->kind = TOKEN_LABEL;
        token->is_numbered &= !is_int_type;
        token->text = text_between(start, c);
        return c + 1;
    }
    if (UNLIKELY(!token->is_numbered) && (is_int_type || (is_digit(*start) && *start != '0')))
        c = end_at_digits(token, is_int_type ? start + 1 : start, is_int_type ? '-' : 'x', c);
    if (is_digit(*start) || *start == '-' || *start == '+') {
        token->kind = TOKEN_NUMBER;
        /* An exponent's plus sign is the one character of a number that a name cannot have. */
        if (*c == '+' && (c[-1] == 'e' || c[-1] == 'E')) {
            c++;
            while (is_digit(*c)) c++;
        }
    } else {
        token->kind = is_int_type && token->is_numbered ? TOKEN_INT_TYPE : TOKEN_WORD;
    }
    token->text = text_between(start, c);
    return c;
}

static const char *skip_block_comment(const Lexer *lexer, const char *open) {
    const char *close = memmem(open + 2, (size_t)(lexer->end - open - 2), "*/", 2);
    if (!close) fail(trap_at(lexer, &(Token){.start = open}), "a comment has no end");
    return close + 2;
}

static inline const char *skip_blanks(const Lexer *lexer, const char *c) {
    for (;;) {
        if (is_space(*c))
            c++;
        else if (*c == ';')
            c += strcspn(c, "\n\r");
        else if (UNLIKELY(*c == '/' && c[1] == '*'))
            c = skip_block_comment(lexer, c);
        else
            return c;
    }
}

/* Reads a name such as %x or @"y", and returns where it ends. A sigil with no name is punctuation. */
static const char *read_with_sigil(Lexer *lexer, const char *sigil, TokenKind kind) {
    Token *token = &lexer->token;
    if (sigil[1] == '"' && kind != TOKEN_METADATA) {
        token->kind = kind;
        return read_string(lexer, sigil + 1);
    }
    const char *end = read_name(token, sigil + 1);
    while (kind == TOKEN_METADATA && *end == '\\') end = read_name(&(Token){0}, end + 1);
    token->kind = end == sigil + 1 ? *sigil : (int)kind;
    return end;
}

static NEVER_INLINE void read_any_token(Lexer *lexer, const char *from) {
    Token *token = &lexer->token;
    const char *c = skip_blanks(lexer, from);
    token->start = c;
    token->is_numbered = false;
    switch (*c) {
    case '%': c = read_with_sigil(lexer, c, TOKEN_LOCAL); break;
    case '@': c = read_with_sigil(lexer, c, TOKEN_GLOBAL); break;
    case '$': c = read_with_sigil(lexer, c, TOKEN_COMDAT); break;
    case '!': c = read_with_sigil(lexer, c, TOKEN_METADATA); break;
    case '#': c = read_with_sigil(lexer, c, TOKEN_HASH); break;
    case '^': c = read_with_sigil(lexer, c, TOKEN_SUMMARY); break;
    case ',':
    case '=':
    case '(':
    case ')':
    case '[':
    case ']':
    case '{':
    case '}':
    case '<':
    case '>':
    case '*':
    case ':':
    case '|': token->kind = (uint8_t)*c++; break;
    case '"':
        c = read_string(lexer, c);
        token->kind = *c == ':' ? TOKEN_LABEL : TOKEN_STRING;
        if (*c == ':') c++;
        break;
    default:
        if (LIKELY(is_name_character(*c) || *c == '+'))
            c = read_word_or_number(token, c);
        else if (c >= lexer->end)
            token->kind = TOKEN_END;
        else
            fail(trap_at(lexer, token), "unexpected byte 0x%02x; is this LLVM IR, in UTF-8?", (uint8_t)*c);
    }
    if (UNLIKELY(token->kind == TOKEN_COMDAT && *c == ':')) { /* a label may start with '$' */
        token->kind = TOKEN_LABEL;
        token->is_numbered = false;
        token->text = text_between(token->start, c++);
    }
    lexer->next = c;
}

/* Reads a keyword, an integer type or a short number that is no label. Returns whether the token was one. */
ALWAYS_INLINE bool read_plain_word(Lexer *lexer, const char *start) {
    Token *token = &lexer->token;
    bool is_int_type = *start == 'i' && is_digit(start[1]);
    const char *end = start + 1;
    if (*start >= 'a' && *start <= 'z' && !is_int_type) {
        while (is_name_character(*end)) end++;
        *token = (Token){TOKEN_WORD, .text = text_between(start, end), .start = start};
    } else if (is_int_type || is_digit(*start)) {
        token->kind = is_int_type ? TOKEN_INT_TYPE : TOKEN_NUMBER;
        end = read_name(token, start + is_int_type);
        token->text = text_between(start, end);
        if (!token->is_numbered) return false;
    } else {
        return false;
    }
    lexer->next = end;
    return *end != ':';
}

/* Nearly all tokens are keywords, locals, commas, equals signs, integer types and short numbers. This reads their
 * plain forms without a call, and leaves all else to read_any_token. */
void advance(Lexer *lexer) {
    Token *token = &lexer->token;
    const char *start = lexer->next;
    /* Whether one space comes first is hard to predict, so it is passed without a branch. */
    start += *start == ' ';
    if (*start <= ' ')
        while (*start == '\n' || *start == ' ') start++;
    token->start = start;
    if (*start == ',' || *start == '=') {
        token->kind = (uint8_t)*start;
        token->is_numbered = false;
        lexer->next = start + 1;
    } else if (*start == '%' && is_name_character(start[1])) {
        token->kind = TOKEN_LOCAL;
        lexer->next = read_name(token, start + 1);
    } else if (!read_plain_word(lexer, start)) {
        read_any_token(lexer, start);
    }
}

void start_lexer(Lexer *lexer, Arena *arena, Text input, const char *position) {
    *lexer = (Lexer){.arena = arena, .next = position, .end = input.data + input.size};
    advance(lexer);
}

/* The opening bracket, the closing one, and the characters that start a string or a comment. */
static const char *stops_within(char open) {
    if (open == '{') return "{}\";/";
    if (open == '(') return "()\";/";
    assert(open == '[');
    return "[]\";/";
}

void skip_brackets(Lexer *lexer) {
    char open = (char)lexer->token.kind;
    const char *stops = stops_within(open);
    char close = stops[1];
    const char *c = lexer->next;
    for (size_t depth = 1; depth;) {
        c += strcspn(c, stops);
        if (!*c) fail(trap_at(lexer, &lexer->token), "this '%c' is never closed; is the input truncated?", open);
        if (*c == '"') c = closing_quote(lexer, c);
        if (*c == open) depth++;
        if (*c == close) depth--;
        bool starts_comment = *c == ';' || (*c == '/' && c[1] == '*');
        c = starts_comment ? skip_blanks(lexer, c) : c + 1;
    }
    lexer->next = c;
    advance(lexer);
}

void skip_through_brackets(Lexer *lexer, int open) {
    for (; lexer->token.kind != open; advance(lexer))
        if (lexer->token.kind == TOKEN_END) missing_punctuation(lexer, open);
    skip_brackets(lexer);
}

void expect_word(Lexer *lexer, const char *word) {
    if (!accept_word(lexer, word)) unexpected(lexer, arena_format(lexer->arena, "'%s'", word).data);
}

int accept_one_of(Lexer *lexer, const char *words) {
    int index = lexer->token.kind == TOKEN_WORD ? word_index(words, lexer->token.text) : -1;
    if (index >= 0) advance(lexer);
    return index;
}

int expect_one_of(Lexer *lexer, const char *words, const char *what) {
    int index = accept_one_of(lexer, words);
    if (index < 0) unexpected(lexer, what);
    return index;
}

Token expect_token(Lexer *lexer, int kind, const char *what) {
    Token token = lexer->token;
    if (!accept(lexer, kind)) unexpected(lexer, what);
    return token;
}

uint64_t expect_unsigned(Lexer *lexer) {
    uint64_t number = lexer->token.number;
    if (lexer->token.kind != TOKEN_NUMBER || !lexer->token.is_numbered) unexpected(lexer, "a whole number");
    advance(lexer);
    return number;
}
