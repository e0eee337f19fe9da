/* Reading and writing whole files. The path "-" is the standard stream. */
#pragma once
#include "support/arena.h"

/* Zero bytes follow the contents, so that a reader may load a word at a time and a lexer needs no bounds check. */
enum { INPUT_PADDING = 32 };

typedef struct InputFile {
    Text contents;
    void *mapping; /* null where the contents live in the arena */
} InputFile;

InputFile read_file(Arena *arena, const char *path);
void close_file(InputFile *file);

/* Writes the chunks in order. A regular file appears whole or not at all, and one that exists keeps its mode, its owner
 * and its other names. Symbolic links are followed. On Windows only the first of these holds. */
void write_file(Arena *arena, const char *path, const Text *chunks, size_t count);
