/* Loads and stores a group of fields, such as the colours of a pixel, with one wide access. A member's lanes are picked
 * from it, and put back, by shuffles. Where each field is computed alike, the wide vectors need none:
 *
 *     p[2i] = q[2i] * x;  p[2i + 1] = q[2i + 1] * y    =>    p[2i...] = q[2i...] * [x, y, x, y, ...] */
#include "optimize/vector_body.h"

/* The vector whose lanes a value only picks from, or 0. */
static Value source_of_lanes(const Graph *g, Value value) {
    const Inst *inst = inst_at(g, value);
    return inst->op == OP_SHUFFLE && inst_at(g, inst->arg[1])->op == OP_UNDEF ? inst->arg[0] : 0;
}

/* Builds a shuffle of x and y, or of their source where both only pick from one vector. So fields that are loaded and
 * stored in another order need one shuffle in all. `y` may be 0, and `lanes` may be overwritten. */
static Value build_picks(Maker *m, Value x, Value y, int32_t *lanes, unsigned count) {
    Value source = source_of_lanes(m->g, x);
    if (!source || (y && source_of_lanes(m->g, y) != source))
        return build_shuffle(m->b, x, y ? y : build_undef(m->b, type_at(m->g, x)), lanes, count);
    int32_t own = (int32_t)type_lanes(type_at(m->g, x));
    for (int32_t *lane = lanes; lane < lanes + count; lane++) {
        if (*lane < own)
            *lane = inst_at(m->g, x)->lanes[*lane];
        else
            *lane = y ? inst_at(m->g, y)->lanes[*lane - own] : -1;
    }
    return build_shuffle(m->b, source, build_undef(m->b, type_at(m->g, source)), lanes, count);
}

Value build_stride(Maker *m, Value x, Value y, int first, int stride, unsigned count) {
    int32_t *lanes = NEW_UNSET(m->g->function->arena, int32_t, count);
    for (int i = 0; i < (int)count; i++) lanes[i] = first + i * stride;
    return build_picks(m, x, y, lanes, count);
}

static unsigned member_place(const Maker *m, const VectorAccess *access) {
    int64_t offset = access->address.constant - m->plan->accesses[access->leader].address.constant;
    return (unsigned)(offset / size_of_access(m->plan, access));
}

static unsigned group_width(const Maker *m, const VectorAccess *access) {
    return (unsigned)(access->address.step / size_of_access(m->plan, access));
}

static Value load_group(Maker *m, const VectorAccess *member) {
    const VectorAccess *leader = &m->plan->accesses[member->leader];
    Value *wide = &m->wide_loads[member->leader];
    Type type = vector_of(type_at(m->g, member->value), m->body->lanes * group_width(m, member));
    if (!*wide) *wide = build_load(m->b, type, address_in_lane(m, leader, 0), 0, alignment_in_rounds(m, leader));
    return *wide;
}

Value load_member(Maker *m, const VectorAccess *access) {
    int first = (int)member_place(m, access), stride = (int)group_width(m, access);
    return build_stride(m, load_group(m, access), 0, first, stride, m->body->lanes);
}

/* What one round computes for each member of a group. */
typedef struct Fields {
    Value values[WIDEST_GROUP];
    unsigned count;
} Fields;

typedef enum Likeness { UNLIKE, ONE_VALUE, INVARIANTS, LOADS_OF_ONE_GROUP, ONE_OPERATION } Likeness;

static bool is_like_first(const Maker *m, const Fields *fields, Value value) {
    const Inst *first = inst_at(m->g, fields->values[0]), *inst = inst_at(m->g, value);
    if (!is_flat(m->plan, value) || inst->op != first->op || inst->type != first->type) return false;
    if (inst->op == OP_LOAD) {
        const VectorAccess *load = access_at(m->plan, value);
        return load->pattern == PATTERN_INTERLEAVED && load->leader == access_at(m->plan, fields->values[0])->leader;
    }
    for (unsigned i = 0; i < op_info(inst->op)->operands; i++)
        if (type_at(m->g, inst->arg[i]) != type_at(m->g, first->arg[i])) return false;
    return inst->op != OP_AS_POINTER && (!op_is(inst->op, HAS_ATTRIBUTE) || inst->attribute == first->attribute);
}

static Likeness likeness_of(const Maker *m, const Fields *fields) {
    unsigned same = 0, invariant = 0, alike = 0;
    for (const Value *value = fields->values; value < fields->values + fields->count; value++) {
        same += *value == fields->values[0];
        invariant += !is_made_in_loop(m->plan->loop, *value);
        alike += is_flat(m->plan, fields->values[0]) && is_like_first(m, fields, *value);
    }
    if (type_at(m->g, fields->values[0]) == TYPE_I1 && (same == fields->count || invariant)) return UNLIKE;
    if (same == fields->count) return ONE_VALUE;
    if (invariant == fields->count) return INVARIANTS;
    if (alike < fields->count) return UNLIKE;
    return inst_at(m->g, fields->values[0])->op == OP_LOAD ? LOADS_OF_ONE_GROUP : ONE_OPERATION;
}

