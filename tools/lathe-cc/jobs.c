/* Under -###, clang's driver prints a banner, its own diagnostics, and each job as a line of words in quotes:
 *
 *     clang version 22.1.0
 *     Target: x86_64-pc-linux-gnu
 *      "/usr/bin/clang" "-cc1" "-emit-obj" "-D" "TEXT=\"a\"" "-o" "/tmp/a-1f2e.o" "-x" "c" "a.c"
 *      "/usr/bin/ld" "-o" "a.out" "/tmp/a-1f2e.o" "-lc"
 */
#include "jobs.h"
#include "support/buffer.h"
#include "support/file.h"

#include <stdio.h>
#include <stdlib.h>

/* Takes a word whose opening quote is gone. A backslash stands before a quote, a dollar or another backslash. */
static const char *take_word(Arena *arena, Text *rest) {
    Buffer word = {.arena = arena};
    while (rest->size && rest->data[0] != '"') {
        if (rest->size > 1) text_strip(rest, "\\");
        put_byte(&word, (uint8_t)rest->data[0]);
        *rest = text_after(*rest, 1);
    }
    text_strip(rest, "\"");
    put_byte(&word, 0);
    return (const char *)word.items;
}

static Words take_job(Arena *arena, Text *rest) {
    Words job = {0};
    while (text_strip(rest, " \"")) {
        const char *word = take_word(arena, rest);
        PUSH(arena, job, word);
    }
    text_split(rest, '\n');
    return job;
}

static bool is_banner(Text line) {
    static const char *const starts[] = {
        "Target: ", "Thread model: ", "InstalledDir: ", "Configuration file: ", "Build config: "};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(line, starts[i])) return true;
    return text_contains(line, "clang version ");
}

Words with_driver_flag(Arena *arena, Words command, const char *flag) {
    Words longer = {0};
    PUSH(arena, longer, command.items[0]);
    PUSH(arena, longer, flag);
    append_words(arena, &longer, words_after(command, 1));
    return longer;
}

bool plan_jobs(Arena *arena, Words command, const char *folder, Jobs *jobs) {
    const char *listing = arena_format(arena, "%s/jobs", folder).data;
    setenv("TMPDIR", folder, true);
    int status = run_program(arena, with_driver_flag(arena, command, "-###"), (Surroundings){.errors = listing});
    bool has_errors = status != 0;
    bool is_verbose = find_flag(command, "-v");
    for (Text rest = read_file(arena, listing).contents; rest.size;) {
        if (text_starts_with(rest, " \"")) {
            Words job = take_job(arena, &rest);
            PUSH(arena, *jobs, job);
            continue;
        }
        Text line = text_split(&rest, '\n');
        if (text_contains(line, "error: ")) has_errors = true; /* older drivers exit with 0 under -### */
        if (text_is(line, " (in-process)") || (is_banner(line) && !is_verbose)) continue;
        fprintf(stderr, "%.*s\n", TEXT_ARG(line));
    }
    return !has_errors;
}

uint32_t find_output(Words job) {
    uint32_t flag = find_flag(job, "-o");
    return flag && flag + 1 < job.count ? flag + 1 : 0;
}

uint32_t find_action(Words job) {
    if (job.count < 2 || !is_word(job.items[1], "-cc1")) return 0;
    /* This job writes only bitcode, but the linker would have LLVM make machine code of that. */
    uint32_t bitcode = find_flag(job, "-emit-llvm-bc");
    if (bitcode && asks_for_lto(job)) return bitcode;
    uint32_t object = find_flag(job, "-emit-obj");
    if (object) return object;
    return find_flag(job, "-emit-llvm") ? 0 : find_flag(job, "-S");
}
