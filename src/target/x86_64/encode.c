#include "target/x86_64/x86.h"

enum { REX = 0x40, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1, NEEDS_NO_REX = 0x80 };

/* A register's four-bit number. Adds to `rex` what a byte register asks of the prefix. */
static inline unsigned register_number(const InstrInfo *info, const MInst *inst, unsigned field, unsigned *rex) {
    PhysReg reg = inst->phys[field - 1];
    if (UNLIKELY(reg >= RSP && x86_kind(info, field - 1)->bits == 8)) {
        *rex |= reg >= HIGH_BYTES ? NEEDS_NO_REX : REX;
        if (reg >= HIGH_BYTES) return reg - HIGH_BYTES + 4;
    }
    return reg & 15;
}

typedef struct Fields {
    unsigned reg, rm, rex;
} Fields;

ALWAYS_INLINE Fields register_fields(const InstrInfo *info, const Encoding *encoding, const MInst *inst) {
    Fields fields = {.reg = encoding->digit, .rex = encoding->size == 64 ? REX_W : 0};
    if (encoding->reg) fields.reg = register_number(info, inst, encoding->reg, &fields.rex);
    if (info->traits & INSTR_HAS_MEMORY) {
        PhysReg base = inst->phys[BASE_SLOT], index = inst->phys[INDEX_SLOT];
        if (base != NO_REGISTER) fields.rm = base;
        if (index != NO_REGISTER && index & 8) fields.rex |= REX_X;
    } else if (encoding->rm | encoding->plus) {
        fields.rm = register_number(info, inst, encoding->rm | encoding->plus, &fields.rex);
    }
    fields.rex |= (fields.reg >> 3) * REX_R | (fields.rm >> 3) * REX_B;
    return fields;
}

static bool operand_fits(const MInst *inst, const OperandKind *kind) {
    if (kind->category == CATEGORY_MEMORY)
        return inst->scale <= LARGEST_SCALE && !(inst->options & ~(BROADCASTS | ZEROES)) &&
               (!kind->style || inst->phys[INDEX_SLOT] != NO_REGISTER);
    if (kind->category != CATEGORY_IMMEDIATE) return true;
    if (!kind->bits)
        return fits_unsigned(inst->imm, kind->style == STYLE_ROUNDING ? 2 : kind->style == STYLE_STACK ? 3 : 4);
    return fits_signed(inst->imm, kind->bits) ||
           (kind->style != STYLE_SIGN_EXTENDED && fits_unsigned(inst->imm, kind->bits));
}

static bool needs_evex(const Encoding *encoding, const MInst *inst) {
    const InstrInfo *info = &x86_instrs[inst->op];
    bool names_far = false;
    for (unsigned slots = info->uses | info->defs; slots; slots &= slots - 1)
        names_far |= is_far(inst->phys[lowest_bit(slots)]);
    return names_far || encoding->evex == EVEX_ONLY || x86_mask_of(inst) != NO_REGISTER || inst->options & BROADCASTS;
}

/* A high byte cannot stand in an instruction that needs a REX prefix. */
bool x86_can_encode(const MInst *inst) {
    for (unsigned i = 0; i < x86_instrs[inst->op].operand_count; i++)
        if (!operand_fits(inst, x86_kind(&x86_instrs[inst->op], i))) return false;
    if (x86_mask_of(inst) == K0 || (!x86_encodings[inst->op].evex && needs_evex(&x86_encodings[inst->op], inst)))
        return false;
    unsigned rex = register_fields(&x86_instrs[inst->op], &x86_encodings[inst->op], inst).rex;
    return !(rex & NEEDS_NO_REX) || rex == NEEDS_NO_REX;
}

static inline uint8_t *put_prefixes(uint8_t *out, const Encoding *encoding, unsigned rex) {
    if (encoding->size == 16) *out++ = 0x66;
    if (UNLIKELY(encoding->lock | encoding->fs)) *out++ = encoding->lock ? 0xf0 : 0x64;
    if (encoding->prefix) *out++ = encoding->prefix;
    if (rex & ~(unsigned)NEEDS_NO_REX) *out++ = (uint8_t)(REX | rex);
    if (encoding->map) *out++ = 0x0f;
    if (encoding->map > 1) *out++ = encoding->map == 2 ? 0x38 : 0x3a;
    return out;
}

/* ModRM, SIB and the displacement. A symbolic one is left as the last four bytes. A short one counts in `unit`s. */
ALWAYS_INLINE uint8_t *put_address(uint8_t *out, const MInst *inst, unsigned reg, int unit) {
    enum { HAS_SIB = 4, NO_BASE = 5, NO_INDEX = 4 };
    PhysReg base = inst->phys[BASE_SLOT], index = inst->phys[INDEX_SLOT];
    unsigned mode = base == NO_REGISTER ? 0
                    : inst->ref.kind || inst->disp % unit || !fits_signed(inst->disp / unit, 8)
                        ? 2
                        : inst->disp || (base & 7) == RBP;
    if (index == NO_REGISTER && (base == NO_REGISTER ? is_rip_relative(inst) : (base & 7) != RSP)) {
        *out++ = (uint8_t)(mode << 6 | reg << 3 | (base == NO_REGISTER ? NO_BASE : base & 7));
    } else {
        *out++ = (uint8_t)(mode << 6 | reg << 3 | HAS_SIB);
        *out++ = (uint8_t)(inst->scale << 6 | (index == NO_REGISTER ? NO_INDEX : index & 7) << 3 |
                           (base == NO_REGISTER ? NO_BASE : base & 7));
    }
    store_little(out, inst->ref.kind ? 0 : (uint64_t)(mode == 1 ? inst->disp / unit : inst->disp), 4);
    return out + (base == NO_REGISTER || mode == 2 ? 4 : mode);
}

