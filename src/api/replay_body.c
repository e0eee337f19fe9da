/* Reads a draft's function through the builder of import/front.h, which checks it. Threads share the draft, so nothing
 * here changes it. */
#include "api/draft.h"
#include "ir/debug.h"

enum { MOST_PLAIN_OPERANDS = 3 };

typedef struct BodyReplay {
    Front front;
    const Replay *replay;
    Joins joins;
    IndexVector successors; /* these two are of the present instruction */
    VECTOR(Argument) arguments;
} BodyReplay;

static SourceType *type_for(const BodyReplay *body, const LatheType *type) { return body->replay->types[type->id]; }

/* Null for a value that is no constant. */
static const Constant *constant_for(const BodyReplay *body, const LatheValue *value) {
    return value->kind <= VALUE_GLOBAL ? replay_constant(body->replay, body->front.module, value) : NULL;
}

static inline Operand operand_for(BodyReplay *body, const LatheValue *value) {
    if (value->kind == VALUE_JOIN) value = resolve_join(&body->joins, value);
    if (value->kind <= VALUE_GLOBAL) return front_constant(&body->front, constant_for(body, value));
    return front_use(&body->front, value->id, type_for(body, value->type));
}

static const BlockId *successors_for(BodyReplay *body, const LatheValue *value) {
    body->successors.count = 0;
    for (uint32_t i = 0; i < value->block_count; i++)
        PUSH(body->front.arena, body->successors, FIRST_SOURCE_BLOCK + value->blocks[i]->id);
    return body->successors.items;
}

static const Constant *const *constants_from(BodyReplay *body, const LatheValue *value, uint32_t first) {
    const Constant **constants = NEW_UNSET(body->front.arena, const Constant *, value->count);
    for (uint32_t i = first; i < value->count; i++) constants[i - first] = constant_for(body, value->operands[i]);
    return constants;
}

static Operand replay_address(BodyReplay *body, const LatheValue *value) {
    Gep gep = front_gep_start(&body->front, type_for(body, value->subject), operand_for(body, value->operands[0]));
    for (uint32_t i = 1; i < value->count; i++) {
        if (value->operands[i]->kind <= VALUE_GLOBAL)
            front_gep_constant(&body->front, &gep, constant_for(body, value->operands[i]));
        else
            front_gep_index(&body->front, &gep, operand_for(body, value->operands[i]));
    }
    return front_gep_end(&body->front, &gep);
}

static Operand replay_call(BodyReplay *body, const LatheValue *value) {
    const LatheValue *callee = value->operands[0];
    Call call = {.type = type_for(body, value->subject),
                 .direct = constant_for(body, callee),
                 .attributes = replay_attributes(body->front.arena, body->replay, value->attributes),
                 .count = value->count - 1,
                 .convention = convention_of_call(value),
                 .fast_math = value->fast_math,
                 .is_invoke = value->kind == VALUE_INVOKE,
                 .is_callbr = value->kind == VALUE_ASSEMBLY_GOTO,
                 .successors = successors_for(body, value),
                 .successor_count = value->block_count};
    if (value->is_tail) call.tail_mark = TAIL_ALLOWED;
    if (value->is_musttail) call.tail_mark = TAIL_REQUIRED;
    if (value->is_musttail && (!value->next || value->next->kind != VALUE_RETURN))
        fail(body->front.trap, "a return must follow a musttail call");
    if (!call.direct) call.callee = operand_for(body, callee);
    front_check_callee(&body->front, call.direct);
    body->arguments.count = 0;
    for (uint32_t i = 1; i < value->count; i++)
        PUSH(body->front.arena, body->arguments, (Argument){.operand = operand_for(body, value->operands[i])});
    call.arguments = body->arguments.items;
    return front_call(&body->front, &call);
}

