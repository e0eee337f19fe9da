/* Operations on one floating-point lane, rounding to nearest. A NaN that is computed is quiet, with any payload. */
#include "values.h"

/* Without x86_fp80's explicit leading bit, which is taken to be what its exponent implies. */
static unsigned fraction_bits(Type type) { return significand_bits(type) - (type == TYPE_F80); }
static unsigned exponent_bits(Type type) { return type_bits(type) - 1 - significand_bits(type); }
static Z3_sort sort_of(Type type) { return Z3_mk_fpa_sort(z3, exponent_bits(type), fraction_bits(type) + 1); }

/* The bits as a term of Z3's floating-point theory. */
static Term real_of(Type type, Term x) {
    return Z3_mk_fpa_to_fp_bv(z3, type == TYPE_F80 ? t_join(t_field(x, 64, 16), t_field(x, 0, 63)) : x, sort_of(type));
}

static Term with_leading_bit(Type type, Term x) {
    if (type != TYPE_F80) return x;
    return t_join(t_join(t_field(x, 63, 16), t_flag(t_nonzero(t_field(x, 63, 15)), 1)), t_field(x, 0, 63));
}

Term is_nan(Type type, Term x) { return Z3_mk_fpa_is_nan(z3, real_of(type, x)); }
Term is_signalling(Type type, Term x) { return t_both(is_nan(type, x), t_not(t_bit(x, fraction_bits(type) - 1))); }

Term float_power(Type type, int64_t exponent, bool is_negative) {
    int64_t most = (int64_t)low_mask(exponent_bits(type));
    Term top = t_join(t_number(is_negative, 1), t_number(MIN(exponent + most / 2, most), exponent_bits(type)));
    return with_leading_bit(type, t_join(top, t_number(0, fraction_bits(type))));
}

/* A quiet NaN, whose sign and payload are an unknown function of the operands. */
static Term some_nan(const Lane *lane) {
    unsigned kept = fraction_bits(lane->to) - 1;
    Term any = t_function(text_of(op_name(lane->op)), lane->x, op_info(lane->op)->operands, kept + 1, true);
    return with_leading_bit(lane->to, t_join(t_join(t_field(any, kept, 1), t_number(-1, exponent_bits(lane->to) + 1)),
                                             t_field(any, 0, kept)));
}

static Term bits_of(const Lane *lane, Term real) {
    return t_if(Z3_mk_fpa_is_nan(z3, real), some_nan(lane), with_leading_bit(lane->to, Z3_mk_fpa_to_ieee_bv(z3, real)));
}

Term compare_floats(Term predicate, Type type, Term x, Term y) {
    Term a = real_of(type, x);
    Term b = real_of(type, y);
    Term holds = NULL;
    /* A predicate has a bit for each outcome that it accepts: equal, greater, less and unordered. */
    const Term cases[] = {Z3_mk_fpa_eq(z3, a, b), Z3_mk_fpa_lt(z3, b, a), Z3_mk_fpa_lt(z3, a, b),
                          t_either(is_nan(type, x), is_nan(type, y))};
    for (unsigned i = 0; i < COUNT_OF(cases); i++) holds = t_either(holds, t_both(t_bit(predicate, i), cases[i]));
    return holds;
}

static Term to_integer(Lane *lane, Term real) {
    bool is_signed = lane->op == OP_FPTOSI || lane->op == OP_FPTOSI_SAT;
    unsigned width = type_bits(lane->to);
    Term least = is_signed ? real_of(lane->from, float_power(lane->from, width - 1, true))
                           : Z3_mk_fpa_zero(z3, sort_of(lane->from), false);
    Term too_low = Z3_mk_fpa_sub(z3, Z3_mk_fpa_rtn(z3), least, real_of(lane->from, float_power(lane->from, 0, false)));
    Term fits = t_both(Z3_mk_fpa_lt(z3, too_low, real),
                       Z3_mk_fpa_lt(z3, real, real_of(lane->from, float_power(lane->from, width - is_signed, false))));
    Term toward_zero = Z3_mk_fpa_rtz(z3);
    Term whole = is_signed ? Z3_mk_fpa_to_sbv(z3, toward_zero, real, MAX(width, 8))
                           : Z3_mk_fpa_to_ubv(z3, toward_zero, real, MAX(width, 8));
    Term exact = t_field(whole, 0, width);
    if (lane->op == OP_FPTOSI || lane->op == OP_FPTOUI) {
        lane->is_poison = t_not(fits);
        return exact;
    }
    Term most = t_low_ones(t_number(width - is_signed, 64), width);
    return t_if(fits, exact,
                t_if(Z3_mk_fpa_is_nan(z3, real), t_number(0, width), t_if(t_sign(lane->x[0]), t_invert(most), most)));
}

