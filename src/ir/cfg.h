/* The shape of a function's control flow: predecessors, reachability and dominators. */
#pragma once
#include "ir/function.h"

typedef struct Cfg {
    const Function *function;
    IndexVector preorder; /* the reachable blocks, depth first */
    uint32_t *number;     /* a block's place in `preorder` plus 1, or 0 where it is unreachable */
    BlockId *parent;      /* in the depth-first tree */

    /* Set by find_predecessors. Those of block b are from predecessor_start[b] up to that of b + 1. */
    uint32_t *predecessor_start;
    BlockId *predecessors;

    /* Set by find_dominators. A block dominates those whose `tree_start` lies within its subtree's range. */
    BlockId *dominator;   /* the immediate one */
    uint32_t *tree_start; /* a block's place in a preorder of the dominator tree */
    uint32_t *tree_size;  /* how many blocks it dominates, itself among them */
} Cfg;

/* Finds the reachable blocks. The result is stale once an edge changes. */
Cfg explore_cfg(const Function *function);
/* These two do their work at most once. */
void find_predecessors(Cfg *cfg);
void find_dominators(Cfg *cfg);

static inline bool is_reachable(const Cfg *cfg, BlockId block) { return cfg->number[block]; }

/* Whether every path from the entry to `b` passes `a`. Needs find_dominators, and `b` must be reachable. */
static inline bool dominates(const Cfg *cfg, BlockId a, BlockId b) {
    return is_reachable(cfg, a) && cfg->tree_start[b] - cfg->tree_start[a] < cfg->tree_size[a];
}

/* Drops unreachable blocks from the layout. With `reorder`, which needs dominators, also delays each block until after
 * its dominator. */
void repair_layout(Function *function, const Cfg *cfg, bool reorder);
