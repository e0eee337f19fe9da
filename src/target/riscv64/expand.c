/* Turns each allocated instruction into real ones, on its way to the encoder or the printer.
 *
 * Most pass through. A pseudo row becomes its sequence, and a constant or an address that one instruction cannot hold
 * is built in steps. The allocator never uses t0, so that is free for this:
 *
 *     sd a0, 40000(sp)    =>    lui t0, 10
 *                               add t0, t0, sp
 *                               sd a0, -960(t0)
 */
#include "target/riscv64/riscv.h"

#include <assert.h>

enum { GREATEST_IMMEDIATE = 2047, LEAST_IMMEDIATE = -2048 };

/* The instructions that build a constant. Each after the first works on the result of the one before it. */
typedef struct Steps {
    unsigned count;
    struct {
        uint16_t op;
        int32_t imm;
    } items[9];
} Steps;

static void add_step(Steps *steps, unsigned op, int64_t imm) {
    assert(steps->count < COUNT_OF(steps->items));
    steps->items[steps->count].op = (uint16_t)op;
    steps->items[steps->count].imm = (int32_t)imm;
    steps->count++;
}

/* A word takes two steps. A longer constant is a shorter one, shifted left, plus its own low part. */
static void plan_from_top(Steps *steps, int64_t value) {
    int64_t low = low_part(value);
    if (fits_signed(value, 32)) {
        int64_t high = high_part(value);
        if (high) add_step(steps, RV_LUI, high);
        if (low || !high) add_step(steps, high ? RV_ADDIW : RV_ADDI, low);
        return;
    }
    int64_t rest = wrapping_add(value, -low);
    unsigned shift = fits_signed(rest, 32) ? 0 : lowest_bit((uint64_t)rest);
    /* What lui builds has twelve zeros below it anyway. */
    bool suits_lui = shift > IMMEDIATE_FIELD_BITS && !fits_immediate_field(rest >> shift) &&
                     fits_signed(rest >> shift, UPPER_FIELD_BITS);
    if (suits_lui) shift -= IMMEDIATE_FIELD_BITS;
    plan_from_top(steps, rest >> shift);
    if (shift) add_step(steps, RV_SLLI, shift);
    if (low) add_step(steps, RV_ADDI, low);
}

/* Leading zeros can also come from a shift to the right, which makes masks short. */
static Steps plan_constant(int64_t value) {
    Steps direct = {0};
    plan_from_top(&direct, value);
    if (direct.count <= 2 || value < 0) return direct;
    unsigned zeros = 63 - floor_log2((uint64_t)value);
    Steps shifted = {0};
    plan_from_top(&shifted, (int64_t)((uint64_t)value << zeros | low_mask(zeros)));
    add_step(&shifted, RV_SRLI, zeros);
    return shifted.count < direct.count ? shifted : direct;
}

int64_t is_long_constant(const Function *function, int64_t value) {
    enum { MOST_STEPS = 3 };
    (void)function;
    return !fits_signed(value, 32) && plan_constant(value).count > MOST_STEPS;
}

static void emit_constant_steps(Emitter *e, PhysReg to, int64_t value) {
    if (LIKELY(fits_immediate_field(value))) {
        emit_row(e, RV_ADDI, to, ZR, 0, value);
        return;
    }
    Steps steps = plan_constant(value);
    for (unsigned i = 0; i < steps.count; i++) emit_row(e, steps.items[i].op, to, i ? to : ZR, 0, steps.items[i].imm);
}

/* Moves the address's base to `scratch`, so that what is left of the offset fits an immediate. Offsets stay far from
 * the limits of a word. */
static void shorten_offset(Emitter *e, MInst *inst, PhysReg scratch) {
    int32_t step = inst->disp < 0 ? LEAST_IMMEDIATE : GREATEST_IMMEDIATE;
    if (fits_immediate_field(inst->disp - step)) {
        emit_row(e, RV_ADDI, scratch, inst->phys[BASE_SLOT], 0, step);
        inst->disp -= step;
    } else {
        emit_constant_steps(e, T0, inst->disp - low_part(inst->disp));
        emit_row(e, RV_ADD, scratch, T0, inst->phys[BASE_SLOT], 0);
        inst->disp = (int32_t)low_part(inst->disp);
    }
    inst->phys[BASE_SLOT] = scratch;
}

