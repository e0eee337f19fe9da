/* Masked loads and stores, gathers and scatters, where the CPU has instructions for them.
 *
 * This runs while the function is read, so a vector may be of any length. One that is too long for a register is split
 * in halves, and one that is too short is widened with lanes that are off, until it fits an instruction. AVX has those
 * only for consecutive lanes of 32 or 64 bits. An access that is declined here is made lane by lane. */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

#include <assert.h>

/* A scattered access is to base + factor * index for each lane, and its `address` holds the signed indices. */
typedef struct Indexing {
    Value base;
    unsigned factor;
} Indexing;

static Value access_any_size(Builder *b, const MaskedAccess *access, Indexing indexing);

/* The bits of the widest vector that the access needs, which for a scattered one may be that of its indices. */
static unsigned extent(Builder *b, const MaskedAccess *access) {
    unsigned bits = total_bits(type_of(b, access->vector));
    return access->style == MASKED_SCATTERED ? MAX(bits, total_bits(type_of(b, access->address))) : bits;
}

/* The same access, of `count` lanes from `first` on. Those past the end are off. */
static Value access_lanes(Builder *b, MaskedAccess access, Indexing indexing, unsigned first, unsigned count) {
    Type type = type_of(b, access.vector);
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)MIN(first + i, type_lanes(type));
    access.mask = build_shuffle(b, access.mask, build_int(b, with_bits(type, 1), 0), lanes, count);
    access.vector = build_slice(b, access.vector, first, count);
    if (access.style == MASKED_SCATTERED)
        access.address = build_slice(b, access.address, first, count);
    else
        access.address = build_offset(b, access.address, (int64_t)first * type_bits(type) / 8);
    return access_any_size(b, &access, indexing);
}

static Value access_halves(Builder *b, const MaskedAccess *access, Indexing indexing) {
    assert(access->style != MASKED_PACKED);
    unsigned count = type_lanes(type_of(b, access->vector));
    unsigned half = (unsigned)round_up_to_power_of_two(count) / 2;
    Value low = access_lanes(b, *access, indexing, 0, half);
    Value high = access_lanes(b, *access, indexing, half, half);
    if (access->stores) return 0;
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)i;
    return build_shuffle(b, low, high, lanes, count);
}

/* Takes apart the addresses that getelementptr makes of one pointer. Any others serve as indices, with no base. */
static Indexing find_indices(Builder *b, Value *address) {
    Inst sum = *def_of(b, *address);
    if (sum.op != OP_ADD || def_of(b, sum.arg[0])->op != OP_SPLAT) return (Indexing){build_size(b, 0), 1};
    Indexing indexing = {def_of(b, sum.arg[0])->arg[0], 1};
    *address = sum.arg[1];
    const Inst *def = def_of(b, *address);
    int64_t shift = 0;
    if (def->op == OP_SHL && is_constant(b, def->arg[1], &shift) && (uint64_t)shift <= LARGEST_SCALE) {
        indexing.factor = 1U << shift;
        *address = def->arg[0];
    }
    def = def_of(b, *address);
    if (def->op == OP_SEXT && type_bits(type_of(b, def->arg[0])) == 32) *address = def->arg[0];
    return indexing;
}

static Value fill_register(Builder *b, Value x) {
    Type type = type_of(b, x);
    return build_slice(b, x, 0, MAX(total_bits(type), 128) / type_bits(type));
}

