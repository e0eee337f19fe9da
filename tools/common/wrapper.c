#include "wrapper.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *after_prefix(const char *word, const char *prefix) {
    return text_starts_with(text_of(word), prefix) ? word + strlen(prefix) : NULL;
}

bool ends_with(const char *word, const char *suffix) {
    return strlen(word) >= strlen(suffix) && is_word(word + strlen(word) - strlen(suffix), suffix);
}

Words words_from(Arena *arena, char *const *list) {
    Words words = {0};
    for (; *list; list++) PUSH(arena, words, *list);
    return words;
}

void append_words(Arena *arena, Words *words, Words more) {
    FOR_EACH(word, more) PUSH(arena, *words, *word);
}

const char *variable_or(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

void make_folders(Arena *arena, const char *path) {
    for (const char *end = path; end;) {
        end = strchr(end + 1, '/');
        const char *folder = end ? arena_format(arena, "%.*s", (int)(end - path), path).data : path;
        if (mkdir(folder, 0777) && errno != EEXIST)
            fail(arena->trap, "cannot make the folder '%s': %s", folder, strerror(errno));
    }
}

Words list_folder(Arena *arena, const char *path) {
    Words paths = {0};
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.') PUSH(arena, paths, arena_format(arena, "%s/%s", path, entry->d_name).data);
    if (folder) closedir(folder);
    return paths;
}

void set_option(Trap *trap, LatheContext *context, const char *name, const char *value) {
    if (!lathe_set_option(context, name, value)) fail(trap, "%s", after_prefix(lathe_error(context), "error: "));
}

LatheContext *new_context(Trap *trap) {
    LatheContext *context = lathe_context_create();
    set_option(trap, context, "j", "all");
    set_option(trap, context, "system-assembler", "");
    return context;
}

bool compile_bitcode(LatheContext *context, const char *name, Text bitcode, const char *output) {
    /* As with clang and rustc, the output's other names keep their contents: build caches rely on that. */
    struct stat old;
    if (!is_word(output, "-") && !lstat(output, &old) && S_ISREG(old.st_mode) && old.st_nlink > 1) unlink(output);
    LatheModule *module = lathe_module_load(context, name, bitcode.data, bitcode.size);
    bool is_done = lathe_compile_to_file(module, output);
    for (Text rest = text_of(lathe_warnings(context)); rest.size;) {
        Text line = text_split(&rest, '\n');
        fprintf(stderr, "lathe: %.*s\n", TEXT_ARG(line));
    }
    lathe_module_free(module);
    return is_done;
}

bool may_fall_back(void) { return text_is(text_of(getenv("LATHE_FALLBACK")), "1"); }

bool report_refusal(const char *reason) {
    const char *mark = may_fall_back() ? strstr(reason, "error: ") : NULL;
    if (mark)
        fprintf(stderr, "lathe: %.*swarning: %s; LLVM compiles this instead\n", (int)(mark - reason), reason,
                mark + strlen("error: "));
    else
        fprintf(stderr, "lathe: %s\n", reason);
    return mark;
}

const char *find_clang(Arena *arena) {
    enum { OLDEST = 15, NEWEST = 22 };
    const char *named = getenv("LATHE_CLANG");
    if (named && *named) return named;
    for (int version = NEWEST; version >= OLDEST; version--) {
        for (Text rest = text_of(getenv("PATH")); rest.size;) {
            Text folder = text_split(&rest, ':');
            const char *path = arena_format(arena, "%.*s/clang-%d", TEXT_ARG(folder), version).data;
            if (!access(path, X_OK)) return path;
        }
    }
    return "clang";
}
