/* The checking builder's part for the frame of a body: its arguments, locals, blocks, phis and terminators.
 *
 * A local that is used before its definition gets a placeholder, an OP_FORWARD for each leaf. The definition points the
 * placeholder at the real value, and front_finish replaces the uses. */
#include "import/front.h"
#include "ir/cfg.h"

#include <assert.h>

static const char *name_of(Front *front, Type type) { return type_name(front->arena, type); }

void front_reject(Front *front, const char *what, Type type) {
    fail(front->trap, "%s cannot be %s", what, name_of(front, type));
}

static const SourceType *aggregate_of(Front *front, Operand operand) {
    return def_of(&front->builder, operand.value)->aggregate;
}

static void check_types(Front *front, Operand operand, Type type, const SourceType *aggregate) {
    if (operand.type != type)
        fail(front->trap, "expected a value of type %s, but it has type %s", name_of(front, type),
             name_of(front, operand.type));
    if (type == TYPE_AGGREGATE && !same_type(aggregate_of(front, operand), aggregate))
        fail(front->trap, "an aggregate value has another type than its use expects");
}

void front_check_type_slowly(Front *front, Operand operand, const SourceType *type) {
    require_sized(front->trap, type);
    check_types(front, operand, type->type, type);
}

void front_check_same(Front *front, Operand a, Operand b) {
    check_types(front, b, a.type, a.type == TYPE_AGGREGATE ? aggregate_of(front, a) : NULL);
}

/* The CPU makes an interrupt's frame, so its type need not be complete. Its first word then stands for it. */
static const Attributes *own_parameter_attributes(Front *front, const Global *global, uint32_t index) {
    const Attributes *stated = parameter_attributes(global->attributes, index);
    if (LIKELY(global->convention != CONVENTION_INTERRUPT) || !stated->type || stated->type->sized) return stated;
    Attributes *completed = arena_copy(front->arena, stated, sizeof *stated);
    completed->type = global->type->fields[index];
    return completed;
}

static void define_arguments(Front *front) {
    Function *function = front->builder.function;
    const Global *global = function->global;
    const SourceType *type = global->type;
    Signature *signature = function->signature = NEW(front->arena, Signature);
    signature->convention = global->convention;
    if (global->options->keeps_all_registers && global->convention != CONVENTION_INTERRUPT)
        signature->convention = CONVENTION_KEEPS_ALL;
    signature->is_variadic = type->variadic;
    for (uint32_t i = 0; i < type->count; i++)
        add_passings(front, &signature->arguments, type->fields[i], own_parameter_attributes(front, global, i));
    if (type->element->type != TYPE_VOID)
        add_passings(front, &signature->results, type->element, &global->attributes->result);

    Value next =
        append_with_results(function, (Inst){.op = OP_ENTRY, .signature = signature}, NULL, 0, &signature->arguments);
    for (uint32_t i = 0; i < type->count; i++) {
        front_define(front, i, front_gather_from(front, type->fields[i], next));
        next += type->fields[i]->leaves;
    }
}

void front_begin(Front *front, Function *function, size_t size_hint) {
    Arena *arena = function->arena;
    *front = (Front){.builder = {.function = function},
                     .arena = arena,
                     .trap = function->trap,
                     .module = function->module,
                     .pointer = function->module->pointer->type};
    /* Guesses from typical code, so that these arrays seldom grow. */
    RESERVE(arena, function->insts, size_hint + 16);
    RESERVE(arena, function->blocks, size_hint / 8 + 4);
    RESERVE(arena, function->layout, size_hint / 8 + 4);
    RESERVE(arena, function->successors, size_hint / 4 + 4);
    RESERVE(arena, front->locals, size_hint * 3 / 4 + 8);
    assert(!function->insts.count && !function->blocks.count);
    append_inst(function, (Inst){0}); /* value 0 stands for none */
    start_block(&front->builder, new_block(function));
    define_arguments(front);
    build_jump(&front->builder, FIRST_SOURCE_BLOCK);
}

void front_start_block(Front *front) {
    if (front->in_block) fail(front->trap, "a block does not end in a terminator");
    Function *function = front->builder.function;
    start_block(&front->builder, new_block(function));
    front->in_block = true;
    front->phis_end = function->insts.count;
}

static Local *local_of(Front *front, LocalId id) {
    EXTEND_TO(front->arena, front->locals, id);
    return &front->locals.items[id];
}

