/* Every linkage and visibility, sections, aliases, constructors and thread-local models. */
#include "check.h"
#include <pthread.h>

#define TLS(model) __thread __attribute__((tls_model(model)))

extern volatile int order;
extern int common, overridden;
extern TLS("initial-exec") int initial;
extern __thread long general[4];
int second_name(void), chosen(void), *other_view(void);

#if SIDE == 1
volatile int order;
__attribute__((common)) int common;
__attribute__((weak)) int overridden = 1;
TLS("initial-exec") int initial = 5;
__thread long general[4] = {1, 2, 3, 4};
__attribute__((visibility("protected"))) int first_name(void) { return 7; }
int second_name(void) __attribute__((alias("first_name")));
static int eight(void) { return 8; }
__attribute__((used)) static int (*resolve(void))(void) { return eight; }
int chosen(void) __attribute__((ifunc("resolve")));
int *other_view(void) { return &common; }
__attribute__((constructor(300))) static void later(void) { order = order * 10 + 2; }
__attribute__((constructor)) static void last(void) { order = order * 10 + 3; }
__attribute__((destructor)) static void farewell(void) { puts("destructor"); }
#else
__attribute__((common)) int common;
int overridden = 2;
extern int absent __attribute__((weak));
void absent_function(void) __attribute__((weak));
static TLS("local-dynamic") _Alignas(64) char local[3] = {9};
static __thread int zeroed;
__attribute__((section("entries"), used)) static const int entry = 11;
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker gives these names */
extern const int __start_entries[], __stop_entries[];
volatile int *const table[] = {&order, &common + 1, &absent};
__attribute__((constructor(200))) static void first(void) { order = order * 10 + 1; }

static void *in_thread(void *unused) {
    CHECK(initial++ == 5 && general[2]++ == 3 && local[0]++ == 9 && zeroed++ == 0 && (size_t)local % 64 == 0);
    return unused;
}

int main(void) {
    CHECK(order == 123 && overridden == 2 && second_name() == 7 && chosen() == 8 && other_view() == &common);
    CHECK(!&absent && !absent_function && table[0] == &order && table[1] - 1 == &common && !table[2]);
    CHECK(__stop_entries - __start_entries == 1 && __start_entries[0] == 11);
    pthread_t thread;
    in_thread(NULL);
    CHECK(!pthread_create(&thread, NULL, in_thread, NULL) && !pthread_join(thread, NULL));
    CHECK(initial == 6 && general[2] == 4 && local[0] == 10 && zeroed == 1);
}
#endif
