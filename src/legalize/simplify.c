#include "legalize/legalizer.h"

static Value with_constant_second(Builder *b, const Inst *inst, Value x, int64_t y) {
    unsigned bits = type_bits(inst->type);
    bool is_power = is_power_of_two((uint64_t)y & low_mask(bits)) && (y > 0 || bits <= 64);
    switch (inst->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_XOR:
    case OP_SHL:
    case OP_LSHR:
    case OP_ASHR:
    case OP_ROTL:
    case OP_ROTR: return y ? 0 : x;
    case OP_OR: return !y ? x : y == -1 ? build_int(b, inst->type, -1) : 0;
    case OP_AND: return y == -1 ? x : y ? 0 : build_int(b, inst->type, 0);
    case OP_UMULH: return y ? 0 : build_int(b, inst->type, 0);
    case OP_MUL:
        return !y ? build_int(b, inst->type, 0) : is_power ? build_with_int(b, OP_SHL, x, lowest_bit((uint64_t)y)) : 0;
    case OP_UDIV: return is_power ? build_with_int(b, OP_LSHR, x, lowest_bit((uint64_t)y)) : 0;
    case OP_UREM: return is_power ? build_with_int(b, OP_AND, x, wrapping_add(y, -1)) : 0;
    default: return 0;
    }
}

static Value simplify_binary(Builder *b, const Inst *inst) {
    int64_t x = 0, y = 0;
    bool knows_x = is_constant(b, inst->arg[0], &x), knows_y = is_constant(b, inst->arg[1], &y);
    if (knows_x && knows_y && type_bits(inst->type) <= 64 && fold_integers(inst->op, type_bits(inst->type), x, y, &x))
        return build_int(b, inst->type, x);
    if (knows_y) return with_constant_second(b, inst, inst->arg[0], y);
    if (knows_x && op_is(inst->op, COMMUTATIVE)) return build_binary(b, inst->op, inst->arg[1], inst->arg[0]);
    return knows_x && !x && inst->op >= OP_SHL && inst->op <= OP_ASHR ? inst->arg[0] : 0;
}

static Value simplify_resize(Builder *b, const Inst *inst) {
    const Inst *from = def_of(b, inst->arg[0]);
    unsigned bits = type_bits(from->type);
    if (from->op == OP_CONST && (inst->op != OP_ZEXT || bits < 64 || from->imm >= 0))
        return build_int(b, inst->type,
                         inst->op == OP_ZEXT ? (int64_t)((uint64_t)from->imm & low_mask(bits)) : from->imm);
    bool undoes = (inst->op == OP_TRUNC && from->op >= OP_ZEXT && from->op <= OP_ANYEXT) ||
                  (inst->op == OP_ANYEXT && from->op == OP_TRUNC);
    return undoes && type_of(b, from->arg[0]) == inst->type ? from->arg[0] : 0;
}

static Value simplify_compare(Builder *b, const Inst *inst) {
    int64_t x = 0, y = 0;
    if (!is_constant(b, inst->arg[1], &y)) return 0;
    if (is_constant(b, inst->arg[0], &x)) return build_int(b, inst->type, fold_icmp(inst->attribute, x, y));
    return !y && (inst->attribute == ICMP_ULT || inst->attribute == ICMP_UGE)
               ? build_int(b, inst->type, inst->attribute == ICMP_UGE)
               : 0;
}

static Value simplify_bitcast(Builder *b, const Inst *inst) {
    const Inst *from = def_of(b, inst->arg[0]);
    if (from->op == OP_UNDEF) return build_undef(b, inst->type);
    if (from->op == OP_BITCAST &&
        (type_of(b, from->arg[0]) == inst->type ||
         (is_vector(inst->type) && has_register(b, inst->type) && is_vector(type_of(b, from->arg[0])))))
        return build_bitcast(b, inst->type, from->arg[0]);
    if (from->op != OP_CONST && from->op != OP_DATA) return 0;
    size_t stride = lane_bytes(from->type), size = store_size(from->type);
    bool is_dense = (stride * 8 == type_bits(from->type) || !is_vector(from->type)) &&
                    (lane_bytes(inst->type) * 8 == type_bits(inst->type) || !is_vector(inst->type));
    if (!is_dense) return 0;
    uint8_t *bytes = arena_zeroed(arena_of(b), size + 16);
    for (unsigned lane = 0; lane < type_lanes(from->type); lane++)
        for (size_t at = 0; at < stride; at += 8)
            store_little(bytes + lane * stride + at, constant_word(from, lane, (unsigned)at / 8), MIN(stride, 8));
    return build_data(b, inst->type, bytes);
}

