/* The System V calling convention, its variants that preserve more registers, and that of Windows. */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

static const PhysReg sysv_registers[] = {RDI, RSI, RDX, RCX, R8, R9};
static const PhysReg windows_registers[] = {RCX, RDX, R8, R9};
enum {
    GENERAL_ARGUMENTS = COUNT_OF(sysv_registers),
    VECTOR_ARGUMENTS = 8,
    WINDOWS_ARGUMENTS = COUNT_OF(windows_registers)
};

static void check_convention(const Function *function, const Signature *signature) {
    switch (signature->convention) {
    case CONVENTION_C:
    case CONVENTION_FAST:
    case CONVENTION_SYSV64: return;
    case CONVENTION_COLD:
    case CONVENTION_PRESERVE_MOST:
    case CONVENTION_PRESERVE_ALL:
    case CONVENTION_WIN64:
        if (signature->tail_mark != TAIL_REQUIRED || signature->convention == CONVENTION_WIN64) return;
        fail(function->trap, "a musttail call with the convention %s is not supported",
             convention_name(function->arena, signature->convention));
    default:
        fail(function->trap, "the calling convention %s is not supported",
             convention_name(function->arena, signature->convention));
    }
}

static void place_on_stack(Signature *signature, Passing *passing, Trap *trap) {
    bool is_copy = passing->flags & ATTR_BYVAL;
    uint64_t size = is_copy ? passing->size : round_up_to_power_of_two(store_size(passing->type));
    uint64_t alignment = MAX(8, MAX(passing->alignment, is_copy ? 0 : size)),
             offset = align_up(signature->stack_size, alignment);
    if (offset + size > 1 << 29) fail(trap, "arguments of more than 2^29 bytes are not supported");
    passing->reg = NO_REGISTER;
    passing->offset = (uint32_t)offset;
    signature->stack_size = (uint32_t)(offset + align_up(MAX(size, 1), 8));
    signature->stack_alignment = MAX(signature->stack_alignment, (uint32_t)alignment);
}

/* Each argument has a place of eight bytes. The first four travel in the register of their position. */
static void place_windows_arguments(Signature *signature) {
    uint32_t position = 0;
    FOR_EACH(passing, signature->arguments) {
        passing->reg = R10;
        if (passing->flags & ATTR_NEST) continue;
        passing->reg = position >= WINDOWS_ARGUMENTS ? NO_REGISTER
                       : is_int(passing->type)       ? windows_registers[position]
                                                     : (PhysReg)(XMM0 + position);
        if (signature->is_variadic && position < WINDOWS_ARGUMENTS && !is_int(passing->type))
            passing->shadow_reg = windows_registers[position];
        passing->offset = 8 * position++;
    }
    signature->stack_size = 8 * MAX(position, WINDOWS_ARGUMENTS);
}

/* Integers and vectors fill their own registers in order, and the rest go on the stack. An i128, which alone has an
 * alignment on the first of two pieces, takes two registers or none. */
void x86_place_arguments(const Function *function, Signature *signature) {
    check_convention(function, signature);
    signature->stack_size = 0;
    signature->count_register = NO_REGISTER;
    if (signature->convention == CONVENTION_WIN64) {
        place_windows_arguments(signature);
        return;
    }
    unsigned general = 0, vector = 0;
    bool is_split = false;
    FOR_EACH(passing, signature->arguments) {
        Type type = passing->type;
        is_split = passing->is_piece ? is_split
                                     : passing->pieces == 2 && passing->alignment && general + 2 > GENERAL_ARGUMENTS;
        if (UNLIKELY(passing->flags & (ATTR_NEST | ATTR_SWIFTSELF))) {
            passing->reg = passing->flags & ATTR_NEST ? R10 : R13;
        } else if (is_scalar_int(type)) {
            if (general < GENERAL_ARGUMENTS && !is_split && !(passing->flags & ATTR_BYVAL))
                passing->reg = sysv_registers[general++];
            else
                place_on_stack(signature, passing, function->trap);
        } else {
            if (vector < VECTOR_ARGUMENTS && type != TYPE_F80 && !(signature->is_variadic && total_bits(type) > 128))
                passing->reg = (PhysReg)(XMM0 + vector++);
            else
                place_on_stack(signature, passing, function->trap);
        }
    }
    signature->count = (uint8_t)vector;
    if (signature->is_variadic) signature->count_register = RAX;
}

