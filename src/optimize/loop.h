/* A loop of the plain shape that the loop passes work on, and what they share.
 *
 *     before -> header -> ... -> latch -> header           one way in, and one way back
 *                  \-> exits <-/
 *
 * One pass through the loop is a *round*, and the first is round 0. The header's phis are its *carried* values. One
 * that grows by the same step in each round is a *counter*. */
#pragma once
#include "optimize/optimizer.h"

enum { MOST_LOOP_BLOCKS = 32, MOST_LOOP_EXITS = 8, MOST_CARRIED = 24 };

/* One walk over a function's innermost loops. Changing one leaves the others, and the graph's `loops`, as they were. */
typedef struct LoopPass {
    Optimizer *o;
    IndexVector headers; /* in layout order */
    uint32_t old_values;
    Value *copies;        /* of each old value: what stands for it in the newest copy of its loop */
    uint32_t *inner_uses; /* of each old value, once count_inner_uses has seen its loop */
    /* The copies of values that may be used after their loops, for finish_loop_pass. */
    DefinitionVector definitions;
} LoopPass;

typedef struct Carried {
    Value value;       /* as the header reads it */
    Value start, next; /* what `before` and the latch assign */
    Value step;        /* of a counter; otherwise 0 */
} Carried;

typedef struct LoopExit {
    BlockId from, to;
} LoopExit;

typedef struct Loop {
    Optimizer *o;
    BlockId before, header, latch;
    Carried carried[MOST_CARRIED];
    unsigned carried_count;

    /* The rest is set by survey_loop. */
    LoopPass *pass;
    const BlockId *blocks; /* only the latch's edge leads backwards among them */
    unsigned block_count;
    LoopExit exits[MOST_LOOP_EXITS];
    unsigned exit_count;
    unsigned size; /* in instructions that take code */
    bool has_calls, has_effects;
    LoopHints hints;
    BlockId flat_block; /* the vectorizer's copy of a round, which counts as part of the loop; or 0 */
} Loop;

