/* What a function's debug information says of its IR. All of it lies beside the instructions, and no pass looks at it
 * to decide anything, so it cannot change the code.
 *
 * Each instruction has a position: a line, and a point in the order of the input. What a variable holds is a fact about
 * positions alone, so a pass that moves an instruction has no record of a variable to move with it. */
#pragma once
#include "ir/function.h"

typedef uint32_t PositionId; /* 0 is none: the instruction counts as part of its neighbour */
typedef uint32_t RegionId;   /* an index plus 1; 0 is the whole function */
typedef uint32_t ScopeId;    /* 0 is the function's own */

enum { OPENING_POSITION = 1, DEEPEST_SCOPE = 1024 };

typedef struct SourceLocation {
    uint32_t line, column;
    MetadataId scope, inlined_at;
} SourceLocation;

typedef struct Position {
    uint32_t line, column, file;
    ScopeId scope;
    BlockId block; /* of the input; NO_BLOCK where no variable is known */
    /* Its instructions do not run just when the input's did: they were repeated, or stand for a whole inlined body. */
    bool is_inexact;
    uint32_t discriminator; /* tells a profiler apart the blocks of one line; mostly 0 */
} Position;

enum { NO_BLOCK = INT32_MAX };

/* One instance of a subprogram or a lexical block. A scope comes after its parent. */
typedef struct Scope {
    MetadataId node, inlined_at;
    ScopeId parent;
    uint32_t depth;
    uint32_t inlining; /* the one that brought it here, as an index plus 1; 0 for a scope of the input's */
} Scope;

/* A call that lathe's optimizer has inlined. The callee's flow of control lies among the function's, but no edge joins
 * the two: while the callee runs, the caller's variables are as they were at the call. */
typedef struct Inlining {
    ScopeId scope; /* the callee's own */
    PositionId call;
    BlockId entry;
} Inlining;

/* The positions whose code one block dominated, at the time that some pass repeated blocks. The pass gave each position
 * a *rank*, which is its block's number in a preorder of the dominator tree. So a region is a range of ranks. */
typedef struct Region {
    PositionId first_position;
    uint32_t position_count;
    uint32_t first_rank; /* that position's, as an index of the function's `ranks` */
    uint32_t lowest, rank_count;
    RegionId outer; /* that a position must be in as well */
} Region;

enum { NO_RANK = INT32_MAX }; /* of a position that was in no block, or in several */

/* A value, plus `offset`. */
typedef struct DebugOperand {
    enum { DEBUG_UNKNOWN, DEBUG_LOCAL, DEBUG_VALUE, DEBUG_NUMBER, DEBUG_SLOT } kind;
    uint32_t id; /* the reader's number of a local, a Value, or a slot */
    Type type;
    /* Unless `alignment` is 0, a slot's address plus `slack` is rounded down to it, before `offset` is added. */
    uint32_t alignment, slack;
    bool is_signed; /* a narrower value stands in for its extension */
    bool is_extended;
    RegionId region;   /* outside which the operand does not hold */
    uint32_t fallback; /* the operand to try there, as an index plus 1; or 0 */
    int64_t offset;
} DebugOperand;

typedef enum BindingKind {
    BINDS_VALUE,      /* the variable's value, until the next binding */
    BINDS_ADDRESS,    /* its address, which holds everywhere */
    BINDS_MEMORY,     /* an address that holds until the next binding */
    BINDS_ASSIGNMENT, /* while reading: a value, and then an address that may or may not have been stored to */
    BINDS_LABEL,
} BindingKind;

/* DWARF's operations, with LLVM's own among them. */
typedef struct DebugExpression {
    const uint64_t *ops;
    uint32_t count;
} DebugExpression;

/* The bits of a variable that a binding is about. */
typedef struct Fragment {
    uint32_t start, end;
} Fragment;

/* From `position` on, a variable is an expression over operands. */
typedef struct Binding {
    BindingKind kind;
    MetadataId variable;
    DebugExpression expression, address_expression;
    Fragment fragment; /* ends at UINT32_MAX where it is all of the variable */
    uint32_t first_operand, operand_count;
    ScopeId scope;
    PositionId position;
    BlockId block;
    Value next; /* the instruction that follows it */
} Binding;

