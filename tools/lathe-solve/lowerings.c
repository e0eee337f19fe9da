/* Runs a result that is IR. Every tree must get the type that gen/lower_actions.c gives it, which explains the rules.
 *
 * A `means` premise defines a target's operation in the same language, so those are run here too. An operation without
 * one is an unknown function of its operands and of the effects before it. */
#include "proof.h"

#include <assert.h>

static Val evaluate_tree(Proof *p, Scope *scope, const Tree *tree, Type default_type);

static const Name *value_named(const Scope *scope, Text text) {
    const Name *name = look_up(scope, text);
    return name && name->value.type ? name : NULL;
}

static Type suffix_type(Proof *p, const Scope *scope, Text suffix) {
    if (!suffix.size || named_type(p->g, suffix)) return named_type(p->g, suffix);
    if (text_is(suffix, "T")) return scope->type;
    if (text_strip(&suffix, "int_")) return as_int(suffix_type(p, scope, suffix));
    if (text_strip(&suffix, "f32_")) return with_element(suffix_type(p, scope, suffix), TYPE_F32);
    if (text_strip(&suffix, "i32_")) return with_element(suffix_type(p, scope, suffix), TYPE_I32);
    if (text_strip(&suffix, "wide_")) {
        Type narrow = suffix_type(p, scope, suffix);
        return with_bits(narrow, 2 * type_bits(narrow));
    }
    if (!value_named(scope, suffix)) REJECT(p->g, "'%.*s' gives no type", TEXT_ARG(suffix));
    return value_named(scope, suffix)->value.type;
}

static Val in_every_lane(Type type, Term lane) {
    return val_of(type, t_simplify(Z3_mk_repeat(z3, type_lanes(type), lane)));
}

/* (pick.T {index} x...) gives each lane that of the vectors which the index, an expression in `lane`, names. */
static Val evaluate_pick(Proof *p, Scope *scope, const Tree *form, Type type) {
    Val x[MOST_OPERANDS];
    uint32_t count = MIN(form->items.count - 2, MOST_OPERANDS);
    for (uint32_t i = 0; i < count; i++) x[i] = evaluate_tree(p, scope, form->items.items[i + 2], type);
    Term *indices = NEW_UNSET(p->arena, Term, type_lanes(type));
    for (unsigned i = 0; i < type_lanes(type); i++) {
        add_name(p, scope, (Name){TEXT("lane"), .number = t_number(i, 64)});
        indices[i] = number_from(p, scope, form->items.items[1]->text);
        scope->names.count--;
    }
    return pick_lanes(type, indices, x, count);
}

/* The forms that are no operation. The type is 0 for any other. */
static Val evaluate_special(Proof *p, Scope *scope, const Tree *form, Type default_type) {
    enum { CONST, ONES, POWER, MINUS_POWER, PICK, SIGNALLING };
    Text suffix = head_text(form);
    int kind = word_index("const ones power minus_power pick signalling", text_split(&suffix, '.'));
    if (kind < 0) return (Val){0};
    if (form->items.count < (kind == ONES || kind == PICK ? 3U : 2U))
        REJECT(p->g, "%.*s has too few operands", TEXT_ARG(form->text));
    Type type = suffix.size ? suffix_type(p, scope, suffix) : default_type;
    if (kind == PICK) return evaluate_pick(p, scope, form, type);
    if (kind == SIGNALLING) {
        Val x = evaluate_tree(p, scope, form->items.items[1], type);
        Val result = {.type = with_bits(x.type, 1)};
        for (unsigned i = 0; i < type_lanes(x.type); i++)
            result.bits = t_join(t_flag(is_signalling(element_of(x.type), lane_of(x, i)), 1), result.bits);
        return result;
    }
    Term first = number_from(p, scope, form->items.items[1]->text);
    if (kind == CONST) return constant_val(type, first);
    if (kind == ONES)
        return in_every_lane(type, t_and(t_low_ones(number_from(p, scope, form->items.items[2]->text), type_bits(type)),
                                         t_invert(t_low_ones(first, type_bits(type)))));
    int64_t exponent = 0;
    if (!is_float(type) || !is_known(first, &exponent))
        REJECT(p->g, "%.*s needs a floating-point type and a fixed exponent", TEXT_ARG(form->text));
    return in_every_lane(type, float_power(element_of(type), exponent, kind == MINUS_POWER));
}

