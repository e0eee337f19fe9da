/* The flags are numbered: first the program's own, and then the library's options, as lathe_describe_option lists them.
 * Last come those of llc's that only tune it, and have no effect here. getopt_long_only does the parsing. */
#include "command_line.h"
#include "tuning_flags.h"

#include <assert.h>
#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Flag {
    const char *name;   /* null after the last flag */
    const char *values; /* a placeholder, or the choices with spaces between them; null for a switch */
    const char *help;   /* null for one that has no effect */
} Flag;

enum { FLAG_OUTPUT, FLAG_RUN, FLAG_LOAD, FLAG_EXTRA_MODULE, FLAG_HELP, FLAG_VERSION, OWN_FLAGS };
enum { MOST_FLAGS = 192, LONGEST_NAME = 63, LONGEST_MESSAGE = 1023 };

/* What getopt returns: one of these, a short flag's letter, or FIRST_FLAG_CODE plus a flag's number. */
enum { CODE_END = -1, CODE_OPERAND = 1, CODE_LACKS_VALUE = ':', CODE_UNKNOWN = '?', FIRST_FLAG_CODE = 256 };

static unsigned count_options(void) {
    static unsigned count;
    while (lathe_describe_option(count, NULL, NULL)) count++;
    return count;
}

static TuningFlag tuning_flag_at(unsigned index) { return tuning_flags[index - OWN_FLAGS - count_options()]; }

static Flag flag_at(unsigned index) {
    static const Flag own[OWN_FLAGS] = {
        {"o", "FILE", "the output; '-' is standard output (default: the input's name, with .s or .o)"},
        {"run", NULL, "run the input's main in this process, with the arguments that follow '--'"},
        {"load", "LIBRARY", "with -run: a shared library to take symbols from"},
        {"extra-module", "FILE", "with -run: another module of the program"},
        {"help", NULL, "print this"},
        {"version", NULL, "print the version and the targets"},
    };
    if (index < OWN_FLAGS) return own[index];
    Flag flag = {0};
    flag.name = lathe_describe_option(index - OWN_FLAGS, &flag.values, &flag.help);
    if (flag.name) return flag;
    TuningFlag tuning = tuning_flag_at(index);
    return (Flag){tuning.name, tuning.is_switch ? NULL : tuning.accepted, NULL};
}

void die(const char *format, ...) {
    char line[LONGEST_MESSAGE + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments); /* NOLINT(clang-analyzer-valist.Uninitialized): it is started */
    va_end(arguments);
    /* Words from the command line must not break the line or drive the terminal. */
    for (char *c = line; *c; c++)
        if ((unsigned char)*c < ' ') *c = '?';
    fprintf(stderr, "lathe: %s\n", line);
    exit(1);
}

void require(LatheContext *context, bool holds) {
    if (!holds) die("%s", lathe_error(context));
}

void print_messages(const LatheContext *context) {
    for (const char *line = lathe_warnings(context); *line; line = strchr(line, '\n') + 1)
        fprintf(stderr, "lathe: %.*s\n", (int)strcspn(line, "\n"), line);
    fputs(lathe_report(context), stderr);
}

static bool is_one_of(const char *words, const char *word) {
    for (const char *at = words; *at; at += strspn(at, " ")) {
        size_t size = strcspn(at, " ");
        if (size == strlen(word) && !memcmp(at, word, size)) return true;
        at += size;
    }
    return false;
}

/* As in "-o FILE", "-O0|1|2|3" and "-filetype=asm|obj". */
static void print_values(Flag flag) {
    if (strlen(flag.name) > 1)
        putchar('=');
    else if (strcmp(flag.name, "O") != 0)
        putchar(' ');
    for (const char *c = flag.values; *c; c++) putchar(*c == ' ' ? '|' : *c);
}

