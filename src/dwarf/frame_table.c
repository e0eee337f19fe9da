/* Joins the functions' call frame instructions into .eh_frame (Linux Standard Base, "Exception Frames"), or into
 * .debug_frame where only a debugger needs them. Each function has a record, its FDE, which refers to an earlier record
 * of what many functions have in common, a CIE. In .eh_frame there is a CIE for each personality, and one for none.
 * Each has a twin, with a "B" at the end of its letters, for functions that sign their return address with the B key:
 *
 *     CIE   length                                    FDE   length
 *           0                                               the distance back to its CIE
 *           version, "zR" or "zPLR"                         the function's address and size
 *           factors of code and of data                     z: the size of what L adds
 *           the return address's register                   L: the address of its exception table
 *           z: the size of what P, L and R add              instructions
 *           P: the personality, and its encoding
 *           L, R: the encodings of an FDE's addresses
 *           the instructions that hold at any entry
 */
#include "dwarf/unwind.h"

#include <assert.h>

/* The size of a record's length, of its link to its CIE, and of every address in .eh_frame. */
enum { FIELD_SIZE = 4 };
enum { CIE_VERSION = 1, ENCODING_SIZE = 1 };
#define DEBUG_CIE_ID UINT32_MAX

typedef struct FrameTable {
    const Module *module;
    Buffer bytes;
    FixupVector fixups;
    Ref self;
    uint32_t (*cies)[2]; /* by personality's cell, and then for none; and by key: an offset plus 1 */
} FrameTable;

static void put_address(FrameTable *table, Ref target, unsigned size) {
    PUSH(table->module->arena, table->fixups,
         (Fixup){.offset = table->bytes.count, .size = (uint8_t)size, .target = target});
    put_zeros(&table->bytes, size);
}

/* The distance from this field to the target. */
static void put_relative(FrameTable *table, Ref target) {
    PUSH(table->module->arena, table->fixups,
         (Fixup){.offset = table->bytes.count,
                 .size = FIELD_SIZE,
                 .target = target,
                 .minus = table->self,
                 .addend = -(int64_t)table->bytes.count});
    put_zeros(&table->bytes, FIELD_SIZE);
}

/* Leaves room for the length, and returns the record's offset. */
static uint32_t start_record(Buffer *out) {
    uint32_t start = out->count;
    assert(start % FIELD_SIZE == 0);
    put_zeros(out, FIELD_SIZE);
    return start;
}

/* The zeros that pad a record are instructions that do nothing. */
static void end_record(Buffer *out, uint32_t start, unsigned alignment) {
    put_padding(out, alignment);
    store_little(out->items + start, out->count - start - FIELD_SIZE, FIELD_SIZE);
}

/* What follows a CIE's length, up to the data that its augmentation announces. */
static void put_cie_header(FrameTable *table, uint32_t id, const char *augmentation) {
    const Target *target = table->module->target;
    Buffer *out = &table->bytes;
    put_little(out, id, FIELD_SIZE);
    put_byte(out, CIE_VERSION);
    put_bytes(out, augmentation, strlen(augmentation) + 1);
    put_uleb128(out, target->encoder->instruction_alignment);
    put_sleb128(out, CFI_DATA_FACTOR);
    put_byte(out, target->platform->dwarf->dwarf_return_register);
}

static void put_initial_instructions(FrameTable *table) {
    const DwarfModel *dwarf = table->module->target->platform->dwarf;
    put_bytes(&table->bytes, dwarf->initial_cfi, dwarf->initial_cfi_size);
}

/* In .debug_frame one CIE with no augmentation stands at the start, and addresses are whole. */
static void put_debug_fde(FrameTable *table, GlobalId id, const Unit *unit) {
    Buffer *out = &table->bytes;
    unsigned address_size = table->module->layout.pointer_bits / 8;
    if (!out->count) {
        uint32_t cie = start_record(out);
        put_cie_header(table, DEBUG_CIE_ID, "");
        put_initial_instructions(table);
        end_record(out, cie, address_size);
    }
    uint32_t start = start_record(out);
    put_address(table, table->self, FIELD_SIZE);
    put_address(table, label_ref(id, unit->symbol_label), address_size);
    put_little(out, unit->symbol_size, address_size);
    put_text(out, unit->unwind_instructions);
    end_record(out, start, address_size);
}

