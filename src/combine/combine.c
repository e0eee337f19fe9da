#include "combine/combine.h"

#include "combine/graph.h"

static void split_critical_edges(Graph *g) {
    Function *function = g->function;
    BlockId *homes = NEW_UNSET(function->arena, BlockId, g->nodes.count), first = function->blocks.count;
    FOR_EACH(move, function->moves) homes[move->phi] = node_of(g, move->phi)->home;
    split_edges(function, homes, false);
    adopt_blocks(g, first);
}

void combine(Function *function) {
    share_slots(function);
    Graph *g = function->graph = NEW(function->arena, Graph);
    open_graph(g, function);
    make_tail_calls(g);
    split_conditions(g);
    branch_on_predictable_selects(g);
    split_indirect_edges(g);
    split_critical_edges(g);
    analyze_flow(g);
    simplify_graph(g);
    reuse_tested_values(g);
    sweep(g);
    merge_stores(g);
    hoist_invariants(g);
    reduce_induction_variables(g);
    sink_to_uses(g);
    share_constants(g);
    wrap_frame(g);
    close_graph(g);
}
