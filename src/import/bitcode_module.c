#include "import/bitcode.h"

enum {
    CODE_VERSION = 1,
    CODE_TRIPLE,
    CODE_LAYOUT,
    CODE_ASSEMBLY,
    CODE_SECTION,
    CODE_VARIABLE = 7,
    CODE_FUNCTION,
    CODE_COMDAT = 12,
    CODE_ALIAS = 14,
    CODE_SOURCE_NAME = 16,
    CODE_IFUNC = 18,
};
enum { NEWEST_LLVM = 22, MOST_PARAMETERS = 1 << 20 };

/* A constant that a global's record names before the constants are read. */
typedef struct PendingConstant {
    const Constant **place;
    uint64_t id;
} PendingConstant;

typedef struct AttributeGroup {
    uint32_t position; /* UINT32_MAX for the function, 0 for the result, then the parameters */
    Attributes attributes;
} AttributeGroup;

typedef struct ModuleReader {
    Module *module;
    Bitcode *bitcode;
    Arena *arena;
    Trap *trap;
    Bitstream stream;
    Text strings;
    TextVector sections;
    VECTOR(AttributeGroup) groups;
    VECTOR(PendingConstant) pending;
    VECTOR(Global *) bodies; /* the functions that have one, in order */
    uint32_t bodies_found;

} ModuleReader;

static uint64_t operand(const ModuleReader *reader, uint64_t index) { return optional_operand(&reader->stream, index); }

static void check_producer(ModuleReader *reader, BitBlock *block) {
    enum { CODE_PRODUCER = 1, CODE_EPOCH };
    while (next_record(&reader->stream, block)) {
        Text version = record_text(&reader->stream);
        uint64_t major = 0;
        bool is_newer = reader->stream.code == CODE_EPOCH && operand(reader, 0);
        if (reader->stream.code == CODE_PRODUCER && text_strip(&version, "LLVM") &&
            text_to_number(text_split(&version, '.'), 10, &major))
            is_newer = major > NEWEST_LLVM;
        if (is_newer)
            fail(reader->trap, "the bitcode is from a newer LLVM (%llu); lathe reads that of LLVM 15 to %d",
                 (unsigned long long)major, NEWEST_LLVM);
    }
}

static Text take_terminated_text(ModuleReader *reader, uint64_t *at) {
    uint64_t start = *at;
    while (operand(reader, *at)) ++*at;
    return operand_text(&reader->stream, start, (*at)++ - start);
}

/* Returns where the range ends. */
static uint64_t skip_range(const ModuleReader *reader, uint64_t at, uint64_t bits) {
    if (bits <= 64) return at + 2;
    return at + 1 + (operand(reader, at) & UINT32_MAX) + (operand(reader, at) >> 32);
}

/* Returns where the next attribute starts. */
static uint64_t read_attribute(ModuleReader *reader, uint64_t at, Attributes *set) {
    enum { PLAIN, NUMBER, KEY = 3, KEY_AND_VALUE, NO_TYPE, TYPE, RANGE, RANGE_LIST };
    uint64_t form = operand(reader, at++);
    if (form == KEY || form == KEY_AND_VALUE) {
        Text key = take_terminated_text(reader, &at);
        add_string_attribute(reader->arena, set, key, form == KEY ? TEXT("") : take_terminated_text(reader, &at));
        return at;
    }
    uint64_t kind = operand(reader, at++), argument = operand(reader, at);
    add_attribute(reader->trap, set, kind, argument,
                  form == TYPE ? type_by_id(reader->bitcode, reader->trap, argument) : NULL);
    switch (form) {
    case PLAIN:
    case NO_TYPE: return at;
    case NUMBER:
    case TYPE: return at + 1;
    case RANGE: return skip_range(reader, at + 1, argument);
    case RANGE_LIST: {
        uint64_t bits = operand(reader, at + 1);
        for (at += 2; argument && at < reader->stream.operands.count; argument--) at = skip_range(reader, at, bits);
        return at;
    }
    default: malformed_bitcode(reader->trap, "an attribute has an unknown form");
    }
}

static void read_attribute_groups(ModuleReader *reader, BitBlock *block) {
    while (next_record(&reader->stream, block)) {
        uint64_t id = operand(reader, 0);
        AttributeGroup group = {.position = (uint32_t)operand(reader, 1)};
        if (id > reader->stream.end / 8 || (group.position > MOST_PARAMETERS && group.position != UINT32_MAX))
            malformed_bitcode(reader->trap, "an attribute group has a bad number");
        for (uint64_t at = 2; at < reader->stream.operands.count;) at = read_attribute(reader, at, &group.attributes);
        EXTEND_TO(reader->arena, reader->groups, id);
        reader->groups.items[id] = group;
    }
}

