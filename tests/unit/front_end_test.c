/* What a front end needs beyond instructions: the optimizer, flags, helpers, names, text, and C's signatures. */
#include "api.h"

static LatheValue *function, *x;

static LatheBlock *start(void) {
    start_module();
    function = lathe_function(module, "f", lathe_function_type(i64, TYPES(i64), false));
    x = lathe_parameter(function, 0);
    return lathe_block(function);
}

static void assert_has(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("'%s' is not in:\n%s", part, text);
}

static const char *assembly(void) {
    lathe_set_option(context, "filetype", "asm");
    return require((void *)lathe_compile(module, NULL));
}

static void test_built_modules_are_optimized(void **state) {
    (void)state;
    LatheBlock *block = start();
    LatheValue *inner = lathe_function(module, "inner", lathe_function_type(i64, TYPES(i64), false));
    lathe_set(inner, "linkage", "internal");
    LatheBlock *own = lathe_block(inner);
    LatheValue *slot = lathe_alloca(own, i64, NULL);
    lathe_store(own, lathe_parameter(inner, 0), slot);
    lathe_return(own, lathe_binary(own, LATHE_MUL, lathe_load(own, i64, slot), lathe_int(i64, 1111)));
    lathe_return(block, lathe_call(block, NULL, inner, VALUES(lathe_int(i64, 7))));
    assert_has(assembly(), "7777");
    assert_null(strstr(assembly(), "inner"));
    lathe_set_option(context, "optimize-ir", "false");
    assert_has(assembly(), "inner");
}

static void test_flags_and_weights_reach_the_code(void **state) {
    (void)state;
    lathe_set_option(context, "mtriple", "aarch64-linux-gnu");
    LatheType *real = lathe_float_type(module, LATHE_DOUBLE);
    LatheValue *f = lathe_function(module, "f", lathe_function_type(real, TYPES(real), false));
    LatheBlock *block = lathe_block(f);
    LatheValue *y = lathe_parameter(f, 0), *product = lathe_binary(block, LATHE_FMUL, y, y);
    LatheValue *sum = lathe_binary(block, LATHE_FADD, product, y);
    lathe_return(block, sum);
    assert_null(strstr(assembly(), "fmadd"));
    assert_true(lathe_set(product, "flags", "contract nsz") && lathe_set(sum, "flags", "fast"));
    assert_has(assembly(), "fmadd");
    assert_has(checked_text(), "fmul contract nsz double");
    assert_error(lathe_set(sum, "flags", "nsw"), "'flags' of this value cannot be set to 'nsw'");

    for (uint32_t likely = 0; likely < 2; likely++) {
        block = start();
        LatheBlock *ways[] = {lathe_block(function), lathe_block(function)};
        lathe_branch(block, lathe_compare(block, LATHE_SLT, x, lathe_int(i64, 5)), ways[0], ways[1]);
        assert_true(lathe_set_weights(block, (uint32_t[]){likely ? 1 : 1000, likely ? 1000 : 1}, 2));
        for (int i = 0; i < 2; i++) {
            LatheValue *callee =
                lathe_function(module, i ? "second" : "first", lathe_function_type(i64, NULL, 0, false));
            LatheValue *more = lathe_binary(ways[i], LATHE_ADD, lathe_call(ways[i], NULL, callee, NULL, 0), x);
            lathe_set(more, "flags", "nsw nuw");
            lathe_return(ways[i], more);
        }
        const char *text = assembly();
        assert_int_equal(strstr(text, "second") < strstr(text, "first"), likely);
        assert_has(checked_text(), "add nuw nsw i64");
        assert_has(checked_text(), "!\"branch_weights\"");
    }

    block = start();
    LatheValue *quotient = lathe_binary(block, LATHE_SDIV, x, lathe_int(i64, 8));
    lathe_return(block, quotient);
    size_t rounded = strlen(assembly());
    lathe_set(quotient, "flags", "exact");
    assert_true(strlen(assembly()) < rounded);
    assert_error(lathe_set_weights(block, (uint32_t[]){1, 2}, 2), "weights need a block that ends in a branch");
}

