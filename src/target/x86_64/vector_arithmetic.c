/* Operations on the lanes of one register that the CPU has no instruction for: high products, shifts by a count for
 * each lane, counts of bits, and rounding away from zero. Also the selects that are minps or maxps. */
#include "target/x86_64/vectors.h"

static bool is_legal(const Builder *b, Op op, Type type, Value x, Value y) {
    return x86_is_legal(b->function, &(Inst){.op = (uint16_t)op, .type = type, .arg = {x, y}});
}

/* The even lanes of the result are from `even`, starting at its lane `first`, and the odd ones are those of `odd`. */
static Value merge_even_and_odd(Builder *b, Type type, Value even, unsigned first, Value odd) {
    unsigned count = type_lanes(type);
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)(i % 2 ? count + i : first + i);
    even = build_bitcast(b, type, even);
    return build_shuffle(b, even, build_bitcast(b, type, odd), lanes, count);
}

/* The even or the odd lanes, each extended over its neighbour. */
static Value extend_alternate(Builder *b, Value x, unsigned which, bool is_signed) {
    unsigned bits = type_bits(type_of(b, x));
    Value pairs = as_lanes_of(b, 2 * bits, x);
    if (!which && !is_signed) return build_with_int(b, OP_AND, pairs, (int64_t)low_mask(bits));
    if (!which) pairs = build_with_int(b, OP_SHL, pairs, bits);
    return build_with_int(b, is_signed ? OP_ASHR : OP_LSHR, pairs, bits);
}

static Value high_product_of_bytes(Builder *b, const Inst *inst) {
    Value products[2];
    for (unsigned which = 0; which < 2; which++) {
        Value x = extend_alternate(b, inst->arg[0], which, inst->op == OP_SMULH);
        products[which] = build_binary(b, OP_MUL, x, extend_alternate(b, inst->arg[1], which, inst->op == OP_SMULH));
    }
    Value even = build_with_int(b, OP_LSHR, products[0], 8);
    return build_bitcast(b, inst->type, build_binary(b, OP_OR, even, build_with_int(b, OP_AND, products[1], 0xff00)));
}

/* pmuludq and pmuldq multiply the even lanes. Without the second, a negative factor counts as 2^32 too much. */
static Value high_product_of_ints(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Value y = inst->arg[1];
    bool needs_correction = inst->op == OP_SMULH && !cpu_has(b, X86_HAS_SSE4_1);
    Family family = inst->op == OP_SMULH && !needs_correction ? FAMILY_PMULDQ : FAMILY_PMULUDQ;
    Value even = x86_on_registers(b, family, 64, x, y);
    Value odd_x = extend_alternate(b, x, 1, false);
    Value odd_y = def_of(b, y)->op == OP_CONST ? y : extend_alternate(b, y, 1, false);
    Value high = merge_even_and_odd(b, inst->type, even, 1, x86_on_registers(b, family, 64, odd_x, odd_y));
    if (!needs_correction) return high;
    high = build_binary(b, OP_SUB, high, build_binary(b, OP_AND, build_with_int(b, OP_ASHR, x, 31), y));
    return build_binary(b, OP_SUB, high, build_binary(b, OP_AND, x, build_with_int(b, OP_ASHR, y, 31)));
}

/* Shifts the even and the odd lanes apart, in lanes of twice the width. */
static Value shift_in_pairs(Builder *b, const Inst *inst) {
    unsigned bits = type_bits(inst->type);
    Value pairs = as_lanes_of(b, 2 * bits, inst->arg[0]);
    Value even = inst->op == OP_SHL ? pairs : extend_alternate(b, inst->arg[0], 0, inst->op == OP_ASHR);
    Value odd = inst->op == OP_SHL ? build_with_int(b, OP_AND, pairs, ~(int64_t)low_mask(bits)) : pairs;
    even = build_binary(b, inst->op, even, extend_alternate(b, inst->arg[1], 0, false));
    odd = build_binary(b, inst->op, odd, extend_alternate(b, inst->arg[1], 1, false));
    return merge_even_and_odd(b, inst->type, even, 0, odd);
}

/* Shifts by each power of two in turn, where the count has that bit. The bit is moved to the sign, to be tested. */
static Value shift_in_steps(Builder *b, const Inst *inst) {
    unsigned bits = type_bits(inst->type);
    Value x = inst->arg[0];
    Value count = build_with_int(b, OP_SHL, inst->arg[1], bits - floor_log2(bits));
    for (unsigned step = bits / 2; step; step /= 2) {
        Value has_bit = build_compare_int(b, ICMP_SLT, count, 0);
        x = build_select(b, has_bit, build_with_int(b, inst->op, x, step), x);
        count = build_binary(b, OP_ADD, count, count);
    }
    return x;
}

