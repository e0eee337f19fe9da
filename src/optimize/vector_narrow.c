/* Computes each integer vector of a block in the narrowest lanes that give the same result. C widens bytes to `int`
 * before it adds them, which would fill four times as many registers:
 *
 *     trunc i8 (lshr (add (zext i32 x), (zext i32 y)), 1)    =>    trunc i8 (lshr (add (zext i16 x), (zext i16 y)), 1)
 *
 * One walk forward finds each value's range, and one backward how many of its low bits are *wanted*. A third builds it
 * in lanes that hold either the range or the wanted bits, but no narrower than its operands are, so that nothing is
 * narrowed only to be widened again. */
#include "optimize/optimizer.h"

typedef struct Interval {
    int64_t low, high; /* read as signed */
} Interval;

/* The low `wanted` bits of `narrow`, extended by its sign if the range has negative numbers, are those of the value. */
typedef struct Lanes {
    Interval range;
    unsigned wanted;
    Value narrow;
    Value resized; /* the last other width that was made of it */
} Lanes;

typedef struct Narrower {
    Graph *g;
    Value first; /* the block's values are numbered from here on */
    Lanes *lanes;
    uint32_t count;
} Narrower;

enum { NARROWEST = 8 };

static bool has_number_lanes(Type type) { return is_vector(type) && is_int(type) && type_bits(type) >= NARROWEST; }
static Interval whole_range(unsigned bits) {
    return (Interval){-(int64_t)low_mask(bits - 1) - 1, (int64_t)low_mask(bits - 1)};
}
static Interval hull(Interval a, Interval b) { return (Interval){MIN(a.low, b.low), MAX(a.high, b.high)}; }
static unsigned lane_width(unsigned bits) { return MAX(NARROWEST, (unsigned)round_up_to_power_of_two(bits)); }

/* Null for what is not followed: a constant, or anything but a vector of integers that the block makes. */
static Lanes *lanes_at(const Narrower *n, Value value) {
    bool is_own = value - n->first < n->count && !is_floating(n->g, value) && has_number_lanes(type_at(n->g, value));
    return is_own ? &n->lanes[value - n->first] : NULL;
}

static Interval range_at(const Narrower *n, Value value) {
    const Inst *inst = inst_at(n->g, value);
    if (inst->op == OP_CONST) return (Interval){inst->imm, inst->imm};
    return lanes_at(n, value) ? lanes_at(n, value)->range : whole_range(type_bits(inst->type));
}

static bool fits_as_signed(Interval r, unsigned bits) { return fits_signed(r.low, bits) && fits_signed(r.high, bits); }
static bool fits_as_unsigned(Interval r, unsigned bits) { return r.low >= 0 && (uint64_t)r.high <= low_mask(bits); }

static unsigned width_for(Interval r, bool may_be_unsigned) {
    unsigned bits = NARROWEST;
    while (!fits_as_signed(r, bits) && !(may_be_unsigned && fits_as_unsigned(r, bits))) bits *= 2;
    return bits;
}

/* The amount of a shift by a constant, or -1. */
static int shift_of(const Narrower *n, const Inst *inst) {
    const Inst *amount = inst_at(n->g, inst->arg[1]);
    return amount->op == OP_CONST && (uint64_t)amount->imm < type_bits(inst->type) ? (int)amount->imm : -1;
}

/* The most that a shift shifts by, or -1 where that is not known to be within its lanes. */
static int longest_shift(const Narrower *n, const Inst *inst) {
    Interval amounts = range_at(n, inst->arg[1]);
    return amounts.low >= 0 && amounts.high < type_bits(inst->type) ? (int)amounts.high : -1;
}

static Interval range_of_splat(const Narrower *n, Value scalar) {
    const Inst *inst = inst_at(n->g, scalar);
    unsigned bits = type_bits(inst->type);
    if (inst->op == OP_SEXT) return whole_range(type_bits(type_at(n->g, inst->arg[0])));
    uint64_t possible = ~zero_bits(n->g->function, scalar) & low_mask(bits);
    return possible >> (bits - 1) ? whole_range(bits) : (Interval){0, (int64_t)possible};
}

/* Operands of up to 32 bits cannot make these overflow. */
static Interval range_of_arithmetic(Op op, Interval x, Interval y) {
    if (!fits_as_signed(x, 32) || !fits_as_signed(y, 32)) return whole_range(64);
    if (op == OP_ADD) return (Interval){x.low + y.low, x.high + y.high};
    if (op == OP_SUB) return (Interval){x.low - y.high, x.high - y.low};
    Interval lows = {MIN(x.low * y.low, x.low * y.high), MAX(x.low * y.low, x.low * y.high)};
    Interval highs = {MIN(x.high * y.low, x.high * y.high), MAX(x.high * y.low, x.high * y.high)};
    return hull(lows, highs);
}

