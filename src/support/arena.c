#include "support/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Chunk {
    struct Chunk *older;
    size_t size;
    char bytes[];
} Chunk;

enum { FIRST_CHUNK_SIZE = 64 << 10, LARGEST_GROWTH = 256 << 20 };

void *arena_allocate_chunk(Arena *arena, size_t size) {
    if (size > SIZE_MAX / 4) fail(arena->trap, "out of memory");
    size = align_up(size, 8);
    size_t chunk_size = size + (arena->chunks ? MIN(arena->chunks->size * 4, LARGEST_GROWTH) : FIRST_CHUNK_SIZE);
    Chunk *chunk = malloc(sizeof(Chunk) + chunk_size);
    if (!chunk) fail(arena->trap, "out of memory");
    *chunk = (Chunk){.older = arena->chunks, .size = chunk_size};
    arena->chunks = chunk;
    arena->next = chunk->bytes + size;
    arena->end = chunk->bytes + chunk_size;
    return chunk->bytes;
}

static void free_chunks(Chunk *chunk) {
    while (chunk) {
        Chunk *older = chunk->older;
        free(chunk);
        chunk = older;
    }
}

void arena_reset(Arena *arena) {
    if (!arena->chunks) return;
    free_chunks(arena->chunks->older);
    arena->chunks->older = NULL;
    arena->next = arena->chunks->bytes;
}

void arena_free(Arena *arena) {
    free_chunks(arena->chunks);
    *arena = (Arena){.trap = arena->trap};
}

Text arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *data = arena_allocate(arena, size + 1);
    va_start(arguments, format);
    vsnprintf(data, size + 1, format, arguments);
    va_end(arguments);
    return (Text){data, size};
}

void *vector_grow(Arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t more, size_t item_size) {
    if (more > INT32_MAX - count) fail(arena->trap, "the input is too large: a table passes 2^31 entries");
    *capacity = (uint32_t)MIN(MAX(count + more, *capacity ? (size_t)*capacity * 2 + 4 : 2), INT32_MAX);
    void *grown = arena_allocate(arena, *capacity * item_size);
    return count ? memcpy(grown, items, count * item_size) : grown;
}
