/* Gives nodes their entries, each within that of its scope, and describes those that are not types. */
#include "dwarf/writer.h"

static bool is_type(const Metadata *node) { return node->kind == MD_DERIVED_TYPE || node->kind == MD_COMPOSITE_TYPE; }

unsigned tag_of(const Writer *w, const Metadata *node) {
    switch (node->kind) {
    case MD_DERIVED_TYPE:
        if (number_in(node, TYPE_FLAGS) & DI_STATIC_MEMBER) return w->version >= 5 ? DW_TAG_VARIABLE : DW_TAG_MEMBER;
        return (uint16_t)number_in(node, TYPE_TAG);
    case MD_BASIC_TYPE:
    case MD_COMPOSITE_TYPE:
    case MD_TEMPLATE_VALUE:
    case MD_IMPORT: return (uint16_t)number_in(node, TYPE_TAG);
    case MD_SUBRANGE: return DW_TAG_SUBRANGE;
    case MD_ENUMERATOR: return DW_TAG_ENUMERATOR;
    case MD_SUBROUTINE_TYPE: return DW_TAG_SUBROUTINE_TYPE;
    case MD_SUBPROGRAM: return DW_TAG_SUBPROGRAM;
    case MD_BLOCK: return DW_TAG_BLOCK;
    case MD_NAMESPACE: return DW_TAG_NAMESPACE;
    case MD_MODULE: return DW_TAG_MODULE;
    case MD_TEMPLATE_TYPE: return DW_TAG_TEMPLATE_TYPE;
    case MD_GLOBAL_VARIABLE: return DW_TAG_VARIABLE;
    case MD_LOCAL_VARIABLE: return number_in(node, LOCAL_ARGUMENT) ? DW_TAG_PARAMETER : DW_TAG_VARIABLE;
    case MD_LABEL: return DW_TAG_LABEL;
    default: return 0;
    }
}

/* Counts one more level of recursion. The caller lowers `depth` again. */
static void descend(Writer *w) {
    w->depth++;
    if (w->depth > DEEPEST_SCOPE)
        fail(w->arena->trap, "the scopes of debug information hold themselves, or nest more than %d deep",
             DEEPEST_SCOPE);
}

/* The definition of a member stands outside its class. */
MetadataId scope_of(const Writer *w, const Metadata *node) {
    if (node->kind == MD_SUBPROGRAM && number_in(node, SUBPROGRAM_DECLARATION)) return 0;
    if (node->kind == MD_BASIC_TYPE || node->kind == MD_SUBROUTINE_TYPE) return 0;
    if (is_type(node)) return id_in(w->table, node, TYPE_SCOPE);
    if (node->kind == MD_IMPORT || node->kind == MD_MODULE) return id_in(w->table, node, IMPORT_SCOPE);
    return id_in(w->table, node, LOCAL_SCOPE);
}

static bool has_entry(const Writer *w, MetadataId id) { return w->entries[id] >= w->root; }

static bool is_stub(const Writer *w, MetadataId id) { return w->has_type_units && is_in_type_unit(w, id); }

/* Makes the node an entry under `parent`, with those of its members. fill_pending gives them their attributes. */
static void adopt_die(Writer *w, MetadataId id, unsigned tag, DieId parent) {
    const Metadata *node = metadata_at(w->table, id);
    descend(w);
    DieId die = node->kind == MD_GLOBAL_VARIABLE ? new_first_die(w, tag, parent) : new_die(w, tag, parent);
    w->entries[id] = die;
    PUSH(w->arena, w->pending, (PendingDie){id, die});
    if (node->kind == MD_COMPOSITE_TYPE && !is_stub(w, id)) {
        MetadataId discriminator = id_in(w->table, node, TYPE_DISCRIMINATOR);
        if (metadata_at(w->table, discriminator)->kind == MD_DERIVED_TYPE)
            adopt_die(w, discriminator, DW_TAG_MEMBER, die);
        adopt_members(w, node_in(w->table, node, TYPE_ELEMENTS), die);
    } else if (node->kind == MD_SUBPROGRAM && number_in(node, SUBPROGRAM_UNIT) && !w->unit_type) {
        const Metadata *retained = node_in(w->table, node, SUBPROGRAM_RETAINED);
        FOR_MEMBERS(member, w->table, retained) die_of(w, member);
    }
    w->depth--;
}