void front_define_slowly(Front *front, LocalId id, Operand operand) {
    Local *local = local_of(front, id);
    if (local->operand.value) {
        if (local->block != UNDEFINED_BLOCK) fail(front->trap, "a value is defined twice");
        front_check_same(front, local->operand, operand);
        Operands placeholders = front_leaves(front, &local->operand);
        Operands values = front_leaves(front, &operand);
        assert(placeholders.count == values.count);
        for (uint32_t i = 0; i < values.count; i++)
            inst_of(front->builder.function, placeholders.items[i])->arg[0] = values.items[i];
    }
    *local = (Local){operand, front->builder.block};
}

Operand front_use_slowly(Front *front, LocalId id, const SourceType *type) {
    if (id >= front->locals.count || !front->locals.items[id].operand.value) {
        if (!type) fail(front->trap, "a value is used before its definition, with no type");
        Operand placeholder = front_fill(front, type, OP_FORWARD);
        *local_of(front, id) = (Local){placeholder, UNDEFINED_BLOCK};
        front->has_forward_uses = true;
    }
    const Local *local = &front->locals.items[id];
    FarUse use = {.local = id,
                  .block = front->builder.block,
                  .is_early = local->block == UNDEFINED_BLOCK,
                  .position = front->trap->position};
    PUSH(front->arena, front->far_uses, use);
    return local->operand;
}

static void require_block_start(Front *front, const char *what) {
    const Function *function = front->builder.function;
    for (Value at = front->phis_end; at < function->insts.count; at++)
        if (!op_is(inst_of(function, at)->op, FLOATING))
            fail(front->trap, "%s may follow only phis in its block", what);
}

/* Uses see a copy of the phi, since a predecessor's move may overwrite the phi while its old value is still needed. */
Operand front_phi(Front *front, const SourceType *type) {
    require_block_start(front, "a phi");
    Operand variable = front_fill(front, type, OP_PHI);
    PUSH(front->arena, front->phis,
         (PendingPhi){variable, front->builder.block, front->phi_inputs.count, front->trap->position});
    Operand value = front_copy(front, variable);
    front->phis_end = front->builder.function->insts.count;
    return value;
}

ALWAYS_INLINE void terminate(Front *front, Inst inst, const BlockId *successors, uint32_t count) {
    build_terminator(&front->builder, inst, successors, count);
    front->in_block = false;
}

void front_jump(Front *front, BlockId to) { terminate(front, (Inst){.op = OP_JUMP}, &to, 1); }
void front_unreachable(Front *front) { terminate(front, (Inst){.op = OP_UNREACHABLE}, NULL, 0); }

void front_branch(Front *front, Operand condition, BlockId if_true, BlockId if_false) {
    front_require(front, condition.type == TYPE_I1, "a branch's condition", condition.type);
    terminate(front, (Inst){.op = OP_BRANCH, .arg = {condition.value}}, (BlockId[]){if_true, if_false}, 2);
}

void front_switch(Front *front, Operand value, const Constant *const *cases, uint32_t count,
                  const BlockId *successors) {
    front_require(front, is_scalar_int(value.type), "the value of a switch", value.type);
    Value *operands = NEW_UNSET(front->arena, Value, count + 1);
    operands[0] = value.value;
    for (uint32_t i = 0; i < count; i++) {
        Operand label = front_constant(front, cases[i]);
        front_check_same(front, value, label);
        Op op = def_of(&front->builder, label.value)->op;
        if (op != OP_CONST && op != OP_DATA) fail(front->trap, "a case of a switch must be an integer");
        operands[i + 1] = label.value;
    }
    uint32_t first = add_list(front->builder.function, operands, count + 1);
    terminate(front, (Inst){.op = OP_SWITCH, .first = first, .count = count + 1}, successors, count + 1);
}

void front_indirect_branch(Front *front, Operand address, const BlockId *successors, uint32_t count) {
    front_require(front, address.type == front->pointer, "the address of an indirectbr", address.type);
    terminate(front, (Inst){.op = OP_INDIRECT_JUMP, .arg = {address.value}}, successors, count);
}

void front_return(Front *front, Operand value) {
    Function *function = front->builder.function;
    const SourceType *type = function->global->type->element;
    check_types(front, value, type->type, type);
    Operands leaves = value.value ? front_leaves(front, &value) : (Operands){0};
    uint32_t first = add_list(function, leaves.items, leaves.count);
    terminate(front, (Inst){.op = OP_RETURN, .first = first, .count = leaves.count, .signature = function->signature},
              NULL, 0);
}

