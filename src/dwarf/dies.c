/* Encodes DWARF's entries, as .debug_info and .debug_abbrev.
 *
 * Entries are filled in any order, so their values wait in one buffer. Beside its values, each entry gathers its
 * *shape*:
 *
 *     tag (2 bytes)   attribute (2)  form (2)   attribute (2)  form (2)   ...
 *
 * Entries of one shape share an abbreviation, if they agree on having children. At the end the tree is written out in
 * order, and the references between entries get their offsets. */
#include "dwarf/writer.h"

#include <assert.h>

/* A string up to this long takes less room in its entry than a reference and its relocation would. */
enum { LONGEST_INLINE_STRING = 11 };

enum { TAG_SIZE = 2, ATTRIBUTE_SIZE = 2, FORM_SIZE = 2 }; /* in a shape */

DieId new_first_die(Writer *w, unsigned tag, DieId parent) {
    if (!w->dies.items[parent].first_child) return new_die(w, tag, parent);
    DieId next = w->dies.items[parent].first_child;
    PUSH(w->arena, w->dies, (Die){.tag = (uint16_t)tag, .parent = parent, .next = next});
    w->dies.items[parent].first_child = w->dies.count - 1;
    return w->dies.count - 1;
}

DieId new_die(Writer *w, unsigned tag, DieId parent) {
    DieId id = w->dies.count;
    PUSH(w->arena, w->dies, (Die){.tag = (uint16_t)tag, .parent = parent});
    Die *above = &w->dies.items[parent];
    if (above->last_child)
        w->dies.items[above->last_child].next = id;
    else
        above->first_child = id;
    above->last_child = id;
    return id;
}

static void finish_die(Writer *w) {
    Die *die = &w->dies.items[w->filling];
    die->size = w->attributes.bytes.count - die->first_byte;
    die->fixup_count = w->attributes.fixups.count - die->first_fixup;
    die->shape = map_get(&w->shape_ids, buffer_text(&w->shape));
    if (die->shape) return;
    Text shape = arena_text(w->arena, buffer_text(&w->shape));
    PUSH(w->arena, w->shapes, shape);
    PUSH(w->arena, w->codes, (ShapeCodes){0});
    die->shape = w->shapes.count;
    *map_slot(w->arena, &w->shape_ids, shape) = die->shape;
}

void fill_die(Writer *w, DieId die) {
    if (w->filling) finish_die(w);
    w->filling = die;
    w->dies.items[die].first_byte = w->attributes.bytes.count;
    w->dies.items[die].first_fixup = w->attributes.fixups.count;
    w->shape.count = 0;
    put_little(&w->shape, w->dies.items[die].tag, TAG_SIZE);
}

void start_dwarf_unit(Writer *w, unsigned tag) {
    w->root = new_die(w, tag, 0);
    fill_die(w, w->root);
}

void add_form(Writer *w, unsigned attribute, unsigned form) {
    assert(w->filling);
    put_little(&w->shape, attribute | form << 8 * ATTRIBUTE_SIZE, ATTRIBUTE_SIZE + FORM_SIZE);
}

static void add_data(Writer *w, unsigned attribute, unsigned form, uint64_t number, unsigned size) {
    add_form(w, attribute, form);
    put_little(&w->attributes.bytes, number, size);
}

void add_number(Writer *w, unsigned attribute, uint64_t number) {
    if (number <= UINT8_MAX)
        add_data(w, attribute, DW_FORM_DATA1, number, 1);
    else if (number <= UINT16_MAX)
        add_data(w, attribute, DW_FORM_DATA2, number, 2);
    else if (number <= UINT32_MAX)
        add_data(w, attribute, DW_FORM_DATA4, number, 4);
    else
        add_data(w, attribute, DW_FORM_DATA8, number, 8);
}

void add_signed(Writer *w, unsigned attribute, int64_t number) {
    add_form(w, attribute, DW_FORM_SDATA);
    put_sleb128(&w->attributes.bytes, number);
}

void add_flag(Writer *w, unsigned attribute, bool is_set) {
    if (is_set) add_form(w, attribute, DW_FORM_PRESENT);
}

void add_nonzero(Writer *w, unsigned attribute, uint64_t number) {
    if (number) add_number(w, attribute, number);
}

