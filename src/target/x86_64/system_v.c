/* The System V calling convention, and the variants that LLVM has of it. */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

enum { GENERAL_ARGUMENTS = 6, VECTOR_ARGUMENTS = 8, WORD = 8, WIDEST_VARIADIC_BITS = 128 };

static void place_on_stack(Placement *placement, Passing *passing) {
    bool is_copy = passing->flags & ATTR_BYVAL;
    uint64_t size = is_copy ? passing->size : round_up_to_power_of_two(store_size(passing->type));
    uint64_t alignment = MAX(WORD, MAX(passing->alignment, is_copy ? 0 : size));
    give_stack(placement, passing, MAX(size, 1), alignment);
    placement->signature->stack_alignment = MAX(placement->signature->stack_alignment, (uint32_t)alignment);
}

/* Whether the piece is the bits of a float or a double, on a CPU with the x87 but no SSE. */
static bool is_for_x87(const Placement *placement, const Passing *passing) {
    return (passing->float_bytes == sizeof(float) || passing->float_bytes == sizeof(double)) &&
           has_features(placement->function, X86_HAS_X87);
}

/* Integers and vectors fill their own registers in order, and the rest go on the stack. An i128, which alone has an
 * alignment on the first of two pieces, takes two registers or none. */
static uint32_t place_argument(Placement *placement, Passing *passing) {
    Type type = passing->type;
    if (passing->float_bytes) passing->alignment = 0; /* the bits of an fp128 are two words like any others */
    bool starts_i128 = passing->pieces == 2 && !passing->is_piece && passing->alignment && is_scalar_int(type);
    if (starts_i128 && registers_left(placement, BANK_GENERAL) < 2) {
        place_on_stack(placement, passing);
        place_on_stack(placement, passing + 1);
        return 2;
    }
    bool needs_stack = passing->flags & ATTR_BYVAL || type == TYPE_F80 || is_for_x87(placement, passing) ||
                       (placement->signature->is_variadic && total_bits(type) > WIDEST_VARIADIC_BITS);
    bool has_register = false;
    if (!needs_stack) has_register = give_register(placement, bank_of(type), passing);
    if (!has_register) place_on_stack(placement, passing);
    return 1;
}

/* A narrow integer takes only C's registers, which lie among the others. */
static uint32_t place_without_preserving(Placement *placement, Passing *passing) {
    enum { FIRST_OF_C = 4 };
    if (is_for_x87(placement, passing)) return place_argument(placement, passing);
    bool is_narrow = is_narrow_int(passing);
    unsigned count = is_narrow ? GENERAL_ARGUMENTS : placement->banks[BANK_GENERAL].count;
    bool has_register = place_in_any_general(placement, is_narrow ? FIRST_OF_C : 0, count, passing);
    return has_register ? 1 : place_argument(placement, passing);
}

/* GHC's arguments are the registers of its own machine. None goes on the stack. */
static uint32_t place_for_ghc(Placement *placement, Passing *passing) {
    bool is_plain = !(passing->flags & (ATTR_BYVAL | ATTR_ZEROEXT | ATTR_SIGNEXT)) && passing->type != TYPE_F80 &&
                    !is_for_x87(placement, passing);
    if (!is_plain || !place_in_bank(placement, passing)) refuse_argument(placement, passing);
    return 1;
}

/* LLVM's __regcall has no rule for 16-bit floats, so they get only the first `most` registers, as in C. */
static bool place_in_regcall_bank(Placement *placement, Passing *passing, unsigned most) {
    bool is_half = is_float(passing->type) && type_bits(passing->type) == 16;
    return !(is_half && placement->taken[BANK_VECTOR] >= most) && place_in_bank(placement, passing);
}

