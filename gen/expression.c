#include "gen/gen.h"

/* Those of C, from the loosest to the tightest. */
static const char *const operator_levels[] = {"||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"};

/* Each is a C function of the same meaning. Those from `bits_of` on ask about a value, and take its variable. */
#define BUILTIN_NAMES "fits ufits mask log2 is_pow2 sext invert swap bits_of lanes_of is_vector_of"
static const char *const builtin_functions[] = {
    "fits_signed",      "fits_unsigned",  "low_mask",  "floor_log2", "is_power_of_two", "sign_extend",
    "invert_predicate", "swap_predicate", "type_bits", "type_lanes", "is_vector"};
enum { FITS, UFITS, MASK, LOG2, IS_POW2, SEXT, INVERT, SWAP, BITS_OF };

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
    return (Text){text.data, text.size > 1 && is_word_of("|| && == != <= >= << >>", (Text){text.data, 2}) ? 2 : 1};
}

static Text take_token(Text *text) {
    Text token = peek_token(*text);
    *text = text_after(text_trim(*text), token.size);
    return token;
}

static bool accept_token(Text *text, const char *wanted) {
    return text_is(peek_token(*text), wanted) && take_token(text).size;
}

static void expect_token(Generator *g, Text *text, const char *wanted) {
    if (!accept_token(text, wanted))
        REJECT(g, "expected '%s' in an expression, before '%.*s'", wanted, TEXT_ARG(*text));
}

static Expression *parse_choice(Generator *g, Text *text);

