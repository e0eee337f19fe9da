/* A function's body between the times that it is worked on: a compact copy that nothing changes, so that any thread may
 * inline from it. Keeping a body drops what the passes left unused: blocks, slots, lists, moves and clauses. */
#include "optimize/program.h"

Signature *copy_signature(Arena *arena, const Signature *signature) {
    Signature *copy = arena_copy(arena, signature, sizeof *signature);
    COPY_VECTOR(arena, copy->arguments, signature->arguments);
    COPY_VECTOR(arena, copy->results, signature->results);
    return copy;
}

static bool has_signature(const Inst *inst) {
    return (inst->op >= OP_ENTRY && inst->op <= OP_ASM) || inst->op == OP_RETURN;
}
static bool shares_own_signature(const Inst *inst) { return inst->op == OP_ENTRY || inst->op == OP_RETURN; }

typedef struct Keeper {
    Arena *arena;
    const Function *from;
    Function *to;
    BlockId *blocks; /* the new number of each */
    SlotId *slots;   /* likewise; 0 for a local one that is not kept */
} Keeper;

static void keep_signature(Keeper *k, Inst *inst) {
    Signature *signature = copy_signature(k->arena, inst->signature);
    inst->signature = signature;
    signature->landing_pad = k->blocks[signature->landing_pad];
    if (!signature->assembly) return;
    InlineAsm assembly = *signature->assembly;
    assembly.text = arena_text(k->arena, assembly.text);
    assembly.constraints = arena_text(k->arena, assembly.constraints);
    signature->assembly = arena_copy(k->arena, &assembly, sizeof assembly);
    if (signature->pointee_types)
        signature->pointee_types =
            arena_copy(k->arena, signature->pointee_types, signature->arguments.count * sizeof(Type));
}

static void keep_slot(Keeper *k, Inst *address) {
    SlotId old = address->ref.index;
    if (old < FIRST_LOCAL_SLOT) return;
    if (!k->slots[old]) {
        k->slots[old] = k->to->slots.count;
        PUSH(k->from->arena, k->to->slots, k->from->slots.items[old]);
    }
    address->ref.index = k->slots[old];
}

static void keep_inst(Keeper *k, Inst *inst) {
    if (op_is(inst->op, VARIADIC)) {
        const Value *operands = list_of(k->from, inst);
        inst->first = add_list(k->to, operands, inst->count);
    }
    if (shares_own_signature(inst))
        inst->signature = k->to->signature;
    else if (has_signature(inst))
        keep_signature(k, inst);
    else if (inst->op == OP_FRAME)
        keep_slot(k, inst);
    else if (inst->op == OP_DATA)
        inst->bytes = arena_copy(k->arena, inst->bytes, (size_t)lane_bytes(inst->type) * type_lanes(inst->type));
    else if (inst->op == OP_SHUFFLE)
        inst->lanes = arena_copy(k->arena, inst->lanes, type_lanes(inst->type) * sizeof *inst->lanes);
    else if (inst->op == OP_SWITCH && inst->weights)
        inst->weights = arena_copy(k->arena, inst->weights, inst->count * sizeof *inst->weights);
}

static void keep_block(Keeper *k, BlockId id) {
    Function *to = k->to;
    const Block *old = block_of(k->from, id);
    BlockId new = k->blocks[id];
    *block_of(to, new) = (Block){old->first, old->end, to->successors.count, old->successor_count,
                                 .is_landing_pad = old->is_landing_pad};
    PUSH(to->arena, to->layout, new);
    for (uint32_t i = 0; i < old->successor_count; i++)
        PUSH(to->arena, to->successors, k->blocks[successors_of(k->from, old)[i]]);
    for (uint32_t index = old->moves; index; index = k->from->moves.items[index].next)
        add_phi_move(to, new, k->from->moves.items[index].phi, k->from->moves.items[index].value);
}

static void keep_clauses(Keeper *k) {
    FOR_EACH(old, k->from->clauses) {
        if (!block_of(k->from, old->pad)->is_landing_pad) continue;
        uint32_t type = old->type ? exception_type_id(k->to, k->from->exception_types.items[old->type - 1]) : 0;
        PUSH(k->to->arena, k->to->clauses, (Clause){k->blocks[old->pad], old->kind, type});
    }
}

static FunctionDebug *copy_debug(Arena *arena, const FunctionDebug *from) {
    FunctionDebug *to = arena_copy(arena, from, sizeof *from);
    COPY_VECTOR(arena, to->positions, from->positions);
    COPY_VECTOR(arena, to->placed, from->placed);
    COPY_VECTOR(arena, to->scopes, from->scopes);
    COPY_VECTOR(arena, to->bindings, from->bindings);
    COPY_VECTOR(arena, to->operands, from->operands);
    COPY_VECTOR(arena, to->blocks, from->blocks);
    COPY_VECTOR(arena, to->successors, from->successors);
    COPY_VECTOR(arena, to->inlinings, from->inlinings);
    COPY_VECTOR(arena, to->regions, from->regions);
    COPY_VECTOR(arena, to->ranks, from->ranks);
    to->scope_ids = (Map){0};
    return to;
}

