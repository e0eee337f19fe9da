/* The options, which are also the flags of the lathe program. */
#include "api/context.h"
#include "combine/combine.h"
#include "support/system.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum Option {
    OPTION_LEVEL,
    OPTION_OPTIMIZE_IR,
    OPTION_VECTORIZE_LOOPS,
    OPTION_PACK_SCALARS,
    OPTION_UNROLL_LOOPS,
    OPTION_REMARKS,
    OPTION_THREADS,
    OPTION_FILETYPE,
    OPTION_TRIPLE,
    OPTION_ARCHITECTURE,
    OPTION_CPU,
    OPTION_FEATURES,
    OPTION_ABI,
    OPTION_RELOCATION,
    OPTION_CODE_MODEL,
    OPTION_LARGE_DATA,
    OPTION_FRAME_POINTER,
    OPTION_REALIGN_STACKS,
    OPTION_FUNCTION_ALIGNMENT,
    OPTION_CONTRACTION,
    OPTION_FUNCTION_SECTIONS,
    OPTION_DATA_SECTIONS,
    OPTION_TRAP_UNREACHABLE,
    OPTION_TRAP_FUNCTION,
    OPTION_KEEP_LIBRARY_CALLS,
    OPTION_TAIL_CALLS,
    OPTION_NO_TAIL_CALLS,
    OPTION_EXCEPTION_MODEL,
    OPTION_SMALL_DATA,
    OPTION_NO_ZERO_SECTION,
    OPTION_TLS_DESCRIPTORS,
    OPTION_CONFINED_BRANCHES,
    OPTION_SYNTAX,
    OPTION_OUTPUT_SYNTAX,
    OPTION_SIGNIFICANCE,
    OPTION_STACK_SIZES,
    OPTION_STACK_USAGE,
    OPTION_DWARF_VERSION,
    OPTION_SPLIT_DWARF_NAME,
    OPTION_SPLIT_DWARF_OUTPUT,
    OPTION_COMPRESSION,
    OPTION_NAME_INDEX,
    OPTION_ADDRESS_RANGES,
    OPTION_TYPE_UNITS,
    OPTION_INCLUDE_FOLDER,
    OPTION_ASSEMBLER,
    OPTION_NO_INTEGRATED_AS,
    OPTION_PERF_MAP,
    OPTION_PERF_DUMP,
    OPTION_OPTIMIZE_FIRST,
    OPTION_OPTIMIZE_STEPS,
    OPTION_VERIFY,
    OPTION_DISABLE_VERIFY,
    OPTION_PRINT_AFTER,
    OPTION_STOP_AFTER,
    OPTION_TIME_PASSES,
    OPTION_COUNT,
} Option;

/* `values` is null for a switch, the choices with spaces between them, or one word that stands for any value. A
 * choice's place in its list is the number that `apply` gets, so the order matters. */
