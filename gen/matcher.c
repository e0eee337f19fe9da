/* Writes the C functions that match rules: a decision tree of nested switches for each set of them.
 *
 * Each rule is a list of tests (see pattern.c). The rules are sorted by those lists, with the more specific first, so
 * rules that start alike are neighbours and share their switches:
 *
 *   (add.i32 x (const k))        switch (root->type) {
 *   (add.i32 x y)                case i32:
 *                                    switch (PEEK(root->arg[1])) {
 *                                    case OP_CONST: if (condition) { first result; return true; }
 *                                    }
 *                                    if (condition) { second result; return true; }
 *                                }
 *
 * Where a branch fails, control falls to the less specific rules after it. So each rule is written once, and the code
 * grows linearly. The order of rules in their files never matters: two that nothing else orders are an error.
 *
 * PREFIX_lower_by_rule comes from the `lower` or `combine` rules, and PREFIX_select from the `rule`s. PREFIX_is_legal
 * has the basic ones among those, without their results. The `test`s and each `mode` get a function too. */
#include "gen/gen.h"

#include <assert.h>
#include <stdlib.h>

/* What the code does where a rule matches. */
typedef enum Purpose { TO_SELECT, TO_ADDRESS, TO_SET_FLAGS, TO_LOWER, TO_TEST_LEGALITY } Purpose;
typedef VECTOR(const Rule *) RuleVector;

