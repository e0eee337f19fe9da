/* What the combiner's passes share. While they run, each block is a linked list, so that instructions can be added and
 * moved; its `first` is the head, and its terminator is still the value before `end`. */
#pragma once

#include "ir/builder.h"
#include "ir/debug.h"
#include "ir/loops.h"
#include "machine/target.h"

typedef struct Node {
    Value next, previous;
    Value replacement; /* 0 for none */
    BlockId home;      /* of a phi: the block that reads it */
    uint32_t uses;     /* as of the last sweep */
    bool is_linked : 1;
    bool feeds_phi : 1;
    bool is_firm : 1;              /* see freeze.c */
    bool is_more_than_address : 1; /* some use is not, through sums, the address of an access */
} Node;

typedef struct Graph {
    Builder builder; /* links what it builds before `cursor` */
    Function *function;
    VECTOR(Node) nodes;
    Value cursor;
    bool built_illegal;
    Cfg cfg;
    LoopNode *loops;
} Graph;

static inline Node *node_of(const Graph *g, Value value) { return &g->nodes.items[value]; }
static inline Inst *inst_at(const Graph *g, Value value) { return inst_of(g->function, value); }
static inline Value terminator_of(const Graph *g, BlockId block) { return block_of(g->function, block)->end - 1; }
static inline float frequency_of(const Graph *g, BlockId block) { return block_of(g->function, block)->frequency; }
static inline bool is_floating(const Graph *g, Value value) { return op_is(inst_at(g, value)->op, FLOATING); }

/* Whether the instruction depends on its operands alone, and so may be moved or repeated. */
static inline bool is_pure(const Inst *inst) {
    return !op_is(inst->op, FLOATING | PINNED | EFFECT | VARIADIC) && inst->op != OP_LOAD &&
           !(inst->flags & INST_VOLATILE);
}

/* The place of an access's address among its operands, or -1. */
static inline int address_position(const Inst *inst) { return inst->op == OP_LOAD ? 0 : inst->op == OP_STORE ? 1 : -1; }

/* Whether values made at the block's end are missing on one way out of it. */
static inline bool may_unwind(const Graph *g, BlockId block) {
    return inst_at(g, terminator_of(g, block))->op == OP_JUMP && block_of(g->function, block)->successor_count > 1;
}

/* The body may unlink or move `value`. */
#define FOR_NODES(value, g, block)                                              \
    for (Value value = block_of((g)->function, block)->first, value##_next = 0; \
         value && (value##_next = node_of(g, value)->next, 1); value = value##_next)

/* graph.c */
void open_graph(Graph *g, Function *function);
/* Writes the blocks out as ranges again, in layout order. */
void close_graph(Graph *g);
/* Takes in the blocks that were added, as ranges, from `first` on. */
void adopt_blocks(Graph *g, BlockId first);
void link_before(Graph *g, Value value, Value next);
void unlink_node(Graph *g, Value value);
static inline void copy_position(Graph *g, Value to, Value from) {
    if (g->function->debug) place_instruction(g->function, to, position_of(g->function->debug, from));
}

/* For a move to another block, where the instruction's line would mislead. */
static inline void drop_position(Graph *g, Value value) { copy_position(g, value, 0); }

static inline void move_before(Graph *g, Value value, Value next) {
    unlink_node(g, value);
    link_before(g, value, next);
}
Value add_before(Graph *g, Inst inst, Value next);
/* Returns the graph's builder, set to build before `next`. */
Builder *building_before(Graph *g, Value next);
/* Starts a block that holds only its terminator. */
BlockId add_block(Graph *g, Inst terminator, const BlockId *successors, uint32_t count);
void set_terminator(Graph *g, BlockId block, Inst terminator, const BlockId *successors, uint32_t count);
Value resolve(const Graph *g, Value value);
/* Applies replacements, drops what nothing needs, and counts uses. */
void sweep(Graph *g);
/* Drops unreachable blocks, and finds dominators and loops. */
void analyze_flow(Graph *g);
/* The first place in a block after those that read its phis and name its arguments. */
Value start_of_code(const Graph *g, BlockId block);

/* simplify.c, with the escapes of combine.rules from known_bits.c. */
void simplify_graph(Graph *g);
bool combine_lower_by_rule(Builder *b, const Inst *root, Value *result);
int64_t known_zeros(const Function *function, Value value);
int64_t has_one_use(const Function *function, Value value);
int64_t feeds_phi(const Function *function, Value value);
int64_t is_exact(const Function *function, Value value);
int64_t folds_offsets(const Function *function);
int64_t addresses_fit_words(const Function *function);
int64_t is_fixed(const Function *function, Value value);

/* freeze.c: returns what can stand for a freeze of the value, which it may change to that end; or else 0. */
Value make_firm(Graph *g, Value value);

/* strict.c */
void pin_float_operations(Graph *g);
/* Lets a branch fold the comparison just before it, which then still runs in its place. No pass may move it afterwards.
 */
void join_float_tests(Graph *g);

/* branches.c */
void split_conditions(Graph *g);
void split_indirect_edges(Graph *g);
void reuse_tested_values(Graph *g);
void branch_on_predictable_selects(Graph *g);

/* placement.c, constants.c, induction.c, stores.c, lifetimes.c and wrap.c */
void hoist_invariants(Graph *g);
void sink_to_uses(Graph *g);
void repeat_offsets_at_exits(Graph *g);
void share_constants(Graph *g);
void reduce_induction_variables(Graph *g);
void merge_stores(Graph *g);
void share_slots(Function *function);
void wrap_frame(Graph *g);
