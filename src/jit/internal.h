/* The records that the files of the JIT share. jit.h says how it works. */
#pragma once
#include "jit/jit.h"
#include "machine/target.h"
#include "support/owned.h"

#include <assert.h>
#include <pthread.h>

/* A module's thread-locals. Each thread gets its copy when it first asks. */
typedef struct ThreadBlock {
    const uint8_t *image; /* their initial values */
    size_t start;         /* of the image, from the module's base */
    size_t size, alignment;
    struct ThreadSlot *slot;
} ThreadBlock;

/* The symbol of a thread-local stands for one of these. Without a block, it is the process's variable of that name. */
typedef struct ThreadVariable {
    ThreadBlock *block;
    size_t offset;
    const char *name;
} ThreadVariable;

/* A symbol whose address is known only once the module is linked. That includes its own ifuncs and weak symbols. */
typedef struct Import {
    const char *name;
    void *address; /* where no module has it; that of a thread-local is a ThreadVariable, and that of an ifunc is its
                    * resolver's until it is found */
    const struct Export *source; /* where a module has it */
    JitCode *provider;           /* that module, unless it is this one */
    bool is_weak, is_thread_local, is_ifunc;
    bool is_found;
} Import;

typedef struct Export {
    struct Export *next; /* in its bucket; of one name, the earliest comes first */
    Text name;
    void *address;
    JitCode *code;
    uint32_t ifunc; /* for an ifunc, the index of the import that gets its address, plus 1; otherwise 0 */
    bool is_weak, is_thread_local;
} Export;

/* A relocation of a word in writable memory, which waits for the address of an import. */
typedef struct ImportUse {
    uint8_t *place;
    uint32_t import; /* its index */
    uint32_t type;   /* of relocation */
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

struct JitCode {
    Owned owned; /* by the JIT */
    Jit *jit;
    Arena arena;
    const char *name;
    uint8_t *pages;
    size_t size;   /* of the pages */
    uint8_t *base; /* the aligned start of the module within them, and its __dso_handle */
    VECTOR(Import) imports;
    VECTOR(ImportUse) uses;
    VECTOR(Export) exports;
    StructorVector constructors, destructors;
    ThreadBlock *thread_block;
    void *unwind_table;
    DebuggerEntry debugger_entry;
    enum { CODE_PLACED, CODE_LINKING, CODE_LINKED } state;
    JitCode *next_linking, *previous_linking; /* in the group that is being linked */
    JitCode *next_unused;                     /* among those that a removal is about to free */
    uint32_t users;                           /* how many imports of other modules it provides */
    bool is_exported;                         /* its exports are in the JIT's table */
    bool is_removed;                          /* it stays only for its users */
    bool has_exit_handlers;                   /* the C library may hold functions of it, to run at exit */
};

enum { RUNTIME_LIBRARIES = 3 };

struct Jit {
    Trap *trap;
    const LinkModel *model; /* the host's */
    JitResolver *resolver;
    void *data;       /* for the resolver */
    Owned *codes;     /* the one that was added or linked last comes first */
    Export **buckets; /* a hash table of all exports, with chains */
    size_t bucket_count, export_count;
    uint8_t *spare_pages; /* what is left of the last batch */
    size_t spare_size;
    int argument_count; /* these two are what constructors are given */
    char **arguments;
    void *libraries[RUNTIME_LIBRARIES];
    void (*register_frame)(void *table); /* the unwinder's; both are null until a module needs them */
    void (*deregister_frame)(void *table);
};

/* The C library's. */
int __cxa_atexit(void (*function)(void *), void *argument, void *handle); /* NOLINT(*-reserved-identifier,cert-dcl*) */
void __cxa_finalize(void *handle);                                        /* NOLINT(*-reserved-identifier,cert-dcl*) */

/* place.c: fills in the code from the object, or springs the trap. */
void place_code(JitCode *code, Object *object);

/* structors.c: fills in the constructors and destructors of code whose pages are mapped. */
void list_structors(JitCode *code, const Object *object);

/* pages.c: they are zeros, and writable. Null where memory is lacking. */
uint8_t *take_pages(Jit *jit, size_t size);
void give_pages(uint8_t *pages, size_t size);

/* symbols.c */
void add_exports(JitCode *code);
void remove_exports(JitCode *code);
const Export *find_export(const Jit *jit, Text name);
/* By the resolver, or in the process and the runtime libraries. */
void *find_outside(Jit *jit, const char *name);
void *find_in_runtime(Jit *jit, const char *name);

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
void announce_code(JitCode *code, Object *object, bool writes_perf_map);
void withdraw_code(JitCode *code);
