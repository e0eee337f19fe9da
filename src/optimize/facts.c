/* Keeps what branches and assumptions imply, and decides comparisons by it. This is what removes bounds checks:
 *
 *     branch i <u n, body, out;   body: c = i <u n           =>    c is true, by the same comparison
 *     x = and y, 15;              c = x <u 16                =>    c is true, by the ranges
 *
 * A fact says that a value compares in some way with another. It is listed with both, and dropped when the walk leaves
 * the block that learned it. A value's range comes on demand from its operation, by a short look back, and is then
 * narrowed by its newest facts. A phi that only ever grows without wrapping is no less than its start. */
#include "optimize/facts.h"

enum { MOST_FACTS_READ = 8, DEEPEST_LOOK = 3, DEEPEST_CONDITION = 4, MOST_PHI_SOURCES = 4 };

typedef struct Fact {
    Value subject, other;
    uint8_t predicate;
    BlockId block;
    uint32_t older; /* of the same subject; 0 for none */
} Fact;

typedef struct Facts {
    VECTOR(Fact) all;   /* a stack */
    IndexVector newest; /* of each value */
    BlockId block;
    Value truths[2]; /* the constants false and true */
} Facts;

void start_facts(Optimizer *o) {
    o->facts = NEW(o->arena, Facts);
    PUSH(o->arena, o->facts->all, (Fact){0});
    for (int truth = 0; truth < 2; truth++) o->facts->truths[truth] = add_integer(o->g, TYPE_I1, truth);
    START_ZEROED(o->arena, o->facts->newest, o->g->nodes.count, 16);
}

void enter_with_facts(Optimizer *o, BlockId block) {
    Facts *facts = o->facts;
    for (; facts->all.count > 1 && !dominates(&o->g->cfg, LAST(facts->all).block, block); facts->all.count--)
        facts->newest.items[LAST(facts->all).subject] = LAST(facts->all).older;
    facts->block = block;
}

static uint32_t newest_fact(const Optimizer *o, Value value) {
    return value < o->facts->newest.count ? o->facts->newest.items[value] : 0;
}

/* Lists the newest facts about the value, and returns their number. */
static unsigned list_facts(const Optimizer *o, Value value, const Fact *list[MOST_FACTS_READ]) {
    const Fact *all = o->facts->all.items;
    unsigned count = 0;
    for (uint32_t at = newest_fact(o, value); at && count < MOST_FACTS_READ; at = all[at].older)
        list[count++] = &all[at];
    return count;
}

static void add_fact(Optimizer *o, Predicate predicate, Value subject, Value other) {
    Facts *facts = o->facts;
    if (is_floating(o->g, subject)) return;
    EXTEND_TO(o->arena, facts->newest, subject);
    PUSH(o->arena, facts->all, (Fact){subject, other, (uint8_t)predicate, facts->block, facts->newest.items[subject]});
    facts->newest.items[subject] = facts->all.count - 1;
}

void learn_comparison(Optimizer *o, Predicate predicate, Value x, Value y) {
    if (!is_small_int(type_at(o->g, x)) || inst_at(o->g, x)->op == OP_UNDEF || inst_at(o->g, y)->op == OP_UNDEF) return;
    add_fact(o, predicate, x, y);
    add_fact(o, swap_predicate(predicate), y, x);
}

static bool is_number(const Graph *g, Value value, int64_t number) {
    return is_integer(g, value) && inst_at(g, value)->imm == number;
}

static void learn_within(Optimizer *o, Value condition, bool holds, unsigned depth) {
    Graph *g = o->g;
    if (is_floating(g, condition) || depth > DEEPEST_CONDITION) return;
    add_fact(o, ICMP_EQ, condition, o->facts->truths[holds]);
    Inst inst = *inst_at(g, condition);
    if (!is_pure(&inst)) return;
    Value x = resolve(g, inst.arg[0]), y = resolve(g, inst.arg[1]);
    if (inst.op == OP_ICMP) {
        learn_comparison(o, holds ? inst.attribute : invert_predicate(inst.attribute), x, y);
    } else if (inst.op == OP_XOR && is_number(g, y, -1)) {
        learn_within(o, x, !holds, depth + 1);
    } else if (inst.op == (holds ? OP_AND : OP_OR)) {
        learn_within(o, x, holds, depth + 1);
        learn_within(o, y, holds, depth + 1);
    } else if (inst.op == OP_SELECT && is_number(g, resolve(g, inst.arg[holds ? 2 : 1]), holds ? 0 : -1)) {
        learn_within(o, x, holds, depth + 1);
        learn_within(o, resolve(g, inst.arg[holds ? 1 : 2]), holds, depth + 1);
    }
}

