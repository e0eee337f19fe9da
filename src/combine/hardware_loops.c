/* Hands a loop's counting to a target that can do it, so that the comparison and the branch cost nothing:
 *
 *     loop: next = add i, 4                    before: count_rounds 1, (n - start) / 4
 *           branch next != n, loop, out   =>   loop:   repeat 1, loop, out
 *
 * The loop must be innermost, and end by testing for equality a counter whose step is a power of two. The counter must
 * be sure to meet its limit, or the count would wrap. If nothing else reads it, the next sweep removes it. */
#include "combine/induction.h"

enum { MOST_DOMINATORS_READ = 8 };

/* False where the loop holds another, or anything that could use the hardware's counter. Counts its exits. */
static bool is_countable(const Graph *g, const Loop *loop, unsigned *exits) {
    for (uint32_t place = g->loops[loop->header].place; place < g->loops[loop->header].end; place++) {
        BlockId id = g->function->layout.items[place];
        const Block *block = block_of(g->function, id);
        if (g->loops[id].loop != loop->header) return false;
        for (uint32_t i = 0; i < block->successor_count; i++)
            *exits += !loop_holds(g->loops, loop->header, successors_of(g->function, block)[i]);
        FOR_NODES(value, g, id)
            if (inst_at(g, value)->op == OP_CALL || inst_at(g, value)->op == OP_ASM) return false;
    }
    return true;
}

static bool are_alike(const Graph *g, Value a, Value b) {
    return a == b || (is_integer(g, a) && is_integer(g, b) && inst_at(g, a)->imm == inst_at(g, b)->imm);
}

/* Whether constants, or a branch shortly before the block, show that the two differ. */
static bool are_known_apart(const Graph *g, BlockId block, Value a, Value b) {
    if (is_integer(g, a) && is_integer(g, b)) return !are_alike(g, a, b);
    for (int steps = 0; block && steps < MOST_DOMINATORS_READ; steps++, block = g->cfg.dominator[block]) {
        BlockId above = g->cfg.dominator[block];
        const Inst *test = inst_at(g, condition_of(g, above));
        if (test->op != OP_ICMP || g->cfg.predecessor_start[block + 1] - g->cfg.predecessor_start[block] != 1) continue;
        Predicate holds =
            successors_at(g, above)[IF_TRUE] == block ? test->attribute : invert_predicate(test->attribute);
        bool allows_equality = fold_icmp(holds, 0, 0);
        bool compares_them = (are_alike(g, test->arg[0], a) && are_alike(g, test->arg[1], b)) ||
                             (are_alike(g, test->arg[0], b) && are_alike(g, test->arg[1], a));
        if (compares_them && !allows_equality) return true;
    }
    return false;
}

/* Whether the counter is sure to equal its limit after a positive number of steps. */
static bool cannot_miss(const Graph *g, const Loop *loop, Value start, Value limit, uint64_t stride) {
    if (stride == 1) return are_known_apart(g, loop->before, start, limit);
    uint64_t zeros = (uint64_t)(known_zeros(g->function, start) & known_zeros(g->function, limit));
    return !(~zeros & (stride - 1));
}

/* As (high - low - stride) / stride + 1, which is also right where the counter goes all the way round. */
static Value build_rounds(Builder *b, Value low, Value high, uint64_t stride) {
    int64_t from = 0, to = 0;
    bool knows_low = is_constant(b, low, &from);
    if (knows_low && is_constant(b, high, &to))
        return build_int(b, TYPE_I32, ((uint32_t)((uint64_t)(to - from) - stride) >> floor_log2(stride)) + 1);
    Value distance = knows_low && !from ? high : build_binary(b, OP_SUB, high, low);
    if (stride == 1) return distance;
    Value later_rounds =
        build_with_int(b, OP_LSHR, build_with_int(b, OP_ADD, distance, -(int64_t)stride), floor_log2(stride));
    return build_with_int(b, OP_ADD, later_rounds, 1);
}

bool count_in_hardware(Graph *g, const Loop *loop, const Counter *counter) {
    BlockId last = g->cfg.dominator[loop->latch];
    Inst test = *inst_at(g, condition_of(g, last));
    if (!is_equality(&test) || (test.arg[0] != counter->next && test.arg[1] != counter->next)) return false;
    bool leaves_if_true = test.attribute == ICMP_EQ;
    BlockId again = successors_at(g, last)[leaves_if_true ? IF_FALSE : IF_TRUE];
    BlockId out = successors_at(g, last)[leaves_if_true ? IF_TRUE : IF_FALSE];
    Value start = move_at(g, counter->start_move)->value;
    Value limit = test.arg[0] == counter->next ? test.arg[1] : test.arg[0];
    uint64_t stride = (uint64_t)(counter->step < 0 ? -counter->step : counter->step);
    unsigned exits = 0;
    if (again != loop->latch || loop_holds(g->loops, loop->header, out) || !is_power_of_two(stride) ||
        !is_invariant(g, loop->header, limit) || !is_countable(g, loop, &exits))
        return false;
    /* A counter that may not wrap cannot pass its limit either, if no other exit could end the loop first. */
    bool must_meet = exits == 1 && is_exact(g->function, counter->next);
    if (!must_meet && !cannot_miss(g, loop, start, limit, stride)) return false;

    Builder *b = building_before(g, terminator_of(g, loop->before));
    Value rounds = counter->step > 0 ? build_rounds(b, start, limit, stride) : build_rounds(b, limit, start, stride);
    Value number = build_int(b, TYPE_I32, loop->header); /* pairs the two instructions */
    build_op(b, OP_COUNT_ROUNDS, TYPE_VOID, number, rounds, 0);
    set_terminator(g, last, (Inst){.op = OP_REPEAT, .arg = {number}}, (BlockId[]){again, out}, 2);
    return true;
}
