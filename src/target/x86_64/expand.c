/* The last step before an instruction is encoded or printed: its slot becomes an address, and a pseudo-instruction
 * becomes real ones. The allocator's moves are chosen here too. */
#include "frame/frame_code.h"
#include "target/x86_64/x86.h"

#include <assert.h>

/* The row for a move to or from a far register. Without AVX512VL only instructions on all 512 bits reach those, so a
 * load becomes a broadcast, and a store extracts the lowest part. */
static NEVER_INLINE unsigned whole_register_move(const Function *function, unsigned op) {
    if (has_features(function, X86_HAS_AVX512VL)) return op;
    switch (op) {
    case X86_VMOVAPS:
    case X86_MOVAPS_Y: return X86_MOVAPS_Z;
    case X86_VMOVUPS_M: return X86_VBROADCASTI32X4;
    case X86_MOVUPS_Y_M: return X86_VBROADCASTI64X4;
    case X86_VMOVUPS_TO_M: return X86_VEXTRACTI32X4_M;
    case X86_MOVUPS_TO_Y_M: return X86_VEXTRACTI64X4_M;
    default: return op;
    }
}

void x86_build_move(const Function *function, MInst *inst, unsigned class, PhysReg to, PhysReg from, SlotId slot) {
    static const MoveRows moves[CLASS_COUNT] = {
        [CLASS_GPR32] = {X86_MOV32_TO, X86_MOV32, X86_MOV32_TO_M},
        [CLASS_GPR64] = {X86_MOV64_TO, X86_MOV64, X86_MOV64_TO_M},
        [CLASS_F32] = {X86_MOVAPS, X86_LOADSS, X86_STORESS},
        [CLASS_F64] = {X86_MOVAPS, X86_LOADSD, X86_STORESD},
        [CLASS_XMM] = {X86_MOVAPS, X86_MOVUPS_M, X86_MOVUPS_TO_M},
        [CLASS_YMM] = {X86_MOVAPS_Y, X86_MOVUPS_Y_M, X86_MOVUPS_TO_Y_M},
        [CLASS_ZMM] = {X86_MOVAPS_Z, X86_MOVUPS_Z_M, X86_MOVUPS_TO_Z_M},
        [CLASS_MASK16] = {X86_KMOVW, X86_KLOADW, X86_KSTOREW},
        [CLASS_MASK64] = {X86_KMOVQ, X86_KLOADQ, X86_KSTOREQ},
    };
    unsigned op = moves[class].copy;
    if (to == NO_REGISTER)
        op = moves[class].store;
    else if (from == NO_REGISTER)
        op = moves[class].load;
    assert(op); /* x87 values and tiles are never allocated */
    if (x86_instrs[op].upgrade && has_features(function, X86_HAS_AVX)) op = x86_instrs[op].upgrade;
    if (UNLIKELY(is_far(to) || is_far(from))) op = whole_register_move(function, op);
    clear_inst(inst, op);
    inst->phys[0] = to;
    inst->phys[1] = from;
    if (to == NO_REGISTER || from == NO_REGISTER) inst->ref = slot_ref(slot);
}

/* The linker defines a symbol for the start of the module's thread-locals. */
static Ref module_tls_base(Emitter *e) {
    Declaration base = {.name = TEXT("_TLS_MODULE_BASE_"),
                        .label = NO_LABEL,
                        .end_label = NO_LABEL,
                        .has_type = true,
                        .type = SYMBOL_THREAD_LOCAL};
    PUSH(e->arena, e->declarations, base);
    return name_ref(e->function, base.name);
}

/* A descriptor starts with a function that gives the distance from the thread pointer. The call of that has a
 * relocation, though no field for it, so that the linker can replace it. */
static void emit_descriptor_call(Emitter *e, Ref variable) {
    static const uint8_t call_through_rax[] = {0xff, 0x10};
    if (variable.modifier == MODIFIER_TLSLD) variable = module_tls_base(e);
    MInst inst = blank_inst(X86_LEA64);
    inst.phys[0] = RAX;
    inst.ref = with_modifier(variable, MODIFIER_TLSDESC);
    emit_inst(e, &inst);
    inst.ref.modifier = MODIFIER_TLSCALL;
    if (e->as_text) {
        leave_intel_syntax(e);
        put_string(&e->text, "\tcall *");
        x86_print_symbol(e, &e->text, inst.ref, 0);
        put_string(&e->text, "(%rax)\n");
    } else {
        add_relocation(e, begin_bytes(e), x86_relocation_type(&inst, FIELD_DISTANCE), inst.ref, 0);
        put_bytes(&e->piece->bytes, call_through_rax, sizeof call_through_rax);
    }
    emit_bare(e, X86_FS);
    emit_row(e, X86_ADD64_M, RAX, RAX, NO_REGISTER, 0);
}

/* Linkers know this sequence by its exact bytes, and may replace it with a cheaper one. */
static void emit_tls_call(Emitter *e, Ref variable) {
    if (e->options->choices.uses_tls_descriptors) {
        emit_descriptor_call(e, variable);
        return;
    }
    bool is_padded = variable.modifier == MODIFIER_TLSGD;
    if (is_padded) emit_bare(e, X86_DATA16);
    MInst address = blank_inst(X86_LEA64);
    address.phys[0] = RDI;
    address.ref = variable;
    emit_inst(e, &address);
    if (is_padded) {
        emit_bare(e, X86_DATA16);
        emit_bare(e, X86_DATA16);
        emit_bare(e, X86_REX64);
    }
    MInst call = blank_inst(X86_CALL);
    call.ref = with_modifier(name_ref(e->function, TEXT("__tls_get_addr")), MODIFIER_PLT);
    emit_inst(e, &call);
}

