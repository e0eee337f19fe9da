/* What lathe-cc and cargo-lathe share: running programs, and compiling a file of bitcode. */
#pragma once
#include "support/arena.h"

#include <lathe/lathe.h>

typedef VECTOR(const char *) Words;

static inline bool is_word(const char *word, const char *wanted) { return !strcmp(word, wanted); }
/* What follows the prefix, or null where the word lacks it. */
const char *after_prefix(const char *word, const char *prefix);
bool ends_with(const char *word, const char *suffix);
Words words_from(Arena *arena, char *const *list);

/* Where a program runs, and the files that take what it prints. Each may be null. */
typedef struct Surroundings {
    const char *folder, *output, *errors;
} Surroundings;

/* Returns the exit status, which is 128 plus the signal for a program that was killed. No shell is involved. */
int run_program(Arena *arena, Words command, Surroundings surroundings);
_Noreturn void become_program(Arena *arena, Words command);
/* Makes a private folder for temporary files. */
const char *make_temporary_folder(Arena *arena);
void remove_folder(const char *path);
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
