#include "asm/assembler.h"

void beyond_assembler(const Assembler *a) {
    Trap *trap = a->e->arena->trap;
    trap->needs_assembler = true;
    fail(trap, "lathe's assembler cannot take '%.*s'", TEXT_ARG(a->statement));
}

static bool is_quote(char c) { return c == '"' || c == '\''; }

size_t past_quotes(Text text, size_t open) {
    if (text.data[open] == '\'') {
        size_t close = open + (text_starts_with(text_after(text, open), "'\\") ? 3 : 2);
        return close < text.size && text.data[close] == '\'' ? close + 1 : open + 1;
    }
    size_t at = open + 1;
    while (at < text.size && text.data[at] != '"' && text.data[at] != '\n') at += 1 + (text.data[at] == '\\');
    return MIN(at + 1, text.size);
}

bool take_numbered(Text *name, const char *stem, unsigned count, unsigned *number) {
    Text rest = *name;
    if (!text_strip(&rest, stem)) return false;
    Text digits = {rest.data, 0};
    while (digits.size < rest.size && is_digit(rest.data[digits.size])) digits.size++;
    uint64_t value = 0;
    if (!text_to_number(digits, 10, &value) || value >= count) return false;
    *number = (unsigned)value;
    *name = text_after(rest, digits.size);
    return true;
}

bool is_numbered(const char *stem, unsigned count, Text name) {
    unsigned number = 0;
    return take_numbered(&name, stem, count, &number) && !name.size;
}

Text next_operand(Text *rest) {
    size_t at = 0;
    for (int depth = 0; at < rest->size && (depth || rest->data[at] != ',');) {
        char c = rest->data[at];
        depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
        at = is_quote(c) ? past_quotes(*rest, at) : at + 1;
    }
    Text operand = {rest->data, at};
    *rest = text_trim(text_after(*rest, MIN(at + 1, rest->size)));
    return text_trim(operand);
}

TextVector split_statements(const Emitter *e, Text text) {
    TextVector statements = {0};
    Buffer current = {.arena = e->arena};
    while (text.size) {
        size_t size = is_quote(text.data[0]) ? past_quotes(text, 0) : 1;
        if (text_starts_with(text, "/*")) {
            const char *end = memmem(text.data + 2, text.size - 2, "*/", 2);
            size = end ? (size_t)(end + 2 - text.data) : text.size;
        } else if (text_starts_with(text, e->target->syntax->comment_start) || text_starts_with(text, "//")) {
            while (size < text.size && text.data[size] != '\n') size++;
        } else if (text.data[0] == '\n' || text.data[0] == ';') {
            if (text_trim(buffer_text(&current)).size) PUSH(e->arena, statements, text_trim(buffer_text(&current)));
            current = (Buffer){.arena = e->arena};
        } else {
            put_bytes(&current, text.data, size);
        }
        text = text_after(text, size);
    }
    if (current.count) PUSH(e->arena, statements, text_trim(buffer_text(&current)));
    return statements;
}

Text take_label(Text *statement) {
    Text rest = *statement, name = take_asm_name(&rest);
    rest = text_trim(rest);
    /* A digit right after the colon makes it a pair of registers. */
    if (!name.size || !text_strip(&rest, ":") || (is_letter(name.data[0]) && rest.size && is_digit(rest.data[0])))
        return TEXT("");
    *statement = text_trim(rest);
    return name;
}

uint32_t *numbered_label(Assembler *a, Text digits, bool is_ahead) {
    return map_slot(a->e->arena, &a->e->numbered_labels,
                    arena_format(a->e->arena, "%.*s%c", TEXT_ARG(digits), is_ahead ? 'f' : 'b'));
}

static void define_label(Assembler *a, Text name) {
    Emitter *e = a->e;
    bool is_number = is_digit(name.data[0]);
    uint32_t known = is_number ? *numbered_label(a, name, true) : map_get(&a->labels, name);
    uint32_t label = known ? known - 1 : new_label(e);
    bind_label(e, label);
    if (is_number) {
        *numbered_label(a, name, true) = 0;
        *numbered_label(a, name, false) = label + 1;
    } else {
        declare_symbol(a, name)->label = label;
    }
}

void assemble(Emitter *e, Text text) {
    Assembler a = {.e = e, .previous = e->piece->section};
    const OpenPiece *start = e->piece;
    uint32_t first_label = e->labels.count;
    TextVector statements = split_statements(e, text);
    FOR_EACH(statement, statements) {
        Text rest = *statement;
        for (Text name; (name = take_label(&rest)).size;)
            if (text_starts_with(name, ".L")) *map_slot(e->arena, &a.labels, name) = new_label(e) + 1;
    }
    FOR_EACH(statement, statements) {
        Text rest = a.statement = *statement;
        for (Text name; (name = take_label(&rest)).size;) define_label(&a, name);
        if (!rest.size) continue;
        a.statement = rest;
        Text mnemonic = take_asm_name(&rest);
        rest = text_trim(rest);
        if (text_strip(&mnemonic, "."))
            assemble_directive(&a, mnemonic, rest);
        else if ((!mnemonic.size && !e->target->finishing->packets) || !e->target->syntax->assemble(&a, mnemonic, rest))
            beyond_assembler(&a);
    }
    /* What follows is lathe's own code, which must find things as it left them. */
    if ((e->code && e->piece != start) || a.is_in_packet) beyond_assembler(&a);
    for (uint32_t label = first_label; label < e->labels.count; label++)
        if (!e->labels.items[label].piece) beyond_assembler(&a);
}
