/* A list of things that their owner must free, from which any one can be taken in constant time. */
#pragma once
#include <assert.h>

/* The first member of each thing in such a list, so a pointer to it can be cast to the thing. */
typedef struct Owned {
    struct Owned *next;
    struct Owned **link;               /* the pointer to this: the list's head, or the `next` of the one before */
    void (*free)(struct Owned *owned); /* only for a list of mixed kinds */
} Owned;

/* Puts it at the front. */
static inline void own(Owned **list, Owned *owned) {
    owned->next = *list;
    owned->link = list;
    if (*list) (*list)->link = &owned->next;
    *list = owned;
}

static inline void disown(Owned *owned) {
    assert(*owned->link == owned);
    *owned->link = owned->next;
    if (owned->next) owned->next->link = owned->link;
}