/* C uses two registers of each kind. LLVM, for other languages, goes on to a third integer, four vectors, and the x87
 * stack for further floats. */
bool x86_place_results(const Function *function, Signature *signature) {
    (void)function;
    static const PhysReg general_results[] = {RAX, RDX, RCX};
    unsigned general = 0, vector = 0, stacked = 0, scalar_floats = signature->convention == CONVENTION_FAST ? 3 : 2;
    FOR_EACH(passing, signature->results) {
        if (is_scalar_int(passing->type)) {
            if (general == COUNT_OF(general_results)) return false;
            passing->reg = general_results[general++];
        } else if (passing->type == TYPE_F80 ||
                   (vector >= scalar_floats && (passing->type == TYPE_F32 || passing->type == TYPE_F64))) {
            if (stacked++ == 2) return false;
            passing->reg = STACKED_REGISTER;
        } else {

            if (vector >= (passing->type == TYPE_F128 ? 2 : 4)) return false;
            passing->reg = (PhysReg)(XMM0 + vector++);
        }
    }
    return true;
}

bool x86_passes_indirectly(const Signature *signature, const Passing *passing) {
    if (signature->convention != CONVENTION_WIN64) return false;
    return passing->flags & ATTR_BYVAL ||
           (is_vector(passing->type) ? type_lanes(passing->type) > 1
                                     : is_float(passing->type) && type_bits(passing->type) > 64);
}

RegSet x86_preserved_registers(const Signature *signature) {
    RegSet preserved = CALLEE_SAVED;
    switch (signature->convention) {
    case CONVENTION_PRESERVE_MOST: preserved = GENERAL_REGISTERS & ~REG_BIT(R11); break;
    case CONVENTION_PRESERVE_ALL: preserved = (GENERAL_REGISTERS & ~REG_BIT(R11)) | NEAR_VECTORS; break;
    case CONVENTION_COLD: preserved = (GENERAL_REGISTERS & ~REG_BIT(RAX)) | NEAR_VECTORS; break;
    case CONVENTION_WIN64: preserved |= REG_BIT(RSI) | REG_BIT(RDI) | (NEAR_VECTORS & NEAR_VECTORS << 6); break;
    default: return preserved;
    }
    FOR_EACH(result, signature->results)
        if (result->reg < STACKED_REGISTER) preserved &= ~REG_BIT(result->reg);
    return preserved & ~REG_BIT(RSP);
}

void x86_select_call(MInst *inst, const Inst *callee, const Signature *signature) {
    bool is_far = callee && callee->attribute == ACCESS_GOT;
    if (!callee) {
        inst->op = signature->is_tail ? X86_TAIL_INDIRECT : X86_CALL_INDIRECT;
    } else if (callee->ref.modifier) {
        inst->op = X86_TLS_CALL;
        inst->ref = callee->ref;
    } else if (is_far && (signature->through_got || signature->convention == CONVENTION_PRESERVE_MOST ||
                          signature->convention == CONVENTION_PRESERVE_ALL)) {
        inst->op = signature->is_tail ? X86_TAIL_INDIRECT_M : X86_CALL_INDIRECT_M;
        inst->ref = with_modifier(callee->ref, MODIFIER_GOT);
    } else {
        inst->op = signature->is_tail ? X86_TAIL : X86_CALL;
        inst->ref = with_modifier(callee->ref, is_far ? MODIFIER_PLT : 0);
    }
}

/* A va_list has the offsets of the next general and vector registers in the save area, the address of the next
 * argument on the stack, and that of the save area. On Windows it is only the address of the next argument. */
enum { GENERAL_OFFSET = 0, VECTOR_OFFSET = 4, STACK_ADDRESS = 8, AREA_ADDRESS = 16, VA_LIST_SIZE = 24 };
enum { GENERAL_AREA_SIZE = 8 * GENERAL_ARGUMENTS, SAVE_AREA_SIZE = GENERAL_AREA_SIZE + 16 * VECTOR_ARGUMENTS };

static unsigned general_registers_taken(const Signature *signature) {
    unsigned count = 0;
    FOR_EACH(passing, signature->arguments) count += passing->reg < XMM0 && passing->reg != R10 && passing->reg != R13;
    return count;
}

