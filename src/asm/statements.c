/* Cuts assembly text into statements, labels, names and operands. */
#include "asm/assembler.h"

static bool is_quote(char c) { return c == '"' || c == '\''; }

/* A single quote that is not closed stands for itself. */
static size_t past_character(Text text, size_t open) {
    size_t close = open + 2;
    if (text_starts_with(text_after(text, open + 1), "\\")) close++;
    return close < text.size && text.data[close] == '\'' ? close + 1 : open + 1;
}

size_t past_quotes(Text text, size_t open) {
    if (text.data[open] == '\'') return past_character(text, open);
    size_t at = open + 1;
    while (at < text.size && text.data[at] != '"' && text.data[at] != '\n') at += text.data[at] == '\\' ? 2 : 1;
    return MIN(at + 1, text.size);
}

/* The size of the comment that starts the text, or 0. That of a line leaves out the newline. */
static size_t comment_size(const Syntax *syntax, Text text) {
    if (text_starts_with(text, "/*")) {
        const char *end = memmem(text.data + 2, text.size - 2, "*/", 2);
        return end ? (size_t)(end + 2 - text.data) : text.size;
    }
    if (!text_starts_with(text, syntax->comment_start) && !text_starts_with(text, "//")) return 0;
    const char *end = memchr(text.data, '\n', text.size);
    return end ? (size_t)(end - text.data) : text.size;
}

TextVector split_statements(const Emitter *e, Text text) {
    TextVector statements = {0};
    Buffer current = {.arena = e->arena};
    while (text.size) {
        size_t comment = comment_size(e->target->syntax, text);
        if (comment) {
            text = text_after(text, comment);
        } else if (text.data[0] == '\n' || text.data[0] == ';') {
            Text statement = text_trim(buffer_text(&current));
            if (statement.size) PUSH(e->arena, statements, statement);
            current = (Buffer){.arena = e->arena};
            text = text_after(text, 1);
        } else {
            size_t size = is_quote(text.data[0]) ? past_quotes(text, 0) : 1;
            put_bytes(&current, text.data, size);
            text = text_after(text, size);
        }
    }
    if (current.count) PUSH(e->arena, statements, text_trim(buffer_text(&current)));
    return statements;
}

Text take_asm_name(Text *text) {
    *text = text_trim(*text);
    if (text_starts_with(*text, "\"")) {
        size_t end = past_quotes(*text, 0);
        Text inside = {text->data + 1, end < 2 ? 0 : end - 2};
        *text = text_after(*text, end);
        return inside;
    }
    Text name = {text->data, 0};
    while (name.size < text->size) {
        char c = text->data[name.size];
        bool belongs = is_letter(c) || is_digit(c) || c == '_' || c == '.' || (c == '$' && name.size);
        if (!belongs) break;
        name.size++;
    }
    *text = text_after(*text, name.size);
    return name;
}

Text unescape_name(Arena *arena, Text name) {
    if (!text_contains(name, "\\")) return name;
    Buffer plain = {.arena = arena};
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == '\\' && i + 1 < name.size) i++;
        put_byte(&plain, (uint8_t)name.data[i]);
    }
    return buffer_text(&plain);
}

bool has_symbols(Text text) {
    if (text_contains(text, "\"")) return true;
    while (text.size) {
        Text word = take_asm_name(&text);
        if (!word.size) text = text_after(text, MIN(text.size, 1));
        uint64_t number = 0;
        bool is_binary = word.size > 2 && text_strip(&word, "0b");
        if (word.size && !text_to_number(word, is_binary ? 2 : 0, &number)) return true;
    }
    return false;
}

Text take_label(Text *statement) {
    Text rest = *statement;
    Text name = take_asm_name(&rest);
    rest = text_trim(rest);
    if (!name.size || !text_starts_with(rest, ":")) return TEXT("");
    rest = text_after(rest, 1);
    /* A digit right after the colon makes it a pair of registers, as in "r1:0". */
    if (is_letter(name.data[0]) && rest.size && is_digit(rest.data[0])) return TEXT("");
    *statement = text_trim(rest);
    return name;
}

Text next_operand(Text *rest) {
    size_t at = 0;
    int depth = 0;
    while (at < rest->size) {
        char c = rest->data[at];
        if (c == ',' && !depth) break;
        if (c == '(' || c == '[' || c == '{') depth++;
        if (c == ')' || c == ']' || c == '}') depth--;
        at = is_quote(c) ? past_quotes(*rest, at) : at + 1;
    }
    Text operand = {rest->data, at};
    *rest = text_trim(text_after(*rest, MIN(at + 1, rest->size)));
    return text_trim(operand);
}

bool take_numbered(Text *name, const char *stem, unsigned count, unsigned *number) {
    if (!text_starts_with(*name, stem)) return false;
    Text rest = text_after(*name, strlen(stem));
    Text digits = {rest.data, 0};
    while (digits.size < rest.size && is_digit(rest.data[digits.size])) digits.size++;
    uint64_t value = 0;
    bool is_number = text_to_number(digits, 10, &value);
    if (!is_number || value >= count) return false;
    *number = (unsigned)value;
    *name = text_after(rest, digits.size);
    return true;
}

bool is_numbered(const char *stem, unsigned count, Text name) {
    unsigned number = 0;
    bool is_taken = take_numbered(&name, stem, count, &number);
    return is_taken && !name.size;
}
