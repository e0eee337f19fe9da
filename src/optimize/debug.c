/* Keeps variables true as their slots become values, or as their memory goes stale. Each is right, or unknown.
 *
 * A front end *declares* that a variable lives in a slot. When the slot is promoted, each store to it becomes a binding
 * just after the store's position, and each phi one at the start of its block:
 *
 *     declare x in slot                  x is unknown
 *     store 1, slot              =>      x = 1
 *     join: y = load slot                join: y = phi;  x = y
 *
 * Bindings speak of the input's flow of control, so later passes can move code freely. A store that has no sure place
 * in that flow loses its variable for good. No pass decides anything by what this file does. */
#include "optimize/optimizer.h"

#include <stdlib.h>

/* How many instructions are searched for a position. */
enum { LONGEST_SEARCH = 64 };
/* After every position of a block, with room for what inlining adds. */
enum { END_OF_BLOCK = INT32_MAX };

/* A variable that lives in a slot which is being promoted. */
typedef struct Resident {
    uint32_t declaration; /* a binding's index */
    uint32_t next;        /* in the same slot; 0 ends the list */
    bool is_lost;
} Resident;

typedef struct Residents {
    VECTOR(Resident) all; /* from 1 on */
    uint32_t *first;      /* of each slot */
    uint32_t old_bindings;
    IndexVector owners; /* the resident of each binding from `old_bindings` on */
} Residents;

static FunctionDebug *debug_of(const Optimizer *o) { return o->function->debug; }

/* The slot that an operand points into, or 0. `*is_start` says whether it is known to point at the first byte. */
static SlotId slot_of_operand(const Optimizer *o, const DebugOperand *operand, bool *is_start) {
    *is_start = !operand->offset;
    if (operand->kind == DEBUG_SLOT) return operand->id;
    if (operand->kind != DEBUG_VALUE) return 0;
    Location location = location_at(o, operand->id, 1);
    *is_start = location.base == location.object && !wrapping_add(location.offset, operand->offset);
    return slot_of(o, &location);
}

void forget_slots(Optimizer *o, const bool *slots, uint32_t count) {
    FOR_EACH(operand, debug_of(o)->operands) {
        bool is_start = false;
        SlotId slot = slot_of_operand(o, operand, &is_start);
        if (slot < count && slots[slot]) operand->kind = DEBUG_UNKNOWN;
    }
}

void forget_memory(Optimizer *o, const Location *location) {
    SlotId slot = slot_of(o, location);
    if (slot) {
        EXTEND_TO(o->arena, o->stale_slots, slot);
        o->stale_slots.items[slot] = true;
    } else if (location->object) {
        PUSH(o->arena, o->stale_objects, location->object);
    }
}

/* Such a variable lives behind an argument, as a result that is built in its caller's memory does. */
static void forget_variables_in_stale_objects(Optimizer *o) {
    FunctionDebug *debug = debug_of(o);
    bool *is_stale = NEW_ARRAY(o->arena, bool, o->g->nodes.count);
    FOR_EACH(object, o->stale_objects) is_stale[resolve(o->g, *object)] = true;
    FOR_EACH(binding, debug->bindings) {
        if (binding->kind == BINDS_VALUE || binding->operand_count != 1) continue;
        DebugOperand *address = &debug->operands.items[binding->first_operand];
        if (address->kind == DEBUG_VALUE && is_stale[location_at(o, address->id, 1).object])
            address->kind = DEBUG_UNKNOWN;
    }
}

void forget_stale_variables(Optimizer *o) {
    if (o->stale_slots.count) forget_slots(o, o->stale_slots.items, o->stale_slots.count);
    if (o->stale_objects.count) forget_variables_in_stale_objects(o);
    o->stale_slots.count = 0;
    o->stale_objects.count = 0;
}

/* The slot that the binding declares to be its variable, or its fragment of that; or 0. */
static SlotId declared_slot(const Optimizer *o, const Binding *binding) {
    if (binding->kind != BINDS_ADDRESS || binding->operand_count != 1 || binding->expression.count) return 0;
    bool is_start = false;
    SlotId slot = slot_of_operand(o, &debug_of(o)->operands.items[binding->first_operand], &is_start);
    return is_start ? slot : 0;
}