/* __regcall has one long double on the x87's stack, and lets an i128 lie partly in memory. */
static uint32_t place_for_regcall(Placement *placement, Passing *passing) {
    if (is_for_x87(placement, passing)) refuse_argument(placement, passing);
    if (passing->type == TYPE_F80 && !placement->stacked) {
        passing->reg = STACKED_REGISTER;
        placement->stacked++;
        return 1;
    }
    bool is_copy = passing->flags & ATTR_BYVAL;
    if (!is_copy) passing->alignment = 0;
    if (is_copy || passing->type == TYPE_F80 || !place_in_regcall_bank(placement, passing, VECTOR_ARGUMENTS))
        place_on_stack(placement, passing);
    return 1;
}

static bool place_regcall_result(Placement *placement, Passing *passing) {
    if (passing->type == TYPE_F80 || is_for_x87(placement, passing)) return x86_place_result(placement, passing);
    return place_in_regcall_bank(placement, passing, x86_sysv64.results[BANK_VECTOR].count);
}

/* C uses two registers of each kind. LLVM, for other languages, goes on to a third integer, four vectors, and the x87
 * stack for further floats. On Windows a long double comes back in memory, whatever the convention. */
bool x86_place_result(Placement *placement, Passing *passing) {
    enum { C_RESULTS = 2, FAST_SCALAR_RESULTS = 3, STACKED_RESULTS = 2 };
    unsigned vectors = placement->taken[BANK_VECTOR];
    Convention convention = placement->signature->convention;
    unsigned most_scalars =
        convention == CONVENTION_FAST || convention == CONVENTION_TAIL ? FAST_SCALAR_RESULTS : C_RESULTS;
    bool is_scalar = passing->type == TYPE_F32 || passing->type == TYPE_F64;
    if (UNLIKELY(passing->float_bytes) && is_for_x87(placement, passing))
        fail(placement->function->trap, "a float or a double cannot be returned with the x87 but no SSE");
    if (passing->type == TYPE_F80 && is_for_windows(placement->function)) return false;
    if (passing->type == TYPE_F80 || (is_scalar && vectors >= most_scalars)) {
        passing->reg = STACKED_REGISTER;
        placement->stacked++;
        return placement->stacked <= STACKED_RESULTS;
    }
    if (passing->type == TYPE_F128 && vectors >= C_RESULTS) return false;
    return place_in_bank(placement, passing);
}

/* A variadic function stores its argument registers in a save area. A va_list walks through that, and then the stack:
 *
 *     va_list     0  offset of the next general register       save area     0  rdi, rsi, rdx, rcx, r8, r9
 *                 4  offset of the next vector register                     48  xmm0 to xmm7
 *                 8  address of the next argument on the stack
 *                16  address of the save area
 */
enum { GENERAL_OFFSET = 0, VECTOR_OFFSET = 4, STACK_ADDRESS = 8, AREA_ADDRESS = 16, VA_LIST_SIZE = 24 };
enum {
    VECTOR_SIZE = 16,
    GENERAL_AREA_SIZE = WORD * GENERAL_ARGUMENTS,
    SAVE_AREA_SIZE = GENERAL_AREA_SIZE + VECTOR_SIZE * VECTOR_ARGUMENTS
};

static void start_list(Builder *b, Value list) {
    const Signature *named = b->function->signature;
    int64_t next_general = WORD * (int64_t)named->registers_taken[BANK_GENERAL];
    int64_t next_vector = GENERAL_AREA_SIZE + VECTOR_SIZE * (int64_t)named->registers_taken[BANK_VECTOR];
    build_store(b, build_int(b, TYPE_I32, next_general), list, GENERAL_OFFSET, TEMPORARY_ACCESS);
    build_store(b, build_int(b, TYPE_I32, next_vector), list, VECTOR_OFFSET, TEMPORARY_ACCESS);
    build_store(b, build_frame_address(b, INCOMING_SLOT, named->stack_size), list, STACK_ADDRESS, TEMPORARY_ACCESS);
    build_store(b, build_variadic_area(b), list, AREA_ADDRESS, TEMPORARY_ACCESS);
}

