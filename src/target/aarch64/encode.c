/* Encodes instructions as words. A conditional branch has a short form and a long one, between which the emitter
 * chooses by the distance:
 *
 *     cbz x0, target          cbnz x0, 1f
 *                             b target
 *                         1:
 */
#include "target/aarch64/aarch64.h"

#include <assert.h>

/* A row's word for a load or a store is the form with a signed offset in bytes. These bits make the other two. */
enum { SCALED_OFFSET = 0x01000000, REGISTER_OFFSET = 0x00200800 };
enum { SCALED_BITS = 12, SCALED_PLACE = 10, UNSCALED_BITS = 9, UNSCALED_PLACE = 12 };
enum { SHIFTED_INDEX = 0x1000 }; /* by the logarithm of the access's size */
enum { SHIFTED_SUM = 1 << 22 };  /* an add's immediate counts in units of 4096 */

static uint32_t register_field(PhysReg reg, unsigned place) { return (uint32_t)(reg & REGISTER_FIELD_MASK) << place; }

static bool is_scaled(int64_t offset, unsigned size) {
    return offset >= 0 && !(offset & (size - 1)) && offset < (int64_t)size << SCALED_BITS;
}

bool a64_offset_fits(int64_t offset, unsigned size) {
    return is_scaled(offset, size) || fits_signed(offset, UNSCALED_BITS);
}

static bool encode_index(const MInst *inst, unsigned size, uint32_t *word) {
    static const uint32_t extensions[INDEX_EXTENSIONS] = {
        [INDEX_WHOLE] = 0x6000, [INDEX_ZERO_EXTENDED] = 0x4000, [INDEX_SIGN_EXTENDED] = 0xc000};
    if (inst->options >= INDEX_EXTENSIONS) return false;
    *word |= REGISTER_OFFSET | register_field(inst->phys[INDEX_SLOT], M_PLACE) | extensions[inst->options];
    if (inst->scale) *word |= SHIFTED_INDEX;
    return !inst->disp && (!inst->scale || inst->scale == floor_log2(size));
}

/* Adds the address's bits to `word`. False where they cannot say it. */
static bool encode_address(const MInst *inst, const OperandKind *kind, uint32_t *word) {
    unsigned size = kind->bits / 8;
    bool has_index = inst->phys[INDEX_SLOT] != NO_REGISTER;
    *word |= register_field(inst->phys[BASE_SLOT], N_PLACE);
    if (kind->style == STYLE_BASE_ALONE) return !has_index && !inst->disp && !inst->ref.kind;
    if (has_index) return encode_index(inst, size, word);
    if (inst->ref.kind) { /* a relocation fills in the offset */
        *word |= SCALED_OFFSET;
        return true;
    }
    if (is_scaled(inst->disp, size)) {
        *word |= SCALED_OFFSET | (uint32_t)inst->disp >> floor_log2(size) << SCALED_PLACE;
        return true;
    }
    *word |= ((uint32_t)inst->disp & (uint32_t)low_mask(UNSCALED_BITS)) << UNSCALED_PLACE;
    return fits_signed(inst->disp, UNSCALED_BITS);
}

/* Returns whether every immediate and address fits. A label's field is left empty. */
static inline bool encode_word(const MInst *inst, uint32_t *word) {
    const InstrInfo *info = &a64_instrs[inst->op];
    const Encoding *encoding = &a64_encodings[inst->op];
    *word = encoding->op;
    if (encoding->d) *word |= register_field(inst->phys[encoding->d - 1], D_PLACE);
    if (encoding->n) *word |= register_field(inst->phys[encoding->n - 1], N_PLACE);
    if (encoding->a) *word |= register_field(inst->phys[encoding->a - 1], A_PLACE);
    if (encoding->m) *word |= register_field(inst->phys[encoding->m - 1], M_PLACE);
    bool fits = true;
    for (unsigned i = info->operand_count; i--;) {
        const OperandKind *kind = a64_kind(info, i);
        if (kind->category == CATEGORY_REGISTER) break; /* a row lists its registers first */
        if (kind->category == CATEGORY_MEMORY) fits &= encode_address(inst, kind, word);
        if (kind->category == CATEGORY_IMMEDIATE) fits &= a64_encode_immediate(inst, &info->operands[i], word);
    }
    return fits;
}

