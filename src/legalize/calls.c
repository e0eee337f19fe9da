/* Calls, returns and the function's entry. Each value is cut into pieces that fit a register (abi_pieces.c), and each
 * piece is given its place (abi.c). This file builds the code that moves them there. What is left of the instruction
 * has only operands in registers: arguments on the stack, copies and results in memory become loads and stores.
 *
 *     r = call @f(i128 a, i64 b)    =>    store b, [outgoing + 0]
 *                                         r = call @f(a.low in r0, a.high in r1)     (with two argument registers)
 *
 * A value is "sent" by a call's arguments or by a return, and "received" by an entry or by a call's results. */
#include "legalize/legalizer.h"

#include <assert.h>

/* The alignment that build_temporary gives. */
enum { TEMPORARY_ALIGNMENT = 8 };

/* Whether a value crosses a call in one piece, and as it is. */
static inline bool travels_unchanged(const Function *function, const Passing *passing) {
    Type type = passing->type;
    if (type == function->address_type) return true;
    return class_of(function, type) && !is_mask(type) && type != TYPE_BF16 && !is_bare_bit(function, passing);
}

/* Whether the values need no code to be sent, or to be received. */
static bool are_simple(const Function *function, const PassingVector *passings, bool are_sent) {
    unsigned special = ATTR_BYVAL | (are_sent ? ATTR_ZEROEXT | ATTR_SIGNEXT : ATTR_SRET);
    if (target_of(function)->abi->extends_bits)
        special |= ATTR_ZEROEXT | ATTR_SIGNEXT; /* to note that they arrive extended */
    FOR_EACH(passing, *passings) {
        /* An i32 is as wide as signext asks for, or is always sign-extended in its register. */
        bool is_signed_word = passing->type == TYPE_I32 && passing->flags == ATTR_SIGNEXT;
        if ((passing->flags & special && !is_signed_word) || !travels_unchanged(function, passing)) return false;
    }
    return true;
}

/* Whether the piece is in an ordinary register, and neither in memory nor on a stack of registers. */
static bool is_in_register(const Passing *piece) { return piece->reg < STACKED_REGISTER; }

static bool are_in_registers(const PassingVector *passings) {
    FOR_EACH(passing, *passings)
        if (!is_in_register(passing)) return false;
    return true;
}

/* For a convention that keeps room on the stack even for the arguments in registers. That room alone needs no code. */
static bool place_with_spare_room(Function *function, Signature *signature, bool is_call) {
    const CallingConvention *convention = convention_of(function, signature);
    place_arguments(function, signature);
    if (signature->stack_size != convention->least_stack_size || signature->is_variadic) return false;
    FOR_EACH(argument, signature->arguments)
        if (!is_in_register(argument) || (convention->passes_indirectly && convention->passes_indirectly(argument)))
            return false;
    Slot *area = &function->slots.items[OUTGOING_SLOT];
    if (is_call && !signature->is_tail) area->size = MAX(area->size, signature->stack_size);
    return place_results(function, signature) && are_in_registers(&signature->results);
}

bool place_simple_signature(Function *function, const Inst *inst) {
    const Target *target = target_of(function);
    Signature *signature = inst->signature;
    bool is_call = inst->op == OP_CALL;
    if (inst->op == OP_RETURN) return true; /* the entry's check covers it */
    if (inst->op == OP_LANDING) {
        for (uint32_t i = 0; i < signature->results.count; i++)
            signature->results.items[i].reg = target->abi->landing_registers[i];
        return true;
    }
    if (!are_simple(function, &signature->arguments, is_call) || !are_simple(function, &signature->results, !is_call))
        return false;
    if (target->abi->conventions->rules->least_stack_size) return place_with_spare_room(function, signature, is_call);
    place_arguments(function, signature);
    if (UNLIKELY(signature->convention != CONVENTION_C) && !are_in_registers(&signature->arguments)) return false;
    if (signature->stack_size || signature->is_popped || (is_call && signature->count_register != NO_REGISTER))
        return false;
    return place_results(function, signature) && are_in_registers(&signature->results) && !signature->has_filled_words;
}

