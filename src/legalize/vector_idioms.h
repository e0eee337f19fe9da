/* The rewriting of vector code before it is split into registers, as vector_idioms.c describes it, and what a target's
 * own part of that may use. */
#pragma once
#include "ir/graph.h"

/* An arena aligns to no more than a word. */
__extension__ typedef __int128 Bound __attribute__((aligned(8)));

/* Each lane equals some number from `low` to `high`, modulo 2 to the power of its width. */
typedef struct Range {
    Bound low, high;
} Range;

/* What all the users of a vector ask of it. */
typedef struct Demand {
    uint8_t bits;      /* they read only so many low bits of each lane */
    bool needs_width;  /* one of them cannot move to narrower lanes */
    bool needs_places; /* more matters than the sum of all lanes */
} Demand;

typedef struct Idioms {
    Graph *g;
    Builder *b;             /* builds before the instruction at hand */
    unsigned register_bits; /* of the widest vector register */
    VECTOR(Range) ranges;   /* of each value; private to range_of */
    VECTOR(bool) has_range;
    VECTOR(Demand) demands;
} Idioms;

/* Whether the type is a vector of the sort that vectorizers make: its lanes and their width are powers of two. */
static inline bool is_regular(Type type) {
    enum { MOST_BITS = 4096 };
    return is_vector(type) && type_bits(type) >= 8 && type_bits(type) <= 64 && type_lanes(type) > 1 &&
           is_power_of_two(total_bits(type)) && total_bits(type) <= MOST_BITS;
}

static inline bool is_extension(unsigned op) { return op == OP_ZEXT || op == OP_SEXT; }

/* A copy, since building moves the instructions. */
static inline Inst inst_for(const Idioms *p, Value value) { return *inst_at(p->g, value); }

/* vector_idioms.c */
void rewrite_vector_idioms(Function *function);
/* The narrowest lanes in which a vector is at hand: those that it was extended from, or 0 for a constant or a splat. */
unsigned source_bits(const Idioms *p, Value value);
/* The vector truncated to lanes of that width, which takes no truncation from its source_bits up. */
Value narrowed(Idioms *p, Value value, unsigned bits);
/* Moves the builder to just after the value, such as a splat outside the loop. Returns the value that it stood before.
 */
Value build_after(Idioms *p, Value value);

/* vector_facts.c. Ranges are those of integers of up to 64 bits. */
Range unsigned_limits(unsigned bits);
Range signed_limits(unsigned bits);
Range unsigned_range(Idioms *p, Value value);
Range signed_range(Idioms *p, Value value);
Range product_of_ranges(Range x, Range y);
static inline bool is_within(Range range, Range limits) { return range.low >= limits.low && range.high <= limits.high; }
/* Whether each lane is the extension of so many low bits, with zeros or with their sign. */
bool fits_extension(Idioms *p, Value value, Op extension, unsigned bits);
/* The vector whose signed lanes, clamped to the limits, are those of `value`; or 0. It may be `value` itself. */
Value unclamped(Idioms *p, Value value, Range limits);
/* Fills in `demands`, from a graph that has just been swept. */
void find_demands(Idioms *p);
/* Of a value that is newer than that, all is asked. */
Demand demand_of(const Idioms *p, Value value);

/* shuffle.c. These take regular vectors, and work with the legalizer's builder too. */
Value build_concatenation(Builder *b, Value low, Value high);
/* Takes `run` lanes of x and of y in turn. */
Value build_interleaving(Builder *b, Value x, Value y, unsigned run);
/* As build_slice, but looks through a shuffle that has only joined or cut vectors. */
Value take_lanes(Builder *b, Value x, unsigned first, unsigned count);
static inline Value take_half(Builder *b, Value x, unsigned which) {
    unsigned half = type_lanes(type_of(b, x)) / 2;
    return take_lanes(b, x, which * half, half);
}
