/* Dynamic allocation on the stack, and the stack protector. The protector copies a secret "guard" into a slot above the
 * function's arrays on entry, and checks wherever the function leaves that the copy is still the same. */
#include "legalize/legalizer.h"

/* With probes, also touches the new top. */
static void move_stack(Builder *b, Value top) {
    build_op(b, OP_STACK_RESTORE, TYPE_VOID, top, 0, 0);
    if (b->function->global->options->probe_size)
        build_load(b, TYPE_I8, build_frame_address(b, OUTGOING_SLOT, 0), 0, (Access){0, INST_VOLATILE});
}

/* With probes, the stack moves down a page at a time, so that it cannot step over the guard. */
Value legalize_alloca(Builder *b, const Inst *inst) {
    uint32_t page = b->function->global->options->probe_size;
    int64_t alignment = MAX((int64_t)1 << inst->attribute, b->function->module->stack_alignment);
    Value top = build_op(b, OP_STACK_SAVE, inst->type, 0, 0, 0);
    Value start = build_with_int(b, OP_AND, build_binary(b, OP_SUB, top, inst->arg[0]), -alignment);
    if (!page) {
        move_stack(b, start);
        return start;
    }
    Variable reached = new_variable(b, inst->type, 0);
    assign_variable(b, &reached, top);
    BlockId head = start_loop(b);
    Value from = read_variable(b, &reached);
    Value next = build_binary(b, OP_SUB, from, build_with_int(b, OP_UMIN, build_binary(b, OP_SUB, from, start), page));
    move_stack(b, next);
    assign_variable(b, &reached, next);
    end_loop(b, head, build_compare(b, ICMP_NE, next, start));
    return start;
}

/* The stack pointer moves as it does for an alloca. So the frame has a pointer, by which it can also be unwound after
 * the callee has left by a tail call with arguments of another size. */
void undo_popping(Builder *b, const Signature *call) {
    b->function->has_dynamic_stack = true;
    if (!call->stack_size) return;
    Value top = build_op(b, OP_STACK_SAVE, b->function->address_type, 0, 0, 0);
    build_op(b, OP_STACK_RESTORE, TYPE_VOID, build_offset(b, top, -(int64_t)call->stack_size), 0, 0);
}

bool invokes_popping_callee(const Function *function) {
    if (!function->clauses.count) return false;
    FOR_EACH(inst, function->insts)
        if (inst->op == OP_CALL && inst->signature->landing_pad && pops_arguments(function, inst->signature))
            return true;
    return false;
}

void remember_stack(Builder *b) {
    Value top = build_op(b, OP_STACK_SAVE, b->function->address_type, 0, 0, 0);
    build_store(b, top, build_frame_address(b, legalizer_of(b)->stack_slot, 0), 0, (Access){0, INST_VOLATILE});
}

void recall_stack(Builder *b) {
    Value place = build_frame_address(b, legalizer_of(b)->stack_slot, 0);
    Value top = build_load(b, b->function->address_type, place, 0, (Access){0, INST_VOLATILE});
    build_op(b, OP_STACK_RESTORE, TYPE_VOID, top, 0, 0);
}

/* Whether the address of a local is used for anything but to load from it or store to it. */
static bool exposes_a_local(const Function *function) {
    FOR_EACH(move, function->moves)
        if (inst_of(function, move->value)->op == OP_FRAME) return true;
    FOR_EACH(inst, function->insts) {
        Operands operands = operands_of(function, inst);
        if (inst->op == OP_LOAD || inst->op == OP_STORE) operands.count--; /* the last is the address */
        for (uint32_t i = 0; i < operands.count; i++)
            if (inst_of(function, operands.items[i])->op == OP_FRAME) return true;
    }
    return false;
}

bool needs_stack_protector(const Function *function) {
    uint32_t flags = function_flags(function);
    if (!(flags & (ATTR_SSP | ATTR_SSPSTRONG | ATTR_SSPREQ)) || flags & ATTR_NAKED) return false;
    if (flags & ATTR_SSPREQ || function->has_dynamic_stack) return true;
    FOR_EACH(slot, function->slots)
        if (slot->kind == SLOT_BUFFER || (slot->kind == SLOT_ARRAY && flags & ATTR_SSPSTRONG)) return true;
    return flags & ATTR_SSPSTRONG && exposes_a_local(function);
}

static Access guard_access(const Builder *b) {
    return (Access){(uint8_t)floor_log2(store_size(b->function->address_type)), INST_VOLATILE};
}

/* Reads the guard from the target's usual place, or from the one that the module names. */
static Value read_guard(Builder *b) {
    const Module *module = b->function->module;
    Type type = b->function->address_type;
    if (!has_own_guard(module)) return build_op(b, OP_STACK_GUARD, type, 0, 0, 0);
    if (!module->guard.reg.size)
        return build_load(b, type, build_symbol(b, name_ref(b->function, module->guard.symbol), ACCESS_GOT), 0,
                          guard_access(b));
    InlineAsm *assembly = NEW(arena_of(b), InlineAsm);
    *assembly = (InlineAsm){.text = module->target->platform->guard_assembly(arena_of(b), &module->guard),
                            .constraints = TEXT("=r")};
    return build_assembly(b, assembly, type, NULL, 0);
}

/* What the function's slot must hold. */
static Value own_guard(Builder *b) {
    const Legalizer *legalizer = legalizer_of(b);
    Value guard = read_guard(b);
    if (!legalizer->target->platform->mixes_guard) return guard;
    return build_binary(b, OP_XOR, guard, build_frame_address(b, legalizer->guard_slot, 0));
}

void store_stack_guard(Builder *b) {
    SlotId slot = legalizer_of(b)->guard_slot;
    if (slot) build_store(b, own_guard(b), build_frame_address(b, slot, 0), 0, guard_access(b));
}

void check_stack_guard(Builder *b) {
    Legalizer *legalizer = legalizer_of(b);
    if (!legalizer->guard_slot) return;
    if (!legalizer->guard_failure) legalizer->guard_failure = new_block(b->function);
    Value kept =
        build_load(b, b->function->address_type, build_frame_address(b, legalizer->guard_slot, 0), 0, guard_access(b));
    BlockId intact = new_block(b->function);
    Value guard = own_guard(b);
    build_branch(b, build_compare(b, ICMP_NE, kept, guard), legalizer->guard_failure, intact);
    start_block(b, intact);
}

void build_guard_failure(Builder *b) {
    start_block(b, legalizer_of(b)->guard_failure);
    const char *routine = legalizer_of(b)->target->platform->guard_failure;
    build_runtime_call(b, routine ? routine : "__stack_chk_fail", TYPE_VOID, NULL, 0);
    build_terminator(b, (Inst){.op = OP_UNREACHABLE}, NULL, 0);
}
