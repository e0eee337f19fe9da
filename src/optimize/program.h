/* What the optimizer knows of the whole module. */
#pragma once
#include "ir/graph.h"
#include "machine/target.h"
#include "optimize/optimize.h"
#include "support/buffer.h"

/* Calls know this much of a function's first arguments. */
enum { SUMMARIZED_ARGUMENTS = 32 };

/* What a finished function does, as far as its callers may rely on it. */
typedef struct Summary {
    uint8_t promises; /* of Hint */
    bool never_unwinds, never_returns;
    uint32_t uncaptured; /* a set of arguments: no copy of that address outlives the call */
    uint32_t unused;     /* another */
} Summary;

/* What the inliner needs to know of a finished function before it looks at its instructions. */
typedef struct Outline {
    uint32_t size;       /* in instructions */
    uint32_t depth;      /* of the calls that were inlined into it, within each other */
    uint64_t frame_size; /* of its slots */
    bool can_be_inlined;
    bool is_tied_to_frame; /* it allocates on the stack, or looks at its frame, and is inlined only where it must be */
    bool has_loops, has_landing_pads, passes_vectors, has_queries;
} Outline;

/* What the work on one function gives. Other functions see it only once their wave is over. */
typedef struct Outcome {
    const Function *body;   /* immutable; null for a variable, and for a function that is left alone */
    IndexVector references; /* the globals that it names, once for each mention */
    IndexVector exposed;    /* those of them whose addresses it uses for more than loads */
    IndexVector labelled;   /* the functions whose blocks it takes addresses of */
    uint32_t table_count;   /* how many tables its switches may need */
    Summary summary;
    Outline outline;
    bool is_numbered, is_finished, is_refined; /* see steps.c */
    const Trap *failure; /* of its reading, which counts only if the function turns out to be needed */
} Outcome;

/* A global, as the optimizer sees it. */
typedef struct Entity {
    Outcome known;
    uint32_t mentions;    /* by all that is reached, as it was read */
    uint32_t number;      /* of a function with a body: its place among those, in module order */
    GlobalId first_spare; /* of `known.table_count` empty globals that only this function may fill */
    /* Of a local function: how many of the mentions are plain calls, and for each argument the constant that they all
     * pass, or no operation. */
    uint32_t direct_calls;
    Inst *constants;
    bool is_reached; /* something that is exported leads to it */
    bool is_needed;  /* and still does, after optimization */
    bool is_recursive;
    bool may_be_written; /* of a variable */
    bool has_labels;     /* of a function: its blocks must keep their numbers */
} Entity;

/* One thread's memory. */
typedef struct Desk {
    struct Wave *wave;
    const Program *program;
    Trap trap;
    Arena scratch; /* for one function at a time */
    Arena drafts;  /* holds the bodies between their reading and their finishing */
    Arena results;
    Buffer dump; /* of the function at hand */
    double clock, seconds[OPTIMIZER_STEP_COUNT];
    uint32_t job;
    bool has_failed;
} Desk;

struct Program {
    Module *module;
    OptimizerOptions options;
    VECTOR(Entity) entities; /* of each global */
    uint32_t *first_members; /* of each comdat, and then for each global the next: a GlobalId plus 1 */
    uint32_t *next_members;
    bool knows_writers; /* every function has been read, so `may_be_written` is complete */
    Desk *desks;
    unsigned desk_count;
};

static inline Entity *entity_of(const Program *program, GlobalId id) { return &program->entities.items[id]; }
static inline const Outcome *known_of(const Program *program, const Global *global) {
    return &entity_of(program, id_of(global))->known;
}

/* Whether the linker may choose another definition, which need not do the same. */
static inline bool may_be_replaced(const Module *module, const Global *global) {
    bool is_weak = global->linkage == LINKAGE_WEAK || global->linkage == LINKAGE_LINKONCE ||
                   global->linkage == LINKAGE_COMMON || global->linkage == LINKAGE_EXTERN_WEAK;
    return is_weak || !global->is_defined || (module->allows_interposition && !is_near(global));
}

/* Whether this very definition runs. Another copy of an inline function means the same, but may have been optimized
 * otherwise, and so may write or unwind where this one no longer does. */
static inline bool is_exact_definition(const Module *module, const Global *global) {
    return !may_be_replaced(module, global) && (global->linkage == LINKAGE_EXTERNAL || has_local_linkage(global));
}

static inline bool is_always_inlined(const Global *global) {
    return global->kind == GLOBAL_FUNCTION && global->attributes->function.hints & HINT_ALWAYS_INLINE;
}

/* The global whose address an instruction is, with any offset; or null. */
static inline const Global *named_global(const Function *function, const Inst *inst) {
    return inst->op == OP_SYMBOL && inst->ref.kind == REF_GLOBAL ? module_global(function->module, inst->ref.owner)
                                                                 : NULL;
}

/* waves.c: does a job for each of the functions, on several threads, and then makes the outcomes known. A job is given
 * what was known of its function, and changes that. */
typedef void Job(Desk *desk, GlobalId id, Outcome *outcome);
void run_wave(Program *program, const IndexVector *functions, Job *job);

/* arguments.c: sets each entity's `direct_calls` and `constants`. */
void find_constant_arguments(Program *program);

/* order.c: sorts the functions that have bodies into waves, so that each comes after those that it names, but for
 * recursion. */
typedef VECTOR(IndexVector) WaveVector;
WaveVector order_bottom_up(Program *program);

/* body.c. The first closes the function's graph, and makes a copy that shares nothing with its arena. The second fills
 * a new function with an editable copy of that. */
const Function *keep_body(Arena *arena, Function *function, bool keeps_block_numbers);
void thaw_body(Function *function, const Function *body);
/* A copy that shares nothing with the original but its assembly. */
Signature *copy_signature(Arena *arena, const Signature *signature);

/* references.c. Each adds to the outcome's three lists, in that arena. */
void list_references_of_global(Arena *arena, const Global *global, Outcome *outcome);
void list_references_of_body(Arena *arena, const Function *function, Outcome *outcome);

/* initializers.c: a load from a variable that never changes, as a floating instruction. False where it is not known. */
bool read_initializer(const Program *program, GlobalId id, int64_t offset, Type type, Inst *constant);
/* The text at that place, up to its NUL. Its data is null where it is not known. */
Text read_string(const Program *program, GlobalId id, int64_t offset);

/* jobs.c. They read and simplify a function; finish it once its callees are; and answer its questions
 * about constants once nothing more will be inlined. */
Job draft_function, finish_function, settle_function;
/* steps.c, for a bisection: the name of the last step that runs, and in which function. */
Text describe_last_step(const Program *program);
