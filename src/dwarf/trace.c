/* Records, as a function is emitted, its rows of the line table and what each instruction does to places. */
#include "dwarf/trace.h"
#include "finish/packets.h"
#include "mir/effects.h"

static bool has_code_since_mark(const Emitter *e, const Trace *trace) {
    if (!trace->marks.count) return true;
    OpenLabel last = LAST(trace->marks).place;
    if (!e->as_text) return last.offset != e->piece->bytes.count || last.gaps != e->piece->gaps.count;
    for (uint32_t at = trace->text_at_mark; at + 1 < e->text.count; at++)
        if (e->text.items[at] == '\t' && (e->text.items[at + 1] != '.' || e->text.items[at + 2] == 'p')) return true;
    return false;
}

static void add_row(Emitter *e, Trace *trace, PositionId id) {
    const Position *positions = e->function->debug->positions.items, *now = &positions[id];
    const Position *before = trace->rows.count ? &positions[LAST(trace->rows).position] : NULL;
    Row row = {trace->marks.count - 1, id, now->line && (now->line != trace->last_line || trace->starts_block),
               !trace->has_left_prologue && id != OPENING_POSITION && now->line};
    trace->starts_block = false;
    if (before && !row.is_statement && !row.ends_prologue && before->line == now->line &&
        before->column == now->column && before->file == now->file)
        return;
    row.is_statement |= row.ends_prologue;
    trace->has_left_prologue |= row.ends_prologue;
    if (now->line) trace->last_line = now->line;
    PUSH(e->arena, trace->rows, row);
    if (e->as_text) print_row(e, row);
}

static void add_mark(Emitter *e, PositionId position) {
    Trace *trace = trace_of(e->code);
    if (!has_code_since_mark(e, trace)) {
        if (trace->notes->follows_values) trace->events.items[trace->last_mark_event].kind = EVENT_NOTHING;
        LAST(trace->marks).position = position;
    } else {
        Mark mark = {{e->piece->index + 1, e->piece->bytes.count, e->piece->gaps.count},
                     e->as_text ? label_here(e).index : 0,
                     position};
        PUSH(e->arena, trace->marks, mark);
    }
    trace->text_at_mark = e->text.count;
    trace->last_mark_event = trace->events.count;
    if (trace->notes->follows_values) PUSH(e->arena, trace->events, (Event){.kind = EVENT_MARK});
}

static void add_event(const Emitter *e, EventVector *events, Event event) {
    if (trace_of(e->code)->notes->follows_values && (event.kind != EVENT_CLOBBER || event.registers))
        PUSH(e->arena, *events, event);
}

static Event clobber(RegSet registers) { return (Event){EVENT_CLOBBER, .registers = registers}; }

static void start_position(Emitter *e, PositionId position) {
    add_mark(e, position);
    add_row(e, trace_of(e->code), position);
}

static void release(Emitter *e, const Staged *staged) {
    Trace *trace = trace_of(e->code);
    for (uint32_t i = 0; i < staged->event_count; i++)
        PUSH(e->arena, trace->events, trace->staged_events.items[staged->first_event + i]);
    if (staged->call) PUSH(e->arena, trace->calls, (TracedCall){trace->marks.count - 1, staged->call - 1});
}

static bool makes_packets(const Emitter *e) { return e->target->finishing->packets && e->function->optimizes; }

/* The events from `staged.first_event` on are those of the next instruction. */
static void stage(Emitter *e, Staged staged, bool may_wait) {
    Trace *trace = trace_of(e->code);
    staged.event_count = trace->staged_events.count - staged.first_event;
    if (makes_packets(e) && may_wait) {
        PUSH(e->arena, trace->staged, staged);
        return;
    }
    add_event(e, &trace->events, clobber(staged.lost_early));
    start_position(e, staged.position);
    release(e, &staged);
    trace->staged_events.count = staged.first_event;
}

static void define_results(const Emitter *e, EventVector *events, const OperandList *list) {
    for (const ListOperand *result = list->items; !list->is_shared && result < list->items + list->count; result++)
        if (result->role != ROLE_USE && result->phys != NO_REGISTER &&
            trace_of(e->code)->notes->is_followed[result->reg])
            add_event(e, events, (Event){EVENT_DEFINE, result->phys, .value = result->reg});
}

static PositionId *fill_positions(const MachineFunction *code) {
    const Note *notes = trace_of(code)->notes->all.items;
    PositionId *positions = NEW_UNSET(code->arena, PositionId, code->count + 1), last = OPENING_POSITION;
    for (uint32_t at = 0, unplaced = 0, end = code->count; at < end; at++) {
        const MInst *inst = &code->insts[at];
        PositionId own = inst->op == M_LABEL ? 0 : notes[inst->note].position;
        /* What starts a block belongs to what follows it. What starts the function is its prologue. */
        if (inst->op == M_LABEL) unplaced = inst->ref.index > FIRST_SOURCE_BLOCK ? at : 0;
        for (; own && unplaced && unplaced < at; unplaced++) positions[unplaced] = own;
        if (own) unplaced = 0;
        positions[at] = last = own ? own : last;
    }
    positions[code->count] = last;
    return positions;
}

