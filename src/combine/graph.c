#include "combine/graph.h"

static Value add_node(Graph *g, Inst inst) {
    Value value = append_inst(g->function, inst);
    EXTEND_TO(g->function->arena, g->nodes, value);
    return value;
}

void link_before(Graph *g, Value value, Value next) {
    Node *node = node_of(g, value), *after = node_of(g, next);
    node->next = next;
    node->previous = after->previous;
    node->home = after->home;
    node->is_linked = true;
    *(after->previous ? &node_of(g, after->previous)->next : &block_of(g->function, node->home)->first) = value;
    after->previous = value;
}

void unlink_node(Graph *g, Value value) {
    Node *node = node_of(g, value);
    *(node->previous ? &node_of(g, node->previous)->next : &block_of(g->function, node->home)->first) = node->next;
    node_of(g, node->next)->previous = node->previous;
    node->is_linked = false;
}

Value add_before(Graph *g, Inst inst, Value next) {
    Value value = add_node(g, inst);
    if (op_is(inst.op, FLOATING)) return value;
    link_before(g, value, next);
    copy_position(g, value, next);
    return value;
}

static Value build_in_graph(Builder *b, const Inst *inst) {
    Graph *g = (Graph *)b;
    if (!op_is(inst->op, FLOATING | PINNED))
        g->built_illegal |= !target_of(g->function)->lowering->is_legal(g->function, inst);
    Value value = add_before(g, *inst, g->cursor);
    node_of(g, value)->uses = 1;
    return value;
}

Builder *building_before(Graph *g, Value next) {
    g->cursor = next;
    g->built_illegal = false;
    return &g->builder;
}

/* Floating values and phis are in no list. */
static void link_range(Graph *g, BlockId id) {
    Block *block = block_of(g->function, id);
    Value previous = 0;
    for (Value at = block->first, end = block->end; at < end; at++) {
        const Inst *inst = inst_at(g, at);
        if (op_is(inst->op, FLOATING) || inst->op == OP_PHI || inst->op == OP_LIFETIME) continue;
        if (inst->op == OP_COPY && inst_at(g, inst->arg[0])->op == OP_PHI) node_of(g, inst->arg[0])->home = id;
        *node_of(g, at) = (Node){.previous = previous, .home = id, .is_linked = true};
        *(previous ? &node_of(g, previous)->next : &block->first) = at;
        previous = at;
    }
}

void adopt_blocks(Graph *g, BlockId first) {
    EXTEND_TO(g->function->arena, g->nodes, g->function->insts.count - 1);
    for (BlockId id = first; id < g->function->blocks.count; id++) link_range(g, id);
}

void open_graph(Graph *g, Function *function) {
    *g = (Graph){.builder = {.function = function, .filter = build_in_graph}, .function = function};
    size_t count = function->insts.count, spare = count / 4 + function->successors.count + 16;
    RESERVE(function->arena, function->insts, spare);
    START_ZEROED(function->arena, g->nodes, count, spare);
    FOR_EACH(id, function->layout) link_range(g, *id);
    FOR_EACH(id, function->layout) {
        FOR_NODES(value, g, *id) {
            Operands operands = operands_of(function, inst_at(g, value));
            for (uint32_t i = 0; i < operands.count; i++) node_of(g, operands.items[i])->uses++;
        }
        for (uint32_t move = block_of(function, *id)->moves; move; move = function->moves.items[move].next) {
            node_of(g, function->moves.items[move].value)->uses++;
            node_of(g, function->moves.items[move].value)->feeds_phi = true;
        }
    }
}

BlockId add_block(Graph *g, Inst terminator, const BlockId *successors, uint32_t count) {
    Builder b = {.function = g->function};
    start_block(&b, new_block(g->function));
    build_terminator(&b, terminator, successors, count);
    adopt_blocks(g, b.block);
    return b.block;
}

void set_terminator(Graph *g, BlockId id, Inst terminator, const BlockId *successors, uint32_t count) {
    Function *function = g->function;
    *inst_at(g, terminator_of(g, id)) = terminator;
    block_of(function, id)->first_successor = function->successors.count;
    block_of(function, id)->successor_count = count;
    for (uint32_t i = 0; i < count; i++) PUSH(function->arena, function->successors, successors[i]);
}

Value resolve(const Graph *g, Value value) {
    while (node_of(g, value)->replacement) value = node_of(g, value)->replacement;
    return value;
}

Value start_of_code(const Graph *g, BlockId block) {
    Value at = block_of(g->function, block)->first;
    for (;; at = node_of(g, at)->next) {
        const Inst *inst = inst_at(g, at);
        bool reads_phi = inst->op == OP_COPY && inst_at(g, inst->arg[0])->op == OP_PHI;
        if (!reads_phi && inst->op != OP_ENTRY && inst->op != OP_LANDING && inst->op != OP_RESULT) return at;
    }
}

