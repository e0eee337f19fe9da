/* Instructions as bytes. Every instruction has these parts, in this order, of which only the opcode is always there:
 *
 *     prefixes  REX  0f 38/3a | opcode | ModRM | SIB | displacement | immediate
 *     or: one VEX or EVEX prefix
 *
 *     bit      7  6   5  4  3   2  1  0
 *     REX      0  1   0  0  W   R  X  B     R, X and B are the fourth bits of reg, index, and r/m or base
 *     ModRM    mode   reg       r/m
 *     SIB      scale  index     base
 *
 * A row's Encoding says which operand goes in which field. Nothing is searched for: the only choices left here are the
 * shorter immediate, the shorter displacement, and the shortest of the vector prefixes that can say everything.
 *
 * Numbers are stored as whole words, and the end is then moved past only those bytes that count. begin_bytes leaves
 * room for that. */
#include "target/x86_64/windows.h"

#include <assert.h>

enum { REX = 0x40, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };
enum { NEEDS_NO_REX = 0x80 }; /* kept beside those bits: an operand is ah, ch, dh or bh */

enum {
    PREFIX_EVEX = 0x62,
    PREFIX_FS = 0x64,
    PREFIX_SIZE = 0x66,
    PREFIX_LONG_VEX = 0xc4,
    PREFIX_SHORT_VEX = 0xc5,
    PREFIX_LOCK = 0xf0,
    PREFIX_REPNE = 0xf2,
    PREFIX_REP = 0xf3,
    ESCAPE = 0x0f,
};

/* ModRM's modes. The first three address memory, with that much of a displacement. */
enum { MODE_NO_DISPLACEMENT, MODE_BYTE, MODE_FOUR_BYTES, MODE_REGISTER };

/* In an address, the numbers of rsp and rbp mean these instead. The last does so only in MODE_NO_DISPLACEMENT. */
enum { HAS_SIB = RSP, NO_INDEX = RSP, NO_BASE = RBP };

/* ModRM, or SIB. */
ALWAYS_INLINE uint8_t fields_byte(unsigned high, unsigned middle, unsigned low) {
    return (uint8_t)(high << 6 | middle << 3 | low);
}

/* The four-bit number of the register that a member of an Encoding names. As bytes, the numbers 4 to 7 are ah to bh
 * without a REX prefix, and spl to dil with one, so this adds to `rex` what such a register asks. */
static inline unsigned register_number(const InstrInfo *info, const MInst *inst, unsigned field, unsigned *rex) {
    PhysReg reg = inst->phys[field - 1];
    if (UNLIKELY(info->traits & INSTR_NAMES_BYTE) && reg >= RSP && x86_kind(info, field - 1)->bits == 8) {
        *rex |= reg >= HIGH_BYTES ? NEEDS_NO_REX : REX;
        if (reg >= HIGH_BYTES) return reg - HIGH_BYTES + 4;
    }
    return reg & 15;
}

/* Whether it is one of r8 to r15. It may be NO_REGISTER. */
ALWAYS_INLINE bool is_upper(unsigned reg) { return reg >> 3 == 1; }

/* The registers of an instruction that has no vector prefix. `rm` is also the base, or what is added to the opcode. */
typedef struct Fields {
    unsigned reg, rm, rex;
} Fields;

ALWAYS_INLINE Fields register_fields(const InstrInfo *info, const Encoding *encoding, const MInst *inst) {
    Fields fields = {.reg = encoding->digit, .rex = encoding->size == 64 ? REX_W : 0};
    if (encoding->reg) fields.reg = register_number(info, inst, encoding->reg, &fields.rex);
    if (info->traits & INSTR_HAS_MEMORY) {
        PhysReg base = inst->phys[BASE_SLOT];
        PhysReg index = inst->phys[INDEX_SLOT];
        if (base != NO_REGISTER) fields.rm = base;
        if (index != NO_REGISTER && index & 8) fields.rex |= REX_X;
    } else if (encoding->rm | encoding->plus) {
        assert(!encoding->rm || !encoding->plus);
        fields.rm = register_number(info, inst, encoding->rm | encoding->plus, &fields.rex);
    }
    fields.rex |= (fields.reg >> 3) * REX_R | (fields.rm >> 3) * REX_B;
    return fields;
}

