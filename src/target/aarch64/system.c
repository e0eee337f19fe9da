/* The intrinsics of arm_acle.h for tagged memory, random numbers, the guarded stack, devices and system registers, and
 * exclusive accesses. Each is a piece of inline assembly. It is written as words on fixed registers, since few
 * assemblers know them all. */
#include "target/aarch64/aarch64.h"

#define EIGHT(mark) \
    mark "{x0}," mark "{x1}," mark "{x2}," mark "{x3}," mark "{x4}," mark "{x5}," mark "{x6}," mark "{x7}"
#define MEMORY ",~{memory}"

static const struct {
    const char *name, *constraints, *text;
} intrinsics[] = {
    {"irg", "={x0},{x0},{x1}", ".inst 0x9ac11000"},                  /* irg x0, x0, x1 */
    {"addg", "={x0},{x0},i", ".inst 0x91800000 + ($2 << 10)"},       /* addg x0, x0, #0, #tag */
    {"gmi", "={x0},{x0},{x1}", ".inst 0x9ac11400"},                  /* gmi x0, x0, x1 */
    {"subp", "={x0},{x0},{x1}", ".inst 0x9ac10000"},                 /* subp x0, x0, x1 */
    {"ldg", "={x0},{x0},{x1}" MEMORY, ".inst 0xd9600020"},           /* ldg x0, [x1] */
    {"stg", "{x0},{x1}" MEMORY, ".inst 0xd9200820"},                 /* stg x0, [x1] */
    {"rndr", "={x0},=r", ".inst 0xd53b2400\ncset ${1:w}, eq"},       /* mrs x0, rndr */
    {"rndrrs", "={x0},=r", ".inst 0xd53b2420\ncset ${1:w}, eq"},     /* mrs x0, rndrrs */
    {"chkfeat", "=r,r", "mov x16, $1\nhint #40\nmov $0, x16"},       /* chkfeat x16 */
    {"gcspopm", "={x0},{x0}" MEMORY, ".inst 0xd52b7720"},            /* gcspopm x0 */
    {"ld64b", EIGHT("=") ",{x8}" MEMORY, ".inst 0xf83fd100"},        /* ld64b x0, [x8] */
    {"st64b", "{x8}," EIGHT("") MEMORY, ".inst 0xf83f9100"},         /* st64b x0, [x8] */
    {"st64bv", "={x9},{x8}," EIGHT("") MEMORY, ".inst 0xf829b100"},  /* st64bv x9, x0, [x8] */
    {"st64bv0", "={x9},{x8}," EIGHT("") MEMORY, ".inst 0xf829a100"}, /* st64bv0 x9, x0, [x8] */
    {"break", "i", ".inst 0xd4200000 + ($0 << 5)"},                  /* brk */
    {"hlt", "i", ".inst 0xd4400000 + ($0 << 5)"},
    /* Exclusive accesses: of x0, or of x0 and x1 at x2. A store's status is in w3. */
    {"ldxr.p0", "={x0},*Q" MEMORY, ".inst 0x085f7c00 + ${1:E}"},
    {"ldaxr.p0", "={x0},*Q" MEMORY, ".inst 0x085ffc00 + ${1:E}"},
    {"stxr.p0", "=&{x3},{x0},*Q" MEMORY, ".inst 0x08037c00 + ${2:E}"},
    {"stlxr.p0", "=&{x3},{x0},*Q" MEMORY, ".inst 0x0803fc00 + ${2:E}"},
    {"ldxp", "={x0},={x1},{x2}" MEMORY, ".inst 0xc87f0440"},
    {"ldaxp", "={x0},={x1},{x2}" MEMORY, ".inst 0xc87f8440"},
    {"stxp", "={x3},{x0},{x1},{x2}" MEMORY, ".inst 0xc8230440"},
    {"stlxp", "={x3},{x0},{x1},{x2}" MEMORY, ".inst 0xc8238440"},
    /* gcsss1 x0, and then gcsss2 x0, which keeps a zero where there is no guarded stack. */
    {"gcsss", "={x0},{x0}" MEMORY, ".inst 0xd50b7740\nmov x0, #0\n.inst 0xd52b7760"},
    /* setgp, setgm and setge [x0]!, x16!, x2 */
    {"mops.memset.tag", "={x0},{x0},{x2},r" MEMORY, "mov x16, $3\n.inst 0x1dc20600, 0x1dc24600, 0x1dc28600"},
    /* prfm [x0]. The operands say whether it is for a write, the cache's level, whether it streams, and whether it is
     * for data. */
    {"prefetch", "{x0},i,i,i,i", ".inst 0xf9800000 + ($1 << 4) + ((1 - $4) << 3) + ($2 << 1) + $3"},
    /* rprfm x1, [x0]. The operands say whether it is for a write, and whether it streams. */
    {"range.prefetch", "{x0},i,i,{x1}", ".inst 0xf8a14818 + ($2 << 2) + $1"},
};

