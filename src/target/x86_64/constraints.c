/* The operands of inline assembly: what each of GCC's constraints allows, and how each modifier prints an operand.
 * GCC's manual defines the letters, under "Machine Constraints" and "x86 Operand Modifiers". */
#include "asm/assembler.h"
#include "target/x86_64/x86.h"

/* No value lives in these, so they carry one that lives in a general register. */
enum { MMX_REGISTERS = 8 };

/* State that holds no value of lathe's across a statement of assembly. The flags never outlive an instruction, the x87
 * stack (which MMX shares) is empty, and a function with assembly keeps nothing in the red zone. */
static bool is_unused_state(Text name) {
    static const char *const names = "cc flags eflags rflags dirflag df fpsr fpsw fpcr fpcw mxcsr cs ds es fs gs ss ip "
                                     "eip rip ssp argp frame redzone";
    Text suffix = name;
    unsigned number = 0;
    bool is_extended = take_numbered(&suffix, "r", 32, &number) && number >= 16; /* APX's */
    return is_word_of(names, name) || is_numbered("cr", 16, name) || is_numbered("dr", 16, name) ||
           is_numbered("bnd", 4, name) || (is_extended && (!suffix.size || is_word_of("b w d", suffix)));
}

/* "st", "st(1)", or zig's "st1". */
static bool read_stacked(Text name, AsmChoice *choice) {
    unsigned depth = 0;
    if (take_numbered(&name, "st(", STACK_REGISTERS, &depth)) {
        if (!text_strip(&name, ")")) return false;
    } else if (!take_numbered(&name, "st", STACK_REGISTERS, &depth)) {
        text_strip(&name, "st");
    }
    *choice = (AsmChoice){.stacked = true, .depth = (uint8_t)depth};
    return !name.size;
}

/* {name}: a register, a place on the x87 stack, or a flag. */
static bool read_named(Text name, Type type, AsmChoice *choice) {
    unsigned bits = 0;
    unsigned number = 0;
    if (take_numbered(&name, "mm", MMX_REGISTERS, &number)) {
        *choice = (AsmChoice){.registers = type ? GENERAL_REGISTERS : 0, .carriers = (uint8_t)(1U << number)};
        return !name.size;
    }
    if (text_strip(&name, "@cc")) {
        int condition = x86_find_condition(name);
        *choice = (AsmChoice){.is_flag = true, .condition = (uint8_t)condition};
        return condition >= 0;
    }
    if (text_starts_with(name, "st")) return read_stacked(name, choice);
    PhysReg reg = x86_find_register(name, &bits);
    if (reg == NO_REGISTER) return is_unused_state(name);
    choice->is_high_byte = reg >= HIGH_BYTES;
    choice->registers = REG_BIT(choice->is_high_byte ? reg - HIGH_BYTES : reg);
    return true;
}

/* LLVM writes a constraint of two letters after "^". Returns no registers for any other. */
static RegSet read_two_letters(Text *codes) {
    if (text_strip(codes, "^jr") || text_strip(codes, "^jR")) return GENERAL_REGISTERS;
    if (text_strip(codes, "^Yz") || text_strip(codes, "^Y0")) return REG_BIT(XMM0);
    if (text_strip(codes, "^Yk")) return MASK_REGISTERS;
    if (text_strip(codes, "^Yi") || text_strip(codes, "^Yt") || text_strip(codes, "^Y2")) return NEAR_VECTORS;
    return 0;
}

/* The registers that a constraint of one letter allows, which may be none. */
static RegSet registers_of_code(const Function *function, char code, Type type) {
    switch (code) {
    case 'a': return REG_BIT(RAX);
    case 'b': return REG_BIT(RBX);
    case 'c': return REG_BIT(RCX);
    case 'd': return REG_BIT(RDX);
    case 'S': return REG_BIT(RSI);
    case 'D': return REG_BIT(RDI);
    case 'A': return REG_BIT(RAX) | REG_BIT(RDX);
    case 'Q': return low_mask(RBX + 1); /* those with a high byte */
    case 'R': return low_mask(R8);      /* those that need no REX prefix */
    case 'r':
    case 'q':
    case 'l':
    case 'g': return GENERAL_REGISTERS;
    case 'x': return NEAR_VECTORS;
    case 'k': return MASK_REGISTERS;
    case 'v': {
        bool needs_vl = type && total_bits(type) < 512;
        return needs_vl && !has_features(function, X86_HAS_AVX512VL) ? NEAR_VECTORS : VECTOR_REGISTERS;
    }
    case 'X': return type && !is_scalar_int(type) && class_of(function, type) ? NEAR_VECTORS : GENERAL_REGISTERS;
    default: return 0;
    }
}

