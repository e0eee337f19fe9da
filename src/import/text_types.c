/* Parses types, and the definitions of named ones. The commonest types are made once, and any other at each mention. */
#include "import/parser.h"

#define TYPE_WORD_NAMES "void double float half bfloat x86_fp80 fp128 label metadata"
#define REFUSED_TYPE_NAMES "token ppc_fp128 x86_mmx x86_amx target"

static Map *map_for(const Names *names, const Token *token) {
    return (Map *)(token->is_numbered ? &names->numbered : &names->named);
}
uint32_t find_name(const Names *names, const Token *token) { return map_get(map_for(names, token), token->text); }
uint32_t *name_slot(Arena *arena, Names *names, const Token *token) {
    return map_slot(arena, map_for(names, token), token->text);
}

SourceType *adopt_type(Parser *parser, SourceType *type) {
    if (parser->skeleton)
        PUSH(parser->arena, *parser->skeleton->types, type);
    else
        lay_out_type(parser->arena, &parser->text->module->layout, type);
    return type;
}

void make_common_types(Parser *parser) {
    static const Type plain[TYPE_WORDS] = {TYPE_VOID, TYPE_F64,  TYPE_F32,   TYPE_F16,     TYPE_BF16,
                                           TYPE_F80,  TYPE_F128, TYPE_LABEL, TYPE_METADATA};
    TextModule *text = parser->skeleton->text;
    for (unsigned i = 0; i < TYPE_WORDS; i++) text->plain[i] = adopt_type(parser, simple_type(parser->arena, plain[i]));
    for (unsigned i = 0; i < COMMON_INT_TYPES; i++)
        text->ints[i] = adopt_type(parser, simple_type(parser->arena, int_type(1U << i)));
}

bool at_type(const Parser *parser) {
    const Token *token = &parser->lexer.token;
    if (token->kind != TOKEN_WORD)
        return token->kind == TOKEN_INT_TYPE || token->kind == TOKEN_LOCAL || token->kind == '[' ||
               token->kind == '{' || token->kind == '<';
    if (at_word(&parser->lexer, "noundef")) return false; /* by far the commonest word that is none */
    return at_word(&parser->lexer, "ptr") || is_word_of(TYPE_WORD_NAMES " " REFUSED_TYPE_NAMES, token->text);
}

uint64_t parse_address_space(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    if (!accept_word(lexer, "addrspace")) return 0;
    expect(lexer, '(');
    uint64_t space = accept(lexer, TOKEN_STRING) ? 0 : expect_unsigned(lexer);
    expect(lexer, ')');
    return space;
}

/* Returns the index of the type that the token names. In the skeleton, a new name is opaque until it is defined. */
static uint32_t named_type(Parser *parser, const Token *name) {
    uint32_t found = find_name(&parser->text->type_names, name);
    if (found) return found - 1;
    if (!parser->skeleton)
        fail(trap_at(&parser->lexer, name), "the type '%%%.*s' is not defined", TEXT_ARG(name->text));
    TextModule *text = parser->skeleton->text;
    SourceType *type = adopt_type(parser, simple_type(parser->arena, TYPE_AGGREGATE));
    type->shape = SHAPE_OPAQUE;
    type->name = name->text;
    PUSH(parser->arena, text->named_types, (NamedType){.type = type, .first_use = *name});
    *name_slot(parser->arena, &text->type_names, name) = text->named_types.count;
    return text->named_types.count - 1;
}

/* After the '{'. */
static SourceType *parse_struct(Parser *parser, SourceType *type, bool packed) {
    TypeVector fields = {0};
    while (next_in_list(&parser->lexer, '}', fields.count)) {
        SourceType *field = parse_type(parser);
        PUSH(parser->arena, fields, field);
    }
    if (packed) expect(&parser->lexer, '>');
    define_struct(parser->arena, type, fields.items, fields.count, packed);
    return type;
}

/* As in "4 x", or "4x", which the lexer takes for one token. */
static uint64_t parse_count(Lexer *lexer) {
    Text text = lexer->token.text;
    uint64_t count = 0;
    bool is_joined = lexer->token.kind == TOKEN_NUMBER && text.data[text.size - 1] == 'x' &&
                     text_to_number((Text){text.data, text.size - 1}, 10, &count);
    if (is_joined) {
        advance(lexer);
        return count;
    }
    count = expect_unsigned(lexer);
    expect_word(lexer, "x");
    return count;
}

/* After the '[' or '<'. */
static SourceType *parse_sequence(Parser *parser, int close) {
    Lexer *lexer = &parser->lexer;
    bool is_scalable = close == '>' && accept_word(lexer, "vscale");
    if (is_scalable) expect_word(lexer, "x");
    uint64_t count = parse_count(lexer);
    SourceType *element = parse_type(parser);
    expect(lexer, close);
    if (is_scalable) return refused_type(parser->arena, "a scalable vector");
    if (close == '>') return vector_type(parser->arena, element, count);
    return array_type(parser->arena, element, count);
}

