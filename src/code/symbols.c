#include "code/symbols.h"

enum { LARGE_VARIABLE_ALIGNMENT = 16 };

bool is_emitted(const Global *global) {
    return global->is_defined && global->linkage != LINKAGE_AVAILABLE_EXTERNALLY && !global->is_intrinsic &&
           !text_is(global->section, "llvm.metadata");
}

Text symbol_name(Arena *arena, const Global *global) {
    Text name = global->name;
    if (text_strip(&name, "\1") || global->linkage != LINKAGE_PRIVATE) return name;
    char *prefixed = arena_allocate(arena, name.size + 2);
    prefixed[0] = '.';
    prefixed[1] = 'L';
    memcpy(prefixed + 2, name.data, name.size);
    return (Text){prefixed, name.size + 2};
}

bool has_local_alias(const Module *module, const Global *global) {
    return module->is_pic && !module->is_pie && global->is_dso_local && is_emitted(global) &&
           global->linkage == LINKAGE_EXTERNAL && global->visibility == VISIBILITY_DEFAULT && !global->comdat &&
           !global->tls_model && global->kind != GLOBAL_IFUNC;
}

GlobalId resolve_alias(const Module *module, const Global *alias, int64_t *offset) {
    Trap *trap = module->arena->trap;
    trap->position = alias->position;
    const Global *at = alias;
    for (unsigned depth = 0; depth < MAX_NESTING; depth++) {
        LinkValue value = evaluate_constant(trap, at->value);
        if (value.plus.kind != REF_GLOBAL || value.minus.kind) break;
        *offset = wrapping_add(*offset, value.offset);
        at = module_global(module, value.plus.owner);
        if (!is_emitted(at) || at->linkage == LINKAGE_COMMON) break;
        if (at->kind <= GLOBAL_VARIABLE) return value.plus.owner;
    }
    fail(trap, "'@%.*s' must lead to a function or a variable that this module defines", TEXT_ARG(alias->name));
}

uint64_t variable_alignment(const Global *global) {
    if (global->alignment) return global->alignment;
    return global->type->size > LARGE_VARIABLE_ALIGNMENT ? MAX(global->type->alignment, LARGE_VARIABLE_ALIGNMENT)
                                                         : global->type->alignment;
}

void name_global(Module *module, GlobalId id, Text name) {
    while (find_global(module, name)) name = arena_format(module->arena, "%.*s_", TEXT_ARG(name));
    module_global(module, id)->name = name;
    *map_slot(module->arena, &module->global_ids, name) = id + 1;
}

/* The first ifunc on the way from an alias or an ifunc to what it comes down to, if any. */
static const Global *find_ifunc(const Module *module, const Global *at, int64_t *offset) {
    do {
        LinkValue value = evaluate_constant(module->arena->trap, at->value);
        *offset = wrapping_add(*offset, value.offset);
        at = module_global(module, value.plus.owner);
    } while (at->kind == GLOBAL_ALIAS);
    return at->kind == GLOBAL_IFUNC ? at : NULL;
}

void settle_aliases(const Module *module) {
    Trap *trap = module->arena->trap;
    FOR_EACH(entry, module->globals) {
        Global *alias = *entry;
        if (alias->kind <= GLOBAL_VARIABLE || !is_emitted(alias)) continue;
        int64_t whole_offset = 0, offset = 0;
        resolve_alias(module, alias, &whole_offset); /* fails unless the way has an end */
        const Global *ifunc = find_ifunc(module, alias, &offset);
        if (!ifunc) continue;
        if (alias->kind == GLOBAL_IFUNC)
            fail(trap, "the resolver of '@%.*s' is an ifunc, which is not supported", TEXT_ARG(alias->name));
        if (offset) fail(trap, "'@%.*s' is at an offset from an ifunc, which is not supported", TEXT_ARG(alias->name));
        alias->kind = GLOBAL_IFUNC;
        alias->value = ifunc->value;
    }
    trap->position = NULL;
}

uint32_t linked_global(const Module *module, const Global *global) {
    if (global->associate.kind != REF_GLOBAL) return 0;
    const Global *other = module_global(module, global->associate.owner);
    if (!is_emitted(other) || other->linkage == LINKAGE_COMMON) return 0;
    GlobalId id = global->associate.owner;
    /* The way has an end, which settle_aliases has checked. */
    while (module_global(module, id)->kind > GLOBAL_VARIABLE)
        id = evaluate_constant(module->arena->trap, module_global(module, id)->value).plus.owner;
    return id + 1;
}