static Interval range_of_binary(const Narrower *n, const Inst *inst) {
    unsigned bits = type_bits(inst->type);
    Interval x = range_at(n, inst->arg[0]), y = range_at(n, inst->arg[1]), whole = whole_range(bits);
    bool are_natural = x.low >= 0 && y.low >= 0;
    int shift = shift_of(n, inst);
    switch (inst->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL: return range_of_arithmetic(inst->op, x, y);
    case OP_SHL:
        return shift >= 0 && shift < 31 ? range_of_arithmetic(OP_MUL, x, (Interval){1 << shift, 1 << shift}) : whole;
    case OP_LSHR:
        if (x.low < 0) return shift > 0 ? (Interval){0, (int64_t)low_mask(bits - (unsigned)shift)} : whole;
        return (Interval){0, x.high >> MAX(shift, 0)};
    case OP_ASHR: return shift >= 0 ? (Interval){x.low >> shift, x.high >> shift} : hull(x, (Interval){0, 0});
    case OP_AND:
    case OP_UMIN:
        if (x.low < 0 && y.low < 0) return whole;
        return (Interval){0, MIN(x.low >= 0 ? x.high : INT64_MAX, y.low >= 0 ? y.high : INT64_MAX)};
    case OP_OR:
    case OP_XOR:
        return are_natural ? (Interval){0, (int64_t)low_mask(floor_log2((uint64_t)(x.high | y.high | 1)) + 1)} : whole;
    case OP_SMIN: return (Interval){MIN(x.low, y.low), MIN(x.high, y.high)};
    case OP_SMAX: return (Interval){MAX(x.low, y.low), MAX(x.high, y.high)};
    case OP_UMAX: return hull(x, y);
    case OP_UDIV: return are_natural && y.low > 0 ? (Interval){0, x.high / y.low} : whole;
    case OP_SDIV: return y.low > 0 ? hull((Interval){x.low / y.low, x.high / y.low}, (Interval){0, 0}) : whole;
    case OP_UREM: return are_natural && y.low > 0 ? (Interval){0, y.high - 1} : whole;
    case OP_SREM: return y.low > 0 ? (Interval){x.low < 0 ? 1 - y.high : 0, y.high - 1} : whole;
    default: return whole;
    }
}

static Interval find_range(const Narrower *n, const Inst *inst) {
    unsigned bits = type_bits(inst->type);
    if (inst->op == OP_SPLAT) return range_of_splat(n, inst->arg[0]);
    if (inst->op == OP_SELECT) return hull(range_at(n, inst->arg[1]), range_at(n, inst->arg[2]));
    if (inst->op >= OP_ADD && inst->op <= OP_UMAX) return range_of_binary(n, inst);
    if (inst->op != OP_ABS && (inst->op < OP_TRUNC || inst->op > OP_SEXT)) return whole_range(bits);
    Interval x = range_at(n, inst->arg[0]);
    if (inst->op == OP_ABS) return x.low > INT64_MIN ? (Interval){0, MAX(-x.low, x.high)} : x;
    if (inst->op == OP_ZEXT && x.low < 0)
        return (Interval){0, (int64_t)low_mask(type_bits(type_at(n->g, inst->arg[0])))};
    return x;
}

/* How an operation's bits depend on its operands'. */
typedef enum BitReach {
    BITS_UNKNOWN,
    BITS_UPWARD,  /* each on those at its place and below */
    BITS_SHIFTED, /* each on the one that lies a bounded number of places above */
    BITS_WHOLE,   /* on their values, which narrower lanes may hold as well */
} BitReach;

static BitReach reach_of(const Narrower *n, const Inst *inst) {
    Value last = op_info(inst->op)->operands ? inst->arg[op_info(inst->op)->operands - 1] : 0;
    if (!op_is(inst->op, LANEWISE) || !has_number_lanes(type_at(n->g, last))) return BITS_UNKNOWN;
    switch (inst->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SELECT:
    case OP_ZEXT:
    case OP_SEXT: return BITS_UPWARD;
    case OP_TRUNC: return has_number_lanes(inst->type) ? BITS_UPWARD : BITS_UNKNOWN;
    case OP_SHL: return longest_shift(n, inst) >= 0 ? BITS_UPWARD : BITS_UNKNOWN;
    case OP_LSHR:
    case OP_ASHR: return longest_shift(n, inst) >= 0 ? BITS_SHIFTED : BITS_UNKNOWN;
    case OP_UDIV:
    case OP_UREM: return range_at(n, inst->arg[0]).low >= 0 && range_at(n, last).low > 0 ? BITS_WHOLE : BITS_UNKNOWN;
    case OP_SDIV:
    case OP_SREM: return range_at(n, last).low > 0 ? BITS_WHOLE : BITS_UNKNOWN;
    case OP_SMIN:
    case OP_SMAX:
    case OP_UMIN:
    case OP_UMAX:
    case OP_ABS:
    case OP_ICMP: return BITS_WHOLE;
    default: return BITS_UNKNOWN;
    }
}

