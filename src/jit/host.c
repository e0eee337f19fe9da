/* The JIT's host, for Linux with glibc and libgcc.
 *
 * Modules share pages, so one is written while its neighbours run, and the pages can never be made writable. There are
 * two ways to change them all the same:
 *
 *   through a file  The pages are a private view of a file in memory, which has no writable view. One pwrite does it.
 *   by exchange     A copy of the pages is changed, sealed, and moved over them in one step. That takes three calls and
 *                   leaves a mapping for each page, so it serves only where the file does not.
 *
 * One file serves all JITs, so that they take one descriptor. It is given up at a fork, since both processes see it,
 * and where the program has closed its descriptor. Pages that are mapped from then on get a new one. */
#include "jit/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct CodeFile {
    uint64_t number; /* 0 while there is none */
    int descriptor;
    dev_t device;
    ino_t inode;
    uint64_t size;
    size_t views;
} CodeFile;

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER; /* guards these two, among others */
static CodeFile file;
static uint64_t file_count;

/* Whether the file is open, and its descriptor has not become another file's. */
static bool has_file(void) {
    struct stat status;
    if (!file.number) return false;
    if (fstat(file.descriptor, &status) || status.st_ino != file.inode || status.st_dev != file.device) file.number = 0;
    return file.number;
}

static void close_code_file(void) {
    if (has_file()) close(file.descriptor);
    file.number = 0;
}

static void before_fork(void) {
    pthread_mutex_lock(&shared_lock);
    close_code_file();
}

static bool sees_forks;
static void watch_forks(void) { sees_forks = !pthread_atfork(before_fork, unlock_shared_state, unlock_shared_state); }

void lock_shared_state(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&shared_lock);
}

void unlock_shared_state(void) { pthread_mutex_unlock(&shared_lock); }

/* The descriptor lies above the standard three, which a program may write to even after it has closed them. */
static bool open_code_file(void) {
    int first = memfd_create("lathe-jit", MFD_CLOEXEC);
    if (first < 0) return false;
    struct stat status;
    int descriptor = fstat(first, &status) ? -1 : fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    if (descriptor < 0) return false;
    file_count++;
    file = (CodeFile){file_count, descriptor, status.st_dev, status.st_ino, 0, 0};
    return true;
}

/* A file that grows past the process's limit ends it with a signal. */
static bool grow_code_file(uint64_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) || size > limit.rlim_cur || ftruncate(file.descriptor, (off_t)size))
        return false;
    file.size = size;
    return true;
}

static void view_code_file(Pages *pages) {
    if (!has_file() && !open_code_file()) return;
    uint64_t offset = file.size;
    bool is_mapped = grow_code_file(offset + pages->sealed_size) &&
                     mmap(pages->start, pages->sealed_size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
                          file.descriptor, (off_t)offset) != MAP_FAILED;
    if (is_mapped) {
        pages->file = file.number;
        pages->offset = offset;
        file.views++;
    }
    if (!file.views) close_code_file();
}

size_t page_size(void) { return (size_t)getpagesize(); }

static uint8_t *map_writable(size_t size) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

/* Returns false, and keeps errno. */
static bool abandon(uint8_t *start, size_t size) {
    int error = errno;
    munmap(start, size);
    errno = error;
    return false;
}

bool map_pages(Pages *pages, Backing backing) {
    pages->start = map_writable(pages->size);
    if (!pages->start) return false;
    if (backing == QUICK_TO_WRITE) {
        lock_shared_state();
        if (sees_forks) view_code_file(pages);
        unlock_shared_state();
    }
    if (pages->file || !mprotect(pages->start, pages->sealed_size, PROT_READ | PROT_EXEC)) return true;
    return abandon(pages->start, pages->size);
}

static off_t offset_in_file(const Pages *pages, const uint8_t *place) {
    return (off_t)(pages->offset + (uint64_t)(place - pages->start));
}

/* A page no longer shows the file once it has been exchanged, or a debugger has put a breakpoint in it. */
static bool write_through_file(const Pages *pages, const uint8_t *place, const void *bytes, size_t size) {
    if (!pages->file) return false;
    lock_shared_state();
    bool is_written = pages->file == file.number && has_file() &&
                      pwrite(file.descriptor, bytes, size, offset_in_file(pages, place)) == (ssize_t)size;
    unlock_shared_state();
    return is_written && !memcmp(place, bytes, size);
}

static bool write_by_exchange(uint8_t *place, const void *bytes, size_t size) {
    size_t before = (uintptr_t)place % page_size();
    size_t whole = align_up(before + size, page_size());
    uint8_t *copy = map_writable(whole);
    if (!copy) return false;
    memcpy(copy, place - before, before);
    memcpy(copy + before, bytes, size);
    memcpy(copy + before + size, place + size, whole - before - size);
    __builtin___clear_cache((char *)copy, (char *)copy + whole);
    bool is_moved = !mprotect(copy, whole, PROT_READ | PROT_EXEC) &&
                    mremap(copy, whole, whole, MREMAP_MAYMOVE | MREMAP_FIXED, place - before) != MAP_FAILED;
    return is_moved || abandon(copy, whole);
}

bool write_sealed(const Pages *pages, uint8_t *place, const void *bytes, size_t size) {
    if (!size) return true;
    bool is_written = write_through_file(pages, place, bytes, size) || write_by_exchange(place, bytes, size);
    if (is_written) __builtin___clear_cache((char *)place, (char *)place + size);
    return is_written;
}

