/* What the rules of optimize.rules may ask about a value. */
#pragma once
#include "ir/graph.h"
#include "machine/target.h"

/* The counts of uses are only roughly kept during the walk, so this may only choose among forms that are all right. */
static inline int64_t is_used_once(const Function *function, Value value) {
    return node_of(function->graph, value)->uses == 1;
}

static inline int64_t has_zeros(const Function *function, Value value, int64_t bits) {
    Type type = inst_of(function, value)->type;
    return is_scalar_int(type) && type_bits(type) <= 64 && !((uint64_t)bits & ~zero_bits(function, value));
}
