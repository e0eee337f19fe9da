/* Gives stack slots to the webs that need one. Webs that are never live at once share a slot of their size.
 *
 * The first slots have a bitmap of where they are in use, so that a web can fit into another's holes. Any further slot
 * is only known to be free from some position on, and waits in a heap by that. */
#include "regalloc/webs.h"

enum { MAPPED_SLOTS = 48, SIZE_CLASSES = 16 };

typedef struct LaterSlot {
    SlotId slot;
    uint32_t free_from;
} LaterSlot;

typedef VECTOR(LaterSlot) SlotHeap;

typedef struct SpillSlots {
    struct {
        SlotId slot;
        Bitmap busy;
    } mapped[MAPPED_SLOTS];
    unsigned mapped_count;
    SlotHeap heaps[SIZE_CLASSES]; /* by the logarithm of the size */
} SpillSlots;

static unsigned size_for(const Webs *w, const Web *web) {
    return w->code->target->registers->classes[web->class].spill_size;
}

static SlotId new_slot(const Webs *w, const Web *web) {
    return add_slot(w->code->function, size_for(w, web), spill_alignment(w->code, web->class), SLOT_PLAIN);
}

/* The first mapped slot of the web's size that is free all through its ranges, or a new one. 0 where there is no
 * room for that. */
static SlotId take_mapped_slot(const Webs *w, const Web *web) {
    SpillSlots *s = w->slots;
    const Slot *slots = w->code->function->slots.items;
    unsigned at = 0;
    while (at < s->mapped_count &&
           (slots[s->mapped[at].slot].size != size_for(w, web) || meets_any(s->mapped[at].busy, &web->ranges)))
        at++;
    if (at == MAPPED_SLOTS) return 0;
    if (at == s->mapped_count) {
        s->mapped[at].slot = new_slot(w, web);
        s->mapped[at].busy = NEW_ARRAY(w->arena, uint64_t, w->words);
        s->mapped_count++;
    }
    FOR_EACH(range, web->ranges) fill_range(s->mapped[at].busy, *range);
    return s->mapped[at].slot;
}

static void add_to_heap(Arena *arena, SlotHeap *heap, LaterSlot item) {
    uint32_t at = heap->count;
    PUSH(arena, *heap, item);
    for (; at && heap->items[(at - 1) / 2].free_from > item.free_from; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

static void replace_top(SlotHeap *heap, LaterSlot item) {
    uint32_t at = 0;
    for (uint32_t child = 1; child < heap->count; child = 2 * at + 1) {
        if (child + 1 < heap->count && heap->items[child + 1].free_from < heap->items[child].free_from) child++;
        if (heap->items[child].free_from >= item.free_from) break;
        heap->items[at] = heap->items[child];
        at = child;
    }
    heap->items[at] = item;
}

/* Reuses the slot that was freed first, if that was before the web's life starts. */
static SlotId take_later_slot(const Webs *w, const Web *web) {
    assert(is_power_of_two(size_for(w, web)) && floor_log2(size_for(w, web)) < SIZE_CLASSES);
    SlotHeap *heap = &w->slots->heaps[floor_log2(size_for(w, web))];
    bool reuses = heap->count && heap->items[0].free_from <= web->ranges.items[0].start;
    LaterSlot taken = {reuses ? heap->items[0].slot : new_slot(w, web), LAST(web->ranges).end};
    if (reuses)
        replace_top(heap, taken);
    else
        add_to_heap(w->arena, heap, taken);
    return taken.slot;
}

SlotId slot_of_web(Webs *w, WebId id) {
    Web *web = web_at(w, id);
    if (web->slot) return web->slot;
    if (web->lives_beyond_ranges) {
        web->slot = new_slot(w, web);
        return web->slot;
    }
    if (!w->slots) w->slots = NEW(w->arena, SpillSlots);
    if (!web->stays_in_slot) web->slot = take_mapped_slot(w, web);
    if (!web->slot) web->slot = take_later_slot(w, web);
    return web->slot;
}
