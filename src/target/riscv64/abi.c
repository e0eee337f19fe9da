/* The calling convention, LP64D. Front ends have flattened small structs into their fields already.
 *
 * A float takes a float register, and where those have run out or it is variadic, goes as an integer would. An integer
 * takes the next general register, or else a word of the stack. One of two words may lie in both. */
#include "legalize/rules.h"
#include "target/riscv64/riscv.h"

enum { REGISTERS_IN_BANK = 8, MOST_RESULTS = 2, WORD = 8, PAIR_SIZE = 16 };

/* The other side may leave anything above an i32 that has no attribute. A piece that stands for a narrower integer has
 * one, and either kind of extension makes it a sign-extended word. */
static bool is_untrusted_word(const Passing *passing) {
    return passing->type == TYPE_I32 && !(passing->flags & (ATTR_SIGNEXT | ATTR_ZEROEXT));
}

/* The first half of a value that is aligned to two words: a wide integer, or two lanes of more than 32 bits. */
static bool starts_aligned_pair(const Passing *passing) {
    return passing->type == TYPE_I64 && passing->pieces == 2 && !passing->is_piece;
}

static uint32_t place_argument(Placement *placement, Passing *passing) {
    passing->fills_word = false;
    if (is_float(passing->type) && !passing->is_variadic && give_register(placement, BANK_VECTOR, passing)) return 1;
    bool is_aligned = starts_aligned_pair(passing);
    if (is_aligned && passing->is_variadic)
        placement->taken[BANK_GENERAL] = (uint8_t)align_up(placement->taken[BANK_GENERAL], 2);
    if (give_register(placement, BANK_GENERAL, passing)) {
        if (is_float(passing->type) || is_untrusted_word(passing)) fill_word(placement, passing);
        return 1;
    }
    give_stack(placement, passing, WORD, is_aligned ? PAIR_SIZE : WORD);
    if (passing->type == TYPE_I32) fill_word(placement, passing);
    return 1;
}

/* Two results of any kind come back in registers. */
static bool place_result(Placement *placement, Passing *passing) {
    passing->fills_word = false;
    if (placement->signature->results.count > MOST_RESULTS || !class_of(placement->function, passing->type))
        return false;
    if (is_untrusted_word(passing)) fill_word(placement, passing);
    return place_in_bank(placement, passing);
}

/* A value of more than `most_words` words is not cut into pieces, so no register holds it. It goes by reference. */
static bool passes_indirectly(const Passing *passing) {
    return passing->flags & ATTR_BYVAL || !rv_registers.class_of(passing->type, 0);
}

/* A va_list is one pointer. A variadic function saves its unnamed registers just below the arguments on the stack, so
 * that all lie in a row. */
static void start_list(Builder *b, Value list) {
    const Signature *named = b->function->signature;
    int64_t saved = (int64_t)(REGISTERS_IN_BANK - named->registers_taken[BANK_GENERAL]) * WORD;
    build_store(b, build_frame_address(b, INCOMING_SLOT, named->stack_size - saved), list, 0, TEMPORARY_ACCESS);
}

static Value next_argument(Builder *b, Type type, Value list) {
    int64_t size = (int64_t)align_up(store_size(type), WORD);
    if (size > PAIR_SIZE || is_vector(type))
        fail(b->function->trap, "va_arg of %s is not supported", type_name(b->function->arena, type));
    Value next = build_load(b, TYPE_I64, list, 0, TEMPORARY_ACCESS);
    if (size > WORD) next = build_with_int(b, OP_AND, build_with_int(b, OP_ADD, next, size - 1), -size);
    build_store(b, build_offset(b, next, size), list, 0, TEMPORARY_ACCESS);
    return build_load(b, type, next, 0, TEMPORARY_ACCESS);
}

static const VariadicModel variadics = {
    .saved_types = {[BANK_GENERAL] = TYPE_I64},
    .bank_offsets = {[BANK_GENERAL] = -REGISTERS_IN_BANK * WORD},
    .forwarded_register = NO_REGISTER,
    .list_size = WORD,
    .list_alignment = WORD,
    .start_list = start_list,
    .next_argument = next_argument,
};

