/* Finds the words that hold two instructions. An assembler does so by itself, so only objects need this.
 *
 * A compound is a comparison with the jump on its result. A duplex is two common instructions with short operands, and
 * takes slots 1 and 0. Five groups of such halves exist, and the duplex's class says which two it has:
 *
 *      31   29 28            16 15 14  13   12             0
 *     | class | half in slot 1 | 0 0 |class| half in slot 0 |
 */
#include "target/hexagon/hexagon.h"

/* The short forms name r0 to r7 and r16 to r23, in four bits. Returns -1 for another. */
static int short_name(PhysReg reg) { return reg & ~0x17 ? -1 : (reg & 7) | reg >> 4 << 3; }

static void remove_members(Packet *packet, unsigned first, unsigned second) {
    unsigned kept = 0;
    for (unsigned i = 0; i < packet->count; i++) {
        if (i == first || i == second) continue;
        packet->insts[kept] = packet->insts[i];
        packet->needs[kept++] = packet->needs[i];
    }
    packet->count = kept;
}

/* The word, without its label; or 0. The jump reads p0 or p1. */
static uint32_t compound_of(const MInst *compare, const MInst *jump) {
    enum { WITH_NUMBER = 0x10000000, WITH_REGISTER = 0x14000000, LIKELY_BIT = 0x2000, TESTS = 3 };
    static const uint16_t ops[2 * TESTS] = {HEX_C2_CMPEQI, HEX_C2_CMPGTI, HEX_C2_CMPGTUI,
                                            HEX_C2_CMPEQ,  HEX_C2_CMPGT,  HEX_C2_CMPGTU};
    uint32_t row = 0;
    while (row < COUNT_OF(ops) && compare->op != ops[row]) row++;
    if (row == COUNT_OF(ops) || compare->phys[0] != jump->phys[0]) return 0;
    bool has_number = row < TESTS;
    int64_t first = short_name(compare->phys[1]);
    int64_t second = has_number ? compare->imm : short_name(compare->phys[2]);
    if (first < 0 || !fits_unsigned(second, 5)) return 0;
    uint32_t predicate = compare->phys[0] - P0;
    uint32_t word = has_number ? WITH_NUMBER | predicate << 25 : WITH_REGISTER | predicate << 12;
    if (jump->options & IS_LIKELY) word |= LIKELY_BIT;
    return word | row % TESTS << 23 | (uint32_t)is_negated(jump) << 22 | (uint32_t)first << 16 | (uint32_t)second << 8;
}

uint32_t hex_take_compound(Packet *packet, Ref *target) {
    for (unsigned j = 0; j < packet->count; j++) {
        const MInst *jump = &packet->insts[j];
        bool is_near = is_conditional_jump(jump->op) && is_within_kibibyte(jump);
        if (!is_near || !(jump->options & GUARD_IS_NEW) || jump->phys[0] > P1) continue;
        for (unsigned i = 0; i < packet->count; i++) {
            uint32_t word = compound_of(&packet->insts[i], jump);
            if (!word) continue;
            /* It goes first, in the highest slot, so nothing else may need that. */
            for (unsigned other = 0; other < packet->count; other++)
                if (packet->needs[other].slots == SLOT_3) return 0;
            *target = jump->ref;
            remove_members(packet, i, j);
            return word;
        }
    }
    return 0;
}

/* Half of a duplex: its group, and 13 bits of which `fixed` are not operands. */
typedef enum Group { NO_GROUP, GROUP_L1, GROUP_L2, GROUP_S1, GROUP_S2, GROUP_A, GROUPS } Group;

typedef struct Half {
    Group group;
    uint32_t fixed, operands;
} Half;

/* The fixed bits of the halves that make a frame or leave one. */
enum { ALLOCFRAME = 0x1c00, DEALLOCFRAME = 0x1f00, DEALLOC_RETURN = 0x1f40, JUMP_TO_LINK = 0x1fc0 };

/* Whether a field of `bits` holds the value in units of 2^shift. */
static bool in_units(int64_t value, unsigned shift, unsigned bits) {
    return !(value & (int64_t)low_mask(shift)) && fits_unsigned(value >> shift, bits);
}

