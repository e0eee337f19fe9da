/* Moves a freeze towards the values that it is about, where it is in no rule's way.
 *
 * A value is firm if it is never poison or undefined, and is the same however often it is computed. Such are a
 * constant, and a value that no rule looks into and no pass repeats, for that is whatever its register holds. So is an
 * operation that makes no poison of its own, once its operands are firm. A freeze of a firm value is that value:
 *
 *     s = shl x, n               s = shl x, n
 *     c = icmp eq s, undef       t = freeze s
 *     f = freeze c               c = icmp eq t, 0
 *     branch f                   branch c
 *
 * Freezing an operand only narrows what an instruction may give, so its other users do not mind. A freeze that stays is
 * never repeated or looked through, and is selected as a copy. */
#include "combine/graph.h"

/* Beyond this many operations, an operand gets a freeze whatever it is. */
enum { DEEPEST_LOOK = 4 };

static bool makes_no_poison(const Graph *g, const Inst *inst) {
    switch (inst->op) {
    case OP_SHL:
    case OP_LSHR:
    case OP_ASHR: {
        const Inst *amount = inst_at(g, inst->arg[1]);
        return amount->op == OP_CONST && (uint64_t)amount->imm < type_bits(inst->type);
    }
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SMIN:
    case OP_SMAX:
    case OP_UMIN:
    case OP_UMAX:
    case OP_SELECT:
    case OP_TRUNC:
    case OP_ZEXT:
    case OP_SEXT:
    case OP_BITCAST: return true;
    default: return op_is(inst->op, PREDICATE);
    }
}

/* Returns a firm value to stand for this one, or 0 where it needs a freeze of its own. */
static Value make_firm_within(Graph *g, Value value, unsigned depth) {
    Inst *inst = inst_at(g, value);
    if (inst->op == OP_UNDEF) return add_before(g, (Inst){.op = OP_CONST, .type = inst->type}, 0);
    if (!is_pure(inst) && inst->op < OP_TARGET) return value;
    if (node_of(g, value)->is_firm) return value;
    if (depth == DEEPEST_LOOK || !makes_no_poison(g, inst)) return 0;
    inst->flags &= (uint8_t)~INST_EXACT;
    set_fast_math(inst, 0);
    for (unsigned i = 0, count = op_info(inst->op)->operands; i < count; i++) {
        Value operand = resolve(g, inst_at(g, value)->arg[i]);
        Value firm = make_firm_within(g, operand, depth + 1);
        if (!firm) {
            firm = add_before(g, (Inst){.op = OP_FREEZE, .type = inst_at(g, operand)->type, .arg = {operand}}, value);
            node_of(g, firm)->uses = 1;
        }
        inst_at(g, value)->arg[i] = firm;
    }
    node_of(g, value)->is_firm = true;
    return value;
}

Value make_firm(Graph *g, Value value) { return make_firm_within(g, value, 0); }
