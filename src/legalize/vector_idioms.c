/* For the optimizing tier: rewrites vector code while its values are still whole, before they are split into registers.
 *
 * C computes in int, so a vectorized loop over bytes extends them to 32 bits, works in four times as many registers,
 * and truncates. A first walk, forward, moves each operation to the narrowest lanes that hold its operands and its
 * result. The extensions thereby move down the code, until they meet the truncation and vanish:
 *
 *     d = sub <16 x i32> (zext x), (zext y)            d = sub <16 x i16> (zext x), (zext y)
 *     r = trunc (smin d, 100) to <16 x i8>      =>     r = trunc (smin d, 100) to <16 x i8>
 *
 * Where wide lanes only hold a carry or a sign for a moment, the walk knows a form that needs none. Each is plain IR,
 * which a target may match:
 *
 *     (x + y + 1) >> 1      (x | y) - ((x ^ y) >> 1)
 *     (x + y) >> 1          (x & y) + ((x ^ y) >> 1)
 *     abs(x - y)            max(x, y) - min(x, y)
 *     (x * y) >> width      umulh or smulh
 *     a clamped sum         uadd_sat and its like
 *
 * A second walk, backward so that the largest pattern is seen first, offers each instruction to the target.
 * Both take linear time. vector_facts.c finds what they need to know. */
#include "legalize/vector_idioms.h"
#include "machine/target.h"

enum { NARROWEST_BITS = 8, NARROWEST_PRODUCT_BITS = 16 };

static Value improve(Idioms *p, Value value, Demand demand);

/* The width of the lanes that a mask was made from, or else `otherwise`. */
static unsigned compared_bits(const Idioms *p, Value mask, unsigned otherwise) {
    const Inst *def = def_of(p->b, mask);
    if (def->op >= OP_AND && def->op <= OP_XOR) def = def_of(p->b, def->arg[0]);
    if (def->op != OP_ICMP && def->op != OP_FCMP) return otherwise;
    return MIN(type_bits(type_of(p->b, def->arg[0])), otherwise);
}

unsigned source_bits(const Idioms *p, Value value) {
    const Inst *def = def_of(p->b, value);
    if (def->op == OP_CONST || def->op == OP_DATA || def->op == OP_SPLAT) return 0;
    if (!is_extension(def->op)) return type_bits(def->type);
    Type from = type_of(p->b, def->arg[0]);
    unsigned bits = is_mask(from) ? compared_bits(p, def->arg[0], type_bits(def->type)) : type_bits(from);
    return (unsigned)round_up_to_power_of_two(MAX(bits, NARROWEST_BITS));
}

Value build_after(Idioms *p, Value value) {
    Value cursor = p->g->cursor;
    building_before(p->g, node_of(p->g, value)->next);
    return cursor;
}

static Value narrowed_constant(Builder *b, Inst constant, Type type) {
    size_t size = lane_bytes(type);
    uint8_t *bytes = arena_allocate(b->function->arena, size * type_lanes(type));
    for (unsigned lane = 0; lane < type_lanes(type); lane++)
        store_little(bytes + lane * size, constant_word(&constant, lane, 0), size);
    return build_data(b, type, bytes);
}

Value narrowed(Idioms *p, Value value, unsigned bits) {
    Inst def = inst_for(p, value);
    Type type = with_bits(def.type, bits);
    if (type == def.type) return value;
    if (def.op == OP_CONST || def.op == OP_DATA) return narrowed_constant(p->b, def, type);
    if (is_extension(def.op)) return build_resize(p->b, def.op, type, def.arg[0]);
    if (def.op != OP_SPLAT) return build_convert(p->b, OP_TRUNC, type, value);
    Value cursor = build_after(p, value);
    Value splat = build_splat(p->b, type, build_convert(p->b, OP_TRUNC, element_of(type), def.arg[0]));
    building_before(p->g, cursor);
    return splat;
}