static void read_attribute_lists(ModuleReader *reader, BitBlock *block) {
    while (next_record(&reader->stream, block)) {
        AttributeList *list = NEW(reader->arena, AttributeList);
        FOR_EACH(id, reader->stream.operands) {
            if (*id >= reader->groups.count) malformed_bitcode(reader->trap, "an attribute group is not defined");
            const AttributeGroup *group = &reader->groups.items[*id];
            if (group->position && group->position != UINT32_MAX)
                set_parameter_attributes(reader->arena, list, group->position - 1, &group->attributes);
            else
                merge_attributes(reader->arena, group->position ? &list->function : &list->result, &group->attributes);
        }
        PUSH(reader->arena, reader->bitcode->attribute_lists, list);
    }
}

static Text symbol_name(const ModuleReader *reader) {
    uint64_t offset = operand(reader, 0), size = operand(reader, 1);
    if (offset > reader->strings.size || size > reader->strings.size - offset)
        malformed_bitcode(reader->trap, "a name lies outside the string table");
    return (Text){reader->strings.data + offset, size};
}

static Linkage decode_linkage(uint64_t code) {
    switch (code) {
    case 1:
    case 16: return LINKAGE_WEAK;
    case 2: return LINKAGE_APPENDING;
    case 3: return LINKAGE_INTERNAL;
    case 4:
    case 18: return LINKAGE_LINKONCE;
    case 7: return LINKAGE_EXTERN_WEAK;
    case 8: return LINKAGE_COMMON;
    case 9:
    case 13:
    case 14: return LINKAGE_PRIVATE;
    case 10:
    case 17: return LINKAGE_WEAK_ODR;
    case 11:
    case 19: return LINKAGE_LINKONCE_ODR;
    case 12: return LINKAGE_AVAILABLE_EXTERNALLY;
    default: return LINKAGE_EXTERNAL;
    }
}

/* Where each property stands in a global's record; 0 where that kind of global lacks it. */
typedef struct GlobalRecord {
    uint8_t kind, alignment, section, visibility, tls_model, unnamed_address, comdat, dso_local, attributes;
} GlobalRecord;

static uint64_t property(const ModuleReader *reader, uint8_t place) { return place ? operand(reader, place) : 0; }

static Global *read_global(ModuleReader *reader, GlobalRecord places) {
    Module *module = reader->module;
    require_operands(&reader->stream, 6);
    if (reader->bitcode->values.count != module->globals.count)
        malformed_bitcode(reader->trap, "a global follows the constants");
    GlobalId id = add_global(module);
    PUSH(reader->arena, module->order, id);
    Global *global = module_global(module, id);
    PUSH(reader->arena, reader->bitcode->values, (Constant *)global->address);
    uint64_t section = property(reader, places.section), comdat = property(reader, places.comdat);
    uint64_t visibility = property(reader, places.visibility), model = property(reader, places.tls_model);
    if (section > reader->sections.count || comdat > module->comdats.count || visibility > VISIBILITY_PROTECTED ||
        model > TLS_LOCAL_EXEC)
        malformed_bitcode(reader->trap, "a global has a bad property");
    global->kind = places.kind;
    global->name = symbol_name(reader);
    global->type = type_by_id(reader->bitcode, reader->trap, operand(reader, 2));
    global->linkage = decode_linkage(operand(reader, 5));
    global->alignment = decode_alignment(reader->trap, property(reader, places.alignment));
    if (section) global->section = reader->sections.items[section - 1];
    global->visibility = (uint8_t)visibility;
    global->tls_model = (uint8_t)model;
    global->has_unnamed_address = property(reader, places.unnamed_address) == 1;
    global->comdat = (uint32_t)comdat;
    global->is_dso_local = property(reader, places.dso_local);
    global->attributes = attributes_by_id(reader->bitcode, reader->trap, property(reader, places.attributes));
    return global;
}

static void expect_constant(ModuleReader *reader, const Constant **place, uint64_t id_plus_one) {
    if (id_plus_one) PUSH(reader->arena, reader->pending, (PendingConstant){place, id_plus_one - 1});
}

static void read_variable(ModuleReader *reader) {
    Global *global = read_global(reader, (GlobalRecord){GLOBAL_VARIABLE, .alignment = 6, .section = 7, .visibility = 8,
                                                        .tls_model = 9, .unnamed_address = 10, .comdat = 13,
                                                        .attributes = 14, .dso_local = 15});
    global->is_constant = operand(reader, 3) & 1;
    if (operand(reader, 3) >> 2) global->refused = "an address space";
    if (operand(reader, 19) > 3) global->refused = "a medium or large code model";
    global->is_defined = operand(reader, 4);
    expect_constant(reader, &global->value, operand(reader, 4));
}

