/* NEON's part in the rewriting of vector idioms (see legalize/vector_idioms.c): the instructions between lanes of two
 * widths. Each takes or gives half a register, so a long vector is cut into registers here, and joined again:
 *
 *     mul <8 x i32> (sext x), (sext y)             =>    smull (low x), (low y)  and  smull_high x, y
 *     trunc (umin (lshr x, 7), 255) to <16 x i8>   =>    uqshrn on each register of x
 *     zext <16 x i8> x, whose lanes are only summed    =>    uaddlp (uaddlp x)  and zeros */
#include "legalize/vector_idioms.h"
#include "target/aarch64/neon.h"

Value a64_concatenate(Builder *b, const Value *vectors, unsigned count) {
    if (count == 1) return vectors[0];
    Value low = a64_concatenate(b, vectors, count / 2);
    return build_concatenation(b, low, a64_concatenate(b, vectors + count / 2, count / 2));
}

static unsigned count_registers(const Idioms *p, Value x) { return total_bits(type_of(p->b, x)) / REGISTER_BITS; }
static Type register_of(unsigned bits) { return vector_of(int_type(bits), REGISTER_BITS / bits); }
static Value *new_pieces(const Idioms *p, unsigned count) { return NEW_UNSET(p->g->function->arena, Value, count); }

static Value take_register(Idioms *p, Value x, unsigned index) {
    unsigned lanes = REGISTER_BITS / type_bits(type_of(p->b, x));
    return take_lanes(p->b, x, index * lanes, lanes);
}

/* Applies one of the target's operations to each register of x, and of y where that is not 0. */
static Value map_registers(Idioms *p, unsigned op, Type each, Value x, Value y) {
    unsigned count = count_registers(p, x);
    Value *pieces = new_pieces(p, count);
    for (unsigned i = 0; i < count; i++) {
        Value first = take_register(p, x, i);
        bool is_per_register = y && is_vector(type_of(p->b, y));
        pieces[i] = build_neon(p->b, op, each, first, is_per_register ? take_register(p, y, i) : y);
    }
    return a64_concatenate(p->b, pieces, count);
}

static bool both_fit(Idioms *p, Inst inst, Op extension, unsigned bits) {
    return fits_extension(p, inst.arg[0], extension, bits) && fits_extension(p, inst.arg[1], extension, bits);
}

static unsigned widest_source(const Idioms *p, Inst inst) {
    return MAX(source_bits(p, inst.arg[0]), source_bits(p, inst.arg[1]));
}

/* Lanes of 64 bits have no other product, so for them it pays even to truncate the factors. */
static Value multiply_long(Idioms *p, Inst product) {
    Builder *b = p->b;
    unsigned bits = type_bits(product.type);
    if (bits == 8 || (bits < 64 && widest_source(p, product) > bits / 2)) return 0;
    bool is_unsigned = both_fit(p, product, OP_ZEXT, bits / 2);
    if (!is_unsigned && !both_fit(p, product, OP_SEXT, bits / 2)) return 0;
    unsigned of_low = is_unsigned ? A64_OP_LLVM_AARCH64_NEON_UMULL : A64_OP_LLVM_AARCH64_NEON_SMULL;
    unsigned of_high = is_unsigned ? A64_OP_UMULL_HIGH : A64_OP_SMULL_HIGH;
    Value x = narrowed(p, product.arg[0], bits / 2);
    Value y = narrowed(p, product.arg[1], bits / 2);
    unsigned count = count_registers(p, x);
    if (!count) return build_neon(b, of_low, product.type, x, y);
    Value *pieces = new_pieces(p, 2 * count);
    for (size_t i = 0; i < count; i++) {
        Value left = take_register(p, x, (unsigned)i);
        Value right = take_register(p, y, (unsigned)i);
        Value low_left = take_half(b, left, 0);
        pieces[2 * i] = build_neon(b, of_low, register_of(bits), low_left, take_half(b, right, 0));
        pieces[2 * i + 1] = build_neon(b, of_high, register_of(bits), left, right);
    }
    return a64_concatenate(b, pieces, 2 * count);
}

