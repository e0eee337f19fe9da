/* A switch becomes a binary search whose dense parts are jump tables. */
#include "legalize/legalizer.h"

#include <stdlib.h>

enum { FEWEST_CASES_IN_TABLE = 4, MOST_ENTRIES_PER_CASE = 10 };

typedef struct Case {
    int64_t key;
    BlockId target;
} Case;

typedef struct Search {
    Builder *b;
    Value value;
    BlockId otherwise;
} Search;

static int compare_cases(const void *a, const void *b) {
    int64_t x = ((const Case *)a)->key, y = ((const Case *)b)->key;
    return (x > y) - (x < y);
}

/* Branches to `target` where the condition holds, and goes on in a new block where not. */
static void leave_if(Builder *b, Value condition, BlockId target) {
    BlockId next = new_block(b->function);
    build_branch(b, condition, target, next);
    start_block(b, next);
}

static void build_table(const Search *s, const Case *cases, uint32_t count, uint32_t size) {
    Builder *b = s->b;
    BlockId *targets = NEW_UNSET(arena_of(b), BlockId, size);
    for (uint32_t i = 0; i < size; i++) targets[i] = s->otherwise;
    for (uint32_t i = 0; i < count; i++) targets[(uint64_t)cases[i].key - (uint64_t)cases[0].key] = cases[i].target;
    Value index = build_with_int(b, OP_SUB, s->value, cases[0].key);
    leave_if(b, build_compare_int(b, ICMP_UGT, index, size - 1), s->otherwise);
    build_terminator(b,
                     (Inst){.op = OP_TABLE_JUMP, .arg = {build_resize(b, OP_ZEXT, b->function->address_type, index)}},
                     targets, size);
}

static void build_search(const Search *s, const Case *cases, uint32_t count) {
    Builder *b = s->b;
    uint64_t span = (uint64_t)cases[count - 1].key - (uint64_t)cases[0].key;
    if (count < FEWEST_CASES_IN_TABLE) {
        for (uint32_t i = 0; i + 1 < count; i++)
            leave_if(b, build_compare_int(b, ICMP_EQ, s->value, cases[i].key), cases[i].target);
        build_branch(b, build_compare_int(b, ICMP_EQ, s->value, cases[count - 1].key), cases[count - 1].target,
                     s->otherwise);
    } else if (span < (uint64_t)count * MOST_ENTRIES_PER_CASE && !b->function->global->options->no_jump_tables) {
        build_table(s, cases, count, (uint32_t)span + 1);
    } else {
        BlockId upper = new_block(b->function);
        leave_if(b, build_compare_int(b, ICMP_SGE, s->value, cases[count / 2].key), upper);
        build_search(s, cases, count / 2);
        start_block(b, upper);
        build_search(s, cases + count / 2, count - count / 2);
    }
}

void legalize_switch(Builder *b, Operands operands, const BlockId *successors) {
    Search search = {b, operands.items[0], successors[0]};
    Case *cases = NEW_UNSET(arena_of(b), Case, operands.count);
    uint32_t count = 0;
    for (uint32_t i = 1; i < operands.count; i++) {
        cases[count].target = successors[i];
        if (is_constant(b, operands.items[i], &cases[count].key))
            count++;
        else /* wider than 64 bits */
            leave_if(b, build_compare(b, ICMP_EQ, search.value, operands.items[i]), successors[i]);
    }
    if (!count) {
        build_jump(b, search.otherwise);
        return;
    }
    qsort(cases, count, sizeof *cases, compare_cases);
    for (uint32_t i = 1; i < count; i++)
        if (cases[i].key == cases[i - 1].key)
            fail(b->function->trap, "a switch has the case %lld twice", (long long)cases[i].key);
    if (!has_register(b, type_of(b, search.value)) && type_bits(type_of(b, search.value)) < 64)
        search.value = build_convert(b, OP_SEXT, holding_of(b, type_of(b, search.value)).inner, search.value);
    build_search(&search, cases, count);
}