/* Whether an extension of the result of `inner` is one such extension from its operand. */
static bool joins_extension(Op outer, Op inner) { return inner == OP_ZEXT || (inner == OP_SEXT && outer == OP_SEXT); }

static Value extended(Idioms *p, Op extension, Type type, Value x) {
    Inst def = inst_for(p, x);
    if (joins_extension(extension, def.op)) return build_convert(p->b, def.op, type, def.arg[0]);
    return build_convert(p->b, extension, type, x);
}

static bool is_number(const Idioms *p, Value value, int64_t number) {
    return def_of(p->b, value)->op == OP_CONST && def_of(p->b, value)->imm == number;
}

/* Two vectors that were both extended from narrower lanes in the same way. */
typedef struct NarrowPair {
    Value x, y;
    unsigned bits;
    Op extension; /* OP_NONE where they were not */
} NarrowPair;

static Op common_extension(Idioms *p, Value x, Value y, unsigned bits) {
    if (fits_extension(p, x, OP_ZEXT, bits) && fits_extension(p, y, OP_ZEXT, bits)) return OP_ZEXT;
    return fits_extension(p, x, OP_SEXT, bits) && fits_extension(p, y, OP_SEXT, bits) ? OP_SEXT : OP_NONE;
}

static NarrowPair narrow_pair(Idioms *p, Value x, Value y) {
    NarrowPair pair = {x, y, MAX(source_bits(p, x), source_bits(p, y)), OP_NONE};
    if (pair.bits && pair.bits < type_bits(type_of(p->b, x))) pair.extension = common_extension(p, x, y, pair.bits);
    return pair;
}

/* Whether a right shift by a constant may be taken to bring in the sign. */
static bool may_be_arithmetic(const Idioms *p, Inst shift, Demand demand) {
    return shift.op == OP_ASHR || def_of(p->b, shift.arg[1])->imm + demand.bits <= type_bits(shift.type);
}

/* Reads x + y + 1 in any order, and as x - ~y. Where the sum has no such 1, the pair is its own two operands. */
static NarrowPair read_summands(Idioms *p, Inst sum, bool *adds_one) {
    *adds_one = true;
    for (int side = 0; side < 2; side++) {
        Inst inner = inst_for(p, sum.arg[side]);
        Value other = sum.arg[!side];
        if (sum.op == OP_SUB && side == 1 && inner.op == OP_XOR && is_number(p, inner.arg[1], -1))
            return narrow_pair(p, other, inner.arg[0]);
        if (sum.op != OP_ADD || inner.op != OP_ADD) continue;
        if (is_number(p, other, 1)) return narrow_pair(p, inner.arg[0], inner.arg[1]);
        if (is_number(p, inner.arg[1], 1)) return narrow_pair(p, inner.arg[0], other);
    }
    *adds_one = false;
    return sum.op == OP_ADD ? narrow_pair(p, sum.arg[0], sum.arg[1]) : (NarrowPair){0};
}

static Value try_average(Idioms *p, Inst shift, Demand demand) {
    Builder *b = p->b;
    Inst sum = inst_for(p, shift.arg[0]);
    if (!is_number(p, shift.arg[1], 1) || (sum.op != OP_ADD && sum.op != OP_SUB)) return 0;
    bool rounds_up = false;
    NarrowPair pair = read_summands(p, sum, &rounds_up);
    if (!pair.extension || (pair.extension == OP_SEXT && !may_be_arithmetic(p, shift, demand))) return 0;
    Value x = narrowed(p, pair.x, pair.bits);
    Value y = narrowed(p, pair.y, pair.bits);
    Value half = build_with_int(b, pair.extension == OP_SEXT ? OP_ASHR : OP_LSHR, build_binary(b, OP_XOR, x, y), 1);
    Value common = build_binary(b, rounds_up ? OP_OR : OP_AND, x, y);
    return build_convert(b, pair.extension, shift.type, build_binary(b, rounds_up ? OP_SUB : OP_ADD, common, half));
}

