/* Takes a branch on an invariant out of a small loop, which becomes two:
 *
 *     loop: branch c, a, b;  ...     =>    branch (freeze c), loop, copy;   loop: a...;   copy: b...
 *
 * The condition is frozen, since the loop might never have reached the branch. A run of this pass splits each loop
 * once, so a fixed number of runs bounds the growth. */
#include "optimize/loop.h"

enum { LARGEST_UNSWITCHED = 48 }; /* in instructions */

static Value condition_of(const Graph *g, BlockId id) {
    return inst_at(g, terminator_of(g, id))->op == OP_BRANCH ? operand_at(g, terminator_of(g, id), 0) : 0;
}

static Value find_invariant_condition(const Loop *loop) {
    for (unsigned i = 0; i < loop->block_count; i++) {
        Value condition = condition_of(loop->o->g, loop->blocks[i]);
        if (condition && !is_floating(loop->o->g, condition) && is_invariant(loop, condition)) return condition;
    }
    return 0;
}

static void unswitch(const Loop *loop, Value condition) {
    Optimizer *o = loop->o;
    Graph *g = o->g;
    Chain chain = start_chain_with_phis(loop);
    const Chain head = chain;
    chain.leaves_copies = true;
    if (has_wishes(loop->hints))
        add_before(g, (Inst){.op = OP_LOOP_HINT, .loop_hints = loop->hints}, terminator_of(g, head.end));
    copy_round(loop, &chain);
    set_terminator(g, chain.end, (Inst){.op = OP_JUMP}, &head.end, 1);
    assign_carried(loop, chain.end, head.values, chain.values);
    define_originals(loop);

    Chain if_true = start_chain(loop, add_open_block(o)), if_false = start_chain(loop, add_open_block(o));
    enter_loop_from(loop, &if_true);
    set_terminator(g, if_false.end, (Inst){.op = OP_JUMP}, &head.end, 1);
    assign_carried(loop, if_false.end, head.values, if_false.values);
    Builder *b = building_at_end(o, loop->before);
    Inst branch = {.op = OP_BRANCH, .arg = {build_unary(b, OP_FREEZE, build_in_round(loop, b, condition, 0))}};
    set_terminator(g, loop->before, branch, (BlockId[]){if_true.end, if_false.end}, 2);
    for (unsigned i = 0; i < loop->block_count; i++) {
        BlockId id = loop->blocks[i];
        if (condition_of(g, id) != condition) continue;
        settle_copied_branch(loop, &chain, id, IF_FALSE);
        jump_only_to(o, id, successors_at(g, id)[IF_TRUE]);
    }
}

bool unswitch_loops(Optimizer *o) {
    if (function_flags(o->function) & (ATTR_OPTSIZE | ATTR_MINSIZE)) return false;
    LoopPass pass = start_loop_pass(o);
    bool has_changed = false;
    FOR_EACH(header, pass.headers) {
        Loop loop;
        if (!survey_loop(&pass, *header, &loop) || loop.has_calls || loop.size > LARGEST_UNSWITCHED) continue;
        Value condition = find_invariant_condition(&loop);
        if (!condition) continue;
        unswitch(&loop, condition);
        has_changed = true;
    }
    finish_loop_pass(&pass);
    return has_changed;
}