static int compare_numbers(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

static int compare_texts(Text a, Text b) {
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : compare_numbers(a.size, b.size);
}

/* Orders rules by all but their conditions. At the first place where two patterns differ, the one that tests something
 * there goes first. Then the one that repeats more variables does, and then the one that needs a later feature. */
static int compare_shapes(const Rule *a, const Rule *b) {
    for (uint32_t i = 0; i < a->tests.count && i < b->tests.count; i++) {
        int order = compare_texts(a->tests.items[i].rank, b->tests.items[i].rank);
        if (!order) order = compare_texts(a->tests.items[i].value, b->tests.items[i].value);
        if (order) return order;
    }
    if (a->tests.count != b->tests.count) return a->tests.count > b->tests.count ? -1 : 1;
    if (a->same.count != b->same.count) return a->same.count > b->same.count ? -1 : 1;
    for (uint32_t i = 0; i < a->same.count; i++)
        if (compare_texts(a->same.items[i], b->same.items[i])) return compare_texts(a->same.items[i], b->same.items[i]);
    return compare_numbers(b->needs, a->needs);
}

static int samples_accepted(const Rule *rule) {
    int count = 0;
    for (int i = 0; i < SAMPLE_WORDS; i++) count += __builtin_popcountll(rule->samples[i]);
    return count;
}

/* Of one shape, the narrower condition goes first. The names only keep the output the same under any qsort. */
static int compare_rules(const void *left, const void *right) {
    const Rule *a = *(const Rule *const *)left;
    const Rule *b = *(const Rule *const *)right;
    int order = compare_shapes(a, b);
    if (!order) order = samples_accepted(a) - samples_accepted(b);
    if (!order) order = compare_texts(a->name, b->name);
    for (uint32_t i = 0; !order && i < MIN(a->bindings.count, b->bindings.count); i++)
        order = compare_texts(a->bindings.items[i].name, b->bindings.items[i].name);
    return order;
}

/* Of two rules with one shape, the conditions must exclude each other, or the first must be strictly narrower. */
static bool do_tie(const Rule *first, const Rule *second) {
    if (text_equal(first->name, second->name)) return false; /* commuted copies of one rule */
    uint64_t both = 0;
    uint64_t only_first = 0;
    uint64_t only_second = 0;
    for (int word = 0; word < SAMPLE_WORDS; word++) {
        both |= first->samples[word] & second->samples[word];
        only_first |= first->samples[word] & ~second->samples[word];
        only_second |= second->samples[word] & ~first->samples[word];
    }
    bool is_narrower = !only_first && only_second;
    return both && !is_narrower;
}

static void reject_ties(Generator *g, const RuleVector *sorted) {
    for (uint32_t i = 0; i < sorted->count; i++) {
        const Rule *first = sorted->items[i];
        for (uint32_t j = i + 1; j < sorted->count; j++) {
            const Rule *second = sorted->items[j];
            if (compare_shapes(first, second)) break;
            if (!do_tie(first, second)) continue;
            move_to(g, second->place);
            REJECT(g, "rules %.*s and %.*s tie: both can match, and neither is the more specific",
                   TEXT_ARG(first->name), TEXT_ARG(second->name));
        }
    }
}

/* Writes a leaf of the tree, where all the rule's tests have passed: its variables, its last checks, and its result. */
static void write_rule(Generator *g, Buffer *out, const Rule *rule, Purpose purpose) {
    move_to(g, rule->place);
    put_format(out, "{ /* %.*s */\n", TEXT_ARG(rule->name));
    FOR_EACH(binding, rule->bindings) {
        if (text_is(binding->code, "x_size")) continue; /* a parameter already */
        /* Legality is asked of instructions that are not built yet, and so have no value. */
        if (purpose == TO_TEST_LEGALITY && text_is(binding->code, "self")) continue;
        put_format(out, "UNUSED %s x_%.*s = %.*s;\n", binding->kind == BOUND_NUMBER ? "int64_t" : "Value",
                   TEXT_ARG(binding->name), TEXT_ARG(binding->code));
    }
    assert(rule->same.count % 2 == 0);
    put_format(out, "if (has_features(function, 0x%llx)", (unsigned long long)rule->needs);
    for (uint32_t i = 0; i < rule->same.count; i += 2)
        put_format(out, " && same_value(function, %.*s, %.*s)", TEXT_ARG(rule->same.items[i]),
                   TEXT_ARG(rule->same.items[i + 1]));
    if (rule->condition) {
        put_string(out, " && 0 != ");
        print_expression(g, out, rule, rule->condition);
    }
    if (purpose == TO_TEST_LEGALITY && map_get(&g->operation_names, rule->root)) write_class_checks(g, out, rule);
    put_string(out, ") {\n");
    if (purpose == TO_LOWER)
        write_lowering(g, out, rule);
    else if (purpose != TO_TEST_LEGALITY)
        write_selection(g, out, rule);
    if (purpose == TO_ADDRESS)
        put_string(out, "return;\n");
    else if (purpose != TO_SET_FLAGS) /* a test has returned its condition */
        put_string(out, "return true;\n");
    put_string(out, "}}\n");
}

static bool tests_key(const Rule *rule, uint32_t depth, Text key) {
    return rule->tests.count > depth && text_equal(rule->tests.items[depth].key, key);
}

/* The rules are sorted, and agree in their first `depth` tests. Where a case fails, control falls to less specific
 * ones. */
static void write_decisions(Generator *g, Buffer *out, const Rule *const *rules, uint32_t count, uint32_t depth,
                            Purpose purpose) {
    for (uint32_t i = 0; i < count;) {
        assert(rules[i]->tests.count >= depth);
        if (rules[i]->tests.count == depth) {
            write_rule(g, out, rules[i++], purpose);
            continue;
        }
        Text key = rules[i]->tests.items[depth].key;
        put_format(out, "switch (%.*s) {\n", TEXT_ARG(key));
        while (i < count && tests_key(rules[i], depth, key)) {
            Text value = rules[i]->tests.items[depth].value;
            uint32_t first = i;
            while (i < count && tests_key(rules[i], depth, key) &&
                   text_equal(rules[i]->tests.items[depth].value, value))
                i++;
            put_format(out, "case %.*s:\n", TEXT_ARG(value));
            write_decisions(g, out, rules + first, i - first, depth + 1, purpose);
            put_string(out, "break;\n");
        }
        put_string(out, "default: break;\n}\n");
    }
}

static RuleVector sorted_rules(Generator *g, RuleKind kind, Text mode, bool only_basic) {
    RuleVector rules = {0};
    FOR_EACH(rule, g->rules)
        if ((*rule)->kind == kind && text_equal((*rule)->mode, mode) && (!only_basic || (*rule)->is_basic))
            PUSH(g->arena, rules, *rule);
    if (rules.count) qsort((void *)rules.items, rules.count, sizeof(Rule *), compare_rules);
    reject_ties(g, &rules);
    return rules;
}

/* A function that the compiler calls, as pieces of C. */
typedef struct Entry {
    const char *name, *parameters;
    const char *arguments; /* that pass the parameters on */
    const char *locals;
    const char *peek; /* what PEEK(value) stands for within it */
} Entry;

/* One function for each operation keeps the compiler's work, and each function's frame, small. */
static void write_entry(Generator *g, Buffer *out, RuleVector rules, Purpose purpose, Entry entry) {
    Buffer dispatch = {.arena = g->arena};
    put_format(out, "#undef PEEK\n#define PEEK(value) %s\n", entry.peek);
    for (uint32_t i = 0; i < rules.count;) {
        uint32_t first = i;
        assert(text_is(rules.items[i]->tests.items[0].key, "root->op"));
        Text op = rules.items[i]->tests.items[0].value;
        while (i < rules.count && text_equal(rules.items[i]->tests.items[0].value, op)) i++;
        put_format(out, "static NEVER_INLINE bool %s_%.*s(%s) {\n%s\n", entry.name, TEXT_ARG(op), entry.parameters,
                   entry.locals);
        write_decisions(g, out, rules.items + first, i - first, 1, purpose);
        put_string(out, "return false;\n}\n");
        put_format(&dispatch, "case %.*s: return %s_%.*s(%s);\n", TEXT_ARG(op), entry.name, TEXT_ARG(op),
                   entry.arguments);
    }
    put_format(out, "bool %.*s_%s(%s) {\n%s\nswitch (root->op) {\n%.*sdefault: return false;\n}\n}\n",
               TEXT_ARG(g->prefix), entry.name, entry.parameters, entry.locals, TEXT_ARG(buffer_text(&dispatch)));
}

#define SELECTOR_LOCALS \
    "UNUSED const Function *function = s->function; UNUSED const Inst *insts = s->insts, *root = insts + self;"

/* Writes the body of a function that cannot fail: that of a mode, or of the tests. */
static void write_total(Generator *g, Buffer *out, RuleKind kind, Text mode) {
    RuleVector rules = sorted_rules(g, kind, mode, false);
    if (!rules.count || LAST(rules)->tests.count || LAST(rules)->condition)
        REJECT(g, "each mode, and the tests, need a rule that matches any value");
    put_format(out, " {\n%s\n", SELECTOR_LOCALS);
    write_decisions(g, out, rules.items, rules.count, 0, kind == RULE_MODE ? TO_ADDRESS : TO_SET_FLAGS);
    put_string(out, kind == RULE_MODE ? "}\n" : "__builtin_unreachable();\n}\n");
}

/* Tests nest, as deep as the selector lets them. */
static void write_tests(Generator *g, Buffer *out) {
    put_string(out, "#undef PEEK\n#define PEEK(value) peek_tested(s, value)\nstatic int64_t apply_tests(Selector *s, "
                    "Value self);\n");
    put_string(out, "static int64_t apply_test(Selector *s, Value self)");
    write_total(g, out, RULE_TEST, TEXT(""));
    put_string(out, "static int64_t apply_tests(Selector *s, Value self) {\ns->test_depth++;\nint64_t code = "
                    "apply_test(s, self);\ns->test_depth--;\nreturn code;\n}\n");
}

static bool has_tests(const Generator *g) {
    FOR_EACH(rule, g->rules)
        if ((*rule)->kind == RULE_TEST) return true;
    return false;
}

/* Only rows and escapes name C that legalize/rules.h does not declare. */
static bool needs_header(const Generator *g) {
    FOR_EACH(definition, g->definitions)
        if (!definition->body.size) return true;
    return g->rows.count > 0;
}

void write_matchers(Generator *g, Buffer *out) {
    if (needs_header(g)) put_format(out, "#include %.*s\n", TEXT_ARG(g->header));
    put_string(out, "#include \"legalize/rules.h\"\n");
    if (g->rows.count) put_string(out, "#include \"select/selector.h\"\n");
    put_string(out, "#define UNUSED __attribute__((unused))\n");
    write_entry(
        g, out, sorted_rules(g, RULE_LOWER, TEXT(""), false), TO_LOWER,
        (Entry){"lower_by_rule", "Builder *b, const Inst *root, UNUSED Value *result", "b, root, result",
                "UNUSED const Function *function = b->function; UNUSED const Inst *insts = function->insts.items;",
                "insts[value].op"});
    if (!g->rows.count) return;
    write_entry(g, out, sorted_rules(g, RULE_SELECT, TEXT(""), true), TO_TEST_LEGALITY,
                (Entry){"is_legal", "const Function *function, UNUSED const Inst *root", "function, root",
                        "UNUSED const Inst *insts = function->insts.items;", "insts[value].op"});
    if (has_tests(g)) write_tests(g, out);
    write_entry(g, out, sorted_rules(g, RULE_SELECT, TEXT(""), false), TO_SELECT,
                (Entry){"select", "Selector *s, Value self", "s, self", SELECTOR_LOCALS, "peek(s, value)"});
    put_string(out, "#undef PEEK\n#define PEEK(value) peek_shared(s, value)\n");
    FOR_EACH(mode, g->modes) {
        put_format(out, "void %.*s_mode_%.*s(Selector *s, MInst *m, Value self, UNUSED int64_t x_size)",
                   TEXT_ARG(g->prefix), TEXT_ARG(*mode));
        write_total(g, out, RULE_MODE, *mode);
    }
}
