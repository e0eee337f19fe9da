/* Cuts a value of any type into the pieces in which it crosses a call, and joins them again.
 *
 * No C ABI says how to pass an i200 or a <5 x i13>. These are the rules that LLVM's code follows, so that the two can
 * call each other: a vector takes registers only where one step makes it a register's type, and else goes lane by lane.
 * plan_for decides on the cut. The three functions after it must agree on the number and the order of the pieces. */
#include "legalize/legalizer.h"

#include <assert.h>

typedef enum Cut {
    CUT_WHOLE,      /* as it is */
    CUT_EXTEND,     /* one piece, with wider lanes */
    CUT_WIDEN,      /* a vector of wider lanes, and maybe of more, which is then cut in turn */
    CUT_PAD,        /* a vector of one lane, as the first lane of a register */
    CUT_UPPER_HALF, /* a bfloat in the upper half of an i32, where it reads as a float */
    CUT_BITS,       /* floats or a mask, as the integers of their bits, which are then cut in turn */
    CUT_WORDS,      /* a wide integer, extended to a number of words */
    CUT_SLICES,     /* a vector, as its registers */
    CUT_LANES,      /* a vector, as its lanes, each of which is cut in turn */
} Cut;

typedef struct Plan {
    Cut cut;
    Type piece;
    unsigned count; /* of pieces */
} Plan;

/* Where an ABI "spreads" masks, the lanes of a short one share a pair of registers, and those of a long one are bytes.
 */
enum { PAIR_BITS = 64, PREDICATE_LANES = 8 };
enum { BFLOAT_SHIFT = 16 };

/* A long vector of i1 whose length is no power of two still goes lane by lane. */
static bool is_spread_mask(Builder *b, Type type) {
    unsigned lanes = type_lanes(type);
    return is_mask(type) && legalizer_of(b)->target->abi->spreads_masks && lanes > 1 &&
           (lanes < PREDICATE_LANES || is_power_of_two(lanes));
}

/* Whether the ABI widens this vector to fill the smallest register. */
static bool is_promoted(Builder *b, Type type) {
    const Legalizer *legalizer = legalizer_of(b);
    return legalizer->target->abi->promotes_vectors && legalizer->vector_bits &&
           total_bits(type) < smallest_vector_bits(b);
}

/* Whether a vector of one lane travels as a whole vector register. */
static bool pads_lone_lane(Builder *b, Type type) {
    unsigned bits = type_bits(type);
    unsigned room = smallest_vector_bits(b);
    if (legalizer_of(b)->target->abi->promotes_vectors)
        return is_promoted(b, type) && bits >= 8 && is_power_of_two(bits) && (is_int(type) || bits == 32);
    /* Other ABIs pad only a 16-bit float, which shows in the room that it takes on the stack. */
    return bits == 16 && is_float(type) && room > 32 &&
           holding_of(b, vector_of(element_of(type), room / bits)).form == FORM_REGISTER;
}

/* The first vector of as many lanes, but wider ones, that has a register; or void. */
static Type register_with_wider_lanes(Builder *b, Type type) {
    enum { LONG_MASK_LANES = 64 };
    unsigned lanes = type_lanes(type);
    if (!is_power_of_two(lanes)) return TYPE_VOID;
    if (is_mask(type) && lanes >= LONG_MASK_LANES && !has_register(b, type)) return TYPE_VOID;
    for (unsigned wide = 8; wide <= WIDEST_LANE_BITS; wide *= 2)
        if (wide > type_bits(type) && has_register(b, with_bits(type, wide))) return with_bits(type, wide);
    return TYPE_VOID;
}

