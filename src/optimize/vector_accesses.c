/* Tells how each load and store of the flat round moves through memory; see AccessPattern.
 *
 * Accesses whose addresses differ only by constants are a *family*. Within one, those that share a step of a few
 * elements form groups, such as the fields of a struct. A group's loads become one wide load at the turn of the first,
 * and its stores one at the turn of the last, if they leave no gap. */
#include "optimize/vectorize.h"

enum { LONGEST_STEP = 1 << 24 }; /* and the longest distance within a family, so that no product with the lanes wraps */

static bool is_short(int64_t distance) { return distance > -LONGEST_STEP && distance < LONGEST_STEP; }

static AccessPattern pattern_of(int64_t step, int64_t size) {
    if (step == size) return PATTERN_CONSECUTIVE;
    if (step == -size) return PATTERN_REVERSED;
    return step ? PATTERN_STRIDED : PATTERN_UNIFORM;
}

static bool read_pattern(Plan *plan, VectorAccess *access) {
    const Optimizer *o = plan->loop->o;
    const Inst *inst = inst_at(o->g, access->value);
    unsigned index = (unsigned)(access - plan->accesses);
    Assumptions assumptions = plan->assumptions;
    access->family = access->leader = access->place = index;
    bool is_linear = read_address(o, plan->loop, inst->arg[address_position(inst)], &assumptions, &access->address);
    if (!is_linear || !is_short(access->address.step) || !fits_signed(access->address.constant, 48)) {
        access->pattern = PATTERN_SCATTERED;
        access->extent = location_of(o, access->value);
        access->extent.size = ANY_SIZE;
        return inst->op == OP_LOAD || give_up(plan, "it stores to places that do not follow each other evenly");
    }
    plan->assumptions = assumptions;
    access->extent = extent_of(o, &access->address, inst->tag);
    access->pattern = pattern_of(access->address.step, size_of_access(plan, access));
    for (const VectorAccess *other = plan->accesses; other < access && access->family == index; other++) {
        if (other->pattern == PATTERN_SCATTERED || !move_together(o->g, &other->address, &access->address)) continue;
        if (is_short(other->address.constant - access->address.constant)) access->family = other->family;
    }
    if (inst->op == OP_LOAD || access->pattern != PATTERN_UNIFORM) return true;
    /* What the last round stores there is known after the stage. The store is then no use of that value within it. */
    if (access->condition || find_flat_carrier(plan, inst->arg[0]) == plan->loop->carried_count)
        return give_up(plan, "it stores to one place in each round");
    unlink_node(o->g, access->value);
    return true;
}

/* Whether a load's bytes can be read in the rounds that skip it: other accesses take them then, or they lie within a
 * known object in every round. */
static bool is_always_readable(const Plan *plan, const VectorAccess *load) {
    if (load->pattern == PATTERN_SCATTERED) return false;
    int64_t size = size_of_access(plan, load);
    Paths paths = 0;
    for (const VectorAccess *other = plan->accesses; other < plan->accesses + plan->access_count; other++) {
        bool is_same_place = other->family == load->family && other->address.constant == load->address.constant;
        if (is_same_place && size_of_access(plan, other) >= size) paths |= other->paths;
    }
    if (paths == plan->all_paths) return true;
    const Linear *address = &load->address;
    if (address->term_count || !address->base || (address->step && (!plan->is_counted || plan->rounds > UINT32_MAX)))
        return false;
    int64_t travel = address->step ? address->step * (int64_t)(plan->rounds - 1) : 0;
    Location all = {.base = address->base, .offset = address->constant + MIN(travel, 0)};
    all.size = (uint64_t)(MAX(travel, -travel) + size);
    return is_dereferenceable(plan->loop->o, &all);
}

static bool may_join(const Plan *plan, const VectorAccess *a, const VectorAccess *b) {
    const Graph *g = plan->loop->o->g;
    int64_t size = size_of_access(plan, a);
    return b->pattern == PATTERN_STRIDED && b->paths == plan->all_paths && a->family == b->family &&
           is_store(plan, a) == is_store(plan, b) && type_at(g, a->value) == type_at(g, b->value) &&
           (b->address.constant - a->address.constant) % size == 0;
}

