/* Metadata as both readers leave it: one table of nodes, whose kinds and fields are those of bitcode's records.
 * Nothing in it is checked, so a missing node or field reads as empty. */
#pragma once
#include "ir/constant.h"

typedef uint32_t MetadataId; /* an index plus 1; 0 is null */

typedef enum MetadataKind {
    MD_NONE,
    MD_STRING,
    MD_VALUE, /* fields: a type and a value's number in bitcode */
    MD_TUPLE,
    MD_CONSTANT,
    MD_LOCATION = 7,
    MD_SUBRANGE = 13,
    MD_ENUMERATOR,
    MD_BASIC_TYPE,
    MD_FILE,
    MD_DERIVED_TYPE,
    MD_COMPOSITE_TYPE,
    MD_SUBROUTINE_TYPE,
    MD_UNIT,
    MD_SUBPROGRAM,
    MD_BLOCK,
    MD_BLOCK_FILE,
    MD_NAMESPACE,
    MD_TEMPLATE_TYPE,
    MD_TEMPLATE_VALUE,
    MD_GLOBAL_VARIABLE,
    MD_LOCAL_VARIABLE,
    MD_EXPRESSION,
    MD_IMPORT = 31,
    MD_MODULE,
    MD_MACRO,
    MD_MACRO_FILE,
    MD_GLOBAL_EXPRESSION = 37,
    MD_LABEL = 40,
    MD_ARGUMENT_LIST = 46,
} MetadataKind;

/* The fields of each kind. Field 0 of all but a tuple holds flags. */
enum { LOCATION_LINE = 1, LOCATION_COLUMN, LOCATION_SCOPE, LOCATION_INLINED_AT };
enum { SUBRANGE_COUNT = 1, SUBRANGE_LOWER, SUBRANGE_UPPER, SUBRANGE_STRIDE };
enum { ENUMERATOR_BITS = 1, ENUMERATOR_NAME, ENUMERATOR_WORDS };
enum { BASIC_TAG = 1, BASIC_NAME, BASIC_SIZE, BASIC_ALIGNMENT, BASIC_ENCODING };
enum { FILE_NAME = 1, FILE_FOLDER };
enum {
    TYPE_TAG = 1,
    TYPE_NAME,
    TYPE_FILE,
    TYPE_LINE,
    TYPE_SCOPE,
    TYPE_BASE,
    TYPE_SIZE,
    TYPE_ALIGNMENT,
    TYPE_OFFSET,
    TYPE_FLAGS,
    TYPE_EXTRA, /* of a derived type */
    TYPE_ELEMENTS = TYPE_EXTRA,
    TYPE_TABLE_HOLDER = 13,
    TYPE_TEMPLATE,
    TYPE_IDENTIFIER,
    TYPE_DISCRIMINATOR,
};
enum { SUBROUTINE_FLAGS = 1, SUBROUTINE_TYPES, SUBROUTINE_CONVENTION };
enum {
    UNIT_LANGUAGE = 1,
    UNIT_FILE,
    UNIT_PRODUCER,
    UNIT_EMISSION = 8,
    UNIT_ENUMS,
    UNIT_TYPES,
    UNIT_GLOBALS = 12,
    UNIT_IMPORTS,
    UNIT_MACROS = 15,
    UNIT_NAME_INDEX = 18,
};
enum {
    SUBPROGRAM_SCOPE = 1,
    SUBPROGRAM_NAME,
    SUBPROGRAM_SYMBOL,
    SUBPROGRAM_FILE,
    SUBPROGRAM_LINE,
    SUBPROGRAM_TYPE,
    SUBPROGRAM_OPENING_LINE,
    SUBPROGRAM_TABLE_HOLDER,
    SUBPROGRAM_TRAITS,
    SUBPROGRAM_TABLE_INDEX,
    SUBPROGRAM_FLAGS,
    SUBPROGRAM_UNIT,
    SUBPROGRAM_TEMPLATE,
    SUBPROGRAM_DECLARATION,
    SUBPROGRAM_RETAINED,
};
enum { BLOCK_SCOPE = 1, BLOCK_FILE, BLOCK_FILE_DISCRIMINATOR };
enum { NAMESPACE_SCOPE = 1, NAMESPACE_NAME };
enum { TEMPLATE_TYPE_NAME = 1, TEMPLATE_TYPE_TYPE };
enum { TEMPLATE_TAG = 1, TEMPLATE_NAME, TEMPLATE_TYPE, TEMPLATE_VALUE = 5 };
enum {
    STATIC_SCOPE = 1,
    STATIC_NAME,
    STATIC_SYMBOL,
    STATIC_FILE,
    STATIC_LINE,
    STATIC_TYPE,
    STATIC_IS_LOCAL,
    STATIC_IS_DEFINED,
    STATIC_DECLARATION,
    STATIC_TEMPLATE,
    STATIC_ALIGNMENT,
};
enum { LOCAL_SCOPE = 1, LOCAL_NAME, LOCAL_FILE, LOCAL_LINE, LOCAL_TYPE, LOCAL_ARGUMENT, LOCAL_FLAGS }; /* labels too */
enum { IMPORT_TAG = 1, IMPORT_SCOPE, IMPORT_ENTITY, IMPORT_LINE, IMPORT_NAME, IMPORT_FILE };
enum { MODULE_SCOPE = 2, MODULE_NAME };
enum { MACRO_KIND = 1, MACRO_LINE, MACRO_NAME, MACRO_VALUE, MACRO_FILE = MACRO_NAME, MACRO_NODES };
enum { GLOBAL_EXPRESSION_VARIABLE = 1, GLOBAL_EXPRESSION_EXPRESSION };

