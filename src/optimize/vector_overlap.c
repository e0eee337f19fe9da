/* Makes sure that running several rounds at once keeps each store in order with the accesses to its bytes.
 *
 * The vector loop makes one access for all its lanes before the next access. So A of round i runs before B of round j
 * if A has the earlier place, where the loop itself went by i and j first. The two orders differ only for rounds that
 * are fewer than the lanes apart, and in those A and B must not *meet*: touch the same byte.
 *
 * A uniform access leaves the loop, and so must meet no store at all, nor a uniform store any access.
 *
 * Within a family (vector_accesses.c) the distances are constants, which may limit the lanes. Two families that may
 * share an object get a test before the loop: of their distance if they have the same step, and otherwise of all that
 * they cover. More tests see to it that the narrow indices of the plan's assumptions do not wrap, and that its strides
 * are 1. */
#include "optimize/vectorize.h"

/* The integers from `low` up to `high`, both included. */
typedef struct Span {
    int64_t low, high;
} Span;

static Span join_spans(Span a, Span b) { return (Span){MIN(a.low, b.low), MAX(a.high, b.high)}; }
static const Span EMPTY_SPAN = {INT64_MAX, INT64_MIN};

static bool may_conflict(const Plan *plan, const VectorAccess *a, const VectorAccess *b) {
    if (!is_store(plan, a) && !is_store(plan, b)) return false;
    return a->place != b->place && may_alias(plan->loop->o, &a->extent, &b->extent);
}

/* By how many rounds `a` can be after `b`, where the vector loop gives the two the other order. */
static Span reordered_rounds(const VectorAccess *a, const VectorAccess *b, unsigned lanes) {
    if (a->pattern == PATTERN_UNIFORM && b->pattern == PATTERN_UNIFORM) return (Span){0, 0};
    if (a->place < b->place) return (Span){a < b ? 1 : 0, lanes - 1};
    return (Span){1 - (int64_t)lanes, a < b ? 0 : -1};
}

/* The distances from the start of a's family to that of b's at which the two meet, with `a` so many rounds later. */
static Span meeting_distances(const Plan *plan, const VectorAccess *a, const VectorAccess *b, int64_t rounds) {
    int64_t level = rounds * a->address.step + a->address.constant - b->address.constant;
    return (Span){level - size_of_access(plan, b) + 1, level + size_of_access(plan, a) - 1};
}

static void limit_lanes(Plan *plan, const VectorAccess *a, const VectorAccess *b) {
    Span rounds = reordered_rounds(a, b, plan->most_lanes);
    for (int64_t apart = rounds.low; apart <= rounds.high; apart++) {
        Span distances = meeting_distances(plan, a, b, apart);
        if (distances.low <= 0 && distances.high >= 0)
            plan->most_lanes = MIN(plan->most_lanes, (unsigned)MAX(apart, -apart));
    }
}

bool check_dependences(Plan *plan) {
    const VectorAccess *end = plan->accesses + plan->access_count;
    plan->most_lanes = MOST_VECTOR_LANES;
    for (const VectorAccess *a = plan->accesses; a < end; a++) {
        for (const VectorAccess *b = a + 1; b < end; b++) {
            if (!may_conflict(plan, a, b)) continue;
            if (a->pattern == PATTERN_SCATTERED || b->pattern == PATTERN_SCATTERED)
                return give_up(plan, "it may store to where it looks something up");
            if (a->family == b->family) limit_lanes(plan, a, b);
            if (plan->most_lanes < 2) return give_up(plan, "a round uses memory that the one before has used");
        }
    }
    return true;
}

/* The distances between two families' starts that the vector loop cannot have. It is empty where they never conflict,
 * and otherwise has a meaning only if they have the same step. */
static Span unsafe_distances(const Plan *plan, unsigned first, unsigned second, unsigned lanes) {
    const VectorAccess *end = plan->accesses + plan->access_count;
    Span unsafe = EMPTY_SPAN;
    for (const VectorAccess *a = plan->accesses + first; a < end; a++) {
        for (const VectorAccess *b = plan->accesses + second; a->family == first && b < end; b++) {
            if (b->family != second || !may_conflict(plan, a, b)) continue;
            Span rounds = reordered_rounds(a, b, lanes);
            unsafe = join_spans(unsafe, meeting_distances(plan, a, b, rounds.low));
            unsafe = join_spans(unsafe, meeting_distances(plan, a, b, rounds.high));
        }
    }
    return unsafe;
}

static bool heads_family(const Plan *plan, unsigned index) { return plan->accesses[index].family == index; }

