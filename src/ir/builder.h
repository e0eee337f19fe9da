/* Appends instructions to a function, and checks nothing. While the legalizer owns the builder, each instruction
 * passes through it first, so code written against these functions may use any operation on any type. */
#pragma once
#include "ir/function.h"

typedef struct Builder {
    Function *function;
    BlockId block; /* that is being filled */
    /* Null, or what takes each instruction in place of append_inst, and returns the value that stands for it. */
    Value (*filter)(struct Builder *b, const Inst *inst);
} Builder;

static inline Value build(Builder *b, Inst inst) {
    if (!b->filter) return append_inst(b->function, inst);
    Inst filtered; /* so that `inst` can stay in registers */
    store_inst(&filtered, inst);
    return b->filter(b, &filtered);
}
static inline const Inst *def_of(const Builder *b, Value value) { return inst_of(b->function, value); }
static inline Type type_of(const Builder *b, Value value) { return def_of(b, value)->type; }

/* Operands that the operation does not have are 0. */
static inline Value build_op(Builder *b, Op op, Type type, Value x, Value y, Value z) {
    return build(b, (Inst){.op = op, .type = type, .arg = {x, y, z}});
}

static inline Value build_unary(Builder *b, Op op, Value x) { return build_op(b, op, type_of(b, x), x, 0, 0); }
static inline Value build_binary(Builder *b, Op op, Value x, Value y) {
    return build_op(b, op, type_of(b, x), x, y, 0);
}
static inline Value build_select(Builder *b, Value condition, Value x, Value y) {
    return build_op(b, OP_SELECT, type_of(b, x), condition, x, y);
}

/* Does nothing where `x` has the type already. */
static inline Value build_convert(Builder *b, Op op, Type type, Value x) {
    return type_of(b, x) == type ? x : build_op(b, op, type, x, 0, 0);
}
static inline Value build_bitcast(Builder *b, Type type, Value x) { return build_convert(b, OP_BITCAST, type, x); }

/* Truncates, or extends with `extension`. */
static inline Value build_resize(Builder *b, Op extension, Type type, Value x) {
    return build_convert(b, type_bits(type) < type_bits(type_of(b, x)) ? OP_TRUNC : extension, type, x);
}

/* `value` in every lane. For floating point, it is the bits. */
static inline Value build_int(Builder *b, Type type, int64_t value) {
    return build(b, (Inst){.op = OP_CONST, .type = type, .imm = sign_extend((uint64_t)value, type_bits(type))});
}

static inline Value build_undef(Builder *b, Type type) { return build(b, (Inst){.op = OP_UNDEF, .type = type}); }
/* A binary operation whose second operand is a constant. */
static inline Value build_with_int(Builder *b, Op op, Value x, int64_t y) {
    return build_binary(b, op, x, build_int(b, type_of(b, x), y));
}
static inline Value build_not(Builder *b, Value x) { return build_with_int(b, OP_XOR, x, -1); }
static inline Value build_negate(Builder *b, Value x) {
    return build_binary(b, OP_SUB, build_int(b, type_of(b, x), 0), x);
}
/* A constant as wide as an address. */
static inline Value build_size(Builder *b, uint64_t size) {
    return build_int(b, b->function->address_type, (int64_t)size);
}

/* Whether the value is an OP_CONST. `*constant` is written in any case, but has a meaning only then. */
static inline bool is_constant(const Builder *b, Value value, int64_t *constant) {
    *constant = def_of(b, value)->imm;
    return def_of(b, value)->op == OP_CONST;
}

/* A constant from its lanes: an OP_CONST where that can say it, or else an OP_DATA. `bytes` is not copied. */
Value build_data(Builder *b, Type type, const uint8_t *bytes);
/* The bits of one lane of an OP_CONST or OP_DATA, from bit `64 * word` on. */
uint64_t constant_word(const Inst *constant, unsigned lane, unsigned word);
/* Plus or minus 2 to the power `exponent`, which is a normal number of the type, or beyond them for infinity. */
Value build_float_power(Builder *b, Type type, int exponent, bool negative);
/* An integer with the bits from `low` up to but not including `high` set. */
Value build_bit_range(Builder *b, Type type, unsigned low, unsigned high);

