/* Reads a block of metadata into a table. A node keeps its record's operands as its fields, and its code as its kind.
 */
#include "import/bitcode.h"

/* The records that are not nodes, or whose codes are not their kinds. */
enum {
    CODE_NAME = 4,
    CODE_DISTINCT_NODE,
    CODE_KIND,
    CODE_NAMED_NODE = 10,
    CODE_STRINGS = 35,
    CODE_GLOBAL_ATTACHMENT,
    CODE_INDEX_OFFSET = 38,
    CODE_INDEX
};

/* Reads a 6-bit VBR number from `lengths`, at the bit `*position`, and moves that on. */
static uint64_t read_string_length(Trap *trap, Text lengths, uint64_t *position) {
    enum { CHUNK_BITS = 6, PAYLOAD_BITS = 5, CONTINUES = 1 << PAYLOAD_BITS, LARGEST_SHIFT = 32 };
    uint64_t length = 0;
    for (unsigned shift = 0;; shift += PAYLOAD_BITS) {
        if (*position / 8 >= lengths.size || shift > LARGEST_SHIFT)
            malformed_bitcode(trap, "metadata strings leave their blob");
        uint64_t chunk = load_little(lengths.data + *position / 8, 2) >> *position % 8;
        *position += CHUNK_BITS;
        length |= (chunk & (CONTINUES - 1)) << shift;
        if (!(chunk & CONTINUES)) return length;
    }
}

/* [count, size of the lengths], and a blob that has all the strings' lengths and then all their characters. */
static void read_strings(Bitstream *stream, MetadataTable *table) {
    Trap *trap = stream->arena->trap;
    uint64_t count = optional_operand(stream, 0);
    Text lengths = {stream->blob.data, optional_operand(stream, 1)};
    if (lengths.size > stream->blob.size) malformed_bitcode(trap, "metadata strings leave their blob");
    Text characters = text_after(stream->blob, lengths.size);
    uint64_t position = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t length = read_string_length(trap, lengths, &position);
        if (length > characters.size) malformed_bitcode(trap, "metadata strings leave their blob");
        PUSH(stream->arena, table->nodes, (Metadata){MD_STRING, (uint32_t)length, .text = characters.data});
        characters = text_after(characters, length);
    }
}

static Metadata read_node(const Bitcode *bitcode, const Bitstream *stream, uint32_t shift) {
    uint32_t count = stream->operands.count;
    uint32_t kind = stream->code == CODE_DISTINCT_NODE ? MD_TUPLE : (uint32_t)stream->code;
    if (kind == MD_STRING) return (Metadata){MD_STRING, count, .text = record_text(stream).data};
    if (kind == MD_CONSTANT) return (Metadata){0};
    if (kind == MD_VALUE && optional_operand(stream, 1) < bitcode->values.count)
        return (Metadata){MD_CONSTANT, .constant = bitcode->values.items[optional_operand(stream, 1)]};
    uint64_t *fields = arena_copy(stream->arena, stream->operands.items, count * sizeof(uint64_t));
    /* Most fields name a node by its index plus 1, so that 0 is null. A location's scope and the members of an argument
     * list cannot be null, and are stored without the 1. */
    if (kind == MD_LOCATION && count > LOCATION_SCOPE) {
        fields[LOCATION_SCOPE]++;
    } else if (kind == MD_ARGUMENT_LIST) {
        for (uint32_t i = 0; i < count; i++) fields[i]++;
    } else if (kind == MD_ENUMERATOR) {
        for (uint32_t i = ENUMERATOR_WORDS; i < count; i++) fields[i] = (uint64_t)decode_signed(fields[i]);
    }
    return (Metadata){kind, count, shift, .fields = fields};
}

static void read_named_node(Module *module, const Bitstream *stream, Text name) {
    IndexVector members = {0};
    FOR_EACH(id, stream->operands) PUSH(module->arena, members, (MetadataId)*id + 1);
    if (members.count) PUSH(module->arena, module->named_metadata, (NamedMetadata){name, members});
    TextVector *strings = recorded_strings(module, name);
    if (!strings) return;
    FOR_EACH(id, members) {
        const Metadata *node = metadata_at(&module->metadata, *id);
        for (uint32_t i = 0; i < field_count(node); i++)
            PUSH(module->arena, *strings, text_in(&module->metadata, node, i));
    }
}

/* [global, pairs of a kind and a node...] */
static void read_global_attachment(Module *module, const Bitstream *stream) {
    uint64_t id = optional_operand(stream, 0);
    if (id >= module->globals.count) return;
    for (uint32_t i = 1; i + 1 < stream->operands.count; i += 2) {
        uint64_t kind = stream->operands.items[i];
        MetadataId node = (MetadataId)stream->operands.items[i + 1] + 1;
        if (kind == ATTACHMENT_DEBUG) describe_global(module, (GlobalId)id, node);
        if (kind == ATTACHMENT_ABSOLUTE) module_global(module, (GlobalId)id)->is_absolute = true;
        if (kind == ATTACHMENT_EXCLUDE) module_global(module, (GlobalId)id)->is_excluded = true;
        if (kind == ATTACHMENT_SECTION_PREFIX)
            module_global(module, (GlobalId)id)->section_prefix =
                text_in(&module->metadata, metadata_at(&module->metadata, node), 1);
        if (kind == ATTACHMENT_ASSOCIATED) {
            const Metadata *value = node_in(&module->metadata, metadata_at(&module->metadata, node), 0);
            associate_global(module, (GlobalId)id, value->kind == MD_CONSTANT ? value->constant : NULL);
        }
    }
}

void read_metadata(const Bitcode *bitcode, Bitstream *stream, BitBlock *block, MetadataTable *table, Module *module) {
    uint32_t shift = module ? 0 : table->nodes.count - table->shared;
    Text name = {0};
    while (next_record(stream, block)) {
        switch (stream->code) {
        case CODE_STRINGS: read_strings(stream, table); break;
        case CODE_KIND:
        case CODE_INDEX_OFFSET:
        case CODE_INDEX: break;
        case CODE_NAME: name = record_text(stream); break;
        case CODE_NAMED_NODE:
            if (module) read_named_node(module, stream, name);
            break;
        case CODE_GLOBAL_ATTACHMENT:
            for (uint32_t i = 1; i < stream->operands.count; i += 2)
                check_attachment(bitcode, stream->arena->trap, stream->operands.items[i]);
            if (module) read_global_attachment(module, stream);
            break;
        default: PUSH(stream->arena, table->nodes, read_node(bitcode, stream, shift)); break;
        }
    }
}

void read_body_metadata(const Bitcode *bitcode, Bitstream *stream, Module *module, Global *function) {
    MetadataTable *table = &module->metadata;
    function->metadata_shift = table->nodes.count - table->shared;
    stream->position = function->body_start;
    BitBlock body = enter_block(stream);
    /* The block comes after the count of blocks and the constants, and before any instruction. */
    for (;;) {
        Entry entry = next_entry(stream, &body);
        if (entry == ENTRY_RECORD && stream->code == CODE_DECLARE_BLOCKS) continue;
        if (entry != ENTRY_BLOCK_START) return;
        BitBlock inner = enter_block(stream);
        if (inner.id == BLOCK_METADATA) read_metadata(bitcode, stream, &inner, table, NULL);
        skip_block(stream, &inner);
    }
}

bool names_weights(const MetadataTable *table) {
    FOR_EACH(node, table->nodes)
        if (text_is(metadata_text(node), "branch_weights")) return true;
    return false;
}
