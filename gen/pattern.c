/* Flattens a pattern into a list of tests and a list of bindings, both as C expressions.
 *
 *   (add.i32 x (const k))    tests                              rank    bindings
 *                            root->op == OP_ADD                 !a      k = insts[root->arg[1]].imm
 *                            root->type == i32                  !b      x = root->arg[0]
 *                            PEEK(root->arg[1]) == OP_CONST     8!a
 *
 * A test's *rank* says where in the pattern it looks: a digit for each step down from the root, then '!' and a letter
 * for the field. The walk makes tests in the order of their ranks as text, so matcher.c can merge the lists of many
 * rules. Operands are walked from the right, where constants stand; hence operand i has the digit 9 - i. */
#include "gen/gen.h"

#include <assert.h>

/* A node of a pattern. */
typedef struct Node {
    Text value; /* the C expression for its value */
    Text inst;  /* that for its instruction, ready for a member's name */
    Text path;  /* the digits of its rank; empty for the root */
} Node;

/* The fields of an instruction that can be tested, each with its letter in a rank. */
typedef enum Field { FIELD_OP = 'a', FIELD_TYPE, FIELD_ATTRIBUTE, FIELD_COUNT, FIELD_IMM } Field;

static void add_test(Generator *g, Rule *rule, Node node, Field field, Text key, Text value) {
    PUSH(g->arena, rule->tests, (Test){key, value, arena_format(g->arena, "%.*s!%c", TEXT_ARG(node.path), field)});
}

static Text field_of(Generator *g, Node node, const char *field) {
    return arena_format(g->arena, "%.*s%s", TEXT_ARG(node.inst), field);
}

/* PEEK hides the operation of a value that may not be folded. The instruction being rewritten needs no such leave. */
static void test_op(Generator *g, Rule *rule, Node node, Text constant) {
    bool is_root = !node.path.size && rule->kind != RULE_MODE && rule->kind != RULE_TEST;
    Text key = is_root ? TEXT("root->op") : arena_format(g->arena, "PEEK(%.*s)", TEXT_ARG(node.value));
    add_test(g, rule, node, FIELD_OP, key, constant);
}

static void test_type(Generator *g, Rule *rule, Node node, Text name) {
    if (!name.size) return;
    if (!type_constant(g, name).size) REJECT(g, "'%.*s' is not a type", TEXT_ARG(name));
    add_test(g, rule, node, FIELD_TYPE, field_of(g, node, "type"), type_constant(g, name));
}

/* A variable that stands a second time asks that both values be the same. */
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

/* Tests the field against a number, or binds a variable to it. */
static void match_number(Generator *g, Rule *rule, Node node, Field field, Text word) {
    assert(field == FIELD_ATTRIBUTE || field == FIELD_IMM);
    Text code = field_of(g, node, field == FIELD_IMM ? "imm" : "attribute");
    if (is_number(word))
        add_test(g, rule, node, field, code, word);
    else
        bind(g, rule, (Binding){word, code, BOUND_NUMBER});
}

typedef struct Swaps {
    unsigned chosen; /* a bit for each commutative node, in the order met: whether to exchange its operands */
    unsigned met;    /* how many of those nodes the walk has passed */
} Swaps;

static void match(Generator *g, Rule *rule, const Tree *tree, Node node, Swaps *swaps);

static bool is_plain_variable(const Tree *tree) { return tree->kind == TREE_ATOM && !is_number(tree->text); }

static void match_operands(Generator *g, Rule *rule, Tree *const *operands, uint32_t count, Head head, Node node,
                           Swaps *swaps) {
    bool commutes = head.generic >= 0 && op_is((unsigned)head.generic, COMMUTATIVE) &&
                    !(is_plain_variable(operands[0]) && is_plain_variable(operands[1]));
    unsigned swap = 0;
    if (commutes) {
        assert(count >= 2);
        swap = swaps->chosen >> swaps->met & 1;
        swaps->met++;
    }
    for (uint32_t i = count; i--;) {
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
    /* These have no operands in the IR. In a pattern they take one word, which names the number or the reference. */
    bool names_itself =
        head.generic == OP_CONST || head.generic == OP_DATA || head.generic == OP_FRAME || head.generic == OP_SYMBOL;
    if (!node.path.size) rule->root = head.name;
    if (node.path.size && !(info->traits & FLOATING)) rule->is_basic = false;
    test_op(g, rule, node, head.constant);
    test_type(g, rule, node, head.suffix);
    if (tree->name.size) bind(g, rule, (Binding){tree->name, node.value, BOUND_VALUE});
    if (info->traits & HAS_ATTRIBUTE && count > info->operands + (unsigned)names_itself) {
        int known = attribute_number(head.generic, items[0]->text);
        match_number(g, rule, node, FIELD_ATTRIBUTE, known >= 0 ? arena_format(g->arena, "%d", known) : items[0]->text);
        items++;
        count--;
    }
    if (head.operation)
        add_test(g, rule, node, FIELD_COUNT, field_of(g, node, "count"), arena_format(g->arena, "%u", count));
    else if (count != info->operands + (unsigned)names_itself)
        REJECT(g, "%.*s has the wrong number of operands", TEXT_ARG(tree->text));

    if (head.generic == OP_CONST)
        match_number(g, rule, node, FIELD_IMM, items[0]->text);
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
        match_number(g, rule, node, FIELD_IMM, tree->text);
    } else {
        Text type = tree->text, name = text_split(&type, ':');
        test_type(g, rule, node, type);
        bind(g, rule, (Binding){name, node.value, BOUND_VALUE});
    }
}

unsigned compile_pattern(Generator *g, Rule *rule, unsigned swaps) {
    assert(!rule->tests.count && !rule->bindings.count);
    /* A mode is told the size of the access, in bytes. */
    if (rule->kind == RULE_MODE) bind(g, rule, (Binding){TEXT("size"), TEXT("x_size"), BOUND_NUMBER});
    Swaps walk = {.chosen = swaps};
    match(g, rule, rule->pattern, (Node){TEXT("self"), TEXT("root->"), TEXT("")}, &walk);
    return walk.met;
}
