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

/* The folder is named for all that it stands for. So commands that run at once do not disturb each other, and cargo,
 * which remembers a wrapper's answers by its path, asks again when the fallback or the optimizer changes. */
const char *make_links(Arena *arena, const char *parent, const Setup *setup) {
    static const char *const names[] = {RUSTC_NAME, RUSTDOC_NAME, LINKER_NAME};
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self)) fail(arena->trap, "cannot find this program: %s", strerror(errno));
    Text saved = arena_format(arena, "%s%c%s%c%s%c", setup->build_folder, 0, setup->wrapper, 0, setup->rustdoc, 0);
    const char *folder =
        arena_format(arena, "%s/wrappers/%08x%08x%s%s", parent, hash_text(saved), hash_text(text_of(self)),
                     may_fall_back() ? "-fallback" : "", wants_llvm_optimizer() ? "-llvm" : "")
            .data;
    make_folders(arena, folder);
    write_file(arena, arena_format(arena, "%s/" SETUP_NAME, folder).data, &saved, 1);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *link = arena_format(arena, "%s/%s", folder, names[i]).data;
        if (symlink(self, link) == 0 || errno == EEXIST) continue;
        fail(arena->trap, "cannot make the link '%s': %s", link, strerror(errno));
    }
    return folder;
}

const char *beside_link(Arena *arena, const char *link, const char *name) {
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
