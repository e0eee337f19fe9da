/* Rewrites assembly in Intel syntax so that every assembler gives it LLVM's meaning.
 *
 * LLVM reads an instruction's operands with C's precedence and a signed ">>". GNU as has a precedence of its own, wants
 * "noprefix" spelled out, and reserves more words. So each operand is read here once, as LLVM reads it, and written in
 * a form that leaves no choice. Lathe's own assembler then sees only that form.
 *
 *     mov rax, 1 << 2 + 1                 mov rax, 8
 *     lea rax, 8[rbx][2*rcx]              lea rax, [rbx + rcx*2 + 8]
 *     and eax, MASK | 1 & BIT             and eax, (MASK | (1 & BIT))
 *
 * What LLVM refuses is refused, and so is what it accepts by dropping a part, such as the sign in [rbx - 2*rcx].
 * Directives have GNU's precedence in both assemblers, and stay as they are. */
#include "asm/assembler.h"
#include "target/x86_64/x86.h"

#include <assert.h>

#define OPERATOR_WORDS "not or shl shr xor and mod offset"
#define SEGMENT_NAMES "cs ds es fs gs ss"
/* GNU as reads these as keywords or registers, in any case and even in quotes. To LLVM they can be symbols. */
#define GNU_WORDS                                                                                                    \
    OPERATOR_WORDS " eq ne lt le gt ge byte word dword fword qword mmword tbyte oword xmmword ymmword zmmword near " \
                   "far short flat axl bxl cxl dxl"

enum { LONGEST_EXPRESSION = 4096 }; /* in characters; a symbolic ">>" repeats its operands */

/* Of precedence, from the loosest. */
typedef enum Level { LEVEL_OR, LEVEL_XOR, LEVEL_AND, LEVEL_SHIFT, LEVEL_SUM, LEVEL_PRODUCT, LEVEL_UNARY } Level;

typedef struct Operator {
    const char *sign, *word;
    Level level;
    Op op;
} Operator;

static const Operator operators[] = {
    {"|", "or", LEVEL_OR, OP_OR},         {"^", "xor", LEVEL_XOR, OP_XOR},     {"&", "and", LEVEL_AND, OP_AND},
    {"<<", "shl", LEVEL_SHIFT, OP_SHL},   {">>", "shr", LEVEL_SHIFT, OP_ASHR}, {"+", "", LEVEL_SUM, OP_ADD},
    {"-", "", LEVEL_SUM, OP_SUB},         {"*", "", LEVEL_PRODUCT, OP_MUL},    {"/", "", LEVEL_PRODUCT, OP_SDIV},
    {"%", "mod", LEVEL_PRODUCT, OP_SREM},
};

/* The value of an expression. A register in it counts as 0, and goes to the reader's address. */
typedef struct Sum {
    Text symbols; /* the terms that only the assembler can work out, or nothing */
    int64_t number;
    bool has_register;
} Sum;

typedef struct IntelReader {
    Emitter *e;
    Buffer out;
    bool is_intel;
    bool has_suffixed_numbers; /* such as 0ffh, which LLVM reads only in inline assembly of the Intel dialect */
    Map macros;                /* those that this text defines */
    Text statement;
    bool is_branch;
} IntelReader;

/* The registers that an operand names are set aside as they are met, and its Sum is what remains. */
typedef struct OperandReader {
    const IntelReader *reader;
    Arena *arena;
    Text rest;
    Text base, index, scale;
    bool has_brackets, is_in_brackets, is_offset;
    unsigned depth;
} OperandReader;

static _Noreturn void refuse(const IntelReader *r, const char *reason) {
    fail(r->e->arena->trap, "the Intel-syntax assembly '%.*s' %s", TEXT_ARG(r->statement), reason);
}

static _Noreturn void refuse_operand(const OperandReader *o) { refuse(o->reader, "has a malformed operand"); }

static bool is_name_character(char c) { return is_letter(c) || is_digit(c) || (c && strchr("_.$@?\\", c)); }

/* A name with its quotes and its modifier, a number, or a macro's parameter. */
static Text take_word(Text *text) {
    *text = text_trim(*text);
    size_t size = text_starts_with(*text, "\"") ? past_quotes(*text, 0) : 0;
    while (size < text->size && is_name_character(text->data[size]))
        size += text_starts_with(text_after(*text, size), "\\()") ? strlen("\\()") : 1; /* ends a parameter */
    Text word = {text->data, size};
    *text = text_trim(text_after(*text, size));
    return word;
}

