/* Builds each kind of instruction, and runs it at both tiers, and once more from the text that it prints as. */
#include "api.h"

static LatheValue *function, *x;

/* Starts "f", from one 64-bit integer to another. */
static LatheBlock *start(void) {
    function = lathe_function(module, "f", lathe_function_type(i64, TYPES(i64), false));
    x = lathe_parameter(function, 0);
    return lathe_block(function);
}

static LatheValue *number(int64_t value) { return lathe_int(i64, value); }

static bool goes_through_text;

static void add_built(void) { require(goes_through_text ? add_text(checked_text()) : lathe_jit_add(jit, module)); }

static void finish(LatheBlock *block, LatheValue *result) {
    lathe_return(block, result);
    add_built();
}

static void test_each_binary_operation_and_predicate(void **state) {
    (void)state;
    static const int64_t results[] = {-17, -23, -60, 6148914691236517198, -6, 2, -2, -160, 2305843009213693949, -3,
                                      0,   -17, -17};
    static const bool truths[] = {0, 1, 1, 1, 0, 0, 0, 0, 1, 1};
    LatheBlock *block = start();
    LatheValue *wrong = number(0);
    for (LatheBinary op = LATHE_ADD; op <= LATHE_XOR; op++)
        wrong =
            lathe_binary(block, LATHE_OR, wrong,
                         lathe_binary(block, LATHE_XOR, lathe_binary(block, op, x, number(3)), number(results[op])));
    for (LathePredicate p = LATHE_EQ; p <= LATHE_SLE; p++)
        wrong = lathe_binary(block, LATHE_OR, wrong,
                             lathe_select(block, lathe_compare(block, p, x, number(3)), number(!truths[p - LATHE_EQ]),
                                          number(truths[p - LATHE_EQ])));
    finish(block, lathe_freeze(block, wrong));
    assert_int_equal(call("f", -20), 0);
    assert_int_not_equal(call("f", 20), 0);
}

static void test_floats_casts_and_intrinsics(void **state) {
    (void)state;
    LatheType *real = lathe_float_type(module, LATHE_DOUBLE), *single = lathe_float_type(module, LATHE_FLOAT),
              *quad = lathe_float_type(module, LATHE_FP128);
    LatheBlock *block = start();
    LatheValue *root = lathe_function(module, "llvm.sqrt.f64", lathe_function_type(real, TYPES(real), false));
    LatheValue *y = lathe_call(block, NULL, root, VALUES(lathe_cast(block, LATHE_SITOFP, x, real)));
    y = lathe_binary(block, LATHE_FMUL, y, lathe_cast(block, LATHE_FPEXT, lathe_float(single, 2.5), real));
    y = lathe_binary(block, LATHE_FREM, y, lathe_float(real, 17));
    LatheValue *two = lathe_bytes(quad, (uint64_t[]){0, 0x4000000000000000}, 16);
    y = lathe_cast(block, LATHE_FPTRUNC, lathe_binary(block, LATHE_FSUB, lathe_cast(block, LATHE_FPEXT, y, quad), two),
                   real);
    y = lathe_select(block, lathe_compare(block, LATHE_FOGT, y, lathe_zero(real)), lathe_negate(block, y), y);
    finish(block, lathe_cast(block, LATHE_FPTOSI, y, i64));
    assert_int_equal(call("f", 144), -11);
}

static void test_vectors_and_aggregates(void **state) {
    (void)state;
    LatheType *lanes = lathe_vector_type(i64, 3), *pair = lathe_struct_type(module, TYPES(i32, lanes), false);
    LatheBlock *block = start();
    LatheValue *v = lathe_insert_element(block, lathe_bytes(lanes, (int64_t[]){1, 2, 3}, 24), x, number(1));
    v = lathe_shuffle(block, v, lathe_int(lanes, 100),
                      lathe_bytes(lathe_vector_type(i32, 3), (int32_t[]){4, 2, 1}, 12));
    LatheValue *held = lathe_insert_value(block, lathe_undefined(pair), lathe_binary(block, LATHE_ADD, v, v), 1);
    v = lathe_extract_value(block, held, 1);
    finish(block, lathe_binary(block, LATHE_SUB, lathe_extract_element(block, v, number(0)),
                               lathe_extract_element(block, v, number(2))));
    assert_int_equal(call("f", 7), 186);
}

