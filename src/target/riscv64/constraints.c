/* GCC's constraints and operand modifiers for inline assembly. */
#include "asm/assembler.h"
#include "target/riscv64/riscv.h"

/* x8 to x15, which compressed instructions can name, and the floats of those numbers. */
#define POPULAR_GENERALS ((RegSet)0x3f << A0 | (RegSet)0x3 << S0)
#define POPULAR_FLOATS ((RegSet)0x3f << FA0 | (RegSet)0x3 << FS0)
/* An even register starts a pair: a0, a2, a4, a6, t1, t3 or t5. */
#define PAIR_STARTS ((RegSet)0x1555 << A0)
#define POPULAR_PAIR_STARTS (PAIR_STARTS & POPULAR_GENERALS)

/* State that holds no value of lathe's. */
static bool is_unused_state(Text name) {
    return is_word_of("cc fflags frm fcsr vl vtype vxrm vxsat", name) || is_numbered("v", 32, name);
}

static bool read_named(Text name, AsmChoice *choice) {
    PhysReg reg = rv_find_register(name);
    if (reg == NO_REGISTER) return is_unused_state(name);
    choice->registers = REG_BIT(reg);
    return true;
}

static bool read_constraint(const Function *function, Text *codes, Type type, AsmChoice *choice) {
    if (text_strip(codes, "{")) return read_named(text_split(codes, '}'), choice);
    /* LLVM marks a constraint of two letters with a caret. */
    if (text_strip(codes, "^cr"))
        choice->registers = POPULAR_GENERALS;
    else if (text_strip(codes, "^cf"))
        choice->registers = POPULAR_FLOATS;
    else if (text_strip(codes, "^cR"))
        *choice = (AsmChoice){POPULAR_PAIR_STARTS, .is_pair = true, .is_any_pair = true};
    else if (text_strip(codes, "R"))
        *choice = (AsmChoice){PAIR_STARTS, .is_pair = true, .is_any_pair = true};
    if (choice->registers) return true;
    char code = codes->data[0];
    *codes = text_after(*codes, 1);
    if (code == 'X') /* any operand at all */
        code = is_float(type) && class_of(function, type) ? 'f' : 'g';
    if (code == 'r' || code == 'g') choice->registers = GENERAL_REGISTERS;
    if (code == 'f') choice->registers = FLOAT_REGISTERS;
    choice->memory = code && strchr("moAg", code);
    choice->address = code == 'p';
    choice->immediate = code && strchr("insSgIJK", code);
    return choice->registers || choice->memory || choice->address || choice->immediate;
}

static bool constant_fits(char code, int64_t value) {
    switch (code) {
    case 'I': return fits_immediate_field(value);
    case 'J': return !value;
    case 'K': return fits_unsigned(value, 5);
    default: return true;
    }
}

/* `z` gives the zero register for the constant 0, `i` that letter for any constant, and `N` a register's number. */
static void print_asm_argument(Emitter *e, Buffer *out, const AsmArgument *argument, char modifier, bool is_intel) {
    bool is_immediate = argument->kind == ASM_IMMEDIATE;
    if (is_intel || (modifier && !strchr(is_immediate ? "zicnl" : "ziNa", modifier)))
        fail(e->arena->trap, "inline assembly cannot apply the modifier '%c' to this operand", modifier);
    if (modifier == 'i') {
        if (is_immediate) put_byte(out, 'i');
    } else if (is_immediate && modifier == 'z' && !argument->imm && !argument->ref.kind) {
        put_string(out, rv_register_name(ZR));
    } else if (is_immediate) {
        int64_t number = modifier == 'n' ? wrapping_multiply(argument->imm, -1) : argument->imm;
        print_reference(e, out, argument->ref, "", number);
    } else if (modifier == 'N') {
        put_decimal(out, rv_register_numbers[argument->reg]);
    } else if (argument->kind == ASM_MEMORY || modifier == 'a') {
        put_format(out, "0(%s)", rv_register_name(argument->reg));
    } else {
        put_string(out, rv_register_name(argument->reg));
    }
}

/* There are no flags, so no constraint asks for a condition. */
static void print_asm_set(Buffer *out, PhysReg reg, unsigned number, bool is_condition) {
    (void)is_condition;
    put_format(out, "\tli %s, %u\n", rv_register_name(reg), number);
}

/* Adds the extensions for bits that are among `features`, or takes them away, as `sign` says. An assembler that has
 * them also uses them for `li`, `zext.w` and the like. */
static void print_bit_extensions(Buffer *out, FeatureSet features, char sign) {
    if (features & RV_HAS_ZBA) put_format(out, "\t.option arch, %czba\n", sign);
    if (features & RV_HAS_ZBB) put_format(out, "\t.option arch, %czbb\n", sign);
    if (features & RV_HAS_ZBS) put_format(out, "\t.option arch, %czbs\n", sign);
}

/* A function's assembly must not get the extensions that only other functions have. */
static Text settle_dialect(Emitter *e, Text text, bool is_intel) {
    (void)is_intel;
    FeatureSet foreign = e->module->features & ~e->function->features & BIT_FEATURES;
    if (!e->as_text || !foreign || e->function->global->kind != GLOBAL_FUNCTION) return text;
    Buffer out = {.arena = e->arena};
    print_bit_extensions(&out, foreign, '-');
    put_text(&out, text);
    print_bit_extensions(&out, foreign, '+');
    return buffer_text(&out);
}

static void print_module_options(Buffer *out, const Module *module) {
    print_bit_extensions(out, module->features, '+');
    put_string(out, module->features & RV_HAS_C ? "\t.option rvc\n" : "\t.option norvc\n");
    put_string(out, module->is_pic ? "\t.option pic\n" : "\t.option nopic\n");
}

const Syntax rv_syntax = {
    .print = rv_print,
    .jump_mnemonic = "j",
    .comment_start = "#",
    .assembly_start = "\t.option arch, +m, +a, +f, +d, +zicsr, +zifencei, +zihintpause\n"
                      "\t.option norelax\n",
    .print_module_options = print_module_options,
    .read_constraint = read_constraint,
    .constant_fits = constant_fits,
    .addresses_in_registers = true,
    .print_asm_argument = print_asm_argument,
    .print_asm_set = print_asm_set,
    .settle_dialect = settle_dialect,
    .assemble = rv_assemble,
};