static Value try_high_product(Idioms *p, Inst shift) {
    Builder *b = p->b;
    Inst product = inst_for(p, shift.arg[0]);
    unsigned half = type_bits(shift.type) / 2;
    int64_t rest = def_of(b, shift.arg[1])->imm - half;
    if (product.op != OP_MUL || node_of(p->g, shift.arg[0])->uses != 1 || rest < 0) return 0;
    /* Within one register, a target's product of wider lanes is the better way. */
    bool is_better = half == NARROWEST_PRODUCT_BITS || total_bits(shift.type) > p->register_bits;
    unsigned sources = MAX(source_bits(p, product.arg[0]), source_bits(p, product.arg[1]));
    Op extension = common_extension(p, product.arg[0], product.arg[1], half);
    if (half < NARROWEST_PRODUCT_BITS || !is_better || sources > half || !extension) return 0;
    Value x = narrowed(p, product.arg[0], half);
    Value high = build_binary(b, extension == OP_SEXT ? OP_SMULH : OP_UMULH, x, narrowed(p, product.arg[1], half));
    if (rest) high = build_with_int(b, shift.op, high, rest);
    return build_convert(b, shift.op == OP_ASHR ? OP_SEXT : OP_ZEXT, shift.type, high);
}

static Value build_distance(Builder *b, bool is_signed, Value x, Value y) {
    Value larger = build_binary(b, is_signed ? OP_SMAX : OP_UMAX, x, y);
    return build_binary(b, OP_SUB, larger, build_binary(b, is_signed ? OP_SMIN : OP_UMIN, x, y));
}

static Value try_distance(Idioms *p, Inst abs) {
    Inst difference = inst_for(p, abs.arg[0]);
    if (difference.op != OP_SUB) return 0;
    NarrowPair pair = narrow_pair(p, difference.arg[0], difference.arg[1]);
    if (!pair.extension) return 0;
    Value x = narrowed(p, pair.x, pair.bits);
    Value distance = build_distance(p->b, pair.extension == OP_SEXT, x, narrowed(p, pair.y, pair.bits));
    return build_convert(p->b, OP_ZEXT, abs.type, distance);
}

static bool is_difference(const Idioms *p, Value value, Value x, Value y) {
    const Inst *def = def_of(p->b, value);
    return def->op == OP_SUB && def->arg[0] == x && def->arg[1] == y;
}

static bool asks_for_greater(Predicate predicate) {
    return predicate == ICMP_UGT || predicate == ICMP_UGE || predicate == ICMP_SGT || predicate == ICMP_SGE;
}

/* x > y ? x - y : y - x */
static Value try_selected_distance(Idioms *p, Inst select, Inst compare) {
    bool is_greater = asks_for_greater(compare.attribute);
    Value x = compare.arg[!is_greater];
    Value y = compare.arg[is_greater];
    if (!is_difference(p, select.arg[1], x, y) || !is_difference(p, select.arg[2], y, x)) return 0;
    return build_distance(p->b, is_signed_predicate(compare.attribute), x, y);
}

/* LLVM writes trunc(min(x >> n, limit)) as x >= (limit + 1) << n ? limit : trunc(x >> n). */
static Value try_selected_minimum(Idioms *p, Inst select, Inst compare) {
    Builder *b = p->b;
    bool is_greater = asks_for_greater(compare.attribute);
    bool is_signed = is_signed_predicate(compare.attribute);
    Inst limit = inst_for(p, select.arg[is_greater ? 1 : 2]);
    Inst kept = inst_for(p, select.arg[is_greater ? 2 : 1]);
    Inst bound = inst_for(p, compare.arg[1]);
    if (limit.op != OP_CONST || bound.op != OP_CONST || kept.op != OP_TRUNC || bound.imm < 0) return 0;
    Inst shift = inst_for(p, kept.arg[0]);
    int64_t amount = 0;
    if (!is_regular(shift.type) || shift.op != (is_signed ? OP_ASHR : OP_LSHR) || shift.arg[0] != compare.arg[0])
        return 0;
    if (!is_constant(b, shift.arg[1], &amount) || (uint64_t)amount >= type_bits(shift.type)) return 0;
    bool is_strict = compare.attribute == ICMP_UGT || compare.attribute == ICMP_SGT || compare.attribute == ICMP_ULT ||
                     compare.attribute == ICMP_SLT;
    Bound first_limited = (Bound)bound.imm + (is_strict == is_greater);
    Bound most = (uint64_t)limit.imm & low_mask(type_bits(limit.type));
    if (first_limited < most << amount || first_limited > (most + 1) << amount) return 0;
    if (most > signed_limits(type_bits(shift.type)).high) return 0;
    Value least = build_with_int(b, is_signed ? OP_SMIN : OP_UMIN, kept.arg[0], (int64_t)most);
    return build_convert(b, OP_TRUNC, select.type, least);
}

