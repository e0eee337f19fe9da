/* RISC-V in ELF: which relocation an instruction or a datum takes, how one is applied by the assembler or by the JIT,
 * and how an object names its extensions. No other file of the target knows these numbers. */
#include "target/riscv64/riscv.h"

#include <assert.h>
#include <elf.h>

unsigned rv_relocation_type(const MInst *inst, uint32_t word) {
    /* Each relocation for a low part is followed by its form for stores. */
    static const uint8_t by_modifier[] = {
        [0] = R_RISCV_PCREL_HI20,
        [MODIFIER_GOT] = R_RISCV_GOT_HI20,
        [MODIFIER_TLS_IE] = R_RISCV_TLS_GOT_HI20,
        [MODIFIER_TLS_GD] = R_RISCV_TLS_GD_HI20,
        [MODIFIER_HI] = R_RISCV_HI20,
        [MODIFIER_TPREL_HI] = R_RISCV_TPREL_HI20,
        [MODIFIER_PCREL_LO] = R_RISCV_PCREL_LO12_I,
        [MODIFIER_LO] = R_RISCV_LO12_I,
        [MODIFIER_TPREL_LO] = R_RISCV_TPREL_LO12_I,
    };
    assert(inst->ref.modifier < COUNT_OF(by_modifier));
    if (inst->op == RV_CALL || inst->op == RV_TAIL) return R_RISCV_CALL_PLT;
    switch (word & OPCODE_MASK) {
    case OPCODE_BRANCH: return R_RISCV_BRANCH;
    case OPCODE_JAL: return R_RISCV_JAL;
    case OPCODE_STORE:
    case OPCODE_STORE_FLOAT: return by_modifier[inst->ref.modifier] + 1U;
    default: return by_modifier[inst->ref.modifier];
    }
}

/* A linker finds the high part's relocation by the symbol that the low part names, and ignores any addend. */
static bool needs_own_symbol(unsigned type) { return type == R_RISCV_PCREL_LO12_I || type == R_RISCV_PCREL_LO12_S; }

static unsigned data_relocation(unsigned size, bool is_relative) {
    if (size == 4) return is_relative ? R_RISCV_32_PCREL : R_RISCV_32;
    if (size == 8) return is_relative ? R_RISCV_ADD64 : R_RISCV_64;
    return 0;
}

static bool apply_relocation(uint8_t *place, unsigned type, int64_t distance) {
    switch (type) {
    case R_RISCV_CALL_PLT: return rv_aim_pair(place, distance);
    case R_RISCV_JAL: return rv_aim_jump(place, distance);
    case R_RISCV_BRANCH: return rv_aim_branch(place, distance);
    default: return false;
    }
}

static uint32_t header_flags(FeatureSet features) {
    return EF_RISCV_FLOAT_ABI_DOUBLE | (features & RV_HAS_C ? EF_RISCV_RVC : 0);
}

/* The psABI's "Attributes": a version, and then the vendor's part, which holds the part for the whole file. Each part's
 * size counts all its bytes. The extensions are in their canonical order, each with its version. */
static void put_attributes(Buffer *out, FeatureSet features) {
    enum { VERSION = 'A', TAG_FILE = 1, TAG_STACK_ALIGNMENT = 4, TAG_ARCHITECTURE = 5, STACK_ALIGNMENT = 16 };
    static const char vendor[] = "riscv";
    static const struct {
        FeatureSet needs;
        char name[32];
    } extensions[] = {
        {0, "rv64i2p1_m2p0_a2p1_f2p2_d2p2"},
        {RV_HAS_C, "_c2p0"},
        {RV_HAS_ZICOND, "_zicond1p0"},
        {0, "_zicsr2p0_zifencei2p0"},
        {RV_HAS_ZBA, "_zba1p0"},
        {RV_HAS_ZBB, "_zbb1p0"},
        {RV_HAS_ZBS, "_zbs1p0"},
    };
    Buffer tags = {.arena = out->arena};
    put_bytes(&tags, (uint8_t[]){TAG_STACK_ALIGNMENT, STACK_ALIGNMENT, TAG_ARCHITECTURE}, 3);
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if ((features & extensions[i].needs) == extensions[i].needs) put_string(&tags, extensions[i].name);
    put_byte(&tags, 0);

    uint64_t file_size = 1 + sizeof(uint32_t) + tags.count;
    put_byte(out, VERSION);
    put_little(out, sizeof(uint32_t) + sizeof vendor + file_size, sizeof(uint32_t));
    put_bytes(out, vendor, sizeof vendor);
    put_byte(out, TAG_FILE);
    put_little(out, file_size, sizeof(uint32_t));
    put_text(out, buffer_text(&tags));
}

static Reach reach(unsigned type) {
    if (type == R_RISCV_CALL_PLT || type == R_RISCV_JAL) return REACH_CALL;
    return type == R_RISCV_GOT_HI20 ? REACH_ENTRY : REACH_DIRECT;
}

