/* Shrink-wrapping: finds a block before which a function needs no frame, so that its quick ways out skip the prologue.
 * What that block leads to must be reached through it alone, so a return that both sides share is repeated. */
#include "combine/graph.h"

static bool needs_frame(Graph *g, BlockId id) {
    Function *function = g->function;
    FOR_NODES(value, g, id) {
        Inst *inst = inst_at(g, value);
        if ((inst->op == OP_CALL && !inst->signature->is_tail) || inst->op == OP_ASM) return true;
        Operands operands = operands_of(function, inst);
        for (uint32_t i = 0; i < operands.count; i++)
            if (inst_at(g, operands.items[i])->op == OP_FRAME) return true;
    }
    for (uint32_t move = block_of(function, id)->moves; move; move = function->moves.items[move].next)
        if (inst_at(g, function->moves.items[move].value)->op == OP_FRAME) return true;
    return false;
}

static bool only_returns(const Graph *g, BlockId id) { return inst_at(g, start_of_code(g, id))->op == OP_RETURN; }

static bool is_closed(const Graph *g, BlockId start) {
    const Function *function = g->function;
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        for (uint32_t i = 0; dominates(&g->cfg, start, *id) && i < block->successor_count; i++) {
            BlockId next = successors_of(function, block)[i];
            bool is_left_by_jump = block->successor_count == 1 && inst_at(g, block->end - 1)->op == OP_JUMP;
            if (next == start || (!dominates(&g->cfg, start, next) && (!only_returns(g, next) || !is_left_by_jump)))
                return false;
        }
    }
    return true;
}

static BlockId find_frame_block(Graph *g) {
    BlockId start = ENTRY_BLOCK;
    bool is_first = true;
    FOR_EACH(id, g->function->layout) {
        if ((!is_first && dominates(&g->cfg, start, *id)) || !needs_frame(g, *id)) continue;
        if (is_first) start = *id;
        while (!dominates(&g->cfg, start, *id)) start = g->cfg.dominator[start];
        is_first = false;
    }
    for (int tries = 0; start && (g->loops[start].loop || block_of(g->function, start)->is_landing_pad ||
                                  (tries++, !is_closed(g, start)));)
        start = tries < 3 ? g->cfg.dominator[start] : ENTRY_BLOCK;
    return frequency_of(g, start) < 0.95F ? start : ENTRY_BLOCK;
}

/* The jumps from the frame's side to `shared` go to a copy of it instead. Returns that. */
static BlockId repeat_return(Graph *g, BlockId start, BlockId shared) {
    Function *function = g->function;
    Inst ret = *inst_at(g, terminator_of(g, shared));
    ret.first = add_list(function, list_of(function, &ret), ret.count);
    BlockId copy = add_block(g, ret, NULL, 0);
    copy_position(g, terminator_of(g, copy), terminator_of(g, shared));
    ValueVector phis = {0}; /* pairs of an old and a new one */
    for (uint32_t i = 0; i < ret.count; i++) {
        Value value = list_of(function, &ret)[i];
        if (is_floating(g, value) || node_of(g, value)->home != shared) continue;
        Inst read = *inst_at(g, value);
        PUSH(function->arena, phis, read.arg[0]);
        read.arg[0] = append_inst(function, *inst_at(g, read.arg[0]));
        PUSH(function->arena, phis, read.arg[0]);
        list_of(function, &ret)[i] = add_before(g, read, terminator_of(g, copy));
    }
    for (uint32_t i = g->cfg.predecessor_start[shared]; i < g->cfg.predecessor_start[shared + 1]; i++) {
        BlockId from = g->cfg.predecessors[i];
        if (!dominates(&g->cfg, start, from)) continue;
        successors_of(function, block_of(function, from))[0] = copy;
        block_of(function, copy)->frequency += frequency_of(g, from);
        block_of(function, shared)->frequency -= MIN(frequency_of(g, from), 0.99F * frequency_of(g, shared));
        uint32_t move = block_of(function, from)->moves;
        for (block_of(function, from)->moves = 0; move; move = function->moves.items[move].next)
            for (uint32_t j = 0; j < phis.count; j += 2)
                if (phis.items[j] == function->moves.items[move].phi)
                    add_phi_move(function, from, phis.items[j + 1], function->moves.items[move].value);
    }
    return copy;
}

/* A value from before the frame moves, after the prologue, to a register that may need saving. */
static Value copy_inward(Graph *g, Value *copies, BlockId start, Value value) {
    const Inst *inst = inst_at(g, value);
    if (op_is(inst->op, FLOATING) || inst->op == OP_PHI || block_of(g->function, node_of(g, value)->home)->is_framed)
        return value;
    bool is_constant_copy = inst->op == OP_COPY && is_floating(g, inst->arg[0]);
    if (!copies[value])
        copies[value] = add_before(
            g,
            is_constant_copy ? *inst
                             : (Inst){.op = OP_COPY, .flags = INST_KEPT_APART, .type = inst->type, .arg = {value}},
            start_of_code(g, start));
    return copies[value];
}

static void copy_values_inward(Graph *g, BlockId start) {
    Function *function = g->function;
    Value *copies = NEW_ARRAY(function->arena, Value, g->nodes.count), first_new = g->nodes.count;
    FOR_EACH(id, function->layout) {
        if (!block_of(function, *id)->is_framed) continue;
        FOR_NODES(value, g, *id) {
            for (uint32_t i = 0; value < first_new && i < operands_of(function, inst_at(g, value)).count; i++) {
                Value copy = copy_inward(g, copies, start, operands_of(function, inst_at(g, value)).items[i]);
                operands_of(function, inst_at(g, value)).items[i] = copy;
            }
        }
        for (uint32_t move = block_of(function, *id)->moves; move; move = function->moves.items[move].next)
            function->moves.items[move].value = copy_inward(g, copies, start, function->moves.items[move].value);
    }
}

void wrap_frame(Graph *g) {
    Function *function = g->function;
    if (function->has_dynamic_stack || function->needs_frame_pointer || function->saves_all_registers ||
        function->has_va_start || realigns_stack(function) || function->signature->convention > CONVENTION_FAST ||
        function_flags(function) & ATTR_OPTSIZE || function->global->options->signs_any_return ||
        function->global->options->marks_branch_targets)
        return;
    BlockId start = function->frame_block = find_frame_block(g);
    if (!start) return;
    uint32_t count = function->layout.count;
    for (uint32_t place = 0; place < count; place++) {
        BlockId id = function->layout.items[place];
        bool is_shared = false;
        block_of(function, id)->is_framed = dominates(&g->cfg, start, id);
        for (uint32_t i = g->cfg.predecessor_start[id]; i < g->cfg.predecessor_start[id + 1]; i++)
            is_shared |= dominates(&g->cfg, start, g->cfg.predecessors[i]);
        if (!is_shared || block_of(function, id)->is_framed) continue;
        BlockId copy = repeat_return(g, start, id);
        block_of(function, copy)->is_framed = true;
    }
    copy_values_inward(g, start);
}
