/* Parses the expressions of assembly, by recursive descent. A value is what a linker can compute: a symbol, minus
 * another, plus a number. So only sums take symbols, and all else at most the distance between two labels. The
 * precedence is that of GNU as, from the tightest:
 *
 *     operands     1  0x1f  1f  name  name@modifier  .  (sum)  -operand  ~operand  !operand  +operand
 *     products     *  /  %  <<  >>
 *     bitwise      |  &  ^
 *     sums         +  -
 *     comparisons  ==  !=  <>  <  <=  >  >=       -1 where they hold
 *     both         &&
 *     either       ||
 */
#include "asm/assembler.h"

typedef struct ExpressionParser {
    Assembler *a;
    Text *text;     /* what is left */
    Text *modifier; /* null where none is allowed */
    unsigned depth;
} ExpressionParser;

typedef enum Level { LEVEL_PRODUCT, LEVEL_BITWISE, LEVEL_SUM, LEVEL_COMPARISON, LEVEL_BOTH, LEVEL_EITHER } Level;

typedef struct Operator {
    char token[3];
    uint8_t level; /* a Level */
    uint8_t op;    /* an Op; for a comparison, the outcomes for which it holds */
} Operator;

enum { IF_LESS = 1, IF_EQUAL = 2, IF_GREATER = 4 };

static bool accept(ExpressionParser *p, const char *token) {
    *p->text = text_trim(*p->text);
    return text_strip(p->text, token);
}

int64_t require_asm_number(Assembler *a, LinkValue value) {
    if (!value.plus.kind && !value.minus.kind) return value.offset;
    return wrapping_add(value.offset, distance_between(a, value.plus, value.minus));
}

/* "1f" is the next label "1:", and "1b" the last. */
static Ref numbered_label_ref(Assembler *a, Text digits, bool is_ahead) {
    uint32_t *label = numbered_label(a, digits, is_ahead);
    if (!*label) {
        if (!is_ahead) beyond_assembler(a);
        *label = new_label(a->e) + 1;
    }
    return own_label(a->e, *label - 1);
}

/* A word that starts with a digit: a number, or a numbered label. */
static LinkValue parse_digits(Assembler *a, Text word) {
    uint64_t number = 0;
    Text digits = {word.data, word.size - 1};
    char last = word.data[digits.size];
    bool is_label = (last == 'f' || last == 'b') && text_to_number(digits, 10, &number);
    if (is_label) return (LinkValue){.plus = numbered_label_ref(a, digits, last == 'f')};
    bool is_binary = text_strip(&word, "0b");
    bool is_number = text_to_number(word, is_binary ? 2 : 0, &number);
    if (!is_number) beyond_assembler(a);
    return (LinkValue){.offset = (int64_t)number};
}

/* Reads back a label as print_symbol writes it, which is how an operand names a block. No reference for other names. */
static Ref printed_label_ref(Assembler *a, Text name) {
    const Emitter *e = a->e;
    if (!text_starts_with(name, LABEL_PREFIX)) return (Ref){0};
    Text rest = text_after(name, strlen(LABEL_PREFIX));
    Text first = text_split(&rest, '_');
    uint64_t owner = 0;
    uint64_t index = 0;
    bool has_numbers = text_to_number(first, 10, &owner) && text_to_number(rest, 10, &index);
    if (!has_numbers || owner >= e->module->globals.count) return (Ref){0};
    if (owner == e->owner && index >= e->labels.count && !a->is_trial) beyond_assembler(a);
    return label_ref((GlobalId)owner, (uint32_t)index);
}

static Ref symbol_ref(Assembler *a, Text name) {
    if (text_is(name, ".")) return label_here(a->e);
    uint32_t label = map_get(&a->labels, name);
    if (label && text_starts_with(name, PRIVATE_PREFIX)) return own_label(a->e, label - 1);
    Ref printed = printed_label_ref(a, name);
    return printed.kind ? printed : name_ref(a->e->function, name);
}

/* A number or a name, with its modifier. */
static LinkValue parse_word(ExpressionParser *p) {
    bool is_quoted = text_starts_with(*p->text, "\"");
    Text word = take_asm_name(p->text);
    if (!word.size) beyond_assembler(p->a);
    LinkValue value = {0};
    uint32_t size = map_get(&p->a->sizes.value_ids, word);
    if (is_digit(word.data[0]) && !is_quoted)
        value = parse_digits(p->a, word);
    else if (size)
        value.offset = p->a->sizes.values.items[size - 1];
    else
        value.plus = symbol_ref(p->a, is_quoted ? unescape_name(p->a->e->arena, word) : word);
    if (text_strip(p->text, "@")) {
        if (!p->modifier || p->modifier->size) beyond_assembler(p->a);
        *p->modifier = take_asm_name(p->text);
    }
    return value;
}

static LinkValue parse_level(ExpressionParser *p, Level level);

static LinkValue parse_operand(ExpressionParser *p) {
    if (p->depth == MAX_NESTING) beyond_assembler(p->a);
    p->depth++;
    LinkValue value = {0};
    if (accept(p, "(")) {
        value = parse_level(p, LEVEL_EITHER);
        if (!accept(p, ")")) beyond_assembler(p->a);
    } else if (accept(p, "-")) {
        value.offset = wrapping_multiply(require_asm_number(p->a, parse_operand(p)), -1);
    } else if (accept(p, "~")) {
        value.offset = ~require_asm_number(p->a, parse_operand(p));
    } else if (accept(p, "!")) {
        value.offset = !require_asm_number(p->a, parse_operand(p));
    } else if (accept(p, "+")) {
        value = parse_operand(p);
    } else {
        value = parse_word(p);
    }
    p->depth--;
    return value;
}

