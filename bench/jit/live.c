/* live COUNT: the memory and the mappings that so many live modules take, of one function and one variable each. Pages
 * of code count too, which lie in a file in memory. */
#include <lathe/lathe.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static bool add_counter(LatheContext *context, LatheJit *jit, long number) {
    char name[32];
    snprintf(name, sizeof name, "f%ld", number);
    LatheModule *module = lathe_module_create(context, "live");
    LatheType *type = lathe_int_type(module, 64);
    LatheValue *cell = lathe_global(module, NULL, type);
    lathe_set_initializer(cell, lathe_int(type, number));
    LatheBlock *block = lathe_block(lathe_function(module, name, lathe_function_type(type, NULL, 0, false)));
    LatheValue *old = lathe_load(block, type, cell);
    lathe_store(block, lathe_binary(block, LATHE_ADD, old, lathe_int(type, 1)), cell);
    lathe_return(block, old);
    int64_t (*counter)(void) = lathe_jit_add(jit, module) ? (int64_t(*)(void))lathe_jit_lookup(jit, name) : NULL;
    lathe_module_free(module);
    return counter && counter() == number;
}

int main(int count, char **arguments) {
    long modules = count > 1 ? strtol(arguments[1], NULL, 10) : 1000000;
    LatheContext *context = lathe_context_create();
    LatheJit *jit = lathe_jit_create(context, NULL, NULL);
    lathe_set_option(context, "O", "0");
    for (long i = 0; i < modules; i++) {
        if (add_counter(context, jit, i)) continue;
        fprintf(stderr, "live: module %ld: %s\n", i, lathe_error(context));
        return 1;
    }
    struct rusage usage;
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps || getrusage(RUSAGE_SELF, &usage)) return 1;
    int mappings = 0;
    for (int c = getc(maps); c != EOF; c = getc(maps)) mappings += c == '\n';
    fclose(maps);
    printf("%ld modules: %ld MiB resident, %d mappings\n", modules, usage.ru_maxrss >> 10, mappings);
    lathe_context_free(context);
    return 0;
}
