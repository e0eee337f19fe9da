/* Reads access types and the hints of loops. Whatever has an unknown shape says nothing.
 *
 * The nodes of clang's type-based alias information are:
 *
 *     a tag        the outermost struct, the type that is accessed, and the offset of that within the struct
 *     a type       its name, its parent, and 0
 *     a root       its name
 *
 * Two types may alias if one is an ancestor of the other, and `char`, just below the root, is everyone's. So a type is
 * known here by its ancestor just below `char`. That goes by its name, since a node that only one body uses has an id
 * that means another node in the next.
 *
 * A loop's node lists itself, and then its hints. Each of those is a name, and perhaps a number. */
#include "import/hint_nodes.h"

enum { TAG_STRUCT, TAG_TYPE, TAG_OFFSET };
enum { NODE_NAME, NODE_PARENT, HINT_NUMBER = 1 };
enum { DEEPEST_TYPE = 8, MOST_LOOP_HINTS = 32 };

static Metadata member_of(const NodeSource *nodes, Metadata node, uint32_t index) {
    return nodes->find(nodes->reader, node.kind == MD_TUPLE ? number_in(&node, index) : 0);
}

static Text name_of_node(const NodeSource *nodes, Metadata node) {
    Metadata name = member_of(nodes, node, NODE_NAME);
    return metadata_text(&name);
}

static bool read_number(const NodeSource *nodes, Metadata node, uint32_t index, int64_t *number) {
    Metadata member = member_of(nodes, node, index);
    return metadata_integer(&member, number);
}

static uint32_t number_type(const NodeSource *nodes, Metadata type) {
    for (unsigned depth = 0; depth < DEEPEST_TYPE; depth++) {
        Metadata parent = member_of(nodes, type, NODE_PARENT);
        if (text_is(name_of_node(nodes, parent), "omnipotent char")) {
            Text root = name_of_node(nodes, member_of(nodes, parent, NODE_PARENT));
            bool is_cxx = text_is(root, "Simple C++ TBAA");
            if (!is_cxx && !text_is(root, "Simple C/C++ TBAA")) return 0;
            return hash_text(name_of_node(nodes, type)) << 1 | is_cxx;
        }
        type = parent;
    }
    return 0;
}

static AccessTag tag_of_node(const NodeSource *nodes, Metadata node) {
    AccessTag tag = {.type = number_type(nodes, member_of(nodes, node, TAG_TYPE))};
    if (!tag.type) return tag;
    uint64_t outer = number_in(&node, TAG_STRUCT);
    int64_t offset = 0;
    bool is_field =
        outer != number_in(&node, TAG_TYPE) && outer <= nodes->shared && read_number(nodes, node, TAG_OFFSET, &offset);
    if (is_field && fits_unsigned(offset, FIELD_OFFSET_BITS) && fits_unsigned((int64_t)outer, 32 - FIELD_OFFSET_BITS))
        tag.field = (uint32_t)outer << FIELD_OFFSET_BITS | (uint32_t)offset;
    return tag;
}

void read_access_tag(const NodeSource *nodes, uint64_t id, Inst *access) {
    if (access->op != OP_LOAD && access->op != OP_STORE) return;
    bool is_shared = id - 1 < nodes->shared;
    uint64_t bytes = is_shared ? ~atomic_load_explicit(&nodes->tags[id - 1], memory_order_relaxed) : UINT64_MAX;
    if (bytes != UINT64_MAX) {
        memcpy(&access->tag, &bytes, sizeof bytes);
        return;
    }
    access->tag = tag_of_node(nodes, nodes->find(nodes->reader, id));
    memcpy(&bytes, &access->tag, sizeof bytes);
    if (is_shared) atomic_store_explicit(&nodes->tags[id - 1], ~bytes, memory_order_relaxed);
}

static void add_loop_hint(LoopHints *hints, Text name, int64_t number) {
    uint8_t count = (uint8_t)MIN((uint64_t)number, UINT8_MAX);
    if (text_is(name, "mustprogress")) hints->wishes |= LOOP_MUST_END;
    if (text_is(name, "vectorize.enable")) hints->wishes |= number ? LOOP_VECTORIZE : LOOP_NO_VECTORS;
    if (text_is(name, "isvectorized") && number) hints->wishes |= LOOP_NO_VECTORS;
    if (text_is(name, "vectorize.width")) hints->lanes = count;
    if (text_is(name, "interleave.count")) hints->interleaving = count;
    if (text_is(name, "unroll.enable")) hints->wishes |= LOOP_UNROLL;
    if (text_is(name, "unroll.full")) hints->wishes |= LOOP_UNROLL_FULLY;
    if (text_is(name, "unroll.disable")) hints->wishes |= LOOP_NO_UNROLLING;
    if (text_is(name, "unroll.count")) hints->unrolling = count;
}

void read_loop_hints(const NodeSource *nodes, uint64_t id, Inst *jump) {
    if (jump->op != OP_JUMP && jump->op != OP_BRANCH) return;
    Metadata loop = nodes->find(nodes->reader, id);
    for (uint32_t i = 1; i < MIN(field_count(&loop), MOST_LOOP_HINTS); i++) {
        Metadata hint = member_of(nodes, loop, i);
        Text name = name_of_node(nodes, hint);
        int64_t number = 0;
        read_number(nodes, hint, HINT_NUMBER, &number);
        if (text_strip(&name, "llvm.loop.")) add_loop_hint(&jump->loop_hints, name, number);
    }
}
