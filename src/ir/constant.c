/* Evaluates the input's constants: to numbers, to what a linker can compute, or to the bytes of their lanes. */
#include "ir/constant.h"

bool fold_integers(Op op, unsigned bits, int64_t a, int64_t b, int64_t *result) {
    uint64_t x = (uint64_t)a & low_mask(bits);
    uint64_t y = (uint64_t)b & low_mask(bits);
    uint64_t value = 0;
    switch (op) {
    case OP_ADD: value = x + y; break;
    case OP_SUB: value = x - y; break;
    case OP_MUL: value = x * y; break;
    case OP_AND: value = x & y; break;
    case OP_OR: value = x | y; break;
    case OP_XOR: value = x ^ y; break;
    case OP_SHL: value = y < bits ? x << y : 0; break;
    case OP_LSHR: value = y < bits ? x >> y : 0; break;
    case OP_ASHR: value = y < bits ? (uint64_t)(a >> y) : 0; break;
    case OP_UDIV:
    case OP_UREM:
        if (!y) return false;
        value = op == OP_UDIV ? x / y : x % y;
        break;
    default: return false;
    }
    *result = sign_extend(value, bits);
    return true;
}

bool fold_icmp(Predicate predicate, int64_t a, int64_t b) {
    /* Sign extension keeps the unsigned order too. */
    bool less = is_signed_predicate(predicate) ? a < b : (uint64_t)a < (uint64_t)b;
    switch (predicate) {
    case ICMP_EQ: return a == b;
    case ICMP_NE: return a != b;
    case ICMP_ULT:
    case ICMP_SLT: return less;
    case ICMP_UGE:
    case ICMP_SGE: return !less;
    case ICMP_ULE:
    case ICMP_SLE: return less || a == b;
    default: return !less && a != b;
    }
}

uint64_t step_into(Trap *trap, const SourceType **type, const int64_t *known_index) {
    const SourceType *outer = *type;
    if (outer->shape == SHAPE_STRUCT) {
        if (!known_index || (uint64_t)*known_index >= outer->count)
            fail(trap, "getelementptr needs a constant index within the struct");
        *type = outer->fields[*known_index];
        return outer->offsets[*known_index];
    }
    if (!outer->element) fail(trap, "getelementptr has more indices than its type has levels");
    *type = outer->element;
    return outer->element->size;
}

static _Noreturn void beyond_linker(Trap *trap) {
    fail(trap, "an initializer holds a constant expression that a linker cannot compute");
}

/* `depth` counts the constants around this one. */
static LinkValue evaluate(Trap *trap, const Constant *constant, unsigned depth);

static int64_t evaluate_number(Trap *trap, const Constant *constant, unsigned depth) {
    LinkValue value = evaluate(trap, constant, depth);
    if (value.plus.kind || value.minus.kind) beyond_linker(trap);
    return value.offset;
}

static LinkValue evaluate_gep(Trap *trap, const Constant *gep, unsigned depth) {
    LinkValue value = evaluate(trap, gep->operands[0], depth);
    const SourceType *type = gep->pointee;
    require_sized(trap, type);
    for (uint32_t i = 1; i < gep->count; i++) {
        int64_t index = evaluate_number(trap, gep->operands[i], depth);
        /* The first index counts whole objects, and each later one steps into the type. */
        bool is_field = i > 1 && type->shape == SHAPE_STRUCT;
        int64_t step = (int64_t)(i == 1 ? type->size : step_into(trap, &type, &index));
        value.offset = wrapping_add(value.offset, is_field ? step : wrapping_multiply(step, index));
    }
    return value;
}

static LinkValue evaluate_cast(Trap *trap, const Constant *cast, unsigned depth) {
    LinkValue value = evaluate(trap, cast->operands[0], depth);
    unsigned from = type_bits(cast->operands[0]->type->type);
    unsigned to = type_bits(cast->type->type);
    bool is_symbolic = value.plus.kind || value.minus.kind;
    if ((cast->op >= CAST_FPTOUI && cast->op <= CAST_FPEXT) || (is_symbolic && to > from)) beyond_linker(trap);
    if (is_symbolic) return value;
    uint64_t extended = cast->op == CAST_SEXT ? (uint64_t)value.offset : (uint64_t)value.offset & low_mask(from);
    return (LinkValue){.offset = sign_extend(extended, to)};
}

/* A symbol that is both added and subtracted cancels. At most one of each may remain. */
static LinkValue add_values(Trap *trap, LinkValue a, LinkValue b) {
    Ref none = {0};
    if (a.plus.kind && same_ref(a.plus, b.minus)) a.plus = b.minus = none;
    if (b.plus.kind && same_ref(b.plus, a.minus)) b.plus = a.minus = none;
    if ((a.plus.kind && b.plus.kind) || (a.minus.kind && b.minus.kind)) beyond_linker(trap);
    return (LinkValue){a.plus.kind ? a.plus : b.plus, a.minus.kind ? a.minus : b.minus,
                       wrapping_add(a.offset, b.offset)};
}