static Half access_half(const MInst *inst) {
    static const struct {
        uint16_t op, fixed;
        uint8_t group, shift, bits;
    } forms[] = {{HEX_L2_LOADRI_IO, 0, GROUP_L1, 2, 4},       {HEX_L2_LOADRUB_IO, 0x1000, GROUP_L1, 0, 4},
                 {HEX_L2_LOADRH_IO, 0, GROUP_L2, 1, 3},       {HEX_L2_LOADRUH_IO, 0x800, GROUP_L2, 1, 3},
                 {HEX_L2_LOADRB_IO, 0x1000, GROUP_L2, 0, 3},  {HEX_S2_STORERI_IO, 0, GROUP_S1, 2, 4},
                 {HEX_S2_STORERB_IO, 0x1000, GROUP_S1, 0, 4}, {HEX_S2_STORERH_IO, 0, GROUP_S2, 1, 3}};
    int base = short_name(inst->phys[BASE_SLOT]);
    int value = short_name(inst->phys[!is_plain_load(inst->op)]);
    uint32_t offset = (uint32_t)inst->disp;
    if ((inst->op == HEX_S4_STOREIRI || inst->op == HEX_S4_STOREIRB) && base >= 0 && fits_unsigned(inst->imm, 1)) {
        unsigned shift = inst->op == HEX_S4_STOREIRI ? 2 : 0;
        if (in_units(offset, shift, 4))
            return (Half){GROUP_S2, (shift ? 0x1000 : 0x1200) | (uint32_t)inst->imm << 8,
                          (uint32_t)base << 4 | offset >> shift};
    }
    if (value >= 0 && inst->phys[BASE_SLOT] == SP) {
        uint32_t reg = (uint32_t)value;
        if (inst->op == HEX_L2_LOADRI_IO && in_units(offset, 2, 5)) return (Half){GROUP_L2, 0x1c00, offset << 2 | reg};
        if (inst->op == HEX_S2_STORERI_IO && in_units(offset, 2, 5)) return (Half){GROUP_S2, 0x800, offset << 2 | reg};
        if (inst->op == HEX_L2_LOADRD_IO && in_units(offset, 3, 5)) return (Half){GROUP_L2, 0x1e00, offset | reg >> 1};
        if (inst->op == HEX_S2_STORERD_IO && in_units(inst->disp + 256LL, 3, 6))
            return (Half){GROUP_S2, 0xa00, (offset & 0x1f8) | reg >> 1};
    }
    for (size_t i = 0; base >= 0 && value >= 0 && i < COUNT_OF(forms); i++)
        if (inst->op == forms[i].op && in_units(offset, forms[i].shift, forms[i].bits))
            return (Half){forms[i].group, forms[i].fixed,
                          offset >> forms[i].shift << 8 | (uint32_t)(base << 4 | value)};
    return (Half){0};
}

static Half arithmetic_half(const MInst *inst, uint32_t to) {
    static const struct {
        uint16_t op, fixed;
        int16_t imm;
    } unary[] = {{HEX_A2_TFR, 0x1000, 0},   {HEX_A2_ADDI, 0x1100, 1},   {HEX_A2_ANDIR, 0x1200, 1},
                 {HEX_A2_ADDI, 0x1300, -1}, {HEX_A2_SXTH, 0x1400, 0},   {HEX_A2_SXTB, 0x1500, 0},
                 {HEX_A2_ZXTH, 0x1600, 0},  {HEX_A2_ANDIR, 0x1700, 255}};
    int from = short_name(inst->phys[1]);
    int other = short_name(inst->phys[1] == inst->phys[0] ? inst->phys[2] : inst->phys[1]); /* of a sum in place */
    uint32_t number = (uint32_t)inst->imm;
    if (inst->op == HEX_A2_TFRSI && fits_unsigned(inst->imm, 6)) return (Half){GROUP_A, 0x800, number << 4 | to};
    if (inst->op == HEX_A2_TFRSI && inst->imm == -1) return (Half){GROUP_A, 0x1a00, to};
    if (inst->op == HEX_A2_ADDI && inst->phys[1] == SP && in_units(inst->imm, 2, 6))
        return (Half){GROUP_A, 0xc00, number << 2 | to};
    if (inst->op == HEX_A2_ADDI && inst->phys[1] == inst->phys[0] && fits_signed(inst->imm, 7))
        return (Half){GROUP_A, 0, (number & 0x7f) << 4 | to};
    if (inst->op == HEX_A2_ADD && other >= 0 && (inst->phys[1] == inst->phys[0] || inst->phys[2] == inst->phys[0]))
        return (Half){GROUP_A, 0x1800, (uint32_t)other << 4 | to};
    for (size_t i = 0; from >= 0 && i < COUNT_OF(unary); i++)
        if (inst->op == unary[i].op && inst->imm == unary[i].imm)
            return (Half){GROUP_A, unary[i].fixed, (uint32_t)from << 4 | to};
    return (Half){0};
}

