/* Chooses what to do with each instruction that is built while legalizing. The first of these that applies wins:
 *
 *     1. It folds to something simpler (simplify.c), or it is a division by a constant (divide.c).
 *     2. It is legal, and is appended.
 *     3. The target has its own way to lower it.
 *     4. A generic action replaces it, chosen by its operation and by how its type is held.
 *
 * What these build comes back here. Each action must therefore make progress toward what the target has. */
#include "legalize/legalizer.h"

#include <assert.h>

/* Actions that nest deeper than this are going in a circle, for the target lacks something that they all rely on. */
enum { DEEPEST_LEGALIZATION = 200 };

/* Whether a selection rule for the operation may leave the type of an operand open. For the others, each operand has
 * the result's type, is an address, or has a type that the rule names. */
static bool has_open_operands(unsigned op) {
    return op_is(op, CONVERSION | PREDICATE | VARIADIC) || op == OP_SELECT || op == OP_EXTRACT || op == OP_REDUCE;
}

static bool is_legal_inst(const Builder *b, const Inst *inst) {
    const Function *function = b->function;
    if (inst->op == OP_COPY || inst->op == OP_FREEZE) return has_register(b, inst->type);
    if (inst->flags & INST_MISALIGNED || !target_of(function)->lowering->is_legal(function, inst)) return false;
    if (is_beyond_registers(function, inst->type)) return false;
    if (!has_open_operands(inst->op)) return true;
    Operands operands = operands_of(function, (Inst *)inst);
    for (uint32_t i = 0; i < operands.count; i++)
        if (!has_register(b, type_of(b, operands.items[i]))) return false;
    return true;
}

void cannot_legalize(const Builder *b, const Inst *inst) {
    const Function *function = b->function;
    const Target *target = target_of(function);
    const char *name = operation_name(target, inst->op);
    if (inst->op < OP_TARGET)
        fail(function->trap, "%s on %s is not supported for this target and CPU", name,
             type_name(function->arena, operating_type(b, inst)));
    FeatureSet missing = target->isa->operations[inst->op - OP_TARGET].needs & ~function->features;
    if (!missing) fail(function->trap, "%s is not supported with these operands", name);
    const char *feature = target->isa->features[floor_log2(missing)].name;
    fail(function->trap, "%s needs the CPU feature '%s'; add -mattr=+%s", name, feature, feature);
}

Value lower_by_rule(Builder *b, const Inst *inst) {
    Value result = 0;
    if (!generic_lower_by_rule(b, inst, &result)) cannot_legalize(b, inst);
    return result;
}

Value build_for_rule(Builder *b, Value x, Value y, Value z, uint32_t op, Type type) {
    Inst inst = {.op = (uint16_t)op, .attribute = (uint8_t)(op >> 16), .type = type, .arg = {x, y, z}};
    if (inst.op == OP_COPY) inst.op = OP_FREEZE; /* a rule's result has no other use for a copy */
    if (inst.op == OP_ICMP || inst.op == OP_FCMP) return build_compare(b, inst.attribute, x, y);
    if (inst.op == OP_ZEXT || inst.op == OP_SEXT || inst.op == OP_ANYEXT) return build_resize(b, inst.op, type, x);
    if (inst.op == OP_TRUNC || inst.op == OP_BITCAST) return build_convert(b, inst.op, type, x);
    if (op_is(inst.op, PREDICATE)) inst.type = with_bits(type, 1);
    if (inst.op == OP_EXTRACT || inst.op == OP_REDUCE) inst.type = element_of(type);
    return build(b, inst);
}

static Value legalize_integer(Builder *b, const Inst *inst) {
    Type type = operating_type(b, inst);
    assert(is_scalar_int(type));
    Holding holding = holding_of(b, type);
    Value result = 0;
    if (is_short(type))
        result = widen(b, inst, TYPE_I32);
    else if (holding.form == FORM_WRAPPED)
        result = widen(b, inst, holding.inner);
    else if (type_bits(type) > legalizer_of(b)->word_bits)
        result = narrow(b, inst);
    return result ? result : lower_by_rule(b, inst);
}

static Value legalize_scalar(Builder *b, const Inst *inst) {
    if (is_resize(inst->op)) return legalize_resize(b, inst);
    if (op_is(inst->op, CONVERSION)) return legalize_float_conversion(b, inst);
    return is_float(operating_type(b, inst)) ? legalize_float(b, inst) : legalize_integer(b, inst);
}

