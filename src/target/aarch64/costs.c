/* What operands and addresses cost. */
#include "target/aarch64/aarch64.h"

/* An address has an index or an offset, and can scale its index only by the size of the access. */
static bool folds_index(unsigned shift, bool has_offset, unsigned size) {
    return !has_offset && (!shift || 1U << shift == size);
}

/* Whether the constant is no worse in a sum or a comparison than a register that holds it would be. */
static bool is_cheap_addend(Op op, Type type, int64_t value) {
    enum { CHEAP_OFFSET_BITS = 15 }; /* an access of 8 bytes reaches that far, and the sum may be its address */
    if (type_bits(type) < 32) return true;
    if (a64_is_arithmetic(value) || a64_is_arithmetic(wrapping_multiply(value, -1))) return true;
    return op == OP_ADD && fits_unsigned(value, CHEAP_OFFSET_BITS);
}

static bool is_cheap_operand(const Function *function, const Inst *user, unsigned position) {
    const Inst *operand = inst_of(function, operands_of(function, (Inst *)user).items[position]);
    if (operand->op != OP_CONST || is_vector(operand->type)) return false;
    int64_t value = operand->imm;
    if (value == 0) return true;
    if (is_float(operand->type)) return false;
    switch (user->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_ICMP: return position == 1 && is_cheap_addend(user->op, operand->type, value);
    case OP_AND:
    case OP_OR:
    case OP_XOR: return value == -1 || is_logical(function, value, type_bits(operand->type) == 64 ? 64 : 32);
    case OP_MUL: return is_power_of_two((uint64_t)value) || is_power_of_two((uint64_t)value - 1);
    case OP_SELECT: return value == 1 || value == -1;
    case OP_SHL:
    case OP_LSHR:
    case OP_ASHR:
    case OP_ROTL:
    case OP_ROTR: return position == 1;
    case OP_FSHL:
    case OP_FSHR: return position == 2;
    default: return false;
    }
}

const Costs a64_costs = {
    .is_cheap_operand = is_cheap_operand,
    .folds_index = folds_index,
    .chains_comparisons = true,
    .tests_float_equality = true,
    .function_alignment = 4,
};
