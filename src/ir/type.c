/* The formats and the names of types. */
#include "ir/type.h"

unsigned significand_bits(Type type) {
    switch (element_of(type)) {
    case TYPE_BF16: return 7;
    case TYPE_F16: return 10;
    case TYPE_F32: return 23;
    case TYPE_F64: return 52;
    case TYPE_F80: return 64;
    default: return 112;
    }
}

static const char *scalar_name(Arena *arena, Type type) {
    if (is_int(type)) return arena_format(arena, "i%u", type_bits(type)).data;
    if (segment_of(type))
        return arena_format(arena, "ptr addrspace(%u)", FIRST_SEGMENT_SPACE + segment_of(type) - 1).data;
    if (is_pointer(type)) return "ptr";
    switch (type) {
    case TYPE_VOID: return "void";
    case TYPE_BF16: return "bfloat";
    case TYPE_F16: return "half";
    case TYPE_F32: return "float";
    case TYPE_F64: return "double";
    case TYPE_F80: return "x86_fp80";
    case TYPE_F128: return "fp128";
    case TYPE_AGGREGATE: return "an aggregate";
    case TYPE_LABEL: return "label";
    case TYPE_METADATA: return "metadata";
    case TYPE_FUNCTION: return "a function type";
    default: return "an unsupported type";
    }
}

const char *type_name(Arena *arena, Type type) {
    const char *element = scalar_name(arena, element_of(type));
    return is_vector(type) ? arena_format(arena, "<%u x %s>", type_lanes(type), element).data : element;
}
