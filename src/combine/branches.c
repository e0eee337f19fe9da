/* Changes to the flow of control: a branch for each part of a condition, and branches for selects. */
#include "combine/graph.h"

/* Reads a condition as two of which both, or with `*is_either` one, must hold. */
static bool read_pair(const Graph *g, const Inst *inst, Value parts[2], bool *is_either) {
    bool is_select = inst->op == OP_SELECT;
    const Inst *second = inst_at(g, inst->arg[1]), *third = inst_at(g, inst->arg[is_select ? 2 : 1]);
    *is_either = inst->op == OP_OR || (is_select && second->op == OP_CONST && second->imm);
    parts[0] = inst->arg[0];
    parts[1] = inst->arg[is_select && *is_either ? 2 : 1];
    return inst->op == OP_AND || *is_either || (is_select && third->op == OP_CONST && !third->imm);
}

/* Where one condition cannot tell both equality and order, they get a branch each. */
static void spell_out_equality(Graph *g, Value condition) {
    Inst compare = *inst_at(g, condition);
    if (compare.op != OP_FCMP || !is_pure(&compare) ||
        (compare.attribute != FCMP_OEQ && compare.attribute != FCMP_UNE) ||
        target_of(g->function)->costs->chains_comparisons)
        return;
    bool is_equal = compare.attribute == FCMP_OEQ;
    Builder *b = building_before(g, condition);
    Value first = build_compare(b, is_equal ? FCMP_UEQ : FCMP_ONE, compare.arg[0], compare.arg[1]),
          second = build_compare(b, is_equal ? FCMP_ORD : FCMP_UNO, compare.arg[0], compare.arg[1]);
    *inst_at(g, condition) = (Inst){.op = is_equal ? OP_AND : OP_OR, .type = TYPE_I1, .arg = {first, second}};
}

static bool is_chained(const Graph *g, Value part) {
    const Inst *inst = inst_at(g, part);
    return target_of(g->function)->costs->chains_comparisons && inst->op == OP_ICMP &&
           type_bits(inst_at(g, inst->arg[0])->type) >= 32 && inst_at(g, inst->arg[1])->op != OP_CONST;
}

/* The new block takes the assignments for the successor that only it leads to, and repeats those for the other. */
static void share_moves(Graph *g, BlockId from, BlockId second, BlockId shared) {
    Function *function = g->function;
    uint32_t index = block_of(function, from)->moves;
    for (block_of(function, from)->moves = 0; index; index = function->moves.items[index].next) {
        PhiMove move = function->moves.items[index];
        if (node_of(g, move.phi)->home == shared) add_phi_move(function, from, move.phi, move.value);
        add_phi_move(function, second, move.phi, move.value);
    }
}

static bool split_condition(Graph *g, BlockId id) {
    Inst branch = *inst_at(g, terminator_of(g, id));
    Value parts[2];
    bool is_either = false;
    if (branch.op != OP_BRANCH || node_of(g, branch.arg[0])->uses != 1 || node_of(g, branch.arg[0])->home != id)
        return false;
    spell_out_equality(g, branch.arg[0]);
    if (!read_pair(g, inst_at(g, branch.arg[0]), parts, &is_either) || is_chained(g, parts[0]) ||
        is_chained(g, parts[1]))
        return false;
    BlockId targets[2];
    memcpy(targets, successors_of(g->function, block_of(g->function, id)), sizeof targets);
    if (targets[0] == targets[1] || is_floating(g, parts[0]) || is_floating(g, parts[1])) return false;

    unlink_node(g, branch.arg[0]);
    branch.arg[0] = parts[1];
    BlockId second = add_block(g, branch, targets, 2);
    copy_position(g, terminator_of(g, second), terminator_of(g, id));
    if (node_of(g, parts[1])->uses == 1 && is_pure(inst_at(g, parts[1])))
        move_before(g, parts[1], terminator_of(g, second));
    share_moves(g, id, second, targets[!is_either]);
    targets[is_either] = second;
    branch.arg[0] = parts[0];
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
            if (split_condition(g, id)) continue;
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
    BlockId join = add_block(g, *inst_at(g, old.end - 1), successors, old.successor_count), ways[2];
    copy_position(g, terminator_of(g, join), old.end - 1);
    copy_position(g, old.end - 1, select);
    for (Value at = select, next; at != old.end - 1; at = next) {
        next = node_of(g, at)->next;
        move_before(g, at, terminator_of(g, join));
    }
    block_of(function, join)->moves = old.moves;
    block_of(function, id)->moves = 0;
    Value phi = append_inst(function, (Inst){.op = OP_PHI, .type = inst.type});
    for (int i = 0; i < 2; i++) {
        ways[i] = add_block(g, (Inst){.op = OP_JUMP}, &join, 1);
        add_phi_move(function, ways[i], phi, inst.arg[1 + i]);
    }
    node_of(g, phi)->home = join;
    *inst_at(g, select) = (Inst){.op = OP_COPY, .type = inst.type, .arg = {phi}};
    set_terminator(g, id, (Inst){.op = OP_BRANCH, .attribute = inst.attribute, .arg = {inst.arg[0]}}, ways, 2);
}

