/* Shuffles within one register's worth of lanes. They are all worked out on bytes. */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

enum { HALF = 16, MOST_BYTES = 64, ANY = -1 };

/* Each byte of the result is one of x's, one of y's plus `size`, or ANY. */
typedef struct Shuffle {
    Builder *b;
    Type type;
    Value x, y;
    int size;
    int bytes[MOST_BYTES];
} Shuffle;

static Value lower(const Shuffle *s);

static bool has(const Shuffle *s, FeatureSet features) { return has_features(s->b->function, features); }

/* `y` is absent where it is 0, `imm` where negative. */
static Value apply(const Shuffle *s, unsigned op, Value x, Value y, int imm) {
    Value operands[3] = {x, y};
    uint32_t count = y ? 2 : 1;
    if (imm >= 0) operands[count++] = build_int(s->b, TYPE_I32, imm);
    return build_list(s->b, (Inst){.op = (uint16_t)op, .type = s->type}, operands, count);
}

/* Operations are numbered by name, so the forms for larger registers are the next ones. */
static unsigned sized(const Shuffle *s, unsigned small_op) { return small_op + (unsigned)s->size / 32; }

/* Whether the CPU moves lanes of `width` bytes in a register of this size, within its quarters. */
static bool moves(const Shuffle *s, int width) {
    return s->size < MOST_BYTES || width >= 4 || has(s, X86_HAS_AVX512BW);
}

/* Reads the shuffle as one of lanes of `width` bytes. False where it splits one. */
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

static Shuffle of_lanes(const Shuffle *model, Value x, Value y, int width, const int *lanes) {
    Shuffle s = {model->b, model->type, x, y, model->size, {0}};
    for (int i = 0; i < s.size; i++) s.bytes[i] = lanes[i / width] == ANY ? ANY : lanes[i / width] * width + i % width;
    return s;
}

/* Two bits for each of four lanes. */
static int picks_of(const int *lanes) {
    int picks = 0;
    for (int i = 0; i < 4; i++) picks |= (lanes[i] == ANY ? i : lanes[i] & 3) << 2 * i;
    return picks;
}

/* Whether byte `i` of the result may be that byte of `source`. */
static bool allows(const Shuffle *s, int i, Value source, int byte) {
    return s->bytes[i] == ANY || (s->bytes[i] % s->size == byte && (s->bytes[i] < s->size ? s->x : s->y) == source);
}

static Value try_unpack(const Shuffle *s, Value first, Value second) {
    static const uint16_t ops[2][4] = {
        {X86_OP_UNPACK_LOW8_128, X86_OP_UNPACK_LOW16_128, X86_OP_UNPACK_LOW32_128, X86_OP_UNPACK_LOW64_128},
        {X86_OP_UNPACK_HIGH8_128, X86_OP_UNPACK_HIGH16_128, X86_OP_UNPACK_HIGH32_128, X86_OP_UNPACK_HIGH64_128}};
    for (int form = 0; form < 8; form++) {
        int width = 1 << form / 2, is_high = form % 2, i = 0;
        while (i < s->size && allows(s, i, i / width % 2 ? second : first,
                                     i / HALF * HALF + is_high * HALF / 2 + i % HALF / (2 * width) * width + i % width))
            i++;
        if (i == s->size && moves(s, width)) return apply(s, sized(s, ops[is_high][form / 2]), first, second, -1);
    }
    return 0;
}

/* Consecutive bytes, from some of `first` on into `second`. */
static Value try_slide(const Shuffle *s, Value first, Value second) {
    for (int distance = 1; distance < HALF && moves(s, 1); distance++) {
        bool reads[2] = {false, false};
        int i = 0;
        for (; i < s->size &&
               allows(s, i, i % HALF + distance < HALF ? first : second, i / HALF * HALF + (i + distance) % HALF);
             i++)
            reads[i % HALF + distance >= HALF] |= s->bytes[i] != ANY;
        if (i < s->size) continue;
        if (reads[0] && reads[1] && has(s, X86_HAS_SSSE3))
            return apply(s, sized(s, X86_OP_PALIGNR_128), second, first, distance);
        Value low = reads[0] ? apply(s, sized(s, X86_OP_BYTES_RIGHT_128), first, 0, distance) : 0;
        Value high = reads[1] ? apply(s, sized(s, X86_OP_BYTES_LEFT_128), second, 0, HALF - distance) : 0;
        if (!low || !high) return low | high;
        return build_bitcast(s->b, s->type,
                             build_binary(s->b, OP_OR, build_bitcast(s->b, as_int(s->type), low),
                                          build_bitcast(s->b, as_int(s->type), high)));
    }
    return 0;
}