static Value powers_of_two(Builder *b, Value exponents) {
    Inst constant = *def_of(b, exponents);
    size_t size = lane_bytes(constant.type);
    uint8_t *bytes = arena_allocate(b->function->arena, store_size(constant.type));
    for (unsigned lane = 0; lane < type_lanes(constant.type); lane++)
        store_little(bytes + lane * size, (uint64_t)1 << constant_word(&constant, lane, 0) % (8 * size), size);
    return build_data(b, constant.type, bytes);
}

/* The count becomes the exponent of the float -1. The negative power is an int even for a count of 31. */
static Value shift_ints_left(Builder *b, const Inst *inst) {
    enum { EXPONENT_SHIFT = 23, MINUS_ONE = -0x40800000 };
    Value bits = build_with_int(b, OP_ADD, build_with_int(b, OP_SHL, inst->arg[1], EXPONENT_SHIFT), MINUS_ONE);
    Value power = build_convert(b, OP_FPTOSI, inst->type, build_bitcast(b, as_f32(inst->type), bits));
    return build_negate(b, build_binary(b, OP_MUL, inst->arg[0], power));
}

static Value shift_each_lane(Builder *b, const Inst *inst) {
    Type type = inst->type;
    unsigned bits = type_bits(type);
    Value count = inst->arg[1];
    if (inst->op == OP_SHL && bits <= 32 && def_of(b, count)->op == OP_DATA)
        return build_binary(b, OP_MUL, inst->arg[0], powers_of_two(b, count));
    if (bits == 64) {
        if (inst->op != OP_ASHR || !cpu_has(b, X86_HAS_AVX2)) return 0;
        Value sign = build_binary(b, OP_LSHR, build_int(b, type, INT64_MIN), count);
        return build_binary(b, OP_SUB, build_binary(b, OP_XOR, build_binary(b, OP_LSHR, inst->arg[0], count), sign),
                            sign);
    }
    if (bits == 32)
        return inst->op == OP_SHL && !(function_flags(b->function) & ATTR_STRICTFP) ? shift_ints_left(b, inst) : 0;
    bool shifts_pairs = cpu_has(b, bits == 16 ? X86_HAS_AVX2 : X86_HAS_AVX512BW | X86_HAS_AVX512VL);
    return shifts_pairs ? shift_in_pairs(b, inst) : shift_in_steps(b, inst);
}

static Value shift(Builder *b, const Inst *inst) {
    int64_t count = 0;
    if (!is_constant(b, inst->arg[1], &count)) return shift_each_lane(b, inst);
    Value x = inst->arg[0];
    Value zero = build_int(b, inst->type, 0);
    if (inst->op == OP_SHL && count == 1) return build_binary(b, OP_ADD, x, x);
    if (inst->op != OP_ASHR || count != type_bits(inst->type) - 1) return 0;
    if (count == 63 && !cpu_has(b, X86_HAS_SSE4_2)) {
        Value signs = build_with_int(b, OP_ASHR, as_lanes_of(b, 32, x), 31);
        return build_bitcast(b, inst->type, merge_even_and_odd(b, type_of(b, signs), signs, 1, signs));
    }
    return build(b, (Inst){.op = OP_ICMP_MASK, .attribute = ICMP_SGT, .type = inst->type, .arg = {zero, x}});
}

/* What a function of a byte gives for each value of one nibble, while the other is 0. */
static Value look_up_nibbles(Builder *b, Op op, Value nibbles, unsigned shift) {
    Type type = type_of(b, nibbles);
    uint8_t *table = arena_allocate(b->function->arena, type_lanes(type));
    for (unsigned i = 0; i < type_lanes(type); i++) {
        unsigned byte = i % 16 << shift;
        unsigned reversed = 0;
        for (unsigned bit = 0; bit < 8; bit++) reversed |= (byte >> bit & 1) << (7 - bit);
        if (op == OP_CTPOP || op == OP_BITREVERSE)
            table[i] = (uint8_t)(op == OP_CTPOP ? count_bits(byte) : reversed);
        else
            table[i] = (uint8_t)MIN(lowest_bit(op == OP_CTTZ ? byte : reversed), 8);
    }
    return x86_on_registers(b, FAMILY_PSHUFB, 8, build_data(b, type, table), nibbles);
}

