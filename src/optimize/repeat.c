/* Repeats a small block for one of its predecessors; see repeat.h. */
#include "optimize/repeat.h"

bool list_repeatable(const Optimizer *o, BlockId block, Repetition *r, unsigned *cost) {
    const Graph *g = o->g;
    r->block = block;
    r->count = r->phi_count = *cost = 0;
    FOR_NODES(value, g, block) {
        const Inst *inst = inst_at(g, value);
        if (value == terminator_of(g, block)) break;
        bool is_phi = reads_phi(g, inst), is_marker = inst->op == OP_LIFETIME || inst->op == OP_ASSUME;
        if (r->count == MOST_REPEATED_NODES) return false;
        if (!is_phi && !is_marker && !is_movable(o, inst) && !is_plain(inst, OP_LOAD)) return false;
        r->originals[r->count++] = value;
        r->phi_count += is_phi;
        *cost += !is_phi && !is_marker && inst->op != OP_TRUNC && inst->op != OP_AS_POINTER;
    }
    return true;
}

int place_in(const Repetition *r, Value value) {
    for (unsigned i = 0; i < r->count; i++)
        if (r->originals[i] == value) return (int)i;
    return -1;
}

Value copy_in(const Graph *g, const Repetition *r, Value value) {
    value = resolve(g, value);
    int place = is_floating(g, value) || node_of(g, value)->home != r->block ? -1 : place_in(r, value);
    return place < 0 ? value : r->copies[place];
}

void take_phis_from(const Graph *g, Repetition *r, BlockId from) {
    for (unsigned i = 0; i < r->phi_count; i++) {
        r->copies[i] = assigned_by(g, from, inst_at(g, r->originals[i])->arg[0]);
        assert(r->copies[i]);
    }
}

void repeat_into(Optimizer *o, Repetition *r, BlockId into) {
    Graph *g = o->g;
    for (unsigned i = r->phi_count; i < r->count; i++) {
        Inst inst = *inst_at(g, r->originals[i]);
        for (unsigned j = 0; j < op_info(inst.op)->operands; j++) inst.arg[j] = copy_in(g, r, inst.arg[j]);
        r->copies[i] = add_before(g, inst, terminator_of(g, into));
        copy_position(g, r->copies[i], r->originals[i]);
        if (o->function->debug) note_repetition(o, r->copies[i]);
    }
}

void repeat_moves(Optimizer *o, const Repetition *r, BlockId into, BlockId successor) {
    FOR_MOVES(index, o->g, r->block) {
        PhiMove move = *move_at(o->g, index);
        if (node_of(o->g, move.phi)->home == successor)
            add_phi_move(o->function, into, move.phi, copy_in(o->g, r, move.value));
    }
}
