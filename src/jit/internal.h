/* The records that the files of the JIT share. jit.h says how it works. */
#pragma once
#include "jit/host.h"
#include "jit/jit.h"
#include "machine/target.h"
#include "support/buffer.h"
#include "support/owned.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

/* A module's thread-locals. Each thread gets its copy when it first asks. */
typedef struct ThreadBlock {
    const uint8_t *image; /* their initial values */
    size_t start;         /* of the image, within the module's writable part */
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
    bool is_weak, is_thread_local, is_function;
    bool is_gate;
} Export;

/* A relocation of a word among the variables or the late constants, which waits for the address of an import. */
typedef struct ImportUse {
    uint8_t *place;
    uint32_t import; /* its index */
    uint32_t type;   /* of relocation */
    int64_t addend;
} ImportUse;

/* As gdb reads it. */
typedef struct DebuggerEntry {
    struct DebuggerEntry *next, *previous;
    char *file;
    uint64_t size;
} DebuggerEntry;

/* A constructor or a destructor. */
typedef struct Structor {
    void (*const *function)(void);
    uint32_t priority, order; /* the lowest is constructed first, and destroyed last */
} Structor;

typedef VECTOR(Structor) StructorVector;

typedef enum Part { SEALED_PART, WRITABLE_PART, PART_COUNT } Part;

/* Modules of different kinds share no region. */
typedef enum RegionKind {
    PLAIN_CODE,     /* is in its region's listing for debuggers */
    DESCRIBED_CODE, /* has its own file for them */
    PROFILED_CODE,  /* likewise, and perf is told of it */
    REGION_KINDS
} RegionKind;

/* See regions.c. */
typedef struct JitRegion {
    Pages pages;
    uint8_t *next[PART_COUNT], *ends[PART_COUNT]; /* of the room that is left */
    uint32_t module_count;
    uint32_t frame_count, frame_capacity; /* of the unwinder's table */
    bool is_open;                         /* for more modules */
    bool has_table;                       /* the unwinder knows of it */
    DebuggerEntry listing;
    uint32_t users[]; /* how many modules lie in each page */
} JitRegion;

typedef struct RoomRequest {
    RegionKind kind;
    uint64_t sizes[PART_COUNT], alignments[PART_COUNT];
    uint32_t frames;
} RoomRequest;

/* Where a module lies. The start of its sealed part is also its __dso_handle. */
typedef struct Room {
    JitRegion *region;
    uint8_t *starts[PART_COUNT];
    uint32_t sizes[PART_COUNT];
} Room;

struct JitCode {
    Owned owned; /* by the JIT */
    Jit *jit;
    Arena arena;
    const char *name;
    Room room;
    uint32_t late_start, late_size; /* the constants that hold addresses, within the sealed part */
    VECTOR(Import) imports;
    VECTOR(ImportUse) uses;
    VECTOR(Export) exports;
    StructorVector constructors, destructors;
    ThreadBlock *thread_block;
    void *unwind_table;                       /* its own, where the unwinder has one for each module */
    DebuggerEntry *debugger_entry;            /* of its own file, if it has one */
    uint32_t first_listed, listed_count;      /* its symbols in the region's listing */
    JitCode *next_linking, *previous_linking; /* in the group that is being linked */
    JitCode *next_unused;                     /* among those that a removal is about to free */
    enum { CODE_PLACED, CODE_LINKING, CODE_LINKED } state;
    uint32_t users;         /* how many imports of other modules it provides */
    bool is_exported;       /* its exports are in the JIT's table */
    bool is_removed;        /* it stays only for its users */
    bool has_exit_handlers; /* the C library may hold functions of it, to run at exit */
};

static inline uint8_t *handle_of_code(const JitCode *code) { return code->room.starts[SEALED_PART]; }
/* An address within the code's region, as a pointer. */
static inline uint8_t *place_of(const JitCode *code, uint64_t address) {
    return handle_of_code(code) + (address - (uintptr_t)handle_of_code(code));
}

