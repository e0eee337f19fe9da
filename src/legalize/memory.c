/* Loads and stores of any type. They touch exactly the bytes of their type, so an odd size takes several accesses:
 *
 *     load i24 p    =>    zext(load i16 p) | load i8 (p + 2) << 16
 *
 * A vector in parts is accessed part by part. All else goes as one integer of its bits. */
#include "legalize/legalizer.h"

#include <assert.h>

/* The width of the first of the two accesses for an integer: the largest power of two below its own, up to a word. */
static unsigned leading_bits(Builder *b, unsigned bits) {
    return MIN(legalizer_of(b)->word_bits, 1U << floor_log2(bits - 1));
}

/* Whether a word, or a half of one, needs more than two accesses, as the CPU demands alignment. Halving it again and
 * again would extend or truncate each half anew, so all its pieces are joined and cut at the full width. */
static bool is_scattered(const Builder *b, unsigned bits, Access access) {
    return is_power_of_two(bits) && needs_alignment(b->function) && (uint64_t)16 << access.alignment_log2 < bits;
}

/* Gives the `bits` from `first_bit` on in their place, among zeros. */
static Value load_scattered(Builder *b, Type type, Value address, Access access, unsigned first_bit, unsigned bits) {
    if (bits == 8U << access.alignment_log2) {
        Value piece = build_convert(b, OP_ZEXT, type, build_load(b, int_type(bits), address, first_bit / 8, access));
        return first_bit ? build_with_int(b, OP_SHL, piece, first_bit) : piece;
    }
    Value low = load_scattered(b, type, address, access, first_bit, bits / 2);
    return build_binary(b, OP_OR, low, load_scattered(b, type, address, access, first_bit + bits / 2, bits / 2));
}

static void store_scattered(Builder *b, Value value, Value address, Access access) {
    unsigned piece_bits = 8U << access.alignment_log2;
    for (unsigned first_bit = 0; first_bit < type_bits(type_of(b, value)); first_bit += piece_bits) {
        Value rest = first_bit ? build_with_int(b, OP_LSHR, value, first_bit) : value;
        build_store(b, build_convert(b, OP_TRUNC, int_type(piece_bits), rest), address, first_bit / 8, access);
    }
}

static Value load_integer(Builder *b, Type type, Value address, Access access) {
    unsigned bits = type_bits(type);
    unsigned word = legalizer_of(b)->word_bits;
    if (bits % 8)
        return build_convert(b, OP_TRUNC, type,
                             build_load(b, int_type((unsigned)align_up(bits, 8)), address, 0, access));
    if (bits > word) {
        unsigned count = (bits + word - 1) / word;
        Value *limbs = new_values(b, count);
        for (unsigned i = 0; i < count; i++) {
            Value limb = build_load(b, int_type(MIN(word, bits - i * word)), address, i * word / 8, access);
            limbs[i] = build_convert(b, OP_ANYEXT, int_type(word), limb);
        }
        return build_convert(b, OP_TRUNC, type, from_parts(b, int_type(count * word), limbs, count));
    }
    if (is_scattered(b, bits, access)) return load_scattered(b, type, address, access, 0, bits);
    unsigned low_bits = leading_bits(b, bits);
    Value low = build_convert(b, OP_ZEXT, type, build_load(b, int_type(low_bits), address, 0, access));
    Value high =
        build_convert(b, OP_ANYEXT, type, build_load(b, int_type(bits - low_bits), address, low_bits / 8, access));
    return build_binary(b, OP_OR, low, build_with_int(b, OP_SHL, high, low_bits));
}

static void store_integer(Builder *b, Value value, Value address, Access access) {
    unsigned bits = type_bits(type_of(b, value));
    unsigned word = legalizer_of(b)->word_bits;
    if (bits % 8) {
        build_store(b, build_convert(b, OP_ZEXT, int_type((unsigned)align_up(bits, 8)), value), address, 0, access);
    } else if (bits > word) {
        Operands limbs = parts_of(b, build_convert(b, OP_ANYEXT, int_type((unsigned)align_up(bits, word)), value));
        for (unsigned i = 0; i < limbs.count; i++) {
            Value limb = build_convert(b, OP_TRUNC, int_type(MIN(word, bits - i * word)), limbs.items[i]);
            build_store(b, limb, address, i * word / 8, access);
        }
    } else if (is_scattered(b, bits, access)) {
        store_scattered(b, value, address, access);
    } else {
        unsigned low_bits = leading_bits(b, bits);
        Value wide = build_convert(b, OP_ANYEXT, int_type((unsigned)round_up_to_power_of_two(bits)), value);
        build_store(b, build_convert(b, OP_TRUNC, int_type(low_bits), wide), address, 0, access);
        Value high = build_convert(b, OP_TRUNC, int_type(bits - low_bits), build_with_int(b, OP_LSHR, wide, low_bits));
        build_store(b, high, address, low_bits / 8, access);
    }
}

