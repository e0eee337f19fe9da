/* Instructions as text. The assembler compresses them, and lengthens a conditional branch as far as a jump reaches. */
#include "target/riscv64/riscv.h"

/* As "%lo(name)", or else the number. */
static void print_part(Emitter *e, const MInst *inst, int64_t number) {
    if (!inst->ref.kind) {
        put_decimal(&e->text, number);
        return;
    }
    put_format(&e->text, "%%%.*s(", TEXT_ARG(word_at(MODIFIER_NAMES, inst->ref.modifier)));
    print_reference(e, &e->text, inst->ref, "", inst->disp);
    put_byte(&e->text, ')');
}

static void print_accesses(Buffer *out, int64_t accesses) {
    enum { FIRST_BIT = 8 };
    for (unsigned i = 0; ACCESS_LETTERS[i]; i++)
        if (accesses & FIRST_BIT >> i) put_byte(out, (unsigned)ACCESS_LETTERS[i]);
}

static void print_operand(Emitter *e, const MInst *inst, unsigned position) {
    const InstrInfo *info = &rv_instrs[inst->op];
    const OperandKind *kind = rv_kind(info, position);
    if (kind->category == CATEGORY_REGISTER) {
        put_string(&e->text, rv_register_name(inst->phys[position]));
    } else if (kind->category == CATEGORY_MEMORY) {
        print_part(e, inst, inst->disp);
        put_format(&e->text, "(%s)", rv_register_name(inst->phys[BASE_SLOT]));
    } else if (kind->category == CATEGORY_LABEL) {
        print_reference(e, &e->text, inst->ref, "", inst->disp);
    } else if (kind->style == STYLE_ACCESSES) {
        print_accesses(&e->text, immediate_of(inst, &info->operands[position]));
    } else {
        print_part(e, inst, immediate_of(inst, &info->operands[position]));
    }
}

/* In a row's syntax, a byte up to MAX_OPERANDS stands for the operand of that position, counted from 1. */
static void print_row(Emitter *e, const MInst *inst) {
    put_byte(&e->text, '\t');
    for (const char *c = isa_string(&rv_isa, rv_instrs[inst->op].syntax); *c; c++) {
        if (*c == '/') /* the mnemonic's second spelling is only for the assembler */
            c += strcspn(c, " ") - 1;
        else if (*c <= MAX_OPERANDS)
            print_operand(e, inst, (unsigned)*c - 1);
        else
            put_byte(&e->text, (unsigned)*c);
    }
    put_byte(&e->text, '\n');
}

static void print_far_jump(Emitter *e, Ref target) {
    put_string(&e->text, "\tjump ");
    print_symbol(e, &e->text, target);
    put_format(&e->text, ", %s\n", rv_register_name(T0));
}

/* The branch leads to a jump of any reach, and the other way passes over that. */
static void print_far_branch(Emitter *e, const MInst *inst) {
    MInst branch = *inst;
    MInst pass = blank_inst(RV_J);
    branch.ref = own_label(e, new_label(e));
    pass.ref = own_label(e, new_label(e));
    print_row(e, &branch);
    print_row(e, &pass);
    bind_label(e, branch.ref.index);
    print_far_jump(e, inst->ref);
    bind_label(e, pass.ref.index);
}

void rv_print(Emitter *e, const MInst *inst) {
    enum { SURE_REACH_BITS = 20 };
    bool is_far = rv_instrs[inst->op].traits & INSTR_BRANCH && !fits_signed(e->branch_distance, SURE_REACH_BITS);
    if (is_far && inst->op == RV_J)
        print_far_jump(e, inst->ref);
    else if (is_far)
        print_far_branch(e, inst);
    else if (inst->op == RV_ADDI && inst->phys[1] == ZR && !inst->ref.kind)
        put_format(&e->text, "\tli %s, %d\n", rv_register_name(inst->phys[0]), (int)inst->imm);
    else
        print_row(e, inst);
}
