/* Replaces the bitcode that rustc leaves in objects and archives by machine code. */
#pragma once
#include "../common/wrapper.h"

typedef struct Converter {
    Arena *arena;
    const char *crate, *level; /* the second is "0" or "2" */
    const char *cache;         /* a folder with the objects of the crate's last build, or null */
    Words used;                /* of the cache's files */
} Converter;

/* Each leaves what is not bitcode as it is, and returns false once it has reported a failure. */
bool convert_object(Converter *converter, const char *path);
bool convert_archive(Converter *converter, const char *path);
/* Drops from the cache what this build did not use. */
void prune_cache(Converter *converter);
