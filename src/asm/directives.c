/* The directives that lathe's assembler knows: data, padding, symbols and sections. The table at the end lists them. */
#include "asm/assembler.h"
#include "code/object_format.h"

enum { MOST_PADDING = 1 << 28 };

Declaration *declare_symbol(Assembler *a, Text name) {
    if (!name.size) beyond_assembler(a);
    PUSH(a->e->arena, a->e->declarations,
         (Declaration){.name = unescape_name(a->e->arena, name), .label = NO_LABEL, .end_label = NO_LABEL});
    return &LAST(a->e->declarations);
}

static void require_end(Assembler *a, Text rest) {
    if (text_trim(rest).size) beyond_assembler(a);
}

static Text name_operand(Assembler *a, Text *operands) {
    Text operand = next_operand(operands);
    Text name = take_asm_name(&operand);
    require_end(a, operand);
    return name;
}

static void assemble_values(Assembler *a, Text operands, unsigned size) {
    while (operands.size) {
        Text operand = next_operand(&operands);
        LinkValue value = parse_asm_expression(a, &operand, NULL);
        require_end(a, operand);
        bool fits =
            size == sizeof(uint64_t) || fits_signed(value.offset, 8 * size) || fits_unsigned(value.offset, 8 * size);
        if (!fits && !value.plus.kind && !value.minus.kind)
            fail(a->e->arena->trap, "the assembly '%.*s' has a value that is out of range", TEXT_ARG(a->statement));
        emit_value(a->e, value, size);
    }
}

static uint8_t take_numeric_escape(Assembler *a, Text *text, int base, size_t most_digits) {
    uint64_t value = 0;
    Text digits = {text->data, 0};
    while (digits.size < MIN(text->size, most_digits)) {
        uint64_t longer = 0;
        bool is_number = text_to_number((Text){digits.data, digits.size + 1}, base, &longer);
        if (!is_number) break;
        value = longer;
        digits.size++;
    }
    if (!digits.size) beyond_assembler(a);
    *text = text_after(*text, digits.size);
    return (uint8_t)value;
}

/* Takes what follows a backslash. */
static uint8_t take_escape(Assembler *a, Text *text) {
    enum { MOST_OCTAL_DIGITS = 3 };
    static const struct {
        char written[2], meant;
    } escapes[] = {{"n", '\n'}, {"t", '\t'}, {"r", '\r'}, {"b", '\b'}, {"f", '\f'}, {"\\", '\\'}, {"\"", '"'}};
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        if (text_strip(text, escapes[i].written)) return (uint8_t)escapes[i].meant;
    if (text_strip(text, "x")) return take_numeric_escape(a, text, 16, SIZE_MAX);
    return take_numeric_escape(a, text, 8, MOST_OCTAL_DIGITS);
}

static void assemble_string(Assembler *a, Text string) {
    if (!text_strip(&string, "\"")) beyond_assembler(a);
    while (!text_starts_with(string, "\"")) {
        if (!string.size) beyond_assembler(a);
        uint8_t c = (uint8_t)string.data[0];
        string = text_after(string, 1);
        if (c == '\\') c = take_escape(a, &string);
        put_byte(&a->e->piece->bytes, c);
    }
    require_end(a, text_after(string, 1));
}

static void assemble_strings(Assembler *a, Text operands, bool is_terminated) {
    while (operands.size) {
        assemble_string(a, next_operand(&operands));
        if (is_terminated) put_byte(&a->e->piece->bytes, 0);
    }
}

/* Padding that takes room in the file is held in memory, so all of a module's is bounded. Any other must only leave
 * its piece small enough for the offset of a label. */
static void allow_padding(Assembler *a, uint64_t size, bool takes_room) {
    if (size > MOST_PADDING) beyond_assembler(a);
    if (takes_room) {
        uint64_t before = atomic_fetch_add(a->e->options->assembled_padding, size);
        if (before + size > MOST_PADDING) beyond_assembler(a);
    } else if (a->e->piece->zeros + size > INT32_MAX) {
        beyond_assembler(a);
    }
}

static int64_t optional_number(Assembler *a, Text *operands, int64_t otherwise) {
    Text operand = next_operand(operands);
    return operand.size ? parse_asm_number(a, operand) : otherwise;
}

