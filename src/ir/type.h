/* The type of an IR value: a kind, a width and a number of lanes, packed in a word and compared with ==.
 *
 *              31    28  27  26          12  11           0
 *     scalar   | kind  | 0 |             bits             |
 *     vector   | kind  | 1 |  lanes - 1    | bits of lane |
 *
 * Most functions here take a scalar as they would a vector of one lane. */
#pragma once
#include "support/arena.h"

typedef uint32_t Type;

/* A pointer into a segment counts from a base that only the CPU knows. The segments are numbered from 1, and are LLVM's
 * address spaces from FIRST_SEGMENT_SPACE on. */
enum { SEGMENT_COUNT = 2, FIRST_SEGMENT_SPACE = 256 };

/* Pointers and aggregates exist only while the builder checks its input. Instructions hold integers in their place. */
typedef enum TypeKind {
    KIND_VOID,
    KIND_INT,
    KIND_FLOAT,
    KIND_BFLOAT,
    KIND_POINTER,
    KIND_LAST_POINTER = KIND_POINTER + SEGMENT_COUNT, /* one more for each segment */
    KIND_OTHER                                        /* aggregates, and what has no values: the width tells which */
} TypeKind;

enum { MAX_INT_BITS = 1 << 17, MAX_LANES = 1 << 13, MAX_LANE_BITS = 1024 };
enum { TYPE_KIND_SHIFT = 28, TYPE_VECTOR_FLAG = 1 << 27, TYPE_LANES_SHIFT = 12, TYPE_LANE_BITS_MASK = 0xfff };

#define SCALAR_TYPE(kind, bits) ((kind) << TYPE_KIND_SHIFT | (bits))
#define VECTOR_TYPE(element, lanes) ((element) | TYPE_VECTOR_FLAG | ((lanes)-1) << TYPE_LANES_SHIFT)

enum {
    TYPE_VOID = 0,
    TYPE_I1 = SCALAR_TYPE(KIND_INT, 1),
    TYPE_I8 = SCALAR_TYPE(KIND_INT, 8),
    TYPE_I16 = SCALAR_TYPE(KIND_INT, 16),
    TYPE_I32 = SCALAR_TYPE(KIND_INT, 32),
    TYPE_I64 = SCALAR_TYPE(KIND_INT, 64),
    TYPE_I128 = SCALAR_TYPE(KIND_INT, 128),
    TYPE_BF16 = SCALAR_TYPE(KIND_BFLOAT, 16),
    TYPE_F16 = SCALAR_TYPE(KIND_FLOAT, 16),
    TYPE_F32 = SCALAR_TYPE(KIND_FLOAT, 32),
    TYPE_F64 = SCALAR_TYPE(KIND_FLOAT, 64),
    TYPE_F80 = SCALAR_TYPE(KIND_FLOAT, 80),
    TYPE_F128 = SCALAR_TYPE(KIND_FLOAT, 128),
    TYPE_AGGREGATE = SCALAR_TYPE(KIND_OTHER, 0),
    TYPE_LABEL = SCALAR_TYPE(KIND_OTHER, 1),
    TYPE_METADATA = SCALAR_TYPE(KIND_OTHER, 2),
    TYPE_FUNCTION = SCALAR_TYPE(KIND_OTHER, 3),
    TYPE_REFUSED = SCALAR_TYPE(KIND_OTHER, 4),
};

static inline TypeKind type_kind(Type type) { return (TypeKind)(type >> TYPE_KIND_SHIFT); }
static inline bool is_vector(Type type) { return type & TYPE_VECTOR_FLAG; }
/* These three hold for vectors of such lanes too. */
static inline bool is_int(Type type) { return type_kind(type) == KIND_INT; }
static inline bool is_float(Type type) { return type_kind(type) == KIND_FLOAT || type_kind(type) == KIND_BFLOAT; }
static inline bool is_pointer(Type type) {
    return type_kind(type) >= KIND_POINTER && type_kind(type) <= KIND_LAST_POINTER;
}
static inline unsigned segment_of(Type type) { return is_pointer(type) ? type_kind(type) - KIND_POINTER : 0; }
static inline bool is_scalar_int(Type type) { return is_int(type) && !is_vector(type); }
/* Whether values of the type are numbers, pointers or vectors of them. */
static inline bool is_simple(Type type) { return type_kind(type) >= KIND_INT && type_kind(type) <= KIND_LAST_POINTER; }

/* The width of a scalar, or of one lane. */
static inline unsigned type_bits(Type type) {
    return type & (is_vector(type) ? TYPE_LANE_BITS_MASK : TYPE_VECTOR_FLAG - 1);
}
static inline unsigned type_lanes(Type type) {
    return is_vector(type) ? (type >> TYPE_LANES_SHIFT & (MAX_LANES - 1)) + 1 : 1;
}
static inline unsigned total_bits(Type type) { return type_bits(type) * type_lanes(type); }
/* The bytes that a load or a store touches. */
static inline unsigned store_size(Type type) { return (total_bits(type) + 7) / 8; }

static inline Type int_type(unsigned bits) { return SCALAR_TYPE((Type)KIND_INT, bits); }
static inline Type vector_of(Type element, unsigned lanes) { return VECTOR_TYPE(element, lanes); }
static inline Type element_of(Type type) { return SCALAR_TYPE((Type)type_kind(type), type_bits(type)); }
/* `element`, in as many lanes as `shape` has. */
static inline Type with_element(Type shape, Type element) {
    return is_vector(shape) ? vector_of(element, type_lanes(shape)) : element;
}
static inline Type with_bits(Type shape, unsigned bits) { return with_element(shape, int_type(bits)); }
/* The integer type of the same width and lanes. */
static inline Type as_int(Type type) {
    return (type & ((1U << TYPE_KIND_SHIFT) - 1)) | (Type)KIND_INT << TYPE_KIND_SHIFT;
}
static inline Type without_pointers(Type type) { return is_pointer(type) ? as_int(type) : type; }
/* A mask is a vector of i1, such as comparing two vectors gives. */
static inline bool is_mask(Type type) { return is_vector(type) && type_bits(type) == 1; }

/* Numbers the types from i1 to i64 that every target has registers for, from 1. Any other has 0. */
enum { SMALL_TYPES = 8 }; /* a bound on those numbers */
static inline unsigned small_type_of(Type type) {
    static const uint8_t by_width[66] = {[1] = 1, [8] = 2, [16] = 3, [32] = 4, [64] = 5};
    return by_width[MIN(type - int_type(0), COUNT_OF(by_width) - 1)];
}

/* The member of a set that stands for two such numbers: of an instruction's type, and of its first operand's. */
static inline uint64_t small_types_bit(unsigned result, unsigned operand) {
    return (uint64_t)1 << (result * SMALL_TYPES + operand);
}
/* The pairs whose result is no small type. */
#define NOT_SMALL_RESULTS low_mask(SMALL_TYPES)

/* The bytes that one lane takes in an OP_DATA constant. */
static inline unsigned lane_bytes(Type type) {
    unsigned bytes = (type_bits(type) + 7) / 8;
    return (unsigned)(bytes <= 8 ? round_up_to_power_of_two(bytes) : align_up(bytes, 8));
}

/* The stored bits of a floating-point type's significand. */
unsigned significand_bits(Type type);

/* As LLVM writes it. */
const char *type_name(Arena *arena, Type type);
