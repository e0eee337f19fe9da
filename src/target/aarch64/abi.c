/* The calling convention: AAPCS64 with its variadic lists, and the variants that LLVM has of it. */
#include "legalize/rules.h"
#include "target/aarch64/neon.h"

#include <assert.h>

enum { ARGUMENT_REGISTERS = 8, WORD = 8, VECTOR_SIZE = 16, LARGEST_ALIGNMENT = 16 };

/* How many pieces from this one on must stay together: those of an array of one type, if they are words or belong in
 * vector registers. Otherwise 0. */
static uint32_t group_size(const PassingVector *passings, const Passing *first) {
    uint64_t size = (uint64_t)first->array_length * first->pieces;
    if (!size || first->is_piece || size > passings->count - (uint32_t)(first - passings->items)) return 0;
    if (is_scalar_int(first->type) && first->type != TYPE_I64) return 0;
    for (uint32_t i = first->pieces; i < size; i++) {
        const Passing *other = &first[i];
        bool is_alike =
            other->type == first->type && other->pieces == first->pieces && other->float_bytes == first->float_bytes;
        if (!is_alike || other->array_length) return 0;
    }
    return (uint32_t)size;
}

/* The members of a group lie side by side. */
static void place_on_stack(Placement *placement, Passing *first, uint32_t count, uint64_t alignment) {
    uint64_t size = MAX(store_size(first->type), is_scalar_int(first->type) ? 4 : 2);
    if (first->flags & ATTR_BYVAL) size = MAX(first->size, 1);
    assert(count >= 1);
    give_stack(placement, first, size, MAX(alignment, WORD));
    for (uint32_t i = 1; i < count; i++) give_stack(placement, &first[i], size, 1);
}

/* General and vector registers each fill in order, and what does not fit uses up its kind. An integer in several
 * pieces, outside a group, starts in an even register. Returns how many passings it has placed. */
static uint32_t place_argument(Placement *placement, Passing *passing) {
    if (passing->flags & ATTR_BYVAL) {
        place_on_stack(placement, passing, 1, passing->alignment);
        return 1;
    }
    Bank bank = bank_of(passing->type);
    uint32_t grouped = group_size(&placement->signature->arguments, passing);
    uint32_t count = MAX(grouped, 1);
    bool is_split = passing->type == TYPE_I64 && passing->pieces > 1 && !passing->is_piece;
    if (is_split && !grouped) placement->taken[bank] = (uint8_t)align_up(placement->taken[bank], 2);
    if (count <= registers_left(placement, bank)) {
        for (uint32_t i = 0; i < count; i++) give_register(placement, bank, &passing[i]);
        return count;
    }
    placement->taken[bank] = placement->banks[bank].count;
    uint64_t alignment = MIN(MAX(passing->alignment, store_size(passing->type)), LARGEST_ALIGNMENT);
    place_on_stack(placement, passing, count, is_split ? LARGEST_ALIGNMENT : alignment);
    return count;
}

/* A narrow integer that stands alone takes only C's registers, which lie among the others. */
static uint32_t place_without_preserving(Placement *placement, Passing *passing) {
    enum { FIRST_OF_C = 9 };
    bool is_narrow = is_narrow_int(passing) && !passing->is_member && !passing->float_bytes;
    unsigned count = is_narrow ? ARGUMENT_REGISTERS : placement->banks[BANK_GENERAL].count;
    bool has_register = place_in_any_general(placement, is_narrow ? FIRST_OF_C : 0, count, passing);
    if (has_register && a64_fixed_registers(placement->function) & REG_BIT(passing->reg))
        refuse_argument(placement, passing);
    return has_register ? 1 : place_argument(placement, passing);
}

/* GHC's arguments are the registers of its own machine: four floats, four doubles and two vectors besides the words. */
static uint32_t place_for_ghc(Placement *placement, Passing *passing) {
    enum { FLOATS = 0, DOUBLES = 4, VECTORS = 8, END = 10 };
    if (passing->flags & (ATTR_BYVAL | ATTR_ZEROEXT | ATTR_SIGNEXT)) refuse_argument(placement, passing);
    unsigned bits = total_bits(passing->type);
    bool is_placed = false;
    if (is_scalar_int(passing->type))
        is_placed = give_register(placement, BANK_GENERAL, passing);
    else if (bits == 32)
        is_placed = give_free_register(placement, BANK_VECTOR, FLOATS, DOUBLES - FLOATS, passing);
    else if (bits == 64)
        is_placed = give_free_register(placement, BANK_VECTOR, DOUBLES, VECTORS - DOUBLES, passing);
    else if (bits == 128)
        is_placed = give_free_register(placement, BANK_VECTOR, VECTORS, END - VECTORS, passing);
    if (!is_placed || a64_fixed_registers(placement->function) & REG_BIT(passing->reg))
        refuse_argument(placement, passing);
    return 1;
}

