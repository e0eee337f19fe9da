/* Removes a loop that does nothing but count or sum a series, and computes what it would have left:
 *
 *     loop: p = p + 8;  i = i + 1;  branch i != n, loop, out     =>    out: p + 8 * (n - i)
 *
 * The loop must be sure to end: by an exact bound, or because its language says that a loop without effects does. */
#include "optimize/linear.h"

/* What each round adds to a sum whose next value this is, where that moves evenly; otherwise 0. */
static Value term_of_series(const Loop *loop, Value next, int64_t *step) {
    const Graph *g = loop->o->g;
    const Carried *sum = inst_at(g, next)->op == OP_ADD ? carried_as(loop, operand_at(g, next, 0)) : NULL;
    Linear linear;
    if (!sum || sum->next != next || !follows_from_counters(loop, operand_at(g, next, 1))) return 0;
    if (!read_linear(loop, operand_at(g, next, 1), OP_NONE, &linear)) return 0;
    *step = linear.step;
    return operand_at(g, next, 1);
}

/* After round n, the sum has got n + 1 times the first term, and n (n + 1) / 2 steps. The even factor is halved first,
 * in a way that cannot wrap. */
static Value build_series(const Loop *loop, Builder *b, Value next, Value last_round) {
    const Graph *g = loop->o->g;
    Type type = type_at(g, next);
    int64_t step = 0;
    Value first = build_in_round(loop, b, term_of_series(loop, next, &step), 0);
    Value half = build_binary(b, OP_SUB, last_round, build_with_int(b, OP_LSHR, last_round, 1));
    Value odd = build_resize(b, OP_ZEXT, type, build_with_int(b, OP_OR, last_round, 1));
    Value steps = build_with_int(b, OP_MUL, build_binary(b, OP_MUL, build_resize(b, OP_ZEXT, type, half), odd), step);
    Value rounds = build_with_int(b, OP_ADD, build_resize(b, OP_ZEXT, type, last_round), 1);
    Value gained = build_binary(b, OP_ADD, build_binary(b, OP_MUL, rounds, first), steps);
    Inst total = *inst_at(g, next);
    total.flags = 0;
    total.arg[0] = carried_as(loop, operand_at(g, next, 0))->start;
    total.arg[1] = gained;
    return build(b, total);
}

static bool is_known_at_end(const Loop *loop, Value value) {
    int64_t step = 0;
    return follows_from_counters(loop, value) || term_of_series(loop, value, &step);
}

static Value build_at_end(const Loop *loop, Builder *b, Value value, Value last_round) {
    if (!last_round || follows_from_counters(loop, value)) return build_in_round(loop, b, value, last_round);
    return build_series(loop, b, value, last_round);
}

bool remove_dead_loop(const Loop *loop, const Bounds *bounds) {
    Optimizer *o = loop->o;
    Graph *g = o->g;
    if (loop->has_effects || loop->exit_count != 1) return false;
    bool is_finite = !o->function->may_loop_forever;
    bool is_counted = bounds->is_complete && bounds->count == 1 && is_exact_bound(loop, bounds->items, is_finite);
    if (!is_counted && !is_finite) return false;
    count_inner_uses(loop);
    FOR_LOOP_NODES(value, loop) {
        if (!is_used_after(loop, value)) continue;
        if (is_counted ? !is_known_at_end(loop, value) : !is_invariant(loop, value)) return false;
    }

    Builder *b = building_at_end(o, loop->before);
    Value last_round = is_counted ? build_rounds_within(loop, b, bounds->items) : 0;
    FOR_LOOP_NODES(value, loop)
    if (is_used_after(loop, value)) loop->pass->copies[value] = build_at_end(loop, b, value, last_round);
    FOR_LOOP_NODES(value, loop)
    if (is_used_after(loop, value)) replace_value(g, value, loop->pass->copies[value]);
    const LoopExit *exit = loop->exits;
    redirect(o, loop->before, loop->header, exit->to);
    FOR_MOVES(index, g, exit->from) {
        PhiMove move = *move_at(g, index);
        if (node_of(g, move.phi)->home == exit->to) add_phi_move(o->function, loop->before, move.phi, move.value);
    }
    return true;
}
