/* Sorting small records by a number, which is much of what the optimizing tier does with them. */
#pragma once

#include "support/arena.h"

/* An index, with the weight that it is sorted by. Weights are not negative. */
typedef struct Ranked {
    float weight;
    uint32_t index;
} Ranked;

typedef VECTOR(Ranked) RankedVector;

/* The heaviest first. Those of one weight keep their order. */
void sort_by_weight(Arena *arena, RankedVector *vector);
