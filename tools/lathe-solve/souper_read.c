/* Reads Souper's replacements, one statement to a line, and checks their widths.
 *
 *   %0:i8 = var (nonZero)      a definition, with a fact
 *   %1:i8 = mul %0, 2          a number without a type gets its width from the operands beside it
 *   infer %1                   the left side
 *   %2:i8 = add %0, %0
 *   result %2                  the right side, which ends the replacement. `cand %1 %2` gives both at once.
 */
#include "souper.h"
#include "support/file.h"
#include "support/map.h"

typedef struct Reader {
    Arena *arena;
    ReplacementVector *all;
    Replacement r;
    Map names;
    Text rest; /* of the line */
    unsigned line;
} Reader;

static _Noreturn void expected(Reader *in, const char *what) {
    in->arena->trap->position = text_trim(in->rest).data;
    fail(in->arena->trap, "expected %s", what);
}

static bool accept(Reader *in, const char *token) {
    in->rest = text_trim(in->rest);
    return text_strip(&in->rest, token);
}

static bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '-'; }

static Text take_name(Reader *in) {
    in->rest = text_trim(in->rest);
    Text name = {in->rest.data, 0};
    while (name.size < in->rest.size && is_name_character(name.data[name.size])) name.size++;
    in->rest = text_after(in->rest, name.size);
    return name;
}

static unsigned take_count(Reader *in, const char *what, unsigned least, unsigned most) {
    uint64_t count = 0;
    if (!text_to_number(take_name(in), 10, &count) || count < least || count > most)
        expected(in, arena_format(in->arena, "%s from %u to %u", what, least, most).data);
    return (unsigned)count;
}

static unsigned take_width(Reader *in) {
    if (!accept(in, ":")) return 0;
    if (!accept(in, "i")) expected(in, "a type such as i32");
    return take_count(in, "a width", 1, WIDEST_NODE);
}

static bool is_integer(Text text) {
    text_strip(&text, "-");
    for (size_t i = 0; i < text.size; i++)
        if (!is_digit(text.data[i])) return false;
    return text.size && text.size <= WIDEST_NODE;
}

/* Gives a constant that has no width this one, or checks that the node has it. */
static void settle(Reader *in, NodeId id, unsigned width) {
    Node *node = node_at(&in->r, id);
    if (node->op == NODE_BLOCK || node->op == NODE_WITH_OVERFLOW)
        fail(in->arena->trap, "'%%%.*s' is no plain value", TEXT_ARG(node->name));
    if (!width) fail(in->arena->trap, "at least one operand must have a width");
    if (node->width && node->width != width)
        fail(in->arena->trap, "an operand has %u bits, in place of %u", node->width, width);
    if (node->width) return;
    node->width = width;
    Text digits = node->text;
    bool is_negative = text_strip(&digits, "-");
    uint64_t magnitude = 0;
    if (width > 64) return;
    if (!text_to_number(digits, 10, &magnitude) ||
        magnitude > (is_negative ? (uint64_t)1 << (width - 1) : low_mask(width)))
        fail(in->arena->trap, "%.*s does not fit in %u bits", TEXT_ARG(node->text), width);
    node->value = sign_extend(is_negative ? -magnitude : magnitude, width);
}

static NodeId take_operand(Reader *in) {
    if (in->r.nodes.count >= MOST_NODES) fail(in->arena->trap, "a replacement has at most %d values", MOST_NODES);
    bool is_named = accept(in, "%");
    Text name = take_name(in);
    if (is_named && !map_get(&in->names, name)) fail(in->arena->trap, "'%%%.*s' is not defined", TEXT_ARG(name));
    if (is_named) return map_get(&in->names, name);
    if (!is_integer(name)) expected(in, "a value or a number");
    NodeId id = add_node(in->arena, &in->r, (Node){.op = OP_CONST, .text = name}, NULL, 0);
    unsigned width = take_width(in);
    if (width) settle(in, id, width);
    return id;
}

/* Settles all at `width`, or where that is 0 at the first width that one of them has. Returns the width. */
static unsigned settle_alike(Reader *in, const NodeId *ids, unsigned count, unsigned width) {
    for (unsigned i = 0; i < count && !width; i++) width = node_at(&in->r, ids[i])->width;
    for (unsigned i = 0; i < count; i++) settle(in, ids[i], width);
    return width;
}

