/* A switch becomes branches and jump tables. Its cases are sorted, and neighbours with one target are joined into
 * ranges. One greedy pass then groups them into "clusters", each of which one test can settle: a range, a jump table,
 * or a few sets of bits in a word. A binary search, balanced by weight, finds the cluster.
 *
 *     cases 1 2 3 -> A,  100 -> B,  101 -> C,  103 -> D,  104 -> E
 *
 * gives the range 1 to 3 and a table for 100 to 104. Two clusters need no search, and are tested in turn.
 *
 * A case's weight is how often the input says that it is taken, or else 1. The time is that of the sort. */
#include "legalize/legalizer.h"

#include <assert.h>
#include <stdlib.h>

enum { FEWEST_CASES_IN_TABLE = 4, MOST_ENTRIES_PER_CASE = 10, MOST_ENTRIES_PER_CASE_FOR_SIZE = 3 };
/* The most targets of a cluster of bits, and the most clusters that are tested in turn, without a search. */
enum { MOST_TARGETS_TESTED = 3, LONGEST_CHAIN = 3 };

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
    int64_t low, high; /* the values that it covers */
    uint64_t weight;
    uint64_t weight_before; /* of all the clusters below it */
} Cluster;

typedef struct Search {
    Builder *b;
    Value value;
    BlockId otherwise; /* the default */
    uint64_t weight_otherwise;
    bool is_complete; /* some case is sure to match */
    bool is_weighed;  /* by the input */
} Search;

static int compare_cases(const void *a, const void *b) {
    int64_t x = ((const Case *)a)->low;
    int64_t y = ((const Case *)b)->low;
    return (x > y) - (x < y);
}

static uint64_t distance(int64_t low, int64_t high) { return (uint64_t)high - (uint64_t)low; }

/* Without weights from the input, a branch to the default gets no odds. It may be the way out of a loop, which the
 * estimate of frequencies then sees for itself. */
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

/* Here and below, `index` is the value's offset in the cluster, and is known to lie within it. */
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

/* For each target, tests a constant that has a bit for each value that leads there. */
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

/* Goes on to the block `next` where the value lies outside the cluster. `next` is 0 where it cannot lie outside. */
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
        if (cluster->kind == TABLE)
            build_table(s, cluster, index);
        else
            build_bit_tests(s, cluster, index);
    }
}

static uint64_t total_weight(const Cluster *clusters, uint32_t count) {
    return clusters[count - 1].weight_before + clusters[count - 1].weight - clusters[0].weight_before;
}

/* Tests a few clusters in turn, the heaviest first. */
static void build_chain(const Search *s, const Cluster *clusters, uint32_t count) {
    assert(count && count <= LONGEST_CHAIN);
    bool is_tested[LONGEST_CHAIN] = {false};
    uint64_t weight_left = total_weight(clusters, count) + s->weight_otherwise;
    for (uint32_t step = 1; step <= count; step++) {
        uint32_t best = count;
        for (uint32_t i = 0; i < count; i++)
            if (!is_tested[i] && (best == count || clusters[i].weight > clusters[best].weight)) best = i;
        is_tested[best] = true;
        weight_left -= clusters[best].weight;
        if (step == count) {
            build_cluster(s, &clusters[best], s->is_complete ? 0 : s->otherwise, weight_left);
        } else {
            BlockId next = new_block(s->b->function);
            build_cluster(s, &clusters[best], next, weight_left);
            start_block(s->b, next);
        }
    }
}

/* Splits the clusters where the weights of the two sides are nearest to equal. Each side gets at least an eighth of
 * them, which bounds the depth. */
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
    if (s->b->function->global->options->no_jump_tables) return 0;
    uint32_t best = 0;
    uint64_t most_entries =
        function_flags(s->b->function) & ATTR_OPTSIZE ? MOST_ENTRIES_PER_CASE_FOR_SIZE : MOST_ENTRIES_PER_CASE;
    for (uint32_t length = FEWEST_CASES_IN_TABLE; length <= MIN(count, best + PATIENCE); length++)
        if (distance(cases[0].low, cases[length - 1].high) < length * most_entries) best = length;
    return best;
}

