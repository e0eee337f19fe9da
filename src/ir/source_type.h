/* Types as the input writes them, with their layout in memory. They are compared by structure and never interned, so a
 * worker can make its own without writing to the module. */
#pragma once
#include "ir/type.h"

enum { MAX_NESTING = 256, MAX_AGGREGATE_LEAVES = 1 << 16 };

/* What a data layout string can vary among the targets that lathe has. */
typedef struct DataLayout {
    uint8_t pointer_bits;
    uint8_t i128_alignment;
} DataLayout;

typedef enum Shape { SHAPE_SIMPLE, SHAPE_ARRAY, SHAPE_STRUCT, SHAPE_FUNCTION, SHAPE_OPAQUE } Shape;

typedef struct SourceType {
    Type type;                  /* TYPE_AGGREGATE for an array or a struct */
    uint8_t shape;              /* a Shape */
    bool packed;                /* of a struct: it has no padding */
    bool variadic;              /* of a function */
    bool laid_out;              /* lay_out_type has seen it */
    bool sized;                 /* and found that it has a size */
    uint16_t depth;             /* of nesting */
    uint64_t count;             /* elements, fields or parameters */
    struct SourceType *element; /* of an array or a vector; a function's result */
    struct SourceType **fields; /* or a function's parameters */
    Text name;                  /* of a named struct; for TYPE_REFUSED, what to call it in the refusal */

    /* Set by lay_out_type. */
    uint64_t size, alignment;
    uint64_t *offsets;
    uint32_t *first_leaves; /* of each field */
    uint32_t leaves;        /* the simple values within, or more than MAX_AGGREGATE_LEAVES */
} SourceType;

/* A simple value within an aggregate. */
typedef struct Leaf {
    Type type;
    uint64_t offset;
} Leaf;

SourceType *simple_type(Arena *arena, Type type);
SourceType *refused_type(Arena *arena, const char *name);
SourceType *sized_int_type(Arena *arena, uint64_t bits);
SourceType *array_type(Arena *arena, SourceType *element, uint64_t count);
SourceType *vector_type(Arena *arena, SourceType *element, uint64_t count);
/* x86_amx is the kilobyte that a tile can hold. */
static inline SourceType *tile_type(Arena *arena) { return vector_type(arena, simple_type(arena, TYPE_I32), 256); }
/* Neither copies `fields`. */
void define_struct(Arena *arena, SourceType *type, SourceType **fields, uint64_t count, bool packed);
SourceType *function_type(Arena *arena, SourceType *result, SourceType **fields, uint64_t count, bool variadic);

/* Does nothing to a type that is laid out already. */
void lay_out_type(Arena *arena, const DataLayout *layout, SourceType *type);
uint64_t natural_alignment(const DataLayout *layout, Type type);

/* Fails, naming the type, unless it has a size. */
void require_sized(Trap *trap, const SourceType *type);
bool same_type(const SourceType *a, const SourceType *b);

/* The `type->leaves` simple values of a sized type, in order. */
Leaf *list_leaves(Arena *arena, const SourceType *type);

static inline bool is_aggregate(const SourceType *type) { return type->type == TYPE_AGGREGATE; }

static inline SourceType *member_type(const SourceType *type, uint64_t index) {
    return type->shape == SHAPE_STRUCT ? type->fields[index] : type->element;
}

static inline uint64_t member_offset(const SourceType *type, uint64_t index) {
    return type->shape == SHAPE_STRUCT ? type->offsets[index] : index * type->element->size;
}