void put_link_value(DebugSection *section, LinkValue value, unsigned size) {
    if (value.plus.kind)
        PUSH(section->bytes.arena, section->fixups,
             (Fixup){.offset = section->bytes.count,
                     .size = (uint8_t)size,
                     .target = value.plus,
                     .minus = value.minus,
                     .addend = value.offset});
    put_little(&section->bytes, value.plus.kind ? 0 : (uint64_t)value.offset, size);
}

void put_terminated(Buffer *out, Text text) {
    put_text(out, up_to_zero(text));
    put_byte(out, 0);
}

void add_string(Writer *w, unsigned attribute, Text text) {
    add_form(w, attribute, DW_FORM_STRING);
    put_terminated(&w->attributes.bytes, text);
}

static void add_indexed_string(Writer *w, unsigned attribute, MetadataId id, Text text) {
    if (!w->string_offsets[id]) {
        PUSH(w->arena, w->indexed_strings, w->strings.bytes.count);
        w->string_offsets[id] = w->indexed_strings.count;
        put_terminated(&w->strings.bytes, text);
    }
    add_form(w, attribute, w->version >= 5 ? DW_FORM_STRING_INDEX : DW_FORM_GNU_STRING_INDEX);
    put_uleb128(&w->attributes.bytes, w->string_offsets[id] - 1);
}

void add_text(Writer *w, unsigned attribute, const Metadata *node, unsigned field) {
    MetadataId id = id_in(w->table, node, field);
    Text text = metadata_text(metadata_at(w->table, id));
    if (!text.size) return;
    if (w->is_split) {
        add_indexed_string(w, attribute, id, text);
        return;
    }
    /* In assembly text, an offset from the section's start could not follow a string that the linker merges. */
    if (text.size <= LONGEST_INLINE_STRING || w->e->as_text) {
        add_string(w, attribute, text);
        return;
    }
    if (!w->string_offsets[id]) {
        w->string_offsets[id] = w->strings.bytes.count + 1;
        put_terminated(&w->strings.bytes, text);
    }
    add_form(w, attribute, DW_FORM_STRP);
    put_link_value(&w->attributes, offset_into(w, &w->strings, w->string_offsets[id] - 1), OFFSET_SIZE);
}

void add_reference(Writer *w, unsigned attribute, DieId die) {
    if (!die) return;
    add_form(w, attribute, DW_FORM_REF4);
    PUSH(w->arena, w->attributes.fixups, (Fixup){.offset = w->attributes.bytes.count, .addend = die});
    put_little(&w->attributes.bytes, 0, OFFSET_SIZE);
}

void add_expression(Writer *w, unsigned attribute, Text expression) {
    if (!expression.size) return;
    add_form(w, attribute, DW_FORM_EXPRESSION);
    put_uleb128(&w->attributes.bytes, expression.size);
    put_text(&w->attributes.bytes, expression);
}

void add_section_offset(Writer *w, unsigned attribute, LinkValue offset) {
    add_form(w, attribute, DW_FORM_SECTION_OFFSET);
    put_link_value(&w->attributes, offset, OFFSET_SIZE);
}

void add_next_list(Writer *w, unsigned attribute, DebugSection *section) {
    if (!w->is_split || w->version < 5) {
        add_section_offset(w, attribute, offset_into(w, section, section->bytes.count));
        return;
    }
    add_form(w, attribute, section == &w->ranges ? DW_FORM_RANGES_INDEX : DW_FORM_LOCATIONS_INDEX);
    put_uleb128(&w->attributes.bytes, section->lists.count);
    PUSH(w->arena, section->lists, section->bytes.count);
}

static void put_abbreviation(Buffer *out, uint32_t code, Text shape, bool has_children) {
    put_uleb128(out, code);
    put_uleb128(out, load_little(shape.data, TAG_SIZE));
    put_byte(out, has_children);
    for (size_t at = TAG_SIZE; at < shape.size; at += ATTRIBUTE_SIZE + FORM_SIZE) {
        put_uleb128(out, load_little(shape.data + at, ATTRIBUTE_SIZE));
        put_uleb128(out, load_little(shape.data + at + ATTRIBUTE_SIZE, FORM_SIZE));
    }
    put_zeros(out, 2); /* no attribute, of no form */
}

