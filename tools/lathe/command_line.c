#include "command_line.h"

#include <getopt.h>
#include <stdio.h>

typedef enum Flag {
    FLAG_OUTPUT,
    FLAG_LEVEL,
    FLAG_THREADS,
    FLAG_FILETYPE,
    FLAG_TRIPLE,
    FLAG_ARCHITECTURE,
    FLAG_CPU,
    FLAG_FEATURES,
    FLAG_RELOCATION,
    FLAG_CODE_MODEL,
    FLAG_FRAME_POINTER,
    FLAG_FUNCTION_SECTIONS,
    FLAG_DATA_SECTIONS,
    FLAG_TRAP_UNREACHABLE,
    FLAG_SMALL_DATA,
    FLAG_ASSEMBLER,
    FLAG_NO_INTEGRATED_AS,
    FLAG_VERIFY,
    FLAG_DISABLE_VERIFY,
    FLAG_PRINT_AFTER,
    FLAG_STOP_AFTER,
    FLAG_TIME_PASSES,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_COUNT,
} Flag;

/* `value` names the flag's value, or with spaces lists the choices. A flag without one takes =true or =false. */
static const struct {
    const char *name, *value, *help;
} flags[FLAG_COUNT] = {
    {"o", "FILE", "the output; '-' is standard output (default: the input's name, with .s or .o)"},
    {"O", "0 1 2 3", "0 is the fast tier, and the others the optimizing one (default: 2)"},
    {"j", "N", "compile on at most N threads (default: the usable cores)"},
    {"filetype", "asm obj null", "what to write (default: asm)"},
    {"mtriple", "TRIPLE", "the target (default: the module's, or the host)"},
    {"march", "NAME", "the architecture, in place of the triple's"},
    {"mcpu", "NAME", "the CPU, for functions that name none; 'native' is the host's"},
    {"mattr", "+A,-B", "CPU features to add or remove"},
    {"relocation-model", "static pic dynamic-no-pic", "(default: static)"},
    {"code-model", "small default", "only the small model is supported"},
    {"frame-pointer", "none reserved non-leaf non-leaf-no-reserve all",
     "for functions that do not say (default: none)"},
    {"function-sections", NULL, "give each function its own section"},
    {"data-sections", NULL, "give each variable its own section"},
    {"trap-unreachable", NULL, "make 'unreachable' trap, where it otherwise takes no code"},
    {"hexagon-small-data-threshold", "N", "in static code, address variables of up to N bytes from GP (default: 0)"},
    {"system-assembler", "PROGRAM", "for assembly beyond lathe's own; 'none' makes that an error (default: GNU as)"},
    {"no-integrated-as", NULL, "make every object with the system's assembler"},
    {"verify-machineinstrs", NULL, "check the IR, the machine code and the allocation after each pass"},
    {"disable-verify", NULL, "accepted; the input's checks are part of reading it"},
    {"print-after", PASS_NAMES, "print each function to standard error after that pass"},
    {"stop-after", PASS_NAMES, "write that pass's result in place of the output"},
    {"time-passes", NULL, "print where the time went"},
    {"help", NULL, "print this"},
    {"version", NULL, "print the version and the targets"},
};

void print_help(void) {
    puts("usage: lathe [flags] [input]\n\nCompiles LLVM IR, as bitcode or text, to assembly or an object file. The "
         "input '-', or none, is\n"
         "standard input. A flag takes one dash or two, and its value after '=' or a space.\n");
    for (Flag flag = 0; flag < FLAG_COUNT; flag++) {
        printf("  -%s%s", flags[flag].name,
               !flags[flag].value || flag == FLAG_LEVEL ? ""
               : flag <= FLAG_THREADS                   ? " "
                                                        : "=");
        for (const char *c = flags[flag].value; c && *c; c++) putchar(*c == ' ' ? '|' : *c);
        printf("\n      %s\n", flags[flag].help);
    }
}

static size_t edit_distance(Arena *arena, Text a, Text b) {
    size_t *row = NEW_UNSET(arena, size_t, b.size + 1);
    for (size_t j = 0; j <= b.size; j++) row[j] = j;
    for (size_t i = 0; i < a.size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.size; j++) {
            size_t replaced = diagonal + (a.data[i] != b.data[j]);
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
        }
    }
    return row[b.size];
}

static Text flag_name(const char *argument) {
    Text rest = text_of(argument + strspn(argument, "-"));
    return text_split(&rest, '=');
}

static _Noreturn void reject_flag(Arena *arena, const char *argument) {
    Flag nearest = 0;
    for (Flag flag = 1; flag < FLAG_COUNT; flag++)
        if (edit_distance(arena, flag_name(argument), text_of(flags[flag].name)) <
            edit_distance(arena, flag_name(argument), text_of(flags[nearest].name)))
            nearest = flag;
    fail(arena->trap, "unknown flag '%s'; did you mean '-%s'?", argument, flags[nearest].name);
}

