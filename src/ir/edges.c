/* Gives edges blocks of their own. A block makes all its phi moves before its terminator, whichever way it then goes.
 * With a block on the edge, a move runs only where it is needed:
 *
 *     A: p = x; branch c, B, C    =>    A: branch c, E, C
 *                                       E: p = x; jump B
 *
 * All the edges from one block to another share one new block. An edge to a landing pad, or from an indirect jump,
 * cannot be split. The time is linear in the edges and the moves. */
#include "ir/builder.h"
#include "ir/loops.h"

/* A phi belongs to the block that has the copy which reads it. */
BlockId *find_phi_homes(const Function *function) {
    BlockId *homes = NEW_ARRAY(function->stage_arena, BlockId, function->insts.count);
    FOR_EACH(id, function->layout)
        for (Value at = block_of(function, *id)->first; at < block_of(function, *id)->end; at++)
            if (inst_of(function, at)->op == OP_COPY) homes[inst_of(function, at)->arg[0]] = *id;
    return homes;
}

/* What is known of a block as a successor of `from`, the last of its predecessors to be looked at. */
typedef struct Destination {
    BlockId from;
    BlockId edge;          /* the new block between the two, or 0 */
    bool has_moves;        /* `from` assigns some of its phis */
    uint32_t predecessors; /* how many it has in all */
} Destination;

static BlockId add_edge_block(Function *function, BlockId to) {
    Builder b = {.function = function};
    start_block(&b, new_block(function));
    build_jump(&b, to);
    return b.block;
}

static void split_edges_from(Function *function, BlockId id, const BlockId *homes, Destination *destinations,
                             bool only_switches) {
    uint32_t first = block_of(function, id)->first_successor;
    uint32_t count = block_of(function, id)->successor_count;
    for (uint32_t i = 0; i < count; i++) {
        Destination *destination = &destinations[function->successors.items[first + i]];
        *destination = (Destination){.from = id, .predecessors = destination->predecessors};
    }
    for (uint32_t move = block_of(function, id)->moves; move; move = function->moves.items[move].next)
        destinations[homes[function->moves.items[move].phi]].has_moves = true;
    for (uint32_t i = 0; i < count; i++) {
        BlockId to = function->successors.items[first + i];
        Destination *destination = &destinations[to];
        bool is_critical = destination->predecessors > 1;
        bool wants_block = destination->has_moves || (is_critical && !only_switches);
        if (!wants_block || block_of(function, to)->is_landing_pad) continue;
        if (!destination->edge) destination->edge = add_edge_block(function, to);
        function->successors.items[first + i] = destination->edge;
    }
    /* Each move whose edge now has a block goes onto that block's list. */
    for (uint32_t *link = &block_of(function, id)->moves; *link;) {
        uint32_t index = *link;
        PhiMove *move = &function->moves.items[index];
        const Destination *destination = &destinations[homes[move->phi]];
        if (destination->from != id || !destination->edge) {
            link = &move->next;
            continue;
        }
        *link = move->next;
        move->next = block_of(function, destination->edge)->moves;
        block_of(function, destination->edge)->moves = index;
    }
}

/* Returns a record for each block, with its predecessors counted. Several edges from one block count once. */
static Destination *count_predecessors(const Function *function) {
    const BlockId none = UINT32_MAX;
    Destination *destinations = NEW_UNSET(function->stage_arena, Destination, function->blocks.count);
    for (BlockId id = 0; id < function->blocks.count; id++) destinations[id] = (Destination){.from = none};
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        for (uint32_t i = 0; i < block->successor_count; i++) {
            Destination *destination = &destinations[successors_of(function, block)[i]];
            if (destination->from != *id) destination->predecessors++;
            destination->from = *id;
        }
    }
    return destinations;
}

void split_edges(Function *function, const BlockId *homes, bool only_switches) {
    Destination *destinations = count_predecessors(function);
    uint32_t count = function->layout.count; /* new blocks go after these */
    for (uint32_t place = 0; place < count; place++) {
        BlockId id = function->layout.items[place];
        unsigned op = inst_of(function, block_of(function, id)->end - 1)->op;
        bool is_choice = block_of(function, id)->successor_count > 1 && op != OP_INDIRECT_JUMP;
        if (only_switches ? op == OP_SWITCH : is_choice)
            split_edges_from(function, id, homes, destinations, only_switches);
    }
}
