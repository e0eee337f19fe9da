/* A loop with one way in and one way back, and its counters. */
#pragma once
#include "combine/graph.h"

/* A phi that grows by a constant in each round. */
typedef struct Counter {
    Value value, next;
    uint32_t start_move;
    int64_t step;
} Counter;

typedef struct Loop {
    BlockId header, before, latch;
    unsigned added;
} Loop;

static inline bool is_outside(const Graph *g, const Loop *loop, Value value) {
    return is_floating(g, value) || !loop_holds(g->loops, loop->header, node_of(g, value)->home);
}

/* Hands the counting to the hardware, where the counter is sure to meet its limit, and in fewer than 2^32 rounds. */
bool count_in_hardware(Graph *g, const Loop *loop, const Counter *counter);