static void want(const Narrower *n, Value value, unsigned bits) {
    Lanes *lanes = lanes_at(n, value);
    if (lanes) lanes->wanted = MAX(lanes->wanted, MIN(lane_width(bits), type_bits(type_at(n->g, value))));
}

static void want_operands(const Narrower *n, Value value) {
    Inst *inst = inst_at(n->g, value);
    BitReach reach = reach_of(n, inst);
    unsigned bits = MAX_LANE_BITS;
    if (reach == BITS_UPWARD) bits = lanes_at(n, value)->wanted;
    if (reach == BITS_SHIFTED) bits = lanes_at(n, value)->wanted + (unsigned)longest_shift(n, inst);
    Operands operands = operands_of(n->g->function, inst);
    for (uint32_t i = 0; i < operands.count; i++) want(n, operands.items[i], bits);
    if (inst->op >= OP_SHL && inst->op <= OP_ASHR) want(n, inst->arg[1], MAX_LANE_BITS);
}

/* Constants, splats and extended masks come in any width for the same price. */
static bool has_any_width(const Narrower *n, const Inst *inst) {
    if (inst->op == OP_ZEXT || inst->op == OP_SEXT) return is_mask(type_at(n->g, inst->arg[0]));
    return inst->op == OP_CONST || inst->op == OP_SPLAT;
}

static Value resize(const Narrower *n, Builder *b, Value value, unsigned bits) {
    Inst inst = *inst_at(n->g, value);
    Type type = with_bits(inst.type, bits);
    Lanes *lanes = lanes_at(n, value);
    if (inst.op == OP_CONST) return type == inst.type ? value : build_int(b, type, inst.imm);
    if (!lanes) return build_convert(b, OP_TRUNC, type, value);
    if (type_at(n->g, lanes->narrow) == type) return lanes->narrow;
    if (type_at(n->g, lanes->resized) == type) return lanes->resized;
    if (inst.op == OP_SPLAT)
        lanes->resized = build_splat(b, type, build_convert(b, OP_TRUNC, int_type(bits), inst.arg[0]));
    else if (has_any_width(n, &inst))
        lanes->resized = build_convert(b, inst.op, type, inst.arg[0]);
    else
        lanes->resized = build_resize(b, lanes->range.low < 0 ? OP_SEXT : OP_ZEXT, type, lanes->narrow);
    return lanes->resized;
}

/* A mask is made in the lanes of its comparison. */
static unsigned compared_bits(const Graph *g, Value mask) {
    const Inst *inst = inst_at(g, mask);
    if (inst->op == OP_ICMP || inst->op == OP_FCMP) return type_bits(type_at(g, inst->arg[0]));
    return inst->op >= OP_AND && inst->op <= OP_XOR ? compared_bits(g, inst->arg[0]) : NARROWEST;
}

static unsigned widest_operand(const Narrower *n, const Inst *inst) {
    unsigned widest = NARROWEST;
    for (unsigned i = 0; i < op_info(inst->op)->operands; i++) {
        const Inst *operand = inst_at(n->g, inst->arg[i]);
        if (op_is(operand->op, CONVERSION) && operand->op != OP_SPLAT && has_any_width(n, operand))
            widest = MAX(widest, compared_bits(n->g, operand->arg[0]));
        if (inst->op == OP_SELECT && i == 0) widest = MAX(widest, compared_bits(n->g, inst->arg[0]));
        if (has_any_width(n, operand) || !has_number_lanes(operand->type)) continue;
        const Lanes *lanes = lanes_at(n, inst->arg[i]);
        widest = MAX(widest, type_bits(type_at(n->g, lanes ? lanes->narrow : inst->arg[i])));
    }
    return widest;
}

static Interval range_of_operands(const Narrower *n, const Inst *inst) {
    Interval first = range_at(n, inst->arg[0]);
    return op_info(inst->op)->operands > 1 ? hull(first, range_at(n, inst->arg[1])) : first;
}

static unsigned least_width(const Narrower *n, Value value, BitReach reach) {
    const Inst *inst = inst_at(n->g, value);
    const Lanes *own = lanes_at(n, value);
    if (reach == BITS_WHOLE) return width_for(range_of_operands(n, inst), inst->op != OP_ABS);
    bool shifts = inst->op >= OP_SHL && inst->op <= OP_ASHR;
    unsigned shift = shifts ? (unsigned)longest_shift(n, inst) : 0;
    if (reach == BITS_UPWARD) return MAX(MIN(own->wanted, width_for(own->range, true)), lane_width(shift + 1));
    Interval shifted = range_at(n, inst->arg[0]);
    unsigned holding = inst->op == OP_LSHR && shifted.low < 0 ? type_bits(inst->type) : width_for(shifted, true);
    return MAX(MIN(lane_width(own->wanted + shift), holding), lane_width(shift + 1));
}

