/* All that the JIT asks of the operating system and its C library. host.c has it for Linux, and windows/host.c for
 * Windows. */
#pragma once
#include "support/text.h"

/* Pages in two parts. The sealed part comes first: it can be read and run, but no address lets it be written. The rest
 * can be read and written. Both start as zeros. */
typedef struct Pages {
    uint8_t *start;
    size_t sealed_size, size;
    uint64_t file, offset; /* the number of the file behind the sealed part, or 0 for none; and the place in it */
} Pages;

typedef enum Backing {
    QUICK_TO_WRITE,
    ANONYMOUS, /* perf takes only such memory for a JIT's */
} Backing;

/* The one lock for all that the JITs of a process share. A fork waits for it, so the child finds that state whole and
 * the lock free. It is not recursive: its holder calls no other function of this file that takes it, as those for pages
 * and unwind tables do, and none of the user's code. */
void lock_shared_state(void);
void unlock_shared_state(void);

size_t page_size(void);
/* The caller has set the two sizes, to whole pages. On a failure these two leave its cause in errno. */
bool map_pages(Pages *pages, Backing backing);
/* Other threads may run code in the same pages meanwhile. Bytes that have been run must not be written again. */
bool write_sealed(const Pages *pages, uint8_t *place, const void *bytes, size_t size);
/* Gives back the memory of whole pages within one part, which will not be used again. */
void discard_pages(const Pages *pages, uint8_t *start, size_t size);
void unmap_pages(const Pages *pages);

enum { RUNTIME_LIBRARIES = 3 };

/* The libraries that compiled code may need beyond the process's own, once they are loaded. Starts as zeros. */
typedef struct Runtime {
    void *libraries[RUNTIME_LIBRARIES];
    void (*add_table)(void *table); /* these three are the unwinder's */
    void (*remove_table)(void *table);
    const void *(*find_frame)(void *address, void *bases);
} Runtime;

void *find_in_process(const char *name);
void *find_in_runtime(Runtime *runtime, const char *name);
void close_runtime(Runtime *runtime);

/* The table is in the platform's format, and ends in zeros. The unwinder reads it at once, and may sort it. False where
 * there is no unwinder. */
bool register_unwind_table(Runtime *runtime, void *table, void *first_address);
void deregister_unwind_table(const Runtime *runtime, void *table);

/* A function that the C library does not export, and that a linker adds to each program: it calls one that is exported,
 * with a handle that names the caller's module. */
typedef struct HandleTaker {
    const char *name;
    void (*function)(void);
    unsigned position; /* of the handle among that function's arguments, from 0 */
} HandleTaker;

/* Null for any other name. */
const HandleTaker *find_handle_taker(Text name);
/* Has the function run at exit, or when run_exit_handlers is given the handle. */
void add_exit_handler(void (*function)(void), void *handle);
/* Also makes the C library forget all else that it holds under the handle. */
void run_exit_handlers(void *handle);

/* Has the function run when this thread ends. Returns 0, unless it cannot. */
int run_at_thread_exit(void (*function)(void *), void *argument);
/* Tells other threads when this one has ended, even after all its destructors. Null where memory is lacking. */
typedef struct ThreadLife ThreadLife;
ThreadLife *watch_own_thread(void);
/* Whether the thread has ended. If so, frees the record. */
bool reap_thread(ThreadLife *life);

/* Those of the program's main. */
char **process_arguments(int *count);

/* What the resolver of an ifunc is given. */
unsigned long hardware_capabilities(void);
