/* Coalescing: joins the webs on the two sides of each copy and tie, if they are never live at once.
 *
 * The most frequent go first, since one join may rule out another. A join is not weighed against register pressure: a
 * web that has grown too long is split again later. The web that is taken in points to the other, and the two lists of
 * ranges are merged. A copy whose sides end up in one web only *renames* its value, and emits nothing.
 *
 * To keep a long list in order would take quadratic time. So a *crowded* web, which has many ranges, gets a bitmap of
 * its positions. It takes further ranges in any order, and is sorted at the end.
 *
 * Then each web gets its list of mentions, and the sums of their frequencies. */
#include "regalloc/webs.h"

#include <stdlib.h>

typedef struct Coalescer {
    Webs *w;
    uint64_t **bitmaps; /* by WebId, for the crowded ones; null until there is one */
} Coalescer;

static WebId final_web(const Webs *w, WebId id) {
    while (web_at(w, id)->joined) id = web_at(w, id)->joined;
    return id;
}

static bool overlap(const RangeVector *few, const RangeVector *many) {
    FOR_EACH(range, *few) {
        uint32_t at = range_after(many, range->start);
        if (at < many->count && many->items[at].start < range->end) return true;
    }
    return false;
}

/* Merges in place, from the back, so that each of the many moves once at most. */
static void merge_ranges(Webs *w, RangeVector *many, const RangeVector *few) {
    enum { RANGES_MOVED_PER_STEP = 16 };
    RESERVE(w->arena, *many, few->count);
    uint32_t unmoved = many->count;
    for (uint32_t left = few->count; left; left--) {
        uint32_t at = range_after(&(RangeVector){many->items, unmoved, unmoved}, few->items[left - 1].start);
        memmove(many->items + at + left, many->items + at, (unmoved - at) * sizeof(Range));
        many->items[at + left - 1] = few->items[left - 1];
        w->budget -= MIN(w->budget, (unmoved - at) / RANGES_MOVED_PER_STEP);
        unmoved = at;
    }
    many->count += few->count;
}

/* Null unless the web is crowded. A bitmap takes at most a fixed multiple of the ranges' own memory. */
static uint64_t *bitmap_of(Coalescer *c, WebId id) {
    enum { LEAST_CROWD = 256, MOST_WORDS_PER_RANGE = 16 };
    Webs *w = c->w;
    const RangeVector *ranges = &web_at(w, id)->ranges;
    if (ranges->count < LEAST_CROWD || ranges->count < w->words / MOST_WORDS_PER_RANGE) return NULL;
    if (!c->bitmaps) c->bitmaps = NEW_ARRAY(w->arena, uint64_t *, w->webs.count);
    if (!c->bitmaps[id]) {
        c->bitmaps[id] = NEW_ARRAY(w->arena, uint64_t, w->words);
        FOR_EACH(range, *ranges) fill_range(c->bitmaps[id], *range);
    }
    return c->bitmaps[id];
}

/* Adds the ranges to the web's, unless they overlap. */
static bool take_ranges(Coalescer *c, WebId id, const RangeVector *few) {
    RangeVector *many = &web_at(c->w, id)->ranges;
    uint64_t *bitmap = bitmap_of(c, id);
    if (bitmap ? meets_any(bitmap, few) : overlap(few, many)) return false;
    if (!bitmap) {
        merge_ranges(c->w, many, few);
        return true;
    }
    FOR_EACH(range, *few) {
        fill_range(bitmap, *range);
        PUSH(c->w->arena, *many, *range);
    }
    return true;
}

static int compare_starts(const void *first, const void *second) {
    uint32_t a = ((const Range *)first)->start;
    uint32_t b = ((const Range *)second)->start;
    return (a > b) - (a < b);
}

static void sort_crowded_webs(const Coalescer *c) {
    for (WebId id = 0; c->bitmaps && id < c->w->webs.count; id++) {
        Web *web = web_at(c->w, id);
        if (c->bitmaps[id] && !web->joined) qsort(web->ranges.items, web->ranges.count, sizeof(Range), compare_starts);
    }
}

/* A constant stays alone, so that its one def can still be repeated. */
static bool may_join(const Web *web) { return !web->constant && !web->lives_beyond_ranges && !web->stays_in_slot; }

