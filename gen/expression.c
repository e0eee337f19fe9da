/* The expressions of conditions and computed numbers: parses them by recursive descent, and prints them as C.
 * They have C's operators, on 64-bit integers that wrap. */
#include "gen/gen.h"

#include <assert.h>

/* C's binary operators, from the loosest to the tightest. */
static const char *const operator_levels[] = {"||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"};

/* The C function for each of BUILTIN_NAMES. */
static const char *const builtin_functions[] = {
    "fits_signed",      "fits_unsigned",  "low_mask",  "floor_log2", "is_power_of_two", "sign_extend",
    "invert_predicate", "swap_predicate", "type_bits", "type_lanes", "is_vector"};

static Expression *new_expression(Generator *g, int kind, Text text, Expression *first, Expression *second) {
    Expression *expression = NEW(g->arena, Expression);
    expression->kind = kind;
    expression->text = text;
    if (first) PUSH(g->arena, expression->operands, first);
    if (second) PUSH(g->arena, expression->operands, second);
    return expression;
}

static Text peek_token(Text text) {
    text = text_trim(text);
    Text token = {text.data, 0};
    while (token.size < text.size && is_identifier_character(text.data[token.size])) token.size++;
    if (token.size || !text.size) return token;
    bool is_double = text.size > 1 && is_word_of("|| && == != <= >= << >>", (Text){text.data, 2});
    return (Text){text.data, is_double ? 2 : 1};
}

static Text take_token(Text *text) {
    Text token = peek_token(*text);
    *text = text_after(text_trim(*text), token.size);
    return token;
}

static bool accept_token(Text *text, const char *wanted) {
    if (!text_is(peek_token(*text), wanted)) return false;
    take_token(text);
    return true;
}

static void expect_token(Generator *g, Text *text, const char *wanted) {
    if (!accept_token(text, wanted))
        REJECT(g, "expected '%s' in an expression, before '%.*s'", wanted, TEXT_ARG(*text));
}

static Expression *parse_choice(Generator *g, Text *text);

/* A constant is written as in C: ICMP_SLT, FCMP_OEQ. */
static bool named_constant(Generator *g, Text name, int64_t *number) {
    Text family = text_split(&name, '_');
    int op = OP_NONE;
    if (text_is(family, "ICMP")) op = OP_ICMP;
    if (text_is(family, "FCMP")) op = OP_FCMP;
    if (text_is(family, "ORDERING")) op = OP_FENCE;
    char *lower = arena_copy(g->arena, name.data, name.size);
    for (size_t i = 0; i < name.size; i++)
        if (lower[i] >= 'A' && lower[i] <= 'Z') lower[i] = (char)(lower[i] - 'A' + 'a');
    *number = attribute_number(op, (Text){lower, name.size});
    return *number >= 0;
}

static Expression *parse_operand(Generator *g, Text *text) {
    Text token = take_token(text);
    if (is_word_of("- ! ~", token)) return new_expression(g, EXPRESSION_OPERATOR, token, parse_operand(g, text), NULL);
    if (is_word_of("( {", token)) {
        Expression *inner = parse_choice(g, text);
        expect_token(g, text, token.data[0] == '(' ? ")" : "}");
        return inner;
    }
    if (!token.size || !is_identifier_character(token.data[0]))
        REJECT(g, "expected an operand in an expression, but found '%.*s'", TEXT_ARG(token));
    Expression *expression = new_expression(g, EXPRESSION_NAME, token, NULL, NULL);
    bool is_number = is_digit(token.data[0]) ? text_to_number(token, 0, (uint64_t *)&expression->number)
                                             : named_constant(g, token, &expression->number);
    if (is_number) expression->kind = EXPRESSION_NUMBER;
    if (!accept_token(text, "(")) return expression;
    expression->kind = EXPRESSION_CALL;
    while (!accept_token(text, ")")) {
        if (expression->operands.count) expect_token(g, text, ",");
        Expression *argument = parse_choice(g, text);
        PUSH(g->arena, expression->operands, argument);
    }
    return expression;
}

static Expression *parse_level(Generator *g, Text *text, size_t level) {
    if (level == COUNT_OF(operator_levels)) return parse_operand(g, text);
    Expression *left = parse_level(g, text, level + 1);
    while (peek_token(*text).size && is_word_of(operator_levels[level], peek_token(*text))) {
        Text token = take_token(text);
        left = new_expression(g, EXPRESSION_OPERATOR, token, left, parse_level(g, text, level + 1));
    }
    return left;
}

static Expression *parse_choice(Generator *g, Text *text) {
    Expression *condition = parse_level(g, text, 0);
    if (!accept_token(text, "?")) return condition;
    Expression *choice = new_expression(g, EXPRESSION_OPERATOR, TEXT("?"), condition, parse_choice(g, text));
    expect_token(g, text, ":");
    Expression *otherwise = parse_choice(g, text);
    PUSH(g->arena, choice->operands, otherwise);
    return choice;
}