static Text take_bits(Reader *in, const char *digits, unsigned width) {
    Text bits = accept(in, "=") ? take_name(in) : TEXT("");
    if (bits.size != width || strspn(bits.data, digits) < width)
        expected(in, arena_format(in->arena, "'=' and %u digits out of '%s'", width, digits).data);
    return bits;
}

/* Each is kept as text, without spaces, for souper_terms.c. */
static void take_fact(Reader *in, Node *node, Buffer *facts) {
    Text name = take_name(in);
    if (text_is(name, "hasExternalUses")) {
        node->flags |= HAS_EXTERNAL_USES;
        return;
    }
    if (node->op != NODE_VAR) expected(in, "hasExternalUses, since only a var has other facts");
    put_format(facts, "%s(%.*s", facts->count ? " " : "", TEXT_ARG(name));
    if (text_is(name, "knownBits")) {
        Text bits = take_bits(in, "01x", node->width);
        put_format(facts, "=%.*s", TEXT_ARG(bits));
    } else if (text_is(name, "signBits") && accept(in, "=")) {
        put_format(facts, "=%u", take_count(in, "a count", 1, node->width));
    } else if (text_is(name, "range") && accept(in, "=") && accept(in, "[")) {
        Text low = take_name(in);
        Text high = accept(in, ",") ? take_name(in) : TEXT("");
        if (!is_integer(low) || !is_integer(high) || !accept(in, ")")) expected(in, "a range such as [0,10)");
        put_format(facts, "=[%.*s,%.*s)", TEXT_ARG(low), TEXT_ARG(high));
    } else if (!is_word_of("nonZero nonNegative negative powerOfTwo", name)) {
        expected(in, "a fact");
    }
    put_byte(facts, ')');
}

static unsigned width_of_field(Reader *in, const NodeId *operands) {
    Node *whole = node_at(&in->r, operands[0]);
    Node *index = node_at(&in->r, operands[1]);
    if (!index->width) settle(in, operands[1], 32);
    if (whole->op != NODE_WITH_OVERFLOW || index->op != OP_CONST || index->width > 64 ||
        (index->value & low_mask(index->width)) > 1)
        fail(in->arena->trap, "extractvalue takes an operation with overflow, and 0 or 1");
    return index->value ? 1 : whole->width - 1;
}

static unsigned width_of_result(Reader *in, const Node *node, const NodeId *operands, unsigned count) {
    Trap *trap = in->arena->trap;
    if (node->op == NODE_FIELD) return width_of_field(in, operands);
    if (node->op == OP_PHI &&
        (!count || node_at(&in->r, operands[0])->op != NODE_BLOCK || node_at(&in->r, operands[0])->width != count - 1))
        fail(trap, "a phi takes a block, and a value for each of its predecessors");
    if (node->op == OP_SELECT) settle(in, operands[0], 1);
    unsigned skipped = node->op == OP_PHI || node->op == OP_SELECT;
    bool has_own_width =
        node->op == NODE_VAR || node->op == OP_ICMP || node->op == NODE_WITH_OVERFLOW || op_is(node->op, CONVERSION);
    unsigned width = settle_alike(in, operands + skipped, count - skipped, has_own_width ? 0 : node->width);
    if (node->op == OP_ICMP) return 1;
    if (node->op == NODE_WITH_OVERFLOW) return width + 1;
    if (has_own_width && !node->width) fail(trap, "this value needs a type");
    if (op_is(node->op, CONVERSION) && !converts(node->op, int_type(width), int_type(node->width)))
        fail(trap, "%s cannot make %u bits of %u", op_name(node->op), node->width, width);
    if (node->op == OP_BSWAP && width % 16) fail(trap, "bswap needs an even number of bytes");
    return has_own_width ? node->width : width;
}

static void end_replacement(Reader *in) {
    if (in->r.left) PUSH(in->arena, *in->all, in->r);
    in->r = (Replacement){.file = in->r.file};
    in->names = (Map){0};
}