/* A constant is written as in C: ICMP_SLT, FCMP_OEQ. */
static bool named_constant(Generator *g, Text name, int64_t *number) {
    int op = text_strip(&name, "ICMP_")       ? OP_ICMP
             : text_strip(&name, "FCMP_")     ? OP_FCMP
             : text_strip(&name, "ORDERING_") ? OP_FENCE
                                              : OP_NONE;
    char *lower = arena_copy(g->arena, name.data, name.size);
    for (size_t i = 0; i < name.size; i++) lower[i] = (char)(is_letter(lower[i]) ? lower[i] | 0x20 : lower[i]);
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
    if (is_digit(token.data[0]) ? text_to_number(token, 0, (uint64_t *)&expression->number)
                                : named_constant(g, token, &expression->number))
        expression->kind = EXPRESSION_NUMBER;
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
    for (uint32_t i = 0; names && from->kind == EXPRESSION_NAME && i < names->count; i++)
        if (text_equal(names->items[i], from->text)) return arguments[i];
    Expression *copy = new_expression(g, from->kind, from->text, NULL, NULL);
    copy->number = from->number;
    FOR_EACH(operand, from->operands) PUSH(g->arena, copy->operands, inline_calls(g, *operand, names, arguments));
    uint32_t found = from->kind == EXPRESSION_CALL ? map_get(&g->function_names, from->text) : 0;
    if (!found) return copy;
    const Definition *definition = &g->definitions.items[found - 1];
    if (definition->parameters.count != copy->operands.count)
        REJECT(g, "%.*s takes %u arguments", TEXT_ARG(from->text), definition->parameters.count);
    return definition->body.size
               ? inline_calls(g, parse_expression(g, definition->body), &definition->parameters, copy->operands.items)
               : copy;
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
    if (builtin >= BITS_OF) {
        const Binding *value = call->operands.count == 1 ? find_binding(rule, call->operands.items[0]->text) : NULL;
        if (!value || value->kind == BOUND_NUMBER) REJECT(g, "%.*s takes a value's variable", TEXT_ARG(call->text));
        put_format(out, "(int64_t)%s(insts[x_%.*s].type)", builtin_functions[builtin], TEXT_ARG(value->name));
        return;
    }
    if (builtin >= 0)
        put_format(out, "(int64_t)%s(", builtin_functions[builtin]);
    else
        put_format(out, is_test ? "apply_tests(s" : "%.*s(function", TEXT_ARG(call->text));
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

/* Arithmetic wraps around, so it is done without a sign. */
void print_expression(Generator *g, Buffer *out, const Rule *rule, const Expression *e) {
    if (e->kind == EXPRESSION_NUMBER) put_format(out, "(int64_t)0x%llxULL", (unsigned long long)e->number);
    if (e->kind == EXPRESSION_NAME) print_name(g, out, rule, e->text);
    if (e->kind == EXPRESSION_CALL) print_call(g, out, rule, e);
    if (e->kind != EXPRESSION_OPERATOR) return;
    const char *cast = is_word_of("+ - * <<", e->text) ? "(uint64_t)" : "";
    put_string(out, "(int64_t)(");
    for (uint32_t i = 0; i < e->operands.count; i++) {
        if (i || e->operands.count == 1) put_format(out, " %.*s ", TEXT_ARG(i == 2 ? TEXT(":") : e->text));
        put_format(out, "%s(", cast);
        print_expression(g, out, rule, e->operands.items[i]);
        put_string(out, is_word_of("&& || !", e->text) || (!i && e->operands.count == 3) ? " != 0)" : ")");
    }
    put_byte(out, ')');
}

/* A value for an unknown at a sample point: small numbers, and those next to powers of two. */
static int64_t sample_value(Text unknown, unsigned point) {
    uint64_t hash = point + 1;
    for (size_t i = 0; i <= unknown.size; i++) {
        hash = (hash ^ (i < unknown.size ? (uint8_t)unknown.data[i] : 0)) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
    }
    uint64_t power = (uint64_t)1 << (hash >> 8) % (hash & 4 ? 64 : 9);
    switch (hash % 4) {
    case 0: return (int64_t)((hash >> 8) % 3);
    case 1: return (int64_t)((hash >> 8) % 72) - 4;
    case 2: return (int64_t)(power - (hash >> 20) % 2);
    default: return (int64_t)(-power - (hash >> 20) % 2);
    }
}

static int64_t apply_operator(Text name, int64_t a, int64_t b) {
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    bool divides = b && b != -1;
    const int64_t results[] = {a || b,
                               a && b,
                               a | b,
                               a ^ b,
                               a & b,
                               a == b,
                               a != b,
                               a<b, a <= b, a>
                                   b,
                               a >= b,
                               (int64_t)(x << (y & 63)),
                               a >> (y & 63),
                               (int64_t)(x + y),
                               (int64_t)(x - y),
                               (int64_t)(x * y),
                               divides ? a / b : 0,
                               divides ? a % b : 0};
    return results[word_index("|| && | ^ & == != < <= > >= << >> + - * / %", name)];
}

static int64_t apply_builtin(int builtin, int64_t a, int64_t b) {
    uint64_t width = (uint64_t)MAX(b, 1);
    switch (builtin) {
    case FITS: return fits_signed(a, width);
    case UFITS: return fits_unsigned(a, width);
    case MASK: return (int64_t)low_mask((uint64_t)a);
    case LOG2: return floor_log2((uint64_t)a);
    case IS_POW2: return is_power_of_two((uint64_t)a);
    case SEXT: return sign_extend((uint64_t)a, width);
    case INVERT: return invert_predicate((unsigned)a);
    default: return swap_predicate((unsigned)a);
    }
}

/* Variables are known by their place in the pattern, so that two rules of one shape agree on them. */
static int64_t evaluate(const Rule *rule, const Expression *e, unsigned point) {
    if (e->kind == EXPRESSION_NUMBER) return e->number;
    if (e->kind == EXPRESSION_NAME)
        return sample_value(find_binding(rule, e->text) ? find_binding(rule, e->text)->code : e->text, point);
    int64_t values[3] = {0};
    for (uint32_t i = 0; i < MIN(e->operands.count, 3); i++) values[i] = evaluate(rule, e->operands.items[i], point);
    if (e->kind == EXPRESSION_CALL) {
        int builtin = word_index(BUILTIN_NAMES, e->text);
        return builtin >= 0 && builtin < BITS_OF ? apply_builtin(builtin, values[0], values[1])
                                                 : sample_value(e->text, point * 31 + (unsigned)values[0]);
    }
    if (e->operands.count == 3) return values[0] ? values[1] : values[2];
    if (e->operands.count == 2) return apply_operator(e->text, values[0], values[1]);
    return e->text.data[0] == '!' ? !values[0] : e->text.data[0] == '~' ? ~values[0] : wrapping_multiply(values[0], -1);
}

void sample_condition(Generator *g, Rule *rule) {
    memset(rule->samples, rule->condition ? 0 : 0xff, sizeof rule->samples);
    if (!rule->condition || g->skips_samples) return;
    bool ever_holds = false;
    for (unsigned point = 0; point < SAMPLE_WORDS * 64; point++) {
        if (!evaluate(rule, rule->condition, point)) continue;
        rule->samples[point / 64] |= (uint64_t)1 << point % 64;
        ever_holds = true;
    }
    if (!ever_holds)
        REJECT(g, "rule %.*s can never fire: its condition holds for no value that was tried", TEXT_ARG(rule->name));
}
