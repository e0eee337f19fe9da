#include "gen/gen.h"

#include <stdlib.h>

/* What the code does where a rule matches. */
typedef enum Purpose { TO_SELECT, TO_ADDRESS, TO_SET_FLAGS, TO_LOWER, TO_TEST_LEGALITY } Purpose;
typedef VECTOR(const Rule *) RuleVector;

static int compare_texts(Text a, Text b) {
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* At the first place where two patterns differ, the one that tests something there is the more specific. */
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
    return (a->needs < b->needs) - (a->needs > b->needs);
}

static int samples_accepted(const Rule *rule) {
    int count = 0;
    for (int i = 0; i < SAMPLE_WORDS; i++) count += __builtin_popcountll(rule->samples[i]);
    return count;
}

static int compare_rules(const void *left, const void *right) {
    const Rule *a = *(const Rule *const *)left, *b = *(const Rule *const *)right;
    int order = compare_shapes(a, b);
    if (!order) order = samples_accepted(a) - samples_accepted(b);
    if (!order) order = compare_texts(a->name, b->name);
    for (uint32_t i = 0; !order && i < MIN(a->bindings.count, b->bindings.count); i++)
        order = compare_texts(a->bindings.items[i].name, b->bindings.items[i].name);
    return order;
}

/* Of two rules with one shape, either the conditions exclude each other or the first implies the second. */
static void reject_ties(Generator *g, const RuleVector *rules) {
    for (uint32_t i = 0; i < rules->count; i++) {
        for (uint32_t j = i + 1; j < rules->count && !compare_shapes(rules->items[i], rules->items[j]); j++) {
            const Rule *a = rules->items[i], *b = rules->items[j];
            uint64_t both = 0, only_first = 0, only_second = 0;
            for (int word = 0; word < SAMPLE_WORDS; word++) {
                both |= a->samples[word] & b->samples[word];
                only_first |= a->samples[word] & ~b->samples[word];
                only_second |= b->samples[word] & ~a->samples[word];
            }
            if (!both || (!only_first && only_second) || text_equal(a->name, b->name)) continue;
            move_to(g, b->place);
            REJECT(g, "rules %.*s and %.*s tie: both can match, and neither is the more specific", TEXT_ARG(a->name),
                   TEXT_ARG(b->name));
        }
    }
}

static void write_rule(Generator *g, Buffer *out, const Rule *rule, Purpose purpose) {
    move_to(g, rule->place);
    put_format(out, "{ /* %.*s */\n", TEXT_ARG(rule->name));
    FOR_EACH(binding, rule->bindings)
        if (!text_is(binding->code, "x_size") && (purpose != TO_TEST_LEGALITY || !text_is(binding->code, "self")))
            put_format(out, "UNUSED %s x_%.*s = %.*s;\n", binding->kind == BOUND_NUMBER ? "int64_t" : "Value",
                       TEXT_ARG(binding->name), TEXT_ARG(binding->code));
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
    if (purpose != TO_TEST_LEGALITY) (purpose == TO_LOWER ? write_lowering : write_selection)(g, out, rule);
    put_string(out, purpose == TO_ADDRESS ? "return;\n}}\n" : purpose == TO_SET_FLAGS ? "}}\n" : "return true;\n}}\n");
}

/* The rules are sorted, and agree in their first `depth` tests. Where a case fails, control falls to less specific
 * ones. */
static void write_decisions(Generator *g, Buffer *out, const Rule *const *rules, uint32_t count, uint32_t depth,
                            Purpose purpose) {
    for (uint32_t i = 0; i < count;) {
        if (rules[i]->tests.count == depth) {
            write_rule(g, out, rules[i++], purpose);
            continue;
        }
        Text key = rules[i]->tests.items[depth].key;
        put_format(out, "switch (%.*s) {\n", TEXT_ARG(key));
        while (i < count && rules[i]->tests.count > depth && text_equal(rules[i]->tests.items[depth].key, key)) {
            Test test = rules[i]->tests.items[depth];
            uint32_t first = i;
            while (i < count && rules[i]->tests.count > depth && text_equal(rules[i]->tests.items[depth].key, key) &&
                   text_equal(rules[i]->tests.items[depth].value, test.value))
                i++;
            put_format(out, "case %.*s:\n", TEXT_ARG(test.value));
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

typedef struct Entry {
    const char *name, *parameters, *arguments, *locals, *peek;
} Entry;

/* One function for each operation keeps the compiler's work, and each function's frame, small. */
static void write_entry(Generator *g, Buffer *out, RuleVector rules, Purpose purpose, Entry entry) {
    Buffer dispatch = {.arena = g->arena};
    put_format(out, "#undef PEEK\n#define PEEK(value) %s\n", entry.peek);
    for (uint32_t i = 0; i < rules.count;) {
        uint32_t first = i;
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

void write_matchers(Generator *g, Buffer *out) {
    put_format(out, "#include %.*s\n#include \"legalize/rules.h\"\n", TEXT_ARG(g->header));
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
    FOR_EACH(rule, g->rules) {
        if ((*rule)->kind != RULE_TEST) continue;
        write_tests(g, out);
        break;
    }
    write_entry(g, out, sorted_rules(g, RULE_SELECT, TEXT(""), false), TO_SELECT,
                (Entry){"select", "Selector *s, Value self", "s, self", SELECTOR_LOCALS, "peek(s, value)"});
    put_string(out, "#undef PEEK\n#define PEEK(value) peek_shared(s, value)\n");
    FOR_EACH(mode, g->modes) {
        put_format(out, "void %.*s_mode_%.*s(Selector *s, MInst *m, Value self, UNUSED int64_t x_size)",
                   TEXT_ARG(g->prefix), TEXT_ARG(*mode));
        write_total(g, out, RULE_MODE, *mode);
    }
}
