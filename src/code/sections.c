/* Chooses each global's section. Its content decides the type and flags, and the name too unless it states one.
 *
 * Globals that state one name may need different flags, or a life of their own under the linker's garbage collection.
 * Those get separate instances of the section, which the linker joins by name:
 *
 *     @a = constant i32 1, section "table"                     table  "a"
 *     @b = global i32 1, section "table"                       table  "aw", instance of @b
 *     @c = global i32 1, section "table"                       table  "aw", instance of @b
 *     @d = global i32 1, section "table", !associated !{@f}    table  "awo", instance of @d, linked to @f
 */
#include "code/sections.h"
#include "code/object_format.h"

#include <assert.h>

/* Instance 0 is the one that the name alone means. Each global has a number for the instance that it may start. */
enum { EXECUTE_ONLY_INSTANCE = 1, FIRST_GLOBAL_INSTANCE };

static uint32_t instance_of(const Global *global) { return FIRST_GLOBAL_INSTANCE + global->address->ref.owner; }

Text section_key(Arena *arena, const SectionSpec *spec) {
    if (!spec->comdat && !spec->linked_to && !spec->instance) return spec->name;
    return arena_format(arena, "%u %u %u%c%.*s", spec->comdat, spec->linked_to, spec->instance, 0,
                        TEXT_ARG(spec->name));
}

static bool asks_to_be_unreadable(const Module *module, const Global *code) {
    return code->options->features & module->target->hardening->execute_only_feature;
}

static void make_unreadable(SectionSpec *spec) {
    spec->flags |= SECTION_EXECUTE_ONLY;
    spec->instance = EXECUTE_ONLY_INSTANCE;
}

bool is_execute_only(const Module *module) {
    if (!(module->features & module->target->hardening->execute_only_feature)) return false;
    FOR_EACH(id, module->order) {
        const Global *global = module_global(module, *id);
        if (global->kind == GLOBAL_FUNCTION && is_emitted(global) && !asks_to_be_unreadable(module, global))
            return false;
    }
    return true;
}

SectionSpec section_of_module_assembly(const Module *module) {
    SectionSpec spec = object_format(module)->usual_section(CONTENT_CODE);
    if (is_execute_only(module)) make_unreadable(&spec);
    return spec;
}

/* The usual section for the content, with what the global itself adds to it. */
static SectionSpec needs_of(Trap *trap, const Module *module, const Global *global, Content content) {
    SectionSpec spec = object_format(module)->usual_section(content);
    spec.comdat = global->comdat;
    if (content == CONTENT_STRING) spec.entry_size = lane_bytes(global->value->type->element->type);
    if (content == CONTENT_CONSTANT && object_format(module)->merged_section_name &&
        is_mergeable_constant(trap, module, global)) {
        spec.flags |= SECTION_MERGED;
        spec.entry_size = (uint32_t)global->type->size;
    }
    if (content == CONTENT_CODE && asks_to_be_unreadable(module, global)) make_unreadable(&spec);
    if (global->is_far) spec.flags |= SECTION_LARGE;
    if (global->is_retained) spec.flags |= SECTION_RETAINED;
    if (global->is_associated) {
        spec.flags |= SECTION_LINKED;
        spec.linked_to = linked_global(module, global);
    }
    return spec;
}

/* Gives the owner a section of its own where the linker must be able to keep or drop it alone. Returns whether it did.
 */
static bool separate_section(Arena *arena, const OutputOptions *options, const Global *owner, SectionSpec *spec) {
    bool is_asked_for = owner->kind == GLOBAL_FUNCTION ? options->function_sections : options->data_sections;
    bool is_needed = owner->comdat || spec->flags & (SECTION_RETAINED | SECTION_LINKED);
    if (!is_needed && (!is_asked_for || spec->flags & SECTION_MERGED)) return false;
    spec->owner = id_of(owner) + 1;
    spec->name = object_format(options->module)->own_section_name(arena, spec->name, symbol_name(arena, owner));
    return true;
}

/* Linkers gather the sections that have the same word after their usual name, such as "hot". As with LLVM, the
 * attributes count only in optimized code. */
static Text section_prefix_of(const Module *module, const Global *global) {
    uint32_t flags = global->attributes->function.flags;
    if (!module->optimizes || flags & ATTR_OPTNONE || !(flags & (ATTR_HOT | ATTR_COLD))) return global->section_prefix;
    return flags & ATTR_HOT ? TEXT("hot") : TEXT("unlikely");
}

SectionSpec section_of_global(Arena *arena, const OutputOptions *options, const Global *global, Content content) {
    if (global->section.size) return *options->stated_sections[global->address->ref.owner];
    const Module *module = options->module;
    const ObjectFormat *format = object_format(module);
    if (options->choices.zeros_take_room && content == CONTENT_ZERO) content = CONTENT_DATA;
    if (options->choices.zeros_take_room && content == CONTENT_THREAD_ZERO) content = CONTENT_THREAD_DATA;
    SectionSpec spec = needs_of(arena->trap, module, global, content);
    if (spec.flags & SECTION_MERGED) spec.name = format->merged_section_name(arena, &spec);
    if (global->is_far) spec.name = format->large_section_name(arena, spec.name);
    if (module->small_data_size && is_small_data(module, global))
        spec.name = text_of(content == CONTENT_ZERO ? format->small_zeros_section : format->small_data_section);
    Text prefix = section_prefix_of(module, global);
    if (prefix.size) spec.name = format->own_section_name(arena, spec.name, prefix);
    bool is_alone = separate_section(arena, options, global, &spec);
    /* An empty last part tells the section from that of a function named like the prefix. */
    if (prefix.size && !is_alone) spec.name = format->own_section_name(arena, spec.name, TEXT(""));
    return spec;
}

