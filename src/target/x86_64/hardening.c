/* What hardening flags add to a function. */
#include "target/x86_64/x86.h"

void x86_mark_entry(Emitter *e) {
    if (!(function_flags(e->function) & ATTR_NOCF_CHECK)) emit_bare(e, X86_ENDBR64);
}

/* The x87's registers are zeroed by filling the part of its stack that holds no result, and emptying it again. */
static void zero_x87(Emitter *e) {
    unsigned empty = STACK_REGISTERS;
    FOR_EACH(result, e->function->signature->results) empty -= result->reg == STACKED_REGISTER;
    for (unsigned i = 0; i < 2 * empty; i++)
        emit_assembly_text(e, i < empty ? TEXT("\tfldz\n") : TEXT("\tfstp %st(0)\n"));
}

void x86_zero_registers(Emitter *e, RegSet registers, bool is_thorough) {
    if (!has_features(e->function, X86_HAS_SSE2)) registers &= GENERAL_REGISTERS;
    for (; registers; registers &= registers - 1) {
        PhysReg reg = (PhysReg)lowest_bit(registers);
        MInst zero = blank_inst(reg < XMM0                               ? X86_ZERO
                                : has_features(e->function, X86_HAS_AVX) ? X86_VZEROX
                                                                         : X86_ZEROX);
        zero.phys[0] = reg;
        emit_inst(e, &zero);
    }
    if (is_thorough && has_features(e->function, X86_HAS_X87)) zero_x87(e);
}

Text x86_guard_assembly(Arena *arena, const StackGuard *guard) {
    if (guard->symbol.size)
        return arena_format(arena, "movq %%%.*s:%.*s(%%rip), $0", TEXT_ARG(guard->reg), TEXT_ARG(guard->symbol));
    return arena_format(arena, "movq %%%.*s:%d, $0", TEXT_ARG(guard->reg), guard->offset);
}
