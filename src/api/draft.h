/* A draft is a module as the API's calls describe it, for no target yet.
 *
 * The calls only record types, values and blocks, in lists in the module's arena. Each compilation then replays the
 * draft: it reads it through the builder that also reads bitcode and text (import/front.h), and leaves it as it is. So
 * blocks can be filled in any order, and one module can be compiled for several targets.
 *
 * That builder checks types and dominance. The calls themselves refuse only what they cannot record, such as a null
 * operand. That is a misuse, and it breaks the module: every later call on it fails with the first message. */
#pragma once
#include "api/context.h"
#include "import/front.h"
#include "import/read.h"
#include "machine/target.h"

/* A list through each item's `next`. Items never move, so pointers to them can be the API's handles. */
#define LIST(type)          \
    struct {                \
        type *first, *last; \
        uint32_t count;     \
    }

#define APPEND(list, item)              \
    do {                                \
        if ((list).last)                \
            (list).last->next = (item); \
        else                            \
            (list).first = (item);      \
        (list).last = (item);           \
        (list).count++;                 \
    } while (0)
#define FOR_LIST(item, list) for (__typeof__(*(list).first) *item = (list).first; item; item = item->next)

struct LatheType {
    LatheModule *module;
    LatheType *next;
    uint32_t id;
    Type type;     /* as in a SourceType, but a pointer has no width */
    uint8_t shape; /* as in a SourceType */
    bool is_packed, is_variadic;
    uint64_t count;             /* of lanes, elements or fields */
    LatheType *element;         /* of a vector or an array, or a function's result */
    LatheType **fields;         /* of a struct, or a function's parameters */
    const struct CSignature *c; /* where this is what a C function's type became */
    /* These four do not make it another type. */
    enum { SIGN_UNKNOWN, SIGN_SIGNED, SIGN_UNSIGNED } sign;
    const char *name, *const *field_names;
    LatheType *pointee;
};

/* The order matters: kinds are tested by range. */
typedef enum ValueKind {
    /* Constants. */
    VALUE_SMALL, /* fits in `number` */
    VALUE_BYTES,
    VALUE_ZERO,
    VALUE_UNDEFINED,
    VALUE_AGGREGATE,
    VALUE_OFFSET,
    VALUE_SIZE,
    VALUE_BLOCK,
    VALUE_ASSEMBLY,
    VALUE_GLOBAL,
    /* Those of one function. */
    VALUE_PARAMETER,
    VALUE_JOIN, /* a variable's value as a block starts; see variables.c */
    VALUE_PHI,
    VALUE_BINARY,
    VALUE_COMPARE,
    VALUE_CAST,
    VALUE_NEGATE,
    VALUE_FREEZE,
    VALUE_SELECT,
    VALUE_EXTRACT_VALUE,
    VALUE_INSERT_VALUE,
    VALUE_EXTRACT_ELEMENT,
    VALUE_INSERT_ELEMENT,
    VALUE_SHUFFLE,
    VALUE_ADDRESS,
    VALUE_FENCE,
    VALUE_VA_ARG,
    VALUE_LANDING_PAD,
    VALUE_ALLOCA,
    VALUE_COMPARE_EXCHANGE,
    VALUE_UPDATE,
    VALUE_LOAD,
    VALUE_STORE,
    VALUE_CALL,
    /* Terminators. */
    VALUE_INVOKE,
    VALUE_ASSEMBLY_GOTO,
    VALUE_JUMP,
    VALUE_BRANCH,
    VALUE_SWITCH,
    VALUE_INDIRECT_JUMP,
    VALUE_RETURN,
    VALUE_RESUME,
    VALUE_UNREACHABLE,
} ValueKind;

typedef struct DraftAttribute {
    struct DraftAttribute *next;
    int position;  /* a parameter, LATHE_OF_RESULT or LATHE_OF_FUNCTION */
    unsigned kind; /* 0 for a string */
    uint64_t number;
    LatheType *type;
    Text key, value;
} DraftAttribute;

typedef struct DraftInput {
    struct DraftInput *next;
    LatheValue *value;
    LatheBlock *from;
} DraftInput;

