/* Lets a sum or a product keep its promise not to wrap where a rule restates it. Rules build without flags, but the
 * loop passes need them to widen an index such as `2 * i - 1`. */
#include "optimize/optimizer.h"

enum { NO_WRAP = INST_STATED_EXACT | INST_STATED_NUW };

/* The flags that x + (j + k) keeps of (x + j) + k: those that both sums have, but nsw only if j + k does not wrap. */
static unsigned promises_of_joined_sum(const Graph *g, const Inst *outer, const Inst *joined) {
    const Inst *inner = inst_at(g, outer->arg[0]);
    if (inner->op != OP_ADD || resolve(g, inner->arg[0]) != joined->arg[0]) return 0;
    const Inst *j = inst_at(g, resolve(g, inner->arg[1]));
    int64_t sum = 0;
    bool wraps = __builtin_add_overflow(j->imm, inst_at(g, outer->arg[1])->imm, &sum);
    bool is_true = !wraps && sum == inst_at(g, joined->arg[1])->imm;
    return j->op == OP_CONST ? outer->flags & inner->flags & (is_true ? NO_WRAP : INST_STATED_NUW) : 0;
}

void keep_promises(Graph *g, const Inst *old, Value restated) {
    Inst *inst = inst_at(g, restated);
    if (!(old->flags & NO_WRAP) || (inst->op != OP_ADD && inst->op != OP_SHL) || !is_small_int(inst->type)) return;
    if (!is_integer(g, old->arg[1]) || !is_integer(g, inst->arg[1])) return;
    bool has_same_operand = inst->arg[0] == old->arg[0];
    int64_t before = inst_at(g, old->arg[1])->imm, after = inst_at(g, inst->arg[1])->imm;
    if (old->op == OP_MUL && inst->op == OP_SHL && has_same_operand && before > 0)
        inst->flags |= old->flags & NO_WRAP;
    else if (old->op == OP_SUB && inst->op == OP_ADD && has_same_operand && before != after)
        inst->flags |= old->flags & INST_STATED_EXACT;
    else if (old->op == OP_ADD && inst->op == OP_ADD)
        inst->flags |= promises_of_joined_sum(g, old, inst);
}