/* va_arg, without a branch: both places are worked out, and selects pick one. */
static Value next_argument(Builder *b, Type type, Value list) {
    bool is_general = is_scalar_int(type);
    int64_t size = (int64_t)round_up_to_power_of_two(MAX(store_size(type), WORD));
    uint64_t field = is_general ? GENERAL_OFFSET : VECTOR_OFFSET;
    if (size > VECTOR_SIZE)
        fail(b->function->trap, "va_arg of %s is not supported", type_name(b->function->arena, type));
    Value stack = build_load(b, TYPE_I64, list, STACK_ADDRESS, TEMPORARY_ACCESS);
    Value address = stack;
    if (size > WORD) address = build_with_int(b, OP_AND, build_offset(b, stack, size - 1), -size);
    Value after = build_offset(b, address, size);
    if (type != TYPE_F80) {
        int64_t step = is_general ? size : VECTOR_SIZE;
        Value offset = build_load(b, TYPE_I32, list, field, aligned_to(4));
        Value is_saved =
            build_compare_int(b, ICMP_ULE, offset, (is_general ? GENERAL_AREA_SIZE : SAVE_AREA_SIZE) - step);
        Value saved = build_binary(b, OP_ADD, build_load(b, TYPE_I64, list, AREA_ADDRESS, TEMPORARY_ACCESS),
                                   build_convert(b, OP_ZEXT, TYPE_I64, offset));
        build_store(b, build_select(b, is_saved, build_with_int(b, OP_ADD, offset, step), offset), list, field,
                    aligned_to(4));
        address = build_select(b, is_saved, saved, address);
        after = build_select(b, is_saved, stack, after);
    }
    build_store(b, after, list, STACK_ADDRESS, TEMPORARY_ACCESS);
    return build_load(b, type, address, 0, TEMPORARY_ACCESS);
}

static const VariadicModel variadics = {
    .saved_types = {[BANK_GENERAL] = TYPE_I64, [BANK_VECTOR] = TYPE_F128},
    .bank_offsets = {[BANK_GENERAL] = 0, [BANK_VECTOR] = GENERAL_AREA_SIZE},
    .area_size = SAVE_AREA_SIZE,
    .area_alignment = VECTOR_SIZE,
    .obeys_noimplicitfloat = true,
    .forwarded_register = RAX,
    .forwarded_type = TYPE_I32,
    .list_size = VA_LIST_SIZE,
    .list_alignment = WORD,
    .start_list = start_list,
    .next_argument = next_argument,
};

/* What one eightbyte of a small struct travels as: an integer if it holds any, and else its floats. Void for none. */
static Type eightbyte_type(const SourceType *type, const Leaf *leaves, uint64_t start) {
    Type found = TYPE_VOID;
    for (const Leaf *leaf = leaves; leaf < leaves + type->leaves; leaf++) {
        if (leaf->offset >= start + WORD || leaf->offset + store_size(leaf->type) <= start) continue;
        if (!is_float(leaf->type))
            return int_type(8 * (unsigned)round_up_to_power_of_two(MIN(type->size - start, WORD)));
        if (found || leaf->offset != start)
            found = leaf->type == TYPE_F32 ? vector_of(TYPE_F32, 2) : TYPE_F64;
        else
            found = leaf->type;
    }
    return found;
}

/* The psABI's classes, section 3.2.3. C_BY_VALUE stands for MEMORY. */
static CPassing split_struct(const SourceType *type, const Leaf *leaves) {
    CPassing passing = {.way = C_IN_PIECES};
    if (type->size > 2 * WORD) return (CPassing){.way = C_BY_VALUE};
    for (const Leaf *leaf = leaves; leaf < leaves + type->leaves; leaf++)
        if (leaf->offset % round_up_to_power_of_two(store_size(leaf->type))) return (CPassing){.way = C_BY_VALUE};
    if (type->leaves == 1 && store_size(leaves->type) > WORD && !is_scalar_int(leaves->type)) {
        add_c_piece(&passing, leaves->type, 0);
        return passing;
    }
    for (uint64_t start = 0; start < type->size; start += WORD) {
        Type piece = eightbyte_type(type, leaves, start);
        if (piece) add_c_piece(&passing, piece, start);
    }
    return passing;
}

