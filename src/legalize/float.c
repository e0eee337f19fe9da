/* Scalar floating-point operations that the target lacks: done in float, by a rule, or by the runtime. */
#include "legalize/legalizer.h"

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

static Value call_by_mode(Builder *b, Text stem, int operands, Type result, const Value *arguments) {
    Text name =
        arena_format(arena_of(b), "__%.*s%s%d", TEXT_ARG(stem), runtime_mode(type_of(b, arguments[0])), operands);
    return build_runtime_call(b, name.data, result, arguments, 2);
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
        Value differs = build_binary(b, OP_OR, build_compare(b, FCMP_OLT, inst->arg[0], inst->arg[1]),
                                     build_compare(b, FCMP_OGT, inst->arg[0], inst->arg[1]));
        return is_opposite ? build_not(b, differs) : differs;
    }
    Value order = call_by_mode(b, text_of(routines[ordered].stem), 2, TYPE_I32, inst->arg);
    return build_compare_int(b, is_opposite ? invert_predicate(routines[ordered].test) : routines[ordered].test, order,
                             0);
}

static Text library_name(const Inst *inst) {
    switch (inst->op) {
    case OP_MATH:
    case OP_MATH2: return word_at(MATH_FUNCTIONS, inst->attribute);
    case OP_FREM: return TEXT("fmod");
    case OP_FTRUNC: return TEXT("trunc");
    default: return text_of(op_info(inst->op)->name);
    }
}

/* Float has more than twice their digits, so rounding twice does no harm; fma needs double for that. */
static Value promote(Builder *b, const Inst *inst) {
    Type type = operating_type(b, inst), wide = inst->op == OP_FMA ? TYPE_F64 : TYPE_F32;
    Inst wider = *inst;
    for (unsigned i = 0; i < op_info(inst->op)->operands; i++)
        if (type_of(b, inst->arg[i]) == type) wider.arg[i] = build_convert(b, OP_FPEXT, wide, inst->arg[i]);
    if (inst->op == OP_FCMP) return build(b, wider);
    wider.type = wide;
    return build_convert(b, OP_FPTRUNC, type, build(b, wider));
}

Value legalize_float(Builder *b, const Inst *inst) {
    Type type = operating_type(b, inst);
    Value result = 0;
    if (generic_lower_by_rule(b, inst, &result)) return result;
    if (type_bits(type) < 32) return promote(b, inst);
    if (inst->op == OP_FCMP) return compare_by_runtime(b, inst);
    if (inst->op >= OP_FADD && inst->op <= OP_FDIV)
        return call_by_mode(b, word_at("add sub mul div", inst->op - OP_FADD), 3, type, inst->arg);
    if (inst->op == OP_POWI) return call_by_mode(b, TEXT("powi"), 2, type, inst->arg);
    const char *suffix = type == TYPE_F32                               ? "f"
                         : type == TYPE_F64                             ? ""
                         : type == legalizer_of(b)->target->long_double ? "l"
                                                                        : "f128";
    return build_runtime_call(b, arena_format(arena_of(b), "%.*s%s", TEXT_ARG(library_name(inst)), suffix).data, type,
                              inst->arg, op_info(inst->op)->operands);
}
