/* Forwards stores and loads to later loads, and copies to later copies.
 *
 * Memory has a state after each instruction that may write, and one at each join. Each state names those just before
 * it, as in Novillo's memory SSA. A table keeps, for each address and type, the last value that was loaded or stored
 * there, and the state at that time. A later load takes that value if the access dominates it, and no write on the
 * way back to that state may touch its bytes:
 *
 *     store x, p;  store y, q;  z = load p     =>    z is x, if p and q are apart
 *
 * Failing that, a load looks for the last write to its bytes. It can take a part of a wider store, the byte of a fill,
 * or the source of a copy. Each search visits a bounded number of states. */
#include "optimize/memory.h"

enum { MOST_STATES_SEARCHED = 96, MOST_STATES_BEFORE_WRITE = 24, DEEPEST_CHOICE = 3 };

/* The state after a write is that instruction's value. The state at a join is its block's number plus `first_join`. */
typedef uint32_t State;

typedef struct Known {
    Value address, value;
    Type type;
    BlockId block;
    State state;
    AccessTag tag;
} Known;

struct Memory {
    Optimizer *o;
    Graph *g;
    State first_join;
    State *before;   /* of each write; 0 for any other instruction */
    State *at_start; /* of each block */
    State *at_end;
    uint32_t *visits; /* of each state: the last search that reached it */
    uint32_t search;
    State now;
    BlockId block;
    Known *table; /* open addressing */
    uint32_t mask, filled;
};

static State state_at_start(const Memory *m, BlockId id) {
    const BlockId *from = predecessors_of(m->g, id);
    uint32_t count = predecessor_count(m->g, id);
    for (uint32_t i = 0; i < count; i++)
        if (!m->at_end[from[i]] || m->at_end[from[i]] != m->at_end[from[0]]) return m->first_join + id;
    return count ? m->at_end[from[0]] : m->first_join + id;
}

Memory *start_memory(Optimizer *o) {
    Graph *g = o->g;
    uint32_t blocks = o->function->blocks.count, accesses = 0;
    Memory *m = NEW_UNSET(o->arena, Memory, 1);
    *m = (Memory){.o = o,
                  .g = g,
                  .first_join = g->nodes.count,
                  .before = NEW_ARRAY(o->arena, State, g->nodes.count),
                  .at_start = NEW_UNSET(o->arena, State, blocks),
                  .at_end = NEW_ARRAY(o->arena, State, blocks),
                  .visits = NEW_ARRAY(o->arena, uint32_t, g->nodes.count + blocks)};
    FOR_EACH(id, o->order) {
        State state = state_at_start(m, *id);
        m->at_start[*id] = state;
        FOR_NODES(value, g, *id) {
            accesses += address_position(inst_at(g, value)) >= 0;
            if (!may_write_anything(inst_at(g, value))) continue;
            m->before[value] = state;
            state = value;
        }
        m->at_end[*id] = state;
    }
    m->mask = (uint32_t)round_up_to_power_of_two(accesses + accesses / 2 + 8) - 1;
    m->table = NEW_ARRAY(o->arena, Known, m->mask + 1);
    return m;
}

void enter_with_memory(Memory *m, BlockId block) {
    m->block = block;
    m->now = m->at_start[block];
}

void pass_instruction(Memory *m, Value value) {
    if (value < m->first_join && m->before[value]) m->now = value;
}

static Known *place_in_table(const Memory *m, Value address, Type type) {
    uint32_t at = (uint32_t)(((address + ((uint64_t)type << 24)) * 0x9e3779b97f4a7c15) >> 32) & m->mask;
    while (m->table[at].address && (m->table[at].address != address || m->table[at].type != type))
        at = (at + 1) & m->mask;
    return &m->table[at];
}

static void remember(Memory *m, Known *place, Known known) {
    if (!place->address && m->filled >= m->mask - m->mask / 8) return;
    m->filled += !place->address;
    *place = known;
}

/* Whether no path back from `from` to `until`, which dominates it, writes to the location. */
static bool is_unchanged(Memory *m, State from, State until, const Location *location, unsigned *steps_left) {
    State work[MOST_STATES_SEARCHED];
    unsigned count = 0;
    m->visits[until] = ++m->search;
    if (from != until) work[count++] = from;
    m->visits[from] = m->search;
    while (count) {
        State state = work[--count];
        bool is_join = state >= m->first_join;
        uint32_t ways = is_join ? predecessor_count(m->g, state - m->first_join) : 1;
        if (!ways || ways > *steps_left || (!is_join && may_write(m->o, state, location))) return false;
        *steps_left -= ways;
        for (uint32_t i = 0; i < ways; i++) {
            State earlier = is_join ? m->at_end[predecessors_of(m->g, state - m->first_join)[i]] : m->before[state];
            if (m->visits[earlier] != m->search) work[count++] = earlier;
            m->visits[earlier] = m->search;
        }
    }
    return true;
}

