/* Alias analysis: whether two accesses may touch the same bytes, and what a call may touch. Nothing is stored but which
 * addresses escape, so an answer costs a few steps back through sums.
 *
 * An address is a chain of sums whose first operands lead to its object, as getelementptr left them. An integer that
 * was turned into a pointer ends the chain, in an OP_AS_POINTER or a sum of integers. Two locations are apart if
 *
 *   - they have the same base, and their offsets keep them apart;
 *   - their objects are two different ones among slots, globals and `noalias` arguments, or such a local one and any
 *     pointer argument;
 *   - one's object is private: a slot or a `noalias` argument whose address never escapes, so only its sums reach it;
 *   - the front end gave them tags of different types, or of different fields of one struct.
 *
 * A call may touch whatever is not private, and what its arguments point into, unless it promises less. */
#include "optimize/optimizer.h"

enum { LONGEST_CHAIN = 12, NULL_PAGE_SIZE = 4096 };

/* 0 where the chain is too long to follow. */
static Value object_of(const Graph *g, Value address) {
    for (unsigned steps = 0; is_address_step(inst_at(g, address)); steps++) {
        if (steps == LONGEST_CHAIN) return 0;
        address = operand_at(g, address, 0);
    }
    return address;
}

static bool is_named(const Inst *inst) { return inst->op == OP_FRAME || inst->op == OP_SYMBOL; }

Location location_at(const Optimizer *o, Value address, uint64_t size) {
    const Graph *g = o->g;
    Location location = {.base = resolve(g, address), .size = size};
    for (unsigned steps = 0; steps < LONGEST_CHAIN && inst_at(g, location.base)->op == OP_ADD; steps++) {
        const Inst *offset = inst_at(g, operand_at(g, location.base, 1));
        if (offset->op != OP_CONST) break;
        location.offset = wrapping_add(location.offset, offset->imm);
        location.base = operand_at(g, location.base, 0);
    }
    if (is_named(inst_at(g, location.base)))
        location.offset = wrapping_add(location.offset, inst_at(g, location.base)->imm);
    /* Offsets are then compared without fear of wrapping. */
    if (!fits_signed(location.offset, 31) || size >> 30) location.size = ANY_SIZE;
    location.object = object_of(g, location.base);
    return location;
}

static uint64_t size_of_block_operation(const Graph *g, Value value) {
    const Inst *size = inst_at(g, operand_at(g, value, 2));
    return size->op == OP_CONST ? (uint64_t)size->imm : ANY_SIZE;
}

Location location_of(const Optimizer *o, Value access) {
    const Inst *inst = inst_at(o->g, access);
    if (is_block_operation(inst)) return location_at(o, inst->arg[0], size_of_block_operation(o->g, access));
    Location location = location_at(o, inst->arg[address_position(inst)], store_size(inst->type));
    location.tag = inst->tag;
    return location;
}

Location source_of(const Optimizer *o, Value copy) {
    return location_at(o, inst_at(o->g, copy)->arg[1], size_of_block_operation(o->g, copy));
}

/* A slot's or a symbol's address is a new value at each use, with its own offset. */
bool are_same_base(const Graph *g, Value a, Value b) {
    const Inst *x = inst_at(g, a), *y = inst_at(g, b);
    return a == b || (is_named(x) && x->op == y->op && same_ref(x->ref, y->ref));
}

bool same_base(const Optimizer *o, const Location *a, const Location *b) {
    return are_same_base(o->g, a->base, b->base);
}

bool covers(const Optimizer *o, const Location *whole, const Location *part) {
    return whole->size != ANY_SIZE && part->size != ANY_SIZE && whole->offset <= part->offset &&
           part->offset + (int64_t)part->size <= whole->offset + (int64_t)whole->size && same_base(o, whole, part);
}

