/* Writes a replacement as a rule of the combiner, as general as can be proved.
 *
 *   (shl.i32 (shl x 3) 5) => (shl x 8)
 *   (shl (shl x (const k)) (const j)) if j + k < bits && ... => (shl x {j + k})
 *
 * The left side's constants become variables, called *symbols*. Each constant of the right side becomes a formula in
 * them that has its value. The condition starts as all the *atoms*, simple facts from a list, that hold of the original
 * constants. Then each atom is dropped if the rule still proves without it. Where that gives no rule, the width is
 * kept, or the constants, or both. */
#include "search.h"

enum { MOST_SYMBOLS = 4, MOST_FORMULAS = 2, TRIAL_EFFORT = 3000 };

typedef struct Draft {
    Theory *theory;
    Arena *arena;
    const Replacement *r;
    bool is_for_any_width;
    bool needs_single_uses; /* the rule gains only where the inner values of its pattern go away */
    unsigned width;         /* the only width other than 1, or 0 where there are several */
    Text bits;              /* how the rule names that width */
    Text *names;            /* of variables, and of constants, for which it may be an expression */
    uint32_t *uses;         /* of each node, within the left side */
    bool *is_reused;        /* by the right side */
    bool *is_written;       /* in the pattern, so that its name now stands for it */
    NodeId symbols[MOST_SYMBOLS];
    unsigned symbol_count;
    TextVector atoms; /* the conditions; an empty one is left out */
    Buffer fixed_conditions;
} Draft;

bool reduce_to_pattern(Replacement *r) {
    r->conditions.count = r->right = 0;
    r->demanded.size = 0;
    for (Node *node = r->nodes.items + 1; node < r->nodes.items + r->nodes.count; node++) {
        node->flags &= HAS_EXTERNAL_USES;
        node->text.size = 0;
        bool is_usual = node->width == 1 || (node->width >= 8 && node->width <= 64 && is_power_of_two(node->width));
        if (!is_usual || node->op == OP_PHI || node->op == NODE_WITH_OVERFLOW || node->op == OP_FREEZE ||
            node->op == NODE_BLOCK || node->operands.count > op_info(node->op)->operands)
            return false;
    }
    return r->nodes.count < 64 && node_at(r, r->left)->operands.count;
}

/* Writing the matchers finds ties. This is not inlined, so that its variables stay clear of the caller's setjmp. */
static NEVER_INLINE void add_checked(Generator *g, const Text *name, const Text *rule) {
    add_rule(g, RULE_LOWER, *name, TEXT(""), *rule, (Place){0});
    if (!g->skips_samples) write_matchers(g, &(Buffer){.arena = g->arena});
}

const Rule *try_adding(Theory *combine, Text name, Text rule, bool is_final) {
    Generator *g = &combine->g;
    Trap *outer = g->arena->trap;
    Trap *trap = NEW(g->arena, Trap);
    g->arena->trap = trap;
    const uint32_t count = g->rules.count;
    g->skips_samples = !is_final;
    if (setjmp(trap->jump))
        g->rules.count = count;
    else
        add_checked(g, &name, &rule);
    g->arena->trap = outer;
    return g->rules.count > count ? g->rules.items[count] : NULL;
}

/* The form that lathe's IR has for a node. Returns how many operands it has. */
static unsigned form_of(const Replacement *r, const Node *node, Op *op, unsigned *attribute, NodeId *x) {
    memcpy(x, node->operands.items, node->operands.count * sizeof(NodeId));
    *op = node->op;
    *attribute = node->attribute;
    if ((*op == OP_FSHL || *op == OP_FSHR) && x[0] == x[1]) {
        *op = OP_ROTL + (*op - OP_FSHL);
        x[1] = x[2];
    } else if (node_at(r, x[0])->op == OP_CONST && (*op == OP_ICMP || op_is(*op, COMMUTATIVE))) {
        *attribute = *op == OP_ICMP ? swap_predicate(*attribute) : 0;
        x[0] = x[1];
        x[1] = node->operands.items[0];
    }
    return op_info(*op)->operands;
}

