/* Long tuples that are changed a member at a time, as by a chain of insertvalue or insertelement.
 *
 * Copying all members at each step would be quadratic. So a long OP_TUPLE may hold a rope in place of a list: a binary
 * tree whose leaves are runs of the function's lists. A change copies one path of the tree, and shares the rest.
 * Whoever changes a rope picks where it splits, and must pick the same places each time. */
#pragma once
#include "ir/function.h"

/* Up to this many members, a copy is cheaper. */
enum { LONGEST_COPIED_TUPLE = 16 };

typedef struct RopeHalves {
    Rope low, high;
} RopeHalves;

/* The members of a tuple, or any other value alone. */
Rope rope_of(Function *function, Value value);
RopeHalves split_rope(const Function *function, Rope rope, uint32_t low_count);
Rope join_ropes(Function *function, RopeHalves halves);
/* Copies `rope.count` members. */
void read_rope(const Function *function, Rope rope, Value *members);
/* Appends `tuple`, an OP_TUPLE, with the rope as its members. */
Value append_roped_tuple(Function *function, Inst tuple, Rope rope);

/* The members of any OP_TUPLE, as a list. */
Operands tuple_members(Function *function, Value tuple);
