/* The little that lathe must read of a command for clang's driver, or for a linker. Word 0 is the program. */
#pragma once
#include "wrapper.h"

#define NEEDS_WHOLE_PROGRAM "is not supported: it needs the whole program, and lathe compiles each module alone"

/* With the words of each response file in place of its "@FILE". */
Words expand_response_files(Arena *arena, Words command);
/* The place of the last word that is `flag`, or 0. */
uint32_t find_flag(Words command, const char *flag);
/* A copy of the command in which `flags` follow the user's own, and so override them. */
Words with_last_flags(Arena *arena, Words command, Words flags);

/* Whether a list of -fsanitize= has checks of control-flow integrity. It may be null. */
bool lists_cfi(const char *sanitizers);

/* These take a command whose response files are expanded. */
bool asks_for_lto(Words command);
/* The flag, as the user wrote it, that only works with link-time optimization. Null where there is none. */
const char *find_whole_program_flag(Words command);
/* The flags that have the driver compile each module alone in spite of -flto. */
Words flags_against_lto(Arena *arena);
