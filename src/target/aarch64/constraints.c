/* GCC's constraints and operand modifiers for inline assembly. */
#include "asm/assembler.h"
#include "target/aarch64/aarch64.h"

/* A tile of SME's array, which zig calls za0d and LLVM zad0. */
static bool is_tile(Text name) {
    static const char *const stems[] = {"zab", "zah", "zas", "zad", "zaq"};
    for (unsigned size = 0; size < COUNT_OF(stems); size++) {
        Text suffix = name;
        unsigned number = 0;
        if (is_numbered(stems[size], 1U << size, name)) return true;
        if (take_numbered(&suffix, "za", 1U << size, &number) && text_is(suffix, stems[size] + strlen("za")))
            return true;
    }
    return false;
}

/* State that holds no value of lathe's across a statement of assembly. The flags never outlive an instruction.
 * Some front ends add x86's names for them on every target. */
static bool is_unused_state(Text name) {
    return is_word_of("cc nzcv flags dirflag fpcr fpsr fpmr ffr vg za zt0 xzr wzr", name) ||
           is_numbered("p", 16, name) || is_numbered("pn", 16, name) || is_tile(name);
}

/* What stands in braces: a register, or as in {@cceq}, a condition that the assembly leaves in the flags. */
static bool read_named(Text name, Type type, AsmChoice *choice) {
    if (text_strip(&name, "@cc")) {
        int condition = a64_find_condition(name);
        *choice = (AsmChoice){.is_flag = true, .condition = (uint8_t)condition};
        return condition >= 0;
    }
    PhysReg reg = is_word_of("x31 w31", name) ? SP : a64_find_register(name);
    /* The low bits of an SVE register are the vector register of its number. */
    Text suffix = name;
    unsigned number = 0;
    bool is_scalable = take_numbered(&suffix, "z", 32, &number) && !suffix.size;
    if (is_scalable) reg = (PhysReg)(V0 + number);
    if (reg >= REGISTER_UNITS) return is_unused_state(name);
    choice->registers = REG_BIT(reg);
    /* A value of 128 bits goes on in the next register. */
    choice->is_pair = type == TYPE_I128 && reg < X29;
    if (choice->is_pair) choice->registers |= REG_BIT(reg + 1);
    return true;
}

static RegSet registers_for(char code) {
    switch (code) {
    case 'r':
    case 'g': return GENERAL_REGISTERS;
    case 'w': return VECTOR_REGISTERS;
    case 'x': return low_mask(16) << V0;
    case 'y': return low_mask(8) << V0;
    default: return 0;
    }
}

static bool read_constraint(const Function *function, Text *codes, Type type, AsmChoice *choice) {
    if (text_strip(codes, "{")) return read_named(text_split(codes, '}'), type, choice);
    if (text_strip(codes, "@3Ump")) { /* LLVM's spelling of Ump, the address of a pair */
        choice->memory = true;
        return true;
    }
    bool is_low_index = text_strip(codes, "@3Uci"); /* for the slices of SME's array: w8 to w11, and w12 to w15 */
    if (is_low_index || text_strip(codes, "@3Ucj")) {
        choice->registers = low_mask(4) << (is_low_index ? X8 : X8 + 4);
        return true;
    }
    char code = codes->data[0];
    *codes = text_after(*codes, 1);
    if (code == 'X') { /* any operand at all */
        bool has_vector_class = type && !is_scalar_int(type) && class_of(function, type);
        code = has_vector_class ? 'w' : 'g';
    }
    choice->registers |= registers_for(code);
    choice->memory = code && strchr("moQg", code);
    choice->address = code == 'p';
    choice->immediate = code && strchr("insSgIJKLMNzZ", code);
    choice->is_zero_register = code == 'z' || code == 'Z';
    return choice->registers || choice->memory || choice->address || choice->immediate;
}

static bool constant_fits(char code, int64_t value) {
    switch (code) {
    case 'I': return a64_is_arithmetic(value);
    case 'J': return a64_is_arithmetic(wrapping_multiply(value, -1));
    case 'K': return is_logical(NULL, value, 32);
    case 'L': return is_logical(NULL, value, 64);
    case 'M': return a64_is_one_move(value, 32);
    case 'N': return a64_is_one_move(value, 64);
    case 'z':
    case 'Z': return !value;
    default: return true;
    }
}

/* The modifiers that name the low 8, 16, 32, 64 and 128 bits of a vector register. */
static const char scalar_sizes[] = "bhsdq";

static bool is_in_vector_register(const AsmArgument *argument) {
    return argument->kind == ASM_REGISTER && argument->reg >= V0;
}

static const char *modifiers_for(const AsmArgument *argument) {
    if (is_in_vector_register(argument)) return "bhsdqzwx";
    return argument->kind == ASM_IMMEDIATE ? "wxcnla" : "wxa";
}

