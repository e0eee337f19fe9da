/* Puts faster loops in front of a loop, for the vectorizer and for unrolling. Each such *stage* runs as many rounds as
 * are a multiple of its width, and hands the carried values on. The loop itself stays as it was, and runs the rest:
 *
 *     before:    rounds = ...;  what is required ----------------.
 *                too few left for this stage? -----------.       |
 *     entrance:  jump head                               |       |
 *     head...    index += width, while index != end      |       |
 *     middle:    the latch's test -> exit                |       |
 *                the next stage, if any <----------------'       |
 *     rest:      jump header <-----------------------------------'
 *
 * The stages need only a number of rounds that are sure to run. Whether the loop goes on after them is told by its own
 * test, made on the last of their rounds. */
#include "optimize/loop.h"

enum { ODDS_OF_STAGE = 4 }; /* to one, that a stage is entered */

/* How many rounds the stages may run: the fewest that any bound allows. */
static Value build_rounds(const Loop *loop, const Bounds *bounds, bool may_end_loop, bool spares_round) {
    Builder *b = building_at_end(loop->o, loop->before);
    Value fewest = 0;
    for (const Bound *bound = bounds->items; bound < bounds->items + bounds->count; bound++) {
        Value rounds = build_resize(b, OP_ZEXT, b->function->address_type, build_rounds_within(loop, b, bound));
        /* The round in which the latch's bound fails is a whole one still. */
        if (bound->block == loop->latch && may_end_loop) rounds = build_with_int(b, OP_ADD, rounds, 1);
        if (bound->block != loop->latch && spares_round) rounds = build_with_int(b, OP_USUB_SAT, rounds, 1);
        /* A limit may be poison where another bound ends the loop before that is tested. */
        if (loop->exit_count > 1 || bounds->count > 1) rounds = build_unary(b, OP_FREEZE, rounds);
        fewest = fewest ? build_binary(b, OP_UMIN, fewest, rounds) : rounds;
    }
    return fewest;
}

bool can_have_prefix(const Loop *loop, const Bounds *bounds) {
    for (const Bound *bound = bounds->items; bound < bounds->items + bounds->count; bound++)
        if (type_bits(type_at(loop->o->g, bound->moving)) > type_bits(loop->o->function->address_type)) return false;
    return bounds->count;
}

Prefix start_prefix(const Loop *loop, const Bounds *bounds, bool may_end_loop, bool spares_round) {
    assert(bounds->count && !(may_end_loop && spares_round));
    Prefix prefix = {.loop = loop,
                     .rounds = build_rounds(loop, bounds, may_end_loop, spares_round),
                     .may_end_loop = may_end_loop,
                     .now = start_chain(loop, loop->before),
                     .done = add_integer(loop->o->g, loop->o->function->address_type, 0),
                     .rest = start_chain_with_phis(loop)};
    enter_loop_from(loop, &prefix.rest);
    return prefix;
}

/* Goes on in a new block if the condition holds, and otherwise to `other`. */
static void branch_off(Prefix *prefix, Value condition, const Chain *other) {
    Optimizer *o = prefix->loop->o;
    BlockId ways[2] = {add_open_block(o), other->end};
    Inst branch = {.op = OP_BRANCH, .attribute = encode_odds(ODDS_OF_STAGE, 1), .arg = {condition}};
    set_terminator(o->g, prefix->now.end, branch, ways, 2);
    assign_carried(prefix->loop, prefix->now.end, other->values, prefix->now.values);
    prefix->now.end = ways[IF_TRUE];
}

void require_of_prefix(Prefix *prefix, Value condition) { branch_off(prefix, condition, &prefix->rest); }

void open_stage(Prefix *prefix, LoopStage *stage, bool may_be_skipped) {
    Optimizer *o = prefix->loop->o;
    Graph *g = o->g;
    stage->after = start_chain_with_phis(prefix->loop);
    stage->done_after = add_phi(g, stage->after.end, o->function->address_type);
    Builder *b = building_at_end(o, prefix->now.end);
    Value left = build_binary(b, OP_SUB, prefix->rounds, prefix->done);
    if (may_be_skipped) {
        assign_phi(g, prefix->now.end, stage->done_after, prefix->done);
        branch_off(prefix, build_compare_int(b, ICMP_UGE, left, stage->width), &stage->after);
    }
    stage->entrance = prefix->now.end;
    b = building_at_end(o, stage->entrance);
    Value covered = is_power_of_two(stage->width)
                        ? build_with_int(b, OP_AND, left, -(int64_t)stage->width)
                        : build_binary(b, OP_SUB, left, build_with_int(b, OP_UREM, left, stage->width));
    stage->end = build_binary(b, OP_ADD, covered, prefix->done);
    set_terminator(g, stage->entrance, (Inst){.op = OP_JUMP}, &stage->head, 1);
    assign_phi(g, stage->entrance, stage->index, prefix->done);

    stage->middle = add_open_block(o);
    b = building_at_end(o, stage->tail);
    Value next = build_with_int(b, OP_ADD, stage->index, stage->width);
    Inst branch = {.op = OP_BRANCH, .arg = {build_compare(b, ICMP_NE, next, stage->end)}};
    set_terminator(g, stage->tail, branch, (BlockId[]){stage->head, stage->middle}, 2);
    assign_phi(g, stage->tail, stage->index, next);
}

/* Ends the stage with the latch's own test, so that the loop is left where the stage has run its last round. */
static void end_as_latch_does(const Loop *loop, const LoopStage *stage) {
    Graph *g = loop->o->g;
    BlockId ways[2];
    for (int way = 0; way < 2; way++) {
        BlockId to = successors_at(g, loop->latch)[way];
        ways[way] = to == loop->header ? stage->after.end : to;
    }
    Inst branch = {.op = OP_BRANCH, .arg = {copy_of(loop, operand_at(g, terminator_of(g, loop->latch), 0))}};
    set_terminator(g, stage->middle, branch, ways, 2);
    FOR_MOVES(index, g, loop->latch) {
        PhiMove move = *move_at(g, index);
        if (node_of(g, move.phi)->home != loop->header)
            add_phi_move(g->function, stage->middle, move.phi, copy_of(loop, move.value));
    }
    FOR_LOOP_NODES(value, loop)
    if (is_used_after(loop, value) && is_in_every_round(loop, node_of(g, value)->home))
        PUSH(loop->o->arena, loop->pass->definitions, (Definition){value, stage->middle, copy_of(loop, value)});
}

void close_stage(Prefix *prefix, const LoopStage *stage, const Value *values) {
    const Loop *loop = prefix->loop;
    if (prefix->may_end_loop)
        end_as_latch_does(loop, stage);
    else
        set_terminator(loop->o->g, stage->middle, (Inst){.op = OP_JUMP}, &stage->after.end, 1);
    assign_carried(loop, stage->middle, stage->after.values, values);
    assign_phi(loop->o->g, stage->middle, stage->done_after, stage->end);
    prefix->now = stage->after;
    prefix->done = stage->done_after;
}

void finish_prefix(Prefix *prefix) {
    const Loop *loop = prefix->loop;
    set_terminator(loop->o->g, prefix->now.end, (Inst){.op = OP_JUMP}, &prefix->rest.end, 1);
    assign_carried(loop, prefix->now.end, prefix->rest.values, prefix->now.values);
    define_originals(loop);
}
