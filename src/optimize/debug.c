/* Keeps the variables of debug information true: each is right, or unknown.
 *
 * A front end says that a variable lives in a slot. When the slot becomes values, each store to it becomes a binding at
 * the store's position, and each phi one at the start of its block. Bindings speak of the input's flow of control, so
 * later passes can move code freely. Only where a pass gives a value another meaning, or leaves memory stale, must it
 * say so here.
 *
 * No pass decides anything by what this file does. */
#include "optimize/optimizer.h"

#include <stdlib.h>

/* The variables that live in the slots that are being promoted. */
typedef struct Residents {
    uint32_t *first;          /* of each slot: a binding's index plus 1, or 0 */
    uint32_t *next;           /* of each binding */
    bool *is_lost;            /* of each slot: some store to it could not be told */
    IndexVector slots_of_new; /* for each binding from `old_count` on */
    uint32_t old_count;
} Residents;

static FunctionDebug *debug_of(const Optimizer *o) { return o->function->debug; }
static uint32_t inlining_at(const FunctionDebug *debug, PositionId id) {
    return debug->scopes.items[debug->positions.items[id].scope].inlining;
}

/* The slot that an operand points into, or 0. */
static SlotId slot_of_operand(const Optimizer *o, const DebugOperand *operand, int64_t *offset) {
    *offset = operand->offset;
    if (operand->kind == DEBUG_SLOT) return operand->id;
    if (operand->kind != DEBUG_VALUE) return 0;
    Location location = location_at(o, operand->id, 1);
    *offset = location.base == location.object ? wrapping_add(location.offset, operand->offset) : -1;
    return slot_of(o, &location);
}

static void forget_operands_into(Optimizer *o, const bool *slots, uint32_t count) {
    FOR_EACH(operand, debug_of(o)->operands) {
        int64_t offset = 0;
        SlotId slot = slot_of_operand(o, operand, &offset);
        if (slot < count && slots[slot]) operand->kind = DEBUG_UNKNOWN;
    }
}

void forget_slot(Optimizer *o, SlotId slot) {
    EXTEND_TO(o->arena, o->forgotten_slots, slot);
    o->forgotten_slots.items[slot] = true;
}

void apply_forgotten_slots(Optimizer *o) {
    if (o->forgotten_slots.count) forget_operands_into(o, o->forgotten_slots.items, o->forgotten_slots.count);
    o->forgotten_slots.count = 0;
}

void start_promotion_notes(Optimizer *o, const bool *is_promoted) {
    FunctionDebug *debug = debug_of(o);
    uint32_t slots = o->function->slots.count;
    apply_forgotten_slots(o);
    Residents *r = NEW(o->arena, Residents);
    *r = (Residents){NEW_ARRAY(o->arena, uint32_t, slots), NEW_ARRAY(o->arena, uint32_t, debug->bindings.count),
                     NEW_ARRAY(o->arena, bool, slots), .old_count = debug->bindings.count};
    o->residents = r;
    for (uint32_t index = 0; index < r->old_count; index++) {
        Binding *binding = &debug->bindings.items[index];
        if (binding->kind != BINDS_ADDRESS || binding->operand_count != 1) continue;
        int64_t offset = 0;
        SlotId slot = slot_of_operand(o, &debug->operands.items[binding->first_operand], &offset);
        if (!is_promoted[slot] || offset || binding->expression.count || binding->fragment.end != UINT32_MAX) continue;
        binding->kind = BINDS_VALUE; /* of an operand that is about to be unknown */
        r->next[index] = r->first[slot];
        r->first[slot] = index + 1;
    }
    forget_operands_into(o, is_promoted, slots);
}

/* The position of the first instruction from `at` on in its block that has one, or 0. */
static PositionId next_position(const Optimizer *o, Value at) {
    enum { LONGEST_SEARCH = 256 };
    for (int steps = 0; at && steps < LONGEST_SEARCH; steps++, at = node_of(o->g, at)->next)
        if (position_of(debug_of(o), at)) return position_of(debug_of(o), at);
    return 0;
}

