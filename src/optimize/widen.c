/* Widens the counters that index memory to the width of an address, so that no round has to extend them:
 *
 *     i = phi i32;  load p + sext (add nsw i, k)          w = phi i64;  load p + (add w, (sext k))
 *     j = add nsw i, 1;  branch j < n               =>    x = add w, 1;  branch x < sext n
 *
 * An extension passes through whatever promises not to wrap, down to a counter that cannot wrap either. The narrow
 * counter is then the low half of the wide one. The extensions of invariants are left for the combiner to hoist. */
#include "optimize/loop.h"

enum { DEEPEST_INDEX = 4 };

typedef struct NarrowCounter {
    Carried carried;
    BlockId before, header, latch;
    bool extends_signed, extends_unsigned; /* it does not wrap in that sense */
    Op extension;                          /* by which the wide counter follows from this one */
    Value wide, wide_next;                 /* 0 until they are needed */
} NarrowCounter;

typedef struct Widener {
    Optimizer *o;
    VECTOR(NarrowCounter) counters;
    uint32_t *places; /* of each old value that is a counter: its index, plus 1 */
    uint32_t old_values;
} Widener;

/* Whether the loop is entered, and goes round, only with the counter below some limit. Then adding 1 cannot wrap. */
static bool stays_below_limit(const Loop *loop, const Carried *counter) {
    const Graph *g = loop->o->g;
    const Inst *start = inst_at(g, counter->start), *step = inst_at(g, counter->step);
    const Inst *branch = inst_at(g, terminator_of(g, loop->latch));
    if (start->op != OP_CONST || start->imm == -1 || step->op != OP_CONST || step->imm != 1 || branch->op != OP_BRANCH)
        return false;
    Value test = resolve(g, branch->arg[0]);
    if (inst_at(g, test)->op != OP_ICMP || operand_at(g, test, 0) != counter->next) return false;
    const BlockId *ways = successors_at(g, loop->latch);
    Predicate predicate = inst_at(g, test)->attribute;
    return ways[IF_TRUE] != ways[IF_FALSE] &&
           (ways[IF_TRUE] == loop->header ? predicate : invert_predicate(predicate)) == ICMP_ULT;
}

static void list_counters(Widener *w, const Loop *loop) {
    Graph *g = w->o->g;
    for (const Carried *carried = loop->carried; carried < loop->carried + loop->carried_count; carried++) {
        if (!carried->step || type_at(g, carried->value) != TYPE_I32) continue;
        if (stays_below_limit(loop, carried)) inst_at(g, carried->next)->flags |= INST_STATED_NUW;
        const Inst *start = inst_at(g, carried->start), *step = inst_at(g, carried->step);
        bool is_natural = start->op == OP_CONST && start->imm >= 0 && step->op == OP_CONST && step->imm > 0;
        Inst *next = inst_at(g, carried->next);
        if (is_natural && next->flags & INST_STATED_EXACT) next->flags |= INST_STATED_NUW;
        NarrowCounter counter = {*carried,
                                 loop->before,
                                 loop->header,
                                 loop->latch,
                                 .extends_signed = next->flags & INST_STATED_EXACT,
                                 .extends_unsigned = next->flags & INST_STATED_NUW};
        /* For a counter that is never negative the two extensions agree. Any other gets only one. */
        if (counter.extends_signed && !is_natural) counter.extends_unsigned = false;
        if (!counter.extends_signed && !counter.extends_unsigned) continue;
        counter.extension = counter.extends_signed ? OP_SEXT : OP_ZEXT;
        PUSH(w->o->arena, w->counters, counter);
        w->places[carried->value] = w->counters.count;
    }
}

static NarrowCounter *counter_for(const Widener *w, Value value, Op extension) {
    if (value >= w->old_values || !w->places[value]) return NULL;
    NarrowCounter *counter = &w->counters.items[w->places[value] - 1];
    return (extension == OP_SEXT ? counter->extends_signed : counter->extends_unsigned) ? counter : NULL;
}

static bool passes_extension(const Inst *inst, Op extension) {
    bool is_linear = inst->op == OP_ADD || inst->op == OP_SUB || inst->op == OP_MUL || inst->op == OP_SHL;
    return is_linear && inst->flags & (extension == OP_SEXT ? INST_STATED_EXACT : INST_STATED_NUW);
}

/* Whether the value is made of a counter and of invariants of that loop, in a way that the extension passes. */
static bool leads_to_counter(const Widener *w, BlockId loop, Value value, Op extension, unsigned depth) {
    const Graph *g = w->o->g;
    if (counter_for(w, value, extension)) return true;
    if (depth == DEEPEST_INDEX || !passes_extension(inst_at(g, value), extension)) return false;
    bool has_counter = false;
    for (unsigned i = 0; i < 2; i++) {
        Value operand = operand_at(g, value, i);
        if (leads_to_counter(w, loop, operand, extension, depth + 1))
            has_counter = true;
        else if (!can_leave_loop(w->o, loop, operand))
            return false;
    }
    return has_counter;
}

