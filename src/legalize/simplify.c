/* Folds the waste that actions leave: arithmetic on constants, shifts by 0, a truncation of an extension, a half of a
 * pair. Actions are written for the general case, and rely on this to make the simple ones cheap:
 *
 *     or (zext x), (shl 0, 64)    =>    zext x
 *
 * It runs in both tiers, on each instruction as it is built, and looks no further than the operands' definitions. Every
 * function here returns the value that takes the instruction's place, or 0 where there is none. */
#include "legalize/legalizer.h"

#include <assert.h>

static Value with_constant_second(Builder *b, const Inst *inst, Value x, int64_t y) {
    unsigned bits = type_bits(inst->type);
    /* In a wider type, a negative `y` has ones above those that can be seen here. */
    bool is_power = is_power_of_two((uint64_t)y & low_mask(bits)) && (y > 0 || bits <= IMMEDIATE_BITS);
    switch (inst->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_XOR:
    case OP_SHL:
    case OP_LSHR:
    case OP_ASHR:
    case OP_ROTL:
    case OP_ROTR: return y ? 0 : x;
    case OP_OR:
        if (y == -1) return build_int(b, inst->type, -1);
        return y ? 0 : x;
    case OP_AND:
        if (!y) return build_int(b, inst->type, 0);
        return y == -1 ? x : 0;
    case OP_UMULH: return y ? 0 : build_int(b, inst->type, 0);
    case OP_MUL:
        if (!y) return build_int(b, inst->type, 0);
        return is_power ? build_with_int(b, OP_SHL, x, lowest_bit((uint64_t)y)) : 0;
    case OP_UDIV: return is_power ? build_with_int(b, OP_LSHR, x, lowest_bit((uint64_t)y)) : 0;
    case OP_UREM: return is_power ? build_with_int(b, OP_AND, x, wrapping_add(y, -1)) : 0;
    default: return 0;
    }
}

static Value simplify_binary(Builder *b, const Inst *inst) {
    int64_t x = 0;
    int64_t y = 0;
    bool knows_x = is_constant(b, inst->arg[0], &x);
    bool knows_y = is_constant(b, inst->arg[1], &y);
    if (knows_x && knows_y && type_bits(inst->type) <= IMMEDIATE_BITS) {
        int64_t folded = 0;
        if (fold_integers(inst->op, type_bits(inst->type), x, y, &folded)) return build_int(b, inst->type, folded);
    }
    if (knows_y) return with_constant_second(b, inst, inst->arg[0], y);
    if (!knows_x) return 0;
    if (op_is(inst->op, COMMUTATIVE)) return build_binary(b, inst->op, inst->arg[1], inst->arg[0]);
    return !x && is_shift(inst->op) ? inst->arg[0] : 0;
}

static Value simplify_resize(Builder *b, const Inst *inst) {
    const Inst *from = def_of(b, inst->arg[0]);
    unsigned bits = type_bits(from->type);
    if (from->op == OP_CONST) {
        if (inst->op != OP_ZEXT) return build_int(b, inst->type, from->imm);
        /* An OP_CONST is sign-extended, so it cannot hold zeros above 64 bits that end in a one. */
        if (bits >= IMMEDIATE_BITS && from->imm < 0) return 0;
        return build_int(b, inst->type, (int64_t)((uint64_t)from->imm & low_mask(bits)));
    }
    bool undoes = (inst->op == OP_TRUNC && from->op >= OP_ZEXT && from->op <= OP_ANYEXT) ||
                  (inst->op == OP_ANYEXT && from->op == OP_TRUNC);
    return undoes && type_of(b, from->arg[0]) == inst->type ? from->arg[0] : 0;
}

static Value simplify_compare(Builder *b, const Inst *inst) {
    const Inst *x = def_of(b, inst->arg[0]);
    const Inst *y = def_of(b, inst->arg[1]);
    Predicate predicate = inst->attribute;
    if (y->op != OP_CONST) return 0;
    if (x->op == OP_CONST) return build_int(b, inst->type, fold_icmp(predicate, x->imm, y->imm));
    /* Nothing unsigned is below 0. */
    if (!y->imm && (predicate == ICMP_ULT || predicate == ICMP_UGE))
        return build_int(b, inst->type, predicate == ICMP_UGE);
    return 0;
}

static Value simplify_select(Builder *b, const Inst *inst) {
    const Inst *condition = def_of(b, inst->arg[0]);
    if (condition->op == OP_CONST) return condition->imm ? inst->arg[1] : inst->arg[2];
    return inst->arg[1] == inst->arg[2] ? inst->arg[1] : 0;
}

/* Whether an OP_DATA of the type has no gaps between its lanes, and so holds the same bytes as memory would. */
static bool is_dense(Type type) { return !is_vector(type) || lane_bytes(type) * 8 == type_bits(type); }