static Value try_select(Idioms *p, Inst select) {
    Inst compare = inst_for(p, select.arg[0]);
    if (compare.op != OP_ICMP || compare.attribute < ICMP_UGT || !is_vector(compare.type)) return 0;
    Value distance = try_selected_distance(p, select, compare);
    return distance ? distance : try_selected_minimum(p, select, compare);
}

/* A sum or a difference that is clamped to the range of its operands' type. */
static Value try_saturation(Idioms *p, Value value) {
    Type type = type_of(p->b, value);
    for (unsigned bits = NARROWEST_BITS; bits < type_bits(type); bits *= 2) {
        for (Op extension = OP_ZEXT; extension <= OP_SEXT; extension++) {
            bool is_signed = extension == OP_SEXT;
            Inst sum = inst_for(p, unclamped(p, value, is_signed ? signed_limits(bits) : unsigned_limits(bits)));
            if (sum.op != OP_ADD && sum.op != OP_SUB) continue;
            NarrowPair pair = narrow_pair(p, sum.arg[0], sum.arg[1]);
            if (pair.extension != extension || pair.bits != bits) continue;
            Op for_sum = is_signed ? OP_SADD_SAT : OP_UADD_SAT;
            Op for_difference = is_signed ? OP_SSUB_SAT : OP_USUB_SAT;
            Value x = narrowed(p, pair.x, bits);
            Value result =
                build_binary(p->b, sum.op == OP_ADD ? for_sum : for_difference, x, narrowed(p, pair.y, bits));
            return build_convert(p->b, extension, type, result);
        }
    }
    return 0;
}

static Op unsigned_form(Op op) {
    switch (op) {
    case OP_ASHR: return OP_LSHR;
    case OP_SMIN: return OP_UMIN;
    case OP_SMAX: return OP_UMAX;
    case OP_SDIV: return OP_UDIV;
    case OP_SREM: return OP_UREM;
    default: return op;
    }
}

/* How to compute a value in narrower lanes: by `op`, whose result is then extended. */
typedef struct Narrowing {
    Op op;
    Op extension; /* OP_NONE where there is no way */
} Narrowing;

static Narrowing find_narrowing(Idioms *p, Value value, unsigned bits, Demand demand) {
    Inst inst = inst_for(p, value);
    int64_t constant = 0;
    bool has_constant = inst.op != OP_ABS && is_constant(p->b, inst.arg[1], &constant);
    bool is_shift = inst.op >= OP_SHL && inst.op <= OP_ASHR;
    bool is_division = inst.op >= OP_UDIV && inst.op <= OP_SREM;
    if (is_shift && (!has_constant || (uint64_t)constant >= bits)) return (Narrowing){0};
    if (is_division && (!has_constant || constant <= 0)) return (Narrowing){0};
    if ((is_division || inst.op == OP_MUL) && bits < NARROWEST_PRODUCT_BITS) return (Narrowing){0};
    switch (inst.op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_SHL:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SELECT: {
        /* The low bits of these depend only on the operands' low bits. */
        Op extension = common_extension(p, value, value, bits);
        return (Narrowing){inst.op, !extension && demand.bits <= bits ? OP_ZEXT : extension};
    }
    case OP_ABS: return (Narrowing){OP_ABS, fits_extension(p, inst.arg[0], OP_SEXT, bits) ? OP_ZEXT : OP_NONE};
    default: break;
    }
    Op extension = common_extension(p, inst.arg[0], inst.arg[1], bits);
    if (extension == OP_ZEXT) return (Narrowing){unsigned_form(inst.op), OP_ZEXT};
    if (inst.op == OP_LSHR) return (Narrowing){OP_ASHR, may_be_arithmetic(p, inst, demand) ? extension : OP_NONE};
    return (Narrowing){inst.op, inst.op == OP_UDIV || inst.op == OP_UREM ? OP_NONE : extension};
}

