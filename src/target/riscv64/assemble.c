/* Reads one instruction of inline assembly, by matching its operands against the syntax of each row of that name.
 *
 * The first row that matches, and can encode the operands, is emitted. A match_ function takes all of one operand's
 * text, and puts it in the instruction. Where it returns false, the whole instruction is thrown away. */
#include "asm/assembler.h"
#include "target/riscv64/riscv.h"

static bool match_register(Assembler *a, Text text, bool is_float_register, PhysReg *reg) {
    *reg = rv_find_register(lowercase(a->e->arena, text_trim(text)));
    return *reg != NO_REGISTER && (*reg >= FA0) == is_float_register;
}

static bool match_number(Assembler *a, Text text, int64_t *number) {
    if (!text.size || is_letter(text.data[0]) || text.data[0] == '%') return false;
    LinkValue value = parse_asm_expression(a, &text, NULL);
    *number = value.offset;
    return !value.plus.kind && !value.minus.kind && !text_trim(text).size;
}

/* A symbol or a label, perhaps with an offset. Every call may go through the PLT, so that suffix adds nothing. */
static bool match_reference(Assembler *a, Text text, unsigned modifier, MInst *inst) {
    Text suffix = {0};
    LinkValue value = parse_asm_expression(a, &text, &suffix);
    inst->ref = with_modifier(value.plus, modifier);
    inst->disp = (int32_t)value.offset;
    bool is_call = inst->op == RV_CALL || inst->op == RV_TAIL;
    bool is_branch_off_label = rv_instrs[inst->op].traits & INSTR_BRANCH && value.plus.kind == REF_LABEL;
    bool takes_offset = !is_branch_off_label && inst->op != RV_LA && modifier != MODIFIER_PCREL_LO;
    if (suffix.size && !(is_call && text_is(lowercase(a->e->arena, suffix), "plt"))) return false;
    if (value.offset && !takes_offset) return false;
    return value.plus.kind && !value.minus.kind && fits_signed(value.offset, 32) && !text_trim(text).size;
}

/* As "%lo(name)". Each modifier goes with auipc, with lui, or with an instruction that adds a low part. */
static bool match_part(Assembler *a, Text text, MInst *inst) {
    if (!text_strip(&text, "%") || !text.size || text.data[text.size - 1] != ')') return false;
    text.size--;
    int modifier = word_index(MODIFIER_NAMES, text_trim(text_split(&text, '(')));
    if (modifier < 0 || (inst->op == RV_AUIPC) != (modifier < MODIFIER_HI)) return false;
    if (inst->op != RV_AUIPC && (inst->op == RV_LUI) != (modifier < MODIFIER_PCREL_LO)) return false;
    return match_reference(a, text, (unsigned)modifier, inst);
}

/* Takes "(a0)" from the end of the text, and leaves what stands before it. */
static bool take_base(Assembler *a, Text *text, PhysReg *base) {
    if (!text->size || text->data[text->size - 1] != ')') return false;
    size_t open = text->size - 1;
    while (open && text->data[open] != '(') open--;
    if (text->data[open] != '(') return false;
    Text name = text_between(text->data + open + 1, text->data + text->size - 1);
    *text = text_trim((Text){text->data, open});
    return match_register(a, name, false, base);
}

static bool match_address(Assembler *a, Text text, MInst *inst) {
    if (!take_base(a, &text, &inst->phys[BASE_SLOT])) return false;
    if (text_starts_with(text, "%")) return match_part(a, text, inst);
    int64_t offset = 0;
    if (text.size && !match_number(a, text, &offset)) return false;
    inst->disp = (int32_t)offset;
    return fits_immediate_field(offset);
}

/* An atomic instruction's address, which may have the offset 0. */
static bool match_base_alone(Assembler *a, Text text, PhysReg *base) {
    return take_base(a, &text, base) && (!text.size || text_is(text, "0"));
}

static bool match_accesses(Text text, int64_t *accesses) {
    for (const char *letter = ACCESS_LETTERS; *letter; letter++)
        *accesses = *accesses << 1 | text_strip(&text, (char[]){*letter, 0});
    return !text.size;
}

