/* Instruction selection. It takes legal IR, so every operation has a rule and every value a register class. It leaves
 * machine instructions on virtual registers, where a value's register has the value's own number.
 *
 * It walks the blocks, and each block's instructions, backwards. For each it calls the target's matcher, which is
 * generated from its rules. A rule covers a tree of instructions: it either folds an operand into what it emits, or
 * asks for that operand in a register (see `use`). When the walk then comes to an instruction that has no effect, and
 * whose register nobody asked for, it skips it. That drops both what was folded and what is dead:
 *
 *     p = add base, 8                                      (skipped)
 *     v = load p                                           (skipped)
 *     s = add x, v        =>    add s, x, [base + 8]
 *
 * An operand is folded only where it has one use, in its own block, and a load never moves past an effect; see `peek`.
 * Floating values, such as constants, are built anew before each rule that wants one in a register. Phi moves become
 * copies before the block's terminator. Rules match only instructions of the IR, so such a copy, or a jump that is
 * added, is first written to one extra instruction, the *spare*.
 *
 * The output array is filled from its end, so it comes out in order. The time is linear, and both tiers run the same
 * walk. */
#include "select/select.h"
#include "mir/notes.h"
#include "select/selector.h"

#include <assert.h>

/* `condition ? if_set : otherwise` for a condition of 0 or 1, in a form that compilers do not turn into a branch. */
ALWAYS_INLINE Value choose_value(uint32_t condition, Value if_set, Value otherwise) {
    return otherwise + ((if_set - otherwise) & -condition);
}

/* Counts the uses that a block makes, and finds the barrier of each of its instructions. Branches on the operation are
 * hard to predict, so the usual instruction takes none: where it lacks an operand, it adds 0 to its own count. */
static void survey_block(Selector *s, const Block *block) {
    const Function *function = s->function;
    uint32_t *uses = s->uses;
    Value *barriers = s->barriers;
    Value barrier = block->first - 1;
    Inst *inst = &s->insts[block->first];
    for (Value at = block->first, end = block->end; at < end; at++, inst++) {
        OpInfo info = *op_info(inst->op);
        barriers[at] = barrier;
        barrier = (info.traits & EFFECT) | (inst->flags & INST_VOLATILE) ? at : barrier;
        if (LIKELY(!(info.traits & VARIADIC) && info.operands <= 2 && inst->op != OP_WRAPPER)) {
            uint32_t has_first = info.operands > 0;
            uint32_t has_second = info.operands >> 1;
            uses[choose_value(has_first, inst->arg[0], at)] += has_first;
            uses[choose_value(has_second, inst->arg[1], at)] += has_second;
        } else if (!(info.traits & FLOATING)) {
            Operands operands = operands_of(function, inst);
            for (uint32_t i = 0; i < operands.count; i++) uses[operands.items[i]]++;
        }
    }
    for (uint32_t move = block->moves; move; move = function->moves.items[move].next)
        uses[function->moves.items[move].value]++;
}

/* How many machine instructions there are so far. Unlike a pointer, this stays true when the array moves. */
static size_t emitted(const Selector *s) { return (size_t)(s->end - s->top); }

/* The instructions of one rule were emitted first to last, but the array fills backwards. */
static void reverse_since(Selector *s, size_t start) {
    for (MInst *low = s->top, *high = s->end - start - 1; low < high; low++, high--) {
        MInst held = *low;
        *low = *high;
        *high = held;
    }
}

static bool lives_in_memory(const Selector *s, Reg reg) {
    return !s->target->registers->classes[s->code->classes.items[reg]].registers;
}

/* For what the generated matcher does not know. */
static NEVER_INLINE void select_unmatched(Selector *s, Value value, Reg result) {
    const Inst *inst = &s->insts[value];
    if (inst->op == OP_COPY) {
        emit_copy(s, result, inst->arg[0]);
    } else if (inst->op == OP_UNDEF) {
        if (!lives_in_memory(s, result)) emit(s, M_UNDEF)->reg[0] = result;
    } else {
        bool is_selected = false;
        if (s->target->selection->select_by_hand) is_selected = s->target->selection->select_by_hand(s, value);
        if (!is_selected)
            fail(s->function->trap, "internal error: no rule selects %s on %s", operation_name(s->target, inst->op),
                 type_name(s->code->arena, inst->type));
    }
}

/* Emits the instructions that compute `value` into `result`, which is 0 where there is nothing to compute. */
ALWAYS_INLINE void apply_rule(Selector *s, Value value, Reg result) {
    size_t start = emitted(s);
    s->result = result;
    if (UNLIKELY(!s->match(s, value)))
        select_unmatched(s, value, result);
    else if (emitted(s) > start + 1)
        reverse_since(s, start);
}