SectionSpec section_beside(Arena *arena, const OutputOptions *options, const Global *function, Content content) {
    assert(function->kind == GLOBAL_FUNCTION);
    SectionSpec spec = object_format(options->module)->usual_section(content);
    spec.comdat = function->comdat;
    if (separate_section(arena, options, function, &spec)) spec.flags |= SECTION_BESIDE;
    /* Only the unwind table refers to an exception table, and linkers do not drop it for that. */
    if (content == CONTENT_EXCEPTION_TABLE && options->function_sections) {
        spec.flags |= SECTION_LINKED;
        spec.linked_to = id_of(function) + 1;
    }
    return spec;
}

/* What a global needs of the section that it names, whatever other globals name it too. */
static SectionSpec stated_section(const Module *module, const Global *global) {
    Trap *trap = module->arena->trap;
    SectionSpec spec = needs_of(trap, module, global, content_of(trap, module, global));
    SectionSpec named = object_format(module)->section_named(global->section);
    spec.name = named.name;
    if (global->comdat) spec.owner = id_of(global) + 1;
    if (named.type != SECTION_BYTES) spec.type = named.type;
    spec.flags |= named.flags;
    if (global->is_excluded || object_format(module)->names_tool_section(spec.name))
        spec.flags &= SECTION_RETAINED | SECTION_LINKED;
    if (global->is_excluded) spec.flags |= SECTION_EXCLUDED;
    if (spec.type != SECTION_BYTES || spec.flags & (SECTION_WRITABLE | SECTION_EXECUTABLE))
        spec.flags &= ~(uint32_t)(SECTION_MERGED | SECTION_STRINGS);
    if (!(spec.flags & SECTION_MERGED)) spec.entry_size = 0;
    return spec;
}

/* Whether the section may be the one that lathe and assembly text mean by its name alone. */
static bool fits_name(const ObjectFormat *format, const SectionSpec *spec) {
    SectionSpec named = format->section_named(spec->name);
    if (spec->flags & SECTION_MERGED || (format->names_merged_section && format->names_merged_section(spec->name)))
        return false;
    return !named.flags || (named.flags == spec->flags && named.type == spec->type);
}

/* Globals that state one name and need the same of it share an instance. `instances` has two sorts of keys: each name
 * whose instance 0 is taken, and each name together with such needs, whose value is their instance plus 1. */
static uint32_t choose_instance(const Module *module, Map *instances, const Global *global, const SectionSpec *spec) {
    Arena *arena = module->arena;
    if (spec->flags & (SECTION_RETAINED | SECTION_LINKED)) return instance_of(global);
    Text needs =
        arena_format(arena, "%u %u %u%c%.*s", spec->type, spec->flags, spec->entry_size, 0, TEXT_ARG(spec->name));
    uint32_t known = map_get(instances, needs);
    if (known) return known - 1;
    bool is_first = fits_name(object_format(module), spec) && !map_get(instances, spec->name);
    if (is_first) *map_slot(arena, instances, spec->name) = 1;
    uint32_t instance = is_first ? 0 : instance_of(global);
    *map_slot(arena, instances, needs) = instance + 1;
    return instance;
}

/* Keeps the module's data within LARGEST_CONTENTS. Small variables take room in proportion to the input, so they are
 * not worth a look. */
static void check_data_size(const Module *module, const OutputOptions *options) {
    enum { SMALL_VARIABLE = 4096 };
    Trap *trap = module->arena->trap;
    uint64_t left = LARGEST_CONTENTS;
    FOR_EACH(entry, module->globals) {
        const Global *global = *entry;
        if (global->kind != GLOBAL_VARIABLE || !is_emitted(global) || global->type->size <= SMALL_VARIABLE) continue;
        trap->position = global->position;
        Content content = content_of(trap, module, global);
        if (section_of_global(module->arena, options, global, content).type == SECTION_ZEROS) continue;
        if (global->type->size > left)
            fail(trap, "with '@%.*s' the initialized data passes 2 GiB, which is not supported",
                 TEXT_ARG(global->name));
        left -= global->type->size;
    }
    trap->position = NULL;
}

void plan_sections(const Module *module, OutputOptions *options) {
    Arena *arena = module->arena;
    options->module = module;
    options->assembled_padding = NEW(arena, atomic_ullong);
    options->stated_sections = NEW_ARRAY(arena, const SectionSpec *, module->globals.count);
    if (options->choices.lists_significant_addresses && module->optimizes)
        options->is_address_taken = NEW_ARRAY(arena, atomic_bool, module->globals.count);
    settle_aliases(module);
    Map instances = {0};
    FOR_EACH(id, module->order) {
        Global *global = module_global(module, *id);
        if (!is_emitted(global) || is_alias_or_ifunc(global)) continue;
        if (global->kind == GLOBAL_FUNCTION && (global->is_associated || global->is_excluded))
            fail(arena->trap, "!associated and !exclude are not supported on the function '@%.*s'",
                 TEXT_ARG(global->name));
        /* Older versions of clang spell the pragma for code so. */
        if (global->kind == GLOBAL_FUNCTION && !global->section.size)
            global->section = pragma_section(global, "implicit-section-name");
        if (!global->section.size) continue;
        SectionSpec spec = stated_section(module, global);
        spec.instance = choose_instance(module, &instances, global, &spec);
        options->stated_sections[*id] = arena_copy(arena, &spec, sizeof spec);
    }
    check_data_size(module, options);
}
