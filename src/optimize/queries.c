/* The intrinsics by which a program asks the optimizer, or tells it something.
 *
 * llvm.is.constant and llvm.objectsize get a definite answer as soon as there is one. Only when nothing more will be
 * inlined do they get "no" and "unknown": answered sooner, _FORTIFY_SOURCE would check nothing. llvm.expect becomes the
 * odds of the branches that it decides. */
#include "optimize/optimizer.h"

enum { DEEPEST_LOOK = 8, MOST_PHI_SOURCES = 4 };

/* How many bytes an allocating call gives, or 0. */
static Value allocated_size(Optimizer *o, Builder *b, Value result) {
    Graph *g = o->g;
    const Inst *call = inst_at(g, result - 1);
    if (call->op != OP_CALL) return 0;
    const Global *callee = named_global(o->function, inst_at(g, resolve(g, list_of(o->function, call)[0])));
    if (!callee || callee->kind != GLOBAL_FUNCTION) return 0;
    const uint8_t *factors = callee->attributes->function.size_arguments;
    Value size = 0;
    for (int i = 0; i < 2 && factors[i]; i++) {
        if (factors[i] >= inst_at(g, result - 1)->count) return 0;
        Value factor = resolve(g, list_of(o->function, inst_at(g, result - 1))[factors[i]]);
        if (!is_small_int(type_at(g, factor))) return 0;
        factor = build_resize(b, OP_ZEXT, o->function->address_type, factor);
        size = size ? build_binary(b, OP_MUL, size, factor) : factor;
    }
    return size;
}

/* The size of the object that an address points into, and its offset there. */
typedef struct Extent {
    Value size, offset; /* the first is 0 where it is not known */
} Extent;

static Extent extent_of(Optimizer *o, Builder *b, Value address, unsigned depth) {
    Graph *g = o->g;
    Inst inst = *inst_at(g, address);
    const Global *global = named_global(o->function, &inst);
    if (inst.op == OP_FRAME && inst.ref.index >= FIRST_LOCAL_SLOT)
        return (Extent){build_size(b, o->function->slots.items[inst.ref.index].size),
                        build_size(b, (uint64_t)inst.imm)};
    if (global && global->kind == GLOBAL_VARIABLE && !may_be_replaced(o->function->module, global))
        return (Extent){build_size(b, global->type->size), build_size(b, (uint64_t)inst.imm)};
    if (inst.op == OP_ALLOCA) return (Extent){resolve(g, inst.arg[0]), build_size(b, 0)};
    if (inst.op == OP_RESULT) return (Extent){allocated_size(o, b, address), build_size(b, 0)};
    if (inst.op != OP_ADD || depth == DEEPEST_LOOK) return (Extent){0};
    Extent extent = extent_of(o, b, resolve(g, inst.arg[0]), depth + 1);
    if (extent.size) extent.offset = build_binary(b, OP_ADD, extent.offset, resolve(g, inst.arg[1]));
    return extent;
}

/* Whether all that was built for the value folds to a number. */
static bool evaluate(const Optimizer *o, Value value, unsigned depth, Inst *result) {
    *result = *inst_at(o->g, value);
    if (result->op == OP_CONST) return true;
    if (!is_pure(result) || depth == 2 * DEEPEST_LOOK || op_info(result->op)->operands > 2) return false;
    Inst inst = *result, known[2];
    for (unsigned i = 0; i < op_info(inst.op)->operands; i++)
        if (!evaluate(o, resolve(o->g, inst.arg[i]), depth + 1 + i * DEEPEST_LOOK / 2, &known[i])) return false;
    return fold_constants(o, &inst, (const Inst *[]){&known[0], &known[1], NULL}, result);
}

/* The room from the address to its object's end. Of several objects, it is the least or the greatest. */
static bool find_static_room(Optimizer *o, Builder *b, Value address, bool wants_least, unsigned depth,
                             uint64_t *room) {
    Graph *g = o->g;
    Value choices[MOST_PHI_SOURCES];
    unsigned count = 0;
    if (inst_at(g, address)->op == OP_SELECT) {
        choices[count++] = operand_at(g, address, 1);
        choices[count++] = operand_at(g, address, 2);
    } else if (reads_phi(g, inst_at(g, address))) {
        FOR_SOURCES(source, o, inst_at(g, address)->arg[0]) {
            if (count == MOST_PHI_SOURCES) return false;
            choices[count++] = resolve(g, move_at(g, source->move)->value);
        }
    }
    for (unsigned i = 0; i < count; i++) {
        uint64_t one = 0;
        if (depth == 2 || !find_static_room(o, b, choices[i], wants_least, depth + 1, &one)) return false;
        if (i == 0 || (wants_least ? one < *room : one > *room)) *room = one;
    }
    if (count) return true;
    Extent extent = extent_of(o, b, address, 0);
    Inst size, offset;
    if (!extent.size || !evaluate(o, extent.size, 0, &size) || !evaluate(o, extent.offset, 0, &offset)) return false;
    *room = (uint64_t)offset.imm < (uint64_t)size.imm ? (uint64_t)(size.imm - offset.imm) : 0;
    return true;
}

static Value build_dynamic_room(Optimizer *o, Builder *b, Value address, unsigned depth) {
    if (inst_at(o->g, address)->op == OP_SELECT && depth < 2) {
        Value first = build_dynamic_room(o, b, operand_at(o->g, address, 1), depth + 1);
        Value second = build_dynamic_room(o, b, operand_at(o->g, address, 2), depth + 1);
        return first && second ? build_select(b, operand_at(o->g, address, 0), first, second) : 0;
    }
    Extent extent = extent_of(o, b, address, 0);
    return extent.size ? build_binary(b, OP_USUB_SAT, extent.size, extent.offset) : 0;
}

/* What is built on the way and then not used is swept. */
static Value answer_object_size(Optimizer *o, Value query) {
    Inst inst = *inst_at(o->g, query);
    Builder *b = building_before(o->g, query);
    bool wants_least = inst.attribute & OBJECT_SIZE_LEAST;
    Value room = inst.attribute & OBJECT_SIZE_DYNAMIC ? build_dynamic_room(o, b, inst.arg[0], 0) : 0;
    if (room) return build_resize(b, OP_ZEXT, inst.type, room);
    uint64_t known = 0;
    if (find_static_room(o, b, inst.arg[0], wants_least, 0, &known)) return build_int(b, inst.type, (int64_t)known);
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
    if (!is_pure(&inst) || depth == DEEPEST_LOOK || !op_info(inst.op)->operands || op_info(inst.op)->operands > 2)
        return false;
    return evaluate_expected(o, resolve(o->g, inst.arg[0]), depth + 1, &first) &&
           fold_constants(
               o, &inst,
               (const Inst *[]){&first, inst_at(o->g, op_info(inst.op)->operands > 1 ? resolve(o->g, inst.arg[1]) : 0),
                                NULL},
               result);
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