/* pshufb is a table of 16 bytes. The results for a byte's two nibbles are joined. */
static Value by_nibbles(Builder *b, Op op, Value x) {
    Value low = look_up_nibbles(b, op, build_with_int(b, OP_AND, x, 15), 0);
    Value high = look_up_nibbles(b, op, build_with_int(b, OP_LSHR, x, 4), 4);
    return build_binary(b, op == OP_CTPOP || op == OP_BITREVERSE ? OP_ADD : OP_UMIN, low, high);
}

static Value count_ones(Builder *b, Value x) {
    unsigned bits = type_bits(type_of(b, x));
    Value bytes = build_unary(b, OP_CTPOP, as_lanes_of(b, 8, x));
    if (bits == 64) return x86_on_registers(b, FAMILY_PSADBW, 64, bytes, build_int(b, type_of(b, bytes), 0));
    Value pairs = as_lanes_of(b, 16, bytes);
    Value words = build_with_int(b, OP_LSHR, build_binary(b, OP_ADD, build_with_int(b, OP_SHL, pairs, 8), pairs), 8);
    return bits == 16 ? words : x86_on_registers(b, FAMILY_PMADDWD, 32, words, build_int(b, type_of(b, words), 1));
}

/* Byte i of each lane comes from its byte `start + step * i`, modulo the lane's size. */
static Value move_bytes(Builder *b, Value x, unsigned start, int step) {
    Type type = type_of(b, x);
    unsigned size = lane_bytes(type);
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, store_size(type));
    for (unsigned i = 0; i < store_size(type); i++)
        lanes[i] = (int32_t)(i - i % size + (start + (unsigned)step * i) % size);
    Value bytes = as_lanes_of(b, 8, x);
    return build_bitcast(b, type, build_shuffle(b, bytes, bytes, lanes, store_size(type)));
}

static Value rotate_by_bytes(Builder *b, const Inst *inst) {
    int64_t count = 0;
    if (!is_constant(b, inst->arg[1], &count) || count % (cpu_has(b, X86_HAS_SSSE3) ? 8 : 32)) return 0;
    return move_bytes(b, inst->arg[0], (unsigned)(inst->op == OP_ROTR ? count / 8 : -(count / 8)), 1);
}

static Value work_on_bits(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    unsigned bits = type_bits(inst->type);
    if (inst->op == OP_CTPOP && bits > 8) return count_ones(b, x);
    if (inst->op == OP_CTTZ && is_legal(b, OP_CTLZ, inst->type, x, 0)) {
        Value below = build_not(b, x);
        below = build_binary(b, OP_AND, below, build_with_int(b, OP_ADD, x, -1));
        Value zeros = build_unary(b, OP_CTLZ, below);
        return build_binary(b, OP_SUB, build_int(b, inst->type, bits), zeros);
    }
    if (!cpu_has(b, X86_HAS_SSSE3)) return 0;
    if (inst->op == OP_BSWAP) return move_bytes(b, x, bits / 8 - 1, -1);
    if (bits == 8) return by_nibbles(b, inst->op, x);
    if (inst->op != OP_BITREVERSE) return 0;
    return build_bitcast(b, inst->type, by_nibbles(b, OP_BITREVERSE, as_lanes_of(b, 8, build_unary(b, OP_BSWAP, x))));
}

/* x >= y is max(x, y) == x, which needs no constant and no inversion. */
static Value compare_by_maximum(Builder *b, const Inst *inst) {
    Predicate predicate = inst->attribute;
    bool is_signed = is_signed_predicate(predicate);
    if (predicate != ICMP_UGE && predicate != ICMP_ULE && predicate != ICMP_SGE && predicate != ICMP_SLE) return 0;
    Op op = is_signed ? OP_SMAX : OP_UMAX;
    if (!is_legal(b, op, inst->type, inst->arg[0], inst->arg[1])) return 0;
    Value larger = inst->arg[predicate == ICMP_ULE || predicate == ICMP_SLE];
    Value maximum = build_binary(b, op, inst->arg[0], inst->arg[1]);
    return build(b, (Inst){.op = OP_ICMP_MASK, .attribute = ICMP_EQ, .type = inst->type, .arg = {maximum, larger}});
}

