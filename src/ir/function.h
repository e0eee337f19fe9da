/* One function's IR: fixed-size instructions in one array, which refer to each other by index. A value is the index of
 * the instruction that defines it. A block is a range of that array, and ends in a terminator:
 *
 *     insts    | none | entry result jump | add icmp branch | return |
 *     blocks            '------ 0 ------'   '----- 1 -----'   '- 2 -'
 *
 * In layout order, a value is defined before it is used. There are no lists of uses. Constants and addresses are
 * "floating": they may stand anywhere in the array, and belong to no block. ops.def lists the operations. */
#pragma once
#include "ir/module.h"

typedef uint32_t Value; /* 0 is no value */
typedef uint32_t BlockId;
typedef uint32_t SlotId;
typedef IndexVector ValueVector;

/* Two numbers that no real register has. STACKED_REGISTER is the next place on a stack of registers, like x87's. */
enum { NO_REGISTER = 0xff, STACKED_REGISTER = 0xfe };

/* How one value crosses a call. The importer makes one for each "leaf": a number, pointer or vector, which is either an
 * argument or result itself or lies within an aggregate. The legalizer cuts each into "pieces", which fit a register,
 * and fills in where they go. */
typedef struct Passing {
    Type type;
    uint8_t flags;          /* of ATTR_PASSING */
    uint8_t reg;            /* NO_REGISTER for the stack */
    uint8_t shadow_reg;     /* a second register that must hold it too, or NO_REGISTER */
    bool is_variadic : 1;   /* is one of the arguments that `...` stands for */
    bool is_member : 1;     /* of an aggregate, or of a vector that travels lane by lane */
    bool is_piece : 1;      /* continues the value before it */
    bool is_short_mask : 1; /* stands for a vector of 2 to 7 lanes of i1, where those are spread over a pair */
    uint8_t segment : 2;    /* that an operand of assembly points into, or 0 */
    bool fills_word : 1;    /* is converted to an integer as wide as an address, and back */
    bool was_narrow : 1;    /* stands for an integer of up to 16 bits, which may have been extended */
    uint8_t float_bytes;    /* where it stands for floats that travel as their bits: the size of one; otherwise 0 */
    bool packs_mask;        /* the convention passes a mask of 8 lanes or more as an integer, if the CPU holds it */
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

/* What the input says of a call. */
typedef enum TailMark {
    TAIL_UNMARKED,  /* the callee may read the caller's frame */
    TAIL_FORBIDDEN, /* notail: it stays a call, even where it plainly reads nothing there */
    TAIL_ALLOWED,   /* tail: it reads nothing there */
    TAIL_REQUIRED,  /* musttail: likewise, and it must become a jump */
} TailMark;

static inline bool permits_jump(TailMark mark) { return mark == TAIL_ALLOWED || mark == TAIL_REQUIRED; }

/* The interface of a call, of inline assembly, or of the function itself. */
typedef struct Signature {
    PassingVector arguments, results;
    uint16_t convention; /* a Convention */
    bool is_variadic;
    uint8_t tail_mark;  /* a TailMark */
    bool is_tail;       /* set by the legalizer: the caller leaves by a jump to the callee */
    bool is_popped;     /* set by the legalizer: the callee takes the arguments off the stack */
    bool never_returns; /* though it may unwind */
    bool is_cold;       /* the call is seldom reached */
    bool is_builtin;    /* a callee with the name of a C library function may be taken for that function */
    bool returns_twice; /* as setjmp does */
    bool can_unwind;
    bool through_got;  /* a callee in another library is reached through the GOT, without a stub in the PLT */
    bool stays_apart;  /* from calls like it, so that its return address tells which it was */
    bool is_eh_return; /* a jump to a handler, whose last argument becomes the stack pointer */
    bool is_untracked; /* its callee need not be marked as the target of a branch */
    bool checks_type;  /* KCFI: an indirect callee must be marked with `type_hash` */
    uint8_t fast_math; /* of FastMath */
    uint32_t type_hash;
    BlockId landing_pad; /* 0 for none */
    /* These three are for the optimizer. */
    uint8_t hints;                        /* of Hint: the promises, and whether to inline */
    bool is_judged;                       /* the inliner has looked at the call, and left it */
    uint32_t uncaptured;                  /* a set of arguments */
    uint32_t stack_size, stack_alignment; /* of the arguments */
    uint32_t result_alignment;            /* of a call's result type, as read */
    uint8_t registers_taken[BANK_COUNT];  /* by the arguments */
    bool has_filled_words;                /* some piece has `fills_word` */
    uint8_t count_register;    /* that the caller must set to the number of vector registers taken, or NO_REGISTER */
    const InlineAsm *assembly; /* null but for inline assembly */
    uint32_t label_count;      /* of asm goto; the last result then says which was taken, from 1 */
    uint32_t falling_labels;   /* a set of those that lead where its end does, and so give 0 */
    struct AsmPlan *asm_plan;  /* set by the legalizer */
    const Type *pointee_types; /* for each argument of assembly: what it points to, where the IR says */
} Signature;

/* A member of `falling_labels`. Later labels are never in that set. */
static inline uint32_t label_bit(uint64_t label) { return label < 32 ? 1U << label : 0; }

typedef enum InstFlag {
    INST_VOLATILE = 1,   /* has an effect, whatever its operation */
    INST_UNWOUND = 2,    /* a phi of a landing pad: it is assigned before the call that may unwind */
    INST_INLINE = 4,     /* a memory intrinsic that must not become a call */
    INST_MISALIGNED = 8, /* an atomic access aligned to less than its size */
    INST_EXACT = 16, /* a sum does not wrap as signed, an `or` has disjoint operands, or a division leaves nothing */
    INST_KEPT_APART = 32, /* a copy whose two sides need their own registers */
    /* As the input says. The optimizer relies on these two and keeps them true; the back end does neither. */
    INST_STATED_EXACT = 64, /* nsw, exact or disjoint */
    INST_STATED_NUW = 128,
} InstFlag;

/* LLVM's fast-math flags, which let an operation on floats be less exact. Only a function that takes the optimizing
 * tier and is not strictfp has any. Dropping one is always right. */
#define FAST_MATH_NAMES "reassoc contract nnan ninf nsz arcp afn"
typedef enum FastMath {
    FAST_REASSOCIATE = 1,      /* the laws of real numbers may be applied */
    FAST_CONTRACT = 2,         /* a product may join a sum without being rounded */
    FAST_NO_NANS = 4,          /* the result is poison if it or an operand is a NaN */
    FAST_NO_INFINITIES = 8,    /* likewise for an infinity */
    FAST_NO_SIGNED_ZEROS = 16, /* the sign of a zero does not matter */
    FAST_RECIPROCAL = 32,      /* a division may be a product with the reciprocal */
    FAST_APPROXIMATE = 64,     /* a function such as pow may be approximated */
    FAST_ALL = 127,
} FastMath;

/* What the front end says of the memory that an access touches. Only the optimizer sees any but zeros, which say
 * nothing. */
typedef struct AccessTag {
    uint32_t type;  /* the lowest bit tells the language, and the others the type */
    uint32_t field; /* a struct's number, and below it FIELD_OFFSET_BITS of the offset within that */
} AccessTag;
enum { FIELD_OFFSET_BITS = 10 };

typedef enum LoopWish {
    LOOP_MUST_END = 1, /* a promise rather than a wish: it ends, or has effects */
    LOOP_VECTORIZE = 2,
    LOOP_NO_VECTORS = 4,
    LOOP_UNROLL = 8,
    LOOP_UNROLL_FULLY = 16,
    LOOP_NO_UNROLLING = 32,
} LoopWish;

/* What the front end asks for a loop. Only the optimizer sees any but zeros, which ask nothing. */
typedef struct LoopHints {
    uint8_t lanes, interleaving, unrolling;
    uint8_t wishes; /* of LoopWish */
} LoopHints;

static inline bool has_wishes(LoopHints hints) {
    return hints.lanes || hints.interleaving || hints.unrolling || hints.wishes & ~LOOP_MUST_END;
}

/* An instruction takes 24 bytes. Its operation says which form the last 16 have:
 *
 *     0    2           3       4      8        12       16       20
 *     | op | attribute | flags | type | arg[0] | arg[1] | arg[2] | arg[3] |   most operations
 *                                     | arg[0] | arg[1] | arg[2] | FastMath   those of takes_fast_math
 *                                     | arg[0] | arg[1] | an AccessTag    |   load, store
 *                                     | arg[0] | LoopHints                    jump, branch, loop_hint
 *                                     | imm             | ref             |   const, frame, symbol
 *                                     | first  | count  | a pointer       |   VARIADIC operations
 *                                     | arg[0] | arg[1] | lanes           |   shuffle
 *                                     |                 | bytes           |   data
 *
 * The operation also says what `attribute` means. For those that are not listed, it is 0.
 *
 *     add                                SUM_OF_INTEGERS, which only the optimizer sees; or 0
 *     icmp, fcmp, icmp_mask, fcmp_mask   a Predicate
 *     load, store, alloca                the logarithm of the alignment
 *     memcpy, memmove, memset            the logarithm of the alignment that all of its addresses have
 *     atomic_load, atomic_store,
 *     cmpxchg, fence                     an Ordering
 *     rmw                                an RmwKind
 *     branch, select                     the odds that the condition holds, or 0; see encode_odds
 *     symbol                             a SymbolAccess
 *     tls_address                        a TlsModel
 *     reduce                             the Op that joins two lanes
 *     math, math2                        the function's place in MATH_FUNCTIONS
 *     trunc                              ATTR_ZEROEXT or ATTR_SIGNEXT where the operand came across a call, and is the
 *                                        result extended in that way; otherwise 0
 *     prefetch                           the locality, from 0 to 3, plus 4 for a write
 *     lifetime                           1 where the slot's life starts, and 0 where it ends
 *     object_size                        OBJECT_SIZE_LEAST and OBJECT_SIZE_DYNAMIC
 *     ubsan_trap                         the number of the check that failed
 *     tuple                              whether the members are a list or a rope; private to tuple.c
 *     a target's own operation           where it stores several results: the logarithm of a lane's bits
 */
typedef struct Inst {
    uint16_t op; /* an Op, or from OP_TARGET on, one of the target's */
    uint8_t attribute;
    uint8_t flags; /* of InstFlag */
    Type type;     /* of the result; for a store, of the stored value */
    union {
        Value arg[4]; /* op_info says how many are operands */
        struct {
            Value accessed[2]; /* the same as `arg` */
            AccessTag tag;
        };
        struct {
            Value computed_from[3]; /* the same as `arg` */
            uint32_t fast_math;     /* of FastMath; see fast_math_of */
        };
        struct {
            Value condition; /* the same as `arg[0]` */
            LoopHints loop_hints;
        };
        struct {
            int64_t imm; /* a constant, or the offset from `ref` */
            Ref ref;     /* the slot or the symbol */
        };
        struct {
            uint32_t first, count; /* the operands, as a range of the function's `lists` */
            union {
                Signature *signature;        /* of an entry, a landing, a call, an asm or a return */
                const SourceType *aggregate; /* of a tuple, while the input is read */
                const int32_t *lanes;        /* of a shuffle: the source of each lane of the result */
                const uint8_t *bytes;        /* of data: the lanes in order, each of lane_bytes */
                const uint32_t *weights;     /* of a switch's successors; may be null */
            };
        };
    };
} Inst;

/* Whether an instruction with this operation has room for FastMath flags. */
static inline bool takes_fast_math(unsigned op) {
    if (op >= OP_FADD && op <= OP_LDEXP) return true;
    return op == OP_FCMP || op == OP_SELECT || op == OP_FPTRUNC || op == OP_FPEXT || op == OP_REDUCE ||
           op == OP_FCMP_MASK || op == OP_BLEND;
}

/* The FastMath flags of any instruction. */
static inline unsigned fast_math_of(const Inst *inst) {
    if (inst->op == OP_CALL) return inst->signature->fast_math;
    return takes_fast_math(inst->op) ? inst->fast_math : 0;
}

/* Does nothing to an instruction that cannot have such flags. */
static inline void set_fast_math(Inst *inst, unsigned flags) {
    if (inst->op == OP_CALL) inst->signature->fast_math = (uint8_t)flags;
    if (takes_fast_math(inst->op)) inst->fast_math = flags;
}

/* An assignment to a phi, made just before a block's terminator. Holding phi operands here, on the side of the
 * predecessor, lets a pass split blocks and edges without touching any phi. */
typedef struct PhiMove {
    Value phi, value;
    uint32_t next; /* the block's next move, as an index into the function's; 0 ends the list */
} PhiMove;

/* A sequence of values that shares its parts with others; see tuple.h. */
typedef struct Rope {
    uint32_t first; /* an index into the lists, or where it is joined, that of its two halves among the ropes */
    uint32_t count;
    bool is_joined;
} Rope;

typedef struct Block {
    Value first, end;                          /* its instructions, of which `end - 1` is the terminator */
    uint32_t first_successor, successor_count; /* a range of the function's `successors` */
    uint32_t moves;                            /* the first of its list of PhiMoves, or 0 */
    float frequency;                           /* in the optimizing tier: how often it runs for each call */
    Value kept_calls_end; /* until legalized: a call of the runtime for an instruction before this one is no jump */
    bool is_landing_pad;
    bool is_framed; /* where the prologue is not at the entry: it runs after it */
} Block;

/* In the order in which the stack protector wants them, from the return address down. */
typedef enum SlotKind {
    SLOT_GUARD,  /* holds the protector's value */
    SLOT_BUFFER, /* has a long array of bytes, or a count of elements; every protector guards it */
    SLOT_ARRAY,  /* is or holds another array, which the strong protector guards */
    SLOT_PLAIN,
} SlotKind;

/* A piece of the stack frame. */
typedef struct Slot {
    uint64_t size;
    int64_t offset; /* set with the frame's layout */
    uint32_t alignment;
    uint8_t kind; /* a SlotKind */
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
    Arena *arena; /* holds all of the function, and what one stage leaves for the next */
    /* For what a stage needs only while it runs. The pipeline empties it between stages, unless it is `arena` too. */
    Arena *stage_arena;
    Trap *trap;
    const Module *module;
    const Global *global;
    GlobalId id;         /* of `global` */
    Type address_type;   /* the integer that stands for a pointer */
    FeatureSet features; /* of the CPU that it is compiled for */
    Signature *signature;

    VECTOR(Inst) insts; /* by Value */
    ValueVector lists;  /* the operands of VARIADIC instructions */
    VECTOR(Rope) ropes;
    VECTOR(Block) blocks;   /* by BlockId */
    IndexVector layout;     /* the blocks that are in use, in the order of their code */
    IndexVector successors; /* each block has a range of these */
    VECTOR(PhiMove) moves;  /* the first is unused */
    VECTOR(Slot) slots;     /* by SlotId */
    TextVector names;       /* see REF_NAME */
    Map name_indices;       /* from a name to its index in `names`, plus 1 */
    VECTOR(Clause) clauses; /* of all landing pads */
    VECTOR(Ref) exception_types;
    Map exception_type_ids; /* from the bytes of a Ref to its index in `exception_types`, plus 1 */

    const Constant *checked_type[2]; /* for UBSan: a signature, and the function's type */
    SlotId target_slot;              /* one that the target's lowering makes when it first needs it, and shares */
    SlotId variadic_slot;            /* where the registers with variadic arguments are saved */
    uint32_t call_alignment;         /* what the stack pointer must be aligned to at calls, where more than usual */
    uint32_t argument_growth;        /* how many more bytes of the stack a tail call's arguments take than its own */
    bool awaits_optimizer;           /* the importer keeps the hints and the operations that only that knows */
    bool optimizes;                  /* it takes the optimizing tier */
    struct FunctionDebug *debug;     /* null without debug information */
    struct Graph *graph;             /* while the function is in its editable form */
    BlockId frame_block;             /* where the prologue goes; what runs before it needs no frame */
    bool has_calls;                  /* set by selection */
    bool has_dynamic_stack;          /* it has an OP_ALLOCA, so its stack pointer moves */
    bool needs_frame_pointer;        /* for what its code does, whatever its options say */
    bool calls_setjmp;               /* or anything else that returns twice */
    bool may_loop_forever;           /* for the optimizer: some loop does not promise to end */
    bool has_va_start;
    bool writes_trampoline;   /* so the program needs a stack that can be executed */
    bool has_hardened_code;   /* it has inlined a function that hardens its loads */
    bool saves_all_registers; /* of those that a callee must keep, even the ones that it does not write */
    bool has_tail_marks;      /* some call has TAIL_ALLOWED or TAIL_REQUIRED */
    bool has_musttail;        /* some call has TAIL_REQUIRED */
} Function;

Function *new_function(Arena *arena, const Module *module, GlobalId id);

/* A pointer from these two is good for writing only until the next instruction or block is added. */
static inline Inst *inst_of(const Function *function, Value value) { return &function->insts.items[value]; }
static inline Block *block_of(const Function *function, BlockId id) { return &function->blocks.items[id]; }
static inline uint32_t function_flags(const Function *function) { return function->global->attributes->function.flags; }
static inline bool hardens_loads(const Function *function) {
    return function_flags(function) & ATTR_HARDEN_LOADS || function->has_hardened_code;
}
/* Whether lathe may bring in vector registers for work that the input does on integers. */
static inline bool may_add_vectors(const Function *function) {
    return !(function_flags(function) & ATTR_NOIMPLICITFLOAT);
}
/* The most that a slot is aligned to for nothing. A function that does not trust its caller has what all stacks give.
 */
static inline unsigned frame_alignment(const Function *function) {
    enum { STACK_ALIGNMENT_EVERYWHERE = 8 };
    return function->global->options->realign_stack ? STACK_ALIGNMENT_EVERYWHERE : function->module->stack_alignment;
}
static inline bool has_effect(const Inst *inst) { return op_is(inst->op, EFFECT) || (inst->flags & INST_VOLATILE); }

static inline BlockId *successors_of(const Function *function, const Block *block) {
    return function->successors.items + block->first_successor;
}

/* The operands of a VARIADIC instruction. */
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

/* Adds the instruction as it is, without the legalizer's look at it. */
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
 * binary logarithm of the odds. So 128 is even, and 136 is two to one. */
uint8_t encode_odds(uint64_t for_it, uint64_t against);
/* The probability, from 0 to 1, that known odds stand for. */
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
