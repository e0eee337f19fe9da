/* Runs a rule's pattern on unknown values, which become the variables of the proof's scope.
 *
 * Types flow from the root down. Where the pattern leaves one open, `choose` gives this instance's. Where the choices
 * do not fit together, as in a zext to a narrower type, the instance is skipped and not counted. */
#include "proof.h"

#include <assert.h>

Type named_type(Generator *g, Text name) {
    Text constant = type_constant(g, name);
    uint64_t type = 0;
    if (constant.size) text_to_number((Text){constant.data, constant.size - 1}, 0, &type);
    return (Type)type;
}

/* Whether that operand's type is another than the result's. */
bool has_own_types(int op, unsigned position) {
    if (op < 0 || op_is((unsigned)op, CONVERSION | PREDICATE | TERMINATOR)) return true;
    if (op == OP_SELECT || op == OP_BLEND || op == OP_CMPXCHG || op == OP_RMW) return position == 0;
    if (op == OP_INSERT || op == OP_STORE || op == OP_ATOMIC_STORE) return position > 0;
    return !op_is((unsigned)op, LANEWISE);
}

Tree *const *operands_in(const Tree *form, Head head, uint32_t *count, const Tree **attribute) {
    const OpInfo *info = op_info((unsigned)head.generic);
    bool has_attribute =
        info->traits & HAS_ATTRIBUTE && form->items.count - 1 > info->operands + (unsigned)(head.generic == OP_SYMBOL);
    *attribute = has_attribute ? form->items.items[1] : NULL;
    *count = MIN(form->items.count - 1 - has_attribute, MOST_OPERANDS);
    return form->items.items + 1 + has_attribute;
}

Term attribute_term(Proof *p, const Scope *scope, int op, const Tree *word) {
    if (!word) return NULL;
    int known = attribute_number(op, word->text);
    return known >= 0 ? t_number(known, 64) : number_from(p, scope, word->text);
}

Type stated_type(Generator *g, const Tree *tree) {
    bool is_form = tree->kind == TREE_FORM;
    Text suffix = is_form ? head_text(tree) : tree->text;
    Text name = text_split(&suffix, is_form ? '.' : ':');
    if (!is_form || map_get(&g->primitives, name)) return named_type(g, suffix);
    Head head = parse_head(g, head_text(tree));
    Type type = named_type(g, head.suffix);
    uint32_t count = 0;
    const Tree *attribute = NULL;
    Tree *const *operands = operands_in(tree, head, &count, &attribute);
    if (head.generic < OP_COPY) return type; /* the target's, or one without operands */
    for (uint32_t i = 0; !type && i < count; i++)
        if (!has_own_types(head.generic, i)) type = stated_type(g, operands[i]);
    return type;
}

static _Noreturn void skip_instance(Proof *p) { longjmp(p->next_instance, 1); }

unsigned choose(Proof *p, unsigned count) {
    if (p->choice_count == MOST_CHOICES) REJECT(p->g, "the pattern leaves too many types open");
    assert(count && count <= UINT8_MAX);
    p->choice_limits[p->choice_count] = (uint8_t)count;
    return p->choices[p->choice_count++];
}

static Type any_type(Proof *p) { return p->theory->types.items[choose(p, p->theory->types.count)]; }

Term in_register(Term bits) {
    if (width_of(bits) >= REGISTER_BITS) return bits;
    return t_join(t_unknown(REGISTER_BITS - width_of(bits)), bits);
}

Term register_of(Proof *p, Name *name) {
    if (name->held) return name->held;
    const Premise *filling = find_premise(p->theory, ALWAYS, text_of(type_name(p->arena, name->value.type)));
    Term bits = name->value.bits;
    if (filling) bits = t_sext(bits, (unsigned)parse_expression(p->g, filling->rest)->number);
    name->held = in_register(bits);
    return name->held;
}

/* An unknown value. Only rules that give IR need it to be possibly poison: a register holds some bits even for poison,
 * and a result that is not poison is the same for any. */
static Val variable(Proof *p, Text name, Type type) {
    const Name *known = text_is(name, "_") ? NULL : look_up(&p->scope, name);
    if (known && known->value.type != type) skip_instance(p);
    if (known) return known->value;
    Val x = val_of(type, t_unknown(total_bits(type)));
    /* As the x87 makes them, the leading bit is set exactly where the exponent is not zero. */
    if (type == TYPE_F80) assume(p, t_ne(t_bit(x.bits, 63), t_is(t_field(x.bits, 64, 15), 0)));
    if (p->rule->kind == RULE_LOWER) {
        for (unsigned i = 0; i < type_lanes(type); i++)
            x.poison = t_join(t_sext(t_unknown(1), type_bits(type)), x.poison);
    }
    return add_name(p, &p->scope, (Name){name, .value = x})->value;
}

static bool is_literal(Text text) { return is_digit(text.data[0]) || text.data[0] == '-'; }