/* Emits the auipc for the address's symbol, and leaves the instruction to add the rest. The JIT counts on the two being
 * neighbours. */
static void reach_symbol(Emitter *e, MInst *inst, PhysReg scratch) {
    MInst high = blank_inst(RV_AUIPC);
    high.phys[0] = scratch;
    high.ref = inst->ref;
    high.disp = inst->disp;
    inst->ref = with_modifier(label_here(e), MODIFIER_PCREL_LO);
    inst->disp = 0;
    inst->phys[BASE_SLOT] = scratch;
    emit_inst(e, &high);
}

/* An instruction can build its address in its own result, unless that is a float or a register that a signal's handler
 * relies on. */
static void reach_address(Emitter *e, MInst *inst) {
    PhysReg scratch = rv_instrs[inst->op].defs && inst->phys[0] < T0 ? inst->phys[0] : T0;
    if (inst->ref.kind)
        reach_symbol(e, inst, scratch);
    else if (UNLIKELY(!fits_immediate_field(inst->disp)))
        shorten_offset(e, inst, scratch);
}

static void emit_address(Emitter *e, MInst *inst) {
    reach_address(e, inst);
    MInst sum = blank_inst(RV_ADDI);
    sum.phys[0] = inst->phys[0];
    sum.phys[1] = inst->phys[BASE_SLOT];
    sum.ref = inst->ref;
    sum.imm = inst->disp;
    if (sum.ref.kind || sum.imm || sum.phys[0] != sum.phys[1]) emit_inst(e, &sum);
}

/* Loads a symbol's address from its entry in the GOT. */
static void emit_entry_load(Emitter *e, PhysReg to, Ref symbol) {
    MInst load = blank_inst(RV_LD);
    load.phys[0] = to;
    load.ref = with_modifier(symbol, MODIFIER_GOT);
    reach_symbol(e, &load, to);
    emit_inst(e, &load);
}

/* `la` and `lla` of inline assembly, which may change no register but their result. */
static void emit_written_address(Emitter *e, MInst *inst) {
    if (inst->op == RV_LA && e->module->is_pic) {
        emit_entry_load(e, inst->phys[0], inst->ref);
        return;
    }
    reach_symbol(e, inst, inst->phys[0]);
    inst->op = RV_ADDI;
    inst->phys[1] = inst->phys[0];
    emit_inst(e, inst);
}

static void emit_comparing_branch(Emitter *e, Predicate predicate, PhysReg x, PhysReg y, Ref target) {
    static const uint16_t rows[] = {RV_BEQ, RV_BNE, RV_BGTU, RV_BGEU, RV_BLTU, RV_BLEU, RV_BGT, RV_BGE, RV_BLT, RV_BLE};
    assert(predicate >= ICMP_EQ && predicate <= ICMP_SLE);
    MInst branch = blank_inst(rows[predicate - ICMP_EQ]);
    branch.phys[0] = x;
    branch.phys[1] = y;
    branch.ref = target;
    rv_emit_branch(e, &branch);
}

/* To a label within the same expansion. */
static void emit_near_branch(Emitter *e, Predicate predicate, PhysReg x, PhysReg y, Ref target) {
    e->branch_distance = 0;
    emit_comparing_branch(e, predicate, x, y, target);
}

/* The result has the value for a false condition already. */
static void emit_choice(Emitter *e, const MInst *inst, unsigned move) {
    enum { RESULT, IF_FALSE, IF_TRUE, LEFT, RIGHT };
    assert(inst->phys[RESULT] == inst->phys[IF_FALSE]);
    Ref done = own_label(e, new_label(e));
    emit_near_branch(e, invert_predicate((unsigned)inst->imm), inst->phys[LEFT], inst->phys[RIGHT], done);
    emit_row(e, move, inst->phys[RESULT], inst->phys[IF_TRUE], 0, 0);
    bind_label(e, done.index);
}

