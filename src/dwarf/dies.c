#include "dwarf/writer.h"

/* A string up to this long takes less room in its entry than a reference and its relocation would. */
enum { LONGEST_INLINE_STRING = 11 };

DieId new_first_die(Writer *w, unsigned tag, DieId parent) {
    if (!w->dies.items[parent].first_child) return new_die(w, tag, parent);
    DieId next = w->dies.items[parent].first_child;
    PUSH(w->arena, w->dies, (Die){.tag = (uint16_t)tag, .parent = parent, .next = next});
    return w->dies.items[parent].first_child = w->dies.count - 1;
}

DieId new_die(Writer *w, unsigned tag, DieId parent) {
    DieId id = w->dies.count;
    PUSH(w->arena, w->dies, (Die){.tag = (uint16_t)tag, .parent = parent});
    Die *above = &w->dies.items[parent];
    *(above->last_child ? &w->dies.items[above->last_child].next : &above->first_child) = id;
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
    die->shape = *map_slot(w->arena, &w->shape_ids, shape) = w->shapes.count;
}

/* A shape is the tag, then each attribute with its form. */
void fill_die(Writer *w, DieId die) {
    if (w->filling) finish_die(w);
    w->filling = die;
    w->dies.items[die].first_byte = w->attributes.bytes.count;
    w->dies.items[die].first_fixup = w->attributes.fixups.count;
    w->shape.count = 0;
    put_little(&w->shape, w->dies.items[die].tag, 2);
}

void add_form(Writer *w, unsigned attribute, unsigned form) { put_little(&w->shape, attribute | form << 16, 3); }

void add_number(Writer *w, unsigned attribute, uint64_t number) {
    unsigned size = number >> 32 ? 8 : number >> 16 ? 4 : number >> 8 ? 2 : 1;
    add_form(w, attribute, size == 1 ? DW_FORM_DATA1 : DW_FORM_DATA2 + floor_log2(size) - 1);
    put_little(&w->attributes.bytes, number, size);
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

void add_text(Writer *w, unsigned attribute, const Metadata *node, unsigned field) {
    MetadataId id = id_in(w->table, node, field);
    Text text = metadata_text(metadata_at(w->table, id));
    if (!text.size) return;
    bool is_inline =
        text.size <= LONGEST_INLINE_STRING || w->e->as_text; /* there an offset could not follow a merged string */
    Buffer *out = is_inline ? &w->attributes.bytes : &w->strings.bytes;
    add_form(w, attribute, is_inline ? DW_FORM_STRING : DW_FORM_STRP);
    if (is_inline || !w->entries[id]) {
        if (!is_inline) w->entries[id] = out->count + 1;
        put_bytes(out, text.data, strnlen(text.data, text.size));
        put_byte(out, 0);
    }
    if (!is_inline)
        put_link_value(&w->attributes,
                       (LinkValue){.plus = own_label(w->e, w->strings.label), .offset = w->entries[id] - 1}, 4);
}

void add_reference(Writer *w, unsigned attribute, DieId die) {
    if (!die) return;
    add_form(w, attribute, DW_FORM_REF4);
    PUSH(w->arena, w->attributes.fixups, (Fixup){.offset = w->attributes.bytes.count, .addend = die});
    put_little(&w->attributes.bytes, 0, 4);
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
                   4);
}

static void put_abbreviation(Buffer *out, uint32_t code, Text shape, bool has_children) {
    put_uleb128(out, code);
    put_uleb128(out, load_little(shape.data, 2));
    put_byte(out, has_children);
    for (size_t at = 2; at < shape.size; at += 3) {
        put_uleb128(out, load_little(shape.data + at, 2));
        put_byte(out, (uint8_t)shape.data[at + 2]);
    }
    put_zeros(out, 2);
}

static void put_header(Writer *w) {
    enum { COMPILE_UNIT = 1 };
    Buffer *out = &w->info.bytes;
    put_zeros(out, 4);
    put_little(out, w->version, 2);
    if (w->version >= 5) put_bytes(out, (uint8_t[]){COMPILE_UNIT, (uint8_t)w->address_size}, 2);
    put_link_value(&w->info, (LinkValue){.plus = own_label(w->e, w->abbreviations.label)}, 4);
    if (w->version < 5) put_byte(out, w->address_size);
}

/* The entry that is written after this one. Ends the lists of children that it is the last of. */
static DieId next_die(Writer *w, DieId id) {
    const Die *dies = w->dies.items;
    if (dies[id].first_child) return dies[id].first_child;
    for (; id != UNIT_DIE && !dies[id].next; id = dies[id].parent) put_byte(&w->info.bytes, 0);
    return dies[id].next;
}

void lay_out_dies(Writer *w) {
    for (DieId id = UNIT_DIE; id < w->dies.count; id++)
        if (!w->dies.items[id].shape && id != w->filling) fill_die(w, id);
    finish_die(w);
    Buffer *out = &w->info.bytes;
    uint32_t *codes = NEW_ARRAY(w->arena, uint32_t, 2 * (size_t)w->shapes.count), code_count = 0;
    RESERVE(w->arena, *out, w->attributes.bytes.count + 3 * (size_t)w->dies.count + 16);
    RESERVE(w->arena, w->info.fixups, w->attributes.fixups.count + 1);
    put_header(w);
    for (DieId id = UNIT_DIE; id; id = next_die(w, id)) {
        Die *die = &w->dies.items[id];
        uint32_t *code = &codes[2 * (die->shape - 1) + (die->first_child != 0)];
        if (!*code)
            put_abbreviation(&w->abbreviations.bytes, *code = ++code_count, w->shapes.items[die->shape - 1],
                             die->first_child);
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
    store_little(out->items, out->count - 4, 4);
    uint32_t kept = 0;
    FOR_EACH(fixup, w->info.fixups) {
        if (fixup->target.kind)
            w->info.fixups.items[kept++] = *fixup;
        else
            store_little(out->items + fixup->offset, w->dies.items[fixup->addend].offset, 4);
    }
    w->info.fixups.count = kept;
}
