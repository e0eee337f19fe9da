/* Reads a function's string attributes into its FunctionOptions. The module's flags and the command line fill in what
 * the function does not say. What the target cannot do is noted in `refused`, and reported when the body is compiled.
 */
#include "driver/prepare.h"
#include "ir/function.h"

enum { DEFAULT_PROBE_SIZE = 4096, DEFAULT_PROTECTOR_BUFFER_SIZE = 8 };

static uint32_t number_value(const Attributes *attributes, const char *key, uint32_t otherwise) {
    uint64_t number = 0;
    bool is_number = text_to_number(string_attribute(attributes, key), 0, &number);
    return is_number ? (uint32_t)MIN(number, INT32_MAX) : otherwise;
}

/* As with llc, a function's own CPU wins over -mcpu, and -mattr over the function's features. */
static void choose_features(const OptionsCache *cache, const Attributes *attributes, FunctionOptions *options) {
    const Module *module = cache->module;
    const Target *target = module->target;
    Text cpu = string_attribute(attributes, "target-cpu");
    if (!cpu.size) cpu = text_of(cache->command_line->cpu ? cache->command_line->cpu : target->cpus->default_cpu);
    FeatureChoice choice = {0};
    /* A front end lists every feature, so on most targets a CPU that lathe does not know loses nothing. */
    if (!target->cpus->cpu_features(cpu, &choice.features)) {
        target->cpus->cpu_features(text_of(target->cpus->default_cpu), &choice.features);
        if (target->cpus->refuses_unknown_cpus)
            choice.refused = arena_format(module->arena, "the CPU '%.*s'", TEXT_ARG(cpu));
    }
    Text own = string_attribute(attributes, "target-features");
    choose_listed_features(module, own, &choice);
    if (!own.data || !cache->command_line->features_are_defaults)
        choose_listed_features(module, text_of(cache->command_line->features), &choice);
    if (text_is(string_attribute(attributes, "use-soft-float"), "true"))
        choose_listed_features(module, TEXT("+soft-float"), &choice);
    if (module->is_in_memory)
        apply_features(target->isa, text_of(target->platform->relocations->linking->features), &choice.features);
    if (target->cpus->settle_features) target->cpus->settle_features(attributes, &choice.features);
    FeatureSet missing = target->cpus->required_features & ~choice.features;
    if (missing)
        choice.refused = arena_format(module->arena, "a CPU without the feature '%s'",
                                      target->isa->features[lowest_bit(missing)].name);
    options->features = choice.features;
    options->fixed_registers = choice.fixed_registers;
    options->saved_registers = choice.saved_registers;
    options->requests = choice.requests;
    if (choice.refused.size) options->refused = choice.refused;
}

static void choose_protection(const Module *module, const Attributes *attributes, FunctionOptions *options) {
    Text marks = string_attribute(attributes, "branch-target-enforcement");
    Text signs = string_attribute(attributes, "sign-return-address");
    options->marks_branch_targets = marks.data ? !text_is(marks, "false") : module->marks_branch_targets;
    options->signs_saved_return = signs.data ? !text_is(signs, "none") : module->signs_saved_return;
    options->signs_any_return = signs.data ? text_is(signs, "all") : module->signs_any_return;
    Text key = string_attribute(attributes, "sign-return-address-key");
    options->signs_with_b_key =
        options->signs_saved_return && (key.data ? text_is(key, "b_key") : module->signs_with_b_key);
    if ((options->marks_branch_targets && !module->target->hardening->mark_entry) ||
        (options->signs_saved_return && !module->target->hardening->signs_returns))
        options->refused = TEXT("branch protection on this target");
}

static void choose_zeroing(const Module *module, const Attributes *attributes, FunctionOptions *options) {
    Text mode = string_attribute(attributes, "zero-call-used-regs");
    if (!mode.data || text_is(mode, "skip")) return;
    options->zeroed_registers = ZERO_SOME;
    if (text_contains(mode, "used")) options->zeroed_registers |= ZERO_ONLY_USED;
    if (text_contains(mode, "gpr")) options->zeroed_registers |= ZERO_ONLY_GENERAL;
    if (text_contains(mode, "arg")) options->zeroed_registers |= ZERO_ONLY_ARGUMENTS;
    if (!module->target->hardening->zero_registers)
        options->refused =
            arena_format(module->arena, "the attribute \"zero-call-used-regs\"=\"%.*s\"", TEXT_ARG(mode));
}

/* One attribute asks for a hook to be added before inlining, and another after it. Lathe runs after all inlining, so
 * it treats them alike. Of two, the later one's call comes first and last. */
static Text choose_hook(const Attributes *attributes, const char *early, const char *late, Text *inner) {
    Text first = string_attribute(attributes, early);
    Text second = string_attribute(attributes, late);
    if (second.size) *inner = first;
    return second.size ? second : first;
}