static void keep_debug(Keeper *k) {
    FunctionDebug *debug = copy_debug(k->arena, k->from->debug);
    k->to->debug = debug;
    FOR_EACH(binding, debug->bindings) {
        DebugExpression *expression = &binding->expression;
        expression->ops = arena_copy(k->arena, expression->ops, expression->count * sizeof *expression->ops);
        binding->address_expression = (DebugExpression){0};
    }
    FOR_EACH(operand, debug->operands) {
        if (operand->kind != DEBUG_SLOT || operand->id < FIRST_LOCAL_SLOT) continue;
        operand->id = k->slots[operand->id];
        if (!operand->id) operand->kind = DEBUG_UNKNOWN;
    }
}

/* Gives the function its own copy of each of its vectors, and no maps. */
static void copy_vectors(Arena *arena, Function *function) {
    COPY_VECTOR(arena, function->insts, function->insts);
    COPY_VECTOR(arena, function->lists, function->lists);
    COPY_VECTOR(arena, function->blocks, function->blocks);
    COPY_VECTOR(arena, function->layout, function->layout);
    COPY_VECTOR(arena, function->successors, function->successors);
    COPY_VECTOR(arena, function->moves, function->moves);
    COPY_VECTOR(arena, function->slots, function->slots);
    COPY_VECTOR(arena, function->names, function->names);
    COPY_VECTOR(arena, function->clauses, function->clauses);
    COPY_VECTOR(arena, function->exception_types, function->exception_types);
    function->name_indices = function->exception_type_ids = (Map){0};
}

static void copy_traits(Function *to, const Function *from) {
    to->has_dynamic_stack = from->has_dynamic_stack;
    to->needs_frame_pointer = from->needs_frame_pointer;
    to->may_loop_forever = from->may_loop_forever;
    to->calls_setjmp = from->calls_setjmp;
    to->has_va_start = from->has_va_start;
    to->saves_all_registers = from->saves_all_registers;
    to->writes_trampoline = from->writes_trampoline;
    to->has_tail_marks = from->has_tail_marks;
    to->has_musttail = from->has_musttail;
    to->has_hardened_code = from->has_hardened_code;
}

/* Each part is a global or a number. As it was read, it may lie in the function's arena. */
static void keep_checked_type(Keeper *k) {
    for (size_t i = 0; i < COUNT_OF(k->from->checked_type); i++) {
        const Constant *part = k->from->checked_type[i];
        if (!part) continue;
        LinkValue value = evaluate_constant(k->from->trap, part);
        if (value.plus.kind == REF_GLOBAL) {
            k->to->checked_type[i] = module_global(k->from->module, value.plus.owner)->address;
        } else {
            Constant number = {.kind = CONSTANT_SMALL, .type = simple_type(k->arena, TYPE_I32), .small = value.offset};
            k->to->checked_type[i] = arena_copy(k->arena, &number, sizeof number);
        }
    }
}

/* The copy grows in the function's own arena, and moves once its sizes are known. */
const Function *keep_body(Arena *arena, Function *function, bool keeps_block_numbers) {
    Arena *scratch = function->arena;
    close_graph(function->graph);
    Function *to = new_function(scratch, function->module, function->id);
    Keeper k = {arena, function, to, NEW_ARRAY(scratch, BlockId, function->blocks.count),
                NEW_ARRAY(scratch, SlotId, function->slots.count)};
    copy_traits(to, function);
    to->signature = copy_signature(arena, function->signature);
    to->insts = function->insts;
    to->names = function->names;
    FOR_EACH(name, to->names) *name = arena_text(arena, *name);
    for (uint32_t place = 0; place < function->layout.count; place++)
        k.blocks[function->layout.items[place]] = keeps_block_numbers ? function->layout.items[place] : place;
    START_ZEROED(scratch, to->blocks, keeps_block_numbers ? function->blocks.count : function->layout.count, 0);
    FOR_EACH(id, function->layout) keep_block(&k, *id);
    FOR_EACH(inst, to->insts) keep_inst(&k, inst);
    keep_clauses(&k);
    keep_checked_type(&k);
    if (function->debug) keep_debug(&k);
    copy_vectors(arena, to);
    return arena_copy(arena, to, sizeof *to);
}

void thaw_body(Function *function, const Function *body) {
    Arena *arena = function->arena;
    Function own = *function;
    *function = *body;
    function->arena = arena;
    function->stage_arena = own.stage_arena;
    function->trap = own.trap;
    function->optimizes = own.optimizes;
    copy_vectors(arena, function);
    function->signature = copy_signature(arena, body->signature);
    FOR_EACH(inst, function->insts) {
        if (has_signature(inst))
            inst->signature = shares_own_signature(inst) ? function->signature : copy_signature(arena, inst->signature);
    }
    function->names.count = function->exception_types.count = 0;
    FOR_EACH(name, body->names) name_ref(function, *name);
    FOR_EACH(type, body->exception_types) exception_type_id(function, *type);
    if (body->debug) function->debug = copy_debug(arena, body->debug);
}
