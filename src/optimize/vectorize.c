/* The loop vectorizer. It gives an innermost loop a *stage* (loop_prefix.c) that runs several rounds at once, one in
 * each lane, and leaves the rest to the loop itself:
 *
 *   1. Every exit must be a bound (trips.c), so that the number of rounds is known beforehand.
 *   2. vector_round.c flattens a round's branches into selects.
 *   3. vector_accesses.c finds how each access moves, and vector_carried.c counters, reductions and recurrences.
 *   4. vector_overlap.c tells whether the rounds may be interleaved.
 *   5. vector_body.c builds the stage, vector_narrow.c narrows its lanes, and price.c says whether it pays.
 *
 * A wide stage gets a narrow one after it, for short runs. A loop that is not vectorized may be unrolled instead. All
 * that is built for a loop which then stays as it is lies in unreachable blocks, or is unused. */
#include "optimize/vectorize.h"

enum {
    MOST_TESTS = 12,
    MOST_TESTS_ON_REQUEST = 64,
    LEAST_LANES_BEFORE_SECOND_STAGE = 16,
    LARGEST_INTERLEAVED = 40, /* in instructions of the loop: a larger one would run out of registers */
    LARGEST_INTERLEAVED_TWICE = 12,
};

static bool is_requested(const Loop *loop) { return loop->hints.wishes & LOOP_VECTORIZE || loop->hints.lanes > 1; }
static bool wants_small_code(const Loop *loop) {
    return function_flags(loop->o->function) & ATTR_OPTSIZE && !is_requested(loop);
}

static bool check_shape(Plan *plan) {
    const Loop *loop = plan->loop;
    if (loop->hints.wishes & LOOP_NO_VECTORS || loop->hints.lanes == 1) return give_up(plan, "it asks not to be");
    if (loop->o->program->options.keeps_loops_scalar && !is_requested(loop)) return give_up(plan, "that is turned off");
    if (!vector_register_bits(loop->o->function)) return give_up(plan, "the function is to use no vectors");
    if (loop->has_calls) return give_up(plan, "it makes a call");
    if (!plan->bounds->is_complete || !can_have_prefix(loop, plan->bounds))
        return give_up(plan, "the number of its rounds is not known as it starts");
    plan->is_counted = find_constant_bound(loop, plan->bounds, &plan->rounds) && plan->rounds < UINT64_MAX;
    plan->rounds++;
    return true;
}

/* The index of the carried value whose next value this is, or `carried_count` where there is none. */
static unsigned find_carrier(const Plan *plan, Value value) {
    unsigned place = 0;
    while (place < plan->loop->carried_count && plan->loop->carried[place].next != value) place++;
    return place;
}

static bool may_end_loop(const Plan *plan) {
    const Loop *loop = plan->loop;
    const Graph *g = loop->o->g;
    if (plan->reads_past_round || successor_count(g, loop->latch) != 2) return false;
    FOR_LOOP_NODES(value, loop) {
        if (!is_used_after(loop, value) || follows_from_counters(loop, value)) continue;
        if (find_carrier(plan, value) == loop->carried_count) return false;
    }
    return follows_from_counters(loop, operand_at(g, terminator_of(g, loop->latch), 0));
}

/* The stores of one round then fill a register, which pack.c makes of fields like theirs without a shuffle. */
static bool is_better_packed(const Plan *plan) {
    enum { USUAL_REGISTER_BYTES = 16 };
    bool fills_register = false;
    for (const VectorAccess *access = plan->accesses; access < plan->accesses + plan->access_count; access++) {
        if (access->pattern == PATTERN_CONSECUTIVE && !is_store(plan, access)) return false;
        if (access->pattern != PATTERN_INTERLEAVED || !is_store(plan, access)) continue;
        fills_register |=
            access->address.step >= USUAL_REGISTER_BYTES && is_power_of_two((uint64_t)access->address.step);
    }
    return fills_register;
}

static bool make_plan(Plan *plan) {
    const Loop *loop = plan->loop;
    if (!check_shape(plan)) return false;
    need_escapes(loop->o);
    if (!flatten_round(plan) || !classify_accesses(plan) || !classify_carried(plan) || !check_dependences(plan))
        return false;
    unsigned tests = count_overlap_tests(plan);
    if (!tests && is_better_packed(plan) && !is_requested(loop))
        return give_up(plan, "each round is vectorized on its own");
    if (tests > (is_requested(loop) ? MOST_TESTS_ON_REQUEST : MOST_TESTS))
        return give_up(plan, "too many of its arrays may overlap");
    count_inner_uses(loop);
    plan->may_end_loop = may_end_loop(plan);
    if (wants_small_code(loop) && (tests || !plan->is_counted || !plan->may_end_loop))
        return give_up(plan, "the function is to be small, and the loop would have to stay as well");
    Builder *b = building_at_end(loop->o, loop->before);
    for (VectorAccess *access = plan->accesses; access < plan->accesses + plan->access_count; access++)
        if (access->pattern != PATTERN_SCATTERED && plan->accesses + access->family == access)
            access->start = build_linear_start(loop, b, &access->address);
    return true;
}