static bool operand_fits(const MInst *inst, const OperandKind *kind) {
    if (kind->category == CATEGORY_MEMORY) {
        bool needs_index = kind->style == STYLE_VECTOR_INDEX || kind->style == STYLE_STRIDED;
        if (needs_index && inst->phys[INDEX_SLOT] == NO_REGISTER) return false;
        return inst->scale <= LARGEST_SCALE && !(inst->options & ~(BROADCASTS | ZEROES));
    }
    if (kind->category != CATEGORY_IMMEDIATE) return true;
    switch (kind->style) {
    case STYLE_ROUNDING: return fits_unsigned(inst->imm, 2);
    case STYLE_STACK: return fits_unsigned(inst->imm, 3);
    case STYLE_CONDITION: return fits_unsigned(inst->imm, 4);
    case STYLE_SIGN_EXTENDED: return fits_signed(inst->imm, kind->bits);
    default: return fits_signed(inst->imm, kind->bits) || fits_unsigned(inst->imm, kind->bits);
    }
}

static bool needs_evex(const Encoding *encoding, const MInst *inst) {
    const InstrInfo *info = &x86_instrs[inst->op];
    for (unsigned slots = info->uses | info->defs; slots; slots &= slots - 1)
        if (is_far(inst->phys[lowest_bit(slots)])) return true;
    return encoding->evex == EVEX_ONLY || x86_mask_of(inst) != NO_REGISTER || inst->options & BROADCASTS;
}

bool x86_can_encode(const MInst *inst) {
    const InstrInfo *info = &x86_instrs[inst->op];
    const Encoding *encoding = &x86_encodings[inst->op];
    for (unsigned i = 0; i < info->operand_count; i++)
        if (!operand_fits(inst, x86_kind(info, i))) return false;
    if (x86_mask_of(inst) == K0) return false; /* its number means that there is no mask */
    if (!encoding->evex && needs_evex(encoding, inst)) return false;
    /* A high byte cannot stand in an instruction that needs a REX prefix. */
    unsigned rex = register_fields(info, encoding, inst).rex;
    return !(rex & NEEDS_NO_REX) || rex == NEEDS_NO_REX;
}

static inline uint8_t *put_prefixes(uint8_t *out, const Encoding *encoding, unsigned rex) {
    if (encoding->size == 16) *out++ = PREFIX_SIZE;
    if (UNLIKELY(encoding->lock | encoding->fs)) *out++ = encoding->lock ? PREFIX_LOCK : PREFIX_FS;
    if (encoding->prefix) *out++ = encoding->prefix;
    if (rex & ~(unsigned)NEEDS_NO_REX) *out++ = (uint8_t)(REX | rex);
    if (encoding->map != MAP_NONE) *out++ = ESCAPE;
    if (encoding->map > MAP_0F) *out++ = encoding->map == MAP_0F38 ? 0x38 : 0x3a;
    return out;
}

/* The shortest mode for an address that has a base. A displacement of one byte counts in `unit`s. */
ALWAYS_INLINE unsigned address_mode(const MInst *inst, PhysReg base, int unit) {
    if (inst->ref.kind || inst->disp % unit || !fits_signed(inst->disp / unit, 8)) return MODE_FOUR_BYTES;
    return inst->disp || (base & 7) == NO_BASE ? MODE_BYTE : MODE_NO_DISPLACEMENT;
}

/* ModRM, SIB and the displacement. A symbolic one is left as the last four bytes, all zero. */
ALWAYS_INLINE uint8_t *put_address(uint8_t *out, const MInst *inst, unsigned reg, int unit) {
    PhysReg base = inst->phys[BASE_SLOT];
    PhysReg index = inst->phys[INDEX_SLOT];
    assert(index != RSP);
    bool has_base = base != NO_REGISTER;
    unsigned mode = has_base ? address_mode(inst, base, unit) : MODE_NO_DISPLACEMENT;
    unsigned base_field = has_base ? base & 7 : NO_BASE;
    /* NO_BASE in ModRM counts from the next instruction, so an absolute address has to say it in a SIB byte. */
    if (index == NO_REGISTER && (has_base ? base_field != HAS_SIB : is_rip_relative(inst))) {
        *out++ = fields_byte(mode, reg, base_field);
    } else {
        *out++ = fields_byte(mode, reg, HAS_SIB);
        *out++ = fields_byte(inst->scale, index == NO_REGISTER ? NO_INDEX : index & 7, base_field);
    }
    if (has_base && mode == MODE_NO_DISPLACEMENT) return out;
    if (mode == MODE_BYTE) {
        *out = (uint8_t)(inst->disp / unit);
        return out + 1;
    }
    store_little(out, inst->ref.kind ? 0 : (uint64_t)inst->disp, 4);
    return out + 4;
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
    if (x86_writes_coff(e->target))
        x86_add_coff_relocation(e, place, field, inst->ref, addend);
    else
        add_relocation(e, place, x86_relocation_type(inst, field), inst->ref, addend);
}

