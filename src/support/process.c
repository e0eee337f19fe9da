/* Starts other programs and waits for them. Each child and each temporary folder is listed as a leftover while it
 * lasts, so that a signal leaves none behind. */
#include "support/process.h"
#include "support/leftovers.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The words with a null after them, as exec wants. */
static char *const *terminated(Arena *arena, Words words) {
    char **list = NEW_ARRAY(arena, char *, words.count + 1);
    return memcpy(list, words.items, words.count * sizeof *list);
}

/* Returns an error number, or 0 once the child is listed. */
static int start_child(Leftover *record, char *const *words, const posix_spawn_file_actions_t *actions) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    sigset_t mask = hold_signals();
    posix_spawnattr_setsigmask(&attributes, &mask);
    int error = posix_spawnp(&record->child, words[0], actions, &attributes, words, environ);
    if (!error) list_leftover(record);
    release_signals(&mask);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Returns an error number, or 0. The child is reaped only as it leaves the list, so a listed id is never another's. */
static int await_child(pid_t child, int *status) {
    siginfo_t ending;
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)child, &ending, WEXITED | WNOWAIT));
    sigset_t mask = hold_signals();
    int error = waitpid(child, status, 0) < 0 ? errno : 0;
    forget_leftover(NULL, child);
    release_signals(&mask);
    return error;
}

/* Sends what the child prints on `descriptor` to a private file. */
static void redirect_output(posix_spawn_file_actions_t *actions, int descriptor, const char *path) {
    posix_spawn_file_actions_addopen(actions, descriptor, path, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
}

int run_program(Arena *arena, Words command, Surroundings surroundings) {
    char *const *words = terminated(arena, command);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (surroundings.input) posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, surroundings.input, O_RDONLY, 0);
    if (surroundings.output) redirect_output(&actions, STDOUT_FILENO, surroundings.output);
    if (surroundings.errors) redirect_output(&actions, STDERR_FILENO, surroundings.errors);
    if (surroundings.folder) posix_spawn_file_actions_addchdir_np(&actions, surroundings.folder);
    Leftover record = {0};
    int error = start_child(&record, words, &actions);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    if (!error) error = await_child(record.child, &status);
    if (error)
        fail(arena->trap, "cannot run '%s': %s%s", command.items[0], strerror(error),
             surroundings.purpose ? surroundings.purpose : "");
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_OF_SIGNAL + WTERMSIG(status);
}

void become_program(Arena *arena, Words command) {
    execvp(command.items[0], terminated(arena, command));
    fail(arena->trap, "cannot run '%s': %s", command.items[0], strerror(errno));
}

const char *make_temporary_folder(Arena *arena) {
    const char *parent = getenv("TMPDIR");
    char *folder = (char *)arena_format(arena, "%s/lathe-XXXXXX", parent && *parent ? parent : "/tmp").data;
    Leftover *record = NEW(arena, Leftover);
    sigset_t mask = hold_signals();
    record->path = mkdtemp(folder);
    if (record->path) list_leftover(record);
    release_signals(&mask);
    if (!record->path) fail(arena->trap, "cannot make a temporary folder: %s", strerror(errno));
    return folder;
}

void remove_folder(const char *path) {
    if (!path) return;
    sigset_t mask = hold_signals();
    remove_tree(path);
    forget_leftover(path, 0);
    release_signals(&mask);
}