/* In a variadic function of Windows, every float takes a general register, named or not. */
static uint32_t place_for_windows(Placement *placement, Passing *passing) {
    passing->fills_word = false;
    if (passing->flags & ATTR_BYVAL || !is_float(passing->type) || is_vector(passing->type) ||
        passing->type == TYPE_F128)
        return place_argument(placement, passing);
    uint32_t count = MAX(group_size(&placement->signature->arguments, passing), 1);
    if (count > registers_left(placement, BANK_GENERAL)) {
        placement->taken[BANK_GENERAL] = ARGUMENT_REGISTERS;
        place_on_stack(placement, passing, count, passing->alignment);
        return count;
    }
    for (uint32_t i = 0; i < count; i++) {
        give_register(placement, BANK_GENERAL, &passing[i]);
        fill_word(placement, &passing[i]);
    }
    return count;
}

static void select_call(MInst *inst, const Inst *callee, const Signature *signature) {
    if (!callee) {
        inst->op = signature->is_tail ? A64_TAIL_INDIRECT : A64_BLR;
        return;
    }
    inst->op = signature->is_tail ? A64_TAIL : A64_BL;
    bool is_through_got = callee->attribute == ACCESS_GOT && signature->through_got;
    inst->ref = with_modifier(callee->ref, is_through_got ? MODIFIER_GOT : 0);
}

/* The fields of a va_list. A variadic function saves its argument registers in one area, the general ones first. */
enum {
    STACK_ADDRESS = 0,   /* of the next argument on the stack */
    GENERAL_TOP = 8,     /* the end of the saved general registers */
    VECTOR_TOP = 16,     /* the end of the saved vector registers */
    GENERAL_OFFSET = 24, /* an i32, from the top to the next general register; negative while there is one */
    VECTOR_OFFSET = 28,  /* likewise */
    VA_LIST_SIZE = 32
};
enum {
    GENERAL_AREA_SIZE = WORD * ARGUMENT_REGISTERS,
    SAVE_AREA_SIZE = GENERAL_AREA_SIZE + VECTOR_SIZE * ARGUMENT_REGISTERS
};

static void start_list(Builder *b, Value list) {
    const Signature *named = b->function->signature;
    SlotId slot = b->function->variadic_slot;
    int64_t generals_left = ARGUMENT_REGISTERS - named->registers_taken[BANK_GENERAL];
    int64_t vectors_left =
        class_of(b->function, TYPE_F64) ? ARGUMENT_REGISTERS - named->registers_taken[BANK_VECTOR] : 0;
    build_store(b, build_frame_address(b, INCOMING_SLOT, named->stack_size), list, STACK_ADDRESS, TEMPORARY_ACCESS);
    build_store(b, build_frame_address(b, slot, GENERAL_AREA_SIZE), list, GENERAL_TOP, TEMPORARY_ACCESS);
    build_store(b, build_frame_address(b, slot, SAVE_AREA_SIZE), list, VECTOR_TOP, TEMPORARY_ACCESS);
    build_store(b, build_int(b, TYPE_I32, -generals_left * WORD), list, GENERAL_OFFSET, TEMPORARY_ACCESS);
    build_store(b, build_int(b, TYPE_I32, -vectors_left * VECTOR_SIZE), list, VECTOR_OFFSET, TEMPORARY_ACCESS);
}

/* `x` is a multiple of a word already. */
static Value round_up(Builder *b, Value x, int64_t size) {
    return size > WORD ? build_with_int(b, OP_AND, build_with_int(b, OP_ADD, x, size - 1), -size) : x;
}

