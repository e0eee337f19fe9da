/* For the optimizing tier: division by a constant, as a multiplication by its reciprocal in fixed point.
 *
 *     udiv i32 x, 5    =>    (x * 0xcccccccd) >> 34, in 64 bits
 *
 * The method is that of Granlund and Montgomery, "Division by invariant integers using multiplication" (1994). */
#include "legalize/legalizer.h"

#include <assert.h>

__extension__ typedef unsigned __int128 Wide;

/* x / divisor is x * factor / 2^(bits + shift). The factor may have one bit more than x. */
typedef struct Reciprocal {
    Wide factor;
    unsigned shift;
} Reciprocal;

/* The high half of x times the factor, shifted right. `op` is OP_UMULH or OP_SMULH. */
static Value high_product(Builder *b, Op op, Value x, uint64_t factor, unsigned shift) {
    Type type = type_of(b, x);
    bool is_signed = op == OP_SMULH;
    Op right = is_signed ? OP_ASHR : OP_LSHR;
    if (is_vector(type) || type == TYPE_I64)
        return build_with_int(b, right, build_with_int(b, op, x, (int64_t)factor), shift);
    /* The whole product fits in an i64, so one shift does for both. */
    Value wide = build_convert(b, is_signed ? OP_SEXT : OP_ZEXT, TYPE_I64, x);
    Value product = build_with_int(b, OP_MUL, wide, is_signed ? sign_extend(factor, type_bits(type)) : (int64_t)factor);
    return build_convert(b, OP_TRUNC, type, build_with_int(b, right, product, type_bits(type) + shift));
}

/* Finds the least shift at which 2^(bits + shift) / divisor, rounded up, gives the right quotient for every dividend of
 * `precision` bits. */
static Reciprocal find_reciprocal(uint64_t divisor, unsigned bits, unsigned precision) {
    for (unsigned shift = 0;; shift++) {
        assert(shift <= bits);
        Wide below_power = ((Wide)1 << (bits + shift - 1)) * 2 - 1; /* the power itself may be 2^128 */
        Wide excess = divisor - 1 - below_power % divisor;          /* of factor * divisor over the power */
        if (excess <= (Wide)1 << (bits + shift - precision)) return (Reciprocal){below_power / divisor + 1, shift};
    }
}

static Value divide_unsigned(Builder *b, Value x, uint64_t divisor) {
    unsigned bits = type_bits(type_of(b, x));
    Reciprocal reciprocal = find_reciprocal(divisor, bits, bits);
    if (!(reciprocal.factor >> bits))
        return high_product(b, OP_UMULH, x, (uint64_t)reciprocal.factor, reciprocal.shift);

    /* With an even divisor, shifting first leaves a shorter dividend, whose factor fits. */
    unsigned twos = lowest_bit(divisor);
    if (twos) {
        reciprocal = find_reciprocal(divisor >> twos, bits, bits - twos);
        Value shifted = build_with_int(b, OP_LSHR, x, twos);
        return high_product(b, OP_UMULH, shifted, (uint64_t)reciprocal.factor, reciprocal.shift);
    }
    /* The factor has one bit too many, which adds the dividend once more. Halving keeps that sum in range. */
    Value rest = high_product(b, OP_UMULH, x, (uint64_t)reciprocal.factor & low_mask(bits), 0);
    Value half_difference = build_with_int(b, OP_LSHR, build_binary(b, OP_SUB, x, rest), 1);
    return build_with_int(b, OP_LSHR, build_binary(b, OP_ADD, half_difference, rest), reciprocal.shift - 1);
}

/* The divisor is positive. Shifts round down, so a negative dividend needs a correction toward zero. */
static Value divide_signed(Builder *b, Value x, uint64_t divisor) {
    unsigned bits = type_bits(type_of(b, x));
    Value sign = build_with_int(b, OP_ASHR, x, bits - 1);
    if (is_power_of_two(divisor)) {
        unsigned shift = lowest_bit(divisor);
        Value bias = build_with_int(b, OP_LSHR, shift == 1 ? x : sign, bits - shift); /* divisor - 1, or 0 */
        return build_with_int(b, OP_ASHR, build_binary(b, OP_ADD, x, bias), shift);
    }
    Reciprocal reciprocal = find_reciprocal(divisor, bits, bits - 1);
    uint64_t factor = (uint64_t)reciprocal.factor;
    /* A factor with its top bit set counts as 2^bits too little, so the dividend must be added back. */
    bool reads_as_negative = factor >> (bits - 1);
    Value floor = high_product(b, OP_SMULH, x, factor, reads_as_negative ? 0 : reciprocal.shift);
    if (reads_as_negative) floor = build_with_int(b, OP_ASHR, build_binary(b, OP_ADD, floor, x), reciprocal.shift);
    return build_binary(b, OP_SUB, floor, sign);
}

/* Without a remainder, dividing by an odd number is multiplying by its inverse modulo 2^64. An odd number is its own
 * inverse in the low three bits, and each step of Newton's method doubles the bits that are right. */
static Value divide_exactly(Builder *b, Op shift, Value x, uint64_t divisor) {
    enum { NEWTON_STEPS = 5 };
    uint64_t odd = divisor >> lowest_bit(divisor);
    uint64_t inverse = odd;
    for (int i = 0; i < NEWTON_STEPS; i++) inverse *= 2 - odd * inverse;
    assert(odd * inverse == 1);
    return build_with_int(b, OP_MUL, build_with_int(b, shift, x, lowest_bit(divisor)), (int64_t)inverse);
}

bool divides_by_constant(const Function *function, const Inst *inst) {
    if (!is_division(inst->op) || !function->optimizes || function_flags(function) & ATTR_MINSIZE) return false;
    const Inst *divisor = inst_of(function, inst->arg[1]);
    if (divisor->op != OP_CONST || (divisor->imm >= -1 && divisor->imm <= 1)) return false;
    bool is_unsigned = inst->op == OP_UDIV || inst->op == OP_UREM;
    if (is_unsigned && divisor->imm < 0) return false; /* its top bit is set */
    unsigned bits = type_bits(inst->type);
    /* No target has the high product of vectors with 64-bit lanes. */
    bool takes_product = !is_power_of_two((uint64_t)divisor->imm);
    return is_power_of_two(bits) && bits >= 8 && bits <= (is_vector(inst->type) && takes_product ? 32 : 64);
}

Value divide_by_constant(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    int64_t divisor = def_of(b, inst->arg[1])->imm;
    bool is_signed = inst->op == OP_SDIV || inst->op == OP_SREM;
    uint64_t magnitude = divisor < 0 ? -(uint64_t)divisor : (uint64_t)divisor;
    Value quotient = 0;
    if (inst->flags & INST_EXACT)
        quotient = divide_exactly(b, is_signed ? OP_ASHR : OP_LSHR, x, magnitude);
    else if (is_signed)
        quotient = divide_signed(b, x, magnitude);
    else
        quotient = divide_unsigned(b, x, magnitude);
    if (inst->op == OP_UREM || inst->op == OP_SREM)
        return build_binary(b, OP_SUB, x, build_with_int(b, OP_MUL, quotient, (int64_t)magnitude));
    return divisor < 0 ? build_negate(b, quotient) : quotient;
}