/* A struct of one float, or of a float and one more number, travels as those where there are registers for both. */
static bool flatten(CSignatureState *state, const SourceType *type, const Leaf *leaves, CPassing *passing) {
    if (state->is_variadic || !leaves || type->leaves > 2) return false;
    unsigned taken[BANK_COUNT] = {state->taken[BANK_GENERAL], state->taken[BANK_VECTOR]};
    for (const Leaf *leaf = leaves; leaf < leaves + type->leaves; leaf++) {
        if (is_pointer(leaf->type) || store_size(leaf->type) > WORD) return false;
        taken[bank_of(leaf->type)]++;
    }
    bool has_float = taken[BANK_VECTOR] > state->taken[BANK_VECTOR];
    if (!has_float || taken[BANK_GENERAL] > REGISTERS_IN_BANK || taken[BANK_VECTOR] > REGISTERS_IN_BANK) return false;
    memcpy(state->taken, taken, sizeof taken);
    for (const Leaf *leaf = leaves; leaf < leaves + type->leaves; leaf++)
        add_c_piece(passing, leaf->type, leaf->offset);
    return true;
}

/* Anything else of up to two words travels as integers. */
static CPassing classify_value(CSignatureState *state, const SourceType *type, const Leaf *leaves) {
    CPassing passing = {.way = C_IN_PIECES};
    bool is_scalar = !is_aggregate(type) && !is_vector(type->type);
    if (flatten(state, type, leaves, &passing)) return is_scalar ? (CPassing){.way = C_AS_IT_IS} : passing;
    unsigned words = type->size > PAIR_SIZE ? 1 : (unsigned)align_up(type->size, WORD) / WORD;
    state->taken[BANK_GENERAL] = MIN(state->taken[BANK_GENERAL] + words, REGISTERS_IN_BANK);
    if (is_scalar) return (CPassing){.way = C_AS_IT_IS, .is_extended = true, .extends_signed = type->type == TYPE_I32};
    if (type->size > PAIR_SIZE) return (CPassing){.way = C_BY_REFERENCE};
    unsigned step = type->alignment > WORD ? PAIR_SIZE : WORD;
    for (uint64_t start = 0; start < type->size; start += step) add_c_piece(&passing, int_type(8 * step), start);
    return passing;
}

/* A result travels as a first argument would. */
static CPassing classify(CSignatureState *state, const SourceType *type, const Leaf *leaves) {
    if (!state->is_result) return classify_value(state, type, leaves);
    CPassing passing = classify_value(&(CSignatureState){0}, type, leaves);
    state->taken[BANK_GENERAL] = passing.way == C_BY_REFERENCE;
    return passing;
}

#define EIGHT_FROM(reg)                                                                           \
    {                                                                                             \
        REGISTERS_IN_BANK, { reg, reg + 1, reg + 2, reg + 3, reg + 4, reg + 5, reg + 6, reg + 7 } \
    }

static const CallingConvention plain = {
    .arguments = {[BANK_GENERAL] = EIGHT_FROM(A0), [BANK_VECTOR] = EIGHT_FROM(FA0)},
    .results = {[BANK_GENERAL] = {MOST_RESULTS, {A0, A1}}, [BANK_VECTOR] = {MOST_RESULTS, {FA0, FA1}}},
    .sret_register = NO_REGISTER,
    .nest_register = T2,
    .swiftself_register = NO_REGISTER,
    .count_register = NO_REGISTER,
    .preserved = CALLEE_SAVED,
    .place_argument = place_argument,
    .place_result = place_result,
    .passes_indirectly = passes_indirectly,
    .variadics = &variadics,
    .classify = classify,
};

static const KnownConvention conventions[] = {
    {CONVENTION_C, &plain},
    {CONVENTION_FAST, &plain},
    {CONVENTION_COLD, &plain},
    {0},
};

const Abi rv_abi = {
    .conventions = conventions,
    .extends_bits = true,
    .passes_float_bits = true,
    .most_words = 2,
    .landing_registers = {A0, A1},
    .tail_call_register = T1,
    .call_clobbers = ~(CALLEE_SAVED | FIXED_REGISTERS),
};

static void select_call(MInst *inst, const Inst *callee, const Signature *signature) {
    if (!callee) {
        inst->op = signature->is_tail ? RV_TAIL_INDIRECT : RV_CALL_INDIRECT;
        return;
    }
    inst->op = signature->is_tail ? RV_TAIL : RV_CALL;
    bool is_through_got = callee->attribute == ACCESS_GOT && signature->through_got;
    inst->ref = with_modifier(callee->ref, is_through_got ? MODIFIER_GOT : 0);
}

const Selection rv_selection = {
    .select = rv_select,
    .select_address = rv_mode_address,
    .select_call = select_call,
    .return_opcode = RV_RET,
    .jump_opcode = RV_J,
};
