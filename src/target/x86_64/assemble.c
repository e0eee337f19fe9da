/* Reads one instruction in AT&T or Intel syntax, and finds the row of the table that it fits. */
#include "asm/assembler.h"
#include "target/x86_64/x86.h"

/* A bare expression is CATEGORY_LABEL; in Intel syntax it may be an immediate too. */
typedef struct Written {
    Category category;
    unsigned bits; /* of a register, or of memory where the text says; of a vector index */
    PhysReg reg, index;
    uint8_t scale;
    unsigned index_bits, copies; /* the second as in {1to8} */
    bool is_stacked, is_starred, is_relative, is_rounding, is_sae;
    Ref ref;
    int64_t value;
} Written;

typedef struct Statement {
    Assembler *a;
    Written operands[MAX_OPERANDS]; /* in AT&T's order */
    unsigned count;
    int condition;
    PhysReg mask;
    bool zeroes;
    unsigned segment; /* the opcode of its prefix, or 0 */
} Statement;

static bool accept(Text *text, const char *token) {
    *text = text_trim(*text);
    return text_strip(text, token);
}

/* Takes a word, in any case, where it is one of `words`. */
static int accept_word(const Statement *s, Text *text, const char *words) {
    Text rest = *text;
    if (accept(&rest, "\"")) return -1;
    int index = word_index(words, lowercase(s->a->e->arena, take_asm_name(&rest)));
    if (index >= 0) *text = rest;
    return index;
}

static PhysReg accept_register(const Statement *s, Text *text, unsigned *bits) {
    Text rest = *text;
    if ((!accept(&rest, "%") && !s->a->is_intel) || accept(&rest, "\"")) return NO_REGISTER;
    PhysReg reg = x86_find_register(lowercase(s->a->e->arena, take_asm_name(&rest)), bits);
    if (reg != NO_REGISTER) *text = rest;
    return reg;
}

static void add_expression(const Statement *s, Written *operand, Text *text) {
    Text modifier = {0};
    LinkValue value = parse_asm_expression(s->a, text, &modifier);
    int kind = modifier.size
                   ? word_index("- gotpcrel plt gottpoff tlsgd tlsld tpoff dtpoff", lowercase(s->a->e->arena, modifier))
                   : 0;
    if (value.minus.kind || kind < 0 || (value.plus.kind && operand->ref.kind)) beyond_assembler(s->a);
    if (value.plus.kind) operand->ref = with_modifier(value.plus, (unsigned)kind);
    operand->value = wrapping_add(operand->value, value.offset);
}

static void add_address_register(const Statement *s, Written *operand, PhysReg reg, unsigned bits, int64_t factor) {
    bool is_index = factor || operand->reg != NO_REGISTER || bits > 64;
    if (bits < 64 || reg >= K0 ||
        (is_index &&
         (operand->index != NO_REGISTER || reg == RSP || factor > 8 || (factor && !is_power_of_two((uint64_t)factor)))))
        beyond_assembler(s->a);
    *(is_index ? &operand->index : &operand->reg) = reg;
    if (!is_index) return;
    operand->scale = (uint8_t)floor_log2((uint64_t)factor);
    operand->index_bits = bits;
}

/* displacement(base, index, scale) */
static void read_att_address(const Statement *s, Written *operand, Text *text) {
    Text ahead = *text;
    if (!accept(&ahead, "(") || !(accept(&ahead, "%") || accept(&ahead, ","))) add_expression(s, operand, text);
    if (!accept(text, "(")) return;
    operand->category = CATEGORY_MEMORY;
    Text inside = text_split(text, ')'), base = next_operand(&inside), index = next_operand(&inside);
    unsigned bits = 0;
    operand->is_relative = accept(&base, "%rip");
    PhysReg reg = accept_register(s, &base, &bits);
    if (reg != NO_REGISTER) add_address_register(s, operand, reg, bits, 0);
    reg = accept_register(s, &index, &bits);
    int64_t factor = inside.size ? parse_asm_number(s->a, inside) : 1;
    if (factor < 1 || factor > 8 || !is_power_of_two((uint64_t)factor))
        fail(s->a->e->arena->trap, "the assembly '%.*s' has a scale other than 1, 2, 4 or 8",
             TEXT_ARG(s->a->statement));
    if (reg != NO_REGISTER) add_address_register(s, operand, reg, bits, factor);
    bool has_register = operand->reg != NO_REGISTER || operand->index != NO_REGISTER;
    if (base.size || index.size || has_register == operand->is_relative) beyond_assembler(s->a);
}

