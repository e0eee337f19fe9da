/* Answers llvm.objectsize, on which _FORTIFY_SOURCE rests: how many bytes lie from an address to its object's end. The
 * object is found through sums, selects and phis. A static answer is a constant, and a dynamic one is code. */
#include "optimize/optimizer.h"

enum { LONGEST_SUM = 8, DEEPEST_CHOICE = 3, MOST_PHI_SOURCES = 4, MOST_PHIS = 8 };

/* An object's size in bytes: a known number, times up to two unsigned values. */
typedef struct ObjectSize {
    uint64_t known;
    Value factors[2]; /* 0 for none */
} ObjectSize;

/* Of what a function with the attribute allocsize returns. */
static bool find_allocated_size(const Optimizer *o, Value result, ObjectSize *size) {
    const Graph *g = o->g;
    const Inst *call = inst_at(g, result - 1);
    if (call->op != OP_CALL) return false;
    const Value *operands = list_of(o->function, call);
    const Global *callee = named_global(o->function, inst_at(g, resolve(g, operands[0])));
    if (!callee || callee->kind != GLOBAL_FUNCTION) return false;
    const uint8_t *positions = callee->attributes->function.size_arguments;
    for (size_t i = 0; i < COUNT_OF(size->factors) && positions[i]; i++) {
        if (positions[i] >= call->count || !is_small_int(type_at(g, operands[positions[i]]))) return false;
        size->factors[i] = resolve(g, operands[positions[i]]);
    }
    return positions[0];
}

/* False where the value is no object whose size is known. */
static bool find_size(const Optimizer *o, Value object, ObjectSize *size) {
    const Function *function = o->function;
    const Inst *inst = inst_at(o->g, object);
    const Global *global = named_global(function, inst);
    const Attributes *argument = argument_attributes(o, object);
    *size = (ObjectSize){.known = 1};
    if (inst->op == OP_FRAME && inst->ref.index >= FIRST_LOCAL_SLOT)
        size->known = function->slots.items[inst->ref.index].size;
    else if (global && global->kind == GLOBAL_VARIABLE && !may_be_replaced(function->module, global))
        size->known = global->type->size;
    else if (argument && argument->flags & ATTR_BYVAL)
        size->known = function->signature->arguments.items[object - argument_at(function, 0)].size;
    else if (inst->op == OP_ALLOCA)
        size->factors[0] = operand_at(o->g, object, 0);
    else
        return inst->op == OP_RESULT && find_allocated_size(o, object, size);
    return true;
}

static bool find_static_size(const Optimizer *o, Value object, uint64_t *bytes) {
    ObjectSize size;
    if (!find_size(o, object, &size)) return false;
    *bytes = size.known;
    for (size_t i = 0; i < COUNT_OF(size.factors) && size.factors[i]; i++) {
        const Inst *factor = inst_at(o->g, size.factors[i]);
        if (factor->op != OP_CONST) return false;
        if (__builtin_mul_overflow(*bytes, (uint64_t)factor->imm & low_mask(type_bits(factor->type)), bytes))
            return false;
    }
    return true;
}

/* Lists what a select or a phi chooses among. Returns their number, which is 0 for any other value or for too many. */
static unsigned list_choices(const Optimizer *o, Value value, Value choices[MOST_PHI_SOURCES]) {
    const Graph *g = o->g;
    unsigned count = 0;
    if (inst_at(g, value)->op == OP_SELECT) {
        choices[count++] = operand_at(g, value, 1);
        choices[count++] = operand_at(g, value, 2);
    } else if (reads_phi(g, inst_at(g, value))) {
        FOR_SOURCES(source, o, inst_at(g, value)->arg[0]) {
            if (count == MOST_PHI_SOURCES) return 0;
            choices[count++] = resolve(g, move_at(g, source->move)->value);
        }
    }
    return count;
}

/* The room from `offset` past the address to its object's end. Of several objects, it is the least or the greatest.
 * This builds nothing, since what a phi is given is not available where the question stands. */
static bool find_static_room(const Optimizer *o, Value address, int64_t offset, bool wants_least, unsigned depth,
                             uint64_t *room) {
    Location location = location_at(o, address, ANY_SIZE);
    offset = wrapping_add(offset, location.offset);
    uint64_t size = 0;
    if (find_static_size(o, location.base, &size)) {
        *room = (uint64_t)offset < size ? size - (uint64_t)offset : 0;
        return true;
    }
    Value choices[MOST_PHI_SOURCES];
    unsigned count = depth < DEEPEST_CHOICE ? list_choices(o, location.base, choices) : 0;
    for (unsigned i = 0; i < count; i++) {
        uint64_t one = 0;
        if (!find_static_room(o, choices[i], offset, wants_least, depth + 1, &one)) return false;
        if (i == 0 || (wants_least ? one < *room : one > *room)) *room = one;
    }
    return count > 0;
}

/* Where the object that an address points into starts, and how many bytes it has. */
typedef struct Extent {
    Value address, start, size;
} Extent;

/* The phis that the way to the objects leads through. */
typedef struct Tracer {
    const Optimizer *o;
    Extent phis[MOST_PHIS];
    unsigned count;
} Tracer;

static Value past_sums(const Graph *g, Value address) {
    for (unsigned steps = 0; steps < LONGEST_SUM && is_address_step(inst_at(g, address)); steps++)
        address = operand_at(g, address, 0);
    return address;
}

