/* Searches for an expression that is cheaper than a left side and may replace it. It is counterexample-guided
 * synthesis, with bottom-up enumeration.
 *
 * An expression's *size* is its number of operations. Size 0 holds the left side's variables and a few constants, and
 * each larger size is built from the smaller ones that were kept. An expression is known by its values on the first
 * TESTS examples, and of those with the same values only the cheapest is kept.
 *
 * One that has the left side's values is tried on the other examples, and then goes to the solver. An example that
 * refutes it moves among the first TESTS, and a new *round* starts from size 0. A proof lowers the bound on the cost.
 *
 * The work is exponential in the size, so it is limited in steps and in questions, never by the clock. */
#include "search.h"
#include "ir/constant.h"

#include <assert.h>

enum {
    TESTS = 24,
    LARGEST_SIZE = 5,
    LARGEST_KEPT = 3, /* larger expressions are tried, but are no operands of others */
    MOST_KEPT = 200000,
    TABLE_BITS = 19,
    TABLE_SIZE = 1 << TABLE_BITS,
    MOST_WIDTHS = 6,
    MOST_QUESTIONS = 60,      /* to the solver, in one search */
    STEPS_FOR_EFFORT = 10000, /* a step is about one expression tried */
    QUESTION_SHARE = 4,       /* one question gets this part of the effort, and at least LEAST_EFFORT */
    LEAST_EFFORT = 300,
};

/* After the kept expressions stand a few that are overwritten for each try. */
enum { SPARE_CONSTANT = MOST_KEPT, SPARE_SECOND_CONSTANT, SPARE_AMOUNT, SPARE_SHIFT, EXPR_CAPACITY };

typedef uint32_t ExprId; /* 0 is none */
typedef struct Expr {
    uint8_t op, attribute, width, cost;
    ExprId x[3];
    NodeId node; /* where it is one of the left side's */
    uint64_t values[TESTS];
} Expr;

typedef struct Search {
    Arena *arena;
    const Costs *costs;
    Replacement *r;
    Replacement best; /* with the cheapest right side that is proved so far, if any */
    Formula formula;
    NodeId own_count; /* the left side's nodes */
    unsigned width;   /* of the left side */
    unsigned bound;   /* a right side must cost less */
    unsigned effort;
    unsigned questions; /* asked so far */
    uint64_t steps;     /* left */
    uint64_t demanded;
    uint64_t wanted[TESTS]; /* the left side's values */
    ExampleVector examples;
    uint32_t telling; /* how many examples have been moved to the front */
    bool has_learned; /* one has in this round */
    Expr *exprs;
    uint32_t count;
    ExprId *table; /* hashed by width and values */
    uint8_t widths[MOST_WIDTHS];
    unsigned width_count;
    IndexVector by_size[LARGEST_KEPT + 1][MOST_WIDTHS]; /* the kept ones, by size and index of width */
} Search;

static uint64_t reverse(uint64_t x, unsigned width, unsigned unit) {
    uint64_t result = 0;
    for (unsigned at = 0; at < width; at += unit) result = result << unit | (x >> at & low_mask(unit));
    return result;
}

/* Operands are zero-extended. Returns false for poison. */
static inline bool calculate(const Expr *e, unsigned from, uint64_t x, uint64_t y, uint64_t z, uint64_t *result) {
    unsigned width = e->width;
    if (e->op >= OP_SHL && e->op <= OP_ASHR && y >= width) return false;
    switch (e->op) {
    case OP_ADD: x += y; break;
    case OP_SUB: x -= y; break;
    case OP_MUL: x *= y; break;
    case OP_SHL: x <<= y; break;
    case OP_LSHR: x >>= y; break;
    case OP_ASHR: x = (uint64_t)(sign_extend(x, width) >> y); break;
    case OP_AND: x &= y; break;
    case OP_OR: x |= y; break;
    case OP_XOR: x ^= y; break;
    case OP_ROTL: x = y % width ? x << y % width | x >> (width - y % width) : x; break;
    case OP_ROTR: x = y % width ? x >> y % width | x << (width - y % width) : x; break;
    case OP_CTPOP: x = (uint64_t)__builtin_popcountll(x); break;
    case OP_CTLZ: x = x ? width - 1 - floor_log2(x) : width; break;
    case OP_CTTZ: x = MIN(lowest_bit(x), width); break;
    case OP_BSWAP: x = reverse(x, width, 8); break;
    case OP_BITREVERSE: x = reverse(x, width, 1); break;
    case OP_SEXT: x = (uint64_t)sign_extend(x, from); break;
    case OP_SELECT: x = x ? y : z; break;
    case OP_ICMP: x = fold_icmp(e->attribute, sign_extend(x, from), sign_extend(y, from)); break;
    default: break;
    }
    *result = x & low_mask(width);
    return true;
}