/* Members keep their order, since a class adopts them all before anything can name one. Template parameters, bounds
 * and enumerators are shared among their owners, and get an entry in each. */
void adopt_members(Writer *w, const Metadata *list, DieId parent) {
    unsigned parent_tag = w->dies.items[parent].tag;
    FOR_MEMBERS(id, w->table, list) {
        const Metadata *member = metadata_at(w->table, id);
        unsigned tag = tag_of(w, member);
        bool is_shared = member->kind == MD_SUBRANGE || member->kind == MD_ENUMERATOR ||
                         member->kind == MD_TEMPLATE_TYPE || member->kind == MD_TEMPLATE_VALUE ||
                         (member->kind == MD_DERIVED_TYPE && !(number_in(member, TYPE_FLAGS) & DI_STATIC_MEMBER) &&
                          tag != DW_TAG_TYPEDEF);
        if (!tag || (has_entry(w, id) && !is_shared)) continue;
        adopt_die(w, id, tag, parent_tag == DW_TAG_VARIANT_PART ? new_die(w, DW_TAG_VARIANT, parent) : parent);
    }
}

DieId die_of(Writer *w, MetadataId id) {
    const Metadata *node = metadata_at(w->table, id);
    unsigned tag = tag_of(w, node);
    if (tag && has_entry(w, id)) return w->entries[id];
    if (!tag && node->kind != MD_BLOCK_FILE) return 0;
    descend(w);
    DieId parent = die_of(w, scope_of(w, node));
    w->depth--;
    if (!tag) return parent; /* a block that only changes the file */
    /* To make a class's entry makes those of its members too. */
    if (!has_entry(w, id)) adopt_die(w, id, tag, parent ? parent : w->root);
    return w->entries[id];
}

void add_link(Writer *w, unsigned attribute, const Metadata *node, unsigned field) {
    add_reference(w, attribute, die_of(w, id_in(w->table, node, field)));
}

void add_source(Writer *w, const Metadata *node, unsigned file_field) {
    uint32_t file = w->module->file_numbers[id_in(w->table, node, file_field)];
    if (!file || !number_in(node, file_field + 1)) return;
    add_number(w, DW_AT_DECL_FILE, file);
    add_number(w, DW_AT_DECL_LINE, number_in(node, file_field + 1));
}

void add_flags(Writer *w, uint64_t flags) {
    static const struct {
        uint32_t flag;
        uint16_t attribute;
    } meanings[] = {{DI_DECLARATION, DW_AT_DECLARATION},
                    {DI_ARTIFICIAL, DW_AT_ARTIFICIAL},
                    {DI_EXPLICIT, DW_AT_EXPLICIT},
                    {DI_VECTOR, DW_AT_GNU_VECTOR},
                    {DI_LVALUE, DW_AT_REFERENCE},
                    {DI_RVALUE, DW_AT_RVALUE_REFERENCE},
                    {DI_EXPORTS_SYMBOLS, DW_AT_EXPORT_SYMBOLS},
                    {DI_NORETURN, DW_AT_NORETURN},
                    {DI_ENUM_CLASS, DW_AT_ENUM_CLASS}};
    for (size_t i = 0; flags && i < COUNT_OF(meanings); i++)
        add_flag(w, meanings[i].attribute, flags & meanings[i].flag);
    /* DWARF counts from public to private, and LLVM the other way. */
    if (flags & DI_ACCESS) add_number(w, DW_AT_ACCESSIBILITY, DI_ACCESS + 1 - (flags & DI_ACCESS));
}

/* Gives `parent` a child for each parameter of a function type. The list starts with the result, and a null stands
 * for `...`. The entry that was being filled takes no more attributes after this. */
