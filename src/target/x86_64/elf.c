/* The relocations of ELF: which one an instruction or a datum takes, and how one is applied, by the assembler or by the
 * JIT. No other file of the target knows their numbers. */
#include "target/x86_64/windows.h"

#include <elf.h>

enum { LARGE_SECTION_FLAG = 0x10000000 }; /* SHF_X86_64_LARGE */
enum { OFFSET_IN_IMAGE = 0xff };          /* no file has it, but only the JIT on Windows */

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
        [MODIFIER_TLSCALL] = R_X86_64_TLSDESC_CALL, [MODIFIER_ABSOLUTE] = R_X86_64_32S,
        [MODIFIER_GOTOFF] = R_X86_64_GOTOFF64,      [MODIFIER_GOT_OFFSET] = R_X86_64_GOT64,
        [MODIFIER_GOT_KEPT] = R_X86_64_GOTPCREL,
    };
    if (!inst->ref.modifier || field == FIELD_BRANCH) return unmodified_relocation(field);
    /* For these the linker may put the address in the instruction, and skip the table. */
    if (inst->ref.modifier == MODIFIER_GOT && !inst->disp) {
        if (inst->op == X86_MOV64) return R_X86_64_REX_GOTPCRELX;
        if (inst->op == X86_CALL_INDIRECT_M || inst->op == X86_TAIL_INDIRECT_M) return R_X86_64_GOTPCRELX;
    }
    return by_modifier[inst->ref.modifier];
}

void x86_relocate_to_got(Emitter *e, uint8_t *place, int64_t behind) {
    add_relocation(e, place, R_X86_64_GOTPC64, name_ref(e->function, TEXT("_GLOBAL_OFFSET_TABLE_")), behind);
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
    case OFFSET_IN_IMAGE: return REACH_IMAGE;
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: return REACH_ENTRY;
    default: return REACH_DIRECT;
    }
}

static bool patch(uint8_t *out, uint64_t at, unsigned type, uint64_t address) {
    int64_t distance = (int64_t)(address - at);
    switch (type) {
    case R_X86_64_64: store_little(out, address, 8); return true;
    case OFFSET_IN_IMAGE: store_little(out, address, 4); return address <= UINT32_MAX;
    case R_X86_64_PC64: store_little(out, (uint64_t)distance, 8); return true;
    default: return apply_relocation(out, reach(type) == REACH_ENTRY ? R_X86_64_PC32 : type, distance);
    }
}

/* Writes code that ends in the four-byte distance to `target`, and returns its size. */
static unsigned put_with_distance(uint8_t *out, uint64_t at, const uint8_t *code, unsigned size, uint64_t target) {
    memcpy(out, code, size);
    patch(out + size, at + size, R_X86_64_PC32, target - 4);
    return size + 4;
}

static void write_stub(uint8_t *out, uint64_t at, uint64_t entry) {
    static const uint8_t jump[] = {0xff, 0x25}; /* jmp *entry(%rip) */
    put_with_distance(out, at, jump, sizeof jump, entry);
}

static unsigned load_address(uint8_t *out, uint64_t at, unsigned position, uint64_t address) {
    /* lea address(%rip), into r11, rsi, rdx or rcx */
    static const uint8_t loads[][3] = {{0x4c, 0x8d, 0x1d}, {0x48, 0x8d, 0x35}, {0x48, 0x8d, 0x15}, {0x48, 0x8d, 0x0d}};
    return put_with_distance(out, at, loads[position], sizeof *loads, address);
}

static unsigned load_win64_address(uint8_t *out, uint64_t at, unsigned position, uint64_t address) {
    /* lea address(%rip), into r11, rdx, r8 or r9 */
    static const uint8_t loads[][3] = {{0x4c, 0x8d, 0x1d}, {0x48, 0x8d, 0x15}, {0x4c, 0x8d, 0x05}, {0x4c, 0x8d, 0x0d}};
    return put_with_distance(out, at, loads[position], sizeof *loads, address);
}

/* The vector and mask registers take at most 2,688 bytes, which lie 64 above the stack pointer. The callee gets its
 * argument and its room on the stack as both System V and Windows want them. */
