/* The allocation checker's second half, for the final code: after the frame is built and the peepholes have run.
 *
 * By then instructions have been rewritten and merged, so values can no longer be followed by name, as check.c does.
 * This follows registers instead, along every path, and holds the code to three things:
 *
 *   - No instruction reads a register that a call or the prologue has spoiled, or that never held anything.
 *   - A register that the function must preserve changes only while the prologue has it saved, and the epilogue
 *     restores it.
 *   - Every path agrees on whether the prologue has run, and code before it neither calls nor touches the frame.
 *
 * Where an indirect jump lands, nothing is assumed to be spoiled. */
#include "regalloc/regalloc.h"

typedef struct State {
    RegSet spoiled;
    bool is_framed;
} State;

typedef struct Label {
    uint32_t position;
    State state;
    bool is_reached, is_queued;
    bool is_framed; /* as the emitter will take it to be */
} Label;

typedef struct FinalChecker {
    const MachineFunction *code;
    RegSet watched;   /* the registers whose reads are checked */
    RegSet preserved; /* of those that an allocator may use */
    Label *labels;
    IndexVector work;
} FinalChecker;

static void require(const FinalChecker *c, uint32_t position, bool holds, const char *what) {
    if (holds) return;
    const MachineFunction *code = c->code;
    fail(code->function->trap, "internal error: in the final code, machine instruction %u (%s) %s", position,
         isa_string(code->target->isa, code->infos[code->insts[position].op].name), what);
}

static RegSet written_by_all(const MachineFunction *code, const InstVector *insts) {
    RegSet written = 0;
    FOR_EACH(inst, *insts) written |= registers_written(code, inst);
    return written;
}

static void run_prologue(const FinalChecker *c, State *state) {
    state->spoiled |= written_by_all(c->code, &c->code->frame.prologue);
    state->is_framed = true;
}

static void flow_to(FinalChecker *c, uint32_t id, State state) {
    Label *label = &c->labels[id];
    require(c, label->position, state.is_framed == label->is_framed, "is reached both with and without a frame");
    if (label->is_reached && !(state.spoiled & ~label->state.spoiled)) return;
    label->state = (State){label->state.spoiled | state.spoiled, state.is_framed};
    label->is_reached = true;
    if (!label->is_queued) PUSH(c->code->arena, c->work, id);
    label->is_queued = true;
}

static void check_access(const FinalChecker *c, uint32_t position, State *state, RegSet read, RegSet written) {
    require(c, position, !(read & state->spoiled & c->watched), "reads a register that holds nothing");
    require(c, position, !(written & c->preserved & ~(state->is_framed ? c->code->frame.saved : 0)),
            "changes a register that is not saved");
    state->spoiled &= ~written;
}

static RegSet units_in(const MachineFunction *code, const Edit *edit, PhysReg reg) {
    return reg == NO_REGISTER ? 0 : units_of(code, edit->class, reg);
}

static RegSet results_of(const MachineFunction *code, const OperandList *list) {
    RegSet results = 0;
    for (const ListOperand *operand = list->items; operand < list->items + list->count; operand++)
        if (operand->role != ROLE_USE && operand->phys != NO_REGISTER)
            results |= units_of(code, code->classes.items[operand->reg], operand->phys);
    return results;
}

/* A masked instruction may keep lanes of its result's register, but need not: they may be zeroed, or undefined. */
static RegSet registers_needed(const MachineFunction *code, const MInst *inst) {
    if (inst->op < M_TARGET || !(inst->flags & M_IS_MASKED)) return registers_read(code, inst);
    MInst unmasked = *inst;
    unmasked.flags &= ~M_IS_MASKED;
    return registers_read(code, &unmasked) | REG_BIT(inst->phys[MASK_SLOT]);
}

static void check_inst(FinalChecker *c, uint32_t position, State *state) {
    const MachineFunction *code = c->code;
    const MInst *inst = &code->insts[position];
    unsigned traits = code->infos[inst->op].traits;
    RegSet read = registers_needed(code, inst);
    if (!state->is_framed) {
        bool calls = traits & INSTR_CALLS && !(traits & INSTR_LEAVES);
        require(c, position, !calls && !(read & REG_BIT(code->frame.local_base)), "needs a frame before the prologue");
    }
    check_access(c, position, state, read, registers_written(code, inst));
    if (inst->flags & M_HAS_LIST) {
        const OperandList *list = operand_list(code, inst);
        state->spoiled |= list->clobbers;
        if (list->signature->landing_pad) flow_to(c, list->signature->landing_pad, *state);
        state->spoiled &= ~results_of(code, list);
    }
    if (traits & INSTR_BRANCH && inst->ref.kind == REF_LABEL) flow_to(c, inst->ref.index, *state);
}

