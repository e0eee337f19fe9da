/* Operations on vectors that work on each lane alone, and reductions. Comparisons and selects become operations on lane
 * masks (see legalizer.h), and a vector in parts is done part by part:
 *
 *     c = icmp slt <4 x i32> x, y          m = icmp_mask slt x, y
 *     z = select c, x, y             =>    z = blend m, x, y
 *
 * What the target lacks for a register is tried by a rule of lower.rules, then on its halves, and last lane by lane. */
#include "legalize/legalizer.h"

#include <assert.h>

/* Builds the operation for one lane. Those on lane masks exist only for vectors. */
static Value scalar_lane(Builder *b, Inst lane) {
    if (lane.op == OP_ICMP_MASK || lane.op == OP_FCMP_MASK)
        return build_convert(b, OP_SEXT, lane.type, build_compare(b, lane.attribute, lane.arg[0], lane.arg[1]));
    if (lane.op == OP_BLEND)
        return build_select(b, build_convert(b, OP_TRUNC, TYPE_I1, lane.arg[0]), lane.arg[1], lane.arg[2]);
    return build(b, lane);
}

Value scalarize(Builder *b, const Inst *inst) {
    unsigned count = type_lanes(inst->type);
    Value *lanes = new_values(b, count);
    for (unsigned lane = 0; lane < count; lane++) {
        Inst scalar = *inst;
        scalar.type = element_of(inst->type);
        for (unsigned i = 0; i < op_info(inst->op)->operands; i++) scalar.arg[i] = build_extract(b, inst->arg[i], lane);
        lanes[lane] = scalar_lane(b, scalar);
    }
    return from_lanes(b, inst->type, lanes);
}

Value split_in_halves(Builder *b, const Inst *inst) {
    Value halves[2];
    for (int half = 0; half < 2; half++) {
        Inst part = *inst;
        part.type = half_vector(inst->type);
        for (unsigned i = 0; i < op_info(inst->op)->operands; i++)
            part.arg[i] = build_op(b, half ? OP_HIGH : OP_LOW,
                                   with_element(part.type, element_of(type_of(b, inst->arg[i]))), inst->arg[i], 0, 0);
        halves[half] = build(b, part);
    }
    return build_op(b, OP_PAIR, inst->type, halves[0], halves[1], 0);
}

/* All operands have lanes of the result's width, and so the same parts. */
static Value on_each_part(Builder *b, const Inst *inst, Holding holding) {
    Operands operands[3];
    unsigned count = op_info(inst->op)->operands;
    assert(count <= COUNT_OF(operands));
    for (unsigned i = 0; i < count; i++) operands[i] = parts_of(b, inst->arg[i]);
    Value *parts = new_values(b, holding.count);
    for (unsigned part = 0; part < holding.count; part++) {
        Inst piece = *inst;
        piece.type = holding.inner;
        for (unsigned i = 0; i < count; i++) piece.arg[i] = operands[i].items[part];
        parts[part] = build(b, piece);
    }
    return from_parts(b, inst->type, parts, holding.count);
}

static bool is_held_in_vectors(Builder *b, Type type) { return is_vector(holding_of(b, type).inner); }

/* Logic on masks, or a select between two. It keeps the width of lane that one of the two has already. */
static Value on_masks(Builder *b, const Inst *inst) {
    bool selects = inst->op == OP_SELECT;
    const Value *masks = selects ? inst->arg + 1 : inst->arg;
    Value model = def_of(b, masks[0])->op == OP_WRAPPER ? masks[0] : masks[1];
    Inst wide = {.op = selects ? OP_BLEND : inst->op, .type = type_of(b, unwrap(b, model))};
    for (unsigned i = 0; i < op_info(inst->op)->operands; i++)
        wide.arg[i] = mask_of_width(b, inst->arg[i], type_bits(wide.type));
    return wrap(b, inst->type, build(b, wide));
}

static Value compare_to_lane_mask(Builder *b, const Inst *inst) {
    Inst compare = {.op = inst->op == OP_ICMP ? OP_ICMP_MASK : OP_FCMP_MASK,
                    .attribute = inst->attribute,
                    .type = as_int(type_of(b, inst->arg[0])),
                    .arg = {inst->arg[0], inst->arg[1]}};
    return wrap(b, inst->type, build(b, compare));
}

