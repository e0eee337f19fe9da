/* A JIT that lives long: shared pages, unwinding among many modules, replacement, first calls, and forks. */
#include "api.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

typedef int64_t Unary(int64_t);

/* Adds `name`, which returns its argument plus `addend`. Threads call this, so it asserts nothing. */
static LatheCode *add_adder(const char *name, int64_t addend) {
    LatheModule *own = lathe_module_create(context, "adder");
    LatheType *number = lathe_int_type(own, 64);
    LatheValue *function = lathe_function(own, name, lathe_function_type(number, &number, 1, false));
    LatheBlock *block = lathe_block(function);
    lathe_return(block, lathe_binary(block, LATHE_ADD, lathe_parameter(function, 0), lathe_int(number, addend)));
    LatheCode *code = lathe_jit_add(jit, own);
    lathe_module_free(own);
    return code;
}

static const char *numbered(int number) {
    static char name[16];
    snprintf(name, sizeof name, "f%d", number);
    return name;
}

/* Counts the process's mappings, of which none may be writable and executable. `access` gets that of `address`. */
static int count_mappings(const void *address, char access[4]) {
    char line[512], *rest = NULL;
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (; fgets(line, sizeof line, maps); count++) {
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        assert_false(rest[2] == 'w' && (rest[3] == 'x' || strstr(line, "lathe-jit")));
        if ((uintptr_t)address - start < end - start) memcpy(access, rest + 1, 3);
    }
    fclose(maps);
    return count;
}

static void test_small_modules_share_pages(void **state) {
    (void)state;
    enum { MODULES = 3000 };
    static LatheCode *codes[MODULES];
    lathe_set_option(context, "O", "0");
    char access[4] = "";
    int before = count_mappings(NULL, access);
    for (int i = 0; i < MODULES; i++) codes[i] = require(add_adder(numbered(i), i));
    assert_in_range(count_mappings(lathe_jit_lookup(jit, "f1"), access), before, before + MODULES / 20);
    assert_string_equal(access, "r-x");
    assert_in_range((char *)lathe_jit_lookup(jit, "f1") - (char *)lathe_jit_lookup(jit, "f0"), 1, 128);
    for (int i = 0; i < MODULES; i++)
        if (i % 500) lathe_jit_remove(codes[i]);
    for (int i = 0; i < MODULES; i += 500) assert_int_equal(call(numbered(i), 1), i + 1);
}

static void test_constants_with_addresses_are_read_only(void **state) {
    (void)state;
    require(add_text("@v = global i64 1\n declare i64 @labs(i64)\n @table = constant [2 x ptr] [ptr @v, ptr @labs]\n"
                     "@big = global [1000000 x i8] zeroinitializer, align 65536"));
    void *const *table = require(lathe_jit_lookup(jit, "table"));
    char access[4] = "";
    count_mappings(table, access);
    assert_int_equal(access[1], '-');
    assert_ptr_equal(table[0], lathe_jit_lookup(jit, "v"));
    assert_int_equal(((Unary *)table[1])(-3), 3);
    assert_int_equal((uintptr_t)lathe_jit_lookup(jit, "big") % 65536, 0);
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *frame, void *count) {
    (void)frame;
    ++*(int64_t *)count;
    return _URC_NO_REASON;
}

__attribute__((noinline)) static int64_t depth_here(int64_t count) {
    _Unwind_Backtrace(count_frame, &count);
    return count;
}

static LatheCode *add_caller(const char *name) {
    LatheValue *function = (start_module(), lathe_function(module, name, lathe_function_type(i64, &i64, 1, false)));
    LatheBlock *block = lathe_block(function);
    LatheValue *depth = lathe_call(block, lathe_function_type(i64, &i64, 1, false),
                                   lathe_int(pointer, (intptr_t)depth_here), VALUES(lathe_zero(i64)));
    lathe_return(block, lathe_binary(block, LATHE_ADD, depth, lathe_parameter(function, 0)));
    LatheCode *code = require(lathe_jit_add(jit, module));
    lathe_module_free(module);
    return code;
}

static atomic_bool is_over;

static void *keep_unwinding(void *function) {
    int64_t expected = depth_here(1);
    while (!is_over)
        if (((Unary *)function)(0) != expected) return NULL;
    return function;
}

