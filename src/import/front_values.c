/* The checking builder's part for values: leaves, constants, arithmetic, casts and the lanes of vectors. A constant is
 * built anew at each use, and a constant expression becomes the instructions that compute it. */
#include "import/front.h"
#include "ir/tuple.h"
#include "machine/target.h"

#include <assert.h>

Operands front_leaves(Front *front, Operand *operand) {
    if (operand->type != TYPE_AGGREGATE) return (Operands){&operand->value, 1};
    return tuple_members(front->builder.function, operand->value);
}

Operand front_gather(Front *front, const SourceType *type, const Value *leaves) {
    if (!is_aggregate(type)) return (Operand){leaves[0], type->type};
    return (Operand){build_list(&front->builder, (Inst){.op = OP_TUPLE, .aggregate = type}, leaves, type->leaves),
                     TYPE_AGGREGATE};
}

Operand front_gather_from(Front *front, const SourceType *type, Value first) {
    if (!is_aggregate(type)) return (Operand){first, type->type};
    Value *leaves = NEW_UNSET(front->arena, Value, type->leaves);
    for (uint32_t i = 0; i < type->leaves; i++) leaves[i] = first + i;
    return front_gather(front, type, leaves);
}

Operand front_fill(Front *front, const SourceType *type, Op op) {
    const Leaf *leaves = list_leaves(front->arena, type);
    Value first = front->builder.function->insts.count;
    for (uint32_t i = 0; i < type->leaves; i++)
        build_op(&front->builder, op, without_pointers(leaves[i].type), 0, 0, 0);
    return front_gather_from(front, type, first);
}

/* Code that runs in the JIT asks it for the address of a thread-local variable. */
static Value look_up_in_memory(Front *front, Value symbol) {
    Builder *b = &front->builder;
    Signature *signature = NEW(front->arena, Signature);
    add_passing(front->arena, &signature->arguments, b->function->address_type, 0);
    add_passing(front->arena, &signature->results, b->function->address_type, 0);
    Value operands[] = {build_runtime_symbol(b, THREAD_ADDRESS_NAME), symbol};
    return append_with_results(b->function, (Inst){.op = OP_CALL, .signature = signature}, operands, 2,
                               &signature->results);
}

static Value global_address(Front *front, Ref ref) {
    Builder *b = &front->builder;
    const Global *global = module_global(front->module, ref.owner);
    if (ref.kind == REF_LABEL) return build_symbol(b, ref, ACCESS_DIRECT);
    if (global->is_intrinsic) fail(front->trap, "the address of %.*s cannot be taken", TEXT_ARG(global->name));
    if (!global->tls_model) return build_symbol(b, ref, symbol_access(front->module, global));
    Value symbol = build_symbol(b, ref, ACCESS_GOT);
    if (front->module->is_in_memory) return look_up_in_memory(front, symbol);
    return build(b, (Inst){.op = OP_TLS_ADDRESS,
                           .attribute = tls_model(front->module, global),
                           .type = b->function->address_type,
                           .arg = {symbol}});
}

static Operand aggregate_constant(Front *front, const Constant *constant) {
    const SourceType *type = constant->type;
    const Leaf *leaves = list_leaves(front->arena, type);
    Value *values = NEW_UNSET(front->arena, Value, type->leaves);
    if (constant->kind == CONSTANT_BYTES) {
        for (size_t i = 0; i < type->leaves; i++)
            values[i] = build_data(&front->builder, leaves[i].type, constant->bytes + leaves[i].offset);
        return front_gather(front, type, values);
    }
    check_members(front->trap, constant);
    uint32_t filled = 0;
    for (uint32_t i = 0; i < constant->count; i++) {
        Operand member = front_constant(front, constant->operands[i]);
        Operands inner = front_leaves(front, &member);
        for (uint32_t j = 0; j < inner.count; j++) values[filled++] = inner.items[j];
    }
    assert(filled == type->leaves);
    return front_gather(front, type, values);
}

