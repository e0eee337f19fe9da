/* Parses what decorates a function, a call or a global: attributes, a calling convention, and metadata to be skipped.
 */
#include "import/parser.h"

void resolve_group(Parser *parser, GroupUse use) {
    uint32_t found = map_get(&parser->text->group_numbers, use.group.text);
    /* LLVM takes a group that is never defined as empty. */
    if (found) merge_attributes(parser->arena, use.into, &parser->text->groups.items[found - 1]);
}

static void parse_group_use(Parser *parser, Attributes *set) {
    GroupUse use = {set, parser->lexer.token};
    advance(&parser->lexer);
    if (parser->skeleton)
        PUSH(parser->arena, parser->skeleton->group_uses, use);
    else
        resolve_group(parser, use);
}

/* What follows "memory(", as in "read, argmem: readwrite)". Returns it as bitcode would, but for all memory other than
 * the arguments' being one kind. */
static uint64_t parse_memory_effects(Lexer *lexer) {
    enum { OTHER_MEMORY_SHIFT = 2 };
    uint64_t effects = 0;
    do {
        bool has_place = lexer->token.kind == TOKEN_LABEL;
        bool is_of_arguments = has_place && text_is(lexer->token.text, "argmem");
        if (has_place) advance(lexer);
        uint64_t access = (uint64_t)expect_one_of(lexer, "none read write readwrite", "a kind of access to memory");
        if (is_of_arguments || !has_place) effects |= access;
        if (!is_of_arguments) effects |= access << OTHER_MEMORY_SHIFT;
    } while (accept(lexer, ','));
    return effects;
}

/* What stands in the parentheses of a hint, as bitcode numbers it. */
static uint64_t parse_hint_argument(Lexer *lexer, unsigned kind) {
    expect(lexer, '(');
    uint64_t number = kind == ATTRIBUTE_MEMORY ? parse_memory_effects(lexer) : expect_unsigned(lexer);
    if (kind == ATTRIBUTE_ALLOCSIZE) {
        bool has_second = accept(lexer, ',');
        number = number << 32 | (has_second ? (uint32_t)expect_unsigned(lexer) : UINT32_MAX);
    }
    expect(lexer, ')');
    return number;
}

static void parse_named_attribute(Parser *parser, Attributes *set, unsigned kind) {
    Lexer *lexer = &parser->lexer;
    Token name = lexer->token;
    uint64_t number = NO_ARGUMENT;
    SourceType *type = NULL;
    advance(lexer);
    if (kind == ATTRIBUTE_ALIGN || kind == ATTRIBUTE_ALIGNSTACK) {
        bool in_parentheses = accept(lexer, '(');
        accept(lexer, '=');
        number = expect_unsigned(lexer);
        if (in_parentheses) expect(lexer, ')');
    } else if ((kind == ATTRIBUTE_BYVAL || kind == ATTRIBUTE_ELEMENTTYPE) && accept(lexer, '(')) {
        type = parse_type(parser);
        expect(lexer, ')');
    } else if (kind == ATTRIBUTE_MEMORY || kind == ATTRIBUTE_DEREFERENCEABLE || kind == ATTRIBUTE_ALLOCSIZE) {
        number = parse_hint_argument(lexer, kind);
    } else if (lexer->token.kind == '(') {
        if (kind == ATTRIBUTE_CAPTURES) number = strncmp(lexer->token.start, "(none)", strlen("(none)")) != 0;
        skip_brackets(lexer);
    }
    const char *position = parser->arena->trap->position;
    add_attribute(trap_at(lexer, &name), set, kind, number, type);
    parser->arena->trap->position = position;
}

void parse_attributes(Parser *parser, Attributes *set, bool of_function) {
    Lexer *lexer = &parser->lexer;
    for (;;) {
        if (accept_word(lexer, "noundef")) continue; /* by far the commonest */
        if (lexer->token.kind == TOKEN_HASH && lexer->token.is_numbered && of_function) {
            parse_group_use(parser, set);
        } else if (lexer->token.kind == TOKEN_STRING) {
            Text key = expect_string(lexer);
            Text value = accept(lexer, '=') ? expect_string(lexer) : TEXT("");
            add_string_attribute(parser->arena, set, key, value);
        } else {
            /* A type often follows, and the two commonest are spared a search of the table. */
            bool may_name_one = lexer->token.kind == TOKEN_WORD && !at_word(lexer, "ptr") && !at_word(lexer, "void");
            unsigned kind = may_name_one ? find_attribute(lexer->token.text) : 0;
            if (!kind) return;
            parse_named_attribute(parser, set, kind);
        }
    }
}

/* A name such as "fastcc", or a number as in "cc 10" or "cc10". With none of them, the convention is C's. */
unsigned parse_convention(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    unsigned convention = CONVENTION_C;
    uint64_t number = 0;
    Text word = lexer->token.text;
    if (lexer->token.kind != TOKEN_WORD) return convention;
    if (accept_word(lexer, "cc")) {
        number = expect_unsigned(lexer);
        return (unsigned)MIN(number, UINT16_MAX);
    }
    if (text_strip(&word, "cc") && text_to_number(word, 10, &number))
        convention = (unsigned)MIN(number, UINT16_MAX);
    else if (!find_convention(lexer->token.text, &convention))
        return convention;
    advance(lexer);
    return convention;
}

/* The first string of the node whose text starts there. */
static Text first_string(const Parser *parser, const char *node) {
    Lexer lexer;
    start_lexer(&lexer, parser->arena, parser->text->module->input, node);
    while (lexer.token.kind == '!' || lexer.token.kind == '{') advance(&lexer);
    return lexer.token.kind == TOKEN_STRING ? lexer.token.text : TEXT("");
}

Text parse_metadata(Parser *parser, bool wants_string) {
    Lexer *lexer = &parser->lexer;
    accept_word(lexer, "distinct");
    Token start = lexer->token;
    const char *node = start.start;
    if (accept(lexer, TOKEN_METADATA)) {
        uint32_t found = wants_string ? find_name(&parser->text->metadata_names, &start) : 0;
        if (found) node = parser->text->metadata.items[found - 1];
        if (!start.is_numbered && lexer->token.kind == '(') skip_brackets(lexer);
    } else if (accept(lexer, '!')) {
        if (lexer->token.kind == '{')
            skip_brackets(lexer);
        else
            expect_string(lexer);
    } else {
        SourceType *type = parse_type(parser);
        if (!accept(lexer, TOKEN_LOCAL)) parse_constant(parser, type);
    }
    return wants_string ? first_string(parser, node) : TEXT("");
}
