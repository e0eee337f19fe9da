/* Removes dead code from a graph. What has an effect is needed, and so is whatever a needed instruction reads; a phi
 * needs the values that are assigned to it. So a cycle of phis that nothing else reads goes too. On the way each
 * operand becomes its replacement, and the uses are counted.
 *
 * One walk goes backwards, and so meets most values after all their uses. One that has no use by then *waits*, since a
 * loop may still lead to it. What is still waiting in the end is dead. The cost is linear. */
#include "ir/graph.h"

typedef struct Sweeper {
    Graph *g;
    ValueVector waiting;   /* instructions, and not phis */
    ValueVector woken;     /* needed after all, but their operands are not yet counted */
    IndexVector unsettled; /* the blocks that assign to a waiting phi */
    uint32_t *first_moves; /* of each waiting phi */
    uint32_t *next_moves;
} Sweeper;

ALWAYS_INLINE void count_use(Sweeper *s, Node *nodes, Value *use) {
    Node *node = &nodes[*use];
    while (UNLIKELY(node->replacement)) {
        *use = node->replacement;
        node = &nodes[*use];
    }
    node->uses++;
    if (UNLIKELY(node->is_waiting)) {
        node->is_waiting = false;
        s->woken.items[s->woken.count++] = *use;
    }
}

ALWAYS_INLINE void count_operands(Sweeper *s, Node *nodes, Inst *inst) {
    Operands operands = operands_of(s->g->function, inst);
    for (uint32_t i = 0; i < operands.count; i++) count_use(s, nodes, &operands.items[i]);
}

static void sweep_block(Sweeper *s, BlockId id) {
    Graph *g = s->g;
    Node *nodes = g->nodes.items;
    Inst *insts = g->function->insts.items;
    bool is_settled = true;
    FOR_MOVES(index, g, id) {
        PhiMove *move = move_at(g, index);
        Node *phi = &nodes[move->phi];
        if (phi->uses) {
            count_use(s, nodes, &move->value);
            continue;
        }
        s->next_moves[index] = phi->is_waiting ? s->first_moves[move->phi] : 0;
        s->first_moves[move->phi] = index;
        phi->is_waiting = true;
        is_settled = false;
    }
    if (!is_settled) s->unsettled.items[s->unsettled.count++] = id;
    for (Value value = terminator_of(g, id); value; value = nodes[value].previous) {
        Inst *inst = &insts[value];
        if (nodes[value].uses || has_effect(inst)) {
            count_operands(s, nodes, inst);
        } else if (inst->op != OP_RESULT) {
            nodes[value].is_waiting = true;
            s->waiting.items[s->waiting.count++] = value;
        }
    }
}

static void follow_woken(Sweeper *s) {
    Graph *g = s->g;
    while (s->woken.count) {
        Value value = s->woken.items[--s->woken.count];
        count_operands(s, g->nodes.items, inst_at(g, value));
        if (inst_at(g, value)->op != OP_PHI) continue;
        for (uint32_t move = s->first_moves[value]; move; move = s->next_moves[move])
            count_use(s, g->nodes.items, &move_at(g, move)->value);
    }
}

static void drop_unused_moves(Graph *g, BlockId id) {
    for (uint32_t *link = &block_of(g->function, id)->moves; *link;) {
        PhiMove *move = move_at(g, *link);
        if (node_of(g, move->phi)->uses)
            link = &move->next;
        else
            *link = move->next;
    }
}

/* Backwards, so that a sum that is more than an address can say the same of its operands. */
static void classify_uses(Graph *g) {
    FOR_EACH(id, g->function->layout) {
        FOR_MOVES(move, g, *id) {
            Node *source = node_of(g, move_at(g, move)->value);
            source->feeds_phi = source->is_more_than_address = true;
        }
    }
    for (uint32_t place = g->function->layout.count; place--;) {
        Value last = terminator_of(g, g->function->layout.items[place]);
        for (Value value = last; value; value = node_of(g, value)->previous) {
            Inst *inst = inst_at(g, value);
            if (inst->op == OP_ADD && !node_of(g, value)->is_more_than_address && is_floating(g, inst->arg[1]))
                continue;
            Operands operands = operands_of(g->function, inst);
            for (uint32_t i = 0; i < operands.count; i++)
                if ((int)i != address_position(inst)) node_of(g, operands.items[i])->is_more_than_address = true;
        }
    }
}

void sweep(Graph *g) {
    Function *function = g->function;
    Arena *arena = function->stage_arena;
    const Arena before = *arena;
    Sweeper s = {.g = g,
                 .waiting.items = NEW_UNSET(arena, Value, g->nodes.count),
                 .woken.items = NEW_UNSET(arena, Value, g->nodes.count),
                 .unsettled.items = NEW_UNSET(arena, BlockId, function->layout.count),
                 .first_moves = NEW_UNSET(arena, uint32_t, g->nodes.count),
                 .next_moves = NEW_UNSET(arena, uint32_t, function->moves.count)};
    FOR_EACH(node, g->nodes) node->uses = node->is_waiting = node->feeds_phi = node->is_more_than_address = 0;
    for (uint32_t place = function->layout.count; place--;) sweep_block(&s, function->layout.items[place]);
    follow_woken(&s);
    FOR_EACH(value, s.waiting)
        if (!node_of(g, *value)->uses) unlink_node(g, *value);
    FOR_EACH(id, s.unsettled) drop_unused_moves(g, *id);
    if (g->options.is_legal) classify_uses(g);
    arena_give_back(arena, &before);
}
