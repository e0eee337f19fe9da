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
    Text operand = next_operand(operands), name = take_asm_name(&operand);
    require_end(a, operand);
    return name;
}

static void assemble_values(Assembler *a, Text operands, unsigned size) {
    while (operands.size) {
        Text operand = next_operand(&operands);
        LinkValue value = parse_asm_expression(a, &operand, NULL);
        require_end(a, operand);
        bool fits = size == 8 || fits_signed(value.offset, 8 * size) || fits_unsigned(value.offset, 8 * size);
        if (!fits && !value.plus.kind && !value.minus.kind)
            fail(a->e->arena->trap, "the assembly '%.*s' has a value that is out of range", TEXT_ARG(a->statement));
        emit_value(a->e, value, size);
    }
}

static uint8_t take_escape(Assembler *a, Text *text) {
    static const char letters[] = "n\nt\tr\rb\bf\f\\\\\"\"";
    for (size_t i = 0; text->size && i + 1 < sizeof letters; i += 2)
        if (text_strip(text, (char[]){letters[i], 0})) return (uint8_t)letters[i + 1];
    bool is_hex = text_strip(text, "x");
    uint64_t value = 0, longer = 0;
    size_t size = 0;
    for (; size < text->size && (is_hex || size < 3) &&
           text_to_number((Text){text->data, size + 1}, is_hex ? 16 : 8, &longer);
         size++)
        value = longer;
    if (!size) beyond_assembler(a);
    *text = text_after(*text, size);
    return (uint8_t)value;
}

static void assemble_strings(Assembler *a, Text operands, unsigned is_terminated) {
    Buffer *out = &a->e->piece->bytes;
    while (operands.size) {
        Text string = next_operand(&operands);
        if (!text_strip(&string, "\"")) beyond_assembler(a);
        while (!text_strip(&string, "\"")) {
            if (!string.size) beyond_assembler(a);
            uint8_t c = (uint8_t)string.data[0];
            string = text_after(string, 1);
            put_byte(out, c == '\\' ? take_escape(a, &string) : c);
        }
        require_end(a, string);
        if (is_terminated) put_byte(out, 0);
    }
}

/* Lathe holds padding in memory, so all of a module's is bounded. Labels bound what takes no room in the file. */
static void allow_padding(Assembler *a, uint64_t size, bool is_held) {
    uint64_t left = is_held ? MOST_PADDING : INT32_MAX;
    if (size > MOST_PADDING ||
        size + (is_held ? atomic_fetch_add(a->e->options->assembled_padding, size) : a->e->piece->zeros) > left)
        beyond_assembler(a);
}

static void assemble_fill(Assembler *a, Text operands, unsigned unused) {
    (void)unused;
    uint64_t size = (uint64_t)parse_asm_number(a, next_operand(&operands));
    int64_t byte = operands.size ? parse_asm_number(a, operands) : 0;
    allow_padding(a, size, byte || a->e->piece->section.type != SECTION_ZEROS);
    if (byte)
        memset(buffer_extend(&a->e->piece->bytes, size), (int)byte, size);
    else
        emit_zeros(a->e, size);
}

static void assemble_alignment(Assembler *a, Text operands, unsigned is_logarithm) {
    uint64_t amount = (uint64_t)parse_asm_number(a, next_operand(&operands));
    if (is_logarithm) amount = amount < 32 ? (uint64_t)1 << amount : 0;
    if (!is_power_of_two(amount) || operands.size) beyond_assembler(a);
    allow_padding(a, amount - 1, a->e->piece->section.type != SECTION_ZEROS);
    emit_alignment(a->e, amount);
}

static void assemble_binding(Assembler *a, Text operands, unsigned binding) {
    while (operands.size) {
        Declaration *declaration = declare_symbol(a, name_operand(a, &operands));
        declaration->has_binding = true;
        declaration->binding = binding;
    }
}

static void assemble_visibility(Assembler *a, Text operands, unsigned visibility) {
    while (operands.size) declare_symbol(a, name_operand(a, &operands))->visibility = visibility;
}

static void assemble_type(Assembler *a, Text operands, unsigned unused) {
    (void)unused;
    Declaration *declaration = declare_symbol(a, name_operand(a, &operands));
    if (!object_format(a->e->module)->read_symbol_type(operands, &declaration->type)) beyond_assembler(a);
    declaration->has_type = true;
}

