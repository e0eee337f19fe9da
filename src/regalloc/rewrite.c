/* Turns the pieces into registers in the instructions, and into the moves between them. */
#include "mir/notes.h"
#include "regalloc/webs.h"

#include <stdlib.h>

/* NO_REGISTER stands for the slot of the web on that side. */
typedef struct Move {
    WebId to_web, from_web;
    uint32_t next;
    PhysReg to, from;
} Move;

typedef struct Rewriter {
    Webs *w;
    VECTOR(Move) moves;
    uint32_t *first_moves; /* lists, two for each instruction: those before it, and those after */
} Rewriter;

static unsigned spill_size(const Webs *w, WebId id) {
    return w->code->target->registers->classes[web_at(w, id)->class].spill_size;
}

static RegSet units_for(const Webs *w, WebId id, PhysReg reg) {
    return reg == NO_REGISTER ? 0 : units_of(w->code, web_at(w, id)->class, reg);
}

/* The move takes effect at `position`. */
static void add_move(Rewriter *r, uint32_t position, WebId to_web, PhysReg to, WebId from_web, PhysReg from) {
    if (to == from && (to != NO_REGISTER || to_web == from_web)) return;
    uint32_t *list =
        &r->first_moves[position % POSITIONS == AT_GAP ? position / POSITIONS * 2 - 1 : position / POSITIONS * 2];
    for (uint32_t at = *list; at && to != NO_REGISTER; at = r->moves.items[at].next)
        if (r->moves.items[at].to == to) return;
    PUSH(r->w->arena, r->moves, (Move){to_web, from_web, *list, to, from});
    *list = r->moves.count - 1;
}

static PhysReg place_of(const Webs *w, const Mention *m) { return piece_at(w, m->piece)->reg; }

typedef struct Segment {
    Range range;
    Piece *piece;
    bool is_entered, is_left; /* the value lives before it, and after it, in the same block */
    PhysReg source;
} Segment;

typedef VECTOR(Segment) SegmentVector;

static int compare_segments(const void *a, const void *b) {
    return ((const Segment *)a)->range.start < ((const Segment *)b)->range.start ? -1 : 1;
}

static void list_segments(const Webs *w, const Web *web, SegmentVector *segments) {
    segments->count = 0;
    for (Piece *piece = piece_at(w, web->pieces); piece != piece_at(w, 0); piece = piece_at(w, piece->next)) {
        if (piece->reg == NO_REGISTER) continue;
        FOR_EACH(range, piece->ranges) {
            Range live = web->ranges.items[range_after(&web->ranges, range->start)];
            PUSH(w->arena, *segments,
                 (Segment){*range, piece, range->start > live.start && !starts_block(w, range->start),
                           range->end < live.end && !starts_block(w, range->end), NO_REGISTER});
        }
    }
    if (segments->count) qsort(segments->items, segments->count, sizeof(Segment), compare_segments);
    for (uint32_t i = 1; i < segments->count; i++) {
        Segment *before = &segments->items[i - 1], *after = before + 1;
        if (!after->is_entered || before->range.end != after->range.start) continue;
        before->is_left = false;
        after->source = before->piece->reg;
        after->piece->is_dirty = true;
    }
}

/* The slot gets its value either at every definition, or wherever a piece that may have changed it ends. */
static void connect_pieces(Rewriter *r, WebId id, SegmentVector *segments) {
    Webs *w = r->w;
    Web *web = web_at(w, id);
    list_segments(w, web, segments);
    float at_defs = 0, at_ends = 0;
    for (uint32_t i = 0; i < web->mention_count; i++) {
        const Mention *m = mention_of(w, web, i);
        if (!m->is_def || !m->piece) continue;
        piece_at(w, m->piece)->is_dirty = true;
        at_defs += mention_frequency(w, m) + 0.05F;
    }
    FOR_EACH(segment, *segments)
        if (segment->is_left && segment->piece->is_dirty) at_ends += span_at(w, segment->range.end)->frequency + 0.05F;
    web->is_stored_at_defs = !web->constant && (web->meets_unwinder || web->stays_in_slot || at_defs < at_ends);
    FOR_EACH(segment, *segments) {
        if (segment->is_entered) add_move(r, segment->range.start, id, segment->piece->reg, id, segment->source);
        bool is_filled_at_once =
            segment->range.start % POSITIONS == AT_USE && segment->range.end == segment->range.start + 1;
        if (segment->is_left && segment->piece->is_dirty && !web->is_stored_at_defs && !web->constant)
            add_move(r, segment->range.end, id, NO_REGISTER, id,
                     is_filled_at_once ? segment->source : segment->piece->reg);
    }
}

