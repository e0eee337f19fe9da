/* Reachability, predecessors and dominators. Nothing here recurses, since a function may have a million blocks in a
 * row.
 *
 * Dominators are found as by Lengauer and Tarjan, "A fast algorithm for finding dominators in a flowgraph" (1979), in
 * the simple form with path compression, which takes O(E log V). That works on "nodes": the blocks' numbers in
 * preorder, from 1, with 0 for none. */
#include "ir/cfg.h"

#include <assert.h>

/* A depth-first search whose stack is the chain of parents. */
Cfg explore_cfg(const Function *function) {
    Arena *arena = function->stage_arena;
    uint32_t count = function->blocks.count;
    Cfg cfg = {
        .function = function, .number = NEW_ARRAY(arena, uint32_t, count), .parent = NEW_ARRAY(arena, BlockId, count)};
    uint32_t *visited_successors = NEW_ARRAY(arena, uint32_t, count);
    RESERVE(arena, cfg.preorder, count + 1);
    PUSH(arena, cfg.preorder, ENTRY_BLOCK);
    cfg.number[ENTRY_BLOCK] = 1;
    for (BlockId at = ENTRY_BLOCK;;) {
        const Block *block = block_of(function, at);
        if (visited_successors[at] == block->successor_count) {
            if (at == ENTRY_BLOCK) return cfg;
            at = cfg.parent[at];
            continue;
        }
        BlockId next = successors_of(function, block)[visited_successors[at]++];
        if (cfg.number[next]) continue;
        cfg.preorder.items[cfg.preorder.count++] = next;
        cfg.number[next] = cfg.preorder.count;
        cfg.parent[next] = at;
        at = next;
    }
}

/* A counting sort of the edges by their target. Each `start` is first the end of its range, and moves down as that
 * fills. */
void find_predecessors(Cfg *cfg) {
    if (cfg->predecessors) return;
    const Function *function = cfg->function;
    uint32_t count = function->blocks.count;
    uint32_t *start = NEW_ARRAY(function->stage_arena, uint32_t, count + 1);
    FOR_EACH(block, function->blocks)
        for (uint32_t i = 0; i < block->successor_count; i++) start[successors_of(function, block)[i]]++;
    for (uint32_t i = 1; i <= count; i++) start[i] += start[i - 1];
    cfg->predecessors = NEW_UNSET(function->stage_arena, BlockId, start[count]);
    for (BlockId id = count; id--;) {
        const Block *block = block_of(function, id);
        for (uint32_t i = 0; i < block->successor_count; i++)
            cfg->predecessors[--start[successors_of(function, block)[i]]] = id;
    }
    cfg->predecessor_start = start;
}

/* The part of the depth-first tree that has been processed. Each array is by node. */
typedef struct Forest {
    uint32_t *ancestor; /* 0 for a root */
    uint32_t *best;     /* the node of least semidominator on the path up to `ancestor` */
    uint32_t *semi;     /* the semidominator */
    uint32_t *path;     /* a stack for least_on_path */
} Forest;

/* The node of least semidominator between `node` and its root, compressing the path on the way. */
static uint32_t least_on_path(Forest *forest, uint32_t node) {
    uint32_t depth = 0;
    for (uint32_t at = node; forest->ancestor[forest->ancestor[at]]; at = forest->ancestor[at])
        forest->path[depth++] = at;
    while (depth) {
        uint32_t at = forest->path[--depth];
        uint32_t above = forest->ancestor[at];
        if (forest->semi[forest->best[above]] < forest->semi[forest->best[at]]) forest->best[at] = forest->best[above];
        forest->ancestor[at] = forest->ancestor[above];
    }
    return forest->best[node];
}

