/* Sums a finished function up for its callers: what it does to memory and control, and what it would be to inline. */
#include "machine/target.h"
#include "optimize/optimizer.h"

/* The promises that an access to that address leaves, where `broken` is the one about its kind. */
static unsigned promises_of_access(const Optimizer *o, Value address, unsigned broken) {
    Location location = location_at(o, address, ANY_SIZE);
    if (slot_of(o, &location)) return PROMISES;
    return PROMISES & ~broken & (argument_attributes(o, location.object) ? PROMISES : ~PROMISE_ONLY_ARGUMENTS);
}

static unsigned promises_of_call(const Optimizer *o, const Inst *call) {
    unsigned promises = call->signature->hints & PROMISES;
    if (!(promises & PROMISE_ONLY_ARGUMENTS)) return promises;
    for (uint32_t i = 1; i < call->count; i++) {
        Value argument = resolve(o->g, list_of(o->function, call)[i]);
        if (may_be_address(o, argument)) promises &= promises_of_access(o, argument, 0);
    }
    return promises;
}

static unsigned promises_of(const Optimizer *o, const Inst *inst) {
    if (inst->flags & INST_VOLATILE) return 0;
    switch (inst->op) {
    case OP_LOAD: return promises_of_access(o, inst->arg[0], PROMISE_NO_READS);
    case OP_STORE: return promises_of_access(o, inst->arg[1], PROMISE_NO_WRITES);
    case OP_MEMSET: return promises_of_access(o, inst->arg[0], PROMISE_NO_WRITES);
    case OP_MEMCPY:
    case OP_MEMMOVE:
        return promises_of_access(o, inst->arg[0], PROMISE_NO_WRITES) &
               promises_of_access(o, inst->arg[1], PROMISE_NO_READS);
    case OP_CALL: return promises_of_call(o, inst);
    case OP_UNREACHABLE: return PROMISES & ~PROMISE_RETURNS;
    case OP_LIFETIME: return PROMISES;
    default: return inst->op >= OP_TARGET || may_write_anything(inst) ? 0 : PROMISES;
    }
}

static bool can_unwind(const Inst *inst) {
    return inst->op == OP_RESUME || ((inst->op == OP_CALL || inst->op == OP_ASM) && inst->signature->can_unwind);
}

static void summarize_arguments(Optimizer *o, Summary *summary) {
    const Function *function = o->function;
    if (function->has_musttail || function->has_va_start) return;
    find_all_escapes(o);
    for (uint32_t i = 0; i < MIN(function->signature->arguments.count, SUMMARIZED_ARGUMENTS); i++) {
        const Passing *passing = &function->signature->arguments.items[i];
        if (!(o->escaping_arguments >> i & 1)) summary->uncaptured |= 1U << i;
        bool is_plain = !(passing->flags & ~(ATTR_ZEROEXT | ATTR_SIGNEXT));
        if (is_plain && has_local_linkage(function->global) && !node_of(o->g, argument_at(function, i))->uses)
            summary->unused |= 1U << i;
    }
    if (function->debug && summary->unused) forget_unused_arguments(o, summary->unused);
}

/* Whether it calls code that its body does not show, or may be patched to do so. */
static bool has_hooks(const Function *function) {
    const FunctionOptions *options = function->global->options;
    return options->entry_hook.size || options->exit_hook.size || options->nops_before || options->nops_after ||
           options->calls_fentry;
}

static bool has_return(const Optimizer *o) {
    FOR_EACH(id, o->function->layout)
        if (inst_at(o->g, terminator_of(o->g, *id))->op == OP_RETURN) return true;
    return false;
}