/* Does the operation in the narrowest lanes in which its operands are at hand and its result fits. That pays where it
 * saves registers, or where the users can follow. */
static Value try_narrowing(Idioms *p, Value value, Demand demand) {
    Inst inst = inst_for(p, value);
    if (demand.needs_width && total_bits(inst.type) <= p->register_bits) return 0;
    unsigned width = type_bits(inst.type);
    unsigned first = inst.op == OP_SELECT ? 1 : 0;
    unsigned count = op_info(inst.op)->operands;
    unsigned bits = inst.op == OP_SELECT ? compared_bits(p, inst.arg[0], width) : 0;
    for (unsigned i = first; i < count; i++) bits = MAX(bits, source_bits(p, inst.arg[i]));
    if (!bits) return 0;
    for (bits = (unsigned)round_up_to_power_of_two(MAX(bits, NARROWEST_BITS)); bits < width; bits *= 2) {
        Narrowing way = find_narrowing(p, value, bits, demand);
        if (!way.extension) continue;
        Inst narrow = {.op = (uint16_t)way.op, .type = with_bits(inst.type, bits), .arg = {inst.arg[0]}};
        for (unsigned i = first; i < count; i++) narrow.arg[i] = narrowed(p, inst.arg[i], bits);
        Value built = build(p->b, narrow);
        Value better = improve(p, built, (Demand){.bits = (uint8_t)MIN(demand.bits, bits), .needs_width = true});
        return extended(p, way.extension, inst.type, better ? better : built);
    }
    return 0;
}

static Value try_narrow_comparison(Idioms *p, Inst compare) {
    Type type = type_of(p->b, compare.arg[0]);
    if (!is_regular(type) || total_bits(type) <= p->register_bits) return 0;
    NarrowPair pair = narrow_pair(p, compare.arg[0], compare.arg[1]);
    if (!pair.extension) return 0;
    unsigned predicate = compare.attribute;
    if (pair.extension == OP_ZEXT && is_signed_predicate(predicate)) predicate -= ICMP_SGT - ICMP_UGT;
    Value x = narrowed(p, pair.x, pair.bits);
    return build_compare(p->b, predicate, x, narrowed(p, pair.y, pair.bits));
}

/* Joins all registers of a comparison's result into one, with `op`. */
static Value fold_mask(Idioms *p, Op op, Inst compare) {
    if (total_bits(type_of(p->b, compare.arg[0])) <= p->register_bits) return build(p->b, compare);
    Value halves[2];
    for (unsigned which = 0; which < 2; which++) {
        Inst half = compare;
        half.type = vector_of(TYPE_I1, type_lanes(compare.type) / 2);
        for (unsigned i = 0; i < 2; i++) half.arg[i] = take_half(p->b, compare.arg[i], which);
        halves[which] = fold_mask(p, op, half);
    }
    return build_binary(p->b, op, halves[0], halves[1]);
}

