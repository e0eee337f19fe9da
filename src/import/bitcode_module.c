/* Reads the skeleton of a bitcode file: its globals and attributes here, and its types, constants and metadata through
 * the neighbouring files. A function's block is skipped, and only its place is kept.
 *
 *     'B' 'C' 0xc0de | identification | module: types, globals, constants, metadata, bodies ... | string table
 */
#include "import/bitcode.h"

#include <assert.h>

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

/* What a group of attributes belongs to. The parameters come after the result. */
#define OF_FUNCTION UINT32_MAX
enum { OF_RESULT, OF_FIRST_PARAMETER };

typedef struct AttributeGroup {
    uint32_t position;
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

/* Of the record at hand. One past its end is 0. */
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
    uint64_t end = start;
    while (operand(reader, end)) end++;
    *at = end + 1;
    return operand_text(&reader->stream, start, end - start);
}

/* Returns where a range of integers ends. Wide bounds take several words each, and one operand holds both counts. */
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
    uint64_t kind = operand(reader, at++);
    uint64_t argument = operand(reader, at);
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
        at += 2;
        for (uint64_t i = 0; i < argument && at < reader->stream.operands.count; i++) at = skip_range(reader, at, bits);
        return at;
    }
    default: malformed_bitcode(reader->trap, "an attribute has an unknown form");
    }
}

/* Each record is [id, position, attributes...]. */
static void read_attribute_groups(ModuleReader *reader, BitBlock *block) {
    while (next_record(&reader->stream, block)) {
        uint64_t id = operand(reader, 0);
        AttributeGroup group = {.position = (uint32_t)operand(reader, 1)};
        if (id > reader->stream.end / 8 || (group.position > MOST_PARAMETERS && group.position != OF_FUNCTION))
            malformed_bitcode(reader->trap, "an attribute group has a bad number");
        for (uint64_t at = 2; at < reader->stream.operands.count;) at = read_attribute(reader, at, &group.attributes);
        EXTEND_TO(reader->arena, reader->groups, id);
        reader->groups.items[id] = group;
    }
}

/* Each record is the ids of a list's groups. */
static void read_attribute_lists(ModuleReader *reader, BitBlock *block) {
    while (next_record(&reader->stream, block)) {
        AttributeList *list = NEW(reader->arena, AttributeList);
        FOR_EACH(id, reader->stream.operands) {
            if (*id >= reader->groups.count) malformed_bitcode(reader->trap, "an attribute group is not defined");
            const AttributeGroup *group = &reader->groups.items[*id];
            if (group->position == OF_FUNCTION)
                merge_attributes(reader->arena, &list->function, &group->attributes);
            else if (group->position == OF_RESULT)
                merge_attributes(reader->arena, &list->result, &group->attributes);
            else
                set_parameter_attributes(reader->arena, list, group->position - OF_FIRST_PARAMETER, &group->attributes);
        }
        PUSH(reader->arena, reader->bitcode->attribute_lists, list);
    }
}

/* The operands that the records of all globals start with. A comdat's starts with the first two. */
enum { NAME_OFFSET, NAME_SIZE, VALUE_TYPE, LINKAGE_CODE = 5, FEWEST_GLOBAL_OPERANDS };

static Text symbol_name(const ModuleReader *reader) {
    uint64_t offset = operand(reader, NAME_OFFSET);
    uint64_t size = operand(reader, NAME_SIZE);
    if (offset > reader->strings.size || size > reader->strings.size - offset)
        malformed_bitcode(reader->trap, "a name lies outside the string table");
    return (Text){reader->strings.data + offset, size};
}

/* Where a linkage has several codes, all but one are obsolete. */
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
    uint8_t storage;
    uint8_t partition_size; /* of the partition's name */
} GlobalRecord;

static uint64_t property(const ModuleReader *reader, uint8_t place) { return place ? operand(reader, place) : 0; }

static Global *read_global(ModuleReader *reader, GlobalRecord places) {
    Module *module = reader->module;
    require_operands(&reader->stream, FEWEST_GLOBAL_OPERANDS);
    if (reader->bitcode->values.count != module->globals.count)
        malformed_bitcode(reader->trap, "a global follows the constants");
    GlobalId id = add_global(module);
    PUSH(reader->arena, module->order, id);
    Global *global = module_global(module, id);
    PUSH(reader->arena, reader->bitcode->values, (Constant *)global->address);
    uint64_t section = property(reader, places.section);
    uint64_t comdat = property(reader, places.comdat);
    uint64_t visibility = property(reader, places.visibility);
    uint64_t model = property(reader, places.tls_model);
    uint64_t storage = property(reader, places.storage);
    if (section > reader->sections.count || comdat > module->comdats.count || visibility > VISIBILITY_PROTECTED ||
        model > TLS_LOCAL_EXEC || storage > STORAGE_EXPORTED)
        malformed_bitcode(reader->trap, "a global has a bad property");
    global->kind = places.kind;
    global->name = symbol_name(reader);
    global->type = type_by_id(reader->bitcode, reader->trap, operand(reader, VALUE_TYPE));
    global->linkage = decode_linkage(operand(reader, LINKAGE_CODE));
    global->alignment = decode_alignment(reader->trap, property(reader, places.alignment));
    if (section) global->section = reader->sections.items[section - 1];
    global->visibility = (uint8_t)visibility;
    global->storage = (uint8_t)storage;
    global->tls_model = (uint8_t)model;
    global->has_unnamed_address = property(reader, places.unnamed_address) == 1;
    global->comdat = (uint32_t)comdat;
    global->is_dso_local = property(reader, places.dso_local);
    if (property(reader, places.partition_size)) global->refused = "a partition";
    global->attributes = attributes_by_id(reader->bitcode, reader->trap, property(reader, places.attributes));
    return global;
}