static SourceType *parse_word_type(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    int plain = accept_one_of(lexer, TYPE_WORD_NAMES);
    if (plain >= 0) return parser->text->plain[plain];
    Text name = word_at(REFUSED_TYPE_NAMES, (unsigned)expect_one_of(lexer, REFUSED_TYPE_NAMES, "a type"));
    if (text_is(name, "x86_amx")) return adopt_type(parser, tile_type(parser->arena));
    if (text_is(name, "target") && lexer->token.kind == '(') skip_brackets(lexer);
    return adopt_type(parser,
                      refused_type(parser->arena, arena_format(parser->arena, "the type %.*s", TEXT_ARG(name)).data));
}

/* After the opening bracket, which is `open`. */
static SourceType *parse_bracketed_type(Parser *parser, int open) {
    if (open == '[') return parse_sequence(parser, ']');
    bool is_packed = open == '<';
    if (is_packed && !accept(&parser->lexer, '{')) return parse_sequence(parser, '>');
    return parse_struct(parser, NEW(parser->arena, SourceType), is_packed);
}

static NEVER_INLINE SourceType *parse_rare_type(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    Token token = lexer->token;
    if (token.kind == TOKEN_WORD) return parse_word_type(parser);
    if (!at_type(parser)) unexpected(lexer, "a type");
    advance(lexer);
    if (token.kind == TOKEN_LOCAL) {
        uint32_t index = named_type(parser, &token);
        return parser->text->named_types.items[index].type;
    }
    trap_at(lexer, &token);
    if (token.kind == TOKEN_INT_TYPE) return adopt_type(parser, sized_int_type(parser->arena, token.number));
    descend(parser);
    SourceType *type = parse_bracketed_type(parser, token.kind);
    parser->depth--;
    return adopt_type(parser, type);
}

static NEVER_INLINE SourceType *parse_function_type(Parser *parser, SourceType *result) {
    Lexer *lexer = &parser->lexer;
    TypeVector parameters = {0};
    bool is_variadic = false;
    descend(parser);
    while (next_in_list(lexer, ')', parameters.count + is_variadic)) {
        if (is_variadic) unexpected(lexer, "')'");
        is_variadic = accept_word(lexer, "...");
        if (is_variadic) continue;
        SourceType *parameter = parse_type(parser);
        PUSH(parser->arena, parameters, parameter);
    }
    parser->depth--;
    return adopt_type(parser, function_type(parser->arena, result, parameters.items, parameters.count, is_variadic));
}

static inline bool at_type_suffix(const Lexer *lexer) {
    return lexer->token.kind == '(' || lexer->token.kind == '*' || at_word(lexer, "addrspace");
}

/* What makes a function type of `type`, or a pointer to it as LLVM 14 wrote one. That is the same as `ptr`. */
static NEVER_INLINE SourceType *parse_type_suffixes(Parser *parser, SourceType *type) {
    Lexer *lexer = &parser->lexer;
    while (at_type_suffix(lexer)) {
        if (type->shape != SHAPE_FUNCTION && accept(lexer, '(')) {
            type = parse_function_type(parser, type);
            continue;
        }
        uint64_t space = parse_address_space(parser);
        expect(lexer, '*');
        const Module *module = parser->text->module;
        type = space ? adopt_type(parser, pointer_type(parser->arena, module, space)) : module->pointer;
    }
    return type;
}

SourceType *parse_type(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    const Token *token = &lexer->token;
    SourceType *type = NULL;
    if (accept_word(lexer, "ptr")) {
        type = parser->text->module->pointer;
        if (UNLIKELY(at_word(lexer, "addrspace")))
            type = adopt_type(parser, pointer_type(parser->arena, parser->text->module, parse_address_space(parser)));
    } else if (token->kind == TOKEN_INT_TYPE && is_power_of_two(token->number) &&
               token->number < 1 << COMMON_INT_TYPES) {
        type = parser->text->ints[floor_log2(token->number)];
        advance(lexer);
    } else {
        type = parse_rare_type(parser);
    }
    return UNLIKELY(at_type_suffix(lexer)) ? parse_type_suffixes(parser, type) : type;
}

void parse_type_definition(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    TextModule *text = parser->skeleton->text;
    Token name = expect_token(lexer, TOKEN_LOCAL, "a type's name");
    expect(lexer, '=');
    expect_word(lexer, "type");
    uint32_t known_before = text->named_types.count;
    uint32_t index = named_type(parser, &name);
    SourceType *type = text->named_types.items[index].type;
    if (text->named_types.items[index].is_defined)
        fail(trap_at(lexer, &name), "the type '%%%.*s' is defined twice", TEXT_ARG(name.text));
    text->named_types.items[index].is_defined = true;
    if (accept_word(lexer, "opaque")) return;
    SourceType *meaning = parse_type(parser);
    if (meaning->shape == SHAPE_STRUCT && !meaning->name.size)
        define_struct(parser->arena, type, meaning->fields, meaning->count, meaning->packed);
    else if (index < known_before)
        fail(trap_at(lexer, &name), "only a struct type may be used before its definition");
    else
        text->named_types.items[index].type = meaning;
}
