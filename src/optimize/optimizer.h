/* What the passes over one function share. They work on its editable graph, before legalization, so any operation may
 * have any type. steps.c gives their order.
 *
 * Three things always hold. Nothing but its results follows a call that may unwind to a landing pad. The entry block
 * holds only the arguments, and nothing else leads to its successor. A block that an indirect jump names keeps its
 * number. */
#pragma once
#include "optimize/program.h"

/* One value that a phi is given, and the block that gives it. */
typedef struct PhiSource {
    BlockId from;
    uint32_t move;
    uint32_t next; /* of the same phi; 0 ends the list */
} PhiSource;

/* One of the several definitions that a value has once its block is repeated. */
typedef struct Definition {
    Value value;   /* whose uses far from its block must see whichever definition ran last */
    BlockId block; /* at whose end this one holds */
    Value given;
} Definition;
typedef VECTOR(Definition) DefinitionVector;

typedef struct Optimizer {
    const Program *program;
    Function *function;
    Graph *g;
    Arena *arena;
    StepLog log;
    bool is_strict; /* floating-point operations must stay as they are */
    bool is_last;   /* nothing will be inlined here or this anywhere, so questions about constants get their answers */
    bool is_numbered; /* numbering the values again would find little; see steps.c */

    /* Set by find_flow, beside the graph's `cfg` and `loops`. Each is good while `is_flow_known`. */
    bool is_flow_known;
    bool has_loops;
    uint32_t known_blocks; /* how many there were then */
    IndexVector order;     /* a preorder of the dominator tree, in which only a loop's back edges lead backwards */

    /* Set by find_phi_sources. */
    uint32_t *first_sources; /* of each value that was there then */
    uint32_t source_limit;
    VECTOR(PhiSource) sources;

    /* Set by find_escapes: whether the address of each slot, and of each argument, may be anywhere but in its sums. */
    bool knows_escapes; /* a pass that may not need them clears this, and calls need_escapes */
    bool *slot_escapes;
    uint32_t known_slots;
    uint32_t escaping_arguments; /* a set */

    uint32_t unused_slots; /* set by promote_slots: once it is done, nothing names a local slot below this */

    struct Facts *facts; /* while values are numbered */

    /* Of inlining. */
    bool has_inlined;        /* the inliner has run, so a call may be a copy of one that its callee counted once */
    bool has_new_calls;      /* since then, a call has become direct, or has come among more CPU features */
    uint32_t inlining_depth; /* see Outline */
    uint64_t growth;         /* in instructions */

    /* For tables: empty globals, and memory that lasts as long as they do. */
    GlobalId next_spare;
    uint32_t spares_left;
    Arena *lasting;

    /* For debug.c. */
    bool keeps_input_blocks;     /* each block is still the input's block of that number */
    struct Residents *residents; /* while slots are promoted */
    VECTOR(bool) stale_slots;    /* their memory may not hold their variables */
    ValueVector stale_objects;   /* likewise, of memory that is no slot */

    /* For repeat_debug.c. */
    ValueVector demoted_values;          /* of each slot: the value that passes through it, or 0 */
    DefinitionVector joined_definitions; /* the phis that such slots have become */
} Optimizer;

enum { IF_TRUE, IF_FALSE }; /* a branch's successors */

static inline Type type_at(const Graph *g, Value value) { return inst_at(g, value)->type; }
static inline Value operand_at(const Graph *g, Value value, unsigned position) {
    return resolve(g, inst_at(g, value)->arg[position]);
}
static inline uint32_t successor_count(const Graph *g, BlockId id) {
    return block_of(g->function, id)->successor_count;
}
static inline bool is_small_int(Type type) { return is_scalar_int(type) && type_bits(type) <= 64; }
static inline bool is_block_operation(const Inst *inst) { return inst->op >= OP_MEMCPY && inst->op <= OP_MEMSET; }
/* Whether the instruction is a sum that points into the object of its first operand. */
static inline bool is_address_step(const Inst *inst) {
    return inst->op == OP_ADD && inst->attribute != SUM_OF_INTEGERS;
}
/* Until they are numbered, equal constants may be several values. */
static inline bool are_equal_values(const Graph *g, Value a, Value b) {
    return a == b || (is_floating(g, a) && computes_same(inst_at(g, a), inst_at(g, b)));
}
static inline bool is_plain(const Inst *inst, Op op) { return inst->op == op && !(inst->flags & INST_VOLATILE); }
static inline bool is_header(const Graph *g, BlockId id) { return id != ENTRY_BLOCK && g->loops[id].loop == id; }

