/* Reads one instruction, by matching its text against the syntax of each row, and gathers packets. */
#include "asm/assembler.h"
#include "target/hexagon/hexagon.h"

#include <strings.h>

typedef struct Match {
    Assembler *a;
    Text rest;
    MInst inst;
} Match;

static bool accept(Match *m, Text token) {
    m->rest = text_trim(m->rest);
    if (m->rest.size < token.size || strncasecmp(m->rest.data, token.data, token.size) != 0) return false;
    m->rest = text_after(m->rest, token.size);
    return true;
}

static PhysReg take_register(Match *m) {
    m->rest = text_trim(m->rest);
    Text word = {m->rest.data, 0};
    while (word.size < m->rest.size &&
           (is_letter(word.data[word.size]) || is_digit(word.data[word.size]) || word.data[word.size] == '_'))
        word.size++;
    m->rest = text_after(m->rest, word.size);
    return word.size <= 3 ? hex_find_register(lowercase(m->a->e->arena, word)) : NO_REGISTER;
}

static bool match_register(Match *m, const OperandKind *kind, PhysReg *reg) {
    if (kind->style == STYLE_GUARD && hex_encodings[m->inst.op].N && accept(m, TEXT("!")))
        m->inst.options |= GUARD_IS_NEGATED;
    *reg = take_register(m);
    if (*reg == NO_REGISTER || (*reg >= P0) != (kind->class == CLASS_PREDICATE)) return false;
    if (kind->is_pair) { /* written as r1:0, and known by its low register */
        *reg -= 1;
        return *reg % 2 == 0 && accept(m, arena_format(m->a->e->arena, ":%u", *reg));
    }
    if (kind->style == STYLE_GUARD && accept(m, TEXT(".new"))) m->inst.options |= GUARD_IS_NEW;
    return kind->style != STYLE_NEW || accept(m, TEXT(".new"));
}

/* Where `number` is null, a symbol must stand. */
static bool match_value(Match *m, int64_t *number, bool may_be_named) {
    Text modifier = {0};
    LinkValue value = parse_asm_expression(m->a, &m->rest, &modifier);
    /* The one row that adds to the program counter takes a symbol only as its distance from there. */
    bool is_distance = m->inst.op == HEX_C4_ADDIPC && value.plus.kind;
    if (value.minus.kind || !text_is(lowercase(m->a->e->arena, modifier), is_distance ? "pcrel" : "")) return false;
    if (value.plus.kind) {
        if (!may_be_named || !fits_signed(value.offset, 32)) return false;
        m->inst.ref = value.plus;
        m->inst.disp = (int32_t)value.offset;
    } else {
        if (!number) return false;
        *number = value.offset;
    }
    return true;
}

static bool accept_hashes(Match *m) { return accept(m, TEXT("##")) || accept(m, TEXT("#")); }

/* As "r1<<#2". */
static bool match_index(Match *m) {
    if (!match_register(m, &(OperandKind){.class = CLASS_WORD}, &m->inst.phys[INDEX_SLOT])) return false;
    if (!accept(m, TEXT("<<"))) return true;
    int64_t shift = 0;
    if (!accept_hashes(m) || !match_value(m, &shift, false)) return false;
    m->inst.scale = shift & LARGEST_SHIFT;
    return shift >= 0 && shift <= LARGEST_SHIFT;
}

static bool match_base(Match *m, const OperandKind *kind) {
    if (kind->style == STYLE_ABSOLUTE) return accept(m, TEXT("gp"));
    return match_register(m, &(OperandKind){.class = CLASS_WORD}, &m->inst.phys[BASE_SLOT]);
}

static bool match_address(Match *m, const OperandKind *kind) {
    bool has_base = kind->style != STYLE_ABSOLUTE + STYLE_EXTENSIBLE;
    if (has_base) {
        if (!match_base(m, kind)) return false;
        if (!accept(m, TEXT("+"))) return true;
    }
    if (kind->style == STYLE_INDEXED) return match_index(m);
    int64_t offset = 0;
    if (!accept_hashes(m) || !match_value(m, &offset, kind->style & STYLE_ABSOLUTE)) return false;
    m->inst.disp += (int32_t)offset;
    return is_about_a_word(offset);
}

static bool match_operand(Match *m, unsigned position) {
    const OperandInfo *operand = &hex_instrs[m->inst.op].operands[position];
    const OperandKind *kind = &hex_kinds[operand->kind];
    int64_t number = 0;
    switch (kind->category) {
    case CATEGORY_REGISTER: return match_register(m, kind, &m->inst.phys[position]);
    case CATEGORY_MEMORY: return match_address(m, kind);
    case CATEGORY_LABEL:
        if (accept(m, TEXT("##"))) m->inst.options |= IS_FAR;
        return take_register(&(Match){.a = m->a, .rest = m->rest}) == NO_REGISTER && match_value(m, NULL, true);
    default:
        if (!accept_hashes(m) || !match_value(m, &number, m->inst.op == HEX_A2_TFRSI || m->inst.op == HEX_C4_ADDIPC))
            return false;
        set_immediate(&m->inst, operand, number);
        return is_about_a_word(number);
    }
}

