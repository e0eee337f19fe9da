/* What the scheduler must know: which slots take an instruction, and what may share a packet. */
#include "target/hexagon/hexagon.h"

/* Stands for the loop registers, and the status register, among those that an instruction reads and writes. */
#define CONTROL_REGISTER REG_BIT(P3 + 1)

static bool is_new_value_jump(unsigned op) { return op >= HEX_J4_CMPEQ_JUMPNV && op <= HEX_J4_CMPLTU_JUMPNV; }

static void describe_access(const MInst *inst, Needs *needs) {
    bool is_new = inst->op >= HEX_S2_STORERBNEW_IO && inst->op < HEX_S4_STOREIRB;
    bool is_in_place = inst->op >= HEX_L4_ADD_MEMOPB;
    needs->loads = is_plain_load(inst->op) || is_in_place;
    needs->stores = !is_plain_load(inst->op);
    needs->bars_stores = is_new || is_in_place;
    needs->is_ordered = inst->flags & M_IS_VOLATILE;
    if (needs->bars_stores) needs->slots = SLOT_0;
    if (hex_encodings[inst->op].O && !inst->ref.kind && inst->phys[BASE_SLOT] != NO_REGISTER)
        needs->size = hex_kind(&hex_instrs[inst->op], is_plain_load(inst->op))->alignment;
}

static void describe_special(const MInst *inst, Needs *needs) {
    const RegSet frame = REG_BIT(SP) | REG_BIT(FP);
    switch (inst->op) {
    case HEX_S2_ALLOCFRAME: *needs = (Needs){frame | REG_BIT(LR), frame, SLOT_0, 1, .stores = true}; break;
    case HEX_L2_DEALLOCFRAME:
        *needs = (Needs){frame,         frame | REG_BIT(LR), MEMORY_SLOTS,       1,
                         .loads = true, .is_ordered = true,  .bars_stores = true};
        break;
    case HEX_L4_RETURN:
        *needs = (Needs){frame, frame | REG_BIT(LR), SLOT_0, 1, .loads = true, .bars_stores = true, .transfers = true};
        break;
    case HEX_J2_CALL: needs->writes = REG_BIT(LR); break;
    case HEX_J2_CALLR:
        needs->writes = REG_BIT(LR);
        needs->slots = SLOT_2;
        break;
    case HEX_J2_JUMPR: needs->slots = SLOT_2; break;
    case HEX_J2_LOOP0R:
    case HEX_J2_LOOP0I:
        needs->writes = CONTROL_REGISTER;
        needs->slots = SLOT_3;
        break;
    case HEX_END_LOOP: *needs = (Needs){CONTROL_REGISTER, .transfers = true}; break;
    case HEX_C4_ADDIPC:
    case HEX_A2_TFRCRR_UGP: needs->slots = SLOT_3; break;
    default:
        if (is_new_value_jump(inst->op)) {
            needs->slots = SLOT_0;
            needs->loads = needs->bars_stores = true;
        } else if (!needs->transfers) {
            needs->is_alone = needs->transfers = true; /* nothing passes it */
        }
    }
}

/* The top four bits of an encoding are its class, which says what can run it. */
static Needs describe(const MInst *inst) {
    static const uint8_t slots[16] = {0,           UPPER_SLOTS, SLOT_0,      MEMORY_SLOTS, MEMORY_SLOTS, UPPER_SLOTS,
                                      UPPER_SLOTS, ANY_SLOT,    UPPER_SLOTS, MEMORY_SLOTS, MEMORY_SLOTS, ANY_SLOT,
                                      UPPER_SLOTS, UPPER_SLOTS, UPPER_SLOTS, ANY_SLOT};
    const InstrInfo *info = &hex_instrs[inst->op];
    Needs needs = {.slots = slots[hex_encodings[inst->op].op >> 28],
                   .words = 1,
                   .transfers = info->traits & (INSTR_BRANCH | INSTR_ENDS | INSTR_CALLS)};
    for (unsigned left = info->uses | info->defs; left; left &= left - 1) {
        unsigned slot = lowest_bit(left);
        if (inst->phys[slot] == NO_REGISTER) continue;
        RegSet registers = REG_BIT(inst->phys[slot]);
        if (info->pairs >> slot & 1) registers |= registers << 1;
        if (info->defs >> slot & 1)
            needs.writes |= registers;
        else
            needs.reads |= registers;
    }
    if (inst->ref.kind || inst->imm || inst->disp || info->traits & INSTR_HAS_MEMORY)
        needs.words = hex_words(inst) == 2 ? 2 : 1;
    if (inst->op >= HEX_L2_LOADW_LOCKED)
        describe_special(inst, &needs);
    else if (inst->op >= HEX_L2_LOADRB_IO)
        describe_access(inst, &needs);
    else if (needs.writes >> SP & 1)
        needs.is_alone = needs.transfers = true; /* memory is the frame's only between two such */
    return needs;
}

/* Whether the instruction's first result is a word that a store or a jump can take in the same packet. */
static bool gives_new_value(const MInst *writer, RegSet shared) {
    const InstrInfo *info = &hex_instrs[writer->op];
    bool only_steps = writer->op >= HEX_S2_STORERB_IO && writer->op < HEX_L2_LOADW_LOCKED;
    return info->defs & 1 && !(info->pairs & 1) && writer->phys[0] < SP && shared == REG_BIT(writer->phys[0]) &&
           guard_position(writer) < 0 && !only_steps;
}

