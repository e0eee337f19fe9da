/* A hash table with open addressing and linear probing. Its capacity is a power of two, and it is at most three
 * quarters full. Nothing is ever removed. */
#include "support/map.h"

#include <assert.h>

typedef struct MapEntry {
    Text key;
    uint32_t hash; /* never 0 in a used entry */
    uint32_t value;
} MapEntry;

enum { FIRST_CAPACITY = 16, GROWTH_FACTOR = 4 };

static uint64_t mix(uint64_t hash, uint64_t word) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15; /* its fraction, in 64 bits */
    hash = (hash ^ word) * golden_ratio;
    return hash ^ hash >> 32;
}

/* Takes a word at a time, of which the last may overlap the one before. The top bit is set, so that no hash is 0. */
uint32_t hash_text(Text key) {
    uint64_t hash = key.size;
    uint64_t tail = 0;
    if (key.size >= 8) {
        for (size_t i = 0; i + 8 < key.size; i += 8) hash = mix(hash, load_little(key.data + i, 8));
        tail = load_little(key.data + key.size - 8, 8);
    } else {
        for (size_t i = 0; i < key.size; i++) tail = tail << 8 | (uint8_t)key.data[i];
    }
    return (uint32_t)mix(mix(hash, tail), 0) | 1U << 31;
}

/* The key's entry, or the empty one where it would go. */
static MapEntry *probe(const Map *map, Text key, uint32_t hash) {
    assert(map->count < map->capacity); /* so there is an empty entry to stop at */
    for (uint32_t i = hash;; i++) {
        MapEntry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->hash || (entry->hash == hash && text_equal(entry->key, key))) return entry;
    }
}

static void grow(Arena *arena, Map *map) {
    Map old = *map;
    map->capacity = old.capacity ? old.capacity * GROWTH_FACTOR : FIRST_CAPACITY;
    map->entries = NEW_ARRAY(arena, MapEntry, map->capacity);
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.entries[i].hash) *probe(map, old.entries[i].key, old.entries[i].hash) = old.entries[i];
}

uint32_t map_get(const Map *map, Text key) { return map->count ? probe(map, key, hash_text(key))->value : 0; }

uint32_t *map_slot(Arena *arena, Map *map, Text key) {
    if (map->count >= map->capacity / 4 * 3) grow(arena, map);
    uint32_t hash = hash_text(key);
    MapEntry *entry = probe(map, key, hash);
    if (!entry->hash) {
        *entry = (MapEntry){.key = key, .hash = hash};
        map->count++;
    }
    return &entry->value;
}
