/* The options, which are also the flags of the lathe program. */
#include "api/context.h"
#include "combine/combine.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum Option {
    OPTION_LEVEL,
    OPTION_THREADS,
    OPTION_FILETYPE,
    OPTION_TRIPLE,
    OPTION_ARCHITECTURE,
    OPTION_CPU,
    OPTION_FEATURES,
    OPTION_RELOCATION,
    OPTION_CODE_MODEL,
    OPTION_FRAME_POINTER,
    OPTION_FUNCTION_SECTIONS,
    OPTION_DATA_SECTIONS,
    OPTION_TRAP_UNREACHABLE,
    OPTION_SMALL_DATA,
    OPTION_ASSEMBLER,
    OPTION_NO_INTEGRATED_AS,
    OPTION_PERF_MAP,
    OPTION_BISECT,
    OPTION_VERIFY,
    OPTION_DISABLE_VERIFY,
    OPTION_PRINT_AFTER,
    OPTION_STOP_AFTER,
    OPTION_TIME_PASSES,
    OPTION_COUNT,
} Option;

static const struct {
    const char *name, *values, *help;
} options[OPTION_COUNT] = {
    {"O", "0 1 2 3", "0 is the fast tier, and the others the optimizing one"},
    {"j", "N", "compile on at most N threads; 'all' is the usable cores"},
    {"filetype", "asm obj null", "what to write"},
    {"mtriple", "TRIPLE", "the target, in place of the module's or the host"},
    {"march", "NAME", "the architecture, in place of the triple's"},
    {"mcpu", "NAME", "the CPU, for functions that name none; 'native' is the host's"},
    {"mattr", "+A,-B", "CPU features to add or remove"},
    {"relocation-model", "static pic dynamic-no-pic", "whether the code is position-independent"},
    {"code-model", "small default", "only the small model is supported"},
    {"frame-pointer", FRAME_POINTER_NAMES, "for functions that do not say"},
    {"function-sections", NULL, "give each function its own section"},
    {"data-sections", NULL, "give each variable its own section"},
    {"trap-unreachable", NULL, "make 'unreachable' trap, where it otherwise takes no code"},
    {"hexagon-small-data-threshold", "N", "in static code, address variables of up to N bytes from GP"},
    {"system-assembler", "PROGRAM",
     "for assembly beyond lathe's own; empty for GNU as, and 'none' makes that an error"},
    {"no-integrated-as", NULL, "make every object with the system's assembler"},
    {"perf-map", NULL, "in the JIT, list each function in /tmp/perf-PID.map, where perf finds its name"},
    {"optimize-first", "N",
     "give only the module's first N functions the optimizing tier, to bisect a fault; or 'all'"},
    {"verify-machineinstrs", NULL, "check the IR, the machine code and the allocation after each pass"},
    {"disable-verify", NULL, "accepted; the input's checks are part of reading it"},
    {"print-after", PASS_NAMES " " COMBINE_STEP_NAMES,
     "report each function after that pass; those after 'emit' are parts of 'combine'"},
    {"stop-after", PASS_NAMES, "write that pass's result in place of the output"},
    {"time-passes", NULL, "report where the time went"},
};

const char *lathe_describe_option(unsigned index, const char **values, const char **help) {
    if (index >= OPTION_COUNT) return NULL;
    if (values) *values = options[index].values;
    if (help) *help = options[index].help;
    return options[index].name;
}

void free_options(LatheContext *context) {
    const CompileOptions *own = &context->options;
    const char *texts[] = {own->triple,   own->architecture,  own->cpu,
                           own->features, own->frame_pointer, context->assembler};
    for (size_t i = 0; i < COUNT_OF(texts); i++) free((void *)texts[i]);
}

