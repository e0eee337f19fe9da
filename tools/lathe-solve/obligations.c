/* What must hold of each instance of a rule, and how the solver is asked.
 *
 * Running both sides gives a list of *faults*: formulas that hold where the instance is wrong in some way, such as
 * "the result differs". The instance is proved where none can hold while the rule matches. Each is asked alone, which
 * is easier for the solver and names the fault. */
#include "cache.h"
#include "proof.h"

#include <assert.h>

/* Most questions take less than the quick effort. The others are looked up, and then split. */
enum { QUICK_EFFORT = 1000 };
/* A constant with at most so many possible values is split on: enough for the shifts of an i128. */
enum { MOST_CASES = 130 };

/* A way in which an instance could be wrong. */
typedef struct Fault {
    const char *what;
    Term happens;
} Fault;

typedef struct Instance {
    Val wanted; /* by the pattern */
    Term given; /* by the result */
    VECTOR(Fault) faults;
} Instance;

/* Where the pattern has undefined behaviour, nothing is a fault. */
static void add_fault(Proof *p, Instance *instance, const char *what, Term happens) {
    if (happens)
        PUSH(p->arena, instance->faults, (Fault){what, t_both(t_not(or_false(p->source.is_undefined)), happens)});
}

/* Arithmetic may give any NaN for any other. Operations that only move bits must keep them. */
static bool computes_floats(Proof *p, Type type) {
    if (!is_float(type) || p->rule->pattern->kind != TREE_FORM) return false;
    int op = parse_head(p->g, head_text(p->rule->pattern)).generic;
    return op < 0 || (gives_floats((Op)op) && (op < OP_FNEG || op > OP_COPYSIGN));
}

static void compare_values(Proof *p, Instance *instance, Val given) {
    Val wanted = instance->wanted;
    Term is_poison = NULL;
    for (unsigned i = 0; i < type_lanes(wanted.type); i++) {
        Term x = lane_of(wanted, i);
        Term y = lane_of(given, i);
        Term counts = t_not(or_false(lane_poison(wanted, i)));
        Term firm = wanted.loose ? t_invert(lane_of(val_of(wanted.type, wanted.loose), i)) : t_like(x, -1);
        Term is_same = t_simplify(t_eq(t_and(x, firm), t_and(y, firm)));
        if (computes_floats(p, wanted.type))
            is_same = t_either(is_same, t_both(is_nan(element_of(wanted.type), x), is_nan(element_of(wanted.type), y)));
        if (given.poison) is_poison = t_either(is_poison, t_both(counts, lane_poison(given, i)));
        add_fault(p, instance, "the result differs", t_both(counts, t_not(is_same)));
    }
    instance->given = given.bits;

    add_fault(p, instance, "the result is poison", is_poison);
}

/* Other rules count on the bits above some values. */
static void check_filling(Proof *p, Instance *instance, Term held) {
    const char *type = type_name(p->arena, instance->wanted.type);
    const Premise *always = find_premise(p->theory, ALWAYS, text_of(type));
    Text subject = arena_format(p->arena, "%.*s.%s", TEXT_ARG(p->rule->root), type);
    const Premise *promise = find_premise(p->theory, PROMISE, subject);
    if (!always && !promise) return;
    unsigned width = (unsigned)parse_expression(p->g, (always ? always : promise)->rest)->number;
    Term own = t_field(held, 0, total_bits(instance->wanted.type));
    add_fault(p, instance, "the bits above the result are not as promised",
              t_ne(t_field(held, 0, width), t_extend(always != NULL, own, width)));
}

