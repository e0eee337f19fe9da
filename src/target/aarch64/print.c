/* Instructions as text, and the names of registers and conditions. */
#include "target/aarch64/aarch64.h"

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
    return found < 0 ? word_index("eq ne cs cc", name) : found;
}

static unsigned size_letter(unsigned bits) { return (unsigned)"bhsdq"[floor_log2(bits / 8)]; }

void a64_print_register(Buffer *out, PhysReg reg, const OperandKind *kind) {
    if (reg == SP || reg == ZR) {
        put_string(out, kind->bits == 64 ? a64_register_name(reg) : reg == SP ? "wsp" : "wzr");
        return;
    }
    put_byte(out, kind->style == STYLE_VECTOR   ? 'v'
                  : kind->style == STYLE_SCALAR ? size_letter(kind->bits)
                  : kind->bits == 64            ? 'x'
                                                : 'w');
    put_decimal(out, reg & 31);
    if (kind->style != STYLE_VECTOR || !kind->alignment) return;
    put_byte(out, '.');
    put_decimal(out, kind->bits / kind->alignment);
    put_byte(out, size_letter(kind->alignment));
}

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

static void print_immediate(Buffer *out, const OperandKind *kind, int64_t value) {
    if (kind->style < STYLE_BARE) put_byte(out, '#');
    if (kind->style >= STYLE_CONDITION)
        put_text(out, word_at(CONDITION_NAMES, (unsigned)value));
    else if (kind->style == STYLE_LOGICAL)
        put_format(out, "0x%llx", (unsigned long long)((uint64_t)value & low_mask(kind->bits)));
    else if (kind->style == STYLE_FLOAT) {
        int64_t scaled =
            (int64_t)(a64_expand_float((unsigned)value & 0x7f) * 1e7); /* exact, and no locale's business */
        put_format(out, "%s%d.%07d", value & 0x80 ? "-" : "", (int)(scaled / 10000000), (int)(scaled % 10000000));
    } else
        put_decimal(out, kind->style == STYLE_WIDE ? sign_extend((uint64_t)value, kind->bits) : value);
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
    else if (kind->category == CATEGORY_LABEL || (kind->style == STYLE_ARITHMETIC && inst->ref.kind))
        print_part(e, inst, kind->category == CATEGORY_LABEL ? PAGE_MODIFIER_NAMES : MODIFIER_NAMES);
    else
        print_immediate(&e->text, kind, immediate_of(inst, &info->operands[position]));
}

static void print_row(Emitter *e, const MInst *inst) {
    put_byte(&e->text, '\t');
    for (const char *c = isa_string(&a64_isa, a64_instrs[inst->op].syntax); *c; c++) {
        if (*c == '/')
            c += strcspn(c, " ") - 1;
        else if (*c <= MAX_OPERANDS)
            print_operand(e, inst, (unsigned)*c - 1);
        else
            put_byte(&e->text, *c == '<' ? '{' : *c == '>' ? '}' : (unsigned)*c);
    }
    put_byte(&e->text, '\n');
}

static void print_long_branch(Emitter *e, const MInst *inst) {
    MInst opposite = *inst, jump = blank_inst(A64_B);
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
    (is_far ? print_long_branch : print_row)(e, inst);
}
