/* llc's command line. */
#pragma once
#include "driver/compile.h"

typedef struct CommandLine {
    CompileOptions compile;
    const char *input, *output;
    const char
        *assembler; /* takes the text that lathe's own cannot; null where that is an error, empty for the usual one */
    bool always_uses_assembler;
    bool wants_help, wants_version;
} CommandLine;

/* A bad argument springs the arena's trap. */
CommandLine parse_command_line(Arena *arena, int count, char **arguments);
void print_help(void);
