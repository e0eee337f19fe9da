/* Bitcode that LLVM 22's tools cannot write. */
#include "driver/compile.h"
#include "unit.h"

typedef struct Bits {
    uint8_t bytes[256];
    size_t count;
} Bits;

static void put(Bits *bits, uint64_t value, unsigned width) {
    for (unsigned i = 0; i < width; i++, bits->count++)
        bits->bytes[bits->count / 8] |= (uint8_t)((value >> i & 1) << bits->count % 8);
}

/* The magic, and an identification block of one record: the producer's name. */
static Bits written_by(const char *producer) {
    enum { IDENTIFICATION = 13, WORDS = 8 };
    Bits bits = {0};
    put(&bits, 0xdec04342, 32);
    put(&bits, 1 | IDENTIFICATION << 2 | 5 << 10, 32);
    put(&bits, WORDS, 32);
    put(&bits, 3 | 1 << 5 | strlen(producer) << 11, 17);
    for (; *producer; producer++) put(&bits, (uint64_t)((*producer & 31) | 32 | *producer >> 5 << 6), 12);
    bits.count = (size_t)32 * (3 + WORDS);
    return bits;
}

static void assert_refused(const char *producer, const char *why) {
    static Trap trap;
    static Arena arena = {.trap = &trap};
    Bits bits = written_by(producer);
    if (!setjmp(trap.jump))
        compile_module(&arena, &(Source){.input = {(const char *)bits.bytes, bits.count / 8}}, &(CompileOptions){0},
                       &(CompileResult){0});
    arena_free(&arena);
    assert_non_null(strstr(trap.message, why));
}

static void test_a_newer_llvm_is_named(void **state) {
    (void)state;
    assert_refused("LLVM23.1.0", "from a newer LLVM (23)");
    assert_refused("LLVM22.1.0", "truncated");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_newer_llvm_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
