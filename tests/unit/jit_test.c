/* Linking, thread-locals, freeing and threads in the JIT. */
#include "api.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static const char even[] =
    "declare i64 @odd(i64)\n"
    "define i64 @even(i64 %n) { %z = icmp eq i64 %n, 0\n br i1 %z, label %yes, label %more\n yes: ret i64 1\n"
    "more: %m = sub i64 %n, 1\n %r = call i64 @odd(i64 %m)\n ret i64 %r }";
static const char odd[] = "declare dso_local i64 @even(i64)\n"
                          "define i64 @odd(i64 %n) { %r = call i64 @even(i64 %n)\n %x = xor i64 %r, 1\n ret i64 %x }";

static void test_modules_need_each_other_across_tiers(void **state) {
    (void)state;
    require(add_text(even));
    assert_error(lathe_jit_lookup(jit, "even"), "text needs the symbol 'odd', which is not defined");
    lathe_set_option(context, "O", "0");
    require(add_text(odd));
    assert_int_equal(call("even", 10), 1);
    assert_int_equal(call("odd", 10), 0);
    assert_error(add_text(odd), "'odd' is already defined");
}

static int64_t events, far_away = 40;
static void note(int64_t digit) { events = events * 10 + digit; }

static void *resolve(void *data, const char *name) {
    if (!strcmp(name, "lazy")) add_text(data);
    return !strcmp(name, "note") ? (void *)note : !strcmp(name, "far") ? &far_away : NULL;
}

static void test_symbols_come_from_the_resolver_and_the_process(void **state) {
    (void)state;
    jit = lathe_jit_create(context, resolve, "define i64 @lazy() { ret i64 100 }");
    require(add_text("@far = external dso_local global i64\n @at = constant ptr @far\n @absent = extern_weak global "
                     "i8\n declare i64 @labs(i64)\n declare i64 @lazy()\n"
                     "define i64 @f(i64 %x) { %p = load volatile ptr, ptr @at\n %a = load i64, ptr %p\n %b = load i64, "
                     "ptr @far\n %c = call i64 @labs(i64 %x)\n"
                     "%d = call i64 @lazy()\n %e = ptrtoint ptr @absent to i64\n %1 = add i64 %a, %b\n %2 = add i64 "
                     "%1, %c\n %3 = add i64 %2, %d\n %4 = add i64 %3, %e\n ret i64 %4 }"));
    assert_int_equal(call("f", -2), 182);
}

static void test_weak_symbols_and_ifuncs(void **state) {
    (void)state;
    require(add_text("@shared = linkonce_odr global i64 1\n @chosen = ifunc i64 (i64), ptr @choose\n define internal "
                     "ptr @choose() { ret ptr @set }\n"
                     "define i64 @set(i64 %x) { store i64 %x, ptr @shared\n ret i64 0 }"));
    require(add_text("@shared = linkonce_odr global i64 1\n declare i64 @chosen(i64)\n"
                     "define i64 @get(i64 %x) { call i64 @chosen(i64 %x)\n %y = load i64, ptr @shared\n ret i64 %y }"));
    assert_int_equal(call("get", 9), 9);
    assert_ptr_equal(lathe_jit_lookup(jit, "chosen"), lathe_jit_lookup(jit, "set"));
}

static void test_a_weak_ifunc_gives_way(void **state) {
    (void)state;
    require(add_text("define internal i64 @own(i64 %x) { ret i64 1 }\n define internal ptr @choose() { ret ptr @own }\n"
                     "@kept = weak ifunc i64 (i64), ptr @choose\n @lost = weak ifunc i64 (i64), ptr @choose\n"
                     "define i64 @sum(i64 %x) { %a = call i64 @kept(i64 %x)\n %b = call i64 @lost(i64 %x)\n"
                     "%c = add i64 %a, %b\n ret i64 %c }"));
    require(add_text("define i64 @lost(i64 %x) { ret i64 20 }"));
    assert_int_equal(call("sum", 0), 21);
}

