/* The checking builder, or "front", that both readers and the library go through. It takes LLVM's instructions with
 * LLVM's types, checks them, and builds the smaller IR that the passes trust. In that IR a pointer is an integer, and
 * there is no getelementptr, constant expression or intrinsic:
 *
 *     %p = getelementptr {i32, i32}, ptr %s, i64 0, i32 1          p = add i64 s, 4
 *     %v = load {i8, i8}, ptr %p                                   v0 = load i8 p;  v1 = load i8 p + 1
 *
 * The "leaves" of a value are the scalars and vectors within it, in order. An aggregate becomes its leaves.
 *
 * A reader calls front_begin, then front_start_block and one function for each instruction, and then front_finish.
 * Any of them fails through the function's trap if the input is wrong. */
#pragma once
#include "import/attributes.h"
#include "ir/builder.h"

/* A value with its type in the input. An aggregate's value is an OP_TUPLE of its leaves. */
typedef struct Operand {
    Value value;
    Type type;
} Operand;

/* The reader numbers its values, the arguments first. */
typedef uint32_t LocalId;

typedef struct Local {
    Operand operand; /* without a value until it is defined or used */
    BlockId block;   /* UNDEFINED_BLOCK while it is only used */
} Local;

enum { UNDEFINED_BLOCK = INT32_MAX };

/* A use outside the block of its definition, or before it. It is checked once the dominators are known. */
typedef struct FarUse {
    LocalId local;
    BlockId block;
    bool is_early;        /* it was read before the definition */
    const char *position; /* in the text, for an error */
} FarUse;

typedef struct PhiInput {
    BlockId from;
    LocalId local;
    const Constant *constant; /* in place of the local */
} PhiInput;

/* A phi whose inputs become moves in its predecessors once the whole body has been read. */
typedef struct PendingPhi {
    Operand variable; /* an OP_PHI for each leaf */
    BlockId block;
    uint32_t first_input; /* in `Front.phi_inputs`; the next phi's first input ends them */
    const char *position;
} PendingPhi;

typedef struct Argument {
    Operand operand;
    Text metadata; /* for TYPE_METADATA: the string that it is or starts with */
} Argument;

typedef struct Call {
    const SourceType *type;
    const Constant *direct; /* the callee where it is a constant */
    Operand callee;         /* otherwise */
    const AttributeList *attributes;
    const Argument *arguments;
    uint32_t count;
    unsigned convention;
    unsigned fast_math; /* of FastMath */
    TailMark tail_mark;
    bool is_invoke, is_callbr;
    const BlockId *successors; /* of an invoke or a callbr, the normal one first */
    uint32_t successor_count;
} Call;

typedef struct Front {
    Builder builder;
    Arena *arena;
    Trap *trap;
    const Module *module;
    Type pointer;
    bool in_block;             /* a block has started, and has no terminator yet */
    Value phis_end;            /* a phi or a landing pad may stand only here */
    bool has_forward_uses;     /* some value is used earlier in the input than it is defined */
    bool has_constant_queries; /* calls of llvm.is.constant or llvm.objectsize */
    unsigned constant_depth;
    const Constant *expected_type; /* the operand of a "kcfi" bundle, until the call that has it is built */
    VECTOR(Local) locals;
    VECTOR(FarUse) far_uses;
    VECTOR(PendingPhi) phis;
    VECTOR(PhiInput) phi_inputs;
    VECTOR(Signature *) invokes; /* their landing pads are renumbered with the blocks */
    ValueVector scratch;
} Front;

/* front.c: blocks, values and control flow. */

/* Starts a body of about `size_hint` instructions, and defines the arguments as locals 0 and up. */
void front_begin(Front *front, Function *function, size_t size_hint);
/* Starts the next block. The nth block of the input has the number FIRST_SOURCE_BLOCK + n. */
void front_start_block(Front *front);
/* For a reader that knew blocks by other numbers until now. */
void front_renumber_blocks(Front *front, const BlockId *real_numbers);

/* The uncommon cases of the two functions below. */
void front_define_slowly(Front *front, LocalId id, Operand operand);
Operand front_use_slowly(Front *front, LocalId id, const SourceType *type);

static inline void front_define(Front *front, LocalId id, Operand operand) {
    if (LIKELY(id == front->locals.count))
        PUSH(front->arena, front->locals, (Local){operand, front->builder.block});
    else
        front_define_slowly(front, id, operand);
}

