/* Atomic accesses that the target lacks. An access to a float or a vector becomes one to an integer. A
 * read-modify-write becomes a loop around a compare-and-exchange, and a compare-and-exchange of a byte or two becomes a
 * loop around one of their word. What is left, because it is too wide or misaligned, calls libatomic. */
#include "legalize/legalizer.h"

#include <assert.h>

/* The library takes C's numbers for orderings. */
static Value c_ordering(Builder *b, Ordering ordering) {
    enum { C_RELAXED = 0, C_ACQUIRE = 2, C_RELEASE = 3, C_ACQ_REL = 4, C_SEQ_CST = 5 };
    static const uint8_t numbers[] = {
        [ORDERING_NONE] = C_RELAXED,    [ORDERING_UNORDERED] = C_RELAXED, [ORDERING_MONOTONIC] = C_RELAXED,
        [ORDERING_ACQUIRE] = C_ACQUIRE, [ORDERING_RELEASE] = C_RELEASE,   [ORDERING_ACQ_REL] = C_ACQ_REL,
        [ORDERING_SEQ_CST] = C_SEQ_CST,
    };
    assert(ordering < COUNT_OF(numbers));
    return build_int(b, TYPE_I32, numbers[ordering]);
}

/* The address of a copy of the value. */
static Value in_temporary(Builder *b, Value value) {
    Value slot = build_temporary(b, store_size(type_of(b, value)));
    build_store(b, value, slot, 0, TEMPORARY_ACCESS);
    return slot;
}

/* These routines take any size at any alignment, and agree on locks with the sized ones. */
static Value call_library(Builder *b, const Inst *inst) {
    Value size = build_size(b, store_size(inst->type));
    Value ordering = c_ordering(b, inst->op == OP_CMPXCHG ? ORDERING_SEQ_CST : inst->attribute);
    if (inst->op == OP_ATOMIC_STORE) {
        Value arguments[] = {size, inst->arg[1], in_temporary(b, inst->arg[0]), ordering};
        return build_runtime_call(b, "__atomic_store", TYPE_VOID, arguments, COUNT_OF(arguments));
    }
    if (inst->op == OP_ATOMIC_LOAD) {
        Value loaded = build_temporary(b, store_size(inst->type));
        Value arguments[] = {size, inst->arg[0], loaded, ordering};
        build_runtime_call(b, "__atomic_load", TYPE_VOID, arguments, COUNT_OF(arguments));
        return build_load(b, inst->type, loaded, 0, TEMPORARY_ACCESS);
    }
    /* Where the routine finds another value than the expected one, it stores that in its place. */
    assert(inst->op == OP_CMPXCHG);
    Value expected = in_temporary(b, inst->arg[1]);
    Value arguments[] = {size, inst->arg[0], expected, in_temporary(b, inst->arg[2]), ordering, ordering};
    build_runtime_call(b, "__atomic_compare_exchange", TYPE_VOID, arguments, COUNT_OF(arguments));
    return build_load(b, inst->type, expected, 0, TEMPORARY_ACCESS);
}

/* The value that a read-modify-write stores where it found `old`. */
static Value apply_rmw(Builder *b, RmwKind kind, Value old, Value x) {
    static const uint8_t ops[] = {
        [RMW_ADD] = OP_ADD,     [RMW_SUB] = OP_SUB,           [RMW_AND] = OP_AND,          [RMW_OR] = OP_OR,
        [RMW_XOR] = OP_XOR,     [RMW_MAX] = OP_SMAX,          [RMW_MIN] = OP_SMIN,         [RMW_UMAX] = OP_UMAX,
        [RMW_UMIN] = OP_UMIN,   [RMW_FADD] = OP_FADD,         [RMW_FSUB] = OP_FSUB,        [RMW_FMAX] = OP_MAXNUM,
        [RMW_FMIN] = OP_MINNUM, [RMW_USUB_SAT] = OP_USUB_SAT, [RMW_FMAXIMUM] = OP_MAXIMUM, [RMW_FMINIMUM] = OP_MINIMUM,
    };
    switch (kind) {
    case RMW_XCHG: return x;
    case RMW_NAND: return build_not(b, build_binary(b, OP_AND, old, x));
    case RMW_USUB_COND: {
        Value difference = build_binary(b, OP_SUB, old, x);
        return build_select(b, build_compare(b, ICMP_ULT, old, x), old, difference);
    }
    case RMW_UINC_WRAP: {
        Value next = build_with_int(b, OP_ADD, old, 1);
        Value is_below = build_compare(b, ICMP_ULT, old, x);
        return build_select(b, is_below, next, build_int(b, type_of(b, x), 0));
    }
    case RMW_UDEC_WRAP: {
        Value previous = build_with_int(b, OP_ADD, old, -1);
        return build_select(b, build_compare(b, ICMP_ULT, previous, x), previous, x);
    }
    default: assert(ops[kind]); return build_binary(b, ops[kind], old, x);
    }
}

/* Computes the new value from a guess at the old one, and tries again until the guess was right. The first guess need
 * not be read atomically: a torn one only costs a round. */
