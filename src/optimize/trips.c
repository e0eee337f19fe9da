/* Counts a loop's rounds. A branch that every round passes bounds the loop if it compares a value that moves evenly
 * with an invariant. With `x` the value in the first round and a step of `s` upward, the bound holds for
 *
 *     x != limit     (limit - x) / s rounds
 *     x <  limit     (max(x, limit) - x + s - 1) / s rounds
 *     x <= limit     (limit - x) / s + 1 rounds, or none if x is above the limit
 *
 * Two values that near each other count likewise. So does a falling index that is tested against a length, as unsigned:
 * it passes until it wraps below 0.
 *
 * A bound may hold for longer, if the value steps over the limit or wraps. So these numbers are safe for running rounds
 * without their tests, and only a bound that is *exact* tells when the loop ends. */
#include "optimize/linear.h"

enum { DEEPEST_CONDITION = 2 };

static bool is_strict_order(Predicate predicate) { return !fold_icmp(predicate, 0, 0); }
static bool holds_below(Predicate predicate) { return fold_icmp(predicate, 0, 1); }
static uint64_t stride_of(const Bound *bound) {
    return bound->step < 0 ? -(uint64_t)bound->step : (uint64_t)bound->step;
}

static bool read_step(const Loop *loop, Value value, int64_t *step) {
    Linear linear;
    if (!read_linear(loop, value, OP_NONE, &linear) || !follows_from_counters(loop, value)) return false;
    *step = linear.step;
    return true;
}

/* Two values that near each other stay between their starts until they meet, so neither wraps. */
static bool read_meeting(const Loop *loop, Bound *bound) {
    enum { STEP_BITS = 31 };
    int64_t other = 0;
    if (bound->stays == ICMP_NE || !read_step(loop, bound->limit, &other)) return false;
    if (!fits_signed(other, STEP_BITS) || !fits_signed(bound->step, STEP_BITS) || (other < 0) == (bound->step < 0))
        return false;
    bound->kind = BOUND_MEETING;
    bound->step -= other;
    return fits_signed(bound->step, type_bits(type_at(loop->o->g, bound->moving)));
}

static bool add_comparison(const Loop *loop, Bounds *bounds, Bound bound) {
    if (is_invariant(loop, bound.moving))
        bound = (Bound){bound.block, bound.limit, bound.moving, .stays = swap_predicate(bound.stays)};
    if (bounds->count == MOST_LOOP_EXITS || bound.stays == ICMP_EQ) return false;
    if (!read_step(loop, bound.moving, &bound.step) || !bound.step || type_at(loop->o->g, bound.moving) == TYPE_I1)
        return false;
    if (!is_invariant(loop, bound.limit) && !read_meeting(loop, &bound)) return false;
    if (bound.stays != ICMP_NE && holds_below(bound.stays) != (bound.step > 0)) {
        if (bound.kind == BOUND_MEETING || (bound.stays != ICMP_ULT && bound.stays != ICMP_ULE)) return false;
        bound.kind = BOUND_RECEDING;
    }
    bounds->items[bounds->count++] = bound;
    return true;
}

/* The loop goes on only if the condition has that truth. Returns whether all of the condition has become bounds. */
static bool add_condition(const Loop *loop, Bounds *bounds, BlockId block, Value condition, bool truth,
                          unsigned depth) {
    const Graph *g = loop->o->g;
    const Inst *inst = inst_at(g, condition);
    if (inst->op == OP_ICMP) {
        Predicate stays = truth ? inst->attribute : invert_predicate(inst->attribute);
        Bound bound = {block, operand_at(g, condition, 0), operand_at(g, condition, 1), .stays = stays};
        return add_comparison(loop, bounds, bound);
    }
    const Inst *settled = inst->op == OP_SELECT ? inst_at(g, operand_at(g, condition, truth ? 2 : 1)) : inst;
    bool is_logical = settled->op == OP_CONST && inst->op == OP_SELECT && (settled->imm != 0) != truth;
    if (depth == DEEPEST_CONDITION || (!is_logical && inst->op != (truth ? OP_AND : OP_OR))) return false;
    Value second = operand_at(g, condition, is_logical && !truth ? 2 : 1);
    bool has_first = add_condition(loop, bounds, block, operand_at(g, condition, 0), truth, depth + 1);
    bool has_second = add_condition(loop, bounds, block, second, truth, depth + 1);
    return has_first && has_second;
}

Bounds read_bounds(const Loop *loop) {
    const Graph *g = loop->o->g;
    Bounds bounds = {.is_complete = loop->exit_count > 0};
    for (const LoopExit *exit = loop->exits; exit < loop->exits + loop->exit_count; exit++) {
        Value condition = operand_at(g, terminator_of(g, exit->from), 0);
        bool stays_if_true = way_within(loop, exit->from) == IF_TRUE;
        bounds.is_complete &= is_in_every_round(loop, exit->from) &&
                              add_condition(loop, &bounds, exit->from, condition, stays_if_true, 0);
    }
    return bounds;
}

