/* What hardening flags add to a function: endbr64, registers that are zeroed on leaving, the load of the stack guard,
 * and retpolines.
 *
 * A *retpoline* makes an indirect jump by a return. The CPU predicts that a return goes back to its call, where a loop
 * holds it until the real address is known:
 *
 *     jmp *%r11      becomes          call 2f
 *                                 1:  pause; lfence; jmp 1b
 *                                 2:  mov %r11, (%rsp); ret
 */
#include "emit/emit.h"
#include "target/x86_64/x86.h"

static void mark_entry(Emitter *e) {
    if (!(function_flags(e->function) & ATTR_NOCF_CHECK)) emit_bare(e, X86_ENDBR64);
}

/* The x87's registers are zeroed by filling the part of its stack that holds no result, and emptying it again. */
static void zero_x87(Emitter *e, const MInst *exit) {
    unsigned empty = STACK_REGISTERS;
    FOR_EACH(result, e->function->signature->results) {
        if (exit->op == X86_RET && result->reg == STACKED_REGISTER) empty--;
    }
    for (unsigned i = 0; i < empty; i++) emit_assembly_text(e, TEXT("\tfldz\n"));
    for (unsigned i = 0; i < empty; i++) emit_assembly_text(e, TEXT("\tfstp %st(0)\n"));
}

/* The row that zeroes the whole of a register. */
static unsigned zeroing_row(const Function *function, PhysReg reg) {
    if (reg < XMM0) return X86_ZERO;
    if (reg >= K0) return X86_KZEROW;
    if (is_far(reg)) return X86_VPXORD_Z;
    return has_features(function, X86_HAS_AVX) ? X86_VZEROX : X86_ZEROX;
}

static void x86_zero_registers(Emitter *e, const MInst *exit, RegSet registers, bool is_thorough) {
    if (!has_features(e->function, X86_HAS_SSE2)) registers &= GENERAL_REGISTERS;
    for (; registers; registers &= registers - 1) {
        PhysReg reg = (PhysReg)lowest_bit(registers);
        MInst zero = blank_inst(zeroing_row(e->function, reg));
        zero.phys[0] = zero.phys[1] = zero.phys[2] = reg;
        emit_inst(e, &zero);
    }
    if (is_thorough && has_features(e->function, X86_HAS_X87)) zero_x87(e, exit);
}

Text x86_guard_assembly(Arena *arena, const StackGuard *guard) {
    if (guard->symbol.size)
        return arena_format(arena, "movq %%%.*s:%.*s(%%rip), $0", TEXT_ARG(guard->reg), TEXT_ARG(guard->symbol));
    return arena_format(arena, "movq %%%.*s:%d, $0", TEXT_ARG(guard->reg), guard->offset);
}

/* Goes to the address in `reg` by a return, so that speculation ends in the loop. */
static void jump_by_return(Emitter *e, PhysReg reg) {
    emit_assembly_text(e, arena_format(e->arena,
                                       "\tcall 2f\n1:\tpause\n\tlfence\n\tjmp 1b\n2:\tmovq %%%s, (%%rsp)\n\tret\n",
                                       x86_sized_register_name(reg, 64)));
}

static void emit_to_symbol(Emitter *e, unsigned op, Ref target) {
    MInst transfer = blank_inst(op);
    transfer.ref = target.kind == REF_NAME ? with_modifier(target, MODIFIER_PLT) : target;
    emit_inst(e, &transfer);
}

/* Returns the register that has the address of an indirect transfer. For a call that is r11, which no call keeps, or
 * r10 where an argument has that. A jump within the function uses the register that it has. */
static PhysReg load_destination(Emitter *e, const MInst *inst) {
    bool is_in_memory = x86_instrs[inst->op].traits & INSTR_HAS_MEMORY;
    if (!is_in_memory && (inst->op == X86_JMP_INDIRECT || inst->phys[0] == R11)) return inst->phys[0];
    MInst load = *inst;
    load.op = is_in_memory ? X86_MOV64 : X86_MOV64_TO;
    load.phys[1] = inst->phys[0];
    load.phys[0] = passes_argument_in(operand_list(e->code, inst)->signature, R11) ? R10 : R11;
    emit_inst(e, &load);
    return load.phys[0];
}

bool x86_emit_through_thunk(Emitter *e, const MInst *inst) {
    const FunctionOptions *options = e->function->global->options;
    bool calls = inst->op == X86_CALL_INDIRECT || inst->op == X86_CALL_INDIRECT_M;
    bool jumps = inst->op == X86_TAIL_INDIRECT || inst->op == X86_TAIL_INDIRECT_M || inst->op == X86_JMP_INDIRECT ||
                 inst->op == X86_JMP_INDIRECT_M;
    if (inst->op == X86_RET && function_flags(e->function) & ATTR_RETURN_THUNK) {
        emit_to_symbol(e, X86_TAIL, name_ref(e->function, TEXT("__x86_return_thunk")));
        return true;
    }
    if (!options->uses_retpolines || (!calls && !jumps)) return false;
    if (inst->op == X86_JMP_INDIRECT_M) {
        /* No register is free for the address, so it goes by the stack. */
        MInst push = *inst;
        push.op = X86_PUSH_M;
        emit_inst(e, &push);
        emit_assembly_text(e, TEXT("\tcall 2f\n1:\tpause\n\tlfence\n\tjmp 1b\n2:\tleaq 8(%rsp), %rsp\n\tret\n"));
        return true;
    }
    PhysReg reg = load_destination(e, inst);
    if (options->has_external_thunks) {
        Text thunk = arena_format(e->arena, "__x86_indirect_thunk_%s", x86_sized_register_name(reg, 64));
        emit_to_symbol(e, calls ? X86_CALL : X86_TAIL, name_ref(e->function, thunk));
    } else if (jumps) {
        jump_by_return(e, reg);
    } else {
        /* A call of the retpoline, which stands just before it. */
        emit_assembly_text(e, TEXT("\tjmp 4f\n3:\n"));
        jump_by_return(e, reg);
        emit_assembly_text(e, TEXT("4:\tcall 3b\n"));
    }
    return true;
}

const Hardening x86_hardening = {
    .branch_target_opcode = X86_ENDBR64,
    .mark_entry = mark_entry,
    .has_fentry = true,
    .has_thunks = true,
    .speculation_fence = "\tlfence\n",
    .nop_opcode = X86_NOP,
    .argument_registers = ARGUMENT_REGISTERS,
    .zero_registers = x86_zero_registers,
};
