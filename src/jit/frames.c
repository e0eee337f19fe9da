/* Tells the unwinder of functions, so that a throw costs the same however many modules there are.
 *
 * libgcc up to version 12 walks a list of all the tables that it was given, for every frame. So a region has only one,
 * which is given once, full of blank FDEs, and is filled in place. The unwinder keeps pointers to the FDEs in the order
 * of their addresses. That order holds, since a region fills from the front and the blanks lie beyond its code. A
 * thread that is unwinding meanwhile seeks an older function, and finds the FDE to be past it either way.
 *
 * The FDEs have one size, so a function's instructions go into a CIE of its own, among its module's constants:
 *
 *     table    | a CIE for the blanks | FDE | FDE | blank | blank | 0 |
 *                                        |     '-------------------.
 *     module   | code | constants | CIE with f's instructions | CIE with g's |
 *
 * dwarf/frame_table.c draws both records. The FDEs of a module that has gone stay, and nothing asks for them. */
#include "dwarf/unwind.h"
#include "jit/internal.h"
#include "object/join.h"
#include "support/buffer.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Each address is the distance from its own field. */
typedef struct Fde {
    uint32_t length, cie_distance;
    atomic_int start;
    atomic_uint size;
    uint8_t data_size;
    uint8_t data[7]; /* the address of the exception table, where the CIE announces one */
} Fde;

enum { FIELD_SIZE = 4, BLANK_CIE_ROOM = 32 };

uint32_t put_cie(Buffer *out, const Target *target, const char *augmentation, Text instructions) {
    enum { VERSION = 1, SIZE_WITH_PERSONALITY = FIELD_SIZE + 3 };
    const DwarfModel *dwarf = target->platform->dwarf;
    uint32_t start = out->count;
    uint32_t personality = 0;
    put_zeros(out, 2 * FIELD_SIZE);
    put_byte(out, VERSION);
    put_bytes(out, augmentation, strlen(augmentation) + 1);
    put_uleb128(out, target->encoder->instruction_alignment);
    put_sleb128(out, CFI_DATA_FACTOR);
    put_byte(out, dwarf->dwarf_return_register);
    if (strchr(augmentation, 'P')) {
        put_bytes(out, (uint8_t[]){SIZE_WITH_PERSONALITY, EH_INDIRECT_RELATIVE}, 2);
        personality = out->count;
        put_zeros(out, FIELD_SIZE);
        put_bytes(out, (uint8_t[]){EH_RELATIVE, EH_RELATIVE}, 2);
    } else if (*augmentation) {
        put_bytes(out, (uint8_t[]){1, EH_RELATIVE}, 2);
    }
    put_bytes(out, dwarf->initial_cfi, dwarf->initial_cfi_size);
    put_text(out, instructions);
    put_padding(out, FIELD_SIZE);
    store_little(out->items + start, out->count - start - FIELD_SIZE, FIELD_SIZE);
    return personality;
}

Frames plan_frames(const Object *object) {
    Frames frames = {.cies = {.arena = object->arena}};
    FOR_EACH(id, object->module->order) {
        const Unit *unit = object->units[*id];
        if (!unit || !unit->has_unwind_info) continue;
        const Global *function = module_global(object->module, *id);
        UnwoundFunction frame = {.function = function, .unit = unit, .cie = frames.cies.count};
        frame.personality = put_cie(&frames.cies, object->module->target, function->personality ? "zPLR" : "zR",
                                    unit->unwind_instructions);
        PUSH(object->arena, frames.all, frame);
    }
    return frames;
}

uint64_t address_of_label(const Object *object, const Unit *unit, uint32_t label) {
    Symbol place = {0};
    define_at_label(&place, unit, label);
    return object->sections.items[place.section - 1].address + place.value;
}

static int compare_frames(const void *a, const void *b) {
    return ((const UnwoundFunction *)a)->start < ((const UnwoundFunction *)b)->start ? -1 : 1;
}

