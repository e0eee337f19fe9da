/* What hardening flags add to a function: endbr64, registers that are zeroed on leaving, the load of the stack guard,
 * and what guards returns and indirect branches against speculation.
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

void x86_guard_after_return(Emitter *e) {
    if (e->function->global->options->requests & WANTS_TRAP_AFTER_RETURN) emit_bare(e, X86_INT3);
}

static void emit_return_text(Emitter *e) {
    emit_assembly_text(e, TEXT("\tret\n"));
    x86_guard_after_return(e);
}

/* Intel's "Load Value Injection" gives this. The shift touches the return address, so that its load cannot fault. */
static void fence_return_address(Emitter *e) {
    if (e->function->global->options->requests & WANTS_FENCED_TRANSFERS)
        emit_assembly_text(e, TEXT("\tshlq $0, (%rsp)\n\tlfence\n"));
}

/* Ends speculation in a loop. `swap` is the assembly that puts the true destination on top of the stack. */
static void jump_by_return(Emitter *e, Text swap) {
    emit_assembly_text(e,
                       arena_format(e->arena, "\tcall 2f\n1:\tpause\n\tlfence\n\tjmp 1b\n2:\t%.*s\n", TEXT_ARG(swap)));
    fence_return_address(e);
    emit_return_text(e);
}

static void jump_to_register(Emitter *e, PhysReg reg) {
    jump_by_return(e, arena_format(e->arena, "movq %%%s, (%%rsp)", x86_sized_register_name(reg, 64)));
}

/* Linux replaces the branch by one through the register. With a prefix it is long enough for one with REX and a fence.
 */
static void emit_to_thunk(Emitter *e, unsigned op, Text name, bool needs_room) {
    if (needs_room && e->module->pads_thunk_calls) emit_bare(e, X86_CS);
    MInst transfer = blank_inst(op);
    transfer.ref = with_modifier(name_ref(e->function, name), MODIFIER_PLT);
    emit_inst(e, &transfer);
}

static bool is_jump_within(const MInst *inst) { return inst->op == X86_JMP_INDIRECT || inst->op == X86_JMP_INDIRECT_M; }

/* Returns the same indirect call or tail call, through r11, which no call keeps, or r10 where an argument has that. */
static MInst through_scratch_register(Emitter *e, const MInst *inst) {
    bool is_in_memory = x86_instrs[inst->op].traits & INSTR_HAS_MEMORY;
    if (!is_in_memory && inst->phys[0] == R11) return *inst;
    MInst load = *inst;
    load.op = is_in_memory ? X86_MOV64 : X86_MOV64_TO;
    load.phys[1] = inst->phys[0];
    load.phys[0] = passes_argument_in(operand_list(e->code, inst)->signature, R11) ? R10 : R11;
    emit_inst(e, &load);
    MInst transfer = blank_inst(x86_instrs[inst->op].traits & INSTR_LEAVES ? X86_TAIL_INDIRECT : X86_CALL_INDIRECT);
    transfer.phys[0] = load.phys[0];
    return transfer;
}

static void emit_retpoline(Emitter *e, const MInst *inst) {
    PhysReg reg = inst->phys[0];
    bool calls = inst->op == X86_CALL_INDIRECT;
    if (e->function->global->options->requests & WANTS_EXTERNAL_THUNKS) {
        Text thunk = arena_format(e->arena, "__x86_indirect_thunk_%s", x86_sized_register_name(reg, 64));
        emit_to_thunk(e, calls ? X86_CALL : X86_TAIL, thunk, reg >= R8);
        if (!calls && e->function->global->options->requests & WANTS_TRAP_AFTER_JUMP) emit_bare(e, X86_INT3);
    } else if (!calls) {
        jump_to_register(e, reg);
    } else {
        /* A call of the retpoline, which stands just before it. */
        MInst jump = blank_inst(X86_JMP);
        MInst call = blank_inst(X86_CALL);
        jump.ref = own_label(e, new_label(e));
        emit_inst(e, &jump);
        call.ref = label_here(e);
        jump_to_register(e, reg);
        bind_label(e, jump.ref.index);
        emit_inst(e, &call);
    }
}

/* No register is free for the address, so it goes by the stack. */
static void jump_through_stack(Emitter *e, const MInst *jump) {
    MInst push = *jump;
    push.op = X86_PUSH_M;
    emit_inst(e, &push);
    if (e->function->global->options->requests & WANTS_RETPOLINES) {
        jump_by_return(e, TEXT("leaq 8(%rsp), %rsp"));
        return;
    }
    fence_return_address(e);
    emit_return_text(e);
}

void x86_emit_return(Emitter *e, const MInst *inst) {
    fence_return_address(e);
    if (function_flags(e->function) & ATTR_RETURN_THUNK)
        emit_to_thunk(e, X86_TAIL, TEXT("__x86_return_thunk"), true);
    else
        emit_inst(e, inst);
    x86_guard_after_return(e);
}

/* Windows' unwinder takes a jump through a register for the end of an epilogue only if it has the prefix REX.W. */
static void emit_wide_jump(Emitter *e, PhysReg reg) {
    const uint8_t jump[] = {0x48 | reg >> 3, 0xff, 0xe0 | (reg & 7)};
    put_bytes(&e->piece->bytes, jump, sizeof jump);
    if (e->as_text) flush_data(e);
}

void x86_emit_indirect(Emitter *e, const MInst *inst) {
    const FunctionOptions *options = e->function->global->options;
    const Signature *signature = is_jump_within(inst) ? NULL : operand_list(e->code, inst)->signature;
    bool checks_type = signature && signature->checks_type && inst->ref.modifier != MODIFIER_GOT;
    bool needs_register = options->requests & (WANTS_RETPOLINES | WANTS_FENCED_TRANSFERS);
    if (needs_register && inst->op == X86_JMP_INDIRECT_M) {
        jump_through_stack(e, inst);
        return;
    }
    MInst transfer = signature && (needs_register || checks_type) ? through_scratch_register(e, inst) : *inst;
    if (options->requests & WANTS_FENCED_TRANSFERS) emit_bare(e, X86_LFENCE);
    if (checks_type) x86_check_type(e, signature, transfer.phys[0]);
    if (options->requests & WANTS_RETPOLINES) {
        emit_retpoline(e, &transfer);
        return;
    }
    if (options->marks_branch_targets && signature && signature->is_untracked) emit_bare(e, X86_NOTRACK);
    if (transfer.op == X86_TAIL_INDIRECT && x86_is_windows(e->target))
        emit_wide_jump(e, transfer.phys[0]);
    else
        emit_inst(e, &transfer);
    bool calls = transfer.op == X86_CALL_INDIRECT || transfer.op == X86_CALL_INDIRECT_M;
    if (!calls && options->requests & WANTS_TRAP_AFTER_JUMP) emit_bare(e, X86_INT3);
}

const Hardening x86_hardening = {
    .branch_target_opcode = X86_ENDBR64,
    .mark_entry = mark_entry,
    .has_fentry = true,
    .has_thunks = true,
    .speculation_fence = "\tlfence\n",
    .nop_opcode = X86_NOP,
    .redirectable_nop = "\t.byte 0x66, 0x90\n",
    .mark_type = x86_mark_type,
    .argument_registers = ARGUMENT_REGISTERS,
    .zero_registers = x86_zero_registers,
};
