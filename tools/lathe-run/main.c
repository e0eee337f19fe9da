/* lathe-run: what "lathe -run" becomes. Compiles a program into this process, and calls its main. */
#include "../lathe/command_line.h"
#include "support/libraries.h"
#include "support/system.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int Main(int count, char **arguments, char **environment);

/* Mangled names start with "_Z", and those of the C++ runtime with "__". */
static bool may_be_of_cxx(const char *name) { return !strncmp(name, "_Z", 2) || !strncmp(name, "__", 2); }

/* Loads the C++ library only for a program that needs it. Null leaves the name to the JIT's own search. */
static void *find_in_cxx_library(void *data, const char *name) {
    (void)data;
    if (!may_be_of_cxx(name) || find_in_libraries(name)) return NULL;
    return load_library(cxx_library) ? NULL : find_in_libraries(name);
}

static void add_module(LatheContext *context, LatheJit *jit, const char *path) {
    LatheModule *module = lathe_module_open(context, path);
    require(context, lathe_jit_add(jit, module));
    print_messages(context);
    lathe_module_free(module);
}

int main(int count, char **arguments) {
    static LatheContext *context; /* is never freed: the program's code runs until the process ends */
    recode_arguments(&count, &arguments);
    context = lathe_context_create();
    CommandLine line = parse_command_line(context, count, arguments);
    if (!line.runs) die("error: this program is started by 'lathe -run'");
    for (const char **library = line.libraries; *library; library++) {
        const char *failure = load_library(*library);
        if (failure) die("error: %s", failure);
    }
    LatheJit *jit = lathe_jit_create(context, find_in_cxx_library, NULL);
    require(context, jit);
    add_module(context, jit, line.input);
    for (const char **path = line.extra_modules; *path; path++) add_module(context, jit, *path);

    /* The input's name takes the place before the program's arguments, as its argv[0]. */
    int own_count = count - line.first_operand + 1;
    char **own_arguments = arguments + line.first_operand - 1;
    own_arguments[0] = (char *)line.input;
    /* The program may use getopt too. With 0 it starts anew, and leaves optind at 1. */
    optind = 0;
    (void)getopt(1, arguments, "");
    require(context, lathe_jit_start(jit, own_count, own_arguments));
    Main *program = (Main *)lathe_jit_lookup(jit, "main");
    require(context, program);
    return program(own_count, own_arguments, environ);
}