static Operand data_constant(Front *front, const Constant *constant) {
    if (is_aggregate(constant->type)) return aggregate_constant(front, constant);
    Builder *b = &front->builder;
    Type type = without_pointers(constant->type->type);
    uint8_t *lanes = arena_zeroed(front->arena, (size_t)lane_bytes(type) * type_lanes(type));
    if (constant_to_lanes(front->trap, constant, lanes))
        return (Operand){build_data(b, type, lanes), constant->type->type};
    /* Some lane is an address or an expression, so the vector is put together as the code runs. */
    Value vector = build_undef(b, type);
    if (constant->kind == CONSTANT_SPLAT)
        vector = build_splat(b, type, front_constant(front, constant->operands[0]).value);
    if (constant->kind == CONSTANT_LIST) {
        for (uint32_t i = 0; i < constant->count; i++)
            vector = build_insert(b, vector, front_constant(front, constant->operands[i]).value, i);
    }
    return (Operand){vector, constant->type->type};
}

static Operand constant_expression(Front *front, const Constant *constant) {
    const Constant **operands = constant->operands;
    Operand first = front_constant(front, operands[0]);
    if (constant->kind == CONSTANT_CAST) return front_cast(front, constant->op, first, constant->type);
    if (constant->kind == CONSTANT_GEP) {
        Gep gep = front_gep_start(front, constant->pointee, first);
        for (uint32_t i = 1; i < constant->count; i++) front_gep_constant(front, &gep, operands[i]);
        return front_gep_end(front, &gep);
    }
    if (constant->op == OP_FNEG) return front_negate(front, first);
    Operand second = front_constant(front, operands[1]);
    switch (constant->op) {
    case OP_ICMP:
    case OP_FCMP: return front_compare(front, constant->predicate, first, second);
    case OP_EXTRACT: return front_extract_element(front, first, second);
    case OP_INSERT: return front_insert_element(front, first, second, front_constant(front, operands[2]));
    case OP_SELECT: return front_select(front, first, second, front_constant(front, operands[2]));
    case OP_SHUFFLE: return front_shuffle(front, first, second, operands[2]);
    default: return front_binary(front, constant->op, first, second);
    }
}

static NEVER_INLINE Operand complex_constant(Front *front, const Constant *constant) {
    if (constant->kind == CONSTANT_UNSET || constant->kind == CONSTANT_ASM)
        fail(front->trap, "an operand is not a value");
    require_sized(front->trap, constant->type);
    if (constant->kind == CONSTANT_ZERO || constant->kind == CONSTANT_UNDEF)
        return front_fill(front, constant->type, constant->kind == CONSTANT_ZERO ? OP_CONST : OP_UNDEF);
    front->constant_depth++;
    if (front->constant_depth > MAX_NESTING)
        fail(front->trap, "a constant holds itself, or nests more than %d deep", MAX_NESTING);
    Operand result =
        constant->kind >= CONSTANT_GEP ? constant_expression(front, constant) : data_constant(front, constant);
    front->constant_depth--;
    front_check_type(front, result, constant->type);
    return result;
}

Operand front_constant(Front *front, const Constant *constant) {
    if (constant->kind == CONSTANT_GLOBAL) return (Operand){global_address(front, constant->ref), constant->type->type};
    if (constant->kind != CONSTANT_SMALL) return complex_constant(front, constant);
    Type type = constant->type->type;
    return (Operand){append_inst(front->builder.function,
                                 (Inst){.op = OP_CONST, .type = without_pointers(type), .imm = constant->small}),
                     type};
}

ALWAYS_INLINE Operand simple_op(Front *front, Op op, Type type, Value x, Value y, Value z) {
    return (Operand){
        append_inst(front->builder.function, (Inst){.op = op, .type = without_pointers(type), .arg = {x, y, z}}), type};
}

Operand front_binary(Front *front, Op op, Operand a, Operand b) {
    if (a.type != b.type) front_check_same(front, a, b);
    bool fits = op >= OP_FADD ? is_float(a.type) : is_int(a.type);
    if (!fits) fail(front->trap, "%s does not work on %s", op_name(op), type_name(front->arena, a.type));
    Operand result = simple_op(front, op, a.type, a.value, b.value, 0);
    const Function *function = front->builder.function;
    if (UNLIKELY(function->awaits_optimizer) && op == OP_ADD && a.type == function->address_type)
        inst_of(function, result.value)->attribute = SUM_OF_INTEGERS;
    return result;
}

Operand front_negate(Front *front, Operand a) {
    front_require(front, is_float(a.type), "the operand of fneg", a.type);
    return simple_op(front, OP_FNEG, a.type, a.value, 0, 0);
}

