/* Decides which calls to inline. A callee is finished before its callers, so its size is that of its best code.
 *
 * The cost of a call is what the callee's instructions would take at this place. A walk over the callee, with the
 * constants among the arguments, skips what they fold and the blocks that they cut off. Accesses through an argument
 * that is the address of a slot are free, since the slot is likely to become values. The walk stops at the call's
 * budget, so its time is bounded.
 *
 * The only call of a local function is inlined nearly whatever its size, since the function then goes. Growth is
 * bounded by the budgets, by the caller's size, and by how deep such only calls may nest. */
#include "optimize/inline.h"

/* In instructions. */
enum {
    USUAL_BUDGET = 45,
    HINTED_BUDGET = 65,
    COLD_BUDGET = 9,
    SMALL_CODE_BUDGET = 10,
    SMALLEST_CODE_BUDGET = 1,
    CALL_COST = 6, /* and one more for each argument */
    LARGEST_WALKED = 600,
    LARGEST_ONLY_CALLEE = 3000,
    LARGEST_GROWTH = 12000,
    LARGEST_FORCED_GROWTH = 1 << 20,
};
enum { DEEPEST_ONLY_CALLEE = 8, LARGEST_RECURSIVE_FRAME = 1024, LARGEST_FRAME = 1 << 14 };

typedef struct Estimate {
    const Optimizer *o;
    const Function *callee;
    Inst *known;   /* of each value: a constant, an address of the caller's, or no operation */
    bool *is_live; /* of each block */
} Estimate;

static const Inst *known_value(const Estimate *e, Value value) {
    const Inst *inst = inst_of(e->callee, value);
    return inst->op == OP_CONST ? inst : &e->known[value];
}

/* Notes the instruction's value if that is known, and returns whether it is. */
static bool fold(Estimate *e, Value value) {
    const Inst *inst = inst_of(e->callee, value), *operands[3] = {0};
    unsigned count = op_info(inst->op)->operands;
    if (!is_pure(inst) || !count) return false;
    for (unsigned i = 0; i < count; i++) operands[i] = known_value(e, inst->arg[i]);
    if (inst->op == OP_IS_CONSTANT) {
        e->known[value] = (Inst){.op = OP_CONST, .type = inst->type, .imm = operands[0]->op == OP_CONST ? -1 : 0};
        return true;
    }
    if (inst->op == OP_ADD && operands[0]->op == OP_FRAME && known_value(e, inst->arg[1])->op == OP_CONST) {
        e->known[value] = *operands[0];
        e->known[value].imm = wrapping_add(operands[0]->imm, known_value(e, inst->arg[1])->imm);
        return true;
    }
    return operands[0]->op && fold_constants(e->o, inst, operands, &e->known[value]);
}

static unsigned cost_of(Estimate *e, Value value) {
    const Inst *inst = inst_of(e->callee, value);
    if (fold(e, value)) return 0;
    switch (inst->op) {
    case OP_COPY:
    case OP_RESULT:
    case OP_TRUNC:
    case OP_ZEXT:
    case OP_BITCAST:
    case OP_FREEZE:
    case OP_AS_POINTER:
    case OP_ASSUME:
    case OP_LOOP_HINT:
    case OP_LIFETIME:
    case OP_OBJECT_SIZE:
    case OP_JUMP:
    case OP_RETURN:
    case OP_UNREACHABLE: return 0;
    case OP_ADD: return inst->type != e->callee->address_type || inst_of(e->callee, inst->arg[1])->op != OP_CONST;
    case OP_SHL: return inst->type != e->callee->address_type;
    case OP_LOAD:
    case OP_STORE: return known_value(e, inst->arg[address_position(inst)])->op != OP_FRAME;
    case OP_CALL: return CALL_COST + inst->count - 1;
    case OP_SWITCH: return inst->count + 1;
    default: return 1;
    }
}

/* Marks the successors that the block may go to. Returns whether constants chose one. */
static bool leave_block(Estimate *e, const Block *block) {
    Inst *last = inst_of(e->callee, block->end - 1);
    bool chooses = last->op == OP_BRANCH || last->op == OP_SWITCH;
    const Inst *tested = chooses ? known_value(e, operands_of(e->callee, last).items[0]) : last;
    if (tested->op == OP_CONST) {
        e->is_live[successor_for(e->callee, block, tested)] = true;
        return true;
    }
    for (uint32_t i = 0; i < block->successor_count; i++) e->is_live[successors_of(e->callee, block)[i]] = true;
    return false;
}

