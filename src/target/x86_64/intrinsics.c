/* Lowers the intrinsics of the tables' `direct` lines, most of them AVX-512's, to X86_OP_INSTRUCTION.
 *
 * Such a line names a row and a *recipe*, with a letter for each argument of the intrinsic. A small letter is the row's
 * operand of that name, which the generator turns into the digit of its position. The capitals are:
 *
 *   K  a mask for the result. With Z the other lanes are zero, and with T those of the third argument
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
        case 'T':
            a->mask = x;
            a->kept = list_of(b->function, inst)[2];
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
    Type bits = x86_encodings[opcode].scalar ? TYPE_I8 : type;
    Value found = build_row(b, opcode, is_vector(type) ? type : vector_of(TYPE_I1, type_bits(bits)), a);
    if (!is_vector(type)) found = build_resize(b, OP_ZEXT, type, build_bitcast(b, bits, found));
    return a->mask ? build_binary(b, OP_AND, found, a->mask) : found;
}

/* The row that does the work of one of AVX-512's on a CPU without it, or 0. Both have the same operands. */
static unsigned row_without_evex(unsigned opcode) {
#define PAIRS(evex, small, large) \
    {X86_##evex##_X, X86_##small}, { X86_##evex##_Y, X86_##large }
#define WITH_SSE(name) PAIRS(V##name, name, name##_Y)
#define WITH_VEX(name) PAIRS(V##name, VEX_##name##_X, VEX_##name##_Y)
    static const struct {
        uint16_t with_evex, without;
    } rows[] = {
        WITH_SSE(GF2P8MULB),        WITH_SSE(GF2P8AFFINEQB),
        WITH_SSE(GF2P8AFFINEINVQB), WITH_VEX(PDPBUSD),
        WITH_VEX(PDPBUSDS),         WITH_VEX(PDPWSSD),
        WITH_VEX(PDPWSSDS),         WITH_VEX(PMADD52LUQ),
        WITH_VEX(PMADD52HUQ),       PAIRS(TO_NEPS2BF16, VEX_CVTNEPS2BF16_X, VEX_CVTNEPS2BF16_Y),
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].with_evex == opcode) return rows[i].without;
    return 0;
}

/* The row that this CPU has for the intrinsic, or 0. */
static unsigned available_row(const Function *function, const TargetOperation *operation) {
    if (has_features(function, operation->needs)) return operation->opcode;
    unsigned other = row_without_evex(operation->opcode);
    return has_features(function, x86_instrs[other].needs) ? other : 0;
}

