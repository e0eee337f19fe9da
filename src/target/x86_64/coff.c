/* The relocations of COFF: which one an instruction or a datum takes, and how one is applied. No other file of the
 * target knows their numbers. */
#include "object/coff_format.h"
#include "target/x86_64/windows.h"

enum { MACHINE_AMD64 = 0x8664 };

/* The IMAGE_REL_AMD64_ types. Within lathe, a distance counts from the start of its field, as in ELF. */
enum { ADDRESS_64 = 1, ADDRESS_32 = 2, OFFSET_IN_IMAGE = 3, DISTANCE = 4, OFFSET_IN_SECTION = 11 };

Ref x86_coff_reference(Emitter *e, Ref ref) {
    switch (ref.modifier) {
    case 0:
    case MODIFIER_PLT: return with_modifier(ref, 0);
    case MODIFIER_GOT: return coff_cell_of(e, ref);
    case MODIFIER_DTPOFF: return with_modifier(ref, MODIFIER_SECREL32);
    default:
        fail(e->arena->trap, "the modifier @%.*s is not supported for Windows",
             TEXT_ARG(word_at(MODIFIER_NAMES, ref.modifier)));
    }
}

void x86_add_coff_relocation(Emitter *e, const uint8_t *place, SymbolField field, Ref ref, int64_t addend) {
    static const uint8_t types[] = {
        [FIELD_DISTANCE] = DISTANCE,      [FIELD_BRANCH] = DISTANCE, [FIELD_SIGNED_32] = ADDRESS_32,
        [FIELD_UNSIGNED_32] = ADDRESS_32, [FIELD_64] = ADDRESS_64,
    };
    ref = x86_coff_reference(e, ref);
    add_relocation(e, place, ref.modifier == MODIFIER_SECREL32 ? OFFSET_IN_SECTION : types[field], ref, addend);
}

static unsigned data_relocation(unsigned size, bool is_relative) {
    if (size == 4) return is_relative ? DISTANCE : ADDRESS_32;
    return size == 8 && !is_relative ? ADDRESS_64 : 0;
}

static bool apply_relocation(uint8_t *place, unsigned type, int64_t distance) {
    if (type != DISTANCE || !fits_signed(distance, 32)) return false;
    store_little(place, (uint64_t)distance, 4);
    return true;
}

/* The linker counts a distance from the end of its field. */
static bool store_addend(uint8_t *place, unsigned type, int64_t addend) {
    if (type == DISTANCE) addend = wrapping_add(addend, 4);
    store_little(place, (uint64_t)addend, type == ADDRESS_64 ? 8 : 4);
    return type == ADDRESS_64 || fits_signed(addend, 32);
}

const Relocations x86_coff_relocations = {
    .machine = MACHINE_AMD64,
    .data_relocation = data_relocation,
    .apply_relocation = apply_relocation,
    .store_addend = store_addend,
    .thread_offset_relocation = OFFSET_IN_SECTION,
    .section_offset_relocation = OFFSET_IN_SECTION,
    .image_offset_relocation = OFFSET_IN_IMAGE,
};