static const struct {
    const char *name, *values, *help;
} options[OPTION_COUNT] = {
    [OPTION_LEVEL] = {"O", "0 1 2 3", "0 is the fast tier, and the others the optimizing one"},
    [OPTION_OPTIMIZE_IR] = {"optimize-ir", NULL,
                            "at -O1 and up, optimize the IR first, as for input that no optimizer has seen"},
    [OPTION_VECTORIZE_LOOPS] = {"vectorize-loops", NULL, "with -optimize-ir: on, unless it is set to false"},
    [OPTION_PACK_SCALARS] = {"vectorize-slp", NULL, "likewise, for code that is no loop"},
    [OPTION_UNROLL_LOOPS] = {"unroll-loops", NULL, "likewise"},
    [OPTION_REMARKS] =
        {"pass-remarks-missed", "REGEX",
         "with -optimize-ir: say why each call or loop stays, if this matches 'inline' or 'loop-vectorize'"},
    [OPTION_THREADS] = {"j", "N", "compile on at most N threads; 'all' is the usable cores"},
    [OPTION_FILETYPE] = {"filetype", "asm obj null", "what to write"},
    [OPTION_TRIPLE] = {"mtriple", "TRIPLE", "the target, in place of the module's or the host"},
    [OPTION_ARCHITECTURE] = {"march", "NAME", "the architecture, in place of the triple's"},
    [OPTION_CPU] = {"mcpu", "NAME", "the CPU, for functions that name none; 'native' is the host's"},
    [OPTION_FEATURES] = {"mattr", "+A,-B", "CPU features to add or remove"},
    [OPTION_ABI] = {"target-abi", "NAME",
                    "must be aapcs or aapcs-soft on AArch64, and lp64d on RISC-V; ignored elsewhere"},
    [OPTION_RELOCATION] = {"relocation-model", "static pic dynamic-no-pic", "whether the code is position-independent"},
    [OPTION_CODE_MODEL] = {"code-model", "default " CODE_MODEL_NAMES " tiny", "how far apart code and data may lie"},
    [OPTION_LARGE_DATA] = {"large-data-threshold", "N",
                           "on x86-64, above the small model: variables of more than N bytes may lie anywhere"},
    [OPTION_FRAME_POINTER] = {"frame-pointer", FRAME_POINTER_NAMES, "for functions that do not say"},
    [OPTION_REALIGN_STACKS] = {"stackrealign", NULL,
                               "have each function realign the stack, for callers that do not keep it aligned"},
    [OPTION_FUNCTION_ALIGNMENT] = {"align-all-functions", "N", "align each function to at least 2^N bytes"},
    [OPTION_CONTRACTION] = {"fp-contract", CONTRACTION_NAMES,
                            "fuse llvm.fmuladd, any product and sum, or neither; 'contract' flags always count"},
    [OPTION_FUNCTION_SECTIONS] = {"function-sections", NULL, "give each function its own section"},
    [OPTION_DATA_SECTIONS] = {"data-sections", NULL, "give each variable its own section"},
    [OPTION_TRAP_UNREACHABLE] = {"trap-unreachable", NULL, "make 'unreachable' trap, where it otherwise takes no code"},
    [OPTION_TRAP_FUNCTION] = {"trap-func", "NAME", "call that function for llvm.trap and llvm.debugtrap"},
    [OPTION_KEEP_LIBRARY_CALLS] = {"disable-simplify-libcalls", NULL, "assume nothing of the C library's functions"},
    [OPTION_TAIL_CALLS] = {"tailcallopt", NULL, "guarantee fastcc's tail calls, as tailcc's are; it changes that ABI"},
    [OPTION_NO_TAIL_CALLS] = {"disable-tail-calls", NULL,
                              "make only musttail calls jumps, in functions that do not say"},
    [OPTION_EXCEPTION_MODEL] = {"exception-model", "default dwarf", "only the target's own is supported"},
    [OPTION_SMALL_DATA] = {"hexagon-small-data-threshold", "N",
                           "in static code, address variables of up to N bytes from GP"},
    [OPTION_NO_ZERO_SECTION] = {"nozero-initialized-in-bss", NULL, "put variables that are zero with the other data"},
    [OPTION_TLS_DESCRIPTORS] = {"enable-tlsdesc", NULL, "reach a library's thread-locals through descriptors"},
    [OPTION_CONFINED_BRANCHES] = {"x86-branches-within-32B-boundaries", NULL,
                                  "keep direct branches off 32-byte boundaries"},
    [OPTION_SYNTAX] = {"x86-asm-syntax", "att intel", "of the output, and of module-level assembly"},
    [OPTION_OUTPUT_SYNTAX] = {"output-asm-variant", "0 1", "on x86-64, AT&T's or Intel's syntax for the output alone"},
    [OPTION_SIGNIFICANCE] = {"addrsig", NULL, "tell the linker which addresses the program may compare"},
    [OPTION_STACK_SIZES] = {"stack-size-section", NULL, "list the size of each frame in .stack_sizes"},
    [OPTION_STACK_USAGE] = {"stack-usage-file", "FILE", "list the size of each frame there, as text"},
    [OPTION_DWARF_VERSION] = {"dwarf-version", "0 1 2 3 4 5", "in place of the module's, unless it is 0"},
    [OPTION_SPLIT_DWARF_NAME] = {"split-dwarf-file", "FILE",
                                 "split the debug information, and tell debuggers to look there"},
    [OPTION_SPLIT_DWARF_OUTPUT] = {"split-dwarf-output", "FILE", "write the split part there, and not into the object"},
    [OPTION_COMPRESSION] = {"compress-debug-sections", "none zlib", "in objects"},
    [OPTION_NAME_INDEX] = {"accel-tables", "Default Disable Dwarf",
                           "whether a unit that asks for an index gets .debug_names"},
    [OPTION_ADDRESS_RANGES] = {"generate-arange-section", NULL, "write .debug_aranges"},
    [OPTION_TYPE_UNITS] = {"generate-type-units", NULL, "describe types in units that the linker can share"},
    [OPTION_INCLUDE_FOLDER] = {"I", "FOLDER", "one more place for .include and .incbin to look in"},
    [OPTION_ASSEMBLER] = {"system-assembler", "PROGRAM",
                          "for assembly beyond lathe's own; empty for GNU as, and 'none' makes that an error"},
    [OPTION_NO_INTEGRATED_AS] = {"no-integrated-as", NULL, "make every object with the system's assembler"},
    [OPTION_PERF_MAP] = {"perf-map", NULL,
                         "in the JIT, list each function in /tmp/perf-PID.map, where perf finds its name"},
    [OPTION_PERF_DUMP] = {"perf-jitdump", "FOLDER",
                          "in the JIT, write code and source lines to FOLDER/jit-PID.dump, for perf inject"},
    [OPTION_OPTIMIZE_FIRST] =
        {"optimize-first", "N",
         "give only the module's first N functions the optimizing tier, to bisect a fault; or 'all'"},
    [OPTION_OPTIMIZE_STEPS] =
        {"optimize-steps", "N",
         "with -optimize-ir: run only the first N steps and name the last, to bisect a fault; or 'all'"},
    [OPTION_VERIFY] = {"verify-machineinstrs", NULL,
                       "check the IR, the machine code and the allocation after each pass"},
    [OPTION_DISABLE_VERIFY] = {"disable-verify", NULL, "accepted; the input's checks are part of reading it"},
    [OPTION_PRINT_AFTER] = {"print-after", PASS_NAMES " " COMBINE_STEP_NAMES " " OPTIMIZER_STEP_NAMES,
                            "report each function after that pass; after 'emit' come the parts of 'combine', and from "
                            "'import' on those of -optimize-ir"},
    [OPTION_STOP_AFTER] = {"stop-after", PASS_NAMES, "write that pass's result in place of the output"},
    [OPTION_TIME_PASSES] = {"time-passes", NULL, "report where the time went"},
};

