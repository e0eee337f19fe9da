/* The builder's functions that are not inline: constants, addresses, accesses to memory and to lanes, and blocks. */
#include "ir/builder.h"

#include <assert.h>

/* The signed bits of an offset that may be folded into an address. Code models keep symbols so far from the ends of a
 * relocation's reach, and a slot's offset must leave room for its place in the frame. */
enum { SYMBOL_OFFSET_BITS = 24, FRAME_OFFSET_BITS = 30 };

/* The word that extends a number with its sign. */
static int64_t sign_word(int64_t number) { return number < 0 ? -1 : 0; }

uint64_t constant_word(const Inst *constant, unsigned lane, unsigned word) {
    if (constant->op == OP_CONST) return (uint64_t)(word ? sign_word(constant->imm) : constant->imm);
    assert(constant->op == OP_DATA);
    size_t size = lane_bytes(constant->type);
    size_t offset = (size_t)word * 8;
    return offset < size ? load_little(constant->bytes + lane * size + offset, MIN(size, 8)) : 0;
}

/* Whether every lane of an OP_DATA is `number`, extended with its sign. */
static bool is_in_every_lane(const Inst *data, int64_t number) {
    unsigned bits = type_bits(data->type);
    for (unsigned lane = 0; lane < type_lanes(data->type); lane++) {
        for (unsigned word = 0; word * 64 < bits; word++) {
            int64_t expected = word ? sign_word(number) : number;
            if (sign_extend(constant_word(data, lane, word), bits - word * 64) != expected) return false;
        }
    }
    return true;
}

Value build_data(Builder *b, Type type, const uint8_t *bytes) {
    Inst data = {.op = OP_DATA, .type = type, .bytes = bytes};
    unsigned bits = type_bits(type);
    int64_t first = sign_extend(constant_word(&data, 0, 0), bits);
    /* Of the floats that are wider than its immediate, an OP_CONST holds only 0. */
    bool may_be_small = bits <= 64 || is_int(type) || !first;
    return may_be_small && is_in_every_lane(&data, first) ? build_int(b, type, first) : build(b, data);
}

static void set_bits(uint8_t *bytes, unsigned low, unsigned high) {
    for (unsigned bit = low; bit < high; bit++) bytes[bit / 8] |= (uint8_t)(1 << bit % 8);
}

/* A constant with the first of `lanes` in all of them. */
static Value build_repeated(Builder *b, Type type, uint8_t *lanes) {
    size_t size = lane_bytes(type);
    for (size_t i = 1; i < type_lanes(type); i++) memcpy(lanes + i * size, lanes, size);
    return build_data(b, type, lanes);
}

static uint8_t *new_lanes(Builder *b, Type type) {
    return arena_zeroed(b->function->arena, (size_t)lane_bytes(type) * type_lanes(type));
}

Value build_bit_range(Builder *b, Type type, unsigned low, unsigned high) {
    if (type_bits(type) <= 64) return build_int(b, type, (int64_t)(low_mask(high) & ~low_mask(low)));
    uint8_t *lanes = new_lanes(b, type);
    set_bits(lanes, low, high);
    return build_repeated(b, type, lanes);
}

Value build_float_power(Builder *b, Type type, int exponent, bool negative) {
    unsigned significand = significand_bits(type);
    unsigned sign = type_bits(type) - 1;
    int bias = (int)low_mask(sign - significand - 1);
    unsigned biased = (unsigned)(MIN(exponent, bias + 1) + bias);
    uint8_t *lanes = new_lanes(b, type);
    for (unsigned bit = significand; bit < sign; bit++)
        if (biased >> (bit - significand) & 1) set_bits(lanes, bit, bit + 1);
    if (negative) set_bits(lanes, sign, sign + 1);
    if (element_of(type) == TYPE_F80) set_bits(lanes, significand - 1, significand); /* its leading 1 is stored */
    return build_repeated(b, type, lanes);
}

