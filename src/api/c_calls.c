/* Functions with C's signatures. LLVM's IR leaves it to the front end to say how C passes a struct, and this does that
 * work as the calls are recorded. The target's convention classifies each value, and the rest is the same everywhere: a
 * value that travels in another form goes through a slot, which the optimizer takes away again.
 *
 *     call f({i32, i32, double} %s)        store %s, %slot
 *                                          %a = load i64, %slot
 *                                          %b = load double, %slot + 8
 *                                          call f(i64 %a, double %b)
 *
 * The type that the user gets is the one as passed, with the CSignature attached. */
#include "api/draft.h"

#include <stdio.h>

enum { SLOT_ALIGNMENT = 16, LARGEST_LISTED = 64 };

typedef struct CValue {
    LatheType *type;
    CPassing passing;
    LatheType *slot_type; /* has room for all of its pieces */
    uint32_t position;    /* of its first part among those that are passed */
} CValue;

typedef struct CSignature {
    LatheType *stated;
    CValue result, *parameters;
    CSignatureState state; /* after the last of those */
} CSignature;

const LatheType *stated_signature(const LatheType *type) { return type->c ? type->c->stated : type; }

static void check_c_type(const Module *target, const SourceType *type) {
    if (type->shape == SHAPE_ARRAY) check_c_type(target, type->element);
    for (uint64_t i = 0; type->shape == SHAPE_STRUCT && i < type->count; i++) check_c_type(target, type->fields[i]);
    if (is_aggregate(type)) return;
    unsigned bits = type_bits(type->type);
    bool is_known = is_power_of_two(bits) && (bits == 1 || bits >= 8) && bits <= 128;
    if (type->type == TYPE_F80) is_known = target->target->platform->long_double == TYPE_F80;
    if (is_vector(type->type)) is_known = total_bits(type->type) == 128 && bits >= 8;
    if (!is_known)
        fail(target->arena->trap, "%s is not supported in a C signature", type_name(target->arena, type->type));
}

static const CallingConvention *c_convention(const Target *target) {
    const KnownConvention *known = target->abi->conventions;
    while (known->number != CONVENTION_C) known++;
    return known->rules;
}

static bool is_narrow(const LatheType *type) { return type->type == TYPE_I8 || type->type == TYPE_I16; }

/* Returns the value's size. */
static uint64_t classify(LatheModule *module, Arena *arena, CSignatureState *state, CValue *value) {
    Module target = present_target(module->context, arena);
    bind_to_target(module, target.target);
    const SourceType *type = replay_type(&target, NULL, value->type, 0);
    require_sized(arena->trap, type);
    check_c_type(&target, type);
    if (type->shape == SHAPE_ARRAY) fail(arena->trap, "C passes no array by value; put it in a struct");
    if (state->is_variadic && !is_aggregate(type) && (type->size < sizeof(uint32_t) || type->type == TYPE_F32))
        fail(arena->trap, "C passes no %s through '...'; widen it first", type_name(arena, type->type));
    if (is_narrow(value->type) && !value->type->sign)
        fail(arena->trap, "%s needs a sign in a C signature; use lathe_c_int_type", type_name(arena, type->type));
    const CallingConvention *convention = c_convention(target.target);
    value->passing.way = C_UNKNOWN;
    if (convention->classify)
        value->passing =
            convention->classify(state, type, type->size <= LARGEST_LISTED ? list_leaves(arena, type) : NULL);
    if (value->passing.way == C_UNKNOWN)
        fail(arena->trap, "%s is not supported in a C signature for %.*s", type_name(arena, type->type),
             TEXT_ARG(word_at(target.target->names, 0)));
    return type->size;
}

static bool try_to_classify(LatheModule *module, Arena *arena, CSignatureState *state, CValue *value, uint64_t *size) {
    if (setjmp(*arm(module->context, module->name))) return keep_failure(module);
    *size = classify(module, arena, state, value);
    return true;
}

static bool is_split(const CValue *value) {
    return value->passing.way == C_IN_PIECES || value->passing.way == C_AS_ARRAY;
}

static bool plan_value(LatheModule *module, CSignatureState *state, LatheType *type, CValue *value) {
    enum { SCRATCH_SIZE = 2 << 10 };
    *value = (CValue){.type = type, .slot_type = type};
    if (state->is_result && type->type == TYPE_VOID) return true;
    Arena scratch = {.trap = &module->context->trap, .first_size = SCRATCH_SIZE};
    uint64_t size = 0;
    bool is_classified = try_to_classify(module, &scratch, state, value, &size);
    arena_free(&scratch);
    if (is_classified && is_split(value))
        value->slot_type = lathe_array_type(lathe_int_type(module, 8), align_up(size, SLOT_ALIGNMENT));
    return is_sound(module);
}

