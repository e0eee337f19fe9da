/* Checks what every pass may assume of a function's IR: one terminator ends each block, a value is defined before its
 * uses and dominates them, operands have the right types, and no placeholder is used. A failure is a fault in lathe. */
#include "ir/cfg.h"
#include "ir/print.h"

typedef struct Verifier {
    const Function *function;
    Cfg cfg;
    BlockId *homes; /* the block of each value seen so far, plus 1 */
} Verifier;

static void require(const Verifier *verifier, bool holds, Value at, const char *what) {
    if (!holds) fail(verifier->function->trap, "internal error: IR value %%%u %s", at, what);
}

static void verify_use(const Verifier *verifier, Value user, BlockId block, Value used) {
    require(verifier, used && used < verifier->function->insts.count, user, "has an operand that does not exist");
    Op op = inst_of(verifier->function, used)->op;
    require(verifier, op != OP_FORWARD && op != OP_TUPLE && op != OP_WRAPPER, user, "uses a placeholder");
    if (op_is(op, FLOATING) || op == OP_PHI) return;
    require(verifier, verifier->homes[used], user, "uses a value that comes later in the layout");
    require(verifier,
            !is_reachable(&verifier->cfg, block) || dominates(&verifier->cfg, verifier->homes[used] - 1, block), user,
            "is not dominated by an operand");
}

static void verify_types(const Verifier *verifier, Value at, const Inst *inst) {
    if (!op_is(inst->op, LANEWISE) || op_is(inst->op, CONVERSION) || inst->op == OP_POWI || inst->op == OP_LDEXP)
        return;
    unsigned count = op_info(inst->op)->operands;
    Type wanted = op_is(inst->op, PREDICATE) ? inst_of(verifier->function, inst->arg[0])->type : inst->type;
    bool has_condition = inst->op == OP_SELECT || inst->op == OP_BLEND;
    for (unsigned i = has_condition ? 1 : 0; i < count; i++)
        require(verifier, inst_of(verifier->function, inst->arg[i])->type == wanted, at,
                "has an operand of the wrong type");
}

void verify_function(const Function *function) {
    Verifier verifier = {function, explore_cfg(function), NEW_ARRAY(function->arena, BlockId, function->insts.count)};
    find_dominators(&verifier.cfg);
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        for (Value at = block->first; at < block->end; at++) {
            Inst *inst = inst_of(function, at);
            require(&verifier, op_is(inst->op, TERMINATOR) == (at + 1 == block->end), at,
                    "breaks the rule that one terminator ends a block");
            if (op_is(inst->op, FLOATING)) continue;
            Operands operands = operands_of(function, inst);
            for (uint32_t i = 0; i < operands.count; i++) verify_use(&verifier, at, *id, operands.items[i]);
            verify_types(&verifier, at, inst);
            verifier.homes[at] = *id + 1;
        }
        for (uint32_t index = block->moves; index; index = function->moves.items[index].next) {
            PhiMove move = function->moves.items[index];
            verify_use(&verifier, move.phi, *id, move.value);
            const Inst *phi = inst_of(function, move.phi);
            require(&verifier, phi->op == OP_PHI && phi->type == inst_of(function, move.value)->type, move.phi,
                    "is assigned, but is no phi of that type");
        }
    }
}