static void put_constant(const Draft *d, Buffer *out, NodeId id, bool is_pattern) {
    Text name = d->names[id];
    if (!name.size)
        put_format(out, "%lld", (long long)node_at(d->r, id)->value);
    else if (is_pattern)
        put_format(out, "(const %.*s)", TEXT_ARG(name));
    else
        put_format(out, "{%.*s}", TEXT_ARG(name));
}

/* Writes a node of the pattern or of the result. `needs_type` says that no type reaches it from its user. */
static void put_tree(Draft *d, Buffer *out, NodeId id, bool is_pattern, bool needs_type) {
    const Node *node = node_at(d->r, id);
    bool has_type = !d->is_for_any_width || node->width == 1;
    if (node->op == OP_CONST) {
        put_constant(d, out, id, is_pattern);
        return;
    }
    if (node->op == NODE_VAR || d->is_written[id]) {
        put_text(out, d->names[id]);
        if (is_pattern && needs_type && has_type) put_format(out, ":i%u", node->width);
        return;
    }
    bool must_be_single = is_pattern && d->needs_single_uses && id != d->r->left && d->uses[id] == 1 &&
                          !d->is_reused[id] && !(node->flags & HAS_EXTERNAL_USES);
    if (is_pattern && (must_be_single || d->uses[id] > 1 || d->is_reused[id]))
        put_format(out, "%.*s@", TEXT_ARG(d->names[id]));
    if (must_be_single) put_format(&d->fixed_conditions, " && has_one_use(%.*s)", TEXT_ARG(d->names[id]));
    d->is_written[id] = is_pattern;
    Op op = OP_NONE;
    unsigned attribute = 0;
    NodeId x[3] = {0};
    unsigned count = form_of(d->r, node, &op, &attribute, x);
    put_format(out, "(%s", op_name(op));
    bool is_open = op_is(op, CONVERSION) || op == OP_SELECT;
    if (op != OP_ICMP && (is_pattern ? needs_type : is_open) && has_type) put_format(out, ".i%u", node->width);
    if (!is_pattern && is_open && !has_type) put_string(out, ".x");
    if (op == OP_ICMP) put_format(out, " %.*s", TEXT_ARG(word_at(ICMP_NAMES, attribute - ICMP_EQ)));
    for (unsigned i = 0; i < count; i++) {
        put_byte(out, ' ');
        put_tree(d, out, x[i], is_pattern, !i && has_own_types((int)op, 0) && op != OP_SELECT);
    }
    put_byte(out, ')');
}

static Text rule_text(Draft *d) {
    Buffer out = {.arena = d->arena};
    Buffer *conditions = &d->fixed_conditions;
    memset(d->is_written, 0, d->r->nodes.count);
    conditions->count = 0;
    put_tree(d, &out, d->r->left, true, true);
    if (d->is_for_any_width) put_format(conditions, " && !is_vector_of(x) && %.*s > 1", TEXT_ARG(d->bits));
    FOR_EACH(atom, d->atoms)
        if (atom->size) put_format(conditions, " && %.*s", TEXT_ARG(*atom));
    if (conditions->count) put_format(&out, " if %.*s", TEXT_ARG(text_after(buffer_text(conditions), strlen(" && "))));
    put_string(&out, " => ");
    put_tree(d, &out, d->r->right, false, false);
    return buffer_text(&out);
}

static bool proves(Draft *d, bool is_final) {
    Generator *g = &d->theory->g;
    uint32_t count = g->rules.count;
    const Rule *rule = try_adding(d->theory, arena_format(g->arena, "draft%u", g->rule_names.count),
                                  arena_text(g->arena, rule_text(d)), is_final);
    g->rules.count = count;
    return rule && prove_rule(d->theory, rule, NULL, TRIAL_EFFORT).worst == PROVED;
}

