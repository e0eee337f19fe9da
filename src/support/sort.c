/* A stable merge sort, from the bottom up, on short runs that are sorted by insertion. It is several times as fast as
 * qsort, which calls a function for each comparison. */
#include "support/sort.h"

enum { SHORT_RUN = 8 };

static void sort_run(Ranked *items, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        Ranked held = items[i];
        uint32_t at = i;
        for (; at && items[at - 1].weight < held.weight; at--) items[at] = items[at - 1];
        items[at] = held;
    }
}

/* Merges two runs that lie next to each other. The first loop has no branch on the weights, which would be hard to
 * predict. */
static void merge(const Ranked *first, const Ranked *second, const Ranked *end, Ranked *out) {
    const Ranked *middle = second;
    while (first < middle && second < end) {
        bool takes_second = second->weight > first->weight;
        *out++ = *(takes_second ? second : first);
        second += takes_second;
        first += !takes_second;
    }
    while (first < middle) *out++ = *first++;
    while (second < end) *out++ = *second++;
}

void sort_by_weight(Arena *arena, RankedVector *vector) {
    uint32_t count = vector->count;
    for (uint32_t at = 0; at < count; at += SHORT_RUN) sort_run(vector->items + at, MIN(SHORT_RUN, count - at));
    if (count <= SHORT_RUN) return;
    /* The items go back and forth between two arrays, and the vector keeps whichever they end in. */
    Ranked *spare = NEW_UNSET(arena, Ranked, count);
    vector->capacity = count;
    for (uint32_t width = SHORT_RUN; width < count; width *= 2) {
        Ranked *items = vector->items;
        for (uint32_t at = 0; at < count; at += 2 * width)
            merge(items + at, items + MIN(at + width, count), items + MIN(at + 2 * width, count), spare + at);
        vector->items = spare;
        spare = items;
    }
}
