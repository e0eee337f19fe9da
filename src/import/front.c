#include "import/front.h"
#include "ir/cfg.h"
#include "ir/debug.h"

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

static void define_arguments(Front *front) {
    Function *function = front->builder.function;
    const Global *global = function->global;
    const SourceType *type = global->type;
    Signature *signature = function->signature = NEW(front->arena, Signature);
    signature->convention = global->convention;
    signature->is_variadic = type->variadic;
    for (uint32_t i = 0; i < type->count; i++)
        add_passings(front, &signature->arguments, type->fields[i], parameter_attributes(global->attributes, i));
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
    RESERVE(arena, function->insts, size_hint + 16);
    RESERVE(arena, function->blocks, size_hint / 8 + 4);
    RESERVE(arena, function->layout, size_hint / 8 + 4);
    RESERVE(arena, function->successors, size_hint / 4 + 4);
    RESERVE(arena, front->locals, size_hint * 3 / 4 + 8);
    append_inst(function, (Inst){0});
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
    PUSH(front->arena, front->far_uses,
         (FarUse){id, front->builder.block, local->block == UNDEFINED_BLOCK, front->trap->position});
    return local->operand;
}

static void require_block_start(Front *front, const char *what) {
    const Function *function = front->builder.function;
    for (Value at = front->phis_end; at < function->insts.count; at++)
        if (!op_is(inst_of(function, at)->op, FLOATING))
            fail(front->trap, "%s may follow only phis in its block", what);
}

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
    Signature *signature = NEW(front->arena, Signature);
    signature->can_unwind = signature->never_returns = true;
    signature->through_got = front->module->runtime_uses_got;
    add_passing(front->arena, &signature->arguments, b->function->address_type, 0);
    build_list(b, (Inst){.op = OP_CALL, .signature = signature},
               (Value[]){build_runtime_symbol(b, "_Unwind_Resume"), leaves.items[0]}, 2);
    front_unreachable(front);
}

static void add_clause(Front *front, ClauseKind kind, const Constant *type) {
    Function *function = front->builder.function;
    uint32_t id = type ? exception_type_id(function, evaluate_constant(front->trap, type).plus) : 0;
    PUSH(front->arena, function->clauses, (Clause){front->builder.block, kind, id});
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
        const Constant *clause = clauses[i];
        bool is_filter = clause->type->shape == SHAPE_ARRAY;
        add_clause(front, is_filter ? CLAUSE_FILTER : CLAUSE_CATCH, is_filter ? NULL : clause);
        for (uint32_t j = 0; is_filter && clause->kind == CONSTANT_LIST && j < clause->count; j++)
            add_clause(front, CLAUSE_FILTERED, clause->operands[j]);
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
    inst->flags |= (is_exact ? INST_STATED_EXACT : 0) | (has_no_unsigned_wrap ? INST_STATED_NUW : 0);
    bool has_flag = inst->op == OP_ADD || inst->op == OP_OR || inst->op == OP_SDIV || inst->op == OP_UDIV;
    if (is_exact && has_flag && (inst->type == TYPE_I32 || inst->type == TYPE_I64)) inst->flags |= INST_EXACT;
}

void front_weigh(Front *front, Value inst, const uint32_t *weights, uint32_t count) {
    Inst *weighed = inst_of(front->builder.function, inst);
    if ((weighed->op == OP_BRANCH || weighed->op == OP_SELECT) && count == 2)
        weighed->attribute = encode_odds(weights[0], weights[1]);
    if (weighed->op == OP_SWITCH && count == weighed->count) weighed->weights = weights;
}

void front_renumber_blocks(Front *front, const BlockId *real_numbers) {
    IndexVector *successors = &front->builder.function->successors;
    for (uint32_t i = 1; i < successors->count; i++) successors->items[i] = real_numbers[successors->items[i]];
    FOR_EACH(input, front->phi_inputs) input->from = real_numbers[input->from];
    FOR_EACH(invoke, front->invokes) (*invoke)->landing_pad = real_numbers[(*invoke)->landing_pad];
}

static void check_edges(Front *front) {
    const Function *function = front->builder.function;
    for (BlockId id = FIRST_SOURCE_BLOCK; id < function->blocks.count; id++) {
        const Block *block = block_of(function, id);
        for (uint32_t i = 0; i < block->successor_count; i++) {
            BlockId to = successors_of(function, block)[i];
            if (to <= FIRST_SOURCE_BLOCK || to >= function->blocks.count)
                fail(front->trap, to == FIRST_SOURCE_BLOCK ? "a branch leads to the entry block"
                                                           : "a branch leads to a block that does not exist");
            bool unwinds = i && inst_of(function, block->end - 1)->op == OP_JUMP;
            if (block_of(function, to)->is_landing_pad != unwinds)
                fail(front->trap, "an invoke must unwind to a landingpad, and nothing else may lead to one");
        }
    }
}

static const Local *defined_local(Front *front, LocalId id) {
    if (id >= front->locals.count || !front->locals.items[id].operand.value ||
        front->locals.items[id].block == UNDEFINED_BLOCK)
        fail(front->trap, "a value is used but never defined");
    return &front->locals.items[id];
}

static void check_far_use(Front *front, Cfg *cfg, FarUse use) {
    BlockId home = defined_local(front, use.local)->block;
    if (!is_reachable(cfg, use.block) || (home <= FIRST_SOURCE_BLOCK && !use.is_early)) return;
    if (home == use.block ? !use.is_early : (find_dominators(cfg), dominates(cfg, home, use.block))) return;
    fail(front->trap, "a value is used where its definition does not dominate");
}

