/* The optimizer's main walk. It goes down the dominator tree once, so that each instruction's operands are as simple as
 * they will get when it is reached, and does for each whatever applies:
 *
 *   - folds constants (fold.c), and rewrites by the proved rules of optimize.rules;
 *   - decides comparisons, and the cases of switches, by what the branches above imply (facts.c);
 *   - numbers values: reuses an instruction that dominates this one and computes the same;
 *   - forwards memory (memory.c), and reads variables that never change (initializers.c);
 *   - folds a branch on a constant. A block that no live edge reaches is skipped, and a phi that gets one value on
 *     all its live edges is that value. So constants propagate through branches, if not round loops.
 *
 * What a step builds is visited at once. The cost is linear, since every search is bounded. */
#include "optimize/facts.h"
#include "optimize/memory.h"

enum { MOST_REWRITES = 6, LONGEST_SIMPLE_COPY = 8, MOST_CASES_DECIDED = 16 };

typedef struct Numberer {
    Optimizer *o;
    Graph *g;
    Memory *memory;
    Value *table; /* open addressing, by an instruction's contents */
    uint32_t mask, filled;
    bool *is_chosen; /* of each old floating value: it stands for all that are equal */
    uint32_t old_values;
    BlockId block;
    /* Of each block: how many live edges lead to it, counted up to 2, and the source of the last. */
    uint8_t *live_edges;
    BlockId *last_source;
    uint32_t *edge_numbers; /* that edge's place among its source's successors */
    bool *is_visited;
    bool has_side_entries; /* some loop has several, so a block's first live edge may come after it */
} Numberer;

static Value *table_place(const Numberer *n, const Inst *inst) {
    uint32_t at = hash_computation(inst) & n->mask;
    while (n->table[at] && !computes_same(inst_at(n->g, n->table[at]), inst)) at = (at + 1) & n->mask;
    return &n->table[at];
}

/* Returns an equal value that is available here, or else remembers this one. The table never fills up. */
static Value reuse(Numberer *n, Value value) {
    Graph *g = n->g;
    Value *known = table_place(n, inst_at(g, value));
    const Node *node = node_of(g, *known);
    if (*known && (is_floating(g, value) || (node->is_linked && dominates(&g->cfg, node->home, n->block)))) {
        keep_common_flags(inst_at(g, *known), inst_at(g, value));
        return *known;
    }
    if (!*known) n->filled++;
    if (*known || n->filled <= n->mask - n->mask / 8) *known = value;
    return value;
}

/* What stands for the operand here. */
static Value settle(Numberer *n, Value operand) {
    Value value = resolve(n->g, operand);
    if (!is_floating(n->g, value)) value = known_constant(n->o, value);
    if (!is_floating(n->g, value) || (value < n->old_values && n->is_chosen[value])) return value;
    value = reuse(n, value);
    if (value < n->old_values) n->is_chosen[value] = true;
    return value;
}

/* An undefined operand of arithmetic becomes zero, so that the result is one value wherever it is used. A constant goes
 * second; nothing else is commuted, since a sum's first operand leads to its object. */
static void settle_arithmetic(Numberer *n, Value value) {
    Graph *g = n->g;
    for (unsigned i = 0; i < op_info(inst_at(g, value)->op)->operands; i++) {
        const Inst *operand = inst_at(g, inst_at(g, value)->arg[i]);
        bool is_choice = inst_at(g, value)->op == OP_SELECT && i > 0;
        if (operand->op != OP_UNDEF || is_vector(operand->type) || is_choice) continue;
        Value zero = reuse(n, add_integer(g, operand->type, 0));
        inst_at(g, value)->arg[i] = zero;
    }
    Inst *inst = inst_at(g, value);
    bool may_swap = op_is(inst->op, COMMUTATIVE) || inst->op == OP_ICMP;
    if (!may_swap || !is_integer(g, inst->arg[0]) || is_integer(g, inst->arg[1])) return;
    Value constant = inst->arg[0];
    inst->arg[0] = inst->arg[1];
    inst->arg[1] = constant;
    if (inst->op == OP_ICMP) inst->attribute = swap_predicate(inst->attribute);
}