static bool lower_direct(Builder *b, const Inst *inst, const TargetOperation *operation, Value *result) {
    Arguments a = {0};
    Type type = inst->type;
    unsigned opcode = available_row(b->function, operation);
    if (!opcode) return false;
    if (!sort_arguments(b, inst, isa_string(&x86_isa, operation->recipe), &a)) return false;
    opcode = rounded_row(b, opcode, &a);
    if (!opcode) return false;
    if (type && is_mask_or_tile(x86_kind(&x86_instrs[opcode], 0))) {
        if (!is_int(type) || (a.mask && type_of(b, a.mask) != type)) return false;
        *result = lower_comparison(b, opcode, type, &a);
        return true;
    }
    if (a.mask && is_mask(type_of(b, a.mask)))
        a.mask = build_bitcast(b, int_type(type_lanes(type_of(b, a.mask))), a.mask);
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

unsigned x86_conversion_row(Op op, Type from, Type to) {
#define SIZES(name) \
    { X86_TO_##name##_X, X86_TO_##name##_Y, X86_TO_##name##_Z }
    static const uint16_t of_signed[LANE_SIZES][LANE_SIZES][VECTOR_SIZES] = {
        [LANE_16] = {[LANE_16] = SIZES(W2PH)},
        [LANE_32] = {[LANE_16] = SIZES(DQ2PH), [LANE_32] = SIZES(DQ2PS)},
        [LANE_64] = {[LANE_16] = SIZES(QQ2PH), [LANE_32] = SIZES(QQ2PS), [LANE_64] = SIZES(QQ2PD)},
    };
    static const uint16_t of_unsigned[LANE_SIZES][LANE_SIZES][VECTOR_SIZES] = {
        [LANE_16] = {[LANE_16] = SIZES(UW2PH)},
        [LANE_32] = {[LANE_16] = SIZES(UDQ2PH), [LANE_32] = SIZES(UDQ2PS)},
        [LANE_64] = {[LANE_16] = SIZES(UQQ2PH), [LANE_32] = SIZES(UQQ2PS), [LANE_64] = SIZES(UQQ2PD)},
    };
    VectorSize size = vector_size(total_bits(from));
    if (op == OP_SITOFP) return of_signed[lane_size(from)][lane_size(to)][size];
    return of_unsigned[lane_size(from)][lane_size(to)][size];
}

/* sitofp.round and uitofp.round take integers and a rounding mode. */
static Value lower_conversion(Builder *b, const Inst *inst, Op op) {
    if (!keeps_lanes(b, inst, 2)) return 0;
    const Value *given = list_of(b->function, inst);
    Arguments a = {.operands = {0, given[0]}, .rounding = given[1]};
    Type from = type_of(b, given[0]);
    if (is_mask(from) || !class_of(b->function, from) || element_of(inst->type) == TYPE_BF16) return 0;
    unsigned row = x86_conversion_row(op, from, inst->type);
    if (row) row = rounded_row(b, row, &a);
    return row ? build_row(b, row, inst->type, &a) : 0;
}

/* The last two arguments of extrqi and insertqi are a field's length and position. Returns both as the rows take them,
 * or 0 for a bad call. */
static Value describe_field(Builder *b, const Inst *inst, uint32_t argument_count) {
    enum { BITS_USED = 63, POSITION_SHIFT = 8 };
    const Value *given = list_of(b->function, inst);
    int64_t length = 0;
    int64_t position = 0;
    if (inst->count != argument_count || inst->type != vector_of(TYPE_I64, 2)) return 0;
    if (!is_constant(b, given[inst->count - 2], &length) || !is_constant(b, given[inst->count - 1], &position))
        return 0;
    return build_int(b, TYPE_I64, (length & BITS_USED) | (position & BITS_USED) << POSITION_SHIFT);
}

static Value extract_field(Builder *b, const Inst *inst) {
    Value field = describe_field(b, inst, 3);
    if (!field) return 0;
    Value source = list_of(b->function, inst)[0];
    Value control = build_insert(b, build_undef(b, inst->type), field, 0);
    return x86_instruction(b, X86_EXTRQ, inst->type, SOURCES(source, control));
}

/* The description goes in the upper lane of what is inserted. */
static Value insert_field(Builder *b, const Inst *inst) {
    Value field = describe_field(b, inst, 4);
    if (!field) return 0;
    Value whole = list_of(b->function, inst)[0];
    Value part = list_of(b->function, inst)[1];
    if (type_of(b, part) != inst->type) return 0;
    return x86_instruction(b, X86_INSERTQ, inst->type, SOURCES(whole, build_insert(b, part, field, 1)));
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
    assert(inst->op >= OP_TARGET);
    switch (inst->op) {
    case X86_OP_INSTRUCTION: return give_result(result, check_instruction(b, inst));
    case X86_OP_LLVM_X86_AVX512_MASK_COMPRESS: return give_result(result, lower_packing(b, inst, compressing));
    case X86_OP_LLVM_X86_AVX512_MASK_EXPAND: return give_result(result, lower_packing(b, inst, expanding));
    case X86_OP_LLVM_X86_AVX512_SITOFP_ROUND: return give_result(result, lower_conversion(b, inst, OP_SITOFP));
    case X86_OP_LLVM_X86_AVX512_UITOFP_ROUND: return give_result(result, lower_conversion(b, inst, OP_UITOFP));
    case X86_OP_LLVM_X86_SSE4A_EXTRQI: return give_result(result, extract_field(b, inst));
    case X86_OP_LLVM_X86_SSE4A_INSERTQI: return give_result(result, insert_field(b, inst));
    default: break;
    }
    const TargetOperation *operation = &x86_isa.operations[inst->op - OP_TARGET];
    if (operation->opcode) return lower_direct(b, inst, operation, result);
    return give_result(result, x86_lower_atomic_intrinsic(b, inst));
}
