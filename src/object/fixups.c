/* Once all pieces and symbols have their places, settles each fixup. Where its value is a distance within one section,
 * which no linker changes, the value is written in. Any other becomes a relocation. One that leads to a direct symbol
 * names that symbol's section instead, so that private symbols need not be listed. */
#include "object/join.h"

#include <assert.h>

/* Where a reference leads. */
typedef struct Destination {
    SymbolId symbol;  /* for a label, that of its section */
    uint32_t section; /* these three are as in a Symbol */
    uint64_t value;
    bool is_direct;
} Destination;

static const Relocations *relocations_of(const Object *object) { return object->module->target->platform->relocations; }

static bool is_in_section_of(const Piece *piece, Destination destination) {
    return destination.section == piece->section_index + 1;
}

static Destination resolve(Object *object, Ref ref) {
    if (ref.kind == REF_LABEL) {
        const Unit *unit = object->units[ref.owner];
        if (!unit || ref.index >= unit->label_count || !unit->piece_count)
            fail(object->arena->trap, "a blockaddress names a block that this module does not define");
        Symbol place = {0};
        define_at_label(&place, unit, ref.index);
        return (Destination){object->sections.items[place.section - 1].symbol, place.section, place.value, true};
    }
    assert(ref.kind == REF_GLOBAL || ref.kind == REF_NAME);
    SymbolId id = ref.kind == REF_GLOBAL ? ref.owner : symbol_named(object, object->units[ref.owner]->names[ref.index]);
    const Symbol *symbol = &object->symbols.items[id];
    return (Destination){id, symbol->section, symbol->value, symbol->is_direct && !ref.modifier};
}

/* Returns the relocation that a fixup in data needs, or 0 where its value is now written. A linker can subtract only
 * the relocation's own place, so the addend takes up the distance from there to `minus`. */
static unsigned reduce_data_fixup(Object *object, const Piece *piece, Fixup *fixup, Destination target) {
    bool is_relative = fixup->minus.kind;
    if (is_relative) {
        Destination base = resolve(object, fixup->minus);
        bool share_section = base.section && base.section == target.section;
        /* Where a relocation can say it, the distance to a symbol that may be preempted is left to the linker. */
        if (share_section && (target.is_direct || !is_in_section_of(piece, base))) {
            uint64_t distance = target.value - base.value + (uint64_t)fixup->addend;
            store_little(piece->bytes + fixup->offset, distance, fixup->size);
            return 0;
        }
        if (!is_in_section_of(piece, base))
            fail(object->arena->trap,
                 "an initializer subtracts an address in another section, which a linker cannot compute");
        fixup->addend = wrapping_add(fixup->addend, (int64_t)(piece->offset + fixup->offset - base.value));
    }
    if (fixup->target.modifier == IMAGE_OFFSET) return relocations_of(object)->image_offset_relocation;
    if (fixup->target.modifier == SECTION_OFFSET && relocations_of(object)->section_offset_relocation)
        return relocations_of(object)->section_offset_relocation;
    if (fixup->target.modifier == LOCAL_EQUIVALENT) return relocations_of(object)->stub_distance_relocation;
    unsigned type = relocations_of(object)->data_relocation(fixup->size, is_relative);
    if (!type)
        fail(object->arena->trap, "%s cannot be stored in %u bytes",
             is_relative ? "the distance to another section" : "an address", fixup->size);
    return type;
}

/* Adds a private symbol. `section` is as in a Symbol. */
static SymbolId add_label(Object *object, uint32_t section, uint64_t offset) {
    return add_symbol(
        object, (Symbol){.name = TEXT(PRIVATE_PREFIX "0"), .section = section, .value = offset, .is_listed = true});
}

/* Where only assembly names a thread-local of another object, nothing else tells the linker that it is one. */
static void note_thread_local(Object *object, Ref ref, Destination target) {
    uint32_t modifiers = relocations_of(object)->thread_local_modifiers;
    bool is_thread_local = ref.modifier < 8 * sizeof modifiers && modifiers >> ref.modifier & 1;
    if (is_thread_local && !target.section) object->symbols.items[target.symbol].type = SYMBOL_THREAD_LOCAL;
}

static void apply_fixup(Object *object, Section *section, const Piece *piece, Fixup fixup) {
    if (!fixup.target.kind)
        fail(object->arena->trap, "an initializer negates an address, which a linker cannot compute");
    Destination target = resolve(object, fixup.target);
    if (fixup.target.kind == REF_NAME) note_thread_local(object, fixup.target, target);
    uint64_t place = piece->offset + fixup.offset;
    if (!fixup.type) {
        /* An address in data must be the one that other modules see, so only a local symbol is skipped. */
        if (!fixup.minus.kind && object->symbols.items[target.symbol].binding != BINDING_LOCAL)
            target.is_direct = false;
        fixup.type = (uint16_t)reduce_data_fixup(object, piece, &fixup, target);
        if (!fixup.type) return;
    } else if (target.is_direct && is_in_section_of(piece, target)) {
        int64_t distance = wrapping_add((int64_t)(target.value - place), fixup.addend);
        bool is_applied = relocations_of(object)->apply_relocation(piece->bytes + fixup.offset, fixup.type, distance);
        if (is_applied) return;
    }

    Relocation relocation = {.offset = place, .addend = fixup.addend, .symbol = target.symbol, .type = fixup.type};
    bool (*needs_own_symbol)(unsigned) = relocations_of(object)->needs_own_symbol;
    if (target.is_direct && needs_own_symbol && needs_own_symbol(fixup.type)) {
        relocation.symbol = add_label(object, target.section, target.value);
    } else if (target.is_direct) {
        relocation.symbol = object->sections.items[target.section - 1].symbol;
        relocation.addend = wrapping_add(fixup.addend, (int64_t)target.value);
    }
    object->symbols.items[relocation.symbol].is_listed = true;
    PUSH(object->arena, section->relocations, relocation);
    if (LIKELY(fixup.type != relocations_of(object)->adding_relocation)) return;
    /* The place gets a symbol of its own, since GNU ld 2.40 adds the addend of a relocation that subtracts. */
    PUSH(object->arena, section->relocations,
         (Relocation){.offset = place,
                      .symbol = add_label(object, piece->section_index + 1, place),
                      .type = relocations_of(object)->subtracting_relocation});
}

void apply_fixups(Object *object, Section *section) {
    RESERVE(object->arena, section->relocations, section->fixup_count);
    FOR_EACH(entry, section->pieces) {
        const Piece *piece = *entry;
        for (uint32_t i = 0; i < piece->fixup_count; i++) apply_fixup(object, section, piece, piece->fixups[i]);
    }
}