static Value simplify_select(Graph *g, const Inst *select) {
    const Inst *condition = inst_at(g, select->arg[0]);
    if (condition->op == OP_CONST) return select->arg[condition->imm ? 1 : 2];
    if (select->arg[1] == select->arg[2]) return select->arg[1];
    /* What may be poison cannot stand for what is only undefined. */
    for (int side = 1; side <= 2; side++)
        if (inst_at(g, select->arg[side])->op == OP_UNDEF)
            return build_unary(&g->builder, OP_FREEZE, select->arg[3 - side]);
    return 0;
}

/* A division that is too wide for any instruction is a call. A remainder then shares that with its quotient. */
static Value through_quotient(Graph *g, const Inst *remainder) {
    Value x = remainder->arg[0], y = remainder->arg[1];
    if (!is_scalar_int(remainder->type) || is_small_int(remainder->type)) return 0;
    Value quotient = build_binary(&g->builder, remainder->op == OP_UREM ? OP_UDIV : OP_SDIV, x, y);
    return build_binary(&g->builder, OP_SUB, x, build_binary(&g->builder, OP_MUL, quotient, y));
}

static Value decide_overflow(Numberer *n, const Inst *test) {
    Type type = type_at(n->g, test->arg[0]);
    if (test->op == OP_USUB_OVERFLOW) return build_compare(&n->g->builder, ICMP_ULT, test->arg[0], test->arg[1]);
    if (!is_small_int(type) || (test->op != OP_UADD_OVERFLOW && test->op != OP_UMUL_OVERFLOW)) return 0;
    uint64_t x = range_of(n->o, test->arg[0]).most, y = range_of(n->o, test->arg[1]).most, most = 0;
    bool wraps =
        test->op == OP_UADD_OVERFLOW ? __builtin_add_overflow(x, y, &most) : __builtin_mul_overflow(x, y, &most);
    return wraps || most > low_mask(type_bits(type)) ? 0 : add_integer(n->g, TYPE_I1, 0);
}

/* What cannot be a rule, since it needs more than the instructions at hand. */
static Value simplify_by_hand(Numberer *n, Value value, const Inst *inst) {
    Graph *g = n->g;
    switch (inst->op) {
    case OP_ADD: return fold_address(g, inst);
    case OP_UREM:
    case OP_SREM: return through_quotient(g, inst);
    case OP_SELECT: return simplify_select(g, inst);
    case OP_AS_POINTER:
        return is_floating(g, inst->arg[0]) || inst_at(g, inst->arg[0])->op == OP_AS_POINTER ? inst->arg[0] : 0;
    case OP_IS_CONSTANT:
    case OP_OBJECT_SIZE: return answer_query(n->o, value);
    case OP_UADD_OVERFLOW:
    case OP_USUB_OVERFLOW:
    case OP_UMUL_OVERFLOW: return decide_overflow(n, inst);
    case OP_BITCAST: {
        const Inst *inner = inst_at(g, inst->arg[0]);
        return inner->op == OP_BITCAST && type_at(g, inner->arg[0]) == inst->type ? inner->arg[0] : 0;
    }
    case OP_ICMP: {
        Truth truth = decide_comparison(n->o, inst->attribute, inst->arg[0], inst->arg[1]);
        return truth == NOT_KNOWN ? simplify_three_way(n->o, &g->builder, value)
                                  : add_integer(g, inst->type, truth == KNOWN_TRUE);
    }
    default: return 0;
    }
}

static Value simplify_arithmetic(Numberer *n, Value value, bool may_rewrite) {
    Graph *g = n->g;
    settle_arithmetic(n, value);
    Inst inst = *inst_at(g, value), folded;
    const Inst *operands[3] = {0};
    for (unsigned i = 0; i < op_info(inst.op)->operands; i++) operands[i] = inst_at(g, inst.arg[i]);
    if (operands[0] && op_is(operands[0]->op, FLOATING) && fold_constants(n->o, &inst, operands, &folded))
        return add_floating(g, folded);
    Builder *b = building_before(g, value);
    Value result = simplify_by_hand(n, value, &inst);
    Value first_new = g->nodes.count;
    if (!result && may_rewrite) optimize_lower_by_rule(b, &inst, &result);
    if (result >= first_new) keep_promises(g, &inst, result);
    return result ? result : reuse(n, value);
}

