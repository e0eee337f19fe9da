/* Reads a loop's shape and its counters, and computes what follows from those; see loop.h. */
#include "optimize/loop.h"

enum { DEEPEST_INVARIANT = 6, LARGEST_FORMULA = 48, WIDEST_SPLIT_SWITCH = 256 };

void add_preheaders(Optimizer *o) {
    Graph *g = o->g;
    find_flow(o);
    FOR_EACH(id, o->order) {
        if (!is_header(g, *id) || block_of(o->function, *id)->is_landing_pad) continue;
        BlockId above = g->cfg.dominator[*id];
        uint32_t entries = 0;
        bool is_from_above = false;
        for (uint32_t i = 0; i < predecessor_count(g, *id); i++) {
            entries += !loop_holds(g->loops, *id, predecessors_of(g, *id)[i]);
            is_from_above |= predecessors_of(g, *id)[i] == above;
        }
        /* Each split looks at all of the block's edges. */
        bool can_be_split = inst_at(g, terminator_of(g, above))->op != OP_INDIRECT_JUMP &&
                            successor_count(g, above) <= WIDEST_SPLIT_SWITCH;
        if (entries == 1 && is_from_above && successor_count(g, above) > 1 && can_be_split) split_edge(o, above, *id);
    }
    find_flow(o);
}

/* A loop's blocks are contiguous in the layout, so it is innermost if the next header lies beyond its end. */
LoopPass start_loop_pass(Optimizer *o) {
    Graph *g = o->g;
    LoopPass pass = {.o = o};
    find_flow(o);
    if (!o->has_loops) return pass;
    add_preheaders(o);
    FOR_EACH(id, o->function->layout) {
        if (!is_header(g, *id)) continue;
        if (pass.headers.count && LAST(pass.headers) == g->loops[*id].outer) pass.headers.count--;
        PUSH(o->arena, pass.headers, *id);
    }
    pass.old_values = g->nodes.count;
    pass.copies = NEW_UNSET(o->arena, Value, pass.old_values);
    pass.inner_uses = NEW_UNSET(o->arena, uint32_t, pass.old_values);
    return pass;
}

static bool is_within_own_loop(const void *optimizer, Value value, BlockId user) {
    const Optimizer *o = optimizer;
    return loop_has(o, o->g->loops[node_of(o->g, value)->home].loop, user);
}

void finish_loop_pass(LoopPass *pass) {
    Optimizer *o = pass->o;
    if (!pass->definitions.count) return;
    bool has_new_slots = demote_far_uses(o, &pass->definitions, is_within_own_loop, o);
    if (has_new_slots) promote_slots(o);
    find_flow(o);
    if (o->function->debug) confine_repeated_values(o, &pass->definitions);
}

static bool is_invariant_within(const Optimizer *o, BlockId header, Value value, unsigned depth) {
    const Graph *g = o->g;
    if (is_floating(g, value) || !loop_has(o, header, node_of(g, value)->home)) return true;
    const Inst *inst = inst_at(g, value);
    if (depth == DEEPEST_INVARIANT || !is_speculable(o, inst)) return false;
    for (unsigned i = 0; i < op_info(inst->op)->operands; i++)
        if (!is_invariant_within(o, header, operand_at(g, value, i), depth + 1)) return false;
    return true;
}

bool can_leave_loop(const Optimizer *o, BlockId header, Value value) {
    return is_invariant_within(o, header, value, 0);
}

/* No value of the vectorizer's flat block is invariant: vector_round.c builds those before the loop. */
bool is_invariant(const Loop *loop, Value value) {
    if (!is_made_in_loop(loop, value)) return true;
    return node_of(loop->o->g, value)->home != loop->flat_block && can_leave_loop(loop->o, loop->header, value);
}

/* The invariant that each round adds to the carried value, or 0 where that is no counter. */
static Value step_of(const Loop *loop, const Carried *carried) {
    const Graph *g = loop->o->g;
    const Inst *sum = inst_at(g, carried->next);
    if (sum->op != OP_ADD || !is_small_int(sum->type) || inst_at(g, carried->start)->op == OP_UNDEF) return 0;
    Value step = operand_at(g, carried->next, 1);
    return operand_at(g, carried->next, 0) == carried->value && is_invariant(loop, step) ? step : 0;
}

bool read_loop(Optimizer *o, BlockId header, Loop *loop) {
    const Graph *g = o->g;
    if (!is_header(g, header) || g->loops[header].is_entered_aside || predecessor_count(g, header) != 2) return false;
    const BlockId *from = predecessors_of(g, header);
    bool latch_is_first = loop_holds(g->loops, header, from[0]);
    loop->o = o;
    loop->header = header;
    loop->latch = from[latch_is_first ? 0 : 1];
    loop->before = from[latch_is_first ? 1 : 0];
    loop->flat_block = 0;
    loop->carried_count = 0;
    bool has_own_entrance = loop->before != ENTRY_BLOCK && successor_count(g, loop->before) == 1 &&
                            inst_at(g, terminator_of(g, loop->before))->op == OP_JUMP;
    if (!has_own_entrance || loop_holds(g->loops, header, loop->before)) return false;
    FOR_NODES(value, g, header) {
        if (!reads_phi(g, inst_at(g, value))) break;
        if (loop->carried_count == MOST_CARRIED) return false;
        Value phi = inst_at(g, value)->arg[0];
        Carried *carried = &loop->carried[loop->carried_count++];
        *carried = (Carried){value, assigned_by(g, loop->before, phi), assigned_by(g, loop->latch, phi), 0};
        carried->step = step_of(loop, carried);
    }
    return true;
}

