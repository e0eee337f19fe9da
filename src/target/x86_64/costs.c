/* What operands and addresses cost, and which sources may change places. */
#include "target/x86_64/x86.h"

bool x86_folds_index(unsigned shift, bool has_offset, unsigned size) {
    (void)has_offset;
    (void)size;
    return shift <= 3;
}

bool x86_is_cheap_operand(const Function *function, const Inst *user, unsigned position) {
    const Inst *operand = inst_of(function, operands_of(function, (Inst *)user).items[position]);
    if (operand->op == OP_SYMBOL)
        return operand->attribute == ACCESS_DIRECT &&
               ((user->op == OP_LOAD || user->op == OP_STORE) && position == (user->op == OP_STORE));
    if (operand->op != OP_CONST || is_vector(operand->type)) return false;
    if (is_float(operand->type)) return !operand->imm || (user->op == OP_STORE && fits_signed(operand->imm, 32));
    return user->op != OP_UMULH && user->op != OP_SMULH &&
           (fits_signed(operand->imm, 32) || (user->op == OP_AND && fits_unsigned(operand->imm, 32)));
}

/* Every rule for these operations ends in an instruction that clears the rest of the register: for an i32 all of it,
 * for a narrower value up to 32 bits. */
int64_t is_filled_with_zeros(const Function *function, Value value) {
    const Inst *inst = inst_of(function, value);
    if (inst->type == TYPE_I32)
        return (inst->op >= OP_ADD && inst->op <= OP_XOR) || inst->op == OP_LOAD || inst->op == OP_SELECT;
    return inst->op == OP_LOAD;
}

bool x86_reaches_far(const Function *function, unsigned opcode) {
    const Encoding *encoding = &x86_encodings[opcode];
    FeatureSet needs = encoding->evex == EVEX_WITH_BW   ? X86_HAS_AVX512BW
                       : encoding->evex == EVEX_WITH_DQ ? X86_HAS_AVX512DQ
                                                        : 0;
    return encoding->evex &&
           has_features(function,
                        needs | (encoding->scalar || encoding->vex == 512 ? X86_HAS_AVX512F : X86_HAS_AVX512VL));
}

bool x86_commute(MInst *inst, unsigned slot) {
    static const uint16_t accumulating[][2] = {
        {X86_VFMADD213SS, X86_VFMADD231SS},     {X86_VFMADD213SD, X86_VFMADD231SD},
        {X86_VFMADD213PS, X86_VFMADD231PS},     {X86_VFMADD213PD, X86_VFMADD231PD},
        {X86_VFMADD213PS_Y, X86_VFMADD231PS_Y}, {X86_VFMADD213PD_Y, X86_VFMADD231PD_Y},
        {X86_VFMADD213PS_Z, X86_VFMADD231PS_Z}, {X86_VFMADD213PD_Z, X86_VFMADD231PD_Z}};
    for (size_t i = 0; slot == 3 && i < COUNT_OF(accumulating); i++)
        if (inst->op == accumulating[i][0]) return (inst->op = accumulating[i][1]);
    switch (slot == 2 ? inst->op : 0) {
    case X86_CMOV32:
    case X86_CMOV64: inst->imm ^= 1; return true;
    case X86_PBLENDW: inst->imm ^= 0xff; return true;
    case X86_BLENDPS: inst->imm ^= 0xf; return true;
    case X86_BLENDPD: inst->imm ^= 3; return true;
    case X86_PCLMULQDQ: inst->imm = (inst->imm & 1) << 4 | (inst->imm >> 4 & 1); return true;
    case X86_CMPPS:
    case X86_CMPPD: return (inst->imm & 3) == 0 || (inst->imm & 3) == 3; /* equality and order have no direction */
    case X86_SHLD32_I:
    case X86_SHRD32_I:
    case X86_SHLD64_I:
    case X86_SHRD64_I: {
        if (!inst->imm) return false;
        bool is_wide = inst->op == X86_SHLD64_I || inst->op == X86_SHRD64_I,
             is_left = inst->op == X86_SHLD32_I || inst->op == X86_SHLD64_I;
        inst->imm = (is_wide ? 64 : 32) - inst->imm;
        inst->op = is_wide ? (is_left ? X86_SHRD64_I : X86_SHLD64_I) : is_left ? X86_SHRD32_I : X86_SHLD32_I;
        return true;
    }
    default: return false;
    }
}