void start_trace(Emitter *e) {
    const MachineFunction *code = e->code;
    Trace *trace = NEW(code->function->arena, Trace);
    code->function->debug->trace = trace;
    trace->notes = notes_of(code);
    trace->positions = fill_positions(code);
    RESERVE(e->arena, trace->marks, trace->notes->follows_values ? code->count + 2 : code->count / 2 + 2);
    RESERVE(e->arena, trace->rows, code->count / 2 + 2);
    if (trace->notes->follows_values) RESERVE(e->arena, trace->events, 3 * (size_t)code->count);
    if (code->count > 1 && code->insts[1].op == M_DEFINE)
        define_results(e, &trace->events, operand_list(code, &code->insts[1]));
    stage(e, (Staged){.position = OPENING_POSITION}, false);
    PUSH(e->arena, trace->staged, (Staged){.position = OPENING_POSITION});
}

/* Without values to follow, only a change of position needs a mark. */
static bool is_routine(const Emitter *e, PositionId position) {
    const Trace *trace = trace_of(e->code);
    return !trace->notes->follows_values && !e->function->optimizes && !trace->starts_block &&
           LAST(trace->marks).position == position;
}

static Event move_event(PhysReg to, PhysReg from, SlotId slot, unsigned size) {
    return (Event){EVENT_MOVE, to == NO_REGISTER ? REGISTER_UNITS + slot : to,
                   .from = from == NO_REGISTER ? REGISTER_UNITS + slot : from, .size = size};
}

void trace_edit(Emitter *e, const Edit *edit) {
    Trace *trace = trace_of(e->code);
    bool is_late = edit->to == NO_REGISTER || e->code->insts[edit->position].op == M_LABEL;
    Staged staged = {trace->staged_events.count, .position = trace->positions[edit->position - is_late]};
    if (is_routine(e, staged.position)) return;
    add_event(e, &trace->staged_events,
              move_event(edit->to, edit->from, edit->slot, e->target->registers->classes[edit->class].spill_size));
    stage(e, staged, true);
}

static void trace_label(Emitter *e, const MInst *inst, PositionId position) {
    Trace *trace = trace_of(e->code);
    BlockId block = inst->ref.index;
    trace->starts_block |=
        block > FIRST_SOURCE_BLOCK && (e->function->optimizes || inst->label_flags & LABEL_STARTS_REGION);
    add_event(e, &trace->events, (Event){EVENT_LABEL, block, .value = 0});
    uint32_t next = block < trace->notes->first_arrivals.count ? trace->notes->first_arrivals.items[block] : 0;
    for (const Arrival *arrival; next; next = arrival->next) {
        arrival = &trace->notes->arrivals.items[next - 1];
        if (trace->notes->is_followed[arrival->value])
            add_event(e, &trace->events, (Event){EVENT_DEFINE, arrival->place, .value = arrival->value});
    }
    /* What a target puts at a label is no instruction of the code. A probe of the stack takes a register. */
    bool has_prologue = block && block == e->function->frame_block;
    RegSet lost = has_prologue && e->function->global->options->probe_size ? e->target->abi->call_clobbers : 0;
    if (has_prologue || e->function->global->options->marks_branch_targets)
        stage(e, (Staged){trace->staged_events.count, .position = position, .lost_early = lost}, true);
}

static void stage_flow(Emitter *e, const MInst *inst, const Note *note) {
    const Function *function = e->function;
    EventVector *events = &trace_of(e->code)->staged_events;
    unsigned traits = e->infos[inst->op].traits;
    BlockId pad = inst->flags & M_HAS_LIST ? operand_list(e->code, inst)->signature->landing_pad : 0;
    if (pad) add_event(e, events, (Event){EVENT_EDGE, pad, .value = 0});
    if (traits & INSTR_BRANCH) {
        if (inst->ref.kind == REF_LABEL) add_event(e, events, (Event){EVENT_EDGE, inst->ref.index, .value = 0});
    } else if (traits & INSTR_ENDS && !(traits & INSTR_LEAVES)) {
        const Block *block = block_of(function, note->block);
        for (uint32_t i = 0; i < block->successor_count; i++)
            add_event(e, events, (Event){EVENT_EDGE, successors_of(function, block)[i], .value = 0});
    }
    if (traits & (INSTR_ENDS | INSTR_LEAVES)) add_event(e, events, (Event){.kind = EVENT_END});
}

