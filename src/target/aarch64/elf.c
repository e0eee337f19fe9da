/* The relocations of ELF: which one an instruction or a datum takes, and how one is applied, by the assembler or by the
 * JIT. No other file of the target knows their numbers. */
#include "target/aarch64/aarch64.h"

#include <assert.h>
#include <elf.h>

enum { A64_PLT32 = 314 }; /* R_AARCH64_PLT32, which the C library's header lacks */

enum { PAGE_BITS = 12 };

/* The relocations for a symbol's page, and for its place in the page as a sum adds it or as a load of its entry in a
 * table does. Each modifier has only some of them. */
static const struct {
    uint16_t page, sum, entry;
} by_modifier[] = {
    {.page = R_AARCH64_ADR_PREL_PG_HI21, .sum = R_AARCH64_ADD_ABS_LO12_NC},
    [MODIFIER_GOT] = {.page = R_AARCH64_ADR_GOT_PAGE, .entry = R_AARCH64_LD64_GOT_LO12_NC},
    [MODIFIER_GOTTPREL] = {.page = R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, .entry = R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC},
    [MODIFIER_TLSDESC] = {.page = R_AARCH64_TLSDESC_ADR_PAGE21,
                          .sum = R_AARCH64_TLSDESC_ADD_LO12,
                          .entry = R_AARCH64_TLSDESC_LD64_LO12},
    [MODIFIER_TPREL_HIGH] = {.sum = R_AARCH64_TLSLE_ADD_TPREL_HI12},
    [MODIFIER_TPREL_LOW] = {.sum = R_AARCH64_TLSLE_ADD_TPREL_LO12_NC},
};

unsigned a64_relocation_type(const MInst *inst) {
    static const uint16_t by_log_of_size[] = {R_AARCH64_LDST8_ABS_LO12_NC, R_AARCH64_LDST16_ABS_LO12_NC,
                                              R_AARCH64_LDST32_ABS_LO12_NC, R_AARCH64_LDST64_ABS_LO12_NC,
                                              R_AARCH64_LDST128_ABS_LO12_NC};
    const InstrInfo *info = &a64_instrs[inst->op];
    unsigned modifier = inst->ref.modifier;
    assert(modifier < COUNT_OF(by_modifier));
    switch (inst->op) {
    case A64_ADRP: return by_modifier[modifier].page;
    case A64_ADR: return R_AARCH64_ADR_PREL_LO21;
    case A64_MOVZ_ADDRESS: return R_AARCH64_MOVW_UABS_G0_NC;
    case A64_MOVK_ADDRESS1: return R_AARCH64_MOVW_UABS_G1_NC;
    case A64_MOVK_ADDRESS2: return R_AARCH64_MOVW_UABS_G2_NC;
    case A64_MOVK_ADDRESS3: return R_AARCH64_MOVW_UABS_G3;
    case A64_ADD64_I: return by_modifier[modifier].sum;
    case A64_BL: return R_AARCH64_CALL26;
    case A64_BLR: return R_AARCH64_TLSDESC_CALL;
    case A64_B:
    case A64_TAIL: return R_AARCH64_JUMP26;
    default: break;
    }
    if (info->traits & INSTR_BRANCH) return tests_bit(inst->op) ? R_AARCH64_TSTBR14 : R_AARCH64_CONDBR19;
    return modifier ? by_modifier[modifier].entry : by_log_of_size[floor_log2(a64_access_size(info))];
}

static unsigned data_relocation(unsigned size, bool is_relative) {
    switch (size) {
    case 2: return is_relative ? R_AARCH64_PREL16 : R_AARCH64_ABS16;
    case 4: return is_relative ? R_AARCH64_PREL32 : R_AARCH64_ABS32;
    case 8: return is_relative ? R_AARCH64_PREL64 : R_AARCH64_ABS64;
    default: return 0;
    }
}

/* Only calls and jumps are resolved here. Their field counts words. */
static bool apply_relocation(uint8_t *place, unsigned type, int64_t distance) {
    if (type != R_AARCH64_CALL26 && type != R_AARCH64_JUMP26) return false;
    if (!fits_signed(distance >> 2, JUMP_FIELD_BITS)) return false;
    uint64_t field = (uint64_t)distance >> 2 & low_mask(JUMP_FIELD_BITS);
    store_little(place, load_little(place, INSTRUCTION_SIZE) | field, INSTRUCTION_SIZE);
    return true;
}

static Reach reach(unsigned type) {
    if (type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26 || type == A64_PLT32) return REACH_CALL;
    return type == R_AARCH64_ADR_GOT_PAGE || type == R_AARCH64_LD64_GOT_LO12_NC ? REACH_ENTRY : REACH_DIRECT;
}

/* Replaces `bits` bits of the word, from bit `shift` on. Returns whether the value fits there as a signed number. */
static bool put_field(uint8_t *place, int64_t value, unsigned bits, unsigned shift) {
    uint64_t kept = load_little(place, INSTRUCTION_SIZE) & ~(low_mask(bits) << shift);
    store_little(place, kept | ((uint64_t)value & low_mask(bits)) << shift, INSTRUCTION_SIZE);
    return fits_signed(value, bits);
}

/* The number of adr and adrp has its two lowest bits apart. */
static bool put_split_field(uint8_t *place, int64_t value) {
    put_field(place, value, 2, 29);
    return put_field(place, value >> 2, 19, 5);
}

/* The address's place in its page, in units of 2^scale bytes. Returns whether it is a whole number of those. */
static bool put_low_bits(uint8_t *place, uint64_t address, unsigned scale) {
    put_field(place, (int64_t)(address & low_mask(PAGE_BITS)) >> scale, PAGE_BITS, 10);
    return !(address & low_mask(scale));
}