const char *lathe_describe_option(unsigned index, const char **values, const char **help) {
    if (index >= OPTION_COUNT) return NULL;
    if (values) *values = options[index].values;
    if (help) *help = options[index].help;
    return options[index].name;
}

void free_options(LatheContext *context) {
    const CompileOptions *own = &context->options;
    const char *texts[] = {own->triple,
                           own->architecture,
                           own->cpu,
                           own->features,
                           own->frame_pointer,
                           own->abi_name,
                           own->trap_function,
                           context->assembler,
                           context->profiling.dump_folder,
                           own->choices.stack_usage_path,
                           own->choices.split_dwarf_name,
                           own->choices.split_dwarf_output};
    for (size_t i = 0; i < COUNT_OF(texts); i++) free((void *)texts[i]);
}

/* Replaces a text that the context owns with a copy of `value`, which may be null. */
static bool set_text(LatheContext *context, const char **text, const char *value) {
    char *copy = value ? strdup(value) : NULL;
    if (value && !copy) return refuse(context, "out of memory");
    free((void *)*text);
    *text = copy;
    return true;
}

/* Each -mattr adds to those before it. */
static bool add_features(LatheContext *context, const char *value) {
    const char **features = &context->options.features;
    if (!*features) return set_text(context, features, value);
    char *joined = NULL;
    int size = asprintf(&joined, "%s,%s", *features, value);
    if (size < 0) return refuse(context, "out of memory");
    free((void *)*features);
    *features = joined;
    return true;
}

static bool set_threads(LatheContext *context, const char *value) {
    uint64_t count = 0;
    if (strcmp(value, "all") != 0) {
        bool is_number = text_to_number(text_of(value), 10, &count);
        if (!is_number || !count) return refuse(context, "-j needs a number of threads, from 1 up");
    }
    context->options.threads = (unsigned)MIN(count, UINT16_MAX);
    return true;
}

static bool set_optimized_count(LatheContext *context, const char *value) {
    if (!strcmp(value, "all")) {
        context->options.first_unoptimized = 0;
        return true;
    }
    uint64_t count = 0;
    bool is_number = text_to_number(text_of(value), 10, &count);
    if (!is_number) return refuse(context, "-%s needs a number of functions", options[OPTION_OPTIMIZE_FIRST].name);
    context->options.first_unoptimized = (unsigned)MIN(count, INT32_MAX) + 1;
    return true;
}

