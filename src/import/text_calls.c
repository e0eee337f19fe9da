/* Parses call, invoke and callbr. */
#include "import/intrinsics.h"
#include "import/text_body.h"

/* Returns the call's function type. The text states either that, or only the result's type. */
static const SourceType *parse_arguments(BodyParser *body, Call *call, AttributeList *attributes, SourceType *stated) {
    Parser *parser = &body->parser;
    const Constant *direct = call->direct;
    bool wants_strings = direct && direct->kind == CONSTANT_GLOBAL &&
                         intrinsic_reads_metadata(module_global(body->front.module, direct->ref.owner));
    TypeVector types = {0};
    body->arguments.count = 0;
    expect(body->lexer, '(');
    while (next_in_list(body->lexer, ')', types.count)) {
        if (call->tail_mark == TAIL_REQUIRED && accept_word(body->lexer, "...")) continue;
        SourceType *type = parse_type(parser);
        Attributes set = {0};
        parse_attributes(parser, &set, false);
        set_parameter_attributes(parser->arena, attributes, types.count, &set);
        Argument argument = {.operand.type = TYPE_METADATA};
        if (type->type == TYPE_METADATA)
            argument.metadata = parse_metadata(parser, wants_strings);
        else
            argument.operand = parse_operand_of(body, type);
        PUSH(parser->arena, body->arguments, argument);
        PUSH(parser->arena, types, type);
    }
    call->arguments = body->arguments.items;
    call->count = types.count;
    if (stated->shape == SHAPE_FUNCTION) return stated;
    return function_type(parser->arena, stated, types.items, types.count, false);
}

static void parse_bundles(BodyParser *body) {
    Lexer *lexer = body->lexer;
    for (uint64_t i = 0; next_in_list(lexer, ']', i); i++) {
        bool names_type = front_check_bundle(&body->front, expect_string(lexer));
        if (names_type) {
            expect(lexer, '(');
            front_expect_type(&body->front, parse_typed_constant(&body->parser));
            expect(lexer, ')');
        } else if (lexer->token.kind == '(') {
            skip_brackets(lexer);
        }
    }
}

/* The BindingKind that the call makes if it is of a debug intrinsic that matters, or else -1. */
static int binding_made_by(const BodyParser *body, const Call *call) {
    if (!body->front.builder.function->debug || call->is_invoke || call->is_callbr) return -1;
    if (!call->direct || call->direct->kind != CONSTANT_GLOBAL) return -1;
    return binding_kind(module_global(body->front.module, call->direct->ref.owner)->name);
}

static void parse_call_successors(BodyParser *body, const Call *call) {
    expect_word(body->lexer, "to");
    parse_successor(body);
    if (call->is_invoke) {
        expect_word(body->lexer, "unwind");
        parse_successor(body);
    } else {
        parse_successor_list(body);
    }
}

Operand parse_call_instruction(BodyParser *body, Call call) {
    Parser *parser = &body->parser;
    Lexer *lexer = body->lexer;
    AttributeList attributes = {0};
    call.fast_math = parse_flags(lexer);
    call.convention = parse_convention(parser);
    parse_attributes(parser, &attributes.result, false);
    if (parse_address_space(parser)) fail(body->front.trap, "a call into another address space is not supported");
    SourceType *stated = parse_type(parser);
    if (lexer->token.kind == TOKEN_LOCAL)
        call.callee = parse_operand_of(body, body->front.module->pointer);
    else
        call.direct = parse_constant(parser, body->front.module->pointer);
    front_check_callee(&body->front, call.direct);
    int binding = binding_made_by(body, &call);
    if (binding >= 0) {
        parse_debug_binding(body, (BindingKind)binding);
        parse_attributes(parser, &attributes.function, true);
        return (Operand){0};
    }
    call.type = parse_arguments(body, &call, &attributes, stated);
    parse_attributes(parser, &attributes.function, true);
    if (accept(lexer, '[')) parse_bundles(body);
    if (call.is_invoke || call.is_callbr) parse_call_successors(body, &call);
    call.attributes = &attributes;
    call.successors = body->successors.items;
    call.successor_count = body->successors.count;
    return front_call(&body->front, &call);
}
