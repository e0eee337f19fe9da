#include "combine/combine.h"

#include "combine/graph.h"

static void split_critical_edges(Graph *g) {
    Function *function = g->function;
    BlockId *homes = NEW_UNSET(function->arena, BlockId, g->nodes.count), first = function->blocks.count;
    FOR_EACH(move, function->moves) homes[move->phi] = node_of(g, move->phi)->home;
    split_edges(function, homes, false);
    adopt_blocks(g, first);
}

/* The input's first block has no other predecessor. As one with the entry, it can fold and overwrite the arguments. */
static void join_entry(Function *function) {
    Block *entry = block_of(function, ENTRY_BLOCK), *first = block_of(function, FIRST_SOURCE_BLOCK);
    if (function->layout.items[1] != FIRST_SOURCE_BLOCK || entry->successor_count != 1 || entry->end != first->first ||
        inst_of(function, first->end - 1)->op == OP_INDIRECT_JUMP)
        return;
    *inst_of(function, entry->end - 1) = (Inst){0};
    first->first = entry->first;
    *entry = *first;
    *first = (Block){0};
    function->layout.items++;
    function->layout.items[0] = ENTRY_BLOCK;
    function->layout.count--;
    function->layout.capacity--;
}

void combine(Function *function) {
    join_entry(function);
    share_slots(function);
    Graph *g = function->graph = NEW(function->arena, Graph);
    open_graph(g, function);
    bool is_strict = function_flags(function) & ATTR_STRICTFP;
    if (is_strict) pin_float_operations(g);
    split_conditions(g);
    branch_on_predictable_selects(g);
    split_indirect_edges(g);
    split_critical_edges(g);
    analyze_flow(g);
    simplify_graph(g);
    reuse_tested_values(g);
    repeat_offsets_at_exits(g);
    sweep(g);
    merge_stores(g);
    hoist_invariants(g);
    reduce_induction_variables(g);
    sink_to_uses(g);
    share_constants(g);
    if (is_strict) join_float_tests(g);
    wrap_frame(g);
    close_graph(g);
}
