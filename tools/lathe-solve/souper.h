/* Replacements in Souper's text format: a graph of integer operations, what is known of it, and perhaps a right side.
 */
#pragma once
#include "values.h"

typedef uint32_t NodeId; /* 0 is none */
enum { WIDEST_NODE = 4096, MOST_NODES = 1 << 16 };
enum { NO_SIGNED_WRAP = 1, NO_UNSIGNED_WRAP = 2, IS_EXACT = 4, HAS_EXTERNAL_USES = 8 };

/* A node's operation is one of the IR's. Those that only Souper has borrow the numbers of IR operations that it lacks.
 */
#define NODE_VAR OP_RESULT
#define NODE_BLOCK OP_LANDING       /* the first operand of a phi */
#define NODE_WITH_OVERFLOW OP_TUPLE /* a result with its overflow bit on top; the attribute is the test's operation */
#define NODE_FIELD OP_EXTRACT       /* `extractvalue`, of one of those */

typedef struct Node {
    uint8_t op, attribute, flags;
    unsigned width; /* of a block: its predecessors */
    IndexVector operands;
    int64_t value; /* of a constant of up to 64 bits, sign-extended */
    Text text;     /* a wider constant's digits, or a variable's facts */
    Text name;     /* may be empty */
} Node;

/* A `pc` (path condition) says that two nodes are equal. A `blockpc` says so only where `block` is entered from that
 * predecessor. */
typedef struct Condition {
    NodeId left, right, block;
    unsigned predecessor;
} Condition;

/* Operands come before their users. */
typedef struct Replacement {
    VECTOR(Node) nodes;
    VECTOR(Condition) conditions;
    NodeId left, right;
    Text demanded; /* a digit for each bit, or nothing for all */
    const char *file;
    unsigned line;
} Replacement;

typedef VECTOR(Replacement) ReplacementVector;

static inline Node *node_at(const Replacement *r, NodeId id) { return &r->nodes.items[id]; }

/* souper_text.c */
NodeId add_node(Arena *arena, Replacement *r, Node node, const NodeId *operands, unsigned count);
/* Finds the operation of that name. Returns how many operands it takes, or -1. */
int operation_named(Text name, Node *node);
/* Ends in `infer`, and then in `result` where there is a right side. */
void write_replacement(Buffer *out, const Replacement *r);

/* souper_read.c */
void parse_replacements(Arena *arena, Text text, ReplacementVector *all);
void read_replacements(Arena *arena, const char *path, ReplacementVector *all);

/* souper_terms.c. As in Souper, a variable is never poison, and a division by zero is. */
typedef struct Formula {
    Term *values, *poison; /* of each node */
    Term is_defined;       /* what is known holds, and the left side is not poison */
    Term demanded;
} Formula;
Formula translate(Arena *arena, const Replacement *r);
/* Adds the nodes from `first` on, which hold no variable. */
void translate_more(Arena *arena, const Replacement *r, Formula *f, NodeId first);
Answer find_counterexample(const Replacement *r, const Formula *f, unsigned effort);