void print_help(void) {
    puts("usage: lathe [flags] [input]\n       lathe -run [flags] input [-- argument...]\n\n"
         "Compiles LLVM IR, as bitcode or text, to assembly or an object file. The input '-', or none, is\n"
         "standard input. A flag takes one dash or two, and its value after '=' or a space.\n"
         "@FILE stands for the arguments in that file. -mcpu=help lists a target's CPUs and features.\n"
         "The defaults are -O2 -j all -filetype=asm -relocation-model=static, with GNU as for a system assembler.\n");
    for (unsigned index = 0; flag_at(index).help; index++) {
        Flag flag = flag_at(index);
        printf("  -%s", flag.name);
        if (flag.values) print_values(flag);
        printf("\n      %s\n", flag.help);
    }
    fputs("\nThese only tune llc, or state what holds anyway, and are accepted without effect:", stdout);
    for (size_t row = 0; tuning_flags[row].name; row++) {
        TuningFlag flag = tuning_flags[row];
        printf("%s-%s", row % 3 ? " " : "\n    ", flag.name);
        if (flag.is_switch && !is_one_of(flag.accepted, "true")) fputs("=false", stdout);
    }
    putchar('\n');
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* Levenshtein's distance. After step i, row[j] is the distance from i characters of `typed` to j of `name`. */
static size_t edit_distance(const char *typed, size_t size, const char *name) {
    size_t row[LONGEST_NAME + 1];
    size_t length = least(strlen(name), LONGEST_NAME);
    for (size_t j = 0; j <= length; j++) row[j] = j;
    for (size_t i = 0; i < size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < length; j++) {
            size_t replaced = diagonal + (typed[i] != name[j]);
            diagonal = row[j + 1];
            row[j + 1] = least(replaced, least(row[j], diagonal) + 1);
        }
    }
    return row[length];
}

/* From the name in an argument, which stands between its dashes and its '='. */
static size_t distance_from(const char *argument, const char *name) {
    const char *typed = argument + strspn(argument, "-");
    return edit_distance(typed, strcspn(typed, "="), name);
}

static _Noreturn void reject_flag(const char *argument) {
    const char *nearest = flag_at(0).name;
    for (unsigned index = 1; flag_at(index).name; index++)
        if (distance_from(argument, flag_at(index).name) < distance_from(argument, nearest))
            nearest = flag_at(index).name;
    /* Close is at most one slip in four characters. */
    if (distance_from(argument, nearest) > (strlen(nearest) + 1) / 4)
        die("error: unknown flag '%s'; 'lathe --help' lists the flags", argument);
    die("error: unknown flag '%s'; did you mean '-%s'?", argument, nearest);
}

/* The list ends in a null, and has room for every argument. */
static void append(const char **list, const char *item) {
    while (*list) list++;
    *list = item;
}

static void set_option(LatheContext *context, const char *name, const char *value) {
    require(context, lathe_set_option(context, name, value));
}

static void check_tuning_value(TuningFlag flag, const char *value) {
    bool is_number = value && *value && !value[strspn(value, "0123456789")];
    if (!strcmp(flag.accepted, "N") && !is_number) die("error: -%s needs a number", flag.name);
    bool takes_any_value = isupper((unsigned char)*flag.accepted);
    if (takes_any_value || is_one_of(flag.accepted, value ? value : "true")) return;
    if (!value) die("error: -%s is not supported", flag.name);
    die("error: '%s' is not a value of -%s, which takes one of: %s", value, flag.name, flag.accepted);
}

/* The program itself needs to know some of the library's options. */
static void apply_option(LatheContext *context, CommandLine *line, const char *name, const char *value) {
    set_option(context, name, value);
    if (!strcmp(name, "filetype")) line->writes_object = !strcmp(value, "obj");
    if (!strcmp(name, "mtriple")) line->triple = value;
    if (!strcmp(name, "march")) line->architecture = value;
    if (is_one_of("mcpu mattr", name) && !strcmp(value, "help")) line->wants_cpus = true;
}

