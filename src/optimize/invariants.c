/* Moves accesses to memory out of loops, from the innermost outward. The combiner does the same for arithmetic.
 *
 * A load moves before its loop if its address does not change there, nothing in the loop may write its bytes, and it
 * cannot fault where it would not have: its address is always readable, or the loop is sure to reach it.
 *
 * A location that an innermost loop both loads and stores lives in a slot meanwhile, which promote_slots then turns
 * into a value. The loop must be sure to store to it, or else the store on the way out would be one that another thread
 * could notice:
 *
 *     loop: t = load p;  store t + x, p       =>    t := load p;  loop: t := t + x;  out: store t, p
 *
 * If other loads may read the location, its stores stay as well, and only its own loads go. */
#include "optimize/optimizer.h"

enum { MOST_BLOCKS = 256, MOST_WRITES = 48, MOST_ACCESSES = 96, MOST_EXITS = 8 };

typedef struct Edge {
    BlockId from, to;
} Edge;

typedef struct Loop {
    Optimizer *o;
    BlockId header, before;
    const BlockId *blocks;
    uint32_t block_count;
    ValueVector writes, reads; /* all that may; the first `MOST` of each, and one more to show that there are others */
    VECTOR(Edge) ends;         /* of a round: the edges back to the header and out of the loop */
    bool is_innermost;
    bool always_goes_on; /* nothing in it may stop, trap or unwind */
} Loop;

static bool holds(const Loop *loop, BlockId id) { return loop_holds(loop->o->g->loops, loop->header, id); }

static void survey_block(Loop *loop, BlockId id) {
    Optimizer *o = loop->o;
    Graph *g = o->g;
    loop->is_innermost &= g->loops[id].loop == loop->header;
    FOR_NODES(value, g, id) {
        const Inst *inst = inst_at(g, value);
        bool writes = may_write_anything(inst);
        if (writes && loop->writes.count <= MOST_WRITES) PUSH(o->arena, loop->writes, value);
        bool is_other_reader = !writes && (inst->op == OP_LOAD || inst->op == OP_CALL || inst->op >= OP_TARGET);
        if (is_other_reader && loop->reads.count <= MOST_ACCESSES) PUSH(o->arena, loop->reads, value);
        loop->always_goes_on &= always_continues(inst);
    }
    for (uint32_t i = 0; i < successor_count(g, id); i++) {
        BlockId to = successors_at(g, id)[i];
        if ((to == loop->header || !holds(loop, to)) && loop->ends.count <= MOST_ACCESSES)
            PUSH(o->arena, loop->ends, (Edge){id, to});
    }
}

/* False where the loop is too large to look at, or has no block of its own before it. */
static bool survey(Loop *loop, BlockId header) {
    const Graph *g = loop->o->g;
    const LoopNode *node = &g->loops[header];
    loop->header = header;
    loop->before = g->cfg.dominator[header];
    loop->blocks = g->function->layout.items + node->place;
    loop->block_count = node->end - node->place;
    loop->writes.count = loop->reads.count = loop->ends.count = 0;
    loop->is_innermost = loop->always_goes_on = true;
    if (node->is_entered_aside || loop->block_count > MOST_BLOCKS || loop->before == ENTRY_BLOCK) return false;
    if (successor_count(g, loop->before) != 1 || successors_at(g, loop->before)[0] != header) return false;
    for (uint32_t i = 0; i < loop->block_count; i++) survey_block(loop, loop->blocks[i]);
    return loop->writes.count <= MOST_WRITES;
}

static void hoist(const Loop *loop, Value value) {
    Graph *g = loop->o->g;
    if (is_floating(g, value) || !holds(loop, node_of(g, value)->home)) return;
    for (unsigned i = 0; i < op_info(inst_at(g, value)->op)->operands; i++) hoist(loop, operand_at(g, value, i));
    move_before(g, value, terminator_of(g, loop->before));
    drop_position(g, value);
}

/* Whether every round gets to the block before it ends. */
static bool is_in_every_round(const Loop *loop, BlockId id) {
    if (!loop->always_goes_on || !loop->is_innermost || loop->ends.count > MOST_ACCESSES) return false;
    FOR_EACH(end, loop->ends)
        if (!dominates(&loop->o->g->cfg, id, end->from)) return false;
    return true;
}

static bool is_written(const Loop *loop, const Location *location) {
    FOR_EACH(write, loop->writes)
        if (may_write(loop->o, *write, location)) return true;
    return false;
}

/* The value takes a register, which a loop with calls cannot spare. */
static bool may_load_on_a_guess(const Loop *loop, const Location *location) {
    return loop->always_goes_on && !needs_alignment(loop->o->function) && is_dereferenceable(loop->o, location);
}

static bool hoist_loads(const Loop *loop) {
    Optimizer *o = loop->o;
    Graph *g = o->g;
    bool has_changed = false;
    for (uint32_t place = 0; place < loop->block_count; place++) {
        BlockId id = loop->blocks[place];
        if (g->loops[id].loop != loop->header) continue;
        bool is_sure_to_run = id == loop->header || is_in_every_round(loop, id);
        FOR_NODES(value, g, id) {
            is_sure_to_run &= always_continues(inst_at(g, value));
            if (!is_plain(inst_at(g, value), OP_LOAD) ||
                !can_leave_loop(loop->o, loop->header, operand_at(g, value, 0)))
                continue;
            Location location = location_of(o, value);
            if ((!is_sure_to_run && !may_load_on_a_guess(loop, &location)) || is_written(loop, &location)) continue;
            /* The path to the load may have been what made its alignment and its type true. */
            if (!is_sure_to_run) {
                merge_tag(inst_at(g, value), (AccessTag){0});
                inst_at(g, value)->attribute = 0;
            }
            hoist(loop, value);
            has_changed = true;
        }
    }
    return has_changed;
}