static void test_a_module_stays_while_it_is_needed(void **state) {
    (void)state;
    jit = lathe_jit_create(context, resolve, NULL);
    events = 0;
    LatheCode *provider =
        require(add_text("@llvm.global_ctors = appending global [2 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 200, ptr "
                         "@two, ptr null}, {i32, ptr, ptr} {i32 100, ptr @one, ptr null}]\n"
                         "@llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 100, ptr "
                         "@five, ptr null}]\n declare void @note(i64)\n declare i32 @atexit(ptr)\n"
                         "define internal void @one() { call void @note(i64 1)\n ret void }\n define internal void "
                         "@two() { call void @note(i64 2)\n call i32 @atexit(ptr @four)\n ret void }\n"
                         "define internal void @four() { call void @note(i64 4)\n ret void }\n define internal void "
                         "@five() { call void @note(i64 5)\n ret void }\n"
                         "define i64 @provide(i64 %x) { call void @note(i64 %x)\n ret i64 0 }"));
    LatheCode *user = require(add_text(
        "declare i64 @provide(i64)\n define i64 @use(i64 %x) { %y = call i64 @provide(i64 %x)\n ret i64 %y }"));
    assert_true(lathe_jit_link(user));
    lathe_jit_remove(provider);
    assert_error(lathe_jit_lookup(jit, "provide"), "no module defines the symbol 'provide'");
    call("use", 3);
    assert_int_equal(events, 123);
    lathe_jit_remove(user);
    assert_int_equal(events, 12345);
}

static pthread_barrier_t meeting;

static void *outlive_module(void *function) {
    ((int64_t(*)(int64_t))function)(2);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return NULL;
}

static void test_no_thread_destructor_outlives_its_module(void **state) {
    (void)state;
    jit = lathe_jit_create(context, resolve, NULL);
    events = 0;
    LatheCode *code = require(add_text("@__dso_handle = external hidden global i8\n"
                                       "declare void @note(i64)\n"
                                       "declare i32 @__cxa_thread_atexit(ptr, i64, ptr)\n"
                                       "define internal void @end(i64 %x) { call void @note(i64 %x)\n ret void }\n"
                                       "define i64 @use(i64 %x) {\n"
                                       "call i32 @__cxa_thread_atexit(ptr @end, i64 %x, ptr @__dso_handle)\n"
                                       "ret i64 0 }"));
    call("use", 1);
    pthread_t thread;
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_create(&thread, NULL, outlive_module, lathe_jit_lookup(jit, "use"));
    pthread_barrier_wait(&meeting);
    call("use", 3);
    lathe_jit_remove(code);
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
    assert_int_equal(events, 31);
}

static atomic_bool has_left;

static void linger(void) {
    enum { MICROSECONDS = 50000 };
    pthread_barrier_wait(&meeting);
    usleep(MICROSECONDS);
    has_left = true;
}

static void *use_and_end(void *function) {
    ((void (*)(void (*)(void)))function)(linger);
    return NULL;
}

static void test_a_removal_waits_for_a_thread_destructor(void **state) {
    (void)state;
    LatheCode *code = require(add_text("@__dso_handle = external hidden global i8\n"
                                       "declare i32 @__cxa_thread_atexit(ptr, ptr, ptr)\n"
                                       "define internal void @end(ptr %f) { call void %f()\n ret void }\n"
                                       "define void @use(ptr %f) {\n"
                                       "call i32 @__cxa_thread_atexit(ptr @end, ptr %f, ptr @__dso_handle)\n"
                                       "ret void }"));
    pthread_t thread;
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_create(&thread, NULL, use_and_end, lathe_jit_lookup(jit, "use"));
    pthread_barrier_wait(&meeting);
    lathe_jit_remove(code);
    bool has_waited = has_left;
    pthread_join(thread, NULL);
    assert_true(has_waited);
}

static void *count_twice(void *function) {
    int64_t (*count)(int64_t) = (int64_t(*)(int64_t))function;
    count(1);
    return count(1) == 12 ? function : NULL;
}

