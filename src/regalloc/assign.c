/* The optimizing allocator's loop. Long webs go first; one that is used more densely may evict others. What then has no
 * register is split. */
#include "regalloc/regalloc.h"
#include "regalloc/webs.h"

#include <float.h>

enum { WORK_PER_INSTRUCTION = 400, MOST_VICTIMS = 12, MOST_SPLITS = 2, LENGTH_BIAS = 25 * POSITIONS };

RegSet lost_in_calls(const Webs *w, const Web *web) {
    const Target *target = w->code->target;
    return target->abi->call_clobbers |
           (target->registers->classes[web->class].spill_size > 8 ? target->abi->partly_preserved : 0);
}

RegSet free_registers(const Webs *w, const Web *web, const RangeVector *ranges, RegSet candidates) {
    if (meets_any(w->calls, ranges)) candidates &= ~lost_in_calls(w, web);
    for (RegSet left = candidates; left; left &= left - 1)
        if (is_busy(w, lowest_bit(left), units_in(w, web), ranges)) candidates &= ~(left & -left);
    return candidates;
}

void add_live_part(const Webs *w, const Web *web, RangeVector *ranges, Range range) {
    for (uint32_t at = range_after(&web->ranges, range.start);
         at < web->ranges.count && web->ranges.items[at].start < range.end; at++) {
        Range live = web->ranges.items[at], part = {MAX(live.start, range.start), MIN(live.end, range.end)};
        if (ranges->count && LAST(*ranges).end == part.start && live.start < part.start)
            LAST(*ranges).end = part.end;
        else
            PUSH(w->arena, *ranges, part);
    }
}

#define FOR_COVERED(m, w, piece)                                                                 \
    for (uint32_t index = (piece)->first_mention, at = 0; index < (piece)->end_mention; index++) \
        for (Mention *m = covered_mention(w, piece, index, &at); m; m = NULL)

static inline Mention *covered_mention(const Webs *w, const Piece *piece, uint32_t index, uint32_t *range) {
    Mention *m = mention_of(w, web_at(w, piece->web), index);
    while (*range + 1 < piece->ranges.count && piece->ranges.items[*range].end <= m->position) ++*range;
    return piece->ranges.items[*range].start <= m->position && m->position < piece->ranges.items[*range].end ? m : NULL;
}

PieceId new_piece(Webs *w, WebId id, int kind, RangeVector ranges, uint32_t first_mention, uint32_t end_mention) {
    Web *web = web_at(w, id);
    Piece piece = {ranges, id, web->pieces, first_mention, end_mention, 0, kind, NO_REGISTER, (uint8_t)units_in(w, web),
                   false};
    uint32_t length = LENGTH_BIAS;
    FOR_EACH(range, ranges) length += range->end - range->start;
    FOR_COVERED(m, w, &piece)
    piece.weight += mention_frequency(w, m) * (m->need == NEEDS_REGISTER || m->is_def ? 1 : 0.75F);
    piece.weight = kind == ESSENTIAL ? FLT_MAX : piece.weight / (float)(web->constant ? 2 * length : length);
    PUSH(w->arena, w->pieces, piece);
    return web->pieces = w->pieces.count - 1;
}

static void assign(Webs *w, PieceId id, PhysReg reg) {
    Piece *piece = piece_at(w, id);
    piece->reg = reg;
    w->cheap |= low_mask(piece->units) << reg;
    FOR_EACH(range, piece->ranges) {
        for (unsigned unit = reg; unit < reg + piece->units; unit++) {
            fill_range(w->busy[unit], *range);
            w->starts[unit][range->start / 64] |= (uint64_t)1 << range->start % 64;
        }
        PUSH(w->arena, w->start_list, (Start){id, w->first_starts[range->start]});
        w->first_starts[range->start] = w->start_list.count - 1;
    }
    FOR_COVERED(m, w, piece) m->piece = id;
}

static void evict(Webs *w, PieceId id) {
    Piece *piece = piece_at(w, id);
    FOR_EACH(range, piece->ranges) {
        for (unsigned unit = piece->reg; unit < piece->reg + piece->units; unit++) {
            FOR_WORDS(word, *range) w->busy[unit][word] &= ~word_part(*range, word);
            w->starts[unit][range->start / 64] &= ~((uint64_t)1 << range->start % 64);
        }
    }
    FOR_COVERED(m, w, piece) m->piece = 0;
    piece->reg = NO_REGISTER;
    PUSH(w->arena, w->evicted, id);
}

