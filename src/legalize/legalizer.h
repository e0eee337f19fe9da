/* What the legalizer's files share; legalize.c describes the pass. An "action" replaces one illegal instruction. Every
 * instruction that it builds passes through legalize_inst, so each action is written once, in terms of any operation on
 * any type, and what it builds is legalized in turn.
 *
 * A value whose type has no register is a constant, or one of two placeholders that generate no code:
 *
 *   - An OP_WRAPPER holds it in wider lanes, whose upper bits are arbitrary. A float is wrapped in the integer of its
 *     bits; it can be moved, but neither computed with nor passed. A mask (a vector of i1) is wrapped in a "lane mask",
 * in which each lane is all ones or all zeros.
 *   - An OP_TUPLE lists its "parts": an integer's words, called limbs, from the lowest; a vector's registers, the last
 *     of them padded; or a vector's lanes one by one.
 *
 * With words of 64 bits and vector registers of 128:
 *
 *     i24          a wrapper of i32
 *     i128         a tuple of two i64
 *     i100         a wrapper of i128, and so of a tuple
 *     <6 x i32>    a tuple of two <4 x i32>
 *     <4 x i1>     a wrapper of <4 x i32>, or of whichever lanes were compared
 *
 * A mask may have a register. The actions then still take it as wrapped, and the target converts it both ways. */
#pragma once
#include "legalize/rules.h"

typedef enum Form { FORM_REGISTER, FORM_WRAPPED, FORM_PARTS } Form;

/* How a type is held. `inner` is the wider type, or that of each part. */
typedef struct Holding {
    Form form;
    Type inner;
    unsigned count; /* of parts */
} Holding;

/* The narrowest integer that is computed with, the widest lane of a vector register, and the widest OP_CONST. */
enum { NARROWEST_ARITHMETIC_BITS = 32, WIDEST_LANE_BITS = 64, IMMEDIATE_BITS = 64 };

typedef struct Legalizer {
    Builder builder; /* comes first, for legalizer_of */
    Function *function;
    const Target *target;
    unsigned word_bits;   /* of a limb */
    unsigned vector_bits; /* of the CPU's widest vector register, or 0 */
    unsigned depth;       /* of the actions that are under way, one within another */

    /* Of the function's own interface. */
    const Signature *original;     /* before it was cut into pieces */
    Value result_address;          /* where its caller wants the result, or 0 */
    bool returns_in_memory;        /* the results are too many for the registers, and go to `result_address` */
    Value entry_end;               /* the values before it received the arguments */
    bool offers_tail_call;         /* the function returns right after what is being legalized */
    bool has_taken_tail_call;      /* and a call of the runtime has left in its place */
    PassingVector forwarded;       /* the registers that may hold its variadic arguments */
    const Value *forwarded_values; /* what those held on entry */
    const Value *received_pieces;  /* of its arguments; for one that is passed by reference, the address */
    SlotId stack_slot;             /* see remember_stack; 0 for none */
    SlotId guard_slot;             /* of the stack protector, or 0 */
    BlockId guard_failure;         /* where a failed check goes; 0 until the first check is built */
} Legalizer;

static inline Legalizer *legalizer_of(Builder *b) { return (Legalizer *)b; }
static inline Arena *arena_of(const Builder *b) { return b->function->arena; }
static inline Value *new_values(const Builder *b, size_t count) { return NEW_UNSET(arena_of(b), Value, count); }
static inline unsigned smallest_vector_bits(const Builder *b) {
    return target_of(b->function)->lowering->smallest_vector_bits;
}
static inline bool has_register(const Builder *b, Type type) { return class_of(b->function, type); }

/* Whether a scalar or a lane is narrower than int or float, and so is computed with as one of those. */
static inline bool is_short(Type type) { return type_bits(type) < NARROWEST_ARITHMETIC_BITS; }
static inline Type half_vector(Type type) { return vector_of(element_of(type), type_lanes(type) / 2); }
static inline bool is_division(unsigned op) { return op >= OP_UDIV && op <= OP_SREM; }
static inline bool is_shift(unsigned op) { return op >= OP_SHL && op <= OP_ASHR; }
static inline bool is_resize(unsigned op) { return op >= OP_TRUNC && op <= OP_ANYEXT; }
/* How a lane must be extended to go into its vector's wrapper. */
static inline Op wrapping_extension(Type vector) { return is_mask(vector) ? OP_SEXT : OP_ANYEXT; }

/* Rules for floats and vectors may match on a CPU that has no registers for them. Those for integers never do. */
static inline bool is_beyond_registers(const Function *function, Type type) {
    return UNLIKELY(type > TYPE_I128) && !class_of(function, type);
}

