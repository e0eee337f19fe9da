/* Holds a list of CPU features against those that the target's instruction tables declare, and then against its
 * FeatureSettings. */
#include "driver/prepare.h"
#include "settings/settings.h"

/* The bit of the register that a feature names after that prefix, or 0. */
static uint64_t register_in(const FeatureSettings *settings, Text name, const char *prefix) {
    Text digits = name;
    uint64_t number = 0;
    if (!prefix || !text_strip(&digits, prefix) || !text_to_number(digits, 10, &number)) return 0;
    const Setting *setting = find_setting(&settings->added, name);
    return setting && setting->verdict == HONOURED ? REG_BIT(number) : 0;
}

static void add_feature(const Module *module, Text name, FeatureChoice *choice) {
    const FeatureSettings *settings = module->target->cpus->settings;
    const Setting *setting = find_setting(&settings->added, name);
    if (!setting) {
        choice->refused = arena_format(module->arena, "the unknown CPU feature '+%.*s'", TEXT_ARG(name));
    } else if (setting->verdict == REFUSED) {
        choice->refused = arena_format(module->arena, "the CPU feature '+%.*s'", TEXT_ARG(name));
    } else {
        apply_features(module->target->isa, text_of(setting->implies), &choice->features);
        choice->fixed_registers |= register_in(settings, name, settings->reserving_prefix);
        choice->saved_registers |= register_in(settings, name, settings->saving_prefix);
        choice->requests |= setting->requests;
    }
}

/* Lathe uses no feature that it has never heard of, so to take such a one away is harmless. For RISC-V, clang takes
 * away hundreds on each function, so the long table of added features is not searched here. */
static void remove_feature(const Module *module, Text name, FeatureChoice *choice) {
    const FeatureSettings *settings = module->target->cpus->settings;
    choice->fixed_registers &= ~register_in(settings, name, settings->reserving_prefix);
    choice->saved_registers &= ~register_in(settings, name, settings->saving_prefix);
    if (is_refused(&settings->removed, name))
        choice->refused = arena_format(module->arena, "the CPU feature '-%.*s'", TEXT_ARG(name));
}

static bool has_capital(Text name) {
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] >= 'A' && name.data[i] <= 'Z') return true;
    return false;
}

/* Applies an item such as "+avx2". Returns its name if the target's tables do not declare it, or else nothing. */
static Text apply_declared_feature(const Module *module, Text item, FeatureSet *features) {
    Text undeclared = apply_features(module->target->isa, item, features);
    /* llc takes -mattr in any case. A few of its own names have capitals. */
    if (has_capital(undeclared) && !find_setting(&module->target->cpus->settings->added, undeclared))
        return apply_features(module->target->isa, lowercase(module->arena, item), features);
    return undeclared;
}

void choose_listed_features(const Module *module, Text list, FeatureChoice *choice) {
    while (list.size) {
        Text item = text_trim(text_split(&list, ','));
        Text undeclared = apply_declared_feature(module, item, &choice->features);
        if (!undeclared.size) continue;
        if (text_starts_with(item, "-"))
            remove_feature(module, undeclared, choice);
        else
            add_feature(module, undeclared, choice);
    }
}

Text find_unknown_removal(const Module *module, Text list) {
    while (list.size) {
        Text item = text_trim(text_split(&list, ','));
        if (!text_starts_with(item, "-")) continue;
        FeatureSet unused = 0;
        Text undeclared = apply_declared_feature(module, item, &unused);
        if (undeclared.size && !find_setting(&module->target->cpus->settings->added, undeclared)) return undeclared;
    }
    return (Text){0};
}

static void note_added_features(Arena *arena, Text list, Map *added) {
    while (list.size) {
        Text item = text_trim(text_split(&list, ','));
        if (text_strip(&item, "+")) *map_slot(arena, added, item) = true;
    }
}

static bool has_any_feature(const Map *added, Text names) {
    while (names.size) {
        Text name = text_split(&names, ' ');
        if (map_get(added, name)) return true;
    }
    return false;
}

Text list_assembler_extensions(const Module *module, const CompileOptions *options) {
    const FeatureSettings *settings = module->target->cpus->settings;
    if (!settings || !settings->extension_count) return TEXT("");
    Map added = {0};
    note_added_features(module->arena, text_of(options->features), &added);
    const FunctionOptions *searched = NULL; /* neighbours often share their attributes */
    FOR_EACH(each, module->globals) {
        const Global *global = *each;
        if (global->kind != GLOBAL_FUNCTION || !global->options || global->options == searched) continue;
        searched = global->options;
        note_added_features(module->arena, string_attribute(&global->attributes->function, "target-features"), &added);
    }
    Buffer lines = {.arena = module->arena};
    for (size_t i = 0; i < settings->extension_count; i++)
        if (has_any_feature(&added, text_of(settings->extensions[i].features)))
            put_string(&lines, settings->extensions[i].line);
    return buffer_text(&lines);
}
