/* A switch becomes a search, balanced by weight, among clusters of cases: ranges, jump tables and sets of bits. */
#include "legalize/legalizer.h"

#include <stdlib.h>

enum { FEWEST_CASES_IN_TABLE = 4, MOST_ENTRIES_PER_CASE = 10, MOST_TARGETS_TESTED = 3, LONGEST_CHAIN = 3 };

/* Consecutive values that lead to one block. */
typedef struct Case {
    int64_t low, high;
    uint64_t weight;
    BlockId target;
} Case;

typedef struct Cluster {
    enum { ONE_RANGE, TABLE, BITS } kind;
    const Case *cases;
    uint32_t count;
    int64_t low, high;
    uint64_t weight, weight_before;
} Cluster;

typedef struct Search {
    Builder *b;
    Value value;
    BlockId otherwise;
    uint64_t weight_otherwise;
    bool is_complete; /* some case is sure to match */
    bool is_weighed;  /* by the input */
} Search;

static int compare_cases(const void *a, const void *b) {
    int64_t x = ((const Case *)a)->low, y = ((const Case *)b)->low;
    return (x > y) - (x < y);
}

static uint64_t distance(int64_t low, int64_t high) { return (uint64_t)high - (uint64_t)low; }

static void branch(const Search *s, Value condition, BlockId target, BlockId otherwise, uint8_t odds) {
    bool may_leave_loop = !s->is_weighed && target == s->otherwise;
    build_terminator(s->b, (Inst){.op = OP_BRANCH, .attribute = may_leave_loop ? 0 : odds, .arg = {condition}},
                     (BlockId[]){target, otherwise}, 2);
}

/* Branches to `target` where the condition holds, and goes on in a new block where not. */
static void leave_if(const Search *s, Value condition, BlockId target, uint8_t odds) {
    BlockId next = new_block(s->b->function);
    branch(s, condition, target, next, odds);
    start_block(s->b, next);
}

static Value offset_from(const Search *s, int64_t low) { return build_with_int(s->b, OP_SUB, s->value, low); }

static void build_table(const Search *s, const Cluster *cluster, Value index) {
    uint32_t size = (uint32_t)distance(cluster->low, cluster->high) + 1;
    BlockId *targets = NEW_UNSET(arena_of(s->b), BlockId, size);
    for (uint32_t i = 0; i < size; i++) targets[i] = s->otherwise;
    for (const Case *c = cluster->cases; c < cluster->cases + cluster->count; c++)
        for (uint64_t i = distance(cluster->low, c->low); i <= distance(cluster->low, c->high); i++)
            targets[i] = c->target;
    build_terminator(
        s->b, (Inst){.op = OP_TABLE_JUMP, .arg = {build_resize(s->b, OP_ZEXT, s->b->function->address_type, index)}},
        targets, size);
}

static void build_bit_tests(const Search *s, const Cluster *cluster, Value index) {
    Builder *b = s->b;
    Type type = distance(cluster->low, cluster->high) < 32 ? TYPE_I32 : TYPE_I64;
    index = build_resize(b, OP_ZEXT, type, index);
    uint64_t tested = 0;
    for (const Case *first = cluster->cases; first < cluster->cases + cluster->count; first++) {
        uint64_t members = 0;
        for (const Case *c = first; c < cluster->cases + cluster->count; c++)
            if (c->target == first->target)
                members |= low_mask(distance(c->low, c->high) + 1) << distance(cluster->low, c->low);
        if (members & tested) continue;
        tested |= members;
        Value bit = build_with_int(b, OP_AND, build_binary(b, OP_LSHR, build_int(b, type, (int64_t)members), index), 1);
        leave_if(s, build_compare_int(b, ICMP_NE, bit, 0), first->target, 0);
    }
    build_jump(b, s->otherwise);
}