static Value simplify_load(Numberer *n, Value load) {
    Location location = location_of(n->o, load);
    const Inst *base = inst_at(n->g, location.base);
    Inst constant;
    if (named_global(n->o->function, base) &&
        read_initializer(n->o->program, base->ref.owner, location.offset, type_at(n->g, load), &constant))
        return add_floating(n->g, constant);
    Value chosen = choose_between_loads(n->memory, load);
    return chosen ? chosen : forward_load(n->memory, load);
}

/* A copy or a fill of one small integer becomes a store in place, which keeps its state of memory. */
static void simplify_block_operation(Numberer *n, Value value) {
    Graph *g = n->g;
    if (inst_at(g, value)->op != OP_MEMSET) forward_copy(n->memory, value);
    Inst inst = *inst_at(g, value);
    if (!is_integer(g, inst.arg[2])) return;
    uint64_t size = (uint64_t)inst_at(g, inst.arg[2])->imm;
    if (!size || (inst.op != OP_MEMSET && inst.arg[0] == inst.arg[1])) {
        unlink_node(g, value);
        return;
    }
    if (size > LONGEST_SIMPLE_COPY || !is_power_of_two(size) || (inst.op == OP_MEMSET && !is_integer(g, inst.arg[1])))
        return;
    Type type = int_type(8 * (unsigned)size);
    Value stored =
        inst.op == OP_MEMSET
            ? add_integer(g, type, (int64_t)((uint8_t)inst_at(g, inst.arg[1])->imm * (UINT64_MAX / UINT8_MAX)))
            : build_load(building_before(g, value), type, inst.arg[1], 0, (Access){inst.attribute, 0});
    *inst_at(g, value) =
        (Inst){.op = OP_STORE, .attribute = inst.attribute, .type = type, .arg = {stored, inst.arg[0]}};
}

static bool is_edge_live(const Numberer *n, BlockId from) { return n->live_edges[from] || !n->is_visited[from]; }

/* Where every loop has one entry, all of a block's edges come before it, unless it is a header. */
static bool has_one_live_edge(const Numberer *n, BlockId id) {
    if (n->has_side_entries) return predecessor_count(n->g, id) == 1 && n->live_edges[id] == 1;
    return n->live_edges[id] == 1 && !is_header(n->g, id);
}

/* Whether this walk has taken the edge away. It leaves a large switch whole, unless it makes a jump of it. */
static bool is_edge_cut(const Graph *g, BlockId from, BlockId to) {
    return successor_count(g, from) <= MOST_CASES_DECIDED && !leads_to(g, from, to);
}

/* A phi that gets one value, or itself, on all live edges is that value. */
static Value simplify_phi(Numberer *n, Value value) {
    Graph *g = n->g;
    Value only = 0;
    bool has_undefined = false;
    FOR_SOURCES(source, n->o, inst_at(g, value)->arg[0]) {
        Value given = resolve(g, move_at(g, source->move)->value);
        if (is_edge_cut(g, source->from, n->block) || !is_edge_live(n, source->from) || given == value) continue;
        if (is_floating(g, given)) given = reuse(n, given);
        if (inst_at(g, given)->op == OP_UNDEF)
            has_undefined = true;
        else if (only && only != given)
            return 0;
        else
            only = given;
    }
    if (!only) return has_undefined ? add_undef(g, type_at(g, value)) : 0;
    if (is_floating(g, only)) return only;
    BlockId home = node_of(g, only)->home;
    /* With one live edge the value dominates this block now, though the tree does not know that. */
    bool is_only_edge = has_one_live_edge(n, n->block);
    bool is_above = home != n->block && dominates(&g->cfg, home, n->block) && !may_unwind(g, home);
    return is_only_edge || is_above ? only : 0;
}

