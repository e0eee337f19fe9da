/* From nothing to a called function. */
#include <lathe/lathe.h>
#include <stdio.h>

int main(void) {
    LatheContext *context = lathe_context_create();
    LatheModule *module = lathe_module_create(context, "first");
    LatheType *number = lathe_int_type(module, 32);
    LatheValue *function = lathe_function(module, "square", lathe_function_type(number, &number, 1, false));
    LatheBlock *body = lathe_block(function);
    LatheValue *x = lathe_parameter(function, 0);
    lathe_return(body, lathe_binary(body, LATHE_MUL, x, x));

    LatheJit *jit = lathe_jit_create(context, NULL, NULL);
    int (*square)(int) = lathe_jit_add(jit, module) ? (int (*)(int))lathe_jit_lookup(jit, "square") : NULL;
    if (square) printf("12 squared is %d\n", square(12));
    if (!square) fprintf(stderr, "%s\n", lathe_error(context));
    lathe_context_free(context);
    return !square;
}
