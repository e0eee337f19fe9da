/* Reads a draft's function through the checking builder. */
#include "api/draft.h"

typedef struct BodyReplay {
    Front front;
    const Replay *replay;
    Joins joins;
    IndexVector successors;
    VECTOR(Argument) arguments;
} BodyReplay;

static SourceType *type_for(const BodyReplay *r, const LatheType *type) { return r->replay->types[type->id]; }

static const Constant *constant_for(const BodyReplay *r, const LatheValue *value) {
    return value->kind <= VALUE_GLOBAL ? replay_constant(r->replay, r->front.module, value) : NULL;
}

static Operand operand_for(BodyReplay *r, const LatheValue *value) {
    if (value->kind == VALUE_JOIN) value = resolve_join(&r->joins, value);
    if (value->kind <= VALUE_GLOBAL) return front_constant(&r->front, constant_for(r, value));
    return front_use(&r->front, value->id, type_for(r, value->type));
}

static const BlockId *successors_for(BodyReplay *r, const LatheValue *value) {
    r->successors.count = 0;
    for (uint32_t i = 0; i < value->block_count; i++)
        PUSH(r->front.arena, r->successors, FIRST_SOURCE_BLOCK + value->blocks[i]->id);
    return r->successors.items;
}

static const Constant *const *constants_from(BodyReplay *r, const LatheValue *value, uint32_t first) {
    const Constant **constants = NEW_UNSET(r->front.arena, const Constant *, value->count);
    for (uint32_t i = first; i < value->count; i++) constants[i - first] = constant_for(r, value->operands[i]);
    return constants;
}

static Operand replay_address(BodyReplay *r, const LatheValue *value) {
    Gep gep = front_gep_start(&r->front, type_for(r, value->subject), operand_for(r, value->operands[0]));
    for (uint32_t i = 1; i < value->count; i++) {
        if (value->operands[i]->kind <= VALUE_GLOBAL)
            front_gep_constant(&r->front, &gep, constant_for(r, value->operands[i]));
        else
            front_gep_index(&r->front, &gep, operand_for(r, value->operands[i]));
    }
    return front_gep_end(&r->front, &gep);
}

static Operand replay_call(BodyReplay *r, const LatheValue *value) {
    const LatheValue *callee = value->operands[0];
    unsigned usual = callee->kind == VALUE_GLOBAL ? callee->function->properties.convention : CONVENTION_C;
    Call call = {.type = type_for(r, value->subject),
                 .direct = constant_for(r, callee),
                 .attributes = replay_attributes(r->front.arena, r->replay, value->attributes),
                 .count = value->count - 1,
                 .convention = value->number == CONVENTION_OF_CALLEE ? usual : (unsigned)value->number,
                 .is_invoke = value->kind == VALUE_INVOKE,
                 .is_callbr = value->kind == VALUE_ASSEMBLY_GOTO,
                 .successors = successors_for(r, value),
                 .successor_count = value->block_count};
    if (value->is_tail) call.tail_mark = TAIL_ALLOWED;
    if (value->is_musttail) call.tail_mark = TAIL_REQUIRED;
    if (value->is_musttail && (!value->next || value->next->kind != VALUE_RETURN))
        fail(r->front.trap, "a return must follow a musttail call");
    if (!call.direct) call.callee = operand_for(r, callee);
    front_check_callee(&r->front, call.direct);
    r->arguments.count = 0;
    for (uint32_t i = 1; i < value->count; i++)
        PUSH(r->front.arena, r->arguments, (Argument){.operand = operand_for(r, value->operands[i])});
    call.arguments = r->arguments.items;
    return front_call(&r->front, &call);
}

