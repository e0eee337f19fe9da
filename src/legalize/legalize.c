#include "legalize/legalize.h"
#include "ir/debug.h"
#include "ir/loops.h"
#include "legalize/legalizer.h"

static bool is_legal_as_read(Function *function, const Target *target, const Inst *inst) {
    unsigned traits = op_info(inst->op)->traits;
    if (LIKELY(!(traits & (FLOATING | PINNED | VARIADIC))))
        return inst->op == OP_JUMP || inst->op == OP_LIFETIME ||
               (target->lowering->is_legal(function, inst) && !(inst->flags & INST_MISALIGNED) &&
                !is_beyond_registers(function, inst->type));
    if (traits & FLOATING)
        return inst->type == function->address_type || inst->op == OP_TUPLE ||
               target->registers->class_of(inst->type, function->features);
    if (traits & PINNED) return target->registers->class_of(inst->type, function->features);
    if (inst->op >= OP_TARGET) return target->lowering->is_legal(function, inst);
    return inst->op != OP_SWITCH && inst->op != OP_ASM && place_simple_signature(function, inst);
}

/* A value of an illegal type is found where it is defined, so operands need no look. */
static bool find_legal_instructions(Function *function, bool *is_legal) {
    const Target *target = target_of(function);
    bool are_all_legal = !function->has_va_start && !function->has_musttail &&
                         !function->global->options->entry_hook.size && !function->global->options->exit_hook.size &&
                         !needs_stack_protector(function);
    for (Value at = 1, count = function->insts.count; at < count; at++) {
        is_legal[at] = is_legal_as_read(function, target, inst_of(function, at));
        are_all_legal &= is_legal[at];
    }
    for (Value at = 1; function->optimizes && at < function->insts.count; at++) {
        const Inst *inst = inst_of(function, at);
        if (divides_by_constant(function, inst) || (inst->op == OP_CALL && compares_few_bytes(function, inst)))
            are_all_legal = is_legal[at] = false;
    }
    return are_all_legal;
}

/* The function as it was read, while its new instructions are written. */
typedef struct Rewrite {
    Builder *b;
    Function old;
    bool *is_legal; /* of each old instruction, as far as it alone says */
    Value *values;  /* the new value of each old one */
    IndexVector old_positions;
    Variable *variables;      /* for old phis, whose entry in `values` is an index here plus 1 */
    const bool *bare_returns; /* null where calls of the runtime stay calls */
} Rewrite;

static inline Value new_value(Rewrite *r, Value old) {
    if (!r->values[old]) r->values[old] = append_inst(r->b->function, *inst_of(&r->old, old)); /* a floating one */
    return r->values[old];
}

static Value *new_list(Rewrite *r, const Inst *inst) {
    Value *values = new_values(r->b, inst->count);
    for (uint32_t i = 0; i < inst->count; i++) values[i] = new_value(r, list_of(&r->old, inst)[i]);
    return values;
}

/* A phi generates no code, so all are made first: a move may come before the block of its phi. */
static void make_variables(Rewrite *r) {
    uint32_t count = 0;
    r->variables = NEW_UNSET(arena_of(r->b), Variable, r->old.moves.count);
    for (uint32_t i = 1; i < r->old.moves.count; i++) {
        Value phi = r->old.moves.items[i].phi;
        if (r->values[phi]) continue;
        r->variables[count] = new_variable(r->b, inst_of(&r->old, phi)->type, inst_of(&r->old, phi)->flags);
        r->values[phi] = ++count;
    }
}

static void rewrite_moves(Rewrite *r, const Block *block, bool unwound) {
    for (uint32_t index = block->moves; index; index = r->old.moves.items[index].next) {
        PhiMove move = r->old.moves.items[index];
        if (!(inst_of(&r->old, move.phi)->flags & INST_UNWOUND) != unwound)
            assign_variable(r->b, &r->variables[r->values[move.phi] - 1], new_value(r, move.value));
    }
}

/* Such a call leaves the frame without a return, so the stack protector checks before it. */
static bool only_unwinds(const Signature *signature) { return signature->never_returns && signature->can_unwind; }

/* Whether a call that is legal needs nothing around it. */
static bool is_routine(const Signature *signature) {
    return !signature->landing_pad && !signature->is_tail && signature->tail_mark != TAIL_REQUIRED &&
           !only_unwinds(signature);
}

static void rewrite_listed(Rewrite *r, const Block *block, Value at) {
    const Inst *inst = inst_of(&r->old, at);
    Builder *b = r->b;
    Value *results = &r->values[at + 1];
    if (inst->op >= OP_TARGET) {
        r->values[at] = build_list(b, *inst, new_list(r, inst), inst->count);
    } else if (inst->op == OP_ENTRY) {
        legalize_entry(b, results);
    } else if (inst->op == OP_CALL && r->is_legal[at] && is_routine(inst->signature)) {
        Value first =
            append_with_results(b->function, *inst, new_list(r, inst), inst->count, &inst->signature->results);
        for (uint32_t i = 0; i < inst->signature->results.count; i++) results[i] = first + i;
    } else if (compares_few_bytes(&r->old, inst)) {
        *results = compare_bytes(b, new_list(r, inst));
    } else if (inst->op == OP_LANDING) {
        place_simple_signature(b->function, inst);
        Value first = append_with_results(b->function, *inst, NULL, 0, &inst->signature->results);
        for (uint32_t i = 0; i < inst->signature->results.count; i++) results[i] = first + i;
    } else {
        if (only_unwinds(inst->signature) && !inst->signature->is_tail) check_stack_guard(b);
        if (inst->signature->landing_pad) rewrite_moves(r, block, true);
        (inst->op == OP_CALL ? legalize_call : legalize_assembly)(b, inst->signature, new_list(r, inst), results);
    }
}

