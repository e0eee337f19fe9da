/* Lowers the intrinsics of the tables' `direct` lines, most of them AVX-512's, to X86_OP_INSTRUCTION.
 *
 * Such a line names a row and a *recipe*, with a letter for each argument of the intrinsic. A small letter is the row's
 * operand of that name, which the generator turns into the digit of its position. The capitals are:
 *
 *   K  a mask for the result; Z is one that zeroes the other lanes
 *   S  what those lanes are; without it, the first argument
 *   R  a rounding mode, or that exceptions are off; the last argument, and only the largest size has it
 *   I  an address's vector of indices, and F their factor
 *
 * The row is built without its mask, and a select follows it, which evex_peepholes.c may fold back in. With the recipe
 * aSKR, cvtps2dq(x, old, m, 4) becomes select(m, VCVTPS2DQ x, old).
 *
 * Arguments of the wrong number or type are bad input, so the functions here decline them. */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

#include <assert.h>

enum { USUAL_ROUNDING = 4 }; /* _MM_FROUND_CUR_DIRECTION */

/* An intrinsic's arguments by what they are for. Each is 0 where there is none. */
typedef struct Arguments {
    Value operands[MAX_OPERANDS]; /* by their position in the row */
    Value mask, kept, rounding, indices, factor;
} Arguments;

/* Older intrinsics pass a mask as an integer. */
static Value as_mask(Builder *b, Value x, unsigned lanes) {
    if (is_vector(type_of(b, x))) return x;
    return build_bitcast(b, vector_of(TYPE_I1, lanes), build_resize(b, OP_ANYEXT, int_type(lanes), x));
}

/* False where the arguments are too many or too few for the recipe. */
static bool sort_arguments(Builder *b, const Inst *inst, const char *recipe, Arguments *a) {
    if (inst->count > strlen(recipe)) return false;
    for (uint32_t i = 0; i < inst->count; i++) {
        Value x = list_of(b->function, inst)[i];
        switch (recipe[i]) {
        case 'K': a->mask = x; break;
        case 'Z':
            a->mask = x;
            a->kept = build_int(b, inst->type, 0);
            break;
        case 'S': a->kept = x; break;
        case 'R': a->rounding = x; break;
        case 'I': a->indices = x; break;
        case 'F': a->factor = x; break;
        default: assert(is_digit(recipe[i])); a->operands[recipe[i] - '0'] = x;
        }
    }
    if (!a->kept && inst->count) a->kept = list_of(b->function, inst)[0];
    return inst->count >= strcspn(recipe, "R");
}

/* The form of a row that rounds as the arguments ask, or 0 where there is none. That form follows the row and its twin.
 * Where it takes the mode as an operand, this adds it to the arguments. */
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
        bool wants_mask = is_mask_or_tile(x86_kind(info, i)) && is_scalar_int(type_of(b, x));
        sources[count++] = wants_mask ? as_mask(b, x, MIN(type_bits(type_of(b, x)), 64)) : x;
        if (x86_kind(info, i)->style != STYLE_VECTOR_INDEX) continue;
        sources[count++] = a->indices;
        sources[count++] = a->factor;
    }
    return x86_instruction(b, opcode, type, (Operands){sources, count});
}

/* The mask governs only the first `governed` lanes. The others are those of `value`. */
static Value apply_mask(Builder *b, Value value, const Arguments *a, unsigned governed) {
    int64_t known = 0;
    bool is_all_on = is_constant(b, a->mask, &known) && !(~(uint64_t)known & low_mask(governed));
    if (is_all_on) return value;
    if (governed == 1) {
        Value is_on = build_convert(b, OP_TRUNC, TYPE_I1, a->mask);
        Value kept = build_extract(b, a->kept, 0);
        Value computed = build_extract(b, value, 0);
        return build_insert(b, value, build_select(b, is_on, computed, kept), 0);
    }
    unsigned lanes = type_lanes(type_of(b, value));
    unsigned width = MAX(lanes, 8);
    Value bits = build_resize(b, OP_ANYEXT, int_type(width), a->mask);
    if (governed < lanes) bits = build_with_int(b, OP_OR, bits, (int64_t)~low_mask(governed));
    return build_select(b, build_slice(b, as_mask(b, bits, width), 0, lanes), value, a->kept);
}

/* For a row whose result is a mask, which the intrinsic may want as an integer. */
static Value lower_comparison(Builder *b, unsigned opcode, Type type, const Arguments *a) {
    Value found = build_row(b, opcode, is_vector(type) ? type : vector_of(TYPE_I1, 8), a);
    if (!is_vector(type)) found = build_resize(b, OP_ZEXT, type, build_bitcast(b, TYPE_I8, found));
    return a->mask ? build_binary(b, OP_AND, found, a->mask) : found;
}