/* Each instruction of a surveyed loop. */
#define FOR_LOOP_NODES(value, loop)                                                        \
    for (unsigned value##_place = 0; value##_place < (loop)->block_count; value##_place++) \
        FOR_NODES(value, (loop)->o->g, (loop)->blocks[value##_place])

static inline bool is_in_loop(const Loop *loop, BlockId id) {
    return (loop->flat_block && id == loop->flat_block) || loop_has(loop->o, loop->header, id);
}
static inline unsigned place_in_loop(const Loop *loop, BlockId id) {
    return loop->o->g->loops[id].place - loop->o->g->loops[loop->header].place;
}
static inline bool is_made_in_loop(const Loop *loop, Value value) {
    return !is_floating(loop->o->g, value) && is_in_loop(loop, node_of(loop->o->g, value)->home);
}
static inline bool is_in_every_round(const Loop *loop, BlockId id) {
    return dominates(&loop->o->g->cfg, id, loop->latch);
}
/* The place of the way that stays in the loop, among the successors of a block that may leave it. */
static inline int way_within(const Loop *loop, BlockId id) {
    return is_in_loop(loop, successors_at(loop->o->g, id)[IF_TRUE]) ? IF_TRUE : IF_FALSE;
}
static inline Builder *building_at_end(const Optimizer *o, BlockId id) {
    return building_before(o->g, terminator_of(o->g, id));
}

/* loop.c */

/* Lists the innermost loops. The counts of uses must be exact. */
LoopPass start_loop_pass(Optimizer *o);
/* Repairs the uses of values that have got several definitions. */
void finish_loop_pass(LoopPass *pass);
/* False unless the block heads a loop of the plain shape. Needs the flow. */
bool read_loop(Optimizer *o, BlockId header, Loop *loop);
/* Reads an innermost loop. False also where it is too large, or holds what cannot be copied. */
bool survey_loop(LoopPass *pass, BlockId header, Loop *loop);
/* Whether the value is the same in each round, and could be computed before the loop. */
bool is_invariant(const Loop *loop, Value value);
/* Null unless the value is one of the loop's carried ones. */
const Carried *carried_as(const Loop *loop, Value value);
/* Whether the value follows from counters and invariants alone. */
bool follows_from_counters(const Loop *loop, Value value);
/* Builds what such a value is in that round, anywhere that the loop's `before` dominates. `round` is an unsigned
 * integer of any width, or no value (0) for the first. */
Value build_in_round(const Loop *loop, Builder *b, Value value, Value round);
/* Counts the uses that each of the loop's values has within it. */
void count_inner_uses(const Loop *loop);
/* Whether one of the loop's values has a use outside it. Needs count_inner_uses. */
bool is_used_after(const Loop *loop, Value value);

/* trips.c */

typedef enum BoundKind {
    BOUND_NEARING,  /* `moving` nears a limit that stands still */
    BOUND_MEETING,  /* it and the limit near each other, by `step` in each round */
    BOUND_RECEDING, /* it falls away from an unsigned limit, and so passes that as it wraps */
} BoundKind;

/* A reason for which a loop ends: it goes on only while `moving`, which changes by `step`, compares so with `limit`. */
typedef struct Bound {
    BlockId block; /* whose branch tests it, in every round */
    Value moving, limit;
    Predicate stays;
    BoundKind kind;
    int64_t step;
} Bound;

typedef struct Bounds {
    Bound items[MOST_LOOP_EXITS];
    unsigned count;
    bool is_complete; /* nothing else ends the loop */
} Bounds;

Bounds read_bounds(const Loop *loop);
/* Builds a number of rounds in which the bound is sure to hold, in the type of `moving`. */
Value build_rounds_within(const Loop *loop, Builder *b, const Bound *bound);
/* Whether the bound is sure to fail in the round after those. `is_finite` says that the loop cannot go on for ever. */
bool is_exact_bound(const Loop *loop, const Bound *bound, bool is_finite);
/* The number of the round in which the bound fails. False where that is no constant. */
bool find_last_round(const Loop *loop, const Bound *bound, uint64_t *round);
/* The bound whose last round is the lowest constant, or null. */
const Bound *find_constant_bound(const Loop *loop, const Bounds *bounds, uint64_t *last_round);
/* Lets a loop that counts up by ones end on equality, as a hardware loop must. Returns whether it changed anything. */
bool end_on_equality(const Loop *loop, const Bounds *bounds);

/* loop_copy.c */

/* Copies of rounds, one after the other. */
typedef struct Chain {
    BlockId end;                      /* where the next round would start. Its terminator is yet to be set */
    Value values[MOST_CARRIED];       /* that it would start with */
    bool leaves_copies;               /* the loop's values are to be defined anew in each copy, for the uses after it */
    BlockId blocks[MOST_LOOP_BLOCKS]; /* the newest copy of each of the loop's */
} Chain;

/* An empty block that leads nowhere. */
BlockId add_open_block(Optimizer *o);
/* A chain that starts in that block, with the loop's first values; and one that starts in a new block, with phis. */
Chain start_chain(const Loop *loop, BlockId block);
Chain start_chain_with_phis(const Loop *loop);
/* Appends a copy of the loop's blocks to the chain, and moves the chain's end and its values past that. */
void copy_round(const Loop *loop, Chain *chain);
/* What stands for the value in the newest copy. */
Value copy_of(const Loop *loop, Value value);
/* Makes the newest copy of the block go to the successor at that place. */
void settle_copied_branch(const Loop *loop, const Chain *chain, BlockId original, int way);
/* Lets `from` give those values to the phis that `readings` read, one for each carried value. */
void assign_carried(const Loop *loop, BlockId from, const Value *readings, const Value *values);
/* Lets the chain's end take the place of `before`, which is left without assignments and must get a new terminator. */
void enter_loop_from(const Loop *loop, const Chain *chain);
/* Adds the loop's own values to the pass's definitions. A loop that stays beside its copies needs this. */
void define_originals(const Loop *loop);

/* loop_prefix.c: runs most of a loop's rounds in faster loops in front of it, its *stages*. */

typedef struct Prefix {
    const Loop *loop;
    Value rounds;      /* how many the stages may run, as wide as an address */
    bool may_end_loop; /* that may be all of them. Otherwise the loop itself runs at least one */
    Chain now;         /* after the stages so far */
    Value done;        /* how many rounds they have run */
    Chain rest;        /* leads to the loop itself */
} Prefix;

typedef struct LoopStage {
    BlockId head, tail; /* of its own loop, which its maker fills */
    Value index;        /* a phi of `head`: the number of the first round that this pass stands for */
    unsigned width;     /* how many rounds a pass stands for */
    /* Set by open_stage. */
    BlockId entrance, middle; /* just before its loop, and just after */
    Value end;                /* the number of rounds that are done in `middle` */
    Chain after;              /* where the ways through it and past it join */
    Value done_after;
} LoopStage;

/* Whether there are bounds, and their rounds can be counted in an address. */
bool can_have_prefix(const Loop *loop, const Bounds *bounds);
/* The stages keep to these bounds. With `spares_round`, a whole round is sure to follow theirs. */
Prefix start_prefix(const Loop *loop, const Bounds *bounds, bool may_end_loop, bool spares_round);
/* Goes on to the stages only if the condition, which was built in `now.end`, holds. */
void require_of_prefix(Prefix *prefix, Value condition);
/* Puts the stage's loop at the prefix's end, and gives it its counting and its branch back. With `may_be_skipped`, a
 * test passes it by where fewer than `width` rounds are left. Otherwise the caller must know that there are enough. */
void open_stage(Prefix *prefix, LoopStage *stage, bool may_be_skipped);
/* `values` are the carried ones after the stage. If it may end the loop, copy_of must give, as of its last round, the
 * latch's condition and each value of every round that is used after the loop. */
void close_stage(Prefix *prefix, const LoopStage *stage, const Value *values);
/* Leads from the last stage to the loop itself. */
void finish_prefix(Prefix *prefix);

/* dead_loops.c, loop_idioms.c and unroll.c. Each returns whether it changed the loop. */
bool remove_dead_loop(const Loop *loop, const Bounds *bounds);
bool replace_idioms(const Loop *loop, const Bounds *bounds);
bool unroll_fully(const Loop *loop, const Bounds *bounds);
bool unroll_partly(const Loop *loop, const Bounds *bounds);
