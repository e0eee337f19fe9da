/* The checking builder's part for extractvalue and insertvalue.
 *
 * A short aggregate is a list of its leaves, which an insertion copies. A long one is a rope (ir/tuple.h): a tree whose
 * versions share their parts. The rope is halved by members, and then within the member, so either instruction takes
 * logarithmic time however large the member is. */
#include "import/front.h"
#include "ir/tuple.h"

#include <assert.h>

/* The place of a member's first leaf among those of its aggregate. */
static uint32_t first_leaf(const SourceType *type, uint64_t index) {
    return type->shape == SHAPE_STRUCT ? type->first_leaves[index] : (uint32_t)index * type->element->leaves;
}

/* Returns the member's type, and the place of its first leaf among the aggregate's. */
static const SourceType *find_member(Front *front, Operand aggregate, const uint64_t *indices, size_t count,
                                     uint32_t *first) {
    front_require(front, aggregate.type == TYPE_AGGREGATE, "the operand of extractvalue or insertvalue",
                  aggregate.type);
    const SourceType *type = def_of(&front->builder, aggregate.value)->aggregate;
    for (size_t i = 0; i < count; i++) {
        if (!is_aggregate(type) || indices[i] >= type->count) fail(front->trap, "an index lies outside its aggregate");
        *first += first_leaf(type, indices[i]);
        type = member_type(type, indices[i]);
    }
    return type;
}

/* A way down a rope. It is at the members of `type` from `start` up to `end`, and `indices[0]` is among them. */
typedef struct Path {
    const SourceType *type;
    uint64_t start, end;
    const uint64_t *indices;
    size_t count; /* 0 once it has arrived */
} Path;

/* Starts at a whole value. An aggregate of one member has nothing to halve. */
static Path start_path(const SourceType *type, const uint64_t *indices, size_t count) {
    while (count && type->count == 1) {
        type = member_type(type, 0);
        indices++;
        count--;
    }
    return (Path){type, 0, type->count, indices, count};
}

/* Splits the rope that the path is at, and moves the path on. Returns the half that it took. */
static Rope *descend(const Function *function, Path *path, Rope rope, RopeHalves *halves) {
    assert(path->count && path->start <= path->indices[0] && path->indices[0] < path->end);
    uint64_t middle = path->start + (path->end - path->start) / 2;
    *halves = split_rope(function, rope, first_leaf(path->type, middle) - first_leaf(path->type, path->start));
    bool is_high = path->indices[0] >= middle;
    if (is_high)
        path->start = middle;
    else
        path->end = middle;
    if (path->end - path->start == 1)
        *path = start_path(member_type(path->type, path->start), path->indices + 1, path->count - 1);
    return is_high ? &halves->high : &halves->low;
}

static Rope replace_member(Function *function, Path path, Rope rope, Rope member) {
    if (!path.count) return member;
    RopeHalves halves;
    Rope *taken = descend(function, &path, rope, &halves);
    *taken = replace_member(function, path, *taken, member);
    return join_ropes(function, halves);
}

static Operand operand_of_rope(Front *front, const SourceType *type, Rope rope) {
    Function *function = front->builder.function;
    if (rope.count > LONGEST_COPIED_TUPLE)
        return (Operand){append_roped_tuple(function, (Inst){.op = OP_TUPLE, .aggregate = type}, rope), TYPE_AGGREGATE};
    Value leaves[LONGEST_COPIED_TUPLE] = {0};
    read_rope(function, rope, leaves);
    return front_gather(front, type, leaves);
}

Operand front_extract_value(Front *front, Operand aggregate, const uint64_t *indices, size_t count) {
    Function *function = front->builder.function;
    uint32_t first = 0;
    const SourceType *type = find_member(front, aggregate, indices, count, &first);
    const SourceType *whole = inst_of(function, aggregate.value)->aggregate;
    if (whole->leaves <= LONGEST_COPIED_TUPLE)
        return front_gather(front, type, front_leaves(front, &aggregate).items + first);
    Rope rope = rope_of(function, aggregate.value);
    for (Path path = start_path(whole, indices, count); path.count;) {
        RopeHalves halves;
        rope = *descend(function, &path, rope, &halves);
    }
    return operand_of_rope(front, type, rope);
}

Operand front_insert_value(Front *front, Operand aggregate, Operand member, const uint64_t *indices, size_t count) {
    Function *function = front->builder.function;
    uint32_t first = 0;
    front_check_type(front, member, find_member(front, aggregate, indices, count, &first));
    const SourceType *whole = inst_of(function, aggregate.value)->aggregate;
    if (whole->leaves > LONGEST_COPIED_TUPLE) {
        Rope old = rope_of(function, aggregate.value);
        Rope inserted = rope_of(function, member.value);
        if (!inserted.count) return aggregate;
        return operand_of_rope(front, whole,
                               replace_member(function, start_path(whole, indices, count), old, inserted));
    }
    Operand result = front_gather(front, whole, front_leaves(front, &aggregate).items);
    Operands inserted = front_leaves(front, &member);
    memcpy(front_leaves(front, &result).items + first, inserted.items, inserted.count * sizeof(Value));
    return result;
}
