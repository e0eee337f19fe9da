/* Masked loads and stores, gathers and scatters, where the CPU has instructions for them. */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

/* The bits of the register that the access needs most of. */
static unsigned extent(Builder *b, const MaskedAccess *access) {
    return total_bits(type_of(b, access->style == MASKED_SCATTERED ? access->address : access->vector));
}

/* Lanes past the end are off. */
static Value access_lanes(Builder *b, MaskedAccess access, unsigned first, unsigned count) {
    Type type = type_of(b, access.vector);
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)MIN(first + i, type_lanes(type));
    access.mask = build_shuffle(b, access.mask, build_int(b, with_bits(type, 1), 0), lanes, count);
    access.vector = build_slice(b, access.vector, first, count);
    access.address = access.style == MASKED_SCATTERED
                         ? build_slice(b, access.address, first, count)
                         : build_offset(b, access.address, (int64_t)first * type_bits(type) / 8);
    Value result = 0;
    x86_access_masked(b, &access, &result);
    return result;
}

static Value access_halves(Builder *b, const MaskedAccess *access) {
    unsigned count = type_lanes(type_of(b, access->vector)), half = (unsigned)round_up_to_power_of_two(count) / 2;
    Value low = access_lanes(b, *access, 0, half), high = access_lanes(b, *access, half, half);
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)i;
    return access->stores ? 0 : build_shuffle(b, low, high, lanes, count);
}

static Value access_scattered(Builder *b, const MaskedAccess *a) {
    static const uint16_t rows[][2][3] = {
        {{X86_GATHERQD_X, X86_GATHERQD_Y, X86_GATHERQD_Z}, {X86_GATHERQQ_X, X86_GATHERQQ_Y, X86_GATHERQQ_Z}},
        {{X86_SCATTERQD_X, X86_SCATTERQD_Y, X86_SCATTERQD_Z}, {X86_SCATTERQQ_X, X86_SCATTERQQ_Y, X86_SCATTERQQ_Z}}};
    Type type = type_of(b, a->vector);
    unsigned row = rows[a->stores][type_bits(type) / 64][extent(b, a) / 256];
    Value data = build_slice(b, a->vector, 0, MAX(total_bits(type), 128) / type_bits(type)), base = build_size(b, 0),
          factor = build_size(b, 1);
    if (a->stores) return x86_instruction(b, row, TYPE_VOID, SOURCES(a->mask, data, base, a->address, factor));
    return build_slice(b, x86_instruction(b, row, type_of(b, data), SOURCES(data, a->mask, base, a->address, factor)),
                       0, type_lanes(type));
}

static Value access_by_evex(Builder *b, const MaskedAccess *a) {
    static const uint16_t packed[][4] = {{X86_VPEXPANDB_X, X86_VPEXPANDW_X, X86_VPEXPANDD_X, X86_VPEXPANDQ_X},
                                         {X86_VPCOMPRESSB_X, X86_VPCOMPRESSW_X, X86_VPCOMPRESSD_X, X86_VPCOMPRESSQ_X}};
    static const uint16_t merges[][4] = {{X86_MERGE8_X, X86_MERGE16_X, X86_MERGE32_X, X86_MERGE64_X},
                                         {X86_MERGE8_Y, X86_MERGE16_Y, X86_MERGE32_Y, X86_MERGE64_Y},
                                         {X86_MERGE8_Z, X86_MERGE16_Z, X86_MERGE32_Z, X86_MERGE64_Z}};
    if (a->style == MASKED_SCATTERED) return access_scattered(b, a);
    Type type = type_of(b, a->vector);
    unsigned form = floor_log2(type_bits(type) / 8), merge = merges[total_bits(type) / 256][form];
    unsigned row = a->style == MASKED_PACKED
                       ? x86_row_of_size(packed[a->stores][form], total_bits(type)) + 1
                       : merge + (a->stores ? X86_MASKED_STORE8_X : X86_MERGE8_X_M) - X86_MERGE8_X;
    if (a->stores) return x86_instruction(b, row, TYPE_VOID, SOURCES(a->address, a->mask, a->vector));
    const Inst *kept = def_of(b, a->vector);
    if (a->style == MASKED_CONSECUTIVE && (kept->op == OP_UNDEF || (kept->op == OP_CONST && !kept->imm)))
        return x86_instruction(b, merge + X86_KEEP8_X_M - X86_MERGE8_X, type, SOURCES(a->mask, a->address));
    return x86_instruction(b, row, type, SOURCES(a->vector, a->mask, a->address));
}

static Value access_by_vex(Builder *b, const MaskedAccess *a) {
    static const uint16_t rows[][2][2] = {
        {{X86_VMASKLOADPS, X86_VMASKLOADPS_Y}, {X86_VMASKLOADPD, X86_VMASKLOADPD_Y}},
        {{X86_VMASKSTOREPS, X86_VMASKSTOREPS_Y}, {X86_VMASKSTOREPD, X86_VMASKSTOREPD_Y}}};
    Type type = type_of(b, a->vector);
    unsigned row = rows[a->stores][type_bits(type) / 64][total_bits(type) / 256];
    Value mask = build_convert(b, OP_SEXT, as_int(type), a->mask);
    if (a->stores) return x86_instruction(b, row, TYPE_VOID, SOURCES(a->address, mask, a->vector));
    return build_select(b, a->mask, x86_instruction(b, row, type, SOURCES(a->address, mask)), a->vector);
}

bool x86_access_masked(Builder *b, const MaskedAccess *access, Value *result) {
    const Function *function = b->function;
    Type type = type_of(b, access->vector);
    unsigned bits = type_bits(type), lanes = type_lanes(type), size = extent(b, access),
             most = x86_vector_bits(function->features);
    bool by_evex = has_evex_lanes(function, bits), is_packed = access->style == MASKED_PACKED;
    if (bits > 64 || !is_power_of_two(bits) || lanes == 1) return false;
    if (by_evex ? bits < 32 &&
                      (access->style == MASKED_SCATTERED || (is_packed && !has_features(function, X86_HAS_AVX512VBMI2)))
                : bits < 32 || access->style != MASKED_CONSECUTIVE || !has_features(function, X86_HAS_AVX))
        return false;
    unsigned fitting =
        (unsigned)MAX(round_up_to_power_of_two(size), by_evex && !has_features(function, X86_HAS_AVX512VL) ? 512 : 128);
    if (size > most && is_packed) return false;
    if (size > most) {
        *result = access_halves(b, access);
    } else if (size < fitting) {
        *result = access_lanes(b, *access, 0, fitting / (size / lanes));
        if (!access->stores) *result = build_slice(b, *result, 0, lanes);
    } else {
        *result = (by_evex ? access_by_evex : access_by_vex)(b, access);
    }
    return true;
}