static bool value_in(const Search *s, const Expr *e, const Example *example, uint64_t *result) {
    uint64_t x[3] = {0};
    *result = e->node ? example->values[e->node] : e->values[0];
    if (e->node || e->op == OP_CONST) return !example->is_poison[e->node];
    for (int i = 0; i < 3 && e->x[i]; i++)
        if (!value_in(s, &s->exprs[e->x[i]], example, &x[i])) return false;
    return calculate(e, s->exprs[e->x[0]].width, x[0], x[1], x[2], result);
}

/* Adds the expression to the replacement, sharing the nodes that it has already. A rotation becomes a funnel shift. */
static NodeId node_for(Search *s, Replacement *r, const Expr *e) {
    if (e->node) return e->node;
    Node node = {.op = e->op,
                 .attribute = e->attribute,
                 .width = e->width,
                 .value = e->op == OP_CONST ? sign_extend(e->values[0], e->width) : 0};
    NodeId x[3] = {0};
    unsigned count = 0;
    for (; count < 3 && e->x[count]; count++) x[count] = node_for(s, r, &s->exprs[e->x[count]]);
    if (e->op == OP_ROTL || e->op == OP_ROTR) {
        node.op = e->op == OP_ROTL ? OP_FSHL : OP_FSHR;
        x[count++] = x[1];
        x[1] = x[0];
    }
    for (NodeId id = s->own_count; id < r->nodes.count; id++) {
        const Node *other = node_at(r, id);
        if (other->op == node.op && other->attribute == node.attribute && other->width == node.width &&
            other->value == node.value && !memcmp(other->operands.items, x, count * sizeof(NodeId)))
            return id;
    }
    return add_node(s->arena, r, node, x, count);
}

/* Moves an example among the first TESTS, in place of the one that has been there longest. */
static void promote(Search *s, uint32_t index) {
    Example example = s->examples.items[index];
    uint32_t place = s->telling++ % MIN(TESTS, s->examples.count);
    s->examples.items[index] = s->examples.items[place];
    s->examples.items[place] = example;
    s->has_learned = true;
}

/* For an expression that passes the first examples. Those that it fails are noted, and lead in the next round. */
static void consider(Search *s, const Expr *e) {
    s->steps -= MIN(s->steps, s->examples.count);
    for (uint32_t i = 0; i < s->examples.count; i++) {
        uint64_t value = 0;
        if (value_in(s, e, &s->examples.items[i], &value) &&
            !((value ^ s->examples.items[i].values[s->r->left]) & s->demanded))
            continue;
        if (i >= TESTS) promote(s, i);
        return;
    }
    Replacement tried = *s->r;
    tried.nodes.capacity = tried.nodes.count; /* so that it grows into a copy */
    tried.right = node_for(s, &tried, e);
    unsigned cost = cost_of_side(s->arena, s->costs, &tried, tried.right);
    if (cost >= s->bound || s->questions++ >= MOST_QUESTIONS) return;
    Formula f = s->formula;
    translate_more(s->arena, &tried, &f, s->own_count);
    Answer answer = find_counterexample(&tried, &f, MAX(s->effort / QUESTION_SHARE, LEAST_EFFORT));
    if (answer == ANSWER_UNKNOWN) s->questions += MOST_QUESTIONS / QUESTION_SHARE;
    if (answer == ANSWER_SOMETIMES) {
        Example example = example_from_witness(s->arena, &s->formula, s->own_count);
        PUSH(s->arena, s->examples, example);
        promote(s, s->examples.count - 1);
    } else if (answer == ANSWER_NEVER) {
        s->best = tried;
        s->bound = cost;
    }
}

static unsigned width_index(const Search *s, unsigned width) {
    unsigned index = 0;
    while (index < s->width_count && s->widths[index] != width) index++;
    return index;
}