/* Goes on to `next` where the value lies outside the cluster; that is 0 where it cannot. */
static void build_cluster(const Search *s, const Cluster *cluster, BlockId next, uint64_t weight_next) {
    Builder *b = s->b;
    uint64_t span = distance(cluster->low, cluster->high);
    uint8_t odds = encode_odds(cluster->weight, weight_next);
    if (cluster->kind == ONE_RANGE && !next) {
        build_jump(b, cluster->cases->target);
    } else if (cluster->kind == ONE_RANGE) {
        Value is_within = span ? build_compare_int(b, ICMP_ULE, offset_from(s, cluster->low), (int64_t)span)
                               : build_compare_int(b, ICMP_EQ, s->value, cluster->low);
        branch(s, is_within, cluster->cases->target, next, s->is_weighed ? odds : 0);
    } else {
        Value index = offset_from(s, cluster->low);
        if (next) leave_if(s, build_compare_int(b, ICMP_UGT, index, (int64_t)span), next, opposite_odds(odds));
        (cluster->kind == TABLE ? build_table : build_bit_tests)(s, cluster, index);
    }
}

static uint64_t total_weight(const Cluster *clusters, uint32_t count) {
    return clusters[count - 1].weight_before + clusters[count - 1].weight - clusters[0].weight_before;
}

/* The heaviest go first. */
static void build_chain(const Search *s, const Cluster *clusters, uint32_t count) {
    uint64_t left = total_weight(clusters, count) + s->weight_otherwise;
    for (unsigned done = 0, step = 1; step <= count; step++) {
        unsigned best = lowest_bit(~done);
        for (unsigned i = best; i < count; i++)
            if (!(done >> i & 1) && clusters[i].weight > clusters[best].weight) best = i;
        done |= 1U << best;
        BlockId next = step < count ? new_block(s->b->function) : s->is_complete ? 0 : s->otherwise;
        build_cluster(s, &clusters[best], next, left -= clusters[best].weight);
        if (step < count) start_block(s->b, next);
    }
}

/* Each side gets at least an eighth of the clusters, which bounds the depth. */
static void build_search(const Search *s, const Cluster *clusters, uint32_t count) {
    if (count <= LONGEST_CHAIN) {
        build_chain(s, clusters, count);
        return;
    }
    uint64_t total = total_weight(clusters, count);
    uint32_t lower = count / 8 + 1;
    while (lower < count - count / 8 - 1 && 2 * total_weight(clusters, lower) + clusters[lower].weight <= total)
        lower++;
    BlockId upper = new_block(s->b->function);
    leave_if(s, build_compare_int(s->b, ICMP_SGE, s->value, clusters[lower].low), upper,
             encode_odds(total - total_weight(clusters, lower), total_weight(clusters, lower)));
    build_search(s, clusters, lower);
    start_block(s->b, upper);
    build_search(s, clusters + lower, count - lower);
}

/* How many cases from the first on are worth a table. The search gives up where many in a row have not helped. */
static uint32_t table_length(const Search *s, const Case *cases, uint32_t count) {
    enum { PATIENCE = 32 };
    uint32_t best = 0;
    uint64_t most_entries = function_flags(s->b->function) & ATTR_OPTSIZE ? 3 : MOST_ENTRIES_PER_CASE;
    for (uint32_t length = FEWEST_CASES_IN_TABLE; length <= MIN(count, best + PATIENCE); length++)
        if (distance(cases[0].low, cases[length - 1].high) < length * most_entries) best = length;
    return s->b->function->global->options->no_jump_tables ? 0 : best;
}

/* How many are worth testing as bits: a test for each target must save comparisons. */
static uint32_t bits_length(const Search *s, const Case *cases, uint32_t count) {
    BlockId targets[MOST_TARGETS_TESTED + 1];
    uint32_t best = 0;
    for (unsigned i = 0, distinct = 0, comparisons = 0;
         i < count && distance(cases[0].low, cases[i].high) < legalizer_of(s->b)->word_bits; i++) {
        unsigned known = 0;
        for (targets[distinct] = cases[i].target; targets[known] != cases[i].target;) known++;
        if ((distinct += known == distinct) > MOST_TARGETS_TESTED) break;
        comparisons += 1 + (cases[i].low != cases[i].high);
        if (i && comparisons >= (distinct == 1 ? 3 : distinct + 3)) best = i + 1;
    }
    return s->b->function->optimizes ? best : 0;
}

