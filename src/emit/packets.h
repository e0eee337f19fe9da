/* A list scheduler for targets that issue instructions in packets, and what such a target tells it.
 *
 * All members of a packet read their sources before any writes. Its accesses to memory take the lowest slots, and
 * happen from the higher slot to the lower. A transfer of control happens after all else. */
#pragma once
#include "code/emitter.h"

enum { LARGEST_PACKET = 4 };

/* What an instruction asks of its packet. */
typedef struct Needs {
    RegSet reads, writes;
    uint8_t slots; /* those that can take it; none for a mere mark on the packet */
    uint8_t words;
    uint8_t size; /* of its access, where that is at a base and an offset */
    bool loads, stores;
    bool is_ordered;  /* no access may pass it */
    bool bars_stores; /* others, from its packet */
    bool is_alone;
    bool transfers; /* control */
} Needs;

typedef struct Packet {
    MInst insts[LARGEST_PACKET + 1];
    Needs needs[LARGEST_PACKET + 1];
    uint8_t slots[LARGEST_PACKET + 1];
    unsigned count;
} Packet;

struct PacketModel {
    uint8_t words;
    Needs (*describe)(const MInst *inst);
    /* Changes `reader` to take `shared`, which `writer` gives, within their packet. False where it cannot. */
    bool (*forward)(const MInst *writer, MInst *reader, RegSet shared);
    /* Whether at most one of the two runs; for two transfers, whether the second may follow the first in its packet. */
    bool (*exclude)(const MInst *first, const MInst *second);
    /* Makes one instruction of the only two in a packet, which could join the packet before. False where there is none.
     */
    bool (*fuse)(const Packet *pair, const Packet *before, MInst *fused);
    /* The members are in the order of their slots, from the highest. */
    void (*emit)(Emitter *e, Packet *packet);
};

/* Adds an instruction that comes after the packet's others in the program. False where no slots fit them all. */
bool add_to_packet(const PacketModel *model, Packet *packet, const MInst *inst);
void emit_packet(Emitter *e, Packet *packet);
/* The optimizing tier schedules an instruction with its neighbours. The fast one gives it a packet of its own. */
void schedule_inst(Emitter *e, const MInst *inst);
