/* Puts a run of instructions in packets, by list scheduling (Gibbons and Muchnick, "Efficient instruction scheduling
 * for a pipelined architecture", 1986). It takes final instructions with real registers, and knows no latencies: the
 * aim is few packets.
 *
 * For each pair of instructions, it asks whether the later one must wait for a later packet, must only not come before
 * the earlier, or is free. An instruction's "height" is the number of packets that must follow its own. Each packet is
 * then filled with the instructions that are ready, from the highest, as long as all members still get a slot:
 *
 *     a = load p                 { a = load p;  c = add c, 1 }
 *     b = add a, 1       =>      { b = add a, 1;  store q, b }      the store takes b within the packet
 *     c = add c, 1
 *     store q, b
 *
 * The time is quadratic in the length of a run, which is bounded. */
#include "finish/packets.h"

#include <assert.h>

enum { MOST_MEMBERS = LARGEST_PACKET + 1, LOWEST_SLOT = 1 << 0 };

static bool is_access(const Needs *needs) { return needs->loads || needs->stores; }

/* Gives the members from `at` on different slots among their choices. It tries the highest first, and backtracks. */
static bool match_slots(Packet *packet, const uint8_t *choices, unsigned at, unsigned taken) {
    if (at == packet->count) return true;
    if (!packet->needs[at].slots) {
        packet->slots[at] = 0;
        return match_slots(packet, choices, at + 1, taken);
    }
    unsigned left = choices[at] & ~taken;
    while (left) {
        unsigned slot = 1U << floor_log2(left);
        packet->slots[at] = (uint8_t)slot;
        bool fits = match_slots(packet, choices, at + 1, taken | slot);
        if (fits) return true;
        left &= ~slot;
    }
    return false;
}

/* Which of two accesses takes the lower slot: a store, else one that has no other choice, else the later one. */
static bool goes_below(const Packet *packet, unsigned member, unsigned other) {
    const Needs *own = &packet->needs[member];
    const Needs *others = &packet->needs[other];
    if (own->stores != others->stores) return own->stores;
    if ((own->slots == LOWEST_SLOT) != (others->slots == LOWEST_SLOT)) return own->slots == LOWEST_SLOT;
    return member > other;
}

/* False where the members cannot share a packet. */
static bool assign_slots(const PacketModel *model, Packet *packet) {
    uint8_t choices[MOST_MEMBERS];
    unsigned words = 0;
    for (unsigned i = 0; i < packet->count; i++) {
        const Needs *own = &packet->needs[i];
        unsigned accesses_below = 0;
        choices[i] = own->slots;
        words += own->words;
        for (unsigned j = 0; j < packet->count; j++) {
            const Needs *other = &packet->needs[j];
            if (i == j) continue;
            if (own->is_alone || (own->bars_stores && other->stores)) return false;
            if (is_access(other) && goes_below(packet, j, i)) accesses_below++;
            /* The second of two transfers goes below the first. */
            if (own->transfers && other->transfers && j < i) choices[i] &= other->slots >> 1;
        }
        if (is_access(own)) choices[i] &= 1U << accesses_below;
    }
    if (words > model->words) return false;
    return match_slots(packet, choices, 0, 0);
}

/* Leaves the packet as it was where the instruction does not fit. */
static bool add_described(const PacketModel *model, Packet *packet, const MInst *inst, Needs needs) {
    if (packet->count == MOST_MEMBERS) return false;
    uint8_t old_slots[MOST_MEMBERS];
    memcpy(old_slots, packet->slots, sizeof old_slots);
    packet->needs[packet->count++] = needs;
    bool fits = assign_slots(model, packet);
    if (fits) {
        packet->insts[packet->count - 1] = *inst;
    } else {
        memcpy(packet->slots, old_slots, sizeof old_slots);
        packet->count--;
    }
    return fits;
}

bool add_to_packet(const PacketModel *model, Packet *packet, const MInst *inst) {
    return add_described(model, packet, inst, model->describe(inst));
}

void sort_by_slots(const Packet *packet, Packet *sorted) {
    sorted->count = packet->count;
    for (unsigned i = 0; i < packet->count; i++) {
        unsigned place = 0;
        for (unsigned j = 0; j < packet->count; j++)
            if (packet->slots[j] > packet->slots[i]) place++;
        sorted->insts[place] = packet->insts[i];
        sorted->needs[place] = packet->needs[i];
        sorted->slots[place] = packet->slots[i];
    }
}

bool transfers_control(const Packet *packet) {
    for (unsigned i = 0; i < packet->count; i++)
        if (packet->needs[i].transfers) return true;
    return false;
}

/* A set of the run's instructions. */
typedef uint64_t NodeSet;
static NodeSet node_bit(unsigned index) { return (NodeSet)1 << index; }

typedef struct Node {
    Needs needs;
    NodeSet before;    /* the nodes that must be in an earlier packet */
    NodeSet not_after; /* those that may be in its own too */
    NodeSet sources;   /* of those, the ones whose results it would have to take there */
    unsigned height;
} Node;

typedef struct Schedule {
    const PacketModel *model;
    const MInst *insts;
    unsigned count;
    Node nodes[LONGEST_RUN];
    uint8_t by_height[LONGEST_RUN]; /* the nodes from the highest, and in the program's order among equals */
    NodeSet done;
} Schedule;

