/* Runs one instruction by its row's meaning. Everything is read before anything is written.
 *
 *   ADD32 | d:r32=a <- a:r32 b:rm32 | ... | (add a b) (flags_of (add a b))
 *
 * A meaning is a list of forms. Statements (goto, store, write, push) act by themselves. The other forms give the row's
 * results in order, and then the flags. Within them stand the IR's operations and the table's *primitives*, such as
 * (holds cc). Types are mostly left out: a register is read at the type that its user wants. */
#include "proof.h"

#include <assert.h>

typedef struct Store {
    Val value, address;
} Store;

/* One instruction being run, with the writes that wait for its end. */
typedef struct Step {
    Proof *p;
    Scope scope; /* its sources */
    VECTOR(Store) stores;
    Val stack[STACK_DEPTH]; /* the x87 stack, before `pops` and `pushed` apply */
    unsigned pops;
    Val pushed;
    Term is_defined; /* the meaning's condition; null for none */
} Step;

static Val evaluate(Step *s, const Tree *tree, Type wanted);

Type natural_type(Generator *g, const Kind *kind) {
    Type named = named_type(g, kind->name);
    return named ? named : int_type((unsigned)kind->bits);
}

static Type as_float(Type type) { return is_int(type) ? SCALAR_TYPE((Type)KIND_FLOAT, type_bits(type)) : type; }
static Text name_in(const Tree *atom) { return text_before(atom->text, ':'); }
static bool has_head(const Tree *tree, const char *names) {
    return tree->kind == TREE_FORM && is_word_of(names, text_before(head_text(tree), '.'));
}

/* In a table that declares the primitive address_of, a memory operand stands for its contents. In others it stands for
 * its address. */
static bool names_contents(const Step *s) { return map_get(&s->p->g->primitives, TEXT("address_of")); }

/* The type that a tree has where nothing asks for another, or 0. */
static Type own_type(Step *s, const Tree *tree) {
    Generator *g = s->p->g;
    if (stated_type(g, tree)) return stated_type(g, tree);
    if (has_head(tree, "pop st")) return TYPE_F80;
    if (has_head(tree, "holds")) return TYPE_I1;
    if (tree->kind != TREE_FORM) {
        const Name *name = look_up(&s->scope, name_in(tree));
        if (!name || name->number) return 0;
        return name->kind->category == CATEGORY_MEMORY && !names_contents(s) ? s->p->theory->address_type
                                                                             : natural_type(g, name->kind);
    }
    int op = has_head(tree, "flags flags_of address_of tested") ? -1 : parse_head(g, head_text(tree)).generic;
    if (op >= 0 && op_is((unsigned)op, PREDICATE)) return TYPE_I1;
    if (op < OP_COPY) return 0;
    Type type = 0;
    uint32_t first = op == OP_ICMP_MASK ? 2 : 1; /* after its predicate */
    for (uint32_t i = first; !type && i < tree->items.count; i++)
        if (!has_own_types(op, i - first)) type = own_type(s, tree->items.items[i]);
    return type;
}

/* An access must be as aligned as its operand's kind says. */
static Val checked_address(Step *s, const Name *name) {
    Val address = name->value;
    if (address.cell || name->kind->alignment <= 1) return address;
    Term low_bits = t_and(address.bits, t_like(address.bits, (int64_t)name->kind->alignment - 1));
    s->p->side->is_undefined = t_either(s->p->side->is_undefined, t_nonzero(low_bits));
    return address;
}

static Val evaluate_atom(Step *s, const Tree *atom, Type type) {
    Proof *p = s->p;
    if (text_is(atom->text, "carry")) return val_of(type, t_zext(carry_flag(p), total_bits(type)));
    if (text_is(atom->text, "intrinsic")) return val_of(type, t_unknown(total_bits(type)));
    const Name *name = look_up(&s->scope, name_in(atom));
    if (!name || name->number) return constant_val(type, name ? name->number : number_from(p, &s->scope, atom->text));
    if (name->kind->category == CATEGORY_MEMORY && !names_contents(s)) return checked_address(s, name);
    unsigned width = (unsigned)name->kind->bits;
    Term bits;
    if (name->held) {
        /* A stated type may read more of the register than its kind has. */
        unsigned stated = stated_type(p->g, atom) ? total_bits(type) : 1;
        bits = t_field(name->held, 0, MAX(width, stated));
    } else {
        bits = load_val(p->side, int_type(width), checked_address(s, name)).bits;
    }
    return val_of(type, t_zext(bits, total_bits(type)));
}

