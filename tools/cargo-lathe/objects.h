/* Replaces the bitcode that rustc leaves in objects and archives by machine code. */
#pragma once
#include "../common/wrapper.h"

#define OPTIMIZE_OPTION "optimize-ir=true"

typedef struct Converter {
    Arena *arena;
    const char *crate;   /* for messages */
    const char *level;   /* "0" or "2" */
    const char *options; /* more of the library's, as "NAME=VALUE,NAME=VALUE" */
    const char *cache;   /* a folder with the objects of the crate's last build, or null */
    Words used;          /* the files of the cache that this build has used */
} Converter;

/* Each returns false once it has reported a failure. Code that LLVM has already generated is refused. */
bool convert_object(Converter *converter, const char *path);
/* Converts the members that rustc wrote for this crate, whose names start with `stem`. */
bool convert_archive(Converter *converter, const char *path, const char *stem);
/* Drops from the cache what this build did not use. */
void prune_cache(Converter *converter);
