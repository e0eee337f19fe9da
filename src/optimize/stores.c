/* Drops writes that nothing reads:
 *
 *   - every write to a slot that is never read, and whose address does not escape;
 *   - within a block, one that a later write covers before anything may read it;
 *   - within a block, one to a slot whose life or function ends before anything may read it.
 *
 * Each block is walked backwards, with a short list of the locations that are about to be lost. */
#include "optimize/optimizer.h"

enum { MOST_DOOMED = 12 };

typedef struct Dropper {
    Optimizer *o;
    bool *is_read; /* of each slot */
    Location doomed[MOST_DOOMED];
    unsigned count;
    bool slots_are_doomed; /* the function returns before anything is read */
} Dropper;

/* A slot that does not escape is read only through its own sums. */
static void find_read_slots(Dropper *d) {
    Optimizer *o = d->o;
    Graph *g = o->g;
    SlotId *slots = NEW_ARRAY(o->arena, SlotId, g->nodes.count); /* that each sum points into */
    FOR_EACH(id, o->function->layout) {
        FOR_NODES(value, g, *id) {
            Inst *inst = inst_at(g, value);
            Operands operands = operands_of(o->function, inst);
            for (uint32_t i = 0; i < operands.count; i++) {
                Value operand = resolve(g, operands.items[i]);
                SlotId slot = inst_at(g, operand)->op == OP_FRAME ? inst_at(g, operand)->ref.index : slots[operand];
                bool only_writes =
                    inst->op == OP_STORE || inst->op == OP_LIFETIME || (is_block_operation(inst) && i == 0);
                if (inst->op == OP_ADD && i == 0)
                    slots[value] = slot;
                else if (!only_writes || inst->flags & INST_VOLATILE)
                    d->is_read[slot] = true;
            }
        }
    }
}

static bool is_dead(const Dropper *d, const Location *location) {
    SlotId slot = slot_of(d->o, location);
    if (slot && (d->slots_are_doomed || (!d->is_read[slot] && !d->o->slot_escapes[slot]))) return true;
    for (unsigned i = 0; i < d->count; i++)
        if (covers(d->o, &d->doomed[i], location)) return true;
    return false;
}

static void doom(Dropper *d, Location location) {
    location.tag = (AccessTag){0};
    if (location.size != ANY_SIZE && d->count < MOST_DOOMED) d->doomed[d->count++] = location;
}

static void spare_what_is_read(Dropper *d, Value value) {
    const Inst *inst = inst_at(d->o->g, value);
    if (inst->op != OP_STORE && inst->op != OP_MEMSET) d->slots_are_doomed = false;
    if (!always_continues(inst)) d->count = 0;
    for (unsigned i = d->count; i--;)
        if (may_read(d->o, value, &d->doomed[i])) d->doomed[i] = d->doomed[--d->count];
}

static void visit(Dropper *d, Value value) {
    Optimizer *o = d->o;
    const Inst *inst = inst_at(o->g, value);
    if (inst->op == OP_LIFETIME) {
        Location location = location_at(o, inst->arg[0], ANY_SIZE);
        SlotId slot = slot_of(o, &location);
        if (slot && !d->is_read[slot] && !o->slot_escapes[slot])
            unlink_node(o->g, value);
        else if (slot && !inst->attribute && !location.offset)
            doom(d, location_at(o, inst->arg[0], o->function->slots.items[slot].size));
        return;
    }
    if ((inst->op == OP_STORE || is_block_operation(inst)) && !(inst->flags & INST_VOLATILE)) {
        Location location = location_of(o, value);
        if (is_dead(d, &location)) {
            if (o->function->debug) forget_memory(o, &location);
            unlink_node(o->g, value);
            return;
        }
        doom(d, location);
    }
    if (!is_pure(inst) && inst->op != OP_COPY) spare_what_is_read(d, value);
}

bool drop_dead_stores(Optimizer *o) {
    Graph *g = o->g;
    bool has_changed = false;
    find_flow(o);
    find_escapes(o);
    Dropper d = {.o = o, .is_read = NEW_ARRAY(o->arena, bool, o->function->slots.count)};
    if (may_use_slots(o)) find_read_slots(&d);
    FOR_EACH(id, o->function->layout) {
        Value last = terminator_of(g, *id);
        d.count = 0;
        d.slots_are_doomed = inst_at(g, last)->op == OP_RETURN;
        for (Value value = node_of(g, last)->previous, previous; value; value = previous) {
            previous = node_of(g, value)->previous;
            visit(&d, value);
            has_changed |= !node_of(g, value)->is_linked;
        }
    }
    return has_changed;
}
