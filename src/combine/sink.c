/* Moves pure instructions towards their uses. Selection sees one block at a time and folds only what has one use, so an
 * address or a comparison from another block would take a register, where a copy beside its user costs nothing:
 *
 *     a: p = add base, 8                  a: jump b
 *        jump b                    =>     b: p2 = add base, 8      (which becomes the load's offset)
 *     b: x = load p                          x = load p2
 *
 * First such instructions are repeated beside the users that can fold them. Then any pure instruction whose uses are
 * all in one block that runs less often moves there. Each is one walk over the function. */
#include "combine/graph.h"

enum { LONGEST_INDEX_SHIFT = 7 };
/* A block is worth moving to if it runs less often than this share of the instruction's own. */
static const float RARER = 0.9F;

static bool is_scaled_index(const Graph *g, const Inst *inst, unsigned size, bool has_offset) {
    const Inst *amount = inst_at(g, inst->arg[1]);
    return inst->op == OP_SHL && amount->op == OP_CONST && (uint64_t)amount->imm <= LONGEST_INDEX_SHIFT &&
           costs_of(g)->folds_index((unsigned)amount->imm, has_offset, size);
}

/* Makes an operand of `user` a value of its block, and with `alone`, one that nothing else uses. Returns that. */
static Value bring_near(Graph *g, Value user, unsigned position, bool alone) {
    Value value = inst_at(g, user)->arg[position];
    if (node_of(g, value)->home == node_of(g, user)->home && (!alone || node_of(g, value)->uses == 1)) return value;
    Value copy = add_before(g, *inst_at(g, value), user);
    node_of(g, copy)->uses = 1;
    node_of(g, value)->uses--;
    if (node_of(g, value)->uses) {
        for (unsigned i = 0; i < op_info(inst_at(g, copy)->op)->operands; i++)
            node_of(g, inst_at(g, copy)->arg[i])->uses++;
    } else {
        unlink_node(g, value);
    }
    inst_at(g, user)->arg[position] = copy;
    return copy;
}

/* The sum of a base and an index, which is perhaps scaled. It is repeated only where that frees its own register, and
 * never inside a loop that it is outside of. */
static void sink_indexed(Graph *g, Value user, unsigned position, unsigned size, bool has_offset) {
    Value sum = inst_at(g, user)->arg[position];
    const Node *node = node_of(g, sum);
    if (inst_at(g, sum)->op != OP_ADD || node->feeds_phi || node->is_more_than_address || node->uses > 2) return;
    BlockId loop = g->loops[node_of(g, user)->home].loop;
    if ((loop && is_invariant(g, loop, sum)) || !costs_of(g)->folds_index(0, has_offset, size)) return;
    sum = bring_near(g, user, position, false);
    if (is_scaled_index(g, inst_at(g, inst_at(g, sum)->arg[1]), size, has_offset)) bring_near(g, sum, 1, false);
}

/* An address is a base, plus perhaps an index, plus perhaps a constant offset. */
static void sink_address(Graph *g, Value user, unsigned position, unsigned size) {
    Value value = inst_at(g, user)->arg[position];
    const Inst *sum = inst_at(g, value);
    const Node *node = node_of(g, value);
    if (sum->op != OP_ADD || node->feeds_phi) return;
    if (!is_integer(g, sum->arg[1])) {
        sink_indexed(g, user, position, size, false);
        return;
    }
    /* Where the sum stays alive anyway and its base would not, folding it would keep both. */
    bool would_keep_both =
        node->is_more_than_address && node->home != node_of(g, user)->home && node_of(g, sum->arg[0])->uses < 2;
    if (!would_keep_both) sink_indexed(g, bring_near(g, user, position, false), 0, size, true);
}

