/* lathe-cc and lathe-c++: clang, with lathe to optimize the IR and to generate the machine code.
 *
 * Where the plugin suits the clang, this process becomes that clang (one_process.c). Otherwise it asks the driver for
 * its jobs and runs them (jobs.c), but has each that would generate code stop at the IR (generate.c). */
#include "database.h"
#include "generate.h"
#include "jobs.h"
#include "link_inputs.h"
#include "one_process.h"
#include "support/leftovers.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* As with clang, a failed compilation leaves no older output behind. */
static void remove_output(Words job) {
    uint32_t output = find_output(job);
    struct stat status;
    if (output && lstat(job.items[output], &status) == 0 && S_ISREG(status.st_mode)) unlink(job.items[output]);
}

/* Whether the job runs a linker, or a compiler that stands for one. Clang's own jobs have -cc1 or -cc1as first. */
static bool may_link(Words job) {
    if (job.count < 2 || after_prefix(job.items[1], "-cc1")) return false;
    const char *program = base_name(job.items[0]);
    return !after_prefix(program, "llvm-") && !after_prefix(program, "clang-offload-");
}

static int run_job(Arena *arena, Words job, const char *folder) {
    if (find_action(job)) {
        int status = generate_code(arena, job, folder);
        if (status) remove_output(job);
        return status;
    }
    if (may_link(job) && !check_link_inputs(arena, job, OF_LINKER)) return 1;
    return run_program(arena, job, (Surroundings){0});
}

/* After a failure the other sources are still compiled, but nothing is assembled or linked. */
static int run_jobs(Arena *arena, Jobs jobs, const char *folder) {
    int worst = 0;
    FOR_EACH(job, jobs) {
        if (worst && !find_action(*job)) continue;
        int status = run_job(arena, *job, folder);
        if (status > STATUS_OF_SIGNAL)
            fprintf(stderr, "lathe: error: '%s' was ended by signal %d\n", job->items[0], status - STATUS_OF_SIGNAL);
        worst = MAX(worst, status);
    }
    return worst;
}

/* Whether the flag keeps the driver from making any machine code. A flag that is missing here only costs time, since
 * the driver is then asked for its jobs. */
static bool stops_driver(const char *word) {
    static const char stopping[] =
        "-E -M -MM -fsyntax-only -fdriver-only --version --help -help -dumpversion -dumpmachine -###";
    static const char questions[] =
        "diagnostic-categories diagnostic-options effective-triple enabled-extensions file-name libgcc-file-name "
        "library-module-manifest-path multi-directory multi-flags-experimental multi-lib prog-name resource-dir "
        "runtime-dir search-dirs supported-cpus supported-extensions target-triple targets";
    Text rest = text_of(word);
    if (text_strip(&rest, "-print-") || text_strip(&rest, "--print-"))
        return is_word_of(questions, text_split(&rest, '='));
    return is_word_of(stopping, rest);
}

/* Whether the command makes no machine code, so that clang can have it as it is. */
static bool makes_no_code(Words command) {
    /* The value of one of these may look like a flag of the driver's. */
    static const char flags_with_values[] =
        "-Xclang -Xlinker -Xpreprocessor -Xassembler -Xanalyzer -mllvm -o -MF -MJ -MT -MQ -I -L";
    for (uint32_t at = 1; at < command.count; at++) {
        const char *word = command.items[at];
        if (is_word_of(flags_with_values, text_of(word)))
            at++;
        else if (stops_driver(word))
            return true;
    }
    return false;
}

/* `typed` is the command as the user gave it. */
static int run_command(Arena *arena, Words command, Words typed, const char *folder) {
    Jobs jobs = {0};
    if (!plan_jobs(arena, command, folder, &jobs)) return 1;
    if (!write_database(arena, typed, folder)) return 1;
    return run_jobs(arena, jobs, folder);
}

/* Under -flto, each module is compiled alone. A command that needs more is refused, or with the fallback is clang's. */
static Words without_lto(Arena *arena, Words command, Words words) {
    if (!asks_for_lto(words)) return command;
    const char *flag = find_whole_program_flag(words);
    if (!flag) return with_last_flags(arena, command, flags_against_lto(arena));
    if (!report_refusal(arena_format(arena, "error: the flag '%s' " NEEDS_WHOLE_PROGRAM, flag).data)) exit(1);
    become_program(arena, command);
}

int main(int count, char **arguments) {
    /* These are static so that they keep their values across the trap's jump. */
    static Trap trap;
    static Arena arena = {.trap = &trap};
    static const char *folder;
    if (setjmp(trap.jump)) {
        fprintf(stderr, "lathe: %s\n", trap.message);
        remove_folder(folder);
        return 1;
    }
    check_environment();
    Words typed = {0};
    PUSH(&arena, typed, find_clang(&arena));
    if (LATHE_FOR_CXX) PUSH(&arena, typed, "--driver-mode=g++");
    for (int i = 1; i < count; i++) PUSH(&arena, typed, arguments[i]);
    if (makes_no_code(typed)) become_program(&arena, typed);

    Words words = expand_response_files(&arena, typed);
    Words command = without_lto(&arena, typed, words);
    /* An entry of a compilation database must not name the plugin, or every tool that reads it would load that. */
    const char *plugin = asks_for_database(words) ? NULL : find_plugin(&arena, command.items[0]);
    if (plugin) {
        become_clang_with_plugin(&arena, command, plugin);
        return 1;
    }

    clean_up_on_signals();
    folder = make_temporary_folder(&arena);
    int status = run_command(&arena, command, typed, folder);
    remove_folder(folder);
    return status;
}
