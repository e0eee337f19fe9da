/* The AArch64 target: its register classes, and the table that ties its parts together. */
#include "target/aarch64/aarch64.h"

#include <elf.h>

static const RegClass classes[CLASS_COUNT] = {
    [CLASS_GPR32] = {GENERAL_REGISTERS, 1, 4}, [CLASS_GPR64] = {GENERAL_REGISTERS, 1, 8},
    [CLASS_F32] = {VECTOR_REGISTERS, 1, 4},    [CLASS_D] = {VECTOR_REGISTERS, 1, 8},
    [CLASS_Q] = {VECTOR_REGISTERS, 1, 16},
};

static unsigned vector_bits(FeatureSet features) { return features & A64_HAS_NEON ? 128 : 0; }

static unsigned a64_class_of(Type type, FeatureSet features) {
    if (type == TYPE_I64) return CLASS_GPR64;
    if (type == TYPE_I32 || type == TYPE_I1 || type == TYPE_I8 || type == TYPE_I16) return CLASS_GPR32;
    unsigned bits = type_bits(type), total = total_bits(type);
    bool is_held = is_vector(type) ? bits >= 8 && bits <= 64 : is_float(type);
    if (!is_held || !vector_bits(features)) return 0;
    return total == 128 ? CLASS_Q : total == 64 ? CLASS_D : total <= 32 && !is_vector(type) ? CLASS_F32 : 0;
}

static const CpuModel cpus = {
    .default_cpu = "generic",
    .cpu_features = a64_cpu_features,
};

static const RegisterFile registers = {
    .classes = classes,
    .class_of = a64_class_of,
    .reserved_registers = a64_reserved_registers,
    .seldom_fixed = ~(RegSet)0xff & ~((RegSet)0xff << V0),
    .build_move = a64_build_move,
    .register_name = a64_register_name,
    .stack_pointer = SP,
};

static const Lowering lowering = {
    .word_bits = 64,
    .smallest_vector_bits = 64,
    .vector_bits = vector_bits,
    .is_legal = a64_is_legal,
    .lower = a64_lower,
};

static const Costs costs = {
    .is_cheap_operand = a64_is_cheap_operand,
    .folds_index = a64_folds_index,
    .chains_comparisons = true,
    .function_alignment = 4,
};

static const Selection selection = {
    .select = a64_select,
    .select_address = a64_mode_address,
    .select_call = a64_select_call,
    .return_opcode = A64_RET,
    .jump_opcode = A64_B,
};

static const Finishing finishing = {
    .improve = a64_improve,
    .invert_branch = a64_invert_branch,
};

static const Encoder encoder = {
    .finish_inst = a64_finish_inst,
    .encode = a64_encode,
    .can_encode = a64_can_encode,
    .fill_with_nops = a64_fill_with_nops,
    .instruction_alignment = 4,
    .branch_bytes = a64_branch_bytes,
    .branch_reaches = a64_branch_reaches,
    .encode_branch = a64_encode_branch,
};

static const Syntax syntax = {
    .print = a64_print,
    .jump_mnemonic = "b",
    .comment_start = "//",
    .assembly_start = "\t.arch armv8.6-a+crypto+sha3+sm4+fp16+fp16fml+sve2+memtag+rng\n",
    .read_constraint = a64_read_constraint,
    .constant_fits = a64_constant_fits,
    .addresses_in_registers = true,
    .print_asm_argument = a64_print_asm_argument,
    .print_asm_set = a64_print_asm_set,
    .assemble = a64_assemble,
};

static const Hardening hardening = {
    .branch_target_opcode = A64_BTI_J,
    .mark_entry = a64_mark_entry,
    .signs_returns = true,
    .speculation_fence = "\tdsb sy\n\tisb\n",
    .nop_opcode = A64_NOP,
    .argument_registers = 0x1ff | (RegSet)0xff << V0,
    .scratch_registers = REG_BIT(X16) | REG_BIT(X17),
    .zero_registers = a64_zero_registers,
    .execute_only_feature = A64_HAS_EXECUTE_ONLY,
};

static const Relocations relocations = {
    .machine = EM_AARCH64,
    .data_relocation = a64_data_relocation,
    .apply_relocation = a64_apply_relocation,
    .code_symbol = "$x",
    .feature_property = GNU_PROPERTY_AARCH64_FEATURE_1_AND,
    .linking = &a64_linking,
    .stub_distance_relocation = A64_PLT32,
    .stub_distance_suffix = "@PLT-.",
};

static const DwarfModel dwarf = {
    .dwarf_register = a64_dwarf_register,
    .dwarf_return_register = X30,
    .return_address_names = "lr x30 30",
    .initial_cfi_size = 3,
    .initial_cfi = {0x0c, SP, 0},
};

static const Platform platform = {
    .layout = {64, 16},
    .long_double = TYPE_F128,
    .guard_registers = "sp_el0 tpidr_el0 tpidrro_el0 tpidr_el1 tpidr_el2",
    .guard_assembly = a64_guard_assembly,
    .gnu_assembler = "aarch64-linux-gnu-as",
    .relocations = &relocations,
    .dwarf = &dwarf,
};

const Target a64_target = {
    .names = "aarch64 arm64",
    .isa = &a64_isa,
    .cpus = &cpus,
    .registers = &registers,
    .lowering = &lowering,
    .costs = &costs,
    .selection = &selection,
    .abi = &a64_abi,
    .frame = &a64_frame,
    .finishing = &finishing,
    .encoder = &encoder,
    .syntax = &syntax,
    .hardening = &hardening,
    .platform = &platform,
};
