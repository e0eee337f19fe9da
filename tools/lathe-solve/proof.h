/* Proves rules from the tables that the compiler is built from. docs/solver.md says what a proof covers.
 *
 * A rule has one *instance* for each choice of the types that its pattern leaves open. For each, both sides are run on
 * the same unknown values, and Z3 is asked for values on which they differ. The method is that of Alive (Lopes,
 * Menendez, Nagarakatte and Regehr, 2015), extended to results that are machine instructions.
 *
 *   obligations.c --> patterns.c                    the pattern         \
 *                 --> lowerings.c                   a result in IR       >--> operations.c --> terms.c
 *                 --> selections.c --> meanings.c   one in instructions /
 */
#pragma once
#include "gen/gen.h"
#include "values.h"

/* A premise is a line that only the prover reads: a keyword (in the order of PREMISE_NAMES), a subject, and the rest.
 */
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
    Val value;        /* of an IR value; for a row's memory operand, its address */
    Term number;      /* of a constant, an attribute or an immediate, in 64 bits; null for a value */
    Term held;        /* all REGISTER_BITS of the value's register, once they are asked for */
    Term wraps;       /* of a sum: whether it overflows as a signed one */
    const Kind *kind; /* of a row's operand */
} Name;

typedef struct Scope {
    VECTOR(Name) names;
    Type type; /* the rule's */
} Scope;

enum {
    REGISTER_BITS = 512, /* every register is modelled as wide as the widest */
    FLAGS_BITS = 8,
    TRACE_BITS = 63,   /* of Side.trace */
    MOST_CHOICES = 16, /* of types, in one pattern */
    MOST_OPERANDS = 8,
    STACK_DEPTH = 8, /* of the x87 stack */
};

/* The proof of one rule, at its present instance. */
typedef struct Proof {
    Theory *theory;
    Generator *g;
    Arena *arena;
    const Rule *rule;
    Scope scope; /* the pattern's variables */
    Side source, result;
    Side *side;           /* the one of those two that is being run */
    Term assumed;         /* what is known to hold, such as the contracts of escapes */
    Term matches;         /* whether the rule applies */
    Term is_refused;      /* whether an immediate is beyond its field */
    TermVector constants; /* the unknowns that (const k) binds */
    unsigned widest;      /* the bits of the pattern's widest lane */

    /* The instances are the leaves of a tree of choices. Each run of the pattern follows `choices`, and notes how many
     * alternatives each had. They are then counted up like an odometer. */
    uint8_t choices[MOST_CHOICES], choice_limits[MOST_CHOICES];
    unsigned choice_count;
    jmp_buf next_instance; /* where to go when the types chosen do not fit together */

    /* The machine's state, besides registers and memory. */
    Term flags;
    Val stack[STACK_DEPTH];
    unsigned depth;
} Proof;

static inline void assume(Proof *p, Term fact) { p->assumed = t_both(p->assumed, fact); }

/* numbers.c */
/* The latest of that name, or null. */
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
/* The attribute as a term, or null where `word` is. */
Term attribute_term(Proof *p, const Scope *scope, int op, const Tree *word);
bool has_own_types(int op, unsigned position);
/* This instance's choice among `count` alternatives. Other instances take the others. */
unsigned choose(Proof *p, unsigned count);
Val evaluate_pattern(Proof *p, const Tree *tree, Type wanted);
/* A register with those low bits, and arbitrary ones above them. */
Term in_register(Term bits);
/* The register that holds a value: the same one each time, and filled as an `always` premise says. */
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
/* From the best to the worst. PROVED_NARROW is an instance that a `narrow` premise leaves out. */
typedef enum ProofVerdict { PROVED, PROVED_NARROW, TRUSTED, WRONG, UNPROVED, VERDICTS } ProofVerdict;
typedef struct Outcome {
    unsigned counts[VERDICTS]; /* of instances */
    ProofVerdict worst;
    Text why;
} Outcome;
/* `cache` is a folder, or null. */
Outcome prove_rule(Theory *theory, const Rule *rule, const char *cache, unsigned effort);
