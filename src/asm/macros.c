/* Expands assembly text into plain statements. It carries out macros, repetitions and conditions, and puts the value
 * of each numeric variable in the place of its name:
 *
 *     .set n, 1;  .irp r, a, b;  .if n < 2;  push \r;  .endif;  .long n;  .set n, n + 1;  .endr
 *
 * becomes "push a", ".long (1)" and ".long (2)".
 *
 * Functions are compiled apart, so each sees what the module's own assembly defines, and what it defines itself. Text
 * that may mean otherwise to an assembler which reads the functions in order is left to the system's. */
#include "asm/assembler.h"

enum { MOST_EXPANDED_BYTES = 1 << 22, DEEPEST_EXPANSION = 100, MOST_PARAMETERS = 64 };

typedef struct Parameter {
    Text name, value; /* in a Macro, the value is the default */
    bool is_required, takes_rest;
} Parameter;

typedef VECTOR(Parameter) ParameterVector;

struct Macro {
    ParameterVector parameters;
    Text body;
};

typedef struct Expander {
    Assembler *a;
    Arena *arena;
    AsmDefinitions *own;
    const AsmDefinitions *outer; /* the module's, within a function */
    TextVector out;
    Map symbols;  /* that the statements so far define */
    size_t bytes; /* that expansions have made */
    unsigned depth;
    unsigned live_macros; /* that this text has defined and not purged */
    bool has_rewritten, has_intel_syntax;
    bool is_leaving; /* .exitm has ended the macro at hand */
} Expander;

/* The statements that are left of one text. */
typedef struct Cursor {
    const Text *next, *end;
    unsigned open_conditions;
} Cursor;

#define CONDITIONS ".if .ifne .ifeq .ifgt .ifge .iflt .ifle .ifb .ifnb .ifc .ifnc .ifeqs .ifnes .ifdef .ifndef"
enum { IF, IF_NE, IF_EQ, IF_GT, IF_GE, IF_LT, IF_LE, IF_B, IF_NB, IF_C, IF_NC, IF_EQS, IF_NES, IF_DEF, IF_NDEF };
#define REPETITIONS ".rept .irp .irpc"

static void expand_text(Expander *x, Text text);

static const Macro *macro_in(const AsmDefinitions *definitions, Text name) {
    uint32_t id = definitions ? map_get(&definitions->macro_ids, name) : 0;
    return id ? definitions->macros.items[id - 1] : NULL;
}

static const int64_t *variable_in(const AsmDefinitions *definitions, Text name) {
    uint32_t id = definitions ? map_get(&definitions->value_ids, name) : 0;
    return id ? &definitions->values.items[id - 1] : NULL;
}

static const int64_t *find_variable(const Expander *x, Text name) {
    const int64_t *own = variable_in(x->own, name);
    return own ? own : variable_in(x->outer, name);
}

void set_variable(Assembler *a, AsmDefinitions *definitions, Text name, int64_t value) {
    Declaration *declaration = declare_symbol(a, name);
    declaration->is_number = true;
    declaration->number = value;
    if (!variable_in(definitions, name)) {
        PUSH(a->e->arena, definitions->values, 0);
        *map_slot(a->e->arena, &definitions->value_ids, name) = definitions->values.count;
    }
    definitions->values.items[map_get(&definitions->value_ids, name) - 1] = value;
}

/* Strings stay as they are, and so does a name after '%' or '@', which is a register's or a modifier's. */
static Text with_values(Expander *x, Text text) {
    if (!x->own->values.count && !(x->outer && x->outer->values.count)) return text;
    Buffer out = {.arena = x->arena};
    while (text.size) {
        Text rest = text;
        Text word = is_space(text.data[0]) ? TEXT("") : take_asm_name(&rest);
        size_t size = word.size ? (size_t)(rest.data - text.data) : 1;
        if (text.data[0] == '"') size = past_quotes(text, 0);
        bool is_marked = out.count && (LAST(out) == '%' || LAST(out) == '@');
        const int64_t *value = is_marked || text.data[0] == '"' ? NULL : find_variable(x, word);
        if (value)
            put_format(&out, "(%llu)", (unsigned long long)*value);
        else
            put_bytes(&out, text.data, size);
        x->has_rewritten |= value != NULL;
        text = text_after(text, size);
    }
    return buffer_text(&out);
}

static int64_t evaluate(Expander *x, Text text) {
    text = with_values(x, text);
    if (has_symbols(text)) beyond_assembler(x->a);
    return parse_asm_number(x->a, text);
}

/* Takes the first word of a statement, after its labels. */
static Text take_mnemonic(Text *statement) {
    while (take_label(statement).size) continue;
    Text mnemonic = take_asm_name(statement);
    *statement = text_trim(*statement);
    return mnemonic;
}

