/* Merges the phis of a block that always hold the same value. Loop rotation leaves them, as do iterators in step:
 *
 *     i = phi 0, i + 1;  j = phi 0, j + 1    =>    j is i
 *
 * Two phis are equal if, supposing that they are, each edge gives them equal values. */
#include "optimize/optimizer.h"

enum { MOST_COMPARED = 24 };

static bool are_equal_given(const Graph *g, Value x, Value y, const Value pair[2]) {
    if (are_equal_values(g, x, y) || (x == pair[0] && y == pair[1])) return true;
    const Inst *a = inst_at(g, x), *b = inst_at(g, y);
    return a->op == OP_ADD && b->op == OP_ADD && a->attribute == b->attribute && operand_at(g, x, 0) == pair[0] &&
           operand_at(g, y, 0) == pair[1] && are_equal_values(g, operand_at(g, x, 1), operand_at(g, y, 1));
}

/* Every phi of a block lists its sources in the same order. With `merges`, the first's sums keep only the promises that
 * the second's make too. */
static bool compare_sources(const Optimizer *o, const Value pair[2], bool merges) {
    const Graph *g = o->g;
    const PhiSource *other = o->sources.items + o->first_sources[inst_at(g, pair[1])->arg[0]];
    FOR_SOURCES(source, o, inst_at(g, pair[0])->arg[0]) {
        Value x = resolve(g, move_at(g, source->move)->value), y = resolve(g, move_at(g, other->move)->value);
        if (source->from != other->from || !are_equal_given(g, x, y, pair)) return false;
        if (merges && inst_at(g, x)->op == OP_ADD) keep_common_flags(inst_at(g, x), inst_at(g, y));
        other = o->sources.items + other->next;
    }
    return other == o->sources.items;
}

static bool merge_in_block(Optimizer *o, BlockId id) {
    Graph *g = o->g;
    Value kept[MOST_COMPARED];
    unsigned count = 0;
    bool has_changed = false;
    FOR_NODES(value, g, id) {
        if (!reads_phi(g, inst_at(g, value)) || count == MOST_COMPARED) break;
        const Value *twin = kept;
        while (twin < kept + count &&
               (type_at(g, *twin) != type_at(g, value) || !compare_sources(o, (Value[]){*twin, value}, false)))
            twin++;
        if (twin == kept + count) {
            kept[count++] = value;
            continue;
        }
        compare_sources(o, (Value[]){*twin, value}, true);
        replace_value(g, value, *twin);
        has_changed = true;
    }
    return has_changed;
}

bool merge_equal_phis(Optimizer *o) {
    bool has_changed = false;
    find_flow(o);
    find_phi_sources(o);
    FOR_EACH(id, o->function->layout) has_changed |= merge_in_block(o, *id);
    return has_changed;
}
