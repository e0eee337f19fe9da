/* Lowers a shuffle whose two sources and result each fill one vector register.
 *
 * A shuffle is restated as one of bytes, whatever its lanes, so that one test finds an instruction for every type.
 * Patterns are then tried from the cheapest: pshufd, whole parts, unpacking, sliding and packing. Most instructions
 * work within each 16 bytes of a register, which is called a *part* here. What matches no pattern takes a table of
 * indices, where the CPU has an instruction for that. Failing that, it is broken into simpler shuffles that are lowered
 * in the same way:
 *
 *     <0, 5, 1, 7> of x and y     becomes     blend(<0, _, 1, _> of x, <_, 1, _, 3> of y)
 *
 * Each test takes one look at each byte, and the recursion is a few levels deep. A function named try_ returns 0
 * where its pattern does not match. */
#include "target/x86_64/vectors.h"

#include <assert.h>

enum { PART = 16, MOST_BYTES = 64, ANY = -1, NO_IMMEDIATE = -1 };

typedef struct Shuffle {
    Builder *b;
    Type type;
    Value x, y;
    int size; /* in bytes, as is every width here */
    /* For each byte of the result: the number of one of x's, that of one of y's plus `size`, or ANY. */
    int bytes[MOST_BYTES];
} Shuffle;

static Value lower(const Shuffle *given);

static bool has(const Shuffle *s, FeatureSet features) { return has_features(s->b->function, features); }

/* Builds one of the target's operations. `y` is absent where it is 0. */
static Value apply(const Shuffle *s, unsigned op, Value x, Value y, int imm) {
    Value operands[3] = {x, y};
    uint32_t count = y ? 2 : 1;
    if (imm != NO_IMMEDIATE) operands[count++] = build_int(s->b, TYPE_I32, imm);
    return build_list(s->b, (Inst){.op = (uint16_t)op, .type = s->type}, operands, count);
}

/* Operations are numbered by name, so the forms for larger registers follow that for 128 bits. */
static unsigned sized(const Shuffle *s, unsigned small_op) { return small_op + vector_size(8 * (unsigned)s->size); }

static Type lanes_of_width(const Shuffle *s, int width) {
    return vector_of(int_type(8 * (unsigned)width), (unsigned)(s->size / width));
}

/* Whether the CPU moves lanes of that width in a register of this size. */
static bool moves(const Shuffle *s, int width) {
    return s->size < MOST_BYTES || width >= 4 || has(s, X86_HAS_AVX512BW);
}

/* Reads the shuffle as one of lanes of that width. False where it splits one. */
static bool as_lanes(const Shuffle *s, int width, int *lanes) {
    for (int i = 0; i < s->size; i++) {
        int *lane = &lanes[i / width];
        if (i % width == 0) *lane = ANY;
        if (s->bytes[i] == ANY) continue;
        if (s->bytes[i] % width != i % width || (*lane != ANY && *lane != s->bytes[i] / width)) return false;
        *lane = s->bytes[i] / width;
    }
    return true;
}

/* The reverse: a shuffle of x and y, of the same type as `model`. */
static Shuffle of_lanes(const Shuffle *model, Value x, Value y, int width, const int *lanes) {
    Shuffle s = {.b = model->b, .type = model->type, .x = x, .y = y, .size = model->size};
    for (int i = 0; i < s.size; i++) s.bytes[i] = lanes[i / width] == ANY ? ANY : lanes[i / width] * width + i % width;
    return s;
}

/* The immediate of pshufd and its like, with two bits for each of four lanes. */
static int picks_of(const int *lanes) {
    int picks = 0;
    for (int i = 0; i < 4; i++) picks |= (lanes[i] == ANY ? i : lanes[i] & 3) << 2 * i;
    return picks;
}

static bool is_from_y(const Shuffle *s, int i) { return s->bytes[i] >= s->size; }

/* Whether byte `i` of the result may be that byte of `source`. */
static bool allows(const Shuffle *s, int i, Value source, int byte) {
    if (s->bytes[i] == ANY) return true;
    return s->bytes[i] % s->size == byte && (is_from_y(s, i) ? s->y : s->x) == source;
}