/* Code without AVX runs slowly while the upper halves of the vector registers are in use. So they are cleared before a
 * call or a return, unless that passes a value in one or the function must preserve them. */
void x86_clear_upper_halves(Emitter *e, const MInst *inst) {
    const OperandList *list = operand_list(e->code, inst);
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->items[i].role != ROLE_USE) continue;
        unsigned class = e->code->classes.items[list->items[i].reg];
        if (class == CLASS_YMM || class == CLASS_ZMM) return;
    }
    if (e->function->signature->convention != CONVENTION_PRESERVE_ALL && !keeps_all_registers(e->function))
        emit_bare(e, X86_VZEROUPPER);
}

static void emit_confined(Emitter *e, const MInst *jump) {
    uint32_t end = new_label(e);
    confine_code(e, end, x86_encoder.longest_branch);
    emit_inst(e, jump);
    bind_label(e, end);
}

/* For a call, a tail call or a return. */
static NEVER_INLINE void finish_transfer(Emitter *e, const MInst *inst) {
    const Signature *signature = operand_list(e->code, inst)->signature;
    if (UNLIKELY(signature->convention == CONVENTION_INTERRUPT)) {
        if (inst->op != X86_RET) fail(e->arena->trap, "an interrupt handler cannot be called");
        emit_bare(e, X86_IRET);
        x86_guard_after_return(e);
        return;
    }
    if (UNLIKELY(signature->is_eh_return)) x86_leave_for_handler(e);
    if (inst->op == X86_RET)
        x86_emit_return(e, inst);
    else if (inst->op == X86_TLS_CALL)
        emit_tls_call(e, inst->ref);
    else if (inst->op != X86_CALL && inst->op != X86_TAIL)
        x86_emit_indirect(e, inst);
    else if (UNLIKELY(inst->op == X86_TAIL && e->options->choices.confines_branches))
        emit_confined(e, inst);
    else
        emit_inst(e, inst);
}

/* On Windows, gs leads to the thread's environment block. */
static void emit_thread_blocks(Emitter *e, PhysReg result) {
    enum { BLOCKS_OFFSET = 88 };
    MInst load = blank_inst(X86_MOV64);
    load.phys[0] = result;
    load.disp = BLOCKS_OFFSET;
    emit_bare(e, X86_GS);
    emit_inst(e, &load);
}

static NEVER_INLINE void expand_pseudo(Emitter *e, const MInst *inst) {
    PhysReg result = inst->phys[0];
    switch (inst->op) {
    case X86_PUSH_POP:
        emit_row(e, X86_PUSH_I, NO_REGISTER, NO_REGISTER, NO_REGISTER, inst->imm);
        emit_unwind_step(e, UNWIND_LOWERED, NO_REGISTER, 8);
        emit_row(e, X86_POP, result, NO_REGISTER, NO_REGISTER, 0);
        emit_unwind_step(e, UNWIND_LOWERED, NO_REGISTER, -8);
        break;
    case X86_ZERO_STEP:
        assert(inst->imm == 1 || inst->imm == -1);
        emit_row(e, X86_ZERO, result, NO_REGISTER, NO_REGISTER, 0);
        emit_row(e, inst->imm > 0 ? X86_INC32 : X86_DEC32, result, result, NO_REGISTER, 0);
        break;
    case X86_THREAD_BLOCKS: emit_thread_blocks(e, result); break;
    default:
        assert(inst->op == X86_MOVZX32_HIGH && inst->phys[1] <= RBX);
        emit_row(e, X86_MOVZX32_8, result, HIGH_BYTES + inst->phys[1], NO_REGISTER, 0);
    }
}

/* Intel's "Mitigations for Jump Conditional Code Erratum" lists them. None fuses if it has both memory and a number. */
bool x86_fuses_with_branch(const MInst *inst) {
    const InstrInfo *info = &x86_instrs[inst->op];
    if (inst->op < M_TARGET || info->traits & INSTR_PSEUDO || !info->operand_count) return false;
    if (info->traits & INSTR_HAS_MEMORY && x86_kind(info, info->operand_count - 1U)->category == CATEGORY_IMMEDIATE)
        return false;
    Text syntax = text_of(isa_string(&x86_isa, info->syntax));
    Text spellings = text_split(&syntax, ' ');
    text_split(&spellings, '/');
    return is_word_of("cmp test add sub and inc dec", spellings);
}

void x86_finish_inst(Emitter *e, MInst *inst) {
    if (inst->ref.kind == REF_SLOT) resolve_from_base(e->code, inst, RSP);
    if (inst->flags & M_HAS_LIST)
        finish_transfer(e, inst);
    else if (UNLIKELY(inst->op >= X86_PUSH_POP && inst->op <= X86_MOVZX32_HIGH))
        expand_pseudo(e, inst);
    else if (UNLIKELY(inst->op == X86_FAR_ADDRESS))
        x86_expand_far_address(e, inst);
    else if (UNLIKELY(inst->op == X86_JMP_INDIRECT || inst->op == X86_JMP_INDIRECT_M))
        x86_emit_indirect(e, inst);
    else
        emit_inst(e, inst);
}
