/* lathe-gen turns a target's instruction tables (*.isa) and rules (*.rules) into C. docs/rules.md describes both
 * languages. lathe-solve links all of it but main.c, so that it proves the very rules that are compiled.
 *
 *   files --source.c--> Lines --isa.c----> Rows  --isa_output.c--> PREFIX_isa.h, PREFIX_isa.c, PREFIX_meanings.txt
 *                             --rules.c--> Rules --matcher.c-----> PREFIX_rules.c
 *
 * A *row* describes one machine instruction. A *rule* has a pattern of IR, perhaps a condition, and a result.
 * Everything lives in one arena. An error in the input leaves through REJECT, which names the line last moved to. */
#pragma once
#include "ir/op.h"
#include "ir/type.h"
#include "machine/isa.h"
#include "support/buffer.h"
#include "support/map.h"

/* Where a line came from. */
typedef struct Place {
    const char *file;
    const char *source;   /* the file's contents */
    const char *position; /* within them */
    unsigned line;
} Place;

/* A statement, with its continuations joined and its comment removed. */
typedef struct Line {
    Text text;
    Place place;
    Place call; /* of the outermost macro that it came from; the file is null where there is none */
} Line;

/* A macro, or the body of a loop. */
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

/* A condition or a computed number. `text` is the name, the function or the operator; that of a choice is "?". */
typedef struct Expression {
    enum { EXPRESSION_NUMBER, EXPRESSION_NAME, EXPRESSION_CALL, EXPRESSION_OPERATOR } kind;
    Text text;
    int64_t number;
    VECTOR(struct Expression *) operands;
} Expression;

/* A `def`, a `fragment` or an `escape`. */
typedef struct Definition {
    TextVector parameters;
    Text body;      /* empty for an escape, which is a function in C */
    Text condition; /* of a fragment */
} Definition;

/* A kind of operand, as an `operand` line declares it. Kind 0 stands for an operand that is absent. */
typedef struct Kind {
    Text name;
    Text properties;                 /* key=value words, which become the members of an OperandKind */
    Category category;               /* CATEGORY_NONE for `either` */
    unsigned as_register, as_memory; /* the two kinds that an `either` stands for */
    Text class;                      /* this and the next three repeat properties that the generator needs itself */
    uint64_t bits, alignment;
    bool is_pair;
    Text taker, giver; /* the rows that turn an intrinsic's integer into this kind, and back */
} Kind;

typedef struct RowOperand {
    Text name;
    Text fixed;     /* the register that it must be in, or empty */
    unsigned kind;  /* an index into the generator's kinds */
    unsigned tied;  /* of a result: the position of the source whose register it shares, or NOT_TIED */
    unsigned field; /* of an immediate: an ImmediateField */
    Role role;
} RowOperand;

/* One instruction. A line with an `either` operand gives two rows: one with a register there, and right after it its
 * *twin*, NAME.m, with memory. */
typedef struct Row {
    Text name;
    Text syntax;   /* byte n stands for operand n - 1 */
    Text encoding; /* initializers, in C */
    Text clobbers; /* registers, with commas between them */
    Text meaning;
    RowOperand operands[MAX_OPERANDS];
    unsigned operand_count;
    unsigned traits;   /* InstrTrait */
    int either;        /* the operand that the twin has in memory, or -1 */
    uint64_t needs;    /* CPU features */
    bool selects;      /* its meaning is also a rule's pattern */
    bool is_direct;    /* the target's C code turns the intrinsic of its name into it */
    bool is_intrinsic; /* it is selected for the intrinsic of its name */
} Row;

/* An IR operation of the target's own: an intrinsic, or one that its lowerings build. */
typedef struct Operation {
    Text name; /* ends in a NUL */
    bool has_effect;
    uint64_t needs;
    uint32_t row; /* for one that a `direct` line declares: the index of its row plus 1. Otherwise 0. */
    Text recipe;  /* as in TargetOperation */
} Operation;

/* One step of a match: the C expression `key` must equal the constant `value`. pattern.c explains `rank`. */
typedef struct Test {
    Text key, value, rank;
} Test;

/* A variable of a pattern. A reference is the operand of `data`, `frame` or `symbol`. */
typedef struct Binding {
    Text name;
    Text code; /* the C expression for it */
    enum { BOUND_VALUE, BOUND_NUMBER, BOUND_REFERENCE } kind;
} Binding;

typedef enum RuleKind { RULE_SELECT, RULE_MODE, RULE_TEST, RULE_LOWER } RuleKind;
enum { SAMPLE_WORDS = 64, SAMPLE_POINTS = 64 * SAMPLE_WORDS };

typedef struct Rule {
    RuleKind kind;
    Text name;
    Text mode; /* the address mode that a RULE_MODE belongs to */
    Text text; /* all that follows the name */
    Place place;
    Tree *pattern;         /* with its fragments expanded */
    Tree *result;          /* a form that holds everything after the arrow */
    uint32_t row;          /* the index plus 1 of the row that it was made from, or 0 */
    bool is_commuted;      /* a copy of the rule before it, with the operands of commutative operations swapped */
    Expression *condition; /* or null */
    uint64_t needs;        /* CPU features */
    Text root;             /* the name of its operation; empty where the pattern is a variable */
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
    /* Each gives an index plus 1: into `rows`, `operations`, and for the last two `definitions`. */
    Map row_names, operation_names, function_names, fragment_names;
    Map rule_names, primitives; /* sets */
    Buffer strings;             /* the Isa's string table */
    Map string_offsets;         /* each plus 1 */
    bool skips_samples;         /* for rules that are only tried, and never compiled */
} Generator;