/* `rest` may have the value, which is otherwise 0. A wrong guess can make the count of a trial negative. */
static void emit_copies(Assembler *a, int64_t count, int64_t size, Text rest) {
    uint64_t value = (uint64_t)optional_number(a, &rest, 0);
    if (a->is_trial) count = MAX(count, 0);
    /* Of a longer value, assemblers keep four bytes. */
    if (rest.size || (uint64_t)count > MOST_PADDING || (uint64_t)size > sizeof value) beyond_assembler(a);
    value &= UINT32_MAX;
    allow_padding(a, (uint64_t)(count * size), value || a->e->piece->section.type != SECTION_ZEROS);
    if (!value || !size)
        emit_zeros(a->e, (uint64_t)(count * size));
    else if (size == 1)
        memset(buffer_extend(&a->e->piece->bytes, (size_t)count), (uint8_t)value, (size_t)count);
    else
        for (int64_t i = 0; i < count; i++) put_little(&a->e->piece->bytes, value, (size_t)size);
}

static void assemble_fill(Assembler *a, Text operands, bool states_size) {
    int64_t count = parse_asm_number(a, next_operand(&operands));
    int64_t size = states_size ? optional_number(a, &operands, 1) : 1;
    emit_copies(a, count, size, operands);
}

/* Fills up to a place, which counts from a label. */
static void assemble_origin(Assembler *a, Text operands) {
    Text operand = next_operand(&operands);
    LinkValue place = parse_asm_expression(a, &operand, NULL);
    if (operand.size || place.minus.kind) beyond_assembler(a);
    place.minus = label_here(a->e);
    emit_copies(a, require_asm_number(a, place), 1, operands);
}

static void assemble_leb128(Assembler *a, Text operands, bool is_signed) {
    while (operands.size) {
        int64_t number = parse_asm_number(a, next_operand(&operands));
        if (is_signed)
            put_sleb128(&a->e->piece->bytes, number);
        else
            put_uleb128(&a->e->piece->bytes, (uint64_t)number);
    }
}

/* What an alignment fills with anyway: zeros in data, and in code an instruction of one byte. Otherwise -1. */
static int usual_filling(const Emitter *e) {
    uint8_t byte = 0;
    if (!(e->piece->section.flags & SECTION_EXECUTABLE)) return 0;
    if (e->target->encoder->instruction_alignment > 1) return -1;
    e->target->encoder->fill_with_nops(&byte, 1);
    return byte;
}

static void assemble_alignment(Assembler *a, Text operands, bool is_logarithm) {
    uint64_t amount = (uint64_t)parse_asm_number(a, next_operand(&operands));
    if (is_logarithm) {
        if (amount > floor_log2(MOST_PADDING)) beyond_assembler(a);
        amount = (uint64_t)1 << amount;
    }
    int64_t filling = optional_number(a, &operands, usual_filling(a->e));
    uint64_t most_skipped = (uint64_t)optional_number(a, &operands, 0);
    if (!is_power_of_two(amount) || filling != usual_filling(a->e) || operands.size) beyond_assembler(a);
    allow_padding(a, amount - 1, a->e->piece->section.type != SECTION_ZEROS);
    uint32_t gaps = a->e->piece->gaps.count;
    emit_alignment(a->e, amount);
    if (!most_skipped || most_skipped >= amount - 1) return;
    /* At the start of a piece there is no gap, and how much is skipped depends on the pieces before it. */
    if (most_skipped > UINT8_MAX || (gaps == a->e->piece->gaps.count && a->e->code)) beyond_assembler(a);
    if (gaps < a->e->piece->gaps.count) LAST(a->e->piece->gaps).most_skipped = (uint8_t)most_skipped;
}

static void assemble_binding(Assembler *a, Text operands, SymbolBinding binding) {
    while (operands.size) {
        Declaration *declaration = declare_symbol(a, name_operand(a, &operands));
        declaration->has_binding = true;
        declaration->binding = binding;
    }
}

static void assemble_visibility(Assembler *a, Text operands, Visibility visibility) {
    while (operands.size) declare_symbol(a, name_operand(a, &operands))->visibility = visibility;
}

