/* Tells what each of a loop's carried values is to the vectorizer, and what becomes of it; see CarriedRole.
 *
 * A reduction is kept in one part for each lane, and the parts are joined after the loop. That is right if everything
 * that depends on it is a *link* of a chain to its next value: one associative operation with an operand that does not
 * depend on it, or a choice between two links. Floats are associative only where their flags say so. */
#include "optimize/vectorize.h"

/* A set of carried values, by their places. */
typedef uint32_t CarriedSet;

typedef struct Classifier {
    Plan *plan;
    const Graph *g;
    bool *is_needed;     /* of each flat value */
    CarriedSet *sources; /* likewise: those that it depends on, but for the counters */
} Classifier;

static CarriedSet sources_of(const Classifier *c, Value value) {
    const Loop *loop = c->plan->loop;
    if (is_flat(c->plan, value)) return c->sources[value - c->plan->first_flat];
    const Carried *carried = carried_as(loop, value);
    return carried && !carried->step ? 1U << (carried - loop->carried) : 0;
}

static void mark_needed(Classifier *c, Value value) {
    if (value && is_flat(c->plan, value)) c->is_needed[value - c->plan->first_flat] = true;
}

static void find_sources(Classifier *c) {
    const Plan *plan = c->plan;
    const Graph *g = c->g;
    BlockId flat = plan->loop->flat_block;
    for (const VectorAccess *access = plan->accesses; access < plan->accesses + plan->access_count; access++) {
        mark_needed(c, access->value);
        mark_needed(c, access->condition);
    }
    for (unsigned i = 0; i < plan->loop->carried_count; i++) mark_needed(c, plan->carried[i].next);
    for (Value value = node_of(g, terminator_of(g, flat))->previous; value; value = node_of(g, value)->previous)
        for (unsigned i = 0; c->is_needed[value - plan->first_flat] && i < op_info(inst_at(g, value)->op)->operands;
             i++)
            mark_needed(c, inst_at(g, value)->arg[i]);
    FOR_NODES(value, g, flat) {
        if (value < plan->first_flat || !c->is_needed[value - plan->first_flat]) continue;
        for (unsigned i = 0; i < op_info(inst_at(g, value)->op)->operands; i++)
            c->sources[value - plan->first_flat] |= sources_of(c, inst_at(g, value)->arg[i]);
    }
}

/* The operation of the reduction that the instruction can be a link of, or none. `chained` is the set of its operands
 * that depend on the reduction. */
static Op operation_of_link(const Inst *inst, unsigned chained) {
    enum { FIRST = 1, SECOND = 2, THIRD = 4 };
    bool has_one = chained == FIRST || chained == SECOND;
    bool reassociates = fast_math_of(inst) & FAST_REASSOCIATE;
    switch (inst->op) {
    case OP_ADD:
    case OP_MUL:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SMIN:
    case OP_SMAX:
    case OP_UMIN:
    case OP_UMAX:
    case OP_MINIMUM:
    case OP_MAXIMUM: return has_one ? inst->op : OP_NONE;
    case OP_SUB: return chained == FIRST ? OP_ADD : OP_NONE;
    case OP_FADD:
    case OP_FMUL: return has_one && reassociates ? inst->op : OP_NONE;
    case OP_FSUB: return chained == FIRST && reassociates ? OP_FADD : OP_NONE;
    case OP_FMULADD: return chained == THIRD && reassociates ? OP_FADD : OP_NONE;
    case OP_MINNUM:
    case OP_MAXNUM:
        return has_one && (fast_math_of(inst) & IGNORES_ODD_FLOATS) == IGNORES_ODD_FLOATS ? inst->op : OP_NONE;
    default: return OP_NONE;
    }
}

/* The low bits of these depend on the low bits of their operands alone. */
static bool survives_truncation(Op op) { return op == OP_ADD || op == OP_MUL || (op >= OP_AND && op <= OP_XOR); }

/* Whether a select can be a link: it chooses between two links, or between one and the invariant that a flag gets. */
static bool add_choice(const Classifier *c, VectorCarried *carried, const Inst *select, unsigned chained) {
    enum { IF_SO = 2, IF_NOT = 4 };
    if (chained == (IF_SO | IF_NOT)) return true;
    if ((chained != IF_SO && chained != IF_NOT) || !is_int(select->type)) return false;
    Value raised = select->arg[chained == IF_SO ? 2 : 1];
    if (is_made_in_loop(c->plan->loop, raised) || (carried->raised && carried->raised != raised)) return false;
    carried->raised = raised;
    return true;
}