/* Builds the floating values that the last rule asked for. They come before all of that rule's instructions, so that
 * nothing falls between those. One that takes a single instruction and register is marked for the allocator, which may
 * repeat it. */
static void select_pending(Selector *s) {
    while (s->pending.count) {
        PendingValue next = s->pending.items[--s->pending.count];
        size_t start = emitted(s);
        apply_rule(s, next.value, next.reg);
        if (s->function->optimizes && emitted(s) == start + 1 && count_bits(s->code->infos[s->top->op].defs) <= 1 &&
            !(s->code->infos[s->top->op].traits & INSTR_WRITES_FLAGS) && s->top->op >= M_TARGET)
            s->top->flags = M_IS_CONSTANT;
    }
}

/* Notes on a rule's instructions what later passes must know of their source. */
static void mark_rule(Selector *s, const Inst *inst, size_t start) {
    bool is_volatile = inst->flags & INST_VOLATILE || inst->op == OP_ATOMIC_LOAD || inst->op == OP_ATOMIC_STORE;
    for (MInst *made = s->top; made < s->end - start; made++)
        made->flags |= (is_volatile ? M_IS_VOLATILE : 0) | (inst->flags & INST_KEPT_APART ? M_KEPT_APART : 0);
}

ALWAYS_INLINE void select_value(Selector *s, Value value, Reg result) {
    size_t start = emitted(s);
    apply_rule(s, value, result);
    if (s->function->optimizes) mark_rule(s, &s->insts[value], start);
    if (s->pending.count) select_pending(s);
}

/* `unwound` picks the phis of a landing pad, which are assigned before the call that may unwind; or all the others. */
static void select_moves(Selector *s, const Block *block, bool unwound) {
    for (uint32_t index = block->moves; index; index = s->function->moves.items[index].next) {
        PhiMove move = s->function->moves.items[index];
        bool is_unwound = s->insts[move.phi].flags & INST_UNWOUND;
        if (is_unwound != unwound) continue;
        s->insts[s->spare] = (Inst){.op = OP_COPY, .type = s->insts[move.phi].type, .arg = {move.value}};
        s->barrier = block->end; /* a copy folds no load */
        /* A floating value is built straight into the phi's register. */
        Value source = op_is(s->insts[move.value].op, FLOATING) ? move.value : s->spare;
        select_value(s, source, use(s, move.phi));
    }
}

static void select_jump(Selector *s, BlockId to) {
    s->taken = label_ref(s->function->id, to);
    s->insts[s->spare] = (Inst){.op = OP_JUMP};
    apply_rule(s, s->spare, 0);
}

static bool ends_control(const Inst *inst) {
    return inst->op == OP_TRAP || inst->op == OP_UBSAN_TRAP || inst->op == OP_LONGJMP;
}

/* `next` is the block that control falls into without a jump, or ENTRY_BLOCK for none. */
static void select_terminator(Selector *s, const Block *block, BlockId next) {
    Value value = block->end - 1;
    const BlockId *successors = successors_of(s->function, block);
    switch (s->insts[value].op) {
    case OP_JUMP:
        /* In the fast tier a block that only jumps keeps its jump, so that a debugger can stop on its line. */
        if (successors[0] != next || (value == block->first && s->block > FIRST_SOURCE_BLOCK && !block->moves))
            select_jump(s, successors[0]);
        return;
    case OP_RETURN:
        select_listed(s, value);
        select_pending(s);
        return;
    case OP_UNREACHABLE:
        if (!s->function->module->traps_unreachable || function_flags(s->function) & ATTR_NAKED ||
            (value > block->first && ends_control(&s->insts[value - 1])))
            return;
        break;
    case OP_BRANCH:
    case OP_REPEAT:
        /* The walk goes backwards, so this jump comes after the branch. */
        if (successors[1] != next) select_jump(s, successors[1]);
        s->taken = label_ref(s->function->id, successors[0]);
        break;
    default: break;
    }
    s->barrier = s->barriers[value];
    select_value(s, value, 0);
}

static bool unwinds(const Inst *inst) {
    return (inst->op == OP_CALL || inst->op == OP_ASM) && inst->signature->landing_pad;
}

static inline void note_position(Selector *s, Value value) {
    if (UNLIKELY(s->function->debug)) note_selected(s->function, emitted(s), value);
}

/* A register holds one definite value, so a freeze is a copy. That of an undefined value is 0, which any type allows.
 */
static void select_freeze(Selector *s, Value value) {
    Inst freeze = s->insts[value];
    bool is_undefined = s->insts[freeze.arg[0]].op == OP_UNDEF;
    s->insts[s->spare] = is_undefined ? (Inst){.op = OP_CONST, .type = freeze.type}
                                      : (Inst){.op = OP_COPY, .type = freeze.type, .arg = {freeze.arg[0]}};
    s->barrier = s->barriers[value];
    select_value(s, s->spare, value);
    note_position(s, value);
}

