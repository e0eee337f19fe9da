/* The register file: its classes, which types each holds, and the numbers that DWARF gives the registers. */
#include "target/aarch64/aarch64.h"

static const RegClass classes[CLASS_COUNT] = {
    [CLASS_GPR32] = {GENERAL_REGISTERS, 1, 4}, [CLASS_GPR64] = {GENERAL_REGISTERS, 1, 8},
    [CLASS_F32] = {VECTOR_REGISTERS, 1, 4},    [CLASS_D] = {VECTOR_REGISTERS, 1, 8},
    [CLASS_Q] = {VECTOR_REGISTERS, 1, 16},
};

static unsigned a64_class_of(Type type, FeatureSet features) {
    if (type == TYPE_I64) return CLASS_GPR64;
    if (type == TYPE_I32 || type == TYPE_I1 || type == TYPE_I8 || type == TYPE_I16) return CLASS_GPR32;
    unsigned bits = type_bits(type);
    unsigned total = total_bits(type);
    bool is_held = is_vector(type) ? bits >= 8 && bits <= 64 : is_float(type);
    if (!is_held || !(features & (is_vector(type) ? A64_HAS_NEON : A64_HAS_FP_ARMV8))) return 0;
    if (total == 128) return CLASS_Q;
    if (total == 64) return CLASS_D;
    return total <= 32 && !is_vector(type) ? CLASS_F32 : 0;
}

static int dwarf_register(PhysReg reg) {
    enum { FIRST_VECTOR = 64 };
    if (reg < V0) return reg;
    return reg < REGISTER_UNITS ? FIRST_VECTOR + reg - V0 : -1;
}

const RegisterFile a64_registers = {
    .classes = classes,
    .class_of = a64_class_of,
    .reserved_registers = a64_reserved_registers,
    .scratch_registers = REG_BIT(X16) | REG_BIT(X17),
    .seldom_fixed = ~(ARGUMENT_GENERALS | ARGUMENT_VECTORS),
    .build_move = a64_build_move,
    .register_name = a64_register_name,
    .stack_pointer = SP,
};

const DwarfModel a64_dwarf = {
    .dwarf_register = dwarf_register,
    .dwarf_return_register = X30,
    .return_address_names = "lr x30 30",
    .initial_cfi_size = 3,
    .initial_cfi = {0x0c, SP, 0}, /* DW_CFA_def_cfa: sp + 0 */
};
