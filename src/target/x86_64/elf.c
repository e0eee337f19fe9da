/* The relocations of ELF: which one an instruction or a datum takes, and how one is applied, by the assembler or by the
 * JIT. No other file of the target knows their numbers. */
#include "target/x86_64/x86.h"

#include <elf.h>

static unsigned unmodified_relocation(SymbolField field) {
    static const uint8_t types[] = {
        [FIELD_DISTANCE] = R_X86_64_PC32,  [FIELD_BRANCH] = R_X86_64_PLT32, [FIELD_SIGNED_32] = R_X86_64_32S,
        [FIELD_UNSIGNED_32] = R_X86_64_32, [FIELD_64] = R_X86_64_64,
    };
    return types[field];
}

unsigned x86_relocation_type(const MInst *inst, SymbolField field) {
    static const uint8_t by_modifier[] = {
        [MODIFIER_GOT] = R_X86_64_GOTPCREL,      [MODIFIER_PLT] = R_X86_64_PLT32,
        [MODIFIER_GOTTPOFF] = R_X86_64_GOTTPOFF, [MODIFIER_TLSGD] = R_X86_64_TLSGD,
        [MODIFIER_TLSLD] = R_X86_64_TLSLD,       [MODIFIER_TPOFF] = R_X86_64_TPOFF32,
        [MODIFIER_DTPOFF] = R_X86_64_DTPOFF32,
    };
    if (!inst->ref.modifier || field == FIELD_BRANCH) return unmodified_relocation(field);
    /* For these the linker may put the address in the instruction, and skip the table. */
    if (inst->ref.modifier == MODIFIER_GOT && !inst->disp) {
        if (inst->op == X86_MOV64) return R_X86_64_REX_GOTPCRELX;
        if (inst->op == X86_CALL_INDIRECT_M || inst->op == X86_TAIL_INDIRECT_M) return R_X86_64_GOTPCRELX;
    }
    return by_modifier[inst->ref.modifier];
}

static unsigned data_relocation(unsigned size, bool is_relative) {
    static const uint8_t types[][2] = {{R_X86_64_8, R_X86_64_PC8},
                                       {R_X86_64_16, R_X86_64_PC16},
                                       {R_X86_64_32, R_X86_64_PC32},
                                       {R_X86_64_64, R_X86_64_PC64}};
    return is_power_of_two(size) ? types[floor_log2(size)][is_relative] : 0;
}

static bool apply_relocation(uint8_t *place, unsigned type, int64_t distance) {
    if ((type != R_X86_64_PC32 && type != R_X86_64_PLT32) || !fits_signed(distance, 32)) return false;
    store_little(place, (uint64_t)distance, 4);
    return true;
}

static Reach reach(unsigned type) {
    if (type == R_X86_64_PLT32) return REACH_CALL;
    return type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX || type == R_X86_64_REX_GOTPCRELX ? REACH_ENTRY
                                                                                                     : REACH_DIRECT;
}

static bool patch(uint8_t *place, unsigned type, uint64_t address) {
    int64_t distance = (int64_t)(address - (uintptr_t)place);
    if (type != R_X86_64_64 && type != R_X86_64_PC64)
        return apply_relocation(place, reach(type) == REACH_ENTRY ? R_X86_64_PC32 : type, distance);
    store_little(place, type == R_X86_64_64 ? address : (uint64_t)distance, 8);
    return true;
}

static void write_stub(uint8_t *out, const uint8_t *entry, const uint8_t *handle) {
    if (handle) {
        memcpy(out, (uint8_t[]){0x31, 0xf6, 0x48, 0x8d, 0x15}, 5); /* xor %esi, %esi; lea handle(%rip), %rdx */
        patch(out + 5, R_X86_64_PC32, (uintptr_t)handle - 4);
        out += 9;
    }
    memcpy(out, (uint8_t[]){0xff, 0x25}, 2); /* jmp *entry(%rip) */
    patch(out + 2, R_X86_64_PC32, (uintptr_t)entry - 4);
}

static const LinkModel linking = {reach, patch, write_stub, 16, ""};

const Relocations x86_relocations = {
    .machine = EM_X86_64,
    .data_relocation = data_relocation,
    .apply_relocation = apply_relocation,
    .thread_offset_relocation = R_X86_64_DTPOFF64,
    .thread_offset_suffix = "@DTPOFF",
    .feature_property = GNU_PROPERTY_X86_FEATURE_1_AND,
    .unwind_section_type = SHT_X86_64_UNWIND,
    .linking = &linking,
    .stub_distance_relocation = R_X86_64_PLT32,
    .stub_distance_suffix = "@PLT",
};
