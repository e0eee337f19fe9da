/* Checks a graph between two steps, beyond what ir/verify.c does: that its lists hold together, that each edge gives
 * each phi exactly one value, and that a call which may unwind ends its block. The layout may be out of date, and hold
 * blocks that have become unreachable. A failure is a fault in lathe. */
#include "optimize/optimizer.h"

typedef struct Checker {
    const Graph *g;
    Text step;
    Cfg cfg;
    uint32_t *places; /* of each value in its block, from 1 */
    uint32_t *stamps; /* of each phi: the last block that assigned it, plus 1 */
} Checker;

static void require(const Checker *c, bool holds, Value at, const char *what) {
    if (!holds)
        fail(c->g->function->trap, "internal error: after '%.*s', IR value %%%u %s", TEXT_ARG(c->step), at, what);
}

static void check_use(const Checker *c, Value user, Value operand) {
    const Graph *g = c->g;
    Value used = resolve(g, operand);
    if (is_floating(g, used) || inst_at(g, used)->op == OP_PHI) return;
    require(c, used && node_of(g, used)->is_linked, user, "uses a value that is in no block");
    BlockId home = node_of(g, used)->home, here = node_of(g, user)->home;
    bool comes_first =
        home == here ? c->places[used] && c->places[used] < c->places[user] : dominates(&c->cfg, home, here);
    require(c, comes_first, user, "is not dominated by an operand");
}

static void check_instructions(Checker *c, BlockId id) {
    const Graph *g = c->g;
    uint32_t place = 0;
    Value previous = 0;
    FOR_NODES(value, g, id) {
        Inst *inst = inst_at(g, value);
        const Node *node = node_of(g, value);
        c->places[value] = ++place;
        require(c, node->is_linked && node->home == id && node->previous == previous && !node->replacement, value,
                "is linked wrongly");
        require(c, op_is(inst->op, TERMINATOR) == (value == terminator_of(g, id)), value,
                "breaks the rule that one terminator ends a block");
        if (reads_phi(g, inst)) require(c, node_of(g, inst->arg[0])->home == id, value, "reads another block's phi");
        if (inst->op == OP_RESULT) require(c, previous == value - 1, value, "does not follow its call");
        if (inst->op == OP_CALL && inst->signature->landing_pad) {
            bool ends_block = node_of(g, value + inst->signature->results.count)->next == terminator_of(g, id);
            require(c, ends_block && may_unwind(g, id) && successors_at(g, id)[1] == inst->signature->landing_pad,
                    value, "does not end its block in its landing pad");
        }
        Operands operands = operands_of(g->function, inst);
        for (uint32_t i = 0; i < operands.count; i++) check_use(c, value, operands.items[i]);
        previous = value;
    }
}

static void check_moves(Checker *c, BlockId id, BlockId *checked_from) {
    const Graph *g = c->g;
    FOR_MOVES(index, g, id) {
        PhiMove move = *move_at(g, index);
        require(c, c->stamps[move.phi] != id + 1, move.phi, "is assigned twice in a block");
        require(c, inst_at(g, move.phi)->op == OP_PHI && type_at(g, move.phi) == type_at(g, move.value), move.phi,
                "is assigned, but is no phi of that type");
        c->stamps[move.phi] = id + 1;
        check_use(c, terminator_of(g, id), move.value);
    }
    for (uint32_t i = 0; i < successor_count(g, id); i++) {
        BlockId to = successors_at(g, id)[i];
        if (checked_from[to] == id + 1) continue;
        checked_from[to] = id + 1;
        for (Value at = block_of(g->function, to)->first; reads_phi(g, inst_at(g, at)); at = node_of(g, at)->next)
            require(c, c->stamps[inst_at(g, at)->arg[0]] == id + 1, at,
                    "reads a phi that a predecessor does not assign");
    }
}

void verify_graph(const Graph *g, Text step) {
    Arena *arena = g->function->arena;
    Checker c = {g, step, explore_cfg(g->function), NEW_ARRAY(arena, uint32_t, g->nodes.count),
                 NEW_ARRAY(arena, uint32_t, g->nodes.count)};
    BlockId *checked_from = NEW_ARRAY(arena, BlockId, g->function->blocks.count);
    find_dominators(&c.cfg);
    FOR_EACH(id, c.cfg.preorder) {
        check_instructions(&c, *id);
        check_moves(&c, *id, checked_from);
    }
}
