/* Moves pure instructions out of the loops in which their operands do not change. The front end has done that for its
 * own instructions, so these are what address arithmetic and the legalizer made.
 *
 * Blocks are visited in layout order, so an operand has moved before its user is looked at. An instruction goes to the
 * dominator of the outermost loop that it can leave, provided that this runs far less often. There it may run though
 * the loop would not have reached it, so a division, which can trap, stays. */
#include "combine/graph.h"

/* An instruction leaves at most so many loops, and only for a block that runs this many times less often. */
enum { MOST_LOOPS_LEFT = 4, LEAST_GAIN = 4 };

static bool is_worth_hoisting(const Graph *g, Value value) {
    const Inst *inst = inst_at(g, value);
    if (inst->op == OP_FREEZE) return true; /* it may move, though not be repeated */
    if (is_target_arithmetic(inst)) return true;
    if (!is_pure(inst) || (inst->op >= OP_UDIV && inst->op <= OP_SREM)) return false;
    /* What its users fold, or what takes no instruction, would only take up a register. */
    bool is_offset = inst->op == OP_ADD && !node_of(g, value)->is_more_than_address && is_floating(g, inst->arg[1]);
    return !is_offset && !op_is(inst->op, PREDICATE) && inst->op != OP_TRUNC && inst->op != OP_ANYEXT;
}

static bool has_invariant_operands(const Graph *g, BlockId loop, Inst *inst) {
    Operands operands = operands_of(g->function, inst);
    for (uint32_t i = 0; i < operands.count; i++)
        if (!is_invariant(g, loop, operands.items[i])) return false;
    return true;
}

static void hoist(Graph *g, Value value) {
    BlockId best = node_of(g, value)->home;
    BlockId loop = g->loops[best].loop;
    for (int left = 0; loop && left < MOST_LOOPS_LEFT; left++) {
        if (g->loops[loop].is_entered_aside || !has_invariant_operands(g, loop, inst_at(g, value))) break;
        BlockId before = g->cfg.dominator[loop];
        if (!may_unwind(g, before) && LEAST_GAIN * frequency_of(g, before) < frequency_of(g, best)) best = before;
        loop = g->loops[loop].outer;
    }
    if (best == node_of(g, value)->home) return;
    move_before(g, value, terminator_of(g, best));
    drop_position(g, value);
}

void hoist_invariants(Graph *g) {
    FOR_EACH(id, g->function->layout) {
        if (!g->loops[*id].loop) continue;
        FOR_NODES(value, g, *id)
            if (is_worth_hoisting(g, value)) hoist(g, value);
    }
}