/* A function, a part of one that has its own variables, or a run of its code from another file. */
typedef struct DraftScope {
    struct DraftScope *next;
    struct DraftScope *parent; /* null for a function's own */
    struct DraftGlobal *function;
    const char *file;
    uint32_t id, line;
    bool only_changes_file;
} DraftScope;

typedef struct DraftPlace {
    DraftScope *scope;
    uint32_t line, column;
} DraftPlace;

/* A variable that debuggers show. */
typedef struct DraftDescription {
    struct DraftDescription *next;
    const LatheValue *address;
    const char *name;
    const DraftPlace *place; /* null for a global */
    uint32_t id, parameter;
} DraftDescription;

typedef LIST(DraftDescription) DescriptionList;

#define FLAG_NAMES "nuw nsw exact disjoint inbounds"
enum { FLAG_NUW = 1, FLAG_NSW = 2, FLAG_EXACT = 4, FLAG_DISJOINT = 8, FLAG_INBOUNDS = 16 };

struct LatheValue {
    LatheType *type;
    union {
        struct DraftGlobal *function; /* that a local value or a block's address belongs to */
        struct DraftGlobal *global;   /* that a VALUE_GLOBAL is the address of */
    };
    LatheValue *next;
    uint32_t id; /* among the constants, the globals, or its function's values */
    uint8_t kind, ordering;
    bool is_volatile, is_tail, is_musttail;
    uint8_t flags, fast_math;
    bool uses_slots;             /* of a call of a C function: it passes one, or its result goes through one */
    bool holds_parameter;        /* of an alloca, by its description */
    uint32_t count, block_count; /* of `operands` and of `blocks` */
    union {
        int64_t number;     /* the operand that is no value: a small constant, a count, an operation or an index */
        int64_t convention; /* of a call; may be CONVENTION_OF_CALLEE */
        uint32_t block_id;  /* of a join or a block's address */
    };
    uint64_t alignment;
    const char *name;        /* may be null */
    const DraftPlace *place; /* likewise */
    LatheType *subject;      /* that an instruction allocates, steps through or calls */
    union {
        DraftAttribute *attributes; /* of a call or a function */
        DraftInput *inputs;         /* of a phi */
        const void *bytes;          /* of VALUE_BYTES */
        const InlineAsm *assembly;  /* of VALUE_ASSEMBLY */
        LatheVariable *variable;    /* of a join */
        const uint32_t *weights;    /* of a branch or a switch, one for each successor; or null */
        LatheValue *call;           /* of a load: the call of a C function whose result it is; or null */
    };
    LatheBlock **blocks; /* the successors of a terminator */
    LatheValue *operands[];
};

typedef LIST(LatheValue) ValueList;

struct LatheBlock {
    struct DraftGlobal *function;
    LatheBlock *next;
    uint32_t id;
    const char *name; /* may be null */
    ValueList phis, instructions;
    /* After an invoke of a C function: the block that reads its result. Phis take that for this one. */
    LatheBlock *continuation;
};

struct LatheVariable {
    struct DraftGlobal *function;
    LatheValue *zero;   /* its initial value, which also gives its type */
    LatheValue *shadow; /* the slot that debuggers read it from, or null */
    const char *name;   /* likewise */
    uint32_t id;
};

typedef struct DraftGlobal {
    LatheModule *module;
    struct DraftGlobal *next;
    Global properties; /* those that need no type or constant */
    Text comdat;
    LatheValue *address, *value, *personality;
    LatheType *type;
    LatheValue **parameters;   /* for those of `type` */
    LatheValue **c_parameters; /* of a C function: as its signature has them */
    LatheBlock *opening;       /* of a C function: what makes those, at the start of the entry block */
    struct Helpers *helpers;   /* of one that is imported: where from, and its id there */
    GlobalId helper;
    const DraftPlace *place; /* of the next instruction; null without debug information */
    DraftScope *own_scope;
    DescriptionList descriptions;
    LIST(LatheBlock) blocks;
    ValueList slots; /* the allocas without a count, which are replayed in the entry block */
    ValueList joins;
    uint32_t value_count, variable_count;
    Map assignments; /* by a block and a variable: an index into `assigned`, plus 1 */
    VECTOR(LatheValue *) assigned;
} DraftGlobal;

typedef struct DraftConstructor {
    struct DraftConstructor *next;
    LatheValue *function;
    unsigned priority;
} DraftConstructor;

