/* The intrinsics by which a program asks the optimizer, or tells it something.
 *
 * llvm.is.constant and llvm.objectsize get a definite answer as soon as there is one. Only when nothing more will be
 * inlined do they get "no" and "unknown": answered sooner, _FORTIFY_SOURCE would check nothing. llvm.expect becomes the
 * odds of the branches that it decides. */
#include "optimize/optimizer.h"

enum { DEEPEST_LOOK = 8, DEEPEST_CHOICE = 3, MOST_PHI_SOURCES = 4 };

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
        *bytes *= (uint64_t)factor->imm & low_mask(type_bits(factor->type));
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

/* The same, as it is computed when the program runs; or 0. What is built on the way and then not used is swept. */
static Value build_dynamic_room(const Optimizer *o, Builder *b, Value address, Value offset, unsigned depth) {
    const Graph *g = o->g;
    for (unsigned steps = 0; steps < DEEPEST_LOOK && is_address_step(inst_at(g, address)); steps++) {
        offset = build_binary(b, OP_ADD, offset, operand_at(g, address, 1));
        address = operand_at(g, address, 0);
    }
    Inst inst = *inst_at(g, address);
    if (inst.op == OP_SELECT && depth < DEEPEST_CHOICE) {
        Value first = build_dynamic_room(o, b, resolve(g, inst.arg[1]), offset, depth + 1);
        Value second = build_dynamic_room(o, b, resolve(g, inst.arg[2]), offset, depth + 1);
        return first && second ? build_select(b, resolve(g, inst.arg[0]), first, second) : 0;
    }
    ObjectSize size;
    if (!find_size(o, address, &size)) return 0;
    if (inst.op == OP_FRAME || inst.op == OP_SYMBOL) offset = build_with_int(b, OP_ADD, offset, inst.imm);
    Value bytes = build_size(b, size.known);
    for (size_t i = 0; i < COUNT_OF(size.factors) && size.factors[i]; i++)
        bytes = build_binary(b, OP_MUL, bytes, build_resize(b, OP_ZEXT, o->function->address_type, size.factors[i]));
    return build_binary(b, OP_USUB_SAT, bytes, offset);
}

static Value answer_object_size(Optimizer *o, Value query) {
    Inst inst = *inst_at(o->g, query);
    Builder *b = building_before(o->g, query);
    if (inst.attribute & OBJECT_SIZE_DYNAMIC) {
        Value room = build_dynamic_room(o, b, inst.arg[0], build_size(b, 0), 0);
        if (room) return build_resize(b, OP_ZEXT, inst.type, room);
        /* A phi may yet become a select, which has an exact answer. */
        if (!o->is_last) return 0;
    }
    bool wants_least = inst.attribute & OBJECT_SIZE_LEAST;
    uint64_t known = 0;
    if (find_static_room(o, inst.arg[0], 0, wants_least, 0, &known)) return build_int(b, inst.type, (int64_t)known);
    return o->is_last ? build_int(b, inst.type, wants_least ? 0 : -1) : 0;
}

Value answer_query(Optimizer *o, Value query) {
    const Inst *inst = inst_at(o->g, query);
    if (inst->op == OP_OBJECT_SIZE) return answer_object_size(o, query);
    unsigned op = inst_at(o->g, inst->arg[0])->op;
    bool is_known = op == OP_CONST || op == OP_DATA || op == OP_UNDEF;
    return is_known || o->is_last ? add_integer(o->g, inst->type, is_known) : 0;
}

/* What the value is where the expectation that it is made from comes true. */
static bool evaluate_expected(const Optimizer *o, Value value, unsigned depth, Inst *result) {
    Inst inst = *inst_at(o->g, value), first;
    if (inst.op == OP_EXPECT) {
        *result = *inst_at(o->g, resolve(o->g, inst.arg[1]));
        return result->op == OP_CONST;
    }
    unsigned count = op_info(inst.op)->operands;
    if (!is_pure(&inst) || depth == DEEPEST_LOOK || count == 0 || count > 2) return false;
    if (!evaluate_expected(o, operand_at(o->g, value, 0), depth + 1, &first)) return false;
    const Inst *operands[3] = {&first, count == 2 ? inst_at(o->g, operand_at(o->g, value, 1)) : NULL};
    return fold_constants(o, &inst, operands, result);
}

void apply_expectations(Optimizer *o) {
    enum { LIKELY_WEIGHT = 2000 };
    Graph *g = o->g;
    ValueVector expectations = {0};
    FOR_EACH(id, o->function->layout) {
        FOR_NODES(value, g, *id) {
            Inst *inst = inst_at(g, value), expected;
            if (inst->op == OP_EXPECT) PUSH(o->arena, expectations, value);
            bool chooses = inst->op == OP_BRANCH || inst->op == OP_SELECT;
            if (chooses && !inst->attribute && evaluate_expected(o, resolve(g, inst->arg[0]), 0, &expected))
                inst->attribute = expected.imm ? encode_odds(LIKELY_WEIGHT, 1) : encode_odds(1, LIKELY_WEIGHT);
        }
    }
    FOR_EACH(value, expectations) replace_value(g, *value, operand_at(g, *value, 0));
}
