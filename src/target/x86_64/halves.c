/* Arithmetic on the type half, for a CPU with AVX512-FP16. Each operation becomes its row of halves.isa. Whatever is
 * not taken here is computed in floats, as on any other CPU. */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

/* The rows of an operation: on one half, and on the smallest vector. */
typedef struct HalfRows {
    uint16_t scalar, vector;
} HalfRows;

/* Zeros for an operation that has no rows. */
static HalfRows rows_of(Op op) {
    switch (op) {
    case OP_FADD: return (HalfRows){X86_VADDSH_X, X86_VADDPH_X};
    case OP_FSUB: return (HalfRows){X86_VSUBSH_X, X86_VSUBPH_X};
    case OP_FMUL: return (HalfRows){X86_VMULSH_X, X86_VMULPH_X};
    case OP_FDIV: return (HalfRows){X86_VDIVSH_X, X86_VDIVPH_X};
    case OP_SQRT: return (HalfRows){X86_VSQRTSH_X, X86_VSQRTPH_X};
    case OP_FMA:
    case OP_FMULADD: return (HalfRows){X86_VFMADD213SH_X, X86_VFMADD213PH_X};
    default: return (HalfRows){0};
    }
}

/* Whether the CPU has FP16's instructions for a vector of that size. */
static bool has_size(const Function *function, Type type) {
    if (!is_vector(type) || is_mask(type) || !class_of(function, type)) return false;
    return total_bits(type) == 512 || has_features(function, X86_HAS_AVX512VL);
}

static Value compute(Builder *b, const Inst *inst) {
    HalfRows rows = rows_of(inst->op);
    Type type = inst->type;
    if (!rows.scalar) return 0;
    Value sources[] = {inst->arg[0], inst->arg[1], inst->arg[2]};
    Operands operands = {sources, op_info(inst->op)->operands};
    if (has_size(b->function, type))
        return x86_instruction(b, x86_row_of_size(rows.vector, total_bits(type)), type, operands);
    if (is_vector(type)) return 0;
    /* That row takes its upper lanes from a source of their own. */
    if (inst->op == OP_SQRT) return x86_instruction(b, rows.scalar, type, SOURCES(sources[0], sources[0]));
    return x86_instruction(b, rows.scalar, type, operands);
}

static Value compare(Builder *b, const Inst *inst, Type from) {
    /* The row's immediate for each predicate. None of them signals on a quiet NaN. */
    static const uint8_t codes[] = {
        [FCMP_FALSE] = 0x0b, [FCMP_OEQ] = 0x00, [FCMP_OGT] = 0x1e, [FCMP_OGE] = 0x1d,
        [FCMP_OLT] = 0x11,   [FCMP_OLE] = 0x12, [FCMP_ONE] = 0x0c, [FCMP_ORD] = 0x07,
        [FCMP_UNO] = 0x03,   [FCMP_UEQ] = 0x08, [FCMP_UGT] = 0x16, [FCMP_UGE] = 0x15,
        [FCMP_ULT] = 0x19,   [FCMP_ULE] = 0x1a, [FCMP_UNE] = 0x04, [FCMP_TRUE] = 0x0f,
    };
    if (!has_size(b->function, from) || inst->attribute >= COUNT_OF(codes)) return 0;
    Value code = build_int(b, TYPE_I32, codes[inst->attribute]);
    unsigned row = x86_row_of_size(X86_COMPAREPH_X, total_bits(from));
    return x86_instruction(b, row, inst->type, SOURCES(inst->arg[0], inst->arg[1], code));
}

Value x86_lower_halves(Builder *b, const Inst *inst) {
    if (!op_is(inst->op, LANEWISE) || !inst->arg[0]) return 0;
    Type from = type_of(b, inst->arg[0]);
    if (inst->op == OP_FCMP) return element_of(from) == TYPE_F16 ? compare(b, inst, from) : 0;
    if (element_of(inst->type) != TYPE_F16) return 0;
    if (inst->op != OP_SITOFP && inst->op != OP_UITOFP) return compute(b, inst);
    if (!has_size(b->function, from) || !class_of(b->function, inst->type)) return 0;
    unsigned row = x86_conversion_row(inst->op, from, inst->type);
    return row ? x86_instruction(b, row, inst->type, SOURCES(inst->arg[0])) : 0;
}
