/* The checking builder's part for memory: getelementptr, alloca, loads, stores and atomic operations. */
#include "import/front.h"

enum { LARGEST_STATIC_SLOT = 1 << 28 }; /* anything larger is allocated as the function runs */

Gep front_gep_start(Front *front, const SourceType *type, Operand base) {
    front_require(front, is_pointer(base.type), "the base of getelementptr", base.type);
    if (!type->sized) require_sized(front->trap, type);
    return (Gep){.address = base, .type = type};
}

/* The first index counts whole objects. A later one counts an array's elements, or picks a field of a struct. */
static void add_known_index(Front *front, Gep *gep, int64_t index) {
    bool is_field = gep->is_inside && gep->type->shape == SHAPE_STRUCT;
    int64_t step = (int64_t)(gep->is_inside ? step_into(front->trap, &gep->type, &index) : gep->type->size);
    gep->offset = wrapping_add(gep->offset, is_field ? step : wrapping_multiply(step, index));
    gep->is_inside = true;
}

void front_gep_constant(Front *front, Gep *gep, const Constant *index) {
    if (index->kind == CONSTANT_SMALL && is_scalar_int(index->type->type))
        add_known_index(front, gep, index->small);
    else
        front_gep_index(front, gep, front_constant(front, index));
}

void front_gep_index(Front *front, Gep *gep, Operand index) {
    Builder *b = &front->builder;
    front_require(front, is_int(index.type), "an index of getelementptr", index.type);
    if (is_vector(index.type) && !is_vector(gep->address.type)) {
        front_require(front, gep->address.type == front->pointer, "the base of a vector of addresses",
                      gep->address.type);
        Type pointers = with_element(index.type, front->pointer);
        gep->address = (Operand){build_splat(b, as_int(pointers), gep->address.value), pointers};
    }
    front_require(front, !is_vector(index.type) || type_lanes(index.type) == type_lanes(gep->address.type),
                  "this index of getelementptr", index.type);
    int64_t known = 0;
    if (is_constant(b, index.value, &known)) {
        add_known_index(front, gep, known);
        return;
    }
    uint64_t step = gep->is_inside ? step_into(front->trap, &gep->type, NULL) : gep->type->size;
    gep->is_inside = true;
    Value scaled = build_resize(b, OP_SEXT, with_element(index.type, b->function->address_type), index.value);
    if (!is_power_of_two(step))
        scaled = build_with_int(b, OP_MUL, scaled, (int64_t)step);
    else if (step != 1)
        scaled = build_with_int(b, OP_SHL, scaled, floor_log2(step));
    gep->address.value = build_binary(b, OP_ADD, gep->address.value, build_splat(b, as_int(gep->address.type), scaled));
}

Operand front_gep_end(Front *front, const Gep *gep) {
    return (Operand){build_offset(&front->builder, gep->address.value, gep->offset), gep->address.type};
}

static uint64_t checked_alignment(Front *front, uint64_t stated, uint64_t natural) {
    if (stated && (!is_power_of_two(stated) || stated > (uint64_t)1 << 32))
        fail(front->trap, "an alignment must be a power of two, up to 2^32");
    return stated ? stated : natural;
}

/* How the stack protector sees a local of this type. A struct is as dangerous as its worst field, the lowest kind. */
static SlotKind slot_kind(const Function *function, const SourceType *type) {
    if (type->shape == SHAPE_ARRAY) {
        bool is_buffer =
            type->element->type == TYPE_I8 && type->size >= function->global->options->protector_buffer_size;
        return is_buffer ? SLOT_BUFFER : SLOT_ARRAY;
    }
    if (type->shape != SHAPE_STRUCT) return SLOT_PLAIN;
    SlotKind kind = SLOT_PLAIN;
    for (uint64_t i = 0; i < type->count; i++) {
        SlotKind inner = slot_kind(function, type->fields[i]);
        kind = MIN(kind, inner);
    }
    return kind;
}

