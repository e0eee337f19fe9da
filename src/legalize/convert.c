/* Scalar conversions to, from and between floating-point types. */
#include "legalize/legalizer.h"

static Value call_runtime(Builder *b, const char *stem, Type to, Value x, const char *tail) {
    Text name = arena_format(arena_of(b), "__%s%s%s%s", stem, runtime_mode(type_of(b, x)), runtime_mode(to), tail);
    return build_runtime_call(b, name.data, to, &x, 1);
}

/* The widest integer that the runtime converts. */
static unsigned runtime_bits(const Builder *b) { return 2 * type_bits(b->function->address_type); }

/* Rounds to float, and to an odd one where that is inexact, so that a second rounding comes out as a direct one would.
 */
static Value round_to_odd(Builder *b, Value x) {
    Value near = build_convert(b, OP_FPTRUNC, TYPE_F32, x), back = build_convert(b, OP_FPEXT, type_of(b, x), near);
    Value overshot = build_compare(b, FCMP_OGT, build_unary(b, OP_FABS, back), build_unary(b, OP_FABS, x));
    Value toward_zero =
        build_binary(b, OP_SUB, build_bitcast(b, TYPE_I32, near), build_convert(b, OP_ZEXT, TYPE_I32, overshot));
    return build_bitcast(
        b, TYPE_F32,
        build_binary(b, OP_OR, toward_zero, build_convert(b, OP_ZEXT, TYPE_I32, build_compare(b, FCMP_ONE, back, x))));
}

static Value resize_float(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Type from = type_of(b, x), to = inst->type;
    if (type_bits(from) < 32 && to != TYPE_F32)
        return build_convert(b, OP_FPEXT, to, build_convert(b, OP_FPEXT, TYPE_F32, x));
    if (to == TYPE_BF16) return build_convert(b, OP_FPTRUNC, to, round_to_odd(b, x));
    return call_runtime(b, inst->op == OP_FPEXT ? "extend" : "trunc", to, x, "2");
}

/* Keeps the leading bits that fit in `kept`, with the last one set if any after it was, converts that, and scales. */
static Value convert_leading_bits(Builder *b, const Inst *inst, unsigned kept, Type through) {
    Type type = type_of(b, inst->arg[0]);
    bool is_signed = inst->op == OP_SITOFP;
    Value magnitude = is_signed ? build_unary(b, OP_ABS, inst->arg[0]) : inst->arg[0];
    Value zeros = build_resize(b, OP_ZEXT, TYPE_I32, build_unary(b, OP_CTLZ, magnitude));
    Value dropped =
        build_with_int(b, OP_SMAX, build_binary(b, OP_SUB, build_int(b, TYPE_I32, type_bits(type) - kept), zeros), 0);
    Value amount = build_resize(b, OP_ZEXT, type, dropped), leading = build_binary(b, OP_LSHR, magnitude, amount);
    Value is_inexact = build_compare(b, ICMP_NE, build_binary(b, OP_SHL, leading, amount), magnitude);
    Value sticky = build_binary(b, OP_OR, build_convert(b, OP_TRUNC, int_type(kept), leading),
                                build_convert(b, OP_ZEXT, int_type(kept), is_inexact));
    Value scaled = build_binary(b, OP_LDEXP, build_convert(b, OP_UITOFP, through, sticky), dropped);
    if (is_signed)
        scaled =
            build_select(b, build_compare_int(b, ICMP_SLT, inst->arg[0], 0), build_unary(b, OP_FNEG, scaled), scaled);
    return build_convert(b, OP_FPTRUNC, inst->type, scaled);
}

static Value integer_to_float(Builder *b, const Inst *inst) {
    enum { FLOAT_DIGITS = 24 };
    Value x = inst->arg[0];
    unsigned bits = type_bits(type_of(b, x));
    bool is_signed = inst->op == OP_SITOFP;
    /* Every integer that half can hold is exact in float. That is not so for bfloat. */
    if (inst->type == TYPE_BF16 && bits > FLOAT_DIGITS) return convert_leading_bits(b, inst, FLOAT_DIGITS, TYPE_F32);
    if (type_bits(inst->type) < 32)
        return build_convert(b, OP_FPTRUNC, inst->type, build_convert(b, inst->op, TYPE_F32, x));
    if (bits > runtime_bits(b)) return convert_leading_bits(b, inst, runtime_bits(b), inst->type);
    unsigned usual =
        (unsigned)round_up_to_power_of_two(MAX(bits + (!is_signed && bits < type_bits(b->function->address_type)), 32));
    if (usual != bits)
        return build_convert(b, OP_SITOFP, inst->type,
                             build_convert(b, is_signed ? OP_SEXT : OP_ZEXT, int_type(usual), x));
    return call_runtime(b, is_signed ? "float" : "floatun", inst->type, x, "");
}

/* Shifts the significand to where the exponent says. */
static Value decode_float(Builder *b, Type to, Value x) {
    Type from = type_of(b, x);
    unsigned sign = type_bits(from) - 1, stored = significand_bits(from), point = stored - (from == TYPE_F80);
    Value bits = build_convert(b, OP_ZEXT, to, build_bitcast(b, as_int(from), x));
    Value significand = build_binary(b, OP_OR, build_binary(b, OP_AND, bits, build_bit_range(b, to, 0, point)),
                                     build_bit_range(b, to, point, point + 1));
    Value biased =
        build_with_int(b, OP_AND, build_convert(b, OP_TRUNC, TYPE_I32, build_with_int(b, OP_LSHR, bits, stored)),
                       (int64_t)low_mask(sign - stored));
    Value left = build_with_int(b, OP_SUB, biased, (int64_t)low_mask(sign - stored - 1) + point);
    Value right = build_with_int(b, OP_SMIN, build_with_int(b, OP_SMAX, build_negate(b, left), 0), point + 1);
    Value magnitude = build_binary(b, OP_LSHR, significand, build_convert(b, OP_ZEXT, to, right));
    magnitude = build_binary(b, OP_SHL, magnitude, build_convert(b, OP_ZEXT, to, build_with_int(b, OP_SMAX, left, 0)));
    return build_select(b, build_convert(b, OP_TRUNC, TYPE_I1, build_with_int(b, OP_LSHR, bits, sign)),
                        build_negate(b, magnitude), magnitude);
}

static Value float_to_integer(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    unsigned bits = type_bits(inst->type);
    bool is_signed = inst->op == OP_FPTOSI;
    if (type_bits(type_of(b, x)) < 32)
        return build_convert(b, inst->op, inst->type, build_convert(b, OP_FPEXT, TYPE_F32, x));
    if (bits > runtime_bits(b)) return decode_float(b, inst->type, x);
    unsigned usual =
        (unsigned)round_up_to_power_of_two(MAX(bits + (!is_signed && bits < type_bits(b->function->address_type)), 32));
    if (usual != bits) return build_convert(b, OP_TRUNC, inst->type, build_convert(b, OP_FPTOSI, int_type(usual), x));
    return call_runtime(b, is_signed ? "fix" : "fixuns", inst->type, x, "");
}

Value legalize_float_conversion(Builder *b, const Inst *inst) {
    Value result = 0;
    if (generic_lower_by_rule(b, inst, &result)) return result;
    if (inst->op == OP_FPEXT || inst->op == OP_FPTRUNC) return resize_float(b, inst);
    return is_float(inst->type) ? integer_to_float(b, inst) : float_to_integer(b, inst);
}