/* `type` may be null. It is needed, and trusted, only where the local is not defined yet. */
static inline Operand front_use(Front *front, LocalId id, const SourceType *type) {
    if (LIKELY(id < front->locals.count)) {
        const Local *local = &front->locals.items[id];
        if (LIKELY(local->operand.value &&
                   (local->block == front->builder.block || local->block <= FIRST_SOURCE_BLOCK)))
            return local->operand;
    }
    return front_use_slowly(front, id, type);
}

void front_check_type_slowly(Front *front, Operand operand, const SourceType *type);

static inline void front_check_type(Front *front, Operand operand, const SourceType *type) {
    if (UNLIKELY(operand.type != type->type || !is_simple(operand.type))) front_check_type_slowly(front, operand, type);
}

void front_check_same(Front *front, Operand a, Operand b);
/* Fails with "WHAT cannot be TYPE" unless `holds`. */
_Noreturn void front_reject(Front *front, const char *what, Type type);
static inline void front_require(Front *front, bool holds, const char *what, Type type) {
    if (UNLIKELY(!holds)) front_reject(front, what, type);
}

/* The inputs of a phi follow it, one call each. */
Operand front_phi(Front *front, const SourceType *type);
static inline void front_phi_input(Front *front, PhiInput input) { PUSH(front->arena, front->phi_inputs, input); }

void front_jump(Front *front, BlockId to);
void front_branch(Front *front, Operand condition, BlockId if_true, BlockId if_false);
/* `successors` has the default, then one for each case. */
void front_switch(Front *front, Operand value, const Constant *const *cases, uint32_t count, const BlockId *successors);
void front_indirect_branch(Front *front, Operand address, const BlockId *successors, uint32_t count);
void front_unreachable(Front *front);
/* A void function returns an operand of all zeros. */
void front_return(Front *front, Operand value);
void front_resume(Front *front, Operand exception);
/* A clause is a filter where its type is an array. */
Operand front_landing_pad(Front *front, const SourceType *type, bool is_cleanup, const Constant *const *clauses,
                          uint32_t count);

static inline bool heeds_fast_math(const Function *function) {
    return function->optimizes && !(function_flags(function) & ATTR_STRICTFP);
}

/* These add what the input says about an instruction that was just built, for the optimizing tier. `is_exact` stands
 * for whichever of nsw, disjoint and exact the operation can have. */
void front_mark_flags(Front *front, Operand result, bool is_exact, bool has_no_unsigned_wrap);
/* Returns `result`. The flags are of FastMath. */
Operand front_mark_fast_math(Front *front, Operand result, unsigned flags);
void front_weigh(Front *front, Value inst, const uint32_t *weights, uint32_t count);

/* front_finish.c: checks what needs the whole body, and completes the phis and the uses of later values. */
void front_finish(Front *front);

/* front_queries.c: folds the branches that known integers decide, and drops the blocks that become unreachable. */
void fold_constant_queries(Function *function);

/* front_values.c: constants and arithmetic. */

/* The simple values within an operand. The pointer is to `operand` itself where that is simple. */
Operands front_leaves(Front *front, Operand *operand);
/* Makes an operand of a sized type from its leaves. */
Operand front_gather(Front *front, const SourceType *type, const Value *leaves);
/* An operand whose leaves are consecutive values. */
Operand front_gather_from(Front *front, const SourceType *type, Value first);
/* An operand whose leaves are new instructions with no operands. */
Operand front_fill(Front *front, const SourceType *type, Op op);

Operand front_constant(Front *front, const Constant *constant);
Operand front_binary(Front *front, Op op, Operand a, Operand b);
Operand front_negate(Front *front, Operand a);
Operand front_copy(Front *front, Operand a);
Operand front_freeze(Front *front, Operand a);
/* The cast to use for a zext or a uitofp whose operand is not negative. */
CastKind front_cast_of_natural(const Front *front, CastKind kind, Type from);
Operand front_cast(Front *front, uint64_t kind, Operand a, const SourceType *to);
Operand front_compare(Front *front, uint64_t predicate, Operand a, Operand b);
Operand front_select(Front *front, Operand condition, Operand a, Operand b);
Operand front_extract_element(Front *front, Operand vector, Operand index);
Operand front_insert_element(Front *front, Operand vector, Operand element, Operand index);
Operand front_shuffle(Front *front, Operand a, Operand b, const Constant *mask);

/* front_members.c */