/* The optimizer wants a slot's plain address, and aligns the slots that it leaves. */
static Value static_slot(Front *front, uint64_t size, uint64_t alignment, SlotKind kind) {
    Builder *b = &front->builder;
    SlotId slot = add_slot(b->function, MAX(size, 1), alignment, kind);
    if (LIKELY(alignment <= frame_alignment(b->function)) || b->function->awaits_optimizer)
        return build_frame_address(b, slot, 0);
    return build_realigned_slot(b, slot);
}

Operand front_alloca(Front *front, const SourceType *type, uint64_t known_count, Operand count, uint64_t alignment) {
    Builder *b = &front->builder;
    if (!type->sized) require_sized(front->trap, type);
    alignment = checked_alignment(front, alignment, type->alignment);
    uint64_t size = 0;
    bool overflows = __builtin_mul_overflow(type->size, known_count, &size);
    bool is_small = !overflows && size + alignment <= LARGEST_STATIC_SLOT;
    if (!count.value && is_small && b->block == FIRST_SOURCE_BLOCK) {
        SlotKind kind = SLOT_PLAIN;
        if (function_flags(b->function) & (ATTR_SSP | ATTR_SSPSTRONG | ATTR_SSPREQ))
            kind = known_count == 1 ? slot_kind(b->function, type) : SLOT_BUFFER;
        return (Operand){static_slot(front, size, alignment, kind), front->pointer};
    }
    Value bytes = build_size(b, size);
    if (count.value) {
        front_require(front, is_scalar_int(count.type), "the count of an alloca", count.type);
        bytes = build_with_int(b, OP_MUL, build_resize(b, OP_ZEXT, b->function->address_type, count.value),
                               (int64_t)type->size);
    }
    b->function->has_dynamic_stack = true;
    Inst allocation = {.op = OP_ALLOCA,
                       .attribute = (uint8_t)floor_log2(alignment),
                       .type = b->function->address_type,
                       .arg = {bytes}};
    return (Operand){build(b, allocation), front->pointer};
}

/* Checks the address and the alignment. `natural` is the alignment to assume if the input states none. */
static inline Access plain_access(Front *front, Operand address, MemoryAccess access, uint64_t natural) {
    front_require(front, address.type == front->pointer || segment_of(address.type), "an address", address.type);
    return (Access){(uint8_t)floor_log2(checked_alignment(front, access.alignment, natural)),
                    access.is_volatile ? INST_VOLATILE : 0};
}

/* Checks and builds an atomic instruction, whose type may still be a pointer. */
static Value atomic(Front *front, Inst inst, Operand address, MemoryAccess access) {
    unsigned bits = is_simple(inst.type) ? total_bits(inst.type) : 0;
    front_require(front, bits >= 8 && is_power_of_two(bits), "the type of an atomic access", inst.type);
    if (!access.ordering || access.ordering > ORDERING_SEQ_CST) fail(front->trap, "an atomic access needs an ordering");
    if (plain_access(front, address, access, bits / 8).alignment_log2 < floor_log2(bits / 8))
        inst.flags = INST_MISALIGNED;
    inst.type = without_pointers(inst.type);
    if (segment_of(address.type)) return segment_atomic(front, &inst, address);
    return build(&front->builder, inst);
}

Operand front_load_slowly(Front *front, const SourceType *type, Operand address, MemoryAccess access) {
    if (UNLIKELY(address.type != front->pointer) && !access.ordering) return segment_load(front, type, address);
    Access plain = plain_access(front, address, access, type->alignment);
    if (access.ordering) {
        Inst load = {.op = OP_ATOMIC_LOAD, .attribute = access.ordering, .type = type->type, .arg = {address.value}};
        return (Operand){atomic(front, load, address, access), type->type};
    }
    const Leaf *leaves = list_leaves(front->arena, type);
    Value *values = NEW_UNSET(front->arena, Value, type->leaves);
    for (uint32_t i = 0; i < type->leaves; i++)
        values[i] =
            build_load(&front->builder, without_pointers(leaves[i].type), address.value, leaves[i].offset, plain);
    return front_gather(front, type, values);
}

