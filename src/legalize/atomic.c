/* Atomic accesses that the target lacks: as integers, as a loop of compare and exchange, or by libatomic. */
#include "legalize/legalizer.h"

/* The library takes C's numbers for orderings. */
static Value c_ordering(Builder *b, Ordering ordering) {
    return build_int(b, TYPE_I32, ordering <= ORDERING_MONOTONIC ? 0 : ordering - 1);
}

static Value in_temporary(Builder *b, Type type, Value value) {
    Value slot = build_temporary(b, store_size(type));
    if (value) build_store(b, value, slot, 0, TEMPORARY_ACCESS);
    return slot;
}

/* These routines take any size at any alignment, and agree on locks with the sized ones. */
static Value call_library(Builder *b, const Inst *inst) {
    Type type = inst->type;
    Value size = build_size(b, store_size(type)), ordering = c_ordering(b, inst->attribute);
    if (inst->op == OP_ATOMIC_STORE)
        return build_runtime_call(b, "__atomic_store", TYPE_VOID,
                                  (Value[]){size, inst->arg[1], in_temporary(b, type, inst->arg[0]), ordering}, 4);
    Value old = in_temporary(b, type, inst->op == OP_CMPXCHG ? inst->arg[1] : 0);
    if (inst->op == OP_ATOMIC_LOAD) {
        build_runtime_call(b, "__atomic_load", TYPE_VOID, (Value[]){size, inst->arg[0], old, ordering}, 4);
    } else {
        ordering = c_ordering(b, ORDERING_SEQ_CST);
        build_runtime_call(b, "__atomic_compare_exchange", TYPE_VOID,
                           (Value[]){size, inst->arg[0], old, in_temporary(b, type, inst->arg[2]), ordering, ordering},
                           6);
    }
    return build_load(b, type, old, 0, TEMPORARY_ACCESS);
}

static Value apply_rmw(Builder *b, RmwKind kind, Value old, Value x) {
    static const uint8_t ops[] = {
        [RMW_ADD] = OP_ADD,     [RMW_SUB] = OP_SUB,           [RMW_AND] = OP_AND,          [RMW_OR] = OP_OR,
        [RMW_XOR] = OP_XOR,     [RMW_MAX] = OP_SMAX,          [RMW_MIN] = OP_SMIN,         [RMW_UMAX] = OP_UMAX,
        [RMW_UMIN] = OP_UMIN,   [RMW_FADD] = OP_FADD,         [RMW_FSUB] = OP_FSUB,        [RMW_FMAX] = OP_MAXNUM,
        [RMW_FMIN] = OP_MINNUM, [RMW_USUB_SAT] = OP_USUB_SAT, [RMW_FMAXIMUM] = OP_MAXIMUM, [RMW_FMINIMUM] = OP_MINIMUM,
    };
    if (ops[kind]) return build_binary(b, ops[kind], old, x);
    if (kind == RMW_XCHG) return x;
    if (kind == RMW_NAND) return build_not(b, build_binary(b, OP_AND, old, x));
    Value changed = kind == RMW_USUB_COND ? build_binary(b, OP_SUB, old, x)
                                          : build_with_int(b, OP_ADD, old, kind == RMW_UINC_WRAP ? 1 : -1);
    Value is_below = build_compare(b, ICMP_ULT, kind == RMW_UDEC_WRAP ? changed : old, x);
    if (kind == RMW_USUB_COND) return build_select(b, is_below, old, changed);
    return build_select(b, is_below, changed, kind == RMW_UINC_WRAP ? build_int(b, type_of(b, x), 0) : x);
}

/* The first guess need not be read atomically: a torn one only costs a round. */
static Value rmw_as_loop(Builder *b, const Inst *inst) {
    Type bits = int_type(total_bits(inst->type));
    Variable guess = new_variable(b, bits, 0);
    assign_variable(
        b, &guess,
        build_load(b, bits, inst->arg[0], 0,
                   (Access){inst->flags & INST_MISALIGNED ? 0 : (uint8_t)floor_log2(store_size(bits)), INST_VOLATILE}));
    BlockId head = start_loop(b);
    Value expected = read_variable(b, &guess), old = build_bitcast(b, inst->type, expected);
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

Value build_paired_atomic(Builder *b, const Inst *inst, unsigned compare_exchange) {
    if (inst->op == OP_ATOMIC_STORE)
        return build(
            b, (Inst){.op = OP_RMW, .attribute = RMW_XCHG, .type = TYPE_I128, .arg = {inst->arg[1], inst->arg[0]}});
    Value operands[6] = {inst->arg[0]};
    for (unsigned i = 0; i < 4; i++) {
        Value whole = inst->op == OP_CMPXCHG ? inst->arg[1 + i / 2] : build_int(b, TYPE_I128, 0);
        operands[1 + i] = build_convert(b, OP_TRUNC, TYPE_I64, build_with_int(b, OP_LSHR, whole, i % 2 ? 64 : 0));
    }
    operands[5] = build_temporary(b, 16);
    build_list(b, (Inst){.op = (uint16_t)compare_exchange, .flags = INST_VOLATILE}, operands, COUNT_OF(operands));
    return build_load(b, TYPE_I128, operands[5], 0, TEMPORARY_ACCESS);
}

/* Tries again for as long as the rest of the word changes under it. */
static Value exchange_within_word(Builder *b, const Inst *inst) {
    Inst whole = *inst;
    whole.type = TYPE_I32;
    whole.arg[0] = build_with_int(b, OP_AND, inst->arg[0], -4);
    Value shift =
        build_resize(b, OP_ZEXT, TYPE_I32, build_with_int(b, OP_SHL, build_with_int(b, OP_AND, inst->arg[0], 3), 3));
    Value others = build_not(b, build_binary(b, OP_SHL, build_bit_range(b, TYPE_I32, 0, type_bits(inst->type)), shift));
    Variable guess = new_variable(b, TYPE_I32, 0);
    assign_variable(
        b, &guess,
        build_binary(b, OP_AND, build_load(b, TYPE_I32, whole.arg[0], 0, (Access){2, INST_VOLATILE}), others));
    BlockId head = start_loop(b);
    Value rest = read_variable(b, &guess);
    for (int i = 1; i < 3; i++)
        whole.arg[i] = build_binary(b, OP_OR, rest,
                                    build_binary(b, OP_SHL, build_convert(b, OP_ZEXT, TYPE_I32, inst->arg[i]), shift));
    Value found = build(b, whole), found_rest = build_binary(b, OP_AND, found, others);
    assign_variable(b, &guess, found_rest);
    end_loop(b, head, build_compare(b, ICMP_NE, found_rest, rest));
    return build_convert(b, OP_TRUNC, inst->type, build_binary(b, OP_LSHR, found, shift));
}

Value legalize_atomic(Builder *b, const Inst *inst) {
    if (inst->op == OP_CMPXCHG && type_bits(inst->type) < 32 && !(inst->flags & INST_MISALIGNED))
        return exchange_within_word(b, inst);
    if (inst->op == OP_RMW) return rmw_as_loop(b, inst);
    if (is_scalar_int(inst->type)) return call_library(b, inst);
    Inst plain = *inst;
    plain.type = int_type(total_bits(inst->type));
    if (inst->op == OP_ATOMIC_LOAD) return build_bitcast(b, inst->type, build(b, plain));
    plain.arg[0] = build_bitcast(b, plain.type, inst->arg[0]);
    return build(b, plain);
}
