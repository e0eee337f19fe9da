/* Chooses the pieces of a web that has no register for all its life: first regions, which span blocks, and then local
 * pieces for the mentions that are left.
 *
 * BORDERS
 *
 * No moves go on edges, so a web must be in the same place at both ends of each. A *border* is a set of block ends that
 * edges join: the bottom of a block, the tops of its successors, the bottoms of their other predecessors, and so on. At
 * each border the web is either in the register or in its slot, and a region is a choice of that for every border.
 *
 * CHOOSING A REGION
 *
 * A region is tried for one register, whose *obstacles* are the positions at which it is busy or a call spoils it. Each
 * block in which the web is live adds to the *gain* of its two borders: the frequency of the loads and stores that it
 * saves if the web is in the register there, less that of those which it then needs. A block with neither mentions nor
 * obstacles is a *passage*. It costs a load or a store only if its two borders differ.
 *
 *     b1: def          The bottoms of b1 and b2 and the tops of b2 and b3 are one border. Having the register there
 *     b2: use          saves a load in each round of the loop, and costs one store before the call. So the region
 *         loop to b2   runs from the def through the loop, and ends at the top of b3. The last use is left for a
 *     b3: call         local piece, or reads the slot.
 *         use
 *
 * All borders start out in the register. Each border that gains nothing is given up. That lowers the gain at the far
 * side of its passages, which may be given up in turn. Last, each connected part of what is left must pay as a whole. A
 * border changes once at most, so a try takes time linear in the blocks of the web's life. */
#include "regalloc/webs.h"

/* The gain at a border where the web cannot be in the register. */
static const float FORBIDDEN = -1e30F;
/* A border whose gain has fallen to this share of a passage's frequency is taken to have none. */
static const float NEGLIGIBLE_SHARE = 0.01F;

typedef struct Border {
    float gain; /* of having the web in the register here, while the neighbours stay as they are */
    /* Lists of the passages that touch it, by the side of theirs that lies away from it: a visit plus 1. */
    uint32_t first_passage[SIDES];
    uint32_t stamp; /* the try that the fields are about, so that they need no clearing */
    bool is_in_register;
    bool is_visited;     /* by drop_islands */
    bool meets_unwinder; /* it has the top of a landing pad, where no move can be made for the edge */
} Border;

static Side opposite(Side side) { return side == TOP ? BOTTOM : TOP; }

/* Union-find, with path halving. */
static uint32_t find_root(uint32_t *parents, uint32_t node) {
    while (parents[node] != node) {
        parents[node] = parents[parents[node]];
        node = parents[node];
    }
    return node;
}

static uint32_t end_number(uint32_t span, Side side) { return SIDES * span + side; }

void find_borders(Webs *w) {
    uint32_t ends = SIDES * w->span_count;
    uint32_t *parents = NEW_UNSET(w->arena, uint32_t, ends);
    w->borders = NEW_ARRAY(w->arena, Border, ends);
    for (uint32_t end = 0; end < ends; end++) parents[end] = end;
    for (uint32_t span = 0; span < w->span_count; span++) {
        const Block *block = w->spans[span].block;
        for (uint32_t i = 0; i < block->successor_count; i++) {
            uint32_t successor = w->span_of_block[successors_of(w->code->function, block)[i]];
            uint32_t root = find_root(parents, end_number(successor, TOP));
            parents[root] = find_root(parents, end_number(span, BOTTOM));
        }
    }
    for (uint32_t index = 0; index < w->span_count; index++) {
        Span *span = &w->spans[index];
        span->border[TOP] = find_root(parents, end_number(index, TOP));
        span->border[BOTTOM] = find_root(parents, end_number(index, BOTTOM));
        w->borders[span->border[TOP]].meets_unwinder |= span->block->is_landing_pad;
    }
}

/* A block in which the web is live somewhere. */
typedef struct Visit {
    const Span *span;
    uint32_t first_range;                /* the first of the web's that meets the block */
    uint32_t first_mention, end_mention; /* among the web's */
    bool is_live[SIDES];
    Range taken; /* from the first to the last position that the web's other pieces cover; it ends at 0 for none */
    /* The rest is about the try at hand. */
    uint32_t reach[SIDES];        /* how far into the block the register would be held, from that side */
    uint32_t next_passage[SIDES]; /* in the list of the border on that side */
    bool is_blocked;              /* it has an obstacle */
} Visit;