static void test_every_module_can_be_unwound_while_others_come_and_go(void **state) {
    (void)state;
    enum { MODULES = 900 };
    lathe_set_option(context, "O", "0");
    add_caller("first");
    is_over = false;
    pthread_t thread;
    pthread_create(&thread, NULL, keep_unwinding, lathe_jit_lookup(jit, "first"));
    int64_t expected = depth_here(1);
    for (int i = 0; i < MODULES; i++) {
        LatheCode *code = add_caller(numbered(i));
        assert_int_equal(((Unary *)lathe_jit_lookup(jit, numbered(i)))(0), expected);
        if (i % 3 || i > MODULES / 2) lathe_jit_remove(code);
    }
    assert_int_equal(((Unary *)lathe_jit_lookup(jit, "f3"))(0), expected);
    is_over = true;
    void *result = NULL;
    pthread_join(thread, &result);
    assert_non_null(result);
}

static void test_a_function_is_replaced_for_all_its_callers(void **state) {
    (void)state;
    LatheCode *gate = require(lathe_jit_declare(jit, "f", NULL, NULL));
    assert_error(lathe_jit_declare(jit, "f", NULL, NULL), "'f' is already defined");
    assert_error(lathe_jit_declare(jit, NULL, NULL, NULL), "needs a name");
    assert_error(add_text("@f = global i8 0"), "'f' is already defined");
    lathe_set_option(context, "optimize-ir", NULL);
    require(add_text("define i64 @f(i64 %x) { ret i64 1 }\n"
                     "define i64 @g(i64 %x) { %y = call i64 @f(i64 %x)\n ret i64 %y }"));
    Unary *f = (Unary *)require(lathe_jit_lookup(jit, "f"));
    assert_int_equal(f(10), 1);
    LatheCode *second = require(add_adder("f", 2));
    assert_int_equal(f(10), 1);
    assert_true(lathe_jit_link(second));
    assert_int_equal(f(10), 12);
    assert_int_equal(call("g", 10), 12);
    assert_ptr_equal(lathe_jit_lookup(jit, "f"), f);
    LatheCode *broken = require(add_text("declare i64 @absent()\n"
                                         "define i64 @f(i64 %x) { %y = call i64 @absent()\n ret i64 %y }"));
    assert_error(lathe_jit_link(broken), "needs the symbol 'absent'");
    assert_int_equal(f(10), 12);
    lathe_jit_remove(broken);
    lathe_jit_remove(second);
    assert_int_equal(f(10), 1);
    lathe_jit_remove(gate);
    assert_int_equal(call("g", 10), 1);
}

enum { CALLERS = 8, VERSIONS = 100 };
static int makings;

static void *make_adder(void *data, const char *name) {
    (void)data;
    makings++;
    add_adder(name, 1);
    return NULL;
}

/* Each version adds more than the one before, so no thread may see the sum go down. */
static void *keep_calling(void *function) {
    for (int64_t last = 1; last < VERSIONS; sched_yield()) {
        int64_t next = ((Unary *)function)(0);
        if (next < last) return NULL;
        last = next;
    }
    return function;
}

static void test_replacement_under_calling_threads(void **state) {
    (void)state;
    makings = 0;
    require(lathe_jit_declare(jit, "f", make_adder, NULL));
    Unary *f = (Unary *)require(lathe_jit_lookup(jit, "f"));
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++) pthread_create(&threads[i], NULL, keep_calling, (void *)f);
    assert_int_equal(f(0), 1);
    for (int version = 2; version <= VERSIONS; version++) {
        lathe_context_lock(context);
        lathe_set_option(context, "O", version % 2 ? "0" : "2");
        assert_true(lathe_jit_link(add_adder("f", version)));
        lathe_context_unlock(context);
        assert_int_equal(f(0), version);
    }
    for (int i = 0; i < CALLERS; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_int_equal(makings, 1);
}

static void *add_given_text(void *text, const char *name) {
    (void)name;
    add_text(text);
    return NULL;
}

static int64_t interpret(int64_t x) { return -x; }

static void *compile_when_hot(void *data, const char *name) {
    return makings < 2 ? (makings++, (void *)interpret) : make_adder(data, name);
}

