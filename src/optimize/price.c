/* What code costs on the target, in simple instructions. There is no table of vector costs that could disagree with
 * the target's rules. The code is copied into a function of its own and legalized, and what comes out is counted:
 *
 *     inputs: a load for each operand from outside, and in a loop whatever is invariant
 *     code:   the instructions                        <- only this is counted, with any blocks that it grows
 *     uses:   a store for each result */
#include "optimize/optimizer.h"

enum { CALL_PRICE = 15, DIVISION_PRICE = 12, FLOAT_DIVISION_PRICE = 4, CONSTANT_DIVISION_PRICE = 3 };
enum { INPUT_BLOCK, CODE_BLOCK, USE_BLOCK };

static unsigned price_of_operation(const Function *function, const Inst *inst) {
    switch (inst->op) {
    case OP_COPY:
    case OP_FREEZE:
    case OP_RESULT:
    case OP_AS_POINTER:
    case OP_LOW:
    case OP_JUMP: return 0;
    case OP_BITCAST: return is_vector(inst->type) != is_vector(inst_of(function, inst->arg[0])->type);
    case OP_TRUNC:
    case OP_ANYEXT: return is_vector(inst->type);
    case OP_ZEXT:
    case OP_SEXT: return is_vector(inst->type) || inst_of(function, inst->arg[0])->op != OP_LOAD;
    case OP_CALL: return CALL_PRICE;
    case OP_FDIV:
    case OP_SQRT: return FLOAT_DIVISION_PRICE;
    case OP_UDIV:
    case OP_SDIV:
    case OP_UREM:
    case OP_SREM: return inst_of(function, inst->arg[1])->op == OP_CONST ? CONSTANT_DIVISION_PRICE : DIVISION_PRICE;
    default: return 1;
    }
}

/* A scalar operation that is not legal takes a few instructions as a rule, and a call if it rounds a float. */
unsigned price_of_scalar(const Function *function, const Inst *inst) {
    enum { USUAL_EXPANSION = 2, CAREFUL_EXPANSION = 5, BIT_COUNT_EXPANSION = 10 };
    unsigned price = price_of_operation(function, inst);
    bool may_expand = inst->op >= OP_SMIN && inst->op <= OP_SSHL_SAT;
    may_expand |= inst->op >= OP_FMA && inst->op <= OP_ROUNDEVEN;
    if (!may_expand || target_of(function)->lowering->is_legal(function, inst)) return price;
    if (inst->op == OP_CTPOP || inst->op == OP_BITREVERSE) return BIT_COUNT_EXPANSION;
    if (inst->op >= OP_UADD_SAT && inst->op <= OP_SSHL_SAT) return CAREFUL_EXPANSION;
    if (inst->op >= OP_MINNUM && inst->op <= OP_MAXIMUMNUM && !(fast_math_of(inst) & FAST_NO_NANS))
        return CAREFUL_EXPANSION;
    return inst->op == OP_FMA || inst->op >= OP_FLOOR ? CALL_PRICE : USUAL_EXPANSION;
}

/* The function that the code is copied into. */
typedef struct Sample {
    const Graph *g;
    Builder builder;
    Value first;   /* the lowest number of the instructions */
    Value *copies; /* of each value from there on */
    bool *is_code; /* likewise */
    uint32_t inputs;
} Sample;

static bool is_code(const Sample *s, Value value) { return value >= s->first && s->is_code[value - s->first]; }

static Value add_input(Sample *s, Value value) {
    const Inst *inst = inst_at(s->g, value);
    if (inst->op == OP_CONST || inst->op == OP_DATA || inst->op == OP_UNDEF) return build(&s->builder, *inst);
    s->inputs++;
    return build_load(&s->builder, inst->type, build_size(&s->builder, s->inputs), 0, (Access){0, INST_VOLATILE});
}

/* Gives the instruction its own list of operands, and takes those from outside as inputs. */
static Inst start_copy(Sample *s, Value value) {
    Function *function = s->builder.function;
    Inst inst = *inst_at(s->g, value);
    if (op_is(inst.op, VARIADIC)) inst.first = add_list(function, list_of(s->g->function, &inst), inst.count);
    if (inst.op == OP_ADD) inst.attribute = 0;
    if (address_position(&inst) >= 0) inst.tag = (AccessTag){0};
    Operands operands = operands_of(function, &inst);
    for (uint32_t i = 0; i < operands.count; i++) {
        Value operand = resolve(s->g, operands.items[i]);
        if (is_code(s, operand)) continue;
        bool is_known = operand >= s->first && s->copies[operand - s->first];
        operands.items[i] = is_known ? s->copies[operand - s->first] : add_input(s, operand);
    }
    return inst;
}

