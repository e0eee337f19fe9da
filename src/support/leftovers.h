/* What a program must not leave behind when a signal ends it: temporary files and folders, and running children.
 * The library only keeps the list, and only once a program has called clean_up_on_signals. */
#pragma once
#include "support/process.h"

#include <signal.h>
#include <sys/types.h>

/* A shell reports a program that a signal ended as this plus the signal. */
enum { STATUS_OF_SIGNAL = 128 };

typedef struct Leftover {
    const char *path; /* of a file or a folder, or null for a child */
    pid_t child;
    struct Leftover *next;
} Leftover;

/* No cleaning starts between these two calls, so a thing can be made and listed as one step. Nothing between them may
 * allocate memory or spring a trap. The first returns the thread's signal mask, for the second. Both keep errno. */
sigset_t hold_signals(void);
void release_signals(const sigset_t *mask);

/* Needs the signals held. The record must live until it is forgotten. */
void list_leftover(Leftover *leftover);
/* Forgets the record with these two members. Needs the signals held. */
void forget_leftover(const char *path, pid_t child);
/* Removes the listed paths, for a program that is about to exit. */
void remove_leftovers(void);

/* Removes a file, or a folder with all that it holds. Does not follow links. */
void remove_tree(const char *path);