static void read_function(ModuleReader *reader) {
    Global *global =
        read_global(reader, (GlobalRecord){GLOBAL_FUNCTION, .attributes = 6, .alignment = 7, .section = 8,
                                           .visibility = 9, .unnamed_address = 11, .comdat = 14, .dso_local = 17});
    if (global->type->shape != SHAPE_FUNCTION)
        malformed_bitcode(reader->trap, "a function does not have a function type");
    global->convention = (uint16_t)operand(reader, 3);
    global->is_defined = !operand(reader, 4);
    if (global->is_defined) PUSH(reader->arena, reader->bodies, global);
    if (operand(reader, 10)) global->refused = "a garbage collector ('gc')";
    if (operand(reader, 18)) global->refused = "an address space";
    expect_constant(reader, &global->prologue, operand(reader, 12));
    expect_constant(reader, &global->prefix, operand(reader, 15));
    expect_constant(reader, &global->personality, operand(reader, 16));
}

static void read_alias(ModuleReader *reader, GlobalRecord places) {
    Global *global = read_global(reader, places);
    global->is_defined = true;
    expect_constant(reader, &global->value, operand(reader, 4) + 1);
}

static void read_module_record(ModuleReader *reader) {
    enum { NO_DEDUPLICATE = 4 };
    Module *module = reader->module;
    const Bitstream *stream = &reader->stream;
    switch (stream->code) {
    case CODE_VERSION:
        if (operand(reader, 0) != 2) fail(reader->trap, "the bitcode is not from LLVM 15 to %d", NEWEST_LLVM);
        break;
    case CODE_TRIPLE: module->triple = record_text(stream); break;
    case CODE_LAYOUT: module->layout_string = record_text(stream); break;
    case CODE_ASSEMBLY: module->assembly = record_text(stream); break;
    case CODE_SOURCE_NAME: module->source_name = record_text(stream); break;
    case CODE_SECTION: PUSH(reader->arena, reader->sections, record_text(stream)); break;
    case CODE_COMDAT:
        PUSH(reader->arena, module->comdats, (Comdat){symbol_name(reader), true, operand(reader, 2) != NO_DEDUPLICATE});
        break;
    case CODE_VARIABLE: read_variable(reader); break;
    case CODE_FUNCTION: read_function(reader); break;
    case CODE_ALIAS:
        read_alias(reader, (GlobalRecord){GLOBAL_ALIAS, .visibility = 6, .tls_model = 8, .unnamed_address = 9,
                                          .dso_local = 10});
        break;
    case CODE_IFUNC: read_alias(reader, (GlobalRecord){GLOBAL_IFUNC, .visibility = 6, .dso_local = 7}); break;
    default: break;
    }
}

/* A body's place is that of its block's header, which enter_block reads again. */
static void note_body(ModuleReader *reader, uint64_t header, const BitBlock *block) {
    if (reader->bodies_found == reader->bodies.count)
        malformed_bitcode(reader->trap, "there are more bodies than functions");
    Global *global = reader->bodies.items[reader->bodies_found++];
    global->body_start = header;
    global->body_size = (block->end - header) / 8;
}

/* A record is a kind's number and then its name. Which number a kind has depends on the version of LLVM. */
static void read_metadata_kinds(ModuleReader *reader, BitBlock *block) {
    Bitstream *stream = &reader->stream;
    while (next_record(stream, block)) {
        uint64_t kind = operand(reader, 0);
        if (!stream->operands.count || kind > stream->end / 8)
            malformed_bitcode(reader->trap, "a kind of metadata has a bad number");
        Text name = operand_text(stream, 1, stream->operands.count - 1);
        if (!is_refused(&metadata_kinds, name)) continue;
        EXTEND_TO(reader->arena, reader->bitcode->refused_kinds, kind);
        reader->bitcode->refused_kinds.items[kind] = name;
    }
}

static void read_module_block(ModuleReader *reader, BitBlock *outer) {
    Bitstream *stream = &reader->stream;
    Bitcode *bitcode = reader->bitcode;
    for (Entry entry; (entry = next_entry(stream, outer)) != ENTRY_END;) {
        if (entry == ENTRY_RECORD) {
            read_module_record(reader);
            continue;
        }
        uint64_t header = stream->position;
        BitBlock block = enter_block(stream);
        switch (block.id) {
        case BLOCK_INFO: read_block_info(stream, &block, &bitcode->info); break;
        case BLOCK_ATTRIBUTE_GROUPS: read_attribute_groups(reader, &block); break;
        case BLOCK_ATTRIBUTE_LISTS: read_attribute_lists(reader, &block); break;
        case BLOCK_TYPES: read_types(bitcode, stream, &block); break;
        case BLOCK_CONSTANTS: read_constants(bitcode, stream, &block, &bitcode->values, 0); break;
        case BLOCK_METADATA: read_metadata(bitcode, stream, &block, &reader->module->metadata, reader->module); break;
        case BLOCK_METADATA_KINDS: read_metadata_kinds(reader, &block); break;
        case BLOCK_FUNCTION: note_body(reader, header, &block); break;
        case BLOCK_BUNDLE_TAGS:
            while (next_record(stream, &block)) PUSH(reader->arena, bitcode->bundle_tags, record_text(stream));
            break;
        default: break;
        }
        skip_block(stream, &block);
    }
    if (reader->bodies_found != reader->bodies.count) malformed_bitcode(reader->trap, "a function lacks its body");
}

