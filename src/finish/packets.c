#include "finish/packets.h"

static bool is_access(const Needs *needs) { return needs->loads || needs->stores; }

static bool match_slots(Packet *packet, const uint8_t *choices, unsigned at, unsigned taken) {
    if (at == packet->count) return true;
    if (!packet->needs[at].slots) {
        packet->slots[at] = 0;
        return match_slots(packet, choices, at + 1, taken);
    }
    for (unsigned left = choices[at] & ~taken; left; left &= ~(1U << floor_log2(left))) {
        packet->slots[at] = (uint8_t)(1U << floor_log2(left));
        if (match_slots(packet, choices, at + 1, taken | packet->slots[at])) return true;
    }
    return false;
}

/* Of two accesses, the one that goes in the lowest slot has the higher rank, or else comes later. */
static unsigned access_rank(const Needs *needs) { return 2U * needs->stores + (needs->slots == 1); }

static bool assign_slots(const PacketModel *model, Packet *packet) {
    uint8_t choices[LARGEST_PACKET + 1];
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
            accesses_below += is_access(other) && (access_rank(other) > access_rank(own) ||
                                                   (access_rank(other) == access_rank(own) && j > i));
            if (own->transfers && other->transfers && j < i) choices[i] &= other->slots >> 1;
        }
        if (is_access(own)) choices[i] &= 1U << accesses_below;
    }
    return words <= model->words && match_slots(packet, choices, 0, 0);
}

static bool add_described(const PacketModel *model, Packet *packet, const MInst *inst, Needs needs) {
    if (packet->count > LARGEST_PACKET) return false;
    uint8_t slots[LARGEST_PACKET + 1];
    memcpy(slots, packet->slots, sizeof slots);
    packet->needs[packet->count++] = needs;
    if (assign_slots(model, packet)) {
        packet->insts[packet->count - 1] = *inst;
        return true;
    }
    memcpy(packet->slots, slots, sizeof slots);
    packet->count--;
    return false;
}

bool add_to_packet(const PacketModel *model, Packet *packet, const MInst *inst) {
    return add_described(model, packet, inst, model->describe(inst));
}

void sort_by_slots(const Packet *packet, Packet *sorted) {
    sorted->count = packet->count;
    for (unsigned i = 0; i < packet->count; i++) {
        unsigned place = 0;
        for (unsigned j = 0; j < packet->count; j++) place += packet->slots[j] > packet->slots[i];
        sorted->insts[place] = packet->insts[i];
        sorted->needs[place] = packet->needs[i];
        sorted->slots[place] = packet->slots[i];
    }
}

typedef struct Node {
    Needs needs;
    uint64_t before;    /* the nodes that must be in an earlier packet */
    uint64_t not_after; /* those that may be in its own too */
    uint64_t sources;   /* of those, the ones whose results it would have to take there */
    unsigned height;    /* the packets that must follow it */
} Node;

typedef struct Schedule {
    const PacketModel *model;
    const MInst *insts;
    Node nodes[LONGEST_RUN];
    uint8_t by_height[LONGEST_RUN];
    unsigned count;
    uint64_t done;
} Schedule;

/* A base that changes between the two keeps them in order by itself. */
static bool may_overlap(const MInst *a, const Needs *x, const MInst *b, const Needs *y) {
    if ((a->flags ^ b->flags) & M_IS_SPILL) return false;
    if (!x->size || !y->size || a->phys[BASE_SLOT] != b->phys[BASE_SLOT]) return true;
    return (int64_t)a->disp < (int64_t)b->disp + y->size && (int64_t)b->disp < (int64_t)a->disp + x->size;
}

static void relate(Schedule *s, unsigned earlier, unsigned later) {
    const MInst *a = &s->insts[earlier], *b = &s->insts[later];
    Node *node = &s->nodes[later];
    const Needs *x = &s->nodes[earlier].needs, *y = &node->needs;
    bool waits = (x->transfers || x->writes & y->writes) && !s->model->exclude(a, b),
         follows = y->transfers || x->reads & y->writes || x->writes & y->writes;
    if (is_access(x) && is_access(y)) {
        bool conflicts = x->is_ordered || y->is_ordered || ((x->stores || y->stores) && may_overlap(a, x, b, y));
        waits |= conflicts && (x->is_ordered || (x->stores && y->loads));
        follows |= conflicts;
    }
    if (x->writes & y->reads) {
        MInst changed = *b;
        bool forwards = s->model->forward(a, &changed, x->writes & y->reads);
        waits |= !forwards;
        follows = true;
        node->sources |= (uint64_t)forwards << earlier;
    }
    node->before |= (uint64_t)waits << earlier;
    node->not_after |= (uint64_t)follows << earlier;
}

static void build_graph(Schedule *s) {
    for (unsigned i = 0; i < s->count; i++) {
        s->nodes[i] = (Node){.needs = s->model->describe(&s->insts[i])};
        for (unsigned j = 0; j < i; j++) relate(s, j, i);
    }
    for (unsigned i = s->count; i--;) {
        const Node *node = &s->nodes[i];
        for (uint64_t left = node->before | node->not_after; left; left &= left - 1) {
            unsigned *height = &s->nodes[lowest_bit(left)].height;
            *height = MAX(*height, node->height + (unsigned)(node->before >> lowest_bit(left) & 1));
        }
        unsigned place = s->count - 1 - i;
        for (; place && s->nodes[s->by_height[place - 1]].height <= node->height; place--)
            s->by_height[place] = s->by_height[place - 1];
        s->by_height[place] = (uint8_t)i;
    }
}

static bool try_node(const Schedule *s, Packet *packet, unsigned index, uint64_t members) {
    const Node *node = &s->nodes[index];
    if (!(node->sources & members)) return add_described(s->model, packet, &s->insts[index], node->needs);
    MInst changed = s->insts[index];
    for (uint64_t left = node->sources & members; left; left &= left - 1)
        if (!s->model->forward(&s->insts[lowest_bit(left)], &changed,
                               s->nodes[lowest_bit(left)].needs.writes & node->needs.reads))
            return false;
    return add_to_packet(s->model, packet, &changed);
}

/* A node is never higher than those that it must follow, so one pass finds all that fit. */
static void fill_packet(Schedule *s, Packet *packet) {
    uint64_t members = 0;
    packet->count = 0;
    for (unsigned place = 0; place < s->count; place++) {
        unsigned index = s->by_height[place];
        const Node *node = &s->nodes[index];
        bool is_ready =
            !(s->done >> index & 1) && !(node->before & ~s->done) && !(node->not_after & ~(s->done | members));
        if (is_ready && try_node(s, packet, index, members)) members |= (uint64_t)1 << index;
    }
    s->done |= members;
}

bool transfers_control(const Packet *packet) {
    for (unsigned i = 0; i < packet->count; i++)
        if (packet->needs[i].transfers) return true;
    return false;
}

/* Where the next packet is a pair that one instruction can replace, and the held one has room for it, moves it up. */
static bool fuse_into(const PacketModel *model, Packet *held, const Packet *next) {
    if (next->count != 2 || transfers_control(held)) return false;
    MInst fused;
    if (!model->fuse(next, held, &fused)) return false;
    return add_to_packet(model, held, &fused);
}

void schedule_packets(const PacketModel *model, const MInst *insts, unsigned count, const PacketSink *sink) {
    Schedule s; /* too large to clear for each run */
    s.model = model;
    s.insts = insts;
    s.count = count;
    s.done = 0;
    build_graph(&s);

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
}
