/* Runs a result that is instructions, in the order in which gen/select_actions.c emits them. Each argument becomes a
 * register's bits, a number or an address, and meanings.c does the rest. Registers are virtual, so none is overwritten.
 */
#include "proof.h"

typedef struct Run {
    Proof *p;
    Scope temporaries;
    Cell *scratch;
    Cell *home; /* of the rule's result */
} Run;

static void run_form(Run *r, const Tree *form, const TextVector *names, Term *first);

static Name *value_named(Run *r, Text text) {
    Name *name = look_up(&r->p->scope, text);
    if (!name || !name->value.type) REJECT(r->p->g, "'%.*s' is not a value here", TEXT_ARG(text));
    return name;
}

static Term register_named(Run *r, Text text) {
    const Name *temporary = look_up(&r->temporaries, text);
    if (temporary) return temporary->held;
    if (text_is(text, "%zr")) return t_number(0, REGISTER_BITS);
    return text.data[0] == '%' ? t_function(text, NULL, 0, REGISTER_BITS, true)
                               : register_of(r->p, value_named(r, text));
}

/* A cell with arbitrary contents, but for `low` at its start, which may be null. */
static Cell *new_cell(Run *r, Term low) {
    Term bits = t_unknown(REGISTER_BITS);
    if (low) bits = t_field(t_join(bits, low), 0, REGISTER_BITS);
    return arena_copy(r->p->arena, &(Cell){bits}, sizeof(Cell));
}

/* A shift of 8 more takes the index as an unsigned word, and one of 16 more as a signed one. */
static Term scaled_index(Term index, Term scale) {
    unsigned width = width_of(index);
    Term word = t_field(index, 0, 32);
    index = t_if(t_bit(scale, 4), t_sext(word, width), t_if(t_bit(scale, 3), t_zext(word, width), index));
    return t_shl(index, t_zext(t_field(scale, 0, 3), width));
}

static Val sum_of_parts(Run *r, const Tree *tree) {
    Proof *p = r->p;
    Type type = p->theory->address_type;
    unsigned width = type_bits(type);
    Tree *const *parts = tree->items.items;
    if (parts[0]->kind == TREE_CALL) {
        if (!text_is(parts[0]->name, "got"))
            REJECT(p->g, "the prover has no meaning for the modifier %.*s", TEXT_ARG(parts[0]->name));
        return (Val){type, t_number(0, width), .cell = new_cell(r, value_named(r, parts[0]->inside)->value.bits)};
    }
    Term sum = text_is(parts[0]->text, "_") ? t_number(0, width) : t_field(register_named(r, parts[0]->text), 0, width);
    if (tree->items.count > 1 && !text_is(parts[1]->text, "_")) {
        Term scale = tree->items.count > 2 ? number_from(p, &p->scope, parts[2]->text) : t_number(0, 64);
        sum = t_add(sum, scaled_index(t_field(register_named(r, parts[1]->text), 0, width), scale));
        const Premise *admits = find_premise(p->theory, ADMITS, TEXT("shift"));
        if (admits) p->is_refused = t_either(p->is_refused, t_is(number_for(p, admits, scale), 0));
    }
    if (tree->items.count > 3)
        sum = t_add(sum, t_sext(t_field(number_from(p, &p->scope, parts[3]->text), 0, 32), width));
    return val_of(type, sum);
}

static Val address_of(Run *r, const Tree *tree) {
    Proof *p = r->p;
    Type type = p->theory->address_type;
    if (tree->kind == TREE_ADDRESS) return sum_of_parts(r, tree);
    if (tree->kind != TREE_CALL) REJECT(p->g, "the prover has no meaning for the address '%.*s'", TEXT_ARG(tree->text));
    if (!is_word_of("home pool scratch", tree->name))
        return value_named(r, tree->inside)->value; /* each mode is proved to give that */
    if (text_is(tree->name, "scratch"))
        return (Val){type, t_sext(number_from(p, &p->scope, tree->inside), type_bits(type)), .cell = r->scratch};
    Cell *cell = text_is(tree->inside, "result") ? r->home : new_cell(r, value_named(r, tree->inside)->value.bits);
    return (Val){type, t_sext(t_number(0, 64), type_bits(type)), .cell = cell};
}

