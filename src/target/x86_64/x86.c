/* The x86-64 target: its register classes, and the table that ties its parts together. */
#include "target/x86_64/x86.h"

#include <elf.h>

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

static bool invert_branch(MInst *inst) {
    if (inst->op == X86_JCC) inst->imm ^= 1;
    return inst->op == X86_JCC;
}

static const char *register_name(PhysReg reg) { return x86_sized_register_name(reg, 64); }

static const CpuModel cpus = {
    .default_cpu = "x86-64",
    .cpu_features = x86_cpu_features,
    .settle_features = x86_settle_features,
};

static const RegisterFile registers = {
    .classes = classes,
    .class_of = x86_class_of,
    .reserved_registers = x86_reserved_registers,
    .far_registers = FAR_VECTORS,
    .reaches_far = x86_reaches_far,
    .build_move = x86_build_move,
    .register_name = register_name,
    .stack_pointer = RSP,
};

static const Lowering lowering = {
    .word_bits = 64,
    .smallest_vector_bits = 128,
    .vector_bits = x86_vector_bits,
    .is_legal = x86_is_legal,
    .lower = x86_lower,
    .access_masked = x86_access_masked,
    .intrinsic_assembly = x86_intrinsic_assembly,
};

static const Costs costs = {
    .is_cheap_operand = x86_is_cheap_operand,
    .folds_index = x86_folds_index,
    .loop_alignment = 16,
    .function_alignment = 16,
};

static const Selection selection = {
    .select = x86_select,
    .select_address = x86_mode_address,
    .select_by_hand = x86_select_instruction,
    .select_call = x86_select_call,
    .return_opcode = X86_RET,
    .jump_opcode = X86_JMP,
};

static const Finishing finishing = {
    .commute = x86_commute,
    .improve = x86_improve,
    .invert_branch = invert_branch,
    .branches_reach_symbols = true,
};

static const Encoder encoder = {
    .finish_inst = x86_finish_inst,
    .classes_to_clear = 1 << CLASS_YMM | 1 << CLASS_ZMM,
    .clear_classes = x86_clear_upper_halves,
    .encode = x86_encode,
    .can_encode = x86_can_encode,
    .fill_with_nops = x86_fill_with_nops,
    .instruction_alignment = 1,
    .branch_bytes = x86_branch_bytes,
    .branch_reaches = x86_branch_reaches,
    .encode_branch = x86_encode_branch,
};

static const Syntax syntax = {
    .print = x86_print,
    .jump_mnemonic = "jmp",
    .comment_start = "#",
    .assembly_start = "",
    .read_constraint = x86_read_constraint,
    .constant_fits = x86_constant_fits,
    .print_asm_argument = x86_print_asm_argument,
    .print_asm_set = x86_print_asm_set,
    .settle_dialect = x86_settle_dialect,
    .assemble = x86_assemble,
};

static const Hardening hardening = {
    .branch_target_opcode = X86_ENDBR64,
    .mark_entry = x86_mark_entry,
    .has_fentry = true,
    .has_thunks = true,
    .speculation_fence = "\tlfence\n",
    .nop_opcode = X86_NOP,
    .argument_registers = ARGUMENT_REGISTERS,
    .zero_registers = x86_zero_registers,
};

static const Relocations relocations = {
    .machine = EM_X86_64,
    .data_relocation = x86_data_relocation,
    .apply_relocation = x86_apply_relocation,
    .thread_offset_relocation = R_X86_64_DTPOFF64,
    .thread_offset_suffix = "@DTPOFF",
    .feature_property = GNU_PROPERTY_X86_FEATURE_1_AND,
    .linking = &x86_linking,
    .stub_distance_relocation = R_X86_64_PLT32,
    .stub_distance_suffix = "@PLT",
};

static const DwarfModel dwarf = {
    .dwarf_register = x86_dwarf_register,
    .dwarf_return_register = 16,
    .return_address_names = "%rip rip 16",
    .initial_cfi_size = 5,
    .initial_cfi = {0x0c, 7, 8, 0x90, 2},
};

static const Platform platform = {
    .layout = {64, 16},
    .long_double = TYPE_F80,
    .guard_registers = "fs gs",
    .guard_offset = 40,
    .guard_assembly = x86_guard_assembly,
    .gnu_assembler = "x86_64-linux-gnu-as",
    .relocations = &relocations,
    .dwarf = &dwarf,
};

const Target x86_target = {
    .names = "x86-64 x86_64 amd64 x86_64h",
    .isa = &x86_isa,
    .cpus = &cpus,
    .registers = &registers,
    .lowering = &lowering,
    .costs = &costs,
    .selection = &selection,
    .abi = &x86_system_v,
    .frame = &x86_frame,
    .finishing = &finishing,
    .encoder = &encoder,
    .syntax = &syntax,
    .hardening = &hardening,
    .platform = &platform,
};