static void test_a_first_call_keeps_its_arguments(void **state) {
    (void)state;
    /* Vectors as wide as the host's registers, integers in all of those, and two on the stack. */
    require(lathe_jit_declare(
        jit, "wide", add_given_text,
        "define i64 @wide(<8 x i64> %v, double %d, i64 %a, i64 %b, i64 %c, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i) {\n"
        "%s = call i64 @llvm.vector.reduce.add(<8 x i64> %v)\n %n = fptosi double %d to i64\n %1 = add i64 %s, %n\n"
        "%2 = add i64 %1, %a\n %3 = add i64 %2, %b\n %4 = add i64 %3, %c\n %5 = add i64 %4, %e\n %6 = add i64 %5, %f\n"
        "%7 = add i64 %6, %g\n %8 = add i64 %7, %h\n %9 = add i64 %8, %i\n ret i64 %9 }\n"
        "declare i64 @llvm.vector.reduce.add(<8 x i64>)"));
    require(
        add_text("declare i64 @wide(<8 x i64>, double, i64, i64, i64, i64, i64, i64, i64, i64)\n"
                 "define i64 @f(i64 %x) { %r = call i64 @wide(<8 x i64> <i64 1, i64 2, i64 4, i64 8, i64 16, i64 32,"
                 "i64 64, i64 128>, double 256.0, i64 512, i64 1024, i64 2048, i64 4096, i64 8192, i64 16384,"
                 "i64 32768, i64 %x)\n ret i64 %r }"));
    assert_int_equal(call("f", 65536), 131071);

    makings = 0;
    require(lathe_jit_declare(jit, "hot", compile_when_hot, NULL));
    for (int i = 0; i < 4; i++) assert_int_equal(call("hot", 5), i < 2 ? -5 : 6);
    assert_int_equal(makings, 3);
}

