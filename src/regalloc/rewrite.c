/* The optimizing allocator's last step: turns pieces into registers in the instructions, and into the moves between
 * them.
 *
 * Moves have two causes. A web that is split is loaded where a piece starts in the middle of its life, and is stored so
 * that its slot is right wherever no piece covers it. And an operand that is fixed, tied or part of a copy is moved
 * between its web's place and the register in which the instruction has it.
 *
 * Between two instructions lie two *phases* of moves: those that finish the first, and those that prepare the second.
 * The moves of one phase happen as if at once. They are gathered in any order, and then put in one in which nothing is
 * overwritten before it is read. */
#include "mir/notes.h"
#include "regalloc/webs.h"

#include <stdlib.h>

/* NO_REGISTER stands for the slot of the web on that side. */
typedef struct Move {
    WebId to_web, from_web;
    uint32_t next; /* in the same phase */
    PhysReg to, from;
} Move;

typedef struct Rewriter {
    Webs *w;
    VECTOR(Move) moves;
    uint32_t *first_moves; /* a list for each phase: 2i is before instruction i, and 2i + 1 is after it */
} Rewriter;

static unsigned spill_size(const Webs *w, WebId id) {
    return w->code->target->registers->classes[web_at(w, id)->class].spill_size;
}

static RegSet units_for(const Webs *w, WebId id, PhysReg reg) {
    return reg == NO_REGISTER ? 0 : units_of(w->code, web_at(w, id)->class, reg);
}

/* The move takes effect at `position`. */
static uint32_t phase_before(uint32_t position) {
    uint32_t inst = position / POSITIONS;
    assert(position > 0);
    return position % POSITIONS == AT_GAP ? 2 * inst - 1 : 2 * inst;
}

/* The move takes effect at `position`. One that does nothing, or fills a register a second time, is left out. */
static void add_move(Rewriter *r, uint32_t position, WebId to_web, PhysReg to, WebId from_web, PhysReg from) {
    if (to == from && (to != NO_REGISTER || to_web == from_web)) return;
    uint32_t *list = &r->first_moves[phase_before(position)];
    if (to != NO_REGISTER) {
        for (uint32_t at = *list; at; at = r->moves.items[at].next)
            if (r->moves.items[at].to == to) return;
    }
    PUSH(r->w->arena, r->moves, (Move){to_web, from_web, *list, to, from});
    *list = r->moves.count - 1;
}

static Move move_within(WebId web, PhysReg to, PhysReg from) {
    return (Move){.to_web = web, .from_web = web, .to = to, .from = from};
}

/* The register of the mention's web there, or NO_REGISTER for its slot. */
static PhysReg place_of(const Webs *w, const Mention *m) { return piece_at(w, m->piece)->reg; }

/* One range of a piece that has a register. */
typedef struct Segment {
    Range range;
    Piece *piece;
    bool is_entered; /* the web is live just before it, in the same block, so a move must fill the register */
    bool is_left;    /* the web lives on after it, in the same block, and in its slot */
    PhysReg source;  /* what fills it: the register of a segment that ends where this starts, or else the slot */
} Segment;

typedef VECTOR(Segment) SegmentVector;

static int compare_segments(const void *a, const void *b) {
    return ((const Segment *)a)->range.start < ((const Segment *)b)->range.start ? -1 : 1;
}

/* Lists the web's segments in order, and lets each that follows another at once take its value from that. */
static void list_segments(const Webs *w, const Web *web, SegmentVector *segments) {
    segments->count = 0;
    for (PieceId id = web->pieces; id; id = piece_at(w, id)->next) {
        Piece *piece = piece_at(w, id);
        if (piece->reg == NO_REGISTER) continue;
        FOR_EACH(range, piece->ranges) {
            Range live = web->ranges.items[range_after(&web->ranges, range->start)];
            bool is_entered = range->start > live.start && !starts_block(w, range->start);
            bool is_left = range->end < live.end && !starts_block(w, range->end);
            PUSH(w->arena, *segments, (Segment){*range, piece, is_entered, is_left, NO_REGISTER});
        }
    }
    if (segments->count) qsort(segments->items, segments->count, sizeof(Segment), compare_segments);
    for (uint32_t i = 1; i < segments->count; i++) {
        Segment *before = &segments->items[i - 1];
        Segment *after = &segments->items[i];
        assert(before->range.end <= after->range.start);
        if (!after->is_entered || before->range.end != after->range.start) continue;
        before->is_left = false;
        after->source = before->piece->reg;
        after->piece->is_dirty = true;
    }
}

