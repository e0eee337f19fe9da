/* Turns each allocated instruction into real ones, and hands those to the scheduler.
 *
 * Rules name only the first form of an access; its address picks the real one here. A pseudo row becomes its sequence,
 * with r28 for scratch. A branch whose label may be out of reach gets an extender. The conditional forms are made here
 * too, for predication and for a mux:
 *
 *     r0 = mux(p0,r1,r0)    =>    if (p0) r0 = add(r1,#0)
 */
#include "frame/frame_code.h"
#include "target/hexagon/hexagon.h"

#include <assert.h>

static MInst inst_with(unsigned op, PhysReg first, PhysReg second, PhysReg third, int64_t imm) {
    MInst inst = blank_inst(op);
    inst.phys[0] = first;
    inst.phys[1] = second;
    inst.phys[2] = third;
    inst.imm = imm;
    return inst;
}

/* Emits a row with its first three registers and its first immediate. */
static void hex_emit(Emitter *e, unsigned op, PhysReg first, PhysReg second, PhysReg third, int64_t imm) {
    MInst inst = inst_with(op, first, second, third, imm);
    schedule_inst(e, &inst);
}

void hex_build_move(const Function *function, MInst *inst, unsigned class, PhysReg to, PhysReg from, SlotId slot) {
    static const struct {
        uint16_t copy, load, store;
    } moves[CLASS_COUNT] = {
        [CLASS_WORD] = {HEX_A2_TFR, HEX_L2_LOADRI_IO, HEX_S2_STORERI_IO},
        [CLASS_PAIR] = {HEX_A2_COMBINEW, HEX_L2_LOADRD_IO, HEX_S2_STORERD_IO},
        [CLASS_PREDICATE] = {HEX_C2_OR, HEX_LOAD_PREDICATE, HEX_STORE_PREDICATE},
    };
    (void)function;
    if (to != NO_REGISTER && from != NO_REGISTER) {
        *inst = inst_with(moves[class].copy, to, from + (class == CLASS_PAIR), from, 0);
        return;
    }
    *inst = inst_with(to == NO_REGISTER ? moves[class].store : moves[class].load, to, from, NO_REGISTER, 0);
    inst->ref = slot_ref(slot);
}

static void choose_form(const Module *module, MInst *inst) {
    if ((!is_plain_load(inst->op) && !is_plain_store(inst->op)) || form_of(inst->op) != AT_OFFSET) return;
    if (inst->phys[INDEX_SLOT] != NO_REGISTER) inst->op += AT_INDEX;
    if (inst->phys[BASE_SLOT] != NO_REGISTER) return;
    bool is_small = module && inst->ref.kind == REF_GLOBAL && !inst->ref.modifier &&
                    is_small_data(module, module_global(module, inst->ref.owner));
    bool is_near_gp = inst->scale; /* an address without an index has no other use for its scale */
    inst->op += is_small && is_near_gp ? AT_GLOBAL : AT_ABSOLUTE;
    inst->scale_and_options = 0;
}

static MInst address_into(const Emitter *e, PhysReg to, const MInst *model) {
    PhysReg base = model->phys[BASE_SLOT];
    if (model->phys[INDEX_SLOT] != NO_REGISTER)
        return inst_with(HEX_S2_ADDASL_RRRI, to, base, model->phys[INDEX_SLOT], model->scale);
    if (base != NO_REGISTER) return inst_with(HEX_A2_ADDI, to, base, NO_REGISTER, model->disp);
    MInst inst = inst_with(e->module->is_pic ? HEX_C4_ADDIPC : HEX_A2_TFRSI, to, NO_REGISTER, NO_REGISTER, 0);
    inst.ref = model->ref;
    inst.disp = model->disp;
    return inst;
}

