/* Lowers the atomic operations that no single instruction of this CPU does.
 *
 * Without LSE, an exchange or a read-modify-write is a loop of exclusive accesses, or with outlined atomics a call of
 * the runtime. A load or a store of 16 bytes is one access with LSE2, and an exchange otherwise. */
#include "legalize/rules.h"
#include "target/aarch64/aarch64.h"

#include <assert.h>

/* These routines of libgcc pick between one instruction and a loop as the program starts. */
static Value call_outlined(Builder *b, const Inst *inst, const char *stem, const Value *arguments, uint32_t count) {
    Text name = arena_format(b->function->arena, "__aarch64_%s%u_acq_rel", stem, store_size(inst->type));
    Value old = build_runtime_call(b, name.data, type_of(b, arguments[0]), arguments, count);
    return build_convert(b, OP_TRUNC, inst->type, old);
}

static Value as_argument(Builder *b, Value x) {
    return type_bits(type_of(b, x)) < 32 ? build_convert(b, OP_ANYEXT, TYPE_I32, x) : x;
}

static Value call_outlined_exchange(Builder *b, const Inst *inst) {
    Value expected = as_argument(b, inst->arg[1]);
    Value replacement = as_argument(b, inst->arg[2]);
    return call_outlined(b, inst, "cas", (Value[]){expected, replacement, inst->arg[0]}, 3);
}

/* As with LSE's instructions, a subtraction adds the negation, and an `and` clears the complement. */
static Value call_outlined_rmw(Builder *b, const Inst *inst) {
    static const char *const stems[] = {[RMW_XCHG] = "swp",  [RMW_ADD] = "ldadd", [RMW_SUB] = "ldadd",
                                        [RMW_AND] = "ldclr", [RMW_OR] = "ldset",  [RMW_XOR] = "ldeor"};
    assert(inst->attribute < COUNT_OF(stems) && stems[inst->attribute]);
    Value x = as_argument(b, inst->arg[1]);
    if (inst->attribute == RMW_SUB) x = build_negate(b, x);
    if (inst->attribute == RMW_AND) x = build_not(b, x);
    return call_outlined(b, inst, stems[inst->attribute], (Value[]){x, inst->arg[0]}, 2);
}

static void build_fence(Builder *b, Ordering ordering) { build(b, (Inst){.op = OP_FENCE, .attribute = ordering}); }

/* These two follow Arm's ABI for atomics with LSE2. The ldar keeps the pair behind any earlier stlr. */
static Value load_pair_at_once(Builder *b, Value address, Ordering ordering) {
    if (ordering == ORDERING_SEQ_CST)
        build(b, (Inst){.op = OP_ATOMIC_LOAD, .attribute = ordering, .type = TYPE_I64, .arg = {address}});
    Value slot = build_temporary(b, store_size(TYPE_I128));
    build_list(b, (Inst){.op = A64_OP_ATOMIC_LOAD_PAIR, .flags = INST_VOLATILE}, (Value[]){address, slot}, 2);
    if (ordering > ORDERING_MONOTONIC) build_fence(b, ORDERING_ACQUIRE);
    return build_load(b, TYPE_I128, slot, 0, TEMPORARY_ACCESS);
}

static void store_pair_at_once(Builder *b, Value value, Value address, Ordering ordering) {
    Operands halves = parts_of(b, value);
    if (ordering > ORDERING_MONOTONIC) build_fence(b, ORDERING_SEQ_CST);
    build_list(b, (Inst){.op = A64_OP_ATOMIC_STORE_PAIR, .flags = INST_VOLATILE},
               (Value[]){halves.items[0], halves.items[1], address}, 3);
    if (ordering == ORDERING_SEQ_CST) build_fence(b, ORDERING_SEQ_CST);
}

/* The loop stays one operation until after allocation. */
static Value build_loop(Builder *b, const Inst *inst) {
    static const uint16_t rmw_loops[] = {A64_OP_RMW_LOOP8, A64_OP_RMW_LOOP16, A64_OP_RMW_LOOP32, A64_OP_RMW_LOOP64};
    static const uint16_t exchange_loops[] = {A64_OP_COMPARE_EXCHANGE_LOOP8, A64_OP_COMPARE_EXCHANGE_LOOP16,
                                              A64_OP_COMPARE_EXCHANGE_LOOP32, A64_OP_COMPARE_EXCHANGE_LOOP64};
    unsigned size_index = floor_log2(store_size(inst->type));
    Inst loop = {.op = exchange_loops[size_index], .flags = INST_VOLATILE, .type = inst->type};
    Value operands[] = {inst->arg[0], inst->arg[1], inst->arg[2]};
    if (inst->op != OP_CMPXCHG) {
        loop.op = rmw_loops[size_index];
        operands[2] = build_int(b, TYPE_I32, inst->attribute);
    }
    return build_list(b, loop, operands, COUNT_OF(operands));
}

bool a64_lower_atomic(Builder *b, const Inst *inst, Value *result) {
    if (!is_scalar_int(inst->type) || type_bits(inst->type) > 128) return false;
    bool is_wide = inst->type == TYPE_I128;
    bool has_lse = has_features(b->function, A64_HAS_LSE);
    /* The legalizer makes these of exchanges. */
    if (inst->op == OP_RMW && (is_wide || has_lse || inst->attribute > RMW_XOR)) return false;

    bool calls_runtime = !has_lse && has_features(b->function, A64_HAS_OUTLINE_ATOMICS);
    bool moves_pair_at_once = is_wide && has_features(b->function, A64_HAS_LSE2);
    if (calls_runtime && inst->op == OP_CMPXCHG)
        *result = call_outlined_exchange(b, inst);
    else if (calls_runtime && inst->op == OP_RMW && inst->attribute != RMW_NAND)
        *result = call_outlined_rmw(b, inst);
    else if (moves_pair_at_once && inst->op == OP_ATOMIC_LOAD)
        *result = load_pair_at_once(b, inst->arg[0], inst->attribute);
    else if (moves_pair_at_once && inst->op == OP_ATOMIC_STORE)
        store_pair_at_once(b, inst->arg[0], inst->arg[1], inst->attribute);
    else if (is_wide)
        *result = build_paired_atomic(b, inst, A64_OP_COMPARE_EXCHANGE_PAIR);
    else
        *result = build_loop(b, inst);
    return true;
}
