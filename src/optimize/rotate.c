/* Loop rotation. A loop that tests at its top gets one test before it and one at its bottom. Each round then takes one
 * branch, and its first block is sure to run once it is entered, so that loads can be moved out of it.
 *
 *     before: jump head [i := 0]                  before: branch 0 < n, top [i := 0], out
 *     head:   branch i < n, body, out       =>    top:    body...;  jump head [j := i + 1]
 *     body:   ...;  jump head [i := i + 1]        head:   branch j < n, top [i := j], out
 *
 * The header's own values move to `top`, where most become its phis, so their uses in the loop, and the variables that
 * hold them, stay as they are. Uses after the loop go through demote.c. */
#include "optimize/repeat.h"

enum { MOST_REPEATED_COST = 16, MOST_REPEATED_COST_WHEN_SMALL = 2 };

typedef struct Rotator {
    Optimizer *o;
    DefinitionVector definitions;
    uint32_t old_blocks, old_values;
    IndexVector origins; /* of each new block: an old one in the same loops */
    BlockId *headers;    /* of each value that has moved */
} Rotator;

static BlockId origin_of(const Rotator *t, BlockId id) {
    return id < t->old_blocks ? id : t->origins.items[id - t->old_blocks];
}
static bool is_in_loop(const Rotator *t, BlockId header, BlockId id) {
    return loop_holds(t->o->g->loops, header, origin_of(t, id));
}

static BlockId add_block_like(Rotator *t, BlockId origin, Inst terminator, const BlockId *successors, uint32_t count) {
    BlockId old = origin_of(t, origin);
    PUSH(t->o->arena, t->origins, old);
    return add_block(t->o->g, terminator, successors, count);
}

/* The header's only predecessor outside its loop, or 0. It is also 0 where a round already ends in a test. */
static BlockId find_entry(const Rotator *t, BlockId header) {
    const Graph *g = t->o->g;
    BlockId entry = 0;
    for (uint32_t i = 0; i < predecessor_count(g, header); i++) {
        BlockId from = predecessors_of(g, header)[i];
        unsigned ending = inst_at(g, terminator_of(g, from))->op;
        if (ending == OP_INDIRECT_JUMP || from == header) return 0;
        if (!is_in_loop(t, header, from)) {
            if (entry) return 0;
            entry = from;
        } else if (ending == OP_BRANCH && predecessor_count(g, header) == 2) {
            const BlockId *ways = successors_at(g, from);
            if (!is_in_loop(t, header, ways[IF_TRUE]) || !is_in_loop(t, header, ways[IF_FALSE])) return 0;
        }
    }
    return entry;
}

/* Ends `block` in the header's test, made on the latest repetition. */
static void end_in_test(Rotator *t, const Repetition *r, BlockId block, Inst branch, const BlockId ways[2],
                        const Value *phis) {
    Graph *g = t->o->g;
    for (unsigned i = 0; i < r->count; i++) {
        if (phis[i]) add_phi_move(g->function, block, phis[i], r->copies[i]);
        if (!type_at(g, r->originals[i])) continue;
        PUSH(t->o->arena, t->definitions, (Definition){r->originals[i], block, r->copies[i]});
    }
    set_terminator(g, block, branch, ways, 2);
    if (g->function->debug) note_repetition(t->o, terminator_of(g, block));
}

/* One copy of the header's work, with its test and its assignments for the exit. */
typedef struct Test {
    Repetition r;
    BlockId block;
    Inst branch;
} Test;

static void build_test(Rotator *t, Test *test, BlockId exit) {
    Graph *g = t->o->g;
    repeat_into(t->o, &test->r, test->block);
    repeat_moves(t->o, &test->r, test->block, exit);
    test->branch.arg[0] = copy_in(g, &test->r, test->branch.arg[0]);
    copy_position(g, terminator_of(g, test->block), terminator_of(g, test->r.block));
}

/* As a phi, such a value would take a register, and hide that it is invariant or follows a counter. */
static bool is_better_repeated(const Rotator *t, BlockId header, Value value) {
    const Graph *g = t->o->g;
    const Inst *inst = inst_at(g, value);
    if (!is_movable(t->o, inst)) return false;
    bool is_step = (inst->op == OP_ADD || inst->op == OP_SHL) && is_integer(g, operand_at(g, value, 1));
    return is_step || (inst->op >= OP_TRUNC && inst->op <= OP_SEXT) || can_leave_loop(t->o, header, value);
}

