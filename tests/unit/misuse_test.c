/* Misuse and lack of memory give an error with a message. Under the sanitizers these also show that nothing leaks. */
#include "api.h"

#include <stdlib.h>

/* The linker sends the library's allocations here. That with the number `doomed` fails. */
static long allocations, doomed = -1;

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t size) { return allocations++ == doomed ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) { return allocations++ == doomed ? NULL : __real_calloc(count, size); }
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static LatheValue *function;

static LatheBlock *start(void) {
    start_module();
    function = lathe_function(module, "f", lathe_function_type(i64, TYPES(i64), false));
    return lathe_block(function);
}

static void test_the_first_error_stays(void **state) {
    (void)state;
    LatheBlock *block = start();
    lathe_return(block,
                 lathe_binary(block, LATHE_ADD, lathe_parameter(function, 1), lathe_int(lathe_int_type(module, 0), 1)));
    lathe_set_option(context, "O", "9");
    assert_false(lathe_verify(module));
    assert_true(strstr(lathe_error(context), "no parameter 1") || strstr(lathe_error(context), "an integer has"));
}

static void test_handles_of_other_places_are_refused(void **state) {
    (void)state;
    LatheBlock *foreign = start();
    LatheValue *constant = lathe_int(i64, 1);
    assert_error(lathe_return(start(), constant), "a value belongs to another module");
    assert_error(lathe_jump(start(), foreign), "a block belongs to another function");
    LatheBlock *block = start();
    LatheValue *other = lathe_function(module, "g", lathe_function_type(i64, TYPES(i64), false));
    assert_error(lathe_return(block, lathe_parameter(other, 0)), "a value belongs to another function");
    start();
    assert_error(lathe_function(module, "f", lathe_function_type(i64, NULL, 0, false)), "'@f' is defined twice");
    block = start();
    assert_error(lathe_unreachable(block) && lathe_jump(block, block), "follows the end of its block");
    start();
    assert_error(lathe_set(function, "linkage", "strong"), "'linkage' of this value cannot be set to 'strong'");
    assert_error(lathe_int_type(lathe_module_load(context, "", "", 0), 8), "a module that was read");
}

/* The optimizer would never read this function. */
static void test_unneeded_functions_are_verified(void **state) {
    (void)state;
    start();
    assert_true(lathe_set(function, "linkage", "internal"));
    assert_true(lathe_set_option(context, "O", "2"));
    assert_true(lathe_set_option(context, "optimize-ir", NULL));
    assert_error(lathe_verify(module), "in function 'f': a block does not end in a terminator");
}

static void test_wrong_programs_fail_to_verify(void **state) {
    (void)state;
    LatheBlock *block = start();
    assert_error(lathe_verify(module), "in function 'f': a block does not end in a terminator");
    lathe_return(block, lathe_binary(block, LATHE_ADD, lathe_parameter(function, 0), lathe_int(i32, 1)));
    assert_error(lathe_compile(module, NULL), "expected a value of type i64, but it has type i32");
    block = start();
    LatheBlock *left = lathe_block(function), *right = lathe_block(function);
    lathe_branch(block, lathe_undefined(lathe_int_type(module, 1)), left, right);
    LatheValue *frozen = lathe_freeze(left, lathe_parameter(function, 0));
    lathe_return(left, frozen);
    lathe_return(right, frozen);
    assert_error(lathe_jit_add(jit, module), "does not dominate");
    assert_error(lathe_module_parse(context, "bad.ll", "define void @f() { ret i8 1 }", 29),
                 "bad.ll:1:20: error: in function 'f'");
    assert_error(lathe_module_open(context, "no such file"), "cannot read the file");
}

static void test_null_is_safe(void **state) {
    (void)state;
    assert_false(lathe_verify(NULL) || lathe_jit_add(NULL, NULL) || lathe_jit_lookup(jit, NULL) ||
                 lathe_jit_link(NULL) || lathe_set_option(context, NULL, NULL));
    assert_false(lathe_call(NULL, NULL, NULL, NULL, 1) || lathe_switch(NULL, NULL, NULL, NULL, NULL, 1) ||
                 lathe_read(NULL, NULL) || lathe_offset(NULL, 0));
    assert_false(lathe_shuffle(NULL, NULL, NULL, NULL) || lathe_size_of(NULL) || lathe_block_address(NULL) ||
                 lathe_string(NULL, "") || lathe_alloca(NULL, NULL, NULL));
    LatheBlock *block = start();
    assert_error(lathe_call(block, NULL, function, NULL, 1), "an array of values is null");
    assert_error(lathe_negate(start(), NULL), "a value is null");
}

/* Uses every arena of the library well past its first chunk. */
static bool compile_much(char *error, size_t size) {
    enum { INSTRUCTIONS = 3000 };
    LatheContext *outer = context;
    context = lathe_context_create();
    LatheBlock *block = start();
    LatheVariable *variable = lathe_variable(function, i64);
    for (int i = 0; i < INSTRUCTIONS; i++) {
        LatheBlock *next = lathe_block(function);
        lathe_assign(block, variable,
                     lathe_binary(block, LATHE_ADD, lathe_read(block, variable), lathe_parameter(function, 0)));
        lathe_jump(block, next);
        block = next;
    }
    lathe_return(block, lathe_read(block, variable));
    LatheJit *own = lathe_jit_create(context, NULL, NULL);
    int64_t (*f)(int64_t) = lathe_jit_add(own, module) ? (int64_t(*)(int64_t))lathe_jit_lookup(own, "f") : NULL;
    bool is_right = f && f(1) == INSTRUCTIONS;
    strncpy(error, lathe_error(context), size - 1);
    lathe_context_free(context);
    context = outer;
    return is_right;
}

static void test_each_allocation_may_fail(void **state) {
    (void)state;
    char error[200] = "";
    for (doomed = 0; allocations = 0, !compile_much(error, sizeof error); doomed++)
        assert_non_null(strstr(error, doomed ? "out of memory" : "no context"));
    assert_in_range(doomed, 10, 100);
    assert_true(allocations <= doomed);
    doomed = -1;
}

int main(void) {
    const struct CMUnitTest tests[] = {API_TEST(test_the_first_error_stays),
                                       API_TEST(test_handles_of_other_places_are_refused),
                                       API_TEST(test_wrong_programs_fail_to_verify),
                                       API_TEST(test_unneeded_functions_are_verified),
                                       API_TEST(test_null_is_safe),
                                       API_TEST(test_each_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