/* Returns the number of the choice, or for a flag without a value, whether it is on. */
static int read_choice(Arena *arena, Flag flag, const char *value) {
    const char *choices = flags[flag].value ? flags[flag].value : "false true 0 1";
    if (!value) return 1;
    int index = word_index(choices, text_of(value));
    if (index < 0 && strchr(choices, ' '))
        fail(arena->trap, "'%s' is not a value of -%s, which takes one of: %s", value, flags[flag].name, choices);
    return flags[flag].value ? index : index % 2;
}

static void apply_flag(Arena *arena, CommandLine *line, Flag flag, const char *value) {
    CompileOptions *options = &line->compile;
    int choice = read_choice(arena, flag, value);
    uint64_t number = 0;
    switch (flag) {
    case FLAG_OUTPUT: line->output = value; break;
    case FLAG_LEVEL: options->optimizes = choice; break;
    case FLAG_THREADS:
        if (!text_to_number(text_of(value), 10, &number) || !number)
            fail(arena->trap, "-j needs a number of threads, from 1 up");
        options->threads = (unsigned)MIN(number, UINT16_MAX);
        break;
    case FLAG_SMALL_DATA:
        if (!text_to_number(text_of(value), 10, &number))
            fail(arena->trap, "-%s needs a number of bytes", flags[flag].name);
        options->small_data_size = (unsigned)MIN(number, UINT16_MAX);
        break;
    case FLAG_FILETYPE: options->output = (OutputKind)choice; break;
    case FLAG_TRIPLE: options->triple = *value ? value : NULL; break;
    case FLAG_ARCHITECTURE: options->architecture = *value ? value : NULL; break;
    case FLAG_CPU: options->cpu = *value ? value : NULL; break;
    case FLAG_FEATURES:
        options->features = options->features ? arena_format(arena, "%s,%s", options->features, value).data : value;
        break;
    case FLAG_RELOCATION: options->relocation = choice == 1 ? RELOCATION_PIC : RELOCATION_STATIC; break;
    case FLAG_FRAME_POINTER: options->frame_pointer = value; break;
    case FLAG_FUNCTION_SECTIONS: options->function_sections = choice; break;
    case FLAG_DATA_SECTIONS: options->data_sections = choice; break;
    case FLAG_TRAP_UNREACHABLE: options->traps_unreachable = choice; break;
    case FLAG_ASSEMBLER: line->assembler = strcmp(value, "none") ? value : NULL; break;
    case FLAG_NO_INTEGRATED_AS: line->always_uses_assembler = choice; break;
    case FLAG_VERIFY: options->verify = choice; break;
    case FLAG_PRINT_AFTER: options->print_after |= 1U << choice; break;
    case FLAG_STOP_AFTER: options->stop_after = (Pass)choice; break;
    case FLAG_TIME_PASSES: options->time_passes = choice; break;
    case FLAG_HELP: line->wants_help = true; break;
    case FLAG_VERSION: line->wants_version = true; break;
    default: break;
    }
}

static const char *default_output(Arena *arena, const CommandLine *line) {
    Text stem = text_of(line->input);
    if (text_is(stem, "-")) return "-";
    if (stem.size > 3 && is_word_of(".bc .ll", text_after(stem, stem.size - 3))) stem.size -= 3;
    return arena_format(arena, "%.*s.%s", TEXT_ARG(stem), line->compile.output == OUTPUT_OBJECT ? "o" : "s").data;
}

CommandLine parse_command_line(Arena *arena, int count, char **arguments) {
    enum { FIRST_FLAG = 256 };
    CommandLine line = {.compile = {.optimizes = true, .stop_after = PASS_EMIT}, .assembler = ""};
    struct option known[FLAG_COUNT + 1] = {0};
    for (int flag = 0; flag < FLAG_COUNT; flag++)
        known[flag] = (struct option){flags[flag].name, flags[flag].value ? required_argument : optional_argument, NULL,
                                      FIRST_FLAG + flag};
    for (int at = optind, code; (code = getopt_long_only(count, arguments, "-:O:j:h", known, NULL)) != -1;
         at = optind) {
        if (code == ':') fail(arena->trap, "'%s' needs a value", arguments[at]);
        if (code == 1 && line.input)
            fail(arena->trap, "there can be only one input, but both '%s' and '%s' are given", line.input, optarg);
        Flag flag = code == 'O'   ? FLAG_LEVEL
                    : code == 'j' ? FLAG_THREADS
                    : code == 'h' ? FLAG_HELP
                                  : (Flag)(code - FIRST_FLAG);
        /* An abbreviation would stop working as soon as a new flag shared it. */
        bool is_abbreviated = code >= FIRST_FLAG && !text_is(flag_name(arguments[at]), flags[flag].name);
        if (code == '?' || is_abbreviated || (code == 'h' && flag_name(arguments[at]).size > 1))
            reject_flag(arena, arguments[at]);
        if (code == 1)
            line.input = optarg;
        else
            apply_flag(arena, &line, flag, code < FIRST_FLAG && optarg && *optarg == '=' ? optarg + 1 : optarg);
    }
    if (optind + (line.input ? 0 : 1) < count) fail(arena->trap, "there can be only one input");
    if (!line.input) line.input = optind < count ? arguments[optind] : "-";
    if (!line.output) line.output = default_output(arena, &line);
    return line;
}
