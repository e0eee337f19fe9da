/* No C ABI says how to pass an i200 or a <5 x i13>. These are the rules that LLVM's code follows, so that the two can
 * call each other: a vector takes registers only where one step makes it a register's type, and else goes lane by lane.
 */
#include "legalize/legalizer.h"

typedef enum Cut { CUT_WHOLE, CUT_EXTEND, CUT_WORDS, CUT_SLICES, CUT_LANES } Cut;

typedef struct Plan {
    Cut cut;
    Type piece;
    unsigned count;
} Plan;

static Plan vector_plan(Builder *b, Type type) {
    unsigned bits = type_bits(type), lanes = type_lanes(type);
    Plan by_lanes = {CUT_LANES, element_of(type), lanes};
    Holding holding = holding_of(b, type);
    if (lanes == 1 || !is_vector(holding.inner)) return by_lanes;
    bool pads_to_register = holding.count == 1 && (is_float(type) || type_lanes(holding.inner) < 2 * lanes);
    if (holding.form == FORM_PARTS)
        return pads_to_register || is_power_of_two(lanes) ? (Plan){CUT_SLICES, holding.inner, holding.count} : by_lanes;
    for (unsigned wide = 8; is_power_of_two(lanes) && wide <= 64; wide *= 2)
        if (wide > bits && has_register(b, with_bits(type, wide))) return (Plan){CUT_EXTEND, with_bits(type, wide), 1};
    return by_lanes;
}

static Plan plan_for(Builder *b, Passing whole) {
    Type type = whole.type;
    unsigned bits = type_bits(type), word = type_bits(b->function->address_type);
    if (is_scalar_int(type) && bits > word) return (Plan){CUT_WORDS, int_type(word), (bits + word - 1) / word};
    if (is_scalar_int(type) && (!has_register(b, type) || (bits < 32 && whole.flags & (ATTR_ZEROEXT | ATTR_SIGNEXT))))
        return (Plan){CUT_EXTEND, bits > 32 ? TYPE_I64 : TYPE_I32, 1};
    return holding_of(b, type).form == FORM_REGISTER ? (Plan){CUT_WHOLE, type, 1} : vector_plan(b, type);
}

void add_pieces(Builder *b, PassingVector *pieces, Passing whole) {
    Plan plan = plan_for(b, whole);
    for (unsigned i = 0; i < plan.count; i++) {
        Passing piece = whole;
        piece.type = plan.piece;
        if (plan.cut == CUT_LANES) {
            piece.is_member = true;
            add_pieces(b, pieces, piece);
            continue;
        }
        piece.is_piece = i;
        piece.pieces = (uint16_t)plan.count;
        if (type_bits(whole.type) == 128 && plan.cut == CUT_WORDS && !i && !whole.is_member) piece.alignment = 16;
        PUSH(arena_of(b), *pieces, piece);
    }
}

static Op extension_of(Passing whole) {
    return whole.flags & ATTR_ZEROEXT ? OP_ZEXT : whole.flags & ATTR_SIGNEXT ? OP_SEXT : OP_ANYEXT;
}

void split_into_pieces(Builder *b, Passing whole, Value value, ValueVector *pieces) {
    Plan plan = plan_for(b, whole);
    if (plan.cut == CUT_EXTEND || plan.cut == CUT_WORDS)
        value = build_convert(b, extension_of(whole),
                              plan.cut == CUT_WORDS ? int_type(plan.count * type_bits(plan.piece)) : plan.piece, value);
    Operands parts = plan.cut == CUT_WORDS || plan.cut == CUT_SLICES ? parts_of(b, value) : (Operands){&value, 1};
    whole.type = plan.piece;
    for (size_t i = 0, step = parts.count / plan.count; i < plan.count; i++) {
        if (plan.cut == CUT_LANES) {
            split_into_pieces(b, whole, build_extract(b, value, (unsigned)i), pieces);
            continue;
        }
        Value piece = from_parts(b, plan.piece, parts.items + i * step, (uint32_t)step);
        PUSH(arena_of(b), *pieces, piece);
    }
}

Value join_pieces(Builder *b, Passing whole, const Value **pieces) {
    Plan plan = plan_for(b, whole);
    Type type = whole.type;
    if (plan.cut <= CUT_EXTEND) return build_convert(b, OP_TRUNC, type, *(*pieces)++);
    ValueVector parts = {0};
    whole.type = plan.piece;
    for (unsigned i = 0; i < plan.count; i++) {
        Value piece = join_pieces(b, whole, pieces);
        Operands inner = plan.cut == CUT_WORDS ? parts_of(b, piece) : (Operands){&piece, 1};
        for (uint32_t j = 0; j < inner.count; j++) PUSH(arena_of(b), parts, inner.items[j]);
    }
    if (plan.cut == CUT_LANES) return from_lanes(b, type, parts.items);
    if (plan.cut == CUT_SLICES) return from_parts(b, type, parts.items, parts.count);
    return build_convert(b, OP_TRUNC, type,
                         from_parts(b, int_type(plan.count * type_bits(plan.piece)), parts.items, parts.count));
}
