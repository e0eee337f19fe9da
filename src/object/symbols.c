/* Gives an object's symbols their places, bindings and types: first as the globals say, and then as assembly does. */
#include "object/join.h"

#include <assert.h>

static SymbolBinding binding_of(const Global *global, bool is_here) {
    if (has_weak_linkage(global)) return BINDING_WEAK;
    return has_local_linkage(global) && is_here ? BINDING_LOCAL : BINDING_GLOBAL;
}

static SymbolType type_of_symbol(const Global *global, bool is_here) {
    if (global->tls_model) return SYMBOL_THREAD_LOCAL;
    if (!is_here) return SYMBOL_UNTYPED;
    return global->kind == GLOBAL_FUNCTION ? SYMBOL_FUNCTION : SYMBOL_VARIABLE;
}

/* The linker moves merged entries one by one, so an offset must be from the entry's own symbol. */
static bool is_in_merged_section(const Object *object, const Symbol *symbol) {
    assert(symbol->section && symbol->section != COMMON_SECTION);
    return object->sections.items[symbol->section - 1].spec.flags & SECTION_MERGED;
}

/* Leaves the place of an alias unset. */
static void describe_symbol(Object *object, GlobalId id) {
    const Global *global = module_global(object->module, id);
    Symbol *symbol = &object->symbols.items[id];
    bool is_here = is_emitted(global);
    symbol->binding = binding_of(global, is_here);
    symbol->has_variant_call = global->convention == CONVENTION_VECTOR_PCS;
    symbol->visibility = has_local_linkage(global) ? VISIBILITY_DEFAULT : global->visibility;
    symbol->type = type_of_symbol(global, is_here);
    if (!is_here || !global->name.size) return;

    symbol->is_listed = global->linkage != LINKAGE_PRIVATE;
    bool binds_here = has_local_linkage(global) || has_local_alias(object->module, global);
    symbol->is_direct = binds_here && !global->tls_model && global->kind != GLOBAL_IFUNC;
    if (global->linkage == LINKAGE_COMMON) {
        symbol->section = COMMON_SECTION;
        symbol->value = variable_alignment(global);
        symbol->size = MAX(global->type->size, 1);
    } else if (!is_alias_or_ifunc(global)) {
        const Unit *unit = object->units[id];
        define_at_label(symbol, unit, unit->symbol_label);
        symbol->size = unit->symbol_size;
        if (unit->pieces[0].section.flags & SECTION_MERGED) symbol->is_direct = false;
    }
}

static void place_alias(Object *object, GlobalId id) {
    const Global *alias = module_global(object->module, id);
    int64_t offset = 0;
    const Symbol *base = &object->symbols.items[resolve_alias(object->module, alias, &offset)];
    Symbol *symbol = &object->symbols.items[id];
    symbol->section = base->section;
    symbol->value = base->value + (uint64_t)offset;
    symbol->size = alias->type->sized ? alias->type->size : base->size;
    symbol->type = alias->kind == GLOBAL_IFUNC ? SYMBOL_IFUNC : base->type;
    if (is_in_merged_section(object, base)) symbol->is_direct = false;
}

/* The global whose symbol_name this is, if any. */
static const Global *global_with_symbol(const Object *object, Text name) {
    const Global *plain = find_global(object->module, name);
    if (plain && plain->linkage != LINKAGE_PRIVATE) return plain;
    Text marked = arena_format(object->arena, VERBATIM_MARK "%.*s", TEXT_ARG(name));
    const Global *verbatim = find_global(object->module, marked);
    if (verbatim) return verbatim;
    if (!text_starts_with(name, PRIVATE_PREFIX)) return NULL;
    const Global *prefixed = find_global(object->module, text_after(name, strlen(PRIVATE_PREFIX)));
    return prefixed && prefixed->linkage == LINKAGE_PRIVATE ? prefixed : NULL;
}

SymbolId symbol_named(Object *object, Text name) {
    uint32_t *known = map_slot(object->arena, &object->symbol_names, name);
    if (*known) return *known - 1;
    const Global *global = global_with_symbol(object, name);
    if (global)
        *known = global->address->ref.owner + 1;
    else
        *known = add_symbol(object, (Symbol){.name = name, .binding = BINDING_GLOBAL}) + 1;
    return *known - 1;
}

static bool may_be_direct(const Object *object, const Symbol *symbol) {
    if (!symbol->section || symbol->section == COMMON_SECTION || symbol->binding != BINDING_LOCAL) return false;
    return symbol->type != SYMBOL_THREAD_LOCAL && symbol->type != SYMBOL_IFUNC && !is_in_merged_section(object, symbol);
}

static _Noreturn void beyond_own_assembler(const Object *object, Text name) {
    object->arena->trap->needs_assembler = true;
    fail(object->arena->trap, "lathe's assembler cannot take the assignment to '%.*s'", TEXT_ARG(name));
}

static void copy_original(Object *object, SymbolId id, const Declaration *declaration) {
    SymbolId original_id = symbol_named(object, declaration->original);
    const Symbol *original = &object->symbols.items[original_id];
    Symbol *symbol = &object->symbols.items[id];
    if (!original->section || original->section == COMMON_SECTION) beyond_own_assembler(object, declaration->name);
    symbol->section = original->section;
    symbol->value = original->value;
    if (!symbol->type) symbol->type = original->type;
    if (!symbol->size) symbol->size = original->size;
}