/* Whether each byte stays in its place, whichever source it is from. */
static bool stays_in_place(const Shuffle *s) {
    for (int i = 0; i < s->size; i++)
        if (s->bytes[i] != ANY && s->bytes[i] % s->size != i) return false;
    return true;
}

/* Whether each part takes lanes from `first` and `second` in turn, from the byte `start` of their parts on. */
static bool is_unpack(const Shuffle *s, Value first, Value second, int width, int start) {
    for (int i = 0; i < s->size; i++) {
        int lane = i % PART / width;
        int byte = i / PART * PART + start + lane / 2 * width + i % width;
        if (!allows(s, i, lane % 2 ? second : first, byte)) return false;
    }
    return true;
}

static Value try_unpack(const Shuffle *s, Value first, Value second) {
    static const uint16_t of_low[LANE_SIZES] = {X86_OP_UNPACK_LOW8_128, X86_OP_UNPACK_LOW16_128,
                                                X86_OP_UNPACK_LOW32_128, X86_OP_UNPACK_LOW64_128};
    static const uint16_t of_high[LANE_SIZES] = {X86_OP_UNPACK_HIGH8_128, X86_OP_UNPACK_HIGH16_128,
                                                 X86_OP_UNPACK_HIGH32_128, X86_OP_UNPACK_HIGH64_128};
    for (LaneSize lane = LANE_8; lane < LANE_SIZES; lane++) {
        int width = 1 << lane;
        if (!moves(s, width)) continue;
        if (is_unpack(s, first, second, width, 0)) return apply(s, sized(s, of_low[lane]), first, second, NO_IMMEDIATE);
        if (is_unpack(s, first, second, width, PART / 2))
            return apply(s, sized(s, of_high[lane]), first, second, NO_IMMEDIATE);
    }
    return 0;
}

/* Whether each part is consecutive bytes, from `distance` into that of `first` on into that of `second`. */
static bool is_slide(const Shuffle *s, Value first, Value second, int distance) {
    for (int i = 0; i < s->size; i++) {
        Value source = i % PART + distance < PART ? first : second;
        if (!allows(s, i, source, i / PART * PART + (i + distance) % PART)) return false;
    }
    return true;
}

static Value slide(const Shuffle *s, Value first, Value second, int distance) {
    bool reads_first = false, reads_second = false;
    for (int i = 0; i < s->size; i++) {
        if (s->bytes[i] == ANY) continue;
        if (i % PART + distance < PART)
            reads_first = true;
        else
            reads_second = true;
    }
    assert(reads_first || reads_second);
    if (reads_first && reads_second && has(s, X86_HAS_SSSE3))
        return apply(s, sized(s, X86_OP_PALIGNR_128), second, first, distance);
    Value low = reads_first ? apply(s, sized(s, X86_OP_BYTES_RIGHT_128), first, 0, distance) : 0;
    if (!reads_second) return low;
    Value high = apply(s, sized(s, X86_OP_BYTES_LEFT_128), second, 0, PART - distance);
    if (!reads_first) return high;
    high = build_bitcast(s->b, as_int(s->type), high);
    low = build_bitcast(s->b, as_int(s->type), low);
    return build_bitcast(s->b, s->type, build_binary(s->b, OP_OR, low, high));
}

static Value try_slide(const Shuffle *s, Value first, Value second) {
    if (!moves(s, 1)) return 0;
    for (int distance = 1; distance < PART; distance++)
        if (is_slide(s, first, second, distance)) return slide(s, first, second, distance);
    return 0;
}

/* Whether the result is the even lanes of x, and then those of y. */
static bool is_pack(const Shuffle *s, int width) {
    for (int i = 0; i < PART; i++) {
        int lane = i % (PART / 2) / width;
        if (!allows(s, i, i < PART / 2 ? s->x : s->y, 2 * lane * width + i % width)) return false;
    }
    return true;
}

/* Packing saturates: to unsigned bytes, or to signed words. So each even lane is first extended over the odd one. */
static Value extend_even_lanes(const Shuffle *s, Value source, int width) {
    Value pairs = build_bitcast(s->b, lanes_of_width(s, 2 * width), source);
    if (width == 1) return build_with_int(s->b, OP_AND, pairs, 0xff);
    return build_with_int(s->b, OP_ASHR, build_with_int(s->b, OP_SHL, pairs, 16), 16);
}

