/* Souper's names for operations, and the writing of replacements. Values are numbered in the order written, so
 * replacements that differ only in their names get the same text. */
#include "souper.h"

#include <assert.h>

static const struct Spelling {
    char name[20];
    uint8_t op, attribute, flags;
} spellings[] = {
#define WRAPPING(name, op)                                                                          \
    {name, op, 0, 0}, {name "nsw", op, 0, NO_SIGNED_WRAP}, {name "nuw", op, 0, NO_UNSIGNED_WRAP}, { \
        name "nw", op, 0, NO_SIGNED_WRAP | NO_UNSIGNED_WRAP                                         \
    }
#define DIVIDING(name, op) \
    {name, op, 0, 0}, { name "exact", op, 0, IS_EXACT }
#define PLAIN(name, op) \
    { name, op, 0, 0 }
#define COMPARING(name, predicate) \
    { name, OP_ICMP, predicate, 0 }
#define OVERFLOWING(name, test) \
    { name ".with.overflow", NODE_WITH_OVERFLOW, test, 0 }
    WRAPPING("add", OP_ADD),
    WRAPPING("sub", OP_SUB),
    WRAPPING("mul", OP_MUL),
    WRAPPING("shl", OP_SHL),
    DIVIDING("udiv", OP_UDIV),
    DIVIDING("sdiv", OP_SDIV),
    DIVIDING("lshr", OP_LSHR),
    DIVIDING("ashr", OP_ASHR),
    PLAIN("urem", OP_UREM),
    PLAIN("srem", OP_SREM),
    PLAIN("and", OP_AND),
    PLAIN("or", OP_OR),
    PLAIN("xor", OP_XOR),
    PLAIN("select", OP_SELECT),
    PLAIN("zext", OP_ZEXT),
    PLAIN("sext", OP_SEXT),
    PLAIN("trunc", OP_TRUNC),
    PLAIN("ctpop", OP_CTPOP),
    PLAIN("ctlz", OP_CTLZ),
    PLAIN("cttz", OP_CTTZ),
    PLAIN("bswap", OP_BSWAP),
    PLAIN("bitreverse", OP_BITREVERSE),
    PLAIN("fshl", OP_FSHL),
    PLAIN("fshr", OP_FSHR),
    PLAIN("freeze", OP_FREEZE),
    PLAIN("extractvalue", NODE_FIELD),
    PLAIN("uadd.sat", OP_UADD_SAT),
    PLAIN("sadd.sat", OP_SADD_SAT),
    PLAIN("usub.sat", OP_USUB_SAT),
    PLAIN("ssub.sat", OP_SSUB_SAT),
    PLAIN("var", NODE_VAR),
    PLAIN("phi", OP_PHI),
    PLAIN("block", NODE_BLOCK),
    COMPARING("eq", ICMP_EQ),
    COMPARING("ne", ICMP_NE),
    COMPARING("ult", ICMP_ULT),
    COMPARING("ule", ICMP_ULE),
    COMPARING("slt", ICMP_SLT),
    COMPARING("sle", ICMP_SLE),
    OVERFLOWING("uadd", OP_UADD_OVERFLOW),
    OVERFLOWING("sadd", OP_SADD_OVERFLOW),
    OVERFLOWING("usub", OP_USUB_OVERFLOW),
    OVERFLOWING("ssub", OP_SSUB_OVERFLOW),
    OVERFLOWING("umul", OP_UMUL_OVERFLOW),
    OVERFLOWING("smul", OP_SMUL_OVERFLOW),
};

NodeId add_node(Arena *arena, Replacement *r, Node node, const NodeId *operands, unsigned count) {
    if (!r->nodes.count) PUSH(arena, r->nodes, (Node){0});
    node.operands = (IndexVector){arena_copy(arena, operands, count * sizeof(NodeId)), count, count};
    PUSH(arena, r->nodes, node);
    return r->nodes.count - 1;
}