Value build_compare(Builder *b, Predicate predicate, Value x, Value y) {
    Inst compare = {.op = predicate >= ICMP_EQ ? OP_ICMP : OP_FCMP,
                    .attribute = predicate,
                    .type = with_bits(type_of(b, x), 1),
                    .arg = {x, y}};
    /* Rules look for a constant on the right. */
    if (def_of(b, x)->op == OP_CONST && compare.op == OP_ICMP) {
        compare.attribute = swap_predicate(predicate);
        compare.arg[0] = y;
        compare.arg[1] = x;
    }
    return build(b, compare);
}

Value build_offset(Builder *b, Value address, int64_t offset) {
    if (!offset) return address;
    Inst base = *def_of(b, address);
    if (base.op == OP_FRAME || (base.op == OP_SYMBOL && base.attribute == ACCESS_DIRECT)) {
        base.imm = wrapping_add(base.imm, offset);
        if (fits_signed(base.imm, base.op == OP_FRAME ? FRAME_OFFSET_BITS : SYMBOL_OFFSET_BITS)) return build(b, base);
    } else if (base.op == OP_ADD && def_of(b, base.arg[1])->op == OP_CONST &&
               address >= block_of(b->function, b->block)->first) {
        /* Looking through a sum of another block would keep its operand alive until here. */
        return build_with_int(b, OP_ADD, base.arg[0], wrapping_add(def_of(b, base.arg[1])->imm, offset));
    }
    return build_with_int(b, OP_ADD, address, offset);
}

Value build_frame_address(Builder *b, SlotId slot, int64_t offset) {
    return append_inst(b->function,
                       (Inst){.op = OP_FRAME, .type = b->function->address_type, .imm = offset, .ref = slot_ref(slot)});
}

Value build_realigned_slot(Builder *b, SlotId id) {
    Slot *slot = &b->function->slots.items[id];
    uint32_t wanted = slot->alignment;
    slot->alignment = frame_alignment(b->function);
    uint32_t slack = wanted - slot->alignment;
    slot->size += slack;
    return build_with_int(b, OP_AND, build_frame_address(b, id, slack), -(int64_t)wanted);
}

void build_resume(Builder *b, Value exception) {
    Function *function = b->function;
    Signature *signature = NEW(function->arena, Signature);
    signature->can_unwind = signature->never_returns = true;
    signature->through_got = function->module->runtime_uses_got;
    add_passing(function->arena, &signature->arguments, function->address_type, 0);
    Value operands[] = {build_runtime_symbol(b, "_Unwind_Resume"), exception};
    build_list(b, (Inst){.op = OP_CALL, .signature = signature}, operands, COUNT_OF(operands));
}

Value build_temporary(Builder *b, uint64_t size) {
    return build_frame_address(b, add_slot(b->function, size, 8, SLOT_PLAIN), 0);
}

Value build_symbol(Builder *b, Ref ref, SymbolAccess access) {
    return append_inst(b->function,
                       (Inst){.op = OP_SYMBOL, .attribute = access, .type = b->function->address_type, .ref = ref});
}

Value build_runtime_symbol(Builder *b, const char *name) {
    return build_symbol(b, name_ref(b->function, text_of(name)), ACCESS_GOT);
}

Value build_global_guard(Builder *b) {
    Type type = b->function->address_type;
    return build_load(b, type, build_runtime_symbol(b, "__stack_chk_guard"), 0,
                      (Access){(uint8_t)floor_log2(store_size(type)), INST_VOLATILE});
}

static Inst memory_inst(Op op, Type type, uint64_t offset, Access access) {
    return (Inst){.op = op,
                  .type = type,
                  .flags = access.flags,
                  .attribute = (uint8_t)MIN(access.alignment_log2, lowest_bit(offset))};
}

Value build_load(Builder *b, Type type, Value address, uint64_t offset, Access access) {
    Inst load = memory_inst(OP_LOAD, type, offset, access);
    load.arg[0] = build_offset(b, address, (int64_t)offset);
    return build(b, load);
}

