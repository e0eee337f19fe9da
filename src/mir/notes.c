/* Ties machine instructions to their positions and to the values that they define. */
#include "dwarf/trace.h"

enum { DROPPED = UINT32_MAX, DEFINED_TWICE = UINT32_MAX };

static Trace *started_trace(Function *function) {
    if (!function->debug->trace) function->debug->trace = NEW(function->arena, Trace);
    return function->debug->trace;
}

void note_selected(Function *function, size_t count, Value value) {
    IndexVector *selected = &started_trace(function)->selected;
    PositionId position = position_of(function->debug, value);
    while (selected->count < count) PUSH(function->arena, *selected, position);
}

void note_dropped_copy(MachineFunction *code, uint32_t at) {
    Trace *trace = trace_of(code);
    trace->selected.items[trace->selected.count - 1 - at] = DROPPED;
    PUSH(code->arena, trace->dropped_copies, code->insts[at].reg[0]);
    PUSH(code->arena, trace->dropped_copies, code->insts[at].reg[1]);
}

void note_arrival(MachineFunction *code, BlockId block, const MInst *copy, PhysReg reg, SlotId slot) {
    Trace *trace = trace_of(code);
    EXTEND_TO(code->arena, trace->first_arrivals, block);
    PUSH(code->arena, trace->arrivals,
         (Arrival){copy->reg[0], reg == NO_REGISTER ? REGISTER_UNITS + slot : reg, trace->first_arrivals.items[block]});
    trace->first_arrivals.items[block] = trace->arrivals.count;
}

void forget_arrivals(const MachineFunction *code, BlockId block) {
    if (block < trace_of(code)->first_arrivals.count) trace_of(code)->first_arrivals.items[block] = 0;
}

static unsigned size_of(const MachineFunction *code, Reg reg) {
    return code->target->registers->classes[code->classes.items[reg]].spill_size;
}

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
        const OperandList *list = inst->flags & M_HAS_LIST ? operand_list(code, inst) : NULL;
        for (uint32_t i = 0; list && i < list->count; i++)
            if (list->items[i].role != ROLE_USE) name_result(names, list->items[i].reg, list->items[i].reg);
        if (inst->op == M_COPY)
            name_copy(code, names, inst);
        else if (!list && code->infos[inst->op].defs & 1 && inst->op != M_UNDEF)
            name_result(names, inst->reg[0], inst->reg[0]);
    }
    const IndexVector *dropped = &trace_of(code)->dropped_copies;
    for (uint32_t at = 0; at < dropped->count; at += 2)
        if (size_of(code, dropped->items[at]) <= size_of(code, dropped->items[at + 1]))
            names[dropped->items[at]] = names[dropped->items[at + 1]];
    return names;
}

/* An argument that no instruction reads is still known, as what its register held on entry. */
static Value name_of(const void *context, Value *value) {
    const Reg *names = context;
    return names[*value] == DEFINED_TWICE ? 0 : names[*value];
}

static void add_call_operands(MachineFunction *code) {
    Function *function = code->function;
    uint32_t *firsts = trace_of(code)->call_operands = NEW_ARRAY(code->arena, uint32_t, code->lists.count);
    for (uint32_t list = 0; list < code->lists.count; list++) {
        firsts[list] = function->debug->operands.count;
        Operands operands = operands_of(function, inst_of(function, code->lists.items[list].call));
        for (uint32_t i = 0; i < operands.count; i++)
            PUSH(code->arena, function->debug->operands,
                 (DebugOperand){DEBUG_VALUE, operands.items[i], .type = inst_of(function, operands.items[i])->type});
    }
}

static void choose_followed(MachineFunction *code) {
    Function *function = code->function;
    FunctionDebug *debug = function->debug;
    Trace *trace = debug->trace;
    if (function->optimizes && debug->bindings.count) add_call_operands(code);
    bool needs_names = false;
    FOR_EACH(operand, debug->operands)
        needs_names |= operand->kind == DEBUG_VALUE && inst_of(function, operand->id)->op != OP_FRAME;
    Reg *names = needs_names ? name_values(code) : NEW_ARRAY(code->arena, Reg, code->classes.count);
    for (Value argument = 2; inst_of(function, argument)->op == OP_RESULT; argument++) names[argument] = argument;
    follow_values(debug, function->insts.items, name_of, names);
    trace->is_followed = NEW_ARRAY(code->arena, bool, code->classes.count);
    FOR_EACH(operand, debug->operands)
        if (operand->kind == DEBUG_VALUE) trace->follows_values = trace->is_followed[operand->id] = true;
}

void note_allocated(MachineFunction *code) {
    Trace *trace = trace_of(code);
    choose_followed(code);
    RESERVE(code->arena, trace->notes, code->count + (code->function->optimizes ? code->edits.count : 0) + 1);
    PUSH(code->arena, trace->notes, (Note){.stored = NO_REGISTER});
    BlockId block = ENTRY_BLOCK;
    for (uint32_t at = 0; at < code->count; at++) {
        MInst *inst = &code->insts[at];
        if (inst->op == M_LABEL) block = inst->ref.index;
        while (LAST(trace->selected) == DROPPED) trace->selected.count--;
        Note note = {trace->selected.items[--trace->selected.count], block, .op = inst->op, .stored = NO_REGISTER};
        if (trace->follows_values && !(inst->flags & M_HAS_LIST) && code->infos[inst->op].defs & 1 &&
            trace->is_followed[inst->reg[0]])
            note.value = inst->reg[0];
        if (inst->op == M_COPY) note.size = (uint8_t)size_of(code, inst->reg[0]);
        inst->reg[NOTE_SLOT] = trace->notes.count;
        trace->notes.items[trace->notes.count++] = note;
    }
}

static Note note_of(const MachineFunction *code, const MInst *inst) {
    return trace_of(code)->notes.items[inst->reg[NOTE_SLOT]];
}

static void set_note(const MachineFunction *code, MInst *inst, Note note) {
    inst->reg[NOTE_SLOT] = trace_of(code)->notes.count;
    PUSH(code->arena, trace_of(code)->notes, note);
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
    if (inst->reg[NOTE_SLOT] || inst->op == M_UNDEF) return;
    Note note = note_of(code, old);
    if (inst->phys[0] != old->phys[0] || !(code->infos[inst->op].defs & 1)) note.value = 0;
    set_note(code, inst, note);
}

void note_merged(const MachineFunction *code, MInst *kept, const MInst *dropped) {
    Note note = note_of(code, kept), other = note_of(code, dropped);
    note.position = merge_positions(code->function, note.position ? note.position : other.position,
                                    other.position ? other.position : note.position);
    note.value = 0;
    if (kept == dropped || note.size != other.size) note.size = 0;
    if (kept->flags & M_HAS_LIST) operand_list(code, kept)->is_shared = true;
    set_note(code, kept, note);
}
