/* lathe-run: what "lathe -run" becomes. Compiles a program into this process, and calls its main. */
#include "../lathe/command_line.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

/* The C++ library is loaded only for a program that needs it. */
static void *find_in_cxx_library(void *data, const char *name) {
    (void)data;
    if (dlsym(RTLD_DEFAULT, name) || (strncmp(name, "_Z", 2) != 0 && strncmp(name, "__", 2) != 0)) return NULL;
    return dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_GLOBAL) ? dlsym(RTLD_DEFAULT, name) : NULL;
}

static void add(LatheContext *context, LatheJit *jit, const char *path) {
    LatheModule *module = lathe_module_open(context, path);
    require(context, lathe_jit_add(jit, module));
    print_messages(context);
    lathe_module_free(module);
}

int main(int count, char **arguments) {
    static LatheContext *context; /* is never freed: the program's code runs until the process ends */
    context = lathe_context_create();
    CommandLine line = parse_command_line(context, count, arguments);
    if (!line.runs) die("error: this program is started by 'lathe -run'");
    for (const char **library = line.libraries; *library; library++)
        if (!dlopen(*library, RTLD_NOW | RTLD_GLOBAL)) die("error: %s", dlerror());
    LatheJit *jit = lathe_jit_create(context, find_in_cxx_library, NULL);
    require(context, jit);
    add(context, jit, line.input);
    for (const char **path = line.extra_modules; *path; path++) add(context, jit, *path);

    int own_count = count - line.first_operand + 1;
    char **own_arguments = arguments + line.first_operand - 1;
    own_arguments[0] = (char *)line.input;
    /* The program may use getopt too. With 0 it starts anew, and leaves optind at 1. */
    optind = 0;
    (void)getopt(1, arguments, "");
    require(context, lathe_jit_start(jit, own_count, own_arguments));
    int (*program)(int, char **, char **) = (int (*)(int, char **, char **))lathe_jit_lookup(jit, "main");
    require(context, program);
    return program(own_count, own_arguments, environ);
}