static Val constant(Proof *p, Text text, Type type) {
    unsigned width = MIN(type_bits(type), 64);
    Term number = is_literal(text) ? number_from(p, &p->scope, text) : t_unknown(width);
    if (is_literal(text)) {
        p->matches = t_both(p->matches, t_eq(t_sext(t_field(number, 0, width), 64), number));
    } else {
        PUSH(p->arena, p->constants, number);
        number = add_name(p, &p->scope, (Name){text, .number = t_sext(number, 64)})->number;
    }
    return constant_val(type, number);
}

/* The builder folds the two floating-point predicates that do not depend on the operands. */
static Term attribute_of(Proof *p, int op, const Tree *tree) {
    int known = attribute_number(op, tree->text);
    if (known >= 0) return t_number(known, 64);
    if (is_literal(tree->text)) return number_from(p, &p->scope, tree->text);
    Term number = t_zext(t_unknown(6), 64);
    bool compares_floats = op == OP_FCMP || op == OP_FCMP_MASK;
    if (compares_floats || op == OP_ICMP || op == OP_ICMP_MASK) {
        int first = compares_floats ? FCMP_OEQ : ICMP_EQ;
        int last = compares_floats ? FCMP_UNE : ICMP_SLE;
        assume(p, t_ult(t_sub(number, t_number(first, 64)), t_number(last + 1 - first, 64)));
    }
    return add_name(p, &p->scope, (Name){tree->text, .number = number})->number;
}

static bool can_give(Op op, Type type) {
    if (op_is(op, PREDICATE)) return type_bits(type) == 1;
    if (op == OP_BSWAP && type_bits(type) % 8) return false;
    if (op == OP_ICMP_MASK || op == OP_FCMP_MASK || op == OP_BLEND || op == OP_INSERT)
        return is_vector(type) && type_bits(type) > 1 && (op >= OP_BLEND || op == OP_INSERT || is_int(type));
    if (op == OP_EXTRACT || op == OP_REDUCE) return !is_vector(type);
    return !op_is(op, LANEWISE) || op == OP_SELECT || op == OP_COPY || op == OP_FREEZE ||
           is_float(type) == gives_floats(op);
}

static bool can_take(Op op, Type from, Type type) {
    if (op == OP_STACKED_PUSH) return true;
    if (op_is(op, CONVERSION)) return converts(op, from, type);
    if (op_is(op, PREDICATE)) return is_float(from) == takes_floats(op) && with_bits(from, 1) == type;
    return is_vector(from) && element_of(from) == type;
}

/* The type of the first operand that has one of its own. */
static Type source_type(Proof *p, Op op, Type type, Tree *const *operands, uint32_t count) {
    if (op == OP_BLEND) return as_int(type);
    if (op == OP_INSERT || op == OP_SPLAT) return element_of(type);
    if (op == OP_SELECT && stated_type(p->g, operands[0])) return stated_type(p->g, operands[0]);
    if (op == OP_BRANCH || (op == OP_SELECT && (!is_vector(type) || p->rule->kind != RULE_LOWER))) return TYPE_I1;
    if (op == OP_SELECT) return choose(p, 2) ? TYPE_I1 : with_bits(type, 1);
    if (op >= OP_LOAD && op != OP_STACKED_PUSH) return p->theory->address_type;
    Type from = stated_type(p->g, operands[0]);
    if (!from && count == 2 && op != OP_EXTRACT) from = stated_type(p->g, operands[1]);
    if (!from) from = any_type(p);
    if (!can_take(op, from, type)) skip_instance(p);
    return from;
}

static Val evaluate_generic(Proof *p, const Tree *form, Head head, Type type) {
    Op op = (Op)head.generic;
    uint32_t count = 0;
    const Tree *word = NULL;
    Tree *const *operands = operands_in(form, head, &count, &word);
    if (op == OP_CONST) return constant(p, operands[0]->text, type);
    if (op == OP_DATA || op == OP_FRAME || op == OP_SYMBOL) {
        variable(p, operands[0]->text, type);
        LAST(p->scope.names).value.poison = NULL;
        return LAST(p->scope.names).value;
    }
    if (type && !can_give(op, type)) skip_instance(p);
    Term attribute = word ? attribute_of(p, head.generic, word) : NULL;
    Val x[MOST_OPERANDS] = {0};
    Type from = 0;
    for (uint32_t i = 0; i < count; i++) {
        bool is_index = i + 1 == count && (op == OP_EXTRACT || op == OP_INSERT);
        if (has_own_types(op, i) && !from) from = source_type(p, op, type, operands, count);
        Type wanted = has_own_types(op, i) ? from : type;
        if (is_index) wanted = p->theory->address_type;
        x[i] = evaluate_pattern(p, operands[i], wanted);
    }
    if (op == OP_JUMP || op == OP_BRANCH || op == OP_INDIRECT_JUMP) {
        p->side->jumps = op == OP_BRANCH ? t_bit(x[0].bits, 0) : t_truth(true);
        p->side->destination = op == OP_INDIRECT_JUMP ? x[0].bits : NULL;
        return (Val){0};
    }
    Val result = op == OP_PREFETCH ? (Val){0} : apply_operation(p->side, op, attribute, type, x);
    if (form->name.size && look_up(&p->scope, form->name))
        REJECT(p->g, "'%.*s' must be named before its other uses", TEXT_ARG(form->name));
    if (form->name.size)
        add_name(p, &p->scope,
                 (Name){form->name, result,
                        .wraps = op == OP_ADD ? overflows(OP_SADD_OVERFLOW, x[0].bits, x[1].bits) : NULL});
    return result;
}

