/* Removes a loop that does nothing but count, and computes what it would have left:
 *
 *     loop: p = p + 8;  i = i + 1;  branch i != n, loop, out     =>    out: p + 8 * (n - i)
 *
 * The loop must be sure to end: by an exact bound, or because its language says that a loop without effects does. */
#include "optimize/loop.h"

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
        if (is_counted ? !follows_from_counters(loop, value) : !is_invariant(loop, value)) return false;
    }

    Builder *b = building_at_end(o, loop->before);
    Value last_round = is_counted ? build_rounds_within(loop, b, bounds->items) : 0;
    FOR_LOOP_NODES(value, loop)
    if (is_used_after(loop, value)) loop->pass->copies[value] = build_in_round(loop, b, value, last_round);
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