static void write_first_call(uint8_t *out) {
    static const char before[] = "\x55\x48\x89\xe5"                 /* push %rbp; mov %rsp, %rbp */
                                 "\x50\x57\x56\x52\x51"             /* push rax, rdi, rsi, rdx, rcx */
                                 "\x41\x50\x41\x51\x41\x52"         /* push r8, r9, r10 */
                                 "\x48\x81\xec\x00\x0b\x00\x00"     /* sub $2816, %rsp */
                                 "\x48\x83\xe4\xc0"                 /* and $-64, %rsp */
                                 "\x48\x8d\xbc\x24\x40\x02\x00\x00" /* lea 576(%rsp), %rdi: xsave's header */
                                 "\x31\xc0\xb9\x40\x00\x00\x00"     /* xor %eax, %eax; mov $64, %ecx */
                                 "\xf3\xaa"                         /* rep stosb */
                                 "\xb0\xe6\x31\xd2";                /* mov $0xe6, %al; xor %edx, %edx */
    static const char call[] = "\x4c\x89\xdf\x4c\x89\xd9"           /* mov %r11, %rdi; mov %r11, %rcx */
                               "\x41\xff\x53\x08\x49\x89\xc3"       /* call *8(%r11); mov %rax, %r11 */
                               "\xb8\xe6\x00\x00\x00\x31\xd2";      /* mov $0xe6, %eax; xor %edx, %edx */
    static const char after[] = "\x48\x8d\x65\xc0"                  /* lea -64(%rbp), %rsp */
                                "\x41\x5a\x41\x59\x41\x58"          /* pop r10, r9, r8 */
                                "\x59\x5a\x5e\x5f\x58\x5d"          /* pop rcx, rdx, rsi, rdi, rax, rbp */
                                "\x41\xff\xe3";                     /* jmp *%r11 */
    enum { STATE_CODE_SIZE = 5 };
    FeatureSet features = 0;
    x86_cpus.cpu_features(TEXT("native"), &features);
    bool has_xsave = features & X86_HAS_XSAVE;
    const char *save = has_xsave ? "\x0f\xae\x64\x24\x40" : "\x0f\xae\x44\x24\x40";    /* xsave or fxsave 64(%rsp) */
    const char *restore = has_xsave ? "\x0f\xae\x6c\x24\x40" : "\x0f\xae\x4c\x24\x40"; /* xrstor or fxrstor */
    const Text parts[] = {{before, sizeof before - 1},
                          {save, STATE_CODE_SIZE},
                          {call, sizeof call - 1},
                          {restore, STATE_CODE_SIZE},
                          {after, sizeof after - 1}};
    for (size_t i = 0; i < COUNT_OF(parts); out += parts[i].size, i++) memcpy(out, parts[i].data, parts[i].size);
}

#define LINKING                                                                                                     \
    .reach = reach, .patch = patch, .write_stub = write_stub, .write_first_call = write_first_call, .stub_size = 8, \
    .features = ""

static const LinkModel linking = {LINKING, .load_address = load_address};
static const LinkModel windows_linking = {LINKING, .load_address = load_win64_address};

const Relocations x86_relocations = {
    .machine = EM_X86_64,
    .data_relocation = data_relocation,
    .apply_relocation = apply_relocation,
    .branch_relocation = R_X86_64_PC32,
    .thread_local_modifiers = 1 << MODIFIER_GOTTPOFF | 1 << MODIFIER_TLSGD | 1 << MODIFIER_TLSLD |
                              1 << MODIFIER_TLSDESC | 1 << MODIFIER_TLSCALL | 1 << MODIFIER_TPOFF |
                              1 << MODIFIER_DTPOFF,
    .thread_offset_relocation = R_X86_64_DTPOFF64,
    .thread_offset_suffix = "@DTPOFF",
    .feature_property = GNU_PROPERTY_X86_FEATURE_1_AND,
    .unwind_section_type = SHT_X86_64_UNWIND,
    .large_flag = LARGE_SECTION_FLAG,
    .linking = &linking,
    .stub_distance_relocation = R_X86_64_PLT32,
    .stub_distance_suffix = "@PLT",
};

const Relocations x86_windows_jit_relocations = {
    .machine = EM_X86_64,
    .data_relocation = data_relocation,
    .apply_relocation = apply_relocation,
    .image_offset_relocation = OFFSET_IN_IMAGE,
    .linking = &windows_linking,
    .stub_distance_relocation = R_X86_64_PLT32,
};
