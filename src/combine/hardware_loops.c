/* Loops that a target counts by itself. */
#include "combine/induction.h"

/* False where the loop holds another, or anything that could use the hardware's counter. */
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
    return a == b ||
           (inst_at(g, a)->op == OP_CONST && inst_at(g, b)->op == OP_CONST && inst_at(g, a)->imm == inst_at(g, b)->imm);
}

/* Whether constants, or a branch shortly before the block, show that the two differ. */
static bool are_known_apart(const Graph *g, BlockId block, Value a, Value b) {
    if (inst_at(g, a)->op == OP_CONST && inst_at(g, b)->op == OP_CONST) return !are_alike(g, a, b);
    for (int steps = 0; block && steps < 8; steps++, block = g->cfg.dominator[block]) {
        BlockId above = g->cfg.dominator[block];
        const Inst *branch = inst_at(g, terminator_of(g, above)),
                   *test = inst_at(g, branch->op == OP_BRANCH ? branch->arg[0] : 0);
        if (test->op != OP_ICMP || g->cfg.predecessor_start[block + 1] - g->cfg.predecessor_start[block] != 1) continue;
        Predicate holds = successors_of(g->function, block_of(g->function, above))[0] == block
                              ? test->attribute
                              : invert_predicate(test->attribute);
        if (!fold_icmp(holds, 0, 0) && ((are_alike(g, test->arg[0], a) && are_alike(g, test->arg[1], b)) ||
                                        (are_alike(g, test->arg[0], b) && are_alike(g, test->arg[1], a))))
            return true;
    }
    return false;
}

bool count_in_hardware(Graph *g, const Loop *loop, const Counter *counter) {
    Function *function = g->function;
    BlockId last = g->cfg.dominator[loop->latch], targets[2];
    Inst branch = *inst_at(g, terminator_of(g, last)), test = *inst_at(g, branch.op == OP_BRANCH ? branch.arg[0] : 0);
    if (test.op != OP_ICMP || test.attribute > ICMP_NE ||
        (test.arg[0] != counter->next && test.arg[1] != counter->next))
        return false;
    for (int i = 0; i < 2; i++)
        targets[i] = successors_of(function, block_of(function, last))[i != (test.attribute == ICMP_EQ)];
    Value limit = test.arg[test.arg[0] == counter->next], start = function->moves.items[counter->start_move].value;
    uint64_t stride = (uint64_t)(counter->step < 0 ? -counter->step : counter->step);
    unsigned exits = 0;
    if (targets[0] != loop->latch || loop_holds(g->loops, loop->header, targets[1]) || !is_power_of_two(stride) ||
        !is_outside(g, loop, limit) || !is_countable(g, loop, &exits))
        return false;
    bool cannot_miss = stride == 1
                           ? are_known_apart(g, loop->before, start, limit)
                           : !(~(known_zeros(function, start) & known_zeros(function, limit)) & (int64_t)(stride - 1));
    if (!cannot_miss && (exits > 1 || !is_exact(function, counter->next))) return false;

    Builder *b = building_before(g, terminator_of(g, loop->before));
    Value high = counter->step > 0 ? limit : start, low = counter->step > 0 ? start : limit, rounds = 0;
    int64_t from = 1, to = 0;
    if (is_constant(b, low, &from) && is_constant(b, high, &to)) {
        rounds = build_int(b, TYPE_I32, ((uint32_t)((uint64_t)(to - from) - stride) >> floor_log2(stride)) + 1);
    } else {
        rounds = is_constant(b, low, &from) && !from ? high : build_binary(b, OP_SUB, high, low);
        if (stride > 1)
            rounds = build_with_int(
                b, OP_ADD,
                build_with_int(b, OP_LSHR, build_with_int(b, OP_ADD, rounds, -(int64_t)stride), floor_log2(stride)), 1);
    }
    Value number = build_int(b, TYPE_I32, loop->header);
    build_op(b, OP_COUNT_ROUNDS, TYPE_VOID, number, rounds, 0);
    set_terminator(g, last, (Inst){.op = OP_REPEAT, .arg = {number}}, targets, 2);
    return true;
}
