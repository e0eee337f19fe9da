/* Debug information for an inlined call. The callee's scopes, positions, bindings and flow of control are appended to
 * the caller's, as one more Inlining. A callee without any, or with far more than its code is worth, counts as part of
 * the line of its call. That keeps the growth linear where calls within calls fold to nothing. */
#include "optimize/inline.h"

enum { FREE_ITEMS = 512, ITEMS_PER_INSTRUCTION = 32, RANKS_PER_ITEM = 8 };

/* What is added to each kind of number of the callee's. */
typedef struct Offsets {
    PositionId position;
    ScopeId scope;
    BlockId block;
    RegionId region;
    uint32_t inlining, operand;
} Offsets;

static bool is_worth_copying(const FunctionDebug *own, const Function *callee, PositionId call) {
    const FunctionDebug *debug = callee->debug;
    if (!debug || !call) return false;
    uint64_t items = (uint64_t)debug->positions.count + debug->bindings.count + debug->blocks.count +
                     debug->scopes.count + debug->regions.count + debug->ranks.count / RANKS_PER_ITEM;
    if (items > FREE_ITEMS + (uint64_t)ITEMS_PER_INSTRUCTION * callee->insts.count) return false;
    uint32_t depth = own->scopes.items[own->positions.items[call].scope].depth;
    FOR_EACH(scope, debug->scopes)
        if (depth + 1 + scope->depth >= DEEPEST_SCOPE) return false;
    return true;
}

static void append_scopes(Arena *arena, FunctionDebug *to, const FunctionDebug *from, Offsets offsets,
                          PositionId call) {
    ScopeId around = to->positions.items[call].scope;
    PUSH(arena, to->inlinings, (Inlining){offsets.scope, call, offsets.block});
    FOR_EACH(inner, from->inlinings)
        PUSH(arena, to->inlinings,
             (Inlining){inner->scope + offsets.scope, inner->call + offsets.position, inner->entry + offsets.block});
    for (ScopeId id = 0; id < from->scopes.count; id++) {
        Scope scope = from->scopes.items[id];
        scope.parent = id ? scope.parent + offsets.scope : around;
        scope.depth += to->scopes.items[around].depth + 1;
        scope.inlining += offsets.inlining;
        PUSH(arena, to->scopes, scope);
    }
}

static void append_flow(Arena *arena, FunctionDebug *to, const FunctionDebug *from, Offsets offsets) {
    FOR_EACH(old, from->positions) {
        Position position = *old;
        position.scope += offsets.scope;
        if (position.block != NO_BLOCK) position.block += offsets.block;
        PUSH(arena, to->positions, position);
    }
    FOR_EACH(block, from->blocks)
        PUSH(arena, to->blocks,
             (Block){.first_successor = block->first_successor + to->successors.count,
                     .successor_count = block->successor_count});
    FOR_EACH(successor, from->successors) PUSH(arena, to->successors, *successor + offsets.block);
}

static void append_regions(Arena *arena, FunctionDebug *to, const FunctionDebug *from, Offsets offsets) {
    FOR_EACH(old, from->regions) {
        Region region = *old;
        region.first_position += offsets.position;
        region.first_rank += to->ranks.count;
        if (region.outer) region.outer += offsets.region;
        PUSH(arena, to->regions, region);
    }
    FOR_EACH(rank, from->ranks) PUSH(arena, to->ranks, *rank);
}

static void append_bindings(Arena *arena, FunctionDebug *to, const Splice *s, Offsets offsets) {
    FOR_EACH(old, s->callee->debug->operands) {
        DebugOperand operand = *old;
        if (operand.kind == DEBUG_VALUE) operand.id += s->value_offset;
        if (operand.kind == DEBUG_SLOT) operand.id += s->slot_offset;
        if (operand.region) operand.region += offsets.region;
        if (operand.fallback) operand.fallback += offsets.operand;
        PUSH(arena, to->operands, operand);
    }
    FOR_EACH(old, s->callee->debug->bindings) {
        Binding binding = *old;
        binding.first_operand += offsets.operand;
        binding.scope += offsets.scope;
        binding.position += offsets.position;
        binding.block += offsets.block;
        PUSH(arena, to->bindings, binding);
    }
}

/* Whether an instruction of the callee's may assign a variable of the caller's. */
static bool may_assign_outside(const Function *callee, const Inst *inst) {
    if (inst->op != OP_STORE && !is_block_operation(inst)) return false;
    return inst_of(callee, inst->arg[inst->op == OP_STORE ? 1 : 0])->op != OP_FRAME;
}

/* Nothing tells when such an instruction runs within the call, or whether it does. */
static void place_at_call(Function *function, const Splice *s, Value value, PositionId call) {
    place_instruction(function, value + s->value_offset, call);
    if (may_assign_outside(s->callee, inst_of(s->callee, value)))
        function->debug->positions.items[call].is_inexact = true;
}

void splice_debug(Optimizer *o, const Splice *s) {
    Function *function = o->function;
    FunctionDebug *debug = function->debug;
    const FunctionDebug *inner = s->callee->debug;
    PositionId call = position_of(debug, s->call);
    if (!is_worth_copying(debug, s->callee, call)) {
        for (Value value = 1; value < s->callee->insts.count; value++) place_at_call(function, s, value, call);
        return;
    }
    Offsets offsets = {.position = debug->positions.count,
                       .scope = debug->scopes.count,
                       .block = debug->blocks.count,
                       .region = debug->regions.count,
                       .inlining = debug->inlinings.count + 1,
                       .operand = debug->operands.count};
    for (Value value = 1; value < s->callee->insts.count; value++) {
        PositionId own = position_of(inner, value);
        if (own)
            place_instruction(function, value + s->value_offset, own + offsets.position);
        else if (may_assign_outside(s->callee, inst_of(s->callee, value)))
            place_at_call(function, s, value, call);
    }
    append_scopes(o->arena, debug, inner, offsets, call);
    append_flow(o->arena, debug, inner, offsets);
    append_regions(o->arena, debug, inner, offsets);
    append_bindings(o->arena, debug, s, offsets);
}
