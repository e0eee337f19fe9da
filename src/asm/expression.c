#include "asm/assembler.h"

typedef struct ExpressionParser {
    Assembler *a;
    Text *text, *modifier;
    unsigned depth;
} ExpressionParser;

Text take_asm_name(Text *text) {
    *text = text_trim(*text);
    if (text_strip(text, "\"")) return text_split(text, '"');
    Text name = {text->data, 0};
    while (name.size < text->size) {
        char c = text->data[name.size];
        if (!is_letter(c) && !is_digit(c) && c != '_' && c != '.' && (c != '$' || !name.size)) break;
        name.size++;
    }
    *text = text_after(*text, name.size);
    return name;
}

static bool accept(ExpressionParser *p, const char *token) {
    *p->text = text_trim(*p->text);
    return text_strip(p->text, token);
}

static int64_t require_number(ExpressionParser *p, LinkValue value) {
    if (value.plus.kind || value.minus.kind) beyond_assembler(p->a);
    return value.offset;
}

/* A number, or a numbered label such as 1f. */
static LinkValue parse_digits(ExpressionParser *p, Text word) {
    Emitter *e = p->a->e;
    uint64_t number = 0;
    Text digits = {word.data, word.size - 1}, binary = word;
    char last = word.data[digits.size];
    if ((last == 'f' || last == 'b') && text_to_number(digits, 10, &number)) {
        uint32_t *label = numbered_label(p->a, digits, last == 'f');
        if (!*label && last == 'b') beyond_assembler(p->a);
        if (!*label) *label = new_label(e) + 1;
        return (LinkValue){.plus = own_label(e, *label - 1)};
    }
    if (!(text_strip(&binary, "0b") ? text_to_number(binary, 2, &number) : text_to_number(word, 0, &number)))
        beyond_assembler(p->a);
    return (LinkValue){.offset = (int64_t)number};
}

static Ref symbol_ref(Assembler *a, Text name) {
    Emitter *e = a->e;
    if (text_is(name, ".")) return label_here(e);
    uint32_t label = map_get(&a->labels, name);
    if (label) return own_label(e, label - 1);
    Text numbers = name; /* the label of a block, as print_symbol writes it */
    uint64_t owner = 0, index = 0;
    if (text_strip(&numbers, ".LBB") && text_to_number(text_split(&numbers, '_'), 10, &owner) &&
        text_to_number(numbers, 10, &index) && owner < e->module->globals.count) {
        if (owner == e->owner && index >= e->labels.count) beyond_assembler(a);
        return label_ref((GlobalId)owner, (uint32_t)index);
    }
    return name_ref(e->function, name);
}

static LinkValue parse_sum(ExpressionParser *p);

static LinkValue parse_operand(ExpressionParser *p) {
    if (++p->depth > MAX_NESTING) beyond_assembler(p->a);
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
        bool is_quoted = text_starts_with(*p->text, "\"");
        Text name = take_asm_name(p->text);
        if (!name.size) beyond_assembler(p->a);
        value =
            is_digit(name.data[0]) && !is_quoted ? parse_digits(p, name) : (LinkValue){.plus = symbol_ref(p->a, name)};
        if (text_strip(p->text, "@")) {
            if (!p->modifier || p->modifier->size) beyond_assembler(p->a);
            *p->modifier = take_asm_name(p->text);
        }
    }
    p->depth--;
    return value;
}

/* In GNU as, shifts bind as tightly as products, and bitwise operators more tightly than sums. */
static LinkValue parse_level(ExpressionParser *p, unsigned level) {
    static const struct {
        char token[3];
        uint8_t level, op;
    } operators[] = {{"*", 0, OP_MUL}, {"/", 0, OP_UDIV}, {"<<", 0, OP_SHL}, {">>", 0, OP_LSHR},
                     {"|", 1, OP_OR},  {"&", 1, OP_AND},  {"^", 1, OP_XOR}};
    LinkValue left = level ? parse_level(p, 0) : parse_operand(p);
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (operators[i].level != level || !accept(p, operators[i].token)) continue;
        int64_t a = require_number(p, left), b = require_number(p, level ? parse_level(p, 0) : parse_operand(p));
        Op op = operators[i].op;
        if (op == OP_LSHR && p->a->e->target->syntax->shifts_keep_sign) op = OP_ASHR;
        if ((op == OP_SHL || op == OP_LSHR || op == OP_ASHR) && (uint64_t)b >= 64)
            fail(p->a->e->arena->trap, "the assembly '%.*s' shifts by a count outside 0 to 63",
                 TEXT_ARG(p->a->statement));
        if ((op == OP_UDIV && (a | b) < 0) || !fold_integers(op, 64, a, b, &left.offset)) beyond_assembler(p->a);
        i = SIZE_MAX; /* look for any operator again */
    }
    return left;
}

static LinkValue parse_sum(ExpressionParser *p) {
    LinkValue sum = parse_level(p, 1);
    for (bool subtracts; (subtracts = accept(p, "-")) || accept(p, "+");) {
        LinkValue term = parse_level(p, 1);
        if (subtracts) term = (LinkValue){term.minus, term.plus, wrapping_multiply(term.offset, -1)};
        if ((sum.plus.kind && term.plus.kind) || (sum.minus.kind && term.minus.kind)) beyond_assembler(p->a);
        sum = (LinkValue){sum.plus.kind ? sum.plus : term.plus, sum.minus.kind ? sum.minus : term.minus,
                          wrapping_add(sum.offset, term.offset)};
    }
    return sum;
}

LinkValue parse_asm_expression(Assembler *a, Text *text, Text *modifier) {
    return parse_sum(&(ExpressionParser){a, text, modifier, 0});
}

int64_t parse_asm_number(Assembler *a, Text text) {
    ExpressionParser p = {a, &text, NULL, 0};
    int64_t number = require_number(&p, parse_sum(&p));
    if (text.size) beyond_assembler(a);
    return number;
}
