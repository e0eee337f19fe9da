/* The directives that lathe's assembler knows: data, padding, symbols and sections. The table at the end lists them. */
#include "asm/assembler.h"
#include "code/object_format.h"

enum { MOST_PADDING = 1 << 28 };

Declaration *declare_symbol(Assembler *a, Text name) {
    if (!name.size) beyond_assembler(a);
    PUSH(a->e->arena, a->e->declarations, (Declaration){.name = name, .label = NO_LABEL, .end_label = NO_LABEL});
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

static void assemble_fill(Assembler *a, Text operands) {
    uint64_t size = (uint64_t)parse_asm_number(a, next_operand(&operands));
    int64_t byte = operands.size ? parse_asm_number(a, operands) : 0;
    allow_padding(a, size, byte || a->e->piece->section.type != SECTION_ZEROS);
    if (byte)
        memset(buffer_extend(&a->e->piece->bytes, size), (int)byte, size);
    else
        emit_zeros(a->e, size);
}

static void assemble_alignment(Assembler *a, Text operands, bool is_logarithm) {
    uint64_t amount = (uint64_t)parse_asm_number(a, next_operand(&operands));
    if (is_logarithm) {
        if (amount > floor_log2(MOST_PADDING)) beyond_assembler(a);
        amount = (uint64_t)1 << amount;
    }
    if (!is_power_of_two(amount) || operands.size) beyond_assembler(a);
    allow_padding(a, amount - 1, a->e->piece->section.type != SECTION_ZEROS);
    emit_alignment(a->e, amount);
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
    Declaration *declaration = declare_symbol(a, name_operand(a, &operands));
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

static void change_section(Assembler *a, SectionSpec section) {
    a->previous = a->e->piece->section;
    a->has_changed_section = true;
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
    if (pushes) PUSH(a->e->arena, a->pushed, a->e->piece->section);
    change_section(a, section);
}

static void assemble_switch(Assembler *a, Text operands, SectionSpec section) {
    require_end(a, operands);
    change_section(a, section);
}

static void assemble_pop(Assembler *a, Text operands) {
    if (!a->pushed.count) beyond_assembler(a);
    assemble_switch(a, operands, LAST(a->pushed));
    a->pushed.count--;
}

static void assemble_dialect(Assembler *a, Text operands, bool is_intel) {
    if (!text_is(operands, is_intel ? "noprefix" : "prefix") && operands.size) beyond_assembler(a);
    a->is_intel = is_intel;
}

/* Only for the return address, which the first frame of a thread says it lacks. */
static void assemble_undefined(Assembler *a, Text operands) {
    const Target *target = a->e->target;
    if (a->has_changed_section || !is_word_of(target->platform->dwarf->return_address_names, operands))
        beyond_assembler(a);
    emit_unwind_step(a->e, UNWIND_OUTERMOST, NO_REGISTER, 0);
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
    DO_UNDEFINED,
} Action;

typedef struct Directive {
    const char *names;
    Action action;
    union {
        unsigned size;
        bool is_terminated, is_logarithm, pushes, is_intel;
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
    {"zero skip space", .action = DO_FILL},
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
    {"cfi_undefined", .action = DO_UNDEFINED},
    /* Every instruction that the target knows is allowed anyway. */
    {"arch arch_extension", .action = DO_NOTHING},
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
    const Directive *directive = find_directive(a, name);
    switch (directive->action) {
    case DO_NOTHING: break;
    case DO_VALUES: assemble_values(a, operands, directive->size); break;
    case DO_STRINGS: assemble_strings(a, operands, directive->is_terminated); break;
    case DO_FILL: assemble_fill(a, operands); break;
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
    case DO_UNDEFINED: assemble_undefined(a, operands); break;
    }
}
