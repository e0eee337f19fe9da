/* Encodes DWARF's entries, as .debug_info and .debug_abbrev.
 *
 * Entries are filled in any order, so their values wait in one buffer. Beside its values, each entry gathers its
 * *shape*:
 *
 *     tag (2 bytes)   attribute (2)  form (1)   attribute (2)  form (1)   ...
 *
 * Entries of one shape share an abbreviation, if they agree on having children. At the end the tree is written out in
 * order, and the references between entries get their offsets. */
#include "dwarf/writer.h"

#include <assert.h>

/* A string up to this long takes less room in its entry than a reference and its relocation would. */
enum { LONGEST_INLINE_STRING = 11 };

enum { TAG_SIZE = 2, ATTRIBUTE_SIZE = 2, FORM_SIZE = 1 }; /* in a shape */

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
             (Fixup){section->bytes.count, 0, (uint8_t)size, value.plus, value.minus, value.offset});
    put_little(&section->bytes, value.plus.kind ? 0 : (uint64_t)value.offset, size);
}

static void put_up_to_zero(Buffer *out, Text text) {
    put_bytes(out, text.data, strnlen(text.data, text.size));
    put_byte(out, 0);
}

void add_text(Writer *w, unsigned attribute, const Metadata *node, unsigned field) {
    MetadataId id = id_in(w->table, node, field);
    Text text = metadata_text(metadata_at(w->table, id));
    if (!text.size) return;
    /* In assembly text, an offset from the section's start could not follow a string that the linker merges. */
    if (text.size <= LONGEST_INLINE_STRING || w->e->as_text) {
        add_form(w, attribute, DW_FORM_STRING);
        put_up_to_zero(&w->attributes.bytes, text);
        return;
    }
    if (!w->string_offsets[id]) {
        w->string_offsets[id] = w->strings.bytes.count + 1;
        put_up_to_zero(&w->strings.bytes, text);
    }
    add_form(w, attribute, DW_FORM_STRP);
    LinkValue offset = {.plus = own_label(w->e, w->strings.label), .offset = w->string_offsets[id] - 1};
    put_link_value(&w->attributes, offset, OFFSET_SIZE);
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

void add_offset(Writer *w, unsigned attribute, const DebugSection *section) {
    add_form(w, attribute, DW_FORM_SECTION_OFFSET);
    put_link_value(&w->attributes, (LinkValue){.plus = own_label(w->e, section->label), .offset = section->bytes.count},
                   OFFSET_SIZE);
}

static void put_abbreviation(Buffer *out, uint32_t code, Text shape, bool has_children) {
    put_uleb128(out, code);
    put_uleb128(out, load_little(shape.data, TAG_SIZE));
    put_byte(out, has_children);
    for (size_t at = TAG_SIZE; at < shape.size; at += ATTRIBUTE_SIZE + FORM_SIZE) {
        put_uleb128(out, load_little(shape.data + at, ATTRIBUTE_SIZE));
        put_byte(out, (uint8_t)shape.data[at + ATTRIBUTE_SIZE]);
    }
    put_zeros(out, 2); /* no attribute, of no form */
}

static void put_header(Writer *w) {
    enum { COMPILE_UNIT = 1 };
    Buffer *out = &w->info.bytes;
    put_zeros(out, OFFSET_SIZE);
    put_little(out, w->version, 2);
    if (w->version >= 5) put_bytes(out, (uint8_t[]){COMPILE_UNIT, (uint8_t)w->address_size}, 2);
    put_link_value(&w->info, (LinkValue){.plus = own_label(w->e, w->abbreviations.label)}, OFFSET_SIZE);
    if (w->version < 5) put_byte(out, w->address_size);
}

/* The entry that is written after this one. Ends the lists of children that it is the last of. */
static DieId next_die(Writer *w, DieId id) {
    const Die *dies = w->dies.items;
    if (dies[id].first_child) return dies[id].first_child;
    for (; id != UNIT_DIE && !dies[id].next; id = dies[id].parent) put_byte(&w->info.bytes, 0);
    return dies[id].next;
}

void set_unit_length(DebugSection *section) {
    assert(section->bytes.count >= OFFSET_SIZE);
    store_little(section->bytes.items, section->bytes.count - OFFSET_SIZE, OFFSET_SIZE);
}

/* Fills in the references between entries, and keeps only the fixups that the linker must do. */
static void resolve_references(Writer *w) {
    uint32_t kept = 0;
    FOR_EACH(fixup, w->info.fixups) {
        if (fixup->target.kind)
            w->info.fixups.items[kept++] = *fixup;
        else
            store_little(w->info.bytes.items + fixup->offset, w->dies.items[fixup->addend].offset, OFFSET_SIZE);
    }
    w->info.fixups.count = kept;
}

void lay_out_dies(Writer *w) {
    for (DieId id = UNIT_DIE; id < w->dies.count; id++)
        if (!w->dies.items[id].shape && id != w->filling) fill_die(w, id);
    finish_die(w);
    Buffer *out = &w->info.bytes;
    /* The abbreviations of each shape: without children, and with them. */
    struct Codes {
        uint32_t leaf, parent;
    } *codes = NEW_ARRAY(w->arena, struct Codes, w->shapes.count);
    uint32_t code_count = 0;
    RESERVE(w->arena, *out, w->attributes.bytes.count + 3 * (size_t)w->dies.count + 16);
    RESERVE(w->arena, w->info.fixups, w->attributes.fixups.count + 1);
    put_header(w);
    for (DieId id = UNIT_DIE; id; id = next_die(w, id)) {
        Die *die = &w->dies.items[id];
        uint32_t *code = die->first_child ? &codes[die->shape - 1].parent : &codes[die->shape - 1].leaf;
        if (!*code) {
            *code = ++code_count;
            put_abbreviation(&w->abbreviations.bytes, *code, w->shapes.items[die->shape - 1], die->first_child);
        }
        die->offset = out->count;
        put_uleb128(out, *code);
        for (uint32_t i = 0; i < die->fixup_count; i++) {
            Fixup fixup = w->attributes.fixups.items[die->first_fixup + i];
            fixup.offset += out->count - die->first_byte;
            w->info.fixups.items[w->info.fixups.count++] = fixup;
        }
        put_bytes(out, w->attributes.bytes.items + die->first_byte, die->size);
    }
    put_byte(&w->abbreviations.bytes, 0);
    set_unit_length(&w->info);
    resolve_references(w);
}