static SymbolField field_of_immediate(const OperandKind *kind) {
    if (kind->bits == 64) return FIELD_64;
    return kind->style == STYLE_SIGN_EXTENDED ? FIELD_SIGNED_32 : FIELD_UNSIGNED_32;
}

/* Adds the relocation for the symbol of an instruction that ends at `end`. The symbol is in the address, if there is
 * one and so `address_end` is not null, and otherwise in the last operand. The CPU counts a distance from the end of
 * the instruction and the linker from the start of the field, so the addend makes up the difference. */
static NEVER_INLINE void relocate(Emitter *e, const MInst *inst, const OperandKind *last, uint8_t *address_end,
                                  uint8_t *end) {
    uint8_t *place;
    SymbolField field;
    if (address_end) {
        place = address_end - 4;
        field = is_rip_relative(inst) ? FIELD_DISTANCE : FIELD_SIGNED_32;
    } else if (last->category == CATEGORY_LABEL) {
        place = end - 4;
        field = FIELD_BRANCH;
    } else {
        place = end - last->bits / 8;
        field = field_of_immediate(last);
    }
    int64_t addend = inst->disp;
    if (field == FIELD_DISTANCE || field == FIELD_BRANCH) addend -= end - place;
    add_relocation(e, place, x86_relocation_type(inst, field), inst->ref, addend);
}

/* The five bits of the register in that field, or 0 for none. */
static unsigned wide_number(const MInst *inst, unsigned field) {
    PhysReg reg = field ? inst->phys[field - 1] : NO_REGISTER;
    return reg == NO_REGISTER ? 0 : reg >= K0 ? reg & 7U : reg >= XMM0 ? reg - (unsigned)XMM0 : reg;
}

/* What VEX and EVEX prefixes hold of the registers. The fifth bit of `rm`, or the fourth of an index, is `x`. */
typedef struct VectorFields {
    unsigned reg, rm, x, vvvv, implied;
} VectorFields;

static uint8_t *put_vex(uint8_t *out, const Encoding *encoding, VectorFields f) {
    unsigned last = (~f.vvvv & 15) << 3 | (encoding->vex == 256) << 2 | f.implied;
    bool is_short = encoding->map == 1 && encoding->size != 64 && !f.x && f.rm < 8;
    *out++ = is_short ? 0xc5 : 0xc4;
    if (!is_short) *out++ = (uint8_t)((f.reg < 8) << 7 | !f.x << 6 | (f.rm < 8) << 5 | encoding->map);
    *out++ = (uint8_t)((is_short ? f.reg < 8 : encoding->size == 64) << 7 | last);
    return out;
}

static uint8_t *put_evex(uint8_t *out, const Encoding *encoding, const MInst *inst, VectorFields f, bool rounds) {
    unsigned length = rounds ? (unsigned)inst->imm : encoding->sae ? 0 : encoding->vex / 256;
    *out++ = 0x62;
    *out++ = (uint8_t)(!(f.reg & 8) << 7 | !f.x << 6 | !(f.rm & 8) << 5 | (f.reg < 16) << 4 | encoding->map);
    *out++ = (uint8_t)((encoding->w || encoding->size == 64) << 7 | (~f.vvvv & 15) << 3 | 4 | f.implied);
    *out++ = (uint8_t)((encoding->zeroes || inst->options & ZEROES) << 7 | length << 5 |
                       (encoding->sae || inst->options & BROADCASTS) << 4 | (f.vvvv < 16) << 3 |
                       (x86_mask_of(inst) == NO_REGISTER ? 0 : x86_mask_of(inst) - K0));
    return out;
}

static int displacement_unit(const Encoding *encoding, const MInst *inst) {
    const InstrInfo *info = &x86_instrs[inst->op];
    if (encoding->unit) return encoding->unit;
    return (inst->options & BROADCASTS ? encoding->broadcast : x86_kind(info, x86_memory_position(info))->bits) / 8;
}