static void stage_plain(Emitter *e, const MInst *inst, const Note *note, RegSet written) {
    EventVector *events = &trace_of(e->code)->staged_events;
    bool is_unchanged = inst->op == note->op;
    if (note->size && is_unchanged && !note->value) {
        bool stores = note->stored != NO_REGISTER;
        /* A spill may by now read another register with the same value. */
        PhysReg from = stores ? (PhysReg)lowest_bit(registers_read(e->code, inst) & ~REG_BIT(inst->phys[BASE_SLOT]))
                       : inst->op == M_COPY ? inst->phys[1]
                                            : NO_REGISTER;
        add_event(e, events, move_event(stores ? NO_REGISTER : inst->phys[0], from, note->slot, note->size));
        return;
    }
    add_event(e, events, clobber(written));
    if (note->value && inst->phys[0] != NO_REGISTER && e->infos[inst->op].defs & 1)
        add_event(e, events, (Event){EVENT_DEFINE, inst->phys[0], .value = note->value});
    /* A peephole may have made this of a spill. */
    bool is_suspect = (!is_unchanged || note->stored != NO_REGISTER) && e->infos[inst->op].traits & INSTR_EFFECT;
    if (is_suspect && registers_read(e->code, inst) & e->target->registers->reserved_registers(e->function))
        add_event(e, events, (Event){.kind = EVENT_LOSE_SLOTS});
}

void trace_inst(Emitter *e, const MInst *inst) {
    const MachineFunction *code = e->code;
    Trace *trace = trace_of(code);
    Staged staged = {trace->staged_events.count, .position = trace->positions[inst - code->insts]};
    if (inst->op == M_LABEL) {
        trace_label(e, inst, staged.position);
        return;
    }
    if (is_routine(e, staged.position)) return;
    const Note *note = &trace->notes->all.items[inst->note];
    const OperandList *list = inst->flags & M_HAS_LIST ? operand_list(code, inst) : NULL;
    if (inst->op == M_DEFINE || inst->op == M_UNDEF || (inst->op == M_COPY && inst->phys[0] == inst->phys[1])) {
        if (list && !holds_instructions(e)) define_results(e, &trace->events, list);
        if (note->value && inst->op == M_COPY)
            add_event(e, &trace->events, (Event){EVENT_DEFINE, inst->phys[0], .value = note->value});
        return;
    }
    if (inst->op == M_ASM) flush_instructions(e);
    if (trace->notes->follows_values) {
        unsigned traits = e->infos[inst->op].traits;
        RegSet written = traits & INSTR_LEAVES ? ~(RegSet)0 : registers_written(code, inst);
        /* A debugger looks at a caller within its call, and may stop within what takes several instructions. */
        if (list || traits & (INSTR_PSEUDO | INSTR_CALLS) || e->target->encoder->instruction_alignment > 1)
            staged.lost_early = written & ~(list || traits & INSTR_PSEUDO ? 0 : registers_read(code, inst));
        if (list) {
            add_event(e, &trace->staged_events, clobber(written));
            if (!list->signature->landing_pad) define_results(e, &trace->staged_events, list);
        } else {
            stage_plain(e, inst, note, written);
        }
        stage_flow(e, inst, note);
        if (list && list->signature->landing_pad) define_results(e, &trace->staged_events, list);
    }
    if (list && list->call && e->function->optimizes) staged.call = inst->list + 1;
    stage(e, staged, inst->op != M_ASM);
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

/* A packet does what its members would, one by one in the program's order. It has the position of its call, if any. */
void trace_packet(Emitter *e, const Packet *packet) {
    Trace *trace = trace_of(e->code);
    struct {
        Staged *staged;
        RegSet writes;
    } members[2 * (LARGEST_PACKET + 1)] = {0};
    unsigned count = 0;
    for (unsigned i = 0; i < 2 * packet->count; i++) {
        uint32_t id = i % 2 ? packet->insts[i / 2].fused_staged : packet->insts[i / 2].staged;
        if (!id) continue;
        unsigned at = count++;
        for (; at && members[at - 1].staged > &trace->staged.items[id - 1]; at--) members[at] = members[at - 1];
        members[at].staged = &trace->staged.items[id - 1];
        members[at].writes = packet->needs[i / 2].writes;
    }
    PositionId position = count ? members[0].staged->position : LAST(trace->marks).position;
    RegSet lost_early = 0, writes = 0;
    for (unsigned i = 0; i < count; i++) {
        writes |= members[i].writes;
        if (!members[i].staged->call || members[i].staged->waiting > 1) continue;
        position = members[i].staged->position;
        lost_early = members[i].staged->lost_early | writes;
    }
    add_event(e, &trace->events, clobber(lost_early));
    start_position(e, position);
    for (unsigned i = 0; i < count; i++) {
        if (--members[i].staged->waiting || !members[i].staged->event_count)
            add_event(e, &trace->events, clobber(members[i].writes));
        if (!members[i].staged->waiting) release(e, members[i].staged);
    }
}