/* A high part patches the instruction after it too. So a low part only checks that it stands there. */
static bool patch(uint8_t *place, uint64_t at, unsigned type, uint64_t address) {
    int64_t distance = (int64_t)(address - at);
    switch (type) {
    case R_RISCV_64: store_little(place, address, 8); return true;
    case R_RISCV_32_PCREL: store_little(place, (uint64_t)distance, 4); return fits_signed(distance, 32);
    case R_RISCV_GOT_HI20:
    case R_RISCV_PCREL_HI20: return rv_aim_pair(place, distance);
    case R_RISCV_PCREL_LO12_I:
    case R_RISCV_PCREL_LO12_S: return distance == -INSTRUCTION_SIZE;
    default: return apply_relocation(place, type, distance);
    }
}

static void write_stub(uint8_t *out, uint64_t at, uint64_t entry) {
    static const uint32_t jump[] = {
        0x00000317, /* auipc t1, entry */
        0x00033303, /* ld t1, entry(t1) */
        0x00030067, /* jr t1 */
    };
    memcpy(out, jump, sizeof jump);
    patch(out, at, R_RISCV_PCREL_HI20, entry);
}

static unsigned load_address(uint8_t *out, uint64_t at, unsigned position, uint64_t address) {
    uint32_t reg = rv_register_numbers[position == GATE_REGISTER ? T0 : A0 + position];
    const uint32_t load[] = {OPCODE_AUIPC | reg << D_PLACE, OPCODE_IMMEDIATE | reg << D_PLACE | reg << A_PLACE};
    memcpy(out, load, sizeof load);
    patch(out, at, R_RISCV_PCREL_HI20, address);
    return sizeof load;
}

/* Keeps the return address, the static chain in t2, and the arguments. */
static void write_first_call(uint8_t *out) {
    enum { KEPT = 18, HEAD = 1, CALL = 4, TAIL = 2, DOUBLEWORD = 3 };
    uint32_t code[HEAD + KEPT + CALL + KEPT + TAIL] = {
        0xf7010113,                               /* addi sp, sp, -144 */
        [HEAD + KEPT] = 0x00028513,               /* mv a0, t0 */
        0x0082b303,                               /* ld t1, 8(t0) */
        0x000300e7,                               /* jalr t1 */
        0x00050313,                               /* mv t1, a0 */
        [HEAD + KEPT + CALL + KEPT] = 0x09010113, /* addi sp, sp, 144 */
        0x00030067,                               /* jr t1 */
    };
    static_assert(sizeof code <= LONGEST_FIRST_CALL, "the routine fits its room");
    uint32_t on_stack = (uint32_t)rv_register_numbers[SP] << A_PLACE | DOUBLEWORD << FUNCT3_PLACE;
    RegSet kept = ARGUMENT_REGISTERS | REG_BIT(T2) | REG_BIT(RA);
    uint32_t count = 0;
    for (unsigned reg = 0; reg < REGISTER_UNITS; reg++) {
        if (!(kept & REG_BIT(reg))) continue;
        uint32_t number = rv_register_numbers[reg];
        uint32_t offset = count * (uint32_t)sizeof(uint64_t);
        uint32_t store = reg < FA0 ? OPCODE_STORE : OPCODE_STORE_FLOAT;
        uint32_t load = reg < FA0 ? OPCODE_LOAD : OPCODE_LOAD_FLOAT;
        code[HEAD + count] = store | on_stack | number << B_PLACE | stored_offset(offset);
        code[HEAD + KEPT + CALL + count] = load | on_stack | number << D_PLACE | offset << B_PLACE;
        count++;
    }
    assert(count == KEPT);
    memcpy(out, code, sizeof code);
}

static const LinkModel linking = {
    .reach = reach,
    .patch = patch,
    .write_stub = write_stub,
    .load_address = load_address,
    .write_first_call = write_first_call,
    .stub_size = 16,
    .features = "",
};

const Relocations rv_relocations = {
    .machine = EM_RISCV,
    .thread_local_modifiers =
        1 << MODIFIER_TLS_IE | 1 << MODIFIER_TLS_GD | 1 << MODIFIER_TPREL_HI | 1 << MODIFIER_TPREL_LO,
    .header_flags = header_flags,
    .data_relocation = data_relocation,
    .apply_relocation = apply_relocation,
    .needs_own_symbol = needs_own_symbol,
    .linker_shortens_code = true,
    .adding_relocation = R_RISCV_ADD64,
    .subtracting_relocation = R_RISCV_SUB64,
    .attributes_section = ".riscv.attributes",
    .attributes_section_type = SHT_RISCV_ATTRIBUTES,
    .put_attributes = put_attributes,
    .linking = &linking,
};