/* For a vector that has no register, or a mask. */
static Plan vector_plan(Builder *b, Type type) {
    unsigned lanes = type_lanes(type);
    unsigned room = smallest_vector_bits(b);
    Holding holding = holding_of(b, type);
    Type one_lane = vector_of(element_of(type), 1);
    bool has_lane_register = type_bits(type) == WIDEST_LANE_BITS && has_register(b, one_lane);
    Plan by_lanes = {CUT_LANES, has_lane_register ? one_lane : element_of(type), lanes};

    if (is_spread_mask(b, type)) {
        unsigned padded = (unsigned)round_up_to_power_of_two(lanes);
        return (Plan){CUT_WIDEN, vector_of(int_type(PAIR_BITS / MIN(padded, PREDICATE_LANES)), padded), 1};
    }
    if (type == vector_of(TYPE_I1, 64) && has_register(b, type)) /* as bytes, in however many registers */
        return (Plan){CUT_WIDEN, holding.inner, 1};
    if (lanes == 1 && pads_lone_lane(b, type))
        return (Plan){CUT_PAD, vector_of(element_of(type), room / type_bits(type)), 1};
    if (lanes == 1 || !is_vector(holding.inner)) return by_lanes;
    if (room == 32 && type == vector_of(TYPE_I8, 2)) return by_lanes;
    if (is_promoted(b, type) && is_int(type) && is_power_of_two(lanes) && room / lanes >= 8)
        return (Plan){CUT_EXTEND, with_bits(type, room / lanes), 1};
    if (holding.form == FORM_PARTS) {
        bool pads_to_register = holding.count == 1 && (is_float(type) || type_lanes(holding.inner) < 2 * lanes);
        if (pads_to_register || is_power_of_two(lanes)) return (Plan){CUT_SLICES, holding.inner, holding.count};
        return by_lanes;
    }
    Type wider = register_with_wider_lanes(b, type);
    return wider ? (Plan){CUT_EXTEND, wider, 1} : by_lanes;
}

static bool travels_as_bits(Builder *b, Type type) {
    if (!is_float(type) || !legalizer_of(b)->target->abi->passes_float_bits) return false;
    return !has_register(b, element_of(type)) || (is_vector(type) && element_of(type) == TYPE_F16);
}

static Plan plan_for(Builder *b, Passing whole) {
    const Target *target = legalizer_of(b)->target;
    Type type = whole.type;
    unsigned bits = type_bits(type);
    unsigned word = MAX(type_bits(b->function->address_type), legalizer_of(b)->word_bits);
    if (target->abi->most_words && is_int(type)) {
        unsigned lane_words = (bits + word - 1) / word;
        if (lane_words * type_lanes(type) > target->abi->most_words)
            return (Plan){CUT_EXTEND, with_bits(type, lane_words * word), 1};
    }
    if (whole.packs_mask && is_mask(type) && type_lanes(type) >= 8 && has_register(b, type))
        return (Plan){CUT_BITS, int_type(type_lanes(type)), 1};
    if (travels_as_bits(b, type)) return (Plan){CUT_BITS, as_int(type), 1};
    if (type == TYPE_I32 && whole.flags & ATTR_ZEROEXT && target->registers->extends_words)
        return (Plan){CUT_EXTEND, TYPE_I64, 1};
    if (is_scalar_int(type)) {
        if (bits > word) return (Plan){CUT_WORDS, int_type(word), (bits + word - 1) / word};
        bool asks_for_extension = is_short(type) && whole.flags & (ATTR_ZEROEXT | ATTR_SIGNEXT);
        if (!has_register(b, type) || asks_for_extension || is_bare_bit(b->function, &whole))
            return (Plan){CUT_EXTEND, bits > 32 ? TYPE_I64 : TYPE_I32, 1};
    }
    if (type == TYPE_BF16 && legalizer_of(b)->target->abi->promotes_bfloat) return (Plan){CUT_UPPER_HALF, TYPE_I32, 1};
    if (holding_of(b, type).form == FORM_REGISTER) return (Plan){CUT_WHOLE, type, 1};
    if (is_vector(type)) return vector_plan(b, type);
    FeatureSet float_features = legalizer_of(b)->target->abi->float_features;
    if (!is_float(type) || !float_features || b->function->features & float_features) refuse_type(b, type);
    return (Plan){CUT_BITS, as_int(type), 1};
}

