/* Inlines calls. The callee's arrays are appended to the caller's, with an offset added to every number:
 *
 *     head: r = call f(x);  rest...     =>    head: jump copy
 *                                             copy: f's blocks, in which x stands for the argument
 *                                                   jump tail [r := what f returned]
 *                                             tail: rest...
 *
 * The callee's slots become the caller's, and live only between the two jumps, so that they can share memory. A byval
 * argument gets a slot too. The callee has had its own calls inlined, so those that are copied are looked at again only
 * where the caller has more CPU features.
 *
 * A block's calls are taken from its end, so that each split moves only the code up to the next one. */
#include "optimize/inline.h"

static void copy_signature_of_call(Optimizer *o, const Splice *s, Inst *inst) {
    const Signature *outer = inst_at(o->g, s->call)->signature;
    Signature *signature = copy_signature(o->arena, inst->signature);
    inst->signature = signature;
    if (signature->landing_pad) signature->landing_pad += s->block_offset;
    /* A tail call promised to leave the callee's frame alone, but may be given an address in the caller's. */
    if (signature->tail_mark == TAIL_ALLOWED) signature->tail_mark = TAIL_UNMARKED;
    if (outer->tail_mark == TAIL_FORBIDDEN) signature->tail_mark = TAIL_FORBIDDEN;
    /* The caller may have the CPU feature whose lack kept this a call. Rust wraps its intrinsics so. */
    if (inst->op == OP_CALL && s->callee->features != o->function->features) {
        signature->is_judged = false;
        o->has_new_calls = true;
    }
}

static void copy_inst(Optimizer *o, const Splice *s, Inst inst) {
    Function *function = o->function;
    if (op_is(inst.op, VARIADIC)) inst.first = add_list(function, list_of(s->callee, &inst), inst.count);
    Operands operands = operands_of(function, &inst);
    for (uint32_t i = 0; i < operands.count; i++) operands.items[i] += s->value_offset;
    if (inst.op == OP_CALL || inst.op == OP_ASM || inst.op == OP_LANDING) copy_signature_of_call(o, s, &inst);
    if (inst.op == OP_FRAME) inst.ref.index += s->slot_offset;
    if (inst.op == OP_SYMBOL && inst.ref.kind == REF_NAME)
        inst.ref = name_ref(function, s->callee->names.items[inst.ref.index]);
    append_inst(function, inst);
}

/* The callee may have numbers that no block uses. They stay empty. */
static void copy_block(Optimizer *o, const Splice *s, const Block *old) {
    Function *function = o->function;
    BlockId id = new_block(function);
    if (!old->end) return;
    *block_of(function, id) =
        (Block){old->first + s->value_offset, old->end + s->value_offset, function->successors.count,
                old->successor_count, .is_landing_pad = old->is_landing_pad};
    PUSH(o->arena, function->layout, id);
    for (uint32_t i = 0; i < old->successor_count; i++)
        PUSH(o->arena, function->successors, successors_of(s->callee, old)[i] + s->block_offset);
    for (uint32_t index = old->moves; index; index = s->callee->moves.items[index].next) {
        PhiMove move = s->callee->moves.items[index];
        add_phi_move(function, id, move.phi + s->value_offset, move.value + s->value_offset);
    }
}

/* All but the callee's entry block becomes part of the graph. Value 0, the entry block and the two slots that every
 * function has are not copied, and the offsets allow for that. */
