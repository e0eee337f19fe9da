/* GCC's constraints and operand modifiers for inline assembly. */
#include "target/hexagon/hexagon.h"

/* A pair is r1:0, or to LLVM d0. */
static bool read_named(Text name, AsmChoice *choice) {
    uint64_t number = 0;
    Text high = text_split(&name, ':');
    PhysReg reg = text_strip(&high, "d") && text_to_number(high, 10, &number) && number < 16 ? (PhysReg)(2 * number)
                                                                                             : hex_find_register(high);
    if (reg == NO_REGISTER) return false;
    choice->registers = REG_BIT(reg - (name.size && reg % 2));
    return true;
}

bool hex_read_constraint(const Function *function, Text *codes, Type type, AsmChoice *choice) {
    (void)function;
    if (text_strip(codes, "{")) {
        Text name = text_split(codes, '}');
        if (!read_named(name, choice)) return false;
        if (!type && (name.data[0] == 'd' || text_contains(name, ":"))) choice->registers *= 3;
        /* A register variable of 64 bits names its first register. */
        return total_bits(type) <= 32 || choice->registers & PAIR_REGISTERS;
    }
    char code = codes->data[0];
    *codes = text_after(*codes, 1);
    if (code == 'r' || code == 'g' || code == 'X') choice->registers = WORD_REGISTERS;
    choice->memory = code && strchr("mog", code);
    choice->address = code == 'p';
    choice->immediate = code && strchr("insgX", code);
    return choice->registers || choice->memory || choice->address || choice->immediate;
}

bool hex_constant_fits(char code, int64_t value) { return (void)code, fits_signed(value, 33); }

void hex_print_asm_argument(Emitter *e, Buffer *out, const AsmArgument *argument, char modifier, bool is_intel) {
    bool is_pair = argument->kind == ASM_REGISTER && total_bits(argument->type) > 32;
    if (is_intel || (modifier && !strchr(is_pair ? "HLI" : argument->kind == ASM_IMMEDIATE ? "Icnl" : "I", modifier)))
        fail(e->arena->trap, "inline assembly cannot apply the modifier '%c' to this operand", modifier);
    if (modifier == 'I')
        put_string(out, argument->kind == ASM_IMMEDIATE ? "i" : "");
    else if (argument->kind == ASM_IMMEDIATE)
        print_reference(e, out, argument->ref, "",
                        modifier == 'n' ? wrapping_multiply(argument->imm, -1) : argument->imm);
    else
        hex_print_register(out, argument->reg + (modifier == 'H'), is_pair && !modifier);
}

void hex_print_asm_set(Buffer *out, PhysReg reg, unsigned number, bool is_condition) {
    (void)is_condition;
    put_format(out, "\tr%u = #%u\n", reg, number);
}