/* The one value that holds all the pieces of a result, or of an argument that is C_AS_ARRAY. */
static LatheType *type_of_pieces(LatheModule *module, const CPassing *passing) {
    LatheType *pieces[MOST_C_PIECES];
    for (unsigned i = 0; i < passing->count; i++) pieces[i] = draft_type_of(module, passing->pieces[i].type);
    if (passing->count <= 1) return passing->count ? pieces[0] : lathe_void_type(module);
    return passing->way == C_AS_ARRAY ? lathe_array_type(pieces[0], passing->count)
                                      : lathe_struct_type(module, pieces, passing->count, false);
}

static unsigned count_parts(const CValue *argument) {
    if (argument->passing.way == C_IN_PIECES) return argument->passing.count;
    return argument->passing.way != C_AS_ARRAY || argument->passing.count;
}

static LatheType *type_of_part(LatheModule *module, const CValue *argument, unsigned part) {
    switch (argument->passing.way) {
    case C_AS_IT_IS: return argument->type;
    case C_IN_PIECES: return draft_type_of(module, argument->passing.pieces[part].type);
    case C_AS_ARRAY: return type_of_pieces(module, &argument->passing);
    default: return lathe_pointer_type(module);
    }
}

static bool has_hidden_result(const CSignature *c) { return c->result.passing.way == C_BY_REFERENCE; }

LatheType *lathe_c_function_type(LatheType *result, LatheType *const *parameters, size_t count, bool is_variadic) {
    LatheType *stated = lathe_function_type(result, parameters, count, is_variadic);
    if (!stated) return NULL;
    LatheModule *module = stated->module;
    CSignature *c = draft_zeroed(module, sizeof *c);
    CValue *values = draft_zeroed(module, count * sizeof *values);
    LatheType **passed = draft_zeroed(module, (count * MOST_C_PIECES + 1) * sizeof(LatheType *));
    if (!c || !values || !passed) return NULL;
    *c = (CSignature){.stated = stated, .parameters = values, .state.is_result = true};
    if (!plan_value(module, &c->state, result, &c->result)) return NULL;
    c->state.is_result = false;

    uint32_t passed_count = 0;
    if (has_hidden_result(c)) {
        passed[passed_count++] = lathe_pointer_type(module);
        result = lathe_void_type(module);
    } else if (is_split(&c->result)) {
        result = type_of_pieces(module, &c->result.passing);
    }
    for (size_t i = 0; i < count; i++) {
        if (!plan_value(module, &c->state, parameters[i], &values[i])) return NULL;
        values[i].position = passed_count;
        for (unsigned part = 0; part < count_parts(&values[i]); part++)
            passed[passed_count++] = type_of_part(module, &values[i], part);
    }
    LatheType *type = lathe_function_type(result, passed, passed_count, is_variadic);
    if (type) type->c = c;
    return type;
}

/* Gives a function or a call the attributes that one of its values needs. */
static void mark_value(LatheValue *owner, int position, const CValue *value) {
    const CPassing *passing = &value->passing;
    if (passing->way == C_BY_VALUE) {
        char alignment[sizeof "align 4294967295"];
        snprintf(alignment, sizeof alignment, "align %u", passing->alignment);
        add_draft_attribute(owner, position, "byval", value->type);
        add_draft_attribute(owner, position, alignment, NULL);
    }
    if (passing->way == C_BY_REFERENCE && position == LATHE_OF_RESULT)
        add_draft_attribute(owner, 0, "sret", value->type);
    bool can_be_extended = is_narrow(value->type) || value->type->type == TYPE_I1;
    if (passing->extends_signed || (passing->is_extended && can_be_extended)) {
        bool is_signed = passing->extends_signed || (is_narrow(value->type) && value->type->sign == SIGN_SIGNED);
        add_draft_attribute(owner, position, is_signed ? "signext" : "zeroext", NULL);
    }
}

static LatheValue *new_slot(LatheBlock *block, const CValue *value) {
    LatheValue *slot = lathe_alloca(block, value->slot_type, NULL);
    if (slot) slot->alignment = SLOT_ALIGNMENT;
    return slot;
}