static bool takes_code(const Inst *inst) {
    switch (inst->op) {
    case OP_COPY:
    case OP_RESULT:
    case OP_TRUNC:
    case OP_FREEZE:
    case OP_AS_POINTER:
    case OP_ASSUME:
    case OP_LIFETIME:
    case OP_LOOP_HINT:
    case OP_JUMP: return false;
    default: return true;
    }
}

static bool can_be_copied(const Inst *inst) {
    if (inst->op == OP_CALL) return !inst->signature->returns_twice;
    return inst->op != OP_SETJMP && inst->op != OP_LANDING;
}

static bool survey_block(Loop *loop, BlockId id) {
    const Graph *g = loop->o->g;
    unsigned ending = inst_at(g, terminator_of(g, id))->op;
    if ((ending != OP_JUMP && ending != OP_BRANCH) || may_unwind(g, id)) return false;
    for (uint32_t i = 0; i < successor_count(g, id); i++) {
        BlockId to = successors_at(g, id)[i];
        if (is_in_loop(loop, to)) continue;
        if (loop->exit_count == MOST_LOOP_EXITS) return false;
        loop->exits[loop->exit_count++] = (LoopExit){id, to};
    }
    FOR_NODES(value, g, id) {
        const Inst *inst = inst_at(g, value);
        if (!can_be_copied(inst)) return false;
        if (inst->op == OP_LOOP_HINT) loop->hints = inst->loop_hints;
        loop->size += takes_code(inst);
        loop->has_calls |= inst->op == OP_CALL || inst->op == OP_ASM || is_block_operation(inst);
        loop->has_effects |= may_write_anything(inst) || !always_continues(inst);
    }
    return true;
}

bool survey_loop(LoopPass *pass, BlockId header, Loop *loop) {
    const LoopNode *node = &pass->o->g->loops[header];
    if (node->end - node->place > MOST_LOOP_BLOCKS || !read_loop(pass->o, header, loop)) return false;
    loop->pass = pass;
    loop->blocks = pass->o->function->layout.items + node->place;
    loop->block_count = node->end - node->place;
    loop->exit_count = loop->size = 0;
    loop->has_calls = loop->has_effects = false;
    loop->hints = (LoopHints){0};
    for (unsigned i = 0; i < loop->block_count; i++)
        if (!survey_block(loop, loop->blocks[i])) return false;
    return true;
}

const Carried *carried_as(const Loop *loop, Value value) {
    const Graph *g = loop->o->g;
    if (inst_at(g, value)->op != OP_COPY || node_of(g, value)->home != loop->header) return NULL;
    for (unsigned i = 0; i < loop->carried_count; i++)
        if (loop->carried[i].value == value) return &loop->carried[i];
    return NULL;
}

/* `room` is how many instructions the formula may still have. */
static bool is_formula(const Loop *loop, Value value, unsigned *room) {
    const Graph *g = loop->o->g;
    if (!is_made_in_loop(loop, value)) return true;
    const Carried *carried = carried_as(loop, value);
    if (carried) return carried->step;
    const Inst *inst = inst_at(g, value);
    if (!*room || !is_speculable(loop->o, inst)) return false;
    --*room;
    for (unsigned i = 0; i < op_info(inst->op)->operands; i++)
        if (!is_formula(loop, operand_at(g, value, i), room)) return false;
    return true;
}

bool follows_from_counters(const Loop *loop, Value value) {
    unsigned room = LARGEST_FORMULA;
    return is_formula(loop, value, &room);
}

/* The copies promise nothing about wrapping, since they may be built for a round that never runs. */
Value build_in_round(const Loop *loop, Builder *b, Value value, Value round) {
    const Graph *g = loop->o->g;
    if (!is_made_in_loop(loop, value)) return value;
    const Carried *counter = carried_as(loop, value);
    Inst inst = *inst_at(g, counter ? counter->next : value);
    inst.flags = 0;
    if (!counter) {
        for (unsigned i = 0; i < op_info(inst.op)->operands; i++)
            inst.arg[i] = build_in_round(loop, b, resolve(g, inst.arg[i]), round);
        return build(b, inst);
    }
    assert(counter->step);
    if (!round) return counter->start;
    Value step = build_in_round(loop, b, counter->step, 0);
    inst.arg[0] = counter->start;
    inst.arg[1] = build_binary(b, OP_MUL, build_resize(b, OP_ZEXT, inst.type, round), step);
    return build(b, inst);
}

void count_inner_uses(const Loop *loop) {
    const Graph *g = loop->o->g;
    uint32_t *uses = loop->pass->inner_uses;
    FOR_LOOP_NODES(value, loop) uses[value] = 0;
    FOR_LOOP_NODES(value, loop) {
        if (reads_phi(g, inst_at(g, value))) continue;
        Operands operands = operands_of(g->function, inst_at(g, value));
        for (uint32_t i = 0; i < operands.count; i++)
            if (is_made_in_loop(loop, operands.items[i])) uses[operands.items[i]]++;
    }
    for (unsigned i = 0; i < loop->block_count; i++) {
        FOR_MOVES(index, g, loop->blocks[i]) {
            const PhiMove *move = move_at(g, index);
            if (is_in_loop(loop, node_of(g, move->phi)->home) && is_made_in_loop(loop, move->value))
                uses[move->value]++;
        }
    }
}

bool is_used_after(const Loop *loop, Value value) {
    return node_of(loop->o->g, value)->uses > loop->pass->inner_uses[value];
}