/* The caller holds the lock. */
static void discard_from_file(const Pages *pages, const uint8_t *start, size_t size) {
    if (pages->file != file.number || !has_file()) return;
    /* A failure only keeps the memory until the file goes. */
    (void)!fallocate(file.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_in_file(pages, start),
                     (off_t)size);
}

void discard_pages(const Pages *pages, uint8_t *start, size_t size) {
    madvise(start, size, MADV_DONTNEED);
    if (!pages->file || start >= pages->start + pages->sealed_size) return;
    lock_shared_state();
    discard_from_file(pages, start, size);
    unlock_shared_state();
}

void unmap_pages(const Pages *pages) {
    munmap(pages->start, pages->size);
    if (!pages->file) return;
    lock_shared_state();
    discard_from_file(pages, pages->start, pages->sealed_size);
    if (pages->file == file.number) file.views--;
    if (!file.views) close_code_file();
    unlock_shared_state();
}

/* The C library's. NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
int __cxa_atexit(void (*function)(void *), void *argument, void *handle);
int __cxa_at_quick_exit(void (*function)(void *), void *handle);
int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *handle);
void __cxa_finalize(void *handle);
int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void), void *handle);
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

void *find_in_process(const char *name) {
    return dlsym(RTLD_DEFAULT, strcmp(name, "__stack_chk_fail_local") ? name : "__stack_chk_fail");
}

void *find_in_runtime(Runtime *runtime, const char *name) {
    static const char *const names[RUNTIME_LIBRARIES] = {"libgcc_s.so.1", "libm.so.6", "libatomic.so.1"};
    void *address = NULL;
    for (size_t i = 0; i < RUNTIME_LIBRARIES && !address; i++) {
        if (!runtime->libraries[i]) runtime->libraries[i] = dlopen(names[i], RTLD_LAZY | RTLD_NODELETE);
        if (runtime->libraries[i]) address = dlsym(runtime->libraries[i], name);
    }
    /* What __builtin_cpu_supports reads has no default version, since a linker takes it from the static libgcc. */
    if (!address && runtime->libraries[0]) address = dlvsym(runtime->libraries[0], name, "GCC_4.8.0");
    return address;
}

void close_runtime(Runtime *runtime) {
    for (size_t i = 0; i < RUNTIME_LIBRARIES; i++)
        if (runtime->libraries[i]) dlclose(runtime->libraries[i]);
}

/* libgcc reads a table at the first search after it is given one. It has a lock of its own, which a fork must
 * not find taken either. */
bool register_unwind_table(Runtime *runtime, void *table, void *first_address) {
    if (!runtime->find_frame) {
        runtime->add_table = (void (*)(void *))find_in_runtime(runtime, "__register_frame");
        runtime->remove_table = (void (*)(void *))find_in_runtime(runtime, "__deregister_frame");
        runtime->find_frame = (const void *(*)(void *, void *))find_in_runtime(runtime, "_Unwind_Find_FDE");
    }
    if (!runtime->find_frame) return false;
    void *bases[3];
    lock_shared_state();
    runtime->add_table(table);
    runtime->find_frame(first_address, (void *)bases);
    unlock_shared_state();
    return true;
}

void deregister_unwind_table(const Runtime *runtime, void *table) {
    lock_shared_state();
    runtime->remove_table(table);
    unlock_shared_state();
}

/* The function that atexit is given ignores the argument that __cxa_atexit keeps for it. */
const HandleTaker *find_handle_taker(Text name) {
    static const HandleTaker takers[] = {{"atexit", (void (*)(void))__cxa_atexit, 2},
                                         {"at_quick_exit", (void (*)(void))__cxa_at_quick_exit, 1},
                                         {"pthread_atfork", (void (*)(void))__register_atfork, 3},
                                         {"__pthread_atfork", (void (*)(void))__register_atfork, 3}};
    for (size_t i = 0; i < COUNT_OF(takers); i++)
        if (text_is(name, takers[i].name)) return &takers[i];
    return NULL;
}

void add_exit_handler(void (*function)(void), void *handle) { __cxa_atexit((void (*)(void *))function, NULL, handle); }
void run_exit_handlers(void *handle) { __cxa_finalize(handle); }
unsigned long hardware_capabilities(void) { return getauxval(AT_HWCAP); }

/* The handle keeps lathe's own library loaded until the call. */
int run_at_thread_exit(void (*function)(void *), void *argument) {
    return __cxa_thread_atexit_impl(function, argument, &file);
}

/* The thread holds a robust mutex for life, so whoever tries that later learns that its owner has died. */
struct ThreadLife {
    pthread_mutex_t mutex;
};

ThreadLife *watch_own_thread(void) {
    ThreadLife *life = malloc(sizeof *life);
    if (!life) return NULL;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&life->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock(&life->mutex);
    return life;
}

bool reap_thread(ThreadLife *life) {
    if (pthread_mutex_trylock(&life->mutex) != EOWNERDEAD) return false;
    pthread_mutex_consistent(&life->mutex);
    pthread_mutex_unlock(&life->mutex);
    pthread_mutex_destroy(&life->mutex);
    free(life);
    return true;
}

static int argument_count;
static char **argument_list;

/* The C library gives these to the constructors of each library that it loads. */
__attribute__((constructor)) static void note_process_arguments(int count, char **arguments) {
    argument_count = count;
    argument_list = arguments;
}

char **process_arguments(int *count) {
    *count = argument_count;
    return argument_list;
}
