/* Builds one pass of the vector loop from the flat round, in which lane n stands for round `index + n`.
 *
 * The loads and stores are made in their places' order. All else is built when first asked for, so what only served an
 * address or an exit gets no vector form. A vector may fill several registers, which the legalizer sees to: that is how
 * the loop is interleaved. */
#include "optimize/vector_body.h"

enum { LOOP_OVERHEAD = 2 }; /* the price of counting a round and of branching */

static Type vector_for(const Maker *m, Value value) { return vector_of(type_at(m->g, value), m->body->lanes); }

static Value build_reversal(Maker *m, Value vector) {
    return build_stride(m, vector, 0, (int)m->body->lanes - 1, -1, m->body->lanes);
}

static Value splat_of(Maker *m, Value scalar) {
    FOR_EACH(known, m->splats)
        if (known->scalar == scalar) return known->vector;
    Value vector = build_lanes_of(m->b, scalar, m->body->lanes);
    PUSH(m->g->function->arena, m->splats, (Splat){scalar, vector});
    return vector;
}

static Value build_step(const Loop *loop, Builder *b, const CounterLanes *lanes) {
    return build_convert(b, OP_TRUNC, element_of(type_of(b, lanes->phi)),
                         build_in_round(loop, b, lanes->counter->step, 0));
}

Value build_counter_lanes(const Loop *loop, Builder *b, const CounterLanes *lanes, Value first) {
    Type type = type_of(b, lanes->phi);
    const Inst *step = def_of(b, lanes->counter->step);
    uint64_t factor = step->op == OP_CONST ? (uint64_t)step->imm : 1;
    bool has_factor = step->op == OP_CONST;
    uint8_t *bytes = NEW_ARRAY(b->function->arena, uint8_t, store_size(type));
    for (unsigned lane = 0; lane < type_lanes(type); lane++)
        store_little(bytes + (size_t)lane * lane_bytes(type), lane * factor, lane_bytes(type));
    Value offsets = build_data(b, type, bytes);
    if (!has_factor) offsets = build_binary(b, OP_MUL, build_splat(b, type, build_step(loop, b, lanes)), offsets);
    return build_binary(b, OP_ADD, build_splat(b, type, build_convert(b, OP_TRUNC, element_of(type), first)), offsets);
}

static Value counter_lanes(Maker *m, const Carried *counter, Type type) {
    FOR_EACH(known, m->body->counters)
        if (known->counter == counter && type_at(m->g, known->phi) == type) return known->phi;
    CounterLanes lanes = {counter, add_phi(m->g, m->body->block, type)};
    PUSH(m->g->function->arena, m->body->counters, lanes);
    return lanes.phi;
}

static Value carried_lanes(Maker *m, const Carried *carried) {
    size_t place = (size_t)(carried - m->plan->loop->carried);
    const VectorCarried *own = &m->plan->carried[place];
    if (own->role == ROLE_COUNTER) return counter_lanes(m, carried, vector_for(m, carried->value));
    if (own->role != ROLE_RECURRENCE) return m->body->phis[place];
    if (!m->carried[place]) {
        Value next = lanes_of(m, own->next);
        m->carried[place] = build_stride(m, m->body->phis[place], next, (int)m->body->lanes - 1, 1, m->body->lanes);
    }
    return m->carried[place];
}

Value address_in_lane(Maker *m, const VectorAccess *access, unsigned lane) {
    const Linear *address = &access->address;
    if (access->pattern == PATTERN_SCATTERED) {
        Value addresses = lanes_of(m, inst_at(m->g, access->value)->arg[0]);
        return build_unary(m->b, OP_AS_POINTER, build_extract(m->b, addresses, lane));
    }
    Value travel = build_with_int(m->b, OP_MUL, m->body->index, address->step);
    Value moved = build_binary(m->b, OP_ADD, m->plan->accesses[access->family].start, travel);
    return build_with_int(m->b, OP_ADD, moved, address->constant + address->step * lane);
}

