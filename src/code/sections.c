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

enum { EXECUTE_ONLY_INSTANCE = 1, FIRST_GLOBAL_INSTANCE };

static uint32_t instance_of(const Global *global) { return FIRST_GLOBAL_INSTANCE + global->address->ref.owner; }

Text section_key(Arena *arena, const SectionSpec *spec) {
    if (!spec->comdat && !spec->linked_to && !spec->instance) return spec->name;
    return arena_format(arena, "%u %u %u%c%.*s", spec->comdat, spec->linked_to, spec->instance, 0,
                        TEXT_ARG(spec->name));
}

typedef struct Traits {
    bool has_nonzero;
    bool has_address;  /* which the loader may have to fill in */
    bool has_distance; /* which the linker computes */
} Traits;

static bool is_fixed_by_linker(const Module *module, Ref ref) {
    return ref.kind == REF_LABEL || ref.modifier == LOCAL_EQUIVALENT ||
           (ref.kind == REF_GLOBAL && is_near(module_global(module, ref.owner)));
}

static bool is_fixed_distance(Trap *trap, const Module *module, const Constant *constant) {
    if (constant->kind != CONSTANT_OP || constant->op != OP_SUB || is_vector(constant->type->type)) return false;
    LinkValue value = evaluate_constant(trap, constant);
    return is_fixed_by_linker(module, value.plus) && is_fixed_by_linker(module, value.minus);
}

static void inspect(Trap *trap, const Module *module, const Constant *constant, Traits *traits, unsigned depth) {
    if (depth > MAX_NESTING) fail(trap, "a constant holds itself, or nests more than %d deep", MAX_NESTING);
    traits->has_address |= constant->kind == CONSTANT_GLOBAL;
    traits->has_nonzero |= constant->kind >= CONSTANT_GLOBAL || (constant->kind == CONSTANT_SMALL && constant->small);
    if (is_fixed_distance(trap, module, constant)) {
        traits->has_distance = true;
        return;
    }
    if (constant->kind == CONSTANT_BYTES) {
        size_t size = constant->count ? (size_t)constant->count * lane_bytes(constant->type->element->type)
                                      : lane_bytes(constant->type->type) * is_simple(constant->type->type);
        for (size_t i = 0; i < size && !traits->has_nonzero; i++) traits->has_nonzero = constant->bytes[i];
    }
    for (uint32_t i = 0; constant->operands && i < constant->count && !traits->has_address; i++)
        inspect(trap, module, constant->operands[i], traits, depth + 1);
}

/* Whether the linker may let the variable share its bytes with others, in entries of that size. */
static bool may_merge(const Global *global, uint64_t entry_size) {
    return global->is_constant && global->has_unnamed_address && has_local_linkage(global) && !global->tls_model &&
           !global->comdat && !global->is_associated && !global->is_excluded &&
           MAX(global->alignment, global->type->alignment) <= entry_size;
}

/* The characters before the first that is zero, or that is no plain number. */
static uint64_t string_length(const Constant *string, unsigned width) {
    uint64_t length = 0;
    if (string->kind == CONSTANT_BYTES)
        while (length < string->count && load_little(string->bytes + length * width, width)) length++;
    if (string->kind == CONSTANT_LIST)
        while (length < string->count && string->operands[length]->kind == CONSTANT_SMALL &&
               string->operands[length]->small)
            length++;
    return length;
}

static bool is_zero_number(const Constant *constant) {
    return constant->kind == CONSTANT_ZERO || (constant->kind == CONSTANT_SMALL && !constant->small);
}

/* Characters of 1, 2 or 4 bytes, of which only the last is zero. */
static bool is_mergeable_string(const Global *global) {
    const Constant *value = global->value;
    if (value->type->shape != SHAPE_ARRAY) return false;
    Type character = value->type->element->type;
    if (character != TYPE_I8 && character != TYPE_I16 && character != TYPE_I32) return false;
    unsigned width = lane_bytes(character);
    if (!may_merge(global, width)) return false;
    uint64_t length = string_length(value, width);
    if ((length + 1) * width != value->type->size) return false;
    if (value->kind == CONSTANT_LIST) return length < value->count && is_zero_number(value->operands[length]);
    return value->kind == CONSTANT_BYTES || value->kind == CONSTANT_ZERO;
}

static bool is_mergeable_constant(Trap *trap, const Module *module, const Global *global) {
    enum { SMALLEST = 4, LARGEST = 32 };
    uint64_t size = global->type->size;
    if (size < SMALLEST || size > LARGEST || !is_power_of_two(size) || !may_merge(global, size)) return false;
    Traits traits = {0};
    inspect(trap, module, global->value, &traits, 0);
    return !traits.has_address && !traits.has_distance;
}

static Text pragma_section(const Global *global, const char *key) {
    return string_attribute(&global->attributes->function, key);
}

Content content_of(Trap *trap, const Module *module, const Global *global) {
    if (global->kind == GLOBAL_FUNCTION) return CONTENT_CODE;
    if (is_mergeable_string(global)) return CONTENT_STRING;
    Traits traits = {0};
    inspect(trap, module, global->value, &traits, 0);
    bool is_zero = !traits.has_nonzero;
    if (global->section.size) {
        bool holds_only_zeros = object_format(module)->section_named(global->section).type == SECTION_ZEROS;
        if (!is_zero && holds_only_zeros)
            fail(trap, "'@%.*s' is not zero, but its section holds only zeros", TEXT_ARG(global->name));
        is_zero &= holds_only_zeros || text_equal(global->section, pragma_section(global, "bss-section"));
    }
    if (global->tls_model) return is_zero ? CONTENT_THREAD_ZERO : CONTENT_THREAD_DATA;
    if (!global->is_constant) return is_zero ? CONTENT_ZERO : CONTENT_DATA;
    if (!traits.has_address) return CONTENT_CONSTANT;
    bool is_placed = global->section.size || pragma_section(global, "rodata-section").size ||
                     pragma_section(global, "relro-section").size;
    return is_placed && !module->is_pic ? CONTENT_CONSTANT : CONTENT_RELOCATED_CONSTANT;
}

