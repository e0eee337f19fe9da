/* Finds the inputs that the search tries its candidates on. They are random, from a fixed seed, so that a search always
 * gives the same answer. */
#include "search.h"

enum { TRIES = 160, FEW = 12 };

static uint64_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return *seed ^ *seed >> 29;
}

/* Mistakes show at the edges: near zero, near powers of two, and near the expression's own constants. */
static uint64_t pick_input(const Replacement *r, unsigned width, uint64_t previous, uint64_t *seed) {
    const Node *other = node_at(r, (NodeId)(next_random(seed) >> 40) % r->nodes.count);
    uint64_t nudge = (next_random(seed) >> 40) % 3 - 1;
    uint64_t any = next_random(seed);
    uint64_t shift = (next_random(seed) >> 40) % width;
    const uint64_t choices[] = {any,
                                any,
                                any,
                                any >> (63 - shift % 64),
                                -(any >> (63 - shift % 64)),
                                shift,
                                nudge,
                                ((uint64_t)1 << shift % 64) + nudge,
                                ((uint64_t)1 << (width - 1) % 64) + nudge,
                                (uint64_t)other->value + nudge,
                                previous + nudge};
    return choices[(next_random(seed) >> 40) % COUNT_OF(choices)];
}

Example example_from_witness(Arena *arena, const Formula *f, NodeId count) {
    Example example = {NEW_ARRAY(arena, uint64_t, count), NEW_ARRAY(arena, bool, count)};
    for (NodeId id = 1; id < count; id++) {
        Z3_get_numeral_uint64(z3, witness(t_zext(f->values[id], 64)), &example.values[id]);
        example.is_poison[id] = f->poison[id] && witness(f->poison[id]) == t_truth(true);
    }
    return example;
}

/* Results that are new go first, so that the first few examples tell most apart. */
static void add_example(Arena *arena, ExampleVector *examples, const Replacement *r, Example example) {
    unsigned alike = 0;
    FOR_EACH(other, *examples) alike += other->values[r->left] == example.values[r->left];
    PUSH(arena, *examples, example);
    if (alike >= FEW) return;
    memmove(examples->items + 1, examples->items, (examples->count - 1) * sizeof example);
    examples->items[0] = example;
}

ExampleVector find_examples(Arena *arena, const Replacement *r, const Formula *f, unsigned effort) {
    ExampleVector examples = {0};
    TermVector inputs = {0};
    for (NodeId id = 1; id < r->nodes.count; id++)
        if (node_at(r, id)->op == NODE_VAR || node_at(r, id)->op == NODE_BLOCK) PUSH(arena, inputs, f->values[id]);
    Term *values = NEW_UNSET(arena, Term, inputs.count);
    uint64_t seed = 1;
    uint64_t number = 0;
    for (unsigned tries = 0; tries < TRIES; tries++) {
        for (uint32_t i = 0; i < inputs.count; i++) {
            number = pick_input(r, width_of(inputs.items[i]), number, &seed);
            values[i] = t_like(inputs.items[i], (int64_t)number);
        }
        set_witness(inputs.items, values, inputs.count);
        if (witness(f->is_defined) == t_truth(true))
            add_example(arena, &examples, r, example_from_witness(arena, f, r->nodes.count));
    }
    /* Where chance meets the conditions too seldom, the solver does. */
    Term is_new = f->is_defined;
    while (examples.count < FEW) {
        if (solve(is_new, effort) != ANSWER_SOMETIMES) break;
        Term is_other = t_truth(false);
        FOR_EACH(input, inputs) is_other = t_either(is_other, t_ne(*input, witness(*input)));
        is_new = t_both(is_new, is_other);
        add_example(arena, &examples, r, example_from_witness(arena, f, r->nodes.count));
    }
    return examples;
}
