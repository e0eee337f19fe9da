/* Turns each allocated instruction into real ones, on its way to the encoder or the printer.
 *
 * Most pass through. A pseudo row becomes its sequence, and a constant or an address that one instruction cannot hold
 * is built in steps. The allocator never uses x16 and x17, so they are free for that:
 *
 *     str x0, [sp, #40000]    =>    add x17, sp, #36864
 *                                   str x0, [x17, #3136]
 */
#include "target/aarch64/aarch64.h"

#include <assert.h>

enum { SUM_BITS = 12, SUM_MASK = 0xfff };    /* an add's immediate, which may also be shifted left by as much */
enum { PART_BITS = 16, PART_MASK = 0xffff }; /* what one movk sets */

/* Emits a row that names the model's symbol. `from` is its source, or the base of its address. */
static void emit_with_reference(Emitter *e, unsigned op, PhysReg to, PhysReg from, const MInst *model) {
    MInst inst = blank_inst(op);
    inst.phys[0] = to;
    inst.phys[1] = inst.phys[BASE_SLOT] = from;
    inst.ref = model->ref;
    inst.disp = model->disp;
    emit_inst(e, &inst);
}

/* To a label within the same expansion, which its short form always reaches. */
static void emit_near_branch(Emitter *e, unsigned op, PhysReg tested, int64_t imm, Ref target) {
    MInst inst = blank_inst(op);
    inst.phys[0] = tested;
    inst.imm = imm;
    inst.ref = target;
    e->branch_distance = 0;
    emit_inst(e, &inst);
}

/* Starts from the nearest constant that one instruction makes, and sets each part that is still wrong. */
static void emit_constant_move(Emitter *e, PhysReg to, uint64_t value, unsigned width) {
    uint64_t start = a64_is_one_move((int64_t)value, width) ? value : a64_nearest_move(value, width);
    emit_row(e, width == 64 ? A64_MOV64_I : A64_MOV32_I, to, 0, 0, sign_extend(start, width));
    if (start == value) return;
    for (unsigned shift = 0; shift < width; shift += PART_BITS) {
        if (!((start ^ value) >> shift & PART_MASK)) continue;
        MInst keep = blank_inst(width == 64 ? A64_MOVK64 : A64_MOVK32);
        keep.phys[0] = keep.phys[1] = to;
        keep.imm = (int64_t)(value >> shift & PART_MASK);
        keep.disp = (int32_t)shift;
        emit_inst(e, &keep);
    }
}

/* Either register may be the stack pointer. A long offset overwrites x17. */
static void emit_sum(Emitter *e, PhysReg to, PhysReg from, int64_t offset) {
    int64_t size = offset < 0 ? -offset : offset;
    unsigned op = offset < 0 ? A64_SUB64_I : A64_ADD64_I;
    if (!size) {
        emit_row(e, to == SP || from == SP ? A64_MOV64_SP : A64_MOV64, to, from, 0, 0);
    } else if (fits_unsigned(size, 2 * SUM_BITS)) {
        int64_t low = size & SUM_MASK;
        int64_t high = size - low;
        if (high) emit_row(e, op, to, from, 0, high);
        if (low) emit_row(e, op, to, high ? to : from, 0, low);
    } else {
        emit_constant_move(e, X17, (uint64_t)size, 64);
        emit_row(e, offset < 0 ? A64_SUB64_SP : A64_ADD64_SP, to, from, X17, 0);
    }
}

/* In the large model even the GOT may be out of reach, so code that is not position-independent holds whole addresses.
 */
static bool wants_whole_address(const Emitter *e, const MInst *inst) {
    return inst->ref.modifier == MODIFIER_GOT && has_spread_code(e->module) && !e->module->is_pic;
}

static void emit_whole_address(Emitter *e, PhysReg to, const MInst *inst) {
    MInst plain = *inst;
    plain.ref.modifier = 0;
    for (unsigned op = A64_MOVZ_ADDRESS; op <= A64_MOVK_ADDRESS3; op++) emit_with_reference(e, op, to, to, &plain);
}