/* Returns the preorder number of each node's immediate dominator. */
static uint32_t *number_dominators(const Cfg *cfg) {
    Arena *arena = cfg->function->stage_arena;
    uint32_t size = cfg->preorder.count + 1;
    Forest forest = {.ancestor = NEW_ARRAY(arena, uint32_t, size),
                     .best = NEW_UNSET(arena, uint32_t, size),
                     .semi = NEW_UNSET(arena, uint32_t, size),
                     .path = NEW_UNSET(arena, uint32_t, size)};
    uint32_t *dominator = NEW_ARRAY(arena, uint32_t, size);
    /* A node's bucket is a list of those whose semidominator it is. */
    uint32_t *bucket = NEW_ARRAY(arena, uint32_t, size);
    uint32_t *next_in_bucket = NEW_UNSET(arena, uint32_t, size);
    for (uint32_t node = 0; node < size; node++) forest.best[node] = forest.semi[node] = node;

    for (uint32_t node = size - 1; node > 1; node--) {
        BlockId block = cfg->preorder.items[node - 1];
        for (uint32_t i = cfg->predecessor_start[block]; i < cfg->predecessor_start[block + 1]; i++) {
            uint32_t from = cfg->number[cfg->predecessors[i]];
            uint32_t semi = from > node ? forest.semi[least_on_path(&forest, from)] : from;
            if (from) forest.semi[node] = MIN(forest.semi[node], semi);
        }
        uint32_t parent = cfg->number[cfg->parent[block]];
        assert(parent && parent < node);
        if (forest.semi[node] == parent) {
            dominator[node] = parent;
        } else {
            next_in_bucket[node] = bucket[forest.semi[node]];
            bucket[forest.semi[node]] = node;
        }
        forest.ancestor[node] = parent;
        for (uint32_t at = bucket[parent]; at; at = next_in_bucket[at]) {
            uint32_t least = least_on_path(&forest, at);
            dominator[at] = forest.semi[least] < forest.semi[at] ? least : parent;
        }
        bucket[parent] = 0;
    }
    /* Where a node's dominator is not its semidominator, the loop above left it a node with the same dominator. */
    for (uint32_t node = 2; node < size; node++)
        if (dominator[node] != forest.semi[node]) dominator[node] = dominator[dominator[node]];
    return dominator;
}

void find_dominators(Cfg *cfg) {
    if (cfg->dominator) return;
    find_predecessors(cfg);
    Arena *arena = cfg->function->stage_arena;
    uint32_t count = cfg->function->blocks.count;
    const BlockId *order = cfg->preorder.items;
    const uint32_t *numbers = number_dominators(cfg);
    cfg->dominator = NEW_ARRAY(arena, BlockId, count);
    cfg->tree_start = NEW_ARRAY(arena, uint32_t, count);
    cfg->tree_size = NEW_ARRAY(arena, uint32_t, count);
    /* In reverse preorder, a block comes after all that it dominates, so the size of its subtree is known. */
    for (uint32_t i = cfg->preorder.count - 1; i > 0; i--) {
        BlockId block = order[i];
        BlockId dominator = order[numbers[i + 1] - 1];
        cfg->dominator[block] = dominator;
        cfg->tree_size[block]++;
        cfg->tree_start[block] = cfg->tree_size[dominator] + 1; /* for now, relative to the dominator's */
        cfg->tree_size[dominator] += cfg->tree_size[block];
    }
    cfg->tree_size[ENTRY_BLOCK]++;
    assert(cfg->tree_size[ENTRY_BLOCK] == cfg->preorder.count);
    for (uint32_t i = 1; i < cfg->preorder.count; i++)
        cfg->tree_start[order[i]] += cfg->tree_start[cfg->dominator[order[i]]];
}

/* Keeps the layout, except that a block which comes before its dominator waits until that is placed. */
static void delay_until_dominated(Function *function, const Cfg *cfg) {
    Arena *arena = function->stage_arena;
    uint32_t count = function->blocks.count;
    bool *is_placed = NEW_ARRAY(arena, bool, count);
    BlockId *waiting = NEW_ARRAY(arena, BlockId, count); /* for each block, a list linked through `next` */
    BlockId *next = NEW_ARRAY(arena, BlockId, count);
    IndexVector layout = {0};
    IndexVector ready = {0};
    FOR_EACH(id, function->layout) {
        BlockId dominator = cfg->dominator[*id];
        if (*id != ENTRY_BLOCK && !is_placed[dominator]) {
            next[*id] = waiting[dominator];
            waiting[dominator] = *id;
            continue;
        }
        PUSH(arena, ready, *id);
        while (ready.count) {
            BlockId block = ready.items[--ready.count];
            is_placed[block] = true;
            PUSH(function->arena, layout, block);
            for (BlockId waiter = waiting[block]; waiter; waiter = next[waiter]) PUSH(arena, ready, waiter);
        }
    }
    function->layout = layout;
}

void repair_layout(Function *function, const Cfg *cfg, bool reorder) {
    if (cfg->preorder.count != function->layout.count) {
        uint32_t kept = 0;
        FOR_EACH(id, function->layout)
            if (is_reachable(cfg, *id)) function->layout.items[kept++] = *id;
        function->layout.count = kept;
    }
    if (reorder) delay_until_dominated(function, cfg);
}
