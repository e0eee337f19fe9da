/* Builds the tree of vector operations for a bundle of scalars, from its root to the loads; see pack.c. The scalars
 * stay as they are, so a tree that does not pay is simply left unused. */
#include "optimize/pack.h"

enum { DEEPEST_TREE = 12, MOST_BUNDLES = 128, LONGEST_MOVE = 400 };

static Value pack_within(Packer *p, Bundle *bundle, unsigned depth);

static Value add_code(Packer *p, Inst inst, Value next) {
    Value value = add_before(p->g, inst, next);
    PUSH(p->o->arena, p->code, value);
    return value;
}

static bool is_own(const Packer *p, Value value) {
    return value < p->old_values && !is_floating(p->g, value) && node_of(p->g, value)->home == p->block;
}

static bool read_place(const Packer *p, Value access, Linear *address) {
    const Inst *inst = inst_at(p->g, access);
    return read_address(p->o, NULL, inst->arg[address_position(inst)], NULL, address);
}

/* Sums show more than alias.c sees, as that a[i] and a[i + 1] are apart. */
static bool are_apart(const Packer *p, Value a, Value b) {
    Linear x, y;
    if (address_position(inst_at(p->g, b)) < 0 || !read_place(p, a, &x) || !read_place(p, b, &y)) return false;
    int64_t distance = wrapping_add(y.constant, wrapping_multiply(x.constant, -1));
    return have_same_terms(p->g, &x, &y) &&
           (distance >= store_size(type_at(p->g, a)) || distance <= -(int64_t)store_size(type_at(p->g, b)));
}

bool can_move_access(const Packer *p, Value access, Value to) {
    const Graph *g = p->g;
    bool stores = inst_at(g, access)->op == OP_STORE, goes_down = p->places[access] < p->places[to];
    Location location = location_of(p->o, access);
    unsigned steps = 0;
    for (Value at = access; at != to;) {
        at = goes_down ? node_of(g, at)->next : node_of(g, at)->previous;
        steps++;
        if (steps > LONGEST_MOVE || !always_continues(inst_at(g, at))) return false;
        if (is_pure(inst_at(g, at))) continue;
        bool may_meet = may_write(p->o, at, &location) || (stores && may_read(p->o, at, &location));
        if (may_meet && !are_apart(p, access, at)) return false;
    }
    return true;
}

static Value build_constants(Packer *p, const Bundle *bundle, Type type) {
    unsigned size = lane_bytes(type);
    uint8_t *bytes = NEW_ARRAY(p->o->arena, uint8_t, store_size(type));
    for (unsigned lane = 0; lane < bundle->count; lane++) {
        const Inst *scalar = inst_at(p->g, bundle->scalars[lane]);
        if (scalar->op == OP_CONST) store_little(bytes + (size_t)lane * size, (uint64_t)scalar->imm, size);
    }
    return build_data(building_before(p->g, p->cursor), type, bytes);
}

static bool will_leave_loop(const Packer *p, const Bundle *bundle) {
    BlockId loop = p->o->has_loops ? p->g->loops[p->block].loop : 0;
    for (unsigned lane = 0; loop && lane < bundle->count; lane++)
        if (!can_leave_loop(p->o, loop, bundle->scalars[lane])) return false;
    return loop;
}

/* Puts the scalars into their lanes one by one, or one scalar into all. */
static Value gather(Packer *p, const Bundle *bundle, Type type) {
    Graph *g = p->g;
    unsigned alike = 0, constants = 0, old_code = p->code.count;
    for (unsigned lane = 0; lane < bundle->count; lane++) {
        alike += bundle->scalars[lane] == bundle->scalars[0];
        constants += is_integer(g, bundle->scalars[lane]);
    }
    Value vector = constants && type_bits(type) > 1 ? build_constants(p, bundle, type) : add_undef(g, type);
    if (alike == bundle->count && constants) return build_lanes_of(&g->builder, bundle->scalars[0], bundle->count);
    if (alike == bundle->count)
        vector = add_code(p, (Inst){.op = OP_SPLAT, .type = type, .arg = {bundle->scalars[0]}}, p->cursor);
    for (unsigned lane = 0; lane < bundle->count; lane++) {
        Value scalar = bundle->scalars[lane];
        if (is_integer(g, scalar) && type_bits(type) > 1) continue;
        node_of(g, scalar)->uses++;
        if (alike == bundle->count) break;
        Inst insert = {.op = OP_INSERT, .type = type, .arg = {vector, scalar, add_integer(g, TYPE_I32, lane)}};
        vector = add_code(p, insert, p->cursor);
    }
    if (will_leave_loop(p, bundle)) p->code.count = old_code;
    return vector;
}

