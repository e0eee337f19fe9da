/* Finds the bits of a value that are sure to be zero. That is done on demand, by a short look back through its
 * operands, so nothing is stored and nothing goes stale. */
#include "ir/graph.h"

enum { DEEPEST_LOOK = 4 };

static uint64_t zeros_of(const Function *function, Value value, unsigned depth);

/* A run of low bits that are known to be zero, and one of high bits, as `zeros` of that width has them. */
static uint64_t trailing_zeros(uint64_t zeros) { return low_mask(lowest_bit(~zeros)); }
static uint64_t leading_zeros(uint64_t zeros, unsigned bits) {
    return ~low_mask(floor_log2(~zeros & low_mask(bits)) + 1);
}

/* `x` has the zeros of what is shifted. */
static uint64_t zeros_of_shift(const Function *function, const Inst *inst, uint64_t x) {
    const Inst *amount = inst_of(function, inst->arg[1]);
    unsigned bits = type_bits(inst->type);
    if (amount->op != OP_CONST || (uint64_t)amount->imm >= bits)
        return inst->op == OP_SHL ? trailing_zeros(x) : leading_zeros(x, bits);
    if (inst->op == OP_SHL) return x << amount->imm | low_mask((uint64_t)amount->imm);
    return (x & low_mask(bits)) >> amount->imm | ~low_mask(bits - (uint64_t)amount->imm);
}

static uint64_t zeros_of_operation(const Function *function, const Inst *inst, unsigned depth) {
    unsigned bits = type_bits(inst->type);
    unsigned first = inst->op == OP_SELECT ? 1 : 0; /* past the condition */
    uint64_t x = zeros_of(function, inst->arg[first], depth);
    if (inst->op == OP_ZEXT) return x | ~low_mask(type_bits(inst_of(function, inst->arg[0])->type));
    if (inst->op == OP_TRUNC) return x;
    if (inst->op == OP_SHL || inst->op == OP_LSHR) return zeros_of_shift(function, inst, x);
    uint64_t y = zeros_of(function, inst->arg[first + 1], depth);
    if (inst->op == OP_ADD)
        return trailing_zeros(x & y) | leading_zeros(x & y, bits) << 1; /* less one, for the carry */
    if (inst->op == OP_MUL) return low_mask(lowest_bit(~x) + lowest_bit(~y));
    return inst->op == OP_AND ? x | y : x & y;
}

/* Bits beyond the type's width are given as 0. */
static uint64_t zeros_of(const Function *function, Value value, unsigned depth) {
    const Inst *inst = inst_of(function, value);
    if (!is_scalar_int(inst->type) || type_bits(inst->type) > 64) return 0;
    uint64_t all = low_mask(type_bits(inst->type));
    switch (inst->op) {
    case OP_CONST: return ~(uint64_t)inst->imm & all;
    case OP_CTLZ:
    case OP_CTTZ:
    case OP_CTPOP: return all & ~(uint64_t)127; /* a count is at most 64 */
    case OP_ZEXT:
    case OP_TRUNC:
    case OP_SHL:
    case OP_LSHR:
    case OP_ADD:
    case OP_MUL:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SELECT: return depth < DEEPEST_LOOK ? zeros_of_operation(function, inst, depth + 1) & all : 0;
    default: return 0;
    }
}

uint64_t zero_bits(const Function *function, Value value) { return zeros_of(function, value, 0); }
