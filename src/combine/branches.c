/* Three small passes about conditions.
 *
 * A branch on a conjunction or a disjunction becomes a branch for each part. Each can then fold its comparison, and the
 * second comparison often does not run:
 *
 *     c = and (a < b), (x == y)    =>          branch a < b, second, no
 *     branch c, yes, no                second: branch x == y, yes, no
 *
 * A select whose weights say that it is predictable becomes a branch. And on an edge where a value is known to equal a
 * constant, a phi takes the value in place of the constant. */
#include "combine/graph.h"

/* A condition that holds where both its parts do, or where either does. */
typedef struct Pair {
    Value first, second;
    bool is_either;
} Pair;

/* An `and` or an `or`, also when it is written as a select. */
static bool read_pair(const Graph *g, const Inst *inst, Pair *pair) {
    *pair = (Pair){inst->arg[0], inst->arg[1], inst->op == OP_OR};
    if (inst->op != OP_SELECT) return inst->op == OP_AND || inst->op == OP_OR;
    if (is_integer(g, inst->arg[1]) && inst_at(g, inst->arg[1])->imm) {
        *pair = (Pair){inst->arg[0], inst->arg[2], true};
        return true;
    }
    return is_integer(g, inst->arg[2]) && !inst_at(g, inst->arg[2])->imm;
}

/* Where one condition cannot tell both equality and order, they get a branch each. */
static void spell_out_equality(Graph *g, Value condition) {
    Inst compare = *inst_at(g, condition);
    if (compare.op != OP_FCMP || !is_pure(&compare) ||
        (compare.attribute != FCMP_OEQ && compare.attribute != FCMP_UNE) || costs_of(g)->tests_float_equality)
        return;
    bool is_equal = compare.attribute == FCMP_OEQ;
    Builder *b = building_before(g, condition);
    Value first = build_compare(b, is_equal ? FCMP_UEQ : FCMP_ONE, compare.arg[0], compare.arg[1]);
    Value second = build_compare(b, is_equal ? FCMP_ORD : FCMP_UNO, compare.arg[0], compare.arg[1]);
    *inst_at(g, condition) = (Inst){.op = is_equal ? OP_AND : OP_OR, .type = TYPE_I1, .arg = {first, second}};
}

/* Whether the target tests this part together with the other, by a conditional comparison. */
static bool is_chained(const Graph *g, Value part) {
    const Inst *inst = inst_at(g, part);
    return costs_of(g)->chains_comparisons && inst->op == OP_ICMP && type_bits(inst_at(g, inst->arg[0])->type) >= 32 &&
           !is_integer(g, inst->arg[1]);
}

/* `second` gets all the assignments to phis of `from`, which keeps only those for `shared`, where both lead. */
static void share_moves(Graph *g, BlockId from, BlockId second, BlockId shared) {
    Function *function = g->function;
    for (uint32_t index = take_moves(g, from); index; index = move_at(g, index)->next) {
        PhiMove move = function->moves.items[index];
        if (node_of(g, move.phi)->home == shared) add_phi_move(function, from, move.phi, move.value);
        add_phi_move(function, second, move.phi, move.value);
    }
}

/* Where the block branches on a pair, moves the test of its second part to a new block. Returns whether it did. */
static bool split_condition(Graph *g, BlockId id) {
    Inst branch = *inst_at(g, terminator_of(g, id));
    if (branch.op != OP_BRANCH || node_of(g, branch.arg[0])->uses != 1 || node_of(g, branch.arg[0])->home != id)
        return false;
    spell_out_equality(g, branch.arg[0]);
    Pair pair;
    if (!read_pair(g, inst_at(g, branch.arg[0]), &pair) || is_chained(g, pair.first) || is_chained(g, pair.second))
        return false;
    BlockId targets[2];
    memcpy(targets, successors_at(g, id), sizeof targets);
    if (targets[0] == targets[1] || is_floating(g, pair.first) || is_floating(g, pair.second)) return false;

    unlink_node(g, branch.arg[0]);
    branch.arg[0] = pair.second;
    BlockId second = add_block(g, branch, targets, 2);
    copy_position(g, terminator_of(g, second), terminator_of(g, id));
    if (node_of(g, pair.second)->uses == 1 && is_pure(inst_at(g, pair.second)))
        move_before(g, pair.second, terminator_of(g, second));
    /* The first part decides alone where it is true of an `or`, or false of an `and`. */
    BlockId decided = targets[pair.is_either ? IF_TRUE : IF_FALSE];
    share_moves(g, id, second, decided);
    targets[pair.is_either ? IF_FALSE : IF_TRUE] = second;
    branch.arg[0] = pair.first;
    set_terminator(g, id, branch, targets, 2);
    return true;
}

