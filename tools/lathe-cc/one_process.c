#include "one_process.h"
#include "jobs.h"
#include "link_inputs.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const char *one, const char *other) {
    struct stat first;
    struct stat second;
    if (stat(one, &first) != 0 || stat(other, &second) != 0) return false;
    return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* LLVM's C++ interface differs between builds, so another clang 22 will not do. */
static bool is_plugins_clang(Arena *arena, const char *clang) {
    if (strchr(clang, '/')) return is_same_file(clang, LATHE_PLUGIN_CLANG);
    const char *path = find_on_path(arena, clang);
    return path && is_same_file(path, LATHE_PLUGIN_CLANG);
}

const char *find_plugin(Arena *arena, const char *clang) {
    static const char *const folders[] = {LATHE_PLUGIN_FOLDER, "../lib"}; /* as installed, and as built */
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0 || !is_plugins_clang(arena, clang)) return NULL;
    Text programs = text_between(self, base_name(self));
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *path = arena_format(arena, "%.*s%s/" PLUGIN_NAME, TEXT_ARG(programs), folders[i]).data;
        if (is_regular_file(path)) return path;
    }
    return NULL;
}

void become_clang_with_plugin(Arena *arena, Words command, const char *plugin) {
    Words words = expand_response_files(arena, command);
    bool links = !find_flag(words, "-c") && !find_flag(words, "-S");
    if (links && !check_link_inputs(arena, words, OF_DRIVER)) return;
    /* A command that only assembles or links has no use for the plugin, and clang would warn of that. */
    command = with_driver_flag(arena, command, "--end-no-unused-arguments");
    command = with_driver_flag(arena, command, arena_format(arena, "-fpass-plugin=%s", plugin).data);
    become_program(arena, with_driver_flag(arena, command, "--start-no-unused-arguments"));
}
