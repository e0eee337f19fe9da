/* The register file: its classes, which types each holds, and the numbers that DWARF gives the registers. */
#include "target/x86_64/x86.h"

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
    return !(features & (lanes > 16 ? X86_HAS_AVX512BW : X86_HAS_AVX512F)) ? 0
           : lanes > 16                                                    ? CLASS_MASK64
                                                                           : CLASS_MASK16;
}

static unsigned x86_class_of(Type type, FeatureSet features) {
    if (type == TYPE_I64) return CLASS_GPR64;
    if (type == TYPE_I32 || type == TYPE_I1 || type == TYPE_I8 || type == TYPE_I16) return CLASS_GPR32;
    if (type == TYPE_F80) return features & X86_HAS_X87 ? CLASS_X87 : 0;
    unsigned bits = type_bits(type), total = total_bits(type);
    if (!is_vector(type))
        return !is_float(type) || !x86_vector_bits(features) ? 0
               : bits <= 32                                  ? CLASS_F32
               : bits == 64                                  ? CLASS_F64
                                                             : CLASS_XMM;
    if (bits == 1) return class_of_mask(total, features);
    if (bits < 8 || bits > 64 || total > x86_vector_bits(features)) return 0;
    return total == 128 ? CLASS_XMM : total == 256 ? CLASS_YMM : total == 512 ? CLASS_ZMM : 0;
}

static const char *register_name(PhysReg reg) { return x86_sized_register_name(reg, 64); }

static int dwarf_register(PhysReg reg) {
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    enum { FIRST_VECTOR = 17, FIRST_FAR_VECTOR = 67, FIRST_MASK = 118 };
    if (reg < XMM0) return reg < R8 ? first_eight[reg] : reg;
    if (reg < XMM16) return FIRST_VECTOR + reg - XMM0;
    if (reg < K0) return FIRST_FAR_VECTOR + reg - XMM16;
    return reg < TMM0 ? FIRST_MASK + reg - K0 : -1;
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

const RegisterFile x86_registers = {
    .classes = classes,
    .class_of = x86_class_of,
    .reserved_registers = x86_reserved_registers,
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
    .initial_cfi = {0x0c, 7, 8, 0x90, 2},
};
