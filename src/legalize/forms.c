/* How values of each type are held in registers: wrapped, or in parts, as legalizer.h describes. The functions here
 * take such values apart and put them together. A constant stays whole until an action asks for its parts. */
#include "ir/tuple.h"
#include "legalize/legalizer.h"

#include <assert.h>

/* The narrowest lane, of a byte or a power of two above that, that holds so many bits. */
static unsigned usual_lane_bits(unsigned bits) { return (unsigned)round_up_to_power_of_two(MAX(bits, 8)); }

static Holding vector_holding(Builder *b, Type type) {
    Type element = element_of(type);
    unsigned bits = type_bits(type);
    unsigned lanes = type_lanes(type);
    unsigned padded = (unsigned)round_up_to_power_of_two(lanes);
    unsigned smallest = smallest_vector_bits(b);
    /* A mask gets the lanes with which it fills the smallest register. */
    if (bits == 1) return (Holding){FORM_WRAPPED, with_bits(type, MAX(8, MIN(WIDEST_LANE_BITS, smallest / padded))), 1};
    if (is_int(type) && bits < WIDEST_LANE_BITS && bits != usual_lane_bits(bits))
        return (Holding){FORM_WRAPPED, with_bits(type, usual_lane_bits(bits)), 1};
    bool has_such_lanes =
        bits <= MIN(WIDEST_LANE_BITS, smallest) && has_register(b, vector_of(element, smallest / bits));
    if (lanes == 1 || !has_such_lanes) return (Holding){FORM_PARTS, element, lanes};
    /* The parts are the smallest register that takes it all, or else the widest that there is. */
    unsigned part_lanes = MIN(legalizer_of(b)->vector_bits, MAX(smallest, padded * bits)) / bits;
    assert(part_lanes);
    return (Holding){FORM_PARTS, vector_of(element, part_lanes), (lanes + part_lanes - 1) / part_lanes};
}

void refuse_type(const Builder *b, Type type) {
    fail(b->function->trap, "the type %s is not supported for this target and CPU", type_name(arena_of(b), type));
}

Holding holding_of(Builder *b, Type type) {
    if (has_register(b, type) && !is_mask(type)) return (Holding){FORM_REGISTER, type, 1};
    if (is_vector(type)) return vector_holding(b, type);
    if (is_float(type)) return (Holding){FORM_WRAPPED, as_int(type), 1};
    if (!is_int(type)) refuse_type(b, type);
    unsigned bits = type_bits(type);
    unsigned word = legalizer_of(b)->word_bits;
    if (bits < word)
        return (Holding){FORM_WRAPPED,
                         int_type((unsigned)round_up_to_power_of_two(MAX(bits, NARROWEST_ARITHMETIC_BITS))), 1};
    if (bits % word) return (Holding){FORM_WRAPPED, int_type((unsigned)align_up(bits, word)), 1};
    return (Holding){FORM_PARTS, int_type(word), bits / word};
}

/* Part of a constant, as another type: its lanes from `first_lane` on, or its bits from `first_bit` on. */
static Value reshape_constant(Builder *b, const Inst *constant, Type type, unsigned first_lane, unsigned first_bit) {
    if (constant->op == OP_UNDEF) return build_undef(b, type);
    if (constant->op == OP_CONST) return build_int(b, type, constant->imm >> MIN(first_bit, IMMEDIATE_BITS - 1));
    assert(constant->op == OP_DATA);
    size_t stride = lane_bytes(type);
    uint8_t *bytes = arena_zeroed(arena_of(b), stride * type_lanes(type));
    for (unsigned lane = 0; lane < type_lanes(type); lane++) {
        unsigned source = MIN(first_lane + lane, type_lanes(constant->type) - 1); /* padding repeats the last lane */
        for (size_t at = 0; at < stride; at += 8) {
            uint64_t word = constant_word(constant, source, first_bit / 64 + (unsigned)at / 8) >> first_bit % 64;
            if (is_mask(constant->type)) word = -(word & 1);
            store_little(bytes + lane * stride + at, word, MIN(stride, 8));
        }
    }
    return build_data(b, type, bytes);
}

Value unwrap(Builder *b, Value value) {
    const Inst *def = def_of(b, value);
    if (def->op == OP_WRAPPER) return def->arg[0];
    Type wide = holding_of(b, def->type).inner;
    return is_mask(def->type) ? mask_of_width(b, value, type_bits(wide)) : reshape_constant(b, def, wide, 0, 0);
}

Value wrap(Builder *b, Type type, Value wide) {
    return build_op(b, is_mask(type) && has_register(b, type) ? OP_TRUNC : OP_WRAPPER, type, wide, 0, 0);
}

Value mask_of_width(Builder *b, Value mask, unsigned bits) {
    const Inst *def = def_of(b, mask);
    Type type = with_bits(def->type, bits);
    if (def->op == OP_WRAPPER) return build_resize(b, OP_SEXT, type, def->arg[0]);
    return op_is(def->op, FLOATING) ? reshape_constant(b, def, type, 0, 0) : build_convert(b, OP_SEXT, type, mask);
}

