/* The indexes that save a debugger from reading every unit:
 *
 *     .debug_names                                DWARF 5's hash table of names (section 6.1.1 of its standard)
 *     .debug_pubnames, .debug_pubtypes            the older lists of qualified names
 *     .debug_gnu_pubnames, .debug_gnu_pubtypes    the same with each name's kind, from which linkers make .gdb_index
 *     .debug_aranges                              the addresses of the unit's code
 *
 * Each names the unit that the linker sees, which may be a skeleton, and entries by their offsets in the full unit. */
#include "dwarf/writer.h"

#define ANONYMOUS_NAMESPACE TEXT("(anonymous namespace)")

static Text name_of(const Writer *w, const Metadata *node) {
    switch (node->kind) {
    case MD_NAMESPACE: {
        Text name = text_in(w->table, node, NAMESPACE_NAME);
        return name.size ? name : ANONYMOUS_NAMESPACE;
    }
    case MD_SUBPROGRAM: return text_in(w->table, node, SUBPROGRAM_NAME);
    case MD_GLOBAL_VARIABLE: return text_in(w->table, node, STATIC_NAME);
    case MD_LABEL: return text_in(w->table, node, LOCAL_NAME);
    case MD_ENUMERATOR: return text_in(w->table, node, ENUMERATOR_NAME);
    case MD_BASIC_TYPE: return text_in(w->table, node, BASIC_NAME);
    case MD_DERIVED_TYPE:
    case MD_COMPOSITE_TYPE: return text_in(w->table, node, TYPE_NAME);
    default: return TEXT("");
    }
}

static bool defines_type(const Writer *w, const Metadata *node) {
    if (node->kind == MD_COMPOSITE_TYPE) return !(number_in(node, TYPE_FLAGS) & DI_DECLARATION);
    unsigned tag = tag_of(w, node);
    if (node->kind == MD_DERIVED_TYPE) return tag != DW_TAG_MEMBER && tag != DW_TAG_VARIABLE;
    return node->kind == MD_BASIC_TYPE;
}

static bool defines_variable(const Metadata *node) {
    return node->kind == MD_GLOBAL_VARIABLE && number_in(node, STATIC_IS_DEFINED);
}

/* A name in .debug_names. */
typedef struct Name {
    Text text;
    uint32_t hash;
    IndexVector dies;
} Name;

typedef struct NameTable {
    VECTOR(Name) names;
    Map indices;      /* of the names, plus 1 */
    IndexVector tags; /* of all their entries. A tag is also the code of its abbreviation. */
    bool is_hashable; /* no name needs more than ASCII's folding of case */
} NameTable;

static uint32_t hash_name(Arena *arena, NameTable *table, Text text) {
    enum { START = 5381, FACTOR = 33, LAST_ASCII = 127 };
    Text folded = lowercase(arena, text);
    uint32_t hash = START;
    for (size_t i = 0; i < folded.size; i++) {
        if ((uint8_t)folded.data[i] > LAST_ASCII) table->is_hashable = false;
        hash = hash * FACTOR + (uint8_t)folded.data[i];
    }
    return hash;
}

static void add_name(Writer *w, NameTable *table, Text text, DieId die) {
    text = up_to_zero(text);
    if (!text.size) return;
    uint32_t *known = map_slot(w->arena, &table->indices, text);
    if (!*known) {
        Name name = {.text = text, .hash = hash_name(w->arena, table, text)};
        PUSH(w->arena, table->names, name);
        *known = table->names.count;
    }
    IndexVector *dies = &table->names.items[*known - 1].dies;
    if (!dies->count || LAST(*dies) != die) PUSH(w->arena, *dies, die);
    FOR_EACH(tag, table->tags)
        if (*tag == w->dies.items[die].tag) return;
    PUSH(w->arena, table->tags, w->dies.items[die].tag);
}

