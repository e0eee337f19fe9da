/* Small changes to the graph and questions about it, which several passes need. */
#include "optimize/optimizer.h"

/* The layout is a reverse postorder, so each block's dominator has its place already, and takes its children in an
 * order in which forward edges lead forwards. */
static void order_dominator_tree(Optimizer *o) {
    Cfg *cfg = &o->g->cfg;
    const IndexVector *layout = &o->function->layout;
    uint32_t *next_child = NEW_UNSET(o->arena, uint32_t, o->function->blocks.count);
    o->order = (IndexVector){NEW_UNSET(o->arena, BlockId, layout->count), layout->count, layout->count};
    o->has_loops = false;
    FOR_EACH(id, *layout) {
        uint32_t place = 0;
        if (*id != ENTRY_BLOCK) {
            place = next_child[cfg->dominator[*id]];
            next_child[cfg->dominator[*id]] += cfg->tree_size[*id];
        }
        cfg->tree_start[*id] = place;
        next_child[*id] = place + 1;
        o->order.items[place] = *id;
        o->has_loops |= is_header(o->g, *id);
    }
}

void find_flow(Optimizer *o) {
    if (o->is_flow_known) return;
    Function *function = o->function;
    Graph *g = o->g;
    g->cfg = explore_cfg(function);
    for (BlockId id = 0; id < function->blocks.count; id++)
        if (!is_reachable(&g->cfg, id)) *block_of(function, id) = (Block){0};
    find_dominators(&g->cfg);
    g->loops = find_loops(function, &g->cfg);
    order_dominator_tree(o);
    o->known_blocks = function->blocks.count;
    o->is_flow_known = true;
}

void find_phi_sources(Optimizer *o) {
    Graph *g = o->g;
    o->source_limit = g->nodes.count;
    o->first_sources = NEW_ARRAY(o->arena, uint32_t, o->source_limit);
    o->sources.count = 0;
    PUSH(o->arena, o->sources, (PhiSource){0});
    FOR_EACH(id, o->function->layout) {
        FOR_MOVES(move, g, *id) {
            uint32_t *first = &o->first_sources[move_at(g, move)->phi];
            PUSH(o->arena, o->sources, (PhiSource){*id, move, *first});
            *first = o->sources.count - 1;
        }
    }
}

void replace_value(Graph *g, Value old, Value value) {
    assert(old != value && type_at(g, old) == type_at(g, value));
    Node *from = node_of(g, old);
    from->replacement = value;
    node_of(g, value)->uses += from->uses;
    if (from->is_linked) unlink_node(g, old);
}

static Value new_phi(Graph *g, BlockId block, Type type) {
    uint8_t flags = block_of(g->function, block)->is_landing_pad ? INST_UNWOUND : 0;
    Value phi = append_inst(g->function, (Inst){.op = OP_PHI, .flags = flags, .type = type});
    EXTEND_TO(g->function->arena, g->nodes, phi);
    node_of(g, phi)->home = block;
    return phi;
}

Value add_phi(Graph *g, BlockId block, Type type) {
    Inst copy = {.op = OP_COPY, .type = type, .arg = {new_phi(g, block, type)}};
    Value value = add_before(g, copy, block_of(g->function, block)->first);
    drop_position(g, value);
    return value;
}

Value turn_into_phi(Graph *g, Value value) {
    Type type = type_at(g, value);
    Value phi = new_phi(g, node_of(g, value)->home, type);
    *inst_at(g, value) = (Inst){.op = OP_COPY, .type = type, .arg = {phi}};
    drop_position(g, value);
    return phi;
}

void assign_phi(Graph *g, BlockId from, Value reading, Value value) {
    add_phi_move(g->function, from, inst_at(g, reading)->arg[0], value);
}

Value assigned_by(const Graph *g, BlockId block, Value phi) {
    FOR_MOVES(move, g, block)
        if (move_at(g, move)->phi == phi) return resolve(g, move_at(g, move)->value);
    return 0;
}

static void filter_moves(Graph *g, BlockId block, BlockId successor, bool keeps_those) {
    for (uint32_t *link = &block_of(g->function, block)->moves; *link;) {
        PhiMove *move = move_at(g, *link);
        if ((node_of(g, move->phi)->home == successor) == keeps_those)
            link = &move->next;
        else
            *link = move->next;
    }
}