/* Of two alike, the first stays unless the second is cheaper. */
static void keep(Search *s, const Expr *e, unsigned size) {
    uint64_t hash = e->width;
    for (int i = 0; i < TESTS; i++) hash = (hash ^ hash >> 31 ^ e->values[i]) * 0x9e3779b97f4a7c15;
    assert(size <= LARGEST_KEPT && width_index(s, e->width) < s->width_count);
    ExprId *slot = &s->table[hash >> (64 - TABLE_BITS)];
    while (*slot &&
           (s->exprs[*slot].width != e->width || memcmp(s->exprs[*slot].values, e->values, sizeof e->values) != 0))
        slot = s->table + (slot - s->table + 1) % TABLE_SIZE;
    if ((*slot && s->exprs[*slot].cost <= e->cost) || s->count >= MOST_KEPT) return;
    *slot = s->count++;
    s->exprs[*slot] = *e;
    PUSH(s->arena, s->by_size[size][width_index(s, e->width)], *slot);
}

static unsigned own_cost(const Search *s, Op op, unsigned width) { return s->costs->of[op][size_class(width)]; }

/* The cost of a tree may count a shared part twice, so it is allowed one more than the bound. */
static void try_operation(Search *s, Expr e, unsigned size, bool keeps) {
    const Expr *x = &s->exprs[e.x[0]];
    const Expr *y = &s->exprs[e.x[1]];
    const Expr *z = &s->exprs[e.x[2]];
    e.cost = (uint8_t)(own_cost(s, e.op, e.op == OP_ICMP ? x->width : e.width) + x->cost + y->cost + z->cost);
    if (s->steps) s->steps--;
    if (e.cost >= s->bound + (size > LARGEST_KEPT)) return;
    bool matches = e.width == s->width;
    for (int i = 0; i < TESTS; i++) {
        if (!calculate(&e, x->width, x->values[i], y->values[i], z->values[i], &e.values[i])) return;
        matches &= !((e.values[i] ^ s->wanted[i]) & s->demanded);
        if (!matches && !keeps) return;
    }
    if (matches) consider(s, &e);
    if (!keeps) return;
    s->steps -= MIN(s->steps, TESTS);
    keep(s, &e, size);
}

static ExprId spare_constant(Search *s, ExprId slot, unsigned width, uint64_t value) {
    assert(slot >= MOST_KEPT && slot < EXPR_CAPACITY);
    Expr *e = &s->exprs[slot];
    *e = (Expr){.op = OP_CONST, .width = (uint8_t)width};
    for (int i = 0; i < TESTS; i++) e->values[i] = value & low_mask(width);
    return slot;
}

static void try_with_constant(Search *s, Op op, unsigned attribute, ExprId x, uint64_t value, bool is_first) {
    ExprId k = spare_constant(s, SPARE_CONSTANT, s->exprs[x].width, value);
    try_operation(
        s, (Expr){.op = op, .attribute = attribute, .width = s->width, .x = {is_first ? k : x, is_first ? x : k}}, 0,
        false);
}

/* Tries to compare x with the constant that parts the examples where the left side is true from the others. */
static void solve_comparison(Search *s, ExprId x) {
    const Expr *e = &s->exprs[x];
    for (int is_signed = 0; is_signed < 2; is_signed++) {
        uint64_t sign = is_signed ? (uint64_t)1 << (e->width - 1) : 0;
        uint64_t most[2] = {0}; /* the greatest x where the left side is false, and where it is true */
        for (int i = 0; i < TESTS; i++) most[s->wanted[i] & 1] = MAX(most[s->wanted[i] & 1], e->values[i] ^ sign);
        try_with_constant(s, OP_ICMP, is_signed ? ICMP_SLT : ICMP_ULT, x, (most[1] + 1) ^ sign, false);
        try_with_constant(s, OP_ICMP, is_signed ? ICMP_SLT : ICMP_ULT, x, most[0] ^ sign, true);
        try_with_constant(s, OP_ICMP, is_signed ? ICMP_NE : ICMP_EQ, x, most[!is_signed] ^ sign, false);
    }
}

/* The inverse modulo 2^64, by Newton's method: each step doubles the bits that are right. */
static uint64_t inverse_of(uint64_t odd) {
    uint64_t inverse = odd;
    for (int i = 0; i < 5; i++) inverse *= 2 - odd * inverse;
    return inverse;
}

