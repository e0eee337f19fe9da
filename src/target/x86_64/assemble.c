/* Assembles one instruction of inline or module-level assembly, in AT&T or Intel syntax.
 *
 * The operands are first read into a form that is the same for both syntaxes. Each row with that mnemonic is then held
 * against them, by the row's own syntax, and the first that fits is emitted like any selected instruction. So the
 * tables are all that this assembler knows. Text in Intel syntax has been through intel.c, and has only the forms that
 * it writes.
 *
 * What is not understood here need not be wrong: beyond_assembler, or a result of false, hands it to the system's
 * assembler. */
#include "asm/assembler.h"
#include "target/x86_64/x86.h"

#include <assert.h>

/* An operand as the text has it. */
typedef struct Written {
    Category category; /* a bare expression is CATEGORY_LABEL, though in Intel syntax it may fit an immediate too */
    unsigned bits;     /* of a register, or of memory where the text says */
    PhysReg reg;       /* or the base of an address */
    PhysReg index;
    uint8_t scale;
    unsigned index_bits;
    unsigned copies;  /* of a broadcast, as in {1to8} */
    bool is_stacked;  /* st(value) */
    bool is_starred;  /* as in jmp *%rax */
    bool is_relative; /* to rip */
    bool is_rounding; /* as in {rn-sae}, with the mode in `value` */
    bool is_sae;      /* {sae} */
    Text special;     /* the name of a segment, control or debug register */
    Ref ref;
    int64_t value; /* a number, or what is added to `ref` */
} Written;

typedef struct Statement {
    Assembler *a;
    Written operands[MAX_OPERANDS]; /* in AT&T's order */
    unsigned count;
    int condition;    /* in the mnemonic, or -1 */
    PhysReg mask;     /* as in {%k1} */
    bool zeroes;      /* {z} */
    bool says_vex;    /* {vex} */
    unsigned segment; /* the opcode of its prefix, or 0 */
    Ref end;          /* a label for after the instruction, where an address counts from there */
} Statement;

static bool accept(Text *text, const char *token) {
    *text = text_trim(*text);
    return text_strip(text, token);
}

/* Takes one of `words`, in any case, and returns its position or -1. */
static int accept_word(const Statement *s, Text *text, const char *words) {
    Text rest = *text;
    if (accept(&rest, "\"")) return -1;
    int index = word_index(words, lowercase(s->a->e->arena, take_asm_name(&rest)));
    if (index >= 0) *text = rest;
    return index;
}

/* Takes a register's name and sets its width, or returns NO_REGISTER. A name in quotes is a symbol's. */
static PhysReg accept_register(const Statement *s, Text *text, unsigned *bits) {
    Text rest = *text;
    bool has_percent = accept(&rest, "%");
    if (!has_percent && !s->a->is_intel) return NO_REGISTER;
    if (accept(&rest, "\"")) return NO_REGISTER;
    PhysReg reg = x86_find_register(lowercase(s->a->e->arena, take_asm_name(&rest)), bits);
    if (reg != NO_REGISTER) *text = rest;
    return reg;
}

/* For the names that are not among the target's registers. */
static int accept_special_register(const Statement *s, Text *text, const char *names) {
    Text rest = *text;
    bool has_percent = accept(&rest, "%");
    if (!has_percent && !s->a->is_intel) return -1;
    int index = accept_word(s, &rest, names);
    if (index >= 0) *text = rest;
    return index;
}

static void add_expression(const Statement *s, Written *operand, Text *text) {
    Text modifier = {0};
    LinkValue value = parse_asm_expression(s->a, text, &modifier);
    if (value.minus.kind && !modifier.size) value = (LinkValue){.offset = require_asm_number(s->a, value)};
    int kind = 0;
    if (modifier.size)
        kind = word_index("- gotpcrel plt gottpoff tlsgd tlsld tlsdesc - tpoff dtpoff",
                          lowercase(s->a->e->arena, modifier));
    if (value.minus.kind || kind < 0 || (value.plus.kind && operand->ref.kind)) beyond_assembler(s->a);
    if (value.plus.kind) operand->ref = with_modifier(value.plus, (unsigned)kind);
    operand->value = wrapping_add(operand->value, value.offset);
}

static bool is_factor(int64_t factor) { return factor >= 1 && factor <= 8 && is_power_of_two((uint64_t)factor); }

/* The register is the base, unless it has a factor, comes second, or is a vector. `factor` is 0 where none is written.
 */