Value x86_lower_arithmetic(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    unsigned bits = type_bits(inst->type);
    if (total_bits(inst->type) > x86_integer_bits(b)) return 0;
    switch (inst->op) {
    case OP_UMULH:
    case OP_SMULH:
        if (bits == 8) return high_product_of_bytes(b, inst);
        return bits == 32 ? high_product_of_ints(b, inst) : 0;
    case OP_SHL:
    case OP_LSHR:
    case OP_ASHR: return shift(b, inst);
    case OP_ROTL:
    case OP_ROTR: return rotate_by_bytes(b, inst);
    case OP_ABS: return bits <= 16 ? build_binary(b, bits == 8 ? OP_UMIN : OP_SMAX, x, build_negate(b, x)) : 0;
    case OP_CTLZ:
    case OP_CTTZ:
    case OP_CTPOP:
    case OP_BSWAP:
    case OP_BITREVERSE: return work_on_bits(b, inst);
    case OP_ICMP_MASK: return compare_by_maximum(b, inst);
    default: return 0;
    }
}

static bool are_equal(const Builder *b, Value x, Value y) {
    return x == y ||
           (def_of(b, x)->op == OP_CONST && def_of(b, y)->op == OP_CONST && def_of(b, x)->imm == def_of(b, y)->imm);
}

/* minps is x < y ? x : y, and maxps the same with >. Returns 0 where the mask is from no such comparison. */
static Value extreme_of_registers(Builder *b, Value mask, Value x, Value y) {
    static const uint16_t operations[2][2][SIZE_ZMM] = {
        {{X86_OP_LLVM_X86_SSE_MIN_PS, X86_OP_LLVM_X86_AVX_MIN_PS_256},
         {X86_OP_LLVM_X86_SSE2_MIN_PD, X86_OP_LLVM_X86_AVX_MIN_PD_256}},
        {{X86_OP_LLVM_X86_SSE_MAX_PS, X86_OP_LLVM_X86_AVX_MAX_PS_256},
         {X86_OP_LLVM_X86_SSE2_MAX_PD, X86_OP_LLVM_X86_AVX_MAX_PD_256}},
    };
    Inst compare = *def_of(b, mask);
    Type type = type_of(b, x);
    if (compare.op != OP_FCMP_MASK || type_of(b, compare.arg[0]) != type || vector_size(total_bits(type)) == SIZE_ZMM)
        return 0;
    if (compare.attribute != FCMP_OLT && compare.attribute != FCMP_OGT) return 0;
    bool is_in_order = are_equal(b, compare.arg[0], x) && are_equal(b, compare.arg[1], y);
    if (!is_in_order && !(are_equal(b, compare.arg[0], y) && are_equal(b, compare.arg[1], x))) return 0;
    bool is_maximum = (compare.attribute == FCMP_OGT) == is_in_order;
    Inst extreme = {.op = operations[is_maximum][type_bits(type) == 64][vector_size(total_bits(type))], .type = type};
    return build_list(b, extreme, (Value[]){x, y}, 2);
}

Value x86_lower_extreme(Builder *b, const Inst *select) {
    Inst condition = *def_of(b, select->arg[0]);
    if (!is_regular(select->type) || !is_float(select->type) || type_bits(select->type) < 32) return 0;
    if (condition.op != OP_WRAPPER || type_of(b, condition.arg[0]) != as_int(select->type)) return 0;
    Operands masks = parts_of(b, condition.arg[0]);
    Operands x = parts_of(b, select->arg[1]);
    Operands y = parts_of(b, select->arg[2]);
    Value *parts = NEW_UNSET(b->function->arena, Value, masks.count);
    for (uint32_t i = 0; i < masks.count; i++) {
        parts[i] = extreme_of_registers(b, masks.items[i], x.items[i], y.items[i]);
        if (!parts[i]) return 0;
    }
    return from_parts(b, select->type, parts, masks.count);
}

/* Adds the largest number below one half, with the sign of x, and truncates. The sum of one half itself would round up
 * from just below a tie. That needs rounding to nearest. */
Value x86_lower_round(Builder *b, const Inst *inst) {
    Type type = inst->type;
    Value x = inst->arg[0];
    if (function_flags(b->function) & ATTR_STRICTFP || !is_legal(b, OP_FTRUNC, type, x, 0)) return 0;
    if (!class_of(b->function, type) || type_bits(type) < 32 || type_bits(type) > 64) return 0;
    if (!is_vector(type)) {
        Value lanes = build_insert(b, build_undef(b, vector_of(type, XMM_BITS / type_bits(type))), x, 0);
        return build_extract(b, build_unary(b, OP_ROUND, lanes), 0);
    }
    int64_t half = def_of(b, build_float_power(b, type, -1, false))->imm;
    Value addend = build_binary(b, OP_COPYSIGN, build_int(b, type, half - 1), x);
    return build_unary(b, OP_FTRUNC, build_binary(b, OP_FADD, x, addend));
}
