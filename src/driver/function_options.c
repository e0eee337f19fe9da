#include "driver/prepare.h"

enum { DEFAULT_PROBE_SIZE = 4096, DEFAULT_PROTECTOR_BUFFER_SIZE = 8 };

/* String attributes that ask for something lathe does not do, unless their value is one of `harmless`. */
static const struct {
    const char *key, *harmless;
} refused_strings[] = {
    {"patchable-function", ""},
    {"mnop-mcount", ""},
    {"mrecord-mcount", ""},
    {"function-instrument", "xray-never"},
    {"xray-instruction-threshold", ""},
    {"split-stack", ""},
    {"use-soft-float", "false"},
    {"no_caller_saved_registers", ""},
    {"no_callee_saved_registers", ""},
    {"interrupt", ""},
    {"sign-return-address-key", "a_key"},
    {"branch-protection-pauth-lr", "false"},
    {"ptrauth-returns", ""},
    {"ptrauth-calls", ""},
    {"ptrauth-indirect-gotos", ""},
    {"aarch64-jump-table-hardening", ""},
    {"aarch64_pstate_sm_enabled", ""},
    {"aarch64_pstate_sm_body", ""},
    {"aarch64_pstate_sm_compatible", ""},
    {"aarch64_new_za", ""},
    {"aarch64_inout_za", ""},
    {"probe-stack", "inline-asm __zig_probe_stack __rust_probestack"}, /* inline probes do those functions' work */
};

/* Features that harden code, or take away what lathe relies on, so that dropping them would be wrong. */
static Text refused_feature(Text list) {
    while (list.size) {
        Text feature = text_split(&list, ',');
        if (text_starts_with(feature, "+lvi-") || text_starts_with(feature, "+harden-sls") ||
            text_starts_with(feature, "+reserve-") || text_starts_with(feature, "+call-saved-") ||
            text_starts_with(feature, "+tpidr") || text_starts_with(feature, "+hvx") ||
            text_starts_with(feature, "+reserved-") ||
            is_word_of("+seses +soft-float +tagged-globals +strict-align +fix-cortex-a53-835769", feature))
            return feature;
    }
    return TEXT("");
}

static uint32_t number_value(const Attributes *attributes, const char *key, uint32_t otherwise) {
    uint64_t number = 0;
    return text_to_number(string_attribute(attributes, key), 0, &number) ? (uint32_t)MIN(number, INT32_MAX) : otherwise;
}

/* As with llc, a function's own CPU wins over -mcpu, and -mattr over the function's features. */
static void choose_features(const OptionsCache *cache, const Attributes *attributes, FunctionOptions *options) {
    const Target *target = cache->module->target;
    Text cpu = string_attribute(attributes, "target-cpu"), own = string_attribute(attributes, "target-features"),
         given = text_of(cache->command_line->features);
    if (own.data && cache->command_line->features_are_defaults) given = TEXT("");
    if (!cpu.size) cpu = text_of(cache->command_line->cpu ? cache->command_line->cpu : target->default_cpu);
    /* A front end lists every feature, so a CPU that lathe does not know loses nothing. */
    if (!target->cpu_features(cpu, &options->features))
        target->cpu_features(text_of(target->default_cpu), &options->features);
    apply_features(target->isa, own, &options->features);
    apply_features(target->isa, given, &options->features);
    if (cache->module->is_in_memory)
        apply_features(target->isa, text_of(target->linking->features), &options->features);
    if (target->settle_features) target->settle_features(attributes, &options->features);
    for (int i = 0; i < 2; i++) {
        options->uses_retpolines |= text_contains(i ? own : given, "+retpoline");
        options->has_external_thunks |= text_contains(i ? own : given, "+retpoline-external-thunk");
    }
    if (options->uses_retpolines && !target->has_thunks) options->refused = TEXT("a retpoline on this target");
    Text refused = refused_feature(own).size ? refused_feature(own) : refused_feature(given);
    if (refused.size)
        options->refused = arena_format(cache->module->arena, "the CPU feature '%.*s'", TEXT_ARG(refused));
}

static void choose_protection(const Module *module, const Attributes *attributes, FunctionOptions *options) {
    Text marks = string_attribute(attributes, "branch-target-enforcement"),
         signs = string_attribute(attributes, "sign-return-address");
    options->marks_branch_targets = marks.data ? !text_is(marks, "false") : module->marks_branch_targets;
    options->signs_saved_return = signs.data ? !text_is(signs, "none") : module->signs_saved_return;
    options->signs_any_return = signs.data ? text_is(signs, "all") : module->signs_any_return;
    if ((options->marks_branch_targets && !module->target->mark_entry) ||
        (options->signs_saved_return && !module->target->signs_returns))
        options->refused = TEXT("branch protection on this target");
}