/* What the later parts of a condition read is live across the branches of the earlier ones, so only its last parts get
 * a branch. The rest stays one condition. */
void split_conditions(Graph *g) {
    enum { MOST_SPLITS = 32 };
    const IndexVector *layout = &g->function->layout;
    for (uint32_t place = 0, count = layout->count; place < count; place++) {
        uint32_t first_added = layout->count, next_added = first_added;
        BlockId id = layout->items[place];
        while (layout->count - first_added < MOST_SPLITS) {
            bool was_split = split_condition(g, id);
            if (was_split) continue; /* the first part may be a pair too */
            if (next_added == layout->count) break;
            id = layout->items[next_added++];
        }
    }
}

/* What precedes the select stays. It and the rest go to a new block, which the two ways lead to. */
static void branch_on_select(Graph *g, BlockId id, Value select) {
    Function *function = g->function;
    Inst inst = *inst_at(g, select);
    Block old = *block_of(function, id);
    BlockId *successors =
        arena_copy(function->arena, successors_of(function, &old), old.successor_count * sizeof(BlockId));
    BlockId join = add_block(g, *inst_at(g, old.end - 1), successors, old.successor_count);
    copy_position(g, terminator_of(g, join), old.end - 1);
    copy_position(g, old.end - 1, select);
    for (Value at = select, next; at != old.end - 1; at = next) {
        next = node_of(g, at)->next;
        move_before(g, at, terminator_of(g, join));
    }
    block_of(function, join)->moves = old.moves;
    block_of(function, id)->moves = 0;
    Value phi = append_inst(function, (Inst){.op = OP_PHI, .type = inst.type});
    BlockId ways[2];
    for (int i = 0; i < 2; i++) {
        ways[i] = add_block(g, (Inst){.op = OP_JUMP}, &join, 1);
        add_phi_move(function, ways[i], phi, inst.arg[1 + i]);
    }
    node_of(g, phi)->home = join;
    *inst_at(g, select) = (Inst){.op = OP_COPY, .type = inst.type, .arg = {phi}};
    set_terminator(g, id, (Inst){.op = OP_BRANCH, .attribute = inst.attribute, .arg = {inst.arg[0]}}, ways, 2);
}

/* A branch that goes one way 99 times in 100 costs less than waiting for both operands. */
static bool is_predictable(const Inst *select) {
    enum { EVEN_ODDS = 128, PREDICTABLE = 52 }; /* as encode_odds counts */
    return select->attribute &&
           (select->attribute > EVEN_ODDS + PREDICTABLE || select->attribute < EVEN_ODDS - PREDICTABLE);
}

/* Backwards through each block, so that every instruction moves to a new block once at most. */
void branch_on_predictable_selects(Graph *g) {
    if (wants_small_code(g)) return;
    for (uint32_t place = 0, count = g->function->layout.count; place < count; place++) {
        BlockId id = g->function->layout.items[place];
        if (may_unwind(g, id)) continue;
        for (Value at = terminator_of(g, id), previous; at; at = previous) {
            previous = node_of(g, at)->previous;
            if (inst_at(g, at)->op == OP_SELECT && is_predictable(inst_at(g, at))) branch_on_select(g, id, at);
        }
    }
}

/* The tested value feeds a phi elsewhere, so it may have this phi's register already, and the constant would not. */
void reuse_tested_values(Graph *g) {
    FOR_EACH(id, g->function->layout) {
        const Inst *test = inst_at(g, condition_of(g, *id));
        if (!is_equality(test) || !is_integer(g, test->arg[1])) continue;
        const Node *tested = node_of(g, test->arg[0]);
        if (tested->uses < 2 || !tested->feeds_phi) continue;
        const BlockId *successors = successors_at(g, *id);
        BlockId if_equal = successors[test->attribute == ICMP_EQ ? IF_TRUE : IF_FALSE];
        bool is_edge_block = inst_at(g, block_of(g->function, if_equal)->first)->op == OP_JUMP;
        if (!is_edge_block || successors[IF_TRUE] == successors[IF_FALSE]) continue;
        const Inst *known = inst_at(g, test->arg[1]);
        FOR_MOVES(index, g, if_equal) {
            const Inst *value = inst_at(g, move_at(g, index)->value);
            if (value->op == OP_CONST && value->type == known->type && value->imm == known->imm)
                move_at(g, index)->value = test->arg[0];
        }
    }
}