static uint32_t argument_position(const Optimizer *o, Value value) { return value - argument_at(o->function, 0); }
static bool is_argument(const Optimizer *o, Value value) {
    return argument_position(o, value) < o->function->signature->arguments.count;
}

/* An aggregate parameter is several arguments, and then the attributes no longer line up. */
const Attributes *argument_attributes(const Optimizer *o, Value value) {
    const Global *global = o->function->global;
    if (!is_argument(o, value) || global->type->count != o->function->signature->arguments.count) return NULL;
    for (uint32_t i = 0; i <= argument_position(o, value); i++)
        if (i == SUMMARIZED_ARGUMENTS || is_aggregate(global->type->fields[i])) return NULL;
    if (!is_pointer(global->type->fields[argument_position(o, value)]->type)) return NULL;
    return parameter_attributes(global->attributes, argument_position(o, value));
}

static SlotId slot_named_by(const Graph *g, Value object) {
    const Inst *inst = inst_at(g, object);
    return inst->op == OP_FRAME && inst->ref.index >= FIRST_LOCAL_SLOT ? inst->ref.index : 0;
}

SlotId slot_of(const Optimizer *o, const Location *location) { return slot_named_by(o->g, location->object); }

/* An object that no argument but itself can point to. */
static bool is_local_object(const Optimizer *o, Value object) {
    if (slot_named_by(o->g, object)) return true;
    const Attributes *attributes = argument_attributes(o, object);
    return attributes && (attributes->hints & HINT_NOALIAS || attributes->flags & ATTR_BYVAL);
}

static bool is_identified(const Optimizer *o, Value object) {
    const Global *global = named_global(o->function, inst_at(o->g, object));
    return global ? global->kind == GLOBAL_VARIABLE : is_local_object(o, object);
}

static bool is_private(const Optimizer *o, Value object) {
    SlotId slot = slot_named_by(o->g, object);
    if (slot) return slot < o->known_slots && !o->slot_escapes[slot];
    return is_local_object(o, object) && !(o->escaping_arguments >> argument_position(o, object) & 1);
}

static bool are_different_objects(const Optimizer *o, Value a, Value b) {
    if (!a || !b || are_same_base(o->g, a, b)) return false;
    if (is_private(o, a) || is_private(o, b) || (is_identified(o, a) && is_identified(o, b))) return true;
    return (argument_attributes(o, a) && is_local_object(o, b)) || (argument_attributes(o, b) && is_local_object(o, a));
}

/* The tags of one language say nothing about those of another. */
static bool have_different_tags(AccessTag a, AccessTag b) {
    enum { LANGUAGE_BIT = 1 };
    if ((a.type ^ b.type) & LANGUAGE_BIT && a.type && b.type) return false;
    if (a.type && b.type && a.type != b.type) return true;
    return a.field && b.field && a.field != b.field && a.field >> FIELD_OFFSET_BITS == b.field >> FIELD_OFFSET_BITS;
}

/* Accesses that plainly overlap do, whatever their tags say, since programs pun types through casts. */
bool may_alias(const Optimizer *o, const Location *a, const Location *b) {
    if (same_base(o, a, b)) {
        if (a->size == ANY_SIZE || b->size == ANY_SIZE) return true;
        return a->offset < b->offset + (int64_t)b->size && b->offset < a->offset + (int64_t)a->size;
    }
    return !have_different_tags(a->tag, b->tag) && !are_different_objects(o, a->object, b->object);
}

static bool is_constant_memory(const Optimizer *o, const Location *location) {
    const Global *global = named_global(o->function, inst_at(o->g, location->object));
    return global && global->kind == GLOBAL_VARIABLE && global->is_constant;
}

bool may_be_address(const Optimizer *o, Value value) {
    const Inst *inst = inst_at(o->g, value);
    if (is_vector(inst->type)) return with_element(inst->type, o->function->address_type) == inst->type;
    if (inst->type != o->function->address_type) return false;
    bool null_is_valid = o->function->global->attributes->function.hints & HINT_NULL_IS_VALID;
    return inst->op != OP_CONST || (uint64_t)inst->imm >= NULL_PAGE_SIZE || null_is_valid;
}