static Val *stacked(Step *s, Term position) {
    int64_t known = 0;
    if (!is_known(position, &known) || (uint64_t)known >= s->p->depth)
        REJECT(s->p->g, "the x87 stack does not hold that many values");
    return &s->stack[s->p->depth - 1 - known];
}

/* The flags that the operation sets. `form` is (op x y), or (op (op x y) carry) where the carry flag goes in too. */
static Val evaluate_flags(Step *s, const Tree *form) {
    Term carry = NULL;
    if (text_is(LAST(form->items)->text, "carry")) {
        carry = carry_flag(s->p);
        form = form->items.items[1];
    }
    Op op = (Op)parse_head(s->p->g, head_text(form)).generic;
    const Tree *left = form->items.items[form->items.count - 2];
    const Tree *right = LAST(form->items);
    Type type = own_type(s, left) ? own_type(s, left) : own_type(s, right);
    Val x = frozen(evaluate(s, left, type));
    Val y = frozen(evaluate(s, right, type));
    return val_of(TYPE_I8, flags_after(s->p, op, x, y, carry));
}

/* (member count first address): loads structures of `count` lanes, and gives lane `first` of each. */
static Val evaluate_member(Step *s, const Tree *form, Type type) {
    Term *indices = NEW_UNSET(s->p->arena, Term, type_lanes(type));
    int64_t count = parse_expression(s->p->g, form->items.items[1]->text)->number;
    int64_t first = parse_expression(s->p->g, form->items.items[2]->text)->number;
    Val all = load_val(s->p->side, vector_of(element_of(type), (unsigned)count * type_lanes(type)),
                       evaluate(s, LAST(form->items), 0));
    for (unsigned i = 0; i < type_lanes(type); i++) indices[i] = t_number(first + i * count, 64);
    return pick_lanes(type, indices, &all, 1);
}

/* The type is 0 where the form is no primitive. */
static Val evaluate_primitive(Step *s, const Tree *form, Type type) {
    const Tree *last = LAST(form->items);
    if (has_head(form, "const flags")) return constant_val(type, number_from(s->p, &s->scope, last->text));
    if (has_head(form, "holds"))
        return val_of(TYPE_I1, t_flag(condition_holds(s->p, number_from(s->p, &s->scope, last->text)), 1));
    if (has_head(form, "flags_of")) return evaluate_flags(s, last);
    if (has_head(form, "address_of"))
        return val_of(type, t_zext(look_up(&s->scope, last->text)->value.bits, type_bits(type)));
    if (has_head(form, "st")) return *stacked(s, number_from(s->p, &s->scope, last->text));
    if (has_head(form, "tested")) {
        /* (tested zero carry) sets those two flags, at their places in flags.c, and leaves the others unknown. */
        Term zero = evaluate(s, form->items.items[1], TYPE_I1).bits;
        Term carry = evaluate(s, last, TYPE_I1).bits;
        return val_of(TYPE_I8, t_join(t_join(t_unknown(5), t_join(zero, carry)), t_unknown(1)));
    }
    if (has_head(form, "member")) return evaluate_member(s, form, type);
    if (has_head(form, "pop")) return *stacked(s, t_number(s->pops++, 64));
    if (map_get(&s->p->g->primitives, text_before(head_text(form), '.')))
        REJECT(s->p->g, "the prover has no meaning for %.*s", TEXT_ARG(head_text(form)));
    return (Val){0};
}

/* The type of the operands that do not have the result's. A stated one counts before one that follows from a kind. */
static Type source_type(Step *s, Op op, Type type, Tree *const *operands, uint32_t count) {
    if (op == OP_INSERT || op == OP_SPLAT) return element_of(type);
    if (op >= OP_LOAD) return s->p->theory->address_type;
    if (op == OP_SELECT || op == OP_EXTRACT) count = 1;
    Type from = 0;
    for (uint32_t i = 0; !from && i < count; i++) from = stated_type(s->p->g, operands[i]);
    for (uint32_t i = 0; !from && i < count; i++) from = own_type(s, operands[i]);
    if (op == OP_PAIR) return from ? from : int_type(total_bits(type) / 2);
    if ((op == OP_EXTRACT || op == OP_REDUCE) && element_of(from) != type)
        return vector_of(type, total_bits(from) / type_bits(type));
    if (op == OP_HIGH && is_vector(type)) return vector_of(element_of(type), 2 * type_lanes(type));
    if (takes_floats(op)) return as_float(from);
    return from ? from : TYPE_I1;
}