void learn_condition(Optimizer *o, Value condition, bool holds) { learn_within(o, condition, holds, 0); }

Value known_constant(const Optimizer *o, Value value) {
    const Fact *all = o->facts->all.items;
    unsigned count = 0;
    for (uint32_t at = newest_fact(o, value); at && count < MOST_FACTS_READ; at = all[at].older, count++)
        if (all[at].predicate == ICMP_EQ && is_integer(o->g, all[at].other)) return all[at].other;
    return value;
}

static int64_t greatest_signed(unsigned bits) { return (int64_t)low_mask(bits - 1); }
static Range full_range(unsigned bits) {
    return (Range){-greatest_signed(bits) - 1, greatest_signed(bits), 0, low_mask(bits)};
}

/* Where the bounds of one reading lie on one side of the sign's edge, they bound the other too. */
static Range reconcile(Range r, unsigned bits) {
    if (r.low >= 0 || r.high < 0) {
        r.least = MAX(r.least, (uint64_t)r.low & low_mask(bits));
        r.most = MIN(r.most, (uint64_t)r.high & low_mask(bits));
    }
    if (r.most <= (uint64_t)greatest_signed(bits) || r.least > (uint64_t)greatest_signed(bits)) {
        r.low = MAX(r.low, sign_extend(r.least, bits));
        r.high = MIN(r.high, sign_extend(r.most, bits));
    }
    return r;
}

static Range unsigned_range(uint64_t least, uint64_t most, unsigned bits) {
    Range r = full_range(bits);
    r.least = least;
    r.most = most;
    return reconcile(r, bits);
}

static Range signed_range(int64_t low, int64_t high, unsigned bits) {
    Range r = full_range(bits);
    if (!fits_signed(low, bits) || !fits_signed(high, bits)) return r;
    r.low = low;
    r.high = high;
    return reconcile(r, bits);
}

static Range unite(Range a, Range b) {
    return (Range){MIN(a.low, b.low), MAX(a.high, b.high), MIN(a.least, b.least), MAX(a.most, b.most)};
}

static Range range_within(const Optimizer *o, Value value, unsigned depth);

/* A sum that the input says does not wrap is poison where it would, so those cases need not be covered. */
static Range range_of_sum(const Inst *sum, Range x, Range y, unsigned bits) {
    Range r = full_range(bits);
    int64_t low = 0, high = 0;
    bool low_fits = !__builtin_add_overflow(x.low, y.low, &low) && fits_signed(low, bits);
    bool high_fits = !__builtin_add_overflow(x.high, y.high, &high) && fits_signed(high, bits);
    if ((low_fits && high_fits) || sum->flags & INST_STATED_EXACT) {
        if (low_fits) r.low = low;
        if (high_fits) r.high = high;
    }
    uint64_t most = 0;
    if (!__builtin_add_overflow(x.most, y.most, &most) && most <= r.most) {
        r.least = x.least + y.least;
        r.most = most;
    }
    return reconcile(r, bits);
}

static Range range_of_binary(const Optimizer *o, const Inst *inst, unsigned depth) {
    unsigned bits = type_bits(inst->type);
    Range x = range_within(o, resolve(o->g, inst->arg[0]), depth),
          y = range_within(o, resolve(o->g, inst->arg[1]), depth);
    uint64_t product = 0;
    switch (inst->op) {
    case OP_ADD: return range_of_sum(inst, x, y, bits);
    case OP_SUB: return x.least >= y.most ? unsigned_range(x.least - y.most, x.most - y.least, bits) : full_range(bits);
    case OP_AND:
    case OP_UMIN: return unsigned_range(0, MIN(x.most, y.most), bits);
    case OP_OR: return unsigned_range(MAX(x.least, y.least), low_mask(floor_log2(x.most | y.most) + 1), bits);
    case OP_XOR: return unsigned_range(0, low_mask(floor_log2(x.most | y.most) + 1), bits);
    case OP_UMAX: return unsigned_range(MAX(x.least, y.least), MAX(x.most, y.most), bits);
    case OP_SMIN: return signed_range(MIN(x.low, y.low), MIN(x.high, y.high), bits);
    case OP_SMAX: return signed_range(MAX(x.low, y.low), MAX(x.high, y.high), bits);
    case OP_UDIV: return unsigned_range(0, x.most / MAX(y.least, 1), bits);
    case OP_UREM: return unsigned_range(0, MIN(x.most, y.most - 1), bits);
    case OP_LSHR: return unsigned_range(0, y.least < bits ? x.most >> y.least : x.most, bits);
    case OP_ASHR:
        return y.least == y.most && y.most < bits ? signed_range(x.low >> y.most, x.high >> y.most, bits)
                                                  : full_range(bits);
    case OP_SHL:
        if (y.most >= bits || x.most > low_mask(bits) >> y.most) return full_range(bits);
        return unsigned_range(x.least << y.least, x.most << y.most, bits);
    default:
        if (__builtin_mul_overflow(x.most, y.most, &product) || product > low_mask(bits)) return full_range(bits);
        return unsigned_range(x.least * y.least, product, bits);
    }
}