static NameTable list_names(Writer *w) {
    NameTable table = {.is_hashable = true};
    if (w->index_type) add_name(w, &table, TEXT(INDEX_TYPE_NAME), w->index_type);
    FOR_EACH(named, w->named) {
        const Metadata *node = metadata_at(w->table, named->node);
        if (!named->has_code && node->kind != MD_NAMESPACE && !defines_type(w, node) && !defines_variable(node))
            continue;
        add_name(w, &table, name_of(w, node), named->die);
        if (node->kind == MD_SUBPROGRAM) add_name(w, &table, text_in(w->table, node, SUBPROGRAM_SYMBOL), named->die);
        if (node->kind == MD_GLOBAL_VARIABLE) add_name(w, &table, text_in(w->table, node, STATIC_SYMBOL), named->die);
    }
    return table;
}

/* Sorts the names by their buckets, of which there are as many as names. Returns where each bucket starts, and after
 * those where the last one ends. */
static const uint32_t *sort_into_buckets(Arena *arena, NameTable *table) {
    uint32_t count = table->names.count;
    uint32_t *starts = NEW_ARRAY(arena, uint32_t, count + 1);
    Name *sorted = NEW_UNSET(arena, Name, count);
    for (uint32_t i = 0; i < count; i++) starts[table->names.items[i].hash % count]++;
    for (uint32_t bucket = 0; bucket < count; bucket++) starts[bucket + 1] += starts[bucket];
    for (uint32_t i = 0; i < count; i++) sorted[--starts[table->names.items[i].hash % count]] = table->names.items[i];
    table->names.items = sorted;
    return starts;
}

static Buffer list_abbreviations(const Writer *w, const NameTable *table) {
    enum { INDEX_OF_UNIT = 1, OFFSET_OF_ENTRY = 3 };
    static const uint8_t attributes[] = {INDEX_OF_UNIT, DW_FORM_UDATA, OFFSET_OF_ENTRY, DW_FORM_REF4, 0, 0};
    Buffer out = {.arena = w->arena};
    FOR_EACH(tag, table->tags) {
        put_uleb128(&out, *tag);
        put_uleb128(&out, *tag);
        put_bytes(&out, attributes, sizeof attributes);
    }
    put_byte(&out, 0);
    return out;
}

/* Each string gets a label, since in assembly text no offset from another could follow it when the linker merges. */
static void put_name_strings(Writer *w, const NameTable *table, DebugSection *index) {
    switch_section(w->e, section_of_strings(w));
    FOR_EACH(name, table->names) {
        put_link_value(index, (LinkValue){.plus = with_modifier(label_here(w->e), SECTION_OFFSET)}, OFFSET_SIZE);
        put_terminated(&w->e->piece->bytes, name->text);
    }
}

/* Appends each name's offset among the entries to `offsets`, and returns the entries. */
static Buffer list_name_entries(const Writer *w, const NameTable *table, Buffer *offsets) {
    Buffer entries = {.arena = w->arena};
    FOR_EACH(name, table->names) {
        put_little(offsets, entries.count, OFFSET_SIZE);
        FOR_EACH(die, name->dies) {
            put_uleb128(&entries, w->dies.items[*die].tag);
            put_byte(&entries, 0); /* the first unit */
            put_little(&entries, w->dies.items[*die].offset, OFFSET_SIZE);
        }
        put_byte(&entries, 0);
    }
    return entries;
}

