/* The register file: its classes, which types each holds, and the numbers that DWARF gives the registers. */
#include "target/x86_64/x86.h"

/* Each has its registers, the units of one, and the bytes that a spill takes. */
static const RegClass classes[CLASS_COUNT] = {
    [CLASS_GPR32] = {GENERAL_REGISTERS, 1, 4},   [CLASS_GPR64] = {GENERAL_REGISTERS, 1, 8},
    [CLASS_F32] = {VECTOR_REGISTERS, 1, 4},      [CLASS_F64] = {VECTOR_REGISTERS, 1, 8},
    [CLASS_XMM] = {VECTOR_REGISTERS, 1, 16},     [CLASS_YMM] = {VECTOR_REGISTERS, 1, 32},
    [CLASS_ZMM] = {VECTOR_REGISTERS, 1, 64},     [CLASS_MASK16] = {MASK_REGISTERS, 1, 2},
    [CLASS_MASK64] = {MASK_REGISTERS, 1, 8},     [CLASS_X87] = {0, 1, 16},
    [CLASS_TILE] = {(RegSet)0xff << TMM0, 1, 0},
};

static unsigned class_of_mask(unsigned lanes, FeatureSet features) {
    if (lanes < 2 || lanes > 64 || !is_power_of_two(lanes)) return 0;
    if (lanes > 16) return features & X86_HAS_AVX512BW ? CLASS_MASK64 : 0;
    return features & X86_HAS_AVX512F ? CLASS_MASK16 : 0;
}

static unsigned class_of_vector(Type type, FeatureSet features) {
    unsigned bits = type_bits(type);
    unsigned total = total_bits(type);
    if (bits == 1) return class_of_mask(total, features);
    if (bits < 8 || bits > 64 || total > x86_vector_bits(features)) return 0;
    switch (total) {
    case 128: return CLASS_XMM;
    case 256: return CLASS_YMM;
    case 512: return CLASS_ZMM;
    default: return 0;
    }
}

static unsigned class_of_type(Type type, FeatureSet features) {
    if (type == TYPE_I64) return CLASS_GPR64;
    if (type == TYPE_I32 || type == TYPE_I1 || type == TYPE_I8 || type == TYPE_I16) return CLASS_GPR32;
    if (type == TYPE_F80) return features & X86_HAS_X87 ? CLASS_X87 : 0;
    if (is_vector(type)) return class_of_vector(type, features);
    if (!is_float(type) || !x86_vector_bits(features)) return 0;
    if (type_bits(type) <= 32) return CLASS_F32;
    return type_bits(type) == 64 ? CLASS_F64 : CLASS_XMM;
}

static RegSet reserved_registers(const Function *function) {
    RegSet usable = (GENERAL_REGISTERS & ~REG_BIT(RSP)) | NEAR_VECTORS;
    if (reserves_frame_pointer(function)) usable &= ~REG_BIT(RBP);
    /* k0 cannot serve as an instruction's mask. */
    if (has_features(function, X86_HAS_AVX512F)) usable |= FAR_VECTORS | (MASK_REGISTERS & ~REG_BIT(K0));
    return ~usable;
}

static const char *register_name(PhysReg reg) { return x86_sized_register_name(reg, 64); }

static int dwarf_register(PhysReg reg) {
    static const uint8_t first_eight[] = {
        [RAX] = 0, [RDX] = 1, [RCX] = 2, [RBX] = 3, [RSI] = 4, [RDI] = 5, [RBP] = 6, [RSP] = 7};
    enum { FIRST_VECTOR = 17, FIRST_FAR_VECTOR = 67, FIRST_MASK = 118 };
    if (reg < XMM0) return reg < R8 ? first_eight[reg] : reg;
    if (reg < XMM16) return FIRST_VECTOR + reg - XMM0;
    if (reg < K0) return FIRST_FAR_VECTOR + reg - XMM16;
    return reg < TMM0 ? FIRST_MASK + reg - K0 : -1;
}

bool x86_reaches_far(const Function *function, unsigned opcode) {
    const Encoding *encoding = &x86_encodings[opcode];
    if (!encoding->evex) return false;
    FeatureSet needs = encoding->scalar || encoding->vex == 512 ? X86_HAS_AVX512F : X86_HAS_AVX512VL;
    if (encoding->evex == EVEX_WITH_BW) needs |= X86_HAS_AVX512BW;
    if (encoding->evex == EVEX_WITH_DQ) needs |= X86_HAS_AVX512DQ;
    return has_features(function, needs);
}

const RegisterFile x86_registers = {
    .classes = classes,
    .class_of = class_of_type,
    .reserved_registers = reserved_registers,
    .far_registers = FAR_VECTORS,
    .reaches_far = x86_reaches_far,
    .build_move = x86_build_move,
    .register_name = register_name,
    .stack_pointer = RSP,
};

const DwarfModel x86_dwarf = {
    .dwarf_register = dwarf_register,
    .dwarf_return_register = 16,
    .return_address_names = "%rip rip 16",
    .initial_cfi_size = 5,
    /* DW_CFA_def_cfa: rsp + 8. DW_CFA_offset: the return address is two units of 4 bytes below that. */
    .initial_cfi = {0x0c, 7, 8, 0x90, 2},
};
