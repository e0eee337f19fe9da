/* Loads and stores of any type. They touch exactly the bytes of their type. */
#include "legalize/legalizer.h"

/* The bits of a scalar that go first: a word, or the largest power of two within it. */
static unsigned leading_bits(Builder *b, unsigned bits) {
    return MIN(legalizer_of(b)->word_bits, 1U << floor_log2(bits - 1));
}

static Value load_integer(Builder *b, Type type, Value address, Access access) {
    unsigned bits = type_bits(type), word = legalizer_of(b)->word_bits;
    if (bits % 8)
        return build_convert(b, OP_TRUNC, type,
                             build_load(b, int_type((unsigned)align_up(bits, 8)), address, 0, access));
    if (bits > word) {
        unsigned count = (bits + word - 1) / word;
        Value *limbs = new_values(b, count);
        for (unsigned i = 0; i < count; i++)
            limbs[i] =
                build_convert(b, OP_ANYEXT, int_type(word),
                              build_load(b, int_type(MIN(word, bits - i * word)), address, i * word / 8, access));
        return build_convert(b, OP_TRUNC, type, from_parts(b, int_type(count * word), limbs, count));
    }
    unsigned low_bits = leading_bits(b, bits);
    Value low = build_convert(b, OP_ZEXT, type, build_load(b, int_type(low_bits), address, 0, access));
    Value high =
        build_convert(b, OP_ANYEXT, type, build_load(b, int_type(bits - low_bits), address, low_bits / 8, access));
    return build_binary(b, OP_OR, low, build_with_int(b, OP_SHL, high, low_bits));
}

static void store_integer(Builder *b, Value value, Value address, Access access) {
    unsigned bits = type_bits(type_of(b, value)), word = legalizer_of(b)->word_bits;
    if (bits % 8) {
        build_store(b, build_convert(b, OP_ZEXT, int_type((unsigned)align_up(bits, 8)), value), address, 0, access);
    } else if (bits > word) {
        Operands limbs = parts_of(b, build_convert(b, OP_ANYEXT, int_type((unsigned)align_up(bits, word)), value));
        for (unsigned i = 0; i < limbs.count; i++)
            build_store(b, build_convert(b, OP_TRUNC, int_type(MIN(word, bits - i * word)), limbs.items[i]), address,
                        i * word / 8, access);
    } else {
        unsigned low_bits = leading_bits(b, bits);
        Value wide = build_convert(b, OP_ANYEXT, int_type((unsigned)round_up_to_power_of_two(bits)), value);
        build_store(b, build_convert(b, OP_TRUNC, int_type(low_bits), wide), address, 0, access);
        build_store(b,
                    build_convert(b, OP_TRUNC, int_type(bits - low_bits), build_with_int(b, OP_LSHR, wide, low_bits)),
                    address, low_bits / 8, access);
    }
}

/* Loads or stores the first `size` bytes of a register, as lanes of falling size. Returns the register. */
static Value access_partly(Builder *b, bool stores, Value vector, Value address, uint64_t offset, unsigned size,
                           Access access) {
    Type type = type_of(b, vector);
    unsigned smallest = smallest_vector_bits(b) / 8;
    if (size == store_size(type)) {
        if (stores) build_store(b, vector, address, offset, access);
        return stores ? vector : build_load(b, type, address, offset, access);
    }
    if (store_size(type) > smallest) {
        Type half = vector_of(element_of(type), type_lanes(type) / 2);
        unsigned first = MIN(size, store_size(half));
        Value low = access_partly(b, stores, build_op(b, OP_LOW, half, vector, 0, 0), address, offset, first, access);
        Value high = access_partly(b, stores, build_op(b, OP_HIGH, half, vector, 0, 0), address,
                                   offset + store_size(half), size - first, access);
        return build_op(b, OP_PAIR, type, low, high, 0);
    }
    for (unsigned piece = 8, done = 0; piece; piece /= 2) {
        if (!(size & piece)) continue;
        vector = build_bitcast(b, vector_of(int_type(8 * piece), smallest / piece), vector);
        if (stores)
            build_store(b, build_extract(b, vector, done / piece), address, offset + done, access);
        else
            vector = build_insert(b, vector, build_load(b, int_type(8 * piece), address, offset + done, access),
                                  done / piece);
        done += piece;
    }
    return build_bitcast(b, type, vector);
}

static Value access_vector(Builder *b, bool stores, Value vector, Value address, Access access) {
    Type type = type_of(b, vector);
    Operands old = parts_of(b, vector);
    Value *parts = new_values(b, old.count);
    for (uint32_t i = 0; i < old.count; i++) {
        unsigned size = store_size(type_of(b, old.items[i]));
        parts[i] = access_partly(b, stores, old.items[i], address, (uint64_t)i * size,
                                 MIN(size, store_size(type) - i * size), access);
    }
    return from_parts(b, type, parts, old.count);
}

/* Whether memory must see the value as one integer. */
static bool travels_as_integer(Builder *b, const Inst *inst) {
    Holding holding = holding_of(b, inst->type);
    if (holding.form == FORM_REGISTER && total_bits(inst->type) == 8) cannot_legalize(b, inst);
    return !is_vector(inst->type) || holding.form != FORM_PARTS || type_bits(inst->type) % 8;
}

Value legalize_load(Builder *b, const Inst *inst) {
    if (!travels_as_integer(b, inst))
        return access_vector(b, false, build_undef(b, inst->type), inst->arg[0], access_of(inst));
    if (is_scalar_int(inst->type)) return load_integer(b, inst->type, inst->arg[0], access_of(inst));
    return build_bitcast(b, inst->type,
                         build_load(b, int_type(total_bits(inst->type)), inst->arg[0], 0, access_of(inst)));
}

void legalize_store(Builder *b, const Inst *inst) {
    if (!travels_as_integer(b, inst))
        access_vector(b, true, inst->arg[0], inst->arg[1], access_of(inst));
    else if (is_scalar_int(inst->type))
        store_integer(b, inst->arg[0], inst->arg[1], access_of(inst));
    else
        build_store(b, build_bitcast(b, int_type(total_bits(inst->type)), inst->arg[0]), inst->arg[1], 0,
                    access_of(inst));
}
