/* Writes the C that emits the result of a `rule`, `test` or `mode`, which is machine instructions.
 *
 *   (ADD32.i (NEG32 x) k)        m = emit_unary(s, X86_NEG32, x_x, 0);
 *                                Reg t0 = m->reg[0] = new_reg(s, CLASS);
 *                                m = emit(s, X86_ADD32_I);
 *                                m->reg[1] = t0;
 *                                m->imm = x_k;
 *                                m->reg[0] = s->result;
 *
 * In that code `s` is the Selector, `m` the latest instruction, x_NAME a variable of the pattern, and tN a temporary.
 * Inner forms are emitted first, from left to right. tools/lathe-solve/selections.c must run them in the same order. */
#include "gen/gen.h"
#include "select/selector.h"

#include <assert.h>

typedef struct Writer {
    Generator *g;
    Buffer *out;
    const Rule *rule;
    TextVector temporaries; /* their names; each is tN in C */
} Writer;

uint64_t features_needed(Generator *g, const Tree *result, bool *has_effect) {
    uint64_t needs = 0;
    FOR_EACH(item, result->items) {
        if ((*item)->kind != TREE_FORM) continue;
        const Row *row = find_row(g, head_text(*item));
        *has_effect |= (row->traits & INSTR_EFFECT) != 0;
        needs |= row->needs | features_needed(g, *item, has_effect);
    }
    return needs;
}

static int find_temporary(const Writer *w, Text name) {
    for (uint32_t i = w->temporaries.count; i--;)
        if (text_equal(w->temporaries.items[i], name)) return (int)i;
    return -1;
}

static bool is_mode(const Generator *g, Text name) {
    FOR_EACH(mode, g->modes)
        if (text_equal(*mode, name)) return true;
    return text_is(name, "address"); /* rows use it before the rules define it */
}

static bool is_address(const Writer *w, const Tree *tree) {
    return tree->kind == TREE_ADDRESS || text_is(tree->text, "table") ||
           (tree->kind == TREE_CALL && (is_mode(w->g, tree->name) || is_word_of("home pool scratch", tree->name)));
}

static Text value_named(Writer *w, Text name) {
    if (text_is(name, "self")) return name;
    if (text_is(name, "result")) return TEXT("s->result");
    const Binding *binding = find_binding(w->rule, name);
    if (!binding || binding->kind == BOUND_NUMBER) REJECT(w->g, "'%.*s' is not a value here", TEXT_ARG(name));
    return arena_format(w->g->arena, "x_%.*s", TEXT_ARG(name));
}

/* Writes a statement: the C text `assignment`, followed by the expression. */
static void write_number(Writer *w, const char *assignment, Text text) {
    put_string(w->out, assignment);
    print_expression(w->g, w->out, w->rule, parse_expression(w->g, text));
    put_string(w->out, ";\n");
}

/* A temporary, a %register or a value. */
static void write_register(Writer *w, unsigned slot, Text name) {
    if (text_is(name, "_")) return;
    if (find_temporary(w, name) >= 0)
        put_format(w->out, "m->reg[%u] = t%d;\n", slot, find_temporary(w, name));
    else if (text_strip(&name, "%"))
        put_format(w->out, "m->phys[%u] = %.*s;\n", slot, TEXT_ARG(identifier(w->g, name)));
    else
        put_format(w->out, "m->reg[%u] = use(s, %.*s);\n", slot, TEXT_ARG(value_named(w, name)));
}

/* A frame or a symbol, perhaps as modifier(symbol). Returns whether the tree is one. */
static bool write_reference(Writer *w, const Tree *tree) {
    const Binding *binding = find_binding(w->rule, tree->kind == TREE_CALL ? tree->inside : tree->text);
    if (!binding || binding->kind != BOUND_REFERENCE) return false;
    Text modifier = tree->kind == TREE_CALL
                        ? arena_format(w->g->arena, "MODIFIER_%.*s", TEXT_ARG(identifier(w->g, tree->name)))
                        : TEXT("0");
    put_format(w->out, "set_reference(m, &insts[x_%.*s], %.*s);\n", TEXT_ARG(binding->name), TEXT_ARG(modifier));
    return true;
}