static void choose_zeroing(const Module *module, const Attributes *attributes, FunctionOptions *options) {
    Text mode = string_attribute(attributes, "zero-call-used-regs");
    if (!mode.data || text_is(mode, "skip")) return;
    options->zeroed_registers = ZERO_SOME | (text_contains(mode, "used") ? ZERO_ONLY_USED : 0) |
                                (text_contains(mode, "gpr") ? ZERO_ONLY_GENERAL : 0) |
                                (text_contains(mode, "arg") ? ZERO_ONLY_ARGUMENTS : 0);
    if (!module->target->zero_registers ||
        !is_word_of("used-gpr-arg used-gpr used-arg used all-gpr-arg all-gpr all-arg all", mode))
        options->refused =
            arena_format(module->arena, "the attribute \"zero-call-used-regs\"=\"%.*s\"", TEXT_ARG(mode));
}

/* A hook is asked for before inlining or after it. By now those are the same. */
static Text choose_hook(const Attributes *attributes, const char *early, const char *late, FunctionOptions *options) {
    Text first = string_attribute(attributes, early), second = string_attribute(attributes, late);
    if (first.size && second.size) options->refused = TEXT("more than one instrumenting function");
    return first.size ? first : second;
}

static void choose_instrumentation(const Target *target, const Attributes *attributes, FunctionOptions *options) {
    uint32_t before = number_value(attributes, "patchable-function-prefix", 0),
             after = number_value(attributes, "patchable-function-entry", 0);
    options->nops_before = (uint16_t)before;
    options->nops_after = (uint16_t)after;
    options->patch_section = string_attribute(attributes, "patchable-function-entry-section");
    if (!options->patch_section.size) options->patch_section = TEXT("__patchable_function_entries");
    if (before | after && !target->nop_opcode) options->refused = TEXT("a patchable entry on this target");
    if ((before | after) > UINT16_MAX) options->refused = TEXT("a patchable entry of more than 65,535 instructions");
    options->calls_fentry = text_is(string_attribute(attributes, "fentry-call"), "true");
    if (options->calls_fentry && !target->has_fentry)
        options->refused = TEXT("the attribute \"fentry-call\" on this target");
    options->entry_hook =
        choose_hook(attributes, "instrument-function-entry", "instrument-function-entry-inlined", options);
    options->exit_hook =
        choose_hook(attributes, "instrument-function-exit", "instrument-function-exit-inlined", options);
}

static FunctionOptions *read_options(const OptionsCache *cache, const Attributes *attributes) {
    Arena *arena = cache->module->arena;
    FunctionOptions *options = NEW(arena, FunctionOptions);
    choose_features(cache, attributes, options);
    choose_protection(cache->module, attributes, options);
    choose_zeroing(cache->module, attributes, options);
    choose_instrumentation(cache->module->target, attributes, options);
    Text frame_pointer = string_attribute(attributes, "frame-pointer");
    int mode = word_index(FRAME_POINTER_NAMES,
                          frame_pointer.data ? frame_pointer : text_of(cache->command_line->frame_pointer));
    options->frame_pointer =
        mode < 0 ? (frame_pointer.data ? FRAME_POINTER_ALL : FRAME_POINTER_NONE) : (FramePointer)mode;
    options->protector_buffer_size =
        number_value(attributes, "stack-protector-buffer-size", DEFAULT_PROTECTOR_BUFFER_SIZE);
    if (string_attribute(attributes, "probe-stack").size)
        options->probe_size = MAX(number_value(attributes, "stack-probe-size", DEFAULT_PROBE_SIZE) & ~15U, 16);
    options->realign_stack = string_attribute(attributes, "stackrealign").data || attributes->stack_alignment;
    options->no_jump_tables =
        options->uses_retpolines || text_is(string_attribute(attributes, "no-jump-tables"), "true");
    options->no_tail_calls = text_is(string_attribute(attributes, "disable-tail-calls"), "true");
    options->no_builtins =
        string_attribute(attributes, "no-builtins").data || string_attribute(attributes, "no-builtin-memcmp").data;
    options->trap_function = string_attribute(attributes, "trap-func-name");
    for (size_t i = 0; i < COUNT_OF(refused_strings); i++) {
        Text value = string_attribute(attributes, refused_strings[i].key);
        if (value.data && !is_word_of(refused_strings[i].harmless, value))
            options->refused =
                arena_format(arena, "the attribute \"%s\"=\"%.*s\"", refused_strings[i].key, TEXT_ARG(value));
    }
    return options;
}

/* Functions of one attribute group share its list of strings, and so their options. */
const FunctionOptions *function_options(OptionsCache *cache, const Attributes *attributes) {
    if (attributes->stack_alignment) return read_options(cache, attributes);
    uint32_t *known = map_slot(cache->module->arena, &cache->known,
                               (Text){(const char *)&attributes->strings, sizeof(StringAttribute *)});
    if (!*known) {
        PUSH(cache->module->arena, cache->options, read_options(cache, attributes));
        *known = cache->options.count;
    }
    return cache->options.items[*known - 1];
}
