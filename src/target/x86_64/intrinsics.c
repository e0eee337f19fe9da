/* The intrinsics of the tables' `direct` lines. In a recipe, these capitals stand for an argument that is no operand:
 *   K  a mask for the result; Z is one that zeroes the other lanes
 *   S  what those lanes are; without it, the first argument
 *   R  a rounding mode, or that exceptions are off; the last argument, and only the largest size has it
 *   I  an address's vector of indices, and F their factor */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

enum { USUAL_ROUNDING = 4 };

typedef struct Arguments {
    Value operands[MAX_OPERANDS], mask, kept, rounding, indices, factor;
} Arguments;

static Value as_mask(Builder *b, Value x, unsigned lanes) {
    if (is_vector(type_of(b, x))) return x;
    return build_bitcast(b, vector_of(TYPE_I1, lanes), build_resize(b, OP_ANYEXT, int_type(lanes), x));
}

static bool sort_arguments(Builder *b, const Inst *inst, const char *recipe, Arguments *a) {
    if (inst->count > strlen(recipe)) return false;
    for (uint32_t i = 0; i < inst->count; i++) {
        Value x = list_of(b->function, inst)[i];
        char letter = recipe[i];
        *(is_digit(letter) ? &a->operands[letter - '0']
          : letter == 'S'  ? &a->kept
          : letter == 'R'  ? &a->rounding
          : letter == 'I'  ? &a->indices
          : letter == 'F'  ? &a->factor
                           : &a->mask) = x;
        if (letter == 'Z') a->kept = build_int(b, inst->type, 0);
    }
    if (!a->kept && inst->count) a->kept = list_of(b->function, inst)[0];
    return inst->count >= strcspn(recipe, "R");
}

/* Returns 0 where the row has no such form. */
static unsigned rounded_row(Builder *b, unsigned opcode, Arguments *a) {
    int64_t mode = USUAL_ROUNDING;
    if (a->rounding && !is_constant(b, a->rounding, &mode)) return 0;
    if (mode == USUAL_ROUNDING) return opcode;
    opcode += x86_instrs[opcode].traits & INSTR_FOLDS ? 2 : 1;
    unsigned last = x86_instrs[opcode].operand_count - 1U;
    if (x86_kind(&x86_instrs[opcode], last)->style == STYLE_ROUNDING)
        a->operands[last] = build_int(b, TYPE_I32, mode & 3);
    return x86_encodings[opcode].sae ? opcode : 0;
}

static Value build_row(Builder *b, unsigned opcode, Type type, const Arguments *a) {
    const InstrInfo *info = &x86_instrs[opcode];
    Value sources[2 * MAX_OPERANDS];
    uint32_t count = 0;
    for (unsigned i = 0; i < info->operand_count; i++) {
        Value x = a->operands[i];
        if (!x) continue;
        bool wants_mask = x86_kind(info, i)->class >= CLASS_MASK16 && is_scalar_int(type_of(b, x));
        sources[count++] = wants_mask ? as_mask(b, x, MIN(type_bits(type_of(b, x)), 64)) : x;
        if (x86_kind(info, i)->style != STYLE_VECTOR_INDEX) continue;
        sources[count++] = a->indices;
        sources[count++] = a->factor;
    }
    return x86_instruction(b, opcode, type, (Operands){sources, count});
}

/* The mask governs as many lanes as the first argument fills. */
static Value apply_mask(Builder *b, Value value, const Arguments *a, unsigned governed) {
    unsigned lanes = type_lanes(type_of(b, value));
    int64_t known = 0;
    if (is_constant(b, a->mask, &known) && !(~(uint64_t)known & low_mask(governed))) return value;
    if (governed == 1) {
        Value is_on = build_convert(b, OP_TRUNC, TYPE_I1, a->mask);
        return build_insert(b, value, build_select(b, is_on, build_extract(b, value, 0), build_extract(b, a->kept, 0)),
                            0);
    }
    Value bits = build_resize(b, OP_ANYEXT, int_type(MAX(lanes, 8)), a->mask);
    if (governed < lanes) bits = build_with_int(b, OP_OR, bits, (int64_t)~low_mask(governed));
    return build_select(b, build_slice(b, as_mask(b, bits, MAX(lanes, 8)), 0, lanes), value, a->kept);
}

static Value lower_comparison(Builder *b, unsigned opcode, Type type, const Arguments *a) {
    Value found = build_row(b, opcode, is_vector(type) ? type : vector_of(TYPE_I1, 8), a);
    if (!is_vector(type)) found = build_resize(b, OP_ZEXT, type, build_bitcast(b, TYPE_I8, found));
    return a->mask ? build_binary(b, OP_AND, found, a->mask) : found;
}

