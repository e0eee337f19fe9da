/* Reads files into lines, and expands their loops and macros. Expansion works on text alone:
 *
 *   for N in 32, 64 do rule load$N ...     becomes     rule load32 ...
 *                                                      rule load64 ...
 *
 * All files are expanded before any line is read, and a macro stays defined for the files that follow its own. */
#include "gen/gen.h"
#include "support/file.h"

#include <assert.h>

enum { DEEPEST_EXPANSION = 32 };

void move_to(Generator *g, Place place) {
    Trap *trap = g->arena->trap;
    trap->file = place.file;
    trap->source = place.source;
    trap->position = place.position;
}

/* As arguments, a lone '-' is nothing, and 'quotes' hold spaces. */
static TextVector split_words(Generator *g, Text text) {
    TextVector words = {0};
    for (text = text_trim(text); text.size; text = text_trim(text)) {
        bool is_quoted = text_strip(&text, "'");
        Text word = is_quoted ? text_split(&text, '\'') : take_word(&text);
        PUSH(g->arena, words, text_is(word, "-") ? TEXT("") : word);
    }
    return words;
}

static bool opens_block(Text text) {
    return text_starts_with(text, "macro ") || (text_starts_with(text, "for ") && !text_contains(text, " do "));
}

/* How many lines stand before the `end` of a block that has just been opened. */
static size_t block_length(Generator *g, const Line *lines, size_t count) {
    int depth = 1;
    for (size_t i = 0; i < count; i++) {
        if (opens_block(lines[i].text)) depth++;
        if (text_is(lines[i].text, "end")) depth--;
        if (!depth) return i;
    }
    REJECT(g, "this block has no 'end'");
}

static void expand_lines(Generator *g, const Line *lines, size_t count, unsigned depth);

static void expand_macro(Generator *g, Macro macro, Text arguments, Place call, unsigned depth) {
    TextVector values = split_words(g, arguments);
    Line *lines = arena_copy(g->arena, macro.lines, macro.count * sizeof(Line));
    for (size_t i = 0; i < macro.count; i++) {
        lines[i].text = substitute(g, lines[i].text, '$', &macro.parameters, &values);
        lines[i].call = call;
    }
    expand_lines(g, lines, macro.count, depth + 1);
}

/* `header` is "NAME... in VALUE..., VALUE... [do LINE]". Without `do`, the loop's body is `block`. */
static void expand_loop(Generator *g, Line line, Text header, Macro block, unsigned depth) {
    block.parameters = split_words(g, split_at(&header, " in "));
    TextVector rounds = split_commas(g, split_at(&header, " do "));
    line.text = header;
    if (line.text.size) {
        block.lines = &line;
        block.count = 1;
    }
    FOR_EACH(round, rounds) expand_macro(g, block, *round, line.call, depth);
}

static const Macro *find_macro(const Generator *g, Text name) {
    FOR_EACH(macro, g->macros)
        if (text_equal(macro->name, name)) return macro;
    return NULL;
}

static void expand_lines(Generator *g, const Line *lines, size_t count, unsigned depth) {
    if (depth > DEEPEST_EXPANSION) REJECT(g, "macros nest too deep");
    for (size_t i = 0; i < count; i++) {
        Line line = lines[i];
        move_to(g, line.place);
        Macro block = {.lines = lines + i + 1};
        if (opens_block(line.text)) {
            block.count = block_length(g, block.lines, count - i - 1);
            i += block.count + 1;
        }
        Text rest = line.text;
        Text word = take_word(&rest);
        const Macro *called = find_macro(g, word);
        if (text_is(word, "macro")) {
            block.name = take_word(&rest);
            block.parameters = split_words(g, rest);
            PUSH(g->arena, g->macros, block);
        } else if (text_is(word, "for")) {
            expand_loop(g, line, rest, block, depth);
        } else if (called) {
            expand_macro(g, *called, rest, line.call.file ? line.call : line.place, depth);
        } else {
            PUSH(g->arena, g->lines, line);
        }
    }
}

/* A copy of the text in which tabs and the like are spaces. */
static Text with_plain_spaces(Generator *g, Text text) {
    char *copy = arena_copy(g->arena, text.data, text.size);
    for (size_t i = 0; i < text.size; i++)
        if (is_space(copy[i])) copy[i] = ' ';
    return (Text){copy, text.size};
}

static void expand_file(Generator *g, const char *path) {
    move_to(g, (Place){.file = path});
    Text rest = read_file(g->arena, path).contents;
    text_strip(&rest, "\xef\xbb\xbf"); /* a byte order mark */
    const char *source = rest.data;
    VECTOR(Line) lines = {0};
    bool is_continuation = false;
    for (unsigned number = 1; rest.size; number++) {
        Text raw = text_take_line(&rest);
        if (text_starts_with(text_trim(raw), "#")) continue;
        Place place = {path, source, raw.data, number};
        Text text = with_plain_spaces(g, split_at(&raw, " # "));
        bool goes_on = text.size && text.data[text.size - 1] == '\\';
        if (goes_on) text.size--;
        if (is_continuation)
            LAST(lines).text = arena_format(g->arena, "%.*s %.*s", TEXT_ARG(LAST(lines).text), TEXT_ARG(text));
        else if (text.size)
            PUSH(g->arena, lines, (Line){.text = text, .place = place});
        is_continuation = goes_on && lines.count;
    }
    expand_lines(g, lines.items, lines.count, 0);
}

void expand_sources(Generator *g, const char *const *paths, size_t count) {
    assert(!g->kinds.count);
    PUSH(g->arena, g->kinds, (Kind){0});
    for (size_t i = 0; i < count; i++) expand_file(g, paths[i]);
}

void read_line(Generator *g, Line line) {
    move_to(g, line.place);
    if (read_rules_line(g, line)) return;
    if (read_isa_line(g, line)) return;
    Text word = first_word(line.text);
    REJECT(g, "a line cannot start with '%.*s'", TEXT_ARG(word));
}

void read_sources(Generator *g, const char *const *paths, size_t count) {
    expand_sources(g, paths, count);
    FOR_EACH(line, g->lines) read_line(g, *line);
}
