/* Operations on whole values: checks their types, takes them apart into lanes for integers.c and floats.c, and follows
 * poison. A lane is poison where an operand's lane is, but for the arm that a select does not take. */
#include "values.h"

#include <assert.h>

Val constant_val(Type type, Term number) {
    Term lane = t_sext(number, type_bits(type));
    return val_of(type, t_simplify(is_vector(type) ? Z3_mk_repeat(z3, type_lanes(type), lane) : lane));
}

static Term or_zero(Term mask, Val of) { return mask ? mask : t_like(of.bits, 0); }

static bool may_be_poison(Val x) { return x.poison && t_simplify(x.poison) != t_like(x.bits, 0); }

/* The value, with the lanes of `any` in place of those that are poison. */
static Val with_poison_as(Val x, Term any) {
    Term bits = NULL;
    for (unsigned i = 0; i < type_lanes(x.type); i++)
        bits = t_join(t_if(lane_poison(x, i), lane_of(val_of(x.type, any), i), lane_of(x, i)), bits);
    return val_of(x.type, bits);
}

Val frozen(Val x) {
    if (!may_be_poison(x)) return val_of(x.type, x.bits);
    return with_poison_as(x, t_function(TEXT("frozen"), (Term[]){x.bits, x.poison}, 2, total_bits(x.type), true));
}

/* Each freeze chooses for itself, even where another has the same operand. */
static Val freeze(Val x) {
    return may_be_poison(x) ? with_poison_as(x, t_unknown(total_bits(x.type))) : val_of(x.type, x.bits);
}

/* Gathers a value, lane by lane. */
typedef struct Gathered {
    Val whole;
    bool has_poison, is_loose;
} Gathered;

static void add_lane(Gathered *to, Term bits, Term is_poison, Term loose) {
    to->whole.bits = t_join(bits, to->whole.bits);
    to->whole.poison = t_join(t_mask(or_false(is_poison), width_of(bits)), to->whole.poison);
    to->whole.loose = t_join(loose ? loose : t_like(bits, 0), to->whole.loose);
    to->has_poison |= is_poison != NULL;
    to->is_loose |= loose != NULL;
}

static Val finished(const Gathered *all) {
    return (Val){all->whole.type, all->whole.bits, all->has_poison ? all->whole.poison : NULL,
                 all->is_loose ? all->whole.loose : NULL, NULL};
}

static Term loose_in(Val x, unsigned lane) { return x.loose ? lane_of(val_of(x.type, x.loose), lane) : NULL; }

static void add_choice(Gathered *to, Op op, const Val *x, unsigned i) {
    unsigned at = is_vector(x[0].type) ? i : 0;
    Term condition = lane_of(x[0], at);
    Term holds = t_bit(condition, 0);
    Term is_poison = lane_poison(x[0], at);
    /* A blend's condition must be all ones or all zeros. */
    if (op == OP_BLEND) is_poison = t_either(is_poison, t_ne(condition, t_mask(holds, width_of(condition))));
    if (x[1].poison || x[2].poison)
        is_poison = t_either(is_poison, t_if(holds, or_false(lane_poison(x[1], i)), or_false(lane_poison(x[2], i))));
    add_lane(to, t_if(holds, lane_of(x[1], i), lane_of(x[2], i)), is_poison, NULL);
}

static void add_computed(Gathered *to, Side *side, Op op, Term attribute, const Val *x, unsigned i) {
    Lane lane = {.op = op, .attribute = attribute, .from = element_of(x[0].type), .to = element_of(to->whole.type)};
    unsigned width = type_bits(lane.to);
    Term is_poison = NULL;
    for (unsigned j = 0; j < op_info(op)->operands; j++) {
        lane.x[j] = lane_of(x[j], i);
        is_poison = t_either(is_poison, lane_poison(x[j], i));
    }
    Term bits = takes_floats(op) || gives_floats(op) ? float_lane(side, &lane) : integer_lane(side, &lane);
    if (lane.is_undefined) {
        /* A division. Poison may be any value, so also the one that makes it trap. */
        Term may_overflow =
            (op == OP_SDIV || op == OP_SREM) && x[0].poison ? t_both(lane_poison(x[0], i), t_is(lane.x[1], -1)) : NULL;
        side->is_undefined =
            t_either(side->is_undefined, t_either(t_either(lane.is_undefined, may_overflow), lane_poison(x[1], i)));
    }
    if (lane.is_loose && !side->is_source) bits = t_if(lane.is_loose, t_unknown(width), bits);
    Term loose = lane.is_loose ? t_mask(lane.is_loose, width) : NULL;
    if (op == OP_ANYEXT)
        loose =
            t_join(t_number(-1, width - type_bits(lane.from)), x[0].loose ? loose_in(x[0], i) : t_like(lane.x[0], 0));
    if (op == OP_TRUNC && x[0].loose) loose = t_field(loose_in(x[0], i), 0, width);
    add_lane(to, bits, t_either(is_poison, lane.is_poison), side->is_source ? loose : NULL);
}