Placed place_signature(Builder *b, const Signature *original) {
    const CallingConvention *convention = convention_of(b->function, original);
    if (UNLIKELY(convention->packs_masks)) {
        FOR_EACH(argument, original->arguments) argument->packs_mask = true;
        FOR_EACH(result, original->results) result->packs_mask = true;
    }
    Placed placed = {.signature = *original};
    Signature *signature = &placed.signature;
    signature->arguments = signature->results = (PassingVector){0};
    RESERVE(arena_of(b), signature->arguments, original->arguments.count + 1);
    FOR_EACH(result, original->results) add_pieces(b, &signature->results, *result);
    if (!place_results(b->function, signature)) {
        placed.returns_in_memory = true;
        signature->results.count = 0;
        add_passing(arena_of(b), &signature->arguments, b->function->address_type, ATTR_SRET);
    }
    FOR_EACH(argument, original->arguments) add_pieces(b, &signature->arguments, *argument);
    FOR_EACH(piece, signature->arguments) {
        if (!convention->passes_indirectly || !convention->passes_indirectly(piece)) continue;
        piece->copied = piece->type;
        piece->type = b->function->address_type;
        piece->flags &= (uint8_t)~ATTR_BYVAL;
    }
    place_arguments(b->function, signature);
    return placed;
}

/* Aligns an address within a larger slot, so that the stack need not be realigned. */
static Value aligned_temporary(Builder *b, uint64_t size, uint64_t alignment) {
    if (alignment <= TEMPORARY_ALIGNMENT) return build_temporary(b, size);
    Value slot = build_temporary(b, size + alignment);
    return build_with_int(b, OP_AND, build_offset(b, slot, (int64_t)alignment - TEMPORARY_ALIGNMENT),
                          -(int64_t)alignment);
}

/* Room for results that come back in memory. They lie as the fields of their aggregate do. */
static Value temporary_for_results(Builder *b, const Signature *signature) {
    uint64_t size = 0;
    uint64_t alignment = 1;
    FOR_EACH(result, signature->results) {
        uint64_t natural = natural_alignment(&b->function->module->layout, result->type);
        alignment = MAX(alignment, natural);
        size = MAX(size, result->field_offset + align_up(store_size(result->type), natural));
    }
    return aligned_temporary(b, size, alignment);
}

static Access stack_access(const Builder *b, const Passing *piece) {
    return aligned_to(MAX(store_size(b->function->address_type), MIN(store_size(piece->type), TEMPORARY_ALIGNMENT)));
}

/* The address of a copy in this frame: of what `value` points to for a byval argument, and otherwise of `value`. */
static Value copy_of(Builder *b, const Passing *passing, Value value) {
    if (passing->size) {
        Value copy = aligned_temporary(b, passing->size, passing->alignment);
        build_memcpy(b, copy, value, passing->size, aligned_to(MIN(passing->alignment, TEMPORARY_ALIGNMENT)));
        return copy;
    }
    Value copy = aligned_temporary(b, store_size(passing->copied),
                                   natural_alignment(&b->function->module->layout, passing->copied));
    build_store(b, value, copy, 0, TEMPORARY_ACCESS);
    return copy;
}

/* The operands of an instruction that sends values: those in registers, after any others that it has. */
typedef struct Sent {
    ValueVector values;
    PassingVector passings;
} Sent;

static void send_in_register(Builder *b, Sent *sent, Value value, PhysReg reg) {
    PUSH(arena_of(b), sent->values, value);
    add_passing(arena_of(b), &sent->passings, type_of(b, value), 0)->reg = reg;
}

/* Where a call's arguments on the stack start. */
typedef struct ArgumentArea {
    SlotId slot;
    int64_t offset;
} ArgumentArea;

/* A tail call's arguments take the place of the function's own. Those that are popped end where its own do. */
static ArgumentArea area_for(const Function *function, const Signature *call) {
    if (!call->is_tail) return (ArgumentArea){OUTGOING_SLOT, 0};
    return (ArgumentArea){INCOMING_SLOT,
                          call->is_popped ? (int64_t)function->signature->stack_size - call->stack_size : 0};
}