/* An icmp or an fcmp, as the predicate says. */
Value build_compare(Builder *b, Predicate predicate, Value x, Value y);
static inline Value build_compare_int(Builder *b, Predicate predicate, Value x, int64_t y) {
    return build_compare(b, predicate, x, build_int(b, type_of(b, x), y));
}

/* Adds a constant to an address, folding it into the address where it can. */
Value build_offset(Builder *b, Value address, int64_t offset);
Value build_frame_address(Builder *b, SlotId slot, int64_t offset);
/* The frame is never realigned. So a slot that needs more than frame_alignment is made larger, and this returns its
 * address, rounded. It may be called once for a slot. */
Value build_realigned_slot(Builder *b, SlotId slot);
/* The address of a new stack slot. */
Value build_temporary(Builder *b, uint64_t size);
Value build_symbol(Builder *b, Ref ref, SymbolAccess access);
/* Goes on unwinding with that exception. Only `unreachable` may follow. */
void build_resume(Builder *b, Value exception);
/* The address of something in the C library or the compiler's runtime. */
Value build_runtime_symbol(Builder *b, const char *name);
/* The stack protector's value, where the C library keeps it in a global. */
Value build_global_guard(Builder *b);

/* What is known of a memory access. */
typedef struct Access {
    uint8_t alignment_log2;
    uint8_t flags; /* of InstFlag */
} Access;

static inline Access access_of(const Inst *inst) { return (Access){inst->attribute, inst->flags}; }
static inline Access aligned_to(uint64_t alignment) {
    return (Access){.alignment_log2 = (uint8_t)floor_log2(alignment)};
}
/* Temporaries promise no more, so that they never ask for a realigned stack. */
#define TEMPORARY_ACCESS aligned_to(8)

/* `access` describes `address`. The alignment is lowered to what still holds at `offset`. */
Value build_load(Builder *b, Type type, Value address, uint64_t offset, Access access);
void build_store(Builder *b, Value value, Value address, uint64_t offset, Access access);
void build_memcpy(Builder *b, Value to, Value from, uint64_t size, Access access);

Value build_extract(Builder *b, Value vector, unsigned lane);
Value build_insert(Builder *b, Value vector, Value element, unsigned lane);
Value build_splat(Builder *b, Type type, Value element);
/* Lane i of the result is lane `lanes[i]` of `x` and `y` laid end to end, or arbitrary for -1. `lanes` is not copied.
 */
Value build_shuffle(Builder *b, Value x, Value y, const int32_t *lanes, unsigned count);
/* The lanes of `x` from `first` on, padded with arbitrary ones. */
Value build_slice(Builder *b, Value x, unsigned first, unsigned count);

/* Builds a VARIADIC instruction, with a copy of `values` as its operands. */
Value build_list(Builder *b, Inst inst, const Value *values, uint32_t count);
/* Appends, past any filter, an instruction and a result for each of `results`. Returns the first result. */
Value append_with_results(Function *function, Inst inst, const Value *operands, uint32_t count,
                          const PassingVector *results);
/* For assembly that lathe itself writes. It has a result unless that is void, and no operand in memory. */
Signature *assembly_signature(Builder *b, const InlineAsm *assembly, Type result, const Value *operands,
                              uint32_t count);
/* Appends such assembly, past any filter. Returns its result. */
Value append_assembly(Builder *b, Signature *signature, const Value *operands);

/* The instructions built next go to `block`, which is laid out next. */
void start_block(Builder *b, BlockId block);
/* Ends the block. The terminator must not need legalizing. */
void build_terminator(Builder *b, Inst inst, const BlockId *successors, uint32_t count);
void build_jump(Builder *b, BlockId to);
void build_branch(Builder *b, Value condition, BlockId if_true, BlockId if_false);
