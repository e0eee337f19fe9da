/* Loops, and how often each block runs. */
#pragma once

#include "ir/cfg.h"

/* What is known of one block's place among the loops. A loop is known by its header, and 0 stands for none. A cycle
 * with several entries counts as a loop too. */
typedef struct LoopNode {
    BlockId loop;          /* the innermost that holds the block; a header holds itself */
    BlockId outer;         /* of a header: the loop around its own */
    uint32_t place;        /* in the layout */
    uint32_t end;          /* of a header: the place after its loop's last block */
    bool is_entered_aside; /* of a header: the loop has other entries */
} LoopNode;

/* Returns a node for each block. Also lays the reachable blocks out such that each loop is contiguous, and only the
 * edges that close one lead back. */
LoopNode *find_loops(Function *function, Cfg *cfg);

static inline bool loop_holds(const LoopNode *loops, BlockId header, BlockId block) {
    return loops[block].place - loops[header].place < loops[header].end - loops[header].place;
}

/* Sets each block's frequency, from branch weights and from guesses where there are none. `is_cold` has the blocks that
 * are known to run seldom, and gets those that lead only to such. */
void estimate_frequencies(Function *function, const LoopNode *loops, bool *is_cold);

/* Gives the phi moves of an edge a block of their own, where the edge's source has other successors and the edge can be
 * split. `homes` has the block of each phi. With `only_switches`, only the edges of switches are split; without it, all
 * critical edges are. */
void split_edges(Function *function, const BlockId *homes, bool only_switches);
/* The block of each phi, by its value. The function must not be in its editable form. */
BlockId *find_phi_homes(const Function *function);
