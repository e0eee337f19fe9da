#include "dwarf/unwind.h"

typedef struct UnwindTable {
    const Module *module;
    Buffer bytes;
    FixupVector fixups;
    Ref self;
    uint32_t *common_entries; /* for each personality's cell, and then for none: an offset plus 1 */
} UnwindTable;

static void put_relative(UnwindTable *table, Ref target) {
    PUSH(table->module->arena, table->fixups,
         (Fixup){.offset = table->bytes.count,
                 .size = 4,
                 .target = target,
                 .minus = table->self,
                 .addend = -(int64_t)table->bytes.count});
    put_little(&table->bytes, 0, 4);
}

/* A record starts with its length, and is padded with instructions that do nothing. */
static void end_record(Buffer *out, uint32_t start) {
    put_padding(out, 4);
    store_little(out->items + start, out->count - start - 4, 4);
}

/* In .debug_frame the common entry has no augmentation, and addresses are whole. */
static void put_debug_entry(UnwindTable *table, GlobalId id, const Unit *unit) {
    const Target *target = table->module->target;
    Buffer *out = &table->bytes;
    unsigned address_size = table->module->layout.pointer_bits / 8;
    if (!out->count) {
        put_little(out, (uint64_t)UINT32_MAX << 32, 8);
        put_bytes(out,
                  (uint8_t[]){1, 0, target->encoder->instruction_alignment, CFI_DATA_FACTOR & 0x7f,
                              target->platform->dwarf->dwarf_return_register},
                  5);
        put_bytes(out, target->platform->dwarf->initial_cfi, target->platform->dwarf->initial_cfi_size);
        put_padding(out, address_size);
        end_record(out, 0);
    }
    uint32_t start = out->count;
    PUSH(out->arena, table->fixups, (Fixup){.offset = start + 4, .size = 4, .target = table->self});
    PUSH(out->arena, table->fixups,
         (Fixup){.offset = start + 8, .size = (uint8_t)address_size, .target = label_ref(id, unit->symbol_label)});
    put_zeros(out, 8 + address_size);
    put_little(out, unit->symbol_size, address_size);
    put_text(out, unit->unwind_instructions);
    put_padding(out, address_size);
    end_record(out, start);
}

static uint32_t common_entry(UnwindTable *table, const Global *function) {
    const Target *target = table->module->target;
    Buffer *out = &table->bytes;
    uint32_t *known =
        &table->common_entries[function->personality ? function->personality_cell : table->module->globals.count];
    if (*known) return *known - 1;
    uint32_t start = out->count;
    put_little(out, 0, 8);
    put_byte(out, 1);
    put_bytes(out, function->personality ? "zPLR" : "zR", function->personality ? 5 : 3);
    put_uleb128(out, target->encoder->instruction_alignment);
    put_sleb128(out, CFI_DATA_FACTOR);
    put_byte(out, target->platform->dwarf->dwarf_return_register);
    put_byte(out, function->personality ? 7 : 1);
    if (function->personality) {
        put_byte(out, EH_INDIRECT_RELATIVE);
        put_relative(table, global_ref(function->personality_cell));
        put_byte(out, EH_RELATIVE);
    }
    put_byte(out, EH_RELATIVE);
    put_bytes(out, target->platform->dwarf->initial_cfi, target->platform->dwarf->initial_cfi_size);
    end_record(out, start);
    *known = start + 1;
    return start;
}

Piece build_frame_table(const Module *module, Unit *const *units, Ref self) {
    UnwindTable table = {
        module, {.arena = module->arena}, {0}, self, NEW_ARRAY(module->arena, uint32_t, module->globals.count + 1)};
    Buffer *out = &table.bytes;
    size_t functions = 0, size = 64;
    FOR_EACH(id, module->order) {
        if (!units[*id] || !units[*id]->has_unwind_info) continue;
        functions++;
        size += 24 + units[*id]->unwind_instructions.size;
    }
    RESERVE(module->arena, table.bytes, size);
    RESERVE(module->arena, table.fixups, functions);
    FOR_EACH(id, module->order) {
        const Unit *unit = units[*id];
        if (!unit || !unit->has_unwind_info) continue;
        if (module->has_debug_frames) {
            put_debug_entry(&table, *id, unit);
            continue;
        }
        const Global *function = module_global(module, *id);
        uint32_t common = common_entry(&table, function), start = out->count;
        put_little(out, (uint64_t)(start + 4 - common) << 32, 8);
        put_relative(&table, label_ref(*id, unit->symbol_label));
        put_little(out, unit->symbol_size, 4);
        put_byte(out, function->personality ? 4 : 0);
        if (function->personality) put_relative(&table, label_ref(*id, unit->exception_table));
        put_text(out, unit->unwind_instructions);
        end_record(out, start);
    }
    SectionSpec section = {.name = TEXT(".eh_frame"), .type = SECTION_UNWIND_TABLE, .flags = SECTION_LOADED};
    return (Piece){.section = module->has_debug_frames ? (SectionSpec){.name = TEXT(".debug_frame")} : section,
                   .alignment = module->layout.pointer_bits / 8,
                   .size = out->count,
                   .bytes = out->items,
                   .fixups = table.fixups.items,
                   .fixup_count = table.fixups.count};
}
