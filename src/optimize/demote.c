/* Repairs SSA form after a block has been repeated. A value of that block then has several definitions, and a use that
 * the original no longer dominates needs phis. Rather than place those here, each definition is stored to a new slot
 * and each such use loads it; promote_slots then does the rest, for all of them at once. */
#include "optimize/optimizer.h"

typedef struct Demoted {
    bool has_several_definitions;
    SlotId slot;       /* 0 until a far use is found */
    BlockId loaded_in; /* the last block that loaded it, plus 1 */
    Value loaded;
} Demoted;

typedef struct Demoter {
    Optimizer *o;
    Demoted *values;
    uint32_t count;
    IsNear *is_near;
    const void *context;
} Demoter;

/* A block that defines the value again does so at its end, so a load at its start gets the one before. */
static Value value_for_use(Demoter *d, Value value, BlockId user) {
    Graph *g = d->o->g;
    if (value >= d->count || !d->values[value].has_several_definitions || d->is_near(d->context, value, user))
        return value;
    Demoted *demoted = &d->values[value];
    Type type = type_at(g, value);
    if (!demoted->slot) {
        demoted->slot = add_slot(g->function, store_size(type), 1, SLOT_PLAIN);
        if (g->function->debug) note_demotion(d->o, value, demoted->slot);
    }
    if (demoted->loaded_in != user + 1) {
        Inst load = {.op = OP_LOAD, .type = type, .arg = {add_slot_address(g, demoted->slot, 0)}};
        demoted->loaded = add_before(g, load, start_of_code(g, user));
        demoted->loaded_in = user + 1;
    }
    return demoted->loaded;
}

static void rewrite_uses(Demoter *d, BlockId id) {
    Graph *g = d->o->g;
    FOR_NODES(value, g, id) {
        for (uint32_t i = 0; i < operands_of(g->function, inst_at(g, value)).count; i++) {
            Value given = value_for_use(d, resolve(g, operands_of(g->function, inst_at(g, value)).items[i]), id);
            operands_of(g->function, inst_at(g, value)).items[i] = given;
        }
    }
    FOR_MOVES(move, g, id) {
        Value given = value_for_use(d, resolve(g, move_at(g, move)->value), id);
        move_at(g, move)->value = given;
    }
}

bool demote_far_uses(Optimizer *o, const DefinitionVector *definitions, IsNear *is_near, const void *context) {
    Graph *g = o->g;
    uint32_t old_slots = o->function->slots.count;
    Demoter d = {o, NEW_ARRAY(o->arena, Demoted, g->nodes.count), g->nodes.count, is_near, context};
    FOR_EACH(definition, *definitions) d.values[definition->value].has_several_definitions = true;
    FOR_EACH(id, o->function->layout) rewrite_uses(&d, *id);

    /* What a definition gives may itself be a far use. Those are found first, so that every slot gets all its stores.
     */
    Value *given = NEW_UNSET(o->arena, Value, definitions->count);
    for (uint32_t i = 0; i < definitions->count; i++) {
        const Definition *definition = &definitions->items[i];
        given[i] = value_for_use(&d, definition->given, definition->block);
    }
    for (uint32_t i = 0; i < definitions->count; i++) {
        const Definition *definition = &definitions->items[i];
        SlotId slot = d.values[definition->value].slot;
        if (!slot) continue;
        Inst store = {.op = OP_STORE, .type = type_at(g, given[i]), .arg = {given[i], add_slot_address(g, slot, 0)}};
        add_before(g, store, terminator_of(g, definition->block));
    }
    return o->function->slots.count > old_slots;
}