struct Jit {
    Trap *trap;
    ReentrantLock *lock;    /* the owner's, which a first call takes */
    const LinkModel *model; /* the host's */
    JitResolver *resolver;
    void *data;       /* for the resolver */
    Owned *codes;     /* the one that was added or linked last comes first */
    Export **buckets; /* a hash table of all exports, with chains */
    size_t bucket_count, export_count;
    JitRegion *open_regions[REGION_KINDS];
    size_t module_count;
    uint8_t *first_call; /* the routine that a gate without a body leads to; null until there is a gate */
    int argument_count;  /* these two are what constructors are given */
    char **arguments;
    Runtime runtime;
    bool is_ending;
};

/* regions.c */
Room take_room(Jit *jit, const RoomRequest *request);
/* Writes all of the code's sealed part. */
void seal_room(const JitCode *code, const uint8_t *bytes);
/* Does nothing with room that is all zeros. */
void give_room(Jit *jit, const Room *room);
void close_regions(Jit *jit);

/* frames.c */

/* A function that can be unwound. */
typedef struct UnwoundFunction {
    const Global *function;
    const Unit *unit;
    uint32_t cie, personality; /* offsets within the CIEs: of its own, and of the field for a personality or else 0 */
    uint64_t start;
} UnwoundFunction;

typedef struct Frames {
    VECTOR(UnwoundFunction) all; /* by address, once they are located */
    Buffer cies;
    const uint8_t *cies_start; /* in the module's room */
} Frames;

/* Returns where the field for the personality is, or 0 for none. `augmentation` is "", "zR" or "zPLR". */
uint32_t put_cie(Buffer *out, const Target *target, const char *augmentation, Text instructions);
Frames plan_frames(const Object *object);
/* These two need the sections to have their addresses. */
uint64_t address_of_label(const Object *object, const Unit *unit, uint32_t label);
void locate_frames(Frames *frames, const Object *object, const uint8_t *cies);
size_t frame_table_size(uint32_t frames);
void announce_frames(const JitCode *code, const Object *object, const Frames *frames);
/* For a platform whose units list their functions themselves, so that the module has no Frames. */
void announce_own_table(JitCode *code, const Object *object);
void withdraw_frames(Jit *jit, JitRegion *region);

/* place.c: fills in the code from the object, or springs the trap. Leaves each loaded section with its address. */
void place_code(JitCode *code, Object *object, Frames *frames, RegionKind kind);

/* structors.c: fills in the constructors and destructors of code that has its room. */
void list_structors(JitCode *code, const Object *object);

/* symbols.c */
void add_exports(JitCode *code);
void remove_exports(JitCode *code);
const Export *find_export(const Jit *jit, Text name);
typedef enum BodyChoice { ANY_BODY, LINKED_BODY } BodyChoice;
/* Of the functions that modules offer as a gate's body, the one that was added last; or null. */
const Export *find_body(const Jit *jit, Text name, BodyChoice choice);
/* That of an ifunc is known only once its module is linked. */
void *address_of_export(const Export *export);
/* By the resolver, or in the process and the runtime libraries. */
void *find_outside(Jit *jit, const char *name);

/* gates.c: aims the gates that the code has bodies for, once it has been linked or its exports removed. */
void aim_gates(const JitCode *code);

/* threads.c */
void start_thread_block(Trap *trap, ThreadBlock *block);
void end_thread_block(ThreadBlock *block);
/* What compiled code calls. Null where memory is lacking. */
void *thread_address(const ThreadVariable *variable);

/* thread_exit.c */
/* What compiled code calls as __cxa_thread_atexit. */
int add_thread_destructor(void (*function)(void *), void *object, void *handle);
/* Runs those that the module has for this thread, and drops those for other threads unless they have begun. */
void end_thread_destructors(const void *handle);

/* debugger.c. A module gets one of the first two, and the first spoils its object. */
void describe_to_debugger(JitCode *code, Object *object);
void list_for_debugger(JitCode *code, const Object *object, const Frames *frames);
void withdraw_from_debugger(JitCode *code);
void withdraw_listing(JitRegion *region);

/* perf.c */
void tell_perf(const JitCode *code, const Object *object, const Profiling *profiling);
