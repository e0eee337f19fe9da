/* Chooses the pieces of a web that has no register for all its life. */
#include "regalloc/webs.h"

/* Whether the web is in the register at a set of block boundaries that edges join. */
typedef struct Border {
    float gain; /* of that, while its neighbours stay as they are */
    uint32_t
        first_passage[2]; /* lists of the blocks without mentions or obstacles that end here, and that start here */
    uint32_t stamp;
    bool is_in_register, is_visited, meets_unwinder;
} Border;

static uint32_t find_root(uint32_t *parents, uint32_t node) {
    while (parents[node] != node) node = parents[node] = parents[parents[node]];
    return node;
}

void find_borders(Webs *w) {
    uint32_t *parents = NEW_UNSET(w->arena, uint32_t, 2 * (size_t)w->span_count);
    w->borders = NEW_ARRAY(w->arena, Border, 2 * (size_t)w->span_count);
    for (uint32_t i = 0; i < 2 * w->span_count; i++) parents[i] = i;
    for (uint32_t i = 0; i < w->span_count; i++) {
        const Block *block = w->spans[i].block;
        for (uint32_t j = 0; j < block->successor_count; j++) {
            uint32_t root = find_root(parents, 2 * w->span_of_block[successors_of(w->code->function, block)[j]]);
            parents[root] = find_root(parents, 2 * i + 1);
        }
    }
    for (uint32_t i = 0; i < 2 * w->span_count; i++) w->spans[i / 2].border[i % 2] = find_root(parents, i);
    for (uint32_t i = 0; i < w->span_count; i++)
        w->borders[w->spans[i].border[0]].meets_unwinder |= w->spans[i].block->is_landing_pad;
}

/* A block in which the web is live at the start or the end. */
typedef struct Visit {
    const Span *span;
    uint32_t first_range, first_mention, end_mention;
    bool is_live[2];
    Range taken;       /* from the first to the last position that the web's other pieces cover; empty for none */
    uint32_t reach[2]; /* where the part that starts with the block would end, and where that which ends with it would
                          start */
    uint32_t next_passage[2];
    bool is_blocked;
} Visit;

typedef struct Splitter {
    Webs *w;
    WebId id;
    const Web *web;
    float store_cost; /* beside that of a load */
    Visit *visits;
    uint32_t count;
    IndexVector borders, work;
} Splitter;

static void note_own_pieces(const Splitter *s, Visit *visit, Range whole) {
    for (const Piece *piece = piece_at(s->w, s->web->pieces); piece != piece_at(s->w, 0);
         piece = piece_at(s->w, piece->next)) {
        for (uint32_t at = piece->reg == NO_REGISTER ? piece->ranges.count : range_after(&piece->ranges, whole.start);
             at < piece->ranges.count && piece->ranges.items[at].start < whole.end; at++) {
            visit->taken.start = MIN(visit->taken.start, MAX(piece->ranges.items[at].start, whole.start));
            visit->taken.end = MAX(visit->taken.end, MIN(piece->ranges.items[at].end, whole.end));
        }
    }
}

static void list_visits(Splitter *s, uint32_t most) {
    Webs *w = s->w;
    const Web *web = s->web;
    uint32_t mention = 0;
    RESERVE(w->arena, w->visits, most);
    s->visits = w->visits.items;

    for (uint32_t at = 0; at < web->ranges.count; at++) {
        for (const Span *span = span_at(w, web->ranges.items[at].start);
             span <= span_at(w, web->ranges.items[at].end - 1); span++) {
            if (!s->count || span != s->visits[s->count - 1].span)
                s->visits[s->count++] = (Visit){.span = span, .first_range = at, .taken = {UINT32_MAX, 0}};
            s->visits[s->count - 1].is_live[0] |= web->ranges.items[at].start <= span->first * POSITIONS;
            s->visits[s->count - 1].is_live[1] |=
                web->ranges.items[at].end >= span->end * POSITIONS && span->block->successor_count;
        }
    }
    for (Visit *visit = s->visits; visit < s->visits + s->count; visit++) {
        for (visit->first_mention = mention;
             mention < web->mention_count && mention_of(w, web, mention)->inst < visit->span->end;)
            mention++;
        visit->end_mention = mention;
    }
}