static Value rmw_as_loop(Builder *b, const Inst *inst) {
    Type bits = int_type(total_bits(inst->type));
    Variable guess = new_variable(b, bits, 0);
    Access access = {.flags = INST_VOLATILE};
    if (!(inst->flags & INST_MISALIGNED)) access.alignment_log2 = (uint8_t)floor_log2(store_size(bits));
    assign_variable(b, &guess, build_load(b, bits, inst->arg[0], 0, access));

    BlockId head = start_loop(b);
    Value expected = read_variable(b, &guess);
    Value old = build_bitcast(b, inst->type, expected);
    Value wanted = build_bitcast(b, bits, apply_rmw(b, inst->attribute, old, inst->arg[1]));
    Value found = build(b, (Inst){.op = OP_CMPXCHG,
                                  .attribute = ORDERING_SEQ_CST,
                                  .flags = inst->flags,
                                  .type = bits,
                                  .arg = {inst->arg[0], expected, wanted}});
    assign_variable(b, &guess, found);
    end_loop(b, head, build_compare(b, ICMP_NE, found, expected));
    return old;
}

/* Stores the two halves of an i128, the low one first. */
static void split_i128(Builder *b, Value whole, Value *halves) {
    halves[0] = build_convert(b, OP_TRUNC, TYPE_I64, whole);
    halves[1] = build_convert(b, OP_TRUNC, TYPE_I64, build_with_int(b, OP_LSHR, whole, type_bits(TYPE_I64)));
}

/* A store is an exchange whose result is dropped. A load exchanges 0 for 0, which leaves memory as it is. */
Value build_paired_atomic(Builder *b, const Inst *inst, unsigned compare_exchange) {
    enum { ADDRESS, EXPECTED, WANTED = EXPECTED + 2, FOUND = WANTED + 2, OPERAND_COUNT };
    if (inst->op == OP_ATOMIC_STORE)
        return build(
            b, (Inst){.op = OP_RMW, .attribute = RMW_XCHG, .type = TYPE_I128, .arg = {inst->arg[1], inst->arg[0]}});
    bool exchanges = inst->op == OP_CMPXCHG;
    Value operands[OPERAND_COUNT] = {[ADDRESS] = inst->arg[0]};
    split_i128(b, exchanges ? inst->arg[1] : build_int(b, TYPE_I128, 0), &operands[EXPECTED]);
    split_i128(b, exchanges ? inst->arg[2] : build_int(b, TYPE_I128, 0), &operands[WANTED]);
    operands[FOUND] = build_temporary(b, store_size(TYPE_I128));
    build_list(b, (Inst){.op = (uint16_t)compare_exchange, .flags = INST_VOLATILE}, operands, OPERAND_COUNT);
    return build_load(b, TYPE_I128, operands[FOUND], 0, TEMPORARY_ACCESS);
}

/* Puts a narrow value at bit `shift` of a word whose other bits are `rest`. */
static Value place_in_word(Builder *b, Value rest, Value value, Value shift) {
    return build_binary(b, OP_OR, rest, build_binary(b, OP_SHL, build_convert(b, OP_ZEXT, TYPE_I32, value), shift));
}

/* A compare-and-exchange of a byte or two, as one of the aligned word around them. That needs a guess at the rest of
 * the word, so it tries again for as long as the rest changes under it. */
static Value exchange_within_word(Builder *b, const Inst *inst) {
    enum { WORD_SIZE = 4, WORD_SIZE_LOG2 = 2, BYTE_BITS_LOG2 = 3 };
    Value word_address = build_with_int(b, OP_AND, inst->arg[0], -WORD_SIZE);
    Value byte_offset = build_with_int(b, OP_AND, inst->arg[0], WORD_SIZE - 1);
    Value shift = build_resize(b, OP_ZEXT, TYPE_I32, build_with_int(b, OP_SHL, byte_offset, BYTE_BITS_LOG2));
    Value own_bits = build_binary(b, OP_SHL, build_bit_range(b, TYPE_I32, 0, type_bits(inst->type)), shift);
    Value other_bits = build_not(b, own_bits);
    Variable guess = new_variable(b, TYPE_I32, 0);
    Value word = build_load(b, TYPE_I32, word_address, 0, (Access){WORD_SIZE_LOG2, INST_VOLATILE});
    assign_variable(b, &guess, build_binary(b, OP_AND, word, other_bits));

    BlockId head = start_loop(b);
    Value rest = read_variable(b, &guess);
    Inst whole = *inst;
    whole.type = TYPE_I32;
    whole.arg[0] = word_address;
    whole.arg[1] = place_in_word(b, rest, inst->arg[1], shift);
    whole.arg[2] = place_in_word(b, rest, inst->arg[2], shift);
    Value found = build(b, whole);
    Value found_rest = build_binary(b, OP_AND, found, other_bits);
    assign_variable(b, &guess, found_rest);
    end_loop(b, head, build_compare(b, ICMP_NE, found_rest, rest));
    return build_convert(b, OP_TRUNC, inst->type, build_binary(b, OP_LSHR, found, shift));
}

Value legalize_atomic(Builder *b, const Inst *inst) {
    if (inst->op == OP_CMPXCHG && is_short(inst->type) && !(inst->flags & INST_MISALIGNED))
        return exchange_within_word(b, inst);
    if (inst->op == OP_RMW) return rmw_as_loop(b, inst);
    if (is_scalar_int(inst->type)) return call_library(b, inst);
    Inst plain = *inst;
    plain.type = int_type(total_bits(inst->type));
    if (inst->op == OP_ATOMIC_LOAD) return build_bitcast(b, inst->type, build(b, plain));
    plain.arg[0] = build_bitcast(b, plain.type, inst->arg[0]);
    return build(b, plain);
}