static Value simplify_bitcast(Builder *b, const Inst *inst) {
    const Inst *from = def_of(b, inst->arg[0]);
    if (from->op == OP_UNDEF) return build_undef(b, inst->type);
    if (from->op == OP_BITCAST) {
        Type source = type_of(b, from->arg[0]);
        bool stays_in_vectors = is_vector(source) && is_vector(inst->type) && has_register(b, inst->type);
        return source == inst->type || stays_in_vectors ? build_bitcast(b, inst->type, from->arg[0]) : 0;
    }
    if (from->op != OP_CONST && from->op != OP_DATA) return 0;
    if (!is_dense(from->type) || !is_dense(inst->type)) return 0;
    enum { ROOM_FOR_PADDING = 16 }; /* lane_bytes rounds a scalar's size up */
    size_t stride = lane_bytes(from->type);
    uint8_t *bytes = arena_zeroed(arena_of(b), store_size(from->type) + ROOM_FOR_PADDING);
    for (unsigned lane = 0; lane < type_lanes(from->type); lane++)
        for (size_t at = 0; at < stride; at += 8)
            store_little(bytes + lane * stride + at, constant_word(from, lane, (unsigned)at / 8), MIN(stride, 8));
    return build_data(b, inst->type, bytes);
}

static Value simplify_extract(Builder *b, const Inst *inst) {
    const Inst *vector = def_of(b, inst->arg[0]);

    if (vector->op == OP_CONST) return build_int(b, inst->type, vector->imm);
    if (vector->op == OP_UNDEF) return build_undef(b, inst->type);
    if (vector->op == OP_SPLAT) return vector->arg[0];
    int64_t lane = 0;
    if (!is_constant(b, inst->arg[1], &lane)) return 0;
    if ((uint64_t)lane >= type_lanes(vector->type)) return build_undef(b, inst->type);
    if (vector->op == OP_DATA) return build_data(b, inst->type, vector->bytes + (size_t)lane * lane_bytes(inst->type));
    if ((vector->op == OP_LOW || vector->op == OP_HIGH) && total_bits(vector->type) == 64)
        return build_extract(b, vector->arg[0],
                             (unsigned)lane + (vector->op == OP_HIGH ? type_lanes(vector->type) : 0));
    if (vector->op != OP_INSERT) return 0;
    const Inst *index = def_of(b, vector->arg[2]);
    return index->op == OP_CONST && index->imm == lane ? vector->arg[1] : 0;
}

static Value simplify_half(Builder *b, const Inst *inst) {
    const Inst *whole = def_of(b, inst->arg[0]);
    bool is_high = inst->op == OP_HIGH;
    if (whole->op == OP_PAIR) return whole->arg[is_high];
    if (whole->op == OP_UNDEF) return build_undef(b, inst->type);
    if (whole->op == OP_DATA) return build_data(b, inst->type, whole->bytes + (is_high ? store_size(inst->type) : 0));
    if (whole->op != OP_CONST) return 0;
    if (is_high && !is_vector(inst->type)) return build_int(b, inst->type, whole->imm >> type_bits(inst->type));
    return build_int(b, inst->type, whole->imm);
}

static Value simplify_pair(Builder *b, const Inst *inst) {
    const Inst *low = def_of(b, inst->arg[0]);
    const Inst *high = def_of(b, inst->arg[1]);
    if (is_vector(inst->type) || low->op != OP_CONST || high->op != OP_CONST) return 0;
    unsigned half = type_bits(inst->type) / 2;
    assert(half < IMMEDIATE_BITS);
    return build_int(b, inst->type, (int64_t)((uint64_t)high->imm << half | ((uint64_t)low->imm & low_mask(half))));
}

/* An insert past the last lane gives poison, for which the vector as it was will do. */
static Value simplify_insert(Builder *b, const Inst *inst) {
    const Inst *index = def_of(b, inst->arg[2]);
    return index->op == OP_CONST && (uint64_t)index->imm >= type_lanes(inst->type) ? inst->arg[0] : 0;
}

static Value simplify_splat(Builder *b, const Inst *inst) {
    const Inst *element = def_of(b, inst->arg[0]);
    return element->op == OP_CONST ? build_int(b, inst->type, element->imm) : 0;
}

Value simplify(Builder *b, const Inst *inst) {
    if ((inst->op >= OP_ADD && inst->op <= OP_UMULH) || inst->op == OP_ROTL || inst->op == OP_ROTR)
        return simplify_binary(b, inst);
    switch (inst->op) {
    case OP_TRUNC:
    case OP_ZEXT:
    case OP_SEXT:
    case OP_ANYEXT: return simplify_resize(b, inst);
    case OP_ICMP: return simplify_compare(b, inst);
    case OP_SELECT: return simplify_select(b, inst);
    case OP_BITCAST: return simplify_bitcast(b, inst);
    case OP_EXTRACT: return simplify_extract(b, inst);
    case OP_SHUFFLE: return simplify_shuffle(b, inst);
    case OP_INSERT: return simplify_insert(b, inst);
    case OP_SPLAT: return simplify_splat(b, inst);
    case OP_LOW:
    case OP_HIGH: return simplify_half(b, inst);
    case OP_PAIR: return simplify_pair(b, inst);
    default: return 0;
    }
}