static int status_of(pid_t child) {
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void test_a_call_without_a_body_says_why(void **state) {
    (void)state;
    require(lathe_jit_declare(jit, "f", add_given_text,
                              "declare i64 @absent()\n@p = global ptr @absent\n"
                              "define i64 @f(i64 %x) { ret i64 %x }"));
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (!child) {
        dup2(ends[1], STDERR_FILENO);
        _exit((int)call("f", 0));
    }
    assert_int_equal(WTERMSIG(status_of(child)), SIGABRT);
    char message[200] = "";
    assert_true(read(ends[0], message, sizeof message - 1) > 0);
    assert_non_null(strstr(message, "'f' was called, and has no body: error: text needs the symbol 'absent'"));
    close(ends[0]);
    close(ends[1]);
}

static void test_a_body_may_be_an_alias_or_an_ifunc(void **state) {
    (void)state;
    require(lathe_jit_declare(jit, "f", NULL, NULL));
    require(add_text("define internal i64 @own(i64 %x) { ret i64 1 }\n @f = alias i64 (i64), ptr @own\n"
                     "define i64 @first(i64 %x) { %y = call i64 @f(i64 %x)\n ret i64 %y }"));
    assert_int_equal(call("first", 0), 1);
    require(add_text("define internal i64 @own(i64 %x) { ret i64 2 }\n"
                     "define internal ptr @choose() { ret ptr @own }\n @f = ifunc i64 (i64), ptr @choose\n"
                     "define i64 @second(i64 %x) { %y = call i64 @f(i64 %x)\n ret i64 %y }"));
    assert_int_equal(call("second", 0), 2);
    assert_int_equal(call("first", 0), 2);
    assert_true(lathe_jit_link(add_adder("f", 3)));
    assert_int_equal(call("first", 0), 3);
    assert_int_equal(call("second", 0), 3);
}

static int64_t report_failure(int64_t argument) { return -argument; }

static void *make_badly_twice(void *tries, const char *name) {
    if (++*(int *)tries > 2) return add_adder(name, 10) ? NULL : (void *)report_failure;
    LatheCode *code = add_text("declare void @absent()\n define i64 @f(i64 %x) { call void @absent()\n ret i64 %x }");
    return lathe_jit_link(code) ? NULL : (void *)report_failure;
}

static void test_a_maker_is_asked_again_after_a_failure(void **state) {
    (void)state;
    int tries = 0;
    require(lathe_jit_declare(jit, "f", make_badly_twice, &tries));
    Unary *f = (Unary *)require(lathe_jit_lookup(jit, "f"));
    assert_int_equal(f(1), -1);
    assert_int_equal(f(2), -2);
    assert_int_equal(f(3), 13);
    assert_int_equal(f(4), 14);
    assert_int_equal(tries, 3);
}

enum { SECONDS_UNTIL_HUNG = 60 };

static void test_a_fork_keeps_the_contexts_lock(void **state) {
    (void)state;
    require(lathe_jit_declare(jit, "f", NULL, NULL));
    Unary *f = (Unary *)require(lathe_jit_lookup(jit, "f"));
    require(add_adder("f", 5));
    lathe_context_lock(context);
    pid_t child = fork();
    lathe_context_unlock(context);
    if (!child) {
        alarm(SECONDS_UNTIL_HUNG);
        _exit(f(1) != 6);
    }
    assert_int_equal(status_of(child), 0);
}

static atomic_bool holds_up_debugger, is_in_debugger, has_forked;

/* The library calls this as it changes the list that all JITs share. Its own definition is weak.
 * NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
void __jit_debug_register_code(void);
void __jit_debug_register_code(void) {
    enum { MICROSECONDS = 50000 };
    if (!atomic_exchange(&holds_up_debugger, false)) return;
    is_in_debugger = true;
    usleep(MICROSECONDS);
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static void *add_in_own_context(void *unused) {
    static const char text[] = "define void @f() { ret void }";
    LatheContext *own = lathe_context_create();
    lathe_jit_add(lathe_jit_create(own, NULL, NULL), lathe_module_load(own, "own", text, sizeof text - 1));
    while (!has_forked) usleep(1000);
    lathe_context_free(own);
    return unused;
}

static void test_a_fork_waits_for_what_jits_share(void **state) {
    (void)state;
    pthread_t thread;
    holds_up_debugger = true;
    pthread_create(&thread, NULL, add_in_own_context, NULL);
    while (!is_in_debugger) usleep(1000);
    pid_t child = fork();
    if (!child) {
        alarm(SECONDS_UNTIL_HUNG);
        _exit(!add_adder("f", 5) || call("f", 1) != 6);
    }
    has_forked = true;
    pthread_join(thread, NULL);
    assert_int_equal(status_of(child), 0);
}

static const char hooks[] =
    "@forks = global i64 0\n declare i32 @pthread_atfork(ptr, ptr, ptr)\n declare i32 @at_quick_exit(ptr)\n"
    "declare i32 @atexit(ptr)\n declare void @_exit(i32)\n @taken = constant ptr @atexit\n"
    "define internal void @count() { atomicrmw add ptr @forks, i64 1 seq_cst\n ret void }\n"
    "define internal void @leave() { call void @_exit(i32 7)\n unreachable }\n"
    "define i64 @hook(i64 %x) { call i32 @pthread_atfork(ptr @count, ptr null, ptr null)\n"
    "call i32 @at_quick_exit(ptr @leave)\n %p = load volatile ptr, ptr @taken\n call i32 %p(ptr @count)\n ret i64 0 }";

static void test_the_c_librarys_hooks_go_with_their_module(void **state) {
    (void)state;
    LatheCode *code = require(add_text(hooks));
    call("hook", 0);
    pid_t child = fork();
    if (!child) quick_exit(0);
    assert_int_equal(WEXITSTATUS(status_of(child)), 7);
    assert_int_equal(*(int64_t *)lathe_jit_lookup(jit, "forks"), 1);
    lathe_jit_remove(code);
    child = fork();
    if (!child) quick_exit(0);
    assert_int_equal(status_of(child), 0);
}

static void test_a_fork_shares_no_later_code(void **state) {
    (void)state;
    LatheCode *old = require(add_adder("old", 1));
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (!child) {
        char byte = 0;
        bool is_added = add_adder("new", 100) && read(ends[0], &byte, 1) == 1;
        _exit(!is_added || call("new", 0) != 100 || call("old", 0) != 1);
    }
    require(add_adder("new", 200));
    assert_int_equal(call("new", 0), 200);
    lathe_jit_remove(old);
    lathe_jit_free(jit);
    assert_int_equal(write(ends[1], "", 1), 1);
    assert_int_equal(status_of(child), 0);
    close(ends[0]);
    close(ends[1]);
}

static void test_the_program_may_close_all_descriptors(void **state) {
    (void)state;
    pid_t child = fork();
    if (!child) {
        enum { DESCRIPTORS = 16 };
        add_adder("before", 1);
        FILE *own = tmpfile();
        for (int descriptor = STDERR_FILENO + 1; descriptor < DESCRIPTORS; descriptor++) dup2(fileno(own), descriptor);
        add_adder("after", 2);
        _exit(call("before", 0) != 1 || call("after", 0) != 2 || lseek(fileno(own), 0, SEEK_END) != 0);
    }
    assert_int_equal(status_of(child), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {API_TEST(test_small_modules_share_pages),
                                       API_TEST(test_constants_with_addresses_are_read_only),
                                       API_TEST(test_every_module_can_be_unwound_while_others_come_and_go),
                                       API_TEST(test_a_function_is_replaced_for_all_its_callers),
                                       API_TEST(test_replacement_under_calling_threads),
                                       API_TEST(test_a_first_call_keeps_its_arguments),
                                       API_TEST(test_a_call_without_a_body_says_why),
                                       API_TEST(test_a_body_may_be_an_alias_or_an_ifunc),
                                       API_TEST(test_a_maker_is_asked_again_after_a_failure),
                                       API_TEST(test_a_fork_keeps_the_contexts_lock),
                                       API_TEST(test_a_fork_waits_for_what_jits_share),
                                       API_TEST(test_the_c_librarys_hooks_go_with_their_module),
                                       API_TEST(test_a_fork_shares_no_later_code),
                                       API_TEST(test_the_program_may_close_all_descriptors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
