/* The combiner's passes, which work on the editable graph of a legal function, and what they share. Each leaves the
 * function legal. combine.c gives their order, and what each may assume. */
#pragma once
#include "ir/graph.h"
#include "machine/target.h"

/* A branch's successors. */
enum { IF_TRUE, IF_FALSE };

static inline const Costs *costs_of(const Graph *g) { return target_of(g->function)->costs; }
static inline bool wants_small_code(const Graph *g) { return function_flags(g->function) & ATTR_OPTSIZE; }

static inline bool is_equality(const Inst *inst) {
    return inst->op == OP_ICMP && (inst->attribute == ICMP_EQ || inst->attribute == ICMP_NE);
}

/* Whether it is one of the target's own operations that computes a vector from its operands alone. */
static inline bool is_target_arithmetic(const Inst *inst) {
    return inst->op >= OP_TARGET && !has_effect(inst) && is_vector(inst->type) && inst->count;
}

/* The condition on which the block branches; or the empty instruction, where it ends otherwise. */
static inline Value condition_of(const Graph *g, BlockId block) {
    const Inst *last = inst_at(g, terminator_of(g, block));
    return last->op == OP_BRANCH ? last->arg[0] : 0;
}

/* Whether the value is the same in every round of the loop with that header. */
static inline bool is_invariant(const Graph *g, BlockId loop, Value value) {
    return is_floating(g, value) || !loop_holds(g->loops, loop, node_of(g, value)->home);
}

/* lifetimes.c, which runs before the graph is opened. */
void share_slots(Function *function);

/* strict.c. The second lets a branch fold the comparison just before it, so no pass may move anything afterwards. */
void pin_float_operations(Graph *g);
void join_float_tests(Graph *g);

/* branches.c and edges.c */
void split_conditions(Graph *g);
void branch_on_predictable_selects(Graph *g);
void reuse_tested_values(Graph *g);
void split_indirect_edges(Graph *g);
void split_critical_edges(Graph *g);

/* simplify.c, and the matcher that is generated from combine.rules. */
void simplify_graph(Graph *g);
bool combine_lower_by_rule(Builder *b, const Inst *root, Value *result);

/* escapes.c: the escapes of combine.rules, which says what each means. */
int64_t known_zeros(const Function *function, Value value);
int64_t has_one_use(const Function *function, Value value);
int64_t feeds_phi(const Function *function, Value value);
int64_t is_exact(const Function *function, Value value);
int64_t folds_offsets(const Function *function);
int64_t addresses_fit_words(const Function *function);
int64_t is_fixed(const Function *function, Value value);

/* freeze.c: returns what can stand for a freeze of the value, which it may change to that end; or else 0. */
Value make_firm(Graph *g, Value value);

/* stores.c, hoist.c, induction.c, sink.c, constants.c and wrap.c */
void merge_stores(Graph *g);
void hoist_invariants(Graph *g);
void reduce_induction_variables(Graph *g);
void repeat_offsets_at_exits(Graph *g);
void sink_to_uses(Graph *g);
void share_constants(Graph *g);
void wrap_frame(Graph *g);