static void assemble_type(Assembler *a, Text operands) {
    Declaration *declaration = declare_symbol(a, take_asm_name(&operands));
    operands = text_trim(operands);
    if (text_strip(&operands, ",")) operands = text_trim(operands);
    const ObjectFormat *format = object_format(a->e->module);
    bool is_known = format->read_symbol_type && format->read_symbol_type(operands, &declaration->type);
    if (!is_known) beyond_assembler(a);
    declaration->has_type = true;
}

/* The size is a number, or the distance from the symbol to a label, as in ".size f, .-f". */
static void assemble_size(Assembler *a, Text operands) {
    Text name = name_operand(a, &operands);
    LinkValue value = parse_asm_expression(a, &operands, NULL);
    bool spans = value.plus.kind == REF_LABEL && value.minus.kind == REF_NAME && !value.offset &&
                 text_equal(a->e->function->names.items[value.minus.index], name);
    if (operands.size || (!spans && (value.plus.kind || value.minus.kind))) beyond_assembler(a);
    Declaration *declaration = declare_symbol(a, name);
    declaration->size = (uint64_t)value.offset;
    if (spans) declaration->end_label = value.plus.index;
}

/* macros.c has dealt with plain numbers. This is a distance, another name for a label, or one for a symbol. */
static void assemble_assignment(Assembler *a, Text operands) {
    Text name = name_operand(a, &operands);
    LinkValue value = parse_asm_expression(a, &operands, NULL);
    require_end(a, operands);
    if (value.minus.kind || !value.plus.kind) {
        set_variable(a, &a->sizes, name, require_asm_number(a, value));
        return;
    }
    if (value.offset || value.plus.owner != a->e->owner) beyond_assembler(a);
    Declaration *declaration = declare_symbol(a, name);
    declaration->is_assigned = true;
    if (value.plus.kind == REF_LABEL)
        declaration->label = value.plus.index;
    else
        declaration->original = a->e->function->names.items[value.plus.index];
}

static void change_section(Assembler *a, SectionSpec section) {
    a->previous = a->e->piece->section;
    switch_section(a->e, section);
}

static void assemble_section(Assembler *a, Text operands, bool pushes) {
    Text name = next_operand(&operands);
    if (text_starts_with(name, "\"")) {
        Text quoted = name;
        name = take_asm_name(&quoted);
    }
    Text flags = name_operand(a, &operands);
    SectionSpec section;
    bool is_known = object_format(a->e->module)->read_section(name, flags, operands, &section);
    if (!is_known || !name.size) beyond_assembler(a);
    if (pushes) PUSH(a->e->arena, a->pushed, (PushedSections){a->e->piece->section, a->previous});
    change_section(a, section);
}

static void assemble_switch(Assembler *a, Text operands, SectionSpec section) {
    require_end(a, operands);
    change_section(a, section);
}

static void assemble_pop(Assembler *a, Text operands) {
    if (!a->pushed.count) beyond_assembler(a);
    assemble_switch(a, operands, LAST(a->pushed).current);
    a->previous = LAST(a->pushed).previous;
    a->pushed.count--;
}

static void assemble_dialect(Assembler *a, Text operands, bool is_intel) {
    if (!text_is(operands, is_intel ? "noprefix" : "prefix") && operands.size) beyond_assembler(a);
    a->is_intel = is_intel;
}

typedef enum Action {
    DO_NOTHING,
    DO_VALUES,
    DO_STRINGS,
    DO_FILL,
    DO_ALIGN,
    DO_BINDING,
    DO_VISIBILITY,
    DO_TYPE,
    DO_SIZE,
    DO_SECTION,
    DO_USUAL_SECTION,
    DO_PREVIOUS,
    DO_POP,
    DO_DIALECT,
    DO_LEB128,
    DO_ORIGIN,
    DO_ASSIGN,
} Action;

typedef struct Directive {
    const char *names;
    Action action;
    union {
        unsigned size;
        bool is_terminated, is_logarithm, pushes, is_intel, is_signed, states_size;
        SymbolBinding binding;
        Visibility visibility;
        Content content;
    };
} Directive;

