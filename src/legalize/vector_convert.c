/* Conversions between vectors whose lanes may differ in width, and so in how they fill registers. Targets convert one
 * register to one, with the operations that end in _LOW: those read, or write, only a register's low lanes. Shuffles
 * bring the lanes there, or gather them afterwards. With registers of 128 bits:
 *
 *     zext <4 x i32> x to <4 x i64>    =>    zext_low x,  zext_low (lanes 2 and 3 of x) */
#include "legalize/legalizer.h"
#include "legalize/vector_idioms.h"

#include <assert.h>

/* The smallest register with `count` lanes of `x`, from `first` on, at its low end. */
static Value low_register(Builder *b, Value x, unsigned first, unsigned count) {
    unsigned available = type_lanes(type_of(b, x));
    unsigned size = MAX(count, smallest_vector_bits(b) / type_bits(type_of(b, x)));
    int32_t *lanes = NEW_UNSET(arena_of(b), int32_t, size);
    for (unsigned i = 0; i < size; i++) lanes[i] = i < count && first + i < available ? (int32_t)(first + i) : -1;
    return build_shuffle(b, x, x, lanes, size);
}

/* To wider lanes: each register of the result comes from the low lanes of one. */
static Value convert_outward(Builder *b, Op op, Type to, Value x) {
    Holding holding = holding_of(b, to);
    unsigned lanes = type_lanes(holding.inner);
    Value *parts = new_values(b, holding.count);
    for (unsigned i = 0; i < holding.count; i++)
        parts[i] = build_op(b, op, holding.inner, low_register(b, x, i * lanes, lanes), 0, 0);
    return from_parts(b, to, parts, holding.count);
}

/* To narrower lanes: each register of the source fills the low lanes of a smaller one, and a shuffle closes the gaps.
 */
static Value convert_inward(Builder *b, Op op, Type to, Value x) {
    Operands sources = parts_of(b, x);
    unsigned filled = type_lanes(type_of(b, sources.items[0]));
    unsigned size = MAX(filled, smallest_vector_bits(b) / type_bits(to));
    Type small = vector_of(element_of(to), size);
    Type all = vector_of(element_of(to), size * sources.count);
    Holding holding = holding_of(b, all);
    unsigned count = holding.count * (type_lanes(holding.inner) / size);
    Value *pieces = new_values(b, count);
    for (unsigned i = 0; i < count; i++)
        pieces[i] = i < sources.count ? build_op(b, op, small, sources.items[i], 0, 0) : build_undef(b, small);
    Value spread = join_registers(b, all, pieces, count);
    int32_t *lanes = NEW_UNSET(arena_of(b), int32_t, type_lanes(to));
    for (unsigned i = 0; i < type_lanes(to); i++) lanes[i] = (int32_t)(i / filled * size + i % filled);
    return build_shuffle(b, spread, spread, lanes, type_lanes(to));
}

/* Halves the width by keeping every other half-lane, as often as it takes. */
static Value truncate_vector(Builder *b, Type to, Value x) {
    unsigned count = type_lanes(to);
    int32_t *lanes = NEW_UNSET(arena_of(b), int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)(2 * i);
    Value halves = build_bitcast(b, vector_of(int_type(type_bits(type_of(b, x)) / 2), 2 * count), x);
    return build_convert(b, OP_TRUNC, to, build_shuffle(b, halves, halves, lanes, count));
}

static Value convert_same_width(Builder *b, const Inst *inst) {
    Holding holding = holding_of(b, inst->type);
    if (holding.form == FORM_REGISTER) return scalarize(b, inst);
    Operands sources = parts_of(b, inst->arg[0]);
    Value *parts = new_values(b, holding.count);
    for (unsigned i = 0; i < holding.count; i++) parts[i] = build_convert(b, inst->op, holding.inner, sources.items[i]);
    return from_parts(b, inst->type, parts, holding.count);
}

/* The target may have the conversion where both sides fit in a register. */
static Value convert_in_halves(Builder *b, const Inst *inst) {
    Type from = type_of(b, inst->arg[0]);
    bool is_long = MAX(total_bits(from), total_bits(inst->type)) > legalizer_of(b)->vector_bits;
    if (!is_long || !is_regular(from) || !is_regular(inst->type) || type_lanes(from) <= 4) return scalarize(b, inst);
    Value low = build_convert(b, inst->op, half_vector(inst->type), take_half(b, inst->arg[0], 0));
    return build_concatenation(b, low,
                               build_convert(b, inst->op, half_vector(inst->type), take_half(b, inst->arg[0], 1)));
}