/* The web with more ranges takes the other in, and gets the wider of their classes. */
static void join(Coalescer *c, WebId first, WebId second) {
    Webs *w = c->w;
    if (first == second || !w->budget) return;
    bool first_is_larger = web_at(w, first)->ranges.count >= web_at(w, second)->ranges.count;
    Web *large = web_at(w, first_is_larger ? first : second);
    Web *small = web_at(w, first_is_larger ? second : first);
    assert(!large->joined && !small->joined);
    if (!may_join(large) || !may_join(small) || !(large->allowed & small->allowed)) return;
    w->budget -= MIN(w->budget, small->ranges.count);
    bool is_taken = take_ranges(c, first_is_larger ? first : second, &small->ranges);
    if (!is_taken) return;
    const RegClass *classes = w->code->target->registers->classes;
    if (classes[small->class].spill_size > classes[large->class].spill_size) large->class = small->class;
    large->allowed &= small->allowed;
    large->meets_unwinder |= small->meets_unwinder;
    small->joined = first_is_larger ? first : second;
}

/* Makes one range of two that touch at a renaming copy or between blocks. A range then starts only at a real def or
 * at a block's start. */
static void join_touching_ranges(const Webs *w, RangeVector *ranges) {
    uint32_t last = 0;
    for (uint32_t i = 1; i < ranges->count; i++) {
        Range next = ranges->items[i];
        bool is_renamed = next.start % POSITIONS == AT_USE && only_renames(&w->code->insts[next.start / POSITIONS]);
        if (ranges->items[last].end == next.start && (is_renamed || starts_block(w, next.start)))
            ranges->items[last].end = next.end;
        else
            ranges->items[++last] = next;
    }
    ranges->count = last + 1;
}

/* Points each mention to its final web, marks the copies that only rename, and counts the other mentions. */
static void count_mentions(Webs *w) {
    Mention *end = w->mentions + w->mention_count;
    for (Mention *m = w->mentions; m < end; m++) m->web = final_web(w, m->web);
    for (Mention *m = w->mentions; m < end; m++) {
        if (m->partner && w->code->insts[m->inst].op == M_COPY && w->mentions[m->partner - 1].web == m->web) {
            m->need = RENAMED;
            w->code->insts[m->inst].renames = true;
        }
        if (m->need != RENAMED) web_at(w, m->web)->mention_count++;
    }
}

/* A constant's def may be dropped, and it has no slot that a use could read. */
static Need need_of_constant(const Mention *m) {
    if (m->is_def) return ANYWHERE;
    return m->need == MAY_FOLD ? NEEDS_REGISTER : m->need;
}

static void list_mentions(Webs *w) {
    Mention *end = w->mentions + w->mention_count;
    uint32_t *indices = NEW_UNSET(w->arena, uint32_t, w->mention_count);
    FOR_EACH(web, w->webs) {
        web->mentions = indices;
        indices += web->mention_count;
        web->mention_count = 0;
        if (!web->joined && web->ranges.count > 1) join_touching_ranges(w, &web->ranges);
    }
    for (Mention *m = w->mentions; m < end; m++) {
        Web *web = web_at(w, m->web);
        if (m->need == RENAMED) continue;
        web->mentions[web->mention_count++] = (uint32_t)(m - w->mentions);
        if (web->constant) m->need = need_of_constant(m);
        web->has_several_defs |= m->is_def && web->defs > 0;
        if (m->is_def)
            web->defs += mention_frequency(w, m);
        else
            web->uses += mention_frequency(w, m);
    }
}

void coalesce(Webs *w) {
    RankedVector affinities = {0};
    RESERVE(w->arena, affinities, w->mention_count / 4);
    for (uint32_t i = 0; i < w->mention_count; i++) {
        const Mention *m = &w->mentions[i];
        if (m->is_def && m->partner && !(w->code->insts[m->inst].flags & M_KEPT_APART))
            PUSH(w->arena, affinities, (Ranked){mention_frequency(w, m), i});
    }
    sort_by_weight(w->arena, &affinities);
    Coalescer c = {.w = w};
    FOR_EACH(affinity, affinities) {
        const Mention *m = &w->mentions[affinity->index];
        join(&c, final_web(w, m->web), final_web(w, w->mentions[m->partner - 1].web));
    }
    sort_crowded_webs(&c);
    count_mentions(w);
    list_mentions(w);
}
