/* The JIT's host, for Windows with MinGW's C library. It is built in place of ../host.c and ../perf.c.
 *
 * Modules share pages, so one is written while its neighbours run, and the pages can never be made writable. They are
 * a view of a section in memory, and are changed through a second view that lasts only as long as that takes. */
#define _CRT_RAND_S /* NOLINT(*-reserved-identifier,cert-dcl*): stdlib.h then declares rand_s */
#include "support/windows/win32.h"

#include "jit/internal.h"
#include "support/libraries.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PAGE_SIZE = 4 << 10, VIEW_ALIGNMENT = 64 << 10 };

static SRWLOCK shared_lock = SRWLOCK_INIT;

void lock_shared_state(void) { AcquireSRWLockExclusive(&shared_lock); }
void unlock_shared_state(void) { ReleaseSRWLockExclusive(&shared_lock); }

size_t page_size(void) { return PAGE_SIZE; }

/* NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number */
static HANDLE section_of(const Pages *pages) { return (HANDLE)(uintptr_t)pages->file; }

/* Returns false. */
static bool set_errno(void) {
    errno = GetLastError() == ERROR_NOT_ENOUGH_MEMORY || GetLastError() == ERROR_COMMITMENT_LIMIT ? ENOMEM : EACCES;
    return false;
}

bool map_pages(Pages *pages, Backing backing) {
    (void)backing;
    HANDLE section =
        CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_EXECUTE_READWRITE, 0, (DWORD)pages->size, NULL);
    if (!section) return set_errno();
    pages->file = (uintptr_t)section;
    pages->start = MapViewOfFile(section, FILE_MAP_WRITE | FILE_MAP_EXECUTE, 0, 0, 0);
    size_t writable_size = pages->size - pages->sealed_size;
    DWORD before = 0;
    if (pages->start && VirtualProtect(pages->start, pages->sealed_size, PAGE_EXECUTE_READ, &before) &&
        (!writable_size || VirtualProtect(pages->start + pages->sealed_size, writable_size, PAGE_READWRITE, &before)))
        return true;
    set_errno();
    unmap_pages(pages);
    return false;
}

bool write_sealed(const Pages *pages, uint8_t *place, const void *bytes, size_t size) {
    if (!size) return true;
    size_t offset = (size_t)(place - pages->start);
    size_t before = offset % VIEW_ALIGNMENT;
    uint8_t *view = MapViewOfFile(section_of(pages), FILE_MAP_WRITE, 0, (DWORD)(offset - before), before + size);
    if (!view) return set_errno();
    memcpy(view + before, bytes, size);
    UnmapViewOfFile(view);
    FlushInstructionCache(GetCurrentProcess(), place, size);
    return true;
}

/* The system need no longer keep their contents, though they still count against its limit. */
void discard_pages(const Pages *pages, uint8_t *start, size_t size) {
    (void)pages;
    VirtualAlloc(start, size, MEM_RESET, PAGE_NOACCESS);
}

void unmap_pages(const Pages *pages) {
    if (pages->start) UnmapViewOfFile(pages->start);
    CloseHandle(section_of(pages));
}

/* The C library cannot run the handlers of one module alone, so they are kept here, the latest first. */
typedef struct ExitHandler {
    void (*function)(void *argument);
    void *argument, *handle;
    struct ExitHandler *next;
} ExitHandler;

static SRWLOCK handlers_lock = SRWLOCK_INIT; /* guards these two */
static ExitHandler *handlers;
static bool runs_at_exit;

/* Takes the latest of the handle's, or with null the latest of all. */
static ExitHandler *take_handler(const void *handle) {
    AcquireSRWLockExclusive(&handlers_lock);
    ExitHandler **link = &handlers;
    while (*link && handle && (*link)->handle != handle) link = &(*link)->next;
    ExitHandler *handler = *link;
    if (handler) *link = handler->next;
    ReleaseSRWLockExclusive(&handlers_lock);
    return handler;
}

void run_exit_handlers(void *handle) {
    for (ExitHandler *handler = take_handler(handle); handler; handler = take_handler(handle)) {
        handler->function(handler->argument);
        free(handler);
    }
}

static void run_all_exit_handlers(void) { run_exit_handlers(NULL); }

static int add_handler(void (*function)(void *), void *argument, void *handle) {
    ExitHandler *handler = malloc(sizeof *handler);
    if (!handler) return -1;
    AcquireSRWLockExclusive(&handlers_lock);
    *handler = (ExitHandler){function, argument, handle, handlers};
    handlers = handler;
    if (!runs_at_exit) runs_at_exit = !atexit(run_all_exit_handlers);
    ReleaseSRWLockExclusive(&handlers_lock);
    return 0;
}

void add_exit_handler(void (*function)(void), void *handle) { add_handler((void (*)(void *))function, NULL, handle); }

/* The function that atexit is given ignores the argument that is kept for it. */
const HandleTaker *find_handle_taker(Text name) {
    static const HandleTaker taker = {"atexit", (void (*)(void))add_handler, 2};
    return text_is(name, taker.name) ? &taker : NULL;
}