static void compare_effects(Proof *p, Instance *instance) {
    const Side *source = &p->source;
    const Side *result = &p->result;
    add_fault(p, instance, "the result is undefined, or misaligned", result->is_undefined);
    if (result->is_probed)
        add_fault(p, instance, "other memory is accessed",
                  t_both(result->is_probed, t_not(or_false(source->is_probed))));
    if (source->writes.count || result->writes.count)
        add_fault(p, instance, "memory differs", t_ne(byte_at(source, source->probe), byte_at(result, source->probe)));
    add_fault(p, instance, "the effects differ", t_ne(source->trace, result->trace));
    Term goes_elsewhere = source->destination && result->destination
                              ? t_ne(source->destination, result->destination)
                              : t_truth(source->destination != result->destination);
    add_fault(p, instance, "control goes elsewhere",
              t_either(t_ne(or_false(source->jumps), or_false(result->jumps)), goes_elsewhere));
    if (p->is_refused) PUSH(p->arena, instance->faults, (Fault){"an immediate is beyond its field", p->is_refused});
}

static void start_instance(Proof *p) {
    restart_unknowns();
    p->scope = (Scope){0};
    p->assumed = p->matches = p->is_refused = NULL;
    p->constants.count = p->choice_count = p->depth = p->widest = 0;
    Side side = {.arena = p->arena,
                 .expands_remainders = p->rule->kind != RULE_LOWER,
                 .probe = t_unknown(type_bits(p->theory->address_type)),
                 .trace = t_unknown(TRACE_BITS)};
    p->source = side;
    p->result = side;
    p->side = &p->source;
    p->source.is_source = true;
    /* An fmuladd may be fused or not, so the pattern is taken the way that the result goes. */
    p->source.fuses = !text_contains(LAST(p->rule->result->items)->text, "(fadd");
    p->flags = t_unknown(FLAGS_BITS);
}

static Instance evaluate_source(Proof *p) {
    const Rule *rule = p->rule;
    start_instance(p);
    Type type = 0;
    if (rule->kind == RULE_TEST) type = TYPE_I1;
    if (rule->kind == RULE_MODE) {
        type = p->theory->address_type;
        /* The size of the access is a power of two, up to a register's. */
        Term size = t_shl(t_number(1, 64), t_zext(t_unknown(3), 64));
        add_name(p, &p->scope, (Name){TEXT("size"), .number = size});
        assume(p, t_ult(size, t_number(REGISTER_BITS / 8 + 1, 64)));
    }
    Instance instance = {.wanted = evaluate_pattern(p, rule->pattern, type)};
    add_name(p, &p->scope, (Name){TEXT("self"), .value = instance.wanted});
    if (rule->condition) p->matches = t_both(p->matches, t_nonzero(evaluate_number(p, &p->scope, rule->condition)));
    p->matches = t_both(t_both(p->matches, p->assumed), t_truth(true));
    return instance;
}

static void evaluate_result(Proof *p, Instance *instance) {
    Type type = instance->wanted.type;
    p->side = &p->result;
    if (p->rule->kind == RULE_LOWER) {
        Val given = evaluate_lowering(p, &p->scope, p->rule->result);
        if (given.type != type)
            REJECT(p->g, "the result is %s, in place of %s", type_name(p->arena, given.type),
                   type_name(p->arena, type));
        compare_values(p, instance, given);
    } else if (p->rule->kind == RULE_TEST) {
        Term code = run_selection(p);
        compare_values(p, instance, val_of(type, t_flag(condition_holds(p, code), 1)));
        add_fault(p, instance, "the condition has no opposite", t_not(is_invertible(p, code)));
    } else {
        Term held = run_selection(p);
        if (type && !held) REJECT(p->g, "the rule gives no result");
        if (type) compare_values(p, instance, val_of(type, t_field(held, 0, total_bits(type))));
        if (type && p->rule->kind == RULE_SELECT) check_filling(p, instance, held);
    }
    compare_effects(p, instance);
}