/* A test of bits, (x & mask) against 0, is one instruction too. */
static void sink_condition(Graph *g, Value user) {
    const Inst *tested = inst_at(g, inst_at(g, user)->arg[0]);
    if (!op_is(tested->op, PREDICATE) || !is_pure(tested)) return;
    Value condition = bring_near(g, user, 0, true);
    const Inst *compare = inst_at(g, condition);
    const Inst *left = inst_at(g, compare->arg[0]), *right = inst_at(g, compare->arg[1]);
    bool tests_mask = compare->op == OP_ICMP && left->op == OP_AND && right->op == OP_CONST && !right->imm &&
                      is_floating(g, left->arg[1]);
    if (tests_mask && node_of(g, compare->arg[0])->home != node_of(g, condition)->home)
        bring_near(g, condition, 0, true);
}

/* Brings near what the instruction can fold: its address, its condition, or in a sum for addresses, a scaled index. */
static void repeat_foldable(Graph *g, Value value) {
    const Inst *inst = inst_at(g, value);
    if (address_position(inst) >= 0) sink_address(g, value, (unsigned)address_position(inst), store_size(inst->type));
    if (inst->op == OP_BRANCH || inst->op == OP_SELECT) sink_condition(g, value);
    if (inst->op != OP_ADD) return;
    for (unsigned i = 0; i < 2; i++) {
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
        FOR_MOVES(index, g, *id) {
            Value value = resolve(g, move_at(g, index)->value);
            const Inst *sum = inst_at(g, value);
            BlockId loop = g->loops[node_of(g, value)->home].loop;
            if (sum->op != OP_ADD || !loop || loop_holds(g->loops, loop, *id) || may_unwind(g, *id) ||
                !is_integer(g, sum->arg[1]) || inst_at(g, sum->arg[0])->op == OP_COPY)
                continue;
            move_at(g, index)->value = add_before(g, *sum, terminator_of(g, *id));
        }
    }
}

/* `users` has for each value 0, or the one block that uses it plus 1, or SEVERAL. */
enum { SEVERAL = INT32_MAX };

static void note_use(BlockId *users, Value value, BlockId block) {
    users[value] = !users[value] || users[value] == block + 1 ? block + 1 : SEVERAL;
}

/* Never into another loop; and not into a block that only assigns phis, which would then no longer vanish. */
static bool is_better_place(const Graph *g, BlockId to, BlockId from) {
    if (to == from || frequency_of(g, to) >= RARER * frequency_of(g, from)) return false;
    bool enters_loop = g->loops[to].loop && !loop_holds(g->loops, g->loops[to].loop, from);
    if (enters_loop || block_of(g->function, to)->is_landing_pad) return false;
    return start_of_code(g, to) != terminator_of(g, to) || inst_at(g, terminator_of(g, to))->op != OP_JUMP;
}

/* Backwards, so that an operand follows its user. */
static void sink_block(Graph *g, BlockId id, BlockId *users) {
    Function *function = g->function;
    FOR_MOVES(move, g, id) note_use(users, move_at(g, move)->value, id);
    for (Value value = terminator_of(g, id), previous; value; value = previous) {
        previous = node_of(g, value)->previous;
        Inst *inst = inst_at(g, value);
        /* What has lost its last use must go, since its operands may now move past it. */
        if (!users[value] && is_pure(inst)) {
            unlink_node(g, value);
            continue;
        }
        BlockId to = users[value] - 1;
        if (is_pure(inst) && users[value] != SEVERAL && is_better_place(g, to, id)) {
            move_before(g, value, start_of_code(g, to));
            drop_position(g, value);
        }
        Operands operands = operands_of(function, inst);
        for (uint32_t i = 0; i < operands.count; i++) note_use(users, operands.items[i], node_of(g, value)->home);
    }
}

/* Whether a loop calls setjmp, or has the assembly that __builtin_setjmp becomes. A longjmp may then come from a later
 * round, in which the operands of a value have changed, though it has not. So nothing may be computed later. */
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
    FOR_EACH(id, function->layout)
        FOR_NODES(value, g, *id) repeat_foldable(g, value);
    BlockId *users = NEW_ARRAY(function->stage_arena, BlockId, g->nodes.count);
    for (uint32_t place = function->layout.count; place--;) sink_block(g, function->layout.items[place], users);
}