/* The forms that store a constant, or change memory in place, reach less far than the others. */
static void finish_access(Emitter *e, MInst *inst) {
    choose_form(e->module, inst);
    if (inst->op < HEX_S4_STOREIRB || hex_can_encode(inst)) {
        schedule_inst(e, inst);
    } else if (inst->op < HEX_L4_ADD_MEMOPB) {
        hex_emit(e, HEX_A2_TFRSI, R28, 0, 0, inst->imm);
        inst->op = (uint16_t)(HEX_S2_STORERB_IO + (inst->op - HEX_S4_STOREIRB) / 2 * ACCESS_FORMS);
        inst->phys[1] = R28;
        finish_access(e, inst);
    } else {
        MInst address = address_into(e, R28, inst);
        schedule_inst(e, &address);
        inst->phys[BASE_SLOT] = R28;
        inst->phys[INDEX_SLOT] = NO_REGISTER;
        inst->disp = 0;
        inst->scale_and_options = 0;
        inst->ref = (Ref){0};
        schedule_inst(e, inst);
    }
}

static void emit_long_constant(Emitter *e, PhysReg to, int64_t value) {
    int32_t low = (int32_t)value;
    int32_t high = (int32_t)(value >> 32);
    if (!fits_signed(low, 8) && !fits_signed(high, 8)) {
        hex_emit(e, HEX_A2_TFRSI, to, 0, 0, low);
        hex_emit(e, HEX_A2_TFRSI, to + 1, 0, 0, high);
        return;
    }
    MInst inst = inst_with(fits_signed(low, 8) ? HEX_A2_COMBINEII : HEX_A4_COMBINEII, to, 0, 0, high);
    inst.disp = low;
    schedule_inst(e, &inst);
}

static void emit_from_table(Emitter *e, const MInst *inst) {
    PhysReg to = inst->phys[0];
    MInst table = inst_with(HEX_C4_ADDIPC, to, 0, 0, 0);
    MInst entry = inst_with(HEX_A2_ADDI, to, to, 0, 0);
    table.ref = name_ref(e->function, TEXT("_GLOBAL_OFFSET_TABLE_"));
    schedule_inst(e, &table);
    if (inst->op == HEX_GOT_LOAD) entry.op = HEX_L2_LOADRI_IO;
    entry.phys[BASE_SLOT] = to;
    entry.ref = inst->ref;
    schedule_inst(e, &entry);
}

static void emit_near_branch(Emitter *e, unsigned op, PhysReg guard, Ref target) {
    MInst inst = inst_with(op, guard, 0, 0, 0);
    inst.ref = target;
    schedule_inst(e, &inst);
}

static void emit_exchange_loop(Emitter *e, const MInst *inst) {
    bool is_long = inst->op == HEX_EXCHANGE_LOOP64;
    PhysReg old = inst->phys[0];
    PhysReg flag = inst->phys[1];
    PhysReg address = inst->phys[2];
    Ref again = label_here(e);
    Ref done = own_label(e, new_label(e));
    hex_emit(e, is_long ? HEX_L2_LOADD_LOCKED : HEX_L2_LOADW_LOCKED, old, address, 0, 0);
    hex_emit(e, is_long ? HEX_C2_CMPEQP : HEX_C2_CMPEQ, flag, old, inst->phys[3], 0);
    emit_near_branch(e, HEX_J2_JUMPF, flag, done);
    hex_emit(e, is_long ? HEX_S2_STORED_LOCKED : HEX_S2_STOREW_LOCKED, flag, address, inst->phys[4], 0);
    emit_near_branch(e, HEX_J2_JUMPF, flag, again);
    bind_label(e, done.index);
}

/* A predicate goes to memory and back through a general register. */
static void move_predicate(Emitter *e, MInst *inst) {
    bool loads = inst->op == HEX_LOAD_PREDICATE;
    PhysReg predicate = inst->phys[!loads];
    if (!loads) hex_emit(e, HEX_C2_TFRPR, R28, predicate, 0, 0);
    inst->op = loads ? HEX_L2_LOADRI_IO : HEX_S2_STORERI_IO;
    inst->phys[!loads] = R28;
    schedule_inst(e, inst);
    if (loads) hex_emit(e, HEX_C2_TFRRP, predicate, R28, 0, 0);
}

/* How many bits a distance in bytes may have without an extender. */
enum { LOOP_REACH = 9, BRANCH_REACH = 17, JUMP_REACH = 24 };

