/* Reads the lines of a *.rules file: rules, and the functions, fragments and operations that they use. */
#include "gen/gen.h"

static void add_condition(Buffer *conditions, Text condition) {
    if (condition.size) put_format(conditions, "%s(%.*s)", conditions->count ? " && " : "", TEXT_ARG(condition));
}

/* Replaces each use of a fragment by its pattern, and adds its condition to `conditions`. Also turns name@(form), which
 * parses as a call, into a form with a name. */
static Tree *expand_fragments(Generator *g, Tree *tree, Buffer *conditions) {
    if (tree->kind == TREE_CALL && tree->name.size && tree->name.data[tree->name.size - 1] == '@') {
        Text name = {tree->name.data, tree->name.size - 1};
        tree = parse_trees(g, text_after(tree->text, tree->name.size))->items.items[0];
        tree->name = name;
    }
    uint32_t found = tree->kind == TREE_CALL ? map_get(&g->fragment_names, tree->name) : 0;
    if (found) {
        const Definition *fragment = &g->definitions.items[found - 1];
        TextVector arguments = split_commas(g, tree->inside);
        add_condition(conditions, substitute(g, fragment->condition, NO_SIGIL, &fragment->parameters, &arguments));
        Text body = substitute(g, fragment->body, NO_SIGIL, &fragment->parameters, &arguments);
        return expand_fragments(g, parse_trees(g, body)->items.items[0], conditions);
    }
    FOR_EACH(item, tree->items) *item = expand_fragments(g, *item, conditions);
    return tree;
}

/* Adds a copy of the rule for each way to order the operands of its commutative operations. */
static void add_variants(Generator *g, const Rule *model) {
    unsigned commutative_count = 0; /* known once the first copy is made */
    for (unsigned swaps = 0; swaps < 1U << commutative_count; swaps++) {
        Rule *rule = arena_copy(g->arena, model, sizeof *model);
        rule->is_commuted = swaps != 0;
        commutative_count = compile_pattern(g, rule, swaps);
        sample_condition(g, rule);
        PUSH(g->arena, g->rules, rule);
    }
}

void add_rule(Generator *g, RuleKind kind, Text name, Text mode, Text text, Place place) {
    uint32_t *is_taken = map_slot(g->arena, &g->rule_names, name);
    if (*is_taken) REJECT(g, "two rules are named %.*s", TEXT_ARG(name));
    *is_taken = 1;
    Text result = text;
    Text condition = split_at(&result, "=>");
    Text left = split_at(&condition, " if ");
    Tree *patterns = parse_trees(g, take_word(&left));
    if (!patterns->items.count || !result.size) REJECT(g, "a rule is a name, a pattern, '=>' and a result");
    Rule model = {.kind = kind,
                  .name = name,
                  .mode = mode,
                  .text = text,
                  .place = place,
                  .result = parse_trees(g, result),
                  .is_basic = kind == RULE_SELECT};
    while (text_strip(&left, "+")) model.needs |= feature_bit(g, take_word(&left));
    if (left.size) REJECT(g, "unexpected '%.*s' after the pattern", TEXT_ARG(left));
    bool has_effect = false;
    if (kind == RULE_SELECT || kind == RULE_TEST) model.needs |= features_needed(g, model.result, &has_effect);
    Buffer conditions = {.arena = g->arena};
    Tree *pattern = expand_fragments(g, patterns->items.items[0], &conditions);
    model.pattern = pattern;
    add_condition(&conditions, condition);
    if (conditions.count) model.condition = parse_expression(g, buffer_text(&conditions));
    if (pattern->kind != TREE_FORM && kind != RULE_MODE && kind != RULE_TEST)
        REJECT(g, "a rule's pattern must be an operation");

    add_variants(g, &model);

    /* An operation of the target's takes its effect and its features from the instructions that carry it out. */
    Operation *operation = pattern->kind == TREE_FORM ? parse_head(g, head_text(pattern)).operation : NULL;
    if (!operation) return;
    operation->has_effect |= has_effect;
    if (!operation->needs) operation->needs = model.needs;
}

/* name(parameters) = body [if condition] */
static void read_definition(Generator *g, Map *names, Text text) {
    Tree *trees = parse_trees(g, split_at(&text, " = "));
    if (trees->items.count != 1 || trees->items.items[0]->kind != TREE_CALL)
        REJECT(g, "expected a name and its parameters");
    const Tree *call = trees->items.items[0];
    Definition definition = {.parameters = split_commas(g, call->inside), .body = split_at(&text, " if ")};
    definition.condition = text;
    if (names == &g->function_names && definition.body.size) parse_expression(g, definition.body);
    if (names == &g->fragment_names && !definition.body.size) REJECT(g, "a fragment needs a pattern");
    PUSH(g->arena, g->definitions, definition);
    *map_slot(g->arena, names, call->name) = g->definitions.count;
}

static void read_mode(Generator *g, Text text, Place place) {
    Text mode = take_word(&text);
    Text name = take_word(&text);
    if (!g->modes.count || !text_equal(LAST(g->modes), mode)) PUSH(g->arena, g->modes, mode);
    add_rule(g, RULE_MODE, name, mode, text, place);
}

/* operation NAME [effect] */
static void read_operation(Generator *g, Text text) {
    Text name = take_word(&text);
    Operation *operation = text_starts_with(name, "@") ? parse_head(g, name).operation : declare_operation(g, name);
    if (text_is(text, "effect")) operation->has_effect = true;
}

static void read_rule(Generator *g, RuleKind kind, Text text, Place place) {
    Text name = take_word(&text);
    add_rule(g, kind, name, TEXT(""), text, place);
}

bool read_rules_line(Generator *g, Line line) {
    enum { RULE, LOWER, COMBINE, TEST, MODE, FRAGMENT, DEF, ESCAPE, OPERATION, INTRINSICS };
    Text rest = line.text;
    Text keyword = take_word(&rest);
    if (is_word_of(PREMISE_NAMES, keyword)) {
        PUSH(g->arena, g->premises, line);
        return true;
    }
    switch (word_index("rule lower combine test mode fragment def escape operation intrinsics", keyword)) {
    case RULE: read_rule(g, RULE_SELECT, rest, line.place); break;
    case LOWER: /* these two differ only in the pass that applies them */
    case COMBINE: read_rule(g, RULE_LOWER, rest, line.place); break;
    case TEST: read_rule(g, RULE_TEST, rest, line.place); break;
    case MODE: read_mode(g, rest, line.place); break;
    case FRAGMENT: read_definition(g, &g->fragment_names, rest); break;
    case DEF:
    case ESCAPE: read_definition(g, &g->function_names, rest); break;
    case OPERATION: read_operation(g, rest); break;
    case INTRINSICS: g->intrinsic_prefix = rest; break;
    default: return false;
    }
    return true;
}
