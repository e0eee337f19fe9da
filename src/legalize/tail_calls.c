/* Turns calls in tail position into jumps, at both tiers, before the function is legalized.
 *
 *     %r = tail call i32 @g(i32 %x)          %r = call @g(%x), with is_tail set
 *     ret i32 %r                       =>    unreachable
 *
 * A musttail call always becomes one. A call that is only marked `tail` does where its caller has nothing left to do:
 * the results are already where the caller's caller wants them, the arguments on the stack fit in the place of the
 * caller's own, and the callee preserves all that the caller must. The optimizing tier also looks through a jump to a
 * block that only returns. Each block is read once, backwards, up to its last effect. */
#include "legalize/legalizer.h"

static bool is_in_the_way(const Inst *inst) { return has_effect(inst) && inst->op != OP_LIFETIME; }

/* The last instruction with an effect before the block's terminator, or 0. */
static Value last_effect(const Function *function, const Block *block) {
    for (Value at = block->end - 1; at > block->first; at--)
        if (is_in_the_way(inst_of(function, at - 1))) return at - 1;
    return 0;
}

bool *find_bare_returns(const Function *function) {
    bool *is_bare = NEW_ARRAY(function->arena, bool, function->blocks.count);
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        is_bare[*id] = inst_of(function, block->end - 1)->op == OP_RETURN && !last_effect(function, block);
    }
    return is_bare;
}

/* The block whose return follows the end of `block` with no effect in between, or null. */
static const Block *returning_block(const Function *function, const bool *bare_returns, const Block *block) {
    unsigned op = inst_of(function, block->end - 1)->op;
    if (op == OP_RETURN) return block;
    if (op != OP_JUMP || block->successor_count != 1 || !function->optimizes) return NULL;
    BlockId next = successors_of(function, block)[0];
    return bare_returns[next] ? block_of(function, next) : NULL;
}

/* What a value of the returning block is when control comes from `from`. */
static Value value_coming_from(const Function *function, const Block *from, const Block *returning, Value value) {
    const Inst *inst = inst_of(function, value);
    bool reads_phi = inst->op == OP_COPY && inst_of(function, inst->arg[0])->op == OP_PHI;
    if (from == returning || !reads_phi || value < returning->first || value >= returning->end) return value;
    for (uint32_t move = from->moves; move; move = function->moves.items[move].next)
        if (function->moves.items[move].phi == inst->arg[0]) return function->moves.items[move].value;
    return 0;
}

/* Looks through what leaves a register as it is. The bits above a narrow integer's are arbitrary, unless the result is
 * said to be extended. */
static Value without_casts(const Function *function, Value value, const Passing *result) {
    const Inst *inst = inst_of(function, value);
    if (inst->op != OP_TRUNC && inst->op != OP_BITCAST) return value;
    Type source = inst_of(function, inst->arg[0])->type;
    bool is_extended = result->flags & (ATTR_ZEROEXT | ATTR_SIGNEXT) || is_bare_bit(function, result);
    bool drops_bits = inst->op == OP_TRUNC && is_scalar_int(source) && !is_extended && inst->type != TYPE_I1;
    bool renames_lanes = inst->op == OP_BITCAST && is_vector(source) && is_vector(inst->type) && !is_mask(source) &&
                         !is_mask(inst->type);
    bool stays_in_register = class_of(function, source) && class_of(function, inst->type);
    return (drops_bits || renames_lanes) && stays_in_register ? inst->arg[0] : value;
}

/* Whether each returned value is the call's result of the same position, extended as the caller promises. */
static bool returns_results_of(const Function *function, const Block *block, const Block *returning, Value call) {
    const Inst *ret = inst_of(function, returning->end - 1);
    const PassingVector *given = &inst_of(function, call)->signature->results, *wanted = &function->signature->results;
    for (uint32_t i = 0; i < ret->count; i++) {
        Value value = value_coming_from(function, block, returning, list_of(function, ret)[i]);
        if (inst_of(function, value)->op == OP_UNDEF && i >= given->count) continue;
        unsigned extension = wanted->items[i].flags & (ATTR_ZEROEXT | ATTR_SIGNEXT);
        if (i >= given->count || (given->items[i].flags & extension) != extension) return false;
        if (without_casts(function, value, &wanted->items[i]) != call + 1 + i) return false;
    }
    return true;
}

/* The operand of the entry or of a call that has the address of its hidden result, as a position; or -1. */
static int find_hidden_result(const Signature *signature) {
    for (uint32_t i = 0; i < signature->arguments.count; i++)
        if (signature->arguments.items[i].flags & ATTR_SRET) return (int)i;
    return -1;
}

/* A function that must give back the address of its hidden result can leave that to a callee with the same one. */
static bool passes_on_hidden_result(const Function *function, const Inst *call) {
    int own = find_hidden_result(function->signature), passed = find_hidden_result(call->signature);
    if (own < 0 || !target_of(function)->abi->returns_sret) return true;
    Value first_argument = block_of(function, ENTRY_BLOCK)->first + 1;
    return passed >= 0 && list_of(function, call)[1 + passed] == first_argument + (Value)own;
}

