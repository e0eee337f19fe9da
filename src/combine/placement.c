/* Moves pure instructions to where they run least often, and repeats those that their users can fold. */
#include "combine/graph.h"

enum { MOST_LOOPS_LEFT = 4 };

static bool is_invariant(const Graph *g, BlockId loop, Value value) {
    return is_floating(g, value) || !loop_holds(g->loops, loop, node_of(g, value)->home);
}

static bool is_condition(const Inst *inst) { return op_is(inst->op, PREDICATE); }

static bool is_scaled_index(const Graph *g, const Inst *inst, unsigned size, bool has_offset) {
    const Inst *amount = inst_at(g, inst->arg[1]);
    return inst->op == OP_SHL && amount->op == OP_CONST && (uint64_t)amount->imm < 8 &&
           target_of(g->function)->costs->folds_index((unsigned)amount->imm, has_offset, size);
}

/* Those that their users fold would only take up a register. */
static bool is_worth_hoisting(const Graph *g, Value value) {
    const Inst *inst = inst_at(g, value);
    if (inst->op == OP_FREEZE) return true; /* it may move, though not be repeated */
    if (!is_pure(inst) || is_condition(inst) || inst->op == OP_TRUNC || inst->op == OP_ANYEXT ||
        (inst->op >= OP_UDIV && inst->op <= OP_SREM))
        return false;
    return inst->op != OP_ADD || node_of(g, value)->is_more_than_address || !is_floating(g, inst->arg[1]);
}

