/* An arena takes chunks of growing size from the system, and hands out memory from the newest. */
#include "support/arena.h"
#include "support/system.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct Chunk {
    struct Chunk *older;
    size_t size;
    char bytes[];
} Chunk;

enum { FIRST_CHUNK_SIZE = 64 << 10, LARGEST_GROWTH = 256 << 20, HUGE_PAGE = 2 << 20 };
enum { LIKELY_USED = 96 << 10 };

/* Faulting pages in one by one would take a tenth of a compilation's time. So a large chunk asks for huge pages, and a
 * small one for its first pages at once. Both are hints. */
static Chunk *new_chunk(Arena *arena, size_t size) {
    bool is_huge = size >= HUGE_PAGE / 2;
    size_t alignment = is_huge ? HUGE_PAGE : ARENA_ALIGNMENT;
    size_t whole = align_up(sizeof(Chunk) + size, alignment);
    Chunk *chunk = allocate_aligned(alignment, whole);
    if (!chunk) {
        arena->trap->lacks_memory = true;
        fail(arena->trap, "out of memory");
    }
    if (is_huge)
        prefer_huge_pages(chunk, whole);
    else if (!arena->first_size)
        prepare_pages(chunk, MIN(whole, LIKELY_USED));
    chunk->size = whole - sizeof(Chunk);
    return chunk;
}

static size_t room_in_next_chunk(const Arena *arena) {
    enum { GROWTH_FACTOR = 4 };
    if (arena->chunks) return MIN(arena->chunks->size * GROWTH_FACTOR, LARGEST_GROWTH);
    return arena->first_size ? arena->first_size : FIRST_CHUNK_SIZE;
}

void *arena_allocate_chunk(Arena *arena, size_t size) {
    if (size > SIZE_MAX / 4) fail(arena->trap, "out of memory");
    size = align_up(size, ARENA_ALIGNMENT);
    Chunk *chunk = new_chunk(arena, size + room_in_next_chunk(arena));
    chunk->older = arena->chunks;
    arena->chunks = chunk;
    arena->next = chunk->bytes + size;
    arena->end = chunk->bytes + chunk->size;
    ASAN_POISON_MEMORY_REGION(arena->next, chunk->size - size);
    return chunk->bytes;
}

static void free_chunks(Chunk *chunk) {
    while (chunk) {
        Chunk *older = chunk->older;
        free_aligned(chunk);
        chunk = older;
    }
}

/* Keeps only the newest chunk. */
void arena_reset(Arena *arena) {
    if (!arena->chunks) return;
    free_chunks(arena->chunks->older);
    arena->chunks->older = NULL;
    arena->next = arena->chunks->bytes;
    ASAN_POISON_MEMORY_REGION(arena->next, arena->chunks->size);
}

void arena_take_over(Arena *to, Arena *from) {
    arena_reset(from);
    if (!from->chunks || from->chunks->size <= (size_t)(to->end - to->next)) return;
    from->chunks->older = to->chunks;
    to->chunks = from->chunks;
    to->next = from->next;
    to->end = from->end;
    from->chunks = NULL;
    from->next = from->end = NULL;
}

void arena_free(Arena *arena) {
    free_chunks(arena->chunks);
    *arena = (Arena){.trap = arena->trap, .first_size = arena->first_size};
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

Text lowercase(Arena *arena, Text text) {
    char *lower = arena_copy(arena, text.data, text.size);
    for (size_t i = 0; i < text.size; i++)
        if (lower[i] >= 'A' && lower[i] <= 'Z') lower[i] = (char)(lower[i] - 'A' + 'a');
    return (Text){lower, text.size};
}

Text arena_join(Arena *arena, TextVector chunks) {
    size_t size = 0;
    FOR_EACH(chunk, chunks) size += chunk->size;
    char *data = arena_allocate(arena, size + 1);
    char *end = data;
    FOR_EACH(chunk, chunks)
        if (chunk->size) end = mempcpy(end, chunk->data, chunk->size);
    *end = 0;
    return (Text){data, size};
}

void *vector_grow(Arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t more, size_t item_size) {
    if (more > INT32_MAX - count) fail(arena->trap, "the input is too large: a table passes 2^31 entries");
    enum {
        FIRST_CAPACITY = 2,
        EXTRA_GROWTH = 4
    }; /* many vectors stay tiny, and the rest should leave that size fast */
    size_t usual = *capacity ? (size_t)*capacity * 2 + EXTRA_GROWTH : FIRST_CAPACITY;
    *capacity = (uint32_t)MIN(MAX(count + more, usual), INT32_MAX);
    void *grown = arena_allocate(arena, *capacity * item_size);
    return count ? memcpy(grown, items, count * item_size) : grown;
}