static const Directive directives[] = {
    {"byte", DO_VALUES, .size = 1},
    {"short value hword half 2byte", DO_VALUES, .size = 2},
    {"long int inst 4byte", DO_VALUES, .size = 4},
    {"quad xword dword 8byte", DO_VALUES, .size = 8},
    {"ascii", DO_STRINGS, .is_terminated = false},
    {"asciz string", DO_STRINGS, .is_terminated = true},
    {"uleb128", DO_LEB128, .is_signed = false},
    {"sleb128", DO_LEB128, .is_signed = true},
    {"zero skip space", DO_FILL, .states_size = false},
    {"fill", DO_FILL, .states_size = true},
    {"org", .action = DO_ORIGIN},
    {"set", .action = DO_ASSIGN},
    {"p2align", DO_ALIGN, .is_logarithm = true},
    {"balign", DO_ALIGN, .is_logarithm = false},
    {"globl global", DO_BINDING, .binding = BINDING_GLOBAL},
    {"weak", DO_BINDING, .binding = BINDING_WEAK},
    {"local", DO_BINDING, .binding = BINDING_LOCAL},
    {"hidden", DO_VISIBILITY, .visibility = VISIBILITY_HIDDEN},
    {"protected", DO_VISIBILITY, .visibility = VISIBILITY_PROTECTED},
    {"type", .action = DO_TYPE},
    {"size", .action = DO_SIZE},
    {"section", DO_SECTION, .pushes = false},
    {"pushsection", DO_SECTION, .pushes = true},
    {"text", DO_USUAL_SECTION, .content = CONTENT_CODE},
    {"data", DO_USUAL_SECTION, .content = CONTENT_DATA},
    {"bss", DO_USUAL_SECTION, .content = CONTENT_ZERO},
    {"previous", .action = DO_PREVIOUS},
    {"popsection", .action = DO_POP},
    {"intel_syntax", DO_DIALECT, .is_intel = true},
    {"att_syntax", DO_DIALECT, .is_intel = false},
    /* Every instruction that the target knows is allowed anyway, a name that is not defined is external, and
     * Hexagon's .falign only tunes. */
    {"arch arch_extension cpu code64 extern falign", .action = DO_NOTHING},
};

static const Directive *find_directive(const Assembler *a, Text name) {
    /* These two mean one thing where instructions have one size, and another elsewhere. */
    bool has_one_size = a->e->target->encoder->instruction_alignment > 1;
    if (text_is(name, "word")) name = has_one_size ? TEXT("long") : TEXT("short");
    if (text_is(name, "align")) name = has_one_size ? TEXT("p2align") : TEXT("balign");
    for (size_t i = 0; i < COUNT_OF(directives); i++)
        if (is_word_of(directives[i].names, name)) return &directives[i];
    beyond_assembler(a);
}

void assemble_directive(Assembler *a, Text name, Text operands) {
    if (text_strip(&name, "cfi_")) {
        assemble_cfi(a, name, operands);
        return;
    }
    const Directive *directive = find_directive(a, name);
    switch (directive->action) {
    case DO_NOTHING: break;
    case DO_VALUES: assemble_values(a, operands, directive->size); break;
    case DO_STRINGS: assemble_strings(a, operands, directive->is_terminated); break;
    case DO_FILL: assemble_fill(a, operands, directive->states_size); break;
    case DO_ALIGN: assemble_alignment(a, operands, directive->is_logarithm); break;
    case DO_BINDING: assemble_binding(a, operands, directive->binding); break;
    case DO_VISIBILITY: assemble_visibility(a, operands, directive->visibility); break;
    case DO_TYPE: assemble_type(a, operands); break;
    case DO_SIZE: assemble_size(a, operands); break;
    case DO_SECTION: assemble_section(a, operands, directive->pushes); break;
    case DO_USUAL_SECTION:
        assemble_switch(a, operands, object_format(a->e->module)->usual_section(directive->content));
        break;
    case DO_PREVIOUS: assemble_switch(a, operands, a->previous); break;
    case DO_POP: assemble_pop(a, operands); break;
    case DO_DIALECT: assemble_dialect(a, operands, directive->is_intel); break;
    case DO_LEB128: assemble_leb128(a, operands, directive->is_signed); break;
    case DO_ORIGIN: assemble_origin(a, operands); break;
    case DO_ASSIGN: assemble_assignment(a, operands); break;
    }
}