typedef struct Victims {
    PieceId pieces[MOST_VICTIMS];
    unsigned count;
    float heaviest;
} Victims;

static bool add_victim(const Webs *w, Victims *victims, PhysReg reg, uint32_t start, float limit) {
    uint32_t entry = w->first_starts[start];
    for (const Piece *piece;
         piece = piece_at(w, w->start_list.items[entry].piece), (unsigned)(reg - piece->reg) >= piece->units;)
        entry = w->start_list.items[entry].next;
    PieceId id = w->start_list.items[entry].piece;
    for (unsigned i = 0; i < victims->count; i++)
        if (victims->pieces[i] == id) return true;
    if (victims->count == MOST_VICTIMS || piece_at(w, id)->weight >= limit) return false;
    victims->pieces[victims->count++] = id;
    victims->heaviest = MAX(victims->heaviest, piece_at(w, id)->weight);
    return true;
}

/* False where one of them weighs `limit` or more, or there are too many. */
static bool list_victims(const Webs *w, const Piece *piece, PhysReg reg, float limit, Victims *victims) {
    FOR_EACH(range, piece->ranges) {
        if (meets(w->fixed[reg], *range)) return false;
        if (w->busy[reg][range->start / 64] >> range->start % 64 & 1) {
            uint32_t word = range->start / 64;
            uint64_t earlier = w->starts[reg][word] & low_mask(range->start % 64 + 1);
            while (!earlier) earlier = w->starts[reg][--word];
            if (!add_victim(w, victims, reg, word * 64 + floor_log2(earlier), limit)) return false;
        }
        FOR_WORDS(word, *range)
        for (uint64_t left = w->starts[reg][word] & word_part(*range, word); left; left &= left - 1)
            if (!add_victim(w, victims, reg, word * 64 + lowest_bit(left), limit)) return false;
    }
    return true;
}

static PhysReg hint_of(const Webs *w, const Mention *m) {
    if (!m->partner) return m->fixed;
    const Mention *other = &w->mentions[m->partner - 1];
    if (other->piece)
        return !m->is_def && w->code->insts[m->inst].flags & M_KEPT_APART ? NO_REGISTER
                                                                          : piece_at(w, other->piece)->reg;
    const Web *web = web_at(w, other->web);
    return mention_of(w, web, other->is_def ? web->mention_count - 1 : 0)->fixed;
}

/* The free register that saves the most moves, or NO_REGISTER. */
static PhysReg best_hint(const Webs *w, const Piece *piece, RegSet candidates) {
    float saved[REGISTER_UNITS];
    RegSet hinted = 0;
    FOR_COVERED(m, w, piece) {
        PhysReg hint = m->need == ANYWHERE ? hint_of(w, m) : NO_REGISTER;
        if (hint == NO_REGISTER || !(candidates >> hint & 1)) continue;
        saved[hint] = (hinted >> hint & 1 ? saved[hint] : 0) + mention_frequency(w, m);
        hinted |= REG_BIT(hint);
    }
    PhysReg best = NO_REGISTER;
    for (; hinted; hinted &= hinted - 1) {
        PhysReg reg = (PhysReg)lowest_bit(hinted);
        if ((best == NO_REGISTER || saved[reg] > saved[best]) && !is_busy(w, reg, piece->units, &piece->ranges))
            best = reg;
    }
    return best;
}

/* Where instructions are scheduled, a register that was just in use would keep them in their order. */
static PhysReg first_rested(const Webs *w, const Piece *piece, RegSet candidates) {
    enum { REST = 3 * POSITIONS };
    uint32_t start = piece->ranges.items[0].start, label = span_at(w, start)->first * POSITIONS;
    RangeVector before = {&(Range){MAX(start, label + REST) - REST, start + 1}, 1, 1};
    for (RegSet left = candidates; left; left &= left - 1)
        if (!is_busy(w, lowest_bit(left), piece->units, &before) &&
            !is_busy(w, lowest_bit(left), piece->units, &piece->ranges))
            return (PhysReg)lowest_bit(left);
    return NO_REGISTER;
}