static bool lower_direct(Builder *b, const Inst *inst, const TargetOperation *operation, Value *result) {
    Arguments a = {0};
    Type type = inst->type;
    if (!has_features(b->function, operation->needs) ||
        !sort_arguments(b, inst, isa_string(&x86_isa, operation->recipe), &a))
        return false;
    unsigned opcode = rounded_row(b, operation->opcode, &a);
    if (!opcode) return false;
    if (type && x86_kind(&x86_instrs[opcode], 0)->class >= CLASS_MASK16) {
        if (!is_int(type) || (a.mask && type_of(b, a.mask) != type)) return false;
        *result = lower_comparison(b, opcode, type, &a);
        return true;
    }
    if (a.mask && (!is_vector(type) || type_of(b, a.kept) != type || !is_scalar_int(type_of(b, a.mask)))) return false;
    unsigned governed = MIN(type_lanes(type), type_lanes(type_of(b, list_of(b->function, inst)[0])));
    *result = build_row(b, opcode, type, &a);
    if (a.mask) *result = apply_mask(b, *result, &a, x86_encodings[opcode].scalar ? 1 : governed);
    return true;
}

/* The row of one that has a name for all types, or 0. */
static unsigned overloaded_row(unsigned op, Type to, Type from) {
    static const uint16_t compressing[] = {X86_VPCOMPRESSB_X, X86_VPCOMPRESSW_X, X86_VPCOMPRESSD_X, X86_VPCOMPRESSQ_X},
                          expanding[] = {X86_VPEXPANDB_X, X86_VPEXPANDW_X, X86_VPEXPANDD_X, X86_VPEXPANDQ_X},
                          converting[][3] = {{X86_TO_DQ2PS_Z, X86_TO_QQ2PS_Z, X86_TO_QQ2PD_Z},
                                             {X86_TO_UDQ2PS_Z, X86_TO_UQQ2PS_Z, X86_TO_UQQ2PD_Z}};
    if (!is_vector(to) || is_mask(to) || type_lanes(to) != type_lanes(from)) return 0;
    if (op == X86_OP_LLVM_X86_AVX512_MASK_COMPRESS || op == X86_OP_LLVM_X86_AVX512_MASK_EXPAND)
        return x86_row_of_size(
            (op == X86_OP_LLVM_X86_AVX512_MASK_EXPAND ? expanding : compressing)[floor_log2(type_bits(to) / 8)],
            total_bits(to));
    if (total_bits(from) != 512 || type_bits(from) < type_bits(to) || type_bits(to) < 32) return 0;
    return converting[op == X86_OP_LLVM_X86_AVX512_UITOFP_ROUND][type_bits(from) / 64 + type_bits(to) / 64];
}

static bool lower_overloaded(Builder *b, const Inst *inst, bool converts, Value *result) {
    if (inst->count != (converts ? 2 : 3) || !class_of(b->function, inst->type)) return false;
    const Value *x = list_of(b->function, inst);
    Arguments a = converts ? (Arguments){.operands = {0, x[0]}, .rounding = x[1]}
                           : (Arguments){.operands = {0, x[1], x[2], x[0]}};
    unsigned opcode = overloaded_row(inst->op, inst->type, type_of(b, x[0]));
    return opcode && (opcode = rounded_row(b, opcode, &a)) && (*result = build_row(b, opcode, inst->type, &a));
}

bool x86_lower_intrinsic(Builder *b, const Inst *inst, Value *result) {
    switch (inst->op) {
    case X86_OP_INSTRUCTION:
        if (x86_is_whole_instruction(b->function, inst)) return (*result = append_inst(b->function, *inst));
        Text syntax = text_of(isa_string(&x86_isa, x86_instrs[def_of(b, list_of(b->function, inst)[0])->imm].syntax)),
             name = text_split(&syntax, ' ');
        fail(b->function->trap, "the intrinsic for %.*s is not supported with these operands on this CPU",
             TEXT_ARG(name));
    case X86_OP_LLVM_X86_AVX512_MASK_COMPRESS:
    case X86_OP_LLVM_X86_AVX512_MASK_EXPAND: return lower_overloaded(b, inst, false, result);
    case X86_OP_LLVM_X86_AVX512_SITOFP_ROUND:
    case X86_OP_LLVM_X86_AVX512_UITOFP_ROUND: return lower_overloaded(b, inst, true, result);
    default: break;
    }
    const TargetOperation *operation = &x86_isa.operations[inst->op - OP_TARGET];
    return operation->opcode && lower_direct(b, inst, operation, result);
}
