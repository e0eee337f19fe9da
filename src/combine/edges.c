/* Gives the assignments of phis a place on their edge. They stand at the end of the predecessor, so where that has
 * several successors they would run on every way out, and keep the old and the new value of a phi alive at once. A new
 * block on the edge takes them; finish/ removes it again if the allocator leaves it empty. */
#include "combine/graph.h"

void split_critical_edges(Graph *g) {
    Function *function = g->function;
    BlockId *homes = NEW_UNSET(function->stage_arena, BlockId, g->nodes.count);
    BlockId first_new = function->blocks.count;
    FOR_EACH(move, function->moves) homes[move->phi] = node_of(g, move->phi)->home;
    split_edges(function, homes, false);
    adopt_blocks(g, first_new);
}

/* The block hands its contents on to a new one, its *heir*, and only jumps there. Returns the heir. */
static BlockId hand_on(Graph *g, BlockId id) {
    BlockId heir = g->function->blocks.count;
    add_block(g, (Inst){.op = OP_JUMP}, &heir, 1);
    Block contents = *block_of(g->function, id);
    *block_of(g->function, id) = *block_of(g->function, heir);
    *block_of(g->function, heir) = contents;
    node_of(g, terminator_of(g, id))->home = id;
    FOR_NODES(value, g, heir) node_of(g, value)->home = heir;
    return heir;
}

static bool jumps_indirectly(const Graph *g, BlockId id) {
    return inst_at(g, terminator_of(g, id))->op == OP_INDIRECT_JUMP;
}

enum { SEVERAL_JUMPS = INT32_MAX };

/* For each block, the one whose indirect jump names it; or 0 for none, or SEVERAL_JUMPS. Null without such jumps. */
static BlockId *find_indirect_sources(const Graph *g) {
    const Function *function = g->function;
    BlockId *sources = NULL;
    FOR_EACH(id, function->layout) {
        if (!jumps_indirectly(g, *id)) continue;
        if (!sources) sources = NEW_ARRAY(function->stage_arena, BlockId, function->blocks.count);
        const Block *block = block_of(function, *id);
        for (uint32_t i = 0; i < block->successor_count; i++) {
            BlockId *source = &sources[successors_of(function, block)[i]];
            *source = !*source || *source == *id ? *id : SEVERAL_JUMPS;
        }
    }
    return sources;
}

/* Gives the assignments before the indirect jump of `id` to the blocks that only it names. */
static void split_edges_of_jump(Graph *g, BlockId id, const BlockId *sources, BlockId *heirs) {
    Function *function = g->function;
    BlockId from = id;
    if (sources[id] == id) { /* the label of a handler that does nothing */
        from = hand_on(g, id);
        heirs[id] = from;
    }
    for (uint32_t index = take_moves(g, from); index; index = move_at(g, index)->next) {
        PhiMove move = function->moves.items[index];
        BlockId named = node_of(g, move.phi)->home;
        bool is_split = named && sources[named] == id && !jumps_indirectly(g, named);
        if (is_split && !heirs[named]) heirs[named] = hand_on(g, named);
        add_phi_move(function, is_split ? named : from, move.phi, move.value);
        if (is_split) node_of(g, move.phi)->home = heirs[named];
    }
}

/* An indirect jump cannot be sent elsewhere. Instead a block that it alone names hands on its contents and its other
 * predecessors, and keeps only the assignments for that edge. */
void split_indirect_edges(Graph *g) {
    Function *function = g->function;
    const BlockId *sources = find_indirect_sources(g);
    if (!sources) return;
    uint32_t old_blocks = function->layout.count, old_edges = function->successors.count;
    BlockId *heirs = NEW_ARRAY(function->stage_arena, BlockId, function->blocks.count);
    bool *is_indirect = NEW_ARRAY(function->stage_arena, bool, old_edges);
    for (uint32_t place = 0; place < old_blocks; place++) {
        BlockId id = function->layout.items[place];
        if (!jumps_indirectly(g, id)) continue;
        memset(is_indirect + block_of(function, id)->first_successor, true, block_of(function, id)->successor_count);
        split_edges_of_jump(g, id, sources, heirs);
    }
    for (uint32_t edge = 0; edge < old_edges; edge++)
        if (!is_indirect[edge] && heirs[function->successors.items[edge]])
            function->successors.items[edge] = heirs[function->successors.items[edge]];
}
