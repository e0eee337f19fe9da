/* Jump threading. Where a predecessor's assignments decide a block's branch, that predecessor gets its own copy of the
 * block, which goes straight to the outcome. Inlined functions that return a status leave this all over:
 *
 *     a: jump m [s := 0]                          a: jump ok
 *     b: jump m [s := e]                    =>    b: jump m [s := e]
 *     m: branch s != 0, fail, ok                  m: branch s != 0, fail, ok
 *
 * A block that holds nothing but phis and a jump is passed in the same way, so that its phis' constants meet the branch
 * after it. Loop headers are left alone, lest loops get more entries. Values of a repeated block that are used beyond
 * it go through demote.c. */
#include "optimize/repeat.h"

enum { MOST_REPEATED_COST = 6 };
/* These lists are read once for each edge, so longer ones would take quadratic time. */
enum { MOST_MOVES_READ = 64, MOST_SUCCESSORS_READ = 64, MOST_CASES_READ = 512 };

typedef struct Threader {
    Optimizer *o;
    DefinitionVector definitions;
    bool has_changed;
} Threader;

/* What is known of a block's values on the way from one predecessor. An unknown one has no operation. */
typedef struct Way {
    const Repetition *r;
    Inst known[MOST_REPEATED_NODES];
    Value condition; /* that the predecessor branched on, or 0 */
    Inst outcome;    /* which it has on this way */
} Way;

static const Inst *known_on(const Graph *g, const Way *way, Value value) {
    value = resolve(g, value);
    if (value && value == way->condition) return &way->outcome;
    int place = is_floating(g, value) || node_of(g, value)->home != way->r->block ? -1 : place_in(way->r, value);
    return place < 0 ? inst_at(g, value) : &way->known[place];
}

static void evaluate(const Optimizer *o, Way *way, unsigned place) {
    const Inst *inst = inst_at(o->g, way->r->originals[place]), *operands[3] = {0};
    way->known[place] = (Inst){0};
    unsigned count = op_info(inst->op)->operands;
    if (!is_movable(o, inst) || !count) return;
    for (unsigned i = 0; i < count; i++) operands[i] = known_on(o->g, way, inst->arg[i]);
    if (inst->op == OP_SELECT && operands[0]->op == OP_CONST) {
        way->known[place] = *known_on(o->g, way, inst->arg[operands[0]->imm ? 1 : 2]);
        return;
    }
    Inst result;
    bool is_folded = fold_constants(o, inst, operands, &result);
    if (is_folded) way->known[place] = result;
}

/* The successor that the block takes when it is reached from `from`, or 0. */
static BlockId decide_exit(const Optimizer *o, const Repetition *r, BlockId from) {
    const Graph *g = o->g;
    Inst *last = inst_at(g, terminator_of(g, r->block));
    if (last->op == OP_JUMP) return successors_at(g, r->block)[0];
    Way way;
    way.r = r;
    way.condition = 0;
    const Inst *branch = inst_at(g, terminator_of(g, from));
    if (branch->op == OP_BRANCH && successors_at(g, from)[IF_TRUE] != successors_at(g, from)[IF_FALSE]) {
        way.condition = resolve(g, branch->arg[0]);
        way.outcome =
            (Inst){.op = OP_CONST, .type = TYPE_I1, .imm = successors_at(g, from)[IF_TRUE] == r->block ? -1 : 0};
    }
    for (unsigned i = 0; i < r->phi_count; i++) {
        Value given = assigned_by(g, from, inst_at(g, r->originals[i])->arg[0]);
        way.known[i] = given == way.condition ? way.outcome : *inst_at(g, given);
    }
    for (unsigned i = r->phi_count; i < r->count; i++) evaluate(o, &way, i);
    const Inst *tested = known_on(g, &way, operands_of(o->function, last).items[0]);
    return tested->op == OP_CONST ? successor_for(o->function, block_of(o->function, r->block), tested) : 0;
}

static bool has_few_moves(const Graph *g, BlockId id) {
    unsigned count = 0;
    FOR_MOVES(move, g, id) {
        count++;
        if (count > MOST_MOVES_READ) return false;
    }
    return true;
}

/* Whether the edge can be sent elsewhere. It is gone if it has been already. */
static bool can_redirect(const Graph *g, BlockId from, BlockId to) {
    return inst_at(g, terminator_of(g, from))->op != OP_INDIRECT_JUMP &&
           successor_count(g, from) <= MOST_SUCCESSORS_READ && leads_to(g, from, to) && has_few_moves(g, from);
}

static void define_values(Threader *t, const Repetition *r, BlockId block, const Value *given) {
    for (unsigned i = 0; i < r->count; i++)
        if (type_at(t->o->g, r->originals[i]))
            PUSH(t->o->arena, t->definitions, (Definition){r->originals[i], block, given[i]});
}

/* Passing a block of phis alone pays only where a constant then reaches the next. */
static bool gives_constant(const Graph *g, const Repetition *r, BlockId from) {
    for (unsigned i = 0; i < r->phi_count; i++)
        if (is_integer(g, assigned_by(g, from, inst_at(g, r->originals[i])->arg[0]))) return true;
    return false;
}

static void thread_block(Threader *t, BlockId id) {
    Optimizer *o = t->o;
    Graph *g = o->g;
    unsigned op = inst_at(g, terminator_of(g, id))->op, cost = 0;
    Repetition r;
    if (predecessor_count(g, id) < 2 || is_header(g, id) || (op != OP_BRANCH && op != OP_SWITCH && op != OP_JUMP))
        return;
    if (successor_count(g, id) > MOST_CASES_READ || !has_few_moves(g, id)) return;
    bool is_repeatable = list_repeatable(o, id, &r, &cost);
    if (!is_repeatable || cost > (op == OP_JUMP ? 0 : MOST_REPEATED_COST)) return;
    bool is_repeated = false;
    for (uint32_t i = 0; i < predecessor_count(g, id); i++) {
        BlockId from = predecessors_of(g, id)[i];
        if (!can_redirect(g, from, id)) continue;
        BlockId to = decide_exit(o, &r, from);
        if (!to || (op == OP_JUMP && (is_header(g, to) || !gives_constant(g, &r, from)))) continue;
        BlockId copy = add_block(g, (Inst){.op = OP_JUMP}, &to, 1);
        take_phis_from(g, &r, from);
        repeat_into(o, &r, copy);
        repeat_moves(o, &r, copy, to);
        define_values(t, &r, copy, r.copies);
        redirect(o, from, id, copy);
        is_repeated = true;
    }
    if (is_repeated) define_values(t, &r, id, r.originals);
    t->has_changed |= is_repeated;
}

static bool is_at_home(const void *graph, Value value, BlockId user) { return node_of(graph, value)->home == user; }

/* In layout order, so that the successors of the block at hand are not yet copies, of which no loop is known. */
bool thread_branches(Optimizer *o) {
    Threader t = {.o = o};
    find_flow(o);
    for (uint32_t place = 0, count = o->function->layout.count; place < count; place++)
        thread_block(&t, o->function->layout.items[place]);
    if (!t.has_changed) return false;
    bool has_new_slots = demote_far_uses(o, &t.definitions, is_at_home, o->g);
    if (has_new_slots) promote_slots(o);
    find_flow(o);
    if (o->function->debug) confine_repeated_values(o, &t.definitions);
    return true;
}
