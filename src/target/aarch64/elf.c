/* The relocations of ELF: which one an instruction or a datum takes, and how one is applied, by the assembler or by the
 * JIT. No other file of the target knows their numbers. */
#include "target/aarch64/aarch64.h"

#include <elf.h>

enum { A64_PLT32 = 314 }; /* R_AARCH64_PLT32, which the C library's header lacks */

unsigned a64_relocation_type(const MInst *inst) {
    static const uint16_t pages[] = {R_AARCH64_ADR_PREL_PG_HI21, R_AARCH64_ADR_GOT_PAGE,
                                     R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, R_AARCH64_TLSDESC_ADR_PAGE21};
    static const uint16_t sums[] = {
        R_AARCH64_ADD_ABS_LO12_NC,        0, 0, R_AARCH64_TLSDESC_ADD_LO12, R_AARCH64_TLSLE_ADD_TPREL_HI12,
        R_AARCH64_TLSLE_ADD_TPREL_LO12_NC};
    static const uint16_t entries[] = {0, R_AARCH64_LD64_GOT_LO12_NC, R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC,
                                       R_AARCH64_TLSDESC_LD64_LO12};
    static const uint16_t accesses[] = {R_AARCH64_LDST8_ABS_LO12_NC, R_AARCH64_LDST16_ABS_LO12_NC,
                                        R_AARCH64_LDST32_ABS_LO12_NC, R_AARCH64_LDST64_ABS_LO12_NC,
                                        R_AARCH64_LDST128_ABS_LO12_NC};
    const InstrInfo *info = &a64_instrs[inst->op];
    switch (inst->op) {
    case A64_ADRP: return pages[inst->ref.modifier];
    case A64_ADR: return R_AARCH64_ADR_PREL_LO21;
    case A64_ADD64_I: return sums[inst->ref.modifier];
    case A64_BL: return R_AARCH64_CALL26;
    case A64_BLR: return R_AARCH64_TLSDESC_CALL;
    case A64_B:
    case A64_TAIL: return R_AARCH64_JUMP26;
    default: break;
    }
    if (info->traits & INSTR_BRANCH) return tests_bit(inst->op) ? R_AARCH64_TSTBR14 : R_AARCH64_CONDBR19;
    return inst->ref.modifier ? entries[inst->ref.modifier]
                              : accesses[floor_log2(a64_kind(info, info->operand_count - 1U)->bits / 8)];
}

static unsigned data_relocation(unsigned size, bool is_relative) {
    static const uint16_t types[][2] = {{0, 0},
                                        {R_AARCH64_ABS16, R_AARCH64_PREL16},
                                        {R_AARCH64_ABS32, R_AARCH64_PREL32},
                                        {R_AARCH64_ABS64, R_AARCH64_PREL64}};
    return is_power_of_two(size) ? types[floor_log2(size)][is_relative] : 0;
}

static bool apply_relocation(uint8_t *place, unsigned type, int64_t distance) {
    if ((type != R_AARCH64_CALL26 && type != R_AARCH64_JUMP26) || !fits_signed(distance, 28)) return false;
    store_little(place, load_little(place, 4) | ((uint64_t)distance >> 2 & 0x3ffffff), 4);
    return true;
}

static Reach reach(unsigned type) {
    if (type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26 || type == A64_PLT32) return REACH_CALL;
    return type == R_AARCH64_ADR_GOT_PAGE || type == R_AARCH64_LD64_GOT_LO12_NC ? REACH_ENTRY : REACH_DIRECT;
}

static bool put_field(uint8_t *place, int64_t value, unsigned bits, unsigned shift) {
    store_little(place,
                 (load_little(place, 4) & ~(low_mask(bits) << shift)) | ((uint64_t)value & low_mask(bits)) << shift, 4);
    return fits_signed(value, bits);
}

/* The number of adr and adrp has its two lowest bits apart. */
static bool put_split_field(uint8_t *place, int64_t value) {
    put_field(place, value, 2, 29);
    return put_field(place, value >> 2, 19, 5);
}

static bool put_low_bits(uint8_t *place, uint64_t address, unsigned scale) {
    put_field(place, (int64_t)(address & 0xfff) >> scale, 12, 10);
    return !(address & low_mask(scale));
}

static bool patch(uint8_t *place, unsigned type, uint64_t address) {
    int64_t distance = (int64_t)(address - (uintptr_t)place);
    switch (type) {
    case R_AARCH64_ABS64: store_little(place, address, 8); return true;
    case R_AARCH64_PREL64: store_little(place, (uint64_t)distance, 8); return true;
    case A64_PLT32:
    case R_AARCH64_PREL32: return put_field(place, distance, 32, 0);
    case R_AARCH64_ADR_PREL_LO21: return put_split_field(place, distance);
    case R_AARCH64_ADR_GOT_PAGE:
    case R_AARCH64_ADR_PREL_PG_HI21:
        return put_split_field(place, (int64_t)((address >> 12) - ((uintptr_t)place >> 12)));
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return put_low_bits(place, address, 0);
    case R_AARCH64_LDST16_ABS_LO12_NC: return put_low_bits(place, address, 1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return put_low_bits(place, address, 2);
    case R_AARCH64_LD64_GOT_LO12_NC:
    case R_AARCH64_LDST64_ABS_LO12_NC: return put_low_bits(place, address, 3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return put_low_bits(place, address, 4);
    case R_AARCH64_CONDBR19: return put_field(place, distance >> 2, 19, 5);
    case R_AARCH64_TSTBR14: return put_field(place, distance >> 2, 14, 5);
    default: return apply_relocation(place, type, distance);
    }
}

/* The handle is the start of a page. */
static void write_stub(uint8_t *out, const uint8_t *entry, const uint8_t *handle) {
    static const uint32_t arguments[] = {0xaa1f03e1, 0x90000002}; /* mov x1, xzr; adrp x2, handle */
    static const uint32_t jump[] = {0x90000010, 0xf9400210,
                                    0xd61f0200}; /* adrp x16, entry; ldr x16, [x16, entry]; br x16 */
    if (handle) {
        memcpy(out, arguments, sizeof arguments);
        patch(out + 4, R_AARCH64_ADR_PREL_PG_HI21, (uintptr_t)handle);
        out += sizeof arguments;
    }
    memcpy(out, jump, sizeof jump);
    patch(out, R_AARCH64_ADR_PREL_PG_HI21, (uintptr_t)entry);
    patch(out + 4, R_AARCH64_LDST64_ABS_LO12_NC, (uintptr_t)entry);
}

/* The routines of outlined atomics are in a static library. */
static const LinkModel linking = {reach, patch, write_stub, 24, "-outline-atomics"};

/* SHF_AARCH64_PURECODE, which the C library's header lacks. */
enum { PURECODE_FLAG = 0x20000000 };

const Relocations a64_relocations = {
    .machine = EM_AARCH64,
    .data_relocation = data_relocation,
    .apply_relocation = apply_relocation,
    .code_symbol = "$x",
    .feature_property = GNU_PROPERTY_AARCH64_FEATURE_1_AND,
    .execute_only_flag = PURECODE_FLAG,
    .linking = &linking,
    .stub_distance_relocation = A64_PLT32,
    .stub_distance_suffix = "@PLT-.",
};