static Value try_pack(const Shuffle *s) {
    if (s->size != PART) return 0;
    for (int width = 1; width <= 2; width++) {
        if (!is_pack(s, width)) continue;
        Value x = extend_even_lanes(s, s->x, width);
        Value y = s->x == s->y ? x : extend_even_lanes(s, s->y, width);
        unsigned op = width == 1 ? X86_OP_LLVM_X86_SSE2_PACKUSWB_128 : X86_OP_LLVM_X86_SSE2_PACKSSDW_128;
        return apply(s, op, x, y, NO_IMMEDIATE);
    }
    return 0;
}

/* A constant with a byte for each lane of that width, which is all ones where the lane is from y. */
static uint8_t *lanes_from_y(const Shuffle *s, int width) {
    uint8_t *picks = arena_zeroed(s->b->function->arena, MOST_BYTES);
    for (int i = 0; i < s->size; i++)
        if (is_from_y(s, i)) picks[i / width] = 0xff;
    return picks;
}

static Value blend_by_mask(const Shuffle *s, Value x, Value y) {
    int lanes[MOST_BYTES];
    int width = as_lanes(s, 4, lanes) ? 4 : 1;
    Type type = lanes_of_width(s, width);
    x = build_bitcast(s->b, type, x);
    y = build_bitcast(s->b, type, y);
    Value mask = build_data(s->b, with_bits(type, 1), lanes_from_y(s, width));
    return build_bitcast(s->b, s->type, build_select(s->b, mask, y, x));
}

/* pblendw and vpblendd have a bit for each of eight lanes, which repeats where there are more. */
static Value try_blend_by_immediate(const Shuffle *s, Value x, Value y, int width) {
    if (!has(s, width == 2 ? X86_HAS_SSE4_1 : X86_HAS_AVX2)) return 0;
    int picks = 0;
    for (int i = 0; i < s->size; i++)
        if (is_from_y(s, i)) picks |= 1 << i / width % 8;
    for (int i = 0; i < s->size; i++)
        if (s->bytes[i] != ANY && (picks >> i / width % 8 & 1) != is_from_y(s, i)) return 0;
    return apply(s, sized(s, width == 2 ? X86_OP_PBLENDW_128 : X86_OP_PBLENDD_128), x, y, picks);
}

/* Takes each byte from the same place of the given x or y, by which source the shuffle takes it from. */
static Value blend(const Shuffle *s, Value x, Value y) {
    if (s->size == MOST_BYTES) return blend_by_mask(s, x, y);
    Value result = try_blend_by_immediate(s, x, y, 4);
    if (!result) result = try_blend_by_immediate(s, x, y, 2);
    if (result) return result;
    Type type = lanes_of_width(s, 1);
    x = build_bitcast(s->b, type, x);
    y = build_bitcast(s->b, type, y);
    Value signs = build_data(s->b, type, lanes_from_y(s, 1));
    return build_bitcast(s->b, s->type, build_op(s->b, OP_BLEND, type, signs, y, x));
}

/* Moves to their places the bytes that come from one source, whose numbers start at `first`. */
static Value place_source(const Shuffle *s, Value source, int first) {
    Shuffle alone = *s;
    alone.x = alone.y = source;
    for (int i = 0; i < s->size; i++) {
        bool is_own = s->bytes[i] >= first && s->bytes[i] < first + s->size;
        alone.bytes[i] = is_own ? s->bytes[i] - first : ANY;
    }
    return lower(&alone);
}

static Value permute_and_blend(const Shuffle *s) {
    Value x = place_source(s, s->x, 0);
    if (!x) return 0;
    Value y = place_source(s, s->y, s->size);
    if (!y) return 0;
    return blend(s, x, y);
}

/* A constant vector of the entries, each modulo `range`, in lanes of that width. */
static Value table_of(const Shuffle *s, const int *entries, int width, int range) {
    uint8_t *bytes = arena_zeroed(s->b->function->arena, MOST_BYTES);
    for (int at = 0; at < s->size; at += width)
        if (entries[at / width] != ANY) bytes[at] = (uint8_t)(entries[at / width] % range);
    return build_data(s->b, lanes_of_width(s, width), bytes);
}

