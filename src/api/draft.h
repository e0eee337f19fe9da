/* A module as the API's calls describe it, for no target yet. Each compilation reads it, as it would bitcode, and
 * leaves it as it is. The checking builder finds wrong types then; the calls themselves refuse only what they cannot
 * record. */
#pragma once
#include "api/context.h"
#include "import/front.h"
#include "import/read.h"

#define LIST(type)          \
    struct {                \
        type *first, *last; \
        uint32_t count;     \
    }

/* Returns the item's number. */
#define APPEND(list, item) \
    (*((list).last ? &(list).last->next : &(list).first) = (item), (list).last = (item), (list).count++)
#define FOR_LIST(item, list) for (__typeof__(*(list).first) *item = (list).first; item; item = item->next)

struct LatheType {
    LatheModule *module;
    LatheType *next;
    uint32_t id;
    Type type; /* as in a SourceType, but a pointer has no width */
    uint8_t shape;
    bool is_packed, is_variadic;
    uint64_t count;
    LatheType *element;
    LatheType **fields;
};

typedef enum ValueKind {
    /* Constants. */
    VALUE_SMALL,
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
    VALUE_JOIN,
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
    int position;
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
    struct DraftGlobal *function; /* that it belongs to; of a global, itself */
    LatheValue *next;
    uint32_t id; /* among the constants, the globals, or its function's values */
    uint8_t kind, ordering;
    bool is_volatile, is_tail, is_musttail;
    uint32_t count, block_count;
    int64_t number; /* a constant, an operation, an index or a convention */
    uint64_t alignment;
    LatheType *subject; /* that an instruction allocates, steps through or calls */
    union {
        DraftAttribute *attributes;
        DraftInput *inputs;
        const void *bytes;
        LatheVariable *variable; /* of a join, which is its value as the block with that number starts */
    };
    LatheBlock **blocks;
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
    LatheValue *zero;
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
    ValueList slots, joins;
    uint32_t value_count, variable_count;
    Map assignments; /* by a block and a variable: an index into `assigned`, plus 1 */
    VECTOR(LatheValue *) assigned;
} DraftGlobal;

typedef struct DraftConstructor {
    struct DraftConstructor *next;
    LatheValue *function;
    unsigned priority;
} DraftConstructor;

enum { COMMON_TYPES = 16, CONVENTION_OF_CALLEE = -1 };

typedef struct Draft {
    LIST(LatheType) types;
    ValueList constants;
    LIST(DraftGlobal) globals;
    LIST(DraftConstructor) constructors[2];
    Map names;
    LatheType *common_types[COMMON_TYPES];
} Draft;

/* draft.c. A function that fails leaves the module broken, and returns null or false. */
void *misuse(LatheModule *module, const char *format, ...) PRINTF_LIKE(2);
/* For a failure that the trap has caught. */
void *keep_failure(LatheModule *module);
/* Whether the module is one that is being built, and has not failed. It may be null. */
bool is_draft(LatheModule *module);
void *draft_zeroed(LatheModule *module, size_t size);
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

/* replay.c */
typedef struct Replay {
    Reader reader;
    SourceType **types;
    const Constant **constants;
    const DraftGlobal **globals;
} Replay;

void read_draft(Module *module, const void *source, const CompileOptions *options);
const AttributeList *replay_attributes(Arena *arena, const Replay *replay, const DraftAttribute *first);
static inline const Constant *replay_constant(const Replay *replay, const Module *module, const LatheValue *value) {
    return value->kind == VALUE_GLOBAL ? module_global(module, value->id)->address : replay->constants[value->id];
}

/* replay_body.c */
void replay_body(const Reader *reader, Function *function);

/* variables.c: the phis that a function's variables need. */
typedef struct Join {
    const LatheValue *value;   /* that stands for it */
    uint32_t block, next;      /* the block's next join, plus 1 */
    const LatheValue **inputs; /* one for each predecessor */
} Join;

typedef struct Joins {
    VECTOR(Join) joins;
    VECTOR(const LatheValue *) replacements; /* by a value's number: what a join that is no phi stands for */
    uint32_t *first_joins;                   /* of each block, plus 1 */
    IndexVector *predecessors;
} Joins;

Joins find_joins(Arena *arena, const DraftGlobal *function);
const LatheValue *resolve_join(const Joins *joins, const LatheValue *value);
