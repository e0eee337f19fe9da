/* Finds the uses of x86-64's special instructions in vector code, while its values are still whole and their ranges are
 * known: pmaddwd, psadbw, pavg, the packs that saturate, and shifts of all lanes by one count.
 * legalize/vector_idioms.c has already moved the code to narrow lanes, and describes the forms that it leaves.
 *
 * Where only the sum of a vector's lanes matters, as in an accumulator, neighbouring lanes may be added early:
 *
 *     mul <8 x i32> (sext x), (sext y)    =>    the four lanes of pmaddwd x, y, and four zeros
 *
 * A function named try_ returns 0 where its pattern does not match. */
#include "target/x86_64/vectors.h"

static bool is_number(const Idioms *p, Value value, int64_t number) {
    return def_of(p->b, value)->op == OP_CONST && def_of(p->b, value)->imm == number;
}

static bool has_operands(Inst inst, Value x, Value y) {
    return (inst.arg[0] == x && inst.arg[1] == y) || (inst.arg[0] == y && inst.arg[1] == x);
}

/* Follows the lanes with zeros, up to that count. */
static Value pad_with_zeros(Builder *b, Value x, unsigned count) {
    unsigned available = type_lanes(type_of(b, x));
    if (available >= count) return x;
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)MIN(i, available);
    return build_shuffle(b, x, build_int(b, type_of(b, x), 0), lanes, count);
}

/* Two factors that both fit in a signed word. Their own lanes may be wider. */
typedef struct WordProduct {
    Value x, y; /* 0 where the value is no such product */
} WordProduct;

/* Looks through the extension of a product of words that cannot overflow. */
static WordProduct as_word_product(Idioms *p, Value value) {
    Inst product = inst_for(p, value);
    Op extension = is_extension(product.op) ? product.op : OP_NONE;
    if (extension) product = inst_for(p, product.arg[0]);
    if (product.op != OP_MUL || type_bits(product.type) != (extension ? 16 : 32)) return (WordProduct){0};
    Value x = product.arg[0];
    Value y = product.arg[1];
    if (!fits_extension(p, x, OP_SEXT, 16) || !fits_extension(p, y, OP_SEXT, 16)) return (WordProduct){0};
    Range range = product_of_ranges(signed_range(p, x), signed_range(p, y));
    if (extension && !is_within(range, extension == OP_SEXT ? signed_limits(16) : unsigned_limits(16)))
        return (WordProduct){0};
    return (WordProduct){x, y};
}

static bool are_words_at_hand(const Idioms *p, WordProduct product) {
    return product.x && source_bits(p, product.x) <= 16 && source_bits(p, product.y) <= 16;
}

/* The sums of pairs of products. Lanes past those of x give zeros. */
static Value sum_pairs(Builder *b, Value x, Value y) {
    unsigned count = MAX(type_lanes(type_of(b, x)), XMM_BITS / 16);
    x = pad_with_zeros(b, x, count);
    return x86_on_registers(b, FAMILY_PMADDWD, 32, x, take_lanes(b, y, 0, count));
}

/* The sums of eight bytes each, or of the distances between those that they are made from. */
static Value sum_bytes(Idioms *p, Value bytes) {
    Builder *b = p->b;
    Inst difference = inst_for(p, bytes);
    Value x = bytes;
    Value y = build_int(b, difference.type, 0);
    if (difference.op == OP_SUB) {
        Inst larger = inst_for(p, difference.arg[0]);
        Inst smaller = inst_for(p, difference.arg[1]);
        bool is_ordered =
            (larger.op == OP_UMAX && smaller.op == OP_UMIN) || (larger.op == OP_SMAX && smaller.op == OP_SMIN);
        if (is_ordered && has_operands(smaller, larger.arg[0], larger.arg[1])) {
            x = larger.op == OP_SMAX ? build_with_int(b, OP_XOR, larger.arg[0], INT8_MIN) : larger.arg[0];
            y = larger.op == OP_SMAX ? build_with_int(b, OP_XOR, larger.arg[1], INT8_MIN) : larger.arg[1];
        }
    }
    x = pad_with_zeros(b, x, XMM_BITS / 8);
    y = is_number(p, y, 0) ? build_int(b, type_of(b, x), 0) : pad_with_zeros(b, y, XMM_BITS / 8);
    return x86_on_registers(b, FAMILY_PSADBW, 64, x, y);
}