static bool is_address(const Generator *g, const Tree *tree) {
    bool is_mode = false;
    FOR_EACH(mode, g->modes) is_mode |= text_equal(*mode, tree->name);
    return tree->kind == TREE_ADDRESS || text_is(tree->text, "table") ||
           (tree->kind == TREE_CALL && (is_mode || is_word_of("home pool scratch", tree->name)));
}

/* An instruction's second immediate has 32 bits, and its third 8. */
static Name argument_for(Run *r, const RowOperand *operand, const Tree *tree) {
    Proof *p = r->p;
    Category category = category_of(p->g, operand);
    Name name = {0};
    if (category == CATEGORY_MEMORY) {
        name.value = address_of(r, tree);
    } else if (category == CATEGORY_IMMEDIATE) {
        name.number = number_from(p, &p->scope, tree->text);
        if (operand->field == IN_DISP)
            name.number = t_sext(t_field(name.number, 0, 32), 64);
        else if (operand->field != IN_IMM)
            name.number = t_zext(t_field(name.number, 0, 8), 64);
    } else if (tree->kind == TREE_FORM) {
        run_form(r, tree, &(TextVector){0}, &name.held);
    } else if (category == CATEGORY_REGISTER) {
        name.held = register_named(r, tree->text);
    }
    return name;
}

/* With an address among its arguments, a form means the row's twin. */
static const Row *row_of(Generator *g, const Tree *form) {
    const Row *row = find_row(g, head_text(form));
    if (row->either < 0) return row;
    for (uint32_t i = 1; i < form->items.count; i++)
        if (is_address(g, form->items.items[i])) return row + 1;
    return row;
}

/* Runs one instruction. Its results become temporaries of those names, and `first` gets the first, if it has one. */
static void run_form(Run *r, const Tree *form, const TextVector *names, Term *first) {
    Generator *g = r->p->g;
    const Row *row = row_of(g, form);
    Name operands[MAX_OPERANDS] = {0};
    uint32_t next = 1;
    for (unsigned i = 0; i < row->operand_count; i++) {
        if (!row->operands[i].kind || row->operands[i].role != ROLE_USE) continue;
        if (next == form->items.count) REJECT(g, "%.*s takes more arguments", TEXT_ARG(row->name));
        operands[i] = argument_for(r, &row->operands[i], form->items.items[next++]);
    }
    run_row(r->p, row, operands);
    next = 0;
    for (unsigned i = 0; i < row->operand_count; i++) {
        if (row->operands[i].role == ROLE_USE) continue;
        if (!next) *first = operands[i].held;
        if (next < names->count) add_name(r->p, &r->temporaries, (Name){names->items[next], .held = operands[i].held});
        next++;
    }
}

Term run_selection(Proof *p) {
    Run r = {.p = p};
    r.scratch = new_cell(&r, NULL);
    r.home = new_cell(&r, NULL);
    p->flags = t_unknown(FLAGS_BITS);
    const Tree *result = p->rule->result;
    const Tree *last = LAST(result->items);
    if (p->rule->kind == RULE_MODE) return address_of(&r, last).bits;
    if (p->rule->kind == RULE_SELECT && last->kind == TREE_ATOM)
        return text_is(last->text, "nothing") ? NULL : register_named(&r, last->text);
    TextVector names = {0};
    Term given = NULL;
    for (uint32_t i = 0; i < result->items.count - (p->rule->kind == RULE_TEST); i++) {
        const Tree *item = result->items.items[i];
        if (item->kind != TREE_FORM) {
            if (!text_is(item->text, "=")) PUSH(p->arena, names, item->text);
            continue;
        }
        given = NULL;
        run_form(&r, item, &names, &given);
        names.count = 0;
    }
    if (p->depth) REJECT(p->g, "the rule leaves a value on the x87 stack");
    if (p->rule->kind == RULE_TEST) return number_from(p, &p->scope, last->text);
    const Name *named = look_up(&r.temporaries, TEXT("result"));
    if (named) return named->held;
    return given ? given : r.home->bits;
}