/* In field 0. The last two say that sizes and offsets are nodes, as they are from LLVM 21 on. */
enum { ENUMERATOR_IS_UNSIGNED = 2, NAMESPACE_IS_INLINE = 2, SIZE_IS_NODE = 2, COMPOSITE_SIZE_IS_NODE = 4 };

typedef struct Metadata {
    uint32_t kind;
    uint32_t count; /* of fields or characters */
    uint32_t shift; /* bitcode numbers each function's own nodes from the same start; this moves them to their place */
    union {
        const uint64_t *fields;
        const char *text;
        const Constant *constant;
    };
} Metadata;

typedef struct MetadataTable {
    VECTOR(Metadata) nodes;
    uint32_t shared; /* the nodes that no function owns */
} MetadataTable;

/* A variable of the IR, and a description of it. */
typedef struct DescribedGlobal {
    GlobalId global;
    MetadataId node;
} DescribedGlobal;

/* Null, or an id beyond the table, gives an empty node. */
static inline const Metadata *metadata_at(const MetadataTable *table, MetadataId id) {
    static const Metadata none;
    return id - 1 < table->nodes.count ? &table->nodes.items[id - 1] : &none;
}

static inline uint32_t field_count(const Metadata *node) { return node->kind == MD_STRING ? 0 : node->count; }

static inline uint64_t number_in(const Metadata *node, uint32_t field) {
    return field < field_count(node) ? node->fields[field] : 0;
}

/* The place of the node that a record calls `id`, or 0 where there is none. */
static inline MetadataId place_of_node(const MetadataTable *table, uint32_t shift, uint64_t id) {
    if (id > table->shared) id += shift;
    return id <= table->nodes.count ? (MetadataId)id : 0;
}

static inline MetadataId id_in(const MetadataTable *table, const Metadata *node, uint32_t field) {
    return place_of_node(table, node->shift, number_in(node, field));
}

static inline const Metadata *node_in(const MetadataTable *table, const Metadata *node, uint32_t field) {
    return metadata_at(table, id_in(table, node, field));
}

static inline Text metadata_text(const Metadata *node) {
    return node->kind == MD_STRING ? (Text){node->text, node->count} : TEXT("");
}

static inline Text text_in(const MetadataTable *table, const Metadata *node, uint32_t field) {
    return metadata_text(node_in(table, node, field));
}

/* False where the node is no integer of up to 64 bits. */
static inline bool metadata_integer(const Metadata *node, int64_t *number) {
    if (node->kind != MD_CONSTANT) return false;
    *number = node->constant->kind == CONSTANT_SMALL ? node->constant->small : 0;
    return node->constant->kind == CONSTANT_SMALL || node->constant->kind == CONSTANT_ZERO;
}

/* Runs its body with `id` as each member of a tuple in turn. Any other node has no members. */
#define FOR_MEMBERS(id, table, tuple)  \
    for (uint32_t id##_at = 0, id = 0; \
         (tuple)->kind == MD_TUPLE && id##_at < (tuple)->count && (id = id_in(table, tuple, id##_at), 1); id##_at++)
