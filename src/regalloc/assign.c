/* The optimizing tier's register allocator. This file has its method and its main loop.
 *
 * It allocates by priority, as Chow and Hennessy do ("The priority-based coloring approach to register allocation",
 * 1990), with eviction and splitting in the manner of LLVM's greedy allocator. There is no interference graph: each
 * register has a bitmap of the positions at which it is busy.
 *
 * WORDS
 *
 *   position   A point in the code. Each instruction has four, which webs.h draws.
 *   mention    One register operand of one instruction: a use or a def.
 *   web        The virtual registers that coalescing has joined, with the ranges of positions in which they are live.
 *   piece      A part of a web's life that is to have one register. Where no piece covers it, a web is in its stack
 * slot. weight     How densely a piece is used: the frequencies of its mentions, over its length.
 *
 * WHAT IT ASSUMES
 *
 * Every block has a frequency. The blocks of a loop lie together, and only the edges that close loops lead backwards.
 * Phis are already copies. An instruction with M_IS_CONSTANT may be repeated at any place.
 *
 * STEPS
 *
 *   1. liveness.c finds the registers that are live out of each block, and ranges.c makes a web for each register.
 * Where an instruction demands or clobbers a real register, that is marked as busy.
 *   2. coalesce.c joins the webs on the two sides of copies and ties.
 *   3. Each web tries for one register for all its life, as a WHOLE piece. It takes the free register that saves the
 * most moves, or else any free one, or else it evicts the pieces of the register whose heaviest piece is lightest. It
 * may evict only pieces that are lighter than itself, so evictions cannot go round in a circle. A whole web that is
 *      evicted tries again at once.
 *   4. Once every web has had its turn, split.c cuts up those that have no register, the most used first. A web gets
 *      REGION pieces that span blocks, where those pay, and then LOCAL pieces within blocks. An operand that still
 * lacks a register and cannot do without gets an ESSENTIAL piece, which is heavier than any other. What a new piece
 * evicts is placed again in the same way.
 *   5. rewrite.c writes the registers into the instructions, and adds the spills, reloads and copies. slots.c gives the
 *      stack slots. A constant has none, and is built again where another value would be reloaded.
 *
 * A web is in the same place on both sides of every edge of the flow graph. So all moves lie within blocks, and no edge
 * is ever split or repaired.
 *
 * AN EXAMPLE
 *
 * On x86-64: a loop that changes a value, which is returned after a call. %13 stands for the loop's phi.
 *
 *     selected                      allocated
 *     b0: define %3, %4             define %3:rsi, %4:rdx
 *                                   move rbx, rsi
 *         %13 = copy %3
 *     b2: %6 = copy %13
 *         %7 = xor %6, %4           %7:rbx = xor %6:rbx, %4:rdx
 *         branch on %7: b4, b3      branch on %7:rbx
 *     b4: %13 = copy %7
 *         jump b2                   jump b2
 *     b3: call g                    call g
 *                                   move rax, rbx
 *         ret %7                    ret %7:rax
 *
 * The three copies and the tie of the xor join %3, %13, %6 and %7 into one web, so the copies emit nothing. That web
 * would save a move in rsi or in rax, but it lives across the call, which spoils both, so it gets rbx. %4 dies before
 * the call, and stays in rdx, where it arrives.
 *
 * Had heavier webs held all the registers that a call preserves, the web would have been split: a REGION piece, in a
 * register that calls spoil, from b0 through the loop, and its slot across the call. That costs a store and a load,
 * both outside the loop.
 *
 * COST
 *
 * The work is linear in the size of the function, by three limits. None of them takes the function out of this
 * allocator.
 *
 *   - Liveness gives each register a number of steps. One that needs more *stays in its slot*: it has a register only
 *     for short stretches around its mentions.
 *   - Where the sum of all lives is too great for the bitmaps, thin_out makes the idlest webs stay in their slots.
 *   - Coalescing, eviction and splitting into regions share a budget. Once it is spent, the remaining webs do without.
 */