static void add_address_register(const Statement *s, Written *operand, PhysReg reg, unsigned bits, int64_t factor) {
    if (bits < 64 || reg >= K0) beyond_assembler(s->a);
    if (!factor && operand->reg == NO_REGISTER && bits == 64) {
        operand->reg = reg;
        return;
    }
    if (operand->index != NO_REGISTER || reg == RSP || (factor && !is_factor(factor))) beyond_assembler(s->a);
    operand->index = reg;
    operand->scale = (uint8_t)floor_log2((uint64_t)factor);
    operand->index_bits = bits;
}

/* A displacement may start with a parenthesis too. */
static bool starts_with_registers(Text text) {
    return accept(&text, "(") && (accept(&text, "%") || accept(&text, ","));
}

/* displacement(base, index, scale) */
static void read_att_address(const Statement *s, Written *operand, Text *text) {
    if (!starts_with_registers(*text)) add_expression(s, operand, text);
    if (!accept(text, "(")) return;
    operand->category = CATEGORY_MEMORY;
    Text inside = text_split(text, ')');
    Text base = next_operand(&inside);
    Text index = next_operand(&inside);
    unsigned bits = 0;
    operand->is_relative = accept_special_register(s, &base, "rip") >= 0;
    PhysReg reg = accept_register(s, &base, &bits);
    if (reg != NO_REGISTER) add_address_register(s, operand, reg, bits, 0);
    reg = accept_register(s, &index, &bits);
    int64_t factor = inside.size ? parse_asm_number(s->a, inside) : 1;
    if (!is_factor(factor))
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
        if (reg == NO_REGISTER) {
            add_expression(s, operand, text);
            continue;
        }
        int64_t factor = 0;
        if (accept(text, "*")) factor = parse_asm_number(s->a, take_asm_name(text));
        add_address_register(s, operand, reg, bits, factor);
    }
}

/* Takes "qword ptr" and its like, and returns the bits or 0. */
static unsigned accept_intel_size(const Statement *s, Text *text) {
    static const uint16_t sizes[] = {8, 16, 32, 64, 80, 128, 256, 512};
    int size = accept_word(s, text, "byte word dword qword tbyte xmmword ymmword zmmword");
    if (size < 0) return 0;
    if (accept_word(s, text, "ptr") < 0) beyond_assembler(s->a);
    return sizes[size];
}

/* An address or a bare expression. */
static void read_memory(Statement *s, Written *operand, Text *text) {
    operand->bits = s->a->is_intel ? accept_intel_size(s, text) : 0;
    Text rest = *text;
    static const uint16_t prefixes[] = {X86_FS, X86_GS, X86_CS};
    int segment = accept_special_register(s, &rest, "fs gs cs");
    if (segment >= 0 && accept(&rest, ":")) {
        s->segment = prefixes[segment];
        *text = rest;
    }
    operand->category = operand->bits || segment >= 0 ? CATEGORY_MEMORY : CATEGORY_LABEL;
    if (s->a->is_intel)
        read_intel_address(s, operand, text);
    else
        read_att_address(s, operand, text);
    if (operand->is_relative && !operand->ref.kind && !s->end.kind)
        operand->ref = s->end = own_label(s->a->e, new_label(s->a->e));
}

static PhysReg read_mask(const Statement *s, Text text) {
    unsigned bits = 0;
    PhysReg reg = accept_register(s, &text, &bits);
    if (reg < K0 || reg >= TMM0) beyond_assembler(s->a);
    return reg;
}

/* What AVX-512 puts in braces, after an operand or in place of one. */
static void read_braces(Statement *s, Written *operand, Text text) {
    do {
        Text word = lowercase(s->a->e->arena, text_trim(text_split(&text, '}')));
        int rounding = word_index(ROUNDING_NAMES, word);
        if (rounding >= 0)
            *operand = (Written){.category = CATEGORY_IMMEDIATE, .is_rounding = true, .value = rounding};
        else if (text_is(word, "sae"))
            *operand = (Written){.is_sae = true};
        else if (text_is(word, "z"))
            s->zeroes = true;
        else if (text_strip(&word, "1to"))
            operand->copies = (unsigned)parse_asm_number(s->a, word);
        else
            s->mask = read_mask(s, word);
    } while (accept(&text, "{"));
    if (text.size) beyond_assembler(s->a);
}

static bool accept_immediate_mark(const Statement *s, Text *text) {
    if (s->a->is_intel) return accept_word(s, text, "offset") >= 0;
    return accept(text, "$");
}