int operation_named(Text name, Node *node) {
    for (const struct Spelling *spelling = spellings; spelling < spellings + COUNT_OF(spellings); spelling++) {
        if (!text_is(name, spelling->name)) continue;
        node->op = spelling->op;
        node->attribute = spelling->attribute;
        node->flags = spelling->flags;
        return node->op == NODE_WITH_OVERFLOW ? 2 : op_info(node->op)->operands;
    }
    return -1;
}

static const char *name_of(const Node *node) {
    const struct Spelling *spelling = spellings;
    while (spelling->op != node->op || spelling->attribute != node->attribute ||
           spelling->flags != (node->flags & ~HAS_EXTERNAL_USES)) {
        spelling++;
        assert(spelling < spellings + COUNT_OF(spellings));
    }
    return spelling->name;
}

typedef struct Writer {
    Buffer *out;
    const Replacement *r;
    uint32_t *numbers; /* of each node: 0 until it is written, and then its name plus 1 */
    uint32_t count;
} Writer;

static void put_operand(Writer *w, NodeId id) {
    const Node *node = node_at(w->r, id);
    if (node->op != OP_CONST) {
        put_byte(w->out, '%');
        put_decimal(w->out, w->numbers[id] - 1);
    } else if (node->width > 64) {
        put_format(w->out, "%.*s:i%u", TEXT_ARG(node->text), node->width);
    } else {
        put_format(w->out, "%llu:i%u", (unsigned long long)(node->value & low_mask(node->width)), node->width);
    }
}

static void put_node(Writer *w, NodeId id) {
    const Node *node = node_at(w->r, id);
    w->numbers[id] = ++w->count;
    put_operand(w, id);
    if (node->op == NODE_BLOCK)
        put_format(w->out, " = block %u", node->width);
    else
        put_format(w->out, ":i%u = %s", node->width, name_of(node));
    FOR_EACH(operand, node->operands) {
        put_string(w->out, operand == node->operands.items ? " " : ", ");
        put_operand(w, *operand);
    }
    if (node->op == NODE_VAR && node->text.size) put_format(w->out, " %.*s", TEXT_ARG(node->text));
    put_string(w->out, node->flags & HAS_EXTERNAL_USES ? " (hasExternalUses)\n" : "\n");
}

/* Writes the wanted nodes, and those that they use. */
static void put_nodes(Writer *w, bool *is_wanted) {
    for (NodeId id = w->r->nodes.count; --id;)
        FOR_EACH(operand, node_at(w->r, id)->operands) is_wanted[*operand] |= is_wanted[id];
    for (NodeId id = 1; id < w->r->nodes.count; id++)
        if (is_wanted[id] && !w->numbers[id] && node_at(w->r, id)->op != OP_CONST) put_node(w, id);
}

void write_replacement(Buffer *out, const Replacement *r) {
    Writer w = {out, r, NEW_ARRAY(out->arena, uint32_t, r->nodes.count), 0};
    bool *is_wanted = NEW_ARRAY(out->arena, bool, r->nodes.count);
    is_wanted[r->left] = true;
    FOR_EACH(condition, r->conditions)
        is_wanted[condition->left] = is_wanted[condition->right] = is_wanted[condition->block] = true;
    put_nodes(&w, is_wanted);
    FOR_EACH(condition, r->conditions) {
        if (condition->block)
            put_format(out, "blockpc %%%u %u ", w.numbers[condition->block] - 1, condition->predecessor);
        else
            put_string(out, "pc ");
        put_operand(&w, condition->left);
        put_byte(out, ' ');
        put_operand(&w, condition->right);
        put_byte(out, '\n');
    }
    put_string(out, "infer ");
    put_operand(&w, r->left);
    if (r->demanded.size) put_format(out, " (demandedBits=%.*s)", TEXT_ARG(r->demanded));
    put_byte(out, '\n');
    if (!r->right) return;
    is_wanted[r->right] = true;
    put_nodes(&w, is_wanted);
    put_string(out, "result ");
    put_operand(&w, r->right);
    put_byte(out, '\n');
}