void x86_list_variadic_registers(Function *function, const Signature *named, PassingVector *registers) {
    if (named->convention == CONVENTION_WIN64) {
        if (function->has_musttail)
            fail(function->trap, "a musttail call in a variadic win64cc function is not supported");
        for (unsigned i = named->arguments.count; i < WINDOWS_ARGUMENTS; i++)
            list_variadic_register(function, registers, TYPE_I64, windows_registers[i], 8 * i);
        return;
    }
    for (unsigned i = general_registers_taken(named); i < GENERAL_ARGUMENTS; i++)
        list_variadic_register(function, registers, TYPE_I64, sysv_registers[i], 8 * i);
    bool has_vectors = has_features(function, X86_HAS_SSE2) && !(function_flags(function) & ATTR_NOIMPLICITFLOAT);
    for (unsigned i = named->count; has_vectors && i < VECTOR_ARGUMENTS; i++)
        list_variadic_register(function, registers, TYPE_F128, XMM0 + i, GENERAL_AREA_SIZE + 16 * i);
    if (function->has_musttail) list_variadic_register(function, registers, TYPE_I32, RAX, 0);
}

void x86_save_variadic_registers(Builder *b, const PassingVector *registers, const Value *values) {
    Function *function = b->function;
    function->variadic_slot = function->signature->convention == CONVENTION_WIN64
                                  ? INCOMING_SLOT
                                  : add_slot(function, SAVE_AREA_SIZE, 16, SLOT_PLAIN);
    FOR_EACH(passing, *registers)
        if (passing->reg != RAX)
            build_store(b, *values++, build_frame_address(b, function->variadic_slot, passing->offset), 0,
                        TEMPORARY_ACCESS);
}

static void start_list(Builder *b, Value list) {
    const Signature *named = b->function->signature;
    if (named->convention == CONVENTION_WIN64) {
        build_store(b, build_frame_address(b, INCOMING_SLOT, 8 * (int64_t)named->arguments.count), list, 0,
                    TEMPORARY_ACCESS);
        return;
    }
    build_store(b, build_int(b, TYPE_I32, 8 * (int64_t)general_registers_taken(named)), list, GENERAL_OFFSET,
                TEMPORARY_ACCESS);
    build_store(b, build_int(b, TYPE_I32, GENERAL_AREA_SIZE + 16 * named->count), list, VECTOR_OFFSET,
                TEMPORARY_ACCESS);
    build_store(b, build_frame_address(b, INCOMING_SLOT, named->stack_size), list, STACK_ADDRESS, TEMPORARY_ACCESS);
    build_store(b, build_frame_address(b, b->function->variadic_slot, 0), list, AREA_ADDRESS, TEMPORARY_ACCESS);
}

static Value next_argument(Builder *b, Type type, Value list) {
    bool is_windows = b->function->signature->convention == CONVENTION_WIN64, is_general = is_scalar_int(type);
    int64_t size = (int64_t)round_up_to_power_of_two(MAX(store_size(type), 8));
    uint64_t stack_field = is_windows ? 0 : STACK_ADDRESS, field = is_general ? GENERAL_OFFSET : VECTOR_OFFSET;
    if (size > (is_windows ? 8 : 16))
        fail(b->function->trap, "va_arg of %s is not supported", type_name(b->function->arena, type));
    Value stack = build_load(b, TYPE_I64, list, stack_field, TEMPORARY_ACCESS);
    Value address = size > 8 ? build_with_int(b, OP_AND, build_offset(b, stack, size - 1), -size) : stack,
          after = build_offset(b, address, size);
    if (!is_windows && type != TYPE_F80) {
        int64_t step = is_general ? size : 16;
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
    build_store(b, after, list, stack_field, TEMPORARY_ACCESS);
    return build_load(b, type, address, 0, TEMPORARY_ACCESS);
}

Value x86_lower_variadic(Builder *b, const Inst *inst) {
    if (inst->op == OP_VA_ARG) return next_argument(b, inst->type, inst->arg[0]);
    if (inst->op == OP_VA_START)
        start_list(b, inst->arg[0]);
    else
        build_memcpy(b, inst->arg[0], inst->arg[1],
                     b->function->signature->convention == CONVENTION_WIN64 ? 8 : VA_LIST_SIZE, TEMPORARY_ACCESS);
    return 0;
}
