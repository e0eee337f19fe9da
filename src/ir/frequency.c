/* How often each block runs: the flow of one call, multiplied in each loop by its expected rounds. */
#include "ir/loops.h"

/* Loops deeper than this are not weighed one by one, which keeps the time linear and the numbers finite. */
enum { DEEPEST_WEIGHED_LOOP = 10, MOST_ROUNDS = 32 };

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

/* Values are seldom equal to one given number, and seldom negative. */
static float guess_condition(const Function *function, const Inst *condition) {
    if (condition->op >= OP_UADD_OVERFLOW && condition->op <= OP_SMUL_OVERFLOW) return 0.05F;
    if (condition->op == OP_FCMP && (condition->attribute == FCMP_UNO || condition->attribute == FCMP_ORD))
        return condition->attribute == FCMP_UNO ? 0.01F : 0.99F;
    if (condition->op != OP_ICMP) return 0.5F;
    const Inst *left = inst_of(function, condition->arg[0]), *right = inst_of(function, condition->arg[1]);
    bool is_near_zero = right->op == OP_CONST && (right->imm == 0 || right->imm == -1) && left->op != OP_AND;
    if (!is_near_zero &&
        (left->type != function->address_type || right->op == OP_CONST || condition->attribute > ICMP_NE))
        return 0.5F;
    return condition->attribute == ICMP_EQ || condition->attribute == ICMP_SLT ? 0.375F : 0.625F;
}

static void weigh_edges(Estimate *e, BlockId id) {
    const Function *function = e->function;
    const Block *block = block_of(function, id);
    const Inst *last = inst_of(function, block->end - 1);
    float *chances = e->chances + block->first_successor, total = 0;
    bool is_weighed = last->op == OP_BRANCH && last->attribute;
    float taken = is_weighed              ? likelihood_of(last->attribute)
                  : last->op == OP_BRANCH ? guess_condition(function, inst_of(function, last->arg[0]))
                                          : 0.5F;
    for (uint32_t i = 0; i < block->successor_count; i++) {
        BlockId to = successors_of(function, block)[i];
        chances[i] = i ? 1 - taken : taken;
        if (!is_weighed && e->loops[id].loop && !loop_holds(e->loops, e->loops[id].loop, to)) chances[i] /= 24;
        if (e->is_cold[to]) chances[i] /= 256;
        total += chances[i];
    }
    for (uint32_t i = 0; i < block->successor_count; i++) chances[i] /= total;
}

/* Sends one unit through a loop, or with header 0 through the function. Returns how much comes back to the start. */
static float send_flow(const Estimate *e, BlockId header) {
    const Function *function = e->function;
    uint32_t first = e->loops[header].place, end = header ? e->loops[header].end : function->layout.count;
    for (uint32_t place = first; place < end; place++)
        block_of(function, function->layout.items[place])->frequency = place == first ? 1 : 0;
    float returned = 0;
    for (uint32_t place = first; place < end; place++) {
        BlockId id = function->layout.items[place];
        Block *block = block_of(function, id);
        if (id != header && e->loops[id].loop == id) block->frequency *= e->rounds[id];
        block->frequency = MAX(block->frequency, 1e-9F);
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
    Arena *arena = function->arena;
    uint32_t count = function->blocks.count, *depths = NEW_ARRAY(arena, uint32_t, count);
    Estimate e = {function, loops, NEW_UNSET(arena, float, function->successors.count), NEW_UNSET(arena, float, count),
                  is_cold};
    find_cold_blocks(&e);
    FOR_EACH(id, function->layout) {
        weigh_edges(&e, *id);
        if (*id && loops[*id].loop == *id) depths[*id] = depths[loops[*id].outer] + 1;
    }
    for (uint32_t place = function->layout.count; --place;) {
        BlockId id = function->layout.items[place];
        if (!depths[id]) continue;
        float leaving = depths[id] > DEEPEST_WEIGHED_LOOP ? 1 : 1 - send_flow(&e, id);
        e.rounds[id] = 1 / MAX(leaving, 1.0F / MOST_ROUNDS);
    }
    send_flow(&e, ENTRY_BLOCK);
}