static bool claims_as_much(AccessTag tag, AccessTag other) { return !other.type || tag.type == other.type; }

/* Lists the plain accesses to just the store's location, and returns whether no others may touch it. Each must have the
 * store's tag too, or else it could touch what that tag keeps apart. */
static bool list_alike(const Loop *loop, const ValueVector *accesses, Value store, ValueVector *alike) {
    const Optimizer *o = loop->o;
    const Graph *g = o->g;
    Location location = location_of(o, store);
    bool are_all_alike = true;
    FOR_EACH(access, *accesses) {
        const Inst *inst = inst_at(g, *access);
        if (!holds(loop, node_of(g, *access)->home)) continue;
        if (!may_write(o, *access, &location) && !may_read(o, *access, &location)) continue;
        bool is_alike =
            address_position(inst) >= 0 && !(inst->flags & INST_VOLATILE) && inst->type == type_at(g, store);
        if (is_alike) {
            Location other = location_of(o, *access);
            is_alike = covers(o, &location, &other) && claims_as_much(other.tag, location.tag);
        }
        if (is_alike) PUSH(o->arena, *alike, *access);
        are_all_alike &= is_alike;
    }
    return are_all_alike;
}

static void keep_in_slot(Loop *loop, Value store, const ValueVector *accesses, bool keeps_stores) {
    Optimizer *o = loop->o;
    Graph *g = o->g;
    Inst model = *inst_at(g, store);
    Location location = location_of(o, store);
    Value address = resolve(g, model.arg[1]);
    if (o->function->debug && !keeps_stores) forget_memory(o, &location);
    hoist(loop, address);
    Value slot = add_slot_address(g, add_slot(o->function, store_size(model.type), 1, SLOT_PLAIN), 0);
    FOR_EACH(access, *accesses) {
        if (keeps_stores && inst_at(g, *access)->op == OP_STORE) add_before(g, *inst_at(g, *access), *access);
        inst_at(g, *access)->arg[address_position(inst_at(g, *access))] = slot;
    }
    Builder *b = building_before(g, terminator_of(g, loop->before));
    build_store(b, build_load(b, model.type, address, 0, access_of(&model)), slot, 0, aligned_to(1));
    FOR_EACH(end, loop->ends) {
        if (end->to == loop->header || keeps_stores) continue;
        b = building_before(g, terminator_of(g, end->to));
        build_store(b, build_load(b, model.type, slot, 0, aligned_to(1)), address, 0, access_of(&model));
    }
}

/* Gives each exit a block of its own. False where one cannot have it, or there is none to take the stores. */
static bool separate_exits(Loop *loop) {
    Graph *g = loop->o->g;
    if (loop->ends.count > MOST_EXITS) return false;
    bool has_exit = false;
    FOR_EACH(end, loop->ends) {
        if (end->to == loop->header) continue;
        if (inst_at(g, terminator_of(g, end->from))->op != OP_BRANCH) return false;
        has_exit = true;
    }
    FOR_EACH(end, loop->ends)
        if (end->to != loop->header) end->to = split_edge(loop->o, end->from, end->to);
    return has_exit;
}

static bool promote_stores(Loop *loop) {
    Graph *g = loop->o->g;
    uint32_t first_new_slot = g->function->slots.count;
    bool has_changed = false;
    if (loop->reads.count > MOST_ACCESSES) return false;
    FOR_EACH(store, loop->writes) {
        if (!is_plain(inst_at(g, *store), OP_STORE) || !is_in_every_round(loop, node_of(g, *store)->home)) continue;
        const Inst *address = inst_at(g, operand_at(g, *store, 1));
        if ((address->op == OP_FRAME && address->ref.index >= first_new_slot) ||
            !can_leave_loop(loop->o, loop->header, operand_at(g, *store, 1)))
            continue;
        ValueVector alike = {0};
        if (!list_alike(loop, &loop->writes, *store, &alike)) continue;
        uint32_t stores = alike.count;
        bool keeps_stores = !list_alike(loop, &loop->reads, *store, &alike);
        if (keeps_stores && alike.count == stores) continue;
        if (!has_changed && !separate_exits(loop)) return false;
        keep_in_slot(loop, *store, &alike, keeps_stores);
        has_changed = true;
        if (keeps_stores) break; /* the lists lack the stores that it has added */
    }
    return has_changed;
}

/* Promotion adds blocks that no loop knows of, so it waits until all loads have moved. */
bool move_invariants(Optimizer *o) {
    Graph *g = o->g;
    find_flow(o);
    if (!o->has_loops) return false;
    add_preheaders(o);
    find_escapes(o);
    Loop loop = {.o = o};
    IndexVector innermost = {0};
    bool has_hoisted = false, has_promoted = false;
    for (uint32_t place = o->function->layout.count; place--;) {
        BlockId id = o->function->layout.items[place];
        if (!is_header(g, id) || !survey(&loop, id)) continue;
        has_hoisted |= hoist_loads(&loop);
        if (loop.is_innermost && loop.always_goes_on && loop.writes.count) PUSH(o->arena, innermost, id);
    }
    FOR_EACH(id, innermost) has_promoted |= survey(&loop, *id) && promote_stores(&loop);
    if (has_promoted) promote_slots(o);
    return has_hoisted || has_promoted;
}
