/* The many forms in which an instruction holds a number. */
#include "target/aarch64/aarch64.h"

#include <assert.h>

bool a64_is_arithmetic(int64_t value) {
    return fits_unsigned(value, 12) || (!(value & 0xfff) && fits_unsigned(value, 24));
}

static bool fits_width(int64_t value, unsigned width) {
    return fits_signed(value, width) || fits_unsigned(value, width);
}

/* The mask of and, orr and eor repeats an element of 2 to 64 bits, which is a rotated run of ones. Three fields say so:
 *
 *     bit 22       whether the element has 64 bits
 *     bits 21-16   how far the run is rotated to the right
 *     bits 15-10   for a shorter element, ones and then a zero, which give its size; then the run's length less 1
 *
 * Returns them in their places, or -1 where the value is no such mask. */
static int32_t logical_fields(uint64_t value, unsigned width) {
    if (width == 32) value = (uint32_t)value * (uint64_t)0x100000001;
    if (!value || !~value) return -1;
    unsigned size = 64;
    while (size > 2 && !((value ^ value >> size / 2) & low_mask(size / 2))) size /= 2;
    uint64_t element = value & low_mask(size);
    uint64_t run_starts = element & ~(element << 1 | element >> (size - 1));
    if (!is_power_of_two(run_starts)) return -1;
    unsigned length = count_bits(element);
    unsigned rotation = -lowest_bit(run_starts) & (size - 1);
    unsigned size_and_length = (-2 * size | (length - 1)) & 63;
    return (int32_t)((size == 64) << 22 | rotation << 16 | size_and_length << 10);
}

int64_t is_logical(const Function *function, int64_t value, int64_t width) {
    (void)function;
    return logical_fields((uint64_t)value, (unsigned)width) >= 0;
}

enum { PART_BITS = 16, PART_MASK = 0xffff };
enum { MOVZ_WORD = 0x52800000, MOVN_WORD = 0x12800000, ORR_WITH_ZERO_WORD = 0x320003e0 };

/* The movz or movn whose immediate gives `bits`, or 0 where those lie in more than one part. */
static uint32_t move_of_one_part(uint32_t word, uint64_t bits) {
    unsigned part = bits ? lowest_bit(bits) / PART_BITS : 0;
    uint64_t field = bits >> PART_BITS * part;
    return field <= PART_MASK ? word | part << 21 | (uint32_t)field << 5 : 0;
}

/* movz, movn or orr, in the order that assemblers prefer, without its width and register. 0 where none will do. */
static uint32_t move_word(uint64_t value, unsigned width) {
    assert(width == 32 || width == 64);
    uint32_t word = move_of_one_part(MOVZ_WORD, value & low_mask(width));
    if (!word) word = move_of_one_part(MOVN_WORD, ~value & low_mask(width));
    if (word) return word;
    int32_t fields = logical_fields(value, width);
    return fields < 0 ? 0 : ORR_WITH_ZERO_WORD | (uint32_t)fields;
}

bool a64_is_one_move(int64_t value, unsigned width) { return move_word((uint64_t)value, width); }

static unsigned count_differing_parts(uint64_t x, uint64_t y, unsigned width) {
    unsigned count = 0;
    for (uint64_t bits = (x ^ y) & low_mask(width); bits; bits >>= PART_BITS) count += (bits & PART_MASK) != 0;
    return count;
}

uint64_t a64_nearest_move(uint64_t value, unsigned width) {
    uint64_t best = value & PART_MASK;
    uint64_t swapped = value >> 32 | value << 32;
    for (unsigned shift = 0; shift < width; shift += PART_BITS) {
        uint64_t part = (uint64_t)PART_MASK << shift;
        const uint64_t candidates[] = {
            value & part,                                       /* the part among zeros */
            value | ~part,                                      /* among ones */
            (value >> shift & PART_MASK) * 0x0001000100010001,  /* four times */
            (value >> (shift & 32) & UINT32_MAX) * 0x100000001, /* its half of the value, twice */
            value & ~part,                                      /* the value with zeros in its place */
            value | part,                                       /* with ones */
            (value & ~part) | (swapped & part),                 /* with that part of the other half */
        };
        for (size_t i = 0; i < COUNT_OF(candidates); i++) {
            bool is_nearer =
                count_differing_parts(candidates[i], value, width) < count_differing_parts(best, value, width);
            if (is_nearer && move_word(candidates[i], width)) best = candidates[i];
        }
    }
    return best;
}

