/* Intrinsics are looked up once for the module, and become operations or short sequences as their calls are read. */
#pragma once
#include "import/front.h"
#include "machine/target.h"

/* Sets `global->intrinsic` from its name. */
void resolve_intrinsic(const Module *module, Global *global);
/* Whether the target has a row with this name and so many operands. One of its operations may have the name too. */
bool is_declared_as_expanded(const Module *module, const Global *global);
/* Whether a reader must fill in `Argument.metadata` for a call of this function. */
bool intrinsic_reads_metadata(const Global *global);
/* Checks and expands a call of an intrinsic that has a row, or that is one of the target's operations. */
Operand front_intrinsic(Front *front, const Global *callee, const Call *call);

/* The rest is for the files that expand intrinsics. */

enum { USUAL_INTRINSIC_OPERANDS = 12 }; /* only variadic intrinsics have this many */

/* One call that is being expanded. An expander may assume that the operands fit the shape in the intrinsic's row. It
 * returns the result, or anything if the intrinsic gives none. */
typedef struct Expansion {
    Front *front;
    Builder *b;
    const Global *callee;
    const Call *call;
    Type type;      /* of the result, or of its first leaf, without pointers */
    unsigned op;    /* the row's argument for its expander: an Op, or one of the enums below */
    unsigned count; /* of the operands that are values, and not metadata */
    Value *x;       /* those operands, with room for one more */
    Value second;   /* an expansion with two results leaves the second here */
} Expansion;

/* A row's name lacks "llvm.", "experimental.", "constrained." and the suffixes for types. Its shape has a letter for
 * the result, and then one for each operand that is a value:
 *
 *     v  void                 I  integer, or vector of them     =  the result's type
 *     p  pointer              F  float, or vector of them       1  the first operand's type
 *     i  scalar integer       V  any vector                     .  any further operands
 *     c  constant integer     *  any scalar or vector
 *     w  i32
 *
 * In an operand, I and F also ask for the result's number of lanes. A result that is a pair is judged by its first. */
typedef struct Intrinsic {
    const char *name, *shape;
    Value (*expand)(Expansion *e);
    unsigned op;
} Intrinsic;

/* Fails unless `holds`: the call does not have the intrinsic's types. */
void require_shape(const Expansion *e, bool holds);
/* The operand is known to be a constant. */
static inline int64_t immediate(const Expansion *e, unsigned index) { return def_of(e->b, e->x[index])->imm; }

/* Builds `inst` on scalars, once for each lane of its operands. */
Value build_each_lane(Builder *b, Inst inst);

/* Builds the operation `e->op` on the operands as they are. */
Value expand_operation(Expansion *e);

/* intrinsics_hints.c */
enum { LIFETIME_ENDS, LIFETIME_STARTS }; /* for expand_lifetime */
Value expand_nothing(Expansion *e);
Value expand_lifetime(Expansion *e);
Value expand_identity(Expansion *e);
Value expand_assume(Expansion *e);
Value expand_expect(Expansion *e);
Value expand_is_constant(Expansion *e);
Value expand_object_size(Expansion *e);

/* intrinsics_memory.c */
Value expand_pointer_mask(Expansion *e);
Value expand_load_relative(Expansion *e);
Value expand_memory_block(Expansion *e);
Value expand_prefetch(Expansion *e);

/* intrinsics_system.c */
enum { WALK_TO_FRAME, WALK_TO_RETURN_ADDRESS }; /* for expand_frame_walk */
Value expand_trap_intrinsic(Expansion *e);
Value expand_stack_operation(Expansion *e);
Value expand_stack_guard(Expansion *e);
Value expand_unwind_init(Expansion *e);
Value expand_eh_return(Expansion *e);
Value expand_frame_walk(Expansion *e);
Value expand_incoming_area(Expansion *e);
Value expand_trampoline(Expansion *e);
Value expand_type_id(Expansion *e);
Value expand_named_register(Expansion *e);
enum { FLOAT_ENVIRONMENT, FLOAT_MODES }; /* for the next two */
Value expand_get_float_state(Expansion *e);
Value expand_set_float_state(Expansion *e);
/* Builds assembly that has no results, and an operand in a register for each of `operands`. */
void build_checking_assembly(Expansion *e, Text text, const char *constraints, const Value *operands, unsigned count);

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
enum { FIXED_SIGNED = 1, FIXED_SATURATING = 2, FIXED_DIVIDE = 4 }; /* for expand_fixed_point */
enum { COMPARE_QUIETLY, COMPARE_SIGNALLING };                      /* for expand_strict_compare */

/* intrinsics_vector.c */
Value expand_reduce(Expansion *e);
Value expand_partial_reduce(Expansion *e);
Value expand_ordered_reduce(Expansion *e);
Value expand_masked_load(Expansion *e);
Value expand_masked_store(Expansion *e);
Value expand_compress(Expansion *e);
Value expand_permutation(Expansion *e);
Value expand_lane_numbers(Expansion *e);
Value expand_active_lanes(Expansion *e);
Value expand_first_set_lane(Expansion *e);

/* For expand_permutation. */
enum {
    PERMUTE_REVERSE,
    PERMUTE_SPLICE,
    PERMUTE_SPLICE_RIGHT,
    PERMUTE_EXTRACT,
    PERMUTE_INSERT,
    PERMUTE_INTERLEAVE,
    PERMUTE_DEINTERLEAVE
};
