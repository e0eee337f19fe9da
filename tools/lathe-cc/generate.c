/* Clang runs the job with its action and its output changed, so that it stops at the IR:
 *
 *     clang -cc1 -emit-obj     -O2 -o a.o         -x c a.c
 *     clang -cc1 -emit-llvm-bc -O2 -o FOLDER/a.ir -x c a.c -disable-llvm-passes
 *
 * Lathe then compiles that IR in this process, with the options that the job's flags stand for. The last flag is left
 * out where the job's flags need LLVM's passes. Where only the module turns out to need them, clang is started
 * again to run them on the IR. */
#include "generate.h"
#include "../common/cc1_flags.h"
#include "../common/typed_flags.h"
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

static Words with_flag(Arena *arena, Words job, const char *flag) {
    Words longer = copy_words(arena, job);
    PUSH(arena, longer, flag);
    return longer;
}

/* The same job for another input. A job ends in "-x LANGUAGE INPUT". */
static Words job_for_ir(Arena *arena, Words job, const char *ir) {
    Words changed = copy_words(arena, job);
    changed.items[changed.count - 2] = "ir";
    LAST(changed) = ir;
    return with_flag(arena, changed, "-fno-caret-diagnostics"); /* which would quote the bitcode as the source */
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
static int write_ir(Arena *arena, Words job, const char *source, const char *ir) {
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

/* Has LLVM generate the code of IR that its passes have already seen. */
static int fall_back(Arena *arena, Words job, const char *ir) {
    return run_program(arena, with_flag(arena, job_for_ir(arena, job, ir), "-disable-llvm-passes"), (Surroundings){0});
}

static Text compile_file(Arena *arena, LatheContext *context, Words job, const char *ir) {
    InputFile module = read_file(arena, ir);
    Text code = compile_ir(context, LAST(job), module.contents);
    close_file(&module);
    return code;
}

static int deliver(Arena *arena, const LatheContext *context, Words job, Text code) {
    print_warnings(context);
    fputs(lathe_report(context), stderr); /* the optimizer's remarks */
    if (!print_diagnostics(arena, context, job)) return 1;
    return write_code(job.items[find_output(job)], code) ? 0 : 1;
}

static int compile_after_llvm_passes(Arena *arena, LatheContext *context, Words job, const char *ir) {
    set_option(arena->trap, context, "optimize-ir", "false");
    Text code = compile_file(arena, context, job, ir);
    if (code.data) return deliver(arena, context, job, code);
    const char *reason = lathe_error(context);
    if (flag_behind(reason)) reason = arena_format(arena, "%s" FLAG_BEHIND_MARK "%s", reason, flag_behind(reason)).data;
    return report_refusal(reason) ? fall_back(arena, job, ir) : 1;
}

static int compile_raw_ir(Arena *arena, LatheContext *context, Words job, const char *ir) {
    set_option(arena->trap, context, "optimize-ir", "true");
    Text code = compile_file(arena, context, job, ir);
    const char *reason = reason_for_llvm_passes(context, code.data);
    if (!reason) return deliver(arena, context, job, code);
    if (find_flag(job, "-v")) fprintf(stderr, LLVM_PASSES_NOTE "%s\n", reason);
    const char *optimized = with_extension(arena, ir, "optimized");
    int status = write_ir(arena, job_for_ir(arena, job, ir), ir, optimized);
    return status ? status : compile_after_llvm_passes(arena, context, job, optimized);
}

static int generate_in(Arena *arena, LatheContext *context, Words job, const char *folder) {
    set_option(arena->trap, context, "filetype", find_flag(job, "-emit-obj") ? "obj" : "asm");
    Cc1Verdict verdict = apply_cc1_flags(context, LAST(job), job.items + 1, job.count - 1);
    if (verdict == CC1_REFUSED)
        return report_refusal(lathe_error(context)) ? run_program(arena, job, (Surroundings){0}) : 1;

    /* Clang names some of its reports after its output, so the IR has the stem of the real one. */
    const char *name = with_extension(arena, base_name(job.items[find_output(job)]), "ir");
    const char *ir = arena_format(arena, "%s/%s", folder, name).data;
    bool is_raw = verdict == CC1_WITHOUT_LLVM_PASSES;
    int status = write_ir(arena, is_raw ? with_flag(arena, job, "-disable-llvm-passes") : job, LAST(job), ir);
    keep_time_trace(arena, job, ir);
    if (status) return status;
    return is_raw ? compile_raw_ir(arena, context, job, ir) : compile_after_llvm_passes(arena, context, job, ir);
}

int generate_code(Arena *arena, Words job, const char *folder) {
    if (!find_output(job)) fail(arena->trap, "clang's command for '%s' names no output", LAST(job));
    LatheContext *context = new_context(arena->trap);
    int status = generate_in(arena, context, job, folder);
    lathe_context_free(context);
    return status;
}