/* A value in a register is its own only part, unless that register is a pair of words. */
static Operands parts_of_register(Builder *b, Value value) {
    Type type = type_of(b, value);
    unsigned word = legalizer_of(b)->word_bits;
    Value *parts = new_values(b, 2);
    if (!is_scalar_int(type) || type_bits(type) <= word) {
        parts[0] = value;
        return (Operands){parts, 1};
    }
    parts[0] = build_op(b, OP_LOW, int_type(word), value, 0, 0);
    parts[1] = build_op(b, OP_HIGH, int_type(word), value, 0, 0);
    return (Operands){parts, 2};
}

Operands parts_of(Builder *b, Value value) {
    const Inst *def = def_of(b, value);
    if (def->op == OP_TUPLE) return tuple_members(b->function, value);
    Holding holding = holding_of(b, def->type);
    if (holding.form == FORM_REGISTER) return parts_of_register(b, value);
    Operands parts = {new_values(b, holding.count), holding.count};
    for (unsigned i = 0; i < parts.count; i++) {
        if (is_vector(def->type))
            parts.items[i] = reshape_constant(b, def, holding.inner, i * type_lanes(holding.inner), 0);
        else
            parts.items[i] = reshape_constant(b, def, holding.inner, 0, i * legalizer_of(b)->word_bits);
    }
    return parts;
}

Value from_parts(Builder *b, Type type, const Value *parts, uint32_t count) {
    if (!has_register(b, type)) return build_list(b, (Inst){.op = OP_TUPLE, .type = type}, parts, count);
    assert(count == 1 || count == 2);
    return count == 1 ? parts[0] : build_op(b, OP_PAIR, type, parts[0], parts[1], 0);
}

Value join_registers(Builder *b, Type type, Value *pieces, uint32_t count) {
    Type part = holding_of(b, type).inner;
    while (type_of(b, pieces[0]) != part) {
        assert(count % 2 == 0);
        Type doubled = vector_of(element_of(type), 2 * type_lanes(type_of(b, pieces[0])));
        count /= 2;
        for (size_t i = 0; i < count; i++)
            pieces[i] = build_op(b, OP_PAIR, doubled, pieces[2 * i], pieces[2 * i + 1], 0);
    }
    return from_parts(b, type, pieces, count);
}

void flatten(Builder *b, Value value, ValueVector *registers) {
    Type type = type_of(b, value);
    Holding holding = holding_of(b, type);
    if (has_register(b, type)) {
        PUSH(arena_of(b), *registers, value);
    } else if (holding.form == FORM_WRAPPED) {
        flatten(b, is_mask(type) ? mask_of_width(b, value, type_bits(holding.inner)) : unwrap(b, value), registers);
    } else {
        Operands parts = parts_of(b, value);
        for (uint32_t i = 0; i < parts.count; i++) flatten(b, parts.items[i], registers);
    }
}

Value unflatten(Builder *b, Type type, const Value **registers) {
    Holding holding = holding_of(b, type);
    if (has_register(b, type)) return *(*registers)++;
    if (holding.form == FORM_WRAPPED) return wrap(b, type, unflatten(b, holding.inner, registers));
    Value *parts = new_values(b, holding.count);
    for (unsigned i = 0; i < holding.count; i++) parts[i] = unflatten(b, holding.inner, registers);
    return from_parts(b, type, parts, holding.count);
}

Value map_registers(Builder *b, const Inst *inst) {
    ValueVector mapped = {0};
    if (inst->op == OP_SELECT) {
        ValueVector if_false = {0};
        flatten(b, inst->arg[1], &mapped);
        flatten(b, inst->arg[2], &if_false);
        assert(mapped.count == if_false.count);
        for (uint32_t i = 0; i < mapped.count; i++)
            mapped.items[i] = build_select(b, inst->arg[0], mapped.items[i], if_false.items[i]);
    } else {
        flatten(b, inst->arg[0], &mapped);
        FOR_EACH(x, mapped)
            *x = build(b, (Inst){.op = inst->op, .flags = inst->flags, .type = type_of(b, *x), .arg = {*x}});
    }
    const Value *registers = mapped.items;
    return unflatten(b, inst->type, &registers);
}

Value from_lanes(Builder *b, Type type, const Value *lanes) {
    Holding holding = holding_of(b, type);
    unsigned count = type_lanes(type);
    if (holding.form == FORM_WRAPPED) {
        Value *wide = new_values(b, count);
        for (unsigned i = 0; i < count; i++)
            wide[i] = build_convert(b, wrapping_extension(type), element_of(holding.inner), lanes[i]);
        return wrap(b, type, from_lanes(b, holding.inner, wide));
    }
    if (!is_vector(holding.inner)) return from_parts(b, type, lanes, count);
    Value *parts = new_values(b, holding.count);
    unsigned per_part = type_lanes(holding.inner);
    for (unsigned i = 0; i < count; i++) {
        Value *part = &parts[i / per_part];
        if (i % per_part == 0) *part = build_undef(b, holding.inner);
        *part = build_insert(b, *part, lanes[i], i % per_part);
    }
    return from_parts(b, type, parts, holding.count);
}
