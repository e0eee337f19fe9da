/* Scalar floating-point operations that the target lacks. A rule of lower.rules comes first. Failing that, half and
 * bfloat are computed in float; comparisons and plain arithmetic call the compiler's runtime; and all else calls the C
 * library.
 *
 * What is built here passes through the legalizer again, so it need not be legal, only nearer to that. */
#include "legalize/legalizer.h"

#include <assert.h>

const char *runtime_mode(Type type) {
    switch (type) {
    case TYPE_I32: return "si";
    case TYPE_I64: return "di";
    case TYPE_I128: return "ti";
    case TYPE_F16: return "hf";
    case TYPE_F32: return "sf";
    case TYPE_F64: return "df";
    case TYPE_F80: return "xf";
    default: return "tf";
    }
}

/* Calls a routine of two arguments, such as __addtf3. `digit` ends its name, and says nothing of this call. */
static Value call_by_mode(Builder *b, Text stem, int digit, Type result, const Value *arguments) {
    Text name = arena_format(arena_of(b), "__%.*s%s%d", TEXT_ARG(stem), runtime_mode(type_of(b, arguments[0])), digit);
    return build_runtime_call(b, name.data, result, arguments, 2);
}

/* The routines that order their operands raise an exception on a quiet NaN, so they are given zeros in its place. */
static Value order_quietly(Builder *b, Text stem, Predicate test, const Value *operands) {
    Value is_ordered = build_compare(b, FCMP_ORD, operands[0], operands[1]);
    Value zero = build_int(b, type_of(b, operands[0]), 0);
    Value numbers[2];
    for (int i = 0; i < 2; i++) numbers[i] = build_select(b, is_ordered, operands[i], zero);
    return build_binary(b, OP_AND, is_ordered,
                        build_compare_int(b, test, call_by_mode(b, stem, 2, TYPE_I32, numbers), 0));
}

/* Each routine gives a number that compares with zero as its operands do, and where they are unordered, one that makes
 * its own comparison false. The opposite of an ordered comparison is the unordered one. */
static Value compare_by_runtime(Builder *b, const Inst *inst) {
    static const struct {
        const char *stem;
        uint8_t test;
    } routines[] = {[FCMP_OEQ] = {"eq", ICMP_EQ},  [FCMP_OGT] = {"gt", ICMP_SGT}, [FCMP_OGE] = {"ge", ICMP_SGE},
                    [FCMP_OLT] = {"lt", ICMP_SLT}, [FCMP_OLE] = {"le", ICMP_SLE}, [FCMP_ORD] = {"unord", ICMP_EQ}};
    bool is_opposite = inst->attribute >= FCMP_UNO;
    Predicate ordered = is_opposite ? invert_predicate(inst->attribute) : inst->attribute;
    if (ordered == FCMP_ONE) {
        Value is_ordered = build_compare(b, FCMP_ORD, inst->arg[0], inst->arg[1]);
        Value differs = build_binary(b, OP_AND, is_ordered, build_compare(b, FCMP_UNE, inst->arg[0], inst->arg[1]));
        return is_opposite ? build_not(b, differs) : differs;
    }
    assert(routines[ordered].stem);
    Text stem = text_of(routines[ordered].stem);
    Predicate test = routines[ordered].test;
    if (function_flags(b->function) & ATTR_STRICTFP && ordered != FCMP_OEQ && ordered != FCMP_ORD) {
        Value holds = order_quietly(b, stem, test, inst->arg);
        return is_opposite ? build_not(b, holds) : holds;
    }
    Value order = call_by_mode(b, stem, 2, TYPE_I32, inst->arg);
    return build_compare_int(b, is_opposite ? invert_predicate(test) : test, order, 0);
}

/* What the C library adds to the name of a function for double, for the same on this type. */
static const char *library_suffix(Builder *b, Type type) {
    if (type == TYPE_F32) return "f";
    if (type == TYPE_F64) return "";
    return type == legalizer_of(b)->target->platform->long_double ? "l" : "f128";
}

static Text library_name(const Inst *inst) {
    switch (inst->op) {
    case OP_MATH:
    case OP_MATH2: return word_at(MATH_FUNCTIONS, inst->attribute);
    case OP_FREM: return TEXT("fmod");
    case OP_FTRUNC: return TEXT("trunc");
    default: return text_of(op_name(inst->op));
    }
}

/* The sum of two doubles, and where that is inexact, the odd one of its two neighbours. Rounding it again then comes
 * out as rounding the exact sum would. The error is found by Knuth's two-sum, which must see no infinity. */
static Value add_to_odd(Builder *b, Value x, Value y) {
    Value sum = build_binary(b, OP_FADD, x, y);
    Value zero = build_int(b, TYPE_F64, 0);
    enum { BEYOND_ANY_EXPONENT = INT16_MAX };
    Value infinity = build_float_power(b, TYPE_F64, BEYOND_ANY_EXPONENT, false);
    Value is_finite = build_compare(b, FCMP_ONE, build_unary(b, OP_FABS, sum), infinity);
    x = build_select(b, is_finite, x, zero);
    y = build_select(b, is_finite, y, zero);
    Value rounded = build_binary(b, OP_FADD, x, y);
    Value kept_of_y = build_binary(b, OP_FSUB, rounded, x);
    Value kept_of_x = build_binary(b, OP_FSUB, rounded, kept_of_y);
    Value lost_of_x = build_binary(b, OP_FSUB, x, kept_of_x);
    Value lost_of_y = build_binary(b, OP_FSUB, y, kept_of_y);
    Value error = build_binary(b, OP_FADD, lost_of_x, lost_of_y);

    Value bits = build_bitcast(b, TYPE_I64, sum);
    Value is_inexact = build_convert(b, OP_ZEXT, TYPE_I64, build_compare(b, FCMP_ONE, error, zero));
    Value signs_differ = build_with_int(b, OP_LSHR, build_binary(b, OP_XOR, bits, build_bitcast(b, TYPE_I64, error)),
                                        type_bits(TYPE_I64) - 1);
    Value toward_zero = build_binary(b, OP_SUB, bits, build_binary(b, OP_AND, is_inexact, signs_differ));
    return build_bitcast(b, TYPE_F64, build_binary(b, OP_OR, toward_zero, is_inexact));
}