/* A symbol that assembly defines is local, unless it says otherwise. `bound_names` has those for which it has. */
static void apply_declaration(Object *object, const Unit *unit, const Declaration *declaration, Map *bound_names) {
    Text name = declaration->name;
    SymbolId id = symbol_named(object, name);
    if (declaration->is_number) {
        PUSH(object->arena, object->numbers, (AssignedNumber){name, id, declaration->number, false});
        return;
    }
    if (declaration->is_assigned && object->symbols.items[id].section) beyond_own_assembler(object, name);
    if (declaration->original.size) copy_original(object, id, declaration);
    Symbol *symbol = &object->symbols.items[id];
    bool defines = declaration->label != NO_LABEL || declaration->original.size;
    if (declaration->has_binding) {
        symbol->binding = declaration->binding;
        *map_slot(object->arena, bound_names, name) = 1;
    }
    if (declaration->has_type) symbol->type = declaration->type;
    if (declaration->visibility) symbol->visibility = declaration->visibility;
    if (declaration->label != NO_LABEL) {
        if (symbol->section) fail(object->arena->trap, "the symbol '%.*s' is defined twice", TEXT_ARG(name));
        define_at_label(symbol, unit, declaration->label);
    }
    if (defines && !map_get(bound_names, name)) symbol->binding = BINDING_LOCAL;
    if (declaration->size) symbol->size = declaration->size;
    if (declaration->end_label != NO_LABEL) {
        Symbol end = {0};
        define_at_label(&end, unit, declaration->end_label);
        symbol->size = end.value - symbol->value;
    }
    if ((declaration->has_binding || defines) && !text_starts_with(name, PRIVATE_PREFIX)) symbol->is_listed = true;
    symbol->is_direct = may_be_direct(object, symbol);
}

/* A variable that assembly gives a binding is exported. It is unlisted meanwhile, which shows if a fixup names it. */
static void find_exported_numbers(Object *object) {
    if (!object_format(object->module)->has_absolute_symbols || object->module->is_in_memory) return;
    FOR_EACH(number, object->numbers) {
        Symbol *symbol = &object->symbols.items[number->symbol];
        number->is_exported = symbol->is_listed;
        symbol->is_listed = false;
    }
}

void define_assembly_numbers(Object *object) {
    FOR_EACH(number, object->numbers) {
        Symbol *symbol = &object->symbols.items[number->symbol];
        /* A fixup has listed it, or else a label or an earlier exported assignment has given it a place. */
        if (symbol->is_listed || symbol->section) beyond_own_assembler(object, number->name);
        if (!number->is_exported) continue;
        symbol->section = ABSOLUTE_SECTION;
        symbol->value = (uint64_t)number->value;
        symbol->is_listed = true;
    }
}

/* A comdat is known by a symbol of its name. Where there is none, a local one stands in its first section. */
static void sign_comdats(Object *object) {
    for (uint32_t i = 0; i < object->sections.count; i++) {
        uint32_t comdat = object->sections.items[i].spec.comdat;
        if (!comdat || object->signatures[comdat - 1]) continue;
        Text name = object->module->comdats.items[comdat - 1].name;
        const Global *global = find_global(object->module, name);
        SymbolId id;
        if (global && is_emitted(global) && global->linkage != LINKAGE_PRIVATE)
            id = global->address->ref.owner;
        else
            id = add_symbol(object, (Symbol){.name = name, .section = i + 1});
        object->symbols.items[id].is_listed = true;
        object->signatures[comdat - 1] = id + 1;
    }
}

/* A linker that shortens code moves the symbols behind it, but leaves alone an offset from a section. Lathe's code
 * moves as a whole, so a label at its start can stand for the section in every relocation. */
static void label_code_sections(Object *object) {
    FOR_EACH(section, object->sections) {
        if (!(section->spec.flags & SECTION_EXECUTABLE)) continue;
        Symbol *start = &object->symbols.items[section->symbol];
        start->name = TEXT(PRIVATE_PREFIX "0");
        start->type = SYMBOL_UNTYPED;
    }
}

void define_symbols(Object *object) {
    const Module *module = object->module;
    for (GlobalId id = 0; id < module->globals.count; id++) describe_symbol(object, id);
    for (GlobalId id = 0; id < module->globals.count; id++) {
        const Global *global = module_global(module, id);
        if (is_alias_or_ifunc(global) && is_emitted(global)) place_alias(object, id);
    }
    module->arena->trap->position = NULL;

    Map bound_names = {0};
    FOR_EACH(id, module->order) {
        const Unit *unit = object->units[*id];
        if (!unit) continue;
        for (uint32_t i = 0; i < unit->declaration_count; i++)
            apply_declaration(object, unit, &unit->declarations[i], &bound_names);
    }
    find_exported_numbers(object);
    sign_comdats(object);
    if (module->target->platform->relocations->linker_shortens_code) label_code_sections(object);
}