/* Where a binding for a store or a phi stands. */
typedef struct Place {
    BlockId block; /* NO_BLOCK where that is not known */
    PositionId position;
    bool is_within_call; /* the store is in a call that was inlined at this place */
} Place;

static Place place_of(const Optimizer *o, Value at, uint32_t inlining) {
    const FunctionDebug *debug = debug_of(o);
    PositionId own = position_of(debug, at), id = own ? own : next_position(o, at);
    BlockId home = node_of(o->g, at)->home;
    bool is_phi = inst_at(o->g, at)->op == OP_COPY;
    if (o->keeps_input_blocks && home < debug->blocks.count && (is_phi || !own))
        return (Place){home, is_phi ? 0 : id ? id : UINT32_MAX / 2, false};
    Place place = {debug->positions.items[id].block, own ? own + 1 : id, false};
    while (place.block != NO_BLOCK && inlining_at(debug, id) != inlining) {
        if (!inlining_at(debug, id)) return (Place){.block = NO_BLOCK};
        id = debug->inlinings.items[inlining_at(debug, id) - 1].call;
        place = (Place){debug->positions.items[id].block, id, true};
    }
    return place;
}

static void bind_value(Optimizer *o, Binding binding, Place place, Value value) {
    FunctionDebug *debug = debug_of(o);
    binding.block = place.block;
    binding.position = place.position;
    binding.first_operand = debug->operands.count;
    PUSH(o->arena, debug->operands,
         (DebugOperand){value ? DEBUG_VALUE : DEBUG_UNKNOWN, value, .type = type_at(o->g, value)});
    PUSH(o->arena, debug->bindings, binding);
}

void note_promoted_store(Optimizer *o, SlotId slot, Fragment bytes, Value value, Value at) {
    FunctionDebug *debug = debug_of(o);
    Residents *r = o->residents;
    bool is_phi = inst_at(o->g, at)->op == OP_COPY;
    for (uint32_t index = r->first[slot]; index; index = r->next[index - 1]) {
        Binding binding = debug->bindings.items[index - 1];
        Place place = place_of(o, at, debug->scopes.items[binding.scope].inlining);
        /* Without a binding for a phi, its variable is unknown where the paths disagree. */
        if (is_phi && (place.block == NO_BLOCK || place.is_within_call)) continue;
        if (place.block == NO_BLOCK) {
            r->is_lost[slot] = true;
            continue;
        }
        if (bytes.start || bytes.end < o->function->slots.items[slot].size)
            binding.fragment = (Fragment){8 * bytes.start, 8 * bytes.end};
        bind_value(o, binding, place, place.is_within_call ? 0 : value);
        PUSH(o->arena, r->slots_of_new, slot);
    }
}

/* Operands are added in the order of their bindings, so that keeps equal places in order. */
static int compare_bindings(const void *a, const void *b) {
    const Binding *x = a, *y = b;
    if (x->block != y->block) return x->block < y->block ? -1 : 1;
    if (x->position != y->position) return x->position < y->position ? -1 : 1;
    if (x->first_operand != y->first_operand) return x->first_operand < y->first_operand ? -1 : 1;
    return (x->variable > y->variable) - (x->variable < y->variable);
}

void finish_promotion_notes(Optimizer *o) {
    FunctionDebug *debug = debug_of(o);
    const Residents *r = o->residents;
    for (uint32_t i = 0; i < r->slots_of_new.count; i++) {
        const Binding *binding = &debug->bindings.items[r->old_count + i];
        if (r->is_lost[r->slots_of_new.items[i]]) debug->operands.items[binding->first_operand].kind = DEBUG_UNKNOWN;
    }
    /* A declaration says nothing of the value, and an argument is stored before it. */
    for (SlotId slot = 0; slot < o->function->slots.count; slot++) {
        for (uint32_t index = r->first[slot]; index; index = r->next[index - 1]) {
            Binding *declaration = &debug->bindings.items[index - 1];
            uint32_t inlining = debug->scopes.items[declaration->scope].inlining;
            declaration->block = inlining ? debug->inlinings.items[inlining - 1].entry : ENTRY_BLOCK;
            declaration->position = 0;
        }
    }
    if (debug->bindings.count) qsort(debug->bindings.items, debug->bindings.count, sizeof(Binding), compare_bindings);
}

