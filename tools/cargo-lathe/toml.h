/* Reads the values of a TOML text. Cargo reads the same text and reports its errors, so none is reported here. */
#pragma once
#include "support/arena.h"

/* Tables are flattened: `[build] jobs = 2` has the key "build.jobs". Each item of an array has the array's key. */
typedef struct TomlValue {
    const char *key, *text;
    bool is_item;
} TomlValue;
typedef VECTOR(TomlValue) TomlValues;

/* The values in the order of the text, up to its first error. */
TomlValues read_toml(Arena *arena, Text text);
/* The string in double quotes that starts the text, which JSON writes as TOML does. */
const char *unquote_toml(Arena *arena, Text text);
const char *quote_toml(Arena *arena, const char *string);