void write_name_table(Writer *w, const DebugSection *unit) {
    enum { VERSION = 5 };
    NameTable table = list_names(w);
    uint32_t buckets = table.is_hashable ? table.names.count : 0; /* the hashes are optional */
    const uint32_t *starts = sort_into_buckets(w->arena, &table);
    Buffer abbreviations = list_abbreviations(w, &table);
    struct {
        uint32_t length, version, compile_units, own_type_units, other_type_units;
        uint32_t buckets, names, abbreviations_size, augmentation_size;
    } header = {.version = VERSION,
                .compile_units = 1,
                .buckets = buckets,
                .names = table.names.count,
                .abbreviations_size = abbreviations.count};
    DebugSection index = new_debug_section(w);
    Buffer *out = &index.bytes;
    put_bytes(out, &header, sizeof header);
    put_link_value(&index, offset_into(w, unit, 0), OFFSET_SIZE);
    for (uint32_t i = 0; i < buckets; i++) put_little(out, starts[i] < starts[i + 1] ? starts[i] + 1 : 0, 4);
    if (buckets)
        FOR_EACH(name, table.names) put_little(out, name->hash, 4);
    put_name_strings(w, &table, &index);
    Buffer entries = list_name_entries(w, &table, out);
    put_text(out, buffer_text(&abbreviations));
    put_text(out, buffer_text(&entries));
    set_unit_length(&index);
    emit_unless_empty(w, &index, ".debug_names");
}

/* What GNU's lists say of a name. */
enum { KIND_TYPE = 1 << 4, KIND_VARIABLE = 2 << 4, KIND_FUNCTION = 3 << 4, KIND_IS_STATIC = 1 << 7 };

static bool is_cxx(const Writer *w) {
    enum { CXX = 4, CXX_03 = 0x19, CXX_11, CXX_14 = 0x21, CXX_17 = 0x2a, CXX_20 };
    unsigned language = w->language;
    return language == CXX || language == CXX_03 || language == CXX_11 || language == CXX_14 || language == CXX_17 ||
           language == CXX_20;
}

/* Whether the entry stands in the unit or in a namespace. */
static bool is_at_top(const Writer *w, DieId die) {
    const Die *parent = &w->dies.items[w->dies.items[die].parent];
    return !parent->parent || parent->tag == DW_TAG_NAMESPACE;
}

/* Returns 0 for an entry that the lists leave out. */
static unsigned kind_of(const Writer *w, const NamedDie *named) {
    const Metadata *node = metadata_at(w->table, named->node);
    const Die *die = &w->dies.items[named->die];
    if (node->kind == MD_NAMESPACE) return KIND_TYPE;
    if (node->kind == MD_ENUMERATOR) return is_at_top(w, die->parent) ? KIND_VARIABLE | KIND_IS_STATIC : 0;
    if (defines_variable(node)) return KIND_VARIABLE | (number_in(node, STATIC_IS_LOCAL) ? KIND_IS_STATIC : 0);
    if (die->tag == DW_TAG_SUBPROGRAM && number_in(node, SUBPROGRAM_UNIT))
        return KIND_FUNCTION | (number_in(node, SUBPROGRAM_TRAITS) & SP_LOCAL ? KIND_IS_STATIC : 0);
    if (!defines_type(w, node) || !is_at_top(w, named->die)) return 0;
    return node->kind == MD_COMPOSITE_TYPE && is_cxx(w) ? KIND_TYPE : KIND_TYPE | KIND_IS_STATIC;
}

/* Writes "outer::inner::" for a scope. */
static void put_qualifier(const Writer *w, Buffer *out, MetadataId id, unsigned depth) {
    const Metadata *scope = metadata_at(w->table, id);
    if (!tag_of(w, scope) || depth == DEEPEST_SCOPE) return;
    bool is_function = scope->kind == MD_SUBPROGRAM;
    put_qualifier(w, out, is_function ? id_in(w->table, scope, SUBPROGRAM_SCOPE) : scope_of(w, scope), depth + 1);
    Text name = up_to_zero(name_of(w, scope));
    if (name.size) put_format(out, "%.*s::", TEXT_ARG(name));
}

