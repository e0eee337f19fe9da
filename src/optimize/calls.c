/* What can be done to a call without inlining it:
 *
 *   - it learns what its callee's summary promises, and passes nothing for the arguments that the callee ignores;
 *   - it is dropped if it writes nothing, is sure to return, and has no result that is used;
 *   - what follows it is dropped if it never returns;
 *   - the last thing that a function does is marked as a tail call, or is a jump to the start if it calls itself. */
#include "optimize/optimizer.h"

static bool pass_alike(const PassingVector *a, const PassingVector *b) {
    if (a->count != b->count) return false;
    for (uint32_t i = 0; i < a->count; i++) {
        const Passing *x = &a->items[i], *y = &b->items[i];
        if (x->type != y->type || (x->flags ^ y->flags) & ATTR_BYVAL || x->size != y->size) return false;
    }
    return true;
}

/* An alias that cannot be replaced stands for its function, as C++'s complete constructors do for the base ones. */
static const Global *function_behind(const Module *module, const Global *global) {
    if (global->kind != GLOBAL_ALIAS) return global;
    bool names_global = global->value->kind == CONSTANT_GLOBAL && global->value->ref.kind == REF_GLOBAL;
    return names_global && !may_be_replaced(module, global) ? module_global(module, global->value->ref.owner) : global;
}

const Global *direct_callee(const Optimizer *o, Value call) {
    const Inst *inst = inst_at(o->g, call);
    const Inst *address = inst_at(o->g, resolve(o->g, list_of(o->function, inst)[0]));
    const Global *callee = named_global(o->function, address);
    if (!callee || address->imm) return NULL;
    callee = function_behind(o->function->module, callee);
    const Function *body = callee->kind == GLOBAL_FUNCTION ? known_of(o->program, callee)->body : NULL;
    if (!body || may_be_replaced(o->function->module, callee)) return NULL;
    const Signature *own = body->signature, *called = inst->signature;
    bool agree = own->convention == called->convention && own->is_variadic == called->is_variadic &&
                 pass_alike(&own->arguments, &called->arguments) && pass_alike(&own->results, &called->results);
    return agree ? callee : NULL;
}

void learn_callee(Optimizer *o, Value call) {
    const Global *callee = direct_callee(o, call);
    if (!callee || !known_of(o->program, callee)->is_finished) return;
    const Summary *summary = &known_of(o->program, callee)->summary;
    Signature *signature = inst_at(o->g, call)->signature;
    o->has_new_calls |= !signature->is_judged;
    signature->hints |= summary->promises;
    signature->uncaptured |= summary->uncaptured;
    signature->can_unwind &= !summary->never_unwinds;
    for (uint32_t unused = summary->unused; unused; unused &= unused - 1) {
        Value undefined = add_undef(o->g, signature->arguments.items[lowest_bit(unused)].type);
        list_of(o->function, inst_at(o->g, call))[1 + lowest_bit(unused)] = undefined;
    }
}

/* Its results must be unused or replaced. The edge to a landing pad stays until simplify_flow sees that no call needs
 * it. */
void remove_call(Graph *g, Value call) {
    for (uint32_t i = 0; i < inst_at(g, call)->signature->results.count; i++)
        if (node_of(g, call + 1 + i)->is_linked) unlink_node(g, call + 1 + i);
    unlink_node(g, call);
}

static bool has_used_result(const Graph *g, Value call) {
    for (uint32_t i = 0; i < inst_at(g, call)->signature->results.count; i++)
        if (node_of(g, call + 1 + i)->uses) return true;
    return false;
}

/* Needs exact counts of uses. */
static bool drop_idle_calls(Optimizer *o) {
    Graph *g = o->g;
    bool has_changed = false;
    FOR_EACH(id, o->function->layout) {
        FOR_NODES(value, g, *id) {
            const Inst *inst = inst_at(g, value);
            if (inst->op != OP_CALL || may_write_anything(inst) || !always_continues(inst) || has_used_result(g, value))
                continue;
            remove_call(g, value);
            has_changed = true;
        }
    }
    return has_changed;
}

