/* Running other programs, and the folders that hold their files. */
#pragma once
#include "support/arena.h"

typedef VECTOR(const char *) Words;

/* Where a program runs, and the files that it reads and prints to. Each may be null. */
typedef struct Surroundings {
    const char *folder, *input, *output, *errors;
    const char *purpose; /* ends the error where it cannot run */
} Surroundings;

/* Returns the exit status, which is 128 plus the signal for a program that was killed. No shell is involved. */
int run_program(Arena *arena, Words command, Surroundings surroundings);
/* Replaces this process with the program, as exec does. Only the wrappers need it, so Windows lacks it. */
_Noreturn void become_program(Arena *arena, Words command);
/* Makes a private folder for temporary files. It must be removed, by this pointer, before the arena is reset. */
const char *make_temporary_folder(Arena *arena);
void remove_folder(const char *path);

/* For main. From now on INT, TERM, HUP, QUIT and PIPE end the children, remove the temporary files, and then end
 * the process as they would have. A signal that was ignored stays ignored. A write past the limit on a file's size
 * gives an error, and no signal. On Windows the same holds for Ctrl-C and the temporary files. */
void clean_up_on_signals(void);