/* Applies an operation to each leaf of `a`, or with a condition, to those of `a` and `b`. */
static Operand map_leaves(Front *front, Op op, Value condition, Operand a, Operand b) {
    Builder *builder = &front->builder;
    Operands left = front_leaves(front, &a);
    Operands right = front_leaves(front, &b);
    Value first = builder->function->insts.count;
    for (uint32_t i = 0; i < left.count; i++) {
        if (condition)
            build_op(builder, op, type_of(builder, left.items[i]), condition, left.items[i], right.items[i]);
        else
            build_unary(builder, op, left.items[i]);
    }
    assert(builder->function->insts.count == first + left.count);
    if (a.type != TYPE_AGGREGATE) return (Operand){first, a.type};
    return front_gather_from(front, def_of(builder, a.value)->aggregate, first);
}

Operand front_copy(Front *front, Operand a) { return map_leaves(front, OP_COPY, 0, a, a); }
Operand front_freeze(Front *front, Operand a) { return map_leaves(front, OP_FREEZE, 0, a, a); }

Operand front_select(Front *front, Operand condition, Operand a, Operand b) {
    front_check_same(front, a, b);
    front_require(front, condition.type == TYPE_I1 || (is_vector(a.type) && condition.type == with_bits(a.type, 1)),
                  "the condition of this select", condition.type);
    return map_leaves(front, OP_SELECT, condition.value, a, b);
}

static bool is_valid_cast(uint64_t kind, Type from, Type to) {
    if (!is_simple(from) || !is_simple(to)) return false;
    if (kind == CAST_BITCAST) return is_pointer(from) == is_pointer(to) && total_bits(from) == total_bits(to);
    if (with_bits(from, 1) != with_bits(to, 1)) return false;
    switch (kind) {
    case CAST_TRUNC: return is_int(from) && is_int(to) && type_bits(from) > type_bits(to);
    case CAST_ZEXT:
    case CAST_SEXT: return is_int(from) && is_int(to) && type_bits(from) < type_bits(to);
    case CAST_FPTOUI:
    case CAST_FPTOSI: return is_float(from) && is_int(to);
    case CAST_UITOFP:
    case CAST_SITOFP: return is_int(from) && is_float(to);
    case CAST_FPTRUNC: return is_float(from) && is_float(to) && type_bits(from) > type_bits(to);
    case CAST_FPEXT: return is_float(from) && is_float(to) && type_bits(from) < type_bits(to);
    case CAST_PTRTOINT:
    case CAST_PTRTOADDR: return is_pointer(from) && is_int(to);
    case CAST_INTTOPTR: return is_int(from) && is_pointer(to);
    case CAST_ADDRSPACECAST: return is_pointer(from) && is_pointer(to);
    default: return false;
    }
}

/* CPUs convert signed numbers best, and some hold a word sign-extended anyway. */
CastKind front_cast_of_natural(const Front *front, CastKind kind, Type from) {
    if (kind == CAST_UITOFP) return CAST_SITOFP;
    return from == TYPE_I32 && front->module->target->registers->extends_words ? CAST_SEXT : kind;
}

Operand front_cast(Front *front, uint64_t kind, Operand a, const SourceType *to) {
    static const uint8_t ops[] = {[CAST_TRUNC] = OP_TRUNC,   [CAST_ZEXT] = OP_ZEXT,       [CAST_SEXT] = OP_SEXT,
                                  [CAST_FPTOUI] = OP_FPTOUI, [CAST_FPTOSI] = OP_FPTOSI,   [CAST_UITOFP] = OP_UITOFP,
                                  [CAST_SITOFP] = OP_SITOFP, [CAST_FPTRUNC] = OP_FPTRUNC, [CAST_FPEXT] = OP_FPEXT};
    if (!is_valid_cast(kind, a.type, to->type)) {
        require_sized(front->trap, to);
        fail(front->trap, "%.*s cannot turn %s into %s",
             TEXT_ARG(word_at(CAST_NAMES, (unsigned)MIN(kind, CAST_PTRTOADDR))), type_name(front->arena, a.type),
             type_name(front->arena, to->type));
    }
    if (kind < COUNT_OF(ops)) return simple_op(front, ops[kind], to->type, a.value, 0, 0);
    Builder *b = &front->builder;
    Type type = without_pointers(to->type);
    if (kind == CAST_BITCAST) return (Operand){build_bitcast(b, type, a.value), to->type};
    Value resized = build_resize(b, OP_ZEXT, type, a.value); /* among pointers and integers */
    bool is_marked = kind == CAST_INTTOPTR && b->function->awaits_optimizer && !is_vector(type);
    return (Operand){is_marked ? build_unary(b, OP_AS_POINTER, resized) : resized, to->type};
}

