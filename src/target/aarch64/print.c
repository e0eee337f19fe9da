/* Instructions as text, and the names of registers and conditions. */
#include "target/aarch64/aarch64.h"

#include <assert.h>

#define TEN(stem) stem "0", stem "1", stem "2", stem "3", stem "4", stem "5", stem "6", stem "7", stem "8", stem "9"

const char *a64_register_name(PhysReg reg) {
    static const char names[REGISTER_UNITS][4] = {TEN("x"), TEN("x1"), TEN("x2"), "x30", "sp",
                                                  TEN("v"), TEN("v1"), TEN("v2"), "v30", "v31"};
    return reg == ZR ? "xzr" : names[reg];
}

PhysReg a64_find_register(Text name) {
    static const PhysReg named[] = {SP, SP, ZR, ZR, X29, X30};
    int index = word_index("sp wsp xzr wzr fp lr", name);
    if (index >= 0) return named[index];
    uint64_t number = 0;
    if (!name.size || !name.data[0] || !text_to_number(text_after(name, 1), 10, &number)) return NO_REGISTER;
    if (strchr("wxr", name.data[0]) && number <= X30) return (PhysReg)number;
    return strchr("vbhsdq", name.data[0]) && number < 32 ? (PhysReg)(V0 + number) : NO_REGISTER;
}

int a64_find_condition(Text name) {
    int found = word_index(CONDITION_NAMES, name);
    return found < 0 ? word_index("eq ne cs cc", name) : found; /* hs and lo have second names */
}

static unsigned size_letter(unsigned bits) {
    assert(is_power_of_two(bits) && bits >= 8 && bits <= 128);
    return (unsigned)"bhsdq"[floor_log2(bits / 8)];
}

static unsigned register_letter(const OperandKind *kind) {
    if (kind->style == STYLE_VECTOR) return 'v';
    if (kind->style == STYLE_SCALAR) return size_letter(kind->bits);
    return kind->bits == 64 ? 'x' : 'w';
}

void a64_print_register(Buffer *out, PhysReg reg, const OperandKind *kind) {
    if (reg == SP || reg == ZR) {
        const char *narrow_name = reg == SP ? "wsp" : "wzr";
        put_string(out, kind->bits == 64 ? a64_register_name(reg) : narrow_name);
        return;
    }
    put_byte(out, register_letter(kind));
    put_decimal(out, reg & REGISTER_FIELD_MASK);
    if (kind->style != STYLE_VECTOR || !kind->alignment) return;
    put_byte(out, '.');
    put_decimal(out, kind->bits / kind->alignment);
    put_byte(out, size_letter(kind->alignment));
}

/* As ":lo12:name". */
static void print_part(Emitter *e, const MInst *inst, const char *modifiers) {
    put_format(&e->text, ":%.*s:", TEXT_ARG(word_at(modifiers, inst->ref.modifier)));
    print_reference(e, &e->text, inst->ref, "", inst->disp);
}

static void print_address(Emitter *e, const MInst *inst) {
    Buffer *out = &e->text;
    put_byte(out, '[');
    put_string(out, a64_register_name(inst->phys[BASE_SLOT]));
    if (inst->phys[INDEX_SLOT] != NO_REGISTER) {
        put_string(out, ", ");
        a64_print_register(out, inst->phys[INDEX_SLOT], &(OperandKind){.bits = inst->options ? 32 : 64});
        if (inst->scale || inst->options)
            put_format(out, ", %.*s", TEXT_ARG(word_at(INDEX_EXTENSION_NAMES, inst->options)));
        if (inst->scale) put_format(out, " #%d", inst->scale);
    } else if (inst->ref.kind) {
        put_string(out, ", ");
        print_part(e, inst, MODIFIER_NAMES);
    } else if (inst->disp) {
        put_string(out, ", #");
        put_decimal(out, inst->disp);
    }
    put_byte(out, ']');
}

