/* What the parts of the loop vectorizer share. vectorize.c has the method. */
#pragma once
#include "optimize/linear.h"

enum { MOST_VECTOR_ACCESSES = 48, MOST_VECTOR_LANES = 64, WIDEST_GROUP = 8 };
/* With these, a choice of the lesser float is a minimum, which may take its lanes in any order. */
enum { IGNORES_ODD_FLOATS = FAST_NO_NANS | FAST_NO_SIGNED_ZEROS };

/* A set of the paths from the header to the latch, with a bit for each. */
typedef uint64_t Paths;

typedef enum AccessPattern {
    PATTERN_CONSECUTIVE,
    PATTERN_REVERSED,
    PATTERN_INTERLEAVED, /* it is one of a *group*, whose members take turns in one run of memory */
    PATTERN_UNIFORM,     /* of the same place in each round. A load is made before the stage, and a store after it */
    PATTERN_STRIDED,     /* any other even step: it is made lane by lane */
    PATTERN_SCATTERED,   /* a load whose address does not move evenly */
} AccessPattern;

/* A load or a store of the flat round. `family`, `leader` and `place` are indices into the plan's accesses. */
typedef struct VectorAccess {
    Value value;
    Paths paths;     /* on which it runs */
    Value condition; /* that it runs under; 0 where it may run in every round */
    AccessPattern pattern;
    Linear address; /* unless it is scattered */
    Location extent;
    unsigned family; /* the first access that it moves together with */
    unsigned leader; /* of its group: the member with the lowest address */
    unsigned place;  /* the access at whose turn its vector form runs */
    Value start;     /* of a family's first: the address in round 0, but for its constant */
} VectorAccess;

typedef enum CarriedRole {
    ROLE_COUNTER,
    ROLE_REDUCTION,  /* each round only adds something to it, in the sense of `op` */
    ROLE_FLAG,       /* a round may set it to the invariant `raised`, and otherwise leaves it */
    ROLE_RECURRENCE, /* it is what the round before computed without it */
} CarriedRole;

typedef struct VectorCarried {
    CarriedRole role;
    Value next; /* in the flat round */
    Op op;
    unsigned fast_math; /* that all of a reduction's operations have */
    Value raised;
} VectorCarried;

/* All that is found out about one loop, before any vector code is built. */
typedef struct Plan {
    Loop *loop;
    const Bounds *bounds;
    const char *obstacle; /* why the loop cannot be vectorized */

    Value first_flat; /* the flat round's values are numbered from here on, with others among them */
    Value end_flat;
    Paths all_paths;
    VectorAccess *accesses; /* in their order, with room for MOST_VECTOR_ACCESSES */
    unsigned access_count;
    VectorCarried carried[MOST_CARRIED];
    Assumptions assumptions;

    bool is_counted;       /* the number of rounds is a constant */
    uint64_t rounds;       /* that constant */
    unsigned most_lanes;   /* that the dependences allow */
    bool reads_past_round; /* a group's wide load reads past its last member, so a round must follow */
    bool may_end_loop;     /* the vector loop can give all that is used after the loop */
} Plan;

/* A counter, or its low bits, in each lane. */
typedef struct CounterLanes {
    const Carried *counter;
    Value phi;
} CounterLanes;

/* One pass of a vector loop. */
typedef struct VectorBody {
    BlockId block;
    BlockId preamble; /* holds the uniform loads, until the stage has an entrance */
    unsigned lanes;
    Value index;
    Value phis[MOST_CARRIED], nexts[MOST_CARRIED]; /* of all but the counters */
    VECTOR(CounterLanes) counters;
    unsigned scalar_price, price; /* of one round of the loop itself, and of this pass */
} VectorBody;

static inline bool give_up(Plan *plan, const char *obstacle) {
    plan->obstacle = obstacle;
    return false;
}
static inline bool is_store(const Plan *plan, const VectorAccess *access) {
    return inst_at(plan->loop->o->g, access->value)->op == OP_STORE;
}
static inline int64_t size_of_access(const Plan *plan, const VectorAccess *access) {
    return store_size(type_at(plan->loop->o->g, access->value));
}
static inline bool is_flat(const Plan *plan, Value value) {
    const Graph *g = plan->loop->o->g;
    return !is_floating(g, value) && node_of(g, value)->home == plan->loop->flat_block;
}

/* The index of the carried value whose next value that flat one is, or `carried_count` where there is none. */
static inline unsigned find_flat_carrier(const Plan *plan, Value value) {
    unsigned place = 0;
    while (place < plan->loop->carried_count && plan->carried[place].next != value) place++;
    return place;
}

/* Each of these four returns false, and names the obstacle, where the loop cannot be vectorized. */
bool flatten_round(Plan *plan);     /* vector_round.c */
bool classify_carried(Plan *plan);  /* vector_carried.c */
bool classify_accesses(Plan *plan); /* vector_accesses.c */
bool check_dependences(Plan *plan); /* vector_overlap.c */

/* vector_overlap.c: how many tests the loop needs as it starts, and a condition that holds where they all pass. */
unsigned count_overlap_tests(const Plan *plan);
Value build_overlap_tests(const Plan *plan, Builder *b, Value rounds, unsigned lanes);

/* vector_carried.c: what a carried value's lanes start with, and what they come to. */
Value build_first_lanes(const VectorCarried *carried, Builder *b, Value start, unsigned lanes);
Value build_last_value(const VectorCarried *carried, Builder *b, Value start, Value vector);

/* vector_body.c: the block is left unreachable. False where the target lacks a masked access that it needs. */
bool build_vector_body(Plan *plan, unsigned lanes, VectorBody *body);
/* The lanes of a counter that has that value in the first. */
Value build_counter_lanes(const Loop *loop, Builder *b, const CounterLanes *lanes, Value first);
