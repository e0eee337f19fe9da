/* The atomic intrinsics whose instruction depends on an argument or on a type. All but cmpccxadd are made by LLVM's
 * passes and not by a front end, for an atomicrmw whose result is only tested. They reach lathe in IR that was printed
 * after those passes, such as numba's. Each becomes inline assembly:
 *
 *     llvm.x86.atomic.sub.cc.i64(p, x, 4)    becomes    lock sub x, (p)    whose result is the condition 4, "e"
 *
 * Arguments of the wrong number or type are bad input, so the functions here decline them. */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

static bool is_general(Type type) {
    return type == TYPE_I8 || type == TYPE_I16 || type == TYPE_I32 || type == TYPE_I64;
}

static bool is_condition(Builder *b, Value value, int64_t *condition) {
    return is_constant(b, value, condition) && *condition >= CONDITION_O && *condition <= CONDITION_G;
}

/* Runs `mnemonic` under a lock, on a value and on memory of its type. Returns 1 or 0, for whether the flags then meet
 * the condition. */
static Value run_locked(Builder *b, Text mnemonic, Value address, Value value, Condition condition) {
    Arena *arena = b->function->arena;
    InlineAsm *assembly = NEW(arena, InlineAsm);
    assembly->text = arena_format(arena, "lock %.*s $2, ($1)", TEXT_ARG(mnemonic));
    assembly->constraints = arena_format(arena, "={@cc%.*s},r,r", TEXT_ARG(word_at(CONDITION_NAMES, condition)));
    return build_assembly(b, assembly, TYPE_I8, (Value[]){address, value}, 2);
}

/* (address, value, condition) */
static Value update_and_test(Builder *b, const Inst *inst, Text mnemonic, const Value *given) {
    int64_t condition = 0;
    if (inst->count != 3 || inst->type != TYPE_I8 || !is_general(type_of(b, given[1]))) return 0;
    if (!is_condition(b, given[2], &condition)) return 0;
    return run_locked(b, mnemonic, given[0], given[1], (Condition)condition);
}

/* (address, position). The form ".rm" gives the old bit as 1 or 0. The other takes a constant, and gives the bit in its
 * place. */
static Value update_bit(Builder *b, const Inst *inst, Text mnemonic, const Value *given, bool gives_truth) {
    Type type = gives_truth ? type_of(b, given[1]) : inst->type;
    if (inst->count != 2 || !is_general(type) || type == TYPE_I8) return 0;
    if (gives_truth) return inst->type == TYPE_I8 ? run_locked(b, mnemonic, given[0], given[1], CONDITION_B) : 0;
    int64_t position = 0;
    if (!is_constant(b, given[1], &position) || position < 0 || position >= type_bits(type)) return 0;
    Value was_set = run_locked(b, mnemonic, given[0], build_int(b, type, position), CONDITION_B);
    return build_with_int(b, OP_SHL, build_convert(b, OP_ZEXT, type, was_set), position);
}

/* (address, what memory is compared with, what is added, condition) */
static Value add_if(Builder *b, const Inst *inst, unsigned first_row, const Value *given) {
    int64_t condition = 0;
    if (inst->count != 4 || !is_condition(b, given[3], &condition)) return 0;
    return x86_instruction(b, first_row + (unsigned)condition, inst->type, SOURCES(given[0], given[1], given[2]));
}

Value x86_lower_atomic_intrinsic(Builder *b, const Inst *inst) {
    enum { MOST_ARGUMENTS = 4 };
    if (inst->count < 2 || inst->count > MOST_ARGUMENTS) return 0;
    Value given[MOST_ARGUMENTS] = {0}; /* a copy, since building may move the function's lists */
    memcpy(given, list_of(b->function, inst), inst->count * sizeof(Value));
    if (type_of(b, given[0]) != b->function->address_type) return 0;
    if (inst->op == X86_OP_LLVM_X86_CMPCCXADD32) return add_if(b, inst, X86_CMPOXADD32, given);
    if (inst->op == X86_OP_LLVM_X86_CMPCCXADD64) return add_if(b, inst, X86_CMPOXADD64, given);

    Text form = text_of(operation_name(target_of(b->function), inst->op));
    if (!text_strip(&form, "llvm.x86.atomic.")) return 0;
    Text mnemonic = text_split(&form, '.');
    if (text_is(form, "cc")) return update_and_test(b, inst, mnemonic, given);
    return update_bit(b, inst, mnemonic, given, text_is(form, "rm"));
}
