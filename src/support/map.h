/* A hash map from text to nonzero numbers. It keeps pointers to its keys, and starts as all zeros. */
#pragma once
#include "support/arena.h"

typedef struct Map {
    struct MapEntry *entries;
    uint32_t count, capacity;
} Map;

uint32_t hash_text(Text key);
/* Returns 0 for an absent key. */
uint32_t map_get(const Map *map, Text key);
/* Returns the place of the key's number, which is 0 for a new key. The place is good until the next insertion. */
uint32_t *map_slot(Arena *arena, Map *map, Text key);
