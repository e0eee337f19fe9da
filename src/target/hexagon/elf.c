/* The relocations of ELF: which one an instruction or a datum takes, and how one is applied. No other file of the
 * target knows their numbers. */
#include "target/hexagon/hexagon.h"

#include <assert.h>
#include <elf.h>

/* The C library's header lacks these. */
enum {
    R_HEX_B22_PCREL = 1,
    R_HEX_B15_PCREL,
    R_HEX_B7_PCREL,
    R_HEX_32 = 6,
    R_HEX_16,
    R_HEX_8,
    R_HEX_GPREL16_0,
    R_HEX_B9_PCREL = 15,
    R_HEX_B32_PCREL_X,
    R_HEX_32_6_X,
    R_HEX_B22_PCREL_X,
    R_HEX_B15_PCREL_X,
    R_HEX_B9_PCREL_X = 21,
    R_HEX_B7_PCREL_X,
    R_HEX_16_X,
    R_HEX_32_PCREL = 31,
    R_HEX_GD_PLT_B22_PCREL = 49,
    R_HEX_6_PCREL_X = 65,
    R_HEX_GOT_32_6_X = 69,
    R_HEX_GOT_11_X = 71,
    R_HEX_GD_GOT_32_6_X = 75,
    R_HEX_GD_GOT_16_X,
    R_HEX_IE_32_6_X = 78,
    R_HEX_IE_16_X,
    R_HEX_IE_GOT_32_6_X,
    R_HEX_IE_GOT_11_X = 82,
    R_HEX_TPREL_32_6_X,
    R_HEX_TPREL_16_X,
    R_HEX_GD_PLT_B22_PCREL_X = 95,
    R_HEX_GD_PLT_B32_PCREL_X,
};

/* Fields that hold a distance in words, and what the same field is under an extender. */
static const struct {
    uint32_t field;
    uint8_t bits, near, extended;
} distances[] = {{0x01ff3ffe, 24, R_HEX_B22_PCREL, R_HEX_B22_PCREL_X},
                 {0x00df20fe, 17, R_HEX_B15_PCREL, R_HEX_B15_PCREL_X},
                 {0x003000fe, 11, R_HEX_B9_PCREL, R_HEX_B9_PCREL_X},
                 {0x00001f18, 9, R_HEX_B7_PCREL, R_HEX_B7_PCREL_X},
                 {0x00001f80, 0, 0, R_HEX_6_PCREL_X}};

InstRelocations hex_choose_relocations(const MInst *inst, uint32_t field, bool is_extended) {
    static const InstRelocations by_modifier[] = {
        {R_HEX_32_6_X, R_HEX_16_X, false},
        [MODIFIER_GOT] = {R_HEX_GOT_32_6_X, R_HEX_GOT_11_X, false},
        [MODIFIER_GDGOT] = {R_HEX_GD_GOT_32_6_X, R_HEX_GD_GOT_16_X, false},
        [MODIFIER_GDPLT] = {R_HEX_GD_PLT_B32_PCREL_X, R_HEX_GD_PLT_B22_PCREL_X, true},
        [MODIFIER_IE] = {R_HEX_IE_32_6_X, R_HEX_IE_16_X, false},
        [MODIFIER_IEGOT] = {R_HEX_IE_GOT_32_6_X, R_HEX_IE_GOT_11_X, false},
        [MODIFIER_TPREL] = {R_HEX_TPREL_32_6_X, R_HEX_TPREL_16_X, false},
    };
    const InstrInfo *info = &hex_instrs[inst->op];
    assert(inst->ref.modifier < COUNT_OF(by_modifier));
    InstRelocations chosen = by_modifier[inst->ref.modifier];
    if (inst->ref.modifier == MODIFIER_GDPLT && !is_extended) chosen.own = R_HEX_GD_PLT_B22_PCREL;
    if (info->traits & INSTR_HAS_MEMORY) {
        if (!is_extended) chosen.own = R_HEX_GPREL16_0 + floor_log2(hex_kind(info, is_plain_load(inst->op))->alignment);
        return chosen;
    }
    if (inst->ref.modifier) return chosen;
    for (size_t i = 0; i < COUNT_OF(distances); i++)
        if (distances[i].field == field)
            return (InstRelocations){R_HEX_B32_PCREL_X, is_extended ? distances[i].extended : distances[i].near, true};
    return chosen;
}

unsigned hex_compound_relocation(void) { return R_HEX_B9_PCREL; }

static unsigned data_relocation(unsigned size, bool is_relative) {
    if (is_relative) return size == 4 ? R_HEX_32_PCREL : 0;
    switch (size) {
    case 1: return R_HEX_8;
    case 2: return R_HEX_16;
    case 4: return R_HEX_32;
    default: return 0;
    }
}

static bool put_field(uint8_t *place, int64_t value, uint32_t field) {
    store_little(place, load_little(place, WORD_SIZE) | deposit((uint32_t)value, field), WORD_SIZE);
    return true;
}

static bool apply_relocation(uint8_t *place, unsigned type, int64_t distance) {
    if (type == R_HEX_B32_PCREL_X) return put_field(place, distance >> EXTENDED_BITS, EXTENDER_FIELD);
    for (size_t i = 0; i < COUNT_OF(distances); i++) {
        uint32_t field = distances[i].field;
        if (type == distances[i].near)
            return fits_signed(distance, distances[i].bits) && put_field(place, distance >> 2, field);
        if (type == distances[i].extended) return put_field(place, distance & (int64_t)low_mask(EXTENDED_BITS), field);
    }
    return false;
}

/* The header names the latest version. The features come in order from v55 on, and each implies those before it. */
static uint32_t elf_flags(FeatureSet features) {
    static const uint8_t flags_of_versions[] = {0x04, 0x05, 0x60, 0x62, 0x65, 0x66, 0x67, 0x68};
    return flags_of_versions[count_bits(features & (2 * HEX_HAS_V68 - 1))];
}

const Relocations hex_relocations = {
    .machine = EM_QDSP6,
    .header_flags = elf_flags,
    .data_relocation = data_relocation,
    .apply_relocation = apply_relocation,
};