static LatheValue *slot_with(LatheBlock *block, const CValue *plan, LatheValue *value) {
    LatheValue *slot = new_slot(block, plan);
    lathe_store(block, value, slot);
    return slot;
}

/* A piece of a packed struct may lie anywhere. */
static LatheValue *as_piece(LatheValue *access, Leaf piece) {
    if (access) access->alignment = piece.offset ? MIN(piece.offset & -piece.offset, SLOT_ALIGNMENT) : SLOT_ALIGNMENT;
    return access;
}

static LatheValue *address_of_piece(LatheBlock *block, LatheValue *slot, Leaf piece) {
    LatheModule *module = module_of_block(block);
    if (!piece.offset) return slot;
    LatheValue *offset = lathe_int(lathe_int_type(module, 32), (int64_t)piece.offset);
    return lathe_element_address(block, lathe_int_type(module, 8), slot, &offset, 1);
}

static LatheValue *load_piece(LatheBlock *block, LatheValue *slot, Leaf piece) {
    LatheType *type = draft_type_of(module_of_block(block), piece.type);
    return as_piece(lathe_load(block, type, address_of_piece(block, slot, piece)), piece);
}

/* Returns all the pieces as one value, or null where there are none. */
static LatheValue *load_pieces(LatheBlock *block, LatheValue *slot, const CPassing *passing) {
    if (passing->count <= 1) return passing->count ? load_piece(block, slot, passing->pieces[0]) : NULL;
    LatheValue *all = lathe_undefined(type_of_pieces(module_of_block(block), passing));
    for (unsigned i = 0; i < passing->count; i++)
        all = lathe_insert_value(block, all, load_piece(block, slot, passing->pieces[i]), i);
    return all;
}

/* Makes the value from its pieces: each in one of `parts`, or with `are_joined` all in the first. */
static LatheValue *join_pieces(LatheBlock *block, const CValue *plan, LatheValue *const *parts, bool are_joined) {
    LatheValue *slot = new_slot(block, plan);
    for (unsigned i = 0; i < plan->passing.count; i++) {
        Leaf piece = plan->passing.pieces[i];
        LatheValue *part = are_joined && plan->passing.count > 1 ? lathe_extract_value(block, parts[0], i) : parts[i];
        as_piece(lathe_store(block, part, address_of_piece(block, slot, piece)), piece);
    }
    return lathe_load(block, plan->type, slot);
}

void open_c_function(LatheValue *function) {
    DraftGlobal *owner = function->global;
    const CSignature *c = owner->type->c;
    LatheValue **parameters = draft_zeroed(owner->module, (c->stated->count + 1) * sizeof(LatheValue *));
    LatheBlock *opening = draft_zeroed(owner->module, sizeof *opening);
    if (!parameters || !opening) return;
    opening->function = owner;
    owner->opening = opening;
    owner->c_parameters = parameters;
    mark_value(function, LATHE_OF_RESULT, &c->result);
    for (uint64_t i = 0; i < c->stated->count; i++) {
        const CValue *plan = &c->parameters[i];
        LatheValue *const *parts = owner->parameters + plan->position;
        mark_value(function, (int)plan->position, plan);
        if (is_split(plan))
            parameters[i] = join_pieces(opening, plan, parts, plan->passing.way == C_AS_ARRAY);
        else
            parameters[i] = plan->passing.way == C_AS_IT_IS ? *parts : lathe_load(opening, plan->type, *parts);
    }
}

LatheValue *c_parameter(const DraftGlobal *function, unsigned index) {
    if (index < function->type->c->stated->count) return function->c_parameters[index];
    return misuse(function->module, "a function has no parameter %u", index);
}

/* A slot would take a value of any type, so the replay cannot check this. */
static bool check_match(LatheBlock *block, const LatheValue *value, const LatheType *type, ValueKind kind) {
    LatheModule *module = module_of_block(block);
    if (!is_draft(module)) return false;
    if (check_value(module, block->function, value) && same_draft_type(value->type, type)) return true;
    misuse(module, "a value has another type than its C signature says");
    explain_misuse(block, kind);
    return false;
}

bool return_from_c_function(LatheBlock *block, LatheValue *value) {
    const CValue *plan = &block->function->type->c->result;
    if (plan->passing.way == C_AS_IT_IS) return append_return(block, value);
    if (!check_match(block, value, plan->type, VALUE_RETURN)) return false;
    if (is_split(plan)) return append_return(block, load_pieces(block, slot_with(block, plan, value), &plan->passing));
    lathe_store(block, value, block->function->parameters[0]);
    return append_return(block, NULL);
}

