/* What the two files that build a pass of the vector loop share. */
#pragma once
#include "optimize/vectorize.h"

typedef struct Splat {
    Value scalar, vector;
} Splat;

/* The state of building one VectorBody. */
typedef struct Maker {
    Plan *plan;
    Graph *g;
    Builder *b;
    VectorBody *body;
    Value *vectors;                         /* of each flat value */
    Value carried[MOST_CARRIED];            /* the lanes that stand for each in this pass */
    Value wide_loads[MOST_VECTOR_ACCESSES]; /* of each group's leader */
    VECTOR(Splat) splats;
    bool lacks_mask;
} Maker;

/* The access that a flat load or store is. */
static inline const VectorAccess *access_at(const Plan *plan, Value value) {
    const VectorAccess *access = plan->accesses;
    while (access->value != value) access++;
    return access;
}

/* vector_body.c */
/* The vector that holds a scalar's value in each lane's round. It is built when first asked for. */
Value lanes_of(Maker *m, Value value);
Value address_in_lane(Maker *m, const VectorAccess *access, unsigned lane);
/* An element keeps its alignment in every round that takes it. */
Access alignment_in_rounds(const Maker *m, const VectorAccess *access);

/* vector_groups.c */
/* Lane i of the result is lane `first + i * stride` of the two vectors. `y` may be 0. */
Value build_stride(Maker *m, Value x, Value y, int first, int stride, unsigned count);
Value load_member(Maker *m, const VectorAccess *access);
void store_group(Maker *m, const VectorAccess *leader);
