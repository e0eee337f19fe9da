/* Reads what `cargo metadata` prints. */
#pragma once
#include "support/arena.h"

/* The string that a JSON object has under that key, or null. The keys of nested objects do not count. */
const char *find_json_string(Arena *arena, Text object, const char *key);
