/* Extracting and inserting one lane of a vector. With a constant index, the access goes to the part or the half that
 * holds the lane. With any other, or where the target has no way within a register, it goes through memory.
 *
 * The two operations take the same paths, so each function here does both: it inserts `element`, and returns the new
 * vector; or where `element` is 0, it returns the lane. */
#include "ir/tuple.h"
#include "legalize/legalizer.h"

#include <assert.h>

static Value access_element(Builder *b, Value vector, Value element, Value index) {
    Type type = type_of(b, vector);
    if (element) return build_op(b, OP_INSERT, type, vector, element, index);
    return build_op(b, OP_EXTRACT, element_of(type), vector, index, 0);
}

/* An index past the end gives poison, but must not reach past the slot. */
static Value access_in_memory(Builder *b, Value vector, Value element, Value index) {
    Type type = type_of(b, vector);
    uint64_t size = type_bits(type) / 8;
    uint64_t room = round_up_to_power_of_two(type_lanes(type));
    Value slot = build_temporary(b, size * room);
    Value safe_index = build_with_int(b, OP_AND, index, (int64_t)room - 1);
    Value address = build_binary(b, OP_ADD, slot, build_with_int(b, OP_MUL, safe_index, (int64_t)size));
    Access access = {.alignment_log2 = (uint8_t)MIN(lowest_bit(size), TEMPORARY_ACCESS.alignment_log2)};
    build_store(b, vector, slot, 0, TEMPORARY_ACCESS);
    if (!element) return build_load(b, element_of(type), address, 0, access);
    build_store(b, element, address, 0, access);
    return build_load(b, type, slot, 0, TEMPORARY_ACCESS);
}

/* A vector's rope is always split in the middle. */
static Value part_in_rope(const Function *function, Rope parts, uint32_t place) {
    assert(place < parts.count);
    if (!parts.is_joined) return function->lists.items[parts.first + place];
    RopeHalves halves = split_rope(function, parts, parts.count / 2);
    if (place < halves.low.count) return part_in_rope(function, halves.low, place);
    return part_in_rope(function, halves.high, place - halves.low.count);
}

static Rope replace_in_rope(Function *function, Rope parts, uint32_t place, Value part) {
    if (parts.count == 1) return (Rope){.first = add_list(function, &part, 1), .count = 1};
    RopeHalves halves = split_rope(function, parts, parts.count / 2);
    if (place < halves.low.count)
        halves.low = replace_in_rope(function, halves.low, place, part);
    else
        halves.high = replace_in_rope(function, halves.high, place - halves.low.count, part);
    return join_ropes(function, halves);
}

/* A part is a smaller vector, or the lane itself. */
static Value access_within_part(Builder *b, Value part, Value element, unsigned lane) {
    Type type = type_of(b, part);
    if (is_vector(type)) return access_element(b, part, element, build_size(b, lane % type_lanes(type)));
    return element ? element : part;
}

/* The vector is a tuple of many parts, which are not all copied for the sake of one. */
static Value access_long_tuple(Builder *b, Value vector, Value element, unsigned lane) {
    Type type = type_of(b, vector);
    uint32_t place = lane / type_lanes(holding_of(b, type).inner);
    Rope parts = rope_of(b->function, vector);
    Value part = access_within_part(b, part_in_rope(b->function, parts, place), element, lane);
    if (!element) return part;
    return append_roped_tuple(b->function, (Inst){.op = OP_TUPLE, .type = type},
                              replace_in_rope(b->function, parts, place, part));
}

/* A vector in one wide register has its two halves as parts. */
static Value access_part(Builder *b, Value vector, Value element, unsigned lane) {
    Type type = type_of(b, vector);
    if (def_of(b, vector)->op == OP_TUPLE && holding_of(b, type).count > LONGEST_COPIED_TUPLE)
        return access_long_tuple(b, vector, element, lane);
    Value halves[2];
    Operands parts = {halves, COUNT_OF(halves)};
    if (has_register(b, type)) {
        halves[0] = build_op(b, OP_LOW, half_vector(type), vector, 0, 0);
        halves[1] = build_op(b, OP_HIGH, half_vector(type), vector, 0, 0);
    } else {
        parts = parts_of(b, vector);
    }
    unsigned place = lane / type_lanes(type_of(b, parts.items[0]));
    assert(place < parts.count);
    Value part = access_within_part(b, parts.items[place], element, lane);
    if (!element) return part;
    Value *changed = arena_copy(arena_of(b), parts.items, parts.count * sizeof(Value));
    changed[place] = part;
    return from_parts(b, type, changed, parts.count);
}

/* Does the access on `wide`, which has the lanes of a vector of `type` in wider ones. */
static Value access_wider_lanes(Builder *b, Type type, Value wide, Value element, Value index) {
    if (!element) return build_convert(b, OP_TRUNC, element_of(type), access_element(b, wide, 0, index));
    Value lane = build_convert(b, wrapping_extension(type), element_of(type_of(b, wide)), element);
    Value changed = access_element(b, wide, lane, index);
    return is_mask(type) ? wrap(b, type, changed) : build_convert(b, OP_TRUNC, type, changed);
}

Value legalize_element(Builder *b, const Inst *inst) {
    bool inserts = inst->op == OP_INSERT;
    Value vector = inst->arg[0];
    Value element = inserts ? inst->arg[1] : 0;
    Value index = inserts ? inst->arg[2] : inst->arg[1];
    if (inserts && def_of(b, element)->op == OP_UNDEF) return vector;
    Type type = type_of(b, vector);
    Holding holding = holding_of(b, type);
    if (holding.form == FORM_WRAPPED) return access_wider_lanes(b, type, unwrap(b, vector), element, index);

    int64_t lane = 0;
    bool is_known = is_constant(b, index, &lane);
    if (is_known && (holding.form == FORM_PARTS || total_bits(type) > smallest_vector_bits(b)))
        return access_part(b, vector, element, (unsigned)lane);
    /* In memory, only a lane of whole bytes has an address. */
    if (!is_known && type_bits(type) % 8) {
        Value wide = build_convert(b, OP_ANYEXT, with_bits(type, (unsigned)align_up(type_bits(type), 8)), vector);
        return access_wider_lanes(b, type, wide, element, index);
    }
    return access_in_memory(b, vector, element, index);
}