/* [base + index*scale + displacement], in that order, as intel.c writes it. */
static void read_intel_address(const Statement *s, Written *operand, Text *text) {
    if (!accept(text, "[")) {
        add_expression(s, operand, text);
        return;
    }
    operand->category = CATEGORY_MEMORY;
    operand->is_relative = accept_word(s, text, "rip") >= 0;
    while (!accept(text, "]")) {
        accept(text, "+");
        unsigned bits = 0;
        PhysReg reg = accept_register(s, text, &bits);
        if (reg == NO_REGISTER)
            add_expression(s, operand, text);
        else
            add_address_register(s, operand, reg, bits,
                                 accept(text, "*") ? parse_asm_number(s->a, take_asm_name(text)) : 0);
    }
}

static void read_memory(Statement *s, Written *operand, Text *text) {
    static const uint16_t sizes[] = {8, 16, 32, 64, 80, 128, 256, 512};
    bool is_intel = s->a->is_intel;
    int size = is_intel ? accept_word(s, text, "byte word dword qword tbyte xmmword ymmword zmmword") : -1;
    if (size >= 0 && accept_word(s, text, "ptr") < 0) beyond_assembler(s->a);
    Text rest = *text;
    int segment = is_intel || accept(&rest, "%") ? accept_word(s, &rest, "fs gs") : -1;
    if (segment >= 0 && accept(&rest, ":")) {
        s->segment = segment ? X86_GS : X86_FS;
        *text = rest;
    }
    operand->category = size >= 0 || segment >= 0 ? CATEGORY_MEMORY : CATEGORY_LABEL;
    operand->bits = size >= 0 ? sizes[size] : 0;
    (is_intel ? read_intel_address : read_att_address)(s, operand, text);
}

/* What AVX-512 puts in braces, after an operand or in place of one. */
static void read_braces(Statement *s, Written *operand, Text text) {
    do {
        Text word = lowercase(s->a->e->arena, text_trim(text_split(&text, '}')));
        unsigned bits = 0;
        int rounding = word_index(ROUNDING_NAMES, word);
        if (rounding >= 0)
            *operand = (Written){.category = CATEGORY_IMMEDIATE, .is_rounding = true, .value = rounding};
        else if (text_is(word, "sae"))
            *operand = (Written){.is_sae = true};
        else if (text_is(word, "z"))
            s->zeroes = true;
        else if (text_strip(&word, "1to"))
            operand->copies = (unsigned)parse_asm_number(s->a, word);
        else if ((s->mask = accept_register(s, &word, &bits)) < K0 || s->mask >= TMM0)
            beyond_assembler(s->a);
    } while (accept(&text, "{"));
    if (text.size) beyond_assembler(s->a);
}

static Written read_plain_operand(Statement *s, Text text) {
    Written operand = {.category = CATEGORY_REGISTER, .index = NO_REGISTER, .is_starred = accept(&text, "*")};
    Text rest = text;
    operand.reg = accept_register(s, &text, &operand.bits);
    if (operand.reg != NO_REGISTER) {
        /* that is all */
    } else if ((accept(&rest, "%") || s->a->is_intel) && accept_word(s, &rest, "st") >= 0) {
        operand = (Written){
            .category = CATEGORY_IMMEDIATE, .is_stacked = true, .value = rest.size ? parse_asm_number(s->a, rest) : 0};
        text.size = 0;
    } else if (s->a->is_intel ? accept_word(s, &text, "offset") >= 0 : accept(&text, "$")) {
        operand.category = CATEGORY_IMMEDIATE;
        add_expression(s, &operand, &text);
    } else {
        read_memory(s, &operand, &text);
    }
    if (text_trim(text).size) beyond_assembler(s->a);
    return operand;
}