typedef struct Splitter {
    Webs *w;
    WebId id;
    const Web *web;
    float store_cost; /* where a load costs 1 */
    Visit *visits;
    uint32_t count;      /* of visits */
    IndexVector borders; /* those at which the web is live */
    IndexVector work;    /* of borders */
} Splitter;

static Range positions_of(const Span *span) { return (Range){span->first * POSITIONS, span->end * POSITIONS}; }

/* Pieces of one web must not overlap, so those that it has are obstacles to the next. */
static void note_own_pieces(const Splitter *s, Visit *visit) {
    Range whole = positions_of(visit->span);
    for (PieceId id = s->web->pieces; id; id = piece_at(s->w, id)->next) {
        const Piece *piece = piece_at(s->w, id);
        if (piece->reg == NO_REGISTER) continue;
        for (uint32_t at = range_after(&piece->ranges, whole.start);
             at < piece->ranges.count && piece->ranges.items[at].start < whole.end; at++) {
            visit->taken.start = MIN(visit->taken.start, MAX(piece->ranges.items[at].start, whole.start));
            visit->taken.end = MAX(visit->taken.end, MIN(piece->ranges.items[at].end, whole.end));
        }
    }
}

static void list_visits(Splitter *s, uint32_t most) {
    Webs *w = s->w;
    const Web *web = s->web;
    RESERVE(w->arena, w->visits, most);
    s->visits = w->visits.items;
    for (uint32_t at = 0; at < web->ranges.count; at++) {
        Range range = web->ranges.items[at];
        const Span *last = span_at(w, range.end - 1);
        for (const Span *span = span_at(w, range.start); span <= last; span++) {
            if (!s->count || span != s->visits[s->count - 1].span)
                s->visits[s->count++] = (Visit){.span = span, .first_range = at, .taken = {UINT32_MAX, 0}};
            Visit *visit = &s->visits[s->count - 1];
            visit->is_live[TOP] |= range.start <= span->first * POSITIONS;
            visit->is_live[BOTTOM] |= range.end >= span->end * POSITIONS && span->block->successor_count;
        }
    }
    assert(s->count <= most);
    uint32_t mention = 0;
    for (Visit *visit = s->visits; visit < s->visits + s->count; visit++) {
        visit->first_mention = mention;
        while (mention < web->mention_count && mention_of(w, web, mention)->inst < visit->span->end) mention++;
        visit->end_mention = mention;
    }
}

/* The obstacles, as the union of three bitmaps: where the register's first unit is busy, where its last is, and the
 * calls that spoil it. One that does not apply repeats another. */
typedef struct Barred {
    const uint64_t *first, *last, *calls;
} Barred;

static Barred barred_from(const Splitter *s, unsigned reg) {
    const Webs *w = s->w;
    return (Barred){w->busy[reg], w->busy[reg + units_in(w, s->web) - 1],
                    lost_in_calls(w, s->web) >> reg & 1 ? w->calls : w->busy[reg]};
}

