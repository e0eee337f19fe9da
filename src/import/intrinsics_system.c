/* Expands the intrinsics that reach the state of the machine: traps, the stack, frames, unwinding and registers. */
#include "import/intrinsics.h"
#include "machine/target.h"

enum { DEEPEST_FRAME = 4096 };

/* With -ftrap-function, each call of a trap names the function that stands for it. UBSan's passes the check's kind. */
static void call_trap_function(Expansion *e, Text name, bool stays_apart) {
    Function *function = e->b->function;
    Signature *signature = NEW(function->arena, Signature);
    signature->through_got = function->module->runtime_uses_got;
    signature->stays_apart = stays_apart;
    Value operands[2] = {build_symbol(e->b, name_ref(function, name), ACCESS_GOT)};
    if (e->op == OP_UBSAN_TRAP) {
        operands[1] = build_int(e->b, TYPE_I32, (uint8_t)immediate(e, 0));
        add_passing(function->arena, &signature->arguments, TYPE_I32, 0);
    }
    append_with_results(function, (Inst){.op = OP_CALL, .signature = signature}, operands,
                        1 + signature->arguments.count, &signature->results);
}

/* A trap that is `nomerge` is volatile, so that its address tells which check failed. */
Value expand_trap_intrinsic(Expansion *e) {
    const Attributes *attributes = &e->call->attributes->function;
    bool stays_apart = (attributes->flags | e->callee->attributes->function.flags) & ATTR_NOMERGE;
    Text name = string_attribute(attributes, "trap-func-name");
    if (!name.size && e->op != OP_UBSAN_TRAP) name = e->b->function->module->trap_function;
    if (name.size) {
        call_trap_function(e, name, stays_apart);
        return 0;
    }
    uint8_t kind = e->op == OP_UBSAN_TRAP ? (uint8_t)immediate(e, 0) : 0;
    return build(e->b, (Inst){.op = (uint16_t)e->op, .attribute = kind, .flags = stays_apart ? INST_VOLATILE : 0});
}

/* A plain operation, which also constrains the function's frame. */
Value expand_stack_operation(Expansion *e) {
    Function *function = e->b->function;
    if (e->op == OP_VA_START) {
        if (!function->signature->is_variadic)
            fail(e->front->trap, "va_start is used in a function that is not variadic");
        function->has_va_start = true;
    }
    function->has_dynamic_stack |= e->op == OP_STACK_RESTORE;
    function->needs_frame_pointer |= e->op == OP_SETJMP || e->op == OP_RETURN_SLOT;
    function->calls_setjmp |= e->op == OP_SETJMP;
    return expand_operation(e);
}

Value expand_stack_guard(Expansion *e) {
    const Module *module = e->front->module;
    if (!has_own_guard(module)) return expand_operation(e);
    if (module->guard.reg.size)
        fail(e->front->trap, "llvm.stackguard is not supported with a guard at an offset from a register");
    Value address = build_symbol(e->b, name_ref(e->b->function, module->guard.symbol), ACCESS_GOT);
    return build_load(e->b, e->type, address, 0, (Access){.flags = INST_VOLATILE});
}

Value expand_unwind_init(Expansion *e) {
    e->b->function->saves_all_registers = true;
    return 0;
}

/* Leaves the frame with the registers as the unwinder has changed them in it. The operands are what to add to the
 * caller's stack pointer, and where to go on. */
Value expand_eh_return(Expansion *e) {
    Builder *b = e->b;
    Function *function = b->function;
    const Abi *abi = target_of(function)->abi;
    if (!abi->has_eh_return || function->signature->convention != CONVENTION_C)
        fail(e->front->trap, "__builtin_eh_return is not supported for this target and calling convention");
    function->saves_all_registers = function->needs_frame_pointer = true;
    Signature *signature = NEW(function->arena, Signature);
    signature->is_eh_return = signature->is_tail = signature->never_returns = true;
    Type word = function->address_type;
    ValueVector operands = {0};
    PUSH(function->arena, operands, e->x[1]);
    for (int64_t left = abi->handler_words; left; left--) {
        Value place = build_frame_address(b, INCOMING_SLOT, -left * store_size(word));
        PUSH(function->arena, operands, build_load(b, word, place, 0, (Access){0, INST_VOLATILE}));
    }
    Value offset = build_resize(b, OP_SEXT, word, e->x[0]);
    PUSH(function->arena, operands, build_binary(b, OP_ADD, build_frame_address(b, INCOMING_SLOT, 0), offset));
    for (uint32_t i = 1; i < operands.count; i++) add_passing(function->arena, &signature->arguments, word, 0);
    build_list(b, (Inst){.op = OP_CALL, .signature = signature}, operands.items, operands.count);
    return 0;
}

/* A frame record holds the caller's frame address, then the return address. The operand says how many
 * frames to climb. Without records a caller's frame cannot be identified, for which LLVM's reference gives null. */
