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
    uint64_t count;     /* of lanes, elements or fields */
    LatheType *element; /* of a vector or an array, or a function's result */
    LatheType **fields; /* of a struct, or a function's parameters */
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
    uint32_t count, block_count; /* of `operands` and of `blocks` */
    union {
        int64_t number;     /* the operand that is no value: a small constant, a count, an operation or an index */
        int64_t convention; /* of a call; may be CONVENTION_OF_CALLEE */
        uint32_t block_id;  /* of a join or a block's address */
    };
    uint64_t alignment;
    LatheType *subject; /* that an instruction allocates, steps through or calls */
    union {
        DraftAttribute *attributes; /* of a call or a function */
        DraftInput *inputs;         /* of a phi */
        const void *bytes;          /* of VALUE_BYTES */
        const InlineAsm *assembly;  /* of VALUE_ASSEMBLY */
        LatheVariable *variable;    /* of a join */
    };
    LatheBlock **blocks; /* the successors of a terminator */
    LatheValue *operands[];
};

typedef LIST(LatheValue) ValueList;

struct LatheBlock {
    struct DraftGlobal *function;
    LatheBlock *next;
    uint32_t id;
    ValueList phis, instructions;
};

struct LatheVariable {
    struct DraftGlobal *function;
    LatheValue *zero; /* its initial value, which also gives its type */
    uint32_t id;
};

typedef struct DraftGlobal {
    LatheModule *module;
    struct DraftGlobal *next;
    Global properties; /* those that need no type or constant */
    Text comdat;
    LatheValue *address, *value, *personality;
    LatheType *type;
    LatheValue **parameters;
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
    Map names;                             /* that globals have taken */
    LatheType *common_types[COMMON_TYPES]; /* those that are made only once; see types.c */
} Draft;

/* draft.c. A function that fails leaves the module broken, and returns null or false. */
void *misuse(LatheModule *module, const char *format, ...) PRINTF_LIKE(2);
/* For a failure that the trap has caught. */
void *keep_failure(LatheModule *module);
/* Whether the module is one that is being built, and has not failed. It may be null. */
bool is_draft(LatheModule *module);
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

/* replay.c: what a draft's types, constants and globals became in one compilation, each by its id. */
typedef struct Replay {
    Reader reader;
    SourceType **types;
    const Constant **constants;
    const DraftGlobal **globals;
} Replay;

void read_draft(Module *module, const void *source, const CompileOptions *options);
const AttributeList *replay_attributes(Arena *arena, const Replay *replay, const DraftAttribute *first);
static inline const Constant *replay_constant(const Replay *replay, const Module *module, const LatheValue *value) {
    assert(value->kind <= VALUE_GLOBAL);
    return value->kind == VALUE_GLOBAL ? module_global(module, value->id)->address : replay->constants[value->id];
}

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

Joins find_joins(Arena *arena, const DraftGlobal *function);
/* Returns what stands for the value once the needless joins are gone. That is the value itself, unless it is one. */
const LatheValue *resolve_join(const Joins *joins, const LatheValue *value);