static Extent *find_phi(Tracer *t, Value address) {
    for (Extent *phi = t->phis; phi < t->phis + t->count; phi++)
        if (phi->address == address) return phi;
    return NULL;
}

/* Whether every way leads to an object of a known size. Nothing can be built after a call that may unwind. */
static bool trace(Tracer *t, Value address, unsigned depth) {
    const Graph *g = t->o->g;
    Value base = past_sums(g, address), choices[MOST_PHI_SOURCES];
    ObjectSize size;
    if (find_phi(t, base) || find_size(t->o, base, &size)) return true;
    if (reads_phi(g, inst_at(g, base))) {
        if (t->count == MOST_PHIS) return false;
        t->phis[t->count++] = (Extent){.address = base};
        FOR_SOURCES(source, t->o, inst_at(g, base)->arg[0])
        if (may_unwind(g, source->from)) return false;
    }
    unsigned count = depth < DEEPEST_CHOICE ? list_choices(t->o, base, choices) : 0;
    for (unsigned i = 0; i < count; i++)
        if (!trace(t, choices[i], depth + 1)) return false;
    return count > 0;
}

static Extent build_extent(Tracer *t, Builder *b, Value address) {
    const Graph *g = t->o->g;
    Value base = past_sums(g, address);
    Inst inst = *inst_at(g, base);
    if (find_phi(t, base)) return *find_phi(t, base);
    if (inst.op == OP_SELECT) {
        Extent first = build_extent(t, b, resolve(g, inst.arg[1])),
               second = build_extent(t, b, resolve(g, inst.arg[2]));
        Value start = build_select(b, resolve(g, inst.arg[0]), first.start, second.start);
        return (Extent){base, start, build_select(b, resolve(g, inst.arg[0]), first.size, second.size)};
    }
    ObjectSize size;
    find_size(t->o, base, &size);
    Extent extent = {base, base, build_size(b, size.known)};
    for (size_t i = 0; i < COUNT_OF(size.factors) && size.factors[i]; i++) {
        Value factor = build_resize(b, OP_ZEXT, g->function->address_type, size.factors[i]);
        extent.size = build_binary(b, OP_MUL, extent.size, factor);
    }
    if (inst.op != OP_FRAME && inst.op != OP_SYMBOL) return extent;
    inst.imm = 0;
    extent.start = build(b, inst);
    return extent;
}

/* Each phi of addresses gets two more beside it. */
static void build_phis(Tracer *t) {
    Graph *g = t->o->g;
    for (Extent *phi = t->phis; phi < t->phis + t->count; phi++) {
        phi->start = add_phi(g, node_of(g, phi->address)->home, g->function->address_type);
        phi->size = add_phi(g, node_of(g, phi->address)->home, g->function->address_type);
    }
    for (const Extent *phi = t->phis; phi < t->phis + t->count; phi++) {
        FOR_SOURCES(source, t->o, inst_at(g, phi->address)->arg[0]) {
            Value given = assigned_by(g, source->from, inst_at(g, phi->address)->arg[0]);
            if (!given) continue; /* that edge has been folded away */
            Extent extent = build_extent(t, building_before(g, terminator_of(g, source->from)), given);
            assign_phi(g, source->from, phi->start, extent.start);
            assign_phi(g, source->from, phi->size, extent.size);
        }
    }
}

/* The distance from its object's start, where no phi or select lies between the two; otherwise 0. It can be folded. */
static Value build_plain_offset(const Graph *g, Builder *b, Value address, const Extent *extent) {
    const Inst base = *inst_at(g, extent->address);
    if (base.op == OP_SELECT || reads_phi(g, &base)) return 0;
    Value offset = build_size(b, base.op == OP_FRAME || base.op == OP_SYMBOL ? (uint64_t)base.imm : 0);
    for (; address != extent->address; address = operand_at(g, address, 0))
        offset = build_binary(b, OP_ADD, offset, operand_at(g, address, 1));
    return offset;
}

/* The room as it is computed when the program runs, or 0. Phis are followed only after all inlining, since
 * they may yet fold away. */
static Value build_dynamic_room(const Optimizer *o, Value query) {
    Value address = operand_at(o->g, query, 0);
    Tracer t = {.o = o};
    if (!trace(&t, address, 0) || (t.count && !o->is_last)) return 0;
    build_phis(&t);
    Builder *b = building_before(o->g, query);
    Extent extent = build_extent(&t, b, address);
    Value offset = build_plain_offset(o->g, b, address, &extent);
    return build_binary(b, OP_USUB_SAT, extent.size, offset ? offset : build_binary(b, OP_SUB, address, extent.start));
}

Value answer_object_size(Optimizer *o, Value query) {
    Inst inst = *inst_at(o->g, query);
    Builder *b = building_before(o->g, query);
    if (inst.attribute & OBJECT_SIZE_DYNAMIC) {
        Value room = build_dynamic_room(o, query);
        if (room) return build_resize(b, OP_ZEXT, inst.type, room);
        if (!o->is_last) return 0;
    }
    bool wants_least = inst.attribute & OBJECT_SIZE_LEAST;
    uint64_t known = 0;
    if (find_static_room(o, inst.arg[0], 0, wants_least, 0, &known)) return build_int(b, inst.type, (int64_t)known);
    return o->is_last ? build_int(b, inst.type, wants_least ? 0 : -1) : 0;
}