Value expand_frame_walk(Expansion *e) {
    Builder *b = e->b;
    require_shape(e, (uint64_t)immediate(e, 0) <= DEEPEST_FRAME);
    b->function->needs_frame_pointer = true;
    Access access = aligned_to(store_size(e->type));
    if (target_of(b->function)->frame->lacks_record) {
        if (immediate(e, 0)) return build_int(b, e->type, 0);
        if (e->op == WALK_TO_FRAME) return build_op(b, OP_FRAME_ADDRESS, e->type, 0, 0, 0);
        return build_load(b, e->type, build_op(b, OP_RETURN_SLOT, e->type, 0, 0, 0), 0, access);
    }
    Value frame = build_op(b, OP_FRAME_ADDRESS, e->type, 0, 0, 0);
    int64_t record = target_of(b->function)->frame->record_place;
    for (int64_t depth = immediate(e, 0); depth > 0; depth--)
        frame = build_load(b, e->type, frame, (uint64_t)record, access);
    if (e->op == WALK_TO_FRAME) return frame;
    Value return_address = build_load(b, e->type, frame, (uint64_t)(record + store_size(e->type)), access);
    return build_unary(b, OP_PLAIN_ADDRESS, return_address);
}

Value expand_incoming_area(Expansion *e) { return build_frame_address(e->b, INCOMING_SLOT, 0); }

/* The operands are the trampoline's place, the function, and its `nest` argument. The stores are volatile, since no
 * pass knows that a call reads its callee. */
Value expand_trampoline(Expansion *e) {
    Builder *b = e->b;
    const Trampoline *trampoline = e->front->module->target->lowering->trampoline;
    if (!trampoline) fail(e->front->trap, "trampolines are not supported for this target");
    Access access = {.flags = INST_VOLATILE};
    for (unsigned at = 0; at < trampoline->size;) {
        Value part = 0;
        if (at == trampoline->function_offset)
            part = e->x[1];
        else if (at == trampoline->nest_offset)
            part = e->x[2];
        else
            part = build_int(b, TYPE_I8, (int8_t)trampoline->code[at]);
        build_store(b, part, e->x[0], at, access);
        at += store_size(type_of(b, part));
    }
    if (trampoline->needs_cache_cleared)
        build_op(b, OP_CLEAR_CACHE, TYPE_VOID, e->x[0], build_offset(b, e->x[0], trampoline->size), 0);
    b->function->writes_trampoline = true;
    return 0;
}

Value expand_type_id(Expansion *e) {
    const Inst *type = def_of(e->b, e->x[0]);
    require_shape(e, type->op == OP_SYMBOL || type->op == OP_CONST);
    if (e->b->function->awaits_optimizer) return build_op(e->b, OP_TYPE_ID, e->type, e->x[0], 0, 0);
    return build_int(e->b, e->type, exception_type_id(e->b->function, type->op == OP_SYMBOL ? type->ref : (Ref){0}));
}

/* Reads or writes a named register, as empty assembly with that constraint would. A system register takes the target's
 * own assembly. */
Value expand_named_register(Expansion *e) {
    bool writes = e->type == TYPE_VOID;
    InlineAsm assembly = {0};
    Text name = e->call->arguments[0].metadata;
    const Lowering *lowering = target_of(e->b->function)->lowering;
    Type type = writes ? type_of(e->b, e->x[0]) : e->type;
    bool is_system_register = lowering->system_register_assembly &&
                              lowering->system_register_assembly(e->b, name, type, writes ? e->x[0] : 0, &assembly);
    if (!is_system_register)
        assembly.constraints = arena_format(e->front->arena, "%s{%.*s}", writes ? "" : "=", TEXT_ARG(name));
    return append_assembly(e->b, assembly_signature(e->b, &assembly, e->type, e->x, writes ? 1 : 0), e->x);
}

void build_checking_assembly(Expansion *e, Text text, const char *constraints, const Value *operands, unsigned count) {
    InlineAsm assembly = {.text = text, .constraints = text_of(constraints)};
    append_assembly(e->b, assembly_signature(e->b, &assembly, TYPE_VOID, operands, count), operands);
}

/* Calls one of fegetenv, fesetenv, fegetmode and fesetmode. */
static void move_float_state(Expansion *e, bool sets, Value address) {
    static const char *const names[][2] = {
        [FLOAT_ENVIRONMENT] = {"fegetenv", "fesetenv"}, [FLOAT_MODES] = {"fegetmode", "fesetmode"}};
    Function *function = e->b->function;
    if (!is_for_linux(function->module->triple))
        fail(e->front->trap, "%.*s is not supported for this system", TEXT_ARG(e->callee->name));
    Signature *signature = NEW(function->arena, Signature);
    signature->through_got = function->module->runtime_uses_got;
    add_passing(function->arena, &signature->arguments, function->address_type, 0);
    Value operands[] = {build_runtime_symbol(e->b, names[e->op][sets]), address};
    append_with_results(function, (Inst){.op = OP_CALL, .signature = signature}, operands, COUNT_OF(operands),
                        &signature->results);
}

/* Returns the address of the state as it is now. The intrinsic's integer may be shorter or longer than that. */
static Value read_float_state(Expansion *e, Type type) {
    enum { LARGEST_STATE = 32 };
    Value state = build_temporary(e->b, MAX(store_size(type), LARGEST_STATE));
    build_store(e->b, build_int(e->b, type, 0), state, 0, TEMPORARY_ACCESS);
    move_float_state(e, false, state);
    return state;
}

Value expand_get_float_state(Expansion *e) {
    return build_load(e->b, e->type, read_float_state(e, e->type), 0, TEMPORARY_ACCESS);
}

/* Without an operand it sets the default, for which Linux's C libraries take the address -1. */
Value expand_set_float_state(Expansion *e) {
    Value state = build_size(e->b, UINT64_MAX);
    if (e->count) {
        state = read_float_state(e, type_of(e->b, e->x[0]));
        build_store(e->b, e->x[0], state, 0, TEMPORARY_ACCESS);
    }
    move_float_state(e, true, state);
    return 0;
}
