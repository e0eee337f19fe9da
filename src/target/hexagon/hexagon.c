/* The Hexagon target: its register classes and CPUs, and the table that ties its parts together. */
#include "target/hexagon/hexagon.h"

#include <elf.h>

static const RegClass classes[CLASS_COUNT] = {
    [CLASS_WORD] = {WORD_REGISTERS, 1, 4},
    [CLASS_PAIR] = {PAIR_REGISTERS, 2, 8},
    [CLASS_PREDICATE] = {PREDICATE_REGISTERS, 1, 4},
};

static unsigned vector_bits(FeatureSet features) { return (void)features, 64; }

static unsigned hex_class_of(Type type, FeatureSet features) {
    (void)features;
    if (type == TYPE_I32) return CLASS_WORD;
    if (type == TYPE_I1) return CLASS_PREDICATE;
    unsigned bits = type_bits(type), total = total_bits(type);
    if (bits < 8 || !is_power_of_two(total) || total > 64 || !is_simple(type)) return 0;
    if (is_vector(type) && (!is_int(type) || total < 32 || bits > 32)) return 0;
    return total == 64 ? CLASS_PAIR : CLASS_WORD;
}

/* Later CPUs run v68's code. */
static bool cpu_features(Text cpu, FeatureSet *features) {
    int level = word_index("hexagonv65 hexagonv66 hexagonv67 hexagonv68",
                           text_is(cpu, "hexagonv67t") ? TEXT("hexagonv67") : cpu);
    if (is_word_of("generic hexagonv69 hexagonv71 hexagonv71t hexagonv73 hexagonv75 hexagonv79 hexagonv81", cpu))
        level = 3;
    *features = low_mask((uint64_t)level + 1);
    return level >= 0;
}

static uint32_t elf_flags(FeatureSet features) { return 0x65 + floor_log2(features & (2 * HEX_HAS_V68 - 1)); }
static RegSet reserved_registers(const Function *function) {
    return (void)function, ~(low_mask(R28) | PREDICATE_REGISTERS);
}
static bool folds_index(unsigned shift, bool has_offset, unsigned size) {
    return (void)size, shift <= 3 && !has_offset;
}

static bool invert_branch(MInst *inst) {
    if (inst->op != HEX_J2_JUMPT && inst->op != HEX_J2_JUMPF) return false;
    inst->op ^= HEX_J2_JUMPT ^ HEX_J2_JUMPF;
    return true;
}

/* On entry the frame's address is the stack pointer. */
static int dwarf_register(PhysReg reg) { return reg < P0 ? reg : -1; }

const Target hex_target = {
    .names = "hexagon",
    .default_cpu = "hexagonv68",
    .isa = &hex_isa,
    .classes = classes,
    .layout = {32, 8},
    .elf_machine = EM_QDSP6,
    .elf_flags = elf_flags,
    .stack_alignment = 8,
    .function_alignment = 4,
    .stack_pointer = SP,
    .cpu_features = cpu_features,
    .word_bits = 64,
    .smallest_vector_bits = 32,
    .class_of = hex_class_of,
    .vector_bits = vector_bits,
    .is_legal = hex_is_legal,
    .lower = hex_lower,
    .long_double = TYPE_F64,
    .has_small_data = true,
    .needs_alignment = true,
    .abi = &hex_abi,
    .seldom_fixed = 0xff,
    .reserved_registers = reserved_registers,
    .is_cheap_operand = hex_is_cheap_operand,
    .folds_index = folds_index,
    .counts_loops = true,
    .select = hex_select,
    .select_address = hex_mode_address,
    .select_call = hex_select_call,
    .return_opcode = HEX_RETURN,
    .jump_opcode = HEX_J2_JUMP,
    .frame = &hex_frame,
    .finish_inst = hex_finish_inst,
    .build_move = hex_build_move,
    .improve = hex_improve,
    .predicate = hex_predicate,
    .packets = &hex_packets,
    .invert_branch = invert_branch,
    .encode = hex_encode,
    .can_encode = hex_can_encode,
    .most_bytes = hex_most_bytes,
    .fill_with_nops = hex_fill_with_nops,
    .data_relocation = hex_data_relocation,
    .apply_relocation = hex_apply_relocation,
    .print = hex_print,
    .register_name = hex_register_name,
    .dwarf_register = dwarf_register,
    .return_address_names = "lr r31 31",
    .dwarf_return_register = LR,
    .code_alignment_factor = 4,
    .initial_cfi_size = 3,
    .initial_cfi = {0x0c, SP, 0},
    .read_constraint = hex_read_constraint,
    .constant_fits = hex_constant_fits,
    .print_asm_argument = hex_print_asm_argument,
    .print_asm_set = hex_print_asm_set,
    .jump_mnemonic = "jump",
    .comment_start = "//",
    .assembly_start = "",
    .shifts_keep_sign = true,
    .gnu_assembler = "hexagon-linux-musl-as",
    .addresses_in_registers = true,
    .assemble = hex_assemble,
};
