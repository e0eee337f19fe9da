/* After allocation: what takes several instructions, or an address beyond one instruction's reach. */
#include "target/aarch64/aarch64.h"

void a64_emit(Emitter *e, unsigned op, PhysReg first, PhysReg second, PhysReg third, int64_t imm) {
    MInst inst = blank_inst(op);
    inst.phys[0] = first;
    inst.phys[1] = second;
    inst.phys[2] = third;
    inst.imm = imm;
    emit_inst(e, &inst);
}

static void emit_with_reference(Emitter *e, unsigned op, PhysReg to, PhysReg from, const MInst *model) {
    MInst inst = blank_inst(op);
    inst.phys[0] = to;
    inst.phys[1] = inst.phys[BASE_SLOT] = from;
    inst.ref = model->ref;
    inst.disp = model->disp;
    emit_inst(e, &inst);
}

static void emit_near_branch(Emitter *e, unsigned op, PhysReg tested, int64_t imm, Ref target) {
    MInst inst = blank_inst(op);
    inst.phys[0] = tested;
    inst.imm = imm;
    inst.ref = target;
    e->branch_distance = 0;
    emit_inst(e, &inst);
}

static void emit_constant_move(Emitter *e, PhysReg to, uint64_t value, unsigned width) {
    uint64_t start = a64_is_one_move((int64_t)value, width) ? value : a64_nearest_move(value, width);
    a64_emit(e, width == 64 ? A64_MOV64_I : A64_MOV32_I, to, 0, 0, sign_extend(start, width));
    for (unsigned shift = 0; start != value && shift < width; shift += 16) {
        MInst keep = blank_inst(width == 64 ? A64_MOVK64 : A64_MOVK32);
        keep.phys[0] = keep.phys[1] = to;
        keep.imm = (int64_t)(value >> shift & 0xffff);
        keep.disp = (int32_t)shift;
        if ((start ^ value) >> shift & 0xffff) emit_inst(e, &keep);
    }
}

static void emit_sum(Emitter *e, PhysReg to, PhysReg from, int64_t offset) {
    int64_t size = offset < 0 ? -offset : offset;
    unsigned op = offset < 0 ? A64_SUB64_I : A64_ADD64_I;
    if (!size) {
        a64_emit(e, to == SP || from == SP ? A64_MOV64_SP : A64_MOV64, to, from, 0, 0);
    } else if (fits_unsigned(size, 24)) {
        if (size >> 12) a64_emit(e, op, to, from, 0, size & ~0xfff);
        if (size & 0xfff) a64_emit(e, op, to, size >> 12 ? to : from, 0, size & 0xfff);
    } else {
        emit_constant_move(e, X17, (uint64_t)size, 64);
        a64_emit(e, offset < 0 ? A64_SUB64_SP : A64_ADD64_SP, to, from, X17, 0);
    }
}

/* A load into a general register can build its address there, which linkers expect of those that they relax. */
static void finish_access(Emitter *e, MInst *inst) {
    const InstrInfo *info = &a64_instrs[inst->op];
    unsigned size = a64_kind(info, info->operand_count - 1U)->bits / 8;
    bool sets_stack = inst->phys[0] == SP; /* as a named register can */
    if (sets_stack) inst->phys[0] = X16;
    PhysReg scratch = info->defs && inst->phys[0] < SP ? inst->phys[0] : X17;
    if (inst->ref.kind) {
        emit_with_reference(e, A64_ADRP, scratch, 0, inst);
        inst->phys[BASE_SLOT] = scratch;
    } else if (UNLIKELY(!a64_offset_fits(inst->disp, size))) {
        int32_t low = inst->disp & (int32_t)(size - 1) ? 0 : inst->disp & 0xfff;
        emit_sum(e, scratch, inst->phys[BASE_SLOT], inst->disp - low);
        inst->phys[BASE_SLOT] = scratch;
        inst->disp = low;
    }
    emit_inst(e, inst);
    if (sets_stack) emit_sum(e, SP, X16, 0);
}

void a64_build_move(const Function *function, MInst *inst, unsigned class, PhysReg to, PhysReg from, SlotId slot) {
    static const struct {
        uint16_t copy, load, store;
    } moves[CLASS_COUNT] = {
        [CLASS_GPR32] = {A64_MOV32, A64_LDR32, A64_STR32},    [CLASS_GPR64] = {A64_MOV64, A64_LDR64, A64_STR64},
        [CLASS_F32] = {A64_FMOV_F32, A64_LDRV32, A64_STRV32}, [CLASS_D] = {A64_FMOV_F64, A64_LDRV64, A64_STRV64},
        [CLASS_Q] = {A64_MOV_V128, A64_LDRV128, A64_STRV128},
    };
    (void)function;
    bool copies = to != NO_REGISTER && from != NO_REGISTER;
    clear_inst(inst, !copies                  ? (to == NO_REGISTER ? moves[class].store : moves[class].load)
                     : to == SP || from == SP ? A64_MOV64_SP
                                              : moves[class].copy);
    inst->phys[0] = to == NO_REGISTER ? from : to;
    if (copies)
        inst->phys[1] = from;
    else
        inst->ref = slot_ref(slot);
}

/* The rows for each size follow each other at one distance. */
static unsigned of_size(unsigned op8, unsigned size_index) { return op8 + size_index * (A64_LDR16 - A64_LDR8); }

