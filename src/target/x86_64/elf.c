/* The relocations of ELF: which one an instruction or a datum takes, and how one is applied, by the assembler or by the
 * JIT. No other file of the target knows their numbers. */
#include "target/x86_64/x86.h"

#include <elf.h>

enum { LARGE_SECTION_FLAG = 0x10000000 }; /* SHF_X86_64_LARGE */

static unsigned unmodified_relocation(SymbolField field) {
    static const uint8_t types[] = {
        [FIELD_DISTANCE] = R_X86_64_PC32,  [FIELD_BRANCH] = R_X86_64_PLT32, [FIELD_SIGNED_32] = R_X86_64_32S,
        [FIELD_UNSIGNED_32] = R_X86_64_32, [FIELD_64] = R_X86_64_64,
    };
    return types[field];
}

unsigned x86_relocation_type(const MInst *inst, SymbolField field) {
    static const uint8_t by_modifier[] = {
        [MODIFIER_GOT] = R_X86_64_GOTPCREL,         [MODIFIER_PLT] = R_X86_64_PLT32,
        [MODIFIER_GOTTPOFF] = R_X86_64_GOTTPOFF,    [MODIFIER_TLSGD] = R_X86_64_TLSGD,
        [MODIFIER_TLSLD] = R_X86_64_TLSLD,          [MODIFIER_TPOFF] = R_X86_64_TPOFF32,
        [MODIFIER_DTPOFF] = R_X86_64_DTPOFF32,      [MODIFIER_TLSDESC] = R_X86_64_GOTPC32_TLSDESC,
        [MODIFIER_TLSCALL] = R_X86_64_TLSDESC_CALL,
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
    switch (size) {
    case 1: return is_relative ? R_X86_64_PC8 : R_X86_64_8;
    case 2: return is_relative ? R_X86_64_PC16 : R_X86_64_16;
    case 4: return is_relative ? R_X86_64_PC32 : R_X86_64_32;
    case 8: return is_relative ? R_X86_64_PC64 : R_X86_64_64;
    default: return 0;
    }
}

static bool apply_relocation(uint8_t *place, unsigned type, int64_t distance) {
    if ((type != R_X86_64_PC32 && type != R_X86_64_PLT32) || !fits_signed(distance, 32)) return false;
    store_little(place, (uint64_t)distance, 4);
    return true;
}

static Reach reach(unsigned type) {
    switch (type) {
    case R_X86_64_PLT32: return REACH_CALL;
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: return REACH_ENTRY;
    default: return REACH_DIRECT;
    }
}

static bool patch(uint8_t *place, unsigned type, uint64_t address) {
    int64_t distance = (int64_t)(address - (uintptr_t)place);
    switch (type) {
    case R_X86_64_64: store_little(place, address, 8); return true;
    case R_X86_64_PC64: store_little(place, (uint64_t)distance, 8); return true;
    default: return apply_relocation(place, reach(type) == REACH_ENTRY ? R_X86_64_PC32 : type, distance);
    }
}

/* Writes code that ends in the four-byte distance to `target`, and returns its end. */
static uint8_t *put_with_distance(uint8_t *out, const uint8_t *code, size_t size, const uint8_t *target) {
    memcpy(out, code, size);
    patch(out + size, R_X86_64_PC32, (uintptr_t)target - 4);
    return out + size + 4;
}

static void write_stub(uint8_t *out, const uint8_t *entry, const uint8_t *handle) {
    static const uint8_t arguments[] = {0x31, 0xf6, 0x48, 0x8d, 0x15}; /* xor %esi, %esi; lea handle(%rip), %rdx */
    static const uint8_t jump[] = {0xff, 0x25};                        /* jmp *entry(%rip) */
    if (handle) out = put_with_distance(out, arguments, sizeof arguments, handle);
    put_with_distance(out, jump, sizeof jump, entry);
}

static const LinkModel linking = {
    .reach = reach,
    .patch = patch,
    .write_stub = write_stub,
    .stub_size = 16,
    .features = "",
};

const Relocations x86_relocations = {
    .machine = EM_X86_64,
    .data_relocation = data_relocation,
    .apply_relocation = apply_relocation,
    .thread_offset_relocation = R_X86_64_DTPOFF64,
    .thread_offset_suffix = "@DTPOFF",
    .feature_property = GNU_PROPERTY_X86_FEATURE_1_AND,
    .unwind_section_type = SHT_X86_64_UNWIND,
    .large_flag = LARGE_SECTION_FLAG,
    .linking = &linking,
    .stub_distance_relocation = R_X86_64_PLT32,
    .stub_distance_suffix = "@PLT",
};