static Text next_word(Text text) { return take_word(&text); }

static bool accept(Text *text, const char *token) {
    *text = text_trim(*text);
    return text_strip(text, token);
}

/* Takes one of `words`, and returns its position or -1. LLVM's keywords are all in lower case or all in upper case. */
static int accept_keyword(Arena *arena, Text *text, const char *words) {
    Text rest = *text;
    Text word = take_word(&rest);
    for (size_t i = 1; i < word.size; i++)
        if ((word.data[i] >= 'a') != (word.data[0] >= 'a')) return -1;
    int position = word.size ? word_index(words, lowercase(arena, word)) : -1;
    if (position >= 0) *text = rest;
    return position;
}

static bool is_register(Arena *arena, Text word) {
    Text name = lowercase(arena, word);
    unsigned bits = 0;
    return x86_find_register(name, &bits) != NO_REGISTER || is_word_of("rip eip riz eiz st " SEGMENT_NAMES, name) ||
           is_numbered("mm", 8, name) || is_numbered("cr", 16, name) || is_numbered("dr", 16, name) ||
           is_numbered("bnd", 4, name);
}

bool x86_is_intel_word(Arena *arena, Text name) {
    return is_register(arena, name) || is_word_of(GNU_WORDS, lowercase(arena, name));
}

/* What follows the opening quote of a character constant. */
static bool read_character(Text *text, int64_t *number) {
    static const char escapes[] = "ntrbf\\'\"", meanings[] = "\n\t\r\b\f\\'\"";
    bool is_escaped = text_strip(text, "\\");
    if (text->size < 2 || text->data[1] != '\'' || !text->data[0]) return false;
    const char *escape = strchr(escapes, text->data[0]);
    *number = (uint8_t)(is_escaped && escape ? meanings[escape - escapes] : text->data[0]);
    *text = text_after(*text, 2);
    return true;
}

/* False where the word is no number. */
static bool read_number(const IntelReader *r, Text word, int64_t *number) {
    static const struct {
        char suffix;
        int base;
    } suffixes[] = {{'h', 16}, {'t', 10}, {'d', 10}, {'o', 8}, {'q', 8}, {'y', 2}, {'b', 2}};
    if (!word.size || !is_digit(word.data[0])) return false;
    word = lowercase(r->e->arena, word);
    uint64_t value = 0;
    bool is_read = false;
    char last = word.data[word.size - 1];
    /* The 1b of a jump is the label behind it. */
    bool may_have_suffix = r->has_suffixed_numbers && !(r->is_branch && last == 'b');
    for (size_t i = 0; may_have_suffix && i < COUNT_OF(suffixes); i++)
        if (last == suffixes[i].suffix)
            is_read = text_to_number((Text){word.data, word.size - 1}, suffixes[i].base, &value);
    while (word.data[word.size - 1] == 'l' || word.data[word.size - 1] == 'u') word.size--;
    if (!is_read && word.size > 2 && text_starts_with(word, "0b"))
        is_read = text_to_number(text_after(word, 2), 2, &value);
    if (!is_read) is_read = text_to_number(word, 0, &value);
    *number = (int64_t)value;
    return is_read;
}

static Text print_sum(Arena *arena, Sum sum) {
    if (!sum.symbols.size) return arena_format(arena, "%lld", (long long)sum.number);
    return sum.number ? arena_format(arena, "%.*s%+lld", TEXT_ARG(sum.symbols), (long long)sum.number) : sum.symbols;
}

/* The same, fit to stand beside any operator. */
static Text print_term(Arena *arena, Sum sum) {
    Text text = print_sum(arena, sum);
    return next_word(text).size == text.size ? text : arena_format(arena, "(%.*s)", TEXT_ARG(text));
}

static int64_t fold(const OperandReader *o, Op op, int64_t left, int64_t right) {
    if (op == OP_SDIV || op == OP_SREM) {
        if (!right || (left == INT64_MIN && right == -1)) refuse(o->reader, "has a division with no result");
        return op == OP_SDIV ? left / right : left % right;
    }
    if ((op == OP_SHL || op == OP_ASHR) && (uint64_t)right >= 64)
        refuse(o->reader, "shifts by a count outside 0 to 63");
    int64_t result = 0;
    fold_integers(op, 64, left, right, &result);
    return result;
}

