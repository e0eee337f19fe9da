/* The editable form of a function. As it is read, a block is a range of the instruction array, which is compact but
 * cannot grow in the middle. While a graph is open, each block is instead a doubly linked list through `nodes`, so that
 * instructions can be added, moved and removed in constant time:
 *
 *     insts    0   1 entry   2 add   3 const   4 return   5 mul        a value is still its index
 *     nodes        1 <-> 2 <-> 5 <-> 4                                 the order within the block
 *
 * A block's `first` is the head of its list, and its terminator is still the value before `end`. Phis and *floating*
 * values (constants, and addresses of slots and symbols) are in no list; a block reads its phi through an OP_COPY.
 *
 * There are no use lists: to replace a value, a pass names its replacement in its node, and the next sweep
 * rewrites every use. The graph knows no target, so it serves before legalization as well as after. */
#pragma once
#include "ir/builder.h"
#include "ir/debug.h"
#include "ir/loops.h"

#include <assert.h>

typedef struct Node {
    Value next, previous;
    Value replacement; /* 0 for none */
    BlockId home;      /* of a phi: the block that reads it */
    bool is_linked : 1;
    bool is_firm : 1;    /* known to be neither poison nor undefined, and the same however often it is computed */
    bool is_waiting : 1; /* private to sweep.c */
    /* These three are exact after a sweep, the first two only in a legal function. A pass that changes uses keeps them
     * as well as it needs to. */
    bool feeds_phi : 1;
    bool is_more_than_address : 1; /* some use is not, through sums, the address of an access */
    uint32_t uses;
} Node;

typedef struct GraphOptions {
    /* For a function that is legal and must stay so: the target's test. Otherwise null. */
    bool (*is_legal)(const Function *function, const Inst *inst);
    bool drops_lifetimes; /* their markers have done their work */
} GraphOptions;

typedef struct Graph {
    Builder builder; /* links what it builds before `cursor` */
    Function *function;
    GraphOptions options;
    VECTOR(Node) nodes; /* of each value */
    Value cursor;
    bool built_illegal; /* since the cursor was set */
    /* As of the last analyze_flow. */
    Cfg cfg;
    LoopNode *loops;
} Graph;

/* Adding an instruction may move both arrays, so these pointers are good for writing only until then. */
static inline Node *node_of(const Graph *g, Value value) { return &g->nodes.items[value]; }
static inline Inst *inst_at(const Graph *g, Value value) { return inst_of(g->function, value); }

static inline Value terminator_of(const Graph *g, BlockId block) { return block_of(g->function, block)->end - 1; }
static inline float frequency_of(const Graph *g, BlockId block) { return block_of(g->function, block)->frequency; }
static inline bool is_floating(const Graph *g, Value value) { return op_is(inst_at(g, value)->op, FLOATING); }
static inline bool is_integer(const Graph *g, Value value) { return inst_at(g, value)->op == OP_CONST; }
static inline PhiMove *move_at(const Graph *g, uint32_t index) { return &g->function->moves.items[index]; }

static inline BlockId *successors_at(const Graph *g, BlockId block) {
    return successors_of(g->function, block_of(g->function, block));
}

static inline bool reads_phi(const Graph *g, const Inst *inst) {
    return inst->op == OP_COPY && inst_at(g, inst->arg[0])->op == OP_PHI;
}

/* Whether the instruction depends on its operands alone, and so may be moved or repeated. */
static inline bool is_pure(const Inst *inst) {
    return !op_is(inst->op, FLOATING | PINNED | EFFECT | VARIADIC) && inst->op != OP_LOAD &&
           !(inst->flags & INST_VOLATILE);
}

/* For numbering values: the last word of a pure or floating instruction, without the flags that it may hold. */
static inline uint32_t last_word_of(const Inst *inst) {
    return inst->arg[3] && takes_fast_math(inst->op) ? 0 : inst->arg[3];
}

/* Whether two pure or floating instructions compute the same, whatever their flags. */
static inline bool computes_same(const Inst *a, const Inst *b) {
    return a->op == b->op && a->type == b->type && a->attribute == b->attribute &&
           !memcmp(a->computed_from, b->computed_from, sizeof a->computed_from) && last_word_of(a) == last_word_of(b);
}

