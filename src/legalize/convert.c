/* Scalar conversions to, from and between floating-point types. Short floats go by way of float, and integers of odd
 * widths by way of a usual one. What the target then lacks calls the runtime, or for an integer that is too wide for
 * that, is done on the bits. No conversion may round twice where that could change the result. */
#include "legalize/legalizer.h"

/* Calls a routine such as __extendsfdf2, whose name has the two types between `stem` and `tail`. */
static Value call_runtime(Builder *b, const char *stem, Type to, Value x, const char *tail) {
    Text name = arena_format(arena_of(b), "__%s%s%s%s", stem, runtime_mode(type_of(b, x)), runtime_mode(to), tail);
    return build_runtime_call(b, name.data, to, &x, 1);
}

/* The widest integer that the runtime converts. */
static unsigned runtime_bits(const Builder *b) { return 2 * type_bits(b->function->address_type); }

/* The width at which an integer is converted: a power of two, and at least that of int. An unsigned one that is
 * narrower than an address gets a bit more, so that the signed conversion can take it. */
static unsigned usual_bits(const Builder *b, unsigned bits, bool is_signed) {
    if (!is_signed && bits < type_bits(b->function->address_type)) bits++;
    return (unsigned)round_up_to_power_of_two(MAX(bits, NARROWEST_ARITHMETIC_BITS));
}

/* Rounds to float, and to an odd one where that is inexact, so that a second rounding comes out as a direct one would.
 */
static Value round_to_odd(Builder *b, Value x) {
    Value nearest = build_convert(b, OP_FPTRUNC, TYPE_F32, x);
    Value back = build_convert(b, OP_FPEXT, type_of(b, x), nearest);
    Value magnitude = build_unary(b, OP_FABS, x);
    Value is_too_far = build_compare(b, FCMP_OGT, build_unary(b, OP_FABS, back), magnitude);
    Value excess = build_convert(b, OP_ZEXT, TYPE_I32, is_too_far);
    Value toward_zero = build_binary(b, OP_SUB, build_bitcast(b, TYPE_I32, nearest), excess);
    Value is_inexact = build_convert(b, OP_ZEXT, TYPE_I32, build_compare(b, FCMP_ONE, back, x));
    return build_bitcast(b, TYPE_F32, build_binary(b, OP_OR, toward_zero, is_inexact));
}

static Value resize_float(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Type to = inst->type;
    if (is_short(type_of(b, x)) && to != TYPE_F32)
        return build_convert(b, OP_FPEXT, to, build_convert(b, OP_FPEXT, TYPE_F32, x));
    if (to == TYPE_BF16) return build_convert(b, OP_FPTRUNC, to, round_to_odd(b, x));
    return call_runtime(b, inst->op == OP_FPEXT ? "extend" : "trunc", to, x, "2");
}

/* Converts a wide integer to a float. It keeps the `kept` leading bits, and sets the last of them if any bit below was
 * set, so that they round as the whole would. Those are converted to the type `through`, and scaled. */
static Value convert_leading_bits(Builder *b, const Inst *inst, unsigned kept, Type through) {
    Type type = type_of(b, inst->arg[0]);
    bool is_signed = inst->op == OP_SITOFP;
    Value magnitude = is_signed ? build_unary(b, OP_ABS, inst->arg[0]) : inst->arg[0];
    Value zeros = build_resize(b, OP_ZEXT, TYPE_I32, build_unary(b, OP_CTLZ, magnitude));
    Value dropped =
        build_with_int(b, OP_SMAX, build_binary(b, OP_SUB, build_int(b, TYPE_I32, type_bits(type) - kept), zeros), 0);
    Value amount = build_resize(b, OP_ZEXT, type, dropped);
    Value leading = build_binary(b, OP_LSHR, magnitude, amount);
    Value is_inexact = build_compare(b, ICMP_NE, build_binary(b, OP_SHL, leading, amount), magnitude);
    Value last_bit = build_convert(b, OP_ZEXT, int_type(kept), is_inexact);
    Value sticky = build_binary(b, OP_OR, build_convert(b, OP_TRUNC, int_type(kept), leading), last_bit);
    Value scaled = build_binary(b, OP_LDEXP, build_convert(b, OP_UITOFP, through, sticky), dropped);
    if (is_signed) {
        Value negated = build_unary(b, OP_FNEG, scaled);
        scaled = build_select(b, build_compare_int(b, ICMP_SLT, inst->arg[0], 0), negated, scaled);
    }
    return build_convert(b, OP_FPTRUNC, inst->type, scaled);
}

