/* Follows a function as it is emitted, and records what debug information needs of the final code:
 *
 *   - "marks", the points in the code that the tables may name, each with its source position;
 *   - the rows of the line table, each at a mark;
 *   - "events", which say what each instruction does to places and to the flow of control. holdings.c replays them to
 *     find where each value is. They are recorded only in a function that has values to follow.
 *
 *     a = load p          mark, clobber a, define %3 in a
 *     spill a to slot 2   mark, move a to slot 2
 *     jump L5             mark, edge to L5, end
 *
 * An instruction's events are first "staged", and then released behind its mark. Mostly that happens at once. Where
 * instructions are scheduled in packets, the events wait until all that the instruction became has been emitted. */
#include "dwarf/trace.h"
#include "finish/packets.h"
#include "mir/effects.h"

#include <assert.h>

/* In text, any instruction takes room, and of the directives that may stand there only .p2align. */
static bool has_text_since(const Emitter *e, uint32_t start) {
    const uint8_t *text = e->text.items;
    for (uint32_t at = start; at + 1 < e->text.count; at++)
        if (text[at] == '\t' && (text[at + 1] != '.' || text[at + 2] == 'p')) return true;
    return false;
}

static bool has_code_since_mark(const Emitter *e, const Trace *trace) {
    if (!trace->marks.count) return true;
    if (e->as_text) return has_text_since(e, trace->text_at_mark);
    OpenLabel last = LAST(trace->marks).place;
    return last.offset != e->piece->bytes.count || last.gaps != e->piece->gaps.count;
}

static bool repeats_last_row(const Trace *trace, const Position *positions, PositionId id) {
    if (!trace->rows.count) return false;
    const Position *before = &positions[LAST(trace->rows).position];
    const Position *now = &positions[id];
    return before->line == now->line && before->column == now->column && before->file == now->file &&
           before->discriminator == now->discriminator;
}

/* A debugger stops at rows that are statements: the first of a line, of a block, and of the function's body. */
static void add_row(Emitter *e, Trace *trace, PositionId id) {
    const Position *positions = e->function->debug->positions.items;
    uint32_t line = positions[id].line;
    Row row = {.mark = trace->marks.count - 1, .position = id};
    if (line) {
        row.ends_prologue = !trace->has_left_prologue && id != OPENING_POSITION;
        row.is_statement = row.ends_prologue || line != trace->last_line || trace->starts_block;
    }
    trace->starts_block = false;
    if (!row.is_statement && repeats_last_row(trace, positions, id)) return;
    if (row.ends_prologue) trace->has_left_prologue = true;
    if (line) trace->last_line = line;
    PUSH(e->arena, trace->rows, row);
    if (e->as_text) print_row(e, row);
}

/* No two marks are at one place. Where no code has followed the last, it moves behind the events since then. */
static void add_mark(Emitter *e, PositionId position) {
    Trace *trace = trace_of(e->code);
    if (has_code_since_mark(e, trace)) {
        Mark mark = {.place = current_place(e), .position = position};
        if (e->as_text) mark.label = label_here(e).index;
        PUSH(e->arena, trace->marks, mark);
    } else {
        if (trace->notes->follows_values) trace->events.items[trace->last_mark_event].kind = EVENT_NOTHING;
        LAST(trace->marks).position = position;
    }
    trace->text_at_mark = e->text.count;
    trace->last_mark_event = trace->events.count;
    if (trace->notes->follows_values) PUSH(e->arena, trace->events, (Event){.kind = EVENT_MARK});
}

static void start_position(Emitter *e, PositionId position) {
    add_mark(e, position);
    add_row(e, trace_of(e->code), position);
}

static void add_event(const Emitter *e, EventVector *events, Event event) {
    if (trace_of(e->code)->notes->follows_values && (event.kind != EVENT_CLOBBER || event.registers))
        PUSH(e->arena, *events, event);
}

static Event clobber_event(RegSet registers) { return (Event){.kind = EVENT_CLOBBER, .registers = registers}; }
static Event define_event(Place place, Reg value) { return (Event){.kind = EVENT_DEFINE, .to = place, .value = value}; }
static Event edge_event(uint32_t label) { return (Event){.kind = EVENT_EDGE, .to = label}; }

static Place register_or_slot(PhysReg reg, SlotId slot) { return reg == NO_REGISTER ? REGISTER_UNITS + slot : reg; }

/* NO_REGISTER stands for the slot. */
static Event move_event(PhysReg to, PhysReg from, SlotId slot, unsigned size) {
    return (Event){
        .kind = EVENT_MOVE, .to = register_or_slot(to, slot), .from = register_or_slot(from, slot), .size = size};
}

