/* A list scheduler for targets that issue instructions in packets, and what such a target tells it.
 *
 * All members of a packet read their sources before any writes. Its accesses to memory take the lowest slots, and
 * happen from the higher slot to the lower. A transfer of control happens after all else. */
#pragma once
#include "mir/mir.h"

enum { LARGEST_PACKET = 4 };

/* What an instruction asks of its packet. */
typedef struct Needs {
    RegSet reads, writes;
    uint8_t slots; /* the set of those that can take it; empty for a mere mark on the packet */
    uint8_t words; /* of its encoding */
    uint8_t size;  /* of its access to memory, where that is at a base and an offset */
    bool loads, stores;
    bool is_ordered;  /* no other access may pass it */
    bool bars_stores; /* no other member may store */
    bool is_alone;    /* there may be no other member */
    bool transfers;   /* it is a branch, a call or a return */
} Needs;

/* It has room for one mark beside its instructions. */
struct Packet {
    MInst insts[LARGEST_PACKET + 1];
    Needs needs[LARGEST_PACKET + 1];
    uint8_t slots[LARGEST_PACKET + 1]; /* the bit of the one that each member has */
    unsigned count;
};

struct PacketModel {
    uint8_t words; /* at most, in a packet */
    Needs (*describe)(const MInst *inst);
    /* Changes `reader` to take `shared`, which `writer` gives, within their packet. False where it cannot. */
    bool (*forward)(const MInst *writer, MInst *reader, RegSet shared);
    /* Whether at most one of the two runs; for two transfers, whether the second may follow the first in its packet. */
    bool (*exclude)(const MInst *first, const MInst *second);
    /* Makes one instruction of the only two in a packet, which could join the packet before. False where there is none.
     */
    bool (*fuse)(const Packet *pair, const Packet *before, MInst *fused);
};

/* Adds an instruction that comes after the packet's others in the program. False where no slots fit them all. */
bool add_to_packet(const PacketModel *model, Packet *packet, const MInst *inst);
/* Copies a packet with its members in the order of their slots, from the highest. */
void sort_by_slots(const Packet *packet, Packet *sorted);
bool transfers_control(const Packet *packet);

/* Where the scheduler's results go. */
typedef struct PacketSink {
    void *context;
    void (*take)(void *context, const Packet *packet);
    /* Is told that an instruction of a packet yet to be taken stands for those two. */
    void (*note_fused)(MInst *fused, const MInst pair[2]);
} PacketSink;

/* At most so many instructions are scheduled at once, so that a set of them is a word. */
enum { LONGEST_RUN = 64 };

/* Puts a run of instructions, which is entered only at its start, in packets. The sink gets them in order. */
void schedule_packets(const PacketModel *model, const MInst *insts, unsigned count, const PacketSink *sink);
