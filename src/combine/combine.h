/* The optimizing tier's work on legal IR, before selection. */
#pragma once
#include "ir/function.h"
#include "support/buffer.h"

/* The combiner's passes, in their order, as -print-after names them. */
#define COMBINE_STEP_NAMES                                                                                   \
    "share-slots split-conditions branch-on-selects split-edges simplify merge-stores hoist induction sink " \
    "share-constants shrink-wrap"
typedef enum CombineStep {
    STEP_SHARE_SLOTS,
    STEP_SPLIT_CONDITIONS,
    STEP_BRANCH_ON_SELECTS,
    STEP_SPLIT_EDGES,
    STEP_SIMPLIFY,
    STEP_MERGE_STORES,
    STEP_HOIST,
    STEP_INDUCTION,
    STEP_SINK,
    STEP_SHARE_CONSTANTS,
    STEP_SHRINK_WRAP,
    COMBINE_STEP_COUNT
} CombineStep;

/* Leaves no critical edge that could be split, a frequency on each block, and each loop contiguous in the layout.
 * Prints the function to `dump` after each step that has its bit in `printed_steps`. */
void combine(Function *function, unsigned printed_steps, Buffer *dump);
