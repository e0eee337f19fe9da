/* Ties machine instructions to their positions and to the values that they define. */
#include "mir/notes.h"

#include <assert.h>

enum { DROPPED = UINT32_MAX };       /* in place of a position */
enum { DEFINED_TWICE = UINT32_MAX }; /* in place of a name */
enum { FIRST_ARGUMENT = 2 };         /* as a Value */

void note_selected(Function *function, size_t count, Value value) {
    if (!function->debug->notes) function->debug->notes = NEW(function->arena, Notes);
    IndexVector *selected = &function->debug->notes->selected;
    PositionId position = position_of(function->debug, value);
    while (selected->count < count) PUSH(function->arena, *selected, position);
}

void note_dropped_copy(MachineFunction *code, uint32_t at) {
    Notes *notes = notes_of(code);
    assert(at < notes->selected.count);
    notes->selected.items[notes->selected.count - 1 - at] = DROPPED;
    PUSH(code->arena, notes->dropped_copies, (DroppedCopy){code->insts[at].reg[0], code->insts[at].reg[1]});
}

void note_arrival(MachineFunction *code, BlockId block, const MInst *copy, PhysReg reg, SlotId slot) {
    Notes *notes = notes_of(code);
    EXTEND_TO(code->arena, notes->first_arrivals, block);
    PUSH(code->arena, notes->arrivals,
         (Arrival){copy->reg[0], reg == NO_REGISTER ? REGISTER_UNITS + slot : reg, notes->first_arrivals.items[block]});
    notes->first_arrivals.items[block] = notes->arrivals.count;
}

void forget_arrivals(const MachineFunction *code, BlockId block) {
    if (block < notes_of(code)->first_arrivals.count) notes_of(code)->first_arrivals.items[block] = 0;
}

static unsigned size_of(const MachineFunction *code, Reg reg) {
    return code->target->registers->classes[code->classes.items[reg]].spill_size;
}

/* A Reg with two defs stands for no one value, so it is not followed. */
static void name_result(Reg *names, Reg reg, Reg name) { names[reg] = names[reg] ? DEFINED_TWICE : name; }

/* The name of a copy is that of its source, so that either is found wherever the other is. */
static void name_copy(const MachineFunction *code, Reg *names, const MInst *copy) {
    Reg to = copy->reg[0], from = copy->reg[1];
    bool is_same =
        size_of(code, to) == size_of(code, from) || (copy->renames && size_of(code, to) < size_of(code, from));
    if (is_same && !holds_phi(code, from))
        name_result(names, to, names[from] ? names[from] : DEFINED_TWICE);
    else if (holds_phi(code, from) || !copy->renames)
        name_result(names, to, to);
}

/* For each Reg, the one under whose name it is followed. */
static Reg *name_values(const MachineFunction *code) {
    Reg *names = NEW_ARRAY(code->arena, Reg, code->classes.count);
    for (const MInst *inst = code->insts; inst < code->insts + code->count; inst++) {
        if (inst->flags & M_HAS_LIST) {
            FOR_EACH(operand, *operand_list(code, inst))
                if (operand->role != ROLE_USE) name_result(names, operand->reg, operand->reg);
        } else if (inst->op == M_COPY) {
            name_copy(code, names, inst);
        } else if (code->infos[inst->op].defs & 1 && inst->op != M_UNDEF) {
            name_result(names, inst->reg[0], inst->reg[0]);
        }
    }
    FOR_EACH(copy, notes_of(code)->dropped_copies)
        if (size_of(code, copy->result) <= size_of(code, copy->source)) names[copy->result] = names[copy->source];
    return names;
}

/* The callback for follow_values: 0 where the value cannot be followed. */
static Value name_of(const void *context, Value *value) {
    const Reg *names = context;
    return names[*value] == DEFINED_TWICE ? 0 : names[*value];
}

/* Call sites describe their arguments, so those are followed as the values of variables are. */
static void add_call_operands(MachineFunction *code) {
    Function *function = code->function;
    uint32_t *firsts = NEW_ARRAY(code->arena, uint32_t, code->lists.count);
    notes_of(code)->call_operands = firsts;
    for (uint32_t list = 0; list < code->lists.count; list++) {
        firsts[list] = function->debug->operands.count;
        Operands operands = operands_of(function, inst_of(function, code->lists.items[list].call));
        for (uint32_t i = 0; i < operands.count; i++)
            PUSH(code->arena, function->debug->operands,
                 (DebugOperand){DEBUG_VALUE, operands.items[i], .type = inst_of(function, operands.items[i])->type});
    }
}

