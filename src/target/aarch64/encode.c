/* Instructions as words, branches of both sizes, and relocations. */
#include "target/aarch64/aarch64.h"

#include <elf.h>

enum { SCALED_OFFSET = 0x01000000, REGISTER_OFFSET = 0x00200800, SHIFTED_SUM = 1 << 22 };

static bool is_scaled(int64_t offset, unsigned size) {
    return offset >= 0 && !(offset & (size - 1)) && offset < 4096 * (int64_t)size;
}
bool a64_offset_fits(int64_t offset, unsigned size) { return is_scaled(offset, size) || fits_signed(offset, 9); }

static bool encode_address(const MInst *inst, const OperandKind *kind, uint32_t *word) {
    unsigned size = kind->bits / 8;
    static const uint32_t extensions[] = {0x6000, 0x4000, 0xc000, 0};
    unsigned shift = inst->scale, extension = inst->options;
    *word |= (inst->phys[BASE_SLOT] & 31U) << 5;
    if (kind->style == STYLE_BASE_ALONE) return inst->phys[INDEX_SLOT] == NO_REGISTER && !inst->disp && !inst->ref.kind;
    if (inst->phys[INDEX_SLOT] != NO_REGISTER) {
        *word |=
            REGISTER_OFFSET | (inst->phys[INDEX_SLOT] & 31U) << 16 | extensions[extension & 3] | (shift ? 0x1000 : 0);
        return !inst->disp && extension < 3 && (!shift || shift == floor_log2(size));
    }
    if (inst->ref.kind)
        *word |= SCALED_OFFSET;
    else
        *word |= is_scaled(inst->disp, size) ? SCALED_OFFSET | (uint32_t)inst->disp >> floor_log2(size) << 10
                                             : ((uint32_t)inst->disp & 0x1ff) << 12;
    return inst->ref.kind || a64_offset_fits(inst->disp, size);
}

/* Returns whether every immediate and address fits. */
static inline bool encode_word(const MInst *inst, uint32_t *word) {
    const InstrInfo *info = &a64_instrs[inst->op];
    const Encoding *encoding = &a64_encodings[inst->op];
    *word = encoding->op;
    if (encoding->d) *word |= inst->phys[encoding->d - 1] & 31U;
    if (encoding->n) *word |= (inst->phys[encoding->n - 1] & 31U) << 5;
    if (encoding->a) *word |= (inst->phys[encoding->a - 1] & 31U) << 10;
    if (encoding->m) *word |= (inst->phys[encoding->m - 1] & 31U) << 16;
    bool fits = true;
    for (unsigned i = info->operand_count; i-- && a64_kind(info, i)->category != CATEGORY_REGISTER;) {
        const OperandKind *kind = a64_kind(info, i);
        if (kind->category == CATEGORY_MEMORY) fits &= encode_address(inst, kind, word);
        if (kind->category == CATEGORY_IMMEDIATE) fits &= a64_encode_immediate(inst, &info->operands[i], word);
    }
    return fits;
}

bool a64_can_encode(const MInst *inst) {
    const InstrInfo *info = &a64_instrs[inst->op];
    for (unsigned i = 0; i < info->operand_count; i++) {
        const OperandKind *kind = a64_kind(info, i);
        if (kind->category == CATEGORY_REGISTER && inst->phys[i] == (kind->style == STYLE_STACK_POINTER ? ZR : SP))
            return false;
    }
    uint32_t word = 0;
    return encode_word(inst, &word);
}

static bool tests_bit(unsigned opcode) { return opcode >= A64_TBZ32 && opcode <= A64_TBNZ64; }

