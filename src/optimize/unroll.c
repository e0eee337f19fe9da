/* Unrolls innermost loops.
 *
 * A loop with a small constant number of rounds is replaced by that many copies. Its counters then fold, and the arrays
 * that they index can become values. A longer run over an array is left to the vectorizer.
 *
 * A tiny loop, where the counting is much of the work, gets a stage (loop_prefix.c) of several copies with one test. */
#include "optimize/linear.h"

/* Sizes are in instructions. */
enum {
    LARGEST_UNROLLED = 200,
    LARGEST_UNROLLED_ON_REQUEST = 16384,
    MOST_UNROLLED_ROUNDS = 32,
    MOST_ROUNDS_OVER_ARRAY = 8,
    LARGEST_STAGE = 28,
    WIDEST_STAGE = 4,
    DEEPEST_FOLD = 4,
};

/* Whether the value folds to a constant, or to a fixed address, in a copy whose round is known. */
static bool becomes_constant(const Loop *loop, Value value, unsigned depth) {
    const Graph *g = loop->o->g;
    if (!is_made_in_loop(loop, value)) return is_floating(g, value);
    const Carried *counter = carried_as(loop, value);
    if (counter) return counter->step && is_integer(g, counter->step) && is_floating(g, counter->start);
    if (depth == DEEPEST_FOLD || !is_pure(inst_at(g, value))) return false;
    for (unsigned i = 0; i < op_info(inst_at(g, value)->op)->operands; i++)
        if (!becomes_constant(loop, operand_at(g, value, i), depth + 1)) return false;
    return true;
}

/* The size of a copy whose round is known. A constant that is added to an address folds into the access. */
static unsigned size_when_folded(const Loop *loop) {
    const Graph *g = loop->o->g;
    unsigned folded = 1; /* the branch */
    FOR_LOOP_NODES(value, loop) {
        const Inst *inst = inst_at(g, value);
        if (!is_pure(inst) || inst->op == OP_TRUNC || inst->op == OP_AS_POINTER) continue;
        folded += becomes_constant(loop, is_address_step(inst) ? operand_at(g, value, 1) : value, 0);
    }
    return loop->size > folded ? loop->size - folded : 1;
}

static bool runs_over_array(const Loop *loop) {
    const Graph *g = loop->o->g;
    FOR_LOOP_NODES(value, loop) {
        const Inst *inst = inst_at(g, value);
        Linear address;
        if (address_position(inst) < 0 || is_vector(inst->type)) continue;
        bool is_linear = read_address(loop->o, loop, inst->arg[address_position(inst)], NULL, &address);
        if (is_linear && address.step == store_size(inst->type)) return true;
    }
    return false;
}

static bool is_worth_unrolling(const Loop *loop, uint64_t rounds) {
    const Optimizer *o = loop->o;
    if (rounds == 1) return true;
    bool is_asked = loop->hints.wishes & (LOOP_UNROLL | LOOP_UNROLL_FULLY) || loop->hints.unrolling >= rounds;
    if (is_asked) return rounds * loop->size <= LARGEST_UNROLLED_ON_REQUEST;
    bool has_other_wish = loop->hints.wishes & (LOOP_NO_UNROLLING | LOOP_VECTORIZE) || loop->hints.unrolling;
    if (has_other_wish || o->program->options.keeps_loops_rolled || rounds > MOST_UNROLLED_ROUNDS) return false;
    uint64_t size = rounds * size_when_folded(loop);
    if (function_flags(o->function) & (ATTR_OPTSIZE | ATTR_MINSIZE) || loop->has_calls) return size <= loop->size;
    return size <= LARGEST_UNROLLED &&
           (rounds <= MOST_ROUNDS_OVER_ARRAY || !vector_register_bits(o->function) || !runs_over_array(loop));
}

bool unroll_fully(const Loop *loop, const Bounds *bounds) {
    Graph *g = loop->o->g;
    uint64_t last_round = 0;
    const Bound *bound = find_constant_bound(loop, bounds, &last_round);
    if (!bound || last_round >= LARGEST_UNROLLED_ON_REQUEST || !is_worth_unrolling(loop, last_round + 1)) return false;
    bool ends_only_so = bounds->is_complete && bounds->count == 1;
    int stays = way_within(loop, bound->block);
    Chain chain = start_chain(loop, loop->before);
    chain.leaves_copies = !ends_only_so;
    take_moves(g, loop->before);
    for (uint64_t round = 0; round <= last_round; round++) {
        copy_round(loop, &chain);
        if (round == last_round)
            settle_copied_branch(loop, &chain, bound->block, !stays);
        else if (ends_only_so)
            settle_copied_branch(loop, &chain, bound->block, stays);
    }
    if (!ends_only_so) return true;
    FOR_LOOP_NODES(value, loop)
    if (type_at(g, value)) replace_value(g, value, loop->pass->copies[value]);
    return true;
}

/* How many copies a stage should have; 1 for no stage. */
static unsigned choose_width(const Loop *loop) {
    const Optimizer *o = loop->o;
    if (loop->hints.unrolling)
        return loop->hints.unrolling * loop->size <= LARGEST_UNROLLED_ON_REQUEST ? loop->hints.unrolling : 1;
    if (loop->hints.wishes & LOOP_UNROLL)
        return WIDEST_STAGE * loop->size <= LARGEST_UNROLLED_ON_REQUEST ? WIDEST_STAGE : 1;
    bool is_unwanted = loop->hints.wishes & LOOP_NO_UNROLLING || o->program->options.keeps_loops_rolled ||
                       function_flags(o->function) & (ATTR_OPTSIZE | ATTR_MINSIZE);
    if (is_unwanted || loop->has_calls || loop->block_count > 1 || target_of(o->function)->costs->counts_loops)
        return 1;
    unsigned width = WIDEST_STAGE;
    while (width > 1 && width * (loop->size - 2) > LARGEST_STAGE) width /= 2;
    return width;
}

bool unroll_partly(const Loop *loop, const Bounds *bounds) {
    Optimizer *o = loop->o;
    Graph *g = o->g;
    unsigned width = choose_width(loop);
    Bounds own = {0}; /* the latch's; the other exits stay in the copies */
    for (const Bound *bound = bounds->items; bound < bounds->items + bounds->count; bound++)
        if (bound->block == loop->latch) own.items[own.count++] = *bound;
    bool has_plain_test = own.count == 1 && inst_at(g, operand_at(g, terminator_of(g, loop->latch), 0))->op == OP_ICMP;
    if (width < 2 || !has_plain_test || !can_have_prefix(loop, &own)) return false;

    count_inner_uses(loop);
    Prefix prefix = start_prefix(loop, &own, true, false);
    Chain chain = start_chain_with_phis(loop);
    const Chain head = chain;
    chain.leaves_copies = loop->exit_count > 1;
    for (unsigned i = 0; i < width; i++) {
        copy_round(loop, &chain);
        settle_copied_branch(loop, &chain, loop->latch, way_within(loop, loop->latch));
    }
    LoopStage stage = {head.end, chain.end, add_phi(g, head.end, o->function->address_type), .width = width};
    open_stage(&prefix, &stage, true);
    assign_carried(loop, stage.entrance, head.values, prefix.now.values);
    assign_carried(loop, stage.tail, head.values, chain.values);
    close_stage(&prefix, &stage, chain.values);
    finish_prefix(&prefix);
    return true;
}