/* A callee without branches gets half as much again, since nothing then stands between its code and the caller's. */
static bool fits_budget(Inliner *n, const Inst *call, const Function *callee, unsigned budget) {
    const Optimizer *o = n->o;
    RESERVE(o->arena, n->known, callee->insts.count);
    RESERVE(o->arena, n->is_live, callee->blocks.count);
    Estimate e = {o, callee, memset(n->known.items, 0, callee->insts.count * sizeof(Inst)),
                  memset(n->is_live.items, 0, callee->blocks.count * sizeof(bool))};
    for (uint32_t i = 1; i < call->count; i++) {
        const Inst *argument = inst_at(o->g, resolve(o->g, list_of(o->function, call)[i]));
        if (argument->op == OP_CONST || argument->op == OP_FRAME || argument->op == OP_SYMBOL)
            e.known[argument_at(callee, i - 1)] = *argument;
    }
    unsigned saved = CALL_COST + call->count - 1, allowed = budget + budget / 2 + saved, cost = 0;
    e.is_live[successors_of(callee, block_of(callee, ENTRY_BLOCK))[0]] = true;
    FOR_EACH(id, callee->layout) {
        const Block *block = block_of(callee, *id);
        if (!e.is_live[*id]) continue;
        for (Value value = block->first; value + 1 < block->end; value++) cost += cost_of(&e, value);
        if (!leave_block(&e, block)) {
            cost += cost_of(&e, block->end - 1);
            if (block->successor_count > 1) allowed = budget + saved;
        }
        if (cost > allowed) return false;
    }
    return true;
}

static bool is_subset(uint64_t part, uint64_t whole) { return !(part & ~whole); }

static bool must_inline(const Signature *call, const Global *callee) {
    return (call->hints | callee->attributes->function.hints) & HINT_ALWAYS_INLINE;
}

static unsigned protector_level(const Function *function) {
    return function_flags(function) & (ATTR_SSP | ATTR_SSPSTRONG | ATTR_SSPREQ);
}

/* Code that must be inlined into a function without a protector goes without one too. That is how a program changes
 * the guard value itself: a protected function that did so would fail its own check. */
static bool loses_protector(const Function *caller, const Function *callee, bool is_forced) {
    if (is_forced && !protector_level(caller)) return false;
    return floor_log2(protector_level(callee)) > floor_log2(protector_level(caller));
}

/* Whether the caller lacks a guard that the callee asks for. That does not keep forced code out, which then has no
 * entry and no return of its own to protect, and whose caller hardens the loads for it. */
static bool loses_guards(const Function *caller, const Function *callee) {
    enum { GUARDS = ATTR_SHADOW_STACK | ATTR_NOREDZONE };
    unsigned zeroed = callee->global->options->zeroed_registers;
    return !is_subset(function_flags(callee) & GUARDS, function_flags(caller)) ||
           (hardens_loads(callee) && !hardens_loads(caller)) ||
           (zeroed && zeroed != caller->global->options->zeroed_registers);
}

/* Whether the callee's code would mean the same, and keep the protections that it must. */
static bool are_compatible(const Function *caller, const Function *callee, const Outline *outline, bool is_forced) {
    const Global *outer = caller->global, *inner = callee->global;
    const FunctionOptions *own = outer->options, *wanted = inner->options;
    if (!is_subset(callee->features, caller->features)) return false;
    if (callee->features != caller->features && outline->passes_vectors) return false;
    if ((function_flags(caller) ^ function_flags(callee)) & ATTR_STRICTFP) return false;
    if (!may_add_vectors(callee) && may_add_vectors(caller)) return false;
    if (!is_forced && loses_guards(caller, callee)) return false;
    if (!is_subset(inner->attributes->function.hints & HINT_NULL_IS_VALID, outer->attributes->function.hints))
        return false;
    if (outline->has_landing_pads && outer->personality && outer->personality_cell != inner->personality_cell)
        return false;
    if (inner->attributes->function.stack_alignment > outer->attributes->function.stack_alignment) return false;
    bool has_frame = outline->frame_size || callee->has_dynamic_stack;
    if (has_frame && loses_protector(caller, callee, is_forced)) return false;
    if (has_frame && wanted->probe_size && wanted->probe_size != own->probe_size) return false;
    if (!is_forced && wanted->keeps_memcmp_calls && !own->keeps_memcmp_calls) return false;
    if (!is_forced && wanted->realign_stack && !own->realign_stack) return false;
    return is_subset(wanted->requests, own->requests) && is_subset(wanted->no_jump_tables, own->no_jump_tables);
}

static unsigned budget_for(const Optimizer *o, Value call, const Global *callee) {
    const Attributes *attributes = &callee->attributes->function;
    BlockId home = node_of(o->g, call)->home;
    if (function_flags(o->function) & ATTR_MINSIZE) return SMALLEST_CODE_BUDGET;
    bool is_cold = inst_at(o->g, call)->signature->is_cold || block_of(o->function, home)->is_landing_pad ||
                   inst_at(o->g, terminator_of(o->g, home))->op == OP_UNREACHABLE;
    if (is_cold) return COLD_BUDGET;
    if (function_flags(o->function) & ATTR_OPTSIZE) return SMALL_CODE_BUDGET;
    return attributes->hints & HINT_INLINE ? HINTED_BUDGET : USUAL_BUDGET;
}

