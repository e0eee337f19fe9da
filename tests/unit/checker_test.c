/* The allocation checker accepts the allocator's work, and objects where that is damaged. */
#include "driver/prepare.h"
#include "legalize/legalize.h"
#include "read/read.h"
#include "regalloc/regalloc.h"
#include "select/select.h"
#include "unit.h"

static const char source[256] =
    "define i64 @f(i64 %x, i64 %y) { call void @g() %d = sub i64 %x, %y ret i64 %d }\ndeclare void @g()";

static MachineFunction *allocate(Arena *arena) {
    CompileOptions options = {.architecture = "x86-64"};
    Module *module = NEW(arena, Module);
    *module = (Module){.arena = arena, .input = text_of(source)};
    read_module(module, choose_target, &options);
    prepare_module(module, &options, &(TextVector){0});
    Function *function = new_function(arena, module, 0);
    read_body(function);
    legalize(function);
    MachineFunction *code = select_instructions(function);
    allocate_fast(code);
    return code;
}

static bool is_accepted_after(void (*damage)(MachineFunction *code)) {
    static Trap trap;
    static Arena arena = {.trap = &trap};
    arena_free(&arena);
    MachineFunction *code = allocate(&arena);
    if (damage) damage(code);
    if (setjmp(trap.jump)) return false;
    check_allocation(code);
    return true;
}

static void drop_moves(MachineFunction *code) { code->edits.count = 0; }
static void share_a_slot(MachineFunction *code) {
    FOR_EACH(edit, code->edits) edit->slot = FIRST_LOCAL_SLOT;
}
static void move_the_result(MachineFunction *code) { code->insts[code->count - 2].phys[0] ^= 1; }

static void test_damage_is_found(void **state) {
    (void)state;
    assert_true(is_accepted_after(NULL));
    assert_false(is_accepted_after(drop_moves));
    assert_false(is_accepted_after(share_a_slot));
    assert_false(is_accepted_after(move_the_result));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_damage_is_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
