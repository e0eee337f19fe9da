/* Which scalars can become the lanes of vectors, and how, for both vectorizers. */
#include "optimize/optimizer.h"

bool is_lane_type(Type type) {
    bool is_whole_bytes = is_small_int(type) && type_bits(type) >= 8 && is_power_of_two(type_bits(type));
    return is_whole_bytes || type == TYPE_F32 || type == TYPE_F64;
}

/* The widest registers slow some CPUs down, so they are used only where the input has them. */
unsigned vector_register_bits(const Function *function) {
    enum { WIDEST_CHOSEN = 256 };
    const Lowering *lowering = target_of(function)->lowering;
    unsigned bits = MIN(lowering->vector_bits(function->features), WIDEST_CHOSEN);
    bool is_forbidden = function_flags(function) & (ATTR_MINSIZE | ATTR_NOIMPLICITFLOAT) || needs_alignment(function);
    return is_forbidden || !bits || !class_of(function, vector_of(TYPE_F32, bits / 32)) ? 0 : bits;
}

bool has_vector_form(const Inst *inst) {
    if (inst->op == OP_FREM || (inst->op >= OP_MATH && inst->op <= OP_LDEXP) || inst->op == OP_CLMUL) return false;
    return op_is(inst->op, LANEWISE) || inst->op == OP_BITCAST || inst->op == OP_AS_POINTER;
}

Inst vector_form_of(const Inst *scalar, unsigned lanes) {
    Inst inst = *scalar;
    inst.type = vector_of(inst.type, lanes);
    inst.flags = 0;
    if (!op_is(inst.op, HAS_ATTRIBUTE)) inst.attribute = 0;
    return inst;
}

Value build_lanes_of(Builder *b, Value scalar, unsigned lanes) {
    const Inst *inst = def_of(b, scalar);
    Type type = vector_of(inst->type, lanes);
    if (inst->op == OP_UNDEF) return build_int(b, type, 0);
    return inst->op == OP_CONST ? build(b, (Inst){.op = OP_CONST, .type = type, .imm = inst->imm})
                                : build_splat(b, type, scalar);
}

Value build_reduction(Builder *b, Op op, unsigned fast_math, Value vector) {
    Inst inst = {.op = OP_REDUCE, .attribute = (uint8_t)op, .type = element_of(type_of(b, vector)), .arg = {vector}};
    if (is_float(inst.type)) set_fast_math(&inst, fast_math);
    return build(b, inst);
}
