#include "gen/gen.h"
#include "support/file.h"

enum { DEEPEST_EXPANSION = 32 };

void move_to(Generator *g, Place place) {
    Trap *trap = g->arena->trap;
    trap->file = place.file;
    trap->source = place.source;
    trap->position = place.position;
}

static int nesting(char c) { return (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}'); }

Text split_at(Text *text, const char *separator) {
    int depth = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < text->size; i++) {
        Text rest = text_after(*text, i);
        is_quoted ^= text->data[i] == '\'';
        if (!depth && !is_quoted && text_strip(&rest, separator)) {
            Text head = {text->data, i};
            *text = text_trim(rest);
            return text_trim(head);
        }
        depth += nesting(text->data[i]);
    }
    Text all = text_trim(*text);
    text->size = 0;
    return all;
}

Text take_word(Text *text) {
    *text = text_trim(*text);
    return split_at(text, " ");
}

TextVector split_commas(Generator *g, Text text) {
    TextVector parts = {0};
    while (text.size) PUSH(g->arena, parts, split_at(&text, ","));
    return parts;
}

/* As arguments, a lone '-' is nothing, and 'quotes' hold spaces. */
static TextVector split_words(Generator *g, Text text) {
    TextVector words = {0};
    while ((text = text_trim(text)).size) {
        Text word = text_strip(&text, "'") ? text_split(&text, '\'') : take_word(&text);
        PUSH(g->arena, words, text_is(word, "-") ? TEXT("") : word);
    }
    return words;
}

Text identifier(Generator *g, Text text) {
    char *out = arena_copy(g->arena, text.data, text.size);
    for (size_t i = 0; i < text.size; i++)
        out[i] = (char)(is_letter(out[i]) ? out[i] & ~0x20 : is_digit(out[i]) ? out[i] : '_');
    return (Text){out, text.size};
}

Text substitute(Generator *g, Text text, char sigil, const TextVector *names, const TextVector *values) {
    if (names->count != values->count) REJECT(g, "expected %u arguments, but found %u", names->count, values->count);
    Buffer out = {.arena = g->arena};
    while (text.size) {
        bool is_marked = sigil && text.data[0] == sigil, is_braced = is_marked && text.size > 1 && text.data[1] == '{';
        Text word = {text.data + is_marked + is_braced, 0};
        while (word.data + word.size < text.data + text.size && is_identifier_character(word.data[word.size]) &&
               (!is_marked || is_braced || word.data[word.size] != '_'))
            word.size++;
        size_t whole = MAX(word.size + is_marked + 2 * (size_t)is_braced, 1);
        whole = MIN(whole, text.size);
        uint32_t index = 0;
        while (index < names->count && !text_equal(names->items[index], word)) index++;
        if (index < names->count && (is_marked || !sigil))
            put_text(&out, values->items[index]);
        else if (is_marked)
            put_format(&out, "%c{%.*s}", sigil, TEXT_ARG(word)); /* an inner loop's: keep it apart from what follows */
        else
            put_bytes(&out, text.data, whole);
        text = text_after(text, whole);
    }
    return buffer_text(&out);
}

static bool opens_block(Text text) {
    return text_starts_with(text, "macro ") || (text_starts_with(text, "for ") && !text_contains(text, " do "));
}

static size_t block_length(Generator *g, const Line *lines, size_t count) {
    int depth = 1;
    for (size_t i = 0; i < count; i++) {
        depth += opens_block(lines[i].text) - text_is(lines[i].text, "end");
        if (!depth) return i;
    }
    REJECT(g, "this block has no 'end'");
}

static void expand_lines(Generator *g, const Line *lines, size_t count, unsigned depth);

static void expand_macro(Generator *g, Macro macro, Text arguments, unsigned depth) {
    TextVector values = split_words(g, arguments);
    Line *lines = arena_copy(g->arena, macro.lines, macro.count * sizeof(Line));
    for (size_t i = 0; i < macro.count; i++)
        lines[i].text = substitute(g, lines[i].text, '$', &macro.parameters, &values);
    expand_lines(g, lines, macro.count, depth + 1);
}

