/* The checking builder's part for memory in a segment, such as C's __seg_gs. An address in the IR is a plain number, so
 * each access becomes a piece of the target's assembly, which names the segment. No pass can then take it for an access
 * to ordinary memory. A value that fits no general register goes by way of a temporary. */
#include "import/front.h"
#include "machine/target.h"

/* The first operand is an address. `result` may be void. */
static Value access_segment(Front *front, SegmentAccess access, Type result, const Operand *operands, unsigned count) {
    enum { MOST_OPERANDS = 3 };
    Function *function = front->builder.function;
    const Platform *platform = target_of(function)->platform;
    unsigned to = segment_of(operands[0].type);
    unsigned from = access == SEGMENT_COPY ? segment_of(operands[1].type) : 0;
    front_require(front, (to || from) && platform->segment_assembly, "an address", operands[from ? 1 : 0].type);
    InlineAsm assembly = platform->segment_assembly(front->arena, access, to, from);
    Value values[MOST_OPERANDS];
    for (unsigned i = 0; i < count; i++) values[i] = operands[i].value;
    Signature *signature = assembly_signature(&front->builder, &assembly, result, values, count);
    signature->arguments.items[0].segment = to;
    return append_assembly(&front->builder, signature, values);
}

static bool fits_register(const Front *front, Type type) {
    unsigned bits = total_bits(type);
    return is_simple(type) && bits >= 8 && bits <= type_bits(front->pointer) && is_power_of_two(bits);
}

static Operand as_bits(Front *front, Value value) {
    Type bits = int_type(total_bits(type_of(&front->builder, value)));
    return (Operand){build_bitcast(&front->builder, bits, value), bits};
}

void segment_block(Front *front, Operand to, Operand source, Value size, bool fills) {
    Type word = front->builder.function->address_type;
    Operand operands[] = {to, source, {build_resize(&front->builder, OP_ZEXT, word, size), word}};
    access_segment(front, fills ? SEGMENT_FILL : SEGMENT_COPY, TYPE_VOID, operands, COUNT_OF(operands));
}

Operand segment_load(Front *front, const SourceType *type, Operand address) {
    Builder *b = &front->builder;
    if (fits_register(front, type->type)) {
        Value bits = access_segment(front, SEGMENT_LOAD, int_type(total_bits(type->type)), &address, 1);
        return (Operand){build_bitcast(b, without_pointers(type->type), bits), type->type};
    }
    require_sized(front->trap, type);
    uint64_t size = is_aggregate(type) ? type->size : store_size(type->type);
    Operand copy = {build_temporary(b, size), front->pointer};
    segment_block(front, copy, address, build_size(b, size), false);
    return front_load(front, type, copy, (MemoryAccess){.alignment = 1});
}

void segment_store(Front *front, Operand value, Operand address) {
    Builder *b = &front->builder;
    if (fits_register(front, value.type)) {
        access_segment(front, SEGMENT_STORE, TYPE_VOID, (Operand[]){address, as_bits(front, value.value)}, 2);
        return;
    }
    uint64_t size = value.type == TYPE_AGGREGATE ? def_of(b, value.value)->aggregate->size : store_size(value.type);
    Operand copy = {build_temporary(b, size), front->pointer};
    front_store(front, value, copy, (MemoryAccess){.alignment = 1});
    segment_block(front, address, copy, build_size(b, size), false);
}

Value segment_atomic(Front *front, const Inst *inst, Operand address) {
    Builder *b = &front->builder;
    bool is_known =
        inst->op != OP_RMW || inst->attribute == RMW_XCHG || inst->attribute == RMW_ADD || inst->attribute == RMW_SUB;
    if (!is_known || !fits_register(front, inst->type) || inst->flags & INST_MISALIGNED)
        fail(front->trap, "this atomic operation is not supported with a pointer into a segment");
    SegmentAccess access = SEGMENT_EXCHANGE;
    Operand operands[3] = {address};
    unsigned count = 1;
    if (inst->op == OP_ATOMIC_LOAD) {
        access = SEGMENT_LOAD;
    } else if (inst->op == OP_ATOMIC_STORE) {
        operands[count++] = as_bits(front, inst->arg[0]);
    } else if (inst->op == OP_CMPXCHG) {
        access = SEGMENT_COMPARE_EXCHANGE;
        operands[count++] = as_bits(front, inst->arg[1]);
        operands[count++] = as_bits(front, inst->arg[2]);
    } else {
        if (inst->attribute != RMW_XCHG) access = SEGMENT_ADD;
        operands[count++] = as_bits(front, inst->attribute == RMW_SUB ? build_negate(b, inst->arg[1]) : inst->arg[1]);
    }
    return build_bitcast(b, inst->type,
                         access_segment(front, access, int_type(total_bits(inst->type)), operands, count));
}