/* As in LLVM, the modifiers of general registers name a vector register by the size of its value. */
static void print_vector_argument(Buffer *out, const AsmArgument *argument, char modifier) {
    PhysReg reg = argument->reg;
    if (modifier == 'w' || modifier == 'x')
        modifier = scalar_sizes[floor_log2(round_up_to_power_of_two(store_size(argument->type)))];
    if (modifier == 'z') {
        put_format(out, "z%d", reg - V0);
        return;
    }
    OperandKind kind = {.style = STYLE_VECTOR, .bits = 128};
    if (modifier)
        kind = (OperandKind){.style = STYLE_SCALAR, .bits = 8 << (strchr(scalar_sizes, modifier) - scalar_sizes)};
    a64_print_register(out, reg, &kind);
}

/* Lathe's own modifier E, for system.c: the bits that an exclusive access has for its size and its base. */
static void print_access_bits(Emitter *e, Buffer *out, const AsmArgument *memory) {
    enum { SIZE_PLACE = 30, LARGEST_SIZE = 8 };
    unsigned size = memory->type ? store_size(memory->type) : 0;
    if (!is_power_of_two(size) || size > LARGEST_SIZE)
        fail(e->arena->trap, "an exclusive access of %u bytes is not supported", size);
    put_format(out, "%u", floor_log2(size) << SIZE_PLACE | (unsigned)memory->reg << N_PLACE);
}

static void print_asm_argument(Emitter *e, Buffer *out, const AsmArgument *argument, char modifier, bool is_intel) {
    if (modifier == 'E' && argument->kind == ASM_MEMORY) {
        print_access_bits(e, out, argument);
        return;
    }
    if (is_intel || (modifier && !strchr(modifiers_for(argument), modifier)))
        fail(e->arena->trap, "inline assembly cannot apply the modifier '%c' to this operand", modifier);
    bool is_zero = argument->kind == ASM_IMMEDIATE && !argument->imm && !argument->ref.kind;
    bool is_zero_register = is_zero && (argument->is_zero_register || modifier == 'w' || modifier == 'x');
    if (argument->kind == ASM_IMMEDIATE && !is_zero_register) {
        int64_t number = modifier == 'n' ? wrapping_multiply(argument->imm, -1) : argument->imm;
        print_reference(e, out, argument->ref, "", number);
    } else if (argument->kind == ASM_MEMORY || modifier == 'a') {
        put_format(out, "[%s]", a64_register_name(argument->reg));
    } else if (is_in_vector_register(argument)) {
        print_vector_argument(out, argument, modifier);
    } else {
        a64_print_register(out, is_zero_register ? ZR : argument->reg,
                           &(OperandKind){.bits = modifier == 'w' ? 32 : 64});
    }
}

static void print_asm_set(Buffer *out, PhysReg reg, unsigned number, bool is_condition) {
    if (is_condition)
        put_format(out, "\tcset w%u, %.*s\n", reg, TEXT_ARG(word_at(CONDITION_NAMES, number)));
    else
        put_format(out, "\tmov w%u, #%u\n", reg, number);
}

#define ARCH_DIRECTIVE "\t.arch armv8.6-a+crypto+sha3+sm4+fp16+fp16fml+sve2+memtag+rng\n"

static bool may_remove_instructions(Text text) {
    if (text_contains(text, ".cpu")) return true;
    for (; text.size; text = text_after(text, 1)) {
        Text rest = text;
        if (!text_strip(&rest, ".arch")) continue;
        if (!text_strip(&rest, "_extension") || text_starts_with(text_trim(rest), "no")) return true;
    }
    return false;
}

/* As in LLVM, an architecture that the text chooses holds only to its end. Lathe's own code may need more. */
static Text settle_dialect(Emitter *e, Text text, bool is_intel) {
    (void)is_intel;
    if (!e->as_text || !may_remove_instructions(text)) return text;
    return arena_format(e->arena, "%.*s" ARCH_DIRECTIVE "%.*s", TEXT_ARG(text),
                        TEXT_ARG(e->options->assembler_extensions));
}

const Syntax a64_syntax = {
    .print = a64_print,
    .jump_mnemonic = "b",
    .comment_start = "//",
    .assembly_start = ARCH_DIRECTIVE,
    .read_constraint = read_constraint,
    .constant_fits = constant_fits,
    .unsigned_codes = "KLMN",
    .addresses_in_registers = true,
    .spare_bases = REG_BIT(X16) | REG_BIT(X30),
    .print_asm_argument = print_asm_argument,
    .print_asm_set = print_asm_set,
    .settle_dialect = settle_dialect,
    .assemble = a64_assemble,
};
