/* Copies one round of a loop into a single block, the *flat round*, in which every instruction always runs:
 *
 *     branch c, a, join [y := x]              t = mul x, 3
 *     a: t = mul x, 3;  jump join [y := t]    y = select c, t, x
 *
 * The exits are left out, since the vector loop runs only rounds that take none. Loads and stores keep the condition of
 * their block. The ways through the round are numbered, and a set of them stands for each condition, so that it is
 * plain when two stores to one place become one that always runs.
 *
 * The copy is simplified as it is made, and what is invariant goes before the loop. Its block is unreachable, and its
 * carried values are still those that the header reads. */
#include "optimize/vectorize.h"

enum { MOST_PATHS = 64, MOST_FLAT_BLOCKS = 16, LARGEST_ROUND = 400 };

typedef struct Flattener {
    Plan *plan;
    Loop *loop;
    Graph *g;
    Paths paths[MOST_FLAT_BLOCKS]; /* through each block, by its place */
    unsigned path_count;
    ValueVector built; /* the operations so far, so that equal ones are shared */
} Flattener;

/* Numbers the ways from the block to the latch, and returns them. `path_count` is too high where they are too many. */
static Paths number_paths(Flattener *f, BlockId id) {
    Paths paths = 0;
    if (f->path_count > MOST_PATHS) return 0;
    if (id == f->loop->latch) paths = (Paths)1 << f->path_count++ % MOST_PATHS;
    for (uint32_t i = 0; id != f->loop->latch && i < successor_count(f->g, id); i++)
        if (is_in_loop(f->loop, successors_at(f->g, id)[i])) paths |= number_paths(f, successors_at(f->g, id)[i]);
    f->paths[place_in_loop(f->loop, id)] |= paths;
    return paths;
}

/* A select of the lesser or the greater of two floats is their minimum or maximum, where NaNs and the signs of zeros do
 * not matter. */
static Inst as_float_extreme(const Graph *g, Inst select) {
    const Inst *test = inst_at(g, select.arg[0]);
    unsigned order = test->attribute & (FCMP_OGT | FCMP_OLT);
    if (test->op != OP_FCMP || (fast_math_of(test) & IGNORES_ODD_FLOATS) != IGNORES_ODD_FLOATS) return select;
    bool picks_first = select.arg[1] == test->arg[0] && select.arg[2] == test->arg[1];
    bool picks_second = select.arg[1] == test->arg[1] && select.arg[2] == test->arg[0];
    if ((order != FCMP_OGT && order != FCMP_OLT) || (!picks_first && !picks_second)) return select;
    Inst extreme = {.op = (order == FCMP_OGT) == picks_first ? OP_MAXNUM : OP_MINNUM,
                    .type = select.type,
                    .arg = {select.arg[1], select.arg[2]}};
    set_fast_math(&extreme, IGNORES_ODD_FLOATS);
    return extreme;
}

/* Adds an operation to the flat round, or before the loop if it is invariant. An equal one is reused. */
static Value add_flat(Flattener *f, Inst inst) {
    Graph *g = f->g;
    if (inst.op == OP_SELECT) inst = as_float_extreme(g, inst);
    bool is_fixed = is_speculable(f->loop->o, &inst);
    for (unsigned i = 0; i < op_info(inst.op)->operands; i++) is_fixed &= !is_made_in_loop(f->loop, inst.arg[i]);
    FOR_EACH(known, f->built) {
        if (!computes_same(inst_at(g, *known), &inst)) continue;
        keep_common_flags(inst_at(g, *known), &inst);
        return *known;
    }
    Value value = 0;
    if (!is_fixed && is_pure(&inst))
        optimize_lower_by_rule(building_at_end(f->loop->o, f->loop->flat_block), &inst, &value);
    if (value) return value;
    value = build(building_at_end(f->loop->o, is_fixed ? f->loop->before : f->loop->flat_block), inst);
    PUSH(g->function->arena, f->built, value);
    return value;
}

static Value add_logic(Flattener *f, Op op, Value x, Value y) {
    return add_flat(f, (Inst){.op = (uint16_t)op, .type = TYPE_I1, .arg = {x, y}});
}

/* The condition that control takes an edge from `from`, given that it passes `top`, which dominates that. 0 is true. */
static Value edge_condition(Flattener *f, BlockId from, BlockId to, BlockId top);

