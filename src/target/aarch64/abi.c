/* AAPCS64, and its variants that preserve more registers. */
#include "legalize/rules.h"
#include "target/aarch64/aarch64.h"

/* A signature's `count` holds how many general registers its arguments take, and above that, how many vector ones. */
enum { ARGUMENT_REGISTERS = 8, VECTOR_COUNT_SHIFT = 4 };

static void check_convention(const Function *function, const Signature *signature) {
    unsigned convention = signature->convention;
    bool preserves_more = convention == CONVENTION_PRESERVE_MOST || convention == CONVENTION_PRESERVE_ALL;
    if (convention != CONVENTION_C && convention != CONVENTION_FAST && convention != CONVENTION_COLD && !preserves_more)
        fail(function->trap, "the calling convention %s is not supported",
             convention_name(function->arena, convention));
}

/* How many values from this one on must stay together: the members of an array of one type. */
static uint32_t group_size(const PassingVector *passings, const Passing *first) {
    if (first->array_length < 2 || first->array_length > passings->count - (uint32_t)(first - passings->items))
        return 1;
    for (uint32_t i = 1; i < first->array_length; i++)
        if (first[i].type != first->type || first[i].array_length) return 1;
    return first->array_length;
}

/* The members of a group lie side by side. */
static void place_on_stack(const Function *function, Signature *signature, Passing *first, uint32_t count,
                           uint64_t alignment) {
    uint64_t size =
        first->flags & ATTR_BYVAL ? first->size : MAX(store_size(first->type), is_scalar_int(first->type) ? 4 : 2);
    uint64_t offset = align_up(signature->stack_size, MAX(alignment, 8));
    if (offset + size * count > 1 << 29) fail(function->trap, "arguments of more than 2^29 bytes are not supported");
    for (uint32_t i = 0; i < count; i++, offset += size) {
        first[i].reg = NO_REGISTER;
        first[i].offset = (uint32_t)offset;
    }
    signature->stack_size = (uint32_t)align_up(size ? offset : offset + 1, 8);
}

/* General and vector registers each fill in order, and what does not fit uses up its kind. An integer in several
 * pieces starts in an even register. */
void a64_place_arguments(const Function *function, Signature *signature) {
    check_convention(function, signature);
    signature->stack_size = 0;
    signature->count_register = NO_REGISTER;
    unsigned taken[2] = {0, 0};
    for (uint32_t at = 0, count = 1; at < signature->arguments.count; at += count) {
        Passing *passing = &signature->arguments.items[at];
        bool is_general = is_scalar_int(passing->type),
             is_split = passing->type == TYPE_I64 && passing->pieces > 1 && !passing->is_piece;
        unsigned *next = &taken[!is_general];
        count = group_size(&signature->arguments, passing);
        if (passing->flags & ATTR_BYVAL) {
            place_on_stack(function, signature, passing, 1, passing->alignment);
        } else if (passing->flags & (ATTR_SRET | ATTR_NEST | ATTR_SWIFTSELF)) {
            passing->reg = passing->flags & ATTR_SRET ? X8 : passing->flags & ATTR_NEST ? X15 : X20;
        } else if ((*next += is_split && *next % 2) + count <= ARGUMENT_REGISTERS) {
            for (uint32_t i = 0; i < count; i++) passing[i].reg = (PhysReg)((is_general ? X0 : V0) + (*next)++);
        } else {
            *next = ARGUMENT_REGISTERS;
            place_on_stack(function, signature, passing, count,
                           is_split ? 16 : MIN(MAX(passing->alignment, store_size(passing->type)), 16));
        }
    }
    signature->count = (uint8_t)(taken[0] | taken[1] << VECTOR_COUNT_SHIFT);
}

bool a64_place_results(const Function *function, Signature *signature) {
    (void)function;
    unsigned taken[2] = {0, 0};
    FOR_EACH(passing, signature->results) {
        bool is_general = is_scalar_int(passing->type);
        if (taken[!is_general] == ARGUMENT_REGISTERS) return false;
        passing->reg = (PhysReg)((is_general ? X0 : V0) + taken[!is_general]++);
    }
    return true;
}

RegSet a64_preserved_registers(const Signature *signature) {
    const RegSet temporaries = 0xfe00;
    switch (signature->convention) {
    case CONVENTION_PRESERVE_MOST: return CALLEE_SAVED | temporaries;
    case CONVENTION_PRESERVE_ALL: return CALLEE_SAVED | temporaries | VECTOR_REGISTERS << ARGUMENT_REGISTERS;
    default: return CALLEE_SAVED;
    }
}

void a64_select_call(MInst *inst, const Inst *callee, const Signature *signature) {
    inst->op = callee ? (signature->is_tail ? A64_TAIL : A64_BL) : signature->is_tail ? A64_TAIL_INDIRECT : A64_BLR;
    if (callee)
        inst->ref =
            with_modifier(callee->ref, callee->attribute == ACCESS_GOT && signature->through_got ? MODIFIER_GOT : 0);
}

/* A va_list has the address of the next argument on the stack, the ends of the saved general and vector registers, and
 * the negative offsets from those ends to the next of each. */
