/* Reads clang's type-based alias information into an AccessTag. Its nodes are:
 *
 *     a tag        the outermost struct, the type that is accessed, and the offset of that within the struct
 *     a type       its name, its parent, and 0
 *     a root       its name
 *
 * Two types may alias if one is an ancestor of the other, and `char`, just below the root, is everyone's. So a type is
 * known here by its ancestor just below `char`. That goes by its name, since a node that only one body uses has an id
 * that means another node in the next. Whatever has another shape gives no tag. */
#include "import/bitcode_body.h"

enum { TAG_STRUCT, TAG_TYPE, TAG_OFFSET };
enum { NODE_NAME, NODE_PARENT };
enum { DEEPEST_TYPE = 8 };

static const Metadata *member_of(BodyReader *reader, const Metadata *node, uint32_t index) {
    return metadata_by_id(reader, node->kind == MD_TUPLE ? number_in(node, index) : 0);
}

static Text name_of_type(BodyReader *reader, const Metadata *type) {
    return metadata_text(member_of(reader, type, NODE_NAME));
}

static uint32_t number_type(BodyReader *reader, const Metadata *type) {
    for (unsigned depth = 0; depth < DEEPEST_TYPE; depth++) {
        const Metadata *parent = member_of(reader, type, NODE_PARENT);
        if (text_is(name_of_type(reader, parent), "omnipotent char")) {
            Text root = name_of_type(reader, member_of(reader, parent, NODE_PARENT));
            bool is_cxx = text_is(root, "Simple C++ TBAA");
            if (!is_cxx && !text_is(root, "Simple C/C++ TBAA")) return 0;
            return hash_text(name_of_type(reader, type)) << 1 | is_cxx;
        }
        type = parent;
    }
    return 0;
}

AccessTag read_access_tag(BodyReader *reader, uint64_t id) {
    const Metadata *node = metadata_by_id(reader, id);
    AccessTag tag = {.type = number_type(reader, member_of(reader, node, TAG_TYPE))};
    uint64_t outer = number_in(node, TAG_STRUCT);
    int64_t offset = 0;
    bool is_field = tag.type && outer != number_in(node, TAG_TYPE) && outer <= reader->front.module->metadata.shared &&
                    metadata_integer(member_of(reader, node, TAG_OFFSET), &offset);
    if (is_field && fits_unsigned(offset, FIELD_OFFSET_BITS) && fits_unsigned((int64_t)outer, 32 - FIELD_OFFSET_BITS))
        tag.field = (uint32_t)outer << FIELD_OFFSET_BITS | (uint32_t)offset;
    return tag;
}
