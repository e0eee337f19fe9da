/* Finds the loads and stores of three or four interleaved vectors, which a vectorizer writes as one long access and
 * shuffles. Two are as well served by uzp and zip, which take any registers.
 *
 *     all = load <12 x i32> p                       members = load_members #3 p
 *     y = shuffle all, 1 4 7 10               =>    y = lanes 4 to 7 of members
 *
 * Members that are longer than a register take one such instruction for each "chunk" of a register's lanes. */
#include "legalize/vector_idioms.h"
#include "target/aarch64/neon.h"

enum { FEWEST_MEMBERS = 3 };

static bool is_member_type(Type type) { return is_regular(type) && total_bits(type) >= HALF_REGISTER_BITS; }
static unsigned lanes_of_chunk(Type member) { return MIN(type_lanes(member), REGISTER_BITS / type_bits(member)); }

/* The instructions need only their lanes to be aligned. */
static bool is_aligned_enough(const Idioms *p, const Inst *access) {
    return !needs_alignment(p->g->function) || 1U << MIN(access->attribute, 4) >= lane_bytes(access->type);
}

static bool takes_every_nth(const Inst *shuffle, unsigned stride) {
    if (shuffle->lanes[0] < 0 || shuffle->lanes[0] >= (int32_t)stride) return false;
    for (unsigned i = 1; i < type_lanes(shuffle->type); i++)
        if (shuffle->lanes[i] != shuffle->lanes[0] + (int32_t)(i * stride)) return false;
    return true;
}

/* Puts the chunks' loads right after the long one, unless the shuffle of another member has. Returns the first. */
static Value load_chunks(Idioms *p, Value load, Type member, unsigned stride) {
    Graph *g = p->g;
    unsigned lanes = lanes_of_chunk(member);
    Inst chunk = {.op = A64_OP_LOAD_MEMBERS,
                  .attribute = (uint8_t)stride,
                  .flags = INST_VOLATILE,
                  .type = vector_of(element_of(member), MOST_MEMBERS * lanes)};
    Value address = inst_at(g, load)->arg[0];
    Value next = node_of(g, load)->next;
    const Inst *known = inst_at(g, next);
    bool is_alike = known->op == chunk.op && known->attribute == chunk.attribute && known->type == chunk.type;
    if (is_alike && list_of(g->function, known)[0] == address) return next;
    Value cursor = g->cursor;
    for (unsigned first = 0; first < type_lanes(member); first += lanes) {
        Value from = build_offset(building_before(g, load), address, (int64_t)first * stride * lane_bytes(member));
        build_list(building_before(g, next), chunk, &from, 1);
    }
    building_before(g, cursor);
    return node_of(g, load)->next;
}

Value a64_load_strided(Idioms *p, Value value) {
    Inst shuffle = inst_for(p, value);
    Inst load = inst_for(p, shuffle.arg[0]);
    if (load.op != OP_LOAD || has_effect(&load) || !is_member_type(shuffle.type)) return 0;
    unsigned stride = type_lanes(load.type) / type_lanes(shuffle.type);
    if (stride < FEWEST_MEMBERS || stride > MOST_MEMBERS || type_lanes(load.type) % type_lanes(shuffle.type)) return 0;
    if (!takes_every_nth(&shuffle, stride) || !is_aligned_enough(p, &load)) return 0;
    unsigned lanes = lanes_of_chunk(shuffle.type);
    unsigned count = type_lanes(shuffle.type) / lanes;
    Value *pieces = NEW_UNSET(p->g->function->arena, Value, count);
    Value chunk = load_chunks(p, shuffle.arg[0], as_int(shuffle.type), stride);
    for (unsigned i = 0; i < count; i++) {
        pieces[i] = build_slice(p->b, chunk, (unsigned)shuffle.lanes[0] * lanes, lanes);
        chunk = node_of(p->g, chunk)->next;
    }
    return build_bitcast(p->b, shuffle.type, a64_concatenate(p->b, pieces, count));
}

/* Whether the shuffle takes a lane of each of `stride` members in turn, and each member lies within one operand. */
static bool interleaves(const Idioms *p, const Inst *shuffle, unsigned stride) {
    unsigned count = type_lanes(shuffle->type) / stride;
    unsigned available = type_lanes(type_of(p->b, shuffle->arg[0]));
    if (count * stride != type_lanes(shuffle->type) || count < 2) return false;
    if (!is_member_type(vector_of(element_of(shuffle->type), count))) return false;
    for (unsigned i = 0; i < count * stride; i++) {
        int32_t start = shuffle->lanes[i % stride];
        if (start < 0 || (unsigned)start % available + count > available) return false;
        if (shuffle->lanes[i] != start + (int32_t)(i / stride)) return false;
    }
    return true;
}

static void store_chunks(Idioms *p, Inst shuffle, unsigned stride, Value address) {
    Type member = vector_of(element_of(shuffle.type), type_lanes(shuffle.type) / stride);
    unsigned lanes = lanes_of_chunk(member);
    unsigned available = type_lanes(type_of(p->b, shuffle.arg[0]));
    for (unsigned first = 0; first < type_lanes(member); first += lanes) {
        Value members[MOST_MEMBERS];
        for (unsigned i = 0; i < stride; i++) {
            unsigned start = (unsigned)shuffle.lanes[i] + first;
            members[i] = take_lanes(p->b, shuffle.arg[start / available], start % available, lanes);
        }
        Value to = build_offset(p->b, address, (int64_t)first * stride * lane_bytes(member));
        a64_store_members(p->b, members, stride, to);
    }
}

void a64_store_strided(Idioms *p, Value value) {
    Inst store = inst_for(p, value);
    Inst shuffle = inst_for(p, store.arg[0]);
    if (shuffle.op != OP_SHUFFLE || store.flags & INST_VOLATILE || !is_aligned_enough(p, &store)) return;
    for (unsigned stride = FEWEST_MEMBERS; stride <= MOST_MEMBERS; stride++) {
        if (!interleaves(p, &shuffle, stride)) continue;
        store_chunks(p, shuffle, stride, store.arg[1]);
        unlink_node(p->g, value);
        return;
    }
}