/* Where the web cannot have a register: its first and last unit are busy, or a call spoils it. */
typedef struct Barred {
    const uint64_t *first, *last, *calls;
} Barred;

static Barred barred_from(const Splitter *s, unsigned reg) {
    const Webs *w = s->w;
    return (Barred){w->busy[reg], w->busy[reg + units_in(w, s->web) - 1],
                    lost_in_calls(w, s->web) >> reg & 1 ? w->calls : w->busy[reg]};
}

/* From the first to the last such position in the block. */
static Range find_obstacles(const Splitter *s, const Visit *visit, const Barred *barred) {
    Range found = visit->taken, whole = {visit->span->first * POSITIONS, visit->span->end * POSITIONS};
    for (uint32_t at = visit->first_range; at < s->web->ranges.count && s->web->ranges.items[at].start < whole.end;
         at++) {
        Range live = {MAX(s->web->ranges.items[at].start, whole.start), MIN(s->web->ranges.items[at].end, whole.end)};
        FOR_WORDS(word, live) {
            uint64_t bits = (barred->first[word] | barred->last[word] | barred->calls[word]) & word_part(live, word);
            if (bits)
                found = (Range){MIN(found.start, word * 64 + lowest_bit(bits)),
                                MAX(found.end, word * 64 + floor_log2(bits) + 1)};
        }
    }
    return found;
}

static Border *border_of(const Splitter *s, const Visit *visit, int side) {
    return &s->w->borders[visit->span->border[side]];
}

static void weigh_visit(Splitter *s, Visit *visit, Range obstacles) {
    const float forbidden = -1e30F, frequency = visit->span->frequency;
    uint32_t bare_end = (visit->span->first + 1) * POSITIONS;
    visit->is_blocked = obstacles.end;
    visit->reach[0] = bare_end;
    visit->reach[1] = visit->span->exit;
    bool reads_early = false, has_early = false, has_late = false, writes_late = false;
    for (uint32_t i = visit->first_mention; i < visit->end_mention; i++) {
        const Mention *m = mention_of(s->w, s->web, i);
        if (mention_end(m) <= obstacles.start) {
            reads_early |= !has_early && !m->is_def;
            has_early = true;
            visit->reach[0] = MAX(visit->reach[0], mention_end(m));
        }
        if (m->position < obstacles.end) continue;
        if (!has_late) visit->reach[1] = m->position;
        has_late = true;
        writes_late |= m->is_def;
    }
    bool is_passage = !visit->is_blocked && !has_early && visit->is_live[0] && visit->is_live[1];
    for (int side = 0; is_passage && side < 2; side++) {
        visit->next_passage[side] = border_of(s, visit, side)->first_passage[!side];
        border_of(s, visit, side)->first_passage[!side] = (uint32_t)(visit - s->visits) + 1;
    }
    float store = s->store_cost * frequency, gains[2] = {frequency, store};
    if (!is_passage) {
        gains[0] =
            obstacles.start < bare_end ? forbidden : (reads_early ? frequency : 0) - (visit->is_blocked ? store : 0);
        gains[1] = obstacles.end > visit->span->exit   ? forbidden
                   : !has_late                         ? -frequency
                   : writes_late || !visit->is_blocked ? store
                                                       : 0;
    }
    for (int side = 0; side < 2; side++)
        if (visit->is_live[side]) border_of(s, visit, side)->gain += gains[side];
}

static void leave_register(Splitter *s, uint32_t id) {
    if (!s->w->borders[id].is_in_register) return;
    s->w->borders[id].is_in_register = false;
    PUSH(s->w->arena, s->work, id);
}

/* Starts with the web in the register at every border, and gives up each where that gains nothing. */
static void shrink_region(Splitter *s) {
    Border *borders = s->w->borders;
    FOR_EACH(id, s->borders)
        if (borders[*id].gain <= 0 || borders[*id].meets_unwinder) leave_register(s, *id);
    while (s->work.count) {
        const Border *border = &borders[s->work.items[--s->work.count]];
        for (int far_side = 0; far_side < 2; far_side++) {
            for (uint32_t at = border->first_passage[far_side]; at; at = s->visits[at - 1].next_passage[!far_side]) {
                const Span *span = s->visits[at - 1].span;
                Border *neighbour = &borders[span->border[far_side]];
                neighbour->gain -= (1 + s->store_cost) * span->frequency;
                if (neighbour->gain <= 0.01F * span->frequency) leave_register(s, span->border[far_side]);
            }
        }
    }
}