static bool patch(uint8_t *place, uint64_t at, unsigned type, uint64_t address) {
    int64_t distance = (int64_t)(address - at);
    switch (type) {
    case R_AARCH64_ABS64: store_little(place, address, 8); return true;
    case R_AARCH64_PREL64: store_little(place, (uint64_t)distance, 8); return true;
    case A64_PLT32:
    case R_AARCH64_PREL32: return put_field(place, distance, 32, 0);
    case R_AARCH64_ADR_PREL_LO21: return put_split_field(place, distance);
    case R_AARCH64_ADR_GOT_PAGE:
    case R_AARCH64_ADR_PREL_PG_HI21:
        return put_split_field(place, (int64_t)((address >> PAGE_BITS) - (at >> PAGE_BITS)));
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return put_low_bits(place, address, 0);
    case R_AARCH64_LDST16_ABS_LO12_NC: return put_low_bits(place, address, 1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return put_low_bits(place, address, 2);
    case R_AARCH64_LD64_GOT_LO12_NC:
    case R_AARCH64_LDST64_ABS_LO12_NC: return put_low_bits(place, address, 3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return put_low_bits(place, address, 4);
    case R_AARCH64_CONDBR19: return put_field(place, distance >> 2, BRANCH_FIELD_BITS, BRANCH_FIELD_PLACE);
    case R_AARCH64_TSTBR14: return put_field(place, distance >> 2, TEST_FIELD_BITS, BRANCH_FIELD_PLACE);
    default: return apply_relocation(place, type, distance);
    }
}

static void write_stub(uint8_t *out, uint64_t at, uint64_t entry) {
    static const uint32_t jump[] = {
        0x90000010, /* adrp x16, entry */
        0xf9400210, /* ldr x16, [x16, :lo12:entry] */
        0xd61f0200, /* br x16 */
    };
    memcpy(out, jump, sizeof jump);
    patch(out, at, R_AARCH64_ADR_PREL_PG_HI21, entry);
    patch(out + 4, at + 4, R_AARCH64_LDST64_ABS_LO12_NC, entry);
}

static unsigned load_address(uint8_t *out, uint64_t at, unsigned position, uint64_t address) {
    uint32_t reg = position == GATE_REGISTER ? 17 : position;
    const uint32_t load[] = {
        0x90000000 | reg,            /* adrp reg, address */
        0x91000000 | reg << 5 | reg, /* add reg, reg, :lo12:address */
    };
    memcpy(out, load, sizeof load);
    patch(out, at, R_AARCH64_ADR_PREL_PG_HI21, address);
    patch(out + 4, at + 4, R_AARCH64_ADD_ABS_LO12_NC, address);
    return sizeof load;
}

/* Pushes the frame record, x0 to x15, x18 and x19, and all vector registers, in pairs. */
static void write_first_call(uint8_t *out) {
    enum { GENERAL_PAIRS = 9, PAIRS = GENERAL_PAIRS + 16, HEAD = 2, CALL = 4, TAIL = 2 };
    uint32_t code[HEAD + PAIRS + CALL + PAIRS + TAIL] = {
        0xa9bf7bfd,                                 /* stp x29, x30, [sp, #-16]! */
        0x910003fd,                                 /* mov x29, sp */
        [HEAD + PAIRS] = 0xaa1103e0,                /* mov x0, x17 */
        0xf9400630,                                 /* ldr x16, [x17, #8] */
        0xd63f0200,                                 /* blr x16 */
        0xaa0003f0,                                 /* mov x16, x0 */
        [HEAD + PAIRS + CALL + PAIRS] = 0xa8c17bfd, /* ldp x29, x30, [sp], #16 */
        0xd61f0200,                                 /* br x16 */
    };
    static_assert(sizeof code <= LONGEST_FIRST_CALL, "the routine fits its room");
    for (uint32_t pair = 0; pair < PAIRS; pair++) {
        bool is_general = pair < GENERAL_PAIRS;
        uint32_t first = 2 * (is_general ? pair : pair - GENERAL_PAIRS);
        if (pair == GENERAL_PAIRS - 1) first = 18;
        uint32_t registers = (first + 1) << 10 | first;
        code[HEAD + pair] = (is_general ? 0xa9bf03e0 : 0xadbf03e0) | registers;                            /* stp */
        code[HEAD + PAIRS + CALL + PAIRS - 1 - pair] = (is_general ? 0xa8c103e0 : 0xacc103e0) | registers; /* ldp */
    }
    memcpy(out, code, sizeof code);
}

static const LinkModel linking = {
    .reach = reach,
    .patch = patch,
    .write_stub = write_stub,
    .load_address = load_address,
    .write_first_call = write_first_call,
    .stub_size = 16,
    .features = "-outline-atomics", /* their routines are in a static library, where the JIT cannot find them */
};

/* SHF_AARCH64_PURECODE, which the C library's header lacks. */
enum { PURECODE_FLAG = 0x20000000 };

const Relocations a64_relocations = {
    .machine = EM_AARCH64,
    .thread_local_modifiers =
        1 << MODIFIER_GOTTPREL | 1 << MODIFIER_TLSDESC | 1 << MODIFIER_TPREL_HIGH | 1 << MODIFIER_TPREL_LOW,
    .data_relocation = data_relocation,
    .apply_relocation = apply_relocation,
    .code_symbol = "$x",
    .feature_property = GNU_PROPERTY_AARCH64_FEATURE_1_AND,
    .variant_call_flag = STO_AARCH64_VARIANT_PCS,
    .execute_only_flag = PURECODE_FLAG,
    .linking = &linking,
    .stub_distance_relocation = A64_PLT32,
    .stub_distance_suffix = "@PLT-.",
};