/* Marks, in `stamps`, the predecessors of a block as wanting an input, and counts them. */
static uint32_t stamp_predecessors(const Cfg *cfg, BlockId block, uint32_t *stamps, uint32_t stamp) {
    uint32_t count = 0;
    for (uint32_t i = cfg->predecessor_start[block]; i < cfg->predecessor_start[block + 1]; i++) {
        count += stamps[cfg->predecessors[i]] != stamp;
        stamps[cfg->predecessors[i]] = stamp;
    }
    return count;
}

static void connect_phi(Front *front, Cfg *cfg, uint32_t index, uint32_t *stamps) {
    Function *function = front->builder.function;
    PendingPhi phi = front->phis.items[index];
    uint32_t end = index + 1 < front->phis.count ? front->phis.items[index + 1].first_input : front->phi_inputs.count;
    uint32_t wanted = 2 * index + 1, given = wanted + 1;
    uint32_t missing = stamp_predecessors(cfg, phi.block, stamps, wanted);
    front->trap->position = phi.position;
    for (uint32_t i = phi.first_input; i < end; i++) {
        PhiInput input = front->phi_inputs.items[i];
        if (input.from >= function->blocks.count || input.from == ENTRY_BLOCK || stamps[input.from] < wanted)
            fail(front->trap, "a phi has an input from a block that does not lead to it");
        if (stamps[input.from] == given) continue;
        stamps[input.from] = given;
        missing--;
        if (!input.constant) {
            check_far_use(front, cfg, (FarUse){.local = input.local, .block = input.from});
            front->has_forward_uses |= front->locals.items[input.local].block > input.from;
        }
        Operand value =
            input.constant ? front_constant(front, input.constant) : front->locals.items[input.local].operand;
        front_check_same(front, phi.variable, value);
        Operands variables = front_leaves(front, &phi.variable), values = front_leaves(front, &value);
        for (uint32_t leaf = 0; leaf < values.count; leaf++)
            add_phi_move(function, input.from, variables.items[leaf], values.items[leaf]);
    }
    if (missing) fail(front->trap, "a phi lacks an input for a block that leads to it");
}

static void resolve_forward(const Function *function, Value *use) {
    Value value = *use;
    while (inst_of(function, value)->op == OP_FORWARD) value = inst_of(function, value)->arg[0];
    *use = value;
}

static void resolve_forward_uses(Function *function) {
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        for (Value at = block->first; at < block->end; at++) {
            Operands operands = operands_of(function, inst_of(function, at));
            for (uint32_t i = 0; i < operands.count; i++) resolve_forward(function, &operands.items[i]);
        }
        for (uint32_t move = block->moves; move; move = function->moves.items[move].next)
            resolve_forward(function, &function->moves.items[move].value);
    }
}

/* Constant expressions among the inputs of phis are computed once, in a block that runs before all others. */
static void close_preamble(Front *front, Value first) {
    Function *function = front->builder.function;
    bool has_code = false;
    for (Value at = first; at < function->insts.count; at++) has_code |= !op_is(inst_of(function, at)->op, FLOATING);
    if (!has_code) return;
    BlockId preamble = new_block(function);
    start_block(&front->builder, preamble);
    block_of(function, preamble)->first = first;
    build_jump(&front->builder, FIRST_SOURCE_BLOCK);
    function->successors.items[0] = preamble;
    BlockId *layout = function->layout.items;
    memmove(layout + 2, layout + 1, (function->layout.count - 2) * sizeof *layout);
    layout[1] = preamble;
}

static void finish_debug(Front *front) {
    const Function *function = front->builder.function;
    FunctionDebug *debug = function->debug;
    FOR_EACH(operand, debug->operands) {
        if (operand->kind != DEBUG_LOCAL) continue;
        Operand local = operand->id < front->locals.count ? front->locals.items[operand->id].operand : (Operand){0};
        *operand = (DebugOperand){.kind = is_simple(local.type) ? DEBUG_VALUE : DEBUG_UNKNOWN,
                                  .id = local.value,
                                  .type = without_pointers(local.type)};
    }
    settle_assignments(front->builder.function);
    debug->block_count = function->blocks.count;
    debug->blocks = arena_copy(front->arena, function->blocks.items, function->blocks.count * sizeof(Block));
    debug->successors =
        arena_copy(front->arena, function->successors.items, function->successors.count * sizeof(BlockId));
}

void front_finish(Front *front) {
    Function *function = front->builder.function;
    if (front->in_block || function->blocks.count <= FIRST_SOURCE_BLOCK)
        fail(front->trap, "a block does not end in a terminator");
    check_edges(front);
    if (function->debug) finish_debug(front);
    Cfg cfg = explore_cfg(function);
    FOR_EACH(use, front->far_uses) {
        front->trap->position = use->position;
        check_far_use(front, &cfg, *use);
    }
    Value preamble_start = function->insts.count;
    if (front->phis.count) {
        find_predecessors(&cfg);
        uint32_t *stamps = NEW_ARRAY(front->arena, uint32_t, function->blocks.count);
        for (uint32_t i = 0; i < front->phis.count; i++) connect_phi(front, &cfg, i, stamps);
    }
    if (front->has_forward_uses) find_dominators(&cfg);
    repair_layout(function, &cfg, front->has_forward_uses);
    if (front->has_forward_uses) resolve_forward_uses(function);
    close_preamble(front, preamble_start);
    if (front->has_constant_queries) fold_constant_queries(function);
    front->trap->position = function->global->position;
}
