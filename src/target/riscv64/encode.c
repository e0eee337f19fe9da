/* Encodes instructions as words, or as halfwords where compress.c finds one.
 *
 * No relocation is marked for relaxation. So a linker moves nothing within lathe's sections, and every distance in
 * them, in unwind tables and debug information too, is final. */
#include "target/riscv64/riscv.h"

static uint32_t register_field(PhysReg reg, unsigned place) { return (uint32_t)rv_register_numbers[reg] << place; }

static bool encode_address(const MInst *inst, const OperandKind *kind, uint32_t *word) {
    *word |= register_field(inst->phys[BASE_SLOT], A_PLACE);
    if (inst->ref.kind) return true;
    *word |= kind->style == STYLE_STORED ? stored_offset(inst->disp) : (uint32_t)inst->disp << B_PLACE;
    return fits_immediate_field(inst->disp);
}

static bool encode_immediate(const OperandKind *kind, int64_t value, uint32_t *word) {
    *word |= move_bits(value, kind->bits - 1U, 0, kind->place);
    if (kind->style == STYLE_SIGNED) return fits_immediate_field(value);
    return fits_unsigned(value, kind->bits) && (value || kind->style != STYLE_ACCESSES);
}

bool rv_encode_word(const MInst *inst, uint32_t *word) {
    const InstrInfo *info = &rv_instrs[inst->op];
    const Encoding *encoding = &rv_encodings[inst->op];
    *word = encoding->op;
    if (encoding->d) *word |= register_field(inst->phys[encoding->d - 1], D_PLACE);
    if (encoding->a) *word |= register_field(inst->phys[encoding->a - 1], A_PLACE);
    if (encoding->b) *word |= register_field(inst->phys[encoding->b - 1], B_PLACE);
    if (encoding->c) *word |= register_field(inst->phys[encoding->c - 1], C_PLACE);
    if (info->traits & INSTR_HAS_MEMORY) return encode_address(inst, rv_kind(info, 1), word);
    bool fits = true;
    for (unsigned i = 0; i < info->operand_count; i++) {
        const OperandKind *kind = rv_kind(info, i);
        if (kind->category == CATEGORY_IMMEDIATE)
            fits &= encode_immediate(kind, immediate_of(inst, &info->operands[i]), word);
    }
    return fits;
}

bool rv_can_encode(const MInst *inst) {
    uint32_t word = 0;
    return inst->phys[INDEX_SLOT] == NO_REGISTER && rv_encode_word(inst, &word);
}

static void encode(Emitter *e, const MInst *inst) {
    uint32_t word = 0;
    if (UNLIKELY(!rv_encode_word(inst, &word)))
        fail(e->arena->trap, "internal error: an operand of %s is out of reach",
             isa_string(&rv_isa, rv_instrs[inst->op].name));
    uint8_t *out = begin_bytes(e);
    uint16_t halfword = 0;
    if (inst->ref.kind) {
        add_relocation(e, out, rv_relocation_type(inst, word), inst->ref, inst->disp);
    } else if (rv_compresses(e) && rv_compress(word, &halfword)) {
        store_little(out, halfword, COMPRESSED_SIZE);
        end_bytes(e, out + COMPRESSED_SIZE);
        return;
    }
    if (inst->op == RV_CALL || inst->op == RV_TAIL) {
        uint32_t base = word >> A_PLACE & REGISTER_FIELD_MASK;
        store_little(out, OPCODE_AUIPC | base << D_PLACE, INSTRUCTION_SIZE);
        out += INSTRUCTION_SIZE;
    }
    store_little(out, word, INSTRUCTION_SIZE);
    end_bytes(e, out + INSTRUCTION_SIZE);
}

static void fill_with_nops(uint8_t *out, size_t size) {
    enum { COMPRESSED_NOP = 1 };
    size_t at = size % INSTRUCTION_SIZE;
    memset(out, 0, at);
    if (at >= COMPRESSED_SIZE) store_little(out + at - COMPRESSED_SIZE, COMPRESSED_NOP, COMPRESSED_SIZE);
    for (; at < size; at += INSTRUCTION_SIZE) store_little(out + at, rv_encodings[RV_NOP].op, INSTRUCTION_SIZE);
}

static unsigned least_alignment(FeatureSet features) {
    return features & RV_HAS_C ? COMPRESSED_SIZE : INSTRUCTION_SIZE;
}

const Encoder rv_encoder = {
    .finish_inst = rv_finish_inst,
    .encode = encode,
    .can_encode = rv_can_encode,
    .fill_with_nops = fill_with_nops,
    .instruction_alignment = COMPRESSED_SIZE,
    .least_alignment = least_alignment,
    .branch_bytes = rv_branch_bytes,
    .branch_reaches = rv_branch_reaches,
    .encode_branch = rv_encode_branch,
};