static void emit_exchange_loop(Emitter *e, const MInst *inst, unsigned load, unsigned store) {
    enum { OLD, ADDRESS, EXPECTED, REPLACEMENT };
    Ref again = label_here(e);
    Ref done = own_label(e, new_label(e));
    emit_row(e, load, inst->phys[OLD], inst->phys[ADDRESS], 0, 0);
    emit_near_branch(e, ICMP_NE, inst->phys[OLD], inst->phys[EXPECTED], done);
    emit_row(e, store, T0, inst->phys[REPLACEMENT], inst->phys[ADDRESS], 0);
    emit_near_branch(e, ICMP_NE, T0, ZR, again);
    bind_label(e, done.index);
}

static void expand_pseudo(Emitter *e, MInst *inst) {
    switch (inst->op) {
    case RV_LI: emit_constant_steps(e, inst->phys[0], inst->imm); break;
    case RV_ADDRESS: emit_address(e, inst); break;
    case RV_BRANCH: emit_comparing_branch(e, (Predicate)inst->imm, inst->phys[0], inst->phys[1], inst->ref); break;
    case RV_CHOOSE: emit_choice(e, inst, RV_MV); break;
    case RV_CHOOSE_S: emit_choice(e, inst, RV_FMV_S); break;
    case RV_CHOOSE_D: emit_choice(e, inst, RV_FMV_D); break;
    case RV_EXCHANGE_LOOP_W: emit_exchange_loop(e, inst, RV_LR_W_AQRL, RV_SC_W_RL); break;
    case RV_EXCHANGE_LOOP_D: emit_exchange_loop(e, inst, RV_LR_D_AQRL, RV_SC_D_RL); break;
    default:
        assert(inst->op == RV_LA || inst->op == RV_LLA);
        emit_written_address(e, inst);
        break;
    }
}

/* A callee with a modifier is reached through its entry in the GOT. */
static void finish_transfer(Emitter *e, const MInst *inst) {
    if (inst->ref.modifier) {
        emit_entry_load(e, T1, inst->ref);
        emit_row(e, inst->op == RV_TAIL ? RV_TAIL_INDIRECT : RV_CALL_INDIRECT, T1, 0, 0, 0);
    } else {
        emit_inst(e, inst);
    }
}

static bool orders_floats(unsigned op) { return op == RV_FLT_S || op == RV_FLE_S || op == RV_FLT_D || op == RV_FLE_D; }

/* The instructions that order floats raise an exception on any NaN, but an fcmp may only on a signalling one. So the
 * flags are put back, and a test of equality raises what it should. */
static void emit_quiet_order(Emitter *e, const MInst *inst) {
    bool is_single = inst->op == RV_FLT_S || inst->op == RV_FLE_S;
    emit_row(e, RV_FRFLAGS, T0, 0, 0, 0);
    emit_inst(e, inst);
    emit_row(e, RV_FSFLAGS, T0, 0, 0, 0);
    emit_row(e, is_single ? RV_FEQ_S : RV_FEQ_D, ZR, inst->phys[1], inst->phys[2], 0);
}

void rv_finish_inst(Emitter *e, MInst *inst) {
    unsigned traits = rv_instrs[inst->op].traits;
    if (inst->ref.kind == REF_SLOT) rv_resolve_slot(e->code, inst);
    if (traits & INSTR_PSEUDO) {
        expand_pseudo(e, inst);
    } else if (traits & INSTR_HAS_MEMORY) {
        reach_address(e, inst);
        emit_inst(e, inst);
    } else if (inst->flags & M_HAS_LIST) {
        finish_transfer(e, inst);
    } else if (traits & INSTR_BRANCH) {
        rv_emit_branch(e, inst);
    } else if (UNLIKELY(orders_floats(inst->op)) && function_flags(e->function) & ATTR_STRICTFP) {
        emit_quiet_order(e, inst);
    } else {
        emit_inst(e, inst);
    }
}
