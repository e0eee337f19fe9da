/* Integer operations done in wider lanes, and changes of width. The operands are extended only as the operation needs,
 * and the result is truncated, which costs nothing, since a wrapper's upper bits are arbitrary:
 *
 *     add i24 x, y     =>    trunc(add i32 anyext(x), anyext(y))
 *     udiv i24 x, y    =>    trunc(udiv i32 zext(x), zext(y)) */
#include "legalize/legalizer.h"

#include <assert.h>

/* How the operands must be extended for the low bits of the result to be right, or OP_NONE where no extension does. */
static Op extension_for(const Inst *inst) {
    switch (inst->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SHL:
    case OP_SELECT:
    case OP_CTTZ:
    case OP_CTTZ_NONZERO:
    case OP_BSWAP:
    case OP_BITREVERSE: return OP_ANYEXT;
    case OP_UDIV:
    case OP_UREM:
    case OP_LSHR:
    case OP_UMIN:
    case OP_UMAX:
    case OP_CTPOP:
    case OP_CTLZ:
    case OP_CTLZ_NONZERO: return OP_ZEXT;
    case OP_SDIV:
    case OP_SREM:
    case OP_ASHR:
    case OP_SMIN:
    case OP_SMAX:
    case OP_ABS: return OP_SEXT;
    case OP_ICMP: return is_signed_predicate(inst->attribute) ? OP_SEXT : OP_ZEXT;
    default: return OP_NONE;
    }
}

Value widen(Builder *b, const Inst *inst, Type wide) {
    Op extension = extension_for(inst);
    if (!extension) return 0;
    unsigned bits = type_bits(operating_type(b, inst));
    assert(type_bits(wide) > bits);
    unsigned added = type_bits(wide) - bits;
    Inst wider = *inst;
    unsigned first = inst->op == OP_SELECT ? 1 : 0; /* a condition stays as it is */
    for (unsigned i = first; i < op_info(inst->op)->operands; i++) {
        bool is_amount = is_shift(inst->op) && i == 1;
        wider.arg[i] = build_convert(b, is_amount ? OP_ZEXT : extension, wide, inst->arg[i]);
    }
    if (inst->op == OP_ICMP) return build(b, wider);
    wider.type = wide;
    if (inst->op == OP_CTTZ) {
        /* A one just above the value stops the count there. */
        wider.op = OP_CTTZ_NONZERO;
        wider.arg[0] = build_binary(b, OP_OR, wider.arg[0], build_bit_range(b, wide, bits, bits + 1));
    }
    Value result = build(b, wider);
    if (inst->op == OP_CTLZ || inst->op == OP_CTLZ_NONZERO) result = build_with_int(b, OP_SUB, result, added);
    if (inst->op == OP_BSWAP || inst->op == OP_BITREVERSE) result = build_with_int(b, OP_LSHR, result, added);
    return build_convert(b, OP_TRUNC, inst->type, result);
}

/* Makes the bits of `wide` above the low `bits` what the extension says. */
static Value extend_in_place(Builder *b, Op extension, Value wide, unsigned bits) {
    Type type = type_of(b, wide);
    if (extension == OP_ZEXT) return build_binary(b, OP_AND, wide, build_bit_range(b, type, 0, bits));
    if (extension != OP_SEXT) return wide;
    return build_with_int(b, OP_ASHR, build_with_int(b, OP_SHL, wide, type_bits(type) - bits), type_bits(type) - bits);
}

static Value extend_mask(Builder *b, Op extension, Type type, Value mask) {
    unsigned bits = (unsigned)MIN(WIDEST_LANE_BITS, round_up_to_power_of_two(MAX(type_bits(type), 8)));
    Value lanes = build_resize(b, OP_SEXT, type, mask_of_width(b, mask, bits));
    return extension == OP_ZEXT ? build_negate(b, lanes) : lanes;
}

/* A truncation or an extension: of scalars, or of vectors where either side is wrapped. */
Value legalize_resize(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Type from = type_of(b, x);
    Type to = inst->type;
    Holding source = holding_of(b, from);
    Holding result = holding_of(b, to);
    if (is_mask(from)) return extend_mask(b, inst->op, to, x);
    if (is_mask(to)) return build_compare_int(b, ICMP_EQ, build_with_int(b, OP_AND, x, 1), 1);
    if (source.form == FORM_WRAPPED)
        return build_resize(b, inst->op, to, extend_in_place(b, inst->op, unwrap(b, x), type_bits(from)));
    if (result.form == FORM_WRAPPED)
        return wrap(b, to, build_resize(b, inst->op == OP_TRUNC ? OP_ANYEXT : inst->op, result.inner, x));
    if (MAX(type_bits(from), type_bits(to)) > legalizer_of(b)->word_bits) return narrow_resize(b, inst);
    if (inst->op == OP_TRUNC || inst->op == OP_ANYEXT) cannot_legalize(b, inst);
    return extend_in_place(b, inst->op, build_convert(b, OP_ANYEXT, to, x), type_bits(from));
}