/* Takes the statements up to the `closer` that matches, and that one. */
static Text take_body(Expander *x, Cursor *cursor, const char *openers, const char *closers) {
    Buffer body = {.arena = x->arena};
    for (unsigned depth = 0; cursor->next < cursor->end;) {
        Text statement = *cursor->next++;
        Text rest = statement;
        Text mnemonic = take_asm_name(&rest);
        if (is_word_of(closers, mnemonic) && !depth) return buffer_text(&body);
        rest = statement;
        mnemonic = take_mnemonic(&rest);
        depth += is_word_of(openers, mnemonic);
        if (is_word_of(closers, mnemonic)) {
            /* The labels before the last one belong to the body. */
            if (!depth)
                return arena_format(x->arena, "%.*s%.*s", TEXT_ARG(buffer_text(&body)),
                                    TEXT_ARG(text_between(statement.data, mnemonic.data)));
            depth--;
        }
        put_text(&body, statement);
        put_byte(&body, '\n');
    }
    beyond_assembler(x->a);
}

static bool is_operator(char c) { return c && strchr("+-*/&|^<>=!~", c); }

/* Takes one argument, which ends at a comma, or at a space that no operator stands beside. */
static Text take_argument(Text *rest) {
    size_t at = 0;
    for (int depth = 0; at < rest->size;) {
        char c = rest->data[at];
        if (!depth && c == ',') break;
        if (!depth && is_space(c)) {
            Text after = text_trim(text_after(*rest, at));
            if (!after.size || !at || (!is_operator(after.data[0]) && !is_operator(rest->data[at - 1]))) break;
            at = (size_t)(after.data - rest->data);
            continue;
        }
        depth += (c == '(') - (c == ')');
        at = c == '"' ? past_quotes(*rest, at) : at + 1;
    }
    Text argument = {rest->data, at};
    *rest = text_trim(text_after(*rest, at));
    if (text_strip(rest, ",")) *rest = text_trim(*rest);
    return argument;
}

static Text without_quotes(Text text) {
    bool is_string = text.size >= 2 && text.data[0] == '"' && past_quotes(text, 0) == text.size;
    return is_string ? (Text){text.data + 1, text.size - 2} : text;
}

static Parameter *find_parameter(const ParameterVector *parameters, Text name) {
    FOR_EACH(parameter, *parameters)
        if (text_equal(parameter->name, name)) return parameter;
    return NULL;
}

/* Module-level assembly counts from 0. Each function counts apart, in a range of its own. */
static void put_expansion_number(const Expander *x, Buffer *out) {
    const Emitter *e = x->a->e;
    if (e->code)
        put_format(out, "%u%07u", e->owner + 1, x->own->expansions);
    else
        put_format(out, "%u", x->own->expansions);
}

/* Replaces each \name with its value, \@ with a number that no other expansion has, and \() with nothing. */
static void expand_body(Expander *x, Text body, const ParameterVector *parameters, bool is_macro) {
    Buffer out = {.arena = x->arena};
    while (body.size) {
        if (x->bytes + out.count > MOST_EXPANDED_BYTES) beyond_assembler(x->a);
        if (is_macro && text_strip(&body, "\\@")) {
            put_expansion_number(x, &out);
        } else if (!parameters->count || !text_strip(&body, "\\()")) {
            Text rest = text_after(body, 1);
            bool may_name = body.data[0] == '\\' && rest.size && !is_space(rest.data[0]) && rest.data[0] != '"';
            const Parameter *named = may_name ? find_parameter(parameters, take_asm_name(&rest)) : NULL;
            put_text(&out, named ? named->value : (Text){body.data, 1});
            body = text_after(body, named ? 1 + named->name.size : 1);
        }
    }
    x->own->expansions += is_macro;
    x->has_rewritten = true;
    x->bytes += out.count + 1;
    x->depth++;
    if (x->bytes > MOST_EXPANDED_BYTES || x->depth > DEEPEST_EXPANSION) beyond_assembler(x->a);
    expand_text(x, buffer_text(&out));
    x->depth--;
}

static void define_macro(Expander *x, Cursor *cursor, Text operands) {
    Text name = take_argument(&operands);
    Macro *macro = NEW(x->arena, Macro);
    while (operands.size) {
        Text word = take_argument(&operands);
        Parameter parameter = {.name = take_asm_name(&word)};
        parameter.is_required = text_strip(&word, ":req");
        parameter.takes_rest = text_strip(&word, ":vararg");
        word = text_trim(word);
        bool has_default = text_strip(&word, "=");
        if (!parameter.name.size || (word.size && !has_default) || macro->parameters.count == MOST_PARAMETERS)
            beyond_assembler(x->a);
        parameter.value = without_quotes(text_trim(word));
        PUSH(x->arena, macro->parameters, parameter);
    }
    if (!name.size || macro_in(x->own, name) || macro_in(x->outer, name)) beyond_assembler(x->a);
    macro->body = take_body(x, cursor, ".macro", ".endm .endmacro");
    PUSH(x->arena, x->own->macros, macro);
    *map_slot(x->arena, &x->own->macro_ids, name) = x->own->macros.count;
    x->live_macros++;
}