bool a64_can_encode(const MInst *inst) {
    const InstrInfo *info = &a64_instrs[inst->op];
    for (unsigned i = 0; i < info->operand_count; i++) {
        const OperandKind *kind = a64_kind(info, i);
        PhysReg unnamed = kind->style == STYLE_STACK_POINTER ? ZR : SP; /* number 31 means the other one here */
        if (kind->category == CATEGORY_REGISTER && inst->phys[i] == unnamed) return false;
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
    if (inst->ref.modifier == MODIFIER_TPREL_HIGH) word |= SHIFTED_SUM;
    store_little(out, word, INSTRUCTION_SIZE);
    end_bytes(e, out + INSTRUCTION_SIZE);
}

bool a64_invert_branch(MInst *inst) {
    switch (inst->op) {
    case A64_CBZ32: inst->op = A64_CBNZ32; return true;
    case A64_CBNZ32: inst->op = A64_CBZ32; return true;
    case A64_CBZ64: inst->op = A64_CBNZ64; return true;
    case A64_CBNZ64: inst->op = A64_CBZ64; return true;
    case A64_TBZ32: inst->op = A64_TBNZ32; return true;
    case A64_TBNZ32: inst->op = A64_TBZ32; return true;
    case A64_TBZ64: inst->op = A64_TBNZ64; return true;
    case A64_TBNZ64: inst->op = A64_TBZ64; return true;
    case A64_B_COND: inst->imm ^= 1; return true; /* opposite conditions differ in their lowest bit */
    default: return false;
    }
}

static unsigned branch_bytes(unsigned opcode, unsigned size) {
    return size && opcode != A64_B ? 2 * INSTRUCTION_SIZE : INSTRUCTION_SIZE;
}

static unsigned distance_bits(unsigned conditional) {
    return tests_bit(conditional) ? TEST_FIELD_BITS : BRANCH_FIELD_BITS;
}

/* A jump reaches across any function that `most_instructions` of the frame's model allows. */
bool a64_branch_reaches(unsigned opcode, unsigned size, int64_t distance) {
    return size || opcode == A64_B || fits_signed(distance >> 2, distance_bits(opcode));
}

/* `imm` has the branch's immediate in its low byte, and its register in the next. */
static void encode_branch(uint8_t *out, unsigned opcode, int64_t imm, unsigned size, int64_t distance) {
    assert(a64_instrs[opcode].traits & INSTR_BRANCH);
    MInst branch = blank_inst(opcode);
    branch.imm = imm & UINT8_MAX;
    branch.phys[0] = (PhysReg)(imm >> 8);
    if (size) {
        a64_invert_branch(&branch);
        encode_branch(out + INSTRUCTION_SIZE, A64_B, 0, 0, distance - INSTRUCTION_SIZE);
        distance = (int64_t)2 * INSTRUCTION_SIZE;
    }
    uint32_t word = 0;
    encode_word(&branch, &word);
    uint64_t words = (uint64_t)(distance / INSTRUCTION_SIZE);
    if (opcode == A64_B)
        word |= (uint32_t)(words & low_mask(JUMP_FIELD_BITS));
    else
        word |= (uint32_t)(words & low_mask(distance_bits(opcode))) << BRANCH_FIELD_PLACE;
    store_little(out, word, INSTRUCTION_SIZE);
}

static void fill_with_nops(uint8_t *out, size_t size) {
    size_t odd_bytes = size % INSTRUCTION_SIZE;
    memset(out, 0, odd_bytes);
    for (size_t at = odd_bytes; at < size; at += INSTRUCTION_SIZE)
        store_little(out + at, a64_encodings[A64_NOP].op, INSTRUCTION_SIZE);
}

const Encoder a64_encoder = {
    .finish_inst = a64_finish_inst,
    .encode = encode,
    .can_encode = a64_can_encode,
    .fill_with_nops = fill_with_nops,
    .instruction_alignment = INSTRUCTION_SIZE,
    .branch_bytes = branch_bytes,
    .branch_reaches = a64_branch_reaches,
    .encode_branch = encode_branch,
};