/* Products and quotients are easy once their constants are known, and a condition often leaves those few values. */
static Answer solve_by_cases(Proof *p, Term goal, Term matches, uint32_t first, unsigned effort) {
    for (uint32_t i = first; i < p->constants.count; i++) {
        Term constant = p->constants.items[i];
        Term values[MOST_CASES];
        int count = list_values(matches, constant, values, MOST_CASES, effort);
        if (count < 0) continue;
        Answer answer = ANSWER_NEVER;
        for (Term *value = values; value < values + count && answer == ANSWER_NEVER; value++) {
            Term narrowed = t_both(t_simplify(Z3_substitute(z3, goal, 1, &constant, value)), t_eq(constant, *value));
            answer = solve(narrowed, QUICK_EFFORT);
            if (answer == ANSWER_UNKNOWN)
                answer = solve_by_cases(p, narrowed, t_both(matches, t_eq(constant, *value)), i + 1, effort);
        }
        return answer;
    }
    return solve(goal, effort);
}

/* A constant that must fit in a word is written as one, so that it looks the same as the instruction's. */
static Term with_short_constants(const Proof *p, Term goal, unsigned effort) {
    FOR_EACH(constant, p->constants) {
        if (width_of(*constant) <= 32) continue;
        for (int is_signed = 0; is_signed < 2; is_signed++) {
            Term is_longer = t_ne(*constant, t_extend(is_signed, t_field(*constant, 0, 32), 64));
            if (solve(t_both(p->matches, is_longer), effort) != ANSWER_NEVER) continue;
            Term word = t_extend(is_signed, t_unknown(32), 64);
            return t_both(t_simplify(Z3_substitute(z3, goal, 1, constant, &word)), t_eq(*constant, word));
        }
    }
    return goal;
}

/* Whether the fault can happen. Tries, in order: a quick question, the cache, shorter constants, and cases. */
static Answer find_fault(Proof *p, Term happens, const char *cache, unsigned effort) {
    Term goal = t_simplify(t_both(t_both(p->matches, p->assumed), happens));
    if (goal == t_truth(false)) return ANSWER_NEVER;
    Answer answer = solve(goal, MIN(effort, QUICK_EFFORT));
    if (answer != ANSWER_UNKNOWN || effort <= QUICK_EFFORT) return answer;
    /* The text of a script declares the widths too. */
    Text question =
        cache ? arena_text(p->arena, text_of(Z3_benchmark_to_smtlib_string(z3, "", "", "", "", 0, NULL, goal)))
              : TEXT("");
    if (text_is(recall(p->arena, cache, question), "proved\n")) return ANSWER_NEVER;
    Term shortened = with_short_constants(p, goal, effort);
    if (shortened != goal) answer = solve(shortened, QUICK_EFFORT);
    if (answer == ANSWER_UNKNOWN) answer = solve_by_cases(p, goal, p->matches, 0, effort);
    if (answer == ANSWER_NEVER) remember(p->arena, cache, question, TEXT("proved\n"));
    return answer;
}

/* Names the instance, and with `has_numbers` the counterexample. The pattern's variables stand before "self". */
static Text describe(Proof *p, const Instance *instance, const char *what, bool has_numbers) {
    Buffer out = {.arena = p->arena};
    put_format(&out, "%s%s", what, p->scope.type ? " at " : "");
    if (p->scope.type) put_string(&out, type_name(p->arena, p->scope.type));
    for (const Name *name = p->scope.names.items; !text_is(name->text, "self"); name++) {
        if (!has_numbers && name->number) continue;
        put_format(&out, "%s%.*s", name == p->scope.names.items ? ", for " : ", ", TEXT_ARG(name->text));
        if (!name->number) put_format(&out, ":%s", type_name(p->arena, name->value.type));
        if (!has_numbers) continue;
        put_string(&out, " = ");
        put_witness(&out, name->number ? name->number : name->value.bits);
        if (name->value.poison && witness(t_is(name->value.poison, 0)) != t_truth(true)) put_string(&out, " (poison)");
    }
    if (has_numbers && instance->given) {
        put_string(&out, ": it gives ");
        put_witness(&out, instance->given);
        put_string(&out, ", and the pattern ");
        put_witness(&out, instance->wanted.bits);
    }
    return buffer_text(&out);
}