/* The sums of four bytes, or of four products of bytes, in lanes of 32 bits; or 0. */
static Value sum_by_fours(Idioms *p, Op extension, Value x) {
    if (!has_features(p->g->function, A64_HAS_DOTPROD)) return 0;
    Inst inst = inst_for(p, x);
    unsigned op = extension == OP_SEXT ? A64_OP_SDOT_PRODUCTS : A64_OP_UDOT_PRODUCTS;
    if (type_lanes(inst.type) < type_lanes(register_of(8))) return 0;
    if (type_bits(inst.type) == 8) return map_registers(p, op, register_of(32), x, build_int(p->b, inst.type, 1));
    if (inst.op != OP_MUL || type_bits(inst.type) != 16 || widest_source(p, inst) > 8) return 0;
    if (!both_fit(p, inst, extension, 8)) return 0;
    Value first = narrowed(p, inst.arg[0], 8);
    return map_registers(p, op, register_of(32), first, narrowed(p, inst.arg[1], 8));
}

/* A vector of that type whose lanes have the same sum as those of `extended`. Neighbours are added as they widen, so
 * the number of registers does not grow. */
static Value sum_lanes(Idioms *p, Value extended, Type type) {
    Builder *b = p->b;
    Op extension = def_of(b, extended)->op;
    if (!is_extension(extension) || source_bits(p, extended) >= type_bits(type)) return 0;
    Value x = narrowed(p, extended, source_bits(p, extended));
    Value by_fours = type_bits(type) >= 32 ? sum_by_fours(p, extension, x) : 0;
    if (by_fours) x = by_fours;
    unsigned by_pairs = extension == OP_SEXT ? A64_OP_LLVM_AARCH64_NEON_SADDLP : A64_OP_LLVM_AARCH64_NEON_UADDLP;
    for (unsigned bits = 2 * type_bits(type_of(b, x)); bits <= type_bits(type); bits *= 2) {
        if (count_registers(p, x))
            x = map_registers(p, by_pairs, register_of(bits), x, 0);
        else
            x = build_convert(b, extension, with_bits(type_of(b, x), bits), x);
    }
    while (type_lanes(type_of(b, x)) > type_lanes(type)) {
        Value low = take_half(b, x, 0);
        x = build_binary(b, OP_ADD, low, take_half(b, x, 1));
    }
    while (type_of(b, x) != type) x = build_concatenation(b, x, build_int(b, type_of(b, x), 0));
    return x;
}

static bool is_half_of(const Idioms *p, Value value, Value whole, unsigned which) {
    const Inst *def = def_of(p->b, value);
    unsigned count = type_lanes(def->type);
    if (def->op != OP_SHUFFLE || def->arg[0] != whole || type_lanes(type_of(p->b, whole)) != 2 * count) return false;
    for (unsigned i = 0; i < count; i++)
        if (def->lanes[i] != (int32_t)(which * count + i)) return false;
    return true;
}

/* Looks through the sums of a vector's two halves, of which a partial reduction is made. */
static Value unfolded(const Idioms *p, Value value) {
    for (Inst sum = inst_for(p, value); sum.op == OP_ADD; sum = inst_for(p, value)) {
        Value whole = def_of(p->b, sum.arg[0])->arg[0];
        if (!is_half_of(p, sum.arg[0], whole, 0) || !is_half_of(p, sum.arg[1], whole, 1)) break;
        value = whole;
    }
    return value;
}

/* How lanes are limited as their width halves. Each names the operation without a shift, and that with one. */
typedef struct Saturation {
    uint16_t plain, shifting;
} Saturation;

static const Saturation stays_signed = {A64_OP_LLVM_AARCH64_NEON_SQXTN, A64_OP_LLVM_AARCH64_NEON_SQSHRN};
static const Saturation drops_sign = {A64_OP_LLVM_AARCH64_NEON_SQXTUN, A64_OP_LLVM_AARCH64_NEON_SQSHRUN};
static const Saturation stays_unsigned = {A64_OP_LLVM_AARCH64_NEON_UQXTN, A64_OP_LLVM_AARCH64_NEON_UQSHRN};

/* By how much the instruction shifts right, where one that halves the lanes could do that too; or 0. */
static int64_t narrowing_shift(const Idioms *p, Inst inst) {
    int64_t amount = 0;
    if ((inst.op != OP_LSHR && inst.op != OP_ASHR) || !is_constant(p->b, inst.arg[1], &amount)) return 0;
    return amount > 0 && amount <= type_bits(inst.type) / 2 ? amount : 0;
}

