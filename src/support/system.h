/* Small services of the system and its C library that differ between hosts. None needs any other part of lathe.
 *
 * For Windows, each file of windows/ is built in place of the one with its name here, and leftovers.c is left out. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Marks a definition that debuggers find by its name, and that another library of the program may have too. Windows'
 * linkers have no sound form of that, so there it stays within lathe. */
#ifdef _WIN32
#define SEEN_BY_DEBUGGERS
#else
#define SEEN_BY_DEBUGGERS __attribute__((weak, visibility("protected")))
#endif

/* For main. Makes the arguments UTF-8, where the system gives them in another encoding. */
void recode_arguments(int *count, char ***arguments);
/* Replaces this program with the one of that name in its folder, and gives it this one's arguments. If it returns,
 * errno says why. */
void become_sibling(const char *name, char **arguments);

/* `size` is a multiple of `alignment`. Null where memory is lacking. */
void *allocate_aligned(size_t alignment, size_t size);
void free_aligned(void *memory);
/* Hints: that the memory should have huge pages, and that all of it is about to be written. */
void prefer_huge_pages(void *start, size_t size);
void prepare_pages(void *start, size_t size);

typedef enum Match { NO_MATCH, MATCH, BAD_PATTERN } Match;
/* What `match_pattern` takes, in words for a message. */
extern const char pattern_description[];
/* Whether some part of the string fits the pattern. */
Match match_pattern(const char *pattern, const char *string);
