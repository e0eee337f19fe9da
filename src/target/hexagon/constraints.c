/* GCC's constraints and operand modifiers for inline assembly. */
#include "asm/assembler.h"
#include "target/hexagon/hexagon.h"

enum { PREDICATES_CONTROL = 4 }; /* c4 is all four predicates */
enum { CARRIER_M0 = 1 << 0, CARRIER_M1 = 1 << 1 };

#define CONTROL_NAMES                                                             \
    "sa0 lc0 sa1 lc1 m0 m1 usr pc ugp gp cs cs0 cs1 upcycle upcyclelo upcyclehi " \
    "framelimit framekey pktcount pktcountlo pktcounthi utimer utimerlo utimerhi"

/* Reads "r5", or an aligned run of up to `longest` such as "r5:4". Returns the set of their numbers, or 0. */
static RegSet read_run(Text name, const char *stem, unsigned longest) {
    unsigned high = 0;
    if (!take_numbered(&name, stem, 32, &high)) return 0;
    if (!name.size) return REG_BIT(high);
    unsigned low = 0;
    if (!take_numbered(&name, ":", high, &low) || name.size) return 0;
    unsigned count = high - low + 1;
    return count <= longest && is_power_of_two(count) && low % count == 0 ? low_mask(count) << low : 0;
}

/* State that holds no value of lathe's across a statement of assembly: a loop with one never becomes a hardware loop,
 * and HVX is not used. LLVM calls HVX's pairs w0 and its quads vq0. */
static bool is_unused_state(Text name) {
    return is_word_of("cc " CONTROL_NAMES, name) || read_run(name, "c", 2) || read_run(name, "v", 4) ||
           is_numbered("q", 4, name) || is_numbered("w", 16, name) || is_numbered("vq", 8, name);
}

/* All that a name overlaps, of the registers that lathe uses. A pair is r1:0, or to LLVM d0. */
static RegSet named_registers(Text name) {
    if (is_word_of("p3:0 p3_0", name) || read_run(name, "c", 2) & REG_BIT(PREDICATES_CONTROL))
        return PREDICATE_REGISTERS;
    Text suffix = name;
    unsigned pair = 0;
    if (take_numbered(&suffix, "d", 16, &pair) && !suffix.size) return low_mask(2) << 2 * pair;
    PhysReg reg = hex_find_register(name);
    return reg == NO_REGISTER ? read_run(name, "r", 2) : REG_BIT(reg);
}

static bool read_named(Text name, Type type, AsmChoice *choice) {
    RegSet registers = named_registers(name);
    if (type == TYPE_VOID) {
        choice->registers = registers;
        if (is_word_of("m0 m1", name)) choice->carriers = text_is(name, "m0") ? CARRIER_M0 : CARRIER_M1;
        return registers || is_unused_state(name);
    }
    /* A pair goes by its first register, which is also how a register variable of 64 bits names it. */
    choice->registers = registers & -registers;
    if (total_bits(type) > 32) return choice->registers & PAIR_REGISTERS;
    return is_power_of_two(registers);
}

static bool read_constraint(const Function *function, Text *codes, Type type, AsmChoice *choice) {
    (void)function;
    if (text_strip(codes, "{")) return read_named(text_split(codes, '}'), type, choice);
    char code = codes->data[0];
    *codes = text_after(*codes, 1);
    if (code == 'r' || code == 'g' || code == 'X') choice->registers = WORD_REGISTERS;
    if (code == 'a' && type == TYPE_I32) *choice = (AsmChoice){WORD_REGISTERS, .carriers = CARRIER_M0 | CARRIER_M1};
    choice->memory = code && strchr("mog", code);
    choice->address = code == 'p';
    choice->immediate = code && strchr("insgX", code);
    return choice->registers || choice->memory || choice->address || choice->immediate;
}

static bool constant_fits(char code, int64_t value) {
    (void)code;
    return is_about_a_word(value);
}

/* H and L name the halves of a pair. I gives the letter i where the operand is an immediate. */
static const char *modifiers_for(const AsmArgument *argument, bool is_pair) {
    if (is_pair) return "HLI";
    return argument->kind == ASM_IMMEDIATE ? "Icnl" : "I";
}

static void print_asm_argument(Emitter *e, Buffer *out, const AsmArgument *argument, char modifier, bool is_intel) {
    bool is_pair = argument->kind == ASM_REGISTER && total_bits(argument->type) > 32;
    if (is_intel || (modifier && !strchr(modifiers_for(argument, is_pair), modifier)))
        fail(e->arena->trap, "inline assembly cannot apply the modifier '%c' to this operand", modifier);
    if (modifier == 'I')
        put_string(out, argument->kind == ASM_IMMEDIATE ? "i" : "");
    else if (argument->kind == ASM_IMMEDIATE)
        print_reference(e, out, argument->ref, "",
                        modifier == 'n' ? wrapping_multiply(argument->imm, -1) : argument->imm);
    else if (argument->carrier)
        put_format(out, "m%u", argument->carrier - 1U);
    else
        hex_print_register(out, argument->reg + (modifier == 'H'), is_pair && !modifier);
}

static void print_asm_carry(Buffer *out, const AsmArgument *argument, bool is_input) {
    if (is_input)
        put_format(out, "\tm%u = r%u\n", argument->carrier - 1U, argument->reg);
    else
        put_format(out, "\tr%u = m%u\n", argument->reg, argument->carrier - 1U);
}

static void print_asm_set(Buffer *out, PhysReg reg, unsigned number, bool is_condition) {
    (void)is_condition;
    put_format(out, "\tr%u = #%u\n", reg, number);
}

static bool starts_assignment(Text word) {
    uint64_t number = 0;
    bool has_stem = text_starts_with(word, "r") || text_starts_with(word, "p");
    if (has_stem && text_to_number(text_after(word, 1), 10, &number)) return true;
    return is_word_of("sp fp lr " CONTROL_NAMES, word);
}

const Syntax hex_syntax = {
    .print = hex_print,
    .jump_mnemonic = "jump",
    .comment_start = "//",
    .assembly_start = "",
    .read_constraint = read_constraint,
    .constant_fits = constant_fits,
    .addresses_in_registers = true,
    .print_asm_argument = print_asm_argument,
    .print_asm_carry = print_asm_carry,
    .print_asm_set = print_asm_set,
    .starts_assignment = starts_assignment,
    .shifts_keep_sign = true,
    .assemble = hex_assemble,
};