/* The symbolic part of an operation's result. In a sum the numbers stay apart from it; otherwise they are a part of it.
 */
static Text join_symbols(Arena *arena, const Operator *binary, Sum left, Sum right) {
    if (binary->level == LEVEL_SUM) {
        if (!right.symbols.size) return left.symbols;
        if (binary->op == OP_ADD && !left.symbols.size) return right.symbols;
        Text first = left.symbols.size ? left.symbols : TEXT("0");
        Text second = print_term(arena, (Sum){.symbols = right.symbols});
        return arena_format(arena, "%.*s %s %.*s", TEXT_ARG(first), binary->sign, TEXT_ARG(second));
    }
    Text a = print_term(arena, left);
    Text b = print_term(arena, right);
    if (binary->op != OP_ASHR) return arena_format(arena, "(%.*s %s %.*s)", TEXT_ARG(a), binary->sign, TEXT_ARG(b));
    /* GNU as shifts in zeros, so the second term adds the copies of the sign. */
    return arena_format(arena, "((%.*s >> %.*s) | (0 - (((%.*s >> 63) & 1) << (63 - %.*s))))", TEXT_ARG(a), TEXT_ARG(b),
                        TEXT_ARG(a), TEXT_ARG(b));
}

static Sum apply(const OperandReader *o, const Operator *binary, Sum left, Sum right) {
    Sum result = {.has_register = left.has_register || right.has_register};
    if ((binary->level == LEVEL_PRODUCT && result.has_register) || (binary->op == OP_SUB && right.has_register))
        refuse(o->reader, "may only add a register, or scale it by one number");
    bool is_symbolic = left.symbols.size || right.symbols.size;
    if (is_symbolic) result.symbols = join_symbols(o->arena, binary, left, right);
    if (!is_symbolic || binary->level == LEVEL_SUM) result.number = fold(o, binary->op, left.number, right.number);
    if (result.symbols.size > LONGEST_EXPRESSION) refuse(o->reader, "has an expression that is too long");
    return result;
}

static const Operator *find_operator(Op op) {
    const Operator *binary = operators;
    while (binary->op != op) binary++;
    return binary;
}

/* `scale` is the word that multiplies the register, or nothing. */
static Sum add_register(OperandReader *o, Text name, Text scale) {
    int64_t factor = 0;
    if (read_number(o->reader, scale, &factor)) {
        if (factor < 1 || factor > 8 || !is_power_of_two((uint64_t)factor))
            refuse(o->reader, "has a scale other than 1, 2, 4 or 8");
        scale = print_sum(o->arena, (Sum){.number = factor});
    }
    bool is_index = scale.size || o->base.size;
    bool ends_term = o->rest.size && strchr("+-])", o->rest.data[0]);
    if (!o->is_in_brackets || !ends_term || (is_index && o->index.size) || is_register(o->arena, scale))
        refuse_operand(o);
    if (is_index) {
        o->index = name;
        o->scale = scale;
    } else {
        o->base = name;
    }
    return (Sum){.has_register = true};
}

static Sum read_symbol(const OperandReader *o, Text word) {
    if (!word.size || text_is(word, ".") || text_is(word, "$")) refuse_operand(o);
    Text rest = word;
    Text name = take_asm_name(&rest);
    uint64_t label = 0;
    bool is_label =
        strchr("bf", word.data[word.size - 1]) && text_to_number((Text){word.data, word.size - 1}, 10, &label);
    if (is_digit(word.data[0]) && !is_label && !text_contains(word, "\\")) refuse_operand(o);
    if (o->reader->e->as_text && !text_contains(word, "\\") && x86_is_intel_word(o->arena, name))
        refuse(o->reader, "names a symbol that GNU as would take for a keyword or a register; use AT&T syntax for it");
    return (Sum){.symbols = word};
}