/* The facts here need not have held where a phi was assigned, so only constants and counting are looked at. */
static Range range_of_phi(const Optimizer *o, Value value) {
    const Graph *g = o->g;
    unsigned bits = type_bits(type_at(g, value)), count = 0;
    Range all = {INT64_MAX, INT64_MIN, UINT64_MAX, 0};
    bool grows = false;
    FOR_SOURCES(source, o, inst_at(g, value)->arg[0]) {
        const Inst *given = inst_at(g, resolve(g, move_at(g, source->move)->value));
        if (++count > MOST_PHI_SOURCES) return full_range(bits);
        if (given->op == OP_CONST) {
            all = unite(all, signed_range(given->imm, given->imm, bits));
            continue;
        }
        bool counts = given->op == OP_ADD && given->flags & INST_STATED_EXACT && resolve(g, given->arg[0]) == value;
        const Inst *step = inst_at(g, counts ? resolve(g, given->arg[1]) : 0);
        if (step->op != OP_CONST || step->imm < 0) return full_range(bits);
        grows = true;
    }
    if (all.low > all.high) return full_range(bits);
    return grows ? signed_range(all.low, greatest_signed(bits), bits) : all;
}

static Range range_of_operation(const Optimizer *o, Value value, unsigned depth) {
    const Graph *g = o->g;
    const Inst *inst = inst_at(g, value);
    unsigned bits = type_bits(inst->type);
    switch (inst->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SHL:
    case OP_LSHR:
    case OP_ASHR:
    case OP_UDIV:
    case OP_UREM:
    case OP_UMIN:
    case OP_UMAX:
    case OP_SMIN:
    case OP_SMAX: return range_of_binary(o, inst, depth);
    case OP_CTLZ:
    case OP_CTTZ:
    case OP_CTLZ_NONZERO:
    case OP_CTTZ_NONZERO:
    case OP_CTPOP: return unsigned_range(0, MIN(bits, low_mask(bits)), bits);
    case OP_SELECT:
        return unite(range_within(o, operand_at(g, value, 1), depth), range_within(o, operand_at(g, value, 2), depth));
    case OP_COPY: return reads_phi(g, inst) ? range_of_phi(o, value) : full_range(bits);
    case OP_ZEXT:
    case OP_SEXT:
    case OP_TRUNC: break;
    default: return full_range(bits);
    }
    if (!is_small_int(type_at(g, inst->arg[0]))) return full_range(bits);
    Range x = range_within(o, operand_at(g, value, 0), depth);
    if (inst->op == OP_SEXT) return signed_range(x.low, x.high, bits);
    return x.most <= low_mask(bits) ? unsigned_range(x.least, x.most, bits) : signed_range(x.low, x.high, bits);
}

/* Narrows the range of a value that compares in that way with one in `other`. Bounds that would cross are left alone:
 * such code never runs. */
static Range narrow(Range r, Predicate predicate, Range other) {
    bool is_one_number = other.least == other.most;
    switch (predicate) {
    case ICMP_EQ:
        return (Range){MAX(r.low, other.low), MIN(r.high, other.high), MAX(r.least, other.least),
                       MIN(r.most, other.most)};
    case ICMP_NE:
        if (!is_one_number || r.least == r.most) break;
        if (r.least == other.least) r.least++;
        if (r.most == other.most) r.most--;
        if (r.low == other.low && r.low < r.high) r.low++;
        if (r.high == other.high && r.low < r.high) r.high--;
        break;
    case ICMP_ULT: r.most = MIN(r.most, other.most - 1); break;
    case ICMP_ULE: r.most = MIN(r.most, other.most); break;
    case ICMP_UGT: r.least = MAX(r.least, other.least + 1); break;
    case ICMP_UGE: r.least = MAX(r.least, other.least); break;
    case ICMP_SLT: r.high = MIN(r.high, other.high - (other.high > INT64_MIN)); break;
    case ICMP_SLE: r.high = MIN(r.high, other.high); break;
    case ICMP_SGT: r.low = MAX(r.low, other.low + (other.low < INT64_MAX)); break;
    default: r.low = MAX(r.low, other.low); break;
    }
    return r;
}