/* A mask register is extended to lanes of any width by one instruction. */
static bool extends_mask_register(const Idioms *p, Inst inst) {
    return is_extension(inst.op) && is_mask(type_of(p->b, inst.arg[0])) && cpu_has(p->b, X86_HAS_AVX512VL);
}

/* For a vector of which only the sum of all lanes matters. */
static Value try_early_sum(Idioms *p, Value value) {
    Builder *b = p->b;
    Inst inst = inst_for(p, value);
    unsigned bits = type_bits(inst.type);
    if (bits < 32 || total_bits(inst.type) < XMM_BITS || extends_mask_register(p, inst)) return 0;
    WordProduct product = bits == 32 ? as_word_product(p, value) : (WordProduct){0};
    bool is_narrow = is_extension(inst.op) && source_bits(p, value) <= 16;
    Value sums = 0;
    if (are_words_at_hand(p, product)) {
        Value x = narrowed(p, product.x, 16);
        sums = sum_pairs(b, x, narrowed(p, product.y, 16));
    } else if (is_narrow && source_bits(p, value) == 8 && fits_extension(p, value, OP_ZEXT, 8)) {
        sums = as_lanes_of(b, bits, sum_bytes(p, narrowed(p, value, 8)));
    } else if (is_narrow && bits == 32 && fits_extension(p, value, OP_SEXT, 16)) {
        Value x = narrowed(p, value, 16);
        sums = sum_pairs(b, x, build_int(b, type_of(b, x), 1));
    }
    return sums ? pad_with_zeros(b, sums, type_lanes(inst.type)) : 0;
}

static Value interleave_words(Idioms *p, Value even, Value odd) {
    even = narrowed(p, even, 16);
    odd = narrowed(p, odd, 16);
    Value whole = x86_source_of_alternate_lanes(p, even, 0);
    if (whole && whole == x86_source_of_alternate_lanes(p, odd, 1)) return whole;
    return build_interleaving(p->b, even, odd, 1);
}

/* Whether the factor changes less often than an extended load does, as far as a glance tells. */
static bool is_steady(const Idioms *p, Value factor) {
    const Inst *def = def_of(p->b, factor);
    return source_bits(p, is_extension(def->op) ? def->arg[0] : factor) == 0;
}

/* a * b + c * d */
static Value try_sum_of_products(Idioms *p, Inst sum) {
    WordProduct products[2];
    for (int i = 0; i < 2; i++) {
        WordProduct product = as_word_product(p, sum.arg[i]);
        if (!are_words_at_hand(p, product) || node_of(p->g, sum.arg[i])->uses != 1) return 0;
        products[i] = is_steady(p, product.x) ? (WordProduct){product.y, product.x} : product;
    }
    int first = x86_source_of_alternate_lanes(p, narrowed(p, products[1].x, 16), 0) ? 1 : 0;
    Value x = interleave_words(p, products[first].x, products[!first].x);
    return x86_on_registers(p->b, FAMILY_PMADDWD, 32, x, interleave_words(p, products[first].y, products[!first].y));
}

/* The factor with zeros in the upper half of each lane. */
static Value low_words(Idioms *p, Value factor) {
    if (fits_extension(p, factor, OP_ZEXT, 16)) return factor;
    if (source_bits(p, factor) != 16) return build_with_int(p->b, OP_AND, factor, UINT16_MAX);
    return build_convert(p->b, OP_ZEXT, type_of(p->b, factor), narrowed(p, factor, 16));
}

