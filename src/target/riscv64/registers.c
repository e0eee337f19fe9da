/* The register file: names, numbers, classes, and how to copy and spill each class. */
#include "asm/assembler.h"
#include "target/riscv64/riscv.h"

#include <assert.h>

/* clang-format off */
static const char names[REGISTER_UNITS][5] = {
    "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "t1", "t2", "t3", "t4", "t5", "t6",
    "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11",
    "t0", "ra", "sp", "gp", "tp", "zero",
    "fa0", "fa1", "fa2", "fa3", "fa4", "fa5", "fa6", "fa7",
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "ft8", "ft9", "ft10", "ft11",
    "fs0", "fs1", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11",
};

const uint8_t rv_register_numbers[REGISTER_UNITS] = {
    10, 11, 12, 13, 14, 15, 16, 17, 6, 7, 28, 29, 30, 31,
    8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27,
    5, 1, 2, 3, 4, 0,
    10, 11, 12, 13, 14, 15, 16, 17,
    0, 1, 2, 3, 4, 5, 6, 7, 28, 29, 30, 31,
    8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27,
};
/* clang-format on */

const char *rv_register_name(PhysReg reg) { return names[reg]; }

PhysReg rv_find_register(Text name) {
    if (text_is(name, "fp")) return S0;
    Text rest = name;
    unsigned number = 0;
    bool is_float_register = text_starts_with(name, "f");
    bool has_number = take_numbered(&rest, is_float_register ? "f" : "x", FA0, &number) && !rest.size;
    PhysReg first = is_float_register ? FA0 : A0;
    PhysReg end = is_float_register ? REGISTER_UNITS : FA0;
    for (PhysReg reg = first; reg < end; reg++)
        if (has_number ? rv_register_numbers[reg] == number : text_is(name, names[reg])) return reg;
    return NO_REGISTER;
}

static const RegClass classes[CLASS_COUNT] = {
    [CLASS_GPR] = {GENERAL_REGISTERS, 1, 8},
    [CLASS_F32] = {FLOAT_REGISTERS, 1, 4},
    [CLASS_F64] = {FLOAT_REGISTERS, 1, 8},
};

static unsigned rv_class_of(Type type, FeatureSet features) {
    (void)features;
    if (type == TYPE_I64 || type == TYPE_I32 || type == TYPE_I1 || type == TYPE_I8 || type == TYPE_I16)
        return CLASS_GPR;
    if (type == TYPE_F64) return CLASS_F64;
    return type == TYPE_F32 || type == TYPE_F16 || type == TYPE_BF16 ? CLASS_F32 : 0;
}

static RegSet reserved_registers(const Function *function) {
    return FIXED_REGISTERS | REG_BIT(T0) | REG_BIT(RA) | (reserves_frame_pointer(function) ? REG_BIT(S0) : 0);
}

static void build_move(const Function *function, MInst *inst, unsigned class, PhysReg to, PhysReg from, SlotId slot) {
    static const MoveRows moves[CLASS_COUNT] = {
        [CLASS_GPR] = {RV_MV, RV_LD, RV_SD},
        [CLASS_F32] = {RV_FMV_S, RV_FLW, RV_FSW},
        [CLASS_F64] = {RV_FMV_D, RV_FLD, RV_FSD},
    };
    (void)function;
    assert(class && class < CLASS_COUNT);
    fill_move(inst, &moves[class], to, from, slot);
}

/* The last arguments that a compressed instruction can name. */
#define SELDOM_FIXED (REG_BIT(A3) | REG_BIT(A4) | REG_BIT(A5))

const RegisterFile rv_registers = {
    .classes = classes,
    .class_of = rv_class_of,
    .reserved_registers = reserved_registers,
    .scratch_registers = REG_BIT(T0),
    .seldom_fixed = SELDOM_FIXED | SELDOM_FIXED << FA0,
    .extends_words = true,
    .build_move = build_move,
    .register_name = rv_register_name,
    .stack_pointer = SP,
};

static int dwarf_register(PhysReg reg) {
    enum { FIRST_FLOAT = 32 };
    if (reg >= REGISTER_UNITS) return -1;
    return rv_register_numbers[reg] + (reg < FA0 ? 0 : FIRST_FLOAT);
}

const DwarfModel rv_dwarf = {
    .dwarf_register = dwarf_register,
    .dwarf_return_register = 1,
    .return_address_names = "ra x1 1",
    .initial_cfi_size = 3,
    .initial_cfi = {0x0c, 2, 0}, /* DW_CFA_def_cfa: sp + 0 */
};
