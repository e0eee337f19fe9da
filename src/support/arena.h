/* Arenas and the vectors that grow in them. Nothing is freed alone, and lack of memory springs the arena's trap.
 * A vector that grows leaves its old items in place, so a pointer taken earlier stays good for reading. */
#pragma once
#include "support/trap.h"

/* With LATHE_GUARD_ARENAS, AddressSanitizer sees each allocation's own bounds. */
#ifdef LATHE_GUARD_ARENAS
#include <sanitizer/asan_interface.h>
enum { ARENA_GAP = 8 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { ARENA_GAP = 0 };
#endif

/* What a Trap needs, which is more on Windows than any number does. */
enum { ARENA_ALIGNMENT = MAX(8, _Alignof(Trap)) };

typedef struct Arena {
    char *next, *end;     /* the free part of the current chunk */
    struct Chunk *chunks; /* the blocks of memory that it has taken from the system */
    Trap *trap;
    size_t first_size; /* of its first chunk, for one that is likely to stay small; or 0 */
} Arena;

/* The slow path of arena_allocate. */
void *arena_allocate_chunk(Arena *arena, size_t size);
/* Forgets every allocation, but keeps memory for the next ones. */
void arena_reset(Arena *arena);
/* Resets `from`. Where that then has more room than `to` has left, `to` goes on in that memory. */
void arena_take_over(Arena *to, Arena *from);
void arena_free(Arena *arena);

/* Uninitialized memory, aligned to ARENA_ALIGNMENT. */
static inline void *arena_allocate(Arena *arena, size_t size) {
    if (UNLIKELY(size >= (size_t)(arena->end - arena->next))) return arena_allocate_chunk(arena, size);
    void *result = arena->next;
    arena->next +=
        MIN(align_up(size, ARENA_ALIGNMENT) + ARENA_GAP, ARENA_GAP ? (size_t)(arena->end - arena->next) : SIZE_MAX);
    ASAN_UNPOISON_MEMORY_REGION(result, size);
    return result;
}

/* Forgets what was allocated since `earlier` was copied from the arena, if that all came from one chunk. The memory is
 * then used again while it is still in the cache. */
static inline void arena_give_back(Arena *arena, const Arena *earlier) {
    if (arena->end != earlier->end) return;
    ASAN_POISON_MEMORY_REGION(earlier->next, (size_t)(arena->next - earlier->next));
    arena->next = earlier->next;
}

static inline void *arena_zeroed(Arena *arena, size_t size) { return memset(arena_allocate(arena, size), 0, size); }

static inline void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = arena_allocate(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

static inline Text arena_text(Arena *arena, Text text) {
    return (Text){arena_copy(arena, text.data, text.size), text.size};
}

/* The result also ends in a NUL. */
Text arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
/* A copy of `text` with its ASCII letters in lower case. */
Text lowercase(Arena *arena, Text text);

/* The first two give zeroed memory. */
#define NEW(arena, type) ((type *)arena_zeroed(arena, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_zeroed(arena, sizeof(type) * (size_t)(count)))
#define NEW_UNSET(arena, type, count) ((type *)arena_allocate(arena, sizeof(type) * (size_t)(count)))

/* A growing array, which is empty when all zeros. The macros below may evaluate their arguments more than once. */
#define VECTOR(type)              \
    struct {                      \
        __typeof__(type) *items;  \
        uint32_t count, capacity; \
    }

/* The slow path of RESERVE: returns a copy of the items with room for `more`, and updates `*capacity`. */
void *vector_grow(Arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t more, size_t item_size);

/* Makes room for `more` items. */
#define RESERVE(arena, vector, more)                                                                              \
    (UNLIKELY((vector).capacity - (vector).count < (size_t)(more))                                                \
         ? (void)((vector).items = vector_grow(arena, (void *)(vector).items, (vector).count, &(vector).capacity, \
                                               more, sizeof(__typeof__(*(vector).items))))                        \
         : (void)0)

/* Starts a vector anew with `size` zeros, and room for `spare` more items. */
#define START_ZEROED(arena, vector, size, spare)                                                                       \
    ((vector).capacity = 0, (vector).count = (uint32_t)(size),                                                         \
     (vector).items =                                                                                                  \
         memset(vector_grow(arena, NULL, 0, &(vector).capacity, (size_t)(size) + (spare), sizeof(*(vector).items)), 0, \
                (size) * sizeof(*(vector).items)))

/* Makes `to` a vector with its own copy of the items of `from`, which may be the same. */
#define COPY_VECTOR(arena, to, from)                                                    \
    ((to).items = arena_copy(arena, (from).items, (from).count * sizeof *(from).items), \
     (to).capacity = (to).count = (from).count)

/* The item's expression must not touch the vector. */
#define PUSH(arena, vector, ...) (RESERVE(arena, vector, 1), (vector).items[(vector).count++] = (__VA_ARGS__))
#define LAST(vector) ((vector).items[(vector).count - 1])

/* Lengthens a vector with zeros until `index` is within it. */
#define EXTEND_TO(arena, vector, index) \
    while ((vector).count <= (index)) PUSH(arena, vector, (__typeof__(*(vector).items)){0})

/* Runs its body with `item` pointing to each of the items that the vector had at the start. */
#define FOR_EACH(item, vector)                                                                                  \
    for (__typeof__(*(vector).items) *item = (vector).items, *item##_end = item ? item + (vector).count : NULL; \
         item != item##_end; item++)

typedef VECTOR(uint32_t) IndexVector;
typedef VECTOR(Text) TextVector;

/* The result also ends in a NUL. */
Text arena_join(Arena *arena, TextVector chunks);