/* As of the last find_flow. A newer block is in no loop. */
static inline bool loop_has(const Optimizer *o, BlockId header, BlockId id) {
    return id < o->known_blocks && loop_holds(o->g->loops, header, id);
}
static inline bool may_use_slots(const Optimizer *o) {
    return o->function->slots.count > MAX(o->unused_slots, FIRST_LOCAL_SLOT);
}
static inline bool must_make_progress(const Function *function) {
    return function->global->attributes->function.hints & HINT_MUST_PROGRESS;
}

static inline Value add_floating(Graph *g, Inst inst) { return add_before(g, inst, 0); }
static inline Value add_undef(Graph *g, Type type) { return add_floating(g, (Inst){.op = OP_UNDEF, .type = type}); }
static inline Value add_integer(Graph *g, Type type, int64_t number) {
    return add_floating(g, (Inst){.op = OP_CONST, .type = type, .imm = sign_extend((uint64_t)number, type_bits(type))});
}
static inline Value add_slot_address(Graph *g, SlotId slot, int64_t offset) {
    return add_floating(
        g, (Inst){.op = OP_FRAME, .type = g->function->address_type, .imm = offset, .ref = slot_ref(slot)});
}

/* The function's argument at that position. The entry's results follow it. */
static inline Value argument_at(const Function *function, uint32_t position) {
    return block_of(function, ENTRY_BLOCK)->first + 1 + position;
}

/* As of the last find_flow, with a block once for each of its edges. */
static inline uint32_t predecessor_count(const Graph *g, BlockId id) {
    return g->cfg.predecessor_start[id + 1] - g->cfg.predecessor_start[id];
}
static inline const BlockId *predecessors_of(const Graph *g, BlockId id) {
    return g->cfg.predecessors + g->cfg.predecessor_start[id];
}

#define FOR_SOURCES(source, o, phi)                                                                                \
    for (const PhiSource *source = (o)->sources.items + ((phi) < (o)->source_limit ? (o)->first_sources[phi] : 0); \
         source != (o)->sources.items; source = (o)->sources.items + source->next)

/* The access may then claim only what both tags say. */
static inline void merge_tag(Inst *access, AccessTag other) {
    if (access->tag.type != other.type) access->tag.type = 0;
    if (access->tag.field != other.field) access->tag.field = 0;
}

/* steps.c. The first opens the function's graph. The others take it through their steps: as it is read, once its
 * callees are finished, and as it goes to the back end. */
Optimizer start_optimizer(const Program *program, Function *function, StepLog log);
void take_first_steps(Optimizer *o);
void take_middle_steps(Optimizer *o);
void refine(Optimizer *o); /* goes on from the middle steps; the last ones do that if nothing has */
void take_last_steps(Optimizer *o);
/* Times, prints and verifies as the options ask. */
void after_step(Optimizer *o, OptimizerStep step);
/* verify.c: fails with an internal error where that step has left the graph wrong. */
void verify_graph(const Graph *g, Text step);
/* summary.c. Both need the flow, and exact counts of uses. */
Summary summarize(Optimizer *o);
Outline outline_of(const Optimizer *o);

/* edits.c */
void find_flow(Optimizer *o);
void find_phi_sources(Optimizer *o);
/* Removes the instruction, whose uses then mean `value`. */
void replace_value(Graph *g, Value old, Value value);
/* Makes a phi of the block, and returns the copy that reads it. Its `arg[0]` is what moves assign. */
Value add_phi(Graph *g, BlockId block, Type type);
/* Turns an instruction at the start of its block into the reading of a new phi, and returns the phi. */
Value turn_into_phi(Graph *g, Value value);
/* Lets `from` give the value to the phi that `reading` reads. */
void assign_phi(Graph *g, BlockId from, Value reading, Value value);
/* What the block assigns to the phi, or 0. */
Value assigned_by(const Graph *g, BlockId block, Value phi);
/* These drop the block's assignments for the phis of every other successor, and for those of that one. */
void keep_only_moves_for(Graph *g, BlockId block, BlockId successor);
void drop_moves_for(Graph *g, BlockId block, BlockId successor);
bool leads_to(const Graph *g, BlockId from, BlockId to);
/* Ends the block in a jump to one of its successors. */
void jump_only_to(Optimizer *o, BlockId block, BlockId successor);
/* Sends the edges from `block` to `old` elsewhere, and drops the assignments for `old`. */
void redirect(Optimizer *o, BlockId block, BlockId old, BlockId to);
/* Moves `first` and all after it to a new block, which the old one then jumps to. */
BlockId split_block(Optimizer *o, Value first);
/* Puts a new block on the edges between the two, with their assignments. */
BlockId split_edge(Optimizer *o, BlockId from, BlockId to);
/* A slot or a symbol takes an offset into itself, where the code model allows. Returns that address, or 0. */
Value fold_address(Graph *g, const Inst *sum);
/* Whether the instruction depends on its operands alone. Then whether it can also run where it would not have. */
bool is_movable(const Optimizer *o, const Inst *inst);
bool is_speculable(const Optimizer *o, const Inst *inst);