static bool is_last_to_run(const Optimizer *o, Value call) {
    const Signature *signature = inst_at(o->g, call)->signature;
    if (signature->landing_pad || signature->tail_mark == TAIL_REQUIRED) return false;
    const Global *callee = direct_callee(o, call);
    return signature->never_returns || (callee && known_of(o->program, callee)->summary.never_returns);
}

/* Ends each block after its first call that never returns. The rest of it becomes a block that nothing leads to. */
static bool cut_after_endless_calls(Optimizer *o) {
    Graph *g = o->g;
    bool has_changed = false;
    FOR_EACH(id, o->function->layout) {
        FOR_NODES(value, g, *id) {
            if (inst_at(g, value)->op != OP_CALL || !is_last_to_run(o, value)) continue;
            Value next = node_of(g, value)->next;
            while (inst_at(g, next)->op == OP_RESULT) next = node_of(g, next)->next;
            if (inst_at(g, next)->op == OP_UNREACHABLE) break;
            inst_at(g, value)->signature->never_returns = true;
            split_block(o, next);
            set_terminator(g, *id, (Inst){.op = OP_UNREACHABLE}, NULL, 0);
            has_changed = true;
            break;
        }
    }
    return has_changed;
}

/* Notes the labels of an asm goto that have come to lead where its end does. Needs exact counts of uses. */
static void note_falling_labels(const Optimizer *o, BlockId id) {
    const Graph *g = o->g;
    const Inst *choice = inst_at(g, terminator_of(g, id));
    if (choice->op != OP_SWITCH) return;
    const Value *operands = list_of(o->function, choice);
    Value taken = resolve(g, operands[0]);
    Value source = taken;
    while (inst_at(g, source)->op == OP_RESULT) source--;
    if (inst_at(g, source)->op != OP_ASM || node_of(g, taken)->uses != 1) return;
    Signature *signature = inst_at(g, source)->signature;
    if (!signature->label_count || taken != source + signature->results.count) return;
    for (uint32_t i = 1; i < choice->count; i++)
        if (successors_at(g, id)[i] == successors_at(g, id)[0])
            signature->falling_labels |= label_bit((uint64_t)inst_at(g, resolve(g, operands[i]))->imm);
}

/* Whether a callee might reach this function's frame, other than through one of its own arguments. */
static bool exposes_frame(Optimizer *o) {
    const Function *function = o->function;
    if (function->has_dynamic_stack || function->has_va_start || function->calls_setjmp ||
        function->needs_frame_pointer)
        return true;
    find_escapes(o);
    FOR_EACH(argument, function->signature->arguments)
        if (argument->flags & ATTR_BYVAL) return true;
    for (SlotId slot = 0; slot < o->known_slots; slot++)
        if (o->slot_escapes[slot]) return true;
    return false;
}

static bool is_given_slot(const Optimizer *o, const Inst *call) {
    for (uint32_t i = 1; i < call->count; i++) {
        Location location = location_at(o, list_of(o->function, call)[i], ANY_SIZE);
        if (!location.object || slot_of(o, &location)) return true;
    }
    return false;
}

static bool is_in_the_way(const Inst *inst) { return has_effect(inst) && inst->op != OP_LIFETIME; }

/* The last instruction of the block with an effect, but for the ends of lifetimes, if it is a call; otherwise 0. */
static Value last_call(const Graph *g, BlockId id) {
    Value at = node_of(g, terminator_of(g, id))->previous;
    while (at && !is_in_the_way(inst_at(g, at))) at = node_of(g, at)->previous;
    return inst_at(g, at)->op == OP_CALL && !may_unwind(g, id) ? at : 0;
}

/* The legalizer decides which of the marked calls can become jumps. A function that zeroes registers gets none, since
 * its callee would return for it without doing so. */
