/* Takes a line apart: into words, lists and trees. Brackets of any of the three kinds hold a word together. */
#include "gen/gen.h"

#include <assert.h>

/* How a character changes the depth of brackets. */
static int nesting(char c) {
    if (c == '(' || c == '[' || c == '{') return 1;
    if (c == ')' || c == ']' || c == '}') return -1;
    return 0;
}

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

Text identifier(Generator *g, Text text) {
    char *out = arena_copy(g->arena, text.data, text.size);
    for (size_t i = 0; i < text.size; i++) {
        if (out[i] >= 'a' && out[i] <= 'z') out[i] = (char)(out[i] - 'a' + 'A');
        if (!is_identifier_character(out[i])) out[i] = '_';
    }
    return (Text){out, text.size};
}

/* The name at the front of a text, which may be empty, and how many bytes it takes with its sigil and braces. */
typedef struct Mention {
    Text name;
    size_t size;
    bool has_sigil;
} Mention;

/* Without braces, a name after a sigil ends at an underscore, so that $op_wide is ${op}_wide. */
static Mention mention_at(Text text, char sigil) {
    bool has_sigil = sigil != NO_SIGIL && text.data[0] == sigil;
    bool is_braced = has_sigil && text.size > 1 && text.data[1] == '{';
    size_t start = (size_t)has_sigil + is_braced;
    size_t end = start;
    for (; end < text.size && is_identifier_character(text.data[end]); end++)
        if (has_sigil && !is_braced && text.data[end] == '_') break;
    size_t size = MAX(end + is_braced, 1);
    return (Mention){{text.data + start, end - start}, MIN(size, text.size), has_sigil};
}

Text substitute(Generator *g, Text text, char sigil, const TextVector *names, const TextVector *values) {
    if (names->count != values->count) REJECT(g, "expected %u arguments, but found %u", names->count, values->count);
    Buffer out = {.arena = g->arena};
    while (text.size) {
        Mention mention = mention_at(text, sigil);
        uint32_t index = 0;
        while (index < names->count && !text_equal(names->items[index], mention.name)) index++;
        if (index < names->count && (mention.has_sigil || sigil == NO_SIGIL)) {
            put_text(&out, values->items[index]);
        } else if (mention.has_sigil) {
            /* It belongs to an inner loop. Braces keep it apart from a value that is put right after it. */
            put_format(&out, "%c{%.*s}", sigil, TEXT_ARG(mention.name));
        } else {
            put_bytes(&out, text.data, mention.size);
        }
        text = text_after(text, mention.size);
    }
    return buffer_text(&out);
}

static Tree *parse_tree(Generator *g, Text text) {
    assert(text.size);
    Tree *tree = NULL;
    char first = text.data[0];
    char last = text.data[text.size - 1];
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
    for (Text word = take_word(&text); word.size; word = take_word(&text)) {
        Tree *item = parse_tree(g, word);
        PUSH(g->arena, tree->items, item);
    }
    return tree;
}
