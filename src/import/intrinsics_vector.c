/* Expands the intrinsics on whole vectors: reductions, masked loads and stores, and permutations. */
#include "import/intrinsics.h"

#include <assert.h>

Value expand_reduce(Expansion *e) {
    require_shape(e, e->type == element_of(type_of(e->b, e->x[0])));
    return build(e->b, (Inst){.op = OP_REDUCE, .attribute = (uint8_t)e->op, .type = e->type, .arg = {e->x[0]}});
}

/* Adds the lanes of a longer vector to those of the first operand, in any order: by halves, while it has them. */
Value expand_partial_reduce(Expansion *e) {
    Builder *b = e->b;
    Value rest = e->x[1];
    unsigned count = type_lanes(e->type);
    unsigned lanes = type_lanes(type_of(b, rest));
    require_shape(e, element_of(type_of(b, rest)) == element_of(e->type) && lanes % count == 0);
    require_shape(e, e->op == OP_ADD ? is_int(e->type) : is_float(e->type));
    for (; lanes % (2 * count) == 0; lanes /= 2) {
        Value low = build_slice(b, rest, 0, lanes / 2);
        rest = build_binary(b, e->op, low, build_slice(b, rest, lanes / 2, lanes / 2));
    }
    Value total = e->x[0];
    for (unsigned first = 0; first < lanes; first += count)
        total = build_binary(b, e->op, total, build_slice(b, rest, first, count));
    return total;
}

Value expand_ordered_reduce(Expansion *e) {
    Type vector = type_of(e->b, e->x[1]);
    require_shape(e, e->type == element_of(vector));
    Value total = e->x[0];
    if (e->call->fast_math & FAST_REASSOCIATE && heeds_fast_math(e->b->function)) {
        Inst in_any_order = {.op = OP_REDUCE, .attribute = (uint8_t)e->op, .type = e->type, .arg = {e->x[1]}};
        return build_binary(e->b, e->op, build(e->b, in_any_order), total);
    }
    for (unsigned lane = 0; lane < type_lanes(vector); lane++)
        total = build_binary(e->b, e->op, total, build_extract(e->b, e->x[1], lane));
    return total;
}

/* The lanes of a masked access, one after another. A lane that is off uses a scratch slot, so none needs a branch. */
typedef struct MaskedLanes {
    Builder *b;
    unsigned style;
    Value base, mask, scratch;
    unsigned size; /* of a lane */
} MaskedLanes;

static MaskedLanes masked_lanes(Builder *b, const MaskedAccess *access) {
    unsigned size = type_bits(type_of(b, access->vector)) / 8;
    return (MaskedLanes){b, access->style, access->address, access->mask, build_temporary(b, size), size};
}

/* Checks the access's types, and offers it to the target. Returns whether the target built it. */
static bool offer_to_target(Expansion *e, const MaskedAccess *access, Value *result) {
    Builder *b = e->b;
    Type type = type_of(b, access->vector);
    Type address = b->function->address_type;
    require_shape(e, type_of(b, access->mask) == with_bits(type, 1) && type_bits(type) % 8 == 0);
    require_shape(e, type_of(b, access->address) ==
                         (access->style == MASKED_SCATTERED ? with_element(type, address) : address));
    return target_of(b->function)->lowering->access_masked &&
           target_of(b->function)->lowering->access_masked(b, access, result);
}

/* The address for a lane to use. The lanes must be asked for in order. */
static Value next_address(MaskedLanes *lanes, unsigned lane) {
    Builder *b = lanes->b;
    Value is_on = build_extract(b, lanes->mask, lane);
    Value address = lanes->base;
    if (lanes->style == MASKED_SCATTERED) address = build_extract(b, address, lane);
    if (lanes->style == MASKED_CONSECUTIVE) address = build_offset(b, address, (int64_t)lane * lanes->size);
    if (lanes->style == MASKED_PACKED)
        lanes->base = build_select(b, is_on, build_offset(b, address, lanes->size), address);
    return build_select(b, is_on, address, lanes->scratch);
}

/* Before LLVM 22 an alignment stood among the operands, so the mask is counted from the end. */
Value expand_masked_load(Expansion *e) {
    Builder *b = e->b;
    Value result = e->x[e->count - 1];
    require_shape(e, type_of(b, result) == e->type);
    MaskedAccess access = {e->op, false, e->x[0], e->x[e->count - 2], result};
    bool is_built = offer_to_target(e, &access, &result);
    if (is_built) return result;
    MaskedLanes lanes = masked_lanes(b, &access);
    Value loaded = build_undef(b, e->type);
    for (unsigned lane = 0; lane < type_lanes(e->type); lane++) {
        Value element = build_load(b, element_of(e->type), next_address(&lanes, lane), 0, aligned_to(1));
        loaded = build_insert(b, loaded, element, lane);
    }
    return build_select(b, lanes.mask, loaded, result);
}