/* The type that an operation works on: for a comparison, that of its operands. */
static inline Type operating_type(const Builder *b, const Inst *inst) {
    return op_is(inst->op, PREDICATE) ? type_of(b, inst->arg[0]) : inst->type;
}

/* actions.c. The first is the builder's filter: it returns the legal value that stands for the instruction's. */
Value legalize_inst(Builder *b, const Inst *inst);
_Noreturn void cannot_legalize(const Builder *b, const Inst *inst);
/* Applies the generic rule that there must be. */
Value lower_by_rule(Builder *b, const Inst *inst);

/* simplify.c: folds what legalizing leaves behind. Returns 0 where nothing applies. */
Value simplify(Builder *b, const Inst *inst);

/* forms.c */
_Noreturn void refuse_type(const Builder *b, Type type);
Holding holding_of(Builder *b, Type type);
/* The wider value that holds one of FORM_WRAPPED, and the reverse. */
Value unwrap(Builder *b, Value value);
Value wrap(Builder *b, Type type, Value wide);
/* A vector of i1 as a lane mask of that width. */
Value mask_of_width(Builder *b, Value mask, unsigned bits);
/* A vector from registers of one size, which may be smaller than its parts, and fill them all. Overwrites `pieces`. */
Value join_registers(Builder *b, Type type, Value *pieces, uint32_t count);
/* Appends the registers that hold a value, in a form that depends on its type alone; `unflatten` undoes that. */
void flatten(Builder *b, Value value, ValueVector *registers);
Value unflatten(Builder *b, Type type, const Value **registers);
/* Does a copy or a select, whose condition is scalar, register by register. */
Value map_registers(Builder *b, const Inst *inst);
/* A vector from its lanes, in time linear in their number. */
Value from_lanes(Builder *b, Type type, const Value *lanes);

/* variables.c: a variable of any type, for the loops and branches that actions build. An assignment takes effect as
 * the current block ends. */
typedef struct Variable {
    Type type;
    ValueVector phis; /* one for each register that the type takes */
} Variable;

/* `flags` are the InstFlags of its phis. */
Variable new_variable(Builder *b, Type type, unsigned flags);
void assign_variable(Builder *b, const Variable *variable, Value value);
Value read_variable(Builder *b, const Variable *variable);
/* Ends the block with a jump to a new one, and returns that. */
BlockId start_loop(Builder *b);
/* Goes back to `head` while the condition holds, and on to a new block otherwise. */
void end_loop(Builder *b, BlockId head, Value condition);

/* widen.c: returns 0 where the operation cannot simply be done in wider lanes. */
Value widen(Builder *b, const Inst *inst, Type wide);
Value legalize_resize(Builder *b, const Inst *inst);

/* narrow.c: returns 0 where the operation has no form in limbs. */
Value narrow(Builder *b, const Inst *inst);
Value narrow_resize(Builder *b, const Inst *inst);

/* loops.c */
Value narrow_division(Builder *b, const Inst *inst);
Value multiply_without_carries(Builder *b, const Inst *inst);

/* float.c and convert.c */
Value legalize_float(Builder *b, const Inst *inst);
/* Any kind of minimum or maximum, in a register, where fast-math flags leave no special case. Otherwise returns 0. */
Value legalize_fast_extreme(Builder *b, const Inst *inst);
Value legalize_float_conversion(Builder *b, const Inst *inst);
/* The letters by which the runtime's names know a type: sf, di and so on. */
const char *runtime_mode(Type type);

/* vector.c, vector_convert.c and shuffle.c */
Value legalize_lanewise(Builder *b, const Inst *inst);
Value legalize_reduce(Builder *b, const Inst *inst);
Value convert_vector(Builder *b, const Inst *inst);
Value legalize_low_conversion(Builder *b, const Inst *inst);
Value simplify_shuffle(Builder *b, const Inst *inst);
Value legalize_shuffle(Builder *b, const Inst *inst);
Value legalize_splat(Builder *b, const Inst *inst);

/* elements.c: for OP_EXTRACT and OP_INSERT. */
Value legalize_element(Builder *b, const Inst *inst);

