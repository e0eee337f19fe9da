/* The tokens of LLVM's textual IR. A lexer holds one token, the next to be parsed. An at_ function only looks at it, an
 * accept function passes it if it matches, and an expect function passes it or fails. */
#pragma once
#include "support/arena.h"

/* Punctuation is its own character. */
typedef enum TokenKind {
    TOKEN_END = 0,
    TOKEN_WORD = 256,
    TOKEN_INT_TYPE, /* the width is in `number` */
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_LABEL,
    TOKEN_LOCAL,
    TOKEN_GLOBAL,
    TOKEN_COMDAT,
    TOKEN_METADATA, /* with a name or a number; a bare '!' is punctuation */
    TOKEN_HASH,     /* an attribute group, or a debug record */
    TOKEN_SUMMARY,
} TokenKind;

typedef struct Token {
    int kind;         /* a TokenKind, or a character */
    bool is_numbered; /* the text is all digits, unquoted, and `number` holds it */
    uint64_t number;
    Text text; /* without its sigil, quotes, escapes or colon */
    const char *start;
} Token;

typedef struct Lexer {
    Arena *arena;
    const char *next, *end;
    Token token;
} Lexer;

/* Reads the next token. The input must be followed by zeros. */
void advance(Lexer *lexer);
/* Reads the token that starts at or after `position`. */
void start_lexer(Lexer *lexer, Arena *arena, Text input, const char *position);
/* The token is an opening bracket. Moves past the one that closes it, without reading what lies between. */
void skip_brackets(Lexer *lexer);
/* Moves to the next `open` bracket, and past the one that closes it. */
void skip_through_brackets(Lexer *lexer, int open);

/* Fails at the token, with "expected WHAT". */
_Noreturn void unexpected(const Lexer *lexer, const char *what);
/* Returns the trap, set to the token's position. */
Trap *trap_at(const Lexer *lexer, const Token *token);

ALWAYS_INLINE bool at_word(const Lexer *lexer, const char *word) {
    size_t size = __builtin_strlen(word);
    return lexer->token.kind == TOKEN_WORD && lexer->token.text.size == size &&
           !__builtin_memcmp(lexer->token.text.data, word, size);
}

ALWAYS_INLINE bool accept_word(Lexer *lexer, const char *word) {
    if (!at_word(lexer, word)) return false;
    advance(lexer);
    return true;
}
static inline bool accept(Lexer *lexer, int kind) {
    if (lexer->token.kind != kind) return false;
    advance(lexer);
    return true;
}

_Noreturn void missing_punctuation(const Lexer *lexer, int kind);
static inline void expect(Lexer *lexer, int kind) {
    if (UNLIKELY(!accept(lexer, kind))) missing_punctuation(lexer, kind);
}

void expect_word(Lexer *lexer, const char *word);
/* If the token is one of the space-separated words, passes it and returns its index. Otherwise returns -1. */
int accept_one_of(Lexer *lexer, const char *words);
int expect_one_of(Lexer *lexer, const char *words, const char *what);
Token expect_token(Lexer *lexer, int kind, const char *what);
uint64_t expect_unsigned(Lexer *lexer);
static inline Text expect_string(Lexer *lexer) { return expect_token(lexer, TOKEN_STRING, "a string").text; }

/* For a list that ends in `close`: says whether item number `index` follows, and passes the comma or the bracket. */
static inline bool next_in_list(Lexer *lexer, int close, uint64_t index) {
    if (accept(lexer, close)) return false;
    if (index) expect(lexer, ',');
    return true;
}