/* A packet's start, from which a label is measured, may lie a little before the instruction. */
static void size_label(const Emitter *e, MInst *inst, unsigned reach, int64_t margin) {
    int64_t distance = e->branch_distance;
    if (!fits_signed(distance + (distance < 0 ? -margin : margin), reach)) inst->options |= IS_FAR;
}

static void start_loop(Emitter *e, MInst *inst) {
    bool is_known = inst->op == HEX_LOOP_I;
    inst->op = is_known ? HEX_J2_LOOP0I : HEX_J2_LOOP0R;
    inst->phys[0] = inst->phys[1];
    inst->imm = inst->disp;
    inst->disp = 0;
    size_label(e, inst, LOOP_REACH, 16 + 8 * (int64_t)e->walk->queue.count);
    schedule_inst(e, inst);
}

/* A return or a tail call also takes down the frame. */
static void emit_exit(Emitter *e, MInst *inst) {
    bool is_framed = e->walk->is_framed && e->code->frame.has_frame_pointer;
    if (inst->op == HEX_RETURN) {
        hex_emit(e, is_framed ? HEX_L4_RETURN : HEX_J2_JUMPR, LR, 0, 0, 0);
        return;
    }
    if (is_framed) hex_emit(e, HEX_L2_DEALLOCFRAME, 0, 0, 0, 0);
    inst->op = inst->op == HEX_TAIL ? HEX_J2_JUMP : HEX_J2_JUMPR;
    schedule_inst(e, inst);
}

static void expand_pseudo(Emitter *e, MInst *inst) {
    PhysReg to = inst->phys[0];
    switch (inst->op) {
    case HEX_HALF:
        if (to != inst->phys[1] + inst->imm) hex_emit(e, HEX_A2_TFR, to, inst->phys[1] + (PhysReg)inst->imm, 0, 0);
        break;
    case HEX_CONSTANT1: hex_emit(e, inst->imm ? HEX_C2_CMPEQ : HEX_C2_CMPGT, to, SP, SP, 0); break;
    case HEX_CONSTANT64: emit_long_constant(e, to, inst->imm); break;
    case HEX_ADDRESS:
        *inst = address_into(e, to, inst);
        schedule_inst(e, inst);
        break;
    case HEX_GOT_PLACE:
    case HEX_GOT_LOAD: emit_from_table(e, inst); break;
    case HEX_LOAD_PREDICATE:
    case HEX_STORE_PREDICATE: move_predicate(e, inst); break;
    case HEX_EXCHANGE_LOOP32:
    case HEX_EXCHANGE_LOOP64: emit_exchange_loop(e, inst); break;
    case HEX_LOOP:
    case HEX_LOOP_I: start_loop(e, inst); break;
    case HEX_END_LOOP: schedule_inst(e, inst); break;
    default:
        assert(hex_instrs[inst->op].traits & INSTR_LEAVES);
        emit_exit(e, inst);
        break;
    }
}

/* Changes the instruction to its conditional form, which is the next row. False where it has none that fits; the
 * instruction is then spoilt. */
static bool make_conditional(MInst *inst, PhysReg guard, bool is_negated) {
    if (inst->op == HEX_A2_TFR) inst->op = HEX_A2_ADDI;
    if (!hex_encodings[inst->op + 1].W || hex_instrs[inst->op + 1].traits & INSTR_BRANCH || inst->ref.kind)
        return false;
    inst->op++;
    inst->phys[guard_position(inst)] = guard;
    inst->options |= is_negated ? GUARD_IS_NEGATED : 0;
    return hex_can_encode(inst);
}

bool hex_predicate(MInst *inst, const MInst *branch, bool is_taken) {
    if (guard_position(branch) < 0 || inst->flags & M_HAS_LIST) return false;
    if (inst->op == M_COPY) hex_build_move(NULL, inst, (unsigned)inst->copy_class, inst->phys[0], inst->phys[1], 0);
    if (inst->op == HEX_ADDRESS && !inst->ref.kind)
        *inst = inst_with(HEX_A2_ADDI, inst->phys[0], inst->phys[BASE_SLOT], 0, inst->disp);
    choose_form(NULL, inst);
    return make_conditional(inst, branch->phys[0], is_negated(branch) == is_taken);
}