/* The low half of each lane, which is first made such that packing does not saturate. */
static Value try_pack(const Shuffle *s) {
    for (int width = 1; s->size == HALF && width <= 2; width++) {
        int i = 0;
        while (i < HALF && allows(s, i, i < HALF / 2 ? s->x : s->y, i % (HALF / 2) / width * 2 * width + i % width))
            i++;
        if (i < HALF) continue;
        Value sources[2];
        for (i = 0; i < 2; i++) {
            Value lanes =
                build_bitcast(s->b, vector_of(int_type(16U * (unsigned)width), 8U / (unsigned)width), i ? s->y : s->x);
            sources[i] = i && s->x == s->y ? sources[0]
                         : width == 1      ? build_with_int(s->b, OP_AND, lanes, 0xff)
                                           : build_with_int(s->b, OP_ASHR, build_with_int(s->b, OP_SHL, lanes, 16), 16);
        }
        return apply(s, width == 1 ? X86_OP_LLVM_X86_SSE2_PACKUSWB_128 : X86_OP_LLVM_X86_SSE2_PACKSSDW_128, sources[0],
                     sources[1], -1);
    }
    return 0;
}

static Value blend_by_mask(const Shuffle *s, Value x, Value y) {
    int lanes[MOST_BYTES], width = as_lanes(s, 4, lanes) ? 4 : 1;
    Type type = vector_of(int_type(8 * (unsigned)width), (unsigned)(s->size / width));
    uint8_t *picks = arena_zeroed(s->b->function->arena, MOST_BYTES);
    for (int i = 0; i < s->size; i++) picks[i / width] |= s->bytes[i] >= s->size ? 0xff : 0;
    return build_bitcast(s->b, s->type,
                         build_select(s->b, build_data(s->b, with_bits(type, 1), picks), build_bitcast(s->b, type, y),
                                      build_bitcast(s->b, type, x)));
}

/* Each byte stays in its place, and comes from x or y. */
static Value blend(const Shuffle *s, Value x, Value y) {
    if (s->size == MOST_BYTES) return blend_by_mask(s, x, y);
    int mask = 0, width = s->size == HALF ? 2 : 4;
    bool is_coarse = has(s, X86_HAS_SSE4_1);
    uint8_t *bytes = arena_zeroed(s->b->function->arena, MOST_BYTES);
    for (int i = 0; i < s->size; i++) mask |= (s->bytes[i] >= s->size) << i / width;
    for (int i = 0; i < s->size; i++) {
        bytes[i] = s->bytes[i] >= s->size ? 0xff : 0;
        is_coarse &= s->bytes[i] == ANY || (mask >> i / width & 1) == (bytes[i] & 1);
    }
    if (is_coarse) return apply(s, s->size == HALF ? X86_OP_PBLENDW_128 : X86_OP_PBLENDD_256, x, y, mask);
    Type type = vector_of(TYPE_I8, (unsigned)s->size);
    return build_bitcast(s->b, s->type,
                         build_op(s->b, OP_BLEND, type, build_data(s->b, type, bytes), build_bitcast(s->b, type, y),
                                  build_bitcast(s->b, type, x)));
}

static Value permute_and_blend(const Shuffle *s) {
    Value placed[2];
    for (int side = 0; side < 2; side++) {
        Shuffle alone = *s;
        alone.x = alone.y = side ? s->y : s->x;
        for (int i = 0; i < s->size; i++)
            alone.bytes[i] = s->bytes[i] != ANY && s->bytes[i] / s->size == side ? s->bytes[i] % s->size : ANY;
        placed[side] = lower(&alone);
        if (!placed[side]) return 0;
    }
    return blend(s, placed[0], placed[1]);
}

static Value table_of(const Shuffle *s, const int *entries, unsigned width, int range) {
    uint8_t *bytes = arena_zeroed(s->b->function->arena, MOST_BYTES);
    for (size_t i = 0; i < (size_t)s->size / width; i++)
        bytes[i * width] = (uint8_t)(entries[i] == ANY ? 0 : entries[i] % range);
    return build_data(s->b, vector_of(int_type(8 * width), (unsigned)s->size / width), bytes);
}