void add_parameter_types(Writer *w, const Metadata *type, DieId parent) {
    const Metadata *types = node_in(w->table, type, SUBROUTINE_TYPES);
    bool has_object = number_in(node_in(w->table, types, 1), TYPE_FLAGS) & DI_OBJECT_POINTER &&
                      node_in(w->table, types, 1)->kind == MD_DERIVED_TYPE;
    FOR_MEMBERS(id, w->table, types) {
        if (!id_at) continue;
        DieId die = new_die(w, id ? DW_TAG_PARAMETER : DW_TAG_MORE_PARAMETERS, parent);
        if (has_object && id_at == 1 && w->dies.items[parent].tag == DW_TAG_SUBPROGRAM)
            add_reference(w, DW_AT_OBJECT_POINTER, die);
        fill_die(w, die);
        add_reference(w, DW_AT_TYPE, die_of(w, id));
        add_flag(w, DW_AT_ARTIFICIAL,
                 is_type(metadata_at(w->table, id)) &&
                     number_in(metadata_at(w->table, id), TYPE_FLAGS) & DI_ARTIFICIAL);
    }
}

static void describe_virtual(Writer *w, const Metadata *node) {
    Buffer place = {.arena = w->arena};
    put_byte(&place, DW_OP_CONSTU);
    put_uleb128(&place, number_in(node, SUBPROGRAM_TABLE_INDEX));
    add_number(w, DW_AT_VIRTUALITY, number_in(node, SUBPROGRAM_TRAITS) & SP_VIRTUALITY);
    add_expression(w, DW_AT_TABLE_LOCATION, buffer_text(&place));
    add_link(w, DW_AT_CONTAINING_TYPE, node, SUBPROGRAM_TABLE_HOLDER);
}

/* A definition adds to its declaration only what differs. */
void describe_subprogram(Writer *w, const Metadata *node, DieId die) {
    const Metadata *declared = node_in(w->table, node, SUBPROGRAM_DECLARATION);
    const Metadata *type = node_in(w->table, node, SUBPROGRAM_TYPE);
    const Metadata *types = node_in(w->table, type, SUBROUTINE_TYPES);
    const Metadata *declared_types = node_in(w->table, node_in(w->table, declared, SUBPROGRAM_TYPE), SUBROUTINE_TYPES);
    uint64_t flags = number_in(node, SUBPROGRAM_FLAGS);
    uint64_t traits = number_in(node, SUBPROGRAM_TRAITS);
    add_link(w, DW_AT_SPECIFICATION, node, SUBPROGRAM_DECLARATION);
    if (id_in(w->table, declared, SUBPROGRAM_SYMBOL) != id_in(w->table, node, SUBPROGRAM_SYMBOL))
        add_text(w, DW_AT_LINKAGE_NAME, node, SUBPROGRAM_SYMBOL);
    add_source(w, node, SUBPROGRAM_FILE);
    if (id_in(w->table, types, 0) != id_in(w->table, declared_types, 0)) add_link(w, DW_AT_TYPE, types, 0);
    adopt_members(w, node_in(w->table, node, SUBPROGRAM_TEMPLATE), die);
    if (declared->kind) return;
    add_text(w, DW_AT_NAME, node, SUBPROGRAM_NAME);
    add_flag(w, DW_AT_PROTOTYPED, w->states_prototypes && flags & DI_PROTOTYPED);
    if (number_in(type, SUBROUTINE_CONVENTION) > DW_CC_NORMAL)
        add_number(w, DW_AT_CONVENTION, number_in(type, SUBROUTINE_CONVENTION));
    if (traits & SP_VIRTUALITY) describe_virtual(w, node);
    add_flag(w, DW_AT_EXTERNAL, !(traits & SP_LOCAL));
    add_flag(w, DW_AT_MAIN, traits & SP_MAIN);
    add_flag(w, DW_AT_DELETED, traits & SP_DELETED && w->version >= 5);
    add_flags(w, number_in(node, SUBPROGRAM_UNIT) ? flags : flags | DI_DECLARATION);
}