static Val apply_lanewise(Side *side, Op op, Term attribute, Type type, const Val *x) {
    /* What OP_ZEXT_LOW and those after it do to a lane. */
    static const uint8_t whole_forms[] = {OP_ZEXT, OP_SEXT, OP_FPEXT, OP_SITOFP, OP_FPTRUNC, OP_FPTOSI};
    Gathered all = {.whole.type = type};
    for (unsigned i = 0; i < type_lanes(type); i++) {
        if (op == OP_SELECT || op == OP_BLEND)
            add_choice(&all, op, x, i);
        else if (i >= type_lanes(x[0].type))
            add_lane(&all, t_unknown(type_bits(type)), NULL, t_number(-1, type_bits(type)));
        else
            add_computed(&all, side, is_low_conversion(op) ? whole_forms[op - OP_ZEXT_LOW] : op, attribute, x, i);
    }
    return finished(&all);
}

Val pick_lanes(Type type, const Term *indices, const Val *x, unsigned count) {
    Val both = {0};
    for (unsigned i = 0; i < count; i++) {
        if (x[i].poison && !both.poison && both.bits) both.poison = t_like(both.bits, 0);
        if (x[i].poison || both.poison) both.poison = t_join(or_zero(x[i].poison, x[i]), both.poison);
        both.bits = t_join(x[i].bits, both.bits);
    }
    both.type = vector_of(element_of(type), width_of(both.bits) / type_bits(type));
    Gathered all = {.whole.type = type};
    for (unsigned i = 0; i < type_lanes(type); i++) {
        Term bits = t_number(0, type_bits(type));
        Term is_poison = NULL;
        for (unsigned j = 0; j < type_lanes(both.type); j++) {
            Term is_it = t_simplify(t_is(indices[i], j));
            if (is_it == t_truth(false)) continue;
            bits = t_if(is_it, lane_of(both, j), bits);
            if (both.poison) is_poison = t_either(is_poison, t_both(is_it, lane_poison(both, j)));
        }
        add_lane(&all, bits, is_poison, NULL);
    }
    return finished(&all);
}

static Term is_outside(Val index, Val vector) {
    return t_either(lane_poison(index, 0), t_not(t_ult(t_zext(index.bits, 64), t_number(type_lanes(vector.type), 64))));
}

static Val extract_lane(Type type, Val vector, Val index) {
    Gathered all = {.whole.type = type};
    Val picked = pick_lanes(type, (Term[]){t_zext(index.bits, 64)}, &vector, 1);
    add_lane(&all, picked.bits, t_either(lane_poison(picked, 0), is_outside(index, vector)), NULL);
    return finished(&all);
}

static Val splat(Type type, Val x) {
    Gathered all = {.whole.type = type};
    for (unsigned i = 0; i < type_lanes(type); i++) add_lane(&all, x.bits, lane_poison(x, 0), NULL);
    return finished(&all);
}

static Val insert_lane(Val vector, Val x, Val index) {
    Gathered all = {.whole.type = vector.type};
    for (unsigned i = 0; i < type_lanes(vector.type); i++) {
        Term is_it = t_is(t_zext(index.bits, 64), i);
        Term is_poison = t_if(is_it, or_false(lane_poison(x, 0)), or_false(lane_poison(vector, i)));
        Term loose = vector.loose ? t_if(is_it, t_like(x.bits, 0), loose_in(vector, i)) : NULL;
        is_poison = t_either(is_poison, is_outside(index, vector));
        add_lane(&all, t_if(is_it, x.bits, lane_of(vector, i)), is_poison, loose);
    }
    return finished(&all);
}

static Val single_lane(Val x, unsigned lane) {
    return (Val){.type = element_of(x.type),
                 .bits = lane_of(x, lane),
                 .poison = x.poison ? lane_of(val_of(x.type, x.poison), lane) : NULL};
}

static Val reduce(Side *side, Op op, Val x, unsigned first, unsigned count) {
    assert(count && first + count <= type_lanes(x.type));
    if (count == 1) return single_lane(x, first);
    Val halves[3] = {reduce(side, op, x, first, count / 2), reduce(side, op, x, first + count / 2, count - count / 2)};
    return apply_operation(side, op, NULL, halves[0].type, halves);
}

