#include "select/select.h"
#include "mir/notes.h"
#include "select/selector.h"

static void count_use(uint8_t *uses, Value value) { uses[value] += uses[value] < 2; }

static uint8_t *count_uses(const Function *function) {
    uint8_t *uses = NEW_ARRAY(function->arena, uint8_t, function->insts.count);
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        for (Inst *inst = inst_of(function, block->first), *end = inst_of(function, block->end); inst < end; inst++) {
            const OpInfo *info = op_info(inst->op);
            if (info->traits & FLOATING) continue;
            Operands operands = operands_of(function, inst);
            for (uint32_t i = 0; i < operands.count; i++) count_use(uses, operands.items[i]);
        }
        for (uint32_t move = block->moves; move; move = function->moves.items[move].next)
            count_use(uses, function->moves.items[move].value);
    }
    return uses;
}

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

static inline void apply_rule(Selector *s, Value value, Reg result) {
    const Inst *inst = &s->insts[value];
    size_t start = emitted(s);
    s->result = result;
    if (LIKELY(s->target->selection->select(s, value))) {
        if (emitted(s) > start + 1) reverse_since(s, start);
    } else if (inst->op == OP_COPY) {
        emit_copy(s, result, inst->arg[0]);
    } else if (inst->op == OP_UNDEF) {
        if (!lives_in_memory(s, result)) emit(s, M_UNDEF)->reg[0] = result;
    } else if (!s->target->selection->select_by_hand || !s->target->selection->select_by_hand(s, value)) {
        fail(s->function->trap, "internal error: no rule selects %s on %s", operation_name(s->target, inst->op),
             type_name(s->code->arena, inst->type));
    }
}

/* Constants and addresses come before the rule that reads them, so that nothing falls between its instructions. */
static inline void select_pending(Selector *s) {
    while (s->pending.count) {
        PendingValue next = s->pending.items[--s->pending.count];
        size_t start = emitted(s);
        apply_rule(s, next.value, next.reg);
        if (s->function->optimizes && emitted(s) == start + 1 &&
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

static void select_value(Selector *s, Value value, Reg result) {
    size_t start = emitted(s);
    apply_rule(s, value, result);
    if (s->function->optimizes) mark_rule(s, &s->insts[value], start);
    select_pending(s);
}

/* `unwound` picks the phis of a landing pad, or all the others. */
static void select_moves(Selector *s, const Block *block, bool unwound) {
    for (uint32_t index = block->moves; index; index = s->function->moves.items[index].next) {
        PhiMove move = s->function->moves.items[index];
        if (!(s->insts[move.phi].flags & INST_UNWOUND) == unwound) continue;
        s->insts[s->spare] = (Inst){.op = OP_COPY, .type = s->insts[move.phi].type, .arg = {move.value}};
        s->barrier = block->end; /* a copy folds no load */
        select_value(s, op_is(s->insts[move.value].op, FLOATING) ? move.value : s->spare, use(s, move.phi));
    }
}

static void select_jump(Selector *s, BlockId to) {
    s->taken = label_ref(s->function->id, to);
    s->insts[s->spare] = (Inst){.op = OP_JUMP};
    apply_rule(s, s->spare, 0);
}

static inline void find_barrier(Selector *s, Value before) {
    if (s->barrier < before) return;
    Value at = before;
    while (at > s->first && !has_effect(&s->insts[at - 1])) at--;
    s->barrier = at - 1;
}

static bool ends_control(const Inst *inst) {
    return inst->op == OP_TRAP || inst->op == OP_UBSAN_TRAP || inst->op == OP_LONGJMP;
}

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
        if (successors[1] != next) select_jump(s, successors[1]);
        s->taken = label_ref(s->function->id, successors[0]);
        break;
    default: break;
    }
    find_barrier(s, value);
    select_value(s, value, 0);
}

static bool unwinds(const Inst *inst) {
    return (inst->op == OP_CALL || inst->op == OP_ASM) && inst->signature->landing_pad;
}

static inline void note_position(Selector *s, Value value) {
    if (UNLIKELY(s->function->debug)) note_selected(s->function, emitted(s), value);
}

/* A register holds one value. An undefined one is given a value that its type allows. */
static void select_freeze(Selector *s, Value value) {
    Inst freeze = s->insts[value];
    bool is_undefined = s->insts[freeze.arg[0]].op == OP_UNDEF;
    s->insts[s->spare] = is_undefined ? (Inst){.op = OP_CONST, .type = freeze.type}
                                      : (Inst){.op = OP_COPY, .type = freeze.type, .arg = {freeze.arg[0]}};
    find_barrier(s, value);
    select_value(s, s->spare, value);
    note_position(s, value);
}

static void select_block(Selector *s, BlockId id, BlockId next) {
    const Block *block = block_of(s->function, id);
    s->block = id;
    s->first = block->first;
    s->size = block->end - block->first;
    s->barrier = block->end;
    select_terminator(s, block, next);
    if (block->moves) select_moves(s, block, false);
    note_position(s, block->end - 1);

    Value landing = 0;
    for (Value value = block->end - 1; value-- > block->first;) {
        const Inst *inst = &s->insts[value];
        unsigned traits = op_info(inst->op)->traits;
        if (!s->code->classes.items[value]) {
            if ((!(traits & EFFECT) && !(inst->flags & INST_VOLATILE)) || inst->op == OP_LIFETIME) continue;
            if (inst->type && inst->op != OP_STORE) use(s, value);
        }
        if (traits & (VARIADIC | PINNED) && inst->op < OP_TARGET && inst->op != OP_COPY) {
            if (inst->op == OP_LANDING) landing = value;
            if (inst->op == OP_FREEZE) select_freeze(s, value);
            if (traits & PINNED || inst->op == OP_LANDING) continue;
            select_listed(s, value);
            select_pending(s);
            if (unwinds(inst)) select_moves(s, block, true);
            note_position(s, value);
            continue;
        }
        find_barrier(s, value);
        select_value(s, value, value);
        note_position(s, value);
    }
    /* The unwinder's registers must be named before the copies of phis use any. */
    if (landing) select_listed(s, landing);
    emit(s, M_LABEL)->ref = label_ref(s->function->id, id);
    note_position(s, 0);
}

/* For each block: its only predecessor plus 1, 0 for none, or UINT32_MAX for several. */
static uint32_t *find_only_predecessors(const Function *function) {
    uint32_t *only = NEW_ARRAY(function->arena, uint32_t, function->blocks.count);
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        for (uint32_t i = 0; i < block->successor_count; i++) {
            uint32_t *entry = &only[successors_of(function, block)[i]];
            *entry = !*entry || *entry == *id + 1 ? *id + 1 : UINT32_MAX;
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
                  .uses = count_uses(function),
                  .spare = spare};
    size_t values = function->insts.count, capacity = values + function->layout.count;
    START_ZEROED(arena, code->classes, values, values / 2);
    s.bottom = NEW_UNSET(arena, MInst, capacity);
    s.top = s.end = s.bottom + capacity;

    const uint32_t *only_predecessors = find_only_predecessors(function);
    const BlockId *layout = function->layout.items;
    for (uint32_t i = function->layout.count; i--;) {
        select_block(&s, layout[i],
                     i + 1 < function->layout.count && !function->optimizes ? layout[i + 1] : ENTRY_BLOCK);
        if (!i || only_predecessors[layout[i]] != layout[i - 1] + 1 || block_of(function, layout[i])->is_landing_pad)
            s.top->label_flags = LABEL_STARTS_REGION;
    }
    code->insts = s.top;
    code->count = (uint32_t)emitted(&s);
    return code;
}