/* Returns what replaces the instruction, or 0. One that gives no value may be removed here. */
static Value simplify(Numberer *n, Value value, bool may_rewrite) {
    Graph *g = n->g;
    Inst *inst = inst_at(g, value);
    if (is_movable(n->o, inst)) return simplify_arithmetic(n, value, may_rewrite);
    if (inst->flags & INST_VOLATILE) return 0;
    switch (inst->op) {
    case OP_COPY: return reads_phi(g, inst) ? simplify_phi(n, value) : inst->arg[0];
    case OP_FREEZE:
        if (inst_at(g, inst->arg[0])->op == OP_UNDEF) return add_integer(g, inst->type, 0);
        return is_floating(g, inst->arg[0]) || inst_at(g, inst->arg[0])->op == OP_FREEZE ? inst->arg[0] : 0;
    case OP_LOAD: return simplify_load(n, value);
    case OP_STORE:
        if (inst_at(g, inst->arg[0])->op == OP_UNDEF || is_redundant_store(n->memory, value)) unlink_node(g, value);
        break;
    case OP_MEMCPY:
    case OP_MEMMOVE:
    case OP_MEMSET: simplify_block_operation(n, value); break;
    case OP_ASSUME:
        if (is_floating(g, inst->arg[0]))
            unlink_node(g, value);
        else
            learn_condition(n->o, inst->arg[0], true);
        break;
    case OP_CALL:
        learn_callee(n->o, value);
        fold_library_call(n->o, value);
        break;
    default: break;
    }
    return 0;
}

static Value next_after(const Graph *g, BlockId block, Value previous) {
    return previous ? node_of(g, previous)->next : block_of(g->function, block)->first;
}

static void visit(Numberer *n, Value value, unsigned rewrites) {
    Graph *g = n->g;
    Operands operands = operands_of(g->function, inst_at(g, value));
    for (uint32_t i = 0; i < operands.count; i++) operands.items[i] = settle(n, operands.items[i]);
    Value previous = node_of(g, value)->previous, first_new = g->nodes.count;
    Value result = simplify(n, value, rewrites < MOST_REWRITES);
    if (g->nodes.count > first_new) {
        if (result >= first_new) node_of(g, result)->uses = node_of(g, value)->uses;
        for (Value at = next_after(g, n->block, previous), next; at >= first_new; at = next) {
            next = node_of(g, at)->next;
            visit(n, at, rewrites + 1);
        }
        if (result >= first_new && resolve(g, result) == result) node_of(g, result)->uses = 0;
    }
    if (result && resolve(g, result) != value) replace_value(g, value, resolve(g, result));
    pass_instruction(n->memory, value);
}

/* The weights may be shared with the function that this switch was inlined from. */
static void drop_case(Optimizer *o, BlockId id, uint32_t place) {
    Graph *g = o->g;
    Inst *choice = inst_at(g, terminator_of(g, id));
    Value *labels = list_of(o->function, choice);
    BlockId *successors = successors_at(g, id);
    BlockId dropped = successors[place];
    uint32_t last = choice->count - 1;
    labels[place] = labels[last];
    successors[place] = successors[last];
    if (choice->weights) {
        uint32_t *weights = arena_copy(o->arena, choice->weights, last * sizeof *weights);
        if (place < last) weights[place] = choice->weights[last];
        choice->weights = weights;
    }
    choice->count--;
    block_of(o->function, id)->successor_count--;
    if (!leads_to(g, id, dropped)) drop_moves_for(g, id, dropped);
    o->is_flow_known = false;
}

static void drop_impossible_cases(Optimizer *o, BlockId id) {
    Graph *g = o->g;
    if (successor_count(g, id) > 1 + MOST_CASES_DECIDED) return;
    for (uint32_t place = successor_count(g, id) - 1; place > 0; place--) {
        const Value *operands = list_of(o->function, inst_at(g, terminator_of(g, id)));
        if (decide_comparison(o, ICMP_EQ, operands[0], operands[place]) == KNOWN_FALSE) drop_case(o, id, place);
    }
    if (successor_count(g, id) == 1) jump_only_to(o, id, successors_at(g, id)[0]);
}