static bool is_untyped(const Scope *scope, const Tree *tree) {
    return tree->kind == TREE_FORM ? is_word_of("const ones power minus_power", head_text(tree))
                                   : !value_named(scope, tree->text);
}

/* Does what the legalizer's build_for_rule does: an extension may truncate, and one to the same type is nothing. */
static Val apply_as_built(Proof *p, Op op, Term attribute, Type type, const Val *x) {
    if (op >= OP_ZEXT && op <= OP_ANYEXT && type_bits(type) < type_bits(x[0].type)) op = OP_TRUNC;
    if (((op >= OP_TRUNC && op <= OP_ANYEXT) || op == OP_BITCAST) && type == x[0].type) return x[0];
    if (op_is(op, PREDICATE)) type = with_bits(op == OP_ICMP || op == OP_FCMP ? x[0].type : type, 1);
    return apply_operation(p->side, op, attribute, op == OP_EXTRACT || op == OP_REDUCE ? element_of(type) : type, x);
}

static Val evaluate_operation(Proof *p, Scope *scope, const Tree *form) {
    Head head = parse_head(p->g, head_text(form));
    uint32_t count = 0;
    const Tree *word = NULL;
    Tree *const *operands = operands_in(form, head, &count, &word);
    if (!head.operation && count != op_info((unsigned)head.generic)->operands)
        REJECT(p->g, "%.*s has the wrong number of operands", TEXT_ARG(form->text));
    Term attribute = word ? attribute_term(p, scope, head.generic, word) : t_number(0, 64);
    Type stated = suffix_type(p, scope, head.suffix);
    Type neighbour = 0;
    Val x[MOST_OPERANDS] = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (is_untyped(scope, operands[i])) continue;
        x[i] = evaluate_tree(p, scope, operands[i], scope->type);
        bool is_condition = i == 0 && (head.generic == OP_SELECT || head.generic == OP_BLEND);
        if (!neighbour && !is_condition) neighbour = x[i].type;
    }
    if (!neighbour) neighbour = stated ? stated : scope->type;
    for (uint32_t i = 0; i < count; i++) {
        bool is_scalar =
            head.operation || (i + 1 == count && (head.generic == OP_EXTRACT || head.generic == OP_INSERT));
        if (!x[i].type) x[i] = evaluate_tree(p, scope, operands[i], is_scalar ? p->theory->address_type : neighbour);
    }
    bool changes_type = op_is((unsigned)head.generic, CONVERSION) || head.generic == OP_LOAD;
    Type type = changes_type ? scope->type : neighbour;
    if (stated) type = stated;
    if (head.operation) return apply_target_operation(p, head, type, x, count);
    return apply_as_built(p, (Op)head.generic, attribute, type, x);
}

static Val evaluate_tree(Proof *p, Scope *scope, const Tree *tree, Type default_type) {
    if (tree->kind == TREE_FORM) {
        Val special = evaluate_special(p, scope, tree, default_type);
        return special.type ? special : evaluate_operation(p, scope, tree);
    }
    return is_untyped(scope, tree) ? constant_val(default_type, number_from(p, scope, tree->text))
                                   : value_named(scope, tree->text)->value;
}

Val evaluate_lowering(Proof *p, Scope *scope, const Tree *result) {
    Tree *const *items = result->items.items;
    Val value = {0};
    for (uint32_t i = 0; i < result->items.count; i++) {
        bool is_named = i + 2 < result->items.count && text_is(items[i + 1]->text, "=");
        value = evaluate_tree(p, scope, items[is_named ? i + 2 : i], scope->type);
        if (!is_named) continue;
        add_name(p, scope, (Name){items[i]->text, .value = value});
        i += 2;
    }
    return value;
}

