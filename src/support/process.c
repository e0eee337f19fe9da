#include "support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char *const *terminated(Arena *arena, Words words) {
    char **list = NEW_ARRAY(arena, char *, words.count + 1);
    return memcpy(list, words.items, words.count * sizeof *list);
}

int run_program(Arena *arena, Words command, Surroundings surroundings) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (surroundings.input) posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, surroundings.input, O_RDONLY, 0);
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
        fail(arena->trap, "cannot run '%s': %s%s", command.items[0], strerror(error ? error : errno),
             surroundings.purpose ? surroundings.purpose : "");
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