static void expect_constant(ModuleReader *reader, const Constant **place, uint64_t id_plus_one) {
    if (id_plus_one) PUSH(reader->arena, reader->pending, (PendingConstant){place, id_plus_one - 1});
}

static void read_variable(ModuleReader *reader) {
    enum { FLAGS = 3, INITIALIZER, FILLED_OUTSIDE = 11, CODE_MODEL = 19 }; /* operands */
    enum { IS_CONSTANT = 1, ADDRESS_SPACE_SHIFT = 2 };                     /* within the flags */
    enum { KERNEL_MODEL = 3 };                                             /* medium and large come after it */
    Global *global =
        read_global(reader, (GlobalRecord){GLOBAL_VARIABLE, .alignment = 6, .section = 7, .visibility = 8,
                                           .tls_model = 9, .unnamed_address = 10, .storage = 12, .comdat = 13,
                                           .attributes = 14, .dso_local = 15, .partition_size = 17});
    global->is_constant = operand(reader, FLAGS) & IS_CONSTANT;
    place_in_address_space(reader->bitcode->module, global, operand(reader, FLAGS) >> ADDRESS_SPACE_SHIFT);
    global->is_far = operand(reader, CODE_MODEL) > KERNEL_MODEL;
    global->states_distance = operand(reader, CODE_MODEL);
    global->is_filled_outside = operand(reader, FILLED_OUTSIDE);
    global->is_defined = operand(reader, INITIALIZER);
    expect_constant(reader, &global->value, operand(reader, INITIALIZER));
}

static void read_function(ModuleReader *reader) {
    enum {
        CONVENTION = 3,
        IS_DECLARATION,
        COLLECTOR = 10,
        PROLOGUE = 12,
        PREFIX = 15,
        PERSONALITY,
        ADDRESS_SPACE = 18
    };
    Global *global = read_global(reader, (GlobalRecord){GLOBAL_FUNCTION, .attributes = 6, .alignment = 7, .section = 8,
                                                        .visibility = 9, .unnamed_address = 11, .storage = 13,
                                                        .comdat = 14, .dso_local = 17, .partition_size = 20});
    if (global->type->shape != SHAPE_FUNCTION)
        malformed_bitcode(reader->trap, "a function does not have a function type");
    global->convention = (uint16_t)operand(reader, CONVENTION);
    global->is_defined = !operand(reader, IS_DECLARATION);
    if (global->is_defined) PUSH(reader->arena, reader->bodies, global);
    if (operand(reader, COLLECTOR)) global->refused = "a garbage collector ('gc')";
    place_in_address_space(reader->bitcode->module, global, operand(reader, ADDRESS_SPACE));
    expect_constant(reader, &global->prologue, operand(reader, PROLOGUE));
    expect_constant(reader, &global->prefix, operand(reader, PREFIX));
    expect_constant(reader, &global->personality, operand(reader, PERSONALITY));
}

static void read_comdat(ModuleReader *reader) {
    enum { SELECTION = 2 }; /* an operand, whose values start at 1 */
    uint64_t selection = operand(reader, SELECTION) - 1;
    if (selection > COMDAT_SAME_SIZE) malformed_bitcode(reader->trap, "a comdat has a bad selection kind");
    PUSH(reader->arena, reader->module->comdats, (Comdat){symbol_name(reader), true, (ComdatSelection)selection});
}

static void read_alias(ModuleReader *reader, GlobalRecord places) {
    enum { ALIASEE = 4 };
    Global *global = read_global(reader, places);
    global->is_defined = true;
    expect_constant(reader, &global->value, operand(reader, ALIASEE) + 1);
}