/* The same for reaching a block. */
static Value block_condition(Flattener *f, BlockId id, BlockId top) {
    const Graph *g = f->g;
    while (id != top && f->paths[place_in_loop(f->loop, id)] == f->paths[place_in_loop(f->loop, g->cfg.dominator[id])])
        id = g->cfg.dominator[id];
    Value condition = 0;
    for (uint32_t i = 0; id != top && i < predecessor_count(g, id); i++) {
        Value edge = edge_condition(f, predecessors_of(g, id)[i], id, top);
        if (!edge) return 0;
        condition = condition ? add_logic(f, OP_OR, condition, edge) : edge;
    }
    return condition;
}

/* A branch that control does not reach may test poison, which an `and` would let through. */
static Value edge_condition(Flattener *f, BlockId from, BlockId to, BlockId top) {
    Graph *g = f->g;
    Value reached = block_condition(f, from, top);
    const BlockId *ways = successors_at(g, from);
    bool chooses = successor_count(g, from) == 2 && ways[IF_TRUE] != ways[IF_FALSE] &&
                   is_in_loop(f->loop, ways[IF_TRUE]) && is_in_loop(f->loop, ways[IF_FALSE]);
    if (!chooses) return reached;
    Value taken = copy_of(f->loop, inst_at(g, terminator_of(g, from))->arg[0]);
    if (ways[IF_FALSE] == to) taken = add_logic(f, OP_XOR, taken, add_integer(g, TYPE_I1, -1));
    return reached ? add_logic(f, OP_AND, reached, add_logic(f, OP_FREEZE, taken, 0)) : taken;
}

static Value add_select(Flattener *f, Value condition, Value x, Value y) {
    if (!condition || x == y) return x;
    return add_flat(f, (Inst){.op = OP_SELECT, .type = type_at(f->g, x), .arg = {condition, x, y}});
}

/* What a phi of `join` gets if control goes from one block to the other; 0 if it then passes the join by. */
static Value flatten_phi_from(Flattener *f, BlockId from, BlockId to, BlockId join, Value phi) {
    const Graph *g = f->g;
    if (to == join) return copy_of(f->loop, assigned_by(g, from, phi));
    if (!is_in_loop(f->loop, to) || to == f->loop->latch || place_in_loop(f->loop, to) > place_in_loop(f->loop, join))
        return 0;
    Value if_true = flatten_phi_from(f, to, successors_at(g, to)[IF_TRUE], join, phi);
    if (successor_count(g, to) == 1) return if_true;
    Value if_false = flatten_phi_from(f, to, successors_at(g, to)[IF_FALSE], join, phi);
    if (!if_true || !if_false) return if_true ? if_true : if_false;
    return add_select(f, copy_of(f->loop, inst_at(g, terminator_of(g, to))->arg[0]), if_true, if_false);
}

/* An earlier store to the same place that may wait until now, or null. */
static VectorAccess *find_earlier_store(const Flattener *f, const Inst *store) {
    Plan *plan = f->plan;
    const Optimizer *o = f->loop->o;
    VectorAccess *end = plan->accesses + plan->access_count;
    for (VectorAccess *earlier = end; earlier-- > plan->accesses;) {
        const Inst *inst = inst_at(f->g, earlier->value);
        if (inst->op != OP_STORE || inst->arg[1] != store->arg[1] || inst->type != store->type) continue;
        Location location = location_of(o, earlier->value);
        for (const VectorAccess *between = earlier + 1; between < end; between++) {
            Location other = location_of(o, between->value);
            if (between->paths & earlier->paths && may_alias(o, &location, &other)) return NULL;
        }
        return earlier;
    }
    return NULL;
}

static void merge_with_earlier_store(Flattener *f, Inst *store, VectorAccess *access) {
    Plan *plan = f->plan;
    VectorAccess *earlier = find_earlier_store(f, store);
    if (!earlier) return;
    merge_tag(store, inst_at(f->g, earlier->value)->tag);
    store->arg[0] = add_select(f, access->condition, store->arg[0], inst_at(f->g, earlier->value)->arg[0]);
    access->paths |= earlier->paths;
    bool is_conditional = access->paths != plan->all_paths;
    access->condition = is_conditional ? add_logic(f, OP_OR, access->condition, earlier->condition) : 0;
    unlink_node(f->g, earlier->value);
    plan->access_count--;
    memmove(earlier, earlier + 1, (size_t)(plan->accesses + plan->access_count - earlier) * sizeof *earlier);
}

