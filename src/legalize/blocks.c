/* memcpy, memmove and memset. */
#include "legalize/legalizer.h"

enum { MOST_INLINE_ACCESSES = 8, WIDEST_CHUNK_BITS = 128 };

static Type chunk_type(uint64_t size) {
    return size > 8 ? vector_of(TYPE_I8, (unsigned)size) : int_type(8 * (unsigned)size);
}

static Value filler(Builder *b, Type type, Value byte) {
    if (is_vector(type)) return build_splat(b, type, byte);
    return build_with_int(b, OP_MUL, build_convert(b, OP_ZEXT, type, byte), 0x0101010101010101);
}

/* The last chunk may overlap the one before it, unless each byte must be touched just once. */
static void expand_inline(Builder *b, const Inst *inst, uint64_t size, uint64_t widest) {
    struct {
        uint64_t offset;
        Value value;
    } chunks[MOST_INLINE_ACCESSES + 8];
    Access access = {inst->attribute, inst->flags & INST_VOLATILE};
    unsigned count = 0, stored = 0;
    for (uint64_t done = 0; done < size; count++) {
        uint64_t left = size - done, width = MIN(widest, (uint64_t)1 << floor_log2(left));
        if (width < left && width < widest && done >= 2 * width && !access.flags &&
            !legalizer_of(b)->target->lowering->needs_alignment)
            width *= 2;
        uint64_t offset = chunks[count].offset = MIN(done, size - width);
        Type type = chunk_type(width);
        bool repeats = count && type_of(b, chunks[count - 1].value) == type;
        chunks[count].value = inst->op != OP_MEMSET ? build_load(b, type, inst->arg[1], offset, access)
                              : repeats             ? chunks[count - 1].value
                                                    : filler(b, type, inst->arg[1]);
        done = offset + width;
        /* A move reads everything before it writes. */
        for (; stored <= count && (inst->op != OP_MEMMOVE || done == size); stored++)
            build_store(b, chunks[stored].value, inst->arg[0], chunks[stored].offset, access);
    }
}

/* Handles the bytes from `start` up to `end`, whose distance is a multiple of `width`. */
static void expand_as_loop(Builder *b, const Inst *inst, Value start, Value end, uint64_t width) {
    Access access = {(uint8_t)MIN(inst->attribute, floor_log2(width)), inst->flags & INST_VOLATILE};
    Type type = chunk_type(width);
    Value chunk = inst->op == OP_MEMSET ? filler(b, type, inst->arg[1]) : 0;
    Variable counter = new_variable(b, b->function->address_type, 0);
    BlockId body = new_block(b->function), exit = new_block(b->function);
    assign_variable(b, &counter, start);
    BlockId head = start_loop(b);
    Value at = read_variable(b, &counter);
    build_branch(b, build_compare(b, ICMP_NE, at, end), body, exit);
    start_block(b, body);
    if (inst->op != OP_MEMSET) chunk = build_load(b, type, build_binary(b, OP_ADD, inst->arg[1], at), 0, access);
    build_store(b, chunk, build_binary(b, OP_ADD, inst->arg[0], at), 0, access);
    assign_variable(b, &counter, build_with_int(b, OP_ADD, at, (int64_t)width));
    build_jump(b, head);
    start_block(b, exit);
}

void legalize_block_operation(Builder *b, const Inst *inst) {
    const Legalizer *legalizer = legalizer_of(b);
    bool may_use_vectors =
        legalizer->vector_bits >= WIDEST_CHUNK_BITS && !(function_flags(b->function) & ATTR_NOIMPLICITFLOAT);
    uint64_t widest = (may_use_vectors ? WIDEST_CHUNK_BITS : legalizer->word_bits) / 8;
    if (legalizer->target->lowering->needs_alignment) widest = MIN(widest, (uint64_t)1 << inst->attribute);
    int64_t size = 0;
    if (is_constant(b, inst->arg[2], &size) && (uint64_t)size <= MOST_INLINE_ACCESSES * widest) {
        expand_inline(b, inst, (uint64_t)size, widest);
    } else if (inst->flags & INST_INLINE) {
        Value whole_chunks = build_with_int(b, OP_AND, inst->arg[2], -(int64_t)widest);
        expand_as_loop(b, inst, build_size(b, 0), whole_chunks, widest);
        if (!is_constant(b, inst->arg[2], &size) || (uint64_t)size % widest)
            expand_as_loop(b, inst, whole_chunks, inst->arg[2], 1);
    } else {
        Value second = inst->op == OP_MEMSET ? build_convert(b, OP_ZEXT, TYPE_I32, inst->arg[1]) : inst->arg[1];
        build_runtime_call(b, op_info(inst->op)->name, TYPE_VOID, (Value[]){inst->arg[0], second, inst->arg[2]}, 3);
    }
}