static unsigned table_row(const Shuffle *s, LaneSize lane) {
    static const uint16_t of_two[] = {X86_VPERMT2B_X, X86_VPERMT2W_X, X86_VPERMT2D_X};
    unsigned bits = 8 * (unsigned)s->size;
    if (s->x != s->y) return x86_row_of_size(of_two[lane], bits);
    if (lane != LANE_32) return x86_row_of_size(lane == LANE_8 ? X86_VPERMB_X : X86_VPERMW_X, bits);
    assert(s->size > PART); /* pshufd does the rest */
    return s->size == MOST_BYTES ? X86_PERMUTED_Z : X86_PERMUTED_Y;
}

/* AVX-512 takes any lane of one source or two by a table. Wider lanes need fewer features. */
static Value try_table(const Shuffle *s) {
    for (int lane = LANE_32; lane >= LANE_8; lane--) {
        int lanes[MOST_BYTES];
        unsigned row = table_row(s, (LaneSize)lane);
        if (!has(s, x86_instrs[row].needs) || !as_lanes(s, 1 << lane, lanes)) continue;
        Value table = table_of(s, lanes, 1 << lane, 2 * MOST_BYTES);
        if (s->x == s->y) return x86_instruction(s->b, row, s->type, SOURCES(table, s->x));
        return x86_instruction(s->b, row, s->type, SOURCES(s->x, table, s->y));
    }
    return 0;
}

/* The one source of two of a register's four lanes, or 0 where they are from both. */
static Value source_of_pair(const Shuffle *s, const int *pair) {
    if (pair[0] != ANY && pair[1] != ANY && pair[0] / 4 != pair[1] / 4) return 0;
    return MAX(pair[0], pair[1]) < 4 ? s->x : s->y;
}

/* Reads the shuffle as the same picks among the four lanes of each part, where those of y count from 4. */
static bool as_repeated_picks(const Shuffle *s, int *picks) {
    int lanes[MOST_BYTES];
    int count = s->size / 4;
    if (!as_lanes(s, 4, lanes)) return false;
    for (int i = 0; i < 4; i++) picks[i] = ANY;
    for (int i = 0; i < count; i++) {
        if (lanes[i] == ANY) continue;
        int pick = lanes[i] / count * 4 + lanes[i] % 4;
        if (lanes[i] % count / 4 != i / 4 || (picks[i % 4] != ANY && picks[i % 4] != pick)) return false;
        picks[i % 4] = pick;
    }
    return true;
}

/* shufps, and vshufi64x2 on whole parts, take the first two of four lanes from one source and the last two from one. */
static Value try_pairs(const Shuffle *s) {
    int lanes[4];
    if (s->size == MOST_BYTES ? !as_lanes(s, PART, lanes) : !as_repeated_picks(s, lanes)) return 0;
    Value low = source_of_pair(s, lanes);
    Value high = source_of_pair(s, lanes + 2);
    if (!low || !high) return 0;
    if (s->size < MOST_BYTES) return apply(s, sized(s, X86_OP_SHUFPS_128), low, high, picks_of(lanes));
    return x86_instruction(s->b, X86_VSHUFI64X2, s->type,
                           SOURCES(low, high, build_int(s->b, TYPE_I32, picks_of(lanes))));
}

/* Any four lanes of two sources take two shufps. The first gathers those of the pairs that are from both. */
static Value try_pairs_twice(const Shuffle *s) {
    int lanes[4];
    if (s->size != PART || !as_lanes(s, 4, lanes)) return 0;
    int gathered[4] = {ANY, ANY, ANY, ANY};
    Value sources[2];
    for (int pair = 0; pair < 2; pair++) {
        int *own = pair ? lanes + 2 : lanes;
        sources[pair] = source_of_pair(s, own);
        for (int i = 0; i < 2 && !sources[pair]; i++) {
            int place = own[i] / 4 * 2 + pair;
            gathered[place] = own[i];
            own[i] = place;
        }
    }
    Value mixed = apply(s, X86_OP_SHUFPS_128, s->x, s->y, picks_of(gathered));
    if (!sources[0] && !sources[1]) return apply(s, X86_OP_PSHUFD_128, mixed, 0, picks_of(lanes));
    return apply(s, X86_OP_SHUFPS_128, sources[0] ? sources[0] : mixed, sources[1] ? sources[1] : mixed,
                 picks_of(lanes));
}