/* Works out the constant that one more operation would need to fit the examples. A wrong one earns another example. */
static void solve_for_constant(Search *s, ExprId x) {
    const Expr *e = &s->exprs[x];
    if (e->op == OP_CONST || e->cost + 1U >= s->bound) return;
    if (s->width == 1 && e->width > 1) solve_comparison(s, x);
    uint64_t ever = 0;              /* the bits that are set in some wanted value */
    uint64_t always = ~(uint64_t)0; /* those set in all */
    uint64_t arms[2] = {0};         /* a wanted value where x is false, and one where it is true */
    int oddest = 0;                 /* the example where x has the fewest trailing zeros */
    for (int i = 0; i < TESTS; i++) {
        ever |= s->wanted[i];
        always &= s->wanted[i];
        arms[e->values[i] & 1] = s->wanted[i];
        if (lowest_bit(e->values[i]) < lowest_bit(e->values[oddest])) oddest = i;
    }
    if (e->width == 1 && s->width > 1)
        try_operation(s,
                      (Expr){.op = OP_SELECT,
                             .width = s->width,
                             .x = {x, spare_constant(s, SPARE_CONSTANT, s->width, arms[1]),
                                   spare_constant(s, SPARE_SECOND_CONSTANT, s->width, arms[0])}},
                      0, false);
    if (e->width != s->width || e->width == 1) return;
    unsigned zeros = lowest_bit(e->values[oddest]) % 64;
    try_with_constant(s, OP_ADD, 0, x, s->wanted[0] - e->values[0], false);
    try_with_constant(s, OP_SUB, 0, x, s->wanted[0] + e->values[0], true);
    try_with_constant(s, OP_XOR, 0, x, s->wanted[0] ^ e->values[0], false);
    try_with_constant(s, OP_AND, 0, x, ever, false);
    try_with_constant(s, OP_OR, 0, x, always, false);
    try_with_constant(s, OP_MUL, 0, x, (s->wanted[oddest] >> zeros) * inverse_of(e->values[oddest] >> zeros), false);
}

/* Shifts by every amount would swamp the others if they were kept, so they are only tried last and next to last. */
static void try_shifts(Search *s, ExprId x) {
    static const uint8_t shifts[] = {OP_SHL, OP_LSHR, OP_ASHR, OP_ROTL};
    unsigned width = s->exprs[x].width;
    if (s->exprs[x].op == OP_CONST) return;
    for (size_t i = 0; i < COUNT_OF(shifts); i++) {
        if (s->exprs[x].cost + 1U >= s->bound) return; /* a try may have lowered the bound */
        for (unsigned amount = 1; amount < width; amount++) {
            Expr *e = &s->exprs[SPARE_SHIFT];
            *e = (Expr){.op = shifts[i],
                        .width = width,
                        .cost = s->exprs[x].cost + 1,
                        .x = {x, spare_constant(s, SPARE_AMOUNT, width, amount)}};
            for (int test = 0; test < TESTS; test++)
                calculate(e, width, s->exprs[x].values[test], amount, 0, &e->values[test]);
            if (width == s->width) try_operation(s, *e, 0, false);
            solve_for_constant(s, SPARE_SHIFT);
        }
    }
}

static void try_pair(Search *s, ExprId x, ExprId y, unsigned size, bool keeps) {
    static const uint8_t ops[] = {OP_AND,  OP_OR,   OP_XOR, OP_ADD,  OP_SUB, OP_SHL,
                                  OP_LSHR, OP_ASHR, OP_MUL, OP_ROTL, OP_ROTR};
    static const uint8_t predicates[] = {ICMP_EQ, ICMP_NE, ICMP_ULT, ICMP_SLT, ICMP_ULE, ICMP_SLE};
    unsigned width = s->exprs[x].width;
    enum { BITWISE_OPS = 3, SYMMETRIC_PREDICATES = 2 }; /* these stand first in their tables */
    bool is_x_fixed = s->exprs[x].op == OP_CONST;
    bool is_y_fixed = s->exprs[y].op == OP_CONST;
    if (x == y || (is_x_fixed && is_y_fixed)) return;
    /* What commutes is tried in only one order. */
    bool is_ordered = is_y_fixed || (!is_x_fixed && x < y);
    if (keeps || width == s->width) {
        size_t count = width == 1 ? BITWISE_OPS : COUNT_OF(ops);
        for (size_t i = 0; i < count; i++)
            if (is_ordered || !op_is(ops[i], COMMUTATIVE))
                try_operation(s, (Expr){.op = ops[i], .width = width, .x = {x, y}}, size, keeps);
    }
    if (width > 1 && (keeps || s->width == 1)) {
        for (size_t i = is_ordered ? 0 : SYMMETRIC_PREDICATES; i < COUNT_OF(predicates); i++)
            try_operation(s, (Expr){.op = OP_ICMP, .attribute = predicates[i], .width = 1, .x = {x, y}}, size, keeps);
    }
}