typedef LIST(DraftConstructor) ConstructorList;

enum { COMMON_TYPES = 16, CONVENTION_OF_CALLEE = -1 };

typedef struct Draft {
    LIST(LatheType) types;
    ValueList constants;
    LIST(DraftGlobal) globals;
    ConstructorList constructors, destructors;
    Map names; /* of globals: an index into `named`, plus 1 */
    VECTOR(LatheValue *) named;
    LIST(DraftScope) scopes;
    DescriptionList descriptions;          /* of global variables */
    uint32_t description_count;            /* with those of all functions */
    const Target *target;                  /* the only one that it is right for, or null */
    VECTOR(LatheModule *) sources;         /* that it imports from, and keeps alive */
    const LatheValue *half_made;           /* the instruction that building failed in, if that is in its block */
    LatheType *common_types[COMMON_TYPES]; /* those that are made only once; see types.c */
} Draft;

/* draft.c. A function that fails leaves the module broken, and returns null or false. */
void *misuse(LatheModule *module, const char *format, ...) PRINTF_LIKE(2);
/* For a failure that the trap has caught. */
void *keep_failure(LatheModule *module);
/* The slow path of is_draft. It sets the context's error and returns false, but breaks nothing. */
bool refuse_to_build(LatheModule *module);
/* Whether the module is one that is being built, and has not failed. It may be null. */
static inline bool is_draft(LatheModule *module) {
    return LIKELY(module && !*module->failure && module->draft) || refuse_to_build(module);
}
void *draft_zeroed(LatheModule *module, size_t size);
/* At least a word of zeros follows the copy. */
const void *draft_copy(LatheModule *module, const void *data, size_t size);
Text draft_text(LatheModule *module, const char *text);
bool check_type(LatheModule *module, const LatheType *type);
/* A value that `function` may use; where that is null, a constant. */
bool check_value(LatheModule *module, const DraftGlobal *function, const LatheValue *value);
/* With a copy of the operands, which are checked. */
LatheValue *new_value(LatheModule *module, DraftGlobal *function, ValueKind kind, LatheType *type,
                      LatheValue *const *operands, size_t count);

static inline LatheModule *module_of_type(const LatheType *type) { return type ? type->module : NULL; }
static inline LatheModule *module_of_value(const LatheValue *value) { return value ? value->type->module : NULL; }
static inline LatheModule *module_of_block(const LatheBlock *block) { return block ? block->function->module : NULL; }

/* globals.c: null where the value is no function. */
DraftGlobal *function_of(LatheValue *value);
LatheValue *new_global(LatheModule *module, GlobalKind kind, const char *name, LatheType *type);

/* types.c */
bool same_draft_type(const LatheType *a, const LatheType *b);
/* The draft's type for a simple one. */
LatheType *draft_type_of(LatheModule *module, Type type);

/* instructions.c: as lathe_call and its neighbours, but the type is not taken for a C function's. */
LatheValue *append_call(LatheBlock *block, ValueKind kind, LatheType *type, LatheValue *callee,
                        LatheValue *const *arguments, size_t count);
LatheValue *append_invoke(LatheBlock *block, LatheType *type, LatheValue *callee, LatheValue *const *arguments,
                          size_t count, LatheBlock *next, LatheBlock *pad);
bool append_return(LatheBlock *block, LatheValue *value);
/* A store that goes before the block's terminator, if it has one. */
bool insert_store(LatheBlock *block, LatheValue *value, LatheValue *address);
static inline bool is_terminated(const LatheBlock *block) {
    return block->instructions.last && block->instructions.last->kind >= VALUE_INVOKE;
}
static inline unsigned convention_of_call(const LatheValue *call) {
    const LatheValue *callee = call->operands[0];
    if (call->convention != CONVENTION_OF_CALLEE) return (unsigned)call->convention;
    return callee->kind == VALUE_GLOBAL ? callee->global->properties.convention : CONVENTION_C;
}
/* The block that really leads to `to`, for a phi's input from `from`. */
static inline const LatheBlock *edge_source(const LatheBlock *from, const LatheBlock *to) {
    return from->continuation && to != from->instructions.last->blocks[1] ? from->continuation : from;
}