static bool stays_in_parts(const Shuffle *s) {
    for (int i = 0; i < s->size; i++)
        if (s->bytes[i] != ANY && s->bytes[i] % s->size / PART != i / PART) return false;
    return true;
}

/* pshufb takes any byte of the same part of the source whose numbers start at `first`, and makes the others zero. */
static Value pick_bytes(const Shuffle *s, Value source, int first) {
    enum { ZERO = 0x80 };
    uint8_t *table = arena_allocate(s->b->function->arena, MOST_BYTES);
    for (int i = 0; i < s->size; i++)
        table[i] = s->bytes[i] >= first && s->bytes[i] < first + s->size ? (uint8_t)(s->bytes[i] % PART) : ZERO;
    Value picks = build_data(s->b, lanes_of_width(s, 1), table);
    return build_bitcast(s->b, s->type, x86_on_registers(s->b, FAMILY_PSHUFB, 8, source, picks));
}

static Value pick_bytes_of_both(const Shuffle *s) {
    Value x = build_bitcast(s->b, as_int(s->type), pick_bytes(s, s->x, 0));
    Value y = build_bitcast(s->b, as_int(s->type), pick_bytes(s, s->y, s->size));
    return build_bitcast(s->b, s->type, build_binary(s->b, OP_OR, x, y));
}

/* Where no two bytes are from the same place, the sources are blended first, and then there is one. */
static Value try_blend_and_permute(const Shuffle *s) {
    Shuffle blended = *s;
    Shuffle permuted = *s;
    for (int i = 0; i < s->size; i++) blended.bytes[i] = ANY;
    for (int i = 0; i < s->size; i++) {
        if (s->bytes[i] == ANY) continue;
        int place = s->bytes[i] % s->size;
        if (blended.bytes[place] != ANY && blended.bytes[place] != s->bytes[i]) return 0;
        blended.bytes[place] = s->bytes[i];
        permuted.bytes[i] = place;
    }
    permuted.x = permuted.y = blend(&blended, s->x, s->y);
    return lower(&permuted);
}

/* The next four functions are for AVX2, whose registers have two parts. */

/* Each part of the result is one whole part of a source. */
static Value try_whole_parts(const Shuffle *s) {
    int parts[2];
    if (!as_lanes(s, PART, parts)) return 0;
    if (parts[0] == ANY || parts[1] == ANY || (parts[0] % 2 == 0 && parts[1] % 2 == 0)) {
        Type half = vector_of(element_of(s->type), type_lanes(s->type) / 2);
        Value halves[2];
        for (int i = 0; i < 2; i++)
            halves[i] = parts[i] == ANY
                            ? build_undef(s->b, half)
                            : build_op(s->b, parts[i] % 2 ? OP_HIGH : OP_LOW, half, parts[i] < 2 ? s->x : s->y, 0, 0);
        return build_op(s->b, OP_PAIR, s->type, halves[0], halves[1], 0);
    }
    return x86_instruction(s->b, X86_PERM2I128_Y, s->type,
                           SOURCES(s->x, s->y, build_int(s->b, TYPE_I32, parts[0] | parts[1] << 4)));
}

/* The place of a byte once the two middle quarters of its register are exchanged. */
static int with_middle_exchanged(int byte) {
    int quarter = byte / 8 % 4;
    if (byte == ANY || quarter == 0 || quarter == 3) return byte;
    return quarter == 1 ? byte + 8 : byte - 8;
}

/* That exchange makes an unpacking interleave whole registers if it comes first, and a shufps undo that if it follows.
 */