/* For a call, or any other instruction whose accesses are not known. */
static bool may_touch(const Optimizer *o, Value value, const Location *location, bool only_arguments) {
    if (!only_arguments && !is_private(o, location->object)) return true;
    Inst *inst = inst_at(o->g, value);
    Operands operands = operands_of(o->function, inst);
    for (uint32_t i = inst->op == OP_CALL ? 1 : 0; i < operands.count; i++) {
        Value operand = resolve(o->g, operands.items[i]);
        if (!may_be_address(o, operand)) continue;
        if (!are_different_objects(o, object_of(o->g, operand), location->object)) return true;
    }
    return false;
}

/* These have the trait of an effect only to keep their place. */
static bool touches_nothing(const Inst *inst) {
    switch (inst->op) {
    case OP_ENTRY:
    case OP_LANDING:
    case OP_ASSUME:
    case OP_LOOP_HINT:
    case OP_PREFETCH:
    case OP_STACK_SAVE:
    case OP_COPY: return true;
    default: return op_is(inst->op, TERMINATOR);
    }
}

/* An intrinsic of the target that has no effect may still read memory. */
static bool may_read_anything(const Inst *inst) {
    if (inst->op == OP_CALL) return !(inst->signature->hints & PROMISE_NO_READS);
    return inst->op >= OP_TARGET || (has_effect(inst) && !touches_nothing(inst));
}

bool may_write_anything(const Inst *inst) {
    if (inst->op == OP_CALL) return !(inst->signature->hints & PROMISE_NO_WRITES);
    return has_effect(inst) && !touches_nothing(inst) && inst->op != OP_LOAD;
}

static bool keeps_to_arguments(const Inst *inst) {
    return inst->op == OP_CALL && inst->signature->hints & PROMISE_ONLY_ARGUMENTS;
}

bool may_write(const Optimizer *o, Value value, const Location *location) {
    const Inst *inst = inst_at(o->g, value);
    if (!may_write_anything(inst) || is_constant_memory(o, location)) return false;
    /* Outside its life, a slot's memory may be another's. */
    if (inst->op == OP_LIFETIME)
        return !are_different_objects(o, object_of(o->g, operand_at(o->g, value, 0)), location->object);
    if (inst->op != OP_STORE && !is_block_operation(inst))
        return may_touch(o, value, location, keeps_to_arguments(inst));
    Location written = location_of(o, value);
    return may_alias(o, &written, location);
}

bool may_read(const Optimizer *o, Value value, const Location *location) {
    const Inst *inst = inst_at(o->g, value);
    if (inst->op == OP_STORE || inst->op == OP_MEMSET || inst->op == OP_LIFETIME) return false;
    if (inst->op != OP_LOAD && !is_block_operation(inst))
        return may_read_anything(inst) && may_touch(o, value, location, keeps_to_arguments(inst));
    Location read = inst->op == OP_LOAD ? location_of(o, value) : source_of(o, value);
    return may_alias(o, &read, location);
}

bool always_continues(const Inst *inst) {
    if (inst->op == OP_CALL) return inst->signature->hints & PROMISE_RETURNS && !inst->signature->can_unwind;
    if (inst->flags & INST_VOLATILE) return false;
    return !has_effect(inst) || touches_nothing(inst) || inst->op == OP_STORE || inst->op == OP_LIFETIME ||
           is_block_operation(inst);
}

bool is_dereferenceable(const Optimizer *o, const Location *location) {
    const Global *global = named_global(o->function, inst_at(o->g, location->base));
    const Attributes *argument = argument_attributes(o, location->base);
    SlotId slot = slot_named_by(o->g, location->base);
    uint64_t size = 0;
    if (slot)
        size = o->function->slots.items[slot].size;
    else if (global && global->kind == GLOBAL_VARIABLE && !may_be_null(global) && global->type->sized)
        size = global->type->size;
    else if (argument)
        size = argument->dereferenceable;
    return location->size != ANY_SIZE && location->offset >= 0 && (uint64_t)location->offset + location->size <= size;
}