static LinkValue evaluate_op(Trap *trap, const Constant *constant, unsigned depth) {
    const Constant **operands = constant->operands;
    if (constant->count < 2) beyond_linker(trap);
    if (constant->op == OP_SELECT) {
        bool holds = evaluate_number(trap, operands[0], depth);
        return evaluate(trap, holds ? operands[1] : operands[2], depth);
    }
    if (constant->op == OP_ADD || constant->op == OP_SUB) {
        LinkValue right = evaluate(trap, operands[1], depth);
        if (constant->op == OP_SUB) right = (LinkValue){right.minus, right.plus, wrapping_multiply(right.offset, -1)};
        LinkValue sum = add_values(trap, evaluate(trap, operands[0], depth), right);
        sum.offset = sign_extend((uint64_t)sum.offset, type_bits(constant->type->type));
        return sum;
    }
    int64_t a = evaluate_number(trap, operands[0], depth);
    int64_t b = evaluate_number(trap, operands[1], depth);
    if (constant->op == OP_ICMP) return (LinkValue){.offset = -(int64_t)fold_icmp(constant->predicate, a, b)};
    int64_t folded = 0;
    if (!fold_integers(constant->op, type_bits(constant->type->type), a, b, &folded)) beyond_linker(trap);
    return (LinkValue){.offset = folded};
}

static LinkValue evaluate(Trap *trap, const Constant *constant, unsigned depth) {
    depth++;
    if (depth > MAX_NESTING) fail(trap, "a constant holds itself, or nests more than %d deep", MAX_NESTING);
    Type type = constant->type->type;
    if (!is_simple(type) || is_vector(type) || type_bits(type) > 64) beyond_linker(trap);
    switch (constant->kind) {
    case CONSTANT_ZERO:
    case CONSTANT_UNDEF: return (LinkValue){0};
    case CONSTANT_SMALL: return (LinkValue){.offset = constant->small};
    case CONSTANT_GLOBAL:
        return (LinkValue){.plus = with_modifier(constant->ref, constant->is_local_equivalent ? LOCAL_EQUIVALENT : 0)};
    case CONSTANT_GEP: return evaluate_gep(trap, constant, depth);
    case CONSTANT_CAST: return evaluate_cast(trap, constant, depth);
    case CONSTANT_OP: return evaluate_op(trap, constant, depth);
    default: beyond_linker(trap);
    }
}

LinkValue evaluate_constant(Trap *trap, const Constant *constant) {
    LinkValue value = evaluate(trap, constant, 0);
    /* A whole address reaches the function itself, wherever that is. */
    if (!value.minus.kind) value.plus.modifier = 0;
    value.minus.modifier = 0;
    return value;
}

void check_members(Trap *trap, const Constant *constant) {
    const SourceType *type = constant->type;
    bool is_splat = constant->kind == CONSTANT_SPLAT;
    if (!is_vector(type->type) && (is_splat || !is_aggregate(type)))
        fail(trap, "a list of constants needs an aggregate or vector type");
    if (!is_splat && constant->count != type->count)
        fail(trap, "a constant has %u members where its type has %llu", constant->count,
             (unsigned long long)type->count);
    for (uint32_t i = 0; i < constant->count; i++)
        if (!same_type(constant->operands[i]->type, member_type(type, i)))
            fail(trap, "member %u of a constant does not have the type of its place", i);
}

bool constant_to_lanes(Trap *trap, const Constant *constant, uint8_t *out) {
    size_t lanes = type_lanes(constant->type->type);
    size_t size = lane_bytes(constant->type->type);
    switch (constant->kind) {
    case CONSTANT_ZERO:
    case CONSTANT_UNDEF: return true;
    case CONSTANT_SMALL:
        memset(out, constant->small < 0 ? 0xff : 0, lanes * size);
        for (size_t i = 0; i < lanes; i++) store_little(out + i * size, (uint64_t)constant->small, MIN(size, 8));
        return true;
    case CONSTANT_BYTES:
        for (size_t i = 0; i < lanes; i++)
            memcpy(out + i * size, constant->bytes + (constant->count ? i * size : 0), size);
        return true;
    case CONSTANT_LIST:
    case CONSTANT_SPLAT:
        check_members(trap, constant);
        for (size_t i = 0; i < lanes; i++)
            if (!constant_to_lanes(trap, constant->operands[constant->kind == CONSTANT_LIST ? i : 0], out + i * size))
                return false;
        return true;
    default: return false;
    }
}
