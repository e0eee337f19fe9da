/* Proving rules from the tables that the compiler is built from. docs/solver.md says what a proof covers. */
#pragma once
#include "gen/gen.h"
#include "values.h"

/* A line that only the prover reads: its keyword, the word or form after that, and the rest. */
typedef enum PremiseKind { MEANS, ENSURES, SEES, ADMITS, ALWAYS, PROMISE, CLEARS, FLAGS, TRUST, NARROW } PremiseKind;
typedef struct Premise {
    PremiseKind kind;
    Text subject, rest;
    Place place;
} Premise;

/* The tables, rules and premises of one folder. */
typedef struct Theory {
    const char *name;
    Generator g;
    VECTOR(Premise) premises;
    VECTOR(Type) types; /* that a pattern may leave open */
    Type address_type;
    uint64_t base_features;
} Theory;

/* theory.c. A file among `extra` replaces the folder's own of that name, or else comes after them all. */
unsigned theory_count(void);
int find_theory(const char *name);
/* The one whose folder holds the file, or -1. */
int theory_of_file(const char *path);
Theory *load_theory(Arena *arena, unsigned index, const char *const *extra, unsigned extra_count);
/* A subject may be a shell pattern. Returns null where there is none. */
const Premise *find_premise(const Theory *theory, PremiseKind kind, Text subject);

/* What a name stands for in a rule or a meaning. */
typedef struct Name {
    Text text;
    Val value; /* or the address of a memory operand */
    Term number;
    Term held;  /* its whole register */
    Term wraps; /* of a sum: as signed */
    const Kind *kind;
} Name;

typedef struct Scope {
    VECTOR(Name) names;
    Type type; /* the rule's */
} Scope;

enum { REGISTER_BITS = 512, MOST_CHOICES = 16, MOST_OPERANDS = 8, STACK_DEPTH = 8 };

/* One instance of one rule. */
typedef struct Proof {
    Theory *theory;
    Generator *g;
    Arena *arena;
    const Rule *rule;
    Scope scope;
    Side sides[2], *side;
    Term assumed, matches;
    Term is_refused; /* an immediate is beyond its field, whatever the values */
    TermVector constants;
    unsigned widest; /* lane in the pattern */
    /* The instances are the leaves of a tree of choices. */
    uint8_t choices[MOST_CHOICES], choice_limits[MOST_CHOICES];
    unsigned choice_count;
    jmp_buf next_instance;
    /* The machine */
    Term flags;
    Val stack[STACK_DEPTH];
    unsigned depth;
} Proof;

static inline void assume(Proof *p, Term fact) { p->assumed = t_both(p->assumed, fact); }

/* numbers.c */
Name *look_up(const Scope *scope, Text text);
Name *add_name(Proof *p, Scope *scope, Name name);
Term evaluate_number(Proof *p, const Scope *scope, const Expression *expression);
Term number_from(Proof *p, const Scope *scope, Text text);
/* A premise's expression, for that k. */
Term number_for(Proof *p, const Premise *premise, Term k);

/* patterns.c. A type is 0 where none is stated. */
Type named_type(Generator *g, Text name);
Type stated_type(Generator *g, const Tree *tree);
/* The operands of a form, and its attribute, or null. */
Tree *const *operands_in(const Tree *form, Head head, uint32_t *count, const Tree **attribute);
bool has_own_types(int op, unsigned position);
unsigned choose(Proof *p, unsigned count);
Val evaluate_pattern(Proof *p, const Tree *tree, Type wanted);
/* The register that holds a value, with arbitrary bits above it. */
Term register_of(Proof *p, Name *name);

/* lowerings.c */
Val evaluate_lowering(Proof *p, Scope *scope, const Tree *result);
/* The pattern of the premise that says what a target's operation means at that type, or null. */
const Tree *find_definition(Proof *p, Head head, Type type, const Premise **premise);
Val apply_target_operation(Proof *p, Head head, Type type, const Val *operands, uint32_t count);

/* meanings.c. `operands` are the row's, in order; the results get their registers. */
Type natural_type(Generator *g, const Kind *kind);
void run_row(Proof *p, const Row *row, Name *operands);

/* flags.c */
Term condition_holds(Proof *p, Term code);
Term is_invertible(Proof *p, Term code);
/* `carry` may be null. */
Term flags_after(Proof *p, Op op, Val x, Val y, Term carry);
Term carry_flag(Proof *p);

/* selections.c. Returns the result's register, a mode's address or a test's condition; or null. */
Term run_selection(Proof *p);

/* obligations.c */
typedef enum ProofVerdict { PROVED, PROVED_NARROW, TRUSTED, WRONG, UNPROVED, VERDICTS } ProofVerdict;
typedef struct Outcome {
    unsigned counts[VERDICTS]; /* of instances */
    ProofVerdict worst;
    Text why;
} Outcome;
/* `cache` is a folder, or null. */
Outcome prove_rule(Theory *theory, const Rule *rule, const char *cache, unsigned effort);