static void read_slot(Rewriter *r, MInst *inst, WebId web) {
    inst->flags |= M_READS_SLOT;
    inst->ref = slot_ref(slot_of_web(r->w, web));
}

static void serve_mention(Rewriter *r, const Mention *m) {
    Webs *w = r->w;
    MInst *inst = &w->code->insts[m->inst];
    const Web *web = web_at(w, m->web);
    PhysReg place = place_of(w, m);
    uint32_t before = m->inst * POSITIONS + AT_USE, after = (m->inst + 1) * POSITIONS;
    if (m->is_def) {
        if (m->fixed == NO_REGISTER) *m->phys = place;
        if (m->fixed != NO_REGISTER) add_move(r, after, m->web, place, m->web, m->fixed);
        if (m->piece && web->is_stored_at_defs) add_move(r, after, m->web, NO_REGISTER, m->web, *m->phys);
        if (!m->piece && web->constant) inst->flags |= M_IS_DROPPED;
        if (!m->piece && inst->op == M_COPY) read_slot(r, inst, m->web);
    } else if (m->fixed != NO_REGISTER) {
        add_move(r, before, m->web, m->fixed, m->web, place);
    } else if (m->partner) {
        const Mention *result = &w->mentions[m->partner - 1];
        add_move(r, before, result->web, *m->phys = place_of(w, result), m->web, place);
    } else if ((*m->phys = place) == NO_REGISTER) {
        inst->op++;
        read_slot(r, inst, m->web);
    }
}

/* A load reads as much as was stored, and a store writes as much as will be read. */
static void add_edit(Rewriter *r, uint32_t position, Move move) {
    Webs *w = r->w;
    const Web *from = web_at(w, move.from_web), *to = web_at(w, move.to_web);
    bool loads = move.from == NO_REGISTER, stores = move.to == NO_REGISTER;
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
    PUSH(w->arena, w->code->edits, edit);
}

/* Those of the web's class that hold nothing while the moves before the instruction run. */
static RegSet spare_registers(const Webs *w, const Web *web, uint32_t position) {
    RangeVector around = {&(Range){position * POSITIONS, position * POSITIONS + AT_CLOBBER}, 1, 1};
    return free_registers(w, web, &around,
                          w->code->target->registers->classes[web->class].registers & w->allocatable & w->cheap);
}

/* A copy from memory to memory goes through a free register, or borrows one. */
static void copy_through_register(Rewriter *r, uint32_t position, Move move) {
    Webs *w = r->w;
    const Web *from = web_at(w, move.from_web);
    if (!from->constant && slot_of_web(r->w, move.from_web) == slot_of_web(r->w, move.to_web)) return;
    RegSet usable = w->code->target->registers->classes[from->class].registers & w->allocatable,
           free = spare_registers(w, from, position);
    PhysReg reg = (PhysReg)lowest_bit(free ? free : usable);
    Edit borrow = {.position = position, .class = from->class, .to = NO_REGISTER, .from = reg};
    const RegClass *classes = w->code->target->registers->classes;
    for (uint32_t left = w->code->used_classes; left; left &= left - 1)
        if (classes[lowest_bit(left)].registers >> reg & 1 && classes[lowest_bit(left)].units == units_in(w, from))
            borrow.class = (uint8_t)lowest_bit(left);
    if (!free)
        borrow.slot = add_slot(w->code->function, classes[borrow.class].spill_size,
                               spill_alignment(w->code, borrow.class), SLOT_PLAIN);
    if (!free) PUSH(w->arena, w->code->edits, borrow);
    add_edit(r, position, (Move){move.from_web, move.from_web, 0, reg, NO_REGISTER});
    add_edit(r, position, (Move){move.to_web, move.from_web, 0, NO_REGISTER, reg});
    w->code->written |= units_for(w, move.from_web, reg);
    borrow.to = reg;
    borrow.from = NO_REGISTER;
    if (!free) PUSH(w->arena, w->code->edits, borrow);
}

/* Does a list of moves as if at once: stores, then copies, then loads. A cycle is broken through a spare register or a
 * slot. */
