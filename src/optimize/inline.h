/* What the inliner's files share. */
#pragma once
#include "optimize/optimizer.h"

typedef struct Inliner {
    Optimizer *o;
    uint32_t *first_clauses; /* of each landing pad that the caller had at the start */
    /* Room for the estimates. */
    VECTOR(Inst) known;
    VECTOR(bool) is_live;
} Inliner;

/* One call, while its callee's body is copied in. Each of the callee's values, blocks and slots gets its old number
 * plus an offset. */
typedef struct Splice {
    const Function *callee;
    Value call;
    Value value_offset;
    BlockId block_offset;
    SlotId slot_offset;
} Splice;

/* inline_choice.c: `callee` is what direct_callee gives, and is finished. Returns why the call is to stay, or null. */
const char *judge_call(Inliner *n, Value call, const Global *callee);

/* inline_unwind.c: for a call with a landing pad, whose callee has been copied in. Sends whatever unwinds out of the
 * copy to that pad. `moves` is the list of the call's assignments to the pad's phis. */
void unwind_to_pad(Inliner *n, const Splice *s, BlockId pad, uint32_t moves);
/* Adds the callee's clauses. Each of its pads also catches what `pad` does, unless that is 0. */
void copy_clauses(Inliner *n, const Splice *s, BlockId pad);

/* inline_debug.c: gives the copy its positions, scopes and variables. */
void splice_debug(Optimizer *o, const Splice *s);