static bool needs_test(const Plan *plan, unsigned first, unsigned second) {
    if (!heads_family(plan, first) || !heads_family(plan, second)) return false;
    Span unsafe = unsafe_distances(plan, first, second, 2);
    return unsafe.low <= unsafe.high;
}

unsigned count_overlap_tests(const Plan *plan) {
    unsigned count = plan->assumptions.count + plan->assumptions.unit_count;
    for (unsigned first = 0; first < plan->access_count; first++)
        for (unsigned second = first + 1; second < plan->access_count; second++)
            count += needs_test(plan, first, second);
    return count;
}

/* The lowest address that the family takes in those rounds, and the one after the highest. */
static void build_cover(const Plan *plan, Builder *b, unsigned family, Value last_round, Value ends[2]) {
    const VectorAccess *head = &plan->accesses[family];
    Span bytes = EMPTY_SPAN;
    for (const VectorAccess *access = head; access < plan->accesses + plan->access_count; access++)
        if (access->family == family)
            bytes = join_spans(
                bytes, (Span){access->address.constant, access->address.constant + size_of_access(plan, access)});
    Value moved = build_binary(b, OP_ADD, head->start, build_with_int(b, OP_MUL, last_round, head->address.step));
    ends[0] = build_with_int(b, OP_ADD, head->address.step < 0 ? moved : head->start, bytes.low);
    ends[1] = build_with_int(b, OP_ADD, head->address.step < 0 ? head->start : moved, bytes.high);
}

static Value build_apart(const Plan *plan, Builder *b, const unsigned families[2], Value last_round, unsigned lanes) {
    const VectorAccess *first = &plan->accesses[families[0]], *second = &plan->accesses[families[1]];
    if (first->address.step == second->address.step) {
        Span unsafe = unsafe_distances(plan, families[0], families[1], lanes);
        Value distance = build_binary(b, OP_SUB, second->start, first->start);
        return build_compare_int(b, ICMP_UGT, build_with_int(b, OP_ADD, distance, -unsafe.low),
                                 unsafe.high - unsafe.low);
    }
    Value x[2], y[2];
    build_cover(plan, b, families[0], last_round, x);
    build_cover(plan, b, families[1], last_round, y);
    Value is_below = build_compare(b, ICMP_ULE, x[1], y[0]);
    return build_binary(b, OP_OR, is_below, build_compare(b, ICMP_ULE, y[1], x[0]));
}

/* A step has at most 32 bits, so with fewer than 2^31 rounds the last value can be computed in 64. */
static Value build_no_wrap(const Plan *plan, Builder *b, const Term *assumption, Value last_round) {
    Value first = build_in_round(plan->loop, b, assumption->value, 0);
    Value round = build_resize(b, OP_ZEXT, TYPE_I64, last_round);
    Value travel = build_with_int(b, OP_MUL, round, assumption->factor);
    Value last = build_binary(b, OP_ADD, build_resize(b, assumption->extension, TYPE_I64, first), travel);
    Value wrapped =
        build_resize(b, assumption->extension, TYPE_I64, build_convert(b, OP_TRUNC, type_of(b, first), last));
    Value fits = build_compare(b, ICMP_EQ, last, wrapped);
    return build_binary(b, OP_AND, fits, build_compare_int(b, ICMP_ULE, round, INT32_MAX));
}

/* The address of an access that never runs may be poison, so the result is frozen. */
Value build_overlap_tests(const Plan *plan, Builder *b, Value rounds, unsigned lanes) {
    Value last_round = build_with_int(b, OP_ADD, rounds, -1);
    Value is_safe = build_int(b, TYPE_I1, -1);
    for (unsigned i = 0; i < plan->assumptions.unit_count; i++) {
        Value stride = build_in_round(plan->loop, b, plan->assumptions.units[i], 0);
        is_safe = build_binary(b, OP_AND, build_compare_int(b, ICMP_EQ, stride, 1), is_safe);
    }
    for (unsigned i = 0; i < plan->assumptions.count; i++)
        is_safe = build_binary(b, OP_AND, build_no_wrap(plan, b, &plan->assumptions.items[i], last_round), is_safe);
    for (unsigned first = 0; first < plan->access_count; first++) {
        for (unsigned second = first + 1; second < plan->access_count; second++) {
            if (!needs_test(plan, first, second)) continue;
            Value are_apart = build_apart(plan, b, (unsigned[]){first, second}, last_round, lanes);
            is_safe = build_binary(b, OP_AND, are_apart, is_safe);
        }
    }
    return build_unary(b, OP_FREEZE, is_safe);
}