/* A number, a symbol, or a register with its scale. */
static Sum read_atom(OperandReader *o) {
    Sum sum = {0};
    if (accept(&o->rest, "'")) {
        if (!read_character(&o->rest, &sum.number)) refuse_operand(o);
        return sum;
    }
    if (accept_keyword(o->arena, &o->rest, "offset") >= 0) {
        o->is_offset = true;
        return read_symbol(o, take_word(&o->rest));
    }
    if (accept_keyword(o->arena, &o->rest, OPERATOR_WORDS) >= 0) refuse_operand(o);
    Text word = take_word(&o->rest);
    Text after = o->rest;
    Text factor = accept(&after, "*") ? take_word(&after) : TEXT("");
    if (is_register(o->arena, word)) {
        if (factor.size) o->rest = after;
        return add_register(o, word, factor);
    }
    if (word.size && is_register(o->arena, factor)) {
        o->rest = after;
        return add_register(o, factor, word);
    }
    return read_number(o->reader, word, &sum.number) ? sum : read_symbol(o, word);
}

/* Reads an expression whose operators are all of that level or tighter. */
static Sum read_level(OperandReader *o, Level level);

static bool accept_not(Arena *arena, Text *text) {
    return accept(text, "~") || accept_keyword(arena, text, "not") >= 0;
}

/* LLVM takes neither two minus signs nor two unary operators in a row. */
static void refuse_doubled_sign(const OperandReader *o, bool is_after_unary) {
    Text ahead = o->rest;
    if (accept(&ahead, "-") || (is_after_unary && accept_not(o->arena, &ahead))) refuse_operand(o);
}

static Sum read_unary(OperandReader *o) {
    if (++o->depth > MAX_NESTING) refuse(o->reader, "has an expression that is too deep");
    Sum sum;
    if (accept(&o->rest, "(")) {
        sum = read_level(o, LEVEL_OR);
        if (!accept(&o->rest, ")")) refuse_operand(o);
    } else if (accept(&o->rest, "-")) {
        refuse_doubled_sign(o, true);
        sum = apply(o, find_operator(OP_SUB), (Sum){0}, read_unary(o));
    } else if (accept_not(o->arena, &o->rest)) {
        refuse_doubled_sign(o, true);
        sum = apply(o, find_operator(OP_SUB), (Sum){.number = -1}, read_unary(o));
    } else {
        sum = read_atom(o);
    }
    o->depth--;
    return sum;
}

static bool accept_open_bracket(OperandReader *o) {
    if (o->is_in_brackets || o->depth || !accept(&o->rest, "[")) return false;
    o->has_brackets = true;
    o->is_in_brackets = true;
    return true;
}

/* Brackets do not group. They make the operand an address, and one that opens after a term adds to it. */
static const Operator *take_operator(OperandReader *o, Level level) {
    if (o->is_in_brackets && !o->depth && accept(&o->rest, "]")) {
        o->is_in_brackets = false;
        o->rest = text_trim(o->rest);
        if (o->rest.size && !strchr("[-{", o->rest.data[0])) refuse_operand(o);
    }
    if (level == LEVEL_SUM && accept_open_bracket(o)) return find_operator(OP_ADD);
    for (const Operator *binary = operators; binary < operators + COUNT_OF(operators); binary++) {
        if (binary->level != level) continue;
        if (accept(&o->rest, binary->sign) || accept_keyword(o->arena, &o->rest, binary->word) >= 0) return binary;
    }
    return NULL;
}

static Sum read_level(OperandReader *o, Level level) {
    if (level == LEVEL_UNARY) return read_unary(o);
    Sum sum = read_level(o, level + 1);
    for (;;) {
        const Operator *binary = take_operator(o, level);
        if (!binary) return sum;
        if (binary->op == OP_SUB) refuse_doubled_sign(o, false);
        if (level < LEVEL_SUM && is_register(o->arena, next_word(o->rest))) refuse_operand(o);
        sum = apply(o, binary, sum, read_level(o, level + 1));
    }
}

