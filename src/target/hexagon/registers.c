/* The register file: its classes, which types each holds, and the numbers that DWARF gives the registers. */
#include "target/hexagon/hexagon.h"

static const RegClass classes[CLASS_COUNT] = {
    [CLASS_WORD] = {WORD_REGISTERS, 1, 4},
    [CLASS_PAIR] = {PAIR_REGISTERS, 2, 8},
    [CLASS_PREDICATE] = {PREDICATE_REGISTERS, 1, 4},
};

static unsigned hex_class_of(Type type, FeatureSet features) {
    (void)features;
    if (type == TYPE_I32) return CLASS_WORD;
    if (type == TYPE_I1) return CLASS_PREDICATE;
    unsigned bits = type_bits(type);
    unsigned total = total_bits(type);
    if (bits < 8 || !is_power_of_two(total) || total > 64 || !is_simple(type)) return 0;
    if (is_vector(type) && (!is_int(type) || total < 32 || bits > 32)) return 0;
    return total == 64 ? CLASS_PAIR : CLASS_WORD;
}

/* Registers are saved in pairs, so one that -ffixed-r19 takes away takes its neighbour with it. */
static RegSet reserved_registers(const Function *function) {
    RegSet fixed = function->global->options->fixed_registers;
    return ~(low_mask(R28) | PREDICATE_REGISTERS) | fixed | fixed >> 1;
}

static int dwarf_register(PhysReg reg) { return reg < P0 ? reg : -1; }

const RegisterFile hex_registers = {
    .classes = classes,
    .class_of = hex_class_of,
    .reserved_registers = reserved_registers,
    .scratch_registers = REG_BIT(R28),
    .seldom_fixed = 0xff,
    .build_move = hex_build_move,
    .register_name = hex_register_name,
    .stack_pointer = SP,
};

const DwarfModel hex_dwarf = {
    .dwarf_register = dwarf_register,
    .dwarf_return_register = LR,
    .return_address_names = "lr r31 31",
    .initial_cfi_size = 3,
    .initial_cfi = {0x0c, SP, 0}, /* DW_CFA_def_cfa: sp + 0 */
};