/* Compiled code that calls msvcrt.dll's own would pass over all that this program has given to atexit. */
static _Noreturn void exit_program(int status) { exit(status); }

static uintptr_t stack_guard;

__attribute__((constructor)) static void choose_stack_guard(void) {
    unsigned halves[2] = {0};
    rand_s(&halves[0]);
    rand_s(&halves[1]);
    memcpy(&stack_guard, halves, sizeof stack_guard);
}

static _Noreturn void report_smashed_stack(void) {
    fputs("lathe: stack smashing detected\n", stderr);
    abort();
}

/* Of libgcc and the C library. NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
void __divti3(void), __udivti3(void), __modti3(void), __umodti3(void);
int __cxa_thread_atexit(void (*function)(void *), void *argument, void *handle);
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

/* What MinGW links into each program, so that no library offers it: the functions behind stdio.h, and those that
 * lathe's own code calls. */
#define OWN(name) \
    { #name, (void *)name }
#define STDIO(name) OWN(__mingw_##name), OWN(__mingw_v##name)
#define MATH(name) OWN(name), OWN(name##f), OWN(name##l)
static const struct {
    const char *name;
    void *address;
} linked_in[] = {
    {"__cxa_atexit", (void *)add_handler},
    {"exit", (void *)exit_program},
    {"__stack_chk_guard", &stack_guard},
    {"__stack_chk_fail", (void *)report_smashed_stack},
    OWN(__acrt_iob_func),
    OWN(__divti3),
    OWN(__udivti3),
    OWN(__modti3),
    OWN(__umodti3),
    STDIO(printf),
    STDIO(fprintf),
    STDIO(sprintf),
    STDIO(snprintf),
    STDIO(scanf),
    STDIO(fscanf),
    STDIO(sscanf),
    MATH(floor),
    MATH(ceil),
    MATH(trunc),
    MATH(round),
    MATH(rint),
    MATH(nearbyint),
    MATH(sqrt),
    MATH(fma),
    MATH(fmod),
    MATH(fmin),
    MATH(fmax),
    MATH(sin),
    MATH(cos),
    MATH(tan),
    MATH(pow),
    MATH(exp),
    MATH(exp2),
    MATH(log),
    MATH(log2),
    MATH(log10),
    MATH(ldexp),
    MATH(frexp),
};

void *find_in_process(const char *name) {
    for (size_t i = 0; i < COUNT_OF(linked_in); i++)
        if (!strcmp(name, linked_in[i].name)) return linked_in[i].address;
    return find_in_libraries(name);
}

/* They stay loaded, as code that has been given their functions may outlive the JIT. */
void *find_in_runtime(Runtime *runtime, const char *name) {
    static const wchar_t *const names[] = {L"libgcc_s_seh-1.dll", L"libatomic-1.dll"};
    FARPROC address = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !address; i++) {
        if (!runtime->libraries[i]) runtime->libraries[i] = LoadLibraryW(names[i]);
        if (runtime->libraries[i]) address = GetProcAddress(runtime->libraries[i], name);
    }
    return (void *)address;
}

void close_runtime(Runtime *runtime) { *runtime = (Runtime){0}; }

static int compare_functions(const void *a, const void *b) {
    return ((const RUNTIME_FUNCTION *)a)->BeginAddress < ((const RUNTIME_FUNCTION *)b)->BeginAddress ? -1 : 1;
}

bool register_unwind_table(Runtime *runtime, void *table, void *first_address) {
    (void)runtime;
    RUNTIME_FUNCTION *functions = table;
    DWORD count = 0;
    while (functions[count].EndAddress) count++;
    qsort(functions, count, sizeof *functions, compare_functions);
    return RtlAddFunctionTable(functions, count, (uintptr_t)first_address);
}

void deregister_unwind_table(const Runtime *runtime, void *table) {
    (void)runtime;
    RtlDeleteFunctionTable(table);
}

/* A thread's handle is signalled once it has ended. */
ThreadLife *watch_own_thread(void) { return OpenThread(SYNCHRONIZE, FALSE, GetCurrentThreadId()); }

bool reap_thread(ThreadLife *life) {
    bool has_ended = WaitForSingleObject(life, 0) == WAIT_OBJECT_0;
    if (has_ended) CloseHandle(life);
    return has_ended;
}

int run_at_thread_exit(void (*function)(void *), void *argument) {
    return __cxa_thread_atexit(function, argument, NULL);
}

char **process_arguments(int *count) {
    *count = __argc;
    return __argv;
}

/* Code for Windows has no ifuncs of its own, and no word says what the CPU has. */
unsigned long hardware_capabilities(void) { return 0; }

void tell_perf(const JitCode *code, const Object *object, const Profiling *profiling) {
    (void)object;
    (void)profiling;
    fail(code->jit->trap, "perf is not supported on Windows");
}