typedef struct Marker {
    Graph *g;
    ValueVector work;
    uint32_t *first_moves, *next_moves; /* list the moves of each phi */
} Marker;

static inline void mark(Marker *m, Value *use) {
    Value value = *use = resolve(m->g, *use);
    const Inst *inst = inst_at(m->g, value);
    if (!node_of(m->g, value)->uses++ && !op_is(inst->op, FLOATING) && !has_effect(inst))
        m->work.items[m->work.count++] = value;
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
    for (uint32_t move = inst->op == OP_PHI ? m->first_moves[value] : 0; move; move = m->next_moves[move]) {
        mark(m, &g->function->moves.items[move].value);
        Node *source = node_of(g, g->function->moves.items[move].value);
        source->feeds_phi = source->is_more_than_address = true;
    }
}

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
        for (uint32_t move = block_of(function, *id)->moves; move; move = function->moves.items[move].next) {
            m.next_moves[move] = m.first_moves[function->moves.items[move].phi];
            m.first_moves[function->moves.items[move].phi] = move;
        }
        FOR_NODES(value, g, *id)
        if (has_effect(inst_at(g, value))) m.work.items[m.work.count++] = value;
    }
    while (m.work.count) mark_operands(&m, m.work.items[--m.work.count]);
    for (uint32_t place = function->layout.count; place--;) drop_unused(g, function->layout.items[place]);
}

void analyze_flow(Graph *g) {
    Function *function = g->function;
    g->cfg = explore_cfg(function);
    for (BlockId id = 0; id < function->blocks.count; id++)
        if (!is_reachable(&g->cfg, id)) *block_of(function, id) = (Block){0};
    find_dominators(&g->cfg);
    g->loops = find_loops(function, &g->cfg);
    bool *is_cold = NEW_ARRAY(function->arena, bool, function->blocks.count);
    FOR_EACH(id, function->layout) {
        is_cold[*id] = inst_at(g, terminator_of(g, *id))->op == OP_UNREACHABLE;
        FOR_NODES(value, g, *id) {
            const Inst *inst = inst_at(g, value);
            if (inst->op == OP_CALL)
                is_cold[*id] = (is_cold[*id] && !inst->signature->is_tail) || inst->signature->is_cold;
        }
    }
    estimate_frequencies(function, g->loops, is_cold);
}

typedef struct Copier {
    const Inst *old;
    Inst *insts;
    Value *values, count;
    const Graph *g;
} Copier;

/* A floating value or a phi that has no place yet gets one at the array's end, outside every block. */
static inline Value copy_of(Copier *c, Value value) {
    if (c->values[value]) return c->values[value];
    c->insts[c->count] = c->old[value];
    return c->values[value] = c->count++;
}

static Value copied_value(const void *context, Value *value) {
    const Copier *c = context;
    *value = resolve(c->g, *value);
    return c->values[*value];
}

static void copy_debug_information(const Copier *c, Function *function) {
    FunctionDebug *debug = function->debug;
    IndexVector placed = {0};
    START_ZEROED(function->arena, placed, c->count, 1);
    for (Value old = 1; old < debug->placed.count; old++)
        if (c->values[old]) placed.items[c->values[old]] = debug->placed.items[old];
    debug->placed = placed;
    follow_values(debug, c->old, copied_value, c);
}

void close_graph(Graph *g) {
    Function *function = g->function;
    uint32_t room = function->insts.count + 1;
    Copier c = {function->insts.items, NEW_UNSET(function->arena, Inst, room), NEW_ARRAY(function->arena, Value, room),
                0, g};
    c.insts[c.count++] = (Inst){0};
    FOR_EACH(id, function->layout) {
        Value first = c.count;
        FOR_NODES(value, g, *id) copy_of(&c, value);
        block_of(function, *id)->first = first;
        block_of(function, *id)->end = c.count;
    }
    for (Value at = 1, end = c.count; at < end; at++) {
        Operands operands = operands_of(function, &c.insts[at]);
        for (uint32_t i = 0; i < operands.count; i++) operands.items[i] = copy_of(&c, operands.items[i]);
    }
    FOR_EACH(id, function->layout) {
        for (uint32_t index = block_of(function, *id)->moves; index; index = function->moves.items[index].next) {
            PhiMove *move = &function->moves.items[index];
            *move = (PhiMove){copy_of(&c, move->phi), copy_of(&c, move->value), move->next};
        }
    }
    if (function->debug) copy_debug_information(&c, function);
    function->insts.items = c.insts;
    function->insts.count = c.count;
    function->insts.capacity = room;
    function->graph = NULL;
}