static unsigned count_stacked(const PassingVector *results) {
    unsigned count = 0;
    FOR_EACH(result, *results) count += result->reg == STACKED_REGISTER;
    return count;
}

static bool results_agree(const Placed *caller, const Placed *callee, const Signature *as_read) {
    const PassingVector *wanted = &caller->signature.results, *given = &callee->signature.results;
    if (caller->returns_in_memory || callee->returns_in_memory)
        return caller->returns_in_memory == callee->returns_in_memory && as_read->results.count == caller->leaves;
    for (uint32_t i = 0; i < MIN(wanted->count, given->count); i++)
        if (wanted->items[i].reg != given->items[i].reg) return false;
    return count_stacked(wanted) == count_stacked(given);
}

static bool can_take_over_frame(const Function *function, const Signature *caller, const Signature *callee) {
    const Target *target = target_of(function);
    RegSet preserved = preserved_registers(function, caller), needed = REG_BIT(target->abi->tail_call_register);
    FOR_EACH(argument, callee->arguments) {
        if (argument->copied) return false;
        if (argument->reg < STACKED_REGISTER) needed |= REG_BIT(argument->reg);
    }
    return !(preserved & needed) && !(preserved & ~preserved_registers(function, callee)) &&
           callee->stack_size <= caller->stack_size && callee->stack_alignment <= target->frame->stack_alignment;
}

static bool may_leave_by_jump(const Function *function) {
    const FunctionOptions *options = function->global->options;
    return !options->no_tail_calls && !options->exit_hook.size && !function->saves_all_registers &&
           !function->calls_setjmp && !(function_flags(function) & ATTR_NAKED);
}

static bool is_sibling(Builder *b, const Placed *caller, const Block *block, const Block *returning, Value at) {
    const Function *function = b->function;
    const Inst *call = inst_of(function, at);
    if (!returns_results_of(function, block, returning, at) || !passes_on_hidden_result(function, call)) return false;
    if (function->optimizes && compares_few_bytes(function, call)) return false;
    Placed callee = place_signature(b, call->signature);
    return results_agree(caller, &callee, call->signature) &&
           can_take_over_frame(function, &caller->signature, &callee.signature);
}

void make_tail_calls(Builder *b) {
    Function *function = b->function;
    const bool *bare_returns = find_bare_returns(function);
    Placed caller = place_signature(b, function->signature);
    FOR_EACH(id, function->layout) {
        Block *block = block_of(function, *id);
        const Block *returning = returning_block(function, bare_returns, block);
        Value at = returning ? last_effect(function, block) : 0;
        if (inst_of(function, at)->op != OP_CALL) continue;
        Signature *signature = inst_of(function, at)->signature;
        if (signature->tail_mark == TAIL_NEVER) continue;
        if (signature->tail_mark == TAIL_ALLOWED &&
            !(may_leave_by_jump(function) && is_sibling(b, &caller, block, returning, at)))
            continue;
        signature->is_tail = true;
        *inst_of(function, block->end - 1) = (Inst){.op = OP_UNREACHABLE};
        block->successor_count = block->moves = 0;
    }
}

/* These are legalized as at most one call, whose result is theirs. */
static bool is_one_runtime_call(const Inst *inst) {
    if (inst->op == OP_MEMCPY || inst->op == OP_MEMMOVE || inst->op == OP_MEMSET) return true;
    bool is_math = inst->op == OP_MATH || inst->op == OP_MATH2 || inst->op == OP_FREM;
    return is_math && (inst->type == TYPE_F32 || inst->type == TYPE_F64);
}

Value find_runtime_tail_call(const Function *function, const bool *bare_returns, const Block *block) {
    const Signature *own = function->signature;
    bool has_locals = function->slots.count > FIRST_LOCAL_SLOT || function->has_dynamic_stack ||
                      function->has_va_start || function->needs_frame_pointer;
    const Block *returning = returning_block(function, bare_returns, block);
    if (!returning || has_locals || own->convention > CONVENTION_FAST || own->results.count > 1 ||
        find_hidden_result(own) >= 0 || !may_leave_by_jump(function))
        return 0;
    Value at = block->end - 1;
    while (at > block->first && op_is(inst_of(function, at - 1)->op, FLOATING)) at--;
    if (at == block->first || !is_one_runtime_call(inst_of(function, at - 1))) return 0;
    at--;
    if (!own->results.count) return at;
    const Inst *inst = inst_of(function, at), *ret = inst_of(function, returning->end - 1);
    Value given = inst->type ? at : inst->arg[0]; /* the functions on memory return their first argument */
    return value_coming_from(function, block, returning, list_of(function, ret)[0]) == given ? at : 0;
}
