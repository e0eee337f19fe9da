/* Making the input's types, checking them, and laying them out in memory. */
#include "ir/source_type.h"

static const uint64_t max_type_size = (uint64_t)1 << 62;

static SourceType *new_type(Arena *arena, SourceType type) { return arena_copy(arena, &type, sizeof type); }

SourceType *simple_type(Arena *arena, Type type) { return new_type(arena, (SourceType){.type = type}); }

SourceType *refused_type(Arena *arena, const char *name) {
    return new_type(arena, (SourceType){.type = TYPE_REFUSED, .name = text_of(name)});
}

SourceType *sized_int_type(Arena *arena, uint64_t bits) {
    if (!bits || bits > MAX_INT_BITS)
        fail(arena->trap, "i%llu is not supported: integers have 1 to %d bits", (unsigned long long)bits, MAX_INT_BITS);
    return simple_type(arena, int_type((unsigned)bits));
}

static void check_member(Arena *arena, const SourceType *member) {
    Type type = member->type;
    if (type == TYPE_VOID || type == TYPE_LABEL || type == TYPE_METADATA || type == TYPE_FUNCTION)
        fail(arena->trap, "an aggregate cannot hold %s", type_name(arena, type));
}

SourceType *array_type(Arena *arena, SourceType *element, uint64_t count) {
    check_member(arena, element);
    return new_type(arena,
                    (SourceType){.type = TYPE_AGGREGATE, .shape = SHAPE_ARRAY, .element = element, .count = count});
}

SourceType *vector_type(Arena *arena, SourceType *element, uint64_t count) {
    if (element->type == TYPE_REFUSED) return element;
    if (segment_of(element->type)) return refused_type(arena, "a vector of pointers into a segment");
    if (!is_simple(element->type) || is_vector(element->type))
        fail(arena->trap, "a vector cannot hold %s", type_name(arena, element->type));
    if (!count || count > MAX_LANES || type_bits(element->type) > MAX_LANE_BITS)
        fail(arena->trap, "this vector is not supported: vectors have 1 to %d lanes of at most %d bits", MAX_LANES,
             MAX_LANE_BITS);
    return new_type(
        arena, (SourceType){.type = vector_of(element->type, (unsigned)count), .element = element, .count = count});
}

void define_struct(Arena *arena, SourceType *type, SourceType **fields, uint64_t count, bool packed) {
    for (uint64_t i = 0; i < count; i++) check_member(arena, fields[i]);
    *type = (SourceType){.type = TYPE_AGGREGATE,
                         .shape = SHAPE_STRUCT,
                         .fields = fields,
                         .count = count,
                         .packed = packed,
                         .name = type->name};
}

SourceType *function_type(Arena *arena, SourceType *result, SourceType **fields, uint64_t count, bool variadic) {
    if (result->type != TYPE_VOID && result->type != TYPE_METADATA) check_member(arena, result);
    for (uint64_t i = 0; i < count; i++)
        if (fields[i]->type != TYPE_METADATA) check_member(arena, fields[i]);
    return new_type(arena, (SourceType){.type = TYPE_FUNCTION,
                                        .shape = SHAPE_FUNCTION,
                                        .element = result,
                                        .fields = fields,
                                        .count = count,
                                        .variadic = variadic});
}

uint64_t natural_alignment(const DataLayout *layout, Type type) {
    uint64_t rounded = round_up_to_power_of_two(store_size(type));
    return is_scalar_int(type) && rounded > 8 ? layout->i128_alignment : rounded;
}

/* A count stops just above the limit, so that sums and products of counts cannot overflow. */
static uint32_t limit_leaves(uint64_t leaves) { return (uint32_t)MIN(leaves, MAX_AGGREGATE_LEAVES + 1); }

static void check_size(Arena *arena, bool fits) {
    if (!fits) fail(arena->trap, "a type is larger than 2^62 bytes");
}

static void lay_out_array(Arena *arena, SourceType *type) {
    const SourceType *element = type->element;
    check_size(arena, !element->size || type->count <= max_type_size / element->size);
    type->sized = element->sized;
    type->size = element->size * type->count;
    type->alignment = element->alignment;
    type->leaves = limit_leaves((uint64_t)element->leaves * limit_leaves(type->count));
}