Summary summarize(Optimizer *o) {
    const Function *function = o->function;
    if (!function->optimizes || !is_exact_definition(function->module, function->global)) return (Summary){0};
    if (function->global->prologue) return (Summary){0};
    Summary summary = {.never_returns = !has_return(o)};
    if (has_hooks(function)) return summary;
    summary.promises = o->has_loops ? PROMISES & ~PROMISE_RETURNS : PROMISES;
    summary.never_unwinds = true;
    if (o->is_strict) summary.promises = 0; /* its arithmetic reads the rounding mode, and raises flags */
    FOR_EACH(argument, function->signature->arguments)
        if (argument->flags & ATTR_BYVAL) summary.promises &= ~PROMISE_NO_READS; /* the call makes the copy */
    FOR_EACH(id, function->layout) {
        FOR_NODES(value, o->g, *id) {
            if (summary.promises) summary.promises &= promises_of(o, inst_at(o->g, value));
            summary.never_unwinds &= !can_unwind(inst_at(o->g, value));
        }
    }
    summarize_arguments(o, &summary);
    return summary;
}

/* Whether a copy of the body would lack code that each call must run. The hooks of -pg are for the functions that are
 * left after inlining. An available_externally function may have no other definition, so it goes without its hooks. */
static bool needs_own_entry(const Global *global) {
    if (global->prologue) return true;
    if (global->linkage == LINKAGE_AVAILABLE_EXTERNALLY) return false;
    const Attributes *attributes = &global->attributes->function;
    return (global->options->entry_hook.size && string_attribute(attributes, "instrument-function-entry").size) ||
           (global->options->exit_hook.size && string_attribute(attributes, "instrument-function-exit").size);
}

static bool passes_vectors(const Signature *signature) {
    FOR_EACH(argument, signature->arguments)
        if (is_vector(argument->type)) return true;
    FOR_EACH(result, signature->results)
        if (is_vector(result->type)) return true;
    return false;
}

static void outline_inst(const Optimizer *o, Value value, Outline *outline) {
    const Inst *inst = inst_at(o->g, value);
    outline->size++;
    switch (inst->op) {
    case OP_CALL:
        outline->passes_vectors |= passes_vectors(inst->signature);
        outline->can_be_inlined &= direct_callee(o, value) != o->function->global;
        break;
    case OP_ASM: outline->can_be_inlined &= !inst->signature->can_unwind; break;
    case OP_SWITCH: outline->size += inst->count - 1; break;
    case OP_LANDING: outline->has_landing_pads = true; break;
    case OP_IS_CONSTANT:
    case OP_OBJECT_SIZE: outline->has_queries = true; break;
    case OP_INDIRECT_JUMP: outline->can_be_inlined = false; break;
    case OP_FRAME_ADDRESS:
    case OP_RETURN_SLOT: outline->is_tied_to_frame = true; break;
    default: break;
    }
}

/* Inlining would turn its jumps into calls, and so could make a loop of them use up the stack. */
static bool relies_on_tail_calls(const Function *function) {
    return function->has_musttail || (function->has_tail_marks && promises_tail_calls(function));
}

Outline outline_of(const Optimizer *o) {
    const Function *function = o->function;
    const Graph *g = o->g;
    Outline outline = {
        .depth = o->inlining_depth, .is_tied_to_frame = function->has_dynamic_stack, .has_loops = o->has_loops};
    outline.can_be_inlined = function->optimizes && !function->calls_setjmp && !function->has_va_start &&
                             !relies_on_tail_calls(function) && !function->saves_all_registers &&
                             !needs_own_entry(function->global) && !entity_of(o->program, function->id)->has_labels;
    FOR_EACH(id, function->layout)
        FOR_NODES(value, g, *id) outline_inst(o, value, &outline);
    bool *is_counted = NEW_ARRAY(o->arena, bool, function->slots.count);
    for (Value value = 1; value < g->nodes.count; value++) {
        const Inst *inst = inst_at(g, value);
        if (inst->op != OP_FRAME || !node_of(g, value)->uses || is_counted[inst->ref.index]) continue;
        is_counted[inst->ref.index] = true;
        outline.frame_size += function->slots.items[inst->ref.index].size;
        outline.can_be_inlined &= inst->ref.index >= FIRST_LOCAL_SLOT;
    }
    return outline;
}
