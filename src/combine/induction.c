/* Strength reduction, and cheaper ways to end a loop. Both look at the loop's counters: phis that grow by a constant.
 *
 * An address that advances with a counter gets a variable of its own, where the access cannot fold the product:
 *
 *     loop: p = add base, (mul i, 24)    =>    before: q := base + start * 24
 *           load p                             loop:   load q;  q := q + 24
 *
 * A counter that is then left only to end its loop goes to the hardware (hardware_loops.c), or runs up to zero.
 * The limits below keep the work linear, and the new variables within the registers. */
#include "combine/induction.h"

/* For each loop. Its accesses are looked for only in its first blocks, since the loops around it look too. */
enum { MOST_NEW_VARIABLES = 6, MOST_COUNTERS = 4, MOST_BLOCKS = 32 };

/* An access that runs in a smaller share of the rounds does not pay for a sum in each. */
static const float LEAST_SHARE_OF_ROUNDS = 0.7F;

/* The block's assignment to the phi, or 0 where that is not among its first. */
static uint32_t move_for(const Graph *g, BlockId block, Value phi) {
    enum { MOST_SKIPPED = 64 };
    unsigned skipped = 0;
    FOR_MOVES(move, g, block) {
        if (move_at(g, move)->phi == phi) return move;
        if (skipped == MOST_SKIPPED) break;
        skipped++;
    }
    return 0;
}

static bool read_counter(const Graph *g, const Loop *loop, Value value, Counter *counter) {
    const Inst *inst = inst_at(g, value);
    if (inst->op != OP_COPY || inst->type != g->function->address_type) return false;
    *counter = (Counter){.value = value,
                         .next = move_at(g, move_for(g, loop->latch, inst->arg[0]))->value,
                         .start_move = move_for(g, loop->before, inst->arg[0])};
    const Inst *sum = inst_at(g, counter->next);
    /* An undefined start could differ between the counter and a variable that is to follow it. */
    if (inst_at(g, move_at(g, counter->start_move)->value)->op == OP_UNDEF) return false;
    return counter->start_move && sum->op == OP_ADD && sum->arg[0] == value &&
           is_constant(&g->builder, sum->arg[1], &counter->step) &&
           g->loops[node_of(g, counter->next)->home].loop == loop->header;
}

/* By what a value multiplies the counter, or 0. */
static int64_t scale_of(const Graph *g, Value value, Value counter) {
    const Inst *inst = inst_at(g, value);
    int64_t factor = 0;
    if (value == counter) return 1;
    if ((inst->op != OP_SHL && inst->op != OP_MUL) || inst->arg[0] != counter ||
        !is_constant(&g->builder, inst->arg[1], &factor))
        return 0;
    if (inst->op == OP_MUL) return factor;
    return (uint64_t)factor < 32 ? (int64_t)1 << factor : 0;
}

static Value build_first_address(Builder *b, Value base, Value start, int64_t scale) {
    int64_t known = 0;
    if (!is_constant(b, start, &known))
        return build_binary(b, OP_ADD, base, scale == 1 ? start : build_with_int(b, OP_MUL, start, scale));
    int64_t offset = sign_extend((uint64_t)wrapping_multiply(known, scale), type_bits(type_of(b, base)));
    return offset ? build_with_int(b, OP_ADD, base, offset) : base;
}

/* Replaces `sum`, which is base + counter * scale, by a new phi. */
static void add_variable(Graph *g, Loop *loop, const Counter *counter, Value sum, Value base, int64_t scale) {
    Function *function = g->function;
    Type type = function->address_type;
    Builder *b = building_before(g, terminator_of(g, loop->before));
    Value start = build_first_address(b, base, move_at(g, counter->start_move)->value, scale);
    Value phi = append_inst(function, (Inst){.op = OP_PHI, .type = type});
    Value current =
        add_before(g, (Inst){.op = OP_COPY, .type = type, .arg = {phi}}, block_of(function, loop->header)->first);
    Value next = build_with_int(building_before(g, terminator_of(g, node_of(g, counter->next)->home)), OP_ADD, current,
                                wrapping_multiply(counter->step, scale));
    node_of(g, phi)->home = loop->header;
    add_phi_move(function, loop->before, phi, start);
    add_phi_move(function, loop->latch, phi, next);
    node_of(g, sum)->replacement = current;
    loop->added++;
}

