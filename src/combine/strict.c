/* Keeps the floating-point operations of a strictfp function in their places and their order.
 *
 * The reader follows each constrained operation by a volatile copy, which keeps it alive through the legalizer. Here
 * every instruction that those copies need, and that reads the rounding mode or may raise an exception, becomes
 * volatile itself. No pass then moves, merges, repeats or drops it, and all else is optimized as usual. */
#include "combine/graph.h"

static bool uses_float_environment(const Graph *g, Inst *inst) {
    if (!is_pure(inst) && inst->op < OP_TARGET) return false;
    switch (inst->op) {
    case OP_FNEG:
    case OP_FABS:
    case OP_COPYSIGN:
    case OP_SELECT:
    case OP_BLEND:
    case OP_BITCAST:
    case OP_PAIR:
    case OP_LOW:
    case OP_HIGH:
    case OP_EXTRACT:
    case OP_INSERT:
    case OP_SPLAT:
    case OP_SHUFFLE:
    case OP_SIGN_BITS: return false; /* these only move bits */
    default: break;
    }
    Operands operands = operands_of(g->function, inst);
    for (uint32_t i = 0; i < operands.count; i++)
        if (is_float(inst_at(g, operands.items[i])->type)) return true;
    return is_float(inst->type);
}

void pin_float_operations(Graph *g) {
    sweep(g); /* what the legalizer left unused must raise nothing */
    FOR_EACH(id, g->function->layout) {
        FOR_NODES(value, g, *id) {
            Inst *inst = inst_at(g, value);
            if (inst->op == OP_COPY)
                inst->flags &= (uint8_t)~INST_VOLATILE;
            else if (uses_float_environment(g, inst))
                inst->flags |= INST_VOLATILE;
        }
    }
}

void join_float_tests(Graph *g) {
    sweep(g);
    FOR_EACH(id, g->function->layout) {
        Value last = terminator_of(g, *id), test = node_of(g, last)->previous;
        Inst *branch = inst_at(g, last);
        if (branch->op != OP_BRANCH || branch->arg[0] != test) continue;
        if (inst_at(g, test)->op != OP_FCMP || node_of(g, test)->uses != 1) continue;
        inst_at(g, test)->flags &= (uint8_t)~INST_VOLATILE;
        branch->flags |= INST_VOLATILE;
    }
}