/* Those that a program outside the kernel can read have names. */
static bool match_control_register(Assembler *a, Text text, int64_t *number) {
    static const uint16_t numbers[] = {0x001, 0x002, 0x003, 0xc00, 0xc01, 0xc02};
    int index = word_index("fflags frm fcsr cycle time instret", text);
    if (index < 0) return match_number(a, text, number);
    *number = numbers[index];
    return true;
}

static bool match_value(Assembler *a, Text text, unsigned style, int64_t *value) {
    if (style == STYLE_ACCESSES) return match_accesses(text, value);
    return style == STYLE_CONTROL ? match_control_register(a, text, value) : match_number(a, text, value);
}

static bool match_immediate(Assembler *a, Text text, const OperandInfo *operand, MInst *inst) {
    unsigned style = rv_kinds[operand->kind].style;
    if (text_starts_with(text, "%"))
        return (style == STYLE_SIGNED || style == STYLE_UPPER) && match_part(a, text, inst);
    int64_t value = 0;
    if (!match_value(a, text, style, &value)) return false;
    set_immediate(inst, operand, value);
    return immediate_of(inst, operand) == value;
}

/* `syntax` is one operand of the row's: a byte for its position, counted from 1, perhaps in parentheses; or a word. */
static bool match_operand(Assembler *a, Text syntax, Text text, MInst *inst) {
    if (syntax.data[0] == '(') return match_base_alone(a, text, &inst->phys[syntax.data[1] - 1]);
    if (syntax.data[0] > MAX_OPERANDS) return text_equal(syntax, text);
    unsigned position = (unsigned)syntax.data[0] - 1;
    const OperandInfo *operand = &rv_instrs[inst->op].operands[position];
    const OperandKind *kind = &rv_kinds[operand->kind];
    switch (kind->category) {
    case CATEGORY_MEMORY: return match_address(a, text, inst);
    case CATEGORY_IMMEDIATE: return match_immediate(a, text, operand, inst);
    case CATEGORY_LABEL: return match_reference(a, text, 0, inst);
    default: return match_register(a, text, kind->class != CLASS_GPR, &inst->phys[position]);
    }
}

static bool match_row(Assembler *a, Text operands, MInst *inst) {
    Text syntax = text_of(isa_string(&rv_isa, rv_instrs[inst->op].syntax));
    text_split(&syntax, ' '); /* the mnemonic has matched */
    while (syntax.size) {
        Text wanted = text_split(&syntax, ',');
        text_strip(&syntax, " ");
        if (!operands.size || !match_operand(a, wanted, next_operand(&operands), inst)) return false;
    }
    return !operands.size && (rv_instrs[inst->op].traits & INSTR_PSEUDO || rv_can_encode(inst));
}

/* Four mnemonics of Zba and Zbb are older than those, and stand for two shifts on any other CPU. Returns false where
 * the instruction is to be emitted as it is. */
static bool emit_as_shifts(Emitter *e, const MInst *inst) {
    static const struct {
        uint16_t op, back, bits;
    } extensions[] = {
        {RV_SEXT_B, RV_SRAI, 8}, {RV_SEXT_H, RV_SRAI, 16}, {RV_ZEXT_H, RV_SRLI, 16}, {RV_ZEXT_W, RV_SRLI, 32}};
    if (has_features(e->function, rv_instrs[inst->op].needs)) return false;
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        if (extensions[i].op != inst->op) continue;
        emit_row(e, RV_SLLI, inst->phys[0], inst->phys[1], 0, 64 - extensions[i].bits);
        emit_row(e, extensions[i].back, inst->phys[0], inst->phys[0], 0, 64 - extensions[i].bits);
        return true;
    }
    return false;
}

bool rv_assemble(Assembler *a, Text mnemonic, Text operands) {
    mnemonic = lowercase(a->e->arena, mnemonic);
    for (size_t i = first_mnemonic(&rv_isa, mnemonic); i < rv_isa.mnemonic_count; i++) {
        const Mnemonic *entry = &rv_isa.mnemonics[i];
        if (!text_is(mnemonic, isa_string(&rv_isa, entry->text))) break;
        MInst inst = blank_inst(entry->opcode);
        if (!match_row(a, operands, &inst)) continue;
        if (emit_as_shifts(a->e, &inst)) return true;
        if (rv_instrs[inst.op].traits & (INSTR_PSEUDO | INSTR_BRANCH))
            rv_finish_inst(a->e, &inst);
        else
            emit_inst(a->e, &inst);
        return true;
    }
    return false;
}