static void rotate(Rotator *t, const Repetition *r, BlockId entry, int inside) {
    Optimizer *o = t->o;
    Graph *g = o->g;
    BlockId header = r->block, ways[2] = {successors_at(g, header)[IF_TRUE], successors_at(g, header)[IF_FALSE]};
    BlockId body = ways[inside], exit = ways[!inside];
    Inst jump = {.op = OP_JUMP}, branch = *inst_at(g, terminator_of(g, header));
    Test guard = {*r, add_block_like(t, entry, jump, &body, 1), branch};
    Test bottom = {*r, add_block_like(t, header, jump, &body, 1), branch};
    BlockId top = add_block_like(t, header, jump, &body, 1);
    bool is_repeated[MOST_REPEATED_NODES];
    for (unsigned i = 0; i < r->count; i++) is_repeated[i] = is_better_repeated(t, header, r->originals[i]);
    take_phis_from(g, &guard.r, entry);
    build_test(t, &guard, exit);
    redirect(o, entry, header, guard.block);

    /* The header is left with new readings of its phis, which it passes to the bottom test. */
    for (unsigned i = 0; i < r->phi_count; i++)
        bottom.r.copies[i] = add_before(g, *inst_at(g, r->originals[i]), r->originals[0]);
    build_test(t, &bottom, exit);

    for (uint32_t index = take_moves(g, header); index; index = move_at(g, index)->next)
        if (node_of(g, move_at(g, index)->phi)->home == body)
            add_phi_move(o->function, top, move_at(g, index)->phi, move_at(g, index)->value);
    set_terminator(g, header, jump, &bottom.block, 1);
    Value phis[MOST_REPEATED_NODES] = {0};
    for (unsigned i = 0; i < r->count; i++) {
        Value value = r->originals[i];
        unlink_node(g, value);
        if (!type_at(g, value)) continue;
        link_before(g, value, is_repeated[i] ? terminator_of(g, top) : start_of_code(g, top));
        if (!is_repeated[i]) phis[i] = turn_into_phi(g, value);
        t->headers[value] = header;
    }
    ways[inside] = top;
    end_in_test(t, &guard.r, guard.block, guard.branch, ways, phis);
    end_in_test(t, &bottom.r, bottom.block, bottom.branch, ways, phis);
}

static bool rotate_loop(Rotator *t, BlockId header) {
    Graph *g = t->o->g;
    if (g->loops[header].is_entered_aside || inst_at(g, terminator_of(g, header))->op != OP_BRANCH) return false;
    bool true_stays = is_in_loop(t, header, successors_at(g, header)[IF_TRUE]);
    if (true_stays == is_in_loop(t, header, successors_at(g, header)[IF_FALSE])) return false;
    BlockId entry = find_entry(t, header);
    if (!entry) return false;
    Repetition r;
    unsigned cost = 0;
    bool is_repeatable = list_repeatable(t->o, header, &r, &cost);
    bool is_small = function_flags(g->function) & ATTR_MINSIZE;
    if (!is_repeatable || cost > (is_small ? MOST_REPEATED_COST_WHEN_SMALL : MOST_REPEATED_COST)) return false;
    rotate(t, &r, entry, true_stays ? IF_TRUE : IF_FALSE);
    return true;
}

static bool is_within_own_loop(const void *rotator, Value value, BlockId user) {
    const Rotator *t = rotator;
    return is_in_loop(t, t->headers[value], user);
}

/* Rotating a loop changes its header's edges, so those that lead to another header first get blocks of their own. */
static void separate_headers(Optimizer *o) {
    Graph *g = o->g;
    uint32_t old_blocks = o->function->blocks.count;
    FOR_EACH(id, o->order) {
        if (!is_header(g, *id) || inst_at(g, terminator_of(g, *id))->op != OP_BRANCH) continue;
        for (int way = 0; way < 2; way++) {
            BlockId to = successors_at(g, *id)[way];
            if (to < old_blocks && to != *id && is_header(g, to)) split_edge(o, *id, to);
        }
    }
    find_flow(o);
}

bool rotate_loops(Optimizer *o) {
    find_flow(o);
    if (!o->has_loops) return false;
    separate_headers(o);
    Rotator t = {.o = o, .old_blocks = o->function->blocks.count, .old_values = o->g->nodes.count};
    t.headers = NEW_ARRAY(o->arena, BlockId, t.old_values);
    bool has_changed = false;
    FOR_EACH(id, o->order)
        if (is_header(o->g, *id)) has_changed |= rotate_loop(&t, *id);
    if (!has_changed) return false;
    bool has_new_slots = demote_far_uses(o, &t.definitions, is_within_own_loop, &t);
    if (has_new_slots) promote_slots(o);
    find_flow(o);
    if (o->function->debug) confine_repeated_values(o, &t.definitions);
    return true;
}
