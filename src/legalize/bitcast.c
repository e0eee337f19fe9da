/* Reading the bits of a value as another type. The lanes of a vector are packed, the first at the low end. Where both
 * types lie in the same registers, each register is cast alone. Otherwise the bits go by way of one wide integer. */
#include "legalize/legalizer.h"

#include <assert.h>

static bool is_in_vector_registers(Builder *b, Type type) {
    Holding holding = holding_of(b, type);
    return holding.form != FORM_WRAPPED && is_vector(holding.inner);
}

/* Whether the type is held in parts of 64 bits, and fills them. */
static bool is_in_doublewords(Builder *b, Type type) {
    Holding holding = holding_of(b, type);
    return holding.form == FORM_PARTS && total_bits(holding.inner) == 64 && total_bits(type) == 64 * holding.count;
}

/* Joins integers into one, the first at the low end. A balanced tree keeps the work near linear in the width. */
static Value pack_fields(Builder *b, const Value *fields, unsigned count) {
    assert(count);
    if (count == 1) return fields[0];
    Value low = pack_fields(b, fields, count / 2);
    Value high = pack_fields(b, fields + count / 2, count - count / 2);
    unsigned low_bits = type_bits(type_of(b, low));
    Type type = int_type(low_bits + type_bits(type_of(b, high)));
    Value shifted = build_with_int(b, OP_SHL, build_convert(b, OP_ANYEXT, type, high), low_bits);
    return build_binary(b, OP_OR, build_convert(b, OP_ZEXT, type, low), shifted);
}

/* The reverse, for fields of one type. */
static void unpack_fields(Builder *b, Value packed, Type field, Value *fields, unsigned count) {
    if (count == 1) {
        fields[0] = build_bitcast(b, field, packed);
        return;
    }
    unsigned low_bits = count / 2 * type_bits(field);
    unpack_fields(b, build_convert(b, OP_TRUNC, int_type(low_bits), packed), field, fields, count / 2);
    Value high = build_convert(b, OP_TRUNC, int_type(type_bits(type_of(b, packed)) - low_bits),
                               build_with_int(b, OP_LSHR, packed, low_bits));
    unpack_fields(b, high, field, fields + count / 2, count - count / 2);
}

/* Gathers the sign of each lane, a register at a time. */
static Value mask_to_integer(Builder *b, Value mask) {
    Operands parts = parts_of(b, unwrap(b, mask));
    Value *signs = new_values(b, parts.count);
    unsigned lanes = type_lanes(type_of(b, parts.items[0]));
    Type word = int_type(MAX(lanes, NARROWEST_ARITHMETIC_BITS));
    for (uint32_t i = 0; i < parts.count; i++)
        signs[i] = build_convert(b, OP_TRUNC, int_type(lanes), build_op(b, OP_SIGN_BITS, word, parts.items[i], 0, 0));
    return build_convert(b, OP_TRUNC, int_type(type_lanes(type_of(b, mask))), pack_fields(b, signs, parts.count));
}

static Value vector_to_integer(Builder *b, Value vector) {
    Type type = type_of(b, vector);
    if (is_mask(type)) {
        Type wide = type_of(b, unwrap(b, vector));
        if (is_in_vector_registers(b, wide)) return mask_to_integer(b, vector);
    }
    unsigned count = type_lanes(type);
    Value *lanes = new_values(b, count);
    for (unsigned i = 0; i < count; i++)
        lanes[i] = build_bitcast(b, as_int(element_of(type)), build_extract(b, vector, i));
    return pack_fields(b, lanes, count);
}

/* Each lane tests its own bit of the integer. */
static Value small_integer_to_mask(Builder *b, Type type, Value x) {
    unsigned count = type_lanes(type);
    Type wide = with_bits(type, (unsigned)MAX(round_up_to_power_of_two(count), type_bits(holding_of(b, type).inner)));
    size_t size = lane_bytes(wide);
    uint8_t *bytes = arena_allocate(arena_of(b), size * count);
    for (size_t i = 0; i < count; i++) store_little(bytes + i * size, (uint64_t)1 << i, size);
    Value bits = build_data(b, wide, bytes);
    Value copies = build_splat(b, wide, build_convert(b, OP_ANYEXT, element_of(wide), x));
    return build_compare(b, ICMP_EQ, build_binary(b, OP_AND, copies, bits), bits);
}

