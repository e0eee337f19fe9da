/* Finding a cheaper right side, and making a rule of it. */
#pragma once
#include "proof.h"
#include "souper.h"

/* costs.c. An operation costs the instructions of the target's plainest rule for it, and a slow one more. */
enum { UNAVAILABLE = 12 }; /* the cost of one that has no such rule */
typedef struct Costs {
    const char *target;
    uint8_t of[OP_TARGET][4]; /* at 8, 16, 32 and 64 bits */
} Costs;
/* The index into `of` for the least of those widths that holds this one. */
static inline unsigned size_class(unsigned width) { return MIN(floor_log2(2 * (uint64_t)MAX(width, 8) - 1), 6) - 3; }
Costs costs_of(Theory *target);
unsigned cost_of(const Costs *costs, const Replacement *r, const Node *node);
/* The cost of the root and all that it needs, but for what has external uses, which stays anyway. */
unsigned cost_of_side(Arena *arena, const Costs *costs, const Replacement *r, NodeId root);
/* How many instructions the compiler selects for that side. */
unsigned instructions_of_side(Arena *arena, const Costs *costs, const Replacement *r, NodeId root);

/* examples.c: inputs on which the left side is defined, with the value of each of its nodes. */
typedef struct Example {
    uint64_t *values;
    bool *is_poison;
} Example;
typedef VECTOR(Example) ExampleVector;
ExampleVector find_examples(Arena *arena, const Replacement *r, const Formula *f, unsigned effort);
/* The case that the solver last found. */
Example example_from_witness(Arena *arena, const Formula *f, NodeId count);

/* search.c. Sets the right side, which is then proved, and returns whether there is one. */
bool find_cheaper(Arena *arena, const Costs *costs, Replacement *r, unsigned effort);

/* generalize.c */
/* Drops all that a rule cannot ask for. False where a rule cannot match what is left. */
bool reduce_to_pattern(Replacement *r);
/* The most general rule that proves, without its keyword and name; or nothing. */
Text generalize(Theory *combine, const Costs *costs, const Replacement *r);
/* Adds the rule to the theory. Returns null where the generator rejects it. */
const Rule *try_adding(Theory *combine, Text name, Text rule, bool is_final);