static Value address_in(Builder *b, ArgumentArea area, const Passing *piece) {
    return build_frame_address(b, area.slot, area.offset + piece->offset);
}

/* Whether a tail call passes on one of the function's own arguments, in the place on the stack where it came. */
static bool is_in_place(Builder *b, const Passing *piece, Value value, ArgumentArea area) {
    if (area.slot != INCOMING_SLOT) return false;
    const Inst *source = def_of(b, value);
    if (!(piece->flags & ATTR_BYVAL)) {
        if (source->op != OP_LOAD || value >= legalizer_of(b)->entry_end) return false;
        source = def_of(b, source->arg[0]);
    }
    return source->op == OP_FRAME && source->ref.index == INCOMING_SLOT && source->imm == area.offset + piece->offset;
}

/* The value as it is sent. */
static Value outgoing_value(Builder *b, const Passing *piece, Value value) {
    if (LIKELY(!piece->fills_word)) return value;
    Op extension = is_float(piece->type) ? OP_ANYEXT : OP_SEXT;
    return build_convert(b, extension, b->function->address_type, build_bitcast(b, as_int(piece->type), value));
}

/* Stores the pieces that travel on the stack into `area`, and adds those in registers to `sent`. Byval copies
 * go first, since a large one is itself a call. */
static void send_pieces(Builder *b, Sent *sent, const PassingVector *pieces, const Value *values, ArgumentArea area) {
    for (uint32_t i = 0; i < pieces->count; i++) {
        const Passing *piece = &pieces->items[i];
        if (piece->flags & ATTR_BYVAL && !is_in_place(b, piece, values[i], area))
            build_memcpy(b, address_in(b, area, piece), values[i], piece->size,
                         aligned_to(MIN(piece->alignment, TEMPORARY_ALIGNMENT)));
    }
    for (uint32_t i = 0; i < pieces->count; i++) {
        const Passing *piece = &pieces->items[i];
        if (is_in_register(piece)) send_in_register(b, sent, outgoing_value(b, piece, values[i]), piece->reg);
        if (piece->shadow_reg != NO_REGISTER)
            send_in_register(b, sent, build_bitcast(b, as_int(piece->type), values[i]), piece->shadow_reg);
        if (piece->reg == NO_REGISTER && !(piece->flags & ATTR_BYVAL) && !is_in_place(b, piece, values[i], area))
            build_store(b, outgoing_value(b, piece, values[i]), address_in(b, area, piece), 0, stack_access(b, piece));
    }
    /* The first piece must end up on top of the register stack. */
    for (uint32_t i = pieces->count; i--;) {
        if (pieces->items[i].reg != STACKED_REGISTER) continue;
        Value extended = build_convert(b, OP_FPEXT, legalizer_of(b)->target->platform->long_double, values[i]);
        build_op(b, OP_STACKED_PUSH, TYPE_VOID, extended, 0, 0);
    }
}

static PassingVector those_in_registers(Builder *b, const PassingVector *pieces) {
    PassingVector kept = {0};
    RESERVE(arena_of(b), kept, pieces->count);
    FOR_EACH(piece, *pieces) {
        if (!is_in_register(piece)) continue;
        PUSH(arena_of(b), kept, *piece);
        if (piece->fills_word) LAST(kept).type = b->function->address_type;
    }
    return kept;
}

static Value pop_stacked(Builder *b, Type type) {
    return build_convert(b, OP_FPTRUNC, type,
                         build_op(b, OP_STACKED_POP, legalizer_of(b)->target->platform->long_double, 0, 0, 0));
}

/* Returns the value of each piece. `next` is the first of the OP_RESULTs that stand for those in registers. */
static const Value *receive_pieces(Builder *b, const PassingVector *pieces, Value next) {
    Value *values = new_values(b, pieces->count);
    for (uint32_t i = 0; i < pieces->count; i++) {
        const Passing *piece = &pieces->items[i];
        if (is_in_register(piece)) {
            assert(def_of(b, next)->op == OP_RESULT);
            values[i] = next++;
            if (piece->fills_word)
                values[i] = build_bitcast(b, piece->type, build_convert(b, OP_TRUNC, as_int(piece->type), values[i]));
        } else if (piece->reg == STACKED_REGISTER) {
            values[i] = pop_stacked(b, piece->type);
        } else {
            Value address = build_frame_address(b, INCOMING_SLOT, piece->offset);
            bool is_byval = piece->flags & ATTR_BYVAL;
            values[i] = is_byval ? address : build_load(b, piece->type, address, 0, stack_access(b, piece));
        }
    }
    return values;
}

