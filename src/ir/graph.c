/* Opens, edits and closes the graph. */
#include "ir/graph.h"

static Value add_node(Graph *g, Inst inst) {
    Value value = append_inst(g->function, inst);
    EXTEND_TO(g->function->stage_arena, g->nodes, value);
    return value;
}

/* Makes `value` come after `previous`, or first in the block where that is 0. */
static void set_next(Graph *g, BlockId block, Value previous, Value value) {
    if (previous)
        node_of(g, previous)->next = value;
    else
        block_of(g->function, block)->first = value;
}

void link_before(Graph *g, Value value, Value next) {
    Node *node = node_of(g, value), *after = node_of(g, next);
    assert(!node->is_linked && after->is_linked);
    node->next = next;
    node->previous = after->previous;
    node->home = after->home;
    node->is_linked = true;
    set_next(g, node->home, after->previous, value);
    after->previous = value;
}

void unlink_node(Graph *g, Value value) {
    Node *node = node_of(g, value);
    assert(node->is_linked && node->next); /* a terminator is only ever overwritten */
    set_next(g, node->home, node->previous, node->next);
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
    Graph *g = (Graph *)b; /* the builder is its first member */
    if (g->options.is_legal && !op_is(inst->op, FLOATING | PINNED))
        g->built_illegal |= !g->options.is_legal(g->function, inst);
    Value value = add_before(g, *inst, g->cursor);
    node_of(g, value)->uses = 1;
    return value;
}

Builder *building_before(Graph *g, Value next) {
    g->cursor = next;
    g->built_illegal = false;
    return &g->builder;
}

static void link_range(Graph *g, BlockId id) {
    Block *block = block_of(g->function, id);
    Value previous = 0;
    for (Value at = block->first, end = block->end; at < end; at++) {
        const Inst *inst = inst_at(g, at);
        if (op_is(inst->op, FLOATING) || inst->op == OP_PHI) continue;
        if (inst->op == OP_LIFETIME && g->options.drops_lifetimes) continue;
        if (reads_phi(g, inst)) node_of(g, inst->arg[0])->home = id;
        *node_of(g, at) = (Node){.previous = previous, .home = id, .is_linked = true};
        set_next(g, id, previous, at);
        previous = at;
    }
}

void adopt_blocks(Graph *g, BlockId first) {
    EXTEND_TO(g->function->stage_arena, g->nodes, g->function->insts.count - 1);
    for (BlockId id = first; id < g->function->blocks.count; id++) link_range(g, id);
}

Graph *open_graph(Function *function, GraphOptions options) {
    assert(!function->graph);
    Graph *g = function->graph = NEW_UNSET(function->arena, Graph, 1);
    *g = (Graph){.builder = {.function = function, .filter = build_in_graph}, .function = function, .options = options};
    size_t count = function->insts.count, spare = count / 4 + function->successors.count + 16;
    RESERVE(function->stage_arena, function->insts, spare);
    START_ZEROED(function->stage_arena, g->nodes, count, spare);
    FOR_EACH(id, function->layout) link_range(g, *id);
    FOR_EACH(id, function->layout) {
        FOR_NODES(value, g, *id) {
            Operands operands = operands_of(function, inst_at(g, value));
            for (uint32_t i = 0; i < operands.count; i++) node_of(g, operands.items[i])->uses++;
        }
        FOR_MOVES(move, g, *id) {
            node_of(g, move_at(g, move)->value)->uses++;
            node_of(g, move_at(g, move)->value)->feeds_phi = true;
        }
    }
    return g;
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

uint32_t take_moves(Graph *g, BlockId block) {
    uint32_t first = block_of(g->function, block)->moves;
    block_of(g->function, block)->moves = 0;
    return first;
}

Value start_of_code(const Graph *g, BlockId block) {
    Value at = block_of(g->function, block)->first;
    for (;; at = node_of(g, at)->next) {
        const Inst *inst = inst_at(g, at);
        if (!reads_phi(g, inst) && inst->op != OP_ENTRY && inst->op != OP_LANDING && inst->op != OP_RESULT) return at;
    }
}

/* A block that ends the program or calls a cold function. A tail call is followed by `unreachable` too. */
static bool seldom_runs(const Graph *g, BlockId id) {
    bool is_cold = inst_at(g, terminator_of(g, id))->op == OP_UNREACHABLE;
    FOR_NODES(value, g, id) {
        const Inst *inst = inst_at(g, value);
        if (inst->op == OP_CALL) is_cold = (is_cold && !inst->signature->is_tail) || inst->signature->is_cold;
    }
    return is_cold;
}

void analyze_flow(Graph *g) {
    Function *function = g->function;
    g->cfg = explore_cfg(function);
    for (BlockId id = 0; id < function->blocks.count; id++)
        if (!is_reachable(&g->cfg, id)) *block_of(function, id) = (Block){0};
    find_dominators(&g->cfg);
    g->loops = find_loops(function, &g->cfg);
    bool *is_cold = NEW_ARRAY(function->stage_arena, bool, function->blocks.count);
    FOR_EACH(id, function->layout) is_cold[*id] = seldom_runs(g, *id);
    estimate_frequencies(function, g->loops, is_cold);
}

/* The function's new array, while the graph is closed. */
typedef struct Copier {
    const Inst *old;
    Inst *insts;
    Value *values; /* the new number of each old value, or 0 */
    Value count;
    const Graph *g;
} Copier;

/* Returns the value's new number, and copies it the first time. The blocks' instructions are copied first, so floating
 * values and phis end up after them, outside every block. */
static inline Value copy_of(Copier *c, Value value) {
    if (c->values[value]) return c->values[value];
    c->insts[c->count] = c->old[value];
    c->values[value] = c->count++;
    return c->values[value];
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
    Copier c = {.old = function->insts.items,
                .insts = NEW_UNSET(function->arena, Inst, room),
                .values = NEW_ARRAY(function->stage_arena, Value, room),
                .g = g};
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
        FOR_MOVES(index, g, *id) {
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

void pack_moves(Function *function) {
    const PhiMove *old = arena_copy(function->arena, function->moves.items, function->moves.count * sizeof(PhiMove));
    function->moves.count = 1;
    FOR_EACH(id, function->layout) {
        uint32_t index = block_of(function, *id)->moves;
        block_of(function, *id)->moves = 0;
        for (; index; index = old[index].next) add_phi_move(function, *id, old[index].phi, old[index].value);
    }
}