/* A struct takes registers only where there are enough for all of it. */
static CPassing classify(CSignatureState *state, const SourceType *type, const Leaf *leaves) {
    CPassing passing = {.way = C_AS_IT_IS, .is_extended = true};
    if (is_aggregate(type))
        passing = split_struct(type, leaves);
    else
        add_c_piece(&passing, without_pointers(type->type), 0);
    if (state->is_result) {
        if (passing.way == C_BY_VALUE) passing.way = C_BY_REFERENCE;
        state->taken[BANK_GENERAL] = passing.way == C_BY_REFERENCE;
        return passing;
    }
    unsigned taken[BANK_COUNT] = {state->taken[BANK_GENERAL], state->taken[BANK_VECTOR]};
    for (unsigned i = 0; i < passing.count; i++)
        taken[bank_of(passing.pieces[i].type)] += passing.pieces[i].type == TYPE_I128 ? 2 : 1;
    bool fits = passing.way != C_BY_VALUE && passing.pieces[0].type != TYPE_F80 &&
                taken[BANK_GENERAL] <= GENERAL_ARGUMENTS && taken[BANK_VECTOR] <= VECTOR_ARGUMENTS;
    if (fits) memcpy(state->taken, taken, sizeof taken);
    if (fits || !is_aggregate(type)) return passing;
    return (CPassing){.way = C_BY_VALUE, .alignment = (uint32_t)MAX(type->alignment, WORD)};
}

#define EIGHT_VECTORS(reg) reg, reg + 1, reg + 2, reg + 3, reg + 4, reg + 5, reg + 6, reg + 7
#define C_VECTORS                                 \
    {                                             \
        VECTOR_ARGUMENTS, { EIGHT_VECTORS(XMM0) } \
    }
#define COMMON_RULES                                                                  \
    .results = RESULT_REGISTERS, .sret_register = NO_REGISTER, .count_register = RAX, \
    .place_result = x86_place_result, .variadics = &variadics
/* Most variants place their arguments as C does. */
#define PLACES                                                                                                       \
    COMMON_RULES, .arguments = {{GENERAL_ARGUMENTS, {RDI, RSI, RDX, RCX, R8, R9}}, C_VECTORS}, .nest_register = R10, \
                  .swiftself_register = R13, .place_argument = place_argument
#define OWN_PLACES \
    COMMON_RULES, .nest_register = NO_REGISTER, .swiftself_register = NO_REGISTER, .refuses_variadics = true
#define ALL_BUT(reg) (GENERAL_REGISTERS & ~REG_BIT(RSP) & ~REG_BIT(reg))

const CallingConvention x86_sysv64 = {PLACES, .preserved = CALLEE_SAVED, .classify = classify};
static const CallingConvention cold = {PLACES, .preserved = ALL_BUT(RAX) | NEAR_VECTORS, .refuses_musttail = true};
static const CallingConvention preserve_most = {PLACES, .preserved = ALL_BUT(R11), .refuses_musttail = true};
static const CallingConvention preserve_all = {PLACES, .preserved = ALL_BUT(R11) | NEAR_VECTORS,
                                               .refuses_musttail = true};
static const CallingConvention fast = {PLACES, .preserved = CALLEE_SAVED, .popping = POPS_WITH_TAILCALLOPT,
                                       .classify = classify};
static const CallingConvention tail = {PLACES, .preserved = CALLEE_SAVED, .popping = POPS_ALWAYS};
static const CallingConvention preserve_none = {
    OWN_PLACES,
    .arguments = {{12, {R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX}}, C_VECTORS},
    .preserved = REG_BIT(RBP),
    .place_argument = place_without_preserving,
};
static const CallingConvention ghc = {
    OWN_PLACES,
    .arguments = {{10, {R13, RBP, R12, RBX, R14, RSI, RDI, R8, R9, R15}},
                  {6, {XMM0 + 1, XMM0 + 2, XMM0 + 3, XMM0 + 4, XMM0 + 5, XMM0 + 6}}},
    .popping = POPS_WITH_TAILCALLOPT,
    .place_argument = place_for_ghc,
};