/* An instruction with a fixed number of operands. Those that it lacks are zeros. */
static Operand replay_plain(BodyReplay *body, const LatheValue *value, const Operand *operands) {
    Front *front = &body->front;
    uint64_t number = (uint64_t)value->number;
    MemoryAccess access = {value->alignment, value->ordering, value->is_volatile};
    MemoryAccess atomic = {value->alignment, ORDERING_SEQ_CST, false};
    switch (value->kind) {
    case VALUE_BINARY: return front_binary(front, (Op)number, operands[0], operands[1]);
    case VALUE_COMPARE: return front_compare(front, number, operands[0], operands[1]);
    case VALUE_CAST: return front_cast(front, number, operands[0], type_for(body, value->type));
    case VALUE_NEGATE: return front_negate(front, operands[0]);
    case VALUE_FREEZE: return front_freeze(front, operands[0]);
    case VALUE_SELECT: return front_select(front, operands[0], operands[1], operands[2]);
    case VALUE_EXTRACT_VALUE: return front_extract_value(front, operands[0], &number, 1);
    case VALUE_INSERT_VALUE: return front_insert_value(front, operands[0], operands[1], &number, 1);
    case VALUE_EXTRACT_ELEMENT: return front_extract_element(front, operands[0], operands[1]);
    case VALUE_INSERT_ELEMENT: return front_insert_element(front, operands[0], operands[1], operands[2]);
    case VALUE_SHUFFLE: return front_shuffle(front, operands[0], operands[1], constant_for(body, value->operands[2]));
    case VALUE_ALLOCA: return front_alloca(front, type_for(body, value->subject), 1, operands[0], value->alignment);
    case VALUE_LOAD: return front_load(front, type_for(body, value->type), operands[0], access);
    case VALUE_COMPARE_EXCHANGE: return front_cmpxchg(front, operands[0], operands[1], operands[2], atomic);
    case VALUE_UPDATE: return front_rmw(front, number, operands[0], operands[1], atomic);
    case VALUE_VA_ARG: return front_va_arg(front, type_for(body, value->type), operands[0]);
    case VALUE_STORE: front_store(front, operands[0], operands[1], access); break;
    case VALUE_FENCE: front_fence(front, (Ordering)number, false); break;
    case VALUE_JUMP: front_jump(front, FIRST_SOURCE_BLOCK + value->blocks[0]->id); break;
    case VALUE_BRANCH:
        front_branch(front, operands[0], FIRST_SOURCE_BLOCK + value->blocks[0]->id,
                     FIRST_SOURCE_BLOCK + value->blocks[1]->id);
        break;
    case VALUE_INDIRECT_JUMP:
        front_indirect_branch(front, operands[0], successors_for(body, value), value->block_count);
        break;
    case VALUE_RETURN: front_return(front, operands[0]); break;
    case VALUE_RESUME: front_resume(front, operands[0]); break;
    default: front_unreachable(front); break;
    }
    return (Operand){0};
}

static Operand replay_instruction(BodyReplay *body, const LatheValue *value) {
    switch (value->kind) {
    case VALUE_ADDRESS: return replay_address(body, value);
    case VALUE_CALL:
    case VALUE_INVOKE:
    case VALUE_ASSEMBLY_GOTO: return replay_call(body, value);
    case VALUE_LANDING_PAD:
        return front_landing_pad(&body->front, type_for(body, value->type), value->number,
                                 constants_from(body, value, 0), value->count);
    case VALUE_SWITCH:
        front_switch(&body->front, operand_for(body, value->operands[0]), constants_from(body, value, 1),
                     value->count - 1, successors_for(body, value));
        return (Operand){0};
    default: {
        Operand operands[MOST_PLAIN_OPERANDS] = {0};
        assert(value->count <= MOST_PLAIN_OPERANDS);
        for (uint32_t i = 0; i < value->count; i++) operands[i] = operand_for(body, value->operands[i]);
        return replay_plain(body, value, operands);
    }
    }
}

/* Passes on the flags and weights of the instruction that was just built. */
static void mark(BodyReplay *body, const LatheValue *value, Operand result) {
    Front *front = &body->front;
    if (value->flags & ~FLAG_INBOUNDS)
        front_mark_flags(front, result, value->flags & ~FLAG_NUW, value->flags & FLAG_NUW);
    if (value->fast_math && value->kind != VALUE_CALL) front_mark_fast_math(front, result, value->fast_math);
    if ((value->kind == VALUE_BRANCH || value->kind == VALUE_SWITCH) && value->weights)
        front_weigh(front, front->builder.function->insts.count - 1, value->weights, value->block_count);
}