Operand front_extract_value(Front *front, Operand aggregate, const uint64_t *indices, size_t count);
Operand front_insert_value(Front *front, Operand aggregate, Operand member, const uint64_t *indices, size_t count);

/* front_memory.c */

typedef struct MemoryAccess {
    uint64_t alignment; /* 0 for the type's own */
    Ordering ordering;
    bool is_volatile;
} MemoryAccess;

/* A getelementptr under way: start it, give each index, and end it. */
typedef struct Gep {
    Operand address;
    const SourceType *type; /* that the next index steps over, or into */
    int64_t offset;         /* the sum of the constant steps, which is added last */
    bool is_inside;         /* past the first index */
} Gep;

Gep front_gep_start(Front *front, const SourceType *type, Operand base);
void front_gep_constant(Front *front, Gep *gep, const Constant *index);
void front_gep_index(Front *front, Gep *gep, Operand index);
Operand front_gep_end(Front *front, const Gep *gep);

/* The count is `known_count`, unless `count` has a value. */
Operand front_alloca(Front *front, const SourceType *type, uint64_t known_count, Operand count, uint64_t alignment);

/* The uncommon cases of front_load and front_store. */
Operand front_load_slowly(Front *front, const SourceType *type, Operand address, MemoryAccess access);
void front_store_slowly(Front *front, Operand value, Operand address, MemoryAccess access);

/* Whether an access needs no check, and becomes one instruction. */
ALWAYS_INLINE bool is_plain_access(const Front *front, Type type, Operand address, MemoryAccess access) {
    return address.type == front->pointer && is_simple(type) && !access.ordering && is_power_of_two(access.alignment) &&
           access.alignment <= UINT32_MAX;
}

ALWAYS_INLINE Value append_access(Front *front, Op op, Type type, Value x, Value y, MemoryAccess access) {
    return append_inst(front->builder.function, (Inst){.op = op,
                                                       .attribute = (uint8_t)lowest_bit(access.alignment),
                                                       .flags = access.is_volatile ? INST_VOLATILE : 0,
                                                       .type = without_pointers(type),
                                                       .arg = {x, y}});
}

ALWAYS_INLINE Operand front_load(Front *front, const SourceType *type, Operand address, MemoryAccess access) {
    if (!access.alignment && !access.ordering) access.alignment = type->alignment;
    if (UNLIKELY(!is_plain_access(front, type->type, address, access)))
        return front_load_slowly(front, type, address, access);
    return (Operand){append_access(front, OP_LOAD, type->type, address.value, 0, access), type->type};
}

ALWAYS_INLINE void front_store(Front *front, Operand value, Operand address, MemoryAccess access) {
    if (LIKELY(is_plain_access(front, value.type, address, access)))
        append_access(front, OP_STORE, value.type, value.value, address.value, access);
    else
        front_store_slowly(front, value, address, access);
}

Operand front_cmpxchg(Front *front, Operand address, Operand expected, Operand wanted, MemoryAccess access);
Operand front_rmw(Front *front, uint64_t kind, Operand address, Operand value, MemoryAccess access);
void front_fence(Front *front, Ordering ordering, bool is_single_thread);
Operand front_va_arg(Front *front, const SourceType *type, Operand list);

/* front_call.c */

/* Appends how each leaf of `type` is passed. */
void add_passings(Front *front, PassingVector *passings, const SourceType *type, const Attributes *attributes);
/* Also ends the block after an invoke or a callbr. A void result has no value. */
Operand front_call(Front *front, const Call *call);
/* Fails where an operand bundle with this tag is refused. It can be dropped unless this returns true: the reader must
 * then give its one operand, which is null where that is no constant, to front_expect_type. */
bool front_check_bundle(Front *front, Text tag);
void front_expect_type(Front *front, const Constant *hash);
/* Fails where a constant callee, which may be null, is an intrinsic that lathe lacks. A reader asks this before it
 * reads the arguments, so that the error names the intrinsic and not one of its types. */
void front_check_callee(Front *front, const Constant *callee);

/* front_segments.c: for addresses that are no plain pointers. Each fails unless they point into a segment. */

Operand segment_load(Front *front, const SourceType *type, Operand address);
void segment_store(Front *front, Operand value, Operand address);
Value segment_atomic(Front *front, const Inst *inst, Operand address);
/* A memcpy, or with `fills` a memset. */
void segment_block(Front *front, Operand to, Operand source, Value size, bool fills);