static bool is_unchanged_since(Memory *m, State then, const Location *location) {
    unsigned steps_left = MOST_STATES_SEARCHED - 1;
    return is_unchanged(m, m->now, then, location, &steps_left);
}

static Value recall(Memory *m, const Known *known, const Location *location) {
    if (!known->address || !dominates(&m->g->cfg, known->block, m->block)) return 0;
    return is_unchanged_since(m, known->state, location) ? resolve(m->g, known->value) : 0;
}

/* The write that last touched the location on every path here, or 0. A join is passed if its sides leave it alone. */
static Value last_write(Memory *m, const Location *location) {
    unsigned steps_left = MOST_STATES_BEFORE_WRITE;
    for (State state = m->now; steps_left && state != m->first_join + ENTRY_BLOCK;) {
        if (state < m->first_join) {
            if (may_write(m->o, state, location)) return state;
            state = m->before[state];
            steps_left--;
            continue;
        }
        State above = m->at_end[m->g->cfg.dominator[state - m->first_join]];
        if (!is_unchanged(m, state, above, location, &steps_left)) return 0;
        state = above;
    }
    return 0;
}

static bool has_plain_bytes(Type type) { return !is_vector(type) && type_bits(type) % 8 == 0 && type_bits(type) <= 64; }

static Value part_of_store(Graph *g, Value load, Value store, int64_t offset) {
    Type type = type_at(g, load), stored = type_at(g, store);
    Value value = operand_at(g, store, 0);
    if (type == stored) return value;
    if (!has_plain_bytes(type) || !has_plain_bytes(stored)) return 0;
    Builder *b = building_before(g, load);
    value = build_bitcast(b, as_int(stored), value);
    if (offset) value = build_with_int(b, OP_LSHR, value, 8 * offset);
    return build_bitcast(b, type, build_convert(b, OP_TRUNC, as_int(type), value));
}

static Value part_of_fill(Graph *g, Type type, Value fill) {
    const Inst *byte = inst_at(g, operand_at(g, fill, 1));
    if (byte->op != OP_CONST || (byte->imm && !has_plain_bytes(type))) return 0;
    return add_integer(g, type, (int64_t)((uint8_t)byte->imm * (UINT64_MAX / UINT8_MAX)));
}

/* Where a copy that wrote the location took those bytes from, if they are still there. Otherwise 0. */
static Value origin_in(Memory *m, Value copy, const Location *location, Value user) {
    Location target = location_of(m->o, copy), source = source_of(m->o, copy);
    int64_t offset = location->offset - target.offset;
    if (source.size == ANY_SIZE || may_alias(m->o, &target, &source)) return 0;
    source.offset += offset;
    source.size = location->size;
    if (!is_unchanged_since(m, copy, &source)) return 0;
    Value address = operand_at(m->g, copy, 1);
    return offset ? build_with_int(building_before(m->g, user), OP_ADD, address, offset) : address;
}

/* The last write to a location, where that gave it all its bytes and is still in its block; otherwise 0. */
static Value covering_write(Memory *m, const Location *location) {
    Value write = last_write(m, location);
    const Inst *inst = inst_at(m->g, write);
    if (!node_of(m->g, write)->is_linked || inst->flags & INST_VOLATILE) return 0;
    if (inst->op != OP_STORE && !is_block_operation(inst)) return 0;
    Location written = location_of(m->o, write);
    return covers(m->o, &written, location) ? write : 0;
}

static Value load_from_last_write(Memory *m, Value load, const Location *location) {
    Graph *g = m->g;
    Value write = covering_write(m, location);
    if (!write) return 0;
    int64_t offset = location->offset - location_of(m->o, write).offset;
    if (inst_at(g, write)->op == OP_STORE) return part_of_store(g, load, write, offset);
    if (inst_at(g, write)->op == OP_MEMSET) return part_of_fill(g, type_at(g, load), write);
    /* Reading around a copy pays only where the copy may then die. */
    Value origin = slot_of(m->o, location) ? origin_in(m, write, location, load) : 0;
    if (!origin) return 0;
    return build_load(building_before(g, load), type_at(g, load), origin, 0,
                      (Access){(uint8_t)MIN(inst_at(g, write)->attribute, lowest_bit((uint64_t)offset)), 0});
}

