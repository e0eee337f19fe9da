/* What is known of values at a point of the walk down the dominator tree. */
#pragma once
#include "optimize/optimizer.h"

/* The bounds of an integer of up to 64 bits, read as signed and as unsigned. */
typedef struct Range {
    int64_t low, high;
    uint64_t least, most;
} Range;

typedef enum Truth { KNOWN_FALSE, KNOWN_TRUE, NOT_KNOWN } Truth;

void start_facts(Optimizer *o);
/* Forgets what held only in blocks that do not dominate this one. */
void enter_with_facts(Optimizer *o, BlockId block);
/* From here on, and in all that this block dominates, the condition has that truth, or the comparison holds. */
void learn_condition(Optimizer *o, Value condition, bool holds);
void learn_comparison(Optimizer *o, Predicate predicate, Value x, Value y);

/* The constant that the value is known to equal here, or else the value. */
Value known_constant(const Optimizer *o, Value value);
Range range_of(const Optimizer *o, Value value);
Truth decide_comparison(const Optimizer *o, Predicate predicate, Value x, Value y);