/* An fma of halves or bfloats, done in double, where the product is exact. With bfloat's range, an addend can be too
 * small for any type to keep, and yet break a tie. With half's, the sum is inexact only where the product is far too
 * small to matter, or the result overflows. */
static Value fuse_short_floats(Builder *b, const Inst *inst) {
    Value wide[3];
    for (int i = 0; i < 3; i++) wide[i] = build_convert(b, OP_FPEXT, TYPE_F64, inst->arg[i]);
    Value product = build_binary(b, OP_FMUL, wide[0], wide[1]);
    Value sum = inst->type == TYPE_BF16 ? add_to_odd(b, product, wide[2]) : build_binary(b, OP_FADD, product, wide[2]);
    return build_convert(b, OP_FPTRUNC, inst->type, sum);
}

/* Does an operation on half or bfloat in float. That has more than twice their digits, so rounding twice does no harm.
 */
static Value promote(Builder *b, const Inst *inst) {
    if (inst->op == OP_FMA) return fuse_short_floats(b, inst);
    Type type = operating_type(b, inst);
    Inst wider = *inst;
    for (unsigned i = 0; i < op_info(inst->op)->operands; i++)
        if (type_of(b, inst->arg[i]) == type) wider.arg[i] = build_convert(b, OP_FPEXT, TYPE_F32, inst->arg[i]);
    if (inst->op == OP_FCMP) return build(b, wider);
    wider.type = TYPE_F32;
    return build_convert(b, OP_FPTRUNC, type, build(b, wider));
}

/* The rule for a minimum or a maximum orders its operands, and an instruction that does so may raise an exception on a
 * quiet NaN. So it is given zeros in place of unordered operands. The other kinds of extreme are made of these two. */
static Value choose_extreme_quietly(Builder *b, const Inst *inst) {
    Value is_ordered = build_compare(b, FCMP_ORD, inst->arg[0], inst->arg[1]);
    Value zero = build_int(b, inst->type, 0);
    Inst of_numbers = *inst;
    for (int i = 0; i < 2; i++) of_numbers.arg[i] = build_select(b, is_ordered, inst->arg[i], zero);
    Value extreme = lower_by_rule(b, &of_numbers);
    /* Every bit but the sign makes a quiet NaN in any format. */
    Value nan = build_bitcast(b, inst->type, build_bit_range(b, as_int(inst->type), 0, type_bits(inst->type) - 1));
    return build_select(b, is_ordered, extreme, nan);
}

Value legalize_fast_extreme(Builder *b, const Inst *inst) {
    bool orders_zeros = inst->op != OP_MINNUM && inst->op != OP_MAXNUM;
    unsigned needed = orders_zeros ? FAST_NO_NANS | FAST_NO_SIGNED_ZEROS : FAST_NO_NANS;
    if ((fast_math_of(inst) & needed) != needed || !has_register(b, inst->type)) return 0;
    bool is_least = inst->op == OP_MINNUM || inst->op == OP_MINIMUM || inst->op == OP_MINIMUMNUM;
    Inst plain = *inst;
    plain.op = is_least ? OP_MINNUM : OP_MAXNUM;
    if (legalizer_of(b)->target->lowering->is_legal(b->function, &plain)) return build(b, plain);
    Value is_first = build_compare(b, is_least ? FCMP_OLT : FCMP_OGT, inst->arg[0], inst->arg[1]);
    return build_select(b, is_first, inst->arg[0], inst->arg[1]);
}

Value legalize_float(Builder *b, const Inst *inst) {
    bool is_extreme = inst->op == OP_MINIMUM || inst->op == OP_MAXIMUM;
    if (is_extreme && function_flags(b->function) & ATTR_STRICTFP) return choose_extreme_quietly(b, inst);
    Type type = operating_type(b, inst);
    Value result = 0;
    bool has_rule = generic_lower_by_rule(b, inst, &result);
    if (has_rule) return result;
    if (is_short(type)) return promote(b, inst);
    if (inst->op == OP_FCMP) return compare_by_runtime(b, inst);
    if (inst->op >= OP_FADD && inst->op <= OP_FDIV)
        return call_by_mode(b, word_at("add sub mul div", inst->op - OP_FADD), 3, type, inst->arg);
    if (inst->op == OP_POWI) return call_by_mode(b, TEXT("powi"), 2, type, inst->arg);
    Text name = arena_format(arena_of(b), "%.*s%s", TEXT_ARG(library_name(inst)), library_suffix(b, type));
    return build_runtime_call(b, name.data, type, inst->arg, op_info(inst->op)->operands);
}