static bool is_member(const Plan *plan, const VectorAccess *leader, const VectorAccess *access) {
    int64_t offset = access->address.constant - leader->address.constant;
    return may_join(plan, leader, access) && offset >= 0 && offset < leader->address.step;
}

static void form_group(Plan *plan, const VectorAccess *leader) {
    VectorAccess *end = plan->accesses + plan->access_count;
    int64_t size = size_of_access(plan, leader);
    unsigned width = (unsigned)(leader->address.step / size), taken = 0, members = 0, first = 0, last = 0;
    for (const VectorAccess *access = plan->accesses; access < end; access++) {
        if (!is_member(plan, leader, access)) continue;
        taken |= 1U << (access->address.constant - leader->address.constant) / size;
        last = (unsigned)(access - plan->accesses);
        if (!members) first = last;
        members++;
    }
    assert(width);
    bool stores = is_store(plan, leader);
    if (stores && (taken != low_mask(width) || members != width)) return;
    plan->reads_past_round |= !(taken >> (width - 1));
    for (VectorAccess *access = plan->accesses; access < end; access++) {
        if (!is_member(plan, leader, access)) continue;
        access->pattern = PATTERN_INTERLEAVED;
        access->leader = (unsigned)(leader - plan->accesses);
        access->place = stores ? last : first;
    }
}

/* Each turn takes the lowest access that has not been tried as a leader. */
static void form_groups(Plan *plan) {
    bool is_tried[MOST_VECTOR_ACCESSES] = {0};
    for (;;) {
        const VectorAccess *lowest = NULL;
        for (const VectorAccess *access = plan->accesses; access < plan->accesses + plan->access_count; access++) {
            if (is_tried[access - plan->accesses] || !may_join(plan, access, access)) continue;
            if (!lowest || access->address.constant < lowest->address.constant) lowest = access;
        }
        if (!lowest) return;
        is_tried[lowest - plan->accesses] = true;
        int64_t size = size_of_access(plan, lowest), step = lowest->address.step;
        if (step > 0 && step % size == 0 && step / size <= WIDEST_GROUP) form_group(plan, lowest);
    }
}

static bool is_limit(const Plan *plan, Value value) {
    const Graph *g = plan->loop->o->g;
    for (const Bound *bound = plan->bounds->items; bound < plan->bounds->items + plan->bounds->count; bound++) {
        bool is_extension = inst_at(g, bound->limit)->op == OP_SEXT || inst_at(g, bound->limit)->op == OP_ZEXT;
        if ((is_extension ? operand_at(g, bound->limit, 0) : bound->limit) == value) return true;
    }
    return false;
}

/* A store cannot have a stride that is not known, so the vector loop is for the case that it is 1. That is of no use
 * where it is also the number of rounds, as for a column of a matrix. */
static void assume_unit_strides(Plan *plan) {
    const Optimizer *o = plan->loop->o;
    plan->assumptions.may_add_units = true;
    for (VectorAccess *access = plan->accesses; access < plan->accesses + plan->access_count; access++)
        if (is_store(plan, access))
            read_address(o, plan->loop, inst_at(o->g, access->value)->arg[1], &plan->assumptions, &access->address);
    plan->assumptions.may_add_units = false;
    for (unsigned i = 0; i < plan->assumptions.unit_count; i++)
        if (is_limit(plan, plan->assumptions.units[i])) plan->assumptions.unit_count = 0;
}

bool classify_accesses(Plan *plan) {
    VectorAccess *end = plan->accesses + plan->access_count;
    assume_unit_strides(plan);
    for (VectorAccess *access = plan->accesses; access < end; access++)
        if (!read_pattern(plan, access)) return false;
    for (VectorAccess *access = plan->accesses; access < end; access++) {
        if (access->condition && !is_store(plan, access) && is_always_readable(plan, access)) access->condition = 0;
        bool can_be_masked =
            access->pattern == PATTERN_CONSECUTIVE && target_of(plan->loop->o->function)->lowering->access_masked;
        if (access->condition && !can_be_masked) return give_up(plan, "it loads or stores under a condition");
    }
    form_groups(plan);
    return true;
}