bool a64_intrinsic_assembly(Text name, InlineAsm *assembly) {
    if (!text_strip(&name, "llvm.aarch64.")) return false;
    for (size_t i = 0; i < COUNT_OF(intrinsics); i++) {
        if (!text_is(name, intrinsics[i].name)) continue;
        *assembly = (InlineAsm){.text = text_of(intrinsics[i].text), .constraints = text_of(intrinsics[i].constraints)};
        return true;
    }
    return false;
}

/* Reads the five fields of a system register, as in "3:3:13:0:2" or "s3_3_c13_c0_2", into their places in mrs. */
static bool read_register_number(Text name, uint32_t *bits) {
    static const uint8_t widths[] = {2, 3, 4, 4, 3};
    enum { LAST_FIELD_PLACE = 5 };
    char separator = text_strip(&name, "s") ? '_' : ':';
    *bits = 0;
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        Text field = text_split(&name, separator);
        uint64_t number = 0;
        if (separator == '_') text_strip(&field, "c");
        if (!text_to_number(field, 10, &number) || number >> widths[i]) return false;
        *bits = *bits << widths[i] | (uint32_t)number;
    }
    *bits <<= LAST_FIELD_PLACE;
    return !name.size;
}

static bool is_identifier(Text name) {
    for (size_t i = 0; i < name.size; i++)
        if (!is_letter(name.data[i]) && !is_digit(name.data[i]) && name.data[i] != '_') return false;
    return name.size && is_letter(name.data[0]);
}

bool a64_system_register_assembly(Builder *b, Text name, Type type, Value written, InlineAsm *assembly) {
    const uint32_t mrs_word = 0xd5200000;
    const uint32_t msr_word = 0xd5000000;
    const uint32_t pair_bit = 0x400000; /* makes them mrrs and msrr, on x0 and x1 */
    if (type != TYPE_I64 && type != TYPE_I128) return false;
    Arena *arena = b->function->arena;
    name = lowercase(arena, name);
    if (text_is(name, "gcspr_el0")) name = TEXT("3:3:2:5:1"); /* arm_acle.h reads it, and few assemblers know it */
    uint32_t bits = 0;
    if (read_register_number(name, &bits)) {
        if (type == TYPE_I128) bits |= pair_bit;
        assembly->constraints = text_of(written ? "{x0}" MEMORY : "={x0}");
        assembly->text = arena_format(arena, ".inst %u", (written ? msr_word : mrs_word) | bits);
        return true;
    }
    if (!is_identifier(name) || a64_find_register(name) != NO_REGISTER) return false;
    if (type == TYPE_I128)
        fail(b->function->trap, "the 128-bit system register '%.*s' must be given by its number", TEXT_ARG(name));
    /* The assembler knows the names. A field of the processor's state takes an immediate. */
    bool is_state = written && def_of(b, written)->op == OP_CONST &&
                    is_word_of("allint daifclr daifset dit pan pm spsel ssbs tco uao", name);
    if (written) {
        assembly->text = arena_format(arena, "msr %.*s, %s$0", TEXT_ARG(name), is_state ? "#" : "");
        assembly->constraints = text_of(is_state ? "i" MEMORY : "r" MEMORY);
    } else {
        assembly->text = arena_format(arena, "mrs $0, %.*s", TEXT_ARG(name));
        assembly->constraints = TEXT("=r");
    }
    return true;
}