static Value try_exchanging_middle(const Shuffle *s) {
    enum { EXCHANGE = 0xd8 }; /* as picks */
    Shuffle other = *s;
    for (int i = 0; i < s->size; i++) other.bytes[i] = s->bytes[with_middle_exchanged(i)];
    Value result = try_pairs(&other);
    if (result) return apply(s, X86_OP_PERMQ_256, result, 0, EXCHANGE);
    for (int i = 0; i < s->size; i++) other.bytes[i] = with_middle_exchanged(s->bytes[i]);
    other.x = apply(s, X86_OP_PERMQ_256, s->x, 0, EXCHANGE);
    other.y = apply(s, X86_OP_PERMQ_256, s->y, 0, EXCHANGE);
    return try_unpack(&other, other.x, other.y);
}

/* Where each part of the result reads at most two parts, those are brought to its place in two registers. */
static Value try_gathering_parts(const Shuffle *s) {
    int read[2][2] = {{ANY, ANY}, {ANY, ANY}}; /* for each of the two registers, the parts that it is made of */
    Shuffle within = *s;
    for (int i = 0; i < s->size; i++) {
        if (s->bytes[i] == ANY) continue;
        int part = s->bytes[i] / PART;
        int place = i / PART;
        bool is_second = s->x == s->y ? part != place : read[0][place] != ANY && read[0][place] != part;
        if (read[is_second][place] != ANY && read[is_second][place] != part) return 0;
        read[is_second][place] = part;
        within.bytes[i] = is_second * s->size + place * PART + s->bytes[i] % PART;
    }
    Shuffle first = of_lanes(s, s->x, s->y, PART, read[0]);
    Shuffle second = of_lanes(s, s->x, s->y, PART, read[1]);
    within.x = lower(&first);
    within.y = lower(&second);
    return lower(&within);
}

static Value lower_across_parts(const Shuffle *s) {
    int lanes[MOST_BYTES];
    Value result = try_exchanging_middle(s);
    if (!result) result = as_lanes(s, 4, lanes) ? try_blend_and_permute(s) : try_gathering_parts(s);
    return result ? result : permute_and_blend(s);
}

static Value lower_two_sources(const Shuffle *s) {
    int lanes[MOST_BYTES];
    bool blends = has(s, X86_HAS_SSE4_1);
    if (stays_in_place(s) && blends) return blend(s, s->x, s->y);
    Value result = s->size < MOST_BYTES ? try_pairs(s) : 0;
    if (!result && s->size == 2 * PART) result = try_whole_parts(s);
    if (!result) result = try_table(s);
    if (!result && !blends) result = try_pairs_twice(s);
    if (result) return result;
    if (s->size == 2 * PART && !stays_in_parts(s)) return lower_across_parts(s);
    if (has(s, X86_HAS_SSSE3) && moves(s, 1) && stays_in_parts(s) && !as_lanes(s, 4, lanes))
        return pick_bytes_of_both(s);
    return permute_and_blend(s);
}

/* Which halves of the source some words are from. */
typedef struct Halves {
    bool low, high;
} Halves;

/* For four words of the result, from `first` on. */
static Halves halves_read(const int *words, int first) {
    Halves read = {0};
    for (int i = first; i < first + 4; i++) {
        read.low |= words[i] != ANY && words[i] < 4;
        read.high |= words[i] >= 4;
    }
    return read;
}

/* SSE2 moves words only within 8 bytes, so each half of the source is first copied to where its words are wanted. Where
 * a half of the result wants words of both, the two are placed apart, as if they were two sources, and blended. */
static Value permute_words(const Shuffle *s, const int *words) {
    enum { IN_ORDER = 0xe4, LOW_HALF = 0x4, HIGH_HALF = 0xe }; /* as picks */
    Halves first = halves_read(words, 0);
    Halves second = halves_read(words, 4);
    if ((first.low && first.high) || (second.low && second.high)) {
        int split[8];
        for (int i = 0; i < 8; i++) split[i] = words[i] >= 4 ? words[i] + 8 : words[i];
        Shuffle by_halves = of_lanes(s, s->x, s->x, 2, split);
        return permute_and_blend(&by_halves);
    }
    Value result = s->x;
    int halves = (first.high ? HIGH_HALF : LOW_HALF) | (second.low ? LOW_HALF : HIGH_HALF) << 4;
    if (halves != IN_ORDER) result = apply(s, X86_OP_PSHUFD_128, result, 0, halves);
    if (picks_of(words) != IN_ORDER) result = apply(s, X86_OP_PSHUFLW_128, result, 0, picks_of(words));
    if (picks_of(words + 4) != IN_ORDER) result = apply(s, X86_OP_PSHUFHW_128, result, 0, picks_of(words + 4));
    return result;
}