/* `nodes` has the node of each entry that has one. An enumerator is in the scope of its enumeration. */
static Text qualified_name(const Writer *w, const NamedDie *named, const MetadataId *nodes) {
    const Metadata *node = metadata_at(w->table, named->node);
    Text name = up_to_zero(name_of(w, node));
    if (!name.size || !is_cxx(w)) return name;
    const Metadata *placed = node;
    if (node->kind == MD_ENUMERATOR) placed = metadata_at(w->table, nodes[w->dies.items[named->die].parent]);
    if (node->kind == MD_GLOBAL_VARIABLE && number_in(node, STATIC_DECLARATION))
        placed = node_in(w->table, node, STATIC_DECLARATION);
    bool is_function = node->kind == MD_SUBPROGRAM;
    Buffer out = {.arena = w->arena};
    put_qualifier(w, &out, is_function ? id_in(w->table, node, SUBPROGRAM_SCOPE) : scope_of(w, placed), 0);
    put_text(&out, name);
    return buffer_text(&out);
}

/* One of the two lists, as it grows. */
typedef struct PublicNames {
    DebugSection section;
    Map listed;
} PublicNames;

static PublicNames start_public_names(Writer *w, const DebugSection *unit) {
    enum { VERSION = 2 };
    PublicNames list = {.section = new_debug_section(w)};
    put_zeros(&list.section.bytes, OFFSET_SIZE); /* the length */
    put_little(&list.section.bytes, VERSION, 2);
    put_link_value(&list.section, offset_into(w, unit, 0), OFFSET_SIZE);
    put_little(&list.section.bytes, unit->bytes.count, OFFSET_SIZE);
    return list;
}

static void emit_public_names(Writer *w, PublicNames *list, const char *name) {
    put_zeros(&list->section.bytes, OFFSET_SIZE);
    set_unit_length(&list->section);
    emit_unless_empty(w, &list->section, name);
}

void write_public_names(Writer *w, const DebugSection *unit, bool has_kinds) {
    PublicNames types = start_public_names(w, unit);
    PublicNames others = start_public_names(w, unit);
    MetadataId *nodes = NEW_ARRAY(w->arena, MetadataId, w->dies.count);
    FOR_EACH(named, w->named) nodes[named->die] = named->node;
    FOR_EACH(named, w->named) {
        unsigned kind = kind_of(w, named);
        Text name = kind ? qualified_name(w, named, nodes) : TEXT("");
        if (!name.size) continue;
        PublicNames *list = defines_type(w, metadata_at(w->table, named->node)) ? &types : &others;
        uint32_t *is_listed = map_slot(w->arena, &list->listed, name);
        if (*is_listed) continue;
        *is_listed = true;
        /* The lists cannot lead into a type unit, so they lead to the unit that names it. */
        put_little(&list->section.bytes, w->dies.items[named->is_in_type_unit ? UNIT_DIE : named->die].offset,
                   OFFSET_SIZE);
        if (has_kinds) put_byte(&list->section.bytes, kind);
        put_terminated(&list->section.bytes, name);
    }
    emit_public_names(w, &others, has_kinds ? ".debug_gnu_pubnames" : ".debug_pubnames");
    emit_public_names(w, &types, has_kinds ? ".debug_gnu_pubtypes" : ".debug_pubtypes");
}

void write_address_ranges(Writer *w, const DebugSection *unit) {
    enum { VERSION = 2 };
    size_t entry_size = 2 * (size_t)w->address_size;
    DebugSection table = new_debug_section(w);
    put_zeros(&table.bytes, OFFSET_SIZE); /* the length */
    put_little(&table.bytes, VERSION, 2);
    put_link_value(&table, offset_into(w, unit, 0), OFFSET_SIZE);
    put_little(&table.bytes, w->address_size, 2); /* and no segments */
    put_padding(&table.bytes, entry_size);
    FOR_EACH(id, w->module->order) {
        const DebugSummary *summary = summary_with_code(w, *id);
        if (!summary) continue;
        put_link_value(&table, address_of(w, *id, summary->ranges.items[0].start), w->address_size);
        put_link_value(&table, size_of_range(w, *id, summary->ranges.items[0]), w->address_size);
    }
    put_zeros(&table.bytes, entry_size);
    set_unit_length(&table);
    emit_unless_empty(w, &table, ".debug_aranges");
}
