/* What the steps of joining units, which object.c lists, do for each other. */
#pragma once
#include "object/object.h"

static inline SymbolId add_symbol(Object *object, Symbol symbol) {
    PUSH(object->arena, object->symbols, symbol);
    return object->symbols.count - 1;
}

/* The unit's pieces have been placed. */
static inline void define_at_label(Symbol *symbol, const Unit *unit, uint32_t label) {
    const Piece *piece = &unit->pieces[unit->labels[label].piece];
    symbol->section = piece->section_index + 1;
    symbol->value = piece->offset + unit->labels[label].offset;
}

/* symbols.c */
void define_symbols(Object *object);
/* The symbol that assembly or a call of the runtime means by the name. Where there is none, adds an undefined one. */
SymbolId symbol_named(Object *object, Text name);
/* Once the fixups are applied: none may have taken a variable of the assembler's for a symbol, and one that is exported
 * must be set only once. */
void define_assembly_numbers(Object *object);

/* fixups.c */
void apply_fixups(Object *object, Section *section);