Value forward_load(Memory *m, Value load) {
    Inst inst = *inst_at(m->g, load);
    Location location = location_of(m->o, load);
    Known *known = place_in_table(m, inst.arg[0], inst.type);
    Value value = recall(m, known, &location);
    /* The earlier load now stands for this one too, so it may claim no more about its type than this one does. */
    if (value && inst_at(m->g, value)->op == OP_LOAD) merge_tag(inst_at(m->g, value), inst.tag);
    if (!value && slot_of(m->o, &location)) value = load_from_last_write(m, load, &location);
    remember(m, known, (Known){inst.arg[0], value ? value : load, inst.type, m->block, m->now, inst.tag});
    return value;
}

/* Whether a load there is sure to find its value at hand, or reads a slot, which may become values. */
static bool is_free_to_load(Memory *m, Value address, Type type, unsigned depth) {
    const Graph *g = m->g;
    if (inst_at(g, address)->op == OP_SELECT && depth < DEEPEST_CHOICE) {
        return is_free_to_load(m, operand_at(g, address, 1), type, depth + 1) &&
               is_free_to_load(m, operand_at(g, address, 2), type, depth + 1);
    }
    Location location = location_at(m->o, address, store_size(type));
    if (inst_at(g, address)->op == OP_FRAME) return is_dereferenceable(m->o, &location);
    return recall(m, place_in_table(m, address, type), &location);
}

static Value load_either(Graph *g, Value load, Value address, unsigned depth) {
    Inst choice = *inst_at(g, address);
    if (choice.op == OP_SELECT && depth < DEEPEST_CHOICE) {
        choice.type = type_at(g, load);
        for (int side = 1; side <= 2; side++)
            choice.arg[side] = load_either(g, load, resolve(g, choice.arg[side]), depth + 1);
        return add_before(g, choice, load);
    }
    uint64_t alignment =
        choice.op == OP_FRAME ? g->function->slots.items[choice.ref.index].alignment | (uint64_t)choice.imm : 1;
    return build_load(building_before(g, load), type_at(g, load), address, 0, aligned_to(alignment & -alignment));
}

Value choose_between_loads(Memory *m, Value load) {
    Value address = operand_at(m->g, load, 0);
    Type type = type_at(m->g, load);
    if (inst_at(m->g, address)->op != OP_SELECT || is_vector(type) || !is_free_to_load(m, address, type, 0)) return 0;
    return load_either(m->g, load, address, 0);
}

bool is_redundant_store(Memory *m, Value store) {
    const Inst *inst = inst_at(m->g, store);
    Known *known = place_in_table(m, inst->arg[1], inst->type);
    /* A store of the same bits still counts where it gives memory a new type. */
    bool has_same_tag = known->tag.type == inst->tag.type && known->tag.field == inst->tag.field;
    if (known->address && has_same_tag && resolve(m->g, known->value) == inst->arg[0]) {
        Location location = location_of(m->o, store);
        location.tag = (AccessTag){0}; /* and so may any store between the two */
        if (recall(m, known, &location)) return true;
    }
    if (store < m->first_join)
        remember(m, known, (Known){inst->arg[1], inst->arg[0], inst->type, m->block, store, inst->tag});
    return false;
}

void forward_copy(Memory *m, Value copy) {
    Graph *g = m->g;
    Location source = source_of(m->o, copy), target = location_of(m->o, copy);
    Value write = slot_of(m->o, &source) ? covering_write(m, &source) : 0;
    Inst earlier = *inst_at(g, write);
    if (earlier.op == OP_MEMSET) {
        inst_at(g, copy)->op = OP_MEMSET;
        inst_at(g, copy)->arg[1] = resolve(g, earlier.arg[1]);
        return;
    }
    Value origin = is_block_operation(&earlier) ? origin_in(m, write, &source, copy) : 0;
    if (!origin) return;
    Location original = location_at(m->o, origin, source.size);
    Inst *inst = inst_at(g, copy);
    bool may_overlap = may_alias(m->o, &original, &target);
    if (may_overlap && inst->flags & INST_INLINE) return;
    int64_t offset = source.offset - location_of(m->o, write).offset;
    inst->arg[1] = origin;
    inst->attribute = (uint8_t)MIN(inst->attribute, MIN(earlier.attribute, lowest_bit((uint64_t)offset)));
    if (may_overlap) inst->op = OP_MEMMOVE;
}