/* properties.c: `position` is among the parameters as they are passed. */
bool add_draft_attribute(LatheValue *value, int position, const char *attribute, LatheType *type);

/* c_calls.c */
void open_c_function(LatheValue *function);
LatheValue *c_parameter(const DraftGlobal *function, unsigned index);
/* `next` and `pad` are null but for an invoke. */
LatheValue *call_c_function(LatheBlock *block, LatheType *type, LatheValue *callee, LatheValue *const *arguments,
                            size_t count, LatheBlock *next, LatheBlock *pad);
bool return_from_c_function(LatheBlock *block, LatheValue *value);
/* Turns the position of an attribute in a C signature into its place as passed. False where it has none. */
bool find_c_position(const LatheType *type, int *position);
/* The type as the front end gave it. */
const LatheType *stated_signature(const LatheType *type);

/* replay.c: what a draft's types, constants and globals became in one compilation, each by its id. */
typedef struct Replay {
    Reader reader;
    SourceType **types;
    const Constant **constants;
    const DraftGlobal **globals; /* the module's later globals are copies of helpers */
    uint32_t global_count;
    const MetadataId *scope_nodes, *description_nodes; /* null without debug information */
    VECTOR(struct Origin) origins;                     /* of each global, where any is imported; see helpers.c */
} Replay;

enum { INSTRUCTIONS_PER_VALUE = 2 }; /* an estimate, for the room that a body needs */

/* The target and layout that the context's options name now, in a module that is otherwise empty. May spring the trap.
 */
Module present_target(const LatheContext *context, Arena *arena);
/* Springs the trap where the draft is bound to another. */
void bind_to_target(LatheModule *module, const Target *target);

/* `known` may be null. It has the types that are made already, by their ids, and gets this one and those within it. */
SourceType *replay_type(Module *module, SourceType **known, const LatheType *type, unsigned depth);

void read_draft(Module *module, const void *source, const CompileOptions *options);
const AttributeList *replay_attributes(Arena *arena, const Replay *replay, const DraftAttribute *first);
static inline const Constant *replay_constant(const Replay *replay, const Module *module, const LatheValue *value) {
    assert(value->kind <= VALUE_GLOBAL);
    return value->kind == VALUE_GLOBAL ? module_global(module, value->id)->address : replay->constants[value->id];
}

/* debug_nodes.c: fills the module's metadata, and the replay's two lists of nodes. The types have been replayed. */
void add_debug_nodes(Module *module, Replay *replay, const Draft *draft, bool optimizes);

/* helpers.c */
/* Gives the imported globals their definitions, and adds what these need. */
void copy_helpers(Module *module, Replay *replay, const Draft *draft);
const AttributeList *attributes_of_import(const DraftGlobal *global);
void read_helper_body(const Replay *replay, Function *function);

/* print.c and print_body.c */
/* Springs the arena's trap only for lack of memory, or where a type or a constant nests too deep. */
Text print_draft(Arena *arena, const LatheModule *module);
/* The `explain` of a trap whose `explained` is a DraftGlobal, and whose position is a value or a block of that. */
void explain_position(Trap *trap);
/* Adds the function and the block to the module's failure, which has just happened there. */
void explain_misuse(const LatheBlock *block, ValueKind kind);

/* replay_body.c */
void replay_body(const Reader *reader, Function *function);

/* variables.c: the phis that a function's variables need. */
typedef struct Join {
    const LatheValue *value; /* that stands for it */
    uint32_t block;
    uint32_t next;             /* the index of the block's next join, plus 1 */
    const LatheValue **inputs; /* one for each predecessor */
} Join;

typedef struct Joins {
    VECTOR(Join) joins;
    VECTOR(const LatheValue *) replacements; /* by a value's number: what a join that is no phi stands for */
    uint32_t *first_joins;                   /* of each block, plus 1 */
    IndexVector *predecessors;
} Joins;

/* Has one entry for each edge. */
IndexVector *list_predecessors(Arena *arena, const DraftGlobal *function);
Joins find_joins(Arena *arena, const DraftGlobal *function);
/* Returns what stands for the value once the needless joins are gone. That is the value itself, unless it is one. */
const LatheValue *resolve_join(const Joins *joins, const LatheValue *value);
