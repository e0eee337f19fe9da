/* Reads one instruction, by matching its text against the syntax of each row of that name. */
#include "asm/assembler.h"
#include "target/aarch64/aarch64.h"

#include <stdlib.h>
#include <strings.h>

typedef struct Match {
    Assembler *a;
    Text rest;
    MInst inst;
} Match;

static char next_character(Match *m) {
    m->rest = text_trim(m->rest);
    return m->rest.size ? m->rest.data[0] : '\0';
}

static bool accept(Match *m, Text token) {
    next_character(m);
    if (m->rest.size < token.size || strncasecmp(m->rest.data, token.data, token.size) != 0) return false;
    m->rest = text_after(m->rest, token.size);
    return true;
}

/* In lower case. */
static Text take_word(Match *m) {
    next_character(m);
    Text word = {m->rest.data, 0};
    while (word.size < m->rest.size &&
           (is_letter(word.data[word.size]) || is_digit(word.data[word.size]) || word.data[word.size] == '_'))
        word.size++;
    m->rest = text_after(m->rest, word.size);
    return lowercase(m->a->e->arena, word);
}

/* The text must be what the register prints as. */
static bool match_register(Match *m, const OperandKind *kind, PhysReg *reg) {
    Match ahead = *m;
    Text word = take_word(&ahead);
    *reg = a64_find_register(word);
    if (*reg == NO_REGISTER || (*reg >= V0 && *reg != ZR) != (kind->style >= STYLE_SCALAR)) return false;
    Buffer name = {.arena = m->a->e->arena};
    a64_print_register(&name, *reg, kind);
    return accept(m, is_word_of("fp lr", word) && kind->bits == 64 ? word : buffer_text(&name));
}

static bool match_number(Match *m, int64_t *number) {
    if (!accept(m, TEXT("#")) && !is_digit(next_character(m)) &&
        (!next_character(m) || !strchr("-(~", next_character(m))))
        return false;
    LinkValue value = parse_asm_expression(m->a, &m->rest, NULL);
    *number = value.offset;
    return !value.plus.kind && !value.minus.kind;
}

/* A symbol, after :modifier: where there is a list of those. */
static bool match_reference(Match *m, const char *modifiers) {
    int modifier = modifiers ? word_index(modifiers, take_word(m)) : 0;
    if (modifier < 0 || (modifiers && !accept(m, TEXT(":")))) return false;
    LinkValue value = parse_asm_expression(m->a, &m->rest, NULL);
    m->inst.ref = with_modifier(value.plus, (unsigned)modifier);
    m->inst.disp = (int32_t)value.offset;
    bool is_branch_off_label =
        a64_instrs[m->inst.op].traits & INSTR_BRANCH && value.plus.kind == REF_LABEL && value.offset;
    return value.plus.kind && !value.minus.kind && fits_signed(value.offset, 32) && !is_branch_off_label;
}

static bool match_index(Match *m) {
    bool is_narrow = (next_character(m) | 0x20) == 'w';
    if (!match_register(m, &(OperandKind){.bits = is_narrow ? 32 : 64}, &m->inst.phys[INDEX_SLOT]) ||
        m->inst.phys[INDEX_SLOT] == SP)
        return false;
    if (!accept(m, TEXT(","))) return !is_narrow;
    int extension = word_index(INDEX_EXTENSION_NAMES, take_word(m));
    int64_t shift = 0;
    if (extension < 0 || is_narrow != (extension != 0) || (next_character(m) != ']' && !match_number(m, &shift)))
        return false;
    m->inst.scale_and_options = (uint8_t)((int64_t)extension * EXTENSION_UNIT + shift);
    return shift >= 0 && shift < EXTENSION_UNIT;
}

static bool match_offset(Match *m) {
    if (is_letter(next_character(m))) return match_index(m);
    if (accept(m, TEXT(":")) || accept(m, TEXT("#:")))
        return match_reference(m, MODIFIER_NAMES) &&
               (!m->inst.ref.modifier || (m->inst.op == A64_LDR64 && m->inst.ref.modifier <= MODIFIER_GOTTPREL));
    int64_t offset = 0;
    bool matches = match_number(m, &offset);
    m->inst.disp = (int32_t)offset;
    return matches && fits_signed(offset, 32);
}

static bool match_address(Match *m) {
    return accept(m, TEXT("[")) && match_register(m, &(OperandKind){.bits = 64}, &m->inst.phys[BASE_SLOT]) &&
           m->inst.phys[BASE_SLOT] != ZR && (!accept(m, TEXT(",")) || match_offset(m)) && accept(m, TEXT("]"));
}

