/* Reads one instruction of inline assembly, by matching its text against the syntax of each row of that name.
 *
 * The first row that matches, and can encode the operands, is emitted. A match_ function takes what it recognizes from
 * the text and puts it in the instruction. Where it returns false, the whole Match is thrown away. */
#include "asm/assembler.h"
#include "target/aarch64/aarch64.h"

#include <assert.h>
#include <stdlib.h>
#include <strings.h>

typedef struct Match {
    Assembler *a;
    Text rest; /* what is still to be matched */
    MInst inst;
} Match;

/* Skips blanks. Returns 0 at the end. */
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

/* The word comes back in lower case. */
static Text take_word(Match *m) {
    next_character(m);
    Text word = {m->rest.data, 0};
    while (word.size < m->rest.size &&
           (is_letter(word.data[word.size]) || is_digit(word.data[word.size]) || word.data[word.size] == '_'))
        word.size++;
    m->rest = text_after(m->rest, word.size);
    return lowercase(m->a->e->arena, word);
}

/* The text must be what the register prints as, or its alias fp or lr. */
static bool match_register(Match *m, const OperandKind *kind, PhysReg *reg) {
    Match ahead = *m;
    Text word = take_word(&ahead);
    *reg = a64_find_register(word);
    if (*reg == NO_REGISTER) return false;
    bool is_vector_register = *reg >= V0 && *reg != ZR;
    if (is_vector_register != (kind->style >= STYLE_SCALAR)) return false;
    if (is_word_of("fp lr", word) && kind->bits == 64) return accept(m, word);
    Buffer name = {.arena = m->a->e->arena};
    a64_print_register(&name, *reg, kind);
    return accept(m, buffer_text(&name));
}

static bool starts_number(char c) { return is_digit(c) || c == '-' || c == '(' || c == '~'; }

/* The '#' may be left out where the text plainly starts a number. */
static bool match_number(Match *m, int64_t *number) {
    bool is_marked = accept(m, TEXT("#"));
    if (!is_marked && !starts_number(next_character(m))) return false;
    LinkValue value = parse_asm_expression(m->a, &m->rest, NULL);
    *number = value.offset;
    return !value.plus.kind && !value.minus.kind;
}

static bool accept_modifier_start(Match *m) { return accept(m, TEXT(":")) || accept(m, TEXT("#:")); }

/* A symbol or a label. Given a list of modifiers, one of them and a colon come first. */
static bool match_reference(Match *m, const char *modifiers) {
    int modifier = 0;
    if (modifiers) {
        modifier = word_index(modifiers, take_word(m));
        if (modifier < 0 || !accept(m, TEXT(":"))) return false;
    }
    LinkValue value = parse_asm_expression(m->a, &m->rest, NULL);
    m->inst.ref = with_modifier(value.plus, (unsigned)modifier);
    m->inst.disp = (int32_t)value.offset;
    bool is_branch_off_label =
        a64_instrs[m->inst.op].traits & INSTR_BRANCH && value.plus.kind == REF_LABEL && value.offset;
    return value.plus.kind && !value.minus.kind && fits_signed(value.offset, 32) && !is_branch_off_label;
}

/* As "x1", "x1, lsl #3" or "w1, sxtw". An index of 32 bits needs its extension. */
static bool match_index(Match *m) {
    char first = next_character(m);
    bool is_narrow = first == 'w' || first == 'W';
    PhysReg *index = &m->inst.phys[INDEX_SLOT];
    if (!match_register(m, &(OperandKind){.bits = is_narrow ? 32 : 64}, index) || *index == SP) return false;
    if (!accept(m, TEXT(","))) return !is_narrow;
    int extension = word_index(INDEX_EXTENSION_NAMES, take_word(m));
    if (extension < 0 || is_narrow != (extension != INDEX_WHOLE)) return false;
    int64_t shift = 0;
    if (next_character(m) != ']' && !match_number(m, &shift)) return false;
    m->inst.scale_and_options = (uint8_t)((int64_t)extension * EXTENSION_UNIT + shift);
    return shift >= 0 && shift < EXTENSION_UNIT;
}

/* What follows the base of an address. */
static bool match_offset(Match *m) {
    if (is_letter(next_character(m))) return match_index(m);
    if (accept_modifier_start(m)) {
        if (!match_reference(m, MODIFIER_NAMES)) return false;
        bool loads_table_entry = m->inst.op == A64_LDR64 && m->inst.ref.modifier <= MODIFIER_GOTTPREL;
        return !m->inst.ref.modifier || loads_table_entry;
    }
    int64_t offset = 0;
    if (!match_number(m, &offset)) return false;
    m->inst.disp = (int32_t)offset;
    return fits_signed(offset, 32);
}

static bool match_address(Match *m) {
    PhysReg *base = &m->inst.phys[BASE_SLOT];
    if (!accept(m, TEXT("["))) return false;
    if (!match_register(m, &(OperandKind){.bits = 64}, base) || *base == ZR) return false;
    if (accept(m, TEXT(",")) && !match_offset(m)) return false;
    return accept(m, TEXT("]"));
}

