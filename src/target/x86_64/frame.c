/* The stack frame. From high addresses to low: the incoming arguments, the return address, the frame pointer, other
 * saved registers, local slots, dynamic allocations, outgoing arguments. Slot offsets count from the first of these. */
#include "target/x86_64/x86.h"

enum { RED_ZONE = 128, STACK_ALIGNMENT = 16 };

RegSet x86_reserved_registers(const Function *function) {
    RegSet added = has_features(function, X86_HAS_AVX512F) ? FAR_VECTORS | (MASK_REGISTERS & ~REG_BIT(K0)) : 0;
    return ~(GENERAL_REGISTERS | NEAR_VECTORS | added) | REG_BIT(RSP) |
           (reserves_frame_pointer(function) ? REG_BIT(RBP) : 0);
}

static unsigned saved_vector_class(const Function *function) {
    return function->signature->convention == CONVENTION_PRESERVE_ALL && has_features(function, X86_HAS_AVX)
               ? CLASS_YMM
               : CLASS_XMM;
}

static int32_t pushed_bytes(const Frame *frame) {
    return 8 * (1 + frame->has_frame_pointer + __builtin_popcountll(frame->saved & GENERAL_REGISTERS));
}

void x86_lay_out_frame(MachineFunction *code) {
    Function *function = code->function;
    Frame *frame = &code->frame;
    frame->has_frame_pointer = uses_frame_pointer(function);
    frame->local_base = frame->has_frame_pointer ? RBP : RSP;
    FOR_EACH(list, code->lists)
        if (frame->has_frame_pointer && list->clobbers & REG_BIT(RBP))
            fail(function->trap, "inline assembly clobbers rbp, which is the frame pointer here");
    RegSet changed = function->saves_all_registers
                         ? ~(RegSet)0
                         : code->written | (function->global->options->probe_size ? REG_BIT(R11) : 0);
    if (!(function_flags(function) & ATTR_NAKED))
        frame->saved =
            changed & x86_preserved_registers(function->signature) & ~(frame->has_frame_pointer ? REG_BIT(RBP) : 0);
    if (!has_features(function, X86_HAS_SSE2)) frame->saved &= GENERAL_REGISTERS;
    uint64_t vector_bytes = (uint64_t)__builtin_popcountll(frame->saved & VECTOR_REGISTERS) *
                            code->target->classes[saved_vector_class(function)].spill_size;
    if (vector_bytes) frame->save_slot = add_slot(function, vector_bytes, 8, SLOT_PLAIN);

    int64_t pushed = pushed_bytes(frame), depth = -place_slots(code, -pushed, !frame->has_frame_pointer);
    bool is_leaf = !function->has_calls && !function->has_dynamic_stack && !realigns_stack(function);
    bool has_red_zone = !(function_flags(function) & ATTR_NOREDZONE) && !function->global->options->uses_retpolines &&
                        function->signature->convention != CONVENTION_WIN64;
    if (function_flags(function) & ATTR_NAKED) {
        if (depth > pushed) fail(function->trap, "a naked function cannot have a stack frame, but this one needs it");
    } else if (!is_leaf || depth - pushed > (has_red_zone ? RED_ZONE : 0)) {
        frame->size =
            (uint32_t)((int64_t)align_up((uint64_t)depth, STACK_ALIGNMENT) + outgoing_size(function) - pushed);
    }
    frame->pushed = (uint32_t)pushed - 8; /* the caller pushed the return address */
    frame->base_offset = frame->has_frame_pointer ? 16 : (int32_t)(pushed + frame->size);
}

inline void x86_resolve_slot(const MachineFunction *code, MInst *inst) {
    SlotId slot = inst->ref.index;
    inst->phys[BASE_SLOT] = slot == OUTGOING_SLOT ? RSP : code->frame.local_base;
    if (slot != OUTGOING_SLOT)
        inst->disp += (int32_t)code->function->slots.items[slot].offset + code->frame.base_offset;
    inst->ref = (Ref){0};
}

