/* Holds a list of CPU features against those that the target's instruction tables declare, and then against its
 * FeatureSettings. */
#include "driver/prepare.h"
#include "settings/settings.h"

static void add_feature(const Module *module, Text name, FeatureChoice *choice) {
    const FeatureSettings *settings = module->target->cpus->settings;
    const Setting *setting = find_setting(&settings->added, name);
    if (!setting) {
        choice->refused = arena_format(module->arena, "the unknown CPU feature '+%.*s'", TEXT_ARG(name));
    } else if (setting->verdict == REFUSED) {
        choice->refused = arena_format(module->arena, "the CPU feature '+%.*s'", TEXT_ARG(name));
    } else {
        apply_features(module->target->isa, text_of(setting->implies), &choice->features);
        choice->uses_retpolines |= settings->retpolines && is_word_of(settings->retpolines, name);
        choice->has_external_thunks |= settings->external_thunks && is_word_of(settings->external_thunks, name);
    }
}

/* Lathe uses no feature that it has never heard of, so to take such a one away is harmless. */
static void remove_feature(const Module *module, Text name, FeatureChoice *choice) {
    const FeatureSettings *settings = module->target->cpus->settings;
    if (is_refused(&settings->removed, name))
        choice->refused = arena_format(module->arena, "the CPU feature '-%.*s'", TEXT_ARG(name));
    else if (!find_setting(&settings->added, name))
        choice->unknown_removal = name;
}

void choose_listed_features(const Module *module, Text list, FeatureChoice *choice) {
    while (list.size) {
        Text item = text_trim(text_split(&list, ','));
        Text undeclared = apply_features(module->target->isa, item, &choice->features);
        if (!undeclared.size) continue;
        if (text_starts_with(item, "-"))
            remove_feature(module, undeclared, choice);
        else
            add_feature(module, undeclared, choice);
    }
}