static Value legalize_select(Builder *b, const Inst *inst) {
    if (is_vector(type_of(b, inst->arg[0]))) return legalize_lanewise(b, inst);
    if (!has_register(b, inst->type)) return map_registers(b, inst);
    if (is_scalar_int(inst->type)) return legalize_integer(b, inst);
    /* What has no conditional move takes a branch. */
    Variable chosen = new_variable(b, inst->type, 0);
    BlockId otherwise = new_block(b->function);
    BlockId join = new_block(b->function);
    assign_variable(b, &chosen, inst->arg[1]);
    build_branch(b, inst->arg[0], join, otherwise);
    start_block(b, otherwise);
    assign_variable(b, &chosen, inst->arg[2]);
    build_jump(b, join);
    start_block(b, join);
    return read_variable(b, &chosen);
}

/* The lanes that hold an undefined mask may have any bits, but a frozen one needs all ones or all zeros in each. */
static Value legalize_freeze(Builder *b, const Inst *inst) {
    if (!is_mask(inst->type)) return map_registers(b, inst);
    return build_compare_int(b, ICMP_SLT, build_unary(b, OP_FREEZE, unwrap(b, inst->arg[0])), 0);
}

/* Returns 0 for an instruction without a result. */
static Value apply_action(Builder *b, const Inst *inst) {
    switch (inst->op) {
    case OP_COPY: return map_registers(b, inst);
    case OP_FREEZE: return legalize_freeze(b, inst);
    case OP_SELECT: return legalize_select(b, inst);
    case OP_BITCAST: return legalize_bitcast(b, inst);
    case OP_LOAD: return legalize_load(b, inst);
    case OP_STORE: legalize_store(b, inst); return 0;
    case OP_MEMCPY:
    case OP_MEMMOVE:
    case OP_MEMSET: legalize_block_operation(b, inst); return 0;
    case OP_ATOMIC_LOAD:
    case OP_ATOMIC_STORE:
    case OP_CMPXCHG:
    case OP_RMW: return legalize_atomic(b, inst);
    case OP_VA_START:
    case OP_VA_COPY:
    case OP_VA_ARG: return legalize_variadic(b, inst);
    case OP_ALLOCA: return legalize_alloca(b, inst);
    case OP_EXTRACT:
    case OP_INSERT: return legalize_element(b, inst);
    case OP_SPLAT: return legalize_splat(b, inst);
    case OP_SHUFFLE: return legalize_shuffle(b, inst);
    case OP_REDUCE: return legalize_reduce(b, inst);
    case OP_ZEXT_LOW:
    case OP_SEXT_LOW:
    case OP_FPEXT_LOW:
    case OP_SITOFP_LOW:
    case OP_FPTRUNC_LOW:
    case OP_FPTOSI_LOW:
    case OP_SIGN_BITS: return legalize_low_conversion(b, inst);
    case OP_FREXP:
    case OP_MODF: return legalize_float(b, inst);
    case OP_CLMUL: return multiply_without_carries(b, inst);
    case OP_PREFETCH: return 0; /* it is only a hint */
    default: break;
    }
    if (!op_is(inst->op, LANEWISE)) cannot_legalize(b, inst);
    return is_vector(inst->type) ? legalize_lanewise(b, inst) : legalize_scalar(b, inst);
}

Value legalize_inst(Builder *b, const Inst *inst) {
    Function *function = b->function;
    Legalizer *legalizer = legalizer_of(b);
    if (op_is(inst->op, FLOATING)) return append_inst(function, *inst);
    Value result = simplify(b, inst);
    if (result) return result;
    if (UNLIKELY(divides_by_constant(function, inst))) return divide_by_constant(b, inst);
    if (inst->op == OP_LIFETIME || is_legal_inst(b, inst)) return append_inst(function, *inst);
    legalizer->depth++;
    if (legalizer->depth > DEEPEST_LEGALIZATION) cannot_legalize(b, inst);
    /* A CPU without registers for floats cannot tell where a variadic float or vector was passed. */
    if (inst->op == OP_VA_ARG && !is_scalar_int(inst->type) && !has_register(b, TYPE_F32)) refuse_type(b, inst->type);
    if (inst->op >= OP_MINNUM && inst->op <= OP_MAXIMUMNUM) result = legalize_fast_extreme(b, inst);
    bool is_lowered = result != 0;
    /* The target's own atomic accesses all need alignment. */
    if (!is_lowered && !(inst->flags & INST_MISALIGNED))
        is_lowered = legalizer->target->lowering->lower(b, inst, &result);
    if (!is_lowered) result = apply_action(b, inst);
    legalizer->depth--;
    return result;
}