/* The value of an expression in j and k, which stand for those symbols, and n for the width. */
static int64_t value_of(Draft *d, const char *form, unsigned first, unsigned second, Text *text) {
    Proof *p = NEW(d->arena, Proof);
    *p = (Proof){.theory = d->theory, .g = &d->theory->g, .arena = d->arena};
    NodeId ids[] = {d->symbols[first], d->symbols[second]};
    unsigned width = node_at(d->r, ids[1])->width;
    Text parameters[] = {TEXT("j"), TEXT("k"), TEXT("n")};
    Text arguments[] = {d->names[ids[0]], d->names[ids[1]],
                        d->is_for_any_width ? d->bits : arena_format(d->arena, "%u", width)};
    for (int i = 0; i < 3; i++)
        add_name(p, &p->scope,
                 (Name){parameters[i], .number = t_number(i < 2 ? node_at(d->r, ids[i])->value : width, 64)});
    *text = substitute(p->g, text_of(form), 0, &(TextVector){parameters, 3, 3}, &(TextVector){arguments, 3, 3});
    int64_t value = INT64_MIN;
    is_known(number_from(p, &p->scope, text_of(form)), &value);
    return value;
}

/* A form in j and k takes two different symbols. One in k alone is tried once for each, with j the same. */
static bool takes_pair(const char *form, unsigned j, unsigned k) { return strchr(form, 'j') ? j != k : j == k; }

/* Lists the atoms that hold of the constants. Those that may well hold by chance come first, to be dropped first. */
static void list_atoms(Draft *d) {
    static const char *const forms[] = {"k == n - 1",
                                        "j + k == n",
                                        "j == -k",
                                        "j == ~k",
                                        "j == mask(k)",
                                        "is_pow2(k)",
                                        "is_pow2(k + 1)",
                                        "is_pow2(-k)",
                                        "(j & k) == 0",
                                        "(j & k) == k",
                                        "(j & mask(k)) == 0",
                                        "j >> k == 0",
                                        "j + k < n",
                                        "j >= k",
                                        "j > k",
                                        "j == k",
                                        "k < 0",
                                        "k > 0",
                                        "k < n",
                                        "ufits(k, 7)",
                                        "ufits(k, 8)",
                                        "ufits(k, 15)",
                                        "ufits(k, 16)",
                                        "fits(k, 32)",
                                        "k >= 0"};
    d->atoms.count = 0;
    for (size_t form = 0; form < COUNT_OF(forms); form++)
        for (unsigned k = 0; k < d->symbol_count; k++)
            for (unsigned j = 0; j < d->symbol_count; j++) {
                Text atom = {0};
                if (!takes_pair(forms[form], j, k)) continue;
                int64_t holds = value_of(d, forms[form], j, k, &atom);
                if (holds == 1) PUSH(d->arena, d->atoms, atom);
            }
}

/* -1, 0 and 1 are most often meant as themselves. */
static bool is_tiny(const Node *constant) { return constant->value >= -1 && constant->value <= 1; }

/* Gives each new constant the formula of that rank among those that yield it, or leaves it a number. */
static void choose_formulas(Draft *d, unsigned rank) {
    static const char *const forms[] = {"k",
                                        "j + k",
                                        "j - k",
                                        "-k",
                                        "~k",
                                        "j * k",
                                        "j & k",
                                        "j | k",
                                        "j ^ k",
                                        "j << k",
                                        "j >> k",
                                        "k + 1",
                                        "k - 1",
                                        "log2(k)",
                                        "mask(k)",
                                        "~mask(k)",
                                        "mask(n - k)",
                                        "n - k",
                                        "1 << k",
                                        "n - 1",
                                        "j & ~k",
                                        "-1 << k",
                                        "j - k - 1",
                                        "mask(n - j) << k",
                                        "mask(n - k) & j"};
    for (NodeId id = d->r->left + 1; id < d->r->nodes.count; id++) {
        const Node *node = node_at(d->r, id);
        if (node->op != OP_CONST) continue;
        d->names[id] = TEXT("");
        if (!rank && is_tiny(node)) continue;
        unsigned found = 0;
        for (size_t form = 0; form < COUNT_OF(forms); form++)
            for (unsigned pair = 0; pair < d->symbol_count * d->symbol_count && found <= rank; pair++) {
                unsigned j = pair / d->symbol_count;
                unsigned k = pair % d->symbol_count;
                if (!takes_pair(forms[form], j, k)) continue;
                Text formula = {0};
                int64_t value = value_of(d, forms[form], j, k, &formula);
                if (sign_extend((uint64_t)value, node->width) != node->value) continue;
                d->names[id] = formula;
                found++;
            }
    }
}