void build_store(Builder *b, Value value, Value address, uint64_t offset, Access access) {
    Inst store = memory_inst(OP_STORE, type_of(b, value), offset, access);
    store.arg[0] = value;
    store.arg[1] = build_offset(b, address, (int64_t)offset);
    build(b, store);
}

void build_memcpy(Builder *b, Value to, Value from, uint64_t size, Access access) {
    build(b, (Inst){.op = OP_MEMCPY,
                    .attribute = access.alignment_log2,
                    .flags = access.flags,
                    .arg = {to, from, build_size(b, size)}});
}

Value build_extract(Builder *b, Value vector, unsigned lane) {
    return build_op(b, OP_EXTRACT, element_of(type_of(b, vector)), vector, build_size(b, lane), 0);
}

Value build_insert(Builder *b, Value vector, Value element, unsigned lane) {
    return build_op(b, OP_INSERT, type_of(b, vector), vector, element, build_size(b, lane));
}

Value build_splat(Builder *b, Type type, Value element) { return build_convert(b, OP_SPLAT, type, element); }

Value build_shuffle(Builder *b, Value x, Value y, const int32_t *lanes, unsigned count) {
    Inst shuffle = {.op = OP_SHUFFLE, .type = vector_of(element_of(type_of(b, x)), count), .arg = {x, y}};
    shuffle.lanes = lanes;
    return build(b, shuffle);
}

Value build_slice(Builder *b, Value x, unsigned first, unsigned count) {
    unsigned available = type_lanes(type_of(b, x));
    if (!first && count == available) return x;
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = first + i < available ? (int32_t)(first + i) : -1;
    return build_shuffle(b, x, x, lanes, count);
}

Value build_list(Builder *b, Inst inst, const Value *values, uint32_t count) {
    inst.first = add_list(b->function, values, count);
    inst.count = count;
    return build(b, inst);
}

Value append_with_results(Function *function, Inst inst, const Value *operands, uint32_t count,
                          const PassingVector *results) {
    inst.first = add_list(function, operands, count);
    inst.count = count;
    Value parent = append_inst(function, inst);
    FOR_EACH(result, *results) append_inst(function, (Inst){.op = OP_RESULT, .type = result->type});
    return parent + 1;
}

Signature *assembly_signature(Builder *b, const InlineAsm *assembly, Type result, const Value *operands,
                              uint32_t count) {
    Arena *arena = b->function->arena;
    Signature *signature = NEW(arena, Signature);
    signature->assembly = arena_copy(arena, assembly, sizeof *assembly);
    signature->pointee_types = NEW_ARRAY(arena, Type, count + 1);
    for (uint32_t i = 0; i < count; i++) add_passing(arena, &signature->arguments, type_of(b, operands[i]), 0);
    if (result != TYPE_VOID) add_passing(arena, &signature->results, result, 0);
    return signature;
}

Value append_assembly(Builder *b, Signature *signature, const Value *operands) {
    return append_with_results(b->function, (Inst){.op = OP_ASM, .signature = signature}, operands,
                               signature->arguments.count, &signature->results);
}

void start_block(Builder *b, BlockId block) {
    Function *function = b->function;
    b->block = block;
    block_of(function, block)->first = function->insts.count;
    PUSH(function->arena, function->layout, block);
}

void build_terminator(Builder *b, Inst inst, const BlockId *successors, uint32_t count) {
    Function *function = b->function;
    assert(op_is(inst.op, TERMINATOR));
    Block *block = block_of(function, b->block);
    block->end = append_inst(function, inst) + 1;
    block->first_successor = function->successors.count;
    block->successor_count = count;
    RESERVE(function->arena, function->successors, count + 1);
    for (uint32_t i = 0; i < count; i++) function->successors.items[function->successors.count++] = successors[i];
}

void build_jump(Builder *b, BlockId to) { build_terminator(b, (Inst){.op = OP_JUMP}, &to, 1); }

void build_branch(Builder *b, Value condition, BlockId if_true, BlockId if_false) {
    build_terminator(b, (Inst){.op = OP_BRANCH, .arg = {condition}}, (BlockId[]){if_true, if_false}, 2);
}