/* For two accesses. Where their base changes between them, that keeps them in order by itself. */
static bool may_overlap(const Schedule *s, unsigned earlier, unsigned later) {
    const MInst *a = &s->insts[earlier];
    const MInst *b = &s->insts[later];
    int64_t a_size = s->nodes[earlier].needs.size;
    int64_t b_size = s->nodes[later].needs.size;
    if ((a->flags & M_IS_SPILL) != (b->flags & M_IS_SPILL)) return false;
    if (!a_size || !b_size || a->phys[BASE_SLOT] != b->phys[BASE_SLOT]) return true;
    return a->disp < b->disp + b_size && b->disp < a->disp + a_size;
}

/* Records how the later instruction depends on the earlier one. */
static void relate(Schedule *s, unsigned earlier, unsigned later) {
    Node *node = &s->nodes[later];
    const Needs *first = &s->nodes[earlier].needs;
    const Needs *second = &node->needs;
    bool write_the_same = first->writes & second->writes;
    bool waits = (first->transfers || write_the_same) && !s->model->exclude(&s->insts[earlier], &s->insts[later]);
    bool follows = second->transfers || first->reads & second->writes || write_the_same;
    if (is_access(first) && is_access(second)) {
        bool either_stores = first->stores || second->stores;
        if (first->is_ordered || second->is_ordered || (either_stores && may_overlap(s, earlier, later))) {
            follows = true;
            if (first->is_ordered || (first->stores && second->loads)) waits = true;
        }
    }
    RegSet passed = first->writes & second->reads;
    if (passed) {
        MInst trial = s->insts[later];
        bool can_forward = s->model->forward(&s->insts[earlier], &trial, passed);
        if (can_forward)
            node->sources |= node_bit(earlier);
        else
            waits = true;
        follows = true;
    }
    if (waits) node->before |= node_bit(earlier);
    if (follows) node->not_after |= node_bit(earlier);
}

static void build_graph(Schedule *s) {
    for (unsigned i = 0; i < s->count; i++) {
        s->nodes[i] = (Node){.needs = s->model->describe(&s->insts[i])};
        for (unsigned j = 0; j < i; j++) relate(s, j, i);
    }
}

/* Goes from the last node to the first, so that each has its height when it is reached. */
static void order_by_height(Schedule *s) {
    for (unsigned ordered = 0; ordered < s->count; ordered++) {
        unsigned index = s->count - 1 - ordered;
        const Node *node = &s->nodes[index];
        for (NodeSet left = node->before | node->not_after; left; left &= left - 1) {
            unsigned earlier = lowest_bit(left);
            unsigned height = node->before & node_bit(earlier) ? node->height + 1 : node->height;
            s->nodes[earlier].height = MAX(s->nodes[earlier].height, height);
        }
        unsigned place = ordered;
        for (; place && s->nodes[s->by_height[place - 1]].height <= node->height; place--)
            s->by_height[place] = s->by_height[place - 1];
        s->by_height[place] = (uint8_t)index;
    }
}

/* Adds a node that is ready, in the form that takes its sources from the packet's members. False where it cannot. */
static bool try_node(const Schedule *s, Packet *packet, unsigned index, NodeSet members) {
    const Node *node = &s->nodes[index];
    if (!(node->sources & members)) return add_described(s->model, packet, &s->insts[index], node->needs);
    MInst changed = s->insts[index];
    for (NodeSet left = node->sources & members; left; left &= left - 1) {
        unsigned source = lowest_bit(left);
        RegSet passed = s->nodes[source].needs.writes & node->needs.reads;
        bool is_forwarded = s->model->forward(&s->insts[source], &changed, passed);
        if (!is_forwarded) return false;
    }
    return add_to_packet(s->model, packet, &changed);
}

/* A node is never higher than those that it must follow, so one pass finds all that fit. */
static void fill_packet(Schedule *s, Packet *packet) {
    NodeSet members = 0;
    packet->count = 0;
    for (unsigned place = 0; place < s->count; place++) {
        unsigned index = s->by_height[place];
        const Node *node = &s->nodes[index];
        if (s->done & node_bit(index)) continue;
        if (node->before & ~s->done || node->not_after & ~(s->done | members)) continue;
        bool has_joined = try_node(s, packet, index, members);
        if (has_joined) members |= node_bit(index);
    }
    s->done |= members;
}

/* Where the next packet is a pair that one instruction can replace, and the held one has room for it, moves it up. */
static bool fuse_into(const PacketModel *model, Packet *held, const Packet *next) {
    if (next->count != 2 || transfers_control(held)) return false;
    MInst fused;
    bool can_fuse = model->fuse(next, held, &fused);
    if (!can_fuse) return false;
    return add_to_packet(model, held, &fused);
}

void schedule_packets(const PacketModel *model, const MInst *insts, unsigned count, const PacketSink *sink) {
    assert(count <= LONGEST_RUN);
    Schedule s; /* too large to clear for each run */
    s.model = model;
    s.insts = insts;
    s.count = count;
    s.done = 0;
    build_graph(&s);
    order_by_height(&s);

    /* Each packet is held until the next is known, which may add to it. */
    Packet packets[2];
    Packet *held = &packets[0];
    Packet *next = &packets[1];
    fill_packet(&s, held);
    while (held->count) {
        fill_packet(&s, next);
        bool has_fused = fuse_into(model, held, next);
        if (has_fused) {
            sink->note_fused(&held->insts[held->count - 1], next->insts);
            fill_packet(&s, next);
        }
        sink->take(sink->context, held);
        Packet *spare = held;
        held = next;
        next = spare;
    }
    assert(s.done == low_mask(count));
}
