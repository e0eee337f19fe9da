/* Expands the intrinsics that work on addresses and on blocks of memory. */
#include "import/intrinsics.h"

#include <assert.h>

Value expand_pointer_mask(Expansion *e) {
    return build_binary(e->b, OP_AND, e->x[0], build_resize(e->b, OP_ZEXT, e->type, e->x[1]));
}

/* Given a table and an offset into it, gives the table's address plus the i32 at that offset. */
Value expand_load_relative(Expansion *e) {
    Builder *b = e->b;
    Value entry = build_binary(b, OP_ADD, e->x[0], build_resize(b, OP_SEXT, e->type, e->x[1]));
    Value distance = build_load(b, TYPE_I32, entry, 0, aligned_to(4));
    return build_binary(b, OP_ADD, e->x[0], build_resize(b, OP_SEXT, e->type, distance));
}

/* An unsigned count of bytes of any width, in the width of an address. */
static Value byte_count(Builder *b, Value count) {
    int64_t known = 0;
    if (is_constant(b, count, &known)) return build_size(b, (uint64_t)known & low_mask(type_bits(type_of(b, count))));
    return build_resize(b, OP_ZEXT, b->function->address_type, count);
}

/* The operands are the destination, the source or the byte, the size, and whether the access is volatile. Before
 * LLVM 7 an alignment stood before that, which is only a hint. */
Value expand_memory_block(Expansion *e) {
    assert(e->op == OP_MEMCPY || e->op == OP_MEMMOVE || e->op == OP_MEMSET);
    require_shape(e, e->count <= 5 && def_of(e->b, e->x[e->count - 1])->op == OP_CONST);
    uint32_t alignment = parameter_attributes(e->call->attributes, 0)->alignment;
    if (e->op == OP_MEMSET)
        require_shape(e, type_of(e->b, e->x[1]) == TYPE_I8);
    else
        alignment = MIN(alignment, parameter_attributes(e->call->attributes, 1)->alignment);
    Value size = byte_count(e->b, e->x[2]);
    uint8_t flags = immediate(e, e->count - 1) ? INST_VOLATILE : 0;
    if (text_contains(e->callee->name, ".inline")) flags |= INST_INLINE;
    return build(e->b, (Inst){.op = (uint16_t)e->op,
                              .attribute = (uint8_t)floor_log2(alignment),
                              .flags = flags,
                              .arg = {e->x[0], e->x[1], size}});
}

Value expand_prefetch(Expansion *e) {
    enum { LOCALITY_MASK = 3, FOR_WRITING = 4 }; /* in the operation's attribute */
    bool is_of_data = immediate(e, 3);
    if (!is_of_data) return 0; /* a prefetch is only a hint, so one of instructions can be dropped */
    uint8_t attribute = (uint8_t)(immediate(e, 2) & LOCALITY_MASK);
    if (immediate(e, 1)) attribute |= FOR_WRITING;
    return build(e->b, (Inst){.op = OP_PREFETCH, .attribute = attribute, .arg = {e->x[0]}});
}
