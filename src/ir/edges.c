/* Gives edges blocks of their own. */
#include "ir/builder.h"
#include "ir/loops.h"

BlockId *find_phi_homes(const Function *function) {
    BlockId *homes = NEW_ARRAY(function->arena, BlockId, function->insts.count);
    FOR_EACH(id, function->layout)
        for (Value at = block_of(function, *id)->first; at < block_of(function, *id)->end; at++)
            if (inst_of(function, at)->op == OP_COPY) homes[inst_of(function, at)->arg[0]] = *id;
    return homes;
}

/* What is known of each block as a successor of `from`. */
typedef struct Destination {
    BlockId from, edge;
    uint32_t predecessors;
    bool has_moves;
} Destination;

static BlockId add_edge_block(Function *function, BlockId to) {
    Builder b = {.function = function};
    start_block(&b, new_block(function));
    build_jump(&b, to);
    return b.block;
}

static void split_edges_from(Function *function, BlockId id, const BlockId *homes, Destination *destinations,
                             bool only_switches) {
    uint32_t first = block_of(function, id)->first_successor, count = block_of(function, id)->successor_count;
    for (uint32_t i = 0; i < count; i++) {
        Destination *destination = &destinations[function->successors.items[first + i]];
        *destination = (Destination){.from = id, .predecessors = destination->predecessors};
    }
    for (uint32_t move = block_of(function, id)->moves; move; move = function->moves.items[move].next)
        destinations[homes[function->moves.items[move].phi]].has_moves = true;
    for (uint32_t i = 0; i < count; i++) {
        BlockId to = function->successors.items[first + i];
        Destination *destination = &destinations[to];
        if (block_of(function, to)->is_landing_pad ||
            (!destination->has_moves && (only_switches || destination->predecessors < 2)))
            continue;
        if (!destination->edge) destination->edge = add_edge_block(function, to);
        function->successors.items[first + i] = destination->edge;
    }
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

void split_edges(Function *function, const BlockId *homes, bool only_switches) {
    Destination *destinations = NEW_ARRAY(function->arena, Destination, function->blocks.count);
    uint32_t count = function->layout.count;
    for (uint32_t place = 0; place < count; place++) {
        const Block *block = block_of(function, function->layout.items[place]);
        for (uint32_t i = 0; i < block->successor_count; i++) {
            Destination *destination = &destinations[successors_of(function, block)[i]];
            destination->predecessors += destination->from != place + 1;
            destination->from = place + 1;
        }
    }
    for (BlockId id = 0; id < function->blocks.count; id++) destinations[id].from = UINT32_MAX;
    for (uint32_t place = 0; place < count; place++) {
        BlockId id = function->layout.items[place];
        unsigned op = inst_of(function, block_of(function, id)->end - 1)->op;
        bool is_choice = block_of(function, id)->successor_count > 1 && op != OP_INDIRECT_JUMP;
        if (only_switches ? op == OP_SWITCH : is_choice)
            split_edges_from(function, id, homes, destinations, only_switches);
    }
}
