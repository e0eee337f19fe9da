/* The symbols of a module's globals: which exist, what they are called, and where aliases lead. */
#include "code/symbols.h"

#include <assert.h>

/* A larger variable that states no alignment gets this one, as it does from LLVM. */
enum { LARGE_VARIABLE_ALIGNMENT = 16 };

bool is_emitted(const Global *global) {
    return global->is_defined && global->linkage != LINKAGE_AVAILABLE_EXTERNALLY && !global->is_intrinsic &&
           !global->is_dropped && !text_is(global->section, "llvm.metadata");
}

Text symbol_name(Arena *arena, const Global *global) {
    Text name = global->name;
    if (text_starts_with(name, VERBATIM_MARK)) return text_after(name, strlen(VERBATIM_MARK));
    if (global->linkage != LINKAGE_PRIVATE) return name;
    Text prefix = TEXT(PRIVATE_PREFIX);
    char *prefixed = arena_allocate(arena, prefix.size + name.size);
    memcpy(prefixed, prefix.data, prefix.size);
    memcpy(prefixed + prefix.size, name.data, name.size);
    return (Text){prefixed, prefix.size + name.size};
}

/* GNU as reads a quote within a name in directives, but not in instructions. */
static bool has_quote(const Global *global) { return memchr(global->name.data, '"', global->name.size); }

bool has_local_alias(const Module *module, const Global *global) {
    if (has_local_linkage(global))
        return has_quote(global) && is_emitted(global) && !global->tls_model && global->kind != GLOBAL_IFUNC;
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
        if (!is_alias_or_ifunc(at)) return value.plus.owner;
    }
    fail(trap, "'@%.*s' must lead to a function or a variable that this module defines", TEXT_ARG(alias->name));
}

uint64_t variable_alignment(const Global *global) {
    if (global->alignment) return global->alignment;
    if (global->type->size <= LARGE_VARIABLE_ALIGNMENT) return global->type->alignment;
    return MAX(global->type->alignment, LARGE_VARIABLE_ALIGNMENT);
}

/* The first ifunc that an alias or an ifunc leads to, if any. The chain is known to end. */
static const Global *find_ifunc(const Module *module, const Global *at, int64_t *offset) {
    do {
        LinkValue value = evaluate_constant(module->arena->trap, at->value);
        assert(value.plus.kind == REF_GLOBAL);
        *offset = wrapping_add(*offset, value.offset);
        at = module_global(module, value.plus.owner);
    } while (at->kind == GLOBAL_ALIAS);
    return at->kind == GLOBAL_IFUNC ? at : NULL;
}

void settle_aliases(const Module *module) {
    Trap *trap = module->arena->trap;
    FOR_EACH(entry, module->globals) {
        Global *alias = *entry;
        if (!is_alias_or_ifunc(alias) || !is_emitted(alias)) continue;
        int64_t whole_offset = 0;
        resolve_alias(module, alias, &whole_offset); /* fails unless the chain ends in a definition */
        int64_t offset = 0;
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

GlobalId aliased_global(const Module *module, GlobalId id) {
    while (is_alias_or_ifunc(module_global(module, id)))
        id = evaluate_constant(module->arena->trap, module_global(module, id)->value).plus.owner;
    return id;
}

uint32_t linked_global(const Module *module, const Global *global) {
    if (global->associate.kind != REF_GLOBAL) return 0;
    const Global *other = module_global(module, global->associate.owner);
    if (!is_emitted(other) || other->linkage == LINKAGE_COMMON) return 0;
    return aliased_global(module, global->associate.owner) + 1;
}
