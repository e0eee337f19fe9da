/* One function's IR: fixed-size instructions in one array, which refer to each other by index.
 * A block is a range of that array. In layout order, a value is defined before it is used. */
#pragma once
#include "ir/module.h"

typedef uint32_t Value; /* 0 is no value */
typedef uint32_t BlockId;
typedef uint32_t SlotId;
typedef IndexVector ValueVector;

enum { NO_REGISTER = 0xff, STACKED_REGISTER = 0xfe };

/* How one simple value crosses a call. The legalizer fills in where it goes. */
typedef struct Passing {
    Type type;
    uint8_t flags;      /* of ATTR_PASSING */
    uint8_t reg;        /* NO_REGISTER for the stack */
    uint8_t shadow_reg; /* a second register that must hold it too, or NO_REGISTER */
    bool is_variadic : 1;
    bool is_member : 1; /* of an aggregate, or of a vector that travels lane by lane */

    bool is_piece : 1;      /* continues the value before it */
    bool is_short_mask : 1; /* stands for a vector of 2 to 7 lanes of i1, where those are spread over a pair */
    uint16_t pieces;        /* on the first piece of a value: how many it has */
    Type copied;            /* where a pointer to a copy travels in the value's place: the value's type */
    uint32_t alignment;     /* of a byval copy, or of the whole value */
    uint32_t array_length;  /* on the first leaf of an array: how many it has */
    uint32_t field_offset;  /* of a leaf, within its aggregate */
    uint32_t size;          /* of a byval copy */
    uint32_t offset;        /* on the stack */
} Passing;

typedef VECTOR(Passing) PassingVector;

/* The kinds of register that a convention hands out apart from each other. */
typedef enum Bank { BANK_GENERAL, BANK_VECTOR, BANK_COUNT } Bank;

/* What the input says of a call. With either mark, the callee reads nothing in the caller's frame. */
typedef enum TailMark { TAIL_NEVER, TAIL_ALLOWED, TAIL_REQUIRED } TailMark;

/* The interface of a call, of inline assembly, or of the function itself. */
typedef struct Signature {
    PassingVector arguments, results;
    uint16_t convention;
    bool is_variadic;
    uint8_t tail_mark; /* a TailMark */
    bool is_tail;      /* set by the legalizer: the caller leaves by a jump to the callee */
    bool never_returns;
    bool is_cold, is_builtin;
    bool returns_twice;
    bool can_unwind;
    bool through_got;
    bool stays_apart;                     /* from calls like it, so that its return address tells which it was */
    bool is_untracked;                    /* its callee need not be marked as the target of a branch */
    BlockId landing_pad;                  /* 0 for none */
    uint32_t stack_size, stack_alignment; /* of the arguments */
    uint8_t registers_taken[BANK_COUNT];  /* by the arguments */
    uint8_t count_register; /* that the caller must set to the number of vector registers taken, or NO_REGISTER */
    const InlineAsm *assembly;
    uint32_t label_count;      /* of asm goto; the last result then says which was taken, from 1 */
    struct AsmPlan *asm_plan;  /* set by the legalizer */
    const Type *pointee_types; /* for each argument of assembly: what it points to, where the IR says */
} Signature;

typedef enum InstFlag {
    INST_VOLATILE = 1,   /* has an effect, whatever its operation */
    INST_UNWOUND = 2,    /* a phi of a landing pad: it is assigned before the call that may unwind */
    INST_INLINE = 4,     /* a memory intrinsic that must not become a call */
    INST_MISALIGNED = 8, /* an atomic access aligned to less than its size */
    INST_EXACT = 16, /* a sum does not wrap as signed, an `or` has disjoint operands, or a division leaves nothing */
    INST_KEPT_APART = 32, /* a copy whose two sides need their own registers */
    /* As the input says, for tools that read it. No pass keeps these two true. */
    INST_STATED_EXACT = 64, /* nsw, exact or disjoint */
    INST_STATED_NUW = 128,
} InstFlag;

typedef struct Inst {
    uint16_t op;
    uint8_t attribute, flags;
    Type type;
    union {
        Value arg[4];
        struct {
            int64_t imm;
            Ref ref;
        };
        struct {
            uint32_t first, count; /* of a VARIADIC operation */
            union {
                Signature *signature;
                const SourceType *aggregate;
                const int32_t *lanes;
                const uint8_t *bytes;
                const uint32_t *weights; /* of a switch's successors; may be null */
            };
        };
    };
} Inst;

/* An assignment to a phi, made just before a block's terminator. Holding phi operands here, on the side of the
 * predecessor, lets a pass split blocks and edges without touching any phi. */
typedef struct PhiMove {
    Value phi, value;
    uint32_t next; /* 0 ends the list */
} PhiMove;

/* A sequence of values that shares its parts with others; see tuple.h. */
typedef struct Rope {
    uint32_t first; /* an index into the lists, or where it is joined, that of its two halves among the ropes */
    uint32_t count;
    bool is_joined;
} Rope;

typedef struct Block {
    Value first, end;
    uint32_t first_successor, successor_count;
    uint32_t moves;
    float frequency; /* in the optimizing tier: how often it runs for each call */
    bool is_landing_pad;
    bool is_framed; /* where the prologue is not at the entry: it runs after it */
} Block;

/* In the order in which the stack protector wants them, from the return address down. */
typedef enum SlotKind { SLOT_GUARD, SLOT_BUFFER, SLOT_ARRAY, SLOT_PLAIN } SlotKind;

