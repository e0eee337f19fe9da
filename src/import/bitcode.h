/* What the parts of the bitcode reader share. */
#pragma once
#include "import/bitstream.h"
#include "import/read.h"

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
    BLOCK_METADATA_KINDS,
    BLOCK_STRINGS = 23,
};

enum { CODE_DECLARE_BLOCKS = 1 }; /* the first record of a body */

/* Kinds of metadata that have the same number in every version of LLVM. */
enum {
    ATTACHMENT_DEBUG,
    ATTACHMENT_ACCESS_TYPE,
    ATTACHMENT_PROFILE,
    ATTACHMENT_LOOP = 18,
    ATTACHMENT_SECTION_PREFIX = 20,
    ATTACHMENT_ABSOLUTE,
    ATTACHMENT_ASSOCIATED,
    ATTACHMENT_CHECKED_TYPE = 32,
    ATTACHMENT_EXCLUDE,
    ATTACHMENT_TYPE_HASH = 36,
};
typedef VECTOR(Constant *) ConstantVector;

/* What the skeleton leaves for the readers of bodies. */
typedef struct Bitcode {
    Reader reader;
    const Module *module;
    BlockInfo info;
    Text stream_bytes;
    TypeVector types;
    VECTOR(const AttributeList *) attribute_lists;
    ConstantVector values; /* the globals' addresses, then the module's constants */

    bool has_weights;      /* the module's metadata mentions branch weights */
    bool has_all_metadata; /* the module's table holds the nodes of the bodies too */
    TextVector bundle_tags;
    TextVector refused_kinds; /* of metadata, by number; the others have no name here */
} Bitcode;

static inline void check_attachment(const Bitcode *bitcode, Trap *trap, uint64_t kind) {
    if (UNLIKELY(kind < bitcode->refused_kinds.count && bitcode->refused_kinds.items[kind].size))
        refuse_metadata(trap, bitcode->refused_kinds.items[kind]);
}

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
    enum { LARGEST_LOGARITHM = 32 };
    if (UNLIKELY(encoded > LARGEST_LOGARITHM + 1)) malformed_bitcode(trap, "an alignment is too large");
    return (uint64_t)1 << encoded >> 1;
}

/* The operation of a binary instruction or constant, on operands of `type`. */
Op decode_binary(Trap *trap, uint64_t code, Type type);

void read_types(Bitcode *bitcode, Bitstream *stream, BitBlock *block);

/* Appends the block's constants to `constants`, whose first has the id `first_id`. Lower ids are the module's. */
void read_constants(const Bitcode *bitcode, Bitstream *stream, BitBlock *block, ConstantVector *constants,
                    uint32_t first_id);

/* Appends the block's nodes. `module` is given for its own block, and null for that of a body. */
void read_metadata(const Bitcode *bitcode, Bitstream *stream, BitBlock *block, MetadataTable *table, Module *module);
/* Adds a body's nodes to the module's, which debug information needs all in one place. */
void read_body_metadata(const Bitcode *bitcode, Bitstream *stream, Module *module, Global *function);
/* Whether the table has the string "branch_weights". */
bool names_weights(const MetadataTable *table);

void read_bitcode_body(const Reader *reader, Function *function);