void start_promotion_notes(Optimizer *o, const bool *is_promoted) {
    const FunctionDebug *debug = debug_of(o);
    forget_stale_variables(o);
    Residents *residents = NEW(o->arena, Residents);
    o->residents = residents;
    residents->first = NEW_ARRAY(o->arena, uint32_t, o->function->slots.count);
    residents->old_bindings = debug->bindings.count;
    PUSH(o->arena, residents->all, (Resident){0});
    for (uint32_t index = 0; index < debug->bindings.count; index++) {
        SlotId slot = declared_slot(o, &debug->bindings.items[index]);
        if (!is_promoted[slot]) continue;
        PUSH(o->arena, residents->all, (Resident){.declaration = index, .next = residents->first[slot]});
        residents->first[slot] = residents->all.count - 1;
    }
    forget_slots(o, is_promoted, o->function->slots.count);
}

/* How an instruction stands to a variable, or rather to the call of the variable's function. */
typedef struct Site {
    enum {
        SITE_UNSURE,
        SITE_OUTSIDE,     /* before that call or after it */
        SITE_BESIDE,      /* in the function's own code */
        SITE_WITHIN_CALL, /* in a call that the function makes, which has been inlined */
    } kind;
    PositionId position; /* of the last two kinds: in the function's own code */
} Site;

static Site site_of(const FunctionDebug *debug, PositionId id, const Binding *declaration) {
    uint32_t wanted = debug->scopes.items[declaration->scope].inlining;
    Site site = {SITE_BESIDE, id};
    for (;;) {
        const Position *position = &debug->positions.items[site.position];
        uint32_t inlining = debug->scopes.items[position->scope].inlining;
        if (position->block == NO_BLOCK) return (Site){.kind = SITE_UNSURE};
        if (inlining == wanted) return position->is_inexact ? (Site){.kind = SITE_UNSURE} : site;
        if (!inlining) return (Site){.kind = SITE_OUTSIDE};
        site = (Site){SITE_WITHIN_CALL, debug->inlinings.items[inlining - 1].call};
    }
}

/* The first position from `at` on in its block, or 0. */
static PositionId next_position(const Optimizer *o, Value at) {
    for (int steps = 0; at && steps < LONGEST_SEARCH; steps++, at = node_of(o->g, at)->next)
        if (position_of(debug_of(o), at)) return position_of(debug_of(o), at);
    return 0;
}

/* The site of the first instruction from `at` on in its block that is past that inlined call. */
static Site site_after_call(const Optimizer *o, Value at, PositionId call, const Binding *declaration) {
    for (int steps = 0; at && steps < LONGEST_SEARCH; steps++, at = node_of(o->g, at)->next) {
        PositionId id = position_of(debug_of(o), at);
        if (!id) continue;
        Site site = site_of(debug_of(o), id, declaration);
        if (site.position != call) return site;
    }
    return (Site){.kind = SITE_UNSURE};
}

/* What a store or a phi gives to a resident. */
typedef struct Assignment {
    uint32_t resident;
    const Binding *declaration; /* a copy, which adding bindings does not move */
    Fragment fragment;
    Value value; /* 0 makes it unknown */
} Assignment;

static void bind_in_block(Optimizer *o, Assignment assignment, BlockId block, PositionId position) {
    FunctionDebug *debug = debug_of(o);
    Binding binding = *assignment.declaration;
    binding.kind = BINDS_VALUE;
    binding.fragment = assignment.fragment;
    binding.block = block;
    binding.position = position;
    binding.first_operand = debug->operands.count;
    DebugOperand operand = {.kind = assignment.value ? DEBUG_VALUE : DEBUG_UNKNOWN,
                            .id = assignment.value,
                            .type = type_at(o->g, assignment.value)};
    PUSH(o->arena, debug->operands, operand);
    PUSH(o->arena, debug->bindings, binding);
    PUSH(o->arena, o->residents->owners, assignment.resident);
}

static void bind_before(Optimizer *o, Assignment assignment, Site site) {
    if (site.kind != SITE_BESIDE && site.kind != SITE_WITHIN_CALL) return;
    bind_in_block(o, assignment, debug_of(o)->positions.items[site.position].block, site.position);
}

static bool is_input_block(const Optimizer *o, BlockId block) {
    return o->keeps_input_blocks && block < debug_of(o)->blocks.count;
}

/* A phi may go without a binding. Its variable is then unknown, since the paths disagree. */
static void bind_phi(Optimizer *o, Assignment assignment, Value phi) {
    BlockId home = node_of(o->g, phi)->home;
    if (is_input_block(o, home)) {
        bind_in_block(o, assignment, home, 0);
        return;
    }
    Site site = site_of(debug_of(o), next_position(o, phi), assignment.declaration);
    if (site.kind == SITE_WITHIN_CALL) site = site_after_call(o, phi, site.position, assignment.declaration);
    bind_before(o, assignment, site);
}

/* A store without a position is that of an argument, as a rule. It counts as just before the next instruction. A store
 * within an inlined call leaves the variable unknown until the call is over. */