static void emit_simple(Emitter *e, unsigned op, PhysReg first, PhysReg second, int64_t imm) {
    MInst inst = blank_inst(op);
    inst.phys[0] = first;
    inst.phys[1] = second;
    inst.imm = imm;
    emit_inst(e, &inst);
}

static void emit_with_memory(Emitter *e, unsigned op, PhysReg reg, PhysReg base, Ref slot, int32_t offset) {
    MInst inst = blank_inst(op);
    inst.phys[0] = inst.phys[1] = reg;
    inst.phys[BASE_SLOT] = base;
    inst.ref = slot;
    inst.disp = offset;
    if (slot.kind == REF_SLOT) x86_resolve_slot(e->code, &inst);
    emit_inst(e, &inst);
}

/* Without AVX512VL only instructions on whole registers reach the far ones. */
static NEVER_INLINE unsigned whole_register_move(const Function *function, unsigned op) {
    switch (has_features(function, X86_HAS_AVX512VL) ? 0 : op) {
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
    unsigned op = to == NO_REGISTER ? moves[class].store : from == NO_REGISTER ? moves[class].load : moves[class].copy;
    if (x86_instrs[op].upgrade && has_features(function, X86_HAS_AVX)) op = x86_instrs[op].upgrade;
    clear_inst(inst, UNLIKELY(is_far(to) || is_far(from)) ? whole_register_move(function, op) : op);
    inst->phys[0] = to;
    inst->phys[1] = from;
    if (to == NO_REGISTER || from == NO_REGISTER) inst->ref = slot_ref(slot);
}

static unsigned dwarf_number(PhysReg reg) {
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    enum { FIRST_FAR_VECTOR = 67, FIRST_MASK = 118 };
    if (reg >= XMM16) return reg < K0 ? FIRST_FAR_VECTOR + reg - XMM16 : FIRST_MASK + reg - K0;
    return reg < R8 ? first_eight[reg] : reg < XMM0 ? reg : reg + 1U;
}

int x86_dwarf_register(PhysReg reg) { return reg < TMM0 ? (int)dwarf_number(reg) : -1; }

static void move_saved_vectors(Emitter *e, bool saves) {
    const Frame *frame = &e->code->frame;
    unsigned class = saved_vector_class(e->function);
    int32_t offset = 0;
    for (RegSet left = frame->saved & VECTOR_REGISTERS; left;
         left &= left - 1, offset += e->target->classes[class].spill_size) {
        PhysReg reg = (PhysReg)lowest_bit(left);
        MInst move;
        x86_build_move(e->function, &move, class, saves ? NO_REGISTER : reg, saves ? reg : NO_REGISTER,
                       frame->save_slot);
        move.disp = offset;
        x86_finish_inst(e, &move);
    }
}

/* Touches each page on the way down. Meanwhile r11, the place to stop at, says where the frame is. */
static void probe_stack(Emitter *e, int32_t size, int32_t page, int32_t depth) {
    bool tracks_cfa = !e->code->frame.has_frame_pointer;
    emit_with_memory(e, X86_LEA64, R11, RSP, (Ref){0}, -size);
    if (tracks_cfa) emit_cfi(e, CFI_DEF_CFA, dwarf_number(R11), depth + size);
    MInst again = blank_inst(X86_JCC);
    again.imm = x86_find_condition(TEXT("ne"));
    again.ref = label_here(e);
    emit_simple(e, X86_SUB64_I, RSP, RSP, page);
    emit_with_memory(e, X86_STORE64_I, NO_REGISTER, RSP, (Ref){0}, 0);
    emit_simple(e, X86_CMP64_TO, RSP, R11, 0);
    emit_inst(e, &again);
    if (tracks_cfa) emit_cfi(e, CFI_DEF_CFA_REGISTER, dwarf_number(RSP), 0);
}

void x86_emit_prologue(Emitter *e) {
    const Frame *frame = &e->code->frame;
    int32_t depth = 8, left = (int32_t)frame->size, page = (int32_t)e->function->global->options->probe_size;
    if (frame->has_frame_pointer) {
        emit_simple(e, X86_PUSH, RBP, NO_REGISTER, 0);
        emit_cfi(e, CFI_DEF_CFA_OFFSET, 0, depth += 8);
        emit_cfi(e, CFI_OFFSET, dwarf_number(RBP), -depth);
        emit_simple(e, X86_MOV64_TO, RBP, RSP, 0);
        emit_cfi(e, CFI_DEF_CFA_REGISTER, dwarf_number(RBP), 0);
    }
    for (RegSet saved = frame->saved & GENERAL_REGISTERS; saved; saved &= saved - 1) {
        emit_simple(e, X86_PUSH, (PhysReg)lowest_bit(saved), NO_REGISTER, 0);
        depth += 8;
        if (!frame->has_frame_pointer) emit_cfi(e, CFI_DEF_CFA_OFFSET, 0, depth);
        emit_cfi(e, CFI_OFFSET, dwarf_number((PhysReg)lowest_bit(saved)), -depth);
    }
    if (page && left >= page) {
        probe_stack(e, left - left % page, page, depth);
        left %= page;
    }
    if (left) emit_simple(e, X86_SUB64_I, RSP, RSP, left);
    if (left && !frame->has_frame_pointer) emit_cfi(e, CFI_DEF_CFA_OFFSET, 0, depth + (int32_t)frame->size);
    if (realigns_stack(e->function)) emit_simple(e, X86_AND64_I, RSP, RSP, -body_alignment(e->function));
    if (frame->save_slot) move_saved_vectors(e, true);
}

static void emit_epilogue(Emitter *e) {
    const Frame *frame = &e->code->frame;
    RegSet saved = frame->saved & GENERAL_REGISTERS;
    int32_t depth = pushed_bytes(frame);
    if (frame->save_slot) move_saved_vectors(e, false);
    bool has_moved = frame->size || e->function->has_dynamic_stack || realigns_stack(e->function);
    if (frame->has_frame_pointer && has_moved && saved) emit_with_memory(e, X86_LEA64, RSP, RBP, (Ref){0}, 16 - depth);
    if (!frame->has_frame_pointer && has_moved) {
        emit_simple(e, X86_ADD64_I, RSP, RSP, frame->size);
        emit_cfi(e, CFI_DEF_CFA_OFFSET, 0, depth);
    }
    for (RegSet left = saved; left; left &= ~REG_BIT(floor_log2(left))) {
        emit_simple(e, X86_POP, (PhysReg)floor_log2(left), NO_REGISTER, 0);
        if (!frame->has_frame_pointer) emit_cfi(e, CFI_DEF_CFA_OFFSET, 0, depth -= 8);
    }
    if (!frame->has_frame_pointer) return;
    emit_simple(e, has_moved && !saved ? X86_LEAVE : X86_POP, RBP, NO_REGISTER, 0);
    emit_cfi(e, CFI_DEF_CFA, dwarf_number(RSP), 8);
}

/* Linkers know this sequence by its exact bytes, and may replace it with a cheaper one. */
static void emit_tls_call(Emitter *e, Ref variable) {
    bool is_padded = variable.modifier == MODIFIER_TLSGD;
    if (is_padded) emit_simple(e, X86_DATA16, NO_REGISTER, NO_REGISTER, 0);
    emit_with_memory(e, X86_LEA64, RDI, NO_REGISTER, variable, 0);
    for (int i = 0; is_padded && i < 3; i++)
        emit_simple(e, i < 2 ? X86_DATA16 : X86_REX64, NO_REGISTER, NO_REGISTER, 0);
    MInst call = blank_inst(X86_CALL);
    call.ref = with_modifier(name_ref(e->function, TEXT("__tls_get_addr")), MODIFIER_PLT);
    emit_inst(e, &call);
}

/* Code without AVX runs slowly while the upper halves of the vector registers are in use. */
static void clear_upper_halves(Emitter *e, const MInst *inst) {
    const OperandList *list = operand_list(e->code, inst);
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i].role == ROLE_USE &&
            e->target->classes_to_clear >> e->code->classes.items[list->items[i].reg] & 1)
            return;
    if (e->function->signature->convention != CONVENTION_PRESERVE_ALL)
        emit_simple(e, X86_VZEROUPPER, NO_REGISTER, NO_REGISTER, 0);
}