Value build_rounds_within(const Loop *loop, Builder *b, const Bound *bound) {
    Value first = build_in_round(loop, b, bound->moving, 0);
    Value limit = build_in_round(loop, b, bound->limit, 0);
    Value low = bound->step > 0 ? first : limit, high = bound->step > 0 ? limit : first;
    int64_t stride = (int64_t)stride_of(bound);
    if (bound->kind == BOUND_RECEDING) {
        Value rounds = build_with_int(b, OP_ADD, build_with_int(b, OP_UDIV, first, stride), 1);
        return build_select(b, build_compare(b, bound->stays, first, limit), rounds,
                            build_int(b, type_of(b, first), 0));
    }
    if (bound->stays == ICMP_NE) return build_with_int(b, OP_UDIV, build_binary(b, OP_SUB, high, low), stride);
    if (is_strict_order(bound->stays) && stride == 1) {
        Value highest = build_binary(b, is_signed_predicate(bound->stays) ? OP_SMAX : OP_UMAX, high, low);
        return build_binary(b, OP_SUB, highest, low);
    }
    Value distance =
        build_with_int(b, OP_ADD, build_binary(b, OP_SUB, high, low), is_strict_order(bound->stays) ? -1 : 0);
    Value rounds = build_with_int(b, OP_ADD, build_with_int(b, OP_UDIV, distance, stride), 1);
    return build_select(b, build_compare(b, bound->stays, first, limit), rounds, build_int(b, type_of(b, first), 0));
}

static Op extension_for(Predicate predicate) { return is_signed_predicate(predicate) ? OP_SEXT : OP_ZEXT; }

/* A step that is a power of two meets the limit before it wraps, or never. */
bool is_exact_bound(const Loop *loop, const Bound *bound, bool is_finite) {
    if (bound->kind != BOUND_NEARING) return false;
    if (stride_of(bound) == 1 && is_strict_order(bound->stays)) return true;
    if (bound->stays == ICMP_NE) return is_finite && is_power_of_two(stride_of(bound));
    Linear exact;
    return read_linear(loop, bound->moving, extension_for(bound->stays), &exact) && exact.step == bound->step;
}

/* Two addresses in one object may be compared for equality, but their order depends on where that lies. */
static bool read_ends(const Loop *loop, const Bound *bound, Linear *moving, Linear *limit) {
    const Optimizer *o = loop->o;
    if (bound->stays == ICMP_NE && type_at(o->g, bound->moving) == o->function->address_type) {
        bool are_addresses = read_address(o, loop, bound->moving, NULL, moving) &&
                             read_address(o, loop, bound->limit, NULL, limit) && have_same_terms(o->g, moving, limit);
        if (are_addresses) return true;
    }
    if (!read_linear(loop, bound->moving, OP_NONE, moving) || !read_linear(loop, bound->limit, OP_NONE, limit))
        return false;
    return have_same_terms(o->g, moving, limit) && (bound->stays == ICMP_NE || !moving->term_count);
}

bool find_last_round(const Loop *loop, const Bound *bound, uint64_t *round) {
    Linear moving, limit;
    if (bound->kind != BOUND_NEARING || !read_ends(loop, bound, &moving, &limit)) return false;
    unsigned bits = type_bits(type_at(loop->o->g, bound->moving));
    uint64_t ahead = (uint64_t)limit.constant - (uint64_t)moving.constant;
    uint64_t distance = (bound->step > 0 ? ahead : -ahead) & low_mask(bits);
    if (!fold_icmp(bound->stays, moving.constant, limit.constant))
        *round = 0;
    else
        *round = (distance - is_strict_order(bound->stays)) / stride_of(bound) + 1;
    int64_t last = sign_extend((uint64_t)moving.constant + *round * (uint64_t)bound->step, bits);
    return !fold_icmp(bound->stays, last, limit.constant);
}

const Bound *find_constant_bound(const Loop *loop, const Bounds *bounds, uint64_t *last_round) {
    const Bound *lowest = NULL;
    for (const Bound *bound = bounds->items; bound < bounds->items + bounds->count; bound++) {
        uint64_t round = 0;
        if (!find_last_round(loop, bound, &round) || (lowest && round >= *last_round)) continue;
        lowest = bound;
        *last_round = round;
    }
    return lowest;
}

bool end_on_equality(const Loop *loop, const Bounds *bounds) {
    Graph *g = loop->o->g;
    const Bound *bound = bounds->items;
    if (!bounds->is_complete || bounds->count != 1 || bound->block != loop->latch || bound->step != 1) return false;
    if (bound->kind != BOUND_NEARING) return false;
    if (bound->stays != ICMP_SLT && bound->stays != ICMP_ULT) return false;
    Builder *b = building_at_end(loop->o, loop->before);
    Value first = build_in_round(loop, b, bound->moving, 0);
    Value limit = build_in_round(loop, b, bound->limit, 0);
    Value last = build_binary(b, bound->stays == ICMP_SLT ? OP_SMAX : OP_UMAX, limit, first);
    bool stays_if_true = way_within(loop, loop->latch) == IF_TRUE;
    Value test =
        build_compare(building_at_end(loop->o, loop->latch), stays_if_true ? ICMP_NE : ICMP_EQ, bound->moving, last);
    inst_at(g, terminator_of(g, loop->latch))->arg[0] = test;
    return true;
}
