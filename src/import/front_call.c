/* The checking builder's part for calls. A call becomes one instruction on the leaves of its arguments, with a
 * Signature that says how each is passed. Inline assembly takes the same path; intrinsics go to intrinsics.c. */
#include "import/front.h"
#include "import/intrinsics.h"

#include <assert.h>

enum { LARGEST_BYVAL = 1 << 30 };

/* The first leaf carries what is true of the whole aggregate. */
static void add_member_passings(Front *front, PassingVector *passings, const SourceType *type,
                                const Attributes *attributes) {
    const Leaf *leaves = list_leaves(front->arena, type);
    for (uint32_t i = 0; i < type->leaves; i++) {
        Passing *passing = add_passing(front->arena, passings, without_pointers(leaves[i].type), 0);
        passing->field_offset = (uint32_t)leaves[i].offset;
        passing->is_member = true;
        if (i) continue;
        if (type->shape == SHAPE_ARRAY) passing->array_length = type->leaves;
        passing->alignment = attributes->stack_alignment;
    }
}

void add_passings(Front *front, PassingVector *passings, const SourceType *type, const Attributes *attributes) {
    require_supported(front->trap, attributes);
    if (!is_simple(type->type)) {
        add_member_passings(front, passings, type, attributes);
        return;
    }
    Passing *passing =
        add_passing(front->arena, passings, without_pointers(type->type), attributes->flags & ATTR_PASSING);
    passing->alignment = attributes->stack_alignment;
    if (UNLIKELY(passing->flags & (ATTR_BYVAL | ATTR_SRET | ATTR_NEST | ATTR_SWIFTSELF)))
        front_require(front, type->type == front->pointer, "an argument with this attribute", type->type);
    if (UNLIKELY(passing->flags & ATTR_BYVAL)) {
        require_sized(front->trap, attributes->type);
        if (attributes->type->size > LARGEST_BYVAL)
            fail(front->trap, "a byval argument of more than 2^30 bytes is not supported");
        passing->size = (uint32_t)attributes->type->size;
        passing->alignment = attributes->alignment ? attributes->alignment : (uint32_t)attributes->type->alignment;
    }
}

bool front_check_bundle(Front *front, Text tag) {
    const Setting *setting = find_setting(&operand_bundles, tag);
    if (setting && setting->verdict != REFUSED) return setting->verdict == HONOURED;
    fail(front->trap, "the operand bundle \"%.*s\" is not supported", TEXT_ARG(tag));
}

void front_expect_type(Front *front, const Constant *hash) {
    if (!front->module->target->hardening->mark_type) fail(front->trap, "KCFI is not supported for this target");
    type_hash_in(front->trap, hash);
    front->expected_type = hash;
}

static void check_arguments(Front *front, const Call *call) {
    const SourceType *type = call->type;
    if (type->shape != SHAPE_FUNCTION) fail(front->trap, "a call needs a function type");
    if (call->count < type->count || (call->count > type->count && !type->variadic))
        fail(front->trap, "a call has %u arguments where its type has %u", call->count, (unsigned)type->count);
    for (uint32_t i = 0; i < type->count; i++)
        if (type->fields[i]->type != TYPE_METADATA)
            front_check_type(front, call->arguments[i].operand, type->fields[i]);
}

/* As in LLVM, a call also has the attributes that its callee declares. */
static const Attributes *both_attributes(Front *front, const Attributes *stated, const Attributes *declared) {
    if (LIKELY(!(declared->flags & ATTR_PASSING & ~stated->flags))) return stated;
    Attributes *both = arena_copy(front->arena, declared, sizeof *declared);
    merge_attributes(front->arena, both, stated);
    return both;
}

/* Appends each leaf of the arguments to `front->scratch`, and its passing to the signature. */
static void pass_arguments(Front *front, const Call *call, const AttributeList *declared, Signature *signature) {
    RESERVE(front->arena, signature->arguments, call->count);
    for (uint32_t i = 0; i < call->count; i++) {
        Operand operand = call->arguments[i].operand;
        front_require(front, is_simple(operand.type) || operand.type == TYPE_AGGREGATE, "an argument", operand.type);
        SourceType simple; /* of a simple type, add_passings reads only this one field */
        simple.type = operand.type;
        const SourceType *type =
            operand.type == TYPE_AGGREGATE ? def_of(&front->builder, operand.value)->aggregate : &simple;
        uint32_t first = signature->arguments.count;
        const Attributes *attributes =
            both_attributes(front, parameter_attributes(call->attributes, i), parameter_attributes(declared, i));
        add_passings(front, &signature->arguments, type, attributes);
        Operands leaves = front_leaves(front, &operand);
        assert(signature->arguments.count == first + leaves.count);
        for (uint32_t j = 0; j < leaves.count; j++) {
            signature->arguments.items[first + j].is_variadic = i >= call->type->count;
            PUSH(front->arena, front->scratch, leaves.items[j]);
        }
    }
}

