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

static int dwarf_register(PhysReg reg) { return reg < P0 ? reg : -1; }

static const CpuModel cpus = {
    .default_cpu = "hexagonv68",
    .cpu_features = cpu_features,
};

static const RegisterFile registers = {
    .classes = classes,
    .class_of = hex_class_of,
    .reserved_registers = reserved_registers,
    .seldom_fixed = 0xff,
    .build_move = hex_build_move,
    .register_name = hex_register_name,
    .stack_pointer = SP,
};

static const Lowering lowering = {
    .word_bits = 64,
    .smallest_vector_bits = 32,
    .vector_bits = vector_bits,
    .needs_alignment = true,
    .is_legal = hex_is_legal,
    .lower = hex_lower,
};

static const Costs costs = {
    .is_cheap_operand = hex_is_cheap_operand,
    .folds_index = folds_index,
    .counts_loops = true,
    .function_alignment = 4,
};

static const Selection selection = {
    .select = hex_select,
    .select_address = hex_mode_address,
    .select_call = hex_select_call,
    .return_opcode = HEX_RETURN,
    .jump_opcode = HEX_J2_JUMP,
};

static const Finishing finishing = {
    .improve = hex_improve,
    .invert_branch = invert_branch,
    .predicate = hex_predicate,
    .packets = &hex_packets,
};

static const Encoder encoder = {
    .finish_inst = hex_finish_inst,
    .encode = hex_encode,
    .can_encode = hex_can_encode,
    .fill_with_nops = hex_fill_with_nops,
    .instruction_alignment = 4,
    .most_bytes = hex_most_bytes,
};

static const Syntax syntax = {
    .print = hex_print,
    .jump_mnemonic = "jump",
    .comment_start = "//",
    .assembly_start = "",
    .read_constraint = hex_read_constraint,
    .constant_fits = hex_constant_fits,
    .addresses_in_registers = true,
    .print_asm_argument = hex_print_asm_argument,
    .print_asm_set = hex_print_asm_set,
    .shifts_keep_sign = true,
    .assemble = hex_assemble,
};

static const Hardening hardening = {0};

static const Relocations relocations = {
    .machine = EM_QDSP6,
    .header_flags = elf_flags,
    .data_relocation = hex_data_relocation,
    .apply_relocation = hex_apply_relocation,
};

static const DwarfModel dwarf = {
    .dwarf_register = dwarf_register,
    .dwarf_return_register = LR,
    .return_address_names = "lr r31 31",
    .initial_cfi_size = 3,
    .initial_cfi = {0x0c, SP, 0},
};

static const Platform platform = {
    .layout = {32, 8},
    .long_double = TYPE_F64,
    .has_small_data = true,
    .gnu_assembler = "hexagon-linux-musl-as",
    .relocations = &relocations,
    .dwarf = &dwarf,
};

const Target hex_target = {
    .names = "hexagon",
    .isa = &hex_isa,
    .cpus = &cpus,
    .registers = &registers,
    .lowering = &lowering,
    .costs = &costs,
    .selection = &selection,
    .abi = &hex_abi,
    .frame = &hex_frame,
    .finishing = &finishing,
    .encoder = &encoder,
    .syntax = &syntax,
    .hardening = &hardening,
    .platform = &platform,
};