static const char helpers_text[] =
    "@table = internal constant [3 x ptr] [ptr @twice, ptr @counted, ptr @hook]\n"
    "@total = global i64 0\n @count = internal global i64 0\n declare i64 @hook(i64)\n"
    "define internal fastcc i64 @plus(i64 %x, i64 %y) { %z = add i64 %x, %y\n ret i64 %z }\n"
    "define i64 @twice(i64 %x) { %y = call fastcc i64 @plus(i64 %x, i64 %x)\n ret i64 %y }\n"
    "define i64 @counted(i64 %x) { %y = call i64 @bump(i64 %x)\n ret i64 %y }\n"
    "define internal i64 @bump(i64 %x) { %y = atomicrmw add ptr @count, i64 %x seq_cst\n ret i64 %y }\n"
    "define i64 @chosen(i64 %i) { %at = getelementptr ptr, ptr @table, i64 %i\n %p = load ptr, ptr %at\n"
    "%y = call i64 %p(i64 5)\n store i64 %y, ptr @total\n ret i64 %y }\n"
    "define void @unused() \"probe-stack\"=\"unknown\" { ret void }";

static LatheModule *parse(const char *text) {
    return require(lathe_module_parse(context, "helpers", text, strlen(text)));
}

static void test_helpers_are_inlined(void **state) {
    (void)state;
    LatheModule *helpers = require(lathe_module_load(context, "helpers", helpers_text, strlen(helpers_text)));
    for (int round = 0; round < 2; round++) {
        LatheBlock *block = start();
        LatheValue *twice = require(lathe_import(module, helpers, "twice"));
        assert_ptr_equal(lathe_import(module, helpers, "twice"), twice);
        assert_ptr_equal(lathe_find_global(module, "twice"), twice);
        lathe_return(block, lathe_call(block, NULL, twice, VALUES(lathe_int(i64, 4321))));
        if (round) lathe_module_free(helpers);
        assert_has(assembly(), "8642");
        assert_null(strstr(assembly(), "twice"));
        assert_has(checked_text(), "declare i64 @twice(i64)");
    }
    assert_error(lathe_find_global(module, "absent"), "no global named 'absent'");
    lathe_set_option(context, "O", "0");
    require(lathe_jit_add(jit, module));
    assert_int_equal(call("f", 0), 8642);
}

static void test_helpers_share_their_variables(void **state) {
    (void)state;
    char text[sizeof helpers_text];
    snprintf(text, sizeof text, "%.*s", (int)(strstr(helpers_text, "define void") - helpers_text), helpers_text);
    LatheModule *helpers = parse(text);
    require(lathe_jit_add(jit, helpers));
    require(add_text("define weak i64 @hook(i64 %x) { ret i64 0 }"));
    assert_int_equal(call("counted", 100), 0);
    for (int round = 0; round < 2; round++) {
        lathe_set_option(context, "O", round ? "2" : "0");
        LatheBlock *block = start();
        lathe_return(block, lathe_call(block, NULL, lathe_import(module, helpers, "chosen"), VALUES(x)));
        block = lathe_block(lathe_function(module, "hook", lathe_function_type(i64, TYPES(i64), false)));
        lathe_return(block, lathe_int(i64, -1));
        LatheCode *code = require(lathe_jit_add(jit, module));
        assert_int_equal(call("f", 0), 10);
        assert_int_equal(call("f", 1), 100 + 5 * round);
        assert_int_equal(call("f", 2), -1);
        assert_int_equal(*(int64_t *)lathe_jit_lookup(jit, "total"), -1);
        lathe_jit_remove(code);
    }
    assert_error(lathe_import(module, helpers, "bump"), "'@bump' is static");
    start();
    assert_error(lathe_import(module, helpers, "absent"), "helpers: error: there is no global named 'absent'");
    start();
    assert_error(lathe_block(lathe_import(module, helpers, "twice")), "cannot be given a block");
    start();
    assert_error(lathe_import(module, module, "f"), "that was read");
    start();
    assert_error(lathe_import(module, parse("target triple = \"hexagon\"\n@g = constant i8 1"), "g"),
                 "are for 'hexagon'");
}

