/* What a command of rustc or rustdoc asks for. */
#pragma once
#include "../common/wrapper.h"

/* A string is "" where the command does not give it. */
typedef struct RustcFlags {
    const char *crate, *output_folder, *dependency_folder;
    const char *extra_filename, *metadata, *incremental, *linker;
    bool optimizes, links, tests;
    bool makes_rlib, makes_staticlib;
    const char *refusal; /* why lathe cannot stand in for LLVM, or null */
} RustcFlags;

RustcFlags read_rustc_flags(Arena *arena, Words command);
