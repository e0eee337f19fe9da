/* Operations on one integer lane. */
#include "values.h"

Term compare_integers(Term predicate, Term x, Term y) {
    enum { DIFFERS, ABOVE, BELOW, GREATER, LESS };
    const Term tests[] = {t_ne(x, y), t_ult(y, x), t_ult(x, y), t_slt(y, x), t_slt(x, y)};
    /* For eq, ne, ugt, uge, ult, ule, sgt, sge, slt and sle. */
    static const struct {
        uint8_t test;
        bool is_negated;
    } forms[] = {{DIFFERS, true}, {DIFFERS, false}, {ABOVE, false}, {BELOW, true}, {BELOW, false},
                 {ABOVE, true},   {GREATER, false}, {LESS, true},   {LESS, false}, {GREATER, true}};
    int64_t known = -1;
    is_known(predicate, &known);
    Term result = t_truth(false);
    for (int i = 0; i < (int)COUNT_OF(forms); i++) {
        Term holds = forms[i].is_negated ? t_not(tests[forms[i].test]) : tests[forms[i].test];
        if (known == ICMP_EQ + i) return holds;
        result = t_if(t_is(predicate, ICMP_EQ + i), holds, result);
    }
    return result;
}

static Term high_product(bool is_signed, Term x, Term y) {
    unsigned width = width_of(x);
    return t_field(t_mul(t_extend(is_signed, x, 2 * width), t_extend(is_signed, y, 2 * width)), width, width);
}

static Term sign_of(Term x) { return t_ashr(x, t_like(x, width_of(x) - 1)); }

Term overflows(Op op, Term x, Term y) {
    unsigned wide = width_of(x) + 1;
    if (op == OP_UMUL_OVERFLOW) return t_nonzero(high_product(false, x, y));
    if (op == OP_SMUL_OVERFLOW) return t_ne(high_product(true, x, y), sign_of(t_mul(x, y)));
    bool is_signed = op == OP_SADD_OVERFLOW || op == OP_SSUB_OVERFLOW;
    bool adds = op <= OP_SADD_OVERFLOW;
    Term wrapped = t_extend(is_signed, adds ? t_add(x, y) : t_sub(x, y), wide);
    Term wide_y = t_extend(is_signed, y, wide);
    Term wide_x = t_extend(is_signed, x, wide);
    return t_ne(adds ? t_add(wide_x, wide_y) : t_sub(wide_x, wide_y), wrapped);
}

static Term count_ones(Term x) {
    unsigned width = width_of(x);
    unsigned wide = floor_log2(width) + 1;
    if (width == 1) return x;
    return t_add(t_zext(count_ones(t_field(x, 0, width / 2)), wide),
                 t_zext(count_ones(t_field(x, width / 2, width - width / 2)), wide));
}

static Term reversed(Term x, unsigned unit) {
    Term result = NULL;
    for (unsigned end = width_of(x); end >= unit; end -= unit) result = t_join(t_field(x, end - unit, unit), result);
    return result;
}

Term leading_zeros(Term x) {
    Term count = t_like(x, width_of(x));
    for (unsigned bit = 0; bit < width_of(x); bit++)
        count = t_if(t_bit(x, bit), t_like(x, width_of(x) - 1 - bit), count);
    return count;
}

static Term funnel(bool goes_left, Term high, Term low, Term amount) {
    unsigned width = width_of(high);
    Term by = t_zext(is_power_of_two(width) ? t_and(amount, t_like(amount, width - 1))
                                            : Z3_mk_bvurem(z3, amount, t_like(amount, width)),
                     2 * width);
    Term both = t_join(high, low);
    return goes_left ? t_field(t_shl(both, by), width, width) : t_field(t_lshr(both, by), 0, width);
}

static Term least_of(Term model) { return t_shl(t_like(model, 1), t_like(model, width_of(model) - 1)); }

static Term divide(const Side *side, Lane *lane, Term x, Term y) {
    bool is_signed = lane->op == OP_SDIV || lane->op == OP_SREM;
    lane->is_undefined = t_either(t_is(y, 0), is_signed ? t_both(t_eq(x, least_of(x)), t_is(y, -1)) : NULL);
    Term quotient = is_signed ? Z3_mk_bvsdiv(z3, x, y) : Z3_mk_bvudiv(z3, x, y);
    if (lane->op == OP_UDIV || lane->op == OP_SDIV) return quotient;
    if (side->expands_remainders) return t_sub(x, t_mul(quotient, y));
    return is_signed ? Z3_mk_bvsrem(z3, x, y) : Z3_mk_bvurem(z3, x, y);
}