static Written read_operand(Statement *s, Text text) {
    bool has_braces = text_contains(text, "{");
    Text plain = text_trim(text_split(&text, '{'));
    Written operand = plain.size || !has_braces ? read_plain_operand(s, plain) : (Written){0};
    if (has_braces) read_braces(s, &operand, text);
    return operand;
}

static bool fit_reference(const Written *operand, MInst *inst) {
    if (!fits_signed(operand->value, 32) || (operand->ref.kind && inst->ref.kind)) return false;
    if (operand->ref.kind) inst->ref = operand->ref;
    inst->disp = (int32_t)operand->value;
    return true;
}

static bool fit_memory(const Written *operand, const OperandKind *kind, MInst *inst) {
    bool has_vector_index = kind->style == STYLE_VECTOR_INDEX;
    unsigned bits = operand->copies ? x86_encodings[inst->op].broadcast : kind->bits;
    if (operand->copies && (!bits || operand->copies != kind->bits / bits)) return false;
    if (operand->category != CATEGORY_MEMORY || !fit_reference(operand, inst)) return false;
    if (has_vector_index ? operand->index_bits != kind->bits
                         : operand->index_bits > 64 || (operand->bits && bits && operand->bits != bits))
        return false;
    inst->phys[BASE_SLOT] = operand->reg;
    inst->phys[INDEX_SLOT] = operand->index;
    inst->scale = operand->scale;
    if (operand->copies) inst->options |= BROADCASTS;
    return operand->is_relative == is_rip_relative(inst);
}

static bool fit_immediate(const Statement *s, const Written *operand, const OperandKind *kind, MInst *inst) {
    bool is_bare_number = s->a->is_intel && operand->category == CATEGORY_LABEL && !operand->ref.kind;
    if ((operand->category != CATEGORY_IMMEDIATE && !is_bare_number) ||
        operand->is_stacked != (kind->style == STYLE_STACK) || operand->is_rounding != (kind->style == STYLE_ROUNDING))
        return false;
    if (operand->ref.kind)
        return kind->bits >= 32 && !(x86_instrs[inst->op].traits & INSTR_HAS_MEMORY) && fit_reference(operand, inst);
    inst->imm = operand->value;
    return true;
}

static bool fit_operand(const Statement *s, const Written *operand, unsigned position, MInst *inst) {
    const InstrInfo *info = &x86_instrs[inst->op];
    const OperandKind *kind = x86_kind(info, position);
    switch (kind->category) {
    case CATEGORY_MEMORY: return fit_memory(operand, kind, inst);
    case CATEGORY_IMMEDIATE: return fit_immediate(s, operand, kind, inst);
    case CATEGORY_LABEL:
        return operand->category == CATEGORY_LABEL && operand->ref.kind &&
               !(operand->ref.kind == REF_LABEL && operand->value) && fit_reference(operand, inst);
    default: break;
    }
    PhysReg required =
        info->operands[position].fixed != NO_REGISTER ? info->operands[position].fixed : inst->phys[position];
    inst->phys[position] = operand->reg;
    if (operand->category != CATEGORY_REGISTER || operand->copies) return false;
    bool is_special = (operand->reg >= K0 && operand->reg < HIGH_BYTES) || kind->class >= CLASS_MASK16;
    return (is_special ? operand->reg < HIGH_BYTES &&
                             s->a->e->target->registers->classes[kind->class].registers >> operand->reg & 1
                       : operand->bits == kind->bits) &&
           (required == NO_REGISTER || required == operand->reg);
}

static bool fit_mask(const Statement *s, MInst *inst) {
    const Encoding *encoding = &x86_encodings[inst->op];
    if (encoding->mask) {
        inst->phys[encoding->mask - 1] = s->mask;
        return s->mask != NO_REGISTER && s->zeroes == encoding->zeroes;
    }
    if (s->mask == NO_REGISTER) return !s->zeroes;
    inst->flags = M_IS_MASKED;
    inst->phys[MASK_SLOT] = s->mask;
    inst->options = s->zeroes ? ZEROES : 0;
    return encoding->lane && !(s->zeroes && x86_kind(&x86_instrs[inst->op], 0)->class >= CLASS_MASK16);
}