static void describe_assembly(Front *front, const Call *call, Signature *signature) {
    signature->assembly = call->direct->assembly;
    signature->can_unwind = signature->assembly->can_unwind;
    Type *pointees = NEW_ARRAY(front->arena, Type, signature->arguments.count + call->count);
    for (uint32_t i = 0; i < call->count; i++) {
        const SourceType *pointee = parameter_attributes(call->attributes, i)->type;
        if (pointee && is_simple(pointee->type)) pointees[i] = without_pointers(pointee->type);
        if (i < signature->arguments.count)
            signature->arguments.items[i].segment = segment_of(call->arguments[i].operand.type);
    }
    signature->pointee_types = pointees;
    if (!call->is_callbr) return;
    assert(call->successor_count);
    signature->label_count = call->successor_count - 1;
    for (uint32_t label = 1; label < call->successor_count; label++)
        if (call->successors[label] == call->successors[0]) signature->falling_labels |= label_bit(label);
    add_passing(front->arena, &signature->results, TYPE_I32, 0);
}

/* Assembly that jumps leaves the number of its label in an extra result, which an ordinary switch then follows. */
static void end_callbr(Front *front, const Call *call, Value taken) {
    Builder *b = &front->builder;
    front->scratch.count = 0;
    PUSH(front->arena, front->scratch, taken);
    for (uint32_t i = 1; i < call->successor_count; i++) PUSH(front->arena, front->scratch, build_int(b, TYPE_I32, i));
    uint32_t first = add_list(b->function, front->scratch.items, front->scratch.count);
    build_terminator(b, (Inst){.op = OP_SWITCH, .first = first, .count = front->scratch.count}, call->successors,
                     call->successor_count);
    front->in_block = false;
}

static _Noreturn void refuse_call(Front *front, const Call *call, const Global *callee) {
    const Attributes *attributes = &call->attributes->function;
    if (callee && !(attributes->flags & ATTR_CANNOT_BE_CALLED)) attributes = &callee->attributes->function;
    fail(front->trap, "a call of a function with the attribute %s is not supported", attributes->refused);
}

/* A signature without its passings. `callee` is null unless the call names a global. */
static Signature *start_signature(Front *front, const Call *call, const Global *callee) {
    uint32_t flags = call->attributes->function.flags;
    if (callee) flags |= callee->attributes->function.flags;
    if (UNLIKELY(flags & ATTR_CANNOT_BE_CALLED)) refuse_call(front, call, callee);
    Signature *signature = NEW_UNSET(front->arena, Signature, 1);
    *signature = (Signature){
        .convention = (uint16_t)call->convention,
        .is_variadic = call->type->variadic,
        .tail_mark = (uint8_t)call->tail_mark,
        .never_returns = flags & ATTR_NORETURN,
        .is_cold = flags & ATTR_COLD,
        .is_builtin = !(flags & ATTR_NOBUILTIN),
        .returns_twice = flags & ATTR_RETURNS_TWICE,
        .can_unwind = !(flags & ATTR_NOUNWIND),
        .through_got = flags & ATTR_NONLAZYBIND,
        .is_untracked = flags & ATTR_NOCF_CHECK,
        .stays_apart = flags & ATTR_NOMERGE,
    };
    return signature;
}

/* What the call and its callee's declaration tell the optimizer. A callee reads the copies of its byval arguments,
 * which the call makes. */