/* Sets the text to `value`, after what it is with `appends`. Null is no text. */
static bool set_text(LatheContext *context, const char **text, const char *value, bool appends) {
    char *copy = NULL;
    if (value && asprintf(&copy, "%s%s%s", appends && *text ? *text : "", appends && *text ? "," : "", value) < 0)
        return refuse(context, "out of memory");
    free((void *)*text);
    *text = copy;
    return true;
}

static bool set_number(LatheContext *context, Option option, const char *value) {
    uint64_t number = 0;
    bool is_all = !strcmp(value, "all") && option != OPTION_SMALL_DATA;
    bool is_read = is_all || text_to_number(text_of(value), 10, &number);
    if (option == OPTION_THREADS && !is_all && (!is_read || !number))
        return refuse(context, "-j needs a number of threads, from 1 up");
    if (!is_read)
        return refuse(context, "-%s needs a number of %s", options[option].name,
                      option == OPTION_BISECT ? "functions" : "bytes");
    if (option == OPTION_BISECT)
        context->options.first_unoptimized = is_all ? 0 : (unsigned)MIN(number, INT32_MAX) + 1;
    else
        *(option == OPTION_THREADS ? &context->options.threads : &context->options.small_data_size) =
            (unsigned)MIN(number, UINT16_MAX);
    return true;
}

/* `choice` is the number of the value among the option's, or for a switch whether it is on. */
static bool apply(LatheContext *context, Option option, const char *value, int choice) {
    CompileOptions *own = &context->options;
    switch (option) {
    case OPTION_THREADS:
    case OPTION_BISECT:
    case OPTION_SMALL_DATA: return set_number(context, option, value);
    case OPTION_TRIPLE: return set_text(context, &own->triple, *value ? value : NULL, false);
    case OPTION_ARCHITECTURE: return set_text(context, &own->architecture, *value ? value : NULL, false);
    case OPTION_CPU: return set_text(context, &own->cpu, *value ? value : NULL, false);
    case OPTION_FEATURES: return set_text(context, &own->features, value, true);
    case OPTION_FRAME_POINTER: return set_text(context, &own->frame_pointer, value, false);
    case OPTION_ASSEMBLER:
        return set_text(context, &context->assembler, strcmp(value, "none") != 0 ? value : NULL, false);
    case OPTION_LEVEL: own->optimizes = choice; break;
    case OPTION_FILETYPE: own->output = (OutputKind)choice; break;
    case OPTION_RELOCATION: own->relocation = choice == 1 ? RELOCATION_PIC : RELOCATION_STATIC; break;
    case OPTION_FUNCTION_SECTIONS: own->function_sections = choice; break;
    case OPTION_DATA_SECTIONS: own->data_sections = choice; break;
    case OPTION_TRAP_UNREACHABLE: own->traps_unreachable = choice; break;
    case OPTION_NO_INTEGRATED_AS: context->always_uses_assembler = choice; break;
    case OPTION_PERF_MAP: context->writes_perf_map = choice; break;
    case OPTION_VERIFY: own->verify = choice; break;
    case OPTION_PRINT_AFTER: own->print_after |= 1U << choice; break;
    case OPTION_STOP_AFTER: own->stop_after = (Pass)choice; break;
    case OPTION_TIME_PASSES: own->time_passes = choice; break;
    default: break;
    }
    return true;
}

bool lathe_set_option(LatheContext *context, const char *name, const char *value) {
    if (!context) return false;
    Option option = 0;
    while (option < OPTION_COUNT && !text_is(text_of(name), options[option].name)) option++;
    if (option == OPTION_COUNT) return refuse(context, "unknown option '%s'", name ? name : "");
    if (!value && options[option].values) return refuse(context, "-%s needs a value", name);
    const char *choices = options[option].values ? options[option].values : "false true 0 1";
    if (!value) value = "true";
    int choice = word_index(choices, text_of(value));
    if (choice < 0 && strchr(choices, ' '))
        return refuse(context, "'%s' is not a value of -%s, which takes one of: %s", value, name, choices);
    return apply(context, option, value, options[option].values ? choice : choice % 2);
}