/* AVX-512 takes any lane of one source or two by a table. */
static Value try_table(const Shuffle *s) {
    static const uint16_t of_two[] = {X86_VPERMT2B_X, X86_VPERMT2W_X, X86_VPERMT2D_X},
                          of_one[] = {X86_VPERMB_X, X86_VPERMW_X, X86_PERMUTED_Y};
    int lanes[MOST_BYTES];
    for (int form = 2; form >= 0; form--) {
        bool is_single = s->x == s->y;
        unsigned bits = 8 * (unsigned)s->size;
        unsigned row = is_single ? x86_row_of_size(of_one[form], form == 2 ? bits / 2 : bits)
                                 : x86_row_of_size(of_two[form], bits);
        if (!has(s, x86_instrs[row].needs) || !as_lanes(s, 1 << form, lanes)) continue;
        Value table = table_of(s, lanes, 1U << form, 2 * MOST_BYTES);
        return x86_instruction(s->b, row, s->type, is_single ? SOURCES(table, s->x) : SOURCES(s->x, table, s->y));
    }
    return 0;
}

/* Two quarters of the largest register from one source, and two from the other. */
static Value try_quarters(const Shuffle *s) {
    int lanes[4];
    if (s->size != MOST_BYTES || !as_lanes(s, HALF, lanes)) return 0;
    int low = MAX(lanes[0], lanes[1]) / 4, high = MAX(lanes[2], lanes[3]) / 4;
    for (int i = 0; i < 4; i++)
        if (lanes[i] != ANY && lanes[i] / 4 != (i < 2 ? low : high)) return 0;
    return x86_instruction(s->b, X86_VSHUFI64X2, s->type,
                           SOURCES(low ? s->y : s->x, high ? s->y : s->x, build_int(s->b, TYPE_I32, picks_of(lanes))));
}

static Value lower_two_sources(const Shuffle *s) {
    int lanes[MOST_BYTES];
    bool stays = true;
    for (int i = 0; i < s->size; i++) stays &= s->bytes[i] == ANY || s->bytes[i] % s->size == i;
    if (stays && has(s, X86_HAS_SSE4_1)) return blend(s, s->x, s->y);
    if (s->size == HALF && as_lanes(s, 4, lanes)) {
        int low = MAX(lanes[0], lanes[1]) / 4, high = MAX(lanes[2], lanes[3]) / 4, i = 0;
        while (i < 4 && (lanes[i] == ANY || lanes[i] / 4 == (i < 2 ? low : high))) i++;
        if (i == 4) return apply(s, X86_OP_SHUFPS_128, low ? s->y : s->x, high ? s->y : s->x, picks_of(lanes));
    }
    Value result = try_table(s);
    return result ? result : permute_and_blend(s);
}

/* SSE2 moves words only within a half, so each half is first copied to where its words are wanted. */
static Value permute_words(const Shuffle *s, const int *words) {
    int homes[2] = {ANY, ANY}, split[8];
    bool is_mixed = false;
    for (int i = 0; i < 8; i++) {
        split[i] = words[i] == ANY ? ANY : words[i] + words[i] / 4 * 8;
        if (words[i] == ANY) continue;
        is_mixed |= homes[i / 4] != ANY && homes[i / 4] != words[i] / 4;
        homes[i / 4] = words[i] / 4;
    }
    if (is_mixed) {
        Shuffle by_halves = of_lanes(s, s->x, s->x, 2, split);
        return permute_and_blend(&by_halves);
    }
    enum { IN_ORDER = 0xe4 };
    Value result = s->x;
    if (homes[0] == 1 || homes[1] == 0)
        result = apply(s, X86_OP_PSHUFD_128, result, 0, (homes[0] == 1 ? 0x0e : 0x04) | (homes[1] == 0 ? 0x40 : 0xe0));
    if (picks_of(words) != IN_ORDER) result = apply(s, X86_OP_PSHUFLW_128, result, 0, picks_of(words));
    return picks_of(words + 4) == IN_ORDER ? result : apply(s, X86_OP_PSHUFHW_128, result, 0, picks_of(words + 4));
}

/* Each byte is doubled to a word, and the words are moved and packed again. */
static Value permute_bytes(const Shuffle *s) {
    Value low = apply(s, X86_OP_UNPACK_LOW8_128, s->x, s->x, -1),
          high = apply(s, X86_OP_UNPACK_HIGH8_128, s->x, s->x, -1);
    int pairs[8], i = 0;
    for (; i < 8 && (s->bytes[2 * i] == s->bytes[2 * i + 1] || MIN(s->bytes[2 * i], s->bytes[2 * i + 1]) == ANY); i++)
        pairs[i] = MAX(s->bytes[2 * i], s->bytes[2 * i + 1]);
    Shuffle first = of_lanes(s, low, high, 2, i == 8 ? pairs : s->bytes),
            second = of_lanes(s, low, high, 2, s->bytes + 8), packed = *s;
    if (i == 8) return lower(&first);
    packed.x = lower(&first);
    packed.y = lower(&second);
    for (i = 0; i < HALF; i++) packed.bytes[i] = 2 * i;
    return try_pack(&packed);
}