/* A phi needs no code, and an OP_RESULT is defined by the instruction that it follows. */
static inline void select_without_rule(Selector *s, const Block *block, Value value) {
    const Inst *inst = &s->insts[value];
    if (inst->op == OP_PHI || inst->op == OP_RESULT) return;
    if (inst->op == OP_FREEZE) {
        select_freeze(s, value);
        return;
    }
    select_listed(s, value);
    select_pending(s);
    if (unwinds(inst)) select_moves(s, block, true);
    note_position(s, value);
}

static void select_block(Selector *s, BlockId id, BlockId next) {
    const Block *block = block_of(s->function, id);
    s->block = id;
    s->first = block->first;
    s->size = block->end - block->first;
    select_terminator(s, block, next);
    if (block->moves) select_moves(s, block, false);
    note_position(s, block->end - 1);

    Value landing = 0;
    const Inst *inst = &s->insts[block->end - 1];
    for (Value value = block->end - 1, first = block->first; value-- > first;) {
        inst--;
        unsigned traits = op_info(inst->op)->traits;
        if (!is_asked_for(s, value)) {
            bool must_run = traits & EFFECT || inst->flags & INST_VOLATILE;
            if (!must_run || inst->op == OP_LIFETIME) continue;
            /* Its result needs a register, though nothing reads it. */
            if (inst->type && inst->op != OP_STORE) use(s, value);
        }
        bool has_rule = !(traits & (VARIADIC | PINNED)) || inst->op >= OP_TARGET || inst->op == OP_COPY;
        if (!has_rule) {
            if (inst->op == OP_LANDING)
                landing = value;
            else
                select_without_rule(s, block, value);
            continue;
        }
        s->barrier = s->barriers[value];
        select_value(s, value, value);
        note_position(s, value);
    }
    /* The unwinder's registers must be named before the copies of phis use any. */
    if (landing) select_listed(s, landing);
    assert(!s->pending.count);
    emit(s, M_LABEL)->ref = label_ref(s->function->id, id);
    note_position(s, 0);
}

enum { SEVERAL_PREDECESSORS = INT32_MAX };

/* For each block: its only predecessor plus 1, 0 for none, or SEVERAL_PREDECESSORS. */
static uint32_t *find_only_predecessors(const Function *function) {
    uint32_t *only = NEW_ARRAY(function->arena, uint32_t, function->blocks.count);
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        for (uint32_t i = 0; i < block->successor_count; i++) {
            uint32_t *entry = &only[successors_of(function, block)[i]];
            *entry = !*entry || *entry == *id + 1 ? *id + 1 : SEVERAL_PREDECESSORS;
        }
    }
    return only;
}

MachineFunction *select_instructions(Function *function) {
    Arena *arena = function->arena;
    const Target *target = target_of(function);
    MachineFunction *code = NEW(arena, MachineFunction);
    *code = (MachineFunction){.function = function,
                              .target = target,
                              .infos = target->isa->instrs,
                              .arena = arena,
                              .label_count = function->blocks.count};
    Value spare = append_inst(function, (Inst){0});
    Selector s = {.function = function,
                  .insts = function->insts.items,
                  .code = code,
                  .target = target,
                  .match = target->selection->select,
                  .uses = NEW_ARRAY(arena, uint32_t, function->insts.count),
                  .barriers = NEW_UNSET(arena, Value, function->insts.count),
                  .spare = spare};
    FOR_EACH(id, function->layout) survey_block(&s, block_of(function, *id));
    size_t values = function->insts.count;
    /* A label for each block and a copy for each move, and in the optimizing tier a second jump for many blocks. */
    size_t capacity = values + function->moves.count + (size_t)function->layout.count * (function->optimizes ? 2 : 1);
    START_ZEROED(arena, code->classes, values, values / 2);
    s.bottom = NEW_UNSET(arena, MInst, capacity);
    s.top = s.end = s.bottom + capacity;

    const uint32_t *only_predecessors = find_only_predecessors(function);
    const BlockId *layout = function->layout.items;
    for (uint32_t i = function->layout.count; i--;) {
        BlockId id = layout[i];
        /* The optimizing tier lays its blocks out later, so it keeps every jump. */
        bool may_fall_through = !function->optimizes && i + 1 < function->layout.count;
        select_block(&s, id, may_fall_through ? layout[i + 1] : ENTRY_BLOCK);
        assert(s.top->op == M_LABEL);
        /* A region is a run of blocks, each entered only from the one before. The fast allocator works by those. */
        bool only_follows_previous = i && only_predecessors[id] == layout[i - 1] + 1;
        if (!only_follows_previous || block_of(function, id)->is_landing_pad) s.top->label_flags = LABEL_STARTS_REGION;
    }
    code->insts = s.top;
    code->count = (uint32_t)emitted(&s);
    return code;
}