static Term saturate(Op op, Term x, Term y) {
    Term bound = t_if(t_sign(x), least_of(x), t_invert(least_of(x)));
    Term shifted = t_shl(x, y);
    switch (op) {
    case OP_UADD_SAT: return t_if(overflows(OP_UADD_OVERFLOW, x, y), t_like(x, -1), t_add(x, y));
    case OP_SADD_SAT: return t_if(overflows(OP_SADD_OVERFLOW, x, y), bound, t_add(x, y));
    case OP_USUB_SAT: return t_if(t_ult(x, y), t_like(x, 0), t_sub(x, y));
    case OP_SSUB_SAT: return t_if(overflows(OP_SSUB_OVERFLOW, x, y), bound, t_sub(x, y));
    case OP_USHL_SAT: return t_if(t_eq(t_lshr(shifted, y), x), shifted, t_like(x, -1));
    default: return t_if(t_eq(t_ashr(shifted, y), x), shifted, bound);
    }
}

static Term carryless_product(Term x, Term y) {
    Term product = t_like(x, 0);
    for (unsigned bit = 0; bit < width_of(x); bit++)
        product = t_xor(product, t_if(t_bit(y, bit), t_shl(x, t_like(x, bit)), t_like(x, 0)));
    return product;
}

Term integer_lane(const Side *side, Lane *lane) {
    Op op = lane->op;
    Term x = lane->x[0];
    Term y = lane->x[1];
    unsigned width = type_bits(lane->to);
    if ((op >= OP_SHL && op <= OP_ASHR) || op == OP_USHL_SAT || op == OP_SSHL_SAT)
        lane->is_poison = t_not(t_ult(t_zext(y, width + 1), t_number(width, width + 1)));
    if (op == OP_CTLZ_NONZERO || op == OP_CTTZ_NONZERO) lane->is_poison = t_is(x, 0);
    if (op >= OP_UDIV && op <= OP_SREM) return divide(side, lane, x, y);
    if (op >= OP_UADD_SAT && op <= OP_SSHL_SAT) return saturate(op, x, y);
    if (op >= OP_UADD_OVERFLOW && op <= OP_SMUL_OVERFLOW) return t_flag(overflows(op, x, y), 1);
    switch (op) {
    case OP_ADD: return t_add(x, y);
    case OP_SUB: return t_sub(x, y);
    case OP_MUL: return t_mul(x, y);
    case OP_SHL: return t_shl(x, y);
    case OP_LSHR: return t_lshr(x, y);
    case OP_ASHR: return t_ashr(x, y);
    case OP_AND: return t_and(x, y);
    case OP_OR: return t_or(x, y);
    case OP_XOR: return t_xor(x, y);
    case OP_UMULH:
    case OP_SMULH: return high_product(op == OP_SMULH, x, y);
    case OP_SMIN: return t_if(t_slt(x, y), x, y);
    case OP_SMAX: return t_if(t_slt(x, y), y, x);
    case OP_UMIN: return t_if(t_ult(x, y), x, y);
    case OP_UMAX: return t_if(t_ult(x, y), y, x);
    case OP_ABS: return t_if(t_sign(x), t_negate(x), x);
    case OP_CTLZ:
    case OP_CTLZ_NONZERO: return leading_zeros(x);
    case OP_CTTZ:
    case OP_CTTZ_NONZERO: return leading_zeros(reversed(x, 1));
    case OP_CTPOP: return t_zext(count_ones(x), width);
    case OP_BSWAP: return reversed(x, 8);
    case OP_BITREVERSE: return reversed(x, 1);
    case OP_FSHL:
    case OP_FSHR: return funnel(op == OP_FSHL, x, y, lane->x[2]);
    case OP_ROTL:
    case OP_ROTR: return funnel(op == OP_ROTL, x, x, y);
    case OP_CLMUL: return carryless_product(x, y);
    case OP_ICMP:
    case OP_ICMP_MASK: return t_mask(compare_integers(lane->attribute, x, y), width);
    case OP_TRUNC:
    case OP_ZEXT: return t_zext(x, width);
    case OP_SEXT: return t_sext(x, width);
    case OP_ANYEXT: return side->is_source ? t_zext(x, width) : t_join(t_unknown(width - width_of(x)), x);
    default: fail(side->arena->trap, "the prover has no meaning for %s", op_name(op));
    }
}
