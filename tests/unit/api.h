/* For tests of the public API: a context, a module and a JIT for each. */
#pragma once
#include "unit.h"

#include <lathe/lathe.h>
#include <stdio.h>
#include <string.h>

#define VALUES(...) (LatheValue *[]){__VA_ARGS__}, sizeof((LatheValue *[]){__VA_ARGS__}) / sizeof(LatheValue *)
#define TYPES(...) (LatheType *[]){__VA_ARGS__}, sizeof((LatheType *[]){__VA_ARGS__}) / sizeof(LatheType *)
#define API_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static LatheContext *context;
static LatheModule *module;
static LatheJit *jit;
static LatheType *i32, *i64, *pointer;
static const char *level = "2";

static inline void start_module(void) {
    module = lathe_module_create(context, "test");
    i32 = lathe_int_type(module, 32);
    i64 = lathe_int_type(module, 64);
    pointer = lathe_pointer_type(module);
}

static inline int set_up(void **state) {
    (void)state;
    context = lathe_context_create();
    jit = lathe_jit_create(context, NULL, NULL);
    start_module();
    return !lathe_set_option(context, "verify-machineinstrs", NULL) || !lathe_set_option(context, "O", level);
}

static inline int tear_down(void **state) {
    (void)state;
    lathe_context_free(context);
    return 0;
}

static inline void *require(void *handle) {
    if (!handle) fail_msg("%s", lathe_error(context));
    return handle;
}

static inline void assert_error(bool succeeded, const char *part) {
    assert_false(succeeded);
    if (!strstr(lathe_error(context), part)) fail_msg("the error is: %s", lathe_error(context));
}

static inline LatheCode *add_text(const char *text) {
    LatheModule *parsed = require(lathe_module_parse(context, "text", text, strlen(text)));
    LatheCode *code = lathe_jit_add(jit, parsed);
    lathe_module_free(parsed);
    return code;
}

static inline int64_t call(const char *name, int64_t argument) {
    return ((int64_t(*)(int64_t))require(lathe_jit_lookup(jit, name)))(argument);
}

/* The module's text, which LLVM must read and verify. It lasts until the next call of this. */
static inline const char *checked_text(void) {
    static char text[1 << 16];
    assert_in_range(snprintf(text, sizeof text, "%s", (char *)require((void *)lathe_print(module))), 1,
                    sizeof text - 1);
    /* NOLINTNEXTLINE(cert-env33-c): the command is fixed. Faulty debug information is only a warning. */
    FILE *opt = popen("test -z \"${said=$(opt-22 -passes=verify -disable-output 2>&1)}\" || ! echo \"$said\" >&2", "w");
    fputs(text, opt);
    if (pclose(opt)) fail_msg("opt refuses:\n%s", text);
    return text;
}