/* Where a pointer came in an argument's place, loads the value. A byval argument is a pointer anyway. */
static const Value *load_copied_pieces(Builder *b, const PassingVector *pieces, const Value *received) {
    Value *values = new_values(b, pieces->count);
    for (uint32_t i = 0; i < pieces->count; i++) {
        const Passing *piece = &pieces->items[i];
        bool is_loaded = piece->copied && !piece->size;
        values[i] = is_loaded ? build_load(b, piece->copied, received[i], 0, TEMPORARY_ACCESS) : received[i];
    }
    return values;
}

static Signature *keep_signature(Builder *b, const Signature *signature) {
    return arena_copy(arena_of(b), signature, sizeof *signature);
}

void legalize_entry(Builder *b, Value *results) {
    Legalizer *legalizer = legalizer_of(b);
    Function *function = b->function;
    Placed placed = place_signature(b, legalizer->original);
    function->signature = keep_signature(b, &placed.signature);
    const Signature *whole = function->signature;

    /* The instruction itself defines the arguments in registers, and then the registers that may hold variadic ones. */
    Signature *entry = keep_signature(b, whole);
    entry->arguments = those_in_registers(b, &whole->arguments);
    uint32_t named = entry->arguments.count;
    if (whole->is_variadic && (function->has_va_start || function->has_musttail))
        list_variadic_registers(function, &legalizer->forwarded);
    FOR_EACH(extra, legalizer->forwarded) PUSH(arena_of(b), entry->arguments, *extra);
    Value first = append_with_results(function, (Inst){.op = OP_ENTRY, .signature = entry}, NULL, 0, &entry->arguments);

    Value *forwarded = new_values(b, legalizer->forwarded.count);
    for (uint32_t i = 0; i < legalizer->forwarded.count; i++) forwarded[i] = first + named + i;
    legalizer->forwarded_values = forwarded;
    if (function->has_va_start) save_variadic_registers(b, &legalizer->forwarded, forwarded);
    legalizer->received_pieces = receive_pieces(b, &whole->arguments, first);
    const Value *pieces = load_copied_pieces(b, &whole->arguments, legalizer->received_pieces);
    legalizer->entry_end = function->insts.count;
    legalizer->returns_in_memory = placed.returns_in_memory;
    if (placed.returns_in_memory) legalizer->result_address = *pieces++;
    FOR_EACH(argument, legalizer->original->arguments) {
        *results = join_pieces(b, *argument, &pieces);
        if (argument->flags & ATTR_SRET) legalizer->result_address = *results;
        results++;
    }
    store_stack_guard(b);
    if (function->global->calls_startup)
        build_runtime_call(b, legalizer->target->platform->startup_routine, TYPE_VOID, NULL, 0);
    call_entry_hooks(b);
}

void legalize_return(Builder *b, const Value *values) {
    Legalizer *legalizer = legalizer_of(b);
    call_exit_hooks(b);
    check_stack_guard(b);
    Signature *signature = keep_signature(b, b->function->signature);
    ValueVector pieces = {0};
    FOR_EACH(result, legalizer->original->results) {
        if (legalizer->returns_in_memory)
            store_result(b, *result, *values++, legalizer->result_address);
        else
            split_into_pieces(b, *result, *values++, &pieces);
    }
    /* Some ABIs want the address of a result in memory handed back. */
    if (legalizer->result_address && legalizer->target->abi->returns_sret && !pieces.count) {
        signature->results = (PassingVector){0};
        add_passing(arena_of(b), &signature->results, b->function->address_type, 0);
        PUSH(arena_of(b), pieces, legalizer->result_address);
        place_results(b->function, signature);
    }
    Sent sent = {0};
    send_pieces(b, &sent, &signature->results, pieces.items, (ArgumentArea){OUTGOING_SLOT, 0});
    signature->results = sent.passings;
    uint32_t first = add_list(b->function, sent.values.items, sent.values.count);
    build_terminator(b, (Inst){.op = OP_RETURN, .first = first, .count = sent.values.count, .signature = signature},
                     NULL, 0);
}