static unsigned relocation_type(const MInst *inst) {
    static const uint16_t pages[] = {R_AARCH64_ADR_PREL_PG_HI21, R_AARCH64_ADR_GOT_PAGE,
                                     R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, R_AARCH64_TLSDESC_ADR_PAGE21};
    static const uint16_t sums[] = {
        R_AARCH64_ADD_ABS_LO12_NC,        0, 0, R_AARCH64_TLSDESC_ADD_LO12, R_AARCH64_TLSLE_ADD_TPREL_HI12,
        R_AARCH64_TLSLE_ADD_TPREL_LO12_NC};
    static const uint16_t entries[] = {0, R_AARCH64_LD64_GOT_LO12_NC, R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC,
                                       R_AARCH64_TLSDESC_LD64_LO12};
    static const uint16_t accesses[] = {R_AARCH64_LDST8_ABS_LO12_NC, R_AARCH64_LDST16_ABS_LO12_NC,
                                        R_AARCH64_LDST32_ABS_LO12_NC, R_AARCH64_LDST64_ABS_LO12_NC,
                                        R_AARCH64_LDST128_ABS_LO12_NC};
    const InstrInfo *info = &a64_instrs[inst->op];
    switch (inst->op) {
    case A64_ADRP: return pages[inst->ref.modifier];
    case A64_ADR: return R_AARCH64_ADR_PREL_LO21;
    case A64_ADD64_I: return sums[inst->ref.modifier];
    case A64_BL: return R_AARCH64_CALL26;
    case A64_BLR: return R_AARCH64_TLSDESC_CALL;
    case A64_B:
    case A64_TAIL: return R_AARCH64_JUMP26;
    default: break;
    }
    if (info->traits & INSTR_BRANCH) return tests_bit(inst->op) ? R_AARCH64_TSTBR14 : R_AARCH64_CONDBR19;
    return inst->ref.modifier ? entries[inst->ref.modifier]
                              : accesses[floor_log2(a64_kind(info, info->operand_count - 1U)->bits / 8)];
}

void a64_encode(Emitter *e, const MInst *inst) {
    uint32_t word = 0;
    if (UNLIKELY(!encode_word(inst, &word)))
        fail(e->arena->trap, "internal error: an operand of %s is out of reach",
             isa_string(&a64_isa, a64_instrs[inst->op].name));
    uint8_t *out = begin_bytes(e);
    if (inst->ref.kind) add_relocation(e, out, relocation_type(inst), inst->ref, inst->disp);
    store_little(out, inst->ref.modifier == MODIFIER_TPREL_HIGH ? word | SHIFTED_SUM : word, 4);
    end_bytes(e, out + 4);
}

bool a64_invert_branch(MInst *inst) {
    static const uint16_t opposites[][2] = {
        {A64_CBZ32, A64_CBNZ32}, {A64_CBZ64, A64_CBNZ64}, {A64_TBZ32, A64_TBNZ32}, {A64_TBZ64, A64_TBNZ64}};
    for (size_t i = 0; i < COUNT_OF(opposites); i++) {
        if (inst->op != opposites[i][0] && inst->op != opposites[i][1]) continue;
        inst->op = opposites[i][inst->op == opposites[i][0]];
        return true;
    }
    if (inst->op == A64_B_COND) inst->imm ^= 1;
    return inst->op == A64_B_COND;
}

/* The longer form of a conditional branch is its opposite, over a jump. */
unsigned a64_branch_bytes(unsigned opcode, unsigned size) { return size && opcode != A64_B ? 8 : 4; }

bool a64_branch_reaches(unsigned opcode, unsigned size, int64_t distance) {
    return size || opcode == A64_B || fits_signed(distance, tests_bit(opcode) ? 16 : 21);
}

void a64_encode_branch(uint8_t *out, unsigned opcode, int64_t imm, unsigned size, int64_t distance) {
    MInst branch = blank_inst(opcode);
    branch.imm = imm & 0xff;
    branch.phys[0] = (PhysReg)(imm >> 8);
    if (size) {
        a64_invert_branch(&branch);
        a64_encode_branch(out + 4, A64_B, 0, 0, distance - 4);
        distance = 8;
    }
    uint32_t word = 0, words = (uint32_t)(distance / 4);
    encode_word(&branch, &word);
    store_little(
        out, word | (opcode == A64_B ? words & 0x3ffffff : (words & low_mask(tests_bit(opcode) ? 14 : 19)) << 5), 4);
}

void a64_fill_with_nops(uint8_t *out, size_t size) {
    memset(out, 0, size % 4);
    for (size_t at = size % 4; at < size; at += 4) store_little(out + at, a64_encodings[A64_NOP].op, 4);
}

unsigned a64_data_relocation(unsigned size, bool is_relative) {
    static const uint16_t types[][2] = {{0, 0},
                                        {R_AARCH64_ABS16, R_AARCH64_PREL16},
                                        {R_AARCH64_ABS32, R_AARCH64_PREL32},
                                        {R_AARCH64_ABS64, R_AARCH64_PREL64}};
    return is_power_of_two(size) ? types[floor_log2(size)][is_relative] : 0;
}

bool a64_apply_relocation(uint8_t *place, unsigned type, int64_t distance) {
    if ((type != R_AARCH64_CALL26 && type != R_AARCH64_JUMP26) || !fits_signed(distance, 28)) return false;
    store_little(place, load_little(place, 4) | ((uint64_t)distance >> 2 & 0x3ffffff), 4);
    return true;
}
