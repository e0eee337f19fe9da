/* What the JIT asks of Windows beyond running a program: code that is compiled at its first call, and modules that go
 * with their exit handlers, unwind tables and thread-locals. */
#include "../run/check.h"
#include <lathe/lathe.h>
#include <string.h>
#include <windows.h>

static LatheContext *context;
static LatheJit *jit;
static int farewells;

static void farewell(void) { farewells++; }
static void *resolve(void *data, const char *name) { return strcmp(name, "farewell") ? data : (void *)farewell; }

static LatheCode *add(const char *text) {
    LatheCode *code = lathe_jit_add(jit, lathe_module_parse(context, "text", text, strlen(text)));
    if (!code) fprintf(stderr, "%s\n", lathe_error(context));
    CHECK(code);
    return code;
}

static void *make(void *data, const char *name) {
    CHECK(!strcmp(name, "mix"));
    add("define double @mix(i32 %a, double %b, i32 %c, double %d, double %e) {\n"
        "  %ac = sub i32 %a, %c  %real = sitofp i32 %ac to double\n"
        "  %bd = fdiv double %b, %d  %x = fadd double %real, %bd  %y = fmul double %x, %e  ret double %y }");
    return data;
}

static DWORD count_twice(void *function) {
    int (*count)(void) = (int (*)(void))function;
    DWORD first = (DWORD)count();
    return 10 * (first + (DWORD)count());
}

static void try_module(void) {
    LatheCode *code = add("@n = thread_local global i32 1  declare void @farewell()  declare i32 @atexit(ptr)\n"
                          "define void @start() { call i32 @atexit(ptr @farewell)  ret void }\n"
                          "define i32 @count() { %n = load i32, ptr @n  %m = add i32 %n, 1\n"
                          "  store i32 %m, ptr @n  ret i32 %n }");
    void (*start)(void) = (void (*)(void))lathe_jit_lookup(jit, "start");
    void *count = lathe_jit_lookup(jit, "count");
    start();
    HANDLE thread = CreateThread(NULL, 0, count_twice, count, 0, NULL);
    DWORD result = 0;
    DWORD64 base = 0;
    CHECK(!WaitForSingleObject(thread, INFINITE) && GetExitCodeThread(thread, &result) && CloseHandle(thread));
    CHECK(result == 30 && count_twice(count) == 30 && RtlLookupFunctionEntry((DWORD64)start, &base, NULL));
    int before = farewells;
    lathe_jit_remove(code);
    CHECK(farewells == before + 1 && !RtlLookupFunctionEntry((DWORD64)start, &base, NULL));
}

int main(void) {
    typedef double Mix(int, double, int, double, double);
    context = lathe_context_create();
    jit = lathe_jit_create(context, resolve, NULL);
    CHECK(lathe_jit_declare(jit, "mix", make, NULL));
    Mix *mix = (Mix *)lathe_jit_lookup(jit, "mix");
    CHECK(mix(7, 9, 3, 2, 10) == 85 && mix(1, 1, 1, 1, 1) == 1);
    for (int round = 0; round < 20; round++) try_module();
    MEMORY_BASIC_INFORMATION pages;
    CHECK(VirtualQuery((void *)mix, &pages, sizeof pages) && pages.Protect == PAGE_EXECUTE_READ);
    lathe_context_free(context);
}
