/* Lowerings whose shape depends on more than a rule can see, and what rules ask about values. */
#include "legalize/rules.h"
#include "target/aarch64/aarch64.h"

int64_t alignment_of(const Function *function, Value symbol) {
    const Inst *inst = inst_of(function, symbol);
    const Global *global = inst->ref.kind == REF_GLOBAL ? module_global(function->module, inst->ref.owner) : NULL;
    if (!global || global->kind != GLOBAL_VARIABLE) return 1;
    return (int64_t)1 << MIN(lowest_bit((uint64_t)inst->imm), floor_log2(global->alignment));
}

/* Every rule for these operations ends in an instruction that clears the rest of the register. premises.rules holds
 * them to that. */
int64_t is_zero_extended(const Function *function, Value value) {
    const Inst *inst = inst_of(function, value);
    if (inst->type == TYPE_I32)
        return (inst->op >= OP_ADD && inst->op <= OP_XOR) || inst->op == OP_LOAD || inst->op == OP_SELECT;
    if (arrives_extended(function, value, ATTR_ZEROEXT)) return true;
    if (inst->type == TYPE_I1) return inst->op == OP_ICMP || inst->op == OP_FCMP;
    return inst->op == OP_LOAD;
}

int64_t is_sign_extended(const Function *function, Value value) {
    return arrives_extended(function, value, ATTR_SIGNEXT);
}

/* Each lane of a mask keeps its own bit, and the lanes are summed. */
static Value gather_signs(Builder *b, Value x) {
    Type type = type_of(b, x);
    size_t size = lane_bytes(type);
    uint8_t *weights = arena_zeroed(b->function->arena, store_size(type));
    for (size_t lane = 0; lane < type_lanes(type); lane++) weights[lane * size] = (uint8_t)(1 << lane);
    Value bits =
        build_binary(b, OP_AND, build_with_int(b, OP_ASHR, x, type_bits(type) - 1), build_data(b, type, weights));
    return build_resize(
        b, OP_ZEXT, TYPE_I32,
        build(b, (Inst){.op = OP_REDUCE, .attribute = OP_ADD, .type = element_of(type), .arg = {bits}}));
}

/* A select of whole vectors by one condition becomes one by lanes. */
static Value select_by_lanes(Builder *b, const Inst *inst) {
    Value conditions = build_splat(b, with_bits(inst->type, 1), inst->arg[0]);
    return build_select(b, conditions, inst->arg[1], inst->arg[2]);
}

/* Returns 0 where the operation is not one for this, or has other types. */
static Value lower_vector_operation(Builder *b, const Inst *inst) {
    switch (inst->op) {
    case OP_SIGN_BITS: /* a lane of a byte has room for the bits of 8 lanes */
        return type_lanes(type_of(b, inst->arg[0])) <= 8 ? gather_signs(b, inst->arg[0]) : 0;
    case OP_SHUFFLE:
        if (type_of(b, inst->arg[0]) != inst->type || !class_of(b->function, inst->type)) return 0;
        return a64_lower_shuffle(b, inst);
    case OP_MUL: /* NEON multiplies no lanes of 64 bits */
        if (inst->type != vector_of(TYPE_I64, 2) || !class_of(b->function, inst->type)) return 0;
        return scalarize(b, inst);
    case OP_SELECT:
        if (!is_vector(inst->type) || !class_of(b->function, inst->type)) return 0;
        return is_vector(type_of(b, inst->arg[0])) ? 0 : select_by_lanes(b, inst);
    default: return 0;
    }
}

static bool lower_by_shape(Builder *b, const Inst *inst, Value *result) {
    switch (inst->op) {
    case OP_ATOMIC_LOAD:
    case OP_ATOMIC_STORE:
    case OP_CMPXCHG:
    case OP_RMW: return a64_lower_atomic(b, inst, result);
    case OP_STACK_GUARD: *result = build_global_guard(b); return true;
    case OP_CLEAR_CACHE: build_runtime_call(b, "__clear_cache", TYPE_VOID, inst->arg, 2); return true;
    default: break;
    }
    if (inst->op >= OP_TARGET) return a64_lower_structure(b, inst);
    *result = lower_vector_operation(b, inst);
    return *result != 0;
}

static bool lower(Builder *b, const Inst *inst, Value *result) {
    if (lower_by_shape(b, inst, result)) return true;
    if (a64_lower_by_rule(b, inst, result)) return true;
    return inst->op >= OP_TARGET && a64_lower_in_lanes(b, inst, result);
}

const Lowering a64_lowering = {
    .word_bits = 64,
    .smallest_vector_bits = 64,
    .vector_bits = a64_vector_bits,
    .is_legal = a64_is_legal,
    .lower = lower,
};