void mark_tail_calls(Optimizer *o) {
    Graph *g = o->g;
    if (o->function->global->options->zeroed_registers) return;
    bool is_frame_private = false; /* this takes a walk, so it is asked only at the first call */
    FOR_EACH(id, o->function->layout) {
        Value call = last_call(g, *id);
        unsigned ending = inst_at(g, terminator_of(g, *id))->op;
        if (!call || (ending != OP_RETURN && ending != OP_JUMP)) continue;
        if (inst_at(g, call)->signature->tail_mark != TAIL_UNMARKED) continue;
        if (!is_frame_private) is_frame_private = !exposes_frame(o);
        if (!is_frame_private) return;
        if (is_given_slot(o, inst_at(g, call))) continue;
        inst_at(g, call)->signature->tail_mark = TAIL_ALLOWED;
        o->function->has_tail_marks = true;
    }
}

/* Many calls may lead to one block, so a long one is not read through. */
static bool does_nothing_before_end(const Graph *g, BlockId id) {
    enum { MOST_NODES_READ = 64 };
    unsigned count = 0;
    FOR_NODES(value, g, id) {
        if (value == terminator_of(g, id)) break;
        count++;
        if (count > MOST_NODES_READ || is_in_the_way(inst_at(g, value))) return false;
    }
    return true;
}

/* A call of the function itself. Its results are returned as they are, or else its one result is first joined with
 * `other` by `op`, as in `return n * f(n - 1)`. */
typedef struct Recursion {
    Value call, other;
    Op op;
} Recursion;

static bool comes_after(const Graph *g, Value value, Value call) {
    while (call && call != value) call = node_of(g, call)->next;
    return call;
}

static bool read_joining(const Graph *g, Value returned, Recursion *recursion) {
    const Inst *inst = inst_at(g, returned);
    bool is_sum = inst->op == OP_ADD && (!is_address_step(inst) || inst->type != g->function->address_type);
    if (!is_small_int(inst->type) || (!is_sum && inst->op != OP_MUL) || g->function->has_musttail) return false;
    Value x = operand_at(g, returned, 0), y = operand_at(g, returned, 1), result = recursion->call + 1;
    recursion->op = inst->op;
    recursion->other = x == result ? y : x;
    return (x == result || y == result) && comes_after(g, returned, result) &&
           !comes_after(g, recursion->other, recursion->call);
}

/* Whether the block goes on to return in that way and do nothing else, at once or in its successor. */
static bool read_recursion(const Graph *g, BlockId id, Recursion *recursion) {
    BlockId returning = id;
    if (inst_at(g, terminator_of(g, id))->op == OP_JUMP) {
        returning = successors_at(g, id)[0];
        if (!does_nothing_before_end(g, returning)) return false;
    }
    const Inst *ret = inst_at(g, terminator_of(g, returning));
    if (ret->op != OP_RETURN) return false;
    for (uint32_t i = 0; i < ret->count; i++) {
        Value value = resolve(g, list_of(g->function, ret)[i]);
        if (returning != id && reads_phi(g, inst_at(g, value)) && node_of(g, value)->home == returning)
            value = assigned_by(g, id, inst_at(g, value)->arg[0]);
        if (value != recursion->call + 1 + i) return ret->count == 1 && read_joining(g, value, recursion);
    }
    return true;
}

static Value add_joining(Graph *g, Op op, Value total, Value other, Value next) {
    Inst inst = {
        .op = op, .attribute = op == OP_ADD ? SUM_OF_INTEGERS : 0, .type = type_at(g, total), .arg = {total, other}};
    return add_before(g, inst, next);
}