static void read_module_record(ModuleReader *reader) {
    enum { STRING_TABLE_VERSION = 2 }; /* the format in which names lie in a table of their own */
    Module *module = reader->module;
    const Bitstream *stream = &reader->stream;
    switch (stream->code) {
    case CODE_VERSION:
        if (operand(reader, 0) != STRING_TABLE_VERSION)
            fail(reader->trap, "the bitcode is not from LLVM 15 to %d", NEWEST_LLVM);
        break;
    case CODE_TRIPLE: module->triple = record_text(stream); break;
    case CODE_LAYOUT: module->layout_string = record_text(stream); break;
    case CODE_ASSEMBLY: module->assembly = record_text(stream); break;
    case CODE_SOURCE_NAME: module->source_name = record_text(stream); break;
    case CODE_SECTION: PUSH(reader->arena, reader->sections, record_text(stream)); break;
    case CODE_COMDAT: read_comdat(reader); break;
    case CODE_VARIABLE: read_variable(reader); break;
    case CODE_FUNCTION: read_function(reader); break;
    case CODE_ALIAS:
        read_alias(reader, (GlobalRecord){GLOBAL_ALIAS, .visibility = 6, .storage = 7, .tls_model = 8,
                                          .unnamed_address = 9, .dso_local = 10, .partition_size = 12});
        break;
    case CODE_IFUNC:
        read_alias(reader, (GlobalRecord){GLOBAL_IFUNC, .visibility = 6, .dso_local = 7, .partition_size = 9});
        break;
    default: break;
    }
}

/* A body's place is that of its block's header, which enter_block reads again. */
static void note_body(ModuleReader *reader, uint64_t header, const BitBlock *block) {
    if (reader->bodies_found == reader->bodies.count)
        malformed_bitcode(reader->trap, "there are more bodies than functions");
    Global *global = reader->bodies.items[reader->bodies_found++];
    assert(global->is_defined && header < block->end);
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
    for (;;) {
        Entry entry = next_entry(stream, outer);
        if (entry == ENTRY_END) break;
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

static void read_module_flags(Module *module) {
    enum { KEY = 1, VALUE }; /* a flag's fields, after the one that says how to merge it */
    const MetadataTable *table = &module->metadata;
    const NamedMetadata *flags = find_named_metadata(module, "llvm.module.flags");
    if (!flags) return;
    FOR_EACH(id, flags->members) {
        const Metadata *node = metadata_at(table, *id);
        ModuleFlag flag = {.key = text_in(table, node, KEY), .text = text_in(table, node, VALUE)};
        metadata_integer(node_in(table, node, VALUE), &flag.number);
        PUSH(module->arena, module->flags, flag);
    }
}

static void finish_metadata(ModuleReader *reader) {
    Module *module = reader->module;
    MetadataTable *table = &module->metadata;
    table->shared = table->nodes.count;
    read_module_flags(module);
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
    enum { OFFSET_AT = 8, SIZE_AT = 12 }; /* in bytes, after a magic number and a version */
    if (input.data[0] == 'B') return input;
    uint64_t offset = load_little(input.data + OFFSET_AT, 4), size = load_little(input.data + SIZE_AT, 4);
    if (offset + size > input.size) fail(trap, "the bitcode is truncated");
    return (Text){input.data + offset, size};
}

/* Walks the file's outermost blocks, since the names come last but are needed first. Returns where the header of the
 * module's block is. */
static uint64_t find_module_and_strings(ModuleReader *reader) {
    Bitstream *stream = &reader->stream;
    BitBlock top = {.code_width = 2};
    uint64_t module_header = 0;
    bool has_strings = false;
    while (stream->position < stream->end) {
        if (next_entry(stream, &top) != ENTRY_BLOCK_START) {
            if (has_strings) break; /* padding */
            malformed_bitcode(reader->trap, "expected a block");
        }
        uint64_t header = stream->position;
        BitBlock block = enter_block(stream);
        if (block.id == BLOCK_IDENTIFICATION) {
            check_producer(reader, &block);
        } else if (block.id == BLOCK_MODULE) {
            if (module_header) fail(reader->trap, "a bitcode file with several modules is not supported");
            module_header = header;
        } else if (block.id == BLOCK_STRINGS) {
            if (next_record(stream, &block)) reader->strings = stream->blob;
            has_strings = true;
        }
        skip_block(stream, &block);
    }
    if (!module_header || !has_strings) fail(reader->trap, "the bitcode is truncated");
    return module_header;
}

void read_bitcode_module(Module *module, TypeVector *types) {
    enum { MAGIC_BITS = 32 };
    Arena *arena = module->arena;
    Bitcode *bitcode = NEW(arena, Bitcode);
    *bitcode = (Bitcode){
        .reader.read_body = read_bitcode_body, .module = module, .stream_bytes = unwrap(arena->trap, module->input)};
    ModuleReader reader = {.module = module, .bitcode = bitcode, .arena = arena, .trap = arena->trap};
    Bitstream *stream = &reader.stream;
    *stream = (Bitstream){.arena = arena,
                          .bytes = (const uint8_t *)bitcode->stream_bytes.data,
                          .position = MAGIC_BITS,
                          .end = bitcode->stream_bytes.size * 8,
                          .info = &bitcode->info};
    stream->position = find_module_and_strings(&reader);
    BitBlock block = enter_block(stream);
    read_module_block(&reader, &block);
    resolve_references(&reader);
    finish_metadata(&reader);
    FOR_EACH(type, bitcode->types) PUSH(arena, *types, *type);
    bitcode->reader.tags = NEW_ARRAY(arena, KnownTag, module->metadata.shared);
    module->reader = &bitcode->reader;
}