static void test_an_error_names_its_place(void **state) {
    (void)state;
    LatheBlock *block = start(), *loop = lathe_block(function);
    lathe_name(x, "the x");
    lathe_name_block(loop, "loop");
    lathe_jump(block, loop);
    LatheValue *phi = lathe_phi(loop, i64), *sum = lathe_binary(loop, LATHE_ADD, x, phi);
    lathe_name(phi, "loop");
    lathe_name(sum, "sum");
    assert_error(lathe_verify(module), "a block does not end in a terminator (in block %loop)");
    const char *text = checked_text();
    assert_has(
        text,
        "%loop.2 = phi i64 [poison, %b0] ; an input is missing\n  %sum = add i64 %\"the x\", %loop.2\n  unreachable ;");
    assert_has(lathe_error(context), "does not end");
    parse(text);
    lathe_return(loop, sum);
    assert_error(lathe_verify(module),
                 "lacks an input for a block that leads to it (in block %loop, at: %loop.2 = phi i64)");

    block = start();
    lathe_return(block, lathe_binary(block, LATHE_MUL, x, lathe_int(i32, 3)));
    assert_error(lathe_compile(module, NULL), "has type i32 (in block %b0, at: %v1 = mul i64 %v0, i32 3)");
    assert_has(lathe_print(module), "%v1 = mul i64 %v0, i32 3");

    block = start();
    lathe_freeze(block, x);
    assert_error(lathe_jump(block, NULL), "a block is null (in a new br for @f, block %b0)");
    assert_has(checked_text(), "; test: error: a block is null");
    assert_has(checked_text(), "%v1 = freeze i64 %v0\n  unreachable ;");
    parse(checked_text());
}

static void test_constants_print_exactly(void **state) {
    (void)state;
    static const uint64_t bits[] = {0x7fa000017ff40001, 0x8000000000003fff, 3};
    const struct {
        LatheType *type;
        size_t size;
    } kinds[] = {{lathe_float_type(module, LATHE_HALF), 2},
                 {lathe_float_type(module, LATHE_BFLOAT), 2},
                 {lathe_float_type(module, LATHE_FLOAT), 4},
                 {lathe_float_type(module, LATHE_DOUBLE), 8},
                 {lathe_float_type(module, LATHE_X86_FP80), 10},
                 {lathe_float_type(module, LATHE_FP128), 16},
                 {lathe_int_type(module, 136), 17},
                 {lathe_int_type(module, 128), 16},
                 {lathe_array_type(lathe_int_type(module, 8), 9), 9},
                 {lathe_vector_type(lathe_float_type(module, LATHE_FLOAT), 4), 16}};
    enum { KINDS = sizeof kinds / sizeof *kinds };
    for (int i = 0; i < KINDS; i++) {
        LatheValue *global = lathe_global(module, (char[]){'"', (char)('0' + i), 0}, kinds[i].type);
        lathe_set_initializer(global, lathe_bytes(kinds[i].type, bits, kinds[i].size));
    }
    require(add_text(checked_text()));
    for (int i = 0; i < KINDS; i++)
        assert_memory_equal(require(lathe_jit_lookup(jit, (char[]){'"', (char)('0' + i), 0})), bits, kinds[i].size);
}

typedef struct Triple {
    float a;
    int32_t b;
    double c;
} Triple;

static Triple advance(Triple t, int8_t step) { return (Triple){t.a + (float)step, t.b + step, t.c + step}; }

