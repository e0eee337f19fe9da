/* What a command of rustc or rustdoc asks for. */
#pragma once
#include "../common/wrapper.h"

/* A string is "" where the command does not give it. */
typedef struct RustcFlags {
    const char *crate;
    const char *output_folder;                           /* of --out-dir */
    const char *dependency_folder;                       /* of the first "-L dependency=" */
    const char *extra_filename, *metadata, *incremental; /* of the options of -C with these names */
    const char *linker;                                  /* of "-C linker", and "cc" by default */
    const char *level;                                   /* of "-C opt-level", and "0" by default */
    bool needs_passes;                                   /* an option asks for something that only LLVM's passes do */
    bool has_own_pipeline;                               /* it has "-C no-prepopulate-passes" */
    bool states_units;                                   /* it has "-C codegen-units" */
    bool keeps_loops_scalar;                             /* it has "-C no-vectorize-loops" */
    bool keeps_scalars_apart;                            /* it has "-C no-vectorize-slp" */
    bool links;                                          /* --emit has "link", and so the command makes machine code */
    bool tests;                                          /* it has --test */
    bool makes_rlib, makes_staticlib;
    const char *refusal; /* why lathe cannot stand in for LLVM, or null */
} RustcFlags;

RustcFlags read_rustc_flags(Arena *arena, Words command);