/* Minus zero is the lesser. With a signalling NaN, minnum and maxnum may give either answer. */
static Term extreme(Lane *lane) {
    Type type = lane->from;
    Term x = lane->x[0];
    Term y = lane->x[1];
    Term a = real_of(type, x);
    Term b = real_of(type, y);
    Term is_less = t_either(Z3_mk_fpa_lt(z3, a, b), t_both(t_sign(x), t_not(t_sign(y))));
    bool takes_greater = lane->op == OP_MAXNUM || lane->op == OP_MAXIMUM || lane->op == OP_MAXIMUMNUM;
    Term chosen = takes_greater ? t_if(is_less, y, x) : t_if(is_less, x, y);
    if (lane->op == OP_MINIMUM || lane->op == OP_MAXIMUM)
        return t_if(t_either(is_nan(type, x), is_nan(type, y)), some_nan(lane), chosen);
    if (lane->op <= OP_MAXNUM) lane->is_loose = t_either(is_signalling(type, x), is_signalling(type, y));
    return t_if(is_nan(type, x), t_if(is_nan(type, y), some_nan(lane), y), t_if(is_nan(type, y), x, chosen));
}

static Term compute(const Side *side, const Lane *lane, Term a) {
    Term nearest = Z3_mk_fpa_rne(z3);
    Term b = lane->x[1] ? real_of(lane->from, lane->x[1]) : NULL;
    Term c = lane->x[2] ? real_of(lane->from, lane->x[2]) : NULL;
    switch (lane->op) {
    case OP_FADD: return Z3_mk_fpa_add(z3, nearest, a, b);
    case OP_FSUB: return Z3_mk_fpa_sub(z3, nearest, a, b);
    case OP_FMUL: return Z3_mk_fpa_mul(z3, nearest, a, b);
    case OP_FDIV: return Z3_mk_fpa_div(z3, nearest, a, b);
    case OP_SQRT: return Z3_mk_fpa_sqrt(z3, nearest, a);
    case OP_FMA: return Z3_mk_fpa_fma(z3, nearest, a, b, c);
    case OP_FLOOR: return Z3_mk_fpa_round_to_integral(z3, Z3_mk_fpa_rtn(z3), a);
    case OP_CEIL: return Z3_mk_fpa_round_to_integral(z3, Z3_mk_fpa_rtp(z3), a);
    case OP_FTRUNC: return Z3_mk_fpa_round_to_integral(z3, Z3_mk_fpa_rtz(z3), a);
    case OP_ROUND: return Z3_mk_fpa_round_to_integral(z3, Z3_mk_fpa_rna(z3), a);
    case OP_RINT:
    case OP_NEARBYINT:
    case OP_ROUNDEVEN: return Z3_mk_fpa_round_to_integral(z3, nearest, a);
    case OP_CANONICALIZE: return a;
    case OP_FPEXT:
    case OP_FPTRUNC: return Z3_mk_fpa_to_fp_float(z3, nearest, a, sort_of(lane->to));
    default: fail(side->arena->trap, "the prover has no meaning for %s", op_name(lane->op));
    }
}

Term float_lane(const Side *side, Lane *lane) {
    Term x = lane->x[0];
    unsigned sign = type_bits(lane->from) - 1;
    switch (lane->op) {
    case OP_FNEG: return t_join(t_invert(t_field(x, sign, 1)), t_field(x, 0, sign));
    case OP_FABS: return t_zext(t_field(x, 0, sign), sign + 1);
    case OP_COPYSIGN: return t_join(t_field(lane->x[1], sign, 1), t_field(x, 0, sign));
    case OP_FCMP:
    case OP_FCMP_MASK: return t_mask(compare_floats(lane->attribute, lane->from, x, lane->x[1]), type_bits(lane->to));
    case OP_SITOFP: return bits_of(lane, Z3_mk_fpa_to_fp_signed(z3, Z3_mk_fpa_rne(z3), x, sort_of(lane->to)));
    case OP_UITOFP: return bits_of(lane, Z3_mk_fpa_to_fp_unsigned(z3, Z3_mk_fpa_rne(z3), x, sort_of(lane->to)));
    default: break;
    }
    if (lane->op >= OP_MINNUM && lane->op <= OP_MAXIMUMNUM) return extreme(lane);
    return is_int(lane->to) ? to_integer(lane, real_of(lane->from, x))
                            : bits_of(lane, compute(side, lane, real_of(lane->from, x)));
}
