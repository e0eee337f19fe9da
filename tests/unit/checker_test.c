/* The allocation checker accepts the allocator's work, and objects where that is damaged. */
#include "driver/prepare.h"
#include "frame/frame.h"
#include "import/read.h"
#include "legalize/legalize.h"
#include "regalloc/regalloc.h"
#include "select/select.h"
#include "unit.h"

static const char source[256] =
    "define i64 @f(i64 %x, i64 %y) { call void @g() %d = sub i64 %x, %y ret i64 %d }\ndeclare void @g()";

static MachineFunction *allocate(Arena *arena, const char *architecture) {
    CompileOptions options = {.architecture = architecture};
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

static bool is_accepted_after(const char *architecture, void (*damage)(MachineFunction *code)) {
    static Trap trap;
    static Arena arena = {.trap = &trap};
    arena_free(&arena);
    MachineFunction *code = allocate(&arena, architecture);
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
    assert_true(is_accepted_after("x86-64", NULL));
    assert_false(is_accepted_after("x86-64", drop_moves));
    assert_false(is_accepted_after("x86-64", share_a_slot));
    assert_false(is_accepted_after("x86-64", move_the_result));
}

/* Just before the return, the low half of the result waits in a slot while its register holds something else. */
static void borrow_a_half(MachineFunction *code) {
    Edit edit = {.position = code->count - 1,
                 .slot = add_slot(code->function, 4, 4, SLOT_PLAIN),
                 .class = (uint8_t)class_of(code->function, TYPE_I32),
                 .to = NO_REGISTER,
                 .from = 0};
    PUSH(code->arena, code->edits, edit);
    edit.to = 0;
    edit.from = 2;
    PUSH(code->arena, code->edits, edit);
    edit.from = NO_REGISTER;
    PUSH(code->arena, code->edits, edit);
}

static void keep_a_half(MachineFunction *code) {
    borrow_a_half(code);
    code->edits.count--;
}

static void test_half_of_a_pair_is_followed(void **state) {
    (void)state;
    assert_true(is_accepted_after("hexagon", borrow_a_half));
    assert_false(is_accepted_after("hexagon", keep_a_half));
}

static bool is_final_code_accepted_after(void (*damage)(MachineFunction *code)) {
    static Trap trap;
    static Arena arena = {.trap = &trap};
    arena_free(&arena);
    MachineFunction *code = allocate(&arena, "aarch64");
    check_allocation(code);
    build_frame(code);
    if (damage) damage(code);
    if (setjmp(trap.jump)) return false;
    verify_final_code(code);
    check_final_code(code);
    return true;
}

enum { X19 = 19, V0 = 32 };
static MInst *subtraction(const MachineFunction *code) { return &code->insts[code->count - 2]; }
static void use_a_preserved_register(MachineFunction *code) { code->edits.items[code->edits.count - 1].to = X19; }
static void use_another_class(MachineFunction *code) { subtraction(code)->phys[0] = V0; }
static void claim_to_save(MachineFunction *code) { code->frame.saved |= REG_BIT(X19); }

static void test_damage_to_final_code_is_found(void **state) {
    (void)state;
    assert_true(is_final_code_accepted_after(NULL));
    assert_false(is_final_code_accepted_after(drop_moves));
    assert_false(is_final_code_accepted_after(use_a_preserved_register));
    assert_false(is_final_code_accepted_after(use_another_class));
    assert_false(is_final_code_accepted_after(claim_to_save));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_damage_is_found),
                                       cmocka_unit_test(test_half_of_a_pair_is_followed),
                                       cmocka_unit_test(test_damage_to_final_code_is_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