/* A load or a store of a vector. The two walk its parts alike: a load fills in a vector that starts undefined. */
typedef struct VectorAccess {
    bool stores;
    Value address;
    Access access;
} VectorAccess;

/* Loads or stores the first `size` bytes of the smallest register, as lanes of falling size. Returns the register. */
static Value access_low_bytes(Builder *b, const VectorAccess *how, Value vector, uint64_t offset, unsigned size) {
    Type type = type_of(b, vector);
    unsigned done = 0;
    for (unsigned width = WIDEST_LANE_BITS / 8; width; width /= 2) {
        if (!(size & width)) continue;
        Type lane = int_type(8 * width);
        vector = build_bitcast(b, vector_of(lane, smallest_vector_bits(b) / 8 / width), vector);
        if (how->stores) {
            build_store(b, build_extract(b, vector, done / width), how->address, offset + done, how->access);
        } else {
            Value loaded = build_load(b, lane, how->address, offset + done, how->access);
            vector = build_insert(b, vector, loaded, done / width);
        }
        done += width;
    }
    assert(done == size);
    return build_bitcast(b, type, vector);
}

/* The same for a part of any size, which is halved until it is used in full or is the smallest register. */
static Value access_partly(Builder *b, const VectorAccess *how, Value vector, uint64_t offset, unsigned size) {
    Type type = type_of(b, vector);
    if (size == store_size(type)) {
        if (!how->stores) return build_load(b, type, how->address, offset, how->access);
        build_store(b, vector, how->address, offset, how->access);
        return vector;
    }
    if (store_size(type) <= smallest_vector_bits(b) / 8) return access_low_bytes(b, how, vector, offset, size);
    Type half = half_vector(type);
    unsigned low_size = MIN(size, store_size(half));
    Value low = access_partly(b, how, build_op(b, OP_LOW, half, vector, 0, 0), offset, low_size);
    Value high =
        access_partly(b, how, build_op(b, OP_HIGH, half, vector, 0, 0), offset + store_size(half), size - low_size);
    return build_op(b, OP_PAIR, type, low, high, 0);
}

static Value access_vector(Builder *b, const VectorAccess *how, Value vector) {
    Type type = type_of(b, vector);
    Operands old = parts_of(b, vector);
    Value *parts = new_values(b, old.count);
    for (uint32_t i = 0; i < old.count; i++) {
        unsigned size = store_size(type_of(b, old.items[i]));
        parts[i] = access_partly(b, how, old.items[i], (uint64_t)i * size, MIN(size, store_size(type) - i * size));
    }
    return from_parts(b, type, parts, old.count);
}

/* Whether memory must see the value as one integer. */
static bool travels_as_integer(Builder *b, const Inst *inst) {
    Holding holding = holding_of(b, inst->type);
    /* A byte cannot be cut further. */
    if (holding.form == FORM_REGISTER && total_bits(inst->type) == 8) cannot_legalize(b, inst);
    return !is_vector(inst->type) || holding.form != FORM_PARTS || type_bits(inst->type) % 8;
}

Value legalize_load(Builder *b, const Inst *inst) {
    Value address = inst->arg[0];
    Access access = access_of(inst);
    if (!travels_as_integer(b, inst))
        return access_vector(b, &(VectorAccess){.address = address, .access = access}, build_undef(b, inst->type));
    if (is_scalar_int(inst->type)) return load_integer(b, inst->type, address, access);
    return build_bitcast(b, inst->type, build_load(b, int_type(total_bits(inst->type)), address, 0, access));
}

void legalize_store(Builder *b, const Inst *inst) {
    Value value = inst->arg[0];
    Value address = inst->arg[1];
    Access access = access_of(inst);
    if (!travels_as_integer(b, inst))
        access_vector(b, &(VectorAccess){.stores = true, .address = address, .access = access}, value);
    else if (is_scalar_int(inst->type))
        store_integer(b, value, address, access);
    else
        build_store(b, build_bitcast(b, int_type(total_bits(inst->type)), value), address, 0, access);
}
