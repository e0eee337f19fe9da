#include "emit/unit.h"

SectionSpec section_for(Arena *arena, const OutputOptions *options, const Global *owner, Content content, bool is_own) {
    SectionSpec spec = usual_section(content);
    spec.comdat = owner->comdat;
    bool is_retained = is_own && owner->is_retained;
    if (is_own && owner->section.size) {
        spec = section_named(owner->section);
        spec.flags |= map_get(&options->section_flags, owner->section) - 1;
        spec.comdat = owner->comdat;
        return spec;
    }
    if (is_retained) spec.flags |= SECTION_RETAINED;
    if (is_own && options->module->small_data_size && is_small_data(options->module, owner)) {
        spec.name = content == CONTENT_ZERO ? TEXT(".sbss") : TEXT(".sdata");
        spec.type = content == CONTENT_ZERO ? SECTION_ZEROS : SECTION_BYTES;
    }
    bool wants_own = owner->kind == GLOBAL_FUNCTION ? options->function_sections : options->data_sections;
    if (owner->comdat || is_retained || (wants_own && content != CONTENT_STRING))
        spec.name = arena_format(arena, "%.*s.%.*s", TEXT_ARG(spec.name), TEXT_ARG(symbol_name(arena, owner)));
    return spec;
}

typedef struct Traits {
    bool has_nonzero, has_address;
} Traits;

static void inspect(Trap *trap, const Constant *constant, Traits *traits, unsigned depth) {
    if (depth > MAX_NESTING) fail(trap, "a constant holds itself, or nests more than %d deep", MAX_NESTING);
    traits->has_address |= constant->kind == CONSTANT_GLOBAL;
    traits->has_nonzero |= constant->kind >= CONSTANT_GLOBAL || (constant->kind == CONSTANT_SMALL && constant->small);
    if (constant->kind == CONSTANT_BYTES) {
        size_t size = constant->count ? (size_t)constant->count * lane_bytes(constant->type->element->type)
                                      : lane_bytes(constant->type->type) * is_simple(constant->type->type);
        for (size_t i = 0; i < size && !traits->has_nonzero; i++) traits->has_nonzero = constant->bytes[i];
    }
    for (uint32_t i = 0; constant->operands && i < constant->count && !traits->has_address; i++)
        inspect(trap, constant->operands[i], traits, depth + 1);
}

static bool is_mergeable_string(const Global *global) {
    const Constant *value = global->value;
    return global->has_unnamed_address && global->linkage == LINKAGE_PRIVATE && global->alignment <= 1 &&
           !global->section.size && !global->comdat && value->kind == CONSTANT_BYTES &&
           value->type->shape == SHAPE_ARRAY && value->type->element->type == TYPE_I8 && value->count &&
           memchr(value->bytes, 0, value->count) == value->bytes + value->count - 1;
}

Content content_of(Trap *trap, const Module *module, const Global *global) {
    if (global->kind == GLOBAL_FUNCTION) return CONTENT_CODE;
    if (global->is_constant && !global->tls_model && is_mergeable_string(global)) return CONTENT_STRING;
    Traits traits = {0};
    inspect(trap, global->value, &traits, 0);
    if (!traits.has_nonzero && global->section.size && section_named(global->section).type != SECTION_ZEROS)
        traits.has_nonzero = true;
    if (traits.has_nonzero && global->section.size && section_named(global->section).type == SECTION_ZEROS)
        fail(trap, "'@%.*s' is not zero, but its section holds only zeros", TEXT_ARG(global->name));
    if (global->tls_model) return traits.has_nonzero ? CONTENT_THREAD_DATA : CONTENT_THREAD_ZERO;
    if (global->is_constant)
        return traits.has_address && (module->is_pic || !global->section.size) ? CONTENT_RELOCATED_CONSTANT
                                                                               : CONTENT_CONSTANT;
    return traits.has_nonzero ? CONTENT_DATA : CONTENT_ZERO;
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
        if (section_for(module->arena, options, global, content_of(trap, module, global), true).type == SECTION_ZEROS)
            continue;
        if (__builtin_sub_overflow(left, global->type->size, &left))
            fail(trap, "with '@%.*s' the initialized data passes 2 GiB, which is not supported",
                 TEXT_ARG(global->name));
    }
    trap->position = NULL;
}

void plan_sections(const Module *module, OutputOptions *options) {
    options->module = module;
    options->assembled_padding = NEW(module->arena, atomic_ullong);
    FOR_EACH(entry, module->globals) {
        const Global *global = *entry;
        if (!global->section.size || !is_emitted(global) || global->kind > GLOBAL_VARIABLE) continue;
        uint32_t *flags = map_slot(module->arena, &options->section_flags, global->section);
        uint32_t needed = usual_section(content_of(module->arena->trap, module, global)).flags |
                          (global->is_retained ? SECTION_RETAINED : 0);
        *flags = ((*flags ? *flags - 1 : 0) | needed) + 1;
    }
    check_data_size(module, options);
}