/* bitcast.c, memory.c, blocks.c, atomic.c and stack.c */
Value legalize_bitcast(Builder *b, const Inst *inst);
Value legalize_load(Builder *b, const Inst *inst);
void legalize_store(Builder *b, const Inst *inst);
void legalize_block_operation(Builder *b, const Inst *inst);
Value legalize_atomic(Builder *b, const Inst *inst);
Value legalize_alloca(Builder *b, const Inst *inst);
/* Lowers the stack again after a call whose callee has popped its arguments. */
void undo_popping(Builder *b, const Signature *call);
/* An exception from such a callee leaves the stack pointer at the arguments of the last of its tail calls. So a
 * function that invokes one remembers the stack pointer before each invoke, and recalls it in each landing pad. */
bool invokes_popping_callee(const Function *function);
void remember_stack(Builder *b);
void recall_stack(Builder *b);
bool needs_stack_protector(const Function *function);
void store_stack_guard(Builder *b);
void check_stack_guard(Builder *b);
void build_guard_failure(Builder *b);

/* hooks.c: those that the function has. */
void call_entry_hooks(Builder *b);
void call_exit_hooks(Builder *b);

/* switch.c: `operands` are the value and the cases. `weights` may be null. With `is_complete`, the default is
 * unreachable. */
void legalize_switch(Builder *b, Operands operands, const BlockId *successors, const uint32_t *weights,
                     bool is_complete);

/* divide.c: the first says whether the second applies. */
bool divides_by_constant(const Function *function, const Inst *inst);
Value divide_by_constant(Builder *b, const Inst *inst);

/* compare_bytes.c: likewise. The second takes the operands of the call of memcmp or bcmp. */
bool compares_few_bytes(const Function *function, const Inst *call);
Value compare_bytes(Builder *b, const Value *operands);

/* A signature cut into pieces and placed. */
typedef struct Placed {
    Signature signature;
    bool returns_in_memory; /* the first argument is then the address for the results */
} Placed;

/* abi.c. The first two fill in registers and offsets; the second says whether the results fit in registers. */
void place_arguments(const Function *function, Signature *signature);
bool place_results(const Function *function, Signature *signature);
/* Appends the registers that may hold the function's variadic arguments, each with its offset in the save area. */
void list_variadic_registers(Function *function, PassingVector *registers);
/* Keeps those registers' values where va_start will find them. */
void save_variadic_registers(Builder *b, const PassingVector *registers, const Value *values);
/* For OP_VA_START, OP_VA_COPY and OP_VA_ARG. */
Value legalize_variadic(Builder *b, const Inst *inst);

/* tail_calls.c */
void make_tail_calls(Builder *b);
/* Whether a tail call's arguments can take the place of its caller's on the stack. Both have been placed. */
bool arguments_fit(const Function *function, const Signature *caller, const Signature *callee);
/* For each block, whether it has no effect and does not branch. */
bool *find_bare_blocks(const Function *function);
/* The instruction at the block's end, if any, that may become a jump to the runtime. */
Value find_runtime_tail_call(const Function *function, const bool *bare_blocks, const Block *block);
/* Legalizes that instruction, with the tail position on offer. */
Value legalize_in_tail_position(Builder *b, const Inst *inst);
/* Takes the offer for a call of the runtime with this signature, if that call can be a jump. */
bool take_tail_position(Builder *b, const Signature *signature);

/* calls.c. The first cuts a signature's values into pieces, and places those. */
Placed place_signature(Builder *b, const Signature *original);
/* Places the instruction's signature without cutting it, and returns whether that is all that it needs. */
bool place_simple_signature(Function *function, const Inst *inst);
/* These two fill `results` with the legal value of each of the original's results. */
void legalize_entry(Builder *b, Value *results);
void legalize_call(Builder *b, const Signature *signature, const Value *operands, Value *results);
void legalize_return(Builder *b, const Value *values);

/* Whether this is an i1 that the ABI zero-extends though no attribute asks for it. */
static inline bool is_bare_bit(const Function *function, const Passing *passing) {
    return passing->type == TYPE_I1 && !(passing->flags & (ATTR_ZEROEXT | ATTR_SIGNEXT)) &&
           target_of(function)->abi->extends_bits;
}

/* abi_pieces.c: how a value of any type is cut up to cross a call. The first describes the pieces, and the second makes
 * them. The third takes them back, and moves `*pieces` past them. */
void add_pieces(Builder *b, PassingVector *pieces, Passing whole);
void split_into_pieces(Builder *b, Passing whole, Value value, ValueVector *pieces);
Value join_pieces(Builder *b, Passing whole, const Value **pieces);
/* For one of the results that travel in the memory at `address`. */
void store_result(Builder *b, Passing whole, Value value, Value address);
Value load_result(Builder *b, Passing whole, Value address);

/* inline_asm.c */
void legalize_assembly(Builder *b, const Signature *signature, const Value *operands, Value *results);