static void finish_metadata(ModuleReader *reader) {
    Module *module = reader->module;
    MetadataTable *table = &module->metadata;
    table->shared = table->nodes.count;
    const NamedMetadata *flags = find_named_metadata(module, "llvm.module.flags");
    for (uint32_t i = 0; flags && i < flags->members.count; i++) {
        const Metadata *node = metadata_at(table, flags->members.items[i]);
        ModuleFlag flag = {.key = text_in(table, node, 1), .text = text_in(table, node, 2)};
        metadata_integer(node_in(table, node, 2), &flag.number);
        PUSH(reader->arena, module->flags, flag);
    }
    reader->bitcode->has_all_metadata = find_named_metadata(module, "llvm.dbg.cu");
    if (reader->bitcode->has_all_metadata)
        FOR_EACH(body, reader->bodies) read_body_metadata(reader->bitcode, &reader->stream, module, *body);
    reader->bitcode->has_weights = names_weights(table);
}

static void resolve_references(ModuleReader *reader) {
    const Bitcode *bitcode = reader->bitcode;
    FOR_EACH(pending, reader->pending) {
        if (pending->id >= bitcode->values.count)
            malformed_bitcode(reader->trap, "a global names a constant that is not defined");
        *pending->place = bitcode->values.items[pending->id];
    }

    for (GlobalId id = 0; id < reader->module->globals.count; id++) {
        Text name = module_global(reader->module, id)->name;
        if (!name.size) continue;
        uint32_t *slot = map_slot(reader->arena, &reader->module->global_ids, name);
        if (*slot) fail(reader->trap, "'@%.*s' is defined twice", TEXT_ARG(name));
        *slot = id + 1;
    }
}

/* Apple's tools put a header before the bitcode. */
static Text unwrap(Trap *trap, Text input) {
    if (input.data[0] == 'B') return input;
    uint64_t offset = load_little(input.data + 8, 4), size = load_little(input.data + 12, 4);
    if (offset + size > input.size) fail(trap, "the bitcode is truncated");
    return (Text){input.data + offset, size};
}

void read_bitcode_module(Module *module, TypeVector *types) {
    Arena *arena = module->arena;
    Bitcode *bitcode = NEW(arena, Bitcode);
    *bitcode =
        (Bitcode){.reader = {read_bitcode_body}, .module = module, .stream_bytes = unwrap(arena->trap, module->input)};
    ModuleReader reader = {.module = module, .bitcode = bitcode, .arena = arena, .trap = arena->trap};
    Bitstream *stream = &reader.stream;
    *stream = (Bitstream){.arena = arena,
                          .bytes = (const uint8_t *)bitcode->stream_bytes.data,
                          .position = 32,
                          .end = bitcode->stream_bytes.size * 8,
                          .info = &bitcode->info};

    /* The names come last in the file, so find them first. */
    BitBlock top = {.code_width = 2};
    uint64_t module_header = 0;
    bool has_strings = false;
    while (stream->position < stream->end) {
        Entry entry = next_entry(stream, &top);
        if (entry != ENTRY_BLOCK_START && has_strings) break; /* padding */
        if (entry != ENTRY_BLOCK_START) malformed_bitcode(reader.trap, "expected a block");
        uint64_t header = stream->position;
        BitBlock block = enter_block(stream);
        if (block.id == BLOCK_IDENTIFICATION) check_producer(&reader, &block);
        if (block.id == BLOCK_MODULE && module_header)
            fail(reader.trap, "a bitcode file with several modules is not supported");
        if (block.id == BLOCK_MODULE) module_header = header;
        if (block.id == BLOCK_STRINGS && next_record(stream, &block)) reader.strings = stream->blob;
        has_strings |= block.id == BLOCK_STRINGS;
        skip_block(stream, &block);
    }
    if (!module_header || !has_strings) fail(reader.trap, "the bitcode is truncated");

    stream->position = module_header;
    BitBlock block = enter_block(stream);
    read_module_block(&reader, &block);
    resolve_references(&reader);
    finish_metadata(&reader);
    FOR_EACH(type, bitcode->types) PUSH(arena, *types, *type);
    module->reader = &bitcode->reader;
}
