/* What lathe-cc and cargo-lathe share: words of a command line, and compiling a file of bitcode. */
#pragma once
#include "support/process.h"

#include <lathe/lathe.h>

static inline bool is_word(const char *word, const char *wanted) { return !strcmp(word, wanted); }
/* What follows the prefix, or null where the word lacks it. */
const char *after_prefix(const char *word, const char *prefix);
bool ends_with(const char *word, const char *suffix);
Words words_from(Arena *arena, char *const *list);
static inline Words words_after(Words words, uint32_t count) {
    return (Words){words.items + count, words.count - count, words.count - count};
}
void append_words(Arena *arena, Words *words, Words more);
/* The value of a variable of the environment, unless it is unset or empty. */
const char *variable_or(const char *name, const char *otherwise);

/* Makes the folder, and those above it. */
void make_folders(Arena *arena, const char *path);
/* The files of a folder, by their paths. */
Words list_folder(Arena *arena, const char *path);

/* A context that writes objects on every core, and may use the system's assembler. */
LatheContext *new_context(Trap *trap);
void set_option(Trap *trap, LatheContext *context, const char *name, const char *value);
/* Prints the warnings. After a failure, lathe_error says why. */
bool compile_bitcode(LatheContext *context, const char *name, Text bitcode, const char *output);
/* Whether LATHE_FALLBACK asks for LLVM to take what lathe refuses. */
bool may_fall_back(void);
/* Prints the reason as an error, or with the fallback as a warning. Returns may_fall_back(). */
bool report_refusal(const char *reason);
/* The newest clang on the PATH whose IR lathe reads, unless LATHE_CLANG names one. */
const char *find_clang(Arena *arena);
