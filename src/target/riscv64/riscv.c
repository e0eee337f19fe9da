/* The RISC-V target: the platform that it runs on, its hardening, and the table that ties its parts together. */
#include "target/riscv64/riscv.h"
#include "dwarf/unwind.h"
#include "object/elf_format.h"

static Text guard_assembly(Arena *arena, const StackGuard *guard) {
    if (guard->symbol.size)
        fail(arena->trap, "a stack guard with both a register and a symbol is not supported for this target");
    return arena_format(arena, "li $0, %d\n\tadd $0, $0, %.*s\n\tld $0, 0($0)", guard->offset, TEXT_ARG(guard->reg));
}

static const Platform platform = {
    .layout = {64, 16},
    .long_double = TYPE_F128,
    .abi_names = "lp64d",
    .small_serves_medium = true,
    .guard_registers = "tp",
    .guard_assembly = guard_assembly,
    .gnu_assembler = "riscv64-linux-gnu-as",
    .object_format = &elf_format,
    .relocations = &rv_relocations,
    .unwind_format = &dwarf_unwind_format,
    .dwarf = &rv_dwarf,
};

static void zero_each(Emitter *e, const MInst *exit, RegSet registers, bool is_thorough) {
    (void)exit;
    (void)is_thorough;
    for (registers &= ~(FIXED_REGISTERS | REG_BIT(RA)); registers; registers &= registers - 1) {
        PhysReg reg = (PhysReg)lowest_bit(registers);
        emit_row(e, reg < FA0 ? RV_ADDI : RV_FMV_D_X, reg, ZR, 0, 0);
    }
}

static const Hardening hardening = {
    .nop_opcode = RV_NOP,
    .argument_registers = ARGUMENT_REGISTERS,
    .zero_registers = zero_each,
};

const Target rv_target = {
    .names = "riscv64",
    .isa = &rv_isa,
    .cpus = &rv_cpus,
    .registers = &rv_registers,
    .lowering = &rv_lowering,
    .costs = &rv_costs,
    .selection = &rv_selection,
    .abi = &rv_abi,
    .frame = &rv_frame,
    .finishing = &rv_finishing,
    .encoder = &rv_encoder,
    .syntax = &rv_syntax,
    .hardening = &hardening,
    .platform = &platform,
};