static void test_globals_and_memory(void **state) {
    (void)state;
    LatheType *record = lathe_struct_type(module, TYPES(i32, pointer, i64), false), *table = lathe_array_type(i64, 2);
    LatheValue *numbers = lathe_global(module, "numbers", table), *holder = lathe_global(module, NULL, record);
    lathe_set_initializer(numbers, lathe_aggregate(table, VALUES(number(5), lathe_size_of(record))));
    lathe_set(numbers, "align", "8192");
    lathe_alias(module, "second", lathe_offset(numbers, 8));
    lathe_set_initializer(holder,
                          lathe_aggregate(record, VALUES(lathe_zero(i32), lathe_offset(numbers, 8), number(0))));
    LatheBlock *block = start();
    LatheValue *address =
        lathe_load(block, pointer, lathe_element_address(block, record, holder, VALUES(number(0), lathe_int(i32, 1))));
    LatheValue *slot = lathe_alloca(block, i64, NULL), *many = lathe_alloca(block, i64, x);
    lathe_set(lathe_store(block, lathe_atomic_update(block, "add", address, x), slot), "volatile", "true");
    lathe_fence(block, "seq_cst");
    lathe_store(block, lathe_extract_value(block, lathe_compare_exchange(block, numbers, number(5), x), 0), many);
    LatheValue *old = lathe_load(block, i64, slot);
    lathe_set(old, "ordering", "acquire");
    finish(block, lathe_binary(block, LATHE_MUL, old, lathe_load(block, i64, many)));
    assert_int_equal(call("f", 3), 24 * 5);
    const int64_t *values = require(lathe_jit_lookup(jit, "numbers"));
    assert_int_equal((uintptr_t)values % 8192, 0);
    assert_memory_equal(values, ((int64_t[]){3, 27}), 16);
    assert_ptr_equal(lathe_jit_lookup(jit, "second"), values + 1);
}

static void test_phis_switches_and_indirect_jumps(void **state) {
    (void)state;
    LatheBlock *entry = start(), *end = lathe_block(function), *one = lathe_block(function),
               *other = lathe_block(function);
    LatheValue *phi = lathe_phi(end, i64);
    lathe_switch(entry, x, other, (LatheValue *[]){number(1), number(2)}, (LatheBlock *[]){one, end}, 2);
    lathe_add_input(phi, number(20), entry);
    lathe_add_input(phi, lathe_binary(one, LATHE_MUL, x, number(10)), one);
    lathe_jump(one, end);
    lathe_indirect_jump(other, lathe_block_address(one), &one, 1);
    finish(end, phi);
    assert_int_equal(call("f", 1), 10);
    assert_int_equal(call("f", 2), 20);
    assert_int_equal(call("f", 7), 70);
}

/* The blocks are filled last to first, so each read comes before the assignments that reach it. */
static void test_variables_swap_in_a_loop_and_start_as_zero(void **state) {
    (void)state;
    LatheBlock *entry = start(), *test = lathe_block(function), *body = lathe_block(function),
               *back = lathe_block(function), *done = lathe_block(function);
    LatheVariable *a = lathe_variable(function, i64), *b = lathe_variable(function, i64),
                  *left = lathe_variable(function, i64), *fixed = lathe_variable(function, i64);
    lathe_return(done, lathe_binary(done, LATHE_ADD, lathe_read(done, a), lathe_read(done, fixed)));
    lathe_assign(back, left, lathe_binary(back, LATHE_SUB, lathe_read(back, left), number(1)));
    lathe_jump(back, test);
    LatheValue *old = lathe_read(body, a);
    lathe_assign(body, a, lathe_read(body, b));
    lathe_assign(body, b, lathe_binary(body, LATHE_ADD, old, lathe_read(body, b)));
    lathe_jump(body, back);
    lathe_branch(test, lathe_compare(test, LATHE_NE, lathe_read(test, left), number(0)), body, done);
    lathe_assign(entry, left, x);
    lathe_assign(entry, b, number(1));
    lathe_assign(entry, fixed, number(1000));
    lathe_jump(entry, test);
    int phis = 0;
    for (const char *text = require((void *)lathe_print(module)); (text = strstr(text, "= phi")); text++) phis++;
    assert_int_equal(phis, 3);
    add_built();
    assert_int_equal(call("f", 0), 1000);
    assert_int_equal(call("f", 20), 7765);
}

