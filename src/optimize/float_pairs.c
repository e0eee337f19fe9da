/* Takes apart the pairs of floats that a calling convention, or a copy by words, has packed into 64 bits. Once the
 * calls are inlined, the packing is all that is left of a struct such as a point:
 *
 *     bitcast float (trunc (lshr (load i64 p), 32))               =>    load float p + 4
 *     store (or (shl (bits of y), 32), (bits of x)), p            =>    store x, p;  store y, p + 4
 *
 * Where the pair is a vector that no access makes or takes, its lanes are extracted and inserted instead. */
#include "optimize/optimizer.h"

enum { FLOAT_BITS = 32, FLOAT_BYTES = 4 };

static bool is_pair(Type type) { return type == vector_of(TYPE_F32, 2); }

/* The first operand of such an operation, or 0. A shift must be by one float. */
static Value operand_if(const Graph *g, Value value, Op op) {
    if (inst_at(g, value)->op != op) return 0;
    const Inst *amount = inst_at(g, op == OP_SHL || op == OP_LSHR ? operand_at(g, value, 1) : 0);
    return !amount->op || (amount->op == OP_CONST && amount->imm == FLOAT_BITS) ? operand_at(g, value, 0) : 0;
}

static Value past(const Graph *g, Value value, Op op) {
    return operand_if(g, value, op) ? operand_at(g, value, 0) : value;
}

static bool take_half(Graph *g, Value half) {
    Value shifted = operand_if(g, operand_at(g, half, 0), OP_TRUNC), bits = past(g, shifted, OP_LSHR);
    if (type_at(g, bits) != TYPE_I64) return false;
    Value pair = past(g, bits, OP_BITCAST);
    unsigned lane = bits != shifted;
    Inst load = *inst_at(g, pair);
    if (is_plain(&load, OP_LOAD)) {
        Builder *b = building_before(g, pair);
        replace_value(g, half, build_load(b, TYPE_F32, load.arg[0], (uint64_t)lane * FLOAT_BYTES, access_of(&load)));
    } else if (is_pair(load.type)) {
        replace_value(g, half, build_extract(building_before(g, half), pair, lane));
    }
    return !node_of(g, half)->is_linked;
}

static Value extended_float(const Graph *g, Value value) {
    Value source = operand_if(g, operand_if(g, value, OP_ZEXT), OP_BITCAST);
    return type_at(g, source) == TYPE_F32 ? source : 0;
}

static bool read_joined(const Graph *g, Value joined, Value halves[2]) {
    if (type_at(g, joined) != TYPE_I64 || inst_at(g, joined)->op != OP_OR) return false;
    halves[0] = extended_float(g, operand_at(g, joined, 1));
    halves[1] = extended_float(g, operand_if(g, operand_at(g, joined, 0), OP_SHL));
    return halves[0] && halves[1];
}

static bool store_halves(Graph *g, Value store) {
    Inst inst = *inst_at(g, store);
    Value halves[2];
    if (!read_joined(g, past(g, resolve(g, inst.arg[0]), OP_BITCAST), halves)) return false;
    for (uint64_t lane = 0; lane < 2; lane++)
        build_store(building_before(g, store), halves[lane], inst.arg[1], lane * FLOAT_BYTES, access_of(&inst));
    unlink_node(g, store);
    return true;
}

static bool insert_halves(Graph *g, Value pair) {
    Value halves[2];
    if (!read_joined(g, operand_at(g, pair, 0), halves)) return false;
    Builder *b = building_before(g, pair);
    Value low = build_insert(b, build_undef(b, type_at(g, pair)), halves[0], 0);
    replace_value(g, pair, build_insert(b, low, halves[1], 1));
    return true;
}

/* Backwards, so that a store is seen before the vector that it stores is made of lanes. */
bool split_float_pairs(Optimizer *o) {
    Graph *g = o->g;
    bool has_changed = false;
    for (uint32_t place = o->function->layout.count; place--;) {
        for (Value value = terminator_of(g, o->function->layout.items[place]), previous; value; value = previous) {
            previous = node_of(g, value)->previous;
            const Inst *inst = inst_at(g, value);
            if (is_plain(inst, OP_STORE))
                has_changed |= store_halves(g, value);
            else if (inst->op == OP_BITCAST && inst->type == TYPE_F32)
                has_changed |= take_half(g, value);
            else if (inst->op == OP_BITCAST && is_pair(inst->type))
                has_changed |= insert_halves(g, value);
        }
    }
    return has_changed;
}