static Val sign_bits(Val x) {
    Term bits = NULL;
    for (unsigned i = 0; i < type_lanes(x.type); i++) bits = t_join(t_flag(t_sign(lane_of(x, i)), 1), bits);
    return (Val){
        .type = TYPE_I32, .bits = t_zext(bits, 32), .poison = x.poison ? t_mask(t_nonzero(x.poison), 32) : NULL};
}

static Val part_of(Val x, Type type, unsigned low) {
    unsigned width = total_bits(type);
    Term poison = NULL;
    if (x.poison) poison = is_vector(x.type) ? t_field(x.poison, low, width) : t_mask(lane_poison(x, 0), width);
    return (Val){type, t_field(x.bits, low, width), poison, x.loose ? t_field(x.loose, low, width) : NULL, NULL};
}

/* A lane's poison covers all its bits, so that it reaches every lane that they become part of. */
static Val reinterpret(Val x, Type type) {
    Gathered all = {.whole.type = x.type};
    if (x.poison) {
        for (unsigned i = 0; i < type_lanes(x.type); i++) add_lane(&all, lane_of(x, i), lane_poison(x, i), NULL);
    }
    return (Val){type, x.bits, all.whole.poison, x.loose, NULL};
}

static bool has_right_types(Op op, Type type, const Val *x) {
    if (op == OP_EXTRACT || op == OP_REDUCE) return is_vector(x[0].type) && element_of(x[0].type) == type;
    if (op == OP_INSERT) return is_vector(type) && x[0].type == type && x[1].type == element_of(type);
    if (op == OP_SELECT || op == OP_BLEND)
        return x[1].type == type && x[2].type == type &&
               (op == OP_BLEND ? x[0].type == as_int(type) : x[0].type == TYPE_I1 || x[0].type == with_bits(type, 1));
    for (unsigned i = 1; i < op_info(op)->operands; i++)
        if (x[i].type != x[0].type) return false;
    if (op_is(op, CONVERSION)) return converts(op, x[0].type, type);
    return (op == OP_COPY || op == OP_FREEZE || is_float(x[0].type) == takes_floats(op)) &&
           type == (op_is(op, PREDICATE) ? with_bits(x[0].type, 1) : x[0].type);
}

Val apply_operation(Side *side, Op op, Term attribute, Type type, const Val *x) {
    int64_t known = 0;
    if (op >= OP_LOAD && op <= OP_RMW) return access_memory(side, op, attribute, type, x);
    if (op == OP_UNDEF)
        return (Val){type, t_unknown(total_bits(type)),
                     .loose = side->is_source ? t_number(-1, total_bits(type)) : NULL};
    if (op >= OP_LOAD || op == OP_SHUFFLE || op < OP_COPY)
        fail(side->arena->trap, "the prover has no meaning for %s", op_name(op));
    if (!has_right_types(op, type, x))
        fail(side->arena->trap, "%s cannot give %s from %s", op_name(op), type_name(side->arena, type),
             type_name(side->arena, x[0].type));
    switch (op) {
    case OP_COPY:
    case OP_FREEZE: return freeze(x[0]);
    case OP_BITCAST: return reinterpret(x[0], type);
    case OP_LOW:
    case OP_HIGH: return part_of(x[0], type, op == OP_HIGH ? total_bits(type) : 0);
    case OP_PAIR:
        return (Val){type, t_join(x[1].bits, x[0].bits),
                     x[0].poison || x[1].poison ? t_join(or_zero(x[1].poison, x[1]), or_zero(x[0].poison, x[0])) : NULL,
                     t_join(or_zero(x[1].loose, x[1]), or_zero(x[0].loose, x[0])), NULL};
    case OP_EXTRACT: return extract_lane(type, x[0], x[1]);
    case OP_INSERT: return insert_lane(x[0], x[1], x[2]);
    case OP_SPLAT: return splat(type, x[0]);
    case OP_SIGN_BITS: return sign_bits(x[0]);
    case OP_REDUCE:
        return reduce(side, is_known(attribute, &known) ? (Op)known : OP_NONE, x[0], 0, type_lanes(x[0].type));
    case OP_FMULADD:
        if (!side->is_source) fail(side->arena->trap, "a result cannot leave it open whether a product is fused");
        if (side->fuses) return apply_lanewise(side, OP_FMA, NULL, type, x);
        return apply_lanewise(side, OP_FADD, NULL, type, (Val[]){apply_lanewise(side, OP_FMUL, NULL, type, x), x[2]});
    default: return apply_lanewise(side, op, attribute, type, x);
    }
}
