/* Keeps variables true where a pass gives a value a narrower meaning.
 *
 * Once a block is repeated, each of its values stands for only some of the times that its instruction ran. It is still
 * right in the code that it dominates, so the debug operands that name it are confined to that Region. Elsewhere they
 * fall back on the phis that join its definitions, each in the code that it dominates:
 *
 *     head: i = phi;  branch i < n, body, out          top: i = phi;  body...       the variable is i
 *     out:  use i                                =>    out: j = phi;  use j         the variable is j
 *
 * A region is a set of positions, so it stays true when later passes fold branches or replace the value. */
#include "optimize/optimizer.h"

enum { MOST_FALLBACKS = 4, LONGEST_DERIVATION = 8 };

/* A value with several definitions, and some of the phis that join them. */
typedef struct Repeated {
    Value phis[MOST_FALLBACKS];
    unsigned phi_count;
} Repeated;

void note_repetition(Optimizer *o, Value value) {
    FunctionDebug *debug = o->function->debug;
    debug->positions.items[position_of(debug, value)].is_inexact = true;
}

void copy_line(Optimizer *o, Value copy, Value original) {
    FunctionDebug *debug = o->function->debug;
    if (!debug) return;
    PositionId id = position_of(debug, original);
    if (id) {
        Position position = debug->positions.items[id];
        position.block = NO_BLOCK;
        PUSH(o->arena, debug->positions, position);
        id = debug->positions.count - 1;
    }
    place_instruction(o->function, copy, id);
}

void put_on_line_of(Optimizer *o, BlockId block, Value original) {
    Value last = terminator_of(o->g, block);
    copy_line(o, last, original);
    FOR_NODES(value, o->g, block) copy_position(o->g, value, last);
}

void note_demotion(Optimizer *o, Value value, SlotId slot) {
    EXTEND_TO(o->arena, o->demoted_values, slot);
    o->demoted_values.items[slot] = value;
}

void note_phi_of_slot(Optimizer *o, SlotId slot, Value phi) {
    if (slot >= o->demoted_values.count || !o->demoted_values.items[slot]) return;
    PUSH(o->arena, o->joined_definitions, (Definition){o->demoted_values.items[slot], node_of(o->g, phi)->home, phi});
}

/* The marked value that an operand names, or 0. One that names a dead instruction will be restated through that
 * instruction's first operand, so it counts as naming that too. */
static Value marked_source(const Graph *g, const DebugOperand *operand, const bool *is_marked) {
    if (operand->kind != DEBUG_VALUE) return 0;
    Value value = resolve(g, operand->id);
    for (int steps = 0; steps <= LONGEST_DERIVATION; steps++) {
        if (is_marked[value]) return value;
        const Inst *inst = inst_at(g, value);
        if (node_of(g, value)->is_linked || op_is(inst->op, VARIADIC) || !op_info(inst->op)->operands) break;
        value = operand_at(g, value, 0);
    }
    return 0;
}

/* Gives each position the rank of its block, and returns the region of all of them, but for its range of ranks. */
static Region rank_positions(Optimizer *o) {
    FunctionDebug *debug = o->function->debug;
    Region all = {.position_count = debug->positions.count, .first_rank = debug->ranks.count};
    for (PositionId id = 0; id < debug->positions.count; id++) PUSH(o->arena, debug->ranks, NO_RANK);
    uint32_t *ranks = debug->ranks.items + all.first_rank;
    bool *is_seen = NEW_ARRAY(o->arena, bool, debug->positions.count);
    FOR_EACH(block, o->order) {
        uint32_t rank = o->g->cfg.tree_start[*block];
        FOR_NODES(value, o->g, *block) {
            PositionId id = position_of(debug, value);
            if (!id) continue;
            ranks[id] = is_seen[id] && ranks[id] != rank ? NO_RANK : rank;
            is_seen[id] = true;
        }
    }
    return all;
}

/* Adds the part of the region `outer` that the block dominates. */
static RegionId add_region(Optimizer *o, Region all, BlockId block, RegionId outer) {
    FunctionDebug *debug = o->function->debug;
    const Cfg *cfg = &o->g->cfg;
    Region region = all;
    region.outer = outer;
    if (is_reachable(cfg, block)) {
        region.lowest = cfg->tree_start[block];
        region.rank_count = cfg->tree_size[block];
    }
    PUSH(o->arena, debug->regions, region);
    return debug->regions.count;
}

/* The operand at that index names `value`, or something dead that is computed from it. */
static void confine_operand(Optimizer *o, Region all, uint32_t index, Value value, const Repeated *repeated) {
    FunctionDebug *debug = o->function->debug;
    DebugOperand old = debug->operands.items[index];
    uint32_t fallback = old.fallback;
    for (unsigned i = 0; resolve(o->g, old.id) == value && i < repeated->phi_count; i++) {
        DebugOperand joined = old;
        joined.id = repeated->phis[i];
        joined.region = add_region(o, all, node_of(o->g, joined.id)->home, old.region);
        joined.fallback = fallback;
        PUSH(o->arena, debug->operands, joined);
        fallback = debug->operands.count;
    }
    debug->operands.items[index].region = add_region(o, all, node_of(o->g, value)->home, old.region);
    debug->operands.items[index].fallback = fallback;
}

void confine_repeated_values(Optimizer *o, const DefinitionVector *definitions) {
    assert(o->is_flow_known);
    FunctionDebug *debug = o->function->debug;
    bool *is_repeated = NEW_ARRAY(o->arena, bool, o->g->nodes.count);
    Repeated *repeated = NEW_ARRAY(o->arena, Repeated, o->g->nodes.count);
    FOR_EACH(definition, *definitions) is_repeated[definition->value] = true;
    FOR_EACH(joined, o->joined_definitions) {
        Repeated *known = &repeated[joined->value];
        if (known->phi_count < MOST_FALLBACKS) known->phis[known->phi_count++] = joined->given;
    }
    o->joined_definitions.count = 0;

    Region all = {0};
    uint32_t old_operands = debug->operands.count;
    for (uint32_t index = 0; index < old_operands; index++) {
        Value value = marked_source(o->g, &debug->operands.items[index], is_repeated);
        if (!value) continue;
        if (!all.position_count) all = rank_positions(o);
        confine_operand(o, all, index, value, &repeated[value]);
    }
}

void forget_unused_arguments(Optimizer *o, uint32_t unused) {
    bool *is_unused = NEW_ARRAY(o->arena, bool, o->g->nodes.count);
    for (; unused; unused &= unused - 1) is_unused[argument_at(o->function, lowest_bit(unused))] = true;
    FOR_EACH(operand, o->function->debug->operands)
        if (marked_source(o->g, operand, is_unused)) operand->kind = DEBUG_UNKNOWN;
}