static void put_header(Writer *w, DebugSection *unit, unsigned kind, uint64_t signature, DieId type) {
    Buffer *out = &unit->bytes;
    put_zeros(out, OFFSET_SIZE);
    put_little(out, w->version, 2);
    if (w->version >= 5) put_bytes(out, (uint8_t[]){(uint8_t)kind, (uint8_t)w->address_size}, 2);
    put_link_value(unit, offset_into(w, &w->abbreviations, 0), OFFSET_SIZE);
    if (w->version < 5) put_byte(out, w->address_size);
    if (type || (w->version >= 5 && kind != DW_UT_COMPILE)) put_little(out, signature, SIGNATURE_SIZE);
    if (!type) return;
    PUSH(w->arena, unit->fixups, (Fixup){.offset = out->count, .addend = type});
    put_zeros(out, OFFSET_SIZE);
}

/* The entry that is written after this one. Ends the lists of children that it is the last of. */
static DieId next_die(Writer *w, Buffer *out, DieId id) {
    const Die *dies = w->dies.items;
    if (dies[id].first_child) return dies[id].first_child;
    for (; id != w->root && !dies[id].next; id = dies[id].parent) put_byte(out, 0);
    return dies[id].next;
}

/* Fills in the references between entries, and keeps only the fixups that the linker must do. */
static void resolve_references(const Writer *w, DebugSection *unit) {
    uint32_t kept = 0;
    FOR_EACH(fixup, unit->fixups) {
        if (fixup->target.kind) {
            unit->fixups.items[kept++] = *fixup;
            continue;
        }
        assert(fixup->addend >= w->root);
        store_little(unit->bytes.items + fixup->offset, w->dies.items[fixup->addend].offset, OFFSET_SIZE);
    }
    unit->fixups.count = kept;
}

static void finish_dies(Writer *w) {
    if (w->index_type >= w->root) {
        fill_die(w, w->index_type);
        add_string(w, DW_AT_NAME, TEXT(INDEX_TYPE_NAME));
        add_number(w, DW_AT_BYTE_SIZE, 8);
        add_number(w, DW_AT_ENCODING, DW_ATE_UNSIGNED);
    }
    for (DieId id = w->root; id < w->dies.count; id++)
        if (!w->dies.items[id].shape && id != w->filling) fill_die(w, id);
    finish_die(w);
    w->filling = 0;
}

DebugSection lay_out_dies(Writer *w, unsigned kind, uint64_t signature, DieId type) {
    enum { USUAL_BYTES_AROUND_VALUES = 3, LARGEST_HEADER = 32, HEADER_FIXUPS = 2 };
    finish_dies(w);
    DebugSection unit = new_debug_section(w);
    Buffer *out = &unit.bytes;
    const Die *root = &w->dies.items[w->root];
    size_t values_size = w->attributes.bytes.count - root->first_byte;
    RESERVE(w->arena, *out,
            values_size + USUAL_BYTES_AROUND_VALUES * (size_t)(w->dies.count - w->root) + LARGEST_HEADER);
    RESERVE(w->arena, unit.fixups, w->attributes.fixups.count - root->first_fixup + HEADER_FIXUPS);
    put_header(w, &unit, kind, signature, type);
    for (DieId id = w->root; id; id = next_die(w, out, id)) {
        Die *die = &w->dies.items[id];
        ShapeCodes *codes = &w->codes.items[die->shape - 1];
        uint32_t *code = die->first_child ? &codes->parent : &codes->leaf;
        if (!*code) {
            *code = ++w->code_count;
            put_abbreviation(&w->abbreviations.bytes, *code, w->shapes.items[die->shape - 1], die->first_child);
        }
        die->offset = out->count;
        put_uleb128(out, *code);
        for (uint32_t i = 0; i < die->fixup_count; i++) {
            Fixup fixup = w->attributes.fixups.items[die->first_fixup + i];
            fixup.offset += out->count - die->first_byte;
            unit.fixups.items[unit.fixups.count++] = fixup;
        }
        put_bytes(out, w->attributes.bytes.items + die->first_byte, die->size);
    }
    set_unit_length(&unit);
    resolve_references(w, &unit);
    return unit;
}