/* Changes the reader so that it takes `shared` from the writer within one packet. False where it cannot. */
static bool forward(const MInst *writer, MInst *reader, RegSet shared) {
    int guard = guard_position(reader);
    if (guard >= 0 && shared == REG_BIT(reader->phys[guard])) {
        reader->options |= GUARD_IS_NEW;
        return writer->op < HEX_L2_LOADRB_IO;
    }
    if (!is_plain_store(reader->op)) return false;
    /* A register can be saved beside the allocframe, at an offset from the old stack pointer. */
    if (writer->op == HEX_S2_ALLOCFRAME) {
        reader->disp -= (int32_t)writer->imm + 8;
        return reader->op == HEX_S2_STORERD_IO && reader->phys[BASE_SLOT] == SP && reader->flags & M_IS_SPILL &&
               reader->disp < -8;
    }
    bool steps = form_of(reader->op) == THEN_STEP;
    PhysReg value = reader->phys[steps ? 2 : 1];
    if (reader->op >= HEX_S2_STORERD_IO || !gives_new_value(writer, shared) || value != writer->phys[0] ||
        (steps && value == reader->phys[1]) || value == reader->phys[BASE_SLOT] || value == reader->phys[INDEX_SLOT])
        return false;
    reader->op += TO_NEW_VALUE;
    return true;
}

/* Two writes that read one guard in one packet see the same value of it. */
static bool exclude(const MInst *first, const MInst *second) {
    int a = guard_position(first);
    int b = guard_position(second);
    if (hex_instrs[first->op].traits & INSTR_BRANCH) return a >= 0 && second->op == HEX_J2_JUMP;
    return a >= 0 && b >= 0 && first->phys[a] == second->phys[b] && is_negated(first) != is_negated(second);
}

static bool is_float_operation(const MInst *inst) {
    return (inst->op >= HEX_F2_SFADD && inst->op <= HEX_F2_DFMPYHH) ||
           (inst->op >= HEX_F2_CONV_DF2D && inst->op <= HEX_F2_SFIMM_P);
}

/* A comparison and the jump on it become a jump on a value of the packet before. */
static bool fuse(const Packet *pair, const Packet *before, MInst *fused) {
    static const struct {
        uint16_t comparison, first_is_new, second_is_new;
    } ops[] = {{HEX_C2_CMPEQ, HEX_J4_CMPEQ_JUMPNV, HEX_J4_CMPEQ_JUMPNV},
               {HEX_C2_CMPGT, HEX_J4_CMPGT_JUMPNV, HEX_J4_CMPLT_JUMPNV},
               {HEX_C2_CMPGTU, HEX_J4_CMPGTU_JUMPNV, HEX_J4_CMPLTU_JUMPNV},
               {HEX_C2_CMPEQI, HEX_J4_CMPEQI_JUMPNV, 0},
               {HEX_C2_CMPGTI, HEX_J4_CMPGTI_JUMPNV, 0},
               {HEX_C2_CMPGTUI, HEX_J4_CMPGTUI_JUMPNV, 0}};
    const MInst *compare = &pair->insts[0];
    const MInst *jump = &pair->insts[1];
    const MInst *writer = NULL;
    size_t row = 0;
    while (row < COUNT_OF(ops) && compare->op != ops[row].comparison) row++;
    if (row == COUNT_OF(ops) || !is_conditional_jump(jump->op) || jump->phys[0] != compare->phys[0] ||
        !(jump->options & GUARD_DIES) || !(jump->options & GUARD_IS_NEW) || !fits_unsigned(compare->imm, 5))
        return false;
    for (unsigned i = 0; i < before->count; i++) {
        RegSet shared = before->needs[i].writes & pair->needs[0].reads;
        if (shared && (writer || !gives_new_value(&before->insts[i], shared) || is_float_operation(&before->insts[i])))
            return false;
        if (shared) writer = &before->insts[i];
    }
    if (!writer || (ops[row].second_is_new && compare->phys[1] == compare->phys[2])) return false;
    bool is_second = compare->phys[1] != writer->phys[0];
    clear_inst(fused, is_second ? ops[row].second_is_new : ops[row].first_is_new);
    fused->phys[0] = writer->phys[0];
    fused->phys[1] = compare->phys[is_second ? 1 : 2];
    fused->imm = compare->imm;
    fused->ref = jump->ref;
    fused->options = (jump->options & IS_LIKELY) | (is_negated(jump) ? GUARD_IS_NEGATED : 0) |
                     (is_within_kibibyte(jump) ? 0 : IS_FAR);
    return true;
}

/* The mark of a loop's end takes two words to carry. */
void hex_emit_packet(Emitter *e, Packet *packet) {
    bool ends_loop = packet->insts[packet->count - 1].op == HEX_END_LOOP;
    packet->count -= ends_loop;
    if (ends_loop && packet->count < 2) {
        MInst nop = blank_inst(HEX_A2_NOP), mark = blank_inst(HEX_END_LOOP);
        add_to_packet(&hex_packets, packet, &nop);
        add_to_packet(&hex_packets, packet, &mark);
        emit_packet(e, packet);
        return;
    }
    if (e->as_text)
        hex_print_packet(e, packet, ends_loop);
    else
        hex_encode_packet(e, packet, ends_loop);
}

const PacketModel hex_packets = {4, describe, forward, exclude, fuse};