typedef struct Widths {
    unsigned narrowest, widest; /* in bits, among what the loop loads, stores and carries in vectors */
} Widths;

static Widths find_widths(const Plan *plan) {
    const Graph *g = plan->loop->o->g;
    Widths widths = {64, 8};
    for (unsigned i = 0; i < plan->access_count + plan->loop->carried_count; i++) {
        bool is_access = i < plan->access_count;
        if (!is_access && plan->carried[i - plan->access_count].role == ROLE_COUNTER) continue;
        unsigned bits = type_bits(
            type_at(g, is_access ? plan->accesses[i].value : plan->loop->carried[i - plan->access_count].value));
        if (bits == 1) continue;
        widths = (Widths){MIN(widths.narrowest, bits), MAX(widths.widest, bits)};
    }
    return widths.narrowest <= widths.widest ? widths : (Widths){32, 32};
}

static bool has_strides(const Plan *plan) {
    for (const VectorAccess *access = plan->accesses; access < plan->accesses + plan->access_count; access++)
        if (access->pattern == PATTERN_INTERLEAVED || access->pattern >= PATTERN_STRIDED) return true;
    return false;
}

static unsigned size_when_expanded(const Loop *loop) {
    unsigned size = loop->size;
    FOR_LOOP_NODES(value, loop) size += MAX(price_of_scalar(loop->o->function, inst_at(loop->o->g, value)), 1) - 1;
    return size;
}

/* The narrowest values should fill a usual register. The widest should fill a few, so that their instructions overlap
 * in time. */
static unsigned choose_lanes(const Plan *plan) {
    enum { MOST_REGISTERS = 4, USUAL_REGISTER_BITS = 128 };
    const Loop *loop = plan->loop;
    unsigned bits = vector_register_bits(loop->o->function);
    Widths widths = find_widths(plan);
    unsigned size = size_when_expanded(loop);
    unsigned registers = size <= LARGEST_INTERLEAVED_TWICE ? MOST_REGISTERS : 2;
    if (size > LARGEST_INTERLEAVED || has_strides(plan) || wants_small_code(loop)) registers = 1;
    unsigned lanes = MAX(registers * bits / widths.widest,
                         MIN(USUAL_REGISTER_BITS / widths.narrowest, MOST_REGISTERS * bits / widths.widest));
    if (loop->hints.lanes || loop->hints.interleaving)
        lanes = (loop->hints.lanes ? loop->hints.lanes : bits / widths.widest) * MAX(loop->hints.interleaving, 1);
    lanes = MIN(lanes, plan->most_lanes);
    if (plan->is_counted) lanes = (unsigned)MIN(lanes, plan->rounds - !plan->may_end_loop);
    lanes = lanes ? 1U << floor_log2(lanes) : 0;
    while (wants_small_code(loop) && lanes && plan->rounds % lanes) lanes /= 2;
    return lanes;
}

static bool pays(const Plan *plan, const VectorBody *body) {
    enum { PERCENT = 100, HIGHEST_SHARE = 85 };
    return is_requested(plan->loop) || PERCENT * body->price <= HIGHEST_SHARE * body->scalar_price * body->lanes;
}

/* Gives copy_of what the loop would leave if the stage's last round were its own. */
static void note_last_round(const Plan *plan, Builder *b, const LoopStage *stage, const Value *values) {
    const Loop *loop = plan->loop;
    const Graph *g = loop->o->g;
    Value last_round = build_with_int(b, OP_ADD, stage->end, -1);
    Value condition = operand_at(g, terminator_of(g, loop->latch), 0);
    FOR_LOOP_NODES(value, loop) {
        if (!is_used_after(loop, value) && value != condition) continue;
        unsigned place = find_carrier(plan, value);
        loop->pass->copies[value] =
            place < loop->carried_count ? values[place] : build_in_round(loop, b, value, last_round);
    }
}

static void store_last_values(const Plan *plan, Builder *b, const Value *values) {
    for (const VectorAccess *access = plan->accesses; access < plan->accesses + plan->access_count; access++) {
        if (access->pattern != PATTERN_UNIFORM || !is_store(plan, access)) continue;
        Inst store = *def_of(b, access->value);
        store.arg[0] = values[find_flat_carrier(plan, store.arg[0])];
        store.arg[1] = build_with_int(b, OP_ADD, plan->accesses[access->family].start, access->address.constant);
        build(b, store);
    }
}

