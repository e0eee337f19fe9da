/* No C ABI says how to pass an i200 or a <5 x i13>. These are the rules that LLVM's code follows, so that the two can
 * call each other: a vector takes registers only where one step makes it a register's type, and else goes lane by lane.
 */
#include "legalize/legalizer.h"

/* CUT_WIDEN gives a vector of wider lanes, and maybe of more, which is then cut in turn. CUT_UPPER_HALF puts a bfloat
 * where it reads as a float. */
typedef enum Cut { CUT_WHOLE, CUT_EXTEND, CUT_WIDEN, CUT_PAD, CUT_UPPER_HALF, CUT_WORDS, CUT_SLICES, CUT_LANES } Cut;

typedef struct Plan {
    Cut cut;
    Type piece;
    unsigned count;
} Plan;

enum { PAIR_BITS = 64, PREDICATE_LANES = 8 };

/* A long vector of i1 whose length is no power of two still goes lane by lane. */
static bool is_spread_mask(Builder *b, Type type) {
    unsigned lanes = type_lanes(type);
    return is_mask(type) && legalizer_of(b)->target->abi->spreads_masks && lanes > 1 &&
           (lanes < PREDICATE_LANES || is_power_of_two(lanes));
}

static Plan vector_plan(Builder *b, Type type) {
    unsigned bits = type_bits(type), lanes = type_lanes(type);
    Type one_lane = vector_of(element_of(type), 1);
    Plan by_lanes = {CUT_LANES, bits == 64 && has_register(b, one_lane) ? one_lane : element_of(type), lanes};
    Holding holding = holding_of(b, type);
    unsigned room = smallest_vector_bits(b);
    bool is_promoted =
        legalizer_of(b)->target->abi->promotes_vectors && legalizer_of(b)->vector_bits && total_bits(type) < room;
    if (is_spread_mask(b, type)) {
        unsigned padded = (unsigned)round_up_to_power_of_two(lanes);
        return (Plan){CUT_WIDEN, vector_of(int_type(PAIR_BITS / MIN(padded, PREDICATE_LANES)), padded), 1};
    }
    if (lanes == 64 && bits == 1 && has_register(b, type)) /* as bytes, in however many registers */
        return (Plan){CUT_WIDEN, holding.inner, 1};
    if (is_promoted && lanes == 1 && bits >= 8 && is_power_of_two(bits) && (is_int(type) || bits == 32))
        return (Plan){CUT_PAD, vector_of(element_of(type), room / bits), 1};
    /* x86-64 pads a lone 16-bit float to a whole vector, which shows in the room that it takes on the stack. */
    if (lanes == 1 && bits == 16 && is_float(type) && !legalizer_of(b)->target->abi->promotes_vectors && room > 32 &&
        holding_of(b, vector_of(element_of(type), room / bits)).form == FORM_REGISTER)
        return (Plan){CUT_PAD, vector_of(element_of(type), room / bits), 1};
    if (lanes == 1 || !is_vector(holding.inner)) return by_lanes;
    if (room == 32 && type == vector_of(TYPE_I8, 2)) return by_lanes;
    if (is_promoted && is_int(type) && is_power_of_two(lanes) && room / lanes >= 8)
        return (Plan){CUT_EXTEND, with_bits(type, room / lanes), 1};
    bool pads_to_register = holding.count == 1 && (is_float(type) || type_lanes(holding.inner) < 2 * lanes);
    if (holding.form == FORM_PARTS)
        return pads_to_register || is_power_of_two(lanes) ? (Plan){CUT_SLICES, holding.inner, holding.count} : by_lanes;
    for (unsigned wide = 8; is_power_of_two(lanes) && wide <= 64; wide *= 2)
        if (wide > bits && has_register(b, with_bits(type, wide)) && (bits > 1 || lanes < 64 || has_register(b, type)))
            return (Plan){CUT_EXTEND, with_bits(type, wide), 1};
    return by_lanes;
}

static Plan plan_for(Builder *b, Passing whole) {
    Type type = whole.type;
    unsigned bits = type_bits(type), word = MAX(type_bits(b->function->address_type), legalizer_of(b)->word_bits);
    if (is_scalar_int(type) && bits > word) return (Plan){CUT_WORDS, int_type(word), (bits + word - 1) / word};
    if (is_scalar_int(type) && (!has_register(b, type) || (bits < 32 && whole.flags & (ATTR_ZEROEXT | ATTR_SIGNEXT)) ||
                                is_bare_bit(b->function, &whole)))
        return (Plan){CUT_EXTEND, bits > 32 ? TYPE_I64 : TYPE_I32, 1};
    if (type == TYPE_BF16 && legalizer_of(b)->target->abi->promotes_bfloat) return (Plan){CUT_UPPER_HALF, TYPE_I32, 1};
    if (holding_of(b, type).form == FORM_REGISTER) return (Plan){CUT_WHOLE, type, 1};
    if (!is_vector(type)) refuse_type(b, type);
    return vector_plan(b, type);
}

