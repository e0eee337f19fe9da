/* Expands the intrinsics on integers and floats that are more than one operation, or that choose among several. */
#include "import/intrinsics.h"

#include <assert.h>

Value expand_count(Expansion *e) {
    Op op = e->op;
    if (op == OP_BSWAP) {
        require_shape(e, type_bits(e->type) % 16 == 0);
    } else {
        assert(op == OP_CTLZ || op == OP_CTTZ);
        /* The second operand is missing in old text. */
        require_shape(e, e->count == 1 || (e->count == 2 && def_of(e->b, e->x[1])->op == OP_CONST));
        bool zero_is_poison = e->count == 2 && immediate(e, 1);
        if (zero_is_poison) op = op == OP_CTLZ ? OP_CTLZ_NONZERO : OP_CTTZ_NONZERO;
    }
    return build_unary(e->b, op, e->x[0]);
}

Value expand_funnel_shift(Expansion *e) {
    if (e->x[0] == e->x[1]) return build_binary(e->b, e->op == OP_FSHL ? OP_ROTL : OP_ROTR, e->x[0], e->x[2]);
    return build_op(e->b, e->op, e->type, e->x[0], e->x[1], e->x[2]);
}

static Op wrapping_op(Op test) {
    if (test == OP_UADD_OVERFLOW || test == OP_SADD_OVERFLOW) return OP_ADD;
    if (test == OP_USUB_OVERFLOW || test == OP_SSUB_OVERFLOW) return OP_SUB;
    assert(test == OP_UMUL_OVERFLOW || test == OP_SMUL_OVERFLOW);
    return OP_MUL;
}

/* The wrapped result and the test for overflow are separate operations. */
Value expand_overflow(Expansion *e) {
    Value result = build_binary(e->b, wrapping_op(e->op), e->x[0], e->x[1]);
    Inst *inst = inst_of(e->b->function, result);
    if (e->b->function->awaits_optimizer && inst->op == OP_ADD && inst->type == e->b->function->address_type)
        inst->attribute = SUM_OF_INTEGERS;
    e->second = build_op(e->b, e->op, with_bits(e->type, 1), e->x[0], e->x[1], 0);
    return result;
}

Value expand_three_way_compare(Expansion *e) {
    Builder *b = e->b;
    Value greater = build_resize(b, OP_ZEXT, e->type, build_compare(b, swap_predicate(e->op), e->x[0], e->x[1]));
    Value less = build_resize(b, OP_ZEXT, e->type, build_compare(b, e->op, e->x[0], e->x[1]));
    return build_binary(b, OP_SUB, greater, less);
}

/* Signed division here rounds toward negative infinity. */
static Value fixed_quotient(Builder *b, Value x, Value y, bool is_signed) {
    if (!is_signed) return build_binary(b, OP_UDIV, x, y);
    Value quotient = build_binary(b, OP_SDIV, x, y);
    Value is_inexact = build_compare(b, ICMP_NE, build_binary(b, OP_MUL, quotient, y), x);
    Value is_negative = build_compare_int(b, ICMP_SLT, build_binary(b, OP_XOR, x, y), 0);
    return build_binary(b, OP_SUB, quotient,
                        build_convert(b, OP_ZEXT, type_of(b, x), build_binary(b, OP_AND, is_inexact, is_negative)));
}

/* Multiplies or divides in twice the width, where nothing overflows. The third operand counts the fraction's bits. */
Value expand_fixed_point(Expansion *e) {
    Builder *b = e->b;
    unsigned bits = type_bits(e->type);
    bool is_signed = e->op & FIXED_SIGNED;
    int64_t scale = immediate(e, 2);
    require_shape(e, (uint64_t)scale <= bits);
    Type wide = with_bits(e->type, 2 * bits);
    Value x = build_convert(b, is_signed ? OP_SEXT : OP_ZEXT, wide, e->x[0]);
    Value y = build_convert(b, is_signed ? OP_SEXT : OP_ZEXT, wide, e->x[1]);
    Value exact = 0;
    if (e->op & FIXED_DIVIDE)
        exact = fixed_quotient(b, build_with_int(b, OP_SHL, x, scale), y, is_signed);
    else
        exact = build_with_int(b, is_signed ? OP_ASHR : OP_LSHR, build_binary(b, OP_MUL, x, y), scale);
    if (e->op & FIXED_SATURATING) {
        exact = build_binary(b, is_signed ? OP_SMIN : OP_UMIN, exact, build_bit_range(b, wide, 0, bits - is_signed));
        if (is_signed) exact = build_binary(b, OP_SMAX, exact, build_bit_range(b, wide, bits - 1, 2 * bits));
    }
    return build_convert(b, OP_TRUNC, e->type, exact);
}