Operand front_compare(Front *front, uint64_t predicate, Operand a, Operand b) {
    if (a.type != b.type) front_check_same(front, a, b);
    bool is_icmp = predicate >= ICMP_EQ && predicate <= ICMP_SLE;
    bool fits = is_icmp ? is_int(a.type) || is_pointer(a.type) : predicate <= FCMP_TRUE && is_float(a.type);
    front_require(front, fits, "the operand of this comparison", a.type);
    Type type = with_bits(a.type, 1);
    if (predicate == FCMP_FALSE || predicate == FCMP_TRUE)
        return (Operand){build_int(&front->builder, type, predicate == FCMP_TRUE), type};
    return (Operand){build_compare(&front->builder, (Predicate)predicate, a.value, b.value), type};
}

static Value lane_index(Front *front, Operand vector, Operand index) {
    Builder *b = &front->builder;
    front_require(front, is_vector(vector.type), "the vector of an element access", vector.type);
    front_require(front, is_scalar_int(index.type), "a lane's index", index.type);
    int64_t known = 0;
    if (!is_constant(b, index.value, &known)) return build_resize(b, OP_ZEXT, b->function->address_type, index.value);
    /* An index past the end gives poison, for which any lane will do. */
    return build_size(b, ((uint64_t)known & low_mask(type_bits(index.type))) % type_lanes(vector.type));
}

Operand front_extract_element(Front *front, Operand vector, Operand index) {
    return simple_op(front, OP_EXTRACT, element_of(vector.type), vector.value, lane_index(front, vector, index), 0);
}

Operand front_insert_element(Front *front, Operand vector, Operand element, Operand index) {
    Value lane = lane_index(front, vector, index);
    front_require(front, element.type == element_of(vector.type), "the element inserted here", element.type);
    return simple_op(front, OP_INSERT, vector.type, vector.value, element.value, lane);
}

/* Checks the mask of a shuffle of two vectors of type `source`, and returns its lanes. One that is undefined is -1. */
static int32_t *shuffle_lanes(Front *front, const Constant *mask, Type source) {
    Type mask_type = mask->type ? mask->type->type : TYPE_VOID;
    unsigned count = type_lanes(mask_type);
    int32_t *lanes = NEW_ARRAY(front->arena, int32_t, count);
    if (mask_type != vector_of(TYPE_I32, count) || !constant_to_lanes(front->trap, mask, (uint8_t *)lanes))
        fail(front->trap, "the mask of shufflevector must be a constant vector of i32");
    for (unsigned i = 0; i < count; i++) {
        if ((uint32_t)lanes[i] >= 2 * type_lanes(source))
            fail(front->trap, "the mask of shufflevector names a lane that does not exist");
        if (mask->kind == CONSTANT_UNDEF || (mask->kind == CONSTANT_LIST && mask->operands[i]->kind == CONSTANT_UNDEF))
            lanes[i] = -1;
    }
    return lanes;
}

/* LLVM writes a splat as an insertion into lane 0, and then a shuffle that takes only that lane. */
static bool is_splat(Builder *b, Value vector, const int32_t *lanes, unsigned count) {
    const Inst *insertion = def_of(b, vector);
    int64_t place = 0;
    if (insertion->op != OP_INSERT || !is_constant(b, insertion->arg[2], &place) || place != 0) return false;
    for (unsigned i = 0; i < count; i++)
        if (lanes[i] > 0) return false;
    return true;
}

Operand front_shuffle(Front *front, Operand a, Operand b, const Constant *mask) {
    Builder *builder = &front->builder;
    front_check_same(front, a, b);
    front_require(front, is_vector(a.type), "the operand of shufflevector", a.type);
    int32_t *lanes = shuffle_lanes(front, mask, a.type);
    unsigned count = type_lanes(mask->type->type);
    Type type = vector_of(element_of(a.type), count);
    if (is_splat(builder, a.value, lanes, count))
        return (Operand){build_splat(builder, without_pointers(type), def_of(builder, a.value)->arg[1]), type};
    return (Operand){build_shuffle(builder, a.value, b.value, lanes, count), type};
}