/* [base index scale displacement], of which any but the first may be left out. */
static void write_address(Writer *w, const Tree *tree, uint64_t size) {
    Generator *g = w->g;
    if (tree->kind == TREE_ADDRESS) {
        Tree *const *parts = tree->items.items;
        if (!write_reference(w, parts[0])) write_register(w, BASE_SLOT, parts[0]->text);
        if (tree->items.count > 1) write_register(w, INDEX_SLOT, parts[1]->text);
        if (tree->items.count > 2) write_number(w, "m->scale_and_options = (uint8_t)", parts[2]->text);
        if (tree->items.count > 3) write_number(w, "m->disp += (int32_t)", parts[3]->text);
    } else if (tree->kind == TREE_ATOM) {
        assert(text_is(tree->text, "table"));
        put_string(w->out, "set_table(s, m);\n");
    } else if (text_is(tree->name, "scratch")) {
        put_string(w->out, "set_scratch(s, m);\n");
        write_number(w, "m->disp += (int32_t)", tree->inside);
    } else if (is_mode(g, tree->name)) {
        put_format(w->out, "%.*s_mode_%.*s(s, m, %.*s, %u);\n", TEXT_ARG(g->prefix), TEXT_ARG(tree->name),
                   TEXT_ARG(value_named(w, tree->inside)), (unsigned)size);
    } else {
        /* home(x) or pool(k), perhaps with an offset after a comma */
        Text offset = tree->inside;
        Text name = split_at(&offset, ",");
        put_format(w->out, "set_%.*s%s(s, m, %.*s);\n", TEXT_ARG(tree->name),
                   text_is(name, "result") ? "_of_result" : "", TEXT_ARG(value_named(w, name)));
        if (offset.size) write_number(w, "m->disp += (int32_t)", offset);
    }
}

static unsigned count_mentions(const Tree *tree, Text name) {
    unsigned count = text_equal(tree->kind == TREE_CALL ? tree->inside : tree->text, name);
    FOR_EACH(item, tree->items) count += count_mentions(*item, name);
    return count;
}

/* A load can stand in for a value that the rule reads just once. */
static bool may_fold(const Writer *w, Text name) {
    const Binding *binding = find_binding(w->rule, name);
    return binding && binding->kind == BOUND_VALUE && find_temporary(w, name) < 0 &&
           count_mentions(w->rule->result, name) == 1 && !w->rule->same.count;
}

/* A twin's result that went to memory has no kind, and no argument either. */
static bool takes_argument(const RowOperand *operand) { return operand->kind && operand->role == ROLE_USE; }

/* Whether the argument is a number that calls when(), which emits instructions to set the flags. */
static bool is_test(const Tree *argument) {
    return argument->kind != TREE_FORM && text_contains(argument->text, "when(");
}

/* Fills in one source of `m`. `name` is the argument's text, or what write_inner called its value. */
static void write_argument(Writer *w, const Row *row, unsigned position, const Tree *argument, Text name) {
    static const char *const fields[] = {
        [IN_IMM] = "m->imm = ", [IN_DISP] = "m->disp = (int32_t)", [IN_SCALE] = "m->third_immediate = (uint8_t)"};
    const RowOperand *operand = &row->operands[position];
    Category category = category_of(w->g, operand);
    if (is_address(w, argument) != (category == CATEGORY_MEMORY))
        REJECT(w->g, "'%.*s' does not fit its place in %.*s", TEXT_ARG(argument->text), TEXT_ARG(row->name));
    if (category == CATEGORY_MEMORY)
        write_address(w, argument, w->g->kinds.items[operand->kind].bits / 8);
    else if (category == CATEGORY_REGISTER && row->traits & INSTR_FOLDS && row->either == (int)position &&
             may_fold(w, name))
        put_format(w->out, "use_or_fold(s, m, %u, x_%.*s);\n", position, TEXT_ARG(name));
    else if (category == CATEGORY_REGISTER)
        write_register(w, position, name);
    else if (is_test(argument))
        put_format(w->out, "%stested%.*s;\n", fields[operand->field], TEXT_ARG(name));
    else if (text_is(name, "taken"))
        put_string(w->out, "m->ref = s->taken;\n");
    else if (!write_reference(w, argument))
        write_number(w, fields[operand->field], name);
}