static void check_musttail(const Function *function, const Signature *signature) {
    if (!signature->is_tail) fail(function->trap, "a musttail call must be followed by a return");
    const Signature *own = function->signature;
    if (!arguments_fit(function, own, signature) || signature->convention != own->convention)
        fail(function->trap, "a musttail call must have the arguments and the convention of its caller");
}

/* Makes the frame's area for outgoing arguments large enough for this call's. */
static void reserve_outgoing(Function *function, const Signature *signature) {
    Slot *area = &function->slots.items[OUTGOING_SLOT];
    area->size = MAX(area->size, signature->stack_size);
    function->call_alignment = MAX(function->call_alignment, signature->stack_alignment);
}

/* Has the prologue make room where a tail call has more arguments than the function itself. */
static void reserve_incoming(Function *function, const Signature *signature) {
    uint32_t own = function->signature->stack_size;
    if (signature->stack_size > own)
        function->argument_growth = MAX(function->argument_growth, signature->stack_size - own);
}

/* A copy in this frame would not outlive a jump. So a musttail call uses the one that the function itself was given
 * at that position, which belongs to the callee. Returns its address. */
static Value reuse_own_copy(Builder *b, uint32_t position, const Passing *piece, Value value) {
    const PassingVector *own = &b->function->signature->arguments;
    if (position >= own->count || own->items[position].copied != piece->copied ||
        own->items[position].size != piece->size)
        fail(b->function->trap, "a musttail call must have the arguments and the convention of its caller");
    Value copy = legalizer_of(b)->received_pieces[position];
    if (!piece->size)
        build_store(b, value, copy, 0, TEMPORARY_ACCESS);
    else
        build_memcpy(b, copy, value, piece->size, aligned_to(MIN(piece->alignment, TEMPORARY_ALIGNMENT)));
    return copy;
}

/* Returns the value of each of the pieces in `whole`. A tail call overwrites the caller's own arguments, from which its
 * byval ones may come; so those are first copied aside. */
static ValueVector split_arguments(Builder *b, const Signature *original, const Signature *whole, const Value *values,
                                   Value result_address) {
    ValueVector pieces = {0};
    RESERVE(arena_of(b), pieces, whole->arguments.count);
    if (result_address) PUSH(arena_of(b), pieces, result_address);
    FOR_EACH(argument, original->arguments) split_into_pieces(b, *argument, *values++, &pieces);
    assert(pieces.count == whole->arguments.count);
    for (uint32_t i = 0; i < pieces.count; i++) {
        const Passing *piece = &whole->arguments.items[i];
        bool needs_copy = piece->copied;
        if (whole->is_tail)
            needs_copy =
                piece->size && (piece->copied || !is_in_place(b, piece, pieces.items[i], area_for(b->function, whole)));
        if (needs_copy) pieces.items[i] = copy_of(b, piece, pieces.items[i]);
    }
    for (uint32_t i = 0; whole->is_tail && i < pieces.count; i++) {
        const Passing *piece = &whole->arguments.items[i];
        if (piece->copied) pieces.items[i] = reuse_own_copy(b, i, piece, pieces.items[i]);
    }
    return pieces;
}

/* A variadic musttail call passes on every register that may hold a variadic argument, but for those that its own
 * arguments take. */
static void forward_variadic_registers(Builder *b, Sent *sent) {
    const Legalizer *legalizer = legalizer_of(b);
    const RegClass *classes = legalizer->target->registers->classes;
    RegSet taken = 0;
    FOR_EACH(passing, sent->passings)
        taken |= low_mask(classes[class_of(b->function, passing->type)].units) << passing->reg;
    for (uint32_t i = 0; i < legalizer->forwarded.count; i++) {
        PhysReg reg = legalizer->forwarded.items[i].reg;
        if (!(taken & REG_BIT(reg))) send_in_register(b, sent, legalizer->forwarded_values[i], reg);
    }
}

