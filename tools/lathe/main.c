/* lathe: compiles LLVM IR, and takes llc's flags. */
#include "command_line.h"
#include "support/file.h"
#include "system_assembler.h"

#include <signal.h>
#include <stdio.h>

/* The process ends with all of this still in use: freeing it would only take time. */
typedef struct Run {
    Trap trap;
    Arena arena;
    CommandLine line;
    InputFile input;
    CompileResult result;
    bool uses_assembler;
} Run;

static void print_times(const CompileResult *result) {
    fprintf(stderr, "%10.3f ms  skeleton\n", result->skeleton_seconds * 1e3);
    for (Pass pass = 0; pass < PASS_COUNT; pass++)
        fprintf(stderr, "%10.3f ms  %.*s\n", result->seconds[pass] * 1e3, TEXT_ARG(word_at(PASS_NAMES, pass)));
    fprintf(stderr, "%10.3f ms  join\n", result->join_seconds * 1e3);
}

static void compile_and_write(Run *run) {
    CompileOptions options = run->line.compile;
    CompileResult *result = &run->result;
    if (run->uses_assembler) options.output = OUTPUT_ASSEMBLY;
    compile_module(&run->arena, run->input.contents, &options, result);
    FOR_EACH(warning, result->warnings)
        fprintf(stderr, "lathe: %s: warning: %.*s\n", run->trap.file, TEXT_ARG(*warning));
    FOR_EACH(dump, result->dumps) fprintf(stderr, "%.*s", TEXT_ARG(*dump));
    if (options.time_passes) print_times(result);
    run->trap.position = NULL;
    TextVector output = result->output;
    Text object = {0};
    if (run->uses_assembler) {
        object = run_assembler(&run->arena, *run->line.assembler ? run->line.assembler : result->assembler, &output);
        output = (TextVector){&object, 1, 1};
    }
    if (run->line.compile.output != OUTPUT_NOTHING)
        write_file(&run->arena, run->line.output, output.items, output.count);
}

static void start(Run *run, int count, char **arguments) {
    const CommandLine *line = &run->line;
    run->line = parse_command_line(&run->arena, count, arguments);
    if (line->wants_help) print_help();
    if (line->wants_version)
        puts("lathe " LATHE_VERSION "\nreads the IR of LLVM 15 to 22\ntargets: x86-64 aarch64 hexagon");
    if (line->wants_help || line->wants_version) return;
    if (line->always_uses_assembler && !line->assembler) fail(&run->trap, "-no-integrated-as needs a system assembler");
    run->uses_assembler =
        line->always_uses_assembler && line->compile.output == OUTPUT_OBJECT && line->compile.stop_after == PASS_EMIT;
    run->trap.file = strcmp(line->input, "-") ? line->input : "<stdin>";
    run->input = read_file(&run->arena, line->input);
    compile_and_write(run);
}

int main(int count, char **arguments) {
    static Run run = {.arena = {.trap = &run.trap}};
    signal(SIGXFSZ, SIG_IGN); /* so that a write past the size limit fails like any other */
    if (!setjmp(run.trap.jump)) {
        start(&run, count, arguments);
        return 0;
    }
    if (run.trap.needs_assembler && run.line.assembler && !run.uses_assembler) {
        run.uses_assembler = true;
        run.trap.position = NULL;
        free_compile_result(&run.result);
        compile_and_write(&run);
        return 0;
    }
    fprintf(stderr, "lathe: %s\n", run.trap.message);
    return 1;
}