void front_resume(Front *front, Operand exception) {
    Builder *b = &front->builder;
    Operands leaves = front_leaves(front, &exception);
    front_require(front, leaves.count && type_of(b, leaves.items[0]) == b->function->address_type,
                  "the operand of resume", exception.type);
    if (b->function->awaits_optimizer) {
        Value selector = leaves.count > 1 ? leaves.items[1] : build_undef(b, TYPE_I32);
        build_op(b, OP_RESUME, TYPE_VOID, leaves.items[0], selector, 0);
    } else {
        build_resume(b, leaves.items[0]);
    }
    front_unreachable(front);
}

static void add_clause(Front *front, ClauseKind kind, const Constant *type) {
    Function *function = front->builder.function;
    uint32_t id = type ? exception_type_id(function, evaluate_constant(front->trap, type).plus) : 0;
    PUSH(front->arena, function->clauses, (Clause){front->builder.block, kind, id});
}

/* A filter is an array of the types that may pass. */
static void add_filter(Front *front, const Constant *types) {
    add_clause(front, CLAUSE_FILTER, NULL);
    if (types->kind != CONSTANT_LIST) return;
    for (uint32_t i = 0; i < types->count; i++) add_clause(front, CLAUSE_FILTERED, types->operands[i]);
}

Operand front_landing_pad(Front *front, const SourceType *type, bool is_cleanup, const Constant *const *clauses,
                          uint32_t count) {
    Function *function = front->builder.function;
    require_block_start(front, "a landingpad");
    if (!function->global->personality) fail(front->trap, "a landingpad needs its function to have a personality");
    Block *block = block_of(function, front->builder.block);
    block->is_landing_pad = true;
    for (Value at = block->first; at < function->insts.count; at++)
        if (inst_of(function, at)->op == OP_PHI) inst_of(function, at)->flags |= INST_UNWOUND;

    for (uint32_t i = 0; i < count; i++) {
        if (clauses[i]->type->shape == SHAPE_ARRAY)
            add_filter(front, clauses[i]);
        else
            add_clause(front, CLAUSE_CATCH, clauses[i]);
    }
    if (is_cleanup) add_clause(front, CLAUSE_CLEANUP, NULL);

    Signature *signature = NEW(front->arena, Signature);
    add_passings(front, &signature->results, type, &no_attributes.result);
    FOR_EACH(result, signature->results)
        if (signature->results.count > 2 || (result->type != TYPE_I32 && result->type != function->address_type))
            fail(front->trap, "a landingpad must give a pointer and a selector");
    Value first =
        append_with_results(function, (Inst){.op = OP_LANDING, .signature = signature}, NULL, 0, &signature->results);
    return front_gather_from(front, type, first);
}

void front_mark_flags(Front *front, Operand result, bool is_exact, bool has_no_unsigned_wrap) {
    Inst *inst = inst_of(front->builder.function, result.value);
    if (inst->op < OP_ADD || inst->op > OP_OR) return;
    if (is_exact) inst->flags |= INST_STATED_EXACT;
    if (has_no_unsigned_wrap) inst->flags |= INST_STATED_NUW;
    bool has_flag = inst->op == OP_ADD || inst->op == OP_OR || inst->op == OP_SDIV || inst->op == OP_UDIV;
    if (is_exact && has_flag && (inst->type == TYPE_I32 || inst->type == TYPE_I64)) inst->flags |= INST_EXACT;
}

Operand front_mark_fast_math(Front *front, Operand result, unsigned flags) {
    Function *function = front->builder.function;
    if (!flags || !heeds_fast_math(function)) return result;
    Inst *inst = inst_of(function, result.value);
    if (is_float(inst->type) || inst->op == OP_FCMP) set_fast_math(inst, flags);
    return result;
}

void front_weigh(Front *front, Value inst, const uint32_t *weights, uint32_t count) {
    Inst *weighed = inst_of(front->builder.function, inst);
    if ((weighed->op == OP_BRANCH || weighed->op == OP_SELECT) && count == 2)
        weighed->attribute = encode_odds(weights[0], weights[1]);
    if (weighed->op == OP_SWITCH && count == weighed->count) weighed->weights = weights;
}

void front_renumber_blocks(Front *front, const BlockId *real_numbers) {
    IndexVector *successors = &front->builder.function->successors;
    /* The first edge is the entry block's, which front_begin made with a real number. */
    for (uint32_t i = 1; i < successors->count; i++) successors->items[i] = real_numbers[successors->items[i]];
    FOR_EACH(input, front->phi_inputs) input->from = real_numbers[input->from];
    FOR_EACH(invoke, front->invokes) (*invoke)->landing_pad = real_numbers[(*invoke)->landing_pad];
}
