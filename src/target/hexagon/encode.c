/* Encodes a packet as words, in this order:
 *
 *     [compound]  {[extender] instruction}...  [duplex]
 *
 * Bits 15 and 14 of each word are its parse bits, which say whether the packet goes on. A duplex has zeros there. */
#include "target/hexagon/hexagon.h"

#include <assert.h>

enum { GOES_ON = 0x4000, ENDS_LOOP = 0x8000, ENDS_PACKET = 0xc000 };

/* One instruction, without its parse bits. */
typedef struct Words {
    uint32_t own, extender;
    uint32_t named_field; /* that holds a symbol or a label */
    bool is_extended, fits;
} Words;

/* Puts a number in a field of `bits`. An extended number is not scaled by the alignment. */
static void add_number(Words *words, const OperandKind *kind, uint32_t field, unsigned bits, int64_t value,
                       bool must_extend) {
    unsigned shift = floor_log2(kind->alignment);
    bool is_aligned = !(value & (int64_t)low_mask(shift));
    bool fits = kind->style & STYLE_SIGNED ? fits_signed(value >> shift, bits) : fits_unsigned(value >> shift, bits);
    if (is_aligned && fits && !must_extend) {
        words->own |= deposit((uint32_t)(value >> shift), field);
        return;
    }
    words->fits &= kind->style & STYLE_EXTENSIBLE && (fits_signed(value, 32) || fits_unsigned(value, 32));
    words->is_extended = true;
    words->extender = deposit((uint32_t)value >> EXTENDED_BITS, EXTENDER_FIELD);
    words->own |= deposit((uint32_t)value & low_mask(EXTENDED_BITS), field);
}

static unsigned offset_bits(const OperandKind *kind) {
    if (kind->style & STYLE_ABSOLUTE) return 16;
    return kind->style & STYLE_SIGNED ? 11 : 6;
}

static void add_address(Words *words, const MInst *inst, const OperandKind *kind, uint32_t base_field) {
    const Encoding *encoding = &hex_encodings[inst->op];
    bool is_absolute = kind->style & STYLE_ABSOLUTE;
    bool is_named = inst->ref.kind;
    words->fits &= (inst->phys[INDEX_SLOT] != NO_REGISTER) == (kind->style == STYLE_INDEXED) &&
                   (inst->phys[BASE_SLOT] == NO_REGISTER) == is_absolute;
    words->own |= deposit(inst->phys[BASE_SLOT], base_field);
    if (kind->style == STYLE_INDEXED) {
        words->fits &= !inst->disp;
        words->own |= deposit(inst->phys[INDEX_SLOT], encoding->X) | deposit(inst->scale, encoding->S);
        return;
    }
    words->named_field = encoding->O;
    bool must_extend = kind->style & STYLE_EXTENSIBLE && (is_named || is_absolute);
    add_number(words, kind, encoding->O, offset_bits(kind), is_named ? 0 : inst->disp, must_extend);
}

/* A new value's field is left empty. */
static Words words_of(const MInst *inst) {
    const InstrInfo *info = &hex_instrs[inst->op];
    const Encoding *encoding = &hex_encodings[inst->op];
    Words words = {.own = encoding->op, .fits = true};
    if (inst->options)
        words.own |= (inst->options & GUARD_IS_NEGATED ? encoding->N : 0) |
                     (inst->options & GUARD_IS_NEW ? encoding->W : 0) | (inst->options & IS_LIKELY ? encoding->T : 0);
    for (unsigned i = 0; i < info->operand_count; i++) {
        const OperandKind *kind = hex_kind(info, i);
        uint32_t field = encoding->fields[i];
        if (kind->category == CATEGORY_REGISTER) {
            if (kind->style != STYLE_NEW) /* its field is one run of bits, so a product shifts it there */
                words.own |= (uint32_t)(inst->phys[i] >> kind->is_pair) * (field & -field) & field;
        } else if (kind->category == CATEGORY_MEMORY) {
            add_address(&words, inst, kind, field);
        } else if (kind->category == CATEGORY_LABEL) {
            words.named_field = field;
            words.is_extended = inst->options & IS_FAR;
        } else {
            bool is_named = inst->ref.kind && info->operand_count - 1U == i && !(info->traits & INSTR_HAS_MEMORY);
            if (is_named) words.named_field = field;
            add_number(&words, kind, field, kind->bits, immediate_of(inst, &info->operands[i]), is_named);
        }
    }
    return words;
}

unsigned hex_words(const MInst *inst) {
    Words words = words_of(inst);
    return words.fits ? 1U + words.is_extended : 0;
}

bool hex_can_encode(const MInst *inst) { return hex_words(inst); }

