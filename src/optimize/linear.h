/* Integers and addresses as sums of multiples, which shows how they move through a loop and how far apart two are. */
#pragma once
#include "optimize/loop.h"

enum { MOST_TERMS = 6, MOST_ASSUMPTIONS = 4 };

/* A multiple of a value, as that is in the loop's first round. */
typedef struct Term {
    Value value;
    uint16_t extension; /* OP_SEXT or OP_ZEXT, or OP_NONE where the value needs none */
    int64_t factor;
} Term;

/* In round r, the value is base + terms + constant + step * r, wrapped to its type. */
typedef struct Linear {
    Value base; /* of an address: its object, or 0 where that is not known. A slot's or a symbol's offset is left out */
    Term terms[MOST_TERMS];
    unsigned term_count;
    int64_t constant, step;
} Linear;

/* Narrow values that are taken not to wrap as they move, though nothing says so. Each term's factor is its step. */
typedef struct Assumptions {
    Term items[MOST_ASSUMPTIONS];
    unsigned count;
    /* The unknown strides of stores, which are taken to be 1. vector_overlap.c tests both lists before the loop. */
    Value units[MOST_ASSUMPTIONS];
    unsigned unit_count;
    bool may_add_units;
} Assumptions;

/* False where the value does not move evenly. With an extension, it must also be sure not to wrap in that sense. */
bool read_linear(const Loop *loop, Value value, Op extension, Linear *linear);
/* `loop` is null for code that is in none. `assumptions` is null where none may be made. */
bool read_address(const Optimizer *o, const Loop *loop, Value address, Assumptions *assumptions, Linear *linear);
/* Whether the two differ at most by their constants and their steps. */
bool have_same_terms(const Graph *g, const Linear *a, const Linear *b);
/* Whether they differ at most by their constants, and so keep their distance. */
bool move_together(const Graph *g, const Linear *a, const Linear *b);
/* The address in the first round, but for its constant. */
Value build_linear_start(const Loop *loop, Builder *b, const Linear *address);
/* All that accesses with that tag may touch at the address, in any round. */
Location extent_of(const Optimizer *o, const Linear *address, AccessTag tag);
