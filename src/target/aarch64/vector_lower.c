/* Operations on vectors for which NEON has a better way than the generic legalizer's: changes of a lane's width, which
 * it makes one doubling at a time; reductions; and the gathering of a mask's bits. */
#include "legalize/rules.h"
#include "legalize/vector_idioms.h"
#include "target/aarch64/neon.h"

/* Both halves of each step then serve the next, and the last step may join its user. */
static Value extend_in_steps(Builder *b, const Inst *inst) {
    Type from = type_of(b, inst->arg[0]);
    unsigned half = type_bits(inst->type) / 2;
    if (!is_regular(from) || !is_regular(inst->type) || type_bits(from) >= half) return 0;
    return build_convert(b, inst->op, inst->type, build_convert(b, inst->op, with_bits(from, half), inst->arg[0]));
}

static bool has_usual_floats(Type type) {
    return is_regular(type) && (element_of(type) == TYPE_F32 || element_of(type) == TYPE_F64);
}

/* Conversions keep a lane's width, so it is changed on the side where that is exact. */
static Value convert_to_integers(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Type from = type_of(b, x);
    if (!has_usual_floats(from) || !is_regular(inst->type) || type_bits(from) == type_bits(inst->type)) return 0;
    if (type_bits(from) < type_bits(inst->type))
        return build_convert(b, inst->op, inst->type, build_convert(b, OP_FPEXT, with_element(from, TYPE_F64), x));
    return build_convert(b, OP_TRUNC, inst->type, build_convert(b, inst->op, as_int(from), x));
}

static Value convert_from_integers(Builder *b, const Inst *inst) {
    Type from = type_of(b, inst->arg[0]);
    if (!has_usual_floats(inst->type) || !is_regular(from) || type_bits(from) >= type_bits(inst->type)) return 0;
    Value wide = build_convert(b, inst->op == OP_SITOFP ? OP_SEXT : OP_ZEXT, as_int(inst->type), inst->arg[0]);
    return build_convert(b, inst->op, inst->type, wide);
}

static unsigned reduction_of_floats(Op op) {
    switch (op) {
    case OP_FADD: return A64_OP_LLVM_AARCH64_NEON_FADDV;
    case OP_MINNUM: return A64_OP_LLVM_AARCH64_NEON_FMINNMV;
    case OP_MAXNUM: return A64_OP_LLVM_AARCH64_NEON_FMAXNMV;
    case OP_MINIMUM: return A64_OP_LLVM_AARCH64_NEON_FMINV;
    case OP_MAXIMUM: return A64_OP_LLVM_AARCH64_NEON_FMAXV;
    default: return 0;
    }
}

/* The lanes in which a mask is held, or void where it is a constant. */
static Type lanes_of_mask(const Builder *b, Value mask) {
    const Inst *def = def_of(b, mask);
    return def->op == OP_WRAPPER ? type_of(b, def->arg[0]) : TYPE_VOID;
}

/* Whether any lane is set, or all are, shows in the greatest or the least of the mask's bytes. */
static Value reduce_mask(Builder *b, Op op, Value mask) {
    Type lanes = lanes_of_mask(b, mask);
    if ((op != OP_OR && op != OP_AND) || !is_regular(lanes) || total_bits(lanes) < HALF_REGISTER_BITS) return 0;
    Value bytes = build_bitcast(b, vector_of(TYPE_I8, store_size(lanes)), build_convert(b, OP_SEXT, lanes, mask));
    Inst extreme = {.op = OP_REDUCE, .attribute = op == OP_OR ? OP_UMAX : OP_UMIN, .type = TYPE_I8, .arg = {bytes}};
    return build_convert(b, OP_TRUNC, TYPE_I1, build(b, extreme));
}

/* The registers are joined into one, across whose lanes an instruction may work. */
static Value reduce(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Type type = type_of(b, x);
    if (is_mask(type)) return reduce_mask(b, inst->attribute, x);
    if (!is_regular(type)) return 0;
    if (total_bits(type) > REGISTER_BITS) {
        Value low = take_half(b, x, 0);
        Inst join = {.op = inst->attribute, .type = type_of(b, low), .arg = {low, take_half(b, x, 1)}};
        set_fast_math(&join, fast_math_of(inst));
        Inst rest = *inst;
        rest.arg[0] = build(b, join);
        return build(b, rest);
    }
    unsigned across = has_usual_floats(type) ? reduction_of_floats(inst->attribute) : 0;
    return across ? build_neon(b, across, inst->type, x, 0) : 0;
}