void locate_frames(Frames *frames, const Object *object, const uint8_t *cies) {
    frames->cies_start = cies;
    FOR_EACH(frame, frames->all) {
        frame->start = address_of_label(object, frame->unit, frame->unit->symbol_label);
        if (!frame->personality) continue;
        const Symbol *cell = &object->symbols.items[frame->function->personality_cell];
        if (!cell->section || cell->section == COMMON_SECTION)
            fail(object->arena->trap, "'@%.*s' must be defined", TEXT_ARG(cell->name));
        uint64_t address = object->sections.items[cell->section - 1].address + cell->value;
        store_little(frames->cies.items + frame->personality, address - (uintptr_t)(cies + frame->personality),
                     FIELD_SIZE);
    }
    if (frames->all.count > 1) qsort(frames->all.items, frames->all.count, sizeof(UnwoundFunction), compare_frames);
}

/* One more blank always ends the table, so that it spans all of the region's code. */
size_t frame_table_size(uint32_t frames) {
    return frames ? BLANK_CIE_ROOM + ((size_t)frames + 1) * sizeof(Fde) + FIELD_SIZE : 0;
}

static uint8_t *table_of(const JitRegion *region) { return region->ends[WRITABLE_PART]; }
static Fde *fde_at(const JitRegion *region, uint32_t index) {
    return (Fde *)(table_of(region) + BLANK_CIE_ROOM) + index;
}

static void fill_fde(Fde *fde, const uint8_t *cie, uint64_t start, uint64_t size) {
    fde->length = sizeof *fde - FIELD_SIZE;
    fde->cie_distance = (uint32_t)((const uint8_t *)&fde->cie_distance - cie);
    fde->data_size = sizeof fde->data;
    atomic_store_explicit(&fde->start, (int)(start - (uintptr_t)&fde->start), memory_order_relaxed);
    atomic_store_explicit(&fde->size, (unsigned)size, memory_order_release);
}

/* The first blank stands at the start of the code, which tells the unwinder where the table's addresses begin. */
static void blank_frames(const JitRegion *region, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        fill_fde(fde_at(region, i), table_of(region),
                 (uintptr_t)(i ? region->ends[SEALED_PART] + i : region->pages.start), 0);
}

static void start_table(Jit *jit, JitRegion *region, const Object *object) {
    Buffer cie = {.arena = object->arena};
    put_cie(&cie, object->module->target, "zR", (Text){0});
    assert(cie.count <= BLANK_CIE_ROOM);
    memcpy(table_of(region), cie.items, cie.count);
    store_little(table_of(region), BLANK_CIE_ROOM - FIELD_SIZE, FIELD_SIZE);
    blank_frames(region, region->frame_capacity + 1);
    region->has_table = register_unwind_table(&jit->runtime, table_of(region), region->pages.start);
    if (!region->has_table) fail(jit->trap, "code that can be unwound needs libgcc_s.so.1, which cannot be loaded");
}

void announce_frames(const JitCode *code, const Object *object, const Frames *frames) {
    JitRegion *region = code->room.region;
    if (frames->all.count && !region->has_table) start_table(code->jit, region, object);
    FOR_EACH(frame, frames->all) {
        assert(region->frame_count < region->frame_capacity);
        /* Code in a writable section cannot run, and would break the order. */
        if (frame->start >= (uintptr_t)region->ends[SEALED_PART]) continue;
        Fde *fde = fde_at(region, region->frame_count++);
        if (frame->personality) {
            uint64_t table = address_of_label(object, frame->unit, frame->unit->exception_table);
            store_little(fde->data, table - (uintptr_t)fde->data, FIELD_SIZE);
        }
        fill_fde(fde, frames->cies_start + frame->cie, frame->start, frame->unit->symbol_size);
    }
}

void announce_own_table(JitCode *code, const Object *object) {
    enum { CLOSING_ZEROS = 16 };
    const char *name = unwind_format(object->module)->list_section;
    uint32_t known = name ? map_get(&object->section_names, text_of(name)) : 0;
    if (!known) return;
    const Section *section = &object->sections.items[known - 1];
    void *table = arena_zeroed(&code->arena, section->size + CLOSING_ZEROS);
    memcpy(table, place_of(code, section->address), section->size);
    if (!register_unwind_table(&code->jit->runtime, table, handle_of_code(code)))
        fail(code->jit->trap, "out of memory");
    code->unwind_table = table;
}

/* From version 13 on, libgcc reads the table again to find what it had made of it. */
void withdraw_frames(Jit *jit, JitRegion *region) {
    if (!region->has_table) return;
    blank_frames(region, region->frame_count);
    deregister_unwind_table(&jit->runtime, table_of(region));
}
