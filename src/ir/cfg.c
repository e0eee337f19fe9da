#include "ir/cfg.h"

Cfg explore_cfg(const Function *function) {
    Arena *arena = function->arena;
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

void find_predecessors(Cfg *cfg) {
    if (cfg->predecessors) return;
    const Function *function = cfg->function;
    uint32_t count = function->blocks.count;
    uint32_t *start = NEW_ARRAY(function->arena, uint32_t, count + 1);
    FOR_EACH(block, function->blocks)
        for (uint32_t i = 0; i < block->successor_count; i++) start[successors_of(function, block)[i]]++;
    for (uint32_t i = 1; i <= count; i++) start[i] += start[i - 1];
    cfg->predecessors = NEW_UNSET(function->arena, BlockId, start[count]);
    for (BlockId id = count; id--;) {
        const Block *block = block_of(function, id);
        for (uint32_t i = 0; i < block->successor_count; i++)
            cfg->predecessors[--start[successors_of(function, block)[i]]] = id;
    }
    cfg->predecessor_start = start;
}

/* The forest of Lengauer and Tarjan's algorithm, over preorder numbers. */
typedef struct Forest {
    uint32_t *ancestor, *best, *semi, *path;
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
    uint32_t size = cfg->preorder.count + 1;
    uint32_t *memory = NEW_ARRAY(cfg->function->arena, uint32_t, 7 * (size_t)size);
    uint32_t *arrays[7];
    for (size_t i = 0; i < 7; i++) arrays[i] = memory + i * size;
    Forest forest = {arrays[0], arrays[1], arrays[2], arrays[3]};
    uint32_t *dominator = arrays[4], *bucket = arrays[5], *next_in_bucket = arrays[6];
    for (uint32_t node = 1; node < size; node++) forest.best[node] = forest.semi[node] = node;

    for (uint32_t node = size - 1; node > 1; node--) {
        BlockId block = cfg->preorder.items[node - 1];
        for (uint32_t i = cfg->predecessor_start[block]; i < cfg->predecessor_start[block + 1]; i++) {
            uint32_t from = cfg->number[cfg->predecessors[i]];
            uint32_t semi = from ? forest.semi[least_on_path(&forest, from)] : node;
            forest.semi[node] = MIN(forest.semi[node], semi);
        }
        next_in_bucket[node] = bucket[forest.semi[node]];
        bucket[forest.semi[node]] = node;
        uint32_t parent = forest.ancestor[node] = cfg->number[cfg->parent[block]];
        for (uint32_t at = bucket[parent]; at; at = next_in_bucket[at]) {
            uint32_t least = least_on_path(&forest, at);
            dominator[at] = forest.semi[least] < forest.semi[at] ? least : parent;
        }
        bucket[parent] = 0;
    }
    for (uint32_t node = 2; node < size; node++)
        if (dominator[node] != forest.semi[node]) dominator[node] = dominator[dominator[node]];
    return dominator;
}

void find_dominators(Cfg *cfg) {
    if (cfg->dominator) return;
    find_predecessors(cfg);
    Arena *arena = cfg->function->arena;
    uint32_t count = cfg->function->blocks.count;
    const BlockId *order = cfg->preorder.items;
    const uint32_t *numbers = number_dominators(cfg);
    cfg->dominator = NEW_ARRAY(arena, BlockId, count);
    cfg->tree_start = NEW_ARRAY(arena, uint32_t, count);
    cfg->tree_size = NEW_ARRAY(arena, uint32_t, count);
    for (uint32_t i = cfg->preorder.count; --i;) {
        BlockId dominator = cfg->dominator[order[i]] = order[numbers[i + 1] - 1];
        cfg->tree_start[order[i]] = cfg->tree_size[dominator] + 1; /* for now, relative to the dominator's */
        cfg->tree_size[dominator] += ++cfg->tree_size[order[i]];
    }
    cfg->tree_size[ENTRY_BLOCK]++;
    for (uint32_t i = 1; i < cfg->preorder.count; i++)
        cfg->tree_start[order[i]] += cfg->tree_start[cfg->dominator[order[i]]];
}

static void delay_until_dominated(Function *function, const Cfg *cfg) {
    Arena *arena = function->arena;
    uint32_t count = function->blocks.count;
    bool *is_placed = NEW_ARRAY(arena, bool, count);
    BlockId *waiting = NEW_ARRAY(arena, BlockId, count); /* for each block, a list linked through `next` */
    BlockId *next = NEW_ARRAY(arena, BlockId, count);
    IndexVector layout = {0}, ready = {0};
    FOR_EACH(id, function->layout) {
        BlockId dominator = cfg->dominator[*id];
        if (*id != ENTRY_BLOCK && !is_placed[dominator]) {
            next[*id] = waiting[dominator];
            waiting[dominator] = *id;
            continue;
        }
        for (PUSH(arena, ready, *id); ready.count;) {
            BlockId block = ready.items[--ready.count];
            is_placed[block] = true;
            PUSH(arena, layout, block);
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