#include "regalloc/regalloc.h"
#include "regalloc/webs.h"

#include <float.h>

enum {
    WORK_PER_INSTRUCTION = 400,
    FREE_INSTRUCTIONS = 1000,     /* every function has the budget of so many more */
    MOST_VICTIMS = 12,            /* that one piece may evict */
    MOST_SPLITS = 2,              /* of one web into regions */
    LENGTH_BIAS = 25 * POSITIONS, /* added to each length, so that a piece is not heavy just for being short */
};

/* What a use weighs that could do without a register, where any other mention weighs 1. */
static const float OPTIONAL_USE_WEIGHT = 0.75F;

RegSet lost_in_calls(const Webs *w, const Web *web) {
    const Target *target = w->code->target;
    bool is_wide = target->registers->classes[web->class].spill_size > target->abi->preserved_bytes;
    return target->abi->call_clobbers | (is_wide ? target->abi->partly_preserved : 0);
}

RegSet free_registers(const Webs *w, const Web *web, const RangeVector *ranges, RegSet candidates) {
    if (meets_any(w->calls, ranges)) candidates &= ~lost_in_calls(w, web);
    for (RegSet left = candidates; left; left &= left - 1)
        if (is_busy(w, lowest_bit(left), units_in(w, web), ranges)) candidates &= ~REG_BIT(lowest_bit(left));
    return candidates;
}

void add_live_part(const Webs *w, const Web *web, RangeVector *ranges, Range range) {
    for (uint32_t at = range_after(&web->ranges, range.start);
         at < web->ranges.count && web->ranges.items[at].start < range.end; at++) {
        Range live = web->ranges.items[at];
        Range part = {MAX(live.start, range.start), MIN(live.end, range.end)};
        if (ranges->count && LAST(*ranges).end == part.start && live.start < part.start)
            LAST(*ranges).end = part.end;
        else
            PUSH(w->arena, *ranges, part);
    }
}

/* Runs its body for each mention `m` that the piece's ranges cover. `continue` works in it, and `break` does not. */
#define FOR_COVERED(m, w, piece)                                                                 \
    for (uint32_t index = (piece)->first_mention, at = 0; index < (piece)->end_mention; index++) \
        for (Mention *m = covered_mention(w, piece, index, &at); m; m = NULL)

/* That mention of the piece's web, or null where the piece does not cover it. `range` is a cursor that only advances.
 */
static inline Mention *covered_mention(const Webs *w, const Piece *piece, uint32_t index, uint32_t *range) {
    Mention *m = mention_of(w, web_at(w, piece->web), index);
    while (*range + 1 < piece->ranges.count && piece->ranges.items[*range].end <= m->position) ++*range;
    Range nearest = piece->ranges.items[*range];
    return nearest.start <= m->position && m->position < nearest.end ? m : NULL;
}

static float weight_of(const Webs *w, const Piece *piece) {
    if (piece->kind == ESSENTIAL) return FLT_MAX;
    uint32_t length = LENGTH_BIAS;
    FOR_EACH(range, piece->ranges) length += range->end - range->start;
    if (web_at(w, piece->web)->constant) length *= 2; /* it needs no store, and is cheap to get back */
    float sum = 0;
    FOR_COVERED(m, w, piece) {
        sum += mention_frequency(w, m) * (m->need == NEEDS_REGISTER || m->is_def ? 1 : OPTIONAL_USE_WEIGHT);
    }
    return sum / (float)length;
}