static Value saturate(Idioms *p, const Saturation *how, Value x, Type to) {
    Builder *b = p->b;
    while (type_of(b, x) != to) {
        Inst inst = inst_for(p, x);
        if (how == &drops_sign && inst.op == OP_LSHR && narrowing_shift(p, inst)) how = &stays_unsigned;
        int64_t amount = inst.op == (how == &stays_unsigned ? OP_LSHR : OP_ASHR) ? narrowing_shift(p, inst) : 0;
        Value source = amount ? inst.arg[0] : x;
        Value count = amount ? build_int(b, TYPE_I32, amount) : 0;
        unsigned op = amount ? how->shifting : how->plain;
        unsigned bits = type_bits(inst.type);
        Type each = vector_of(int_type(bits / 2), REGISTER_BITS / bits);
        /* Half a register is doubled, and not padded, so that no other lane can saturate and set the flag. */
        while (!count_registers(p, source)) source = build_concatenation(b, source, source);
        x = take_lanes(b, map_registers(p, op, each, source, count), 0, type_lanes(to));
        if (how == &drops_sign) how = &stays_unsigned;
    }
    return x;
}

static Value narrow_shifted(Idioms *p, Inst shift, Type to) {
    Builder *b = p->b;
    int64_t amount = narrowing_shift(p, shift);
    unsigned half = type_bits(shift.type) / 2;
    unsigned lanes = type_lanes(to);
    if (amount == half) {
        int32_t *odd = NEW_UNSET(b->function->arena, int32_t, lanes);
        for (unsigned i = 0; i < lanes; i++) odd[i] = (int32_t)(2 * i + 1);
        Value halves = build_bitcast(b, vector_of(int_type(half), 2 * lanes), shift.arg[0]);
        return build_convert(b, OP_TRUNC, to, build_shuffle(b, halves, halves, odd, lanes));
    }
    unsigned count = count_registers(p, shift.arg[0]);
    Value *pieces = new_pieces(p, count);
    for (unsigned i = 0; i < count; i++) {
        Value shifted = build_with_int(b, OP_LSHR, take_register(p, shift.arg[0], i), amount);
        pieces[i] = build_convert(b, OP_TRUNC, with_bits(type_of(b, shifted), half), shifted);
    }
    return build_convert(b, OP_TRUNC, to, a64_concatenate(b, pieces, count));
}

static Value narrow(Idioms *p, Inst truncation) {
    Value wide = truncation.arg[0];
    Inst inst = inst_for(p, wide);
    if (!is_regular(inst.type) || !count_registers(p, wide) || node_of(p->g, wide)->uses != 1) return 0;
    unsigned bits = type_bits(truncation.type);
    Value x = unclamped(p, wide, unsigned_limits(bits));
    if (x && x != wide) return saturate(p, &drops_sign, x, truncation.type);
    x = unclamped(p, wide, signed_limits(bits));
    if (x && x != wide) return saturate(p, &stays_signed, x, truncation.type);
    int64_t limit = 0;
    if (inst.op == OP_UMIN && is_constant(p->b, inst.arg[1], &limit) && (uint64_t)limit == low_mask(bits))
        return saturate(p, &stays_unsigned, inst.arg[0], truncation.type);
    return count_registers(p, wide) > 1 && narrowing_shift(p, inst) ? narrow_shifted(p, inst, truncation.type) : 0;
}

static bool repeats_one_lane(const Inst *inst) {
    return inst->op == OP_SPLAT || (inst->op == OP_SHUFFLE && a64_repeated_lane(inst) >= 0);
}

/* fmla can take its second factor from one lane. */
static void order_factors(Idioms *p, Inst *fused) {
    Value first = fused->arg[0];
    if (!repeats_one_lane(def_of(p->b, first))) return;
    fused->arg[0] = fused->arg[1];
    fused->arg[1] = first;
}

Value a64_rewrite_idiom(Idioms *p, Value value) {
    Inst inst = inst_for(p, value);
    if (inst.op == OP_STORE) a64_store_strided(p, value);
    if (inst.op == OP_FMA || inst.op == OP_FMULADD) order_factors(p, inst_at(p->g, value));
    if (inst.op == OP_SHUFFLE) return a64_load_strided(p, value);
    if (!is_regular(inst.type) || !is_int(inst.type)) return 0;
    bool is_only_summed = !demand_of(p, value).needs_places;
    switch (inst.op) {
    case OP_TRUNC: return narrow(p, inst);
    case OP_MUL: return count_registers(p, value) ? multiply_long(p, inst) : 0;
    case OP_ZEXT:
    case OP_SEXT: return is_only_summed && count_registers(p, value) > 1 ? sum_lanes(p, value, inst.type) : 0;
    case OP_ADD: return is_only_summed ? sum_lanes(p, unfolded(p, value), inst.type) : 0;
    default: return 0;
    }
}
