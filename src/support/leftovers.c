/* The handler may interrupt any thread at any point, so all that it reaches uses system calls and the stack alone.
 * A thread locks the list only with the signals blocked. The handler takes the same lock and never gives it back, which
 * stops the other threads before they make anything more. */
#include "support/leftovers.h"
#include "support/bits.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A child has this long to clean up after itself, and is then killed. */
enum { GRACE_MILLISECONDS = 500, POLL_MILLISECONDS = 5 };
enum { PID_DIGITS = 10, READ_SIZE = 1024 };

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
static bool has_handlers;
static atomic_flag is_locked = ATOMIC_FLAG_INIT;
static Leftover *leftovers;

static sigset_t ending_set(void) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) sigaddset(&set, ending_signals[i]);
    return set;
}

static void lock_list(void) {
    while (atomic_flag_test_and_set(&is_locked)) sched_yield();
}

sigset_t hold_signals(void) {
    sigset_t ending = ending_set();
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, &ending, &mask);
    if (has_handlers) lock_list();
    return mask;
}

void release_signals(const sigset_t *mask) {
    if (has_handlers) atomic_flag_clear(&is_locked);
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

void list_leftover(Leftover *leftover) {
    if (!has_handlers) return;
    leftover->next = leftovers;
    leftovers = leftover;
}

void forget_leftover(const char *path, pid_t child) {
    for (Leftover **link = &leftovers; *link; link = &(*link)->next) {
        if ((*link)->path != path || (*link)->child != child) continue;
        *link = (*link)->next;
        return;
    }
}

/* Visits a folder's entries without readdir, which allocates. */
static void visit_entries(int parent, const char *name, void (*visit)(int folder, const char *name)) {
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return;
    _Alignas(struct dirent64) char entries[READ_SIZE];
    for (;;) {
        long size = syscall(SYS_getdents64, folder, entries, sizeof entries);
        if (size <= 0) break;
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) visit(folder, entry->d_name);
            at += entry->d_reclen;
        }
    }
    close(folder);
}

static void remove_entry(int folder, const char *name) {
    if (!unlinkat(folder, name, 0)) return;
    visit_entries(folder, name, remove_entry);
    unlinkat(folder, name, AT_REMOVEDIR);
}

void remove_tree(const char *path) { remove_entry(AT_FDCWD, path); }

void remove_leftovers(void) {
    for (const Leftover *leftover = leftovers; leftover; leftover = leftover->next)
        if (leftover->path) remove_tree(leftover->path);
}

static void end_family(pid_t process);

/* /proc lists the children of each thread, with a space after each. */
static void end_children_of_thread(int threads, const char *name) {
    int thread = openat(threads, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int children = openat(thread, "children", O_RDONLY | O_CLOEXEC);
    char list[READ_SIZE];
    ssize_t size = read(children, list, sizeof list);
    close(children);
    close(thread);
    pid_t child = 0;
    for (ssize_t i = 0; i < size; i++) {
        if (list[i] != ' ') {
            child = child * 10 + (list[i] - '0');
            continue;
        }
        if (child > 0) end_family(child);
        child = 0;
    }
}

/* Whether the process ends within the time of grace. It is left for its parent to reap. */
static bool ends_in_time(const char *folder) {
    char path[sizeof "/proc//exe" + PID_DIGITS];
    stpcpy(stpcpy(path, folder), "/exe");
    for (int waited = 0; waited < GRACE_MILLISECONDS; waited += POLL_MILLISECONDS) {
        char first = 0;
        if (readlink(path, &first, 1) < 0) return true; /* a process that has ended has no program */
        poll(NULL, 0, POLL_MILLISECONDS);
    }
    return false;
}

/* Ends a process and its descendants, the youngest first. It is stopped meanwhile, so that it starts no others. */
static void end_family(pid_t process) {
    char digits[PID_DIGITS + 1] = "";
    char *first = digits + PID_DIGITS;
    for (pid_t rest = process; rest; rest /= 10) *--first = (char)('0' + rest % 10);
    char path[sizeof "/proc//task" + PID_DIGITS];
    char *folder_end = stpcpy(stpcpy(path, "/proc/"), first);

    kill(process, SIGSTOP);
    stpcpy(folder_end, "/task");
    visit_entries(AT_FDCWD, path, end_children_of_thread);
    *folder_end = 0;
    kill(process, SIGTERM);
    kill(process, SIGCONT);
    if (ends_in_time(path)) return;
    kill(process, SIGKILL);
    ends_in_time(path);
}

static void clean_up_and_die(int number) {
    lock_list();
    /* Children go first, as they may still be writing. */
    for (const Leftover *leftover = leftovers; leftover; leftover = leftover->next) {
        if (!leftover->child) continue;
        end_family(leftover->child);
        waitpid(leftover->child, NULL, WNOHANG);
    }
    remove_leftovers();

    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    _exit(STATUS_OF_SIGNAL + number); /* the first process of a container outlives its own signal */
}

/* Unlike SIG_IGN, a handler does not pass to the programs that this one starts. */
static void do_nothing(int number) { (void)number; }

static void handle_unless_ignored(int number, void (*handler)(int)) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    if (action.sa_handler == SIG_IGN) return;
    action = (struct sigaction){.sa_handler = handler, .sa_mask = ending_set(), .sa_flags = SA_RESTART};
    sigaction(number, &action, NULL);
}

void clean_up_on_signals(void) {
    has_handlers = true;
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) handle_unless_ignored(ending_signals[i], clean_up_and_die);
    handle_unless_ignored(SIGXFSZ, do_nothing);
}