static void try_unary(Search *s, ExprId x, unsigned size, bool keeps) {
    static const uint8_t ops[] = {OP_CTPOP, OP_CTLZ, OP_CTTZ, OP_BITREVERSE, OP_BSWAP};
    unsigned from = s->exprs[x].width;
    if (s->exprs[x].op == OP_CONST) return;
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        if (from < 8 || (ops[i] == OP_BSWAP && from % 16)) continue;
        try_operation(s, (Expr){.op = ops[i], .width = from, .x = {x}}, size, keeps);
    }
    for (const uint8_t *to = s->widths; to < s->widths + s->width_count; to++) {
        if (*to != from)
            try_operation(s, (Expr){.op = *to < from ? OP_TRUNC : OP_ZEXT, .width = *to, .x = {x}}, size, keeps);
        if (*to > from) try_operation(s, (Expr){.op = OP_SEXT, .width = *to, .x = {x}}, size, keeps);
    }
}

static void try_selects(Search *s, unsigned size, unsigned index, bool keeps) {
    for (unsigned first = 0; first < MIN(size, LARGEST_KEPT + 1); first++)
        for (unsigned second = 0; first + second < size; second++) {
            unsigned third = size - 1 - first - second;
            if (second > 1 || third > 1) continue;
            FOR_EACH(c, s->by_size[first][width_index(s, 1)])
                FOR_EACH(x, s->by_size[second][index])
                    FOR_EACH(y, s->by_size[third][index]) {
                        if (!s->steps) return;
                        if (*x != *y && s->exprs[*c].op != OP_CONST)
                            try_operation(s, (Expr){.op = OP_SELECT, .width = s->widths[index], .x = {*c, *x, *y}},
                                          size, keeps);
                    }
        }
}

/* Tries the expressions of that size, and with `keeps` keeps them as operands for larger ones. Operands of like sizes
 * go first: they are fewer, and more often the answer. */
static void enumerate(Search *s, unsigned size, bool keeps) {
    if (size - 1 <= LARGEST_KEPT) {
        for (unsigned index = 0; index < s->width_count; index++)
            FOR_EACH(x, s->by_size[size - 1][index]) try_unary(s, *x, size, keeps);
    }
    for (unsigned larger = size / 2; larger < MIN(size, LARGEST_KEPT + 1); larger++) {
        for (unsigned index = 0; index < s->width_count; index++) {
            FOR_EACH(x, s->by_size[larger][index]) {
                if (!s->steps || (keeps && s->count >= MOST_KEPT) ||
                    (!keeps && s->width > 1 && s->widths[index] != s->width))
                    break;
                FOR_EACH(y, s->by_size[size - 1 - larger][index]) {
                    if (s->exprs[*x].cost + s->exprs[*y].cost >= s->bound) continue;
                    try_pair(s, *x, *y, size, keeps);
                    if (2 * larger + 1 != size) try_pair(s, *y, *x, size, keeps);
                }
            }
        }
    }
    for (unsigned index = 0; index < s->width_count; index++)
        if (s->widths[index] > 1 && (keeps ? size < LARGEST_KEPT : s->widths[index] == s->width))
            try_selects(s, size, index, keeps);
}

static void add_constant(Search *s, unsigned width, uint64_t value) {
    const Expr *e = &s->exprs[spare_constant(s, SPARE_CONSTANT, width, value)];
    keep(s, e, 0);
}

/* A value of the left side counts as one operation, however it is made. */
static void add_own_node(Search *s, NodeId id) {
    const Node *node = node_at(s->r, id);
    Expr e = {.op = NODE_VAR,
              .width = (uint8_t)node->width,
              .cost = (uint8_t)MIN(cost_of_side(s->arena, s->costs, s->r, id), UNAVAILABLE),
              .node = id};
    for (uint32_t i = 0; i < TESTS; i++) {
        if (s->examples.items[i % s->examples.count].is_poison[id]) return;
        e.values[i] = s->examples.items[i % s->examples.count].values[id];
    }
    if (e.width == s->width) consider(s, &e);
    keep(s, &e, e.cost != 0);
}

