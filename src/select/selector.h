/* What the generated matcher calls; select.c describes the pass. A rule looks at its operands with the peek functions,
 * which say what it may fold. It calls `use` for those that it wants in registers, and `emit` for its instructions. */
#pragma once
#include "mir/mir.h"

/* A floating value that must be built into a register of its own. */
typedef struct PendingValue {
    Value value;
    Reg reg;
} PendingValue;

struct Selector {
    Function *function;
    Inst *insts; /* the function's, which do not move during selection */
    MachineFunction *code;
    const Target *target;
    bool (*match)(Selector *s, Value value); /* the target's generated matcher */
    uint32_t *uses;                          /* of each value */
    /* Of each instruction: the last earlier one in its block that has an effect, or else the block's first minus 1. */
    Value *barriers;

    BlockId block;
    Value first, size;   /* of the block */
    Value barrier;       /* that of the instruction being selected; no folded load may cross it */
    Reg result;          /* where the rule must leave its value; a Value is its own Reg */
    unsigned test_depth; /* how many conditions are being matched, one within another */
    Ref taken;           /* the label that a branch goes to */

    /* Instructions are written from `end` down to `bottom`. The newest is at `top`. */
    MInst *bottom, *top, *end;
    VECTOR(PendingValue) pending; /* floating values that the current rule reads */
    Value spare;                  /* an instruction to fill in, to select what the IR does not hold */
    IndexVector homes;            /* the slot of each Reg that lives in memory */
    SlotId scratch;               /* see set_scratch; 0 until it is needed */
    Map pool_labels;              /* from the bytes of a constant to its label */
};

/* Whether a rule has asked for the value in a register. That is what gives its register a class. */
static inline bool is_asked_for(const Selector *s, Value value) { return s->code->classes.items[value]; }
static inline bool is_in_current_block(const Selector *s, Value value) { return value - s->first < s->size; }

/* The operation of a value that may be folded into the instruction being selected, or OP_NONE. */
static inline unsigned peek(const Selector *s, Value value) {
    const Inst *inst = &s->insts[value];
    unsigned traits = op_info(inst->op)->traits;
    if (traits & FLOATING) return inst->op;
    if (s->uses[value] != 1 || !is_in_current_block(s, value) || traits & (PINNED | EFFECT) ||
        inst->flags & INST_VOLATILE)
        return OP_NONE;
    return inst->op == OP_LOAD && value < s->barrier ? OP_NONE : inst->op;
}

/* The same for a condition. The value being selected may be tested itself, to put a condition in a register. */
static inline unsigned peek_tested(const Selector *s, Value value) {
    enum { DEEPEST_TEST = 8 };
    if (value == s->result) return s->insts[value].op;
    return s->test_depth > DEEPEST_TEST ? OP_NONE : peek(s, value);
}

/* The same for an address mode. Its arithmetic costs nothing to repeat, so the value may have other uses. */
static inline unsigned peek_shared(const Selector *s, Value value) {
    const Inst *inst = &s->insts[value];
    if (op_is(inst->op, FLOATING)) return inst->op;
    if (!is_in_current_block(s, value)) return OP_NONE;
    /* Folding a sum that has a register anyway would only keep its operands in theirs for longer. */
    if (s->function->optimizes && is_asked_for(s, value) && inst->op == OP_ADD) return OP_NONE;
    return inst->op;
}

static inline Reg new_reg(Selector *s, unsigned class) {
    PUSH(s->code->arena, s->code->classes, (uint8_t) class);
    return s->code->classes.count - 1;
}

/* Asks for a value in a register, and returns that. A floating value gets a new one each time. */
Reg use(Selector *s, Value value);
/* Appends to the current rule's instructions. The result is good until the next call. */
MInst *emit(Selector *s, unsigned op);
void emit_copy(Selector *s, Reg to, Value from);

/* Fills a source that may be a register or memory: with a load's address where that load can be folded. */
void use_or_fold(Selector *s, MInst *inst, unsigned position, Value value);

/* These emit an instruction that gives the rule's result from those sources. `folded` is the position of the one that
 * may be in memory, or 0, or FOLDS_EITHER where the second may and the first two commute. */
enum { MOST_PLAIN_SOURCES = 3, FOLDS_EITHER };
MInst *emit_unary(Selector *s, unsigned op, Value x, unsigned folded);
MInst *emit_binary(Selector *s, unsigned op, Value x, Value y, unsigned folded);
MInst *emit_ternary(Selector *s, unsigned op, Value x, Value y, Value z, unsigned folded);

static inline void set_reference(MInst *inst, const Inst *symbol, unsigned modifier) {
    inst->ref = with_modifier(symbol->ref, modifier);
    inst->disp += (int32_t)symbol->imm;
}

/* These make the instruction address a constant in memory, the block's jump table, a slot for use within one rule, or
 * the slot of a value that no register holds. */
void set_pool(Selector *s, MInst *inst, Value constant);
void set_table(Selector *s, MInst *inst);
void set_scratch(Selector *s, MInst *inst);
void set_home(Selector *s, MInst *inst, Value value);
void set_home_of_result(Selector *s, MInst *inst, Reg result);

/* select_calls.c: the instructions whose operands are a list. */
void select_listed(Selector *s, Value value);