/* Adds the loads and stores of a web that is split. The slot gets its value either at every def, or wherever a piece
 * that may have changed it ends, whichever costs less. */
static void connect_pieces(Rewriter *r, WebId id, SegmentVector *segments) {
    Webs *w = r->w;
    Web *web = web_at(w, id);
    list_segments(w, web, segments);
    const float size_cost = 0.05F; /* of a store, however seldom it runs */
    float at_defs = 0;
    float at_ends = 0;
    for (uint32_t i = 0; i < web->mention_count; i++) {
        const Mention *m = mention_of(w, web, i);
        if (!m->is_def || !m->piece) continue;
        piece_at(w, m->piece)->is_dirty = true;
        at_defs += mention_frequency(w, m) + size_cost;
    }
    FOR_EACH(segment, *segments)
        if (segment->is_left && segment->piece->is_dirty)
            at_ends += span_at(w, segment->range.end)->frequency + size_cost;
    web->is_stored_at_defs = !web->constant && (web->meets_unwinder || web->stays_in_slot || at_defs < at_ends);
    FOR_EACH(segment, *segments) {
        if (segment->is_entered) add_move(r, segment->range.start, id, segment->piece->reg, id, segment->source);
        /* Such a segment is filled and stored in one phase, so the store must read what fills it. */
        bool is_filled_at_once =
            segment->range.start % POSITIONS == AT_USE && segment->range.end == segment->range.start + 1;
        if (segment->is_left && segment->piece->is_dirty && !web->is_stored_at_defs && !web->constant)
            add_move(r, segment->range.end, id, NO_REGISTER, id,
                     is_filled_at_once ? segment->source : segment->piece->reg);
    }
}

static void leave_in_slot(Rewriter *r, MInst *inst, WebId web) {
    inst->flags |= M_OPERAND_IN_SLOT;
    inst->ref = slot_ref(slot_of_web(r->w, web));
}

static void serve_def(Rewriter *r, const Mention *m) {
    MInst *inst = &r->w->code->insts[m->inst];
    const Web *web = web_at(r->w, m->web);
    uint32_t after = (m->inst + 1) * POSITIONS;
    assert(m->piece || m->need == ANYWHERE);
    if (m->fixed == NO_REGISTER)
        *m->phys = place_of(r->w, m);
    else
        add_move(r, after, m->web, place_of(r->w, m), m->web, m->fixed);
    if (m->piece) {
        if (web->is_stored_at_defs) add_move(r, after, m->web, NO_REGISTER, m->web, *m->phys);
        return;
    }
    if (web->constant) inst->flags |= M_IS_DROPPED;
    if (inst->op == M_COPY) leave_in_slot(r, inst, m->web);
}

static void serve_use(Rewriter *r, const Mention *m) {
    Webs *w = r->w;
    PhysReg place = place_of(w, m);
    uint32_t before = m->inst * POSITIONS + AT_USE;
    if (m->fixed != NO_REGISTER) {
        add_move(r, before, m->web, m->fixed, m->web, place);
        return;
    }
    if (m->partner) {
        const Mention *result = &w->mentions[m->partner - 1];
        *m->phys = place_of(w, result);
        add_move(r, before, result->web, *m->phys, m->web, place);
        return;
    }
    *m->phys = place;
    if (place != NO_REGISTER) return;
    assert(m->need == MAY_FOLD);
    MInst *inst = &w->code->insts[m->inst];
    inst->op++; /* its twin */
    leave_in_slot(r, inst, m->web);
}

/* A load reads as much as was stored, and a store writes as much as will be read. */
static void add_edit(Rewriter *r, uint32_t position, Move move) {
    Webs *w = r->w;
    const Web *from = web_at(w, move.from_web);
    const Web *to = web_at(w, move.to_web);
    bool loads = move.from == NO_REGISTER;
    bool stores = move.to == NO_REGISTER;
    assert(!loads || !stores);
    bool uses_source_class = loads || (!stores && w->code->insts[position].op != M_COPY &&
                                       spill_size(w, move.from_web) > spill_size(w, move.to_web));
    Edit edit = {.position = position,
                 .class = uses_source_class ? from->class : to->class,
                 .to = move.to,
                 .from = move.from,
                 .changes_width = from != to};
    if (loads && from->constant)
        edit.constant = from->constant;
    else if (loads || stores)
        edit.slot = slot_of_web(r->w, loads ? move.from_web : move.to_web);
    PUSH(w->code->arena, w->code->edits, edit);
}

