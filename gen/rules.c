#include "gen/gen.h"

Text type_constant(Generator *g, Text name) {
    TypeKind kind = text_strip(&name, "i")    ? KIND_INT
                    : text_strip(&name, "f")  ? KIND_FLOAT
                    : text_strip(&name, "bf") ? KIND_BFLOAT
                                              : KIND_VOID;
    bool gives_width = text_contains(name, "w");
    uint64_t bits = 0, count = 0;
    if (!kind || !text_to_number(text_split(&name, gives_width ? 'w' : 'x'), 10, &bits) || !bits) return TEXT("");
    if (name.size && !text_to_number(name, 10, &count)) return TEXT("");
    Type element = SCALAR_TYPE((Type)kind, (Type)bits);
    return arena_format(g->arena, "0x%xU",
                        count ? vector_of(element, (unsigned)(gives_width ? count / bits : count)) : element);
}

static int find_generic(Text name) {
    for (int op = 0; op < OP_TARGET; op++)
        if (text_is(name, op_infos[op].name)) return op;
    return -1;
}

int attribute_number(int op, Text word) {
    int index = -1;
    switch (op) {
    case OP_ICMP:
    case OP_ICMP_MASK: index = word_index(ICMP_NAMES, word); return index < 0 ? -1 : ICMP_EQ + index;
    case OP_FCMP:
    case OP_FCMP_MASK: return word_index(FCMP_NAMES, word);
    case OP_ATOMIC_LOAD:
    case OP_ATOMIC_STORE:
    case OP_CMPXCHG:
    case OP_FENCE: return word_index(ORDERING_NAMES, word);
    case OP_RMW: return word_index(RMW_NAMES, word);
    case OP_TLS_ADDRESS: return word_index(TLS_NAMES, word);
    case OP_SYMBOL: return word_index(ACCESS_NAMES, word);
    case OP_REDUCE: return find_generic(word);
    default: return -1;
    }
}

Operation *declare_operation(Generator *g, Text name) {
    name = arena_format(g->arena, "%.*s", TEXT_ARG(name));
    uint32_t *index = map_slot(g->arena, &g->operation_names, name);
    if (!*index) {
        PUSH(g->arena, g->operations, (Operation){.name = name});
        *index = g->operations.count;
    }
    return &g->operations.items[*index - 1];
}

/* An intrinsic is written @name, and only a type after its last dot is a suffix. */
Head parse_head(Generator *g, Text text) {
    Head head = {.suffix = text, .generic = -1};
    if (text_strip(&text, "@")) {
        const char *dot = memrchr(text.data, '.', text.size);
        head.suffix = dot ? text_between(dot + 1, text.data + text.size) : TEXT("");
        if (!type_constant(g, head.suffix).size && !text_is(head.suffix, "T")) head.suffix.size = 0;
        head.name = arena_format(g->arena, "%.*s%.*s", TEXT_ARG(g->intrinsic_prefix),
                                 (int)(text.size - head.suffix.size - !!head.suffix.size), text.data);
    } else {
        head.name = text_split(&head.suffix, '.');
        head.generic = find_generic(head.name);
        if (head.generic < 0 && !map_get(&g->operation_names, head.name))
            REJECT(g, "there is no operation '%.*s'", TEXT_ARG(head.name));
    }
    Text constant = identifier(g, head.name);
    if (head.generic < 0) head.operation = declare_operation(g, head.name);
    head.constant = head.operation
                        ? arena_format(g->arena, "%.*s_OP_%.*s", TEXT_ARG(g->upper_prefix), TEXT_ARG(constant))
                        : arena_format(g->arena, "OP_%.*s", TEXT_ARG(constant));
    return head;
}

/* A node of a pattern: the C expressions for its value and its instruction, and its place. */
typedef struct Node {
    Text value, inst, path;
} Node;

static void add_test(Generator *g, Rule *rule, Node node, char field, Text key, Text value) {
    PUSH(g->arena, rule->tests, (Test){key, value, arena_format(g->arena, "%.*s!%c", TEXT_ARG(node.path), field)});
}

static Text field_of(Generator *g, Node node, const char *field) {
    return arena_format(g->arena, "%.*s%s", TEXT_ARG(node.inst), field);
}

static void test_op(Generator *g, Rule *rule, Node node, Text constant) {
    bool is_root = !node.path.size && rule->kind != RULE_MODE && rule->kind != RULE_TEST;
    add_test(g, rule, node, 'a',
             is_root ? TEXT("root->op") : arena_format(g->arena, "PEEK(%.*s)", TEXT_ARG(node.value)), constant);
}

static void test_type(Generator *g, Rule *rule, Node node, Text name) {
    if (!name.size) return;
    if (!type_constant(g, name).size) REJECT(g, "'%.*s' is not a type", TEXT_ARG(name));
    add_test(g, rule, node, 'b', field_of(g, node, "type"), type_constant(g, name));
}