static void start_round(Search *s) {
    memset(s->table, 0, TABLE_SIZE * sizeof *s->table);
    memset(s->by_size, 0, sizeof s->by_size);
    s->count = 1;
    s->has_learned = false;
    for (uint32_t i = 0; i < TESTS; i++) s->wanted[i] = s->examples.items[i % s->examples.count].values[s->r->left];
    for (const uint8_t *width = s->widths; width < s->widths + s->width_count; width++) {
        for (int64_t value = -1; value <= 1; value++) add_constant(s, *width, (uint64_t)value);
        add_constant(s, *width, *width - 1U);
    }
    consider(s, &s->exprs[spare_constant(s, SPARE_CONSTANT, s->width, s->wanted[0])]);
    for (NodeId id = 1; id < s->own_count; id++) {
        const Node *node = node_at(s->r, id);
        if (width_index(s, node->width) == s->width_count || node->op == NODE_BLOCK || node->op == NODE_WITH_OVERFLOW ||
            id == s->r->left)
            continue;
        if (node->op != OP_CONST) {
            add_own_node(s, id);
            continue;
        }
        add_constant(s, node->width, (uint64_t)node->value);
        if (s->width > 1) add_constant(s, s->width, (uint64_t)node->value);
    }
}

/* Each operation costs about 1, so a size beyond the bound cannot win. One at the bound gets a try until there is an
 * answer, since some operations are free. */
static bool may_be_cheaper(const Search *s, unsigned size) {
    return s->best.right ? size < s->bound : size <= s->bound;
}

/* Tries the kept expressions of that size under one more operation with a constant. */
static void try_constants(Search *s, unsigned size) {
    for (unsigned index = 0; index < s->width_count; index++) {
        FOR_EACH(x, s->by_size[size][index]) solve_for_constant(s, *x);
        if (size > 1) continue;
        FOR_EACH(x, s->by_size[size][index]) try_shifts(s, *x);
    }
}

static void run_round(Search *s) {
    start_round(s);
    for (unsigned size = 1; size <= LARGEST_SIZE && may_be_cheaper(s, size); size++) {
        if (!s->steps || s->questions >= MOST_QUESTIONS) return;
        if (s->has_learned && size > 2) return; /* the large sizes are left for a round with the better examples */
        enumerate(s, size, false);
        if (size > LARGEST_KEPT) continue;
        try_constants(s, size - 1);
        if (may_be_cheaper(s, size + 1)) enumerate(s, size, true);
    }
}

static void add_width(Search *s, unsigned width) {
    if (width <= 64 && s->width_count < MOST_WIDTHS && width_index(s, width) == s->width_count)
        s->widths[s->width_count++] = (uint8_t)width;
}

bool find_cheaper(Arena *arena, const Costs *costs, Replacement *r, unsigned effort) {
    Search s = {.arena = arena,
                .costs = costs,
                .r = r,
                .own_count = r->nodes.count,
                .width = node_at(r, r->left)->width,
                .effort = effort};
    s.bound = MIN(cost_of_side(arena, costs, r, r->left), 4 * UNAVAILABLE);
    if (s.width > 64 || !s.bound) return false;
    open_terms(arena);
    s.formula = translate(arena, r);
    s.examples = find_examples(arena, r, &s.formula, effort);
    Z3_get_numeral_uint64(z3, s.formula.demanded, &s.demanded);
    add_width(&s, s.width);
    add_width(&s, 1);
    FOR_EACH(node, r->nodes)
        if (node->width && node->op != NODE_BLOCK && node->op != NODE_WITH_OVERFLOW) add_width(&s, node->width);
    s.exprs = NEW_UNSET(arena, Expr, EXPR_CAPACITY);
    s.exprs[0] = (Expr){0};
    s.table = NEW_UNSET(arena, uint32_t, TABLE_SIZE);
    s.steps = (uint64_t)effort * STEPS_FOR_EFFORT;
    s.has_learned = s.examples.count;
    for (int round = 0; round < MOST_QUESTIONS && s.has_learned && s.bound; round++) run_round(&s);
    close_terms();
    if (s.best.right) *r = s.best;
    return s.best.right;
}