static bool flatten_access(Flattener *f, BlockId id, Value value, Inst inst) {
    Plan *plan = f->plan;
    if (inst.flags & INST_VOLATILE) return give_up(plan, "it has a volatile access");
    if (plan->access_count == MOST_VECTOR_ACCESSES) return give_up(plan, "it has too many loads and stores");
    if (inst.type == TYPE_I1) return give_up(plan, "it works on a type that vectors lack");
    VectorAccess access = {.paths = f->paths[place_in_loop(f->loop, id)],
                           .condition = block_condition(f, id, f->loop->header)};
    if (!access.condition) access.paths = plan->all_paths;
    if (inst.op == OP_STORE) merge_with_earlier_store(f, &inst, &access);
    access.value = build(building_at_end(f->loop->o, f->loop->flat_block), inst);
    plan->accesses[plan->access_count++] = access;
    f->loop->pass->copies[value] = access.value;
    return true;
}

static bool flatten_instruction(Flattener *f, BlockId id, Value value) {
    const Optimizer *o = f->loop->o;
    Inst inst = *inst_at(f->g, value);
    Value *copy = &f->loop->pass->copies[value];
    if (inst.op == OP_ASSUME || inst.op == OP_LOOP_HINT || op_is(inst.op, TERMINATOR)) return true;
    bool is_access = address_position(&inst) >= 0;
    if (!is_access && !is_pure(&inst) && inst.op != OP_FREEZE && !reads_phi(f->g, &inst))
        return give_up(f->plan, "it has an instruction with effects of its own");
    bool is_fixed = !is_access && is_invariant(f->loop, value);
    if (!is_fixed && !is_lane_type(inst.type) && inst.type != TYPE_I1)
        return give_up(f->plan,
                       is_vector(inst.type) ? "it has vectors already" : "it works on a type that vectors lack");
    if (reads_phi(f->g, &inst)) {
        *copy = id == f->loop->header ? value : flatten_phi_from(f, 0, f->g->cfg.dominator[id], id, inst.arg[0]);
        return true;
    }
    for (unsigned i = 0; i < op_info(inst.op)->operands; i++) {
        inst.arg[i] = copy_of(f->loop, inst.arg[i]);
        Type type = type_at(f->g, inst.arg[i]);
        if (!is_fixed && !is_lane_type(type) && type != TYPE_I1)
            return give_up(f->plan, "it works on a type that vectors lack");
    }
    if (is_access) return flatten_access(f, id, value, inst);
    if (inst.op != OP_FREEZE && !is_movable(o, &inst))
        return give_up(f->plan, "its arithmetic must raise exceptions in order");
    if (!is_fixed && !has_vector_form(&inst)) return give_up(f->plan, "it has an operation that vectors lack");
    if (inst.op != OP_FREEZE && !is_speculable(o, &inst) && f->paths[place_in_loop(f->loop, id)] != f->plan->all_paths)
        return give_up(f->plan, "it divides under a condition");
    *copy = add_flat(f, inst);
    return true;
}

bool flatten_round(Plan *plan) {
    Loop *loop = plan->loop;
    Graph *g = loop->o->g;
    Flattener f = {.plan = plan, .loop = loop, .g = g};
    if (loop->size > LARGEST_ROUND) return give_up(plan, "it is too large");
    if (loop->block_count <= MOST_FLAT_BLOCKS) plan->all_paths = number_paths(&f, loop->header);
    if (!plan->all_paths || f.path_count > MOST_PATHS) return give_up(plan, "it has too many branches");
    loop->flat_block = add_open_block(loop->o);
    plan->first_flat = g->nodes.count;
    for (unsigned place = 0; place < loop->block_count; place++)
        FOR_NODES(value, g, loop->blocks[place])
            if (!flatten_instruction(&f, loop->blocks[place], value)) return false;
    for (unsigned i = 0; i < loop->carried_count; i++) plan->carried[i].next = copy_of(loop, loop->carried[i].next);
    plan->end_flat = g->nodes.count;
    return true;
}