Access alignment_in_rounds(const Maker *m, const VectorAccess *access) {
    const Inst *inst = inst_at(m->g, access->value);
    bool always_runs = access->paths == m->plan->all_paths;
    return (Access){always_runs ? (uint8_t)MIN(inst->attribute, floor_log2(store_size(inst->type))) : 0, 0};
}

static Value access_masked(Maker *m, const VectorAccess *access, Value vector) {
    Value mask = lanes_of(m, access->condition);
    MaskedAccess masked = {MASKED_CONSECUTIVE, is_store(m->plan, access), address_in_lane(m, access, 0), mask, vector};
    Value result = vector;
    bool is_made = target_of(m->g->function)->lowering->access_masked(m->b, &masked, &result);
    m->lacks_mask |= !is_made;
    return result;
}

/* No store of the stage touches these bytes, in any of its rounds; see vector_overlap.c. */
static Value load_beforehand(Maker *m, const VectorAccess *access) {
    const Optimizer *o = m->plan->loop->o;
    Builder *b = building_at_end(o, m->body->preamble);
    Value address = build_with_int(b, OP_ADD, m->plan->accesses[access->family].start, access->address.constant);
    Value scalar = build_load(b, type_at(m->g, access->value), address, 0, alignment_in_rounds(m, access));
    m->b = building_at_end(o, m->body->block);
    return splat_of(m, scalar);
}

static Value make_load(Maker *m, const VectorAccess *access) {
    Builder *b = m->b;
    Type type = vector_for(m, access->value);
    Access alignment = alignment_in_rounds(m, access);
    unsigned last = m->body->lanes - 1;
    if (access->condition) return access_masked(m, access, build_int(b, type, 0));
    switch (access->pattern) {
    case PATTERN_CONSECUTIVE: return build_load(b, type, address_in_lane(m, access, 0), 0, alignment);
    case PATTERN_REVERSED:
        return build_reversal(m, build_load(b, type, address_in_lane(m, access, last), 0, alignment));
    case PATTERN_INTERLEAVED: return load_member(m, access);
    case PATTERN_UNIFORM: return load_beforehand(m, access);
    default: break;
    }
    Value vector = build_undef(b, type);
    for (unsigned lane = 0; lane <= last; lane++)
        vector = build_insert(b, vector,
                              build_load(b, element_of(type), address_in_lane(m, access, lane), 0, alignment), lane);
    return vector;
}

static void make_store(Maker *m, const VectorAccess *access) {
    Builder *b = m->b;
    Access alignment = alignment_in_rounds(m, access);
    m->body->scalar_price++;
    if (access->pattern == PATTERN_INTERLEAVED) {
        if (m->plan->accesses + access->place == access) store_group(m, &m->plan->accesses[access->leader]);
        return;
    }
    Value vector = lanes_of(m, inst_at(m->g, access->value)->arg[0]);
    if (access->condition) {
        access_masked(m, access, vector);
    } else if (access->pattern == PATTERN_CONSECUTIVE) {
        build_store(b, vector, address_in_lane(m, access, 0), 0, alignment);
    } else if (access->pattern == PATTERN_REVERSED) {
        Value reversed = build_reversal(m, vector);
        build_store(b, reversed, address_in_lane(m, access, m->body->lanes - 1), 0, alignment);
    } else {
        for (unsigned lane = 0; lane < m->body->lanes; lane++) {
            Value element = build_extract(b, vector, lane);
            build_store(b, element, address_in_lane(m, access, lane), 0, alignment);
        }
    }
}

static Value make_operation(Maker *m, Value value) {
    const Inst *inst = inst_at(m->g, value);
    if (inst->op == OP_AS_POINTER) return lanes_of(m, inst->arg[0]);
    const Carried *counter = inst->op == OP_TRUNC ? carried_as(m->plan->loop, inst->arg[0]) : NULL;
    if (counter && counter->step && inst->type != TYPE_I1) return counter_lanes(m, counter, vector_for(m, value));
    Inst vector = vector_form_of(inst, m->body->lanes);
    for (unsigned i = 0; i < op_info(vector.op)->operands; i++) vector.arg[i] = lanes_of(m, vector.arg[i]);
    Value result = 0;
    optimize_lower_by_rule(m->b, &vector, &result);
    return result ? result : build(m->b, vector);
}