/* Those of the web's class that hold nothing while the moves before the instruction run. */
static RegSet spare_registers(const Webs *w, const Web *web, uint32_t position) {
    RangeVector around = {&(Range){position * POSITIONS, position * POSITIONS + AT_CLOBBER}, 1, 1};
    return free_registers(w, web, &around,
                          w->code->target->registers->classes[web->class].registers & w->allocatable & w->cheap);
}

/* Saves a register that holds some other value in a new slot, and returns the edit that brings it back. Whose value
 * that is is not known, so it is saved as the last of the classes in use that have the register. */
static Edit borrow_register(Webs *w, uint32_t position, const Web *web, PhysReg reg) {
    const RegClass *classes = w->code->target->registers->classes;
    unsigned class = web->class;
    for (uint32_t left = w->code->used_classes; left; left &= left - 1) {
        unsigned other = lowest_bit(left);
        if (classes[other].registers >> reg & 1 && classes[other].units == units_in(w, web)) class = other;
    }
    SlotId slot = add_slot(w->code->function, classes[class].spill_size, spill_alignment(w->code, class), SLOT_PLAIN);
    Edit save = {.position = position, .slot = slot, .class = (uint8_t) class, .to = NO_REGISTER, .from = reg};
    PUSH(w->code->arena, w->code->edits, save);
    return (Edit){.position = position, .slot = slot, .class = save.class, .to = reg, .from = NO_REGISTER};
}

/* A copy from memory to memory goes through a free register, or borrows one. */
static void copy_through_register(Rewriter *r, uint32_t position, Move move) {
    Webs *w = r->w;
    const Web *from = web_at(w, move.from_web);
    if (!from->constant) {
        SlotId from_slot = slot_of_web(w, move.from_web);
        SlotId to_slot = slot_of_web(w, move.to_web);
        if (from_slot == to_slot) return;
    }
    RegSet usable = w->code->target->registers->classes[from->class].registers & w->allocatable;
    RegSet free = spare_registers(w, from, position);
    PhysReg reg = (PhysReg)lowest_bit(free ? free : usable);
    Edit restore = {0};
    if (!free) restore = borrow_register(w, position, from, reg);
    add_edit(r, position, move_within(move.from_web, reg, NO_REGISTER));
    add_edit(r, position, (Move){.to_web = move.to_web, .from_web = move.from_web, .to = NO_REGISTER, .from = reg});
    w->code->written |= units_for(w, move.from_web, reg);
    if (!free) PUSH(w->code->arena, w->code->edits, restore);
}

/* The moves of one phase that are yet to be made. Each fills another register, which bounds their number. */
typedef struct Phase {
    uint32_t position; /* of the instruction that they go before */
    Move copies[REGISTER_UNITS], loads[REGISTER_UNITS];
    unsigned copy_count, load_count;
    RegSet named; /* by any of the phase's moves */
} Phase;

/* `move` would overwrite what another copy must still read. Its value is set aside, in a spare register or else in its
 * slot, and the move waits. */
static void break_cycle(Rewriter *r, Phase *phase, Move move) {
    Webs *w = r->w;
    const Web *web = web_at(w, move.from_web);
    RegSet unnamed = ~phase->named & ~phase->named >> (units_in(w, web) - 1);
    RegSet spare = spare_registers(w, web, phase->position) & unnamed;
    if (!spare) {
        if (!web->constant) add_edit(r, phase->position, move_within(move.from_web, NO_REGISTER, move.from));
        move.from = NO_REGISTER;
        phase->loads[phase->load_count++] = move;
        return;
    }
    add_edit(r, phase->position, move_within(move.from_web, (PhysReg)lowest_bit(spare), move.from));
    move.from = (PhysReg)lowest_bit(spare);
    phase->named |= units_for(w, move.from_web, move.from);
    w->code->written |= phase->named;
    /* Copies are tried from the last, so this one goes first. */
    phase->copies[phase->copy_count++] = phase->copies[0];
    phase->copies[0] = move;
}

/* Makes a copy whose target no other reads, or breaks a cycle where there is none. */
static void make_next_copy(Rewriter *r, Phase *phase) {
    Move *copies = phase->copies;
    RegSet read = 0;
    for (unsigned i = 0; i < phase->copy_count; i++) read |= units_for(r->w, copies[i].from_web, copies[i].from);
    unsigned ready = phase->copy_count - 1;
    while (ready && read & units_for(r->w, copies[ready].to_web, copies[ready].to)) ready--;
    Move move = copies[ready];
    copies[ready] = copies[--phase->copy_count];
    if (read & units_for(r->w, move.to_web, move.to))
        break_cycle(r, phase, move);
    else
        add_edit(r, phase->position, move);
}