/* Whether any lane of a comparison holds, or all do, is a test of its bits as an integer. */
static Value try_test_of_all(Idioms *p, Inst test) {
    Inst cast = inst_for(p, test.arg[0]);
    bool asks_any = is_number(p, test.arg[1], 0);
    if (test.attribute > ICMP_NE || cast.op != OP_BITCAST || (!asks_any && !is_number(p, test.arg[1], -1))) return 0;
    Inst compare = inst_for(p, cast.arg[0]);
    if (compare.op != OP_ICMP && compare.op != OP_FCMP) return 0;
    Type type = type_of(p->b, compare.arg[0]);
    if (!is_regular(type) || total_bits(type) <= p->register_bits || node_of(p->g, test.arg[0])->uses != 1) return 0;
    Value folded = fold_mask(p, asks_any ? OP_OR : OP_AND, compare);
    Value bits = build_bitcast(p->b, int_type(type_lanes(type_of(p->b, folded))), folded);
    return build_compare_int(p->b, test.attribute, bits, asks_any ? 0 : -1);
}

/* Targets convert signed lanes of 32 bits best. */
static Value try_conversion(Idioms *p, Inst inst) {
    enum { BEST_BITS = 32 };
    Value x = inst.arg[0];
    unsigned bits = type_bits(type_of(p->b, x));
    if (bits == 1) {
        Value truth = build_float_power(p->b, inst.type, 0, inst.op == OP_SITOFP);
        return build_select(p->b, x, truth, build_int(p->b, inst.type, 0));
    }
    if (!is_regular(type_of(p->b, x)) || bits < BEST_BITS) return 0;
    if (inst.op == OP_UITOFP && signed_range(p, x).low < 0) return 0;
    bool is_float_wide = type_bits(inst.type) == bits;
    if (bits > BEST_BITS && !is_float_wide && fits_extension(p, x, OP_SEXT, BEST_BITS))
        return build_convert(p->b, OP_SITOFP, inst.type, narrowed(p, x, BEST_BITS));
    return inst.op == OP_UITOFP ? build_convert(p->b, OP_SITOFP, inst.type, x) : 0;
}

static Value try_idiom(Idioms *p, Value value, Demand demand) {
    Inst inst = inst_for(p, value);
    int64_t amount = 0;
    switch (inst.op) {
    case OP_LSHR:
    case OP_ASHR: {
        if (!is_constant(p->b, inst.arg[1], &amount) || (uint64_t)amount >= type_bits(inst.type)) return 0;
        Value average = try_average(p, inst, demand);
        return average ? average : try_high_product(p, inst);
    }
    case OP_ABS: return try_distance(p, inst);
    case OP_SELECT: return try_select(p, inst);
    case OP_SMIN:
    case OP_SMAX:
    case OP_UMIN:
    case OP_UMAX: return try_saturation(p, value);
    default: return 0;
    }
}

/* Returns what stands for the value, at least in the bits that are asked for; or 0. */
static Value improve(Idioms *p, Value value, Demand demand) {
    Inst inst = inst_for(p, value);
    if (inst.op == OP_ICMP) return is_vector(inst.type) ? try_narrow_comparison(p, inst) : try_test_of_all(p, inst);
    if (!is_regular(inst.type) || has_effect(&inst)) return 0;
    if (inst.op == OP_UITOFP || inst.op == OP_SITOFP) return try_conversion(p, inst);
    if (!is_int(inst.type)) return 0;
    if (inst.op == OP_TRUNC)
        return is_extension(def_of(p->b, inst.arg[0])->op) ? narrowed(p, inst.arg[0], type_bits(inst.type)) : 0;
    if (is_extension(inst.op) && joins_extension(inst.op, def_of(p->b, inst.arg[0])->op))
        return extended(p, inst.op, inst.type, inst.arg[0]);
    Value result = try_idiom(p, value, demand);
    if (result) return result;
    bool may_narrow = (inst.op >= OP_ADD && inst.op <= OP_XOR) || (inst.op >= OP_SMIN && inst.op <= OP_ABS) ||
                      (inst.op == OP_SELECT && is_vector(type_of(p->b, inst.arg[0])));
    return may_narrow ? try_narrowing(p, value, demand) : 0;
}