/* Works out both places where the argument may be, and chooses between them without a branch. */
static Value next_argument(Builder *b, Type type, Value list) {
    bool is_general = is_scalar_int(type);
    int64_t size = (int64_t)round_up_to_power_of_two(MAX(store_size(type), WORD));
    if (size > VECTOR_SIZE || (!is_general && !class_of(b->function, type)))
        fail(b->function->trap, "va_arg of %s is not supported", type_name(b->function->arena, type));

    uint64_t offset_field = is_general ? GENERAL_OFFSET : VECTOR_OFFSET;
    Value offset = round_up(b, build_load(b, TYPE_I32, list, offset_field, aligned_to(4)), size);
    Value is_saved = build_compare_int(b, ICMP_SLT, offset, 0);
    Value top = build_load(b, TYPE_I64, list, is_general ? GENERAL_TOP : VECTOR_TOP, TEMPORARY_ACCESS);
    Value stack = build_load(b, TYPE_I64, list, STACK_ADDRESS, TEMPORARY_ACCESS);
    Value stacked = round_up(b, stack, size);

    Value next_offset = build_with_int(b, OP_ADD, offset, is_general ? size : VECTOR_SIZE);
    build_store(b, build_select(b, is_saved, next_offset, offset), list, offset_field, aligned_to(4));
    Value next_stack = build_offset(b, stacked, size);
    build_store(b, build_select(b, is_saved, stack, next_stack), list, STACK_ADDRESS, TEMPORARY_ACCESS);

    Value saved = build_binary(b, OP_ADD, top, build_convert(b, OP_SEXT, TYPE_I64, offset));
    return build_load(b, type, build_select(b, is_saved, saved, stacked), 0, TEMPORARY_ACCESS);
}

static const VariadicModel variadics = {
    .saved_types = {[BANK_GENERAL] = TYPE_I64, [BANK_VECTOR] = TYPE_F128},
    .bank_offsets = {[BANK_GENERAL] = 0, [BANK_VECTOR] = GENERAL_AREA_SIZE},
    .area_size = SAVE_AREA_SIZE,
    .area_alignment = LARGEST_ALIGNMENT,
    .forwarded_register = X8,
    .forwarded_type = TYPE_I64,
    .list_size = VA_LIST_SIZE,
    .list_alignment = WORD,
    .start_list = start_list,
    .next_argument = next_argument,
};

/* On Windows a va_list is the address of the next argument. The general registers are saved just below those on the
 * stack, where frame.c leaves room. */
static void start_windows_list(Builder *b, Value list) {
    const Signature *named = b->function->signature;
    int64_t left = ARGUMENT_REGISTERS - named->registers_taken[BANK_GENERAL];
    int64_t offset = left ? -left * WORD : named->stack_size;
    build_store(b, build_frame_address(b, INCOMING_SLOT, offset), list, 0, TEMPORARY_ACCESS);
}

/* As in llc, llvm.va_copy is for the platform's lists even here. Clang copies one of Windows by itself. */
static const VariadicModel windows_variadics = {
    .saved_types = {[BANK_GENERAL] = TYPE_I64},
    .bank_offsets = {[BANK_GENERAL] = -WINDOWS_SAVE_AREA_SIZE},
    .forwarded_register = NO_REGISTER,
    .list_size = VA_LIST_SIZE,
    .list_alignment = WORD,
    .start_list = start_windows_list,
    .next_argument = next_word_argument,
};

#define EIGHT_FROM(reg)                                                                            \
    {                                                                                              \
        ARGUMENT_REGISTERS, { reg, reg + 1, reg + 2, reg + 3, reg + 4, reg + 5, reg + 6, reg + 7 } \
    }
#define BANKS \
    { [BANK_GENERAL] = EIGHT_FROM(X0), [BANK_VECTOR] = EIGHT_FROM(V0) }
#define COMMON_RULES .results = BANKS, .count_register = NO_REGISTER, .place_result = place_in_bank
#define C_REGISTERS \
    COMMON_RULES, .arguments = BANKS, .sret_register = X8, .nest_register = X15, .swiftself_register = X20
/* Most variants place their arguments as C does. */
#define PLACES C_REGISTERS, .place_argument = place_argument, .variadics = &variadics
#define OWN_PLACES                                                                                               \
    COMMON_RULES, .sret_register = NO_REGISTER, .nest_register = NO_REGISTER, .swiftself_register = NO_REGISTER, \
                  .refuses_variadics = true, .variadics = &variadics

/* Whether it holds just one to four floats of one size, or vectors: the standard's HFA or HVA. */
static bool is_homogeneous(const SourceType *type, const Leaf *leaves) {
    if (!leaves || !type->leaves || type->leaves > MOST_C_PIECES) return false;
    for (const Leaf *leaf = leaves; leaf < leaves + type->leaves; leaf++) {
        if (bank_of(without_pointers(leaf->type)) != BANK_VECTOR) return false;
        if (is_vector(leaf->type) != is_vector(leaves->type) || store_size(leaf->type) * type->leaves != type->size)
            return false;
    }
    return true;
}