static Value integer_to_float(Builder *b, const Inst *inst) {
    enum { FLOAT_DIGITS = 24 };
    Value x = inst->arg[0];
    unsigned bits = type_bits(type_of(b, x));
    bool is_signed = inst->op == OP_SITOFP;
    /* Every integer that half can hold is exact in float. That is not so for bfloat. */
    if (inst->type == TYPE_BF16 && bits > FLOAT_DIGITS) return convert_leading_bits(b, inst, FLOAT_DIGITS, TYPE_F32);
    if (is_short(inst->type)) return build_convert(b, OP_FPTRUNC, inst->type, build_convert(b, inst->op, TYPE_F32, x));
    if (bits > runtime_bits(b)) return convert_leading_bits(b, inst, runtime_bits(b), inst->type);
    unsigned usual = usual_bits(b, bits, is_signed);
    if (usual != bits)
        return build_convert(b, OP_SITOFP, inst->type,
                             build_convert(b, is_signed ? OP_SEXT : OP_ZEXT, int_type(usual), x));
    return call_runtime(b, is_signed ? "float" : "floatun", inst->type, x, "");
}

/* Converts a float to a wide integer, by shifting its significand to where its exponent says. */
static Value decode_float(Builder *b, Type to, Value x) {
    Type from = type_of(b, x);
    unsigned sign_bit = type_bits(from) - 1;
    unsigned stored = significand_bits(from);
    unsigned exponent_bits = sign_bit - stored;
    unsigned point = from == TYPE_F80 ? stored - 1 : stored; /* the place of the leading 1, which only f80 stores */

    Value bits = build_convert(b, OP_ZEXT, to, build_bitcast(b, as_int(from), x));
    Value fraction = build_binary(b, OP_AND, bits, build_bit_range(b, to, 0, point));
    Value significand = build_binary(b, OP_OR, fraction, build_bit_range(b, to, point, point + 1));
    Value upper = build_convert(b, OP_TRUNC, TYPE_I32, build_with_int(b, OP_LSHR, bits, stored));
    Value biased = build_with_int(b, OP_AND, upper, (int64_t)low_mask(exponent_bits));

    /* At most one of the two shifts moves anything. */
    int64_t bias = (int64_t)low_mask(exponent_bits - 1);
    Value left = build_with_int(b, OP_SUB, biased, bias + point);
    Value right = build_with_int(b, OP_SMIN, build_with_int(b, OP_SMAX, build_negate(b, left), 0), point + 1);
    Value magnitude = build_binary(b, OP_LSHR, significand, build_convert(b, OP_ZEXT, to, right));
    magnitude = build_binary(b, OP_SHL, magnitude, build_convert(b, OP_ZEXT, to, build_with_int(b, OP_SMAX, left, 0)));

    Value negated = build_negate(b, magnitude);
    Value is_negative = build_convert(b, OP_TRUNC, TYPE_I1, build_with_int(b, OP_LSHR, bits, sign_bit));
    return build_select(b, is_negative, negated, magnitude);
}

static Value float_to_integer(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    unsigned bits = type_bits(inst->type);
    bool is_signed = inst->op == OP_FPTOSI;
    if (is_short(type_of(b, x))) return build_convert(b, inst->op, inst->type, build_convert(b, OP_FPEXT, TYPE_F32, x));
    if (bits > runtime_bits(b)) return decode_float(b, inst->type, x);
    unsigned usual = usual_bits(b, bits, is_signed);
    if (usual != bits) return build_convert(b, OP_TRUNC, inst->type, build_convert(b, OP_FPTOSI, int_type(usual), x));
    return call_runtime(b, is_signed ? "fix" : "fixuns", inst->type, x, "");
}

Value legalize_float_conversion(Builder *b, const Inst *inst) {
    Value result = 0;
    if (generic_lower_by_rule(b, inst, &result)) return result;
    if (inst->op == OP_FPEXT || inst->op == OP_FPTRUNC) return resize_float(b, inst);
    return is_float(inst->type) ? integer_to_float(b, inst) : float_to_integer(b, inst);
}