/* Applies replacements, and puts a constant second where the operands commute. */
static void settle_operands(Graph *g, Value value) {
    Inst *inst = inst_at(g, value);
    Operands operands = operands_of(g->function, inst);
    for (uint32_t i = 0; i < operands.count; i++) operands.items[i] = resolve(g, operands.items[i]);
    if (!is_vector(inst->type) || !op_is(inst->op, COMMUTATIVE) || !is_integer(g, inst->arg[0])) return;
    Value constant = inst->arg[0];
    inst->arg[0] = inst->arg[1];
    inst->arg[1] = constant;
}

static void replace(Graph *g, Value old, Value value) {
    node_of(g, old)->replacement = value;
    node_of(g, value)->uses = MAX(node_of(g, value)->uses, node_of(g, old)->uses);
}

/* A vector of which not all is asked may come to hold other bits than the source says. So a debugger is shown none,
 * and a sum may now wrap. */
static void give_up_promises(Idioms *p) {
    Graph *g = p->g;
    for (Value value = 1; value < p->demands.count; value++)
        if (inst_at(g, value)->op == OP_ADD && is_vector(inst_at(g, value)->type)) inst_at(g, value)->flags = 0;
    if (!g->function->debug) return;
    FOR_EACH(operand, g->function->debug->operands) {
        if (operand->kind != DEBUG_VALUE) continue;
        Value value = resolve(g, operand->id);
        Demand demand = demand_of(p, value);
        Type type = inst_at(g, value)->type;
        bool may_differ = !demand.needs_places || demand.bits < type_bits(type);
        if (is_regular(type) && is_int(type) && !is_floating(g, value) && may_differ) operand->kind = DEBUG_UNKNOWN;
    }
}

static void start_walk(Idioms *p) {
    sweep(p->g);
    find_demands(p);
    give_up_promises(p);
}

static void narrow_operations(Idioms *p) {
    Graph *g = p->g;
    start_walk(p);
    FOR_EACH(id, g->function->layout) {
        FOR_NODES(value, g, *id) {
            settle_operands(g, value);
            building_before(g, value);
            Value result = improve(p, value, demand_of(p, value));
            if (result) replace(g, value, result);
        }
    }
}

/* What the target builds is offered to it in turn. */
static void offer_to_target(Idioms *p, const Lowering *lowering) {
    Graph *g = p->g;
    start_walk(p);
    for (uint32_t place = g->function->layout.count; place--;) {
        for (Value value = terminator_of(g, g->function->layout.items[place]); value;
             value = node_of(g, value)->previous) {
            const Inst *inst = inst_at(g, value);
            if (!is_vector(inst->type) || (has_effect(inst) && inst->op != OP_STORE)) continue;
            building_before(g, value);
            Value result = lowering->rewrite_idiom(p, value);
            if (result) replace(g, value, result);
        }
    }
}

static bool has_vectors(const Function *function) {
    for (Value at = 1; at < function->insts.count; at++) {
        const Inst *inst = inst_of(function, at);
        bool only_moves = inst->op == OP_STORE || inst->op == OP_LOAD || inst->op == OP_INSERT || inst->op == OP_SPLAT;
        if (is_vector(inst->type) && !only_moves && !op_is(inst->op, FLOATING | PINNED)) return true;
    }
    return false;
}

void rewrite_vector_idioms(Function *function) {
    enum { LEAST_REGISTER_BITS = 128 }; /* with less, few lanes are left to gain */
    const Lowering *lowering = target_of(function)->lowering;
    Idioms p = {.register_bits = lowering->vector_bits(function->features)};
    if (p.register_bits < LEAST_REGISTER_BITS || function_flags(function) & ATTR_STRICTFP || !has_vectors(function))
        return;
    p.g = open_graph(function, (GraphOptions){0});
    p.b = &p.g->builder;
    narrow_operations(&p);
    if (lowering->rewrite_idiom) offer_to_target(&p, lowering);
    sweep(p.g);
    close_graph(p.g);
    pack_moves(function);
}
