/* What hardening flags add to a function. */
#include "emit/emit.h"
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

static void mark_type(Emitter *e, uint64_t alignment) {
    (void)alignment;
    const Global *global = e->function->global;
    if (global->has_type_hash) emit_assembly_text(e, arena_format(e->arena, "\t.word %u\n", global->type_hash));
}

/* The callee may be in x16, so x17 alone compares: it loses the hash's low 24 bits, and turns the other 8 down. The
 * trap's number tells Linux which registers have the expected hash and the callee. That is taken to have as many no-ops
 * before it as this function has. */
void a64_check_type(Emitter *e, uint32_t hash, PhysReg callee) {
    enum { WORD = 4, FARTHEST = 256, FAILED_CHECK = 0x8000, HASH_REGISTER_SHIFT = 5 };
    unsigned distance = WORD * (e->function->global->options->nops_before + 1U);
    if (distance > FARTHEST) fail(e->arena->trap, "KCFI is not supported with so many no-ops before a function");
    MInst skip = blank_inst(A64_B_COND);
    skip.imm = CONDITION_EQ;
    skip.ref = own_label(e, new_label(e));
    emit_assembly_text(e, arena_format(e->arena,
                                       "\tldur w17, [x%u, #-%u]\n\tsub w17, w17, #%u\n\tsub w17, w17, #%u\n"
                                       "\tror w17, w17, #24\n\tcmp w17, #%u\n",
                                       callee, distance, hash & 0xfff, hash & 0xfff000, hash >> 24));
    e->branch_distance = 0;
    emit_inst(e, &skip);
    emit_assembly_text(e, arena_format(e->arena, "\tmov w17, #%u\n\tmovk w17, #%u, lsl #16\n\tbrk #%u\n", hash & 0xffff,
                                       hash >> 16, FAILED_CHECK | X17 << HASH_REGISTER_SHIFT | callee));
    bind_label(e, skip.ref.index);
}

const Hardening a64_hardening = {
    .branch_target_opcode = A64_BTI_J,
    .mark_entry = mark_entry,
    .signs_returns = true,
    .has_shadow_call_stack = true,
    .speculation_fence = "\tdsb sy\n\tisb\n",
    .nop_opcode = A64_NOP,
    .mark_type = mark_type,
    .argument_registers = ARGUMENT_GENERALS | REG_BIT(X8) | ARGUMENT_VECTORS,
    .zero_registers = a64_zero_registers,
    .execute_only_feature = A64_HAS_EXECUTE_ONLY,
};
