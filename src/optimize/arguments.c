/* Finds the arguments that are the same constant in every call of a local function, whose address is used for nothing
 * else. The function then uses the constant, and its callers stop passing what it no longer reads. It looks at the
 * drafts once, so a constant travels one call deep. */
#include "optimize/optimizer.h"

static bool is_same_constant(const Inst *a, const Inst *b) {
    return a->op == b->op && a->type == b->type && a->imm == b->imm && same_ref(a->ref, b->ref);
}

/* Another copy of a comdat's code may be kept in place of this one, and pass other constants. */
static bool has_only_own_callers(const Global *callee) { return has_local_linkage(callee) && !callee->comdat; }

static void note_call(Program *program, const Function *caller, const Inst *call) {
    const Value *operands = list_of(caller, call);
    const Global *callee = named_global(caller, inst_of(caller, operands[0]));
    if (!callee || inst_of(caller, operands[0])->imm || !has_only_own_callers(callee)) return;
    Entity *entity = entity_of(program, id_of(callee));
    uint32_t count = call->count - 1;
    if (!entity->known.body || count != entity->known.body->signature->arguments.count) return;
    if (!entity->constants) entity->constants = NEW_ARRAY(program->module->arena, Inst, count);
    for (uint32_t i = 0; i < count; i++) {
        const Inst *given = inst_of(caller, operands[1 + i]);
        bool is_constant = given->op == OP_CONST || named_global(caller, given);
        if (!entity->direct_calls && is_constant) entity->constants[i] = *given;
        if (!is_same_constant(&entity->constants[i], given)) entity->constants[i] = (Inst){0};
    }
    entity->direct_calls++;
}

void find_constant_arguments(Program *program) {
    FOR_EACH(entity, program->entities) {
        if (!entity->known.body) continue;
        FOR_EACH(inst, entity->known.body->insts)
            if (inst->op == OP_CALL) note_call(program, entity->known.body, inst);
    }
}

bool use_constant_arguments(Optimizer *o) {
    const Entity *entity = entity_of(o->program, o->function->id);
    if (!entity->constants || entity->direct_calls != entity->mentions) return false;
    bool has_changed = false;
    for (uint32_t i = 0; i < o->function->signature->arguments.count; i++) {
        const Passing *passing = &o->function->signature->arguments.items[i];
        if (!entity->constants[i].op || entity->constants[i].type != passing->type || passing->flags & ATTR_BYVAL)
            continue;
        /* The argument keeps its place after the entry, so only its uses are replaced. */
        Value constant = add_floating(o->g, entity->constants[i]), argument = argument_at(o->function, i);
        node_of(o->g, argument)->replacement = constant;
        has_changed = true;
    }
    if (!has_changed) return false;
    sweep(o->g);
    if (o->function->debug)
        FOR_EACH(operand, o->function->debug->operands)
            if (operand->kind == DEBUG_VALUE) operand->id = resolve(o->g, operand->id);
    for (uint32_t i = 0; i < o->function->signature->arguments.count; i++)
        node_of(o->g, argument_at(o->function, i))->replacement = 0;
    return true;
}