static Value access_scattered(Builder *b, const MaskedAccess *a, Indexing indexing) {
#define ROWS(name) \
    { X86_##name##_X, X86_##name##_Y, X86_##name##_Z }
    /* By the width of an index, and then by that of a lane. */
    static const uint16_t gathers[2][2][VECTOR_SIZES] = {{ROWS(GATHERDD), ROWS(GATHERDQ)},
                                                         {ROWS(GATHERQD), ROWS(GATHERQQ)}};
    static const uint16_t scatters[2][2][VECTOR_SIZES] = {{ROWS(SCATTERDD), ROWS(SCATTERDQ)},
                                                          {ROWS(SCATTERQD), ROWS(SCATTERQQ)}};
#undef ROWS
    Type type = type_of(b, a->vector);
    LaneSize lane = lane_size(type);
    LaneSize index = lane_size(type_of(b, a->address));
    VectorSize size = vector_size(extent(b, a));
    assert(lane >= LANE_32 && index >= LANE_32 && size < VECTOR_SIZES);
    Value data = fill_register(b, a->vector);
    Value indices = fill_register(b, a->address);
    Value factor = build_size(b, indexing.factor);
    if (a->stores)
        return x86_instruction(b, scatters[index - LANE_32][lane - LANE_32][size], TYPE_VOID,
                               SOURCES(a->mask, data, indexing.base, indices, factor));
    Value loaded = x86_instruction(b, gathers[index - LANE_32][lane - LANE_32][size], type_of(b, data),
                                   SOURCES(data, a->mask, indexing.base, indices, factor));
    return build_slice(b, loaded, 0, type_lanes(type));
}

/* The lanes that are on lie side by side in memory. */
static Value access_packed(Builder *b, const MaskedAccess *a) {
    static const uint16_t expands[] = {X86_VPEXPANDB_X, X86_VPEXPANDW_X, X86_VPEXPANDD_X, X86_VPEXPANDQ_X};
    static const uint16_t compresses[] = {X86_VPCOMPRESSB_X, X86_VPCOMPRESSW_X, X86_VPCOMPRESSD_X, X86_VPCOMPRESSQ_X};
    Type type = type_of(b, a->vector);
    unsigned smallest = a->stores ? compresses[lane_size(type)] : expands[lane_size(type)];
    unsigned twin = x86_row_of_size(smallest, total_bits(type)) + 1;
    if (a->stores) return x86_instruction(b, twin, TYPE_VOID, SOURCES(a->address, a->mask, a->vector));
    return x86_instruction(b, twin, type, SOURCES(a->vector, a->mask, a->address));
}

static Value access_by_evex(Builder *b, const MaskedAccess *a) {
    static const uint16_t merges[VECTOR_SIZES][LANE_SIZES] = {
        {X86_MERGE8_X, X86_MERGE16_X, X86_MERGE32_X, X86_MERGE64_X},
        {X86_MERGE8_Y, X86_MERGE16_Y, X86_MERGE32_Y, X86_MERGE64_Y},
        {X86_MERGE8_Z, X86_MERGE16_Z, X86_MERGE32_Z, X86_MERGE64_Z}};
    /* The macro `masked` of avx512.isa puts these rows at the same distances from each of those. */
    enum {
        TO_MERGING_LOAD = X86_MERGE8_X_M - X86_MERGE8_X,
        TO_ZEROING_LOAD = X86_KEEP8_X_M - X86_MERGE8_X,
        TO_STORE = X86_MASKED_STORE8_X - X86_MERGE8_X,
    };
    if (a->style == MASKED_PACKED) return access_packed(b, a);
    Type type = type_of(b, a->vector);
    unsigned merge = merges[vector_size(total_bits(type))][lane_size(type)];
    if (a->stores) return x86_instruction(b, merge + TO_STORE, TYPE_VOID, SOURCES(a->address, a->mask, a->vector));
    const Inst *kept = def_of(b, a->vector);
    if (kept->op == OP_UNDEF || (kept->op == OP_CONST && !kept->imm))
        return x86_instruction(b, merge + TO_ZEROING_LOAD, type, SOURCES(a->mask, a->address));
    return x86_instruction(b, merge + TO_MERGING_LOAD, type, SOURCES(a->vector, a->mask, a->address));
}

/* AVX's mask is the sign of each lane of a vector, and its load zeroes the other lanes. */
static Value access_by_vex(Builder *b, const MaskedAccess *a) {
    static const uint16_t loads[LANE_SIZES][SIZE_ZMM] = {
        [LANE_32] = {X86_VMASKLOADPS, X86_VMASKLOADPS_Y}, [LANE_64] = {X86_VMASKLOADPD, X86_VMASKLOADPD_Y}};
    static const uint16_t stores[LANE_SIZES][SIZE_ZMM] = {
        [LANE_32] = {X86_VMASKSTOREPS, X86_VMASKSTOREPS_Y}, [LANE_64] = {X86_VMASKSTOREPD, X86_VMASKSTOREPD_Y}};
    Type type = type_of(b, a->vector);
    LaneSize lane = lane_size(type);
    VectorSize size = vector_size(total_bits(type));
    assert(a->style == MASKED_CONSECUTIVE && lane >= LANE_32 && size < SIZE_ZMM);
    Value mask = build_convert(b, OP_SEXT, as_int(type), a->mask);
    if (a->stores) return x86_instruction(b, stores[lane][size], TYPE_VOID, SOURCES(a->address, mask, a->vector));
    return build_select(b, a->mask, x86_instruction(b, loads[lane][size], type, SOURCES(a->address, mask)), a->vector);
}

/* Whether the CPU can make such an access to lanes of that many bits, at some size. */
static bool has_instruction(const Function *function, const MaskedAccess *access, unsigned bits) {
    if (bits > 64 || !is_power_of_two(bits)) return false;
    if (!has_evex_lanes(function, bits))
        return bits >= 32 && access->style == MASKED_CONSECUTIVE && has_features(function, X86_HAS_AVX);
    if (bits >= 32 || access->style == MASKED_CONSECUTIVE) return true;
    return access->style == MASKED_PACKED && has_features(function, X86_HAS_AVX512VBMI2);
}

static Value access_any_size(Builder *b, const MaskedAccess *access, Indexing indexing) {
    const Function *function = b->function;
    Type type = type_of(b, access->vector);
    unsigned lanes = type_lanes(type);
    unsigned size = extent(b, access);
    if (size > x86_vector_bits(function->features)) return access_halves(b, access, indexing);

    bool by_evex = has_evex_lanes(function, type_bits(type));
    unsigned least = by_evex && !has_features(function, X86_HAS_AVX512VL) ? 512 : 128;
    unsigned fitting = (unsigned)MAX(round_up_to_power_of_two(size), least);
    if (size < fitting) {
        Value widened = access_lanes(b, *access, indexing, 0, fitting / (size / lanes));
        return access->stores ? 0 : build_slice(b, widened, 0, lanes);
    }
    if (access->style == MASKED_SCATTERED) return access_scattered(b, access, indexing);
    return by_evex ? access_by_evex(b, access) : access_by_vex(b, access);
}

bool x86_access_masked(Builder *b, const MaskedAccess *access, Value *result) {
    Type type = type_of(b, access->vector);
    if (type_lanes(type) == 1 || !has_instruction(b->function, access, type_bits(type))) return false;
    /* Where the second half of a packed access starts depends on the mask. */
    if (access->style == MASKED_PACKED && total_bits(type) > x86_vector_bits(b->function->features)) return false;
    MaskedAccess own = *access;
    Indexing indexing = {0};
    if (own.style == MASKED_SCATTERED) {
        indexing = find_indices(b, &own.address);
        /* A gather merges into its result, and would wait for whatever was last in an undefined one's register. */
        if (!own.stores && def_of(b, own.vector)->op == OP_UNDEF) own.vector = build_int(b, type, 0);
    }
    *result = access_any_size(b, &own, indexing);
    return true;
}