static bool match_float(Match *m, int64_t *bits) {
    accept(m, TEXT("#"));
    char *text = (char *)arena_format(m->a->e->arena, "%.*s", TEXT_ARG(m->rest)).data, *end = NULL;
    double value = strtod(text, &end);
    m->rest = text_after(m->rest, (size_t)(end - text));
    *bits = float_immediate(NULL, (int64_t)load_little(&value, sizeof value), 64);
    return *bits >= 0;
}

static bool match_immediate(Match *m, const OperandInfo *operand) {
    unsigned style = a64_kinds[operand->kind].style;
    if (style == STYLE_ARITHMETIC && (accept(m, TEXT(":")) || accept(m, TEXT("#:"))))
        return m->inst.op == A64_ADD64_I && match_reference(m, MODIFIER_NAMES) &&
               (!m->inst.ref.modifier || m->inst.ref.modifier >= MODIFIER_TPREL_HIGH);
    int64_t value = 0;
    if (style >= STYLE_CONDITION)
        value = a64_find_condition(take_word(m));
    else if (style == STYLE_FLOAT ? !match_float(m, &value)
                                  : (style != STYLE_EXTENSION_SHIFT || next_character(m)) && !match_number(m, &value))
        return false;
    set_immediate(&m->inst, operand, value);
    return immediate_of(&m->inst, operand) == value;
}

static bool match_operand(Match *m, unsigned position) {
    const OperandInfo *operand = &a64_instrs[m->inst.op].operands[position];
    const OperandKind *kind = &a64_kinds[operand->kind];
    switch (kind->category) {
    case CATEGORY_MEMORY: return match_address(m);
    case CATEGORY_IMMEDIATE: return match_immediate(m, operand);
    case CATEGORY_LABEL:
        return match_reference(m, m->inst.op == A64_ADRP && accept(m, TEXT(":")) ? PAGE_MODIFIER_NAMES : NULL);
    default:
        return match_register(m, kind, &m->inst.phys[position]) &&
               (operand->fixed == NO_REGISTER || operand->fixed == m->inst.phys[position]);
    }
}

/* The offset of a pair, and the place of a MOVK, may be left out where they are zero. */
static size_t omitted_length(Match *m, const char *syntax) {
    if (next_character(m) == ']' && syntax[0] == ',' && strlen(syntax) == 4 && syntax[3] == ']') return 3;
    bool is_keeping = m->inst.op == A64_MOVK32 || m->inst.op == A64_MOVK64;
    return !next_character(m) && (!strcmp(syntax, ", lsl #0") || (is_keeping && !strncmp(syntax, ", lsl", 5)))
               ? strlen(syntax)
               : 0;
}

static bool match_row(Match *m) {
    const char *syntax = isa_string(&a64_isa, a64_instrs[m->inst.op].syntax);
    for (syntax += m->inst.op == A64_B_COND ? strlen("b.") : strcspn(syntax, " ");
         *(syntax += omitted_length(m, syntax)); syntax++) {
        char c = (char)(*syntax == '<' ? '{' : *syntax == '>' ? '}' : *syntax);
        if (c <= MAX_OPERANDS ? !match_operand(m, (unsigned)c - 1) : c != ' ' && !accept(m, (Text){&c, 1}) && c != '#')
            return false;
    }
    return !next_character(m) && a64_can_encode(&m->inst);
}

bool a64_assemble(Assembler *a, Text mnemonic, Text operands) {
    Text condition = mnemonic = lowercase(a->e->arena, mnemonic);
    if ((text_strip(&condition, "b.") || text_strip(&condition, "b")) && a64_find_condition(condition) >= 0) {
        mnemonic = TEXT("b.");
        operands = arena_format(a->e->arena, "%.*s %.*s", TEXT_ARG(condition), TEXT_ARG(operands));
    }
    for (const Mnemonic *entry = a64_isa.mnemonics + first_mnemonic(&a64_isa, mnemonic);
         entry < a64_isa.mnemonics + a64_isa.mnemonic_count && text_is(mnemonic, isa_string(&a64_isa, entry->text));
         entry++) {
        Match m = {a, operands, blank_inst(entry->opcode)};
        if (!match_row(&m)) continue;
        emit_inst(a->e, &m.inst);
        return true;
    }
    return false;
}