static Splice copy_body(Optimizer *o, Value call, const Function *callee) {
    Function *function = o->function;
    Splice s = {.callee = callee,
                .call = call,
                .value_offset = function->insts.count - 1,
                .block_offset = function->blocks.count - FIRST_SOURCE_BLOCK,
                .slot_offset = function->slots.count - FIRST_LOCAL_SLOT};
    RESERVE(o->arena, function->insts, callee->insts.count);
    for (Value value = 1; value < callee->insts.count; value++) copy_inst(o, &s, *inst_of(callee, value));
    for (BlockId id = FIRST_SOURCE_BLOCK; id < callee->blocks.count; id++) copy_block(o, &s, block_of(callee, id));
    for (SlotId slot = FIRST_LOCAL_SLOT; slot < callee->slots.count; slot++)
        PUSH(o->arena, function->slots, callee->slots.items[slot]);
    adopt_blocks(o->g, s.block_offset + FIRST_SOURCE_BLOCK);
    function->needs_frame_pointer |= callee->needs_frame_pointer;
    function->has_hardened_code |= hardens_loads(callee);
    function->may_loop_forever |= callee->may_loop_forever;
    function->writes_trampoline |= callee->writes_trampoline;
    function->has_dynamic_stack |= callee->has_dynamic_stack;
    return s;
}

static void add_marker(Graph *g, SlotId slot, bool is_start, Value next) {
    add_before(g, (Inst){.op = OP_LIFETIME, .attribute = is_start, .arg = {add_slot_address(g, slot, 0)}}, next);
}

/* Gives a lifetime from `start` to `end` to each of the callee's slots that has none. */
static void bound_lifetimes(Optimizer *o, const Splice *s, Value start, Value end) {
    if (s->callee->slots.count == FIRST_LOCAL_SLOT) return;
    bool *has_markers = NEW_ARRAY(o->arena, bool, s->callee->slots.count);
    FOR_EACH(inst, s->callee->insts) {
        if (inst->op != OP_LIFETIME) continue;
        const Inst *address = inst_of(s->callee, inst->arg[0]);
        if (address->op != OP_FRAME) return;
        has_markers[address->ref.index] = true;
    }
    for (SlotId slot = FIRST_LOCAL_SLOT; slot < s->callee->slots.count; slot++) {
        if (has_markers[slot]) continue;
        add_marker(o->g, slot + s->slot_offset, true, start);
        add_marker(o->g, slot + s->slot_offset, false, end);
    }
}

static Value copy_byval(Optimizer *o, const Passing *passing, Value address, Value start, Value end) {
    Graph *g = o->g;
    bool is_guarded = function_flags(o->function) & (ATTR_SSP | ATTR_SSPSTRONG | ATTR_SSPREQ);
    SlotId slot =
        add_slot(o->function, MAX(passing->size, 1), MAX(passing->alignment, 1), is_guarded ? SLOT_ARRAY : SLOT_PLAIN);
    add_marker(g, slot, true, start);
    add_marker(g, slot, false, end);
    build_memcpy(building_before(g, start), add_slot_address(g, slot, 0), address, passing->size, aligned_to(1));
    return add_slot_address(g, slot, 0);
}

static void pass_arguments(Optimizer *o, const Splice *s, Value start, Value end) {
    Graph *g = o->g;
    const PassingVector *passings = &s->callee->signature->arguments;
    for (uint32_t i = 0; i < passings->count; i++) {
        Value given = resolve(g, list_of(o->function, inst_at(g, s->call))[1 + i]);
        if (passings->items[i].flags & ATTR_BYVAL) given = copy_byval(o, &passings->items[i], given, start, end);
        node_of(g, argument_at(s->callee, i) + s->value_offset)->replacement = given;
    }
}

/* The call's results become phis of `tail`, where they stand first. */
static void return_to(Optimizer *o, const Splice *s, BlockId tail) {
    Graph *g = o->g;
    uint32_t count = s->callee->signature->results.count;
    for (uint32_t i = 0; i < count; i++) turn_into_phi(g, s->call + 1 + i);
    FOR_EACH(old, s->callee->layout) {
        BlockId id = *old + s->block_offset;
        if (*old == ENTRY_BLOCK || inst_at(g, terminator_of(g, id))->op != OP_RETURN) continue;
        const Value *results = list_of(o->function, inst_at(g, terminator_of(g, id)));
        for (uint32_t i = 0; i < count; i++)
            add_phi_move(o->function, id, inst_at(g, s->call + 1 + i)->arg[0], results[i]);
        set_terminator(g, id, (Inst){.op = OP_JUMP}, &tail, 1);
    }
}

