/* Lowerings whose shape depends on more than a rule can see, and what rules ask about values. */
#include "legalize/rules.h"
#include "target/aarch64/expanded_intrinsics.h"
#include "target/aarch64/neon.h"

int64_t alignment_of(const Function *function, Value symbol) {
    const Inst *inst = inst_of(function, symbol);
    const Global *global = inst->ref.kind == REF_GLOBAL ? module_global(function->module, inst->ref.owner) : NULL;
    if (!global || global->kind != GLOBAL_VARIABLE) return 1;
    return (int64_t)1 << MIN(lowest_bit((uint64_t)inst->imm), floor_log2(global->alignment));
}

/* Every rule for these operations ends in an instruction that clears the rest of the register. premises.rules holds
 * them to that. */
int64_t is_zero_extended(const Function *function, Value value) {
    const Inst *inst = inst_of(function, value);
    if (inst->type == TYPE_I32)
        return (inst->op >= OP_ADD && inst->op <= OP_XOR) || inst->op == OP_LOAD || inst->op == OP_SELECT;
    if (arrives_extended(function, value, ATTR_ZEROEXT)) return true;
    if (inst->type == TYPE_I1) return inst->op == OP_ICMP || inst->op == OP_FCMP;
    return inst->op == OP_LOAD;
}

int64_t is_sign_extended(const Function *function, Value value) {
    return arrives_extended(function, value, ATTR_SIGNEXT);
}

static bool lower_by_shape(Builder *b, const Inst *inst, Value *result) {
    switch (inst->op) {
    case OP_ATOMIC_LOAD:
    case OP_ATOMIC_STORE:
    case OP_CMPXCHG:
    case OP_RMW: return a64_lower_atomic(b, inst, result);
    case OP_STACK_GUARD: *result = build_global_guard(b); return true;
    case OP_CLEAR_CACHE: build_runtime_call(b, "__clear_cache", TYPE_VOID, inst->arg, 2); return true;
    default: break;
    }
    if (inst->op == A64_OP_LOAD_MEMBERS) {
        *result = a64_lower_members(b, inst);
        return true;
    }
    if (inst->op >= OP_TARGET) return a64_lower_structure(b, inst);
    *result = a64_lower_vector(b, inst);
    return *result != 0;
}

static bool lower(Builder *b, const Inst *inst, Value *result) {
    if (lower_by_shape(b, inst, result)) return true;
    if (a64_lower_by_rule(b, inst, result)) return true;
    return inst->op >= OP_TARGET && a64_lower_in_lanes(b, inst, result);
}

/* ldr x15, nest; ldr x17, function; br x17 */
static const Trampoline trampoline = {.size = 32,
                                      .code = {0x8f, 0x00, 0x00, 0x58, 0xb1, 0x00, 0x00, 0x58, 0x20, 0x02, 0x1f, 0xd6},
                                      .function_offset = 24,
                                      .nest_offset = 16,
                                      .needs_cache_cleared = true};

/* The legalizer splits an access that is not legal, until its parts are. */
static bool is_legal(const Function *function, const Inst *inst) {
    bool must_be_aligned =
        UNLIKELY(function->features & A64_HAS_STRICT_ALIGN) && (inst->op == OP_LOAD || inst->op == OP_STORE);
    if (must_be_aligned && (uint64_t)1 << inst->attribute < store_size(inst->type)) return false;
    return a64_is_legal(function, inst);
}

const Lowering a64_lowering = {
    .trampoline = &trampoline,
    .word_bits = 64,
    .smallest_vector_bits = 64,
    .vector_bits = a64_vector_bits,
    .alignment_feature = A64_HAS_STRICT_ALIGN,
    .is_legal = is_legal,
    .lower = lower,
    .rewrite_idiom = a64_rewrite_idiom,
    .intrinsic_assembly = a64_intrinsic_assembly,
    .expanded_intrinsics = a64_expanded_intrinsics,
    .system_register_assembly = a64_system_register_assembly,
};