static void expand_lines(Generator *g, const Line *lines, size_t count, unsigned depth) {
    if (depth > DEEPEST_EXPANSION) REJECT(g, "macros nest too deep");
    for (size_t i = 0; i < count; i++) {
        Line line = lines[i];
        move_to(g, line.place);
        Text rest = line.text, word = take_word(&rest);
        Macro block = {.lines = lines + i + 1,
                       .count = opens_block(line.text) ? block_length(g, lines + i + 1, count - i - 1) : 0};
        if (opens_block(line.text)) i += block.count + 1;
        if (text_is(word, "macro")) {
            block.name = take_word(&rest);
            block.parameters = split_words(g, rest);
            PUSH(g->arena, g->macros, block);
        } else if (text_is(word, "for")) {
            block.parameters = split_words(g, split_at(&rest, " in "));
            TextVector rounds = split_commas(g, split_at(&rest, " do "));
            Line body = {rest, line.place};
            if (rest.size) block = (Macro){.parameters = block.parameters, .lines = &body, .count = 1};
            FOR_EACH(round, rounds) expand_macro(g, block, *round, depth);
        } else {
            uint32_t index = 0;
            while (index < g->macros.count && !text_equal(g->macros.items[index].name, word)) index++;
            if (index < g->macros.count)
                expand_macro(g, g->macros.items[index], rest, depth);
            else
                PUSH(g->arena, g->lines, line);
        }
    }
}

static void read_source(Generator *g, const char *path) {
    move_to(g, (Place){.file = path});
    Text rest = read_file(g->arena, path).contents;
    text_strip(&rest, "\xef\xbb\xbf");
    const char *source = rest.data;
    VECTOR(Line) lines = {0};
    for (bool continues = false; rest.size;) {
        Text raw = text_take_line(&rest);
        if (text_starts_with(text_trim(raw), "#")) continue;
        Text text = arena_text(g->arena, text_trim(split_at(&raw, " # ")));
        for (size_t i = 0; i < text.size; i++)
            if (is_space(text.data[i])) ((char *)text.data)[i] = ' ';
        bool goes_on = text.size && text.data[text.size - 1] == '\\';
        text.size -= goes_on;
        if (continues)
            LAST(lines).text = arena_format(g->arena, "%.*s %.*s", TEXT_ARG(LAST(lines).text), TEXT_ARG(text));
        else if (text.size)
            PUSH(g->arena, lines, (Line){text, {path, source, raw.data}});
        continues = goes_on && lines.count;
    }
    expand_lines(g, lines.items, lines.count, 0);
}

void read_sources(Generator *g, const char *const *paths, size_t count) {
    PUSH(g->arena, g->kinds, (Kind){0});
    for (size_t i = 0; i < count; i++) read_source(g, paths[i]);
    FOR_EACH(line, g->lines) {
        move_to(g, line->place);
        if (!read_rules_line(g, *line) && !read_isa_line(g, *line))
            REJECT(g, "a line cannot start with '%.*s'",
                   TEXT_ARG(take_word(&(Text){line->text.data, line->text.size})));
    }
}

static Tree *parse_tree(Generator *g, Text text) {
    Tree *tree = NULL;
    char first = text.data[0], last = text.data[text.size - 1];
    int depth = 0;
    for (size_t i = 0; i < text.size && depth >= 0; i++) depth += nesting(text.data[i]);
    if (depth || (nesting(first) && !nesting(last))) REJECT(g, "the brackets of '%.*s' do not match", TEXT_ARG(text));
    if (first == '(' || first == '[') {
        tree = parse_trees(g, (Text){text.data + 1, text.size - 2});
        tree->kind = first == '(' ? TREE_FORM : TREE_ADDRESS;
        if (!tree->items.count) REJECT(g, "brackets must hold something");
    } else {
        tree = NEW(g->arena, Tree);
        tree->inside = (Text){text.data, text.size - 1};
        tree->name = last == ')' ? text_split(&tree->inside, '(') : text;
        tree->kind = last == ')' ? TREE_CALL : TREE_ATOM;
    }
    tree->text = text;
    return tree;
}

Tree *parse_trees(Generator *g, Text text) {
    Tree *tree = NEW(g->arena, Tree);
    tree->kind = TREE_FORM;
    for (Text word; (word = take_word(&text)).size;) {
        Tree *item = parse_tree(g, word);
        PUSH(g->arena, tree->items, item);
    }
    return tree;
}