/* From the first to the last obstacle that the web meets in the block. It ends at 0 where there is none. */
static Range find_obstacles(const Splitter *s, const Visit *visit, const Barred *barred) {
    Range found = visit->taken;
    Range whole = positions_of(visit->span);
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

static Border *border_of(const Splitter *s, const Visit *visit, Side side) {
    return &s->w->borders[visit->span->border[side]];
}

/* A block's *early* mentions come before its first obstacle, and its *late* ones after its last. Without obstacles,
 * each mention is both. */
typedef struct Usage {
    bool has_early, has_late;
    bool reads_early; /* the first early mention is a use */
    bool writes_late; /* some late mention is a def */
} Usage;

static uint32_t after_label(const Span *span) { return (span->first + 1) * POSITIONS; }

/* Also sets the visit's reach: from the top over the early mentions, and from the bottom over the late ones. */
static Usage survey_mentions(const Splitter *s, Visit *visit, Range obstacles) {
    Usage usage = {0};
    visit->reach[TOP] = after_label(visit->span);
    visit->reach[BOTTOM] = visit->span->exit;
    for (uint32_t i = visit->first_mention; i < visit->end_mention; i++) {
        const Mention *m = mention_of(s->w, s->web, i);
        if (mention_end(m) <= obstacles.start) {
            if (!usage.has_early) usage.reads_early = !m->is_def;
            usage.has_early = true;
            visit->reach[TOP] = MAX(visit->reach[TOP], mention_end(m));
        }
        if (m->position >= obstacles.end) {
            if (!usage.has_late) visit->reach[BOTTOM] = m->position;
            usage.has_late = true;
            usage.writes_late |= m->is_def;
        }
    }
    return usage;
}

/* To come in in the register saves the load for an early use, but an obstacle then costs a store. */
static float gain_at_top(const Splitter *s, const Visit *visit, Range obstacles, Usage usage) {
    if (obstacles.start < after_label(visit->span)) return FORBIDDEN;
    float saved = usage.reads_early ? visit->span->frequency : 0;
    float spent = visit->is_blocked ? s->store_cost * visit->span->frequency : 0;
    return saved - spent;
}

/* To leave in the register costs a load, unless a late mention has put the web there. Then it may save a store. */
static float gain_at_bottom(const Splitter *s, const Visit *visit, Range obstacles, Usage usage) {
    if (obstacles.end > visit->span->exit) return FORBIDDEN;
    if (!usage.has_late) return -visit->span->frequency;
    return usage.writes_late || !visit->is_blocked ? s->store_cost * visit->span->frequency : 0;
}

/* While its other border is in the register, a passage saves a load at its top and a store at its bottom. */
static void add_passage(Splitter *s, Visit *visit) {
    for (Side side = TOP; side < SIDES; side++) {
        uint32_t *list = &border_of(s, visit, side)->first_passage[opposite(side)];
        visit->next_passage[side] = *list;
        *list = (uint32_t)(visit - s->visits) + 1;
    }
    border_of(s, visit, TOP)->gain += visit->span->frequency;
    border_of(s, visit, BOTTOM)->gain += s->store_cost * visit->span->frequency;
}

static void weigh_visit(Splitter *s, Visit *visit, Range obstacles) {
    visit->is_blocked = obstacles.end;
    Usage usage = survey_mentions(s, visit, obstacles);
    if (!visit->is_blocked && !usage.has_early && visit->is_live[TOP] && visit->is_live[BOTTOM]) {
        add_passage(s, visit);
        return;
    }
    if (visit->is_live[TOP]) border_of(s, visit, TOP)->gain += gain_at_top(s, visit, obstacles, usage);
    if (visit->is_live[BOTTOM]) border_of(s, visit, BOTTOM)->gain += gain_at_bottom(s, visit, obstacles, usage);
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
        for (Side far_side = TOP; far_side < SIDES; far_side++) {
            for (uint32_t at = border->first_passage[far_side]; at;
                 at = s->visits[at - 1].next_passage[opposite(far_side)]) {
                const Span *span = s->visits[at - 1].span;
                Border *neighbour = &borders[span->border[far_side]];
                neighbour->gain -= (1 + s->store_cost) * span->frequency;
                if (neighbour->gain <= NEGLIGIBLE_SHARE * span->frequency) leave_register(s, span->border[far_side]);
            }
        }
    }
}

/* An *island* is a set of borders in the register that passages connect. Lists the one around `first` in `s->work`, and
 * returns its gain, without what its borders gain only from each other. */
static float gather_island(Splitter *s, uint32_t first) {
    Border *borders = s->w->borders;
    assert(!s->work.count);
    float gain = 0;
    borders[first].is_visited = true;
    PUSH(s->w->arena, s->work, first);
    for (uint32_t i = 0; i < s->work.count; i++) {
        const Border *border = &borders[s->work.items[i]];
        gain += border->gain;
        for (Side far_side = TOP; far_side < SIDES; far_side++) {
            for (uint32_t at = border->first_passage[far_side]; at;
                 at = s->visits[at - 1].next_passage[opposite(far_side)]) {
                const Span *span = s->visits[at - 1].span;
                Border *neighbour = &borders[span->border[far_side]];
                if (neighbour->is_in_register) {
                    gain -= (far_side == BOTTOM ? 1 : s->store_cost) * span->frequency;
                    if (!neighbour->is_visited) PUSH(s->w->arena, s->work, span->border[far_side]);
                }
                neighbour->is_visited = true;
            }
        }
    }
    return gain;
}

/* Gives up the islands whose borders only keep each other in the register. Returns what the others gain. */
static float drop_islands(Splitter *s) {
    Border *borders = s->w->borders;
    float total = 0;
    FOR_EACH(id, s->borders) {
        if (!borders[*id].is_in_register || borders[*id].is_visited) continue;
        float gain = gather_island(s, *id);
        FOR_EACH(member, s->work) borders[*member].is_in_register = gain > 0;
        s->work.count = 0;
        total += MAX(gain, 0);
    }
    return total;
}