static void bind(Generator *g, Rule *rule, Binding binding) {
    if (text_is(binding.name, "_")) return;
    const Binding *earlier = find_binding(rule, binding.name);
    if (!earlier) {
        PUSH(g->arena, rule->bindings, binding);
        return;
    }
    if (earlier->kind != BOUND_VALUE || binding.kind != BOUND_VALUE)
        REJECT(g, "only a value's variable may stand twice in a pattern");
    PUSH(g->arena, rule->same, earlier->code);
    PUSH(g->arena, rule->same, binding.code);
    rule->is_basic = false;
}

static bool is_number(Text text) { return is_digit(text.data[0]) || text.data[0] == '-'; }

static void match_number(Generator *g, Rule *rule, Node node, char field, const char *name, int known, Text word) {
    if (known >= 0) word = arena_format(g->arena, "%d", known);
    if (is_number(word))
        add_test(g, rule, node, field, field_of(g, node, name), word);
    else
        bind(g, rule, (Binding){word, field_of(g, node, name), BOUND_NUMBER});
}

/* `swaps` has a bit for each commutative node, in the order met: whether to match its operands the other way. */
typedef struct Swaps {
    unsigned chosen, met;
} Swaps;

static void match(Generator *g, Rule *rule, const Tree *tree, Node node, Swaps *swaps);

static bool is_plain_variable(const Tree *tree) { return tree->kind == TREE_ATOM && !is_number(tree->text); }

static void match_operands(Generator *g, Rule *rule, Tree *const *operands, uint32_t count, Head head, Node node,
                           Swaps *swaps) {
    bool commutes = head.generic >= 0 && op_is((unsigned)head.generic, COMMUTATIVE) &&
                    !(is_plain_variable(operands[0]) && is_plain_variable(operands[1]));
    unsigned swap = commutes ? swaps->chosen >> swaps->met++ & 1 : 0;
    for (uint32_t i = count; i--;) { /* from the right, where constants stand */
        Node child = {.path = arena_format(g->arena, "%.*s%u", TEXT_ARG(node.path), 9 - i)};
        child.value = arena_format(g->arena, head.operation ? "function->lists.items[%.*sfirst + %u]" : "%.*sarg[%u]",
                                   TEXT_ARG(node.inst), i);
        child.inst = arena_format(g->arena, "insts[%.*s].", TEXT_ARG(child.value));
        match(g, rule, operands[i ^ swap], child, swaps);
    }
}

static void match_form(Generator *g, Rule *rule, const Tree *tree, Node node, Swaps *swaps) {
    Head head = parse_head(g, tree->items.items[0]->text);
    const OpInfo *info = op_info((unsigned)head.generic);
    Tree *const *items = tree->items.items + 1;
    uint32_t count = tree->items.count - 1;
    bool names_itself =
        head.generic == OP_CONST || head.generic == OP_DATA || head.generic == OP_FRAME || head.generic == OP_SYMBOL;
    if (!node.path.size) rule->root = head.name;
    if (node.path.size && !(info->traits & FLOATING)) rule->is_basic = false;
    test_op(g, rule, node, head.constant);
    test_type(g, rule, node, head.suffix);
    if (tree->name.size) bind(g, rule, (Binding){tree->name, node.value, BOUND_VALUE});
    if (info->traits & HAS_ATTRIBUTE && count > info->operands + (unsigned)names_itself) {
        match_number(g, rule, node, 'c', "attribute", attribute_number(head.generic, items[0]->text), items[0]->text);
        items++;
        count--;
    }
    if (head.operation)
        add_test(g, rule, node, 'd', field_of(g, node, "count"), arena_format(g->arena, "%u", count));
    else if (count != info->operands + (unsigned)names_itself)
        REJECT(g, "%.*s has the wrong number of operands", TEXT_ARG(tree->text));

    if (head.generic == OP_CONST)
        match_number(g, rule, node, 'e', "imm", -1, items[0]->text);
    else if (names_itself)
        bind(g, rule, (Binding){items[0]->text, node.value, BOUND_REFERENCE});
    else
        match_operands(g, rule, items, count, head, node, swaps);
}

static void match(Generator *g, Rule *rule, const Tree *tree, Node node, Swaps *swaps) {
    if (tree->kind == TREE_FORM) {
        match_form(g, rule, tree, node, swaps);
    } else if (tree->kind != TREE_ATOM) {
        REJECT(g, "'%.*s' is no pattern and no fragment", TEXT_ARG(tree->text));
    } else if (is_number(tree->text)) {
        test_op(g, rule, node, TEXT("OP_CONST"));
        match_number(g, rule, node, 'e', "imm", -1, tree->text);
    } else {
        Text type = tree->text, name = text_split(&type, ':');
        test_type(g, rule, node, type);
        bind(g, rule, (Binding){name, node.value, BOUND_VALUE});
    }
}