/* Turns one phase's list of moves into edits: stores first, then copies between registers, then loads. */
static void order_moves(Rewriter *r, uint32_t position, uint32_t first) {
    Phase phase; /* too large to clear as a whole */
    phase.position = position;
    phase.copy_count = 0;
    phase.load_count = 0;
    phase.named = 0;
    for (uint32_t at = first; at; at = r->moves.items[at].next) {
        Move move = r->moves.items[at];
        assert(move.to == NO_REGISTER || phase.copy_count + phase.load_count < REGISTER_UNITS);
        phase.named |= units_for(r->w, move.to_web, move.to) | units_for(r->w, move.from_web, move.from);
        if (move.to == NO_REGISTER && move.from == NO_REGISTER)
            copy_through_register(r, position, move);
        else if (move.to == NO_REGISTER)
            add_edit(r, position, move);
        else if (move.from == NO_REGISTER)
            phase.loads[phase.load_count++] = move;
        else
            phase.copies[phase.copy_count++] = move;
    }
    while (phase.copy_count) make_next_copy(r, &phase);
    for (unsigned i = 0; i < phase.load_count; i++) add_edit(r, position, phase.loads[i]);
}

/* The copy that reads a phi is mostly no instruction, so debug information must be told where that value is. */
static void note_phi(const Webs *w, const Mention *m) {
    enum { MOST_PIECES = 64 };
    const MInst *copy = &w->code->insts[m->inst];
    if (m->is_def || copy->op != M_COPY || !holds_phi(w->code, copy->reg[1])) return;
    const Web *web = web_at(w, m->web);
    uint32_t label = span_at(w, m->position)->first;
    uint32_t start = label * POSITIONS + AT_USE;
    PhysReg reg = NO_REGISTER;
    PieceId next = web->pieces;
    for (unsigned looked = 0; next && looked < MOST_PIECES && reg == NO_REGISTER; looked++) {
        const Piece *piece = piece_at(w, next);
        next = piece->next;
        uint32_t at = range_after(&piece->ranges, start);
        if (at < piece->ranges.count && piece->ranges.items[at].start <= start) reg = piece->reg;
    }
    /* It is known to be in its slot only if all pieces were looked at. */
    if (reg != NO_REGISTER || (!next && web->slot))
        note_arrival(w->code, w->code->insts[label].ref.index, copy, reg, web->slot);
}

static bool is_split(const Webs *w, const Web *web) {
    const Piece *newest = piece_at(w, web->pieces);
    return web->pieces && (newest->kind != WHOLE || newest->reg == NO_REGISTER);
}

void rewrite_code(Webs *w) {
    Rewriter r = {.w = w, .first_moves = NEW_ARRAY(w->arena, uint32_t, 2 * (size_t)w->code->count)};
    RESERVE(w->arena, r.moves, w->code->count / 2 + 8);
    RESERVE(w->code->arena, w->code->edits, w->code->count / 2 + 8);
    PUSH(w->arena, r.moves, (Move){0});
    FOR_EACH(piece, w->pieces) w->code->written |= units_for(w, piece->web, piece->reg);
    SegmentVector segments = {0};
    for (WebId id = 1; id < w->webs.count; id++)
        if (is_split(w, web_at(w, id))) connect_pieces(&r, id, &segments);
    for (const Mention *m = w->mentions; m < w->mentions + w->mention_count; m++) {
        if (m->need == RENAMED) continue;
        if (m->is_def)
            serve_def(&r, m);
        else
            serve_use(&r, m);
    }
    /* A target finds the register of an indirect call in the instruction itself. */
    for (MInst *inst = w->code->insts; inst < w->code->insts + w->code->count; inst++)
        if (inst->flags & M_HAS_LIST && operand_list(w->code, inst)->count)
            inst->phys[0] = operand_list(w->code, inst)->items[0].phys;
    for (uint32_t phase = 0; phase < 2 * w->code->count; phase++)
        if (r.first_moves[phase]) order_moves(&r, (phase + 1) / 2, r.first_moves[phase]);
    if (!w->code->function->debug) return;
    for (uint32_t i = 0; i < w->mention_count; i++) note_phi(w, &w->mentions[i]);
}
