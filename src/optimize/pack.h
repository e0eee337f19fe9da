/* What the two files that vectorize straight-line code share. pack.c has the method. */
#pragma once
#include "optimize/linear.h"

enum { MOST_PACKED = 32 };

/* Scalars that may become the lanes of one vector. */
typedef struct Bundle {
    Value scalars[MOST_PACKED];
    unsigned count;
    Value vector; /* once it is built */
} Bundle;

typedef struct Packer {
    Optimizer *o;
    Graph *g;
    BlockId block;
    uint32_t *places; /* of each old value in its block */
    bool *is_summed;  /* of each old value: it is within a sum that has been looked at */
    uint32_t old_values;
    VECTOR(Bundle) bundles;
    ValueVector covered; /* the scalars that vector operations compute anew, and do not just gather */
    Value cursor;        /* what is computed for the tree at hand goes before this */
    ValueVector code;    /* and is listed here, unless it will leave its loop */
} Packer;

/* Builds a vector of the scalars, from vector operations as far as they are alike. */
Value pack_bundle(Packer *p, Bundle bundle);
/* Whether the access can be made at another instruction of its block, before or after it, and not where it stands. */
bool can_move_access(const Packer *p, Value access, Value to);
