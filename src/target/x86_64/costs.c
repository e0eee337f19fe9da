/* What operands and addresses cost. */
#include "target/x86_64/x86.h"

static bool folds_index(unsigned shift, bool has_offset, unsigned size) {
    (void)has_offset;
    (void)size;
    return shift <= LARGEST_SCALE;
}

static bool is_address_operand(const Inst *user, unsigned position) {
    return (user->op == OP_LOAD && position == 0) || (user->op == OP_STORE && position == 1);
}

static bool is_cheap_operand(const Function *function, const Inst *user, unsigned position) {
    const Inst *operand = inst_of(function, operands_of(function, (Inst *)user).items[position]);
    if (operand->op == OP_SYMBOL) return operand->attribute == ACCESS_DIRECT && is_address_operand(user, position);
    if (operand->op != OP_CONST || is_vector(operand->type)) return false;
    /* A float zero takes one xor, and a float is stored as the integer of its bits. */
    if (is_float(operand->type)) return !operand->imm || (user->op == OP_STORE && fits_signed(operand->imm, 32));
    if (user->op == OP_UMULH || user->op == OP_SMULH) return false; /* these take no immediate */
    return fits_signed(operand->imm, 32) || (user->op == OP_AND && fits_unsigned(operand->imm, 32));
}

/* Whether the bits of the value's register above its type are all zero. Every rule for these operations ends in an
 * instruction that clears them; premises.rules has the prover hold the rules to that. */
int64_t is_filled_with_zeros(const Function *function, Value value) {
    const Inst *inst = inst_of(function, value);
    if (inst->type == TYPE_I32)
        return (inst->op >= OP_ADD && inst->op <= OP_XOR) || inst->op == OP_LOAD || inst->op == OP_SELECT;
    return inst->op == OP_LOAD;
}

const Costs x86_costs = {
    .is_cheap_operand = is_cheap_operand,
    .folds_index = folds_index,
    .loop_alignment = 16,
    .function_alignment = 16,
};