/* pmaddwd multiplies words where one factor's upper halves are zero. It is faster than pmulld, which SSE2 lacks. */
static Value try_product_of_words(Idioms *p, Value value) {
    Builder *b = p->b;
    Inst inst = inst_for(p, value);
    WordProduct product = as_word_product(p, value);
    if (product.x) {
        bool clears_x = source_bits(p, product.x) == 0 || fits_extension(p, product.x, OP_ZEXT, 16);
        Value cleared = low_words(p, clears_x ? product.x : product.y);
        Value other = clears_x ? product.y : product.x;
        if (source_bits(p, other) == 16 && def_of(b, other)->op == OP_SEXT) other = low_words(p, other);
        other = as_lanes_of(b, 16, other);
        return x86_on_registers(b, FAMILY_PMADDWD, 32, other, as_lanes_of(b, 16, cleared));
    }
    for (int i = 0; i < 2; i++)
        if (source_bits(p, inst.arg[i]) > 16 || !fits_extension(p, inst.arg[i], OP_ZEXT, 16)) return 0;
    if (cpu_has(b, X86_HAS_SSE4_1)) return 0;
    Value x = narrowed(p, inst.arg[0], 16);
    Value y = narrowed(p, inst.arg[1], 16);
    Value low = build_binary(b, OP_MUL, x, y);
    return as_lanes_of(b, 32, build_interleaving(b, low, build_binary(b, OP_UMULH, x, y), 1));
}

/* A product of 64-bit lanes is one instruction where both factors fit in 32 bits, and two where one does. */
static Value try_product_of_ints(Idioms *p, Inst inst) {
    Builder *b = p->b;
    Value x = inst.arg[0];
    Value y = inst.arg[1];
    bool is_x_short = fits_extension(p, x, OP_ZEXT, 32);
    bool is_y_short = fits_extension(p, y, OP_ZEXT, 32);
    if (is_x_short && is_y_short) return x86_on_registers(b, FAMILY_PMULUDQ, 64, x, y);
    if (cpu_has(b, X86_HAS_SSE4_1) && fits_extension(p, x, OP_SEXT, 32) && fits_extension(p, y, OP_SEXT, 32))
        return x86_on_registers(b, FAMILY_PMULDQ, 64, x, y);
    if ((!is_x_short && !is_y_short) || cpu_has(b, X86_HAS_AVX512DQ)) return 0;
    Value low = x86_on_registers(b, FAMILY_PMULUDQ, 64, x, y);
    Value upper = build_with_int(b, OP_LSHR, is_x_short ? y : x, 32);
    Value high = x86_on_registers(b, FAMILY_PMULUDQ, 64, upper, is_x_short ? x : y);
    return build_binary(b, OP_ADD, low, build_with_int(b, OP_SHL, high, 32));
}

/* For a constant factor that is the sum or the difference of two powers of two. */
static Value try_product_by_shifts(Builder *b, Inst inst) {
    int64_t factor = 0;
    if (!is_constant(b, inst.arg[1], &factor) || factor < 3 || factor > INT32_MAX) return 0;
    int64_t lowest = factor & -factor;
    bool is_sum = is_power_of_two((uint64_t)(factor - lowest));
    uint64_t highest = (uint64_t)(is_sum ? factor - lowest : factor + lowest);
    bool has_product = type_bits(inst.type) == 32 && cpu_has(b, X86_HAS_SSE4_1);
    if (!is_power_of_two(highest) || (has_product && lowest != 1)) return 0;
    Value high = build_with_int(b, OP_SHL, inst.arg[0], lowest_bit(highest));
    Value low = lowest == 1 ? inst.arg[0] : build_with_int(b, OP_SHL, inst.arg[0], lowest_bit((uint64_t)lowest));
    return build_binary(b, is_sum ? OP_ADD : OP_SUB, high, low);
}

static Value try_product(Idioms *p, Value value) {
    Inst inst = inst_for(p, value);
    unsigned bits = type_bits(inst.type);
    if (bits == 16 ||
        (def_of(p->b, inst.arg[1])->op == OP_CONST && is_power_of_two((uint64_t)def_of(p->b, inst.arg[1])->imm)))
        return 0;
    Value result = bits == 32 ? try_product_of_words(p, value) : 0;
    if (!result) result = try_product_by_shifts(p->b, inst);
    if (!result && bits == 64) result = try_product_of_ints(p, inst);
    return result;
}