void hide_variables_at(Optimizer *o, Value value) {
    FunctionDebug *debug = debug_of(o);
    Position position = debug->positions.items[position_of(debug, value)];
    if (position.block == NO_BLOCK) return;
    position.block = NO_BLOCK;
    PUSH(o->arena, debug->positions, position);
    place_instruction(o->function, value, debug->positions.count - 1);
}

void forget_values(Optimizer *o, const DefinitionVector *definitions) {
    bool *is_forgotten = NEW_ARRAY(o->arena, bool, o->g->nodes.count);
    FOR_EACH(definition, *definitions) is_forgotten[definition->value] = true;
    FOR_EACH(operand, debug_of(o)->operands) {
        if (operand->kind != DEBUG_VALUE) continue;
        /* One that is a constant away from such a value would be restated through it. */
        Value value = resolve(o->g, operand->id);
        if (is_forgotten[value] || is_forgotten[location_at(o, value, 1).base]) operand->kind = DEBUG_UNKNOWN;
    }
}

void rebind_after_rotation(Optimizer *o, const RotatedLoop *loops, uint32_t value_count,
                           const DefinitionVector *definitions) {
    FunctionDebug *debug = debug_of(o);
    VECTOR(Binding) moved = {0};
    ValueVector values = {0};
    FOR_EACH(old, debug->bindings) {
        const DebugOperand *operand = &debug->operands.items[old->first_operand];
        if (old->kind != BINDS_VALUE || old->operand_count != 1 || operand->kind != DEBUG_VALUE) continue;
        Value value = resolve(o->g, operand->id);
        if (value >= value_count || !loops[value].body || operand->offset || operand->is_extended || old->position)
            continue;
        const Position *test = &debug->positions.items[loops[value].test];
        PositionId start = next_position(o, block_of(o->function, loops[value].body)->first);
        Binding binding = *old;
        binding.block = debug->positions.items[start].block;
        binding.position = 0;
        const Block *header = test->block == old->block ? &debug->blocks.items[old->block] : NULL;
        bool follows_test = false;
        for (uint32_t i = 0; header && i < header->successor_count; i++)
            follows_test |= debug->successors.items[header->first_successor + i] == binding.block;
        if (!follows_test) continue;
        PUSH(o->arena, moved, binding);
        PUSH(o->arena, values, value);
    }
    forget_values(o, definitions);
    for (uint32_t i = 0; i < moved.count; i++)
        bind_value(o, moved.items[i], (Place){moved.items[i].block, 0, false}, values.items[i]);
    if (moved.count) qsort(debug->bindings.items, debug->bindings.count, sizeof(Binding), compare_bindings);
}

void forget_unused_arguments(Optimizer *o, uint32_t unused) {
    DefinitionVector arguments = {0};
    for (; unused; unused &= unused - 1)
        PUSH(o->arena, arguments, (Definition){.value = argument_at(o->function, lowest_bit(unused))});
    forget_values(o, &arguments);
}

void note_realigned_slots(Optimizer *o, const Value *addresses) {
    FOR_EACH(operand, debug_of(o)->operands) {
        if (operand->kind != DEBUG_SLOT || !addresses[operand->id]) continue;
        const Inst *rounding = inst_at(o->g, addresses[operand->id]);
        operand->slack = (uint32_t)inst_at(o->g, rounding->arg[0])->imm;
        operand->alignment = (uint32_t)-inst_at(o->g, rounding->arg[1])->imm;
    }
}
