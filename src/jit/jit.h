/* The JIT. A module's code is placed, patched and made executable as it is added. It reaches every symbol of another
 * module through a word in its writable pages, and linking fills those words later. */
#pragma once
#include "api/context.h"
#include "object/object.h"

#include <pthread.h>

/* A module's thread-locals. Each thread gets its copy when it first asks. */
typedef struct ThreadBlock {
    const uint8_t *image;
    size_t start, size, alignment; /* the first is the image's, within the code */
    struct ThreadSlot *slot;
} ThreadBlock;

/* The symbol of a thread-local stands for one of these. Without a block, it is the process's variable of that name. */
typedef struct ThreadVariable {
    ThreadBlock *block;
    size_t offset;
    const char *name;
} ThreadVariable;

typedef struct Import {
    const char *name;
    void *address; /* until it is linked: null, the resolver of an ifunc, or the ThreadVariable to fall back on */
    LatheCode *provider;
    bool is_weak, is_thread_local, is_ifunc;
    bool is_found;
    const struct Export *source; /* where a module has it */
} Import;

typedef struct Export {
    struct Export *next; /* in its bucket; of one name, the earliest comes first */
    Text name;
    void *address;
    LatheCode *code;
    uint32_t ifunc; /* its import, plus 1 */
    bool is_weak, is_thread_local;
} Export;

typedef struct ImportUse {
    uint8_t *place;
    uint32_t import, type;
    int64_t addend;
} ImportUse;

/* As gdb reads it. */
typedef struct DebuggerEntry {
    struct DebuggerEntry *next, *previous;
    const char *file;
    uint64_t size;
} DebuggerEntry;

/* A constructor or a destructor. */
typedef struct Structor {
    void (*const *function)(void);
    uint32_t priority, order; /* the lowest is constructed first, and destroyed last */
} Structor;

typedef VECTOR(Structor) StructorVector;

struct LatheCode {
    Owned owned;
    LatheJit *jit;
    Arena arena;
    const char *name;
    uint8_t *pages, *base; /* the second is also its __dso_handle */
    size_t size;
    VECTOR(Import) imports;
    VECTOR(ImportUse) uses;
    VECTOR(Export) exports;
    StructorVector constructors, destructors;
    ThreadBlock *thread_block;
    void *unwind_table;
    DebuggerEntry debugger_entry;
    enum { CODE_PLACED, CODE_LINKING, CODE_LINKED } state;
    LatheCode *next_linking, *previous_linking; /* the first also lists those that are to be freed */
    uint32_t users;                             /* imports of other modules */
    bool is_exported, is_removed, has_exit_handlers;
};

enum { RUNTIME_LIBRARIES = 3 };

struct LatheJit {
    Owned owned;
    LatheContext *context;
    LatheResolver *resolver;
    void *data;
    Owned *codes;
    Export **buckets;
    size_t bucket_count, export_count;
    uint8_t *spare_pages;
    size_t spare_size;
    int argument_count; /* these two are what constructors are given */
    char **arguments;
    void *libraries[RUNTIME_LIBRARIES];
    void (*register_frame)(void *table), (*deregister_frame)(void *table);
};

/* The C library's. */
int __cxa_atexit(void (*function)(void *), void *argument, void *handle); /* NOLINT(*-reserved-identifier,cert-dcl*) */
void __cxa_finalize(void *handle);                                        /* NOLINT(*-reserved-identifier,cert-dcl*) */

/* place.c: fills in the code from the object, or springs the trap. */
void place_code(LatheCode *code, Object *object);

/* pages.c: they are zeros, and writable. Null where memory is lacking. */
uint8_t *take_pages(LatheJit *jit, size_t size);
void give_pages(uint8_t *pages, size_t size);

/* symbols.c */
void add_exports(LatheCode *code);
void remove_exports(LatheCode *code);
const Export *find_export(const LatheJit *jit, Text name);
/* By the resolver, or in the process and the runtime libraries. */
void *find_outside(LatheJit *jit, const char *name);
void *find_in_runtime(LatheJit *jit, const char *name);

/* threads.c */
void start_thread_block(Trap *trap, ThreadBlock *block);
void end_thread_block(ThreadBlock *block);
/* What compiled code calls. Null where memory is lacking. */
void *thread_address(const ThreadVariable *variable);

/* thread_exit.c */
/* What compiled code calls as __cxa_thread_atexit. */
int add_thread_destructor(void (*function)(void *), void *object, void *handle);
/* Runs those that the module has for this thread, and drops those for other threads. */
void end_thread_destructors(const void *handle);

/* announce.c: tells the unwinder, debuggers and perf. */
void announce_code(LatheCode *code, Object *object);
void withdraw_code(LatheCode *code);