/* (x | y) - ((x ^ y) >> 1). Signed lanes are moved to the unsigned range and back. */
static Value try_average(Idioms *p, Inst inst) {
    Builder *b = p->b;
    Inst either = inst_for(p, inst.arg[0]);
    Inst half = inst_for(p, inst.arg[1]);
    unsigned bits = type_bits(inst.type);
    if (bits > 16 || either.op != OP_OR || (half.op != OP_LSHR && half.op != OP_ASHR) || !is_number(p, half.arg[1], 1))
        return 0;
    Inst unequal = inst_for(p, half.arg[0]);
    if (unequal.op != OP_XOR || !has_operands(unequal, either.arg[0], either.arg[1])) return 0;
    int64_t sign = half.op == OP_ASHR ? (int64_t)1 << (bits - 1) : 0;
    Value x = build_with_int(b, OP_XOR, either.arg[0], sign);
    Value y = build_with_int(b, OP_XOR, either.arg[1], sign);
    return build_with_int(b, OP_XOR, x86_on_registers(b, bits == 8 ? FAMILY_PAVGB : FAMILY_PAVGW, bits, x, y), sign);
}

/* Whether the CPU has a minimum and a maximum of such lanes. */
static bool orders_lanes(const Builder *b, unsigned bits, bool is_signed) {
    if (bits == 64) return cpu_has(b, X86_HAS_AVX512VL);
    return cpu_has(b, X86_HAS_SSE4_1) || bits == (is_signed ? 16 : 8);
}

/* max(x, y) - min(x, y), where the CPU lacks those. */
static Value try_distance(Idioms *p, Inst inst) {
    Builder *b = p->b;
    Inst larger = inst_for(p, inst.arg[0]);
    Inst smaller = inst_for(p, inst.arg[1]);
    bool is_signed = larger.op == OP_SMAX;
    if ((!is_signed && larger.op != OP_UMAX) || smaller.op != (is_signed ? OP_SMIN : OP_UMIN)) return 0;
    Value x = larger.arg[0];
    Value y = larger.arg[1];
    if (!has_operands(smaller, x, y) || orders_lanes(b, type_bits(inst.type), is_signed)) return 0;
    if (type_bits(inst.type) == 16) {
        Value excess = build_binary(b, OP_USUB_SAT, x, y);
        return build_binary(b, OP_OR, excess, build_binary(b, OP_USUB_SAT, y, x));
    }
    Value negates = build_convert(b, OP_SEXT, inst.type, build_compare(b, is_signed ? ICMP_SGT : ICMP_UGT, y, x));
    return build_binary(b, OP_SUB, build_binary(b, OP_XOR, build_binary(b, OP_SUB, x, y), negates), negates);
}

/* Lanes that are not negative have the same order signed, which is what the CPU compares. */
static Value try_signed_order(Idioms *p, Inst inst) {
    Type type = type_of(p->b, inst.arg[0]);
    if (!is_regular(type)) return 0;
    if (inst.op == OP_ICMP && (inst.attribute < ICMP_UGT || inst.attribute > ICMP_ULE)) return 0;
    if (signed_range(p, inst.arg[0]).low < 0 || signed_range(p, inst.arg[1]).low < 0) return 0;
    if (inst.op == OP_ICMP)
        inst.attribute += ICMP_SGT - ICMP_UGT;
    else
        inst.op = inst.op == OP_UMIN ? OP_SMIN : OP_SMAX;
    return build(p->b, inst);
}

