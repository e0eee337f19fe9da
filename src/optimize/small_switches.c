/* Turns a switch of a few cases within a loop into a chain of branches. The back end would make that chain anyway, and
 * only branches can become selects, or be flattened by the vectorizer. */
#include "optimize/optimizer.h"

enum { MOST_CASES = 3 };

static uint8_t odds_of_case(const Inst *choice, uint32_t place) {
    if (!choice->weights) return 0;
    uint64_t against = choice->weights[0];
    for (uint32_t later = place + 1; later < choice->count; later++) against += choice->weights[later];
    return encode_odds(choice->weights[place], against);
}

/* Gives `block` those of a list of assignments that are for its successors. */
static void take_own_moves(Graph *g, BlockId block, uint32_t first_move) {
    for (uint32_t index = first_move; index; index = move_at(g, index)->next) {
        PhiMove move = *move_at(g, index);
        BlockId home = node_of(g, move.phi)->home;
        if (home == successors_at(g, block)[IF_TRUE] || home == successors_at(g, block)[IF_FALSE])
            add_phi_move(g->function, block, move.phi, move.value);
    }
}

static void turn_into_branches(Graph *g, BlockId head) {
    Value last = terminator_of(g, head);
    const Inst choice = *inst_at(g, last);
    const BlockId *successors = successors_at(g, head);
    uint32_t moves = take_moves(g, head);
    BlockId otherwise = successors[0];
    for (uint32_t place = choice.count - 1; place > 0; place--) {
        BlockId block = place == 1 ? head : add_block(g, (Inst){.op = OP_UNREACHABLE}, NULL, 0);
        copy_position(g, terminator_of(g, block), last);
        const Value *labels = list_of(g->function, &choice);
        Value is_case = build_compare(building_before(g, terminator_of(g, block)), ICMP_EQ, labels[0], labels[place]);
        Inst branch = {.op = OP_BRANCH, .attribute = odds_of_case(&choice, place), .arg = {is_case}};
        set_terminator(g, block, branch, (BlockId[]){successors[place], otherwise}, 2);
        take_own_moves(g, block, moves);
        otherwise = block;
    }
}

bool expand_small_switches(Optimizer *o) {
    Graph *g = o->g;
    bool has_changed = false;
    find_flow(o);
    for (uint32_t place = 0, count = o->function->layout.count; o->has_loops && place < count; place++) {
        BlockId id = o->function->layout.items[place];
        const Inst *last = inst_at(g, terminator_of(g, id));
        if (last->op != OP_SWITCH || last->count < 2 || last->count > MOST_CASES + 1 || !g->loops[id].loop) continue;
        turn_into_branches(g, id);
        has_changed = true;
    }
    o->is_flow_known &= !has_changed;
    return has_changed;
}