static void read_definition(Reader *in) {
    Node node = {.name = take_name(in)};
    node.width = take_width(in);
    if (!node.name.size || !accept(in, "=")) expected(in, "a name and '='");
    Text word = take_name(in);
    int arity = operation_named(word, &node);
    if (arity < 0) fail(in->arena->trap, "there is no operation '%.*s'", TEXT_ARG(word));
    /* A left side may go without a right one. */
    if (in->r.left && (node.op == NODE_VAR || node.op == NODE_BLOCK || map_get(&in->names, node.name)))
        end_replacement(in);
    if (map_get(&in->names, node.name)) fail(in->arena->trap, "'%%%.*s' is defined twice", TEXT_ARG(node.name));
    IndexVector operands = {0};
    for (bool goes_on = arity || node.op == OP_PHI; goes_on; goes_on = accept(in, ",")) {
        NodeId operand = take_operand(in);
        PUSH(in->arena, operands, operand);
    }
    bool may_have_more = node.op == OP_PHI || (op_is(node.op, COMMUTATIVE) && node.op <= OP_XOR && !node.flags);
    if (may_have_more ? operands.count < (unsigned)arity : operands.count != (unsigned)arity)
        fail(in->arena->trap, "%.*s takes %d operands", TEXT_ARG(word), arity);
    unsigned width = node.op == NODE_BLOCK ? take_count(in, "a number of predecessors", 1, MOST_NODES)
                                           : width_of_result(in, &node, operands.items, operands.count);
    if (node.width && node.width != width)
        fail(in->arena->trap, "this value has %u bits, in place of %u", width, node.width);
    node.width = width;
    Buffer facts = {.arena = in->arena};
    while (accept(in, "(")) {
        take_fact(in, &node, &facts);
        if (!accept(in, ")")) expected(in, "')'");
    }
    node.text = buffer_text(&facts);
    NodeId id = add_node(in->arena, &in->r, node, operands.items, operands.count);
    *map_slot(in->arena, &in->names, node.name) = id;
}

static void read_condition(Reader *in, bool has_block) {
    Condition condition = {.block = has_block ? take_operand(in) : 0};
    if (has_block && node_at(&in->r, condition.block)->op != NODE_BLOCK) fail(in->arena->trap, "blockpc takes a block");
    if (has_block)
        condition.predecessor = take_count(in, "a predecessor", 0, node_at(&in->r, condition.block)->width - 1);
    condition.left = take_operand(in);
    condition.right = take_operand(in);
    settle_alike(in, (NodeId[]){condition.left, condition.right}, 2, 0);
    PUSH(in->arena, in->r.conditions, condition);
}

static void read_sides(Reader *in, bool has_left, bool has_right) {
    if (has_left == (in->r.left != 0))
        fail(in->arena->trap,
             has_left ? "this replacement has a left side already" : "a result needs an infer before it");
    if (has_left) in->r.line = in->line;
    NodeId left = has_left ? take_operand(in) : in->r.left;
    NodeId right = has_right ? take_operand(in) : 0;
    unsigned width = settle_alike(in, (NodeId[]){left, right}, 1 + has_right, 0);
    in->r.left = left;
    in->r.right = right;
    while (has_left && accept(in, "(")) {
        if (accept(in, "demandedBits"))
            in->r.demanded = take_bits(in, "01", width);
        else if (!accept(in, "harvestedFromUse"))
            expected(in, "demandedBits");
        if (!accept(in, ")")) expected(in, "')'");
    }
    if (has_right) end_replacement(in);
}

static void read_statement(Reader *in) {
    enum { PC, BLOCK_PC, INFER, RESULT, CAND };
    if (accept(in, "%")) {
        read_definition(in);
    } else {
        int keyword = word_index("pc blockpc infer result cand", take_name(in));
        if (keyword < 0) fail(in->arena->trap, "a line starts with a name, pc, blockpc, infer, result or cand");
        if (keyword == PC || keyword == BLOCK_PC)
            read_condition(in, keyword == BLOCK_PC);
        else
            read_sides(in, keyword != RESULT, keyword != INFER);
    }
    if (text_trim(in->rest).size) expected(in, "the end of the line");
}

void parse_replacements(Arena *arena, Text text, ReplacementVector *all) {
    Trap *trap = arena->trap;
    text_strip(&text, "\xef\xbb\xbf");
    trap->source = text.data;
    Reader in = {.arena = arena, .all = all, .r.file = trap->file};
    while (text.size) {
        Text line = text_take_line(&text);
        in.line++;
        in.rest = text_trim(text_split(&line, ';'));
        trap->position = in.rest.data;
        if (in.rest.size) read_statement(&in);
    }
    if (in.r.nodes.count && !in.r.left) fail(trap, "the file ends before an infer or a cand");
    end_replacement(&in);
    trap->file = trap->position = NULL;
}

void read_replacements(Arena *arena, const char *path, ReplacementVector *all) {
    arena->trap->file = path;
    arena->trap->position = NULL;
    parse_replacements(arena, read_file(arena, path).contents, all);
}