static void test_calls_with_attributes_and_variable_arguments(void **state) {
    (void)state;
    LatheType *list = lathe_array_type(i64, 4), *nothing = lathe_void_type(module);
    LatheValue *second = lathe_function(module, NULL, lathe_function_type(i64, TYPES(pointer), true));
    lathe_add_attribute(second, 0, "byval", list);
    lathe_add_attribute(second, LATHE_OF_FUNCTION, "\"frame-pointer\"=\"all\"", NULL);
    LatheBlock *inner = lathe_block(second);
    LatheValue *arguments = lathe_alloca(inner, list, NULL);
    lathe_call(inner, NULL,
               lathe_function(module, "llvm.va_start", lathe_function_type(nothing, TYPES(pointer), false)),
               VALUES(arguments));
    lathe_store(inner, lathe_va_arg(inner, i64, arguments), lathe_parameter(second, 0));
    lathe_return(inner, lathe_va_arg(inner, i64, arguments));

    LatheBlock *block = start(), *next = lathe_block(function), *jumped = lathe_block(function);
    LatheValue *kept = lathe_alloca(block, list, NULL);
    lathe_store(block, number(1000), kept);
    LatheValue *result = lathe_call(block, NULL, second, VALUES(kept, number(9), x));
    result = lathe_call(block, lathe_function_type(i64, TYPES(i64), false), lathe_assembly(module, "", "=r,0"),
                        VALUES(result));
    lathe_assembly_goto(block, lathe_function_type(nothing, NULL, 0, false), lathe_assembly(module, "", "!i"), NULL, 0,
                        (LatheBlock *[]){next, jumped}, 2);
    lathe_unreachable(jumped);
    finish(next, lathe_binary(next, LATHE_ADD, result, lathe_load(next, i64, kept)));
    assert_int_equal(call("f", 5), 1005);
}

static void test_invokes_constructors_and_every_target(void **state) {
    (void)state;
    LatheType *action = lathe_function_type(lathe_void_type(module), NULL, 0, false);
    LatheValue *count = lathe_global(module, NULL, i64), *raise = lathe_function(module, NULL, action);
    lathe_set_initializer(count, number(0));
    LatheBlock *block = lathe_block(raise);
    lathe_atomic_update(block, "add", count, number(1));
    lathe_return(block, NULL);
    lathe_add_constructor(raise, 100, false);
    LatheBlock *entry = start(), *next = lathe_block(function), *pad = lathe_block(function);
    lathe_set_personality(function,
                          lathe_function(module, "__gcc_personality_v0", lathe_function_type(i32, NULL, 0, true)));
    lathe_invoke(entry, NULL, raise, NULL, 0, next, pad);
    lathe_resume(pad, lathe_landing_pad(pad, true, NULL, 0));
    finish(next, lathe_load(next, i64, count));
    assert_int_equal(call("f", 0), 2);

    static const struct {
        const char *name;
        uint8_t machine;
    } targets[] = {{"x86-64", 62}, {"aarch64", 183}, {"riscv64", 243}, {"hexagon", 164}};
    for (size_t i = 0, size = 0; i < sizeof targets / sizeof *targets; i++) {
        lathe_set_option(context, "march", targets[i].name);
        const uint8_t *object = require((void *)lathe_compile(module, &size));
        assert_in_range(size, 500, 5000);
        assert_int_equal(object[18], targets[i].machine);
    }
    assert_error(lathe_jit_add(jit, module), "the JIT cannot run code for 'hexagon'");
}

int main(void) {
    const struct CMUnitTest tests[] = {API_TEST(test_each_binary_operation_and_predicate),
                                       API_TEST(test_floats_casts_and_intrinsics),
                                       API_TEST(test_vectors_and_aggregates),
                                       API_TEST(test_globals_and_memory),
                                       API_TEST(test_phis_switches_and_indirect_jumps),
                                       API_TEST(test_variables_swap_in_a_loop_and_start_as_zero),
                                       API_TEST(test_calls_with_attributes_and_variable_arguments),
                                       API_TEST(test_invokes_constructors_and_every_target)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    level = "0";
    failures += cmocka_run_group_tests(tests, NULL, NULL);
    goes_through_text = true;
    return failures + cmocka_run_group_tests(tests, NULL, NULL);
}