void add_pieces(Builder *b, PassingVector *pieces, Passing whole) {
    Plan plan = plan_for(b, whole);
    if (plan.cut == CUT_WIDEN) {
        whole.is_short_mask = is_spread_mask(b, whole.type) && type_lanes(whole.type) < PREDICATE_LANES;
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
            if (!i && pieces->items[first].pieces == 1) pieces->items[first].pieces = (uint16_t)plan.count;
            continue;
        }
        PUSH(arena_of(b), *pieces, whole);
        Passing *piece = &LAST(*pieces);
        piece->type = plan.piece;
        piece->is_piece = i;
        piece->pieces = (uint16_t)plan.count;
        if (type_bits(whole.type) == 128 && plan.cut == CUT_WORDS && !i && !whole.is_member) piece->alignment = 16;
    }
}

static Op extension_of(Passing whole) {
    return whole.flags & ATTR_ZEROEXT ? OP_ZEXT : whole.flags & ATTR_SIGNEXT ? OP_SEXT : OP_ANYEXT;
}

void split_into_pieces(Builder *b, Passing whole, Value value, ValueVector *pieces) {
    Plan plan = plan_for(b, whole);
    if (plan.cut == CUT_WIDEN) {
        if (type_lanes(plan.piece) > type_lanes(whole.type)) value = build_slice(b, value, 0, type_lanes(plan.piece));
        whole.type = plan.piece;
        split_into_pieces(b, whole, build_convert(b, extension_of(whole), plan.piece, value), pieces);
        return;
    }
    if (plan.cut == CUT_UPPER_HALF)
        value = build_with_int(b, OP_SHL, build_convert(b, OP_ANYEXT, TYPE_I32, build_bitcast(b, TYPE_I16, value)), 16);
    if (plan.cut == CUT_PAD) value = build_slice(b, value, 0, type_lanes(plan.piece));
    if (is_bare_bit(b->function, &whole)) value = build_convert(b, OP_ZEXT, plan.piece, value);
    if (plan.cut == CUT_EXTEND || plan.cut == CUT_WORDS)
        value = build_convert(b, extension_of(whole),
                              plan.cut == CUT_WORDS ? int_type(plan.count * type_bits(plan.piece)) : plan.piece, value);
    Operands parts = plan.cut == CUT_WORDS || plan.cut == CUT_SLICES ? parts_of(b, value) : (Operands){&value, 1};
    whole.type = plan.piece;
    for (size_t i = 0, step = parts.count / plan.count; i < plan.count; i++) {
        if (plan.cut == CUT_LANES) {
            split_into_pieces(b, whole, build_bitcast(b, plan.piece, build_extract(b, value, (unsigned)i)), pieces);
            continue;
        }
        Value piece = from_parts(b, plan.piece, parts.items + i * step, (uint32_t)step);
        PUSH(arena_of(b), *pieces, piece);
    }
}

Value join_pieces(Builder *b, Passing whole, const Value **pieces) {
    Plan plan = plan_for(b, whole);
    Type type = whole.type;
    if (plan.cut == CUT_PAD) return build_slice(b, *(*pieces)++, 0, 1);
    if (plan.cut == CUT_WHOLE) return *(*pieces)++;
    if (plan.cut == CUT_WIDEN) {
        whole.type = plan.piece;
        Value padded =
            build_convert(b, OP_TRUNC, with_bits(plan.piece, type_bits(type)), join_pieces(b, whole, pieces));
        return type_lanes(plan.piece) > type_lanes(type) ? build_slice(b, padded, 0, type_lanes(type)) : padded;
    }
    if (plan.cut == CUT_UPPER_HALF) {
        Value word = join_pieces(b, (Passing){.type = plan.piece}, pieces);
        return build_bitcast(b, type, build_convert(b, OP_TRUNC, TYPE_I16, build_with_int(b, OP_LSHR, word, 16)));
    }
    if (plan.cut == CUT_EXTEND) {
        /* On the stack, LLVM may write only the value's own bytes. */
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
    return build_convert(b, OP_TRUNC, type,
                         from_parts(b, int_type(plan.count * type_bits(plan.piece)), parts.items, parts.count));
}
