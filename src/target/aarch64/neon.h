/* What the files that lower NEON's operations share.
 *
 * Two of the target's operations load the members of an interleaved structure, and have no rules. Each takes the
 * address, and has the number of members as its attribute:
 *
 *   - load_members stands in IR that is yet to be legalized. It gives four members end to end, of which the last may be
 *     undefined.
 *   - load_structure is what that becomes. It has no value of its own: an OP_RESULT follows it for each member. */
#pragma once
#include "target/aarch64/aarch64.h"

enum { HALF_REGISTER_BITS = 64, REGISTER_BITS = 128, MOST_MEMBERS = 4 };

/* Builds one of the target's operations. `y` may be 0. */
static inline Value build_neon(Builder *b, unsigned op, Type type, Value x, Value y) {
    return build_list(b, (Inst){.op = (uint16_t)op, .type = type}, (Value[]){x, y}, y ? 2 : 1);
}

/* shuffle.c: the lane that a shuffle repeats in all of its own, or -1. */
int a64_repeated_lane(const Inst *shuffle);

/* neon.c */
Value a64_lower_members(Builder *b, const Inst *inst);
/* Each of `members` fills a register, or half of one. */
void a64_store_members(Builder *b, const Value *members, unsigned count, Value address);
bool a64_select_structure(Selector *s, Value value);

/* vector_lower.c, vector_idioms.c and vector_strides.c. Each returns 0 where it has nothing better than the generic
 * way. */
Value a64_lower_vector(Builder *b, const Inst *inst);
Value a64_rewrite_idiom(struct Idioms *p, Value value);
Value a64_load_strided(struct Idioms *p, Value shuffle);
void a64_store_strided(struct Idioms *p, Value store);
/* The vectors end to end. Their number is a power of two. */
Value a64_concatenate(Builder *b, const Value *vectors, unsigned count);
