/* What hardening flags add to a function. */
#include "target/aarch64/aarch64.h"

/* paciasp and pacibsp are valid targets of a call too, so a function that starts with one needs no bti. */
static void mark_entry(Emitter *e) {
    bool starts_by_signing = a64_signs_return(e->code) && !e->function->global->options->nops_after &&
                             !(function_flags(e->function) & ATTR_NAKED);
    if (!starts_by_signing) emit_bare(e, A64_BTI_C);
}

static void a64_zero_registers(Emitter *e, const MInst *exit, RegSet registers, bool is_thorough) {
    (void)exit;
    (void)is_thorough;
    if (!class_of(e->function, TYPE_F64)) registers &= GENERAL_REGISTERS;
    for (; registers; registers &= registers - 1) {
        PhysReg reg = (PhysReg)lowest_bit(registers);
        if (reg >= V0 && !has_features(e->function, A64_HAS_NEON))
            emit_row(e, A64_FMOV_FROM64, reg, ZR, 0, 0);
        else
            emit_row(e, reg < V0 ? A64_MOV64_I : A64_MOVI_I8W128, reg, 0, 0, 0);
    }
}

Text a64_guard_assembly(Arena *arena, const StackGuard *guard) {
    if (guard->symbol.size)
        fail(arena->trap, "a stack guard with both a register and a symbol is not supported for this target");
    return arena_format(arena, "mrs $0, %.*s\n\tldr $0, [$0, #%d]", TEXT_ARG(guard->reg), guard->offset);
}

const Hardening a64_hardening = {
    .branch_target_opcode = A64_BTI_J,
    .mark_entry = mark_entry,
    .signs_returns = true,
    .has_shadow_call_stack = true,
    .speculation_fence = "\tdsb sy\n\tisb\n",
    .nop_opcode = A64_NOP,
    .argument_registers = ARGUMENT_GENERALS | REG_BIT(X8) | ARGUMENT_VECTORS,
    .zero_registers = a64_zero_registers,
    .execute_only_feature = A64_HAS_EXECUTE_ONLY,
};
