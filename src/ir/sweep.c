/* Removes dead code from a graph by marking and sweeping. What has an effect is needed, and so is whatever a needed
 * instruction reads; a phi needs the values that are assigned to it. So a cycle of phis that nothing else reads goes
 * too. On the way each operand becomes its replacement, and the uses are counted. The cost is linear. */
#include "ir/graph.h"

typedef struct Marker {
    Graph *g;
    ValueVector work;                   /* needed, but their operands are not yet marked */
    uint32_t *first_moves, *next_moves; /* list the moves of each phi */
} Marker;

static inline void mark(Marker *m, Value *use) {
    Value value = resolve(m->g, *use);
    *use = value;
    const Inst *inst = inst_at(m->g, value);
    bool is_first_use = !node_of(m->g, value)->uses++;
    if (is_first_use && !op_is(inst->op, FLOATING) && !has_effect(inst)) m->work.items[m->work.count++] = value;
}

static void mark_operands(Marker *m, Value value) {
    Graph *g = m->g;
    Inst *inst = inst_at(g, value);
    Operands operands = operands_of(g->function, inst);
    for (uint32_t i = 0; i < operands.count; i++) {
        mark(m, &operands.items[i]);
        if (inst->op != OP_ADD && (int)i != address_position(inst))
            node_of(g, operands.items[i])->is_more_than_address = true;
    }
    if (inst->op != OP_PHI) return;
    for (uint32_t move = m->first_moves[value]; move; move = m->next_moves[move]) {
        mark(m, &move_at(g, move)->value);
        Node *source = node_of(g, move_at(g, move)->value);
        source->feeds_phi = source->is_more_than_address = true;
    }
}

/* Backwards, so that a sum that is more than an address can say the same of its operands. */
static void drop_unused(Graph *g, BlockId id) {
    Function *function = g->function;
    for (Value value = terminator_of(g, id); value; value = node_of(g, value)->previous) {
        const Inst *inst = inst_at(g, value);
        const Node *node = node_of(g, value);
        if (!node->uses && !has_effect(inst) && inst->op != OP_RESULT) {
            unlink_node(g, value);
        } else if (inst->op == OP_ADD && (node->is_more_than_address || !is_floating(g, inst->arg[1]))) {
            node_of(g, inst->arg[0])->is_more_than_address = node_of(g, inst->arg[1])->is_more_than_address = true;
        }
    }
    for (uint32_t *link = &block_of(function, id)->moves; *link;) {
        PhiMove *move = &function->moves.items[*link];
        if (node_of(g, move->phi)->uses)
            link = &move->next;
        else
            *link = move->next;
    }
}

void sweep(Graph *g) {
    Function *function = g->function;
    Marker m = {g,
                {0},
                NEW_ARRAY(function->arena, uint32_t, g->nodes.count),
                NEW_UNSET(function->arena, uint32_t, function->moves.count)};
    RESERVE(function->arena, m.work, g->nodes.count);
    FOR_EACH(node, g->nodes) node->uses = node->feeds_phi = node->is_more_than_address = 0;
    FOR_EACH(id, function->layout) {
        FOR_MOVES(move, g, *id) {
            m.next_moves[move] = m.first_moves[move_at(g, move)->phi];
            m.first_moves[move_at(g, move)->phi] = move;
        }
        FOR_NODES(value, g, *id)
            if (has_effect(inst_at(g, value))) m.work.items[m.work.count++] = value;
    }
    while (m.work.count) mark_operands(&m, m.work.items[--m.work.count]);
    for (uint32_t place = function->layout.count; place--;) drop_unused(g, function->layout.items[place]);
}