/* Reads the result as eight words that each have one byte twice. False where it is not that. */
static bool as_doubled_bytes(const Shuffle *s, int *doubled) {
    for (int i = 0; i < PART; i += 2) {
        int low = s->bytes[i], high = s->bytes[i + 1];
        if (low != high && low != ANY && high != ANY) return false;
        doubled[i / 2] = MAX(low, high);
    }
    return true;
}

/* SSE2 moves no single bytes. So each is doubled to a word, and the words are moved and packed again. */
static Value permute_bytes(const Shuffle *s) {
    Value low = apply(s, X86_OP_UNPACK_LOW8_128, s->x, s->x, NO_IMMEDIATE);
    Value high = apply(s, X86_OP_UNPACK_HIGH8_128, s->x, s->x, NO_IMMEDIATE);
    int doubled[PART / 2];
    if (as_doubled_bytes(s, doubled)) {
        Shuffle words = of_lanes(s, low, high, 2, doubled);
        return lower(&words);
    }
    Shuffle first = of_lanes(s, low, high, 2, s->bytes);
    Shuffle second = of_lanes(s, low, high, 2, s->bytes + PART / 2);
    Shuffle packed = *s;
    packed.x = lower(&first);
    packed.y = lower(&second);
    for (int i = 0; i < PART; i++) packed.bytes[i] = 2 * i;
    return try_pack(&packed);
}

/* pshufd makes the same picks among the four lanes of each part. */
static Value try_repeated_picks(const Shuffle *s) {
    int picks[4];
    return as_repeated_picks(s, picks) ? apply(s, sized(s, X86_OP_PSHUFD_128), s->x, 0, picks_of(picks)) : 0;
}

static bool repeats_first_lane(const Shuffle *s, int width) {
    for (int i = 0; i < s->size; i++)
        if (!allows(s, i, s->x, i % width)) return false;
    return true;
}

static Value try_broadcast(const Shuffle *s) {
    static const uint16_t rows[VECTOR_SIZES][LANE_SIZES] = {
        [SIZE_YMM] = {X86_VPBROADCASTB_Y, X86_VPBROADCASTW_Y, X86_VPBROADCASTD_Y, X86_VPBROADCASTQ_Y},
        [SIZE_ZMM] = {X86_VPBROADCASTB_Z, X86_VPBROADCASTW_Z, X86_VPBROADCASTD_Z, X86_VPBROADCASTQ_Z},
    };
    assert(s->size > PART);
    for (LaneSize lane = LANE_8; lane < LANE_SIZES; lane++)
        if (moves(s, 1 << lane) && repeats_first_lane(s, 1 << lane))
            return x86_instruction(s->b, rows[vector_size(8 * (unsigned)s->size)][lane], s->type, SOURCES(s->x));
    return 0;
}

static Value lower_one_large_source(const Shuffle *s) {
    Value result = try_broadcast(s);
    if (result) return result;
    int lanes[MOST_BYTES];
    if (s->size == MOST_BYTES && as_lanes(s, 4, lanes)) return try_table(s);
    if (as_lanes(s, 8, lanes)) return apply(s, X86_OP_PERMQ_256, s->x, 0, picks_of(lanes));
    if (as_lanes(s, 4, lanes))
        return apply(s, X86_OP_LLVM_X86_AVX2_PERMD, s->x, table_of(s, lanes, 4, PART), NO_IMMEDIATE);
    if (moves(s, 1) && stays_in_parts(s)) return pick_bytes(s, s->x, 0);
    result = try_table(s);
    return !result && s->size == 2 * PART ? try_gathering_parts(s) : result;
}

static Value lower_one_source(const Shuffle *s) {
    if (s->size > PART) return lower_one_large_source(s);
    if (has(s, X86_HAS_SSSE3)) return pick_bytes(s, s->x, 0);
    int words[PART / 2];
    return as_lanes(s, 2, words) ? permute_words(s, words) : permute_bytes(s);
}

