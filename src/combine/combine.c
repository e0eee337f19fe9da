/* The combiner takes a legal function whose front end has optimized it, and shapes it for selection. It is no
 * optimizer: it cleans up after address arithmetic and the legalizer, and puts each instruction where selection, which
 * sees one block at a time, can fold it. Every pass runs once, in time linear in the function's size.
 *
 * The first passes change the flow of control. From `analyze_flow` on it stands still, and the later passes may assume
 * dominators, loops and frequencies, and that every edge which assigns a phi has a block of its own, unless it leads to
 * a landing pad or from an indirect jump. From the first `sweep` on they may also assume counts of uses. */
#include "combine/combine.h"
#include "combine/graph.h"
#include "ir/print.h"

typedef struct Watch {
    const Function *function;
    unsigned printed_steps;
    Buffer *dump;
} Watch;

static void after_step(const Watch *watch, CombineStep step) {
    if (!(watch->printed_steps >> step & 1)) return;
    put_format(watch->dump, "; after %.*s\n", TEXT_ARG(word_at(COMBINE_STEP_NAMES, step)));
    print_function(watch->dump, watch->function, operation_name);
}

/* The input's first block has no other predecessor. As one with the entry, it can fold and overwrite the arguments. */
static void join_entry(Function *function) {
    Block *entry = block_of(function, ENTRY_BLOCK), *first = block_of(function, FIRST_SOURCE_BLOCK);
    bool follows_entry =
        function->layout.items[1] == FIRST_SOURCE_BLOCK && entry->successor_count == 1 && entry->end == first->first;
    if (!follows_entry || inst_of(function, first->end - 1)->op == OP_INDIRECT_JUMP) return;
    *inst_of(function, entry->end - 1) = (Inst){0};
    first->first = entry->first;
    *entry = *first;
    *first = (Block){0};
    function->layout.items++;
    function->layout.items[0] = ENTRY_BLOCK;
    function->layout.count--;
    function->layout.capacity--;
}

void combine(Function *function, unsigned printed_steps, Buffer *dump) {
    const Watch watch = {function, printed_steps, dump};
    bool is_strict = function_flags(function) & ATTR_STRICTFP;
    join_entry(function);
    share_slots(function);
    after_step(&watch, STEP_SHARE_SLOTS);

    Graph *g = open_graph(function, (GraphOptions){target_of(function)->lowering->is_legal, .drops_lifetimes = true});
    if (is_strict) pin_float_operations(g);
    split_conditions(g);
    after_step(&watch, STEP_SPLIT_CONDITIONS);
    branch_on_predictable_selects(g);
    after_step(&watch, STEP_BRANCH_ON_SELECTS);
    split_indirect_edges(g);
    split_critical_edges(g);
    analyze_flow(g);
    after_step(&watch, STEP_SPLIT_EDGES);

    simplify_graph(g);
    reuse_tested_values(g);
    repeat_offsets_at_exits(g);
    sweep(g);
    after_step(&watch, STEP_SIMPLIFY);
    merge_stores(g);
    after_step(&watch, STEP_MERGE_STORES);
    hoist_invariants(g);
    after_step(&watch, STEP_HOIST);
    reduce_induction_variables(g);
    after_step(&watch, STEP_INDUCTION);
    sink_to_uses(g);
    after_step(&watch, STEP_SINK);
    share_constants(g);
    after_step(&watch, STEP_SHARE_CONSTANTS);
    if (is_strict) join_float_tests(g);
    wrap_frame(g);
    after_step(&watch, STEP_SHRINK_WRAP);
    close_graph(g);
}