/* The five-bit number of a register, or 0 for none. */
static unsigned wide_number(PhysReg reg) {
    if (reg == NO_REGISTER) return 0;
    if (reg >= K0) return reg & 7U;
    return reg >= XMM0 ? reg - (unsigned)XMM0 : reg;
}

/* The same for the operand that a member of an Encoding names. */
static unsigned operand_number(const MInst *inst, unsigned field) {
    return field ? wide_number(inst->phys[field - 1]) : 0;
}

/* What VEX and EVEX prefixes hold of the operands. */
typedef struct VectorFields {
    unsigned reg;
    unsigned rm;   /* or the base */
    unsigned vvvv; /* its fifth bit is also that of a vector index */
    bool x;        /* the fifth bit of `rm`, or the fourth of an index */
} VectorFields;

static VectorFields vector_fields(const Encoding *encoding, const MInst *inst, bool has_memory) {
    unsigned index = has_memory ? wide_number(inst->phys[INDEX_SLOT]) : 0;
    unsigned rm = has_memory ? wide_number(inst->phys[BASE_SLOT]) : operand_number(inst, encoding->rm);
    return (VectorFields){.reg = encoding->digit | operand_number(inst, encoding->reg),
                          .rm = rm,
                          .vvvv = operand_number(inst, encoding->vvvv) | (index & 16),
                          .x = (rm & 16) || (index & 8)};
}

/* The field pp, which stands for a prefix. */
static unsigned implied_prefix(const Encoding *encoding) {
    switch (encoding->prefix) {
    case PREFIX_SIZE: return 1;
    case PREFIX_REP: return 2;
    case PREFIX_REPNE: return 3;
    default: assert(!encoding->prefix); return 0;
    }
}

/* The bits of registers are inverted, and L is the vectors' length:
 *
 *     c4 | R X B map | W vvvv L pp        c5 | R vvvv L pp
 */
static uint8_t *put_vex(uint8_t *out, const Encoding *encoding, VectorFields f) {
    assert(f.reg < 16 && f.rm < 16 && f.vvvv < 16);
    bool w = encoding->size == 64;
    unsigned ending = (~f.vvvv & 15) << 3 | (encoding->vex == 256) << 2 | implied_prefix(encoding);
    if (encoding->map == MAP_0F && !w && !f.x && f.rm < 8) {
        *out++ = PREFIX_SHORT_VEX;
        *out++ = (uint8_t)((f.reg < 8) << 7 | ending);
    } else {
        *out++ = PREFIX_LONG_VEX;
        *out++ = (uint8_t)((f.reg < 8) << 7 | !f.x << 6 | (f.rm < 8) << 5 | encoding->map);
        *out++ = (uint8_t)(w << 7 | ending);
    }
    return out;
}

/* As in VEX, with R' and V' for the fifth bits of reg and vvvv:
 *
 *     62 | R X B R' map | W vvvv 1 pp | z LL b V' mask
 *
 * With an operand in memory, b broadcasts it. Without one it suppresses exceptions, and LL is then a rounding mode. */
static uint8_t *put_evex(uint8_t *out, const Encoding *encoding, const MInst *inst, VectorFields f, bool rounds) {
    unsigned length = encoding->sae ? 0 : vector_size(encoding->vex);
    if (rounds) length = (unsigned)inst->imm;
    bool w = encoding->w || encoding->size == 64;
    bool z = encoding->zeroes || inst->options & ZEROES;
    bool b = encoding->sae || inst->options & BROADCASTS;
    *out++ = PREFIX_EVEX;
    *out++ = (uint8_t)(!(f.reg & 8) << 7 | !f.x << 6 | !(f.rm & 8) << 5 | (f.reg < 16) << 4 | encoding->map);
    *out++ = (uint8_t)(w << 7 | (~f.vvvv & 15) << 3 | 1 << 2 | implied_prefix(encoding));
    *out++ = (uint8_t)(z << 7 | length << 5 | b << 4 | (f.vvvv < 16) << 3 | wide_number(x86_mask_of(inst)));
    return out;
}

