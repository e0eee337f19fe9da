/* Lowerings whose shape depends on more than a rule can see, and what rules ask about values. */
#include "legalize/rules.h"
#include "target/aarch64/aarch64.h"

int64_t alignment_of(const Function *function, Value symbol) {
    const Inst *inst = inst_of(function, symbol);
    const Global *global = inst->ref.kind == REF_GLOBAL ? module_global(function->module, inst->ref.owner) : NULL;
    if (!global || global->kind != GLOBAL_VARIABLE) return 1;
    return (int64_t)1 << MIN(lowest_bit((uint64_t)inst->imm), floor_log2(global->alignment));
}

/* Every rule for these operations ends in an instruction that clears the rest of the register. */
int64_t is_zero_extended(const Function *function, Value value) {
    const Inst *inst = inst_of(function, value);
    if (inst->type == TYPE_I32)
        return (inst->op >= OP_ADD && inst->op <= OP_XOR) || inst->op == OP_LOAD || inst->op == OP_SELECT;
    return arrives_extended(function, value, ATTR_ZEROEXT) ||
           (inst->type == TYPE_I1 ? inst->op == OP_ICMP || inst->op == OP_FCMP : inst->op == OP_LOAD);
}

int64_t is_sign_extended(const Function *function, Value value) {
    return arrives_extended(function, value, ATTR_SIGNEXT);
}

/* libgcc picks between one instruction and a loop as the program starts. */
static Value call_outlined(Builder *b, const Inst *inst) {
    static const char *const names[] = {[RMW_XCHG] = "swp",  [RMW_ADD] = "ldadd", [RMW_SUB] = "ldadd",
                                        [RMW_AND] = "ldclr", [RMW_OR] = "ldset",  [RMW_XOR] = "ldeor"};
    bool exchanges = inst->op == OP_CMPXCHG;
    Type wide = type_bits(inst->type) < 32 ? TYPE_I32 : inst->type;
    Value x = build_convert(b, OP_ANYEXT, wide, inst->arg[1]);
    if (!exchanges)
        x = inst->attribute == RMW_SUB ? build_negate(b, x) : inst->attribute == RMW_AND ? build_not(b, x) : x;
    Value arguments[] = {x, exchanges ? build_convert(b, OP_ANYEXT, wide, inst->arg[2]) : inst->arg[0], inst->arg[0]};
    Text name = arena_format(b->function->arena, "__aarch64_%s%u_acq_rel", exchanges ? "cas" : names[inst->attribute],
                             store_size(inst->type));
    return build_convert(b, OP_TRUNC, inst->type, build_runtime_call(b, name.data, wide, arguments, 2U + exchanges));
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

static bool lower_atomic(Builder *b, const Inst *inst, Value *result) {
    static const uint16_t loops[2][4] = {{A64_OP_RMW_LOOP8, A64_OP_RMW_LOOP16, A64_OP_RMW_LOOP32, A64_OP_RMW_LOOP64},
                                         {A64_OP_COMPARE_EXCHANGE_LOOP8, A64_OP_COMPARE_EXCHANGE_LOOP16,
                                          A64_OP_COMPARE_EXCHANGE_LOOP32, A64_OP_COMPARE_EXCHANGE_LOOP64}};
    bool exchanges = inst->op == OP_CMPXCHG, is_wide = inst->type == TYPE_I128,
         has_lse = has_features(b->function, A64_HAS_LSE);
    if (!is_scalar_int(inst->type) || type_bits(inst->type) > 128 ||
        (inst->op == OP_RMW && (is_wide || has_lse || inst->attribute > RMW_XOR)))
        return false;
    bool has_routine = exchanges || (inst->op == OP_RMW && inst->attribute != RMW_NAND);
    if (has_routine && !has_lse && has_features(b->function, A64_HAS_OUTLINE_ATOMICS)) {
        *result = call_outlined(b, inst);
    } else if (is_wide && inst->op == OP_ATOMIC_LOAD && has_features(b->function, A64_HAS_LSE2)) {
        *result = load_pair_at_once(b, inst->arg[0], inst->attribute);
    } else if (is_wide && inst->op == OP_ATOMIC_STORE && has_features(b->function, A64_HAS_LSE2)) {
        store_pair_at_once(b, inst->arg[0], inst->arg[1], inst->attribute);
    } else if (is_wide) {
        *result = build_paired_atomic(b, inst, A64_OP_COMPARE_EXCHANGE_PAIR);
    } else {
        Value operands[] = {inst->arg[0], inst->arg[1],
                            exchanges ? inst->arg[2] : build_int(b, TYPE_I32, inst->attribute)};
        *result = build_list(b,
                             (Inst){.op = loops[exchanges][floor_log2(store_size(inst->type))],
                                    .flags = INST_VOLATILE,
                                    .type = inst->type},
                             operands, COUNT_OF(operands));
    }
    return true;
}

/* Each lane of a mask keeps its own bit, and the lanes are summed. */
static Value gather_signs(Builder *b, Value x) {
    Type type = type_of(b, x);
    size_t size = lane_bytes(type);
    uint8_t *weights = arena_zeroed(b->function->arena, store_size(type));
    for (size_t lane = 0; lane < type_lanes(type); lane++) weights[lane * size] = (uint8_t)(1 << lane);
    Value bits =
        build_binary(b, OP_AND, build_with_int(b, OP_ASHR, x, type_bits(type) - 1), build_data(b, type, weights));
    return build_resize(
        b, OP_ZEXT, TYPE_I32,
        build(b, (Inst){.op = OP_REDUCE, .attribute = OP_ADD, .type = element_of(type), .arg = {bits}}));
}

static bool lower_by_shape(Builder *b, const Inst *inst, Value *result) {
    switch (inst->op) {
    case OP_ATOMIC_LOAD:
    case OP_ATOMIC_STORE:
    case OP_CMPXCHG:
    case OP_RMW: return lower_atomic(b, inst, result);
    case OP_STACK_GUARD: *result = build_global_guard(b); return true;
    case OP_CLEAR_CACHE: build_runtime_call(b, "__clear_cache", TYPE_VOID, inst->arg, 2); return true;
    case OP_SIGN_BITS: return type_lanes(type_of(b, inst->arg[0])) <= 8 && (*result = gather_signs(b, inst->arg[0]));
    case OP_SHUFFLE:
        return type_of(b, inst->arg[0]) == inst->type && class_of(b->function, inst->type) &&
               (*result = a64_lower_shuffle(b, inst));
    case OP_MUL:
        return inst->type == vector_of(TYPE_I64, 2) && class_of(b->function, inst->type) &&
               (*result = scalarize(b, inst));
    case OP_SELECT:
        return is_vector(inst->type) && class_of(b->function, inst->type) && !is_vector(type_of(b, inst->arg[0])) &&
               (*result = build_select(b, build_splat(b, with_bits(inst->type, 1), inst->arg[0]), inst->arg[1],
                                       inst->arg[2]));
    default: return inst->op >= OP_TARGET && a64_lower_structure(b, inst);
    }
}

static bool lower(Builder *b, const Inst *inst, Value *result) {
    return lower_by_shape(b, inst, result) || a64_lower_by_rule(b, inst, result) ||
           (inst->op >= OP_TARGET && a64_lower_in_lanes(b, inst, result));
}

const Lowering a64_lowering = {
    .word_bits = 64,
    .smallest_vector_bits = 64,
    .vector_bits = a64_vector_bits,
    .is_legal = a64_is_legal,
    .lower = lower,
};