static bool fit_row(const Statement *s, MInst *inst) {
    const Encoding *encoding = &x86_encodings[inst->op];
    Text syntax = text_of(isa_string(&x86_isa, x86_instrs[inst->op].syntax)), spellings = text_split(&syntax, ' ');
    bool has_condition = spellings.data[spellings.size - 1] <= MAX_OPERANDS;
    if (encoding->lock || encoding->fs || (encoding->att_only && s->a->is_intel) ||
        has_condition != (s->condition >= 0) || !fit_mask(s, inst))
        return false;
    if (has_condition) inst->imm = s->condition;
    unsigned count = 0;
    for (; syntax.size; count++) {
        Text slot = next_operand(&syntax);
        const Written *operand = &s->operands[count];
        bool is_starred = text_strip(&slot, "*");
        if (count == s->count || (!s->a->is_intel && is_starred != operand->is_starred)) return false;
        if (text_is(slot, "<sae>") ? !operand->is_sae
            : text_is(slot, "%st") ? !operand->is_stacked || operand->value
                                   : slot.size != 1 || !fit_operand(s, operand, (unsigned)slot.data[0] - 1, inst))
            return false;
    }
    return count == s->count && x86_can_encode(inst);
}

static unsigned memory_bits(const MInst *inst) {
    const InstrInfo *info = &x86_instrs[inst->op];
    return info->traits & INSTR_HAS_MEMORY ? x86_kind(info, x86_memory_position(info))->bits : 0;
}

/* The first row that fits. Where another fits with memory of another size, the text has not said enough. */
static bool find_row(const Statement *s, Text mnemonic, MInst *found) {
    unsigned count = 0;
    for (const Mnemonic *entry = x86_isa.mnemonics + first_mnemonic(&x86_isa, mnemonic);
         entry < x86_isa.mnemonics + x86_isa.mnemonic_count && text_is(mnemonic, isa_string(&x86_isa, entry->text));
         entry++) {
        MInst inst = blank_inst(entry->opcode);
        if (!fit_row(s, &inst)) continue;
        if (!count++) *found = inst;
        if (memory_bits(&inst) != memory_bits(found)) return false;
    }
    return count;
}

/* j, set and cmov have a condition in their names, and the last may have a size after it. */
static bool find_conditional_row(Statement *s, Text mnemonic, MInst *found) {
    static const char *const stems[] = {"j", "set", "cmov"};
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        Text rest = mnemonic;
        if (!text_strip(&rest, stems[i]) || !rest.size) continue;
        s->condition = x86_find_condition(rest);
        if (s->condition < 0 && i == 2 && strchr("wlq", rest.data[--rest.size]))
            s->condition = x86_find_condition(rest);
        return s->condition >= 0 && find_row(s, text_of(stems[i]), found);
    }
    return false;
}

bool x86_assemble(Assembler *a, Text mnemonic, Text operands) {
    Statement s = {.a = a, .condition = -1, .mask = NO_REGISTER};
    MInst inst = {0};
    mnemonic = lowercase(a->e->arena, mnemonic);
    while (operands.size && find_row(&s, mnemonic, &inst) && x86_encodings[inst.op].is_prefix) {
        emit_inst(a->e, &inst);
        mnemonic = lowercase(a->e->arena, take_asm_name(&operands));
        operands = text_trim(operands);
    }
    for (; operands.size; s.count++) {
        if (s.count == MAX_OPERANDS) return false;
        if (a->is_intel) memmove(s.operands + 1, s.operands, s.count * sizeof(Written));
        s.operands[a->is_intel ? 0 : s.count] = read_operand(&s, next_operand(&operands));
    }
    if (!find_row(&s, mnemonic, &inst) && !find_conditional_row(&s, mnemonic, &inst)) return false;
    MInst segment = blank_inst(s.segment);
    if (s.segment) emit_inst(a->e, &segment);
    emit_inst(a->e, &inst);
    return true;
}