/* For an operand that is no register of the target's. Takes from `text` what it understands. */
static void read_value(Statement *s, Written *operand, Text *text) {
    static const char *const specials =
        "es cs ss ds fs gs cr0 cr2 cr3 cr4 cr8 dr0 dr1 dr2 dr3 dr6 dr7 db0 db1 db2 db3 db6 db7";
    enum { FIRST_ALIAS = 17, ALIASES = 6 };
    Text rest = *text;
    int special = accept_special_register(s, &rest, specials);
    if (special >= 0 && !rest.size) {
        *operand =
            (Written){.special = word_at(specials, (unsigned)(special >= FIRST_ALIAS ? special - ALIASES : special))};
        text->size = 0;
    } else if (accept_special_register(s, text, "st") >= 0) {
        int64_t depth = text->size ? parse_asm_number(s->a, *text) : 0;
        *operand = (Written){.category = CATEGORY_IMMEDIATE, .is_stacked = true, .value = depth};
        text->size = 0;
    } else if (accept_immediate_mark(s, text)) {
        operand->category = CATEGORY_IMMEDIATE;
        add_expression(s, operand, text);
    } else {
        read_memory(s, operand, text);
    }
}

/* An operand without its braces. */
static Written read_plain_operand(Statement *s, Text text) {
    Written operand = {.category = CATEGORY_REGISTER, .index = NO_REGISTER};
    operand.is_starred = accept(&text, "*");
    operand.reg = accept_register(s, &text, &operand.bits);
    if (operand.reg == NO_REGISTER) read_value(s, &operand, &text);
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

/* Each function named fit_ puts a part of the statement in `inst`, whose opcode is the row being tried, and returns
 * whether that row takes it. An instruction has room for one symbol. */
static bool fit_reference(const Written *operand, MInst *inst) {
    if (!fits_signed(operand->value, 32) || (operand->ref.kind && inst->ref.kind)) return false;
    if (operand->ref.kind) inst->ref = operand->ref;
    inst->disp = (int32_t)operand->value;
    return true;
}

/* In AT&T's syntax, a bare expression is an address unless a branch takes it. */
static bool fit_memory(const Statement *s, const Written *operand, const OperandKind *kind, MInst *inst) {
    bool is_address = operand->category == CATEGORY_MEMORY || (operand->category == CATEGORY_LABEL && !s->a->is_intel);
    bool has_vector_index = kind->style == STYLE_VECTOR_INDEX;
    unsigned bits = operand->copies ? x86_encodings[inst->op].broadcast : kind->bits;
    if (operand->copies && (!bits || operand->copies != kind->bits / bits)) return false;
    if (!is_address || !fit_reference(operand, inst)) return false;
    if (has_vector_index) {
        if (operand->index_bits != kind->bits) return false;
    } else {
        bool is_other_size = operand->bits && bits && operand->bits != bits;
        if (operand->index_bits > 64 || is_other_size) return false;
    }
    inst->phys[BASE_SLOT] = operand->reg;
    inst->phys[INDEX_SLOT] = operand->index;
    inst->scale = operand->scale;
    if (operand->copies) inst->options |= BROADCASTS;
    if (!operand->is_relative && is_rip_relative(inst) && !inst->ref.modifier) inst->ref.modifier = MODIFIER_ABSOLUTE;
    return operand->is_relative == is_rip_relative(inst);
}

static bool fit_immediate(const Statement *s, const Written *operand, const OperandKind *kind, MInst *inst) {
    bool is_bare_number = s->a->is_intel && operand->category == CATEGORY_LABEL && !operand->ref.kind;
    if (operand->category != CATEGORY_IMMEDIATE && !is_bare_number) return false;
    if (operand->is_stacked != (kind->style == STYLE_STACK)) return false;
    if (operand->is_rounding != (kind->style == STYLE_ROUNDING)) return false;
    if (operand->ref.kind)
        return kind->bits >= 32 && !(x86_instrs[inst->op].traits & INSTR_HAS_MEMORY) && fit_reference(operand, inst);
    inst->imm = operand->value;
    /* The complement of a byte, as in "andb $~0x80", still is one. */
    if (kind->bits == 8 && fits_unsigned(~inst->imm, 8)) inst->imm = sign_extend((uint64_t)inst->imm, 8);
    return true;
}

static bool fit_label(const Written *operand, MInst *inst) {
    if (operand->category != CATEGORY_LABEL || !operand->ref.kind) return false;
    if (operand->ref.kind == REF_LABEL && operand->value) return false;
    return fit_reference(operand, inst);
}

static bool fit_register(const Written *operand, unsigned position, MInst *inst) {
    if (operand->category != CATEGORY_REGISTER || operand->copies) return false;
    /* The row may fix the register, or its syntax may have named this operand before. */
    const InstrInfo *info = &x86_instrs[inst->op];
    PhysReg reg = operand->reg;
    PhysReg required = info->operands[position].fixed;
    if (required == NO_REGISTER) required = inst->phys[position];
    if (required != NO_REGISTER && required != reg) return false;
    inst->phys[position] = reg;

    /* The width tells general and vector registers apart. The name of a mask or a tile has none. */
    const OperandKind *kind = x86_kind(info, position);
    if (reg >= K0 && reg < HIGH_BYTES) return x86_registers.classes[kind->class].registers >> reg & 1;
    return !is_mask_or_tile(kind) && operand->bits == kind->bits;
}

/* `pattern` is what the row's syntax has in the operand's place. */
static bool fit_operand(const Statement *s, const Written *operand, Text pattern, MInst *inst) {
    bool is_starred = text_strip(&pattern, "*");
    if (!s->a->is_intel && is_starred != operand->is_starred) return false;
    if (text_is(pattern, "<sae>")) return operand->is_sae;
    if (text_is(pattern, "%st")) return operand->is_stacked && !operand->value;
    if (text_strip(&pattern, "%")) return text_equal(pattern, operand->special);
    if (pattern.size != 1) return false;

    unsigned position = (unsigned)pattern.data[0] - 1;
    assert(position < x86_instrs[inst->op].operand_count);
    const OperandKind *kind = x86_kind(&x86_instrs[inst->op], position);
    switch (kind->category) {
    case CATEGORY_MEMORY: return fit_memory(s, operand, kind, inst);
    case CATEGORY_IMMEDIATE: return fit_immediate(s, operand, kind, inst);
    case CATEGORY_LABEL: return fit_label(operand, inst);
    default: return fit_register(operand, position, inst);
    }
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
    return encoding->lane && !(s->zeroes && is_mask_or_tile(x86_kind(&x86_instrs[inst->op], 0)));
}

static bool fit_row(const Statement *s, MInst *inst) {
    const Encoding *encoding = &x86_encodings[inst->op];
    /* In text, a prefix is an instruction of its own. */
    if (encoding->lock || encoding->fs || (encoding->att_only && s->a->is_intel)) return false;
    if (s->says_vex ? !encoding->vex || encoding->evex == EVEX_ONLY : encoding->says_vex) return false;
    Text syntax = text_of(isa_string(&x86_isa, x86_instrs[inst->op].syntax));
    Text spellings = text_split(&syntax, ' ');
    bool has_condition = spellings.data[spellings.size - 1] <= MAX_OPERANDS; /* the mnemonic ends in an operand */
    if (has_condition != (s->condition >= 0) || !fit_mask(s, inst)) return false;
    if (has_condition) inst->imm = s->condition;
    for (unsigned i = 0; i < s->count; i++)
        if (!syntax.size || !fit_operand(s, &s->operands[i], next_operand(&syntax), inst)) return false;
    return !syntax.size && x86_can_encode(inst);
}

static unsigned memory_bits(const MInst *inst) {
    const InstrInfo *info = &x86_instrs[inst->op];
    return info->traits & INSTR_HAS_MEMORY ? x86_kind(info, x86_memory_position(info))->bits : 0;
}

/* The first row that fits. Where another fits with memory of another size, the text has not said enough. */
static bool find_row(const Statement *s, Text mnemonic, MInst *found) {
    bool is_found = false;
    for (unsigned i = first_mnemonic(&x86_isa, mnemonic); i < x86_isa.mnemonic_count; i++) {
        const Mnemonic *entry = &x86_isa.mnemonics[i];
        if (!text_is(mnemonic, isa_string(&x86_isa, entry->text))) break;
        MInst inst = blank_inst(entry->opcode);
        if (!fit_row(s, &inst)) continue;
        if (!is_found) *found = inst;
        is_found = true;
        if (memory_bits(&inst) != memory_bits(found)) return false;
    }
    return is_found;
}

/* j, set and cmov have a condition in their names, and the last may have a size after it. */
static bool find_conditional_row(Statement *s, Text mnemonic, MInst *found) {
    static const char *const stems[] = {"j", "set", "cmov"};
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        Text rest = mnemonic;
        if (!text_strip(&rest, stems[i]) || !rest.size) continue;
        s->condition = x86_find_condition(rest);
        bool may_have_size = text_starts_with(mnemonic, "cmov") && strchr("wlq", rest.data[rest.size - 1]);
        if (s->condition < 0 && may_have_size) s->condition = x86_find_condition((Text){rest.data, rest.size - 1});
        return s->condition >= 0 && find_row(s, text_of(stems[i]), found);
    }
    return false;
}

