/* Selects the instructions that have any number of operands: calls, returns, inline assembly, and the entry and
 * landings, which only define registers. No rule matches these. Each becomes one machine instruction with a list of
 * operands, in the registers that the legalizer chose. */
#include "select/selector.h"

#include <assert.h>

static OperandList *emit_with_list(Selector *s, unsigned op, const Signature *signature, uint32_t capacity) {
    MachineFunction *code = s->code;
    MInst *inst = emit(s, op);
    inst->flags = M_HAS_LIST;
    inst->list = code->lists.count;
    PUSH(code->arena, code->lists,
         (OperandList){.items = NEW_UNSET(code->arena, ListOperand, capacity), .signature = signature});
    return &LAST(code->lists);
}

static void add_operand(OperandList *list, Reg reg, Role role, PhysReg fixed) {
    list->items[list->count++] =
        (ListOperand){.reg = reg, .role = role, .fixed = fixed, .phys = NO_REGISTER, .tied = NOT_TIED};
}

static void add_uses(Selector *s, OperandList *list, const Value *values, const PassingVector *passings) {
    for (uint32_t i = 0; i < passings->count; i++) {
        assert(passings->items[i].reg < STACKED_REGISTER); /* the legalizer has stored or pushed the others */
        add_operand(list, use(s, values[i]), ROLE_USE, passings->items[i].reg);
    }
}

/* A result that nothing reads needs no register. */
static void add_results(Selector *s, OperandList *list, Value parent, const PassingVector *passings) {
    for (uint32_t i = 0; i < passings->count; i++)
        if (is_asked_for(s, parent + 1 + i)) add_operand(list, parent + 1 + i, ROLE_DEF, passings->items[i].reg);
}

static PhysReg tail_callee_register(const Selector *s, const Signature *signature) {
    const Abi *abi = s->target->abi;
    if (!passes_argument_in(signature, abi->tail_call_register)) return abi->tail_call_register;
    assert(!passes_argument_in(signature, abi->spare_call_register));
    return abi->spare_call_register;
}

/* An indirect callee is operand 0. */
static void select_call(Selector *s, Value call) {
    const Inst *inst = &s->insts[call];
    const Signature *signature = inst->signature;
    const Value *operands = list_of(s->function, inst);
    const Inst *callee = &s->insts[operands[0]];
    if (callee->op != OP_SYMBOL || callee->imm) callee = NULL;
    if (callee && !callee->ref.modifier && has_spread_code(s->function->module)) callee = NULL;
    OperandList *list = emit_with_list(s, M_DEFINE, signature, inst->count + signature->results.count);
    list->call = call;
    s->target->selection->select_call(s->top, callee, signature);
    if (!callee)
        add_operand(list, use(s, operands[0]), ROLE_USE,
                    signature->is_tail ? tail_callee_register(s, signature) : NO_REGISTER);
    add_uses(s, list, operands + 1, &signature->arguments);
    add_results(s, list, call, &signature->results);
    if (signature->is_tail) return;
    list->clobbers = clobbered_registers(s->function, signature);
    s->function->has_calls = true;
    /* After a longjmp, a register holds what it held at the first return, not what was put there since. */
    if (signature->returns_twice)
        list->clobbers = ~s->target->registers->reserved_registers(s->function) &
                         (list->clobbers | preserved_registers(s->function, s->function->signature));
}

static void select_assembly(Selector *s, Value value) {
    const Inst *inst = &s->insts[value];
    const AsmPlan *plan = inst->signature->asm_plan;
    uint32_t results = inst->signature->results.count;
    OperandList *list = emit_with_list(s, M_ASM, inst->signature, plan->operands.count);
    list->clobbers = plan->clobbers;
    /* The plan has the results first, and then the inputs. */
    assert(plan->operands.count == results + inst->count);
    const Value *inputs = list_of(s->function, inst);
    for (uint32_t i = 0; i < plan->operands.count; i++) {
        list->items[i] = plan->operands.items[i];
        list->items[i].reg = use(s, i < results ? value + 1 + i : inputs[i - results]);
    }
    list->count = plan->operands.count;
    s->function->has_calls |= inst->signature->assembly->text.size != 0; /* it may push, or call */
}

void select_listed(Selector *s, Value value) {
    const Inst *inst = &s->insts[value];
    const Signature *signature = inst->signature;
    const PassingVector *defined = inst->op == OP_ENTRY ? &signature->arguments : &signature->results;
    switch (inst->op) {
    case OP_CALL: select_call(s, value); break;
    case OP_ASM: select_assembly(s, value); break;
    case OP_RETURN:
        add_uses(s, emit_with_list(s, s->target->selection->return_opcode, signature, inst->count),
                 list_of(s->function, inst), &signature->results);
        break;
    default: add_results(s, emit_with_list(s, M_DEFINE, signature, defined->count), value, defined); break;
    }
}