static void bind_store(Optimizer *o, Assignment assignment, Value store) {
    const FunctionDebug *debug = debug_of(o);
    BlockId home = node_of(o->g, store)->home;
    bool has_position = position_of(debug, store) != 0;
    PositionId id = next_position(o, store);
    if (!has_position && is_input_block(o, home)) {
        bind_in_block(o, assignment, home, id ? id : END_OF_BLOCK);
        return;
    }
    Site site = site_of(debug, id, assignment.declaration);
    if (site.kind == SITE_UNSURE) {
        o->residents->all.items[assignment.resident].is_lost = true;
    } else if (!has_position) {
        bind_before(o, assignment, site);
    } else if (site.kind == SITE_BESIDE) {
        bind_in_block(o, assignment, debug->positions.items[id].block, id + 1);
    } else if (site.kind == SITE_WITHIN_CALL) {
        Assignment unknown = assignment;
        unknown.value = 0;
        bind_before(o, unknown, site);
        bind_before(o, assignment, site_after_call(o, store, site.position, assignment.declaration));
    }
}

/* The bits of a variable that those bytes of its slot are. They may be none. */
static Fragment fragment_in_slot(const Binding *declaration, Fragment bytes, uint64_t slot_size) {
    Fragment declared = declaration->fragment;
    if (!bytes.start && bytes.end == slot_size) return declared;
    return (Fragment){(uint32_t)MIN(declared.start + 8 * (uint64_t)bytes.start, declared.end),
                      (uint32_t)MIN(declared.start + 8 * (uint64_t)bytes.end, declared.end)};
}

void note_promoted_store(Optimizer *o, SlotId slot, Fragment bytes, Value value, Value at) {
    const Residents *residents = o->residents;
    bool is_phi = inst_at(o->g, at)->op == OP_COPY;
    if (is_phi) note_phi_of_slot(o, slot, value);
    for (uint32_t index = residents->first[slot]; index; index = residents->all.items[index].next) {
        Binding declaration = debug_of(o)->bindings.items[residents->all.items[index].declaration];
        Fragment bits = fragment_in_slot(&declaration, bytes, o->function->slots.items[slot].size);
        if (bits.start == bits.end) continue;
        Assignment assignment = {index, &declaration, bits, value};
        if (is_phi)
            bind_phi(o, assignment, at);
        else
            bind_store(o, assignment, at);
    }
}

/* Operands are added in the order of their bindings, so that keeps equal places in order. */
static int compare_bindings(const void *a, const void *b) {
    const Binding *x = a;
    const Binding *y = b;
    if (x->block != y->block) return x->block < y->block ? -1 : 1;
    if (x->position != y->position) return x->position < y->position ? -1 : 1;
    if (x->first_operand != y->first_operand) return x->first_operand < y->first_operand ? -1 : 1;
    return (x->variable > y->variable) - (x->variable < y->variable);
}

/* The declaration, whose operand is unknown by now, stays so that the variable is listed. It moves to the start of its
 * function, since an argument is stored before it is declared. */
static void retire_declaration(const FunctionDebug *debug, Binding *declaration) {
    uint32_t inlining = debug->scopes.items[declaration->scope].inlining;
    declaration->kind = BINDS_VALUE;
    declaration->block = inlining ? debug->inlinings.items[inlining - 1].entry : ENTRY_BLOCK;
    declaration->position = 0;
}

void finish_promotion_notes(Optimizer *o) {
    FunctionDebug *debug = debug_of(o);
    const Residents *residents = o->residents;
    if (residents->all.count == 1) return;
    for (uint32_t i = 0; i < residents->owners.count; i++) {
        const Binding *binding = &debug->bindings.items[residents->old_bindings + i];
        if (residents->all.items[residents->owners.items[i]].is_lost)
            debug->operands.items[binding->first_operand].kind = DEBUG_UNKNOWN;
    }
    for (uint32_t index = 1; index < residents->all.count; index++)
        retire_declaration(debug, &debug->bindings.items[residents->all.items[index].declaration]);
    qsort(debug->bindings.items, debug->bindings.count, sizeof(Binding), compare_bindings);
}

void note_realigned_slots(Optimizer *o, const Value *addresses) {
    FOR_EACH(operand, debug_of(o)->operands) {
        if (operand->kind != DEBUG_SLOT || !addresses[operand->id]) continue;
        const Inst *rounding = inst_at(o->g, addresses[operand->id]);
        operand->slack = (uint32_t)inst_at(o->g, rounding->arg[0])->imm;
        operand->alignment = (uint32_t)-inst_at(o->g, rounding->arg[1])->imm;
    }
}