/* Replaces calls of defined functions by their bodies, and their parameters by the arguments. */
static Expression *inline_calls(Generator *g, const Expression *from, const TextVector *names,
                                Expression *const *arguments) {
    if (names && from->kind == EXPRESSION_NAME) {
        for (uint32_t i = 0; i < names->count; i++)
            if (text_equal(names->items[i], from->text)) return arguments[i];
    }
    Expression *copy = new_expression(g, from->kind, from->text, NULL, NULL);
    copy->number = from->number;
    FOR_EACH(operand, from->operands) PUSH(g->arena, copy->operands, inline_calls(g, *operand, names, arguments));
    uint32_t found = from->kind == EXPRESSION_CALL ? map_get(&g->function_names, from->text) : 0;
    if (!found) return copy;
    const Definition *definition = &g->definitions.items[found - 1];
    if (definition->parameters.count != copy->operands.count)
        REJECT(g, "%.*s takes %u arguments", TEXT_ARG(from->text), definition->parameters.count);
    if (!definition->body.size) return copy; /* an escape stays a call */
    return inline_calls(g, parse_expression(g, definition->body), &definition->parameters, copy->operands.items);
}

Expression *parse_expression(Generator *g, Text text) {
    Expression *expression = parse_choice(g, &text);
    if (text_trim(text).size) REJECT(g, "unexpected '%.*s' after an expression", TEXT_ARG(text));
    return inline_calls(g, expression, NULL, NULL);
}

const Binding *find_binding(const Rule *rule, Text name) {
    FOR_EACH(binding, rule->bindings)
        if (text_equal(binding->name, name)) return binding;
    return NULL;
}

static void print_name(Generator *g, Buffer *out, const Rule *rule, Text name) {
    const Binding *binding = find_binding(rule, name);
    if (binding && binding->kind == BOUND_NUMBER)
        put_format(out, "x_%.*s", TEXT_ARG(name));
    else if (!binding && is_word_of("bits lanes", name))
        put_format(out, "(int64_t)type_%.*s(root->type)", TEXT_ARG(name));
    else
        REJECT(g, "'%.*s' is not a number here", TEXT_ARG(name));
}

static void print_call(Generator *g, Buffer *out, const Rule *rule, const Expression *call) {
    int builtin = word_index(BUILTIN_NAMES, call->text);
    bool is_test = text_is(call->text, "when");
    if (builtin < 0 && !is_test && !map_get(&g->function_names, call->text))
        REJECT(g, "there is no function '%.*s'", TEXT_ARG(call->text));
    if (builtin >= BUILTIN_BITS_OF) {
        const Binding *value = call->operands.count == 1 ? find_binding(rule, call->operands.items[0]->text) : NULL;
        if (!value || value->kind == BOUND_NUMBER) REJECT(g, "%.*s takes a value's variable", TEXT_ARG(call->text));
        put_format(out, "(int64_t)%s(insts[x_%.*s].type)", builtin_functions[builtin], TEXT_ARG(value->name));
        return;
    }
    if (builtin >= 0)
        put_format(out, "(int64_t)%s(", builtin_functions[builtin]);
    else if (is_test)
        put_string(out, "apply_tests(s");
    else
        put_format(out, "%.*s(function", TEXT_ARG(call->text));
    for (uint32_t i = 0; i < call->operands.count; i++) {
        if (i || builtin < 0) put_string(out, ", ");
        const Expression *argument = call->operands.items[i];
        /* `when` and escapes may be given values too. */
        if (builtin < 0 && argument->kind == EXPRESSION_NAME && find_binding(rule, argument->text))
            put_format(out, "x_%.*s", TEXT_ARG(argument->text));
        else if (is_test && text_is(argument->text, "self"))
            put_string(out, "self");
        else
            print_expression(g, out, rule, argument);
    }
    put_byte(out, ')');
}

/* Arithmetic wraps around, so it is done without a sign. Operands that are truths are compared with 0. */
static void print_operator(Generator *g, Buffer *out, const Rule *rule, const Expression *e) {
    assert(e->operands.count >= 1 && e->operands.count <= 3);
    const char *cast = is_word_of("+ - * <<", e->text) ? "(uint64_t)" : "";
    bool is_choice = text_is(e->text, "?");
    put_string(out, "(int64_t)(");
    for (uint32_t i = 0; i < e->operands.count; i++) {
        if (is_choice && i == 2)
            put_string(out, " : ");
        else if (i || e->operands.count == 1)
            put_format(out, " %.*s ", TEXT_ARG(e->text));
        put_format(out, "%s(", cast);
        print_expression(g, out, rule, e->operands.items[i]);
        bool is_truth = is_word_of("&& || !", e->text) || (is_choice && i == 0);
        put_string(out, is_truth ? " != 0)" : ")");
    }
    put_byte(out, ')');
}

void print_expression(Generator *g, Buffer *out, const Rule *rule, const Expression *e) {
    switch (e->kind) {
    case EXPRESSION_NUMBER: put_format(out, "(int64_t)0x%llxULL", (unsigned long long)e->number); break;
    case EXPRESSION_NAME: print_name(g, out, rule, e->text); break;
    case EXPRESSION_CALL: print_call(g, out, rule, e); break;
    case EXPRESSION_OPERATOR: print_operator(g, out, rule, e); break;
    }
}
