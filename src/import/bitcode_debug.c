/* Reads the debug information among a body's records: locations, and the bindings of variables to values. */
#include "import/bitcode_body.h"

#include <assert.h>

/* The place in the module's table of the node that the body's records call `id`, counted from 1. */
static MetadataId debug_node(const BodyReader *reader, uint64_t id) {
    return place_of_node(&reader->front.module->metadata, reader->front.builder.function->global->metadata_shift, id);
}

static void add_debug_value(BodyReader *reader, uint32_t id) {
    const Constant *constant = constant_of(reader, id);
    add_debug_operand(reader->front.builder.function, constant, constant ? 0 : local_of(reader, id));
}

static void add_node_operand(BodyReader *reader, const Metadata *node) {
    enum { VALUE_ID = 1 }; /* the field after the value's type */
    if (node->kind == MD_VALUE) {
        add_debug_value(reader, (uint32_t)number_in(node, VALUE_ID));
        return;
    }
    const Constant *constant = node->kind == MD_CONSTANT ? node->constant : NULL;
    add_debug_operand(reader->front.builder.function, constant, UINT32_MAX);
}

/* The node is one operand, or a list of them. Returns how many there are. */
static uint32_t add_debug_values(BodyReader *reader, const Metadata *node) {
    if (node->kind != MD_ARGUMENT_LIST) {
        add_node_operand(reader, node);
        return 1;
    }
    uint32_t count = node->count;
    for (uint32_t i = 0; i < count; i++) add_node_operand(reader, metadata_by_id(reader, node->fields[i]));
    return count;
}

/* `nodes` has the ids of a debug intrinsic's arguments, indexed by BOUND_OPERANDS and its neighbours. */
static void bind(BodyReader *reader, BindingKind kind, const uint64_t *nodes, MetadataId inlined_at) {
    Binding binding = {
        .kind = kind, .variable = debug_node(reader, nodes[BOUND_VARIABLE]), .block = reader->front.builder.block};
    if (kind != BINDS_LABEL) {
        binding.expression = expression_of_node(metadata_by_id(reader, nodes[BOUND_EXPRESSION]));
        binding.operand_count = add_debug_values(reader, metadata_by_id(reader, nodes[BOUND_OPERANDS]));
    }
    if (kind == BINDS_ASSIGNMENT) {
        binding.address_expression = expression_of_node(metadata_by_id(reader, nodes[BOUND_ADDRESS_EXPRESSION]));
        binding.operand_count += add_debug_values(reader, metadata_by_id(reader, nodes[BOUND_ADDRESS]));
    }
    add_binding(reader->front.builder.function, binding, inlined_at);
}

static BindingKind kind_of_record(uint64_t code) {
    switch (code) {
    case CODE_DEBUG_DECLARE: return BINDS_ADDRESS;
    case CODE_DEBUG_ASSIGN: return BINDS_ASSIGNMENT;
    case CODE_DEBUG_LABEL: return BINDS_LABEL;
    default: assert(code == CODE_DEBUG_VALUE); return BINDS_VALUE;
    }
}

/* A record has its location, and then as many nodes of `order` as its kind needs. It counts nodes from 0. */
static void read_debug_record(BodyReader *reader, uint64_t code) {
    enum { ASSIGNMENT_ID = BOUND_EXPRESSION + 1 };
    static const uint8_t order[] = {BOUND_VARIABLE, BOUND_EXPRESSION,         BOUND_OPERANDS,
                                    ASSIGNMENT_ID,  BOUND_ADDRESS_EXPRESSION, BOUND_ADDRESS};
    SourceLocation location =
        location_of_node(&reader->front.module->metadata, metadata_by_id(reader, take(reader) + 1));
    uint64_t nodes[BINDING_ARGUMENTS] = {0};
    for (size_t i = 0; i < COUNT_OF(order) && left(reader); i++) nodes[order[i]] = take(reader) + 1;
    if (code != CODE_DEBUG_LOCAL) {
        bind(reader, kind_of_record(code), nodes, location.inlined_at);
        return;
    }
    add_debug_value(reader, reader->next_id - (uint32_t)(nodes[BOUND_OPERANDS] - 1));
    add_binding(reader->front.builder.function,
                (Binding){.variable = debug_node(reader, nodes[BOUND_VARIABLE]),
                          .expression = expression_of_node(metadata_by_id(reader, nodes[BOUND_EXPRESSION])),
                          .operand_count = 1,
                          .block = reader->front.builder.block},
                location.inlined_at);
}

static void read_location(BodyReader *reader) {
    SourceLocation *location = &reader->last_location;
    location->line = (uint32_t)take(reader);
    location->column = (uint32_t)take(reader);
    location->scope = debug_node(reader, take(reader));
    location->inlined_at = debug_node(reader, take(reader));
}

void read_debug_information(BodyReader *reader, uint64_t code) {
    if (code == CODE_LOCATION) read_location(reader);
    if (code == CODE_LOCATION || code == CODE_SAME_LOCATION) reader->location = reader->last_location;
    if (code >= CODE_DEBUG_VALUE && code <= CODE_DEBUG_LABEL) read_debug_record(reader, code);
}

void finish_located_instruction(BodyReader *reader) {
    Function *function = reader->front.builder.function;
    assert(function->debug);
    if (reader->called_binding == NO_BINDING)
        locate_instructions(function, reader->front.builder.block, reader->location);
    else
        bind(reader, (BindingKind)reader->called_binding, reader->called_with, reader->location.inlined_at);
    reader->location = (SourceLocation){0};
    reader->called_binding = NO_BINDING;
}

/* The function's own attachments come after its instructions, too late for reading those. But the first location names
 * a scope within its subprogram, or one that was inlined there. */
MetadataId find_body_subprogram(BodyReader *reader, BitBlock block) {
    enum { SCOPE = 2, INLINED_AT }; /* operands of a location */
    Bitstream stream = reader->stream;
    for (;;) {
        Entry entry = next_entry(&stream, &block);
        if (entry == ENTRY_END) return 0;
        if (entry == ENTRY_BLOCK_START) {
            BitBlock inner = enter_block(&stream);
            bool has_attachments = inner.id == BLOCK_ATTACHMENTS && next_record(&stream, &inner);
            if (has_attachments && attaches_to_function(&stream) && optional_operand(&stream, 0) == ATTACHMENT_DEBUG)
                return debug_node(reader, optional_operand(&stream, 1) + 1);
            skip_block(&stream, &inner);
        } else if (stream.code == CODE_LOCATION) {
            SourceLocation location = {.scope = debug_node(reader, optional_operand(&stream, SCOPE)),
                                       .inlined_at = debug_node(reader, optional_operand(&stream, INLINED_AT))};
            return outermost_subprogram(&reader->front.module->metadata, location);
        }
    }
}