/* Operands that are never negative may now have their highest bit set, which a signed operation would misread. */
static void make_unsigned(Inst *inst) {
    if (inst->op == OP_ICMP && is_signed_predicate(inst->attribute)) inst->attribute -= ICMP_SGT - ICMP_UGT;
    if (inst->op == OP_SMIN || inst->op == OP_SMAX) inst->op += OP_UMIN - OP_SMIN;
    if (inst->op == OP_SDIV || inst->op == OP_SREM) inst->op -= OP_SDIV - OP_UDIV;
    if (inst->op == OP_ASHR) inst->op = OP_LSHR;
}

static Value rebuild(const Narrower *n, Builder *b, Value value, BitReach reach) {
    Inst inst = *inst_at(n->g, value);
    unsigned own = type_bits(inst.op == OP_ICMP ? type_at(n->g, inst.arg[0]) : inst.type);
    unsigned bits = MIN(own, MAX(least_width(n, value, reach), widest_operand(n, &inst)));
    if (op_is(inst.op, CONVERSION)) return resize(n, b, inst.arg[0], MIN(bits, type_bits(type_at(n->g, inst.arg[0]))));
    if (reach != BITS_UPWARD) {
        Interval operands = reach == BITS_WHOLE ? range_of_operands(n, &inst) : range_at(n, inst.arg[0]);
        bool divides = inst.op >= OP_UDIV && inst.op <= OP_SREM;
        if (operands.low >= 0 && (!fits_as_signed(operands, bits) || divides || reach == BITS_SHIFTED))
            make_unsigned(&inst);
    }
    for (unsigned i = inst.op == OP_SELECT; i < op_info(inst.op)->operands; i++)
        inst.arg[i] = resize(n, b, inst.arg[i], bits);
    if (inst.op != OP_ICMP) inst.type = with_bits(inst.type, bits);
    return build(b, inst);
}

static Value restore(const Narrower *n, Builder *b, Value value) {
    return lanes_at(n, value) ? resize(n, b, value, type_bits(type_at(n->g, value))) : value;
}

static void narrow_instruction(const Narrower *n, Value value) {
    Graph *g = n->g;
    Builder *b = building_before(g, value);
    BitReach reach = reach_of(n, inst_at(g, value));
    Lanes *own = lanes_at(n, value);
    if (own) own->narrow = value;
    if (reach == BITS_UNKNOWN) {
        for (uint32_t i = 0; i < operands_of(g->function, inst_at(g, value)).count; i++) {
            Value restored = restore(n, b, operands_of(g->function, inst_at(g, value)).items[i]);
            operands_of(g->function, inst_at(g, value)).items[i] = restored;
        }
        return;
    }
    Value narrow = rebuild(n, b, value, reach);
    if (own) {
        own->narrow = narrow;
        return;
    }
    /* A comparison keeps its number, since its users are not changed. */
    *inst_at(g, value) = *inst_at(g, narrow);
    unlink_node(g, narrow);
}

void narrow_lanes(Optimizer *o, BlockId block) {
    Graph *g = o->g;
    Narrower n = {.g = g, .first = terminator_of(g, block), .count = g->nodes.count - terminator_of(g, block)};
    n.lanes = NEW_ARRAY(o->arena, Lanes, n.count);
    FOR_NODES(value, g, block) {
        Lanes *lanes = lanes_at(&n, value);
        if (!lanes) continue;
        unsigned bits = type_bits(type_at(g, value));
        Interval range = find_range(&n, inst_at(g, value));
        *lanes = (Lanes){fits_as_signed(range, bits) ? range : whole_range(bits), .wanted = NARROWEST};
    }
    FOR_MOVES(index, g, block) want(&n, move_at(g, index)->value, MAX_LANE_BITS);
    for (Value value = terminator_of(g, block); value; value = node_of(g, value)->previous)
        if (!reads_phi(g, inst_at(g, value))) want_operands(&n, value);
    FOR_NODES(value, g, block) {
        if (lanes_at(&n, value) && reads_phi(g, inst_at(g, value)))
            lanes_at(&n, value)->narrow = value;
        else if (!reads_phi(g, inst_at(g, value)))
            narrow_instruction(&n, value);
    }
    Builder *b = building_before(g, terminator_of(g, block));
    FOR_MOVES(index, g, block) {
        Value restored = restore(&n, b, move_at(g, index)->value);
        move_at(g, index)->value = restored;
    }
}