static void emit_rmw_loop(Emitter *e, const MInst *inst, unsigned size_index) {
    static const uint16_t ops[] = {[RMW_ADD] = A64_ADD64,  [RMW_SUB] = A64_SUB64, [RMW_AND] = A64_AND64,
                                   [RMW_NAND] = A64_AND64, [RMW_OR] = A64_ORR64,  [RMW_XOR] = A64_EOR64};
    PhysReg old = inst->phys[0], address = inst->phys[1], operand = inst->phys[2];
    Ref again = label_here(e);
    a64_emit(e, of_size(A64_LDAXR8, size_index), old, address, 0, 0);
    if (inst->imm != RMW_XCHG) a64_emit(e, ops[inst->imm], X16, old, operand, 0);
    if (inst->imm == RMW_NAND) a64_emit(e, A64_MVN64, X16, X16, 0, 0);
    a64_emit(e, of_size(A64_STLXR8, size_index), X17, inst->imm == RMW_XCHG ? operand : X16, address, 0);
    emit_near_branch(e, A64_CBNZ32, X17, 0, again);
}

static void emit_exchange_loop(Emitter *e, const MInst *inst, unsigned size_index) {
    static const uint16_t comparisons[] = {A64_CMP32_UXTB, A64_CMP32_UXTH, A64_CMP32, A64_CMP64};
    PhysReg old = inst->phys[0], address = inst->phys[1];
    Ref again = label_here(e), done = own_label(e, new_label(e));
    a64_emit(e, of_size(A64_LDAXR8, size_index), old, address, 0, 0);
    a64_emit(e, comparisons[size_index], old, inst->phys[2], 0, 0);
    emit_near_branch(e, A64_B_COND, 0, CONDITION_NE, done);
    a64_emit(e, of_size(A64_STLXR8, size_index), X17, inst->phys[3], address, 0);
    emit_near_branch(e, A64_CBNZ32, X17, 0, again);
    bind_label(e, done.index);
}

/* Only a store that succeeds shows that both halves were read at once, so the old value is written back on a mismatch.
 */
static void emit_pair_loop(Emitter *e, PhysReg address) {
    MInst load = blank_inst(A64_LDAXP), compare = blank_inst(A64_CCMP64), store = blank_inst(A64_STLXP);
    memcpy(load.phys, (PhysReg[]){X4, X5, address}, 3);
    memcpy(compare.phys, (PhysReg[]){X5, X1}, 2);
    memcpy(store.phys, (PhysReg[]){X30, X16, X17, address}, 4);
    Ref again = label_here(e);
    emit_inst(e, &load);
    a64_emit(e, A64_CMP64, X4, X0, 0, 0);
    emit_inst(e, &compare);
    a64_emit(e, A64_CSEL64, X16, X2, X4, CONDITION_EQ);
    a64_emit(e, A64_CSEL64, X17, X3, X5, CONDITION_EQ);
    emit_inst(e, &store);
    emit_near_branch(e, A64_CBNZ32, X30, 0, again);
}

static void expand_pseudo(Emitter *e, const MInst *inst) {
    unsigned size_index = (unsigned)(inst->op - A64_LDR8) / (A64_LDR16 - A64_LDR8);
    if (inst->op == A64_ADDRESS && !inst->ref.kind) {
        emit_sum(e, inst->phys[0], inst->phys[BASE_SLOT], inst->disp);
    } else if (inst->op == A64_ADDRESS || inst->op == A64_TLS_DESCRIPTOR) {
        bool looks_up = inst->op == A64_TLS_DESCRIPTOR;
        emit_with_reference(e, A64_ADRP, inst->phys[0], 0, inst);
        if (looks_up) emit_with_reference(e, A64_LDR64, X1, X0, inst);
        emit_with_reference(e, A64_ADD64_I, inst->phys[0], inst->phys[0], inst);
        if (looks_up) emit_with_reference(e, A64_BLR, X1, 0, inst);
    } else if (inst->op == A64_PLAIN_ADDRESS) {
        a64_emit(e, A64_MOV64, X30, inst->phys[1], 0, 0);
        a64_emit(e, A64_XPACLRI, 0, 0, 0, 0);
        a64_emit(e, A64_MOV64, inst->phys[0], X30, 0, 0);
    } else if (inst->op == A64_CAS_LOOP128) {
        emit_pair_loop(e, inst->phys[BASE_SLOT]);
    } else {
        (inst->op == of_size(A64_CAS_LOOP8, size_index) ? emit_exchange_loop : emit_rmw_loop)(e, inst, size_index);
    }
}

static NEVER_INLINE void finish_transfer(Emitter *e, const MInst *inst) {
    bool leaves = a64_instrs[inst->op].traits & INSTR_LEAVES;
    if (inst->ref.modifier) {
        emit_with_reference(e, A64_ADRP, X16, 0, inst);
        emit_with_reference(e, A64_LDR64, X16, X16, inst);
        a64_emit(e, leaves ? A64_BR : A64_BLR, X16, 0, 0, 0);
    } else {
        emit_inst(e, inst);
    }
}

void a64_finish_inst(Emitter *e, MInst *inst) {
    unsigned traits = a64_instrs[inst->op].traits;
    if (inst->ref.kind == REF_SLOT) a64_resolve_slot(e->code, inst);
    if (inst->flags & M_HAS_LIST)
        finish_transfer(e, inst);
    else if (traits & INSTR_PSEUDO)
        expand_pseudo(e, inst);
    else if (traits & INSTR_HAS_MEMORY)
        finish_access(e, inst);
    else if (inst->op == A64_MOV32_I || inst->op == A64_MOV64_I)
        emit_constant_move(e, inst->phys[0], (uint64_t)inst->imm,
                           inst->op == A64_MOV32_I || fits_unsigned(inst->imm, 32) ? 32 : 64);
    else
        emit_inst(e, inst);
}