#define REGCALL_REGISTERS                                            \
    {                                                                \
        {11, {RAX, RCX, RDX, RDI, RSI, R8, R9, R12, R13, R14, R15}}, \
            {16, {EIGHT_VECTORS(XMM0), EIGHT_VECTORS(XMM0 + 8)}},    \
    }
static const CallingConvention regcall = {
    .arguments = REGCALL_REGISTERS,
    .results = REGCALL_REGISTERS,
    .sret_register = NO_REGISTER,
    .nest_register = NO_REGISTER,
    .swiftself_register = NO_REGISTER,
    .preserved = CALLEE_SAVED | (NEAR_VECTORS & NEAR_VECTORS << VECTOR_ARGUMENTS),
    .uses_up_arguments = true,
    .refuses_musttail = true,
    .refuses_variadics = true,
    .packs_masks = true,
    .place_argument = place_for_regcall,
    .place_result = place_regcall_result,
    .variadics = &variadics,
};

#define EVERY_REGISTER ((GENERAL_REGISTERS & ~REG_BIT(RSP)) | VECTOR_REGISTERS | MASK_REGISTERS)
static const CallingConvention keeps_all = {PLACES, .preserved = EVERY_REGISTER, .refuses_musttail = true};

/* frame.c draws where these two are. */
static uint32_t place_for_interrupt(Placement *placement, Passing *passing) {
    ptrdiff_t position = passing - placement->signature->arguments.items;
    bool is_expected = position ? position == 1 && passing->type == TYPE_I64 : passing->flags & ATTR_BYVAL;
    if (!is_expected || placement->signature->is_variadic || placement->signature->results.count)
        fail(placement->function->trap,
             "an interrupt handler takes a byval frame and perhaps an i64, and returns void");
    passing->reg = NO_REGISTER;
    passing->offset = position ? 0 : WORD;
    placement->signature->stack_size = 2 * WORD;
    return 1;
}

static const CallingConvention interrupt = {.sret_register = NO_REGISTER,
                                            .nest_register = NO_REGISTER,
                                            .swiftself_register = NO_REGISTER,
                                            .preserved = EVERY_REGISTER,
                                            .refuses_musttail = true,
                                            .place_argument = place_for_interrupt,
                                            .place_result = x86_place_result,
                                            .variadics = &variadics};

static const KnownConvention conventions[] = {
    {CONVENTION_C, &x86_sysv64},
    {CONVENTION_FAST, &fast},
    {CONVENTION_TAIL, &tail},
    {CONVENTION_PRESERVE_NONE, &preserve_none},
    {CONVENTION_GHC, &ghc},
    {CONVENTION_SYSV64, &x86_sysv64},
    {CONVENTION_COLD, &cold},
    {CONVENTION_PRESERVE_MOST, &preserve_most},
    {CONVENTION_PRESERVE_ALL, &preserve_all},
    {CONVENTION_WIN64, &x86_win64},
    {CONVENTION_INTERRUPT, &interrupt},
    {CONVENTION_KEEPS_ALL, &keeps_all},
    {CONVENTION_REGCALL, &regcall},
    /* In 64-bit code these three are C's. */
    {CONVENTION_STDCALL, &x86_sysv64},
    {CONVENTION_FASTCALL, &x86_sysv64},
    {CONVENTION_THISCALL, &x86_sysv64},
    {0},
};

const Abi x86_system_v = {
    .conventions = conventions,
    .returns_sret = true,
    .has_eh_return = true,
    .float_features = X86_HAS_SSE,
    .landing_registers = {RAX, RDX},
    .tail_call_register = R11,
    .spare_call_register = R10,
    .call_clobbers = (GENERAL_REGISTERS | VECTOR_REGISTERS | MASK_REGISTERS) & ~CALLEE_SAVED & ~REG_BIT(RSP),
};