static void choose_instrumentation(const Target *target, const Attributes *attributes, FunctionOptions *options) {
    uint32_t before = number_value(attributes, "patchable-function-prefix", 0);
    uint32_t after = number_value(attributes, "patchable-function-entry", 0);
    options->nops_before = (uint16_t)before;
    options->nops_after = (uint16_t)after;
    options->patch_section = string_attribute(attributes, "patchable-function-entry-section");
    if (!options->patch_section.size) options->patch_section = TEXT("__patchable_function_entries");
    if ((before || after) && !target->hardening->nop_opcode)
        options->refused = TEXT("a patchable entry on this target");
    if (MAX(before, after) > UINT16_MAX) options->refused = TEXT("a patchable entry of more than 65,535 instructions");
    options->calls_fentry = text_is(string_attribute(attributes, "fentry-call"), "true");
    if (options->calls_fentry && !target->hardening->has_fentry)
        options->refused = TEXT("the attribute \"fentry-call\" on this target");
    options->is_redirectable = string_attribute(attributes, "patchable-function").data;
    if (options->is_redirectable && !target->hardening->redirectable_nop)
        options->refused = TEXT("the attribute \"patchable-function\" on this target");
    options->entry_hook = choose_hook(attributes, "instrument-function-entry", "instrument-function-entry-inlined",
                                      &options->inner_entry_hook);
    options->exit_hook = choose_hook(attributes, "instrument-function-exit", "instrument-function-exit-inlined",
                                     &options->inner_exit_hook);
}

static FramePointer choose_frame_pointer(const OptionsCache *cache, const Attributes *attributes) {
    if (text_is(string_attribute(attributes, "no-frame-pointer-elim"), "true")) return FRAME_POINTER_ALL;
    if (string_attribute(attributes, "no-frame-pointer-elim-non-leaf").data) return FRAME_POINTER_NON_LEAF;
    Text name = string_attribute(attributes, "frame-pointer");
    int mode = word_index(FRAME_POINTER_NAMES, name.data ? name : text_of(cache->command_line->frame_pointer));
    return mode < 0 ? FRAME_POINTER_NONE : (FramePointer)mode;
}

/* Returns the bytes between stack probes, or 0 for no probes. The module's flags are the defaults. */
static uint32_t choose_probe_size(const Module *module, const Attributes *attributes) {
    enum { STEP = 16 };
    const ModuleFlag *kind_flag = find_module_flag(module, "probe-stack");
    const ModuleFlag *size_flag = find_module_flag(module, "stack-probe-size");
    Text kind = string_attribute(attributes, "probe-stack");
    if (!kind.data && kind_flag) kind = kind_flag->text;
    if (!kind.size && !module->target->frame->always_probes) return 0;
    uint32_t usual = size_flag ? (uint32_t)MIN(size_flag->number, INT32_MAX) : DEFAULT_PROBE_SIZE;
    return MAX(number_value(attributes, "stack-probe-size", usual) / STEP * STEP, STEP);
}

static void choose_fast_math(Contraction contraction, const Attributes *attributes, FunctionOptions *options) {
    options->rounds_products = contraction == CONTRACT_NONE;
    if (contraction == CONTRACT_ALL) options->fast_math |= FAST_CONTRACT;
    if (text_is(string_attribute(attributes, "no-nans-fp-math"), "true")) options->fast_math |= FAST_NO_NANS;
    /* Any other value is a list that may turn some off, or ask for more steps. */
    Text estimates = string_attribute(attributes, "reciprocal-estimates");
    options->refuses_estimates = estimates.size && !text_is(estimates, "all") && !text_is(estimates, "default");
}

static FunctionOptions *read_options(const OptionsCache *cache, const Attributes *attributes) {
    Arena *arena = cache->module->arena;
    FunctionOptions *options = NEW(arena, FunctionOptions);
    choose_features(cache, attributes, options);
    choose_protection(cache->module, attributes, options);
    choose_zeroing(cache->module, attributes, options);
    choose_instrumentation(cache->module->target, attributes, options);
    choose_fast_math(cache->command_line->contraction, attributes, options);
    options->frame_pointer = choose_frame_pointer(cache, attributes);
    options->protector_buffer_size =
        number_value(attributes, "stack-protector-buffer-size", DEFAULT_PROTECTOR_BUFFER_SIZE);
    options->probe_size = choose_probe_size(cache->module, attributes);
    options->realign_stack = string_attribute(attributes, "stackrealign").data || attributes->stack_alignment ||
                             cache->command_line->realigns_stacks;
    options->no_jump_tables = options->requests & (WANTS_RETPOLINES | WANTS_FENCED_TRANSFERS) ||
                              text_is(string_attribute(attributes, "no-jump-tables"), "true");
    options->keeps_all_registers = string_attribute(attributes, "no_caller_saved_registers").data;
    Text no_tail_calls = string_attribute(attributes, "disable-tail-calls");
    options->no_tail_calls =
        no_tail_calls.data ? text_is(no_tail_calls, "true") : cache->command_line->disables_tail_calls;
    options->keeps_memcmp_calls =
        cache->command_line->keeps_library_calls || string_attribute(attributes, "no-builtins").data ||
        string_attribute(attributes, "no-builtin-memcmp").data || string_attribute(attributes, "no-builtin-bcmp").data;
    return options;
}

/* Functions of one attribute group share its list of strings, and so their options. The stack's alignment is not
 * among the strings, so a function that sets it shares nothing. */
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