enum {
    STACK_ADDRESS = 0,
    GENERAL_TOP = 8,
    VECTOR_TOP = 16,
    GENERAL_OFFSET = 24,
    VECTOR_OFFSET = 28,
    VA_LIST_SIZE = 32
};
enum { GENERAL_AREA_SIZE = 8 * ARGUMENT_REGISTERS, SAVE_AREA_SIZE = GENERAL_AREA_SIZE + 16 * ARGUMENT_REGISTERS };

static unsigned general_taken(const Signature *named) { return named->count & low_mask(VECTOR_COUNT_SHIFT); }
static unsigned vectors_taken(const Signature *named) { return named->count >> VECTOR_COUNT_SHIFT; }

void a64_list_variadic_registers(Function *function, const Signature *named, PassingVector *registers) {
    for (unsigned i = general_taken(named); i < ARGUMENT_REGISTERS; i++)
        list_variadic_register(function, registers, TYPE_I64, X0 + i, 8 * i);
    for (unsigned i = vectors_taken(named); class_of(function, TYPE_F128) && i < ARGUMENT_REGISTERS; i++)
        list_variadic_register(function, registers, TYPE_F128, V0 + i, GENERAL_AREA_SIZE + 16 * i);
    bool names_result = false;
    FOR_EACH(passing, named->arguments) names_result |= passing->reg == X8;
    if (function->has_musttail && !names_result) list_variadic_register(function, registers, TYPE_I64, X8, 0);
}

void a64_save_variadic_registers(Builder *b, const PassingVector *registers, const Value *values) {
    SlotId slot = b->function->variadic_slot = add_slot(b->function, SAVE_AREA_SIZE, 16, SLOT_PLAIN);
    FOR_EACH(passing, *registers)
        if (passing->reg != X8)
            build_store(b, *values++, build_frame_address(b, slot, passing->offset), 0, TEMPORARY_ACCESS);
}

static void start_list(Builder *b, Value list) {
    const Signature *named = b->function->signature;
    SlotId slot = b->function->variadic_slot;
    build_store(b, build_frame_address(b, INCOMING_SLOT, named->stack_size), list, STACK_ADDRESS, TEMPORARY_ACCESS);
    build_store(b, build_frame_address(b, slot, GENERAL_AREA_SIZE), list, GENERAL_TOP, TEMPORARY_ACCESS);
    build_store(b, build_frame_address(b, slot, SAVE_AREA_SIZE), list, VECTOR_TOP, TEMPORARY_ACCESS);
    build_store(b, build_int(b, TYPE_I32, 8 * ((int64_t)general_taken(named) - ARGUMENT_REGISTERS)), list,
                GENERAL_OFFSET, TEMPORARY_ACCESS);
    build_store(b, build_int(b, TYPE_I32, 16 * ((int64_t)vectors_taken(named) - ARGUMENT_REGISTERS)), list,
                VECTOR_OFFSET, TEMPORARY_ACCESS);
}

static Value round_up(Builder *b, Value x, int64_t size) {
    return size > 8 ? build_with_int(b, OP_AND, build_with_int(b, OP_ADD, x, size - 1), -size) : x;
}

static Value next_argument(Builder *b, Type type, Value list) {
    bool is_general = is_scalar_int(type);
    int64_t size = (int64_t)round_up_to_power_of_two(MAX(store_size(type), 8));
    uint64_t field = is_general ? GENERAL_OFFSET : VECTOR_OFFSET;
    if (size > 16 || (!is_general && !class_of(b->function, type)))
        fail(b->function->trap, "va_arg of %s is not supported", type_name(b->function->arena, type));
    Value offset = round_up(b, build_load(b, TYPE_I32, list, field, aligned_to(4)), size),
          is_saved = build_compare_int(b, ICMP_SLT, offset, 0);
    Value top = build_load(b, TYPE_I64, list, is_general ? GENERAL_TOP : VECTOR_TOP, TEMPORARY_ACCESS);
    Value stack = build_load(b, TYPE_I64, list, STACK_ADDRESS, TEMPORARY_ACCESS), stacked = round_up(b, stack, size);
    build_store(b, build_select(b, is_saved, build_with_int(b, OP_ADD, offset, is_general ? size : 16), offset), list,
                field, aligned_to(4));
    build_store(b, build_select(b, is_saved, stack, build_offset(b, stacked, size)), list, STACK_ADDRESS,
                TEMPORARY_ACCESS);
    Value saved = build_binary(b, OP_ADD, top, build_convert(b, OP_SEXT, TYPE_I64, offset));
    return build_load(b, type, build_select(b, is_saved, saved, stacked), 0, TEMPORARY_ACCESS);
}

Value a64_lower_variadic(Builder *b, const Inst *inst) {
    if (inst->op == OP_VA_ARG) return next_argument(b, inst->type, inst->arg[0]);
    if (inst->op == OP_VA_START)
        start_list(b, inst->arg[0]);
    else
        build_memcpy(b, inst->arg[0], inst->arg[1], VA_LIST_SIZE, TEMPORARY_ACCESS);
    return 0;
}