/* Where the vector is a number in its first lane of that width, and undefined beyond: the number. Otherwise 0. */
static Value lone_number(const Shuffle *s, Value vector, int width) {
    const Inst *def = def_of(s->b, vector);
    if (def->op == OP_BITCAST) def = def_of(s->b, def->arg[0]);
    int64_t lane = 0;
    if (def->op != OP_INSERT || def->type != lanes_of_width(s, width) || def_of(s->b, def->arg[0])->op != OP_UNDEF)
        return 0;
    return is_constant(s->b, def->arg[2], &lane) && lane == 0 ? def->arg[1] : 0;
}

/* Where y is zero and the bytes of x stay in place, a mask does. movd and movq need not even that. */
static Value try_clearing(const Shuffle *s) {
    int64_t number = 0;
    if (!is_constant(s->b, s->y, &number) || number) return 0;
    uint8_t *mask = arena_zeroed(s->b->function->arena, MOST_BYTES);
    int first_zero = s->size;
    int end_of_kept = 0;
    for (int i = 0; i < s->size; i++) {
        if (s->bytes[i] == ANY) continue;
        if (is_from_y(s, i)) {
            first_zero = MIN(first_zero, i);
            continue;
        }
        if (s->bytes[i] != i) return 0;
        mask[i] = UINT8_MAX;
        end_of_kept = i + 1;
    }
    bool is_one_lane = s->size == PART && first_zero == end_of_kept && (first_zero == 4 || first_zero == 8);
    Value lone = is_one_lane ? lone_number(s, s->x, first_zero) : 0;
    if (lone)
        return build_bitcast(s->b, s->type,
                             build_insert(s->b, build_int(s->b, lanes_of_width(s, first_zero), 0), lone, 0));
    Value lanes = build_bitcast(s->b, lanes_of_width(s, 4), s->x);
    return build_bitcast(s->b, s->type,
                         build_binary(s->b, OP_AND, lanes, build_data(s->b, lanes_of_width(s, 4), mask)));
}

/* Where only one value is read, makes that both x and y, and numbers all bytes as x's. */
static void merge_sources(Shuffle *s) {
    bool reads_x = false, reads_y = false;
    for (int i = 0; i < s->size; i++) {
        assert(s->bytes[i] >= ANY && s->bytes[i] < 2 * s->size);
        reads_x |= s->bytes[i] != ANY && !is_from_y(s, i);
        reads_y |= is_from_y(s, i);
    }
    if (reads_x && reads_y && s->x != s->y) return;
    s->x = s->y = reads_x ? s->x : s->y;
    for (int i = 0; i < s->size; i++)
        if (is_from_y(s, i)) s->bytes[i] -= s->size;
}

/* Returns 0 where the CPU has no good way, which happens only in a register of 512 bits. */
static Value lower(const Shuffle *given) {
    Shuffle s = *given;
    merge_sources(&s);
    bool is_single = s.x == s.y;
    if (is_single && stays_in_place(&s)) return s.x;

    Value result = is_single ? try_repeated_picks(&s) : try_clearing(&s);
    if (!result && s.size == MOST_BYTES) result = try_pairs(&s);
    if (!result) result = try_unpack(&s, s.x, s.y);
    if (!result) result = try_slide(&s, s.x, s.y);
    if (!result && !is_single) result = try_unpack(&s, s.y, s.x);
    if (!result && !is_single) result = try_slide(&s, s.y, s.x);
    bool is_one_pshufb = is_single && has(&s, X86_HAS_SSSE3);
    if (!result && !is_one_pshufb) result = try_pack(&s);
    if (result) return result;
    return is_single ? lower_one_source(&s) : lower_two_sources(&s);
}

Value x86_lower_shuffle(Builder *b, const Inst *inst) {
    Shuffle model = {.b = b, .type = inst->type, .size = (int)store_size(inst->type)};
    assert(model.size >= PART && model.size <= MOST_BYTES);
    if (model.size > PART && !has(&model, X86_HAS_AVX2)) return 0;
    Shuffle s = of_lanes(&model, inst->arg[0], inst->arg[1], (int)type_bits(inst->type) / 8, inst->lanes);
    return lower(&s);
}
