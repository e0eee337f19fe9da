#include "command_line.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Flag {
    const char *name, *values, *help;
} Flag;

/* The library's options are numbered after these. */
enum {
    FLAG_OUTPUT,
    FLAG_RUN,
    FLAG_LOAD,
    FLAG_EXTRA_MODULE,
    FLAG_HELP,
    FLAG_VERSION,
    OWN_FLAGS,
    MOST_FLAGS = 64,
    FIRST_CODE = 256
};

static Flag flag_at(unsigned index) {
    static const Flag own[OWN_FLAGS] = {
        {"o", "FILE", "the output; '-' is standard output (default: the input's name, with .s or .o)"},
        {"run", NULL, "run the input's main in this process, with the arguments that follow '--'"},
        {"load", "LIBRARY", "with -run: a shared library to take symbols from"},
        {"extra-module", "FILE", "with -run: another module of the program"},
        {"help", NULL, "print this"},
        {"version", NULL, "print the version and the targets"},
    };
    Flag flag = index < OWN_FLAGS ? own[index] : (Flag){0};
    if (!flag.name) flag.name = lathe_describe_option(index - OWN_FLAGS, &flag.values, &flag.help);
    return flag;
}

void die(const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments); /* NOLINT(clang-analyzer-valist.Uninitialized): it is started */
    va_end(arguments);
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

void print_help(void) {
    puts("usage: lathe [flags] [input]\n       lathe -run [flags] input [-- argument...]\n\n"
         "Compiles LLVM IR, as bitcode or text, to assembly or an object file. The input '-', or none, is\n"
         "standard input. A flag takes one dash or two, and its value after '=' or a space.\n"
         "The defaults are -O2 -j all -filetype=asm -relocation-model=static, with GNU as for a system assembler.\n");
    Flag flag;
    for (unsigned index = 0; (flag = flag_at(index)).name; index++) {
        printf("  -%s%s", flag.name, !flag.values || !strcmp(flag.name, "O") ? "" : flag.name[1] ? "=" : " ");
        for (const char *c = flag.values; c && *c; c++) putchar(*c == ' ' ? '|' : *c);
        printf("\n      %s\n", flag.help);
    }
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static size_t edit_distance(const char *typed, size_t size, const char *name) {
    size_t row[MOST_FLAGS], length = least(strlen(name), MOST_FLAGS - 1);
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
    die("error: unknown flag '%s'; did you mean '-%s'?", argument, nearest);
}

static void append(const char **list, const char *item) {
    while (*list) list++;
    *list = item;
}

static void apply_flag(LatheContext *context, CommandLine *line, int code, const char *value) {
    switch (code) {
    case FIRST_CODE + FLAG_OUTPUT: line->output = value; break;
    case FIRST_CODE + FLAG_RUN: line->runs = true; break;
    case FIRST_CODE + FLAG_LOAD: append(line->libraries, value); break;
    case FIRST_CODE + FLAG_EXTRA_MODULE: append(line->extra_modules, value); break;
    case 'h':
    case FIRST_CODE + FLAG_HELP: line->wants_help = true; break;
    case FIRST_CODE + FLAG_VERSION: line->wants_version = true; break;
    case 'O':
    case 'j': require(context, lathe_set_option(context, code == 'O' ? "O" : "j", value + (*value == '='))); break;
    default:
        require(context, lathe_set_option(context, flag_at((unsigned)code - FIRST_CODE).name, value));
        if (!strcmp(flag_at((unsigned)code - FIRST_CODE).name, "filetype")) line->writes_object = !strcmp(value, "obj");
    }
}

CommandLine parse_command_line(LatheContext *context, int count, char **arguments) {
    static const char **lists; /* lasts as long as the process */
    lists = calloc(2 * (size_t)count, sizeof *lists);
    if (!context || !lists) die("error: out of memory");
    require(context, lathe_set_option(context, "j", "all") && lathe_set_option(context, "filetype", "asm") &&
                         lathe_set_option(context, "relocation-model", "static") &&
                         lathe_set_option(context, "system-assembler", ""));
    CommandLine line = {.libraries = lists, .extra_modules = lists + count};
    struct option known[MOST_FLAGS] = {0};
    for (unsigned index = 0; flag_at(index).name; index++)
        known[index] =
            (struct option){flag_at(index).name, flag_at(index).values ? required_argument : optional_argument, NULL,
                            FIRST_CODE + (int)index};
    for (int at = optind, code; (code = getopt_long_only(count, arguments, "-:O:j:h", known, NULL)) != -1;
         at = optind) {
        if (code == ':') die("error: '%s' needs a value", arguments[at]);
        if (code == 1 && line.input)
            die("error: there can be only one input, but both '%s' and '%s' are given", line.input, optarg);
        /* An abbreviation would stop working as soon as a new flag shared it. */
        const char *name = code >= FIRST_CODE ? flag_at((unsigned)code - FIRST_CODE).name : code == 'h' ? "h" : NULL;
        if (code == '?' || (name && distance_from(arguments[at], name))) reject_flag(arguments[at]);
        if (code == 1)
            line.input = optarg;
        else
            apply_flag(context, &line, code, optarg);
    }
    if (!line.input) line.input = optind < count ? arguments[optind++] : "-";
    line.first_operand = optind;
    if (!line.runs && optind < count) die("error: there can be only one input");
    if (!line.runs && (*line.libraries || *line.extra_modules)) die("error: -load and -extra-module need -run");
    if (line.runs && line.output) die("error: -run writes no output, so it cannot take -o");
    return line;
}
