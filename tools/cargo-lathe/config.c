/* Gathers cargo's settings in the order of their rank: the file in cargo's home, the files from the root down to the
 * current folder, and then each --config. A look-up merges those of one key. */
#include "config.h"
#include "support/file.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEEPEST_INCLUDE = 16 };

static const char *join_path(Arena *arena, const char *base, const char *path) {
    return path[0] == '/' ? path : arena_format(arena, "%s/%s", base, path).data;
}

static const char *current_folder(Arena *arena) {
    char path[PATH_MAX];
    if (!getcwd(path, sizeof path)) fail(arena->trap, "cannot find the current folder: %s", strerror(errno));
    return arena_format(arena, "%s", path).data;
}

const char *absolute_path(Arena *arena, const char *path) { return join_path(arena, current_folder(arena), path); }

/* Of an absolute path. The root is "". */
static const char *parent_of(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    return arena_format(arena, "%.*s", slash ? (int)(slash - path) : 0, path).data;
}

static void add_file(Arena *arena, Settings *settings, const char *path, unsigned depth);

/* What a text includes counts for less than the text itself. `folder` is where included paths start, and
 * `base` where the paths in values do. */
static void add_text(Arena *arena, Settings *settings, Text text, const char *folder, const char *base,
                     unsigned depth) {
    TomlValues values = read_toml(arena, text);
    FOR_EACH(value, values)
        if (is_word_of("include include.path", text_of(value->key)))
            add_file(arena, settings, join_path(arena, folder, value->text), depth + 1);
    FOR_EACH(value, values) PUSH(arena, *settings, (Setting){*value, base});
}

static void add_file(Arena *arena, Settings *settings, const char *path, unsigned depth) {
    if (access(path, R_OK) != 0) return;
    if (depth > DEEPEST_INCLUDE) fail(arena->trap, "cargo's configuration '%s' is included too deeply", path);
    const char *folder = parent_of(arena, path);
    InputFile file = read_file(arena, path);
    add_text(arena, settings, file.contents, folder, parent_of(arena, folder), depth);
    close_file(&file);
}

/* Cargo prefers the file with the older name. */
static void add_cargo_folder(Arena *arena, Settings *settings, const char *folder) {
    const char *older = join_path(arena, folder, "config");
    const char *path = access(older, F_OK) == 0 ? older : join_path(arena, folder, "config.toml");
    add_file(arena, settings, path, 0);
}

/* The folders that may hold a configuration, from the highest rank down. `start` may be null. */
static Words list_cargo_folders(Arena *arena, const char *start, const char *home) {
    Words folders = {0};
    char real_start[PATH_MAX];
    const char *folder = start ? realpath(start, real_start) : NULL;
    bool has_home = false;
    while (folder) {
        const char *own = join_path(arena, folder, ".cargo");
        PUSH(arena, folders, own);
        has_home |= is_word(own, home);
        folder = *folder ? parent_of(arena, folder) : NULL;
    }
    if (!has_home) PUSH(arena, folders, home);
    return folders;
}

Config read_config(Arena *arena, const char *folder, Words flags) {
    Config config = {.arena = arena};
    const char *here = current_folder(arena);
    const char *usual_home = join_path(arena, variable_or("HOME", ""), ".cargo");
    const char *home = join_path(arena, here, variable_or("CARGO_HOME", usual_home));
    Words folders = list_cargo_folders(arena, folder, home);
    for (uint32_t i = folders.count; i > 0; i--) add_cargo_folder(arena, &config.of_files, folders.items[i - 1]);

    /* The value of --config is a line of TOML, or the path of a file. */
    FOR_EACH(flag, flags) {
        if (access(*flag, F_OK) != 0)
            add_text(arena, &config.of_flags, text_of(*flag), here, here, 0);
        else
            add_file(arena, &config.of_flags, join_path(arena, here, *flag), 0);
    }
    return config;
}

/* Arrays are joined. Any other value takes the place of those before it. */
static void merge(Arena *arena, Settings *found, Setting setting) {
    if (!setting.value.is_item || (found->count && !LAST(*found).value.is_item)) found->count = 0;
    PUSH(arena, *found, setting);
}

/* For "build.target-dir" that is CARGO_BUILD_TARGET_DIR. */
static const char *variable_for(Arena *arena, const char *key) {
    char *variable = (char *)arena_format(arena, "CARGO_%s", key).data;
    for (char *c = variable; *c; c++) {
        bool is_separator = *c == '.' || *c == '-';
        *c = is_separator ? '_' : (char)toupper((unsigned char)*c);
    }
    return variable;
}

Settings find_settings(const Config *config, const char *key) {
    Arena *arena = config->arena;
    const char *text = getenv(variable_for(arena, key));
    Settings found = {0};
    FOR_EACH(setting, config->of_files)
        if (is_word(setting->value.key, key)) merge(arena, &found, *setting);
    if (text) merge(arena, &found, (Setting){.value = {.key = key, .text = text}, .base = current_folder(arena)});
    FOR_EACH(setting, config->of_flags)
        if (is_word(setting->value.key, key)) merge(arena, &found, *setting);
    return found;
}

const char *find_path(const Config *config, const char *key) {
    Settings found = find_settings(config, key);
    if (!found.count) return NULL;
    return join_path(config->arena, LAST(found).base, LAST(found).value.text);
}

const char *find_program(const Config *config, const char *variable, const char *key) {
    const char *name = getenv(variable);
    if (name) return strchr(name, '/') ? absolute_path(config->arena, name) : name;
    Settings found = find_settings(config, key);
    if (!found.count) return "";
    name = LAST(found).value.text;
    return strchr(name, '/') ? join_path(config->arena, LAST(found).base, name) : name;
}
