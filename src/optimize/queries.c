/* The intrinsics by which a program asks the optimizer, or tells it something.
 *
 * llvm.is.constant and llvm.objectsize get a definite answer as soon as there is one. Only when nothing more will be
 * inlined do they get "no" and "unknown": answered sooner, _FORTIFY_SOURCE would check nothing. llvm.expect becomes the
 * odds of the branches that it decides. */
#include "optimize/optimizer.h"

enum { DEEPEST_LOOK = 8 };

Value answer_query(Optimizer *o, Value query) {
    const Inst *inst = inst_at(o->g, query);
    if (inst->op == OP_OBJECT_SIZE) return answer_object_size(o, query);
    unsigned op = inst_at(o->g, inst->arg[0])->op;
    bool is_known = op == OP_CONST || op == OP_DATA || op == OP_UNDEF;
    return is_known || o->is_last ? add_integer(o->g, inst->type, is_known) : 0;
}

/* What the value is where the expectation that it is made from comes true. */
static bool evaluate_expected(const Optimizer *o, Value value, unsigned depth, Inst *result) {
    Inst inst = *inst_at(o->g, value), first;
    if (inst.op == OP_EXPECT) {
        *result = *inst_at(o->g, resolve(o->g, inst.arg[1]));
        return result->op == OP_CONST;
    }
    unsigned count = op_info(inst.op)->operands;
    if (!is_pure(&inst) || depth == DEEPEST_LOOK || count == 0 || count > 2) return false;
    if (!evaluate_expected(o, operand_at(o->g, value, 0), depth + 1, &first)) return false;
    const Inst *operands[3] = {&first, count == 2 ? inst_at(o->g, operand_at(o->g, value, 1)) : NULL};
    return fold_constants(o, &inst, operands, result);
}

void apply_expectations(Optimizer *o) {
    enum { LIKELY_WEIGHT = 2000 };
    Graph *g = o->g;
    ValueVector expectations = {0};
    FOR_EACH(id, o->function->layout) {
        FOR_NODES(value, g, *id) {
            Inst *inst = inst_at(g, value), expected;
            if (inst->op == OP_EXPECT) PUSH(o->arena, expectations, value);
            bool chooses = inst->op == OP_BRANCH || inst->op == OP_SELECT;
            if (chooses && !inst->attribute && evaluate_expected(o, resolve(g, inst->arg[0]), 0, &expected))
                inst->attribute = expected.imm ? encode_odds(LIKELY_WEIGHT, 1) : encode_odds(1, LIKELY_WEIGHT);
        }
    }
    FOR_EACH(value, expectations) replace_value(g, *value, operand_at(g, *value, 0));
}
