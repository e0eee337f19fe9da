/* What the wrappers share: words of a command line, files, and compiling a module. */
#pragma once
#include "environment.h"
#include "support/process.h"

#include <lathe/lathe.h>

#define PLUGIN_NAME "lathe-clang.so"

static inline bool is_word(const char *word, const char *wanted) { return !strcmp(word, wanted); }
/* What follows the prefix, or null where the word lacks it. */
const char *after_prefix(const char *word, const char *prefix);
bool ends_with(const char *word, const char *suffix);
/* Takes a list that ends in a null. */
Words words_from(Arena *arena, char *const *list);
/* Shares the items, so nothing may be pushed to the result. */
static inline Words words_after(Words words, uint32_t count) {
    return (Words){words.items + count, words.count - count, words.count - count};
}
void append_words(Arena *arena, Words *words, Words more);
/* The value of a variable of the environment, unless it is unset or empty. */
const char *variable_or(const char *name, const char *otherwise);

/* Makes the folder, and those above it. */
void make_folders(Arena *arena, const char *path);
/* The paths of the files in a folder, but for hidden ones. Empty where there is no such folder. */
Words list_folder(Arena *arena, const char *path);
bool is_regular_file(const char *path);
/* What follows the path's last slash. */
const char *base_name(const char *path);
static inline bool is_bitcode(Text contents) { return text_starts_with(contents, "BC\xc0\xde"); }

/* A context that writes objects, and may use the system's assembler. */
LatheContext *new_context(Trap *trap);
void set_option(Trap *trap, LatheContext *context, const char *name, const char *value);
/* Returns the code, which the context owns. Where lathe refuses the module, the result's data is null and lathe_error
 * says why. The caller frees the context, and with it the module. */
Text compile_ir(LatheContext *context, const char *name, Text ir);
void print_warnings(const LatheContext *context);
/* False once it has reported a failure. That is no refusal, since LLVM could not write the file either. */
bool write_code(const char *path, Text code);
/* Prints a reason of the form "PLACE: error: WHAT". With the fallback it is a warning, and the result is true. */
bool report_refusal(const char *reason);
/* The path of the program of that name, or null. */
const char *find_on_path(Arena *arena, const char *name);
/* The newest clang on the PATH whose IR lathe reads, unless LATHE_CLANG names one. */
const char *find_clang(Arena *arena);