static void locate(BodyReplay *body, const DraftPlace *place) {
    SourceLocation location = {0};
    if (place) location = (SourceLocation){place->line, place->column, body->replay->scope_nodes[place->scope->id], 0};
    locate_instructions(body->front.builder.function, body->front.builder.block, location);
}

static void replay_list(BodyReplay *body, const ValueList *list) {
    const Function *function = body->front.builder.function;
    FOR_LIST(value, *list) {
        body->front.trap->position = (const char *)value;
        Operand result = replay_instruction(body, value);
        if (function->optimizes) mark(body, value, result);
        if (result.value) front_define(&body->front, value->id, result);
        if (UNLIKELY(function->debug)) locate(body, value->place);
    }
}

static void bind_variables(BodyReplay *body, const DraftGlobal *draft) {
    Function *function = body->front.builder.function;
    locate(body, NULL);
    FOR_LIST(description, draft->descriptions) {
        add_debug_operand(function, NULL, description->address->id);
        Binding binding = {.kind = BINDS_ADDRESS,
                           .variable = body->replay->description_nodes[description->id],
                           .operand_count = 1,
                           .block = body->front.builder.block};
        add_binding(function, binding, 0);
    }
}

/* The builder would find these faults only later, when it no longer knows where. */
static void check_end(Trap *trap, const LatheBlock *block) {
    if (!is_terminated(block)) {
        trap->position = (const char *)block;
        fail(trap, "a block does not end in a terminator");
    }
    const LatheValue *last = block->instructions.last;
    for (uint32_t i = 0; i < last->block_count; i++) {
        const LatheValue *first = last->blocks[i]->instructions.first;
        if (!last->blocks[i]->id) fail(trap, "a branch leads to the entry block");
        if ((first && first->kind == VALUE_LANDING_PAD) != (last->kind == VALUE_INVOKE && i))
            fail(trap, "an invoke must unwind to a landingpad, and nothing else may lead to one");
    }
}

static void add_input(BodyReplay *body, const LatheValue *value, uint32_t from) {
    value = resolve_join(&body->joins, value);
    front_phi_input(&body->front, (PhiInput){FIRST_SOURCE_BLOCK + from, value->id, constant_for(body, value)});
}

static void replay_phis(BodyReplay *body, const LatheBlock *block) {
    FOR_LIST(phi, block->phis) {
        body->front.trap->position = (const char *)phi;
        front_define(&body->front, phi->id, front_phi(&body->front, type_for(body, phi->type)));
        for (const DraftInput *input = phi->inputs; input; input = input->next)
            add_input(body, input->value, edge_source(input->from, block)->id);
    }
    body->front.trap->position = (const char *)block;
    for (uint32_t next = body->joins.first_joins[block->id]; next; next = body->joins.joins.items[next - 1].next) {
        const Join *join = &body->joins.joins.items[next - 1];
        if (body->joins.replacements.items[join->value->id]) continue;
        front_define(&body->front, join->value->id, front_phi(&body->front, type_for(body, join->value->type)));
        const IndexVector *from = &body->joins.predecessors[block->id];
        for (uint32_t i = 0; i < from->count; i++) add_input(body, join->inputs[i], from->items[i]);
    }
}

void replay_body(const Reader *reader, Function *function) {
    BodyReplay body = {.replay = (const Replay *)reader};
    const DraftGlobal *draft = function->id < body.replay->global_count ? body.replay->globals[function->id] : NULL;
    if (!draft || draft->helpers) {
        read_helper_body(body.replay, function);
        return;
    }
    Trap *trap = function->trap;
    body.joins = find_joins(function->arena, draft);
    front_begin(&body.front, function, INSTRUCTIONS_PER_VALUE * (size_t)draft->value_count);
    if (draft->own_scope) start_debug(function, body.replay->scope_nodes[draft->own_scope->id]);
    trap->explain = explain_position;
    trap->explained = draft;
    FOR_LIST(block, draft->blocks) {
        front_start_block(&body.front);
        replay_phis(&body, block);
        if (!block->id) {
            replay_list(&body, &draft->slots);
            if (draft->opening) replay_list(&body, &draft->opening->instructions);
            if (function->debug) bind_variables(&body, draft);
        }
        replay_list(&body, &block->instructions);
        check_end(trap, block);
    }
    trap->position = NULL;
    front_finish(&body.front);
    trap->explain = NULL;
}