static bool set_step_count(LatheContext *context, const char *value) {
    uint64_t count = 0;
    bool is_number = text_to_number(text_of(value), 10, &count);
    if (!is_number && strcmp(value, "all") != 0)
        return refuse(context, "-%s needs a number of steps", options[OPTION_OPTIMIZE_STEPS].name);
    context->options.first_skipped_step = is_number ? MIN(count, INT64_MAX) + 1 : 0;
    return true;
}

/* The names are those of LLVM's passes. An empty pattern asks for none. */
static bool choose_remarks(LatheContext *context, const char *pattern) {
    Match calls = *pattern ? match_pattern(pattern, "inline") : NO_MATCH;
    if (calls == BAD_PATTERN) return refuse(context, "-%s needs %s", options[OPTION_REMARKS].name, pattern_description);
    context->options.explains_calls = calls == MATCH;
    context->options.explains_loops = *pattern && match_pattern(pattern, "loop-vectorize") == MATCH;
    return true;
}

static bool set_data_threshold(LatheContext *context, Option option, const char *value) {
    uint64_t size = 0;
    bool is_number = text_to_number(text_of(value), 10, &size);
    if (!is_number) return refuse(context, "-%s needs a number of bytes", options[option].name);
    if (option == OPTION_SMALL_DATA) {
        context->options.small_data_size = (unsigned)MIN(size, UINT16_MAX);
    } else {
        context->options.large_data_size = size;
        context->options.states_large_data_size = true;
    }
    return true;
}

static bool set_function_alignment(LatheContext *context, const char *value) {
    enum { LARGEST_POWER = 16 };
    uint64_t power = 0;
    bool is_number = text_to_number(text_of(value), 10, &power);
    if (!is_number || power > LARGEST_POWER)
        return refuse(context, "-%s needs a number from 0 to %d", options[OPTION_FUNCTION_ALIGNMENT].name,
                      LARGEST_POWER);
    context->options.function_alignment = (uint64_t)1 << power;
    return true;
}

static bool add_include_folder(LatheContext *context, const char *folder) {
    if (setjmp(*arm(context, NULL))) return false;
    const char *copy = arena_format(&context->lasting, "%s", folder).data;
    PUSH(&context->lasting, context->assembler_settings.include_folders, copy);
    return true;
}

static const char *null_if(const char *value, const char *nothing) {
    return strcmp(value, nothing) != 0 ? value : NULL;
}

static bool choose_output(LatheContext *context, Option option, const char *value, int choice) {
    OutputChoices *own = &context->options.choices;
    switch (option) {
    case OPTION_STACK_USAGE: return set_text(context, &own->stack_usage_path, null_if(value, ""));
    case OPTION_SPLIT_DWARF_NAME: return set_text(context, &own->split_dwarf_name, null_if(value, ""));
    case OPTION_SPLIT_DWARF_OUTPUT: return set_text(context, &own->split_dwarf_output, null_if(value, ""));
    case OPTION_INCLUDE_FOLDER: return add_include_folder(context, value);
    case OPTION_NO_ZERO_SECTION: own->zeros_take_room = choice; break;
    case OPTION_TLS_DESCRIPTORS: own->uses_tls_descriptors = choice; break;
    case OPTION_CONFINED_BRANCHES: own->confines_branches = choice; break;
    case OPTION_SYNTAX: own->prints_intel_syntax = own->reads_intel_syntax = choice; break;
    case OPTION_OUTPUT_SYNTAX: own->prints_intel_syntax = choice; break;
    case OPTION_SIGNIFICANCE: own->lists_significant_addresses = choice; break;
    case OPTION_STACK_SIZES: own->lists_stack_sizes = choice; break;
    case OPTION_DWARF_VERSION: own->dwarf_version = (unsigned)choice; break;
    case OPTION_COMPRESSION: own->compresses_debug_sections = choice; break;
    case OPTION_NAME_INDEX: own->name_index = (NameIndexChoice)choice; break;
    case OPTION_ADDRESS_RANGES: own->has_address_ranges = choice; break;
    case OPTION_TYPE_UNITS: own->has_type_units = choice; break;
    default: break;
    }
    return true;
}