typedef struct Slot {
    uint64_t size;
    int64_t offset; /* set with the frame's layout */
    uint32_t alignment;
    uint8_t kind;
} Slot;

/* Every function has these two, for the arguments on the stack. */
enum { OUTGOING_SLOT, INCOMING_SLOT, FIRST_LOCAL_SLOT };
/* Block 0 is made by the builder. The input's blocks follow in their order. */
enum { ENTRY_BLOCK, FIRST_SOURCE_BLOCK };

/* What a landing pad catches. A filter's types follow it as CLAUSE_FILTERED. */
typedef enum ClauseKind { CLAUSE_CATCH, CLAUSE_FILTER, CLAUSE_FILTERED, CLAUSE_CLEANUP } ClauseKind;
typedef struct Clause {
    BlockId pad;
    ClauseKind kind;
    uint32_t type; /* an index into the function's exception types, plus 1 */
} Clause;

typedef struct Function {
    Arena *arena;
    Trap *trap;
    const Module *module;
    const Global *global;
    GlobalId id;
    Type address_type;
    FeatureSet features;
    Signature *signature;

    VECTOR(Inst) insts;
    ValueVector lists;
    VECTOR(Rope) ropes;
    VECTOR(Block) blocks;
    IndexVector layout, successors;
    VECTOR(PhiMove) moves;
    VECTOR(Slot) slots;
    TextVector names; /* see REF_NAME */
    Map name_indices;
    VECTOR(Clause) clauses;
    VECTOR(Ref) exception_types;
    Map exception_type_ids;

    const Constant *checked_type[2]; /* for UBSan: a signature, and the function's type */
    SlotId target_slot;      /* one that the target's lowering makes when it first needs it, and shares */
    SlotId variadic_slot;    /* where the registers with variadic arguments are saved */
    uint32_t call_alignment; /* what the stack pointer must be aligned to at calls, where more than usual */
    bool optimizes;
    struct FunctionDebug *debug; /* null without debug information */
    struct Graph *graph;         /* while the combiner runs */
    BlockId frame_block;         /* where the prologue goes; what runs before it needs no frame */
    bool has_calls, has_dynamic_stack, needs_frame_pointer, calls_setjmp, has_va_start, saves_all_registers;
    bool has_tail_marks, has_musttail;
} Function;

Function *new_function(Arena *arena, const Module *module, GlobalId id);

static inline Inst *inst_of(const Function *function, Value value) { return &function->insts.items[value]; }
static inline Block *block_of(const Function *function, BlockId id) { return &function->blocks.items[id]; }
static inline uint32_t function_flags(const Function *function) { return function->global->attributes->function.flags; }
/* Whether lathe may bring in vector registers for work that the input does on integers. */
static inline bool may_add_vectors(const Function *function) {
    return !(function_flags(function) & ATTR_NOIMPLICITFLOAT);
}
static inline bool has_effect(const Inst *inst) { return op_is(inst->op, EFFECT) || (inst->flags & INST_VOLATILE); }

static inline BlockId *successors_of(const Function *function, const Block *block) {
    return function->successors.items + block->first_successor;
}

static inline Value *list_of(const Function *function, const Inst *inst) { return function->lists.items + inst->first; }

typedef struct Operands {
    Value *items;
    uint32_t count;
} Operands;

static inline Operands operands_of(const Function *function, Inst *inst) {
    const OpInfo *info = op_info(inst->op);
    return info->traits & VARIADIC ? (Operands){list_of(function, inst), inst->count}
                                   : (Operands){inst->arg, info->operands};
}

/* Field by field: a wide load of what narrow stores have just written stalls the processor. */
ALWAYS_INLINE void store_inst(Inst *to, Inst inst) {
    to->op = inst.op;
    to->attribute = inst.attribute;
    to->flags = inst.flags;
    to->type = inst.type;
    to->arg[0] = inst.arg[0];
    to->arg[1] = inst.arg[1];
    to->arg[2] = inst.arg[2];
    to->arg[3] = inst.arg[3];
}

ALWAYS_INLINE Value append_inst(Function *function, Inst inst) {
    RESERVE(function->arena, function->insts, 1);
    Value value = function->insts.count++;
    store_inst(inst_of(function, value), inst);
    return value;
}

static inline BlockId new_block(Function *function) {
    PUSH(function->arena, function->blocks, (Block){0});
    return function->blocks.count - 1;
}

/* The attribute of a branch or a select says how likely its condition is: 0 for unknown, or 128 plus eight times the
 * logarithm of the odds. */
uint8_t encode_odds(uint64_t for_it, uint64_t against);
float likelihood_of(uint8_t odds);
static inline uint8_t opposite_odds(uint8_t odds) { return (uint8_t)-odds; }

/* Copies `values` into the list pool, and returns where they start. */
uint32_t add_list(Function *function, const Value *values, uint32_t count);
SlotId add_slot(Function *function, uint64_t size, uint64_t alignment, SlotKind kind);
void add_phi_move(Function *function, BlockId block, Value phi, Value value);
/* A symbol that the module need not declare. The text must outlive the function. */
Ref name_ref(Function *function, Text name);
/* The number, from 1, by which the function's landing pads know an exception type. */
uint32_t exception_type_id(Function *function, Ref type);

static inline Passing *add_passing(Arena *arena, PassingVector *passings, Type type, unsigned flags) {
    PUSH(arena, *passings,
         (Passing){.type = type, .flags = (uint8_t)flags, .reg = NO_REGISTER, .shadow_reg = NO_REGISTER, .pieces = 1});
    return &LAST(*passings);
}