static bool read_constraint(const Function *function, Text *codes, Type type, AsmChoice *choice) {
    if (text_strip(codes, "{")) return read_named(text_split(codes, '}'), type, choice);
    if (text_strip(codes, "y") || text_strip(codes, "^Ym")) {
        *choice = (AsmChoice){.registers = GENERAL_REGISTERS, .carriers = (uint8_t)low_mask(MMX_REGISTERS)};
        return true;
    }
    choice->immediate = text_strip(codes, "^Ws");
    if (choice->immediate) return true;
    choice->registers = read_two_letters(codes);
    if (choice->registers) return true;

    char code = codes->data[0];
    *codes = text_after(*codes, 1);
    choice->registers = registers_of_code(function, code, type);
    choice->is_pair = code == 'A';
    choice->memory = code && strchr("moVgX<>", code);
    choice->address = code == 'p';
    choice->immediate = code && strchr("insgXIJKLMNOeZEFGC", code);
    /* On the x87 stack, 'f' is any place, 't' the top, and 'u' the one under it. */
    choice->stacked = code == 'f' || code == 't' || code == 'u';
    choice->depth = code == 'u' ? 1 : 0;
    if (code == 'f') choice->depth = STACK_REGISTERS;
    return choice->registers || choice->memory || choice->address || choice->immediate || choice->stacked;
}

static bool constant_fits(char code, int64_t value) {
    switch (code) {
    case 'I': return fits_unsigned(value, 5);
    case 'J': return fits_unsigned(value, 6);
    case 'K': return fits_signed(value, 8);
    case 'L': return value == 0xff || value == 0xffff || value == UINT32_MAX;
    case 'M': return fits_unsigned(value, 2);
    case 'N': return fits_unsigned(value, 8);
    case 'O': return fits_unsigned(value, 7);
    case 'e': return fits_signed(value, 32);
    case 'Z': return fits_unsigned(value, 32);
    case '^': return false; /* Ws takes only symbols */
    default: return true;
    }
}

static _Noreturn void bad_modifier(const Emitter *e, char modifier) {
    fail(e->arena->trap, "inline assembly cannot apply the modifier '%c' to this operand", modifier);
}

/* The width that a modifier gives a register, or 0 where it gives none. */
static unsigned width_of_modifier(char modifier) {
    switch (modifier) {
    case 'b': return 8;
    case 'w': return 16;
    case 'k': return 32;
    case 'q':
    case 'a': return 64;
    case 'x': return 128;
    case 't': return 256;
    case 'g': return 512;
    default: return 0;
    }
}

/* 'h' names the high byte, 'a' makes an address, 'A' the target of a jump, and 'V' leaves out the "%". */
static void print_register_argument(Emitter *e, Buffer *out, const AsmArgument *argument, char modifier,
                                    bool is_intel) {
    if (argument->carrier) {
        put_format(out, is_intel || modifier == 'V' ? "mm%u" : "%%mm%u", argument->carrier - 1U);
        return;
    }
    if (!modifier && argument->imm) modifier = 'h'; /* the value starts at bit 8 */
    unsigned bits = width_of_modifier(modifier);
    if (modifier && !bits && !strchr("hAVP", modifier)) bad_modifier(e, modifier);
    if (!bits) bits = (unsigned)MIN(round_up_to_power_of_two(total_bits(argument->type)), 512);
    PhysReg reg = argument->reg;
    if (modifier == 'h') {
        if (reg > RBX) bad_modifier(e, modifier);
        reg += HIGH_BYTES;
    }
    const char *name = x86_sized_register_name(reg, bits);
    if (modifier == 'a')
        put_format(out, is_intel ? "[%s]" : "(%%%s)", name);
    else if (is_intel || modifier == 'V')
        put_string(out, name);
    else
        put_format(out, modifier == 'A' ? "*%%%s" : "%%%s", name);
}

/* In Intel syntax, a symbol that is named like a register or a keyword needs quotes. */
static void print_symbol_argument(Emitter *e, Buffer *out, Ref ref, int64_t offset, bool is_intel) {
    Buffer printed = {.arena = e->arena};
    x86_print_symbol(e, &printed, ref, offset);
    Text rest = buffer_text(&printed);
    Text name = take_asm_name(&rest);
    if (is_intel && x86_is_intel_word(e->arena, name))
        put_format(out, "\"%.*s\"%.*s", TEXT_ARG(name), TEXT_ARG(rest));
    else
        put_text(out, buffer_text(&printed));
}

/* 'H' addresses the second 8 bytes. 'P' prints the bare symbol; but in AT&T's syntax with PIC a variable keeps its
 * "(%rip)", unless the text itself goes on with '(' or '@'. The modifiers of width change nothing. */