/* Under an EVEX prefix, a displacement of one byte is multiplied by this. */
static int displacement_unit(const Encoding *encoding, const MInst *inst) {
    const InstrInfo *info = &x86_instrs[inst->op];
    if (encoding->unit) return encoding->unit;
    if (inst->options & BROADCASTS) return encoding->broadcast / 8;
    return x86_kind(info, x86_memory_position(info))->bits / 8;
}

static NEVER_INLINE void encode_vector(Emitter *e, const MInst *inst, const OperandKind *last) {
    const Encoding *encoding = &x86_encodings[inst->op];
    bool has_memory = x86_instrs[inst->op].traits & INSTR_HAS_MEMORY;
    bool is_evex = needs_evex(encoding, inst);
    if (is_evex && !encoding->evex) fail(e->arena->trap, "internal error: a register is out of an instruction's reach");
    VectorFields fields = vector_fields(encoding, inst, has_memory);
    uint8_t *out = begin_bytes(e);
    if (is_evex)
        out = put_evex(out, encoding, inst, fields, last->style == STYLE_ROUNDING);
    else
        out = put_vex(out, encoding, fields);
    *out++ = encoding->op;

    uint8_t *address_end = NULL;
    if (has_memory) {
        out = put_address(out, inst, fields.reg & 7, is_evex ? displacement_unit(encoding, inst) : 1);
        address_end = out;
    } else if (encoding->reg | encoding->rm | encoding->tail) {
        *out++ = fields_byte(MODE_REGISTER, fields.reg & 7, fields.rm & 7);
    }
    if (encoding->last) *out++ = (uint8_t)(inst->phys[encoding->last - 1] << 4);
    if (last->category == CATEGORY_IMMEDIATE && last->bits) *out++ = (uint8_t)inst->imm;
    if (inst->ref.kind) relocate(e, inst, last, address_end, out);
    end_bytes(e, out);
}

/* No instruction has more than one immediate. That, or a label, is the last operand; only a condition comes before a
 * label. */
ALWAYS_INLINE const OperandKind *last_kind(const InstrInfo *info) {
    return x86_kind(info, info->operand_count ? info->operand_count - 1U : 0);
}

typedef struct Opcode {
    unsigned byte, immediate_bytes;
} Opcode;

ALWAYS_INLINE Opcode choose_opcode(const MInst *inst, const InstrInfo *info, const Encoding *encoding) {
    const OperandKind *last = last_kind(info);
    if (last->category < CATEGORY_IMMEDIATE) return (Opcode){encoding->op, 0};
    /* A symbol belongs to the address if there is one, and otherwise to the immediate. */
    bool is_number = info->traits & INSTR_HAS_MEMORY || !inst->ref.kind;
    if (encoding->short_op && last->bits && is_number && fits_signed(sign_extend((uint64_t)inst->imm, last->bits), 8))
        return (Opcode){encoding->short_op, 1};
    bool has_condition = last->style == STYLE_CONDITION || inst->op == X86_JCC;
    return (Opcode){encoding->op + (has_condition ? (unsigned)inst->imm : 0),
                    last->category == CATEGORY_LABEL ? 4 : last->bits / 8};
}