void describe_local(Writer *w, const Metadata *node) {
    add_text(w, DW_AT_NAME, node, LOCAL_NAME);
    add_source(w, node, LOCAL_FILE);
    if (node->kind == MD_LABEL) return;
    add_link(w, DW_AT_TYPE, node, LOCAL_TYPE);
    add_flag(w, DW_AT_ARTIFICIAL, number_in(node, LOCAL_FLAGS) & DI_ARTIFICIAL);
}

/* That of a thread-local is an offset, which the debugger turns into an address. */
static void put_global_address(Writer *w, DebugSection *out, Ref global) {
    bool is_thread_local = module_global(w->module, global.owner)->tls_model;
    if (w->is_split && is_thread_local) {
        unsigned relocation = w->e->target->platform->relocations->thread_offset_relocation;
        put_byte(&out->bytes, DW_OP_GNU_CONSTANT_INDEX);
        put_uleb128(&out->bytes, index_of_address(w, (LinkValue){.plus = global}, relocation));
        put_byte(&out->bytes, DW_OP_GNU_TLS_ADDRESS);
        return;
    }
    if (w->is_split) {
        put_byte(&out->bytes, w->version >= 5 ? DW_OP_ADDRESS_INDEX : DW_OP_GNU_ADDRESS_INDEX);
        put_uleb128(&out->bytes, index_of_address(w, (LinkValue){.plus = global}, 0));
        return;
    }
    if (!is_thread_local) {
        put_byte(&out->bytes, DW_OP_ADDRESS);
        put_link_value(out, (LinkValue){.plus = global}, w->address_size);
        return;
    }
    put_byte(&out->bytes, w->address_size == 8 ? DW_OP_CONST8U : DW_OP_CONST4U);
    put_link_value(out, (LinkValue){.plus = global}, w->address_size);
    LAST(out->fixups).type = w->e->target->platform->relocations->thread_offset_relocation;
    put_byte(&out->bytes, DW_OP_GNU_TLS_ADDRESS);
}

/* Appends one part of a global's location. False where it has none. */
static bool put_static_part(Writer *w, DebugSection *out, const StaticExpression *part, uint64_t *covered) {
    DebugExpression expression = expression_of_node(metadata_at(w->table, part->expression));
    Fragment fragment = take_fragment(&expression);
    const Global *global = part->global.kind ? module_global(w->module, part->global.owner) : NULL;
    if (fragment.start < *covered || (!global && !expression.count) ||
        (global && global->tls_model && !w->e->target->platform->relocations->thread_offset_relocation))
        return false;
    if (fragment.start > *covered) put_piece(&out->bytes, (uint32_t)(fragment.start - *covered));
    if (global) put_global_address(w, out, part->global);
    *covered = fragment.end;
    if (!put_operations(&out->bytes, expression, 8 * w->address_size)) return false;
    if (fragment.end != UINT32_MAX) put_piece(&out->bytes, fragment.end - fragment.start);
    return true;
}

/* An optimizer may have cut a global into several. A part that cannot be described is left out. */
static void add_static_location(Writer *w, MetadataId id) {
    DebugSection location = {.bytes.arena = w->arena};
    uint64_t covered = 0;
    for (uint32_t next = w->first_expressions[id]; next; next = w->expressions.items[next - 1].next) {
        DebugSection before = location;
        uint64_t covered_before = covered;
        if (put_static_part(w, &location, &w->expressions.items[next - 1], &covered)) continue;
        location = before;
        covered = covered_before;
    }
    add_expression(w, DW_AT_LOCATION, buffer_text(&location.bytes));
    FOR_EACH(fixup, location.fixups) {
        fixup->offset += w->attributes.bytes.count - location.bytes.count;
        PUSH(w->arena, w->attributes.fixups, *fixup);
    }
}

