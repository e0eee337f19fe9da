/* Parses the expressions of assembly, by recursive descent. A value is what a linker can compute: a symbol, minus
 * another, plus a number. So only sums take symbols. The precedence is that of GNU as, from the tightest:
 *
 *     operands     1  0x1f  1f  name  name@modifier  .  (sum)  -operand  ~operand  +operand
 *     products     *  /  <<  >>
 *     bitwise      |  &  ^
 *     sums         +  -
 */
#include "asm/assembler.h"

typedef struct ExpressionParser {
    Assembler *a;
    Text *text;     /* what is left */
    Text *modifier; /* null where none is allowed */
    unsigned depth;
} ExpressionParser;

typedef enum Level { LEVEL_PRODUCT, LEVEL_BITWISE } Level;

typedef struct Operator {
    char token[3];
    Level level;
    Op op;
} Operator;

static bool accept(ExpressionParser *p, const char *token) {
    *p->text = text_trim(*p->text);
    return text_strip(p->text, token);
}

static int64_t require_number(ExpressionParser *p, LinkValue value) {
    if (value.plus.kind || value.minus.kind) beyond_assembler(p->a);
    return value.offset;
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
    if (owner == e->owner && index >= e->labels.count) beyond_assembler(a);
    return label_ref((GlobalId)owner, (uint32_t)index);
}

static Ref symbol_ref(Assembler *a, Text name) {
    if (text_is(name, ".")) return label_here(a->e);
    uint32_t label = map_get(&a->labels, name);
    if (label) return own_label(a->e, label - 1);
    Ref printed = printed_label_ref(a, name);
    return printed.kind ? printed : name_ref(a->e->function, name);
}

/* A number or a name, with its modifier. */
static LinkValue parse_word(ExpressionParser *p) {
    bool is_quoted = text_starts_with(*p->text, "\"");
    Text word = take_asm_name(p->text);
    if (!word.size) beyond_assembler(p->a);
    LinkValue value = {0};
    if (is_digit(word.data[0]) && !is_quoted)
        value = parse_digits(p->a, word);
    else
        value.plus = symbol_ref(p->a, word);
    if (text_strip(p->text, "@")) {
        if (!p->modifier || p->modifier->size) beyond_assembler(p->a);
        *p->modifier = take_asm_name(p->text);
    }
    return value;
}

static LinkValue parse_sum(ExpressionParser *p);

static LinkValue parse_operand(ExpressionParser *p) {
    if (p->depth == MAX_NESTING) beyond_assembler(p->a);
    p->depth++;
    LinkValue value = {0};
    if (accept(p, "(")) {
        value = parse_sum(p);
        if (!accept(p, ")")) beyond_assembler(p->a);
    } else if (accept(p, "-")) {
        value.offset = wrapping_multiply(require_number(p, parse_operand(p)), -1);
    } else if (accept(p, "~")) {
        value.offset = ~require_number(p, parse_operand(p));
    } else if (accept(p, "+")) {
        value = parse_operand(p);
    } else {
        value = parse_word(p);
    }
    p->depth--;
    return value;
}

/* Returns null where no operator of that level comes next. */
static const Operator *take_operator(ExpressionParser *p, Level level) {
    static const Operator operators[] = {
        {"*", LEVEL_PRODUCT, OP_MUL},   {"/", LEVEL_PRODUCT, OP_UDIV}, {"<<", LEVEL_PRODUCT, OP_SHL},
        {">>", LEVEL_PRODUCT, OP_LSHR}, {"|", LEVEL_BITWISE, OP_OR},   {"&", LEVEL_BITWISE, OP_AND},
        {"^", LEVEL_BITWISE, OP_XOR},
    };
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (operators[i].level == level && accept(p, operators[i].token)) return &operators[i];
    return NULL;
}

static int64_t apply_operator(const Assembler *a, Op op, int64_t left, int64_t right) {
    enum { BITS = 64 };
    if ((op == OP_SHL || op == OP_LSHR) && (uint64_t)right >= BITS)
        fail(a->e->arena->trap, "the assembly '%.*s' shifts by a count outside 0 to 63", TEXT_ARG(a->statement));
    if (op == OP_LSHR && a->e->target->syntax->shifts_keep_sign) op = OP_ASHR;
    if (op == OP_UDIV && (left < 0 || right < 0)) beyond_assembler(a);
    int64_t result = 0;
    bool is_defined = fold_integers(op, BITS, left, right, &result);
    if (!is_defined) beyond_assembler(a);
    return result;
}

static LinkValue parse_level(ExpressionParser *p, Level level);

static LinkValue parse_tighter(ExpressionParser *p, Level level) {
    return level == LEVEL_BITWISE ? parse_level(p, LEVEL_PRODUCT) : parse_operand(p);
}

static LinkValue parse_level(ExpressionParser *p, Level level) {
    LinkValue value = parse_tighter(p, level);
    for (const Operator *next = take_operator(p, level); next; next = take_operator(p, level)) {
        int64_t left = require_number(p, value);
        int64_t right = require_number(p, parse_tighter(p, level));
        value.offset = apply_operator(p->a, next->op, left, right);
    }
    return value;
}

static LinkValue negated(LinkValue value) {
    return (LinkValue){.plus = value.minus, .minus = value.plus, .offset = wrapping_multiply(value.offset, -1)};
}

static void add_term(const Assembler *a, LinkValue *sum, LinkValue term) {
    if ((sum->plus.kind && term.plus.kind) || (sum->minus.kind && term.minus.kind)) beyond_assembler(a);
    if (term.plus.kind) sum->plus = term.plus;
    if (term.minus.kind) sum->minus = term.minus;
    sum->offset = wrapping_add(sum->offset, term.offset);
}

static LinkValue parse_sum(ExpressionParser *p) {
    LinkValue sum = parse_level(p, LEVEL_BITWISE);
    for (;;) {
        if (accept(p, "-"))
            add_term(p->a, &sum, negated(parse_level(p, LEVEL_BITWISE)));
        else if (accept(p, "+"))
            add_term(p->a, &sum, parse_level(p, LEVEL_BITWISE));
        else
            return sum;
    }
}

LinkValue parse_asm_expression(Assembler *a, Text *text, Text *modifier) {
    return parse_sum(&(ExpressionParser){.a = a, .text = text, .modifier = modifier});
}

int64_t parse_asm_number(Assembler *a, Text text) {
    ExpressionParser p = {.a = a, .text = &text};
    int64_t number = require_number(&p, parse_sum(&p));
    if (text.size) beyond_assembler(a);
    return number;
}
