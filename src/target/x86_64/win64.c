/* The calling convention of Windows. Each argument has a position, and eight bytes of the stack for it. The first four
 * travel in the general or the vector register of their position instead, and the callee may store them in that room.
 */
#include "legalize/rules.h"
#include "target/x86_64/windows.h"

enum { WORD = 8, REGISTER_POSITIONS = 4, FIRST_PRESERVED_VECTOR = 6 };
#define PRESERVED_VECTORS (NEAR_VECTORS & NEAR_VECTORS << FIRST_PRESERVED_VECTOR)
#define PRESERVED (CALLEE_SAVED | REG_BIT(RSI) | REG_BIT(RDI) | PRESERVED_VECTORS)

/* A variadic callee looks for every argument in the general register. */
static uint32_t place_argument(Placement *placement, Passing *passing) {
    if (UNLIKELY(passing->float_bytes) && has_features(placement->function, X86_HAS_X87))
        refuse_argument(placement, passing);
    unsigned position = placement->taken[BANK_GENERAL];
    give_stack(placement, passing, WORD, WORD);
    bool has_register = give_register(placement, BANK_GENERAL, passing);
    passing->shadow_reg = NO_REGISTER;
    if (!has_register || is_int(passing->type)) return 1;
    if (placement->signature->is_variadic) passing->shadow_reg = passing->reg;
    passing->reg = placement->banks[BANK_VECTOR].items[position];
    return 1;
}

static bool passes_indirectly(const Passing *passing) {
    if (passing->flags & ATTR_BYVAL) return true;
    if (is_vector(passing->type)) return type_lanes(passing->type) > 1;
    return is_float(passing->type) && store_size(passing->type) > WORD;
}

/* A va_list is the address of the next argument. */
static void start_list(Builder *b, Value list) {
    const Signature *named = b->function->signature;
    unsigned positions = named->registers_taken[BANK_GENERAL];
    int64_t offset = positions < REGISTER_POSITIONS ? WORD * positions : named->stack_size;
    build_store(b, build_frame_address(b, INCOMING_SLOT, offset), list, 0, TEMPORARY_ACCESS);
}

static const VariadicModel variadics = {
    .saved_types = {[BANK_GENERAL] = TYPE_I64},
    .forwarded_register = NO_REGISTER,
    .shares_positions = true,
    .list_size = WORD,
    .list_alignment = WORD,
    .start_list = start_list,
    .next_argument = next_word_argument,
};

/* A struct travels as an integer if it has the size of one, and anything else beyond a word by reference. But vectors
 * and i128 come back in a vector register. */
static CPassing classify(CSignatureState *state, const SourceType *type, const Leaf *leaves) {
    (void)leaves;
    if (type->type == TYPE_F128) return (CPassing){.way = C_UNKNOWN};
    if (!is_aggregate(type) && (type->size <= WORD || is_vector(type->type)))
        return (CPassing){.way = C_AS_IT_IS, .is_extended = type->type == TYPE_I1};
    CPassing passing = {.way = C_IN_PIECES};
    if (type->type == TYPE_I128 && state->is_result)
        add_c_piece(&passing, vector_of(TYPE_I64, 2), 0);
    else if (type->size <= WORD && is_power_of_two(type->size))
        add_c_piece(&passing, int_type(8 * (unsigned)type->size), 0);
    else
        passing.way = C_BY_REFERENCE;
    return passing;
}

const CallingConvention x86_win64 = {
    .classify = classify,
    .arguments = {[BANK_GENERAL] = {REGISTER_POSITIONS, {RCX, RDX, R8, R9}},
                  [BANK_VECTOR] = {REGISTER_POSITIONS, {XMM0, XMM0 + 1, XMM0 + 2, XMM0 + 3}}},
    .results = RESULT_REGISTERS,
    .sret_register = NO_REGISTER,
    .nest_register = R10,
    .swiftself_register = NO_REGISTER,
    .count_register = NO_REGISTER,
    .preserved = PRESERVED,
    .least_stack_size = WORD * REGISTER_POSITIONS,
    .place_argument = place_argument,
    .place_result = x86_place_result,
    .passes_indirectly = passes_indirectly,
    .variadics = &variadics,
};

/* The conventions that preserve other registers are left out, System V's too. */
static const KnownConvention conventions[] = {
    {CONVENTION_C, &x86_win64},
    {CONVENTION_FAST, &x86_win64},
    {CONVENTION_WIN64, &x86_win64},
    {CONVENTION_STDCALL, &x86_win64},
    {CONVENTION_FASTCALL, &x86_win64},
    {CONVENTION_THISCALL, &x86_win64},
    {0},
};

const Abi x86_windows_abi = {
    .conventions = conventions,
    .returns_sret = true,
    .landing_registers = {RAX, RDX},
    .tail_call_register = R11,
    .call_clobbers = (GENERAL_REGISTERS | VECTOR_REGISTERS | MASK_REGISTERS) & ~PRESERVED & ~REG_BIT(RSP),
    .partly_preserved = PRESERVED_VECTORS,
    .preserved_bytes = 16,
    .runtime_i128 = VECTOR_TYPE(TYPE_I64, 2),
};
