/* Turns calls in tail position into jumps, at both tiers, before the function is legalized.
 *
 *     %r = tail call i32 @g(i32 %x)          %r = call @g(%x), with is_tail set
 *     ret i32 %r                       =>    unreachable
 *
 * A musttail call always becomes one. A call that is only marked `tail` does where its caller has nothing left to do:
 * the results are already where the caller's caller wants them, the arguments on the stack fit in the place of the
 * caller's own, and the callee preserves all that the caller must. The optimizing tier also looks through jumps to
 * blocks without effects. Each block is read once, backwards, up to its last effect.
 *
 * Where the callee pops its arguments, as with tailcc, any number of them fit: the prologue makes room (frame.c).
 * A function whose convention promises tail calls also jumps where `unreachable` stands for the return.
 *
 * In that tier an operation that the runtime does, such as frem, can leave by a jump as well. Whether it is a call
 * shows only as it is legalized, so the legalizer offers it the tail position, and the call takes the offer if it can.
 */
#include "legalize/legalizer.h"

#include <assert.h>

static bool is_in_the_way(const Inst *inst) { return has_effect(inst) && inst->op != OP_LIFETIME; }

/* The last instruction with an effect before the block's terminator, or 0. */
static Value last_effect(const Function *function, const Block *block) {
    for (Value at = block->end - 1; at > block->first; at--)
        if (is_in_the_way(inst_of(function, at - 1))) return at - 1;
    return 0;
}

bool *find_bare_blocks(const Function *function) {
    bool *is_bare = NEW_ARRAY(function->arena, bool, function->blocks.count);
    FOR_EACH(id, function->layout) {
        const Block *block = block_of(function, *id);
        is_bare[*id] = block->successor_count <= 1 && !last_effect(function, block);
    }
    return is_bare;
}

enum { LONGEST_WAY_OUT = 32 };

/* The blocks from one with a call to one that leaves the function. All but the first have no effect. */
typedef struct WayOut {
    const Block *blocks[LONGEST_WAY_OUT];
    unsigned count;
    const Inst *exit; /* a return or `unreachable` */
} WayOut;

/* Returns whether such an exit follows the end of `block` with no effect in between. */
static bool find_way_out(const Function *function, const bool *bare_blocks, const Block *block, WayOut *way) {
    for (way->count = 0; way->count < LONGEST_WAY_OUT;) {
        way->blocks[way->count++] = block;
        way->exit = inst_of(function, block->end - 1);
        unsigned op = way->exit->op;
        if (op == OP_RETURN || op == OP_UNREACHABLE) return true;
        if (op != OP_JUMP || block->successor_count != 1 || !function->optimizes) return false;
        BlockId next = successors_of(function, block)[0];
        if (!bare_blocks[next]) return false;
        block = block_of(function, next);
    }
    return false;
}

/* What a value that is used in the block `to` is when control comes from `from`. */
static Value value_coming_from(const Function *function, const Block *from, const Block *to, Value value) {
    const Inst *inst = inst_of(function, value);
    bool reads_phi = inst->op == OP_COPY && inst_of(function, inst->arg[0])->op == OP_PHI;
    if (!reads_phi || value < to->first || value >= to->end) return value;
    for (uint32_t move = from->moves; move; move = function->moves.items[move].next)
        if (function->moves.items[move].phi == inst->arg[0]) return function->moves.items[move].value;
    return 0;
}

