/* Estimates how often each block runs for one call of its function. It needs the layout of find_loops, in which each
 * loop is contiguous and only the edges that close one lead back.
 *
 * Each edge first gets a chance, from the input's weights or from a guess. Then, from the innermost loop out, one unit
 * of flow is sent into each loop's header. If 0.9 of it comes back, the loop runs 1 / (1 - 0.9) = 10 rounds. Last, one
 * unit is sent through the whole function, and multiplied at each header by its loop's rounds.
 *
 * This follows Wu and Larus, "Static branch frequency and program profile analysis" (1994). A block is visited once for
 * each weighed loop around it. */
#include "ir/loops.h"

/* Loops deeper than this are not weighed one by one, which keeps the time linear and the numbers finite. */
enum { DEEPEST_WEIGHED_LOOP = 10, MOST_ROUNDS = 32 };

/* How many times less likely an edge is taken to be where it leaves a loop, or leads to a cold block. */
enum { LOOP_EXIT_PENALTY = 24, COLD_PENALTY = 256 };

/* The guesses at how likely a condition is to hold. */
static const float even_chance = 0.5F;
static const float overflow_chance = 0.05F;
static const float nan_chance = 0.01F;
static const float number_chance = 0.99F;
static const float equal_chance = 0.375F;

static const float least_frequency = 1e-9F;

typedef struct Estimate {
    Function *function;
    const LoopNode *loops;
    float *chances; /* of each edge, in step with the function's successors */
    float *rounds;  /* of each loop */
    bool *is_cold;
} Estimate;

/* A block is cold where all that follows it is. */
static void find_cold_blocks(Estimate *e) {
    const Function *function = e->function;
    for (uint32_t place = function->layout.count; place--;) {
        BlockId id = function->layout.items[place];
        const Block *block = block_of(function, id);
        bool is_cold = block->successor_count;
        for (uint32_t i = 0; i < block->successor_count; i++) is_cold &= e->is_cold[successors_of(function, block)[i]];
        e->is_cold[id] |= is_cold || block->is_landing_pad;
    }
}

/* Values are seldom equal to 0 or -1, and seldom negative. Two pointers are seldom equal. */
static float guess_condition(const Function *function, const Inst *condition) {
    Predicate predicate = condition->attribute;
    if (condition->op >= OP_UADD_OVERFLOW && condition->op <= OP_SMUL_OVERFLOW) return overflow_chance;
    if (condition->op == OP_FCMP && predicate == FCMP_UNO) return nan_chance;
    if (condition->op == OP_FCMP && predicate == FCMP_ORD) return number_chance;
    if (condition->op != OP_ICMP) return even_chance;
    const Inst *left = inst_of(function, condition->arg[0]);
    const Inst *right = inst_of(function, condition->arg[1]);
    bool is_near_zero = right->op == OP_CONST && (right->imm == 0 || right->imm == -1) && left->op != OP_AND;
    bool equates_pointers = left->type == function->address_type && right->op != OP_CONST && predicate <= ICMP_NE;
    if (!is_near_zero && !equates_pointers) return even_chance;
    return predicate == ICMP_EQ || predicate == ICMP_SLT ? equal_chance : 1 - equal_chance;
}

/* The chance of a terminator's first successor, as against each of the others. */
static float chance_of_first(const Function *function, const Inst *terminator) {
    if (terminator->op != OP_BRANCH) return even_chance;
    if (terminator->attribute) return likelihood_of(terminator->attribute);
    return guess_condition(function, inst_of(function, terminator->arg[0]));
}

static void weigh_edges(Estimate *e, BlockId id) {
    const Function *function = e->function;
    const Block *block = block_of(function, id);
    const Inst *last = inst_of(function, block->end - 1);
    float *chances = e->chances + block->first_successor;
    bool is_weighed = last->op == OP_BRANCH && last->attribute;
    float taken = chance_of_first(function, last);
    float total = 0;
    for (uint32_t i = 0; i < block->successor_count; i++) {
        BlockId to = successors_of(function, block)[i];
        chances[i] = i ? 1 - taken : taken;
        if (!is_weighed && e->loops[id].loop && !loop_holds(e->loops, e->loops[id].loop, to))
            chances[i] /= LOOP_EXIT_PENALTY;
        if (e->is_cold[to]) chances[i] /= COLD_PENALTY;
        total += chances[i];
    }
    for (uint32_t i = 0; i < block->successor_count; i++) chances[i] /= total;
}

/* Sends one unit through a loop, or with header 0 through the function. Returns how much comes back to the start. */
static float send_flow(const Estimate *e, BlockId header) {
    const Function *function = e->function;
    uint32_t first = e->loops[header].place;
    uint32_t end = header ? e->loops[header].end : function->layout.count;
    for (uint32_t place = first; place < end; place++)
        block_of(function, function->layout.items[place])->frequency = place == first ? 1 : 0;
    float returned = 0;
    for (uint32_t place = first; place < end; place++) {
        BlockId id = function->layout.items[place];
        Block *block = block_of(function, id);
        if (id != header && e->loops[id].loop == id) block->frequency *= e->rounds[id];
        block->frequency = MAX(block->frequency, least_frequency);
        for (uint32_t i = 0; i < block->successor_count; i++) {
            BlockId to = successors_of(function, block)[i];
            float flow = block->frequency * e->chances[block->first_successor + i];
            if (to == header) returned += flow;
            if (e->loops[to].place > place && e->loops[to].place < end) block_of(function, to)->frequency += flow;
        }
    }
    return returned;
}

void estimate_frequencies(Function *function, const LoopNode *loops, bool *is_cold) {
    Arena *arena = function->stage_arena;
    uint32_t count = function->blocks.count;
    uint32_t *depths = NEW_ARRAY(arena, uint32_t, count); /* of each loop, by its header; 0 for other blocks */
    Estimate e = {.function = function,
                  .loops = loops,
                  .chances = NEW_UNSET(arena, float, function->successors.count),
                  .rounds = NEW_UNSET(arena, float, count),
                  .is_cold = is_cold};
    find_cold_blocks(&e);
    FOR_EACH(id, function->layout) {
        weigh_edges(&e, *id);
        if (*id && loops[*id].loop == *id) depths[*id] = depths[loops[*id].outer] + 1;
    }
    /* An inner loop's header comes after that of the loop around it. */
    for (uint32_t place = function->layout.count - 1; place > 0; place--) {
        BlockId id = function->layout.items[place];
        if (!depths[id]) continue;
        float leaving = depths[id] > DEEPEST_WEIGHED_LOOP ? 1 : 1 - send_flow(&e, id);
        e.rounds[id] = 1 / MAX(leaving, 1.0F / MOST_ROUNDS);
    }
    send_flow(&e, ENTRY_BLOCK);
}
