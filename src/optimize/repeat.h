/* Repeating a small block for one of its predecessors, as jump threading and loop rotation do. */
#pragma once
#include "optimize/optimizer.h"

enum { MOST_REPEATED_NODES = 32 };

/* A block's instructions but for its terminator, and what stands for each in a repetition. */
typedef struct Repetition {
    BlockId block;
    Value originals[MOST_REPEATED_NODES], copies[MOST_REPEATED_NODES];
    unsigned count, phi_count; /* the phis come first */
} Repetition;

/* Lists the instructions. False where they are too many, or where one does more than compute or load. `cost` gets the
 * number of those that take code. */
bool list_repeatable(const Optimizer *o, BlockId block, Repetition *r, unsigned *cost);
/* The place of a value among the originals, or -1. */
int place_in(const Repetition *r, Value value);
/* What stands for the value in the latest repetition. */
Value copy_in(const Graph *g, const Repetition *r, Value value);
/* Lets the values that `from` assigns stand for the phis. */
void take_phis_from(const Graph *g, Repetition *r, BlockId from);
/* Once something stands for the phis, builds the rest at the end of `into`. */
void repeat_into(Optimizer *o, Repetition *r, BlockId into);
/* Gives `into` the assignments that the block makes for that successor, in the terms of the latest repetition. */
void repeat_moves(Optimizer *o, const Repetition *r, BlockId into, BlockId successor);
