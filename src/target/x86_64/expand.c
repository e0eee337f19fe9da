/* The last step before an instruction is encoded or printed: its slot becomes an address, and a pseudo-instruction
 * becomes real ones. The allocator's moves are chosen here too. */
#include "frame/frame_code.h"
#include "target/x86_64/x86.h"

#include <assert.h>

static void emit_simple(Emitter *e, unsigned op, PhysReg first, PhysReg second, int64_t imm) {
    MInst inst = blank_inst(op);
    inst.phys[0] = first;
    inst.phys[1] = second;
    inst.imm = imm;
    emit_inst(e, &inst);
}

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
    static const struct {
        uint16_t copy, load, store;
    } moves[CLASS_COUNT] = {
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

/* Linkers know this sequence by its exact bytes, and may replace it with a cheaper one. */
static void emit_tls_call(Emitter *e, Ref variable) {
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
    if (e->function->signature->convention != CONVENTION_PRESERVE_ALL) emit_bare(e, X86_VZEROUPPER);
}

/* For a call, a tail call or a return. */
static NEVER_INLINE void finish_transfer(Emitter *e, const MInst *inst) {
    const FunctionOptions *options = e->function->global->options;
    bool is_indirect = inst->op != X86_CALL && inst->op != X86_TAIL && inst->op != X86_RET && inst->op != X86_TLS_CALL;
    if (UNLIKELY(options->marks_branch_targets) && is_indirect && !options->uses_retpolines &&
        operand_list(e->code, inst)->signature->is_untracked)
        emit_bare(e, X86_NOTRACK);
    if (inst->op == X86_TLS_CALL)
        emit_tls_call(e, inst->ref);
    else if (!x86_emit_through_thunk(e, inst))
        emit_inst(e, inst);
}

/* peepholes.c makes these. */
static NEVER_INLINE void expand_pseudo(Emitter *e, const MInst *inst) {
    PhysReg result = inst->phys[0];
    switch (inst->op) {
    case X86_PUSH_POP:
        emit_simple(e, X86_PUSH_I, NO_REGISTER, NO_REGISTER, inst->imm);
        emit_unwind_step(e, UNWIND_LOWERED, NO_REGISTER, 8);
        emit_simple(e, X86_POP, result, NO_REGISTER, 0);
        emit_unwind_step(e, UNWIND_LOWERED, NO_REGISTER, -8);
        break;
    case X86_ZERO_STEP:
        assert(inst->imm == 1 || inst->imm == -1);
        emit_simple(e, X86_ZERO, result, NO_REGISTER, 0);
        emit_simple(e, inst->imm > 0 ? X86_INC32 : X86_DEC32, result, result, 0);
        break;
    default:
        assert(inst->op == X86_MOVZX32_HIGH && inst->phys[1] <= RBX);
        emit_simple(e, X86_MOVZX32_8, result, HIGH_BYTES + inst->phys[1], 0);
    }
}

static NEVER_INLINE void finish_indirect_jump(Emitter *e, const MInst *inst) {
    if (!x86_emit_through_thunk(e, inst)) emit_inst(e, inst);
}

void x86_finish_inst(Emitter *e, MInst *inst) {
    if (inst->ref.kind == REF_SLOT) resolve_from_base(e->code, inst, RSP);
    if (inst->flags & M_HAS_LIST)
        finish_transfer(e, inst);
    else if (UNLIKELY(inst->op >= X86_PUSH_POP && inst->op <= X86_MOVZX32_HIGH))
        expand_pseudo(e, inst);
    else if (UNLIKELY(inst->op == X86_JMP_INDIRECT || inst->op == X86_JMP_INDIRECT_M))
        finish_indirect_jump(e, inst);
    else
        emit_inst(e, inst);
}