static void order_moves(Rewriter *r, uint32_t position, uint32_t first) {
    Move copies[REGISTER_UNITS], loads[REGISTER_UNITS];
    unsigned copy_count = 0, load_count = 0;
    RegSet named = 0;
    for (uint32_t at = first; at; at = r->moves.items[at].next) {
        Move move = r->moves.items[at];
        named |= units_for(r->w, move.to_web, move.to) | units_for(r->w, move.from_web, move.from);
        if (move.to == NO_REGISTER)
            (move.from == NO_REGISTER ? copy_through_register : add_edit)(r, position, move);
        else
            *(move.from == NO_REGISTER ? &loads[load_count++] : &copies[copy_count++]) = move;
    }
    while (copy_count) {
        RegSet read = 0;
        for (unsigned i = 0; i < copy_count; i++) read |= units_for(r->w, copies[i].from_web, copies[i].from);
        unsigned ready = copy_count - 1;
        while (ready && read & units_for(r->w, copies[ready].to_web, copies[ready].to)) ready--;
        Move move = copies[ready];
        copies[ready] = copies[--copy_count];
        if (!(read & units_for(r->w, move.to_web, move.to))) {
            add_edit(r, position, move);
            continue;
        }
        RegSet spare = spare_registers(r->w, web_at(r->w, move.from_web), position) & ~named &
                       ~named >> (units_in(r->w, web_at(r->w, move.from_web)) - 1);
        if (spare) {
            add_edit(r, position, (Move){move.from_web, move.from_web, 0, (PhysReg)lowest_bit(spare), move.from});
            move.from = (PhysReg)lowest_bit(spare);
            named |= units_for(r->w, move.from_web, move.from);
            r->w->code->written |= named;
            copies[copy_count++] = copies[0];
            copies[0] = move;
            continue;
        }
        if (!web_at(r->w, move.from_web)->constant)
            add_edit(r, position, (Move){move.from_web, move.from_web, 0, NO_REGISTER, move.from});
        move.from = NO_REGISTER;
        loads[load_count++] = move;
    }
    for (unsigned i = 0; i < load_count; i++) add_edit(r, position, loads[i]);
}

/* The copy that reads a phi is mostly no instruction, so debug information must be told where that value is. */
static void note_phi(const Webs *w, const Mention *m) {
    enum { MOST_PIECES = 64 };
    const MInst *copy = &w->code->insts[m->inst];
    if (m->is_def || copy->op != M_COPY || !holds_phi(w->code, copy->reg[1])) return;
    const Web *web = web_at(w, m->web);
    uint32_t label = span_at(w, m->position)->first, start = label * POSITIONS + AT_USE;
    PhysReg reg = NO_REGISTER;
    PieceId next = web->pieces;
    for (unsigned looked = 0; next && looked < MOST_PIECES && reg == NO_REGISTER;
         looked++, next = piece_at(w, next)->next) {
        const Piece *piece = piece_at(w, next);
        uint32_t at = range_after(&piece->ranges, start);
        if (at < piece->ranges.count && piece->ranges.items[at].start <= start) reg = piece->reg;
    }
    if (reg != NO_REGISTER || (!next && web->slot))
        note_arrival(w->code, w->code->insts[label].ref.index, copy, reg, web->slot);
}

void rewrite_code(Webs *w) {
    Rewriter r = {.w = w, .first_moves = NEW_ARRAY(w->arena, uint32_t, 2 * (size_t)w->code->count)};
    RESERVE(w->arena, r.moves, w->code->count / 2 + 8);
    RESERVE(w->arena, w->code->edits, w->code->count / 2 + 8);
    PUSH(w->arena, r.moves, (Move){0});
    FOR_EACH(piece, w->pieces) w->code->written |= units_for(w, piece->web, piece->reg);
    SegmentVector segments = {0};
    for (WebId id = 1; id < w->webs.count; id++)
        if (web_at(w, id)->pieces && (piece_at(w, web_at(w, id)->pieces)->kind != WHOLE ||
                                      piece_at(w, web_at(w, id)->pieces)->reg == NO_REGISTER))
            connect_pieces(&r, id, &segments);
    for (const Mention *m = w->mentions; m < w->mentions + w->mention_count; m++)
        if (m->need != RENAMED) serve_mention(&r, m);
    for (MInst *inst = w->code->insts; inst < w->code->insts + w->code->count; inst++)
        if (inst->flags & M_HAS_LIST && operand_list(w->code, inst)->count)
            inst->phys[0] = operand_list(w->code, inst)->items[0].phys;
    for (uint32_t phase = 0; phase < 2 * w->code->count; phase++)
        if (r.first_moves[phase]) order_moves(&r, (phase + 1) / 2, r.first_moves[phase]);
    for (uint32_t i = 0; w->code->function->debug && i < w->mention_count; i++) note_phi(w, &w->mentions[i]);
}
