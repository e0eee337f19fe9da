/* The many forms in which an instruction holds a number. */
#include "target/aarch64/aarch64.h"

bool a64_is_arithmetic(int64_t value) {
    return fits_unsigned(value, 12) || (!(value & 0xfff) && fits_unsigned(value, 24));
}

static bool fits_width(int64_t value, unsigned width) {
    return fits_signed(value, width) || fits_unsigned(value, width);
}

/* A mask repeats an element, which is a rotated run of ones. Returns its fields in their place, or -1. */
static int32_t logical_fields(uint64_t value, unsigned width) {
    if (width == 32) value = (uint32_t)value * (uint64_t)0x100000001;
    if (!value || !~value) return -1;
    unsigned size = 64;
    while (size > 2 && !((value ^ value >> size / 2) & low_mask(size / 2))) size /= 2;
    uint64_t element = value & low_mask(size), starts = element & ~(element << 1 | element >> (size - 1));
    if (!is_power_of_two(starts)) return -1;
    unsigned ones = (unsigned)__builtin_popcountll(element), rotation = -lowest_bit(starts) & (size - 1);
    return (int32_t)((size == 64) << 22 | rotation << 16 | ((-2 * size | (ones - 1)) & 63) << 10);
}

int64_t is_logical(const Function *function, int64_t value, int64_t width) {
    (void)function;
    return logical_fields((uint64_t)value, (unsigned)width) >= 0;
}

/* MOVZ, MOVN or ORR, in the order that assemblers prefer, without its width and register. 0 where none will do. */
static uint32_t move_word(uint64_t value, unsigned width) {
    for (int inverts = 0; inverts < 2; inverts++) {
        uint64_t bits = (inverts ? ~value : value) & low_mask(width);
        unsigned part = bits ? lowest_bit(bits) / 16 : 0;
        if (bits >> 16 * part <= 0xffff)
            return (inverts ? 0x12800000 : 0x52800000) | part << 21 | (uint32_t)(bits >> 16 * part) << 5;
    }
    int32_t fields = logical_fields(value, width);
    return fields < 0 ? 0 : 0x320003e0 | (uint32_t)fields;
}

bool a64_is_one_move(int64_t value, unsigned width) { return move_word((uint64_t)value, width); }

static unsigned parts_set(uint64_t bits) {
    unsigned count = 0;
    for (; bits; bits >>= 16) count += (bits & 0xffff) != 0;
    return count;
}

uint64_t a64_nearest_move(uint64_t value, unsigned width) {
    uint64_t best = value & 0xffff;
    for (unsigned shift = 0; shift < width; shift += 16) {
        uint64_t place = (uint64_t)0xffff << shift, opposite = value >> 32 | value << 32;
        const uint64_t candidates[] = {value & place,
                                       value | ~place,
                                       (value >> shift & 0xffff) * 0x0001000100010001,
                                       (value >> (shift & 32) & UINT32_MAX) * 0x100000001,
                                       value & ~place,
                                       value | place,
                                       (value & ~place) | (opposite & place)};
        for (size_t i = 0; i < COUNT_OF(candidates); i++)
            if (parts_set((candidates[i] ^ value) & low_mask(width)) < parts_set((best ^ value) & low_mask(width)) &&
                move_word(candidates[i], width))
                best = candidates[i];
    }
    return best;
}

/* A sign, three bits of exponent and four of significand. */
double a64_expand_float(unsigned bits) {
    return (bits & 0x80 ? -1.0 : 1.0) * (16 + (bits & 15)) * (1 << ((bits >> 4 & 7) ^ 4)) / 128;
}

int64_t float_immediate(const Function *function, int64_t bits, int64_t width) {
    (void)function;
    unsigned stored = width == 32 ? 23 : 52, exponent_bits = (unsigned)width - 1 - stored;
    int64_t exponent =
        (int64_t)((uint64_t)bits >> stored & low_mask(exponent_bits)) - (int64_t)low_mask(exponent_bits - 1);
    if ((uint64_t)bits & low_mask(stored - 4) || exponent < -3 || exponent > 4) return -1;
    return (bits < 0 ? 0x80 : 0) | ((exponent + 3) ^ 4) << 4 | (bits >> (stored - 4) & 15);
}

static bool put(uint32_t *word, uint64_t field, unsigned place, bool fits) {
    *word |= (uint32_t)(field << place);
    return fits;
}

bool a64_encode_immediate(const MInst *inst, const OperandInfo *operand, uint32_t *word) {
    const OperandKind *kind = &a64_kinds[operand->kind];
    int64_t value = immediate_of(inst, operand);
    uint64_t k = (uint64_t)value, bits = kind->bits, first = (uint64_t)inst->imm;
    switch (kind->style) {
    case STYLE_SIGNED:
        return put(word, (uint64_t)(value / kind->alignment) & low_mask(bits), kind->place,
                   value % kind->alignment == 0 && fits_signed(value / kind->alignment, bits));
    case STYLE_ARITHMETIC: return put(word, k >> 12 ? k >> 12 | 0x1000 : k, 10, a64_is_arithmetic(value));
    case STYLE_LOGICAL: {
        int32_t fields = logical_fields(k, kind->bits);
        return put(word, (uint32_t)fields, 0, fields >= 0 && fits_width(value, kind->bits));
    }
    case STYLE_WIDE: {
        uint32_t move = move_word(k, kind->bits);
        return put(word, move, 0, move && fits_width(value, kind->bits));
    }
    case STYLE_HALF_PLACE: return put(word, k / 16, 21, k % 16 == 0 && k < bits);
    case STYLE_LEFT_SHIFT: return put(word, (-k & (bits - 1)) << 6 | (bits - 1 - k), 10, k < bits);
    case STYLE_INSERT_PLACE: return put(word, -k & (bits - 1), 16, k < bits);
    case STYLE_INSERT_WIDTH: return put(word, k - 1, 10, k - 1 < bits && first + k <= bits);
    case STYLE_EXTRACT_WIDTH: return put(word, first + k - 1, 10, k - 1 < bits && first + k <= bits);
    case STYLE_EXTENSION_SHIFT: return put(word, k, 10, k <= 4);
    case STYLE_TESTED_BIT: return put(word, k >> 5 << 12 | (k & 31), 19, k < a64_kind(&a64_instrs[inst->op], 0)->bits);
    case STYLE_SPLIT_BYTE: return put(word, k >> 5 << 11 | (k & 31), 5, k < 256);
    case STYLE_LANE_LEFT: return put(word, bits + k, 16, k < bits);
    case STYLE_LANE_RIGHT: return put(word, 2 * bits - k, 16, k - 1 < bits);
    case STYLE_LANE: return put(word, (2 * k + 1) * (bits / 8), 16, k < 128 / bits);
    case STYLE_SOURCE_LANE: return put(word, k * (bits / 8), 11, k < 128 / bits);
    case STYLE_CONDITION: return put(word, k, kind->place, k < 16);
    case STYLE_OPPOSITE: return put(word, k ^ 1, kind->place, k < 14);
    default: return put(word, k, kind->place, fits_unsigned(value, bits));
    }
}