typedef struct Output {
    Emitter *e;
    uint8_t *start;
    uint32_t words[2 * LARGEST_PACKET];
    size_t count;
} Output;

/* A distance counts from the packet's start. */
static void relocate(Output *out, unsigned type, bool is_distance, Ref target, int64_t addend) {
    add_relocation(out->e, out->start + WORD_SIZE * out->count, type, target,
                   addend + (is_distance ? WORD_SIZE * (int64_t)out->count : 0));
}

static void add_inst(Output *out, const MInst *inst, unsigned distance_to_source) {
    const InstrInfo *info = &hex_instrs[inst->op];
    Words words = words_of(inst);
    if (!words.fits)
        fail(out->e->arena->trap, "an operand of %s is out of its range", isa_string(&hex_isa, info->name));
    for (unsigned i = 0; distance_to_source && i < info->operand_count; i++)
        if (hex_kind(info, i)->category == CATEGORY_REGISTER && hex_kind(info, i)->style == STYLE_NEW)
            words.own |= deposit(distance_to_source << 1, hex_encodings[inst->op].fields[i]);
    InstRelocations types = {0};
    if (inst->ref.kind) types = hex_choose_relocations(inst, words.named_field, words.is_extended);
    if (words.is_extended) {
        if (inst->ref.kind) relocate(out, types.extender, types.is_distance, inst->ref, inst->disp);
        out->words[out->count++] = words.extender;
    }
    if (inst->ref.kind) relocate(out, types.own, types.is_distance, inst->ref, inst->disp);
    out->words[out->count++] = words.own;
}

static uint32_t parse_bits(const Output *out, size_t index, bool ends_loop, bool ends_in_duplex) {
    if (index + 1 == out->count) return ends_in_duplex ? 0 : ENDS_PACKET;
    return ends_loop && index == 0 ? ENDS_LOOP : GOES_ON;
}

static void write_words(const Output *out, bool ends_loop, bool ends_in_duplex) {
    assert(out->count <= COUNT_OF(out->words));
    for (size_t i = 0; i < out->count; i++)
        store_little(out->start + WORD_SIZE * i, out->words[i] | parse_bits(out, i, ends_loop, ends_in_duplex),
                     WORD_SIZE);
    end_bytes(out->e, out->start + WORD_SIZE * out->count);
}

static void encode(Emitter *e, const MInst *inst) {
    Output out = {.e = e, .start = begin_bytes(e)};
    add_inst(&out, inst, 0);
    write_words(&out, false, false);
}

/* How many instructions back the last one's new value comes from, or 0. */
static unsigned distance_to_source(const Packet *packet) {
    const MInst *last = &packet->insts[packet->count - 1];
    const InstrInfo *info = &hex_instrs[last->op];
    for (unsigned i = 0; i < info->operand_count; i++) {
        if (hex_kind(info, i)->category != CATEGORY_REGISTER || hex_kind(info, i)->style != STYLE_NEW) continue;
        for (unsigned back = 1; back < packet->count; back++)
            if (hex_instrs[last[-(int)back].op].defs && last[-(int)back].phys[0] == last->phys[i]) return back;
    }
    return 0;
}

void hex_encode_packet(Emitter *e, Packet *packet, bool ends_loop) {
    Output out = {.e = e, .start = begin_bytes(e)};
    Ref target = {0};
    uint32_t compound = hex_take_compound(packet, &target);
    bool needs_both_words = ends_loop && packet->count == 2; /* to carry the mark of the loop's end */
    uint32_t duplex = needs_both_words ? 0 : hex_take_duplex(packet, compound != 0);
    if (compound) {
        relocate(&out, hex_compound_relocation(), true, target, 0);
        out.words[out.count++] = compound;
    }
    for (unsigned i = 0; i < packet->count; i++)
        add_inst(&out, &packet->insts[i], i + 1 == packet->count ? distance_to_source(packet) : 0);
    if (duplex) out.words[out.count++] = duplex & ~(uint32_t)ENDS_PACKET;
    write_words(&out, ends_loop, duplex);
}

static void fill_with_nops(uint8_t *out, size_t size) {
    memset(out, 0, size % 4);
    for (size_t at = size % 4; at < size; at += 4)
        store_little(out + at, hex_encodings[HEX_A2_NOP].op | ENDS_PACKET, 4);
}

const Encoder hex_encoder = {
    .finish_inst = hex_finish_inst,
    .encode = encode,
    .emit_packet = hex_emit_packet,
    .can_encode = hex_can_encode,
    .fill_with_nops = fill_with_nops,
    .instruction_alignment = 4,
    .most_bytes = hex_most_bytes,
};
