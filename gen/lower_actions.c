/* Writes the C that builds the result of a `lower` or `combine` rule, which is IR. Each form becomes one call:
 *
 *   (sub x (mul y 2))        Value t0 = build_int(b, type_of(b, x_y), 2);
 *                            Value t1 = build_for_rule(b, x_y, t0, 0, OP_MUL, type_of(b, x_y));
 *                            Value t2 = build_for_rule(b, x_x, t1, 0, OP_SUB, type_of(b, x_x));
 *
 * Types are C expressions too, since one rule serves many. A form has the type of its suffix. Without one, a conversion
 * or a load has the rule's type, and any other that of its *neighbour*: the first operand that has a type of its own.
 * Numbers take the neighbour's type as well. tools/lathe-solve/lowerings.c must give every tree the same type. */
#include "gen/gen.h"

#include <assert.h>

enum { MOST_OPERANDS = 8, PLAIN_OPERANDS = 3 /* that build_for_rule takes */ };
#define CONSTANT_FORMS "const ones power minus_power"

typedef struct Lowering {
    Generator *g;
    Buffer *out;
    const Rule *rule;
    TextVector names; /* of the temporaries; each is tN in C */
} Lowering;

/* The C variable for a name, or nothing where it is not a value. */
static Text variable(Lowering *l, Text name) {
    for (uint32_t i = l->names.count; i--;)
        if (text_equal(l->names.items[i], name)) return arena_format(l->g->arena, "t%u", i);
    const Binding *binding = find_binding(l->rule, name);
    return binding && binding->kind != BOUND_NUMBER ? arena_format(l->g->arena, "x_%.*s", TEXT_ARG(name)) : TEXT("");
}

static Text type_of_variable(Lowering *l, Text name) {
    return arena_format(l->g->arena, "type_of(b, %.*s)", TEXT_ARG(name));
}

/* A suffix is a type; or T, the rule's; or a variable, for its type; or one of the last two after a change. */
static Text suffix_type(Lowering *l, Text suffix) {
    static const struct {
        const char *prefix, *function;
    } changes[] = {{"int_", "as_int"}, {"wide_", "twice_as_wide"}, {"f32_", "as_f32"}, {"i32_", "as_i32"}};
    Arena *arena = l->g->arena;
    if (!suffix.size || type_constant(l->g, suffix).size) return type_constant(l->g, suffix);
    if (text_is(suffix, "T")) return TEXT("root->type");
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        if (text_strip(&suffix, changes[i].prefix)) {
            Text changed = suffix_type(l, suffix);
            return arena_format(arena, "%s(%.*s)", changes[i].function, TEXT_ARG(changed));
        }
    if (!variable(l, suffix).size) REJECT(l->g, "'%.*s' gives no type", TEXT_ARG(suffix));
    return type_of_variable(l, variable(l, suffix));
}

static Text number(Lowering *l, Text text) {
    Buffer out = {.arena = l->g->arena};
    print_expression(l->g, &out, l->rule, parse_expression(l->g, text));
    return buffer_text(&out);
}

/* Writes a new temporary with that value, and returns its name in C. */
static Text define(Lowering *l, Text code) {
    put_format(l->out, "UNUSED Value t%u = %.*s;\n", l->names.count, TEXT_ARG(code));
    PUSH(l->g->arena, l->names, TEXT(""));
    return arena_format(l->g->arena, "t%u", l->names.count - 1);
}

/* (const k), (ones low high), (power exponent) and (minus_power exponent). Returns nothing for any other form. */
static Text write_constant(Lowering *l, const Tree *form, Text default_type) {
    enum { CONST, ONES, POWER, MINUS_POWER };
    Text suffix = head_text(form);
    int kind = word_index(CONSTANT_FORMS, text_split(&suffix, '.'));
    if (kind < 0) return TEXT("");
    if (form->items.count != (kind == ONES ? 3U : 2U))
        REJECT(l->g, "%.*s has the wrong number of operands", TEXT_ARG(form->text));
    Arena *arena = l->g->arena;
    Text type = suffix.size ? suffix_type(l, suffix) : default_type;
    Text first = number(l, form->items.items[1]->text);
    if (kind == CONST)
        return define(l, arena_format(arena, "build_int(b, %.*s, %.*s)", TEXT_ARG(type), TEXT_ARG(first)));
    if (kind == ONES) {
        Text high = number(l, form->items.items[2]->text);
        return define(l, arena_format(arena, "build_bit_range(b, %.*s, %.*s, %.*s)", TEXT_ARG(type), TEXT_ARG(first),
                                      TEXT_ARG(high)));
    }
    const char *is_negative = kind == MINUS_POWER ? "true" : "false";
    return define(
        l, arena_format(arena, "build_float_power(b, %.*s, %.*s, %s)", TEXT_ARG(type), TEXT_ARG(first), is_negative));
}

