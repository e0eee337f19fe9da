/* Masked loads and stores, gathers and scatters, where the CPU has instructions for them.
 *
 * This runs while the function is read, so a vector may be of any length. One that is too long for a register is split
 * in halves, and one that is too short is widened with lanes that are off, until it fits an instruction. AVX has those
 * only for consecutive lanes of 32 or 64 bits. An access that is declined here is made lane by lane. */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

#include <assert.h>

/* The bits of the widest vector that the access needs, which for a scattered one is that of its addresses. */
static unsigned extent(Builder *b, const MaskedAccess *access) {
    return total_bits(type_of(b, access->style == MASKED_SCATTERED ? access->address : access->vector));
}

/* The same access, of `count` lanes from `first` on. Those past the end are off. */
static Value access_lanes(Builder *b, MaskedAccess access, unsigned first, unsigned count) {
    Type type = type_of(b, access.vector);
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)MIN(first + i, type_lanes(type));
    access.mask = build_shuffle(b, access.mask, build_int(b, with_bits(type, 1), 0), lanes, count);
    access.vector = build_slice(b, access.vector, first, count);
    if (access.style == MASKED_SCATTERED)
        access.address = build_slice(b, access.address, first, count);
    else
        access.address = build_offset(b, access.address, (int64_t)first * type_bits(type) / 8);
    Value result = 0;
    x86_access_masked(b, &access, &result);
    return result;
}

static Value access_halves(Builder *b, const MaskedAccess *access) {
    assert(access->style != MASKED_PACKED);
    unsigned count = type_lanes(type_of(b, access->vector));
    unsigned half = (unsigned)round_up_to_power_of_two(count) / 2;
    Value low = access_lanes(b, *access, 0, half);
    Value high = access_lanes(b, *access, half, half);
    if (access->stores) return 0;
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)i;
    return build_shuffle(b, low, high, lanes, count);
}

/* The whole addresses serve as the indices, with no base. */
static Value access_scattered(Builder *b, const MaskedAccess *a) {
    static const uint16_t gathers[LANE_SIZES][VECTOR_SIZES] = {
        [LANE_32] = {X86_GATHERQD_X, X86_GATHERQD_Y, X86_GATHERQD_Z},
        [LANE_64] = {X86_GATHERQQ_X, X86_GATHERQQ_Y, X86_GATHERQQ_Z},
    };
    static const uint16_t scatters[LANE_SIZES][VECTOR_SIZES] = {
        [LANE_32] = {X86_SCATTERQD_X, X86_SCATTERQD_Y, X86_SCATTERQD_Z},
        [LANE_64] = {X86_SCATTERQQ_X, X86_SCATTERQQ_Y, X86_SCATTERQQ_Z},
    };
    Type type = type_of(b, a->vector);
    LaneSize lane = lane_size(type);
    VectorSize size = vector_size(extent(b, a));
    assert(lane >= LANE_32 && size < VECTOR_SIZES);
    Value data = build_slice(b, a->vector, 0, MAX(total_bits(type), 128) / type_bits(type));
    Value base = build_size(b, 0);
    Value factor = build_size(b, 1);
    if (a->stores)
        return x86_instruction(b, scatters[lane][size], TYPE_VOID, SOURCES(a->mask, data, base, a->address, factor));
    /* A gather merges into its result, and would wait for whatever was last in an undefined one's register. */
    if (def_of(b, a->vector)->op == OP_UNDEF) data = build_int(b, type_of(b, data), 0);
    Value loaded =
        x86_instruction(b, gathers[lane][size], type_of(b, data), SOURCES(data, a->mask, base, a->address, factor));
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
    if (a->style == MASKED_SCATTERED) return access_scattered(b, a);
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

bool x86_access_masked(Builder *b, const MaskedAccess *access, Value *result) {
    const Function *function = b->function;
    Type type = type_of(b, access->vector);
    unsigned lanes = type_lanes(type);
    if (lanes == 1 || !has_instruction(function, access, type_bits(type))) return false;

    unsigned size = extent(b, access);
    if (size > x86_vector_bits(function->features)) {
        /* Where the second half of a packed access starts depends on the mask. */
        if (access->style == MASKED_PACKED) return false;
        *result = access_halves(b, access);
        return true;
    }
    bool by_evex = has_evex_lanes(function, type_bits(type));
    unsigned least = by_evex && !has_features(function, X86_HAS_AVX512VL) ? 512 : 128;
    unsigned fitting = (unsigned)MAX(round_up_to_power_of_two(size), least);
    if (size < fitting) {
        *result = access_lanes(b, *access, 0, fitting / (size / lanes));
        if (!access->stores) *result = build_slice(b, *result, 0, lanes);
    } else if (by_evex) {
        *result = access_by_evex(b, access);
    } else {
        *result = access_by_vex(b, access);
    }
    return true;
}