/* Converts each half of the integer, and joins the two. */
static Value long_integer_to_mask(Builder *b, Type type, Value x) {
    unsigned count = type_lanes(type);
    unsigned half = (count + 1) / 2;
    Value halves[2];
    for (unsigned i = 0; i < 2; i++) {
        Value bits = build_convert(b, OP_TRUNC, int_type(half), build_with_int(b, OP_LSHR, x, i ? half : 0));
        halves[i] = build_bitcast(b, vector_of(TYPE_I1, half), bits);
    }
    int32_t *lanes = NEW_UNSET(arena_of(b), int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)i;
    return build_shuffle(b, halves[0], halves[1], lanes, count);
}

static Value integer_to_vector(Builder *b, Type type, Value x) {
    enum { MOST_LANES_TESTED_AT_ONCE = 32 };
    if (is_mask(type) && type_lanes(type) <= MOST_LANES_TESTED_AT_ONCE) return small_integer_to_mask(b, type, x);
    if (is_mask(type) && legalizer_of(b)->vector_bits) return long_integer_to_mask(b, type, x);
    Value *lanes = new_values(b, type_lanes(type));
    unpack_fields(b, x, element_of(type), lanes, type_lanes(type));
    return from_lanes(b, type, lanes);
}

/* The same registers, with other lanes. */
static Value recast_parts(Builder *b, Type part, Value x, Type type) {
    Operands sources = parts_of(b, x);
    Value *parts = new_values(b, sources.count);
    for (uint32_t i = 0; i < sources.count; i++) parts[i] = build_bitcast(b, part, sources.items[i]);
    return from_parts(b, type, parts, sources.count);
}

/* A vector that fills the low lane of a register, to or from the scalar of that lane. */
static Value through_low_lane(Builder *b, Type to, Value x) {
    Type scalar = is_vector(to) ? type_of(b, x) : to;
    Type holder = vector_of(scalar, smallest_vector_bits(b) / type_bits(scalar));
    if (!is_vector(to)) return build_extract(b, build_bitcast(b, holder, parts_of(b, x).items[0]), 0);
    Value part = build_bitcast(b, holding_of(b, to).inner, build_insert(b, build_undef(b, holder), x, 0));
    return from_parts(b, to, &part, 1);
}

static Value cast_scalar(Builder *b, Type to, Value x) {
    Type from = type_of(b, x);
    if (!is_int(from) && !is_int(to)) return build_bitcast(b, to, build_bitcast(b, as_int(to), x));
    if (is_float(to) && !has_register(b, to)) return wrap(b, to, x);
    if (is_float(from) && !has_register(b, from)) return unwrap(b, x);
    /* No instruction moves it between the two kinds of register, so it goes through memory. A misaligned access there
     * would need this very cast. */
    enum { USUAL_ALIGNMENT = 8 };
    uint64_t alignment = needs_alignment(b->function) ? round_up_to_power_of_two(store_size(to)) : USUAL_ALIGNMENT;
    Value slot = build_frame_address(b, add_slot(b->function, store_size(to), alignment, SLOT_PLAIN), 0);
    build_store(b, x, slot, 0, aligned_to(alignment));
    return build_load(b, to, slot, 0, aligned_to(alignment));
}

Value legalize_bitcast(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Type from = type_of(b, x);
    Type to = inst->type;
    unsigned bits = total_bits(to);
    assert(total_bits(from) == bits);
    if (!is_vector(from) && !is_vector(to)) return cast_scalar(b, to, x);

    bool from_registers = is_in_vector_registers(b, from);
    bool to_registers = is_in_vector_registers(b, to);
    if (from_registers && to_registers) {
        if (has_register(b, to)) cannot_legalize(b, inst);
        return recast_parts(b, holding_of(b, to).inner, x, to);
    }
    if (is_in_doublewords(b, from) && is_in_doublewords(b, to)) return recast_parts(b, holding_of(b, to).inner, x, to);

    /* Bits enter and leave vector registers in lanes that are as wide as can be. */
    if (from_registers || to_registers) {
        bool has_scalar = !is_vector(from) || !is_vector(to);
        if (has_scalar && bits <= WIDEST_LANE_BITS && is_power_of_two(bits)) return through_low_lane(b, to, x);
        if (bits > WIDEST_LANE_BITS && bits % WIDEST_LANE_BITS == 0) {
            Type words = vector_of(int_type(WIDEST_LANE_BITS), bits / WIDEST_LANE_BITS);
            if (from != words && to != words) return build_bitcast(b, to, build_bitcast(b, words, x));
        }
    }
    if (is_scalar_int(from)) return integer_to_vector(b, to, x);
    Value integer = is_vector(from) ? vector_to_integer(b, x) : build_bitcast(b, int_type(bits), x);
    return build_bitcast(b, to, integer);
}