void front_store_slowly(Front *front, Operand value, Operand address, MemoryAccess access) {
    Builder *b = &front->builder;
    if (access.ordering) {
        Inst store = {.op = OP_ATOMIC_STORE,
                      .attribute = access.ordering,
                      .type = value.type,
                      .arg = {value.value, address.value}};
        atomic(front, store, address, access);
    } else if (UNLIKELY(address.type != front->pointer)) {
        segment_store(front, value, address);
    } else if (value.type != TYPE_AGGREGATE) {
        Access plain = plain_access(front, address, access,
                                    access.alignment ? 1 : natural_alignment(&front->module->layout, value.type));
        build_store(b, value.value, address.value, 0, plain);
    } else {
        const SourceType *type = def_of(b, value.value)->aggregate;
        const Leaf *leaves = list_leaves(front->arena, type);
        Access plain = plain_access(front, address, access, type->alignment);
        Operands values = front_leaves(front, &value);
        for (uint32_t i = 0; i < values.count; i++)
            build_store(b, values.items[i], address.value, leaves[i].offset, plain);
    }
}

Operand front_cmpxchg(Front *front, Operand address, Operand expected, Operand wanted, MemoryAccess access) {
    front_check_same(front, expected, wanted);
    front_require(front, is_scalar_int(without_pointers(expected.type)), "the operand of cmpxchg", expected.type);
    Inst exchange = {.op = OP_CMPXCHG,
                     .attribute = access.ordering,
                     .type = expected.type,
                     .arg = {address.value, expected.value, wanted.value}};
    Value old = atomic(front, exchange, address, access);

    /* The result is a pair: the old value, and whether it was the expected one. */
    SourceType **fields = NEW_UNSET(front->arena, SourceType *, 2);
    fields[0] = simple_type(front->arena, expected.type);
    fields[1] = simple_type(front->arena, TYPE_I1);
    SourceType *pair = NEW(front->arena, SourceType);
    define_struct(front->arena, pair, fields, 2, false);
    lay_out_type(front->arena, &front->module->layout, pair);
    return front_gather(front, pair, (Value[]){old, build_compare(&front->builder, ICMP_EQ, old, expected.value)});
}

Operand front_rmw(Front *front, uint64_t kind, Operand address, Operand value, MemoryAccess access) {
    if (kind > RMW_FMINIMUM) fail(front->trap, "unknown atomicrmw operation; lathe reads the IR of LLVM 15 to 22");
    bool on_floats = (kind >= RMW_FADD && kind <= RMW_FMIN) || kind >= RMW_FMAXIMUM;
    front_require(front, kind == RMW_XCHG || (on_floats ? is_float(value.type) : is_scalar_int(value.type)),
                  "the operand of this atomicrmw", value.type);
    Inst rmw = {.op = OP_RMW, .attribute = (uint8_t)kind, .type = value.type, .arg = {address.value, value.value}};
    return (Operand){atomic(front, rmw, address, access), value.type};
}

void front_fence(Front *front, Ordering ordering, bool is_single_thread) {
    if (ordering < ORDERING_ACQUIRE || ordering > ORDERING_SEQ_CST)
        fail(front->trap, "a fence needs the ordering acquire or a stronger one");
    build(&front->builder, (Inst){.op = OP_FENCE, .attribute = is_single_thread ? ORDERING_NONE : ordering});
}

Operand front_va_arg(Front *front, const SourceType *type, Operand list) {
    front_require(front, list.type == front->pointer, "the list of va_arg", list.type);
    front_require(front, is_simple(type->type), "the result of va_arg", type->type);
    return (Operand){build_op(&front->builder, OP_VA_ARG, without_pointers(type->type), list.value, 0, 0), type->type};
}
