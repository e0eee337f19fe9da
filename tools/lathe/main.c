/* lathe: compiles LLVM IR, and takes llc's flags. */
#include "command_line.h"
#include "driver/targets.h"
#include "support/process.h"
#include "support/system.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* This program is static, to start fast, and so has no libraries to give to the JIT. lathe-run lies beside it. */
static _Noreturn void hand_over(char **arguments) {
    become_sibling("lathe-run", arguments);
    die("error: -run needs the program lathe-run beside lathe: %s", strerror(errno));
}

/* As with llc, "a.ll" and "a.bc" give "a.s" or "a.o". Any other name keeps its extension before the new one. */
static const char *default_output(const CommandLine *line) {
    enum { LONGEST_PATH = 32768 }; /* on any host */
    static char path[LONGEST_PATH + sizeof ".s"];
    if (!strcmp(line->input, "-")) return "-";
    size_t size = strnlen(line->input, LONGEST_PATH);
    const char *dot = strrchr(line->input, '.');
    if (dot && dot != line->input && is_word_of(".bc .ll", text_of(dot))) size = (size_t)(dot - line->input);
    snprintf(path, sizeof path, "%.*s.%s", (int)size, line->input, line->writes_object ? "o" : "s");
    return path;
}

static void print_version(void) {
    printf("lathe %s\nreads the IR of LLVM 15 to 22\ntargets:", lathe_version());
    for (const Target *const *target = known_targets; *target; target++) {
        printf(" %.*s", TEXT_ARG(word_at((*target)->names, 0)));
        if ((*target)->platform->system) printf(":%s", (*target)->platform->system);
    }
    putchar('\n');
}

/* For the target that the flags name, or else the host. */
static void print_cpus(const CommandLine *line) {
    Text triple = text_of(line->triple);
    Text name = line->architecture ? text_of(line->architecture) : text_split(&triple, '-');
    const Target *target = name.size ? find_target(name) : host_target();
    if (!target) die("error: unknown target '%.*s'; 'lathe --version' lists the targets", TEXT_ARG(name));
    puts("CPUs:");
    for (unsigned row = 0; target->cpus->list_cpus(row); row++) {
        for (Text names = text_of(target->cpus->list_cpus(row)); names.size;) {
            Text cpu = text_split(&names, ' ');
            printf("  %.*s\n", TEXT_ARG(cpu));
        }
    }
    puts("Features that lathe makes use of:");
    for (unsigned i = 0; i < target->isa->feature_count; i++) printf("  %s\n", target->isa->features[i].name);
}

int main(int count, char **arguments) {
    static LatheContext *context; /* is never freed, which would only take time */
    recode_arguments(&count, &arguments);
    context = lathe_context_create();
    expand_argument_files(&count, &arguments);
    CommandLine line = parse_command_line(context, count, arguments);
    if (line.wants_help) print_help();
    if (line.wants_version) print_version();
    if (line.wants_cpus) print_cpus(&line);
    if (line.wants_help || line.wants_version || line.wants_cpus) return 0;
    if (line.runs) hand_over(arguments);
    clean_up_on_signals();
    const char *output = line.output ? line.output : default_output(&line);
    LatheModule *module = lathe_module_open(context, line.input);
    require(context, lathe_compile_to_file(module, output));
    print_messages(context);
    return 0;
}
