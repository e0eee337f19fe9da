/* What operands and addresses cost. */
#include "target/aarch64/aarch64.h"

static bool folds_index(unsigned shift, bool has_offset, unsigned size) {
    return !has_offset && (!shift || 1U << shift == size);
}

static bool is_cheap_operand(const Function *function, const Inst *user, unsigned position) {
    const Inst *operand = inst_of(function, operands_of(function, (Inst *)user).items[position]);
    if (operand->op != OP_CONST || is_vector(operand->type)) return false;
    int64_t value = operand->imm;
    if (is_float(operand->type) || !value) return !value;
    switch (user->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_ICMP:
        return type_bits(operand->type) < 32
                   ? position == 1
                   : position == 1 && (a64_is_arithmetic(value) || a64_is_arithmetic(wrapping_multiply(value, -1)) ||
                                       (user->op == OP_ADD && fits_unsigned(value, 15)));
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
    .function_alignment = 4,
};