static bool match_float(Match *m, int64_t *bits) {
    accept(m, TEXT("#"));
    const char *text = arena_format(m->a->e->arena, "%.*s", TEXT_ARG(m->rest)).data;
    char *end = NULL;
    double value = strtod(text, &end);
    m->rest = text_after(m->rest, (size_t)(end - text));
    *bits = float_immediate(NULL, (int64_t)load_little(&value, sizeof value), 64);
    return *bits >= 0;
}

/* A part of a symbol's address, as in "add x0, x0, :lo12:name". */
static bool match_added_part(Match *m) {
    if (m->inst.op != A64_ADD64_I || !match_reference(m, MODIFIER_NAMES)) return false;
    return !m->inst.ref.modifier || m->inst.ref.modifier >= MODIFIER_TPREL_HIGH;
}

static bool match_value(Match *m, unsigned style, int64_t *value) {
    switch (style) {
    case STYLE_CONDITION:
    case STYLE_OPPOSITE: *value = a64_find_condition(take_word(m)); return true; /* -1 will not encode */
    case STYLE_SPLIT_FLOAT:
    case STYLE_FLOAT: return match_float(m, value);
    case STYLE_EXTENSION_SHIFT: return !next_character(m) || match_number(m, value);
    default: return match_number(m, value);
    }
}

static bool match_immediate(Match *m, const OperandInfo *operand) {
    unsigned style = a64_kinds[operand->kind].style;
    if (style == STYLE_ARITHMETIC && accept_modifier_start(m)) return match_added_part(m);
    int64_t value = 0;
    if (!match_value(m, style, &value)) return false;
    set_immediate(&m->inst, operand, value);
    return immediate_of(&m->inst, operand) == value;
}

static bool match_operand(Match *m, unsigned position) {
    const OperandInfo *operand = &a64_instrs[m->inst.op].operands[position];
    const OperandKind *kind = &a64_kinds[operand->kind];
    switch (kind->category) {
    case CATEGORY_MEMORY: return match_address(m);
    case CATEGORY_IMMEDIATE: return match_immediate(m, operand);
    case CATEGORY_LABEL: {
        bool has_modifier = m->inst.op == A64_ADRP && accept(m, TEXT(":"));
        return match_reference(m, has_modifier ? PAGE_MODIFIER_NAMES : NULL);
    }
    default:
        assert(kind->category == CATEGORY_REGISTER);
        if (!match_register(m, kind, &m->inst.phys[position])) return false;
        return operand->fixed == NO_REGISTER || operand->fixed == m->inst.phys[position];
    }
}

/* How much of the syntax from here the text leaves out. The offset of a pair, and the shift of a move of a constant,
 * may be left out where they are zero. */
static size_t omitted_length(Match *m, const char *syntax) {
    enum { OFFSET_LENGTH = 3 }; /* a comma, a blank and an operand */
    bool is_at_last_offset = syntax[0] == ',' && strlen(syntax) == OFFSET_LENGTH + 1 && syntax[OFFSET_LENGTH] == ']';
    if (next_character(m) == ']' && is_at_last_offset) return OFFSET_LENGTH;
    if (next_character(m)) return 0;
    bool is_movk = m->inst.op == A64_MOVK32 || m->inst.op == A64_MOVK64;
    bool is_at_shift = text_is(text_of(syntax), ", lsl #0") || (is_movk && text_starts_with(text_of(syntax), ", lsl"));
    return is_at_shift ? strlen(syntax) : 0;
}

/* In a row's syntax, a byte up to MAX_OPERANDS stands for the operand of that position, counted from 1. */
static bool match_syntax_byte(Match *m, char byte) {
    if (byte <= MAX_OPERANDS) return match_operand(m, (unsigned)byte - 1);
    if (byte == ' ') return true;
    char written = a64_written_character(byte);
    return accept(m, (Text){&written, 1}) || byte == '#';
}

static bool match_row(Match *m) {
    const char *syntax = isa_string(&a64_isa, a64_instrs[m->inst.op].syntax);
    syntax += m->inst.op == A64_B_COND ? strlen("b.") : strcspn(syntax, " "); /* the mnemonic has matched */
    for (;; syntax++) {
        syntax += omitted_length(m, syntax);
        if (!*syntax) return !next_character(m) && a64_can_encode(&m->inst);
        if (!match_syntax_byte(m, *syntax)) return false;
    }
}

bool a64_assemble(Assembler *a, Text mnemonic, Text operands) {
    mnemonic = lowercase(a->e->arena, mnemonic);
    /* The condition of "b.eq" or "beq" is its row's first operand. */
    Text condition = mnemonic;
    bool may_be_branch = text_strip(&condition, "b.") || text_strip(&condition, "b");
    if (may_be_branch && a64_find_condition(condition) >= 0) {
        mnemonic = TEXT("b.");
        operands = arena_format(a->e->arena, "%.*s %.*s", TEXT_ARG(condition), TEXT_ARG(operands));
    }
    for (size_t i = first_mnemonic(&a64_isa, mnemonic); i < a64_isa.mnemonic_count; i++) {
        const Mnemonic *entry = &a64_isa.mnemonics[i];
        if (!text_is(mnemonic, isa_string(&a64_isa, entry->text))) break;
        Match m = {a, operands, blank_inst(entry->opcode)};
        if (!match_row(&m)) continue;
        emit_inst(a->e, &m.inst);
        return true;
    }
    return false;
}