static Half half_of(const MInst *inst) {
    if (inst->ref.kind) return (Half){0};
    if (hex_instrs[inst->op].traits & INSTR_HAS_MEMORY) return access_half(inst);
    if (inst->op == HEX_S2_ALLOCFRAME && in_units(inst->imm, 3, 5))
        return (Half){GROUP_S2, ALLOCFRAME, (uint32_t)inst->imm << 1};
    if (inst->op == HEX_L2_DEALLOCFRAME || inst->op == HEX_L4_RETURN)
        return (Half){GROUP_L2, inst->op == HEX_L4_RETURN ? DEALLOC_RETURN : DEALLOCFRAME, 0};
    if (inst->op == HEX_J2_JUMPR && inst->phys[0] == LR) return (Half){GROUP_L2, JUMP_TO_LINK, 0};
    return short_name(inst->phys[0]) < 0 ? (Half){0} : arithmetic_half(inst, (uint32_t)short_name(inst->phys[0]));
}

/* Within one group, the half in slot 1 must not have the larger opcode. What leaves or makes a frame takes slot 0. */
static uint32_t duplex_of(Half high, Half low) {
    static const uint8_t classes[GROUPS][GROUPS] = {
        [GROUP_L1] = {[GROUP_L1] = 1, [GROUP_A] = 5},
        [GROUP_L2] = {[GROUP_L1] = 2, [GROUP_L2] = 3, [GROUP_A] = 6},
        [GROUP_S1] = {[GROUP_L1] = 9, [GROUP_L2] = 10, [GROUP_S1] = 11, [GROUP_A] = 7},
        [GROUP_S2] = {[GROUP_L1] = 13, [GROUP_L2] = 14, [GROUP_S1] = 12, [GROUP_S2] = 15, [GROUP_A] = 8},
        [GROUP_A] = {[GROUP_A] = 4},
    };
    if (!classes[low.group][high.group]) return 0;
    uint32_t class = classes[low.group][high.group] - 1U; /* the table has 1 more, so that 0 is none */
    if (high.group == low.group && high.fixed > low.fixed) return 0;
    if ((high.group == GROUP_L2 && high.fixed >= DEALLOCFRAME) || (high.group == GROUP_S2 && high.fixed == ALLOCFRAME))
        return 0;
    return class >> 1 << 29 | (class & 1) << 13 | (high.fixed | high.operands) << 16 | 0xc000 | low.fixed |
           low.operands;
}

/* The other members must make do with slots 3 and 2, in their order. */
static bool leaves_room(const Packet *packet, unsigned first, unsigned second, unsigned slot) {
    for (unsigned i = 0; i < packet->count; i++) {
        if (i == first || i == second) continue;
        if (!(packet->needs[i].slots & slot)) slot /= 2;
        if (slot < SLOT_2 || !(packet->needs[i].slots & slot)) return false;
        slot /= 2;
    }
    return true;
}

/* The parse bits are set, so that no duplex reads as 0. Two stores keep their order. */
uint32_t hex_take_duplex(Packet *packet, bool has_compound) {
    Half halves[LARGEST_PACKET + 1];
    if (packet->count < 2) return 0;
    for (unsigned i = 0; i < packet->count; i++) halves[i] = half_of(&packet->insts[i]);
    for (unsigned high = 0; high < packet->count; high++) {
        if (!halves[high].group) continue;
        for (unsigned low = 0; low < packet->count; low++) {
            bool is_reordered = low < high && packet->needs[low].stores && packet->needs[high].stores;
            uint32_t word = low == high || is_reordered ? 0 : duplex_of(halves[high], halves[low]);
            if (!word || !leaves_room(packet, high, low, has_compound ? SLOT_2 : SLOT_3)) continue;
            remove_members(packet, high, low);
            return word;
        }
    }
    return 0;
}
