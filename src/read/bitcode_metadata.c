#include "read/bitcode.h"

enum {
    CODE_OLD_STRING = 1,
    CODE_VALUE,
    CODE_NODE,
    CODE_NAME,
    CODE_DISTINCT_NODE,
    CODE_KIND,
    CODE_NAMED_NODE = 10,
    CODE_STRINGS = 35,
    CODE_GLOBAL_ATTACHMENT,
    CODE_INDEX_OFFSET = 38,
    CODE_INDEX,
};

/* A node's operands are followed by this many zeros, so that one that is too short for a module flag reads as empty. */
enum { FLAG_OPERANDS = 3 };

/* The blob has each string's length as a 6-bit VBR number, and then their characters. */
static void read_strings(Bitstream *stream, MetadataVector *metadata) {
    Trap *trap = stream->arena->trap;
    uint64_t count = optional_operand(stream, 0), lengths_size = optional_operand(stream, 1), position = 0;
    if (lengths_size > stream->blob.size) malformed_bitcode(trap, "metadata strings leave their blob");
    Text characters = text_after(stream->blob, lengths_size);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t length = 0;
        for (uint64_t shift = 0, chunk = 32; chunk & 32; shift += 5, position += 6) {
            if (position / 8 >= lengths_size || shift > 32)
                malformed_bitcode(trap, "metadata strings leave their blob");
            chunk = load_little(stream->blob.data + position / 8, 2) >> position % 8;
            length |= (chunk & 31) << shift;
        }
        if (length > characters.size) malformed_bitcode(trap, "metadata strings leave their blob");
        PUSH(stream->arena, *metadata, (Metadata){.text = {characters.data, length}});
        characters = text_after(characters, length);
    }
}

void read_metadata(Bitstream *stream, BitBlock *block, MetadataVector *metadata, TextVector *named,
                   IndexVector *flags) {
    while (next_record(stream, block)) {
        Metadata node = {0};
        switch (stream->code) {
        case CODE_STRINGS: read_strings(stream, metadata); continue;
        case CODE_KIND:
        case CODE_GLOBAL_ATTACHMENT:
        case CODE_INDEX_OFFSET:
        case CODE_INDEX: continue;
        case CODE_NAME:
            if (named) PUSH(stream->arena, *named, record_text(stream));
            continue;
        case CODE_NAMED_NODE:
            if (!named || !named->count) continue;
            if (!stream->operands.count) named->count--;
            if (!stream->operands.count || !text_is(LAST(*named), "llvm.module.flags")) continue;
            FOR_EACH(id, stream->operands) PUSH(stream->arena, *flags, (uint32_t)*id);
            continue;
        case CODE_OLD_STRING: node.text = record_text(stream); break;
        case CODE_VALUE: node.value = (uint32_t)optional_operand(stream, 1) + 1; break;
        case CODE_NODE:
        case CODE_DISTINCT_NODE:
            node.count = stream->operands.count;
            uint32_t *operands = NEW_ARRAY(stream->arena, uint32_t, node.count + FLAG_OPERANDS);
            for (uint32_t i = 0; i < node.count; i++) operands[i] = (uint32_t)stream->operands.items[i];
            node.operands = operands;
            break;
        default: break;
        }
        PUSH(stream->arena, *metadata, node);
    }
}

bool names_weights(const MetadataVector *metadata) {
    FOR_EACH(node, *metadata)
        if (text_is(node->text, "branch_weights")) return true;
    return false;
}