PieceId new_piece(Webs *w, WebId id, PieceKind kind, RangeVector ranges, uint32_t first_mention, uint32_t end_mention) {
    Web *web = web_at(w, id);
    assert(!web->joined && end_mention <= web->mention_count);
    Piece piece = {.ranges = ranges,
                   .web = id,
                   .next = web->pieces,
                   .first_mention = first_mention,
                   .end_mention = end_mention,
                   .kind = kind,
                   .reg = NO_REGISTER,
                   .units = (uint8_t)units_in(w, web)};
    piece.weight = weight_of(w, &piece);
    web->pieces = w->pieces.count;
    PUSH(w->arena, w->pieces, piece);
    return web->pieces;
}

static void assign(Webs *w, PieceId id, PhysReg reg) {
    Piece *piece = piece_at(w, id);
    assert(piece->reg == NO_REGISTER && !is_busy(w, reg, piece->units, &piece->ranges));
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
    assert(piece->reg != NO_REGISTER && piece->kind != ESSENTIAL);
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

/* The pieces that would have to leave one register. */
typedef struct Victims {
    PieceId pieces[MOST_VICTIMS];
    unsigned count;
    float heaviest;
} Victims;

/* The piece that has the unit, in a range that starts at that position. There must be one. */
static PieceId piece_starting_at(const Webs *w, unsigned unit, uint32_t position) {
    for (uint32_t link = w->first_starts[position];; link = w->start_list.items[link].next) {
        assert(link);
        PieceId id = w->start_list.items[link].piece;
        const Piece *piece = piece_at(w, id);
        if (piece->reg <= unit && unit < piece->reg + piece->units) return id;
    }
}

static bool add_victim(const Webs *w, Victims *victims, PhysReg reg, uint32_t start, float limit) {
    PieceId id = piece_starting_at(w, reg, start);
    for (unsigned i = 0; i < victims->count; i++)
        if (victims->pieces[i] == id) return true;
    if (victims->count == MOST_VICTIMS || piece_at(w, id)->weight >= limit) return false;
    victims->pieces[victims->count++] = id;
    victims->heaviest = MAX(victims->heaviest, piece_at(w, id)->weight);
    return true;
}

/* Adds the pieces that hold the unit `reg` where `piece` needs it. False where an instruction itself takes it there,
 * one of them weighs `limit` or more, or they are too many. */
static bool list_victims(const Webs *w, const Piece *piece, PhysReg reg, float limit, Victims *victims) {
    uint32_t last_word = 0; /* of the range before */
    FOR_EACH(range, piece->ranges) {
        if (meets(w->fixed[reg], *range)) return false;
        if (w->busy[reg][range->start / 64] >> range->start % 64 & 1) {
            /* The range that holds it here is the last one to have started. If that was before `last_word`, it also
             * meets the range before this one, and its piece is listed already. */
            uint32_t word = range->start / 64;
            uint64_t earlier = w->starts[reg][word] & low_mask(range->start % 64 + 1);
            while (!earlier && word > last_word) earlier = w->starts[reg][--word];
            if (earlier && !add_victim(w, victims, reg, word * 64 + floor_log2(earlier), limit)) return false;
        }
        FOR_WORDS(word, *range) {
            for (uint64_t left = w->starts[reg][word] & word_part(*range, word); left; left &= left - 1)
                if (!add_victim(w, victims, reg, word * 64 + lowest_bit(left), limit)) return false;
        }
        last_word = (range->end - 1) / 64;
    }
    return true;
}

/* The register in which the mention would need no move, or NO_REGISTER. */
static PhysReg hint_of(const Webs *w, const Mention *m) {
    if (!m->partner) return m->fixed;
    const Mention *other = &w->mentions[m->partner - 1];
    if (other->piece) {
        bool is_kept_apart = !m->is_def && w->code->insts[m->inst].flags & M_KEPT_APART;
        return is_kept_apart ? NO_REGISTER : piece_at(w, other->piece)->reg;
    }
    /* The other side has no register yet. It will want the one that is fixed at the far end of its life. */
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

/* A free register that the last few instructions did not use, or NO_REGISTER. Where instructions are scheduled into
 * packets, reusing one at once would keep them in their order. */
static PhysReg first_rested(const Webs *w, const Piece *piece, RegSet candidates) {
    enum { REST = 3 * POSITIONS };
    uint32_t start = piece->ranges.items[0].start;
    uint32_t label = span_at(w, start)->first * POSITIONS;
    RangeVector before = {&(Range){MAX(start, label + REST) - REST, start + 1}, 1, 1};
    for (RegSet left = candidates; left; left &= left - 1)
        if (!is_busy(w, lowest_bit(left), piece->units, &before) &&
            !is_busy(w, lowest_bit(left), piece->units, &piece->ranges))
            return (PhysReg)lowest_bit(left);
    return NO_REGISTER;
}

/* Prefers a register that the prologue need not save, then one that it saves already. NO_REGISTER where none is
 * free. */
static PhysReg first_free(const Webs *w, const Piece *piece, RegSet candidates) {
    RegSet unsaved = w->code->target->abi->call_clobbers;
    RegSet preferred = w->code->target->registers->seldom_fixed;
    const RegSet tiers[] = {unsaved & preferred, unsaved & ~preferred, w->cheap & ~unsaved, ~w->cheap & ~unsaved};
    PhysReg rested = w->code->target->finishing->packets ? first_rested(w, piece, candidates & unsaved) : NO_REGISTER;
    if (rested != NO_REGISTER) return rested;
    for (size_t tier = 0; tier < COUNT_OF(tiers); tier++)
        for (RegSet left = candidates & tiers[tier]; left; left &= left - 1)
            if (!is_busy(w, lowest_bit(left), piece->units, &piece->ranges)) return (PhysReg)lowest_bit(left);
    return NO_REGISTER;
}

/* The candidates, less those that a call within the piece would spoil. */
static RegSet without_lost(const Webs *w, const Piece *piece, RegSet candidates) {
    return meets_any(w->calls, &piece->ranges) ? candidates & ~lost_in_calls(w, web_at(w, piece->web)) : candidates;
}

/* Empties the candidate whose heaviest piece is lightest, if that is lighter than `piece`. Returns it, or NO_REGISTER.
 */
static PhysReg evict_for(Webs *w, const Piece *piece, RegSet candidates) {
    PhysReg best_reg = NO_REGISTER;
    Victims best = {.heaviest = piece->weight};
    for (; candidates; candidates &= candidates - 1) {
        PhysReg reg = (PhysReg)lowest_bit(candidates);
        w->budget -= MIN(w->budget, piece->ranges.count);
        Victims tried;
        tried.count = 0;
        tried.heaviest = 0;
        if (!list_victims(w, piece, reg, best.heaviest, &tried)) continue;
        if (piece->units > 1 && !list_victims(w, piece, reg + 1, best.heaviest, &tried)) continue;
        best = tried;
        best_reg = reg;
    }
    for (unsigned i = 0; i < best.count; i++) evict(w, best.pieces[i]);
    return best_reg;
}

bool assign_or_evict(Webs *w, PieceId id, RegSet candidates) {
    const Piece *piece = piece_at(w, id);
    candidates = without_lost(w, piece, candidates);
    PhysReg reg = best_hint(w, piece, candidates);
    if (reg == NO_REGISTER) reg = first_free(w, piece, candidates);
    if (reg == NO_REGISTER && (w->budget || piece->kind == ESSENTIAL)) reg = evict_for(w, piece, candidates);
    if (reg == NO_REGISTER) return false;
    assign(w, id, reg);
    return true;
}

/* A constant that only moves read needs none: it is built at each of them. */
static bool wants_register(const Webs *w, const Web *web) {
    if (!web->constant) return !web->joined && web->ranges.count;
    for (uint32_t i = 0; i < web->mention_count; i++)
        if (mention_of(w, web, i)->need != ANYWHERE) return true;
    return false;
}

/* Serves the mentions of a piece that has no register with smaller pieces. */
static void split(Webs *w, PieceId id) {
    Piece piece = *piece_at(w, id); /* a copy, since new pieces may move the array */
    if (piece.kind != LOCAL) {
        unsigned earlier_splits = web_at(w, piece.web)->splits++;
        if (earlier_splits < MOST_SPLITS) split_into_regions(w, piece.web);
    }
    split_locally(w, piece.web, piece.first_mention, piece.end_mention);
}

/* Places a piece, and all that it evicts. Those that fail wait in `unplaced`, or without that, are split at once. */
static void place(Webs *w, PieceId first, RankedVector *unplaced) {
    PUSH(w->arena, w->evicted, first);
    while (w->evicted.count) {
        PieceId id = w->evicted.items[--w->evicted.count];
        const Web *web = web_at(w, piece_at(w, id)->web);
        bool may_stay_whole = piece_at(w, id)->kind == WHOLE && !web->stays_in_slot;
        bool is_placed = may_stay_whole && assign_or_evict(w, id, web->allowed);
        if (is_placed) continue;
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

/* Webs within one block that have a free hint take it first. Then go the *wide* webs, which span blocks, longest
 * first; and last the other narrow ones, in the order of the code. Webs were made going backwards, so that is from
 * the last. */
static void assign_webs(Webs *w) {
    RankedVector wide = {0};
    RankedVector unplaced = {0};
    IndexVector narrow = {0};
    RESERVE(w->arena, narrow, w->webs.count);
    for (WebId id = w->webs.count - 1; id > 0; id--) {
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
    uint64_t lives = 0;
    uint64_t most = ((uint64_t)w->code->count + SPARE_INSTRUCTIONS) * MOST_LIVE_ON_AVERAGE * POSITIONS;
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

/* Keeps a web out of the far registers if one of its instructions cannot name them. A constant may be built anew in
 * any register of its class, so one whose def cannot reach them all no longer counts as a constant. */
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

/* The units of the classes that the function has values of. Only these get bitmaps. */
static RegSet allocatable_units(const MachineFunction *code) {
    const RegisterFile *registers = code->target->registers;
    RegSet units = 0;
    for (Reg reg = 0; reg < code->classes.count; reg++) {
        const RegClass *class = &registers->classes[code->classes.items[reg]];
        units |= class->registers | class->registers << (class->units > 1);
    }
    return units & ~registers->reserved_registers(code->function);
}

/* At first a register is busy only where instructions demand it. Piece 0 and link 0 stand for none. */
static void start_assignment(Webs *w) {
    for (RegSet left = w->allocatable; left; left &= left - 1) {
        unsigned unit = lowest_bit(left);
        w->busy[unit] = arena_copy(w->arena, w->fixed[unit], w->words * sizeof(uint64_t));
        w->starts[unit] = NEW_ARRAY(w->arena, uint64_t, w->words);
    }
    w->first_starts = NEW_ARRAY(w->arena, uint32_t, (size_t)w->code->count * POSITIONS);
    RESERVE(w->arena, w->pieces, w->webs.count + 8);
    RESERVE(w->arena, w->start_list, w->code->count + 8);
    PUSH(w->arena, w->pieces, (Piece){.reg = NO_REGISTER});
    PUSH(w->arena, w->start_list, (Start){0});
}

void allocate_well(MachineFunction *code) {
    Webs w = {.code = code,
              .arena = code->function->stage_arena,
              .budget = WORK_PER_INSTRUCTION * ((uint64_t)code->count + FREE_INSTRUCTIONS),
              .allocatable = allocatable_units(code),
              .cheap = ~preserved_registers(code->function, code->function->signature)};
    build_webs(&w);
    thin_out(&w);
    if (w.allocatable & code->target->registers->far_registers) keep_within_reach(&w);
    coalesce(&w);
    start_assignment(&w);
    assign_webs(&w);
    rewrite_code(&w);
    code->is_allocated = true;
}