/* What the callee allocates on the stack is given back as it returns. */
static void restore_stack(Optimizer *o, Value start, Value end) {
    Value saved = add_before(o->g, (Inst){.op = OP_STACK_SAVE, .type = o->function->address_type}, start);
    add_before(o->g, (Inst){.op = OP_STACK_RESTORE, .arg = {saved}}, end);
}

/* Takes the block's assignments for the phis of a landing pad out of its list, and returns a list of their own. */
static uint32_t take_unwound_moves(Graph *g, BlockId id) {
    uint32_t unwound = 0;
    for (uint32_t index = take_moves(g, id), next; index; index = next) {
        PhiMove *move = move_at(g, index);
        uint32_t *list = inst_at(g, move->phi)->flags & INST_UNWOUND ? &unwound : &block_of(g->function, id)->moves;
        next = move->next;
        move->next = *list;
        *list = index;
    }
    return unwound;
}

/* No other thread reads this function's personality before the function is finished. */
static void adopt_personality(Optimizer *o, const Global *callee) {
    Global *caller = module_global(o->function->module, o->function->id);
    caller->personality = callee->personality;
    caller->personality_cell = callee->personality_cell;
}

static void inline_call(Inliner *n, Value call, const Outcome *known) {
    Optimizer *o = n->o;
    Graph *g = o->g;
    BlockId head = node_of(g, call)->home, pad = inst_at(g, call)->signature->landing_pad;
    uint32_t unwound = pad ? take_unwound_moves(g, head) : 0;
    if (pad) jump_only_to(o, head, successors_at(g, head)[0]);
    BlockId tail = split_block(o, node_of(g, call)->next);
    Value start = terminator_of(g, head);
    Splice s = copy_body(o, call, known->body);
    successors_at(g, head)[0] = successors_of(s.callee, block_of(s.callee, ENTRY_BLOCK))[0] + s.block_offset;
    if (o->function->debug) splice_debug(o, &s);
    return_to(o, &s, tail);

    Value end = start_of_code(g, tail);
    pass_arguments(o, &s, start, end);
    bound_lifetimes(o, &s, start, end);
    if (s.callee->has_dynamic_stack) restore_stack(o, start, end);
    if (known->outline.has_landing_pads) adopt_personality(o, s.callee->global);
    copy_clauses(n, &s, pad);
    if (pad) unwind_to_pad(n, &s, pad, unwound);
    unlink_node(g, call);
    o->growth += known->outline.size;
    o->inlining_depth = MAX(o->inlining_depth, known->outline.depth + 1);
}

static ValueVector list_open_calls(Optimizer *o) {
    ValueVector calls = {0};
    FOR_EACH(id, o->function->layout) {
        FOR_NODES(value, o->g, *id) {
            const Inst *inst = inst_at(o->g, value);
            if (inst->op == OP_CALL && !inst->signature->is_judged) PUSH(o->arena, calls, value);
        }
    }
    return calls;
}

bool inline_calls(Optimizer *o) {
    Function *function = o->function;
    Inliner n = {.o = o};
    ValueVector calls = list_open_calls(o);
    if (function->global->personality) {
        n.first_clauses = NEW_ARRAY(o->arena, uint32_t, function->blocks.count);
        for (uint32_t i = function->clauses.count; i--;) n.first_clauses[function->clauses.items[i].pad] = i;
    }
    bool has_changed = false;
    o->has_new_calls = false;
    for (uint32_t i = calls.count; i--;) {
        const Global *callee = direct_callee(o, calls.items[i]);
        if (!callee || !known_of(o->program, callee)->is_finished) {
            if (!o->has_inlined) remark_on_unjudged_call(o, calls.items[i]);
            continue;
        }
        inst_at(o->g, calls.items[i])->signature->is_judged = true;
        const char *obstacle = judge_call(&n, calls.items[i], callee);
        if (obstacle) {
            remark_on_call(o, calls.items[i], callee, obstacle);
            continue;
        }
        inline_call(&n, calls.items[i], known_of(o->program, callee));
        has_changed = true;
    }
    o->has_inlined = true;
    return has_changed;
}