/* The same picks of four words in each quarter. */
static Value try_repeated_picks(const Shuffle *s) {
    int lanes[MOST_BYTES], picks[4] = {ANY, ANY, ANY, ANY};
    if (!as_lanes(s, 4, lanes)) return 0;
    for (int i = 0; i < s->size / 4; i++) {
        if (lanes[i] == ANY) continue;
        if (lanes[i] / 4 != i / 4 || (picks[i % 4] != ANY && picks[i % 4] != lanes[i] % 4)) return 0;
        picks[i % 4] = lanes[i] % 4;
    }
    return apply(s, sized(s, X86_OP_PSHUFD_128), s->x, 0, picks_of(picks));
}

static Value try_broadcast(const Shuffle *s) {
    static const uint16_t rows[][2] = {{X86_VPBROADCASTB_Y, X86_VPBROADCASTB_Z},
                                       {X86_VPBROADCASTW_Y, X86_VPBROADCASTW_Z},
                                       {X86_VPBROADCASTD_Y, X86_VPBROADCASTD_Z},
                                       {X86_VPBROADCASTQ_Y, X86_VPBROADCASTQ_Z}};
    for (int form = 0; form < 4; form++) {
        int i = 0;
        while (i < s->size && allows(s, i, s->x, i % (1 << form))) i++;
        if (i == s->size && moves(s, 1 << form))
            return x86_instruction(s->b, rows[form][s->size == MOST_BYTES], s->type, SOURCES(s->x));
    }
    return 0;
}

static Value lower_one_large_source(const Shuffle *s) {
    int lanes[MOST_BYTES];
    Value result = try_broadcast(s);
    if (result) return result;
    if (s->size == MOST_BYTES && as_lanes(s, 4, lanes)) return try_table(s);
    if (as_lanes(s, 8, lanes)) return apply(s, X86_OP_PERMQ_256, s->x, 0, picks_of(lanes));
    if (as_lanes(s, 4, lanes)) return apply(s, X86_OP_LLVM_X86_AVX2_PERMD, s->x, table_of(s, lanes, 4, HALF), -1);
    for (int i = 0; i < s->size; i++)
        if (!moves(s, 1) || (s->bytes[i] != ANY && s->bytes[i] / HALF != i / HALF)) return try_table(s);
    return apply(s, s->size == MOST_BYTES ? X86_OP_LLVM_X86_AVX512_PSHUF_B_512 : X86_OP_LLVM_X86_AVX2_PSHUF_B, s->x,
                 table_of(s, s->bytes, 1, HALF), -1);
}

static Value lower_one_source(const Shuffle *s) {
    int lanes[MOST_BYTES];
    if (s->size > HALF) return lower_one_large_source(s);
    if (has(s, X86_HAS_SSSE3))
        return apply(s, X86_OP_LLVM_X86_SSSE3_PSHUF_B_128, s->x, table_of(s, s->bytes, 1, HALF), -1);
    return as_lanes(s, 2, lanes) ? permute_words(s, lanes) : permute_bytes(s);
}

static Value lower(const Shuffle *given) {
    Shuffle s = *given;
    bool reads[2] = {false, false}, stays = true;
    for (int i = 0; i < s.size; i++) {
        if (s.bytes[i] == ANY) continue;
        reads[s.bytes[i] / s.size] = true;
        stays &= s.bytes[i] % s.size == i;
    }
    bool is_single = !reads[0] || !reads[1] || s.x == s.y;
    if (is_single) s.x = s.y = reads[0] ? s.x : s.y;
    for (int i = 0; is_single && i < s.size; i++) s.bytes[i] %= s.size;
    if (is_single && stays) return s.x;

    Value result = is_single ? try_repeated_picks(&s) : 0;
    if (!result) result = try_quarters(&s);
    for (int swaps = 0; !result && swaps <= !is_single; swaps++) {
        Value first = swaps ? s.y : s.x, second = swaps ? s.x : s.y;
        result = try_unpack(&s, first, second);
        if (!result) result = try_slide(&s, first, second);
    }
    if (!result && !(is_single && has(&s, X86_HAS_SSSE3))) result = try_pack(&s);
    return result ? result : is_single ? lower_one_source(&s) : lower_two_sources(&s);
}

Value x86_lower_shuffle(Builder *b, const Inst *inst) {
    Shuffle model = {b, inst->type, 0, 0, (int)store_size(inst->type), {0}};
    if (model.size > HALF && !has(&model, X86_HAS_AVX2)) return 0;
    Shuffle s = of_lanes(&model, inst->arg[0], inst->arg[1], (int)type_bits(inst->type) / 8, inst->lanes);
    return lower(&s);
}
