/* What the two files for inline assembly share. asm_constraints.c reads what each operand allows, and inline_asm.c
 * then places the operands. */
#pragma once
#include "legalize/legalizer.h"
#include "mir/mir.h"

typedef struct Constraint {
    Text text;
    Text alternatives; /* what follows its modifiers, with '|' between them */
    bool is_output;
    bool is_early;    /* of an output: it is written before all inputs are read */
    bool is_indirect; /* the call's operand is the address of the value */
    int tied_to;      /* of an input: its output, or -1 */
    AsmChoice choice;
    Type type;           /* of the value; for an indirect one, of what it points to, if known */
    Value value;         /* an input, or the address of an indirect operand */
    Value temporary;     /* of an output that the assembly leaves in the frame, from where it is then loaded */
    int64_t number;      /* of an immediate: its value, or what is added to its symbol */
    uint8_t segment;     /* of an indirect operand */
    bool is_crowded_out; /* of its registers, by the other operands */
    uint32_t result;     /* of a direct output: which of the call's */
    bool is_popped;      /* of a stacked input: the assembly removes it */
} Constraint;

typedef struct Assembly {
    Builder *b;
    const Signature *signature;
    AsmPlan *plan;
    VECTOR(Constraint) constraints; /* in step with the plan's arguments */
    Signature *lowered;             /* of the new instruction */
    ValueVector inputs;             /* the new instruction's operands */
    RegSet spare_bases;             /* that addresses are yet to take; see Syntax */
    unsigned taken_carriers;        /* a bit for each; see AsmChoice */
    unsigned clobbered_depths;      /* a bit for each place on the register stack */
} Assembly;

/* Fills in the constraints, each with its `choice` settled, and gives the plan a blank argument for each. */
void choose_constraints(Assembly *a, const Value *operands);

_Noreturn void reject_constraint(const Assembly *a, const Constraint *constraint);
/* The value without the constants of up to `bits` that were added to it, which go to `offset`. */
Value without_offset(const Builder *b, Value value, unsigned bits, int64_t *offset);
/* Whether a value of the type can be in any of those registers. */
bool may_live_in(const Builder *b, Type type, RegSet registers);
/* The type that holds a value in one of those registers, or void. */
Type register_type(Builder *b, Type type, RegSet registers);
/* As in llc, an i128 that is allowed nothing but general registers takes any two, and its operand names the low one. */
bool takes_loose_pair(const Assembly *a, const Constraint *constraint);
bool takes_pair(const Assembly *a, const Constraint *constraint);
/* As in LLVM, the name of a high byte stands for the whole register where the value is wider. */
bool is_high_byte(const Constraint *constraint);
