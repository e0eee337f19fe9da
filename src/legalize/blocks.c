/* memcpy, memmove and memset. A short block of known size becomes loads and stores of "chunks", each an integer or a
 * vector. Any other calls the C library, or where the input forbids that, becomes a loop. */
#include "legalize/legalizer.h"

#include <assert.h>

enum { MOST_INLINE_ACCESSES = 8, WIDEST_CHUNK_BITS = 128 };
/* What is left after the widest chunks takes at most one each of 8, 4, 2 and 1 bytes. */
enum { MOST_CHUNKS = MOST_INLINE_ACCESSES + 4 };

typedef struct Chunk {
    uint64_t offset;
    Value value;
} Chunk;

static Type chunk_type(uint64_t size) {
    return size > 8 ? vector_of(TYPE_I8, (unsigned)size) : int_type(8 * (unsigned)size);
}

/* A chunk with `byte` in each of its bytes. */
static Value filler(Builder *b, Type type, Value byte) {
    const int64_t one_in_each_byte = 0x0101010101010101;
    if (is_vector(type)) return build_splat(b, type, byte);
    return build_with_int(b, OP_MUL, build_convert(b, OP_ZEXT, type, byte), one_in_each_byte);
}

/* The size of the next chunk. With `may_overlap`, one wider chunk that reaches back into the bytes that are done takes
 * the place of several narrow ones. */
static uint64_t next_width(uint64_t done, uint64_t left, uint64_t widest, bool may_overlap) {
    uint64_t width = MIN(widest, (uint64_t)1 << floor_log2(left));
    if (may_overlap && width < left && width < widest && done >= 2 * width) return 2 * width;
    return width;
}

static void expand_inline(Builder *b, const Inst *inst, uint64_t size, uint64_t widest) {
    Chunk chunks[MOST_CHUNKS];
    Access access = {inst->attribute, inst->flags & INST_VOLATILE};
    /* A volatile block must have each byte touched just once. */
    bool may_overlap = !(inst->flags & INST_VOLATILE) && !needs_alignment(b->function);
    unsigned stored = 0;
    uint64_t done = 0;
    for (unsigned i = 0; done < size; i++) {
        assert(i < MOST_CHUNKS);
        uint64_t width = next_width(done, size - done, widest, may_overlap);
        Type type = chunk_type(width);
        Chunk *chunk = &chunks[i];
        chunk->offset = MIN(done, size - width);
        if (inst->op != OP_MEMSET)
            chunk->value = build_load(b, type, inst->arg[1], chunk->offset, access);
        else if (i && type_of(b, chunks[i - 1].value) == type)
            chunk->value = chunks[i - 1].value;
        else
            chunk->value = filler(b, type, inst->arg[1]);
        done = chunk->offset + width;

        /* A move reads everything before it writes. */
        if (inst->op == OP_MEMMOVE && done < size) continue;
        for (; stored <= i; stored++) build_store(b, chunks[stored].value, inst->arg[0], chunks[stored].offset, access);
    }
}

/* Handles the bytes from `start` up to `end`, whose distance is a multiple of `width`. */
static void expand_as_loop(Builder *b, const Inst *inst, Value start, Value end, uint64_t width) {
    Access access = {(uint8_t)MIN(inst->attribute, floor_log2(width)), inst->flags & INST_VOLATILE};
    Type type = chunk_type(width);
    Value chunk = inst->op == OP_MEMSET ? filler(b, type, inst->arg[1]) : 0;
    Variable counter = new_variable(b, b->function->address_type, 0);
    BlockId body = new_block(b->function);
    BlockId exit = new_block(b->function);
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
    bool may_use_vectors = legalizer->vector_bits >= WIDEST_CHUNK_BITS && may_add_vectors(b->function);
    uint64_t widest = (may_use_vectors ? WIDEST_CHUNK_BITS : legalizer->word_bits) / 8;
    if (needs_alignment(b->function)) widest = MIN(widest, (uint64_t)1 << inst->attribute);
    int64_t size = 0;
    bool is_known = is_constant(b, inst->arg[2], &size);
    if (is_known && (uint64_t)size <= MOST_INLINE_ACCESSES * widest) {
        expand_inline(b, inst, (uint64_t)size, widest);
    } else if (inst->flags & INST_INLINE) {
        Value whole_chunks = build_with_int(b, OP_AND, inst->arg[2], -(int64_t)widest);
        expand_as_loop(b, inst, build_size(b, 0), whole_chunks, widest);
        if (!is_known || (uint64_t)size % widest) expand_as_loop(b, inst, whole_chunks, inst->arg[2], 1);
    } else {
        Value second = inst->op == OP_MEMSET ? build_convert(b, OP_ZEXT, TYPE_I32, inst->arg[1]) : inst->arg[1];
        build_runtime_call(b, op_name(inst->op), TYPE_VOID, (Value[]){inst->arg[0], second, inst->arg[2]}, 3);
    }
}
