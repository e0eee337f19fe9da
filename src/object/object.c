#include "object/object.h"
#include "code/unwind_format.h"

static SymbolId add_symbol(Object *object, Symbol symbol) {
    PUSH(object->arena, object->symbols, symbol);
    return object->symbols.count - 1;
}

static uint32_t section_index(Object *object, const SectionSpec *spec) {
    uint32_t *known = map_slot(object->arena, &object->section_names, section_key(object->arena, spec));
    if (*known) return *known - 1;
    SymbolId symbol = add_symbol(object, (Symbol){.section = object->sections.count + 1, .type = SYMBOL_SECTION});
    PUSH(object->arena, object->sections, (Section){.spec = *spec, .alignment = 1, .symbol = symbol});
    *known = object->sections.count;
    const char *marker = object->module->target->platform->relocations->code_symbol;
    if (marker && spec->flags & SECTION_EXECUTABLE)
        add_symbol(object, (Symbol){.name = text_of(marker), .section = object->sections.count, .is_listed = true});
    return *known - 1;
}

static void place_piece(Object *object, Piece *piece) {
    bool is_in_memory = object->module->is_in_memory;
    /* No linker follows the JIT, so the sections of one name are joined here. */
    if (is_in_memory) piece->section.comdat = piece->section.linked_to = piece->section.instance = 0;
    piece->section_index = section_index(object, &piece->section);
    Section *section = &object->sections.items[piece->section_index];
    if (is_in_memory && section->spec.type == SECTION_ZEROS) section->spec.type = piece->section.type;
    if (!is_in_memory && (section->spec.type == SECTION_ZEROS) != (piece->section.type == SECTION_ZEROS))
        fail(object->arena->trap, "the section %.*s is given two types", TEXT_ARG(section->spec.name));
    piece->offset = align_up(section->size, piece->alignment);
    if (section->spec.type != SECTION_ZEROS) object->padding += piece->offset - section->size;
    if (object->padding > LARGEST_CONTENTS)
        fail(object->arena->trap, "alignments in %.*s ask for more than 2 GiB of padding, which is not supported",
             TEXT_ARG(section->spec.name));
    if (__builtin_add_overflow(piece->offset, piece->size, &section->size) || section->size >> 62)
        fail(object->arena->trap, "a section is larger than 2^62 bytes");
    section->alignment = MAX(section->alignment, piece->alignment);
    section->spec.flags |= piece->section.flags;
    section->fixup_count += piece->fixup_count;
    PUSH(object->arena, section->pieces, piece);
}

static void define_at_label(Symbol *symbol, const Unit *unit, uint32_t label) {
    const Piece *piece = &unit->pieces[unit->labels[label].piece];
    symbol->section = piece->section_index + 1;
    symbol->value = piece->offset + unit->labels[label].offset;
}

static void describe_symbol(Object *object, GlobalId id) {
    const Global *global = module_global(object->module, id);
    const Unit *unit = object->units[id];
    Symbol *symbol = &object->symbols.items[id];
    bool is_here = is_emitted(global);
    symbol->binding = has_weak_linkage(global)               ? BINDING_WEAK
                      : has_local_linkage(global) && is_here ? BINDING_LOCAL
                                                             : BINDING_GLOBAL;
    symbol->visibility = has_local_linkage(global) ? VISIBILITY_DEFAULT : global->visibility;
    symbol->type = global->tls_model                 ? SYMBOL_THREAD_LOCAL
                   : !is_here                        ? SYMBOL_UNTYPED
                   : global->kind == GLOBAL_FUNCTION ? SYMBOL_FUNCTION
                                                     : SYMBOL_VARIABLE;
    if (!is_here || !global->name.size) return;
    symbol->is_listed = global->linkage != LINKAGE_PRIVATE;
    symbol->is_direct = (has_local_linkage(global) || has_local_alias(object->module, global)) && !global->tls_model &&
                        global->kind != GLOBAL_IFUNC;
    if (global->linkage == LINKAGE_COMMON) {
        symbol->section = COMMON_SECTION;
        symbol->value = variable_alignment(global);
        symbol->size = MAX(global->type->size, 1);
    } else if (global->kind <= GLOBAL_VARIABLE) {
        define_at_label(symbol, unit, unit->symbol_label);
        symbol->size = unit->symbol_size;
        /* The linker moves merged strings one by one, so an offset must be from the string's own symbol. */
        symbol->is_direct &= !(unit->pieces[0].section.flags & SECTION_MERGED);
    }
}

static void describe_alias(Object *object, GlobalId id) {
    const Global *alias = module_global(object->module, id);
    int64_t offset = 0;
    const Symbol *base = &object->symbols.items[resolve_alias(object->module, alias, &offset)];
    Symbol *symbol = &object->symbols.items[id];
    symbol->section = base->section;
    symbol->value = base->value + (uint64_t)offset;
    symbol->size = alias->type->sized ? alias->type->size : base->size;
    symbol->type = alias->kind == GLOBAL_IFUNC ? SYMBOL_IFUNC : base->type;
    symbol->is_direct &= !(object->sections.items[base->section - 1].spec.flags & SECTION_MERGED);
}