static void hoist(Graph *g, Value value) {
    const Inst *inst = inst_at(g, value);
    BlockId best = node_of(g, value)->home, loop = g->loops[best].loop;
    for (int left = 0; loop && left < MOST_LOOPS_LEFT && !g->loops[loop].is_entered_aside;
         left++, loop = g->loops[loop].outer) {
        unsigned invariant = 0, count = op_info(inst->op)->operands;
        while (invariant < count && is_invariant(g, loop, inst->arg[invariant])) invariant++;
        if (invariant < count) break;
        BlockId before = g->cfg.dominator[loop];
        if (!may_unwind(g, before) && 4 * frequency_of(g, before) < frequency_of(g, best)) best = before;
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

/* Makes an operand of `user` a value of its block, and with `alone`, one that nothing else uses. Returns that. */
static Value bring_near(Graph *g, Value user, unsigned position, bool alone) {
    Value value = inst_at(g, user)->arg[position];
    if (node_of(g, value)->home == node_of(g, user)->home && (!alone || node_of(g, value)->uses == 1)) return value;
    Value copy = add_before(g, *inst_at(g, value), user);
    node_of(g, copy)->uses = 1;
    node_of(g, value)->uses--;
    for (unsigned i = 0; node_of(g, value)->uses && i < op_info(inst_at(g, copy)->op)->operands; i++)
        node_of(g, inst_at(g, copy)->arg[i])->uses++;
    if (!node_of(g, value)->uses) unlink_node(g, value);
    return inst_at(g, user)->arg[position] = copy;
}

/* A sum of two registers is repeated only where that frees its own, and never inside a loop that it is outside of. */
static void sink_address(Graph *g, Value user, unsigned position, unsigned size) {
    bool has_offset = false;
    for (;; position = 0) {
        Value value = inst_at(g, user)->arg[position];
        const Inst *inst = inst_at(g, value);
        if (inst->op != OP_ADD || node_of(g, value)->feeds_phi) return;
        if (inst_at(g, inst->arg[1])->op == OP_CONST && !has_offset) {
            if (node_of(g, value)->is_more_than_address && node_of(g, value)->home != node_of(g, user)->home &&
                node_of(g, inst->arg[0])->uses < 2)
                return;
            user = bring_near(g, user, position, false);
            has_offset = true;
            continue;
        }
        BlockId loop = g->loops[node_of(g, user)->home].loop;
        bool is_shared_widely = node_of(g, value)->is_more_than_address || node_of(g, value)->uses > 2;
        if (is_shared_widely || (loop && is_invariant(g, loop, value)) ||
            !target_of(g->function)->costs->folds_index(0, has_offset, size))
            return;
        user = bring_near(g, user, position, false);
        if (is_scaled_index(g, inst_at(g, inst_at(g, user)->arg[1]), size, has_offset)) bring_near(g, user, 1, false);
        return;
    }
}

static void sink_condition(Graph *g, Value user) {
    const Inst *tested = inst_at(g, inst_at(g, user)->arg[0]);
    if (!is_condition(tested) || !is_pure(tested)) return;
    Value condition = bring_near(g, user, 0, true);
    const Inst *compare = inst_at(g, condition), *left = inst_at(g, compare->arg[0]),
               *right = inst_at(g, compare->arg[1]);
    bool tests_mask = compare->op == OP_ICMP && left->op == OP_AND && right->op == OP_CONST && !right->imm &&
                      is_floating(g, left->arg[1]);
    if (tests_mask && node_of(g, compare->arg[0])->home != node_of(g, condition)->home)
        bring_near(g, condition, 0, true);
}

static void repeat_foldable(Graph *g, Value value) {
    const Inst *inst = inst_at(g, value);
    if (address_position(inst) >= 0) sink_address(g, value, (unsigned)address_position(inst), store_size(inst->type));
    if (inst->op == OP_BRANCH || inst->op == OP_SELECT) sink_condition(g, value);
    for (unsigned i = 0; inst->op == OP_ADD && i < 2; i++) {
        bool is_near = node_of(g, inst_at(g, value)->arg[i])->home == node_of(g, value)->home;
        if (!is_near && !node_of(g, value)->is_more_than_address &&
            is_scaled_index(g, inst_at(g, inst_at(g, value)->arg[i]), 0, true))
            bring_near(g, value, i, false);
    }
}

/* An offset that leaves its loop through a phi is added on the way out, so that accesses in the loop can fold theirs.
 * A counter's own step stays, or both its values would be live. */
void repeat_offsets_at_exits(Graph *g) {
    Function *function = g->function;
    FOR_EACH(id, function->layout) {
        for (uint32_t index = block_of(function, *id)->moves; index; index = function->moves.items[index].next) {
            Value value = resolve(g, function->moves.items[index].value);
            const Inst *sum = inst_at(g, value);
            BlockId loop = g->loops[node_of(g, value)->home].loop;
            if (sum->op != OP_ADD || !loop || loop_holds(g->loops, loop, *id) || may_unwind(g, *id) ||
                inst_at(g, sum->arg[1])->op != OP_CONST || inst_at(g, sum->arg[0])->op == OP_COPY)
                continue;
            function->moves.items[index].value = add_before(g, *sum, terminator_of(g, *id));
        }
    }
}

/* For each value, the one block that uses it; or SEVERAL. */
enum { SEVERAL = INT32_MAX };

static void note_use(BlockId *users, Value value, BlockId block) {
    users[value] = !users[value] || users[value] == block + 1 ? block + 1 : SEVERAL;
}

/* Backwards, so that an operand follows its user. */
static void sink_block(Graph *g, BlockId id, BlockId *users) {
    Function *function = g->function;
    for (uint32_t move = block_of(function, id)->moves; move; move = function->moves.items[move].next)
        note_use(users, function->moves.items[move].value, id);
    for (Value value = terminator_of(g, id), previous; value; value = previous) {
        previous = node_of(g, value)->previous;
        Inst *inst = inst_at(g, value);
        if (!users[value] && is_pure(inst)) continue;
        BlockId to = users[value] - 1;
        if (is_pure(inst) && users[value] != SEVERAL && to != id && frequency_of(g, to) < 0.9F * frequency_of(g, id) &&
            (!g->loops[to].loop || loop_holds(g->loops, g->loops[to].loop, id)) &&
            !block_of(function, to)->is_landing_pad &&
            (start_of_code(g, to) != terminator_of(g, to) || inst_at(g, terminator_of(g, to))->op != OP_JUMP)) {
            move_before(g, value, start_of_code(g, to));
            drop_position(g, value);
        }
        Operands operands = operands_of(function, inst);
        for (uint32_t i = 0; i < operands.count; i++) note_use(users, operands.items[i], node_of(g, value)->home);
    }
}

/* A longjmp may then come from a later round, in which the operands of a value have changed, though it has not. */
static bool resumes_in_loop(const Graph *g) {
    FOR_EACH(id, g->function->layout) {
        if (!g->loops[*id].loop) continue;
        FOR_NODES(value, g, *id) {
            const Inst *inst = inst_at(g, value);
            if (inst->op == OP_ASM || (inst->op == OP_CALL && inst->signature->returns_twice)) return true;
        }
    }
    return false;
}

void sink_to_uses(Graph *g) {
    Function *function = g->function;
    if (function->calls_setjmp && resumes_in_loop(g)) return;
    FOR_EACH(id, function->layout) FOR_NODES(value, g, *id) repeat_foldable(g, value);
    BlockId *users = NEW_ARRAY(function->arena, BlockId, g->nodes.count);
    for (uint32_t place = function->layout.count; place--;) sink_block(g, function->layout.items[place], users);
}