/* Whether the carried value at that place is a reduction or a flag. If so, its role and its operation are set. */
static bool read_chain(const Classifier *c, unsigned place) {
    const Graph *g = c->g;
    VectorCarried *carried = &c->plan->carried[place];
    Type type = type_at(g, c->plan->loop->carried[place].value);
    bool changes_width = false;
    carried->fast_math = FAST_ALL;
    FOR_NODES(value, g, c->plan->loop->flat_block) {
        if (value < c->plan->first_flat || !(sources_of(c, value) >> place & 1)) continue;
        const Inst *inst = inst_at(g, value);
        unsigned chained = 0;
        for (unsigned i = 0; i < op_info(inst->op)->operands; i++)
            chained |= (sources_of(c, inst->arg[i]) >> place & 1) << i;
        if (inst->op == OP_SELECT) {
            if (!add_choice(c, carried, inst, chained)) return false;
        } else if (inst->op == OP_ZEXT || inst->op == OP_SEXT || inst->op == OP_TRUNC) {
            if (type_bits(inst->type) < type_bits(type)) return false;
            changes_width = true;
        } else {
            Op op = operation_of_link(inst, chained);
            if (!op || (carried->op && carried->op != op)) return false;
            carried->op = op;
            carried->fast_math &= fast_math_of(inst);
        }
    }
    carried->role = carried->raised ? ROLE_FLAG : ROLE_REDUCTION;
    if (carried->raised) return !carried->op && !changes_width;
    return carried->op && (!changes_width || survives_truncation(carried->op));
}

static bool is_read_elsewhere(const Classifier *c, unsigned place) {
    const Plan *plan = c->plan;
    CarriedSet others = 0;
    for (const VectorAccess *access = plan->accesses; access < plan->accesses + plan->access_count; access++)
        if (access->condition) others |= sources_of(c, access->condition);
    for (unsigned i = 0; i < plan->loop->carried_count; i++)
        if (i != place) others |= sources_of(c, plan->carried[i].next);
    return others >> place & 1;
}

/* A recurrence's lanes need its next value's, so whatever that loads is loaded early. No store may lie before it. */
static bool can_come_early(const Classifier *c, Value value, Value first_store) {
    if (!is_flat(c->plan, value) || value < first_store) return true;
    const Inst *inst = inst_at(c->g, value);
    if (inst->op == OP_LOAD) return false;
    for (Value at = value; at > first_store; at--)
        if (is_flat(c->plan, at) && inst_at(c->g, at)->op == OP_LOAD) return false;
    return true;
}

static Value first_store_of(const Plan *plan) {
    for (const VectorAccess *access = plan->accesses; access < plan->accesses + plan->access_count; access++)
        if (is_store(plan, access)) return access->value;
    return plan->end_flat;
}

/* A recurrence may depend on others that are found already, as in a loop that looks two rounds back. */
static CarriedSet find_recurrences(const Classifier *c) {
    Plan *plan = c->plan;
    CarriedSet settled = 0, known = 0;
    do {
        known = settled;
        for (unsigned i = 0; i < plan->loop->carried_count; i++) {
            Value next = plan->carried[i].next;
            if (plan->loop->carried[i].step || sources_of(c, next) & ~known) continue;
            if (can_come_early(c, next, first_store_of(plan))) settled |= 1U << i;
        }
    } while (settled != known);
    return settled;
}

bool classify_carried(Plan *plan) {
    const Loop *loop = plan->loop;
    Arena *arena = loop->o->arena;
    uint32_t count = plan->end_flat - plan->first_flat;
    Classifier c = {plan, loop->o->g, NEW_ARRAY(arena, bool, count), NEW_ARRAY(arena, CarriedSet, count)};
    find_sources(&c);
    CarriedSet recurrences = find_recurrences(&c);
    for (unsigned i = 0; i < loop->carried_count; i++) {
        if (loop->carried[i].step || recurrences >> i & 1) {
            plan->carried[i].role = loop->carried[i].step ? ROLE_COUNTER : ROLE_RECURRENCE;
            continue;
        }
        if (sources_of(&c, plan->carried[i].next) >> i & 1 && !is_read_elsewhere(&c, i) && read_chain(&c, i)) continue;
        if (is_float(type_at(c.g, loop->carried[i].value)))
            return give_up(plan,
                           "each round needs a float from the one before; only fast-math lets a sum change its order");
        return give_up(plan, "each round needs a value from the one before");
    }
    return true;
}

static bool is_idempotent(Op op) {
    return op != OP_ADD && op != OP_MUL && op != OP_XOR && op != OP_FADD && op != OP_FMUL;
}

Value build_first_lanes(const VectorCarried *carried, Builder *b, Value start, unsigned lanes) {
    Type type = vector_of(type_of(b, start), lanes);
    if (carried->role != ROLE_REDUCTION || is_idempotent(carried->op)) return build_splat(b, type, start);
    if (carried->op == OP_FMUL) return build_float_power(b, type, 0, false);
    if (carried->op != OP_FADD) return build_int(b, type, carried->op == OP_MUL);
    bool needs_negative_zero = !(carried->fast_math & FAST_NO_SIGNED_ZEROS);
    return build_int(b, type, (int64_t)((uint64_t)needs_negative_zero << (type_bits(type) - 1)));
}

Value build_last_value(const VectorCarried *carried, Builder *b, Value start, Value vector) {
    Type type = type_of(b, vector);
    if (carried->role == ROLE_RECURRENCE) return build_extract(b, vector, type_lanes(type) - 1);
    if (carried->role == ROLE_FLAG) {
        Value is_raised = build_compare(b, ICMP_EQ, vector, build_splat(b, type, carried->raised));
        return build_select(b, build_reduction(b, OP_OR, 0, is_raised), carried->raised, start);
    }
    Value joined = build_reduction(b, carried->op, carried->fast_math, vector);
    return is_idempotent(carried->op) ? joined : build_binary(b, carried->op, start, joined);
}