static bool is_empty(Range r) { return r.low > r.high || r.least > r.most; }

static Range range_within(const Optimizer *o, Value value, unsigned depth) {
    const Inst *inst = inst_at(o->g, value);
    unsigned bits = type_bits(inst->type);
    if (inst->op == OP_CONST)
        return (Range){inst->imm, inst->imm, (uint64_t)inst->imm & low_mask(bits),
                       (uint64_t)inst->imm & low_mask(bits)};
    Range r = depth < DEEPEST_LOOK ? range_of_operation(o, value, depth + 1) : full_range(bits);
    const Fact *facts[MOST_FACTS_READ];
    for (unsigned i = 0, count = list_facts(o, value, facts); i < count; i++) {
        const Fact *fact = facts[i];
        bool looks_further = depth == 0 || is_integer(o->g, fact->other);
        Range other = looks_further ? range_within(o, fact->other, DEEPEST_LOOK - 1) : full_range(bits);
        Range narrower = narrow(r, fact->predicate, other);
        if (!is_empty(narrower)) narrower = reconcile(narrower, bits);
        if (!is_empty(narrower)) r = narrower;
    }
    return is_empty(r) ? full_range(bits) : r;
}

Range range_of(const Optimizer *o, Value value) { return range_within(o, value, 0); }

/* The ways in which two integers can stand to each other: equal, or less or greater in each reading. */
enum { SAME = 1, BELOW_LESS = 2, BELOW_GREATER = 4, ABOVE_LESS = 8, ABOVE_GREATER = 16, ANY_ORDER = 31 };
enum {
    BELOW = BELOW_LESS | BELOW_GREATER,
    ABOVE = ABOVE_LESS | ABOVE_GREATER,
    LESS = BELOW_LESS | ABOVE_LESS,
    GREATER = BELOW_GREATER | ABOVE_GREATER
};

static unsigned orders_of(Predicate predicate) {
    static const uint8_t orders[] = {SAME,         ANY_ORDER & ~SAME, ABOVE,          ABOVE | SAME, BELOW,
                                     BELOW | SAME, GREATER,           GREATER | SAME, LESS,         LESS | SAME};
    return orders[predicate - ICMP_EQ];
}

static unsigned orders_between(Range x, Range y) {
    unsigned orders = ANY_ORDER;
    if (x.most <= y.least) orders &= ~ABOVE;
    if (x.least >= y.most) orders &= ~BELOW;
    if (x.high <= y.low) orders &= ~GREATER;
    if (x.low >= y.high) orders &= ~LESS;
    if (x.most < y.least || x.least > y.most || x.high < y.low || x.low > y.high) orders &= ~SAME;
    if (x.low >= 0 && y.low >= 0) orders &= ~(BELOW_GREATER | ABOVE_LESS);
    return orders;
}

static bool is_never_null(const Optimizer *o, Value value) {
    const Attributes *attributes = argument_attributes(o, value);
    if (!attributes || o->function->global->attributes->function.hints & HINT_NULL_IS_VALID) return false;
    return attributes->hints & HINT_NONNULL || attributes->dereferenceable;
}

Truth decide_comparison(const Optimizer *o, Predicate predicate, Value x, Value y) {
    if (!is_small_int(type_at(o->g, x))) return NOT_KNOWN;
    unsigned orders = x == y ? SAME : orders_between(range_of(o, x), range_of(o, y));
    const Fact *facts[MOST_FACTS_READ];
    for (unsigned i = 0, count = list_facts(o, x, facts); i < count; i++)
        if (facts[i]->other == y) orders &= orders_of(facts[i]->predicate);
    if (is_number(o->g, y, 0) && is_never_null(o, x)) orders &= ~SAME;
    if (!(orders & orders_of(predicate))) return KNOWN_FALSE;
    return orders & ~orders_of(predicate) ? NOT_KNOWN : KNOWN_TRUE;
}
