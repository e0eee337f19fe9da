/* Keeps what the input says of its loops. A reader leaves that on the jump that closes a loop, which the passes would
 * soon lose. So a *wish*, such as a pragma's to unroll, becomes an OP_LOOP_HINT within the loop. The promise that a
 * loop ends is kept only for the function as a whole: one loop without it sets `may_loop_forever`. */
#include "optimize/optimizer.h"

static bool leads_back(const Graph *g, BlockId from) {
    for (uint32_t i = 0; i < successor_count(g, from); i++)
        if (g->loops[successors_at(g, from)[i]].place <= g->loops[from].place) return true;
    return false;
}

void keep_loop_hints(Optimizer *o) {
    Graph *g = o->g;
    find_flow(o);
    if (!o->has_loops) return;
    FOR_EACH(id, o->function->layout) {
        if (!leads_back(g, *id)) continue;
        Value last = terminator_of(g, *id);
        bool is_plain_exit =
            inst_at(g, last)->op == OP_BRANCH || (inst_at(g, last)->op == OP_JUMP && !may_unwind(g, *id));
        LoopHints hints = is_plain_exit ? inst_at(g, last)->loop_hints : (LoopHints){0};
        if (!(hints.wishes & LOOP_MUST_END) && !must_make_progress(o->function)) o->function->may_loop_forever = true;
        if (has_wishes(hints)) add_before(g, (Inst){.op = OP_LOOP_HINT, .loop_hints = hints}, last);
    }
}
