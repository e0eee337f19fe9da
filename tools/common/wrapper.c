#include "wrapper.h"
#include "jobserver.h"
#include "support/file.h"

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

static void make_folder(Arena *arena, const char *path) {
    if (mkdir(path, ACCESSPERMS) == 0 || errno == EEXIST) return;
    fail(arena->trap, "cannot make the folder '%s': %s", path, strerror(errno));
}

void make_folders(Arena *arena, const char *path) {
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        make_folder(arena, arena_format(arena, "%.*s", (int)(slash - path), path).data);
    make_folder(arena, path);
}

Words list_folder(Arena *arena, const char *path) {
    Words paths = {0};
    DIR *folder = opendir(path);
    if (!folder) return paths;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        if (entry->d_name[0] != '.') PUSH(arena, paths, arena_format(arena, "%s/%s", path, entry->d_name).data);
    closedir(folder);
    return paths;
}

bool is_regular_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void set_option(Trap *trap, LatheContext *context, const char *name, const char *value) {
    if (!lathe_set_option(context, name, value)) fail(trap, "%s", after_prefix(lathe_error(context), "error: "));
}

LatheContext *new_context(Trap *trap) {
    LatheContext *context = lathe_context_create();
    set_option(trap, context, "system-assembler", "");
    return context;
}

Text compile_ir(LatheContext *context, const char *name, Text ir) {
    Text code = {0};
    code.data = compile_in_job_slots(context, name, ir.data, ir.size, &code.size);
    return code;
}

void print_warnings(const LatheContext *context) {
    for (Text rest = text_of(lathe_warnings(context)); rest.size;) {
        Text line = text_split(&rest, '\n');
        fprintf(stderr, "lathe: %.*s\n", TEXT_ARG(line));
    }
}

static bool has_other_names(const char *path) {
    struct stat status;
    return !is_word(path, "-") && lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 1;
}

static bool try_to_write(Arena *arena, const char *path, Text code) {
    if (setjmp(arena->trap->jump)) return false;
    write_file(arena, path, &code, 1);
    return true;
}

bool write_code(const char *path, Text code) {
    /* As with clang and rustc, the output's other names keep their contents: build caches rely on that. */
    if (has_other_names(path)) unlink(path);
    Trap trap = {0};
    Arena arena = {.trap = &trap};
    bool is_written = try_to_write(&arena, path, code);
    if (!is_written) fprintf(stderr, "lathe: %s\n", trap.message);
    arena_free(&arena);
    return is_written;
}

bool report_refusal(const char *reason) {
    const char *mark = strstr(reason, "error: ");
    if (!mark || !may_fall_back()) {
        fprintf(stderr, "lathe: %s\n", reason);
        return false;
    }
    Text place = text_between(reason, mark);
    const char *what = after_prefix(mark, "error: ");
    fprintf(stderr, "lathe: %.*swarning: %s; LLVM compiles this instead\n", TEXT_ARG(place), what);
    return true;
}

const char *find_on_path(Arena *arena, const char *name) {
    for (Text rest = text_of(getenv("PATH")); rest.size;) {
        Text folder = text_split(&rest, ':');
        const char *path = arena_format(arena, "%.*s/%s", TEXT_ARG(folder), name).data;
        if (access(path, X_OK) == 0) return path;
    }
    return NULL;
}

const char *find_clang(Arena *arena) {
    enum { OLDEST = 15, NEWEST = 22 };
    const char *found = variable_or("LATHE_CLANG", NULL);
    for (int version = NEWEST; !found && version >= OLDEST; version--)
        found = find_on_path(arena, arena_format(arena, "clang-%d", version).data);
    return found ? found : "clang";
}