/* tests/library/c_signatures.py holds each target's rules to clang's. */
static void test_c_signatures(void **state) {
    (void)state;
    LatheBlock *block = start(), *next = lathe_block(function), *pad = lathe_block(function);
    LatheType *real = lathe_float_type(module, LATHE_DOUBLE), *byte = lathe_c_int_type(module, 8, true);
    LatheType *triple = lathe_struct_type(module, TYPES(lathe_float_type(module, LATHE_FLOAT), i32, real), false);
    LatheType *signature = lathe_c_function_type(triple, TYPES(triple, byte), false);
    LatheValue *callee = lathe_int(pointer, (intptr_t)advance), *step = lathe_cast(block, LATHE_TRUNC, x, byte);
    LatheValue *once = lathe_call(block, signature, callee, VALUES(lathe_zero(triple), step));
    assert_true(lathe_add_attribute(once, LATHE_OF_FUNCTION, "nounwind", NULL));
    LatheValue *twice = lathe_invoke(block, signature, callee, VALUES(once, step), next, pad);
    lathe_set_personality(function,
                          lathe_function(module, "__gcc_personality_v0", lathe_function_type(i32, NULL, 0, true)));
    lathe_resume(pad, lathe_landing_pad(pad, true, NULL, 0));
    LatheValue *phi = lathe_phi(next, triple);
    lathe_add_input(phi, twice, block);
    lathe_return(next,
                 lathe_binary(next, LATHE_MUL, lathe_cast(next, LATHE_SEXT, lathe_extract_value(next, phi, 1), i64),
                              lathe_cast(next, LATHE_FPTOSI, lathe_extract_value(next, phi, 2), i64)));
    checked_text();
    require(lathe_jit_add(jit, module));
    assert_int_equal(call("f", -3), 36);

    lathe_set_option(context, "march", "hexagon");
    assert_error(lathe_compile(module, NULL), "C signatures or helpers for another target");
    lathe_set_option(context, "march", "");
    assert_error(lathe_set(once, "tail", "tail"), "cannot be set");
    start();
    assert_error(lathe_c_function_type(i64, TYPES(lathe_int_type(module, 16)), false), "i16 needs a sign");
    start();
    assert_error(lathe_c_function_type(lathe_int_type(module, 24), NULL, 0, false),
                 "i24 is not supported in a C signature");
    block = start();
    signature = lathe_c_function_type(i64, TYPES(lathe_struct_type(module, TYPES(i32), false)), false);
    assert_error(lathe_call(block, signature, function, VALUES(x)), "another type than its C signature says");
    block = start();
    assert_error(lathe_call(block, lathe_c_function_type(i64, TYPES(i64), true), function,
                            VALUES(x, lathe_float(lathe_float_type(module, LATHE_FLOAT), 1))),
                 "C passes no float through '...'");
}

static void test_places_and_scopes_are_checked(void **state) {
    (void)state;
    start();
    assert_error(lathe_describe_variable(lathe_variable(function, i64), "v", 0), "needs a place");
    start();
    assert_error(lathe_locate(function, "a", 1, 1) && lathe_end_scope(function), "has not begun");
    start();
    assert_error(lathe_describe_memory(x, "x", 0), "can be described");
    assert_false(lathe_name(NULL, "") || lathe_name_block(NULL, "") || lathe_locate(NULL, "", 0, 0) ||
                 lathe_begin_scope(NULL) || lathe_describe_variable(NULL, "", 0) || lathe_import(NULL, NULL, NULL) ||
                 lathe_c_function_type(NULL, NULL, 0, false) || lathe_pointer_to(NULL) ||
                 lathe_named_type(NULL, NULL, NULL, 0) || lathe_set_weights(NULL, NULL, 0) || lathe_print(NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {API_TEST(test_built_modules_are_optimized),
                                       API_TEST(test_flags_and_weights_reach_the_code),
                                       API_TEST(test_helpers_are_inlined),
                                       API_TEST(test_helpers_share_their_variables),
                                       API_TEST(test_an_error_names_its_place),
                                       API_TEST(test_constants_print_exactly),
                                       API_TEST(test_c_signatures),
                                       API_TEST(test_places_and_scopes_are_checked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
