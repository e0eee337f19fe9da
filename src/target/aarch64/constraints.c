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

/* State that holds no value of lathe's across a statement of assembly. The flags never outlive an instruction. */
static bool is_unused_state(Text name) {
    return is_word_of("cc nzcv fpcr fpsr fpmr ffr vg za zt0 xzr wzr", name) || is_numbered("p", 16, name) ||
           is_numbered("pn", 16, name) || is_tile(name);
}

static bool read_named(Text name, AsmChoice *choice) {
    if (text_strip(&name, "@cc")) {
        int condition = a64_find_condition(name);
        *choice = (AsmChoice){.is_flag = true, .condition = (uint8_t)condition};
        return condition >= 0;
    }
    PhysReg reg = is_word_of("x31 w31", name) ? SP : a64_find_register(name);
    /* The low bits of an SVE register are the vector register of its number. */
    Text suffix = name;
    unsigned number = 0;
    if (take_numbered(&suffix, "z", 32, &number) && !suffix.size) reg = (PhysReg)(V0 + number);
    if (reg >= REGISTER_UNITS) return is_unused_state(name);
    choice->registers = REG_BIT(reg);
    return true;
}

static bool read_constraint(const Function *function, Text *codes, Type type, AsmChoice *choice) {
    if (text_strip(codes, "{")) return read_named(text_split(codes, '}'), choice);
    if (text_strip(codes, "@3Ump")) return choice->memory = true;
    char code = codes->data[0];
    *codes = text_after(*codes, 1);
    if (code == 'X') code = type && !is_scalar_int(type) && class_of(function, type) ? 'w' : 'g';
    if (code == 'r' || code == 'g') choice->registers = GENERAL_REGISTERS;
    if (code == 'w' || code == 'x' || code == 'y') choice->registers = low_mask(32U >> (code - 'w')) << V0;
    choice->memory = code && strchr("moQg", code);
    choice->address = code == 'p';
    choice->immediate = code && strchr("insSgIJKLMNzZ", code);
    return choice->registers || choice->memory || choice->address || choice->immediate;
}

static bool constant_fits(char code, int64_t value) {
    switch (code) {
    case 'I': return a64_is_arithmetic(value);
    case 'J': return a64_is_arithmetic(wrapping_multiply(value, -1));
    case 'K':
    case 'L': return is_logical(NULL, value, code == 'K' ? 32 : 64);
    case 'M':
    case 'N': return a64_is_one_move(value, code == 'M' ? 32 : 64);
    case 'z':
    case 'Z': return !value;
    default: return true;
    }
}

static void print_asm_argument(Emitter *e, Buffer *out, const AsmArgument *argument, char modifier, bool is_intel) {
    static const char scalar_sizes[] = "bhsdq";
    const char *size = modifier ? strchr(scalar_sizes, modifier) : NULL;
    bool names_general = modifier == 'w' || modifier == 'x',
         is_vector_register = argument->kind == ASM_REGISTER && argument->reg >= V0;
    bool is_zero = argument->kind == ASM_IMMEDIATE && !argument->imm && !argument->ref.kind;
    if (is_intel || (modifier && !(is_vector_register
                                       ? size != NULL
                                       : strchr(argument->kind == ASM_IMMEDIATE ? "wxcnla" : "wxa", modifier) != NULL)))
        fail(e->arena->trap, "inline assembly cannot apply the modifier '%c' to this operand", modifier);
    if (argument->kind == ASM_IMMEDIATE && !(is_zero && names_general))
        print_reference(e, out, argument->ref, "",
                        modifier == 'n' ? wrapping_multiply(argument->imm, -1) : argument->imm);
    else if (argument->kind == ASM_MEMORY || modifier == 'a')
        put_format(out, "[%s]", a64_register_name(argument->reg));
    else if (is_vector_register)
        a64_print_register(out, argument->reg,
                           &(OperandKind){.style = size ? STYLE_SCALAR : STYLE_VECTOR,
                                          .bits = size ? 8 << (size - scalar_sizes) : 128});
    else
        a64_print_register(out, is_zero ? ZR : argument->reg, &(OperandKind){.bits = modifier == 'w' ? 32 : 64});
}

static void print_asm_set(Buffer *out, PhysReg reg, unsigned number, bool is_condition) {
    if (is_condition)
        put_format(out, "\tcset w%u, %.*s\n", reg, TEXT_ARG(word_at(CONDITION_NAMES, number)));
    else
        put_format(out, "\tmov w%u, #%u\n", reg, number);
}

const Syntax a64_syntax = {
    .print = a64_print,
    .jump_mnemonic = "b",
    .comment_start = "//",
    .assembly_start = "\t.arch armv8.6-a+crypto+sha3+sm4+fp16+fp16fml+sve2+memtag+rng\n",
    .read_constraint = read_constraint,
    .constant_fits = constant_fits,
    .addresses_in_registers = true,
    .print_asm_argument = print_asm_argument,
    .print_asm_set = print_asm_set,
    .assemble = a64_assemble,
};