static void choose_symbols(Draft *d, bool are_wanted) {
    d->symbol_count = 0;
    for (NodeId id = 1; id < d->r->left; id++) {
        const Node *node = node_at(d->r, id);
        if (node->op != OP_CONST) continue;
        bool is_symbol = are_wanted && !is_tiny(node) && d->uses[id] == 1 && d->symbol_count < MOST_SYMBOLS;
        d->names[id] = is_symbol ? word_at("k j m h", d->symbol_count) : TEXT("");
        if (is_symbol) d->symbols[d->symbol_count++] = id;
    }
}

static bool find_general_form(Draft *d, bool has_symbols) {
    choose_symbols(d, has_symbols);
    if (has_symbols && !d->symbol_count) return false;
    for (unsigned rank = 0; rank < (has_symbols ? MOST_FORMULAS : 1); rank++) {
        open_terms(d->arena);
        list_atoms(d);
        choose_formulas(d, rank);
        if (!proves(d, false)) continue;
        FOR_EACH(atom, d->atoms) {
            Text dropped = *atom;
            atom->size = 0;
            if (!proves(d, false)) *atom = dropped;
        }
        unsigned kept = 0;
        FOR_EACH(atom, d->atoms) kept += atom->size != 0;
        /* Many are left where the solver could not tell, and such a rule would be hard to read. */
        if (kept <= 2 * d->symbol_count + 1 && proves(d, true)) return true;
    }
    return false;
}

/* A rule for any width calls x a variable of that width. */
static void name_values(Draft *d) {
    const Replacement *r = d->r;
    NodeId leader = 0;
    unsigned variables = 0;
    unsigned inner = 0;
    bool has_one_width = true;
    for (NodeId id = r->nodes.count; --id;) {
        const Node *node = node_at(r, id);
        FOR_EACH(operand, node->operands) {
            if (id <= r->left)
                d->uses[*operand]++;
            else
                d->is_reused[*operand] = true;
        }
        if (node->width == 1) continue;
        has_one_width &= !d->width || d->width == node->width;
        d->width = node->width;
        if (node->op == NODE_VAR) leader = id;
    }
    d->is_reused[r->right] = true;
    if (!has_one_width || !leader) d->width = 0;
    d->bits = node_at(r, r->left)->width == 1 ? TEXT("bits_of(x)") : TEXT("bits");
    for (NodeId id = 1; id <= r->left; id++) {
        if (id == leader)
            d->names[id] = TEXT("x");
        else if (node_at(r, id)->op == NODE_VAR)
            d->names[id] = variables < 3 ? word_at("y z w", variables++) : arena_format(d->arena, "v%u", id);
        if (node_at(r, id)->operands.count)
            d->names[id] = inner < 3 ? word_at("a b c", inner++) : arena_format(d->arena, "t%u", id);
    }
}

Text generalize(Theory *combine, const Costs *costs, const Replacement *r) {
    Arena *arena = combine->g.arena;
    uint32_t count = r->nodes.count;
    Draft d = {combine,
               arena,
               r,
               .names = NEW_ARRAY(arena, Text, count),
               .uses = NEW_ARRAY(arena, uint32_t, count),
               .is_reused = NEW_ARRAY(arena, bool, count),
               .is_written = NEW_ARRAY(arena, bool, count),
               .fixed_conditions.arena = arena};
    name_values(&d);
    unsigned added = 0;
    for (NodeId id = r->left + 1; id < count; id++) added += cost_of(costs, r, node_at(r, id));
    d.needs_single_uses =
        added >= cost_of(costs, r, node_at(r, r->left)) && r->right > r->left && node_at(r, r->right)->op != OP_CONST;
    static const struct {
        bool has_symbols, is_for_any_width;
    } attempts[] = {{true, true}, {true, false}, {false, true}, {false, false}};
    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        d.is_for_any_width = attempts[i].is_for_any_width;
        if (d.is_for_any_width && !d.width) continue;
        if (find_general_form(&d, attempts[i].has_symbols)) return rule_text(&d);
    }
    return TEXT("");
}
