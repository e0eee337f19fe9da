/* Instructions as words, and branches of both sizes. */
#include "target/aarch64/aarch64.h"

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

static void encode(Emitter *e, const MInst *inst) {
    uint32_t word = 0;
    if (UNLIKELY(!encode_word(inst, &word)))
        fail(e->arena->trap, "internal error: an operand of %s is out of reach",
             isa_string(&a64_isa, a64_instrs[inst->op].name));
    uint8_t *out = begin_bytes(e);
    if (inst->ref.kind) add_relocation(e, out, a64_relocation_type(inst), inst->ref, inst->disp);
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
static unsigned branch_bytes(unsigned opcode, unsigned size) { return size && opcode != A64_B ? 8 : 4; }

bool a64_branch_reaches(unsigned opcode, unsigned size, int64_t distance) {
    return size || opcode == A64_B || fits_signed(distance, tests_bit(opcode) ? 16 : 21);
}

static void encode_branch(uint8_t *out, unsigned opcode, int64_t imm, unsigned size, int64_t distance) {
    MInst branch = blank_inst(opcode);
    branch.imm = imm & 0xff;
    branch.phys[0] = (PhysReg)(imm >> 8);
    if (size) {
        a64_invert_branch(&branch);
        encode_branch(out + 4, A64_B, 0, 0, distance - 4);
        distance = 8;
    }
    uint32_t word = 0, words = (uint32_t)(distance / 4);
    encode_word(&branch, &word);
    store_little(
        out, word | (opcode == A64_B ? words & 0x3ffffff : (words & low_mask(tests_bit(opcode) ? 14 : 19)) << 5), 4);
}

static void fill_with_nops(uint8_t *out, size_t size) {
    memset(out, 0, size % 4);
    for (size_t at = size % 4; at < size; at += 4) store_little(out + at, a64_encodings[A64_NOP].op, 4);
}

const Encoder a64_encoder = {
    .finish_inst = a64_finish_inst,
    .encode = encode,
    .can_encode = a64_can_encode,
    .fill_with_nops = fill_with_nops,
    .instruction_alignment = 4,
    .branch_bytes = branch_bytes,
    .branch_reaches = a64_branch_reaches,
    .encode_branch = encode_branch,
};