/* What is left may hold islands that only keep each other in the register. Returns what the others gain. */
static float drop_islands(Splitter *s) {
    Border *borders = s->w->borders;
    float total = 0;
    FOR_EACH(id, s->borders) {
        if (!borders[*id].is_in_register || borders[*id].is_visited) continue;
        float gain = 0;
        borders[*id].is_visited = true;
        PUSH(s->w->arena, s->work, *id);
        for (uint32_t i = 0; i < s->work.count; i++) {
            const Border *border = &borders[s->work.items[i]];
            gain += border->gain;
            for (int far_side = 0; far_side < 2; far_side++) {
                for (uint32_t at = border->first_passage[far_side]; at;
                     at = s->visits[at - 1].next_passage[!far_side]) {
                    const Span *span = s->visits[at - 1].span;
                    Border *neighbour = &borders[span->border[far_side]];
                    if (neighbour->is_in_register) gain -= (far_side ? 1 : s->store_cost) * span->frequency;
                    if (neighbour->is_in_register && !neighbour->is_visited)
                        PUSH(s->w->arena, s->work, span->border[far_side]);
                    neighbour->is_visited = true;
                }
            }
        }
        FOR_EACH(member, s->work) borders[*member].is_in_register = gain > 0;
        s->work.count = 0;
        total += MAX(gain, 0);
    }
    return total;
}

static RangeVector ranges_of_region(const Splitter *s) {
    RangeVector ranges = {0};
    for (const Visit *visit = s->visits; visit < s->visits + s->count; visit++) {
        bool enters = visit->is_live[0] && border_of(s, visit, 0)->is_in_register,
             leaves = visit->is_live[1] && border_of(s, visit, 1)->is_in_register;
        uint32_t start = visit->span->first * POSITIONS, end = visit->span->end * POSITIONS;
        bool is_whole = enters && leaves && !visit->is_blocked;
        if (enters) add_live_part(s->w, s->web, &ranges, (Range){start, is_whole ? end : visit->reach[0]});
        if (leaves && !is_whole) add_live_part(s->w, s->web, &ranges, (Range){visit->reach[1], end});
    }
    return ranges;
}

/* Tries a region that avoids what is barred. Returns whether it got one of the registers. */
static bool try_region(Splitter *s, Barred barred, RegSet registers) {
    Webs *w = s->w;
    w->budget -= MIN(w->budget, 4 * (uint64_t)s->count);
    w->border_stamp++;
    s->borders.count = 0;
    for (Visit *visit = s->visits; visit < s->visits + s->count; visit++) {
        for (int side = 0; side < 2; side++) {
            Border *border = border_of(s, visit, side);
            if (!visit->is_live[side] || border->stamp == w->border_stamp) continue;
            *border =
                (Border){.stamp = w->border_stamp, .is_in_register = true, .meets_unwinder = border->meets_unwinder};
            PUSH(w->arena, s->borders, visit->span->border[side]);
        }
        weigh_visit(s, visit, find_obstacles(s, visit, &barred));
    }
    shrink_region(s);
    return drop_islands(s) > 0 &&
           assign_or_evict(w, new_piece(w, s->id, REGION, ranges_of_region(s), 0, s->web->mention_count), registers);
}

/* The register that is free in the busiest of the blocks that still need one, or NO_REGISTER. */
static PhysReg most_promising(const Splitter *s) {
    float scores[REGISTER_UNITS] = {0};
    const Webs *w = s->w;
    RegSet candidates = s->web->allowed & (w->cheap | (s->web->uses > 4 ? ~(RegSet)0 : 0));
    Barred barred[REGISTER_UNITS];
    for (RegSet left = candidates; left; left &= left - 1) barred[lowest_bit(left)] = barred_from(s, lowest_bit(left));
    for (const Visit *visit = s->visits; visit < s->visits + s->count; visit++) {
        if (visit->first_mention == visit->end_mention || visit->taken.end) continue;
        for (RegSet left = candidates; left; left &= left - 1) {
            unsigned reg = lowest_bit(left);
            if (!find_obstacles(s, visit, &barred[reg]).end) scores[reg] += visit->span->frequency;
        }
    }
    PhysReg best = NO_REGISTER;
    for (; candidates; candidates &= candidates - 1)
        if (scores[lowest_bit(candidates)] >= (best == NO_REGISTER ? 1e-12F : scores[best]))
            best = (PhysReg)lowest_bit(candidates);
    return best;
}