/* Restates the debug operands in the names of Regs, and marks those Regs as followed. */
static void choose_followed(MachineFunction *code) {
    Function *function = code->function;
    FunctionDebug *debug = function->debug;
    Notes *notes = debug->notes;
    if (function->optimizes && debug->bindings.count) add_call_operands(code);
    bool needs_names = false;
    FOR_EACH(operand, debug->operands)
        needs_names |= operand->kind == DEBUG_VALUE && inst_of(function, operand->id)->op != OP_FRAME;
    Reg *names = needs_names ? name_values(code) : NEW_ARRAY(code->arena, Reg, code->classes.count);
    /* An argument that no instruction reads is still known, as what its register held on entry. */
    for (Value argument = FIRST_ARGUMENT; inst_of(function, argument)->op == OP_RESULT; argument++)
        names[argument] = argument;
    follow_values(debug, function->insts.items, name_of, names);
    notes->is_followed = NEW_ARRAY(code->arena, bool, code->classes.count);
    FOR_EACH(operand, debug->operands) {
        if (operand->kind != DEBUG_VALUE) continue;
        notes->is_followed[operand->id] = true;
        notes->follows_values = true;
    }
}

void note_allocated(MachineFunction *code) {
    Notes *notes = notes_of(code);
    choose_followed(code);
    RESERVE(code->arena, notes->all, code->count + (code->function->optimizes ? code->edits.count : 0) + 1);
    PUSH(code->arena, notes->all, (Note){.stored = NO_REGISTER});
    BlockId block = ENTRY_BLOCK;
    for (uint32_t at = 0; at < code->count; at++) {
        MInst *inst = &code->insts[at];
        if (inst->op == M_LABEL) block = inst->ref.index;
        while (LAST(notes->selected) == DROPPED) notes->selected.count--;
        assert(notes->selected.count);
        PositionId position = notes->selected.items[--notes->selected.count];
        Note note = {.position = position, .block = block, .op = inst->op, .stored = NO_REGISTER};
        if (notes->follows_values && !(inst->flags & M_HAS_LIST) && code->infos[inst->op].defs & 1 &&
            notes->is_followed[inst->reg[0]])
            note.value = inst->reg[0];
        if (inst->op == M_COPY) note.size = (uint8_t)size_of(code, inst->reg[0]);
        inst->note = notes->all.count;
        notes->all.items[notes->all.count++] = note;
    }
}

static Note note_of(const MachineFunction *code, const MInst *inst) { return notes_of(code)->all.items[inst->note]; }

static void set_note(const MachineFunction *code, MInst *inst, Note note) {
    inst->note = notes_of(code)->all.count;
    PUSH(code->arena, notes_of(code)->all, note);
}

/* A spill ends the work of the instruction before it, and any other move starts that of the next. */
void note_edit(const MachineFunction *code, MInst *inst, const Edit *edit) {
    Note note = {.slot = edit->slot, .op = inst->op, .stored = edit->to == NO_REGISTER ? edit->from : NO_REGISTER};
    if (!edit->constant) note.size = code->target->registers->classes[edit->class].spill_size;
    if (edit->to != NO_REGISTER && edit->position < code->count)
        note.position = note_of(code, &code->insts[edit->position]).position;
    set_note(code, inst, note);
}

void note_rewritten(const MachineFunction *code, MInst *inst, const MInst *old) {
    if (inst->note || inst->op == M_UNDEF) return;
    Note note = note_of(code, old);
    if (inst->phys[0] != old->phys[0] || !(code->infos[inst->op].defs & 1)) note.value = 0;
    set_note(code, inst, note);
}

void note_merged(const MachineFunction *code, MInst *kept, const MInst *dropped) {
    Note note = note_of(code, kept);
    Note other = note_of(code, dropped);
    note.position = merge_positions(code->function, note.position ? note.position : other.position,
                                    other.position ? other.position : note.position);
    note.value = 0;
    if (kept == dropped || note.size != other.size) note.size = 0;
    if (kept->flags & M_HAS_LIST) operand_list(code, kept)->is_shared = true;
    set_note(code, kept, note);
}
