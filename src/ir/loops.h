/* Loops, and how often each block runs. */
#pragma once

#include "ir/cfg.h"

/* A loop is known by its header, and 0 stands for none. A cycle with several entries counts as a loop too. */
typedef struct LoopNode {
    BlockId loop;          /* the innermost that holds the block; a header holds itself */
    BlockId outer;         /* of a header: the loop around its own */
    uint32_t place;        /* in the layout */
    uint32_t end;          /* of a header: the place after its loop's last block */
    bool is_entered_aside; /* of a header: the loop has other entries */
} LoopNode;

/* Also lays the reachable blocks out such that each loop is contiguous, and only the edges that close one lead back. */
LoopNode *find_loops(Function *function, Cfg *cfg);

static inline bool loop_holds(const LoopNode *loops, BlockId header, BlockId block) {
    return loops[block].place - loops[header].place < loops[header].end - loops[header].place;
}

/* Sets each block's frequency, from branch weights and from guesses where there are none. `is_cold` has the blocks that
 * are known to run seldom, and gets those that lead only to such. */
void estimate_frequencies(Function *function, const LoopNode *loops, bool *is_cold);

/* Moves the assignments of phis onto blocks of their own, on every edge that leaves a choice and may have such a block.
 * `homes` has the block of each phi. With `only_switches`, other edges stay; without, all critical ones are split. */
void split_edges(Function *function, const BlockId *homes, bool only_switches);
/* For a function whose blocks are ranges of its array. */
BlockId *find_phi_homes(const Function *function);
