/* Tidies the flow of control, in one walk over the blocks:
 *
 *   - an invoke whose callee cannot unwind becomes a call;
 *   - an edge to an empty block goes to where that leads;
 *   - a branch with one way out, or whose other way is unreachable, becomes a jump, and a switch of one case a branch;
 *   - a block takes in its only successor, if that has no other predecessor.
 *
 * It counts predecessors itself, so it needs no dominators, and it ends with a sweep. */
#include "optimize/optimizer.h"

typedef struct Tidier {
    Optimizer *o;
    Graph *g;
    uint32_t *edge_counts; /* into each block */
    bool *is_pinned;       /* it must keep its number and its contents */
} Tidier;

static bool ends_in_plain_jump(const Graph *g, BlockId id) {
    return inst_at(g, terminator_of(g, id))->op == OP_JUMP && successor_count(g, id) == 1;
}

/* Drops the edge to the landing pad where the call is gone, or cannot unwind. */
static void settle_invoke(Optimizer *o, BlockId id) {
    Graph *g = o->g;
    Value call = node_of(g, terminator_of(g, id))->previous;
    while (call && inst_at(g, call)->op == OP_RESULT) call = node_of(g, call)->previous;
    const Inst *inst = inst_at(g, call);
    Signature *signature = inst->op == OP_CALL || inst->op == OP_ASM ? inst->signature : NULL;
    if (signature && signature->landing_pad && signature->can_unwind) return;
    if (signature) signature->landing_pad = 0;
    jump_only_to(o, id, successors_at(g, id)[0]);
}

/* Since it assigns nothing, its successor has no phis. */
static bool is_empty(const Tidier *t, BlockId id) {
    const Block *block = block_of(t->o->function, id);
    return !t->is_pinned[id] && block->first == block->end - 1 && !block->moves && ends_in_plain_jump(t->g, id);
}

/* A ring of empty blocks is a loop that never ends, so the way is followed only so far. */
static BlockId past_empty_blocks(const Tidier *t, BlockId id) {
    enum { LONGEST_WAY = 8 };
    for (int steps = 0; steps < LONGEST_WAY && is_empty(t, id); steps++) id = successors_at(t->g, id)[0];
    return id;
}

static bool is_dead_end(const Tidier *t, BlockId id) {
    return inst_at(t->g, block_of(t->o->function, id)->first)->op == OP_UNREACHABLE &&
           !t->o->function->module->traps_unreachable;
}

static void turn_switch_into_branch(Optimizer *o, BlockId id) {
    Graph *g = o->g;
    Inst old = *inst_at(g, terminator_of(g, id));
    BlockId ways[2] = {successors_at(g, id)[1], successors_at(g, id)[0]};
    Value tested = list_of(o->function, &old)[0], label = list_of(o->function, &old)[1];
    Value is_case = build_compare(building_before(g, terminator_of(g, id)), ICMP_EQ, tested, label);
    uint8_t odds = old.weights ? encode_odds(old.weights[1], old.weights[0]) : 0;
    set_terminator(g, id, (Inst){.op = OP_BRANCH, .attribute = odds, .arg = {is_case}}, ways, 2);
    o->is_flow_known = false;
}

static void simplify_exit(Tidier *t, BlockId id) {
    Graph *g = t->g;
    unsigned op = inst_at(g, terminator_of(g, id))->op;
    if (op == OP_INDIRECT_JUMP) return;
    if (may_unwind(g, id)) settle_invoke(t->o, id);
    BlockId *successors = successors_at(g, id);
    bool has_one_way = true;
    for (uint32_t i = 0; i < successor_count(g, id); i++) {
        BlockId to = past_empty_blocks(t, successors[i]);
        t->o->is_flow_known &= to == successors[i];
        successors[i] = to;
        has_one_way &= to == successors[0];
    }
    if (op != OP_BRANCH && op != OP_SWITCH) return;
    if (!has_one_way && successor_count(g, id) > 2) return;
    if (has_one_way || is_dead_end(t, successors[1]))
        jump_only_to(t->o, id, successors[0]);
    else if (is_dead_end(t, successors[0]))
        jump_only_to(t->o, id, successors[1]);
    else if (op == OP_SWITCH)
        turn_switch_into_branch(t->o, id);
}

/* The successor's phis become what the block assigns, and its list and its exits become the block's. */
static void absorb_successor(Tidier *t, BlockId id) {
    Graph *g = t->g;
    Function *function = t->o->function;
    BlockId next = successors_at(g, id)[0];
    /* A phi is in no list, so its node is free to name the copy that reads it. */
    FOR_NODES(value, g, next) {
        if (!reads_phi(g, inst_at(g, value))) break;
        node_of(g, inst_at(g, value)->arg[0])->next = value;
    }
    FOR_MOVES(move, g, id) {
        Value copy = node_of(g, move_at(g, move)->phi)->next;
        if (copy && node_of(g, copy)->is_linked) replace_value(g, copy, resolve(g, move_at(g, move)->value));
    }
    Block head = *block_of(function, id), tail = *block_of(function, next);
    FOR_NODES(value, g, next) node_of(g, value)->home = id;
    Value last = node_of(g, head.end - 1)->previous;
    node_of(g, head.end - 1)->is_linked = false;
    node_of(g, tail.first)->previous = last;
    if (last) {
        node_of(g, last)->next = tail.first;
        tail.first = head.first;
    }
    tail.is_landing_pad = head.is_landing_pad;
    *block_of(function, id) = tail;
    *block_of(function, next) = (Block){0};
    t->o->is_flow_known = false;
}

static bool can_absorb_successor(const Tidier *t, BlockId id) {
    if (id == ENTRY_BLOCK || !ends_in_plain_jump(t->g, id)) return false;
    BlockId next = successors_at(t->g, id)[0];
    return next != id && t->edge_counts[next] == 1 && !t->is_pinned[next];
}

/* The reachable blocks, each after one of its predecessors. Counts the edges between them. */
static IndexVector list_reachable(Tidier *t) {
    IndexVector reached = {0};
    RESERVE(t->o->arena, reached, t->o->function->layout.count);
    PUSH(t->o->arena, reached, ENTRY_BLOCK);
    for (uint32_t place = 0; place < reached.count; place++) {
        BlockId id = reached.items[place];
        simplify_exit(t, id);
        for (uint32_t i = 0; i < successor_count(t->g, id); i++) {
            BlockId to = successors_at(t->g, id)[i];
            if (!t->edge_counts[to]) PUSH(t->o->arena, reached, to);
            t->edge_counts[to]++;
        }
    }
    return reached;
}

void simplify_flow(Optimizer *o) {
    Graph *g = o->g;
    Function *function = o->function;
    Tidier t = {o, g, NEW_ARRAY(o->arena, uint32_t, function->blocks.count),
                NEW_ARRAY(o->arena, bool, function->blocks.count)};
    t.is_pinned[successors_at(g, ENTRY_BLOCK)[0]] = true;
    FOR_EACH(id, function->layout) {
        if (inst_at(g, terminator_of(g, *id))->op != OP_INDIRECT_JUMP) continue;
        for (uint32_t i = 0; i < successor_count(g, *id); i++) t.is_pinned[successors_at(g, *id)[i]] = true;
    }
    IndexVector reached = list_reachable(&t);
    FOR_EACH(id, reached)
        while (block_of(function, *id)->end && can_absorb_successor(&t, *id)) absorb_successor(&t, *id);
    find_flow(o);
    sweep(g);
}