/* Whether this use of an address lets no copy of it out. */
static bool keeps_address(const Inst *user, uint32_t position) {
    switch (user->op) {
    case OP_LOAD:
    case OP_ICMP:
    case OP_LIFETIME:
    case OP_PREFETCH:
    case OP_OBJECT_SIZE: return true;
    case OP_STORE: return position == 1;
    case OP_ADD: return position == 0 && is_address_step(user);
    case OP_MEMSET: return position == 0;
    case OP_MEMCPY:
    case OP_MEMMOVE: return position < 2;
    case OP_CALL: return position - 1 < SUMMARIZED_ARGUMENTS && user->signature->uncaptured >> (position - 1) & 1;
    default: return false;
    }
}

static void note_escape(Optimizer *o, Value object) {
    if (inst_at(o->g, object)->op == OP_FRAME)
        o->slot_escapes[inst_at(o->g, object)->ref.index] = true;
    else
        o->escaping_arguments |= 1U << argument_position(o, object);
}

/* The slot's address or the watched argument that a value points into, or 0. */
ALWAYS_INLINE Value watched_object(const Graph *g, const Value *objects, Value operand) {
    Value value = resolve(g, operand);
    return inst_at(g, value)->op == OP_FRAME ? value : objects[value];
}

/* Of the arguments, only those in that set are watched. In layout order, a sum comes after its operands. */
static void watch_addresses(Optimizer *o, uint32_t arguments) {
    Graph *g = o->g;
    const Arena before = *o->arena;
    Value *objects = NEW_ARRAY(o->arena, Value, g->nodes.count); /* of each such argument, and of each sum */
    for (; arguments; arguments &= arguments - 1) {
        Value argument = argument_at(o->function, lowest_bit(arguments));
        objects[argument] = argument;
    }
    FOR_EACH(id, o->function->layout) {
        FOR_NODES(value, g, *id) {
            Inst *inst = inst_at(g, value);
            if (inst->op == OP_LOAD || inst->op == OP_ICMP) continue;
            Operands operands = operands_of(o->function, inst);
            for (uint32_t i = 0; i < operands.count; i++) {
                Value object = watched_object(g, objects, operands.items[i]);
                if (!object) continue;
                if (i == 0 && is_address_step(inst)) objects[value] = object;
                if (!keeps_address(inst, i)) note_escape(o, object);
            }
        }
        FOR_MOVES(move, g, *id) {
            Value object = watched_object(g, objects, move_at(g, move)->value);
            if (object) note_escape(o, object);
        }
    }
    arena_give_back(o->arena, &before);
}

static void find_escapes_among(Optimizer *o, uint32_t arguments) {
    o->known_slots = o->function->slots.count;
    o->slot_escapes = NEW_ARRAY(o->arena, bool, o->known_slots);
    o->escaping_arguments = ~arguments;
    o->knows_escapes = true;
    if (arguments || may_use_slots(o)) watch_addresses(o, arguments);
}

static uint32_t summarized_arguments(const Optimizer *o) {
    return (uint32_t)low_mask(MIN(o->function->signature->arguments.count, SUMMARIZED_ARGUMENTS));
}

void find_escapes(Optimizer *o) {
    uint32_t local = 0;
    for (uint32_t left = summarized_arguments(o); left; left &= left - 1)
        if (is_local_object(o, argument_at(o->function, lowest_bit(left)))) local |= 1U << lowest_bit(left);
    find_escapes_among(o, local);
}

void find_all_escapes(Optimizer *o) { find_escapes_among(o, summarized_arguments(o)); }
