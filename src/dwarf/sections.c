/* Hands finished debug sections to the emitter, and keeps the tables through which a split unit names strings, lists
 * and addresses by their index. */
#include "dwarf/writer.h"

#include <assert.h>

DebugSection new_debug_section(const Writer *w) {
    return (DebugSection){.bytes.arena = w->arena, .label = new_label(w->e)};
}

SectionSpec debug_section_named(const Writer *w, const char *name) {
    if (!w->is_split) return (SectionSpec){.name = text_of(name)};
    return (SectionSpec){.name = arena_format(w->arena, "%s.dwo", name), .flags = SECTION_EXCLUDED | SECTION_SPLIT};
}

SectionSpec section_of_strings(const Writer *w) {
    SectionSpec spec = debug_section_named(w, ".debug_str");
    spec.flags |= SECTION_MERGED | SECTION_STRINGS;
    spec.entry_size = 1;
    return spec;
}

void emit_debug_section(Writer *w, const DebugSection *section, SectionSpec spec) {
    switch_section(w->e, spec);
    bind_label(w->e, section->label);
    OpenPiece *piece = w->e->piece;
    if (!piece->bytes.count) {
        piece->bytes = section->bytes;
        piece->fixups = section->fixups;
        return;
    }
    FOR_EACH(fixup, section->fixups) {
        PUSH(w->arena, piece->fixups, *fixup);
        LAST(piece->fixups).offset += piece->bytes.count;
    }
    put_text(&piece->bytes, buffer_text(&section->bytes));
}

void emit_unless_empty(Writer *w, const DebugSection *section, const char *name) {
    if (section->bytes.count) emit_debug_section(w, section, debug_section_named(w, name));
}

LinkValue offset_into(const Writer *w, const DebugSection *section, uint32_t offset) {
    if (w->is_split) return (LinkValue){.offset = offset};
    return (LinkValue){.plus = with_modifier(own_label(w->e, section->label), SECTION_OFFSET), .offset = offset};
}

void set_unit_length(DebugSection *section) {
    assert(section->bytes.count >= OFFSET_SIZE);
    store_little(section->bytes.items, section->bytes.count - OFFSET_SIZE, OFFSET_SIZE);
}

/* How DWARF 5's tables start, where `size` bytes follow. The second number is 0 or the size of an address. */
static void put_table_header(const Writer *w, Buffer *out, uint64_t size, unsigned second) {
    put_little(out, TABLE_HEADER_SIZE - OFFSET_SIZE + size, OFFSET_SIZE);
    put_little(out, w->version, 2);
    put_little(out, second, 2);
}

DebugSection new_list_section(const Writer *w) {
    DebugSection section = new_debug_section(w);
    if (w->version < 5 || w->is_split) return section;
    put_table_header(w, &section.bytes, 0, w->address_size);
    put_zeros(&section.bytes, 4); /* no table of offsets */
    return section;
}

/* In a split unit, the header has the offset of each list. */
static void emit_indexed_lists(Writer *w, const DebugSection *section, const char *name) {
    DebugSection header = new_debug_section(w);
    uint64_t table_size = (uint64_t)section->lists.count * OFFSET_SIZE;
    put_table_header(w, &header.bytes, 4 + table_size + section->bytes.count, w->address_size);
    put_little(&header.bytes, section->lists.count, 4);
    FOR_EACH(offset, section->lists) put_little(&header.bytes, table_size + *offset, OFFSET_SIZE);
    emit_unless_empty(w, &header, name);
    emit_unless_empty(w, section, name);
}

void emit_list_section(Writer *w, DebugSection *section, const char *old_name, const char *name) {
    if (w->version < 5) {
        emit_unless_empty(w, section, old_name);
    } else if (section->lists.count) {
        emit_indexed_lists(w, section, name);
    } else if (section->bytes.count > TABLE_HEADER_SIZE + 4) {
        set_unit_length(section);
        emit_unless_empty(w, section, name);
    }
}

void emit_strings(Writer *w) {
    if (!w->strings.bytes.count) return;
    emit_debug_section(w, &w->strings, section_of_strings(w));
    if (!w->is_split) return;
    DebugSection table = new_debug_section(w);
    if (w->version >= 5) put_table_header(w, &table.bytes, (uint64_t)w->indexed_strings.count * OFFSET_SIZE, 0);
    FOR_EACH(offset, w->indexed_strings) put_little(&table.bytes, *offset, OFFSET_SIZE);
    emit_unless_empty(w, &table, ".debug_str_offsets");
}

uint32_t index_of_address(Writer *w, LinkValue address, unsigned relocation) {
    const uint32_t key[] = {address.plus.kind, address.plus.owner, address.plus.index, (uint32_t)address.offset};
    uint32_t *known =
        map_slot(w->arena, &w->address_indices, (Text){arena_copy(w->arena, key, sizeof key), sizeof key});
    if (*known) return *known - 1;
    if (w->version >= 5 && !w->addresses.bytes.count) put_table_header(w, &w->addresses.bytes, 0, w->address_size);
    put_link_value(&w->addresses, address, w->address_size);
    LAST(w->addresses.fixups).type = (uint16_t)relocation;
    *known = w->addresses.fixups.count;
    return *known - 1;
}

/* FNV-1a. */
uint64_t extend_signature(uint64_t signature, Text text) {
    const uint64_t basis = 0xcbf29ce484222325;
    const uint64_t prime = 0x100000001b3;
    signature ^= basis;
    for (size_t i = 0; i < text.size; i++) signature = (signature ^ (uint8_t)text.data[i]) * prime;
    return signature;
}