static Value simplify_extract(Builder *b, const Inst *inst) {
    const Inst *vector = def_of(b, inst->arg[0]);
    int64_t lane = 0, inserted = 0;
    if (vector->op == OP_CONST) return build_int(b, inst->type, vector->imm);
    if (vector->op == OP_UNDEF) return build_undef(b, inst->type);
    if (vector->op == OP_SPLAT) return vector->arg[0];
    if (!is_constant(b, inst->arg[1], &lane)) return 0;
    if ((uint64_t)lane >= type_lanes(vector->type)) return build_undef(b, inst->type);
    if (vector->op == OP_DATA) return build_data(b, inst->type, vector->bytes + (size_t)lane * lane_bytes(inst->type));
    if ((vector->op == OP_LOW || vector->op == OP_HIGH) && total_bits(vector->type) == 64)
        return build_extract(b, vector->arg[0],
                             (unsigned)lane + (vector->op == OP_HIGH ? type_lanes(vector->type) : 0));
    return vector->op == OP_INSERT && is_constant(b, vector->arg[2], &inserted) && inserted == lane ? vector->arg[1]
                                                                                                    : 0;
}

static Value simplify_half(Builder *b, const Inst *inst) {
    const Inst *whole = def_of(b, inst->arg[0]);
    bool is_high = inst->op == OP_HIGH;
    if (whole->op == OP_PAIR) return whole->arg[is_high];
    if (whole->op == OP_UNDEF) return build_undef(b, inst->type);
    if (whole->op == OP_DATA) return build_data(b, inst->type, whole->bytes + (is_high ? store_size(inst->type) : 0));
    return whole->op != OP_CONST
               ? 0
               : build_int(b, inst->type,
                           is_high && !is_vector(inst->type) ? whole->imm >> type_bits(inst->type) : whole->imm);
}

Value simplify(Builder *b, const Inst *inst) {
    int64_t x = 0, y = 0;
    if ((inst->op >= OP_ADD && inst->op <= OP_UMULH) || inst->op == OP_ROTL || inst->op == OP_ROTR)
        return simplify_binary(b, inst);
    switch (inst->op) {
    case OP_TRUNC:
    case OP_ZEXT:
    case OP_SEXT:
    case OP_ANYEXT: return simplify_resize(b, inst);
    case OP_ICMP: return simplify_compare(b, inst);
    case OP_SELECT:
        return is_constant(b, inst->arg[0], &x) ? inst->arg[x ? 1 : 2]
               : inst->arg[1] == inst->arg[2]   ? inst->arg[1]
                                                : 0;
    case OP_BITCAST: return simplify_bitcast(b, inst);
    case OP_EXTRACT: return simplify_extract(b, inst);
    case OP_SHUFFLE: return simplify_shuffle(b, inst);
    case OP_INSERT: return is_constant(b, inst->arg[2], &x) && (uint64_t)x >= type_lanes(inst->type) ? inst->arg[0] : 0;
    case OP_SPLAT: return is_constant(b, inst->arg[0], &x) ? build_int(b, inst->type, x) : 0;
    case OP_LOW:
    case OP_HIGH: return simplify_half(b, inst);
    case OP_PAIR:
        if (is_vector(inst->type) || !is_constant(b, inst->arg[0], &x) || !is_constant(b, inst->arg[1], &y)) return 0;
        return build_int(
            b, inst->type,
            (int64_t)((uint64_t)y << type_bits(inst->type) / 2 | ((uint64_t)x & low_mask(type_bits(inst->type) / 2))));
    default: return 0;
    }
}