static Fields operands_of_fields(const Graph *g, Fields fields, unsigned position) {
    for (unsigned i = 0; i < fields.count; i++) fields.values[i] = inst_at(g, fields.values[i])->arg[position];
    return fields;
}

/* `room` is how many operations they may still have. */
static bool are_computed_alike(const Maker *m, Fields fields, unsigned *room) {
    Likeness likeness = likeness_of(m, &fields);
    if (likeness != ONE_OPERATION) return likeness != UNLIKE;
    if (!*room) return false;
    --*room;
    for (unsigned i = 0; i < op_info(inst_at(m->g, fields.values[0])->op)->operands; i++)
        if (!are_computed_alike(m, operands_of_fields(m->g, fields, i), room)) return false;
    return true;
}

/* Each round gives lanes of the result in turn: those of `source` that `picks` names, `stride` further on each time. */
static Value repeat_picks(Maker *m, Value source, const int32_t *picks, unsigned count, unsigned stride) {
    unsigned total = m->body->lanes * count;
    int32_t *lanes = NEW_UNSET(m->g->function->arena, int32_t, total);
    bool is_whole = total == type_lanes(type_at(m->g, source));
    for (unsigned i = 0; i < total; i++) {
        lanes[i] = picks[i % count] + (int32_t)(i / count * stride);
        is_whole &= lanes[i] == (int32_t)i;
    }
    return is_whole ? source : build_picks(m, source, 0, lanes, total);
}

/* Builds the wide vector of fields that are computed alike, with its lanes in the order of memory. */
static Value compute_in_place(Maker *m, Fields fields) {
    Value first = fields.values[0];
    int32_t picks[WIDEST_GROUP] = {0};
    Likeness likeness = likeness_of(m, &fields);
    Inst inst = vector_form_of(inst_at(m->g, first), m->body->lanes * fields.count);
    if (likeness == ONE_VALUE && !is_made_in_loop(m->plan->loop, first))
        return build_lanes_of(m->b, first, type_lanes(inst.type));
    if (likeness == ONE_VALUE) return repeat_picks(m, lanes_of(m, first), picks, fields.count, 1);
    if (likeness == INVARIANTS) {
        Value round = build_undef(m->b, vector_of(type_at(m->g, first), fields.count));
        for (unsigned i = 0; i < fields.count; i++) {
            round = build_insert(m->b, round, fields.values[i], i);
            picks[i] = (int32_t)i;
        }
        return repeat_picks(m, round, picks, fields.count, 0);
    }
    if (likeness == LOADS_OF_ONE_GROUP) {
        const VectorAccess *load = access_at(m->plan, first);
        for (unsigned i = 0; i < fields.count; i++)
            picks[i] = (int32_t)member_place(m, access_at(m->plan, fields.values[i]));
        return repeat_picks(m, load_group(m, load), picks, fields.count, group_width(m, load));
    }
    m->body->scalar_price += fields.count * price_of_scalar(m->g->function, inst_at(m->g, first));
    for (unsigned i = 0; i < fields.count; i++) keep_common_flags(&inst, inst_at(m->g, fields.values[i]));
    for (unsigned i = 0; i < op_info(inst.op)->operands; i++)
        inst.arg[i] = compute_in_place(m, operands_of_fields(m->g, fields, i));
    return build(m->b, inst);
}

/* The members are laid end to end in two halves, and one shuffle then lets them take turns. */
static Value interleave(Maker *m, const Fields *fields) {
    unsigned lanes = m->body->lanes, width = fields->count;
    Value parts[WIDEST_GROUP] = {0};
    for (unsigned i = 0; i < width; i++) parts[i] = lanes_of(m, fields->values[i]);
    for (unsigned count = (unsigned)round_up_to_power_of_two(width); count > 2; count /= 2) {
        for (size_t i = 0; i < count / 2; i++) {
            Value low = parts[2 * i];
            parts[i] = low ? build_stride(m, low, parts[2 * i + 1], 0, 1, 2 * type_lanes(type_at(m->g, low))) : 0;
        }
    }
    int32_t *order = NEW_UNSET(m->g->function->arena, int32_t, (size_t)lanes * width);
    for (unsigned i = 0; i < lanes * width; i++) order[i] = (int32_t)(i % width * lanes + i / width);
    return build_picks(m, parts[0], parts[1], order, lanes * width);
}

void store_group(Maker *m, const VectorAccess *leader) {
    enum { MOST_OPERATIONS = 32 };
    const Plan *plan = m->plan;
    Fields fields = {.count = group_width(m, leader)};
    for (const VectorAccess *access = plan->accesses; access < plan->accesses + plan->access_count; access++)
        if (access->pattern == PATTERN_INTERLEAVED && plan->accesses + access->leader == leader)
            fields.values[member_place(m, access)] = inst_at(m->g, access->value)->arg[0];
    unsigned room = MOST_OPERATIONS;
    Value all = are_computed_alike(m, fields, &room) ? compute_in_place(m, fields) : interleave(m, &fields);
    build_store(m->b, all, address_in_lane(m, leader, 0), 0, alignment_in_rounds(m, leader));
}
