/* The legalizer's walk over a function.
 *
 * It takes IR as the importer built it, with any operation on any type, and with each value defined before its uses in
 * layout order. It leaves IR that selection can match: every value that makes code has a register class, every
 * operation has a rule, switches are branches and tables, and each operand of a call or a return has its register.
 * An operation is legal where one of the target's selection rules matches it. For small integers, Isa.surely_legal
 * has the answer, which is generated from those rules.
 *
 * A first walk marks the instructions that are legal as they stand. Often that is all of them, and the pass ends.
 * Otherwise a second walk builds the function anew, block by block. It copies what is legal, and gives the rest to
 * legalize_inst (actions.c), which builds something simpler and legalizes that in turn. With words of 64 bits:
 *
 *     c = and i128 a, b            c0 = and i64 a0, b0
 *     d = trunc c to i64     =>    c1 = and i64 a1, b1
 *     return d                     return c0
 *
 * Here `c` becomes a tuple of c0 and c1, a placeholder that makes no code; see legalizer.h. Selection drops what is
 * left unused, such as c1. Blocks keep their numbers, and an action may add more.
 *
 * Each instruction is visited at most twice, so the time is linear in the size of the input and of the result. */
#include "legalize/legalize.h"
#include "ir/debug.h"
#include "ir/loops.h"
#include "legalize/legalizer.h"
#include "legalize/vector_idioms.h"

#include <assert.h>

/* Whether the instruction can stay, provided that its operands do. Also places the signature of a simple call. */
static bool is_legal_as_read(Function *function, const Target *target, const Inst *inst) {
    unsigned traits = op_info(inst->op)->traits;
    if (LIKELY(!(traits & (FLOATING | PINNED | VARIADIC)))) {
        if (inst->op == OP_JUMP || inst->op == OP_LIFETIME) return true;
        return target->lowering->is_legal(function, inst) && !(inst->flags & INST_MISALIGNED) &&
               !is_beyond_registers(function, inst->type);
    }
    if (traits & FLOATING)
        return inst->type == function->address_type || inst->op == OP_TUPLE ||
               target->registers->class_of(inst->type, function->features);
    if (traits & PINNED) return target->registers->class_of(inst->type, function->features);
    if (inst->op >= OP_TARGET) return target->lowering->is_legal(function, inst);
    if (inst->op == OP_SWITCH || inst->op == OP_ASM) return false;
    return place_simple_signature(function, inst);
}

/* Whether the entry or the returns need code that no instruction stands for. */
static bool needs_code_at_ends(const Function *function) {
    const FunctionOptions *options = function->global->options;
    return function->has_va_start || function->has_musttail || options->entry_hook.size || options->exit_hook.size ||
           function->global->calls_startup || needs_stack_protector(function);
}

/* Fills in `is_legal` for each instruction, and returns whether the whole function can stay as it is. A value of an
 * illegal type is found where it is defined, so operands need no look. */
static bool find_legal_instructions(Function *function, bool *is_legal) {
    const Target *target = target_of(function);
    bool are_all_legal = !needs_code_at_ends(function);
    const Inst *insts = function->insts.items;
    Value count = function->insts.count;
    const uint64_t *surely_legal = target->isa->surely_legal;
    /* The table knows nothing of alignment. */
    uint64_t trusted = function->features & target->lowering->alignment_feature ? 0 : UINT64_MAX;
    uint8_t *small_types = NEW_ARRAY(function->stage_arena, uint8_t, count + 1);
    memset(is_legal, true, count);
    for (Value at = 1; at < count; at++) {
        const Inst *inst = &insts[at];
        small_types[at] = (uint8_t)small_type_of(inst->type);
        /* A later operand counts as not small. Where `arg[0]` is no operand, the table is the same for any type. */
        uint64_t types = small_types_bit(small_types[at], small_types[MIN(inst->arg[0], count)]);
        if (LIKELY(surely_legal[MIN(inst->op, OP_TARGET)] & trusted & types) && !(inst->flags & INST_MISALIGNED)) {
            assert(is_legal_as_read(function, target, inst));
            continue;
        }
        is_legal[at] = is_legal_as_read(function, target, inst);
        are_all_legal &= is_legal[at];
    }
    if (!function->optimizes) return are_all_legal;

    /* The target may have these, but there is a faster way to do them. */
    for (Value at = 1; at < count; at++) {
        const Inst *inst = inst_of(function, at);
        if (divides_by_constant(function, inst) || (inst->op == OP_CALL && compares_few_bytes(function, inst))) {
            is_legal[at] = false;
            are_all_legal = false;
        }
    }
    return are_all_legal;
}