static Val evaluate_target(Step *s, Head head, Type type, Tree *const *operands, uint32_t count) {
    Val x[MOST_OPERANDS];
    for (uint32_t i = 0; i < count; i++) {
        const Name *name = look_up(&s->scope, operands[i]->text);
        Type own = own_type(s, operands[i]);
        if (name && name->kind->category == CATEGORY_MEMORY)
            x[i] = name->value;
        else
            x[i] = evaluate(s, operands[i], own ? own : s->p->theory->address_type);
    }
    return apply_target_operation(s->p, head, type, x, count);
}

static Val evaluate_operation(Step *s, const Tree *form, Type type) {
    Head head = parse_head(s->p->g, head_text(form));
    uint32_t count = 0;
    const Tree *word = NULL;
    Tree *const *operands = operands_in(form, head, &count, &word);
    if (head.operation) return evaluate_target(s, head, type, operands, count);
    Op op = (Op)head.generic;
    Term attribute = attribute_term(s->p, &s->scope, op, word);
    if (gives_floats(op)) type = as_float(type);
    if (op == OP_BITCAST && !type) type = own_type(s, operands[0]);
    Val x[MOST_OPERANDS] = {0};
    Type from = source_type(s, op, type, operands, count);
    for (uint32_t i = 0; i < count; i++) {
        bool is_index = i + 1 == count && (op == OP_EXTRACT || op == OP_INSERT);
        Type wanted = has_own_types(op, i) ? from : type;
        x[i] = evaluate(s, operands[i], is_index ? TYPE_I64 : wanted);
    }
    if (op == OP_ZEXT && total_bits(type) == total_bits(from))
        return (Val){.type = type, .bits = x[0].bits, .poison = x[0].poison};
    if (op_is(op, CONVERSION) && count == 1 && x[0].type == type) return x[0];
    if (op == OP_ZEXT && is_float(type)) type = as_int(type);
    return apply_operation(s->p->side, op, attribute, op_is(op, PREDICATE) ? with_bits(from, 1) : type, x);
}

static Val evaluate(Step *s, const Tree *tree, Type wanted) {
    Type type = stated_type(s->p->g, tree);
    if (!type) type = wanted ? wanted : own_type(s, tree);
    if (tree->kind != TREE_FORM) return evaluate_atom(s, tree, type);
    Val primitive = evaluate_primitive(s, tree, type);
    return primitive.type ? primitive : evaluate_operation(s, tree, type);
}

/* Where a meaning gives poison, or does not apply, the machine gives any bits. */
static Val settled(const Step *s, Val x) {
    if (s->is_defined)
        x.poison = t_or(x.poison ? x.poison : t_like(x.bits, 0), t_mask(t_not(s->is_defined), total_bits(x.type)));
    return frozen(x);
}

static void write_operand(Step *s, const Name *name, const Tree *value) {
    Store store = {settled(s, evaluate(s, value, int_type((unsigned)name->kind->bits))), checked_address(s, name)};
    store.value = val_of(int_type((unsigned)name->kind->bits), t_zext(store.value.bits, (unsigned)name->kind->bits));
    PUSH(s->p->arena, s->stores, store);
}

static void write_result(Step *s, Name *result, const Tree *value) {
    Proof *p = s->p;
    const Premise *clearing = find_premise(p->theory, CLEARS, result->kind->name);
    Term bits = settled(s, evaluate(s, value, natural_type(p->g, result->kind))).bits;
    if (clearing) bits = t_zext(bits, MAX(width_of(bits), (unsigned)parse_expression(p->g, clearing->rest)->number));
    result->held = in_register(bits);
}

static void jump(Step *s, Term condition, const Tree *form) {
    const Name *where = look_up(&s->scope, LAST(form->items)->text);
    s->p->side->jumps = condition;
    s->p->side->destination = where->held ? t_field(where->held, 0, type_bits(s->p->theory->address_type)) : NULL;
}

