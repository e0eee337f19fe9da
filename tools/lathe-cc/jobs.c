#include "jobs.h"
#include "support/buffer.h"
#include "support/file.h"

#include <stdio.h>
#include <stdlib.h>

/* A job is a line of words in quotes, within which a backslash stands before a quote, a dollar or another backslash. */
static Words take_job(Arena *arena, Text *rest) {
    Words job = {0};
    while (text_strip(rest, " \"")) {
        Buffer word = {.arena = arena};
        for (; rest->size && rest->data[0] != '"'; *rest = text_after(*rest, 1)) {
            if (rest->size > 1) text_strip(rest, "\\");
            put_byte(&word, (uint8_t)rest->data[0]);
        }
        put_byte(&word, 0);
        PUSH(arena, job, (const char *)word.items);
        text_strip(rest, "\"");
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

bool plan_jobs(Arena *arena, Words command, const char *folder, Jobs *jobs) {
    const char *listing = arena_format(arena, "%s/jobs", folder).data;
    Words asking = {0};
    PUSH(arena, asking, command.items[0]);
    PUSH(arena, asking, "-###");
    for (uint32_t i = 1; i < command.count; i++) PUSH(arena, asking, command.items[i]);
    setenv("TMPDIR", folder, true);
    bool is_sound = !run_program(arena, asking, (Surroundings){.errors = listing});
    for (Text rest = read_file(arena, listing).contents; rest.size;) {
        if (text_starts_with(rest, " \"")) {
            Words job = take_job(arena, &rest);
            PUSH(arena, *jobs, job);
            continue;
        }
        Text line = text_split(&rest, '\n');
        is_sound &= !text_contains(line, "error: ");
        if (!text_is(line, " (in-process)") && (!is_banner(line) || find_flag(command, "-v")))
            fprintf(stderr, "%.*s\n", TEXT_ARG(line));
    }
    return is_sound;
}

uint32_t find_flag(Words job, const char *flag) {
    uint32_t at = job.count - 1;
    while (at && !is_word(job.items[at], flag)) at--;
    return at;
}

uint32_t find_action(Words job) {
    if (job.count < 2 || !is_word(job.items[1], "-cc1")) return 0;
    /* Link-time optimization would leave the machine code to LLVM. */
    uint32_t bitcode = find_flag(job, "-emit-llvm-bc"), object = find_flag(job, "-emit-obj");
    for (uint32_t at = 2; bitcode && at < job.count; at++)
        if (after_prefix(job.items[at], "-flto=")) return bitcode;
    if (object) return object;
    return find_flag(job, "-emit-llvm") ? 0 : find_flag(job, "-S");
}
