/* What the words in rules name: types, operations, and the attributes of operations. */
#include "gen/gen.h"

Text type_expression(Generator *g, Type type) { return arena_format(g->arena, "0x%xU", type); }

Text type_constant(Generator *g, Text name) {
    TypeKind kind;
    if (text_strip(&name, "i"))
        kind = KIND_INT;
    else if (text_strip(&name, "f"))
        kind = KIND_FLOAT;
    else if (text_strip(&name, "bf"))
        kind = KIND_BFLOAT;
    else
        return TEXT("");
    bool gives_width = text_contains(name, "w");
    Text element_bits = text_split(&name, gives_width ? 'w' : 'x');
    uint64_t bits = 0;
    uint64_t count = 0; /* of lanes after an x, and of bits after a w */
    if (!text_to_number(element_bits, 10, &bits) || !bits) return TEXT("");
    if (name.size && !text_to_number(name, 10, &count)) return TEXT("");
    Type type = SCALAR_TYPE((Type)kind, (Type)bits);
    if (count) type = vector_of(type, (unsigned)(gives_width ? count / bits : count));
    return type_expression(g, type);
}

static int find_generic(Text name) {
    for (int op = 0; op < OP_TARGET; op++)
        if (text_is(name, op_name(op))) return op;
    return -1;
}

int attribute_number(int op, Text word) {
    switch (op) {
    case OP_ICMP:
    case OP_ICMP_MASK: return is_word_of(ICMP_NAMES, word) ? ICMP_EQ + word_index(ICMP_NAMES, word) : -1;
    case OP_FCMP:
    case OP_FCMP_MASK: return word_index(FCMP_NAMES, word);
    case OP_ATOMIC_LOAD:
    case OP_ATOMIC_STORE:
    case OP_CMPXCHG:
    case OP_FENCE: return word_index(ORDERING_NAMES, word);
    case OP_RMW: return word_index(RMW_NAMES, word);
    case OP_TLS_ADDRESS: return word_index(TLS_NAMES, word);
    case OP_SYMBOL: return word_index(ACCESS_NAMES, word);
    case OP_REDUCE: return find_generic(word);
    default: return -1;
    }
}

Operation *declare_operation(Generator *g, Text name) {
    name = arena_format(g->arena, "%.*s", TEXT_ARG(name));
    uint32_t *index = map_slot(g->arena, &g->operation_names, name);
    if (!*index) {
        PUSH(g->arena, g->operations, (Operation){.name = name});
        *index = g->operations.count;
    }
    return &g->operations.items[*index - 1];
}

/* An intrinsic is written @name, and only a type after its last dot is a suffix. */
Head parse_head(Generator *g, Text text) {
    Head head = {.suffix = text, .generic = -1};
    if (text_strip(&text, "@")) {
        const char *dot = memrchr(text.data, '.', text.size);
        head.suffix = dot ? text_between(dot + 1, text.data + text.size) : TEXT("");
        if (!type_constant(g, head.suffix).size && !text_is(head.suffix, "T")) head.suffix.size = 0;
        if (head.suffix.size) text.size -= strlen(".") + head.suffix.size;
        head.name = arena_format(g->arena, "%.*s%.*s", TEXT_ARG(g->intrinsic_prefix), TEXT_ARG(text));
    } else {
        head.name = text_split(&head.suffix, '.');
        head.generic = find_generic(head.name);
        if (head.generic < 0 && !map_get(&g->operation_names, head.name))
            REJECT(g, "there is no operation '%.*s'", TEXT_ARG(head.name));
    }
    Text constant = identifier(g, head.name);
    if (head.generic >= 0) {
        head.constant = arena_format(g->arena, "OP_%.*s", TEXT_ARG(constant));
    } else {
        head.operation = declare_operation(g, head.name);
        head.constant = arena_format(g->arena, "%.*s_OP_%.*s", TEXT_ARG(g->upper_prefix), TEXT_ARG(constant));
    }
    return head;
}