static CPassing classify(CSignatureState *state, const SourceType *type, const Leaf *leaves) {
    (void)state;
    if (!is_aggregate(type)) return (CPassing){.way = C_AS_IT_IS};
    CPassing passing = {.way = C_AS_ARRAY};
    if (is_homogeneous(type, leaves)) {
        for (uint32_t i = 0; i < type->leaves; i++) add_c_piece(&passing, leaves->type, leaves[i].offset);
        return passing;
    }
    if (type->size > 2 * WORD) return (CPassing){.way = C_BY_REFERENCE};
    unsigned step = type->alignment > WORD ? 2 * WORD : WORD;
    for (uint64_t start = 0; start < type->size; start += step) add_c_piece(&passing, int_type(8 * step), start);
    return passing;
}

#define X9_TO_X15 ((RegSet)0xfe00)
#define V8_TO_V31 (VECTOR_REGISTERS << ARGUMENT_REGISTERS)

static const CallingConvention plain = {PLACES, .preserved = CALLEE_SAVED, .classify = classify};
static const CallingConvention preserve_most = {PLACES, .preserved = CALLEE_SAVED | X9_TO_X15};
static const CallingConvention vector_pcs = {PLACES, .preserved = CALLEE_SAVED | SAVED_VECTORS << 8}; /* v8 to v23 */
static const CallingConvention preserve_all = {PLACES, .preserved = CALLEE_SAVED | X9_TO_X15 | V8_TO_V31};
static const CallingConvention fast = {PLACES, .preserved = CALLEE_SAVED, .popping = POPS_WITH_TAILCALLOPT,
                                       .classify = classify};
static const CallingConvention tail = {PLACES, .preserved = CALLEE_SAVED, .popping = POPS_ALWAYS,
                                       .refuses_variadics = true};
/* Windows keeps x18 to itself. */
static const CallingConvention variadic_windows = {C_REGISTERS, .place_argument = place_for_windows,
                                                   .variadics = &windows_variadics, .refuses_musttail = true,
                                                   .preserved = CALLEE_SAVED | REG_BIT(X18)};
static const CallingConvention windows = {PLACES, .preserved = CALLEE_SAVED | REG_BIT(X18),
                                          .if_variadic = &variadic_windows};
static const CallingConvention variadic_preserve_none = {PLACES, .preserved = REG_BIT(X29)};
/* A general register's number is the one in its name. */
static const CallingConvention preserve_none = {
    OWN_PLACES,
    .arguments = {{24, {20, 21, 22, 23, 24, 25, 26, 27, 28, 0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14, 9, 15}},
                  EIGHT_FROM(V0)},
    .preserved = REG_BIT(X29),
    .place_argument = place_without_preserving,
    .if_variadic = &variadic_preserve_none,
};
static const CallingConvention ghc = {
    OWN_PLACES,
    .arguments = {{10, {19, 20, 21, 22, 23, 24, 25, 26, 27, 28}},
                  {10, {V0 + 8, V0 + 9, V0 + 10, V0 + 11, V0 + 12, V0 + 13, V0 + 14, V0 + 15, V0 + 4, V0 + 5}}},
    .place_argument = place_for_ghc,
};

static const KnownConvention conventions[] = {
    {CONVENTION_C, &plain},
    {CONVENTION_FAST, &fast},
    {CONVENTION_TAIL, &tail},
    {CONVENTION_PRESERVE_NONE, &preserve_none},
    {CONVENTION_GHC, &ghc},
    {CONVENTION_COLD, &plain},
    {CONVENTION_PRESERVE_MOST, &preserve_most},
    {CONVENTION_PRESERVE_ALL, &preserve_all},
    {CONVENTION_VECTOR_PCS, &vector_pcs},
    {CONVENTION_WIN64, &windows},
    {0},
};

const Abi a64_abi = {
    .conventions = conventions,
    .extends_bits = true,
    .promotes_vectors = true,
    .has_eh_return = true,
    .handler_words = HANDLER_WORDS,
    .float_features = A64_HAS_FP_ARMV8,
    .landing_registers = {X0, X1},
    .tail_call_register = X16,
    .call_clobbers = (GENERAL_REGISTERS | VECTOR_REGISTERS) & ~CALLEE_SAVED,
    .preserved_bytes = 8,
    .partly_preserved = SAVED_VECTORS,
};

const Selection a64_selection = {
    .select = a64_select,
    .select_address = a64_mode_address,
    .select_by_hand = a64_select_structure,
    .select_call = select_call,
    .return_opcode = A64_RET,
    .jump_opcode = A64_B,
};
