/* llc's command line, which lathe and lathe-run share. Most flags are the library's options. */
#pragma once
#include <lathe/lathe.h>

typedef struct CommandLine {
    const char *input;
    const char *output; /* null where -o is not given */
    bool writes_object, runs, wants_help, wants_version;
    const char **libraries, **extra_modules; /* each ends in a null */
    int first_operand;                       /* the index of the first argument for the program that -run starts */
    bool wants_cpus;                         /* -mcpu=help */
    const char *triple, *architecture;       /* each may be null */
} CommandLine;

/* Prints "lathe: " and a line, and exits with 1. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Dies with the context's error, unless `holds`. */
void require(LatheContext *context, bool holds);
/* Sets the context's options, and returns the rest. Dies where the line is wrong, or the context is null. */
CommandLine parse_command_line(LatheContext *context, int count, char **arguments);
void print_help(void);
/* Prints the warnings and reports of the last compilation. */
void print_messages(const LatheContext *context);
/* Replaces each "@FILE" before "--" with the arguments in that file. The new list lasts as long as the process. */
void expand_argument_files(int *count, char ***arguments);