/* Returns null where no operator of that level, or of a tighter one, comes next. */
static const Operator *take_operator(ExpressionParser *p, Level loosest) {
    /* One that starts with another stands before it. */
    static const Operator operators[] = {
        {"||", LEVEL_EITHER, OP_OR},
        {"&&", LEVEL_BOTH, OP_AND},
        {"<<", LEVEL_PRODUCT, OP_SHL},
        {">>", LEVEL_PRODUCT, OP_LSHR},
        {"==", LEVEL_COMPARISON, IF_EQUAL},
        {"!=", LEVEL_COMPARISON, IF_LESS | IF_GREATER},
        {"<>", LEVEL_COMPARISON, IF_LESS | IF_GREATER},
        {"<=", LEVEL_COMPARISON, IF_LESS | IF_EQUAL},
        {">=", LEVEL_COMPARISON, IF_GREATER | IF_EQUAL},
        {"<", LEVEL_COMPARISON, IF_LESS},
        {">", LEVEL_COMPARISON, IF_GREATER},
        {"+", LEVEL_SUM, OP_ADD},
        {"-", LEVEL_SUM, OP_SUB},
        {"*", LEVEL_PRODUCT, OP_MUL},
        {"/", LEVEL_PRODUCT, OP_SDIV},
        {"%", LEVEL_PRODUCT, OP_SREM},
        {"|", LEVEL_BITWISE, OP_OR},
        {"&", LEVEL_BITWISE, OP_AND},
        {"^", LEVEL_BITWISE, OP_XOR},
    };
    *p->text = text_trim(*p->text);
    for (size_t i = 0; i < COUNT_OF(operators) && p->text->size; i++) {
        if (p->text->data[0] != operators[i].token[0] || !text_starts_with(*p->text, operators[i].token)) continue;
        if (operators[i].level > loosest) return NULL;
        text_strip(p->text, operators[i].token);
        return &operators[i];
    }
    return NULL;
}

static int64_t apply_operator(const Assembler *a, const Operator *applied, int64_t left, int64_t right) {
    enum { BITS = 64 };
    if (applied->level == LEVEL_EITHER) return left || right;
    if (applied->level == LEVEL_BOTH) return left && right;
    if (applied->level == LEVEL_COMPARISON) {
        unsigned order = left < right ? IF_LESS : IF_GREATER;
        return applied->op & (left == right ? IF_EQUAL : order) ? -1 : 0;
    }
    Op op = applied->op;
    if ((op == OP_SHL || op == OP_LSHR) && (uint64_t)right >= BITS)
        fail(a->e->arena->trap, "the assembly '%.*s' shifts by a count outside 0 to 63", TEXT_ARG(a->statement));
    if (op == OP_LSHR && a->e->target->syntax->shifts_keep_sign) op = OP_ASHR;
    if (op == OP_SDIV || op == OP_SREM) {
        if (!right || (left == INT64_MIN && right == -1)) beyond_assembler(a);
        return op == OP_SDIV ? left / right : left % right;
    }
    int64_t result = 0;
    bool is_defined = fold_integers(op, BITS, left, right, &result);
    if (!is_defined) beyond_assembler(a);
    return result;
}

static LinkValue negated(LinkValue value) {
    return (LinkValue){.plus = value.minus, .minus = value.plus, .offset = wrapping_multiply(value.offset, -1)};
}

/* Where both have symbols on the same side, one of them must be a distance. */
static LinkValue add_terms(Assembler *a, LinkValue sum, LinkValue term) {
    if ((sum.plus.kind && term.plus.kind) || (sum.minus.kind && term.minus.kind)) {
        LinkValue *distance = term.plus.kind && term.minus.kind ? &term : &sum;
        *distance = (LinkValue){.offset = require_asm_number(a, *distance)};
    }
    if (term.plus.kind) sum.plus = term.plus;
    if (term.minus.kind) sum.minus = term.minus;
    sum.offset = wrapping_add(sum.offset, term.offset);
    return sum;
}

static LinkValue parse_level(ExpressionParser *p, Level level) {
    LinkValue value = parse_operand(p);
    for (const Operator *next = take_operator(p, level); next; next = take_operator(p, level)) {
        LinkValue right = next->level == LEVEL_PRODUCT ? parse_operand(p) : parse_level(p, next->level - 1);
        if (next->level == LEVEL_SUM) {
            value = add_terms(p->a, value, next->op == OP_SUB ? negated(right) : right);
        } else {
            int64_t left = require_asm_number(p->a, value);
            value = (LinkValue){.offset = apply_operator(p->a, next, left, require_asm_number(p->a, right))};
        }
    }
    return value;
}

LinkValue parse_asm_expression(Assembler *a, Text *text, Text *modifier) {
    return parse_level(&(ExpressionParser){.a = a, .text = text, .modifier = modifier}, LEVEL_EITHER);
}

int64_t parse_asm_number(Assembler *a, Text text) {
    int64_t number = require_asm_number(a, parse_asm_expression(a, &text, NULL));
    if (text.size) beyond_assembler(a);
    return number;
}