/* Instructions whose operands are at most three values. */
static Operand replay_plain(BodyReplay *r, const LatheValue *value, const Operand *x) {
    Front *front = &r->front;
    uint64_t number = (uint64_t)value->number;
    MemoryAccess access = {value->alignment, value->ordering, value->is_volatile},
                 atomic = {value->alignment, ORDERING_SEQ_CST, false};
    switch (value->kind) {
    case VALUE_BINARY: return front_binary(front, (Op)number, x[0], x[1]);
    case VALUE_COMPARE: return front_compare(front, number, x[0], x[1]);
    case VALUE_CAST: return front_cast(front, number, x[0], type_for(r, value->type));
    case VALUE_NEGATE: return front_negate(front, x[0]);
    case VALUE_FREEZE: return front_freeze(front, x[0]);
    case VALUE_SELECT: return front_select(front, x[0], x[1], x[2]);
    case VALUE_EXTRACT_VALUE: return front_extract_value(front, x[0], &number, 1);
    case VALUE_INSERT_VALUE: return front_insert_value(front, x[0], x[1], &number, 1);
    case VALUE_EXTRACT_ELEMENT: return front_extract_element(front, x[0], x[1]);
    case VALUE_INSERT_ELEMENT: return front_insert_element(front, x[0], x[1], x[2]);
    case VALUE_SHUFFLE: return front_shuffle(front, x[0], x[1], constant_for(r, value->operands[2]));
    case VALUE_ALLOCA: return front_alloca(front, type_for(r, value->subject), 1, x[0], value->alignment);
    case VALUE_LOAD: return front_load(front, type_for(r, value->type), x[0], access);
    case VALUE_COMPARE_EXCHANGE: return front_cmpxchg(front, x[0], x[1], x[2], atomic);
    case VALUE_UPDATE: return front_rmw(front, number, x[0], x[1], atomic);
    case VALUE_VA_ARG: return front_va_arg(front, type_for(r, value->type), x[0]);
    case VALUE_STORE: front_store(front, x[0], x[1], access); break;
    case VALUE_FENCE: front_fence(front, (Ordering)number, false); break;
    case VALUE_JUMP: front_jump(front, FIRST_SOURCE_BLOCK + value->blocks[0]->id); break;
    case VALUE_BRANCH:
        front_branch(front, x[0], FIRST_SOURCE_BLOCK + value->blocks[0]->id, FIRST_SOURCE_BLOCK + value->blocks[1]->id);
        break;
    case VALUE_INDIRECT_JUMP: front_indirect_branch(front, x[0], successors_for(r, value), value->block_count); break;
    case VALUE_RETURN: front_return(front, x[0]); break;
    case VALUE_RESUME: front_resume(front, x[0]); break;
    default: front_unreachable(front); break;
    }
    return (Operand){0};
}

static Operand replay_instruction(BodyReplay *r, const LatheValue *value) {
    switch (value->kind) {
    case VALUE_ADDRESS: return replay_address(r, value);
    case VALUE_CALL:
    case VALUE_INVOKE:
    case VALUE_ASSEMBLY_GOTO: return replay_call(r, value);
    case VALUE_LANDING_PAD:
        return front_landing_pad(&r->front, type_for(r, value->type), value->number, constants_from(r, value, 0),
                                 value->count);
    case VALUE_SWITCH:
        front_switch(&r->front, operand_for(r, value->operands[0]), constants_from(r, value, 1), value->count - 1,
                     successors_for(r, value));
        return (Operand){0};
    default: {
        Operand operands[3] = {0};
        for (uint32_t i = 0; i < value->count; i++) operands[i] = operand_for(r, value->operands[i]);
        return replay_plain(r, value, operands);
    }
    }
}

static void replay_list(BodyReplay *r, const ValueList *list) {
    FOR_LIST(value, *list) {
        Operand result = replay_instruction(r, value);
        if (result.value) front_define(&r->front, value->id, result);
    }
}

static void add_input(BodyReplay *r, const LatheValue *value, uint32_t from) {
    value = resolve_join(&r->joins, value);
    front_phi_input(&r->front, (PhiInput){FIRST_SOURCE_BLOCK + from, value->id, constant_for(r, value)});
}

static void replay_phis(BodyReplay *r, const LatheBlock *block) {
    FOR_LIST(phi, block->phis) {
        front_define(&r->front, phi->id, front_phi(&r->front, type_for(r, phi->type)));
        for (const DraftInput *input = phi->inputs; input; input = input->next)
            add_input(r, input->value, input->from->id);
    }
    for (uint32_t next = r->joins.first_joins[block->id]; next; next = r->joins.joins.items[next - 1].next) {
        const Join *join = &r->joins.joins.items[next - 1];
        if (r->joins.replacements.items[join->value->id]) continue;
        front_define(&r->front, join->value->id, front_phi(&r->front, type_for(r, join->value->type)));
        const IndexVector *from = &r->joins.predecessors[block->id];
        for (uint32_t i = 0; i < from->count; i++) add_input(r, join->inputs[i], from->items[i]);
    }
}

void replay_body(const Reader *reader, Function *function) {
    BodyReplay r = {.replay = (const Replay *)reader};
    const DraftGlobal *draft = r.replay->globals[function->id];
    r.joins = find_joins(function->arena, draft);
    front_begin(&r.front, function, 2 * (size_t)draft->value_count);
    FOR_LIST(block, draft->blocks) {
        front_start_block(&r.front);
        replay_phis(&r, block);
        if (!block->id) replay_list(&r, &draft->slots);
        replay_list(&r, &block->instructions);
    }
    front_finish(&r.front);
}
