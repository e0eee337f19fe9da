/* A loop with one way in and one way back, and its counters. */
#pragma once
#include "combine/graph.h"

/* A phi that grows by a constant in each round. */
typedef struct Counter {
    Value value;         /* as the header reads it */
    Value next;          /* that plus the step */
    uint32_t start_move; /* assigns it before the loop */
    int64_t step;
} Counter;

typedef struct Loop {
    BlockId header;
    BlockId before, latch; /* the header's predecessors from outside and from within; each has no other successor */
    unsigned added;        /* how many variables it has been given */
} Loop;

/* Hands the counting to the hardware, where the counter is sure to meet its limit, and in fewer than 2^32 rounds. */
bool count_in_hardware(Graph *g, const Loop *loop, const Counter *counter);