static Value convert_floats(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Type from = element_of(type_of(b, x));
    Type to = element_of(inst->type);
    Op op = inst->op;
    /* Short integers go by way of i32, in which they all are in the signed range. */
    if (is_int(from) && is_short(from) && !is_short(to))
        return build_convert(b, OP_SITOFP, inst->type,
                             build_convert(b, op == OP_SITOFP ? OP_SEXT : OP_ZEXT, as_i32(inst->type), x));
    if (is_int(to) && is_short(to) && !is_short(from))
        return build_convert(b, OP_TRUNC, inst->type, build_convert(b, OP_FPTOSI, as_i32(inst->type), x));
    if (to == TYPE_F64 && (from == TYPE_F32 || (from == TYPE_I32 && op == OP_SITOFP)))
        return convert_outward(b, from == TYPE_F32 ? OP_FPEXT_LOW : OP_SITOFP_LOW, inst->type, x);
    if (from == TYPE_F64 && (to == TYPE_F32 || (to == TYPE_I32 && op == OP_FPTOSI)))
        return convert_inward(b, to == TYPE_F32 ? OP_FPTRUNC_LOW : OP_FPTOSI_LOW, inst->type, x);
    bool is_plain = type_bits(from) == type_bits(to) && !is_short(to);
    return is_plain ? convert_same_width(b, inst) : convert_in_halves(b, inst);
}

Value convert_vector(Builder *b, const Inst *inst) {
    Holding source = holding_of(b, type_of(b, inst->arg[0]));
    Holding result = holding_of(b, inst->type);
    bool resizes = is_resize(inst->op);
    Value lowered = 0;
    if (resizes && (source.form == FORM_WRAPPED || result.form == FORM_WRAPPED)) return legalize_resize(b, inst);
    if (!is_vector(source.inner) || !is_vector(result.inner)) return scalarize(b, inst);
    if (generic_lower_by_rule(b, inst, &lowered)) return lowered;
    if (!resizes) return convert_floats(b, inst);
    if (inst->op == OP_TRUNC) return truncate_vector(b, inst->type, inst->arg[0]);
    return convert_outward(b, inst->op == OP_SEXT ? OP_SEXT_LOW : OP_ZEXT_LOW, inst->type, inst->arg[0]);
}

/* OP_SIGN_BITS, from the two halves of a wide register, or from the lanes of the smallest. */
static Value gather_signs(Builder *b, Type result, Value x) {
    Type type = type_of(b, x);
    unsigned lanes = type_lanes(type);
    unsigned step = total_bits(type) > smallest_vector_bits(b) ? lanes / 2 : 1;
    Value bits = build_int(b, result, 0);
    for (unsigned lane = 0; lane < lanes; lane += step) {
        Value some = 0;
        if (step > 1)
            some = build_op(b, OP_SIGN_BITS, TYPE_I32, build_slice(b, x, lane, step), 0, 0);
        else
            some = build_convert(b, OP_ZEXT, TYPE_I32, build_compare_int(b, ICMP_SLT, build_extract(b, x, lane), 0));
        bits = build_binary(b, OP_OR, bits, build_with_int(b, OP_SHL, build_convert(b, OP_ZEXT, result, some), lane));
    }
    return bits;
}

/* Doubles the width by interleaving each lane with its extension. */
static Value extend_low(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Type from = type_of(b, x);
    unsigned count = type_lanes(from);
    int32_t *lanes = NEW_UNSET(arena_of(b), int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)(i / 2 + i % 2 * count);
    Value upper = build_int(b, from, 0);
    if (inst->op == OP_SEXT_LOW)
        upper = build(b, (Inst){.op = OP_ICMP_MASK, .attribute = ICMP_SGT, .type = from, .arg = {upper, x}});
    Value doubled =
        build_bitcast(b, vector_of(int_type(2 * type_bits(from)), count / 2), build_shuffle(b, x, upper, lanes, count));
    return build_convert(b, inst->op, inst->type, doubled);
}

/* The conversion that an operation on the low lanes does to each. */
static Op conversion_of_lane(Op op) {
    switch (op) {
    case OP_FPEXT_LOW: return OP_FPEXT;
    case OP_SITOFP_LOW: return OP_SITOFP;
    case OP_FPTRUNC_LOW: return OP_FPTRUNC;
    default: assert(op == OP_FPTOSI_LOW); return OP_FPTOSI;
    }
}

static Value convert_low_in_halves(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Type half = half_vector(inst->type);
    unsigned lanes = type_lanes(half);
    bool is_wide = total_bits(type_of(b, x)) > smallest_vector_bits(b);
    Value low = build_op(b, inst->op, half, is_wide ? low_register(b, x, 0, lanes) : x, 0, 0);
    Value high = build_op(b, inst->op, half, low_register(b, x, lanes, lanes), 0, 0);
    return build_op(b, OP_PAIR, inst->type, low, high, 0);
}

Value legalize_low_conversion(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    if (inst->op == OP_SIGN_BITS) return gather_signs(b, inst->type, x);
    if (total_bits(inst->type) > smallest_vector_bits(b)) return convert_low_in_halves(b, inst);
    if (inst->op == OP_ZEXT_LOW || inst->op == OP_SEXT_LOW) return extend_low(b, inst);
    Value result = build_undef(b, inst->type);
    unsigned lanes = MIN(type_lanes(inst->type), type_lanes(type_of(b, x)));
    for (unsigned i = 0; i < lanes; i++) {
        Value lane = build_convert(b, conversion_of_lane(inst->op), element_of(inst->type), build_extract(b, x, i));
        result = build_insert(b, result, lane, i);
    }
    return result;
}
