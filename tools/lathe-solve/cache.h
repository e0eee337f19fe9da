/* Results kept by the content of their question, one to a file. Several processes may share a folder. */
#pragma once
#include "support/arena.h"

/* $XDG_CACHE_HOME/lathe, or ~/.cache/lathe; or null. */
const char *default_cache(Arena *arena);
/* Where `folder` is null there is no cache. The text's data is null for a question that has no answer yet. */
Text recall(Arena *arena, const char *folder, Text question);
void remember(Arena *arena, const char *folder, Text question, Text answer);
/* Of the text, in 32 hexadecimal digits. */
Text fingerprint(Arena *arena, Text text);
