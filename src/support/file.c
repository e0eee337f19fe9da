#include "support/file.h"
#include "support/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* Lays the file over a slightly longer run of zero pages, which supplies the padding. */
static void *map_with_padding(int descriptor, size_t size) {
    void *pages = mmap(NULL, size + INPUT_PADDING, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    if (mmap(pages, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor, 0) != MAP_FAILED) return pages;
    munmap(pages, size + INPUT_PADDING);
    return NULL;
}

static bool read_stream(Arena *arena, int descriptor, Text *contents) {
    Buffer buffer = {.arena = arena};
    for (ssize_t got = 1; got;) {
        RESERVE(arena, buffer, 1 << 16);
        got = read(descriptor, buffer.items + buffer.count, buffer.capacity - buffer.count);
        if (got < 0 && errno != EINTR) return false;
        if (got > 0) buffer.count += (uint32_t)got;
    }
    put_zeros(&buffer, INPUT_PADDING);
    *contents = (Text){(const char *)buffer.items, buffer.count - INPUT_PADDING};
    return true;
}

InputFile read_file(Arena *arena, const char *path) {
    bool is_stream = !strcmp(path, "-");
    int descriptor = is_stream ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    InputFile file = {0};
    bool done = descriptor >= 0 && !fstat(descriptor, &status);
    if (done && !is_stream && S_ISREG(status.st_mode) && status.st_size) {
        file.mapping = map_with_padding(descriptor, (size_t)status.st_size);
        file.contents = (Text){file.mapping, (size_t)status.st_size};
        done = file.mapping != NULL;
    } else if (done) {
        done = read_stream(arena, descriptor, &file.contents);
    }
    int error = errno;
    if (descriptor >= 0 && !is_stream) close(descriptor);
    if (!done) fail(arena->trap, "cannot read the file: %s", strerror(error));
    return file;
}

void close_file(InputFile *file) {
    if (file->mapping) munmap(file->mapping, file->contents.size + INPUT_PADDING);
    *file = (InputFile){0};
}

static bool write_chunks(int descriptor, const Text *chunks, size_t count) {
    size_t written = 0; /* of chunks[0] */
    while (count) {
        struct iovec batch[IOV_MAX];
        size_t batch_count = MIN(count, IOV_MAX);
        for (size_t i = 0; i < batch_count; i++) batch[i] = (struct iovec){(void *)chunks[i].data, chunks[i].size};
        if (written) batch[0] = (struct iovec){(void *)(chunks->data + written), chunks->size - written};
        ssize_t done = writev(descriptor, batch, (int)batch_count);
        if (done < 0 && errno != EINTR) return false;
        if (done > 0) written += (size_t)done;
        for (; count && written >= chunks->size; count--) written -= chunks++->size;
    }
    return true;
}

static bool write_and_close(int descriptor, const Text *chunks, size_t count) {
    if (descriptor < 0) return false;
    bool done = write_chunks(descriptor, chunks, count);
    return !close(descriptor) && done;
}

static bool replace_file(Arena *arena, const char *path, const Text *chunks, size_t count) {
    char resolved[PATH_MAX];
    if (realpath(path, resolved)) path = resolved;
    const char *slash = strrchr(path, '/');
    Text folder = {path, slash ? (size_t)(slash + 1 - path) : 0};
    const char *partial = NULL;
    int descriptor = -1;
    unsigned attempt = 0;
    do {
        partial = arena_format(arena, "%.*s.lathe-%d-%u.part", TEXT_ARG(folder), (int)getpid(), attempt++).data;
        descriptor = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor < 0 && errno == EEXIST);
    /* Only a hint. Where its blocks are not allocated yet, ext4 writes a file out before it may replace another. */
    off_t size = 0;
    for (size_t i = 0; i < count; i++) size += (off_t)chunks[i].size;
    if (descriptor >= 0) fallocate(descriptor, 0, 0, size);
    if (write_and_close(descriptor, chunks, count) && !rename(partial, path)) return true;
    int error = errno;
    unlink(partial);
    errno = error;
    return false;
}

void write_file(Arena *arena, const char *path, const Text *chunks, size_t count) {
    struct stat status;
    bool done = false;
    if (!strcmp(path, "-"))
        done = write_chunks(STDOUT_FILENO, chunks, count);
    else if (!stat(path, &status) && !S_ISREG(status.st_mode))
        done = write_and_close(open(path, O_WRONLY | O_CLOEXEC), chunks, count);
    else
        done = replace_file(arena, path, chunks, count);
    if (!done) fail(arena->trap, "cannot write '%s': %s", path, strerror(errno));
}