static void rewrite_terminator(Rewrite *r, const Block *block) {
    Inst inst = *inst_of(&r->old, block->end - 1);
    const BlockId *successors = successors_of(&r->old, block);
    if (legalizer_of(r->b)->has_taken_tail_call) {
        legalizer_of(r->b)->has_taken_tail_call = false;
        build_terminator(r->b, (Inst){.op = OP_UNREACHABLE}, NULL, 0);
        return;
    }
    rewrite_moves(r, block, false);
    if (inst.op == OP_RETURN) {
        legalize_return(r->b, new_list(r, &inst));
    } else if (inst.op == OP_SWITCH) {
        const Block *otherwise = block_of(&r->old, successors[0]);
        bool is_complete = r->old.optimizes && inst_of(&r->old, otherwise->first)->op == OP_UNREACHABLE;
        legalize_switch(r->b, (Operands){new_list(r, &inst), inst.count}, successors, inst.weights, is_complete);
    } else {
        if (inst.arg[0]) inst.arg[0] = new_value(r, inst.arg[0]);
        build_terminator(r->b, inst, successors, block->successor_count);
    }
}

/* What was built since the last call stands for the old instruction. */
static inline void keep_position(Rewrite *r, Value old) {
    if (UNLIKELY(r->old.debug))
        place_new_instructions(r->b->function, old < r->old_positions.count ? r->old_positions.items[old] : 0);
}

static Value legal_value(const void *context, Value *value) { return ((const Rewrite *)context)->values[*value]; }

/* For an instruction that the function's return follows. */
static Value legalize_last(Builder *b, const Inst *inst) {
    legalizer_of(b)->offers_tail_call = true;
    Value result = legalize_inst(b, inst);
    legalizer_of(b)->offers_tail_call = false;
    return result;
}

static void rewrite_block(Rewrite *r, BlockId id) {
    const Block *block = block_of(&r->old, id);
    Builder *b = r->b;
    Value runtime_tail_call = r->bare_returns ? find_runtime_tail_call(&r->old, r->bare_returns, block) : 0;

    start_block(b, id);
    if (id == ENTRY_BLOCK) make_variables(r);
    for (Value at = block->first; at + 1 < block->end; at++) {
        Inst inst = *inst_of(&r->old, at);
        const OpInfo *info = op_info(inst.op);
        if (info->traits & FLOATING || inst.op == OP_PHI || inst.op == OP_RESULT) continue;
        if (info->traits & VARIADIC) {
            rewrite_listed(r, block, at);
        } else if (inst.op == OP_COPY && inst_of(&r->old, inst.arg[0])->op == OP_PHI) {
            r->values[at] = read_variable(b, &r->variables[r->values[inst.arg[0]] - 1]);
        } else {
            bool stays = r->is_legal[at];
            for (unsigned i = 0; i < info->operands; i++) {
                stays &= r->is_legal[inst.arg[i]];
                inst.arg[i] = new_value(r, inst.arg[i]);
            }
            if (stays)
                r->values[at] = append_inst(b->function, inst);
            else
                r->values[at] = at == runtime_tail_call ? legalize_last(b, &inst) : legalize_inst(b, &inst);
        }
        keep_position(r, at);
    }
    rewrite_terminator(r, block);
    keep_position(r, block->end - 1);
}

void legalize(Function *function) {
    Arena *arena = function->arena;
    const Target *target = target_of(function);
    Legalizer legalizer = {
        .builder = {.function = function, .filter = legalize_inst},
        .function = function,
        .target = target,
        .word_bits = target->lowering->word_bits,
        .vector_bits = target->lowering->vector_bits(function->features),
        .original = function->signature,
    };
    if (function->has_tail_marks) make_tail_calls(&legalizer.builder);
    if (function->optimizes && function->moves.count > 1) split_edges(function, find_phi_homes(function), true);
    bool *is_legal = NEW_UNSET(arena, bool, function->insts.count);
    if (find_legal_instructions(function, is_legal)) return;
    if (needs_stack_protector(function))
        legalizer.guard_slot =
            add_slot(function, store_size(function->address_type), store_size(function->address_type), SLOT_GUARD);
    Rewrite r = {
        &legalizer.builder, *function, is_legal, NEW_ARRAY(arena, Value, function->insts.count + 1), {0}, NULL, NULL};
    if (function->optimizes && function->slots.count == FIRST_LOCAL_SLOT) r.bare_returns = find_bare_returns(function);
    if (function->debug) {
        r.old_positions = function->debug->placed;
        function->debug->placed = (IndexVector){0};
    }
    r.old.blocks.items = arena_copy(arena, function->blocks.items, function->blocks.count * sizeof(Block));
    FOR_EACH(block, function->blocks) *block = (Block){.is_landing_pad = block->is_landing_pad};
    function->insts.capacity = function->lists.capacity = function->layout.capacity = function->successors.capacity =
        function->moves.capacity = 0;
    function->insts.count = function->lists.count = function->layout.count = function->successors.count =
        function->moves.count = 0;
    RESERVE(arena, function->insts, r.old.insts.count + r.old.insts.count / 4 + 16);
    RESERVE(arena, function->lists, r.old.lists.count + 16);
    RESERVE(arena, function->layout, r.old.layout.count + 8);
    RESERVE(arena, function->successors, r.old.successors.count + 16);
    append_inst(function, (Inst){0});
    PUSH(arena, function->moves, (PhiMove){0});
    FOR_EACH(id, r.old.layout) rewrite_block(&r, *id);
    if (legalizer.guard_failure) build_guard_failure(r.b);
    if (function->debug) follow_values(function->debug, r.old.insts.items, legal_value, &r);
}