/* source.c */
/* Fills `g->lines` from the files, in their order. */
void expand_sources(Generator *g, const char *const *paths, size_t count);
/* Adds what one of those lines declares. */
void read_line(Generator *g, Line line);
/* Does both, for all lines. */
void read_sources(Generator *g, const char *const *paths, size_t count);
/* Makes this the place that errors name. */
void move_to(Generator *g, Place place);
#define REJECT(g, ...) fail((g)->arena->trap, __VA_ARGS__)

/* listing.c */
/* Reads the files as read_sources does, and prints each expanded line with its place. */
void list_sources(Generator *g, const char *const *paths, size_t count, Buffer *out);

/* syntax.c */
/* Takes the next word, or bracketed group, from the front of `text`. */
Text take_word(Text *text);
/* Splits at the first `separator` outside brackets and quotes, and returns what stands before it. Without one, it
 * returns all of the text and leaves nothing. */
Text split_at(Text *text, const char *separator);
/* Returns a form with an item for each word of the text. */
Tree *parse_trees(Generator *g, Text text);
/* Replaces each identifier among `names` by its value. With a sigil such as '$', only $name and ${name} count. */
enum { NO_SIGIL = 0 };
Text substitute(Generator *g, Text text, char sigil, const TextVector *names, const TextVector *values);
TextVector split_commas(Generator *g, Text text);
/* In capitals, with underscores for all that C does not allow. */
Text identifier(Generator *g, Text text);
static inline bool is_identifier_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

static inline Text first_word(Text text) { return take_word(&text); }
static inline Text text_before(Text text, char separator) { return text_split(&text, separator); }
static inline Text head_text(const Tree *form) { return form->items.items[0]->text; }

/* expression.c */
/* The functions that any expression may call. Those from BUILTIN_BITS_OF on take the variable of a value. */
#define BUILTIN_NAMES "fits ufits mask log2 is_pow2 sext invert swap bits_of lanes_of is_vector_of"
enum {
    BUILTIN_FITS,
    BUILTIN_UFITS,
    BUILTIN_MASK,
    BUILTIN_LOG2,
    BUILTIN_IS_POW2,
    BUILTIN_SEXT,
    BUILTIN_INVERT,
    BUILTIN_SWAP,
    BUILTIN_BITS_OF
};
/* The result has each call of a `def` replaced by its body. */
Expression *parse_expression(Generator *g, Text text);
/* Prints it as C, in which the rule's variable k is x_k. */
void print_expression(Generator *g, Buffer *out, const Rule *rule, const Expression *expression);
/* Returns null where the pattern has no such variable. */
const Binding *find_binding(const Rule *rule, Text name);

/* samples.c */
/* Fills in `rule->samples`, and rejects a condition that never holds. */
void sample_condition(Generator *g, Rule *rule);

/* isa.c */
/* Returns false for a line that is no part of a table. */
bool read_isa_line(Generator *g, Line line);
uint64_t feature_bit(Generator *g, Text name);
const Row *find_row(Generator *g, Text name);
static inline Category category_of(const Generator *g, const RowOperand *operand) {
    return g->kinds.items[operand->kind].category;
}

/* isa_output.c */
void write_isa(Generator *g, Buffer *header, Buffer *source);
/* Writes a line for each row, for the tests that run them: its name, its operands, its meaning, and whether it is an
 * intrinsic. */
void write_meanings(Generator *g, Buffer *out);

/* rules.c */
#define PREMISE_NAMES "means ensures sees admits always promise clears flags trust narrow"
/* Returns false for a line that starts with none of the rules' keywords. */
bool read_rules_line(Generator *g, Line line);
/* Adds the rule and its commuted copies. `text` is: PATTERN [+feature...] [if CONDITION] => RESULT */
void add_rule(Generator *g, RuleKind kind, Text name, Text mode, Text text, Place place);

/* pattern.c */
/* Fills in the rule's tests and bindings. Bit n of `swaps` exchanges the operands of the nth commutative operation.
 * Returns how many of those the pattern has. */
unsigned compile_pattern(Generator *g, Rule *rule, unsigned swaps);

/* names.c */

/* An operation as a pattern or a lowering names it: "add.i32". */
typedef struct Head {
    Text name, suffix;
    Text constant;        /* its name in C */
    int generic;          /* an Op, or -1 for the target's */
    Operation *operation; /* the target's, or null */
} Head;

Head parse_head(Generator *g, Text text);
Operation *declare_operation(Generator *g, Text name);
Text type_expression(Generator *g, Type type); /* in C */
/* The same for a name such as i32, f32x4 or i16w128, or nothing. */
Text type_constant(Generator *g, Text name);
/* The number that a word such as slt means as an attribute of `op`, or -1. */
int attribute_number(int op, Text word);

/* legality.c */
void write_surely_legal(Generator *g, Buffer *out);

/* matcher.c */
void write_matchers(Generator *g, Buffer *out);

/* select_actions.c and lower_actions.c: the statements that carry out a rule. */
/* The features that the result's instructions need. Sets `has_effect` where one of them has an effect. */
uint64_t features_needed(Generator *g, const Tree *result, bool *has_effect);
void write_selection(Generator *g, Buffer *out, const Rule *rule);
void write_class_checks(Generator *g, Buffer *out, const Rule *rule);
void write_lowering(Generator *g, Buffer *out, const Rule *rule);