/* Unlike a mux, conditional moves can share a packet with their comparison. */
static bool split_mux(Emitter *e, const MInst *mux) {
    const InstrInfo *info = &hex_instrs[mux->op];
    enum { IF_TRUE = 2, IF_FALSE }; /* positions of operands */
    MInst moves[2];
    unsigned count = 0;
    for (unsigned side = IF_TRUE; side <= IF_FALSE; side++) {
        bool is_number = hex_kind(info, side)->category == CATEGORY_IMMEDIATE;
        if (!is_number && mux->phys[side] == mux->phys[0]) continue;
        moves[count] = inst_with(is_number ? HEX_A2_TFRSI : HEX_A2_TFR, mux->phys[0], mux->phys[side], 0,
                                 is_number ? immediate_of(mux, &info->operands[side]) : 0);
        make_conditional(&moves[count], mux->phys[1], side == IF_FALSE);
        count++;
    }
    const MInst *last = e->walk->queue.count ? &LAST(e->walk->queue) : NULL;
    bool follows_comparison = last && hex_instrs[last->op].defs && last->phys[0] == mux->phys[1];
    if (count == 2 && (!follows_comparison || function_flags(e->function) & ATTR_OPTSIZE)) return false;
    for (unsigned i = 0; i < count; i++) schedule_inst(e, &moves[i]);
    return true;
}

static bool is_mux(unsigned op) { return op >= HEX_C2_MUX && op <= HEX_C2_MUXII; }

static bool copies_pair_to_itself(const MInst *inst) {
    return inst->op == HEX_A2_COMBINEW && inst->phys[2] == inst->phys[0] && inst->phys[1] == inst->phys[0] + 1;
}

void hex_finish_inst(Emitter *e, MInst *inst) {
    unsigned traits = hex_instrs[inst->op].traits;
    if (inst->ref.kind == REF_SLOT) resolve_from_base(e->code, inst, SP);
    if (inst->flags & M_HAS_LIST && inst->ref.kind && has_features(e->function, HEX_HAS_LONG_CALLS))
        inst->options |= IS_FAR;
    if (traits & INSTR_PSEUDO) {
        expand_pseudo(e, inst);
    } else if (traits & INSTR_HAS_MEMORY) {
        finish_access(e, inst);
    } else if (traits & INSTR_BRANCH) {
        size_label(e, inst, inst->op == HEX_J2_JUMP ? JUMP_REACH : BRANCH_REACH, 32);
        inst->imm = e->branch_distance;
        /* Before v60, not every jump can take the hint. */
        if (e->branch_distance < 0 && has_features(e->function, HEX_HAS_V60)) inst->options |= IS_LIKELY;
        schedule_inst(e, inst);
    } else if (is_mux(inst->op)) {
        if (!split_mux(e, inst)) schedule_inst(e, inst);
    } else if (!copies_pair_to_itself(inst)) {
        schedule_inst(e, inst);
    }
}

static unsigned most_words(const MInst *inst) {
    enum { PLAIN = 1, EXTENDED = 2, TWO_EXTENDED = 4, EXCHANGE_LOOP = 6, SMALL_NUMBER_BITS = 5 };
    if (inst->op < M_TARGET) return inst->op == M_COPY ? PLAIN : 0;
    if (inst->op == HEX_EXCHANGE_LOOP32 || inst->op == HEX_EXCHANGE_LOOP64) return EXCHANGE_LOOP;
    unsigned traits = hex_instrs[inst->op].traits;
    if (traits & INSTR_PSEUDO || is_mux(inst->op)) return TWO_EXTENDED;
    if (traits & INSTR_HAS_MEMORY) return !inst->ref.kind && hex_words(inst) == 1 ? PLAIN : TWO_EXTENDED;
    return inst->ref.kind || !fits_unsigned(inst->imm | inst->disp, SMALL_NUMBER_BITS) ? EXTENDED : PLAIN;
}

unsigned hex_most_bytes(const MInst *inst) { return WORD_SIZE * most_words(inst); }