/* Where one side is all zeros or all ones, a bitwise operation does. The freeze keeps the other side's poison out. */
static Value select_by_lane_mask(Builder *b, const Inst *inst) {
    Value mask = mask_of_width(b, inst->arg[0], type_bits(inst->type));
    for (int side = 2; side >= 1; side--) {
        int64_t bits = 0;
        if (!is_constant(b, inst->arg[side], &bits) || (bits != 0 && bits != -1)) continue;
        Value other = inst->arg[3 - side];
        if (!op_is(def_of(b, other)->op, FLOATING)) other = build_unary(b, OP_FREEZE, other);
        if ((side == 1) != (bits == -1)) mask = build_not(b, mask);
        other = build_bitcast(b, as_int(inst->type), other);
        return build_bitcast(b, inst->type, build_binary(b, bits ? OP_OR : OP_AND, mask, other));
    }
    return build_op(b, OP_BLEND, inst->type, mask, inst->arg[1], inst->arg[2]);
}

/* These trap on the padding of a register, or cost a call for each lane. */
static bool must_skip_padding(const Inst *inst) {
    return is_division(inst->op) || inst->op == OP_FREM || (inst->op >= OP_MATH && inst->op <= OP_LDEXP);
}

Value legalize_lanewise(Builder *b, const Inst *inst) {
    Op op = inst->op;
    Type type = operating_type(b, inst);
    Holding holding = holding_of(b, type);
    Value result = 0;
    if (op_is(op, CONVERSION) && op != OP_FCMP_MASK) return convert_vector(b, inst);
    if (is_mask(type) && (op == OP_SELECT || (op >= OP_AND && op <= OP_XOR))) return on_masks(b, inst);
    if (holding.form == FORM_WRAPPED) {
        result = widen(b, inst, holding.inner);
        return result ? result : lower_by_rule(b, inst);
    }
    if (!is_held_in_vectors(b, type) || must_skip_padding(inst)) return scalarize(b, inst);
    if (op == OP_ICMP || op == OP_FCMP) return compare_to_lane_mask(b, inst);
    if (op == OP_SELECT) return select_by_lane_mask(b, inst);
    bool has_short_floats = is_short(type) && is_float(type_of(b, inst->arg[0]));
    if (holding.form == FORM_PARTS && !op_is(op, PREDICATE) && !has_short_floats) return on_each_part(b, inst, holding);
    if (generic_lower_by_rule(b, inst, &result)) return result;
    if (holding.form == FORM_REGISTER && total_bits(type) > smallest_vector_bits(b)) return split_in_halves(b, inst);
    return scalarize(b, inst);
}

/* On bits, every reduction asks for the parity, for whether any is set, or for whether all are. As a signed number, a
 * set bit is -1. */
static Value reduce_mask(Builder *b, Op op, Value mask) {
    Value bits = build_bitcast(b, int_type(type_lanes(type_of(b, mask))), mask);
    if (op == OP_ADD || op == OP_XOR) return build_convert(b, OP_TRUNC, TYPE_I1, build_unary(b, OP_CTPOP, bits));
    bool wants_any = op == OP_OR || op == OP_UMAX || op == OP_SMIN;
    return build_compare_int(b, wants_any ? ICMP_NE : ICMP_EQ, bits, wants_any ? 0 : -1);
}

static Value join_lanes(Builder *b, const Inst *reduction, Value x, Value y) {
    Inst join = {.op = reduction->attribute, .type = type_of(b, x), .arg = {x, y}};
    set_fast_math(&join, fast_math_of(reduction));
    return build(b, join);
}

/* Whether the last two lanes are better joined as vectors, which leaves just one to move to a general register. */
static bool joins_last_in_register(Builder *b, Op op, Type pair) {
    Holding holding = holding_of(b, pair);
    if (!is_int(pair) || holding.form == FORM_WRAPPED || !is_vector(holding.inner)) return false;
    Value any = build_undef(b, holding.inner);
    Inst join = {.op = (uint16_t)op, .type = holding.inner, .arg = {any, any}};
    return legalizer_of(b)->target->lowering->is_legal(b->function, &join);
}

/* Folds the upper half onto the lower until one lane is left. An odd lane goes aside. */
Value legalize_reduce(Builder *b, const Inst *inst) {
    Op op = inst->attribute;
    Value vector = inst->arg[0];
    if (is_mask(type_of(b, vector))) return reduce_mask(b, op, vector);
    Value aside = 0;
    for (unsigned lanes = type_lanes(type_of(b, vector));; lanes /= 2) {
        if (lanes % 2) {
            Value last = build_extract(b, vector, lanes - 1);
            aside = aside ? join_lanes(b, inst, last, aside) : last;
        }
        if (lanes == 1) return aside;
        if (lanes == 2 && !aside && joins_last_in_register(b, op, type_of(b, vector)))
            return build_extract(b, build_binary(b, op, vector, build_slice(b, vector, 1, 2)), 0);
        Value upper = build_slice(b, vector, lanes / 2, lanes / 2);
        vector = join_lanes(b, inst, build_slice(b, vector, 0, lanes / 2), upper);
    }
}