static void add_hints(const Call *call, const AttributeList *declared, Signature *signature) {
    signature->hints = (uint8_t)(call->attributes->function.hints | declared->function.hints);
    FOR_EACH(argument, signature->arguments)
        if (argument->flags & ATTR_BYVAL) signature->hints &= ~PROMISE_NO_READS;
    for (uint32_t i = 0; i < MIN(call->count, 32) && call->arguments[i].operand.type != TYPE_AGGREGATE; i++) {
        unsigned hints = parameter_attributes(call->attributes, i)->hints | parameter_attributes(declared, i)->hints;
        if (hints & HINT_UNCAPTURED) signature->uncaptured |= 1U << i;
    }
}

/* A call of anything but an intrinsic. */
static Operand real_call(Front *front, const Call *call, const Global *callee) {
    Function *function = front->builder.function;
    bool is_called_as_declared = callee && callee->kind == GLOBAL_FUNCTION && same_type(callee->type, call->type);
    const AttributeList *declared = is_called_as_declared ? callee->attributes : &no_attributes;
    bool is_assembly = call->direct && call->direct->kind == CONSTANT_ASM;
    Signature *signature = start_signature(front, call, callee);
    if (call->fast_math && heeds_fast_math(function)) signature->fast_math = (uint8_t)call->fast_math;
    if (UNLIKELY(front->expected_type) && !callee && !is_assembly) {
        signature->checks_type = true;
        signature->type_hash = type_hash_in(front->trap, front->expected_type);
    }
    function->calls_setjmp |= signature->returns_twice;
    function->has_tail_marks |= permits_jump(call->tail_mark);
    function->has_musttail |= signature->tail_mark == TAIL_REQUIRED;
    if (call->is_invoke) {
        assert(call->successor_count == 2);
        signature->landing_pad = call->successors[1];
        PUSH(front->arena, front->invokes, signature);
    }

    front->scratch.count = 0;
    if (!is_assembly) {
        Operand address = call->direct ? front_constant(front, call->direct) : call->callee;
        front_require(front, address.type == front->pointer, "a callee", address.type);
        PUSH(front->arena, front->scratch, address.value);
    }
    pass_arguments(front, call, declared, signature);
    const SourceType *result = call->type->element;
    if (result->type != TYPE_VOID) {
        signature->result_alignment = (uint32_t)result->alignment;
        RESERVE(front->arena, signature->results, 1);
        add_passings(front, &signature->results, result,
                     both_attributes(front, &call->attributes->result, &declared->result));
    }
    if (UNLIKELY(function->awaits_optimizer)) add_hints(call, declared, signature);
    if (is_assembly) describe_assembly(front, call, signature);

    Inst inst = {.op = is_assembly ? OP_ASM : OP_CALL, .signature = signature};
    Value first = append_with_results(function, inst, front->scratch.items, front->scratch.count, &signature->results);
    Operand value = result->type == TYPE_VOID ? (Operand){0} : front_gather_from(front, result, first);
    if (call->is_callbr) end_callbr(front, call, first + signature->results.count - 1);
    return value;
}

static const Global *named_callee(const Front *front, const Constant *callee) {
    if (!callee || callee->kind != CONSTANT_GLOBAL || callee->ref.kind != REF_GLOBAL) return NULL;
    return module_global(front->module, callee->ref.owner);
}

void front_check_callee(Front *front, const Constant *callee) {
    const Global *global = named_callee(front, callee);
    if (global && global->is_intrinsic && !global->intrinsic && !global->target_op && !global->assembly)
        fail(front->trap, "the intrinsic %.*s is not supported", TEXT_ARG(global->name));
}

Operand front_call(Front *front, const Call *call) {
    const Constant *direct = call->direct;
    const Global *callee = named_callee(front, direct);
    check_arguments(front, call);
    if (call->is_callbr && (!direct || direct->kind != CONSTANT_ASM))
        fail(front->trap, "callbr is supported only on inline assembly");
    /* A target may define an intrinsic as a piece of inline assembly. */
    Call of_assembly;
    if (UNLIKELY(callee && callee->assembly)) {
        of_assembly = *call;
        of_assembly.direct = callee->assembly;
        call = &of_assembly;
        callee = NULL;
        front->builder.function->needs_frame_pointer = true; /* the assembly may push */
    }
    Operand result =
        callee && callee->is_intrinsic ? front_intrinsic(front, callee, call) : real_call(front, call, callee);
    front->expected_type = NULL;
    if (call->is_invoke) {
        build_terminator(&front->builder, (Inst){.op = OP_JUMP}, call->successors, 2);
        front->in_block = false;
    }
    return result;
}