/* Returns whether the form is one of those that give no result. */
static bool run_statement(Step *s, const Tree *form) {
    Tree *const *items = form->items.items;
    if (has_head(form, "goto")) {
        jump(s, t_truth(true), form);
    } else if (has_head(form, "when select") && has_head(items[2], "goto")) {
        jump(s, t_bit(evaluate(s, items[1], 0).bits, 0), items[2]);
    } else if (has_head(form, "push")) {
        s->pushed = settled(s, evaluate(s, items[1], TYPE_F80));
    } else if (has_head(form, "write") && has_head(items[1], "st")) {
        Val value = evaluate(s, items[2], TYPE_F80);
        *stacked(s, number_from(s->p, &s->scope, LAST(items[1]->items)->text)) = value;
    } else if (has_head(form, "write")) {
        write_operand(s, look_up(&s->scope, items[1]->text), items[2]);
    } else if (has_head(form, "store")) {
        Store store = {settled(s, evaluate(s, items[1], 0)), evaluate(s, items[2], s->p->theory->address_type)};
        PUSH(s->p->arena, s->stores, store);
    } else {
        return text_is(form->text, "nothing");
    }
    return true;
}

/* Turns an immediate into the number that the instruction sees, and notes where its field cannot hold it. */
static void pass_immediate(Proof *p, Name *name) {
    const Premise *sees = find_premise(p->theory, SEES, name->kind->name);
    const Premise *admits = find_premise(p->theory, ADMITS, name->kind->name);
    Term is_refused = admits ? t_is(number_for(p, admits, name->number), 0) : NULL;
    Term seen = sees ? number_for(p, sees, name->number) : name->number;
    /* An intrinsic's constant is in its range, or the encoder refuses it. */
    if (p->rule->row && parse_head(p->g, head_text(p->rule->pattern)).operation)
        assume(p, t_both(t_not(or_false(is_refused)), t_eq(seen, name->number)));
    else
        p->is_refused = t_either(p->is_refused, is_refused);
    name->number = seen;
}

static void bind_operands(Step *s, const Row *row, Name *operands) {
    Proof *p = s->p;
    for (unsigned i = 0; i < row->operand_count; i++) {
        Name *name = &operands[i];
        name->text = row->operands[i].name;
        name->kind = &p->g->kinds.items[row->operands[i].kind];
        if (name->kind->category == CATEGORY_IMMEDIATE) pass_immediate(p, name);
        if (row->operands[i].role == ROLE_USE && row->operands[i].kind) add_name(p, &s->scope, *name);
    }
}

void run_row(Proof *p, const Row *row, Name *operands) {
    Step s = {.p = p};
    memcpy(s.stack, p->stack, sizeof s.stack);
    bind_operands(&s, row, operands);
    Text condition = row->meaning;
    const Tree *forms = parse_trees(p->g, split_at(&condition, " if "));
    if (text_is(row->meaning, "intrinsic")) REJECT(p->g, "the table does not say what %.*s means", TEXT_ARG(row->name));
    if (condition.size) s.is_defined = t_nonzero(number_from(p, &s.scope, condition));
    /* A twin has in memory what the row before it has as a result. */
    const Row *original = row > p->g->rows.items && row[-1].either >= 0 ? row - 1 : row;
    Term flags = row->traits & INSTR_WRITES_FLAGS ? t_unknown(FLAGS_BITS) : p->flags;
    unsigned next = 0;
    FOR_EACH(form, forms->items) {
        if (run_statement(&s, *form)) continue;
        while (next < row->operand_count && original->operands[next].role == ROLE_USE) next++;
        if (next < row->operand_count && row->operands[next].role == ROLE_USE)
            write_operand(&s, &operands[original->either], *form);
        else if (next < row->operand_count)
            write_result(&s, &operands[next], *form);
        else if (row->traits & INSTR_WRITES_FLAGS)
            flags = evaluate(&s, *form, TYPE_I8).bits;
        else
            evaluate(&s, *form, 0);
        next++;
    }
    for (; next < row->operand_count; next++)
        if (row->operands[next].role != ROLE_USE) operands[next].held = t_unknown(REGISTER_BITS);
    FOR_EACH(store, s.stores) store_val(p->side, store->value, store->address);
    memcpy(p->stack, s.stack, sizeof s.stack);
    assert(s.pops <= p->depth);
    p->depth -= s.pops;
    if (s.pushed.type && p->depth < STACK_DEPTH) p->stack[p->depth++] = s.pushed;
    p->flags = flags;
}