static void describe_static(Writer *w, MetadataId id, DieId die) {
    const Metadata *node = metadata_at(w->table, id);
    const Metadata *declared = node_in(w->table, node, STATIC_DECLARATION);
    add_link(w, DW_AT_SPECIFICATION, node, STATIC_DECLARATION);
    if (id_in(w->table, node, STATIC_TYPE) != id_in(w->table, declared, TYPE_BASE))
        add_link(w, DW_AT_TYPE, node, STATIC_TYPE);
    if (!declared->kind) {
        add_text(w, DW_AT_NAME, node, STATIC_NAME);
        add_flag(w, DW_AT_EXTERNAL, !number_in(node, STATIC_IS_LOCAL));
        add_source(w, node, STATIC_FILE);
    }
    add_flag(w, DW_AT_DECLARATION, !number_in(node, STATIC_IS_DEFINED));
    add_nonzero(w, DW_AT_ALIGNMENT, number_in(node, STATIC_ALIGNMENT) / 8);
    add_text(w, DW_AT_LINKAGE_NAME, node, STATIC_SYMBOL);
    if (!w->unit_type) add_static_location(w, id);
    adopt_members(w, node_in(w->table, node, STATIC_TEMPLATE), die);
}

static void describe_template_value(Writer *w, const Metadata *node, DieId die) {
    const Metadata *value = node_in(w->table, node, TEMPLATE_VALUE);
    add_text(w, DW_AT_NAME, node, TEMPLATE_NAME);
    add_link(w, DW_AT_TYPE, node, TEMPLATE_TYPE);
    add_constant(w, DW_AT_CONSTANT, value, node_in(w->table, node, TEMPLATE_TYPE));
    add_text(w, DW_AT_GNU_TEMPLATE_NAME, node, TEMPLATE_VALUE);
    /* The members of a pack are no packs, and so cannot hold it. */
    if (w->dies.items[w->dies.items[die].parent].tag != w->dies.items[die].tag) adopt_members(w, value, die);
}

static void describe(Writer *w, MetadataId id, DieId die) {
    const Metadata *node = metadata_at(w->table, id);
    fill_die(w, die);
    if (is_stub(w, id)) {
        describe_stub(w, id);
        return;
    }
    offer_to_index(w, id, die, false);
    switch (node->kind) {
    case MD_SUBPROGRAM:
        describe_subprogram(w, node, die);
        /* A definition that comes this way is the abstract entry of an inlined function. */
        if (number_in(node, SUBPROGRAM_UNIT))
            add_number(w, DW_AT_INLINE, DW_INL_INLINED);
        else
            add_parameter_types(w, node_in(w->table, node, SUBPROGRAM_TYPE), die);
        break;
    case MD_BLOCK: break;
    case MD_LOCAL_VARIABLE:
    case MD_LABEL: describe_local(w, node); break;
    case MD_GLOBAL_VARIABLE: describe_static(w, id, die); break;
    case MD_NAMESPACE:
        add_text(w, DW_AT_NAME, node, NAMESPACE_NAME);
        add_flag(w, DW_AT_EXPORT_SYMBOLS, number_in(node, 0) & NAMESPACE_IS_INLINE);
        break;
    case MD_MODULE: add_text(w, DW_AT_NAME, node, MODULE_NAME); break;
    case MD_IMPORT:
        add_link(w, DW_AT_IMPORT, node, IMPORT_ENTITY);
        add_text(w, DW_AT_NAME, node, IMPORT_NAME);
        add_nonzero(w, DW_AT_DECL_FILE, w->module->file_numbers[id_in(w->table, node, IMPORT_FILE)]);
        add_nonzero(w, DW_AT_DECL_LINE, number_in(node, IMPORT_LINE));
        break;
    case MD_TEMPLATE_TYPE:
        add_text(w, DW_AT_NAME, node, TEMPLATE_TYPE_NAME);
        add_link(w, DW_AT_TYPE, node, TEMPLATE_TYPE_TYPE);
        break;
    case MD_TEMPLATE_VALUE: describe_template_value(w, node, die); break;
    default: describe_type(w, node, die); break;
    }
}

void fill_pending(Writer *w) {
    /* The list grows meanwhile, as attributes name further nodes. */
    for (uint32_t at = 0; at < w->pending.count; at++) describe(w, w->pending.items[at].node, w->pending.items[at].die);
    w->pending.count = 0;
}