/* powi and ldexp. The exponent is clamped to an i32, and given a lane for each of the result's. */
Value expand_with_exponent(Expansion *e) {
    Builder *b = e->b;
    Value exponent = e->x[1];
    Type type = type_of(b, exponent);
    require_shape(e, is_int(type) && (!is_vector(type) || as_int(with_bits(e->type, type_bits(type))) == type));
    if (type_bits(type) > 32)
        exponent = build_with_int(b, OP_SMAX, build_with_int(b, OP_SMIN, exponent, INT32_MAX), INT32_MIN);
    exponent = build_splat(b, with_bits(e->type, 32), build_resize(b, OP_SEXT, with_bits(type, 32), exponent));
    return build_binary(b, e->op, e->x[0], exponent);
}

static Value math_call(Builder *b, const char *name, Value x) {
    return build(b, (Inst){.op = OP_MATH,
                           .attribute = (uint8_t)word_index(MATH_FUNCTIONS, text_of(name)),
                           .type = type_of(b, x),
                           .arg = {x}});
}

/* frexp or modf of one scalar. Short floats go through float, which holds both results exactly. */
static Value split_float(Builder *b, Op op, Value x, Type second_type, Value *second) {
    Type type = type_of(b, x);
    if (type_bits(type) < 32) x = build_convert(b, OP_FPEXT, TYPE_F32, x);
    Value slot = build_temporary(b, 16);
    Value first = build_convert(b, OP_FPTRUNC, type, build_binary(b, op, x, slot));
    Value stored = build_load(b, op == OP_FREXP ? TYPE_I32 : type_of(b, x), slot, 0, TEMPORARY_ACCESS);
    *second =
        op == OP_FREXP ? build_resize(b, OP_SEXT, second_type, stored) : build_convert(b, OP_FPTRUNC, type, stored);
    return first;
}

/* frexp, modf and sincos. */
Value expand_two_results(Expansion *e) {
    Builder *b = e->b;
    const SourceType *pair = e->call->type->element;
    require_shape(e, pair->shape == SHAPE_STRUCT && pair->count == 2);
    Type second = pair->fields[1]->type;
    require_shape(e, e->op == OP_FREXP ? second == with_bits(e->type, type_bits(second)) : second == e->type);
    if (e->op == OP_MATH) {
        e->second = math_call(b, "cos", e->x[0]);
        return math_call(b, "sin", e->x[0]);
    }
    if (!is_vector(e->type)) return split_float(b, e->op, e->x[0], second, &e->second);
    Value firsts = build_undef(b, e->type);
    e->second = build_undef(b, second);
    for (unsigned lane = 0; lane < type_lanes(e->type); lane++) {
        Value other = 0;
        Value first = split_float(b, e->op, build_extract(b, e->x[0], lane), element_of(second), &other);
        firsts = build_insert(b, firsts, first, lane);
        e->second = build_insert(b, e->second, other, lane);
    }
    return firsts;
}

Value expand_to_integer(Expansion *e) {
    return build_convert(e->b, OP_FPTOSI, e->type, build_unary(e->b, e->op, e->x[0]));
}

Value expand_fp16(Expansion *e) {
    Builder *b = e->b;
    Type from = type_of(b, e->x[0]);
    if (e->op == OP_FPTRUNC) {
        require_shape(e, e->type == TYPE_I16 && type_bits(from) > 16);
        return build_bitcast(b, TYPE_I16, build_convert(b, OP_FPTRUNC, TYPE_F16, e->x[0]));
    }
    require_shape(e, from == TYPE_I16 && type_bits(e->type) > 16);
    return build_convert(b, OP_FPEXT, e->type, build_bitcast(b, TYPE_F16, e->x[0]));
}

