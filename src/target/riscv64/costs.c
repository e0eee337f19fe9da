/* What operands and addresses cost. */
#include "target/riscv64/riscv.h"

/* An address is a base and an offset, and never has an index. */
static bool folds_index(unsigned shift, bool has_offset, unsigned size) {
    (void)shift;
    (void)has_offset;
    (void)size;
    return false;
}

/* Whether the mask takes shifts, or an instruction for single bits, in place of a register. */
static bool is_cheap_mask(const Function *function, Op op, uint64_t mask) {
    if (op == OP_AND && (is_power_of_two(mask + 1) || is_power_of_two(mask))) return true;
    return has_features(function, RV_HAS_ZBS) && is_power_of_two(op == OP_AND ? ~mask : mask);
}

static bool is_cheap_operand(const Function *function, const Inst *user, unsigned position) {
    enum { CHEAP_OFFSET_BITS = 13 }; /* the sum may be an address, which then takes one more instruction */
    const Inst *operand = inst_of(function, operands_of(function, (Inst *)user).items[position]);
    if (operand->op != OP_CONST) return false;
    int64_t value = operand->imm;
    if (is_float(operand->type)) return !value && user->op == OP_STORE;
    if (!value || operand->type == TYPE_I1) return true;
    switch (user->op) {
    case OP_ADD: return fits_signed(value, operand->type == TYPE_I64 ? CHEAP_OFFSET_BITS : IMMEDIATE_FIELD_BITS);
    case OP_SUB: return position == 1 && fits_immediate_field(wrapping_multiply(value, -1));
    case OP_AND:
    case OP_OR:
    case OP_XOR: return fits_immediate_field(value) || is_cheap_mask(function, user->op, (uint64_t)value);
    case OP_MUL: return is_power_of_two((uint64_t)value) || is_power_of_two((uint64_t)value - 1);
    case OP_SHL:
    case OP_LSHR:
    case OP_ASHR:
    case OP_ROTL:
    case OP_ROTR: return position == 1;
    default: return false;
    }
}

const Costs rv_costs = {
    .is_cheap_operand = is_cheap_operand,
    .folds_index = folds_index,
    .tests_float_equality = true,
    .function_alignment = COMPRESSED_SIZE,
};