static void build_clusters(const Search *s, const Case *cases, uint32_t count) {
    VECTOR(Cluster) clusters = {0};
    uint64_t weight = 0;
    for (uint32_t at = 0; at < count; at += LAST(clusters).count) {
        uint32_t tabled = table_length(s, cases + at, count - at), tested = bits_length(s, cases + at, count - at);
        Cluster cluster = {.kind = tabled > tested ? TABLE
                                   : tested        ? BITS
                                                   : ONE_RANGE,
                           .cases = cases + at,
                           .count = MAX(MAX(tabled, tested), 1),
                           .weight_before = weight};
        cluster.low = cases[at].low;
        cluster.high = cases[at + cluster.count - 1].high;
        /* Starting at zero saves a subtraction, where no other cluster lies in the way. */
        if (!at && cluster.low > 0 &&
            (cluster.kind == BITS ? cluster.high < (int64_t)legalizer_of(s->b)->word_bits
                                  : cluster.kind == TABLE && cluster.low < 3))
            cluster.low = 0;
        for (uint32_t i = 0; i < cluster.count; i++) cluster.weight += cases[at + i].weight;
        weight += cluster.weight;
        PUSH(arena_of(s->b), clusters, cluster);
    }
    build_search(s, clusters.items, clusters.count);
}

static uint32_t join_neighbours(const Search *s, Case *cases, uint32_t count) {
    uint32_t last = 0;
    for (uint32_t i = 1; i < count; i++) {
        if (cases[i].low == cases[last].high)
            fail(s->b->function->trap, "a switch has the case %lld twice", (long long)cases[i].low);
        if (cases[i].target != cases[last].target || cases[i].low - 1 != cases[last].high) {
            cases[++last] = cases[i];
            continue;
        }
        cases[last].high = cases[i].high;
        cases[last].weight += cases[i].weight;
    }
    return last + 1;
}

/* A case that is taken more often than all others together is tested before them. */
static void peel_likely_case(const Search *s, const Case *cases, uint32_t count) {
    uint64_t total = s->weight_otherwise;
    for (uint32_t i = 0; i < count; i++) total += cases[i].weight;
    for (const Case *c = cases; count > LONGEST_CHAIN && c < cases + count; c++)
        if (c->low == c->high && c->weight > 2 * (total - c->weight))
            leave_if(s, build_compare_int(s->b, ICMP_EQ, s->value, c->low), c->target,
                     encode_odds(c->weight, total - c->weight));
}

void legalize_switch(Builder *b, Operands operands, const BlockId *successors, const uint32_t *weights,
                     bool is_complete) {
    Search search = {b, operands.items[0], successors[0], weights ? weights[0] : 1, is_complete, weights};
    Case *cases = NEW_UNSET(arena_of(b), Case, operands.count);
    uint32_t count = 0;
    for (uint32_t i = 1; i < operands.count; i++) {
        int64_t key = 0;
        if (is_constant(b, operands.items[i], &key))
            cases[count++] = (Case){key, key, weights ? weights[i] : 1, successors[i]};
        else /* wider than 64 bits */
            leave_if(&search, build_compare(b, ICMP_EQ, search.value, operands.items[i]), successors[i], 0);
    }
    if (!count) {
        build_jump(b, search.otherwise);
        return;
    }
    qsort(cases, count, sizeof *cases, compare_cases);
    count = join_neighbours(&search, cases, count);
    Type type = type_of(b, search.value);
    if (type_bits(type) < 32 ? count > 2 || !has_register(b, type) : type_bits(type) < 64 && !has_register(b, type))
        search.value = build_convert(b, cases[0].low < 0 ? OP_SEXT : OP_ZEXT,
                                     type_bits(type) < 32 ? TYPE_I32 : TYPE_I64, search.value);
    peel_likely_case(&search, cases, count);
    build_clusters(&search, cases, count);
}