/* Fills the argument's places among `passed`. */
static void pass_argument(LatheBlock *block, const CValue *plan, LatheValue *value, LatheValue **passed) {
    LatheValue **parts = passed + plan->position;
    LatheValue *whole = plan->passing.way == C_AS_IT_IS ? value : slot_with(block, plan, value);
    for (unsigned part = 0; part < count_parts(plan); part++) {
        if (plan->passing.way == C_IN_PIECES)
            parts[part] = load_piece(block, whole, plan->passing.pieces[part]);
        else
            parts[part] = is_split(plan) ? load_pieces(block, whole, &plan->passing) : whole;
    }
}

/* Returns a plan for each argument, the variadic ones too, and sets `*passed_count`. */
static const CValue *plan_arguments(LatheBlock *block, const LatheType *type, LatheValue *const *arguments,
                                    size_t count, uint32_t *passed_count) {
    LatheModule *module = module_of_block(block);
    const CSignature *c = type->c;
    uint64_t named = c->stated->count;
    if (count < named || (count > named && !type->is_variadic) || (count && !arguments) || count > INT32_MAX) {
        misuse(module, "a call has %zu arguments where its type has %u", arguments ? count : 0, (unsigned)named);
        explain_misuse(block, VALUE_CALL);
        return NULL;
    }
    CValue *plans = count > named ? draft_zeroed(module, count * sizeof *plans) : c->parameters;
    if (!plans) return NULL;
    memmove(plans, c->parameters, named * sizeof *plans);
    CSignatureState state = c->state;
    state.is_variadic = true;
    *passed_count = (uint32_t)type->count;
    for (size_t i = 0; i < count; i++) {
        if (!check_match(block, arguments[i], i < named ? plans[i].type : lathe_type_of(arguments[i]), VALUE_CALL))
            return NULL;
        if (i < named) continue;
        if (!plan_value(module, &state, arguments[i]->type, &plans[i])) return NULL;
        plans[i].position = *passed_count;
        *passed_count += count_parts(&plans[i]);
    }
    return plans;
}

LatheValue *call_c_function(LatheBlock *block, LatheType *type, LatheValue *callee, LatheValue *const *arguments,
                            size_t count, LatheBlock *next, LatheBlock *pad) {
    LatheModule *module = module_of_block(block);
    uint32_t passed_count = 0;
    const CValue *plans =
        check_type(module, type) ? plan_arguments(block, type, arguments, count, &passed_count) : NULL;
    LatheValue **passed = plans ? draft_zeroed(module, (passed_count + 1) * sizeof(LatheValue *)) : NULL;
    if (!passed) return NULL;
    const CValue *result = &type->c->result;
    if (has_hidden_result(type->c)) passed[0] = new_slot(block, result);
    for (size_t i = 0; i < count; i++) pass_argument(block, &plans[i], arguments[i], passed);

    bool reads_result = result->passing.way != C_AS_IT_IS;
    LatheBlock *after = next && reads_result ? lathe_block(block->function->address) : block;
    LatheValue *call = next ? append_invoke(block, type, callee, passed, passed_count, reads_result ? after : next, pad)
                            : append_call(block, VALUE_CALL, type, callee, passed, passed_count);
    mark_value(call, LATHE_OF_RESULT, result);
    for (size_t i = 0; i < count; i++) mark_value(call, (int)plans[i].position, &plans[i]);
    if (!call || !is_sound(module)) return NULL;
    call->uses_slots = reads_result;
    for (size_t i = 0; i < count; i++) call->uses_slots |= plans[i].passing.way >= C_BY_VALUE;
    if (!reads_result) return call;

    LatheValue *value =
        is_split(result) ? join_pieces(after, result, &call, true) : lathe_load(after, result->type, passed[0]);
    if (!value || (next && !lathe_jump(after, next))) return NULL;
    if (next) block->continuation = after;
    value->call = call;
    return value;
}

bool find_c_position(const LatheType *type, int *position) {
    if (*position == LATHE_OF_RESULT) return type->c->result.passing.way == C_AS_IT_IS;
    if (*position < 0) return true;
    if ((uint64_t)*position >= type->c->stated->count) return false;
    const CValue *parameter = &type->c->parameters[*position];
    *position = (int)parameter->position;
    return parameter->passing.way == C_AS_IT_IS;
}
