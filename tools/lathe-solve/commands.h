/* The commands of lathe-solve. Each returns the exit status. */
#pragma once
#include "modules.h"
#include "support/arena.h"

#include <fnmatch.h>

typedef struct Options {
    const char *const *files;
    unsigned file_count;
    const char *target, *cache, *only; /* each may be null */
    unsigned threads;
    unsigned effort;        /* in thousands of the solver's steps */
    unsigned depth, most;   /* of the expressions to harvest */
    unsigned shard, shards; /* the first counts from 0 */
    bool writes_rules, is_verbose;
    Passes passes; /* before a harvest */
} Options;

/* The last is also that of an error. */
enum { STATUS_HOLDS, STATUS_REFUTED, STATUS_UNDECIDED };

int run_prove(Arena *arena, const Options *options);
int run_check(Arena *arena, const Options *options);
int run_harvest(Arena *arena, const Options *options);
int run_infer(Arena *arena, const Options *options);

static inline bool matches_pattern(Arena *arena, const char *pattern, Text name) {
    return !fnmatch(pattern, arena_format(arena, "%.*s", TEXT_ARG(name)).data, FNM_EXTMATCH);
}

/* workers.c. Calls `work` for each index below `count`, on threads that each have an arena and a place for their own
 * state. The arenas last as long as the program. */
typedef void Work(void *shared, Arena *arena, void **own, uint32_t index);
void share_work(Arena *arena, unsigned threads, uint32_t count, Work *work, void *shared);