/* The row that the form means: with an address among its arguments, the twin. */
static const Row *row_of(Writer *w, const Tree *form) {
    const Row *row = find_row(w->g, head_text(form));
    if (row->either < 0) return row;
    for (uint32_t i = 1; i < form->items.count; i++)
        if (is_address(w, form->items.items[i])) return row + 1;
    return row;
}

/* Gives each result of `m` its register. With `has_result`, write_start has put the rule's result in slot 0 already. */
static void write_results(Writer *w, const Row *row, TextVector names, bool has_result) {
    uint32_t next = 0;
    for (unsigned i = 0; i < row->operand_count; i++) {
        if (row->operands[i].role == ROLE_USE) continue;
        Text name = next < names.count ? names.items[next++] : TEXT("_");
        if (text_is(name, "result")) {
            if (i || !has_result) put_format(w->out, "m->reg[%u] = s->result;\n", i);
        } else if (name.data[0] == '%') {
            if (!i && has_result) put_string(w->out, "m->reg[0] = 0;\n");
            write_register(w, i, name);
        } else {
            put_format(w->out, "UNUSED Reg t%u = m->reg[%u] = new_reg(s, %.*s);\n", w->temporaries.count, i,
                       TEXT_ARG(w->g->kinds.items[row->operands[i].kind].class));
            PUSH(w->g->arena, w->temporaries, name);
        }
    }
}

/* Whether the source is a register that holds a value of the pattern. */
static bool is_plain_source(const Writer *w, const RowOperand *operand, Text name) {
    if (!takes_argument(operand) || category_of(w->g, operand) != CATEGORY_REGISTER) return false;
    const Binding *binding = find_binding(w->rule, name);
    return binding && binding->kind != BOUND_NUMBER && find_temporary(w, name) < 0;
}

/* Writes the call that makes `m`. Where the row has a result and its first sources are plain, that one call places them
 * all, which keeps the matcher small. Returns how many sources it has placed. */
static unsigned write_start(Writer *w, const Row *row, const Text *names) {
    static const char *const emitters[MOST_PLAIN_SOURCES + 1] = {"emit", "emit_unary", "emit_binary", "emit_ternary"};
    Generator *g = w->g;
    unsigned count = 0;
    unsigned folded = 0;
    if (row->operands[0].role != ROLE_USE) {
        for (unsigned i = 1; i < row->operand_count && i <= MOST_PLAIN_SOURCES; i++) {
            if (!is_plain_source(w, &row->operands[i], names[i])) break;
            if (row->traits & INSTR_FOLDS && row->either == (int)i && may_fold(w, names[i])) folded = i;
            count++;
        }
    }
    if (folded == 2 && row->traits & INSTR_COMMUTES && may_fold(w, names[1])) folded = FOLDS_EITHER;
    Text opcode = identifier(g, row->name);
    put_format(w->out, "m = %s(s, %.*s_%.*s", emitters[count], TEXT_ARG(g->upper_prefix), TEXT_ARG(opcode));
    for (unsigned i = 1; i <= count; i++) put_format(w->out, ", x_%.*s", TEXT_ARG(names[i]));
    if (count) put_format(w->out, ", %u", folded);
    put_string(w->out, ");\n");
    return count;
}

static void write_instruction(Writer *w, const Tree *form, TextVector results);

/* An argument that emits instructions must do so before its user is made. Returns the name of the argument's value: for
 * such a one, the present length of the output, which is unique and can be no variable's name. */