static Value finish_copy(Sample *s, Value value, Inst inst) {
    Operands originals = operands_of(s->g->function, inst_at(s->g, value)),
             operands = operands_of(s->builder.function, &inst);
    for (uint32_t i = 0; i < operands.count; i++) {
        Value operand = resolve(s->g, originals.items[i]);
        if (is_code(s, operand)) operands.items[i] = s->copies[operand - s->first];
    }
    return inst.op == OP_AS_POINTER ? inst.arg[0] : build(&s->builder, inst);
}

static bool uses_code_or_phis(const Sample *s, const Inst *inst) {
    for (unsigned i = 0; i < op_info(inst->op)->operands; i++) {
        Value operand = resolve(s->g, inst->arg[i]);
        if (is_code(s, operand) || (operand >= s->first && reads_phi(s->g, inst_at(s->g, operand)))) return true;
    }
    return false;
}

/* Sums and multiples of addresses fold into their accesses. */
static unsigned count_code(Function *function) {
    Graph *g = open_graph(function, (GraphOptions){0});
    unsigned price = 0;
    sweep(g);
    FOR_EACH(id, function->layout) {
        if (*id == INPUT_BLOCK || *id == USE_BLOCK) continue;
        FOR_NODES(value, g, *id) {
            const Inst *inst = inst_at(g, value);
            bool is_address = inst->type == function->address_type && (inst->op == OP_ADD || inst->op == OP_MUL);
            if (!is_address) price += price_of_operation(function, inst);
        }
    }
    return price;
}

static unsigned price_of(const Optimizer *o, const ValueVector *code, const ValueVector *results, bool is_loop) {
    const Graph *g = o->g;
    Function *function = new_function(o->arena, o->function->module, o->function->id);
    function->signature = NEW(o->arena, Signature);
    Sample s = {.g = g, .builder = {.function = function}, .first = g->nodes.count};
    FOR_EACH(value, *code) s.first = MIN(s.first, *value);
    s.copies = NEW_ARRAY(o->arena, Value, g->nodes.count - s.first);
    s.is_code = NEW_ARRAY(o->arena, bool, g->nodes.count - s.first);
    Inst *started = NEW_UNSET(o->arena, Inst, code->count);
    append_inst(function, (Inst){0});
    while (function->blocks.count <= USE_BLOCK) new_block(function);

    start_block(&s.builder, INPUT_BLOCK);
    for (uint32_t i = 0; i < code->count; i++) {
        Value value = code->items[i];
        const Inst *inst = inst_at(g, value);
        if (reads_phi(g, inst)) {
            s.copies[value - s.first] = add_input(&s, value);
            continue;
        }
        started[i] = start_copy(&s, value);
        s.is_code[value - s.first] = !is_loop || !is_pure(inst) || uses_code_or_phis(&s, inst);
        if (!is_code(&s, value)) s.copies[value - s.first] = finish_copy(&s, value, started[i]);
    }
    build_jump(&s.builder, CODE_BLOCK);
    start_block(&s.builder, CODE_BLOCK);
    for (uint32_t i = 0; i < code->count; i++)
        if (is_code(&s, code->items[i]))
            s.copies[code->items[i] - s.first] = finish_copy(&s, code->items[i], started[i]);
    build_jump(&s.builder, USE_BLOCK);
    start_block(&s.builder, USE_BLOCK);
    FOR_EACH(result, *results)
        if (is_code(&s, *result))
            build_store(&s.builder, s.copies[*result - s.first], build_size(&s.builder, 0), 0, aligned_to(1));
    build_terminator(&s.builder, (Inst){.op = OP_UNREACHABLE}, NULL, 0);
    o->program->options.legalize(function);
    return count_code(function);
}

unsigned price_of_code(const Optimizer *o, const ValueVector *code, Value result) {
    return price_of(o, code, &(ValueVector){&result, 1, 1}, false);
}

/* What nothing needs is left out, since legalizing it would take time. */
unsigned price_of_loop_body(const Optimizer *o, BlockId block) {
    const Graph *g = o->g;
    Value last = terminator_of(g, block);
    bool *is_needed = NEW_ARRAY(o->arena, bool, g->nodes.count - last);
    ValueVector code = {0}, results = {0};
    FOR_MOVES(index, g, block) PUSH(o->arena, results, move_at(g, index)->value);
    FOR_EACH(result, results)
        if (*result > last) is_needed[*result - last] = true;
    for (Value value = node_of(g, last)->previous; value; value = node_of(g, value)->previous) {
        is_needed[value - last] |= has_effect(inst_at(g, value));
        Operands operands = operands_of(o->function, inst_at(g, value));
        for (uint32_t i = 0; is_needed[value - last] && i < operands.count; i++)
            if (operands.items[i] > last) is_needed[operands.items[i] - last] = true;
    }
    FOR_NODES(value, g, block)
        if (value != last && is_needed[value - last]) PUSH(o->arena, code, value);
    return price_of(o, &code, &results, true);
}