static void print_address(const OperandReader *o, Buffer *out, Sum sum) {
    assert(sum.has_register == (o->base.size || o->index.size));
    Text base = o->base;
    Text index = o->index;
    /* The stack pointer cannot be an index. */
    if (!o->scale.size && is_word_of("rsp esp", lowercase(o->arena, index))) {
        base = o->index;
        index = o->base;
    }
    if (is_word_of("rip eip", lowercase(o->arena, index)) ||
        (index.size && is_word_of("rip eip", lowercase(o->arena, base))))
        refuse(o->reader, "adds a register to rip");
    put_format(out, "[%.*s%s%.*s", TEXT_ARG(base), base.size && index.size ? " + " : "", TEXT_ARG(index));
    if (o->scale.size) put_format(out, "*%.*s", TEXT_ARG(o->scale));
    if (!sum.has_register || sum.symbols.size || sum.number) {
        put_string(out, sum.has_register ? " + " : "");
        put_text(out, print_sum(o->arena, sum));
    }
    put_byte(out, ']');
}

/* Takes "qword ptr" and its like, and returns the size as GNU as spells it, or nothing. */
static Text take_size(OperandReader *o) {
    int size = accept_keyword(
        o->arena, &o->rest, "byte word dword float long fword qword double mmword tbyte xword xmmword ymmword zmmword");
    if (size < 0) return TEXT("");
    if (accept_keyword(o->arena, &o->rest, "ptr") < 0) refuse_operand(o);
    return word_at("byte word dword dword dword fword qword qword qword tbyte tbyte xmmword ymmword zmmword",
                   (unsigned)size);
}

static Text take_segment(OperandReader *o) {
    Text rest = o->rest;
    Text segment = take_word(&rest);
    if (!is_word_of(SEGMENT_NAMES, lowercase(o->arena, segment)) || !accept(&rest, ":")) return TEXT("");
    o->rest = rest;
    return segment;
}

/* GNU as takes no spaces within the braces of AVX-512. */
static void put_operand(IntelReader *r, Text text) {
    bool is_in_braces = false;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        is_in_braces = c == '{' || (is_in_braces && c != '}');
        if (!is_in_braces || !is_space(c)) put_byte(&r->out, (uint8_t)c);
    }
}

/* For an operand that is not just a register. What AVX-512 puts in braces after it stays. */
static void rewrite_value(IntelReader *r, Text text) {
    OperandReader o = {.reader = r, .arena = r->e->arena, .rest = text};
    Text size = take_size(&o);
    Text segment = take_segment(&o);
    accept_open_bracket(&o);
    Sum sum = read_level(&o, LEVEL_OR);
    if (o.is_in_brackets || (o.rest.size && o.rest.data[0] != '{')) refuse_operand(&o);
    assert(o.depth == 0);
    bool is_address = o.has_brackets || segment.size;
    if (size.size && (is_address || (sum.symbols.size && !o.is_offset)))
        put_format(&r->out, "%.*s ptr ", TEXT_ARG(size));
    if (segment.size) put_format(&r->out, "%.*s:", TEXT_ARG(segment));
    if (is_address)
        print_address(&o, &r->out, sum);
    else
        put_format(&r->out, "%s%.*s", o.is_offset ? "offset " : "", TEXT_ARG(print_sum(o.arena, sum)));
    put_operand(r, o.rest);
}

static bool has_word(const IntelReader *r, Text text, const char *words) {
    while (text.size) {
        Text word = take_word(&text);
        if (!word.size && text.size) text = text_after(text, 1);
        if (word.size && is_word_of(words, lowercase(r->e->arena, take_asm_name(&word)))) return true;
    }
    return false;
}

/* Whether the text has an operator that the two assemblers rank differently. */
static bool has_loose_operator(Text text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] && strchr("<>|&^", text.data[i])) return true;
    return false;
}

/* A register or something in braces, which every assembler reads alike. */
static bool is_plain_operand(const IntelReader *r, Text operand) {
    Text rest = operand;
    Text word = take_word(&rest);
    if (!word.size) return text_starts_with(rest, "{");
    if (text_is(lowercase(r->e->arena, word), "st")) return true;
    if (is_register(r->e->arena, word)) return !rest.size || text_starts_with(rest, "{");
    return false;
}

/* A macro's parameter may stand for any part of an operand, so text with one is read only where it has to be. */
static bool must_stay(const IntelReader *r, Text operand) {
    return text_contains(operand, "\\") && !text_contains(operand, "'") && !has_loose_operator(operand) &&
           !has_word(r, operand, "or shl shr xor and");
}