static void define_results(const Emitter *e, EventVector *events, const OperandList *list) {
    if (list->is_shared) return;
    const bool *is_followed = trace_of(e->code)->notes->is_followed;
    for (const ListOperand *result = list->items; result < list->items + list->count; result++)
        if (result->role != ROLE_USE && result->phys != NO_REGISTER && is_followed[result->reg])
            add_event(e, events, define_event(result->phys, result->reg));
}

/* The events that are staged from now on are those of the next instruction. */
static Staged start_staging(const Trace *trace, PositionId position) {
    return (Staged){.first_event = trace->staged_events.count, .position = position};
}

static void release(Emitter *e, const Staged *staged) {
    Trace *trace = trace_of(e->code);
    for (uint32_t i = 0; i < staged->event_count; i++)
        PUSH(e->arena, trace->events, trace->staged_events.items[staged->first_event + i]);
    if (staged->call) PUSH(e->arena, trace->calls, (TracedCall){trace->marks.count - 1, staged->call - 1});
}

/* Ends the staging of an instruction that is emitted where it stands. */
static void release_now(Emitter *e, Staged staged) {
    Trace *trace = trace_of(e->code);
    staged.event_count = trace->staged_events.count - staged.first_event;
    add_event(e, &trace->events, clobber_event(staged.lost_early));
    start_position(e, staged.position);
    release(e, &staged);
    trace->staged_events.count = staged.first_event;
}

/* Ends the staging of an instruction that is scheduled, if the function's are. */
static void end_staging(Emitter *e, Staged staged) {
    if (!e->target->finishing->packets || !e->function->optimizes) {
        release_now(e, staged);
        return;
    }
    Trace *trace = trace_of(e->code);
    staged.event_count = trace->staged_events.count - staged.first_event;
    PUSH(e->arena, trace->staged, staged);
}

/* Gives every instruction a position, and adds one for the end. One that has none takes that of the one before it. But
 * at the start of a block it takes that of the one after it, unless the block starts the function. */
static PositionId *fill_positions(const MachineFunction *code) {
    const Note *notes = trace_of(code)->notes->all.items;
    PositionId *positions = NEW_UNSET(code->arena, PositionId, code->count + 1);
    PositionId last = OPENING_POSITION;
    uint32_t block_start = 0; /* while the block has shown no position yet; otherwise 0 */
    for (uint32_t at = 0; at < code->count; at++) {
        const MInst *inst = &code->insts[at];
        if (inst->op == M_LABEL) {
            block_start = inst->ref.index > FIRST_SOURCE_BLOCK ? at : 0;
        } else if (notes[inst->note].position) {
            last = notes[inst->note].position;
            if (block_start)
                for (uint32_t i = block_start; i < at; i++) positions[i] = last;
            block_start = 0;
        }
        positions[at] = last;
    }
    positions[code->count] = last;
    return positions;
}

/* Makes about enough room, so that the vectors seldom have to grow. */
static void reserve_trace(const Emitter *e, Trace *trace) {
    enum { USUAL_EVENTS_PER_INSTRUCTION = 3, OPENING_AND_END = 2 };
    uint32_t count = e->code->count;
    bool follows_values = trace->notes->follows_values;
    RESERVE(e->arena, trace->marks, (follows_values ? count : count / 2) + OPENING_AND_END);
    RESERVE(e->arena, trace->rows, count / 2 + OPENING_AND_END);
    if (follows_values) RESERVE(e->arena, trace->events, USUAL_EVENTS_PER_INSTRUCTION * (size_t)count);
}

void start_trace(Emitter *e) {
    const MachineFunction *code = e->code;
    Trace *trace = NEW(code->function->arena, Trace);
    code->function->debug->trace = trace;
    trace->notes = notes_of(code);
    trace->positions = fill_positions(code);
    reserve_trace(e, trace);
    /* The arguments are in their registers before the prologue. */
    if (code->count > 1 && code->insts[1].op == M_DEFINE)
        define_results(e, &trace->events, operand_list(code, &code->insts[1]));
    release_now(e, start_staging(trace, OPENING_POSITION));
    /* The prologue's instructions, if they are scheduled, belong to this one. */
    PUSH(e->arena, trace->staged, start_staging(trace, OPENING_POSITION));
}

/* In the fast tier, without values to follow, only a change of position needs a mark. */
static bool needs_no_mark(const Emitter *e, PositionId position) {
    const Trace *trace = trace_of(e->code);
    return !trace->notes->follows_values && !e->function->optimizes && !trace->starts_block &&
           LAST(trace->marks).position == position;
}

void trace_edit(Emitter *e, const Edit *edit) {
    Trace *trace = trace_of(e->code);
    /* A spill, or a move at the end of a block, belongs to the instruction before it. */
    bool is_late = edit->to == NO_REGISTER || e->code->insts[edit->position].op == M_LABEL;
    PositionId position = trace->positions[is_late ? edit->position - 1 : edit->position];
    if (needs_no_mark(e, position)) return;
    Staged staged = start_staging(trace, position);
    unsigned size = e->target->registers->classes[edit->class].spill_size;
    add_event(e, &trace->staged_events, move_event(edit->to, edit->from, edit->slot, size));
    end_staging(e, staged);
}