static Value add_wide(Graph *g, Op op, Value x, Value y, Op extension, Value next) {
    uint8_t flags = extension == OP_SEXT ? INST_STATED_EXACT : INST_STATED_NUW;
    Inst inst = {
        .op = op, .attribute = op == OP_ADD ? SUM_OF_INTEGERS : 0, .flags = flags, .type = TYPE_I64, .arg = {x, y}};
    return add_before(g, inst, next);
}

static Value add_extension(Graph *g, Value value, Op extension, Value next) {
    return add_before(g, (Inst){.op = extension, .type = TYPE_I64, .arg = {value}}, next);
}

static Value wide_counter(Graph *g, NarrowCounter *counter) {
    if (counter->wide) return counter->wide;
    const Carried *narrow = &counter->carried;
    counter->wide = add_phi(g, counter->header, TYPE_I64);
    Value start = add_extension(g, narrow->start, counter->extension, terminator_of(g, counter->before));
    Value step = add_extension(g, narrow->step, counter->extension, narrow->next);
    counter->wide_next = add_wide(g, OP_ADD, counter->wide, step, counter->extension, narrow->next);
    assign_phi(g, counter->before, counter->wide, start);
    assign_phi(g, counter->latch, counter->wide, counter->wide_next);
    return counter->wide;
}

/* Builds the value's extension before `next`. */
static Value widen(Widener *w, BlockId loop, Value value, Op extension, Value next, unsigned depth) {
    Graph *g = w->o->g;
    NarrowCounter *counter = counter_for(w, value, extension);
    if (counter) return wide_counter(g, counter);
    if (!leads_to_counter(w, loop, value, extension, depth)) return add_extension(g, value, extension, next);
    Value x = widen(w, loop, operand_at(g, value, 0), extension, next, depth + 1);
    Value y = widen(w, loop, operand_at(g, value, 1), extension, next, depth + 1);
    return add_wide(g, inst_at(g, value)->op, x, y, extension, next);
}

static void widen_extensions(Widener *w, BlockId id) {
    Graph *g = w->o->g;
    BlockId loop = g->loops[id].loop;
    FOR_NODES(value, g, id) {
        const Inst *inst = inst_at(g, value);
        if ((inst->op != OP_SEXT && inst->op != OP_ZEXT) || inst->type != TYPE_I64 || value >= w->old_values) continue;
        Op extension = inst->op;
        Value narrow = operand_at(g, value, 0);
        if (leads_to_counter(w, loop, narrow, extension, 0))
            replace_value(g, value, widen(w, loop, narrow, extension, value, 0));
    }
}

/* Extending both sides with their signs keeps every order, and doing so with zeros keeps the unsigned ones. */
static void widen_test(Widener *w, const NarrowCounter *counter) {
    Graph *g = w->o->g;
    Value branch = terminator_of(g, counter->latch);
    if (inst_at(g, branch)->op != OP_BRANCH) return;
    Inst test = *inst_at(g, operand_at(g, branch, 0));
    if (test.op != OP_ICMP || (counter->extension == OP_ZEXT && is_signed_predicate(test.attribute))) return;
    for (int side = 0; side < 2; side++) {
        Value own = resolve(g, test.arg[side]), limit = resolve(g, test.arg[!side]);
        bool is_counter = own == counter->carried.value || own == counter->carried.next;
        if (!is_counter || !can_leave_loop(w->o, counter->header, limit)) continue;
        test.arg[side] = own == counter->carried.value ? counter->wide : counter->wide_next;
        test.arg[!side] = add_extension(g, limit, counter->extension, branch);
        Value wide_test = add_before(g, test, branch);
        inst_at(g, branch)->arg[0] = wide_test;
        return;
    }
}

static void replace_by_low_half(Graph *g, Value narrow, Value wide, Value next) {
    replace_value(g, narrow, add_before(g, (Inst){.op = OP_TRUNC, .type = TYPE_I32, .arg = {wide}}, next));
}

bool widen_counters(Optimizer *o) {
    Graph *g = o->g;
    find_flow(o);
    if (!o->has_loops || o->function->address_type != TYPE_I64) return false;
    Widener w = {.o = o, .places = NEW_ARRAY(o->arena, uint32_t, g->nodes.count), .old_values = g->nodes.count};
    FOR_EACH(id, o->function->layout) {
        Loop loop;
        if (read_loop(o, *id, &loop)) list_counters(&w, &loop);
    }
    if (!w.counters.count) return false;
    FOR_EACH(id, o->function->layout)
        if (g->loops[*id].loop) widen_extensions(&w, *id);
    FOR_EACH(counter, w.counters)
        if (counter->wide) widen_test(&w, counter);
    FOR_EACH(counter, w.counters) {
        if (!counter->wide) continue;
        replace_by_low_half(g, counter->carried.next, counter->wide_next, counter->carried.next);
        replace_by_low_half(g, counter->carried.value, counter->wide, start_of_code(g, counter->header));
    }
    return g->nodes.count > w.old_values;
}
