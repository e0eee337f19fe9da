/* The calling convention of Linux with musl. Every type travels in the general registers. */
#include "legalize/rules.h"
#include "target/hexagon/hexagon.h"

enum { ARGUMENT_REGISTERS = 6, WORD = 4, PAIR_SIZE = 8 };

static unsigned words_of(const Passing *passing) { return store_size(passing->type) > WORD ? 2 : 1; }

static bool give_words(Placement *placement, Passing *passing) {
    if (registers_left(placement, BANK_GENERAL) < words_of(passing)) return false;
    give_register(placement, BANK_GENERAL, passing);
    placement->taken[BANK_GENERAL] += words_of(passing) - 1;
    return true;
}

/* A pair, or a value in several pieces, starts at an even register. The one that it skips stays empty. */
static uint32_t place_argument(Placement *placement, Passing *passing) {
    if (passing->flags & ATTR_BYVAL) {
        give_stack(placement, passing, MAX(passing->size, PAIR_SIZE), MAX(passing->alignment, 1));
        placement->signature->stack_alignment = MAX(placement->signature->stack_alignment, passing->alignment);
        return 1;
    }
    uint64_t words = words_of(passing);
    if (words == 2 || (passing->pieces > 1 && !passing->is_piece))
        placement->taken[BANK_GENERAL] = (uint8_t)align_up(placement->taken[BANK_GENERAL], 2);
    if (!give_words(placement, passing)) give_stack(placement, passing, WORD * words, WORD * words);
    return 1;
}

/* LLVM returns a short vector of i1 in memory. */
static bool place_result(Placement *placement, Passing *passing) {
    return !passing->is_short_mask && give_words(placement, passing);
}

static void select_call(MInst *inst, const Inst *callee, const Signature *signature) {
    if (!callee) {
        inst->op = signature->is_tail ? HEX_TAIL_INDIRECT : HEX_J2_CALLR;
        return;
    }
    inst->op = signature->is_tail ? HEX_TAIL : HEX_J2_CALL;
    inst->ref = callee->ref;
}

/* A va_list has the addresses of the next saved register, of the end of those, and of the next argument on the stack.
 */
enum { NEXT_SAVED = 0, SAVED_END = 4, NEXT_STACKED = 8, VA_LIST_SIZE = 12, SAVE_AREA_SIZE = WORD * ARGUMENT_REGISTERS };

static Value load_aligned_address(Builder *b, Value list, uint64_t field, int64_t alignment) {
    return build_with_int(
        b, OP_AND, build_offset(b, build_load(b, TYPE_I32, list, field, aligned_to(4)), alignment - 1), -alignment);
}

static Value next_argument(Builder *b, Type type, Value list) {
    int64_t size = total_bits(type) > 32 ? PAIR_SIZE : WORD;
    if (total_bits(type) > 64)
        fail(b->function->trap, "va_arg of %s is not supported", type_name(b->function->arena, type));
    Value saved = load_aligned_address(b, list, NEXT_SAVED, size);
    Value stacked = load_aligned_address(b, list, NEXT_STACKED, size);
    Value is_saved = build_compare(b, ICMP_ULT, saved, build_load(b, TYPE_I32, list, SAVED_END, aligned_to(4)));
    Value address = build_select(b, is_saved, saved, stacked);
    Value after = build_offset(b, address, size);
    build_store(b, build_select(b, is_saved, build_load(b, TYPE_I32, list, NEXT_STACKED, aligned_to(4)), after), list,
                NEXT_STACKED, aligned_to(4));
    build_store(b, after, list, NEXT_SAVED, aligned_to(4));
    return build_load(b, type, address, 0, aligned_to((uint64_t)size));
}

static void start_list(Builder *b, Value list) {
    const Signature *named = b->function->signature;
    build_store(
        b, build_frame_address(b, b->function->variadic_slot, WORD * (int64_t)named->registers_taken[BANK_GENERAL]),
        list, NEXT_SAVED, aligned_to(4));
    build_store(b, build_frame_address(b, b->function->variadic_slot, SAVE_AREA_SIZE), list, SAVED_END, aligned_to(4));
    build_store(b, build_frame_address(b, INCOMING_SLOT, named->stack_size), list, NEXT_STACKED, aligned_to(4));
}

static const VariadicModel variadics = {
    .saved_types = {[BANK_GENERAL] = TYPE_I32},
    .area_size = SAVE_AREA_SIZE,
    .area_alignment = PAIR_SIZE,
    .forwarded_register = NO_REGISTER,
    .list_size = VA_LIST_SIZE,
    .list_alignment = WORD,
    .start_list = start_list,
    .next_argument = next_argument,
};

/* Counts the registers for a value as clang does, which leaves out that of a hidden result. False where it has none. */
static bool take_c_registers(CSignatureState *state, uint64_t size) {
    unsigned *taken = &state->taken[BANK_GENERAL];
    unsigned end = size <= WORD ? *taken + 1 : (unsigned)align_up(*taken, 2) + 2;
    *taken = MIN(end, ARGUMENT_REGISTERS);
    return end <= ARGUMENT_REGISTERS;
}

/* A struct of up to eight bytes is an integer, but on the stack only if it is aligned as one. */
static CPassing classify(CSignatureState *state, const SourceType *type, const Leaf *leaves) {
    (void)leaves;
    if (!is_aggregate(type) && type->size > PAIR_SIZE) return (CPassing){.way = C_UNKNOWN};
    CPassing by_value = {.way = state->is_result ? C_BY_REFERENCE : C_BY_VALUE, .alignment = (uint32_t)type->alignment};
    CPassing passing = {.way = C_IN_PIECES};
    if (type->size > PAIR_SIZE) return by_value;
    if (!type->size) return passing;
    bool has_registers = state->is_result || take_c_registers(state, type->size);
    if (!is_aggregate(type)) return (CPassing){.way = C_AS_IT_IS, .is_extended = true};
    if (!has_registers && type->size > type->alignment) return by_value;
    add_c_piece(&passing, int_type(8 * (unsigned)round_up_to_power_of_two(type->size)), 0);
    return passing;
}

static const CallingConvention plain = {
    .classify = classify,
    .arguments = {[BANK_GENERAL] = {ARGUMENT_REGISTERS, {R0, R0 + 1, R0 + 2, R0 + 3, R0 + 4, R0 + 5}}},
    .results = {[BANK_GENERAL] = {2, {R0, R1}}},
    .sret_register = NO_REGISTER,
    .nest_register = NO_REGISTER,
    .swiftself_register = NO_REGISTER,
    .count_register = NO_REGISTER,
    .preserved = CALLEE_SAVED,
    .place_argument = place_argument,
    .place_result = place_result,
    .variadics = &variadics,
};

static const KnownConvention conventions[] = {
    {CONVENTION_C, &plain},
    {CONVENTION_FAST, &plain},
    {CONVENTION_COLD, &plain},
    {0},
};

const Abi hex_abi = {
    .conventions = conventions,
    .variadic_environment = "musl",
    .extends_bits = true,
    .promotes_bfloat = true,
    .spreads_masks = true,
    .landing_registers = {R0, R1},
    .tail_call_register = R14,
    .call_clobbers = (REG_BIT(R16) - 1) | PREDICATE_REGISTERS,
};

const Selection hex_selection = {
    .select = hex_select,
    .select_address = hex_mode_address,
    .select_by_hand = hex_select_instruction,
    .select_call = select_call,
    .return_opcode = HEX_RETURN,
    .jump_opcode = HEX_J2_JUMP,
};
