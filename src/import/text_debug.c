/* Parses the debug information within a body: each instruction's location, and the bindings of variables to values. */
#include "import/text_body.h"

#include <assert.h>

void parse_debug_location(BodyParser *body) {
    Metadata node = parse_node(&body->parser);
    body->location = location_of_node(&body->front.module->metadata, &node);
}

/* A typed value, or metadata, which stands for a value that has been optimized away. */
static void parse_debug_operand(BodyParser *body) {
    Function *function = body->front.builder.function;
    if (body->lexer->token.kind == TOKEN_METADATA || body->lexer->token.kind == '!') {
        skip_metadata(&body->parser);
        add_debug_operand(function, NULL, UINT32_MAX);
        return;
    }
    SourceType *type = parse_type(&body->parser);
    if (body->lexer->token.kind == TOKEN_LOCAL)
        add_debug_operand(function, NULL, parse_local_name(body, NAMES_VALUE));
    else
        add_debug_operand(function, parse_constant(&body->parser, type), 0);
}

/* One operand, or a !DIArgList of them. Returns how many there are. */
static uint32_t parse_debug_operands(BodyParser *body) {
    Lexer *lexer = body->lexer;
    if (lexer->token.kind != TOKEN_METADATA || !text_is(lexer->token.text, "DIArgList")) {
        parse_debug_operand(body);
        return 1;
    }
    advance(lexer);
    expect(lexer, '(');
    uint32_t count = 0;
    for (; next_in_list(lexer, ')', count); count++) parse_debug_operand(body);
    return count;
}

static DebugExpression parse_debug_expression(BodyParser *body) {
    Metadata node = parse_node(&body->parser);
    return expression_of_node(&node);
}

/* `role` is among BOUND_OPERANDS and its neighbours. */
static void parse_binding_argument(BodyParser *body, unsigned role) {
    Binding *binding = &body->binding;
    bool assigns = binding->kind == BINDS_ASSIGNMENT;
    if (role == BOUND_OPERANDS || (assigns && role == BOUND_ADDRESS))
        binding->operand_count += parse_debug_operands(body);
    else if (role == BOUND_VARIABLE)
        binding->variable = parse_node_id(&body->parser);
    else if (role == BOUND_EXPRESSION && binding->kind != BINDS_LABEL)
        binding->expression = parse_debug_expression(body);
    else if (assigns && role == BOUND_ADDRESS_EXPRESSION)
        binding->address_expression = parse_debug_expression(body);
    else if (body->lexer->token.kind == TOKEN_METADATA)
        parse_debug_location(body);
    else
        skip_metadata(&body->parser);
}

void parse_debug_binding(BodyParser *body, BindingKind kind) {
    assert(body->front.builder.function->debug && !body->is_binding);
    body->binding = (Binding){.kind = kind, .block = body->front.builder.block};
    body->is_binding = true;
    unsigned first_role = kind == BINDS_LABEL ? BOUND_VARIABLE : BOUND_OPERANDS;
    expect(body->lexer, '(');
    for (unsigned i = 0; next_in_list(body->lexer, ')', i); i++) {
        accept_word(body->lexer, "metadata");
        parse_binding_argument(body, first_role + i);
    }
}

void finish_located_statement(BodyParser *body) {
    Function *function = body->front.builder.function;
    if (body->is_binding)
        add_binding(function, body->binding, body->location.inlined_at);
    else
        locate_instructions(function, body->front.builder.block, body->location);
    body->is_binding = false;
    body->location = (SourceLocation){0};
}
