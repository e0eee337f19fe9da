/* Lowerings whose shape depends on more than a rule can see, and what rules and the combiner ask about values. */
#include "legalize/rules.h"
#include "target/hexagon/hexagon.h"

int64_t is_position_independent(const Function *function) { return function->module->is_pic; }

int64_t is_near_gp(const Function *function, Value symbol, int64_t size) {
    const Inst *inst = inst_of(function, symbol);
    const Global *global = inst->ref.kind == REF_GLOBAL ? module_global(function->module, inst->ref.owner) : NULL;
    return global && is_small_data(function->module, global) && variable_alignment(global) >= (uint64_t)size &&
           !(inst->imm & (size - 1)) && (uint64_t)inst->imm < global->type->size;
}

int64_t fills_with_zeros(const Function *function, Value value) {
    return inst_of(function, value)->op == OP_LOAD || arrives_extended(function, value, ATTR_ZEROEXT);
}

int64_t fills_with_sign(const Function *function, Value value) {
    return arrives_extended(function, value, ATTR_SIGNEXT);
}
int64_t is_constant_of(const Function *function, Value value) { return inst_of(function, value)->op == OP_CONST; }

int64_t packed_bits(const Function *function, Value constant) {
    const Inst *inst = inst_of(function, constant);
    uint64_t bits = 0;
    uint64_t width = type_bits(inst->type);
    for (unsigned lane = 0; lane < type_lanes(inst->type); lane++)
        bits |= (constant_word(inst, lane, 0) & low_mask(width)) << lane * width;
    return sign_extend(bits, total_bits(inst->type));
}

/* An extender costs a word but no time, so only what takes an instruction of its own is worth a register. */
static bool is_cheap_operand(const Function *function, const Inst *user, unsigned position) {
    const Inst *operand = inst_of(function, operands_of(function, (Inst *)user).items[position]);
    if (operand->op == OP_SYMBOL) return !function->module->is_pic && (user->op == OP_LOAD || user->op == OP_STORE);
    if (operand->op != OP_CONST || is_vector(operand->type)) return false;
    if (user->op >= OP_SHL && user->op <= OP_ASHR) return position == 1 || fits_signed(operand->imm, 6);
    if (user->op == OP_ROTL || user->op == OP_ROTR) return position == 1;
    if (user->op == OP_FSHL || user->op == OP_FSHR) return position == 2;
    if (type_bits(operand->type) > 32) return user->op == OP_MUL || user->op == OP_AND;
    if (user->op == OP_STORE) return position == 0;
    return is_int(operand->type) && (user->op <= OP_XOR || user->op == OP_ICMP || user->op == OP_SELECT ||
                                     user->op == OP_SMIN || user->op == OP_SMAX || user->op >= OP_COUNT_ROUNDS);
}

static Value call_runtime(Builder *b, const Inst *inst, Text stem, const char *mode) {
    Text name = arena_format(b->function->arena, "__hexagon_%.*s%s", TEXT_ARG(stem), mode);
    return build_runtime_call(b, name.data, inst->type, inst->arg, op_info(inst->op)->operands);
}

static Value look_up_thread_local(Builder *b, Value symbol) {
    Value slot = build_list(b, (Inst){.op = HEX_OP_TLS_SLOT, .type = TYPE_I32}, &symbol, 1);
    return build_call(b, build_symbol(b, with_modifier(def_of(b, symbol)->ref, MODIFIER_GDPLT), ACCESS_GOT), TYPE_I32,
                      &slot, 1);
}

static bool lower(Builder *b, const Inst *inst, Value *result) {
    Type type = inst->type;
    if (hex_lower_by_rule(b, inst, result)) return true;
    switch (inst->op) {
    case OP_UDIV:
    case OP_SDIV:
    case OP_UREM:
    case OP_SREM:
        if (type != TYPE_I32 && type != TYPE_I64) return false;
        *result =
            call_runtime(b, inst, word_at("udiv div umod mod", inst->op - OP_UDIV), type == TYPE_I32 ? "si3" : "di3");
        return true;
    case OP_FADD:
    case OP_FSUB:
    case OP_FMUL:
    case OP_FDIV:
        if (type != TYPE_F32 && type != TYPE_F64) return false;
        *result =
            call_runtime(b, inst, word_at("add sub mul div", inst->op - OP_FADD), type == TYPE_F32 ? "sf3" : "df3");
        return true;
    case OP_SQRT:
        if (type != TYPE_F32) return false;
        *result = call_runtime(b, inst, TEXT("sqrt"), "f");
        return true;
    case OP_TLS_ADDRESS: *result = look_up_thread_local(b, inst->arg[0]); return true;
    case OP_STACK_GUARD: *result = build_global_guard(b); return true;
    case OP_CLEAR_CACHE: build_runtime_call(b, "__clear_cache", TYPE_VOID, inst->arg, 2); return true;
    default:
        if (inst->op >= OP_TARGET) return hex_lower_intrinsic(b, inst, result);
        /* A vector of one lane is half of a pair, and cannot be split again. */
        if (!is_vector(type) || type_lanes(type) != 1 || is_mask(type)) return false;
        if (!op_is(inst->op, LANEWISE) || !class_of(b->function, type)) return false;
        *result = scalarize(b, inst);
        return true;
    }
}

static unsigned vector_bits(FeatureSet features) {
    (void)features;
    return 64;
}

static bool folds_index(unsigned shift, bool has_offset, unsigned size) {
    (void)size;
    return shift <= LARGEST_SHIFT && !has_offset;
}

const Lowering hex_lowering = {
    .word_bits = 64,
    .smallest_vector_bits = 32,
    .vector_bits = vector_bits,
    .needs_alignment = true,
    .is_legal = hex_is_legal,
    .lower = lower,
};

const Costs hex_costs = {
    .is_cheap_operand = is_cheap_operand,
    .folds_index = folds_index,
    .counts_loops = true,
    .function_alignment = 4,
};