/* Equal for instructions that compute the same. */
static inline uint32_t hash_computation(const Inst *inst) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = (load_little(inst->arg, 8) + inst->op + ((uint64_t)inst->type << 20)) * golden_ratio;
    hash = (hash ^ hash >> 32 ^ inst->arg[2] ^ (uint64_t)last_word_of(inst) << 32) * golden_ratio;
    return (uint32_t)(hash >> 32);
}

/* For an instruction that is to stand for another as well: it keeps only the flags that both have. */
static inline void keep_common_flags(Inst *kept, const Inst *other) {
    kept->flags &= other->flags;
    if (takes_fast_math(kept->op)) kept->fast_math &= fast_math_of(other);
}

/* The place of a load's or a store's address among its operands; -1 for any other instruction. */
static inline int address_position(const Inst *inst) {
    if (inst->op == OP_LOAD) return 0;
    return inst->op == OP_STORE ? 1 : -1;
}

/* Whether the block ends in a call that may unwind, so that values made at its end are missing on one way out. */
static inline bool may_unwind(const Graph *g, BlockId block) {
    return inst_at(g, terminator_of(g, block))->op == OP_JUMP && block_of(g->function, block)->successor_count > 1;
}

/* The block's instructions in order. The body may unlink or move `value`. */
#define FOR_NODES(value, g, block)                                              \
    for (Value value = block_of((g)->function, block)->first, value##_next = 0; \
         value && (value##_next = node_of(g, value)->next, 1); value = value##_next)

/* The indices of the assignments to phis at the block's end. */
#define FOR_MOVES(index, g, block) \
    for (uint32_t index = block_of((g)->function, block)->moves; index; index = move_at(g, index)->next)

/* Sets `function->graph`. Every value is then linked where it stood, and its uses are counted. */
Graph *open_graph(Function *function, GraphOptions options);
/* Writes the blocks out as ranges again, in layout order, and numbers the values anew. Every replacement must have been
 * applied. */
void close_graph(Graph *g);
/* For a closed function that is yet to be legalized. That pass walks the whole array of moves, so it must hold none
 * that a sweep has dropped. */
void pack_moves(Function *function);
/* Takes in the blocks that were added, as ranges, from `first` on. */
void adopt_blocks(Graph *g, BlockId first);

void link_before(Graph *g, Value value, Value next);
void unlink_node(Graph *g, Value value);
static inline void move_before(Graph *g, Value value, Value next) {
    unlink_node(g, value);
    link_before(g, value, next);
}

/* The new instruction takes the source position of `next`. A floating one goes in no block, and `next` may then be 0.
 */
Value add_before(Graph *g, Inst inst, Value next);
/* Returns the graph's builder, set to build before `next`. */
Builder *building_before(Graph *g, Value next);
/* Starts a block that holds only its terminator. */
BlockId add_block(Graph *g, Inst terminator, const BlockId *successors, uint32_t count);
void set_terminator(Graph *g, BlockId block, Inst terminator, const BlockId *successors, uint32_t count);
/* Empties the block's list of assignments to phis, and returns the index of its first. */
uint32_t take_moves(Graph *g, BlockId block);
/* The first place in a block after those that read its phis and name its arguments. */
Value start_of_code(const Graph *g, BlockId block);

static inline void copy_position(Graph *g, Value to, Value from) {
    if (g->function->debug) place_instruction(g->function, to, position_of(g->function->debug, from));
}

/* For a move to another block, where the instruction's line would mislead. */
static inline void drop_position(Graph *g, Value value) { copy_position(g, value, 0); }

/* What stands for the value once its replacements are applied. */
static inline Value resolve(const Graph *g, Value value) {
    while (node_of(g, value)->replacement) value = node_of(g, value)->replacement;
    return value;
}

/* known_bits.c: the bits of an integer of up to 64 that are sure to be 0. For any other value it is 0. */
uint64_t zero_bits(const Function *function, Value value);

/* sweep.c: applies replacements, drops what nothing needs, and counts uses. */
void sweep(Graph *g);
/* Drops unreachable blocks, finds dominators, loops and frequencies, and lays each loop out in one piece. */
void analyze_flow(Graph *g);