static void print_memory_argument(Emitter *e, Buffer *out, const AsmArgument *argument, char modifier, bool is_intel) {
    MInst address = blank_inst(X86_LEA64);
    address.phys[BASE_SLOT] = argument->reg;
    address.ref = argument->ref;
    address.disp = (int32_t)argument->imm + (modifier == 'H' ? 8 : 0);
    if (modifier && !strchr("bhwkqHPa", modifier)) bad_modifier(e, modifier);
    if (address.ref.kind == REF_SLOT) x86_resolve_slot(e->code, &address);
    const char *segment = x86_segment_prefix(argument->segment);
    put_string(out, is_intel && *segment ? segment + 1 : segment);
    /* Nothing can be added to rip, so in "table[rdx]" the symbol is its whole address, if the code is to stay in place.
     */
    bool is_absolute = is_intel && argument->is_continued && !e->module->is_pic;
    bool keeps_rip =
        e->module->is_pic && !is_intel && !argument->is_continued && !names_function(e->module, address.ref);
    bool is_bare = modifier == 'P' && !keeps_rip;
    if ((is_bare || is_absolute) && address.ref.kind) {
        print_symbol_argument(e, out, address.ref, address.disp, is_intel);
    } else if (!address.ref.kind && address.phys[BASE_SLOT] == NO_REGISTER) {
        put_format(out, is_intel ? "[%d]" : "%d", address.disp);
    } else if (is_intel) {
        put_format(out, "[%s + ", address.ref.kind ? "rip" : x86_sized_register_name(address.phys[BASE_SLOT], 64));
        print_symbol_argument(e, out, address.ref, address.disp, is_intel);
        put_byte(out, ']');
    } else {
        x86_print_address(e, out, &address, 64);
    }
}

/* A bare number or symbol has no mark of an immediate before it. 'n' also negates it, and 'a' makes an address. */
static void print_immediate_argument(Emitter *e, Buffer *out, const AsmArgument *argument, char modifier,
                                     bool is_intel) {
    bool is_bare = modifier && strchr("cPpaln", modifier);
    if ((modifier && !is_bare && !strchr("bhwkq", modifier)) || (modifier == 'n' && argument->ref.kind))
        bad_modifier(e, modifier);
    if (!is_bare && !is_intel) put_byte(out, '$');
    if (!is_bare && is_intel && argument->ref.kind) put_string(out, "offset ");
    int64_t value = modifier == 'n' ? wrapping_multiply(argument->imm, -1) : argument->imm;
    print_symbol_argument(e, out, argument->ref, value, is_intel);
    if (modifier == 'a' && argument->ref.kind && !is_intel) put_string(out, "(%rip)");
}

static void print_asm_argument(Emitter *e, Buffer *out, const AsmArgument *argument, char modifier, bool is_intel) {
    switch (argument->kind) {
    case ASM_STACKED: put_format(out, is_intel ? "st(%d)" : "%%st(%d)", (int)argument->imm); break;
    case ASM_MEMORY: print_memory_argument(e, out, argument, modifier, is_intel); break;
    case ASM_IMMEDIATE: print_immediate_argument(e, out, argument, modifier, is_intel); break;
    default: print_register_argument(e, out, argument, modifier, is_intel);
    }
}

static void print_asm_carry(Buffer *out, const AsmArgument *argument, bool is_input) {
    const char *home = x86_sized_register_name(argument->reg, 64);
    if (is_input)
        put_format(out, "\tmovq %%%s, %%mm%u\n", home, argument->carrier - 1U);
    else
        put_format(out, "\tmovq %%mm%u, %%%s\n", argument->carrier - 1U, home);
}

static void print_asm_set(Buffer *out, PhysReg reg, unsigned number, bool is_condition) {
    if (is_condition)
        put_format(out, "\tset%.*s %%%s\n", TEXT_ARG(word_at(CONDITION_NAMES, number)),
                   x86_sized_register_name(reg, 8));
    else
        put_format(out, "\tmovl $%u, %%%s\n", number, x86_sized_register_name(reg, 32));
}

const Syntax x86_syntax = {
    .print = x86_print,
    .jump_mnemonic = "jmp",
    .comment_start = "#",
    .assembly_start = "",
    .read_constraint = read_constraint,
    .constant_fits = constant_fits,
    .print_asm_argument = print_asm_argument,
    .print_asm_carry = print_asm_carry,
    .print_asm_set = print_asm_set,
    .settle_dialect = x86_settle_dialect,
    .has_intel_dialect = true,
    .assemble = x86_assemble,
};
