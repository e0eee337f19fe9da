/* Intrinsics are looked up once for the module, and become operations or short sequences as their calls are read. */
#pragma once
#include "import/front.h"
#include "machine/target.h"

/* Sets `global->intrinsic` from its name. */
void resolve_intrinsic(Global *global);
/* Whether a reader must fill in `Argument.metadata` for a call of this function. */
bool intrinsic_reads_metadata(const Global *global);
Operand front_intrinsic(Front *front, const Global *callee, const Call *call);

/* For the files that expand intrinsics. The operands are checked against the intrinsic's row. */
enum { USUAL_INTRINSIC_OPERANDS = 12 }; /* only variadic intrinsics reach it */

typedef struct Expansion {
    Front *front;
    Builder *b;
    const Global *callee;
    const Call *call;
    Type type;      /* of the result, or of its first leaf, without pointers */
    unsigned op;    /* from the row */
    unsigned count; /* operands that are values */
    Value *x;       /* with room for one more */
    Value second;   /* an expansion with two results leaves the second here */
} Expansion;

/* Fails unless `holds`: the call does not have the intrinsic's types. */
void require_shape(const Expansion *e, bool holds);
/* The operand is known to be a constant. */
static inline int64_t immediate(const Expansion *e, unsigned index) { return def_of(e->b, e->x[index])->imm; }

/* Builds `inst` on scalars, once for each lane of its operands. */
Value build_each_lane(Builder *b, Inst inst);

/* intrinsics_numeric.c */
Value expand_count(Expansion *e);
Value expand_funnel_shift(Expansion *e);
Value expand_overflow(Expansion *e);
Value expand_three_way_compare(Expansion *e);
Value expand_fixed_point(Expansion *e);
Value expand_math(Expansion *e);
Value expand_with_exponent(Expansion *e);
Value expand_two_results(Expansion *e);
Value expand_to_integer(Expansion *e);
Value expand_float_class(Expansion *e);
Value expand_fp16(Expansion *e);
Value expand_strict_compare(Expansion *e);
enum { FIXED_SIGNED = 1, FIXED_SATURATING = 2, FIXED_DIVIDE = 4 };

/* intrinsics_vector.c */
Value expand_reduce(Expansion *e);
Value expand_ordered_reduce(Expansion *e);
Value expand_masked_load(Expansion *e);
Value expand_masked_store(Expansion *e);
Value expand_compress(Expansion *e);
Value expand_permutation(Expansion *e);
Value expand_lane_numbers(Expansion *e);
Value expand_active_lanes(Expansion *e);
Value expand_first_set_lane(Expansion *e);

enum {
    PERMUTE_REVERSE,
    PERMUTE_SPLICE,
    PERMUTE_SPLICE_RIGHT,
    PERMUTE_EXTRACT,
    PERMUTE_INSERT,
    PERMUTE_INTERLEAVE,
    PERMUTE_DEINTERLEAVE
};
