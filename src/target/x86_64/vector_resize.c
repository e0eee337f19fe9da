/* Changes the width of a vector's lanes, or between integers and floats, where no one instruction does. The vectors may
 * fill any number of registers: each function halves a long one, and the legalizer folds those cuts and joints away.
 *
 * Truncation packs two registers into one. Packing saturates, so the upper bits are cleared first, unless the lanes are
 * known to fit. Without SSE4.1, extension interleaves the lanes with their new upper halves. */
#include "target/x86_64/vectors.h"

#include <assert.h>

#define INTRINSICS(small, large, whole) \
    { X86_OP_LLVM_X86_##small, X86_OP_LLVM_X86_##large, X86_OP_LLVM_X86_##whole }
static const uint16_t operations[FAMILY_COUNT][VECTOR_SIZES] = {
    [FAMILY_PAVGB] = INTRINSICS(SSE2_PAVG_B, AVX2_PAVG_B, AVX512_PAVG_B_512),
    [FAMILY_PAVGW] = INTRINSICS(SSE2_PAVG_W, AVX2_PAVG_W, AVX512_PAVG_W_512),
    [FAMILY_PMADDWD] = INTRINSICS(SSE2_PMADD_WD, AVX2_PMADD_WD, AVX512_PMADDW_D_512),
    [FAMILY_PMULHRSW] = INTRINSICS(SSSE3_PMUL_HR_SW_128, AVX2_PMUL_HR_SW, AVX512_PMUL_HR_SW_512),
    [FAMILY_PMULDQ] = {X86_OP_PMULDQ_128, X86_OP_PMULDQ_256, X86_OP_PMULDQ_512},
    [FAMILY_PMULUDQ] = {X86_OP_PMULUDQ_128, X86_OP_PMULUDQ_256, X86_OP_PMULUDQ_512},
    [FAMILY_PSADBW] = INTRINSICS(SSE2_PSAD_BW, AVX2_PSAD_BW, AVX512_PSAD_BW_512),
    [FAMILY_PSHUFB] = INTRINSICS(SSSE3_PSHUF_B_128, AVX2_PSHUF_B, AVX512_PSHUF_B_512),
    [FAMILY_PACKSSWB] = INTRINSICS(SSE2_PACKSSWB_128, AVX2_PACKSSWB, AVX512_PACKSSWB_512),
    [FAMILY_PACKUSWB] = INTRINSICS(SSE2_PACKUSWB_128, AVX2_PACKUSWB, AVX512_PACKUSWB_512),
    [FAMILY_PACKSSDW] = INTRINSICS(SSE2_PACKSSDW_128, AVX2_PACKSSDW, AVX512_PACKSSDW_512),
    [FAMILY_PACKUSDW] = INTRINSICS(SSE41_PACKUSDW, AVX2_PACKUSDW, AVX512_PACKUSDW_512),
    [FAMILY_PSLLW] = INTRINSICS(SSE2_PSLL_W, AVX2_PSLL_W, AVX512_PSLL_W_512),
    [FAMILY_PSRLW] = INTRINSICS(SSE2_PSRL_W, AVX2_PSRL_W, AVX512_PSRL_W_512),
    [FAMILY_PSRAW] = INTRINSICS(SSE2_PSRA_W, AVX2_PSRA_W, AVX512_PSRA_W_512),
    [FAMILY_PSLLD] = INTRINSICS(SSE2_PSLL_D, AVX2_PSLL_D, AVX512_PSLL_D_512),
    [FAMILY_PSRLD] = INTRINSICS(SSE2_PSRL_D, AVX2_PSRL_D, AVX512_PSRL_D_512),
    [FAMILY_PSRAD] = INTRINSICS(SSE2_PSRA_D, AVX2_PSRA_D, AVX512_PSRA_D_512),
    [FAMILY_PSLLQ] = INTRINSICS(SSE2_PSLL_Q, AVX2_PSLL_Q, AVX512_PSLL_Q_512),
    [FAMILY_PSRLQ] = INTRINSICS(SSE2_PSRL_Q, AVX2_PSRL_Q, AVX512_PSRL_Q_512),
    [FAMILY_PSRAQ] = INTRINSICS(AVX512_PSRA_Q_128, AVX512_PSRA_Q_256, AVX512_PSRA_Q_512),
};

static Value fill_xmm(Builder *b, Value x) { return take_lanes(b, x, 0, XMM_BITS / type_bits(type_of(b, x))); }

Value x86_on_registers(Builder *b, Family family, unsigned bits, Value x, Value y) {
    unsigned size = total_bits(type_of(b, x));
    bool is_count = family >= FAMILY_PSLLW;
    if (size < XMM_BITS) {
        x = fill_xmm(b, x);
        return build_slice(b, x86_on_registers(b, family, bits, x, fill_xmm(b, y)), 0, size / bits);
    }
    if (size <= x86_integer_bits(b)) {
        Inst inst = {.op = operations[family][vector_size(size)], .type = vector_of(int_type(bits), size / bits)};
        return build_list(b, inst, (Value[]){x, y}, 2);
    }
    Value halves[2];
    for (unsigned which = 0; which < 2; which++) {
        Value first = take_half(b, x, which);
        halves[which] = x86_on_registers(b, family, bits, first, is_count ? y : take_half(b, y, which));
    }
    return build_concatenation(b, halves[0], halves[1]);
}

/* One step of packing, to lanes of half the width. */
static Value pack_once(Builder *b, Family family, Value x) {
    Type type = type_of(b, x);
    unsigned bits = type_bits(type) / 2;
    if (total_bits(type) <= XMM_BITS) {
        x = fill_xmm(b, x);
        return build_slice(b, x86_on_registers(b, family, bits, x, x), 0, type_lanes(type));
    }
    Value low = take_half(b, x, 0);
    Value high = take_half(b, x, 1);
    if (total_bits(type) > 2 * x86_integer_bits(b)) {
        low = pack_once(b, family, low);
        return build_concatenation(b, low, pack_once(b, family, high));
    }
    Value packed = x86_on_registers(b, family, bits, low, high);
    if (total_bits(type) == 2 * XMM_BITS) return packed;

    /* A large register is packed 128 bits at a time, so its doublewords are from `low` and `high` in turn. */
    Value words = as_lanes_of(b, 64, packed);
    unsigned count = type_lanes(type_of(b, words));
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)(2 * i % count + 2 * i / count);
    return as_lanes_of(b, bits, build_shuffle(b, words, words, lanes, count));
}