/* The global that has this name in the object, if any. */
static const Global *global_with_symbol(const Object *object, Text name) {
    const Global *global = find_global(object->module, name);
    if (global && global->linkage != LINKAGE_PRIVATE) return global;
    global = find_global(object->module, arena_format(object->arena, "\1%.*s", TEXT_ARG(name)));
    if (global || !text_strip(&name, ".L")) return global;
    global = find_global(object->module, name);
    return global && global->linkage == LINKAGE_PRIVATE ? global : NULL;
}

static SymbolId symbol_named(Object *object, Text name) {
    uint32_t *known = map_slot(object->arena, &object->symbol_names, name);
    if (*known) return *known - 1;
    const Global *global = global_with_symbol(object, name);
    *known = 1 + (global ? global->address->ref.owner
                         : add_symbol(object, (Symbol){.name = name, .binding = BINDING_GLOBAL}));
    return *known - 1;
}

/* A symbol that assembly defines is local, unless it says otherwise. */
static void apply_declaration(Object *object, const Unit *unit, const Declaration *declaration, Map *has_binding) {
    SymbolId id = symbol_named(object, declaration->name);
    Symbol *symbol = &object->symbols.items[id];
    if (declaration->has_binding) {
        symbol->binding = declaration->binding;
        *map_slot(object->arena, has_binding, declaration->name) = 1;
    }
    if (declaration->has_type) symbol->type = declaration->type;
    if (declaration->visibility) symbol->visibility = declaration->visibility;
    if (declaration->label != NO_LABEL) {
        if (symbol->section)
            fail(object->arena->trap, "the symbol '%.*s' is defined twice", TEXT_ARG(declaration->name));
        define_at_label(symbol, unit, declaration->label);
        if (!map_get(has_binding, declaration->name)) symbol->binding = BINDING_LOCAL;
    }
    if (declaration->size) symbol->size = declaration->size;
    if (declaration->end_label != NO_LABEL) {
        Symbol end = {0};
        define_at_label(&end, unit, declaration->end_label);
        symbol->size = end.value - symbol->value;
    }
    symbol->is_listed |=
        !text_starts_with(declaration->name, ".L") && (declaration->has_binding || declaration->label != NO_LABEL);
    symbol->is_direct = symbol->section && symbol->section != COMMON_SECTION && symbol->binding == BINDING_LOCAL &&
                        symbol->type != SYMBOL_THREAD_LOCAL && symbol->type != SYMBOL_IFUNC &&
                        !(object->sections.items[symbol->section - 1].spec.flags & SECTION_MERGED);
}

/* Where a reference leads. `symbol` is its section's for a label. */
typedef struct Destination {
    SymbolId symbol;
    uint32_t section; /* as in a Symbol */
    uint64_t value;
    bool is_direct;
} Destination;

static Destination resolve(Object *object, Ref ref) {
    if (ref.kind == REF_LABEL) {
        const Unit *unit = object->units[ref.owner];
        if (!unit || ref.index >= unit->label_count || !unit->piece_count)
            fail(object->arena->trap, "a blockaddress names a block that this module does not define");
        Symbol place = {0};
        define_at_label(&place, unit, ref.index);
        return (Destination){object->sections.items[place.section - 1].symbol, place.section, place.value, true};
    }
    SymbolId id = ref.kind == REF_GLOBAL ? ref.owner : symbol_named(object, object->units[ref.owner]->names[ref.index]);
    const Symbol *symbol = &object->symbols.items[id];
    return (Destination){id, symbol->section, symbol->value, symbol->is_direct && !ref.modifier};
}

/* Returns the relocation that a fixup in data needs, or 0 where its value is now known. */
static unsigned reduce_data_fixup(Object *object, const Piece *piece, Fixup *fixup, Destination target) {
    bool is_relative = fixup->minus.kind;
    if (is_relative) {
        Destination base = resolve(object, fixup->minus);
        if (base.section && base.section == target.section &&
            (target.is_direct || base.section != piece->section_index + 1)) {
            store_little(piece->bytes + fixup->offset, target.value - base.value + (uint64_t)fixup->addend,
                         fixup->size);
            return 0;
        }
        if (base.section != piece->section_index + 1)
            fail(object->arena->trap,
                 "an initializer subtracts an address in another section, which a linker cannot compute");
        fixup->addend = wrapping_add(fixup->addend, (int64_t)(piece->offset + fixup->offset - base.value));
    }
    if (fixup->target.modifier == LOCAL_EQUIVALENT)
        return object->module->target->platform->relocations->stub_distance_relocation;
    unsigned type = object->module->target->platform->relocations->data_relocation(fixup->size, is_relative);
    if (!type) fail(object->arena->trap, "an address cannot be stored in %u bytes", fixup->size);
    return type;
}