static void store_lanes(Expansion *e, const MaskedAccess *access) {
    Value vector = access->vector;
    Value no_result = 0;
    bool is_built = offer_to_target(e, access, &no_result);
    if (is_built) return;
    MaskedLanes lanes = masked_lanes(e->b, access);
    for (unsigned lane = 0; lane < type_lanes(type_of(lanes.b, vector)); lane++) {
        Value address = next_address(&lanes, lane);
        build_store(lanes.b, build_extract(lanes.b, vector, lane), address, 0, aligned_to(1));
    }
}

Value expand_masked_store(Expansion *e) {
    store_lanes(e, &(MaskedAccess){e->op, true, e->x[1], e->x[e->count - 1], e->x[0]});
    return 0;
}

/* Stores the default lanes in a temporary, packs the chosen lanes over them, and loads the whole. */
Value expand_compress(Expansion *e) {
    Builder *b = e->b;
    Type stored = is_int(e->type) ? with_bits(e->type, (unsigned)align_up(type_bits(e->type), 8)) : e->type;
    Value slot = build_temporary(b, store_size(stored));
    build_store(b, build_convert(b, OP_ANYEXT, stored, e->x[2]), slot, 0, TEMPORARY_ACCESS);
    store_lanes(e, &(MaskedAccess){MASKED_PACKED, true, slot, e->x[1], build_convert(b, OP_ANYEXT, stored, e->x[0])});
    return build_convert(b, OP_TRUNC, e->type, build_load(b, stored, slot, 0, TEMPORARY_ACCESS));
}

/* Where lane `i` of the result comes from, among the lanes of two operands of `count` lanes each. `at` is the
 * intrinsic's constant. For an insertion, only the first `inserted` lanes of the second operand matter. */
static int64_t permuted_lane(unsigned kind, int64_t i, int64_t count, int64_t at, int64_t inserted) {
    switch (kind) {
    case PERMUTE_REVERSE: return count - 1 - i;
    case PERMUTE_SPLICE: return i + (at < 0 ? count + at : at);
    case PERMUTE_SPLICE_RIGHT: return i + count - at;
    case PERMUTE_EXTRACT: return i + at;
    case PERMUTE_INSERT: return i >= at && i < at + inserted ? count + i - at : i;
    case PERMUTE_INTERLEAVE: return i / 2 + i % 2 * count;
    default: assert(kind == PERMUTE_DEINTERLEAVE); return 2 * i + at;
    }
}

static Value permute(Expansion *e, int64_t at) {
    Builder *b = e->b;
    unsigned count = type_lanes(type_of(b, e->x[0]));
    unsigned result_count = type_lanes(e->type);
    Value second = e->count > 1 && is_vector(type_of(b, e->x[1])) ? e->x[1] : e->x[0];
    require_shape(e, element_of(type_of(b, second)) == element_of(e->type) && fits_signed(at, 32));
    int32_t *lanes = NEW_UNSET(e->front->arena, int32_t, result_count);
    for (unsigned i = 0; i < result_count; i++) {
        int64_t lane = permuted_lane(e->op, i, count, at, type_lanes(type_of(b, second)));
        lanes[i] = lane >= 0 && lane < 2 * (int64_t)count ? (int32_t)lane : -1;
    }
    return build_shuffle(b, e->x[0], build_slice(b, second, 0, count), lanes, result_count);
}

Value expand_permutation(Expansion *e) {
    if (e->op == PERMUTE_DEINTERLEAVE) e->second = permute(e, 1);
    unsigned last = e->count - 1;
    bool has_position = !is_vector(type_of(e->b, e->x[last]));
    return permute(e, has_position ? immediate(e, last) : 0);
}

static Value lane_numbers(Builder *b, Type type) {
    size_t size = lane_bytes(type);
    uint8_t *bytes = arena_zeroed(b->function->arena, size * type_lanes(type));
    for (size_t lane = 0; lane < type_lanes(type); lane++) store_little(bytes + lane * size, lane, MIN(size, 8));
    return build_data(b, type, bytes);
}

Value expand_lane_numbers(Expansion *e) { return lane_numbers(e->b, e->type); }

Value expand_active_lanes(Expansion *e) {
    Builder *b = e->b;
    require_shape(e, type_bits(type_of(b, e->x[0])) <= MAX_LANE_BITS);
    Type counts = with_element(e->type, type_of(b, e->x[0]));
    Value positions = build_binary(b, OP_UADD_SAT, build_splat(b, counts, e->x[0]), lane_numbers(b, counts));
    return build_compare(b, ICMP_ULT, positions, build_splat(b, counts, e->x[1]));
}

Value expand_first_set_lane(Expansion *e) {
    Builder *b = e->b;
    Type vector = type_of(b, e->x[0]);
    require_shape(e, is_int(vector));
    Value bits = build_bitcast(b, int_type(type_lanes(vector)), build_compare_int(b, ICMP_NE, e->x[0], 0));
    return build_resize(b, OP_ZEXT, e->type, build_unary(b, OP_CTTZ, bits));
}
