/* What the passes over IR ask of an instruction set: what is legal, how to rewrite what is not, and what is cheap. */
#pragma once
#include "machine/passes.h"

/* A load or a store of those lanes that a mask picks. `vector` is what is stored, or what the other lanes keep. */
typedef struct MaskedAccess {
    enum { MASKED_CONSECUTIVE, MASKED_SCATTERED, MASKED_PACKED } style;
    bool stores;
    Value address, mask, vector;
} MaskedAccess;

/* Code that is written at run time. It puts an address in the register for `nest`, and jumps to a function. */
typedef struct Trampoline {
    uint8_t size, code[32];
    uint8_t function_offset, nest_offset; /* where the two addresses go in it */
    bool needs_cache_cleared;
} Trampoline;

struct Idioms;
struct Intrinsic;

typedef struct Lowering {
    /* Integers are computed in limbs of `word_bits`, and vectors in registers from the smallest size to the widest. */
    unsigned word_bits, smallest_vector_bits;
    unsigned (*vector_bits)(FeatureSet features);
    bool needs_alignment;         /* a misaligned access faults */
    FeatureSet alignment_feature; /* with this, it does on a CPU that otherwise takes one */
    /* Generated from the selection rules. Only with `alignment_feature` may it deny what Isa.surely_legal has. */
    bool (*is_legal)(const Function *function, const Inst *inst);
    /* Offered what is not legal, on any types, before the generic actions. False to leave it to them. */
    bool (*lower)(Builder *b, const Inst *inst, Value *result);
    /* Offered each vector in the optimizing tier, before any is split; see legalize/vector_idioms.c. Returns what
     * stands for the value, or 0; a store that it replaces, it unlinks. May be null. */
    Value (*rewrite_idiom)(struct Idioms *idioms, Value value);
    /* Offered while the function is read, before the access is made lane by lane. May be null. */
    bool (*access_masked)(Builder *b, const MaskedAccess *access, Value *result);
    /* For an intrinsic that is a line of assembly. May be null. */
    bool (*intrinsic_assembly)(Text name, InlineAsm *assembly);
    /* Intrinsics that become other operations as they are read; see import/intrinsics.h. The first row that matches is
     * taken, and one without a name ends them. May be null. */
    const struct Intrinsic *expanded_intrinsics;
    /* For a named register that is none of those that hold values. `written` is 0 for a read. May be null. */
    bool (*system_register_assembly)(Builder *b, Text name, Type type, Value written, InlineAsm *assembly);
    const Trampoline *trampoline; /* may be null */
} Lowering;

typedef struct Costs {
    /* Whether a constant or an address, as that operand, takes no instruction of its own, or one that is not worth a
     * register through a loop. */
    bool (*is_cheap_operand)(const Function *function, const Inst *user, unsigned position);
    /* Whether a shifted index and an offset fit in the address of an access of `size` bytes. */
    bool (*folds_index)(unsigned shift, bool has_offset, unsigned size);
    bool chains_comparisons;   /* one branch can test two */
    bool tests_float_equality; /* one branch can tell that two floats are ordered and equal */
    bool counts_loops;         /* it has rules for OP_COUNT_ROUNDS and OP_REPEAT */
    uint8_t loop_alignment, function_alignment;
} Costs;
