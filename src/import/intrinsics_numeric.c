#include "import/intrinsics.h"

Value expand_count(Expansion *e) {
    if (e->op == OP_BSWAP) require_shape(e, type_bits(e->type) % 16 == 0);
    bool zero_is_poison = e->op != OP_BSWAP && immediate(e, 1);
    return build_unary(e->b, zero_is_poison ? e->op - OP_CTLZ + OP_CTLZ_NONZERO : e->op, e->x[0]);
}

Value expand_funnel_shift(Expansion *e) {
    if (e->x[0] == e->x[1]) return build_binary(e->b, e->op == OP_FSHL ? OP_ROTL : OP_ROTR, e->x[0], e->x[2]);
    return build_op(e->b, e->op, e->type, e->x[0], e->x[1], e->x[2]);
}

Value expand_overflow(Expansion *e) {
    static const uint8_t wrapping[] = {OP_ADD, OP_SUB, OP_MUL};
    Value result = build_binary(e->b, wrapping[(e->op - OP_UADD_OVERFLOW) / 2], e->x[0], e->x[1]);
    e->second = build_op(e->b, e->op, with_bits(e->type, 1), e->x[0], e->x[1], 0);
    return result;
}

Value expand_three_way_compare(Expansion *e) {
    Builder *b = e->b;
    Value greater = build_resize(b, OP_ZEXT, e->type, build_compare(b, swap_predicate(e->op), e->x[0], e->x[1]));
    return build_binary(b, OP_SUB, greater,
                        build_resize(b, OP_ZEXT, e->type, build_compare(b, e->op, e->x[0], e->x[1])));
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

Value expand_fixed_point(Expansion *e) {
    Builder *b = e->b;
    unsigned bits = type_bits(e->type);
    bool is_signed = e->op & FIXED_SIGNED;
    int64_t scale = immediate(e, 2);
    require_shape(e, (uint64_t)scale <= bits);
    Type wide = with_bits(e->type, 2 * bits);
    Value x = build_convert(b, is_signed ? OP_SEXT : OP_ZEXT, wide, e->x[0]);
    Value y = build_convert(b, is_signed ? OP_SEXT : OP_ZEXT, wide, e->x[1]);
    Value exact = e->op & FIXED_DIVIDE
                      ? fixed_quotient(b, build_with_int(b, OP_SHL, x, scale), y, is_signed)
                      : build_with_int(b, is_signed ? OP_ASHR : OP_LSHR, build_binary(b, OP_MUL, x, y), scale);
    if (e->op & FIXED_SATURATING) {
        exact = build_binary(b, is_signed ? OP_SMIN : OP_UMIN, exact, build_bit_range(b, wide, 0, bits - is_signed));
        if (is_signed) exact = build_binary(b, OP_SMAX, exact, build_bit_range(b, wide, bits - 1, 2 * bits));
    }
    return build_convert(b, OP_TRUNC, e->type, exact);
}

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
        firsts = build_insert(b, firsts,
                              split_float(b, e->op, build_extract(b, e->x[0], lane), element_of(second), &other), lane);
        e->second = build_insert(b, e->second, other, lane);
    }
    return firsts;
}

Value expand_to_integer(Expansion *e) {
    return build_convert(e->b, OP_FPTOSI, e->type, build_unary(e->b, e->op, e->x[0]));
}

Value expand_fp16(Expansion *e) {
    Builder *b = e->b;
    Type half = e->op == OP_FPTRUNC ? e->type : type_of(b, e->x[0]);
    require_shape(e, half == TYPE_I16 && type_bits(e->op == OP_FPTRUNC ? type_of(b, e->x[0]) : e->type) > 16);
    if (e->op == OP_FPTRUNC) return build_bitcast(b, TYPE_I16, build_convert(b, OP_FPTRUNC, TYPE_F16, e->x[0]));
    return build_convert(b, OP_FPEXT, e->type, build_bitcast(b, TYPE_F16, e->x[0]));
}

/* Read as integers, the magnitudes of each class are a range: zero, subnormal, normal, infinite, signalling, quiet. */
Value expand_float_class(Expansion *e) {
    enum { RANGES = 6, SIGNALLING = 4 };
    Builder *b = e->b;
    Type type = type_of(b, e->x[0]), integer = as_int(type);
    require_shape(e, type_bits(e->type) == 1);
    unsigned sign = type_bits(type) - 1, significand = significand_bits(type);
    unsigned fraction = significand - (element_of(type) == TYPE_F80);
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
        /* The mask has the two NaNs, then the classes from negative infinity to positive infinity. */
        bool positive = wanted >> (range >= SIGNALLING ? range - SIGNALLING : 6 + range) & 1;
        bool negative = range >= SIGNALLING ? positive : wanted >> (5 - range) & 1;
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
    if (e->op) {
        /* A signalling comparison is invalid on any NaN, and so is the difference of infinities. */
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