static NEVER_INLINE void encode_vector(Emitter *e, const MInst *inst, const OperandKind *last) {
    const Encoding *encoding = &x86_encodings[inst->op];
    bool has_memory = x86_instrs[inst->op].traits & INSTR_HAS_MEMORY, is_evex = needs_evex(encoding, inst);
    if (is_evex && !encoding->evex) fail(e->arena->trap, "internal error: a register is out of an instruction's reach");
    unsigned index = wide_number(inst, has_memory ? INDEX_SLOT + 1 : 0),
             rm = wide_number(inst, has_memory ? BASE_SLOT + 1 : encoding->rm);
    VectorFields f = {encoding->digit | wide_number(inst, encoding->reg), rm, (rm & 16) | (index & 8),
                      wide_number(inst, encoding->vvvv) | (index & 16),
                      !encoding->prefix          ? 0
                      : encoding->prefix == 0x66 ? 1
                      : encoding->prefix == 0xf3 ? 2
                                                 : 3};
    uint8_t *out = begin_bytes(e), *address_end = NULL;
    out = is_evex ? put_evex(out, encoding, inst, f, last->style == STYLE_ROUNDING) : put_vex(out, encoding, f);
    *out++ = encoding->op;
    if (has_memory)
        address_end = out = put_address(out, inst, f.reg & 7, is_evex ? displacement_unit(encoding, inst) : 1);
    else if (encoding->reg | encoding->rm | encoding->tail)
        *out++ = (uint8_t)(0xc0 | (f.reg & 7) << 3 | (rm & 7));
    if (encoding->last) *out++ = (uint8_t)(inst->phys[encoding->last - 1] << 4);
    if (last->category == CATEGORY_IMMEDIATE && last->bits) *out++ = (uint8_t)inst->imm;
    if (inst->ref.kind) relocate(e, inst, last, address_end, out);
    end_bytes(e, out);
}

/* No instruction has more than one immediate. It, or a label, is the last operand; a condition may come before a label.
 */
static void encode(Emitter *e, const MInst *inst) {
    const InstrInfo *info = &x86_instrs[inst->op];
    const Encoding *encoding = &x86_encodings[inst->op];
    const OperandKind *last = x86_kind(info, info->operand_count ? info->operand_count - 1U : 0);
    if (UNLIKELY(encoding->vex)) {
        encode_vector(e, inst, last);
        return;
    }
    bool has_memory = info->traits & INSTR_HAS_MEMORY;
    Fields fields = register_fields(info, encoding, inst);
    unsigned op = encoding->op + (encoding->plus ? fields.rm & 7 : 0), trailing = 0;
    if (last->category >= CATEGORY_IMMEDIATE) {
        trailing = last->category == CATEGORY_LABEL ? 4 : last->bits / 8;
        if (last->style == STYLE_CONDITION || inst->op == X86_JCC) op += (unsigned)inst->imm;
        if (encoding->short_op && last->bits && (has_memory || !inst->ref.kind) &&
            fits_signed(sign_extend((uint64_t)inst->imm, last->bits), 8)) {
            op = encoding->short_op;
            trailing = 1;
        }
    }
    uint8_t *out = put_prefixes(begin_bytes(e), encoding, fields.rex), *address_end = NULL;
    *out++ = (uint8_t)op;
    if (has_memory)
        address_end = out = put_address(out, inst, fields.reg & 7, 1);
    else if (encoding->rm)
        *out++ = (uint8_t)(0xc0 | (fields.reg & 7) << 3 | (fields.rm & 7));
    else if (encoding->tail)
        *out++ = (uint8_t)(encoding->tail + inst->imm);

    store_little(out, inst->ref.kind && !has_memory ? 0 : (uint64_t)inst->imm, 8);
    out += trailing;
    if (inst->ref.kind) relocate(e, inst, last, address_end, out);
    end_bytes(e, out);
}

static unsigned branch_bytes(unsigned opcode, unsigned size) { return !size ? 2 : opcode == X86_JMP ? 5 : 6; }

static bool branch_reaches(unsigned opcode, unsigned size, int64_t distance) {
    return size || fits_signed(distance - branch_bytes(opcode, 0), 8);
}

static void encode_branch(uint8_t *out, unsigned opcode, int64_t imm, unsigned size, int64_t distance) {
    const Encoding *encoding = &x86_encodings[opcode];
    distance -= branch_bytes(opcode, size);
    if (size && encoding->map) *out++ = 0x0f;
    *out++ = (uint8_t)((size ? encoding->op : encoding->short_op) + imm);
    if (size)
        store_little(out, (uint64_t)distance, 4);
    else
        *out = (uint8_t)distance;
}

static void fill_with_nops(uint8_t *out, size_t size) {
    static const uint64_t nops[] = {
        0, 0x90, 0x9066, 0x001f0f, 0x00401f0f, 0x0000441f0f, 0x0000441f0f66, 0x00000000801f0f, 0x0000000000841f0f};
    for (size_t length; size; out += length, size -= length) {
        length = MIN(size, COUNT_OF(nops) - 1);
        store_little(out, nops[length], length);
    }
}

const Encoder x86_encoder = {
    .finish_inst = x86_finish_inst,
    .classes_to_clear = 1 << CLASS_YMM | 1 << CLASS_ZMM,
    .clear_classes = x86_clear_upper_halves,
    .encode = encode,
    .can_encode = x86_can_encode,
    .fill_with_nops = fill_with_nops,
    .instruction_alignment = 1,
    .branch_bytes = branch_bytes,
    .branch_reaches = branch_reaches,
    .encode_branch = encode_branch,
};