/* Whether the tree takes its type from its neighbours. */
static bool is_untyped(Lowering *l, const Tree *tree) {
    if (tree->kind == TREE_FORM) return is_word_of(CONSTANT_FORMS, head_text(tree));
    return !variable(l, tree->text).size;
}

static Text write_tree(Lowering *l, const Tree *tree, Text default_type);

/* Writes the operands, those with a type of their own first. Lists their names in `list`, and returns the neighbour's
 * type, which is `fallback` where all are numbers. */
static Text write_operands(Lowering *l, Head head, Tree *const *items, uint32_t count, Text fallback, Buffer *list) {
    assert(count <= MOST_OPERANDS);
    Text operands[MOST_OPERANDS] = {0};
    Text neighbour = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (is_untyped(l, items[i])) continue;
        operands[i] = write_tree(l, items[i], TEXT("root->type"));
        bool is_condition = i == 0 && (head.generic == OP_SELECT || head.generic == OP_BLEND);
        if (!neighbour.size && !is_condition) neighbour = type_of_variable(l, operands[i]);
    }
    if (!neighbour.size) neighbour = fallback;
    for (uint32_t i = 0; i < count; i++) {
        bool is_index = i + 1 == count && (head.generic == OP_EXTRACT || head.generic == OP_INSERT);
        Text type = head.operation || is_index ? TEXT("function->address_type") : neighbour;
        if (!operands[i].size) operands[i] = write_tree(l, items[i], type);
        put_format(list, "%.*s, ", TEXT_ARG(operands[i]));
    }
    return neighbour;
}

static Text write_operation(Lowering *l, const Tree *form) {
    Arena *arena = l->g->arena;
    Head head = parse_head(l->g, head_text(form));
    const OpInfo *info = op_info((unsigned)head.generic);
    Tree *const *items = form->items.items + 1;
    uint32_t count = form->items.count - 1;
    Text attribute = TEXT("0");
    Text stated = suffix_type(l, head.suffix);
    if (info->traits & HAS_ATTRIBUTE && count > info->operands) {
        int known = attribute_number(head.generic, items[0]->text);
        attribute = known >= 0 ? arena_format(arena, "%d", known) : number(l, items[0]->text);
        items++;
        count--;
    }
    if (head.operation ? count > MOST_OPERANDS : count != info->operands)
        REJECT(l->g, "%.*s has the wrong number of operands", TEXT_ARG(form->text));

    Buffer list = {.arena = arena};
    Text type = stated.size ? stated : TEXT("root->type");
    Text neighbour = write_operands(l, head, items, count, type, &list);
    bool changes_type = info->traits & CONVERSION || head.generic == OP_LOAD;
    if (!stated.size && !changes_type) type = neighbour;
    if (head.operation)
        return define(
            l, arena_format(arena,
                            "build_list(b, (Inst){.op = %.*s, .flags = %s, .type = %.*s}, (const Value[]){%.*s0}, %u)",
                            TEXT_ARG(head.constant), head.operation->has_effect ? "INST_VOLATILE" : "0", TEXT_ARG(type),
                            TEXT_ARG(buffer_text(&list)), count));
    for (uint32_t i = count; i < PLAIN_OPERANDS; i++) put_string(&list, "0, ");
    return define(l, arena_format(arena, "build_for_rule(b, %.*s %.*s | (uint8_t)%.*s << 16, %.*s)",
                                  TEXT_ARG(buffer_text(&list)), TEXT_ARG(head.constant), TEXT_ARG(attribute),
                                  TEXT_ARG(type)));
}

static Text write_tree(Lowering *l, const Tree *tree, Text default_type) {
    if (tree->kind == TREE_FORM) {
        Text constant = write_constant(l, tree, default_type);
        return constant.size ? constant : write_operation(l, tree);
    }
    if (!is_untyped(l, tree)) return variable(l, tree->text);
    return define(l, arena_format(l->g->arena, "build_int(b, %.*s, %.*s)", TEXT_ARG(default_type),
                                  TEXT_ARG(number(l, tree->text))));
}

/* A result is a row of trees, each perhaps after "name =". The last one is the rule's value. */
void write_lowering(Generator *g, Buffer *out, const Rule *rule) {
    Lowering l = {.g = g, .out = out, .rule = rule};
    Tree *const *items = rule->result->items.items;
    Text value = {0};
    for (uint32_t i = 0; i < rule->result->items.count; i++) {
        bool is_named = i + 2 < rule->result->items.count && text_is(items[i + 1]->text, "=");
        value = write_tree(&l, items[is_named ? i + 2 : i], TEXT("root->type"));
        if (!is_named) continue;
        value = define(&l, value);
        LAST(l.names) = items[i]->text;
        i += 2;
    }
    put_format(out, "*result = %.*s;\n", TEXT_ARG(value));
}
