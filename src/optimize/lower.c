/* Makes an optimized body ready for the legalizer. It takes out the operations and the tags that only the optimizer
 * knows, aligns the slots that need more than the frame has, and marks the calls that may become jumps. */
#include "optimize/optimizer.h"

static void lower_inst(Optimizer *o, Value value) {
    Graph *g = o->g;
    Inst *inst = inst_at(g, value);
    assert(inst->op != OP_EXPECT && inst->op != OP_IS_CONSTANT && inst->op != OP_OBJECT_SIZE);
    switch (inst->op) {
    case OP_ADD: inst->attribute = 0; break;
    case OP_LOAD:
    case OP_STORE: inst->tag = (AccessTag){0}; break;
    case OP_AS_POINTER: replace_value(g, value, operand_at(g, value, 0)); break;
    case OP_ASSUME: unlink_node(g, value); break;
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

void load_optimized_body(const Program *program, Function *function) {
    thaw_body(function, entity_of(program, function->id)->known.body);
    Optimizer o = start_optimizer(program, function);
    if (function->optimizes) mark_tail_calls(&o);
    FOR_EACH(id, function->layout)
        FOR_NODES(value, o.g, *id) lower_inst(&o, value);
    realign_slots(&o);
    sweep(o.g);
    close_graph(o.g);
    pack_moves(function);
    if (function->debug) index_scopes(function);
    /* What the input said of its calls of the runtime is lost, so none of them may become a jump. */
    FOR_EACH(block, function->blocks) block->kept_calls_end = block->end;
}