static void purge_macro(Expander *x, Text name) {
    if (!macro_in(x->own, name)) beyond_assembler(x->a);
    *map_slot(x->arena, &x->own->macro_ids, name) = 0;
    x->live_macros--;
}

static void call_macro(Expander *x, const Macro *macro, Text operands) {
    ParameterVector bound = macro->parameters;
    bound.items = arena_copy(x->arena, bound.items, bound.count * sizeof(Parameter));
    x->bytes += bound.count;
    for (uint32_t position = 0; operands.size; position++) {
        Text rest = operands;
        Text key = take_asm_name(&rest);
        rest = text_trim(rest);
        bool is_keyed = key.size && !text_starts_with(rest, "==") && text_strip(&rest, "=");
        if (is_keyed) operands = text_trim(rest);
        Parameter *parameter = position < bound.count ? &bound.items[position] : NULL;
        if (is_keyed) parameter = find_parameter(&bound, key);
        if (!parameter) beyond_assembler(x->a);
        Text value = parameter->takes_rest ? operands : without_quotes(take_argument(&operands));
        if (value.size) parameter->value = value;
        if (parameter->takes_rest) break;
    }
    FOR_EACH(parameter, bound)
        if (parameter->is_required && !parameter->value.size) beyond_assembler(x->a);
    expand_body(x, macro->body, &bound, true);
    x->is_leaving = false;
}

static void repeat(Expander *x, Cursor *cursor, Text mnemonic, Text operands) {
    Text body = take_body(x, cursor, REPETITIONS, ".endr");
    if (text_is(mnemonic, ".rept")) {
        int64_t count = evaluate(x, operands);
        if (count < 0) beyond_assembler(x->a);
        for (; count && !x->is_leaving; count--) expand_body(x, body, &(ParameterVector){0}, false);
    } else {
        Parameter parameter = {.name = take_argument(&operands)};
        bool by_characters = text_is(mnemonic, ".irpc");
        if (by_characters) operands = without_quotes(operands);
        if (!operands.size) beyond_assembler(x->a);
        while (operands.size && !x->is_leaving) {
            parameter.value = by_characters ? (Text){operands.data, 1} : without_quotes(take_argument(&operands));
            if (by_characters) operands = text_after(operands, 1);
            expand_body(x, body, &(ParameterVector){&parameter, 1, 1}, false);
        }
    }
    /* The two assemblers differ on how much .exitm leaves here. */
    if (x->is_leaving) beyond_assembler(x->a);
}

/* A function cannot know what the functions before it have defined. */
static bool is_defined(Expander *x, Text name) {
    if (find_variable(x, name) || map_get(&x->symbols, name)) return true;
    if (x->a->e->code || text_is(name, ".gasversion.")) beyond_assembler(x->a);
    return false;
}

static bool holds(Expander *x, int condition, Text operands) {
    if (condition >= IF_DEF) return is_defined(x, operands) == (condition == IF_DEF);
    if (condition >= IF_C) {
        Text first = next_operand(&operands);
        return text_equal(first, operands) == (condition == IF_C || condition == IF_EQS);
    }
    if (condition >= IF_B) return !operands.size == (condition == IF_B);
    int64_t value = evaluate(x, operands);
    switch (condition) {
    case IF_EQ: return value == 0;
    case IF_GT: return value > 0;
    case IF_GE: return value >= 0;
    case IF_LT: return value < 0;
    case IF_LE: return value <= 0;
    default: return value != 0;
    }
}

/* Goes on after the .endif, or with `may_enter`, in an earlier branch that applies. */
static void skip_branches(Expander *x, Cursor *cursor, bool may_enter) {
    for (unsigned depth = 0; cursor->next < cursor->end;) {
        Text operands = *cursor->next++;
        Text mnemonic = take_asm_name(&operands);
        if (text_starts_with(mnemonic, ".if")) {
            depth++;
        } else if (text_is(mnemonic, ".endif") && depth) {
            depth--;
        } else if (text_is(mnemonic, ".endif")) {
            cursor->open_conditions--;
            return;
        } else if (may_enter && !depth) {
            if (text_is(mnemonic, ".else") || (text_is(mnemonic, ".elseif") && evaluate(x, operands))) return;
        }
    }
    beyond_assembler(x->a);
}