bool x86_can_pack(const Builder *b, Type from, unsigned bits, bool is_signed) {
    return type_bits(from) <= 32 && (is_signed || bits == 8 || cpu_has(b, X86_HAS_SSE4_1));
}

Value x86_pack(Builder *b, Value x, unsigned bits, bool is_signed) {
    assert(x86_can_pack(b, type_of(b, x), bits, is_signed));
    if (type_bits(type_of(b, x)) == 32) x = pack_once(b, is_signed || bits == 8 ? FAMILY_PACKSSDW : FAMILY_PACKUSDW, x);
    return bits == 8 ? pack_once(b, is_signed ? FAMILY_PACKSSWB : FAMILY_PACKUSWB, x) : x;
}

/* Whether each lane of `bits`, in a value that the legalizer has built, is all ones or all zeros. */
static bool is_lane_mask(Builder *b, Value value, unsigned bits, unsigned depth) {
    enum { DEEPEST_LOOK = 5 };
    Inst def = *def_of(b, value);
    if (depth == DEEPEST_LOOK) return false;
    switch (def.op) {
    case OP_ICMP_MASK:
    case OP_FCMP_MASK: return type_bits(def.type) >= bits;
    case OP_CONST: return def.imm == 0 || def.imm == -1;
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_PAIR: return is_lane_mask(b, def.arg[0], bits, depth + 1) && is_lane_mask(b, def.arg[1], bits, depth + 1);
    case OP_BITCAST: return is_vector(type_of(b, def.arg[0])) && is_lane_mask(b, def.arg[0], bits, depth + 1);
    case OP_TUPLE: {
        Operands parts = parts_of(b, value);
        for (uint32_t i = 0; i < parts.count; i++)
            if (!is_lane_mask(b, parts.items[i], bits, depth + 1)) return false;
        return true;
    }
    default: return false;
    }
}

/* Truncates by one shuffle. Where the source is one register, that is done within it. */
static Value pick_low_parts(Builder *b, Value x, unsigned bits) {
    Type from = type_of(b, x);
    unsigned count = type_lanes(from);
    unsigned step = type_bits(from) / bits;
    unsigned size = total_bits(from) <= x86_integer_bits(b) ? count * step : count;
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, size);
    for (unsigned i = 0; i < size; i++) lanes[i] = i < count ? (int32_t)(i * step) : -1;
    Value parts = as_lanes_of(b, bits, x);
    return build_slice(b, build_shuffle(b, parts, parts, lanes, size), 0, count);
}