/* The state of the second walk. */
typedef struct Rewrite {
    Builder *b;
    Function old;              /* as it was read */
    bool *is_legal;            /* of each old instruction, as far as it alone says */
    Value *values;             /* the new value of each old one; for a phi, see variable_of */
    IndexVector old_positions; /* for debug information */
    Variable *variables;       /* that stand for the old phis */
    const bool *bare_blocks;   /* for each block; null where no call of the runtime may become a tail call */
} Rewrite;

/* An old phi has no single new value, so its entry in `values` is an index into `variables`, plus 1. */
static const Variable *variable_of(const Rewrite *r, Value phi) {
    assert(inst_of(&r->old, phi)->op == OP_PHI && r->values[phi]);
    return &r->variables[r->values[phi] - 1];
}

/* The walk skips floating values, so each is copied when it is first used. */
static inline Value new_value(Rewrite *r, Value old) {
    if (!r->values[old]) r->values[old] = append_inst(r->b->function, *inst_of(&r->old, old));
    return r->values[old];
}

/* The new values of a VARIADIC instruction's operands. */
static Value *new_list(Rewrite *r, const Inst *inst) {
    Value *values = new_values(r->b, inst->count);
    for (uint32_t i = 0; i < inst->count; i++) values[i] = new_value(r, list_of(&r->old, inst)[i]);
    return values;
}

/* A phi generates no code, so all are made first: a move may come before the block of its phi. */
static void make_variables(Rewrite *r) {
    uint32_t count = 0;
    r->variables = NEW_UNSET(r->old.stage_arena, Variable, r->old.moves.count);
    for (uint32_t i = 1; i < r->old.moves.count; i++) {
        Value phi = r->old.moves.items[i].phi;
        if (r->values[phi]) continue;
        r->variables[count] = new_variable(r->b, inst_of(&r->old, phi)->type, inst_of(&r->old, phi)->flags);
        r->values[phi] = ++count;
    }
}

/* `unwound` picks the moves to the phis of a landing pad, or all the others. */
static void rewrite_moves(Rewrite *r, const Block *block, bool unwound) {
    for (uint32_t index = block->moves; index; index = r->old.moves.items[index].next) {
        PhiMove move = r->old.moves.items[index];
        bool is_unwound = inst_of(&r->old, move.phi)->flags & INST_UNWOUND;
        if (is_unwound == unwound) assign_variable(r->b, variable_of(r, move.phi), new_value(r, move.value));
    }
}

/* Such a call leaves the frame without a return, so the stack protector checks before it. */
static bool only_unwinds(const Signature *signature) { return signature->never_returns && signature->can_unwind; }

/* Whether a call that is legal needs nothing around it. */
static bool is_routine(const Signature *signature) {
    return !signature->landing_pad && !signature->is_tail && signature->tail_mark != TAIL_REQUIRED &&
           !only_unwinds(signature);
}

/* Copies an instruction whose signature is placed already, with its results. */
static inline void copy_with_results(Rewrite *r, const Inst *inst, Value *results) {
    const PassingVector *passings = &inst->signature->results;
    Value first = append_with_results(r->b->function, *inst, new_list(r, inst), inst->count, passings);
    for (uint32_t i = 0; i < passings->count; i++) results[i] = first + i;
}

