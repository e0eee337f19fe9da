/* Finds the negations that a fused multiply-add can take in. They are lowered before their user is, so each is by then
 * an xor with the sign bit, and for a scalar that is done in the first lane of a vector. */
#include "target/x86_64/fused.h"
#include "target/x86_64/x86.h"

static bool is_integer_constant(const Builder *b, Value value, int64_t wanted) {
    int64_t known = 0;
    return is_constant(b, value, &known) && known == wanted;
}

/* The value of which this is the negation, or 0. */
static Value negated_operand(const Builder *b, Value value) {
    const Inst *inst = def_of(b, value);
    if (inst->op == OP_EXTRACT && is_integer_constant(b, inst->arg[1], 0)) {
        const Inst *insert = def_of(b, negated_operand(b, inst->arg[0]));
        return insert->op == OP_INSERT && is_integer_constant(b, insert->arg[2], 0) ? insert->arg[1] : 0;
    }
    if (inst->op != OP_BITCAST) return 0;
    const Inst *flip = def_of(b, inst->arg[0]);
    unsigned bits = type_bits(inst->type);
    if (flip->op != OP_XOR || flip->type != as_int(inst->type)) return 0;
    if (!is_integer_constant(b, flip->arg[1], sign_extend((uint64_t)1 << (bits - 1), bits))) return 0;
    const Inst *cast = def_of(b, flip->arg[0]);
    return cast->op == OP_BITCAST && type_of(b, cast->arg[0]) == inst->type ? cast->arg[0] : 0;
}

Value x86_fuse_negation(Builder *b, const Inst *inst) {
    Type lane = element_of(inst->type);
    if (lane != TYPE_F32 && lane != TYPE_F64) return 0;
    for (int position = 2; position >= 0; position--) {
        Value operands[] = {inst->arg[0], inst->arg[1], inst->arg[2]};
        operands[position] = negated_operand(b, operands[position]);
        if (!operands[position]) continue;
        Inst fused = {.op = position == 2 ? X86_OP_PRODUCT_LESS : X86_OP_LESS_PRODUCT,
                      .type = inst->type,
                      .first = add_list(b->function, operands, COUNT_OF(operands)),
                      .count = COUNT_OF(operands)};
        return x86_is_legal(b->function, &fused) ? build(b, fused) : 0;
    }
    return 0;
}