static void apply_fixup(Object *object, const Piece *piece, Fixup fixup) {
    if (!fixup.target.kind)
        fail(object->arena->trap, "an initializer negates an address, which a linker cannot compute");
    Destination target = resolve(object, fixup.target);
    uint64_t place = piece->offset + fixup.offset;
    if (fixup.type) {
        bool is_near = target.is_direct && target.section == piece->section_index + 1;
        if (is_near &&
            object->module->target->platform->relocations->apply_relocation(
                piece->bytes + fixup.offset, fixup.type, wrapping_add((int64_t)(target.value - place), fixup.addend)))
            return;
    } else {
        /* An address in data must be the one that other modules see, so only a local symbol is skipped. */
        target.is_direct &= fixup.minus.kind || object->symbols.items[target.symbol].binding == BINDING_LOCAL;
        fixup.type = (uint16_t)reduce_data_fixup(object, piece, &fixup, target);
        if (!fixup.type) return;
    }
    if (target.is_direct) target.symbol = object->sections.items[target.section - 1].symbol;
    object->symbols.items[target.symbol].is_listed = true;
    Section *section = &object->sections.items[piece->section_index];
    PUSH(object->arena, section->relocations,
         (Relocation){place, wrapping_add(fixup.addend, target.is_direct ? (int64_t)target.value : 0), target.symbol,
                      fixup.type});
}

static void define_symbols(Object *object) {
    const Module *module = object->module;
    Map has_binding = {0};
    for (GlobalId id = 0; id < module->globals.count; id++) describe_symbol(object, id);
    for (GlobalId id = 0; id < module->globals.count; id++)
        if (module_global(module, id)->kind > GLOBAL_VARIABLE && is_emitted(module_global(module, id)))
            describe_alias(object, id);
    module->arena->trap->position = NULL;
    FOR_EACH(id, module->order)
        for (uint32_t i = 0; object->units[*id] && i < object->units[*id]->declaration_count; i++)
            apply_declaration(object, object->units[*id], &object->units[*id]->declarations[i], &has_binding);
}

/* A comdat is known by a symbol of its name. Where there is none, a local one stands in its first section. */
static void sign_comdats(Object *object) {
    for (uint32_t i = 0; i < object->sections.count; i++) {
        uint32_t comdat = object->sections.items[i].spec.comdat;
        if (!comdat || object->signatures[comdat - 1]) continue;
        Text name = object->module->comdats.items[comdat - 1].name;
        const Global *global = find_global(object->module, name);
        SymbolId id = global && is_emitted(global) && global->linkage != LINKAGE_PRIVATE
                          ? global->address->ref.owner
                          : add_symbol(object, (Symbol){.name = name, .section = i + 1});
        object->symbols.items[id].is_listed = true;
        object->signatures[comdat - 1] = id + 1;
    }
}

/* The unwind table becomes a unit of its own, after those of the globals. */
static void add_unwind_table(Object *object, Unit **units) {
    GlobalId owner = object->module->globals.count;
    Unit *unit = units[owner] = NEW(object->arena, Unit);
    unit->pieces = NEW(object->arena, Piece);
    unit->labels = NEW(object->arena, Label);
    unit->piece_count = unit->label_count = 1;
    *unit->pieces = unwind_format(object->module)->build_table(object->module, units, label_ref(owner, 0));
    if (unit->pieces->size) place_piece(object, unit->pieces);
}

Object join_units(const Module *module, Unit **units) {
    Arena *arena = module->arena;
    Object object = {.module = module,
                     .arena = arena,
                     .units = units,
                     .signatures = NEW_ARRAY(arena, SymbolId, module->comdats.count)};
    START_ZEROED(arena, object.symbols, module->globals.count, 64);
    FOR_EACH(id, module->order)
        for (uint32_t i = 0; units[*id] && i < units[*id]->piece_count; i++)
            place_piece(&object, &units[*id]->pieces[i]);
    add_unwind_table(&object, units);
    Unit *origin = record_origin(module, false);
    for (uint32_t i = 0; i < origin->piece_count; i++) place_piece(&object, &origin->pieces[i]);
    const char *closing_section = object_format(module)->closing_section;
    if (closing_section) section_index(&object, &(SectionSpec){.name = text_of(closing_section)});
    define_symbols(&object);
    sign_comdats(&object);
    FOR_EACH(section, object.sections) {
        RESERVE(arena, section->relocations, section->fixup_count);
        FOR_EACH(piece, section->pieces)
            for (uint32_t i = 0; i < (*piece)->fixup_count; i++) apply_fixup(&object, *piece, (*piece)->fixups[i]);
    }
    for (GlobalId id = 0; id < module->globals.count; id++)
        if (object.symbols.items[id].is_listed)
            object.symbols.items[id].name = symbol_name(arena, module_global(module, id));
    return object;
}
