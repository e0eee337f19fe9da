/* Drops writes that nothing reads:
 *
 *   - every write to a slot that is never read, and whose address does not escape;
 *   - every copy from a slot that is never written and does not escape, since any bytes will do for those;
 *   - within a block, one that a later write covers before anything may read it;
 *   - within a block, one to a slot whose life or function ends before anything may read it.
 *
 * Each block is walked backwards, with a short list of the locations that are about to be lost. */
#include "optimize/optimizer.h"

enum { MOST_DOOMED = 12 };

typedef struct Dropper {
    Optimizer *o;
    bool *is_read, *is_written; /* of each slot */
    Location doomed[MOST_DOOMED];
    unsigned count;
    bool slots_are_doomed; /* the function returns before anything is read */
    bool has_dropped_blank_copy;
} Dropper;

/* A slot that does not escape is read and written only through its own sums. */
static void find_used_slots(Dropper *d) {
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
                bool only_reads = inst->op == OP_LOAD || inst->op == OP_LIFETIME || (inst->op == OP_MEMCPY && i == 1);
                if (inst->op == OP_ADD && i == 0) {
                    slots[value] = slot;
                    continue;
                }
                d->is_read[slot] |= !only_writes || inst->flags & INST_VOLATILE;
                d->is_written[slot] |= !only_reads;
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

static bool is_blank_copy(const Dropper *d, const Inst *inst) {
    if (inst->op != OP_MEMCPY) return false;
    Location source = location_at(d->o, inst->arg[1], ANY_SIZE);
    SlotId slot = slot_of(d->o, &source);
    return slot >= FIRST_LOCAL_SLOT && !d->is_written[slot] && !d->o->slot_escapes[slot];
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
        bool is_blank = is_blank_copy(d, inst);
        d->has_dropped_blank_copy |= is_blank;
        if (is_blank || is_dead(d, &location)) {
            if (o->function->debug) forget_memory(o, &location);
            unlink_node(o->g, value);
            return;
        }
        doom(d, location);
    }
    if (!is_pure(inst) && inst->op != OP_COPY) spare_what_is_read(d, value);
}

static bool walk_blocks(Dropper *d) {
    Graph *g = d->o->g;
    bool has_changed = false;
    FOR_EACH(id, d->o->function->layout) {
        Value last = terminator_of(g, *id);
        d->count = 0;
        d->slots_are_doomed = inst_at(g, last)->op == OP_RETURN;
        for (Value value = node_of(g, last)->previous, previous; value; value = previous) {
            previous = node_of(g, value)->previous;
            visit(d, value);
            has_changed |= !node_of(g, value)->is_linked;
        }
    }
    return has_changed;
}

/* Once a blank copy is gone, the slot that it wrote may be blank in turn. Rust moves uninitialized arrays so. */
bool drop_dead_stores(Optimizer *o) {
    enum { MOST_WALKS = 4 };
    bool has_changed = false;
    find_flow(o);
    find_escapes(o);
    for (unsigned walks = 0; walks < MOST_WALKS; walks++) {
        Dropper d = {.o = o,
                     .is_read = NEW_ARRAY(o->arena, bool, o->function->slots.count),
                     .is_written = NEW_ARRAY(o->arena, bool, o->function->slots.count)};
        if (may_use_slots(o)) find_used_slots(&d);
        has_changed |= walk_blocks(&d);
        if (!d.has_dropped_blank_copy) break;
    }
    return has_changed;
}