/* Spells out what the text may leave unsaid: xmm0 or cl as the first operand, or a product's source. Or it swaps the
 * operands of a test. Returns whether it had anything to change. */
static bool complete_operands(Statement *s, Text mnemonic) {
    if (s->count != 2) return false;
    Written *operands = s->operands;
    Written first = {.category = CATEGORY_REGISTER, .index = NO_REGISTER, .reg = XMM0, .bits = 128};
    if (text_starts_with(mnemonic, "test")) {
        first = operands[0];
        operands[0] = operands[1];
        operands[1] = first;
        return true;
    }
    if (text_starts_with(mnemonic, "imul") && operands[1].category == CATEGORY_REGISTER) {
        operands[s->count++] = operands[1];
        return true;
    }
    if (text_starts_with(mnemonic, "shld") || text_starts_with(mnemonic, "shrd")) {
        first.reg = RCX;
        first.bits = 8;
    } else if (!is_word_of("sha256rnds2 blendvps blendvpd pblendvb", mnemonic)) {
        return false;
    }
    memmove(operands + 1, operands, s->count++ * sizeof(Written));
    operands[0] = first;
    return true;
}

/* Code that is patched counts on the lengths that other assemblers give: one byte for "int $3", and no ModRM byte for
 * an exchange with the accumulator. That of eax with itself keeps the long form, since 0x90 would not clear the
 * upper half. Returns whether it had a short one. */