static RangeVector ranges_of_region(const Splitter *s) {
    RangeVector ranges = {0};
    for (const Visit *visit = s->visits; visit < s->visits + s->count; visit++) {
        bool enters = visit->is_live[TOP] && border_of(s, visit, TOP)->is_in_register;
        bool leaves = visit->is_live[BOTTOM] && border_of(s, visit, BOTTOM)->is_in_register;
        Range whole = positions_of(visit->span);
        if (enters && leaves && !visit->is_blocked) {
            add_live_part(s->w, s->web, &ranges, whole);
            continue;
        }
        if (enters) add_live_part(s->w, s->web, &ranges, (Range){whole.start, visit->reach[TOP]});
        if (leaves) add_live_part(s->w, s->web, &ranges, (Range){visit->reach[BOTTOM], whole.end});
    }
    return ranges;
}

/* Tries a region that avoids what is barred. Returns whether it got one of the registers. */
static bool try_region(Splitter *s, Barred barred, RegSet registers) {
    Webs *w = s->w;
    enum { WORK_PER_VISIT = 4 };
    w->budget -= MIN(w->budget, WORK_PER_VISIT * (uint64_t)s->count);
    w->border_stamp++;
    s->borders.count = 0;
    for (Visit *visit = s->visits; visit < s->visits + s->count; visit++) {
        for (Side side = TOP; side < SIDES; side++) {
            Border *border = border_of(s, visit, side);
            if (!visit->is_live[side] || border->stamp == w->border_stamp) continue;
            *border =
                (Border){.stamp = w->border_stamp, .is_in_register = true, .meets_unwinder = border->meets_unwinder};
            PUSH(w->arena, s->borders, visit->span->border[side]);
        }
        weigh_visit(s, visit, find_obstacles(s, visit, &barred));
    }
    shrink_region(s);
    bool pays = drop_islands(s) > 0;
    if (!pays) return false;
    PieceId region = new_piece(w, s->id, REGION, ranges_of_region(s), 0, s->web->mention_count);
    return assign_or_evict(w, region, registers);
}

/* The register that is free in the busiest of the blocks that still need one, or NO_REGISTER. */
static PhysReg most_promising(const Splitter *s) {
    enum { USES_WORTH_A_SAVE = 4 }; /* with more, the web may take a register that the prologue must then save */
    float scores[REGISTER_UNITS] = {0};
    const Webs *w = s->w;
    RegSet candidates = s->web->uses > USES_WORTH_A_SAVE ? s->web->allowed : s->web->allowed & w->cheap;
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
    float best_score = 1e-12F; /* anything above nothing */
    for (; candidates; candidates &= candidates - 1) {
        PhysReg reg = (PhysReg)lowest_bit(candidates);
        if (scores[reg] >= best_score) {
            best = reg;
            best_score = scores[reg];
        }
    }
    return best;
}

/* A constant is never stored, and a web that meets the unwinder is stored at its defs anyway. One with a single def can
 * be stored there, once, so a store elsewhere counts for little. */
static float cost_of_store(const Web *web) {
    if (web->constant || web->meets_unwinder) return 0;
    return web->has_several_defs ? 1 : 0.2F;
}

/* Regions gain little for a web that is hardly read more often than it is written, or whose life is long for its uses.
 */
static bool is_worth_regions(const Web *web, uint32_t blocks) {
    enum { FEW_MENTIONS = 4, BLOCKS_PER_MENTION = 16, BLOCKS_PER_USE = 8 };
    const float least_uses_per_def = 1.2F;
    if (web->uses < least_uses_per_def * web->defs && web->mention_count < FEW_MENTIONS) return false;
    float most_blocks = BLOCKS_PER_MENTION * (float)web->mention_count + BLOCKS_PER_USE * web->uses / MIN(web->defs, 1);
    bool is_too_long = (float)blocks > most_blocks;
    return !is_too_long;
}

