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

/* On entry the frame's address is rsp + 8, and the return address lies just below it. */
#define X86_TARGET                                                                                                    \
    .default_cpu = "x86-64", .isa = &x86_isa, .classes = classes, .layout = {64, 16}, .elf_machine = EM_X86_64,       \
    .stack_alignment = 16, .function_alignment = 16, .stack_pointer = RSP, .cpu_features = x86_cpu_features,          \
    .long_double = TYPE_F80, .smallest_vector_bits = 128, .gnu_assembler = "x86_64-linux-gnu-as",                     \
    .assembly_start = "", .settle_dialect = x86_settle_dialect, .abi = &x86_system_v,                                 \
                                                                                                                      \
    .far_registers = FAR_VECTORS, .reaches_far = x86_reaches_far, .select_by_hand = x86_select_instruction,           \
    .reserved_registers = x86_reserved_registers, .select = x86_select, .select_address = x86_mode_address,           \
    .select_call = x86_select_call, .return_opcode = X86_RET, .frame = &x86_frame, .finish_inst = x86_finish_inst,    \
    .build_move = x86_build_move, .improve = x86_improve, .commute = x86_commute, .jump_opcode = X86_JMP,             \
    .is_cheap_operand = x86_is_cheap_operand, .folds_index = x86_folds_index, .loop_alignment = 16,                   \
    .branches_reach_symbols = true, .clear_classes = x86_clear_upper_halves,                                          \
    .classes_to_clear = 1 << CLASS_YMM | 1 << CLASS_ZMM, .invert_branch = invert_branch, .encode = x86_encode,        \
    .can_encode = x86_can_encode, .branch_bytes = x86_branch_bytes, .branch_reaches = x86_branch_reaches,             \
    .encode_branch = x86_encode_branch, .fill_with_nops = x86_fill_with_nops, .data_relocation = x86_data_relocation, \
    .stub_distance_relocation = R_X86_64_PLT32, .stub_distance_suffix = "@PLT",                                       \
    .apply_relocation = x86_apply_relocation, .print = x86_print, .register_name = register_name,                     \
    .branch_target_opcode = X86_ENDBR64, .mark_entry = x86_mark_entry,                                                \
    .feature_property = GNU_PROPERTY_X86_FEATURE_1_AND, .has_fentry = true, .has_thunks = true,                       \
    .speculation_fence = "\tlfence\n", .intrinsic_assembly = x86_intrinsic_assembly, .linking = &x86_linking,         \
    .nop_opcode = X86_NOP, .argument_registers = ARGUMENT_REGISTERS, .zero_registers = x86_zero_registers,            \
    .guard_registers = "fs gs", .guard_offset = 40, .guard_assembly = x86_guard_assembly,                             \
    .dwarf_register = x86_dwarf_register, .thread_offset_relocation = R_X86_64_DTPOFF64,                              \
    .thread_offset_suffix = "@DTPOFF", .return_address_names = "%rip rip 16", .dwarf_return_register = 16,            \
    .code_alignment_factor = 1, .initial_cfi_size = 5, .initial_cfi = {0x0c, 7, 8, 0x90, 2},                          \
    .read_constraint = x86_read_constraint, .constant_fits = x86_constant_fits,                                       \
    .print_asm_argument = x86_print_asm_argument, .print_asm_set = x86_print_asm_set, .jump_mnemonic = "jmp",         \
    .comment_start = "#", .assemble = x86_assemble

const Target x86_target = {X86_TARGET,
                           .names = "x86_64 x86-64 amd64 x86_64h",
                           .word_bits = 64,
                           .lower = x86_lower,
                           .class_of = x86_class_of,
                           .vector_bits = x86_vector_bits,
                           .settle_features = x86_settle_features,
                           .access_masked = x86_access_masked,
                           .is_legal = x86_is_legal};

#ifdef LATHE_TEST_TARGET
/* For tests alone: the same machine, made to compute integers in nothing but i32, and to have no vectors. Other
 * integers are only moved, converted and used as addresses. So every action of the legalizer gets work. */
static unsigned no_vector_bits(FeatureSet features) { return (unsigned)(features & 0); }
static unsigned narrow_class_of(Type type, FeatureSet features) {
    return is_vector(type) ? 0 : x86_class_of(type, features);
}

static bool is_legal_when_narrow(const Function *function, const Inst *inst) {
    bool computes = (inst->op >= OP_ADD && inst->op <= OP_ICMP) || inst->op == OP_SELECT,
         resizes = inst->op >= OP_TRUNC && inst->op <= OP_ANYEXT;
    Type operand = computes || resizes ? inst_of(function, inst->arg[inst->op == OP_SELECT])->type : TYPE_VOID;
    bool is_basic = (inst->op >= OP_ADD && inst->op <= OP_UMULH) || inst->op == OP_ICMP || inst->op == OP_SELECT;
    if (is_vector(inst->type)) return false;
    if (computes && (operand != TYPE_I32 || !is_basic)) return false;
    if (resizes && (operand == TYPE_I64 || inst->type == TYPE_I64 || inst->op == OP_ZEXT || inst->op == OP_SEXT))
        return false;
    return !((inst->op == OP_LOAD || inst->op == OP_STORE) && inst->type == TYPE_I64) && x86_is_legal(function, inst);
}

static bool lower_when_narrow(Builder *b, const Inst *inst, Value *result) {
    return inst->op != OP_FNEG && inst->op != OP_FABS && x86_lower(b, inst, result);
}

const Target x86_narrow_target = {X86_TARGET,
                                  .lower = lower_when_narrow,
                                  .names = "narrow",
                                  .word_bits = 32,
                                  .class_of = narrow_class_of,
                                  .vector_bits = no_vector_bits,
                                  .is_legal = is_legal_when_narrow};
#endif