void add_pieces(Builder *b, PassingVector *pieces, Passing whole) {
    Plan plan = plan_for(b, whole);
    whole.was_narrow = is_narrow_int(&whole);
    if (plan.cut == CUT_WIDEN || plan.cut == CUT_BITS) {
        whole.is_short_mask = is_spread_mask(b, whole.type) && type_lanes(whole.type) < PREDICATE_LANES;
        if (is_float(whole.type)) whole.float_bytes = (uint8_t)lane_bytes(whole.type);
        whole.type = plan.piece;
        add_pieces(b, pieces, whole);
        return;
    }
    for (unsigned i = 0; i < plan.count; i++) {
        if (plan.cut == CUT_LANES) {
            Passing piece = whole;
            piece.type = plan.piece;
            piece.is_member = true;
            uint32_t first = pieces->count;
            add_pieces(b, pieces, piece);
            if (i && pieces->items[first].pieces > 1) pieces->items[first].is_piece = true;
            if (!i && pieces->items[first].pieces == 1) pieces->items[first].pieces = (uint16_t)plan.count;
            continue;
        }
        PUSH(arena_of(b), *pieces, whole);
        Passing *piece = &LAST(*pieces);
        piece->type = plan.piece;
        piece->is_piece = i;
        piece->pieces = (uint16_t)plan.count;
        /* An i128 that stands alone keeps its alignment. */
        if (whole.type == TYPE_I128 && plan.cut == CUT_WORDS && !i && !whole.is_member)
            piece->alignment = store_size(TYPE_I128);
    }
}

static Op extension_of(Passing whole) {
    if (whole.flags & ATTR_ZEROEXT) return OP_ZEXT;
    return whole.flags & ATTR_SIGNEXT ? OP_SEXT : OP_ANYEXT;
}

/* The integer that all the pieces of a CUT_WORDS make together. */
static Type all_words(Plan plan) { return int_type(plan.count * type_bits(plan.piece)); }

/* Appends the pieces of a value that fills them exactly. A piece may take several of the value's parts. */
static void group_parts(Builder *b, Plan plan, Value value, ValueVector *pieces) {
    Operands parts = parts_of(b, value);
    assert(parts.count % plan.count == 0);
    uint32_t step = parts.count / plan.count;
    for (size_t i = 0; i < plan.count; i++) {
        Value piece = from_parts(b, plan.piece, parts.items + i * step, step);
        PUSH(arena_of(b), *pieces, piece);
    }
}

void split_into_pieces(Builder *b, Passing whole, Value value, ValueVector *pieces) {
    Plan plan = plan_for(b, whole);
    Passing inner = whole;
    inner.type = plan.piece;
    switch (plan.cut) {
    case CUT_WIDEN:
        if (type_lanes(plan.piece) > type_lanes(whole.type)) value = build_slice(b, value, 0, type_lanes(plan.piece));
        split_into_pieces(b, inner, build_convert(b, extension_of(whole), plan.piece, value), pieces);
        return;
    case CUT_BITS: split_into_pieces(b, inner, build_bitcast(b, plan.piece, value), pieces); return;
    case CUT_LANES:
        for (unsigned i = 0; i < plan.count; i++)
            split_into_pieces(b, inner, build_bitcast(b, plan.piece, build_extract(b, value, i)), pieces);
        return;
    case CUT_WORDS: group_parts(b, plan, build_convert(b, extension_of(whole), all_words(plan), value), pieces); return;
    case CUT_SLICES: group_parts(b, plan, value, pieces); return;
    case CUT_UPPER_HALF:
        value = build_convert(b, OP_ANYEXT, TYPE_I32, build_bitcast(b, TYPE_I16, value));
        value = build_with_int(b, OP_SHL, value, BFLOAT_SHIFT);
        break;
    case CUT_PAD: value = build_slice(b, value, 0, type_lanes(plan.piece)); break;
    case CUT_EXTEND:
        value = build_convert(b, is_bare_bit(b->function, &whole) ? OP_ZEXT : extension_of(whole), plan.piece, value);
        break;
    case CUT_WHOLE: break;
    }
    PUSH(arena_of(b), *pieces, value);
}