void split_into_regions(Webs *w, WebId id) {
    enum { MOST_REGIONS = 3 };
    const Web *web = web_at(w, id);
    bool is_in_one_block = span_at(w, web->ranges.items[0].start) == span_at(w, LAST(web->ranges).end - 1);
    if (web->stays_in_slot || !w->budget || is_in_one_block) return;
    uint32_t blocks = 0;
    FOR_EACH(range, web->ranges) blocks += (uint32_t)(span_at(w, range->end - 1) - span_at(w, range->start)) + 1;
    if (!is_worth_regions(web, blocks)) return;
    Splitter s = {.w = w, .id = id, .web = web, .store_cost = cost_of_store(web)};
    list_visits(&s, blocks);
    for (int round = 0; round < MOST_REGIONS; round++) {
        bool may_have_pieces = round > 0 || web->splits > 1;
        if (may_have_pieces)
            for (Visit *visit = s.visits; visit < s.visits + s.count; visit++) note_own_pieces(&s, visit);
        /* Calls are the usual reason why a web has no register. A region that avoids only them may take any. */
        if (round == 0 && meets_any(w->calls, &web->ranges)) {
            bool is_placed = try_region(&s, (Barred){w->calls, w->calls, w->calls}, web->allowed);
            if (is_placed) return;
        }
        PhysReg reg = most_promising(&s);
        if (reg == NO_REGISTER) return;
        if (!try_region(&s, barred_from(&s, reg), REG_BIT(reg))) return;
    }
}

static RangeVector live_part(const Webs *w, const Web *web, uint32_t start, uint32_t end) {
    RangeVector ranges = {0};
    add_live_part(w, web, &ranges, (Range){start, end});
    return ranges;
}

/* Mentions in one block that can share a register without evicting anything. */
typedef struct Run {
    uint32_t end_mention;
    uint32_t end_position;
    RegSet free; /* all the way */
} Run;

/* The longest run from the web's mention `first` on, which stops before `limit`. It may be empty. */
static Run longest_run(Webs *w, const Web *web, uint32_t first, uint32_t limit) {
    enum { LONGEST_IDLE_STRETCH = 64 * POSITIONS }; /* of a web that stays in its slot */
    const Mention *start = mention_of(w, web, first);
    Run run = {.end_mention = first, .end_position = start->position, .free = web->allowed & w->cheap};
    for (; run.end_mention < limit; run.end_mention++) {
        const Mention *next = mention_of(w, web, run.end_mention);
        if (next->piece || w->span_of_inst[next->inst] != w->span_of_inst[start->inst]) break;
        if (mention_end(next) <= run.end_position) continue;
        if (web->stays_in_slot && next->position > run.end_position + LONGEST_IDLE_STRETCH) break;
        w->scratch.count = 0;
        add_live_part(w, web, &w->scratch, (Range){run.end_position, mention_end(next)});
        RegSet still_free = free_registers(w, web, &w->scratch, run.free);
        if (!still_free) break;
        run.free = still_free;
        run.end_position = mention_end(next);
    }
    return run;
}

/* Gives a register to that mention of the web, and to its others at the same position, whatever must be evicted. */
static void force_register(Webs *w, WebId id, uint32_t index) {
    const Web *web = web_at(w, id);
    const Mention *m = mention_of(w, web, index);
    uint32_t first = index;
    uint32_t end = index + 1;
    while (first && mention_of(w, web, first - 1)->position == m->position) first--;
    while (end < web->mention_count && mention_of(w, web, end)->position == m->position) end++;
    PieceId piece = new_piece(w, id, ESSENTIAL, live_part(w, web, m->position, mention_end(m)), first, end);
    if (!assign_or_evict(w, piece, web->allowed))
        fail(w->code->function->trap, "inline assembly needs more registers than there are");
}

/* Mentions in one block share a register for as long as one is free. A lone one gets none unless it needs it. */
void split_locally(Webs *w, WebId id, uint32_t first_mention, uint32_t end_mention) {
    const Web *web = web_at(w, id);
    for (uint32_t first = first_mention; first < end_mention; first++) {
        const Mention *start = mention_of(w, web, first);
        if (start->piece || (web->constant && start->need == ANYWHERE)) continue;
        Run run = longest_run(w, web, first, end_mention);
        uint32_t length = run.end_mention - first;
        if (length > 1 || (length == 1 && start->need == NEEDS_REGISTER)) {
            RangeVector ranges = live_part(w, web, start->position, run.end_position);
            assign_or_evict(w, new_piece(w, id, LOCAL, ranges, first, run.end_mention), run.free);
        } else if (start->need == NEEDS_REGISTER) {
            force_register(w, id, first);
        }
    }
}