static void note(Outcome *outcome, ProofVerdict verdict, Text why) {
    outcome->counts[verdict]++;
    if (verdict <= outcome->worst) return;
    outcome->worst = verdict;
    outcome->why = why;
}

static void prove_instance(Proof *p, Outcome *outcome, const char *cache, unsigned effort) {
    Instance instance = evaluate_source(p);
    Term matches = t_simplify(p->matches);
    if (matches != t_truth(true) && solve(matches, effort) == ANSWER_NEVER) return;
    const Premise *trust = find_premise(p->theory, TRUST, p->rule->name),
                  *narrow = find_premise(p->theory, NARROW, p->rule->name);
    if (trust) {
        note(outcome, TRUSTED, trust->rest);
        return;
    }
    if (narrow) {
        Text reason = narrow->rest;
        uint64_t widest_proved = (uint64_t)parse_expression(p->g, take_word(&reason))->number;
        if (p->widest > widest_proved) {
            note(outcome, PROVED_NARROW, reason);
            return;
        }
    }
    evaluate_result(p, &instance);
    FOR_EACH(fault, instance.faults) {
        Answer answer = find_fault(p, fault->happens, cache, effort);
        if (answer == ANSWER_NEVER) continue;
        bool is_wrong = answer == ANSWER_SOMETIMES;
        note(outcome, is_wrong ? WRONG : UNPROVED,
             describe(p, &instance, is_wrong ? fault->what : "the solver gives up", is_wrong));
        return;
    }
    note(outcome, PROVED, TEXT(""));
}

/* Moves to the next instance. Returns false after the last. */
static bool advance_choices(Proof *p) {
    for (; p->choice_count; p->choice_count--) {
        unsigned last = p->choice_count - 1;
        assert(p->choices[last] < p->choice_limits[last]);
        p->choices[last]++;
        if (p->choices[last] < p->choice_limits[last]) return true;
        p->choices[last] = 0;
    }
    return false;
}

static void try_instance(Proof *p, Outcome *outcome, const char *cache, unsigned effort) {
    if (!setjmp(p->next_instance)) prove_instance(p, outcome, cache, effort);
}

static void prove_instances(Proof *p, Outcome *outcome, const char *cache, unsigned effort) {
    do {
        try_instance(p, outcome, cache, effort);
    } while (outcome->worst < WRONG && advance_choices(p));
    unsigned total = 0;
    for (int i = 0; i < VERDICTS; i++) total += outcome->counts[i];
    if (!total) note(outcome, WRONG, TEXT("it can never match"));
    if (outcome->worst == PROVED_NARROW && !outcome->counts[PROVED])
        note(outcome, UNPROVED, TEXT("it has no narrow instance"));
}

static Text without_place(const char *message) {
    const char *start = strstr(message, "error: ");
    return text_of(start ? start + strlen("error: ") : message);
}

/* An error, such as a form without a meaning, ends only this rule's proof. */
Outcome prove_rule(Theory *theory, const Rule *rule, const char *cache, unsigned effort) {
    Arena *arena = theory->g.arena;
    Trap *outer = arena->trap;
    Trap *trap = NEW(arena, Trap);
    Outcome *outcome = NEW(arena, Outcome);
    Proof *p = NEW(arena, Proof);
    *p = (Proof){.theory = theory, .g = &theory->g, .arena = arena, .rule = rule};
    arena->trap = trap;
    if (setjmp(trap->jump)) {
        const Premise *trust = find_premise(theory, TRUST, rule->name);
        if (trust)
            note(outcome, TRUSTED, trust->rest);
        else
            note(outcome, UNPROVED, without_place(trap->message));
    } else {
        open_terms(arena);
        prove_instances(p, outcome, cache, effort);
    }
    close_terms();
    arena->trap = outer;
    return *outcome;
}