static Text write_inner(Writer *w, const Tree *argument) {
    if (argument->kind != TREE_FORM && !is_test(argument)) return argument->text;
    Text name = arena_format(w->g->arena, "%u", w->out->count);
    if (argument->kind == TREE_FORM)
        write_instruction(w, argument, (TextVector){&name, 1, 1});
    else
        write_number(w, arena_format(w->g->arena, "int64_t tested%s = ", name.data).data, argument->text);
    return name;
}

static void write_instruction(Writer *w, const Tree *form, TextVector results) {
    Generator *g = w->g;
    const Row *row = row_of(w, form);
    Text names[MAX_OPERANDS + 1] = {0};
    uint32_t expected = 1;
    for (unsigned i = 0; i < row->operand_count; i++) expected += takes_argument(&row->operands[i]);
    if (form->items.count != expected) REJECT(g, "%.*s takes %u arguments", TEXT_ARG(row->name), expected - 1);
    for (uint32_t i = 1; i < expected; i++) names[i] = write_inner(w, form->items.items[i]);
    unsigned placed = write_start(w, row, names);
    for (unsigned i = 0, next = 1; i < row->operand_count; i++) {
        if (!takes_argument(&row->operands[i])) continue;
        if (next > placed) write_argument(w, row, i, form->items.items[next], names[next]);
        next++;
    }
    write_results(w, row, results, placed != 0);
}

/* The last instruction gives the rule's result, unless one names a result `result`. A test ends in its condition. */
void write_selection(Generator *g, Buffer *out, const Rule *rule) {
    assert(rule->kind != RULE_LOWER);
    Writer w = {.g = g, .out = out, .rule = rule};
    const Tree *first = rule->result->items.items[0];
    if (rule->kind == RULE_MODE) {
        write_address(&w, first, 0);
        return;
    }
    if (rule->kind == RULE_SELECT && rule->result->items.count == 1 && first->kind == TREE_ATOM) {
        if (!text_is(first->text, "nothing"))
            put_format(out, "emit_copy(s, s->result, %.*s);\n", TEXT_ARG(value_named(&w, first->text)));
        return;
    }
    put_string(out, "UNUSED MInst *m;\n");
    TextVector names = {0};
    for (uint32_t i = 0; i < rule->result->items.count; i++) {
        const Tree *item = rule->result->items.items[i];
        if (rule->kind == RULE_TEST && i + 1 == rule->result->items.count) {
            write_number(&w, "return ", item->text);
            return;
        }
        if (item->kind != TREE_FORM) {
            if (!text_is(item->text, "=")) PUSH(g->arena, names, item->text);
            continue;
        }
        if (i + 1 == rule->result->items.count && !names.count && !count_mentions(rule->result, TEXT("result")))
            PUSH(g->arena, names, TEXT("result"));
        write_instruction(&w, item, names);
        names.count = 0;
    }
}

/* An intrinsic's pattern has no types, so its operands and its result are held to the instruction's classes. */
static void check_classes(Writer *w, const Tree *form, bool gives_result) {
    const Row *row = row_of(w, form);
    uint32_t next = 1;
    for (unsigned i = 0; i < row->operand_count; i++) {
        const RowOperand *operand = &row->operands[i];
        Text class = w->g->kinds.items[operand->kind].class;
        if (operand->role != ROLE_USE && gives_result && !i)
            put_format(w->out, " && shares_registers(function, root->type, %.*s)", TEXT_ARG(class));
        if (!takes_argument(operand) || next >= form->items.count) continue;
        const Tree *argument = form->items.items[next++];
        const Binding *binding = find_binding(w->rule, argument->text);
        if (argument->kind == TREE_FORM) check_classes(w, argument, false);
        if (binding && binding->kind == BOUND_VALUE && class.size)
            put_format(w->out, " && shares_registers(function, insts[x_%.*s].type, %.*s)", TEXT_ARG(binding->name),
                       TEXT_ARG(class));
    }
}

void write_class_checks(Generator *g, Buffer *out, const Rule *rule) {
    Writer w = {.g = g, .out = out, .rule = rule};
    FOR_EACH(item, rule->result->items)
        if ((*item)->kind == TREE_FORM) check_classes(&w, *item, rule->result->items.count == 1);
}
