#include "wrapper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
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

static char *const *terminated(Arena *arena, Words words) {
    char **list = NEW_ARRAY(arena, char *, words.count + 1);
    return memcpy(list, words.items, words.count * sizeof *list);
}

int run_program(Arena *arena, Words command, Surroundings surroundings) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (surroundings.output)
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, surroundings.output, O_WRONLY | O_CREAT | O_TRUNC,
                                         0600);
    if (surroundings.errors)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, surroundings.errors, O_WRONLY | O_CREAT | O_TRUNC,
                                         0600);
    if (surroundings.folder) posix_spawn_file_actions_addchdir_np(&actions, surroundings.folder);
    pid_t child = 0;
    int status = 0, error = posix_spawnp(&child, command.items[0], &actions, NULL, terminated(arena, command), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error || waitpid(child, &status, 0) < 0)
        fail(arena->trap, "cannot run '%s': %s", command.items[0], strerror(error ? error : errno));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void become_program(Arena *arena, Words command) {
    execvp(command.items[0], terminated(arena, command));
    fail(arena->trap, "cannot run '%s': %s", command.items[0], strerror(errno));
}

const char *make_temporary_folder(Arena *arena) {
    const char *parent = getenv("TMPDIR");
    char *folder = (char *)arena_format(arena, "%s/lathe-XXXXXX", parent && *parent ? parent : "/tmp").data;
    if (!mkdtemp(folder)) fail(arena->trap, "cannot make a temporary folder: %s", strerror(errno));
    return folder;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void remove_folder(const char *path) {
    if (path) nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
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