typedef struct FunctionDebug {
    const MetadataTable *table;
    MetadataId subprogram;
    VECTOR(Position) positions;
    IndexVector placed; /* the position of each instruction; shorter than the array where the last have none */
    VECTOR(Scope) scopes;
    Map scope_ids;
    VECTOR(Binding) bindings;
    VECTOR(DebugOperand) operands;
    SourceLocation last; /* of the newest position */
    bool has_bound;      /* a binding was added since that position was made, or the optimizer may add one */
    /* The input's flow of control, which passes go on to change. */
    VECTOR(Block) blocks;
    IndexVector successors;
    /* What the optimizer adds. */
    VECTOR(Inlining) inlinings;
    VECTOR(Region) regions;
    IndexVector ranks;
    struct Notes *notes; /* from selection on */
    struct Trace *trace; /* from emission on */
} FunctionDebug;

/* The arguments of a debug intrinsic. That of a label has only the second. */
enum {
    BOUND_OPERANDS,
    BOUND_VARIABLE,
    BOUND_EXPRESSION,
    BOUND_ADDRESS = 4,
    BOUND_ADDRESS_EXPRESSION,
    BINDING_ARGUMENTS
};

/* Whether debug information is written for the subprogram. One that is not may still give lines to remarks. */
bool is_described(const Module *module, MetadataId subprogram);
/* For readers. Where the function has a subprogram, start_debug sets `function->debug`. */
void start_debug(Function *function, MetadataId subprogram);
SourceLocation location_of_node(const MetadataTable *table, const Metadata *node);
uint32_t file_of_scope(const Module *module, MetadataId id);
uint32_t discriminator_of_scope(const MetadataTable *table, MetadataId id);
/* The subprogram of the function that a location is in. */
MetadataId outermost_subprogram(const MetadataTable *table, SourceLocation location);
/* Gives the instructions built since the last call their location, which may be all zeros. */
void locate_instructions(Function *function, BlockId block, SourceLocation location);
/* The operands of a binding come first, one call each. A null constant stands for the reader's local. */
void add_debug_operand(Function *function, const Constant *constant, uint32_t local);
DebugExpression expression_of_node(const Metadata *node);
Fragment take_fragment(DebugExpression *expression);
/* Takes the kind, the variable, the expressions, the count of operands and the block from `binding`. */
void add_binding(Function *function, Binding binding, MetadataId inlined_at);
/* Once the reader's locals have become values. */
void settle_assignments(Function *function);
/* The kind of binding that an intrinsic or a debug record makes, by its name's end, or -1. */
int binding_kind(Text name);

static inline PositionId position_of(const FunctionDebug *debug, Value value) {
    return value < debug->placed.count ? debug->placed.items[value] : 0;
}

static inline bool is_inlined(const Scope *scope) { return scope->inlined_at || scope->inlining; }
/* The operand or the first of its fallbacks that holds at the position, or null. */
const DebugOperand *operand_holding_at(const FunctionDebug *debug, const DebugOperand *operand, PositionId position);
/* Makes `scope_ids` anew, for a copy of a function. */
void index_scopes(Function *function);

/* Gives every instruction that is still without one this position. */
void place_new_instructions(Function *function, PositionId position);
void place_instruction(Function *function, Value value, PositionId position);
/* A position for one instruction that does the work of two. */
PositionId merge_positions(Function *function, PositionId a, PositionId b);
/* Returns false where the scope is not part of the function. Only with `may_add` is it made one. */
bool find_scope(Function *function, MetadataId node, MetadataId inlined_at, bool may_add, ScopeId *scope);

/* Keeps operands true when a pass numbers values anew. `heir` gives a value's new number, or 0 where it is gone; it may
 * first change `*value` to an equal one. One that is gone is restated through its operands where that is simple. */
void follow_values(FunctionDebug *debug, const Inst *insts, Value (*heir)(const void *context, Value *value),
                   const void *context);