Value join_pieces(Builder *b, Passing whole, const Value **pieces) {
    Plan plan = plan_for(b, whole);
    Type type = whole.type;
    if (plan.cut == CUT_PAD) return build_slice(b, *(*pieces)++, 0, 1);
    if (plan.cut == CUT_WHOLE || (plan.cut == CUT_EXTEND && plan.piece == type)) return *(*pieces)++;
    if (plan.cut == CUT_BITS) {
        whole.type = plan.piece;
        return build_bitcast(b, type, join_pieces(b, whole, pieces));
    }
    if (plan.cut == CUT_WIDEN) {
        whole.type = plan.piece;
        Value padded =
            build_convert(b, OP_TRUNC, with_bits(plan.piece, type_bits(type)), join_pieces(b, whole, pieces));
        return type_lanes(plan.piece) > type_lanes(type) ? build_slice(b, padded, 0, type_lanes(type)) : padded;
    }
    if (plan.cut == CUT_UPPER_HALF) {
        Value word = join_pieces(b, (Passing){.type = plan.piece}, pieces);
        return build_bitcast(b, type,
                             build_convert(b, OP_TRUNC, TYPE_I16, build_with_int(b, OP_LSHR, word, BFLOAT_SHIFT)));
    }
    if (plan.cut == CUT_EXTEND) {
        /* The trunc notes an extension that rules may rely on. On the stack, LLVM may write only the value's own bytes.
         */
        bool is_extended = legalizer_of(b)->target->abi->extends_bits && def_of(b, **pieces)->op == OP_RESULT;
        unsigned extension = is_extended ? whole.flags & (ATTR_ZEROEXT | ATTR_SIGNEXT) : 0;
        return build(b, (Inst){.op = OP_TRUNC, .attribute = (uint8_t)extension, .type = type, .arg = {*(*pieces)++}});
    }
    ValueVector parts = {0};
    whole.type = plan.piece;
    for (unsigned i = 0; i < plan.count; i++) {
        Value piece = join_pieces(b, whole, pieces);
        if (plan.cut == CUT_LANES) piece = build_bitcast(b, element_of(type), piece);
        Operands inner = plan.cut == CUT_WORDS ? parts_of(b, piece) : (Operands){&piece, 1};
        for (uint32_t j = 0; j < inner.count; j++) PUSH(arena_of(b), parts, inner.items[j]);
    }
    if (plan.cut == CUT_LANES) return from_lanes(b, type, parts.items);
    if (plan.cut == CUT_SLICES) return from_parts(b, type, parts.items, parts.count);
    return build_convert(b, OP_TRUNC, type, from_parts(b, all_words(plan), parts.items, parts.count));
}

/* How many bits each lane of a result takes in memory. A spread mask of two or four lanes fills a byte there, as it
 * does a predicate register. */
static unsigned copies_of_each_lane(Builder *b, Type type) {
    unsigned lanes = type_lanes(type);
    return is_spread_mask(b, type) && lanes < PREDICATE_LANES && is_power_of_two(lanes) ? PREDICATE_LANES / lanes : 1;
}

void store_result(Builder *b, Passing whole, Value value, Value address) {
    unsigned copies = copies_of_each_lane(b, whole.type);
    if (copies > 1) {
        int32_t *lanes = NEW_UNSET(arena_of(b), int32_t, PREDICATE_LANES);
        for (unsigned i = 0; i < PREDICATE_LANES; i++) lanes[i] = (int32_t)(i / copies);
        value = build_shuffle(b, value, value, lanes, PREDICATE_LANES);
    }
    build_store(b, value, address, whole.field_offset, aligned_to(1));
}

Value load_result(Builder *b, Passing whole, Value address) {
    unsigned copies = copies_of_each_lane(b, whole.type);
    if (copies == 1) return build_load(b, whole.type, address, whole.field_offset, aligned_to(1));
    Value bits = build_load(b, vector_of(TYPE_I1, PREDICATE_LANES), address, whole.field_offset, aligned_to(1));
    int32_t *lanes = NEW_UNSET(arena_of(b), int32_t, PREDICATE_LANES);
    for (unsigned i = 0; i < type_lanes(whole.type); i++) lanes[i] = (int32_t)(i * copies);
    return build_shuffle(b, bits, bits, lanes, type_lanes(whole.type));
}