/* Seven decimals give each such number exactly. It is printed as two integers, so that no locale changes the point. */
static void print_float(Buffer *out, unsigned bits) {
    enum { SEVEN_DECIMALS = 10000000 };
    double number = a64_expand_float(bits);
    int scaled = (int)((number < 0 ? -number : number) * SEVEN_DECIMALS);
    put_format(out, "%s%d.%07d", number < 0 ? "-" : "", scaled / SEVEN_DECIMALS, scaled % SEVEN_DECIMALS);
}

static void print_immediate(Buffer *out, const OperandKind *kind, int64_t value) {
    if (kind->style < STYLE_BARE) put_byte(out, '#');
    switch (kind->style) {
    case STYLE_CONDITION:
    case STYLE_OPPOSITE: put_text(out, word_at(CONDITION_NAMES, (unsigned)value)); break;
    case STYLE_LOGICAL: put_format(out, "0x%llx", (unsigned long long)((uint64_t)value & low_mask(kind->bits))); break;
    case STYLE_SPLIT_FLOAT:
    case STYLE_FLOAT: print_float(out, (unsigned)value); break;
    case STYLE_WIDE: put_decimal(out, sign_extend((uint64_t)value, kind->bits)); break;
    default: put_decimal(out, value); break;
    }
}

static void print_operand(Emitter *e, const MInst *inst, unsigned position) {
    const InstrInfo *info = &a64_instrs[inst->op];
    const OperandKind *kind = a64_kind(info, position);
    if (kind->category == CATEGORY_REGISTER)
        a64_print_register(&e->text, inst->phys[position], kind);
    else if (kind->category == CATEGORY_MEMORY)
        print_address(e, inst);
    else if (kind->category == CATEGORY_LABEL && !inst->ref.modifier)
        print_reference(e, &e->text, inst->ref, "", inst->disp);
    else if (kind->category == CATEGORY_LABEL)
        print_part(e, inst, PAGE_MODIFIER_NAMES);
    else if (kind->style == STYLE_ARITHMETIC && inst->ref.kind)
        print_part(e, inst, MODIFIER_NAMES);
    else
        print_immediate(&e->text, kind, immediate_of(inst, &info->operands[position]));
}

char a64_written_character(char in_syntax) {
    if (in_syntax == '<') return '{';
    if (in_syntax == '>') return '}';
    return in_syntax;
}

/* In a row's syntax, a byte up to MAX_OPERANDS stands for the operand of that position, counted from 1. */
static void print_row(Emitter *e, const MInst *inst) {
    put_byte(&e->text, '\t');
    for (const char *c = isa_string(&a64_isa, a64_instrs[inst->op].syntax); *c; c++) {
        if (*c == '/') /* the mnemonic's second spelling is only for the assembler */
            c += strcspn(c, " ") - 1;
        else if (*c <= MAX_OPERANDS)
            print_operand(e, inst, (unsigned)*c - 1);
        else
            put_byte(&e->text, (unsigned)a64_written_character(*c));
    }
    put_byte(&e->text, '\n');
}

/* The opposite branch, over a jump. */
static void print_long_branch(Emitter *e, const MInst *inst) {
    MInst opposite = *inst;
    MInst jump = blank_inst(A64_B);
    a64_invert_branch(&opposite);
    opposite.ref = own_label(e, new_label(e));
    jump.ref = inst->ref;
    print_row(e, &opposite);
    print_row(e, &jump);
    bind_label(e, opposite.ref.index);
}

void a64_print(Emitter *e, const MInst *inst) {
    if (inst->op == A64_BLR && inst->ref.kind) {
        put_string(&e->text, "\t.tlsdesccall ");
        print_symbol(e, &e->text, inst->ref);
        put_byte(&e->text, '\n');
    }
    bool is_far = a64_instrs[inst->op].traits & INSTR_BRANCH && !a64_branch_reaches(inst->op, 0, e->branch_distance);
    if (is_far)
        print_long_branch(e, inst);
    else
        print_row(e, inst);
}
