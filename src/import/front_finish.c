/* Completes a function once its whole body has been read, and makes the checks that had to wait for that.
 *
 * It checks the edges, and that each definition dominates its uses. It turns each phi's inputs into moves at the ends
 * of the predecessors, and replaces the placeholders of values that were used before their definitions:
 *
 *     join: %x = phi [1, %a], [%y, %b]        a: ...; x <- 1; jump join        b: ...; x <- y; jump join
 *
 * Afterwards the layout has only reachable blocks, and each definition comes before its uses. The dominators are found
 * only if a use needs them. */
#include "import/front.h"
#include "ir/cfg.h"
#include "ir/debug.h"

#include <assert.h>

static void check_edges(Front *front) {
    const Function *function = front->builder.function;
    for (BlockId id = FIRST_SOURCE_BLOCK; id < function->blocks.count; id++) {
        const Block *block = block_of(function, id);
        for (uint32_t i = 0; i < block->successor_count; i++) {
            BlockId to = successors_of(function, block)[i];
            if (to == FIRST_SOURCE_BLOCK) fail(front->trap, "a branch leads to the entry block");
            if (to < FIRST_SOURCE_BLOCK || to >= function->blocks.count)
                fail(front->trap, "a branch leads to a block that does not exist");
            /* An invoke ends its block with a jump whose second successor is the landing pad. */
            bool unwinds = i && inst_of(function, block->end - 1)->op == OP_JUMP;
            if (block_of(function, to)->is_landing_pad != unwinds)
                fail(front->trap, "an invoke must unwind to a landingpad, and nothing else may lead to one");
        }
    }
}

static const Local *defined_local(Front *front, LocalId id) {
    if (id >= front->locals.count || !front->locals.items[id].operand.value ||
        front->locals.items[id].block == UNDEFINED_BLOCK)
        fail(front->trap, "a value is used but never defined");
    return &front->locals.items[id];
}

static void check_far_use(Front *front, Cfg *cfg, FarUse use) {
    BlockId home = defined_local(front, use.local)->block;
    if (!is_reachable(cfg, use.block) || (home <= FIRST_SOURCE_BLOCK && !use.is_early)) return;
    bool is_dominated = !use.is_early;
    if (home != use.block) {
        find_dominators(cfg);
        is_dominated = dominates(cfg, home, use.block);
    }
    if (is_dominated) return;
    fail(front->trap, "a value is used where its definition does not dominate");
}

/* Stamps the predecessors of a block, and returns how many different ones there are. */
static uint32_t stamp_predecessors(const Cfg *cfg, BlockId block, uint32_t *stamps, uint32_t stamp) {
    uint32_t count = 0;
    for (uint32_t i = cfg->predecessor_start[block]; i < cfg->predecessor_start[block + 1]; i++) {
        if (stamps[cfg->predecessors[i]] != stamp) count++;
        stamps[cfg->predecessors[i]] = stamp;
    }
    return count;
}

static Operand value_of_input(Front *front, Cfg *cfg, PhiInput input) {
    if (input.constant) return front_constant(front, input.constant);
    check_far_use(front, cfg, (FarUse){.local = input.local, .block = input.from});
    const Local *local = &front->locals.items[input.local];
    if (local->block > input.from) front->has_forward_uses = true;
    return local->operand;
}

/* Turns the inputs of a phi into moves in its predecessors. `stamps` says of each block whether it owes this phi an
 * input or has given one. Each phi uses two stamps above all earlier ones, so the array is never cleared. */
static void connect_phi(Front *front, Cfg *cfg, uint32_t index, uint32_t *stamps) {
    Function *function = front->builder.function;
    PendingPhi phi = front->phis.items[index];
    uint32_t end = index + 1 < front->phis.count ? front->phis.items[index + 1].first_input : front->phi_inputs.count;
    uint32_t wanted = 2 * index + 1;
    uint32_t given = wanted + 1;
    uint32_t missing = stamp_predecessors(cfg, phi.block, stamps, wanted);
    front->trap->position = phi.position;
    for (uint32_t i = phi.first_input; i < end; i++) {
        PhiInput input = front->phi_inputs.items[i];
        if (input.from >= function->blocks.count || input.from == ENTRY_BLOCK || stamps[input.from] < wanted)
            fail(front->trap, "a phi has an input from a block that does not lead to it");
        if (stamps[input.from] == given) continue;
        stamps[input.from] = given;
        missing--;
        Operand value = value_of_input(front, cfg, input);
        front_check_same(front, phi.variable, value);
        Operands variables = front_leaves(front, &phi.variable);
        Operands values = front_leaves(front, &value);
        assert(variables.count == values.count);
        for (uint32_t leaf = 0; leaf < values.count; leaf++)
            add_phi_move(function, input.from, variables.items[leaf], values.items[leaf]);
    }
    if (missing) fail(front->trap, "a phi lacks an input for a block that leads to it");
}