static void lay_out_struct(Arena *arena, SourceType *type) {
    type->offsets = NEW_UNSET(arena, uint64_t, type->count);
    type->first_leaves = NEW_UNSET(arena, uint32_t, type->count);
    type->sized = true;
    for (uint64_t i = 0; i < type->count; i++) {
        const SourceType *field = type->fields[i];
        uint64_t alignment = type->packed ? 1 : field->alignment;
        type->offsets[i] = align_up(type->size, alignment);
        type->first_leaves[i] = type->leaves;
        type->size = type->offsets[i] + field->size;
        check_size(arena, type->size <= max_type_size);
        type->alignment = MAX(type->alignment, alignment);
        type->leaves = limit_leaves(type->leaves + field->leaves);
        type->sized &= field->sized;
    }
    type->size = align_up(type->size, type->alignment);
}

/* `depth` counts the types around this one. */
static void lay_out(Arena *arena, const DataLayout *layout, SourceType *type, unsigned depth) {
    if (depth + type->depth > MAX_NESTING)
        fail(arena->trap, "a type holds itself, or nests more than %d deep", MAX_NESTING);
    if (type->laid_out) return;
    unsigned inner_depth = 0;
    if (type->element) {
        lay_out(arena, layout, type->element, depth + 1);
        inner_depth = type->element->depth + 1U;
    }
    uint64_t field_count = type->fields ? type->count : 0;
    for (uint64_t i = 0; i < field_count; i++) {
        lay_out(arena, layout, type->fields[i], depth + 1);
        inner_depth = MAX(inner_depth, type->fields[i]->depth + 1U);
    }
    type->depth = (uint16_t)inner_depth;
    type->laid_out = true;
    type->alignment = 1;
    if (type->shape == SHAPE_ARRAY) lay_out_array(arena, type);
    if (type->shape == SHAPE_STRUCT) lay_out_struct(arena, type);
    if (!is_simple(type->type)) return;
    type->sized = true;
    type->alignment = natural_alignment(layout, type->type);
    type->size = align_up(store_size(type->type), type->alignment);
    type->leaves = 1;
}

void lay_out_type(Arena *arena, const DataLayout *layout, SourceType *type) { lay_out(arena, layout, type, 0); }

void require_sized(Trap *trap, const SourceType *type) {
    if (type->sized) return;
    if (type->type == TYPE_REFUSED) fail(trap, "%.*s is not supported", TEXT_ARG(type->name));
    /* A member may have a better reason to give. */
    if (type->shape == SHAPE_ARRAY) require_sized(trap, type->element);
    if (type->shape == SHAPE_STRUCT)
        for (uint64_t i = 0; i < type->count; i++) require_sized(trap, type->fields[i]);
    fail(trap, "a type without a size (void, opaque, label or function) stands where a value's type must");
}

bool same_type(const SourceType *a, const SourceType *b) {
    if (a == b) return true;
    if (a->type != b->type || a->shape != b->shape) return false;
    if (a->shape == SHAPE_SIMPLE) return true;
    if (a->count != b->count || a->packed != b->packed || a->variadic != b->variadic) return false;
    if (a->name.size && b->name.size) return false; /* a named struct has just one record */
    if (a->element && !same_type(a->element, b->element)) return false;
    if (a->shape == SHAPE_ARRAY) return true;
    for (uint64_t i = 0; i < a->count; i++)
        if (!same_type(a->fields[i], b->fields[i])) return false;
    return true;
}

static Leaf *append_leaves(Leaf *out, const SourceType *type, uint64_t offset) {
    if (!is_aggregate(type)) {
        *out = (Leaf){type->type, offset};
        return out + 1;
    }
    if (!type->leaves) return out; /* an array of empty structs may be very long */
    for (uint64_t i = 0; i < type->count; i++)
        out = append_leaves(out, member_type(type, i), offset + member_offset(type, i));
    return out;
}

Leaf *list_leaves(Arena *arena, const SourceType *type) {
    require_sized(arena->trap, type);
    if (type->leaves > MAX_AGGREGATE_LEAVES)
        fail(arena->trap, "an aggregate value with more than %d fields is not supported; keep it in memory",
             MAX_AGGREGATE_LEAVES);
    Leaf *leaves = NEW_UNSET(arena, Leaf, type->leaves);
    append_leaves(leaves, type, 0);
    return leaves;
}