static void rewrite_operands(IntelReader *r, Text operands) {
    if (r->is_branch && accept_keyword(r->e->arena, &operands, "short") >= 0 && !operands.size)
        operands = TEXT("short");
    if (operands.size && operands.data[operands.size - 1] == ',') refuse(r, "lacks an operand");
    while (operands.size) {
        Text operand = next_operand(&operands);
        if (is_plain_operand(r, operand) || must_stay(r, operand))
            put_operand(r, operand);
        else
            rewrite_value(r, operand);
        if (operands.size) put_string(&r->out, ", ");
    }
}

/* `text` is a statement without its labels. */
static void rewrite_instruction(IntelReader *r, Text text) {
    static const char *const prefixes =
        "lock rep repe repz repne repnz notrack xacquire xrelease data16 data32 addr32 rex64 " SEGMENT_NAMES;
    Text operands = text;
    Text mnemonic;
    do {
        if (accept(&operands, "{")) text_split(&operands, '}');
        mnemonic = lowercase(r->e->arena, take_word(&operands));
    } while (is_word_of(prefixes, mnemonic));
    if (map_get(&r->macros, mnemonic)) {
        if (has_loose_operator(operands))
            refuse(r, "gives a macro a shift or a bitwise operator, which GNU as ranks otherwise; name it with .set");
        put_text(&r->out, text);
        return;
    }
    r->is_branch = text_starts_with(mnemonic, "j") || text_starts_with(mnemonic, "loop") || text_is(mnemonic, "call");
    put_text(&r->out, text_trim(text_between(text.data, operands.data)));
    if (operands.size) put_byte(&r->out, ' ');
    rewrite_operands(r, operands);
}

static void change_dialect(IntelReader *r, bool is_intel, Text operands) {
    if (operands.size && !text_is(operands, is_intel ? "noprefix" : "prefix"))
        fail(r->e->arena->trap, "the directive '%.*s' is not supported", TEXT_ARG(r->statement));
    r->is_intel = is_intel;
    put_string(&r->out, is_intel ? ".intel_syntax noprefix" : ".att_syntax");
}

/* In AT&T's dialect, GNU as reserves no words in a directive's expressions. */
static void rewrite_directive(IntelReader *r, Text name, Text operands, Text text) {
    static const char *const with_expressions = ".byte .short .word .value .2byte .long .int .4byte .quad .8byte .set "
                                                ".equ .equiv .size .zero .skip .space .fill";
    bool has_expression = is_word_of(with_expressions, name) || text_starts_with(operands, "=");
    if (has_expression && has_word(r, text_starts_with(name, ".") ? operands : text, GNU_WORDS))
        put_format(&r->out, ".att_syntax\n\t%.*s\n\t.intel_syntax noprefix", TEXT_ARG(text));
    else
        put_text(&r->out, text);
}

static void rewrite_statement(IntelReader *r) {
    Text text = r->statement;
    Text operands = text;
    Text word = take_word(&operands);
    while (word.size && accept(&operands, ":")) {
        put_format(&r->out, "%.*s:", TEXT_ARG(word));
        text = text_trim(operands);
        word = take_word(&operands);
    }
    Text name = lowercase(r->e->arena, word);
    if (text_is(name, ".macro")) *map_slot(r->e->arena, &r->macros, lowercase(r->e->arena, next_word(operands))) = 1;
    if (text.size) put_byte(&r->out, '\t');
    if (is_word_of(".intel_syntax .att_syntax", name))
        change_dialect(r, text_is(name, ".intel_syntax"), operands);
    else if (!r->is_intel || !text.size)
        put_text(&r->out, text);
    else if (text_starts_with(name, ".") || text_starts_with(operands, "="))
        rewrite_directive(r, name, operands, text);
    else
        rewrite_instruction(r, text);
    put_byte(&r->out, '\n');
}

Text x86_settle_dialect(Emitter *e, Text text, bool is_intel) {
    if (!is_intel && !text_contains(text, "_syntax")) return text;
    IntelReader r = {.e = e, .out = {.arena = e->arena}, .is_intel = is_intel, .has_suffixed_numbers = is_intel};
    if (is_intel) put_string(&r.out, "\t.intel_syntax noprefix\n");
    TextVector statements = split_statements(e, text);
    FOR_EACH(statement, statements) {
        r.statement = *statement;
        rewrite_statement(&r);
    }
    if (r.is_intel) put_string(&r.out, "\t.att_syntax\n");
    return buffer_text(&r.out);
}