static void resolve_forward(const Function *function, Value *use) {
    Value value = *use;
    while (inst_of(function, value)->op == OP_FORWARD) value = inst_of(function, value)->arg[0];
    *use = value;
}

static void resolve_forward_uses(Function *function) {
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        for (Value at = block->first; at < block->end; at++) {
            Operands operands = operands_of(function, inst_of(function, at));
            for (uint32_t i = 0; i < operands.count; i++) resolve_forward(function, &operands.items[i]);
        }
        for (uint32_t move = block->moves; move; move = function->moves.items[move].next)
            resolve_forward(function, &function->moves.items[move].value);
    }
}

/* Constant expressions among the inputs of phis are computed once, in a block that runs before all others. */
static void close_preamble(Front *front, Value first) {
    Function *function = front->builder.function;
    bool has_code = false;
    for (Value at = first; at < function->insts.count; at++) has_code |= !op_is(inst_of(function, at)->op, FLOATING);
    if (!has_code) return;
    BlockId preamble = new_block(function);
    start_block(&front->builder, preamble);
    block_of(function, preamble)->first = first;
    build_jump(&front->builder, FIRST_SOURCE_BLOCK);
    function->successors.items[0] = preamble;
    BlockId *layout = function->layout.items;
    assert(layout[0] == ENTRY_BLOCK && LAST(function->layout) == preamble);
    memmove(layout + 2, layout + 1, (function->layout.count - 2) * sizeof *layout);
    layout[1] = preamble;
}

/* Turns the locals that bindings name into values, and keeps a copy of the input's flow of control. */
static void finish_debug(Front *front) {
    const Function *function = front->builder.function;
    FunctionDebug *debug = function->debug;
    FOR_EACH(operand, debug->operands) {
        if (operand->kind != DEBUG_LOCAL) continue;
        Operand local = operand->id < front->locals.count ? front->locals.items[operand->id].operand : (Operand){0};
        *operand = (DebugOperand){.kind = is_simple(local.type) ? DEBUG_VALUE : DEBUG_UNKNOWN,
                                  .id = local.value,
                                  .type = without_pointers(local.type)};
    }
    settle_assignments(front->builder.function);
    COPY_VECTOR(front->arena, debug->blocks, function->blocks);
    COPY_VECTOR(front->arena, debug->successors, function->successors);
}

/* What the function's attributes and the command line allow becomes flags, which stay right when it is inlined. They
 * speak of arithmetic, and not of what only passes a value on. */
static void spread_fast_math(Function *function) {
    unsigned flags = function->global->options->fast_math;
    if (!flags || !heeds_fast_math(function)) return;
    FOR_EACH(inst, function->insts)
        if (inst->op == OP_FCMP || (inst->op == OP_REDUCE && is_float(inst->type)) ||
            (inst->op >= OP_FADD && inst->op <= OP_LDEXP))
            set_fast_math(inst, fast_math_of(inst) | flags);
}

void front_finish(Front *front) {
    Function *function = front->builder.function;
    if (front->in_block || function->blocks.count <= FIRST_SOURCE_BLOCK)
        fail(front->trap, "a block does not end in a terminator");
    check_edges(front);
    if (function->debug) finish_debug(front);
    Cfg cfg = explore_cfg(function);
    FOR_EACH(use, front->far_uses) {
        front->trap->position = use->position;
        check_far_use(front, &cfg, *use);
    }
    Value preamble_start = function->insts.count;
    if (front->phis.count) {
        find_predecessors(&cfg);
        uint32_t *stamps = NEW_ARRAY(front->arena, uint32_t, function->blocks.count);
        for (uint32_t i = 0; i < front->phis.count; i++) connect_phi(front, &cfg, i, stamps);
    }
    if (front->has_forward_uses) find_dominators(&cfg);
    repair_layout(function, &cfg, front->has_forward_uses);
    if (front->has_forward_uses) resolve_forward_uses(function);
    close_preamble(front, preamble_start);
    spread_fast_math(function);
    if (front->has_constant_queries) fold_constant_queries(function);
    front->trap->position = function->global->position;
}
