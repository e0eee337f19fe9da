/* Reads a body's own metadata, and the block that attaches nodes to the function and to its instructions. */
#include "import/bitcode_body.h"
#include "import/hint_nodes.h"

/* Uses a stream of its own, since the reader's is in the middle of a record. */
static void read_own_metadata(BodyReader *reader) {
    Bitstream stream = reader->stream;
    stream.operands.count = stream.operands.capacity = 0;
    stream.position = reader->metadata_header;
    BitBlock block = enter_block(&stream);
    read_metadata(reader->bitcode, &stream, &block, &reader->metadata, NULL);
    reader->metadata_header = 0;
}

const Metadata *metadata_by_id(BodyReader *reader, uint64_t id) {
    const MetadataTable *shared = &reader->front.module->metadata;
    if (id <= shared->shared || reader->bitcode->has_all_metadata)
        return metadata_at(shared, place_of_node(shared, reader->front.builder.function->global->metadata_shift, id));
    if (reader->metadata_header) read_own_metadata(reader);
    return metadata_at(&reader->metadata, (MetadataId)(id - shared->shared));
}

static Metadata find_node(void *reader, uint64_t id) { return *metadata_by_id(reader, id); }

static void read_weights(BodyReader *reader, Value inst, const Metadata *node) {
    if (node->kind != MD_TUPLE || !text_is(metadata_text(metadata_by_id(reader, number_in(node, 0))), "branch_weights"))
        return;
    uint32_t *weights = NEW_UNSET(reader->front.arena, uint32_t, node->count);
    uint32_t count = 0;
    for (uint32_t i = 1; i < node->count; i++) {
        int64_t weight = 0;
        if (metadata_integer(metadata_by_id(reader, node->fields[i]), &weight)) weights[count++] = (uint32_t)weight;
    }
    front_weigh(&reader->front, inst, weights, count);
}

/* The node of !func_sanitize holds two constants, which UBSan reads from just before the function. */
static void read_checked_type(BodyReader *reader, uint64_t id) {
    Function *function = reader->front.builder.function;
    for (uint32_t part = 0; part < COUNT_OF(function->checked_type); part++) {
        const Metadata *node = metadata_by_id(reader, number_in(metadata_by_id(reader, id), part));
        function->checked_type[part] = node->kind == MD_CONSTANT && node->constant->type ? node->constant : NULL;
    }
}

/* The node holds two strings: what it is, and the prefix. */
static void read_section_prefix(BodyReader *reader, uint64_t id) {
    const Function *function = reader->front.builder.function;
    Text prefix = metadata_text(metadata_by_id(reader, number_in(metadata_by_id(reader, id), 1)));
    module_global(function->module, function->id)->section_prefix = prefix;
}

static void read_type_hash(BodyReader *reader, uint64_t id) {
    const Function *function = reader->front.builder.function;
    const Metadata *node = metadata_by_id(reader, number_in(metadata_by_id(reader, id), 0));
    set_type_hash(reader->trap, module_global(function->module, function->id),
                  node->kind == MD_CONSTANT ? node->constant : NULL);
}

static void read_own_attachments(BodyReader *reader) {
    const uint64_t *operands = reader->stream.operands.items;
    for (uint32_t i = 0; i < reader->stream.operands.count; i += 2) {
        check_attachment(reader->bitcode, reader->trap, operands[i]);
        if (operands[i] == ATTACHMENT_ASSOCIATED || operands[i] == ATTACHMENT_EXCLUDE)
            fail(reader->trap, "!associated and !exclude are not supported on a function");
        if (operands[i] == ATTACHMENT_CHECKED_TYPE) read_checked_type(reader, operands[i + 1] + 1);
        if (operands[i] == ATTACHMENT_TYPE_HASH) read_type_hash(reader, operands[i + 1] + 1);
        if (operands[i] == ATTACHMENT_SECTION_PREFIX) read_section_prefix(reader, operands[i + 1] + 1);
    }
}

static bool may_have_weights(BodyReader *reader) {
    metadata_by_id(reader, (uint64_t)reader->front.module->metadata.shared + 1); /* reads the body's own */
    return reader->bitcode->has_weights || names_weights(&reader->metadata);
}

static void read_instruction_attachments(BodyReader *reader, bool wants_weights) {
    const uint64_t *operands = reader->stream.operands.items;
    const Function *function = reader->front.builder.function;
    Value inst = operands[0] < reader->described.count ? reader->described.items[operands[0]] : 0;
    for (uint32_t i = 1; i < reader->stream.operands.count; i += 2) {
        check_attachment(reader->bitcode, reader->trap, operands[i]);
        if (wants_weights && inst && operands[i] == ATTACHMENT_PROFILE)
            read_weights(reader, inst, metadata_by_id(reader, operands[i + 1] + 1));
        if (!function->awaits_optimizer) continue;
        const NodeSource nodes = {find_node, reader, function->module->metadata.shared, function->module->reader->tags};
        if (operands[i] == ATTACHMENT_ACCESS_TYPE)
            read_access_tag(&nodes, operands[i + 1] + 1, inst_of(function, inst));
        if (operands[i] == ATTACHMENT_LOOP) read_loop_hints(&nodes, operands[i + 1] + 1, inst_of(function, inst));
    }
}

void read_attachments(BodyReader *reader, BitBlock *block) {
    if (!next_record(&reader->stream, block)) return;
    if (attaches_to_function(&reader->stream)) read_own_attachments(reader);
    bool wants_weights = reader->front.builder.function->optimizes && may_have_weights(reader);
    do {
        if (!attaches_to_function(&reader->stream)) read_instruction_attachments(reader, wants_weights);
    } while (next_record(&reader->stream, block));
}