static bool lower_direct(Builder *b, const Inst *inst, const TargetOperation *operation, Value *result) {
    Arguments a = {0};
    Type type = inst->type;
    if (!has_features(b->function, operation->needs)) return false;
    if (!sort_arguments(b, inst, isa_string(&x86_isa, operation->recipe), &a)) return false;
    unsigned opcode = rounded_row(b, operation->opcode, &a);
    if (!opcode) return false;
    if (type && is_mask_or_tile(x86_kind(&x86_instrs[opcode], 0))) {
        if (!is_int(type) || (a.mask && type_of(b, a.mask) != type)) return false;
        *result = lower_comparison(b, opcode, type, &a);
        return true;
    }
    if (a.mask && (!is_vector(type) || type_of(b, a.kept) != type || !is_scalar_int(type_of(b, a.mask)))) return false;
    /* A narrowing conversion fills only as many lanes as its source has. */
    unsigned governed = MIN(type_lanes(type), type_lanes(type_of(b, list_of(b->function, inst)[0])));
    *result = build_row(b, opcode, type, &a);
    if (a.mask) *result = apply_mask(b, *result, &a, x86_encodings[opcode].scalar ? 1 : governed);
    return true;
}

/* The next four intrinsics have one name for all types, and so no `direct` line. Each keeps the number of lanes. */
static bool keeps_lanes(Builder *b, const Inst *inst, uint32_t argument_count) {
    Type to = inst->type;
    if (inst->count != argument_count || !class_of(b->function, to) || !is_vector(to) || is_mask(to)) return false;
    return type_lanes(to) == type_lanes(type_of(b, list_of(b->function, inst)[0]));
}

/* compress and expand take the vector, what the other lanes keep, and the mask. */
static Value lower_packing(Builder *b, const Inst *inst, const uint16_t smallest_rows[LANE_SIZES]) {
    if (!keeps_lanes(b, inst, 3)) return 0;
    const Value *given = list_of(b->function, inst);
    Arguments a = {.operands = {0, given[1], given[2], given[0]}};
    unsigned row = x86_row_of_size(smallest_rows[lane_size(inst->type)], total_bits(inst->type));
    return build_row(b, row, inst->type, &a);
}

typedef struct ConversionRows {
    uint16_t i32_to_f32, i64_to_f32, i64_to_f64;
} ConversionRows;

/* sitofp.round and uitofp.round take 512 bits of integers, and a rounding mode. */
static Value lower_conversion(Builder *b, const Inst *inst, ConversionRows rows) {
    if (!keeps_lanes(b, inst, 2)) return 0;
    const Value *given = list_of(b->function, inst);
    Arguments a = {.operands = {0, given[0]}, .rounding = given[1]};
    Type from = type_of(b, given[0]);
    unsigned to_bits = type_bits(inst->type);
    if (total_bits(from) != 512 || type_bits(from) < to_bits || to_bits < 32) return 0;
    unsigned row = rows.i32_to_f32;
    if (type_bits(from) >= 64) row = to_bits == 64 ? rows.i64_to_f64 : rows.i64_to_f32;
    row = rounded_row(b, row, &a);
    return row ? build_row(b, row, inst->type, &a) : 0;
}

/* No rule selects X86_OP_INSTRUCTION, so each one comes here to be checked. */
static Value check_instruction(Builder *b, const Inst *inst) {
    if (x86_is_whole_instruction(b->function, inst)) return append_inst(b->function, *inst);
    const InstrInfo *info = &x86_instrs[def_of(b, list_of(b->function, inst)[0])->imm];
    Text syntax = text_of(isa_string(&x86_isa, info->syntax));
    Text mnemonic = text_split(&syntax, ' ');
    fail(b->function->trap, "the intrinsic for %.*s is not supported with these operands on this CPU",
         TEXT_ARG(mnemonic));
}

bool x86_lower_intrinsic(Builder *b, const Inst *inst, Value *result) {
    static const uint16_t compressing[] = {X86_VPCOMPRESSB_X, X86_VPCOMPRESSW_X, X86_VPCOMPRESSD_X, X86_VPCOMPRESSQ_X};
    static const uint16_t expanding[] = {X86_VPEXPANDB_X, X86_VPEXPANDW_X, X86_VPEXPANDD_X, X86_VPEXPANDQ_X};
    static const ConversionRows of_signed = {X86_TO_DQ2PS_Z, X86_TO_QQ2PS_Z, X86_TO_QQ2PD_Z};
    static const ConversionRows of_unsigned = {X86_TO_UDQ2PS_Z, X86_TO_UQQ2PS_Z, X86_TO_UQQ2PD_Z};
    assert(inst->op >= OP_TARGET);
    switch (inst->op) {
    case X86_OP_INSTRUCTION: return give_result(result, check_instruction(b, inst));
    case X86_OP_LLVM_X86_AVX512_MASK_COMPRESS: return give_result(result, lower_packing(b, inst, compressing));
    case X86_OP_LLVM_X86_AVX512_MASK_EXPAND: return give_result(result, lower_packing(b, inst, expanding));
    case X86_OP_LLVM_X86_AVX512_SITOFP_ROUND: return give_result(result, lower_conversion(b, inst, of_signed));
    case X86_OP_LLVM_X86_AVX512_UITOFP_ROUND: return give_result(result, lower_conversion(b, inst, of_unsigned));
    default: break;
    }
    const TargetOperation *operation = &x86_isa.operations[inst->op - OP_TARGET];
    return operation->opcode && lower_direct(b, inst, operation, result);
}