static Value truncate(Builder *b, Value x, unsigned bits) {
    Type from = type_of(b, x);
    bool is_mask = is_lane_mask(b, x, type_bits(from), 0);
    if (total_bits(from) <= XMM_BITS && cpu_has(b, X86_HAS_SSSE3)) return pick_low_parts(b, x, bits);
    if (type_bits(from) == 64) x = pick_low_parts(b, x, 32);
    if (bits == 32) return x;
    if (is_mask) return x86_pack(b, x, bits, true);
    if (x86_can_pack(b, type_of(b, x), bits, false))
        return x86_pack(b, build_with_int(b, OP_AND, x, (int64_t)low_mask(bits)), bits, false);
    if (total_bits(type_of(b, x)) <= XMM_BITS / 2) return pick_low_parts(b, x, bits);
    return x86_pack(b, build_with_int(b, OP_ASHR, build_with_int(b, OP_SHL, x, bits), bits), bits, true);
}

static Value double_width(Builder *b, Value low, Value high) {
    return as_lanes_of(b, 2 * type_bits(type_of(b, low)), build_interleaving(b, low, high, 1));
}

/* A sign is extended by doubling the lane and shifting, but there is no such shift of 64 bits. */
static Value extend(Builder *b, Op op, Value x, unsigned bits) {
    unsigned from = type_bits(type_of(b, x));
    bool needs_sign = op == OP_SEXT && !is_lane_mask(b, x, from, 0);
    unsigned doubled = needs_sign ? MIN(bits, 32) : bits;
    while (type_bits(type_of(b, x)) < doubled)
        x = double_width(b, x, op == OP_ZEXT ? build_int(b, type_of(b, x), 0) : x);
    if (!needs_sign) return x;
    x = build_with_int(b, OP_ASHR, x, doubled - from);
    return bits == doubled ? x : double_width(b, x, build_with_int(b, OP_ASHR, x, doubled - 1));
}

Value x86_lower_resize(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    if (!is_regular(inst->type) || !is_regular(type_of(b, x)) || !cpu_has(b, X86_HAS_SSE2)) return 0;
    if (inst->op == OP_TRUNC) return truncate(b, x, type_bits(inst->type));
    return cpu_has(b, X86_HAS_SSE4_1) ? 0 : extend(b, inst->op, x, type_bits(inst->type));
}

/* The bits of the double 2^exponent. Those of its significand then count units of 2^(exponent - 52). */
static int64_t double_power(int exponent) { return (int64_t)(1023 + exponent) << 52; }

/* Each half of an integer is placed in the significand of a large double, which is subtracted again. Only the last sum
 * rounds. A signed integer is first raised by 2^63. */
static Value integers_to_doubles(Builder *b, Type type, Value x, bool is_signed) {
    Value low = build_resize(b, OP_ZEXT, as_int(type), x);
    if (low == x) low = build_with_int(b, OP_AND, x, UINT32_MAX);
    low = build_bitcast(b, type, build_with_int(b, OP_OR, low, double_power(52)));
    if (type_bits(type_of(b, x)) == 32) return build_with_int(b, OP_FSUB, low, double_power(52));
    int64_t base = double_power(84) | (is_signed ? (int64_t)1 << 31 : 0);
    Value high = build_bitcast(b, type, build_with_int(b, OP_XOR, build_with_int(b, OP_LSHR, x, 32), base));
    return build_binary(b, OP_FADD, build_with_int(b, OP_FSUB, high, base | 1 << (52 - 32)), low);
}

/* What is 2^31 or more is lowered by that much, which is exact, and gets its top bit back afterwards. */
static Value floats_to_unsigned(Builder *b, Type type, Value x) {
    Value limit = build_float_power(b, type_of(b, x), 31, false);
    Value is_large = build_compare(b, FCMP_OGE, x, limit);
    Value excess = build_select(b, is_large, limit, build_int(b, type_of(b, x), 0));
    Value small = build_convert(b, OP_FPTOSI, type, build_binary(b, OP_FSUB, x, excess));
    return build_binary(b, OP_XOR, small, build_with_int(b, OP_SHL, build_convert(b, OP_SEXT, type, is_large), 31));
}

Value x86_lower_float_conversion(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    Type from = type_of(b, x);
    Type to = inst->type;
    if (!is_regular(from) || !is_regular(to) || type_bits(from) < 32 || !cpu_has(b, X86_HAS_SSE2)) return 0;
    /* The steps between raise exceptions of their own, and give -0 when rounding down. */
    if (function_flags(b->function) & ATTR_STRICTFP || cpu_has(b, X86_HAS_AVX512DQ | X86_HAS_AVX512VL)) return 0;
    if (inst->op == OP_FPTOUI) return type_bits(to) == 32 ? floats_to_unsigned(b, to, x) : 0;
    if (type_bits(to) != 64 || (inst->op == OP_SITOFP && type_bits(from) == 32)) return 0;
    return integers_to_doubles(b, to, x, inst->op == OP_SITOFP);
}
