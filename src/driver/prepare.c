/* The steps between reading a module's skeleton and compiling its bodies, in their order. */
#include "driver/prepare.h"
#include "code/object_format.h"
#include "dwarf/debug.h"
#include "dwarf/unwind.h"
#include "settings/settings.h"

static void check_named_metadata(const Module *module) {
    FOR_EACH(named, module->named_metadata) {
        bool lacks_section = text_is(named->name, "llvm.linker.options") && !object_format(module)->emit_directives;
        if (!lacks_section && !is_refused(&named_metadata, named->name)) continue;
        bool names_libraries = is_word_of("llvm.linker.options llvm.dependent-libraries", named->name);
        fail(module->arena->trap, "the metadata !%.*s is not supported%s", TEXT_ARG(named->name),
             names_libraries ? "; give the libraries to the linker" : "");
    }
}

/* Checks -mattr once, so that a fault in it is not blamed on a function. */
static void check_given_features(const Module *module, const CompileOptions *options, TextVector *warnings) {
    FeatureChoice choice = {0};
    choose_listed_features(module, text_of(options->features), &choice);
    if (choice.refused.size) fail(module->arena->trap, "%.*s is not supported", TEXT_ARG(choice.refused));
    Text unknown =
        options->features_are_defaults ? (Text){0} : find_unknown_removal(module, text_of(options->features));
    if (unknown.size)
        PUSH(module->arena, *warnings,
             arena_format(module->arena, "lathe has no use for the feature '%.*s' in -mattr", TEXT_ARG(unknown)));
}

/* The linker must keep what @llvm.used lists, even where nothing refers to it. */
static void retain_used(Module *module) {
    const Global *used = find_global(module, TEXT("llvm.used"));
    if (!used || !used->value || used->value->kind != CONSTANT_LIST) return;
    for (uint32_t i = 0; i < used->value->count; i++) {
        Ref ref = evaluate_constant(module->arena->trap, used->value->operands[i]).plus;
        if (ref.kind == REF_GLOBAL) module_global(module, ref.owner)->is_retained = true;
    }
}

/* Module-level assembly is compiled as a global of no kind, which comes first in the output. */
static void add_assembly_unit(Module *module, OptionsCache *cache) {
    GlobalId id = add_global(module);
    module_global(module, id)->options = function_options(cache, &no_attributes.function);
    module->features |= module_global(module, id)->options->features;
    PUSH(module->arena, module->order, id);
    memmove(module->order.items + 1, module->order.items, (module->order.count - 1) * sizeof id);
    module->order.items[0] = id;
}

void prepare_module(Module *module, const CompileOptions *options, TextVector *warnings) {
    OptionsCache cache = {.module = module, .command_line = options};
    apply_module_flags(module, options);
    if (options->needs_dwarf_exceptions && module->target->platform->unwind_format != &dwarf_unwind_format)
        fail(module->arena->trap, "-exception-model=dwarf is not supported for this target");
    if (options->guarantees_tail_calls && !module->target->frame->shift_frame)
        fail(module->arena->trap, "-tailcallopt is not supported for this target");
    check_named_metadata(module);
    check_given_features(module, options, warnings);
    if (object_format(module)->prepare) object_format(module)->prepare(module, &options->choices);
    prepare_globals(module, &cache);
    prepare_debug_information(module, &options->choices, warnings);
    retain_used(module);
    add_image_info(module);
    note_module_protections(module);
    if (text_trim(module->assembly).size) add_assembly_unit(module, &cache);
}