/* Read as integers, the magnitudes of each class of floats are a range. The ranges rise in this order. */
enum { RANGE_ZERO, RANGE_SUBNORMAL, RANGE_NORMAL, RANGE_INFINITE, RANGE_SIGNALLING, RANGE_QUIET, RANGES };

/* The bits of llvm.is.fpclass's mask that ask for each range. A NaN's sign does not count. */
static const struct {
    uint8_t positive, negative;
} class_bits[RANGES] = {
    [RANGE_ZERO] = {6, 5},     [RANGE_SUBNORMAL] = {7, 4},  [RANGE_NORMAL] = {8, 3},
    [RANGE_INFINITE] = {9, 2}, [RANGE_SIGNALLING] = {0, 0}, [RANGE_QUIET] = {1, 1},
};

/* Tests the float's bits against each range that is asked for, so that no exception is raised. */
Value expand_float_class(Expansion *e) {
    Builder *b = e->b;
    Type type = type_of(b, e->x[0]);
    Type integer = as_int(type);
    require_shape(e, type_bits(e->type) == 1);
    unsigned sign = type_bits(type) - 1;
    unsigned significand = significand_bits(type);
    unsigned fraction = significand - (element_of(type) == TYPE_F80); /* which stores its leading 1 */
    Value bits = build_bitcast(b, integer, e->x[0]);
    Value magnitude = build_binary(b, OP_AND, bits, build_bit_range(b, integer, 0, sign));
    Value infinity = build_bit_range(b, integer, fraction, sign);
    Value starts[RANGES] = {0,
                            build_int(b, integer, 1),
                            build_bit_range(b, integer, significand, significand + 1),
                            infinity,
                            build_with_int(b, OP_ADD, infinity, 1),
                            build_bit_range(b, integer, fraction - 1, sign)};
    uint64_t wanted = (uint64_t)immediate(e, 1);
    Value result = build_int(b, e->type, 0);
    for (unsigned range = 0; range < RANGES; range++) {
        bool positive = wanted >> class_bits[range].positive & 1;
        bool negative = wanted >> class_bits[range].negative & 1;
        if (!positive && !negative) continue;
        Value within = range ? build_compare(b, ICMP_UGE, magnitude, starts[range]) : build_int(b, e->type, 1);
        if (range + 1 < RANGES)
            within = build_binary(b, OP_AND, within, build_compare(b, ICMP_ULT, magnitude, starts[range + 1]));
        if (positive != negative)
            within = build_binary(b, OP_AND, within, build_compare_int(b, negative ? ICMP_SLT : ICMP_SGE, bits, 0));
        result = build_binary(b, OP_OR, result, within);
    }
    return result;
}

Value expand_strict_compare(Expansion *e) {
    Builder *b = e->b;
    int predicate = e->call->count > 2 ? word_index(FCMP_NAMES, e->call->arguments[2].metadata) : -1;
    require_shape(e, predicate > FCMP_FALSE && predicate < FCMP_TRUE && type_bits(e->type) == 1);
    Inst compare = {.op = OP_FCMP, .attribute = FCMP_UNO, .type = e->type, .arg = {e->x[0], e->x[1]}};
    if (e->op == COMPARE_SIGNALLING) {
        /* Any NaN must raise the invalid exception. Subtracting infinity from itself raises it, and 0 - 0 does not. */
        Value unordered = build_each_lane(b, compare);
        if (is_vector(e->type))
            unordered = build(b, (Inst){.op = OP_REDUCE, .attribute = OP_OR, .type = TYPE_I1, .arg = {unordered}});
        Value probe =
            build_select(b, unordered, build_float_power(b, TYPE_F32, INT16_MAX, false), build_int(b, TYPE_F32, 0));
        build(b, (Inst){.op = OP_COPY,
                        .flags = INST_VOLATILE,
                        .type = TYPE_F32,
                        .arg = {build_binary(b, OP_FSUB, probe, probe)}});
    }
    compare.attribute = (uint8_t)predicate;
    return build_each_lane(b, compare);
}
