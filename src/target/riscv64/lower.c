/* Lowerings that call the runtime, and what rules ask about values. */
#include "ir/graph.h"
#include "legalize/rules.h"
#include "target/riscv64/riscv.h"

/* How far a question about a condition follows its `and`, `or` and `xor`. */
enum { DEEPEST_LOOK = 3 };

/* The rules for these operations clear the rest of the register, and premises.rules holds them to that. The rules for
 * logic are the machine's own operations on whole registers. */
static bool is_clear_above(const Function *function, Value value, unsigned depth) {
    const Inst *inst = inst_of(function, value);
    switch (inst->op) {
    case OP_LOAD:
    case OP_ICMP:
    case OP_FCMP:
    case OP_ZEXT: return true;
    case OP_CONST: return inst->type == TYPE_I1 || inst->imm >= 0;
    case OP_AND:
        return depth < DEEPEST_LOOK &&
               (is_clear_above(function, inst->arg[1], depth + 1) || is_clear_above(function, inst->arg[0], depth + 1));
    case OP_OR:
    case OP_XOR:
        return depth < DEEPEST_LOOK && is_clear_above(function, inst->arg[1], depth + 1) &&
               is_clear_above(function, inst->arg[0], depth + 1);
    default: return arrives_extended(function, value, ATTR_ZEROEXT);
    }
}

/* A word is sign-extended, so it has zeros above it where it is not negative. */
int64_t has_zeros_above(const Function *function, Value value) {
    if (inst_of(function, value)->type != TYPE_I32) return is_clear_above(function, value, 0);
    return inst_of(function, value)->op == OP_ZEXT || (function->optimizes && zero_bits(function, value) >> 31);
}

int64_t has_sign_above(const Function *function, Value value) {
    return arrives_extended(function, value, ATTR_SIGNEXT);
}

int64_t fits_word(const Function *function, Value value) {
    const Inst *inst = inst_of(function, value);
    if (inst->type != TYPE_I64) return false;
    if (inst->op == OP_SEXT) return true;
    const Inst *amount = inst->op == OP_ASHR ? inst_of(function, inst->arg[1]) : NULL;
    if (amount && amount->op == OP_CONST) return amount->imm >= 32 && amount->imm < 64;
    return function->optimizes && (int64_t)zero_bits(function, value) >> 31 == -1;
}

/* The ABI has no local-dynamic model of its own: that is the general one too. */
static Value look_up_thread_local(Builder *b, Value symbol) {
    Value slot = build_list(b, (Inst){.op = RV_OP_TLS_SLOT, .type = TYPE_I64}, &symbol, 1);
    return build_runtime_call(b, "__tls_get_addr", TYPE_I64, &slot, 1);
}

/* On Linux only the kernel can reach the caches of the other harts. */
static void clear_cache(Builder *b, Value start, Value end) {
    if (is_for_linux(b->function->module->triple))
        build_runtime_call(b, "__riscv_flush_icache", TYPE_VOID, (Value[]){start, end, build_size(b, 0)}, 3);
    else
        build_runtime_call(b, "__clear_cache", TYPE_VOID, (Value[]){start, end}, 2);
}

static bool lower(Builder *b, const Inst *inst, Value *result) {
    switch (inst->op) {
    case OP_TLS_ADDRESS: *result = look_up_thread_local(b, inst->arg[0]); return true;
    case OP_STACK_GUARD: *result = build_global_guard(b); return true;
    case OP_CLEAR_CACHE: clear_cache(b, inst->arg[0], inst->arg[1]); return true;
    default: return false;
    }
}

static unsigned vector_bits(FeatureSet features) {
    (void)features;
    return 0;
}

const Lowering rv_lowering = {
    .word_bits = 64,
    .smallest_vector_bits = 128, /* which no register has, so every vector goes lane by lane */
    .vector_bits = vector_bits,
    .needs_alignment = true,
    .is_legal = rv_is_legal,
    .lower = lower,
};