/* Each link of a chain of forced calls holds a copy of all below it, which would take quadratic time. So a long one is
 * cut, where there is a definition to call. */
static bool is_long_chain(const Global *callee, const Outline *outline) {
    enum { LONG_CHAIN_DEPTH = 64, LONG_CHAIN_SIZE = 256 };
    return outline->depth > LONG_CHAIN_DEPTH && outline->size > LONG_CHAIN_SIZE &&
           callee->linkage != LINKAGE_AVAILABLE_EXTERNALLY;
}

static bool is_called_once(const Entity *entity) { return entity->mentions == 1 && entity->direct_calls == 1; }
/* Depth does not count against a small callee, whose copies cost little. Rust's iterators nest very deeply. */
static bool can_be_absorbed(const Outline *outline) {
    enum { SMALL_ONLY_CALLEE = 400 };
    if (outline->size <= SMALL_ONLY_CALLEE) return true;
    return outline->size <= LARGEST_ONLY_CALLEE && outline->depth < DEEPEST_ONLY_CALLEE;
}

static bool has_noalias_argument(const Global *global) {
    for (uint32_t i = 0; i < global->type->count; i++)
        if (parameter_attributes(global->attributes, i)->hints & HINT_NOALIAS) return true;
    return false;
}

/* A function with questions about constants needs every step before those are answered. So do loops that `noalias`
 * arguments tell something about, since inlining forgets that promise. */
bool is_likely_absorbed(Optimizer *o) {
    if (!is_called_once(entity_of(o->program, o->function->id))) return false;
    if (o->function->global->attributes->function.hints & HINT_NEVER_INLINE) return false;
    find_flow(o);
    Outline outline = outline_of(o);
    if (outline.has_loops && has_noalias_argument(o->function->global)) return false;
    return outline.can_be_inlined && can_be_absorbed(&outline) && !outline.has_queries;
}

static const char *find_obstacle(const Optimizer *o, const Signature *call, const Global *callee) {
    const Outcome *known = known_of(o->program, callee);
    if ((call->hints | callee->attributes->function.hints) & HINT_NEVER_INLINE) return "it asks not to be";
    if (!known->outline.can_be_inlined)
        return "it calls itself, or uses setjmp, va_start, musttail or a label's "
               "address";
    if (call->tail_mark == TAIL_REQUIRED || call->returns_twice || call->stays_apart)
        return "the call must stay a call";
    if (!are_compatible(o->function, known->body, &known->outline, must_inline(call, callee)))
        return "it has a CPU feature, a protection or a setting that the caller lacks";
    return NULL;
}

const char *judge_call(Inliner *n, Value call, const Global *callee) {
    static const char too_much_growth[] = "the caller has grown too much already";
    const Optimizer *o = n->o;
    const Entity *entity = entity_of(o->program, id_of(callee));
    const Outline *outline = &entity->known.outline;
    const Inst *inst = inst_at(o->g, call);
    assert(entity->known.is_finished);
    const char *obstacle = find_obstacle(o, inst->signature, callee);
    if (obstacle) return obstacle;
    bool is_forced = must_inline(inst->signature, callee);
    if (is_forced && !is_long_chain(callee, outline))
        return o->growth + outline->size <= LARGEST_FORCED_GROWTH ? NULL : too_much_growth;
    if (!o->function->optimizes) return "the caller is not optimized";

    uint64_t largest_frame =
        entity_of(o->program, o->function->id)->is_recursive ? LARGEST_RECURSIVE_FRAME : LARGEST_FRAME;
    if (outline->is_tied_to_frame) return "it allocates on the stack, or looks at its frame";
    if (outline->frame_size > largest_frame) return "its frame is too large";
    if (o->function->calls_setjmp) return "the caller uses setjmp";
    bool is_tiny = outline->size <= CALL_COST + 2 * inst->count;
    if (!is_tiny && o->growth + outline->size > LARGEST_GROWTH) return too_much_growth;
    if (!o->has_inlined && !inst->signature->is_cold && is_called_once(entity) && can_be_absorbed(outline)) return NULL;
    unsigned budget = budget_for(o, call, callee);
    if (outline->size <= LARGEST_WALKED && fits_budget(n, inst, entity->known.body, budget)) return NULL;
    return budget == COLD_BUDGET ? "it is too large for a call that is seldom reached" : "it is too large";
}
