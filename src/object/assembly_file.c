/* Joins units of text into a file of assembly. The assembler does the rest of what object.c does for bytes. */
#include "code/emitter.h"
#include "code/object_format.h"
#include "object/object.h"

/* llvm-mc links a section only to a symbol that it has seen, so each of these units follows its associate. */
static void add_associated_units(const Module *module, Unit *const *units, TextVector *chunks) {
    bool *is_taken = NEW_ARRAY(module->arena, bool, module->globals.count);
    IndexVector chain = {0}; /* each is associated with the next */
    FOR_EACH(first, module->order) {
        for (uint32_t link = *first + 1; link;) {
            GlobalId id = link - 1;
            const Global *global = module_global(module, id);
            if (!global->is_associated || !units[id] || is_taken[id]) break;
            is_taken[id] = true;
            PUSH(module->arena, chain, id);
            link = linked_global(module, global);
        }
        for (; chain.count; chain.count--) PUSH(module->arena, *chunks, units[LAST(chain)]->text);
    }
}

static const bool *find_referenced(const Module *module, Unit *const *units) {
    bool *is_referenced = NEW_ARRAY(module->arena, bool, module->globals.count);
    FOR_EACH(id, module->order) {
        const Unit *unit = units[*id];
        if (!unit) continue;
        for (uint32_t i = 0; i < unit->reference_count; i++) is_referenced[unit->references[i]] = true;
    }
    return is_referenced;
}

/* Declares the symbols that no unit defines. */
static void print_other_symbols(Buffer *out, const Module *module, const bool *is_referenced) {
    const ObjectFormat *format = object_format(module);
    FOR_EACH(id, module->order) {
        const Global *global = module_global(module, *id);
        if (!global->name.size || global->is_intrinsic) continue;
        if (is_alias_or_ifunc(global) && is_emitted(global))
            format->print_alias(out, module, *id);
        else if (global->linkage == LINKAGE_COMMON)
            format->print_common(out, global);
        else if (!is_emitted(global) && is_referenced[*id])
            format->print_undefined(out, global);
    }
}

/* GNU as lacks these directives. A linker takes every address of an object without the table for significant. */
static void print_significant(Buffer *out, const OutputOptions *options, const bool *is_referenced) {
    const Module *module = options->module;
    IndexVector all = list_significant_globals(options);
    put_string(out, "\t.ifndef .gasversion.\n\t.addrsig\n");
    FOR_EACH(id, all) {
        if (!is_referenced[*id] && !is_emitted(module_global(module, *id))) continue;
        put_string(out, "\t.addrsig_sym ");
        print_global(out, module_global(module, *id));
        put_byte(out, '\n');
    }
    put_string(out, "\t.endif\n");
}

TextVector write_assembly(const OutputOptions *options, Unit *const *units, Text preamble) {
    const Module *module = options->module;
    Arena *arena = module->arena;
    TextVector chunks = {0};
    Buffer head = {.arena = arena};
    put_string(&head, module->target->syntax->assembly_start);
    if (module->target->syntax->print_module_options) module->target->syntax->print_module_options(&head, module);
    put_text(&head, preamble);
    if (is_execute_only(module)) object_format(module)->print_execute_only(&head, module);
    PUSH(arena, chunks, buffer_text(&head));
    FOR_EACH(id, module->order)
        if (units[*id] && !module_global(module, *id)->is_associated) PUSH(arena, chunks, units[*id]->text);
    add_associated_units(module, units, &chunks);
    PUSH(arena, chunks, record_origin(module, true)->text);

    Buffer tail = {.arena = arena};
    const bool *is_referenced = find_referenced(module, units);
    print_other_symbols(&tail, module, is_referenced);
    if (object_format(module)->print_cells) object_format(module)->print_cells(&tail, module, units);
    if (options->choices.lists_significant_addresses) print_significant(&tail, options, is_referenced);
    const char *end = needs_executable_stack(module, units) ? object_format(module)->trampolines_end : NULL;
    put_string(&tail, end ? end : object_format(module)->assembly_end);
    PUSH(arena, chunks, buffer_text(&tail));
    return chunks;
}
