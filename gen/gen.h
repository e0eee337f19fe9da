/* The generator turns instruction tables and rules into C. docs/rules.md describes both languages. */
#pragma once
#include "ir/op.h"
#include "ir/type.h"
#include "machine/isa.h"
#include "support/buffer.h"
#include "support/map.h"

/* Where a line came from, for errors. */
typedef struct Place {
    const char *file, *source, *position;
} Place;

typedef struct Line {
    Text text;
    Place place;
} Line;

typedef struct Macro {
    Text name;
    TextVector parameters;
    const Line *lines;
    size_t count;
} Macro;

typedef enum TreeKind { TREE_ATOM, TREE_CALL, TREE_FORM, TREE_ADDRESS } TreeKind;

/* An atom is a word or {an expression}, a call is name(text), a form is (trees), an address is [trees]. */
typedef struct Tree {
    TreeKind kind;
    Text text;         /* all of it */
    Text name, inside; /* of a call; a form in a pattern has a name where it is written name@(form) */
    VECTOR(struct Tree *) items;
} Tree;

typedef struct Expression {
    enum { EXPRESSION_NUMBER, EXPRESSION_NAME, EXPRESSION_CALL, EXPRESSION_OPERATOR } kind;
    Text text;
    int64_t number;
    VECTOR(struct Expression *) operands;
} Expression;

typedef struct Definition {
    TextVector parameters;
    Text body, condition; /* no body: an escape */
} Definition;

typedef struct Kind {
    Text name, properties;
    Category category;
    unsigned as_register, as_memory; /* for a kind that is either */
    Text class;
    uint64_t bits, alignment;
    bool is_pair;
    Text taker, giver; /* the rows that turn an intrinsic's integer into this kind, and back */
} Kind;

typedef struct RowOperand {
    Text name, fixed;
    unsigned kind, tied, field;
    Role role;
} RowOperand;

typedef struct Row {
    Text name, syntax, encoding, clobbers, meaning;
    RowOperand operands[MAX_OPERANDS];
    unsigned operand_count, traits;
    int either; /* the operand that the next row has in memory, or -1 */
    uint64_t needs;
    bool selects, is_intrinsic; /* its meaning is a rule; an intrinsic has its name */
} Row;

typedef struct Operation {
    Text name;
    bool has_effect;
    uint64_t needs;
    uint32_t row; /* of a direct one, plus 1 */
    Text recipe;
} Operation;

/* One step of a match: a C expression and the constant that it must equal. `rank` orders the steps. */
typedef struct Test {
    Text key, value, rank;
} Test;

typedef struct Binding {
    Text name;
    Text code; /* the C expression for it */
    enum { BOUND_VALUE, BOUND_NUMBER, BOUND_REFERENCE } kind;
} Binding;

typedef enum RuleKind { RULE_SELECT, RULE_MODE, RULE_TEST, RULE_LOWER } RuleKind;
enum { SAMPLE_WORDS = 64 };

typedef struct Rule {
    RuleKind kind;
    Text name, mode;
    Place place;
    Tree *pattern, *result; /* the second is a form of everything after the arrow */
    uint32_t row;           /* that the rule was made from, plus 1 */
    bool is_commuted;       /* a variant of the rule before it */
    Expression *condition;
    uint64_t needs;
    Text root; /* its operation; empty for a mode that matches anything */
    VECTOR(Test) tests;
    VECTOR(Binding) bindings;
    TextVector same;                /* pairs of values that one variable names */
    bool is_basic;                  /* folds nothing but constants, so it makes its operation legal */
    uint64_t samples[SAMPLE_WORDS]; /* at which sample points its condition holds */
} Rule;

typedef struct Generator {
    Arena *arena;
    Text prefix, upper_prefix, header, intrinsic_prefix, upgrade_prefix;
    VECTOR(Line) lines;
    VECTOR(Macro) macros;
    VECTOR(FeatureInfo) features;
    VECTOR(Kind) kinds;
    VECTOR(Row) rows;
    VECTOR(Operation) operations;
    VECTOR(Definition) definitions;
    VECTOR(Rule *) rules;
    TextVector modes;
    VECTOR(Line) premises; /* what only the prover reads */
    Map row_names, operation_names, function_names, fragment_names, rule_names, primitives;
    Buffer strings;
    Map string_offsets; /* each plus 1 */
    bool skips_samples; /* for rules that are only tried, and never compiled */
} Generator;

/* source.c: lines, with loops and macros expanded, and the trees within them. */
/* Reads the tables and rules in the files, in their order. */
void read_sources(Generator *g, const char *const *paths, size_t count);
void move_to(Generator *g, Place place);
#define REJECT(g, ...) fail((g)->arena->trap, __VA_ARGS__)
/* Takes the next word, or bracketed group, from the front of `text`. */
Text take_word(Text *text);
/* Splits at the first `separator` outside brackets; returns what stands before it. */
Text split_at(Text *text, const char *separator);
Tree *parse_trees(Generator *g, Text text);
/* Replaces whole identifiers. With a sigil, only those that follow it. */
Text substitute(Generator *g, Text text, char sigil, const TextVector *names, const TextVector *values);
TextVector split_commas(Generator *g, Text text);
/* In capitals, with underscores for all that C does not allow. */
Text identifier(Generator *g, Text text);
static inline bool is_identifier_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

/* expression.c */
Expression *parse_expression(Generator *g, Text text);
void print_expression(Generator *g, Buffer *out, const Rule *rule, const Expression *expression);
/* Fills in `rule->samples`, and rejects a condition that never holds. */
void sample_condition(Generator *g, Rule *rule);
const Binding *find_binding(const Rule *rule, Text name);

/* isa.c */
bool read_isa_line(Generator *g, Line line);
uint64_t feature_bit(Generator *g, Text name);
const Row *find_row(Generator *g, Text name);
static inline Category category_of(const Generator *g, const RowOperand *operand) {
    return g->kinds.items[operand->kind].category;
}

/* isa_output.c */
void write_isa(Generator *g, Buffer *header, Buffer *source);
/* A line for each row, for tests: its name, its operands with their kinds, its meaning, and whether it is an intrinsic.
 */
void write_meanings(Generator *g, Buffer *out);

/* rules.c */
#define PREMISE_NAMES "means ensures sees admits always promise clears flags trust narrow"
bool read_rules_line(Generator *g, Line line);
void add_rule(Generator *g, RuleKind kind, Text name, Text mode, Text text, Place place);

/* An operation as a pattern or a lowering names it: "add.i32". */
typedef struct Head {
    Text name, suffix;
    Text constant; /* its name in C */
    int generic;   /* an Op, or -1 for the target's */
    Operation *operation;
} Head;

Head parse_head(Generator *g, Text text);
Operation *declare_operation(Generator *g, Text name);
/* The C expression of a type such as i32, f32x4 or i16w128, or nothing. */
Text type_constant(Generator *g, Text name);
/* The number that a word such as slt means as an attribute of `op`, or -1. */
int attribute_number(int op, Text word);

/* matcher.c */
void write_matchers(Generator *g, Buffer *out);

/* select_actions.c and lower_actions.c: the statements that carry out a rule. */
uint64_t features_needed(Generator *g, const Tree *result, bool *has_effect);
void write_selection(Generator *g, Buffer *out, const Rule *rule);
void write_class_checks(Generator *g, Buffer *out, const Rule *rule);
void write_lowering(Generator *g, Buffer *out, const Rule *rule);
