/* A jobserver is a pipe that holds one byte, a token, for each job that may start. Every job has one slot already.
 * It reads a token for each further thread, and writes the same token back when it is done. MAKEFLAGS names the pipe:
 *
 *     --jobserver-auth=3,4           two inherited descriptors
 *     --jobserver-auth=fifo:PATH     a named pipe, since make 4.4
 *
 * A compilation is short, so it takes the tokens that are free as it starts, and never waits for one. */
#include "jobserver.h"
#include "support/threads.h"
#include "wrapper.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The library starts no thread for less, so a token would only be kept from others. */
enum { IR_BYTES_PER_THREAD = 32 << 10 };
enum { NO_PIPE = -1 };

typedef struct Slots {
    int pipe;
    unsigned count;
    char tokens[MAX_THREADS];
} Slots;

/* The value of the last flag that names a jobserver. Its data is null where there is none. */
static Text find_jobserver(void) {
    Text found = {0};
    for (Text rest = text_of(variable_or("CARGO_MAKEFLAGS", variable_or("MAKEFLAGS", ""))); rest.size;) {
        Text word = text_split(&rest, ' ');
        if (text_is(word, "--")) break; /* variables follow */
        if (text_strip(&word, "--jobserver-auth=") || text_strip(&word, "--jobserver-fds=")) found = word;
    }
    return found;
}

/* The pipe that the descriptor of that number is an end of, as its inode, or 0. */
static ino_t pipe_at(Text number, int forbidden_access) {
    uint64_t descriptor = 0;
    struct stat status;
    if (!text_to_number(number, 10, &descriptor) || descriptor > INT_MAX) return 0;
    if (fstat((int)descriptor, &status) != 0 || !S_ISFIFO(status.st_mode)) return 0;
    return (fcntl((int)descriptor, F_GETFL) & O_ACCMODE) == forbidden_access ? 0 : status.st_ino;
}

/* An inherited pipe is opened anew too, since making its descriptor non-blocking would do so for the whole build. */
static int open_jobserver(Text name) {
    char path[PATH_MAX];
    if (text_strip(&name, "fifo:")) {
        snprintf(path, sizeof path, "%.*s", TEXT_ARG(name));
    } else {
        /* make closes the descriptors for a command that it does not take for a make, and they may be reused since. */
        Text reading = text_split(&name, ',');
        ino_t pipe = pipe_at(reading, O_WRONLY);
        if (!pipe || pipe != pipe_at(name, O_RDONLY)) return NO_PIPE;
        snprintf(path, sizeof path, "/proc/self/fd/%.*s", TEXT_ARG(reading));
    }
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode)) return NO_PIPE;
    return open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

static Slots take_slots(Text jobserver, unsigned wanted) {
    Slots slots = {.pipe = wanted ? open_jobserver(jobserver) : NO_PIPE};
    if (slots.pipe == NO_PIPE) return slots;
    ssize_t taken = read(slots.pipe, slots.tokens, wanted);
    if (taken > 0) slots.count = (unsigned)taken;
    return slots;
}

static void give_back(const Slots *slots) {
    if (slots->pipe == NO_PIPE) return;
    if (write(slots->pipe, slots->tokens, slots->count) < 0) perror("lathe: warning: cannot write to the jobserver");
    close(slots->pipe);
}

const void *compile_in_job_slots(LatheContext *context, const char *name, const void *ir, size_t ir_size,
                                 size_t *size) {
    LatheModule *module = lathe_module_load(context, name, ir, ir_size);
    Text jobserver = find_jobserver();
    if (!jobserver.data) {
        lathe_set_option(context, "j", "all");
        return lathe_compile(module, size);
    }
    unsigned most_threads = MIN(usable_cores(), MAX_THREADS);
    Slots slots = take_slots(jobserver, (unsigned)MIN(ir_size / IR_BYTES_PER_THREAD, most_threads - 1));
    char threads[sizeof "4294967295"];
    snprintf(threads, sizeof threads, "%u", slots.count + 1);
    lathe_set_option(context, "j", threads);
    const void *code = lathe_compile(module, size);
    give_back(&slots);
    return code;
}
