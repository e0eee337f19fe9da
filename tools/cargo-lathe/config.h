/* Cargo's configuration, which stable cargo cannot print: its files, its CARGO_ variables and its --config flags. */
#pragma once
#include "../common/wrapper.h"
#include "toml.h"

typedef struct Setting {
    TomlValue value;
    const char *base; /* the folder from which a relative path starts */
} Setting;
typedef VECTOR(Setting) Settings; /* the later ones count for more */

/* The CARGO_ variables rank above the files and below the flags. They are looked up for each key. */
typedef struct Config {
    Arena *arena;
    Settings of_files, of_flags;
} Config;

/* Reads the files of `folder` and of those above it, that of cargo's home, and the values of --config. `folder` may be
 * null. */
Config read_config(Arena *arena, const char *folder, Words flags);
/* The key's value, or the items of its array. */
Settings find_settings(const Config *config, const char *key);
/* The key's value as an absolute path, or null. */
const char *find_path(const Config *config, const char *key);
/* The program that cargo would run for the variable, or else for the key: a bare name, an absolute path, or "". */
const char *find_program(const Config *config, const char *variable, const char *key);

const char *absolute_path(Arena *arena, const char *path);
