/* What each operation of the IR means, as terms. A value is one bit vector, with lane 0 lowest, and two masks. */
#pragma once
#include "ir/op.h"
#include "ir/type.h"
#include "terms.h"

/* Memory that only one rule can see: a constant's, a value's home, or a spare slot. */
typedef struct Cell {
    Term bits;
} Cell;

typedef struct Val {
    Type type;
    Term bits;
    Term poison; /* has some bit set in each lane that is poison; null for none */
    Term loose;  /* of a rule's left side: the bits that may be anything; null for none */
    Cell *cell;  /* for an address within a cell: that cell, and `bits` is the offset in it */
} Val;

typedef struct Write {
    Term address, byte;
} Write;

/* What one side of a rule does, besides giving its value. The *source* side is the pattern. Null truths are false. */
typedef struct Side {
    Arena *arena;
    bool is_source;          /* where an operation allows several results, the other side must be right for all */
    bool fuses;              /* the source's choice for fmuladd */
    bool expands_remainders; /* as the dividend less a product, which is how machines without them compute */
    Term probe;              /* an unknown address, so that what is proved of it holds for every byte */
    Term is_probed;          /* whether the side accesses that byte */
    Term is_undefined;       /* whether it has undefined behaviour */
    Term jumps;              /* whether it takes its branch */
    Term destination;        /* of an indirect jump */
    Term trace;              /* stands for the effects of the intrinsics so far */
    VECTOR(Write) writes;
} Side;

static inline Val val_of(Type type, Term bits) { return (Val){.type = type, .bits = bits}; }
static inline Term lane_of(Val x, unsigned lane) {
    return t_field(x.bits, lane * type_bits(x.type), type_bits(x.type));
}
/* Whether that lane is poison, or null where it cannot be. */
static inline Term lane_poison(Val x, unsigned lane) {
    return x.poison ? t_nonzero(t_field(x.poison, lane * type_bits(x.type), type_bits(x.type))) : NULL;
}

/* operations.c. `attribute` is a term of 64 bits, or null. Operands of the wrong types spring the trap. */
Val apply_operation(Side *side, Op op, Term attribute, Type type, const Val *operands);
/* The number, a term of 64 bits, in every lane. */
Val constant_val(Type type, Term number);
/* The value, with any bits in place of poison. */
Val frozen(Val x);
/* The lanes of the vectors, one after another, that the indices name; a negative one gives zero. */
Val pick_lanes(Type type, const Term *indices, const Val *x, unsigned count);

/* conversions.c */
/* These convert only as many lanes as the shorter of their two vectors has. */
static inline bool is_low_conversion(Op op) { return op >= OP_ZEXT_LOW && op <= OP_FPTOSI_LOW; }
/* Whether the conversion can go between the two types. */
bool converts(Op op, Type from, Type to);
bool takes_floats(Op op);
bool gives_floats(Op op);

/* memory.c */
Val load_val(Side *side, Type type, Val address);
void store_val(Side *side, Val x, Val address);
Term byte_at(const Side *side, Term address);
/* For loads, stores and atomics. Their order among threads is not modelled. */
Val access_memory(Side *side, Op op, Term attribute, Type type, const Val *operands);

/* One lane of an operation, whose operands are `x`. */
typedef struct Lane {
    Op op;
    Term attribute;
    Type from, to;
    Term x[3];
    Term is_poison, is_undefined, is_loose; /* set by the operation, where it can be so */
} Lane;

/* integers.c and floats.c */
Term integer_lane(const Side *side, Lane *lane);
Term compare_integers(Term predicate, Term x, Term y);
Term overflows(Op op, Term x, Term y);
Term leading_zeros(Term x);
Term float_lane(const Side *side, Lane *lane);
Term compare_floats(Term predicate, Type type, Term x, Term y);
Term is_nan(Type type, Term x);
Term is_signalling(Type type, Term x);
/* The bits of 2 to that power, or of infinity. */
Term float_power(Type type, int64_t exponent, bool is_negative);
