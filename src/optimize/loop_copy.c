/* Copies a loop's blocks, one round at a time. In a copy, the header's phis are the values that the chain has reached,
 * the edge back leads to the chain's new end, and the exits lead where the loop's own do. Unrolling makes several
 * copies in a row, and unswitching closes one into a second loop. */
#include "optimize/loop.h"

BlockId add_open_block(Optimizer *o) {
    o->is_flow_known = false;
    return add_block(o->g, (Inst){.op = OP_UNREACHABLE}, NULL, 0);
}

Chain start_chain(const Loop *loop, BlockId block) {
    Chain chain = {.end = block};
    for (unsigned i = 0; i < loop->carried_count; i++) chain.values[i] = loop->carried[i].start;
    return chain;
}

Chain start_chain_with_phis(const Loop *loop) {
    Graph *g = loop->o->g;
    Chain chain = {.end = add_open_block(loop->o)};
    for (unsigned i = 0; i < loop->carried_count; i++)
        chain.values[i] = add_phi(g, chain.end, type_at(g, loop->carried[i].value));
    return chain;
}

Value copy_of(const Loop *loop, Value value) {
    Value original = resolve(loop->o->g, value);
    return is_made_in_loop(loop, original) ? loop->pass->copies[original] : original;
}

/* A call's results must be numbered just after it, so nothing else is made here. */
static Value copy_instruction(const Loop *loop, Value value, BlockId into) {
    Optimizer *o = loop->o;
    Inst inst = *inst_at(o->g, value);
    if (op_is(inst.op, VARIADIC)) {
        RESERVE(o->arena, o->function->lists, inst.count);
        inst.first = add_list(o->function, list_of(o->function, &inst), inst.count);
    }
    if (inst.op == OP_CALL || inst.op == OP_ASM) inst.signature = copy_signature(o->arena, inst.signature);
    Operands operands = operands_of(o->function, &inst);
    for (uint32_t i = 0; i < operands.count; i++) operands.items[i] = copy_of(loop, operands.items[i]);
    Value copy = add_before(o->g, inst, terminator_of(o->g, into));
    copy_line(o, copy, value);
    return copy;
}

static void copy_code(const Loop *loop, const Chain *chain, BlockId id) {
    Graph *g = loop->o->g;
    BlockId into = chain->blocks[place_in_loop(loop, id)];
    Value *copies = loop->pass->copies;
    FOR_NODES(value, g, id) {
        const Inst *inst = inst_at(g, value);
        if (value == terminator_of(g, id) || inst->op == OP_LOOP_HINT) continue;
        if (!reads_phi(g, inst)) {
            copies[value] = copy_instruction(loop, value, into);
        } else if (id == loop->header) {
            copies[value] = chain->values[carried_as(loop, value) - loop->carried];
        } else {
            Value phi = inst->arg[0];
            copies[value] = add_phi(g, into, inst->type);
            copies[phi] = inst_at(g, copies[value])->arg[0];
        }
        if (chain->leaves_copies && type_at(g, value))
            PUSH(loop->o->arena, loop->pass->definitions, (Definition){value, into, copies[value]});
    }
}

static void copy_edges(const Loop *loop, const Chain *chain, BlockId id) {
    Graph *g = loop->o->g;
    BlockId into = chain->blocks[place_in_loop(loop, id)], successors[2];
    for (uint32_t i = 0; i < successor_count(g, id); i++) {
        BlockId to = successors_at(g, id)[i];
        if (to == loop->header)
            successors[i] = chain->end;
        else
            successors[i] = is_in_loop(loop, to) ? chain->blocks[place_in_loop(loop, to)] : to;
    }
    Inst last = *inst_at(g, terminator_of(g, id));
    if (last.op == OP_BRANCH) last.arg[0] = copy_of(loop, last.arg[0]);
    set_terminator(g, into, last, successors, successor_count(g, id));
    copy_line(loop->o, terminator_of(g, into), terminator_of(g, id));
    FOR_MOVES(index, g, id) {
        PhiMove move = *move_at(g, index);
        BlockId home = node_of(g, move.phi)->home;
        if (home == loop->header) continue;
        Value phi = is_in_loop(loop, home) ? loop->pass->copies[move.phi] : move.phi;
        add_phi_move(g->function, into, phi, copy_of(loop, move.value));
    }
}

void copy_round(const Loop *loop, Chain *chain) {
    Optimizer *o = loop->o;
    for (unsigned i = 0; i < loop->block_count; i++) chain->blocks[i] = add_open_block(o);
    set_terminator(o->g, chain->end, (Inst){.op = OP_JUMP}, chain->blocks, 1);
    chain->end = add_open_block(o);
    for (unsigned i = 0; i < loop->block_count; i++) copy_code(loop, chain, loop->blocks[i]);
    for (unsigned i = 0; i < loop->block_count; i++) copy_edges(loop, chain, loop->blocks[i]);
    for (unsigned i = 0; i < loop->carried_count; i++) chain->values[i] = copy_of(loop, loop->carried[i].next);
}

void settle_copied_branch(const Loop *loop, const Chain *chain, BlockId original, int way) {
    BlockId copy = chain->blocks[place_in_loop(loop, original)];
    jump_only_to(loop->o, copy, successors_at(loop->o->g, copy)[way]);
}

void assign_carried(const Loop *loop, BlockId from, const Value *readings, const Value *values) {
    for (unsigned i = 0; i < loop->carried_count; i++) assign_phi(loop->o->g, from, readings[i], values[i]);
}

void enter_loop_from(const Loop *loop, const Chain *chain) {
    Graph *g = loop->o->g;
    take_moves(g, loop->before);
    set_terminator(g, chain->end, (Inst){.op = OP_JUMP}, &loop->header, 1);
    for (unsigned i = 0; i < loop->carried_count; i++)
        assign_phi(g, chain->end, loop->carried[i].value, chain->values[i]);
}

void define_originals(const Loop *loop) {
    const Graph *g = loop->o->g;
    FOR_LOOP_NODES(value, loop)
    if (type_at(g, value))
        PUSH(loop->o->arena, loop->pass->definitions, (Definition){value, node_of(g, value)->home, value});
}