/* The 16 bits of a product of words from some bit on. With a half added first, bit 15 is where pmulhrsw starts. */
static Value try_fixed_point_product(Idioms *p, Inst shift) {
    enum { ROUNDED_SHIFT = 15 };
    Builder *b = p->b;
    int64_t amount = 0;
    if ((shift.op != OP_LSHR && shift.op != OP_ASHR) || !is_constant(b, shift.arg[1], &amount)) return 0;
    Inst product = inst_for(p, shift.arg[0]);
    bool rounds =
        product.op == OP_ADD && amount == ROUNDED_SHIFT && is_number(p, product.arg[1], 1 << (ROUNDED_SHIFT - 1));
    if (rounds) product = inst_for(p, product.arg[0]);
    if (product.op != OP_MUL || amount <= 0 || amount >= 16) return 0;
    if (source_bits(p, product.arg[0]) > 16 || source_bits(p, product.arg[1]) > 16) return 0;
    bool is_signed = fits_extension(p, product.arg[0], OP_SEXT, 16) && fits_extension(p, product.arg[1], OP_SEXT, 16);
    bool is_unsigned = fits_extension(p, product.arg[0], OP_ZEXT, 16) && fits_extension(p, product.arg[1], OP_ZEXT, 16);
    if (rounds ? !is_signed || !cpu_has(b, X86_HAS_SSSE3) : !is_signed && !is_unsigned) return 0;
    Value x = narrowed(p, product.arg[0], 16);
    Value y = narrowed(p, product.arg[1], 16);
    if (rounds) return x86_on_registers(b, FAMILY_PMULHRSW, 16, x, y);
    Value high = build_with_int(b, OP_SHL, build_binary(b, is_signed ? OP_SMULH : OP_UMULH, x, y), 16 - amount);
    return build_binary(b, OP_OR, high, build_with_int(b, OP_LSHR, build_binary(b, OP_MUL, x, y), amount));
}

/* Loads again what a load has from its lane `first` on, and does so in its place. */
static Value load_lanes(Idioms *p, Value load, Type type, unsigned first) {
    Inst inst = inst_for(p, load);
    Value cursor = build_after(p, load);
    Value part = build_load(p->b, type, inst.arg[0], (uint64_t)first * lane_bytes(inst.type), access_of(&inst));
    building_before(p->g, cursor);
    return part;
}

static bool is_lone_load(const Idioms *p, Value value) {
    const Inst *def = def_of(p->b, value);
    return def->op == OP_LOAD && !has_effect(def) && is_regular(def->type) && node_of(p->g, value)->uses == 1;
}

/* Where a lone load fills one large register, its halves are loaded apart, which spares the shuffle that cuts it. */
static Value load_in_halves(Idioms *p, Value value) {
    Type type = type_of(p->b, value);
    if (total_bits(type) <= XMM_BITS || total_bits(type) > x86_integer_bits(p->b) || !is_lone_load(p, value))
        return value;
    Type half = vector_of(element_of(type), type_lanes(type) / 2);
    Value low = load_lanes(p, value, half, 0);
    return build_concatenation(p->b, low, load_lanes(p, value, half, type_lanes(half)));
}

/* A pack does the work of a clamp before a truncation, and needs no mask where the lanes fit already. */
static Value try_pack(Idioms *p, Inst inst) {
    Builder *b = p->b;
    Value x = inst.arg[0];
    Type from = type_of(b, x);
    unsigned bits = type_bits(inst.type);
    if (!is_regular(from)) return 0;
    Value fixed = bits == 16 && type_bits(from) == 32 ? try_fixed_point_product(p, inst_for(p, x)) : 0;
    if (fixed) return fixed;
    bool is_one_instruction = (total_bits(from) <= XMM_BITS && cpu_has(b, X86_HAS_SSSE3)) ||
                              (total_bits(from) <= p->register_bits && cpu_has(b, X86_HAS_AVX512VL | X86_HAS_AVX512BW));
    Value sources[2] = {0};
    for (int is_signed = 0; is_signed < 2; is_signed++)
        if (x86_can_pack(b, from, bits, is_signed))
            sources[is_signed] = unclamped(p, x, is_signed ? signed_limits(bits) : unsigned_limits(bits));
    bool is_signed = !sources[false] || (sources[false] == x && sources[true]);
    Value source = sources[is_signed];
    if (source) return source == x && is_one_instruction ? 0 : x86_pack(b, load_in_halves(p, source), bits, is_signed);

    /* SSE2 cannot pack to unsigned words. But where only the low bits count, a shift may as well bring in the sign. */
    Inst shift = inst_for(p, x);
    if (type_bits(from) != 32 || shift.op != OP_LSHR || !is_number(p, shift.arg[1], 32 - bits) || is_one_instruction)
        return 0;
    return x86_pack(b, build_with_int(b, OP_ASHR, shift.arg[0], 32 - bits), bits, true);
}