/* The loads must take neighbouring elements, in any order. One load of them all then goes where the first stands. */
static Value pack_loads(Packer *p, const Bundle *bundle, Type type) {
    Graph *g = p->g;
    int64_t size = lane_bytes(type), offsets[MOST_PACKED], lowest = 0, highest = 0;
    unsigned first = 0;
    Linear base, address;
    if (!read_place(p, bundle->scalars[0], &base)) return 0;
    for (unsigned lane = 0; lane < bundle->count; lane++) {
        if (!read_place(p, bundle->scalars[lane], &address) || !have_same_terms(g, &base, &address)) return 0;
        offsets[lane] = wrapping_add(address.constant, wrapping_multiply(base.constant, -1));
        if (!fits_signed(offsets[lane], 16) || offsets[lane] % size) return 0;
        lowest = MIN(lowest, offsets[lane]);
        highest = MAX(highest, offsets[lane]);
        if (p->places[bundle->scalars[lane]] < p->places[bundle->scalars[first]]) first = lane;
    }
    unsigned count = (unsigned)((highest - lowest) / size + 1);
    if (count > bundle->count || !is_power_of_two(count) || count < 2) return 0;
    int32_t *order = NEW_UNSET(p->o->arena, int32_t, bundle->count);
    uint64_t taken = 0;
    bool is_in_order = true;
    for (unsigned lane = 0; lane < bundle->count; lane++) {
        order[lane] = (int32_t)((offsets[lane] - lowest) / size);
        taken |= (uint64_t)1 << order[lane];
        is_in_order &= order[lane] == (int32_t)lane;
        if (!can_move_access(p, bundle->scalars[lane], bundle->scalars[first])) return 0;
    }
    if (taken != low_mask(count)) return 0;
    Value leader = bundle->scalars[first];
    Value start = build_with_int(building_before(g, leader), OP_ADD, operand_at(g, leader, 0), lowest - offsets[first]);
    Value loaded =
        add_code(p, (Inst){.op = OP_LOAD, .type = vector_of(element_of(type), count), .arg = {start}}, leader);
    if (is_in_order) return loaded;
    Inst shuffle = {.op = OP_SHUFFLE, .type = type, .arg = {loaded, add_undef(g, type_at(g, loaded))}};
    shuffle.lanes = order;
    return add_code(p, shuffle, p->cursor);
}

/* How well two scalars would go in neighbouring lanes. */
static int likeness(const Packer *p, Value a, Value b, unsigned depth) {
    enum { UNLIKE, SAME_OPERATION, SAME_VALUE, NEIGHBOURS, DEEPEST_LOOK = 2 };
    const Inst *x = inst_at(p->g, a), *y = inst_at(p->g, b);
    if (a == b) return SAME_VALUE;
    if (x->op != y->op) return UNLIKE;
    if (x->op == OP_LOAD) {
        Linear first, second;
        bool are_related =
            read_place(p, a, &first) && read_place(p, b, &second) && have_same_terms(p->g, &first, &second);
        return are_related ? NEIGHBOURS : SAME_OPERATION;
    }
    if (depth == DEEPEST_LOOK || !is_pure(x) || !op_info(x->op)->operands) return SAME_OPERATION;
    return MAX(SAME_OPERATION, likeness(p, operand_at(p->g, a, 0), operand_at(p->g, b, 0), depth + 1));
}

/* Lists each operand's lanes, and lets two trade places where that makes a lane more like the one before. */
static void bundle_operands(const Packer *p, const Bundle *bundle, Bundle operands[3]) {
    for (unsigned lane = 0; lane < bundle->count; lane++) {
        Value scalar = bundle->scalars[lane];
        Op op = inst_at(p->g, scalar)->op;
        for (unsigned i = 0; i < op_info(op)->operands; i++) {
            operands[i].scalars[lane] = operand_at(p->g, scalar, i);
            operands[i].count = bundle->count;
        }
        if (!lane || (!op_is(op, COMMUTATIVE) && op != OP_FMULADD)) continue;
        Value *x = &operands[0].scalars[lane], *y = &operands[1].scalars[lane], first = *x;
        if (likeness(p, x[-1], *y, 0) + likeness(p, y[-1], *x, 0) <=
            likeness(p, x[-1], *x, 0) + likeness(p, y[-1], *y, 0))
            continue;
        *x = *y;
        *y = first;
    }
}