static NEVER_INLINE void encode_any(Emitter *e, const MInst *inst) {
    const InstrInfo *info = &x86_instrs[inst->op];
    const Encoding *encoding = &x86_encodings[inst->op];
    const OperandKind *last = last_kind(info);
    if (UNLIKELY(encoding->vex)) {
        encode_vector(e, inst, last);
        return;
    }
    bool has_memory = info->traits & INSTR_HAS_MEMORY;
    Fields fields = register_fields(info, encoding, inst);
    Opcode opcode = choose_opcode(inst, info, encoding);
    uint8_t *out = put_prefixes(begin_bytes(e), encoding, fields.rex);
    *out++ = (uint8_t)(opcode.byte + (encoding->plus ? fields.rm & 7 : 0));

    uint8_t *address_end = NULL;
    if (has_memory) {
        out = put_address(out, inst, fields.reg & 7, 1);
        address_end = out;
    } else if (encoding->rm) {
        *out++ = fields_byte(MODE_REGISTER, fields.reg & 7, fields.rm & 7);
    } else if (encoding->tail) {
        *out++ = (uint8_t)(encoding->tail + (opcode.immediate_bytes ? 0 : inst->imm));
    }
    store_little(out, inst->ref.kind && !has_memory ? 0 : (uint64_t)inst->imm, 8);
    out += opcode.immediate_bytes;
    if (inst->ref.kind) relocate(e, inst, last, address_end, out);
    end_bytes(e, out);
}

/* Four instructions in five have a ModRM byte, and no symbol, byte register or prefix but REX. Those are encoded here,
 * with few branches and no call. */
static void encode(Emitter *e, const MInst *inst) {
    const InstrInfo *info = &x86_instrs[inst->op];
    const Encoding *encoding = &x86_encodings[inst->op];
    assert(!(info->traits & INSTR_PSEUDO) && inst->ref.kind != REF_SLOT);
    unsigned extras = inst->ref.kind | (info->traits & INSTR_NAMES_BYTE) | encoding->vex | encoding->prefix |
                      encoding->map | (encoding->size == 16);
    if (extras || encoding->lock || encoding->fs || !encoding->rm || !has_room_for_instruction(e)) {
        encode_any(e, inst);
        return;
    }
    bool has_memory = info->traits & INSTR_HAS_MEMORY;
    unsigned reg = encoding->reg ? inst->phys[encoding->reg - 1] & 15U : encoding->digit;
    unsigned rm = inst->phys[has_memory ? BASE_SLOT : encoding->rm - 1];
    unsigned rex = (encoding->size == 64) * REX_W | (reg >> 3) * REX_R | is_upper(rm) * REX_B |
                   (has_memory && is_upper(inst->phys[INDEX_SLOT])) * REX_X;
    Opcode opcode = choose_opcode(inst, info, encoding);
    uint8_t *out = begin_bytes(e);
    *out = (uint8_t)(REX | rex);
    out += rex != 0;
    *out++ = (uint8_t)opcode.byte;
    if (has_memory)
        out = put_address(out, inst, reg & 7, 1);
    else
        *out++ = fields_byte(MODE_REGISTER, reg & 7, rm & 7);
    store_little(out, (uint64_t)inst->imm, 8);
    end_bytes(e, out + opcode.immediate_bytes);
}

/* A branch of size 0 has a distance of one byte, and one of size 1 has four. */
static unsigned branch_bytes(unsigned opcode, unsigned size) {
    if (!size) return 2;
    return opcode == X86_JMP ? 5 : 6;
}

static bool branch_reaches(unsigned opcode, unsigned size, int64_t distance) {
    return size || fits_signed(distance - branch_bytes(opcode, 0), 8);
}

static void encode_branch(uint8_t *out, unsigned opcode, int64_t condition, unsigned size, int64_t distance) {
    assert(opcode == X86_JMP || opcode == X86_JCC);
    const Encoding *encoding = &x86_encodings[opcode];
    int64_t from_end = distance - branch_bytes(opcode, size);
    if (!size) {
        out[0] = (uint8_t)(encoding->short_op + condition);
        out[1] = (uint8_t)from_end;
        return;
    }
    if (encoding->map != MAP_NONE) *out++ = ESCAPE;
    *out++ = (uint8_t)(encoding->op + condition);
    store_little(out, (uint64_t)from_end, 4);
}

static void fill_with_nops(uint8_t *out, size_t size) {
    /* One instruction of each length, with its first byte lowest. */
    static const uint64_t nops[] = {
        0, 0x90, 0x9066, 0x001f0f, 0x00401f0f, 0x0000441f0f, 0x0000441f0f66, 0x00000000801f0f, 0x0000000000841f0f};
    while (size) {
        size_t length = MIN(size, COUNT_OF(nops) - 1);
        store_little(out, nops[length], length);
        out += length;
        size -= length;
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
    .branch_boundary = 32,
    .longest_branch = 6,
    .longest_fused_branch = 15,
    .fuses_with_branch = x86_fuses_with_branch,
};