/* alias.c */

/* Some bytes in memory: `size` of them, at `offset` from `base`, which lies within `object`. */
typedef struct Location {
    Value base;
    Value object; /* a slot, a symbol, or any value that is no sum */
    int64_t offset;
    uint64_t size; /* or ANY_SIZE */
    AccessTag tag;
} Location;
#define ANY_SIZE UINT64_MAX

Location location_at(const Optimizer *o, Value address, uint64_t size);
/* Of a load or a store, or of what a copy or a fill writes. */
Location location_of(const Optimizer *o, Value access);
Location source_of(const Optimizer *o, Value copy);
/* Whether two values are one, or are addresses in one slot or symbol. */
bool are_same_base(const Graph *g, Value a, Value b);
bool same_base(const Optimizer *o, const Location *a, const Location *b);
bool covers(const Optimizer *o, const Location *whole, const Location *part);
bool may_alias(const Optimizer *o, const Location *a, const Location *b);
/* Whether the instruction may change any memory; and whether it may change, or read, these bytes. */
bool may_write_anything(const Inst *inst);
bool may_write(const Optimizer *o, Value value, const Location *location);
bool may_read(const Optimizer *o, Value value, const Location *location);
/* Whether control is sure to go on to the next instruction. */
bool always_continues(const Inst *inst);
/* Whether the bytes can be read at any time without a fault. */
bool is_dereferenceable(const Optimizer *o, const Location *location);
/* The slot that the bytes are in, or 0. */
SlotId slot_of(const Optimizer *o, const Location *location);
/* False for a value that is too narrow or too small to point anywhere. */
bool may_be_address(const Optimizer *o, Value value);
/* The attributes of the pointer argument that a value is, or null. */
const Attributes *argument_attributes(const Optimizer *o, Value value);
/* The first takes an argument that is not `noalias` or `byval` to escape, since that tells nothing about aliases. */
void find_escapes(Optimizer *o);
void find_all_escapes(Optimizer *o);
static inline void need_escapes(Optimizer *o) {
    if (!o->knows_escapes) find_escapes(o);
}

/* slots.c: returns whether any slot became values. */
bool promote_slots(Optimizer *o);

/* demote.c: for passes that repeat a block, so that one value has several definitions. */
typedef bool IsNear(const void *context, Value value, BlockId user);
/* Passes those uses through new slots, for promote_slots to turn into phis. Returns whether there were any. */
bool demote_far_uses(Optimizer *o, const DefinitionVector *definitions, IsNear *is_near, const void *context);

/* fold.c: false where the operands do not decide the result. They are floating instructions. */
bool fold_constants(const Optimizer *o, const Inst *inst, const Inst *const operands[3], Inst *result);
/* The successor that a branch or a switch takes on a constant. */
BlockId successor_for(const Function *function, const Block *block, const Inst *constant);

/* three_way.c: what stands for the comparison, or 0. */
Value simplify_three_way(Optimizer *o, Builder *b, Value test);

/* equal_phis.c and float_pairs.c: each returns whether there were any. */
bool split_float_pairs(Optimizer *o);
bool merge_equal_phis(Optimizer *o);

/* promises.c: `restated` is a new instruction that a rule has made of `old`. */
void keep_promises(Graph *g, const Inst *old, Value restated);

/* numbering.c */
void number_values(Optimizer *o);
bool optimize_lower_by_rule(Builder *b, const Inst *root, Value *result);

/* calls.c and library.c: each may change the call, or replace it and return true. */
void learn_callee(Optimizer *o, Value call);
bool fold_library_call(Optimizer *o, Value call);
/* Whether the function may not treat the C library's function of that name as known. */
bool forbids_builtin(const Function *function, Text name);
/* The function that a call names and agrees with in its signature, or null. */
const Global *direct_callee(const Optimizer *o, Value call);
void remove_call(Graph *g, Value call);
/* Drops calls that do nothing, and makes loops of tail recursion. Returns whether it changed anything. */
bool simplify_calls(Optimizer *o);
void mark_tail_calls(Optimizer *o);

/* queries.c. The first returns the answer to llvm.is.constant or llvm.objectsize, or 0 while there is none. */
Value answer_query(Optimizer *o, Value query);
Value answer_object_size(Optimizer *o, Value query); /* object_size.c */
void apply_expectations(Optimizer *o);