/* Each lane of a mask keeps its own bit, and the lanes are summed: bytes by eights, since they hold no more bits. */
static Value gather_signs(Builder *b, Value x) {
    enum { BYTE_BITS = 8 };
    Type type = type_of(b, x);
    size_t size = lane_bytes(type);
    uint8_t *weights = arena_zeroed(b->function->arena, store_size(type));
    for (size_t lane = 0; lane < type_lanes(type); lane++) weights[lane * size] = (uint8_t)(1 << lane % BYTE_BITS);
    bool is_lane_mask = def_of(b, x)->op == OP_ICMP_MASK || def_of(b, x)->op == OP_FCMP_MASK;
    if (!is_lane_mask) x = build_with_int(b, OP_ASHR, x, type_bits(type) - 1);
    Value bits = build_binary(b, OP_AND, x, build_data(b, type, weights));
    if (type_lanes(type) <= BYTE_BITS) {
        Inst sum = {.op = OP_REDUCE, .attribute = OP_ADD, .type = element_of(type), .arg = {bits}};
        return build_resize(b, OP_ZEXT, TYPE_I32, build(b, sum));
    }
    for (unsigned summed = 1; summed < BYTE_BITS; summed *= 2)
        bits = build_neon(b, A64_OP_LLVM_AARCH64_NEON_ADDP, type, bits, bits);
    Value halfwords = build_bitcast(b, vector_of(TYPE_I16, type_lanes(type) / 2), bits);
    return build_convert(b, OP_ZEXT, TYPE_I32, build_extract(b, halfwords, 0));
}

/* Gathering is dear, so a mask in several registers is first packed into as few as can be. */
static Value pack_mask(Builder *b, const Inst *cast) {
    enum { NARROWEST_LANE_BITS = 8 };
    Value mask = cast->arg[0];
    Type lanes = is_mask(type_of(b, mask)) ? lanes_of_mask(b, mask) : TYPE_VOID;
    if (!is_regular(lanes) || total_bits(lanes) <= REGISTER_BITS || type_bits(lanes) == NARROWEST_LANE_BITS) return 0;
    Type packed = with_bits(lanes, MAX(NARROWEST_LANE_BITS, REGISTER_BITS / type_lanes(lanes)));
    return build_bitcast(b, cast->type, build_compare_int(b, ICMP_SLT, build_convert(b, OP_SEXT, packed, mask), 0));
}

/* A select of whole vectors by one condition becomes one by lanes. */
static Value select_by_lanes(Builder *b, const Inst *inst) {
    Value conditions = build_splat(b, with_bits(inst->type, 1), inst->arg[0]);
    return build_select(b, conditions, inst->arg[1], inst->arg[2]);
}

Value a64_lower_vector(Builder *b, const Inst *inst) {
    if (!a64_vector_bits(b->function->features)) return 0;
    switch (inst->op) {
    case OP_ZEXT:
    case OP_SEXT:
    case OP_ANYEXT: return extend_in_steps(b, inst);
    case OP_FPTOSI:
    case OP_FPTOUI: return convert_to_integers(b, inst);
    case OP_SITOFP:
    case OP_UITOFP: return convert_from_integers(b, inst);
    case OP_REDUCE: return reduce(b, inst);
    case OP_SIGN_BITS: return gather_signs(b, inst->arg[0]);
    case OP_BITCAST: return pack_mask(b, inst);
    case OP_SHUFFLE: return a64_lower_shuffle(b, inst);
    case OP_MUL: /* NEON multiplies no lanes of 64 bits */
        return inst->type == vector_of(TYPE_I64, 2) ? scalarize(b, inst) : 0;
    case OP_SELECT:
        if (!is_vector(inst->type) || !class_of(b->function, inst->type)) return 0;
        return is_vector(type_of(b, inst->arg[0])) ? 0 : select_by_lanes(b, inst);
    default: return 0;
    }
}
