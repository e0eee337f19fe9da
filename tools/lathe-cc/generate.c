/* Clang runs the job with its action and its output changed, so that it stops at optimized IR:
 *
 *     clang -cc1 -emit-obj     -O2 -o a.o         -x c a.c
 *     clang -cc1 -emit-llvm-bc -O2 -o FOLDER/a.ir -x c a.c
 *
 * Lathe then compiles that IR in this process, with the options that the job's flags stand for. */
#include "generate.h"
#include "../common/cc1_flags.h"
#include "jobs.h"
#include "support/file.h"
#include "warnings.h"

#include <assert.h>
#include <stdio.h>

static Words copy_words(Arena *arena, Words words) {
    Words copy = {0};
    append_words(arena, &copy, words);
    return copy;
}

static const char *with_extension(Arena *arena, const char *path, const char *extension) {
    const char *dot = strrchr(base_name(path), '.');
    Text stem = dot ? text_between(path, dot) : text_of(path);
    return arena_format(arena, "%.*s.%s", TEXT_ARG(stem), extension).data;
}

static Words front_end_job(Arena *arena, Words job, const char *action, const char *ir) {
    assert(find_action(job) && find_output(job));
    Words front_end = copy_words(arena, job);
    front_end.items[find_action(job)] = action;
    front_end.items[find_output(job)] = ir;
    return front_end;
}

/* Has clang write the IR, and returns its status.
 *
 * Bitcode is the faster form. But for its symbol table clang parses the module's assembly, without the command's
 * features or include folders, and may complain of what is right. Such a source is compiled again, to text. An input
 * that can be read only once goes to text at once. */
static int write_ir(Arena *arena, Words job, const char *ir) {
    const char *source = LAST(job);
    if (!is_word(source, "-") && !after_prefix(source, "/dev/") && is_regular_file(source)) {
        const char *errors = with_extension(arena, ir, "messages");
        Words front_end = front_end_job(arena, job, "-emit-llvm-bc", ir);
        int status = run_program(arena, front_end, (Surroundings){.errors = errors});
        InputFile messages = read_file(arena, errors);
        bool tells_of_assembly = text_contains(messages.contents, "<inline asm>:");
        if (!tells_of_assembly) fwrite(messages.contents.data, 1, messages.contents.size, stderr);
        close_file(&messages);
        if (!tells_of_assembly) return status;
    }
    return run_program(arena, front_end_job(arena, job, "-emit-llvm", ir), (Surroundings){0});
}

/* Clang 15 and 16 write the trace of -ftime-trace beside their own output, which is temporary here. */
static void keep_time_trace(Arena *arena, Words job, const char *ir) {
    const char *trace = with_extension(arena, ir, "json");
    const char *output = job.items[find_output(job)];
    if (!find_flag(job, "-ftime-trace") || !is_regular_file(trace) || is_word(output, "-")) return;
    InputFile file = read_file(arena, trace);
    write_file(arena, with_extension(arena, output, "json"), &file.contents, 1);
    close_file(&file);
}

/* Has LLVM generate the code of IR that is already optimized. A job ends in "-x LANGUAGE INPUT". */
static int fall_back(Arena *arena, Words job, const char *ir) {
    Words back_end = copy_words(arena, job);
    back_end.items[back_end.count - 2] = "ir";
    LAST(back_end) = ir;
    PUSH(arena, back_end, "-disable-llvm-passes");
    PUSH(arena, back_end, "-fno-caret-diagnostics"); /* which would quote the bitcode as if it were the source */
    return run_program(arena, back_end, (Surroundings){0});
}

static int run_back_end(Arena *arena, LatheContext *context, Words job, const char *ir) {
    InputFile module = read_file(arena, ir);
    Text code = compile_ir(context, LAST(job), module.contents);
    close_file(&module);
    if (!code.data) return report_refusal(lathe_error(context)) ? fall_back(arena, job, ir) : 1;
    if (!print_diagnostics(arena, context, job)) return 1;
    return write_code(job.items[find_output(job)], code) ? 0 : 1;
}

static int generate_in(Arena *arena, LatheContext *context, Words job, const char *folder) {
    set_option(arena->trap, context, "filetype", find_flag(job, "-emit-obj") ? "obj" : "asm");
    if (!apply_cc1_flags(context, LAST(job), job.items + 1, job.count - 1))
        return report_refusal(lathe_error(context)) ? run_program(arena, job, (Surroundings){0}) : 1;

    /* Clang names some of its reports after its output, so the IR has the stem of the real one. */
    const char *name = with_extension(arena, base_name(job.items[find_output(job)]), "ir");
    const char *ir = arena_format(arena, "%s/%s", folder, name).data;
    int status = write_ir(arena, job, ir);
    keep_time_trace(arena, job, ir);
    return status ? status : run_back_end(arena, context, job, ir);
}

int generate_code(Arena *arena, Words job, const char *folder) {
    if (!find_output(job)) fail(arena->trap, "clang's command for '%s' names no output", LAST(job));
    LatheContext *context = new_context(arena->trap);
    int status = generate_in(arena, context, job, folder);
    lathe_context_free(context);
    return status;
}