static bool falls_into(const MachineFunction *code, uint32_t from, const MInst *label) {
    if (code->function->optimizes) return !(label->label_flags & LABEL_FOLLOWS_END);
    return block_of(code->function, from)->successor_count;
}

/* The first of the allocator's moves that comes after that position. */
static const Edit *first_edit_after(const MachineFunction *code, uint32_t position) {
    uint32_t low = 0;
    for (uint32_t high = code->edits.count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (code->edits.items[middle].position <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return code->edits.items + low;
}

static void check_block(FinalChecker *c, uint32_t id) {
    const MachineFunction *code = c->code;
    State state = c->labels[id].state;
    if (id == code->function->frame_block) run_prologue(c, &state);
    const Edit *edit = first_edit_after(code, c->labels[id].position);
    const Edit *end = code->edits.items + code->edits.count;
    for (uint32_t position = c->labels[id].position + 1; position < code->count; position++) {
        for (; edit != end && edit->position == position; edit++)
            check_access(c, position, &state, units_in(code, edit, edit->from), units_in(code, edit, edit->to));
        const MInst *inst = &code->insts[position];
        if (inst->op == M_LABEL) {
            if (falls_into(code, id, inst)) flow_to(c, inst->ref.index, state);
            return;
        }
        check_inst(c, position, &state);
        if (code->infos[inst->op].traits & (INSTR_ENDS | INSTR_LEAVES)) return;
    }
}

/* The frame is there from the label of the prologue up to the first label that says otherwise. A label just before the
 * prologue's is another name for that place. */
static void find_labels(FinalChecker *c) {
    const MachineFunction *code = c->code;
    bool is_framed = false;
    for (uint32_t position = 0; position < code->count; position++) {
        const MInst *inst = &code->insts[position];
        if (inst->op != M_LABEL) continue;
        if (inst->label_flags & LABEL_IS_FRAMELESS) is_framed = false;
        c->labels[inst->ref.index] = (Label){.position = position, .is_framed = is_framed};
        is_framed |= inst->ref.index == code->function->frame_block;
    }
}

static void check_frame_code(const FinalChecker *c) {
    const MachineFunction *code = c->code;
    const Frame *frame = &code->frame;
    RegSet stored = 0;
    FOR_EACH(inst, frame->prologue) stored |= registers_read(code, inst);
    require(c, 0, !(frame->saved & c->preserved & ~stored), "has a prologue that leaves a register unsaved");
    require(c, 0, !(frame->saved & c->preserved & ~written_by_all(code, &frame->epilogue)),
            "has an epilogue that leaves a register changed");
}

static void check_reached_blocks(FinalChecker *c) {
    while (c->work.count) {
        uint32_t id = c->work.items[--c->work.count];
        c->labels[id].is_queued = false;
        check_block(c, id);
    }
}

void check_final_code(const MachineFunction *code) {
    const Function *function = code->function;
    const RegisterFile *registers = code->target->registers;
    if (function_flags(function) & ATTR_NAKED) return;
    RegSet usable = ~registers->reserved_registers(function);
    RegSet preserved = preserved_registers(function, function->signature);
    /* A CPU without vector registers has none to preserve, though its calls are said to clobber them. */
    if (!class_of(function, TYPE_F64))
        preserved &= registers->classes[class_of(function, function->address_type)].registers;
    FinalChecker c = {.code = code,
                      .watched = usable & ~code->undefined,
                      .preserved = usable & preserved,
                      .labels = NEW_ARRAY(code->arena, Label, code->label_count)};
    check_frame_code(&c);
    find_labels(&c);
    flow_to(&c, ENTRY_BLOCK, (State){.spoiled = ~preserved});
    check_reached_blocks(&c);
    for (uint32_t id = 1; id < code->label_count; id++) {
        const Label *label = &c.labels[id];
        if (label->is_reached || !label->position) continue;
        flow_to(&c, id, (State){.is_framed = label->is_framed});
        check_reached_blocks(&c);
    }
}