/* A byte up to MAX_OPERANDS stands for the operand of that position, counted from 1. control.isa explains ^ and ~. */
static bool match_syntax_byte(Match *m, const char *c) {
    if (*c <= MAX_OPERANDS) return match_operand(m, (unsigned)*c - 1);
    if (*c == '^' && c[1] == ' ') {
        if (accept(m, TEXT(":nt"))) return true;
        if (accept(m, TEXT(":t"))) m->inst.options |= IS_LIKELY;
        return true;
    }
    if (*c == '~' && c[1] == 'c') {
        if (accept(m, TEXT("!"))) m->inst.options |= GUARD_IS_NEGATED;
        return true;
    }
    return *c == ' ' || accept(m, (Text){c, 1});
}

static bool match_row(Match *m) {
    const InstrInfo *info = &hex_instrs[m->inst.op];
    for (const char *c = isa_string(&hex_isa, info->syntax); *c; c++)
        if (!match_syntax_byte(m, c)) return false;
    for (unsigned i = 0; i < info->operand_count; i++)
        if (info->operands[i].tied != NOT_TIED) m->inst.phys[i] = m->inst.phys[info->operands[i].tied];
    return !text_trim(m->rest).size && hex_can_encode(&m->inst);
}

/* Other spellings that the manual gives. Each is a prefix and a suffix around one register. */
static Text without_alias(Assembler *a, Text text) {
    static const struct {
        const char *from_prefix, *from_suffix, *to_prefix, *to_suffix;
    } aliases[] = {{"neg(", ")", "sub(#0,", ")"},
                   {"not(", ")", "sub(#-1,", ")"},
                   {"zxtb(", ")", "and(", ",#255)"},
                   {"dcfetch(", ")", "dcfetch(", "+#0)"},
                   {"", "", "add(", ",#0)"}};
    Text source = text;
    if (text_contains(text, "=")) text_split(&source, '=');
    Text head = text_between(text.data, source.data);
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        Match m = {.a = a, .rest = source};
        if (!accept(&m, text_of(aliases[i].from_prefix))) continue;
        const char *operand = m.rest.data;
        if (take_register(&m) >= P0) continue;
        Text name = text_between(operand, m.rest.data);
        if (!accept(&m, text_of(aliases[i].from_suffix)) || text_trim(m.rest).size) continue;
        return arena_format(a->e->arena, "%.*s%s%.*s%s", TEXT_ARG(head), aliases[i].to_prefix, TEXT_ARG(name),
                            aliases[i].to_suffix);
    }
    return text;
}

/* A row that needs no extender goes before one that does. */
static MInst find_row(Assembler *a, Text text) {
    MInst found = blank_inst(M_LABEL);
    for (unsigned op = M_TARGET; op < hex_isa.instr_count; op++) {
        if (hex_instrs[op].traits & INSTR_PSEUDO) continue;
        Match m = {a, text, blank_inst(op)};
        if (!match_row(&m)) continue;
        if (found.op == M_LABEL || hex_words(&m.inst) == 1) found = m.inst;
        if (hex_words(&found) == 1 || found.ref.kind) break;
    }
    return found;
}

static bool add_instruction(Assembler *a, Text text) {
    MInst found = find_row(a, text);
    if (found.op == M_LABEL) found = find_row(a, without_alias(a, text));
    PUSH(a->e->arena, a->packet, found);
    return found.op != M_LABEL;
}

/* What reads a value as new must have the instruction that makes it beside it. */
static bool has_its_sources(const Packet *packet) {
    RegSet written = 0;
    for (unsigned i = 0; i < packet->count; i++) written |= packet->needs[i].writes;
    for (const MInst *inst = packet->insts; inst < packet->insts + packet->count; inst++) {
        for (unsigned i = 0; i < hex_instrs[inst->op].operand_count; i++) {
            const OperandKind *kind = hex_kind(&hex_instrs[inst->op], i);
            bool is_new = kind->category == CATEGORY_REGISTER &&
                          (kind->style == STYLE_NEW || (kind->style == STYLE_GUARD && inst->options & GUARD_IS_NEW));
            if (is_new && !(written >> inst->phys[i] & 1)) return false;
        }
    }
    return true;
}

static bool end_packet(Assembler *a) {
    Packet packet = {0};
    FOR_EACH(inst, a->packet)
        if (!add_to_packet(&hex_packets, &packet, inst)) return false;
    a->packet.count = 0;
    a->is_in_packet = false;
    if (!has_its_sources(&packet)) return false;
    if (packet.count) emit_packet(a->e, &packet);
    return true;
}

bool hex_assemble(Assembler *a, Text mnemonic, Text operands) {
    (void)mnemonic;
    (void)operands;
    for (Match m = {.a = a, .rest = a->statement}; text_trim(m.rest).size;) {
        a->is_in_packet |= accept(&m, TEXT("{"));
        bool ends = text_contains(m.rest, "}");
        Text text = text_trim(text_split(&m.rest, '}'));
        if (text.size && !add_instruction(a, text)) return false;
        if (ends && accept(&m, TEXT(":"))) {
            if (!accept(&m, TEXT("endloop0"))) return false;
            PUSH(a->e->arena, a->packet, blank_inst(HEX_END_LOOP));
        }
        if ((ends || !a->is_in_packet) && !end_packet(a)) return false;
    }
    return true;
}
