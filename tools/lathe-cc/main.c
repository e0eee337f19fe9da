/* lathe-cc and lathe-c++: run the commands that clang's driver would, but have lathe generate the machine code. */
#include "../common/cc1_flags.h"
#include "jobs.h"
#include "support/file.h"
#include "support/leftovers.h"
#include "warnings.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static Words copy_words(Arena *arena, Words words) {
    return (Words){arena_copy(arena, words.items, words.count * sizeof *words.items), words.count, words.count};
}

/* A job ends in "-x LANGUAGE INPUT". The bitcode is already optimized. */
static int fall_back(Arena *arena, Words job, const char *bitcode) {
    job = copy_words(arena, job);
    job.items[job.count - 2] = "ir";
    LAST(job) = bitcode;
    PUSH(arena, job, "-disable-llvm-passes");
    PUSH(arena, job, "-fno-caret-diagnostics"); /* which would quote the bitcode as if it were the source */
    return run_program(arena, job, (Surroundings){0});
}

static int generate_code(Arena *arena, Words job, const char *folder) {
    const char *source = LAST(job), *bitcode = arena_format(arena, "%s/module.bc", folder).data;
    uint32_t output = find_flag(job, "-o") + 1;
    if (output == 1 || output == job.count) fail(arena->trap, "clang's command for '%s' names no output", source);
    LatheContext *context = new_context(arena->trap);
    set_option(arena->trap, context, "filetype", find_flag(job, "-emit-obj") ? "obj" : "asm");
    if (!apply_cc1_flags(context, source, job.items + 1, job.count - 1)) {
        bool falls_back = report_refusal(lathe_error(context));
        lathe_context_free(context);
        return falls_back ? run_program(arena, job, (Surroundings){0}) : 1;
    }
    Words front_end = copy_words(arena, job);
    front_end.items[find_action(job)] = "-emit-llvm-bc";
    front_end.items[output] = bitcode;
    int status = run_program(arena, front_end, (Surroundings){0});
    InputFile module = status ? (InputFile){0} : read_file(arena, bitcode);
    if (!status) {
        if (compile_bitcode(context, source, module.contents, job.items[output]))
            status = print_diagnostics(arena, context, job) ? 0 : 1;
        else
            status = report_refusal(lathe_error(context)) ? fall_back(arena, job, bitcode) : 1;
    }
    close_file(&module);
    lathe_context_free(context);
    return status;
}

/* As with clang, a failed compilation leaves no older output behind. */
static void remove_output(Words job) {
    uint32_t output = find_flag(job, "-o") + 1;
    struct stat status;
    if (output > 1 && output < job.count && !lstat(job.items[output], &status) && S_ISREG(status.st_mode))
        unlink(job.items[output]);
}

/* After a failure the other sources are still compiled, but nothing is assembled or linked. */
static int run_jobs(Arena *arena, Jobs jobs, const char *folder) {
    int worst = 0;
    FOR_EACH(job, jobs) {
        bool generates = find_action(*job);
        if (worst && !generates) continue;
        int status = generates ? generate_code(arena, *job, folder) : run_program(arena, *job, (Surroundings){0});
        if (status && generates) remove_output(*job);
        if (status > 128) fprintf(stderr, "lathe: error: '%s' was ended by signal %d\n", job->items[0], status - 128);
        worst = MAX(worst, status);
    }
    return worst;
}

/* Such a command makes no machine code, so clang can have it as it is. */
static bool only_asks(Words command) {
    for (uint32_t at = 1; at < command.count; at++) {
        const char *word = command.items[at];
        if (is_word_of("-Xclang -Xlinker -Xpreprocessor -Xassembler -mllvm -o -MF -MT -MQ", text_of(word)))
            at++;
        else if (is_word_of("-E -M -MM -fsyntax-only --version --help -help -dumpversion -dumpmachine -###",
                            text_of(word)) ||
                 after_prefix(word, "-print-") || after_prefix(word, "--print-"))
            return true;
    }
    return false;
}

int main(int count, char **arguments) {
    static Trap trap;
    static Arena arena = {.trap = &trap};
    static const char *folder;
    if (setjmp(trap.jump)) {
        fprintf(stderr, "lathe: %s\n", trap.message);
        remove_folder(folder);
        return 1;
    }
    Words command = {0};
    PUSH(&arena, command, find_clang(&arena));
    if (LATHE_FOR_CXX) PUSH(&arena, command, "--driver-mode=g++");
    for (int i = 1; i < count; i++) PUSH(&arena, command, arguments[i]);
    if (only_asks(command)) become_program(&arena, command);
    clean_up_on_signals();
    folder = make_temporary_folder(&arena);
    Jobs jobs = {0};
    int status = plan_jobs(&arena, command, folder, &jobs) ? run_jobs(&arena, jobs, folder) : 1;
    remove_folder(folder);
    return status;
}
