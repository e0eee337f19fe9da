#include "driver/system_assembler.h"
#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SOURCE, OBJECT, COMPLAINTS, FILE_COUNT };

static int spawn_and_wait(const char *program, const char *const paths[FILE_COUNT]) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, paths[SOURCE], O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, paths[COMPLAINTS], O_WRONLY | O_CREAT, 0600);
    pid_t child = 0;
    int status = 0;
    errno = posix_spawnp(&child, program, &actions, NULL,
                         (char *const[]){(char *)program, "-o", (char *)paths[OBJECT], NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    return errno || waitpid(child, &status, 0) < 0 ? -1 : status;
}

static Text first_complaint(Text complaints) {
    Text line = text_split(&complaints, '\n');
    return text_contains(line, "Assembler messages") ? text_split(&complaints, '\n') : line;
}

static Text copy_file(Arena *arena, const char *path) {
    InputFile file = read_file(arena, path);
    Trap *outer = arena->trap, inner = {0};
    arena->trap = &inner;
    volatile Text copy = {0};
    if (!setjmp(inner.jump)) copy = arena_text(arena, file.contents);
    arena->trap = outer;
    close_file(&file);
    if (!copy.data) pass_on_failure(outer, &inner);
    return copy;
}

static Text assemble_files(Arena *arena, const char *program, const char *const paths[FILE_COUNT],
                           const TextVector *assembly) {
    write_file(arena, paths[SOURCE], assembly->items, assembly->count);
    int status = spawn_and_wait(program, paths);
    if (status < 0)
        fail(arena->trap, "assembly text needs the system's assembler, but '%s' cannot run: %s", program,
             strerror(errno));
    if (status) {
        Text complaint = first_complaint(copy_file(arena, paths[COMPLAINTS]));
        fail(arena->trap, "'%s' rejects the assembly text: %.*s", program, TEXT_ARG(complaint));
    }
    return copy_file(arena, paths[OBJECT]);
}

static void remove_files(const char *folder, const char *const paths[FILE_COUNT]) {
    for (int i = 0; i < FILE_COUNT; i++) unlink(paths[i]);
    rmdir(folder);
}

Text run_assembler(Arena *arena, const char *program, const TextVector *assembly) {
    const char *parent = getenv("TMPDIR");
    char *folder = (char *)arena_format(arena, "%s/lathe-XXXXXX", parent && *parent ? parent : "/tmp").data;
    if (!mkdtemp(folder)) fail(arena->trap, "cannot make a temporary folder for the assembler: %s", strerror(errno));
    const char *paths[FILE_COUNT];
    for (int i = 0; i < FILE_COUNT; i++) paths[i] = arena_format(arena, "%s/%d", folder, i).data;

    Trap *outer = arena->trap;
    Trap inner = {.file = outer->file};
    arena->trap = &inner;
    if (setjmp(inner.jump)) {
        arena->trap = outer;
        remove_files(folder, paths);
        pass_on_failure(outer, &inner);
    }
    Text object = assemble_files(arena, program, paths, assembly);
    arena->trap = outer;
    remove_files(folder, paths);
    return object;
}