/* A branch that goes one way 99 times in 100 costs less than waiting for both operands. */
void branch_on_predictable_selects(Graph *g) {
    enum { PREDICTABLE = 52 };
    for (uint32_t place = 0, count = g->function->layout.count;
         place < count && !(function_flags(g->function) & ATTR_OPTSIZE); place++) {
        BlockId id = g->function->layout.items[place];
        for (Value at = may_unwind(g, id) ? 0 : terminator_of(g, id), previous; at; at = previous) {
            const Inst *inst = inst_at(g, at);
            previous = node_of(g, at)->previous;
            if (inst->op == OP_SELECT && inst->attribute &&
                (inst->attribute > 128 + PREDICTABLE || inst->attribute < 128 - PREDICTABLE))
                branch_on_select(g, id, at);
        }
    }
}

/* The block hands its contents on to a new one, and only jumps there. */
static BlockId hand_on(Graph *g, BlockId id) {
    BlockId heir = g->function->blocks.count;
    add_block(g, (Inst){.op = OP_JUMP}, &heir, 1);
    Block contents = *block_of(g->function, id);
    *block_of(g->function, id) = *block_of(g->function, heir);
    *block_of(g->function, heir) = contents;
    node_of(g, terminator_of(g, id))->home = id;
    FOR_NODES(value, g, heir) node_of(g, value)->home = heir;
    return heir;
}

static bool jumps_indirectly(const Graph *g, BlockId id) {
    return inst_at(g, terminator_of(g, id))->op == OP_INDIRECT_JUMP;
}

/* For each block, the one whose indirect jump names it; or 0 for none, or SEVERAL_JUMPS. Null without such jumps. */
enum { SEVERAL_JUMPS = INT32_MAX };

static BlockId *find_indirect_sources(const Graph *g) {
    const Function *function = g->function;
    BlockId *sources = NULL;
    FOR_EACH(id, function->layout) {
        if (!jumps_indirectly(g, *id)) continue;
        if (!sources) sources = NEW_ARRAY(function->arena, BlockId, function->blocks.count);
        const Block *block = block_of(function, *id);
        for (uint32_t i = 0; i < block->successor_count; i++) {
            BlockId *source = &sources[successors_of(function, block)[i]];
            *source = !*source || *source == *id ? *id : SEVERAL_JUMPS;
        }
    }
    return sources;
}

/* Gives the assignments before the indirect jump of `id` to the blocks that only it names. */
static void split_edges_of_jump(Graph *g, BlockId id, const BlockId *sources, BlockId *heirs) {
    Function *function = g->function;
    BlockId from = id;
    if (sources[id] == id) from = heirs[id] = hand_on(g, id); /* the label of a handler that does nothing */
    uint32_t index = block_of(function, from)->moves;
    for (block_of(function, from)->moves = 0; index; index = function->moves.items[index].next) {
        PhiMove move = function->moves.items[index];
        BlockId named = node_of(g, move.phi)->home;
        bool is_split = named && sources[named] == id && !jumps_indirectly(g, named);
        if (is_split && !heirs[named]) heirs[named] = hand_on(g, named);
        add_phi_move(function, is_split ? named : from, move.phi, move.value);
        if (is_split) node_of(g, move.phi)->home = heirs[named];
    }
}

/* An indirect jump cannot be sent elsewhere. Instead a block that it alone names hands on its contents and its other
 * predecessors, and keeps only the assignments for that edge. */
void split_indirect_edges(Graph *g) {
    Function *function = g->function;
    const BlockId *sources = find_indirect_sources(g);
    if (!sources) return;
    uint32_t old_blocks = function->layout.count, old_edges = function->successors.count;
    BlockId *heirs = NEW_ARRAY(function->arena, BlockId, function->blocks.count);
    bool *is_indirect = NEW_ARRAY(function->arena, bool, old_edges);
    for (uint32_t place = 0; place < old_blocks; place++) {
        BlockId id = function->layout.items[place];
        if (!jumps_indirectly(g, id)) continue;
        memset(is_indirect + block_of(function, id)->first_successor, true, block_of(function, id)->successor_count);
        split_edges_of_jump(g, id, sources, heirs);
    }
    for (uint32_t edge = 0; edge < old_edges; edge++)
        if (!is_indirect[edge] && heirs[function->successors.items[edge]])
            function->successors.items[edge] = heirs[function->successors.items[edge]];
}

/* On the edge where a value is known to equal a constant, a phi takes the value, which may have its register already.
 */
void reuse_tested_values(Graph *g) {
    Function *function = g->function;
    FOR_EACH(id, function->layout) {
        const Inst *branch = inst_at(g, terminator_of(g, *id)),
                   *test = inst_at(g, branch->op == OP_BRANCH ? branch->arg[0] : 0);
        if (test->op != OP_ICMP || test->attribute > ICMP_NE || inst_at(g, test->arg[1])->op != OP_CONST ||
            node_of(g, test->arg[0])->uses < 2)
            continue;
        BlockId to = successors_of(function, block_of(function, *id))[test->attribute == ICMP_NE];
        if (inst_at(g, block_of(function, to)->first)->op != OP_JUMP ||
            successors_of(function, block_of(function, *id))[test->attribute != ICMP_NE] == to)
            continue;
        for (uint32_t index = block_of(function, to)->moves; index; index = function->moves.items[index].next) {
            const Inst *value = inst_at(g, function->moves.items[index].value), *known = inst_at(g, test->arg[1]);
            if (value->op == OP_CONST && value->type == known->type && value->imm == known->imm &&
                node_of(g, test->arg[0])->feeds_phi)
                function->moves.items[index].value = test->arg[0];
        }
    }
}