/* The immediate of an fmov stands for +-(16 + fraction) / 16 * 2^exponent, with an exponent from -3 to 4:
 *
 *     bit 7: the sign    bits 6-4: (exponent + 3) ^ 4    bits 3-0: the fraction
 */
enum { FLOAT_SIGN = 0x80, FRACTION_BITS = 4, FRACTION_MASK = 15, EXPONENT_MASK = 7, EXPONENT_FLIP = 4 };
enum { LEAST_EXPONENT = -3, GREATEST_EXPONENT = 4 };

double a64_expand_float(unsigned bits) {
    unsigned above_least = (bits >> FRACTION_BITS & EXPONENT_MASK) ^ EXPONENT_FLIP;
    unsigned significand = 1 << FRACTION_BITS | (bits & FRACTION_MASK);
    double magnitude = (double)(significand << above_least) / (1 << (FRACTION_BITS - LEAST_EXPONENT));
    return bits & FLOAT_SIGN ? -magnitude : magnitude;
}

int64_t float_immediate(const Function *function, int64_t bits, int64_t width) {
    (void)function;
    unsigned stored = width == 32 ? 23 : 52; /* bits of the fraction */
    unsigned exponent_bits = (unsigned)width - 1 - stored;
    int64_t bias = (int64_t)low_mask(exponent_bits - 1);
    int64_t exponent = (int64_t)((uint64_t)bits >> stored & low_mask(exponent_bits)) - bias;
    unsigned dropped = stored - FRACTION_BITS;
    if ((uint64_t)bits & low_mask(dropped) || exponent < LEAST_EXPONENT || exponent > GREATEST_EXPONENT) return -1;
    int64_t sign = bits < 0 ? FLOAT_SIGN : 0;
    return sign | ((exponent - LEAST_EXPONENT) ^ EXPONENT_FLIP) << FRACTION_BITS | (bits >> dropped & FRACTION_MASK);
}

/* Adds a field whose lowest bit is `place`, and passes `fits` on. */
static bool put(uint32_t *word, uint64_t field, unsigned place, bool fits) {
    *word |= (uint32_t)(field << place);
    return fits;
}

/* Each case gives the field as Arm's manual defines it, its place, and the condition for the value to fit. Since `k` is
 * unsigned, `k - 1 < n` says that it lies from 1 to n. */
bool a64_encode_immediate(const MInst *inst, const OperandInfo *operand, uint32_t *word) {
    const OperandKind *kind = &a64_kinds[operand->kind];
    int64_t value = immediate_of(inst, operand);
    uint64_t k = (uint64_t)value;
    uint64_t bits = kind->bits;
    uint64_t first = (uint64_t)inst->imm; /* for the width of a bit field: its lowest bit */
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
    case STYLE_SPLIT_FLOAT:
    case STYLE_SPLIT_BYTE: return put(word, k >> 5 << 11 | (k & 31), 5, k < 256);
    case STYLE_LANE_LEFT: return put(word, bits + k, 16, k < bits);
    case STYLE_LANE_RIGHT: return put(word, 2 * bits - k, 16, k - 1 < bits);
    case STYLE_LANE: return put(word, (2 * k + 1) * (bits / 8), 16, k < 128 / bits);
    case STYLE_SOURCE_LANE: return put(word, k * (bits / 8), 11, k < 128 / bits);
    case STYLE_ELEMENT: return put(word, bits == 64 ? k : (k & 1) << 10 | k >> 1, 11, k < 128 / bits);
    case STYLE_CONDITION: return put(word, k, kind->place, k < 16);
    case STYLE_OPPOSITE: return put(word, k ^ 1, kind->place, k < 14); /* "always" has no opposite */
    default: return put(word, k, kind->place, fits_unsigned(value, bits));
    }
}