/* One that needs no saving, or is saved already, goes before one that would be. */
static PhysReg first_free(const Webs *w, const Piece *piece, RegSet candidates) {
    RegSet unsaved = w->code->target->abi->call_clobbers, preferred = w->code->target->registers->seldom_fixed;
    const RegSet tiers[] = {unsaved & preferred, unsaved & ~preferred, w->cheap & ~unsaved, ~w->cheap & ~unsaved};
    PhysReg rested = w->code->target->finishing->packets ? first_rested(w, piece, candidates & unsaved) : NO_REGISTER;
    if (rested != NO_REGISTER) return rested;
    for (size_t tier = 0; tier < COUNT_OF(tiers); tier++)
        for (RegSet left = candidates & tiers[tier]; left; left &= left - 1)
            if (!is_busy(w, lowest_bit(left), piece->units, &piece->ranges)) return (PhysReg)lowest_bit(left);
    return NO_REGISTER;
}

static RegSet without_lost(const Webs *w, const Piece *piece, RegSet candidates) {
    return meets_any(w->calls, &piece->ranges) ? candidates & ~lost_in_calls(w, web_at(w, piece->web)) : candidates;
}

bool assign_or_evict(Webs *w, PieceId id, RegSet candidates) {
    const Piece *piece = piece_at(w, id);
    candidates = without_lost(w, piece, candidates);
    PhysReg reg = best_hint(w, piece, candidates);
    if (reg == NO_REGISTER) reg = first_free(w, piece, candidates);
    Victims best = {.heaviest = piece->weight}, tried;
    for (RegSet left = reg == NO_REGISTER && (w->budget || piece->kind == ESSENTIAL) ? candidates : 0; left;
         left &= left - 1) {
        w->budget -= MIN(w->budget, piece->ranges.count);
        tried.count = 0;
        tried.heaviest = 0;
        if (!list_victims(w, piece, (PhysReg)lowest_bit(left), best.heaviest, &tried) ||
            (piece->units > 1 && !list_victims(w, piece, (PhysReg)lowest_bit(left) + 1, best.heaviest, &tried)))
            continue;
        best = tried;
        reg = (PhysReg)lowest_bit(left);
    }
    for (unsigned i = 0; i < best.count; i++) evict(w, best.pieces[i]);
    if (reg != NO_REGISTER) assign(w, id, reg);
    return reg != NO_REGISTER;
}

/* A constant that only moves read is built at each of them. */
static bool wants_register(const Webs *w, const Web *web) {
    for (uint32_t i = 0; web->constant && i < web->mention_count; i++)
        if (mention_of(w, web, i)->need != ANYWHERE) return true;
    return !web->constant && !web->joined && web->ranges.count;
}

static void split(Webs *w, PieceId id) {
    Piece piece = *piece_at(w, id);
    if (piece.kind != LOCAL && web_at(w, piece.web)->splits++ < MOST_SPLITS) split_into_regions(w, piece.web);
    split_locally(w, piece.web, piece.first_mention, piece.end_mention);
}

/* Places a piece, and all that it evicts. Those that fail wait in `unplaced`, or without that, are split at once. */
static void place(Webs *w, PieceId id, RankedVector *unplaced) {
    for (PUSH(w->arena, w->evicted, id); w->evicted.count;) {
        id = w->evicted.items[--w->evicted.count];
        const Web *web = web_at(w, piece_at(w, id)->web);
        if (piece_at(w, id)->kind == WHOLE && !web->stays_in_slot && assign_or_evict(w, id, web->allowed)) continue;
        if (unplaced)
            PUSH(w->arena, *unplaced, (Ranked){web->uses + web->defs, id});
        else
            split(w, id);
    }
}

static uint32_t length_of(const Web *web) {
    uint32_t length = 0;
    FOR_EACH(range, web->ranges) length += range->end - range->start;
    return length;
}

/* Short webs that some instruction wants in one register take it first. Then go those that span blocks, and last the
 * other short ones, in the order of the code. */