/* Makes a phi for what the calls so far have yet to join to the result, and lets each return do that. */
static Value start_total(Optimizer *o, BlockId header, Op op) {
    Graph *g = o->g;
    Type type = o->function->signature->results.items->type;
    Value total = add_phi(g, header, type);
    assign_phi(g, successors_at(g, ENTRY_BLOCK)[0], total, add_integer(g, type, op == OP_MUL));
    FOR_EACH(id, o->function->layout) {
        Value last = terminator_of(g, *id);
        if (inst_at(g, last)->op != OP_RETURN) continue;
        Value joined = add_joining(g, op, total, list_of(o->function, inst_at(g, last))[0], last);
        list_of(o->function, inst_at(g, last))[0] = joined;
    }
    return total;
}

/* The arguments' values become phis of a new block after the entry's successor, and a new entry gives them their
 * starts. So all their uses, and the variables that hold them, follow without being touched. */
static BlockId start_loop_at_entry(Optimizer *o) {
    Graph *g = o->g;
    Function *function = o->function;
    Value entry = block_of(function, ENTRY_BLOCK)->first, jump = terminator_of(g, ENTRY_BLOCK);
    BlockId first = successors_at(g, ENTRY_BLOCK)[0];
    BlockId header = split_block(o, block_of(function, first)->first);
    uint32_t count = function->signature->arguments.count;
    for (uint32_t i = 0; i <= count; i++) add_before(g, *inst_at(g, entry + i), jump);
    unlink_node(g, entry);
    for (uint32_t i = count; i--;) move_before(g, entry + 1 + i, block_of(function, header)->first);
    for (uint32_t i = 0; i < count; i++)
        add_phi_move(function, first, turn_into_phi(g, entry + 1 + i), argument_at(function, i));
    return header;
}

static bool loop_tail_recursion(Optimizer *o) {
    Graph *g = o->g;
    Function *function = o->function;
    VECTOR(Recursion) calls = {0};
    Op joining = OP_NONE;
    const FunctionOptions *options = function->global->options;
    if (options->entry_hook.size || options->exit_hook.size) return false;
    if (options->no_tail_calls || function->signature->is_variadic) return false;
    FOR_EACH(id, function->layout) {
        Value call = last_call(g, *id);
        if (!call || direct_callee(o, call) != function->global) continue;
        if (inst_at(g, call)->signature->tail_mark == TAIL_FORBIDDEN) continue;
        Recursion recursion = {.call = call};
        if (!read_recursion(g, *id, &recursion) || is_given_slot(o, inst_at(g, call))) continue;
        if (recursion.op && joining && recursion.op != joining) continue;
        if (recursion.op) joining = recursion.op;
        PUSH(o->arena, calls, recursion);
    }
    if (!calls.count) return false;
    bool is_frame_exposed = exposes_frame(o);
    if (is_frame_exposed) return false;
    Value old_entry = block_of(function, ENTRY_BLOCK)->first;
    o->function->may_loop_forever |= !must_make_progress(o->function);
    BlockId header = start_loop_at_entry(o);
    Value total = joining ? start_total(o, header, joining) : 0;
    FOR_EACH(recursion, calls) {
        Value call = recursion->call;
        BlockId id = node_of(g, call)->home;
        take_moves(g, id);
        for (uint32_t i = 0; i < function->signature->arguments.count; i++)
            add_phi_move(function, id, inst_at(g, old_entry + 1 + i)->arg[0],
                         list_of(function, inst_at(g, call))[1 + i]);
        if (total)
            assign_phi(g, id, total, recursion->op ? add_joining(g, joining, total, recursion->other, call) : total);
        set_terminator(g, id, (Inst){.op = OP_JUMP}, &header, 1);
        while (node_of(g, call)->next != terminator_of(g, id)) unlink_node(g, node_of(g, call)->next);
        unlink_node(g, call);
    }
    return true;
}

bool simplify_calls(Optimizer *o) {
    FOR_EACH(id, o->function->layout) note_falling_labels(o, *id);
    bool has_dropped = drop_idle_calls(o);
    bool has_looped = loop_tail_recursion(o);
    bool has_cut = cut_after_endless_calls(o);
    return has_dropped || has_looped || has_cut;
}