/* A branch tests a negation by trading its successors. */
static void simplify_terminator(Numberer *n, BlockId id) {
    Graph *g = n->g;
    Inst *last = inst_at(g, terminator_of(g, id));
    if (last->op != OP_BRANCH && last->op != OP_SWITCH) return;
    BlockId *successors = successors_at(g, id);
    const Inst *tested = inst_at(g, operands_of(g->function, last).items[0]);
    if (tested->op == OP_CONST || tested->op == OP_UNDEF) {
        jump_only_to(n->o, id, successor_for(g->function, block_of(g->function, id), tested));
    } else if (last->op == OP_SWITCH) {
        drop_impossible_cases(n->o, id);
    } else if (tested->op == OP_XOR && is_integer(g, tested->arg[1]) && inst_at(g, tested->arg[1])->imm) {
        BlockId if_true = successors[IF_TRUE];
        successors[IF_TRUE] = successors[IF_FALSE];
        successors[IF_FALSE] = if_true;
        last->arg[0] = tested->arg[0];
        last->attribute = opposite_odds(last->attribute);
    }
}

/* What holds on the one live edge to the block. */
static void learn_from_edge(Numberer *n, BlockId id) {
    Graph *g = n->g;
    if (!has_one_live_edge(n, id)) return;
    Inst *last = inst_at(g, terminator_of(g, n->last_source[id]));
    uint32_t edge = n->edge_numbers[id];
    if (last->op == OP_BRANCH) learn_condition(n->o, last->arg[0], edge == IF_TRUE);
    if (last->op == OP_SWITCH && edge)
        learn_comparison(n->o, ICMP_EQ, list_of(g->function, last)[0], list_of(g->function, last)[edge]);
}

static void visit_block(Numberer *n, BlockId id) {
    Graph *g = n->g;
    n->block = id;
    enter_with_facts(n->o, id);
    enter_with_memory(n->memory, id);
    learn_from_edge(n, id);
    for (Value value = block_of(g->function, id)->first, next; value; value = next) {
        next = node_of(g, value)->next;
        if (node_of(g, value)->is_linked) visit(n, value, 0);
    }
    simplify_terminator(n, id);
    for (uint32_t i = 0; i < successor_count(g, id); i++) {
        BlockId to = successors_at(g, id)[i];
        n->live_edges[to] += n->live_edges[to] < 2;
        n->last_source[to] = id;
        n->edge_numbers[to] = i;
    }
}

void number_values(Optimizer *o) {
    Graph *g = o->g;
    find_flow(o);
    find_phi_sources(o);
    find_escapes(o);
    start_facts(o);
    uint32_t blocks = o->function->blocks.count, size = (uint32_t)round_up_to_power_of_two(g->nodes.count / 2 + 32);
    Numberer n = {.o = o,
                  .g = g,
                  .memory = start_memory(o),
                  .table = NEW_ARRAY(o->arena, Value, size),
                  .mask = size - 1,
                  .is_chosen = NEW_ARRAY(o->arena, bool, g->nodes.count),
                  .old_values = g->nodes.count,
                  .live_edges = NEW_ARRAY(o->arena, uint8_t, blocks),
                  .last_source = NEW_UNSET(o->arena, BlockId, blocks),
                  .edge_numbers = NEW_UNSET(o->arena, uint32_t, blocks),
                  .is_visited = NEW_ARRAY(o->arena, bool, blocks)};
    FOR_EACH(id, o->order) n.has_side_entries |= g->loops[*id].is_entered_aside;
    n.live_edges[ENTRY_BLOCK] = 2;
    FOR_EACH(id, o->order) {
        if (n.has_side_entries && !n.live_edges[*id] && predecessor_count(g, *id) > 1) n.live_edges[*id] = 2;
        if (n.live_edges[*id]) visit_block(&n, *id);
        n.is_visited[*id] = true;
    }
    o->facts = NULL;
}