/* The usual section for the content, with what the global itself adds to it. */
static SectionSpec needs_of(Trap *trap, const Module *module, const Global *global, Content content) {
    SectionSpec spec = object_format(module)->usual_section(content);
    spec.comdat = global->comdat;
    if (content == CONTENT_STRING) spec.entry_size = lane_bytes(global->value->type->element->type);
    if (content == CONTENT_CONSTANT && is_mergeable_constant(trap, module, global)) {
        spec.flags |= SECTION_MERGED;
        spec.entry_size = (uint32_t)global->type->size;
    }
    if (content == CONTENT_CODE && global->options->features & module->target->hardening->execute_only_feature) {
        spec.flags |= SECTION_EXECUTE_ONLY;
        spec.instance = EXECUTE_ONLY_INSTANCE;
    }
    if (global->is_retained) spec.flags |= SECTION_RETAINED;
    if (global->is_associated) {
        spec.flags |= SECTION_LINKED;
        spec.linked_to = linked_global(module, global);
    }
    return spec;
}

/* Gives the owner a section of its own where the linker must be able to keep or drop it alone. */
static void separate_section(Arena *arena, const OutputOptions *options, const Global *owner, SectionSpec *spec) {
    bool is_asked_for = owner->kind == GLOBAL_FUNCTION ? options->function_sections : options->data_sections;
    bool is_needed = owner->comdat || spec->flags & (SECTION_RETAINED | SECTION_LINKED);
    if (is_needed || (is_asked_for && !(spec->flags & SECTION_MERGED)))
        spec->name = object_format(options->module)->own_section_name(arena, spec->name, symbol_name(arena, owner));
}

SectionSpec section_of_global(Arena *arena, const OutputOptions *options, const Global *global, Content content) {
    if (global->section.size) return *options->stated_sections[global->address->ref.owner];
    const Module *module = options->module;
    const ObjectFormat *format = object_format(module);
    SectionSpec spec = needs_of(arena->trap, module, global, content);
    if (spec.flags & SECTION_MERGED) spec.name = format->merged_section_name(arena, &spec);
    if (module->small_data_size && is_small_data(module, global))
        spec.name = text_of(content == CONTENT_ZERO ? format->small_zeros_section : format->small_data_section);
    separate_section(arena, options, global, &spec);
    return spec;
}

SectionSpec section_beside(Arena *arena, const OutputOptions *options, const Global *function, Content content) {
    SectionSpec spec = object_format(options->module)->usual_section(content);
    spec.comdat = function->comdat;
    separate_section(arena, options, function, &spec);
    return spec;
}

/* What a global needs of the section that it names, whatever other globals name it too. */
static SectionSpec stated_section(const Module *module, const Global *global) {
    Trap *trap = module->arena->trap;
    SectionSpec spec = needs_of(trap, module, global, content_of(trap, module, global));
    SectionSpec named = object_format(module)->section_named(global->section);
    spec.name = named.name;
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
    if (spec->flags & SECTION_MERGED || format->names_merged_section(spec->name)) return false;
    return !named.flags || (named.flags == spec->flags && named.type == spec->type);
}

/* `instances` has each name whose instance 0 is taken, and for each kind of section of a name its instance plus 1. */
static uint32_t choose_instance(const Module *module, Map *instances, const Global *global, const SectionSpec *spec) {
    Arena *arena = module->arena;
    if (spec->flags & (SECTION_RETAINED | SECTION_LINKED)) return instance_of(global);
    Text kind =
        arena_format(arena, "%u %u %u%c%.*s", spec->type, spec->flags, spec->entry_size, 0, TEXT_ARG(spec->name));
    uint32_t known = map_get(instances, kind);
    if (known) return known - 1;
    bool is_first = fits_name(object_format(module), spec) && !map_get(instances, spec->name);
    if (is_first) *map_slot(arena, instances, spec->name) = 1;
    uint32_t instance = is_first ? 0 : instance_of(global);
    *map_slot(arena, instances, kind) = instance + 1;
    return instance;
}

/* Small variables take room in proportion to the input, so they are not worth a look. */
static void check_data_size(const Module *module, const OutputOptions *options) {
    enum { SMALL_VARIABLE = 4096 };
    Trap *trap = module->arena->trap;
    uint64_t left = LARGEST_CONTENTS;
    FOR_EACH(entry, module->globals) {
        const Global *global = *entry;
        if (global->kind != GLOBAL_VARIABLE || !is_emitted(global) || global->type->size <= SMALL_VARIABLE) continue;
        trap->position = global->position;
        if (section_of_global(module->arena, options, global, content_of(trap, module, global)).type == SECTION_ZEROS)
            continue;
        if (__builtin_sub_overflow(left, global->type->size, &left))
            fail(trap, "with '@%.*s' the initialized data passes 2 GiB, which is not supported",
                 TEXT_ARG(global->name));
    }
    trap->position = NULL;
}

void plan_sections(const Module *module, OutputOptions *options) {
    Arena *arena = module->arena;
    options->module = module;
    options->assembled_padding = NEW(arena, atomic_ullong);
    options->stated_sections = NEW_ARRAY(arena, const SectionSpec *, module->globals.count);
    settle_aliases(module);
    Map instances = {0};
    FOR_EACH(id, module->order) {
        Global *global = module_global(module, *id);
        if (!is_emitted(global) || global->kind > GLOBAL_VARIABLE) continue;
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