/* `choice` is the number of the value among the option's, or for a switch whether it is on. */
static bool apply(LatheContext *context, Option option, const char *value, int choice) {
    CompileOptions *own = &context->options;
    switch (option) {
    case OPTION_THREADS: return set_threads(context, value);
    case OPTION_OPTIMIZE_FIRST: return set_optimized_count(context, value);
    case OPTION_OPTIMIZE_STEPS: return set_step_count(context, value);
    case OPTION_REMARKS: return choose_remarks(context, value);
    case OPTION_SMALL_DATA:
    case OPTION_LARGE_DATA: return set_data_threshold(context, option, value);
    case OPTION_FUNCTION_ALIGNMENT: return set_function_alignment(context, value);
    case OPTION_ABI: return set_text(context, &own->abi_name, null_if(value, ""));
    case OPTION_TRAP_FUNCTION: return set_text(context, &own->trap_function, null_if(value, ""));
    case OPTION_TRIPLE: return set_text(context, &own->triple, null_if(value, ""));
    case OPTION_ARCHITECTURE: return set_text(context, &own->architecture, null_if(value, ""));
    case OPTION_CPU: return set_text(context, &own->cpu, null_if(value, ""));
    case OPTION_FEATURES: return add_features(context, value);
    case OPTION_FRAME_POINTER: return set_text(context, &own->frame_pointer, value);
    case OPTION_ASSEMBLER: return set_text(context, &context->assembler, null_if(value, "none"));
    case OPTION_LEVEL: own->optimizes = choice; break;
    case OPTION_OPTIMIZE_IR:
        own->optimizes_ir = choice;
        context->is_optimizer_chosen = true;
        break;
    case OPTION_VECTORIZE_LOOPS: own->keeps_loops_scalar = !choice; break;
    case OPTION_PACK_SCALARS: own->keeps_scalars_apart = !choice; break;
    case OPTION_UNROLL_LOOPS: own->keeps_loops_rolled = !choice; break;
    case OPTION_FILETYPE: own->output = (OutputKind)choice; break;
    case OPTION_RELOCATION: own->relocation = !strcmp(value, "pic") ? RELOCATION_PIC : RELOCATION_STATIC; break;
    case OPTION_CODE_MODEL: own->code_model = !strcmp(value, "tiny") ? CODE_MODEL_SMALL + 1 : (unsigned)choice; break;
    case OPTION_CONTRACTION: own->contraction = (Contraction)choice; break;
    case OPTION_FUNCTION_SECTIONS: own->function_sections = choice; break;
    case OPTION_DATA_SECTIONS: own->data_sections = choice; break;
    case OPTION_TRAP_UNREACHABLE: own->traps_unreachable = choice; break;
    case OPTION_REALIGN_STACKS: own->realigns_stacks = choice; break;
    case OPTION_KEEP_LIBRARY_CALLS: own->keeps_library_calls = choice; break;
    case OPTION_EXCEPTION_MODEL: own->needs_dwarf_exceptions = choice; break;
    case OPTION_TAIL_CALLS: own->guarantees_tail_calls = choice; break;
    case OPTION_NO_TAIL_CALLS: own->disables_tail_calls = choice; break;
    case OPTION_NO_INTEGRATED_AS: context->always_uses_assembler = choice; break;
    case OPTION_PERF_MAP: context->profiling.writes_map = choice; break;
    case OPTION_PERF_DUMP: return set_text(context, &context->profiling.dump_folder, null_if(value, ""));
    case OPTION_VERIFY: own->verify = choice; break;
    case OPTION_PRINT_AFTER: own->print_after |= (uint64_t)1 << choice; break;
    case OPTION_STOP_AFTER: own->stop_after = (Pass)choice; break;
    case OPTION_TIME_PASSES: own->time_passes = choice; break;
    default: return choose_output(context, option, value, choice);
    }
    return true;
}

bool lathe_set_option(LatheContext *context, const char *name, const char *value) {
    if (!context) return false;
    Option option = 0;
    while (option < OPTION_COUNT && !text_is(text_of(name), options[option].name)) option++;
    if (option == OPTION_COUNT) return refuse(context, "unknown option '%s'", name ? name : "");
    if (!value && options[option].values) return refuse(context, "-%s needs a value", name);
    if (!value) value = "true";
    bool is_switch = !options[option].values;
    const char *choices = is_switch ? "false true 0 1" : options[option].values;
    bool takes_any_value = !strchr(choices, ' ');
    int choice = word_index(choices, text_of(value));
    if (choice < 0 && !takes_any_value)
        return refuse(context, "'%s' is not a value of -%s, which takes one of: %s", value, name, choices);
    if (is_switch) choice = is_word_of("true 1", text_of(value));
    return apply(context, option, value, choice);
}