/* How many cases from the first on are worth testing as bits: a test for each target must save comparisons. */
static uint32_t bits_length(const Search *s, const Case *cases, uint32_t count) {
    static const uint8_t fewest_comparisons[MOST_TARGETS_TESTED + 1] = {[1] = 3, [2] = 5, [3] = 6}; /* by targets */
    if (!s->b->function->optimizes) return 0;
    BlockId targets[MOST_TARGETS_TESTED];
    unsigned target_count = 0;
    unsigned comparisons = 0;
    uint32_t best = 0;
    for (uint32_t i = 0; i < count && distance(cases[0].low, cases[i].high) < legalizer_of(s->b)->word_bits; i++) {
        bool is_new = true;
        for (unsigned known = 0; known < target_count; known++) is_new &= targets[known] != cases[i].target;
        if (is_new && target_count == MOST_TARGETS_TESTED) break;
        if (is_new) targets[target_count++] = cases[i].target;
        comparisons += cases[i].low == cases[i].high ? 1 : 2;
        if (comparisons >= fewest_comparisons[target_count]) best = i + 1;
    }
    return best;
}

/* The longest cluster that starts with the first case. */
static Cluster next_cluster(const Search *s, const Case *cases, uint32_t count) {
    uint32_t tabled = table_length(s, cases, count);
    uint32_t tested = bits_length(s, cases, count);
    Cluster cluster = {.kind = ONE_RANGE, .cases = cases, .count = 1};
    if (tabled > tested) {
        cluster.kind = TABLE;
        cluster.count = tabled;
    } else if (tested) {
        cluster.kind = BITS;
        cluster.count = tested;
    }
    cluster.low = cases[0].low;
    cluster.high = cases[cluster.count - 1].high;
    for (uint32_t i = 0; i < cluster.count; i++) cluster.weight += cases[i].weight;
    return cluster;
}

/* Whether the lowest cluster should be stretched down to 0, which saves a subtraction. */
static bool should_start_at_zero(const Search *s, const Cluster *cluster) {
    enum { MOST_ADDED_ENTRIES = 2 };
    if (cluster->low <= 0) return false;
    if (cluster->kind == BITS) return cluster->high < (int64_t)legalizer_of(s->b)->word_bits;
    return cluster->kind == TABLE && cluster->low <= MOST_ADDED_ENTRIES;
}

static void build_clusters(const Search *s, const Case *cases, uint32_t count) {
    VECTOR(Cluster) clusters = {0};
    uint64_t weight = 0;
    for (uint32_t at = 0; at < count; at += LAST(clusters).count) {
        Cluster cluster = next_cluster(s, cases + at, count - at);
        if (!at && should_start_at_zero(s, &cluster)) cluster.low = 0;
        cluster.weight_before = weight;
        weight += cluster.weight;
        PUSH(arena_of(s->b), clusters, cluster);
    }
    build_search(s, clusters.items, clusters.count);
}

/* Joins the sorted cases into ranges, in place. Returns how many are left. */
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

/* A case that is taken over twice as often as all others together is tested before the search. */
static void peel_likely_case(const Search *s, const Case *cases, uint32_t count) {
    if (count <= LONGEST_CHAIN) return;
    uint64_t total = s->weight_otherwise;
    for (uint32_t i = 0; i < count; i++) total += cases[i].weight;
    for (const Case *c = cases; c < cases + count; c++) {
        uint64_t others = total - c->weight;
        if (c->low == c->high && c->weight > 2 * others)
            leave_if(s, build_compare_int(s->b, ICMP_EQ, s->value, c->low), c->target, encode_odds(c->weight, others));
    }
}

/* Extends a value once, where each of its comparisons would otherwise do so. */
static Value extend_for_search(Builder *b, Value value, const Case *cases, uint32_t count) {
    enum { MOST_SHORT_COMPARISONS = 2 };
    Type type = type_of(b, value);
    Op extension = cases[0].low < 0 ? OP_SEXT : OP_ZEXT;
    if (is_short(type) && (count > MOST_SHORT_COMPARISONS || !has_register(b, type)))
        return build_convert(b, extension, TYPE_I32, value);
    if (type_bits(type) < type_bits(TYPE_I64) && !has_register(b, type))
        return build_convert(b, extension, TYPE_I64, value);
    return value;
}

void legalize_switch(Builder *b, Operands operands, const BlockId *successors, const uint32_t *weights,
                     bool is_complete) {
    Search search = {.b = b,
                     .value = operands.items[0],
                     .otherwise = successors[0],
                     .weight_otherwise = weights ? weights[0] : 1,
                     .is_complete = is_complete,
                     .is_weighed = weights != NULL};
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
    search.value = extend_for_search(b, search.value, cases, count);
    peel_likely_case(&search, cases, count);
    build_clusters(&search, cases, count);
}
