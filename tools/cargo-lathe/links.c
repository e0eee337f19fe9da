/* The folder through which cargo reaches this program's other roles. */
#include "roles.h"
#include "support/file.h"
#include "support/map.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* Holds the members of Setup, with a zero after each. */
#define SETUP_NAME "setup"

static const char *find_self(Arena *arena) {
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self)) fail(arena->trap, "cannot find this program: %s", strerror(errno));
    return arena_format(arena, "%s", self).data;
}

static const char *link_to_self(Arena *arena, const char *folder, const char *name) {
    const char *link = arena_format(arena, "%s/%s", folder, name).data;
    if (symlink(find_self(arena), link) == 0 || errno == EEXIST) return link;
    fail(arena->trap, "cannot make the link '%s': %s", link, strerror(errno));
}

/* The folder is named for all that it stands for. So commands that run at once do not disturb each other, and cargo,
 * which remembers a wrapper's answers by its path, asks again when the fallback or the optimizer changes. */
const char *make_links(Arena *arena, const char *parent, const Setup *setup) {
    Text saved = arena_format(arena, "%s%c%s%c%s%c", setup->build_folder, 0, setup->wrapper, 0, setup->rustdoc, 0);
    const char *folder =
        arena_format(arena, "%s/wrappers/%08x%08x%s%s", parent, hash_text(saved), hash_text(text_of(find_self(arena))),
                     may_fall_back() ? "-fallback" : "", wants_llvm_optimizer() ? "-llvm" : "")
            .data;
    make_folders(arena, folder);
    write_file(arena, arena_format(arena, "%s/" SETUP_NAME, folder).data, &saved, 1);
    link_to_self(arena, folder, RUSTC_NAME);
    link_to_self(arena, folder, RUSTDOC_NAME);
    return folder;
}

static const char *beside_link(Arena *arena, const char *link, const char *name) {
    Text folder = text_between(link, base_name(link));
    return arena_format(arena, "%.*s%s", TEXT_ARG(folder), name).data;
}

Setup read_setup(Arena *arena, const char *link) {
    Text rest = read_file(arena, beside_link(arena, link, SETUP_NAME)).contents;
    Setup setup;
    setup.build_folder = text_split(&rest, 0).data;
    setup.wrapper = text_split(&rest, 0).data;
    setup.rustdoc = text_split(&rest, 0).data;
    return setup;
}

/* The link has the linker's own name, since rustc tells by that whether to pass a compiler's flags or those of ld. */
const char *make_linker_link(Arena *arena, const char *link, const char *linker) {
    const char *folder = beside_link(arena, link, LINKER_FOLDER);
    make_folders(arena, folder);
    return link_to_self(arena, folder, base_name(linker));
}