/* flow.c, selects.c, small_switches.c, tables.c and thread.c. Each that returns something says whether it changed
 * anything. */
void simplify_flow(Optimizer *o);
bool form_selects(Optimizer *o, bool only_extremes);
bool expand_small_switches(Optimizer *o);
bool form_tables(Optimizer *o);
uint32_t count_possible_tables(const Optimizer *o);
bool thread_branches(Optimizer *o);

/* rotate.c, invariants.c and stores.c */
bool rotate_loops(Optimizer *o);
bool move_invariants(Optimizer *o);
bool drop_dead_stores(Optimizer *o);

/* loop.c: gives each loop that is entered from one branch a block before it, and finds the flow. */
void add_preheaders(Optimizer *o);
/* Whether the value is made outside the loop with that header, or could be. */
bool can_leave_loop(const Optimizer *o, BlockId header, Value value);

/* loop_hints.c: for a function that has just been read. */
void keep_loop_hints(Optimizer *o);

/* widen.c, loops.c, unswitch.c, vectorize.c and pack.c. Each returns whether it changed anything, and all but the first
 * need exact counts of uses. */
bool widen_counters(Optimizer *o);
bool simplify_loops(Optimizer *o);
bool unswitch_loops(Optimizer *o);
bool vectorize_loops(Optimizer *o);
bool pack_scalars(Optimizer *o);

/* lanes.c */
bool is_lane_type(Type type);
/* The size of the vectors that the optimizer may make in the function; 0 for none. */
unsigned vector_register_bits(const Function *function);
bool has_vector_form(const Inst *inst);
/* The operands are left as they are. */
Inst vector_form_of(const Inst *scalar, unsigned lanes);
Value build_lanes_of(Builder *b, Value scalar, unsigned lanes);
Value build_reduction(Builder *b, Op op, unsigned fast_math, Value vector);

/* vector_narrow.c: the block is the graph's newest, and its values are used only by itself and its assignments. */
void narrow_lanes(Optimizer *o, BlockId block);

/* price.c. `code` is in order, and `result` is the value of it that is used, or 0. The block is as for narrow_lanes. */
unsigned price_of_scalar(const Function *function, const Inst *inst);
unsigned price_of_code(const Optimizer *o, const ValueVector *code, Value result);
unsigned price_of_loop_body(const Optimizer *o, BlockId block);

/* remarks.c */
void remark_on_call(const Optimizer *o, Value call, const Global *callee, const char *obstacle);
/* For a call that has no finished callee. */
void remark_on_unjudged_call(const Optimizer *o, Value call);
void remark_on_loop(const Optimizer *o, BlockId header, const char *obstacle);

/* arguments.c: returns whether there were any. */
bool use_constant_arguments(Optimizer *o);

/* inline_choice.c and inline.c */
bool inline_calls(Optimizer *o);
/* Whether the function, as it stands, will be inlined into its only caller as a rule. */
bool is_likely_absorbed(Optimizer *o);

/* debug.c: keeps the variables of debug information true. None is called without it. */
void start_promotion_notes(Optimizer *o, const bool *is_promoted);
/* `at` is the store or the phi that gives those bytes of the slot that value. */
void note_promoted_store(Optimizer *o, SlotId slot, Fragment bytes, Value value, Value at);
void finish_promotion_notes(Optimizer *o);
/* For memory that may no longer hold its variable. The second function must follow before the graph is closed. */
void forget_memory(Optimizer *o, const Location *location);
void forget_stale_variables(Optimizer *o);
/* For the slots that are marked among the first `count`. */
void forget_slots(Optimizer *o, const bool *slots, uint32_t count);
/* `addresses` has what build_realigned_slot gave for each slot, or 0. */
void note_realigned_slots(Optimizer *o, const Value *addresses);

/* repeat_debug.c: likewise. */
/* For an instruction that is a copy of another, with the same position. */
void note_repetition(Optimizer *o, Value value);
/* For a copy in which no variable is known, since it stands for another round of its loop. Needs no debug information.
 */
void copy_line(Optimizer *o, Value copy, Value original);
/* The same for all of a block. */
void put_on_line_of(Optimizer *o, BlockId block, Value original);
void note_demotion(Optimizer *o, Value value, SlotId slot);
void note_phi_of_slot(Optimizer *o, SlotId slot, Value phi);
/* For values that have got several definitions, once their far uses are repaired. Needs the flow. */
void confine_repeated_values(Optimizer *o, const DefinitionVector *definitions);
/* For a set of arguments that callers no longer pass. */
void forget_unused_arguments(Optimizer *o, uint32_t unused);