static void assemble_size(Assembler *a, Text operands, unsigned unused) {
    (void)unused;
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

static void assemble_section(Assembler *a, Text operands, unsigned pushes) {
    Text name = next_operand(&operands);
    if (text_starts_with(name, "\"")) {
        Text quoted = name;
        name = take_asm_name(&quoted);
    }
    Text flags = name_operand(a, &operands);
    SectionSpec section;
    if (!name.size || !object_format(a->e->module)->read_section(name, flags, operands, &section)) beyond_assembler(a);
    if (pushes) PUSH(a->e->arena, a->pushed, a->e->piece->section);
    change_section(a, section);
}

enum { TO_TEXT, TO_DATA, TO_BSS, TO_PREVIOUS, TO_PUSHED };

static void assemble_switch(Assembler *a, Text operands, unsigned where) {
    if (operands.size || (where == TO_PUSHED && !a->pushed.count)) beyond_assembler(a);
    if (where >= TO_PREVIOUS)
        change_section(a, where == TO_PREVIOUS ? a->previous : a->pushed.items[--a->pushed.count]);
    else
        change_section(a, object_format(a->e->module)->section_named(word_at(".text .data .bss", where)));
}

static void assemble_dialect(Assembler *a, Text operands, unsigned is_intel) {
    if (!text_is(operands, is_intel ? "noprefix" : "prefix") && operands.size) beyond_assembler(a);
    a->is_intel = is_intel;
}

/* Only for the return address, which the first frame of a thread says it lacks. */
static void assemble_undefined(Assembler *a, Text operands, unsigned unused) {
    (void)unused;
    const Target *target = a->e->target;
    if (a->has_changed_section || !is_word_of(target->platform->dwarf->return_address_names, operands))
        beyond_assembler(a);
    emit_unwind_step(a->e, UNWIND_OUTERMOST, NO_REGISTER, 0);
}

void assemble_directive(Assembler *a, Text name, Text operands) {
    static const struct {
        const char *names;
        void (*assemble)(Assembler *a, Text operands, unsigned argument);
        unsigned argument;
    } directives[] = {
        {"byte", assemble_values, 1},
        {"short value hword 2byte", assemble_values, 2},
        {"long int inst 4byte", assemble_values, 4},
        {"quad xword 8byte", assemble_values, 8},
        {"ascii", assemble_strings, false},
        {"asciz string", assemble_strings, true},
        {"zero skip space", assemble_fill, 0},
        {"p2align", assemble_alignment, true},
        {"balign", assemble_alignment, false},
        {"globl global", assemble_binding, BINDING_GLOBAL},
        {"weak", assemble_binding, BINDING_WEAK},
        {"local", assemble_binding, BINDING_LOCAL},
        {"hidden", assemble_visibility, VISIBILITY_HIDDEN},
        {"protected", assemble_visibility, VISIBILITY_PROTECTED},
        {"type", assemble_type, 0},
        {"size", assemble_size, 0},
        {"section", assemble_section, false},
        {"pushsection", assemble_section, true},
        {"text", assemble_switch, TO_TEXT},
        {"data", assemble_switch, TO_DATA},
        {"bss", assemble_switch, TO_BSS},
        {"previous", assemble_switch, TO_PREVIOUS},
        {"popsection", assemble_switch, TO_PUSHED},
        {"intel_syntax", assemble_dialect, true},
        {"att_syntax", assemble_dialect, false},
        {"cfi_undefined", assemble_undefined, 0},
    };
    if (is_word_of("arch arch_extension", name)) return; /* every row of the table is allowed */
    /* These two mean different things on different targets. */
    if (text_is(name, "word")) name = a->e->target->encoder->instruction_alignment > 1 ? TEXT("long") : TEXT("short");
    if (text_is(name, "align"))
        name = a->e->target->encoder->instruction_alignment > 1 ? TEXT("p2align") : TEXT("balign");
    for (size_t i = 0; i < COUNT_OF(directives); i++) {
        if (!is_word_of(directives[i].names, name)) continue;
        directives[i].assemble(a, operands, directives[i].argument);
        return;
    }
    beyond_assembler(a);
}