/* The function's result of that position, as it is known at the start of the way. */
static Value returned_value(const Function *function, const WayOut *way, uint32_t position) {
    Value value = list_of(function, way->exit)[position];
    for (unsigned i = way->count - 1; i; i--)
        value = value_coming_from(function, way->blocks[i - 1], way->blocks[i], value);
    return value;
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

/* Whether the callee promises to give this operand back as its only result. */
static bool is_returned_argument(const Function *function, const Inst *call, Value value) {
    const Signature *signature = call->signature;
    if (signature->results.count != 1 || signature->results.items[0].type != inst_of(function, value)->type)
        return false;
    for (uint32_t i = 0; i < signature->arguments.count; i++)
        if (signature->arguments.items[i].flags & ATTR_RETURNED) return list_of(function, call)[1 + i] == value;
    return false;
}

/* Whether each returned value is undefined, or the call's result of the same position, extended as the caller promises.
 */
static bool returns_results_of(const Function *function, const WayOut *way, Value call) {
    const PassingVector *given = &inst_of(function, call)->signature->results;
    const PassingVector *wanted = &function->signature->results;
    bool are_in_step = true; /* after results of different types, equal positions may be different registers */
    for (uint32_t i = 0; i < wanted->count; i++) {
        Value value = returned_value(function, way, i);
        if (inst_of(function, value)->op == OP_UNDEF) {
            are_in_step &= i < given->count && given->items[i].type == wanted->items[i].type;
            continue;
        }
        unsigned extension = wanted->items[i].flags & (ATTR_ZEROEXT | ATTR_SIGNEXT);
        if (!are_in_step || i >= given->count || (given->items[i].flags & extension) != extension) return false;
        Value source = without_casts(function, value, &wanted->items[i]);
        if (source != call + 1 + i && !is_returned_argument(function, inst_of(function, call), source)) return false;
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
    int own = find_hidden_result(function->signature);
    int passed = find_hidden_result(call->signature);
    if (own < 0 || !target_of(function)->abi->returns_sret) return true;
    Value first_argument = block_of(function, ENTRY_BLOCK)->first + 1;
    return passed >= 0 && list_of(function, call)[1 + passed] == first_argument + (Value)own;
}

static unsigned count_stacked(const PassingVector *results) {
    unsigned count = 0;
    FOR_EACH(result, *results) count += result->reg == STACKED_REGISTER;
    return count;
}

/* Whether a callee, given the caller's own memory for its results, fills it as the caller would. No cast is free there.
 */
static bool results_have_one_layout(const Function *function, const Signature *callee) {
    const PassingVector *wanted = &function->signature->results;
    const PassingVector *given = &callee->results;
    if (wanted->count != given->count) return false;
    for (uint32_t i = 0; i < wanted->count; i++) {
        if (wanted->items[i].type != given->items[i].type) return false;
        if (wanted->items[i].field_offset != given->items[i].field_offset) return false;
    }
    return callee->result_alignment <= function->global->type->element->alignment;
}

static bool result_registers_agree(const Signature *caller, const Signature *callee) {
    const PassingVector *wanted = &caller->results;
    const PassingVector *given = &callee->results;
    for (uint32_t i = 0; i < MIN(wanted->count, given->count); i++)
        if (wanted->items[i].reg != given->items[i].reg) return false;
    return count_stacked(wanted) == count_stacked(given);
}

/* Whether a callee may count on more alignment than a tail call can give. Where a convention promises that call, only
 * a byval copy counts: llc makes the jump too, and lathe's own callees load a wide vector from wherever it lies. */
static bool needs_aligned_arguments(const Function *function, const Signature *callee) {
    if (callee->stack_alignment <= function->module->stack_alignment) return false;
    if (!callee->is_popped) return true;
    FOR_EACH(argument, callee->arguments)
        if (argument->flags & ATTR_BYVAL && argument->alignment > function->module->stack_alignment) return true;
    return false;
}

bool arguments_fit(const Function *function, const Signature *caller, const Signature *callee) {
    if (caller->is_popped != callee->is_popped) return false;
    if (!callee->is_popped || callee->stack_size == caller->stack_size) return callee->stack_size <= caller->stack_size;
    return !needs_aligned_arguments(function, callee);
}

/* Whether the callee can run on the stack that the caller was given, and return for it. Its arguments must not need a
 * register that the caller's epilogue restores. */
static bool can_take_over_frame(const Function *function, const Signature *caller, const Signature *callee) {
    const Target *target = target_of(function);
    RegSet preserved = preserved_registers(function, caller);
    RegSet needed = REG_BIT(target->abi->tail_call_register);
    FOR_EACH(argument, callee->arguments) {
        if (argument->copied || argument->reg == STACKED_REGISTER) return false;
        if (argument->reg < STACKED_REGISTER) needed |= REG_BIT(argument->reg);
    }
    return !(preserved & needed) && !(preserved & ~preserved_registers(function, callee)) &&
           arguments_fit(function, caller, callee) && !needs_aligned_arguments(function, callee);
}

/* LLVM marks a call `tail` even where a va_list on the heap leads it to the saved variadic registers. */
static bool may_leave_by_jump(const Function *function) {
    const FunctionOptions *options = function->global->options;
    return !options->no_tail_calls && !options->exit_hook.size && !function->saves_all_registers &&
           !function->calls_setjmp && !function->has_va_start && !(function_flags(function) & ATTR_NAKED);
}

/* Whether the call at `at`, which is only marked `tail`, leaves the function's results as its way out wants them. */
static bool results_fit(const Function *function, const Placed *caller, const Placed *callee, const WayOut *way,
                        Value at) {
    const Inst *call = inst_of(function, at);
    bool has_same_memory = caller->returns_in_memory && results_have_one_layout(function, call->signature);
    if (callee->returns_in_memory && !has_same_memory) return false;
    if (way->exit->op == OP_UNREACHABLE) return promises_tail_calls(function);
    return caller->returns_in_memory == callee->returns_in_memory && returns_results_of(function, way, at) &&
           passes_on_hidden_result(function, call) && result_registers_agree(&caller->signature, &callee->signature);
}

/* Whether such a call may become a jump. */
static bool is_sibling(Builder *b, const Placed *caller, const WayOut *way, Value at) {
    const Function *function = b->function;
    const Inst *call = inst_of(function, at);
    if (!may_leave_by_jump(function)) return false;
    /* The check of a type, which follows the epilogue, may change what only C's convention gives away. */
    if (call->signature->checks_type && function->signature->convention > CONVENTION_FAST) return false;
    if (function->optimizes && compares_few_bytes(function, call)) return false;
    Placed callee = place_signature(b, call->signature);
    return results_fit(function, caller, &callee, way, at) &&
           can_take_over_frame(function, &caller->signature, &callee.signature);
}

void make_tail_calls(Builder *b) {
    Function *function = b->function;
    const bool *bare_blocks = find_bare_blocks(function);
    Placed caller = place_signature(b, function->signature);
    FOR_EACH(id, function->layout) {
        Block *block = block_of(function, *id);
        WayOut way;
        if (!find_way_out(function, bare_blocks, block, &way)) continue;
        Value at = last_effect(function, block);
        const Inst *call = inst_of(function, at);
        if (call->op != OP_CALL) continue;
        Signature *signature = call->signature;
        if (!permits_jump(signature->tail_mark)) continue;
        bool is_required = signature->tail_mark == TAIL_REQUIRED;
        if (is_required ? way.exit->op != OP_RETURN : !is_sibling(b, &caller, &way, at)) continue;
        signature->is_tail = true;
        *inst_of(function, block->end - 1) = (Inst){.op = OP_UNREACHABLE};
        block->successor_count = block->moves = 0;
    }
}

static bool is_block_operation(const Inst *inst) {
    return inst->op == OP_MEMCPY || inst->op == OP_MEMMOVE || inst->op == OP_MEMSET;
}

/* Where the action for one of these itself calls the runtime, it does so last, and the call's result is its own. */
static bool may_be_one_runtime_call(const Function *function, const Inst *inst) {
    if (is_block_operation(inst)) return true;
    if (is_vector(inst->type)) return false;
    if (inst->op >= OP_UDIV && inst->op <= OP_SREM) return !divides_by_constant(function, inst);
    bool converts_float = inst->op >= OP_FPTOUI && inst->op <= OP_FPEXT;
    return converts_float || (inst->op >= OP_FADD && inst->op <= OP_LDEXP);
}

/* Whether the function's return needs no more than a function of the runtime leaves behind. */
static bool returns_plainly(const Function *function) {
    const Signature *own = function->signature;
    if (own->convention > CONVENTION_FAST || own->results.count > 1 || find_hidden_result(own) >= 0) return false;
    return !own->results.count || !(own->results.items[0].flags & (ATTR_ZEROEXT | ATTR_SIGNEXT));
}

/* The last instruction before the block's terminator that generates code, or 0. */
static Value last_with_code(const Function *function, const Block *block) {
    for (Value at = block->end - 1; at > block->first; at--) {
        Op op = inst_of(function, at - 1)->op;
        if (!op_is(op, FLOATING) && op != OP_LIFETIME) return at - 1;
    }
    return 0;
}

Value find_runtime_tail_call(const Function *function, const bool *bare_blocks, const Block *block) {
    WayOut way;
    if (!find_way_out(function, bare_blocks, block, &way) || way.exit->op != OP_RETURN) return 0;
    if (!returns_plainly(function) || !may_leave_by_jump(function)) return 0;
    Value at = last_with_code(function, block);
    const Inst *inst = inst_of(function, at);
    if (at < block->kept_calls_end || !may_be_one_runtime_call(function, inst)) return 0;
    /* After a jump, nothing zeroes what the callee leaves in the registers. Only a `tail` mark accepts that. */
    if (function->global->options->zeroed_registers && !is_block_operation(inst)) return 0;
    if (!function->signature->results.count) return at;
    Value given = is_block_operation(inst) ? inst->arg[0] : at; /* those functions return their first argument */
    return returned_value(function, &way, 0) == given ? at : 0;
}

Value legalize_in_tail_position(Builder *b, const Inst *inst) {
    Legalizer *legalizer = legalizer_of(b);
    /* What simplifying builds is legalized at the instruction's own depth, so it must not see the offer. */
    Value result = simplify(b, inst);
    if (result) return result;
    legalizer->offers_tail_call = true;
    result = legalize_inst(b, inst);
    legalizer->offers_tail_call = false;
    assert(!legalizer->has_taken_tail_call || !result || def_of(b, result)->op == OP_UNDEF);
    return result;
}

bool take_tail_position(Builder *b, const Signature *signature) {
    Legalizer *legalizer = legalizer_of(b);
    assert(legalizer->offers_tail_call && !legalizer->has_taken_tail_call);
    if (legalizer->depth != 1) return false; /* a deeper call is only one step of the instruction */
    Placed caller = place_signature(b, legalizer->original);
    Placed callee = place_signature(b, signature);
    if (caller.returns_in_memory || callee.returns_in_memory) return false;
    if (!result_registers_agree(&caller.signature, &callee.signature)) return false;
    if (!can_take_over_frame(b->function, &caller.signature, &callee.signature)) return false;
    legalizer->offers_tail_call = false;
    legalizer->has_taken_tail_call = true;
    return true;
}