/* A load into a general register can build its address there, which linkers expect of those that they relax. */
static void finish_access(Emitter *e, MInst *inst) {
    const InstrInfo *info = &a64_instrs[inst->op];
    unsigned size = a64_access_size(info);
    bool sets_stack = inst->phys[0] == SP; /* a write of a named register may ask for that, but no load can do it */
    if (sets_stack) inst->phys[0] = X16;
    PhysReg scratch = info->defs && inst->phys[0] < SP ? inst->phys[0] : X17;
    if (inst->ref.kind && wants_whole_address(e, inst)) {
        assert(inst->op == A64_LDR64);
        emit_whole_address(e, scratch, inst);
        if (sets_stack) emit_sum(e, SP, X16, 0);
        return;
    }
    if (inst->ref.kind) {
        emit_with_reference(e, A64_ADRP, scratch, 0, inst);
        inst->phys[BASE_SLOT] = scratch;
    } else if (UNLIKELY(!a64_offset_fits(inst->disp, size))) {
        bool is_aligned = !(inst->disp & (int32_t)(size - 1));
        int32_t low = is_aligned ? inst->disp & SUM_MASK : 0; /* the part that stays in the access */
        emit_sum(e, scratch, inst->phys[BASE_SLOT], inst->disp - low);
        inst->phys[BASE_SLOT] = scratch;
        inst->disp = low;
    }
    emit_inst(e, inst);
    if (sets_stack) emit_sum(e, SP, X16, 0);
}

void a64_build_move(const Function *function, MInst *inst, unsigned class, PhysReg to, PhysReg from, SlotId slot) {
    static const MoveRows moves[CLASS_COUNT] = {
        [CLASS_GPR32] = {A64_MOV32, A64_LDR32, A64_STR32},    [CLASS_GPR64] = {A64_MOV64, A64_LDR64, A64_STR64},
        [CLASS_F32] = {A64_FMOV_F32, A64_LDRV32, A64_STRV32}, [CLASS_D] = {A64_FMOV_F64, A64_LDRV64, A64_STRV64},
        [CLASS_Q] = {A64_MOV_V128, A64_LDRV128, A64_STRV128},
    };
    (void)function;
    assert(class && class < CLASS_COUNT);
    fill_move(inst, &moves[class], to, from, slot);
    if (inst->op == moves[class].copy && (to == SP || from == SP)) inst->op = A64_MOV64_SP;
}

/* One loop in base.isa makes the rows for accesses of 8, 16, 32 and 64 bits, so those of each size lie this far apart.
 */
enum { ROWS_PER_SIZE = A64_LDR16 - A64_LDR8 };
static_assert(A64_CAS_LOOP64 == A64_CAS_LOOP8 + 3 * ROWS_PER_SIZE, "the loops are among those rows");

/* The row that is `op8` for an access of 2^size_index bytes. */
static unsigned of_size(unsigned op8, unsigned size_index) { return op8 + size_index * ROWS_PER_SIZE; }
static unsigned size_index_of(unsigned op) { return (op - A64_LDR8) / ROWS_PER_SIZE; }

static void emit_rmw_loop(Emitter *e, const MInst *inst, unsigned size_index) {
    static const uint16_t ops[] = {[RMW_ADD] = A64_ADD64,  [RMW_SUB] = A64_SUB64, [RMW_AND] = A64_AND64,
                                   [RMW_NAND] = A64_AND64, [RMW_OR] = A64_ORR64,  [RMW_XOR] = A64_EOR64};
    assert(inst->imm >= 0 && inst->imm < (int64_t)COUNT_OF(ops));
    PhysReg old = inst->phys[0];
    PhysReg address = inst->phys[1];
    PhysReg operand = inst->phys[2];
    Ref again = label_here(e);
    emit_row(e, of_size(A64_LDAXR8, size_index), old, address, 0, 0);
    if (inst->imm != RMW_XCHG) emit_row(e, ops[inst->imm], X16, old, operand, 0);
    if (inst->imm == RMW_NAND) emit_row(e, A64_MVN64, X16, X16, 0, 0);
    emit_row(e, of_size(A64_STLXR8, size_index), X17, inst->imm == RMW_XCHG ? operand : X16, address, 0);
    emit_near_branch(e, A64_CBNZ32, X17, 0, again);
}

static void emit_exchange_loop(Emitter *e, const MInst *inst, unsigned size_index) {
    static const uint16_t comparisons[] = {A64_CMP32_UXTB, A64_CMP32_UXTH, A64_CMP32, A64_CMP64};
    PhysReg old = inst->phys[0];
    PhysReg address = inst->phys[1];
    PhysReg expected = inst->phys[2];
    PhysReg replacement = inst->phys[3];
    Ref again = label_here(e);
    Ref done = own_label(e, new_label(e));
    emit_row(e, of_size(A64_LDAXR8, size_index), old, address, 0, 0);
    emit_row(e, comparisons[size_index], old, expected, 0, 0);
    emit_near_branch(e, A64_B_COND, 0, CONDITION_NE, done);
    emit_row(e, of_size(A64_STLXR8, size_index), X17, replacement, address, 0);
    emit_near_branch(e, A64_CBNZ32, X17, 0, again);
    bind_label(e, done.index);
}

/* The row fixes the registers: x0 and x1 have the expected value, x2 and x3 the new one, and x4 and x5 get the old one.
 * Only a store that succeeds shows that both halves were read at once, so the old value is written back on a mismatch.
 */