/* The sum of an invariant and a multiple of the counter that an access's address is, perhaps with an offset. */
static void reduce_access(Graph *g, Loop *loop, const Counter *counter, const Inst *access) {
    Value sum = access->arg[address_position(access)];
    bool has_offset = inst_at(g, sum)->op == OP_ADD && inst_at(g, inst_at(g, sum)->arg[1])->op == OP_CONST;
    if (has_offset) sum = inst_at(g, sum)->arg[0];
    const Inst *inst = inst_at(g, sum);
    if (inst->op != OP_ADD || node_of(g, sum)->replacement || is_invariant(g, loop->header, sum)) return;
    for (int side = 0; side < 2; side++) {
        int64_t scale = scale_of(g, inst->arg[side], counter->value);
        if (!scale || !is_invariant(g, loop->header, inst->arg[!side])) continue;
        if (is_power_of_two((uint64_t)scale) &&
            costs_of(g)->folds_index(lowest_bit((uint64_t)scale), has_offset, store_size(access->type)))
            return;
        add_variable(g, loop, counter, sum, inst->arg[!side], scale);
        return;
    }
}

static void reduce_accesses(Graph *g, Loop *loop, const Counter *counter) {
    const LoopNode *node = &g->loops[loop->header];
    for (uint32_t place = node->place; place < MIN(node->end, node->place + MOST_BLOCKS); place++) {
        BlockId id = g->function->layout.items[place];
        if (frequency_of(g, id) < LEAST_SHARE_OF_ROUNDS * frequency_of(g, loop->header)) continue;
        FOR_NODES(value, g, id)
            if (address_position(inst_at(g, value)) >= 0 && loop->added < MOST_NEW_VARIABLES)
                reduce_access(g, loop, counter, inst_at(g, value));
    }
}

/* A counter that only ends its loop runs up to zero, which the flags of its sum show. It goes last, before the branch.
 */
static void count_to_zero(Graph *g, const Loop *loop, const Counter *counter) {
    Value branch = terminator_of(g, node_of(g, counter->next)->home), test = inst_at(g, branch)->arg[0];
    Inst compare = *inst_at(g, test);
    if (inst_at(g, branch)->op != OP_BRANCH || !is_equality(&compare) || node_of(g, test)->uses != 1) return;
    if (compare.arg[0] != counter->next && compare.arg[1] != counter->next) return;
    Value limit = compare.arg[0] == counter->next ? compare.arg[1] : compare.arg[0];
    if (node_of(g, counter->value)->uses != 1 || node_of(g, counter->next)->uses != 2 ||
        !is_invariant(g, loop->header, limit))
        return;
    int64_t known = 0;
    Builder *b = building_before(g, terminator_of(g, loop->before));
    if (!is_constant(b, limit, &known) || known) {
        Value start = build_binary(b, OP_SUB, move_at(g, counter->start_move)->value, limit);
        Value zero = build_int(b, g->function->address_type, 0);
        move_at(g, counter->start_move)->value = start;
        inst_at(g, test)->arg[0] = counter->next;
        inst_at(g, test)->arg[1] = zero;
    }
    move_before(g, counter->next, branch);
    move_before(g, test, branch);
}

/* False unless the block heads a loop with one way in and one way back. */
static bool read_loop(const Graph *g, BlockId header, Loop *loop) {
    const LoopNode *node = &g->loops[header];
    const BlockId *from = g->cfg.predecessors + g->cfg.predecessor_start[header];
    if (!header || node->loop != header || node->is_entered_aside ||
        g->cfg.predecessor_start[header + 1] - g->cfg.predecessor_start[header] != 2)
        return false;
    bool latch_is_first = loop_holds(g->loops, header, from[0]);
    *loop = (Loop){
        .header = header, .before = latch_is_first ? from[1] : from[0], .latch = latch_is_first ? from[0] : from[1]};
    return block_of(g->function, loop->before)->successor_count == 1 &&
           block_of(g->function, loop->latch)->successor_count == 1;
}

typedef enum Work { REDUCE_ACCESSES, END_LOOPS } Work;

/* Does the work for each counter of each loop, and sweeps if something may have become unused. */
static void visit_counters(Graph *g, Work work) {
    bool has_changed = false;
    FOR_EACH(id, g->function->layout) {
        Loop loop;
        Counter counter;
        if (!read_loop(g, *id, &loop)) continue;
        unsigned counters = 0;
        for (Value at = block_of(g->function, *id)->first; inst_at(g, at)->op == OP_COPY && counters < MOST_COUNTERS;
             at = node_of(g, at)->next) {
            if (!read_counter(g, &loop, at, &counter) || may_unwind(g, node_of(g, counter.next)->home)) continue;
            counters++;
            if (work == REDUCE_ACCESSES) {
                reduce_accesses(g, &loop, &counter);
                continue;
            }
            bool is_in_hardware = costs_of(g)->counts_loops && count_in_hardware(g, &loop, &counter);
            if (!is_in_hardware) count_to_zero(g, &loop, &counter);
            has_changed |= is_in_hardware;
        }
        has_changed |= loop.added != 0;
    }
    if (has_changed) sweep(g);
}

void reduce_induction_variables(Graph *g) {
    if (!wants_small_code(g)) visit_counters(g, REDUCE_ACCESSES);
    visit_counters(g, END_LOOPS);
}