static void define_arrivals(const Emitter *e, BlockId block) {
    Trace *trace = trace_of(e->code);
    const Notes *notes = trace->notes;
    uint32_t next = block < notes->first_arrivals.count ? notes->first_arrivals.items[block] : 0;
    while (next) {
        const Arrival *arrival = &notes->arrivals.items[next - 1];
        if (notes->is_followed[arrival->value])
            add_event(e, &trace->events, define_event(arrival->place, arrival->value));
        next = arrival->next;
    }
}

static void trace_label(Emitter *e, const MInst *inst, PositionId position) {
    Trace *trace = trace_of(e->code);
    BlockId block = inst->ref.index;
    if (block > FIRST_SOURCE_BLOCK && (e->function->optimizes || inst->label_flags & LABEL_STARTS_REGION))
        trace->starts_block = true;
    add_event(e, &trace->events, (Event){.kind = EVENT_LABEL, .to = block});
    define_arrivals(e, block);

    /* A late prologue or the mark of a branch target may follow, and neither is among the function's instructions. */
    const FunctionOptions *options = e->function->global->options;
    bool has_prologue = block != ENTRY_BLOCK && block == e->function->frame_block;
    if (!has_prologue && !options->marks_branch_targets) return;
    Staged staged = start_staging(trace, position);
    /* Probing the stack takes a register. */
    if (has_prologue && options->probe_size) staged.lost_early = e->target->abi->call_clobbers;
    end_staging(e, staged);
}

static void stage_flow(const Emitter *e, const MInst *inst, const Note *note) {
    const Function *function = e->function;
    EventVector *events = &trace_of(e->code)->staged_events;
    unsigned traits = e->infos[inst->op].traits;
    if (traits & INSTR_BRANCH) {
        if (inst->ref.kind == REF_LABEL) add_event(e, events, edge_event(inst->ref.index));
    } else if (traits & INSTR_ENDS && !(traits & INSTR_LEAVES)) {
        /* An indirect jump may lead to any successor of its block. */
        const Block *block = block_of(function, note->block);
        for (uint32_t i = 0; i < block->successor_count; i++)
            add_event(e, events, edge_event(successors_of(function, block)[i]));
    }
    if (traits & (INSTR_ENDS | INSTR_LEAVES)) add_event(e, events, (Event){.kind = EVENT_END});
}

/* For a spill, a reload or a copy. */
static Event noted_move(const Emitter *e, const MInst *inst, const Note *note) {
    if (note->stored != NO_REGISTER) {
        /* A spill may by now read another register with the same value. */
        RegSet sources = registers_read(e->code, inst) & ~REG_BIT(inst->phys[BASE_SLOT]);
        return move_event(NO_REGISTER, (PhysReg)lowest_bit(sources), note->slot, note->size);
    }
    return move_event(inst->phys[0], inst->op == M_COPY ? inst->phys[1] : NO_REGISTER, note->slot, note->size);
}

/* For an instruction that has no list of operands. */
static void stage_plain(const Emitter *e, const MInst *inst, const Note *note, RegSet written) {
    EventVector *events = &trace_of(e->code)->staged_events;
    bool is_unchanged = inst->op == note->op;
    if (note->size && is_unchanged && !note->value) {
        add_event(e, events, noted_move(e, inst, note));
        return;
    }
    add_event(e, events, clobber_event(written));
    bool defines_first_slot = e->infos[inst->op].defs & 1;
    if (note->value && inst->phys[0] != NO_REGISTER && defines_first_slot)
        add_event(e, events, define_event(inst->phys[0], note->value));
    /* A peephole may have made this of a spill. If it reads a register that slots are addressed from, it may write any.
     */
    bool is_suspect = (!is_unchanged || note->stored != NO_REGISTER) && e->infos[inst->op].traits & INSTR_EFFECT;
    if (is_suspect && registers_read(e->code, inst) & e->target->registers->reserved_registers(e->function))
        add_event(e, events, (Event){.kind = EVENT_LOSE_SLOTS});
}

/* Those of the written registers that cannot be trusted from the instruction's start on. A debugger looks at a caller
 * within its call, and may stop within what takes several instructions. With instructions of one size, any may. */
static RegSet lost_early(const Emitter *e, const MInst *inst, RegSet written) {
    unsigned traits = e->infos[inst->op].traits;
    if (inst->flags & M_HAS_LIST || traits & INSTR_PSEUDO) return written;
    if (traits & INSTR_CALLS || e->target->encoder->instruction_alignment > 1)
        return written & ~registers_read(e->code, inst);
    return 0;
}

