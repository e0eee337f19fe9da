/* What the parts of the bitcode reader share. */
#pragma once
#include "read/bitstream.h"
#include "read/read.h"

enum {
    BLOCK_INFO = 0,
    BLOCK_MODULE = 8,
    BLOCK_ATTRIBUTE_LISTS,
    BLOCK_ATTRIBUTE_GROUPS,
    BLOCK_CONSTANTS,
    BLOCK_FUNCTION,
    BLOCK_IDENTIFICATION,
    BLOCK_METADATA = 15,
    BLOCK_ATTACHMENTS,
    BLOCK_TYPES = 17,
    BLOCK_BUNDLE_TAGS = 21,
    BLOCK_STRINGS = 23,
};

/* As much of a piece of metadata as lathe needs. */
typedef struct Metadata {
    Text text;                /* of a string */
    uint32_t value;           /* of a constant: its id plus 1 */
    uint32_t count;           /* of a plain node */
    const uint32_t *operands; /* each an id plus 1 */
} Metadata;

typedef VECTOR(Metadata) MetadataVector;
typedef VECTOR(Constant *) ConstantVector;

typedef struct Bitcode {
    Reader reader;
    const Module *module;
    BlockInfo info;
    Text stream_bytes;
    TypeVector types;
    VECTOR(const AttributeList *) attribute_lists;
    ConstantVector values; /* the globals' addresses, then the module's constants */
    MetadataVector metadata;
    bool has_weights;
    TextVector bundle_tags;
} Bitcode;

static inline SourceType *type_by_id(const Bitcode *bitcode, Trap *trap, uint64_t id) {
    if (UNLIKELY(id >= bitcode->types.count)) malformed_bitcode(trap, "a type is not defined");
    return bitcode->types.items[id];
}

static inline const AttributeList *attributes_by_id(const Bitcode *bitcode, Trap *trap, uint64_t id) {
    if (UNLIKELY(id > bitcode->attribute_lists.count)) malformed_bitcode(trap, "an attribute list is not defined");
    return id ? bitcode->attribute_lists.items[id - 1] : &no_attributes;
}

/* An alignment is stored as its logarithm plus 1, or 0 for none. */
static inline uint64_t decode_alignment(Trap *trap, uint64_t encoded) {
    if (UNLIKELY(encoded > 33)) malformed_bitcode(trap, "an alignment is too large");
    return (uint64_t)1 << encoded >> 1;
}

/* The operation of a binary instruction or constant, on operands of `type`. */
Op decode_binary(Trap *trap, uint64_t code, Type type);

void read_types(Bitcode *bitcode, Bitstream *stream, BitBlock *block);

/* Appends the block's constants to `constants`, whose first has the id `first_id`. Lower ids are the module's. */
void read_constants(const Bitcode *bitcode, Bitstream *stream, BitBlock *block, ConstantVector *constants,
                    uint32_t first_id);

/* Appends the block's metadata. Where `named` is given, it gets the names of named metadata, and `flags` the nodes
 * that llvm.module.flags lists. */
void read_metadata(Bitstream *stream, BitBlock *block, MetadataVector *metadata, TextVector *named, IndexVector *flags);

bool names_weights(const MetadataVector *metadata);

void read_bitcode_body(const Reader *reader, Function *function);
