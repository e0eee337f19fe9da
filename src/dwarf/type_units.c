/* Type units. A class, structure, union or enumeration that has a name across the whole program gets a unit of its own,
 * of which the linker or the packager keeps one copy. Everywhere else it is a *stub*: a declaration with the signature
 * of that unit, and with only those members that something there names.
 *
 * No entry refers into another unit, so each unit has its own copies of the types that have no such name. */
#include "dwarf/writer.h"

static Text identifier_of(const Writer *w, const Metadata *type) { return text_in(w->table, type, TYPE_IDENTIFIER); }

/* Such a type would have to bring a copy of its function along. */
static bool is_within_function(const Writer *w, const Metadata *node) {
    for (unsigned depth = 0; depth < DEEPEST_SCOPE && node->kind; depth++) {
        if (node->kind == MD_SUBPROGRAM || node->kind == MD_BLOCK || node->kind == MD_BLOCK_FILE) return true;
        if (node->kind == MD_FILE || node->kind == MD_UNIT) return false;
        node = metadata_at(w->table, scope_of(w, node));
    }
    return false;
}

bool is_in_type_unit(const Writer *w, MetadataId id) {
    const Metadata *node = metadata_at(w->table, id);
    if (node->kind != MD_COMPOSITE_TYPE || id == w->unit_type) return false;
    uint64_t tag = number_in(node, TYPE_TAG);
    if (tag != DW_TAG_CLASS && tag != DW_TAG_STRUCTURE && tag != DW_TAG_UNION && tag != DW_TAG_ENUMERATION)
        return false;
    return identifier_of(w, node).size && !(number_in(node, TYPE_FLAGS) & DI_DECLARATION) &&
           !is_within_function(w, node);
}

void describe_stub(Writer *w, MetadataId id) {
    const Metadata *node = metadata_at(w->table, id);
    add_text(w, DW_AT_NAME, node, TYPE_NAME);
    add_flag(w, DW_AT_DECLARATION, true);
    add_form(w, DW_AT_SIGNATURE, DW_FORM_SIGNATURE);
    put_little(&w->attributes.bytes, extend_signature(0, identifier_of(w, node)), SIGNATURE_SIZE);
    uint32_t *is_listed = map_slot(w->arena, &w->listed_types, identifier_of(w, node));
    if (!*is_listed) PUSH(w->arena, w->unit_types, id);
    *is_listed = true;
}

static void write_type_unit(Writer *w, Module *module, MetadataId id) {
    uint64_t signature = extend_signature(0, identifier_of(w, metadata_at(w->table, id)));
    w->unit_type = id;
    start_dwarf_unit(w, DW_TAG_TYPE_UNIT);
    add_nonzero(w, DW_AT_LANGUAGE, w->language);
    add_section_offset(w, DW_AT_LINES, offset_into(w, &w->lines, 0));
    DieId type = die_of(w, id);
    fill_pending(w);
    DebugSection unit = lay_out_dies(w, w->is_split ? DW_UT_SPLIT_TYPE : DW_UT_TYPE, signature, type);
    SectionSpec spec = debug_section_named(w, w->version >= 5 ? ".debug_info" : ".debug_types");
    if (!w->is_split) {
        Text name = arena_format(w->arena, "type.%016llx", (unsigned long long)signature);
        PUSH(module->arena, module->comdats, (Comdat){name, true, COMDAT_ANY});
        spec.comdat = module->comdats.count;
    }
    emit_debug_section(w, &unit, spec);
}

void write_type_units(Writer *w, Module *module) {
    /* The list grows meanwhile, as these units have stubs of their own. */
    for (uint32_t i = 0; i < w->unit_types.count; i++) write_type_unit(w, module, w->unit_types.items[i]);
    w->unit_type = 0;
}
