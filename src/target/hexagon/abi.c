/* The calling convention of Linux with musl. */
#include "legalize/rules.h"
#include "target/hexagon/hexagon.h"

/* A signature's `count` holds how many registers its arguments take. */
enum { ARGUMENT_REGISTERS = 6, RESULT_REGISTERS = 2 };

static void check_signature(const Function *function, const Signature *signature) {
    unsigned convention = signature->convention;
    Text triple = function->module->triple;
    if (convention != CONVENTION_C && convention != CONVENTION_FAST && convention != CONVENTION_COLD)
        fail(function->trap, "the calling convention %s is not supported",
             convention_name(function->arena, convention));
    if (signature->is_variadic && triple.size && !text_contains(triple, "musl"))
        fail(function->trap, "variadic functions are supported only for hexagon-unknown-linux-musl");
}

static unsigned words_of(const Passing *passing) { return total_bits(passing->type) > 32 ? 2 : 1; }

/* A pair, or a value in several pieces, starts at an even register. The one that it skips stays empty. */
void hex_place_arguments(const Function *function, Signature *signature) {
    check_signature(function, signature);
    signature->count_register = NO_REGISTER;
    uint64_t next = 0, offset = 0;
    FOR_EACH(passing, signature->arguments) {
        bool is_copied = passing->flags & ATTR_BYVAL;
        uint64_t words = words_of(passing);
        if (!is_copied) next = align_up(next, passing->pieces > 1 && !passing->is_piece ? 2 : words);
        if (!is_copied && next < ARGUMENT_REGISTERS) {
            passing->reg = (PhysReg)next;
            next += words;
            continue;
        }
        offset = align_up(offset, is_copied ? MAX(passing->alignment, 1) : 4 * words);
        passing->reg = NO_REGISTER;
        passing->offset = (uint32_t)offset;
        if (is_copied) signature->stack_alignment = MAX(signature->stack_alignment, passing->alignment);
        offset += is_copied ? MAX(passing->size, 8) : 4 * words;
        if (offset > 1 << 29) fail(function->trap, "arguments of more than 2^29 bytes are not supported");
    }
    signature->stack_size = (uint32_t)align_up(offset, 4);
    signature->count = (uint8_t)next;
}

bool hex_place_results(const Function *function, Signature *signature) {
    (void)function;
    unsigned next = 0;
    FOR_EACH(passing, signature->results) {
        passing->reg = (PhysReg)next;
        if ((next += words_of(passing)) > RESULT_REGISTERS) return false;
    }
    return true;
}

void hex_select_call(MInst *inst, const Inst *callee, const Signature *signature) {
    inst->op = callee               ? (signature->is_tail ? HEX_TAIL : HEX_J2_CALL)
               : signature->is_tail ? HEX_TAIL_INDIRECT
                                    : HEX_J2_CALLR;
    if (callee) inst->ref = callee->ref;
}

/* A va_list has the addresses of the next saved register, of the end of those, and of the next argument on the stack.
 */
enum { NEXT_SAVED = 0, SAVED_END = 4, NEXT_STACKED = 8, VA_LIST_SIZE = 12, SAVE_AREA_SIZE = 4 * ARGUMENT_REGISTERS };

void hex_list_variadic_registers(Function *function, const Signature *named, PassingVector *registers) {
    for (unsigned reg = named->count; reg < ARGUMENT_REGISTERS; reg++)
        list_variadic_register(function, registers, TYPE_I32, reg, 4 * reg);
}

void hex_save_variadic_registers(Builder *b, const PassingVector *registers, const Value *values) {
    SlotId slot = b->function->variadic_slot = add_slot(b->function, SAVE_AREA_SIZE, 8, SLOT_PLAIN);
    FOR_EACH(passing, *registers)
        build_store(b, *values++, build_frame_address(b, slot, passing->offset), 0, aligned_to(4));
}

static Value load_aligned_address(Builder *b, Value list, uint64_t field, int64_t alignment) {
    return build_with_int(
        b, OP_AND, build_offset(b, build_load(b, TYPE_I32, list, field, aligned_to(4)), alignment - 1), -alignment);
}

static Value next_argument(Builder *b, Type type, Value list) {
    int64_t size = total_bits(type) > 32 ? 8 : 4;
    if (total_bits(type) > 64)
        fail(b->function->trap, "va_arg of %s is not supported", type_name(b->function->arena, type));
    Value saved = load_aligned_address(b, list, NEXT_SAVED, size),
          stacked = load_aligned_address(b, list, NEXT_STACKED, size);
    Value is_saved = build_compare(b, ICMP_ULT, saved, build_load(b, TYPE_I32, list, SAVED_END, aligned_to(4)));
    Value address = build_select(b, is_saved, saved, stacked), after = build_offset(b, address, size);
    build_store(b, build_select(b, is_saved, build_load(b, TYPE_I32, list, NEXT_STACKED, aligned_to(4)), after), list,
                NEXT_STACKED, aligned_to(4));
    build_store(b, after, list, NEXT_SAVED, aligned_to(4));
    return build_load(b, type, address, 0, aligned_to((uint64_t)size));
}

Value hex_lower_variadic(Builder *b, const Inst *inst) {
    const Signature *named = b->function->signature;
    Value list = inst->arg[0];
    if (inst->op == OP_VA_ARG) return next_argument(b, inst->type, list);
    if (inst->op == OP_VA_COPY) {
        build_memcpy(b, list, inst->arg[1], VA_LIST_SIZE, aligned_to(4));
        return 0;
    }
    build_store(b, build_frame_address(b, b->function->variadic_slot, 4 * (int64_t)named->count), list, NEXT_SAVED,
                aligned_to(4));
    build_store(b, build_frame_address(b, b->function->variadic_slot, SAVE_AREA_SIZE), list, SAVED_END, aligned_to(4));
    build_store(b, build_frame_address(b, INCOMING_SLOT, named->stack_size), list, NEXT_STACKED, aligned_to(4));
    return 0;
}
