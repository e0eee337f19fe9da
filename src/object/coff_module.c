/* What COFF makes of a whole module: which symbols are certain to be near, what it cannot hold, and the options that
 * the object passes to the linker in its section .drectve. */
#include "object/coff_format.h"

static void refuse_if(const Module *module, bool is_asked_for, const char *what) {
    if (is_asked_for) fail(module->arena->trap, "%s is not supported for Windows", what);
}

static void check_choices(const Module *module, const OutputChoices *choices) {
    refuse_if(module, choices->split_dwarf_name || choices->split_dwarf_output, "split DWARF");
    refuse_if(module, choices->compresses_debug_sections, "compressed debug information");
    refuse_if(module, choices->has_type_units, "debug information in type units");
    refuse_if(module, choices->lists_stack_sizes, "a section of stack sizes");
}

/* LLVM reads these only for Windows, so the tables in settings/ have them as harmless. */
static void check_flags(const Module *module) {
    FOR_EACH(flag, module->flags) {
        if (!flag->number) continue;
        if (text_is(flag->key, "CodeView"))
            fail(module->arena->trap, "CodeView debug information is not supported; ask for DWARF, as with -gdwarf");
        if (is_word_of("eh-asynch import-call-optimization ms-kernel winx64-eh-unwindv2", flag->key))
            fail(module->arena->trap, "the module flag '%.*s' is not supported", TEXT_ARG(flag->key));
    }
}

/* Returns what the global has that COFF cannot hold, or nothing. */
static Text refused_property(Arena *arena, const Global *global) {
    if (global->kind == GLOBAL_IFUNC) return TEXT("an ifunc");
    if (global->tls_model && global->linkage == LINKAGE_COMMON) return TEXT("a common thread-local");
    if (global->tls_model && global->linkage == LINKAGE_EXTERN_WEAK) return TEXT("an extern_weak thread-local");
    if (global->tls_model && global->storage) return TEXT("a thread-local that is imported or exported");
    if (text_starts_with(global->name, "llvm.thread.pointer")) return TEXT("this intrinsic");
    for (const StringAttribute *string = global->attributes->function.strings; string; string = string->next)
        if (is_word_of("fentry-call loader-replaceable marked_for_windows_hot_patching", string->key) &&
            !text_is(string->value, "false"))
            return arena_format(arena, "the attribute \"%.*s\"", TEXT_ARG(string->key));
    return (Text){0};
}

/* No symbol can be preempted, and the linker puts a stub in place of a function of another module. MinGW also finds
 * variables there that are not marked as imported. */
static bool is_certainly_near(const Module *module, const Global *global) {
    if (global->storage == STORAGE_IMPORTED) return false;
    return global->is_dso_local || is_emitted(global) || global->kind != GLOBAL_VARIABLE || !is_for_gnu_linkers(module);
}

static void prepare_global(Module *module, Global *global) {
    Text refused = refused_property(module->arena, global);
    if (refused.size) {
        module->arena->trap->position = global->position;
        fail(module->arena->trap, "'@%.*s': %.*s is not supported for Windows", TEXT_ARG(global->name),
             TEXT_ARG(refused));
    }
    if (global->storage == STORAGE_IMPORTED && is_emitted(global)) global->storage = STORAGE_USUAL;
    global->is_dso_local = is_certainly_near(module, global);
    /* What is exported is needed, though nothing here may use it. */
    if (global->storage == STORAGE_EXPORTED && global->linkage == LINKAGE_LINKONCE) global->linkage = LINKAGE_WEAK;
    if (global->storage == STORAGE_EXPORTED && global->linkage == LINKAGE_LINKONCE_ODR)
        global->linkage = LINKAGE_WEAK_ODR;
}

/* An alias that leads a comdat has none of its own, so it is put in that here, and the optimizer keeps it with the
 * rest. */
static void check_leader(Module *module, uint32_t comdat) {
    const Global *leader = coff_leader_of(module, comdat);
    const Global *definition = leader;
    int64_t offset = 0;
    if (leader && is_emitted(leader) && is_alias_or_ifunc(leader))
        definition = module_global(module, resolve_alias(module, leader, &offset));
    module->arena->trap->position = NULL;
    if (!leader || !is_emitted(leader) || definition->comdat != comdat)
        fail(module->arena->trap, "the comdat '%.*s' is named after none of its members, which COFF needs",
             TEXT_ARG(module->comdats.items[comdat - 1].name));
    module_global(module, id_of(leader))->comdat = comdat;
}

void coff_prepare(Module *module, const OutputChoices *choices) {
    check_choices(module, choices);
    check_flags(module);
    /* Any module may be loaded anywhere, and no symbol is preempted. */
    module->is_pic = true;
    module->is_pie = true;
    FOR_EACH(global, module->globals) prepare_global(module, *global);
    FOR_EACH(global, module->globals)
        if ((*global)->comdat && is_emitted(*global)) check_leader(module, (*global)->comdat);
}

static void put_option(Buffer *out, const char *option, const Global *global) {
    Text name = symbol_name(out->arena, global);
    if (memchr(name.data, '"', name.size) || memchr(name.data, 0, name.size))
        fail(out->arena->trap, "the name '%.*s' holds a quote or a NUL, which an option of the linker cannot",
             TEXT_ARG(name));
    put_format(out, " %s:\"%.*s\"", option, TEXT_ARG(name));
}

/* An assembler makes the option for a common symbol's alignment itself. */
static void put_gnu_options(const Emitter *e, Buffer *out, const Global *global) {
    if (global->storage == STORAGE_EXPORTED) {
        put_option(out, "-export", global);
        if (global->type->shape != SHAPE_FUNCTION) put_string(out, ",data");
    } else if (global->visibility == VISIBILITY_HIDDEN) {
        put_option(out, "-exclude-symbols", global); /* from a library that exports all that it has */
    }
    if (global->linkage == LINKAGE_COMMON && !e->as_text && variable_alignment(global) > 1) {
        put_option(out, "-aligncomm", global);
        put_format(out, ",%u", floor_log2(variable_alignment(global)));
    }
}

static void put_msvc_options(Buffer *out, const Global *global) {
    if (global->is_retained) put_option(out, "/INCLUDE", global);
    if (global->storage != STORAGE_EXPORTED) return;
    put_option(out, "/EXPORT", global);
    if (global->type->shape != SHAPE_FUNCTION) put_string(out, ",DATA");
}

void coff_emit_directives(Emitter *e) {
    const Module *module = e->module;
    if (module->is_in_memory) return;
    Buffer options = {.arena = e->arena};
    FOR_EACH(option, module->linker_options) put_format(&options, " %.*s", TEXT_ARG(*option));
    FOR_EACH(id, module->order) {
        const Global *global = module_global(module, *id);
        if (!is_emitted(global) || has_local_linkage(global)) continue;
        if (is_for_gnu_linkers(module))
            put_gnu_options(e, &options, global);
        else
            put_msvc_options(&options, global);
    }
    if (!options.count) return;
    switch_section(e, coff_section_named(TEXT(".drectve")));
    put_text(&e->piece->bytes, buffer_text(&options));
}