static void test_each_thread_has_its_own_locals(void **state) {
    (void)state;
    require(add_text("@counter = thread_local(localexec) global i64 10, align 64\n @zeros = thread_local global [99 x "
                     "i8] zeroinitializer"));
    require(add_text("@counter = external thread_local global i64\n"
                     "define i64 @count(i64 %x) { %a = load i64, ptr @counter\n %b = add i64 %a, %x\n store i64 %b, "
                     "ptr @counter\n ret i64 %b }"));
    assert_int_equal(call("count", 100), 110);
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, count_twice, lathe_jit_lookup(jit, "count"));
    pthread_join(thread, &result);
    assert_non_null(result);
    const int64_t *own = require(lathe_jit_lookup(jit, "counter"));
    assert_int_equal(*own, 110);
    assert_int_equal((uintptr_t)own % 64, 0);
}

static void test_code_is_not_writable_and_perf_is_told(void **state) {
    (void)state;
    lathe_set_option(context, "perf-map", NULL);
    require(add_text("@g = global i8 1\n define i64 @profiled(i64 %x) { ret i64 %x }"));
    uintptr_t code = (uintptr_t)lathe_jit_lookup(jit, "profiled"), data = (uintptr_t)lathe_jit_lookup(jit, "g");
    char line[512], path[64], *rest = NULL;
    int found = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) {
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        found += (code - start < end - start && !strncmp(rest, " r-", 3)) +
                 (data - start < end - start && !strncmp(rest, " rw-", 4));
    }
    fclose(maps);
    assert_int_equal(found, 2);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    FILE *map = fopen(path, "r");
    assert_true(map && fgets(line, sizeof line, map) && !fclose(map) && !unlink(path));
    assert_int_equal(strtoull(line, NULL, 16), code);
    assert_non_null(strstr(line, " profiled\n"));
}

static void *compile_alone(void *threads) {
    LatheContext *own = lathe_context_create();
    LatheJit *own_jit = lathe_jit_create(own, NULL, NULL);
    bool is_right = lathe_set_option(own, "j", threads);
    LatheModule *sums = lathe_module_create(own, "sums");
    LatheType *number = lathe_int_type(sums, 64);
    for (int i = 0; i < 40; i++) {
        LatheValue *function = lathe_function(sums, i ? NULL : "sum", lathe_function_type(number, &number, 1, false)),
                   *sum = lathe_zero(number);
        LatheBlock *block = lathe_block(function);
        for (int j = 0; j < 300; j++) sum = lathe_binary(block, LATHE_ADD, sum, lathe_parameter(function, 0));
        lathe_return(block, sum);
    }
    for (int round = 0; round < 5 && is_right; round++) {
        LatheCode *code = lathe_jit_add(own_jit, sums);
        is_right = code && ((int64_t(*)(int64_t))lathe_jit_lookup(own_jit, "sum"))(2) == 600;
        lathe_jit_remove(code);
    }
    lathe_context_free(own);
    return is_right ? threads : NULL;
}

static void test_contexts_on_threads_are_independent(void **state) {
    (void)state;
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, compile_alone, i % 2 ? "1" : "3");
    for (int i = 0; i < 4; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {API_TEST(test_modules_need_each_other_across_tiers),
                                       API_TEST(test_symbols_come_from_the_resolver_and_the_process),
                                       API_TEST(test_weak_symbols_and_ifuncs),
                                       API_TEST(test_a_weak_ifunc_gives_way),
                                       API_TEST(test_a_module_stays_while_it_is_needed),
                                       API_TEST(test_each_thread_has_its_own_locals),
                                       API_TEST(test_no_thread_destructor_outlives_its_module),
                                       API_TEST(test_a_removal_waits_for_a_thread_destructor),
                                       API_TEST(test_code_is_not_writable_and_perf_is_told),
                                       API_TEST(test_contexts_on_threads_are_independent)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