static void emit_pair_loop(Emitter *e, PhysReg address) {
    MInst load = blank_inst(A64_LDAXP);
    MInst compare = blank_inst(A64_CCMP64);
    MInst store = blank_inst(A64_STLXP);
    memcpy(load.phys, (PhysReg[]){X4, X5, address}, 3);
    memcpy(compare.phys, (PhysReg[]){X5, X1}, 2);
    memcpy(store.phys, (PhysReg[]){X30, X16, X17, address}, 4);
    Ref again = label_here(e);
    emit_inst(e, &load);
    emit_row(e, A64_CMP64, X4, X0, 0, 0);
    emit_inst(e, &compare);
    emit_row(e, A64_CSEL64, X16, X2, X4, CONDITION_EQ);
    emit_row(e, A64_CSEL64, X17, X3, X5, CONDITION_EQ);
    emit_inst(e, &store);
    emit_near_branch(e, A64_CBNZ32, X30, 0, again);
}

static void emit_address(Emitter *e, const MInst *inst) {
    PhysReg to = inst->phys[0];
    if (!inst->ref.kind) {
        emit_sum(e, to, inst->phys[BASE_SLOT], inst->disp);
        return;
    }
    emit_with_reference(e, A64_ADRP, to, 0, inst);
    emit_with_reference(e, A64_ADD64_I, to, to, inst);
}

/* Linkers rewrite this sequence, so it must have just these instructions and registers. */
static void emit_descriptor_call(Emitter *e, const MInst *inst) {
    assert(inst->phys[0] == X0);
    emit_with_reference(e, A64_ADRP, X0, 0, inst);
    emit_with_reference(e, A64_LDR64, X1, X0, inst);
    emit_with_reference(e, A64_ADD64_I, X0, X0, inst);
    emit_with_reference(e, A64_BLR, X1, 0, inst);
}

/* xpaclri works on x30 alone, but any CPU accepts it. */
static void emit_plain_address(Emitter *e, const MInst *inst) {
    emit_row(e, A64_MOV64, X30, inst->phys[1], 0, 0);
    emit_row(e, A64_XPACLRI, 0, 0, 0, 0);
    emit_row(e, A64_MOV64, inst->phys[0], X30, 0, 0);
}

static void expand_pseudo(Emitter *e, const MInst *inst) {
    switch (inst->op) {
    case A64_ADDRESS: emit_address(e, inst); break;
    case A64_TLS_DESCRIPTOR: emit_descriptor_call(e, inst); break;
    case A64_PLAIN_ADDRESS: emit_plain_address(e, inst); break;
    case A64_CAS_LOOP8:
    case A64_CAS_LOOP16:
    case A64_CAS_LOOP32:
    case A64_CAS_LOOP64: emit_exchange_loop(e, inst, size_index_of(inst->op)); break;
    case A64_CAS_LOOP128: emit_pair_loop(e, inst->phys[BASE_SLOT]); break;
    default:
        assert(inst->op == of_size(A64_RMW_LOOP8, size_index_of(inst->op)));
        emit_rmw_loop(e, inst, size_index_of(inst->op));
        break;
    }
}

/* A call, a tail call or a return. A callee with a modifier is reached through its entry in the GOT. */
static NEVER_INLINE void finish_transfer(Emitter *e, const MInst *inst) {
    bool leaves = a64_instrs[inst->op].traits & INSTR_LEAVES;
    const Signature *signature = operand_list(e->code, inst)->signature;
    if (UNLIKELY(signature->is_eh_return)) emit_sum(e, SP, X0 + HANDLER_WORDS, 0);
    if (inst->ref.modifier) {
        emit_with_reference(e, A64_ADRP, X16, 0, inst);
        emit_with_reference(e, A64_LDR64, X16, X16, inst);
        MInst indirect = blank_inst(leaves ? A64_BR : A64_BLR);
        indirect.phys[0] = X16;
        a64_emit_adjusted(e, &indirect);
    } else {
        if (UNLIKELY(signature->checks_type) && !inst->ref.kind) a64_check_type(e, signature->type_hash, inst->phys[0]);
        a64_emit_adjusted(e, inst);
    }
}

/* A move of 32 bits clears the upper half, and may take fewer instructions. */
static void finish_constant(Emitter *e, const MInst *inst) {
    bool is_narrow = inst->op == A64_MOV32_I || fits_unsigned(inst->imm, 32);
    emit_constant_move(e, inst->phys[0], (uint64_t)inst->imm, is_narrow ? 32 : 64);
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
        finish_constant(e, inst);
    else if (UNLIKELY((e->function->features & ADJUSTING_FEATURES) != A64_HAS_NEON))
        a64_emit_adjusted(e, inst);
    else
        emit_inst(e, inst);
}
