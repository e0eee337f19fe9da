#include "modules.h"
#include "search.h"
#include "support/file.h"

static unsigned count_instructions(Generator *g, const Tree *tree) {
    unsigned count = tree->kind != TREE_FORM && text_contains(tree->text, "when(self)");
    FOR_EACH(item, tree->items)
        count += count_instructions(g, *item) +
                 ((*item)->kind == TREE_FORM && !(find_row(g, head_text(*item))->traits & INSTR_COPIES));
    return count;
}

Costs costs_of(Theory *target) {
    Costs costs = {.target = target->name};
    Generator *g = &target->g;
    memset(costs.of, UNAVAILABLE, sizeof costs.of);
    FOR_EACH(entry, g->rules) {
        const Rule *rule = *entry;
        int op = rule->kind == RULE_SELECT && rule->is_basic && !rule->condition
                     ? parse_head(g, head_text(rule->pattern)).generic
                     : -1;
        if (op < OP_ADD || op > OP_SEXT || rule->needs & ~target->base_features) continue;
        Type type =
            stated_type(g, op_is((unsigned)op, PREDICATE) ? rule->pattern->items.items[rule->pattern->items.count - 2]
                                                          : rule->pattern);
        if (!is_scalar_int(type) || type == TYPE_I1) continue;
        unsigned slowness = op == OP_MUL ? 2 : op >= OP_UDIV && op <= OP_SREM ? 8 : 0;
        uint8_t *cost = &costs.of[op][size_class(type_bits(type))];
        *cost = (uint8_t)MIN(*cost, count_instructions(g, rule->result) + slowness);
    }
    /* What a narrow width lacks is widened, at about one more. */
    for (int op = 0; op < OP_TARGET; op++)
        for (int size = 2; size--;) costs.of[op][size] = MIN(costs.of[op][size], costs.of[op][2] + 1);
    return costs;
}

unsigned cost_of(const Costs *costs, const Replacement *r, const Node *node) {
    const NodeId *x = node->operands.items;
    if (node->op == OP_CONST) return node->width > 32 && !fits_signed(node->value, 33);
    if (node->op < OP_ADD || node->op == OP_EXTRACT || node->op == OP_LANDING)
        return node->op == OP_TUPLE || node->op == OP_PHI ? 2 : 0;
    Op op = (node->op == OP_FSHL || node->op == OP_FSHR) && x[0] == x[1] ? OP_ROTL + (node->op - OP_FSHL) : node->op;
    unsigned width = op == OP_ICMP ? node_at(r, x[0])->width : node->width;
    return costs->of[op][size_class(width)] * ((width + 63) / 64);
}

/* 1 for each node that the root needs, and 2 for those that stay anyway. */
static uint8_t *mark_needed(Arena *arena, const Replacement *r, NodeId root) {
    uint8_t *marks = NEW_ARRAY(arena, uint8_t, r->nodes.count);
    marks[root] = 1;
    for (NodeId id = r->nodes.count; --id;) {
        if (node_at(r, id)->flags & HAS_EXTERNAL_USES && id != r->left) marks[id] |= 2;
        FOR_EACH(operand, node_at(r, id)->operands) marks[*operand] |= marks[id];
    }
    return marks;
}

unsigned cost_of_side(Arena *arena, const Costs *costs, const Replacement *r, NodeId root) {
    const uint8_t *marks = mark_needed(arena, r, root);
    unsigned cost = 0;
    for (NodeId id = 1; id < r->nodes.count; id++) cost += marks[id] == 1 ? cost_of(costs, r, node_at(r, id)) : 0;
    return cost;
}

static void put_value(Buffer *out, const Replacement *r, NodeId id, bool has_type) {
    const Node *node = node_at(r, id);
    if (has_type) put_format(out, "i%u ", node->width);
    put_format(out, node->op == OP_CONST ? "%lld" : "%%v%lld", node->op == OP_CONST ? (long long)node->value : id);
}

static void put_instruction(Buffer *out, const Replacement *r, NodeId id) {
    const Node *node = node_at(r, id);
    Text name = arena_format(out->arena, "%s", op_info(node->op)->name);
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
    put_string(out, node->op == OP_CTLZ || node->op == OP_CTTZ ? ", i1 0)\n" : is_call ? ")\n" : "\n");
}

unsigned instructions_of_side(Arena *arena, const Costs *costs, const Replacement *r, NodeId root) {
    const uint8_t *marks = mark_needed(arena, r, root);
    Buffer out = {.arena = arena};
    put_string(&out, "define void @side(ptr %out");
    for (NodeId id = 1; id < r->nodes.count; id++)
        if (node_at(r, id)->op == OP_RESULT) put_format(&out, ", i%u %%v%u", node_at(r, id)->width, id);
    put_string(&out, ") {\n");
    for (NodeId id = 1; id < r->nodes.count; id++) {
        const Node *node = node_at(r, id);
        if (marks[id] && node->operands.count) put_instruction(&out, r, id);
        if (id != root && (!(node->flags & HAS_EXTERNAL_USES) || id == r->left)) continue;
        /* A condition's use is a branch. */
        put_string(&out, node->width == 1 ? "br " : "store volatile ");
        put_value(&out, r, id, true);
        if (node->width == 1)
            put_format(
                &out, ", label %%yes%u, label %%no%u\nyes%u:\nstore volatile i8 0, ptr %%out\nbr label %%no%u\nno%u:\n",
                id, id, id, id, id);
        if (node->width > 1) put_string(&out, ", ptr %out\n");
    }
    put_string(&out, "ret void\n}\n");
    size_t size = out.count;
    put_zeros(&out, INPUT_PADDING);
    return count_selected(arena, (Text){(const char *)out.items, size}, costs->target);
}