static void add_condition(Buffer *conditions, Text condition) {
    if (condition.size) put_format(conditions, "%s(%.*s)", conditions->count ? " && " : "", TEXT_ARG(condition));
}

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
        add_condition(conditions, substitute(g, fragment->condition, 0, &fragment->parameters, &arguments));
        return expand_fragments(
            g, parse_trees(g, substitute(g, fragment->body, 0, &fragment->parameters, &arguments))->items.items[0],
            conditions);
    }
    FOR_EACH(item, tree->items) *item = expand_fragments(g, *item, conditions);
    return tree;
}

/* pattern [+feature...] [if condition] => result */
void add_rule(Generator *g, RuleKind kind, Text name, Text mode, Text text, Place place) {
    uint32_t *is_taken = map_slot(g->arena, &g->rule_names, name);
    if (*is_taken) REJECT(g, "two rules are named %.*s", TEXT_ARG(name));
    *is_taken = 1;
    Text condition = split_at(&text, "=>"), left = split_at(&condition, " if ");
    Tree *patterns = parse_trees(g, take_word(&left));
    if (!patterns->items.count || !text.size) REJECT(g, "a rule is a name, a pattern, '=>' and a result");
    Rule model = {.kind = kind,
                  .name = name,
                  .mode = mode,
                  .place = place,
                  .result = parse_trees(g, text),
                  .is_basic = kind == RULE_SELECT};
    while (text_strip(&left, "+")) model.needs |= feature_bit(g, take_word(&left));
    if (left.size) REJECT(g, "unexpected '%.*s' after the pattern", TEXT_ARG(left));
    bool has_effect = false;
    if (kind == RULE_SELECT || kind == RULE_TEST) model.needs |= features_needed(g, model.result, &has_effect);
    Buffer conditions = {.arena = g->arena};
    Tree *pattern = model.pattern = expand_fragments(g, patterns->items.items[0], &conditions);
    add_condition(&conditions, condition);
    if (conditions.count) model.condition = parse_expression(g, buffer_text(&conditions));
    if (pattern->kind != TREE_FORM && kind != RULE_MODE && kind != RULE_TEST)
        REJECT(g, "a rule's pattern must be an operation");

    for (Swaps swaps = {0}; swaps.chosen < 1U << swaps.met; swaps.chosen++) {
        Rule *rule = arena_copy(g->arena, &model, sizeof model);
        swaps.met = 0;
        rule->is_commuted = swaps.chosen;
        if (kind == RULE_MODE) bind(g, rule, (Binding){TEXT("size"), TEXT("x_size"), BOUND_NUMBER});
        match(g, rule, pattern, (Node){TEXT("self"), TEXT("root->"), TEXT("")}, &swaps);
        sample_condition(g, rule);
        PUSH(g->arena, g->rules, rule);
    }
    Operation *operation = pattern->kind == TREE_FORM ? parse_head(g, pattern->items.items[0]->text).operation : NULL;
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
    Text mode = take_word(&text), name = take_word(&text);
    if (!g->modes.count || !text_equal(LAST(g->modes), mode)) PUSH(g->arena, g->modes, mode);
    add_rule(g, RULE_MODE, name, mode, text, place);
}

bool read_rules_line(Generator *g, Line line) {
    enum { RULE, LOWER, TEST, MODE, FRAGMENT, DEF, ESCAPE, OPERATION, INTRINSICS, COMBINE };
    Text rest = line.text, name = {0}, word = take_word(&rest);
    if (is_word_of(PREMISE_NAMES, word)) {
        PUSH(g->arena, g->premises, line);
        return true;
    }
    int keyword = word_index("rule lower test mode fragment def escape operation intrinsics combine", word);
    if (keyword == COMBINE) keyword = LOWER; /* the two differ only in who applies them */
    if (keyword == RULE || keyword == LOWER || keyword == TEST || keyword == OPERATION) name = take_word(&rest);
    switch (keyword) {
    case RULE:
    case LOWER: add_rule(g, keyword == RULE ? RULE_SELECT : RULE_LOWER, name, TEXT(""), rest, line.place); break;
    case TEST: add_rule(g, RULE_TEST, name, TEXT(""), rest, line.place); break;
    case MODE: read_mode(g, rest, line.place); break;
    case FRAGMENT: read_definition(g, &g->fragment_names, rest); break;
    case DEF:
    case ESCAPE: read_definition(g, &g->function_names, rest); break;
    case OPERATION:
        (name.size && name.data[0] == '@' ? parse_head(g, name).operation : declare_operation(g, name))->has_effect |=
            text_is(rest, "effect");
        break;
    case INTRINSICS: g->intrinsic_prefix = rest; break;
    default: return false;
    }
    return true;
}
