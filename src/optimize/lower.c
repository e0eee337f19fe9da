/* Makes an optimized body ready for the legalizer. It takes out the operations and the tags that only the optimizer
 * knows, aligns the slots that need more than the frame has, and marks the calls that may become jumps. */
#include "optimize/optimizer.h"

static void lower_inst(Optimizer *o, Value value) {
    Graph *g = o->g;
    Inst *inst = inst_at(g, value);
    assert(inst->op != OP_EXPECT && inst->op != OP_IS_CONSTANT && inst->op != OP_OBJECT_SIZE);
    switch (inst->op) {
    case OP_ADD: inst->attribute = 0; break;
    case OP_JUMP:
    case OP_BRANCH: inst->loop_hints = (LoopHints){0}; break;
    case OP_LOAD:
    case OP_STORE: inst->tag = (AccessTag){0}; break;
    case OP_AS_POINTER: replace_value(g, value, operand_at(g, value, 0)); break;
    case OP_ASSUME:
    case OP_LOOP_HINT: unlink_node(g, value); break;
    case OP_LIFETIME:
        if (!o->function->optimizes) unlink_node(g, value);
        break;
    case OP_TYPE_ID: {
        const Inst *type = inst_at(g, operand_at(g, value, 0));
        uint32_t id = exception_type_id(o->function, type->op == OP_SYMBOL ? type->ref : (Ref){0});
        replace_value(g, value, add_integer(g, inst->type, id));
        break;
    }
    case OP_RESUME:
        build_resume(building_before(g, value), operand_at(g, value, 0));
        unlink_node(g, value);
        break;
    default: break;
    }
}

/* Such a slot's address is computed once, at the start. */
static void realign_slots(Optimizer *o) {
    Graph *g = o->g;
    Function *function = o->function;
    Value *addresses = NULL; /* of each slot that is realigned */
    uint32_t count = g->nodes.count;
    Builder *b = building_before(g, start_of_code(g, successors_at(g, ENTRY_BLOCK)[0]));
    for (SlotId slot = FIRST_LOCAL_SLOT; slot < function->slots.count; slot++) {
        if (function->slots.items[slot].alignment <= frame_alignment(function)) continue;
        if (!addresses) addresses = NEW_ARRAY(o->arena, Value, function->slots.count);
        addresses[slot] = build_realigned_slot(b, slot);
    }
    if (!addresses) return;
    for (Value value = 1; value < count; value++) {
        Inst old = *inst_at(g, value);
        if (old.op == OP_FRAME && addresses[old.ref.index])
            replace_value(g, value, build_offset(b, addresses[old.ref.index], old.imm));
    }
    if (function->debug) note_realigned_slots(o, addresses);
}

/* Unrolling may leave an array that nothing names any more. It then takes no room in the frame. */
static void empty_unused_slots(Optimizer *o) {
    Function *function = o->function;
    bool *is_unused = NEW_ARRAY(o->arena, bool, function->slots.count);
    for (SlotId slot = FIRST_LOCAL_SLOT; slot < function->slots.count; slot++) is_unused[slot] = true;
    for (Value value = 1; value < o->g->nodes.count; value++) {
        const Inst *inst = inst_at(o->g, value);
        if (inst->op == OP_FRAME && node_of(o->g, value)->uses) is_unused[inst->ref.index] = false;
    }
    for (SlotId slot = FIRST_LOCAL_SLOT; slot < function->slots.count; slot++)
        if (is_unused[slot]) function->slots.items[slot] = (Slot){.alignment = 1, .kind = SLOT_PLAIN};
    if (function->debug) forget_slots(o, is_unused, function->slots.count);
}

void load_optimized_body(const Program *program, Function *function, StepLog log) {
    thaw_body(function, entity_of(program, function->id)->known.body);
    Optimizer o = start_optimizer(program, function, log);
    if (function->optimizes) take_last_steps(&o);
    if (function->optimizes) mark_tail_calls(&o);
    FOR_EACH(id, function->layout)
        FOR_NODES(value, o.g, *id) lower_inst(&o, value);
    realign_slots(&o);
    sweep(o.g);
    if (o.known_blocks) empty_unused_slots(&o);
    close_graph(o.g);
    pack_moves(function);
    if (function->debug && !is_described(function->module, function->debug->subprogram)) function->debug = NULL;
    if (function->debug) index_scopes(function);
    /* What the input said of its calls of the runtime is lost, so none of them may become a jump. */
    FOR_EACH(block, function->blocks) block->kept_calls_end = block->end;
}