void legalize_call(Builder *b, const Signature *original, const Value *operands, Value *results) {
    Legalizer *legalizer = legalizer_of(b);
    if (original->is_tail) {
        call_exit_hooks(b);
        check_stack_guard(b);
    }
    Placed placed = place_signature(b, original);
    const Signature *whole = &placed.signature;
    Value result_address = 0;
    if (placed.returns_in_memory)
        result_address = whole->is_tail ? legalizer->result_address : temporary_for_results(b, original);
    ValueVector pieces = split_arguments(b, original, whole, operands + 1, result_address);
    if (whole->tail_mark == TAIL_REQUIRED) check_musttail(b->function, whole);
    if (whole->is_tail)
        reserve_incoming(b->function, whole);
    else
        reserve_outgoing(b->function, whole);

    Sent sent = {0};
    RESERVE(arena_of(b), sent.values, pieces.count + 2);
    RESERVE(arena_of(b), sent.passings, pieces.count + 1);
    PUSH(arena_of(b), sent.values, operands[0]);
    send_pieces(b, &sent, &whole->arguments, pieces.items, area_for(b->function, whole));
    if (whole->tail_mark == TAIL_REQUIRED && whole->is_variadic)
        forward_variadic_registers(b, &sent);
    else if (whole->count_register != NO_REGISTER)
        send_in_register(b, &sent, build_int(b, TYPE_I32, whole->registers_taken[BANK_VECTOR]), whole->count_register);

    Signature *call = keep_signature(b, whole);
    call->arguments = sent.passings;
    call->results = whole->is_tail ? (PassingVector){0} : those_in_registers(b, &whole->results);
    Value first = append_with_results(b->function, (Inst){.op = OP_CALL, .signature = call}, sent.values.items,
                                      sent.values.count, &call->results);
    const Value *received = whole->is_tail ? NULL : receive_pieces(b, &whole->results, first);
    if (UNLIKELY(whole->is_popped) && !whole->is_tail) undo_popping(b, whole);
    FOR_EACH(result, original->results) {
        if (whole->is_tail)
            *results++ = build_undef(b, result->type);
        else if (result_address)
            *results++ = load_result(b, *result, result_address);
        else
            *results++ = join_pieces(b, *result, &received);
    }
}

static void check_disputed_floats(Builder *b, Type result, const Value *arguments, uint32_t count) {
    Type disputed = result == TYPE_F128 || result == TYPE_F16 || result == TYPE_BF16 ? result : TYPE_VOID;
    if (count && type_of(b, arguments[0]) == TYPE_F16) disputed = TYPE_F16;
    if (disputed)
        fail(b->function->trap,
             "this operation on %s is not supported for this target, whose runtime libraries differ in how they pass "
             "that type",
             type_name(arena_of(b), disputed));
}

Value build_call(Builder *b, Value callee, Type result, const Value *arguments, uint32_t count) {
    Legalizer *legalizer = legalizer_of(b);
    Signature signature = {.through_got = b->function->module->runtime_uses_got};
    Value *operands = new_values(b, count + 1);
    if (legalizer->target->platform->has_disputed_floats) check_disputed_floats(b, result, arguments, count);
    Type wide = legalizer->target->abi->runtime_i128;
    Type given = wide && result == TYPE_I128 ? wide : result;
    operands[0] = callee;
    for (uint32_t i = 0; i < count; i++) {
        bool is_retyped = wide && type_of(b, arguments[i]) == TYPE_I128;
        operands[i + 1] = is_retyped ? build_bitcast(b, wide, arguments[i]) : arguments[i];
        add_passing(arena_of(b), &signature.arguments, type_of(b, operands[i + 1]), 0);
    }
    if (result != TYPE_VOID) add_passing(arena_of(b), &signature.results, given, 0);
    if (legalizer->offers_tail_call && given == result) signature.is_tail = take_tail_position(b, &signature);
    Value value = 0;
    legalize_call(b, &signature, operands, &value);
    return given == result ? value : build_bitcast(b, result, value);
}
