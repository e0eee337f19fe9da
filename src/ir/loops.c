/* Finds the loops of a function, and lays its blocks out so that each loop is contiguous.
 *
 * A block heads a loop where one of its descendants in the depth-first tree leads back to it. Headers are visited in
 * reverse preorder, so inner loops are found first. Each walks backwards from those edges to collect its members, and a
 * loop that was found already counts as one block, by union-find. This is the method of Havlak, "Nesting of reducible
 * and irreducible loops" (1997), but a loop with other entries is only marked. The time is near linear in the edges. */
#include "ir/loops.h"

#include <assert.h>

/* `finished` gets each block's number in postorder, from 1. Between two blocks of the preorder, the search finishes the
 * first and its ancestors, up to the parent of the second. */
static IndexVector list_postorder(const Function *function, const Cfg *cfg, uint32_t *finished) {
    IndexVector order = {0};
    START_ZEROED(function->stage_arena, order, 0, cfg->preorder.count + 1);
    for (uint32_t i = 0; i < cfg->preorder.count; i++) {
        bool is_last = i + 1 == cfg->preorder.count;
        BlockId stop = is_last ? ENTRY_BLOCK : cfg->parent[cfg->preorder.items[i + 1]];
        for (BlockId at = cfg->preorder.items[i]; at != stop; at = cfg->parent[at]) {
            order.items[order.count++] = at;
            finished[at] = order.count;
        }
    }
    order.items[order.count++] = ENTRY_BLOCK;
    finished[ENTRY_BLOCK] = order.count;
    return order;
}

/* The outermost loop found so far around a block, or the block itself. */
static BlockId outermost(BlockId *merged, BlockId block) {
    while (merged[block]) {
        if (merged[merged[block]]) merged[block] = merged[merged[block]];
        block = merged[block];
    }
    return block;
}

typedef struct Finder {
    const Cfg *cfg;
    LoopNode *loops;
    const uint32_t *finished; /* each block's number in postorder */
    BlockId *merged;          /* for union-find: the header of some loop around each block, or 0 */
    IndexVector work;         /* members whose predecessors are still to be seen */
} Finder;

static bool descends_from(const Finder *f, BlockId block, BlockId ancestor) {
    return f->cfg->number[block] >= f->cfg->number[ancestor] && f->finished[block] <= f->finished[ancestor];
}

/* A loop is what reaches its header from below it in the depth-first tree. */
static void collect_loop(Finder *f, BlockId header) {
    const Cfg *cfg = f->cfg;
    Arena *arena = cfg->function->stage_arena;
    PUSH(arena, f->work, header);
    while (f->work.count) {
        BlockId member = f->work.items[--f->work.count];
        for (uint32_t i = cfg->predecessor_start[member]; i < cfg->predecessor_start[member + 1]; i++) {
            BlockId from = cfg->predecessors[i];
            if (!descends_from(f, from, header)) {
                f->loops[header].is_entered_aside |= member != header;
                continue;
            }
            f->loops[header].loop = header;
            from = outermost(f->merged, from);
            if (from == header) continue;
            f->merged[from] = header;
            f->loops[header].is_entered_aside |= f->loops[from].is_entered_aside;
            if (f->loops[from].loop == from)
                f->loops[from].outer = header;
            else
                f->loops[from].loop = header;
            PUSH(arena, f->work, from);
        }
    }
}

/* The innermost loop that holds a block and is not its own. */
static BlockId loop_around(const LoopNode *loops, BlockId id) {
    return loops[id].loop == id ? loops[id].outer : loops[id].loop;
}

/* In reverse postorder, each block takes the next place within its loop, and a header takes room for all of its own. */
static void place_blocks(Function *function, LoopNode *loops, const IndexVector *postorder) {
    Arena *arena = function->stage_arena;
    uint32_t *sizes = NEW_ARRAY(arena, uint32_t, function->blocks.count);
    FOR_EACH(id, *postorder) {
        sizes[*id]++;
        BlockId around = loop_around(loops, *id);
        if (around) sizes[around] += sizes[*id];
    }
    uint32_t *next =
        NEW_ARRAY(arena, uint32_t, function->blocks.count); /* the free place in each loop, or outside all */
    BlockId *layout = NEW_UNSET(function->arena, BlockId, postorder->count);
    function->layout = (IndexVector){layout, postorder->count, postorder->count};
    for (uint32_t i = postorder->count; i--;) {
        BlockId id = postorder->items[i];
        BlockId around = loop_around(loops, id);
        loops[id].place = next[around];
        loops[id].end = loops[id].place + sizes[id];
        assert(loops[id].end <= postorder->count);
        next[around] = loops[id].end;
        if (id != ENTRY_BLOCK) next[id] = loops[id].place + 1;
        function->layout.items[loops[id].place] = id;
    }
}

LoopNode *find_loops(Function *function, Cfg *cfg) {
    Arena *arena = function->stage_arena;
    uint32_t count = function->blocks.count;
    uint32_t *finished = NEW_ARRAY(arena, uint32_t, count);
    find_predecessors(cfg);
    IndexVector postorder = list_postorder(function, cfg, finished);
    Finder f = {.cfg = cfg,
                .loops = NEW_ARRAY(arena, LoopNode, count),
                .finished = finished,
                .merged = NEW_ARRAY(arena, BlockId, count)};
    for (uint32_t i = cfg->preorder.count - 1; i > 0; i--) {
        BlockId id = cfg->preorder.items[i];
        if (cfg->predecessor_start[id + 1] - cfg->predecessor_start[id] > 1) collect_loop(&f, id);
    }
    place_blocks(function, f.loops, &postorder);
    return f.loops;
}
