/* Two measures of an expression. A quick one, from a table made of the target's rules, guides the search. An exact one
 * writes the expression as LLVM IR and compiles it, to see whether a rule would gain anything. */
#include "modules.h"
#include "search.h"
#include "support/file.h"

/* Copies are free, and when(self) stands for one comparison. */
static unsigned count_instructions(Generator *g, const Tree *tree) {
    unsigned count = tree->kind != TREE_FORM && text_contains(tree->text, "when(self)");
    FOR_EACH(item, tree->items) {
        count += count_instructions(g, *item);
        if ((*item)->kind == TREE_FORM && !(find_row(g, head_text(*item))->traits & INSTR_COPIES)) count++;
    }
    return count;
}

static unsigned slowness_of(int op) {
    enum { OF_PRODUCT = 2, OF_DIVISION = 8 };
    if (op == OP_MUL) return OF_PRODUCT;
    return op >= OP_UDIV && op <= OP_SREM ? OF_DIVISION : 0;
}

Costs costs_of(Theory *target) {
    Costs costs = {.target = target->name};
    Generator *g = &target->g;
    memset(costs.of, UNAVAILABLE, sizeof costs.of);
    FOR_EACH(entry, g->rules) {
        const Rule *rule = *entry;
        if (rule->kind != RULE_SELECT || !rule->is_basic || rule->condition) continue;
        int op = parse_head(g, head_text(rule->pattern)).generic;
        if (op < OP_ADD || op > OP_SEXT || rule->needs & ~target->base_features) continue;
        /* A comparison costs by the type of its operands. */
        const Tree *typed = rule->pattern;
        if (op_is((unsigned)op, PREDICATE)) typed = typed->items.items[typed->items.count - 2];
        Type type = stated_type(g, typed);
        if (!is_scalar_int(type) || type == TYPE_I1) continue;

        uint8_t *cost = &costs.of[op][size_class(type_bits(type))];
        *cost = (uint8_t)MIN(*cost, count_instructions(g, rule->result) + slowness_of(op));
    }
    /* What a narrow width lacks is widened, at about one more. */
    unsigned word = size_class(32);
    for (int op = 0; op < OP_TARGET; op++)
        for (unsigned size = 0; size < word; size++)
            costs.of[op][size] = MIN(costs.of[op][size], costs.of[op][word] + 1);
    return costs;
}

unsigned cost_of(const Costs *costs, const Replacement *r, const Node *node) {
    const NodeId *x = node->operands.items;
    if (node->op == OP_CONST) return node->width > 32 && !fits_signed(node->value, 33);
    if (node->op < OP_ADD || node->op == NODE_FIELD || node->op == NODE_BLOCK)
        return node->op == NODE_WITH_OVERFLOW || node->op == OP_PHI ? 2 : 0;
    Op op = (node->op == OP_FSHL || node->op == OP_FSHR) && x[0] == x[1] ? OP_ROTL + (node->op - OP_FSHL) : node->op;
    unsigned width = op == OP_ICMP ? node_at(r, x[0])->width : node->width;
    return costs->of[op][size_class(width)] * ((width + 63) / 64);
}

enum { NEEDED = 1, STAYS = 2 };

/* Marks the nodes that the root needs, and those that stay anyway because something else uses them. */
static uint8_t *mark_needed(Arena *arena, const Replacement *r, NodeId root) {
    uint8_t *marks = NEW_ARRAY(arena, uint8_t, r->nodes.count);
    marks[root] = NEEDED;
    for (NodeId id = r->nodes.count; --id;) {
        if (node_at(r, id)->flags & HAS_EXTERNAL_USES && id != r->left) marks[id] |= STAYS;
        FOR_EACH(operand, node_at(r, id)->operands) marks[*operand] |= marks[id];
    }
    return marks;
}

unsigned cost_of_side(Arena *arena, const Costs *costs, const Replacement *r, NodeId root) {
    const uint8_t *marks = mark_needed(arena, r, root);
    unsigned cost = 0;
    for (NodeId id = 1; id < r->nodes.count; id++)
        if (marks[id] == NEEDED) cost += cost_of(costs, r, node_at(r, id));
    return cost;
}

static void put_value(Buffer *out, const Replacement *r, NodeId id, bool has_type) {
    const Node *node = node_at(r, id);
    if (has_type) put_format(out, "i%u ", node->width);
    if (node->op == OP_CONST)
        put_format(out, "%lld", (long long)node->value);
    else
        put_format(out, "%%v%u", id);
}

static void put_instruction(Buffer *out, const Replacement *r, NodeId id) {
    const Node *node = node_at(r, id);
    Text name = arena_format(out->arena, "%s", op_name(node->op));
    bool is_call = node->op > OP_XOR && node->op < OP_ICMP;
    if (strchr(name.data, '_')) *strchr(name.data, '_') = '.';
    put_format(out, "%%v%u = ", id);
    if (is_call) put_format(out, "call i%u @llvm.", node->width);
    put_format(out, "%s%s", name.data, is_call ? "(" : " ");
    if (node->op == OP_ICMP) put_format(out, "%.*s ", TEXT_ARG(word_at(ICMP_NAMES, node->attribute - ICMP_EQ)));
    for (uint32_t i = 0; i < node->operands.count; i++) {
        put_string(out, i ? ", " : "");
        put_value(out, r, node->operands.items[i], !i || is_call || node->op == OP_SELECT);
    }
    if (op_is(node->op, CONVERSION)) put_format(out, " to i%u", node->width);
    if (node->op == OP_CTLZ || node->op == OP_CTTZ) put_string(out, ", i1 0");
    put_string(out, is_call ? ")\n" : "\n");
}

/* Keeps a value alive: a condition by a branch, and any other by a store. */
static void put_use(Buffer *out, const Replacement *r, NodeId id) {
    if (node_at(r, id)->width > 1) {
        put_string(out, "store volatile ");
        put_value(out, r, id, true);
        put_string(out, ", ptr %out\n");
        return;
    }
    put_string(out, "br ");
    put_value(out, r, id, true);
    put_format(out, ", label %%yes%u, label %%no%u\n", id, id);
    put_format(out, "yes%u:\nstore volatile i8 0, ptr %%out\nbr label %%no%u\nno%u:\n", id, id, id);
}

unsigned instructions_of_side(Arena *arena, const Costs *costs, const Replacement *r, NodeId root) {
    const uint8_t *marks = mark_needed(arena, r, root);
    Buffer out = {.arena = arena};
    put_string(&out, "define void @side(ptr %out");
    for (NodeId id = 1; id < r->nodes.count; id++)
        if (node_at(r, id)->op == NODE_VAR) put_format(&out, ", i%u %%v%u", node_at(r, id)->width, id);
    put_string(&out, ") {\n");
    for (NodeId id = 1; id < r->nodes.count; id++) {
        const Node *node = node_at(r, id);
        if (marks[id] && node->operands.count) put_instruction(&out, r, id);
        bool is_used_outside = node->flags & HAS_EXTERNAL_USES && id != r->left;
        if (id == root || is_used_outside) put_use(&out, r, id);
    }
    put_string(&out, "ret void\n}\n");
    size_t size = out.count;
    put_zeros(&out, INPUT_PADDING);
    return count_selected(arena, (Text){(const char *)out.items, size}, costs->target);
}