/* Bytes are shifted as words, and masked. An arithmetic shift that the CPU lacks is a logical one, whose old sign is
 * then extended. What depends on the count alone is built beside it. */
static Value try_uniform_shift(Idioms *p, Inst inst) {
    Builder *b = p->b;
    Inst splat = inst_for(p, inst.arg[1]);
    unsigned bits = type_bits(inst.type);
    bool lacks_sign = inst.op == OP_ASHR && (bits == 8 || (bits == 64 && !cpu_has(b, X86_HAS_AVX512VL)));
    if (splat.op != OP_SPLAT || (bits >= 32 && cpu_has(b, X86_HAS_AVX2) && !lacks_sign)) return 0;
    Op op = lacks_sign ? OP_LSHR : inst.op;
    Type element = element_of(inst.type);

    Value cursor = build_after(p, inst.arg[1]);
    Value count = build_resize(b, OP_ZEXT, TYPE_I32, splat.arg[0]);
    count = build_insert(b, build_int(b, vector_of(TYPE_I32, 4), 0), count, 0);
    Value mask = build_splat(b, inst.type, build_binary(b, op, build_int(b, element, -1), splat.arg[0]));
    Value sign = build_binary(b, OP_LSHR, build_bit_range(b, element, bits - 1, bits), splat.arg[0]);
    sign = build_splat(b, inst.type, sign);
    building_before(p->g, cursor);

    unsigned width = floor_log2(MAX(bits, 16) / 16);
    Family family = FAMILY_PSLLW + (FAMILY_PSLLD - FAMILY_PSLLW) * width + (op - OP_SHL);
    Value result = x86_on_registers(b, family, bits, inst.arg[0], count);
    if (bits == 8) result = build_binary(b, OP_AND, result, mask);
    return lacks_sign ? build_binary(b, OP_SUB, build_binary(b, OP_XOR, result, sign), sign) : result;
}

/* pmovzx and pmovsx load just the lanes that they extend, which spares a shuffle for each further register. */
static Value try_extending_loads(Idioms *p, Inst inst) {
    Builder *b = p->b;
    if (!cpu_has(b, X86_HAS_SSE4_1) || total_bits(inst.type) <= x86_integer_bits(b) || !is_lone_load(p, inst.arg[0]))
        return 0;
    unsigned half = type_lanes(inst.type) / 2;
    Value halves[2];
    for (unsigned which = 0; which < 2; which++) {
        Value load = load_lanes(p, inst.arg[0], vector_of(element_of(type_of(b, inst.arg[0])), half), which * half);
        halves[which] = build_convert(b, inst.op, vector_of(element_of(inst.type), half), load);
    }
    return build_concatenation(b, halves[0], halves[1]);
}

/* Before AVX-512 these conversions go lane by lane, so the lanes are best loaded one by one. */
static Value try_converting_loads(Idioms *p, Inst inst) {
    Builder *b = p->b;
    Type from = type_of(b, inst.arg[0]);
    bool is_scalar =
        inst.op == OP_SITOFP ? type_bits(from) == 64 && type_bits(inst.type) == 32 : type_bits(inst.type) == 64;
    if (!is_scalar || cpu_has(b, X86_HAS_AVX512DQ) || !is_lone_load(p, inst.arg[0])) return 0;
    Value result = build_undef(b, inst.type);
    for (unsigned lane = 0; lane < type_lanes(from); lane++) {
        Value load = load_lanes(p, inst.arg[0], element_of(from), lane);
        result = build_insert(b, result, build_convert(b, inst.op, element_of(inst.type), load), lane);
    }
    return result;
}

