/* Ropes, and the tuples that hold them; tuple.h says what they are for. */
#include "ir/tuple.h"

#include <assert.h>

/* The attribute of an OP_TUPLE. One with a rope has no operands, and its `first` is an index among the ropes. */
enum { TUPLE_LISTED, TUPLE_ROPED };

Rope rope_of(Function *function, Value value) {
    const Inst *inst = inst_of(function, value);
    if (inst->op != OP_TUPLE) return (Rope){.first = add_list(function, &value, 1), .count = 1};
    if (inst->attribute == TUPLE_ROPED) return function->ropes.items[inst->first];
    return (Rope){.first = inst->first, .count = inst->count};
}

static RopeHalves halves_of(const Function *function, Rope rope) {
    return (RopeHalves){function->ropes.items[rope.first], function->ropes.items[rope.first + 1]};
}

RopeHalves split_rope(const Function *function, Rope rope, uint32_t low_count) {
    if (!rope.is_joined)
        return (RopeHalves){{.first = rope.first, .count = low_count},
                            {.first = rope.first + low_count, .count = rope.count - low_count}};
    assert(halves_of(function, rope).low.count == low_count);
    return halves_of(function, rope);
}

Rope join_ropes(Function *function, RopeHalves halves) {
    Rope joined = {.first = function->ropes.count, .count = halves.low.count + halves.high.count, .is_joined = true};
    PUSH(function->arena, function->ropes, halves.low);
    PUSH(function->arena, function->ropes, halves.high);
    return joined;
}

void read_rope(const Function *function, Rope rope, Value *members) {
    if (!rope.count) return;
    if (!rope.is_joined) {
        memcpy(members, function->lists.items + rope.first, rope.count * sizeof(Value));
        return;
    }
    RopeHalves halves = halves_of(function, rope);
    read_rope(function, halves.low, members);
    read_rope(function, halves.high, members + halves.low.count);
}

Value append_roped_tuple(Function *function, Inst tuple, Rope rope) {
    tuple.attribute = TUPLE_ROPED;
    tuple.first = function->ropes.count;
    tuple.count = 0;
    PUSH(function->arena, function->ropes, rope);
    return append_inst(function, tuple);
}

Operands tuple_members(Function *function, Value tuple) {
    Inst *inst = inst_of(function, tuple);
    if (inst->attribute == TUPLE_ROPED) {
        Rope rope = function->ropes.items[inst->first];
        RESERVE(function->arena, function->lists, rope.count);
        inst->attribute = TUPLE_LISTED;
        inst->first = function->lists.count;
        inst->count = rope.count;
        function->lists.count += rope.count;
        read_rope(function, rope, list_of(function, inst));
    }
    return (Operands){list_of(function, inst), inst->count};
}