void keep_only_moves_for(Graph *g, BlockId block, BlockId successor) { filter_moves(g, block, successor, true); }
void drop_moves_for(Graph *g, BlockId block, BlockId successor) { filter_moves(g, block, successor, false); }

bool leads_to(const Graph *g, BlockId from, BlockId to) {
    for (uint32_t i = 0; i < successor_count(g, from); i++)
        if (successors_at(g, from)[i] == to) return true;
    return false;
}

void jump_only_to(Optimizer *o, BlockId block, BlockId successor) {
    set_terminator(o->g, block, (Inst){.op = OP_JUMP}, &successor, 1);
    keep_only_moves_for(o->g, block, successor);
    o->is_flow_known = false;
}

void redirect(Optimizer *o, BlockId block, BlockId old, BlockId to) {
    BlockId *successors = successors_at(o->g, block);
    for (uint32_t i = 0; i < successor_count(o->g, block); i++)
        if (successors[i] == old) successors[i] = to;
    drop_moves_for(o->g, block, old);
    o->is_flow_known = false;
}

BlockId split_block(Optimizer *o, Value first) {
    Graph *g = o->g;
    Function *function = o->function;
    BlockId head = node_of(g, first)->home, tail = function->blocks.count;
    add_block(g, (Inst){.op = OP_JUMP}, &tail, 1);

    /* The two blocks trade their contents, and the old one then takes back what stands before `first`. */
    Block old = *block_of(function, head), new = *block_of(function, tail);
    Value jump = new.first, before = node_of(g, first)->previous;
    new.is_landing_pad = old.is_landing_pad;
    old.is_landing_pad = false;
    if (before) {
        new.first = old.first;
        node_of(g, before)->next = jump;
    }
    old.first = first;
    *block_of(function, head) = new;
    *block_of(function, tail) = old;
    node_of(g, jump)->previous = before;
    node_of(g, jump)->home = head;
    node_of(g, first)->previous = 0;
    FOR_NODES(value, g, tail) node_of(g, value)->home = tail;
    o->is_flow_known = false;
    return tail;
}

BlockId split_edge(Optimizer *o, BlockId from, BlockId to) {
    Graph *g = o->g;
    assert(!block_of(o->function, to)->is_landing_pad);
    BlockId edge = add_block(g, (Inst){.op = OP_JUMP}, &to, 1);
    FOR_MOVES(index, g, from) {
        PhiMove move = *move_at(g, index);
        if (node_of(g, move.phi)->home == to) add_phi_move(o->function, edge, move.phi, move.value);
    }
    redirect(o, from, to, edge);
    return edge;
}

Value fold_address(Graph *g, const Inst *sum) {
    enum { OFFSET_BITS = 20 };
    Inst base = *inst_at(g, resolve(g, sum->arg[0]));
    int64_t offset = inst_at(g, resolve(g, sum->arg[1]))->imm;
    bool is_named = base.op == OP_FRAME || (base.op == OP_SYMBOL && base.attribute == ACCESS_DIRECT);
    if (!is_named || !is_integer(g, resolve(g, sum->arg[1])) || !fits_signed(base.imm, OFFSET_BITS) ||
        !fits_signed(offset, OFFSET_BITS))
        return 0;
    base.imm += offset;
    return add_floating(g, base);
}

static bool touches_floats(const Graph *g, const Inst *inst) {
    return is_float(inst->type) || (op_info(inst->op)->operands && is_float(type_at(g, inst->arg[0])));
}

bool is_movable(const Optimizer *o, const Inst *inst) {
    return is_pure(inst) && !(o->is_strict && touches_floats(o->g, inst));
}

bool is_speculable(const Optimizer *o, const Inst *inst) {
    if (!is_movable(o, inst) || inst->op == OP_IS_CONSTANT || inst->op == OP_OBJECT_SIZE) return false;
    if (inst->op < OP_UDIV || inst->op > OP_SREM) return true;
    const Inst *divisor = inst_at(o->g, resolve(o->g, inst->arg[1]));
    return divisor->op == OP_CONST && divisor->imm != 0 && divisor->imm != -1;
}