void split_into_regions(Webs *w, WebId id) {
    enum { MOST_REGIONS = 3 };
    const Web *web = web_at(w, id);
    if (web->stays_in_slot || !w->budget ||
        span_at(w, web->ranges.items[0].start) == span_at(w, LAST(web->ranges).end - 1))
        return;
    Splitter s = {w,    id, web, web->constant || web->meets_unwinder ? 0 : web->has_several_defs ? 1 : 0.2F,
                  NULL, 0,  {0}, {0}};
    uint32_t blocks = 0;
    FOR_EACH(range, web->ranges) blocks += (uint32_t)(span_at(w, range->end - 1) - span_at(w, range->start)) + 1;
    /* A long life with few uses has little to gain. */
    if (web->uses < 1.2F * web->defs && web->mention_count < 4) return;
    if ((float)blocks > 16 * (float)web->mention_count + 8 * web->uses / MIN(web->defs, 1)) return;
    list_visits(&s, blocks);
    for (int round = 0; round < MOST_REGIONS; round++) {
        for (Visit *visit = s.visits; (round || web->splits > 1) && visit < s.visits + s.count; visit++)
            note_own_pieces(&s, visit, (Range){visit->span->first * POSITIONS, visit->span->end * POSITIONS});
        if (!round && meets_any(w->calls, &web->ranges) &&
            try_region(&s, (Barred){w->calls, w->calls, w->calls}, web->allowed))
            return;
        PhysReg reg = most_promising(&s);
        if (reg == NO_REGISTER || !try_region(&s, barred_from(&s, reg), REG_BIT(reg))) return;
    }
}

static RangeVector live_part(const Webs *w, const Web *web, uint32_t start, uint32_t end) {
    RangeVector ranges = {0};
    add_live_part(w, web, &ranges, (Range){start, end});
    return ranges;
}

/* Mentions in one block share a register for as long as one is free. */
void split_locally(Webs *w, WebId id, uint32_t first_mention, uint32_t end_mention) {
    enum { LONGEST_IDLE_STRETCH = 64 * POSITIONS }; /* of a web that stays in its slot */
    const Web *web = web_at(w, id);
    for (uint32_t first = first_mention; first < end_mention; first++) {
        const Mention *start = mention_of(w, web, first);
        if (start->piece || (web->constant && start->need == ANYWHERE)) continue;
        RegSet free = web->allowed & w->cheap;
        uint32_t end = first, reached = start->position;
        for (; end < end_mention; end++) {
            const Mention *next = mention_of(w, web, end);
            if (next->piece || w->span_of_inst[next->inst] != w->span_of_inst[start->inst]) break;
            if (mention_end(next) <= reached) continue;
            if (web->stays_in_slot && next->position > reached + LONGEST_IDLE_STRETCH) break;
            w->scratch.count = 0;
            add_live_part(w, web, &w->scratch, (Range){reached, mention_end(next)});
            RegSet still_free = free_registers(w, web, &w->scratch, free);
            if (!still_free) break;
            free = still_free;
            reached = mention_end(next);
        }
        if (end > first + 1 || (end > first && start->need == NEEDS_REGISTER)) {
            assign_or_evict(w, new_piece(w, id, LOCAL, live_part(w, web, start->position, reached), first, end), free);
        } else if (start->need == NEEDS_REGISTER) {
            uint32_t low = first, high = first + 1;
            while (low && mention_of(w, web, low - 1)->position == start->position) low--;
            while (high < web->mention_count && mention_of(w, web, high)->position == start->position) high++;
            if (!assign_or_evict(
                    w, new_piece(w, id, ESSENTIAL, live_part(w, web, start->position, mention_end(start)), low, high),
                    web->allowed))
                fail(w->code->function->trap, "inline assembly needs more registers than there are");
        }
    }
}