/* A value with symbols in it is for directives.c. */
static void assign(Expander *x, Text name, Text value) {
    value = with_values(x, value);
    bool is_symbolic = has_symbols(value);
    if (variable_in(x->outer, name) || text_is(name, ".")) beyond_assembler(x->a);
    if (is_symbolic ? variable_in(x->own, name) != NULL : map_get(&x->symbols, name) != 0) beyond_assembler(x->a);
    if (!is_symbolic) {
        set_variable(x->a, x->own, name, parse_asm_number(x->a, value));
        return;
    }
    *map_slot(x->arena, &x->symbols, name) = true;
    PUSH(x->arena, x->out, arena_format(x->arena, ".set \"%.*s\", %.*s", TEXT_ARG(name), TEXT_ARG(value)));
}

/* Returns false for a directive that is not this file's. */
static bool expand_directive(Expander *x, Cursor *cursor, Text mnemonic, Text operands) {
    enum { MACRO, PURGE, EXIT, ELSE, ELSE_IF, END_IF, SET, EQU, ERROR, INTEL, REPT, IRP, IRPC, FIRST_CONDITION };
    int kind = word_index(".macro .purgem .exitm .else .elseif .endif .set .equ .error .intel_syntax " REPETITIONS
                          " " CONDITIONS,
                          mnemonic);
    if (kind >= ELSE && kind <= END_IF && !cursor->open_conditions) beyond_assembler(x->a);
    switch (kind) {
    case -1: return false;
    case INTEL: x->has_intel_syntax = true; return false;
    case MACRO: define_macro(x, cursor, operands); break;
    case PURGE: purge_macro(x, operands); break;
    case EXIT: x->is_leaving = true; break;
    case ELSE:
    case ELSE_IF: skip_branches(x, cursor, false); break;
    case END_IF: cursor->open_conditions--; break;
    case SET:
    case EQU: {
        Text name = without_quotes(next_operand(&operands));
        assign(x, name, operands);
        break;
    }
    case ERROR: fail(x->arena->trap, "the assembly stops with '%.*s'", TEXT_ARG(x->a->statement));
    case REPT:
    case IRP:
    case IRPC: repeat(x, cursor, mnemonic, operands); break;
    default:
        cursor->open_conditions++;
        if (!holds(x, kind - FIRST_CONDITION, operands)) skip_branches(x, cursor, true);
    }
    return true;
}

/* Labels become a statement of their own. Where registers are assigned to with '=', variables are not. */
static void expand_statement(Expander *x, Cursor *cursor, Text statement) {
    x->a->statement = statement;
    Text rest = statement;
    for (Text name = take_label(&rest); name.size; name = take_label(&rest))
        *map_slot(x->arena, &x->symbols, name) = true;
    if (rest.size < statement.size) PUSH(x->arena, x->out, ((Text){statement.data, statement.size - rest.size}));
    statement = rest;
    Text mnemonic = take_asm_name(&rest);
    Text operands = text_trim(rest);
    const Macro *macro = macro_in(x->own, mnemonic) ? macro_in(x->own, mnemonic) : macro_in(x->outer, mnemonic);
    if (mnemonic.size && !x->a->e->target->syntax->starts_assignment && text_strip(&operands, "=")) {
        assign(x, mnemonic, operands);
    } else if (macro) {
        call_macro(x, macro, operands);
    } else if (statement.size) {
        bool is_done = text_starts_with(mnemonic, ".") && expand_directive(x, cursor, mnemonic, operands);
        if (is_done) return;
        Text plain = is_word_of(".section .pushsection", mnemonic) ? rest : with_values(x, rest);
        if (plain.data != rest.data)
            statement =
                arena_format(x->arena, "%.*s%.*s", (int)(statement.size - rest.size), statement.data, TEXT_ARG(plain));
        PUSH(x->arena, x->out, statement);
    }
}

static void expand_text(Expander *x, Text text) {
    TextVector statements = split_statements(x->a->e, text);
    if (!statements.count) return;
    Cursor cursor = {statements.items, statements.items + statements.count, 0};
    while (cursor.next < cursor.end && !x->is_leaving) expand_statement(x, &cursor, *cursor.next++);
    if (cursor.open_conditions && !x->is_leaving) beyond_assembler(x->a);
}

/* The target has settled Intel's syntax before anything was put in, so that cannot be trusted afterwards. */
TextVector expand_statements(Assembler *a, Text text) {
    Emitter *e = a->e;
    Expander x = {.a = a,
                  .arena = e->arena,
                  .own = &a->state->definitions,
                  .outer = e->code ? e->options->asm_definitions : NULL};
    expand_text(&x, text);
    if (x.is_leaving || (x.has_rewritten && x.has_intel_syntax) || (e->code && x.live_macros)) beyond_assembler(a);
    return x.out;
}