static void assign_webs(Webs *w) {
    RankedVector wide = {0}, unplaced = {0};
    IndexVector narrow = {0};
    RESERVE(w->arena, narrow, w->webs.count);
    for (WebId id = w->webs.count; --id;) {
        const Web *web = web_at(w, id);
        if (!wants_register(w, web)) continue;
        PieceId whole = new_piece(w, id, WHOLE, web->ranges, 0, web->mention_count);
        Range extent = {web->ranges.items[0].start, LAST(web->ranges).end};
        if (web->stays_in_slot || span_at(w, extent.start) != span_at(w, extent.end - 1)) {
            PUSH(w->arena, wide, (Ranked){(float)length_of(web), whole});
            continue;
        }
        PhysReg hint = best_hint(w, piece_at(w, whole), without_lost(w, piece_at(w, whole), web->allowed));
        if (hint != NO_REGISTER)
            assign(w, whole, hint);
        else
            PUSH(w->arena, narrow, whole);
    }
    sort_by_weight(w->arena, &wide);
    FOR_EACH(queued, wide) place(w, queued->index, &unplaced);
    FOR_EACH(piece, narrow) place(w, *piece, &unplaced);
    sort_by_weight(w->arena, &unplaced);
    if (unplaced.count) find_borders(w);
    FOR_EACH(queued, unplaced) place(w, queued->index, NULL);
}

/* Registers and slots are bitmaps over the code, so the work grows with the sum of all lives. Where that is too much,
 * the webs with the most length for each run of a mention stay in their slots, until the rest is little enough. */
static void thin_out(Webs *w) {
    enum { MOST_LIVE_ON_AVERAGE = 400, SPARE_INSTRUCTIONS = 20000 };
    uint64_t lives = 0, most = ((uint64_t)w->code->count + SPARE_INSTRUCTIONS) * MOST_LIVE_ON_AVERAGE * POSITIONS;
    FOR_EACH(web, w->webs) lives += length_of(web);
    if (lives <= most) return;
    RankedVector idlest = {NEW_ARRAY(w->arena, Ranked, w->webs.count), w->webs.count, w->webs.count};
    for (const Mention *m = w->mentions; m < w->mentions + w->mention_count; m++)
        idlest.items[m->web].weight += mention_frequency(w, m);
    for (WebId id = 0; id < w->webs.count; id++)
        idlest.items[id] = (Ranked){(float)length_of(web_at(w, id)) / (1 + idlest.items[id].weight), id};
    sort_by_weight(w->arena, &idlest);
    for (const Ranked *next = idlest.items; lives > most; next++) {
        web_at(w, next->index)->stays_in_slot = true;
        lives -= length_of(web_at(w, next->index));
    }
}

/* A constant may be built anew in any register that its class has, so one that cannot reach them all is not. */
static void keep_within_reach(const Webs *w) {
    const MachineFunction *code = w->code;
    RegSet far = code->target->registers->far_registers;
    for (const Mention *m = w->mentions; m < w->mentions + w->mention_count; m++) {
        const MInst *inst = &code->insts[m->inst];
        Web *web = web_at(w, m->web);
        if (!(code->target->registers->classes[web->class].registers & far) || inst->op < M_TARGET ||
            inst->flags & M_HAS_LIST || code->target->registers->reaches_far(code->function, inst->op))
            continue;
        web->allowed &= ~far;
        if (m->is_def) web->constant = 0;
    }
}

void allocate_well(MachineFunction *code) {
    const Target *target = code->target;
    Webs w = {.code = code, .arena = code->arena, .budget = WORK_PER_INSTRUCTION * ((uint64_t)code->count + 1000)};
    RegSet in_use = 0;
    for (Reg reg = 0; reg < code->classes.count; reg++) {
        const RegClass *class = &target->registers->classes[code->classes.items[reg]];
        in_use |= class->registers | class->registers << (class->units > 1);
    }
    w.allocatable = in_use & ~target->registers->reserved_registers(code->function);
    w.cheap = ~preserved_registers(code->function, code->function->signature);
    build_webs(&w);
    thin_out(&w);
    if (w.allocatable & target->registers->far_registers) keep_within_reach(&w);
    coalesce(&w);

    for (RegSet left = w.allocatable; left; left &= left - 1) {
        w.busy[lowest_bit(left)] = arena_copy(w.arena, w.fixed[lowest_bit(left)], w.words * sizeof(uint64_t));
        w.starts[lowest_bit(left)] = NEW_ARRAY(w.arena, uint64_t, w.words);
    }
    w.first_starts = NEW_ARRAY(w.arena, uint32_t, (size_t)code->count * POSITIONS);
    RESERVE(w.arena, w.pieces, w.webs.count + 8);
    RESERVE(w.arena, w.start_list, code->count + 8);
    PUSH(w.arena, w.pieces, (Piece){.reg = NO_REGISTER});
    PUSH(w.arena, w.start_list, (Start){0});
    assign_webs(&w);
    rewrite_code(&w);
    code->is_allocated = true;
}
