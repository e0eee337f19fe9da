/* Writes which operations are legal for certain on small integers, as Isa.surely_legal. That spares the legalizer a
 * call of the matcher for most instructions. It comes from the same rules as the matcher does. */
#include "gen/gen.h"

/* The set of those pairs of small types that pass the test; see small_types_bit. */
static uint64_t pairs_passing(Generator *g, const Test *test) {
    static const Type types[] = {TYPE_I1, TYPE_I8, TYPE_I16, TYPE_I32, TYPE_I64};
    bool is_of_result = text_is(test->key, "root->type");
    if (!is_of_result && !text_is(test->key, "insts[root->arg[0]].type")) return 0;
    uint64_t pairs = 0;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!text_equal(test->value, type_expression(g, types[i]))) continue;
        unsigned tested = small_type_of(types[i]);
        for (unsigned other = 0; other < SMALL_TYPES; other++)
            pairs |= is_of_result ? small_types_bit(tested, other) : small_types_bit(other, tested);
    }
    return pairs;
}

static uint64_t pairs_made_legal(Generator *g, const Rule *rule, unsigned op) {
    if (rule->kind != RULE_SELECT || !rule->is_basic || rule->needs || rule->condition || rule->same.count) return 0;
    /* Whether any other type has registers depends on the CPU. A terminator has no type. */
    uint64_t pairs = op_is(op, TERMINATOR) ? UINT64_MAX : ~NOT_SMALL_RESULTS;
    for (uint32_t i = 1; i < rule->tests.count; i++) pairs &= pairs_passing(g, &rule->tests.items[i]);
    return pairs;
}

void write_surely_legal(Generator *g, Buffer *out) {
    put_string(out, "static const uint64_t surely_legal[OP_TARGET + 1] = {\n");
    for (unsigned op = 0; op < OP_TARGET; op++) {
        uint64_t pairs = 0;
        if (op_is(op, FLOATING | PINNED)) {
            pairs = ~NOT_SMALL_RESULTS;
        } else if (!op_is(op, VARIADIC)) {
            FOR_EACH(rule, g->rules)
                if (text_is((*rule)->root, op_name(op))) pairs |= pairs_made_legal(g, *rule, op);
        }
        put_format(out, "    0x%llx, /* %s */\n", (unsigned long long)pairs, op_name(op));
    }
    put_string(out, "};\n");
}