static Op opposite_of(Op op) {
    switch (op) {
    case OP_ADD: return OP_SUB;
    case OP_SUB: return OP_ADD;
    case OP_FADD: return OP_FSUB;
    case OP_FSUB: return OP_FADD;
    default: return OP_NONE;
    }
}

static bool is_lane_or_bit(Type type) { return is_lane_type(type) || type == TYPE_I1; }

/* Sums and differences may be mixed. */
static bool are_one_operation(const Packer *p, const Bundle *bundle) {
    const Graph *g = p->g;
    const Inst *model = inst_at(g, bundle->scalars[0]);
    if (!has_vector_form(model) || !is_movable(p->o, model) || model->op == OP_AS_POINTER) return false;
    for (unsigned lane = 0; lane < bundle->count; lane++) {
        const Inst *inst = inst_at(g, bundle->scalars[lane]);
        if ((inst->op != model->op && inst->op != opposite_of(model->op)) || !is_pure(inst)) return false;
        if (op_is(inst->op, HAS_ATTRIBUTE) && inst->attribute != model->attribute) return false;
        for (unsigned i = 0; i < op_info(inst->op)->operands; i++)
            if (type_at(g, inst->arg[i]) != type_at(g, model->arg[i]) || !is_lane_or_bit(type_at(g, inst->arg[i])))
                return false;
    }
    return true;
}

static Value pack_operations(Packer *p, const Bundle *bundle, unsigned depth) {
    Graph *g = p->g;
    Inst inst = vector_form_of(inst_at(g, bundle->scalars[0]), bundle->count);
    Bundle operands[3];
    bundle_operands(p, bundle, operands);
    for (unsigned i = 0; i < op_info(inst.op)->operands; i++) inst.arg[i] = pack_within(p, &operands[i], depth + 1);
    int32_t *picks = NEW_UNSET(p->o->arena, int32_t, bundle->count);
    bool is_mixed = false;
    for (unsigned lane = 0; lane < bundle->count; lane++) {
        const Inst *scalar = inst_at(g, bundle->scalars[lane]);
        keep_common_flags(&inst, scalar);
        picks[lane] = (int32_t)(scalar->op == inst.op ? lane : bundle->count + lane);
        is_mixed |= scalar->op != inst.op;
    }
    Value vector = add_code(p, inst, p->cursor);
    if (!is_mixed) return vector;
    inst.op = opposite_of(inst.op);
    Inst blend = {.op = OP_SHUFFLE, .type = inst.type, .arg = {vector, add_code(p, inst, p->cursor)}};
    blend.lanes = picks;
    return add_code(p, blend, p->cursor);
}

static Value pack_within(Packer *p, Bundle *bundle, unsigned depth) {
    Graph *g = p->g;
    FOR_EACH(known, p->bundles)
        if (known->count == bundle->count && !memcmp(known->scalars, bundle->scalars, bundle->count * sizeof(Value)))
            return known->vector;
    Type type = vector_of(type_at(g, bundle->scalars[0]), bundle->count);
    unsigned own = 0, loads = 0, repeats = 0;
    for (unsigned lane = 0; lane < bundle->count; lane++) {
        own += is_own(p, bundle->scalars[lane]);
        loads += is_plain(inst_at(g, bundle->scalars[lane]), OP_LOAD);
        repeats += bundle->scalars[lane] == bundle->scalars[0];
    }
    bool may_follow =
        own == bundle->count && repeats < bundle->count && depth < DEEPEST_TREE && p->bundles.count < MOST_BUNDLES;
    bundle->vector = 0;
    if (may_follow && loads == bundle->count && type_bits(type) > 1)
        bundle->vector = pack_loads(p, bundle, type);
    else if (may_follow && are_one_operation(p, bundle))
        bundle->vector = pack_operations(p, bundle, depth);
    if (bundle->vector)
        for (unsigned lane = 0; lane < bundle->count; lane++) PUSH(p->o->arena, p->covered, bundle->scalars[lane]);
    else
        bundle->vector = gather(p, bundle, type);
    PUSH(p->o->arena, p->bundles, *bundle);
    return bundle->vector;
}

Value pack_bundle(Packer *p, Bundle bundle) { return pack_within(p, &bundle, 0); }