static NEVER_INLINE void finish_transfer(Emitter *e, const MInst *inst) {
    const Frame *frame = &e->code->frame;
    bool leaves = x86_instrs[inst->op].traits & INSTR_LEAVES && e->is_framed;
    bool keeps_state = leaves && !e->is_last_inst && (frame->has_frame_pointer || frame->saved || frame->size);
    if (e->code->used_classes & e->target->classes_to_clear) clear_upper_halves(e, inst);
    if (keeps_state) emit_cfi(e, CFI_REMEMBER_STATE, 0, 0);
    if (leaves) emit_epilogue(e);
    bool is_indirect = inst->op != X86_CALL && inst->op != X86_TAIL && inst->op != X86_RET && inst->op != X86_TLS_CALL;
    if (UNLIKELY(e->function->global->options->marks_branch_targets) && is_indirect &&
        operand_list(e->code, inst)->signature->is_untracked && !e->function->global->options->uses_retpolines)
        emit_bare(e, X86_NOTRACK);
    if (inst->op == X86_TLS_CALL)
        emit_tls_call(e, inst->ref);
    else if (!x86_emit_through_thunk(e, inst))
        emit_inst(e, inst);
    if (keeps_state) emit_cfi(e, CFI_RESTORE_STATE, 0, 0);
}