Value lanes_of(Maker *m, Value value) {
    const Plan *plan = m->plan;
    const Carried *carried = carried_as(plan->loop, value);
    if (carried) return carried_lanes(m, carried);
    if (!is_flat(plan, value)) return splat_of(m, value);
    Value *known = &m->vectors[value - plan->first_flat];
    if (*known) return *known;
    m->body->scalar_price += price_of_scalar(m->g->function, inst_at(m->g, value));
    *known = inst_at(m->g, value)->op == OP_LOAD ? make_load(m, access_at(plan, value)) : make_operation(m, value);
    return *known;
}

/* Each load is made when it is asked for, but before the first store that has a later place. */
static void make_accesses(Maker *m) {
    const Plan *plan = m->plan;
    const VectorAccess *end = plan->accesses + plan->access_count;
    for (const VectorAccess *store = plan->accesses; store < end; store++) {
        if (!is_store(plan, store) || store->pattern == PATTERN_UNIFORM) continue;
        if (store->pattern != PATTERN_INTERLEAVED) lanes_of(m, inst_at(m->g, store->value)->arg[0]);
        for (const VectorAccess *load = plan->accesses; load < end; load++)
            if (!is_store(plan, load) && plan->accesses + load->place < store) lanes_of(m, load->value);
        make_store(m, store);
    }
}

static void assign_phis(Maker *m) {
    const Loop *loop = m->plan->loop;
    VectorBody *body = m->body;
    for (unsigned i = 0; i < loop->carried_count; i++) {
        if (!body->phis[i]) continue;
        Value next = lanes_of(m, m->plan->carried[i].next);
        assign_phi(m->g, body->block, body->phis[i], next);
    }
    FOR_EACH(lanes, body->counters) {
        Builder *before = building_at_end(loop->o, loop->before);
        Value stride = build_with_int(before, OP_MUL, build_step(loop, before, lanes), body->lanes);
        m->b = building_at_end(loop->o, body->block);
        Value next = build_binary(m->b, OP_ADD, lanes->phi, splat_of(m, stride));
        assign_phi(m->g, body->block, lanes->phi, next);
    }
}

bool build_vector_body(Plan *plan, unsigned lanes, VectorBody *body) {
    const Loop *loop = plan->loop;
    Optimizer *o = loop->o;
    BlockId preamble = add_open_block(o);
    *body =
        (VectorBody){.block = add_open_block(o), .preamble = preamble, .lanes = lanes, .scalar_price = LOOP_OVERHEAD};
    Maker m = {.plan = plan,
               .g = o->g,
               .body = body,
               .vectors = NEW_ARRAY(o->arena, Value, plan->end_flat - plan->first_flat)};
    body->index = add_phi(o->g, body->block, o->function->address_type);
    for (unsigned i = 0; i < loop->carried_count; i++)
        if (plan->carried[i].role != ROLE_COUNTER)
            body->phis[i] = add_phi(o->g, body->block, vector_for(&m, loop->carried[i].value));
    m.b = building_at_end(o, body->block);
    make_accesses(&m);
    assign_phis(&m);
    if (m.lacks_mask) return give_up(plan, "it loads or stores under a condition");
    narrow_lanes(o, body->block);
    for (unsigned i = 0; i < loop->carried_count; i++)
        if (body->phis[i]) body->nexts[i] = assigned_by(o->g, body->block, inst_at(o->g, body->phis[i])->arg[0]);
    body->scalar_price += loop->block_count - 1;
    body->price = price_of_loop_body(o, body->block) + LOOP_OVERHEAD;
    return true;
}