/* Rewrites a VARIADIC instruction other than a terminator, and the OP_RESULTs that follow it. */
static void rewrite_listed(Rewrite *r, const Block *block, Value at) {
    const Inst *inst = inst_of(&r->old, at);
    Builder *b = r->b;
    Value *results = &r->values[at + 1];
    if (inst->op >= OP_TARGET) {
        r->values[at] = build_list(b, *inst, new_list(r, inst), inst->count);
    } else if (inst->op == OP_ENTRY) {
        legalize_entry(b, results);
    } else if (inst->op == OP_CALL && r->is_legal[at] && is_routine(inst->signature)) {
        copy_with_results(r, inst, results);
    } else if (compares_few_bytes(&r->old, inst)) {
        *results = compare_bytes(b, new_list(r, inst));
    } else if (inst->op == OP_LANDING) {
        place_simple_signature(b->function, inst);
        copy_with_results(r, inst, results);
        if (legalizer_of(b)->stack_slot) recall_stack(b);
    } else {
        assert(inst->op == OP_CALL || inst->op == OP_ASM);
        if (only_unwinds(inst->signature) && !inst->signature->is_tail) check_stack_guard(b);
        if (inst->signature->landing_pad && legalizer_of(b)->stack_slot) remember_stack(b);
        if (inst->signature->landing_pad) rewrite_moves(r, block, true);
        const Value *operands = new_list(r, inst);
        if (inst->op == OP_CALL)
            legalize_call(b, inst->signature, operands, results);
        else
            legalize_assembly(b, inst->signature, operands, results);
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

/* Gives what was built since the last call the source position of the old instruction. */
static inline void keep_position(Rewrite *r, Value old) {
    if (LIKELY(!r->old.debug)) return;
    PositionId position = old < r->old_positions.count ? r->old_positions.items[old] : 0;
    place_new_instructions(r->b->function, position);
}

/* For follow_values. */
static Value legal_value(const void *context, Value *value) { return ((const Rewrite *)context)->values[*value]; }

/* For an instruction whose operands are in `arg`. */
static Value rewrite_plain(Rewrite *r, Value at, bool is_in_tail_position) {
    Inst inst = *inst_of(&r->old, at);
    bool stays = r->is_legal[at];
    for (unsigned i = 0; i < op_info(inst.op)->operands; i++) {
        stays &= r->is_legal[inst.arg[i]];
        inst.arg[i] = new_value(r, inst.arg[i]);
    }
    if (stays) return append_inst(r->b->function, inst);
    return is_in_tail_position ? legalize_in_tail_position(r->b, &inst) : legalize_inst(r->b, &inst);
}

/* Copies the instructions from `at` on, for as long as they are legal and have one or two operands that are legal too.
 * That is what rewrite_plain would do with them, but here all state stays in registers. Returns where it stopped. */
static Value copy_legal_run(Rewrite *r, Value at, Value end) {
    Function *function = r->b->function;
    const Inst *old = r->old.insts.items;
    const bool *is_legal = r->is_legal;
    Value *values = r->values;
    Inst *insts = function->insts.items;
    Value count = function->insts.count;
    /* Each takes up to three places, with its floating operands. */
    for (Value room = function->insts.capacity - 3; at < end && count <= room; at++) {
        OpInfo info = *op_info(old[at].op);
        if (info.traits & FLOATING) continue;
        if (info.traits & PINNED || info.operands < 1 || info.operands > 2) break;
        Value first = old[at].arg[0], last = old[at].arg[info.operands - 1];
        if (!(is_legal[at] & is_legal[first] & is_legal[last])) break;
        if (!values[first]) {
            insts[count] = old[first];
            values[first] = count++;
        }
        if (!values[last]) {
            insts[count] = old[last];
            values[last] = count++;
        }
        insts[count] = old[at];
        insts[count].arg[0] = values[first];
        insts[count].arg[info.operands - 1] = values[last];
        values[at] = count++;
    }
    function->insts.count = count;
    return at;
}

static void rewrite_block(Rewrite *r, BlockId id) {
    const Block *block = block_of(&r->old, id);
    Builder *b = r->b;
    Value runtime_tail_call = r->bare_blocks ? find_runtime_tail_call(&r->old, r->bare_blocks, block) : 0;

    start_block(b, id);
    if (id == ENTRY_BLOCK) make_variables(r);
    for (Value at = block->first, last = block->end - 1; at < last; at++) {
        if (LIKELY(!r->old.debug)) at = copy_legal_run(r, at, last);
        if (at == last) break;
        const Inst *inst = inst_of(&r->old, at);
        if (op_is(inst->op, FLOATING) || inst->op == OP_PHI || inst->op == OP_RESULT) continue;
        if (op_is(inst->op, VARIADIC))
            rewrite_listed(r, block, at);
        else if (inst->op == OP_COPY && inst_of(&r->old, inst->arg[0])->op == OP_PHI)
            r->values[at] = read_variable(b, variable_of(r, inst->arg[0]));
        else
            r->values[at] = rewrite_plain(r, at, at == runtime_tail_call);
        keep_position(r, at);
    }
    rewrite_terminator(r, block);
    keep_position(r, block->end - 1);
}

/* Gives the function empty arrays to be built into, and leaves the ones that it had to `old`, a copy of its record. */
static void empty_function(Function *function, Function *old) {
    enum { SPARE_ITEMS = 16 };
    Arena *arena = function->arena;
    old->blocks.items =
        arena_copy(function->stage_arena, function->blocks.items, function->blocks.count * sizeof(Block));
    FOR_EACH(block, function->blocks) *block = (Block){.is_landing_pad = block->is_landing_pad};

    /* A vector without capacity takes new memory at its next use. */
    function->insts.count = function->insts.capacity = 0;
    function->lists.count = function->lists.capacity = 0;
    function->layout.count = function->layout.capacity = 0;
    function->successors.count = function->successors.capacity = 0;
    function->moves.count = function->moves.capacity = 0;
    RESERVE(function->stage_arena, function->insts, old->insts.count + old->insts.count / 2 + SPARE_ITEMS);
    RESERVE(arena, function->lists, old->lists.count + SPARE_ITEMS);
    RESERVE(arena, function->layout, old->layout.count + SPARE_ITEMS);
    RESERVE(arena, function->successors, old->successors.count + SPARE_ITEMS);

    /* Index 0 stands for none, among values and among moves. */
    append_inst(function, (Inst){0});
    PUSH(arena, function->moves, (PhiMove){0});
}

static void rewrite_function(Legalizer *legalizer, bool *is_legal) {
    Function *function = legalizer->function;
    Rewrite r = {.b = &legalizer->builder,
                 .old = *function,
                 .is_legal = is_legal,
                 .values = NEW_ARRAY(function->stage_arena, Value, function->insts.count + 1)};
    if (function->optimizes) r.bare_blocks = find_bare_blocks(function);
    if (function->debug) {
        r.old_positions = function->debug->placed;
        function->debug->placed = (IndexVector){0};
    }
    empty_function(function, &r.old);
    FOR_EACH(id, r.old.layout) rewrite_block(&r, *id);
    assert(!legalizer->depth);
    if (legalizer->guard_failure) build_guard_failure(r.b);
    if (function->debug) follow_values(function->debug, r.old.insts.items, legal_value, &r);
}

void legalize(Function *function) {
    const Target *target = target_of(function);
    Legalizer legalizer = {
        .builder = {.function = function, .filter = legalize_inst},
        .function = function,
        .target = target,
        .word_bits = target->lowering->word_bits,
        .vector_bits = target->lowering->vector_bits(function->features),
        .original = function->signature,
    };
    if (function->optimizes) rewrite_vector_idioms(function);
    if (function->has_tail_marks) make_tail_calls(&legalizer.builder);
    /* Without blocks of their own, the phi moves for all of a switch's cases would run before its first test. */
    bool has_moves = function->moves.count > 1;
    if (function->optimizes && has_moves) split_edges(function, find_phi_homes(function), true);

    bool *is_legal = NEW_UNSET(function->stage_arena, bool, function->insts.count);
    if (find_legal_instructions(function, is_legal)) return;
    unsigned word = store_size(function->address_type);
    if (needs_stack_protector(function)) legalizer.guard_slot = add_slot(function, word, word, SLOT_GUARD);
    if (invokes_popping_callee(function)) legalizer.stack_slot = add_slot(function, word, word, SLOT_PLAIN);
    rewrite_function(&legalizer, is_legal);
}
