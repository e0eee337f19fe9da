/* Joins the units into an object, in no format's terms. The format's writer or the JIT takes it from there.
 *
 *   1. Each piece is put at the end of its section, in the module's order, whichever thread made it. The unwind table
 *      and the record of the module's origin come last.
 *   2. Symbols get their places (symbols.c).
 *   3. Fixups are applied, or become relocations (fixups.c).
 *
 * No bytes are copied: a section is a list of its pieces. The time is linear in the pieces, symbols and fixups. */
#include "code/unwind_format.h"
#include "object/join.h"

#include <assert.h>

/* Finds the section, or adds it with its symbol. */
static uint32_t section_index(Object *object, const SectionSpec *spec) {
    uint32_t *known = map_slot(object->arena, &object->section_names, section_key(object->arena, spec));
    if (*known) return *known - 1;
    uint32_t index = object->sections.count;
    *known = index + 1;
    SymbolId symbol = add_symbol(object, (Symbol){.section = index + 1, .type = SYMBOL_SECTION});
    PUSH(object->arena, object->sections, (Section){.spec = *spec, .alignment = 1, .symbol = symbol});
    const char *marker = object->module->target->platform->relocations->code_symbol;
    if (marker && spec->flags & SECTION_EXECUTABLE)
        add_symbol(object, (Symbol){.name = text_of(marker), .section = index + 1, .is_listed = true});
    return index;
}

static Section *find_section(Object *object, Piece *piece) {
    bool is_in_memory = object->module->is_in_memory;
    if (is_in_memory) {
        /* No linker follows the JIT, so the sections of one name are joined here. */
        piece->section.comdat = 0;
        piece->section.linked_to = 0;
        piece->section.instance = 0;
    }
    piece->section_index = section_index(object, &piece->section);
    Section *section = &object->sections.items[piece->section_index];
    bool holds_zeros = section->spec.type == SECTION_ZEROS;
    if (is_in_memory && holds_zeros) section->spec.type = piece->section.type;
    if (!is_in_memory && holds_zeros != (piece->section.type == SECTION_ZEROS))
        fail(object->arena->trap, "the section %.*s is given two types", TEXT_ARG(section->spec.name));
    return section;
}

static void place_piece(Object *object, Piece *piece) {
    enum { SECTION_SIZE_BITS = 62 };
    assert(piece->alignment);
    Section *section = find_section(object, piece);
    piece->offset = align_up(section->size, piece->alignment);
    if (section->spec.type != SECTION_ZEROS) object->padding += piece->offset - section->size;
    if (object->padding > LARGEST_CONTENTS)
        fail(object->arena->trap, "alignments in %.*s ask for more than 2 GiB of padding, which is not supported",
             TEXT_ARG(section->spec.name));
    bool overflows = __builtin_add_overflow(piece->offset, piece->size, &section->size);
    if (overflows || section->size >> SECTION_SIZE_BITS)
        fail(object->arena->trap, "a section is larger than 2^%d bytes", SECTION_SIZE_BITS);
    section->alignment = MAX(section->alignment, piece->alignment);
    section->spec.flags |= piece->section.flags;
    if (!section->spec.entry_size) section->spec.entry_size = piece->section.entry_size;
    section->fixup_count += piece->fixup_count;
    PUSH(object->arena, section->pieces, piece);
}

static void place_unit(Object *object, Unit *unit) {
    for (uint32_t i = 0; i < unit->piece_count; i++) place_piece(object, &unit->pieces[i]);
}

static void make_usual_code_unreadable(Object *object) {
    SectionSpec usual = object_format(object->module)->usual_section(CONTENT_CODE);
    uint32_t known = map_get(&object->section_names, section_key(object->arena, &usual));
    if (known) object->sections.items[known - 1].spec.flags |= SECTION_EXECUTE_ONLY;
}

/* The unwind table becomes a unit of its own, after those of the globals. Its one label is its start. */
static void add_unwind_table(Object *object, Unit **units) {
    if (!unwind_format(object->module)->build_table) return;
    GlobalId owner = object->module->globals.count;
    Unit *unit = NEW(object->arena, Unit);
    *unit = (Unit){
        .pieces = NEW(object->arena, Piece), .piece_count = 1, .labels = NEW(object->arena, Label), .label_count = 1};
    units[owner] = unit;
    unit->pieces[0] = unwind_format(object->module)->build_table(object->module, units, label_ref(owner, 0));
    if (unit->pieces[0].size) place_unit(object, unit);
}

/* Nothing refers to a split piece, and it has no fixups. */
static void place_split_unit(Object *object, Object *split, Unit *unit) {
    for (Piece *piece = unit->pieces; piece < unit->pieces + unit->piece_count; piece++)
        place_piece(piece->section.flags & SECTION_SPLIT ? split : object, piece);
}

/* A definition that has no symbol in the file is named by its section's. */
static void add_significance(Object *object, const OutputOptions *options) {
    IndexVector globals = list_significant_globals(options);
    FOR_EACH(global, globals) {
        const Symbol *symbol = &object->symbols.items[*global];
        if (!symbol->is_listed && !symbol->section) continue;
        SymbolId id = symbol->is_listed ? *global : object->sections.items[symbol->section - 1].symbol;
        object->symbols.items[id].is_listed = true;
        PUSH(object->arena, object->significant, id);
    }
    section_index(object, &(SectionSpec){.name = text_of(object_format(object->module)->significance_section),
                                         .type = SECTION_SIGNIFICANCE,
                                         .flags = SECTION_EXCLUDED});
}

bool needs_executable_stack(const Module *module, Unit *const *units) {
    FOR_EACH(id, module->order)
        if (units[*id] && units[*id]->writes_trampoline) return true;
    return false;
}

static void add_closing_section(Object *object) {
    const char *name = object_format(object->module)->closing_section;
    if (!name) return;
    uint32_t index = section_index(object, &(SectionSpec){.name = text_of(name)});
    if (needs_executable_stack(object->module, object->units))
        object->sections.items[index].spec.flags |= SECTION_EXECUTABLE;
}

Object empty_object(const Module *module) {
    return (Object){.module = module,
                    .arena = module->arena,
                    .signatures = NEW_ARRAY(module->arena, SymbolId, module->comdats.count)};
}

Object join_units(const OutputOptions *options, Unit **units, Object *split) {
    enum { USUAL_OTHER_SYMBOLS = 64 };
    const Module *module = options->module;
    Arena *arena = module->arena;
    Object object = empty_object(module);
    object.units = units;
    START_ZEROED(arena, object.symbols, module->globals.count, USUAL_OTHER_SYMBOLS);

    FOR_EACH(id, module->order) {
        if (units[*id] && split)
            place_split_unit(&object, split, units[*id]);
        else if (units[*id])
            place_unit(&object, units[*id]);
    }
    if (is_execute_only(module)) make_usual_code_unreadable(&object);
    add_unwind_table(&object, units);
    place_unit(&object, record_origin(module, false));
    add_closing_section(&object);

    define_symbols(&object);
    FOR_EACH(section, object.sections) apply_fixups(&object, section);
    if (options->choices.lists_significant_addresses) add_significance(&object, options);
    define_assembly_numbers(&object);
    /* Only now is it known which of the globals' symbols a relocation needs. */
    for (GlobalId id = 0; id < module->globals.count; id++) {
        Symbol *symbol = &object.symbols.items[id];
        if (symbol->is_listed) symbol->name = symbol_name(arena, module_global(module, id));
    }
    return object;
}