static void add_stage(const Plan *plan, Prefix *prefix, const VectorBody *body, bool may_be_skipped) {
    const Loop *loop = plan->loop;
    Optimizer *o = loop->o;
    LoopStage stage = {body->block, body->block, body->index, .width = body->lanes};
    open_stage(prefix, &stage, may_be_skipped);
    FOR_NODES(value, o->g, body->preamble)
        if (value != terminator_of(o->g, body->preamble)) move_before(o->g, value, terminator_of(o->g, stage.entrance));
    Builder *b = building_at_end(o, stage.entrance);
    FOR_EACH(lanes, body->counters)
        assign_phi(o->g, stage.entrance, lanes->phi,
                   build_counter_lanes(loop, b, lanes, prefix->now.values[lanes->counter - loop->carried]));
    for (unsigned i = 0; i < loop->carried_count; i++)
        if (body->phis[i])
            assign_phi(o->g, stage.entrance, body->phis[i],
                       build_first_lanes(&plan->carried[i], b, prefix->now.values[i], body->lanes));

    Value values[MOST_CARRIED];
    b = building_at_end(o, stage.middle);
    for (unsigned i = 0; i < loop->carried_count; i++) {
        values[i] = body->phis[i] ? build_last_value(&plan->carried[i], b, prefix->now.values[i], body->nexts[i])
                                  : build_in_round(loop, b, loop->carried[i].value, stage.end);
    }
    store_last_values(plan, b, values);
    if (plan->may_end_loop) note_last_round(plan, b, &stage, values);
    close_stage(prefix, &stage, values);
    if (o->function->debug) put_on_line_of(o, body->block, terminator_of(o->g, loop->latch));
}

static bool build_second_body(Plan *plan, const VectorBody *first, VectorBody *second) {
    enum { NARROWER_BY = 4 };
    if (first->lanes < LEAST_LANES_BEFORE_SECOND_STAGE || wants_small_code(plan->loop)) return false;
    unsigned lanes = first->lanes / NARROWER_BY;
    if (plan->is_counted && (plan->rounds - !plan->may_end_loop) % first->lanes < lanes) return false;
    return build_vector_body(plan, lanes, second) && pays(plan, second);
}

static bool vectorize(Plan *plan) {
    const Loop *loop = plan->loop;
    if (!make_plan(plan)) return false;
    unsigned lanes = choose_lanes(plan);
    VectorBody first, second;
    if (lanes < 2) return give_up(plan, "it has too few rounds");
    if (!build_vector_body(plan, lanes, &first)) return false;
    if (!pays(plan, &first)) return give_up(plan, "vectors would not be faster");
    bool has_second = build_second_body(plan, &first, &second);

    Prefix prefix = start_prefix(loop, plan->bounds, plan->may_end_loop, plan->reads_past_round);
    Builder *b = building_at_end(loop->o, prefix.now.end);
    require_of_prefix(&prefix, build_compare_int(b, ICMP_UGE, prefix.rounds, has_second ? second.lanes : lanes));
    if (count_overlap_tests(plan))
        require_of_prefix(&prefix,
                          build_overlap_tests(plan, building_at_end(loop->o, prefix.now.end), prefix.rounds, lanes));
    add_stage(plan, &prefix, &first, has_second);
    if (has_second) add_stage(plan, &prefix, &second, true);
    finish_prefix(&prefix);
    return true;
}

/* Vectorizes the loop, or else unrolls it in part, or else readies it for a hardware loop. */
static bool speed_up(LoopPass *pass, BlockId header, const char **obstacle) {
    Optimizer *o = pass->o;
    Loop loop;
    *obstacle = "its flow of control is not plain enough";
    if (!survey_loop(pass, header, &loop)) return false;
    Bounds bounds = read_bounds(&loop);
    VectorAccess accesses[MOST_VECTOR_ACCESSES];
    Plan plan = {.loop = &loop, .bounds = &bounds, .accesses = accesses};
    bool is_vectorized = vectorize(&plan);
    *obstacle = is_vectorized ? NULL : plan.obstacle;
    if (is_vectorized) return true;
    loop.flat_block = 0;
    if (unroll_partly(&loop, &bounds)) return true;
    return target_of(o->function)->costs->counts_loops && end_on_equality(&loop, &bounds);
}

static void count_new_uses(Graph *g, Value first_new) {
    for (Value value = first_new; value < g->nodes.count; value++) {
        Operands operands = operands_of(g->function, inst_at(g, value));
        for (uint32_t i = 0; i < operands.count; i++) node_of(g, resolve(g, operands.items[i]))->uses++;
    }
}

/* A stage that may end its loop gives only the values that are used after that. What is built for a later loop may use
 * more of them, since it looks through sums. So the last loop comes first, and its new uses are counted. */
bool vectorize_loops(Optimizer *o) {
    LoopPass pass = start_loop_pass(o);
    const char **obstacles = NEW_UNSET(o->arena, const char *, pass.headers.count);
    bool has_changed = false;
    o->knows_escapes = false;
    for (uint32_t i = pass.headers.count; i--;) {
        Value first_new = o->g->nodes.count;
        if (!speed_up(&pass, pass.headers.items[i], &obstacles[i])) continue;
        count_new_uses(o->g, first_new);
        has_changed = true;
    }
    for (uint32_t i = 0; i < pass.headers.count; i++)
        if (obstacles[i]) remark_on_loop(o, pass.headers.items[i], obstacles[i]);
    finish_loop_pass(&pass);
    find_flow(o);
    return has_changed;
}