/* SSE2 inserts words and no bytes, so two neighbours go in together. */
static Value try_inserting_word(Idioms *p, Inst second) {
    Builder *b = p->b;
    Inst first = inst_for(p, second.arg[0]);
    int64_t lane = 0;
    if (type_bits(second.type) != 8 || type_lanes(second.type) < 4 || cpu_has(b, X86_HAS_SSE4_1)) return 0;
    if (first.op != OP_INSERT || !is_constant(b, first.arg[2], &lane) || (uint64_t)lane >= type_lanes(first.type))
        return 0;
    if (lane % 2 || !is_number(p, second.arg[2], lane + 1)) return 0;
    Value low = build_convert(b, OP_ZEXT, TYPE_I32, first.arg[1]);
    Value high = build_with_int(b, OP_SHL, build_convert(b, OP_ZEXT, TYPE_I32, second.arg[1]), 8);
    Value word = build_convert(b, OP_TRUNC, TYPE_I16, build_binary(b, OP_OR, high, low));
    return as_lanes_of(b, 8, build_insert(b, as_lanes_of(b, 16, first.arg[0]), word, (unsigned)lane / 2));
}

/* Without a fused form, -x * y + z is a difference. */
static Value try_negated_product(Idioms *p, Inst inst) {
    if (cpu_has(p->b, X86_HAS_FMA)) return 0;
    for (int side = 0; side < 2; side++) {
        Inst negation = inst_for(p, inst.arg[side]);
        if (negation.op != OP_FNEG) continue;
        Value product = build_binary(p->b, OP_FMUL, negation.arg[0], inst.arg[!side]);
        return build_binary(p->b, OP_FSUB, inst.arg[2], product);
    }
    Inst addend = inst_for(p, inst.arg[2]);
    if (addend.op != OP_FNEG) return 0;
    return build_binary(p->b, OP_FSUB, build_binary(p->b, OP_FMUL, inst.arg[0], inst.arg[1]), addend.arg[0]);
}

static Value rewrite_integers(Idioms *p, Value value) {
    Inst inst = inst_for(p, value);
    Value result = 0;
    if (!demand_of(p, value).needs_places) {
        /* The operands of a sum may yet be summed early, and then their lanes are of no use. */
        if (inst.op == OP_ADD || inst.op == OP_SUB) return 0;
        result = try_early_sum(p, value);
        if (result) return result;
    }
    switch (inst.op) {
    case OP_ADD: return type_bits(inst.type) == 32 ? try_sum_of_products(p, inst) : 0;
    case OP_SUB: result = try_average(p, inst); return result ? result : try_distance(p, inst);
    case OP_MUL: return try_product(p, value);
    case OP_UMIN:
    case OP_UMAX: return orders_lanes(p->b, type_bits(inst.type), false) ? 0 : try_signed_order(p, inst);
    case OP_SHL:
    case OP_LSHR:
    case OP_ASHR: return try_uniform_shift(p, inst);
    case OP_TRUNC: return try_pack(p, inst);
    case OP_ZEXT:
    case OP_SEXT: result = x86_rewrite_stride(p, value); return result ? result : try_extending_loads(p, inst);
    case OP_INSERT: return try_inserting_word(p, inst);
    default: return 0;
    }
}

Value x86_rewrite_idiom(Idioms *p, Value value) {
    Inst inst = inst_for(p, value);
    if (inst.op == OP_ICMP) return try_signed_order(p, inst);
    if (inst.op == OP_SHUFFLE) return x86_rewrite_stride(p, value);
    if (!is_regular(inst.type)) return 0;
    if (inst.op == OP_SITOFP || inst.op == OP_FPTOSI) return try_converting_loads(p, inst);
    if (inst.op == OP_FDIV) return x86_estimate_quotient(p, inst);
    if (inst.op == OP_FMULADD) return try_negated_product(p, inst);
    return is_int(inst.type) ? rewrite_integers(p, value) : 0;
}