static NEVER_INLINE void expand_pseudo(Emitter *e, const MInst *inst) {
    const Frame *frame = &e->code->frame;
    int32_t depth = e->is_framed ? pushed_bytes(frame) + (int32_t)frame->size : 8;
    bool tracks_cfa = !frame->has_frame_pointer || !e->is_framed;
    if (inst->op == X86_PUSH_POP) {
        emit_simple(e, X86_PUSH_I, NO_REGISTER, NO_REGISTER, inst->imm);
        if (tracks_cfa) emit_cfi(e, CFI_DEF_CFA_OFFSET, 0, depth + 8);
        emit_simple(e, X86_POP, inst->phys[0], NO_REGISTER, 0);
        if (tracks_cfa) emit_cfi(e, CFI_DEF_CFA_OFFSET, 0, depth);
    } else if (inst->op == X86_ZERO_STEP) {
        emit_simple(e, X86_ZERO, inst->phys[0], NO_REGISTER, 0);
        emit_simple(e, inst->imm > 0 ? X86_INC32 : X86_DEC32, inst->phys[0], inst->phys[0], 0);
    } else {
        emit_simple(e, X86_MOVZX32_8, inst->phys[0], HIGH_BYTES + inst->phys[1], 0);
    }
}

void x86_finish_inst(Emitter *e, MInst *inst) {
    if (inst->ref.kind == REF_SLOT) x86_resolve_slot(e->code, inst);
    if (inst->flags & M_HAS_LIST)
        finish_transfer(e, inst);
    else if (UNLIKELY(inst->op >= X86_PUSH_POP && inst->op <= X86_MOVZX32_HIGH))
        expand_pseudo(e, inst);
    else if (LIKELY(inst->op != X86_JMP_INDIRECT && inst->op != X86_JMP_INDIRECT_M) || !x86_emit_through_thunk(e, inst))
        emit_inst(e, inst);
}