/* Returns the offset of the function's CIE, which it adds if it is the first to need it. */
static uint32_t find_cie(FrameTable *table, const Global *function) {
    bool has_b_key = function->options && function->options->signs_with_b_key;
    uint32_t personality = function->personality ? function->personality_cell : table->module->globals.count;
    uint32_t *known = &table->cies[personality][has_b_key];
    if (*known) return *known - 1;
    Buffer *out = &table->bytes;
    uint32_t start = start_record(out);
    if (function->personality) {
        put_cie_header(table, 0, has_b_key ? "zPLRB" : "zPLR");
        put_byte(out, FIELD_SIZE + 3 * ENCODING_SIZE);
        put_byte(out, EH_INDIRECT_RELATIVE);
        put_relative(table, global_ref(function->personality_cell));
        put_byte(out, EH_RELATIVE);
    } else {
        put_cie_header(table, 0, has_b_key ? "zRB" : "zR");
        put_byte(out, ENCODING_SIZE);
    }
    put_byte(out, EH_RELATIVE);
    put_initial_instructions(table);
    end_record(out, start, FIELD_SIZE);
    *known = start + 1;
    return start;
}

static void put_fde(FrameTable *table, GlobalId id, const Unit *unit) {
    const Global *function = module_global(table->module, id);
    Buffer *out = &table->bytes;
    uint32_t cie = find_cie(table, function);
    uint32_t start = start_record(out);
    put_little(out, out->count - cie, FIELD_SIZE);
    put_relative(table, label_ref(id, unit->symbol_label));
    put_little(out, unit->symbol_size, FIELD_SIZE);
    if (function->personality) {
        assert(unit->exception_table != NO_LABEL);
        put_byte(out, FIELD_SIZE);
        put_relative(table, label_ref(id, unit->exception_table));
    } else {
        put_byte(out, 0);
    }
    put_text(out, unit->unwind_instructions);
    end_record(out, start, FIELD_SIZE);
}

static void put_any_fde(FrameTable *table, GlobalId id, const Unit *unit) {
    if (table->module->has_debug_frames)
        put_debug_fde(table, id, unit);
    else
        put_fde(table, id, unit);
}

/* Makes about enough room, so that a large table is not copied as it grows. */
static void reserve_table(FrameTable *table, Unit *const *units) {
    enum { USUAL_CIES_SIZE = 64, USUAL_FDE_OVERHEAD = 24 };
    size_t functions = 0;
    size_t size = USUAL_CIES_SIZE;
    FOR_EACH(id, table->module->order) {
        if (!units[*id] || !units[*id]->has_unwind_info) continue;
        functions++;
        size += USUAL_FDE_OVERHEAD + units[*id]->unwind_instructions.size;
    }
    RESERVE(table->module->arena, table->bytes, size);
    RESERVE(table->module->arena, table->fixups, functions);
}

static SectionSpec table_section(const Module *module) {
    if (module->has_debug_frames) return (SectionSpec){.name = TEXT(".debug_frame")};
    return (SectionSpec){.name = TEXT(".eh_frame"), .type = SECTION_UNWIND_TABLE, .flags = SECTION_LOADED};
}

Piece build_frame_table(const Module *module, Unit *const *units, Ref self) {
    FrameTable table = {.module = module,
                        .bytes = {.arena = module->arena},
                        .self = self,
                        .cies = arena_zeroed(module->arena, (module->globals.count + 1) * sizeof *table.cies)};
    reserve_table(&table, units);
    FOR_EACH(id, module->order) {
        const Unit *unit = units[*id];
        if (!unit) continue;
        if (unit->has_unwind_info) put_any_fde(&table, *id, unit);
        for (const AssembledFrame *frame = unit->frames; frame && frame < unit->frames + unit->frame_count; frame++)
            put_any_fde(&table, *id,
                        &(Unit){.symbol_label = frame->label,
                                .symbol_size = frame->size,
                                .unwind_instructions = frame->unwind_instructions});
    }
    return (Piece){.section = table_section(module),
                   .alignment = module->layout.pointer_bits / 8,
                   .size = table.bytes.count,
                   .bytes = table.bytes.items,
                   .fixups = table.fixups.items,
                   .fixup_count = table.fixups.count};
}