/* The intrinsic of a row's name is that instruction. It takes and gives a predicate as an integer. */
static Val evaluate_own_intrinsic(Proof *p, const Row *row) {
    Name operands[MAX_OPERANDS] = {0};
    for (unsigned i = 0; i < row->operand_count; i++) {
        const Kind *kind = &p->g->kinds.items[row->operands[i].kind];
        if (row->operands[i].role != ROLE_USE) continue;
        if (kind->category == CATEGORY_IMMEDIATE) {
            constant(p, row->operands[i].name, TYPE_I32);
        } else {
            variable(p, row->operands[i].name, kind->taker.size ? TYPE_I32 : natural_type(p->g, kind));
            register_of(p, &LAST(p->scope.names));
        }
        operands[i] = LAST(p->scope.names);
    }
    run_row(p, row, operands);
    unsigned width = (unsigned)p->g->kinds.items[row->operands[0].kind].bits;
    return val_of(int_type(MAX(width, 32)), t_zext(t_field(operands[0].held, 0, width), MAX(width, 32)));
}

/* The type of the row's operand of that name, or 0 where it has none, or one in memory. */
static Type type_in_row(Generator *g, const Row *row, Text name) {
    for (unsigned i = 0; i < row->operand_count; i++) {
        const Kind *kind = &g->kinds.items[row->operands[i].kind];
        if (text_equal(row->operands[i].name, name) && kind->category != CATEGORY_MEMORY) return natural_type(g, kind);
    }
    return 0;
}

/* A row's own rule has the types of the row's operands; any other has those of the operation's definition. */
static Val evaluate_target(Proof *p, const Tree *form, Head head, Type type) {
    const Row *row = p->rule->row ? &p->g->rows.items[p->rule->row - 1] : NULL;
    if (row && p->rule->name.data[0] == '@') return evaluate_own_intrinsic(p, row);
    const Premise *premise = NULL;
    const Tree *defined = row ? NULL : find_definition(p, head, type, &premise);
    if (!row && !defined) REJECT(p->g, "nothing says what %.*s means", TEXT_ARG(head.name));
    if (!type && defined) type = stated_type(p->g, defined);
    if (!type && defined && !text_starts_with(LAST(parse_trees(p->g, premise->rest)->items)->text, "(store"))
        type = any_type(p);
    if (!type && row && row->operands[0].role != ROLE_USE && row->operand_count)
        type = natural_type(p->g, &p->g->kinds.items[row->operands[0].kind]);
    Val x[MOST_OPERANDS];
    uint32_t count = MIN(form->items.count - 1, MOST_OPERANDS);
    for (uint32_t i = 0; i < count; i++) {
        const Tree *operand = form->items.items[i + 1];
        Type own = stated_type(p->g, operand);
        if (!own && defined && i + 1 < defined->items.count) own = stated_type(p->g, defined->items.items[i + 1]);
        if (!own && row) own = type_in_row(p->g, row, operand->text);
        if (!own) own = row || operand->kind == TREE_FORM ? p->theory->address_type : type;
        x[i] = evaluate_pattern(p, operand, own);
    }
    return apply_target_operation(p, head, type, x, count);
}

static Val evaluate_node(Proof *p, const Tree *tree, Type type) {
    if (tree->kind != TREE_FORM) {
        Text name = text_before(tree->text, ':');
        return is_literal(name) ? constant(p, name, type) : variable(p, name, type);
    }
    Head head = parse_head(p->g, head_text(tree));
    if (head.operation) return evaluate_target(p, tree, head, type);
    bool gives_nothing = op_is((unsigned)head.generic, EFFECT);
    Val result = evaluate_generic(p, tree, head, type || gives_nothing ? type : any_type(p));
    if (tree->name.size && !look_up(&p->scope, tree->name)) add_name(p, &p->scope, (Name){tree->name, .value = result});
    return result;
}

Val evaluate_pattern(Proof *p, const Tree *tree, Type wanted) {
    Type type = stated_type(p->g, tree);
    if (type && wanted && type != wanted) skip_instance(p);
    Val result = evaluate_node(p, tree, type ? type : wanted);
    if (tree == p->rule->pattern) p->scope.type = result.type ? result.type : type;
    p->widest = MAX(p->widest, type_bits(result.type));
    return result;
}
