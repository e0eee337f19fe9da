/* Coalescing: joins the webs on the two sides of each copy and tie, if they are never live at once.
 *
 * The most frequent go first, since one join may rule out another. A join is not weighed against register pressure: a
 * web that has grown too long is split again later. The web that is taken in points to the other, and the two lists of
 * ranges are merged. A copy whose sides end up in one web only *renames* its value, and emits nothing.
 *
 * Then each web gets its list of mentions, and the sums of their frequencies. */
#include "regalloc/webs.h"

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

/* A constant stays alone, so that its one def can still be repeated. */
static bool may_join(const Web *web) { return !web->constant && !web->lives_beyond_ranges && !web->stays_in_slot; }

/* The web with more ranges takes the other in, and gets the wider of their classes. */
static void join(Webs *w, WebId first, WebId second) {
    if (first == second || !w->budget) return;
    bool first_is_larger = web_at(w, first)->ranges.count >= web_at(w, second)->ranges.count;
    Web *large = web_at(w, first_is_larger ? first : second);
    Web *small = web_at(w, first_is_larger ? second : first);
    assert(!large->joined && !small->joined);
    if (!may_join(large) || !may_join(small) || !(large->allowed & small->allowed)) return;
    w->budget -= MIN(w->budget, small->ranges.count);
    if (overlap(&small->ranges, &large->ranges)) return;
    merge_ranges(w, &large->ranges, &small->ranges);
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
    FOR_EACH(affinity, affinities) {
        const Mention *m = &w->mentions[affinity->index];
        join(w, final_web(w, m->web), final_web(w, w->mentions[m->partner - 1].web));
    }
    count_mentions(w);
    list_mentions(w);
}