static void stage_events(const Emitter *e, const MInst *inst, const Note *note, Staged *staged) {
    EventVector *events = &trace_of(e->code)->staged_events;
    RegSet written = e->infos[inst->op].traits & INSTR_LEAVES ? ~(RegSet)0 : registers_written(e->code, inst);
    staged->lost_early = lost_early(e, inst, written);
    if (inst->flags & M_HAS_LIST) {
        const OperandList *list = operand_list(e->code, inst);
        add_event(e, events, clobber_event(written));
        /* The results do not reach the landing pad. */
        if (list->signature->landing_pad) add_event(e, events, edge_event(list->signature->landing_pad));
        define_results(e, events, list);
    } else {
        stage_plain(e, inst, note, written);
    }
    stage_flow(e, inst, note);
}

static bool becomes_no_code(const MInst *inst) {
    return inst->op == M_DEFINE || inst->op == M_UNDEF || (inst->op == M_COPY && inst->phys[0] == inst->phys[1]);
}

void trace_inst(Emitter *e, const MInst *inst) {
    const MachineFunction *code = e->code;
    Trace *trace = trace_of(code);
    assert(inst >= code->insts && inst < code->insts + code->count);
    PositionId position = trace->positions[inst - code->insts];
    if (inst->op == M_LABEL) {
        trace_label(e, inst, position);
        return;
    }
    if (needs_no_mark(e, position)) return;
    const Note *note = &trace->notes->all.items[inst->note];
    const OperandList *list = inst->flags & M_HAS_LIST ? operand_list(code, inst) : NULL;
    if (becomes_no_code(inst)) {
        if (list && !holds_instructions(e)) define_results(e, &trace->events, list);
        if (note->value && inst->op == M_COPY) add_event(e, &trace->events, define_event(inst->phys[0], note->value));
        return;
    }

    if (inst->op == M_ASM) flush_instructions(e);
    Staged staged = start_staging(trace, position);
    if (trace->notes->follows_values) stage_events(e, inst, note, &staged);
    if (list && list->call && e->function->optimizes) staged.call = inst->list + 1;
    if (inst->op == M_ASM)
        release_now(e, staged);
    else
        end_staging(e, staged);
}

void trace_gap(Emitter *e) {
    flush_instructions(e);
    add_mark(e, LAST(trace_of(e->code)->marks).position);
}

void trace_queued(Emitter *e, MInst *inst) {
    Trace *trace = trace_of(e->code);
    LAST(trace->staged).waiting++;
    inst->staged = trace->staged.count;
    inst->fused_staged = 0;
}

void trace_fused(MInst *fused, const MInst pair[2]) {
    fused->staged = pair[0].staged;
    fused->fused_staged = pair[1].staged;
}

typedef struct Member {
    Staged *staged;
    RegSet writes;
} Member;

/* What a packet holds, in the program's order. A fused instruction counts as the two that it stands for. */
typedef struct Members {
    Member items[2 * (LARGEST_PACKET + 1)];
    unsigned count;
} Members;

/* `id` is an index into what is staged plus 1, or 0 for nothing. */
static void add_member(const Trace *trace, Members *members, uint32_t id, RegSet writes) {
    if (!id) return;
    Staged *staged = &trace->staged.items[id - 1];
    assert(staged->waiting);
    unsigned at = members->count++;
    for (; at && members->items[at - 1].staged > staged; at--) members->items[at] = members->items[at - 1];
    members->items[at] = (Member){staged, writes};
}

/* A packet does what its members would, one by one. It has the position of its call, or else of its first member. */
void trace_packet(Emitter *e, const Packet *packet) {
    Trace *trace = trace_of(e->code);
    Members members = {0};
    for (unsigned i = 0; i < packet->count; i++) {
        add_member(trace, &members, packet->insts[i].staged, packet->needs[i].writes);
        add_member(trace, &members, packet->insts[i].fused_staged, packet->needs[i].writes);
    }
    PositionId position = members.count ? members.items[0].staged->position : LAST(trace->marks).position;
    RegSet lost = 0;
    RegSet written = 0;
    for (unsigned i = 0; i < members.count; i++) {
        const Staged *staged = members.items[i].staged;
        written |= members.items[i].writes;
        /* Of the instructions that a call becomes, the last is the call itself. */
        if (!staged->call || staged->waiting > 1) continue;
        position = staged->position;
        lost = staged->lost_early | written;
    }
    add_event(e, &trace->events, clobber_event(lost));
    start_position(e, position);
    for (unsigned i = 0; i < members.count; i++) {
        Staged *staged = members.items[i].staged;
        staged->waiting--;
        if (staged->waiting || !staged->event_count)
            add_event(e, &trace->events, clobber_event(members.items[i].writes));
        if (!staged->waiting) release(e, staged);
    }
}
