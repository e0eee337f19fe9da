/* The program's roles, and what passes between them. Under cargo's own commands nothing passes through the
 * environment, which every program that cargo starts would inherit: the subcommand leaves a file beside the links, and
 * the linker gets flags of its own. */
#pragma once
#include "../common/wrapper.h"

#define RUSTC_NAME "lathe-rustc"
#define RUSTDOC_NAME "lathe-rustdoc"
#define LINKER_FOLDER "lathe-linker"

/* Flags that the linker's role takes out of its command. */
#define CRATE_FLAG "--lathe-crate="
#define LEVEL_FLAG "--lathe-level="
#define OPTIONS_FLAG "--lathe-options="
#define CACHE_FLAG "--lathe-cache="
#define LINKER_FLAG "--lathe-linker="

typedef struct Setup {
    const char *build_folder;      /* where this build's crates are compiled, or "" for anywhere */
    const char *wrapper, *rustdoc; /* the user's own, or "" */
} Setup;

/* Makes a folder within `parent` that holds the setup, and links to this program. Returns its path. */
const char *make_links(Arena *arena, const char *parent, const Setup *setup);
/* Each takes the path of one of those links. */
Setup read_setup(Arena *arena, const char *link);
/* Makes the link that stands in for the user's linker. Returns its path. */
const char *make_linker_link(Arena *arena, const char *link, const char *linker);

/* Each returns the exit status. */
int act_as_subcommand(Arena *arena, Words words);
int act_as_rustc(Arena *arena, Words words);
int act_as_rustdoc(Arena *arena, Words words);
int act_as_linker(Arena *arena, Words words);