static void apply_flag(LatheContext *context, CommandLine *line, unsigned index, const char *value) {
    switch (index) {
    case FLAG_OUTPUT: line->output = value; break;
    case FLAG_RUN: line->runs = true; break;
    case FLAG_LOAD: append(line->libraries, value); break;
    case FLAG_EXTRA_MODULE: append(line->extra_modules, value); break;
    case FLAG_HELP: line->wants_help = true; break;
    case FLAG_VERSION: line->wants_version = true; break;
    default:
        if (flag_at(index).help)
            apply_option(context, line, flag_at(index).name, value);
        else
            check_tuning_value(tuning_flag_at(index), value);
    }
}

/* getopt also takes an abbreviation, but that would stop working as soon as a new flag shared it. */
static void require_whole_name(const char *argument, const char *name) {
    if (distance_from(argument, name)) reject_flag(argument);
}

/* A short flag's value may follow an '=', as in "-O=2". */
static const char *short_value(const char *value) { return *value == '=' ? value + 1 : value; }

/* Takes what getopt has made of `argument`. */
static void apply_argument(LatheContext *context, CommandLine *line, const char *argument, int code,
                           const char *value) {
    switch (code) {
    case CODE_UNKNOWN: reject_flag(argument);
    case CODE_LACKS_VALUE: die("error: '%s' needs a value", argument);
    case CODE_OPERAND:
        if (line->input)
            die("error: there can be only one input, but both '%s' and '%s' are given", line->input, value);
        line->input = value;
        break;
    case 'O': set_option(context, "O", short_value(value)); break;
    case 'j': set_option(context, "j", short_value(value)); break;
    case 'I': set_option(context, "I", short_value(value)); break;
    case 'h':
        require_whole_name(argument, "h");
        line->wants_help = true;
        break;
    default: {
        assert(code >= FIRST_FLAG_CODE);
        unsigned index = (unsigned)code - FIRST_FLAG_CODE;
        require_whole_name(argument, flag_at(index).name);
        apply_flag(context, line, index, value);
    }
    }
}

/* Stops at "--" or at the end, and leaves optind after it. */
static void apply_arguments(LatheContext *context, CommandLine *line, int count, char **arguments) {
    /* The '-' has operands returned in their order, and the ':' keeps getopt's own messages away. */
    static const char short_flags[] = "-:O:j:I:h";
    struct option known[MOST_FLAGS + 1] = {0};
    for (unsigned index = 0; flag_at(index).name; index++) {
        assert(index < MOST_FLAGS);
        Flag flag = flag_at(index);
        known[index] = (struct option){.name = flag.name,
                                       .has_arg = flag.values ? required_argument : optional_argument,
                                       .val = FIRST_FLAG_CODE + (int)index};
    }
    for (;;) {
        int at = optind;
        int code = getopt_long_only(count, arguments, short_flags, known, NULL);
        if (code == CODE_END) return;
        apply_argument(context, line, arguments[at], code, optarg);
    }
}

/* Where the program's defaults differ from the library's. */
static void set_defaults(LatheContext *context) {
    set_option(context, "j", "all");
    set_option(context, "filetype", "asm");
    set_option(context, "relocation-model", "static");
    set_option(context, "system-assembler", "");
}

CommandLine parse_command_line(LatheContext *context, int count, char **arguments) {
    static const char **lists; /* holds both of the line's lists, and lasts as long as the process */
    lists = calloc(2 * (size_t)count, sizeof *lists);
    if (!context || !lists) die("error: out of memory");
    set_defaults(context);
    CommandLine line = {.libraries = lists, .extra_modules = lists + count};
    apply_arguments(context, &line, count, arguments);

    line.first_operand = optind;
    if (!line.input && line.first_operand < count) {
        line.input = arguments[line.first_operand];
        line.first_operand++;
    }
    if (!line.input) line.input = "-";
    if (!line.runs && line.first_operand < count) die("error: there can be only one input");
    if (!line.runs && (*line.libraries || *line.extra_modules)) die("error: -load and -extra-module need -run");
    if (line.runs && line.output) die("error: -run writes no output, so it cannot take -o");
    return line;
}