const Tree *find_definition(Proof *p, Head head, Type type, const Premise **found) {
    const Tree *best = NULL;
    FOR_EACH(premise, p->theory->premises) {
        if (premise->kind != MEANS) continue;
        Text inside = {premise->subject.data + 1, premise->subject.size - 2};
        Head own = parse_head(p->g, first_word(inside));
        if (!text_equal(own.name, head.name)) continue;
        Type stated = named_type(p->g, own.suffix);
        if (stated && type && is_vector(type) && total_bits(stated) != total_bits(type)) continue;
        /* The first that fits serves, unless a later one has the very type. */
        if (best && stated != type) continue;
        best = parse_trees(p->g, premise->subject)->items.items[0];
        if (found) *found = premise;
    }
    return best;
}

/* The same register, as another type. */
static Val viewed_as(Proof *p, Val x, Type type) {
    if (!type || !x.type || x.type == type) return x;
    if (total_bits(x.type) == total_bits(type)) return apply_operation(p->side, OP_BITCAST, NULL, type, &x);
    if (total_bits(x.type) < total_bits(type))
        x = (Val){.bits = t_join(t_unknown(REGISTER_BITS), x.bits),
                  .poison = x.poison ? t_zext(x.poison, REGISTER_BITS) : NULL};
    return (Val){.type = type,
                 .bits = t_field(x.bits, 0, total_bits(type)),
                 .poison = x.poison ? t_field(x.poison, 0, total_bits(type)) : NULL};
}

static Val apply_unknown(Proof *p, Head head, Type type, const Val *x, uint32_t count) {
    assert(count <= MOST_OPERANDS);
    Term arguments[MOST_OPERANDS + 1] = {p->side->trace};
    Term is_poison = NULL;
    for (uint32_t i = 0; i < count; i++) {
        arguments[i + 1] = x[i].bits;
        is_poison = t_either(is_poison, x[i].poison ? t_nonzero(x[i].poison) : NULL);
    }
    if (head.operation->has_effect) p->side->trace = t_function(head.name, arguments, count + 1, TRACE_BITS, false);
    if (!type) return (Val){0};
    return (Val){.type = type,
                 .bits = t_function(head.name, arguments, count + 1, total_bits(type), false),
                 .poison = is_poison ? t_mask(is_poison, total_bits(type)) : NULL};
}

Val apply_target_operation(Proof *p, Head head, Type type, const Val *x, uint32_t count) {
    const Premise *premise = NULL;
    const Tree *pattern = find_definition(p, head, type, &premise);
    if (!pattern) return apply_unknown(p, head, type, x, count);
    if (pattern->items.count != count + 1)
        REJECT(p->g, "%.*s is defined with another number of operands", TEXT_ARG(head.name));
    Scope scope = {.type = stated_type(p->g, pattern) ? stated_type(p->g, pattern) : type};
    for (uint32_t i = 0; i < count; i++) {
        const Tree *parameter = pattern->items.items[i + 1];
        if (parameter->kind == TREE_FORM)
            add_name(p, &scope, (Name){LAST(parameter->items)->text, .number = t_sext(x[i].bits, 64)});
        else
            add_name(
                p, &scope,
                (Name){text_before(parameter->text, ':'), .value = viewed_as(p, x[i], stated_type(p->g, parameter))});
    }
    Val result = evaluate_lowering(p, &scope, parse_trees(p->g, premise->rest));
    /* On the machine one lane's poison is just some bits, which leave the other lanes alone. */
    bool is_on_machine = p->rule->kind != RULE_LOWER && !p->side->is_source;
    if (is_on_machine && result.type != type) result = frozen(result);
    return viewed_as(p, result, type);
}