static bool emit_short_form(Emitter *e, const MInst *inst) {
    enum { BREAKPOINT = 3, EXCHANGE = 0x90, REX = 0x40, REX_W = 8 };
    if (inst->op == X86_INT && inst->imm == BREAKPOINT) {
        emit_bare(e, X86_INT3);
        return true;
    }
    if (inst->op != X86_XCHG16_REGISTERS && inst->op != X86_XCHG32_REGISTERS && inst->op != X86_XCHG64_REGISTERS)
        return false;
    PhysReg first = inst->phys[2];
    PhysReg second = inst->phys[3];
    PhysReg other = first == RAX ? second : first;
    unsigned size = x86_encodings[inst->op].size;
    if ((first != RAX && second != RAX) || (other == RAX && size == 32)) return false;
    unsigned rex = (size == 64 && other != RAX ? REX_W : 0) | other >> 3;
    if (size == 16) emit_bare(e, X86_DATA16);
    if (rex) put_byte(&e->piece->bytes, (uint8_t)(REX | rex));
    put_byte(&e->piece->bytes, EXCHANGE + (other & 7));
    return true;
}

bool x86_assemble(Assembler *a, Text mnemonic, Text operands) {
    Statement s = {.a = a, .condition = -1, .mask = NO_REGISTER};
    MInst inst = {0};
    if (!mnemonic.size) {
        s.says_vex = accept(&operands, "{vex}");
        if (!s.says_vex) return false;
        mnemonic = take_asm_name(&operands);
        operands = text_trim(operands);
    }
    mnemonic = lowercase(a->e->arena, mnemonic);
    /* Prefixes such as lock and rep. */
    while (operands.size && find_row(&s, mnemonic, &inst) && x86_encodings[inst.op].is_prefix) {
        emit_inst(a->e, &inst);
        mnemonic = lowercase(a->e->arena, take_asm_name(&operands));
        operands = text_trim(operands);
    }
    for (; operands.size; s.count++) {
        if (s.count == MAX_OPERANDS) return false;
        Written operand = read_operand(&s, next_operand(&operands));
        if (a->is_intel) memmove(s.operands + 1, s.operands, s.count * sizeof(Written));
        s.operands[a->is_intel ? 0 : s.count] = operand;
    }
    bool is_found = find_row(&s, mnemonic, &inst) || find_conditional_row(&s, mnemonic, &inst);
    if (!is_found && complete_operands(&s, mnemonic)) is_found = find_row(&s, mnemonic, &inst);
    if (!is_found) return false;
    if (s.segment) {
        MInst segment = blank_inst(s.segment);
        emit_inst(a->e, &segment);
    }
    bool is_emitted = emit_short_form(a->e, &inst);
    if (is_emitted) return true;
    if (a->measures)
        x86_encoder.encode(a->e, &inst);
    else
        emit_inst(a->e, &inst);
    if (s.end.kind) bind_label(a->e, s.end.index);
    return true;
}
