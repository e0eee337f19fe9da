/* Reading and writing whole files. A regular file is read by mapping it. It is written under another name and then
 * renamed, so that it appears whole; write_to_path lists the cases in which that cannot be. The static functions that
 * return a bool leave the reason for a failure in errno. */
#include "support/file.h"
#include "support/buffer.h"
#include "support/leftovers.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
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
    enum { LEAST_READ = 64 << 10 };
    for (;;) {
        RESERVE(arena, buffer, LEAST_READ);
        ssize_t got = read(descriptor, buffer.items + buffer.count, buffer.capacity - buffer.count);
        if (!got) break;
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
        if (done < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (done < 0 && errno != EINTR)
            return false;
        if (done > 0) written += (size_t)done;
        while (count && written >= chunks->size) {
            written -= chunks->size;
            chunks++;
            count--;
        }
    }
    return true;
}

static bool write_and_close(int descriptor, const Text *chunks, size_t count) {
    if (descriptor < 0) return false;
    bool done = write_chunks(descriptor, chunks, count);
    return !close(descriptor) && done;
}

/* With its last slash; empty for a bare name. */
static Text folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return (Text){path, slash ? (size_t)(slash + 1 - path) : 0};
}

/* Gives a new file the owner and the mode of the one that it will replace. */
static bool inherit(int descriptor, const struct stat *old) {
    struct stat fresh;
    if (fstat(descriptor, &fresh)) return false;
    bool has_owner = fresh.st_uid == old->st_uid && fresh.st_gid == old->st_gid;
    if (!has_owner && fchown(descriptor, old->st_uid, old->st_gid)) return false;
    return fresh.st_mode == old->st_mode || !fchmod(descriptor, old->st_mode & ALLPERMS);
}

/* Opens a new file beside `path`, and lists it as a leftover. */
static int open_partial(Arena *arena, const char *path, mode_t mode, Leftover *partial) {
    for (unsigned attempt = 0;; attempt++) {
        partial->path =
            arena_format(arena, "%.*s.lathe-%d-%u.part", TEXT_ARG(folder_of(path)), (int)getpid(), attempt).data;
        sigset_t mask = hold_signals();
        int descriptor = open(partial->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor >= 0) list_leftover(partial);
        release_signals(&mask);
        if (descriptor >= 0 || errno != EEXIST) return descriptor;
    }
}

/* Writes a new file, and renames it to `path`. `old` describes the file whose owner and mode it takes, or is null. */
static bool write_by_renaming(Arena *arena, const char *path, const struct stat *old, const Text *chunks,
                              size_t count) {
    Leftover partial = {0};
    int descriptor = open_partial(arena, path, old ? old->st_mode & ACCESSPERMS : DEFFILEMODE, &partial);
    if (descriptor < 0) return false;
    /* Only a hint. Where its blocks are not allocated yet, ext4 writes a file out before it may replace another. */
    off_t size = 0;
    for (size_t i = 0; i < count; i++) size += (off_t)chunks[i].size;
    fallocate(descriptor, 0, 0, size);
    bool done = (!old || inherit(descriptor, old)) && write_chunks(descriptor, chunks, count);
    if (close(descriptor)) done = false;

    sigset_t mask = hold_signals();
    if (done) done = !rename(partial.path, path);
    int error = errno;
    if (!done) unlink(partial.path);
    forget_leftover(partial.path, 0);
    release_signals(&mask);
    errno = error;
    return done;
}

/* Overwrites a regular file. Room is reserved first, so a full disk or a size limit leaves the old contents. A later
 * failure leaves the file empty, and a signal waits until it is whole. */
static bool write_in_place(Arena *arena, const char *path, const struct stat *old, const Text *chunks, size_t count) {
    /* The chunks may point into a mapping of this very file. */
    Text contents = arena_join(arena, (TextVector){(Text *)chunks, (uint32_t)count, (uint32_t)count});
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    sigset_t mask = hold_signals();
    off_t size = (off_t)contents.size;
    int error = size > old->st_size ? posix_fallocate(descriptor, old->st_size, size - old->st_size) : 0;
    if (error) {
        size = old->st_size;
    } else if (!write_chunks(descriptor, &contents, 1)) {
        error = errno;
        size = 0;
    }
    if (ftruncate(descriptor, size) && !error) error = errno;
    if (close(descriptor) && !error) error = errno;
    release_signals(&mask);
    errno = error;
    return !error;
}

/* Where a path's last name leads. */
typedef struct Destination {
    const char *path;   /* need not exist */
    bool is_descriptor; /* `path` is a link in /proc, which stands for an open file and not for a name */
} Destination;

/* The links must not form a loop. */
static Destination follow_links(Arena *arena, const char *path) {
    for (;;) {
        char target[PATH_MAX];
        ssize_t size = readlink(path, target, sizeof target);
        if (size <= 0) return (Destination){path, false};
        const char *folder = arena_format(arena, "%.*s", TEXT_ARG(folder_of(path))).data;
        struct statfs system;
        if (!statfs(*folder ? folder : ".", &system) && system.f_type == PROC_SUPER_MAGIC)
            return (Destination){path, true};
        path = arena_format(arena, "%s%.*s", target[0] == '/' ? "" : folder, (int)size, target).data;
    }
}

/* The descriptor of this process that a link in /proc stands for, if output should join what others write to it; or -1.
 * Opening the link would start at the file's beginning, and is not possible for a socket. */
static int shared_stream(const char *link, const struct stat *file) {
    uint64_t number = 0;
    if (!text_to_number(text_of(link + folder_of(link).size), 10, &number) || number > INT_MAX) return -1;
    int descriptor = (int)number;
    struct stat own;
    if (fstat(descriptor, &own) || own.st_dev != file->st_dev || own.st_ino != file->st_ino) return -1;
    bool is_standard = descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO;
    bool appends = fcntl(descriptor, F_GETFL) & O_APPEND;
    return is_standard || appends || S_ISSOCK(own.st_mode) ? descriptor : -1;
}

static bool write_to_path(Arena *arena, const char *path, const Text *chunks, size_t count) {
    struct stat old;
    if (stat(path, &old))
        return errno == ENOENT && write_by_renaming(arena, follow_links(arena, path).path, NULL, chunks, count);
    Destination destination = follow_links(arena, path);
    int stream = destination.is_descriptor ? shared_stream(destination.path, &old) : -1;
    if (stream >= 0) return write_chunks(stream, chunks, count);
    if (!S_ISREG(old.st_mode)) return write_and_close(open(path, O_WRONLY | O_CLOEXEC), chunks, count);
    if (destination.is_descriptor || old.st_nlink > 1) return write_in_place(arena, path, &old, chunks, count);
    if (write_by_renaming(arena, destination.path, &old, chunks, count)) return true;
    /* The folder may be read-only, or the file someone else's, or mounted on its own. */
    bool cannot_replace = errno == EACCES || errno == EPERM || errno == EROFS || errno == EBUSY || errno == EINVAL;
    return cannot_replace && write_in_place(arena, path, &old, chunks, count);
}

void write_file(Arena *arena, const char *path, const Text *chunks, size_t count) {
    bool done =
        !strcmp(path, "-") ? write_chunks(STDOUT_FILENO, chunks, count) : write_to_path(arena, path, chunks, count);
    if (!done) fail(arena->trap, "cannot write '%s': %s", path, strerror(errno));
}
